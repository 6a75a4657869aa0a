/* The interleaved kernel. One row goes down twelve trees at once, a level at a time, so that their
 * cache misses overlap and no branch depends on the row's values. It handles any tree on any
 * processor. rules/tree/packed_nodes.h describes its nodes and keys. */

#define GBTI_INTERLEAVED_TREES 12 /* as many as x86-64 has registers for */

/* With more features, computing a row's keys would cost more than they save. */
#define GBTI_MOST_KEYED_FEATURES GBTI_TUNED(512, 6)

#define GBTI_MOST_KEYS (1 + 2 * GBTI_MOST_KEYED_FEATURES)

typedef struct gbti_interleaved_plan {
    gbti_packed_node *packed_nodes; /* one for each of the forest's nodes */
    size_t keyed_features;
    bool needs_full_nodes; /* whether any split is GBTI_USE_FULL_NODE */
} gbti_interleaved_plan;

/* `keyed` is null if rows get no keys. */
static gbti_packed_node gbti_pack_split(const gbti_node *node, uint32_t jump,
                                        const gbti_feature_list *keyed) {
    gbti_packed_node packed = {jump, GBTI_USE_FULL_NODE, 0};
    if (keyed && gbti_is_plain_split(node) && jump <= UINT16_MAX) {
        uint32_t inner = gbti_inner_index(keyed, gbti_node_feature(node));
        packed.threshold = gbti_threshold_key(node);
        packed.key = (uint16_t)(2 * inner + (node->test & GBTI_MISSING_LEFT ? 1 : 2));
        packed.jump = (uint16_t)jump;
    }
    return packed;
}

static gbt_status gbti_plan_interleaved(gbti_heap *heap, const gbti_forest *forest,
                                        const gbti_feature_list *used, gbti_interleaved_plan *plan,
                                        gbt_error *error) {
    GBTI_TRY(GBTI_CALLOC(heap, plan->packed_nodes, forest->node_count, error));
    const gbti_feature_list *keyed = used->count <= GBTI_MOST_KEYED_FEATURES ? used : NULL;
    plan->keyed_features = keyed ? used->count : 0;
    for (size_t t = 0; t < forest->tree_count; t++) {
        const gbti_tree *tree = &forest->trees[t];
        for (uint32_t id = 0; id < tree->node_count; id++) {
            const gbti_node *node = &forest->nodes[tree->first_node + id];
            gbti_packed_node *packed = &plan->packed_nodes[tree->first_node + id];
            if (node->left) {
                *packed = gbti_pack_split(node, node->left - id, keyed);
                plan->needs_full_nodes |= packed->key == GBTI_USE_FULL_NODE;
            } else {
                packed->threshold = gbti_float_bits(gbti_mulf(node->value, tree->weight));
            }
        }
    }
    return GBT_OK;
}

/* One row, and the trees that it traverses. */
typedef struct gbti_row_traversal {
    const gbti_interleaved_plan *plan;
    const gbti_forest *forest;
    const float *row;
    const uint32_t *keys;
} gbti_row_traversal;

static inline size_t gbti_key_count(const gbti_interleaved_plan *plan) {
    return 1 + 2 * plan->keyed_features;
}

/* Writes gbti_key_count keys for each row. */
static void gbti_make_keys(const gbti_interleaved_plan *plan, const gbti_input_block *rows,
                           uint32_t *keys) {
    size_t features = plan->keyed_features;
    for (size_t r = 0; r < rows->count; r++) {
        const float *row = rows->values + r * rows->stride;
        *keys++ = 0;
        for (size_t inner = 0; inner < features; inner++) {
            uint32_t key = gbti_key_missing_last(row[rows->columns[inner]]);
            *keys++ = key + (key == UINT32_MAX);
            *keys++ = key;
        }
    }
}

static inline const gbti_packed_node *gbti_child_by_key(const gbti_packed_node *packed,
                                                        const uint32_t *keys) {
    return packed + ((size_t)packed->jump + (packed->threshold < keys[packed->key]));
}

static inline const gbti_packed_node *gbti_child_by_full_node(const gbti_row_traversal *traversal,
                                                              const gbti_packed_node *packed) {
    const gbti_node *node = &traversal->forest->nodes[packed - traversal->plan->packed_nodes];
    float value = traversal->row[gbti_node_feature(node)];
    return packed + packed->threshold + gbti_goes_right(node, traversal->forest->sets, value);
}

/* Puts each lane at the root of its tree, and returns the greatest depth. */
GBTI_INLINED size_t gbti_start_at_roots(const gbti_row_traversal *traversal, const gbti_tree *trees,
                                        size_t count, const gbti_packed_node **nodes) {
    size_t depth = 0;
    GBTI_UNROLLED
    for (size_t lane = 0; lane < count; lane++) {
        nodes[lane] = traversal->plan->packed_nodes + trees[lane].first_node;
        depth = gbti_max(depth, trees[lane].depth);
    }
    return depth;
}

