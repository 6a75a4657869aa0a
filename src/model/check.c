/* Checks of a whole model's structure. The readers have already checked the range of each
 * number. */

#define GBTI_UNREACHED UINT32_MAX

/* If each child has one parent and comes after it, no walk can loop or take exponential time. */
static gbt_status gbti_check_split(const gbt_model *model, size_t index, uint32_t id,
                                   const uint32_t *depths, gbt_error *error) {
    const gbti_tree *tree = &model->forest.trees[index];
    uint32_t left = model->forest.nodes[tree->first_node + id].left;
    GBT_ASSERT(left > id && left < tree->node_count - 1);
    if (depths[left] != GBTI_UNREACHED || depths[left + 1] != GBTI_UNREACHED) {
        return gbti_fail(error, GBT_ERROR_FORMAT,
                         "node %u of tree %zu shares a child with another node", id, index);
    }
    return GBT_OK;
}

/* Also computes the depth, and zeroes unreachable nodes. `scratch` is a growing array on the
 * model's heap. */
static gbt_status gbti_check_tree(gbt_model *model, size_t index, uint32_t **scratch,
                                  gbt_error *error) {
    gbti_tree *tree = &model->forest.trees[index];
    gbti_node *nodes = model->forest.nodes + tree->first_node;
    GBT_ASSERT(tree->node_count > 0);
    GBTI_TRY(GBTI_RESERVE(&model->heap, *scratch, tree->node_count, error));
    uint32_t *depths = *scratch;
    for (uint32_t id = 0; id < tree->node_count; id++) {
        depths[id] = id == 0 ? 0 : GBTI_UNREACHED;
    }
    tree->depth = 0;
    for (uint32_t id = 0; id < tree->node_count; id++) {
        if (depths[id] == GBTI_UNREACHED) {
            memset(&nodes[id], 0, sizeof *nodes);
            memset(&model->forest.stats[tree->first_node + id], 0, sizeof(gbti_node_stats));
        } else if (nodes[id].left) {
            GBTI_TRY(gbti_check_split(model, index, id, depths, error));
            depths[nodes[id].left] = depths[nodes[id].left + 1] = depths[id] + 1;
            tree->depth = (uint32_t)gbti_max(tree->depth, depths[id] + 1);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_check_forest(gbt_model *model, gbt_error *error) {
    uint32_t *scratch = NULL;
    for (size_t i = 0; i < model->forest.tree_count; i++) {
        GBTI_TRY(gbti_check_tree(model, i, &scratch, error));
    }
    gbti_free(&model->heap, scratch);
    return GBT_OK;
}

static gbt_status gbti_check_rounds(const gbt_model *model, gbt_error *error) {
    size_t trees = gbti_round_start(model, model->round_count);
    if (trees != model->forest.tree_count) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "the rounds hold %zu trees, but there are %zu",
                         trees, model->forest.tree_count);
    }
    return GBT_OK;
}

static gbt_status gbti_refuse_base_score(const gbt_model *model, float score, bool from_params,
                                         gbt_error *error) {
    const char *objective = gbti_objective_of(model->objective.kind)->name;
    if (from_params) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "base_score is %g, which objective %s can never predict", score,
                         objective);
    }
    return gbti_fail(error, GBT_ERROR_FORMAT, "%s cannot have a base score of %g", objective,
                     score);
}

static gbt_status gbti_derive_intercepts(gbt_model *model, bool from_params, gbt_error *error) {
    const gbti_objective_config *config = &model->objective;
    GBTI_TRY(GBTI_RESERVE(&model->heap, model->intercepts, config->outputs, error));
    uint64_t mode = gbti_enter_standard_floats();
    gbti_intercepts_of(config, model->base_scores, model->intercepts);
    gbti_restore_floats(mode);
    for (uint32_t k = 0; k < config->outputs; k++) {
        /* XGBoost starts every output of a linear model from the first intercept. */
        model->intercepts[k] = model->intercepts[model->coefficients ? 0 : k];
        if (!gbti_is_finite(model->intercepts[k])) {
            return gbti_refuse_base_score(model, model->base_scores[k], from_params, error);
        }
    }
    return GBT_OK;
}

/* Checks the structure, and fills in the trees' depths and the intercepts. The offsets of category
 * sets and leaf vectors need no check, since model/forest.c assigns them. */
static gbt_status gbti_model_check(gbt_model *model, gbt_error *error) {
    GBTI_TRY(gbti_check_rounds(model, error));
    GBTI_TRY(gbti_check_forest(model, error));
    GBTI_TRY(gbti_derive_category_states(model, error));
    return gbti_derive_intercepts(model, false, error);
}
