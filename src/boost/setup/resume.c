/* Taking over a model, or a checkpoint, to train on from it. */

/* If the checkpoint has a best snapshot at all, it has `count` numbers. */
static gbt_status gbti_read_snapshot(gbt_trainer *trainer, size_t count, gbt_error *error) {
    gbti_snapshot *best = &trainer->best;
    const char *text = gbt_model_attribute(trainer->start, GBTI_SNAPSHOT_ATTRIBUTE);
    if (!text) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_RESERVE(gbti_trainer_heap(trainer), best->values, count, error));
    while (best->count < count && gbti_take_stored_float(&text, &best->values[best->count])) {
        best->count++;
    }
    bool whole = !*text && best->count == count;
    return whole ? GBT_OK : gbti_refuse_attribute(GBTI_SNAPSHOT_ATTRIBUTE, error);
}

static gbt_status gbti_resume_run(gbt_trainer *trainer, const char *state, gbt_error *error) {
    const gbt_model *model = trainer->model;
    int64_t fields[3] = {0, 0, 0};
    for (size_t i = 0; i < GBTI_COUNT_OF(fields); i++) {
        size_t length = strcspn(state, " ");
        if (length == 0 || gbti_parse_integer(state, length, &fields[i]) != length) {
            return gbti_refuse_attribute(GBTI_CHECKPOINT_ATTRIBUTE, error);
        }
        state += length + (state[length] == ' ');
    }
    if ((uint64_t)fields[0] > model->round_count || (uint64_t)fields[1] > model->round_count) {
        return gbti_refuse_attribute(GBTI_CHECKPOINT_ATTRIBUTE, error);
    }
    trainer->run_start = (size_t)fields[0];
    trainer->converged = trainer->params.tolerance > 0 && gbti_same_string(state, "converged");
    if (trainer->params.early_stopping_rounds == 0) {
        return GBT_OK;
    }
    size_t best = (size_t)fields[1];
    trainer->board.best_rounds = best;
    trainer->board.best_score = gbti_double_from_bits((uint64_t)fields[2]);
    size_t count =
        model->coefficients ? gbti_coefficient_count(model) : gbti_round_start(model, best);
    return gbti_read_snapshot(trainer, count, error);
}

static gbt_status gbti_refuse_other_kind(const char *name, const char *ours, const char *theirs,
                                         gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_PARAMETER, "%s is %s, but the model to start from has %s",
                     name, ours, theirs);
}

static gbt_status gbti_check_same_kind(const gbt_trainer *trainer, gbt_error *error) {
    const gbt_params *params = &trainer->params;
    const gbt_model *start = trainer->start;
    const char *objective = gbt_model_objective(start);
    if (!gbti_same_string(params->objective, objective)) {
        return gbti_refuse_other_kind("objective", params->objective, objective, error);
    }
    if (gbti_is_linear(params) != (start->coefficients != NULL)) {
        return gbti_refuse_other_kind("booster", params->booster,
                                      start->coefficients ? "gblinear" : "gbtree", error);
    }
    if (start->forest.tree_count == 0) {
        return GBT_OK;
    }
    int place =
        start->forest.trees[0].leaf_size > 1 ? GBTI_MULTI_OUTPUT_TREE : GBTI_ONE_OUTPUT_PER_TREE;
    if (start->objective.outputs > 1 && trainer->chosen[GBTI_ANY_MULTI_STRATEGY] != place) {
        const char *strategy =
            place == GBTI_MULTI_OUTPUT_TREE ? "multi_output_tree" : "one_output_per_tree";
        return gbti_refuse_other_kind("multi_strategy", params->multi_strategy, strategy, error);
    }
    if ((uint32_t)params->num_parallel_tree != start->parallel_trees) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "num_parallel_tree is %d, but the model to start from has %u",
                         params->num_parallel_tree, start->parallel_trees);
    }
    return GBT_OK;
}

static gbt_status gbti_check_same_base_scores(gbt_trainer *trainer, gbt_error *error) {
    const gbt_model *model = trainer->model;
    float *given = NULL;
    GBTI_TRY(gbti_read_base_scores(trainer, &given, error));
    for (uint32_t i = 0; given && i < (model->coefficients ? 1 : model->objective.outputs); i++) {
        if (given[i] != model->base_scores[i]) {
            return gbti_fail(error, GBT_ERROR_PARAMETER,
                             "base_score is %g, but the model to start from has %g", given[i],
                             model->base_scores[i]);
        }
    }
    return GBT_OK;
}

/* The data may describe a model that has no description, and add categories after the model's. */
static gbt_status gbti_extend_schema(gbti_schema *model, const gbti_schema *data,
                                     gbt_error *error) {
    GBTI_TRY(gbti_check_same_schema(model, data, error));
    if (!model->features) {
        model->features = data->features;
        return GBT_OK;
    }
    for (size_t i = 0; data->features && i < data->feature_count; i++) {
        gbt_feature *feature = &model->features[i];
        if (feature->categories && data->features[i].category_count > feature->category_count) {
            feature->categories = data->features[i].categories;
            feature->category_count = data->features[i].category_count;
        }
    }
    return GBT_OK;
}

