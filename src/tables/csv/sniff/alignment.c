/* Finds the column boundaries ("gutters") of a table that is aligned under its header, as pandas
 * and R print it. Names and fields may hold single spaces, so only positions show the columns. */

/* Which rows have a character other than a space at a position, or in a range of positions. */
typedef struct gbti_coverage {
    bool header;
    uint16_t rows; /* of data; for a range, the most at any one position */
} gbti_coverage;

typedef struct gbti_alignment {
    const gbti_record *rows; /* the header first */
    size_t row_count;
    gbti_coverage *coverage; /* per position, and then two that are blank */
    size_t length;
} gbti_alignment;

static gbti_bytes gbti_record_text(const gbti_record *record) {
    return gbti_bytes_between(record->begin, record->end - 1);
}

static bool gbti_has_wide_gutter(gbti_bytes text) {
    for (size_t i = 1; i < text.length; i++) {
        if (text.start[i - 1] == ' ' && text.start[i] == ' ') {
            return true;
        }
    }
    return false;
}

/* The characters from position `first` to `end`. */
static gbti_bytes gbti_text_at_positions(gbti_bytes line, size_t first, size_t end) {
    gbti_bytes text = {line.start, 0};
    for (size_t i = 0, position = 0; i < line.length; i++) {
        position += gbti_starts_character(line.start[i]);
        if (position > end) {
            break;
        }
        text.start += position <= first;
        text.length += position > first;
    }
    return text;
}

/* pandas prints the name of its index on the second line, before where the header starts. Returns
 * its length, or 0. */
static size_t gbti_index_name_length(const gbti_alignment *table) {
    gbti_bytes header = gbti_record_text(&table->rows[0]);
    gbti_bytes name = gbti_trim(gbti_record_text(&table->rows[1]));
    size_t indent = (size_t)(gbti_trim(header).start - header.start);
    bool fits = gbti_text_at_positions(name, 0, indent).length == name.length;
    return fits && name.start == table->rows[1].begin ? name.length : 0;
}

static void gbti_measure_coverage(gbti_alignment *table) {
    size_t name_length = gbti_index_name_length(table);
    for (size_t row = 0; row < table->row_count; row++) {
        gbti_bytes line = gbti_record_text(&table->rows[row]);
        gbti_coverage *at = table->coverage;
        for (size_t i = 0; i < line.length; i++) {
            if (gbti_starts_character(line.start[i])) {
                bool filled = line.start[i] != ' ' || (row == 1 && i < name_length);
                at->header = at->header || (row == 0 && filled);
                at->rows = (uint16_t)(at->rows + (row > 0 && filled));
                at++;
            }
        }
        table->length = gbti_max(table->length, (size_t)(at - table->coverage));
    }
}

static bool gbti_is_covered(const gbti_alignment *table, size_t position) {
    return table->coverage[position].header || table->coverage[position].rows > 0;
}

static void gbti_add_coverage(gbti_coverage *range, gbti_coverage more) {
    range->header = range->header || more.header;
    range->rows = (uint16_t)gbti_max(range->rows, more.rows);
}

/* Whether a name and a field follow `position` before any wide gutter does. */
static bool gbti_column_follows(const gbti_alignment *table, size_t position) {
    gbti_coverage range = {false, 0};
    while (!(range.header && range.rows > 0)) {
        position++;
        if (!gbti_is_covered(table, position) && !gbti_is_covered(table, position + 1)) {
            return false;
        }
        gbti_add_coverage(&range, table->coverage[position]);
    }
    return true;
}

/* Whether the last row has a date before `position`, and its time of day after it. */
static bool gbti_splits_a_time(const gbti_alignment *table, size_t first, size_t position) {
    gbti_bytes line = gbti_record_text(&table->rows[table->row_count - 1]);
    gbti_bytes text = gbti_text_at_positions(line, first, position + sizeof "14:19");
    double time = 0;
    return gbti_read_time(gbti_trim(text), false, &time);
}

