/* Reading and writing decimals, against the C library's. */
#define GBT_IMPLEMENTATION
#define GBT_STATIC
#include "check.h"

#include <fenv.h>
#include <stdio.h>

enum {
    TRIALS = 20000
};

static uint64_t next_random(void) {
    static uint64_t state = 88172645463325252u;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

static float random_finite_float(void) {
    return gbti_float_from_bits((uint32_t)(next_random() % (GBTI_INFINITY_BITS - 1)));
}

static void check_reading(const char *text) {
    float single = 0;
    double wide = 0;
    char *end = NULL;
    float expected = strtof(text, &end);
    size_t length = (size_t)(end - text);
    bool same = gbti_parse_float(text, strlen(text), &single) == length &&
                gbti_parse_double(text, strlen(text), &wide) == length;
    if (length > 0) {
        same = same && gbti_float_bits(single) == gbti_float_bits(expected) &&
               gbti_double_bits(wide) == gbti_double_bits(strtod(text, NULL));
    }
    CHECK_TEXT(same ? "" : text, "");
}

static void reads_edge_cases(void) {
    char texts[] =
        "0 -0 +1 1. .5 . - -. e5 1e 1e+ 1e-2x 1.2.3 0e999999 1e39 -1e39 1E-45 7e-46 "
        "7.1e-46 3.4028235e38 3.4028236e38 16777217 16777219 1e309 1.7976931348623157e308 "
        "1.7976931348623159e308 4.9e-324 2.4e-324 2.5e-324 2.2250738585072011e-308 "
        "9007199254740993 18446744073709551616 1e99999999999999999999999 "
        "1e-99999999999999999999999 0000000000000000000000001.5 inf -Infinity infinite "
        "NaN nancy in x";
    for (char *text = strtok(texts, " "); text; text = strtok(NULL, " ")) {
        check_reading(text);
    }
    check_reading("");
}

static void reads_random_decimals(void) {
    for (int i = 0; i < TRIALS; i++) {
        char text[64];
        int spread = i % 4 ? 30 : 350;
        snprintf(text, sizeof text, "%llu.%ue%d",
                 (unsigned long long)(next_random() >> (next_random() % 64)),
                 (unsigned)(next_random() % 1000),
                 (int)(next_random() % 1000) % (2 * spread) - spread);
        check_reading(text);
    }
}

static void reads_the_middle_between_two_floats(void) {
    for (int i = 0; i < TRIALS / 10; i++) {
        float low = random_finite_float();
        double middle = ((double)low + (double)nextafterf(low, INFINITY)) / 2;
        char text[1100];
        for (int digits = 14; digits <= 18; digits++) {
            snprintf(text, sizeof text, "%.*e", digits, middle);
            check_reading(text);
        }
        snprintf(text, sizeof text, "%.1000e", middle);
        check_reading(text);
        strchr(text, 'e')[-1] = '1';
        check_reading(text);
    }
}

static void reads_the_longest_tiny_numbers(void) {
    for (int power = 300; power < 330; power++) {
        char text[1100] = "9.";
        memset(text + 2, '9', 1000);
        snprintf(text + 1002, 16, "e-%d", power);
        check_reading(text);
    }
}

static void stops_at_the_length(void) {
    float value = 0;
    CHECK(gbti_parse_float("1.25e3", 3, &value) == 3 && value == 1.2f);
    CHECK(gbti_parse_float("1e3", 2, &value) == 1 && value == 1);
    CHECK(gbti_parse_float("inf", 2, &value) == 0);
}

static void reads_integers(void) {
    int64_t value = 0;
    CHECK(gbti_parse_integer("-12.5", 5, &value) == 3 && value == -12);
    CHECK(gbti_parse_integer("9223372036854775807", 19, &value) == 19 && value == INT64_MAX);
    CHECK(gbti_parse_integer("-9223372036854775808", 20, &value) == 20 && value == INT64_MIN);
    CHECK(gbti_parse_integer("9223372036854775808", 19, &value) == 0);
    CHECK(gbti_parse_integer("18446744073709551617", 20, &value) == 0);
    CHECK(gbti_parse_integer("-", 1, &value) == 0);
}

static void check_writing(float value) {
    char text[GBT_FLOAT_TEXT_SIZE];
    CHECK(gbt_float_text(value, text) == strlen(text));
    CHECK(strtof(text, NULL) == value);
    char rounded[32];
    int digits = gbti_shortest_digits(value).count;
    snprintf(rounded, sizeof rounded, "%.*e", digits - 1, (double)value);
    /* Just below a power of two, the nearest decimal may belong to the float below. */
    CHECK(strtof(rounded, NULL) != value || strtod(rounded, NULL) == strtod(text, NULL));
    if (digits > 1) {
        snprintf(rounded, sizeof rounded, "%.*e", digits - 2, (double)value);
        CHECK(strtof(rounded, NULL) != value);
    }
}

static void writes_the_shortest_and_nearest(void) {
    for (int i = 0; i < TRIALS; i++) {
        check_writing(random_finite_float());
    }
    for (int power = -149; power < 128; power++) {
        check_writing(ldexpf(1, power));
        check_writing(nextafterf(ldexpf(1, power), 0));
    }
}

static void spells_floats_plainly(void) {
    char texts[] = "0 -0 1 0.1 -2.5 300 16777216 0.00012 1.2e-5 1e-45 1000000000000000 1e16 "
                   "3.4028235e38 inf -inf nan";
    for (char *text = strtok(texts, " "); text; text = strtok(NULL, " ")) {
        char written[GBT_FLOAT_TEXT_SIZE];
        gbt_float_text(strtof(text, NULL), written);
        CHECK_TEXT(written, text);
    }
}

static void ignores_the_rounding_mode(void) {
    const int modes[] = {FE_UPWARD, FE_DOWNWARD};
    for (int i = 0; i < TRIALS; i++) {
        float value = random_finite_float();
        float back = 0;
        char text[GBT_FLOAT_TEXT_SIZE];
        CHECK(fesetround(modes[i % 2]) == 0);
        gbti_parse_float(text, gbt_float_text(value, text), &back);
        fesetround(FE_TONEAREST);
        CHECK(back == value);
    }
}

int main(void) {
    RUN(reads_edge_cases);
    RUN(reads_random_decimals);
    RUN(reads_the_middle_between_two_floats);
    RUN(reads_the_longest_tiny_numbers);
    RUN(stops_at_the_length);
    RUN(reads_integers);
    RUN(writes_the_shortest_and_nearest);
    RUN(spells_floats_plainly);
    RUN(ignores_the_rounding_mode);
    return test_status();
}
