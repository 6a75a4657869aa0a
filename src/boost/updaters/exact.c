/* The updater of tree_method=exact: it grows a level at a time on raw values, and then prunes. */

static gbt_status gbti_open_exact(gbt_booster *booster, gbt_error *error) {
    gbti_heap *heap = &booster->updater_heap;
    size_t rows = gbti_training_rows(booster);
    gbti_exact *exact = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, exact, 1, error));
    booster->updater_state = exact;
    exact->ctx = &booster->updater_ctx;
    exact->constraints = booster->constraints;
    exact->config = &booster->config.tree;
    exact->row_count = (uint32_t)rows;
    int direction = booster->config.chosen[GBTI_DOMAIN_DEFAULT_DIRECTION];
    exact->must_go_right = direction == GBTI_ALWAYS_RIGHT;
    exact->dense_share =
        direction == GBTI_ALWAYS_LEFT ? 0 : (float)booster->config.params.opt_dense_col;
    GBTI_TRY(GBTI_CALLOC(heap, exact->rows, rows, error));
    GBTI_TRY(GBTI_CALLOC(heap, exact->features, booster->config.feature_count, error));
    GBTI_TRY(GBTI_CALLOC(heap, exact->feature_keys, booster->config.feature_count, error));
    GBTI_TRY(gbti_gather_columns(booster, &exact->columns, error));
    return gbti_sort_columns(&booster->updater_ctx, &exact->columns, rows, error);
}

/* Makes room for `added` nodes after the level's, which start as leaves. */
static gbt_status gbti_reserve_exact_nodes(gbti_exact *exact, size_t added, gbt_error *error) {
    gbti_heap *heap = exact->ctx->heap;
    size_t count = exact->level_end + added;
    GBTI_TRY(GBTI_RESERVE(heap, exact->nodes, count, error));
    memset(exact->nodes + exact->level_end, 0, added * sizeof *exact->nodes);
    return GBTI_RESERVE(heap, exact->masks, count * exact->constraints.interactions.words, error);
}

static gbt_status gbti_init_exact_root(gbti_exact *exact, gbt_error *error) {
    gbti_gradient_sum sum = {0, 0};
    for (size_t row = 0; row < exact->row_count; row++) {
        sum = gbti_sum_of_gradients(sum, exact->rows[row].gradient);
    }
    exact->level_begin = exact->level_end = 0;
    GBTI_TRY(gbti_reserve_exact_nodes(exact, 1, error));
    exact->nodes->search =
        gbti_search_node_of(&exact->config->params, exact->scales, sum, gbti_no_bounds());
    exact->nodes->parent_feature = GBTI_NO_FEATURE;
    memset(exact->masks, 0xff, exact->constraints.interactions.words * sizeof *exact->masks);
    exact->level_end = 1;
    return GBT_OK;
}

static void gbti_split_exact_node(gbti_exact *exact, size_t id, const gbti_exact_split *split,
                                  uint32_t left) {
    const gbti_constraints *constraints = &exact->constraints;
    gbti_exact_node *parent = &exact->nodes[id];
    uint32_t feature = split->candidate.feature;
    gbti_node node = {split->threshold, left,
                      feature | (split->candidate.order ? GBTI_MISSING_LEFT : 0), 0};
    parent->node = node;
    parent->gain = split->candidate.gain;
    gbti_search_node children[2];
    gbti_make_children(&exact->config->params, exact->scales, &parent->search,
                       split->candidate.left_sum,
                       constraints->monotone ? constraints->monotone[feature] : 0, children);
    size_t words = constraints->interactions.words;
    for (size_t side = 0; side < 2; side++) {
        exact->nodes[left + side].search = children[side];
        exact->nodes[left + side].parent_feature = feature;
        gbti_narrow_interactions(constraints->interactions, exact->masks + id * words, feature,
                                 exact->masks + (left + side) * words);
    }
}

/* The split of the row's node, if that node is on this level and was split. */
static const gbti_node *gbti_pending_split(const gbti_exact *exact, const gbti_quantised_row *row) {
    bool on_level = row->node >= exact->level_begin && row->node < exact->level_end;
    return on_level && exact->nodes[row->node].node.left ? &exact->nodes[row->node].node : NULL;
}

