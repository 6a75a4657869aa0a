/* Reads NumPy's .npy: a header in Python's syntax, and then an array of numbers. Its columns have
 * no names, so roles go by position. */

#define GBTI_NPY_MAGIC "\x93NUMPY"
#define GBTI_MAX_NPY_HEADER 65535
#define GBTI_MIN_NPY_RUN GBTI_TUNED(16, 3)

typedef struct gbti_npy {
    gbt_type type;
    bool swapped; /* its byte order is not this machine's */
    bool by_columns;
    bool column_wise; /* it is converted column by column: it is stored so, or its rows are short */
    size_t rows, columns;
    size_t item_size, row_size;
    size_t rows_read;
    uint32_t *spans; /* per column: how many from it on are read in one run along a row */
} gbti_npy;

/* The window grows only as bytes arrive, so a false size allocates nothing. */
static gbt_status gbti_npy_require_bytes(gbti_input *input, size_t size) {
    while (input->end - input->begin < size) {
        if (input->ended) {
            return gbti_fail(input->error, GBT_ERROR_FORMAT, "the .npy file is cut off");
        }
        GBTI_TRY(gbti_input_fill(input));
    }
    return GBT_OK;
}

/* What follows `'key':` in the header, or nothing. */
static gbti_bytes gbti_npy_entry(gbti_bytes header, const char *quoted_key) {
    while (header.length > 0 && !gbti_take_prefix(&header, quoted_key)) {
        gbti_bytes_drop(&header, 1);
    }
    header = gbti_trim(header);
    gbti_take_char(&header, ':');
    return gbti_trim(header);
}

static bool gbti_read_npy_type(gbti_bytes rest, gbti_npy *npy) {
    /* In the order of gbt_type, and then booleans. */
    static const char *const codes[] = {"f4'", "f8'", "f2'", "i1'", "u1'", "i2'",
                                        "u2'", "i4'", "u4'", "i8'", "u8'", "b1'"};
    const uint16_t probe = 1;
    bool little_machine = *(const unsigned char *)&probe == 1;
    npy->swapped = gbti_take_prefix(&rest, little_machine ? "'>" : "'<");
    if (!npy->swapped && !gbti_take_prefix(&rest, little_machine ? "'<" : "'>") &&
        !gbti_take_prefix(&rest, "'|")) {
        return false;
    }
    for (size_t i = 0; i < GBTI_COUNT_OF(codes); i++) {
        if (gbti_take_prefix(&rest, codes[i])) {
            npy->type = i <= GBT_U64 ? (gbt_type)i : GBT_U8;
            return true;
        }
    }
    return false;
}

/* Each column takes memory, and a file without rows could claim any number of them. */
#define GBTI_MAX_EMPTY_NPY_COLUMNS 65536

/* (rows, columns), or (rows,) for one column. */
static bool gbti_read_npy_shape(gbti_bytes rest, gbti_npy *npy) {
    int64_t rows = gbti_take_char(&rest, '(') ? gbti_take_unsigned(&rest, 1, 18) : -1;
    if (rows < 0 || !gbti_take_char(&rest, ',')) {
        return false;
    }
    rest = gbti_trim(rest);
    int64_t columns = gbti_starts_with(rest, ")") ? 1 : gbti_take_unsigned(&rest, 1, 18);
    npy->rows = (uint64_t)rows < SIZE_MAX ? (size_t)rows : SIZE_MAX;
    npy->columns = (uint64_t)columns < SIZE_MAX ? (size_t)columns : SIZE_MAX;
    return gbti_take_char(&rest, ')') && columns > 0 &&
           (rows > 0 || columns <= GBTI_MAX_EMPTY_NPY_COLUMNS);
}

