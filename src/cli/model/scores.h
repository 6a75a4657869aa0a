/* Scores of a finished model on labelled data. */
#ifndef CLI_SCORES_H
#define CLI_SCORES_H

#include "gbt.h"

/* Returns a score for each metric, or for the objective's default metric if the list is empty. The
 * caller frees the array. */
gbt_evaluation *cli_score_all(const gbt_model *model, const gbt_data *data, gbt_list metrics,
                              const gbt_predict_options *options, size_t *count);
/* Scores by the metric that early stopping would watch: the last that the model was trained with.
 */
gbt_evaluation cli_main_score(const gbt_model *model, const gbt_data *data);

#endif
