/* Counts the types of a column's fields, and infers from them the column's type and notation. */

typedef struct gbti_type_counts {
    size_t of[GBTI_FIELD_TYPE_COUNT];

    /* Of the numbers. */
    size_t whole; /* digits alone */
    size_t years;
    float lowest, highest;
    size_t point_only, comma_only; /* valid under just that decimal mark */
    gbti_bytes
        ambiguous; /* the first ambiguous number that has a comma, or else the first at all */

    /* Of the dates: valid in just that order. */
    size_t day_first, month_first;

    /* Of the strings. */
    size_t codes;       /* letters and digits, as in "PC 17599" */
    size_t short_codes; /* of those, a capital and a number, as in "V57" */
    const char *unit;   /* the first unit that followed a number */
    size_t with_unit, with_other_unit;
} gbti_type_counts;

static inline size_t gbti_count_times(const gbti_type_counts *counts) {
    return counts->of[GBTI_FIELD_TIME] + counts->of[GBTI_FIELD_AMBIGUOUS_DATE];
}

static inline size_t gbti_count_numeric(const gbti_type_counts *counts) {
    return counts->of[GBTI_FIELD_NUMBER] + counts->of[GBTI_FIELD_AMBIGUOUS_NUMBER] +
           gbti_count_times(counts);
}

static bool gbti_is_number_or_time(gbti_bytes text) {
    float value = 0;
    gbti_field_type type = gbti_parse_bare_field(text, 0, &value);
    return type == GBTI_FIELD_NUMBER || type == GBTI_FIELD_AMBIGUOUS_NUMBER ||
           type == GBTI_FIELD_TIME || type == GBTI_FIELD_AMBIGUOUS_DATE;
}

static bool gbti_is_all_digits(gbti_bytes text) {
    return gbti_take_digits(&text).length > 0 && text.length == 0;
}

static bool gbti_is_year(float value) {
    return value >= 1800 && value <= 2200;
}

static bool gbti_has_comma(gbti_bytes text) {
    return text.length > 0 && memchr(text.start, ',', text.length) != NULL;
}

static void gbti_count_number(gbti_type_counts *counts, gbti_bytes text, float value, size_t uses) {
    bool first = counts->of[GBTI_FIELD_NUMBER] + counts->of[GBTI_FIELD_AMBIGUOUS_NUMBER] == 0;
    counts->lowest = first || value < counts->lowest ? value : counts->lowest;
    counts->highest = first || value > counts->highest ? value : counts->highest;
    if (gbti_is_all_digits(text)) {
        counts->whole += uses;
        counts->years += gbti_is_year(value) ? uses : 0;
        return;
    }
    counts->point_only += gbti_parse_marked_float(text, ',', &value) ? 0 : uses;
    counts->comma_only += gbti_parse_marked_float(text, '.', &value) ? 0 : uses;
}

static void gbti_count_string(gbti_type_counts *counts, gbti_bytes text, size_t uses) {
    gbti_bytes number = text;
    const char *unit = gbti_find_unit(text, &number);
    if (unit && gbti_is_number_or_time(number)) {
        counts->unit = counts->unit ? counts->unit : unit;
        *(unit == counts->unit ? &counts->with_unit : &counts->with_other_unit) += uses;
    } else if (gbti_looks_like_code(text)) {
        counts->codes += uses;
        counts->short_codes += gbti_is_letter_and_number(text) ? uses : 0;
    }
}

/* Counts a text that occurs in `uses` fields. `counts` may keep a pointer to it. */
static void gbti_count_field(gbti_type_counts *counts, gbti_bytes text, char decimal_mark,
                             size_t uses) {
    float value = 0;
    double time = 0;
    gbti_field_type type = gbti_parse_bare_field(text, decimal_mark, &value);
    if (type == GBTI_FIELD_NUMBER || type == GBTI_FIELD_AMBIGUOUS_NUMBER) {
        gbti_count_number(counts, text, value, uses);
    } else if (type == GBTI_FIELD_TIME) {
        counts->day_first += gbti_read_time(text, false, &time) ? 0 : uses;
        counts->month_first += gbti_read_time(text, true, &time) ? 0 : uses;
    } else if (type == GBTI_FIELD_STRING) {
        gbti_count_string(counts, text, uses);
    }
    if (type == GBTI_FIELD_AMBIGUOUS_NUMBER &&
        (counts->of[type] == 0 || (gbti_has_comma(text) && !gbti_has_comma(counts->ambiguous)))) {
        counts->ambiguous = text;
    }
    counts->of[type] += uses;
}

/* Whether a column of mostly numbers is one of codes: one in twenty has letters, which is too many
 * for typing errors. The numbers must be whole, as tickets are, unless the codes look like the
 * diagnosis V57, which goes with 250.01. */
static bool gbti_holds_codes(const gbti_type_counts *counts) {
    size_t numbers = gbti_count_numeric(counts);
    bool diagnoses = counts->short_codes == counts->codes && gbti_count_times(counts) == 0 &&
                     counts->lowest >= 0;
    return counts->codes >= 3 && 20 * counts->codes >= numbers + counts->codes &&
           (counts->whole == numbers || diagnoses);
}

/* A column is numeric if its numbers outnumber its strings, which are then errors. */
static inline gbti_column_type gbti_infer_column_type(const gbti_type_counts *counts) {
    size_t numbers = gbti_count_numeric(counts);
    if (numbers <= counts->of[GBTI_FIELD_STRING] || gbti_holds_codes(counts)) {
        return GBTI_COLUMN_NEW_STRINGS;
    }
    return 2 * gbti_count_times(counts) > numbers ? GBTI_COLUMN_TIMES : GBTI_COLUMN_NUMBERS;
}

static bool gbti_has_ordered_dates(const gbti_type_counts *counts) {
    return counts->day_first + counts->month_first + counts->of[GBTI_FIELD_AMBIGUOUS_DATE] > 0;
}

static gbt_date_order gbti_date_order_for(size_t day_first, size_t month_first) {
    if (day_first + month_first == 0) {
        return GBT_DATES_AUTO;
    }
    return day_first > month_first ? GBT_DATES_DAY_FIRST : GBT_DATES_MONTH_FIRST;
}

/* The unit, if most fields are numbers with one; or null. */
static const char *gbti_unit_for(const gbti_type_counts *counts) {
    size_t measured = counts->with_unit + counts->with_other_unit;
    return 2 * measured > gbti_count_numeric(counts) + counts->of[GBTI_FIELD_STRING] ? counts->unit
                                                                                     : NULL;
}
