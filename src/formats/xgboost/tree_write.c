/* Writing a tree in XGBoost's layout. Vector leaves are written both where old and where new
 * versions look for them. */

#define GBTI_XGBOOST_NONE INT32_MAX /* the root's parent, and a deleted node's feature */

typedef struct gbti_tree_writer {
    gbti_emitter *out;
    const gbti_forest *forest;
    const gbti_node *nodes;
    const gbti_node_stats *stats;
    uint32_t *parents; /* GBTI_UNREACHED where there is none */
    uint32_t node_count, leaf_size;
    uint32_t leaves, deleted, set_count;
    size_t code_count;
    int64_t written; /* the leaves or codes so far, in the array that is being written */
} gbti_tree_writer;

/* A tree's arrays. */
typedef enum gbti_node_field {
    /* One number for each node. */
    GBTI_FIELD_DEFAULT_LEFT,
    GBTI_FIELD_LEFT,
    GBTI_FIELD_RIGHT,
    GBTI_FIELD_PARENT,
    GBTI_FIELD_FEATURE,
    GBTI_FIELD_KIND,
    GBTI_FIELD_GAIN,
    GBTI_FIELD_CONDITION,
    GBTI_FIELD_COVER,
    /* A row of weights for each node, or for each leaf. */
    GBTI_FIELD_WEIGHTS,
    GBTI_FIELD_LEAF_WEIGHTS,
    /* For each set: its codes, its node, where its codes start, and how many they are. */
    GBTI_FIELD_CODES,
    GBTI_FIELD_SET_NODE,
    GBTI_FIELD_SET_START,
    GBTI_FIELD_SET_SIZE
} gbti_node_field;

static uint32_t gbti_set_size(const uint32_t *set) {
    uint32_t size = 0;
    for (uint32_t code = 0; gbti_next_in_set(set, &code); code++) {
        size++;
    }
    return size;
}

/* XGBoost has no deleted nodes in vector-leaf trees, so there they are written as unreachable
 * leaves. */
static bool gbti_is_deleted(const gbti_tree_writer *writer, uint32_t id) {
    return id > 0 && writer->parents[id] == GBTI_UNREACHED && writer->leaf_size == 1;
}

/* Finds the parents, and counts leaves, sets and codes. Returns false if memory runs out. */
static bool gbti_count_tree_parts(gbti_tree_writer *writer, const gbti_tree *tree) {
    const gbti_forest *forest = writer->forest;
    uint32_t count = tree->node_count;
    writer->nodes = forest->nodes + tree->first_node;
    writer->stats = forest->stats + tree->first_node;
    writer->node_count = count;
    writer->leaf_size = tree->leaf_size;
    writer->leaves = writer->deleted = writer->set_count = 0;
    writer->code_count = 0;
    if (!GBTI_EMITTER_RESERVE(writer->out, writer->parents, count)) {
        return false;
    }
    memset(writer->parents, 0xff, count * sizeof *writer->parents);
    for (uint32_t id = 0; id < count; id++) {
        const gbti_node *node = &writer->nodes[id];
        writer->deleted += gbti_is_deleted(writer, id);
        writer->leaves += !node->left;
        if (node->left) {
            writer->parents[node->left] = writer->parents[node->left + 1] = id;
        }
        if (gbti_has_set(node)) {
            writer->set_count++;
            writer->code_count += gbti_set_size(forest->sets + node->extra);
        }
    }
    return true;
}

static int64_t gbti_written_parent(const gbti_tree_writer *writer, uint32_t id) {
    if (id == 0) {
        return writer->leaf_size > 1 ? -1 : GBTI_XGBOOST_NONE;
    }
    return writer->parents[id] == GBTI_UNREACHED ? 0 : writer->parents[id];
}

static int64_t gbti_integer_field(gbti_tree_writer *writer, gbti_node_field field, uint32_t id) {
    const gbti_node *node = &writer->nodes[id];
    int64_t left = node->left;
    uint32_t test = left ? node->test : 0;
    bool deleted = gbti_is_deleted(writer, id);
    switch (field) {
    case GBTI_FIELD_DEFAULT_LEFT:
        return deleted || test & GBTI_MISSING_LEFT;
    case GBTI_FIELD_LEFT:
        return left ? left : -1;
    case GBTI_FIELD_RIGHT:
        if (left) {
            return left + 1;
        }
        return writer->leaf_size > 1 ? writer->written++ : -1;
    case GBTI_FIELD_PARENT:
        return gbti_written_parent(writer, id);
    case GBTI_FIELD_FEATURE:
        return deleted ? GBTI_XGBOOST_NONE : test & GBTI_FEATURE_MASK;
    default:
        return (test & GBTI_CATEGORY_SPLIT) != 0;
    }
}

static float gbti_float_field(const gbti_tree_writer *writer, gbti_node_field field, uint32_t id) {
    const gbti_node *node = &writer->nodes[id];
    switch (field) {
    case GBTI_FIELD_GAIN:
        return node->left ? writer->stats[id].gain : 0;
    case GBTI_FIELD_CONDITION: {
        bool has_value = node->left ? !gbti_has_set(node) : writer->leaf_size == 1;
        return has_value ? node->value : 0;
    }
    case GBTI_FIELD_COVER:
        return writer->stats[id].cover;
    default:
        return writer->stats[id].weight;
    }
}

