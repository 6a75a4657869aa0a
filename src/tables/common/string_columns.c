/* Finalises the columns that were read as strings, once the whole input is known. Most become
 * categories or classes. Those that only showed no numbers at the start become numeric. */

/* A column's values, in blocks of rows that are `width` floats long. */
typedef struct gbti_column_blocks {
    const gbti_batches *blocks;
    size_t place, width;
} gbti_column_blocks;

static gbti_batches gbti_one_block(float **floats, size_t *rows) {
    gbti_batches block = {rows, NULL, floats, 1};
    return block;
}

static gbti_strided_floats gbti_values_in_block(const gbti_column_blocks *values, size_t block) {
    size_t rows = values->blocks->ends[block] - gbti_batch_start(values->blocks, block);
    gbti_strided_floats run = {values->blocks->floats[block] + values->place, rows, values->width};
    return run;
}

/* A column whose values are still dictionary indices, which `codes` will replace. */
typedef struct gbti_string_column {
    gbti_loader *loader;
    gbti_table_column *column;
    float *codes; /* for each entry of the dictionary */
} gbti_string_column;

static void gbti_count_string_uses(gbti_dictionary *strings, gbti_strided_floats values) {
    for (size_t row = 0; row < values.count; row++) {
        float code = values.out[row * values.stride];
        if (!gbti_is_missing(code)) {
            strings->list[(uint32_t)code].uses++;
        }
    }
}

static void gbti_recode_values(const gbti_string_column *pending, gbti_strided_floats values) {
    for (size_t row = 0; row < values.count; row++) {
        float *dest = &values.out[row * values.stride];
        if (!gbti_is_missing(*dest)) {
            *dest = pending->codes[(uint32_t)*dest];
        }
    }
}

/* With no more distinct strings than this, "6 months" and "10+ years" make sense as categories. */
#define GBTI_FEW_MEASUREMENTS 32

/* Numbers with a unit are numbers, though a few of them in a label are classes. Among many of them
 * another unit or a string is an error. */
static bool gbti_holds_measurements(gbti_part part, const gbti_type_counts *counts,
                                    const gbti_type_counts *distinct) {
    bool uniform = counts->with_unit == counts->of[GBTI_FIELD_STRING];
    return gbti_unit_for(counts) && ((uniform && part != GBTI_PART_LABELS) ||
                                     distinct->of[GBTI_FIELD_STRING] > GBTI_FEW_MEASUREMENTS);
}

/* A column is numeric if numbers are the majority of its fields, or of its distinct values: one
 * that is mostly "-" and otherwise prices is not categorical. Unless the caller has chosen a
 * decimal mark, both count, so that a column with the wrong one is refused and not read as
 * strings. */
static gbti_column_type gbti_infer_type_of_strings(const gbti_string_column *pending,
                                                   gbti_type_counts *counts) {
    const gbti_dictionary *strings = &pending->column->strings;
    gbti_notation *notation = &pending->column->notation;
    char mark = pending->loader->options.decimal_mark;
    gbti_type_counts distinct;
    memset(&distinct, 0, sizeof distinct);
    for (size_t i = 0; i < strings->count; i++) {
        if (strings->list[i].uses > 0) {
            gbti_count_field(counts, gbti_dictionary_string(strings, i), mark,
                             strings->list[i].uses);
            gbti_count_field(&distinct, gbti_dictionary_string(strings, i), mark, 1);
        }
    }
    if (notation->date_order == GBT_DATES_AUTO) {
        notation->date_order = gbti_date_order_for(counts->day_first, counts->month_first);
    }
    notation->unit = gbti_unit_for(counts);
    pending->column->has_ordered_dates = gbti_has_ordered_dates(counts);
    if (gbti_count_numeric(counts) + counts->of[GBTI_FIELD_STRING] == 0 ||
        gbti_holds_measurements(pending->column->part, counts, &distinct)) {
        return GBTI_COLUMN_NUMBERS;
    }
    gbti_column_type type = gbti_infer_column_type(counts);
    bool undecided = type == GBTI_COLUMN_NEW_STRINGS && !gbti_holds_codes(counts);
    return undecided ? gbti_infer_column_type(&distinct) : type;
}

