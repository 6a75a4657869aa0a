/* What the text of one cell stands for, and what a column of such cells is. */

typedef enum gbti_cell_kind {
    GBTI_CELL_GAP, /* empty, or NA and its like */
    GBTI_CELL_INFINITY,
    GBTI_CELL_NUMBER,
    GBTI_CELL_AMBIGUOUS, /* 1,234, where nothing tells which mark is the decimal one */
    GBTI_CELL_TRUTH,
    GBTI_CELL_TIME,
    GBTI_CELL_WORD,
    GBTI_CELL_KINDS
} gbti_cell_kind;

/* A number with its marks of grouping and percentage rewritten, for the exact parser. */
typedef struct gbti_plain_number {
    char text[96];
    size_t length;
} gbti_plain_number;

static void gbti_plain_append(gbti_plain_number *plain, gbti_bytes part) {
    memcpy(plain->text + plain->length, part.start, part.length);
    plain->length += part.length;
}

/* One character, which is no digit. */
typedef char gbti_mark[4];

static bool gbti_take_any_mark(gbti_bytes *rest, const gbti_mark *marks, size_t count) {
    if (rest->length == 0 || gbti_is_digit(rest->start[0])) {
        return false;
    }
    bool found = false;
    for (size_t i = 0; !found && i < count; i++) {
        found = gbti_take_text(rest, marks[i]);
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
    /* Dollar, euro, pound and yen, and the last three in Windows-1252. */
    static const gbti_mark signs[] = {"$",    "\xe2\x82\xac", "\xc2\xa3", "\xc2\xa5",
                                      "\x80", "\xa3",         "\xa5"};
    return gbti_take_any_mark(rest, signs, GBTI_COUNT_OF(signs));
}

/* A minus, plain or typographic, or the brackets in which accountants write a loss. */
static bool gbti_take_minus(gbti_bytes *rest) {
    if (rest->length > 0 && rest->start[rest->length - 1] == ')' && gbti_take_char(rest, '(')) {
        rest->length--;
        return true;
    }
    return gbti_take_char(rest, '-') || gbti_take_text(rest, "\xe2\x88\x92");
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

/* Reads numbers as people write them: 1.234,5 or 12 % or $5 or ($5). */
static bool gbti_read_number(gbti_bytes rest, char decimal_mark, float *value) {
    gbti_plain_number plain;
    plain.length = 0;
    if (rest.length > sizeof plain.text - 4) {
        return decimal_mark == '.' &&
               gbti_parse_float(rest.start, rest.length, value) == rest.length;
    }
    bool is_money = gbti_take_currency(&rest);
    if (is_money) {
        gbti_take_char(&rest, ' ');
        /* A spreadsheet's accounting format writes 0 as a dash. */
        rest = gbti_is_word(rest, "-") ? gbti_bytes_of("0") : rest;
    }
    if (gbti_take_minus(&rest)) {
        plain.text[plain.length++] = '-';
        is_money = is_money || gbti_take_currency(&rest);
    } else {
        gbti_take_char(&rest, '+');
    }
    gbti_take_integer_part(&rest, decimal_mark, &plain);
    if (gbti_take_char(&rest, decimal_mark)) {
        plain.text[plain.length++] = '.';
        gbti_plain_append(&plain, gbti_take_digits(&rest));
    }
    if (rest.length > 0 && gbti_lower_case(rest.start[0]) == 'e') {
        gbti_plain_append(&plain, rest);
    } else if (rest.length > 0) {
        gbti_take_group_mark(&rest, rest.start[0] == ',' ? ',' : '.');
        if (is_money) {
            return false;
        }
        if (gbti_is_word(rest, "%")) {
            gbti_plain_append(&plain, gbti_bytes_of("e-2"));
        } else if (!gbti_take_currency(&rest) || rest.length > 0) {
            return false;
        }
    }
    return plain.length > 0 && gbti_parse_float(plain.text, plain.length, value) == plain.length;
}

/* With a decimal mark of 0, a number must mean one thing under both. */
static gbti_cell_kind gbti_read_marked_number(gbti_bytes text, char decimal_mark, float *value) {
    if (decimal_mark) {
        return gbti_read_number(text, decimal_mark, value) ? GBTI_CELL_NUMBER : GBTI_CELL_WORD;
    }
    float with_comma = 0;
    bool point_fits = gbti_read_number(text, '.', value);
    if (!gbti_read_number(text, ',', &with_comma)) {
        return point_fits ? GBTI_CELL_NUMBER : GBTI_CELL_WORD;
    }
    bool differ = point_fits && *value != with_comma;
    *value = with_comma;
    return differ ? GBTI_CELL_AMBIGUOUS : GBTI_CELL_NUMBER;
}

static bool gbti_means_missing(gbti_bytes text) {
    static const char words[][5] = {"",     "na",   "n/a", "#n/a", "nan", "-nan",
                                    "null", "none", "?",   "<na>", "\\n"};
    for (size_t i = 0; i < GBTI_COUNT_OF(words); i++) {
        if (gbti_is_word(text, words[i])) {
            return true;
        }
    }
    return false;
}

/* 1 for "true" and 0 for "false", in any case; or else -1. */
static int gbti_spelt_truth(gbti_bytes text) {
    return gbti_is_word(text, "true") ? 1 : gbti_is_word(text, "false") ? 0 : -1;
}

/* `value` is NaN for a gap or a word. */
static gbti_cell_kind gbti_read_value(gbti_bytes text, char decimal_mark, float *value) {
    gbti_cell_kind kind = gbti_read_marked_number(text, decimal_mark, value);
    if (kind != GBTI_CELL_WORD) {
        return kind;
    }
    if (gbti_read_time(text, value)) {
        return GBTI_CELL_TIME;
    }
    int truth = gbti_spelt_truth(text);
    if (truth >= 0) {
        *value = (float)truth;
        return GBTI_CELL_TRUTH;
    }
    *value = gbti_nan();
    if (gbti_means_missing(text)) {
        return GBTI_CELL_GAP;
    }
    bool negative = gbti_take_char(&text, '-');
    gbti_take_char(&text, '+');
    if (gbti_is_word(text, "inf") || gbti_is_word(text, "infinity")) {
        *value = negative ? -gbti_infinity() : gbti_infinity();
        return GBTI_CELL_INFINITY;
    }
    return GBTI_CELL_WORD;
}

/* How a column is read. */
typedef enum gbti_reading {
    GBTI_READ_NUMBERS,
    GBTI_READ_TIMES,
    GBTI_READ_EITHER,    /* a model does not record which of the two it was trained on */
    GBTI_READ_NEW_WORDS, /* this and the next are the readings of words */
    GBTI_READ_KNOWN_WORDS
} gbti_reading;

static inline bool gbti_reading_takes(gbti_reading reading, gbti_cell_kind kind) {
    switch (kind) {
    case GBTI_CELL_GAP:
    case GBTI_CELL_INFINITY:
        return true;
    case GBTI_CELL_NUMBER:
    case GBTI_CELL_TRUTH:
        return reading != GBTI_READ_TIMES;
    case GBTI_CELL_TIME:
        return reading != GBTI_READ_NUMBERS;
    default:
        return false;
    }
}

typedef struct gbti_kind_counts {
    size_t of[GBTI_CELL_KINDS];
    size_t beyond_digits; /* the cells with any other character */
} gbti_kind_counts;

static inline size_t gbti_figures_among(const gbti_kind_counts *kinds) {
    return kinds->of[GBTI_CELL_NUMBER] + kinds->of[GBTI_CELL_AMBIGUOUS] + kinds->of[GBTI_CELL_TIME];
}

/* Figures make a column numeric if they outnumber its words, which are then errors. */
static inline gbti_reading gbti_reading_for(const gbti_kind_counts *kinds) {
    size_t figures = gbti_figures_among(kinds);
    if (figures <= kinds->of[GBTI_CELL_WORD]) {
        return GBTI_READ_NEW_WORDS;
    }
    return 2 * kinds->of[GBTI_CELL_TIME] > figures ? GBTI_READ_TIMES : GBTI_READ_NUMBERS;
}
