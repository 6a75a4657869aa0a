/* Lays a forest out for the SIMD kernel, whose splits test columns of one byte per row.
 *
 * A group of one feature's thresholds makes two columns. Both hold the value's rank among those
 * thresholds; a missing value ranks highest in the first and lowest in the second. A table of
 * category sets makes one column, in which each bit says whether the category is in one split's
 * set. */

#define GBTI_THRESHOLDS_PER_GROUP GBTI_TUNED(254, 5)
#define GBTI_SETS_PER_TABLE 7 /* the eighth bit would be a sign */

typedef struct gbti_threshold_group {
    uint32_t inner_index, column;
    uint32_t first_threshold; /* of its search tree; see gbti_make_search_tree */
    uint32_t size;            /* a power of two */
} gbti_threshold_group;

typedef struct gbti_category_set_table {
    uint32_t inner_index, column;
    size_t first_byte; /* the entry for missing; one for each category code follows */
    uint32_t last;     /* the entry for all the codes that are too large for any of the sets */
} gbti_category_set_table;

/* A tree has one more leaf than splits, so its leaves start at first_split plus its own index.
 * Trees that are not `vectorised` go to the interleaved kernel, and have no splits here. */
typedef struct gbti_simd_tree {
    uint32_t first_split, split_count;
    bool vectorised;
} gbti_simd_tree;

typedef struct gbti_simd_plan {
    gbti_simd_kernel kernel;
    gbti_simd_tree *trees;
    gbti_simd_split *splits;
    uint32_t *leaf_ids;
    float *leaf_values; /* multiplied by the tree's weight */
    gbti_threshold_group *groups;
    uint32_t *thresholds;
    gbti_category_set_table *tables;
    int8_t *table_bytes;
    size_t split_count, group_count, threshold_count, table_count, table_byte_count;
    uint32_t column_count;
    uint32_t category_flags; /* GBTI_TRUNCATES_CODES, which all category splits have or none */
} gbti_simd_plan;

typedef struct gbti_simd_planner {
    gbti_heap *heap;
    gbti_simd_plan *plan;
    const gbti_forest *forest;
    const gbti_feature_list *features;
    gbti_node *split_nodes; /* the node of each of the plan's splits */
} gbti_simd_planner;

static int8_t gbti_low_byte(size_t value) {
    return (int8_t)((int)((value + 128) % 256) - 128);
}

static gbti_simd_tree gbti_measure_simd_tree(const gbti_forest *forest, const gbti_tree *tree,
                                             size_t first_split) {
    gbti_simd_tree measured = {(uint32_t)first_split, 0, true};
    for (uint32_t id = 0; id < tree->node_count; id++) {
        const gbti_node *node = &forest->nodes[tree->first_node + id];
        measured.split_count += node->left != 0;
        measured.vectorised &= !gbti_is_numeric_split(node) || gbti_is_plain_split(node);
    }
    measured.vectorised &= measured.split_count < GBTI_SIMD_MAX_LEAVES;
    measured.split_count = measured.vectorised ? measured.split_count : 0;
    return measured;
}

/* Lists a tree's leaves and splits. What each split tests is filled in later. */
static void gbti_list_splits_in_preorder(gbti_simd_planner *planner, size_t index) {
    const gbti_tree *tree = &planner->forest->trees[index];
    const gbti_node *nodes = planner->forest->nodes + tree->first_node;
    gbti_simd_plan *plan = planner->plan;
    size_t first_split = plan->trees[index].first_split;
    gbti_simd_split *splits = plan->splits + first_split;
    gbti_node *split_nodes = planner->split_nodes + first_split;
    uint8_t first_leaves[GBTI_SIMD_MAX_LEAVES]; /* of each split */
    uint8_t pending[GBTI_SIMD_MAX_LEAVES]; /* the splits whose right subtree is still to come */
    size_t count = 0;
    size_t pending_count = 0;
    uint32_t id = 0;
    for (size_t leaf = 0;; leaf++) {
        for (; nodes[id].left; id = nodes[id].left) {
            split_nodes[count] = nodes[id];
            if (gbti_has_set(&nodes[id])) {
                plan->category_flags |= nodes[id].test & GBTI_TRUNCATES_CODES;
            }
            first_leaves[count] = (uint8_t)leaf;
            pending[pending_count++] = (uint8_t)count++;
        }
        plan->leaf_ids[first_split + index + leaf] = id;
        plan->leaf_values[first_split + index + leaf] = gbti_mulf(nodes[id].value, tree->weight);
        if (pending_count == 0) {
            break;
        }
        size_t split = pending[--pending_count];
        splits[split].left_leaves = gbti_low_byte(leaf + 1 - first_leaves[split]);
        id = split_nodes[split].left + 1;
    }
    for (size_t split = 0; split < count; split++) {
        size_t next = split + 1 < count ? first_leaves[split + 1] : GBTI_SIMD_MAX_LEAVES;
        splits[split].advance = gbti_low_byte(next - first_leaves[split]);
    }
}

