/* Dealing rows into folds, and making data of the rows in or out of one. */

/* Sorting by these keys shuffles the rows. Those of a group get one key, which no other group has,
 * since a draw is one-to-one. A stratified key starts with the label. */
static void gbti_key_rows(const gbti_meta_info *info, const gbt_cv_options *options,
                          uint64_t stream, gbti_ranked_row *rows) {
    size_t query = 0;
    for (uint32_t row = 0; row < info->rows; row++) {
        uint64_t group = row;
        if (info->query_starts) {
            query += info->query_starts[query + 1] == row;
            group = info->query_starts[query];
        }
        uint64_t key =
            gbti_draw(stream, options->group_ids ? (uint64_t)options->group_ids[group] : group);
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
static gbt_status gbti_deal_folds(gbti_heap *heap, const gbti_meta_info *info,
                                  const gbt_cv_options *options, uint64_t seed, uint32_t *fold_of,
                                  gbt_error *error) {
    if (options->stratified &&
        (options->group_ids || info->query_starts || info->label_columns > 1)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "stratified folds take one label column, and neither groups nor queries");
    }
    gbti_ranked_row *rows = NULL;
    size_t *sizes = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, rows, info->rows, error));
    GBTI_TRY(GBTI_CALLOC(heap, sizes, options->folds, error));
    gbti_key_rows(info, options, gbti_rng_key(seed, 0, GBTI_DRAW_FOLDS), rows);
    qsort(rows, info->rows, sizeof *rows, gbti_compare_ranked_rows);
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
    gbti_free_since(heap, rows);
    if (groups < options->folds) {
        return gbti_fail(error, GBT_ERROR_DATA, "%zu folds need as many groups of rows, not %zu",
                         options->folds, groups);
    }
    return GBT_OK;
}

typedef struct gbti_row_list {
    gbti_heap *heap; /* for what is picked */
    uint32_t *rows;
    size_t count;
} gbti_row_list;

/* Replaces all rows' values with a copy of the listed ones. Null stays null. */
static gbt_status gbti_pick_rows(const gbti_row_list *list, const float **values, size_t width,
                                 gbt_error *error) {
    if (!*values) {
        return GBT_OK;
    }
    float *picked = NULL;
    GBTI_TRY(GBTI_CALLOC(list->heap, picked, gbti_product(list->count, width), error));
    for (size_t i = 0; i < list->count; i++) {
        memcpy(picked + i * width, *values + list->rows[i] * width, width * sizeof *picked);
    }
    *values = picked;
    return GBT_OK;
}

static gbt_status gbti_pick_queries(const gbti_row_list *list, const gbti_meta_info *info,
                                    const int64_t **picked, gbt_error *error) {
    int64_t *ids = NULL;
    if (info->query_starts) {
        GBTI_TRY(GBTI_CALLOC(list->heap, ids, list->count, error));
        int64_t query = 0;
        for (size_t i = 0; i < list->count; i++) {
            while (info->query_starts[query + 1] <= list->rows[i]) {
                query++;
            }
            ids[i] = query;
        }
    }
    *picked = ids;
    return GBT_OK;
}

/* Finds where each picked row starts, and copies its entries if there is room by now. */
static gbt_status gbti_pick_entries(const gbti_row_list *list, const gbt_matrix *x,
                                    const gbti_own_sparse *own, gbt_error *error) {
    gbti_row_reader reader;
    GBTI_TRY(gbti_open_rows(list->heap, x, &reader, error));
    for (size_t i = 0; i < list->count; i++) {
        size_t count = gbti_read_row(&reader, list->rows[i]);
        size_t start = (size_t)own->starts[i];
        own->starts[i + 1] = start + count;
        if (own->values) {
            memcpy(own->indices + start, reader.entries.columns, count * sizeof *own->indices);
            memcpy(own->values + start, reader.entries.values, count * sizeof *own->values);
        }
    }
    gbti_close_rows(list->heap, &reader);
    return GBT_OK;
}

static gbt_status gbti_pick_sparse_rows(const gbti_row_list *list, const gbt_matrix *x,
                                        gbt_matrix *picked, gbt_error *error) {
    gbti_own_sparse own = {NULL, NULL, NULL};
    GBTI_TRY(GBTI_CALLOC(list->heap, own.starts, list->count + 1, error));
    GBTI_TRY(gbti_pick_entries(list, x, &own, error));
    GBTI_TRY(GBTI_CALLOC(list->heap, own.indices, (size_t)own.starts[list->count], error));
    GBTI_TRY(GBTI_CALLOC(list->heap, own.values, (size_t)own.starts[list->count], error));
    *picked = gbti_own_csr(&own, list->count, x->columns);
    return gbti_pick_entries(list, x, &own, error);
}

static gbt_status gbti_pick_matrix(const gbti_row_list *list, const gbt_matrix *x,
                                   gbt_matrix *picked, gbt_error *error) {
    GBTI_TRY(gbti_check_on_host(x, error));
    if (gbti_is_sparse(x)) {
        return gbti_pick_sparse_rows(list, x, picked, error);
    }
    float *values = NULL;
    GBTI_TRY(GBTI_CALLOC(list->heap, values, gbti_product(list->count, x->columns), error));
    for (size_t i = 0; i < list->count; i++) {
        gbti_matrix_copy_rows(x, list->rows[i], 1, values + i * x->columns);
    }
    *picked = gbt_dense(values, list->count, x->columns);
    return GBT_OK;
}

/* The subset borrows its matrix from the list's heap. `error` is not null. */
static gbt_status gbti_make_subset(const gbt_data *data, const gbti_row_list *list,
                                   gbt_data **subset, gbt_error *error) {
    const gbti_meta_info *info = &data->set.info;
    gbt_data_options options;
    memset(&options, 0, sizeof options);
    options.features = data->schema.features;
    options.classes = data->schema.classes;
    options.class_count = data->schema.class_count;
    options.label_columns = info->label_columns;
    options.weights = info->weights;
    options.label_upper = info->label_upper;
    options.base_margin = data->set.base_margin;
    options.base_margin_columns = data->base_margin_columns;
    options.feature_weights = data->feature_weights;
    gbt_allocator within = gbti_allocator_within(list->heap);
    options.allocator = &within;
    gbt_matrix x = data->set.x;
    const float *labels = info->labels;
    GBTI_TRY(gbti_pick_matrix(list, &data->set.x, &x, error));
    x.ignore_model_missing = data->set.x.ignore_model_missing;
    GBTI_TRY(gbti_pick_rows(list, &labels, info->label_columns, error));
    GBTI_TRY(gbti_pick_rows(list, &options.weights, 1, error));
    GBTI_TRY(gbti_pick_rows(list, &options.label_upper, 1, error));
    GBTI_TRY(gbti_pick_rows(list, &options.base_margin, data->base_margin_columns, error));
    GBTI_TRY(gbti_pick_queries(list, info, &options.query_ids, error));
    *subset = gbt_data_create(x, labels, &options, error);
    gbti_free_since(list->heap, (void *)labels);
    return error->status;
}
