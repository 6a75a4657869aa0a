/* Finds the type of each column of a CSV file, and how it writes numbers and dates. */

static bool gbti_is_read_by_its_looks(const gbti_table_column *column) {
    return column->part != GBTI_PART_NONE && column->part != GBTI_PART_QUERIES &&
           !gbti_reads_words(column);
}

/* The mark under which more can be read, or 0: in the columns that are used, or in the others. */
static char gbti_shown_decimal_mark(const gbti_csv_head *head, bool used) {
    size_t points = 0;
    size_t commas = 0;
    for (size_t i = 0; i < gbti_min(head->width, head->loader->column_count); i++) {
        const gbti_kind_counts *kinds = &head->kinds[i];
        if (gbti_is_read_by_its_looks(&head->loader->columns[i]) == used &&
            gbti_reading_for(kinds) != GBTI_READ_NEW_WORDS) {
            points += kinds->point_only;
            commas += kinds->comma_only;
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

static gbt_status gbti_refuse_borrowed_mark(const gbti_csv_head *head, size_t column) {
    const gbti_bytes *text = &head->kinds[column].ambiguous;
    const gbti_record *row = head->rows;
    while (row->end <= text->start) {
        row++;
    }
    head->loader->line = row->line;
    return gbti_refuse_field(head->loader, &head->loader->columns[column], text,
                             "may have a decimal mark or a thousands separator, and only another "
                             "column suggests which; say --decimal . or --decimal ,");
}

static gbt_status gbti_choose_decimal_mark(gbti_csv_head *head) {
    gbti_loader *loader = head->loader;
    char used = gbti_shown_decimal_mark(head, true);
    char remembered = loader->known_notes.decimal_mark;
    if (remembered && (!used || used == remembered)) {
        loader->decimal_mark = remembered;
        return GBT_OK;
    }
    char mark = (char)(used ? used : gbti_shown_decimal_mark(head, false));
    bool borrowed = false;
    for (size_t i = 0; mark && i < gbti_min(head->width, loader->column_count); i++) {
        const gbti_kind_counts *kinds = &head->kinds[i];
        if (gbti_is_read_by_its_looks(&loader->columns[i]) && kinds->of[GBTI_CELL_AMBIGUOUS] > 0 &&
            kinds->point_only + kinds->comma_only == 0) {
            if (!gbti_may_borrow_mark(head->separator, mark, used != 0, kinds->ambiguous)) {
                return gbti_refuse_borrowed_mark(head, i);
            }
            borrowed = true;
        }
    }
    /* Between commas it is a point unless shown. */
    loader->decimal_mark = (char)(used || borrowed ? mark : head->separator == ',' ? '.' : '\0');
    return GBT_OK;
}

/* For columns that have their roles, so that one which is not read decides nothing for the others.
 */
static gbt_status gbti_sniff_decimal_mark(gbti_csv_head *head) {
    gbti_loader *loader = head->loader;
    if (!loader->decimal_mark) {
        GBTI_TRY(gbti_choose_decimal_mark(head));
    }
    /* Only a file with semicolons is likely to group its thousands with points. */
    loader->points_are_decimal =
        loader->decimal_mark ? loader->decimal_mark == '.' : head->separator != ';';
    return GBT_OK;
}

/* The order of day and month that the file shows, unless it shows both. */
static gbt_date_order gbti_shown_date_order(const gbti_csv_head *head) {
    size_t day_first = 0;
    size_t month_first = 0;
    for (size_t i = 0; i < head->width; i++) {
        day_first += head->kinds[i].day_first;
        month_first += head->kinds[i].month_first;
    }
    return day_first && month_first ? GBT_DATES_AUTO : gbti_date_order_for(day_first, month_first);
}

/* Gives the columns their readings and notations, before any role or model overrules those. */
static void gbti_sniff_column_types(gbti_csv_head *head) {
    gbti_loader *loader = head->loader;
    gbti_count_kinds_in_rows(head, head->first_data_row, head->row_count, loader->decimal_mark);
    gbt_date_order shared = gbti_shown_date_order(head);
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        gbt_date_order *order = &column->notation.date_order;
        column->reading = GBTI_READ_NEW_WORDS;
        *order = loader->options.date_order ? loader->options.date_order : shared;
        if (i >= head->width) {
            continue;
        }
        const gbti_kind_counts *kinds = &head->kinds[i];
        *order = *order ? *order : gbti_date_order_for(kinds->day_first, kinds->month_first);
        column->notation.unit = gbti_unit_for(kinds);
        column->has_ordered_dates = gbti_has_ordered_dates(kinds);
        column->likely_whole = 8 * (gbti_figures_among(kinds) - kinds->whole) < head->row_count;
        /* Dates that have not shown their order wait, as words, for the rest of the file. */
        if (*order != GBT_DATES_AUTO || kinds->of[GBTI_CELL_AMBIGUOUS_DATE] == 0) {
            column->reading = gbti_reading_for(kinds);
        }
    }
}
