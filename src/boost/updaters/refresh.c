/* The learner of process_type=update: it takes a model's trees in turn, and refreshes their
 * statistics and leaves on new data, or prunes them, or both. */

#define GBTI_MOST_UPDATERS 4

typedef struct gbti_update {
    gbti_forest source;
    size_t *round_ends;
    bool refreshes[GBTI_MOST_UPDATERS]; /* each updater in turn; the others prune */
    size_t updater_count;
    gbti_whole_row *rows;
    float *leaves; /* for the tree in hand, the leaf of each row */
} gbti_update;

static gbt_status gbti_read_updaters(const gbt_params *params, gbti_update *update,
                                     gbt_error *error) {
    gbti_list_reader reader = gbti_read_list(&params->updater);
    gbti_list_item name;
    bool sound = true;
    while (sound && gbti_next_item(&reader, &name)) {
        bool refreshes = gbti_span_is(name.text, name.length, "refresh");
        sound = update->updater_count < GBTI_MOST_UPDATERS &&
                (refreshes || gbti_span_is(name.text, name.length, "prune"));
        if (sound) {
            update->refreshes[update->updater_count++] = refreshes;
        }
    }
    if (!sound || update->updater_count == 0) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "process_type=update needs updater=refresh, prune or refresh,prune");
    }
    return GBT_OK;
}

static gbt_status gbti_check_updatable(const gbt_trainer *trainer, bool prunes_first,
                                       gbt_error *error) {
    const gbt_model *start = trainer->start;
    if (!start) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "process_type=update needs a model to start from");
    }
    if (trainer->board.final_rounds > start->round_count) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "num_round is %zu, but the model to update has %zu rounds",
                         trainer->board.final_rounds, start->round_count);
    }
    for (size_t i = 0; i < start->forest.tree_count; i++) {
        const gbti_tree *tree = &start->forest.trees[i];
        if (tree->weight != 1 || tree->leaf_size != 1 || tree->node_count > 1u << FLT_MANT_DIG) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "process_type=update takes no tree with a dropout weight, vector "
                             "leaves or over 2^24 nodes");
        }
        if (prunes_first && tree->depth > 0 && start->forest.stats[tree->first_node].cover == 0) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "pruning goes by gains, and tree %zu has no statistics; "
                             "updater=refresh,prune finds them anew",
                             i);
        }
    }
    return GBT_OK;
}

/* The source's rounds are copied through the model, which then starts again without them. */
static gbt_status gbti_open_update(gbt_trainer *trainer, gbt_error *error) {
    gbt_model *model = trainer->model;
    size_t rows = trainer->rows;
    gbti_update *update = NULL;
    GBTI_TRY(GBTI_CALLOC(&model->heap, update, 1, error));
    trainer->updater_state = update;
    GBTI_TRY(gbti_read_updaters(&trainer->params, update, error));
    GBTI_TRY(gbti_check_updatable(trainer, !update->refreshes[0], error));
    GBTI_TRY(gbti_check_values(trainer, &trainer->job.sets[0].x, false, error));
    GBTI_TRY(gbti_model_copy_rounds(model, trainer->start, 0, trainer->board.final_rounds, error));
    update->source = model->forest;
    update->round_ends = model->round_ends;
    memset(&model->forest, 0, sizeof model->forest);
    model->round_ends = NULL;
    model->round_count = 0;
    GBTI_TRY(GBTI_CALLOC(&model->heap, update->leaves, rows, error));
    return GBTI_CALLOC(&model->heap, update->rows, rows, error);
}

/* Predicts with a copy of the last tree whose leaves hold their own numbers. */
static gbt_status gbti_place_rows(gbt_trainer *trainer, const gbti_last_tree *last, float *leaves,
                                  gbt_error *error) {
    const gbt_matrix *x = &trainer->job.sets[0].x;
    gbti_heap *heap = gbti_trainer_heap(trainer);
    gbti_tree tree = *last->tree;
    tree.first_node = 0;
    tree.output = 0;
    gbti_forest numbered = trainer->model->forest;
    numbered.trees = &tree;
    numbered.tree_count = 1;
    numbered.node_count = tree.node_count;
    numbered.nodes = last->nodes;
    GBTI_TRY(GBTI_OWN(heap, numbered.nodes, tree.node_count, error));
    for (uint32_t id = 0; id < tree.node_count; id++) {
        if (!numbered.nodes[id].left) {
            numbered.nodes[id].value = (float)id;
        }
    }
    memset(leaves, 0, x->rows * sizeof *leaves);
    GBTI_TRY(gbti_cpu_add_trees(&trainer->job.ctx, x, &numbered, 0, 1, 1, leaves, error));
    gbti_free(heap, numbered.nodes);
    return GBT_OK;
}

