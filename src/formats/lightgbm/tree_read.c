/* Reading one LightGBM tree. The file numbers splits and leaves separately; here leaves come
 * last. */

/* The parts of a split's "decision_type". */
#define GBTI_DECIDES_BY_CATEGORY 1
#define GBTI_DEFAULTS_LEFT 2
#define GBTI_MISSING_KIND_SHIFT 2
#define GBTI_LAST_DECISION 11

enum {
    GBTI_NAN_IS_ZERO,
    GBTI_ZERO_AND_NAN_ARE_MISSING,
    GBTI_NAN_IS_MISSING
};

/* The lines of numbers that a tree has, in the order of their prefixes below. */
enum {
    /* These have a number for each split. */
    GBTI_LINE_LEFTS,
    GBTI_LINE_RIGHTS,
    GBTI_LINE_FEATURES,
    GBTI_LINE_THRESHOLDS,
    GBTI_LINE_LEAF_VALUES,
    /* These may be absent. */
    GBTI_LINE_DECISIONS,
    GBTI_LINE_ZERO_VALUES, /* versions 2.0.3 and 2.0.4 compare these in place of a zero */
    GBTI_LINE_SET_ENDS,
    GBTI_LINE_SET_WORDS,
    GBTI_LINE_LEAF_COUNTS,
    GBTI_LINE_SPLIT_VALUES,
    GBTI_LINE_SPLIT_COUNTS,
    GBTI_LINE_GAINS,
    GBTI_TREE_LINES
};

static const char *const gbti_tree_line_prefixes[GBTI_TREE_LINES] = {
    "left_child=",     "right_child=",    "split_feature=",  "threshold=",     "leaf_value=",
    "decision_type=",  "default_value=",  "cat_boundaries=", "cat_threshold=", "leaf_count=",
    "internal_value=", "internal_count=", "split_gain=",
};

typedef struct gbti_lightgbm_tree {
    gbti_lines *lines;
    double scale; /* of every leaf */
    gbti_tree_shape shape;
    uint32_t splits;
    bool has_sets; /* before version 2.0.5 a split has one category, in place of its threshold */
    int64_t sets_taken, set_words_taken; /* the splits take the sets in their order */
    gbti_numbers numbers[GBTI_TREE_LINES];
} gbti_lightgbm_tree;

static void gbti_find_tree_lines(gbti_lightgbm_tree *tree) {
    for (size_t line = 0; line < GBTI_TREE_LINES; line++) {
        size_t count = line == GBTI_LINE_LEAF_VALUES ? tree->splits + 1 : tree->splits;
        tree->numbers[line] = gbti_number_line(tree->lines, gbti_tree_line_prefixes[line],
                                               line < GBTI_LINE_DECISIONS ? count : 0);
    }
    if (gbti_exists(gbti_find_line(tree->lines, "decision_type="))) {
        gbti_number_line(tree->lines, "decision_type=", tree->splits);
    }
    tree->has_sets = gbti_exists(gbti_find_line(tree->lines, "num_cat=")) ||
                     gbti_exists(gbti_find_line(tree->lines, "cat_boundaries="));
}

static uint32_t gbti_next_child(gbti_numbers *children, uint32_t splits) {
    int64_t child = gbti_next_integer(children, -1 - (int64_t)splits, (int64_t)splits - 1);
    return (uint32_t)(child >= 0 ? child : splits - 1 - child);
}

/* LightGBM sends a set of categories left, and with an infinite threshold every number. gbt can
 * only send those right, so the children are swapped. */
static bool gbti_swaps_children(double file_threshold, int64_t decision) {
    return decision & GBTI_DECIDES_BY_CATEGORY || file_threshold == gbti_infinity();
}