/* Sets `nodes` to the row's leaves in `count` trees, at most GBTI_INTERLEAVED_TREES. */
static void gbti_find_leaves_interleaved(const gbti_row_traversal *traversal,
                                         const gbti_tree *trees, size_t count,
                                         const gbti_packed_node **nodes) {
    const uint32_t *keys = traversal->keys;
    for (size_t depth = gbti_start_at_roots(traversal, trees, count, nodes); depth > 0; depth--) {
        for (size_t lane = 0; lane < count; lane++) {
            const gbti_packed_node *packed = nodes[lane];
            nodes[lane] = packed->key == GBTI_USE_FULL_NODE
                              ? gbti_child_by_full_node(traversal, packed)
                              : gbti_child_by_key(packed, keys);
        }
    }
}

/* The common case, which stays in registers: a full set of trees, no split that needs its full
 * node, and one output. Returns `margin` plus the leaves. */
static float gbti_add_trees_in_registers(const gbti_row_traversal *traversal,
                                         const gbti_tree *trees, float margin) {
    const uint32_t *keys = traversal->keys;
    const gbti_packed_node *nodes[GBTI_INTERLEAVED_TREES];
    for (size_t depth = gbti_start_at_roots(traversal, trees, GBTI_INTERLEAVED_TREES, nodes);
         depth > 0; depth--) {
        GBTI_UNROLLED
        for (size_t lane = 0; lane < GBTI_INTERLEAVED_TREES; lane++) {
            nodes[lane] = gbti_child_by_key(nodes[lane], keys);
        }
    }
    GBTI_UNROLLED
    for (size_t lane = 0; lane < GBTI_INTERLEAVED_TREES; lane++) {
        margin += gbti_float_from_bits(nodes[lane]->threshold);
    }
    return margin;
}

static void gbti_add_found_leaves(const gbti_row_traversal *traversal, const gbti_tree *trees,
                                  size_t count, const gbti_packed_node *const *leaves,
                                  gbti_margin_span margins) {
    for (size_t lane = 0; lane < count; lane++) {
        const gbti_tree *tree = &trees[lane];
        if (tree->leaf_size > 1) {
            const gbti_node *leaf =
                &traversal->forest->nodes[leaves[lane] - traversal->plan->packed_nodes];
            const float *values = traversal->forest->leaf_values + leaf->extra + margins.first;
            for (size_t k = 0; k < margins.count; k++) {
                margins.values[k] += gbti_mulf(values[k], tree->weight);
            }
        } else if (tree->output - margins.first < margins.count) {
            margins.values[tree->output - margins.first] +=
                gbti_float_from_bits(leaves[lane]->threshold);
        }
    }
}

/* Adds the trees from `first` to before `end` to the row's margins. */
static void gbti_interleaved_margins(const gbti_row_traversal *traversal, size_t first, size_t end,
                                     const gbti_margin_span *span) {
    const gbti_margin_span margins = *span;
    if (margins.first + margins.count == 1 && !traversal->plan->needs_full_nodes) {
        float margin = margins.values[0];
        for (; end - first >= GBTI_INTERLEAVED_TREES; first += GBTI_INTERLEAVED_TREES) {
            margin =
                gbti_add_trees_in_registers(traversal, traversal->forest->trees + first, margin);
        }
        margins.values[0] = margin;
    }
    for (size_t t = first; t < end; t += GBTI_INTERLEAVED_TREES) {
        const gbti_tree *trees = traversal->forest->trees + t;
        size_t count = gbti_min(end - t, GBTI_INTERLEAVED_TREES);
        const gbti_packed_node *leaves[GBTI_INTERLEAVED_TREES];
        gbti_find_leaves_interleaved(traversal, trees, count, leaves);
        gbti_add_found_leaves(traversal, trees, count, leaves, margins);
    }
}

/* Writes the row's leaf index in each of those trees. */
static void gbti_interleaved_leaves(const gbti_row_traversal *traversal, size_t first, size_t end,
                                    float *out) {
    for (size_t t = first; t < end; t += GBTI_INTERLEAVED_TREES) {
        const gbti_tree *trees = traversal->forest->trees + t;
        size_t count = gbti_min(end - t, GBTI_INTERLEAVED_TREES);
        const gbti_packed_node *leaves[GBTI_INTERLEAVED_TREES];
        gbti_find_leaves_interleaved(traversal, trees, count, leaves);
        for (size_t lane = 0; lane < count; lane++) {
            *out++ =
                (float)(leaves[lane] - (traversal->plan->packed_nodes + trees[lane].first_node));
        }
    }
}
