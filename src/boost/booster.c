/* Creating a booster, and the public calls that change it.
 *
 * Each call ends with an exchange, so that it fails on all ranks or on none. Only then is its work
 * kept or undone. */

/* Returns null if this rank cannot even tell the others. */
static gbt_booster *gbti_new_booster(const gbt_params *params, gbt_error *error) {
    gbti_comm joined;
    gbti_comm *comm = NULL;
    if (gbti_check_stamp(params, error) != GBT_OK ||
        gbti_comm_join(&params->collective, &joined, &comm, error) != GBT_OK) {
        return NULL;
    }
    gbt_booster *booster =
        (gbt_booster *)gbti_new_object(&params->allocator, sizeof *booster, error);
    if (!booster) {
        gbti_comm_finish(comm, error);
        return NULL;
    }
    booster->ctx = gbti_make_context(&booster->heap, 1, NULL);
    if (comm) {
        booster->comm = joined;
        booster->ctx.comm = &booster->comm;
    }
    /* This gives the inner heaps their place within the booster's. */
    gbti_close_all_handles(booster);
    gbti_close_updater(booster);
    gbti_empty_heap(&booster->reserve, &booster->heap);
    gbti_empty_heap(&booster->schema_heap, &booster->heap);
    booster->time_mark = gbti_seconds();
    return booster;
}

/* The booster borrows `start`, which may be null. */
static gbt_status gbti_set_booster_up(gbt_booster *booster, const gbt_params *params,
                                      const gbt_model *start, gbt_error *error) {
    GBTI_TRY(start ? gbti_require_loaded(start, error) : GBT_OK);
    booster->start = start;
    GBTI_TRY(gbti_begin_config(&booster->heap, params, start, &booster->config, error));
    GBTI_TRY(gbti_agree_on_config(&booster->ctx, &booster->config, error));
    GBTI_TRY(booster->ctx.comm ? gbti_agree_on_start(&booster->ctx, start, error) : GBT_OK);
    return start ? gbti_check_same_kind(&booster->config, start, error) : GBT_OK;
}

static gbt_status gbti_copy_start_model(gbt_booster *booster, gbt_error *error) {
    gbt_allocator within = gbti_allocator_within(&booster->heap);
    gbt_copy_options options;
    memset(&options, 0, sizeof options);
    options.allocator = &within;
    booster->start = booster->own_start = gbt_model_copy(booster->start, &options, error);
    return error->status;
}

static void gbti_release_start(gbt_booster *booster) {
    gbt_model_free(booster->own_start);
    booster->start = booster->own_start = NULL;
}

/* Ends a call whose outcome on this rank is in `error`, and returns the outcome of all. After a
 * failure a back end's handles may be in any state, and ranks must agree on which have bins. */
static gbt_status gbti_end_call(gbt_booster *booster, gbt_error *error) {
    gbt_status status = gbti_comm_finish(booster->ctx.comm, error);
    if (status == GBT_OK) {
        return GBT_OK;
    }
    gbti_cancel_round(booster);
    if (status == GBT_ERROR_MEMORY || status == GBT_ERROR_DEVICE || booster->ctx.comm) {
        gbti_close_all_handles(booster);
    }
    gbti_comm_recover(booster->ctx.comm);
    return status;
}

/* The same for a call that worked on the booster's own device, whose failure is final. */
static gbt_status gbti_end_device_call(gbt_booster *booster, gbt_error *error) {
    if (gbti_end_call(booster, error) == GBT_ERROR_DEVICE) {
        booster->failure = *error;
    }
    return error->status;
}

/* gbt_data_bin may have replaced the matrix of attached data, and the caller may have freed it. */
static void gbti_notice_binned_data(gbt_booster *booster) {
    for (gbti_cache_entry *entry = booster->entries; entry; entry = entry->next) {
        if (entry->is_prepared && entry->set.bins != entry->data->set.bins) {
            if (entry == booster->train) {
                gbti_cancel_round(booster);
            }
            gbti_unprepare_entry(booster, entry);
        }
    }
}

