/* Writes a double with the fewest digits that read back as the same double. */

#define GBTI_DOUBLE_TEXT_SIZE 48

/* digits * 10^power */
typedef struct gbti_short_decimal {
    uint64_t digits;
    int power;
} gbti_short_decimal;

/* The first 18 or 19 digits of a positive finite number. */
static gbti_short_decimal gbti_leading_digits(double value) {
    const uint64_t leading_bit = UINT64_C(1) << (DBL_MANT_DIG - 1);
    uint64_t bits = gbti_double_bits(value);
    int biased = (int)(bits / leading_bit);
    uint64_t significand = bits % leading_bit + (biased > 0 ? leading_bit : 0);
    gbti_bignum big;
    gbti_bignum_set(&big, (uint32_t)(significand >> 24),
                    (biased > 0 ? biased - 1 : 0) + DBL_MIN_EXP - DBL_MANT_DIG);
    gbti_bignum_multiply(&big, 1u << 24, (uint32_t)(significand & 0xffffff));
    /* The power of ten of the first digit, or one less. The offset makes the division round down.
     */
    int first = (gbti_bignum_log2(&big) * 30103 + 400 * 100000) / 100000 - 400;
    gbti_bignum_scale(&big, 17 - first);
    gbti_short_decimal leading = {gbti_bignum_floor(&big, 0), first - 17};
    return leading;
}

static bool gbti_reads_back(gbti_short_decimal decimal, double value) {
    char text[GBTI_DOUBLE_TEXT_SIZE];
    gbti_format(text, sizeof text, "%llde%d", (long long)decimal.digits, decimal.power);
    double read = 0;
    gbti_parse_double(text, strlen(text), &read);
    return gbti_double_bits(read) == gbti_double_bits(value);
}

/* Rounds to as few digits as read back the same, which 17 always do. */
static gbti_short_decimal gbti_shorten_double(double value) {
    gbti_short_decimal leading = gbti_leading_digits(value);
    gbti_short_decimal shortest = leading;
    int power = leading.power + 1;
    for (uint64_t unit = 10; unit <= leading.digits; unit *= 10, power++) {
        gbti_short_decimal rounded = {(leading.digits + unit / 2) / unit, power};
        shortest = gbti_reads_back(rounded, value) ? rounded : shortest;
    }
    for (; shortest.digits % 10 == 0; shortest.digits /= 10) {
        shortest.power++;
    }
    return shortest;
}

/* For a finite number other than 0. One below 10^least_plain, or of 10^16 or more, gets an
 * exponent. */
static void gbti_write_styled_double(char out[GBTI_DOUBLE_TEXT_SIZE], double value,
                                     int least_plain) {
    gbti_short_decimal decimal = gbti_shorten_double(value < 0 ? -value : value);
    char digits[GBTI_DOUBLE_TEXT_SIZE];
    gbti_format(digits, sizeof digits, "%lld", (long long)decimal.digits);
    int count = (int)strlen(digits);
    int power = decimal.power + count - 1;
    bool plain = power >= least_plain && power <= 15;
    int first = plain ? power : 0;
    gbti_string_builder line = {out, out + GBTI_DOUBLE_TEXT_SIZE - 1};
    gbti_builder_put_string(&line, "-", value < 0);
    for (int position = first > 0 ? first : 0; position >= 0 || position > first - count;
         position--) {
        gbti_builder_put_string(&line, ".", position == -1);
        bool given = position <= first && position > first - count;
        gbti_builder_put_char(&line, (char)(given ? digits[first - position] : '0'));
    }
    if (!plain) {
        gbti_builder_put_char(&line, 'e');
        gbti_builder_put_signed(&line, power);
    }
    *line.next = '\0';
}

/* In the style of gbti_write_float. */
static inline void gbti_write_double(char out[GBTI_DOUBLE_TEXT_SIZE], double value) {
    gbti_write_styled_double(out, value, -4);
}
