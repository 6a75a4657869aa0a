/* Training reads its sets as the finished model will: with the numbers that it takes for missing,
 * and after a model of LightGBM with zeroes for absent entries and with exact doubles. */

/* Floats for the trainer, from a matrix in the host's memory. */
static void gbti_read_training_window(const void *context, gbti_window window, float *out) {
    const gbti_model_input *input = (const gbti_model_input *)context;
    if (gbti_is_sparse(&input->given)) {
        gbti_fill_with_absent(input, NULL, window, out);
        gbti_scatter_window(&input->given, window, out);
    } else {
        gbti_matrix_copy_window(&input->given, window, out);
    }
    for (size_t i = 0; input->rules.missing_count > 0 && i < window.columns; i++) {
        gbti_feature_input feature = gbti_input_of_feature(input, window.first_column + i);
        for (size_t row = 0; row < window.rows; row++) {
            float *value = &out[row * window.columns + i];
            *value = gbti_float_input(&input->rules, &feature, *value);
        }
    }
}

/* The matrix that gbt_predict takes for a set, since a finished model does its own reading. */
static gbt_matrix gbti_given_matrix(const gbti_dataset *set) {
    if (set->x.layout != GBTI_LAYOUT_COMPUTED) {
        return set->x;
    }
    const gbti_computed_values *values = (const gbti_computed_values *)set->x.values;
    return ((const gbti_model_input *)values->context)->given;
}

static bool gbti_is_any_named_code(const gbti_schema *schema, double number) {
    for (size_t f = 0; number >= 0 && schema->features && f < schema->feature_count; f++) {
        if (number < (double)schema->features[f].category_count) {
            return true;
        }
    }
    return false;
}

/* One number fits the matrix's own field, which keeps it sparse or on its device. That field is
 * compared before any rounding, so for wide values the number must be one that a float holds.
 * Returns whether the matrix now has all of the model's numbers. */
static bool gbti_set_matrix_missing(const gbt_model *model, gbt_matrix *x) {
    size_t count = gbti_missing_count_for(model, x);
    if (count != 1) {
        return count == 0;
    }
    double number = model->missing[0];
    if (gbti_is_nan(x->missing) && (number == (float)number || !gbti_is_wide(x)) &&
        !gbti_is_any_named_code(&model->schema, number)) {
        x->missing = number;
    }
    return (float)x->missing == (float)number;
}

static gbt_status gbti_read_set_as_model(gbt_trainer *trainer, gbti_dataset *set,
                                         gbt_error *error) {
    const gbt_model *model = trainer->model;
    gbt_matrix *x = &set->x;
    bool has_missing = set->cuts || gbti_set_matrix_missing(model, x);
    bool lacks_zeroes = gbti_is_sparse(x) && !gbti_is_missing(gbti_absent_value(model, x));
    if (has_missing && !lacks_zeroes) {
        return GBT_OK;
    }
    if (set->cuts) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the model to start from takes an absent entry for 0, but the data was "
                         "binned with it as missing; train on the raw values");
    }
    if (gbti_is_on_gpu(x)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the model's gbt.missing cannot be applied in a GPU's memory; store NaN "
                         "there, and set the matrix's ignore_model_missing");
    }
    gbti_model_input *input = NULL;
    GBTI_TRY(GBTI_CALLOC(gbti_trainer_heap(trainer), input, 1, error));
    gbti_open_model_input(model, x, input);
    input->values.read = gbti_read_training_window;
    *x = gbti_computed_matrix(&input->values, x->rows, x->columns);
    return GBT_OK;
}

static bool gbti_tells_zero_from_missing(const gbti_forest *forest) {
    for (size_t i = 0; i < forest->node_count; i++) {
        const gbti_node *node = &forest->nodes[i];
        if (node->left && gbti_goes_right(node, forest->sets, 0) !=
                              gbti_goes_right(node, forest->sets, gbti_nan())) {
            return true;
        }
    }
    return false;
}

/* New rounds add to a forest's mean, and to the margin that the link takes. Sparse rows can stay
 * sparse if no tree so far minds whether an absent entry is 0 or missing. */
static void gbti_continue_conventions(gbt_trainer *trainer, const gbti_dataset *train) {
    gbti_conventions *conventions = &trainer->model->conventions;
    conventions->flags &= ~GBTI_AVERAGES_ROUNDS;
    conventions->sigmoid = 0;
    conventions->stops_at_best = false;
    if (conventions->flags & GBTI_ABSENT_IS_ZERO && gbti_is_sparse(&train->x) &&
        !gbti_tells_zero_from_missing(&trainer->start->forest)) {
        conventions->flags &= ~GBTI_ABSENT_IS_ZERO;
    }
}

