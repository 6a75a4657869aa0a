/* Files made to exhaust a reader. Under a cap of 256 MiB, each is refused for its own error, and
 * before the reader has taken much memory. */
#include "../formats/peer_files.h"
#include "../formats/small_model.h"
#include "counting_allocator.h"

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    LITTLE = 64 * KIB,
    TABLE_WINDOW = 4 * MIB
};

static byte_counts counts;
static gbt_allocator capped;

/* With a null `message` the file must load. */
static void check_outcome(const gbt_error *error, const char *message, size_t most_bytes) {
    bool declined = error->status == GBT_ERROR_UNSUPPORTED;
    gbt_status refusal = declined ? GBT_ERROR_UNSUPPORTED : GBT_ERROR_FORMAT;
    CHECK_ERROR(*error, message ? refusal : GBT_OK, message ? message : "");
    if (!CHECK(counts.live == 0 && counts.peak <= most_bytes)) {
        printf("  %zu bytes were taken for \"%s\"\n", counts.peak, error->message);
    }
    counts.peak = 0;
}

/* These two free the file. */
static void check_model(saved_model file, const char *message, size_t most_bytes) {
    gbt_error error;
    gbt_model_free(gbt_model_load_memory(file.bytes, file.size, &capped, &error));
    check_outcome(&error, message, most_bytes);
    free(file.bytes);
}

static void check_table(saved_model file, const char *message, size_t most_bytes) {
    gbt_table_options options = {.features_only = 1, .nthread = 1, .allocator = &capped};
    gbt_error error;
    gbt_table_free(gbt_table_load_memory(file.bytes, file.size, &options, &error));
    check_outcome(&error, message, most_bytes);
    free(file.bytes);
}

/* ---- Making files ---- */

static void append(saved_model *file, const char *text, size_t times) {
    size_t length = strlen(text);
    char *bytes = realloc(file->bytes, file->size + times * length + 1);
    if (!bytes) {
        abort();
    }
    file->bytes = bytes;
    for (size_t i = 0; i < times; i++, file->size += length) {
        memcpy(bytes + file->size, text, length + 1);
    }
}

static saved_model file_of(model_text text) {
    saved_model file = {NULL, 0};
    text = as_json(text);
    append(&file, text.text, 1);
    return file;
}

/* The text with `times` copies of `piece` in place of its '@'. */
static saved_model repeating(model_text text, const char *piece, size_t times) {
    saved_model file = {NULL, 0};
    text = as_json(text);
    char *marker = strchr(text.text, '@');
    *marker = '\0';
    append(&file, text.text, 1);
    append(&file, piece, times);
    append(&file, marker + 1, 1);
    return file;
}

static saved_model saved_as(saved_model json, gbt_model_format format) {
    gbt_model *model = load_and_free(json);
    saved_model file = save_model(model, format);
    gbt_model_free(model);
    return file;
}

static void check_edits(model_text text, const char *const (*edits)[3], size_t count) {
    for (size_t i = 0; i < count; i++) {
        check_model(file_of(edited(text, edits[i][0], edits[i][1])), edits[i][2], LITTLE);
    }
}

/* Trees without names for their features or classes, so that nothing lists either. */
static model_text nameless_text(void) {
    model_text text = edited(small_text(), "'feature_names'", "'a'");
    text = edited(edited(text, "'feature_types'", "'b'"), "'cats'", "'c'");
    return edited(text, "gbt.classes", "d");
}

/* ---- Models ---- */

