/* Exact SHAP values of trees, for a few rows at once on the CPU and one row per thread on the GPU.
 *
 * Let each feature be known with probability t. The probability of reaching a leaf is then a
 * product with one factor for each feature on its path: t o + (1 - t) z. As in TreeSHAP, the one
 * fraction o is 1 if the row satisfies all the path's splits on that feature, and else 0. The zero
 * fraction z is the fraction of the cover that satisfies them. A feature's Shapley value is the
 * integral over t of the leaf's value, times that product, times (o - z) divided by the feature's
 * own factor. This is a polynomial, so a few Gauss-Legendre points integrate it exactly.
 *
 * One pass over the splits serves all leaves. Products are passed down and their sums are passed
 * up. Each branch contributes the sum below it times its credit, which is the change that it makes
 * to (o - z) / factor. At a split a row goes left, goes right, or has already failed a split on the
 * same feature higher up. So every factor is one of three from a table, and nothing is divided. */

#ifndef GBTI_SHAP_LANES
#define GBTI_SHAP_LANES 8
#endif

#define GBTI_NO_SHAP_PARENT UINT32_MAX

/* A split. A tree's splits are listed in preorder. The branches on the path to one are numbered 2 x
 * level + side. The root has level 1, and branch 0 leads to it. */
typedef struct gbti_shap_split {
    gbti_node split;
    uint32_t parent; /* or GBTI_NO_SHAP_PARENT */
    uint32_t level;
    uint32_t above;        /* the branch that leads to it */
    uint32_t same_feature; /* the nearest branch above that tests the same feature, or 0 */

    /* For each side. */
    float fractions[2];      /* of the cover; also the factor for a row whose o is 0 */
    float zero_fractions[2]; /* z: the product of this feature's fractions so far */
    bool leaves[2];
} gbti_shap_split;

/* One value for a row that goes left, and one for a row that goes right. */
typedef struct gbti_left_right {
    float left, right;
} gbti_left_right;

/* A split's factors and credits at one quadrature point, for each side. The credit of a row whose o
 * is already 0 is 0. */
typedef struct gbti_shap_point {
    gbti_left_right factors[2], credits[2];
} gbti_shap_point;

typedef struct gbti_shap_tree {
    gbti_tree tree;
    size_t first_mean, first_split, first_point, first_weight;
    uint32_t split_count, points;
} gbti_shap_tree;

/* A range of trees, ready to be explained. GBT_SHAP_APPROXIMATE needs only `trees` and `means`. */
typedef struct gbti_shap_plan {
    gbti_shap_tree *trees;
    float *means; /* of the leaves below each node, weighted by cover, times the tree's weight */
    gbti_shap_split *splits;
    gbti_shap_point *points; /* all of the first split's, then the next split's */
    float *weights;          /* of the quadrature */
    size_t tree_count, mean_count, split_count, point_count, weight_count;
    size_t scratch_slots;
} gbti_shap_plan;

/* Up to GBTI_SHAP_LANES rows. All strides count floats. */
typedef struct gbti_shap_rows {
    size_t count, features;
    const float *values;
    size_t row_stride, feature_stride;
    float *out;
    size_t out_row_stride, out_stride;
    float *scratch; /* slots of one float per lane */
    size_t slot_stride;
} gbti_shap_rows;

/* The floats that a row has for each output. The bias comes after the features. */
GBTI_HOST_DEVICE size_t gbti_shap_output_size(gbt_shap_kind kind, size_t features) {
    return kind == GBT_SHAP_INTERACTIONS ? (features + 1) * (features + 1) : features + 1;
}

/* The index among those of a feature's contribution. Pass `features` for the bias. */
GBTI_HOST_DEVICE size_t gbti_contribution_index(gbt_shap_kind kind, size_t features,
                                                size_t feature) {
    return kind == GBT_SHAP_INTERACTIONS ? feature * (features + 2) : feature;
}

/* The state of a pass over one tree, for one of its outputs. */
typedef struct gbti_shap_pass {
    gbti_shap_rows rows; /* whose `out` is that output's */
    gbt_shap_kind kind;
    const uint32_t *sets;
    const gbti_shap_split *splits;
    const gbti_shap_point *table;
    uint32_t points;
    const float *means;
    size_t mean_stride;
} gbti_shap_pass;

/* A branch's first slot holds each row's o for the branch's feature. One slot follows for each
 * quadrature point, which holds the product on the way down and the sum on the way up. */
GBTI_HOST_DEVICE float *gbti_branch_slots(const gbti_shap_pass *pass, size_t number) {
    return pass->rows.scratch + number * (1 + pass->points) * pass->rows.slot_stride;
}

/* The first slots of a split's two branches: 1 where a row goes that way with o still 1, and else
 * 0. */
