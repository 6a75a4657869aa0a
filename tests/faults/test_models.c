/* Failed allocations in loading, saving, copying, inspecting, predicting and explaining. */
#include "../formats/peer_files.h"
#include "random_model.h"
#include "sweep.h"
#include "training.h"

#include <stdio.h>

enum {
    ROOM = 1 << 16
};

static char text[ROOM];
static float results[ROOM];

static gbt_model *load(const saved_model *file) {
    gbt_error error;
    gbt_model *model;
    do {
        model = gbt_model_load_memory(file->bytes, file->size, faulty_allocator(), &error);
    } while (must_retry(&error));
    return model;
}

static void save_in_each_format(const gbt_model *model) {
    for (int format = GBT_MODEL_JSON; format <= GBT_MODEL_FLAT; format++) {
        gbt_error error;
        size_t size = 0;
        do {
            gbt_model_save_memory(model, (gbt_model_format)format, text, ROOM, &size, &error);
        } while (error.status != GBT_ERROR_UNSUPPORTED && must_retry(&error));
        note_result(text, size);
    }
}

static void inspect(const gbt_model *model) {
    gbt_error error;
    double importances[64] = {0};
    gbt_importance kind = gbt_model_is_linear(model) ? GBT_IMPORTANCE_WEIGHT : GBT_IMPORTANCE_GAIN;
    do {
        gbt_model_importance(model, kind, importances, 64, &error);
    } while (must_retry(&error));
    note_result(importances, sizeof importances);
    gbt_dump_options options = {.format = GBT_DUMP_JSON, .with_statistics = 1};
    size_t size = 0;
    do {
        gbt_model_dump(model, 0, &options, text, ROOM, &size, &error);
    } while (must_retry(&error));
    note_result(text, size);
}

static void copy_with_changes(const gbt_model *model) {
    const gbt_attribute note = {"note", "copied"};
    gbt_copy_options options = {.attributes = &note, .attribute_count = 1, .without_statistics = 1};
    options.first_round = gbt_model_tree_count(model) > 0 && gbt_model_round_count(model) > 1;
    options.allocator = faulty_allocator();
    gbt_error error;
    gbt_model *copy;
    do {
        copy = gbt_model_copy(model, &options, &error);
    } while (must_retry(&error));
    note_model(copy);
    gbt_model_free(copy);
}

static void load_alone(const void *file) {
    gbt_model *model = load(file);
    note_model(model);
    gbt_model_free(model);
}

static void load_and_use(const void *file) {
    gbt_model *model = load(file);
    save_in_each_format(model);
    inspect(model);
    copy_with_changes(model);
    gbt_model_free(model);
}

/* Frees the file. */
static void sweep_file(saved_model file, const char *title) {
    sweep(FAULT_ALLOCATION, load_and_use, &file, title);
    gbt_model *model = load_and_free(file);
    saved_model flat = save_model(model, GBT_MODEL_FLAT);
    sweep(FAULT_ALLOCATION, load_alone, &flat, title);
    free(flat.bytes);
    gbt_model_free(model);
}

static void sweep_peer_files(fixture *from) {
    static const char *const keys[] = {"json", "ubjson", "lightgbm"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        saved_model file = peer_file(from, keys[i]);
        if (file.bytes) {
            sweep_file(file, keys[i]);
        }
    }
}

/* The recorded files have no class names, and no names that XGBoost's formats must escape. */
static void a_model_of_our_own_survives_each_failed_allocation(void) {
    static const char *const classes[] = {"no", "yes"};
    gbt_feature features[SAMPLE_COLUMNS];
    memcpy(features, sample_features(), sizeof features);
    features[0].name = "size<3";
    sample_table table = sample_table_make(60, 1);
    gbt_data_options options = {.features = features, .classes = classes, .class_count = 2};
    gbt_data *data = gbt_data_create(sample_matrix(&table), table.flags, &options, NULL);
    gbt_model *model = trained("objective=binary:logistic num_round=2", data);
    sweep_file(save_model(model, GBT_MODEL_JSON), "named classes");
    gbt_model_free(model);
    gbt_data_free(data);
    sample_table_free(table);
}

