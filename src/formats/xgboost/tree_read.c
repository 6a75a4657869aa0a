/* Reading one of XGBoost's trees. It has an array for each field of its nodes. */

/* The arrays with a number for each node, in the order of their keys below. */
enum {
    GBTI_COLUMN_LEFTS,
    GBTI_COLUMN_RIGHTS,
    GBTI_COLUMN_CONDITIONS,
    GBTI_COLUMN_FEATURES,
    GBTI_COLUMN_DEFAULTS,
    /* These may be absent. */
    GBTI_COLUMN_KINDS,
    GBTI_COLUMN_GAINS,
    GBTI_COLUMN_COVERS,
    GBTI_COLUMN_WEIGHTS,
    GBTI_NODE_COLUMNS
};

static const char *const gbti_node_column_keys[] = {
    "left_children", "right_children", "split_conditions", "split_indices", "default_left",
    "split_type",    "loss_changes",   "sum_hessian",      "base_weights"};

typedef struct gbti_tree_reader {
    gbti_source *source;
    const gbti_value *given;
    gbti_tree_shape shape;
    float *leaf_rows; /* the values of vector leaves, as the file has them */
    gbti_numbers columns[GBTI_NODE_COLUMNS];
} gbti_tree_reader;

/* A vector-leaf tree has several base weights for each node, so that column reads as zeroes. */
static void gbti_find_node_columns(gbti_tree_reader *reader, uint32_t count, bool vector) {
    for (size_t i = 0; i < GBTI_NODE_COLUMNS; i++) {
        const gbti_value *tree =
            vector && i == GBTI_COLUMN_WEIGHTS ? gbti_no_value() : reader->given;
        if (i < GBTI_COLUMN_KINDS) {
            gbti_require_member(reader->source, tree, gbti_node_column_keys[i]);
        }
        reader->columns[i] =
            gbti_optional_numbers(reader->source, tree, gbti_node_column_keys[i], count);
    }
}

static gbt_status gbti_read_shape(gbti_tree_reader *reader, uint32_t count) {
    gbti_tree_shape *shape = &reader->shape;
    GBTI_TRY(gbti_shape_reset(reader->source, shape, count));
    for (uint32_t id = 0; id < count; id++) {
        for (int side = 0; side < 2; side++) {
            shape->file_nodes[id].children[side] = (uint32_t)gbti_next_integer(
                &reader->columns[GBTI_COLUMN_LEFTS + side], -1, INT32_MAX);
        }
    }
    return gbti_add_shaped_tree(reader->source, shape, reader->given->position);
}

/* The forest's node for the file's `id`, or null if it is unreachable. */
static gbti_node *gbti_shaped_node(const gbti_tree_shape *shape, uint32_t id) {
    uint32_t number = shape->file_nodes[id].number;
    return number == GBTI_UNREACHED ? NULL : &shape->nodes[number];
}

static void gbti_set_xgboost_test(gbti_node *node, uint32_t test, float condition) {
    node->test = test;
    if (!(test & GBTI_CATEGORY_SPLIT)) {
        /* XGBoost asks whether a value is below the threshold, and none is below NaN. */
        node->value = gbti_is_missing(condition) ? -gbti_infinity() : condition;
    }
}

/* A deleted node may hold anything, and a pruned one keeps the test and the gain that it had. */
static void gbti_read_nodes(gbti_tree_reader *reader, bool vector) {
    const gbti_tree_shape *shape = &reader->shape;
    gbti_numbers *columns = reader->columns;
    int64_t last_feature = (int64_t)reader->source->model->schema.feature_count - 1;
    for (uint32_t id = 0; id < shape->count; id++) {
        gbti_node *node = gbti_shaped_node(shape, id);
        bool splits = node && node->left;
        float condition = gbti_next_float(&columns[GBTI_COLUMN_CONDITIONS]);
        uint32_t test =
            (uint32_t)gbti_next_integer(&columns[GBTI_COLUMN_FEATURES], splits ? 0 : INT64_MIN,
                                        splits ? last_feature : INT64_MAX);
        test |= gbti_next_integer(&columns[GBTI_COLUMN_DEFAULTS], 0, 1) ? GBTI_MISSING_LEFT : 0;
        test |= gbti_next_integer(&columns[GBTI_COLUMN_KINDS], 0, 1) ? GBTI_CATEGORY_SPLIT : 0;
        gbti_node_stats stats;
        stats.gain = gbti_next_float(&columns[GBTI_COLUMN_GAINS]);
        stats.cover = gbti_next_float(&columns[GBTI_COLUMN_COVERS]);
        stats.weight = gbti_next_float(&columns[GBTI_COLUMN_WEIGHTS]);
        if (splits) {
            gbti_set_xgboost_test(node, test, condition);
        } else if (node) {
            node->value = vector ? 0 : condition;
            stats.gain = 0;
        }
        if (node) {
            shape->stats[shape->file_nodes[id].number] = stats;
        }
    }
}

