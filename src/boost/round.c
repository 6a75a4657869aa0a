/* One round: beginning it, taking its steps, and closing or cancelling it.
 *
 * All that can fail comes before gbti_close_round, so a failed round can always be cancelled. */

/* Notes how the model stands, and applies the round's dropout. */
static gbt_status gbti_open_round(gbt_booster *booster, gbt_error *error) {
    gbti_round *round = &booster->round;
    GBTI_TRY(gbti_reserve_snapshot(booster, &round->snapshot, error));
    gbti_take_snapshot(booster, &round->snapshot);
    round->forest = booster->model->forest;
    round->part = 0;
    round->part_is_begun = false;
    round->was_trained_on_base_margins = booster->trained_on_base_margins;
    round->began_pass = false;
    round->is_open = true;
    return gbti_drop_trees(booster, error);
}

/* Puts the model back as it was before the round. */
static void gbti_restore_model(gbt_booster *booster) {
    gbti_round *round = &booster->round;
    gbti_forest *forest = &booster->model->forest;
    if (round->began_pass) {
        gbti_undo_update_pass(booster);
    }
    booster->trained_on_base_margins = round->was_trained_on_base_margins;
    forest->tree_count = round->forest.tree_count;
    forest->node_count = round->forest.node_count;
    forest->set_words = round->forest.set_words;
    forest->leaf_value_count = round->forest.leaf_value_count;
    forest->exact_count = round->forest.exact_count;
    gbti_restore_snapshot(&round->snapshot, booster->model);
    for (size_t i = 0; i < round->snapshot.bias_count; i++) {
        booster->position_bias.ratios[i] = round->snapshot.bias[i];
    }
    round->is_open = false;
}

/* The grower may be in the middle of a tree, and has added leaves to the margins as it went. */
static void gbti_cancel_round(gbt_booster *booster) {
    if (booster->round.is_open) {
        gbti_restore_model(booster);
        gbti_close_grower(booster);
        gbti_forget_trees(booster);
    }
}

static gbt_status gbti_refold_model(gbt_booster *booster, const gbt_data *data, gbt_error *error) {
    bool changed = false;
    GBTI_TRY(gbti_fold_for_training(booster, data, &changed, error));
    if (changed) {
        gbti_close_updater(booster);
        gbti_forget_trees(booster);
    }
    return GBT_OK;
}

/* The round's first step. A pass of process_type=update keeps the intercepts as it found them. */
static gbt_status gbti_begin_round(gbt_booster *booster, gbti_cache_entry *entry,
                                   const gbt_update_options *options, gbt_error *error) {
    const gbti_updater *updater = gbti_updater_of(booster->config.updater);
    bool is_in_pass = gbti_pass_is_under_way(booster);
    GBTI_TRY(is_in_pass ? GBT_OK : gbti_refold_model(booster, entry->data, error));
    GBTI_TRY(gbti_train_on(booster, entry, error));
    gbti_add_time(booster, &booster->usage.setup_seconds);
    GBTI_TRY(gbti_open_round(booster, error));
    if (!is_in_pass) {
        booster->trained_on_base_margins = entry->data->set.base_margin != NULL;
    }
    booster->round.began_pass = booster->pass_is_pending;
    if (booster->pass_is_pending) {
        gbti_begin_update_pass(booster);
    }
    GBTI_TRY(updater->count_parts(booster, &booster->round.part_count, error));
    GBTI_TRY(gbti_update_margins(booster, entry, error));
    GBTI_TRY(gbti_take_gradients(booster, options, error));
    gbti_add_time(booster, &booster->usage.gradient_seconds);
    return GBT_OK;
}

static bool gbti_round_is_grown(const gbt_booster *booster) {
    return booster->round.part == booster->round.part_count;
}

static gbt_status gbti_step_round(gbt_booster *booster, gbt_error *error) {
    gbti_round *round = &booster->round;
    bool done = false;
    GBTI_TRY(gbti_updater_of(booster->config.updater)->step(booster, &done, error));
    round->part += done;
    round->part_is_begun = !done;
    if (gbti_round_is_grown(booster) && round->dropped_count > 0) {
        gbti_normalise_after_dropout(booster);
    }
    return GBT_OK;
}

/* `asks` says whether any rank has a callback. */
static gbt_status gbti_ask_to_pause(const gbt_booster *booster, const gbt_update_options *options,
                                    bool asks, bool *pauses, gbt_error *error) {
    int64_t wishes = options->should_pause && options->should_pause(options->user);
    GBTI_TRY(asks ? gbti_allreduce(booster->ctx.comm, &wishes, 1, error) : GBT_OK);
    *pauses = wishes > 0;
    return GBT_OK;
}

/* Begins a round on `entry` or continues the open one, until it is grown or paused. It takes at
 * least one step, so a caller that always pauses still gets to the end. */
static gbt_status gbti_grow_round(gbt_booster *booster, gbti_cache_entry *entry,
                                  const gbt_update_options *options, bool asks, gbt_error *error) {
    booster->time_mark = gbti_seconds();
    GBTI_TRY(booster->round.is_open ? gbti_step_round(booster, error)
                                    : gbti_begin_round(booster, entry, options, error));
    bool pauses = false;
    while (!gbti_round_is_grown(booster)) {
        GBTI_TRY(gbti_ask_to_pause(booster, options, asks, &pauses, error));
        if (pauses) {
            break;
        }
        GBTI_TRY(gbti_step_round(booster, error));
    }
    gbti_add_time(booster, &booster->usage.growing_seconds);
    return GBT_OK;
}

/* Takes the memory that closing a grown round needs. `extra_numbers` is for the result's
 * attributes. */
static gbt_status gbti_reserve_round(gbt_booster *booster, size_t extra_numbers, gbt_error *error) {
    gbt_model *model = booster->model;
    GBTI_TRY(GBTI_RESERVE(&model->heap, model->round_ends, model->round_count + 1, error));
    return gbti_reserve_for_result(booster, model->round_count + 1, extra_numbers, error);
}

static void gbti_close_round(gbt_booster *booster) {
    gbt_model *model = booster->model;
    model->round_ends[model->round_count++] = model->forest.tree_count;
    booster->changed_start_trees |= booster->round.dropped_count > 0;
    booster->bias_is_newer = true;
    booster->round.is_open = false;
}
