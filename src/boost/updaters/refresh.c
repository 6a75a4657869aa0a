/* The updater of process_type=update: it takes a model's trees in turn, and refreshes their
 * statistics and leaves on new data, or prunes them, or both. */

#define GBTI_MAX_UPDATERS 4

typedef struct gbti_refresh {
    bool refreshes[GBTI_MAX_UPDATERS]; /* each updater in turn; the others prune */
    size_t updater_count;
    gbti_quantised_row *rows;
    float *leaves; /* for the current tree, the leaf of each row */
} gbti_refresh;

static gbt_status gbti_read_updaters(const gbt_params *params, gbti_refresh *refresh,
                                     gbt_error *error) {
    gbti_list_reader reader = gbti_read_list(&params->updater);
    gbti_list_item name;
    bool ok = true;
    while (ok && gbti_next_item(&reader, &name)) {
        bool refreshes = gbti_span_equals(name.text, name.length, "refresh");
        ok = refresh->updater_count < GBTI_MAX_UPDATERS &&
             (refreshes || gbti_span_equals(name.text, name.length, "prune"));
        if (ok) {
            refresh->refreshes[refresh->updater_count++] = refreshes;
        }
    }
    if (!ok || refresh->updater_count == 0) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "process_type=update needs updater=refresh, prune or refresh,prune");
    }
    return GBT_OK;
}

static gbt_status gbti_check_updatable(const gbt_booster *booster, bool prunes_first,
                                       gbt_error *error) {
    const gbti_forest *source = gbti_trees_to_update(booster);
    for (size_t i = 0; i < source->tree_count; i++) {
        const gbti_tree *tree = &source->trees[i];
        if (tree->weight != 1 || tree->leaf_size != 1 || tree->node_count > 1u << FLT_MANT_DIG) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "process_type=update takes no tree with a dropout weight, vector "
                             "leaves or over 2^24 nodes");
        }
        if (prunes_first && tree->depth > 0 && source->stats[tree->first_node].cover == 0) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "pruning goes by gains, and tree %zu has no statistics; "
                             "updater=refresh,prune finds them anew",
                             i);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_open_refresh(gbt_booster *booster, gbt_error *error) {
    gbti_heap *heap = &booster->updater_heap;
    size_t rows = gbti_training_rows(booster);
    gbti_refresh *refresh = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, refresh, 1, error));
    booster->updater_state = refresh;
    GBTI_TRY(gbti_read_updaters(&booster->config.params, refresh, error));
    GBTI_TRY(gbti_check_updatable(booster, !refresh->refreshes[0], error));
    GBTI_TRY(gbti_check_values(booster, &booster->train->set.x, NULL, error));
    GBTI_TRY(GBTI_CALLOC(heap, refresh->leaves, rows, error));
    return GBTI_CALLOC(heap, refresh->rows, rows, error);
}

/* Predicts with a copy of the last tree whose leaves hold their own numbers. */
static gbt_status gbti_find_leaves(gbt_booster *booster, gbti_heap *heap,
                                   const gbti_last_tree *last, float *leaves, gbt_error *error) {
    const gbt_matrix *x = &booster->train->set.x;
    gbti_tree tree = *last->tree;
    tree.first_node = 0;
    tree.output = 0;
    gbti_forest numbered = booster->model->forest;
    numbered.trees = &tree;
    numbered.tree_count = 1;
    numbered.node_count = tree.node_count;
    numbered.nodes = last->nodes;
    GBTI_TRY(GBTI_DUPLICATE(heap, numbered.nodes, tree.node_count, error));
    for (uint32_t id = 0; id < tree.node_count; id++) {
        if (!numbered.nodes[id].left) {
            numbered.nodes[id].value = (float)id;
        }
    }
    memset(leaves, 0, x->rows * sizeof *leaves);
    return gbti_cpu_add_trees(&booster->updater_ctx, x, &numbered, 0, 1, 1, leaves, error);
}

