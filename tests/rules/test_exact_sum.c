/* Exact sums of doubles. */
#include "check.h"
#include "gbt_device.h"

#define TERMS 4000

static double total_of(const double *terms, size_t count) {
    gbti_sum sum = {{0}};
    for (size_t i = 0; i < count; i++) {
        gbti_sum_add(&sum, terms[i]);
    }
    return gbti_sum_value(&sum);
}

/* Of either sign and any exponent, denormals included. */
static double wild_term(size_t draw) {
    double value = gbti_double_from_bits(gbti_draw(2, draw));
    return isfinite(value) ? value : DBL_MAX;
}

static void one_term_comes_back_unchanged(void) {
    const double ends[] = {0, DBL_MAX, -DBL_MAX, DBL_MIN, 0x1p-1074, -0x1p-1074};
    for (size_t i = 0; i < TERMS; i++) {
        double term = i < GBTI_COUNT_OF(ends) ? ends[i] : wild_term(i);
        CHECK(total_of(&term, 1) == term);
    }
}

static void the_smallest_term_survives_cancellation(void) {
    static double terms[2 * TERMS + 1];
    for (size_t i = 0; i < TERMS; i++) {
        terms[i] = wild_term(i);
        terms[2 * TERMS - i] = -wild_term((i * 7) % TERMS);
    }
    terms[TERMS] = -0x1p-1074;
    CHECK(total_of(terms, GBTI_COUNT_OF(terms)) == -0x1p-1074);
}

static void it_agrees_with_integer_arithmetic(void) {
    gbti_sum sum = {{0}};
    int64_t want = 0;
    for (size_t i = 0; i < TERMS; i++) {
        int64_t term = (int64_t)(gbti_draw(3, i) >> 24) - ((int64_t)1 << 39);
        want += term;
        gbti_sum_add(&sum, ldexp((double)term, -300));
        CHECK(gbti_sum_value(&sum) == ldexp((double)want, -300));
    }
}

static void parts_merge_to_the_whole(void) {
    gbti_sum whole = {{0}};
    gbti_sum parts[3] = {{{0}}};
    for (size_t i = 0; i < TERMS; i++) {
        gbti_sum_add(&whole, wild_term(i));
        gbti_sum_add(&parts[i % 3], wild_term(TERMS - 1 - i));
    }
    gbti_sum_merge(&parts[1], &parts[2]);
    gbti_sum_merge(&parts[1], &parts[0]);
    CHECK(memcmp(&parts[1], &whole, sizeof whole) == 0);
}

static void it_holds_as_many_terms_as_promised(void) {
    const double all_ones = 0x1.fffffffffffffp34;
    gbti_sum sum = {{0}};
    for (int doubling = 0; doubling < 31; doubling++) {
        gbti_sum copy = sum;
        gbti_sum_merge(&sum, &copy);
        gbti_sum_add(&sum, all_ones);
    }
    CHECK_NEAR(gbti_sum_value(&sum) / (all_ones * INT32_MAX), 1, 2 * DBL_EPSILON);
}

static void infinities_and_nan_propagate(void) {
    const double terms[] = {1, INFINITY, 2, -INFINITY, 3, NAN};
    const double too_large[] = {DBL_MAX, DBL_MAX, -DBL_MAX};
    CHECK(total_of(terms, 3) == INFINITY);
    CHECK(total_of(terms + 2, 3) == -INFINITY);
    CHECK(isnan(total_of(terms, 5)) && isnan(total_of(terms + 4, 2)));
    CHECK(total_of(too_large, 2) == INFINITY && total_of(too_large, 3) == DBL_MAX);
}

int main(void) {
    RUN(one_term_comes_back_unchanged);
    RUN(the_smallest_term_survives_cancellation);
    RUN(it_agrees_with_integer_arithmetic);
    RUN(parts_merge_to_the_whole);
    RUN(it_holds_as_many_terms_as_promised);
    RUN(infinities_and_nan_propagate);
    return test_status();
}
