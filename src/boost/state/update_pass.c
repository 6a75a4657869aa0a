/* A pass of process_type=update. Its first round moves all rounds out of the model, and each round
 * brings one back. */

static const gbti_forest *gbti_trees_to_update(const gbt_booster *booster) {
    return booster->pass_is_pending ? &booster->model->forest : &booster->source.forest;
}

static bool gbti_pass_is_under_way(const gbt_booster *booster) {
    return booster->config.updater == GBTI_REFRESH_UPDATER && !booster->pass_is_pending &&
           booster->model && booster->model->round_count < booster->source.round_count;
}

static void gbti_swap_rounds_with_source(gbt_booster *booster) {
    gbt_model *model = booster->model;
    gbti_rounds own = {model->forest, model->round_ends, model->round_count};
    model->forest = booster->source.forest;
    model->round_ends = booster->source.round_ends;
    model->round_count = booster->source.round_count;
    booster->source = own;
    gbti_forget_trees(booster);
}

/* The arrays of the last pass's source are used again for the updated rounds. */
static void gbti_begin_update_pass(gbt_booster *booster) {
    gbti_forest *spare = &booster->source.forest;
    spare->tree_count = spare->node_count = spare->set_words = 0;
    spare->leaf_value_count = spare->exact_count = 0;
    booster->source.round_count = 0;
    gbti_swap_rounds_with_source(booster);
    gbti_drop_attributes(booster->model, GBTI_HISTORY_PREFIX);
    booster->pass_is_pending = false;
    booster->changed_start_trees = true;
}

/* For a pass whose first round is cancelled. */
static void gbti_undo_update_pass(gbt_booster *booster) {
    gbti_swap_rounds_with_source(booster);
    booster->pass_is_pending = true;
}
