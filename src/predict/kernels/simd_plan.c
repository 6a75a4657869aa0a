/* Laying a forest out for the sweep: its splits become steps, which read columns of bytes.
 *
 * A ladder gives two columns. They hold a value's rank among some of its feature's thresholds, in
 * the first with missing as the greatest and in the second as the least. A table gives one column,
 * in which each bit says whether a category is in one split's set. */

#define GBTI_MOST_RUNGS GBTI_TUNED(254, 5)
#define GBTI_SETS_TO_A_TABLE 7 /* the eighth bit would be a sign */

typedef struct gbti_ladder {
    uint32_t rank, column;
    uint32_t first_bar; /* of a search tree, in which 1 is the root and i has 2i and 2i + 1 */
    uint32_t size;      /* a power of two */
} gbti_ladder;

typedef struct gbti_set_table {
    uint32_t rank, column;
    size_t first_byte; /* that of missing; the codes' follow */
    uint32_t last;     /* the byte of every code that is in none of the sets */
} gbti_set_table;

/* A tree that is swept has one leaf more than steps, so its leaves start at first_step + its own
 * number. */
typedef struct gbti_swept_tree {
    uint32_t first_step, step_count;
    bool swept;
} gbti_swept_tree;

typedef struct gbti_sweep_plan {
    gbti_sweeper sweeper;
    gbti_swept_tree *trees;
    gbti_step *steps;
    uint32_t *leaf_ids;
    float *leaf_values; /* weighted */
    gbti_ladder *ladders;
    uint32_t *bars;
    gbti_set_table *tables;
    int8_t *table_bytes;
    size_t step_count, ladder_count, bar_count, table_count, table_byte_count;
    uint32_t column_count;
    uint32_t category_flags; /* GBTI_TRUNCATES_CODES, which all category splits have or none */
} gbti_sweep_plan;

typedef struct gbti_sweep_planner {
    gbti_heap *heap;
    gbti_sweep_plan *plan;
    const gbti_forest *forest;
    const gbti_feature_list *features;
    gbti_node *splits; /* the split behind each step */
} gbti_sweep_planner;

static int8_t gbti_low_byte(size_t value) {
    return (int8_t)((int)((value + 128) % 256) - 128);
}

static gbti_swept_tree gbti_size_up_tree(const gbti_forest *forest, const gbti_tree *tree,
                                         size_t first_step) {
    gbti_swept_tree sized = {(uint32_t)first_step, 0, true};
    for (uint32_t id = 0; id < tree->node_count; id++) {
        const gbti_node *node = &forest->nodes[tree->first_node + id];
        sized.step_count += node->left != 0;
        sized.swept &= !gbti_is_numeric_split(node) || gbti_is_plain_split(node);
    }
    sized.swept &= sized.step_count < GBTI_MOST_SWEPT_LEAVES;
    sized.step_count = sized.swept ? sized.step_count : 0;
    return sized;
}

/* Fills in a tree's leaves, and all of its steps but what they test. */
static void gbti_order_splits(gbti_sweep_planner *planner, size_t index) {
    const gbti_tree *tree = &planner->forest->trees[index];
    const gbti_node *nodes = planner->forest->nodes + tree->first_node;
    gbti_sweep_plan *plan = planner->plan;
    size_t first_step = plan->trees[index].first_step;
    gbti_step *steps = plan->steps + first_step;
    gbti_node *splits = planner->splits + first_step;
    uint8_t first_leaves[GBTI_MOST_SWEPT_LEAVES]; /* of each step */
    uint8_t unfinished[GBTI_MOST_SWEPT_LEAVES];   /* the steps whose right side is still to come */
    size_t count = 0;
    size_t waiting = 0;
    uint32_t id = 0;
    for (size_t leaf = 0;; leaf++) {
        for (; nodes[id].left; id = nodes[id].left) {
            splits[count] = nodes[id];
            if (gbti_has_set(&nodes[id])) {
                plan->category_flags |= nodes[id].test & GBTI_TRUNCATES_CODES;
            }
            first_leaves[count] = (uint8_t)leaf;
            unfinished[waiting++] = (uint8_t)count++;
        }
        plan->leaf_ids[first_step + index + leaf] = id;
        plan->leaf_values[first_step + index + leaf] = gbti_mulf(nodes[id].value, tree->weight);
        if (waiting == 0) {
            break;
        }
        size_t step = unfinished[--waiting];
        steps[step].skipped = gbti_low_byte(leaf + 1 - first_leaves[step]);
        id = splits[step].left + 1;
    }
    for (size_t step = 0; step < count; step++) {
        size_t next = step + 1 < count ? first_leaves[step + 1] : GBTI_MOST_SWEPT_LEAVES;
        steps[step].passed = gbti_low_byte(next - first_leaves[step]);
    }
}

