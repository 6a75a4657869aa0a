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
    CACHED_ROWS = 512,
    CACHED_COLUMNS = 4,
    DEEPEST = 7,
    AHEAD = 48,
    TURNS = 5
};

typedef int64_t cell __attribute__((vector_size(16)));

static uint8_t bins[ROWS][ROW_BYTES] __attribute__((aligned(64)));
static uint64_t gradients[ROWS];
static uint32_t listed[ROWS + AHEAD];

static uint8_t cached_bins[CACHED_ROWS][CACHED_COLUMNS];
static cell cells[CACHED_COLUMNS][BINS + 4];
static uint64_t packed_cells[CACHED_COLUMNS][BINS + 8];
static volatile uint64_t sink;

/* Here and below, as many adds as the whole table takes. */
static void add_to_cells(void) {
    for (size_t i = 0; i < (size_t)ROWS * COLUMNS / CACHED_COLUMNS; i++) {
        const uint8_t *row = cached_bins[i % CACHED_ROWS];
        size_t first = row[0], second = row[1], third = row[2], fourth = row[3];
        cell amount = {1, 2};
        cells[0][first] += amount;
        cells[1][second] += amount;
        cells[2][third] += amount;
        cells[3][fourth] += amount;
    }
    sink = (uint64_t)cells[sink % CACHED_COLUMNS][0][0];
}

/* As if a gradient and a hessian shared 64 bits, and never had to be flushed. */
static void add_to_packed_cells(void) {
    for (size_t i = 0; i < (size_t)ROWS * COLUMNS / CACHED_COLUMNS; i++) {
        const uint8_t *row = cached_bins[i % CACHED_ROWS];
        size_t first = row[0], second = row[1], third = row[2], fourth = row[3];
        packed_cells[0][first] += i;
        packed_cells[1][second] += i;
        packed_cells[2][third] += i;
        packed_cells[3][fourth] += i;
    }
    sink = packed_cells[sink % CACHED_COLUMNS][0];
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
        cached_bins[row % CACHED_ROWS][row / CACHED_ROWS % CACHED_COLUMNS] = (uint8_t)next_random();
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
