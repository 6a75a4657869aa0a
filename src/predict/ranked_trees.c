/* LightGBM's models compare doubles, but the kernels compare floats. For input that floats cannot
 * hold, this builds each feature's sorted thresholds and a copy of the trees that compares ranks
 * among them. See rules/tree/input.h. */

/* Ranks are floats, which hold every integer to a little beyond this. */
#define GBTI_MOST_THRESHOLDS 16000000u

typedef struct gbti_ranked_trees {
    gbti_feature_input *features; /* one for each used feature */
    double *thresholds;
    gbt_model model; /* it borrows all but its nodes and its layout */
} gbti_ranked_trees;

static int gbti_compare_thresholds(const void *a, const void *b) {
    double first = *(const double *)a;
    double second = *(const double *)b;
    return (first > second) - (first < second);
}

static gbti_feature_input *gbti_feature_of_split(const gbt_model *model, const gbti_node *split) {
    size_t inner = gbti_inner_index(&model->layout->used, gbti_node_feature(split));
    return &model->ranked->features[inner];
}

/* Reserves room for one threshold from each split, and leaves each feature's list empty. */
static void gbti_reserve_thresholds(const gbt_model *model) {
    const gbti_forest *forest = &model->forest;
    for (size_t i = 0; i < forest->node_count; i++) {
        if (forest->nodes[i].left) {
            gbti_feature_input *feature = gbti_feature_of_split(model, &forest->nodes[i]);
            feature->has_sets |= gbti_has_set(&forest->nodes[i]);
            feature->threshold_count++;
        }
    }
    size_t first = 0;
    for (size_t inner = 0; inner < model->layout->used.count; inner++) {
        gbti_feature_input *feature = &model->ranked->features[inner];
        feature->first_threshold = first;
        first += feature->threshold_count;
        feature->threshold_count = 0;
    }
}

static void gbti_collect_thresholds(const gbt_model *model) {
    const gbti_forest *forest = &model->forest;
    for (size_t i = 0; i < forest->node_count; i++) {
        double threshold = forest->exact_thresholds[i];
        if (gbti_is_numeric_split(&forest->nodes[i]) && !gbti_is_nan(threshold) &&
            !gbti_is_nearly_zero(threshold)) {
            gbti_feature_input *feature = gbti_feature_of_split(model, &forest->nodes[i]);
            size_t index = feature->first_threshold + feature->threshold_count++;
            model->ranked->thresholds[index] = threshold;
        }
    }
}

/* Sorts each feature's thresholds, and removes the duplicates. */
static gbt_status gbti_sort_thresholds(gbti_ranked_trees *trees, size_t features,
                                       gbt_error *error) {
    size_t kept = 0;
    for (size_t inner = 0; inner < features; inner++) {
        gbti_feature_input *feature = &trees->features[inner];
        double *given = trees->thresholds + feature->first_threshold;
        qsort(given, feature->threshold_count, sizeof *given, gbti_compare_thresholds);
        feature->first_threshold = kept;
        for (size_t i = 0; i < feature->threshold_count; i++) {
            if (i == 0 || given[i] != trees->thresholds[kept - 1]) {
                trees->thresholds[kept++] = given[i];
            }
        }
        feature->threshold_count = kept - feature->first_threshold;
        if (feature->threshold_count > GBTI_MOST_THRESHOLDS) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "a feature has over %u thresholds",
                             GBTI_MOST_THRESHOLDS);
        }
    }
    return GBT_OK;
}

static void gbti_rank_nodes(const gbt_model *model, gbti_node *nodes) {
    for (size_t i = 0; i < model->forest.node_count; i++) {
        double threshold = model->forest.exact_thresholds[i];
        if (!gbti_is_numeric_split(&nodes[i]) || gbti_is_nan(threshold)) {
            continue;
        }
        const gbti_feature_input *feature = gbti_feature_of_split(model, &nodes[i]);
        if (!feature->has_sets) {
            nodes[i].value = gbti_rank_value(model->ranked->thresholds + feature->first_threshold,
                                             feature->threshold_count, threshold);
        }
    }
}

/* The model's own layout must be built first. */
static gbt_status gbti_make_ranked_trees(gbt_model *model, gbt_error *error) {
    gbti_heap *heap = &model->heap;
    GBTI_TRY(GBTI_CALLOC(heap, model->ranked, 1, error));
    gbti_ranked_trees *trees = model->ranked;
    GBTI_TRY(GBTI_CALLOC(heap, trees->features, model->layout->used.count, error));
    GBTI_TRY(GBTI_CALLOC(heap, trees->thresholds, model->forest.node_count / 2, error));
    gbti_reserve_thresholds(model);
    gbti_collect_thresholds(model);
    GBTI_TRY(gbti_sort_thresholds(trees, model->layout->used.count, error));

    gbt_model *ranked = &trees->model;
    *ranked = *model;
    GBTI_TRY(GBTI_DUPLICATE(heap, ranked->forest.nodes, model->forest.node_count, error));
    gbti_rank_nodes(model, ranked->forest.nodes);
    GBTI_TRY(GBTI_CALLOC(heap, ranked->layout, 1, error));
    return gbti_make_layout(heap, &ranked->forest, model->schema.feature_count, ranked->layout,
                            error);
}
