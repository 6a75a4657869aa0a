/* Feature importances and rankings. */
#ifndef CLI_IMPORTANCE_H
#define CLI_IMPORTANCE_H

#include "../common/arguments.h"
#include "gbt.h"

typedef struct cli_ranked_feature {
    size_t feature;
    double score;
} cli_ranked_feature;

/* Returns every feature with its score, highest first. The caller frees the list. */
cli_ranked_feature *cli_rank_features(const double *scores, size_t count);

#define CLI_IMPORTANCE_KINDS 5

/* XGBoost's names for each gbt_importance, and then null. */
extern const char *const cli_importance_names[CLI_IMPORTANCE_KINDS + 1];

typedef struct cli_importances {
    /* Indexed by gbt_importance and then by feature. A linear model has only the first kind: the
     * sum of the absolute values of a feature's coefficients. */
    double *values[CLI_IMPORTANCE_KINDS];
    size_t kinds;
    size_t order; /* the kind that ranks them */
    cli_ranked_feature *ranking;
    size_t used; /* how many features the model uses; they come first in `ranking` */
} cli_importances;

extern const cli_option cli_importance_options[];

/* Ranked by the kind that --importance names, or else by total gain. */
cli_importances cli_find_importances(const cli_args *args, const gbt_model *model);
void cli_free_importances(cli_importances importances);

#endif