/* Starts every public call that uses the cache. These failures are the same on all ranks. */
static gbt_status gbti_begin_call(gbt_booster *booster, bool allows_paused_round,
                                  gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require(booster, "the booster", error));
    if (booster->failure.status != GBT_OK) {
        *error = booster->failure;
        return error->status;
    }
    gbti_notice_binned_data(booster);
    if (booster->round.is_open && !allows_paused_round) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "a round is paused; finish it with gbt_booster_update, or cancel it");
    }
    return gbti_comm_is_broken(booster->ctx.comm) ? gbti_comm_status(booster->ctx.comm, error)
                                                  : GBT_OK;
}

GBT_API gbt_booster *gbt_booster_create(const gbt_params *params, const gbt_model *start,
                                        gbt_error *error) {
    gbt_error unwanted;
    error = error ? error : &unwanted;
    gbti_clear_error(error);
    gbt_booster *booster = gbti_new_booster(params, error);
    if (!booster) {
        return NULL;
    }
    uint64_t mode = gbti_enter_standard_floats();
    if (gbti_set_booster_up(booster, params, start, error) == GBT_OK && start) {
        gbti_copy_start_model(booster, error);
    }
    gbti_restore_floats(mode);
    if (gbti_end_call(booster, error) != GBT_OK) {
        gbt_booster_free(booster);
        return NULL;
    }
    return booster;
}

GBT_API void gbt_booster_free(gbt_booster *booster) {
    if (!booster) {
        return;
    }
    while (booster->entries) {
        gbti_remove_entry(booster, booster->entries);
    }
    gbti_close_all_handles(booster);
    gbti_close_updater(booster);
    gbti_release_start(booster);
    gbt_model_free(booster->model);
    gbti_drop_metadata_backup(booster);
    gbti_heap_destroy(&booster->schema_heap);
    gbti_heap_destroy(&booster->reserve);
    gbti_heap_destroy(&booster->config.heap);
    gbti_heap_destroy(&booster->heap);
}

/* Training data is binned at once, so that a bad value is found now. */
static gbt_status gbti_attach_for_use(gbt_booster *booster, const gbt_data *data, gbt_data_use use,
                                      gbt_error *error) {
    gbti_cache_entry *entry = NULL;
    GBTI_TRY(gbti_require(data, "the data", error));
    if (use != GBT_FOR_EVALUATION && use != GBT_FOR_TRAINING) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "%d is not a gbt_data_use", (int)use);
    }
    GBTI_TRY(gbti_renew_reserve(booster, error));
    GBTI_TRY(gbti_attach_data(booster, data, use == GBT_FOR_TRAINING, &entry, error));
    return use == GBT_FOR_TRAINING ? gbti_train_on(booster, entry, error) : GBT_OK;
}

/* `before` is the data's entry as it was, whose `data` is null if there was none. */
static void gbti_undo_attach(gbt_booster *booster, const gbt_data *data,
                             const gbti_cache_entry *before, bool had_model) {
    gbti_cache_entry *attached = gbti_find_entry(booster, data);
    bool affects_all = !had_model || booster->backup.attributes || booster->ctx.comm;
    if (attached && !before->data) {
        gbti_remove_entry(booster, attached);
    } else if (attached) {
        attached->for_training = before->for_training;
    }
    for (gbti_cache_entry *entry = booster->entries; entry; entry = entry->next) {
        if (affects_all || entry->data == data) {
            gbti_unprepare_entry(booster, entry);
        }
    }
    if (!had_model) {
        gbti_discard_model(booster);
    } else if (booster->backup.attributes) {
        gbti_restore_metadata(booster);
    }
}

