/* gbt train: reads the data, trains a model and saves it. */
#include "../common/arguments.h"
#include "../common/exchange.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "../common/paths.h"
#include "../common/ranks.h"
#include "../common/signals.h"
#include "../data/source.h"
#include "../data/summary.h"
#include "../data/tables.h"
#include "../data/warnings.h"
#include "../model/load.h"
#include "../model/params.h"
#include "../training/positions.h"
#include "../training/progress.h"
#include "../training/saving.h"
#include "../training/setup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A table, read and ready to train on or to score. */
typedef struct dataset {
    gbt_table *table;   /* if it was loaded in one call */
    cli_source *source; /* if not */
    gbt_data *data;
    char name[32]; /* as in "valid-auc" */
} dataset;

typedef struct training {
    const cli_args *args;
    cli_saver saver;
    size_t memory_limit; /* 0 unless the training set is streamed */
    gbt_model *start;    /* or null */
    gbt_params params;

    dataset *sets; /* the training set, and then the validation sets */
    size_t set_count;
    bool scores_training_set;
    double reading_seconds; /* includes binning if the data is streamed */
} training;

/* These options decide which collective calls a rank makes, so a difference would deadlock. The
 * library compares everything else. */
static void require_on_all_or_none(const char *option, bool here) {
    if (cli_differs_among_ranks(&here, sizeof here)) {
        cli_fail(CLI_USAGE_ERROR, "%s is not the same on every rank", option);
    }
}

/* For early stopping without --valid. A finished model can gain rounds without it, but a checkpoint
 * needs the validation set of its run. */
static void disable_early_stopping(training *t) {
    if (cli_has_param(t->args, "early_stopping_rounds")) {
        cli_fail(CLI_USAGE_ERROR, "early_stopping_rounds needs a validation set: --valid FILE");
    }
    if (cli_is_checkpoint(t->start)) {
        cli_fail(CLI_USAGE_ERROR,
                 "the checkpoint uses early stopping, so it needs its --valid FILE "
                 "again, or else early_stopping_rounds=0");
    }
    t->params.early_stopping_rounds = 0;
}

static void read_options(training *t) {
    const cli_args *args = t->args;
    t->memory_limit = cli_option_bytes(args, "--memory");
    require_on_all_or_none("--memory", t->memory_limit > 0);
    if (t->memory_limit == 0 && cli_option_value(args, "--cache")) {
        cli_fail(CLI_USAGE_ERROR, "--cache has no effect without --memory");
    }
    const char *start_path = cli_option_value(args, "--from");
    if (!start_path && cli_option_value(args, "--categories")) {
        cli_fail(CLI_USAGE_ERROR, "--categories is for the model of --from; to read a column as "
                                  "categories, use --categorical COLUMN");
    }
    require_on_all_or_none("--from", start_path != NULL);
    t->start = start_path ? cli_read_model(args, start_path) : NULL;
    t->params = cli_make_params(args, t->start);
    t->params.collective = cli_ranks();
    t->saver = cli_prepare_saving(args, &t->params, t->start);
    cli_check_label_upper(args, &t->params);
    if (t->params.early_stopping_rounds > 0 && !cli_option_value(args, "--valid")) {
        disable_early_stopping(t);
    }
}

/* Returns the description and counts of the whole table, over all ranks. */
static gbt_table_contents open_dataset(const training *t, dataset *set, const char *const *paths,
                                       gbt_table_options options, bool streamed) {
    options.nthread = t->params.nthread;
    *set = (dataset){0};
    if (streamed || paths[1] || cli_ranks().size > 0 || strstr(paths[0], "{rank}")) {
        set->source = cli_open_source(t->args, paths, options);
        return set->source->survey.totals;
    }
    set->table = cli_load_table(t->args, paths[0], options);
    return gbt_table_describe(set->table);
}

static gbt_table_contents rows_of(const dataset *set) {
    return set->source ? cli_load_source(set->source) : gbt_table_describe(set->table);
}

