/* Folding the intercepts of a model that gbt trained and that still has several: one from 0.1.0, or
 * one without rounds. Only the file is folded, and loading unfolds it, so converting a model
 * changes none of gbt's predictions.
 *
 * A model that XGBoost trained is never folded. Base margins replace intercepts but not leaves, so
 * XGBoost would predict differently from the converted file. */

static gbt_status gbti_add_empty_round(gbt_model *model, gbt_error *error) {
    gbti_forest *forest = &model->forest;
    for (uint32_t k = 0; k < model->objective.outputs; k++) {
        GBTI_TRY(gbti_forest_add_tree(&model->heap, forest, 1, error));
        forest->trees[k].output = k;
        forest->stats[k].cover = 1;
    }
    GBTI_TRY(gbti_model_end_round(model, forest->tree_count, error));
    return gbti_model_set_attribute(model, GBTI_ADDED_ROUND_ATTRIBUTE, "true", error);
}

static gbt_status gbti_fold_for_file(gbt_model *copy, gbt_error *error) {
    if (!gbti_needs_folding(copy)) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_unshare_model_values(copy, error));
    if (copy->round_count == 0) {
        GBTI_TRY(gbti_add_empty_round(copy, error));
    }
    return gbti_fold_intercepts(copy, GBTI_FILE_INTERCEPTS_ATTRIBUTE, error);
}

static bool gbti_has_only_empty_round(const gbt_model *model) {
    const gbti_forest *forest = &model->forest;
    bool empty = !model->coefficients && model->round_count == 1 && forest->leaf_value_count == 0;
    for (size_t i = 0; empty && i < forest->node_count; i++) {
        empty = !forest->nodes[i].left && forest->nodes[i].value == 0;
    }
    return empty;
}

static gbt_status gbti_read_file_intercepts(gbt_model *model, bool written_by_gbt,
                                            gbt_error *error) {
    if (!written_by_gbt && gbti_needs_folding(model)) {
        GBTI_TRY(gbti_model_set_attribute(model, GBTI_KEEP_INTERCEPTS_ATTRIBUTE, "true", error));
    }
    GBTI_TRY(gbti_unfold_intercepts(model, GBTI_FILE_INTERCEPTS_ATTRIBUTE, error));
    if (gbt_model_attribute(model, GBTI_ADDED_ROUND_ATTRIBUTE) &&
        gbti_has_only_empty_round(model)) {
        model->round_count = 0;
        model->forest.tree_count = 0;
        model->forest.node_count = 0;
    }
    gbti_model_remove_attribute(model, GBTI_ADDED_ROUND_ATTRIBUTE);
    return GBT_OK;
}
