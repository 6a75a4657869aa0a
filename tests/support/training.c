#include "training.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

gbt_params params_from(const char *settings) {
    gbt_params params = gbt_default_params();
    for (const char *next = settings; *next; next += strspn(next, " ")) {
        char name[512];
        size_t length = strcspn(next, " ");
        snprintf(name, sizeof name, "%.*s", (int)length, next);
        char *value = strchr(name, '=');
        if (CHECK(value != NULL)) {
            gbt_error error;
            *value++ = '\0';
            gbt_params_set(&params, name, value, &error);
            CHECK_OK(error);
        }
        next += length;
    }
    return params;
}

gbt_data *labelled(const sample_table *table, const float *labels) {
    gbt_data_options options = {0};
    options.features = sample_features();
    gbt_error error;
    gbt_data *data = gbt_data_create(sample_matrix(table), labels, &options, &error);
    CHECK_OK(error);
    return data;
}

gbt_data *labelled_in_queries(const sample_table *table, const float *labels) {
    gbt_data_options options = {0};
    options.features = sample_features();
    options.query_ids = table->query_ids;
    gbt_error error;
    gbt_data *data = gbt_data_create(sample_matrix(table), labels, &options, &error);
    CHECK_OK(error);
    return data;
}

gbt_model *trained(const char *settings, const gbt_data *data) {
    gbt_params params = params_from(settings);
    gbt_error error;
    gbt_model *model = gbt_train(&params, data, NULL, &error);
    CHECK_OK(error);
    return model;
}

gbt_trainer *finished_trainer(const gbt_params *params, const gbt_data *data,
                              const gbt_trainer_options *options) {
    gbt_error error;
    gbt_trainer *trainer = gbt_trainer_create(params, data, options, &error);
    while (!gbt_trainer_done(trainer)) {
        gbt_trainer_step(trainer, &error);
    }
    CHECK_OK(error);
    return trainer;
}

gbt_error refusal(const char *settings, const gbt_data *data, const gbt_trainer_options *options) {
    gbt_params params = params_from(settings);
    gbt_error error;
    gbt_trainer *trainer = gbt_trainer_create(&params, data, options, &error);
    CHECK(trainer == NULL);
    gbt_trainer_free(trainer);
    return error;
}

char *json_of(const gbt_model *model) {
    size_t size = 0;
    gbt_error error;
    gbt_model_save_memory(model, GBT_MODEL_JSON, NULL, 0, &size, &error);
    CHECK_OK(error);
    char *text = (char *)calloc(size + 1, 1);
    gbt_model_save_memory(model, GBT_MODEL_JSON, text, size, &size, &error);
    CHECK_OK(error);
    return text;
}

bool same_bytes(const gbt_model *a, const gbt_model *b) {
    char *texts[2] = {json_of(a), json_of(b)};
    bool same = strcmp(texts[0], texts[1]) == 0;
    free(texts[0]);
    free(texts[1]);
    return same;
}

bool same_but_for_missing(const gbt_model *a, const gbt_model *b) {
    gbt_attribute removed = {"gbt.missing", NULL};
    gbt_copy_options options = {.attributes = &removed, .attribute_count = 1};
    gbt_model *first = gbt_model_copy(a, &options, NULL);
    gbt_model *second = gbt_model_copy(b, &options, NULL);
    bool same = same_bytes(first, second);
    gbt_model_free(first);
    gbt_model_free(second);
    return same;
}

gbt_model *reloaded(gbt_model *model) {
    char *text = json_of(model);
    gbt_error error;
    gbt_model *loaded = gbt_model_load_memory(text, strlen(text), NULL, &error);
    CHECK_OK(error);
    free(text);
    gbt_model_free(model);
    return loaded;
}

float *predictions_of(const gbt_model *model, gbt_matrix x, gbt_output output) {
    gbt_predict_options options = {0};
    options.output = output;
    size_t count = gbt_predict_out_count(model, x.rows, &options);
    float *out = (float *)calloc(count + x.rows, sizeof(float));
    gbt_error error;
    gbt_predict(model, x, &options, out, count, &error);
    CHECK_OK(error);
    return out;
}

bool same_margins(const gbt_model *a, const gbt_model *b, gbt_matrix x) {
    size_t outputs = gbt_model_output_count(a);
    float *margins[2] = {predictions_of(a, x, GBT_OUTPUT_MARGIN),
                         predictions_of(b, x, GBT_OUTPUT_MARGIN)};
    bool same = outputs == gbt_model_output_count(b) &&
                memcmp(margins[0], margins[1], x.rows * outputs * sizeof(float)) == 0;
    free(margins[0]);
    free(margins[1]);
    return same;
}

double rmse_of(const gbt_model *model, gbt_matrix x, const float *labels) {
    float *values = predictions_of(model, x, GBT_OUTPUT_VALUE);
    size_t count = gbt_predict_out_count(model, x.rows, NULL);
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        double residual = (double)values[i] - labels[i];
        total += residual * residual;
    }
    free(values);
    return sqrt(total / (double)count);
}
