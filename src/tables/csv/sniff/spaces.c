/* Decides whether spaces separate a file's columns, and how: singly, in runs, or by position. */

/* How the first rows split at one separator, or at runs of blanks. */
typedef struct gbti_split {
    size_t rows;
    size_t first_width;
    size_t width;      /* of the last row */
    size_t other_rows; /* after the first, those of another width than the last */
    size_t divided_rows;
    size_t fields, numbers;
} gbti_split;

#define GBTI_RUNS_OF_BLANKS '\0'

static gbti_row_shape gbti_measure_tokens(const gbti_record *row) {
    gbti_row_shape shape = {0, 0, 0, 0};
    gbti_bytes rest = gbti_after_comment_mark(gbti_record_text(row));
    for (gbti_bytes token; gbti_take_token(&rest, &token); shape.fields++) {
        shape.numbers += gbti_is_number_or_time(token);
    }
    return shape;
}

static gbti_split gbti_measure_split(const gbti_csv_sample *sample, size_t top, char separator) {
    gbti_split split;
    memset(&split, 0, sizeof split);
    for (size_t row = gbti_min(sample->row_count, top + GBTI_SEPARATOR_ROWS); row-- > top;) {
        gbti_row_shape shape = separator == GBTI_RUNS_OF_BLANKS
                                   ? gbti_measure_tokens(&sample->rows[row])
                                   : gbti_measure_record(sample->rows[row], separator);
        split.width = split.rows++ == 0 ? shape.fields : split.width;
        split.first_width = shape.fields;
        split.other_rows += row > top && shape.fields != split.width;
        split.divided_rows += shape.fields > 1;
        split.fields += shape.fields;
        split.numbers += shape.numbers;
    }
    return split;
}

static bool gbti_split_is_even(gbti_split split) {
    return split.width > 1 && split.other_rows == 0 && split.first_width == split.width;
}

/* The first row that is no comment. */
static size_t gbti_skip_comment_rows(const gbti_csv_sample *sample) {
    size_t top = 0;
    while (top + 1 < sample->row_count && sample->rows[top].begin[0] == '#') {
        top++;
    }
    return top;
}

/* Without another separator the choice is between spaces and a file of one column, which only the
 * prediction of a model with one feature can use. */
static bool gbti_is_several_columns(const gbti_csv_sample *sample, size_t top, gbti_split runs) {
    const gbti_schema *known = sample->loader->known;
    if (2 * runs.divided_rows <= runs.rows) {
        return false;
    }
    if (!sample->loader->options.features_only || (known && known->feature_count > 1)) {
        return true;
    }
    gbti_bytes first = gbti_trim(gbti_record_text(&sample->rows[top]));
    gbti_bytes last = gbti_trim(gbti_record_text(&sample->rows[sample->row_count - 1]));
    bool named = known && gbti_known_names(sample->loader) &&
                 gbti_bytes_equal(first, known->features[0].name);
    return !named && runs.first_width > 1 && runs.numbers > 0 && !gbti_is_number_or_time(last);
}

/* As in "1, 2". */
static bool gbti_has_blank_beside(gbti_bytes line, char separator) {
    for (size_t i = 1; i < line.length; i++) {
        if ((line.start[i - 1] == separator && gbti_is_blank(line.start[i])) ||
            (line.start[i] == separator && gbti_is_blank(line.start[i - 1]))) {
            return true;
        }
    }
    return false;
}

/* For a first row without the separator that the others have. It is a title, unless spaces show
 * numbers in the next row, and more of them than ", " does. */
static bool gbti_is_title_above_table(const gbti_csv_sample *sample, size_t top, gbti_split runs,
                                      gbti_split other) {
    if (runs.rows < 2 || gbti_measure_tokens(&sample->rows[top + 1]).numbers == 0) {
        return true;
    }
    bool padded =
        gbti_has_blank_beside(gbti_record_text(&sample->rows[top + 1]), sample->separator);
    return runs.numbers < other.numbers + (padded ? runs.rows - 1 : 0);
}

/* The separator that was found may only occur inside fields, as in "Braund, Mr. Owen" or "1,5". */
static bool gbti_spaces_fit_better(const gbti_csv_sample *sample, size_t top, gbti_split runs,
                                   bool aligned) {
    gbti_split other = gbti_measure_split(sample, top, sample->separator);
    bool even = gbti_split_is_even(runs);
    if (other.first_width == 1) {
        bool fit = aligned || (runs.width > 1 && runs.other_rows == 0 &&
                               (even || runs.first_width + 1 == runs.width));
        return fit && !gbti_is_title_above_table(sample, top, runs, other);
    }
    if (sample->separator == '\t') {
        return even && (other.other_rows > 0 || runs.numbers > 2 * other.numbers + runs.rows);
    }
    return even && runs.numbers == runs.fields && other.numbers < other.fields &&
           !gbti_has_blank_beside(gbti_record_text(&sample->rows[top]), sample->separator);
}

/* Where one space is the separator, two enclose an empty field. A header has no such field. */
static bool gbti_single_space_separates(const gbti_csv_sample *sample, size_t top, gbti_split runs,
                                        bool aligned) {
    if (gbti_split_is_even(runs) || !gbti_split_is_even(gbti_measure_split(sample, top, ' '))) {
        return false;
    }
    return !aligned || !gbti_has_wide_gutter(gbti_record_text(&sample->rows[top]));
}

/* Follows gbti_choose_separator, and overrules it if spaces are the separator. */
static gbt_status gbti_choose_spaces(gbti_csv_sample *sample) {
    gbti_loader *loader = sample->loader;
    gbti_input *input = &loader->input;
    char given = loader->options.separator;
    if (given && given != ' ') {
        return GBT_OK;
    }
    size_t top = gbti_skip_comment_rows(sample);
    gbti_split runs = gbti_measure_split(sample, top, GBTI_RUNS_OF_BLANKS);
    gbti_gutters gutters = {true, NULL, 0};
    GBTI_TRY(gbti_find_alignment(loader, sample->rows + top, sample->row_count - top, &gutters));
    if (gbti_split_is_even(runs) && gutters.count + 1 != runs.width) {
        gutters.count = 0;
    }
    bool aligned = gutters.count > 0;
    if (!given && !(sample->width == 1 ? gbti_is_several_columns(sample, top, runs)
                                       : gbti_spaces_fit_better(sample, top, runs, aligned))) {
        return GBT_OK;
    }
    if (gbti_single_space_separates(sample, top, runs, aligned)) {
        gbti_use_separator(sample, ' ');
        return GBT_OK;
    }
    sample->gutters = gutters;
    gbti_mark_gutters(&gutters, input->bytes + input->begin, sample->text.end);
    gbti_use_separator(sample, '\t');
    return GBT_OK;
}
