/* Our maths functions against the C library's, taken in long double. */
#include "check.h"
#include "gbt_device.h"

#define DRAWS 50000

static double between(double low, double high, size_t draw) {
    return low + (high - low) * ((double)(gbti_draw(1, draw) >> 11) * 0x1p-53);
}

/* In units of the last place of a double. */
static double places_off(double got, long double want) {
    double place = nextafter(fabs((double)want), INFINITY) - fabs((double)want);
    return (double)(fabsl(got - want) / place);
}

static double worst_error(double (*ours)(double), long double (*reference)(long double), double low,
                          double high) {
    double worst = 0;
    for (size_t i = 0; i < DRAWS; i++) {
        double x = between(low, high, i);
        double error = places_off(ours(x), reference(x));
        worst = isnan(error) ? INFINITY : fmax(worst, error);
    }
    return worst;
}

static size_t misrounded(float (*ours)(float), long double (*reference)(long double), double low,
                         double high) {
    size_t count = 0;
    for (size_t i = 0; i < DRAWS; i++) {
        float x = (float)between(low, high, i);
        float want = (float)reference(x);
        count += ours(x) != want;
        CHECK(ours(x) == want || nextafterf(ours(x), want) == want);
    }
    return count;
}

static void exp_is_within_two_ulps(void) {
    CHECK(worst_error(gbti_exp, expl, -1, 1) < 2);
    CHECK(worst_error(gbti_exp, expl, -746, 709.7) < 2);
}

static void log_is_within_two_ulps(void) {
    CHECK(worst_error(gbti_log, logl, 0.5, 2) < 2);
    CHECK(worst_error(gbti_log, logl, 1 - 1e-9, 1 + 1e-9) < 2);
    CHECK(worst_error(gbti_log, logl, 1, 1e300) < 2);
    CHECK(worst_error(gbti_log, logl, 1e-320, 1e-307) < 2);
}

static void log1p_expm1_and_tanh_keep_small_arguments(void) {
    const double sizes[] = {1e-300, 1e-8, 0.999};
    for (size_t i = 0; i < GBTI_COUNT_OF(sizes); i++) {
        CHECK(worst_error(gbti_log1p, log1pl, -sizes[i], 3 * sizes[i]) < 4);
        CHECK(worst_error(gbti_expm1, expm1l, -30 * sizes[i], 30 * sizes[i]) < 6);
        CHECK(worst_error(gbti_tanh, tanhl, -25 * sizes[i], 25 * sizes[i]) < 6);
    }
}

static void lgamma_and_the_normal_tail_have_13_digits(void) {
    for (size_t i = 0; i < DRAWS / 10; i++) {
        double x = exp(between(-3, 30, i));
        CHECK_NEAR(gbti_lgamma(x), lgamma(x), 1e-13 * (1 + fabs(lgamma(x))));
        double z = between(0, 12, i);
        double tail = (double)(erfcl(z / sqrtl(2)) / 2);
        CHECK_NEAR(gbti_mills_ratio(z) * gbti_normal_density(z) / tail, 1, 1e-13);
    }
    for (int halves = 0; halves < 30; halves++) {
        CHECK_NEAR(gbti_log_factorial(halves / 2.0), lgamma(halves / 2.0 + 1), 1e-13);
    }
    CHECK_NEAR(gbti_mills_ratio(1e9), 1e-9, 1e-21);
}

static void floats_are_nearly_always_correctly_rounded(void) {
    CHECK(misrounded(gbti_expf, expl, -10, 10) < DRAWS / 10000);
    CHECK(misrounded(gbti_expf, expl, -104, 88.7) < DRAWS / 10000);
    CHECK(misrounded(gbti_logf, logl, 1e-3, 3) == 0);
}

static void exp_and_log_handle_extreme_arguments(void) {
    CHECK(gbti_exp(0) == 1 && gbti_expf(0) == 1 && gbti_log(1) == 0);
    CHECK(gbti_exp(709.8) == INFINITY && gbti_exp(INFINITY) == INFINITY);
    CHECK(gbti_exp(-745) == 0x1p-1074 && gbti_exp(-745.2) == 0 && gbti_exp(-INFINITY) == 0);
    CHECK(gbti_expf(88.73f) == INFINITY && gbti_expf(INFINITY) == INFINITY);
    CHECK(gbti_expf(-103.5f) == 0x1p-149f && gbti_expf(-104) == 0 && gbti_expf(-INFINITY) == 0);
    CHECK(gbti_log(0) == -INFINITY && gbti_log(INFINITY) == INFINITY && isnan(gbti_log(-1)));
    CHECK(isnan(gbti_exp(NAN)) && isnan(gbti_expf(NAN)) && isnan(gbti_log(NAN)));
}

static void sigmoid_never_reaches_zero(void) {
    CHECK(gbti_sigmoidf(0) == 0.5f && gbti_sigmoidf(INFINITY) == 1);
    CHECK(gbti_sigmoidf(-INFINITY) > 0 && gbti_sigmoidf(-INFINITY) < 1e-38f);
    CHECK_NEAR(gbti_sigmoidf(logf(3)), 0.75, 1e-7);
}

static void softmax_takes_any_margins(void) {
    float low[] = {-1000, -1000, -2000};
    float high[] = {3e38f, -3e38f, 3e38f};
    gbti_softmax(low, 3);
    gbti_softmax(high, 3);
    CHECK(low[0] == 0.5f && low[1] == 0.5f && low[2] == 0);
    CHECK(high[0] == 0.5f && high[1] == 0 && high[2] == 0.5f);
}

int main(void) {
    RUN(exp_is_within_two_ulps);
    RUN(log_is_within_two_ulps);
    RUN(log1p_expm1_and_tanh_keep_small_arguments);
    RUN(lgamma_and_the_normal_tail_have_13_digits);
    RUN(floats_are_nearly_always_correctly_rounded);
    RUN(exp_and_log_handle_extreme_arguments);
    RUN(sigmoid_never_reaches_zero);
    RUN(softmax_takes_any_margins);
    return test_status();
}
