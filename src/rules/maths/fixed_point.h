/* Gradients are quantised to integers, whose sums are the same in any order.
 *
 * For each output, each tree picks one power-of-two scale for g and one for h, from a histogram of
 * their exponents. The scale is the smallest that gives the largest value 24 bits and the median
 * value 16. So one extreme label or weight costs the other rows no precision, and on ordinary data
 * a row fits in 32 bits, which halves a GPU's atomic adds. The scale is lowered if the total would
 * exceed 62 bits. */

#define GBTI_LARGEST_ROW_BITS 24
#define GBTI_MEDIAN_ROW_BITS 16
#define GBTI_MAX_ROW_BITS 50 /* so that a row converts exactly through a double's mantissa */
#define GBTI_MAX_TOTAL_BITS 62

/* One row's derivatives for one output, with its weight multiplied in. `h` is never negative. */
typedef struct gbti_gradient_pair {
    float g, h;
} gbti_gradient_pair;

/* A quantised gradient pair, or a sum of them. */
typedef struct gbti_gradient_sum {
    int64_t g, h;
} gbti_gradient_sum;

GBTI_HOST_DEVICE gbti_gradient_sum gbti_sum_of_gradients(gbti_gradient_sum a, gbti_gradient_sum b) {
    gbti_gradient_sum sum = {a.g + b.g, a.h + b.h};
    return sum;
}

GBTI_HOST_DEVICE gbti_gradient_sum gbti_difference_of_gradients(gbti_gradient_sum a,
                                                                gbti_gradient_sum b) {
    gbti_gradient_sum difference = {a.g - b.g, a.h - b.h};
    return difference;
}

GBTI_HOST_DEVICE bool gbti_gradient_sum_is_zero(gbti_gradient_sum pair) {
    return pair.g == 0 && pair.h == 0;
}

#define GBTI_EXPONENTS 256
#define GBTI_NOT_FINITE_EXPONENT 255

/* How many values have each exponent field. A value with field e is below 2^(e - 126). */
typedef struct gbti_exponent_counts {
    uint64_t counts[GBTI_EXPONENTS];
} gbti_exponent_counts;

GBTI_HOST_DEVICE uint32_t gbti_exponent_field(float value) {
    return (gbti_float_bits(value) >> 23) & 0xffu;
}

typedef struct gbti_scale {
    double factor; /* multiplies a value to quantise it */
    double unit;   /* 1 / factor */
} gbti_scale;

typedef struct gbti_scales {
    gbti_scale g, h;
} gbti_scales;

/* Zeroes and denormals do not count towards the median. Values that are not finite are ignored, and
 * a back end that counts any must fail. */
GBTI_HOST_DEVICE gbti_scale gbti_choose_scale(const gbti_exponent_counts *exponents) {
    const uint64_t *counts = exponents->counts;
    int largest = GBTI_NOT_FINITE_EXPONENT - 1;
    while (largest > 0 && counts[largest] == 0) {
        largest--;
    }
    uint64_t normal = 0;
    uint64_t total = 0; /* a bound on the sum of magnitudes, in units of the current exponent */
    for (int field = 0; field <= largest; field++) {
        normal += field > 0 ? counts[field] : 0;
        total = (total + 1) / 2 + counts[field];
    }
    int median = largest;
    for (uint64_t above = counts[median]; median > 1 && 2 * above < normal;) {
        above += counts[--median];
    }
    int bits = GBTI_MEDIAN_ROW_BITS + largest - median;
    bits = bits < GBTI_LARGEST_ROW_BITS ? GBTI_LARGEST_ROW_BITS : bits;
    bits = bits > GBTI_MAX_ROW_BITS ? GBTI_MAX_ROW_BITS : bits;
    while (total >> (GBTI_MAX_TOTAL_BITS - bits) > 0) {
        bits--;
    }
    int shift = bits - (largest - 126);
    gbti_scale scale = {gbti_power_of_two(shift), gbti_power_of_two(-shift)};
    return scale;
}

/* Rounds to nearest, ties to even. A float holds the result exactly, so a back end may store a
 * row's pair in eight bytes whatever its number of bits. */
GBTI_HOST_DEVICE int64_t gbti_quantise_value(float value, gbti_scale scale) {
    const double rounder = 0x1.8p52;
    double shifted = gbti_mul(value, scale.factor) + rounder;
    return (int64_t)gbti_double_bits(shifted) - (int64_t)gbti_double_bits(rounder);
}

/* For hessians and weights: a positive value never rounds to 0. */
GBTI_HOST_DEVICE int64_t gbti_quantise_positive(float value, gbti_scale scale) {
    int64_t quantised = gbti_quantise_value(value, scale);
    return quantised == 0 && value > 0 ? 1 : quantised;
}

GBTI_HOST_DEVICE gbti_gradient_sum gbti_quantise(gbti_gradient_pair gradient, gbti_scales scales) {
    gbti_gradient_sum pair = {gbti_quantise_value(gradient.g, scales.g),
                              gbti_quantise_positive(gradient.h, scales.h)};
    return pair;
}

GBTI_HOST_DEVICE double gbti_dequantise(int64_t quantised, gbti_scale scale) {
    return gbti_mul((double)quantised, scale.unit);
}

/* Adding this to an integer below 2^51 puts that integer in the low bits of the mantissa. */
#define GBTI_ROUNDING_CONSTANT 0x1.8p52
