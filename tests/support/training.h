/* Short ways to train on the sample table and to compare the results. Whatever fails in them fails
 * the running test. */
#ifndef TESTS_TRAINING_H
#define TESTS_TRAINING_H

#include "check.h"
#include "sample_table.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The defaults, changed by settings with spaces between them: "eta=0.1 max_depth=3". */
gbt_params params_from(const char *settings);

/* The table with its features described, and one of its columns of labels. */
gbt_data *labelled(const sample_table *table, const float *labels);

/* The same with the table's query ids. */
gbt_data *labelled_in_queries(const sample_table *table, const float *labels);

gbt_model *trained(const char *settings, const gbt_data *data);

/* Steps a new trainer to its end. */
gbt_trainer *finished_trainer(const gbt_params *params, const gbt_data *data,
                              const gbt_trainer_options *options);

/* Why a trainer cannot be made. */
gbt_error refusal(const char *settings, const gbt_data *data, const gbt_trainer_options *options);

/* The model as a file would hold it, with a terminator. Free it. */
char *json_of(const gbt_model *model);
bool same_bytes(const gbt_model *a, const gbt_model *b);
/* The same, but for the missing value that either may remember. */
bool same_but_for_missing(const gbt_model *a, const gbt_model *b);

/* The model after saving and loading. Frees the original. */
gbt_model *reloaded(gbt_model *model);

/* Free the result. */
float *predictions_of(const gbt_model *model, gbt_matrix x, gbt_output output);
bool same_margins(const gbt_model *a, const gbt_model *b, gbt_matrix x);
double rmse_of(const gbt_model *model, gbt_matrix x, const float *labels);

#ifdef __cplusplus
}
#endif
#endif
