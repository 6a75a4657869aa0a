/* Keeping what later rounds overwrite, so that an earlier round can be restored. */

static size_t gbti_snapshot_size(const gbt_booster *booster) {
    const gbt_model *model = booster->model;
    if (model->coefficients) {
        return gbti_coefficient_count(model);
    }
    return gbti_uses_dropout(&booster->config.params) ? model->forest.tree_count : 0;
}

static gbt_status gbti_reserve_snapshot(gbt_booster *booster, gbti_snapshot *snapshot,
                                        gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(&booster->heap, snapshot->values, gbti_snapshot_size(booster), error));
    return GBTI_RESERVE(&booster->heap, snapshot->bias, 2 * booster->position_bias.positions,
                        error);
}

static float *gbti_snapshot_target(const gbt_model *model, size_t index) {
    return model->coefficients ? &model->coefficients[index] : &model->forest.trees[index].weight;
}

/* The snapshot has been reserved. */
static void gbti_take_snapshot(const gbt_booster *booster, gbti_snapshot *snapshot) {
    snapshot->count = gbti_snapshot_size(booster);
    for (size_t i = 0; i < snapshot->count; i++) {
        snapshot->values[i] = *gbti_snapshot_target(booster->model, i);
    }
    snapshot->bias_count = 2 * booster->position_bias.positions;
    for (size_t i = 0; i < snapshot->bias_count; i++) {
        snapshot->bias[i] = booster->position_bias.ratios[i];
    }
}

/* `model` has at least the trees that there were when the snapshot was taken. */
static void gbti_restore_snapshot(const gbti_snapshot *snapshot, gbt_model *model) {
    for (size_t i = 0; i < snapshot->count; i++) {
        *gbti_snapshot_target(model, i) = snapshot->values[i];
    }
}