/* Some steps that test one feature in one way; numeric ones come in the order of their bars. */
typedef struct gbti_step_run {
    const uint32_t *steps;
    size_t count;
    uint32_t rank;
} gbti_step_run;

static void gbti_advance_run(gbti_step_run *run) {
    run->steps++;
    run->count--;
}

/* Pads the ascending bars with ones that no key passes. */
static void gbti_make_search_tree(const uint32_t *bars, size_t count, uint32_t *tree, size_t size) {
    for (size_t width = 1; width < size; width *= 2) {
        for (size_t i = 0; i < width; i++) {
            size_t place = (2 * i + 1) * (size / width / 2) - 1;
            tree[width + i] = place < count ? bars[place] : UINT32_MAX;
        }
    }
}

/* Adds a ladder for as many of the run's steps as fit, and takes them off the run. */
static gbt_status gbti_add_ladder(gbti_sweep_planner *planner, gbti_step_run *run,
                                  gbt_error *error) {
    gbti_sweep_plan *plan = planner->plan;
    gbti_ladder ladder = {run->rank, plan->column_count, (uint32_t)plan->bar_count, 2};
    uint32_t bars[GBTI_MOST_RUNGS];
    size_t rungs = 0;
    for (; run->count > 0; gbti_advance_run(run)) {
        const gbti_node *split = &planner->splits[*run->steps];
        if (rungs == 0 || gbti_bar_of(split) != bars[rungs - 1]) {
            if (rungs == GBTI_MOST_RUNGS) {
                break;
            }
            bars[rungs++] = gbti_bar_of(split);
        }
        uint32_t missing_left = (split->test & GBTI_MISSING_LEFT) != 0;
        gbti_step *step = &plan->steps[*run->steps];
        step->column = ladder.column + missing_left;
        step->mask = -1;
        step->bar = (int8_t)(INT8_MIN + (int)(rungs - 1 + missing_left));
    }
    while (ladder.size <= rungs) {
        ladder.size *= 2;
    }
    GBTI_TRY(GBTI_RESERVE(planner->heap, plan->ladders, plan->ladder_count + 1, error));
    GBTI_TRY(GBTI_RESERVE(planner->heap, plan->bars, plan->bar_count + ladder.size, error));
    gbti_make_search_tree(bars, rungs, plan->bars + plan->bar_count, ladder.size);
    plan->ladders[plan->ladder_count++] = ladder;
    plan->bar_count += ladder.size;
    plan->column_count += 2;
    return GBT_OK;
}

static void gbti_mark_set(const uint32_t *set, int8_t bit, int8_t *code_bytes) {
    for (size_t word = 0; word < set[0]; word++) {
        int8_t *byte = code_bytes + 32 * word;
        for (uint32_t members = set[1 + word]; members; members >>= 1, byte++) {
            *byte = (int8_t)(*byte | (members & 1 ? bit : 0));
        }
    }
}

