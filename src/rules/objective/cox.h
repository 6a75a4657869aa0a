/* Cox's proportional hazards. A label is a time, negated if the row was censored at that time.
 *
 * It needs running sums over the rows in order of time. Their terms span too wide a range for
 * integers, so they are doubles, added in a fixed order: within blocks, and then across blocks.
 * Each step below may take its blocks in any order, once the previous step has ended.
 *
 *   1. gbti_cox_add_risks for each block, and then gbti_cox_join_risks once.
 *   2. For the metric, take exact sums of gbti_cox_block_loss over the blocks, and stop.
 *   3. gbti_cox_add_hazards for each block, and then gbti_cox_join_hazards once.
 *   4. gbti_cox_gradients for each block. */

#define GBTI_COX_BLOCK 256 /* changing this changes the model's bits */

/* Sums over the events so far: of 1 / (the risks of the event's risk set), and of its square. */
typedef struct gbti_hazard {
    double sum, squares;
} gbti_hazard;

/* One row, at its position in `by_label`. */
typedef struct gbti_cox_row {
    double risk;        /* e^margin */
    double later;       /* the risks from here to the end of the block */
    gbti_hazard hazard; /* from the start of the block to here */
    float label;
} gbti_cox_row;

/* The block's own totals until they are joined; then those of the blocks after and before it. */
typedef struct gbti_cox_block {
    double later;
    gbti_hazard hazard;
} gbti_cox_block;

typedef struct gbti_cox {
    gbti_meta_info info;
    const float *margins;
    gbti_cox_row *places;   /* scratch, one per row */
    gbti_cox_block *blocks; /* scratch, one per block */
} gbti_cox;

GBTI_HOST_DEVICE size_t gbti_cox_block_count(const gbti_meta_info *info) {
    return gbti_divide_up(info->rows, GBTI_COX_BLOCK);
}

GBTI_HOST_DEVICE size_t gbti_cox_block_end(const gbti_cox *cox, size_t block) {
    return gbti_min((block + 1) * GBTI_COX_BLOCK, cox->info.rows);
}

GBTI_HOST_DEVICE void gbti_cox_add_risks(const gbti_cox *cox, size_t block) {
    size_t first = block * GBTI_COX_BLOCK;
    size_t end = gbti_cox_block_end(cox, block);
    /* The scattered reads have a loop of their own, so that their cache misses overlap. */
    for (size_t i = first; i < end; i++) {
        cox->places[i].risk = cox->margins[cox->info.by_label[i]];
        cox->places[i].label = cox->info.labels[cox->info.by_label[i]];
    }
    double later = 0;
    for (size_t i = end; i-- > first;) {
        cox->places[i].risk = gbti_exp(cox->places[i].risk);
        later += cox->places[i].risk;
        cox->places[i].later = later;
    }
    cox->blocks[block].later = later;
}

GBTI_HOST_DEVICE void gbti_cox_join_risks(const gbti_cox *cox) {
    double later = 0;
    for (size_t block = gbti_cox_block_count(&cox->info); block-- > 0;) {
        double own = cox->blocks[block].later;
        cox->blocks[block].later = later;
        later += own;
    }
}

/* The sum of the risks of all rows whose time is at least the time at `position`. `previous` is the
 * result for the position before, and is ignored at the start of a block. */
GBTI_HOST_DEVICE double gbti_cox_risk_set_sum(const gbti_cox *cox, size_t position,
                                              double previous) {
    const gbti_cox_row *places = cox->places;
    float time = fabsf(places[position].label);
    if (position % GBTI_COX_BLOCK == 0) {
        for (size_t low = 0; low < position;) {
            size_t middle = low + (position - low) / 2;
            if (fabsf(places[middle].label) < time) {
                low = middle + 1;
            } else {
                position = middle;
            }
        }
    } else if (fabsf(places[position - 1].label) == time) {
        return previous;
    }
    return places[position].later + cox->blocks[position / GBTI_COX_BLOCK].later;
}

/* As in XGBoost, every event counts once, whatever its weight. */
GBTI_HOST_DEVICE gbti_weighted_loss gbti_cox_block_loss(const gbti_cox *cox, size_t block) {
    gbti_weighted_loss terms = {0, 0};
    double risk_set_sum = 0;
    for (size_t i = block * GBTI_COX_BLOCK; i < gbti_cox_block_end(cox, block); i++) {
        risk_set_sum = gbti_cox_risk_set_sum(cox, i, risk_set_sum);
        if (cox->places[i].label > 0) {
            terms.loss += gbti_log(risk_set_sum / cox->places[i].risk);
            terms.weight += 1;
        }
    }
    return terms;
}

GBTI_HOST_DEVICE gbti_hazard gbti_hazard_add(gbti_hazard a, gbti_hazard b) {
    gbti_hazard both = {a.sum + b.sum, a.squares + b.squares};
    return both;
}

GBTI_HOST_DEVICE void gbti_cox_add_hazards(const gbti_cox *cox, size_t block) {
    gbti_hazard hazard = {0, 0};
    double risk_set_sum = 0;
    for (size_t i = block * GBTI_COX_BLOCK; i < gbti_cox_block_end(cox, block); i++) {
        risk_set_sum = gbti_cox_risk_set_sum(cox, i, risk_set_sum);
        double inverse = (cox->places[i].label > 0) / risk_set_sum;
        gbti_hazard step = {inverse, gbti_mul(inverse, inverse)};
        hazard = gbti_hazard_add(hazard, step);
        cox->places[i].hazard = hazard;
    }
    cox->blocks[block].hazard = hazard;
}

GBTI_HOST_DEVICE void gbti_cox_join_hazards(const gbti_cox *cox) {
    gbti_hazard earlier = {0, 0};
    for (size_t block = 0; block < gbti_cox_block_count(&cox->info); block++) {
        gbti_hazard own = cox->blocks[block].hazard;
        cox->blocks[block].hazard = earlier;
        earlier = gbti_hazard_add(earlier, own);
    }
}

/* `out` has a gradient for each row of the data set. */
GBTI_HOST_DEVICE void gbti_cox_gradients(const gbti_cox *cox, size_t block,
                                         gbti_gradient_pair *out) {
    for (size_t i = block * GBTI_COX_BLOCK; i < gbti_cox_block_end(cox, block); i++) {
        gbti_cox_row position = cox->places[i];
        gbti_hazard hazard = gbti_hazard_add(cox->blocks[block].hazard, position.hazard);
        double expected = gbti_mul(position.risk, hazard.sum);
        double h = expected - gbti_mul(position.risk, gbti_mul(position.risk, hazard.squares));
        uint32_t row = cox->info.by_label[i];
        out[row] = gbti_apply_row_weight(
            gbti_gradient_of(expected - (position.label > 0), gbti_at_least(h, 0)),
            gbti_row_weight(&cox->info, row));
    }
}
