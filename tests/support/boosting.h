/* Short ways to drive a booster. Whatever fails in them fails the running test. */
#ifndef TESTS_BOOSTING_H
#define TESTS_BOOSTING_H

#include "training.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A new booster with `data` attached for training. `start` may be null. */
gbt_booster *booster_on(const char *settings, const gbt_data *data, const gbt_model *start);

void attach(gbt_booster *booster, const gbt_data *data, gbt_data_use use);
void set_params(gbt_booster *booster, const char *settings);
void boost(gbt_booster *booster, const gbt_data *data, int rounds);

/* A `should_pause` that always says yes. */
int always_pause(void *user);

/* Takes one step of a round, and returns whether that finished it. */
bool take_step(gbt_booster *booster, const gbt_data *data);

double score_of(gbt_booster *booster, const gbt_data *data, const char *metric);

/* Whether the booster's model has the bytes of `want`. */
bool has_model(const gbt_booster *booster, const gbt_model *want);
bool same_models(const gbt_booster *a, const gbt_booster *b);

/* The model that a trainer makes by going on from `start`. */
gbt_model *continued(const char *settings, const gbt_data *data, const gbt_model *start);

#ifdef __cplusplus
}
#endif
#endif
