/* Saves the rounds of `gbt train`, so that no work is lost and an unfinished model never replaces a
 * finished one. Only rank 0 saves. */
#ifndef CLI_SAVING_H
#define CLI_SAVING_H

#include "../common/arguments.h"
#include "gbt.h"

#include <stdbool.h>

typedef struct cli_saver {
    const char *model_path, *checkpoint_path, *start_path; /* or null */
    size_t checkpoint_rounds; /* the interval, or 0 to choose it automatically */
    char *
        superseded_path; /* the copy of a finished run's checkpoint, or null; the caller frees it */
    bool can_resume;
    bool notes_checkpoints;

    /* The last attempt at a checkpoint. */
    size_t tried_rounds;
    double tried_at, tried_seconds;
    gbt_error checkpoint_error;
} cli_saver;

/* Fails before training if a path cannot be written, or would replace a file that must stay. */
cli_saver cli_prepare_saving(const cli_args *args, const gbt_params *params,
                             const gbt_model *start);
/* Call it before the first round. Copies a checkpoint that this run would overwrite but does not
 * resume. */
void cli_copy_earlier_checkpoint(cli_saver *saver);
/* Call it before the first round too. A checkpoint that fails is tried again when the next is due.
 */
void cli_checkpoint_if_due(cli_saver *saver, const gbt_trainer *trainer);
/* Fails if a file that was asked for cannot be written, after saving the model elsewhere. */
void cli_save_finished(cli_saver *saver, const gbt_trainer *trainer);
/* After an interruption or a failed round. Returns a message that says where the rounds were saved;
 * the caller frees it. */
char *cli_save_unfinished(cli_saver *saver, const gbt_trainer *trainer);

#endif
