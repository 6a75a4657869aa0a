/* What a column's cells show of it: whether it holds numbers, and how they are written. */

typedef struct gbti_kind_counts {
    size_t of[GBTI_CELL_KINDS];

    /* Of the numbers. */
    size_t whole; /* digits alone */
    size_t years;
    float lowest, highest;
    size_t point_only, comma_only; /* valid under just that decimal mark */
    gbti_bytes ambiguous;          /* the first that has a comma, or else the first */

    /* Of the dates: valid in just that order. */
    size_t day_first, month_first;

    /* Of the words. */
    size_t codes;       /* letters and digits, as in "PC 17599" */
    size_t short_codes; /* of those, a capital and a number, as in "V57" */
    const char *unit;   /* the first that followed a number */
    size_t with_unit, with_other_unit;
} gbti_kind_counts;

static inline size_t gbti_times_among(const gbti_kind_counts *kinds) {
    return kinds->of[GBTI_CELL_TIME] + kinds->of[GBTI_CELL_AMBIGUOUS_DATE];
}

static inline size_t gbti_figures_among(const gbti_kind_counts *kinds) {
    return kinds->of[GBTI_CELL_NUMBER] + kinds->of[GBTI_CELL_AMBIGUOUS] + gbti_times_among(kinds);
}

static bool gbti_is_figure(gbti_bytes text) {
    float value = 0;
    gbti_cell_kind kind = gbti_read_value(text, 0, &value);
    return kind == GBTI_CELL_NUMBER || kind == GBTI_CELL_AMBIGUOUS || kind == GBTI_CELL_TIME ||
           kind == GBTI_CELL_AMBIGUOUS_DATE;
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

static void gbti_count_number(gbti_kind_counts *kinds, gbti_bytes text, float value, size_t uses) {
    bool first = kinds->of[GBTI_CELL_NUMBER] + kinds->of[GBTI_CELL_AMBIGUOUS] == 0;
    kinds->lowest = first || value < kinds->lowest ? value : kinds->lowest;
    kinds->highest = first || value > kinds->highest ? value : kinds->highest;
    if (gbti_is_all_digits(text)) {
        kinds->whole += uses;
        kinds->years += gbti_is_year(value) ? uses : 0;
        return;
    }
    kinds->point_only += gbti_read_number(text, ',', &value) ? 0 : uses;
    kinds->comma_only += gbti_read_number(text, '.', &value) ? 0 : uses;
}

static void gbti_count_word(gbti_kind_counts *kinds, gbti_bytes text, size_t uses) {
    gbti_bytes number = text;
    const char *unit = gbti_find_unit(text, &number);
    if (unit && gbti_is_figure(number)) {
        kinds->unit = kinds->unit ? kinds->unit : unit;
        *(unit == kinds->unit ? &kinds->with_unit : &kinds->with_other_unit) += uses;
    } else if (gbti_looks_like_code(text)) {
        kinds->codes += uses;
        kinds->short_codes += gbti_is_letter_and_number(text) ? uses : 0;
    }
}

/* Counts a text that stands in `uses` cells. The counts may borrow it. */
static void gbti_count_cell(gbti_kind_counts *kinds, gbti_bytes text, char decimal_mark,
                            size_t uses) {
    float value = 0;
    double time = 0;
    gbti_cell_kind kind = gbti_read_value(text, decimal_mark, &value);
    if (kind == GBTI_CELL_NUMBER || kind == GBTI_CELL_AMBIGUOUS) {
        gbti_count_number(kinds, text, value, uses);
    } else if (kind == GBTI_CELL_TIME) {
        kinds->day_first += gbti_read_time(text, false, &time) ? 0 : uses;
        kinds->month_first += gbti_read_time(text, true, &time) ? 0 : uses;
    } else if (kind == GBTI_CELL_WORD) {
        gbti_count_word(kinds, text, uses);
    }
    if (kind == GBTI_CELL_AMBIGUOUS &&
        (kinds->of[kind] == 0 || (gbti_has_comma(text) && !gbti_has_comma(kinds->ambiguous)))) {
        kinds->ambiguous = text;
    }
    kinds->of[kind] += uses;
}

/* Numbers of which too many have letters for that to be a slip: one in twenty. They are whole, as
 * tickets are, or go with single capitals, as the diagnoses 250.01 and V57 do. */
static bool gbti_holds_codes(const gbti_kind_counts *kinds) {
    size_t figures = gbti_figures_among(kinds);
    bool diagnoses =
        kinds->short_codes == kinds->codes && gbti_times_among(kinds) == 0 && kinds->lowest >= 0;
    return kinds->codes >= 3 && 20 * kinds->codes >= figures + kinds->codes &&
           (kinds->whole == figures || diagnoses);
}

/* Figures make a column numeric if they outnumber its words, which are then errors. */
static inline gbti_reading gbti_reading_for(const gbti_kind_counts *kinds) {
    size_t figures = gbti_figures_among(kinds);
    if (figures <= kinds->of[GBTI_CELL_WORD] || gbti_holds_codes(kinds)) {
        return GBTI_READ_NEW_WORDS;
    }
    return 2 * gbti_times_among(kinds) > figures ? GBTI_READ_TIMES : GBTI_READ_NUMBERS;
}

static bool gbti_has_ordered_dates(const gbti_kind_counts *kinds) {
    return kinds->day_first + kinds->month_first + kinds->of[GBTI_CELL_AMBIGUOUS_DATE] > 0;
}

static gbt_date_order gbti_date_order_for(size_t day_first, size_t month_first) {
    if (day_first + month_first == 0) {
        return GBT_DATES_AUTO;
    }
    return day_first > month_first ? GBT_DATES_DAY_FIRST : GBT_DATES_MONTH_FIRST;
}

/* The unit, if most cells are numbers with one; or null. */
static const char *gbti_unit_for(const gbti_kind_counts *kinds) {
    size_t measured = kinds->with_unit + kinds->with_other_unit;
    return 2 * measured > gbti_figures_among(kinds) + kinds->of[GBTI_CELL_WORD] ? kinds->unit
                                                                                : NULL;
}
