/* Reads the numbers of the binary formats, .npy and Arrow, as values or as categories. */

static inline bool gbti_copies_numbers_unchanged(const gbti_loader *loader,
                                                 const gbti_table_column *column) {
    return !gbti_is_string_column(column) && loader->missing_number_count == 0;
}

/* Exact for all but integers beyond 2^53. */
static inline double gbti_typed_value(const char *place, gbt_type type) {
    if (type == GBT_F64) {
        return gbti_load_scalar(place, type).f64;
    }
    if (type == GBT_U64) {
        return (double)gbti_load_scalar(place, type).u64;
    }
    return gbti_is_integer_type(type) ? (double)gbti_load_integer(place, type, 0)
                                      : gbti_load_float(place, type, gbti_nan());
}

/* Whole numbers have no point. Those beyond any likely category get the digits of a float. */
static void gbti_write_double_category(char text[GBTI_DOUBLE_TEXT_SIZE], double value) {
    double size = fabs(value);
    if (size < 1e18 && value == (double)(long long)value) {
        gbti_format(text, GBTI_DOUBLE_TEXT_SIZE, "%lld", (long long)value);
    } else if (size < 1e-12 || size >= 1e18) {
        gbt_float_text((float)value, text);
    } else {
        gbti_write_styled_double(text, value, -13);
    }
}

static void gbti_write_typed_category(char text[GBTI_DOUBLE_TEXT_SIZE], const char *place,
                                      gbt_type type) {
    double value = gbti_typed_value(place, type);
    uint64_t unsigned_value = gbti_load_scalar(place, type).u64;
    if (type == GBT_U64 && unsigned_value > INT64_MAX) {
        gbti_format(text, GBTI_DOUBLE_TEXT_SIZE, "%lld%u", (long long)(unsigned_value / 10),
                    (unsigned)(unsigned_value % 10));
    } else if (gbti_is_integer_type(type)) {
        gbti_format(text, GBTI_DOUBLE_TEXT_SIZE, "%lld",
                    (long long)gbti_load_integer(place, type, 0));
    } else if (type == GBT_F64 || value >= 0x1p24 || value <= -0x1p24) {
        gbti_write_double_category(text, value);
    } else {
        gbt_float_text((float)value, text);
    }
}

/* The model may have stored a fractional category with a float's digits or with a double's. Chooses
 * the spelling that it has. */
static void gbti_choose_known_digits(const gbti_table_column *column, double value,
                                     char text[GBTI_DOUBLE_TEXT_SIZE]) {
    char other[GBTI_DOUBLE_TEXT_SIZE];
    bool fraction = strchr(text, '.') != NULL;
    if (!fraction || gbti_find_category(&column->strings, &column->spellings, gbti_bytes_of(text),
                                        GBTI_MATCH_KEY) != GBTI_NO_ENTRY) {
        return;
    }
    gbt_float_text((float)value, other);
    if (gbti_same_string(other, text)) {
        gbti_write_double_category(other, value);
    }
    if (strchr(other, '.') &&
        gbti_dictionary_find(&column->strings, gbti_bytes_of(other)) != GBTI_NO_ENTRY) {
        memcpy(text, other, strlen(other) + 1);
    }
}

/* Reads a number of a binary format. In a string column it stands for its decimal text, as in
 * CSV. */
static gbt_status gbti_read_typed_value(gbti_loader *loader, gbti_table_column *column,
                                        const char *place, gbt_type type, float *dest) {
    *dest = gbti_load_float(place, type, gbti_nan());
    if (gbti_is_missing(*dest) || gbti_copies_numbers_unchanged(loader, column)) {
        *dest = gbti_is_missing(*dest) ? gbti_nan() : *dest;
        return GBT_OK;
    }
    double value = gbti_typed_value(place, type);
    if (gbti_is_string_column(column)) {
        char text[GBTI_DOUBLE_TEXT_SIZE];
        column->typed_as_strings = false;
        gbti_write_typed_category(text, place, type);
        if (column->type == GBTI_COLUMN_KNOWN_STRINGS) {
            gbti_choose_known_digits(column, value, text);
        }
        gbti_field field = {gbti_bytes_of(text), false};
        return gbti_read_string_field(loader, column, &field, dest);
    }
    bool missing = gbti_is_missing_double(loader, value);
    if (type == GBT_F32) {
        missing = gbti_is_missing_float(loader, *dest);
    } else if (column->part == GBTI_PART_FEATURES) {
        missing = gbti_is_missing_number(loader, value);
    }
    *dest = missing && gbti_has_missing_values(loader, column) ? gbti_nan() : *dest;
    return GBT_OK;
}

/* Binary formats declare their types, so none is inferred. */
static gbt_status gbti_assign_typed_columns(gbti_loader *loader) {
    loader->unit = "row";
    GBTI_TRY(gbti_assign_columns(loader));
    for (size_t i = 0; i < loader->column_count; i++) {
        loader->columns[i].forced = true;
        loader->columns[i].typed_as_strings = true; /* until a number is read */
    }
    return GBT_OK;
}