/* Splits of the same kind on one feature. Numeric ones are in the order of their thresholds. */
typedef struct gbti_split_run {
    const uint32_t *splits;
    size_t count;
    uint32_t inner_index;
} gbti_split_run;

static void gbti_advance_split_run(gbti_split_run *run) {
    run->splits++;
    run->count--;
}

/* Stores ascending thresholds as a binary search tree, in which 1 is the root and i has the
 * children 2i and 2i + 1. It is padded with thresholds that no key exceeds. */
static void gbti_make_search_tree(const uint32_t *thresholds, size_t count, uint32_t *tree,
                                  size_t size) {
    for (size_t width = 1; width < size; width *= 2) {
        for (size_t i = 0; i < width; i++) {
            size_t position = (2 * i + 1) * (size / width / 2) - 1;
            tree[width + i] = position < count ? thresholds[position] : UINT32_MAX;
        }
    }
}

/* Adds a group of thresholds for as many of the run's splits as fit, and removes those from the
 * run. */
static gbt_status gbti_add_threshold_group(gbti_simd_planner *planner, gbti_split_run *run,
                                           gbt_error *error) {
    gbti_simd_plan *plan = planner->plan;
    gbti_threshold_group group = {run->inner_index, plan->column_count,
                                  (uint32_t)plan->threshold_count, 2};
    uint32_t thresholds[GBTI_THRESHOLDS_PER_GROUP];
    size_t distinct = 0;
    for (; run->count > 0; gbti_advance_split_run(run)) {
        const gbti_node *node = &planner->split_nodes[*run->splits];
        if (distinct == 0 || gbti_threshold_key(node) != thresholds[distinct - 1]) {
            if (distinct == GBTI_THRESHOLDS_PER_GROUP) {
                break;
            }
            thresholds[distinct++] = gbti_threshold_key(node);
        }
        uint32_t missing_left = (node->test & GBTI_MISSING_LEFT) != 0;
        gbti_simd_split *split = &plan->splits[*run->splits];
        split->column = group.column + missing_left;
        split->mask = -1;
        split->threshold = (int8_t)(INT8_MIN + (int)(distinct - 1 + missing_left));
    }
    while (group.size <= distinct) {
        group.size *= 2;
    }
    GBTI_TRY(GBTI_RESERVE(planner->heap, plan->groups, plan->group_count + 1, error));
    GBTI_TRY(
        GBTI_RESERVE(planner->heap, plan->thresholds, plan->threshold_count + group.size, error));
    gbti_make_search_tree(thresholds, distinct, plan->thresholds + plan->threshold_count,
                          group.size);
    plan->groups[plan->group_count++] = group;
    plan->threshold_count += group.size;
    plan->column_count += 2;
    return GBT_OK;
}

static void gbti_mark_set_members(const uint32_t *set, int8_t bit, int8_t *code_bytes) {
    for (size_t word = 0; word < set[0]; word++) {
        int8_t *byte = code_bytes + 32 * word;
        for (uint32_t members = set[1 + word]; members; members >>= 1, byte++) {
            *byte = (int8_t)(*byte | (members & 1 ? bit : 0));
        }
    }
}

