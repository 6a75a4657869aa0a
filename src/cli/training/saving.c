/* Saves checkpoints and the final model, and falls back to other files if those fail. */
#define _POSIX_C_SOURCE 200809L
#include "saving.h"

#include "../common/arguments.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "../common/output.h"
#include "../common/paths.h"
#include "../common/ranks.h"
#include "../model/load.h"
#include "progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_MODEL_NAME "gbt-model.json"

/* By default a checkpoint is due after CHECKPOINT_SECONDS, or once the model has grown by both
 * CHECKPOINT_ROUNDS and the fraction CHECKPOINT_GROWTH. It also waits until training has run
 * TRAINING_PER_SAVING times as long as the last checkpoint took. */
#define CHECKPOINT_SECONDS 10
#define CHECKPOINT_ROUNDS 10
#define CHECKPOINT_GROWTH 0.25
#define TRAINING_PER_SAVING 20

typedef enum file_contents {
    NO_MODEL,
    CHECKPOINT,
    FINISHED_MODEL
} file_contents;

static file_contents contents_of(const char *path) {
    gbt_model *model = cli_is_stream(path) ? NULL : gbt_model_load(path, NULL, NULL);
    if (!model) {
        return NO_MODEL;
    }
    file_contents contents = cli_is_checkpoint(model) ? CHECKPOINT : FINISHED_MODEL;
    gbt_model_free(model);
    return contents;
}

static void check_checkpoint_path(const cli_args *args, const cli_saver *saver) {
    const char *path = saver->checkpoint_path;
    cli_check_model_path(args, path);
    if (saver->model_path && !cli_is_stream(path) && cli_is_same_file(path, saver->model_path)) {
        cli_fail(CLI_USAGE_ERROR, "-o and --checkpoint name the same file; give each its own");
    }
    if (contents_of(path) == FINISHED_MODEL) {
        cli_fail(CLI_USAGE_ERROR, "--checkpoint would overwrite the finished model in \"%s\"",
                 path);
    }
}

cli_saver cli_prepare_saving(const cli_args *args, const gbt_params *params,
                             const gbt_model *start) {
    cli_saver saver = {.model_path = cli_option_value(args, "-o"),
                       .checkpoint_path = cli_option_value(args, "--checkpoint"),
                       .start_path = cli_option_value(args, "--from"),
                       .checkpoint_rounds = cli_option_count(args, "--checkpoint-every", 0),
                       .can_resume = strcmp(params->process_type, "update") != 0,
                       .notes_checkpoints = params->verbosity >= 2};
    if (cli_option_value(args, "--checkpoint-every") &&
        (saver.checkpoint_rounds == 0 || !saver.checkpoint_path)) {
        cli_fail(CLI_USAGE_ERROR,
                 "--checkpoint-every needs a count above 0, and --checkpoint FILE");
    }
    if (saver.checkpoint_path && !saver.can_resume) {
        cli_fail(CLI_USAGE_ERROR, "process_type=update makes no checkpoints; drop --checkpoint");
    }
    if (cli_ranks().rank > 0) {
        saver.model_path = saver.checkpoint_path = NULL;
    }
    if (saver.model_path) {
        cli_check_model_path(args, saver.model_path);
    }
    if (saver.checkpoint_path) {
        check_checkpoint_path(args, &saver);
    }
    if (start && saver.model_path) {
        cli_check_model_format(start, saver.model_path);
    }
    if (start && saver.checkpoint_path) {
        cli_check_model_format(start, saver.checkpoint_path);
    }
    return saver;
}

/* Returns whether the checkpoint has every round so far. */
static bool update_checkpoint(cli_saver *saver, const gbt_trainer *trainer) {
    gbt_progress progress = gbt_trainer_progress(trainer);
    gbt_error *error = &saver->checkpoint_error;
    if (!saver->checkpoint_path) {
        return false;
    }
    double start = cli_seconds_now();
    gbt_model *model = gbt_trainer_checkpoint(trainer, error);
    bool saved = model && cli_save_model(model, saver->checkpoint_path, error);
    gbt_model_free(model);
    saver->tried_rounds = progress.rounds;
    saver->tried_at = cli_seconds_now();
    saver->tried_seconds = saver->tried_at - start;
    if (saved && saver->notes_checkpoints) {
        cli_note("checkpoint after round %zu", progress.rounds);
    }
    return saved;
}

/* A checkpoint holds every round, so a fixed interval would cost time quadratic in the rounds. */
static bool is_checkpoint_due(const cli_saver *saver, size_t rounds) {
    if (saver->checkpoint_rounds > 0) {
        return rounds % saver->checkpoint_rounds == 0;
    }
    double seconds = cli_seconds_now() - saver->tried_at;
    size_t added = rounds - saver->tried_rounds;
    bool has_grown = added >= CHECKPOINT_ROUNDS &&
                     (double)added >= CHECKPOINT_GROWTH * (double)saver->tried_rounds;
    return (has_grown || seconds >= CHECKPOINT_SECONDS) &&
           seconds >= TRAINING_PER_SAVING * saver->tried_seconds;
}

