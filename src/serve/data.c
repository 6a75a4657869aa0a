/* Predictions for a gbt_data, raw or binned, from its base margins if it has any. */

/* Refuses trees that split a bin of binned data. Raw data can follow any tree. */
static gbt_status gbti_check_bins_follow_trees(const gbt_data *data, const gbti_forest *forest,
                                               size_t first, size_t end, gbt_error *error) {
    bool needs_model_bins = false;
    if (!data->set.bins) {
        return GBT_OK;
    }
    return gbti_check_splits_on_bins(&data->set.bins->indices, forest, first, end,
                                     &needs_model_bins, error);
}

/* Refuses binned data whose values the model would have read in another way than the bins did. */
static gbt_status gbti_check_bins_suit_model(const gbt_model *model, const gbt_data *data,
                                             gbt_error *error) {
    const gbt_matrix *shape = &data->set.x;
    if (!data->set.bins || shape->rows == 0) {
        return GBT_OK;
    }
    if (gbt_model_is_linear(model)) {
        return gbti_require_values(data, "a linear model", error);
    }
    for (size_t f = 0; f < shape->columns; f++) {
        bool categorical = gbti_schema_feature(&model->schema, f).kind == GBT_CATEGORICAL;
        if (categorical && !data->set.bins->indices.features[f].categorical) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "%s is categorical in the model, but was binned as numeric",
                             gbti_label_feature(&data->schema, f).text);
        }
    }
    if (gbti_missing_count_for(model, shape) > 0) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the data was binned without the model's gbt.missing; bin it with "
                         "for_model in its options, or set the matrix's ignore_model_missing");
    }
    if (gbti_is_sparse(shape) && !gbti_is_missing(gbti_absent_value(model, shape)) &&
        gbti_separates_zero_from_missing(&model->forest)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the model takes an absent entry for 0, but the data was binned with it "
                         "as missing; use the raw values");
    }
    return GBT_OK;
}

static gbt_status gbti_check_binned_request(const gbt_model *model, const gbt_data *data,
                                            const gbti_request *request, gbt_error *error) {
    GBTI_TRY(gbti_require_loaded(model, error));
    GBTI_TRY(gbti_check_width(model, data->set.x.columns, error));
    GBTI_TRY(request->options.predictor ? gbti_require_values(data, "a predictor", error) : GBT_OK);
    return gbti_check_bins_suit_model(model, data, error);
}

static gbt_status gbti_predict_binned_data(const gbt_model *model, const gbt_data *data,
                                           const gbt_predict_options *options, bool for_link,
                                           float *out, size_t out_count, gbt_error *error) {
    gbti_request request;
    GBTI_TRY(gbti_request_prediction(model, options, &request, error));
    GBTI_TRY(gbti_check_binned_request(model, data, &request, error));
    GBTI_TRY(gbti_check_out_count(&request, data->set.x.rows, out, out_count, error));
    gbti_heap heap = gbti_heap_make(options->allocator);
    uint64_t mode = gbti_enter_standard_floats();
    gbti_request_scaling(model, &request, for_link);
    gbti_predict_call call;
    memset(&call, 0, sizeof call);
    call.ctx = gbti_make_context(&heap, options->nthread, options->jobs);
    call.first_tree = request.first_tree;
    call.end_tree = request.end_tree;
    call.output = options->output;
    call.base_margin = options->base_margin;
    call.out = out;
    call.row_size = request.row_size;
    call.scaling = request.scaling;
    gbt_status status = gbti_predict_on_bins(model, data->set.bins, &model->forest, call, error);
    gbti_restore_floats(mode);
    gbti_heap_destroy(&heap);
    return status;
}

static gbt_predict_options gbti_options_for_data(const gbt_data *data,
                                                 const gbt_predict_options *options) {
    gbt_predict_options own;
    memset(&own, 0, sizeof own);
    own = options ? *options : own;
    own.base_margin = own.base_margin ? own.base_margin : data->set.base_margin;
    return own;
}

/* gbt_predict, for any output. A base margin in the options goes before the data's, whose width the
 * caller has checked. */
static gbt_status gbti_predict_data(const gbt_model *model, const gbt_data *data,
                                    const gbt_predict_options *options, float *out,
                                    size_t out_count, gbt_error *error) {
    gbt_predict_options own = gbti_options_for_data(data, options);
    if (!data->set.bins) {
        return gbt_predict(model, data->set.x, &own, out, out_count, error);
    }
    bool for_link = own.output == GBT_OUTPUT_VALUE;
    return gbti_predict_binned_data(model, data, &own, for_link, out, out_count, error);
}

/* The same for the margins that the objective's link function takes. */
static gbt_status gbti_predict_data_for_link(const gbt_model *model, const gbt_data *data,
                                             const gbt_predict_options *options, float *out,
                                             size_t out_count, gbt_error *error) {
    gbt_predict_options own = gbti_options_for_data(data, options);
    own.output = GBT_OUTPUT_MARGIN;
    if (!data->set.bins) {
        return gbti_predict_for_link(model, data->set.x, own, out, out_count, error);
    }
    return gbti_predict_binned_data(model, data, &own, true, out, out_count, error);
}