/* `nodes` has the leaves' sums, and all of this node's children. */
static void gbti_refresh_node(const gbt_trainer *trainer, const gbti_last_tree *last,
                              gbti_scales scales, uint32_t id, gbti_search_node *nodes) {
    uint32_t left = last->nodes[id].left;
    gbti_gradient_sum sum =
        left ? gbti_sum_of_gradients(nodes[left].sum, nodes[left + 1].sum) : nodes[id].sum;
    nodes[id] = gbti_search_node_of(&trainer->config.params, scales, sum, gbti_no_bounds());
    last->stats[id].cover = (float)gbti_from_units(sum.h, scales.h);
    if (left) {
        last->stats[id].gain = nodes[left].score + nodes[left + 1].score - nodes[id].score;
        last->stats[id].weight = nodes[id].weight;
    } else if (trainer->params.refresh_leaf) {
        gbti_make_leaf(last, id, nodes[id].weight, trainer->config.eta);
    }
}

static gbt_status gbti_refresh_last_tree(gbt_trainer *trainer, gbti_update *update,
                                         gbt_error *error) {
    gbti_heap *heap = gbti_trainer_heap(trainer);
    gbti_last_tree last = gbti_last_tree_of(&trainer->model->forest);
    trainer->config.output = last.tree->output;
    gbti_scales scales;
    GBTI_TRY(gbti_fill_whole_rows(trainer, update->rows, &scales, error));
    GBTI_TRY(gbti_place_rows(trainer, &last, update->leaves, error));
    gbti_search_node *nodes = NULL;
    gbti_gradient_sum *sums = NULL;
    gbti_reached_node *order = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, nodes, last.tree->node_count, error));
    GBTI_TRY(GBTI_CALLOC(heap, sums, last.tree->node_count, error));
    GBTI_TRY(GBTI_CALLOC(heap, order, last.tree->node_count, error));
    for (size_t row = 0; row < trainer->rows; row++) {
        gbti_gradient_sum *sum = &sums[(uint32_t)update->leaves[row]];
        *sum = gbti_sum_of_gradients(*sum, update->rows[row].units);
    }
    GBTI_TRY(gbti_allreduce(trainer->job.ctx.comm, (int64_t *)(void *)sums,
                            2 * (size_t)last.tree->node_count, error));
    for (uint32_t i = gbti_list_by_level(last.nodes, order); i-- > 0;) {
        nodes[order[i].id].sum = sums[order[i].id];
        gbti_refresh_node(trainer, &last, scales, order[i].id, nodes);
    }
    gbti_free_since(heap, nodes);
    return GBT_OK;
}

static gbt_status gbti_update_round(gbt_trainer *trainer, gbt_error *error) {
    gbti_update *update = (gbti_update *)trainer->updater_state;
    gbt_model *model = trainer->model;
    size_t first = model->forest.tree_count;
    GBTI_TRY(gbti_take_gradients(trainer, error));
    for (size_t tree = first; tree < update->round_ends[model->round_count]; tree++) {
        GBTI_TRY(gbti_model_copy_tree(model, &update->source, tree, error));
        for (size_t i = 0; i < update->updater_count; i++) {
            GBTI_TRY(update->refreshes[i] ? gbti_refresh_last_tree(trainer, update, error)
                                          : gbti_prune_last_tree(trainer, error));
        }
        GBTI_TRY(gbti_commit_last_tree(trainer, error));
    }
    gbti_charge_time(trainer, &trainer->usage.growing_seconds);
    return gbti_add_trees_to_sets(trainer, first, 1, error);
}

static const gbti_updater gbti_update_updater = {"process_type=update", true, gbti_open_update,
                                                 gbti_update_round, NULL};