/* Raw data without a description takes the model's, but bins were made without it. */
static gbt_status gbti_check_model_suits_bins(const gbt_model *start, const gbt_data *data,
                                              gbt_error *error) {
    for (size_t i = 0; i < data->schema.feature_count; i++) {
        GBTI_TRY(gbti_check_same_feature(&start->schema, &data->schema, i, error));
    }
    return gbti_check_bins_follow_trees(data, &start->forest, 0, start->forest.tree_count, error);
}

/* A field that holds its default may have been left out, and going on under another loss must not
 * happen by oversight. */
static gbt_status gbti_check_settings_are_kept(const gbt_params *params,
                                               const gbti_objective_config *earlier,
                                               const gbti_objective_config *config,
                                               gbt_error *error) {
    for (const gbti_setting *row = NULL; (row = gbti_next_setting(config->kind, row));) {
        float theirs = gbti_setting_value(row, earlier);
        if (theirs == row->usual || gbti_setting_value(row, config) != row->usual ||
            gbti_was_given(params, row->key)) {
            continue;
        }
        char number[GBT_FLOAT_TEXT_SIZE];
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "the model to start from has %s=%s, which the default would replace; "
                         "keep it with gbt_model_params, or change it with gbt_params_set",
                         row->key, gbti_setting_text(row, theirs, number));
    }
    return GBT_OK;
}

/* The default of num_round would cut a longer model short, so it stands for all rounds. */
static void gbti_update_all_rounds_by_default(gbt_params *params, const gbt_model *start) {
    if (params->num_round == gbt_default_params().num_round &&
        !gbti_was_given(params, "num_round")) {
        params->num_round = (int)start->round_count;
    }
}

static gbt_status gbti_continue_task(gbt_trainer *trainer, gbt_error *error) {
    gbt_model *model = trainer->model;
    const gbti_objective_config *earlier = &trainer->start->objective;
    if (trainer->params.num_class == 0) {
        trainer->params.num_class = (int)earlier->num_class;
    }
    GBTI_TRY(gbti_make_task(trainer, error));
    if (model->objective.outputs != earlier->outputs) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "these parameters and labels give %u outputs, but the model to start from "
                         "has %u",
                         model->objective.outputs, earlier->outputs);
    }
    GBTI_TRY(gbti_check_settings_are_kept(&trainer->params, earlier, &model->objective, error));
    return gbti_check_same_base_scores(trainer, error);
}

/* Dropout and updates must not touch intercepts that lie in the first leaves. Base margins add to
 * those leaves as they are, as in prediction. */
static gbt_status gbti_unfold_start(gbt_trainer *trainer, gbt_error *error) {
    if (trainer->train->set.base_margin) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_draft_unfolded(&trainer->unfolded_start, trainer->start,
                                 gbti_trainer_heap(trainer), error));
    trainer->start = &trainer->unfolded_start;
    return GBT_OK;
}

static void gbti_release_start(gbt_trainer *trainer) {
    gbti_heap_destroy(&trainer->unfolded_start.heap);
    memset(&trainer->unfolded_start, 0, sizeof trainer->unfolded_start);
    trainer->start = NULL;
}

/* An update takes the model's rounds one by one; all else starts with them. */
static gbt_status gbti_continue_model(gbt_trainer *trainer, gbt_error *error) {
    gbt_model *model = trainer->model;
    GBTI_TRY(gbti_unfold_start(trainer, error));
    const gbt_model *start = trainer->start;
    GBTI_TRY(gbti_check_same_kind(trainer, error));
    GBTI_TRY(gbti_model_copy_head(model, start, error));
    GBTI_TRY(gbti_prefix_error(gbti_extend_schema(&model->schema, &trainer->train->schema, error),
                               "set", "train", error));
    if (trainer->train->set.bins) {
        GBTI_TRY(gbti_check_model_suits_bins(start, trainer->train, error));
    }
    GBTI_TRY(gbti_continue_task(trainer, error));
    gbti_drop_run_attributes(model);
    if (trainer->updater == &gbti_update_updater) {
        gbti_drop_attributes(model, GBTI_HISTORY_PREFIX);
        gbti_update_all_rounds_by_default(&trainer->params, start);
        return GBT_OK;
    }
    GBTI_TRY(gbti_model_copy_rounds(model, start, 0, start->round_count, error));
    trainer->run_start = model->round_count;
    const char *state = gbt_model_attribute(start, GBTI_CHECKPOINT_ATTRIBUTE);
    return state ? gbti_resume_run(trainer, state, error) : GBT_OK;
}
