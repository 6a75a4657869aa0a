/* New parameters for a booster. The new configuration is complete before it replaces the old. */

static gbt_status gbti_make_next_config(gbt_booster *booster, const gbt_params *params,
                                        gbti_booster_config *next, gbt_error *error) {
    gbt_model *model = booster->model;
    const gbt_model *earlier = model ? model : booster->start;
    GBTI_TRY(gbti_renew_reserve(booster, error));
    /* The new parameters go on from a model that remembers the present ones. */
    GBTI_TRY(model ? gbti_store_params(model, &booster->config, error) : GBT_OK);
    GBTI_TRY(gbti_begin_config(&booster->heap, params, earlier, next, error));
    GBTI_TRY(gbti_agree_on_config(&booster->ctx, next, error));
    for (const gbti_cache_entry *entry = booster->entries; entry; entry = entry->next) {
        GBTI_TRY(gbti_check_data_suits_config(next, entry, error));
        GBTI_TRY(gbti_check_base_trees_are_fixed(next, entry, error));
        GBTI_TRY(gbti_check_readable(&entry->data->set.x, next->params.device, error));
    }
    if (!model) {
        return earlier ? gbti_check_same_kind(next, earlier, error) : GBT_OK;
    }
    GBTI_TRY(gbti_continue_objective(next, model, model->objective.label_columns, error));
    return gbti_finish_config(next, &model->schema, error);
}

/* Whether the back end's data sets, with their bins, serve the new configuration too. */
static bool gbti_keeps_handles(const gbti_booster_config *old, const gbti_booster_config *next) {
    const gbt_params *before = &old->params;
    const gbt_params *after = &next->params;
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding, and bits count */
    bool same_objective = memcmp(&old->objective, &next->objective, sizeof old->objective) == 0;
    return before->device.kind == after->device.kind &&
           before->device.index == after->device.index &&
           before->device_bin_bytes == after->device_bin_bytes &&
           before->max_bin == after->max_bin && same_objective;
}

/* Exchanges the two configurations, so a second call undoes the first. */
static void gbti_swap_config(gbt_booster *booster, gbti_booster_config *other) {
    gbti_booster_config old = booster->config;
    gbti_close_updater(booster);
    if (!gbti_keeps_handles(&old, other)) {
        gbti_close_all_handles(booster);
    }
    booster->config = *other;
    *other = old;
    if (booster->model) {
        booster->model->objective = booster->config.objective;
        booster->model->parallel_trees = (uint32_t)booster->config.params.num_parallel_tree;
    }
    gbti_fit_threads(booster);
}

/* Opens what the new configuration needs on the training data, so that an absent GPU or a setting
 * that the labels do not suit is found now. */
static gbt_status gbti_try_config(gbt_booster *booster, gbt_error *error) {
    for (gbti_cache_entry *entry = booster->entries; entry; entry = entry->next) {
        if (entry->is_prepared && !entry->handle) {
            GBTI_TRY(gbti_check_labels(&booster->config.objective, &entry->set.info, error));
            GBTI_TRY(entry->for_training ? gbti_open_entry(booster, entry, error) : GBT_OK);
        }
    }
    return GBT_OK;
}

GBT_API gbt_status gbt_booster_set_params(gbt_booster *booster, const gbt_params *params,
                                          gbt_error *error) {
    gbt_error unwanted;
    error = error ? error : &unwanted;
    GBTI_TRY(gbti_begin_call(booster, false, error));
    bool is_in_pass = gbti_pass_is_under_way(booster);
    gbti_booster_config other;
    memset(&other, 0, sizeof other);
    uint64_t mode = gbti_enter_standard_floats();
    bool swapped = gbti_make_next_config(booster, params, &other, error) == GBT_OK;
    if (swapped) {
        gbti_swap_config(booster, &other);
        error->status = gbti_try_config(booster, error);
    }
    gbti_restore_floats(mode);
    if (gbti_end_call(booster, error) == GBT_OK) {
        booster->pass_is_pending = booster->config.updater == GBTI_REFRESH_UPDATER && !is_in_pass;
    } else if (swapped) {
        gbti_swap_config(booster, &other);
    }
    gbti_heap_destroy(&other.heap);
    return error->status;
}
