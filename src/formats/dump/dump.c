/* A tree as text, JSON or Graphviz, laid out as XGBoost does it. */

typedef struct gbti_dump_entry {
    size_t index, depth;
} gbti_dump_entry;

/* Where a row goes if the test as written holds. */
static size_t gbti_yes_child(const gbt_node *node) {
    return node->categories ? node->right : node->left;
}

static size_t gbti_missing_child(const gbt_node *node) {
    return node->missing_left ? node->left : node->right;
}

static void gbti_dump_branches(gbti_dump *dump, const gbt_node *node, const char *before_yes,
                               const char *before_no, const char *before_missing) {
    gbti_dump_integer(dump, before_yes, gbti_yes_child(node));
    gbti_dump_integer(dump, before_no, node->categories ? node->left : node->right);
    gbti_dump_integer(dump, before_missing, gbti_missing_child(node));
}

static void gbti_dump_text_node(gbti_dump *dump, const gbt_node *node, gbti_dump_entry at) {
    gbti_dump_repeated(dump, "\t", at.depth);
    gbti_dump_integer(dump, "", at.index);
    gbti_put_text(&dump->sink, node->left ? ":[" : ":");
    gbti_dump_label(dump, node);
    if (node->left) {
        gbti_dump_branches(dump, node, "] yes=", ",no=", ",missing=");
    }
    if (node->zero_is_missing) {
        gbti_dump_integer(dump, ",zero=", gbti_missing_child(node));
    }
    gbti_dump_stats(dump, node, ",gain=", ",cover=");
    gbti_put_text(&dump->sink, "\n");
}

static void gbti_dump_json_split(gbti_dump *dump, const gbt_node *node, size_t depth) {
    gbti_dump_integer(dump, ", \"depth\": ", depth);
    gbti_put_text(&dump->sink, ", \"split\": \"");
    gbti_dump_feature(dump, node->feature);
    gbti_put_text(&dump->sink, "\", \"split_condition\": ");
    gbti_dump_condition(dump, node);
    gbti_dump_branches(dump, node, ", \"yes\": ", ", \"no\": ", ", \"missing\": ");
    if (node->zero_is_missing) {
        gbti_dump_integer(dump, ", \"zero\": ", gbti_missing_child(node));
    }
    gbti_put_byte(&dump->sink, ' ');
}

/* A leaf also closes the splits that end with it: those down from `next_depth`. */
static void gbti_dump_json_node(gbti_dump *dump, const gbt_node *node, gbti_dump_entry at,
                                size_t next_depth) {
    gbti_dump_repeated(dump, "  ", at.depth + 1);
    gbti_dump_integer(dump, "{ \"nodeid\": ", at.index);
    if (node->left) {
        gbti_dump_json_split(dump, node, at.depth);
        gbti_dump_stats(dump, node, ", \"gain\": ", ", \"cover\": ");
        gbti_put_text(&dump->sink, ", \"children\": [\n");
        return;
    }
    gbti_put_text(&dump->sink, ", \"leaf\": ");
    gbti_dump_leaf(dump, node);
    gbti_dump_stats(dump, node, "", " , \"cover\": ");
    gbti_put_text(&dump->sink, " }");
    for (size_t depth = at.depth; depth > next_depth; depth--) {
        gbti_put_text(&dump->sink, "\n");
        gbti_dump_repeated(dump, "  ", depth);
        gbti_put_text(&dump->sink, "]}");
    }
    gbti_put_text(&dump->sink, next_depth > 0 ? ", \n" : "");
}

static void gbti_dump_dot_edge(gbti_dump *dump, const gbt_node *node, size_t index, size_t child) {
    gbti_dump_integer(dump, "    ", index);
    gbti_dump_integer(dump, " -> ", child);
    gbti_put_text(&dump->sink, child == gbti_yes_child(node) ? " [label=\"yes" : " [label=\"no");
    if (node->zero_is_missing && child == gbti_missing_child(node)) {
        gbti_put_text(&dump->sink, ", zero");
    }
    gbti_put_text(&dump->sink, child == gbti_missing_child(node)
                                   ? ", missing\" color=\"#0000FF\"]\n"
                                   : "\" color=\"#FF0000\"]\n");
}

