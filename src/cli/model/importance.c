/* Computes feature importances, and ranks the features by one kind. */
#include "importance.h"

#include "../common/arguments.h"
#include "../common/memory.h"
#include "../common/messages.h"

#include <math.h>
#include <stdlib.h>

static int compare_ranks(const void *a, const void *b) {
    const cli_ranked_feature *first = a;
    const cli_ranked_feature *second = b;
    if (first->score != second->score) {
        return first->score > second->score ? -1 : 1;
    }
    return (first->feature > second->feature) - (first->feature < second->feature);
}

cli_ranked_feature *cli_rank_features(const double *scores, size_t count) {
    cli_ranked_feature *ranking = cli_resize(NULL, count, sizeof *ranking);
    for (size_t i = 0; i < count; i++) {
        ranking[i] = (cli_ranked_feature){i, isfinite(scores[i]) ? scores[i] : 0};
    }
    qsort(ranking, count, sizeof *ranking, compare_ranks);
    return ranking;
}

const char *const cli_importance_names[] = {"weight",     "gain",        "cover",
                                            "total_gain", "total_cover", NULL};

static double *importance_of(const gbt_model *model, gbt_importance kind) {
    size_t features = gbt_model_feature_count(model);
    size_t width = gbt_model_is_linear(model) ? gbt_model_output_count(model) : 1;
    double *values = cli_resize(NULL, features * width, sizeof *values);
    gbt_error error;
    gbt_model_importance(model, kind, values, features * width, &error);
    cli_check(&error, NULL);
    for (size_t feature = 0; gbt_model_is_linear(model) && feature < features; feature++) {
        double total = 0;
        for (size_t output = 0; output < width; output++) {
            total += fabs(values[feature * width + output]);
        }
        values[feature] = total;
    }
    return values;
}

const cli_option cli_importance_options[] = {
    {"--importance", "KIND",
     "rank by total_gain (the default), weight, gain, cover or total_cover"},
    {"--top", "COUNT", "how many features to show"},
    {NULL, NULL, NULL},
};

cli_importances cli_find_importances(const cli_args *args, const gbt_model *model) {
    size_t features = gbt_model_feature_count(model);
    cli_importances found = {.kinds = gbt_model_is_linear(model) ? 1 : CLI_IMPORTANCE_KINDS};
    found.order = cli_option_choice(args, "--importance", cli_importance_names);
    if (found.order >= found.kinds) {
        cli_fail(CLI_USAGE_ERROR, "a linear model has one importance: weight");
    }
    if (!cli_option_value(args, "--importance") && found.kinds > 1) {
        found.order = GBT_IMPORTANCE_TOTAL_GAIN;
    }
    for (size_t kind = 0; kind < found.kinds; kind++) {
        found.values[kind] = importance_of(model, (gbt_importance)kind);
    }
    found.ranking = cli_rank_features(found.values[found.order], features);
    for (size_t i = 0; i < features; i++) {
        if (found.values[GBT_IMPORTANCE_WEIGHT][found.ranking[i].feature] > 0) {
            found.ranking[found.used++] = found.ranking[i];
        }
    }
    return found;
}

void cli_free_importances(cli_importances importances) {
    for (size_t kind = 0; kind < importances.kinds; kind++) {
        free(importances.values[kind]);
    }
    free(importances.ranking);
}
