/* An exact sum of doubles, which is therefore the same in any order. Metrics and intercepts use it.
 * It is one long fixed-point number in 32-bit limbs, each stored in 64 bits to hold carries. */

#define GBTI_SUM_LIMBS 66
#define GBTI_SUM_WORDS (GBTI_SUM_LIMBS + 3)

/* Start from zeroes. It holds fewer than 2^31 terms. Two sums merge by adding their 64-bit words.
 * The three words after the limbs count the terms that were +inf, -inf and NaN. */
typedef struct gbti_sum {
    int64_t words[GBTI_SUM_WORDS];
} gbti_sum;

/* One term, as the amounts to add to three consecutive words. */
typedef struct gbti_sum_term {
    uint32_t first_word;
    int64_t amounts[3];
} gbti_sum_term;

GBTI_HOST_DEVICE gbti_sum_term gbti_sum_term_of(double value) {
    uint64_t bits = gbti_double_bits(value);
    uint32_t exponent = (uint32_t)(bits >> 52) & 0x7ffu;
    uint64_t fraction = bits & 0xfffffffffffffu;
    int64_t sign = bits >> 63 ? -1 : 1;
    if (exponent == 0x7ffu) {
        bool infinite = fraction == 0;
        gbti_sum_term special = {GBTI_SUM_LIMBS,
                                 {infinite && sign > 0, infinite && sign < 0, !infinite}};
        return special;
    }
    uint64_t mantissa = exponent > 0 ? fraction | (uint64_t)1 << 52 : fraction;
    uint32_t position = exponent > 0 ? exponent - 1 : 0;
    uint32_t shift = position % 32;
    uint64_t upper = mantissa >> (32 - shift);
    gbti_sum_term term = {position / 32,
                          {sign * (int64_t)((mantissa << shift) & 0xffffffffu),
                           sign * (int64_t)(upper & 0xffffffffu), sign * (int64_t)(upper >> 32)}};
    return term;
}

GBTI_HOST_DEVICE void gbti_sum_add(gbti_sum *sum, double value) {
    gbti_sum_term term = gbti_sum_term_of(value);
    int64_t *words = sum->words + term.first_word;
    words[0] += term.amounts[0];
    words[1] += term.amounts[1];
    words[2] += term.amounts[2];
}

GBTI_HOST_DEVICE void gbti_sum_merge(gbti_sum *sum, const gbti_sum *other) {
    for (uint32_t i = 0; i < GBTI_SUM_WORDS; i++) {
        sum->words[i] += other->words[i];
    }
}

/* Propagates the carries, after which the sum counts as one term. Its value stays the same. */
GBTI_HOST_DEVICE void gbti_sum_carry(gbti_sum *sum) {
    for (int limb = 0; limb + 1 < GBTI_SUM_LIMBS; limb++) {
        int64_t digit = (int64_t)((uint64_t)sum->words[limb] & 0xffffffffu);
        sum->words[limb + 1] += (sum->words[limb] - digit) / ((int64_t)1 << 32);
        sum->words[limb] = digit;
    }
}

/* The total, to within two units in the last place. */
GBTI_HOST_DEVICE double gbti_sum_value(const gbti_sum *sum) {
    const int64_t *special = sum->words + GBTI_SUM_LIMBS;
    if (special[2] > 0 || (special[0] > 0 && special[1] > 0)) {
        return gbti_nan();
    }
    if (special[0] > 0 || special[1] > 0) {
        return special[0] > 0 ? gbti_infinity() : -gbti_infinity();
    }
    /* In sign and magnitude no digit is negative, so none can cancel another. */
    gbti_sum digits = *sum;
    gbti_sum_carry(&digits);
    bool negative = digits.words[GBTI_SUM_LIMBS - 1] < 0;
    for (int limb = 0; negative && limb < GBTI_SUM_LIMBS; limb++) {
        digits.words[limb] = -digits.words[limb];
    }
    gbti_sum_carry(&digits);
    double total = 0;
    for (int limb = 0; limb < GBTI_SUM_LIMBS; limb++) {
        double root_of_unit = gbti_power_of_two(16 * limb - 537);
        total += gbti_mul((double)digits.words[limb] * root_of_unit, root_of_unit);
    }
    return negative ? -total : total;
}
