/* Keeping what later rounds overwrite, so that the best or the last whole round can be restored. */

static size_t gbti_snapshot_size(const gbt_trainer *trainer) {
    const gbt_model *model = trainer->model;
    if (model->coefficients) {
        return gbti_coefficient_count(model);
    }
    return gbti_uses_dropout(&trainer->params) ? model->forest.tree_count : 0;
}

static gbt_status gbti_reserve_snapshots(gbt_trainer *trainer, gbt_error *error) {
    size_t count = gbti_snapshot_size(trainer);
    GBTI_TRY(GBTI_RESERVE(gbti_trainer_heap(trainer), trainer->last.values, count, error));
    return GBTI_RESERVE(gbti_trainer_heap(trainer), trainer->best.values, count, error);
}

static float *gbti_snapshot_place(const gbt_model *model, size_t index) {
    return model->coefficients ? &model->coefficients[index] : &model->forest.trees[index].weight;
}

static void gbti_fill_snapshot(const gbt_trainer *trainer, gbti_snapshot *snapshot) {
    snapshot->count = gbti_snapshot_size(trainer);
    for (size_t i = 0; i < snapshot->count; i++) {
        snapshot->values[i] = *gbti_snapshot_place(trainer->model, i);
    }
    gbti_position_bias bias = trainer->job.position_bias;
    if (snapshot->bias) {
        memcpy(snapshot->bias, bias.ratios, 2 * bias.positions * sizeof *bias.ratios);
    }
}

/* `model` has the rounds that there were when the snapshot was taken. */
static void gbti_restore_snapshot(const gbti_snapshot *snapshot, gbt_model *model) {
    for (size_t i = 0; i < snapshot->count; i++) {
        *gbti_snapshot_place(model, i) = snapshot->values[i];
    }
}
