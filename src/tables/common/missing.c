/* The values that the caller or the model has named as missing. Those that are numbers are compared
 * as numbers. */

static double gbti_parse_bare_double(gbti_bytes text, char decimal_mark) {
    gbti_notation unknown = {GBT_DATES_AUTO, NULL};
    return gbti_parse_field_as_double(text, decimal_mark, &unknown);
}

static gbt_status gbti_add_missing_values(gbti_loader *loader, const char *const *strings,
                                          size_t count) {
    GBTI_TRY(GBTI_CALLOC(&loader->heap, loader->missing_numbers, count, loader->error));
    for (size_t i = 0; i < count; i++) {
        GBTI_TRY(gbti_require(strings, "a list of strings", loader->error));
        GBTI_TRY(gbti_require(strings[i], "a string in a list", loader->error));
        gbti_bytes text = gbti_trim(gbti_bytes_of(strings[i]));
        GBTI_TRY(gbti_dictionary_add(&loader->heap, &loader->missing, text, 0, loader->error));
        char mark = memchr(text.start, ',', text.length) ? gbti_given_decimal_mark(loader) : '.';
        gbti_missing_number number = {0, 0};
        gbti_field_type type = gbti_parse_bare_field(text, mark, &number.rounded);
        if (type == GBTI_FIELD_NUMBER || type == GBTI_FIELD_INFINITY) {
            number.exact = gbti_parse_bare_double(text, mark);
            loader->missing_numbers[loader->missing_number_count++] = number;
        }
    }
    return GBT_OK;
}

static inline bool gbti_is_missing_float(const gbti_loader *loader, float value) {
    for (size_t i = 0; i < loader->missing_number_count; i++) {
        if (value == loader->missing_numbers[i].rounded) {
            return true;
        }
    }
    return false;
}

static inline bool gbti_is_missing_double(const gbti_loader *loader, double value) {
    for (size_t i = 0; i < loader->missing_number_count; i++) {
        if (value == loader->missing_numbers[i].exact) {
            return true;
        }
    }
    return false;
}

static inline bool gbti_is_exact_integer(double value) {
    return value > -0x1p53 && value < 0x1p53 && value == (double)(long long)value;
}

/* For a numeric feature. One float can be written with different numbers of digits, so values are
 * compared as floats, unless they are different integers such as 100000000 and 99999999. The
 * missing value of a matrix is known only as a float. */
static inline bool gbti_is_missing_number(const gbti_loader *loader, double value) {
    for (size_t i = 0; !loader->doubles && i < loader->missing_number_count; i++) {
        gbti_missing_number number = loader->missing_numbers[i];
        if ((float)value == number.rounded &&
            (loader->missing_in_features_only || !gbti_is_exact_integer(value) ||
             !gbti_is_exact_integer(number.exact))) {
            return true;
        }
    }
    return gbti_is_missing_double(loader, value);
}

/* Whether a string is another spelling of one of the missing numbers, as -999.0 is of -999. */
static bool gbti_spells_missing_number(const gbti_loader *loader, gbti_bytes text) {
    float value = 0;
    if (loader->missing_number_count == 0) {
        return false;
    }
    char mark = gbti_decimal_mark_of(loader, text);
    gbti_field_type type = gbti_parse_bare_field(text, mark, &value);
    return (type == GBTI_FIELD_NUMBER || type == GBTI_FIELD_INFINITY) &&
           gbti_is_missing_double(loader, gbti_parse_bare_double(text, mark));
}

/* For sniffing, before the columns have roles. */
static inline bool gbti_is_missing_field(const gbti_loader *loader, gbti_bytes text) {
    return text.length == 0 || gbti_dictionary_find(&loader->missing, text) != GBTI_NO_ENTRY ||
           gbti_spells_missing_number(loader, text);
}

static inline bool gbti_has_missing_values(const gbti_loader *loader,
                                           const gbti_table_column *column) {
    if (loader->missing_in_features_only) {
        return column->part == GBTI_PART_FEATURES && !gbti_is_string_column(column);
    }
    return loader->missing.count > 0;
}

static inline bool gbti_is_listed_as_missing(const gbti_loader *loader,
                                             const gbti_table_column *column, gbti_bytes text) {
    return gbti_has_missing_values(loader, column) &&
           gbti_dictionary_find(&loader->missing, text) != GBTI_NO_ENTRY;
}

/* For a field of a numeric column whose `text` has been read as `value`. */
static inline bool gbti_is_missing_csv_number(const gbti_loader *loader,
                                              const gbti_table_column *column, gbti_bytes text,
                                              float value) {
    if (!gbti_is_missing_float(loader, value) || !gbti_has_missing_values(loader, column)) {
        return false;
    }
    if (column->part != GBTI_PART_FEATURES) {
        return gbti_spells_missing_number(loader, text);
    }
    return gbti_is_missing_number(loader, gbti_parse_column_double(loader, column, text));
}