static gbt_status gbti_read_lightgbm_shape(gbti_lightgbm_tree *tree) {
    gbti_source *source = tree->lines->source;
    gbti_tree_shape *shape = &tree->shape;
    gbti_numbers decisions = tree->numbers[GBTI_LINE_DECISIONS];
    gbti_numbers limits = tree->numbers[GBTI_LINE_THRESHOLDS];
    GBTI_TRY(gbti_shape_reset(source, shape, 2 * tree->splits + 1));
    for (uint32_t id = 0; id < tree->splits; id++) {
        int64_t decision = gbti_next_integer(&decisions, 0, GBTI_LAST_DECISION);
        bool swaps = gbti_swaps_children(gbti_next_double(&limits), decision);
        for (int side = 0; side < 2; side++) {
            shape->file_nodes[id].children[side ^ swaps] =
                gbti_next_child(&tree->numbers[GBTI_LINE_LEFTS + side], tree->splits);
        }
    }
    GBTI_TRY(gbti_add_shaped_tree(source, shape, tree->lines->block.start));
    for (uint32_t id = 0; id < shape->count; id++) {
        if (shape->file_nodes[id].number == GBTI_UNREACHED) {
            return gbti_reject(source, tree->lines->block.start,
                               "this tree has an unreachable node");
        }
    }
    return GBT_OK;
}

/* LightGBM sends values up to `file_threshold` left, after replacing nearly zero values by zero. */
static double gbti_least_double_going_right(double file_threshold) {
    const double zero = GBTI_LARGEST_ZERO;
    if (file_threshold >= -zero && file_threshold < 0) {
        return -zero;
    }
    return gbti_next_double_up(file_threshold >= 0 && file_threshold < zero ? zero
                                                                            : file_threshold);
}

/* Returns the exact threshold. `zero` is what the split compares in place of a zero. */
static double gbti_set_numeric_test(gbti_node *node, double file_threshold, int64_t decision,
                                    double zero) {
    int64_t missing = decision >> GBTI_MISSING_KIND_SHIFT;
    bool left =
        missing == GBTI_NAN_IS_ZERO ? zero <= file_threshold : (decision & GBTI_DEFAULTS_LEFT) != 0;
    bool swaps = gbti_swaps_children(file_threshold, decision);
    node->test |= left != swaps ? GBTI_MISSING_LEFT : 0;
    /* Set the flag only where it matters: it rules out the fastest kernels and XGBoost's
     * formats. */
    if (missing != GBTI_NAN_IS_MISSING && left != (file_threshold >= 0)) {
        node->test |= GBTI_ZERO_IS_MISSING;
    }
    double threshold = swaps ? -gbti_infinity() : gbti_least_double_going_right(file_threshold);
    node->value = gbti_float_threshold(threshold);
    return threshold;
}

/* Versions with single-category splits read NaN as zero, and then replace zero by `zero`. */
static gbt_status gbti_read_single_category(gbti_lightgbm_tree *tree, double category, double zero,
                                            gbti_node *node) {
    gbti_source *source = tree->lines->source;
    const char *position = tree->lines->block.start;
    if (!(category >= 0 && category < GBTI_CATEGORY_LIMIT)) {
        return gbti_reject(source, position, "a split of this tree has no category");
    }
    uint32_t code = (uint32_t)category;
    GBTI_TRY(gbti_add_size_checked_set(source, position, node, code / 32 + 1));
    uint32_t *bits = source->model->forest.sets + node->extra + 1;
    if (code > 0) {
        gbti_set_bit(bits, code);
    }
    if (zero == category) {
        gbti_set_bit(bits, 0);
    } else {
        node->test |= GBTI_MISSING_LEFT;
    }
    return GBT_OK;
}

static gbt_status gbti_read_lightgbm_set(gbti_lightgbm_tree *tree, double index, gbti_node *node) {
    gbti_source *source = tree->lines->source;
    gbti_numbers *ends = &tree->numbers[GBTI_LINE_SET_ENDS];
    gbti_numbers *words = &tree->numbers[GBTI_LINE_SET_WORDS];
    if (index != (double)tree->sets_taken++ || ends->left == 0) {
        return gbti_reject(source, tree->lines->block.start,
                           "a split of this tree has no set of categories");
    }
    const size_t max_words = (size_t)GBTI_CATEGORY_LIMIT / 32;
    int64_t start = tree->set_words_taken;
    tree->set_words_taken =
        gbti_next_integer(ends, start, start + (int64_t)gbti_min(words->left, max_words));
    GBTI_TRY(source->status);
    gbti_forest *forest = &source->model->forest;
    uint32_t count = (uint32_t)(tree->set_words_taken - start);
    GBTI_TRY(gbti_forest_add_set(&source->model->heap, forest, node, count, source->error));
    for (uint32_t i = 0; i < count; i++) {
        forest->sets[node->extra + 1 + i] = (uint32_t)gbti_next_integer(words, 0, UINT32_MAX);
    }
    node->test |= GBTI_MISSING_LEFT;
    return GBT_OK;
}

