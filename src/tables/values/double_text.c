/* The text of a double that stands for a category, with enough digits to tell it from any other. */

#define GBTI_DOUBLE_TEXT_SIZE 48

/* The magnitude of a normal double times 10^power, rounded to a whole number that fits 63 bits. */
static uint64_t gbti_scale_double(double value, int power) {
    const int fraction_bits = DBL_MANT_DIG - 1;
    const int low_bits = 26;
    uint64_t bits = gbti_double_bits(value);
    uint64_t significand = bits % ((uint64_t)1 << fraction_bits) + ((uint64_t)1 << fraction_bits);
    int exponent = (int)(bits >> fraction_bits & 0x7ff) - (DBL_MAX_EXP - 1) - fraction_bits;
    gbti_big big;
    gbti_big_set(&big, (uint32_t)(significand >> low_bits), exponent);
    gbti_big_multiply(&big, 1u << low_bits, (uint32_t)(significand % (1u << low_bits)));
    gbti_big_scale(&big, power);
    return (gbti_big_floor(&big, -1) + 1) / 2;
}

/* Writes `whole` / 10^decimals. */
static void gbti_write_decimals(char *text, bool negative, uint64_t whole, int decimals) {
    char digits[24];
    gbti_format(digits, sizeof digits, "%lld", (long long)whole);
    int before = (int)strlen(digits) - decimals;
    const char *sign = negative ? "-" : "";
    if (before > 0) {
        gbti_format(text, GBTI_DOUBLE_TEXT_SIZE, "%s%.*s.%s", sign, before, digits,
                    digits + before);
    } else {
        gbti_format(text, GBTI_DOUBLE_TEXT_SIZE, "%s0.%.*s%s", sign, -before, "00000000000000",
                    digits);
    }
}

/* Whole numbers have no point. Those beyond any likely category get the digits of a float. */
static void gbti_write_double_category(char text[GBTI_DOUBLE_TEXT_SIZE], double value) {
    double size = value < 0 ? -value : value;
    if (size < 1e18 && value == (double)(long long)value) {
        gbti_format(text, GBTI_DOUBLE_TEXT_SIZE, "%lld", (long long)value);
        return;
    }
    if (size < 1e-12 || size >= 1e18) {
        gbt_float_text((float)value, text);
        return;
    }
    /* With 17 significant digits at the latest, the text reads back as the same double. */
    double read = 0;
    for (int decimals = 1; read != value; decimals++) {
        gbti_write_decimals(text, value < 0, gbti_scale_double(value, decimals), decimals);
        gbti_parse_double(text, strlen(text), &read);
    }
}