GBT_API gbt_status gbt_booster_attach(gbt_booster *booster, const gbt_data *data, gbt_data_use use,
                                      gbt_error *error) {
    gbt_error unwanted;
    error = error ? error : &unwanted;
    GBTI_TRY(gbti_begin_call(booster, false, error));
    const gbti_cache_entry *found = gbti_find_entry(booster, data);
    gbti_cache_entry before;
    before.data = found ? data : NULL;
    before.for_training = found && found->for_training;
    bool had_model = booster->model != NULL;
    uint64_t mode = gbti_enter_standard_floats();
    error->status = gbti_attach_for_use(booster, data, use, error);
    gbti_restore_floats(mode);
    if (gbti_end_call(booster, error) != GBT_OK) {
        gbti_undo_attach(booster, data, &before, had_model);
    } else if (booster->model && !gbti_model_compares_doubles(booster->model)) {
        /* Only exact margins for later data would need it; see conventions.c. */
        gbti_release_start(booster);
    }
    gbti_drop_metadata_backup(booster);
    return error->status;
}

GBT_API void gbt_booster_detach(gbt_booster *booster, const gbt_data *data) {
    gbti_cache_entry *entry = booster ? gbti_find_entry(booster, data) : NULL;
    if (!entry) {
        return;
    }
    if (entry == booster->train) {
        gbti_cancel_round(booster);
    }
    gbti_remove_entry(booster, entry);
}

/* These mistakes leave a paused round as it is. */
static gbt_status gbti_check_update(const gbt_booster *booster, const gbti_cache_entry *entry,
                                    const gbt_update_options *options, gbt_error *error) {
    if (!entry || !entry->for_training) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "the data is not attached with GBT_FOR_TRAINING");
    }
    if (booster->round.is_open && entry != booster->train) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the paused round trains on other data");
    }
    if (!options->gradients != !options->hessians) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "give both gradients and hessians, or neither");
    }
    return GBT_OK;
}

static gbt_status gbti_update(gbt_booster *booster, gbti_cache_entry *entry,
                              const gbt_update_options *options, gbt_error *error) {
    int64_t callbacks = options->should_pause != NULL;
    GBTI_TRY(gbti_allreduce(booster->ctx.comm, &callbacks, 1, error));
    GBTI_TRY(gbti_renew_reserve(booster, error));
    GBTI_TRY(gbti_grow_round(booster, entry, options, callbacks > 0, error));
    return gbti_round_is_grown(booster) ? gbti_reserve_round(booster, 0, error) : GBT_OK;
}

GBT_API gbt_status gbt_booster_update(gbt_booster *booster, const gbt_data *data,
                                      const gbt_update_options *options, gbt_error *error) {
    gbt_update_options defaults = {NULL, NULL, NULL, NULL};
    gbt_error unwanted;
    options = options ? options : &defaults;
    error = error ? error : &unwanted;
    GBTI_TRY(gbti_begin_call(booster, true, error));
    gbti_cache_entry *entry = gbti_find_entry(booster, data);
    if (gbti_check_update(booster, entry, options, error) != GBT_OK) {
        /* Other ranks may have begun, and must hear of it. */
        return booster->ctx.comm ? gbti_end_call(booster, error) : error->status;
    }
    uint64_t mode = gbti_enter_standard_floats();
    error->status = gbti_update(booster, entry, options, error);
    gbti_restore_floats(mode);
    if (gbti_end_device_call(booster, error) == GBT_OK && gbti_round_is_grown(booster)) {
        gbti_close_round(booster);
    }
    return error->status;
}

GBT_API void gbt_booster_cancel_round(gbt_booster *booster) {
    if (booster) {
        gbti_cancel_round(booster);
    }
}

GBT_API size_t gbt_booster_round_count(const gbt_booster *booster) {
    if (!booster) {
        return 0;
    }
    if (booster->config.updater == GBTI_REFRESH_UPDATER &&
        (!booster->model || booster->pass_is_pending)) {
        return 0;
    }
    return gbt_model_round_count(booster->model ? booster->model : booster->start);
}
