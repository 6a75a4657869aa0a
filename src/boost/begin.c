/* Making the booster's model when its first training data arrives: a new one, or one that goes on
 * from the model to start from. */

/* `set` has the labels as the objective reads them. */
static gbt_status gbti_choose_base_scores(gbt_booster *booster, const gbti_dataset *set,
                                          gbt_error *error) {
    const gbt_params *params = &booster->config.params;
    gbt_model *model = booster->model;
    uint32_t outputs = model->objective.outputs;
    GBTI_TRY(gbti_read_base_scores(&booster->config, &model->heap, &model->base_scores, error));
    if (model->base_scores) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_CALLOC(&model->heap, model->base_scores, outputs, error));
    if (params->custom_objective || !params->boost_from_average) {
        for (uint32_t i = 0; i < outputs; i++) {
            model->base_scores[i] = 0.5f;
        }
        return GBT_OK;
    }
    gbti_context ctx = booster->ctx;
    ctx.heap = &model->heap;
    GBTI_TRY(
        gbti_estimate_base_scores(&ctx, &model->objective, &set->info, model->base_scores, error));
    /* Base margins replace the estimate, and every version of XGBoost reads a single one. */
    for (uint32_t i = 1; set->base_margin && i < outputs; i++) {
        model->base_scores[i] = model->base_scores[0];
    }
    return GBT_OK;
}

/* XGBoost adds a linear model's first intercept to every output, so no other is stored. */
static gbt_status gbti_begin_linear_model(gbt_model *model, gbt_error *error) {
    for (uint32_t i = 1; i < model->objective.outputs; i++) {
        model->base_scores[i] = model->base_scores[0];
    }
    size_t count = gbti_saturating_mul(model->schema.feature_count + 1, model->objective.outputs);
    return GBTI_CALLOC(&model->heap, model->coefficients, count, error);
}

/* It has no intercept yet. */
static gbt_status gbti_begin_new_model(gbt_booster *booster, const gbt_data *data,
                                       gbt_error *error) {
    gbt_model *model = booster->model;
    gbti_output_shape shape;
    if (booster->config.updater == GBTI_REFRESH_UPDATER) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "process_type=update needs a model to start from");
    }
    GBTI_TRY(gbti_shape_of_data(&booster->ctx, &booster->config.params, data, &shape, error));
    model->schema = data->schema;
    model->schema.features = NULL;
    return gbti_configure_objective(&booster->config, shape, error);
}

static gbt_status gbti_copy_start(gbt_booster *booster, const gbt_model *start,
                                  const gbt_data *data, gbt_error *error) {
    gbt_model *model = booster->model;
    GBTI_TRY(gbti_continue_objective(&booster->config, start, data->set.info.label_columns, error));
    GBTI_TRY(gbti_model_copy_without_rounds(model, start, error));
    gbti_drop_run_attributes(model);
    GBTI_TRY(gbti_model_copy_rounds(model, start, 0, start->round_count, error));
    gbti_continue_conventions(model, &start->forest, &data->set.x);
    return GBT_OK;
}

/* Dropout and updates must not touch intercepts that are folded into the first leaves, so they are
 * taken out. Base margins add to those leaves as they are, as in prediction. */
static gbt_status gbti_continue_model(gbt_booster *booster, const gbt_data *data,
                                      gbt_error *error) {
    if (data->set.base_margin) {
        return gbti_copy_start(booster, booster->start, data, error);
    }
    gbt_model unfolded;
    gbt_status status =
        gbti_shallow_copy_unfolded(&unfolded, booster->start, &booster->heap, error);
    if (status == GBT_OK) {
        status = gbti_copy_start(booster, &unfolded, data, error);
    }
    gbti_heap_destroy(&unfolded.heap);
    return status;
}

/* The first half: all that does not need the labels. */
static gbt_status gbti_begin_model(gbt_booster *booster, const gbt_data *data, gbt_error *error) {
    gbt_allocator within = gbti_allocator_within(&booster->heap);
    booster->model = gbti_model_create(&within, error);
    if (!booster->model) {
        return GBT_ERROR_MEMORY;
    }
    GBTI_TRY(booster->start ? gbti_continue_model(booster, data, error)
                            : gbti_begin_new_model(booster, data, error));
    booster->pass_is_pending = booster->config.updater == GBTI_REFRESH_UPDATER;
    booster->trained_on_base_margins = data->set.base_margin != NULL;
    booster->model->objective = booster->config.objective;
    booster->model->parallel_trees = (uint32_t)booster->config.params.num_parallel_tree;
    return GBT_OK;
}

/* The second half. `set` has labels that suit the objective. */
static gbt_status gbti_complete_model(gbt_booster *booster, const gbti_dataset *set,
                                      gbt_error *error) {
    gbt_model *model = booster->model;
    bool linear = booster->config.updater == GBTI_LINEAR_UPDATER;
    if (!booster->start) {
        GBTI_TRY(gbti_choose_base_scores(booster, set, error));
        GBTI_TRY(linear ? gbti_begin_linear_model(model, error) : GBT_OK);
    }
    GBTI_TRY(gbti_derive_intercepts(model, true, error));
    GBTI_TRY(gbti_finish_config(&booster->config, &model->schema, error));
    /* A linear model's margins come from gbt_predict. */
    return linear ? gbti_model_finish(model, error) : GBT_OK;
}

/* Undoes both halves. */
static void gbti_discard_model(gbt_booster *booster) {
    gbt_model_free(booster->model);
    booster->model = NULL;
    booster->node_depths = NULL;
    booster->position_bias.positions = 0;
    gbti_empty_heap(&booster->schema_heap, &booster->heap);
}
