/* Settles the columns that were read as words, now that all of their cells are known. Most become
 * categories or classes. The others only showed no figures at the start of the file. */

/* A column's cells, in blocks of rows that are `width` floats long. */
typedef struct gbti_column_cells {
    const gbti_batches *blocks;
    size_t place, width;
} gbti_column_cells;

static gbti_batches gbti_one_block(float **floats, size_t *rows) {
    gbti_batches block = {rows, NULL, floats, 1};
    return block;
}

static gbti_run gbti_cells_in_block(const gbti_column_cells *cells, size_t block) {
    size_t rows = cells->blocks->ends[block] - gbti_batch_start(cells->blocks, block);
    gbti_run run = {cells->blocks->floats[block] + cells->place, rows, cells->width};
    return run;
}

/* One such column of a table. Its cells hold word numbers, until `codes` replaces them. */
typedef struct gbti_worded_column {
    gbti_loader *loader;
    gbti_table_column *column;
    float *codes; /* per word */
} gbti_worded_column;

static void gbti_count_word_uses(gbti_dictionary *words, gbti_run cells) {
    for (size_t row = 0; row < cells.count; row++) {
        float cell = cells.out[row * cells.stride];
        if (!gbti_is_missing(cell)) {
            words->list[(uint32_t)cell].uses++;
        }
    }
}

static void gbti_recode_cells(const gbti_worded_column *worded, gbti_run cells) {
    for (size_t row = 0; row < cells.count; row++) {
        float *cell = &cells.out[row * cells.stride];
        if (!gbti_is_missing(*cell)) {
            *cell = worded->codes[(uint32_t)*cell];
        }
    }
}

/* With no more distinct texts than this, "6 months" and "10+ years" make sense as categories. */
#define GBTI_FEW_MEASUREMENTS 32

/* Numbers with a unit are numbers, though a few of them in a label are classes. Among many of them
 * another unit or a word is an error. */
static bool gbti_holds_measurements(gbti_part part, const gbti_kind_counts *cells,
                                    const gbti_kind_counts *distinct) {
    bool uniform = cells->with_unit == cells->of[GBTI_CELL_WORD];
    return gbti_unit_for(cells) && ((uniform && part != GBTI_PART_LABELS) ||
                                    distinct->of[GBTI_CELL_WORD] > GBTI_FEW_MEASUREMENTS);
}

/* Figures win by their number of cells, or of distinct values: a column that is mostly "-" and
 * otherwise prices is no list of categories. Unless the caller has chosen a decimal mark, either
 * counts, so that a column with the other one is refused and not taken for text. */
static gbti_reading gbti_judge_words(const gbti_worded_column *worded, gbti_kind_counts *cells) {
    const gbti_dictionary *words = &worded->column->words;
    gbti_notation *notation = &worded->column->notation;
    char mark = worded->loader->options.decimal_mark;
    gbti_kind_counts distinct;
    memset(&distinct, 0, sizeof distinct);
    for (size_t i = 0; i < words->count; i++) {
        if (words->list[i].uses > 0) {
            gbti_count_cell(cells, gbti_word_text(words, i), mark, words->list[i].uses);
            gbti_count_cell(&distinct, gbti_word_text(words, i), mark, 1);
        }
    }
    if (notation->date_order == GBT_DATES_AUTO) {
        notation->date_order = gbti_date_order_for(cells->day_first, cells->month_first);
    }
    notation->unit = gbti_unit_for(cells);
    worded->column->has_ordered_dates = gbti_has_ordered_dates(cells);
    if (gbti_figures_among(cells) + cells->of[GBTI_CELL_WORD] == 0 ||
        gbti_holds_measurements(worded->column->part, cells, &distinct)) {
        return GBTI_READ_NUMBERS;
    }
    gbti_reading reading = gbti_reading_for(cells);
    bool undecided = reading == GBTI_READ_NEW_WORDS && !gbti_holds_codes(cells);
    return undecided ? gbti_reading_for(&distinct) : reading;
}