/* A row name that is not a number may have several words, which stand under no column name. */
static bool gbti_row_names_continue(const gbti_alignment *table, size_t position) {
    gbti_bytes line = gbti_record_text(&table->rows[table->row_count - 1]);
    if (gbti_is_number_or_time(gbti_trim(gbti_text_at_positions(line, 0, position)))) {
        return false;
    }
    gbti_coverage next = {false, 0};
    while (gbti_is_covered(table, ++position)) {
        gbti_add_coverage(&next, table->coverage[position]);
    }
    return !next.header;
}

/* A wide gutter always ends a column. A narrow one does if there is a whole column on each side,
 * and else lies within a name or a field. Returns false if some fields stand under no name. */
static bool gbti_place_gutters(const gbti_alignment *table, gbti_gutters *gutters) {
    gbti_coverage column = {false, 0};
    size_t first = 0;
    for (size_t position = 1; position <= table->length; position++) {
        gbti_add_coverage(&column, table->coverage[position - 1]);
        if (gbti_is_covered(table, position) || !gbti_is_covered(table, position - 1)) {
            continue;
        }
        bool row_names = gutters->count == 0 && (size_t)column.rows + 1 == table->row_count;
        if (gbti_is_covered(table, position + 1)) {
            bool whole = column.header ? column.rows > 0
                                       : row_names && !gbti_row_names_continue(table, position);
            if (!whole || !gbti_column_follows(table, position) ||
                gbti_splits_a_time(table, first, position)) {
                continue;
            }
        } else if (!column.header && !row_names) {
            return false;
        }
        gutters->positions[gutters->count++] = position;
        memset(&column, 0, sizeof column);
        first = position;
    }
    /* The last column ends with the line. */
    gutters->count -= gutters->count > 0;
    return gutters->count > 0;
}

/* Several numbers, or strings far apart, mean that the columns are not aligned after all. */
static bool gbti_is_one_field(gbti_bytes text) {
    size_t tokens = 0;
    size_t numbers = 0;
    gbti_bytes token;
    for (gbti_bytes rest = text; gbti_take_token(&rest, &token); tokens++) {
        float value = 0;
        numbers += gbti_classify_number(token, 0, &value) != GBTI_FIELD_STRING;
    }
    return tokens < 2 || (numbers < tokens && !gbti_has_wide_gutter(gbti_trim(text)));
}

static bool gbti_gutters_fit(const gbti_alignment *table, const gbti_gutters *gutters) {
    for (size_t row = 0; row < table->row_count; row++) {
        gbti_bytes rest = gbti_record_text(&table->rows[row]);
        for (size_t i = 0, first = 0; i <= gutters->count; i++) {
            size_t end = i < gutters->count ? gutters->positions[i] : table->length;
            gbti_bytes dest = gbti_text_at_positions(rest, 0, end - first);
            if (!gbti_is_one_field(dest)) {
                return false;
            }
            gbti_bytes_drop(&rest, dest.length);
            first = end;
        }
    }
    return true;
}

/* Gives `gutters` their positions, or none if the rows are not aligned. */
static gbt_status gbti_find_alignment(gbti_loader *loader, const gbti_record *rows, size_t count,
                                      gbti_gutters *gutters) {
    size_t longest = 0;
    bool padded = false;
    for (size_t row = 0; row < count; row++) {
        gbti_bytes line = gbti_record_text(&rows[row]);
        if (memchr(line.start, '\t', line.length)) {
            return GBT_OK;
        }
        longest = gbti_max(longest, line.length);
        padded = padded || gbti_has_wide_gutter(line);
    }
    if (!padded || count < 2) {
        return GBT_OK;
    }
    gbti_alignment table = {rows, count, NULL, 0};
    GBTI_TRY(GBTI_CALLOC(&loader->heap, table.coverage, longest + 2, loader->error));
    GBTI_TRY(GBTI_CALLOC(&loader->heap, gutters->positions, longest / 2 + 1, loader->error));
    gbti_measure_coverage(&table);
    if (!gbti_place_gutters(&table, gutters) || !gbti_gutters_fit(&table, gutters)) {
        gutters->count = 0;
    }
    gbti_free(&loader->heap, table.coverage);
    return GBT_OK;
}
