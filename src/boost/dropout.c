/* Dropout (DART): leaving trees out of a round's gradients, and weighing old and new afterwards. */

enum {
    GBTI_DRAW_OF_SKIP,
    GBTI_DRAW_OF_ONE_DROP,
    GBTI_DRAW_OF_FIRST_TREE
};

static double gbti_drop_weight(const gbt_booster *booster, size_t tree) {
    bool weighted = booster->config.chosen[GBTI_DOMAIN_SAMPLE_TYPE] == GBTI_DROP_BY_WEIGHT;
    return weighted ? booster->model->forest.trees[tree].weight : 1;
}

static size_t gbti_pick_by_weight(const gbt_booster *booster, double target) {
    size_t tree = 0;
    for (; tree + 1 < booster->model->forest.tree_count; tree++) {
        target -= gbti_drop_weight(booster, tree);
        if (target < 0) {
            break;
        }
    }
    return tree;
}

static void gbti_choose_dropped(gbt_booster *booster, uint64_t key) {
    size_t trees = booster->model->forest.tree_count;
    double total = 0;
    for (size_t tree = 0; tree < trees; tree++) {
        total += gbti_drop_weight(booster, tree);
    }
    double rate = booster->config.params.rate_drop * (double)trees / total;
    for (size_t tree = 0; tree < trees; tree++) {
        float draw = gbti_draw_fraction(key, GBTI_DRAW_OF_FIRST_TREE + tree);
        if (draw < rate * gbti_drop_weight(booster, tree)) {
            booster->round.dropped[booster->round.dropped_count++] = tree;
        }
    }
    if (booster->round.dropped_count == 0 && booster->config.params.one_drop) {
        double target = gbti_mul(gbti_draw_fraction(key, GBTI_DRAW_OF_ONE_DROP), total);
        booster->round.dropped[booster->round.dropped_count++] =
            gbti_pick_by_weight(booster, target);
    }
}

/* Gives this round's dropped trees the weight 0; the round's snapshot has their own. */
static gbt_status gbti_drop_trees(gbt_booster *booster, gbt_error *error) {
    gbti_forest *forest = &booster->model->forest;
    uint64_t key = gbti_round_rng_key(booster, GBTI_DRAW_DROPOUT);
    booster->round.dropped_count = 0;
    if (!gbti_uses_dropout(&booster->config.params) || forest->tree_count == 0 ||
        gbti_draw_fraction(key, GBTI_DRAW_OF_SKIP) < booster->config.params.skip_drop) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_RESERVE(&booster->heap, booster->round.dropped, forest->tree_count, error));
    gbti_choose_dropped(booster, key);
    for (size_t i = 0; i < booster->round.dropped_count; i++) {
        forest->trees[booster->round.dropped[i]].weight = 0;
    }
    booster->revision += booster->round.dropped_count > 0;
    return GBT_OK;
}

/* The new trees fit the same residual as the dropped ones, so both are scaled down. */
static void gbti_normalise_after_dropout(gbt_booster *booster) {
    size_t first_new = booster->round.forest.tree_count;
    gbti_forest *forest = &booster->model->forest;
    float eta = (float)booster->config.params.eta;
    bool as_forest = booster->config.chosen[GBTI_DOMAIN_NORMALIZE_TYPE] == GBTI_NORMALIZE_FOREST;
    float equals = as_forest ? 1 : (float)booster->round.dropped_count;
    for (size_t i = 0; i < booster->round.dropped_count; i++) {
        size_t tree = booster->round.dropped[i];
        forest->trees[tree].weight =
            booster->round.snapshot.values[tree] * (equals / (equals + eta));
    }
    for (size_t tree = first_new; tree < forest->tree_count; tree++) {
        forest->trees[tree].weight = 1 / (equals + eta);
    }
    booster->revision++;
}
