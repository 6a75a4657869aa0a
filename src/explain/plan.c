/* Computes the node means and the tables that rules/tree/shap.h needs to explain a range of
 * trees. */

typedef struct gbti_shap_planner {
    gbti_heap *heap;
    gbti_shap_plan *plan;
    const gbti_forest *forest;
    gbti_shap_tree *tree; /* the one being planned */

    /* The latest quadrature rule. Its weights are the last in the plan. */
    double *abscissas;
    uint32_t points;
} gbti_shap_planner;

/* The fraction of a split's cover that went to `child`. With no cover, both sides get half. */
static float gbti_cover_fraction(const gbti_node_stats *stats, uint32_t split, uint32_t child) {
    return stats[split].cover > 0 ? stats[child].cover / stats[split].cover : 0.5f;
}

/* A tree that was refreshed on rows with zero hessians has no covers. It needs none, since all its
 * leaves are 0. */
static gbt_status gbti_check_covers(const gbti_forest *forest, size_t first, size_t end,
                                    gbt_error *error) {
    for (size_t t = first; t < end; t++) {
        const gbti_tree *tree = &forest->trees[t];
        const gbti_node_stats *stats = forest->stats + tree->first_node;
        const gbti_node *nodes = forest->nodes + tree->first_node;
        bool usable = true;
        for (uint32_t id = 0; id < tree->node_count; id++) {
            usable &= gbti_is_finite(stats[id].cover) && stats[id].cover >= 0;
            bool adds = !nodes[id].left && (tree->leaf_size > 1 || nodes[id].value != 0);
            usable &= stats[0].cover > 0 || !adds;
        }
        if (tree->depth > 0 && !usable) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "SHAP weighs branches by their covers (sum_hessian), but those of "
                             "tree %zu are absent, negative or not finite",
                             t);
        }
    }
    return GBT_OK;
}

/* Children come after their parents, so one backward pass is enough. */
static void gbti_compute_node_means(const gbti_forest *forest, const gbti_tree *tree,
                                    float *means) {
    const gbti_node_stats *stats = forest->stats + tree->first_node;
    size_t size = tree->leaf_size;
    for (uint32_t id = tree->node_count; id-- > 0;) {
        const gbti_node *node = &forest->nodes[tree->first_node + id];
        float *mean = means + id * size;
        if (!node->left) {
            const float *values = size > 1 ? forest->leaf_values + node->extra : &node->value;
            for (size_t k = 0; k < size; k++) {
                mean[k] = gbti_mulf(values[k], tree->weight);
            }
            continue;
        }
        double left_fraction = gbti_cover_fraction(stats, id, node->left);
        double right_fraction = gbti_cover_fraction(stats, id, node->left + 1);
        const float *left = means + node->left * size;
        for (size_t k = 0; k < size; k++) {
            mean[k] = (float)(gbti_mul(left_fraction, left[k]) +
                              gbti_mul(right_fraction, left[size + k]));
        }
    }
}

/* Fills a split's table at the quadrature point t. `zero_fraction` is the feature's z above the
 * split. */
static void gbti_tabulate_point(double t, double zero_fraction, const float *fractions,
                                gbti_shap_point *point) {
    double over_before = 1 / (t + gbti_mul(1 - t, zero_fraction));
    double credit_before = gbti_mul(1 - zero_fraction, over_before);
    float credit_if_other_side = (float)(-1 / (1 - t) - credit_before);
    for (size_t side = 0; side < 2; side++) {
        double after = gbti_mul(zero_fraction, fractions[side]);
        double unknown = gbti_mul(1 - t, after);
        float same_side = (float)((t + unknown) * over_before);
        float other_side = (float)(unknown * over_before);
        float credit = (float)((1 - after) / (t + unknown) - credit_before);
        point->factors[side].left = side == 0 ? same_side : other_side;
        point->factors[side].right = side == 0 ? other_side : same_side;
        point->credits[side].left = side == 0 ? credit : credit_if_other_side;
        point->credits[side].right = side == 0 ? credit_if_other_side : credit;
    }
}

/* Sets the split's `same_feature`, and returns the zero fraction of that branch. */
static float gbti_find_same_feature(const gbti_shap_split *splits, gbti_shap_split *entry) {
    for (const gbti_shap_split *below = entry; below->parent != GBTI_NO_SHAP_PARENT;
         below = &splits[below->parent]) {
        if (gbti_node_feature(&splits[below->parent].split) == gbti_node_feature(&entry->split)) {
            entry->same_feature = below->above;
            return splits[below->parent].zero_fractions[below->above % 2];
        }
    }
    entry->same_feature = 0;
    return 1;
}

