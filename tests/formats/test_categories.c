/* The names of categories: which a file leaves unknown, giving them, and which are saved. */
#include "saved_model.h"
#include "small_model.h"
#include "training.h"

#include <stdlib.h>

static gbt_error error;

static const char *unknown_of(const gbt_model *model) {
    const char *list = gbt_model_attribute(model, "gbt.unknown_categories");
    return list ? list : "[]";
}

/* A feature's names with commas between. */
static const char *names_of(const gbt_model *model, size_t index) {
    static char text[256];
    gbt_feature feature = gbt_model_feature(model, index);
    size_t used = 0;
    text[0] = '\0';
    for (size_t code = 0; code < feature.category_count; code++) {
        used += (size_t)snprintf(text + used, sizeof text - used, "%s%s", code ? "," : "",
                                 feature.categories[code]);
    }
    return text;
}

/* Checks the model as it is and after each format, and frees it. */
static void check_categories(gbt_model *model, const char *unknown, const char *names) {
    for (int format = -1; CHECK(model) && format <= GBT_MODEL_FLAT; format++) {
        if (format >= 0) {
            saved_model file = save_model(model, (gbt_model_format)format);
            gbt_model_free(model);
            model = gbt_model_load_memory(file.bytes, file.size, NULL, NULL);
            free(file.bytes);
        }
        CHECK_TEXT(unknown_of(model), unknown);
        CHECK_TEXT(names_of(model, 1), names);
    }
    gbt_model_free(model);
}

static model_text without_names(const char *version) {
    return edited(edited(small_text(), "'cats'", "'none'"), "3,4,0", version);
}

static void xgboost_without_names_may_have_had_a_frame(void) {
    check_categories(load_text(without_names("2,1,4"), NULL), "[1]", "");
    check_categories(load_text(without_names("3,4,2"), NULL), "[1]", "");
    model_text untyped = edited(without_names("1,7,6"), "['float','c']", "[]");
    check_categories(load_text(untyped, NULL), "[1]", "");
}

static void arrays_and_our_own_models_hold_codes(void) {
    model_text unnamed = edited(without_names("2,1,4"), "['size','colour']", "[]");
    check_categories(load_text(unnamed, NULL), "[]", "");
    check_categories(load_text(edited(without_names("3,4,2"), "'float'", "'q'"), NULL), "[]", "");

    gbt_model *ours = load_text(without_names("3,4,0"), NULL);
    saved_model file = save_model(ours, GBT_MODEL_JSON);
    check_categories(ours, "[]", "");
    memcpy(strstr(file.bytes, "3,4,0"), "2,1,4", 5);
    check_categories(gbt_model_load_memory(file.bytes, file.size, NULL, NULL), "[]", "");
    free(file.bytes);
}

static gbt_model *with_stored_names(const char *version, const char *offsets, const char *bytes) {
    char entry[256];
    int used = snprintf(entry, sizeof entry, "%s],'values':[", offsets);
    for (const char *byte = bytes; *byte; byte++) {
        used += snprintf(entry + used, sizeof entry - (size_t)used, "%s%d", byte > bytes ? "," : "",
                         (signed char)*byte);
    }
    const char *stored = "0,3,5,9],'values':[114,101,100,-61,-87,98,108,117,101";
    return load_text(edited(edited(small_text(), stored, entry), "3,4,0", version), NULL);
}

/* The first two are what 3.1.3 stores for Bern, Genève, Köln and Zug, and for Bern, Ré, Köln, Zug.
 */
static void only_certain_names_are_taken_from_shifted_ones(void) {
    check_categories(with_stored_names("3,1,3", "0,4,10,14,17", "BernGenèveKölnZ"), "[1]", "Bern");
    check_categories(with_stored_names("3,1,3", "0,4,6,10,13", "BernRéKölnZ"), "[1]",
                     "Bern,Ré,Köln");
    check_categories(with_stored_names("3,4,2", "0,4,6,10,13", "BernRéKölnZ"), "[1]",
                     "Bern,Ré,Köln");
    check_categories(with_stored_names("3,3,0", "0,1,2,3", "ab\xc3"), "[1]", "a,b");
    check_categories(with_stored_names("3,1,3", "0,1,2,3", "abc"), "[]", "a,b,c");
    check_categories(with_stored_names("3,4,2", "0,1,3,4", "aéc"), "[]", "a,é,c");
    check_categories(with_stored_names("3,4,0", "0,1,2,3", "ab\xe9"), "[]", "a,b,\xe9");
}

/* The model splits column 0 as a number, at 1.5, and column 1 as a category. */
static gbt_model *with_lists(const char *infos, const char *lists) {
    model_text text = edited(lightgbm_text(), "[0:3] -1:0:1:2", infos);
    gbt_model *model =
        load_text(edited(edited(text, "[[10, 20, 30]]", lists), "=4 1", "=0 1"), &error);
    CHECK_OK(error);
    return model;
}

