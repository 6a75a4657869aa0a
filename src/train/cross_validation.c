/* Cross-validation: a trainer for each fold, all training the same round together. */

#define GBTI_DEFAULT_FOLDS 5

typedef struct gbti_fold {
    gbt_data *train, *test;
    gbt_trainer *trainer;
} gbti_fold;

struct gbt_cv {
    gbti_heap heap;
    size_t rows;
    uint32_t *fold_of;
    size_t rounds;
    gbti_eval_history history;
};

/* What is needed only while the folds train. */
typedef struct gbti_cv_run {
    gbt_cv *cv;
    const gbt_params *params;
    const gbt_data *data;
    gbti_fold *folds;
    uint32_t fold_count;
    gbti_heap *heap;
} gbti_cv_run;

static gbt_status gbti_make_fold_data(gbti_cv_run *run, size_t fold, bool inside, gbt_data **data,
                                      gbt_error *error) {
    size_t *rows = NULL;
    size_t count = 0;
    GBTI_TRY(GBTI_CALLOC(run->heap, rows, run->cv->rows, error));
    for (size_t row = 0; row < run->cv->rows; row++) {
        if ((run->cv->fold_of[row] == fold) == inside) {
            rows[count++] = row;
        }
    }
    gbt_allocator within = gbti_allocator_within(run->heap);
    *data = gbt_data_subset(run->data, rows, count, &within, error);
    gbti_free(run->heap, rows);
    return error->status;
}

static gbt_status gbti_open_fold(gbti_cv_run *run, size_t index, const gbt_params *params,
                                 gbt_error *error) {
    gbti_fold *fold = &run->folds[index];
    GBTI_TRY(gbti_make_fold_data(run, index, false, &fold->train, error));
    GBTI_TRY(gbti_make_fold_data(run, index, true, &fold->test, error));
    gbt_valid_set sets[] = {{"train", fold->train}, {"test", fold->test}};
    gbt_trainer_options options = {sets, GBTI_COUNT_OF(sets), NULL, 0};
    fold->trainer = gbt_trainer_create(params, fold->train, &options, error);
    return error->status;
}

/* The whole data is checked first, so that a message names its rows and not a fold's, and so that
 * a fold without some class still has an output for it. */
static gbt_status gbti_make_fold_params(const gbti_cv_run *run, gbt_params *params,
                                        gbt_error *error) {
    *params = *run->params;
    params->allocator = gbti_allocator_within(&run->cv->heap);
    gbt_valid_set whole = {"train", run->data};
    gbt_trainer_options options = {&whole, 1, NULL, 0};
    gbt_trainer *trainer = gbt_trainer_create(params, run->data, &options, error);
    if (trainer) {
        params->num_class = (int)trainer->model->objective.num_class;
    }
    gbt_trainer_free(trainer);
    params->early_stopping_rounds = 0;
    params->on_round = NULL;
    return error->status;
}

/* `history` is a fold's, before its first round. Its names must outlive the fold. */
static gbt_status gbti_copy_eval_history(gbt_cv *cv, const gbti_eval_history *history,
                                         gbt_error *error) {
    cv->history = *history;
    GBTI_TRY(GBTI_DUPLICATE(&cv->heap, cv->history.scores, history->score_count, error));
    for (size_t i = 0; i < history->score_count; i++) {
        GBTI_TRY(gbti_duplicate_string(&cv->heap, &cv->history.scores[i].set, error));
        GBTI_TRY(gbti_duplicate_string(&cv->heap, &cv->history.scores[i].metric, error));
    }
    return GBT_OK;
}

static gbt_status gbti_open_folds(gbti_cv_run *run, const gbt_cv_options *options,
                                  gbt_error *error) {
    gbt_cv *cv = run->cv;
    GBTI_TRY(gbti_refuse_ranks(&run->params->collective, "cross-validation", error));
    if (options->folds < 2 || options->folds > cv->rows) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "there cannot be %zu folds; %zu rows allow 2 to %zu", options->folds,
                         cv->rows, cv->rows);
    }
    gbt_params params;
    GBTI_TRY(gbti_make_fold_params(run, &params, error));
    GBTI_TRY(GBTI_CALLOC(&cv->heap, cv->fold_of, cv->rows, error));
    GBTI_TRY(gbti_assign_folds(run->heap, &run->data->set.info, options, (uint64_t)params.seed,
                               cv->fold_of, error));
    GBTI_TRY(GBTI_CALLOC(run->heap, run->folds, options->folds, error));
    run->fold_count = (uint32_t)options->folds;
    for (size_t i = 0; i < run->fold_count; i++) {
        char name[24];
        gbti_format(name, sizeof name, "%zu", i);
        GBTI_TRY(gbti_prefix_error(gbti_open_fold(run, i, &params, error), "fold", name, error));
    }
    return gbti_copy_eval_history(cv, &run->folds[0].trainer->history, error);
}

