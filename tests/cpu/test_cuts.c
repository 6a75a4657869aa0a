/* Cuts keep what matters: rare values, heavy rows, and the values beside very common ones. */
#define GBT_IMPLEMENTATION
#define GBT_STATIC
#include "check.h"

#include <stdlib.h>

#include "reference_cuts.h"

enum {
    BINS = 256,
    SHORT_ROWS = 20000,
    LONG_ROWS = 1100000 /* the sample has one row in 16 */
};

/* One column. The values that matter lie strictly between 1 and 100. */
static float values[LONG_ROWS];
static float weights[LONG_ROWS];

typedef struct column_cuts {
    uint32_t bins;
    float cuts[BINS];
} column_cuts;

static float spread(size_t row) {
    return 1.5f + 98 * gbti_draw_fraction(11, row);
}

static bool one_in(size_t row, uint32_t count) {
    return gbti_draw_below(12, row, count) == 0;
}

/* Returns the column's cuts, after checking them against the reference. */
static column_cuts cuts_of(size_t rows, const float *row_weights, uint32_t max_bin) {
    static const uint32_t numeric[1] = {0};
    static float wanted[LONG_ROWS + 1];
    gbt_matrix x = gbt_dense(values, rows, 1);
    gbti_heap heap = gbti_heap_make(NULL);
    gbti_context ctx = gbti_make_context(&heap, 1, NULL);
    gbti_cut_source source = {&x, row_weights, numeric, max_bin, 0, 0};
    gbti_host_bins binned;
    column_cuts found = {0, {0}};
    if (CHECK(gbti_bin_matrix(&ctx, source, &binned, NULL) == GBT_OK) &&
        CHECK(binned.cuts.starts[1] <= max_bin)) {
        found.bins = (uint32_t)binned.cuts.starts[1];
        memcpy(found.cuts, binned.cuts.values, found.bins * sizeof(float));
        CHECK(reference_cuts(&source, 0, wanted) == found.bins);
        CHECK(memcmp(wanted, found.cuts, found.bins * sizeof(float)) == 0);
    }
    gbti_heap_destroy(&heap);
    return found;
}

static uint32_t bin_of(const column_cuts *column, float value) {
    return gbti_find_bin(column->cuts, column->bins, value);
}

/* The values that matter get at least `bins` bins, and no bin holds over `max_ratio` times an even
 * share of them. */
static void check_spread_values(const column_cuts *column, size_t rows, uint32_t bins,
                                double max_ratio) {
    size_t counts[BINS] = {0};
    size_t total = 0;
    for (size_t row = 0; row < rows; row++) {
        if (values[row] > 1 && values[row] < 100 && values[row] != 50) {
            counts[bin_of(column, values[row])]++;
            total++;
        }
    }
    size_t used = 0;
    size_t fullest = 0;
    for (size_t bin = 0; bin < BINS; bin++) {
        used += counts[bin] > 0;
        fullest = gbti_max(fullest, counts[bin]);
    }
    CHECK(total > BINS && used >= bins);
    CHECK((double)fullest <= max_ratio * (double)total / BINS);
}

static bool has_own_bin(const column_cuts *column, size_t rows, float value) {
    uint32_t bin = bin_of(column, value);
    for (size_t row = 0; row < rows; row++) {
        if (values[row] != value && bin_of(column, values[row]) == bin) {
            return false;
        }
    }
    return true;
}

static void a_common_value_takes_one_bin_wherever_it_lies(void) {
    const float common[] = {0, 50, 100};
    for (size_t i = 0; i < GBTI_COUNT_OF(common); i++) {
        for (size_t row = 0; row < SHORT_ROWS; row++) {
            values[row] = one_in(row, 20) ? spread(row) : common[i];
        }
        column_cuts column = cuts_of(SHORT_ROWS, NULL, BINS);
        CHECK(has_own_bin(&column, SHORT_ROWS, common[i]));
        check_spread_values(&column, SHORT_ROWS, BINS - 1, 1.3);
    }
}

/* The last two would fill a bin only once the first has been set aside. */
static void common_values_of_very_different_counts_take_a_bin_each(void) {
    for (size_t row = 0; row < LONG_ROWS / 10; row++) {
        float common = row % 400 == 0 ? 50 : row % 400 == 1 ? 0 : 100;
        values[row] = one_in(row, 100) ? spread(row) : common;
    }
    column_cuts column = cuts_of(LONG_ROWS / 10, NULL, BINS);
    for (int common = 0; common <= 100; common += 50) {
        CHECK(has_own_bin(&column, LONG_ROWS / 10, (float)common));
    }
    check_spread_values(&column, LONG_ROWS / 10, BINS - 3, 1.3);
}

static void a_single_row_beyond_a_common_value_gets_a_bin(void) {
    for (size_t row = 0; row < SHORT_ROWS; row++) {
        values[row] = row % 2 ? spread(row) : row == 0 ? -1 : 0;
    }
    column_cuts column = cuts_of(SHORT_ROWS, NULL, BINS);
    CHECK(has_own_bin(&column, SHORT_ROWS, -1) && has_own_bin(&column, SHORT_ROWS, 0));
}

