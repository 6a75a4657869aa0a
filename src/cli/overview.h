/* What `gbt inspect` and `gbt report` both tell of a model. */
#ifndef CLI_OVERVIEW_H
#define CLI_OVERVIEW_H

#include "cli.h"

/* A short text that travels by value. It may hold any name, unescaped. */
typedef struct cli_text {
    char text[1024];
} cli_text;

/* The most characters of a name that are ever shown. */
#define CLI_LONGEST_NAME 100

/* What does not fit is dropped. */
CLI_PRINTF_LIKE(2, 3) void cli_append(cli_text *to, const char *format, ...);
/* Up to `longest` characters of a name, the last three of them dots if it has more. */
cli_text cli_clip(const char *name, size_t longest);
/* The same for a feature's name, or "f3" for one without. */
cli_text cli_feature_name(const gbt_model *model, size_t feature, size_t longest);
/* An output's class, or "output 2"; empty for a lone output that has no name. */
cli_text cli_output_name(const gbt_model *model, size_t output);
/* Three or four digits, for reading: "0.0123", "45.6", "7890", "123k", "4.56M". */
cli_text cli_figure(double value);

#define CLI_MOST_FACTS 16

/* Such as "trees" and "100 in 100 rounds". */
typedef struct cli_fact {
    const char *topic;
    cli_text value;
} cli_fact;

typedef struct cli_facts {
    cli_fact list[CLI_MOST_FACTS];
    size_t count;
} cli_facts;

cli_facts cli_model_facts(const gbt_model *model);

typedef struct cli_ranked_feature {
    size_t feature;
    double score;
} cli_ranked_feature;

/* Every feature with its score, the highest first. The caller frees the list. */
cli_ranked_feature *cli_rank_features(const double *scores, size_t count);

#define CLI_IMPORTANCE_KINDS 5

/* XGBoost's names for each gbt_importance, and then null. */
extern const char *const cli_importance_names[CLI_IMPORTANCE_KINDS + 1];

typedef struct cli_importances {
    /* By gbt_importance, one per feature. A linear model has only the first kind: the magnitudes of
     * a feature's coefficients, added up. */
    double *values[CLI_IMPORTANCE_KINDS];
    size_t kinds;
    size_t order; /* the kind that ranks them */
    cli_ranked_feature *ranking;
    size_t used; /* the features that the model reads at all */
} cli_importances;

extern const cli_option cli_importance_options[];

/* Ranked by the kind that --importance names, or else by total gain. */
cli_importances cli_find_importances(const cli_args *args, const gbt_model *model);
void cli_free_importances(cli_importances importances);

#endif
