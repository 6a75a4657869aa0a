/* Writing a tree as XGBoost does. Vector leaves go where both its old and its new versions look. */

#define GBTI_XGBOOST_NONE INT32_MAX /* the root's parent, and a deleted node's feature */

typedef struct gbti_tree_writer {
    gbti_emitter *out;
    const gbti_forest *forest;
    const gbti_tree *tree;
    const gbti_node *nodes;
    const gbti_node_stats *stats;
    uint32_t *parents; /* GBTI_UNREACHED where there is none */
    uint32_t leaves, deleted, set_count;
    size_t code_count;
} gbti_tree_writer;

/* The arrays with one number for each node. */
typedef enum gbti_node_field {
    GBTI_FIELD_DEFAULT_LEFT,
    GBTI_FIELD_LEFT,
    GBTI_FIELD_PARENT,
    GBTI_FIELD_FEATURE,
    GBTI_FIELD_KIND,
    GBTI_FIELD_GAIN,
    GBTI_FIELD_CONDITION,
    GBTI_FIELD_COVER
} gbti_node_field;

static uint32_t gbti_set_size(const uint32_t *set) {
    uint32_t size = 0;
    for (uint32_t code = 0; gbti_next_in_set(set, &code); code++) {
        size++;
    }
    return size;
}

/* XGBoost deletes no nodes from vector trees; there they pass for leaves that nothing reaches. */
static bool gbti_is_deleted(const gbti_tree_writer *writer, uint32_t id) {
    return id > 0 && writer->parents[id] == GBTI_UNREACHED && writer->tree->leaf_size == 1;
}

static gbt_status gbti_survey_tree(gbti_tree_writer *writer, size_t index) {
    const gbti_forest *forest = writer->forest;
    writer->tree = &forest->trees[index];
    writer->nodes = forest->nodes + writer->tree->first_node;
    writer->stats = forest->stats + writer->tree->first_node;
    writer->leaves = writer->deleted = writer->set_count = 0;
    writer->code_count = 0;
    uint32_t count = writer->tree->node_count;
    GBTI_TRY(GBTI_RESERVE(writer->out->scratch, writer->parents, count, writer->out->error));
    for (uint32_t id = 0; id < count; id++) {
        writer->parents[id] = GBTI_UNREACHED;
    }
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
    return GBT_OK;
}

static int64_t gbti_written_parent(const gbti_tree_writer *writer, uint32_t id) {
    if (id == 0) {
        return writer->tree->leaf_size > 1 ? -1 : GBTI_XGBOOST_NONE;
    }
    return writer->parents[id] == GBTI_UNREACHED ? 0 : writer->parents[id];
}

static void gbti_write_field(const gbti_tree_writer *writer, gbti_node_field field, uint32_t id) {
    gbti_emitter *out = writer->out;
    const gbti_node *node = &writer->nodes[id];
    uint32_t test = node->left ? node->test : 0;
    bool deleted = gbti_is_deleted(writer, id);
    bool has_value = node->left ? !gbti_has_set(node) : writer->tree->leaf_size == 1;
    switch (field) {
    case GBTI_FIELD_DEFAULT_LEFT:
        gbti_emit_integer(out, deleted || test & GBTI_MISSING_LEFT);
        break;
    case GBTI_FIELD_LEFT:
        gbti_emit_integer(out, node->left ? (int64_t)node->left : -1);
        break;
    case GBTI_FIELD_PARENT:
        gbti_emit_integer(out, gbti_written_parent(writer, id));
        break;
    case GBTI_FIELD_FEATURE:
        gbti_emit_integer(out, deleted ? GBTI_XGBOOST_NONE : test & GBTI_FEATURE_MASK);
        break;
    case GBTI_FIELD_KIND:
        gbti_emit_integer(out, gbti_has_set(node));
        break;
    case GBTI_FIELD_GAIN:
        gbti_emit_float(out, node->left ? writer->stats[id].gain : 0);
        break;
    case GBTI_FIELD_CONDITION:
        gbti_emit_float(out, has_value ? node->value : 0);
        break;
    case GBTI_FIELD_COVER:
        gbti_emit_float(out, writer->stats[id].cover);
        break;
    }
}

static void gbti_write_column(const gbti_tree_writer *writer, const char *key, char items,
                              gbti_node_field field) {
    gbti_begin_array(writer->out, key, items, writer->tree->node_count);
    for (uint32_t id = 0; id < writer->tree->node_count; id++) {
        gbti_write_field(writer, field, id);
    }
    gbti_end_array(writer->out);
}

static void gbti_write_right_children(const gbti_tree_writer *writer) {
    int64_t leaves = 0;
    gbti_begin_array(writer->out, "right_children", GBTI_INT32_ITEMS, writer->tree->node_count);
    for (uint32_t id = 0; id < writer->tree->node_count; id++) {
        int64_t left = writer->nodes[id].left;
        int64_t in_leaf = writer->tree->leaf_size > 1 ? leaves : -1;
        gbti_emit_integer(writer->out, left ? left + 1 : in_leaf);
        leaves += !left;
    }
    gbti_end_array(writer->out);
}