/* `nodes` has the leaves' sums, and all of this node's children. */
static void gbti_refresh_node(const gbt_booster *booster, const gbti_last_tree *last,
                              gbti_scales scales, uint32_t id, gbti_search_node *nodes) {
    uint32_t left = last->nodes[id].left;
    gbti_gradient_sum sum =
        left ? gbti_sum_of_gradients(nodes[left].sum, nodes[left + 1].sum) : nodes[id].sum;
    nodes[id] = gbti_search_node_of(&booster->config.tree.params, scales, sum, gbti_no_bounds());
    last->stats[id].cover = (float)gbti_dequantise(sum.h, scales.h);
    if (left) {
        last->stats[id].gain = nodes[left].score + nodes[left + 1].score - nodes[id].score;
        last->stats[id].weight = nodes[id].weight;
    } else if (booster->config.params.refresh_leaf) {
        gbti_make_leaf(last, id, nodes[id].weight, booster->config.tree.eta);
    }
}

/* `heap` is for scratch memory. */
static gbt_status gbti_refresh_last_tree(gbt_booster *booster, gbti_heap *heap,
                                         gbti_refresh *refresh, gbt_error *error) {
    gbti_last_tree last = gbti_last_tree_of(&booster->model->forest);
    booster->config.tree.output = last.tree->output;
    gbti_scales scales;
    GBTI_TRY(gbti_quantise_training_rows(booster, refresh->rows, &scales, error));
    GBTI_TRY(gbti_find_leaves(booster, heap, &last, refresh->leaves, error));
    gbti_search_node *nodes = NULL;
    gbti_gradient_sum *sums = NULL;
    gbti_reached_node *order = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, nodes, last.tree->node_count, error));
    GBTI_TRY(GBTI_CALLOC(heap, sums, last.tree->node_count, error));
    GBTI_TRY(GBTI_CALLOC(heap, order, last.tree->node_count, error));
    for (size_t row = 0; row < gbti_training_rows(booster); row++) {
        gbti_gradient_sum *sum = &sums[(uint32_t)refresh->leaves[row]];
        *sum = gbti_sum_of_gradients(*sum, refresh->rows[row].gradient);
    }
    GBTI_TRY(gbti_allreduce(booster->updater_ctx.comm, (int64_t *)(void *)sums,
                            2 * (size_t)last.tree->node_count, error));
    for (uint32_t i = gbti_list_by_level(last.nodes, order); i-- > 0;) {
        nodes[order[i].id].sum = sums[order[i].id];
        gbti_refresh_node(booster, &last, scales, order[i].id, nodes);
    }
    return GBT_OK;
}

static gbt_status gbti_count_source_trees(const gbt_booster *booster, size_t *count,
                                          gbt_error *error) {
    const gbt_model *model = booster->model;
    if (model->round_count == booster->source.round_count) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "process_type=update has been through all %zu rounds of the model",
                         booster->source.round_count);
    }
    *count = booster->source.round_ends[model->round_count] - model->forest.tree_count;
    return GBT_OK;
}

static gbt_status gbti_apply_updaters_to_tree(gbt_booster *booster, gbti_heap *scratch,
                                              gbt_error *error) {
    gbti_refresh *refresh = (gbti_refresh *)booster->updater_state;
    for (size_t i = 0; i < refresh->updater_count; i++) {
        GBTI_TRY(refresh->refreshes[i] ? gbti_refresh_last_tree(booster, scratch, refresh, error)
                                       : gbti_prune_last_tree(booster, scratch, error));
    }
    return GBT_OK;
}

/* A step is a whole tree. */
static gbt_status gbti_step_refresh(gbt_booster *booster, bool *done, gbt_error *error) {
    gbt_model *model = booster->model;
    *done = true;
    GBTI_TRY(gbti_model_copy_tree(model, &booster->source.forest, model->forest.tree_count, error));
    gbti_heap scratch = gbti_heap_within(&booster->heap);
    gbt_status status = gbti_apply_updaters_to_tree(booster, &scratch, error);
    gbti_heap_destroy(&scratch);
    GBTI_TRY(status);
    return gbti_commit_last_tree(booster, error);
}
