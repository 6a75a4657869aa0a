/* gbt_data_subset: new data from some rows of raw or binned data. */

static gbt_status gbti_check_row_list(gbti_row_list list, size_t rows, gbt_error *error) {
    GBTI_TRY(list.count > 0 ? gbti_require(list.rows, "the list of rows", error) : GBT_OK);
    for (size_t i = 0; i < list.count; i++) {
        if (list.rows[i] >= rows) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT,
                             "item %zu of the list is row %zu, but the data has %zu rows", i,
                             list.rows[i], rows);
        }
    }
    return GBT_OK;
}

/* Replaces `width` floats for each row with a copy of those of the listed rows. Null stays null. */
static gbt_status gbti_pick_row_floats(gbti_heap *heap, gbti_row_list list, const float **values,
                                       size_t width, gbt_error *error) {
    if (!*values) {
        return GBT_OK;
    }
    float *picked = NULL;
    size_t bytes = width * sizeof *picked;
    GBTI_TRY(GBTI_RESERVE(heap, picked, gbti_saturating_mul(list.count, width), error));
    gbti_gather_row_bytes(list, *values, (ptrdiff_t)bytes, bytes, (char *)picked, bytes);
    *values = picked;
    return GBT_OK;
}

/* The data keeps where its queries start and not their ids, so their numbers serve as ids. */
static gbt_status gbti_pick_query_ids(gbti_heap *heap, gbti_row_list list,
                                      const gbti_meta_info *info, const int64_t **picked,
                                      gbt_error *error) {
    if (!info->query_starts) {
        return GBT_OK;
    }
    int64_t *ids = NULL;
    GBTI_TRY(GBTI_RESERVE(heap, ids, list.count, error));
    for (size_t i = 0; i < list.count; i++) {
        uint32_t after = (uint32_t)list.rows[i] + 1;
        ids[i] = gbti_lower_bound(info->query_starts + 1, 0, (uint32_t)info->queries, after);
    }
    *picked = ids;
    return GBT_OK;
}

/* The options that would make `data` again, but for its queries and cuts. */
static gbt_data_options gbti_options_of_data(const gbt_data *data) {
    gbt_data_options options;
    memset(&options, 0, sizeof options);
    options.features = data->schema.features;
    options.classes = data->schema.classes;
    options.class_count = data->schema.class_count;
    options.label_columns = data->set.info.label_columns;
    options.weights = data->set.info.weights;
    options.label_upper = data->set.info.label_upper;
    options.base_margin = data->set.base_margin;
    options.base_margin_columns = data->base_margin_columns;
    options.feature_weights = data->feature_weights;
    options.is_share = data->is_share;
    options.attributes = data->attributes.items;
    options.attribute_count = data->attributes.count;
    return options;
}

/* Makes a subset that lacks only its feature values. */
static gbt_status gbti_pick_meta_info(gbti_heap *scratch, const gbt_data *data, gbti_row_list list,
                                      gbt_data **subset, gbt_error *error) {
    const gbti_meta_info *info = &data->set.info;
    const float *labels = info->labels;
    gbt_allocator within = gbti_allocator_within(scratch);
    gbt_data_options options = gbti_options_of_data(data);
    options.allocator = &within;
    GBTI_TRY(gbti_pick_row_floats(scratch, list, &labels, info->label_columns, error));
    GBTI_TRY(gbti_pick_row_floats(scratch, list, &options.weights, 1, error));
    GBTI_TRY(gbti_pick_row_floats(scratch, list, &options.label_upper, 1, error));
    GBTI_TRY(gbti_pick_row_floats(scratch, list, &options.base_margin, data->base_margin_columns,
                                  error));
    GBTI_TRY(gbti_pick_query_ids(scratch, list, info, &options.query_ids, error));
    gbt_matrix shape = gbti_matrix_make(GBT_LAYOUT_DENSE, list.count, data->set.x.columns);
    *subset = gbti_new_data(&shape, labels, &options, error);
    if (!*subset) {
        return error->status;
    }
    /* Ranks compare these to find a query that two of them share. */
    (*subset)->set.info.first_query_id = info->first_query_id;
    (*subset)->set.info.last_query_id = info->last_query_id;
    return GBT_OK;
}

static gbt_status gbti_pick_raw_values(const gbt_data *data, gbti_row_list list, gbt_data *subset,
                                       gbt_error *error) {
    gbti_heap *heap = &subset->heap;
    GBTI_TRY(gbti_pick_matrix_rows(heap, list, &data->set.x, &subset->set.x, error));
    if (!data->set.given_cuts) {
        return GBT_OK;
    }
    gbti_cuts *cuts = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, cuts, 1, error));
    *cuts = *data->set.given_cuts;
    subset->set.given_cuts = cuts;
    return gbti_duplicate_cuts(heap, cuts, error);
}

static gbt_status gbti_fill_subset(gbti_heap *scratch, const gbt_data *data, gbti_row_list list,
                                   gbt_data **subset, gbt_error *error) {
    GBTI_TRY(gbti_require(data, "the data", error));
    GBTI_TRY(gbti_check_row_list(list, data->set.x.rows, error));
    GBTI_TRY(gbti_pick_meta_info(scratch, data, list, subset, error));
    const gbt_bins *bins = data->set.bins;
    if (!bins) {
        return gbti_pick_raw_values(data, list, *subset, error);
    }
    gbt_allocator within = gbti_allocator_within(&(*subset)->heap);
    gbt_bins **picked = &(*subset)->own_bins;
    GBTI_TRY(gbti_new_bins(&within, &bins->shape, bins->max_bin, picked, error));
    GBTI_TRY(gbti_pick_bin_rows(list, bins, *picked, error));
    gbti_use_bins(*subset, *picked);
    return GBT_OK;
}

GBT_API gbt_data *gbt_data_subset(const gbt_data *data, const size_t *rows, size_t count,
                                  const gbt_allocator *allocator, gbt_error *error) {
    gbt_error unwanted;
    error = error ? error : &unwanted;
    gbti_clear_error(error);
    gbti_row_list list = {rows, count};
    gbti_heap scratch = gbti_heap_make(allocator);
    gbt_data *subset = NULL;
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status = gbti_fill_subset(&scratch, data, list, &subset, error);
    gbti_restore_floats(mode);
    return gbti_hand_over_data(&scratch, subset, status);
}
