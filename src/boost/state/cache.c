/* The cache: each attached data's handle on a back end, and keeping its margins up to date.
 *
 * Handles open when they are first needed, so anything may close them. Margins are always the
 * intercept plus the trees in order, so they do not depend on when they were asked for. */

static gbti_cache_entry *gbti_find_entry(const gbt_booster *booster, const gbt_data *data) {
    gbti_cache_entry *entry = booster->entries;
    while (entry && entry->data != data) {
        entry = entry->next;
    }
    return entry;
}

static void gbti_close_grower(gbt_booster *booster) {
    if (booster->grower) {
        booster->train->backend->close_grower(booster->grower);
        booster->grower = NULL;
    }
    gbti_empty_heap(&booster->grower_heap, &booster->heap);
}

static void gbti_close_updater(gbt_booster *booster) {
    gbti_close_grower(booster);
    gbti_empty_heap(&booster->updater_heap, &booster->heap);
    booster->updater_state = NULL;
    booster->train = NULL;
}

static void gbti_close_entry(gbt_booster *booster, gbti_cache_entry *entry) {
    if (booster->train == entry) {
        gbti_close_updater(booster);
    }
    if (entry->handle) {
        entry->backend->close_dataset(entry->handle);
    }
    gbti_empty_heap(&entry->handle_heap, &booster->heap);
    entry->handle = NULL;
    entry->job.keeper = NULL;
    entry->has_bins = false;
}

static size_t gbti_peak_device_bytes(const gbt_booster *booster) {
    size_t peak = booster->peak_device_bytes;
    for (size_t i = 0; i < GBTI_COUNT_OF(booster->devices); i++) {
        const gbti_open_device *device = &booster->devices[i];
        if (device->backend) {
            peak = gbti_max(peak, device->backend->peak_device_bytes(device->handle));
        }
    }
    return peak;
}

static void gbti_close_all_handles(gbt_booster *booster) {
    for (gbti_cache_entry *entry = booster->entries; entry; entry = entry->next) {
        gbti_close_entry(booster, entry);
    }
    booster->peak_device_bytes = gbti_peak_device_bytes(booster);
    for (size_t i = 0; i < GBTI_COUNT_OF(booster->devices); i++) {
        gbti_open_device *device = &booster->devices[i];
        if (device->backend) {
            device->backend->close_device(device->handle);
        }
        device->backend = NULL;
        gbti_empty_heap(&device->heap, &booster->heap);
    }
}

static gbt_status gbti_device_handle(gbt_booster *booster, const gbti_backend *backend,
                                     void **handle, gbt_error *error) {
    gbti_open_device *device = &booster->devices[backend != gbti_cpu_backend()];
    if (!device->backend) {
        int index = booster->config.params.device.index;
        GBTI_TRY(backend->open_device(&device->heap, index, &device->handle, error));
        device->backend = backend;
    }
    *handle = device->handle;
    return GBT_OK;
}

/* Brings the parts of a job up to date that may change while its handle is open. */
static void gbti_refresh_job(const gbt_booster *booster, gbti_cache_entry *entry) {
    entry->job.ctx.pool = booster->ctx.pool;
    entry->job.seed = (uint64_t)booster->config.params.seed;
    entry->job.position_bias = booster->position_bias;
}

static void gbti_describe_job(const gbt_booster *booster, gbti_cache_entry *entry) {
    const gbt_params *params = &booster->config.params;
    gbti_job *job = &entry->job;
    job->ctx = booster->ctx;
    job->ctx.heap = &entry->handle_heap;
    job->dataset = &entry->set;
    job->features = booster->config.feature_count;
    job->objective = booster->model->objective;
    job->intercepts = booster->model->intercepts;
    job->category_limits = entry->category_limits;
    job->max_bin = (uint32_t)params->max_bin;
    job->device_index = params->device.index;
    job->device_bin_bytes =
        (size_t)ceil(gbti_at_most(params->device_bin_bytes, (double)(SIZE_MAX / 2)));
    gbti_refresh_job(booster, entry);
}