/* Adds a table for as many of the run's steps as fit, and takes them off the run. */
static gbt_status gbti_add_set_table(gbti_sweep_planner *planner, gbti_step_run *run,
                                     gbt_error *error) {
    gbti_sweep_plan *plan = planner->plan;
    const uint32_t *sets = planner->forest->sets;
    size_t count = gbti_min(run->count, GBTI_SETS_TO_A_TABLE);
    size_t words = 0;
    for (size_t i = 0; i < count; i++) {
        words = gbti_max(words, sets[planner->splits[run->steps[i]].extra]);
    }
    size_t size = 1 + 32 * words + 1;
    GBTI_TRY(GBTI_RESERVE(planner->heap, plan->tables, plan->table_count + 1, error));
    GBTI_TRY(GBTI_RESERVE(planner->heap, plan->table_bytes, plan->table_byte_count + size, error));
    gbti_set_table table = {run->rank, plan->column_count++, plan->table_byte_count,
                            (uint32_t)size - 1};
    plan->tables[plan->table_count++] = table;
    plan->table_byte_count += size;
    int8_t *bytes = (int8_t *)memset(plan->table_bytes + table.first_byte, 0, size);
    for (size_t i = 0; i < count; i++, gbti_advance_run(run)) {
        const gbti_node *split = &planner->splits[*run->steps];
        gbti_step *step = &plan->steps[*run->steps];
        step->column = table.column;
        step->mask = (int8_t)(1 << i);
        step->bar = 0;
        bytes[0] = (int8_t)(bytes[0] | (split->test & GBTI_MISSING_LEFT ? 0 : step->mask));
        gbti_mark_set(sets + split->extra, step->mask, bytes + 1);
    }
    return GBT_OK;
}

/* Sorts the steps by what they test, and gives each its column. `room` has four words per step. */
static gbt_status gbti_give_steps_columns(gbti_sweep_planner *planner, uint32_t *room,
                                          gbt_error *error) {
    size_t count = planner->plan->step_count;
    gbti_keyed order = {room, room + count};
    gbti_keyed spare = {room + 2 * count, room + 3 * count};
    for (size_t i = 0; i < count; i++) {
        const gbti_node *split = &planner->splits[i];
        order.keys[i] = gbti_is_plain_split(split) ? gbti_bar_of(split) : 0;
        order.payload[i] = (uint32_t)i;
    }
    gbti_sort_keys(order, spare, count);
    for (size_t i = 0; i < count; i++) {
        order.keys[i] = planner->splits[order.payload[i]].test & ~GBTI_MISSING_LEFT;
    }
    gbti_sort_keys(order, spare, count);
    for (size_t first = 0; first < count;) {
        const gbti_node *split = &planner->splits[order.payload[first]];
        size_t end = gbti_count_below(order.keys, count, order.keys[first] + 1);
        gbti_step_run run = {order.payload + first, end - first,
                             gbti_feature_rank(planner->features, gbti_node_feature(split))};
        while (run.count > 0) {
            GBTI_TRY(gbti_is_plain_split(split) ? gbti_add_ladder(planner, &run, error)
                                                : gbti_add_set_table(planner, &run, error));
        }
        first = end;
    }
    return GBT_OK;
}

/* Leaves the zeroed plan as it is if this processor has no kernel. */
static gbt_status gbti_plan_sweep(gbti_heap *heap, const gbti_forest *forest,
                                  const gbti_feature_list *features, gbti_sweep_plan *plan,
                                  gbt_error *error) {
    plan->sweeper = gbti_best_sweeper();
    if (!plan->sweeper.kernel) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_RESERVE(heap, plan->trees, forest->tree_count, error));
    for (size_t t = 0; t < forest->tree_count; t++) {
        plan->trees[t] = gbti_size_up_tree(forest, &forest->trees[t], plan->step_count);
        plan->step_count += plan->trees[t].step_count;
    }
    size_t steps = plan->step_count;
    size_t leaves = steps + forest->tree_count;
    plan->steps = GBTI_NEW(heap, gbti_step, steps);
    plan->leaf_ids = GBTI_NEW(heap, uint32_t, leaves);
    plan->leaf_values = GBTI_NEW(heap, float, leaves);
    gbti_sweep_planner planner = {heap, plan, forest, features, GBTI_NEW(heap, gbti_node, steps)};
    uint32_t *room = GBTI_NEW(heap, uint32_t, 4 * steps);
    if (!plan->steps || !plan->leaf_ids || !plan->leaf_values || !planner.splits || !room) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t t = 0; t < forest->tree_count; t++) {
        if (plan->trees[t].swept) {
            gbti_order_splits(&planner, t);
        }
    }
    gbt_status status = gbti_give_steps_columns(&planner, room, error);
    gbti_free(heap, room);
    gbti_free(heap, planner.splits);
    return status;
}
