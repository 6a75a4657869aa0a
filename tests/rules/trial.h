/* One training run through the API, with its parameters in a line of text. */
#ifndef TESTS_TRIAL_H
#define TESTS_TRIAL_H

#include "training.h"

typedef struct trial {
    gbt_model *model; /* or null; the caller frees it */
    double score;     /* the last metric on the training data, after the last round */
    gbt_error error;
} trial;

static inline int note_score(void *user, const gbt_progress *progress) {
    ((trial *)user)->score = progress->scores[progress->score_count - 1].value;
    return 0;
}

/* `options` may be null. Their allocator serves training too. */
static inline trial try_training(const char *settings, gbt_matrix x, const float *labels,
                                 const gbt_data_options *options) {
    trial result = {0};
    gbt_params params = params_from(settings);
    params.on_round = note_score;
    params.user = &result;
    if (options && options->allocator) {
        params.allocator = *options->allocator;
    }
    gbt_data *data = gbt_data_create(x, labels, options, &result.error);
    result.model = data ? gbt_train(&params, data, data, &result.error) : NULL;
    gbt_data_free(data);
    return result;
}

#endif
