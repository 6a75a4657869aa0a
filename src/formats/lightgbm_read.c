/* Reading a LightGBM model. It takes the objective of ours that has the same link. */

static int gbti_lightgbm_objective(gbti_bytes name) {
    static const struct {
        const char *name;
        int objective;
    } twins[] = {
        {"", GBTI_SQUARED_ERROR},
        {"custom", GBTI_SQUARED_ERROR},
        {"regression", GBTI_SQUARED_ERROR},
        {"regression_l1", GBTI_ABSOLUTE_ERROR},
        {"huber", GBTI_SQUARED_ERROR},
        {"fair", GBTI_SQUARED_ERROR},
        {"quantile", GBTI_SQUARED_ERROR},
        {"mape", GBTI_SQUARED_ERROR},
        {"poisson", GBTI_POISSON},
        {"gamma", GBTI_GAMMA},
        {"tweedie", GBTI_TWEEDIE},
        {"binary", GBTI_BINARY_LOGISTIC},
        {"multiclassova", GBTI_BINARY_LOGISTIC},
        {"multiclass", GBTI_SOFTPROB},
        {"cross_entropy", GBTI_REG_LOGISTIC},
        {"cross_entropy_lambda", GBTI_LIGHTGBM_SOFTPLUS},
        {"lambdarank", GBTI_RANK_NDCG},
        {"rank_xendcg", GBTI_RANK_NDCG},
    };
    for (size_t i = 0; i < GBTI_COUNT_OF(twins); i++) {
        if (gbti_spells(name, twins[i].name)) {
            return twins[i].objective;
        }
    }
    return -1;
}

/* The line is a name and then words such as "sqrt" and "sigmoid:2". The latter multiplies the
 * margin, so it goes into the `scale` of the leaves. */
static gbt_status gbti_read_lightgbm_task(gbti_source *source, gbti_bytes header, double *scale) {
    uint32_t outputs =
        gbti_whole_line(source, header, "num_tree_per_iteration=", 1, GBTI_MOST_OUTPUTS);
    gbti_value line = gbti_find_line(header, "objective=");
    gbti_bytes name = gbti_take_spaced_word(&line.content);
    int objective = gbti_lightgbm_objective(name);
    if (objective < 0) {
        return gbti_decline(source, line.place, "gbt does not know LightGBM's objective \"%.*s\"",
                            gbti_quoted_length(name), name.start);
    }
    for (gbti_bytes word; (word = gbti_take_spaced_word(&line.content)).length > 0;) {
        static const char sigmoid[] = "sigmoid:";
        size_t digits = word.length - gbti_min(word.length, strlen(sigmoid));
        if (gbti_spells(word, "sqrt")) {
            objective = GBTI_LIGHTGBM_SQUARE;
        } else if (gbti_starts_with(word, sigmoid) &&
                   (digits == 0 ||
                    gbti_parse_double(word.start + strlen(sigmoid), digits, scale) != digits)) {
            return gbti_reject(source, word.start, "\"sigmoid\" needs a number here");
        }
    }
    return gbti_read_task(source, objective, outputs, gbti_no_value());
}

/* The intercept is in the first trees, so the base score is what a margin of 0 predicts. */
static gbt_status gbti_start_from_zero(gbti_source *source) {
    gbt_model *model = source->model;
    gbti_link link = gbti_objective_of(model->task.objective)->link;
    GBTI_TRY(GBTI_TAKE(&model->heap, model->base_scores, model->task.outputs, source->error));
    if (link == GBTI_LINK_LOGISTIC || link == GBTI_LINK_EXP) {
        gbti_transform(&model->task, model->base_scores);
    }
    return GBT_OK;
}

/* `text` starts at the first tree, and is left at the end of the trees. */
static gbt_status gbti_read_lightgbm_forest(gbti_source *source, gbti_bytes *text, double scale,
                                            bool averages) {
    gbt_model *model = source->model;
    size_t count = 0;
    gbti_bytes rest = *text;
    for (; gbti_starts_with(rest, "Tree="); count++) {
        gbti_take_block(&rest);
    }
    if (rest.length == 0) {
        return gbti_reject_cut(source);
    }
    size_t rounds = count / model->task.outputs;
    if (count % model->task.outputs != 0) {
        return gbti_reject(source, rest.start, "the last round lacks some of its trees");
    }
    gbti_lightgbm_tree tree;
    memset(&tree, 0, sizeof tree);
    tree.source = source;
    tree.scale = averages && rounds > 0 ? scale / (double)rounds : scale;
    for (size_t t = 0; t < count; t++) {
        tree.block = gbti_take_block(text);
        gbti_whole_line(source, tree.block, "Tree=", (uint32_t)t, (uint32_t)t);
        GBTI_TRY(gbti_read_lightgbm_tree(&tree));
        model->forest.trees[t].output = (uint32_t)(t % model->task.outputs);
    }
    return gbti_make_even_rounds(source, model->task.outputs);
}

static bool gbti_is_lightgbm(gbti_bytes text) {
    return gbti_starts_with(text, "tree\n") || gbti_starts_with(text, "tree\r\n");
}

static gbt_status gbti_read_lightgbm(gbti_source *source, gbti_bytes text) {
    gbti_bytes header = gbti_take_block(&text);
    if (text.length == 0) {
        return gbti_reject_cut(source);
    }
    source->model->schema.feature_count =
        (size_t)gbti_whole_line(source, header, "max_feature_idx=", 0, GBTI_MOST_COLUMNS - 1) + 1;
    gbti_value averages = gbti_find_line(header, "average_output");
    gbti_draft_features draft = {NULL, NULL};
    double scale = 1;
    GBTI_TRY(gbti_read_lightgbm_features(source, header, &draft));
    GBTI_TRY(gbti_read_lightgbm_task(source, header, &scale));
    GBTI_TRY(gbti_start_from_zero(source));
    GBTI_TRY(gbti_read_lightgbm_forest(source, &text, scale, gbti_exists(&averages)));
    GBTI_TRY(gbti_read_pandas_categories(source, text, &draft));
    return gbti_keep_schema(source);
}
