/* Reading decimal numbers, rounded to nearest whatever the locale and the floating-point mode.
 *
 * A number is a sign, digits with at most one point, and an exponent; or "inf", "infinity" or "nan"
 * in any case. One too large becomes infinity. The string needs no terminator. */

#define GBTI_UINT64_DIGITS 19 /* so many always fit in 64 bits */

typedef struct gbti_decimal {
    const char *first, *last; /* the digits, with the point among them */
    size_t digit_count;
    uint64_t digits; /* as an integer, if there are at most GBTI_UINT64_DIGITS */
    int64_t power;   /* of ten, of the last digit */
    bool negative;
} gbti_decimal;

typedef struct gbti_binary_format {
    int fraction_bits;
    int least_power; /* of two, of the smallest denormal */
    uint64_t infinity;
} gbti_binary_format;

static inline bool gbti_is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

static inline const char *gbti_scan_digits(const char *next, const char *end, uint64_t *digits) {
    uint64_t value = *digits;
    for (; next < end && gbti_is_digit(*next); next++) {
        value = value * 10 + (unsigned char)(*next - '0');
    }
    *digits = value;
    return next;
}

/* `marker` is at an 'e', which belongs to the number only if digits follow it. */
static const char *gbti_scan_exponent(const char *marker, const char *end, int64_t *power) {
    const int64_t exponent_limit = (int64_t)1 << 58;
    const char *next = marker + 1;
    bool negative = next < end && *next == '-';
    next += next < end && (*next == '-' || *next == '+');
    if (next == end || !gbti_is_digit(*next)) {
        return marker;
    }
    int64_t exponent = 0;
    for (; next < end && gbti_is_digit(*next); next++) {
        exponent = exponent < exponent_limit ? exponent * 10 + (*next - '0') : exponent;
    }
    *power += negative ? -exponent : exponent;
    return next;
}

/* Returns the end of the number, which means nothing if it has no digits. */
static inline const char *gbti_scan_decimal(const char *next, const char *end, gbti_decimal *out) {
    out->negative = next < end && *next == '-';
    next += next < end && (*next == '-' || *next == '+');
    out->first = next;
    out->digits = 0;
    out->power = 0;
    next = gbti_scan_digits(next, end, &out->digits);
    out->digit_count = (size_t)(next - out->first);
    if (next < end && *next == '.') {
        const char *fraction = next + 1;
        next = gbti_scan_digits(fraction, end, &out->digits);
        out->digit_count += (size_t)(next - fraction);
        out->power = fraction - next;
    }
    out->last = next;
    return next < end && (*next | ' ') == 'e' ? gbti_scan_exponent(next, end, &out->power) : next;
}

/* Collects the significant digits, and returns how many it kept. */
static int gbti_gather_digits(const gbti_decimal *decimal, gbti_bignum *big, int64_t *power) {
    int kept = 0;
    gbti_bignum_set(big, 0, 0);
    *power = decimal->power;
    for (const char *digit = decimal->first; digit < decimal->last; digit++) {
        if (*digit == '.') {
            continue;
        }
        if (kept < GBTI_MAX_DECIMAL_DIGITS) {
            gbti_bignum_multiply(big, 10, (uint32_t)(*digit - '0'));
            kept += big->count > 0;
        } else {
            big->inexact = big->inexact || *digit != '0';
            ++*power;
        }
    }
    return kept;
}

/* The bits of the binary number nearest to a decimal's magnitude, ties to even. */
static uint64_t gbti_round_exactly(const gbti_decimal *decimal, gbti_binary_format format) {
    gbti_bignum big;
    int64_t power = 0;
    int kept = gbti_gather_digits(decimal, &big, &power);
    if (kept == 0 || power + kept < DBL_MIN_10_EXP - DBL_DIG - 2) {
        return 0;
    }
    if (power + kept > DBL_MAX_10_EXP + 1) {
        return format.infinity;
    }
    gbti_bignum_scale(&big, (int)power);
    int last_place = gbti_bignum_log2(&big) - format.fraction_bits;
    last_place = last_place > format.least_power ? last_place : format.least_power;
    uint64_t halves = gbti_bignum_floor(&big, last_place - 1);
    uint64_t significand = halves / 2 + (halves % 2 == 1 && (big.inexact || halves % 4 == 3));
    /* The significand's leading bit, and any carry out of it, add to the exponent. */
    uint64_t exponent = (uint64_t)(last_place - format.least_power);
    uint64_t bits = (exponent << format.fraction_bits) + significand;
    return bits < format.infinity ? bits : format.infinity;
}

/* The fast path. One product in doubles is off by a few units in its last place, and a float drops
 * 29 bits of it. So the product decides the rounding, unless it is that close to halfway between
 * two floats. Returns false if it cannot decide. */