typedef struct request {
    const gbt_model *model;
    gbt_matrix x;
} request;

static void predict_each_output(const request *asked, gbt_predict_options options) {
    for (int output = GBT_OUTPUT_VALUE; output <= GBT_OUTPUT_LEAF; output++) {
        options.output = (gbt_output)output;
        size_t count = gbt_predict_out_count(asked->model, asked->x.rows, &options);
        gbt_error error = {GBT_OK, ""};
        do {
            memset(results, 0, count * sizeof *results);
            if (count > 0) {
                gbt_predict(asked->model, asked->x, &options, results, ROOM, &error);
            }
        } while (must_retry(&error));
        note_result(results, count * sizeof *results);
    }
}

static void explain_in_each_way(const request *asked, gbt_predict_options options) {
    gbt_matrix x = asked->x;
    x.rows = x.layout == GBT_LAYOUT_CSC ? x.rows : 2;
    for (int kind = GBT_SHAP_EXACT; kind <= GBT_SHAP_INTERACTIONS; kind++) {
        options.shap = (gbt_shap_kind)kind;
        size_t count = gbt_shap_out_count(asked->model, x.rows, &options);
        gbt_error error;
        do {
            memset(results, 0, count * sizeof *results);
            gbt_shap(asked->model, x, &options, results, ROOM, &error);
        } while (must_retry(&error));
        note_result(results, count * sizeof *results);
    }
}

static void predict_and_explain(const void *context) {
    const request *asked = context;
    gbt_predict_options options = {.allocator = faulty_allocator(), .nthread = 2};
    gbt_error error;
    do {
        options.predictor = gbt_predictor_create(asked->model, (gbt_device){GBT_CPU, 0},
                                                 faulty_allocator(), &error);
    } while (must_retry(&error));
    predict_each_output(asked, options);
    explain_in_each_way(asked, options);
    gbt_predictor_free(options.predictor);
}

static void predicting_and_explaining_survive_each_failed_allocation(void) {
    static const model_shape shapes[] = {
        {.features = 4, .rounds = 9, .leaves = 8, .depth = 3},
        {.features = 6, .rounds = 2, .leaves = 9, .depth = 9, .categories = 40, .dropout = true},
        {.features = 3, .rounds = 2, .leaves = 4, .depth = 3, .classes = 3, .vector_leaves = true},
        {.features = 3, .rounds = 1, .linear = true},
    };
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        gbt_model *model = random_model(&shapes[i]);
        float *rows = random_rows(&shapes[i], 600);
        request asked[] = {{model, gbt_dense(rows, 600, shapes[i].features)},
                           {model, sparse_rows(rows, 20, shapes[i].features, GBT_LAYOUT_CSR)},
                           {model, sparse_rows(rows, 3, shapes[i].features, GBT_LAYOUT_CSC)}};
        sweep(FAULT_ALLOCATION, predict_and_explain, &asked[0], "dense rows");
        sweep(FAULT_ALLOCATION, predict_and_explain, &asked[1], "CSR");
        sweep(FAULT_ALLOCATION, predict_and_explain, &asked[2], "CSC");
        free((void *)asked[1].x.starts);
        free((void *)asked[2].x.starts);
        free(rows);
        gbt_model_free(model);
    }
}

int main(void) {
    run_fixtures("tests/formats/fixtures/xgboost-3.4.2.txt", sweep_peer_files);
    run_fixtures("tests/formats/fixtures/lightgbm-4.7.0.txt", sweep_peer_files);
    RUN(a_model_of_our_own_survives_each_failed_allocation);
    RUN(predicting_and_explaining_survive_each_failed_allocation);
    return test_status();
}
