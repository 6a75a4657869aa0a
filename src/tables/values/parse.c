/* Parses one field of text as a number, a time, a boolean, a missing value or a string. */

typedef enum gbti_field_type {
    GBTI_FIELD_MISSING, /* empty, or NA and its like */
    GBTI_FIELD_INFINITY,
    GBTI_FIELD_NUMBER,
    GBTI_FIELD_AMBIGUOUS_NUMBER, /* 1,234, where nothing tells which mark is the decimal one */
    GBTI_FIELD_BOOLEAN,
    GBTI_FIELD_TIME,
    GBTI_FIELD_AMBIGUOUS_DATE, /* 1/2/2024, where nothing tells whether the day comes first */
    GBTI_FIELD_STRING,
    GBTI_FIELD_TYPE_COUNT
} gbti_field_type;

/* A number with its marks of grouping and percentage rewritten, for the exact parser. */
typedef struct gbti_plain_number {
    char text[96];
    size_t length;
} gbti_plain_number;

static void gbti_plain_append(gbti_plain_number *plain, gbti_bytes part) {
    memcpy(plain->text + plain->length, part.start, part.length);
    plain->length += part.length;
}

/* One UTF-8 character that is not a digit. */
typedef char gbti_mark[4];

static bool gbti_take_any_mark(gbti_bytes *rest, const gbti_mark *marks, size_t count) {
    if (rest->length == 0 || gbti_is_digit(rest->start[0])) {
        return false;
    }
    bool found = false;
    for (size_t i = 0; !found && i < count; i++) {
        found = gbti_take_prefix(rest, marks[i]);
    }
    return found;
}

static bool gbti_take_group_mark(gbti_bytes *rest, char decimal_mark) {
    /* After the apostrophe: the no-break space, its narrow form, and the first in Windows-1252. */
    static const gbti_mark marks[] = {" ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xa0"};
    return gbti_take_char(rest, decimal_mark == '.' ? ',' : '.') ||
           gbti_take_any_mark(rest, marks, GBTI_COUNT_OF(marks));
}

static bool gbti_take_currency(gbti_bytes *rest) {
    /* Dollar, rupee, euro, pound and yen, and the last three in Windows-1252. */
    static const gbti_mark symbols[] = {"$",        "\xe2\x82\xb9", "\xe2\x82\xac", "\xc2\xa3",
                                        "\xc2\xa5", "\x80",         "\xa3",         "\xa5"};
    return gbti_take_any_mark(rest, symbols, GBTI_COUNT_OF(symbols));
}

/* A minus, plain or typographic, or as accountants write a loss: (5) or 5-. */
static bool gbti_take_minus(gbti_bytes *rest) {
    if (rest->length > 0 && rest->start[rest->length - 1] == ')' && gbti_take_char(rest, '(')) {
        rest->length--;
        return true;
    }
    if (rest->length > 1 && rest->start[rest->length - 1] == '-' &&
        gbti_is_digit(rest->start[rest->length - 2])) {
        rest->length--;
        return true;
    }
    return gbti_take_char(rest, '-') || gbti_take_prefix(rest, "\xe2\x88\x92");
}

/* Digits, in groups of three if they are grouped at all. */
static void gbti_take_integer_part(gbti_bytes *rest, char decimal_mark, gbti_plain_number *plain) {
    gbti_bytes first = gbti_take_digits(rest);
    gbti_plain_append(plain, first);
    if (first.length == 0 || first.length > 3 || first.start[0] == '0') {
        return;
    }
    for (gbti_bytes ahead = *rest; gbti_take_group_mark(&ahead, decimal_mark); *rest = ahead) {
        gbti_bytes group = gbti_take_digits(&ahead);
        if (group.length != 3) {
            return;
        }
        gbti_plain_append(plain, group);
    }
}