/* Adds a table for as many of the run's splits as fit, and removes those from the run. */
static gbt_status gbti_add_category_set_table(gbti_simd_planner *planner, gbti_split_run *run,
                                              gbt_error *error) {
    gbti_simd_plan *plan = planner->plan;
    const uint32_t *sets = planner->forest->sets;
    size_t count = gbti_min(run->count, GBTI_SETS_PER_TABLE);
    size_t words = 0;
    for (size_t i = 0; i < count; i++) {
        words = gbti_max(words, sets[planner->split_nodes[run->splits[i]].extra]);
    }
    size_t size = 1 + 32 * words + 1;
    GBTI_TRY(GBTI_RESERVE(planner->heap, plan->tables, plan->table_count + 1, error));
    GBTI_TRY(GBTI_RESERVE(planner->heap, plan->table_bytes, plan->table_byte_count + size, error));
    gbti_category_set_table table = {run->inner_index, plan->column_count++, plan->table_byte_count,
                                     (uint32_t)size - 1};
    plan->tables[plan->table_count++] = table;
    plan->table_byte_count += size;
    int8_t *bytes = (int8_t *)memset(plan->table_bytes + table.first_byte, 0, size);
    for (size_t i = 0; i < count; i++, gbti_advance_split_run(run)) {
        const gbti_node *node = &planner->split_nodes[*run->splits];
        gbti_simd_split *split = &plan->splits[*run->splits];
        split->column = table.column;
        split->mask = (int8_t)(1 << i);
        split->threshold = 0;
        bytes[0] = (int8_t)(bytes[0] | (node->test & GBTI_MISSING_LEFT ? 0 : split->mask));
        gbti_mark_set_members(sets + node->extra, split->mask, bytes + 1);
    }
    return GBT_OK;
}

/* Sorts the splits by what they test, and assigns each its column. `scratch` has room for four
 * integers per split. */
static gbt_status gbti_assign_split_columns(gbti_simd_planner *planner, uint32_t *scratch,
                                            gbt_error *error) {
    size_t count = planner->plan->split_count;
    gbti_sort_items order = {scratch, scratch + count};
    gbti_sort_items spare = {scratch + 2 * count, scratch + 3 * count};
    for (size_t i = 0; i < count; i++) {
        const gbti_node *node = &planner->split_nodes[i];
        order.keys[i] = gbti_is_plain_split(node) ? gbti_threshold_key(node) : 0;
        order.payload[i] = (uint32_t)i;
    }
    gbti_sort_keys(order, spare, count);
    for (size_t i = 0; i < count; i++) {
        order.keys[i] = planner->split_nodes[order.payload[i]].test & ~GBTI_MISSING_LEFT;
    }
    gbti_sort_keys(order, spare, count);
    for (size_t first = 0; first < count;) {
        const gbti_node *node = &planner->split_nodes[order.payload[first]];
        size_t end = gbti_count_below(order.keys, count, order.keys[first] + 1);
        gbti_split_run run = {order.payload + first, end - first,
                              gbti_inner_index(planner->features, gbti_node_feature(node))};
        while (run.count > 0) {
            GBTI_TRY(gbti_is_plain_split(node) ? gbti_add_threshold_group(planner, &run, error)
                                               : gbti_add_category_set_table(planner, &run, error));
        }
        first = end;
    }
    return GBT_OK;
}

/* The plan must be zeroed, and stays so if this processor has no SIMD kernel. */
static gbt_status gbti_plan_simd(gbti_heap *heap, const gbti_forest *forest,
                                 const gbti_feature_list *features, gbti_simd_plan *plan,
                                 gbt_error *error) {
    plan->kernel = gbti_choose_simd_kernel();
    if (!plan->kernel.run) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_RESERVE(heap, plan->trees, forest->tree_count, error));
    for (size_t t = 0; t < forest->tree_count; t++) {
        plan->trees[t] = gbti_measure_simd_tree(forest, &forest->trees[t], plan->split_count);
        plan->split_count += plan->trees[t].split_count;
    }
    size_t splits = plan->split_count;
    size_t leaves = splits + forest->tree_count;
    plan->splits = GBTI_NEW(heap, gbti_simd_split, splits);
    plan->leaf_ids = GBTI_NEW(heap, uint32_t, leaves);
    plan->leaf_values = GBTI_NEW(heap, float, leaves);
    gbti_simd_planner planner = {heap, plan, forest, features, GBTI_NEW(heap, gbti_node, splits)};
    uint32_t *scratch = GBTI_NEW(heap, uint32_t, 4 * splits);
    if (!plan->splits || !plan->leaf_ids || !plan->leaf_values || !planner.split_nodes ||
        !scratch) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t t = 0; t < forest->tree_count; t++) {
        if (plan->trees[t].vectorised) {
            gbti_list_splits_in_preorder(&planner, t);
        }
    }
    gbt_status status = gbti_assign_split_columns(&planner, scratch, error);
    gbti_free(heap, scratch);
    gbti_free(heap, planner.split_nodes);
    return status;
}