static gbt_status gbti_code_as_figures(gbti_worded_column *worded) {
    gbti_loader *loader = worded->loader;
    const gbti_table_column *column = worded->column;
    for (size_t i = 0; i < column->words.count; i++) {
        gbti_bytes text = gbti_word_text(&column->words, i);
        loader->line = column->words.list[i].line;
        gbti_cell_kind kind = gbti_read_figure(loader, column, text, &worded->codes[i]);
        if (column->words.list[i].uses == 0) {
            continue;
        }
        if (!gbti_reading_takes(column->reading, kind)) {
            return gbti_refuse_misfit(loader, column, text);
        }
        GBTI_TRY(gbti_check_usable(loader, column, worded->codes[i]));
    }
    return GBT_OK;
}

/* `names` gets the words that are in use, in byte order, borrowed from the column. */
static gbt_status gbti_code_as_names(gbti_worded_column *worded, gbt_feature *names) {
    const gbti_dictionary *words = &worded->column->words;
    gbti_heap *heap = &worded->loader->heap;
    const char **sorted = NULL;
    uint32_t *order = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, sorted, words->count, worded->loader->error));
    GBTI_TRY(
        GBTI_CALLOC(heap, order, (1 + GBTI_SORTING_ROOM) * words->count, worded->loader->error));
    size_t count = 0;
    for (size_t i = 0; i < words->count; i++) {
        if (words->list[i].uses > 0) {
            order[count++] = (uint32_t)i;
        }
    }
    gbti_sort_words(words, order, count, order + count);
    for (uint32_t code = 0; code < count; code++) {
        sorted[code] = gbti_word_text(words, order[code]).start;
        worded->codes[order[code]] = (float)code;
    }
    gbti_order_numeric_categories(worded->column, sorted, count, worded->codes);
    gbti_free(heap, order);
    names->kind = GBT_CATEGORICAL;
    names->categories = sorted;
    names->category_count = count;
    return GBT_OK;
}

/* The known categories keep their codes, and those that the file has added follow in order. */
static gbt_status gbti_code_added_categories(gbti_worded_column *worded, gbt_feature *names) {
    const gbti_dictionary *words = &worded->column->words;
    size_t known = worded->column->known_count;
    const char **list = NULL;
    GBTI_TRY(GBTI_CALLOC(&worded->loader->heap, list, words->count, worded->loader->error));
    size_t count = 0;
    for (size_t i = 0; i < words->count; i++) {
        worded->codes[i] = (float)i;
        if (i < known || words->list[i].uses > 0) {
            list[count++] = gbti_word_text(words, i).start;
        }
    }
    gbt_sort_categories(list + known, count - known);
    for (size_t code = known; code < count; code++) {
        worded->codes[gbti_find_word(words, gbti_bytes_of(list[code]))] = (float)code;
    }
    names->categories = list;
    names->category_count = count > known ? count : 0;
    return GBT_OK;
}

static gbt_status gbti_choose_codes(gbti_worded_column *worded, gbt_feature *names) {
    static const char *const truths[] = {"FALSE", "TRUE"};
    gbti_table_column *column = worded->column;
    if (column->adds_categories) {
        return gbti_code_added_categories(worded, names);
    }
    gbti_kind_counts cells;
    memset(&cells, 0, sizeof cells);
    if (!column->forced) {
        column->reading = gbti_judge_words(worded, &cells);
    }
    if (column->reading == GBTI_READ_NEW_WORDS) {
        return gbti_code_as_names(worded, names);
    }
    if (column->part == GBTI_PART_LABELS && cells.of[GBTI_CELL_TRUTH] > 0 &&
        gbti_figures_among(&cells) == 0) {
        names->categories = truths;
        names->category_count = GBTI_COUNT_OF(truths);
    }
    return gbti_code_as_figures(worded);
}

/* Rewrites the column's cells, and gives `names` its kind and any categories. */
static gbt_status gbti_settle_column(gbti_loader *loader, gbti_table_column *column,
                                     const gbti_column_cells *cells, gbt_feature *names) {
    gbti_worded_column worded = {loader, column, NULL};
    GBTI_TRY(GBTI_CALLOC(&loader->heap, worded.codes, column->words.count, loader->error));
    for (size_t block = 0; block < cells->blocks->count; block++) {
        gbti_count_word_uses(&column->words, gbti_cells_in_block(cells, block));
    }
    GBTI_TRY(gbti_choose_codes(&worded, names));
    for (size_t block = 0; block < cells->blocks->count; block++) {
        gbti_recode_cells(&worded, gbti_cells_in_block(cells, block));
    }
    gbti_free(&loader->heap, worded.codes);
    return GBT_OK;
}
