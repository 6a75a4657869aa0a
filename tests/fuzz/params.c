/* The target for parameters. An input is the command line's file of parameters or, if it has a
 * zero byte, names and values for the setter with such a byte after each. */
#include "../../src/cli/common/memory.h"
#include "../../src/cli/common/messages.h"
#include "../../src/cli/common/parameter_file.h"
#include "sample_table.h"
#include "targets.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = SAMPLE_ROWS_PER_QUERY + 4
};

/* ---- In place of the command's own, in which a failure ends the process ---- */

static jmp_buf on_failure;
static void *last_block;

void cli_fail(int status, const char *format, ...) {
    CHECK(status == CLI_USAGE_ERROR && format);
    longjmp(on_failure, 1);
}

void *cli_resize(void *items, size_t count, size_t item_size) {
    last_block = realloc(items, (count > 0 ? count : 1) * item_size);
    return last_block;
}

/* ---- Setting ---- */

static void set(gbt_params *params, const char *name, const char *value, bool borrow) {
    unsigned char before[sizeof *params];
    memcpy(before, params, sizeof before);
    gbt_error error;
    gbt_status status = borrow ? gbt_params_set_borrowed(params, name, value, &error)
                               : gbt_params_set(params, name, value, &error);
    if (!check_outcome(status == GBT_OK, &error)) {
        CHECK(memcmp(before, (const unsigned char *)params, sizeof before) == 0);
    }
}

static void set_from_pairs(gbt_params *params, const char *name, const char *end) {
    while (name + strlen(name) < end) {
        const char *value = name + strlen(name) + 1;
        set(params, name, value, false);
        name = value + strlen(value);
        name += name < end;
    }
}

static void set_from_file(gbt_params *params, char *text) {
    cli_args args = {.file_text = text, .params = malloc(sizeof(cli_setting))};
    void *first_list = args.params;
    if (setjmp(on_failure)) {
        free(first_list);
        free(last_block);
        return;
    }
    cli_parse_parameter_file(&args, "file");
    for (size_t i = 0; i < args.param_count; i++) {
        set(params, args.params[i].name, args.params[i].value, true);
    }
    free(args.params);
}

/* ---- Training ---- */

static void hold_to(int *count, int most) {
    *count = *count < most ? *count : most;
}

/* Whoever asks for much work gets it, so that is no find. */
static void ask_for_little(gbt_params *params) {
    hold_to(&params->num_round, 2);
    hold_to(&params->nthread, 3);
    hold_to(&params->num_parallel_tree, 2);
    hold_to(&params->num_class, 8);
    hold_to(&params->lambdarank_num_pair_per_sample, 50);
    params->allocator = fuzz_cap;
}

static gbt_data *fitting_data(const sample_table *table, const gbt_params *params) {
    const char *objective = params->objective ? params->objective : "";
    bool ranks = strstr(objective, "rank:");
    bool binary = ranks || strstr(objective, "binary:") || strstr(objective, "logistic");
    const float *labels = strstr(objective, "multi:") ? table->classes : table->amounts;
    bool takes_categories = params->max_cat_to_onehot != gbt_default_params().max_cat_to_onehot;
    gbt_data_options options = {
        .features = takes_categories ? sample_features() : NULL,
        .label_upper = strstr(objective, ":aft") ? table->amounts : NULL,
        .query_ids = ranks ? table->query_ids : NULL,
        .weights = ranks ? NULL : table->weights,
    };
    return gbt_data_create(sample_matrix(table), binary ? table->flags : labels, &options, NULL);
}

/* The second training goes on from the first one's model, or updates it. */
static void train(const gbt_params *params) {
    sample_table table = sample_table_make(ROWS, 1);
    gbt_data *data = fitting_data(&table, params);
    gbt_params first = *params;
    if (params->process_type && strcmp(params->process_type, "update") == 0) {
        gbt_params_set(&first, "process_type", "None", NULL);
        gbt_params_set(&first, "updater", "None", NULL);
    }
    gbt_error error;
    gbt_model *model = gbt_train(&first, data, data, &error);
    if (check_outcome(model != NULL, &error)) {
        use_model(model);
        gbt_trainer_options options = {.start = model};
        gbt_trainer *trainer = gbt_trainer_create(params, data, &options, &error);
        if (check_outcome(trainer != NULL, &error)) {
            check_outcome(gbt_trainer_step(trainer, &error) == GBT_OK, &error);
        }
        gbt_trainer_free(trainer);
    }
    gbt_model_free(model);
    gbt_data_free(data);
    sample_table_free(table);
}

void fuzz_params(const char *bytes, size_t size) {
    char *text = calloc(size + 1, 1);
    memcpy(text, bytes, size);
    gbt_params defaults = gbt_default_params();
    gbt_params params;
    memcpy(&params, &defaults, sizeof params);
    if (strlen(text) < size) {
        set_from_pairs(&params, text, text + size);
    } else {
        set_from_file(&params, text);
    }
    if (memcmp((const char *)&params, (const char *)&defaults, sizeof params) != 0) {
        ask_for_little(&params);
        train(&params);
    }
    free(text);
}
