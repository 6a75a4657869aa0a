/* gbt_data: a borrowed matrix or bins, and checked copies of the labels and other meta info. */

struct gbt_data {
    gbti_heap heap;
    gbti_schema schema;
    gbti_dataset set;
    size_t base_margin_columns;
    const float *feature_weights; /* or null */
    gbti_attribute_list attributes;
    bool is_share;
    gbt_bins *own_bins;         /* null if it is raw, or borrows its bins */
    const gbt_model *for_model; /* borrowed until it is binned; or null */
};

static inline gbt_status gbti_require_values(const gbt_data *data, const char *user,
                                             gbt_error *error) {
    if (data->set.bins) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "%s needs the raw values, which binned or streamed data does not keep",
                         user);
    }
    return GBT_OK;
}

static inline gbt_status gbti_require_rows(const gbt_data *data, gbt_error *error) {
    if (data->is_share && gbti_total_weight(&data->set.info) == 0) {
        return gbti_fail(error, GBT_ERROR_DATA, "this share has no row of any weight");
    }
    return GBT_OK;
}

/* Copies `rows` x `columns` finite floats, reading -0 as 0. Null stays null. */
static gbt_status gbti_copy_finite(gbti_heap *heap, const float **values, size_t rows,
                                   size_t columns, const char *what, gbt_error *error) {
    const float *given = *values;
    if (!given) {
        return GBT_OK;
    }
    float *copy = GBTI_NEW(heap, float, gbti_saturating_mul(rows, columns));
    if (!copy) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t i = 0; i < rows * columns; i++) {
        if (!gbti_is_finite(given[i])) {
            return gbti_fail(error, GBT_ERROR_DATA, "%s %zu is %g; it must be finite", what,
                             i / columns, given[i]);
        }
        copy[i] = gbti_float_bits(given[i]) == GBTI_SIGN_BIT ? 0 : given[i];
    }
    *values = copy;
    return GBT_OK;
}

static gbt_status gbti_copy_weights(gbti_heap *heap, const float **weights, size_t count,
                                    bool may_all_be_zero, const char *what, gbt_error *error) {
    GBTI_TRY(gbti_copy_finite(heap, weights, count, 1, what, error));
    bool any = !*weights || may_all_be_zero;
    for (size_t i = 0; *weights && i < count; i++) {
        uint32_t bits = gbti_float_bits((*weights)[i]);
        if (bits & GBTI_SIGN_BIT) {
            return gbti_fail(error, GBT_ERROR_DATA, "%s %zu is %g; it cannot be negative", what, i,
                             (*weights)[i]);
        }
        any = any || bits != 0;
    }
    if (!any) {
        return gbti_fail(error, GBT_ERROR_DATA, "%s 0 is 0, and so are all the others", what);
    }
    return GBT_OK;
}

/* An upper bound may be infinite. */
static gbt_status gbti_copy_upper_bounds(gbti_heap *heap, gbti_meta_info *info, const float *bounds,
                                         gbt_error *error) {
    for (size_t row = 0; bounds && row < info->rows; row++) {
        float lower = gbti_row_labels(info, row)[0];
        if (gbti_is_missing(bounds[row]) || gbti_sort_key(bounds[row]) < gbti_sort_key(lower)) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "the upper bound of row %zu is %g; it must be at least its label, %g",
                             row, bounds[row], lower);
        }
    }
    info->label_upper = bounds;
    return GBTI_DUPLICATE(heap, info->label_upper, info->rows, error);
}

static gbt_status gbti_data_fill(gbt_data *data, const gbt_data_options *options,
                                 gbt_error *error) {
    gbti_heap *heap = &data->heap;
    gbti_meta_info *info = &data->set.info;
    info->label_columns = gbti_max(options->label_columns, 1);
    info->weights = options->weights;
    GBTI_TRY(
        gbti_copy_data_attributes(heap, options, data->set.x.missing, &data->attributes, error));
    data->schema.features = (gbt_feature *)options->features;
    data->schema.classes = options->classes;
    data->schema.class_count = options->class_count;
    GBTI_TRY(gbti_schema_own(heap, &data->schema, error));
    if (options->cuts_from) {
        GBTI_TRY(gbti_copy_cuts_of_bins(heap, &data->schema, options->cuts_from,
                                        &data->set.given_cuts, error));
    }
    GBTI_TRY(gbti_copy_finite(heap, &info->labels, info->rows, info->label_columns,
                              "the label of row", error));
    GBTI_TRY(gbti_copy_weights(heap, &info->weights, info->rows, options->is_share != 0,
                               "the weight of row", error));
    GBTI_TRY(gbti_copy_upper_bounds(heap, info, options->label_upper, error));
    GBTI_TRY(gbti_find_queries(heap, info, options->query_ids, error));
    data->set.base_margin = options->base_margin;
    data->base_margin_columns = gbti_max(options->base_margin_columns, 1);
    GBTI_TRY(gbti_copy_finite(heap, &data->set.base_margin, info->rows, data->base_margin_columns,
                              "the base margin of row", error));
    data->feature_weights = options->feature_weights;
    return gbti_copy_weights(heap, &data->feature_weights, data->schema.feature_count, false,
                             "the weight of column", error);
}

