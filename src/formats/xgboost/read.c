/* Reading an XGBoost model, of version 1.0 or later, from its document. */

static gbt_status gbti_read_base_score(gbti_source *source, const gbti_value *given) {
    gbt_model *model = source->model;
    uint32_t outputs = model->objective.outputs;
    size_t count = gbti_float_settings(source, given, model->base_scores, outputs);
    if (count != 1 && count != outputs) {
        return gbti_reject_value(source, given, "should have one value, or one for each output");
    }
    for (size_t k = count; k < outputs; k++) {
        model->base_scores[k] = model->base_scores[0];
    }
    return source->status;
}

static gbti_file_origin gbti_read_origin(gbti_source *source, const gbti_value *root) {
    gbti_numbers version = gbti_listed_numbers(source, root, "version");
    gbti_file_origin origin;
    origin.major = gbti_next_integer(&version, 0, INT32_MAX);
    origin.minor = gbti_next_integer(&version, 0, INT32_MAX);
    origin.by_gbt = gbti_was_written_by_gbt(source, root);
    return origin;
}

/* Before 1.4, binary:logitraw kept its base score as a probability. */
static void gbti_update_raw_base_score(gbt_model *model, gbti_file_origin origin) {
    if (origin.major == 1 && origin.minor < 4 && model->objective.kind == GBTI_LOGITRAW) {
        for (uint32_t k = 0; k < model->objective.outputs; k++) {
            model->base_scores[k] = gbti_logit(model->base_scores[k]);
        }
    }
}

static gbt_status gbti_read_learner_params(gbti_source *source, const gbti_value *learner) {
    const gbti_value *settings =
        gbti_required(source, learner, "learner_model_param", GBTI_VALUE_OBJECT);
    source->model->schema.feature_count = gbti_uint_setting(
        source, gbti_require_member(source, settings, "num_feature"), 1, GBTI_MAX_COLUMNS);
    uint32_t classes =
        gbti_uint_setting(source, gbti_find_member(settings, "num_class"), 0, GBTI_MAX_OUTPUTS);
    uint32_t targets = gbti_uint_setting(source, gbti_find_member(settings, "num_target"), 1,
                                         classes > 1 ? 1 : GBTI_MAX_OUTPUTS);
    const gbti_value *base_score = gbti_require_member(source, settings, "base_score");
    const gbti_value *objective = gbti_required(source, learner, "objective", GBTI_VALUE_OBJECT);
    GBTI_TRY(gbti_read_objective(source, objective, (uint32_t)gbti_max(classes, targets)));
    return gbti_read_base_score(source, base_score);
}

static gbt_status gbti_read_linear(gbti_source *source, const gbti_value *given) {
    gbt_model *model = source->model;
    model->round_count =
        gbti_uint_setting(source, gbti_find_member(given, "boosted_rounds"), 0, INT32_MAX);
    size_t count = gbti_saturating_mul(model->schema.feature_count + 1, model->objective.outputs);
    gbti_numbers weights = gbti_required_numbers(source, given, "weights", count);
    GBTI_TRY(source->status);
    GBTI_TRY(GBTI_RESERVE(&model->heap, model->coefficients, count, source->error));
    for (size_t i = 0; i < count; i++) {
        model->coefficients[i] = gbti_next_float(&weights);
    }
    return source->status;
}

static gbt_status gbti_read_rounds(gbti_source *source, const gbti_value *given) {
    gbt_model *model = source->model;
    gbti_numbers ends = gbti_listed_numbers(source, given, "iteration_indptr");
    GBTI_TRY(source->status);
    if (ends.left == 0) {
        bool vector = model->forest.leaf_value_count > 0;
        size_t outputs = vector ? 1 : model->objective.outputs;
        return gbti_make_even_rounds(source, gbti_saturating_mul(outputs, model->parallel_trees));
    }
    int64_t trees = (int64_t)model->forest.tree_count;
    for (int64_t end = gbti_next_integer(&ends, 0, 0); ends.left > 0;) {
        end = gbti_next_integer(&ends, ends.left > 1 ? end : trees, trees);
        GBTI_TRY(source->status);
        GBTI_TRY(gbti_model_end_round(model, (size_t)end, source->error));
    }
    return source->status;
}

/* `given` is the "model" object inside `booster`, or with dropout from 1.0 to 3.2 inside a nested
 * booster. The dropout weights are in `booster` up to 3.3, and in `given` after that. */
