/* Assigning rows to cross-validation folds. */

/* Sorting by these keys shuffles the rows. Those of a group get one key, which no other group has,
 * since a draw is one-to-one. A stratified key starts with the label. */
static void gbti_key_rows(const gbti_meta_info *info, const gbt_cv_options *options,
                          uint64_t rng_key, gbti_keyed_row *rows) {
    size_t query = 0;
    for (uint32_t row = 0; row < info->rows; row++) {
        uint64_t group = row;
        if (info->query_starts) {
            query += info->query_starts[query + 1] == row;
            group = info->query_starts[query];
        }
        uint64_t key =
            gbti_draw(rng_key, options->group_ids ? (uint64_t)options->group_ids[group] : group);
        if (options->stratified) {
            key = (uint64_t)gbti_sort_key(gbti_row_labels(info, row)[0]) << 32 | key >> 32;
        }
        rows[row].key = key;
        rows[row].row = row;
    }
}

static size_t gbti_smallest_fold(const size_t *sizes, size_t folds) {
    size_t smallest = 0;
    for (size_t fold = 1; fold < folds; fold++) {
        smallest = sizes[fold] < sizes[smallest] ? fold : smallest;
    }
    return smallest;
}

/* Each group in turn joins the fold that is smallest so far. */
static gbt_status gbti_assign_folds(gbti_heap *scratch, const gbti_meta_info *info,
                                    const gbt_cv_options *options, uint64_t seed, uint32_t *fold_of,
                                    gbt_error *error) {
    if (options->stratified &&
        (options->group_ids || info->query_starts || info->label_columns > 1)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "stratified folds take one label column, and neither groups nor queries");
    }
    gbti_keyed_row *rows = NULL;
    size_t *sizes = NULL;
    GBTI_TRY(GBTI_CALLOC(scratch, rows, info->rows, error));
    GBTI_TRY(GBTI_CALLOC(scratch, sizes, options->folds, error));
    gbti_key_rows(info, options, gbti_rng_key(seed, 0, GBTI_DRAW_FOLDS), rows);
    qsort(rows, info->rows, sizeof *rows, gbti_compare_keyed_rows);
    size_t fold = 0;
    size_t groups = 0;
    for (size_t i = 0; i < info->rows; i++) {
        if (i == 0 || options->stratified || rows[i].key != rows[i - 1].key) {
            fold = gbti_smallest_fold(sizes, options->folds);
            groups++;
        }
        fold_of[rows[i].row] = (uint32_t)fold;
        sizes[fold]++;
    }
    gbti_free(scratch, sizes);
    gbti_free(scratch, rows);
    if (groups < options->folds) {
        return gbti_fail(error, GBT_ERROR_DATA, "%zu folds need as many groups of rows, not %zu",
                         options->folds, groups);
    }
    return GBT_OK;
}
