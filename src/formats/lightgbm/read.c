/* Reading a LightGBM model. Its objective maps to the gbt objective with the same link. */

static const struct {
    const char *name;
    int objective;
} gbti_lightgbm_objectives[] = {
    {"custom", GBTI_SQUARED_ERROR},
    {"regression", GBTI_SQUARED_ERROR},
    {"huber", GBTI_SQUARED_ERROR},
    {"fair", GBTI_SQUARED_ERROR},
    {"quantile", GBTI_SQUARED_ERROR},
    {"mape", GBTI_SQUARED_ERROR},
    {"regression_l2", GBTI_SQUARED_ERROR},
    {"mean_squared_error", GBTI_SQUARED_ERROR},
    {"mse", GBTI_SQUARED_ERROR},
    {"regression_l1", GBTI_ABSOLUTE_ERROR},
    {"mean_absolute_error", GBTI_ABSOLUTE_ERROR},
    {"mae", GBTI_ABSOLUTE_ERROR},
    {"poisson", GBTI_POISSON},
    {"gamma", GBTI_GAMMA},
    {"tweedie", GBTI_TWEEDIE},
    {"binary", GBTI_BINARY_LOGISTIC},
    {"multiclassova", GBTI_BINARY_LOGISTIC},
    {"multiclass", GBTI_SOFTPROB},
    {"cross_entropy", GBTI_REG_LOGISTIC},
    {"xentropy", GBTI_REG_LOGISTIC},
    {"cross_entropy_lambda", GBTI_LIGHTGBM_SOFTPLUS},
    {"xentlambda", GBTI_LIGHTGBM_SOFTPLUS},
    {"lambdarank", GBTI_RANK_NDCG},
    {"rank_xendcg", GBTI_RANK_NDCG},
};

/* Returns -1 for an unknown name. */
static int gbti_lightgbm_objective(gbti_bytes name) {
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_lightgbm_objectives); i++) {
        if (gbti_bytes_equal(name, gbti_lightgbm_objectives[i].name)) {
            return gbti_lightgbm_objectives[i].objective;
        }
    }
    return name.length == 0 ? GBTI_SQUARED_ERROR : -1;
}

/* Up to version 2.0 the link follows from a line of its own and the number of classes, whatever the
 * objective is. */
static int gbti_objective_of_old_version(gbti_lines *header, int named, uint32_t outputs,
                                         double *scale) {
    gbti_numbers line = gbti_number_line(header, "sigmoid=", 0);
    if (line.left == 0) {
        return named;
    }
    double sigmoid = gbti_next_double(&line);
    if (sigmoid > 0 && named != GBTI_SOFTPROB) {
        *scale = sigmoid;
        return GBTI_BINARY_LOGISTIC;
    }
    if (outputs > 1) {
        return GBTI_SOFTPROB;
    }
    return gbti_objective_of(named)->link == GBTI_LINK_IDENTITY ? named : GBTI_SQUARED_ERROR;
}

static uint32_t gbti_read_lightgbm_outputs(gbti_lines *header) {
    const char *prefix = "num_tree_per_iteration=";
    prefix = gbti_exists(gbti_find_line(header, prefix)) ? prefix : "num_class=";
    return gbti_uint_line(header, prefix, 1, GBTI_MAX_OUTPUTS);
}

/* The line is a name and then options such as "sqrt" and "sigmoid:2". The sigmoid multiplies the
 * margin, so it goes into the `scale` of the leaves. */
static gbt_status gbti_read_lightgbm_objective(gbti_lines *header, double *scale) {
    gbti_source *source = header->source;
    uint32_t outputs = gbti_read_lightgbm_outputs(header);
    gbti_value *line = gbti_find_line(header, "objective=");
    gbti_bytes name = gbti_take_line_token(&line->content);
    int objective = gbti_lightgbm_objective(name);
    if (objective < 0) {
        return gbti_reject_unsupported(source, line->position,
                                       "gbt does not know LightGBM's objective \"%.*s\"",
                                       gbti_quoted_length(name), name.start);
    }
    for (gbti_bytes token; (token = gbti_take_line_token(&line->content)).length > 0;) {
        static const char sigmoid[] = "sigmoid:";
        size_t digits = token.length - gbti_min(token.length, strlen(sigmoid));
        if (gbti_bytes_equal(token, "sqrt")) {
            objective = GBTI_LIGHTGBM_SQUARE;
        } else if (gbti_starts_with(token, sigmoid) &&
                   (digits == 0 ||
                    gbti_parse_double(token.start + strlen(sigmoid), digits, scale) != digits)) {
            return gbti_reject(source, token.start, "\"sigmoid\" needs a number here");
        }
    }
    objective = gbti_objective_of_old_version(header, objective, outputs, scale);
    if (!(*scale >= FLT_MIN && *scale <= FLT_MAX)) {
        return gbti_reject(source, header->block.start, "\"sigmoid\" needs a number above 0");
    }
    source->model->conventions.sigmoid = (float)*scale == 1 ? 0 : (float)*scale;
    return gbti_init_objective_config(source, objective, outputs, gbti_no_value());
}

