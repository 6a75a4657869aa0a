/* The sample of a CSV file's first rows, and the choice of their separator. */

#define GBTI_SNIFFED_ROWS 1000
#define GBTI_SEPARATOR_ROWS 64 /* enough to tell the separator by, and more than any title has */

typedef struct gbti_csv_sample {
    gbti_loader *loader;
    gbti_heap *scratch;
    char separator;
    gbti_gutters gutters;
    size_t first_data_row;
    gbti_record text; /* the whole lines in the window */
    size_t row_count;
    gbti_type_counts *counts;            /* per column */
    size_t width;                        /* the fields of most rows */
    gbti_dictionary expected;            /* the column names that the caller has given */
    gbti_record rows[GBTI_SNIFFED_ROWS]; /* none of them blank */
} gbti_csv_sample;

static void gbti_gather_rows(gbti_csv_sample *sample, size_t most) {
    gbti_record text = sample->text;
    sample->row_count = 0;
    while (sample->row_count < most &&
           gbti_take_record(&text, sample->separator, &sample->rows[sample->row_count])) {
        sample->row_count +=
            !gbti_record_is_blank(&sample->rows[sample->row_count], sample->separator);
    }
}

typedef struct gbti_row_shape {
    size_t fields;
    size_t filled;
    size_t numbers;
    size_t reach; /* the fields up to the last that is filled */
} gbti_row_shape;

static gbti_row_shape gbti_measure_record(gbti_record record, char separator) {
    gbti_row_shape shape = {0, 0, 0, 0};
    gbti_field field;
    while (gbti_take_field(&record, separator, &field)) {
        shape.fields++;
        shape.filled += field.text.length > 0;
        shape.numbers += gbti_is_number_or_time(field.text);
        shape.reach = field.text.length > 0 ? shape.fields : shape.reach;
    }
    return shape;
}

static gbti_row_shape gbti_measure_sample_row(const gbti_csv_sample *sample, size_t row) {
    return gbti_measure_record(sample->rows[row], sample->separator);
}

/* Sets the sample's separator and width, and returns a score: first the rows that have that width,
 * and then the share of numbers, which tells "1,5;2,5" from "a;b,1,2". */
static uint64_t gbti_score_separator(gbti_csv_sample *sample, char separator) {
    sample->separator = separator;
    gbti_gather_rows(sample, GBTI_SEPARATOR_ROWS);
    size_t widths[GBTI_SEPARATOR_ROWS];
    size_t most_alike = 0;
    uint64_t numbers = 0;
    uint64_t fields = 1;
    sample->width = 1;
    for (size_t i = 0; i < sample->row_count; i++) {
        gbti_row_shape shape = gbti_measure_sample_row(sample, i);
        widths[i] = shape.fields;
        numbers += shape.numbers;
        fields += shape.fields;
        size_t alike = 0;
        for (size_t j = 0; j <= i; j++) {
            alike += widths[j] == widths[i];
        }
        if (alike >= most_alike) {
            most_alike = alike;
            sample->width = widths[i];
        }
    }
    return sample->width > 1 ? ((uint64_t)most_alike << 32) + (numbers << 32) / fields : 0;
}

/* A file of one column shows no separator, and the commas in its numbers must not pass for one.
 * Such a file has none in its first row, unless the caller has said that they are decimal marks. */
static bool gbti_commas_are_in_numbers(gbti_csv_sample *sample) {
    size_t first = sample->loader->options.decimal_mark == ',' ? 0 : 1;
    bool any = false;
    sample->separator = ',';
    gbti_gather_rows(sample, GBTI_SNIFFED_ROWS);
    for (size_t i = 0; i < sample->row_count; i++) {
        gbti_bytes row =
            gbti_trim(gbti_bytes_between(sample->rows[i].begin, sample->rows[i].end - 1));
        float value = 0;
        if (memchr(row.start, ',', row.length)) {
            if (i < first || gbti_classify_number(row, 0, &value) == GBTI_FIELD_STRING) {
                return false;
            }
            any = true;
        }
    }
    return any;
}

static void gbti_use_separator(gbti_csv_sample *sample, char separator) {
    gbti_score_separator(sample, separator);
    gbti_gather_rows(sample, GBTI_SNIFFED_ROWS);
}

static void gbti_choose_separator(gbti_csv_sample *sample) {
    char chosen = sample->loader->options.separator;
    const char *candidates = "";
    if (!chosen) {
        candidates = gbti_commas_are_in_numbers(sample) ? ";\t|" : ",\t;|";
    }
    uint64_t best = 0;
    for (; *candidates; candidates++) {
        uint64_t fit = gbti_score_separator(sample, *candidates);
        if (fit > best || !chosen) {
            best = fit;
            chosen = *candidates;
        }
    }
    gbti_use_separator(sample, chosen);
}

/* Counts the types of the fields in each column, over rows `first` to `end`. */
static void gbti_count_types_in_rows(gbti_csv_sample *sample, size_t first, size_t end,
                                     char decimal_mark) {
    memset(sample->counts, 0, sample->width * sizeof *sample->counts);
    for (size_t row = first; row < gbti_min(end, sample->row_count); row++) {
        gbti_record rest = sample->rows[row];
        gbti_field field;
        for (size_t i = 0; i < sample->width && gbti_take_field(&rest, sample->separator, &field);
             i++) {
            bool missing = gbti_is_missing_field(sample->loader, field.text);
            gbti_count_field(&sample->counts[i], missing ? gbti_bytes_of("") : field.text,
                             decimal_mark, 1);
        }
    }
}
