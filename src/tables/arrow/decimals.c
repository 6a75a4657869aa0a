/* Arrow's decimals: a two's complement integer of 32 to 256 bits, over a power of ten. */

#define GBTI_DECIMAL_LIMBS 8

typedef struct gbti_arrow_decimal {
    size_t limbs; /* of 32 bits */
    int scale;
} gbti_arrow_decimal;

/* "d:PRECISION,SCALE", and then ",BITS" unless they are 128. */
static bool gbti_read_decimal_format(const char *format, gbti_arrow_decimal *decimal) {
    gbti_bytes rest = gbti_bytes_of(format);
    if (!gbti_take_prefix(&rest, "d:") || gbti_take_unsigned(&rest, 1, 3) < 0 ||
        !gbti_take_char(&rest, ',')) {
        return false;
    }
    bool negative = gbti_take_char(&rest, '-');
    int scale = (int)gbti_take_unsigned(&rest, 1, 4);
    int64_t bits = gbti_take_char(&rest, ',') ? gbti_take_unsigned(&rest, 2, 3) : 128;
    decimal->scale = negative ? -scale : scale;
    decimal->limbs = (size_t)(bits / 32);
    return scale >= 0 && rest.length == 0 &&
           (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

/* Stores the magnitude in `limbs`, the lowest first, and returns whether the value is negative. */
static bool gbti_load_decimal_limbs(const char *place, size_t count, uint32_t *limbs) {
    const uint16_t probe = 1;
    bool little_machine = *(const unsigned char *)&probe == 1;
    for (size_t i = 0; i < count; i++) {
        memcpy(&limbs[i], place + sizeof *limbs * (little_machine ? i : count - 1 - i),
               sizeof *limbs);
    }
    bool negative = limbs[count - 1] >> 31 != 0;
    bool carry = true;
    for (size_t i = 0; negative && i < count; i++) {
        limbs[i] = ~limbs[i] + carry;
        carry = carry && limbs[i] == 0;
    }
    return negative;
}

/* Divides by ten, and returns the remainder. */
static uint32_t gbti_take_last_digit(uint32_t *limbs, size_t count) {
    uint64_t remainder = 0;
    for (size_t i = count; i-- > 0;) {
        uint64_t part = remainder << 32 | limbs[i];
        limbs[i] = (uint32_t)(part / 10);
        remainder = part % 10;
    }
    return (uint32_t)remainder;
}

/* Goes through the digits, so that the value is rounded once. */
static double gbti_round_long_decimal(uint32_t *limbs, gbti_arrow_decimal decimal) {
    char text[10 * GBTI_DECIMAL_LIMBS + sizeof "e-9999"];
    size_t digits = 10 * decimal.limbs;
    for (size_t i = digits; i-- > 0;) {
        text[i] = (char)('0' + gbti_take_last_digit(limbs, decimal.limbs));
    }
    gbti_format(text + digits, sizeof text - digits, "e%d", -decimal.scale);
    double value = 0;
    gbti_parse_double(text, strlen(text), &value);
    return value;
}

/* The double nearest to item `item` of `values`. */
static double gbti_load_decimal(const char *values, size_t item, gbti_arrow_decimal decimal) {
    uint32_t limbs[GBTI_DECIMAL_LIMBS] = {0};
    bool negative = gbti_load_decimal_limbs(values + item * decimal.limbs * sizeof *limbs,
                                            decimal.limbs, limbs);

    /* Doubles hold integers of 53 bits and powers up to 1e22, so their quotient is rounded once. */
    bool exact = limbs[1] >> 21 == 0 && decimal.scale >= 0 && decimal.scale <= 22;
    for (size_t i = 2; i < GBTI_DECIMAL_LIMBS; i++) {
        exact = exact && limbs[i] == 0;
    }
    double power = 1;
    for (int i = 0; exact && i < decimal.scale; i++) {
        power *= 10;
    }
    double magnitude = exact ? (double)((uint64_t)limbs[1] << 32 | limbs[0]) / power
                             : gbti_round_long_decimal(limbs, decimal);
    return negative ? -magnitude : magnitude;
}
