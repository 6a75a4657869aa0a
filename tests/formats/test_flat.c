/* The flat format: its bytes, its size, and what a view of it can and cannot do. */
#include "peer_files.h"
#include "small_model.h"
#include "training.h"

#include <math.h>

/* The small model as docs/flat-format.md spells it, without its checksum. */
/* clang-format off */
static const char expected[] =
    "\x89GBT" "\1\0\0\0" "\xe0\0\0\0" "\6\0\0\0"            /* magic, version, size, flags */
    "\2\0\0\0" "\1\0\0\0" "\1\0\0\0" "\1\0\0\0"             /* features, outputs, rounds, parallel */
    "\1\0\0\0" "\5\0\0\0" "\1\0\0\0" "\1\0\0\0"             /* trees, nodes, the two widths */
    "\5\0\0\0" "\0\0\0\0" "\2\0\0\0" "\1\0\0\0" "\3\0\0\0"  /* extras, statistics, three lists */
    "\0\0\0\0" "\0\0\0\x3f"                                 /* intercept 0, base score 0.5 */
    "\1\0\0\0"                                              /* the round */
    "\5\0\0\0" "\0\0\0\0" "\0\0\x80\x3f"                    /* the tree */
    "\0\0\xc0\x3f\1\4" "\0\0\x80\xbf\0\0" "\0\0\0\0\3\x0a"  /* nodes */
    "\0\0\0\x40\0\0" "\0\0\x80\x40\0\0"
    "\2\0\0\0\5"                                            /* the set {0, 2} */
    "\0\0\0\0\0" "\3\0\0\0\x80"                             /* features */
    "binary:logistic\0" "{\"scale_pos_weight\":\"1E0\"}\0" "no\0yes\0" "note\0a\tb\0"
    "size\0colour\0" "red\0\xc3\xa9\0" "blue";
/* clang-format on */

static saved_model without_statistics(const gbt_model *model) {
    gbt_copy_options options = {.without_statistics = 1};
    gbt_model *copy = gbt_model_copy(model, &options, NULL);
    saved_model saved = save_model(copy, GBT_MODEL_FLAT);
    gbt_model_free(copy);
    return saved;
}

static char small[sizeof expected + 4];
static gbt_model_storage storage;

static void writes_the_expected_bytes(void) {
    gbt_model *model = load_text(small_text(), NULL);
    saved_model saved = without_statistics(model);
    CHECK(saved.size == sizeof small && memcmp(saved.bytes, small, sizeof small) == 0);
    free(saved.bytes);
    gbt_model_free(model);
}

static void is_viewed_at_any_alignment_in_a_larger_space(void) {
    for (size_t offset = 0; offset < 4; offset++) {
        char page[sizeof small + 8];
        memset(page, 0xff, sizeof page);
        memcpy(page + offset, small, sizeof small);
        const gbt_model *view = gbt_model_view(page + offset, sizeof small + 4, &storage, NULL);
        CHECK(margin_of(view, NAN, 0) == -1 && margin_of(view, 1.5f, 2) == 4);
        CHECK(margin_of(view, 2, 1) == 2 && margin_of(view, 2, 800) == 2);
    }
}

static void check_names(const gbt_model *model) {
    CHECK_TEXT(gbt_model_objective(model), "binary:logistic");
    CHECK(gbt_model_tree_count(model) == 1 && gbt_model_class_count(model) == 2);
    CHECK_TEXT(gbt_model_class_name(model, 1), "yes");
    CHECK_TEXT(gbt_model_attribute(model, "note"), "a\tb");
    CHECK_TEXT(gbt_model_attribute_name(model, 0), "note");
    CHECK(!gbt_model_attribute(model, "nota") && !gbt_model_class_name(model, 2));
    CHECK(gbt_model_find_feature(model, "colour") == 1 && !gbt_model_feature(model, 2).name);
    CHECK(gbt_model_feature(model, 1).kind == GBT_CATEGORICAL);
    CHECK(gbt_model_category_code(model, 1, "blue") == 2);
    CHECK(isnan(gbt_model_category_code(model, 1, "pink")));
    CHECK(isnan(gbt_model_category_code(model, 0, "red")));
}

static void a_view_has_the_names(void) {
    check_names(gbt_model_view(small, sizeof small, &storage, NULL));
    gbt_model *loaded = gbt_model_load_memory(small, sizeof small, NULL, NULL);
    check_names(loaded);
    gbt_model_free(loaded);
}