/* After the magic come two bytes of version, and the header's length in 2 bytes, or later 4. */
static gbt_status gbti_take_npy_header(gbti_input *input, gbti_bytes *header) {
    const size_t version_place = sizeof GBTI_NPY_MAGIC - 1;
    GBTI_TRY(gbti_npy_require_bytes(input, version_place + 6));
    const unsigned char *version = (const unsigned char *)input->bytes + version_place;
    size_t length_size = version[0] == 1 ? 2 : 4;
    size_t length = 0;
    for (size_t i = 0; i < length_size; i++) {
        length |= (size_t)version[2 + i] << 8 * i;
    }
    if (version[0] < 1 || version[0] > 3 || length > GBTI_MAX_NPY_HEADER) {
        return gbti_fail(input->error, GBT_ERROR_FORMAT, "the .npy file's header is damaged");
    }
    size_t start = version_place + 2 + length_size;
    GBTI_TRY(gbti_npy_require_bytes(input, start + length));
    input->begin = start + length;
    *header = gbti_bytes_between(input->bytes + start, input->bytes + input->begin);
    return GBT_OK;
}

static gbt_status gbti_read_npy_header(gbti_input *input, gbti_npy *npy) {
    gbti_bytes header = {"", 0};
    GBTI_TRY(gbti_take_npy_header(input, &header));
    gbti_bytes type = gbti_npy_entry(header, "'descr'");
    if (!gbti_read_npy_type(type, npy)) {
        return gbti_fail(input->error, GBT_ERROR_UNSUPPORTED,
                         "the .npy file's type, which starts %.*s, is not one of plain numbers",
                         (int)gbti_min(type.length, 6), type.start);
    }
    if (!gbti_read_npy_shape(gbti_npy_entry(header, "'shape'"), npy)) {
        return gbti_fail(input->error, GBT_ERROR_UNSUPPORTED,
                         "the .npy file's shape must be (rows, columns) or (rows,), with at least "
                         "one column, and with no rows at most %d",
                         GBTI_MAX_EMPTY_NPY_COLUMNS);
    }
    gbti_bytes order = gbti_npy_entry(header, "'fortran_order'");
    npy->by_columns = gbti_starts_with(order, "True");
    if (!npy->by_columns && !gbti_starts_with(order, "False")) {
        return gbti_fail(input->error, GBT_ERROR_FORMAT, "the .npy file's header is damaged");
    }
    npy->item_size = gbti_type_size(npy->type);
    npy->row_size = npy->columns * npy->item_size;
    return gbti_check_column_count(npy->columns, input->error);
}

static void gbti_swap_byte_order(char *items, size_t count, size_t size) {
    for (char *item = items; item < items + count * size; item += size) {
        for (size_t i = 0; i < size / 2; i++) {
            char held = item[i];
            item[i] = item[size - 1 - i];
            item[size - 1 - i] = held;
        }
    }
}

/* Reads a run of values that starts in `column` and `row`. */
static gbt_status gbti_read_npy_run(gbti_loader *loader, const gbti_npy *npy,
                                    gbti_table_column *column, size_t row, const char *items,
                                    gbti_strided_floats to) {
    size_t step = npy->column_wise && !npy->by_columns ? npy->row_size : npy->item_size;
    gbt_column from = {items, npy->type, (ptrdiff_t)step};
    bool plain = gbti_copies_numbers_unchanged(loader, column);
    gbti_convert(from, gbti_nan(), to);
    for (size_t i = 0; i < to.count; i++) {
        float *dest = &to.out[i * to.stride];
        if (plain && gbti_is_usable(loader, column->part, *dest)) {
            continue;
        }
        gbti_table_column *its_column = npy->column_wise ? column : column + i;
        loader->line = npy->column_wise ? row + i : row;
        const char *item = (const char *)gbti_column_from(from, i).values;
        GBTI_TRY(gbti_read_typed_value(loader, its_column, item, npy->type, dest));
        GBTI_TRY(gbti_check_usable(loader, its_column, *dest));
    }
    return GBT_OK;
}

/* For a model that compares doubles: keeps those of `count` rows beside their floats. */
static void gbti_keep_npy_doubles(const gbti_loader *loader, const gbti_npy *npy, const char *items,
                                  size_t count) {
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < npy->columns; i++) {
            double *exact = gbti_double_address(loader, &loader->columns[i], row);
            size_t item = npy->by_columns ? i * count + row : row * npy->columns + i;
            if (exact) {
                *exact = gbti_typed_value(items + item * npy->item_size, npy->type);
            }
        }
    }
}