static bool gbti_any_entry_uses_keeper(const gbt_booster *booster) {
    const gbti_cache_entry *entry = booster->entries;
    while (entry && !entry->job.keeper) {
        entry = entry->next;
    }
    return entry != NULL;
}

/* For a prepared entry. It exchanges nothing with other ranks. */
static gbt_status gbti_open_entry(gbt_booster *booster, gbti_cache_entry *entry, gbt_error *error) {
    gbt_device device = booster->config.params.device;
    if (gbti_base_margins_need_intercepts(booster, entry) != (entry->shifted_margins != NULL)) {
        gbti_close_entry(booster, entry);
        GBTI_TRY(gbti_shift_base_margins(booster, entry, error));
    }
    if (entry->handle) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_check_readable(&entry->set.x, device, error));
    gbti_describe_job(booster, entry);
    GBTI_TRY(entry->for_training ? gbti_choose_keeper(device, &entry->job, error) : GBT_OK);
    bool uses_keeper =
        entry->for_training ? entry->job.keeper != NULL : gbti_any_entry_uses_keeper(booster);
    GBTI_TRY(gbti_choose_backend(device, &entry->job, uses_keeper, &entry->backend, error));
    void *device_handle = NULL;
    GBTI_TRY(gbti_device_handle(booster, entry->backend, &device_handle, error));
    GBTI_TRY(entry->backend->open_dataset(device_handle, &entry->job, &entry->handle, error));
    entry->tree_count = entry->trees_in_base_margin;
    /* Fresh margins lack a linear model's coefficients. */
    entry->revision = booster->revision - (booster->model->coefficients != NULL);
    return GBT_OK;
}

static gbt_status gbti_predict_linear_margins(gbt_booster *booster, const gbti_cache_entry *entry,
                                              gbt_error *error) {
    gbt_allocator within = gbti_allocator_within(&booster->heap);
    gbt_predict_options options;
    memset(&options, 0, sizeof options);
    options.output = GBT_OUTPUT_MARGIN;
    options.base_margin = entry->set.base_margin;
    options.nthread = (int)booster->ctx.pool.threads;
    options.jobs = &booster->ctx.pool.jobs;
    options.allocator = &within;
    return gbt_predict(booster->model, gbti_given_matrix(&entry->set), &options,
                       entry->backend->host_margins(entry->handle),
                       entry->set.x.rows * booster->model->objective.outputs, error);
}

static gbt_status gbti_restart_margins(gbt_booster *booster, gbti_cache_entry *entry,
                                       gbt_error *error) {
    GBTI_TRY(booster->model->coefficients ? gbti_predict_linear_margins(booster, entry, error)
                                          : entry->backend->reset_margins(entry->handle, error));
    entry->tree_count = entry->trees_in_base_margin;
    entry->revision = booster->revision;
    return GBT_OK;
}

/* Makes the entry's margins those of the model as it is now. */
static gbt_status gbti_update_margins(gbt_booster *booster, gbti_cache_entry *entry,
                                      gbt_error *error) {
    const gbti_forest *forest = &booster->model->forest;
    GBTI_TRY(gbti_open_entry(booster, entry, error));
    if (entry->revision != booster->revision) {
        GBTI_TRY(gbti_restart_margins(booster, entry, error));
    }
    size_t first = entry->tree_count;
    if (first == forest->tree_count) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_check_bins_follow_trees(entry->data, forest, first, forest->tree_count, error));
    /* After a failure the margins would hold some of the trees. */
    entry->revision = booster->revision - 1;
    GBTI_TRY(entry->backend->add_trees(entry->handle, forest, first, forest->tree_count, error));
    entry->tree_count = forest->tree_count;
    entry->revision = booster->revision;
    return GBT_OK;
}

/* For when trees have been removed from the model, or their nodes changed. */
static void gbti_forget_trees(gbt_booster *booster) {
    booster->revision++;
    for (const gbti_cache_entry *entry = booster->entries; entry; entry = entry->next) {
        if (entry->handle) {
            entry->backend->forget_trees(entry->handle);
        }
    }
}
