/* Checks the caller's prediction options against a model, and computes the size of the output. */

/* Leaf indices are returned as floats, which hold every integer up to this. */
#define GBTI_MAX_NODES_FOR_LEAF_OUTPUT 16777216u

/* Checked options, with the rounds resolved to a range of trees. */
typedef struct gbti_request {
    gbt_predict_options options;
    size_t first_tree, end_tree;
    size_t row_size; /* floats written per row */
    gbti_scaling scaling;
} gbti_request;

static gbt_status gbti_request_rounds(const gbt_model *model, gbti_request *request,
                                      gbt_error *error) {
    if (request->options.end_round == 0) {
        request->options.end_round = gbt_model_default_rounds(model);
    }
    size_t first = request->options.first_round;
    size_t end = request->options.end_round;
    if (first > end || end > model->round_count) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "first_round %zu and end_round %zu are no range of the model's %zu rounds",
                         first, end, model->round_count);
    }
    if (gbt_model_is_linear(model) && end - first != model->round_count) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "a linear model does not keep its rounds apart, so it takes no range");
    }
    request->first_tree = gbti_round_start(model, first);
    request->end_tree = gbti_round_start(model, end);
    return GBT_OK;
}

static gbt_status gbti_check_leaf_output(const gbt_model *model, gbt_error *error) {
    if (gbt_model_is_linear(model)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "a linear model has no leaves");
    }
    /* A view needs no check, since the flat format has the same limit. */
    const gbti_forest *forest = &model->forest;
    bool may_overflow = !gbti_is_view(model) && forest->node_count > GBTI_MAX_NODES_FOR_LEAF_OUTPUT;
    for (size_t t = 0; may_overflow && t < forest->tree_count; t++) {
        if (forest->trees[t].node_count > GBTI_MAX_NODES_FOR_LEAF_OUTPUT) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "tree %zu has more nodes than a float can number", t);
        }
    }
    return GBT_OK;
}

/* LightGBM's random forests average their rounds, and some of its objectives scale the margin by a
 * sigmoid parameter. Stored leaves have both factors included, for the full range of rounds. With
 * `for_link` false, the sigmoid factor is taken out again, as in the margins that a caller sees. */
static void gbti_request_scaling(const gbt_model *model, gbti_request *request, bool for_link) {
    size_t rounds = request->options.end_round - request->options.first_round;
    bool averages = model->conventions.flags & GBTI_AVERAGES_ROUNDS && rounds > 0;
    float share = averages ? (float)rounds / (float)model->round_count : 1;
    float sigmoid = model->conventions.sigmoid > 0 ? model->conventions.sigmoid : 1;
    request->scaling.start = share * sigmoid;
    request->scaling.total = 1 / (for_link ? share : request->scaling.start);
}

/* Fills in everything except the row size and the scaling. The scaling is computed later, in the
 * standard floating-point mode. */
static gbt_status gbti_init_request(const gbt_model *model, const gbt_predict_options *options,
                                    gbti_request *request, gbt_error *error) {
    memset(request, 0, sizeof *request);
    if (options) {
        request->options = *options;
    }
    GBTI_TRY(gbti_require(model, "the model", error));
    return gbti_request_rounds(model, request, error);
}

static gbt_status gbti_request_prediction(const gbt_model *model,
                                          const gbt_predict_options *options, gbti_request *request,
                                          gbt_error *error) {
    GBTI_TRY(gbti_init_request(model, options, request, error));
    switch (request->options.output) {
    case GBT_OUTPUT_VALUE:
        request->row_size = gbti_value_count(&model->objective);
        return GBT_OK;
    case GBT_OUTPUT_MARGIN:
        request->row_size = model->objective.outputs;
        return GBT_OK;
    case GBT_OUTPUT_LEAF:
        request->row_size = request->end_tree - request->first_tree;
        return gbti_check_leaf_output(model, error);
    default:
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the options' output is not a gbt_output");
    }
}

static gbt_status gbti_check_width(const gbt_model *model, size_t columns, gbt_error *error) {
    if (columns != model->schema.feature_count) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "the model takes %zu columns, but was given %zu",
                         model->schema.feature_count, columns);
    }
    return GBT_OK;
}

static gbt_status gbti_check_out_count(const gbti_request *request, size_t rows, const float *out,
                                       size_t out_count, gbt_error *error) {
    size_t wanted = gbti_saturating_mul(rows, request->row_size);
    if (wanted > out_count || wanted == SIZE_MAX) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "out has room for %zu floats, but needs %zu: %zu for each of %zu rows",
                         out_count, wanted, request->row_size, rows);
    }
    return wanted > 0 ? gbti_require(out, "out", error) : GBT_OK;
}

/* Sets a row's margins to its base margins, or else to the intercepts, times `factor`. */
static void gbti_init_margins(const gbt_model *model, const float *base_margin, size_t row,
                              float factor, gbti_margin_span margins) {
    for (size_t k = 0; k < margins.count; k++) {
        size_t output = margins.first + k;
        float start = base_margin ? base_margin[row * model->objective.outputs + output]
                                  : gbti_intercept(model, output);
        margins.values[k] = gbti_mulf(start, factor);
    }
}

static void gbti_scale_margins(float *margins, size_t count, float factor) {
    for (size_t i = 0; i < count; i++) {
        margins[i] *= factor;
    }
}

GBT_API size_t gbt_predict_out_count(const gbt_model *model, size_t rows,
                                     const gbt_predict_options *options) {
    gbti_request request;
    if (gbti_request_prediction(model, options, &request, NULL) != GBT_OK) {
        return 0;
    }
    return gbti_saturating_mul(rows, request.row_size);
}
