/* gbt_bins as an object, and data that holds one. */

/* Has no cuts or indices yet. `x` is the matrix as it is read for binning. */
static gbt_status gbti_new_bins(const gbt_allocator *allocator, const gbt_matrix *x, int max_bin,
                                gbt_bins **made, gbt_error *error) {
    gbt_bins *bins = (gbt_bins *)gbti_new_object(allocator, sizeof *bins, error);
    *made = bins;
    if (!bins) {
        return GBT_ERROR_MEMORY;
    }
    gbt_layout layout = gbti_is_sparse(x) ? GBT_LAYOUT_CSR : GBT_LAYOUT_DENSE;
    bins->shape = gbti_matrix_make(layout, x->rows, x->columns);
    bins->shape.missing = x->missing;
    bins->shape.ignore_model_missing = x->ignore_model_missing;
    bins->matrix_missing = x->missing;
    bins->max_bin = max_bin;
    return GBT_OK;
}

GBT_API void gbt_bins_free(gbt_bins *bins) {
    if (bins) {
        gbti_close_cache(&bins->cache);
        gbti_heap_destroy(&bins->heap);
    }
}

GBT_API size_t gbt_bins_cuts(const gbt_bins *bins, size_t feature, const float **cuts) {
    const gbti_host_bins *binned = bins ? &bins->indices : NULL;
    bool exists = binned && feature < binned->cuts.features;
    if (cuts) {
        bool numeric = exists && !binned->features[feature].categorical;
        *cuts = numeric ? binned->cuts.values + binned->cuts.starts[feature] : NULL;
    }
    return exists ? binned->features[feature].bins : 0;
}

static inline gbt_status gbti_require_max_bin(const gbt_data *data, int max_bin, gbt_error *error) {
    const gbt_bins *bins = data->set.bins;
    if (bins && max_bin != bins->max_bin) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "max_bin is %d, but the data was binned with %d", max_bin, bins->max_bin);
    }
    return GBT_OK;
}

/* The bins take the place of the data's matrix. */
static void gbti_use_bins(gbt_data *data, const gbt_bins *bins) {
    data->set.bins = bins;
    data->set.x = bins->shape;
    data->set.given_cuts = NULL;
    data->for_model = NULL;
}

/* The same, and the data will free them. */
static void gbti_adopt_bins(gbt_data *data, gbt_bins *bins) {
    gbti_use_bins(data, bins);
    data->own_bins = bins;
}

static gbt_status gbti_describe_features_by_bins(gbt_data *data, const gbti_host_bins *binned,
                                                 gbt_error *error) {
    if (binned->max_categories == 0) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_CALLOC(&data->heap, data->schema.features, binned->cuts.features, error));
    for (size_t f = 0; f < binned->cuts.features; f++) {
        if (binned->features[f].categorical) {
            data->schema.features[f].kind = GBT_CATEGORICAL;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_check_features_suit_bins(const gbti_schema *schema, const gbt_bins *bins,
                                                gbt_error *error) {
    GBTI_TRY(gbti_check_kinds_match_bins(schema, bins, "the bins", error));
    for (size_t f = 0; f < schema->feature_count; f++) {
        size_t names = schema->features[f].category_count;
        if (names > 0 && names < gbt_bins_cuts(bins, f, NULL)) {
            return gbti_fail(error, GBT_ERROR_DATA, "%s has %zu categories here, and %zu bins",
                             gbti_label_feature(schema, f).text, names,
                             gbt_bins_cuts(bins, f, NULL));
        }
    }
    return GBT_OK;
}

GBT_API gbt_data *gbt_data_from_bins(const gbt_bins *bins, const float *labels,
                                     const gbt_data_options *options, gbt_error *error) {
    gbti_clear_error(error);
    if (gbti_require(bins, "the bins pointer", error) != GBT_OK) {
        return NULL;
    }
    gbt_data_options own;
    memset(&own, 0, sizeof own);
    own = options ? *options : own;
    own.cuts_from = NULL;
    gbt_matrix shape = bins->shape;
    shape.missing = bins->matrix_missing;
    gbt_data *data = gbti_new_data(&shape, labels, &own, error);
    if (!data) {
        return NULL;
    }
    gbt_status status = own.features ? gbti_check_features_suit_bins(&data->schema, bins, error)
                                     : gbti_describe_features_by_bins(data, &bins->indices, error);
    if (status != GBT_OK) {
        gbt_data_free(data);
        return NULL;
    }
    gbti_use_bins(data, bins);
    return data;
}
