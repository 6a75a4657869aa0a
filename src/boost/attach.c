/* Attaching data: checking it against the model, and preparing it as the objective reads it. */

/* Searching a level of a tree costs about as much as summing this many rows. */
#define GBTI_SEARCH_IN_ROWS 4096

static void gbti_unprepare_entry(gbt_booster *booster, gbti_cache_entry *entry) {
    gbti_close_entry(booster, entry);
    gbti_empty_heap(&entry->heap, &booster->heap);
    entry->is_prepared = false;
    entry->trees_in_base_margin = 0;
    entry->shifted_margins = NULL;
}

static void gbti_remove_entry(gbt_booster *booster, gbti_cache_entry *entry) {
    gbti_cache_entry **link = &booster->entries;
    while (*link != entry) {
        link = &(*link)->next;
    }
    gbti_unprepare_entry(booster, entry);
    *link = entry->next;
    gbti_free(&booster->heap, entry);
}

static gbt_status gbti_add_entry(gbt_booster *booster, const gbt_data *data,
                                 gbti_cache_entry **added, gbt_error *error) {
    gbti_cache_entry **link = &booster->entries;
    while (*link) {
        link = &(*link)->next;
    }
    GBTI_TRY(GBTI_CALLOC(&booster->heap, *link, 1, error));
    *added = *link;
    (*added)->data = data;
    (*added)->heap = gbti_heap_within(&booster->heap);
    (*added)->handle_heap = gbti_heap_within(&booster->heap);
    return GBT_OK;
}

static gbti_context gbti_entry_context(const gbt_booster *booster, gbti_cache_entry *entry) {
    gbti_context ctx = booster->ctx;
    ctx.heap = &entry->heap;
    return ctx;
}

/* Small tables get fewer threads than the parameters allow, since more would only wait. */
static void gbti_fit_threads(gbt_booster *booster) {
    const gbti_booster_config *config = &booster->config;
    size_t rows = 0;
    for (const gbti_cache_entry *entry = booster->entries; entry; entry = entry->next) {
        rows = gbti_max(rows, entry->data->set.x.rows);
    }
    size_t features = booster->entries ? booster->entries->data->schema.feature_count : 0;
    size_t steps = gbti_saturating_mul(rows + GBTI_SEARCH_IN_ROWS, features);
    gbti_pool pool = gbti_pool_make(config->params.nthread, &config->params.jobs);
    pool.backoff = &booster->backoff;
    gbti_limit_threads(&pool, config->updater == GBTI_HIST_UPDATER ? steps : SIZE_MAX / 2);
    gbti_close_updater(booster);
    booster->ctx.pool = pool;
    for (gbti_cache_entry *entry = booster->entries; entry; entry = entry->next) {
        gbti_refresh_job(booster, entry);
    }
}

/* Binned data has no raw values, and one max_bin. */
static gbt_status gbti_check_data_suits_config(const gbti_booster_config *config,
                                               const gbti_cache_entry *entry, gbt_error *error) {
    bool needs_values = entry->for_training ? config->updater != GBTI_HIST_UPDATER
                                            : config->updater == GBTI_LINEAR_UPDATER;
    if (needs_values) {
        GBTI_TRY(gbti_require_values(entry->data, gbti_updater_name(config->updater), error));
    }
    return entry->for_training ? gbti_require_max_bin(entry->data, config->params.max_bin, error)
                               : GBT_OK;
}

/* Raw data that does not describe its features takes the model's description. Binned data cannot,
 * since its features' kinds are fixed. */
static gbt_status gbti_check_data_suits_model(const gbt_model *model, const gbt_data *data,
                                              gbt_error *error) {
    GBTI_TRY(gbti_check_data_suits(model, data, error));
    for (size_t i = 0; gbti_is_binned(data) && i < data->schema.feature_count; i++) {
        GBTI_TRY(gbti_check_same_feature(&model->schema, &data->schema, i, error));
    }
    return gbti_check_bins_follow_trees(data, &model->forest, 0, model->forest.tree_count, error);
}

/* Compares the ranks' shares, and finds where this one lies among them. */
static gbt_status gbti_locate_rank_rows(gbt_booster *booster, gbti_cache_entry *entry,
                                        gbt_error *error) {
    static const uint32_t no_queries[] = {0};
    gbti_context ctx = gbti_entry_context(booster, entry);
    bool has_queries = false;
    entry->set = entry->data->set;
    GBTI_TRY(gbti_agree_on_data(&ctx, entry->data, &has_queries, error));
    /* An empty share of data with queries has no query, where data without them has one. */
    if (has_queries && !entry->set.info.query_starts) {
        entry->set.info.query_starts = no_queries;
    }
    if (!ctx.comm || !entry->for_training) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_agree_on(&ctx, gbti_is_binned(entry->data), GBT_ERROR_DATA,
                           "whether the data is binned", error));
    GBTI_TRY(gbti_comm_count_rows(ctx.comm, ctx.heap, entry->set.x.rows, error));
    entry->first_row = ctx.comm->first_row;
    entry->total_rows = ctx.comm->total_rows;
    return GBT_OK;
}

static gbt_status gbti_prepare_labels(gbt_booster *booster, gbti_cache_entry *entry,
                                      gbt_error *error) {
    const gbti_objective_config *objective = &booster->model->objective;
    gbti_context ctx = gbti_entry_context(booster, entry);
    if (entry->for_training) {
        GBTI_TRY(gbti_check_class_names(objective, &entry->data->schema, error));
    }
    GBTI_TRY(gbti_convert_signed_labels(&ctx, objective, &entry->set.info, error));
    return gbti_check_labels(objective, &entry->set.info, error);
}

