/* The walk: one row goes down twelve trees in step, so that their cache misses overlap and no
 * branch depends on its values. It takes any tree, and is the portable twin of the sweep. */

#define GBTI_LANES 12 /* as many as x86-64 has registers for */

/* Beyond this many features a row's keys would cost more than they save. */
#define GBTI_MOST_KEYED_FEATURES GBTI_TUNED(512, 6)

#define GBTI_MOST_KEYS (1 + 2 * GBTI_MOST_KEYED_FEATURES)

typedef struct gbti_walk_plan {
    gbti_packed_node *hops; /* beside the forest's nodes */
    size_t keyed_features;
    bool asks; /* whether any split asks its node */
} gbti_walk_plan;

/* `keyed` is null if rows get no keys. */
static gbti_packed_node gbti_hop_of_split(const gbti_node *node, uint32_t jump,
                                          const gbti_feature_list *keyed) {
    gbti_packed_node hop = {jump, GBTI_ASK_THE_NODE, 0};
    if (keyed && gbti_is_plain_split(node) && jump <= UINT16_MAX) {
        uint32_t rank = gbti_feature_rank(keyed, gbti_node_feature(node));
        hop.bar = gbti_bar_of(node);
        hop.key = (uint16_t)(2 * rank + (node->test & GBTI_MISSING_LEFT ? 1 : 2));
        hop.jump = (uint16_t)jump;
    }
    return hop;
}

static gbt_status gbti_plan_walk(gbti_heap *heap, const gbti_forest *forest,
                                 const gbti_feature_list *used, gbti_walk_plan *plan,
                                 gbt_error *error) {
    GBTI_TRY(GBTI_CALLOC(heap, plan->hops, forest->node_count, error));
    const gbti_feature_list *keyed = used->count <= GBTI_MOST_KEYED_FEATURES ? used : NULL;
    plan->keyed_features = keyed ? used->count : 0;
    for (size_t t = 0; t < forest->tree_count; t++) {
        const gbti_tree *tree = &forest->trees[t];
        for (uint32_t id = 0; id < tree->node_count; id++) {
            const gbti_node *node = &forest->nodes[tree->first_node + id];
            gbti_packed_node *hop = &plan->hops[tree->first_node + id];
            if (node->left) {
                *hop = gbti_hop_of_split(node, node->left - id, keyed);
                plan->asks |= hop->key == GBTI_ASK_THE_NODE;
            } else {
                hop->bar = gbti_float_bits(gbti_mulf(node->value, tree->weight));
            }
        }
    }
    return GBT_OK;
}

/* One row on its way through the trees. */
typedef struct gbti_walker {
    const gbti_walk_plan *plan;
    const gbti_forest *forest;
    const float *row;
    const uint32_t *keys;
} gbti_walker;

static inline size_t gbti_key_count(const gbti_walk_plan *plan) {
    return 1 + 2 * plan->keyed_features;
}

static void gbti_make_keys(const gbti_walk_plan *plan, const gbti_rows *rows, uint32_t *keys) {
    size_t features = plan->keyed_features;
    for (size_t r = 0; r < rows->count; r++) {
        const float *row = rows->values + r * rows->stride;
        *keys++ = 0;
        for (size_t rank = 0; rank < features; rank++) {
            uint32_t key = gbti_key_or_top(row[rows->columns[rank]]);
            *keys++ = key + (key == UINT32_MAX);
            *keys++ = key;
        }
    }
}

static inline const gbti_packed_node *gbti_hop_by_key(const gbti_packed_node *hop,
                                                      const uint32_t *keys) {
    return hop + ((size_t)hop->jump + (hop->bar < keys[hop->key]));
}

static inline const gbti_packed_node *gbti_hop_by_node(const gbti_walker *walker,
                                                       const gbti_packed_node *hop) {
    const gbti_node *node = &walker->forest->nodes[hop - walker->plan->hops];
    float value = walker->row[gbti_node_feature(node)];
    return hop + hop->bar + gbti_goes_right(node, walker->forest->sets, value);
}

