/* gbt predict: writes a line of CSV for each row of a table, which it reads batch by batch. */
#include "../common/arguments.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "../common/output.h"
#include "../data/tables.h"
#include "../data/warnings.h"
#include "../model/changes.h"
#include "../model/load.h"
#include "../model/params.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Limits memory, since a row's results can be far larger than the row. */
#define MAX_RESULTS_AT_ONCE ((size_t)1 << 22)

typedef struct prediction {
    const gbt_model *model;
    gbt_predict_options options;
    bool explains;
    size_t width; /* results per row */
    float *results;
    FILE *out;
    bool has_header;
    gbt_table_contents skipped;
} prediction;

static bool names_classes(const prediction *p) {
    return !p->explains && p->options.output == GBT_OUTPUT_VALUE &&
           gbt_model_class_count(p->model) > 0;
}

static bool outputs_probabilities(const gbt_model *model) {
    const char *objective = gbt_model_objective(model);
    return strstr(objective, ":softprob") || strstr(objective, ":logistic");
}

static void write_class_header(const prediction *p) {
    fputs("prediction", p->out);
    for (size_t i = 0; outputs_probabilities(p->model) && i < gbt_model_class_count(p->model);
         i++) {
        fputc(',', p->out);
        cli_put_csv_string(p->out, gbt_model_class_name(p->model, i));
    }
}

static void write_numbered_header(const prediction *p) {
    static const char *const stems[] = {"prediction", "margin", "tree"};
    bool numbered = p->width > 1 || p->options.output == GBT_OUTPUT_LEAF;
    for (size_t i = 0; i < p->width; i++) {
        fprintf(p->out, "%s%s", i > 0 ? "," : "", stems[p->options.output]);
        if (numbered) {
            fprintf(p->out, "_%zu", i);
        }
    }
}

/* Writes a feature's name, or "f3" as XGBoost does, or "bias" after the last feature. */
static void name_term(const gbt_model *model, size_t index, char *name, size_t size) {
    const char *given = gbt_model_feature(model, index).name;
    if (index == gbt_model_feature_count(model)) {
        snprintf(name, size, "bias");
    } else if (given) {
        snprintf(name, size, "%s", given);
    } else {
        snprintf(name, size, "f%zu", index);
    }
}

/* A SHAP column is named FEATURE, or FEATURE*FEATURE for interactions, with the prefix OUTPUT: if
 * there are several outputs. */
static void name_explanation(const prediction *p, size_t column, char *name, size_t size) {
    size_t terms = gbt_model_feature_count(p->model) + 1;
    size_t outputs = gbt_model_output_count(p->model);
    size_t output = column / (p->width / outputs);
    const char *class_name = gbt_model_class_name(p->model, output);
    name[0] = '\0';
    if (outputs > 1 && class_name) {
        snprintf(name, size / 4, "%s:", class_name);
    } else if (outputs > 1) {
        snprintf(name, size / 4, "%zu:", output);
    }
    if (p->options.shap == GBT_SHAP_INTERACTIONS) {
        name_term(p->model, column / terms % terms, name + strlen(name), size / 4);
        snprintf(name + strlen(name), size / 4, "*");
    }
    name_term(p->model, column % terms, name + strlen(name), size / 4);
}

static void write_explanation_header(const prediction *p) {
    char name[4096];
    for (size_t column = 0; column < p->width; column++) {
        name_explanation(p, column, name, sizeof name);
        fputs(column > 0 ? "," : "", p->out);
        cli_put_csv_string(p->out, name);
    }
}

/* Called once the first rows are predicted, so that an unreadable file leaves no output. */
static void write_header_once(prediction *p) {
    if (p->has_header) {
        return;
    }
    if (p->explains) {
        write_explanation_header(p);
    } else if (names_classes(p)) {
        write_class_header(p);
    } else {
        write_numbered_header(p);
    }
    fputc('\n', p->out);
    p->has_header = true;
}

static size_t predicted_class(const prediction *p, const float *values) {
    const char *objective = gbt_model_objective(p->model);
    if (strcmp(objective, "multi:softmax") == 0) {
        return (size_t)values[0];
    }
    if (p->width == 1) {
        return values[0] > (strcmp(objective, "binary:logitraw") == 0 ? 0.0f : 0.5f);
    }
    size_t best = 0;
    for (size_t i = 1; i < p->width; i++) {
        best = values[i] > values[best] ? i : best;
    }
    return best;
}

static void write_values(FILE *out, const float *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (i > 0) {
            fputc(',', out);
        }
        cli_put_float(out, values[i]);
    }
}

static void write_class(const prediction *p, const float *values) {
    cli_put_csv_string(p->out, gbt_model_class_name(p->model, predicted_class(p, values)));
    if (outputs_probabilities(p->model)) {
        float both[] = {1 - values[0], values[0]};
        fputc(',', p->out);
        write_values(p->out, p->width == 1 ? both : values, gbt_model_class_count(p->model));
    }
}

static void predict_or_explain(const prediction *p, gbt_matrix x, float *out, size_t count) {
    gbt_error error;
    (p->explains ? gbt_shap : gbt_predict)(p->model, x, &p->options, out, count, &error);
    cli_check(&error, NULL);
}

