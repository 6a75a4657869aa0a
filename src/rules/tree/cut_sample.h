/* The sample that a column's cuts are taken from. It depends on no order, so threads, batches and
 * ranks may each draw their part.
 *
 * A short column keeps every value. A long one has two parts:
 * - a sample of its rows, which is denser among heavy rows where those are few;
 * - a sample of its distinct values, each counted as one row. This finds the rare values of a
 *   column whose rows nearly all have one of a few others. */

#define GBTI_SAMPLED_ROWS_PER_BIN 512
#define GBTI_HEAVY_ROWS_PER_BIN 64
#define GBTI_VALUE_SLOTS_PER_BIN 16
#define GBTI_SAMPLE_SHIFTS 32

GBTI_HOST_DEVICE uint32_t gbti_sampled_bins(uint32_t max_bin) {
    return max_bin > 256 ? max_bin : 256;
}

GBTI_HOST_DEVICE uint32_t gbti_shift_to_fit(uint64_t count, uint64_t most) {
    uint32_t shift = 0;
    while (count >> shift > most) {
        shift++;
    }
    return shift;
}

/* A column's sample has about one row in 2^shift, where `present` counts its values in rows that
 * have weight. A column that is mostly missing thus keeps them all. */
GBTI_HOST_DEVICE uint32_t gbti_sample_shift(uint64_t present, uint32_t max_bin) {
    return gbti_shift_to_fit(present,
                             (uint64_t)GBTI_SAMPLED_ROWS_PER_BIN * gbti_sampled_bins(max_bin));
}

/* What the weights of the whole table mean for every column's sample. */
typedef struct gbti_sample_weighting {
    gbti_scale scale;
    uint64_t heavy_rows; /* about how many more rows a long column's sample may have for them */
    uint8_t most_shifts[GBTI_EXPONENTS]; /* by the exponent field of a row's weight */
} gbti_sample_weighting;

/* Rows are grouped by the exponents of their weights. Each group from the median's upwards
 * contributes enough rows for good cuts, since in some column it may hold nearly all the weight. */
static inline void gbti_choose_weighting(const gbti_exponent_counts *weights, uint32_t max_bin,
                                         gbti_sample_weighting *weighting) {
    uint64_t most = (uint64_t)GBTI_HEAVY_ROWS_PER_BIN * gbti_sampled_bins(max_bin);
    uint64_t rows = 0;
    for (size_t field = 1; field < GBTI_EXPONENTS; field++) {
        rows += weights->counts[field];
    }
    weighting->scale = gbti_choose_scale(weights);
    memset(weighting->most_shifts, GBTI_SAMPLE_SHIFTS, sizeof weighting->most_shifts);
    weighting->heavy_rows = 0;
    uint64_t heavier = 0;
    for (size_t field = GBTI_EXPONENTS - 1; 2 * heavier < rows; field--) {
        uint32_t shift = gbti_shift_to_fit(weights->counts[field], most);
        weighting->most_shifts[field] = (uint8_t)shift;
        weighting->heavy_rows += weights->counts[field] >> shift;
        heavier += weights->counts[field];
    }
}

/* The shift for rows of this weight, in a column that has `shift`. */
GBTI_HOST_DEVICE uint32_t gbti_row_shift(const gbti_sample_weighting *weighting, uint32_t shift,
                                         float weight) {
    uint32_t most = weighting->most_shifts[gbti_exponent_field(weight)];
    return most < shift ? most : shift;
}

/* This does not depend on the seed, so that binned data can be trained with any seed. */
GBTI_HOST_DEVICE bool gbti_row_in_sample(uint64_t row, uint32_t shift) {
    return (gbti_draw(GBTI_DRAW_CUT_SAMPLE, row) & (((uint64_t)1 << shift) - 1)) == 0;
}

GBTI_HOST_DEVICE bool gbti_weighted_row_in_sample(const gbti_sample_weighting *weighting,
                                                  uint64_t row, uint32_t shift, float weight) {
    return weight > 0 && gbti_row_in_sample(row, gbti_row_shift(weighting, shift, weight));
}

/* A row's weight in the sample, at least 1. It is smaller for rows that are sampled more
 * densely. */
GBTI_HOST_DEVICE uint64_t gbti_sampled_weight(const gbti_sample_weighting *weighting,
                                              uint32_t shift, float weight) {
    uint64_t units = (uint64_t)gbti_quantise_value(weight, weighting->scale);
    units >>= shift - gbti_row_shift(weighting, shift, weight);
    return units > 0 ? units : 1;
}

/* The sample of distinct values is a table of slots, which start as 0. A value's hash picks its
 * slot, and each slot keeps the largest candidate that it is offered. */
GBTI_HOST_DEVICE uint32_t gbti_value_slot_count(uint64_t present, uint32_t max_bin) {
    bool is_long = gbti_sample_shift(present, max_bin) > 0;
    return is_long ? GBTI_VALUE_SLOTS_PER_BIN * gbti_sampled_bins(max_bin) : 0;
}

/* For planning memory. */
static inline size_t gbti_expected_sample_size(const gbti_sample_weighting *weighting,
                                               size_t present, uint32_t max_bin) {
    size_t rows = (present >> gbti_sample_shift(present, max_bin)) + (size_t)weighting->heavy_rows;
    return gbti_min(rows, present) + gbti_value_slot_count(present, max_bin);
}

/* Rows of a weight that is always sampled need no slot, and with one they would count twice. */
GBTI_HOST_DEVICE bool gbti_competes_for_slot(const gbti_sample_weighting *weighting, float weight) {
    return weight > 0 && weighting->most_shifts[gbti_exponent_field(weight)] > 0;
}

#define GBTI_KEY_HASH_FACTOR 0x9e3779b1u
#define GBTI_KEY_HASH_INVERSE 0x0e8b2f51u /* modulo 2^32 */
#define GBTI_MANTISSA_BITS 23
#define GBTI_MANTISSA_MASK 0x7fffffu

GBTI_HOST_DEVICE uint32_t gbti_hash_key(uint32_t key) {
    return (key ^ key >> 16) * GBTI_KEY_HASH_FACTOR;
}

GBTI_HOST_DEVICE uint32_t gbti_value_slot(uint32_t hash, uint32_t slot_count) {
    return (uint32_t)((uint64_t)hash * slot_count >> 32);
}

/* From the top: the weight's exponent, the hash and the weight's mantissa. Much heavier rows thus
 * win, and among rows of about the same weight the hash decides. */
GBTI_HOST_DEVICE uint64_t gbti_slot_candidate(uint32_t hash, float weight) {
    uint32_t bits = gbti_float_bits(weight);
    uint64_t rank = (uint64_t)gbti_exponent_field(weight) << 32 | hash;
    return rank << GBTI_MANTISSA_BITS | (bits & GBTI_MANTISSA_MASK);
}

GBTI_HOST_DEVICE uint32_t gbti_candidate_key(uint64_t candidate) {
    uint32_t mixed = (uint32_t)(candidate >> GBTI_MANTISSA_BITS) * GBTI_KEY_HASH_INVERSE;
    return mixed ^ mixed >> 16;
}

GBTI_HOST_DEVICE float gbti_candidate_weight(uint64_t candidate) {
    uint32_t exponent = (uint32_t)(candidate >> 32) & ~GBTI_MANTISSA_MASK;
    return gbti_float_from_bits(exponent | ((uint32_t)candidate & GBTI_MANTISSA_MASK));
}