/* The intercept is in the first trees, so the base score is what a margin of 0 predicts. */
static void gbti_set_zero_margin_base_score(gbt_model *model) {
    gbti_link link = gbti_objective_of(model->objective.kind)->link;
    if (link == GBTI_LINK_LOGISTIC || link == GBTI_LINK_EXP) {
        gbti_transform(&model->objective, model->base_scores);
    }
}

/* Whether the trees are complete although nothing follows them: the header lists as many, and the
 * last ends with an empty line. */
static bool gbti_trees_are_complete(gbti_lines *header, gbti_bytes trees, size_t count) {
    const char ending[] = "\n\n";
    size_t length = strlen(ending);
    return gbti_number_line(header, "tree_sizes=", 0).left == count && trees.length >= length &&
           memcmp(trees.start + trees.length - length, ending, length) == 0;
}

/* `lines` has the header. `text` starts at the first tree, and is left at the end of the trees. */
static gbt_status gbti_read_lightgbm_forest(gbti_lines *lines, gbti_bytes *text, double scale) {
    gbti_source *source = lines->source;
    gbt_model *model = source->model;
    size_t count = 0;
    gbti_bytes rest = *text;
    for (; gbti_starts_with(rest, "Tree="); count++) {
        gbti_take_block(&rest);
    }
    if (rest.length == 0 && !gbti_trees_are_complete(lines, *text, count)) {
        return gbti_reject_truncated(source);
    }
    size_t rounds = count / model->objective.outputs;
    if (count % model->objective.outputs != 0) {
        return gbti_reject(source, rest.start, "the last round lacks some of its trees");
    }
    gbti_lightgbm_tree *tree = GBTI_SCRATCH(source, gbti_lightgbm_tree, 1);
    GBTI_TRY(source->status);
    tree->lines = lines;
    bool averages = (model->conventions.flags & GBTI_AVERAGES_ROUNDS) != 0;
    tree->scale = averages && rounds > 0 ? scale / (double)rounds : scale;
    for (size_t t = 0; t < count; t++) {
        lines->block = gbti_take_block(text);
        gbti_uint_line(lines, "Tree=", (uint32_t)t, (uint32_t)t);
        GBTI_TRY(gbti_read_lightgbm_tree(tree));
        model->forest.trees[t].output = (uint32_t)(t % model->objective.outputs);
    }
    return gbti_make_even_rounds(source, model->objective.outputs);
}

/* Version 1 has no feature_infos, so the splits show which features are categorical. */
static void gbti_mark_split_categoricals(gbt_model *model) {
    for (size_t i = 0; i < model->forest.node_count; i++) {
        const gbti_node *node = &model->forest.nodes[i];
        if (gbti_has_set(node)) {
            model->schema.features[gbti_node_feature(node)].kind = GBT_CATEGORICAL;
        }
    }
}

static bool gbti_is_lightgbm(gbti_bytes text) {
    return gbti_starts_with(text, "tree\n") || gbti_starts_with(text, "tree\r\n");
}

static gbt_status gbti_read_lightgbm(gbti_source *source, gbti_bytes text) {
    gbti_lines lines;
    lines.source = source;
    lines.block = gbti_take_block(&text);
    if (text.length == 0) {
        return gbti_reject_truncated(source);
    }
    source->model->schema.feature_count =
        (size_t)gbti_uint_line(&lines, "max_feature_idx=", 0, GBTI_MAX_COLUMNS - 1) + 1;
    bool averages = gbti_exists(gbti_find_line(&lines, "average_output"));
    double scale = 1;
    source->model->conventions.flags =
        GBTI_COMPARES_DOUBLES | GBTI_ABSENT_IS_ZERO | (averages ? GBTI_AVERAGES_ROUNDS : 0);
    bool described = gbti_exists(gbti_find_line(&lines, "feature_infos="));
    gbti_required_line(&lines, "feature_names=");
    GBTI_TRY(source->status);
    GBTI_TRY(gbti_read_lightgbm_features(&lines));
    GBTI_TRY(gbti_read_lightgbm_objective(&lines, &scale));
    gbti_set_zero_margin_base_score(source->model);
    GBTI_TRY(gbti_read_lightgbm_forest(&lines, &text, scale));
    if (!described) {
        gbti_mark_split_categoricals(source->model);
    }
    lines.block = text;
    return gbti_read_pandas_categories(&lines);
}