/* Puts each lane at the root of its tree, and returns the greatest depth. */
GBTI_INLINED size_t gbti_line_up(const gbti_walker *walker, const gbti_tree *trees, size_t count,
                                 const gbti_packed_node **at) {
    size_t depth = 0;
    GBTI_UNROLLED
    for (size_t lane = 0; lane < count; lane++) {
        at[lane] = walker->plan->hops + trees[lane].first_node;
        depth = gbti_max(depth, trees[lane].depth);
    }
    return depth;
}

/* Leaves `at` on the leaves of `count` trees, which is at most GBTI_LANES. */
static void gbti_walk(const gbti_walker *walker, const gbti_tree *trees, size_t count,
                      const gbti_packed_node **at) {
    const uint32_t *keys = walker->keys;
    for (size_t depth = gbti_line_up(walker, trees, count, at); depth > 0; depth--) {
        for (size_t lane = 0; lane < count; lane++) {
            const gbti_packed_node *hop = at[lane];
            at[lane] = hop->key == GBTI_ASK_THE_NODE ? gbti_hop_by_node(walker, hop)
                                                     : gbti_hop_by_key(hop, keys);
        }
    }
}

/* The same for the common case, in registers: all lanes are taken, no split asks its node, and the
 * leaves add to the model's only margin. */
static float gbti_walk_in_registers(const gbti_walker *walker, const gbti_tree *trees,
                                    float margin) {
    const uint32_t *keys = walker->keys;
    const gbti_packed_node *at[GBTI_LANES];
    for (size_t depth = gbti_line_up(walker, trees, GBTI_LANES, at); depth > 0; depth--) {
        GBTI_UNROLLED
        for (size_t lane = 0; lane < GBTI_LANES; lane++) {
            at[lane] = gbti_hop_by_key(at[lane], keys);
        }
    }
    GBTI_UNROLLED
    for (size_t lane = 0; lane < GBTI_LANES; lane++) {
        margin += gbti_float_from_bits(at[lane]->bar);
    }
    return margin;
}

static void gbti_add_walked_leaves(const gbti_walker *walker, const gbti_tree *trees, size_t count,
                                   const gbti_packed_node *const *leaves,
                                   gbti_margin_span margins) {
    for (size_t lane = 0; lane < count; lane++) {
        const gbti_tree *tree = &trees[lane];
        if (tree->leaf_size > 1) {
            const gbti_node *leaf = &walker->forest->nodes[leaves[lane] - walker->plan->hops];
            const float *values = walker->forest->leaf_values + leaf->extra + margins.first;
            for (size_t k = 0; k < margins.count; k++) {
                margins.values[k] += gbti_mulf(values[k], tree->weight);
            }
        } else if (tree->output - margins.first < margins.count) {
            margins.values[tree->output - margins.first] += gbti_float_from_bits(leaves[lane]->bar);
        }
    }
}

static void gbti_walk_to_margins(const gbti_walker *walker, size_t first, size_t end,
                                 const gbti_margin_span *span) {
    const gbti_margin_span margins = *span;
    if (margins.first + margins.count == 1 && !walker->plan->asks) {
        float margin = margins.values[0];
        for (; end - first >= GBTI_LANES; first += GBTI_LANES) {
            margin = gbti_walk_in_registers(walker, walker->forest->trees + first, margin);
        }
        margins.values[0] = margin;
    }
    for (size_t t = first; t < end; t += GBTI_LANES) {
        const gbti_tree *trees = walker->forest->trees + t;
        size_t count = gbti_min(end - t, GBTI_LANES);
        const gbti_packed_node *leaves[GBTI_LANES];
        gbti_walk(walker, trees, count, leaves);
        gbti_add_walked_leaves(walker, trees, count, leaves, margins);
    }
}

static void gbti_walk_to_leaves(const gbti_walker *walker, size_t first, size_t end, float *out) {
    for (size_t t = first; t < end; t += GBTI_LANES) {
        const gbti_tree *trees = walker->forest->trees + t;
        size_t count = gbti_min(end - t, GBTI_LANES);
        const gbti_packed_node *leaves[GBTI_LANES];
        gbti_walk(walker, trees, count, leaves);
        for (size_t lane = 0; lane < count; lane++) {
            *out++ = (float)(leaves[lane] - (walker->plan->hops + trees[lane].first_node));
        }
    }
}
