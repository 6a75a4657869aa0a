/* A booster's parameters, and all that follows from them and from its model. New parameters make a
 * new configuration, which replaces the old one only once it is complete. */

typedef enum gbti_updater_kind {
    GBTI_HIST_UPDATER,
    GBTI_APPROX_UPDATER,
    GBTI_EXACT_UPDATER,
    GBTI_REFRESH_UPDATER, /* process_type=update, which may also prune */
    GBTI_LINEAR_UPDATER
} gbti_updater_kind;

/* A column in one group of the interaction constraints. */
typedef struct gbti_group_member {
    size_t group, column;
} gbti_group_member;

typedef struct gbti_booster_config {
    gbti_heap heap;
    gbt_params params;                   /* checked, with nothing unset and nothing borrowed */
    uint8_t chosen[GBTI_CHOICE_DOMAINS]; /* see gbti_list_choices */
    gbti_updater_kind updater;

    /* The rest is filled in once there is a model. */
    size_t feature_count;
    gbti_objective_config objective;
    gbti_metric *metrics; /* those of eval_metric, or else the objective's own */
    size_t metric_count;

    gbti_tree_config tree; /* of the tree that is being grown */
    uint32_t *tree_features;
    uint64_t *feature_keys; /* scratch for sampling them */
    const int8_t *monotone;
    gbti_interactions interactions;
    gbti_group_member *group_members; /* in the order of the groups */
    size_t group_member_count;

    const char *recorded; /* for the attribute gbt.params; null if the model keeps its own */
} gbti_booster_config;

static bool gbti_uses_dropout(const gbt_params *params) {
    return params->rate_drop > 0 || params->one_drop;
}

static bool gbti_updater_uses_bins(gbti_updater_kind updater) {
    return updater == GBTI_HIST_UPDATER || updater == GBTI_APPROX_UPDATER;
}

/* As a message names it. */
static const char *gbti_updater_name(gbti_updater_kind updater) {
    static const char *const names[] = {"tree_method=hist", "tree_method=approx",
                                        "tree_method=exact", "process_type=update",
                                        "booster=gblinear"};
    return names[updater];
}

static gbti_updater_kind gbti_choose_updater(const gbti_booster_config *config) {
    int method = config->chosen[GBTI_DOMAIN_TREE_METHOD];
    if (gbti_is_linear(&config->params)) {
        return GBTI_LINEAR_UPDATER;
    }
    if (config->chosen[GBTI_DOMAIN_PROCESS_TYPE] == GBTI_UPDATE_PROCESS) {
        return GBTI_REFRESH_UPDATER;
    }
    if (method == GBTI_EXACT_METHOD) {
        return GBTI_EXACT_UPDATER;
    }
    return method == GBTI_APPROX_METHOD ? GBTI_APPROX_UPDATER : GBTI_HIST_UPDATER;
}

static gbt_status gbti_copy_borrowed_lists(gbti_booster_config *config, gbt_error *error) {
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        if (gbti_is_list_param(&gbti_params[i])) {
            gbt_list *list = (gbt_list *)(void *)((char *)&config->params + gbti_params[i].offset);
            GBTI_TRY(GBTI_DUPLICATE(&config->heap, list->borrowed, list->borrowed_size, error));
        }
    }
    return GBT_OK;
}

static gbt_status gbti_check_updater_device(const gbti_booster_config *config, gbt_error *error) {
    GBTI_TRY(gbti_check_device(config->params.device, error));
    const gbti_backend *backend = gbti_backend_of(config->params.device);
    if (!gbti_updater_uses_bins(config->updater) && !backend->host_gradients) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "%s does not run on the %s; use device=cpu",
                         gbti_updater_name(config->updater), backend->name);
    }
    return GBT_OK;
}

/* Fills in the part that needs no model. `earlier` is the model to go on from, or null. Destroy the
 * configuration's heap after a failure too. */
static gbt_status gbti_begin_config(gbti_heap *outer, const gbt_params *params,
                                    const gbt_model *earlier, gbti_booster_config *config,
                                    gbt_error *error) {
    memset(config, 0, sizeof *config);
    config->heap = gbti_heap_within(outer);
    GBTI_TRY(gbti_check_stamp(params, error));
    GBTI_TRY(gbti_resolve_params_from(params, earlier, &config->params, error));
    if (earlier && earlier->objective.outputs > 1 &&
        !gbti_same_string(params->multi_strategy, config->params.multi_strategy)) {
        /* It was reset for being inherited and without effect, but the kind of leaves must stay. */
        GBTI_TRY(gbti_resolve_params(params, &config->params, error));
    }
    GBTI_TRY(gbti_copy_borrowed_lists(config, error));
    gbti_list_choices(&config->params, config->chosen);
    config->updater = gbti_choose_updater(config);
    return gbti_check_updater_device(config, error);
}