static gbt_data *stream_data(const training *t, cli_source *source) {
    gbt_table_contents contents = cli_describe_source(source);
    float *weights = cli_feature_weights(t->args, &contents);
    contents.options.feature_weights = weights;
    contents.options.for_model = t->start;
    gbt_batch_stream batches = {cli_read_source, source, contents.x.columns, t->memory_limit,
                                cli_option_value(t->args, "--cache")};
    gbt_error error;
    gbt_data *data = gbt_data_from_batches(&batches, &contents.options, &t->params, &error);
    cli_check(&error, NULL);
    free(weights);
    return data;
}

static void load_training_set(training *t) {
    const char *const *paths = t->args->operands;
    dataset *set = &t->sets[t->set_count++];
    gbt_table_options options = {
        .model = t->start, .drop_id_columns = !t->start, .add_categories = t->start != NULL};
    gbt_table_contents whole = open_dataset(t, set, paths, options, t->memory_limit > 0);
    snprintf(set->name, sizeof set->name, "train");
    if (whole.x.rows > 0) {
        cli_describe_table(t->args, whole, paths[1] ? "the files" : paths[0]);
    }
    if (!t->start) {
        cli_check_positions(t->args, &t->params, &whole);
        cli_choose_objective(t->args, &whole, &t->params);
    }
    set->data = t->memory_limit > 0 ? stream_data(t, set->source)
                                    : cli_training_data(t->args, rows_of(set));
}

static void load_validation_set(training *t, const char *path) {
    const cli_source *source = t->sets[0].source;
    gbt_table_options options =
        source ? source->options : (gbt_table_options){.like = t->sets[0].table};
    dataset *set = &t->sets[t->set_count];
    gbt_table_contents whole = open_dataset(t, set, (const char *[]){path, NULL}, options, false);
    gbt_table_contents rows = rows_of(set);
    set->data = cli_make_data(&rows, path);
    snprintf(set->name, sizeof set->name, "valid%zu", t->set_count++);
    cli_note("%s: %zu row%s to validate on", cli_path_name(path), whole.x.rows,
             cli_plural(whole.x.rows));
    cli_warn_of_skipped(&whole, path);
}

static const char *next_validation_path(const training *t, size_t *cursor) {
    const char *path = cli_next_option_value(t->args, "--valid", cursor);
    require_on_all_or_none("--valid", path != NULL);
    return path;
}

/* The training set is scored if it is named as a validation set too, or if none is. */
static void load_sets(training *t) {
    double start = cli_seconds_now();
    t->sets = cli_resize(NULL, 1 + t->args->option_count, sizeof *t->sets);
    load_training_set(t);
    t->scores_training_set = !cli_option_value(t->args, "--valid");
    size_t cursor = 0;
    for (const char *path = NULL; (path = next_validation_path(t, &cursor));) {
        bool is_training_set = strcmp(path, t->args->operands[0]) == 0 && !t->args->operands[1];
        require_on_all_or_none("--valid", is_training_set);
        if (is_training_set) {
            t->scores_training_set = true;
        } else {
            load_validation_set(t, path);
        }
    }
    if (t->set_count == 2) {
        snprintf(t->sets[1].name, sizeof t->sets[1].name, "valid");
    }
    t->reading_seconds = cli_seconds_now() - start;
}

static gbt_trainer *create_trainer(const training *t) {
    gbt_valid_set *scored = cli_resize(NULL, t->set_count, sizeof *scored);
    gbt_trainer_options options = {.valid = scored, .start = t->start, .keep_history = 1};
    for (size_t i = t->scores_training_set ? 0 : 1; i < t->set_count; i++) {
        scored[options.valid_count++] = (gbt_valid_set){t->sets[i].name, t->sets[i].data};
    }
    gbt_error error;
    gbt_trainer *trainer = gbt_trainer_create(&t->params, t->sets[0].data, &options, &error);
    cli_check(&error, NULL);
    free(scored);
    return trainer;
}

