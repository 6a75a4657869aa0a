/* Refuses a column most of whose values are not among the known categories. That usually means the
 * wrong column or another coding. The counts cover the whole input, so the result does not depend
 * on the batch size. */

/* One or two new values are no evidence, however short the file. */
#define GBTI_MIN_UNSEEN_TO_REFUSE 3

/* An unseen category is this NaN until it has been counted, since one entry of an Arrow dictionary
 * may stand for any number of rows. */
#define GBTI_UNSEEN_BITS 0x7fc00001u

#define GBTI_COUNTED_ROWS GBTI_TUNED(256, 3)

static void gbti_count_category_values(gbti_table_column *column, gbti_strided_floats run) {
    for (size_t row = 0; row < run.count; row++) {
        float *value = &run.out[row * run.stride];
        if (gbti_float_bits(*value) == GBTI_UNSEEN_BITS) {
            column->unseen_values++;
            *value = gbti_nan();
        } else if (!gbti_is_missing(*value)) {
            bool added = column->adds_categories && (size_t)*value >= column->known_count;
            column->unseen_values += added;
            column->category_values += !added;
        }
    }
}

static inline bool gbti_is_category_feature(const gbti_table_column *column) {
    return column->part == GBTI_PART_FEATURES && gbti_is_string_column(column);
}

/* For `rows` rows of features, one after another. */
static void gbti_count_categories_in_rows(gbti_loader *loader, float *features, size_t rows) {
    size_t width = loader->widths[GBTI_PART_FEATURES];
    for (size_t first = 0; first < rows; first += GBTI_COUNTED_ROWS) {
        for (size_t i = 0; i < loader->column_count; i++) {
            gbti_table_column *column = &loader->columns[i];
            if (gbti_is_category_feature(column)) {
                gbti_strided_floats run = {features + first * width + column->place,
                                           gbti_min(GBTI_COUNTED_ROWS, rows - first), width};
                gbti_count_category_values(column, run);
            }
        }
    }
}

/* For a table that borrows its columns. */
static void gbti_count_categories_in_matrix(gbti_loader *loader, const gbt_matrix *x) {
    float values[GBTI_COUNTED_ROWS];
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        for (size_t first = 0; gbti_is_category_feature(column) && first < x->rows;
             first += GBTI_COUNTED_ROWS) {
            gbti_strided_floats run = {values, gbti_min(GBTI_COUNTED_ROWS, x->rows - first), 1};
            gbti_window window = {first, run.count, column->place, 1};
            gbti_matrix_copy_window(x, window, values);
            gbti_count_category_values(column, run);
        }
    }
}

/* Call it once the input has ended. */
static gbt_status gbti_check_unseen(gbti_loader *loader) {
    for (size_t i = 0; !loader->options.allow_unseen && i < loader->column_count; i++) {
        const gbti_table_column *column = &loader->columns[i];
        size_t unseen = column->unseen_values;
        if (column->unused || unseen < GBTI_MIN_UNSEEN_TO_REFUSE ||
            unseen <= column->category_values || gbti_known_note(loader, column).rare_categories) {
            continue;
        }
        gbti_bytes known = gbti_dictionary_string(&column->strings, 0);
        return gbti_fail(loader->error, GBT_ERROR_DATA,
                         "%s: %zu of %zu values are unknown categories, such as \"%s\" where "
                         "training had \"%.*s\"; --allow-unseen %s",
                         gbti_name_column(loader, column), unseen, unseen + column->category_values,
                         column->first_unseen, gbti_excerpt_length(known), known.start,
                         column->adds_categories ? "adds them" : "reads them as missing");
    }
    return GBT_OK;
}
