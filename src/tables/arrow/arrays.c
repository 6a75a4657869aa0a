/* Arrow's C data interface: its two structs, the types that gbt accepts, and reading one value. The
 * structs are copied into private ones of the same layout, so that they cannot clash with an Arrow
 * header that the program includes. */

typedef struct gbti_arrow_schema {
    const char *format, *name, *metadata;
    int64_t flags, child_count;
    const struct ArrowSchema *const *children;
    const struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
} gbti_arrow_schema;

typedef struct gbti_arrow_array {
    int64_t length, null_count, offset, buffer_count, child_count;
    const void *const *buffers;
    const struct ArrowArray *const *children;
    const struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
} gbti_arrow_array;

static inline gbti_arrow_schema gbti_open_arrow_schema(const struct ArrowSchema *given) {
    gbti_arrow_schema schema;
    memcpy(&schema, (const void *)given, sizeof schema);
    return schema;
}

static inline void gbti_open_arrow_array(gbti_arrow_array *array, const void *given) {
    memcpy(array, given, sizeof *array);
}

typedef enum gbti_arrow_kind {
    GBTI_ARROW_NULLS,
    GBTI_ARROW_NUMBERS,
    GBTI_ARROW_TIMES, /* and durations */
    GBTI_ARROW_DECIMALS,
    GBTI_ARROW_BOOLEANS,
    GBTI_ARROW_STRINGS,
    GBTI_ARROW_STRING_VIEWS
} gbti_arrow_kind;

typedef struct gbti_arrow_type {
    const char *format; /* a timestamp's zone follows it, and changes no value */
    gbti_arrow_kind kind;
    gbt_type type; /* of the values, or of a string's offsets */
} gbti_arrow_type;

static const gbti_arrow_type *gbti_find_arrow_type(const char *format) {
    static const gbti_arrow_type types[] = {
        {"n", GBTI_ARROW_NULLS, GBT_U8},     {"b", GBTI_ARROW_BOOLEANS, GBT_U8},
        {"c", GBTI_ARROW_NUMBERS, GBT_I8},   {"C", GBTI_ARROW_NUMBERS, GBT_U8},
        {"s", GBTI_ARROW_NUMBERS, GBT_I16},  {"S", GBTI_ARROW_NUMBERS, GBT_U16},
        {"i", GBTI_ARROW_NUMBERS, GBT_I32},  {"I", GBTI_ARROW_NUMBERS, GBT_U32},
        {"l", GBTI_ARROW_NUMBERS, GBT_I64},  {"L", GBTI_ARROW_NUMBERS, GBT_U64},
        {"e", GBTI_ARROW_NUMBERS, GBT_F16},  {"f", GBTI_ARROW_NUMBERS, GBT_F32},
        {"g", GBTI_ARROW_NUMBERS, GBT_F64},  {"u", GBTI_ARROW_STRINGS, GBT_I32},
        {"U", GBTI_ARROW_STRINGS, GBT_I64},  {"vu", GBTI_ARROW_STRING_VIEWS, GBT_I32},
        {"tdD", GBTI_ARROW_TIMES, GBT_I32},  {"tdm", GBTI_ARROW_TIMES, GBT_I64},
        {"tts", GBTI_ARROW_TIMES, GBT_I32},  {"ttm", GBTI_ARROW_TIMES, GBT_I32},
        {"ttu", GBTI_ARROW_TIMES, GBT_I64},  {"ttn", GBTI_ARROW_TIMES, GBT_I64},
        {"tss:", GBTI_ARROW_TIMES, GBT_I64}, {"tsm:", GBTI_ARROW_TIMES, GBT_I64},
        {"tsu:", GBTI_ARROW_TIMES, GBT_I64}, {"tsn:", GBTI_ARROW_TIMES, GBT_I64},
        {"tDs", GBTI_ARROW_TIMES, GBT_I64},  {"tDm", GBTI_ARROW_TIMES, GBT_I64},
        {"tDu", GBTI_ARROW_TIMES, GBT_I64},  {"tDn", GBTI_ARROW_TIMES, GBT_I64},
        {"d:", GBTI_ARROW_DECIMALS, GBT_U8},
    };
    for (size_t i = 0; format && i < GBTI_COUNT_OF(types); i++) {
        if (gbti_starts_with(gbti_bytes_of(format), types[i].format)) {
            return &types[i];
        }
    }
    return NULL;
}

/* The third letter of a time's format is its unit. */
static double gbti_arrow_seconds(const gbti_arrow_type *type, int64_t ticks) {
    switch (type->format[2]) {
    case 'D':
        return (double)ticks * 86400;
    case 'm':
        return (double)ticks / 1e3;
    case 'u':
        return (double)ticks / 1e6;
    case 'n':
        return (double)ticks / 1e9;
    default:
        return (double)ticks;
    }
}

static inline bool gbti_is_arrow_string(const gbti_arrow_type *type) {
    return type->kind == GBTI_ARROW_STRINGS || type->kind == GBTI_ARROW_STRING_VIEWS;
}

/* Whether an array has what its type needs, for `rows` rows from `first` on. */
static bool gbti_is_valid_arrow_array(const gbti_arrow_array *array, const gbti_arrow_type *type,
                                      int64_t first, int64_t rows) {
    if (array->offset < 0 || rows < 0 || array->length < rows || array->length - rows < first) {
        return false;
    }
    if (type->kind == GBTI_ARROW_NULLS) {
        return true;
    }
    int64_t buffers = gbti_is_arrow_string(type) ? 3 : 2;
    return array->buffer_count >= buffers && array->buffers && (rows == 0 || array->buffers[1]);
}

