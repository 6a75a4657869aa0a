/* Decides whether a row with numbers in it is a header: years, positions, wavelengths. No single
 * sign is enough, since a first row of data can show any one of them by chance. */

typedef enum gbti_header_decision {
    GBTI_IS_DATA,
    GBTI_IS_AMBIGUOUS,
    GBTI_IS_HEADER
} gbti_header_decision;

#define GBTI_ROWS_TO_SHOW_A_RANGE 16

/* The numbers of a row, and how they compare with their columns. */
typedef struct gbti_row_numbers {
    size_t count, strings;
    size_t whole;
    size_t years;   /* above a column that holds hardly any */
    size_t outside; /* of their column's range */
    size_t distant; /* outside it, by several times its extent */
    size_t unlike;  /* distant, or whole above fractions, or above strings */
    float first, last, step;
    bool monotonic, evenly_spaced;
} gbti_row_numbers;

static void gbti_follow_sequence(gbti_row_numbers *numbers, float value) {
    float step = value - numbers->last;
    if (numbers->count == 0) {
        numbers->first = value;
    } else {
        numbers->step = numbers->count == 1 ? step : numbers->step;
        numbers->monotonic = numbers->monotonic && step != 0 && (step > 0) == (numbers->step > 0);
        numbers->evenly_spaced = numbers->evenly_spaced && step != 0 && step == numbers->step;
    }
    numbers->last = value;
    numbers->count++;
}

static void gbti_compare_with_column(gbti_row_numbers *numbers, gbti_bytes text, float value,
                                     const gbti_type_counts *below) {
    size_t count = below->of[GBTI_FIELD_NUMBER] + below->of[GBTI_FIELD_AMBIGUOUS_NUMBER];
    bool whole = gbti_is_all_digits(text);
    bool has_range = count >= GBTI_ROWS_TO_SHOW_A_RANGE;
    float margin = 3 * (below->highest - below->lowest) + 1;
    bool distant = has_range && (value < below->lowest - margin || value > below->highest + margin);
    bool above_fractions = whole && count >= 3 && 10 * below->whole < count;
    bool above_strings = count == 0 && below->of[GBTI_FIELD_STRING] >= 3;
    numbers->whole += whole;
    numbers->years += whole && gbti_is_year(value) && 10 * below->years < gbti_max(count, 1);
    numbers->outside += has_range && (value < below->lowest || value > below->highest);
    numbers->distant += distant;
    numbers->unlike += distant || above_fractions || above_strings;
}

/* The sample's counts are those of the rows below. The row's first field is in column `shift`. */
static gbti_row_numbers gbti_read_row_numbers(const gbti_csv_sample *sample, size_t row,
                                              size_t shift) {
    gbti_row_numbers numbers;
    memset(&numbers, 0, sizeof numbers);
    numbers.monotonic = numbers.evenly_spaced = true;
    gbti_record rest = sample->rows[row];
    gbti_field field;
    for (size_t i = shift; i < sample->width && gbti_take_field(&rest, sample->separator, &field);
         i++) {
        float value = 0;
        gbti_field_type type = gbti_parse_bare_field(field.text, 0, &value);
        numbers.strings += type == GBTI_FIELD_STRING;
        if (type == GBTI_FIELD_NUMBER || type == GBTI_FIELD_AMBIGUOUS_NUMBER) {
            gbti_follow_sequence(&numbers, value);
            gbti_compare_with_column(&numbers, field.text, value, &sample->counts[i]);
        }
    }
    return numbers;
}

/* Whether the first of `count` strings is unique, while each of the others is repeated. */
static bool gbti_only_first_is_unique(const gbti_bytes *fields, size_t count) {
    /* The last may be the start of a run that goes on. */
    for (size_t i = 0; i + 1 < count; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < count; j++) {
            alike += gbti_same_bytes(fields[i], fields[j]);
        }
        if ((alike == 1) != (i == 0)) {
            return false;
        }
    }
    return count > GBTI_ROWS_TO_SHOW_A_RANGE / 2;
}

