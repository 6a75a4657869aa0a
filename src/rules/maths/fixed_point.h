/* Gradients as whole numbers, whose sums are the same in any order.
 *
 * Each tree picks a power-of-two scale for g and one for h, per output, from a count of their
 * exponents. The scale is the smallest that gives the largest value 24 bits and the median value
 * 16, so one wild label or weight costs the other rows nothing, while on ordinary data a row fits
 * 32 bits, which halves a GPU's atomic adds. It is lowered if the total would pass 62 bits. */

#define GBTI_LARGEST_ROW_BITS 24
#define GBTI_MEDIAN_ROW_BITS 16
#define GBTI_MAX_ROW_BITS 50 /* so that a row converts exactly through a double's mantissa */
#define GBTI_MAX_TOTAL_BITS 62

/* One row's derivatives for one output, with its weight multiplied in. `h` is never negative. */
typedef struct gbti_gradient_pair {
    float g, h;
} gbti_gradient_pair;

/* The same in whole units, or a sum of such. */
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
    double factor; /* units in 1 */
    double unit;   /* its inverse */
} gbti_scale;

typedef struct gbti_scales {
    gbti_scale g, h;
} gbti_scales;

/* Zeroes and denormals have no say in the median, and values that are not finite have none at all:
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

/* The nearest whole number of units, ties to even. A float holds it exactly, so a back end may
 * keep rows as eight bytes whatever their width. */
GBTI_HOST_DEVICE int64_t gbti_quantise_value(float value, gbti_scale scale) {
    const double rounder = 0x1.8p52;
    double shifted = gbti_mul(value, scale.factor) + rounder;
    return (int64_t)gbti_double_bits(shifted) - (int64_t)gbti_double_bits(rounder);
}

/* For hessians and weights: what is positive stays so. */
GBTI_HOST_DEVICE int64_t gbti_quantise_positive(float value, gbti_scale scale) {
    int64_t quantised = gbti_quantise_value(value, scale);
    return quantised == 0 && value > 0 ? 1 : quantised;
}

GBTI_HOST_DEVICE gbti_gradient_sum gbti_quantise(gbti_gradient_pair gradient, gbti_scales scales) {
    gbti_gradient_sum pair = {gbti_quantise_value(gradient.g, scales.g),
                              gbti_quantise_positive(gradient.h, scales.h)};
    return pair;
}

GBTI_HOST_DEVICE double gbti_from_units(int64_t quantised, gbti_scale scale) {
    return gbti_mul((double)quantised, scale.unit);
}

/* Added to a whole number below 2^51, this double carries it in its mantissa, as an integer. */
#define GBTI_CARRIER 0x1.8p52