static void note_usage(const training *t, gbt_usage usage) {
    const double mebibyte = 1 << 20;
    cli_note(
        "seconds: %.3f to read, %.3f to set up, %.3f for gradients, %.3f to grow, %.3f to score",
        t->reading_seconds, usage.setup_seconds, usage.gradient_seconds, usage.growing_seconds,
        usage.scoring_seconds);
    cli_note("peak MiB beside the data: %.1f on the host, %.1f on the device",
             (double)usage.peak_host_bytes / mebibyte, (double)usage.peak_device_bytes / mebibyte);
}

static void save_unfinished(training *t, const gbt_trainer *trainer, const gbt_error *error) {
    gbt_progress progress = gbt_trainer_progress(trainer);
    char *outcome = cli_save_unfinished(&t->saver, trainer);
    /* A barrier: a rank that exited now would abort rank 0 while it saves. It is skipped after a
     * failed exchange, since it would fail too. */
    if (error->status != GBT_ERROR_CALLBACK) {
        cli_on_any_rank(false);
    }
    if (error->status != GBT_OK) {
        cli_fail(error->status == GBT_ERROR_PARAMETER ? CLI_USAGE_ERROR : CLI_FAILED, "%s; %s",
                 error->message, outcome);
    }
    cli_warn("interrupted after round %zu of %zu; %s", progress.rounds, progress.final_rounds,
             outcome);
    free(outcome);
}

/* Returns whether training finished. */
static bool train_and_save(training *t, gbt_trainer *trainer) {
    cli_progress display = cli_progress_start();
    gbt_error error = {GBT_OK, ""};
    cli_checkpoint_if_due(&t->saver, trainer);
    while (!gbt_trainer_done(trainer) && !cli_on_any_rank(cli_is_interrupted()) &&
           gbt_trainer_step(trainer, &error) == GBT_OK) {
        gbt_progress progress = gbt_trainer_progress(trainer);
        cli_progress_show(&display, &progress);
        cli_checkpoint_if_due(&t->saver, trainer);
    }
    gbt_progress progress = gbt_trainer_progress(trainer);
    cli_progress_end(&display, &progress);
    if (t->params.verbosity >= 2) {
        note_usage(t, gbt_trainer_usage(trainer));
    }
    bool finished = error.status == GBT_OK && gbt_trainer_done(trainer);
    if (finished) {
        cli_save_finished(&t->saver, trainer);
    } else {
        save_unfinished(t, trainer, &error);
    }
    return finished;
}

static void run(const cli_args *args) {
    cli_join_ranks();
    training t = {.args = args};
    read_options(&t);
    load_sets(&t);
    gbt_trainer *trainer = create_trainer(&t);
    cli_copy_earlier_checkpoint(&t.saver);
    cli_stop_gracefully();
    cli_note("objective %s", t.params.objective);
    bool finished = train_and_save(&t, trainer);
    gbt_trainer_free(trainer);
    for (size_t i = 0; i < t.set_count; i++) {
        gbt_data_free(t.sets[i].data);
        gbt_table_free(t.sets[i].table);
        cli_close_source(t.sets[i].source);
    }
    free(t.sets);
    free(t.saver.superseded_path);
    gbt_model_free(t.start);
    cli_leave_ranks();
    cli_end_if_interrupted();
    if (!finished) {
        exit(CLI_FAILED); /* another rank got the signal */
    }
}

static const cli_option options[] = {
    {"-o", "MODEL", "where to save the model; the extension chooses the format"},
    {"--valid", "FILE", "data to score after each round; early stopping watches the last"},
    {"--from", "MODEL", "add rounds to a model, or resume from a checkpoint"},
    {"--checkpoint", "MODEL", "where to keep the state of training, for --from"},
    {"--checkpoint-every", "COUNT", "rounds between checkpoints; chosen automatically by default"},
    {"--memory", "SIZE", "such as 2G: keep only the bins, and put those beyond SIZE on disk"},
    {"--cache", "FOLDER", "where to put those bins; by default $TMPDIR or /var/tmp"},
    {NULL, NULL, NULL},
};

const cli_command cli_train = {
    .name = "train",
    .operands = "DATA...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Train a model on a table, in one file or several",
    .options = {options, cli_training_options, cli_model_options, cli_column_options,
                cli_file_options},
    .takes_params = true,
    .run = run,
};