/* Reads `count` rows from the start of the window. */
static gbt_status gbti_read_npy_rows(gbti_loader *loader, const gbti_npy *npy, size_t count) {
    char *items = loader->input.bytes + loader->input.begin;
    if (npy->swapped) {
        gbti_swap_byte_order(items, count * npy->columns, npy->item_size);
    }
    float *parts[GBTI_PARTS];
    GBTI_TRY(gbti_loader_extend(loader, count, GBTI_PARTS, parts));
    for (size_t row = 0; row < count; row += npy->column_wise ? GBTI_CONVERTED_ROWS : 1) {
        for (size_t i = 0; i < npy->columns; i += npy->spans[i]) {
            gbti_table_column *column = &loader->columns[i];
            if (column->part == GBTI_PART_NONE) {
                continue;
            }
            size_t first = npy->by_columns ? i * count + row : row * npy->columns + i;
            gbti_strided_floats to = {gbti_value_address(loader, parts, column, row), npy->spans[i],
                                      1};
            if (npy->column_wise) {
                to.count = gbti_min(GBTI_CONVERTED_ROWS, count - row);
                to.stride = loader->widths[column->part];
            }
            GBTI_TRY(gbti_read_npy_run(loader, npy, column, npy->rows_read + row,
                                       items + first * npy->item_size, to));
        }
    }
    if (loader->doubles) {
        gbti_keep_npy_doubles(loader, npy, items, count);
    }
    loader->input.begin += count * npy->row_size;
    return GBT_OK;
}

/* Features are numbered in the file's order, so neighbours there are neighbours in the table. */
static void gbti_plan_npy_runs(const gbti_loader *loader, gbti_npy *npy) {
    uint32_t following = 0;
    npy->column_wise = npy->by_columns || npy->columns < GBTI_MIN_NPY_RUN;
    for (size_t i = npy->columns; i-- > 0;) {
        const gbti_table_column *column = &loader->columns[i];
        bool joins = !npy->column_wise && column->part == GBTI_PART_FEATURES &&
                     gbti_copies_numbers_unchanged(loader, column);
        following = joins ? following + 1 : 0;
        npy->spans[i] = joins ? following : 1;
    }
}

/* Stored by columns, no row is whole before the file has ended. */
static gbt_status gbti_require_npy_rows(gbti_input *input, const gbti_npy *npy) {
    return gbti_npy_require_bytes(
        input, gbti_saturating_mul(npy->by_columns ? npy->rows : npy->rows > 0, npy->row_size));
}

static gbt_status gbti_open_npy(gbti_npy *npy, gbti_loader *loader) {
    GBTI_TRY(gbti_read_npy_header(&loader->input, npy));
    GBTI_TRY(gbti_require_npy_rows(&loader->input, npy));
    GBTI_TRY(gbti_create_columns(loader, npy->columns));
    GBTI_TRY(gbti_assign_typed_columns(loader));
    GBTI_TRY(GBTI_CALLOC(&loader->heap, npy->spans, npy->columns, loader->error));
    gbti_plan_npy_runs(loader, npy);
    return GBT_OK;
}

static gbt_status gbti_advance_npy(gbti_loader *loader, void *reader) {
    gbti_npy *npy = (gbti_npy *)reader;
    gbti_input *input = &loader->input;
    GBTI_TRY(gbti_require_npy_rows(input, npy));
    size_t at_hand = (input->end - input->begin) / npy->row_size;
    size_t count = gbti_min(at_hand, npy->rows - npy->rows_read);
    GBTI_TRY(gbti_read_npy_rows(loader, npy, count));
    npy->rows_read += count;
    loader->ended = npy->rows_read == npy->rows;
    if (!loader->ended) {
        return GBT_OK;
    }
    if (input->begin == input->end) {
        GBTI_TRY(gbti_input_fill(input));
    }
    if (input->begin < input->end) {
        return gbti_fail(loader->error, GBT_ERROR_FORMAT,
                         "the .npy file goes on after its %zu rows", npy->rows);
    }
    return GBT_OK;
}