static void a_view_refuses_all_but_prediction(void) {
    const gbt_model *view = gbt_model_view(small, sizeof small, &storage, NULL);
    const float values_of_rows[] = {1, 0, 2, 1};
    gbt_data *data = gbt_data_create(gbt_dense(values_of_rows, 2, 2), values_of_rows, NULL, NULL);
    gbt_trainer_options start = {.start = view};
    gbt_table_options reading = {.model = view};
    gbt_evaluation evaluation;
    double importances[2];
    size_t size = 0;
    float out[3];
    gbt_error errors[10];
    errors[0] = refusal("objective=binary:logistic", data, &start);
    gbt_model_save_memory(view, GBT_MODEL_FLAT, NULL, 0, &size, &errors[1]);
    gbt_model_save(view, scratch_path("view.gbt"), &errors[2]);
    CHECK(!gbt_model_copy(view, NULL, &errors[3]));
    gbt_evaluate(view, data, NULL, NULL, &evaluation, &errors[4]);
    gbt_model_importance(view, GBT_IMPORTANCE_WEIGHT, importances, 2, &errors[5]);
    gbt_model_dump(view, 0, NULL, NULL, 0, &size, &errors[6]);
    CHECK(!gbt_table_load_memory("size,colour\n1,red\n", 18, &reading, &errors[7]));
    gbt_shap(view, gbt_dense(values_of_rows, 1, 2), NULL, out, 3, &errors[8]);
    CHECK(!gbt_predictor_create(view, (gbt_device){GBT_CPU, 0}, NULL, &errors[9]));
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        CHECK_ERROR(errors[i], GBT_ERROR_UNSUPPORTED, "a view only predicts");
    }
    CHECK(gbt_model_tree(view, 0).node_count == 0 && !gbt_model_node(view, 0, 1).values);
    gbt_data_free(data);
}

static void names_each_error(void) {
    const struct {
        size_t at;
        char byte;
        gbt_status status;
        const char *message;
    } cases[] = {
        {0, '{', GBT_ERROR_FORMAT, "not a flat model"},
        {4, 3, GBT_ERROR_UNSUPPORTED, "flat version 3"},
        {9, 2, GBT_ERROR_FORMAT, "the model is cut off"},
        {40, 4, GBT_ERROR_FORMAT, "byte 40: the model contradicts itself"},
        {108, 2, GBT_ERROR_FORMAT, "byte 104: the model contradicts itself"},
        {137, 'B', GBT_ERROR_UNSUPPORTED, "no objective \"Binary:logistic\""},
    };
    gbt_error error;
    char bytes[sizeof small];
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        memcpy(bytes, small, sizeof small);
        bytes[cases[i].at] = cases[i].byte;
        mend_checksum(bytes, sizeof bytes);
        CHECK(!gbt_model_view(bytes, sizeof bytes, &storage, &error));
        CHECK_ERROR(error, cases[i].status, cases[i].message);
    }
    bytes[100] ^= 1;
    CHECK(!gbt_model_view(bytes, sizeof bytes, &storage, &error));
    CHECK_ERROR(error, GBT_ERROR_FORMAT, "the checksum");
    CHECK(!gbt_model_view(small, sizeof small, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "the storage is null");
}

/* Its two attributes are "note", and one that is given each of the names below in turn. */
static void attributes_must_be_in_order(void) {
    gbt_model *model = load_text(small_text(), NULL);
    gbt_copy_options options = {.attributes = &(gbt_attribute){"zzzz", "1"}, .attribute_count = 1};
    gbt_model *copy = gbt_model_copy(model, &options, NULL);
    saved_model saved = save_model(copy, GBT_MODEL_FLAT);
    char *name = saved.bytes + saved.size - 4 - sizeof "size\0colour\0red\0\xc3\xa9\0blue" -
                 sizeof "zzzz\0001";
    CHECK_TEXT(name, "zzzz");
    static const char *const names[] = {"notf", "note", "notd"};
    for (size_t i = 0; i < 3; i++) {
        memcpy(name, names[i], 4);
        mend_checksum(saved.bytes, saved.size);
        gbt_error error;
        const gbt_model *view = gbt_model_view(saved.bytes, saved.size, &storage, &error);
        if (i == 0) {
            CHECK_TEXT(gbt_model_attribute(view, names[i]), "1");
        } else {
            CHECK_ERROR(error, GBT_ERROR_FORMAT, "contradicts itself");
        }
    }
    free(saved.bytes);
    gbt_model_free(copy);
    gbt_model_free(model);
}

