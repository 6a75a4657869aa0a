/* Folding intercepts that differ between outputs into the first round's leaves, and back.
 *
 * XGBoost before 3.1 reads only one base score. In a folded model the base score has a margin of 0,
 * and each output's first tree has weight 1 and leaves that hold intercept + weight * leaf. That is
 * the first step of the margin's sum, so every margin keeps its exact bits. An attribute stores the
 * originals as a JSON array: the base scores, the weight of each output's first tree, and those
 * trees' leaves. */

/* The originals of a model that was folded in training. It is unfolded only to be sliced or trained
 * further. */
#define GBTI_INTERCEPTS_ATTRIBUTE "gbt.intercepts"

/* Marks a model trained with base margins. They replace its intercepts, so those are not folded. */
#define GBTI_MARGINS_ATTRIBUTE "gbt.base_margin"

/* Marks a model that XGBoost wrote with several intercepts, so that no conversion folds them. */
#define GBTI_KEEP_INTERCEPTS_ATTRIBUTE "gbt.keep_intercepts"

/* One value of a leaf of an output's first tree. */
typedef struct gbti_first_leaf {
    float *value;
    float *base_weight; /* null in a vector leaf */
    uint32_t output;
} gbti_first_leaf;

typedef struct gbti_first_trees {
    gbti_tree **trees; /* per output */
    gbti_first_leaf *leaves;
    size_t leaf_count; /* 0 if the first round lacks a tree for some output */
    float *originals;  /* the numbers of the attribute */
} gbti_first_trees;

static gbti_link gbti_model_link(const gbt_model *model) {
    return gbti_objective_of(model->objective.kind)->link;
}

static float gbti_neutral_base_score(const gbt_model *model) {
    gbti_link link = gbti_model_link(model);
    return link == GBTI_LINK_LOGISTIC ? 0.5f : link == GBTI_LINK_EXP ? 1.0f : 0.0f;
}

static bool gbti_same_float(float a, float b) {
    return gbti_float_bits(a) == gbti_float_bits(b);
}

static bool gbti_base_scores_differ(const gbt_model *model) {
    for (uint32_t k = 1; k < model->objective.outputs; k++) {
        if (!gbti_same_float(model->base_scores[k], model->base_scores[0])) {
            return true;
        }
    }
    return false;
}

/* Expectiles have no neutral base score, and every XGBoost that has them reads several
 * intercepts. */
static bool gbti_can_fold_intercepts(const gbt_model *model) {
    return !model->coefficients && gbti_base_scores_differ(model) &&
           gbti_model_link(model) != GBTI_LINK_CUMULATIVE;
}

static bool gbti_needs_folding(const gbt_model *model) {
    return gbti_can_fold_intercepts(model) && !gbt_model_attribute(model, GBTI_MARGINS_ATTRIBUTE) &&
           !gbt_model_attribute(model, GBTI_KEEP_INTERCEPTS_ATTRIBUTE);
}

static gbt_status gbti_list_first_leaves(gbti_heap *heap, gbti_forest *forest,
                                         const gbti_tree *tree, gbti_first_trees *first,
                                         gbt_error *error) {
    bool *is_child = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, is_child, tree->node_count, error));
    for (uint32_t id = 0; id < tree->node_count; id++) {
        gbti_node *node = &forest->nodes[tree->first_node + id];
        if (id > 0 && !is_child[id]) {
            continue;
        }
        if (node->left) {
            is_child[node->left] = is_child[node->left + 1] = true;
            continue;
        }
        GBTI_TRY(GBTI_RESERVE(heap, first->leaves, first->leaf_count + tree->leaf_size, error));
        for (uint32_t k = 0; k < tree->leaf_size; k++) {
            bool vector = tree->leaf_size > 1;
            gbti_first_leaf *leaf = &first->leaves[first->leaf_count++];
            leaf->value = vector ? &forest->leaf_values[node->extra + k] : &node->value;
            leaf->base_weight = vector ? NULL : &forest->stats[tree->first_node + id].weight;
            leaf->output = tree->output + k;
        }
    }
    gbti_free(heap, is_child);
    return GBT_OK;
}