/* UBJSON shares this reader from the document on. */
static void json_with_huge_counts_or_wild_indices(void) {
    static const char *const edits[][3] = {
        {"'num_trees':'1'", "'num_trees':'2000000000'", "has 1 items, not 2000000000"},
        {"'num_nodes':'5'", "'num_nodes':'2000000000'", "has 5 items, not 2000000000"},
        {"'num_class':'0'", "'num_class':'1048577'", "\"num_class\" should be a whole number"},
        {"'num_target':'1'", "'num_target':'1048577'", "\"num_target\" should be a whole number"},
        {"'2','num_target'", "'536870912','num_target'", "\"num_feature\" should be a whole"},
        {"'2','num_target'", "'536870911','num_target'", "has 2 items, not 536870911"},
        {"sizes':[2]", "sizes':[4000000000]", "\"categories_sizes\" needs"},
        {"[0,3,5,9]", "[0,3,5,4000000000]", "\"offsets\" needs"},
        {"[0,0,1,0,0]", "[0,0,4294967297,0,0]", "\"split_indices\" needs"},
        {"[0,0,1,0,0]", "[0,0,-1,0,0]", "\"split_indices\" needs"},
        {"'categories':[0,2]", "'categories':[0,-1]", "\"categories\" needs"},
        {"[1,-1,3,-1,-1]", "[1,-1,2,-1,-1]", "node 2 of tree 0 has a child"},
        {"[1,-1,3,-1,-1]", "[1,-1,1,-1,-1]", "node 2 of tree 0 has a child"},
        {"[2,-1,4,-1,-1]", "[2,-1,3,-1,-1]", "node 2 of tree 0 has a child"},
    };
    check_edits(small_text(), edits, sizeof edits / sizeof *edits);
}

/* Hashed features and rare classes make such trees, so they load; a linear model lists them all. */
static void the_most_features_and_classes_cost_little(void) {
    model_text text = edited(nameless_text(), "'2','num_target'", "'536870911','num_target'");
    text = edited(text, "[0,0,1,0,0]", "[0,0,536870910,0,0]");
    check_model(file_of(text), NULL, LITTLE);
    check_model(saved_as(file_of(text), GBT_MODEL_FLAT), NULL, LITTLE);
    text = edited(text, "'num_class':'0'", "'num_class':'1048576'");
    text = edited(text, "binary:logistic", "multi:softprob");
    check_model(file_of(text), NULL, 9 * MIB);
    text = edited(text, "'name':'gbtree'", "'name':'gblinear'");
    text = edited(text, "'tree_info'", "'weights':[1],'tree_info'");
    check_model(file_of(text), "\"weights\" has 1 items", 5 * MIB);
}

static void deep_nesting(void) {
    const char *message = "nest more than 128 deep";
    check_model(repeating(edited(small_text(), "[3,4,0]", "@"), "[", 4 * MIB), message, LITTLE);
    check_model(repeating(edited(small_text(), "[3,4,0]", "@"), "{\"\":", 128), message, LITTLE);
    check_model(repeating((model_text){"{i\1a@"}, "[", 4 * MIB), message, LITTLE);
    check_model(repeating(edited(lightgbm_text(), "[[", "@"), "[", 4 * MIB), message, LITTLE);
    check_model(repeating(edited(small_text(), "[\\'no", "@"), "[", MIB), "array of names",
                4 * MIB);
}

static void ubjson_with_huge_counts(void) {
    static const char *const files[][2] = {
        {"{i\1a[$d#L\x7f\1\1\1\1\1\1\1", "passes the end"},
        {"{i\1a[#l\x7f\1\1\1", "passes the end"},
        {"{i\1a[#i\xff", "passes the end"},
        {"{i\1aSl\x7f\1\1\1", "passes the end"},
        {"{#l\x7f\1\1\1", "passes the end"},
        {"{i\1a[$D#i\0041234", "cut off"},
        {"{i\1a[$Z#l\x7f\1\1\1", "expected a type"},
        {"{i\1a[$T#l\x7f\1\1\1", "expected a type"},
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        saved_model file = {NULL, 0};
        append(&file, files[i][0], 1);
        check_model(file, files[i][1], LITTLE);
    }
}

static void lightgbm_with_huge_counts_or_wild_indices(void) {
    static const char *const edits[][3] = {
        {"num_leaves=3", "num_leaves=1000000000", "\"left_child\" has 2 items"},
        {"idx=1", "idx=536870910", "has 2 items, not 536870911"},
        {"iteration=1", "iteration=2000000000", "\"num_tree_per_iteration\" should be"},
        {"boundaries=0 1", "boundaries=0 500000", "\"cat_boundaries\" needs"},
        {"feature=0 1", "feature=0 4294967297", "\"split_feature\" needs"},
        {"1.5 0", "1.5 1e18", "no set of categories"},
        {"=1 -2", "=1 1", "node 1 of tree 0 has a child"},
        {"=1 -2", "=1 -1", "node 1 of tree 0 has a child"},
    };
    check_edits(lightgbm_text(), edits, sizeof edits / sizeof *edits);
}