/* The strings of a row that stand above a column of repeated categories, and are none of them. */
static size_t gbti_count_new_strings(const gbti_csv_sample *sample, size_t top) {
    gbti_record cursors[GBTI_SEPARATOR_ROWS];
    gbti_bytes fields[GBTI_SEPARATOR_ROWS];
    size_t count = gbti_min(sample->row_count - top, GBTI_SEPARATOR_ROWS);
    memcpy(cursors, sample->rows + top, count * sizeof *cursors);
    size_t found = 0;
    for (size_t column = 0; column < sample->width; column++) {
        for (size_t i = 0; i < count; i++) {
            gbti_field field = {{"", 0}, false};
            gbti_take_field(&cursors[i], sample->separator, &field);
            fields[i] = field.text;
        }
        float value = 0;
        found += gbti_parse_bare_field(fields[0], 0, &value) == GBTI_FIELD_STRING &&
                 gbti_only_first_is_unique(fields, count);
    }
    return found;
}

static bool gbti_counts_from_zero(gbti_row_numbers numbers) {
    return numbers.evenly_spaced && numbers.first == 0 && numbers.step == 1;
}

static gbti_header_decision gbti_decide_by_years(gbti_row_numbers numbers, bool other_evidence) {
    bool close = numbers.count > 1 && numbers.step >= -10 && numbers.step <= 10;
    return close || other_evidence || numbers.unlike > 0 ? GBTI_IS_HEADER : GBTI_IS_AMBIGUOUS;
}

/* For three or more evenly spaced numbers. */
static gbti_header_decision gbti_decide_by_sequence(gbti_row_numbers numbers, bool other_evidence) {
    bool long_run = numbers.count >= 5;
    if (other_evidence || 2 * numbers.unlike >= numbers.count || numbers.count >= 32 ||
        (long_run && 2 * numbers.outside > numbers.count)) {
        return GBTI_IS_HEADER;
    }
    bool positions = gbti_counts_from_zero(numbers);
    return positions || long_run || numbers.unlike + numbers.outside > 0 ? GBTI_IS_AMBIGUOUS
                                                                         : GBTI_IS_DATA;
}

/* For numbers that are neither years nor a longer sequence. */
static gbti_header_decision gbti_decide_by_other_numbers(gbti_row_numbers numbers,
                                                         size_t new_strings, bool other_evidence) {
    if (numbers.unlike < numbers.count) {
        bool names =
            new_strings > 0 && new_strings == numbers.strings && numbers.whole == numbers.count;
        return names ? GBTI_IS_AMBIGUOUS : GBTI_IS_DATA;
    }
    if (other_evidence) {
        return GBTI_IS_HEADER;
    }
    bool unusual =
        numbers.strings > 0 || numbers.distant == numbers.count || gbti_counts_from_zero(numbers);
    return unusual ? GBTI_IS_AMBIGUOUS : GBTI_IS_DATA;
}

/* pandas writes ",0,1,2" above an array and its index. */
static bool gbti_are_positions_after_index(const gbti_csv_sample *sample, size_t row, size_t shift,
                                           gbti_row_numbers numbers) {
    bool positions = numbers.count + 1 == sample->width && numbers.whole == numbers.count &&
                     numbers.first == 0 && numbers.evenly_spaced &&
                     (numbers.count == 1 || numbers.step == 1);
    gbti_record rest = sample->rows[row];
    gbti_field corner;
    gbti_take_field(&rest, sample->separator, &corner);
    return positions && (shift > 0 || corner.text.length == 0) &&
           sample->counts[0].of[GBTI_FIELD_MISSING] == 0;
}

/* `other_evidence` means that some field of the row already looks like a name. */
static gbti_header_decision gbti_decide_by_numbers(const gbti_csv_sample *sample, size_t row,
                                                   size_t shift, bool other_evidence) {
    gbti_row_numbers numbers = gbti_read_row_numbers(sample, row, shift);
    if (numbers.count == 0 || !numbers.monotonic) {
        return GBTI_IS_DATA;
    }
    bool has_next = row + 1 < sample->row_count;
    if (has_next && gbti_are_positions_after_index(sample, row, shift, numbers)) {
        return GBTI_IS_HEADER;
    }
    size_t new_strings =
        shift == 0 && numbers.strings > 0 ? gbti_count_new_strings(sample, row) : 0;
    other_evidence = other_evidence || new_strings > 0;
    if (has_next && numbers.years == numbers.count) {
        return gbti_decide_by_years(numbers, other_evidence);
    }
    if (numbers.count >= 3 && numbers.evenly_spaced) {
        if (has_next && !gbti_read_row_numbers(sample, row + 1, 0).evenly_spaced) {
            return gbti_decide_by_sequence(numbers, other_evidence);
        }
        if (gbti_counts_from_zero(numbers)) {
            return GBTI_IS_AMBIGUOUS;
        }
    }
    return gbti_decide_by_other_numbers(numbers, new_strings, other_evidence);
}
