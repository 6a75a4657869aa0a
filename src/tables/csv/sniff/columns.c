/* Finds the type of each column of a CSV file, and how it writes numbers and dates. */

static bool gbti_is_used_numeric_column(const gbti_table_column *column) {
    return column->part != GBTI_PART_NONE && column->part != GBTI_PART_QUERIES &&
           !gbti_is_string_column(column);
}

/* Returns the mark under which more numbers are valid, or 0: in the used columns, or in the
 * others. */
static char gbti_shown_decimal_mark(const gbti_csv_sample *sample, bool used) {
    size_t points = 0;
    size_t commas = 0;
    for (size_t i = 0; i < gbti_min(sample->width, sample->loader->column_count); i++) {
        const gbti_type_counts *counts = &sample->counts[i];
        if (gbti_is_used_numeric_column(&sample->loader->columns[i]) == used &&
            gbti_infer_column_type(counts) != GBTI_COLUMN_NEW_STRINGS) {
            points += counts->point_only;
            commas += counts->comma_only;
        }
    }
    return (char)(points == commas ? '\0' : points > commas ? '.' : ',');
}

/* Whether 1.250 or 1,250 may be read by a mark that only other columns show. It may if that is how
 * files with this separator usually write it. */
static bool gbti_may_borrow_mark(char separator, char mark, bool from_used, gbti_bytes number) {
    if (mark == '.') {
        return separator == ',' || !gbti_has_comma(number);
    }
    return separator == ';' && (from_used || gbti_has_comma(number));
}

static gbt_status gbti_refuse_borrowed_mark(const gbti_csv_sample *sample, size_t column) {
    const gbti_bytes *text = &sample->counts[column].ambiguous;
    const gbti_record *row = sample->rows;
    while (row->end <= text->start) {
        row++;
    }
    sample->loader->line = row->line;
    return gbti_refuse_field(sample->loader, &sample->loader->columns[column], text,
                             "may have a decimal mark or a thousands separator, and only another "
                             "column suggests which; say --decimal . or --decimal ,");
}

static gbt_status gbti_choose_decimal_mark(gbti_csv_sample *sample) {
    gbti_loader *loader = sample->loader;
    char used = gbti_shown_decimal_mark(sample, true);
    char remembered = loader->known_notes.decimal_mark;
    if (remembered && (!used || used == remembered)) {
        loader->decimal_mark = remembered;
        return GBT_OK;
    }
    char mark = (char)(used ? used : gbti_shown_decimal_mark(sample, false));
    bool borrowed = false;
    for (size_t i = 0; mark && i < gbti_min(sample->width, loader->column_count); i++) {
        const gbti_type_counts *counts = &sample->counts[i];
        if (gbti_is_used_numeric_column(&loader->columns[i]) &&
            counts->of[GBTI_FIELD_AMBIGUOUS_NUMBER] > 0 &&
            counts->point_only + counts->comma_only == 0) {
            if (!gbti_may_borrow_mark(sample->separator, mark, used != 0, counts->ambiguous)) {
                return gbti_refuse_borrowed_mark(sample, i);
            }
            borrowed = true;
        }
    }
    /* In a comma-separated file the mark is a point by default. */
    loader->decimal_mark = (char)(used || borrowed ? mark : sample->separator == ',' ? '.' : '\0');
    return GBT_OK;
}

/* For columns that have their roles, so that one which is not read decides nothing for the
 * others. */
static gbt_status gbti_sniff_decimal_mark(gbti_csv_sample *sample) {
    gbti_loader *loader = sample->loader;
    if (!loader->decimal_mark) {
        GBTI_TRY(gbti_choose_decimal_mark(sample));
    }
    /* Only a file with semicolons is likely to group its thousands with points. */
    loader->points_are_decimal =
        loader->decimal_mark ? loader->decimal_mark == '.' : sample->separator != ';';
    return GBT_OK;
}

/* The order of day and month that the file shows, unless it shows both. */
static gbt_date_order gbti_shown_date_order(const gbti_csv_sample *sample) {
    size_t day_first = 0;
    size_t month_first = 0;
    for (size_t i = 0; i < sample->width; i++) {
        day_first += sample->counts[i].day_first;
        month_first += sample->counts[i].month_first;
    }
    return day_first && month_first ? GBT_DATES_AUTO : gbti_date_order_for(day_first, month_first);
}

/* Gives the columns their types and notations, before any role or model overrules those. */
static void gbti_sniff_column_types(gbti_csv_sample *sample) {
    gbti_loader *loader = sample->loader;
    gbti_count_types_in_rows(sample, sample->first_data_row, sample->row_count,
                             loader->decimal_mark);
    gbt_date_order shared = gbti_shown_date_order(sample);
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        gbt_date_order *order = &column->notation.date_order;
        column->type = GBTI_COLUMN_NEW_STRINGS;
        *order = loader->options.date_order ? loader->options.date_order : shared;
        if (i >= sample->width) {
            continue;
        }
        const gbti_type_counts *counts = &sample->counts[i];
        *order = *order ? *order : gbti_date_order_for(counts->day_first, counts->month_first);
        column->notation.unit = gbti_unit_for(counts);
        column->has_ordered_dates = gbti_has_ordered_dates(counts);
        column->likely_integer =
            8 * (gbti_count_numeric(counts) - counts->whole) < sample->row_count;
        /* Dates whose order is still unknown are read as strings, and decided at the end of the
         * file. */
        if (*order != GBT_DATES_AUTO || counts->of[GBTI_FIELD_AMBIGUOUS_DATE] == 0) {
            column->type = gbti_infer_column_type(counts);
        }
    }
}
