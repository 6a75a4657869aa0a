/* One round of new trees, however each is grown. */

/* Sums every tree afresh, so that margins depend on the model and not on how it came about. */
static gbt_status gbti_rebuild_margins(gbt_trainer *trainer, size_t set, gbt_error *error) {
    GBTI_TRY(trainer->backend->reset_margins(trainer->session, set, error));
    return gbti_add_trees_from(trainer, 0, set, error);
}

/* Adds the trees from `first_tree` on to the sets from `first_set` on. */
static gbt_status gbti_add_trees_to_sets(gbt_trainer *trainer, size_t first_tree, size_t first_set,
                                         gbt_error *error) {
    const gbti_forest *forest = &trainer->model->forest;
    for (size_t set = first_set; set < trainer->job.set_count && first_tree < forest->tree_count;
         set++) {
        GBTI_TRY(gbti_add_trees_from(trainer, first_tree, set, error));
    }
    return GBT_OK;
}

/* Unless they are scored, the training margins wait: the next round most likely rebuilds them. */
static gbt_status gbti_rebuild_scored_margins(gbt_trainer *trainer, gbt_error *error) {
    trainer->training_margins_stale = !trainer->scores_training_set;
    for (size_t set = trainer->training_margins_stale; set < trainer->job.set_count; set++) {
        GBTI_TRY(gbti_rebuild_margins(trainer, set, error));
    }
    return GBT_OK;
}

static gbt_status gbti_boost_trees(gbt_trainer *trainer, gbt_error *error) {
    size_t first_tree = trainer->model->forest.tree_count;
    GBTI_TRY(gbti_drop_trees(trainer, error));
    if (trainer->dropped_count > 0 || trainer->training_margins_stale) {
        GBTI_TRY(gbti_rebuild_margins(trainer, 0, error));
        trainer->training_margins_stale = false;
    }
    GBTI_TRY(gbti_take_gradients(trainer, error));
    for (size_t place = 0; place < gbti_trees_per_round(trainer); place++) {
        gbti_configure_tree(trainer, place);
        GBTI_TRY(trainer->updater->grow(trainer, error));
    }
    gbti_charge_time(trainer, &trainer->usage.growing_seconds);
    if (trainer->dropped_count == 0) {
        return gbti_add_trees_to_sets(trainer, first_tree, 1, error);
    }
    gbti_weigh_after_dropout(trainer, first_tree);
    return gbti_rebuild_scored_margins(trainer, error);
}
