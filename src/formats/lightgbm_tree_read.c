/* Reading one of LightGBM's trees. It numbers splits and leaves apart; here leaves come last. */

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

typedef struct gbti_lightgbm_tree {
    gbti_source *source;
    gbti_bytes block;
    double scale; /* of every leaf */
    gbti_tree_shape shape;
    uint32_t splits;
} gbti_lightgbm_tree;

static gbti_numbers gbti_split_line(gbti_lightgbm_tree *tree, const char *opening) {
    return gbti_number_line(tree->source, tree->block, opening, tree->splits);
}

GBTI_OUTLINED gbti_numbers gbti_optional_line(gbti_lightgbm_tree *tree, const char *opening) {
    return gbti_numbers_on(tree->source, gbti_find_line(tree->block, opening));
}

static uint32_t gbti_next_child(gbti_numbers *children, uint32_t splits) {
    int64_t child = gbti_next_integer(children, -1 - (int64_t)splits, (int64_t)splits - 1);
    return (uint32_t)(child >= 0 ? child : splits - 1 - child);
}

/* LightGBM sends a set of categories left and we send it right, so those children swap. */
static gbt_status gbti_read_lightgbm_shape(gbti_lightgbm_tree *tree) {
    gbti_tree_shape *shape = &tree->shape;
    gbti_numbers lefts = gbti_split_line(tree, "left_child=");
    gbti_numbers rights = gbti_split_line(tree, "right_child=");
    gbti_numbers decisions = gbti_split_line(tree, "decision_type=");
    GBTI_TRY(gbti_shape_resize(tree->source, shape, 2 * tree->splits + 1));
    for (uint32_t id = 0; id < shape->count; id++) {
        bool swaps =
            gbti_next_integer(&decisions, 0, GBTI_LAST_DECISION) & GBTI_DECIDES_BY_CATEGORY;
        bool leaf = id >= tree->splits;
        shape->left[id] =
            leaf ? GBTI_NO_CHILD : gbti_next_child(swaps ? &rights : &lefts, tree->splits);
        shape->right[id] =
            leaf ? GBTI_NO_CHILD : gbti_next_child(swaps ? &lefts : &rights, tree->splits);
    }
    GBTI_TRY(gbti_add_shaped_tree(tree->source, shape, tree->block.start));
    for (uint32_t id = 0; id < shape->count; id++) {
        if (shape->numbers[id] == GBTI_UNREACHED) {
            return gbti_reject(tree->source, tree->block.start, "this tree has a stray node");
        }
    }
    return GBT_OK;
}

/* LightGBM sends left what is at most `limit`, and first reads all that is nearly zero as zero. */
static float gbti_least_float_going_right(double limit) {
    if (limit >= -(double)GBTI_LARGEST_ZERO && limit < 0) {
        return -GBTI_LARGEST_ZERO;
    }
    limit = limit >= 0 && limit < (double)GBTI_LARGEST_ZERO ? (double)GBTI_LARGEST_ZERO : limit;
    if (!(limit >= -FLT_MAX && limit < FLT_MAX)) {
        return limit >= FLT_MAX ? gbti_infinity() : -FLT_MAX;
    }
    float nearest = (float)limit;
    return nearest > limit ? nearest : gbti_key_value(gbti_sort_key(nearest) + 1);
}

static void gbti_set_numeric_test(gbti_node *node, double limit, int64_t decision) {
    int64_t missing = decision >> GBTI_MISSING_KIND_SHIFT;
    node->value = gbti_least_float_going_right(limit);
    bool zero_goes_left = node->value > 0;
    bool left = missing == GBTI_NAN_IS_ZERO ? zero_goes_left : (decision & GBTI_DEFAULTS_LEFT) != 0;
    node->test |= left ? GBTI_MISSING_LEFT : 0;
    /* Only where it matters, since the flag bars the quickest paths and XGBoost's files. */
    if (missing == GBTI_ZERO_AND_NAN_ARE_MISSING && left != zero_goes_left) {
        node->test |= GBTI_ZERO_IS_MISSING;
    }
}

/* The sets of a tree, which its splits take in their order. */
typedef struct gbti_lightgbm_sets {
    gbti_numbers ends, words;
    int64_t taken, words_taken;
} gbti_lightgbm_sets;

