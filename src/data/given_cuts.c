/* Copying the cuts of gbt_data_options.cuts_from. */

/* `name` is what a message calls the bins. */
static gbt_status gbti_check_kinds_match_bins(const gbti_schema *schema, const gbt_bins *bins,
                                              const char *name, gbt_error *error) {
    size_t features = schema->feature_count;
    if (gbt_bins_cuts(bins, features - 1, NULL) == 0 || gbt_bins_cuts(bins, features, NULL) > 0) {
        return gbti_fail(error, GBT_ERROR_DATA, "the data has %zu columns, unlike %s", features,
                         name);
    }
    for (size_t f = 0; f < features; f++) {
        const float *cuts = NULL;
        gbt_bins_cuts(bins, f, &cuts);
        bool categorical = gbti_schema_feature(schema, f).kind == GBT_CATEGORICAL;
        if (categorical != !cuts) {
            return gbti_fail(error, GBT_ERROR_DATA, "%s is %s here, but not in %s",
                             gbti_label_feature(schema, f).text,
                             categorical ? "categorical" : "numeric", name);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_copy_cuts_of_bins(gbti_heap *heap, const gbti_schema *schema,
                                         const gbt_bins *bins, const gbti_cuts **copy,
                                         gbt_error *error) {
    gbti_cuts *cuts = NULL;
    GBTI_TRY(gbti_check_kinds_match_bins(schema, bins, "cuts_from", error));
    GBTI_TRY(GBTI_CALLOC(heap, cuts, 1, error));
    cuts->features = schema->feature_count;
    GBTI_TRY(GBTI_CALLOC(heap, cuts->starts, cuts->features + 1, error));
    for (size_t f = 0; f < cuts->features; f++) {
        cuts->starts[f + 1] = cuts->starts[f] + gbt_bins_cuts(bins, f, NULL);
    }
    GBTI_TRY(GBTI_CALLOC(heap, cuts->values, cuts->starts[cuts->features], error));
    for (size_t f = 0; f < cuts->features; f++) {
        const float *values = NULL;
        size_t count = gbt_bins_cuts(bins, f, &values);
        if (values) {
            memcpy(cuts->values + cuts->starts[f], values, count * sizeof *values);
        }
    }
    *copy = cuts;
    return GBT_OK;
}

/* Replaces the borrowed arrays of `cuts` with copies on `heap`. */
static gbt_status gbti_duplicate_cuts(gbti_heap *heap, gbti_cuts *cuts, gbt_error *error) {
    GBTI_TRY(GBTI_DUPLICATE(heap, cuts->starts, cuts->features + 1, error));
    return GBTI_DUPLICATE(heap, cuts->values, cuts->starts[cuts->features], error);
}
