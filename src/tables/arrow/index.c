/* Finds pandas' index among the columns of an Arrow schema. */

static gbti_bytes gbti_take_metadata_string(const char **next) {
    int64_t length = gbti_load_integer(*next, GBT_I32, 0);
    gbti_bytes text = {*next + sizeof(int32_t), length > 0 ? (size_t)length : 0};
    *next = text.start + text.length;
    return text;
}

/* Metadata is a count of pairs, and then each key and value after its length. */
static gbti_bytes gbti_find_arrow_metadata(const char *metadata, const char *key) {
    int64_t pairs = metadata ? gbti_load_integer(metadata, GBT_I32, 0) : 0;
    const char *next = metadata ? metadata + sizeof(int32_t) : NULL;
    for (int64_t i = 0; i < pairs; i++) {
        bool found = gbti_bytes_equal(gbti_take_metadata_string(&next), key);
        gbti_bytes value = gbti_take_metadata_string(&next);
        if (found) {
            return value;
        }
    }
    return gbti_bytes_of("");
}

/* Takes JSON up to its next string or bracket, and returns that quote or bracket, or 0 at the end.
 * `text` gets a string as it stands between its quotes. */
static char gbti_take_string_or_bracket(gbti_bytes *rest, gbti_bytes *text) {
    while (rest->length > 0 && !(rest->start[0] && strchr("\"[]{}", rest->start[0]))) {
        gbti_bytes_drop(rest, 1);
    }
    if (!gbti_take_char(rest, '"')) {
        return gbti_take_one_of(rest, "[]{}");
    }
    size_t length = 0;
    while (length < rest->length && rest->start[length] != '"') {
        length += rest->start[length] == '\\' ? 2 : 1;
    }
    if (length >= rest->length) {
        return '\0';
    }
    *text = gbti_bytes_between(rest->start, rest->start + length);
    gbti_bytes_drop(rest, length + 1);
    return '"';
}

static gbt_status gbti_leave_out_named_index(gbti_loader *loader, gbti_bytes escaped) {
    GBTI_TRY(GBTI_RESERVE(&loader->heap, loader->spare, escaped.length + 1, loader->error));
    gbti_bytes name = gbti_unescape(escaped, loader->spare);
    for (size_t i = 0; i < loader->column_count; i++) {
        if (gbti_bytes_equal(name, loader->columns[i].name)) {
            gbti_leave_out_index(loader, &loader->columns[i]);
        }
    }
    return GBT_OK;
}

/* pandas writes {"index_columns": ["name", {"kind": "range"}], ...}. A range is not stored. */
static gbt_status gbti_leave_out_arrow_index(gbti_loader *loader, const char *metadata) {
    for (size_t i = 0; i < loader->column_count; i++) {
        if (gbti_is_index_placeholder(loader->columns[i].name)) {
            gbti_leave_out_index(loader, &loader->columns[i]);
        }
    }
    gbti_bytes rest = gbti_find_arrow_metadata(metadata, "pandas");
    gbti_bytes text = {"", 0};
    bool listing = false;
    int64_t depth = 0;
    for (char token = 0; (token = gbti_take_string_or_bracket(&rest, &text));) {
        if (token != '"') {
            depth += token == '[' || token == '{' ? 1 : -1;
        } else if (depth == 1) {
            listing = gbti_bytes_equal(text, "index_columns");
        } else if (depth == 2 && listing) {
            GBTI_TRY(gbti_leave_out_named_index(loader, text));
        }
    }
    return GBT_OK;
}