static void lightgbm_lists_go_to_the_only_columns_that_fit(void) {
    const char *cases[][5] = {
        /* ranges, lists, unknown features, names of 0 and of 1 */
        {"[0:2] -1:0:1:2", "[[7, 8, 9]]", "[]", "", "7,8,9"},
        {"[0:2] -1:0:1:2", "[[1, 2, 3], [7, 8, 9]]", "[]", "1,2,3", "7,8,9"},
        {"[0:2] -1:0:2:5", "[[7, 8, 9]]", "[]", "7,8,9", ""},
        {"[0:2] -1:0:1:2", "[[6, 7, 8, 9]]", "[]", "", "6,7,8,9"},
        {"[0:3] -1:0:1:2", "[[6, 7, 8, 9]]", "[0,1]", "", ""},
        {"[0:2.5] -1:0:1:2", "[[false, 2.5, \"a, \\\"b\"]]", "[]", "", "false,2.5,a, \"b"},
        {"[0:9] -1:0:1:2", "[[1.0, 2.0, 3.0]]", "[]", "", "1.0,2.0,3.0"},
        {"[0:9] -1:0:1:2", "[[1, \"1\", 2]]", "[1]", "", ""},
        {"[0:9] -1:0:1:2", "[[[1], [2], [3]]]", "[1]", "", ""},
        {"[-1:2] -1:0:1:2", "[[7, 8]]", "[1]", "", ""},
        {"[0:2] -1:0:1:2", "[]", "[]", "", ""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gbt_model *model = with_lists(cases[i][0], cases[i][1]);
        CHECK_TEXT(names_of(model, 0), cases[i][3]);
        check_categories(model, cases[i][2], cases[i][4]);
    }
}

static gbt_model *with_list(const gbt_model *model, gbt_category_list list) {
    gbt_copy_options options = {.category_lists = &list, .category_list_count = 1};
    return gbt_model_copy(model, &options, &error);
}

static const char *const abc[] = {"a", "b", "c", "a"};

static void the_caller_supplies_unknown_categories(void) {
    gbt_model *old = load_text(without_names("2,1,4"), NULL);
    check_categories(with_list(old, (gbt_category_list){1, abc, 3}), "[]", "a,b,c");
    check_categories(with_list(old, (gbt_category_list){1, NULL, 0}), "[]", "");
    gbt_model_free(old);

    gbt_model *unsure = with_lists("[0:3] -1:0:1:2", "[[6, 7, 8, 9]]");
    gbt_model *ordered = with_list(unsure, (gbt_category_list){0, abc, 3});
    CHECK(gbt_model_category_code(ordered, 0, "c") == 2 && margin_of(ordered, 2, 0) == 2);
    check_categories(ordered, "[1]", "");
    gbt_model_free(unsure);
}

static void refuses_a_list_that_cannot_be_right(void) {
    const struct {
        gbt_category_list list;
        const char *message;
    } cases[] = {
        {{2, abc, 3}, "the model has 2 columns"},
        {{0, abc, 3}, "which is a number in the model"},
        {{1, abc, 2}, "the model splits on code 2"},
        {{1, abc + 1, 3}, "code 0 of column 1 (\"colour\") is \"a\" in the model"},
        {{1, NULL, 3}, "categories pointer is null"},
    };
    gbt_model *model = with_stored_names("3,3,0", "0,1,2,3", "ab\xc3");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CHECK(!with_list(model, cases[i].list));
        CHECK_ERROR(error, GBT_ERROR_ARGUMENT, cases[i].message);
    }
    CHECK(!with_list(model, (gbt_category_list){1, abc, 4}));
    CHECK_ERROR(error, GBT_ERROR_DATA, "stands twice");
    gbt_model_free(model);
    CHECK(!load_text(edited(small_text(), "'note':'a\\tb'", "'gbt.unknown_categories':'[2]'"),
                     &error));
    CHECK_ERROR(error, GBT_ERROR_FORMAT, "should list features from 0 to 1");
}

enum {
    ROWS = 600,
    IDS = 300
};

static float values_of_rows[ROWS][2];
static float labels[ROWS];

/* One stump splits on column 0, and later ones on column 1. */
static gbt_data *two_columns(gbt_feature first, const char *const *names, size_t count,
                             const gbt_attribute *attribute) {
    for (size_t row = 0; row < ROWS; row++) {
        values_of_rows[row][0] = row < ROWS / 2;
        values_of_rows[row][1] = (float)(row % count);
        labels[row] = 100 * values_of_rows[row][0] + (row % count % 2 == 0);
    }
    gbt_feature features[] = {
        first,
        {.name = "kind", .kind = GBT_CATEGORICAL, .categories = names, .category_count = count}};
    gbt_data_options options = {
        .features = features, .attributes = attribute, .attribute_count = attribute != NULL};
    return gbt_data_create(gbt_dense(values_of_rows[0], ROWS, 2), labels, &options, NULL);
}