/* The numbers of an array, from row `first` on. */
static gbti_batch_column gbti_view_arrow_numbers(const gbti_arrow_array *array,
                                                 const gbti_arrow_type *of, size_t first) {
    gbt_type type = of->type;
    gbt_column values = {array->buffers[1], type, (ptrdiff_t)gbti_type_size(type)};
    size_t offset = (size_t)array->offset + first;
    const uint8_t *filled = array->null_count == 0 ? NULL : (const uint8_t *)array->buffers[0];
    gbti_batch_column view = {values.values ? gbti_column_from(values, offset) : values, filled,
                              offset, NULL};
    return view;
}

/* A view is four 32-bit fields: the length, and then either the string itself, or its prefix, its
 * buffer and its offset there. The last buffer holds the sizes of the others. */
static bool gbti_find_viewed_string(const gbti_arrow_array *array, size_t item, gbti_bytes *text) {
    const int64_t longest_inline = 12;
    const char *view = (const char *)array->buffers[1] + 16 * item;
    int64_t length = gbti_load_integer(view, GBT_I32, 0);
    int64_t buffer = gbti_load_integer(view, GBT_I32, 2);
    int64_t start = gbti_load_integer(view, GBT_I32, 3);
    text->length = (size_t)length;
    if (length <= longest_inline) {
        text->start = view + 4;
        return length >= 0;
    }
    if (buffer < 0 || buffer >= array->buffer_count - 3 || start < 0) {
        return false;
    }
    text->start = (const char *)array->buffers[2 + buffer] + start;
    return start + length <=
           gbti_load_integer(array->buffers[array->buffer_count - 1], GBT_I64, (size_t)buffer);
}

static bool gbti_find_arrow_string(const gbti_arrow_array *array, const gbti_arrow_type *type,
                                   size_t item, gbti_bytes *text) {
    if (type->kind == GBTI_ARROW_STRING_VIEWS) {
        return gbti_find_viewed_string(array, item, text);
    }
    int64_t start = gbti_load_integer(array->buffers[1], type->type, item);
    int64_t end = gbti_load_integer(array->buffers[1], type->type, item + 1);
    if (start < 0 || end < start || (end > start && !array->buffers[2])) {
        return false;
    }
    text->start = end > start ? (const char *)array->buffers[2] + start : "";
    text->length = (size_t)(end - start);
    return true;
}

static gbt_status gbti_refuse_arrow_column(gbti_loader *loader, const gbti_table_column *column) {
    return gbti_fail(loader->error, GBT_ERROR_ARGUMENT,
                     "the Arrow array of %s does not fit its schema",
                     gbti_name_column(loader, column));
}

/* The type of a column's values, with what its format says beyond that. */
typedef struct gbti_arrow_values {
    const gbti_arrow_type *type; /* null if gbt does not take it */
    gbti_arrow_decimal decimal;
} gbti_arrow_values;

static gbti_arrow_values gbti_describe_arrow_values(const char *format) {
    gbti_arrow_values values = {gbti_find_arrow_type(format), {0, 0}};
    if (values.type && values.type->kind == GBTI_ARROW_DECIMALS &&
        !gbti_read_decimal_format(format, &values.decimal)) {
        values.type = NULL;
    }
    return values;
}

/* The value at `index`, which is neither null nor a string. */
static double gbti_arrow_number(const gbti_arrow_array *array, const gbti_arrow_values *of,
                                size_t index) {
    size_t item = (size_t)array->offset + index;
    const char *values = (const char *)array->buffers[1];
    gbt_type stored = of->type->type;
    switch (of->type->kind) {
    case GBTI_ARROW_TIMES:
        return gbti_arrow_seconds(of->type, gbti_load_integer(values, stored, item));
    case GBTI_ARROW_DECIMALS:
        return gbti_load_decimal(values, item, of->decimal);
    case GBTI_ARROW_BOOLEANS:
        return gbti_bitmap_has((const uint8_t *)values, item);
    default:
        return gbti_typed_value(values + item * gbti_type_size(stored), stored);
    }
}

/* Reads the value at `index` of an array that has no dictionary. */
static gbt_status gbti_read_arrow_value(gbti_loader *loader, gbti_table_column *column,
                                        const gbti_arrow_array *array, const gbti_arrow_values *of,
                                        size_t index, float *dest) {
    const gbti_arrow_type *type = of->type;
    size_t item = (size_t)array->offset + index;
    if (type->kind == GBTI_ARROW_NULLS ||
        (array->null_count != 0 && array->buffers[0] &&
         !gbti_bitmap_has((const uint8_t *)array->buffers[0], item))) {
        *dest = gbti_nan();
        return GBT_OK;
    }
    const char *values = (const char *)array->buffers[1];
    gbt_type stored = type->type;
    gbti_field field = {{"", 0}, false};
    switch (type->kind) {
    case GBTI_ARROW_NUMBERS:
        return gbti_read_typed_value(loader, column, values + item * gbti_type_size(stored), stored,
                                     dest);
    case GBTI_ARROW_TIMES:
    case GBTI_ARROW_DECIMALS: {
        double number = gbti_arrow_number(array, of, index);
        return gbti_read_typed_value(loader, column, (const char *)&number, GBT_F64, dest);
    }
    case GBTI_ARROW_BOOLEANS: {
        bool boolean = gbti_bitmap_has((const uint8_t *)values, item);
        *dest = gbti_is_missing_number(loader, boolean) ? gbti_nan() : (float)boolean;
        field.text = gbti_bytes_of(boolean ? "TRUE" : "FALSE");
        break;
    }
    default:
        if (!gbti_find_arrow_string(array, type, item, &field.text)) {
            return gbti_refuse_arrow_column(loader, column);
        }
    }
    /* Only a boolean may stand in a column of numbers. */
    return gbti_is_string_column(column) ? gbti_read_string_field(loader, column, &field, dest)
                                         : GBT_OK;
}
