/* Predicting one row, with no memory but the stack. */

#define GBTI_CLASSES_AT_ONCE GBTI_TUNED(128, 2)

static void gbti_row_margins(const gbt_model *model, const gbti_request *request, const float *row,
                             gbti_margin_span margins) {
    gbti_begin_margins(model, request->options.base_margin, 0, margins);
    if (gbti_is_view(model)) {
        gbti_flat_add_margins(&model->flat, request, row, margins);
#ifndef GBT_VIEW_ONLY
    } else if (model->coefficients) {
        gbti_add_linear(model, row, &margins);
    } else {
        gbti_walk_row(model, request, row, &margins);
#endif
    }
}

static void gbti_row_leaves(const gbt_model *model, const gbti_request *request, const float *row,
                            float *leaves) {
    if (gbti_is_view(model)) {
        gbti_flat_find_leaves(&model->flat, request, row, leaves);
#ifndef GBT_VIEW_ONLY
    } else {
        gbti_margin_span out = {leaves, 0, request->row_size};
        gbti_walk_row(model, request, row, &out);
#endif
    }
}

/* The caller has room for the class but not for the margins, so they pass by a few at a time. */
static size_t gbti_likeliest_class(const gbt_model *model, const gbti_request *request,
                                   const float *row) {
    float values[GBTI_CLASSES_AT_ONCE];
    size_t outputs = model->task.outputs;
    size_t best = 0;
    float largest = 0;
    for (size_t first = 0; first < outputs; first += GBTI_CLASSES_AT_ONCE) {
        gbti_margin_span margins = {values, first, gbti_min(outputs - first, GBTI_CLASSES_AT_ONCE)};
        gbti_row_margins(model, request, row, margins);
        for (size_t k = 0; k < margins.count; k++) {
            if (first + k == 0 || values[k] > largest) {
                best = first + k;
                largest = values[k];
            }
        }
    }
    return best;
}

static void gbti_answer_row(const gbt_model *model, const gbti_request *request, const float *row,
                            float *out) {
    if (request->options.output == GBT_OUTPUT_LEAF) {
        gbti_row_leaves(model, request, row, out);
    } else if (request->row_size < model->task.outputs) {
        out[0] = (float)gbti_likeliest_class(model, request, row);
    } else {
        gbti_margin_span margins = {out, 0, model->task.outputs};
        gbti_row_margins(model, request, row, margins);
        if (request->options.output == GBT_OUTPUT_VALUE) {
            gbti_transform(&model->task, out);
        }
    }
}

GBT_API gbt_status gbt_predict_row(const gbt_model *model, const float *row, size_t columns,
                                   const gbt_predict_options *options, float *out, size_t out_count,
                                   gbt_error *error) {
    gbti_clear_error(error);
    gbti_request request;
    GBTI_TRY(gbti_request_prediction(model, options, &request, error));
    GBTI_TRY(gbti_require(row, "the row", error));
    GBTI_TRY(gbti_check_width(model, columns, error));
    GBTI_TRY(gbti_check_room(&request, 1, out, out_count, error));
    uint64_t mode = gbti_enter_standard_floats();
    gbti_answer_row(model, &request, row, out);
    gbti_restore_floats(mode);
    return GBT_OK;
}