/* Rewrites a short number as people write it: 1.234,5 or 12 % or $5 or ($5). */
static bool gbti_rewrite_number(gbti_bytes rest, char decimal_mark, gbti_plain_number *plain) {
    plain->length = 0;
    bool is_money = gbti_take_currency(&rest);
    if (is_money) {
        gbti_take_char(&rest, ' ');
        /* A spreadsheet's accounting format writes 0 as a dash. */
        rest = gbti_lowercase_equals(rest, "-") ? gbti_bytes_of("0") : rest;
    }
    if (gbti_take_minus(&rest)) {
        plain->text[plain->length++] = '-';
        is_money = is_money || gbti_take_currency(&rest);
    } else {
        gbti_take_char(&rest, '+');
    }
    gbti_take_integer_part(&rest, decimal_mark, plain);
    if (gbti_take_char(&rest, decimal_mark)) {
        plain->text[plain->length++] = '.';
        gbti_plain_append(plain, gbti_take_digits(&rest));
    }
    if (rest.length > 0 && gbti_lower_case(rest.start[0]) == 'e') {
        gbti_plain_append(plain, rest);
    } else if (rest.length > 0) {
        gbti_take_group_mark(&rest, rest.start[0] == ',' ? ',' : '.');
        if (is_money) {
            return false;
        }
        if (gbti_lowercase_equals(rest, "%")) {
            gbti_plain_append(plain, gbti_bytes_of("e-2"));
        } else if (!gbti_take_currency(&rest) || rest.length > 0) {
            return false;
        }
    }
    return plain->length > 0;
}

/* Rewrites `text` into `plain` for the float parser. A number too long for that is left as it
 * is. */
static bool gbti_make_number_plain(gbti_bytes *text, char decimal_mark, gbti_plain_number *plain) {
    if (text->length > sizeof plain->text - 4) {
        return decimal_mark == '.';
    }
    bool rewritten = gbti_rewrite_number(*text, decimal_mark, plain);
    *text = gbti_bytes_between(plain->text, plain->text + plain->length);
    return rewritten;
}

static bool gbti_parse_marked_float(gbti_bytes text, char decimal_mark, float *value) {
    gbti_plain_number plain;
    return gbti_make_number_plain(&text, decimal_mark, &plain) &&
           gbti_parse_float(text.start, text.length, value) == text.length;
}

static bool gbti_parse_marked_double(gbti_bytes text, char decimal_mark, double *value) {
    gbti_plain_number plain;
    return gbti_make_number_plain(&text, decimal_mark, &plain) &&
           gbti_parse_double(text.start, text.length, value) == text.length;
}

/* With a decimal mark of 0 both are tried, and a number on which they differ is ambiguous. */
static gbti_field_type gbti_classify_number(gbti_bytes text, char decimal_mark, float *value) {
    if (decimal_mark) {
        return gbti_parse_marked_float(text, decimal_mark, value) ? GBTI_FIELD_NUMBER
                                                                  : GBTI_FIELD_STRING;
    }
    float with_comma = 0;
    bool point_fits = gbti_parse_marked_float(text, '.', value);
    if (!gbti_parse_marked_float(text, ',', &with_comma)) {
        return point_fits ? GBTI_FIELD_NUMBER : GBTI_FIELD_STRING;
    }
    bool differ = point_fits && *value != with_comma;
    *value = with_comma;
    return differ ? GBTI_FIELD_AMBIGUOUS_NUMBER : GBTI_FIELD_NUMBER;
}

static bool gbti_means_missing(gbti_bytes text) {
    static const char *const spellings[] = {
        "",     "na",  "n/a", "#n/a",     "nan",    "-nan",    "null",    "none",    "?",
        "<na>", "\\n", "#na", "#n/a n/a", "1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"};
    for (size_t i = 0; i < GBTI_COUNT_OF(spellings); i++) {
        if (gbti_lowercase_equals(text, spellings[i])) {
            return true;
        }
    }
    return false;
}

/* Returns 1 for "true" and 0 for "false", in any case, and otherwise -1. */
static int gbti_parse_boolean(gbti_bytes text) {
    return gbti_lowercase_equals(text, "true") ? 1 : gbti_lowercase_equals(text, "false") ? 0 : -1;
}

/* What a column's fields share, beyond the file's decimal mark. Zeroed, nothing is known. */
typedef struct gbti_notation {
    gbt_date_order date_order;
    const char *unit; /* that follows every number, from gbti_find_unit; or null */
} gbti_notation;

