/* Base margins and folded intercepts.
 *
 * A finished model has intercepts that differ folded into its first leaves, unless its last round
 * was trained with base margins (see model/intercepts.c). Base margins then add to the intercepts
 * and do not replace them. The booster must read data with base margins the same way. */

static bool gbti_result_will_be_folded(const gbt_booster *booster) {
    return !booster->trained_on_base_margins && booster->model->forest.tree_count > 0 &&
           gbti_can_fold_intercepts(booster->model);
}

static bool gbti_base_margins_need_intercepts(const gbt_booster *booster,
                                              const gbti_cache_entry *entry) {
    return entry->data->set.base_margin && gbti_result_will_be_folded(booster);
}

/* Adds the intercepts to the entry's base margins, or goes back to the data's. Its handle is
 * closed. */
static gbt_status gbti_shift_base_margins(const gbt_booster *booster, gbti_cache_entry *entry,
                                          gbt_error *error) {
    const gbt_model *model = booster->model;
    const float *given = entry->data->set.base_margin;
    size_t count = entry->set.x.rows * model->objective.outputs;
    if (entry->shifted_margins) {
        gbti_free(&entry->heap, entry->shifted_margins);
        entry->shifted_margins = NULL;
        entry->set.base_margin = given;
        return GBT_OK;
    }
    GBTI_TRY(GBTI_CALLOC(&entry->heap, entry->shifted_margins, count + 1, error));
    for (size_t i = 0; i < count; i++) {
        entry->shifted_margins[i] = given[i] + model->intercepts[i % model->objective.outputs];
    }
    entry->set.base_margin = entry->shifted_margins;
    return GBT_OK;
}

/* Puts the model in the form that continuing from its file would train on `data`: folded under base
 * margins, and else unfolded. Sets `changed` if that changes its first trees. */
static gbt_status gbti_fold_for_training(gbt_booster *booster, const gbt_data *data, bool *changed,
                                         gbt_error *error) {
    gbt_model *model = booster->model;
    bool folds = data->set.base_margin && gbti_result_will_be_folded(booster);
    bool unfolds = !data->set.base_margin && gbt_model_attribute(model, GBTI_INTERCEPTS_ATTRIBUTE);
    *changed = folds || unfolds;
    if (!*changed) {
        return GBT_OK;
    }
    gbti_model_remove_attribute(model, GBTI_MARGINS_ATTRIBUTE);
    gbti_model_remove_attribute(model, GBTI_KEEP_INTERCEPTS_ATTRIBUTE);
    GBTI_TRY(folds ? gbti_fold_intercepts(model, GBTI_INTERCEPTS_ATTRIBUTE, error)
                   : gbti_unfold_intercepts(model, GBTI_INTERCEPTS_ATTRIBUTE, error));
    return gbti_derive_intercepts(model, false, error);
}