static size_t gbti_count_originals(const gbt_model *model, const gbti_first_trees *first) {
    return 2 * (size_t)model->objective.outputs + first->leaf_count;
}

static gbt_status gbti_find_first_trees(gbt_model *model, gbti_first_trees *first,
                                        gbt_error *error) {
    gbti_heap *heap = &model->heap;
    memset(first, 0, sizeof *first);
    GBTI_TRY(GBTI_CALLOC(heap, first->trees, model->objective.outputs, error));
    size_t end = model->round_count > 0 ? gbti_round_start(model, 1) : 0;
    uint32_t covered = 0;
    for (size_t t = 0; t < end; t++) {
        gbti_tree *tree = &model->forest.trees[t];
        if (tree->output == covered) {
            GBTI_TRY(gbti_list_first_leaves(heap, &model->forest, tree, first, error));
            for (uint32_t k = 0; k < tree->leaf_size; k++) {
                first->trees[covered++] = tree;
            }
        }
    }
    first->leaf_count = covered == model->objective.outputs ? first->leaf_count : 0;
    return GBTI_CALLOC(heap, first->originals, gbti_count_originals(model, first), error);
}

static void gbti_free_first_trees(gbt_model *model, gbti_first_trees *first) {
    gbti_free(&model->heap, first->originals);
    gbti_free(&model->heap, first->leaves);
    gbti_free(&model->heap, (void *)first->trees);
}

static float gbti_folded_value(const gbt_model *model, const gbti_first_trees *first, size_t leaf) {
    const float *weights = first->originals + model->objective.outputs;
    const float *values = weights + model->objective.outputs;
    uint32_t output = first->leaves[leaf].output;
    float intercept = gbti_inverse_link(gbti_model_link(model), first->originals, output);
    return intercept + gbti_mulf(values[leaf], weights[output]);
}

/* A base weight that equals the leaf's value changes with it, since the flat format stores only one
 * of them. */
static void gbti_set_first_leaf(const gbti_first_leaf *leaf, float value) {
    if (leaf->base_weight && gbti_same_float(*leaf->base_weight, *leaf->value)) {
        *leaf->base_weight = value;
    }
    *leaf->value = value;
}

static gbt_status gbti_record_originals(gbt_model *model, const char *attribute,
                                        const gbti_first_trees *first, gbt_error *error) {
    size_t outputs = model->objective.outputs;
    for (size_t k = 0; k < outputs; k++) {
        first->originals[k] = model->base_scores[k];
        first->originals[outputs + k] = first->trees[k]->weight;
    }
    for (size_t i = 0; i < first->leaf_count; i++) {
        first->originals[2 * outputs + i] = *first->leaves[i].value;
    }
    gbti_json_array array = {&model->heap, NULL, 0};
    for (size_t i = 0; i < gbti_count_originals(model, first); i++) {
        char number[GBT_FLOAT_TEXT_SIZE];
        gbt_float_text(first->originals[i], number);
        GBTI_TRY(gbti_append_json_item(&array, number, error));
    }
    return gbti_set_array_attribute(model, attribute, &array, error);
}

/* For a model under construction. After a failure it is unchanged. */
static gbt_status gbti_fold_intercepts(gbt_model *model, const char *attribute, gbt_error *error) {
    if (!gbti_needs_folding(model)) {
        return GBT_OK;
    }
    gbti_first_trees first;
    GBTI_TRY(gbti_find_first_trees(model, &first, error));
    if (first.leaf_count > 0) {
        GBTI_TRY(gbti_record_originals(model, attribute, &first, error));
        uint64_t mode = gbti_enter_standard_floats();
        for (size_t i = 0; i < first.leaf_count; i++) {
            gbti_set_first_leaf(&first.leaves[i], gbti_folded_value(model, &first, i));
        }
        gbti_restore_floats(mode);
        for (uint32_t k = 0; k < model->objective.outputs; k++) {
            model->base_scores[k] = gbti_neutral_base_score(model);
            first.trees[k]->weight = 1;
        }
    }
    gbti_free_first_trees(model, &first);
    return GBT_OK;
}

