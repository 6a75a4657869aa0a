/* Writing a float with the fewest digits that read back as the same float. */

typedef struct gbti_digits {
    char text[12];
    int count;
    int power; /* of ten, of the first digit */
} gbti_digits;

/* The integer part of value * 2^exponent * 10^power. */
static uint64_t gbti_scale_down(uint32_t value, int exponent, int power, bool *exact) {
    gbti_bignum big;
    gbti_bignum_set(&big, value, exponent);
    gbti_bignum_scale(&big, power);
    uint64_t whole = gbti_bignum_floor(&big, 0);
    *exact = !big.inexact;
    return whole;
}

/* A float and the interval that rounds to it, scaled to integers of ten digits or more. */
typedef struct gbti_interval {
    uint64_t low, middle, high;
    bool middle_is_exact;
    int power; /* of ten, of their last digit */
} gbti_interval;

static gbti_interval gbti_rounding_interval(uint32_t bits) {
    const uint32_t leading_bit = 1u << (FLT_MANT_DIG - 1);
    int biased = (int)(bits / leading_bit);
    uint32_t significand = bits % leading_bit + (biased > 0 ? leading_bit : 0);
    /* In quarters of the last place, since the float below a power of two is half as far away. */
    int exponent = (biased > 0 ? biased - 1 : 0) + FLT_MIN_EXP - FLT_MANT_DIG - 2;
    uint32_t below = significand == leading_bit && biased > 1 ? 1 : 2;
    bool wins_ties = significand % 2 == 0;

    gbti_interval interval;
    int scale = 4 - exponent * 301 / 1000;
    bool exact = false;
    interval.low = gbti_scale_down(4 * significand - below, exponent, scale, &exact);
    interval.low += !(exact && wins_ties);
    interval.high = gbti_scale_down(4 * significand + 2, exponent, scale, &exact);
    interval.high -= exact && !wins_ties;
    interval.middle = gbti_scale_down(4 * significand, exponent, scale, &interval.middle_is_exact);
    interval.power = -scale;
    return interval;
}

/* Of the shortest decimals that round to a finite float's magnitude, the nearest to it. */
static gbti_digits gbti_shortest_digits(float value) {
    gbti_digits digits = {"0", 1, 0};
    uint32_t bits = gbti_float_bits(value) & ~GBTI_SIGN_BIT;
    if (bits == 0) {
        return digits;
    }
    gbti_interval range = gbti_rounding_interval(bits);
    uint64_t unit = 1;
    for (; range.high / 10 >= (range.low + 9) / 10; unit *= 10) {
        range.low = (range.low + 9) / 10;
        range.high /= 10;
        range.power++;
    }
    uint64_t nearest = range.middle / unit;
    uint64_t rest = range.middle % unit;
    nearest += 2 * rest > unit || (2 * rest == unit && (!range.middle_is_exact || nearest % 2));
    nearest = nearest < range.low ? range.low : nearest;

    gbti_string_builder builder = {digits.text, digits.text + sizeof digits.text - 1};
    gbti_builder_put_unsigned(&builder, nearest);
    digits.count = (int)(builder.next - digits.text);
    digits.power = range.power + digits.count - 1;
    return digits;
}

/* Writes the digits, the first with the value 10^first, and the zeroes and decimal point that they
 * need. */
static void gbti_builder_put_digits(gbti_string_builder *builder, const gbti_digits *digits,
                                    int first) {
    int last = first - digits->count + 1;
    for (int place = first > 0 ? first : 0; place >= 0 || place >= last; place--) {
        if (place == -1) {
            gbti_builder_put_char(builder, '.');
        }
        bool given = place <= first && place >= last;
        gbti_builder_put_char(builder, (char)(given ? digits->text[first - place] : '0'));
    }
}

/* How to write a float. Powers of ten from `least_plain` to `most_plain` need no exponent. */
typedef struct gbti_float_style {
    const char *nan, *infinity;
    char exponent_mark;
    int least_plain, most_plain;
} gbti_float_style;

static size_t gbti_write_styled_float(char *out, float value, const gbti_float_style *style) {
    gbti_string_builder builder = {out, out + GBT_FLOAT_TEXT_SIZE - 1};
    if (gbti_float_bits(value) & GBTI_SIGN_BIT && !gbti_is_missing(value)) {
        gbti_builder_put_char(&builder, '-');
    }
    if (gbti_is_finite(value)) {
        gbti_digits digits = gbti_shortest_digits(value);
        bool plain = digits.power >= style->least_plain && digits.power <= style->most_plain;
        gbti_builder_put_digits(&builder, &digits, plain ? digits.power : 0);
        if (!plain) {
            gbti_builder_put_char(&builder, style->exponent_mark);
            gbti_builder_put_signed(&builder, digits.power);
        }
    } else {
        gbti_builder_put_string(&builder, gbti_is_missing(value) ? style->nan : style->infinity,
                                SIZE_MAX);
    }
    *builder.next = '\0';
    return (size_t)(builder.next - out);
}

/* `out` has GBT_FLOAT_TEXT_SIZE bytes. Returns the length, without the terminator. */
static inline size_t gbti_write_float(char *out, float value) {
    static const gbti_float_style plain = {"nan", "inf", 'e', -4, 15};
    return gbti_write_styled_float(out, value, &plain);
}

GBT_API size_t gbt_float_text(float value, char *out) {
    return out ? gbti_write_float(out, value) : 0;
}
