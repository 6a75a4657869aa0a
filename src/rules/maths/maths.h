/* Exponentials and logarithms. C libraries and GPUs each round these in their own way, so ours are
 * built from the four exactly rounded operations, and call nothing.
 *
 * The double forms are good to a few units in the last place. The float forms work in doubles and
 * round once, which nearly always gives the correctly rounded result. */

#define GBTI_LN2 0x1.62e42fefa39efp-1
#define GBTI_LOG2_E 0x1.71547652b82fep0
/* ln 2 in two parts. The first ends in enough zeroes that an exponent times it is exact. */
#define GBTI_LN2_HIGH 0x1.62e42ffp-1
#define GBTI_LN2_LOW (-0x1.718432a1b0e26p-35)

/* Past these, e^x rounds to 0 or to infinity as a float. */
#define GBTI_EXPF_LOWEST (-105.0f)
#define GBTI_EXPF_HIGHEST 89.0f
/* e^x is still finite as a float here. */
#define GBTI_SIGMOID_LIMIT 88.7f

/* These return `value` if it is NaN, so that an error is not hidden. */
GBTI_HOST_DEVICE float gbti_at_leastf(float value, float floor) {
    return value < floor ? floor : value;
}

GBTI_HOST_DEVICE float gbti_at_mostf(float value, float ceiling) {
    return value > ceiling ? ceiling : value;
}

GBTI_HOST_DEVICE double gbti_at_least(double value, double floor) {
    return value < floor ? floor : value;
}

GBTI_HOST_DEVICE double gbti_at_most(double value, double ceiling) {
    return value > ceiling ? ceiling : value;
}

/* Rounded twice, unlike fma. */
GBTI_HOST_DEVICE double gbti_mul_add(double a, double b, double c) {
    return gbti_mul(a, b) + c;
}

/* The nearest integer, ties to even. It is read from the bits of the sum, since a fast-math build
 * would cancel a subtraction. */
GBTI_HOST_DEVICE int32_t gbti_nearest_int(double value) {
    return (int32_t)(uint32_t)gbti_double_bits(value + 0x1.8p52);
}

/* e^r - 1 by its series, for |r| up to ln(2) / 2. */
GBTI_HOST_DEVICE double gbti_expm1_near_zero(double r) {
    double square = gbti_mul(r, r);
    double even = gbti_mul_add(square, 1.0 / 479001600, 1.0 / 3628800);
    double odd = gbti_mul_add(square, 1.0 / 6227020800, 1.0 / 39916800);
    even = gbti_mul_add(square, even, 1.0 / 40320);
    odd = gbti_mul_add(square, odd, 1.0 / 362880);
    even = gbti_mul_add(square, even, 1.0 / 720);
    odd = gbti_mul_add(square, odd, 1.0 / 5040);
    even = gbti_mul_add(square, even, 1.0 / 24);
    odd = gbti_mul_add(square, odd, 1.0 / 120);
    even = gbti_mul_add(square, even, 1.0 / 2);
    odd = gbti_mul_add(square, odd, 1.0 / 6);
    return gbti_mul_add(square, gbti_mul_add(r, odd, even), r);
}

GBTI_HOST_DEVICE double gbti_exp(double x) {
    if (!(x > -746 && x < 710)) {
        return x < 0 ? 0 : x + gbti_infinity();
    }
    int32_t k = gbti_nearest_int(gbti_mul(x, GBTI_LOG2_E));
    double r = x - gbti_mul(k, GBTI_LN2_HIGH) - gbti_mul(k, GBTI_LN2_LOW);
    /* In two steps, since 2^k itself may be out of range. */
    double half_scaled = gbti_mul(1 + gbti_expm1_near_zero(r), gbti_power_of_two(k / 2));
    return gbti_mul(half_scaled, gbti_power_of_two(k - k / 2));
}

/* The same with a shorter series. cpu/objective/vector_maths.c follows it step for step. */
GBTI_HOST_DEVICE float gbti_expf(float value) {
    double x = gbti_at_mostf(gbti_at_leastf(value, GBTI_EXPF_LOWEST), GBTI_EXPF_HIGHEST);
    int32_t k = gbti_nearest_int(gbti_mul(x, GBTI_LOG2_E));
    double r = x - gbti_mul(k, GBTI_LN2);
    double square = gbti_mul(r, r);
    double even = gbti_mul_add(square, 1.0 / 40320, 1.0 / 720);
    double odd = gbti_mul_add(square, 1.0 / 362880, 1.0 / 5040);
    even = gbti_mul_add(square, even, 1.0 / 24);
    odd = gbti_mul_add(square, odd, 1.0 / 120);
    even = gbti_mul_add(square, even, 1.0 / 2);
    odd = gbti_mul_add(square, odd, 1.0 / 6);
    even = gbti_mul_add(square, even, 1);
    odd = gbti_mul_add(square, odd, 1);
    double power = gbti_double_from_bits(((uint64_t)k + 1023) << 52);
    return (float)gbti_mul(gbti_mul_add(r, odd, even), power);
}