/* Places in the small model's flat file; see docs/flat-format.md. */
enum {
    FEATURES_AT = 16,
    ROUNDS_AT = 24,
    PARALLEL_TREES_AT = 28,
    INTERCEPT_AT = 68,
    NODES_AT = 92,
    NODE_SIZE = 6,
    LEFT_AT = 4,
    TEST_AT = 5
};

static saved_model patched_flat(model_text text, size_t at, uint32_t value, size_t width) {
    saved_model file = saved_as(file_of(text), GBT_MODEL_FLAT);
    for (size_t i = 0; i < width; i++) {
        file.bytes[at + i] = (char)(value >> 8 * i & 0xff);
    }
    mend_checksum(file.bytes, file.size);
    return file;
}

static void check_flat_is_refused(saved_model file) {
    gbt_model_storage storage;
    CHECK(!gbt_model_view(file.bytes, file.size, &storage, NULL));
    check_model(file, "contradicts itself", LITTLE);
}

static void flat_with_huge_counts_or_wild_indices(void) {
    for (size_t at = FEATURES_AT; at < INTERCEPT_AT; at += 4) {
        check_flat_is_refused(patched_flat(small_text(), at, UINT32_MAX, 4));
        if (at != PARALLEL_TREES_AT) {
            check_flat_is_refused(patched_flat(small_text(), at, MIB, 4));
        }
    }
    const size_t split = NODES_AT + 2 * NODE_SIZE;
    check_flat_is_refused(patched_flat(small_text(), split + LEFT_AT, 2, 1));
    check_flat_is_refused(patched_flat(small_text(), split + LEFT_AT, 255, 1));
    check_flat_is_refused(patched_flat(small_text(), split + TEST_AT, 0xfa, 1));
    check_flat_is_refused(patched_flat(small_text(), split, INT32_MAX, 4));
    model_text linear = edited(small_text(), "'name':'gbtree'", "'name':'gblinear'");
    linear = edited(linear, "'tree_info'", "'weights':[1,2,3],'tree_info'");
    check_flat_is_refused(patched_flat(linear, ROUNDS_AT, UINT32_MAX, 4));
}

/* A view only walks forwards, and takes no harm from these. */
static void flat_that_only_loading_refuses(void) {
    size_t leaf = NODES_AT + NODE_SIZE;
    model_text bare = edited(small_text(), "[1E1,4E0,6E0,1E0,5E0]", "[0,0,0,0,0]");
    bare = edited(edited(bare, "'loss_changes'", "'a'"), "'base_weights'", "'b'");
    check_model(patched_flat(bare, leaf + LEFT_AT, 3, 1), "shares a child", LITTLE);
    check_model(patched_flat(small_text(), INTERCEPT_AT, 0x3c000000, 4), "intercepts", LITTLE);

    saved_model file =
        saved_as(file_of(edited(small_text(), "note", "gbt.classez")), GBT_MODEL_FLAT);
    *(char *)memchr(file.bytes, 'z', file.size) = 's';
    mend_checksum(file.bytes, file.size);
    check_model(file, "cannot be an attribute", LITTLE);
}

/* Stumps that each hold the highest category, for which a set needs 2 MiB. */
static saved_model sparse_sets(size_t trees) {
    char counted[64];
    snprintf(counted, sizeof counted, "'num_trees':'%zu'", trees);
    model_text text = edited(nameless_text(), "'num_trees':'1'", counted);
    text = edited(text, "'iteration_indptr':[0,1],'tree_info':[0],'trees':[", "'e':[");
    text =
        edited(text, "'gbtree_model_param'", "'tree_info':[0@],'trees':[@],'gbtree_model_param'");
    saved_model outputs = repeating(text, ",0", trees - 1);
    snprintf(text.text, sizeof text.text, "%s", outputs.bytes);
    free(outputs.bytes);
    model_text stump = as_json((model_text){
        ",{'tree_param':{'num_nodes':3},'left_children':[1,-1,-1],'right_children':[2,-1,-1],"
        "'split_conditions':[0,0,0],'split_indices':[0,0,0],'default_left':[0,0,0],"
        "'split_type':[1,0,0],'categories':[16777215],'categories_nodes':[0],"
        "'categories_segments':[0],'categories_sizes':[1]}"});
    saved_model file = repeating(text, stump.text, trees);
    strstr(file.bytes, "[,")[1] = ' ';
    return file;
}

