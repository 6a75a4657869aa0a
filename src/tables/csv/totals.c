/* Recognises the row of totals that spreadsheets and reports put under a table. */

/* Whether the first field that is not empty is "Total" or the like. */
static bool gbti_is_named_as_totals(gbti_record row, char separator) {
    static const char *const names[] = {"total", "totals", "total:", "grand total", "sum"};
    const char *first = row.begin;
    while (*first == separator || *first == '"' || gbti_is_padding(*first)) {
        first++;
    }
    char initial = gbti_lower_case(*first);
    if (initial != 't' && initial != 'g' && initial != 's') {
        return false;
    }
    gbti_field field = {{"", 0}, false};
    while (field.text.length == 0 && gbti_take_field(&row, separator, &field)) {
    }
    bool named = false;
    for (size_t i = 0; i < GBTI_COUNT_OF(names); i++) {
        named = named || gbti_lowercase_equals(field.text, names[i]);
    }
    return named;
}

/* Whether `text`, which holds whole lines, has only blank rows. */
static bool gbti_has_no_rows(gbti_record text, char separator) {
    gbti_record record;
    while (gbti_take_record(&text, separator, &record)) {
        if (!gbti_record_is_blank(&record, separator)) {
            return false;
        }
    }
    return text.begin == text.end;
}

/* Over the finite values of a numeric column so far. */
typedef struct gbti_column_sum {
    double sum;
    double magnitude; /* the sum of absolute values, which bounds the error of reading floats */
} gbti_column_sum;

/* Zeroed, it has seen no row. */
typedef struct gbti_csv_totals {
    gbti_column_sum *sums[GBTI_PARTS]; /* by place */
    size_t rows;
} gbti_csv_totals;

/* Adds `count` rows, as gbti_loader_extend has laid them out. */
static gbt_status gbti_add_to_totals(gbti_loader *loader, gbti_csv_totals *totals,
                                     float *const *parts, size_t count) {
    for (size_t part = 0; part < GBTI_PARTS; part++) {
        size_t width = loader->widths[part];
        if (width > 0 && !totals->sums[part]) {
            GBTI_TRY(GBTI_CALLOC(&loader->heap, totals->sums[part], width, loader->error));
        }
        gbti_column_sum *sums = totals->sums[part];
        for (size_t row = 0; row < count; row++) {
            for (size_t i = 0; i < width; i++) {
                float value = parts[part][row * width + i];
                double finite = gbti_is_finite(value) ? value : 0;
                sums[i].sum += finite;
                sums[i].magnitude += fabs(finite);
            }
        }
    }
    totals->rows += count;
    return GBT_OK;
}

/* Rows that stay in the buffers are summed only if a row named as totals turns up, which is rare.
 */
static bool gbti_sums_each_window(const gbti_loader *loader) {
    return loader->in_batches || gbti_keeps_block_per_window(loader);
}

static gbt_status gbti_sum_buffered_rows(gbti_loader *loader, gbti_csv_totals *totals) {
    float *parts[GBTI_PARTS];
    for (size_t part = 0; part < GBTI_PARTS; part++) {
        parts[part] = (float *)(void *)loader->buffers[part].bytes;
    }
    return gbti_add_to_totals(loader, totals, parts, loader->rows);
}

/* One in the last decimal place that a number shows, or 0 for a whole number. */
static double gbti_last_decimal_place(gbti_bytes text, float value) {
    size_t end = text.length;
    while (end > 0 && text.start[end - 1] != '.' && text.start[end - 1] != ',') {
        end--;
    }
    gbti_bytes_drop(&text, end);
    size_t decimals = gbti_take_digits(&text).length;
    if (end == 0 || (decimals == 3 && gbti_is_exact_integer(value))) {
        return 0;
    }
    double place = 1;
    while (decimals-- > 0) {
        place /= 10;
    }
    return place;
}

/* A spreadsheet adds the exact values and shows each rounded, so a fraction may be a little off. */
static bool gbti_equals_sum(gbti_bytes text, float value, gbti_column_sum column, size_t rows) {
    double rounding = gbti_last_decimal_place(text, value) * (double)(rows + 1) / 2;
    double most = 0.05 * fabs(column.sum);
    double tolerance = FLT_EPSILON * column.magnitude + (rounding < most ? rounding : most);
    return fabs(value - column.sum) <= tolerance;
}

/* Whether a row that is named as totals has, after that name, no string, and in each numeric column
 * nothing or its sum. Sums of 0 alone are no evidence. */
static bool gbti_holds_the_sums(const gbti_loader *loader, const gbti_csv_totals *totals,
                                gbti_record row, char separator) {
    bool past_name = false;
    bool any = false;
    gbti_field field;
    for (size_t i = 0; i < loader->column_count && gbti_take_field(&row, separator, &field); i++) {
        const gbti_table_column *column = &loader->columns[i];
        if (!past_name) {
            past_name = field.text.length > 0;
            continue;
        }
        float value = 0;
        gbti_field_type type = gbti_parse_column_value(loader, column, field.text, &value);
        if (type == GBTI_FIELD_STRING) {
            return false;
        }
        if (type != GBTI_FIELD_NUMBER || column->part == GBTI_PART_NONE ||
            gbti_is_string_column(column)) {
            continue;
        }
        gbti_column_sum sum = totals->sums[column->part][column->place];
        if (!gbti_equals_sum(field.text, value, sum, totals->rows)) {
            return false;
        }
        any = any || value != 0;
    }
    return any;
}
