/* The floors under summing a histogram on this machine, for one thread and a table of a million
 * rows and 28 columns: adding with everything in the first-level cache, and merely fetching a
 * node's rows. Summing a row cannot take less than the larger of the two. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum {
    ROWS = 1 << 20,
    COLUMNS = 28,
    ROW_BYTES = 32,
    BINS = 256,
    PASS_PAIRS = 4,
    PASSES = ROWS * COLUMNS / (2 * PASS_PAIRS),
    CACHED_ROWS = 256,
    CACHED_BINS = 1024,
    DEEPEST = 7,
    AHEAD = 48,
    TURNS = 5
};

typedef int64_t bin __attribute__((vector_size(16), may_alias));

static uint8_t bins[ROWS][ROW_BYTES] __attribute__((aligned(64)));
static uint64_t gradients[ROWS];
static uint32_t listed[ROWS + AHEAD];

/* Where a row's bins are, two to a word and counted in int64s, as the library stages them. */
typedef struct staged {
    uint32_t pairs[PASS_PAIRS];
} staged;

static staged places[CACHED_ROWS];
static int64_t histogram[2 * CACHED_BINS] __attribute__((aligned(64)));
static volatile uint64_t sink;

/* Here and below, as many adds as the whole table takes. */
static void add_to_cells(void) {
    for (size_t pass = 0; pass < PASSES; pass++) {
        bin amount = {1, 2};
        staged row = places[pass % CACHED_ROWS];
#pragma GCC unroll 4
        for (size_t k = 0; k < PASS_PAIRS; k++) {
            *(bin *)(void *)(histogram + (row.pairs[k] & 0xffff)) += amount;
            *(bin *)(void *)(histogram + (row.pairs[k] >> 16)) += amount;
        }
    }
    sink = (uint64_t)histogram[sink % CACHED_BINS];
}

/* As if a gradient and a hessian shared 64 bits, and never had to be flushed. */
static void add_to_packed_cells(void) {
    for (size_t pass = 0; pass < PASSES; pass++) {
        staged row = places[pass % CACHED_ROWS];
#pragma GCC unroll 4
        for (size_t k = 0; k < PASS_PAIRS; k++) {
            histogram[row.pairs[k] & 0xffff] += (int64_t)pass;
            histogram[row.pairs[k] >> 16] += (int64_t)pass;
        }
    }
    sink = (uint64_t)bins[sink % CACHED_BINS];
}

static void fetch_listed_rows(void) {
    uint64_t total = 0;
    for (size_t i = 0; i < ROWS; i++) {
        __builtin_prefetch(bins[listed[i + AHEAD]]);
        __builtin_prefetch(&gradients[listed[i + AHEAD]]);
        total += bins[listed[i]][0] + gradients[listed[i]];
    }
    sink = total;
}

/* A row's gradient, which is random, picks its node. */
static void list_rows_by_node(unsigned nodes) {
    size_t count = 0;
    for (unsigned node = 0; node < nodes; node++) {
        for (uint32_t row = 0; row < ROWS; row++) {
            listed[count] = row;
            count += gradients[row] % BINS * nodes / BINS == node;
        }
    }
}

static double least_nanoseconds_a_row(void (*work)(void)) {
    double least = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        clock_t start = clock();
        work();
        double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
        least = turn == 0 || seconds < least ? seconds : least;
    }
    return least * 1e9 / ROWS;
}

static uint64_t next_random(void) {
    static uint64_t state;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 32;
}

int main(void) {
    for (size_t row = 0; row < ROWS; row++) {
        gradients[row] = next_random();
        bins[row][0] = (uint8_t)next_random();
        uint64_t pair = next_random() % CACHED_BINS | next_random() % CACHED_BINS << 16;
        places[row % CACHED_ROWS].pairs[row / CACHED_ROWS % PASS_PAIRS] = (uint32_t)(2 * pair);
    }
    printf("nanoseconds a row\n");
    printf("%6.1f  %d adds of 128 bits\n", least_nanoseconds_a_row(add_to_cells), COLUMNS);
    printf("%6.1f  %d adds of 64 bits\n", least_nanoseconds_a_row(add_to_packed_cells), COLUMNS);
    for (unsigned depth = 0; depth <= DEEPEST; depth++) {
        list_rows_by_node(1u << depth);
        printf("%6.1f  fetching at depth %u, from pages of the default size\n",
               least_nanoseconds_a_row(fetch_listed_rows), depth);
    }
    return 0;
}
