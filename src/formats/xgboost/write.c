/* Writing a model for XGBoost, in the forms that the most versions read correctly. */

static bool gbti_has_dropout(const gbti_forest *forest) {
    for (size_t t = 0; t < forest->tree_count; t++) {
        if (forest->trees[t].weight != 1) {
            return true;
        }
    }
    return false;
}

static void gbti_write_forest(gbti_emitter *out, const gbt_model *model) {
    const gbti_forest *forest = &model->forest;
    gbti_begin_object(out, "gbtree_model_param");
    gbti_emit_uint_setting(out, "num_parallel_tree", model->parallel_trees);
    gbti_emit_uint_setting(out, "num_trees", forest->tree_count);
    gbti_end_object(out);
    gbti_begin_array(out, "iteration_indptr", GBTI_ANY_ITEMS, model->round_count + 1);
    for (size_t round = 0; round <= model->round_count; round++) {
        gbti_emit_integer(out, (int64_t)gbti_round_start(model, round));
    }
    gbti_end_array(out);
    gbti_begin_array(out, "tree_info", GBTI_ANY_ITEMS, forest->tree_count);
    for (size_t t = 0; t < forest->tree_count; t++) {
        gbti_emit_integer(out, forest->trees[t].output);
    }
    gbti_end_array(out);

    gbti_tree_writer writer;
    memset(&writer, 0, sizeof writer);
    writer.out = out;
    writer.forest = forest;
    gbti_begin_array(out, "trees", GBTI_ANY_ITEMS, forest->tree_count);
    for (size_t t = 0; t < forest->tree_count; t++) {
        gbti_write_tree(&writer, t, model->schema.feature_count);
    }
    gbti_end_array(out);
}

static void gbti_write_linear(gbti_emitter *out, const gbt_model *model) {
    gbti_emit_key(out, "boosted_rounds");
    gbti_emit_integer(out, (int64_t)model->round_count);
    gbti_emit_floats(out, "weights", model->coefficients, gbti_coefficient_count(model));
}

static void gbti_write_plain_booster(gbti_emitter *out, const gbt_model *model) {
    gbti_begin_object(out, "model");
    gbti_write_categories(out, &model->schema);
    if (model->coefficients) {
        gbti_write_linear(out, model);
    } else {
        gbti_write_forest(out, model);
    }
    gbti_end_object(out);
    gbti_emit_setting(out, "name", model->coefficients ? "gblinear" : "gbtree");
}

/* Dropout is written in the oldest of its three layouts: a version that does not know a newer
 * layout ignores the weights. */
static void gbti_write_booster(gbti_emitter *out, const gbt_model *model) {
    const gbti_forest *forest = &model->forest;
    bool dropout = gbti_has_dropout(forest);
    gbti_begin_object(out, "gradient_booster");
    if (dropout) {
        gbti_begin_object(out, "gbtree");
    }
    gbti_write_plain_booster(out, model);
    if (dropout) {
        gbti_end_object(out);
        gbti_emit_setting(out, "name", "dart");
        gbti_begin_array(out, "weight_drop", GBTI_ANY_ITEMS, forest->tree_count);
        for (size_t t = 0; t < forest->tree_count; t++) {
            gbti_emit_float(out, forest->trees[t].weight);
        }
        gbti_end_array(out);
    }
    gbti_end_object(out);
}

/* Versions before 3.1 silently read a list as 0.5, so a list is the last resort. A linear model
 * uses only its first base score. */
static void gbti_write_base_score(gbti_emitter *out, const gbt_model *model) {
    if (model->coefficients || !gbti_base_scores_differ(model)) {
        gbti_emit_float_setting(out, "base_score", model->base_scores[0]);
    } else {
        gbti_emit_list_setting(out, "base_score", model->base_scores, model->objective.outputs);
    }
}

static void gbti_write_learner_params(gbti_emitter *out, const gbt_model *model) {
    const gbti_objective_config *config = &model->objective;
    gbti_begin_object(out, "learner_model_param");
    gbti_write_base_score(out, model);
    gbti_emit_setting(out, "boost_from_average", "0");
    gbti_emit_uint_setting(out, "num_class", config->num_class);
    gbti_emit_uint_setting(out, "num_feature", model->schema.feature_count);
    gbti_emit_uint_setting(out, "num_target", config->num_class > 0 ? 1 : config->outputs);
    gbti_end_object(out);
}

/* `model` is a shallow copy, which this changes. */
static gbt_status gbti_write_xgboost(gbti_emitter *out, gbt_model *model) {
    static const uint8_t version[] = {3, 4, 0}; /* whose meaning of a file we follow */
    GBTI_TRY(gbti_check_xgboost_can_predict(model, out->scratch, out->error));
    GBTI_TRY(gbti_fold_for_file(model, out->error));
    GBTI_TRY(gbti_mark_code_features(model, out->error));
    GBTI_TRY(gbti_mark_whole_floats(model, out->error));
    gbti_begin_object(out, NULL);
    gbti_begin_object(out, "learner");
    bool escape_names = gbti_names_need_escaping(&model->schema);
    gbti_write_attributes(out, model, escape_names);
    gbti_write_feature_names(out, &model->schema, escape_names);
    gbti_write_feature_types(out, &model->schema);
    gbti_write_booster(out, model);
    gbti_write_learner_params(out, model);
    gbti_write_objective(out, &model->objective);
    gbti_end_object(out);
    gbti_begin_array(out, "version", GBTI_ANY_ITEMS, GBTI_COUNT_OF(version));
    for (size_t i = 0; i < GBTI_COUNT_OF(version); i++) {
        gbti_emit_integer(out, version[i]);
    }
    gbti_end_array(out);
    gbti_end_object(out);
    return out->status;
}
