/* One fixed series of calls that uses all that a booster can do. Its results must not depend on the
 * device, the ranks, the pauses or the faults on the way. It records no checks, so that ranks can
 * run it on threads. */
#ifndef TESTS_BOOSTER_SCRIPT_H
#define TESTS_BOOSTER_SCRIPT_H

#include "gbt.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    SCRIPT_SCORES = 4
};

typedef struct booster_script {
    gbt_params first, second; /* before and after the change of parameters */
    const gbt_data *train, *fresh, *valid;
    const gbt_model *start;    /* or null */
    size_t fresh_margin_count; /* its rows x the outputs */
    bool pauses;               /* after every step of every round */
    /* Null, or asked after each call whether to make it again. */
    bool (*retries)(const gbt_booster *booster, const gbt_error *error);
} booster_script;

typedef struct script_result {
    gbt_model *model; /* null after a failure */
    double scores[SCRIPT_SCORES];
    gbt_error error;
} script_result;

script_result run_booster_script(const booster_script *script);

/* Checks that both succeeded, with the same model bytes and the same bits in every score. */
bool check_same_results(const script_result *got, const script_result *want);

#ifdef __cplusplus
}
#endif
#endif
