/* Making a finished model from the booster's. A trainer adds attributes between the two halves. */

/* Copies the first `rounds` rounds. `snapshot` has what later rounds have overwritten since. */
static gbt_status gbti_copy_finished_rounds(const gbt_booster *booster, size_t rounds,
                                            const gbti_snapshot *snapshot, gbt_model *model,
                                            gbt_error *error) {
    GBTI_TRY(gbti_model_copy_without_rounds(model, booster->model, error));
    GBTI_TRY(gbti_store_params(model, &booster->config, error));
    GBTI_TRY(gbti_reserve_rounds(model, booster->model, rounds, error));
    GBTI_TRY(gbti_model_copy_rounds(model, booster->model, 0, rounds, error));
    gbti_restore_snapshot(snapshot, model);
    gbti_drop_attributes(model, GBTI_HISTORY_PREFIX);
    return gbti_set_number_attribute(model, GBTI_BIAS_ATTRIBUTE, snapshot->bias,
                                     snapshot->bias_count, error);
}

/* What the finished rounds left, which an open round may have changed since. */
static gbti_snapshot gbti_last_snapshot(const gbt_booster *booster) {
    gbti_snapshot present = {NULL, 0, booster->position_bias.ratios,
                             2 * booster->position_bias.positions};
    gbti_snapshot last = booster->round.is_open ? booster->round.snapshot : present;
    last.bias_count = booster->bias_is_newer ? last.bias_count : 0;
    return last;
}

/* Returns an empty model in the memory that was set aside for it, or null. */
static gbt_model *gbti_begin_result(const gbt_booster *booster, gbt_error *error) {
    /* Only memory changes hands, and one thread has the booster. */
    gbt_booster *owner = (gbt_booster *)booster;
    gbti_empty_heap(&owner->reserve, &owner->heap);
    gbt_allocator within = gbti_allocator_within(&owner->heap);
    return gbti_model_create(&within, error);
}

/* `status` is that of filling the model. Returns it ready for the caller, or frees it. */
static gbt_model *gbti_finish_result(const gbt_booster *booster, gbt_model *model,
                                     gbt_status status, gbt_error *error) {
    bool had_base_margins = booster->round.is_open ? booster->round.was_trained_on_base_margins
                                                   : booster->trained_on_base_margins;
    if (status != GBT_OK || gbti_finalize_intercepts(model, had_base_margins, error) != GBT_OK ||
        gbti_model_finish(model, error) != GBT_OK) {
        gbt_model_free(model);
        return NULL;
    }
    gbti_heap_detach(&model->heap);
    return model;
}

static gbt_model *gbti_make_finished_model(const gbt_booster *booster, gbt_error *error) {
    gbt_model *model = gbti_begin_result(booster, error);
    if (!model) {
        return NULL;
    }
    gbti_snapshot last = gbti_last_snapshot(booster);
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status =
        gbti_copy_finished_rounds(booster, booster->model->round_count, &last, model, error);
    model = gbti_finish_result(booster, model, status, error);
    gbti_restore_floats(mode);
    return model;
}

static gbt_status gbti_require_model(const gbt_booster *booster, gbt_error *error) {
    if (!booster->model && !booster->start) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "the booster has no model yet; attach data for training first");
    }
    return GBT_OK;
}

GBT_API gbt_model *gbt_booster_model(const gbt_booster *booster, const gbt_copy_options *options,
                                     gbt_error *error) {
    gbti_clear_error(error);
    if (gbti_require(booster, "the booster", error) != GBT_OK ||
        gbti_require_model(booster, error) != GBT_OK) {
        return NULL;
    }
    gbt_copy_options whole;
    memset(&whole, 0, sizeof whole);
    whole.allocator = &booster->heap.allocator;
    if (!booster->model) {
        return gbt_model_copy(booster->start, options ? options : &whole, error);
    }
    gbt_model *model = gbti_make_finished_model(booster, error);
    if (!model || !options) {
        return model;
    }
    gbt_model *copy = gbt_model_copy(model, options, error);
    gbt_model_free(model);
    return copy;
}