void cli_checkpoint_if_due(cli_saver *saver, const gbt_trainer *trainer) {
    gbt_progress progress = gbt_trainer_progress(trainer);
    if (progress.rounds == progress.first_round) {
        saver->tried_rounds = progress.rounds;
        saver->tried_at = cli_seconds_now();
        return;
    }
    if (!saver->checkpoint_path || gbt_trainer_done(trainer) ||
        !is_checkpoint_due(saver, progress.rounds)) {
        return;
    }
    bool has_warned = saver->checkpoint_error.status != GBT_OK;
    if (!update_checkpoint(saver, trainer) && !has_warned) {
        cli_warn("%s; training continues", saver->checkpoint_error.message);
    }
}

/* A model to save under a generated name. */
typedef struct fallback_file {
    const gbt_model *model;
    const char *like;        /* the path that the name is derived from */
    const char *tag;         /* goes before the extension */
    const char *replaceable; /* an earlier checkpoint of the same run, or null */
} fallback_file;

static bool is_taken(const fallback_file *fallback, const char *path) {
    struct stat file;
    return lstat(path, &file) == 0 &&
           !(fallback->replaceable && cli_is_same_file(path, fallback->replaceable));
}

/* `folder` is empty or ends with a slash. Returns the new path, or null on failure. */
static char *save_in_folder(const fallback_file *fallback, const char *folder,
                            const char *extension) {
    const int max_stem = 200;
    const char *name = cli_file_name(fallback->like);
    int stem = (int)(strrchr(name, '.') - name);
    stem = stem < max_stem ? stem : max_stem;
    char *path = cli_format("%s%.*s%s%s", folder, stem, name, fallback->tag, extension);
    for (int number = 2; is_taken(fallback, path); number++) {
        free(path);
        path = cli_format("%s%.*s%s-%d%s", folder, stem, name, fallback->tag, number, extension);
    }
    gbt_error error;
    if (!cli_save_model(fallback->model, path, &error)) {
        free(path);
        return NULL;
    }
    return path;
}

/* Tries the flat format second: it is the smallest, and holds models that XGBoost's cannot. */
static char *save_with_mask(const fallback_file *fallback, const char *folder, mode_t forbidden) {
    mode_t previous = umask(0777);
    umask(previous | forbidden);
    char *path = save_in_folder(fallback, folder, strrchr(fallback->like, '.'));
    path = path ? path : save_in_folder(fallback, folder, ".gbt");
    umask(previous);
    return path;
}

/* Tries the folder of `like`, with no wider permissions than that file has, then the working
 * folder, then a temporary folder. Returns the path, which the caller frees, or null. */
static char *save_fallback(const fallback_file *fallback) {
    const mode_t others = S_IRWXG | S_IRWXO;
    struct stat file;
    mode_t forbidden = stat(fallback->like, &file) == 0 ? ~file.st_mode & others : 0;
    char *beside =
        cli_format("%.*s", (int)(cli_file_name(fallback->like) - fallback->like), fallback->like);
    const char *given = getenv("TMPDIR");
    char *temporary = cli_format("%s/", given && *given ? given : "/var/tmp");
    char *path = save_with_mask(fallback, beside, forbidden);
    path = path || !*beside ? path : save_with_mask(fallback, "", forbidden);
    path = path ? path : save_with_mask(fallback, temporary, others);
    free(beside);
    free(temporary);
    return path;
}

/* Whether a checkpoint's run used up its rounds or stopped early. docs/guide.md has the format. */
static bool has_ended(const gbt_model *checkpoint) {
    gbt_params params = gbt_default_params();
    if (gbt_model_params(checkpoint, &params, NULL) != GBT_OK) {
        return false;
    }
    char *rest = NULL;
    size_t first = (size_t)strtoull(gbt_model_attribute(checkpoint, "gbt.checkpoint"), &rest, 10);
    size_t best = (size_t)strtoull(rest, NULL, 10);
    size_t rounds = gbt_model_round_count(checkpoint);
    size_t patience = (size_t)params.early_stopping_rounds;
    return rounds >= first + (size_t)params.num_round ||
           (patience > 0 && rounds >= best + patience);
}

