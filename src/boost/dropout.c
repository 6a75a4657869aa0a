/* Dropout (DART): leaving trees out of a round's gradients, and weighing old and new afterwards. */

enum {
    GBTI_DRAW_OF_SKIP,
    GBTI_DRAW_OF_ONE_DROP,
    GBTI_DRAW_OF_FIRST_TREE
};

static bool gbti_uses_dropout(const gbt_params *params) {
    return params->rate_drop > 0 || params->one_drop;
}

static double gbti_drop_odds(const gbt_trainer *trainer, size_t tree) {
    bool weighted = trainer->chosen[GBTI_ANY_SAMPLE_TYPE] == GBTI_DROP_BY_WEIGHT;
    return weighted ? trainer->model->forest.trees[tree].weight : 1;
}

static size_t gbti_pick_by_odds(const gbt_trainer *trainer, double target) {
    size_t tree = 0;
    for (; tree + 1 < trainer->model->forest.tree_count; tree++) {
        target -= gbti_drop_odds(trainer, tree);
        if (target < 0) {
            break;
        }
    }
    return tree;
}

static void gbti_choose_dropped(gbt_trainer *trainer, uint64_t stream) {
    size_t trees = trainer->model->forest.tree_count;
    double total = 0;
    for (size_t tree = 0; tree < trees; tree++) {
        total += gbti_drop_odds(trainer, tree);
    }
    double rate = trainer->params.rate_drop * (double)trees / total;
    for (size_t tree = 0; tree < trees; tree++) {
        float draw = gbti_draw_fraction(stream, GBTI_DRAW_OF_FIRST_TREE + tree);
        if (draw < rate * gbti_drop_odds(trainer, tree)) {
            trainer->dropped[trainer->dropped_count++] = tree;
        }
    }
    if (trainer->dropped_count == 0 && trainer->params.one_drop) {
        double target = gbti_mul(gbti_draw_fraction(stream, GBTI_DRAW_OF_ONE_DROP), total);
        trainer->dropped[trainer->dropped_count++] = gbti_pick_by_odds(trainer, target);
    }
}

/* Gives this round's dropped trees the weight 0; the last snapshot has their own. */
static gbt_status gbti_drop_trees(gbt_trainer *trainer, gbt_error *error) {
    gbti_forest *forest = &trainer->model->forest;
    uint64_t stream = gbti_round_rng_key(trainer, GBTI_DRAW_DROPOUT);
    trainer->dropped_count = 0;
    if (!gbti_uses_dropout(&trainer->params) || forest->tree_count == 0 ||
        gbti_draw_fraction(stream, GBTI_DRAW_OF_SKIP) < trainer->params.skip_drop) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_RESERVE(gbti_trainer_heap(trainer), trainer->dropped, forest->tree_count, error));
    gbti_choose_dropped(trainer, stream);
    for (size_t i = 0; i < trainer->dropped_count; i++) {
        forest->trees[trainer->dropped[i]].weight = 0;
    }
    return GBT_OK;
}

/* The new trees have learned what the dropped ones knew, so the two share that weight. */
static void gbti_weigh_after_dropout(gbt_trainer *trainer, size_t first_new) {
    gbti_forest *forest = &trainer->model->forest;
    float eta = (float)trainer->params.eta;
    bool as_forest = trainer->chosen[GBTI_ANY_NORMALIZE_TYPE] == GBTI_WEIGH_AS_FOREST;
    float equals = as_forest ? 1 : (float)trainer->dropped_count;
    for (size_t i = 0; i < trainer->dropped_count; i++) {
        size_t tree = trainer->dropped[i];
        forest->trees[tree].weight = trainer->last.values[tree] * (equals / (equals + eta));
    }
    for (size_t tree = first_new; tree < forest->tree_count; tree++) {
        forest->trees[tree].weight = 1 / (equals + eta);
    }
}