static void many_sets_of_high_codes(void) {
    check_model(sparse_sets(3), NULL, 32 * MIB);
    check_model(sparse_sets(200), "times the file's size", 160 * MIB);
}

static saved_model with_attributes(size_t count) {
    saved_model list = {NULL, 0};
    for (size_t i = 0; i < count; i++) {
        char attribute[32];
        snprintf(attribute, sizeof attribute, "\"%06zu\":\"\",", i);
        append(&list, attribute, 1);
    }
    saved_model file = repeating(edited(small_text(), "'note':'a\\tb',", "@"), list.bytes, 1);
    free(list.bytes);
    return file;
}

static void too_many_attributes(void) {
    check_model(with_attributes(16384), NULL, 12 * MIB);
    check_model(with_attributes(16385), "at most 16384 attributes", 12 * MIB);
}

static void training_makes_no_more_outputs_than_a_file_holds(void) {
    gbt_data_options options = {.label_columns = MIB + 1};
    float *zeroes = calloc(options.label_columns, sizeof(float));
    gbt_data *data = gbt_data_create(gbt_dense(zeroes, 1, 1), zeroes, &options, NULL);
    gbt_params params = gbt_default_params();
    params.allocator = capped;
    gbt_error error;
    CHECK(!gbt_train(&params, data, NULL, &error));
    check_outcome(&error, "a model has at most 1048576", LITTLE);
    gbt_data_free(data);
    free(zeroes);
}

/* ---- Tables ---- */

static saved_model npy_of_shape(const char *order, const char *shape) {
    char bytes[128] = "\x93NUMPY\1";
    int length = snprintf(bytes + 10, sizeof bytes - 10,
                          "{'descr': '<f8', 'fortran_order': %s, 'shape': %s}\n", order, shape);
    bytes[8] = (char)length;
    return (saved_model){exact_copy(bytes, 10 + (size_t)length), 10 + (size_t)length};
}

static void npy_with_huge_counts(void) {
    static const char *const shapes[][2] = {
        {"(576460752303423488, 4)", "cut off"},
        {"(99999999999999999999999, 2)", "shape"},
        {"(900000000000, 0)", "column"},
        {"(0, 4194304)", "rows"},
    };
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        check_table(npy_of_shape("False", shapes[i][0]), shapes[i][1], TABLE_WINDOW);
        check_table(npy_of_shape("True", shapes[i][0]), shapes[i][1], TABLE_WINDOW);
    }
    static const char long_header[] = "\x93NUMPY\2\0\xff\xff\xff\xff{}";
    saved_model file = {exact_copy(long_header, sizeof long_header), sizeof long_header};
    check_table(file, "header is damaged", TABLE_WINDOW);
}

static void text_with_too_many_columns_or_an_open_quote(void) {
    check_table(repeating((model_text){"a@\n"}, ",", 4 * MIB), "the limit is 4194304", 32 * MIB);
    check_table(repeating((model_text){"a,b\n1,'@"}, "0123456789abcde\n", MIB), "opens a quote",
                64 * MIB);
    check_table(file_of((model_text){"1 67108863:1\n"}), NULL, TABLE_WINDOW);
    check_table(file_of((model_text){"1 67108864:1\n"}), "the limit is 67108863", TABLE_WINDOW);
}

int main(void) {
    capped = counting_allocator(&counts);
    capped.limit = 256 * MIB;
    RUN(json_with_huge_counts_or_wild_indices);
    RUN(the_most_features_and_classes_cost_little);
    RUN(deep_nesting);
    RUN(ubjson_with_huge_counts);
    RUN(lightgbm_with_huge_counts_or_wild_indices);
    RUN(flat_with_huge_counts_or_wild_indices);
    RUN(flat_that_only_loading_refuses);
    RUN(many_sets_of_high_codes);
    RUN(too_many_attributes);
    RUN(training_makes_no_more_outputs_than_a_file_holds);
    RUN(npy_with_huge_counts);
    RUN(text_with_too_many_columns_or_an_open_quote);
    return test_status();
}
