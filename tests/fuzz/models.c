/* The targets for model files, and all that is done with a model once it has loaded. */
#include "../formats/peer_files.h"
#include "targets.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROWS = 9,
    MOST_COLUMNS = 64, /* with values; a wider model finds the rest missing */
    MOST_RESULTS = 4096,
    MOST_TEXT = 1 << 16,
    MOST_DUMPED_TREES = 3,
    FLAT_SIZE_AT = 8
};

const gbt_allocator fuzz_cap = {.limit = 64 << 20};

bool check_outcome(bool succeeded, const gbt_error *error) {
    CHECK(succeeded == (error->status == GBT_OK));
    CHECK(succeeded == (error->message[0] == '\0'));
    CHECK(!strpbrk(error->message, "\r\n"));
    return succeeded;
}

typedef struct results {
    size_t count; /* 0 if there would be too many, or the call was refused */
    float values[MOST_RESULTS];
} results;

static gbt_matrix probing_rows(const gbt_model *model) {
    static const float samples[] = {NAN, 0, 2, -1e30f, 1, 0.25f, INFINITY, 5, -0.5f, 16777215, 33};
    static float values[ROWS * MOST_COLUMNS];
    static uint32_t starts[ROWS + 1];
    static uint32_t indices[ROWS * MOST_COLUMNS];
    size_t columns = gbt_model_feature_count(model);
    size_t filled = columns < MOST_COLUMNS ? columns : MOST_COLUMNS;
    for (size_t i = 0; i < ROWS * filled; i++) {
        values[i] = samples[(i / filled + i % filled * 3) % (sizeof samples / sizeof *samples)];
        indices[i] = (uint32_t)(i % filled);
        starts[i / filled + 1] = (uint32_t)i + 1;
    }
    gbt_sparse arrays = {starts, GBT_U32, indices, GBT_U32, values, GBT_F32};
    return filled == columns ? gbt_dense(values, ROWS, columns) : gbt_csr(arrays, ROWS, columns);
}

static bool same_values(const float *first, const float *second, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (first[i] != second[i] && !(isnan(first[i]) && isnan(second[i]))) {
            return false;
        }
    }
    return true;
}

/* A row alone must predict what it does in a batch. */
static void predict(const gbt_model *model, gbt_predict_options options, results *out) {
    options.nthread = 1;
    options.allocator = &fuzz_cap;
    gbt_matrix x = probing_rows(model);
    gbt_error error;
    out->count = gbt_predict_out_count(model, ROWS, &options);
    if (out->count > MOST_RESULTS || x.columns > MOST_RESULTS ||
        !check_outcome(gbt_predict(model, x, &options, out->values, out->count, &error) == GBT_OK,
                       &error)) {
        out->count = 0;
        return;
    }
    size_t width = out->count / ROWS;
    for (size_t row = 0; x.layout == GBT_LAYOUT_DENSE && row < ROWS; row += 4) {
        static float alone[MOST_RESULTS];
        const float *samples = (const float *)x.values + row * x.columns;
        gbt_predict_row(model, samples, x.columns, &options, alone, width, &error);
        CHECK(CHECK_OK(error) && same_values(alone, out->values + row * width, width));
    }
}

/* Compares each kind of output up to that of `last`. */
static void check_same_predictions(const gbt_model *first, const gbt_model *second,
                                   gbt_predict_options last) {
    static results a;
    static results b;
    for (int output = (int)last.output; output >= GBT_OUTPUT_VALUE; output--) {
        last.output = (gbt_output)output;
        predict(first, last, &a);
        predict(second, last, &b);
        CHECK(a.count == b.count && same_values(a.values, b.values, a.count));
    }
}

static void explain(const gbt_model *model) {
    static results out;
    static double importances[MOST_RESULTS];
    gbt_error error;
    for (int kind = GBT_SHAP_EXACT; kind <= GBT_SHAP_INTERACTIONS; kind++) {
        gbt_predict_options options = {
            .shap = (gbt_shap_kind)kind, .nthread = 1, .allocator = &fuzz_cap};
        gbt_status status =
            gbt_shap(model, probing_rows(model), &options, out.values, MOST_RESULTS, &error);
        check_outcome(status == GBT_OK, &error);
    }
    for (int kind = GBT_IMPORTANCE_WEIGHT; kind <= GBT_IMPORTANCE_COVER; kind++) {
        gbt_status status =
            gbt_model_importance(model, (gbt_importance)kind, importances, MOST_RESULTS, &error);
        check_outcome(status == GBT_OK, &error);
    }
}