static gbt_status gbti_encode_as_numbers(gbti_string_column *pending) {
    gbti_loader *loader = pending->loader;
    const gbti_table_column *column = pending->column;
    for (size_t i = 0; i < column->strings.count; i++) {
        gbti_bytes text = gbti_dictionary_string(&column->strings, i);
        loader->line = column->strings.list[i].line;
        gbti_field_type kind = gbti_parse_column_value(loader, column, text, &pending->codes[i]);
        if (column->strings.list[i].uses == 0) {
            continue;
        }
        if (!gbti_column_type_accepts(column->type, kind)) {
            return gbti_refuse_type_mismatch(loader, column, text);
        }
        GBTI_TRY(gbti_check_usable(loader, column, pending->codes[i]));
    }
    return GBT_OK;
}

/* Sets `names` to the strings that some row uses, in order. They are borrowed from the column. */
static gbt_status gbti_encode_as_categories(gbti_string_column *pending, gbt_feature *names) {
    const gbti_dictionary *strings = &pending->column->strings;
    gbti_heap *heap = &pending->loader->heap;
    const char **sorted = NULL;
    uint32_t *order = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, sorted, strings->count, pending->loader->error));
    GBTI_TRY(GBTI_CALLOC(heap, order, (1 + GBTI_SORT_SCRATCH_PER_ENTRY) * strings->count,
                         pending->loader->error));
    size_t count = 0;
    for (size_t i = 0; i < strings->count; i++) {
        if (strings->list[i].uses > 0) {
            order[count++] = (uint32_t)i;
        }
    }
    gbti_dictionary_sort(strings, order, count, order + count);
    for (uint32_t code = 0; code < count; code++) {
        sorted[code] = gbti_dictionary_string(strings, order[code]).start;
        pending->codes[order[code]] = (float)code;
    }
    gbti_order_numeric_categories(pending->column, sorted, count, pending->codes);
    gbti_free(heap, order);
    names->kind = GBT_CATEGORICAL;
    names->categories = sorted;
    names->category_count = count;
    return GBT_OK;
}

/* The known categories keep their codes, and those that the file has added follow in order. */
static gbt_status gbti_encode_added_categories(gbti_string_column *pending, gbt_feature *names) {
    const gbti_dictionary *strings = &pending->column->strings;
    size_t known = pending->column->known_count;
    const char **list = NULL;
    GBTI_TRY(GBTI_CALLOC(&pending->loader->heap, list, strings->count, pending->loader->error));
    size_t count = 0;
    for (size_t i = 0; i < strings->count; i++) {
        pending->codes[i] = (float)i;
        if (i < known || strings->list[i].uses > 0) {
            list[count++] = gbti_dictionary_string(strings, i).start;
        }
    }
    gbt_sort_categories(list + known, count - known);
    for (size_t code = known; code < count; code++) {
        pending->codes[gbti_dictionary_find(strings, gbti_bytes_of(list[code]))] = (float)code;
    }
    names->categories = list;
    names->category_count = count > known ? count : 0;
    return GBT_OK;
}

static gbt_status gbti_choose_codes(gbti_string_column *pending, gbt_feature *names) {
    static const char *const booleans[] = {"FALSE", "TRUE"};
    gbti_table_column *column = pending->column;
    if (column->adds_categories) {
        return gbti_encode_added_categories(pending, names);
    }
    gbti_type_counts counts;
    memset(&counts, 0, sizeof counts);
    if (!column->forced) {
        column->type = gbti_infer_type_of_strings(pending, &counts);
    }
    if (column->type == GBTI_COLUMN_NEW_STRINGS) {
        return gbti_encode_as_categories(pending, names);
    }
    if (column->part == GBTI_PART_LABELS && counts.of[GBTI_FIELD_BOOLEAN] > 0 &&
        gbti_count_numeric(&counts) == 0) {
        names->categories = booleans;
        names->category_count = GBTI_COUNT_OF(booleans);
    }
    return gbti_encode_as_numbers(pending);
}

/* Replaces the column's dictionary indices with final values, and sets the kind and categories of
 * `names`. */
static gbt_status gbti_finalize_string_column(gbti_loader *loader, gbti_table_column *column,
                                              const gbti_column_blocks *values,
                                              gbt_feature *names) {
    gbti_string_column pending = {loader, column, NULL};
    GBTI_TRY(GBTI_CALLOC(&loader->heap, pending.codes, column->strings.count, loader->error));
    for (size_t block = 0; block < values->blocks->count; block++) {
        gbti_count_string_uses(&column->strings, gbti_values_in_block(values, block));
    }
    GBTI_TRY(gbti_choose_codes(&pending, names));
    for (size_t block = 0; block < values->blocks->count; block++) {
        gbti_recode_values(&pending, gbti_values_in_block(values, block));
    }
    gbti_free(&loader->heap, pending.codes);
    return GBT_OK;
}