/* The labels are prepared and the model is complete. The values of training data are not checked
 * here, since the updater reads them all anyway. */
static gbt_status gbti_prepare_rows(gbt_booster *booster, gbti_cache_entry *entry,
                                    gbt_error *error) {
    const gbti_booster_config *config = &booster->config;
    gbti_context ctx = gbti_entry_context(booster, entry);
    if (entry->for_training) {
        GBTI_TRY(gbti_find_category_limits(&entry->heap, &booster->model->schema,
                                           &entry->category_limits, error));
    } else if (!gbti_is_binned(entry->data)) {
        GBTI_TRY(gbti_check_values(booster, &entry->set.x, NULL, error));
    }
    GBTI_TRY(gbti_check_bins_suit_model(booster->model, entry->data, error));
    GBTI_TRY(gbti_order_labels(&ctx, &config->objective, config->metrics, config->metric_count,
                               &entry->set.info, error));
    GBTI_TRY(gbti_follow_conventions(booster, entry, error));
    entry->is_prepared = true;
    return GBT_OK;
}

static gbt_status gbti_prepare_entry(gbt_booster *booster, gbti_cache_entry *entry,
                                     gbt_error *error) {
    if (entry->is_prepared) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_locate_rank_rows(booster, entry, error));
    GBTI_TRY(gbti_check_data_suits_config(&booster->config, entry, error));
    GBTI_TRY(gbti_check_data_suits_model(booster->model, entry->data, error));
    GBTI_TRY(gbti_prepare_labels(booster, entry, error));
    return gbti_prepare_rows(booster, entry, error);
}

static gbt_status gbti_check_training_data(const gbt_model *model, const gbt_data *data,
                                           gbt_error *error) {
    return gbti_prefix_error(gbti_check_data_suits_model(model, data, error), "set", "train",
                             error);
}

static gbt_status gbti_prepare_first_training_data(gbt_booster *booster, gbti_cache_entry *entry,
                                                   gbt_error *error) {
    const gbt_data *data = entry->data;
    GBTI_TRY(gbti_locate_rank_rows(booster, entry, error));
    GBTI_TRY(gbti_begin_model(booster, data, error));
    GBTI_TRY(booster->start ? gbti_check_training_data(booster->model, data, error)
                            : gbti_check_base_margin(&booster->model->objective, data, error));
    GBTI_TRY(gbti_prepare_labels(booster, entry, error));
    GBTI_TRY(gbti_take_data_metadata(booster, data, error));
    GBTI_TRY(gbti_complete_model(booster, &entry->set, error));
    return gbti_prepare_rows(booster, entry, error);
}

/* If the data brings other missing values or more categories, all data is checked and read anew. */
static gbt_status gbti_prepare_further_training_data(gbt_booster *booster, gbti_cache_entry *entry,
                                                     gbt_error *error) {
    const char *missing = gbt_model_attribute(booster->model, "gbt.missing");
    GBTI_TRY(gbti_locate_rank_rows(booster, entry, error));
    GBTI_TRY(gbti_check_training_data(booster->model, entry->data, error));
    GBTI_TRY(gbti_prepare_labels(booster, entry, error));
    GBTI_TRY(gbti_back_up_metadata(booster, error));
    GBTI_TRY(gbti_take_data_metadata(booster, entry->data, error));
    bool changed = booster->backup.has_new_schema ||
                   gbt_model_attribute(booster->model, "gbt.missing") != missing;
    for (gbti_cache_entry *other = booster->entries; other; other = other->next) {
        if (other != entry && changed) {
            gbti_unprepare_entry(booster, other);
        }
    }
    return gbti_prepare_rows(booster, entry, error);
}

/* The entry is listed, and not prepared. Before there is a model, data for evaluation waits. */
static gbt_status gbti_attach_entry(gbt_booster *booster, gbti_cache_entry *entry,
                                    gbt_error *error) {
    gbti_fit_threads(booster);
    GBTI_TRY(gbti_check_data_suits_config(&booster->config, entry, error));
    if (entry->for_training) {
        GBTI_TRY(booster->model ? gbti_prepare_further_training_data(booster, entry, error)
                                : gbti_prepare_first_training_data(booster, entry, error));
    }
    for (gbti_cache_entry *next = booster->entries; next && booster->model; next = next->next) {
        gbt_status status = gbti_prepare_entry(booster, next, error);
        GBTI_TRY(next == entry ? status
                               : gbti_prefix_error(status, "set", "attached earlier", error));
    }
    return GBT_OK;
}

/* Makes `data` attached for this use, unless it is. A failure may leave it listed. */
static gbt_status gbti_attach_data(gbt_booster *booster, const gbt_data *data, bool for_training,
                                   gbti_cache_entry **attached, gbt_error *error) {
    gbti_cache_entry *entry = gbti_find_entry(booster, data);
    *attached = entry;
    if (entry && (entry->for_training || !for_training)) {
        return GBT_OK;
    }
    if (!entry) {
        GBTI_TRY(gbti_add_entry(booster, data, attached, error));
    }
    gbti_unprepare_entry(booster, *attached);
    (*attached)->for_training = for_training;
    return gbti_attach_entry(booster, *attached, error);
}
