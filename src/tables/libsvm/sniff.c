/* Tells LIBSVM text from CSV, and whether its lines start with labels. */

/* Invalid labels count too, so that the error is about the label. A string must have two entries
 * after it, since one could be the time in a title. */
static bool gbti_looks_like_libsvm(gbti_bytes line) {
    gbti_bytes rest = line;
    gbti_svm_row row;
    if (gbti_take_svm_query(&rest, &row) && row.has_query) {
        return true;
    }
    rest = line;
    bool labelled = gbti_take_svm_label(&rest, &row);
    while (!labelled && gbti_take_char(&rest, ',')) {
        labelled = gbti_take_svm_label(&rest, &row);
    }
    if (!labelled) {
        gbti_bytes_drop(&line, gbti_first_svm_item(line).length);
        rest = gbti_trim(line);
        labelled = gbti_take_svm_index(&rest) >= 0 && gbti_take_svm_value(&rest, &row.label);
    }
    return labelled && (gbti_take_prefix(&rest, "qid:") || gbti_take_svm_index(&rest) >= 0);
}

/* Judges by the first line that holds more than a label. */
static gbt_status gbti_detect_libsvm(gbti_input *input, size_t line, bool *found) {
    for (size_t judged = 0;;) {
        gbti_record lines = gbti_lines_in_window(input, line);
        size_t size = (size_t)(lines.end - lines.begin);
        lines.begin += judged;
        while (lines.begin < lines.end) {
            gbti_bytes text = gbti_take_uncommented_line(&lines);
            gbti_bytes rest = text;
            gbti_svm_row row;
            if (text.length > 0 && !(gbti_take_svm_label(&rest, &row) && rest.length == 0)) {
                *found = gbti_looks_like_libsvm(text);
                return GBT_OK;
            }
            /* A lone entry, unless it is a time of day. */
            double time = 0;
            *found = *found ||
                     (text.length > 0 && row.has_weight && !gbti_read_time(text, false, &time));
        }
        if (input->ended || size > GBTI_MAX_FIELD_LENGTH) {
            return GBT_OK;
        }
        judged = size;
        GBTI_TRY(gbti_input_continue(input, line));
    }
}

/* What the first lines show when their first item, such as 0:2.5, is taken for an entry. */
typedef struct gbti_svm_start {
    size_t lines;
    bool label;    /* some line must start with a label */
    bool no_label; /* some line cannot start with a label */
    bool late_first, unsorted_rest;
    bool varies;      /* the first index differs between lines */
    bool has_weights; /* some first value is not 1 */
    int64_t first;
    uint64_t firsts, laters; /* a bit for each of the indices below 64 */
} gbti_svm_start;

static uint64_t gbti_index_bit(int64_t index) {
    return index < 64 ? (uint64_t)1 << index : 0;
}

static void gbti_sniff_svm_line(gbti_svm_start *start, gbti_bytes rest) {
    float value = 0;
    if (gbti_starts_with(rest, "qid:")) {
        start->no_label = true;
        return;
    }
    int64_t first = gbti_take_svm_index(&rest);
    if (first < 0 || !gbti_take_svm_value(&rest, &value) || gbti_starts_with(rest, "qid:")) {
        start->label = true;
        return;
    }
    start->no_label = start->no_label || !(value >= 0);
    start->has_weights = start->has_weights || value != 1;
    start->varies = start->varies || (start->lines > 0 && first != start->first);
    start->first = first;
    start->firsts |= gbti_index_bit(first);
    start->lines++;
    for (int64_t last = -1, index = 0;
         (index = gbti_take_svm_index(&rest)) >= 0 && gbti_take_svm_value(&rest, &value);
         last = index) {
        start->label = start->label || index == first;
        start->late_first = start->late_first || index < first;
        start->unsorted_rest = start->unsorted_rest || index < last;
        start->laters |= gbti_index_bit(index);
    }
}

#define GBTI_MIN_SNIFFED_SVM_LINES 64
#define GBTI_MAX_SNIFFED_SVM_LINES 1000
#define GBTI_LINES_TO_DOUBT_LABELS 8

/* Reads on until the window has enough lines to judge by. */
static gbt_status gbti_sniff_svm_start(gbti_input *input, size_t line, gbti_svm_start *start) {
    for (;;) {
        memset(start, 0, sizeof *start);
        gbti_record lines = gbti_lines_in_window(input, line);
        size_t size = (size_t)(lines.end - lines.begin);
        while (lines.begin < lines.end && !start->label &&
               start->lines < GBTI_MAX_SNIFFED_SVM_LINES) {
            gbti_bytes text = gbti_take_uncommented_line(&lines);
            if (text.length > 0) {
                gbti_sniff_svm_line(start, text);
            }
        }
        if (input->ended || start->label || start->lines >= GBTI_MIN_SNIFFED_SVM_LINES ||
            size > GBTI_MAX_FIELD_LENGTH) {
            return GBT_OK;
        }
        GBTI_TRY(gbti_input_continue(input, line));
    }
}

/* A first item such as 0:2.5 is taken for an entry if all lines have that index, or other lines
 * have it later, or every value is 1. Where labels are needed, a few such lines may be chance. */
static gbt_status gbti_detect_svm_labels(gbti_loader *loader, size_t line, bool *present) {
    gbti_svm_start start;
    GBTI_TRY(gbti_sniff_svm_start(&loader->input, line, &start));
    bool fits = !start.label && (!start.late_first || start.unsorted_rest);
    if (!fits || (start.lines == 0 && !start.no_label)) {
        *present = true;
        return GBT_OK;
    }
    bool likely = !start.varies || !start.has_weights || (start.firsts & start.laters) != 0;
    if (!loader->options.features_only) {
        *present = !start.no_label && !(likely && start.lines >= GBTI_LINES_TO_DOUBT_LABELS);
        return GBT_OK;
    }
    *present = false;
    if (!likely && !start.no_label) {
        return gbti_fail(loader->error, GBT_ERROR_DATA,
                         "each line could start with label:weight or with index:value; say "
                         "--libsvm-labels yes or --libsvm-labels no");
    }
    return GBT_OK;
}
