/* Values, margins and leaves for a batch, on the CPU. */

typedef struct gbti_prediction {
    const gbt_model *model; /* null if the trees add to the margins that `out` holds */
    const gbti_predict_call *call;
    float *margins; /* one block's for each worker, if `out` has no room for them; or null */
    gbti_predict_batch batch;
} gbti_prediction;

/* The same sum as gbti_add_linear, in time proportional to the row's entries. */
static void gbti_add_sparse_linear(const gbt_model *model, const gbt_matrix *x, size_t row,
                                   gbti_margin_span margins) {
    size_t end = gbti_line_start(x, row + 1);
    for (size_t k = 0; k < margins.count; k++) {
        gbti_linear_weights weights = gbti_linear_weights_of(model, k);
        margins.values[k] += gbti_linear_bias(weights);
        for (size_t entry = gbti_line_start(x, row); entry < end; entry++) {
            float value = gbti_entry_value(x, row, entry);
            if (!gbti_is_missing(value)) {
                margins.values[k] += gbti_linear_term(weights, gbti_entry_index(x, entry), value);
            }
        }
    }
}

/* Sets the margins to everything but the trees: the intercept and any linear terms. For a linear
 * model on sparse input `rows` is empty, and the matrix's entries are read directly. */
static void gbti_init_block_margins(const gbti_prediction *prediction, size_t first_row,
                                    size_t count, const gbti_input_block *rows,
                                    const gbti_block_results *margins) {
    const gbt_model *model = prediction->model;
    const gbti_predict_call *call = prediction->call;
    bool by_entries = rows->count == 0;
    for (size_t r = 0; r < count; r++) {
        gbti_margin_span span = {margins->values + r * margins->size, 0, margins->size};
        gbti_init_margins(model, call->base_margin, first_row + r, call->scaling.start, span);
        if (by_entries) {
            gbti_add_sparse_linear(model, prediction->batch.x, first_row + r, span);
        } else if (model->coefficients) {
            gbti_add_linear(model, rows->values + r * rows->stride, &span);
        }
    }
}

static void gbti_predict_block(const gbti_prediction *prediction, size_t first_row, size_t count,
                               size_t worker) {
    const gbti_predict_call *call = prediction->call;
    const gbt_model *model = prediction->model;
    const gbti_predict_batch *batch = &prediction->batch;
    float *out = call->out + first_row * call->row_size;
    gbti_block_results results = {out, call->row_size, call->output == GBT_OUTPUT_LEAF};
    if (prediction->margins) {
        results.size = model->objective.outputs;
        results.values = prediction->margins + worker * batch->block_rows * results.size;
    }
    bool by_entries = model && model->coefficients && gbti_is_sparse(batch->x);
    gbti_input_block rows = gbti_read_input_block(batch, first_row, by_entries ? 0 : count, worker);
    if (model && !results.leaves) {
        gbti_init_block_margins(prediction, first_row, count, &rows, &results);
    }
    gbti_run_trees_on_block(batch, &rows, worker, &results);
    if (model && !results.leaves && call->scaling.total != 1) {
        gbti_scale_margins(results.values, count * results.size, call->scaling.total);
    }
    for (size_t r = 0; call->output == GBT_OUTPUT_VALUE && r < count; r++) {
        gbti_transform(&model->objective, results.values + r * results.size);
        out[r * call->row_size] = results.values[r * results.size];
    }
}

static void gbti_predict_range(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_prediction *prediction = (const gbti_prediction *)context;
    size_t block_rows = prediction->batch.block_rows;
    for (size_t row = begin; row < end; row += block_rows) {
        gbti_predict_block(prediction, row, gbti_min(block_rows, end - row), worker);
    }
}

static gbt_status gbti_run_prediction(const gbt_model *model, const gbti_layout *layout,
                                      const gbti_predict_call *call, gbti_heap *scratch,
                                      gbt_error *error) {
    const gbti_pool *pool = &call->ctx.pool;
    gbti_prediction prediction;
    prediction.model = model;
    prediction.call = call;
    prediction.margins = NULL;
    gbti_predict_batch *batch = &prediction.batch;
    batch->x = &call->x;
    batch->narrowed = call->narrowed;
    batch->layout = layout;
    batch->first_tree = call->first_tree;
    batch->end_tree = call->end_tree;
    GBTI_TRY(gbti_open_predict_batch(batch, pool, scratch, error));
    if (call->output == GBT_OUTPUT_VALUE && call->row_size < model->objective.outputs) {
        size_t count =
            gbti_saturating_mul(batch->workers * batch->block_rows, model->objective.outputs);
        GBTI_TRY(GBTI_RESERVE(scratch, prediction.margins, count, error));
    }
    gbti_parallel_for(pool, call->x.rows, batch->grain, gbti_predict_range, &prediction);
    return GBT_OK;
}

/* Without a model, the layout's trees are added to the margins that the call's `out` holds. */
static gbt_status gbti_predict_with_layout(const gbt_model *model, const gbti_layout *layout,
                                           const gbti_predict_call *call, gbt_error *error) {
    gbti_heap scratch = gbti_heap_within(call->ctx.heap);
    gbt_status status = gbti_run_prediction(model, layout, call, &scratch, error);
    gbti_heap_destroy(&scratch);
    return status;
}

static gbt_status gbti_cpu_predict(void *session, const gbti_predict_call *call, gbt_error *error) {
    const gbt_model *model = ((const gbti_served_model *)session)->whole;
    return gbti_predict_with_layout(model, model->layout, call, error);
}