/* Without an order, a date must be valid in only one, or mean the same in both. */
static gbti_field_type gbti_read_ordered_time(gbti_bytes text, gbt_date_order order,
                                              double *value) {
    if (order != GBT_DATES_AUTO) {
        bool valid = gbti_read_time(text, order == GBT_DATES_DAY_FIRST, value);
        return valid ? GBTI_FIELD_TIME : GBTI_FIELD_STRING;
    }
    double month_first = 0;
    bool day_fits = gbti_read_time(text, true, value);
    if (!gbti_read_time(text, false, &month_first)) {
        return day_fits ? GBTI_FIELD_TIME : GBTI_FIELD_STRING;
    }
    bool differ = day_fits && *value != month_first;
    *value = month_first;
    return differ ? GBTI_FIELD_AMBIGUOUS_DATE : GBTI_FIELD_TIME;
}

static gbti_bytes gbti_without_unit(gbti_bytes text, const char *unit) {
    gbti_bytes number = text;
    return unit && gbti_find_unit(text, &number) == unit ? number : text;
}

/* Returns the field's type. `value` is NaN for a missing value or a string. */
static gbti_field_type gbti_parse_field(gbti_bytes text, char decimal_mark,
                                        const gbti_notation *notation, float *value) {
    gbti_field_type type =
        gbti_classify_number(gbti_without_unit(text, notation->unit), decimal_mark, value);
    if (type != GBTI_FIELD_STRING) {
        return type;
    }
    double time = 0;
    type = gbti_read_ordered_time(text, notation->date_order, &time);
    if (type != GBTI_FIELD_STRING) {
        *value = (float)time;
        return type;
    }
    int boolean = gbti_parse_boolean(text);
    if (boolean >= 0) {
        *value = (float)boolean;
        return GBTI_FIELD_BOOLEAN;
    }
    *value = gbti_nan();
    if (gbti_means_missing(text)) {
        return GBTI_FIELD_MISSING;
    }
    bool negative = gbti_take_char(&text, '-');
    gbti_take_char(&text, '+');
    if (gbti_lowercase_equals(text, "inf") || gbti_lowercase_equals(text, "infinity")) {
        *value = negative ? -gbti_infinity() : gbti_infinity();
        return GBTI_FIELD_INFINITY;
    }
    return GBTI_FIELD_STRING;
}

/* The same without a unit or a date order. */
static gbti_field_type gbti_parse_bare_field(gbti_bytes text, char decimal_mark, float *value) {
    gbti_notation unknown = {GBT_DATES_AUTO, NULL};
    return gbti_parse_field(text, decimal_mark, &unknown, value);
}

/* The value of gbti_parse_field as a double, rounded only once. */
static inline double gbti_parse_field_as_double(gbti_bytes text, char decimal_mark,
                                                const gbti_notation *notation) {
    gbti_bytes number = gbti_without_unit(text, notation->unit);
    double exact = 0;
    if ((decimal_mark != ',' && gbti_parse_marked_double(number, '.', &exact)) ||
        (decimal_mark != '.' && gbti_parse_marked_double(number, ',', &exact)) ||
        gbti_read_ordered_time(text, notation->date_order, &exact) == GBTI_FIELD_TIME) {
        return exact;
    }
    float value = 0;
    gbti_parse_field(text, decimal_mark, notation, &value);
    return value;
}

/* How a column is read. */
typedef enum gbti_column_type {
    GBTI_COLUMN_NUMBERS,
    GBTI_COLUMN_TIMES,
    GBTI_COLUMN_NUMBERS_OR_TIMES, /* a model does not record which of the two it was trained on */
    GBTI_COLUMN_NEW_STRINGS,      /* the file decides the categories; string types must come last */
    GBTI_COLUMN_KNOWN_STRINGS
} gbti_column_type;

static inline bool gbti_column_type_accepts(gbti_column_type column, gbti_field_type field) {
    switch (field) {
    case GBTI_FIELD_MISSING:
    case GBTI_FIELD_INFINITY:
        return true;
    case GBTI_FIELD_NUMBER:
    case GBTI_FIELD_BOOLEAN:
        return column != GBTI_COLUMN_TIMES;
    case GBTI_FIELD_TIME:
        return column != GBTI_COLUMN_NUMBERS;
    default:
        return false;
    }
}
