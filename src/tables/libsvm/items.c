/* The items of a line of LIBSVM text: `label[:weight] [qid:N] index:value ... [# comment]`. */

typedef struct gbti_svm_entry {
    uint32_t index;
    double value; /* a float, unless the model compares doubles */
} gbti_svm_entry;

typedef struct gbti_svm_row {
    gbti_bytes text; /* without a comment */
    size_t line;
    gbti_svm_entry *entries; /* with room for the most entries that the line could hold */

    size_t count;
    size_t missing; /* of those entries */
    size_t width;   /* its largest index, plus 1 */
    float label, weight;
    int64_t query;
    bool has_weight, has_query, invalid;
} gbti_svm_row;

static inline bool gbti_take_float(gbti_bytes *rest, float *value) {
    size_t used = gbti_parse_float(rest->start, rest->length, value);
    gbti_bytes_drop(rest, used);
    return used > 0;
}

/* Returns whether an item ends here, and moves to the next one. */
static inline bool gbti_take_item_end(gbti_bytes *rest) {
    bool ended = rest->length == 0;
    while (gbti_take_char(rest, ' ') || gbti_take_char(rest, '\t')) {
        ended = true;
    }
    return ended;
}

static bool gbti_take_svm_label(gbti_bytes *rest, gbti_svm_row *row) {
    row->weight = 1;
    bool labelled = gbti_take_float(rest, &row->label);
    row->has_weight = gbti_take_char(rest, ':');
    return labelled && (!row->has_weight || gbti_take_float(rest, &row->weight)) &&
           gbti_take_item_end(rest);
}

static bool gbti_take_svm_query(gbti_bytes *rest, gbti_svm_row *row) {
    row->has_query = gbti_take_prefix(rest, "qid:");
    if (!row->has_query) {
        return true;
    }
    size_t used = gbti_parse_integer(rest->start, rest->length, &row->query);
    gbti_bytes_drop(rest, used);
    return used > 0 && gbti_take_item_end(rest);
}

/* Takes "index:", and returns the index, or else -1. */
static inline int64_t gbti_take_svm_index(gbti_bytes *rest) {
    int64_t index = gbti_take_unsigned(rest, 1, 18);
    return index >= 0 && gbti_take_char(rest, ':') ? index : -1;
}

static inline bool gbti_take_svm_value(gbti_bytes *rest, float *value) {
    return gbti_take_float(rest, value) && gbti_take_item_end(rest);
}

/* What stands before the first padding. */
static gbti_bytes gbti_first_svm_item(gbti_bytes text) {
    gbti_bytes item = {text.start, 0};
    while (item.length < text.length && !gbti_is_padding(text.start[item.length])) {
        item.length++;
    }
    return item;
}
