/* Which values a column accepts, and the errors for the others. */

/* Names a column for a message: by its name, or else by its position. */
static const char *gbti_name_column(gbti_loader *loader, const gbti_table_column *column) {
    char *text = loader->column_name;
    if (column->name) {
        int length = gbti_excerpt_length(gbti_bytes_of(column->name));
        gbti_format(text, sizeof loader->column_name, "column \"%.*s\"", length, column->name);
    } else {
        gbti_format(text, sizeof loader->column_name, "column %zu",
                    (size_t)(column - loader->columns));
    }
    return text;
}

static const char *gbti_describe_type_mismatch(const gbti_loader *loader,
                                               const gbti_table_column *column, gbti_bytes text) {
    float value = 0;
    gbti_field_type type = gbti_parse_column_value(loader, column, text, &value);
    if (type == GBTI_FIELD_AMBIGUOUS_DATE) {
        return "may have the day or the month first; say --dates day-first or --dates month-first";
    }
    if (type == GBTI_FIELD_AMBIGUOUS_NUMBER) {
        return "may have a decimal mark or a thousands separator; say --decimal . or --decimal ,";
    }
    if (column->type == GBTI_COLUMN_TIMES) {
        return "is not a date or time, as the others are; --numeric reads such values as "
               "missing, and --categorical the column as strings";
    }
    if (gbti_classify_number(text, 0, &value) != GBTI_FIELD_STRING) {
        return "has another decimal mark than the rest; choose one with --decimal, or read the "
               "column as strings with --categorical";
    }
    gbti_bytes number;
    if (loader->known && gbti_find_unit(text, &number) && !column->notation.unit) {
        return "has a unit, but training had plain numbers; write the column as it was there";
    }
    if (column->type == GBTI_COLUMN_NUMBERS_OR_TIMES) {
        return "is not a number, which this column must hold; --numeric reads such values as "
               "missing";
    }
    return "is not a number, as the others are; --numeric reads such values as missing, and "
           "--categorical the column as strings";
}

/* The error for one field, with its text unless that is null. */
static gbt_status gbti_refuse_field(gbti_loader *loader, const gbti_table_column *column,
                                    const gbti_bytes *text, const char *problem) {
    char quoted[40] = "";
    if (text) {
        gbti_format(quoted, sizeof quoted, "\"%.*s\" ", gbti_excerpt_length(*text), text->start);
    }
    return gbti_fail(loader->error, GBT_ERROR_DATA, "%s %zu, %s: %s%s", loader->unit, loader->line,
                     gbti_name_column(loader, column), quoted, problem);
}

/* The error for a value that is not of its column's type. */
static gbt_status gbti_refuse_type_mismatch(gbti_loader *loader, const gbti_table_column *column,
                                            gbti_bytes text) {
    gbti_bytes number;
    const char *unit = gbti_find_unit(text, &number);
    const char *expected = column->notation.unit;
    if (loader->known && unit && expected && unit != expected) {
        char problem[80];
        gbti_format(problem, sizeof problem, "has another unit than training had; convert it to %s",
                    expected);
        return gbti_refuse_field(loader, column, &text, problem);
    }
    return gbti_refuse_field(loader, column, &text,
                             gbti_describe_type_mismatch(loader, column, text));
}

/* A feature may be missing, and infinite unless it is to be trained on. An upper bound may be
 * either. */
static inline bool gbti_is_usable(const gbti_loader *loader, gbti_part part, float value) {
    if (gbti_is_finite(value) || part == GBTI_PART_UPPER) {
        return true;
    }
    if (part == GBTI_PART_FEATURES) {
        return gbti_is_missing(value) || loader->known || loader->options.features_only;
    }
    return part == GBTI_PART_LABELS && gbti_is_missing(value) && loader->options.skip_unlabelled;
}

static gbt_status gbti_check_usable(gbti_loader *loader, const gbti_table_column *column,
                                    float value) {
    if (gbti_is_usable(loader, column->part, value)) {
        return GBT_OK;
    }
    const char *problem = "the value is missing, and only a feature's may be";
    if (!gbti_is_missing(value)) {
        problem = "the value is infinite or too large for a float; --missing can name it";
    } else if (column->part == GBTI_PART_LABELS) {
        problem = "the label is missing; --skip-unlabelled leaves such rows out";
    }
    return gbti_refuse_field(loader, column, NULL, problem);
}