static gbt_status gbti_read_forest(gbti_source *source, const gbti_value *booster,
                                   const gbti_value *given) {
    gbt_model *model = source->model;
    const gbti_value *settings =
        gbti_required(source, given, "gbtree_model_param", GBTI_VALUE_OBJECT);
    size_t count =
        gbti_uint_setting(source, gbti_require_member(source, settings, "num_trees"), 0, INT32_MAX);
    model->parallel_trees =
        gbti_uint_setting(source, gbti_find_member(settings, "num_parallel_tree"), 1, INT32_MAX);
    const gbti_value *trees = gbti_required(source, given, "trees", GBTI_VALUE_ARRAY);
    gbti_numbers outputs = gbti_required_numbers(source, given, "tree_info", count);
    const gbti_value *holder =
        gbti_exists(gbti_find_member(given, "weight_drop")) ? given : booster;
    gbti_numbers weights = gbti_optional_numbers(source, holder, "weight_drop", count);
    gbti_expect_items(source, trees, count, GBTI_VALUE_OBJECT);

    gbti_tree_reader *reader = GBTI_SCRATCH(source, gbti_tree_reader, 1);
    GBTI_TRY(source->status);
    reader->source = source;
    for (const gbti_value *item = NULL; (item = gbti_next_value(trees, item));) {
        GBTI_TRY(gbti_read_tree(reader, item));
        gbti_tree *tree = &model->forest.trees[model->forest.tree_count - 1];
        tree->output =
            (uint32_t)gbti_next_integer(&outputs, 0, model->objective.outputs - tree->leaf_size);
        tree->weight = weights.left > 0 ? gbti_next_float(&weights) : 1;
    }
    return gbti_read_rounds(source, given);
}

static gbt_status gbti_read_booster(gbti_source *source, const gbti_value *learner) {
    const gbti_value *booster =
        gbti_required(source, learner, "gradient_booster", GBTI_VALUE_OBJECT);
    const gbti_value *name = gbti_required(source, booster, "name", GBTI_VALUE_STRING);
    bool linear = gbti_bytes_equal(name->content, "gblinear");
    bool wrapped = gbti_bytes_equal(name->content, "dart");
    if (!linear && !wrapped && !gbti_bytes_equal(name->content, "gbtree")) {
        return gbti_reject_unsupported(source, name->position, "gbt has no booster \"%.*s\"",
                                       gbti_quoted_length(name->content), name->content.start);
    }
    const gbti_value *inner =
        wrapped ? gbti_required(source, booster, "gbtree", GBTI_VALUE_OBJECT) : booster;
    const gbti_value *given = gbti_required(source, inner, "model", GBTI_VALUE_OBJECT);
    GBTI_TRY(gbti_read_categories(source, given));
    return linear ? gbti_read_linear(source, given) : gbti_read_forest(source, booster, given);
}

/* A configuration or a dump, which are JSON too, gets a specific message. */
static const gbti_value *gbti_find_learner(gbti_source *source, const gbti_value *root) {
    const gbti_value *learner = gbti_find_member(root, "learner");
    if (gbti_exists(gbti_find_member(learner, "learner_train_param"))) {
        gbti_reject(source, root->position,
                    "this is XGBoost's configuration, which has no trees; use save_model, not "
                    "save_config");
    } else if (!gbti_exists(learner)) {
        gbti_reject(source, root->position,
                    gbti_exists(gbti_find_member(root, "tree_info"))
                        ? "this is a dump of LightGBM's trees; use save_model, not dump_model"
                        : "this is not an XGBoost model: it has no \"learner\"");
    }
    return gbti_expect(source, learner, GBTI_VALUE_OBJECT);
}

static gbt_status gbti_read_xgboost(gbti_source *source, const gbti_value *root) {
    /* XGBoost's snapshots hold the model beside its configuration. */
    const gbti_value *snapshot = gbti_optional(source, root, "Model", GBTI_VALUE_OBJECT);
    root = gbti_exists(snapshot) ? snapshot : root;
    const gbti_value *learner = gbti_find_learner(source, root);
    GBTI_TRY(gbti_read_learner_params(source, learner));
    gbti_file_origin origin = gbti_read_origin(source, root);
    gbti_update_raw_base_score(source->model, origin);
    const gbti_value *attributes = gbti_optional(source, learner, "attributes", GBTI_VALUE_OBJECT);
    GBTI_TRY(gbti_read_attributes(source, attributes));
    GBTI_TRY(gbti_read_feature_names(source, learner, attributes));
    GBTI_TRY(gbti_read_feature_types(source, learner));
    GBTI_TRY(gbti_read_booster(source, learner));
    GBTI_TRY(gbti_mark_unknown_categories(source, origin));
    gbti_model_remove_attribute(source->model, GBTI_CODES_ATTRIBUTE);
    gbti_model_remove_attribute(source->model, GBTI_WHOLE_FLOATS_ATTRIBUTE);
    return gbti_read_file_intercepts(source->model, origin.by_gbt, source->error);
}
