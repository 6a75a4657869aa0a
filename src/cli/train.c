/* gbt train: from a table to a saved model. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>

/* A file, read and ready to train on or to score. */
typedef struct dataset {
    gbt_table *table;
    gbt_data *data;
    char name[32]; /* in scores */
} dataset;

/* The training set, and then the validation sets. */
typedef struct datasets {
    dataset *list;
    size_t count;
} datasets;

static void add_dataset(datasets *sets, const cli_args *args, const char *path,
                        gbt_table_options options) {
    dataset *set = &sets->list[sets->count++];
    set->table = cli_load_table(args, path, options);
    set->data = cli_table_data(set->table, path);
}

static datasets load_datasets(const cli_args *args, const gbt_params *params) {
    datasets sets = {cli_resize(NULL, 1 + args->option_count, sizeof *sets.list), 0};
    gbt_table_options options = {.threads = params->nthread};
    add_dataset(&sets, args, args->operands[0], options);
    cli_describe_table(sets.list[0].table, args->operands[0]);
    options.like = sets.list[0].table;
    for (size_t i = 0; i < args->option_count; i++) {
        if (strcmp(args->options[i].name, "--valid") == 0) {
            const char *path = args->options[i].value;
            add_dataset(&sets, args, path, options);
            gbt_table_contents contents = gbt_table_view(sets.list[sets.count - 1].table);
            cli_note("%s: %zu row%s to validate on", cli_path_name(path), contents.x.rows,
                     cli_plural(contents.x.rows));
            cli_warn_of_losses(&contents, path);
        }
    }
    snprintf(sets.list[0].name, sizeof sets.list[0].name, "train");
    for (size_t i = 1; i < sets.count; i++) {
        snprintf(sets.list[i].name, sizeof sets.list[i].name,
                 sets.count == 2 ? "valid" : "valid%zu", i);
    }
    return sets;
}

static void free_datasets(datasets sets) {
    for (size_t i = 0; i < sets.count; i++) {
        gbt_data_free(sets.list[i].data);
        gbt_table_free(sets.list[i].table);
    }
    free(sets.list);
}

/* Without a validation set, progress shows the training set's score. */
static gbt_trainer *create_trainer(const gbt_params *params, datasets sets) {
    gbt_valid_set *scored = cli_resize(NULL, sets.count, sizeof *scored);
    gbt_trainer_options options = {.valid = scored};
    for (size_t i = sets.count == 1 && !cli_is_quiet() ? 0 : 1; i < sets.count; i++) {
        scored[options.valid_count++] = (gbt_valid_set){sets.list[i].name, sets.list[i].data};
    }
    gbt_error error;
    gbt_trainer *trainer = gbt_trainer_create(params, sets.list[0].data, &options, &error);
    cli_check(&error, NULL);
    free(scored);
    return trainer;
}

static void train_all_rounds(gbt_trainer *trainer) {
    cli_progress display = cli_progress_start();
    gbt_progress progress = gbt_trainer_progress(trainer);
    gbt_error error = {GBT_OK, ""};
    while (!gbt_trainer_done(trainer) && gbt_trainer_step(trainer, &error) == GBT_OK) {
        progress = gbt_trainer_progress(trainer);
        cli_progress_show(&display, &progress);
    }
    progress = gbt_trainer_progress(trainer);
    cli_progress_end(&display, &progress);
    cli_check(&error, NULL);
}

static void save_model(const gbt_trainer *trainer, const char *path) {
    gbt_error error;
    gbt_model *model = gbt_trainer_model(trainer, &error);
    cli_check(&error, NULL);
    gbt_model_save(model, path, &error);
    cli_check(&error, NULL);
    gbt_model_free(model);
    cli_note("saved %s", path);
}

static void run(const cli_args *args) {
    if (cli_value(args, "--quiet")) {
        cli_be_quiet();
    }
    const char *path = cli_value(args, "-o");
    gbt_params params = cli_params(args);
    if (params.early_stopping_rounds > 0 && !cli_value(args, "--valid")) {
        cli_fail(CLI_WRONG_CALL, "early_stopping_rounds needs a validation set: --valid FILE");
    }
    if (path) {
        cli_check_model_path(args, path);
    }
    datasets sets = load_datasets(args, &params);
    cli_fit_objective(args, sets.list[0].table, &params);
    gbt_trainer *trainer = create_trainer(&params, sets);
    cli_note("objective %s%s", params.objective, path ? "" : "; without -o, no model is saved");
    train_all_rounds(trainer);
    if (path) {
        save_model(trainer, path);
    }
    gbt_trainer_free(trainer);
    free_datasets(sets);
}

static const cli_option options[] = {
    {"-o", "MODEL", "where to save the model; the extension chooses the format"},
    {"--valid", "FILE", "data to score after each round; early stopping watches the last"},
    {"--quiet", NULL, "print only warnings and errors"},
    {NULL, NULL, NULL},
};

const cli_command cli_train = {
    .name = "train",
    .operands = "DATA",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Train a model on a table",
    .options = {options, cli_column_options, cli_file_options},
    .takes_params = true,
    .run = run,
};
