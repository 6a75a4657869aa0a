/* Predicts one row, with no memory but the stack. */

#define GBTI_CLASSES_PER_PASS GBTI_TUNED(128, 2)

#ifndef GBT_VIEW_ONLY
/* Adds the trees to a row's margins or, if leaves are requested, writes their indices to `out`. */
static void gbti_interleaved_row(const gbt_model *model, const gbti_request *request,
                                 const float *row, const gbti_margin_span *out) {
    const gbti_layout *layout = model->layout;
    uint32_t keys[GBTI_MOST_KEYS];
    gbti_input_block rows = {row, 0, 1, layout->forest, layout->used.features};
    gbti_make_keys(&layout->interleaved, &rows, keys);
    gbti_row_traversal traversal = {&layout->interleaved, layout->forest, row, keys};
    if (request->options.output == GBT_OUTPUT_LEAF) {
        gbti_interleaved_leaves(&traversal, request->first_tree, request->end_tree, out->values);
    } else {
        gbti_interleaved_margins(&traversal, request->first_tree, request->end_tree, out);
    }
}
#endif

static void gbti_add_row_margins(const gbti_row *row, const gbti_request *request,
                                 gbti_margin_span margins) {
#ifndef GBT_VIEW_ONLY
    if (!gbti_is_view(row->model) && gbti_row_is_plain(row)) {
        if (row->model->coefficients) {
            gbti_add_linear(row->model, row->floats, &margins);
        } else {
            gbti_interleaved_row(row->model, request, row->floats, &margins);
        }
        return;
    }
#endif
    gbti_margins_node_by_node(row, request, margins);
}

static void gbti_row_margins(const gbti_row *row, const gbti_request *request,
                             const gbti_margin_span *span) {
    const gbti_margin_span margins = *span;
    gbti_init_margins(row->model, request->options.base_margin, 0, request->scaling.start, margins);
    gbti_add_row_margins(row, request, margins);
    gbti_scale_margins(margins.values, margins.count, request->scaling.total);
}

static void gbti_row_leaves(const gbti_row *row, const gbti_request *request, float *leaves) {
#ifndef GBT_VIEW_ONLY
    if (!gbti_is_view(row->model) && gbti_row_is_plain(row)) {
        gbti_margin_span out = {leaves, 0, request->row_size};
        gbti_interleaved_row(row->model, request, row->floats, &out);
        return;
    }
#endif
    gbti_leaves_node_by_node(row, request, leaves);
}

/* `out` has room for the class but not for all margins, so they are computed a few at a time. */
static size_t gbti_likeliest_class(const gbti_row *row, const gbti_request *request) {
    float values[GBTI_CLASSES_PER_PASS];
    size_t outputs = row->model->objective.outputs;
    size_t best = 0;
    float largest = 0;
    for (size_t first = 0; first < outputs; first += GBTI_CLASSES_PER_PASS) {
        gbti_margin_span margins = {values, first,
                                    gbti_min(outputs - first, GBTI_CLASSES_PER_PASS)};
        gbti_row_margins(row, request, &margins);
        for (size_t k = 0; k < margins.count; k++) {
            if (first + k == 0 || values[k] > largest) {
                best = first + k;
                largest = values[k];
            }
        }
    }
    return best;
}

static void gbti_write_row_results(const gbti_row *row, const gbti_request *request, float *out) {
    const gbti_objective_config *config = &row->model->objective;
    if (request->options.output == GBT_OUTPUT_LEAF) {
        gbti_row_leaves(row, request, out);
    } else if (request->row_size < config->outputs) {
        out[0] = (float)gbti_likeliest_class(row, request);
    } else {
        gbti_margin_span margins = {out, 0, config->outputs};
        gbti_row_margins(row, request, &margins);
        if (request->options.output == GBT_OUTPUT_VALUE) {
            gbti_transform(config, out);
        }
    }
}

/* The caller has set the row's model and its floats or doubles. `values` is whichever of those it
 * set. */
static inline gbt_status gbti_predict_row(gbti_row *row, const void *values, size_t columns,
                                          const gbt_predict_options *options, float *out,
                                          size_t out_count, gbt_error *error) {
    gbti_clear_error(error);
    gbti_request request;
    GBTI_TRY(gbti_request_prediction(row->model, options, &request, error));
    GBTI_TRY(gbti_require(values, "the row", error));
    GBTI_TRY(gbti_check_width(row->model, columns, error));
    GBTI_TRY(gbti_check_out_count(&request, 1, out, out_count, error));
    row->missing_count = row->model->missing_count;
    uint64_t mode = gbti_enter_standard_floats();
    gbti_request_scaling(row->model, &request, request.options.output == GBT_OUTPUT_VALUE);
    gbti_write_row_results(row, &request, out);
    gbti_restore_floats(mode);
    return GBT_OK;
}

GBT_API gbt_status gbt_predict_row(const gbt_model *model, const float *row, size_t columns,
                                   const gbt_predict_options *options, float *out, size_t out_count,
                                   gbt_error *error) {
    gbti_row given;
    given.model = model;
    given.floats = row;
#ifndef GBT_VIEW_ONLY
    given.doubles = NULL;
#endif
    return gbti_predict_row(&given, row, columns, options, out, out_count, error);
}

#ifndef GBT_VIEW_ONLY
GBT_API gbt_status gbt_predict_row_f64(const gbt_model *model, const double *row, size_t columns,
                                       const gbt_predict_options *options, float *out,
                                       size_t out_count, gbt_error *error) {
    gbti_row given = {model, 0, NULL, row};
    return gbti_predict_row(&given, row, columns, options, out, out_count, error);
}
#endif