static inline bool gbti_round_quickly(const gbti_decimal *decimal, uint32_t *bits) {
    static const double powers[] = {1e-24, 1e-23, 1e-22, 1e-21, 1e-20, 1e-19, 1e-18, 1e-17, 1e-16,
                                    1e-15, 1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9,  1e-8,  1e-7,
                                    1e-6,  1e-5,  1e-4,  1e-3,  1e-2,  1e-1,  1e0,   1e1,   1e2,
                                    1e3,   1e4,   1e5,   1e6,   1e7,   1e8,   1e9,   1e10,  1e11};
    const int least_power = -24;
    const int dropped = DBL_MANT_DIG - FLT_MANT_DIG;
    const uint64_t max_error = 8;
    uint64_t place = (uint64_t)(decimal->power - least_power);
    if (decimal->digit_count > GBTI_UINT64_DIGITS || place >= GBTI_COUNT_OF(powers)) {
        return false;
    }
    uint64_t product = gbti_double_bits((double)decimal->digits * powers[place]);
    uint64_t rounded = product + ((uint64_t)1 << (dropped - 1)) + max_error;
    uint64_t bias = (uint64_t)(DBL_MAX_EXP - FLT_MAX_EXP) << (FLT_MANT_DIG - 1);
    *bits = decimal->digits > 0 ? (uint32_t)((rounded >> dropped) - bias) : 0;
    return rounded % ((uint64_t)1 << dropped) > 2 * max_error;
}

/* Reads "inf", "infinity" or "nan" into `bits`. Returns the bytes used, or 0 if there is none. */
static size_t gbti_scan_inf_or_nan(const char *text, const char *end, gbti_binary_format format,
                                   uint64_t *bits) {
    static const char *const names[] = {"nan", "infinity", "inf"};
    for (size_t w = 0; w < GBTI_COUNT_OF(names); w++) {
        size_t length = 0;
        while (text + length < end && (text[length] | ' ') == names[w][length]) {
            length++;
        }
        if (names[w][length] == '\0') {
            *bits = format.infinity | (uint64_t)(w == 0) << (format.fraction_bits - 1);
            return length;
        }
    }
    return 0;
}

static size_t gbti_parse_exactly(const char *text, size_t length, gbti_binary_format format,
                                 uint64_t *magnitude, bool *negative) {
    gbti_decimal decimal;
    const char *end = gbti_scan_decimal(text, text + length, &decimal);
    *negative = decimal.negative;
    if (decimal.digit_count > 0) {
        *magnitude = gbti_round_exactly(&decimal, format);
        return (size_t)(end - text);
    }
    size_t name_length = gbti_scan_inf_or_nan(decimal.first, text + length, format, magnitude);
    return name_length > 0 ? (size_t)(decimal.first - text) + name_length : 0;
}

static size_t gbti_parse_float_exactly(const char *text, size_t length, float *out) {
    const gbti_binary_format format = {FLT_MANT_DIG - 1, FLT_MIN_EXP - FLT_MANT_DIG,
                                       GBTI_INFINITY_BITS};
    uint64_t bits = 0;
    bool negative = false;
    size_t used = gbti_parse_exactly(text, length, format, &bits, &negative);
    *out = gbti_float_from_bits((uint32_t)bits | (uint32_t)negative << 31);
    return used;
}

/* Reads the number at the start of `text`. Returns the bytes used, or 0 if there is none. */
static inline size_t gbti_parse_float(const char *text, size_t length, float *out) {
    gbti_decimal decimal;
    const char *end = gbti_scan_decimal(text, text + length, &decimal);
    uint32_t bits = 0;
    if (decimal.digit_count == 0 || !gbti_round_quickly(&decimal, &bits)) {
        return gbti_parse_float_exactly(text, length, out);
    }
    *out = gbti_float_from_bits(bits | (uint32_t)decimal.negative << 31);
    return (size_t)(end - text);
}

static inline size_t gbti_parse_double(const char *text, size_t length, double *out) {
    const gbti_binary_format format = {DBL_MANT_DIG - 1, DBL_MIN_EXP - DBL_MANT_DIG,
                                       (uint64_t)0x7ff << (DBL_MANT_DIG - 1)};
    uint64_t bits = 0;
    bool negative = false;
    size_t used = gbti_parse_exactly(text, length, format, &bits, &negative);
    *out = gbti_double_from_bits(bits | (uint64_t)negative << 63);
    return used;
}

/* The same for an integer with an optional minus sign. It returns 0 for one that needs more than 64
 * bits. */
static inline size_t gbti_parse_integer(const char *text, size_t length, int64_t *out) {
    bool negative = length > 0 && text[0] == '-';
    const char *first = text + negative;
    uint64_t magnitude = 0;
    const char *end = gbti_scan_digits(first, text + length, &magnitude);
    if (end == first || end - first > GBTI_UINT64_DIGITS ||
        magnitude > (uint64_t)INT64_MAX + negative) {
        return 0;
    }
    *out = negative && magnitude > 0 ? -(int64_t)(magnitude - 1) - 1 : (int64_t)magnitude;
    return (size_t)(end - text);
}