/* The splits of a vector tree keep no weights. */
static void gbti_write_vector(const gbti_tree_writer *writer, uint32_t id) {
    const gbti_node *node = &writer->nodes[id];
    bool in_use = !node->left && (id == 0 || writer->parents[id] != GBTI_UNREACHED);
    for (uint32_t k = 0; k < writer->leaf_size; k++) {
        gbti_emit_float(writer->out, in_use ? writer->forest->leaf_values[node->extra + k] : 0);
    }
}

static void gbti_write_set_field(gbti_tree_writer *writer, gbti_node_field field, uint32_t id) {
    const uint32_t *set = writer->forest->sets + writer->nodes[id].extra;
    int64_t start = writer->written;
    for (uint32_t code = 0; gbti_next_in_set(set, &code); code++) {
        writer->written++;
        if (field == GBTI_FIELD_CODES) {
            gbti_emit_integer(writer->out, code);
        }
    }
    if (field != GBTI_FIELD_CODES) {
        const int64_t entries[] = {id, start, writer->written - start};
        gbti_emit_integer(writer->out, entries[field - GBTI_FIELD_SET_NODE]);
    }
}

static void gbti_write_field(gbti_tree_writer *writer, gbti_node_field field, uint32_t id) {
    const gbti_node *node = &writer->nodes[id];
    if (field < GBTI_FIELD_GAIN) {
        gbti_emit_integer(writer->out, gbti_integer_field(writer, field, id));
    } else if (field >= GBTI_FIELD_CODES) {
        if (gbti_has_set(node)) {
            gbti_write_set_field(writer, field, id);
        }
    } else if (field < GBTI_FIELD_WEIGHTS || writer->leaf_size == 1) {
        gbti_emit_float(writer->out, gbti_float_field(writer, field, id));
    } else if (field == GBTI_FIELD_WEIGHTS || !node->left) {
        gbti_write_vector(writer, id);
    }
}

static size_t gbti_field_length(const gbti_tree_writer *writer, gbti_node_field field) {
    if (field >= GBTI_FIELD_CODES) {
        return field == GBTI_FIELD_CODES ? writer->code_count : writer->set_count;
    }
    size_t rows = field == GBTI_FIELD_LEAF_WEIGHTS ? writer->leaves : writer->node_count;
    return field >= GBTI_FIELD_WEIGHTS ? rows * writer->leaf_size : rows;
}

static void gbti_write_column(gbti_tree_writer *writer, const char *key, char items,
                              gbti_node_field field) {
    size_t length = gbti_field_length(writer, field);
    gbti_begin_array(writer->out, key, items, length);
    writer->written = 0;
    for (uint32_t id = 0; length > 0 && id < writer->node_count; id++) {
        gbti_write_field(writer, field, id);
    }
    gbti_end_array(writer->out);
}

static void gbti_write_tree(gbti_tree_writer *writer, size_t index, size_t feature_count) {
    if (!gbti_count_tree_parts(writer, &writer->forest->trees[index])) {
        return;
    }
    gbti_emitter *out = writer->out;
    gbti_begin_object(out, NULL);
    gbti_write_column(writer, "base_weights", GBTI_FLOAT_ITEMS, GBTI_FIELD_WEIGHTS);
    gbti_write_column(writer, "categories", GBTI_INT32_ITEMS, GBTI_FIELD_CODES);
    gbti_write_column(writer, "categories_nodes", GBTI_INT32_ITEMS, GBTI_FIELD_SET_NODE);
    gbti_write_column(writer, "categories_segments", GBTI_INT64_ITEMS, GBTI_FIELD_SET_START);
    gbti_write_column(writer, "categories_sizes", GBTI_INT64_ITEMS, GBTI_FIELD_SET_SIZE);
    gbti_write_column(writer, "default_left", GBTI_UINT8_ITEMS, GBTI_FIELD_DEFAULT_LEFT);
    gbti_emit_key(out, "id");
    gbti_emit_integer(out, (int64_t)index);
    if (writer->leaf_size > 1) {
        gbti_write_column(writer, "leaf_weights", GBTI_FLOAT_ITEMS, GBTI_FIELD_LEAF_WEIGHTS);
    }
    gbti_write_column(writer, "left_children", GBTI_INT32_ITEMS, GBTI_FIELD_LEFT);
    gbti_write_column(writer, "loss_changes", GBTI_FLOAT_ITEMS, GBTI_FIELD_GAIN);
    gbti_write_column(writer, "parents", GBTI_INT32_ITEMS, GBTI_FIELD_PARENT);
    gbti_write_column(writer, "right_children", GBTI_INT32_ITEMS, GBTI_FIELD_RIGHT);
    gbti_write_column(writer, "split_conditions", GBTI_FLOAT_ITEMS, GBTI_FIELD_CONDITION);
    gbti_write_column(writer, "split_indices", GBTI_INT32_ITEMS, GBTI_FIELD_FEATURE);
    gbti_write_column(writer, "split_type", GBTI_UINT8_ITEMS, GBTI_FIELD_KIND);
    gbti_write_column(writer, "sum_hessian", GBTI_FLOAT_ITEMS, GBTI_FIELD_COVER);
    gbti_begin_object(out, "tree_param");
    gbti_emit_uint_setting(out, "num_deleted", writer->deleted);
    gbti_emit_uint_setting(out, "num_feature", feature_count);
    gbti_emit_uint_setting(out, "num_nodes", writer->node_count);
    gbti_emit_uint_setting(out, "size_leaf_vector", writer->leaf_size);
    gbti_end_object(out);
    gbti_end_object(out);
}