static bool gbti_parse_originals(const char *next, float *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        next += strspn(next, "[, ");
        size_t length = strcspn(next, "], ");
        if (length == 0 || gbti_parse_float(next, length, &numbers[i]) != length) {
            return false;
        }
        next += length;
    }
    return gbti_same_string(next, "]");
}

/* Whether the attribute still describes the trees. XGBoost keeps it when it slices, prunes or
 * reweights them. */
static bool gbti_originals_fit(const gbt_model *model, const gbti_first_trees *first) {
    bool fit = first->leaf_count > 0;
    for (uint32_t k = 0; fit && k < model->objective.outputs; k++) {
        fit = first->trees[k]->weight == 1 &&
              model->base_scores[k] == gbti_neutral_base_score(model) &&
              gbti_is_finite(gbti_inverse_link(gbti_model_link(model), first->originals, k));
    }
    for (size_t i = 0; fit && i < first->leaf_count; i++) {
        fit = *first->leaves[i].value == gbti_folded_value(model, first, i);
    }
    return fit;
}

/* Removes the attribute. If that no longer describes the trees, they stay as they are. After a
 * failure the model is unchanged. */
static gbt_status gbti_unfold_intercepts(gbt_model *model, const char *attribute,
                                         gbt_error *error) {
    const char *text = gbt_model_attribute(model, attribute);
    if (!text || model->coefficients) {
        gbti_model_remove_attribute(model, attribute);
        return GBT_OK;
    }
    gbti_first_trees first;
    GBTI_TRY(gbti_find_first_trees(model, &first, error));
    gbti_model_remove_attribute(model, attribute);
    uint64_t mode = gbti_enter_standard_floats();
    bool fit = gbti_parse_originals(text, first.originals, gbti_count_originals(model, &first)) &&
               gbti_originals_fit(model, &first);
    gbti_restore_floats(mode);
    size_t outputs = model->objective.outputs;
    for (size_t k = 0; fit && k < outputs; k++) {
        model->base_scores[k] = first.originals[k];
        first.trees[k]->weight = first.originals[outputs + k];
    }
    for (size_t i = 0; fit && i < first.leaf_count; i++) {
        gbti_set_first_leaf(&first.leaves[i], first.originals[2 * outputs + i]);
    }
    gbti_free_first_trees(model, &first);
    return GBT_OK;
}

/* Makes `copy` the unfolded form of `model`; see gbti_begin_shallow_copy. */
static gbt_status gbti_shallow_copy_unfolded(gbt_model *copy, const gbt_model *model,
                                             gbti_heap *outer, gbt_error *error) {
    GBTI_TRY(gbti_begin_shallow_copy(copy, model, outer, error));
    if (!gbt_model_attribute(model, GBTI_INTERCEPTS_ATTRIBUTE)) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_unshare_model_values(copy, error));
    return gbti_unfold_intercepts(copy, GBTI_INTERCEPTS_ATTRIBUTE, error);
}

/* The last step in making a trained model. */
static inline gbt_status gbti_finalize_intercepts(gbt_model *model, bool had_base_margins,
                                                  gbt_error *error) {
    gbti_model_remove_attribute(model, GBTI_MARGINS_ATTRIBUTE);
    gbti_model_remove_attribute(model, GBTI_KEEP_INTERCEPTS_ATTRIBUTE);
    if (had_base_margins && gbti_needs_folding(model)) {
        return gbti_model_set_attribute(model, GBTI_MARGINS_ATTRIBUTE, "true", error);
    }
    return gbti_fold_intercepts(model, GBTI_INTERCEPTS_ATTRIBUTE, error);
}