/* Gives `node` the next `size` codes as its set. */
static gbt_status gbti_read_set(gbti_source *source, gbti_numbers *codes, int64_t size,
                                gbti_node *node) {
    const int64_t last_code = (int64_t)GBTI_CATEGORY_LIMIT - 1;
    gbti_numbers ahead = *codes;
    size_t words = 0;
    for (int64_t i = 0; i < size; i++) {
        words = gbti_max(words, (size_t)gbti_next_integer(&ahead, 0, last_code) / 32 + 1);
    }
    GBTI_TRY(source->status);
    GBTI_TRY(gbti_add_size_checked_set(source, codes->next, node, (uint32_t)words));
    for (int64_t i = 0; i < size; i++) {
        gbti_set_bit(source->model->forest.sets + node->extra + 1,
                     (size_t)gbti_next_integer(codes, 0, last_code));
    }
    return GBT_OK;
}

/* The sets are listed in the order of their nodes, and those of pruned nodes stay in the list. */
static gbt_status gbti_read_sets(gbti_tree_reader *reader) {
    gbti_source *source = reader->source;
    const gbti_value *given = reader->given;
    gbti_numbers codes = gbti_listed_numbers(source, given, "categories");
    gbti_numbers owners = gbti_listed_numbers(source, given, "categories_nodes");
    gbti_numbers starts = gbti_optional_numbers(source, given, "categories_segments", owners.left);
    gbti_numbers sizes = gbti_optional_numbers(source, given, "categories_sizes", owners.left);
    int64_t total = (int64_t)codes.left;
    int64_t owner = -1;
    for (uint32_t id = 0; id < reader->shape.count && source->status == GBT_OK; id++) {
        if (owner < id && owners.left > 0) {
            owner = gbti_next_integer(&owners, id, reader->shape.count - 1);
        }
        gbti_node *node = gbti_shaped_node(&reader->shape, id);
        bool wanted = node && node->test & GBTI_CATEGORY_SPLIT;
        if (owner == id) {
            int64_t start = gbti_next_integer(&starts, total - (int64_t)codes.left, total);
            int64_t size = gbti_next_integer(&sizes, 0, total - start);
            while ((int64_t)codes.left > total - start) {
                gbti_next_integer(&codes, INT64_MIN, INT64_MAX);
            }
            GBTI_TRY(wanted ? gbti_read_set(source, &codes, size, node) : GBT_OK);
        } else if (wanted) {
            gbti_reject(source, given->position, "node %u of tree %zu has no set of categories", id,
                        source->model->forest.tree_count - 1);
        }
    }
    return source->status;
}

/* From XGBoost 3.2 on, a leaf's right child is its row of "leaf_weights". Before, its values were
 * its own row of "base_weights". */
static gbt_status gbti_read_vector_leaves(gbti_tree_reader *reader, uint32_t size) {
    gbti_source *source = reader->source;
    gbt_model *model = source->model;
    const gbti_tree_shape *shape = &reader->shape;
    bool recent = gbti_exists(gbti_find_member(reader->given, "leaf_weights"));
    const gbti_value *table = gbti_required(
        source, reader->given, recent ? "leaf_weights" : "base_weights", GBTI_VALUE_ARRAY);
    gbti_numbers values = gbti_numbers_in(source, table);
    GBTI_TRY(source->status);
    GBTI_TRY(GBTI_RESERVE(&source->scratch, reader->leaf_rows, table->count, source->error));
    for (size_t i = 0; i < table->count; i++) {
        reader->leaf_rows[i] = gbti_next_float(&values);
    }
    size_t rows = table->count / size;
    for (uint32_t id = 0, leaves = 0; id < shape->count && source->status == GBT_OK; id++) {
        gbti_node *leaf = gbti_shaped_node(shape, id);
        if (!leaf || leaf->left) {
            continue;
        }
        size_t row = recent ? shape->file_nodes[id].children[1] : id;
        if (row >= rows || ++leaves > rows) {
            return gbti_reject_value(source, table, "lacks the values of a leaf");
        }
        GBTI_TRY(
            gbti_forest_add_leaf_vector(&model->heap, &model->forest, leaf, size, source->error));
        memcpy(model->forest.leaf_values + leaf->extra, reader->leaf_rows + row * size,
               size * sizeof(float));
    }
    return source->status;
}

/* Appends the tree to the model, with output 0 and weight 1. */
static gbt_status gbti_read_tree(gbti_tree_reader *reader, const gbti_value *given) {
    gbti_source *source = reader->source;
    gbti_forest *forest = &source->model->forest;
    reader->given = given;
    uint32_t index = (uint32_t)forest->tree_count;
    gbti_uint_setting(source, gbti_find_member(given, "id"), index, index);
    const gbti_value *settings = gbti_required(source, given, "tree_param", GBTI_VALUE_OBJECT);
    const gbti_value *size = gbti_find_member(settings, "size_leaf_vector");
    uint32_t leaf_size = gbti_uint_setting(source, size, 0, GBTI_MAX_OUTPUTS);
    bool vector = leaf_size > 1;
    if (vector && leaf_size != source->model->objective.outputs) {
        return gbti_reject_value(source, size, "should be the number of outputs");
    }
    uint32_t count =
        gbti_uint_setting(source, gbti_require_member(source, settings, "num_nodes"), 1, INT32_MAX);
    gbti_find_node_columns(reader, count, vector);
    GBTI_TRY(gbti_read_shape(reader, count));
    forest->trees[index].leaf_size = vector ? leaf_size : 1;
    gbti_read_nodes(reader, vector);
    GBTI_TRY(gbti_read_sets(reader));
    return vector ? gbti_read_vector_leaves(reader, leaf_size) : GBT_OK;
}