/* ln(1 + f) as 2 atanh(f / (2 + f)), for 1 + f between the roots of 1/2 and 2. */
GBTI_HOST_DEVICE double gbti_log1p_near_zero(double f) {
    double s = f / (2 + f);
    double square = gbti_mul(s, s);
    double fourth = gbti_mul(square, square);
    double even = gbti_mul_add(fourth, 2.0 / 19, 2.0 / 15);
    double odd = gbti_mul_add(fourth, 2.0 / 21, 2.0 / 17);
    even = gbti_mul_add(fourth, even, 2.0 / 11);
    odd = gbti_mul_add(fourth, odd, 2.0 / 13);
    even = gbti_mul_add(fourth, even, 2.0 / 7);
    odd = gbti_mul_add(fourth, odd, 2.0 / 9);
    even = gbti_mul_add(fourth, even, 2.0 / 3);
    odd = gbti_mul_add(fourth, odd, 2.0 / 5);
    double tail = gbti_mul(square, gbti_mul_add(square, odd, even));
    /* 2s is f - sf, which keeps the leading term exact. */
    return f - gbti_mul(s, f - tail);
}

/* The logarithm of x / 2^scale, for an x that is positive, finite and normal. */
GBTI_HOST_DEVICE double gbti_log_of_normal(double x, int scale) {
    const uint64_t root_half = 0x3fe6a09e667f3bcdu;
    const uint64_t one = 0x3ff0000000000000u;
    uint64_t bits = gbti_double_bits(x) + (one - root_half);
    double k = (int)(bits >> 52) - 1023 - scale;
    double mantissa = gbti_double_from_bits((bits & 0xfffffffffffffu) + root_half);
    double small = gbti_mul_add(k, GBTI_LN2_LOW, gbti_log1p_near_zero(mantissa - 1));
    return gbti_mul_add(k, GBTI_LN2_HIGH, small);
}

GBTI_HOST_DEVICE double gbti_log(double x) {
    if (!(x > 0 && x <= DBL_MAX)) {
        return x == 0 ? -gbti_infinity() : x > 0 ? x : gbti_nan();
    }
    bool tiny = x < DBL_MIN;
    return gbti_log_of_normal(tiny ? gbti_mul(x, 0x1p64) : x, tiny ? 64 : 0);
}

GBTI_HOST_DEVICE float gbti_logf(float x) {
    return (float)gbti_log(x);
}

GBTI_HOST_DEVICE double gbti_log1p(double x) {
    return x > -0.29 && x < 0.41 ? gbti_log1p_near_zero(x) : gbti_log(1 + x);
}

GBTI_HOST_DEVICE double gbti_expm1(double x) {
    return x > -0.34 && x < 0.34 ? gbti_expm1_near_zero(x) : gbti_exp(x) - 1;
}

/* For a base that is positive, or 0 under a positive exponent. */
GBTI_HOST_DEVICE double gbti_pow(double base, double exponent) {
    return gbti_exp(gbti_mul(exponent, gbti_log(base)));
}

/* ln(1 + e^x). It follows gbti_log1p but compares only floats, which spares the view-only build the
 * routines that compare doubles. */
GBTI_HOST_DEVICE float gbti_softplusf(float x) {
    float power = gbti_expf(x > 0 ? -x : x);
    if (!(power <= 1)) {
        return gbti_nan();
    }
    float excess = (float)(power <= 0.41f ? gbti_log1p_near_zero(power)
                                          : gbti_log_of_normal(1 + (double)power, 0));
    return x > 0 ? x + excess : excess;
}

GBTI_HOST_DEVICE float gbti_sigmoidf(float x) {
    return 1 / (gbti_expf(gbti_at_mostf(-x, GBTI_SIGMOID_LIMIT)) + 1);
}

static inline double gbti_max_double(double a, double b) {
    return a > b ? a : b;
}