static void gbti_dump_dot_node(gbti_dump *dump, const gbt_node *node, size_t index) {
    gbti_dump_integer(dump, "\n    ", index);
    gbti_put_text(&dump->sink, " [ label=\"");
    gbti_dump_label(dump, node);
    gbti_dump_stats(dump, node, "\ngain=", "\ncover=");
    gbti_put_text(&dump->sink, "\" ]\n");
    for (size_t child = node->left; node->left && child <= node->right; child++) {
        gbti_dump_dot_edge(dump, node, index, child);
    }
}

/* Writes the nodes in preorder. `stack` has an entry for each level of the tree. */
static void gbti_dump_nodes(gbti_dump *dump, gbti_dump_entry *stack) {
    const gbti_dump_entry root = {0, 0};
    stack[0] = root;
    for (size_t count = 1; count > 0;) {
        gbti_dump_entry at = stack[--count];
        gbt_node node = gbt_model_node(dump->model, dump->tree, at.index);
        if (node.left) {
            gbti_dump_entry left = {node.left, at.depth + 1};
            gbti_dump_entry right = {node.right, at.depth + 1};
            stack[count++] = right;
            stack[count++] = left;
        }
        if (dump->options.format == GBT_DUMP_TEXT) {
            gbti_dump_text_node(dump, &node, at);
        } else if (dump->options.format == GBT_DUMP_JSON) {
            gbti_dump_json_node(dump, &node, at, count > 0 ? stack[count - 1].depth : 0);
        } else {
            gbti_dump_dot_node(dump, &node, at.index);
        }
    }
}

static gbt_status gbti_dump_tree(gbti_dump *dump, gbt_error *error) {
    gbti_heap heap = gbti_heap_make(&dump->model->heap.allocator);
    gbti_dump_entry *stack = NULL;
    const gbti_tree *tree = &dump->model->forest.trees[dump->tree];
    dump->leaf_size = tree->leaf_size;
    GBTI_TRY(GBTI_CALLOC(&heap, stack, (size_t)tree->depth + 1, error));
    bool dot = dump->options.format == GBT_DUMP_DOT;
    gbti_put_text(&dump->sink, dot ? "digraph {\n    graph [ rankdir=TB ]\n" : "");
    gbti_dump_nodes(dump, stack);
    gbti_put_text(&dump->sink, dot ? "}" : "");
    gbti_heap_destroy(&heap);
    return GBT_OK;
}

static gbt_status gbti_dump_linear(gbti_dump *dump, gbt_error *error) {
    if (dump->options.format == GBT_DUMP_DOT) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "a linear model has no graph; dump it as text or JSON");
    }
    const gbt_model *model = dump->model;
    size_t weights = model->schema.feature_count * model->objective.outputs;
    bool json = dump->options.format == GBT_DUMP_JSON;
    const char *between = json ? ",\n      " : "\n";
    gbti_put_text(&dump->sink, json ? "  { \"bias\": [\n      " : "bias:\n");
    gbti_dump_floats(dump, model->coefficients + weights, model->objective.outputs, between);
    gbti_put_text(&dump->sink, json ? "\n    ],\n    \"weight\": [\n      " : "\nweight:\n");
    gbti_dump_floats(dump, model->coefficients, weights, between);
    gbti_put_text(&dump->sink, json ? "\n    ]\n  }" : "\n");
    return GBT_OK;
}

GBT_API gbt_status gbt_model_dump(const gbt_model *model, size_t tree,
                                  const gbt_dump_options *options, char *out, size_t capacity,
                                  size_t *size, gbt_error *error) {
    GBTI_TRY(gbti_begin_sized_call(model, size, error));
    const gbt_dump_options defaults = {GBT_DUMP_TEXT, 0};
    gbti_dump dump = {gbti_memory_sink(out, capacity), model, tree, options ? *options : defaults,
                      0};
    if ((unsigned)dump.options.format > GBT_DUMP_DOT) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "%d is not a gbt_dump_format",
                         (int)dump.options.format);
    }
    size_t trees = model->coefficients ? 1 : model->forest.tree_count;
    if (tree >= trees) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "there is no tree %zu: the model has %zu", tree,
                         trees);
    }
    GBTI_TRY(model->coefficients ? gbti_dump_linear(&dump, error) : gbti_dump_tree(&dump, error));
    gbti_put_byte(&dump.sink, '\0');
    return gbti_finish_memory_sink(&dump.sink, size, error);
}
