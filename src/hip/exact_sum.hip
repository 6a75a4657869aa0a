/* Exact sums in a kernel. A block gathers its terms in shared memory, and then adds the words that
 * it used to the total. */

/* Most terms fall in the same few words, so lanes spread out over copies of them. */
#define GBTI_SUM_COPIES 16

struct gbti_block_sum {
    int64_t words[GBTI_SUM_WORDS][GBTI_SUM_COPIES];
};

/* The whole block calls this, and gbti_block_sum_end. */
GBTI_DEVICE void gbti_block_sum_begin(gbti_block_sum *sum) {
    for (size_t i : gbti_block_items(0, (size_t)GBTI_SUM_WORDS * GBTI_SUM_COPIES)) {
        sum->words[i / GBTI_SUM_COPIES][i % GBTI_SUM_COPIES] = 0;
    }
    __syncthreads();
}

GBTI_DEVICE void gbti_block_sum_add(gbti_block_sum *sum, double value) {
    gbti_term term = gbti_term_of(value);
    for (uint32_t i = 0; i < 3; i++) {
        if (term.amounts[i] != 0) {
            gbti_atomic_add(&sum->words[term.first_word + i][threadIdx.x % GBTI_SUM_COPIES],
                            term.amounts[i]);
        }
    }
}

GBTI_DEVICE void gbti_block_sum_end(const gbti_block_sum *sum, gbti_sum *total) {
    __syncthreads();
    for (size_t word : gbti_block_items(0, GBTI_SUM_WORDS)) {
        int64_t amount = 0;
        for (int64_t part : sum->words[word]) {
            amount += part;
        }
        if (amount != 0) {
            gbti_atomic_add(&total->words[word], amount);
        }
    }
}
