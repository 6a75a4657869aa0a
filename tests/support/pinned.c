#include "pinned.h"

#include "check.h"
#include "sample_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A commit that moves either says why. */
#define PINNED_MODELS "de91aa5eef5c3307"
#define PINNED_PREDICTIONS "64840d8e9ed639f2"

#define VALID_ROWS 400
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum label_kind {
    TARGETS,
    FLAGS,
    CLASSES
} label_kind;

typedef struct recipe {
    size_t rows;
    label_kind labels;
    bool weighted;
    const char *settings;
} recipe;

static const recipe recipes[] = {
    /* Long enough to wake the threads, and for the cuts to come from a sample. */
    {140000, FLAGS, false, "objective=binary:logistic num_round=2 max_depth=4 eval_metric=auc"},
    {3000, TARGETS, true, "num_round=4 max_depth=9 alpha=0.5 gamma=0.25 min_child_weight=2"},
    {1500, CLASSES, false, "objective=multi:softprob num_round=3 max_bin=32 max_delta_step=0.7"},
    {600, FLAGS, true, "objective=binary:logistic num_round=30 eta=0.9 early_stopping_rounds=2"},
};

typedef struct hashes {
    uint64_t models, predictions;
} hashes;

/* One step of FNV-1a. */
static uint64_t mix(uint64_t hash, uint32_t value) {
    return (hash ^ value) * 0x100000001b3u;
}

static void apply_settings(gbt_params *params, const char *settings) {
    char name[64];
    char value[64];
    int used = 0;
    while (sscanf(settings, " %63[^=]=%63s%n", name, value, &used) == 2) {
        gbt_error error;
        gbt_params_set(params, name, value, &error);
        CHECK_OK(error);
        settings += used;
    }
}

static gbt_data *data_of(const sample_table *table, const recipe *how) {
    const float *labels[] = {table->targets, table->flags, table->classes};
    gbt_data_options options;
    memset(&options, 0, sizeof options);
    options.features = sample_features();
    options.weights = how->weighted ? table->weights : NULL;
    return gbt_data_create(sample_matrix(table), labels[how->labels], &options, NULL);
}

static uint64_t hash_file(uint64_t hash, const gbt_model *model) {
    size_t size = 0;
    CHECK(gbt_model_save_memory(model, GBT_FORMAT_JSON, NULL, 0, &size, NULL) == GBT_OK);
    unsigned char *bytes = (unsigned char *)malloc(size + 1);
    if (CHECK(gbt_model_save_memory(model, GBT_FORMAT_JSON, bytes, size, &size, NULL) == GBT_OK)) {
        for (size_t i = 0; i < size; i++) {
            hash = mix(hash, bytes[i]);
        }
    }
    free(bytes);
    return hash;
}

static uint64_t hash_predictions(uint64_t hash, const gbt_model *model, gbt_matrix x) {
    size_t count = gbt_predict_size(model, x.rows, NULL);
    float *values = (float *)calloc(count, sizeof *values);
    if (CHECK(gbt_predict(model, x, NULL, values, count, NULL) == GBT_OK)) {
        for (size_t i = 0; i < count; i++) {
            uint32_t bits = 0;
            memcpy(&bits, &values[i], sizeof bits);
            hash = mix(hash, bits);
        }
    }
    free(values);
    return hash;
}

static hashes follow_recipe(hashes so_far, const recipe *how, gbt_params params) {
    sample_table train_table = sample_table_make(how->rows, 1);
    sample_table valid_table = sample_table_make(VALID_ROWS, 2);
    gbt_data *train = data_of(&train_table, how);
    gbt_data *valid = data_of(&valid_table, how);
    apply_settings(&params, how->settings);
    gbt_error error;
    gbt_model *model = gbt_train(&params, train, valid, &error);
    if (CHECK_OK(error)) {
        so_far.models = hash_file(so_far.models, model);
        so_far.predictions =
            hash_predictions(so_far.predictions, model, sample_matrix(&valid_table));
    }
    gbt_model_free(model);
    gbt_data_free(valid);
    gbt_data_free(train);
    sample_table_free(valid_table);
    sample_table_free(train_table);
    return so_far;
}

static void check_hash(uint64_t hash, const char *pinned) {
    char text[17];
    snprintf(text, sizeof text, "%016" PRIx64, hash);
    CHECK_TEXT(text, pinned);
}

void check_pinned_hashes(gbt_params base) {
    hashes all = {0xcbf29ce484222325u, 0xcbf29ce484222325u};
    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        all = follow_recipe(all, &recipes[i], base);
        /* Comparing these lines between two builds finds the first model that differs. */
        if (getenv("SHOW_HASHES")) {
            printf("  %016" PRIx64 " %016" PRIx64 " after %s\n", all.models, all.predictions,
                   recipes[i].settings);
        }
    }
    check_hash(all.models, PINNED_MODELS);
    check_hash(all.predictions, PINNED_PREDICTIONS);
}
