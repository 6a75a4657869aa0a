/* Exact sums of doubles in a kernel (see gbti_sum). A block accumulates in shared memory, and then
 * adds its nonzero words to the global total. */

/* Most terms hit the same few words, so each word has several copies to reduce contention. */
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
    gbti_sum_term term = gbti_sum_term_of(value);
    for (uint32_t i = 0; i < 3; i++) {
        gbti_atomic_add_unless_zero(&sum->words[term.first_word + i][threadIdx.x % GBTI_SUM_COPIES],
                                    term.amounts[i]);
    }
}

GBTI_DEVICE void gbti_block_sum_end(const gbti_block_sum *sum, gbti_sum *total) {
    __syncthreads();
    for (size_t word : gbti_block_items(0, GBTI_SUM_WORDS)) {
        int64_t amount = 0;
        for (int64_t part : sum->words[word]) {
            amount += part;
        }
        gbti_atomic_add_unless_zero(&total->words[word], amount);
    }
}

/* For a sum in global memory that few threads add to. */
GBTI_DEVICE void gbti_atomic_sum_add(gbti_sum *sum, double value) {
    gbti_sum_term term = gbti_sum_term_of(value);
    for (uint32_t i = 0; i < 3; i++) {
        gbti_atomic_add_unless_zero(&sum->words[term.first_word + i], term.amounts[i]);
    }
}

struct gbti_loss_sums {
    gbti_sum loss, weight;
};

template <typename Terms>
GBTI_KERNEL void gbti_sum_terms_kernel(Terms terms_of, size_t count, gbti_loss_sums *sums) {
    __shared__ gbti_block_sum loss;
    __shared__ gbti_block_sum weight;
    gbti_block_sum_begin(&loss);
    gbti_block_sum_begin(&weight);
    for (size_t item : gbti_grid_items(count)) {
        gbti_weighted_loss terms = terms_of(item);
        gbti_block_sum_add(&loss, terms.loss);
        gbti_block_sum_add(&weight, terms.weight);
    }
    gbti_block_sum_end(&loss, &sums->loss);
    gbti_block_sum_end(&weight, &sums->weight);
}

/* Sums the device functor terms_of(item) over `count` items, and waits for the result. */
template <typename Terms>
static gbti_weighted_loss gbti_sum_terms(gbti_gpu *gpu, size_t count, const Terms &terms_of) {
    gbti_scratch scratch(gpu);
    auto *sums = scratch.zeroed<gbti_loss_sums>(1);
    gbti_launch(gpu, gbti_sum_terms_kernel<Terms>, gbti_grid_for(gpu, count), terms_of, count,
                sums);
    gbti_loss_sums totals = gbti_fetch(gpu, sums);
    return {gbti_sum_value(&totals.loss), gbti_sum_value(&totals.weight)};
}