static void dump(const gbt_model *model) {
    static char text[MOST_TEXT];
    size_t trees = gbt_model_is_linear(model) ? 1 : gbt_model_tree_count(model);
    for (size_t tree = 0; tree < trees && tree < MOST_DUMPED_TREES; tree++) {
        for (int form = GBT_DUMP_TEXT; form <= GBT_DUMP_DOT; form++) {
            gbt_dump_options options = {.format = (gbt_dump_format)form,
                                        .with_statistics = tree == 0};
            gbt_error error;
            size_t size = 0;
            gbt_model_dump(model, tree, &options, text, sizeof text, &size, &error);
            if (check_outcome(error.status == GBT_OK, &error)) {
                CHECK(strlen(text) + 1 == size);
            }
        }
    }
}

static void look_up_names(const gbt_model *model) {
    size_t features = gbt_model_feature_count(model);
    for (size_t i = 0; i < features && i < MOST_COLUMNS; i++) {
        gbt_feature feature = gbt_model_feature(model, i);
        CHECK(!feature.name || gbt_model_find_feature(model, feature.name) >= 0);
        bool listed = feature.categories && feature.category_count > 0;
        const char *name = listed ? feature.categories[feature.category_count - 1] : "red";
        CHECK(!isnan(gbt_model_category_code(model, i, name)) || !listed);
    }
    for (size_t i = 0; i < gbt_model_class_count(model); i++) {
        CHECK(gbt_model_class_name(model, i) != NULL);
    }
    for (size_t i = 0; gbt_model_attribute_name(model, i); i++) {
        CHECK(gbt_model_attribute(model, gbt_model_attribute_name(model, i)) != NULL);
    }
    CHECK(gbt_model_best_rounds(model) <= gbt_model_round_count(model));
}

static void check_view(const gbt_model *model, const char *bytes, size_t size) {
    gbt_model_storage storage;
    gbt_error error;
    const gbt_model *view = gbt_model_view(bytes, size, &storage, &error);
    if (CHECK_OK(error)) {
        check_same_predictions(model, view, (gbt_predict_options){.output = GBT_OUTPUT_LEAF});
    }
}

static bool same_name(const char *first, const char *second) {
    return first && second ? strcmp(first, second) == 0 : first == second;
}

/* Saving leaves out the categories of a feature that no split uses. */
static bool may_lose_categories(const gbt_model *model, size_t feature) {
    size_t count = gbt_model_feature_count(model);
    double *splits = calloc(count, sizeof *splits);
    bool unused =
        splits &&
        gbt_model_importance(model, GBT_IMPORTANCE_WEIGHT, splits, count, NULL) == GBT_OK &&
        splits[feature] == 0;
    free(splits);
    return unused;
}

static void check_same_names(const gbt_model *first, const gbt_model *second) {
    for (size_t i = 0; i < MOST_COLUMNS && i < gbt_model_feature_count(first); i++) {
        gbt_feature a = gbt_model_feature(first, i);
        gbt_feature b = gbt_model_feature(second, i);
        CHECK(same_name(a.name, b.name) && a.kind == b.kind);
        CHECK(a.category_count == b.category_count ||
              (b.category_count == 0 && may_lose_categories(first, i)));
        for (size_t code = 0; code < a.category_count && code < b.category_count; code++) {
            CHECK(same_name(a.categories[code], b.categories[code]));
        }
    }
    for (size_t i = 0; i < gbt_model_class_count(first); i++) {
        CHECK(same_name(gbt_model_class_name(first, i), gbt_model_class_name(second, i)));
    }
}