static gbt_status gbti_read_lightgbm_set(gbti_lightgbm_tree *tree, gbti_lightgbm_sets *sets,
                                         double index, gbti_node *node) {
    gbti_source *source = tree->source;
    if (index != (double)sets->taken++ || sets->ends.left == 0) {
        return gbti_reject(source, tree->block.start,
                           "a split of this tree has no set of categories");
    }
    const int64_t most_words = (int64_t)GBTI_CATEGORY_LIMIT / 32;
    int64_t start = sets->words_taken;
    int64_t room = (int64_t)gbti_min(sets->words.left, (size_t)most_words);
    sets->words_taken = gbti_next_integer(&sets->ends, start, start + room);
    GBTI_TRY(source->status);
    gbti_forest *forest = &source->model->forest;
    uint32_t count = (uint32_t)(sets->words_taken - start);
    GBTI_TRY(gbti_forest_add_set(&source->model->heap, forest, node, count, source->error));
    for (uint32_t i = 0; i < count; i++) {
        forest->sets[node->extra + 1 + i] =
            (uint32_t)gbti_next_integer(&sets->words, 0, UINT32_MAX);
    }
    node->test |= GBTI_MISSING_LEFT;
    return GBT_OK;
}

GBTI_COLD
static gbt_status gbti_read_lightgbm_splits(gbti_lightgbm_tree *tree) {
    gbti_forest *forest = &tree->source->model->forest;
    int64_t last_feature = (int64_t)tree->source->model->schema.feature_count - 1;
    gbti_numbers features = gbti_split_line(tree, "split_feature=");
    gbti_numbers limits = gbti_split_line(tree, "threshold=");
    gbti_numbers decisions = gbti_split_line(tree, "decision_type=");
    gbti_lightgbm_sets sets = {gbti_optional_line(tree, "cat_boundaries="),
                               gbti_optional_line(tree, "cat_threshold="), 0, 0};
    gbti_next_integer(&sets.ends, 0, 0);
    for (uint32_t id = 0; id < tree->splits; id++) {
        gbti_node *node = &forest->nodes[gbti_shaped_place(forest, &tree->shape, id)];
        node->test = (uint32_t)gbti_next_integer(&features, 0, last_feature);
        double limit = gbti_next_double(&limits);
        int64_t decision = gbti_next_integer(&decisions, 0, GBTI_LAST_DECISION);
        if (decision & GBTI_DECIDES_BY_CATEGORY) {
            GBTI_TRY(gbti_read_lightgbm_set(tree, &sets, limit, node));
        } else {
            gbti_set_numeric_test(node, limit, decision);
        }
    }
    return tree->source->status;
}

/* A node's cover is its count of rows, by which LightGBM weighs its own explanations. */
static gbt_status gbti_read_lightgbm_values(gbti_lightgbm_tree *tree) {
    gbti_forest *forest = &tree->source->model->forest;
    gbti_numbers leaf_values =
        gbti_number_line(tree->source, tree->block, "leaf_value=", tree->splits + 1);
    gbti_numbers leaf_counts = gbti_optional_line(tree, "leaf_count=");
    gbti_numbers split_values = gbti_optional_line(tree, "internal_value=");
    gbti_numbers split_counts = gbti_optional_line(tree, "internal_count=");
    gbti_numbers gains = gbti_optional_line(tree, "split_gain=");
    for (uint32_t id = 0; id < tree->shape.count; id++) {
        bool leaf = id >= tree->splits;
        size_t place = gbti_shaped_place(forest, &tree->shape, id);
        gbti_node_stats *stats = &forest->stats[place];
        stats->gain = leaf ? 0 : gbti_next_float(&gains);
        stats->cover = gbti_next_float(leaf ? &leaf_counts : &split_counts);
        stats->weight =
            (float)(gbti_next_double(leaf ? &leaf_values : &split_values) * tree->scale);
        if (leaf) {
            forest->nodes[place].value = stats->weight;
        }
    }
    return tree->source->status;
}

/* Appends the tree of `tree->block` to the model, with output 0. */
GBTI_COLD
static gbt_status gbti_read_lightgbm_tree(gbti_lightgbm_tree *tree) {
    gbti_source *source = tree->source;
    gbti_value linear = gbti_find_line(tree->block, "is_linear=");
    if (gbti_whole_setting(source, &linear, 0, 1)) {
        return gbti_decline(source, linear.place,
                            "gbt has no linear leaves; train the model without linear_tree");
    }
    tree->splits = gbti_whole_line(source, tree->block, "num_leaves=", 1, INT32_MAX / 2) - 1;
    GBTI_TRY(gbti_read_lightgbm_shape(tree));
    GBTI_TRY(gbti_read_lightgbm_splits(tree));
    return gbti_read_lightgbm_values(tree);
}