static gbt_status gbti_check_data_rows(size_t rows, const float *labels, bool is_share,
                                       gbt_error *error) {
    if ((rows == 0 && !is_share) || rows > GBTI_MAX_ROWS) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the matrix has %zu rows; data needs 1 to %u",
                         rows, GBTI_MAX_ROWS);
    }
    return rows > 0 ? gbti_require(labels, "labels", error) : GBT_OK;
}

/* Does not read the matrix's arrays, so it may be a shape alone. */
static gbt_data *gbti_new_data(const gbt_matrix *x, const float *labels,
                               const gbt_data_options *options, gbt_error *error) {
    if (gbti_check_data_rows(x->rows, labels, options->is_share != 0, error) != GBT_OK) {
        return NULL;
    }
    gbt_data *data = (gbt_data *)gbti_new_object(options->allocator, sizeof *data, error);
    if (!data) {
        return NULL;
    }
    data->is_share = options->is_share != 0;
    data->for_model = options->for_model;
    data->schema.feature_count = x->columns;
    data->set.x = *x;
    data->set.info.rows = x->rows;
    data->set.info.labels = labels;
    if (gbti_data_fill(data, options, error) != GBT_OK) {
        gbt_data_free(data);
        return NULL;
    }
    return data;
}

/* Copies the parts of the matrix that the data does not borrow. */
static gbt_status gbti_copy_matrix_parts(gbti_heap *heap, gbt_matrix *x, gbt_error *error) {
    GBTI_TRY(gbti_download_if_sparse(heap, x, error));
    return x->layout == GBT_LAYOUT_COLUMNS ? GBTI_DUPLICATE(heap, x->column_list, x->columns, error)
                                           : GBT_OK;
}

GBT_API gbt_data *gbt_data_create(gbt_matrix x, const float *labels,
                                  const gbt_data_options *options, gbt_error *error) {
    gbt_data_options defaults;
    memset(&defaults, 0, sizeof defaults);
    gbti_clear_error(error);
    /* Too many rows are refused below, before a sparse matrix's starts would be read. */
    if (x.rows <= GBTI_MAX_ROWS && gbti_matrix_check_anywhere(&x, error) != GBT_OK) {
        return NULL;
    }
    gbt_data *data = gbti_new_data(&x, labels, options ? options : &defaults, error);
    if (data && gbti_copy_matrix_parts(&data->heap, &data->set.x, error) != GBT_OK) {
        gbt_data_free(data);
        return NULL;
    }
    return data;
}

/* For the heap of an object that was made within a scratch heap, which is about to be destroyed.
 * Any heap around that one still counts the object's memory. */
static void gbti_move_heap_outward(gbti_heap *heap) {
    heap->outer = heap->outer->outer;
}

/* Ends a call that made `data`, which may be null, within `scratch`. Returns it, or frees it if the
 * call has failed. */
static gbt_data *gbti_hand_over_data(gbti_heap *scratch, gbt_data *data, gbt_status status) {
    if (status == GBT_OK) {
        gbti_move_heap_outward(&data->heap);
    } else {
        gbt_data_free(data);
    }
    gbti_heap_destroy(scratch);
    return status == GBT_OK ? data : NULL;
}

GBT_API void gbt_data_free(gbt_data *data) {
    if (data) {
        gbt_bins_free(data->own_bins);
        gbti_heap_destroy(&data->heap);
    }
}

GBT_API size_t gbt_data_row_count(const gbt_data *data) {
    return data ? data->set.x.rows : 0;
}

GBT_API size_t gbt_data_column_count(const gbt_data *data) {
    return data ? data->set.x.columns : 0;
}

GBT_API const gbt_bins *gbt_data_bins(const gbt_data *data) {
    return data ? data->set.bins : NULL;
}
