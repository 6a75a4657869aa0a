/* Tells codes such as "PC 17599" from amounts such as "Rs 1200", where neither reads as a number.
 * Codes are categories or ids. Amounts must never pass for those silently. */

/* A currency, or a word for "about". */
static bool gbti_is_amount_prefix(gbti_bytes letters) {
    static const char *const prefixes[] = {"about", "approx", "ca",  "circa", "kr",  "rs",  "aud",
                                           "brl",   "cad",    "chf", "cny",   "dkk", "eur", "gbp",
                                           "inr",   "jpy",    "nok", "pln",   "sek", "usd"};
    /* "CA 2144" is a ticket. */
    if (gbti_bytes_equal(letters, "CA")) {
        return false;
    }
    for (size_t i = 0; i < GBTI_COUNT_OF(prefixes); i++) {
        if (gbti_lowercase_equals(letters, prefixes[i])) {
            return true;
        }
    }
    return false;
}

static bool gbti_is_capital(char c) {
    return c >= 'A' && c <= 'Z';
}

static gbti_bytes gbti_take_up_to_digit(gbti_bytes *rest) {
    const char *start = rest->start;
    while (rest->length > 0 && !gbti_is_digit(rest->start[0])) {
        gbti_bytes_drop(rest, 1);
    }
    return gbti_bytes_between(start, rest->start);
}

/* "PC 17599", "A/5 21171", "b52" and "85123A" are codes. "12k", "3M", "Rs 5" and "over 5" are
 * not. */
static bool gbti_looks_like_code(gbti_bytes text) {
    gbti_bytes rest = text;
    gbti_bytes prefix = gbti_take_letters(&rest);
    if (prefix.length > 0) {
        gbti_bytes between = gbti_take_up_to_digit(&rest);
        bool spaced = memchr(between.start, ' ', between.length) != NULL;
        bool prose = spaced && !gbti_is_capital(prefix.start[prefix.length - 1]);
        return rest.length > 0 && !prose && !gbti_is_amount_prefix(prefix);
    }
    gbti_take_digits(&rest);
    gbti_take_char(&rest, '-');
    gbti_bytes letters = gbti_take_letters(&rest);
    if (letters.length == 0 || !gbti_is_capital(letters.start[0])) {
        return false;
    }
    return rest.length > 0 ||
           !(gbti_lowercase_equals(letters, "k") || gbti_lowercase_equals(letters, "m"));
}

/* "V57" or "E888.1", as in the codes of diagnoses. */
static bool gbti_is_letter_and_number(gbti_bytes text) {
    return text.length > 2 && gbti_is_capital(text.start[0]) && gbti_is_digit(text.start[1]);
}

/* 2019-12, 2019/12 or 2019Q4. */
static bool gbti_is_period(gbti_bytes rest) {
    int64_t year = gbti_take_unsigned(&rest, 4, 4);
    bool marked = gbti_take_one_of(&rest, "-/");
    marked = gbti_take_one_of(&rest, "QWM") || marked;
    int64_t part = gbti_take_unsigned(&rest, 1, 2);
    return year >= 1800 && year <= 2200 && marked && part >= 1 && part <= 53 && rest.length == 0;
}

/* Takes digits with any marks of grouping, and returns whether they end in a fraction. */
static bool gbti_take_amount_digits(gbti_bytes *rest) {
    size_t points = 0;
    gbti_take_digits(rest);
    while (rest->length > 1 && (rest->start[0] == '.' || rest->start[0] == ',') &&
           gbti_is_digit(rest->start[1])) {
        points += rest->start[0] == '.';
        gbti_bytes_drop(rest, 1);
        gbti_take_digits(rest);
    }
    return points == 1;
}

/* Returns what would mark a string as an amount if most of its column shared it: the word after its
 * number, the currency before it, or a name for its form. It is empty for any other string. */
static gbti_bytes gbti_amount_affix(gbti_bytes text) {
    gbti_bytes none = {text.start, 0};
    if (gbti_is_period(text)) {
        return gbti_bytes_of("(period)");
    }
    gbti_bytes rest = text;
    gbti_take_one_of(&rest, "+-");
    gbti_bytes prefix = gbti_take_up_to_digit(&rest);
    if (rest.length == 0) {
        return none;
    }
    bool fraction = gbti_take_amount_digits(&rest);
    if (rest.length == 0 && fraction) {
        return gbti_bytes_of("(fraction)");
    }
    if (prefix.length > 0) {
        gbti_bytes sign = gbti_trim(prefix);
        bool symbol = sign.length > 0 && sign.length <= 3 &&
                      ((sign.start[0] & 0x80) || strchr("$~<>", sign.start[sign.length - 1]));
        bool amount = symbol || gbti_is_amount_prefix(gbti_take_letters(&sign));
        return amount && rest.length == 0 ? prefix : none;
    }
    bool spaced = gbti_take_char(&rest, ' ');
    gbti_bytes suffix = gbti_take_up_to_digit(&rest);
    if (suffix.length == 0 ||
        !(gbti_is_ascii_letter(suffix.start[0]) || (suffix.start[0] & 0x80))) {
        return none;
    }
    return spaced || (rest.length == 0 && !gbti_is_capital(suffix.start[0])) ? suffix : none;
}

/* Returns one of the strings if most of them are amounts of one kind, and otherwise null. */
static const char *gbti_find_common_amount(const char *const *strings, size_t count) {
    /* The majority vote of Boyer and Moore leaves the only affix that can have a majority. */
    const char *example = NULL;
    gbti_bytes candidate = {"", 0};
    for (size_t i = 0, lead = 0; i < count; i++) {
        gbti_bytes affix = gbti_amount_affix(gbti_bytes_of(strings[i]));
        if (lead == 0) {
            candidate = affix;
            example = strings[i];
        }
        lead = gbti_same_bytes(affix, candidate) ? lead + 1 : lead - 1;
    }
    size_t sharing = 0;
    for (size_t i = 0; candidate.length > 0 && i < count; i++) {
        sharing += gbti_same_bytes(gbti_amount_affix(gbti_bytes_of(strings[i])), candidate);
    }
    return 2 * sharing > count ? example : NULL;
}