typedef struct gbti_direction_masks {
    float *left, *right;
} gbti_direction_masks;

GBTI_HOST_DEVICE gbti_direction_masks gbti_direction_masks_at(const gbti_shap_pass *pass,
                                                              const gbti_shap_split *entry) {
    gbti_direction_masks masks = {gbti_branch_slots(pass, 2 * (size_t)entry->level),
                                  gbti_branch_slots(pass, 2 * (size_t)entry->level + 1)};
    return masks;
}

/* The loops over lanes below have a fixed length and no aliasing, so that compilers vectorise
 * them. */

/* Returns 0 for a row that is in neither mask. Products with 0 and 1 are exact and, unlike a
 * condition, never compile to a branch. */
GBTI_HOST_DEVICE float gbti_select_by_direction(gbti_direction_masks masks, size_t lane,
                                                gbti_left_right choices) {
    return gbti_mulf(masks.left[lane], choices.left) + gbti_mulf(masks.right[lane], choices.right);
}

GBTI_HOST_DEVICE void gbti_fill_lanes(float *out, float value) {
    for (size_t lane = 0; lane < GBTI_SHAP_LANES; lane++) {
        out[lane] = value;
    }
}

GBTI_HOST_DEVICE void gbti_set_direction_masks(float *__restrict left, float *__restrict right,
                                               const float *satisfied, const uint32_t *go_right) {
    for (size_t lane = 0; lane < GBTI_SHAP_LANES; lane++) {
        float satisfies = satisfied[lane];
        left[lane] = go_right[lane] ? 0 : satisfies;
        right[lane] = go_right[lane] ? satisfies : 0;
    }
}

GBTI_HOST_DEVICE void gbti_lanes_go_right(const gbti_shap_pass *pass, gbti_node split,
                                          uint32_t *go_right) {
    const gbti_shap_rows *rows = &pass->rows;
    const float *column = rows->values + gbti_node_feature(&split) * rows->feature_stride;
    float values[GBTI_SHAP_LANES] = {0};
    for (size_t lane = 0; lane < gbti_min(GBTI_SHAP_LANES, rows->count); lane++) {
        values[lane] = column[lane * rows->row_stride];
    }
    if (!gbti_is_plain_split(&split)) {
        for (size_t lane = 0; lane < GBTI_SHAP_LANES; lane++) {
            go_right[lane] = gbti_goes_right(&split, pass->sets, values[lane]);
        }
        return;
    }
    uint32_t missing_left = (split.test & GBTI_MISSING_LEFT) != 0;
    uint32_t threshold = gbti_threshold_key(&split) + missing_left;
    for (size_t lane = 0; lane < GBTI_SHAP_LANES; lane++) {
        go_right[lane] = gbti_key_missing_last(values[lane]) + missing_left > threshold;
    }
}

GBTI_HOST_DEVICE void gbti_multiply_down(float *__restrict left, float *__restrict right,
                                         const float *above, gbti_direction_masks masks,
                                         const gbti_left_right *factors,
                                         gbti_left_right fractions) {
    gbti_left_right of_left = factors[0];
    gbti_left_right of_right = factors[1];
    for (size_t lane = 0; lane < GBTI_SHAP_LANES; lane++) {
        float neither = 1 - masks.left[lane] - masks.right[lane];
        float left_factor =
            gbti_select_by_direction(masks, lane, of_left) + gbti_mulf(neither, fractions.left);
        float right_factor =
            gbti_select_by_direction(masks, lane, of_right) + gbti_mulf(neither, fractions.right);
        left[lane] = gbti_mulf(above[lane], left_factor);
        right[lane] = gbti_mulf(above[lane], right_factor);
    }
}

GBTI_HOST_DEVICE void gbti_shap_descend(const gbti_shap_pass *pass, size_t index) {
    const gbti_shap_split *entry = &pass->splits[index];
    gbti_direction_masks masks = gbti_direction_masks_at(pass, entry);
    uint32_t go_right[GBTI_SHAP_LANES];
    gbti_lanes_go_right(pass, entry->split, go_right);
    gbti_set_direction_masks(masks.left, masks.right, gbti_branch_slots(pass, entry->same_feature),
                             go_right);
    const float *above = gbti_branch_slots(pass, entry->above);
    gbti_left_right fractions = {entry->fractions[0], entry->fractions[1]};
    for (size_t q = 0; q < pass->points; q++) {
        size_t slot = (1 + q) * pass->rows.slot_stride;
        gbti_multiply_down(masks.left + slot, masks.right + slot, above + slot, masks,
                           pass->table[index * pass->points + q].factors, fractions);
    }
}