static void save_and_load(const gbt_model *model, gbt_model_format format) {
    static char saved[MOST_TEXT];
    gbt_error error;
    size_t size = 0;
    gbt_status status = gbt_model_save_memory(model, format, saved, sizeof saved, &size, &error);
    if (!check_outcome(status == GBT_OK, &error)) {
        CHECK(status == GBT_ERROR_UNSUPPORTED || size > sizeof saved);
        return;
    }
    gbt_model *again = gbt_model_load_memory(saved, size, &fuzz_cap, &error);
    /* A smaller file is allowed less room for sets. */
    if (!strstr(error.message, "times the file's size") && CHECK_OK(error)) {
        check_same_names(model, again);
        check_same_predictions(model, again, (gbt_predict_options){.output = GBT_OUTPUT_MARGIN});
    }
    if (format == GBT_MODEL_FLAT) {
        check_view(model, saved, size);
    }
    gbt_model_free(again);
}

static void slice(const gbt_model *model) {
    gbt_copy_options options = {.first_round = gbt_model_round_count(model) / 2,
                                .without_statistics = 1,
                                .allocator = &fuzz_cap};
    gbt_error error;
    gbt_model *part = gbt_model_copy(model, &options, &error);
    if (check_outcome(part != NULL, &error)) {
        save_and_load(part, GBT_MODEL_FLAT);
    }
    gbt_model_free(part);
}

void use_model(const gbt_model *model) {
    look_up_names(model);
    /* Each output takes its time to save, and a file can ask for a million. */
    if (gbt_model_output_count(model) > MOST_RESULTS) {
        return;
    }
    explain(model);
    dump(model);
    for (int format = GBT_MODEL_JSON; format <= GBT_MODEL_FLAT; format++) {
        save_and_load(model, (gbt_model_format)format);
    }
    slice(model);
}

static gbt_model *load(const char *bytes, size_t size) {
    gbt_error error;
    gbt_model *model = gbt_model_load_memory(bytes, size, &fuzz_cap, &error);
    if (!check_outcome(model != NULL, &error) && error.status != GBT_ERROR_UNSUPPORTED) {
        CHECK_ERROR(error, GBT_ERROR_FORMAT, "");
    }
    return model;
}

void fuzz_model(const char *bytes, size_t size) {
    gbt_model *model = load(bytes, size);
    if (model) {
        use_model(model);
    }
    gbt_model_free(model);
}

/* Gives the bytes their true size and checksum, or hardly a change would get past those. */
static char *mended_flat(const char *bytes, size_t size) {
    char *mended = exact_copy(bytes, size);
    if (size >= FLAT_SIZE_AT + 8) {
        for (size_t i = 0; i < 4; i++) {
            mended[FLAT_SIZE_AT + i] = (char)(size >> 8 * i & 0xff);
        }
        mend_checksum(mended, size);
    }
    return mended;
}

/* Loading lets an intercept's last bits differ, so the trees are compared apart from it. */
static void compare_view(const gbt_model *view, const gbt_model *model) {
    static const float zeroes[MOST_RESULTS];
    gbt_predict_options options = {.output = GBT_OUTPUT_LEAF, .base_margin = zeroes};
    if (gbt_model_output_count(view) <= MOST_RESULTS / ROWS) {
        check_same_predictions(view, model, options);
    }
    static results a;
    static results b;
    gbt_predict_options no_trees = {.output = GBT_OUTPUT_MARGIN,
                                    .first_round = gbt_model_round_count(model)};
    if (view != model && !gbt_model_is_linear(model)) {
        predict(view, no_trees, &a);
        predict(model, no_trees, &b);
        for (size_t i = 0; i < a.count; i++) {
            CHECK_NEAR(a.values[i], b.values[i], 1.2e-5 * (1 + fabsf(b.values[i])));
        }
    }
}

/* A view may pass what loading refuses, and must then be safe all the same. */
void fuzz_flat(const char *bytes, size_t size) {
    gbt_model_storage storage;
    gbt_error error;
    check_outcome(gbt_model_view(bytes, size, &storage, &error) != NULL, &error);
    char *mended = mended_flat(bytes, size);
    const gbt_model *view = gbt_model_view(mended, size, &storage, &error);
    gbt_model *model = load(mended, size);
    if (check_outcome(view != NULL, &error)) {
        look_up_names(view);
        compare_view(view, model ? model : view);
    }
    if (model) {
        use_model(model);
    }
    gbt_model_free(model);
    free(mended);
}