/* About 300 values, of which the rows' sample has 20, and then about 5,500 among three others. */
static void a_long_column_keeps_its_rare_values(void) {
    for (size_t row = 0; row < LONG_ROWS; row++) {
        values[row] = one_in(row, 3500) ? spread(row) : 0;
    }
    column_cuts column = cuts_of(LONG_ROWS, NULL, BINS);
    check_spread_values(&column, LONG_ROWS, 245, 4);
    for (size_t row = 0; row < LONG_ROWS; row++) {
        float common = row % 7 == 0 ? gbti_nan() : (float)(row % 3 * 50);
        values[row] = one_in(row, 200) ? spread(row) : common;
    }
    column = cuts_of(LONG_ROWS, NULL, BINS);
    check_spread_values(&column, LONG_ROWS, BINS - 4, 2);
}

/* One row in `rarity` is heavy and has a value that matters. */
static void fill_with_heavy_rows(uint32_t rarity) {
    for (size_t row = 0; row < LONG_ROWS; row++) {
        bool heavy = one_in(row, rarity);
        values[row] = heavy ? spread(row) : gbti_draw_fraction(13, row);
        weights[row] = heavy ? 1e5f : 1;
    }
}

/* The heavy rows have 96% of the weight, or more. */
static void heavy_rows_get_their_share_of_the_bins(void) {
    fill_with_heavy_rows(3500);
    column_cuts column = cuts_of(LONG_ROWS, weights, BINS);
    check_spread_values(&column, LONG_ROWS, 235, 2);
    fill_with_heavy_rows(200);
    weights[5] = 1e12f;
    column = cuts_of(LONG_ROWS, weights, BINS);
    check_spread_values(&column, LONG_ROWS, 250, 1.5);
}

/* The table has many heavy rows, but the column very few. */
static void heavy_rows_get_bins_in_a_column_that_most_of_them_lack(void) {
    fill_with_heavy_rows(3500);
    for (size_t row = 0; row < LONG_ROWS; row += 3) {
        values[row] = values[row] > 1 ? values[row] : gbti_nan();
        weights[row] = 1e5f;
    }
    column_cuts column = cuts_of(LONG_ROWS, weights, BINS);
    check_spread_values(&column, LONG_ROWS, 235, 4);
}

/* The heavy rows have half the weight, and are sampled 16 times as densely as the others. */
static void a_denser_sample_does_not_add_weight(void) {
    for (size_t row = 0; row < LONG_ROWS; row++) {
        bool heavy = row % 70 == 0;
        values[row] = heavy ? spread(row) : gbti_draw_fraction(13, row);
        weights[row] = heavy ? 69 : 1;
    }
    column_cuts column = cuts_of(LONG_ROWS, weights, BINS);
    CHECK(bin_of(&column, 1) >= BINS * 48 / 100 && bin_of(&column, 1) <= BINS * 53 / 100);
}

static void equal_weights_change_nothing(void) {
    for (size_t row = 0; row < LONG_ROWS / 4; row++) {
        values[row] = one_in(row, 3) ? spread(row) : 50;
        weights[row] = 0.3f;
    }
    column_cuts unweighted = cuts_of(LONG_ROWS / 4, NULL, BINS);
    column_cuts weighted = cuts_of(LONG_ROWS / 4, weights, BINS);
    CHECK(unweighted.bins == weighted.bins);
    CHECK(memcmp(unweighted.cuts, weighted.cuts, unweighted.bins * sizeof(float)) == 0);
}

/* Few bins, for values whose counts and weights differ widely. */
static void random_columns_match_the_reference(void) {
    for (uint64_t seed = 0; seed < 600; seed++) {
        size_t rows = 20 + gbti_draw_below(seed, 1000, 300);
        for (size_t row = 0; row < rows; row++) {
            uint32_t among = 1 + gbti_draw_below(seed + 1000, row, 2 + (uint32_t)seed % 60);
            values[row] = (float)(gbti_draw_below(seed, row, among) * 37 % 61);
            weights[row] =
                (float)(1u << gbti_draw_below(seed + 2000, row, 1 + (uint32_t)seed % 20));
        }
        cuts_of(rows, seed % 3 ? weights : NULL, 2 + (uint32_t)seed % 23);
    }
}

int main(void) {
    RUN(a_common_value_takes_one_bin_wherever_it_lies);
    RUN(common_values_of_very_different_counts_take_a_bin_each);
    RUN(a_single_row_beyond_a_common_value_gets_a_bin);
    RUN(a_long_column_keeps_its_rare_values);
    RUN(heavy_rows_get_their_share_of_the_bins);
    RUN(heavy_rows_get_bins_in_a_column_that_most_of_them_lack);
    RUN(a_denser_sample_does_not_add_weight);
    RUN(equal_weights_change_nothing);
    RUN(random_columns_match_the_reference);
    return test_status();
}