void cli_copy_earlier_checkpoint(cli_saver *saver) {
    const char *path = saver->checkpoint_path;
    if (!path || (saver->start_path && cli_is_same_file(path, saver->start_path))) {
        return;
    }
    gbt_model *earlier = cli_is_stream(path) ? NULL : gbt_model_load(path, NULL, NULL);
    if (!earlier) {
        return;
    }
    char *copy = save_fallback(&(fallback_file){earlier, path, ".previous", NULL});
    if (!copy) {
        cli_fail(CLI_FAILED, "the earlier run in \"%s\" could not be copied; move it away", path);
    }
    if (has_ended(earlier)) {
        cli_note("the earlier run in %s is kept in %s until this one ends", path, copy);
        saver->superseded_path = copy;
    } else {
        cli_warn("%s held an unfinished run, which is now in %s; --from resumes it", path, copy);
        free(copy);
    }
    gbt_model_free(earlier);
}

/* A finished run replaces a finished one, as it does under -o. */
static void remove_superseded(const cli_saver *saver) {
    if (saver->superseded_path) {
        (void)remove(saver->superseded_path);
    }
}

static const char *path_to_name_after(const cli_saver *saver) {
    const char *path = saver->model_path ? saver->model_path : saver->checkpoint_path;
    gbt_model_format format;
    bool has_extension = path && gbt_model_format_of(path, &format, NULL) == GBT_OK;
    return has_extension ? path : DEFAULT_MODEL_NAME;
}

/* `cause` is GBT_OK if the user gave no path, which is not a failure. */
static void save_finished_elsewhere(const cli_saver *saver, const gbt_model *model,
                                    const gbt_error *cause) {
    bool failed = cause->status != GBT_OK;
    char *path = save_fallback(
        &(fallback_file){model, path_to_name_after(saver), failed ? ".recovered" : "", NULL});
    if (!path) {
        cli_fail(CLI_FAILED, "%s%sthe model could not be saved anywhere else",
                 failed ? cause->message : "-o was not given", ", and ");
    }
    if (failed) {
        cli_fail(CLI_FAILED, "%s; the finished model is in %s", cause->message, path);
    }
    cli_warn("saved %s, since -o was not given; -o /dev/null saves nothing", path);
    free(path);
}

void cli_save_finished(cli_saver *saver, const gbt_trainer *trainer) {
    if (cli_ranks().rank > 0) {
        return;
    }
    bool in_checkpoint = update_checkpoint(saver, trainer);
    if (in_checkpoint) {
        remove_superseded(saver);
    }
    if (in_checkpoint && !saver->model_path) {
        cli_note("saved %s", saver->checkpoint_path);
        return;
    }
    gbt_error error;
    gbt_model *model = gbt_trainer_model(trainer, &error);
    bool saved = model && saver->model_path && cli_save_model(model, saver->model_path, &error);
    if (saved) {
        cli_note("saved %s", saver->model_path);
    } else if (in_checkpoint) {
        cli_fail(CLI_FAILED, "%s; every round is in %s, and --from %s turns them into the model",
                 error.message, saver->checkpoint_path, saver->checkpoint_path);
    } else if (model) {
        save_finished_elsewhere(saver, model,
                                saver->model_path ? &error : &saver->checkpoint_error);
    }
    gbt_model_free(model);
    cli_check(&error, NULL);
    cli_check(&saver->checkpoint_error, NULL);
}

static char *describe_saved(const cli_saver *saver, size_t rounds, const char *path) {
    if (!saver->can_resume) {
        return cli_format("saved %zu updated round%s in %s", rounds, cli_plural(rounds), path);
    }
    return cli_format("saved %zu round%s in %s; add --from %s to resume", rounds,
                      cli_plural(rounds), path, path);
}

char *cli_save_unfinished(cli_saver *saver, const gbt_trainer *trainer) {
    gbt_progress progress = gbt_trainer_progress(trainer);
    if (cli_ranks().rank > 0) {
        return cli_format("rank 0 saves any finished rounds");
    }
    if (progress.rounds == progress.first_round) {
        return cli_format("there is no new round to save");
    }
    if (update_checkpoint(saver, trainer)) {
        return describe_saved(saver, progress.rounds, saver->checkpoint_path);
    }
    if (saver->model_path && strcmp(saver->model_path, "/dev/null") == 0) {
        return cli_format("nothing is saved");
    }
    gbt_error error;
    gbt_model *model =
        (saver->can_resume ? gbt_trainer_checkpoint : gbt_trainer_model)(trainer, &error);
    if (!model) {
        return cli_format("the rounds could not be saved: %s", error.message);
    }
    fallback_file fallback = {model, path_to_name_after(saver), ".partial", NULL};
    if (saver->start_path && saver->can_resume && contents_of(saver->start_path) == CHECKPOINT) {
        fallback.replaceable = saver->start_path;
    }
    char *path = save_fallback(&fallback);
    char *message = path ? describe_saved(saver, progress.rounds, path)
                         : cli_format("the rounds could not be saved anywhere");
    free(path);
    gbt_model_free(model);
    return message;
}