/* Lists the split on one side of `parent`, and returns its index. */
static uint32_t gbti_list_shap_split(const gbti_shap_planner *planner, uint32_t parent,
                                     uint32_t side) {
    gbti_shap_tree *tree = planner->tree;
    gbti_shap_split *splits = planner->plan->splits + tree->first_split;
    const gbti_node *nodes = planner->forest->nodes + tree->tree.first_node;
    const gbti_node_stats *stats = planner->forest->stats + tree->tree.first_node;
    uint32_t id = parent == GBTI_NO_SHAP_PARENT ? 0 : splits[parent].split.left + side;
    uint32_t parent_level = parent == GBTI_NO_SHAP_PARENT ? 0 : splits[parent].level;
    uint32_t index = tree->split_count++;
    gbti_shap_split *entry = &splits[index];
    entry->split = nodes[id];
    entry->parent = parent;
    entry->level = parent_level + 1;
    entry->above = 2 * parent_level + side;
    float zero_fraction = gbti_find_same_feature(splits, entry);
    for (uint32_t i = 0; i < 2; i++) {
        entry->fractions[i] = gbti_cover_fraction(stats, id, entry->split.left + i);
        entry->zero_fractions[i] = zero_fraction * entry->fractions[i];
        entry->leaves[i] = !nodes[entry->split.left + i].left;
    }
    gbti_shap_point *table =
        planner->plan->points + tree->first_point + (size_t)index * tree->points;
    for (size_t q = 0; q < tree->points; q++) {
        gbti_tabulate_point(planner->abscissas[q], zero_fraction, entry->fractions, &table[q]);
    }
    return index;
}

/* Lists the splits in preorder. It follows parent links, so a deep tree needs no stack. */
static void gbti_list_shap_splits(const gbti_shap_planner *planner) {
    const gbti_shap_split *splits = planner->plan->splits + planner->tree->first_split;
    uint32_t next_side = 0;
    for (uint32_t at = gbti_list_shap_split(planner, GBTI_NO_SHAP_PARENT, 0);
         at != GBTI_NO_SHAP_PARENT;) {
        if (next_side == 2) {
            next_side = splits[at].above % 2 + 1;
            at = splits[at].parent;
        } else if (splits[at].leaves[next_side]) {
            next_side++;
        } else {
            at = gbti_list_shap_split(planner, at, next_side);
            next_side = 0;
        }
    }
}

static gbt_status gbti_use_quadrature(gbti_shap_planner *planner, uint32_t points,
                                      gbt_error *error) {
    gbti_shap_plan *plan = planner->plan;
    if (points != planner->points) {
        GBTI_TRY(GBTI_RESERVE(planner->heap, planner->abscissas, points, error));
        GBTI_TRY(GBTI_RESERVE(planner->heap, plan->weights, plan->weight_count + points, error));
        gbti_gauss_legendre(points, planner->abscissas, plan->weights + plan->weight_count);
        plan->weight_count += points;
        planner->points = points;
    }
    planner->tree->first_weight = plan->weight_count - points;
    return GBT_OK;
}

/* total + a * b, or SIZE_MAX if that overflows. */
static size_t gbti_add_product(size_t total, size_t a, size_t b) {
    return total + gbti_min(gbti_saturating_mul(a, b), SIZE_MAX - total);
}

/* Reserves the tree's ranges of the plan's arrays. A path with d features has a polynomial of
 * degree d - 1, which d / 2 points, rounded up, integrate exactly. */
static void gbti_reserve_shap_tree(gbti_shap_plan *plan, const gbti_tree *tree,
                                   size_t most_features) {
    size_t points = gbti_divide_up(gbti_min(tree->depth, most_features), 2);
    size_t most_splits = points > 0 ? tree->node_count / 2 : 0;
    gbti_shap_tree *reserved = &plan->trees[plan->tree_count++];
    reserved->tree = *tree;
    reserved->first_mean = plan->mean_count;
    reserved->first_split = plan->split_count;
    reserved->first_point = plan->point_count;
    reserved->points = (uint32_t)points;
    plan->mean_count = gbti_add_product(plan->mean_count, tree->node_count, tree->leaf_size);
    plan->split_count += most_splits;
    plan->point_count = gbti_add_product(plan->point_count, most_splits, points);
    size_t slots = gbti_saturating_mul(2 * ((size_t)tree->depth + 1), 1 + points);
    plan->scratch_slots = gbti_max(plan->scratch_slots, slots);
}

/* The trees' covers have been checked. `used_features` is how many the forest tests. */
static gbt_status gbti_plan_shap(gbti_heap *heap, const gbti_forest *forest, size_t used_features,
                                 size_t first_tree, size_t end_tree, gbt_shap_kind kind,
                                 gbti_shap_plan *plan, gbt_error *error) {
    size_t most_features = kind == GBT_SHAP_APPROXIMATE ? 0 : used_features;
    memset(plan, 0, sizeof *plan);
    GBTI_TRY(GBTI_CALLOC(heap, plan->trees, end_tree - first_tree, error));
    for (size_t t = first_tree; t < end_tree; t++) {
        gbti_reserve_shap_tree(plan, &forest->trees[t], most_features);
    }
    plan->means = GBTI_NEW(heap, float, plan->mean_count);
    plan->splits = GBTI_NEW(heap, gbti_shap_split, plan->split_count);
    plan->points = GBTI_NEW(heap, gbti_shap_point, plan->point_count);
    if (!plan->means || !plan->splits || !plan->points) {
        return gbti_out_of_memory(heap, error);
    }
    gbti_shap_planner planner = {heap, plan, forest, plan->trees, NULL, 0};
    for (; planner.tree < plan->trees + plan->tree_count; planner.tree++) {
        gbti_compute_node_means(forest, &planner.tree->tree,
                                plan->means + planner.tree->first_mean);
        if (planner.tree->points > 0) {
            GBTI_TRY(gbti_use_quadrature(&planner, planner.tree->points, error));
            gbti_list_shap_splits(&planner);
        }
    }
    return GBT_OK;
}