static void gbti_average_folds(const gbti_cv_run *run, size_t score, double *mean,
                               double *deviation) {
    double total = 0;
    for (size_t i = 0; i < run->fold_count; i++) {
        total += run->folds[i].trainer->history.scores[score].value;
    }
    *mean = total / run->fold_count;
    double squares = 0;
    for (size_t i = 0; i < run->fold_count; i++) {
        double distance = run->folds[i].trainer->history.scores[score].value - *mean;
        squares += gbti_mul(distance, distance);
    }
    *deviation = sqrt(squares / run->fold_count);
}

static gbt_status gbti_record_cv_round(gbti_cv_run *run, gbt_error *error) {
    gbt_cv *cv = run->cv;
    size_t count = cv->history.score_count;
    double *means = NULL;
    GBTI_TRY(gbti_history_row(&cv->heap, &cv->history, cv->rounds, &means, error));
    GBTI_TRY(GBTI_RESERVE(&cv->heap, cv->history.deviations, (cv->rounds + 1) * count, error));
    for (size_t i = 0; i < count; i++) {
        gbti_average_folds(run, i, &means[i], &cv->history.deviations[cv->rounds * count + i]);
    }
    gbti_set_last_scores(&cv->history, means);
    cv->rounds++;
    bool stops_early = run->params->early_stopping_rounds > 0;
    return stops_early ? gbti_track_best_round(&cv->history, cv->rounds, error) : GBT_OK;
}

/* Linear models may all meet their tolerance before the rounds are used up. */
static bool gbti_all_folds_done(const gbti_cv_run *run) {
    for (size_t i = 0; i < run->fold_count; i++) {
        if (!gbt_trainer_done(run->folds[i].trainer)) {
            return false;
        }
    }
    return true;
}

static gbt_status gbti_run_folds(gbti_cv_run *run, gbt_error *error) {
    const gbt_params *params = run->params;
    gbt_cv *cv = run->cv;
    while (!gbti_all_folds_done(run) &&
           !gbti_should_stop_early(&cv->history, cv->rounds, params->early_stopping_rounds)) {
        for (size_t i = 0; i < run->fold_count; i++) {
            GBTI_TRY(gbt_trainer_step(run->folds[i].trainer, error));
        }
        uint64_t mode = gbti_enter_standard_floats();
        gbt_status status = gbti_record_cv_round(run, error);
        gbti_restore_floats(mode);
        gbt_progress progress = gbt_cv_progress(cv);
        if (status != GBT_OK || (params->on_round && params->on_round(params->user, &progress))) {
            return status;
        }
    }
    return GBT_OK;
}

static void gbti_close_folds(gbti_cv_run *run) {
    for (size_t i = 0; i < run->fold_count; i++) {
        gbt_trainer_free(run->folds[i].trainer);
        gbt_data_free(run->folds[i].train);
        gbt_data_free(run->folds[i].test);
    }
    gbti_heap_destroy(run->heap);
}

GBT_API gbt_cv *gbt_cross_validate(const gbt_params *params, const gbt_data *data,
                                   const gbt_cv_options *options, gbt_error *error) {
    gbt_error unwanted;
    error = error ? error : &unwanted;
    gbti_clear_error(error);
    if (gbti_check_stamp(params, error) != GBT_OK ||
        gbti_require(data, "the data", error) != GBT_OK) {
        return NULL;
    }
    gbt_cv_options chosen = {0, 0, NULL};
    chosen = options ? *options : chosen;
    chosen.folds = chosen.folds > 0 ? chosen.folds : GBTI_DEFAULT_FOLDS;
    gbt_cv *cv = (gbt_cv *)gbti_new_object(&params->allocator, sizeof *cv, error);
    if (!cv) {
        return NULL;
    }
    cv->rows = data->set.x.rows;
    gbti_heap scratch = gbti_heap_within(&cv->heap);
    gbti_cv_run run = {cv, params, data, NULL, 0, &scratch};
    bool succeeded =
        gbti_open_folds(&run, &chosen, error) == GBT_OK && gbti_run_folds(&run, error) == GBT_OK;
    gbti_close_folds(&run);
    if (!succeeded) {
        gbt_cv_free(cv);
        return NULL;
    }
    return cv;
}

GBT_API void gbt_cv_free(gbt_cv *cv) {
    if (cv) {
        gbti_heap_destroy(&cv->heap);
    }
}

GBT_API gbt_progress gbt_cv_progress(const gbt_cv *cv) {
    return gbti_progress_of(cv ? &cv->history : NULL, cv ? cv->rounds : 0);
}

GBT_API size_t gbt_cv_fold_of(const gbt_cv *cv, size_t row) {
    return cv && row < cv->rows ? cv->fold_of[row] : 0;
}