static gbt_status gbti_read_lightgbm_split(gbti_lightgbm_tree *tree, gbti_node *node) {
    int64_t last_feature = (int64_t)tree->lines->source->model->schema.feature_count - 1;
    node->test = (uint32_t)gbti_next_integer(&tree->numbers[GBTI_LINE_FEATURES], 0, last_feature);
    double file_threshold = gbti_next_double(&tree->numbers[GBTI_LINE_THRESHOLDS]);
    int64_t decision =
        gbti_next_integer(&tree->numbers[GBTI_LINE_DECISIONS], 0, GBTI_LAST_DECISION);
    double zero = gbti_next_double(&tree->numbers[GBTI_LINE_ZERO_VALUES]);
    if (decision & GBTI_DECIDES_BY_CATEGORY) {
        return tree->has_sets ? gbti_read_lightgbm_set(tree, file_threshold, node)
                              : gbti_read_single_category(tree, file_threshold, zero, node);
    }
    if (gbti_is_nan(file_threshold)) {
        return gbti_reject(tree->lines->source, tree->lines->block.start, "a threshold is NaN");
    }
    gbti_forest *forest = &tree->lines->source->model->forest;
    forest->exact_thresholds[node - forest->nodes] =
        gbti_set_numeric_test(node, file_threshold, decision, zero);
    return GBT_OK;
}

/* A node's cover is its row count, which LightGBM also uses for SHAP. */
static gbt_status gbti_read_lightgbm_nodes(gbti_lightgbm_tree *tree) {
    const gbti_tree_shape *shape = &tree->shape;
    gbti_numbers *numbers = tree->numbers;
    tree->sets_taken = 0;
    tree->set_words_taken = gbti_next_integer(&numbers[GBTI_LINE_SET_ENDS], 0, 0);
    for (uint32_t id = 0; id < shape->count; id++) {
        bool leaf = id >= tree->splits;
        gbti_node *node = &shape->nodes[shape->file_nodes[id].number];
        gbti_node_stats *stats = &shape->stats[shape->file_nodes[id].number];
        double value =
            gbti_next_double(&numbers[leaf ? GBTI_LINE_LEAF_VALUES : GBTI_LINE_SPLIT_VALUES]);
        stats->weight = (float)(value * tree->scale);
        stats->cover =
            gbti_next_float(&numbers[leaf ? GBTI_LINE_LEAF_COUNTS : GBTI_LINE_SPLIT_COUNTS]);
        if (leaf) {
            node->value = stats->weight;
        } else {
            stats->gain = gbti_next_float(&numbers[GBTI_LINE_GAINS]);
            GBTI_TRY(gbti_read_lightgbm_split(tree, node));
        }
    }
    return tree->lines->source->status;
}

/* Appends the tree of `tree->lines` to the model, with output 0. */
static gbt_status gbti_read_lightgbm_tree(gbti_lightgbm_tree *tree) {
    gbti_source *source = tree->lines->source;
    const gbti_value *linear = gbti_find_line(tree->lines, "is_linear=");
    if (gbti_uint_setting(source, linear, 0, 1)) {
        return gbti_reject_unsupported(
            source, linear->position,
            "gbt has no linear leaves; train the model without linear_tree");
    }
    tree->splits = gbti_uint_line(tree->lines, "num_leaves=", 1, INT32_MAX / 2) - 1;
    gbti_find_tree_lines(tree);
    GBTI_TRY(gbti_read_lightgbm_shape(tree));
    gbt_model *model = source->model;
    GBTI_TRY(gbti_extend_exact_thresholds(&model->heap, &model->forest, source->error));
    return gbti_read_lightgbm_nodes(tree);
}
