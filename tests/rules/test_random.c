/* Random draws. */
#include "check.h"
#include "gbt_device.h"

#define SIDE 10
#define DRAWS 100000

/* The first outputs of Vigna's SplitMix64 from the state 0. */
static void draws_are_splitmix64(void) {
    CHECK(gbti_draw(0, 0) == 0xe220a8397b1dcdafu);
    CHECK(gbti_draw(0, 1) == 0x6e789e6aa1b965f4u);
    CHECK(gbti_draw(0, 2) == 0x06c45d188009454fu);
}

/* Whether pairs of draws fill a grid evenly. Chi-squared with 99 degrees of freedom lies between
 * 50 and 170 in all but about one trial of 40,000. */
static bool independent(uint64_t first, uint64_t second, size_t lag) {
    const double expected = (double)DRAWS / (SIDE * SIDE);
    double counts[SIDE * SIDE] = {0};
    for (size_t i = 0; i < DRAWS; i++) {
        size_t column = (size_t)(gbti_draw_fraction(second, 2 * i + lag) * (double)SIDE);
        counts[(size_t)gbti_draw_below(first, 2 * i, SIDE) * SIDE + column]++;
    }
    double chi_squared = 0;
    for (size_t i = 0; i < GBTI_COUNT_OF(counts); i++) {
        chi_squared += (counts[i] - expected) * (counts[i] - expected) / expected;
    }
    return chi_squared > 50 && chi_squared < 170;
}

static void neighbouring_keys_are_independent(void) {
    uint64_t key = gbti_rng_key(0, 0, GBTI_DRAW_ROWS);
    CHECK(!independent(key, key, 0));
    CHECK(independent(key, key, 1));
    CHECK(independent(key, gbti_rng_key(1, 0, GBTI_DRAW_ROWS), 0));
    CHECK(independent(key, gbti_rng_key(0, 1, GBTI_DRAW_ROWS), 0));
    CHECK(independent(key, gbti_rng_key(0, 0, GBTI_DRAW_PAIRS), 0));
    CHECK(independent(gbti_rng_key(1, 0, GBTI_DRAW_ROWS), gbti_rng_key(0, 1, GBTI_DRAW_ROWS), 0));
}

static void draws_stay_in_range(void) {
    for (size_t i = 0; i < DRAWS; i++) {
        float fraction = gbti_draw_fraction(5, i);
        CHECK(fraction >= 0 && fraction < 1);
        CHECK(gbti_draw_below(5, i, 1) == 0 && gbti_draw_below(5, i, UINT32_MAX) < UINT32_MAX);
    }
}

int main(void) {
    RUN(draws_are_splitmix64);
    RUN(neighbouring_keys_are_independent);
    RUN(draws_stay_in_range);
    return test_status();
}