static void gbti_move_rows_by_column(gbti_exact *exact, uint32_t feature) {
    const gbti_columns *columns = &exact->columns;
    for (size_t entry = columns->starts[feature]; entry < columns->starts[feature + 1]; entry++) {
        gbti_quantised_row *row = &exact->rows[columns->rows[entry]];
        const gbti_node *split = gbti_pending_split(exact, row);
        if (split && gbti_node_feature(split) == feature) {
            row->node = split->left + (gbti_key_value(columns->keys[entry]) >= split->value);
        }
    }
}

/* Each column that the level splits on moves the rows that it has; the others are missing. */
static void gbti_update_exact_positions(gbti_exact *exact) {
    uint64_t *is_moved = exact->feature_keys;
    memset(is_moved, 0, exact->columns.count * sizeof *is_moved);
    for (uint32_t id = exact->level_begin; id < exact->level_end; id++) {
        const gbti_node *node = &exact->nodes[id].node;
        if (node->left && is_moved[gbti_node_feature(node)]++ == 0) {
            gbti_move_rows_by_column(exact, gbti_node_feature(node));
        }
    }
    for (size_t i = 0; i < exact->row_count; i++) {
        const gbti_node *split = gbti_pending_split(exact, &exact->rows[i]);
        if (split) {
            exact->rows[i].node = split->left + !(split->test & GBTI_MISSING_LEFT);
        }
    }
}

/* Gamma is left to pruning. */
static gbt_status gbti_grow_exact_level(gbti_exact *exact, uint32_t depth, gbt_error *error) {
    gbti_tree_params without_gamma = exact->config->params;
    without_gamma.gamma = 0;
    size_t width = exact->level_end - exact->level_begin;
    GBTI_TRY(gbti_search_exact_level(exact, depth, error));
    GBTI_TRY(gbti_reserve_exact_nodes(exact, 2 * width, error));
    uint32_t next = exact->level_end;
    for (size_t index = 0; index < width; index++) {
        const gbti_exact_split *best = &exact->scans[index].best;
        if (gbti_worth_splitting(&without_gamma, best->candidate.gain)) {
            gbti_split_exact_node(exact, exact->level_begin + index, best, next);
            next += 2;
        }
    }
    if (depth + 1 != exact->config->max_depth) {
        gbti_update_exact_positions(exact);
    }
    exact->level_begin = exact->level_end;
    exact->level_end = next;
    return GBT_OK;
}

static gbt_status gbti_append_exact_tree(gbt_booster *booster, const gbti_exact *exact,
                                         gbt_error *error) {
    gbti_forest *forest = &booster->model->forest;
    GBTI_TRY(gbti_forest_add_tree(&booster->model->heap, forest, exact->level_end, error));
    gbti_last_tree last = gbti_last_tree_of(forest);
    last.tree->output = exact->config->output;
    for (uint32_t id = 0; id < exact->level_end; id++) {
        const gbti_exact_node *grown = &exact->nodes[id];
        float cover = (float)gbti_dequantise(grown->search.sum.h, exact->scales.h);
        gbti_node_stats stats = {grown->gain, cover, grown->search.weight};
        last.nodes[id] = grown->node;
        last.stats[id] = stats;
        if (!grown->node.left) {
            gbti_make_leaf(&last, id, stats.weight, exact->config->eta);
        }
    }
    return GBT_OK;
}

/* A step is a whole tree. */
static gbt_status gbti_step_exact(gbt_booster *booster, bool *done, gbt_error *error) {
    *done = true;
    gbti_configure_tree(booster);
    gbti_exact *exact = (gbti_exact *)booster->updater_state;
    const gbti_tree_config *config = exact->config;
    GBTI_TRY(gbti_quantise_training_rows(booster, exact->rows, &exact->scales, error));
    GBTI_TRY(gbti_init_exact_root(exact, error));
    uint32_t levels = config->max_depth > 0 ? config->max_depth : UINT32_MAX;
    for (uint32_t depth = 0; depth < levels && exact->level_begin < exact->level_end; depth++) {
        GBTI_TRY(gbti_grow_exact_level(exact, depth, error));
    }
    GBTI_TRY(gbti_append_exact_tree(booster, exact, error));
    gbti_heap scratch = gbti_heap_within(&booster->heap);
    gbt_status status = gbti_prune_last_tree(booster, &scratch, error);
    gbti_heap_destroy(&scratch);
    GBTI_TRY(status);
    return gbti_commit_last_tree(booster, error);
}