static const gbt_feature number = {.name = "x"};

static void integers_are_written_as_integers(void) {
    const gbt_attribute strings = {"gbt.string_categories", "[1]"};
    const struct {
        const char *names[3];
        const gbt_attribute *attribute;
        const char *joined, *written;
    } cases[] = {
        {{"100", "-5", "20"},
         NULL,
         "100,-5,20",
         "\"type\":15,\"values\":[100,-5,20]}],\"feature_segments\":[0,0,3],\"sorted_idx\":[1,2,"
         "0]"},
        {{"1.0", "2.0", "30.0"}, NULL, "1.0,2.0,30.0", "\"type\":15,\"values\":[1,2,30]"},
        {{"07", "7", "8"}, NULL, "07,7,8", "\"offsets\":[0,2,3,4]"},
        {{"1", "1.0", "2"}, NULL, "1,1.0,2", "\"offsets\":[0,1,4,5]"},
        {{"1", "2", "9223372036854775808"},
         NULL,
         "1,2,9223372036854775808",
         "\"offsets\":[0,1,2,21]"},
        {{"1", "2", "3"}, &strings, "1,2,3", "\"offsets\":[0,1,2,3]"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gbt_data *data = two_columns(number, cases[i].names, 3, cases[i].attribute);
        gbt_model *model = reloaded(trained("num_round=1 max_depth=2 lambda=0", data));
        char *json = json_of(model);
        CHECK(strstr(json, cases[i].written));
        free(json);
        check_categories(model, "[]", cases[i].joined);
        gbt_data_free(data);
    }
}

static const char *const *ids(void) {
    static char texts[IDS][8];
    static const char *names[IDS];
    for (int i = 0; i < IDS; i++) {
        snprintf(texts[i], sizeof texts[i], "%d", 7000 + i);
        names[i] = texts[i];
    }
    return names;
}

static void unused_names_are_not_saved(void) {
    const gbt_feature named = {
        .name = "x", .kind = GBT_CATEGORICAL, .categories = abc, .category_count = 2};
    const struct {
        const gbt_feature *first;
        size_t count;
        const char *unknown, *names;
    } cases[] = {{&number, 2, "[1]", ""}, {&named, IDS, "[1]", ""}, {&named, 2, "[]", "7000,7001"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gbt_data *data = two_columns(*cases[i].first, ids(), cases[i].count, NULL);
        gbt_model *model = trained("num_round=1 max_depth=1", data);
        CHECK(gbt_model_feature(model, 1).category_count == cases[i].count);
        check_categories(reloaded(model), cases[i].unknown, cases[i].names);
        gbt_data_free(data);
    }
}

static void continued_training_takes_the_names_from_the_data(void) {
    gbt_data *data = two_columns(number, ids(), IDS, NULL);
    gbt_params params = params_from("num_round=1 max_depth=1 eta=1");
    gbt_trainer *first = finished_trainer(&params, data, NULL);
    gbt_model *checkpoint = reloaded(gbt_trainer_checkpoint(first, NULL));
    gbt_model *start = reloaded(gbt_trainer_model(first, NULL));
    CHECK(gbt_model_feature(checkpoint, 1).category_count == IDS);
    CHECK(gbt_model_feature(start, 1).category_count == 0);

    gbt_trainer_options options = {.start = start};
    gbt_trainer *second = finished_trainer(&params, data, &options);
    gbt_model *continued = gbt_trainer_model(second, NULL);
    gbt_model *whole = trained("num_round=2 max_depth=1 eta=1", data);
    CHECK(gbt_model_node(whole, 1, 0).feature == 1 && same_bytes(continued, whole));
    gbt_model_free(whole);
    gbt_model_free(continued);
    gbt_trainer_free(second);
    gbt_model_free(start);
    gbt_model_free(checkpoint);
    gbt_trainer_free(first);
    gbt_data_free(data);
}

int main(void) {
    RUN(xgboost_without_names_may_have_had_a_frame);
    RUN(arrays_and_our_own_models_hold_codes);
    RUN(only_certain_names_are_taken_from_shifted_ones);
    RUN(lightgbm_lists_go_to_the_only_columns_that_fit);
    RUN(the_caller_supplies_unknown_categories);
    RUN(refuses_a_list_that_cannot_be_right);
    RUN(integers_are_written_as_integers);
    RUN(unused_names_are_not_saved);
    RUN(continued_training_takes_the_names_from_the_data);
    return test_status();
}
