/* One training run through the API, with its parameters in a string. */
#ifndef TESTS_TRAINING_RUN_H
#define TESTS_TRAINING_RUN_H

#include "training.h"

typedef struct training_run {
    gbt_model *model; /* or null; the caller frees it */
    double score;     /* the last metric on the training data, after the last round */
    gbt_error error;
} training_run;

static inline int record_score(void *user, const gbt_progress *progress) {
    ((training_run *)user)->score = progress->scores[progress->score_count - 1].value;
    return 0;
}

/* `options` may be null. Their allocator serves training too. */
static inline training_run try_training(const char *settings, gbt_matrix x, const float *labels,
                                        const gbt_data_options *options) {
    training_run result = {0};
    gbt_params params = params_from(settings);
    params.on_round = record_score;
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