static void *refuse_memory(void *user, size_t size) {
    (void)user;
    (void)size;
    return NULL;
}

static void check_same_answers(const gbt_model *model, const gbt_model *view, gbt_matrix x,
                               gbt_predict_options options) {
    size_t count = gbt_predict_out_count(model, x.rows, &options);
    float *out = (float *)calloc(2 * count, sizeof(float));
    gbt_error error;
    CHECK(gbt_predict(model, x, &options, out, count, NULL) == GBT_OK);
    const gbt_allocator none = {.allocate = refuse_memory};
    options.allocator = x.missing == 1 ? NULL : &none;
    options.nthread = 2;
    gbt_predict(view, x, &options, out + count, count, &error);
    CHECK(CHECK_OK(error) && memcmp(out, out + count, count * sizeof(float)) == 0);
    free(out);
}

static void check_flat_copy(const gbt_model *model, gbt_matrix x) {
    saved_model ubjson = save_model(model, GBT_MODEL_UBJSON);
    saved_model flat = save_model(model, GBT_MODEL_FLAT);
    saved_model lean = without_statistics(model);
    CHECK(flat.size <= ubjson.size / 2 && lean.size <= ubjson.size / 3);
    const gbt_model *view = gbt_model_view(lean.bytes, lean.size, &storage, NULL);
    float *starts = predictions_of(model, x, GBT_OUTPUT_MARGIN);
    check_same_answers(model, view, x, (gbt_predict_options){.base_margin = starts});
    check_same_answers(model, view, x, (gbt_predict_options){.output = GBT_OUTPUT_LEAF});
    x.missing = 1;
    check_same_answers(model, view, x, (gbt_predict_options){.first_round = 1, .end_round = 2});
    gbt_model *loaded = load_and_free(flat);
    CHECK(save_alike(model, loaded, GBT_MODEL_UBJSON));
    gbt_model_free(loaded);
    free(starts);
    free(ubjson.bytes);
    free(lean.bytes);
}

static void is_small_loses_nothing_and_predicts_the_same_bits(void) {
    const char *settings[] = {
        "num_round=3 max_depth=12 min_child_weight=0",
        "num_round=3 objective=multi:softmax num_parallel_tree=2",
        "num_round=4 booster=dart rate_drop=0.5 one_drop=1",
        "num_round=3 objective=multi:softprob multi_strategy=multi_output_tree",
    };
    sample_table table = sample_table_make(1500, 1);
    gbt_data *data = labelled(&table, table.classes);
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        gbt_model *model = trained(settings[i], data);
        check_flat_copy(model, sample_matrix(&table));
        gbt_model_free(model);
    }
    gbt_data_free(data);
    sample_table_free(table);
}

static void stores_a_sparse_set_as_deltas(void) {
    model_text text =
        edited(small_text(), "'categories':[0,2]", "'categories':[0,127,255,16777215]");
    gbt_model *model = load_text(edited(text, "sizes':[2]", "sizes':[4]"), NULL);
    saved_model flat = without_statistics(model);
    CHECK(flat.size == sizeof small - 1 + (1 + 1 + 2 + 4));
    const gbt_model *view = gbt_model_view(flat.bytes, flat.size, &storage, NULL);
    const float codes[] = {-1, 0, 1, 126, 127, 128, 254, 255, 256, 16777214, 16777215, 16777216};
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
        CHECK(margin_of(view, 2, codes[i]) == (i % 3 == 1 ? 4 : 2));
    }
    gbt_model *loaded = load_and_free(save_model(model, GBT_MODEL_FLAT));
    CHECK(save_alike(model, loaded, GBT_MODEL_JSON));
    gbt_model_free(loaded);
    gbt_model_free(model);
    free(flat.bytes);
}

int main(void) {
    memcpy(small, expected, sizeof expected);
    mend_checksum(small, sizeof small);
    RUN(writes_the_expected_bytes);
    RUN(is_viewed_at_any_alignment_in_a_larger_space);
    RUN(a_view_has_the_names);
    RUN(a_view_refuses_all_but_prediction);
    RUN(names_each_error);
    RUN(attributes_must_be_in_order);
    RUN(is_small_loses_nothing_and_predicts_the_same_bits);
    RUN(stores_a_sparse_set_as_deltas);
    return test_status();
}
