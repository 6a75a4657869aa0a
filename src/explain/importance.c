/* Feature importances, from the statistics of a model's splits. */

static double gbti_split_importance(const gbt_node *node, gbt_importance kind) {
    if (kind == GBT_IMPORTANCE_WEIGHT) {
        return 1;
    }
    bool by_gain = kind == GBT_IMPORTANCE_GAIN || kind == GBT_IMPORTANCE_TOTAL_GAIN;
    return by_gain ? node->gain : node->cover;
}

/* Pruned nodes read as leaves, so there is no need to traverse from the root. `splits` is null, or
 * receives each feature's number of splits. */
static void gbti_total_importance(const gbt_model *model, gbt_importance kind, double *totals,
                                  double *splits) {
    memset(totals, 0, gbt_model_feature_count(model) * sizeof *totals);
    for (size_t tree = 0; tree < gbt_model_tree_count(model); tree++) {
        size_t node_count = gbt_model_tree(model, tree).node_count;
        for (size_t index = 0; index < node_count; index++) {
            gbt_node node = gbt_model_node(model, tree, index);
            if (node.left) {
                totals[node.feature] += gbti_split_importance(&node, kind);
                if (splits) {
                    splits[node.feature]++;
                }
            }
        }
    }
}

static gbt_status gbti_tree_importance(const gbt_model *model, gbt_importance kind, double *out,
                                       gbt_error *error) {
    size_t features = gbt_model_feature_count(model);
    gbti_heap heap = gbti_heap_make(&model->heap.allocator);
    double *splits = NULL;
    if (kind == GBT_IMPORTANCE_GAIN || kind == GBT_IMPORTANCE_COVER) {
        GBTI_TRY(GBTI_CALLOC(&heap, splits, features, error));
    }
    gbti_total_importance(model, kind, out, splits);
    for (size_t feature = 0; splits && feature < features; feature++) {
        out[feature] /= splits[feature] > 0 ? splits[feature] : 1;
    }
    gbti_heap_destroy(&heap);
    return GBT_OK;
}

GBT_API gbt_status gbt_model_importance(const gbt_model *model, gbt_importance kind, double *out,
                                        size_t out_count, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require_loaded(model, error));
    GBTI_TRY(gbti_require(out, "out", error));
    if ((unsigned)kind > GBT_IMPORTANCE_TOTAL_COVER) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "%d is not a gbt_importance", (int)kind);
    }
    if (model->coefficients && kind != GBT_IMPORTANCE_WEIGHT) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "a linear model has no gain or cover; its one importance is weight");
    }
    size_t count =
        gbt_model_feature_count(model) * (model->coefficients ? model->objective.outputs : 1);
    if (out_count < count) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "out has room for %zu values, and the importances are %zu", out_count,
                         count);
    }
    if (!model->coefficients) {
        return gbti_tree_importance(model, kind, out, error);
    }
    for (size_t i = 0; i < count; i++) {
        out[i] = model->coefficients[i];
    }
    return GBT_OK;
}