static void predict_rows(prediction *p, gbt_matrix x) {
    size_t count = x.rows * p->width;
    p->results = cli_resize(p->results, count, sizeof *p->results);
    predict_or_explain(p, x, p->results, count);
    write_header_once(p);
    for (size_t row = 0; row < x.rows; row++) {
        const float *values = p->results + row * p->width;
        if (names_classes(p)) {
            write_class(p, values);
        } else {
            write_values(p->out, values, p->width);
        }
        fputc('\n', p->out);
    }
}

static void predict_batch(prediction *p, gbt_table_contents contents) {
    gbt_matrix x = contents.x;
    const float *margins = contents.options.base_margin;
    size_t outputs = gbt_model_output_count(p->model);
    if (margins && contents.options.base_margin_columns != outputs) {
        cli_fail(CLI_USAGE_ERROR, "--margin must name a column for each of the model's %zu outputs",
                 outputs);
    }
    size_t step = 1 + MAX_RESULTS_AT_ONCE / (1 + p->width);
    for (size_t first = 0; first < x.rows; first += step) {
        p->options.base_margin = margins ? margins + first * outputs : NULL;
        predict_rows(p, cli_rows_of(x, first, x.rows - first < step ? x.rows - first : step));
    }
    cli_add_skipped(&p->skipped, &contents);
    if (ferror(p->out)) {
        cli_close_output(p->out);
    }
}

/* Predicts zero rows, so that the library reports a bad request before any data is read. */
static void check_request(const prediction *p) {
    float unused = 0;
    predict_or_explain(p, gbt_dense(&unused, 0, gbt_model_feature_count(p->model)), &unused, 0);
}

/* The kinds of gbt_output come first, and then those of gbt_shap_kind. */
static void choose_output(prediction *p, const cli_args *args) {
    static const char *const kinds[] = {
        "value", "margin", "leaf", "shap", "approximate-shap", "interactions", NULL};
    const char *given = cli_option_value(args, "--output");
    if (given && strpbrk(given, "./")) {
        cli_fail(CLI_USAGE_ERROR, "--output says what to predict; for a file, write -o %s", given);
    }
    size_t kind = cli_option_choice(args, "--output", kinds);
    p->explains = kind > GBT_OUTPUT_LEAF;
    if (p->explains) {
        p->options.shap = (gbt_shap_kind)(kind - GBT_OUTPUT_LEAF - 1);
    } else {
        p->options.output = (gbt_output)kind;
    }
}

/* Returns null for the CPU, which needs no predictor. */
static gbt_predictor *make_predictor(const gbt_model *model, gbt_device device) {
    if (device.kind == GBT_CPU) {
        return NULL;
    }
    gbt_error error;
    gbt_predictor *predictor = gbt_predictor_create(model, device, NULL, &error);
    cli_check(&error, NULL);
    return predictor;
}

/* The batches have been freed, so the feature names come from the model. */
static void warn_of_skipped(prediction *p, const char *path) {
    size_t count = p->skipped.first_unknown_feature + 1;
    gbt_feature *features = cli_resize(NULL, count, sizeof *features);
    for (size_t i = 0; i < count; i++) {
        features[i] = gbt_model_feature(p->model, i);
    }
    p->skipped.options.features = features;
    cli_warn_of_skipped(&p->skipped, path);
    free(features);
}

static void run(const cli_args *args) {
    prediction p = {0};
    choose_output(&p, args);
    gbt_params params = cli_make_params(args, NULL);
    p.options.nthread = params.nthread;
    cli_check_output_path(args, cli_option_value(args, "-o"));
    gbt_model *model = cli_read_model(args, args->operands[0]);
    p.model = model;
    p.options.end_round = cli_end_round(args, model);
    check_request(&p);
    if (p.explains || p.options.output == GBT_OUTPUT_MARGIN) {
        cli_note_positive_class(model);
    }
    p.options.predictor = make_predictor(model, params.device);
    p.width = (p.explains ? gbt_shap_out_count : gbt_predict_out_count)(model, 1, &p.options);
    p.out = cli_open_output(cli_option_value(args, "-o"));

    gbt_table_options reading = {.model = model, .features_only = 1, .nthread = p.options.nthread};
    cli_file *file = cli_open_file(args, args->operands[1], reading);
    for (gbt_table_contents batch; cli_read_batch(file, &batch);) {
        predict_batch(&p, batch);
    }
    write_header_once(&p);
    cli_close_output(p.out);
    warn_of_skipped(&p, args->operands[1]);
    cli_close_file(file);
    gbt_predictor_free(p.options.predictor);
    gbt_model_free(model);
    free(p.results);
}

static const cli_option options[] = {
    {"--output", "KIND", "value (the default), margin, leaf, shap, approximate-shap, interactions"},
    {"-o", "FILE", "where to write; standard output by default"},
    {"--rounds", "COUNT", "use only the first rounds; or best, or all"},
    {"device", "DEVICE", "cpu (the default), gpu or gpu:N"},
    {"nthread", "COUNT", "by default, every processor that may be used"},
    {NULL, NULL, NULL},
};

const cli_command cli_predict = {
    .name = "predict",
    .operands = "MODEL DATA",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Write a model's predictions for a table, as CSV",
    .options = {options, cli_model_options, cli_column_options, cli_file_options},
    .run = run,
};