/* Also stores this point's term of the contribution in `left`, for interactions. */
GBTI_HOST_DEVICE void gbti_sum_up(float *__restrict above, float *__restrict left,
                                  const float *right, float *__restrict total,
                                  gbti_direction_masks masks, const gbti_left_right *credits,
                                  gbti_left_right scales) {
    gbti_left_right of_left = credits[0];
    gbti_left_right of_right = credits[1];
    for (size_t lane = 0; lane < GBTI_SHAP_LANES; lane++) {
        float left_sum = gbti_mulf(left[lane], scales.left);
        float right_sum = gbti_mulf(right[lane], scales.right);
        float term = gbti_mulf(left_sum, gbti_select_by_direction(masks, lane, of_left)) +
                     gbti_mulf(right_sum, gbti_select_by_direction(masks, lane, of_right));
        above[lane] = left_sum + right_sum;
        left[lane] = term;
        total[lane] += term;
    }
}

GBTI_HOST_DEVICE void gbti_add_to_shap_output(const gbti_shap_rows *rows, size_t index,
                                              const float *amounts) {
    float *out = rows->out + index * rows->out_stride;
    for (size_t lane = 0; lane < gbti_min(GBTI_SHAP_LANES, rows->count); lane++) {
        out[lane * rows->out_row_stride] += amounts[lane];
    }
}

/* The interaction of a split's feature with one above it is the split's terms times the credit of
 * the branch above. */
GBTI_HOST_DEVICE void gbti_add_interactions(const gbti_shap_pass *pass,
                                            const gbti_shap_split *entry) {
    size_t feature = gbti_node_feature(&entry->split);
    const float *terms = gbti_direction_masks_at(pass, entry).left;
    for (const gbti_shap_split *below = entry; below->parent != GBTI_NO_SHAP_PARENT;
         below = &pass->splits[below->parent]) {
        size_t other = gbti_node_feature(&pass->splits[below->parent].split);
        gbti_direction_masks masks = gbti_direction_masks_at(pass, &pass->splits[below->parent]);
        const gbti_shap_point *table = pass->table + (size_t)below->parent * pass->points;
        float total[GBTI_SHAP_LANES] = {0};
        if (other == feature) {
            continue;
        }
        for (size_t q = 0; q < pass->points; q++) {
            const float *term = terms + (1 + q) * pass->rows.slot_stride;
            gbti_left_right credits = table[q].credits[below->above % 2];
            for (size_t lane = 0; lane < GBTI_SHAP_LANES; lane++) {
                total[lane] +=
                    gbti_mulf(term[lane], gbti_select_by_direction(masks, lane, credits));
            }
        }
        gbti_add_to_shap_output(&pass->rows, feature * (pass->rows.features + 1) + other, total);
    }
}

/* A leaf's sum is its product times its value. */
GBTI_HOST_DEVICE void gbti_shap_ascend(const gbti_shap_pass *pass, size_t index) {
    const gbti_shap_split *entry = &pass->splits[index];
    gbti_direction_masks masks = gbti_direction_masks_at(pass, entry);
    float *above = gbti_branch_slots(pass, entry->above);
    const float *means = pass->means + entry->split.left * pass->mean_stride;
    gbti_left_right scales = {entry->leaves[0] ? means[0] : 1,
                              entry->leaves[1] ? means[pass->mean_stride] : 1};
    float total[GBTI_SHAP_LANES] = {0};
    for (size_t q = 0; q < pass->points; q++) {
        size_t slot = (1 + q) * pass->rows.slot_stride;
        gbti_sum_up(above + slot, masks.left + slot, masks.right + slot, total, masks,
                    pass->table[index * pass->points + q].credits, scales);
    }
    size_t own =
        gbti_contribution_index(pass->kind, pass->rows.features, gbti_node_feature(&entry->split));
    gbti_add_to_shap_output(&pass->rows, own, total);
    if (pass->kind == GBT_SHAP_INTERACTIONS) {
        gbti_add_interactions(pass, entry);
    }
}

/* Visits the splits in preorder. After each, the splits on the way back up to the next one's parent
 * are complete. */
GBTI_HOST_DEVICE void gbti_add_exact_shap(const gbti_shap_pass *pass, uint32_t count,
                                          const float *weights) {
    float *root = gbti_branch_slots(pass, 0);
    gbti_fill_lanes(root, 1);
    for (size_t q = 0; q < pass->points; q++) {
        gbti_fill_lanes(root + (1 + q) * pass->rows.slot_stride, weights[q]);
    }
    for (uint32_t index = 0; index < count; index++) {
        gbti_shap_descend(pass, index);
        uint32_t next_parent =
            index + 1 < count ? pass->splits[index + 1].parent : GBTI_NO_SHAP_PARENT;
        for (uint32_t done = index; done != next_parent; done = pass->splits[done].parent) {
            gbti_shap_ascend(pass, done);
        }
    }
}