/* A row of weights for each node, or for each leaf. The splits of a vector tree keep none. */
static void gbti_write_weights(const gbti_tree_writer *writer, const char *key, bool leaves_only) {
    uint32_t size = writer->tree->leaf_size;
    size_t rows = leaves_only ? writer->leaves : writer->tree->node_count;
    gbti_begin_array(writer->out, key, GBTI_FLOAT_ITEMS, rows * size);
    for (uint32_t id = 0; id < writer->tree->node_count; id++) {
        const gbti_node *node = &writer->nodes[id];
        bool in_use = !node->left && (id == 0 || writer->parents[id] != GBTI_UNREACHED);
        for (uint32_t k = 0; k < size && !(leaves_only && node->left); k++) {
            float weight = size == 1 ? writer->stats[id].weight
                           : in_use  ? writer->forest->leaf_values[node->extra + k]
                                     : 0;
            gbti_emit_float(writer->out, weight);
        }
    }
    gbti_end_array(writer->out);
}

static void gbti_write_set_codes(const gbti_tree_writer *writer) {
    gbti_begin_array(writer->out, "categories", GBTI_INT32_ITEMS, writer->code_count);
    for (uint32_t id = 0; id < writer->tree->node_count; id++) {
        if (!gbti_has_set(&writer->nodes[id])) {
            continue;
        }
        const uint32_t *set = writer->forest->sets + writer->nodes[id].extra;
        for (uint32_t code = 0; gbti_next_in_set(set, &code); code++) {
            gbti_emit_integer(writer->out, code);
        }
    }
    gbti_end_array(writer->out);
}

/* For each set: its node, where its codes start, and how many they are. */
static void gbti_write_set_index(const gbti_tree_writer *writer) {
    static const char *const keys[] = {"categories_nodes", "categories_segments",
                                       "categories_sizes"};
    for (size_t array = 0; array < GBTI_COUNT_OF(keys); array++) {
        char items = array == 0 ? GBTI_INT32_ITEMS : GBTI_INT64_ITEMS;
        gbti_begin_array(writer->out, keys[array], items, writer->set_count);
        int64_t start = 0;
        for (uint32_t id = 0; id < writer->tree->node_count; id++) {
            if (gbti_has_set(&writer->nodes[id])) {
                uint32_t size = gbti_set_size(writer->forest->sets + writer->nodes[id].extra);
                const int64_t entries[] = {id, start, size};
                gbti_emit_integer(writer->out, entries[array]);
                start += size;
            }
        }
        gbti_end_array(writer->out);
    }
}

GBTI_COLD
static gbt_status gbti_write_tree(gbti_tree_writer *writer, size_t index, size_t feature_count) {
    GBTI_TRY(gbti_survey_tree(writer, index));
    gbti_emitter *out = writer->out;
    gbti_begin_object(out, NULL);
    gbti_write_weights(writer, "base_weights", false);
    gbti_write_set_codes(writer);
    gbti_write_set_index(writer);
    gbti_write_column(writer, "default_left", GBTI_UINT8_ITEMS, GBTI_FIELD_DEFAULT_LEFT);
    gbti_emit_key(out, "id");
    gbti_emit_integer(out, (int64_t)index);
    if (writer->tree->leaf_size > 1) {
        gbti_write_weights(writer, "leaf_weights", true);
    }
    gbti_write_column(writer, "left_children", GBTI_INT32_ITEMS, GBTI_FIELD_LEFT);
    gbti_write_column(writer, "loss_changes", GBTI_FLOAT_ITEMS, GBTI_FIELD_GAIN);
    gbti_write_column(writer, "parents", GBTI_INT32_ITEMS, GBTI_FIELD_PARENT);
    gbti_write_right_children(writer);
    gbti_write_column(writer, "split_conditions", GBTI_FLOAT_ITEMS, GBTI_FIELD_CONDITION);
    gbti_write_column(writer, "split_indices", GBTI_INT32_ITEMS, GBTI_FIELD_FEATURE);
    gbti_write_column(writer, "split_type", GBTI_UINT8_ITEMS, GBTI_FIELD_KIND);
    gbti_write_column(writer, "sum_hessian", GBTI_FLOAT_ITEMS, GBTI_FIELD_COVER);
    gbti_begin_object(out, "tree_param");
    gbti_emit_whole_setting(out, "num_deleted", writer->deleted);
    gbti_emit_whole_setting(out, "num_feature", feature_count);
    gbti_emit_whole_setting(out, "num_nodes", writer->tree->node_count);
    gbti_emit_whole_setting(out, "size_leaf_vector", writer->tree->leaf_size);
    gbti_end_object(out);
    gbti_end_object(out);
    return GBT_OK;
}