/* Sets `exact` to the margins of all rounds, or to null if the trees give the same from floats.
 * `model` is a copy of the struct, for this to change. */
static gbt_status gbti_find_exact_margins(const gbti_context *ctx, gbt_model *model, gbt_matrix x,
                                          const float *base_margin, float **exact,
                                          gbt_error *error) {
    gbt_allocator within = gbti_allocator_within(ctx->heap);
    gbt_predict_options options;
    memset(&options, 0, sizeof options);
    options.output = GBT_OUTPUT_MARGIN;
    options.end_round = model->round_count;
    options.base_margin = base_margin;
    options.nthread = (int)ctx->pool.threads;
    options.jobs = &ctx->pool.jobs;
    options.allocator = &within;
    size_t count = gbti_product(x.rows, model->objective.outputs);
    float *rounded = NULL;
    GBTI_TRY(GBTI_CALLOC(ctx->heap, *exact, count, error));
    GBTI_TRY(GBTI_CALLOC(ctx->heap, rounded, count, error));
    GBTI_TRY(gbt_predict(model, x, &options, *exact, count, error));
    model->ranked = NULL;
    GBTI_TRY(gbt_predict(model, x, &options, rounded, count, error));
    if (memcmp(*exact, rounded, count * sizeof *rounded) == 0) {
        gbti_free(ctx->heap, *exact);
        *exact = NULL;
    }
    gbti_free(ctx->heap, rounded);
    return GBT_OK;
}

/* For rows that are about to be binned for training on from `start`, which may be null. Their raw
 * values will be gone when the trainer comes to follow the model's conventions. */
static inline gbt_status gbti_prepare_rows_for_start(const gbti_context *ctx,
                                                     const gbt_model *start, gbt_matrix *x,
                                                     gbt_error *error) {
    if (!start || x->rows == 0) {
        return GBT_OK;
    }
    if (gbti_is_nan(x->missing) && !gbti_set_matrix_missing(start, x)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the model's gbt.missing cannot be applied while binning; store NaN, and "
                         "set the matrix's ignore_model_missing");
    }
    float *exact = NULL;
    if (gbti_model_compares_doubles(start) && gbti_is_wide(x)) {
        gbt_model copy = *start;
        GBTI_TRY(gbti_find_exact_margins(ctx, &copy, *x, NULL, &exact, error));
    }
    if (exact) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the model to start from tells apart doubles of this data that bins "
                         "cannot; train on the raw values, without streaming or binning first");
    }
    return GBT_OK;
}

/* The trainer adds trees to margins by floats. Where that would send a row another way, the set
 * starts from the exact margins instead, and those trees are never added to it. */
static gbt_status gbti_start_from_exact_margins(gbt_trainer *trainer, size_t index,
                                                gbti_dataset *set, gbt_error *error) {
    gbt_model start = *trainer->start;
    start.conventions = trainer->model->conventions;
    start.missing = trainer->model->missing;
    start.missing_count = trainer->model->missing_count;
    float *exact = NULL;
    GBTI_TRY(gbti_find_exact_margins(&trainer->job.ctx, &start, set->x, set->base_margin, &exact,
                                     error));
    if (!exact) {
        return GBT_OK;
    }
    bool drops = trainer->params.rate_drop > 0 || trainer->params.one_drop;
    if (drops || trainer->chosen[GBTI_ANY_PROCESS_TYPE] == GBTI_UPDATE_PROCESS) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "%s walks the model's trees with floats, but they tell apart doubles of "
                         "this data that no float does; only add rounds, or give floats",
                         drops ? "dropout" : "process_type=update");
    }
    set->base_margin = exact;
    trainer->trees_in_base_margin[index] = trainer->start->forest.tree_count;
    return GBT_OK;
}

/* For the job's sets, before a back end sees them. The model has its attributes. */
static gbt_status gbti_follow_conventions(gbt_trainer *trainer, gbti_dataset *sets, size_t count,
                                          gbt_error *error) {
    GBTI_TRY(GBTI_CALLOC(gbti_trainer_heap(trainer), trainer->trees_in_base_margin, count, error));
    GBTI_TRY(gbti_list_missing_numbers(trainer->model, error));
    gbti_continue_conventions(trainer, &sets[0]);
    for (size_t i = 0; i < count; i++) {
        if (sets[i].x.rows == 0) {
            continue;
        }
        if (gbti_model_compares_doubles(trainer->model) && !sets[i].cuts &&
            gbti_is_wide(&sets[i].x)) {
            GBTI_TRY(gbti_start_from_exact_margins(trainer, i, &sets[i], error));
        }
        GBTI_TRY(gbti_read_set_as_model(trainer, &sets[i], error));
    }
    return GBT_OK;
}
