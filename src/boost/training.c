/* Opening the updater on the data that the next rounds train on. */

static gbt_status gbti_read_feature_weights(gbt_booster *booster, const char *text,
                                            gbt_error *error) {
    size_t count = booster->config.feature_count;
    float *weights = NULL;
    GBTI_TRY(GBTI_CALLOC(&booster->updater_heap, weights, count, error));
    for (size_t i = 0; i < count; i++) {
        if (!gbti_read_attribute_float(&text, &weights[i]) || weights[i] < 0) {
            return gbti_refuse_attribute(GBTI_FEATURE_WEIGHTS_ATTRIBUTE, error);
        }
    }
    booster->constraints.feature_weights = weights;
    return GBT_OK;
}

/* The model remembers the data's feature weights, and lends them to data that has none. */
static gbt_status gbti_choose_constraints(gbt_booster *booster, const gbt_data *data,
                                          gbt_error *error) {
    const gbti_booster_config *config = &booster->config;
    gbti_constraints constraints = {config->monotone, config->interactions, data->feature_weights};
    booster->constraints = constraints;
    if (!data->feature_weights) {
        const char *text = gbt_model_attribute(booster->model, GBTI_FEATURE_WEIGHTS_ATTRIBUTE);
        return text ? gbti_read_feature_weights(booster, text, error) : GBT_OK;
    }
    return GBT_OK;
}

static gbt_status gbti_open_updater(gbt_booster *booster, gbti_cache_entry *entry,
                                    gbt_error *error) {
    const gbti_booster_config *config = &booster->config;
    GBTI_TRY(gbti_prepare_entry(booster, entry, error));
    if (booster->ctx.comm) {
        booster->comm.first_row = entry->first_row;
        booster->comm.total_rows = entry->total_rows;
    }
    GBTI_TRY(gbti_choose_constraints(booster, entry->data, error));
    GBTI_TRY(gbti_fit_position_bias(booster, &entry->set.info, error));
    GBTI_TRY(gbti_open_entry(booster, entry, error));
    gbti_refresh_job(booster, entry);
    booster->updater_ctx = booster->ctx;
    booster->updater_ctx.heap = &booster->updater_heap;
    booster->train = entry;
    GBTI_TRY(gbti_updater_of(config->updater)->open(booster, error));
    GBTI_TRY(gbti_store_feature_weights(booster, entry->data, error));
    booster->metadata_bytes = gbti_model_metadata_bytes(booster->model) +
                              (config->recorded ? 5 * strlen(config->recorded) : 0);
    return gbti_update_margins(booster, entry, error);
}

/* Makes `entry` the booster's training data. */
static gbt_status gbti_train_on(gbt_booster *booster, gbti_cache_entry *entry, gbt_error *error) {
    if (booster->train == entry) {
        return GBT_OK;
    }
    gbti_close_updater(booster);
    gbt_status status = gbti_open_updater(booster, entry, error);
    if (status != GBT_OK) {
        gbti_close_entry(booster, entry);
    }
    return status;
}
