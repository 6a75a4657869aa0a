/* Binning by the cuts of other bins.
 *
 * A column gains one bin for its values at or above the last cut, or bins for new categories.
 * Putting such values in the last bin would be wrong, because a split can sit on the last cut. */

/* Appends the cuts of `feature` to `cuts`, which has those of the features before it. `largest` is
 * the column's largest value, or NaN if it has none. */
static inline gbt_status gbti_append_given_cuts(gbti_heap *heap, const gbti_cuts *given,
                                                size_t feature, bool categorical, float largest,
                                                gbti_cuts *cuts, gbt_error *error) {
    const float *values = given->values + given->starts[feature];
    size_t given_bins = given->starts[feature + 1] - given->starts[feature];
    size_t bins = given_bins;
    if (!gbti_is_missing(largest)) {
        bins = categorical ? gbti_max(bins, (size_t)largest + 1)
                           : bins + (largest >= values[bins - 1]);
    }
    if (bins > GBTI_MAX_BINS) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "column %zu has values beyond the last cut of cuts_from, and no room for "
                         "another bin; lower max_bin",
                         feature);
    }
    size_t first = cuts->starts[feature];
    GBTI_TRY(GBTI_RESERVE(heap, cuts->values, first + bins, error));
    memcpy(cuts->values + first, values, given_bins * sizeof *values);
    for (size_t bin = given_bins; bin < bins; bin++) {
        cuts->values[first + bin] = categorical ? 0 : gbti_closing_cut(largest);
    }
    cuts->starts[feature + 1] = first + bins;
    return GBT_OK;
}
