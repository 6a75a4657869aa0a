/* The history of the validation scores, and early stopping. */

typedef struct gbti_eval_history {
    gbt_score *scores; /* of the last round: sets x metrics */
    size_t score_count;
    double *values;     /* rounds x scores */
    double *deviations; /* beside `values`, in cross-validation */
    bool maximised;     /* whether the last score is better when higher */
    size_t best_rounds; /* 0 before the first score, and without early stopping */
    double best_score;
    size_t first_round, final_rounds;
} gbti_eval_history;

/* Makes room in the history for a round, counted from its first. */
static gbt_status gbti_history_row(gbti_heap *heap, gbti_eval_history *history, size_t round,
                                   double **row, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(heap, history->values, (round + 1) * history->score_count, error));
    *row = history->values + round * history->score_count;
    return GBT_OK;
}

static void gbti_set_last_scores(gbti_eval_history *history, const double *row) {
    for (size_t i = 0; i < history->score_count; i++) {
        history->scores[i].value = row[i];
    }
}

static const char *gbti_undefined_metric_hint(const char *metric) {
    if (gbti_same_string(metric, "auc") || gbti_same_string(metric, "aucpr")) {
        return "does that set have one class only";
    }
    return gbti_same_string(metric, "cox-nloglik") ? "is every row of that set censored"
                                                   : "is a prediction outside the metric's range";
}

/* Notes whether the last scores, which are those after `rounds`, are the best so far. */
static gbt_status gbti_track_best_round(gbti_eval_history *history, size_t rounds,
                                        gbt_error *error) {
    gbt_score watched = history->scores[history->score_count - 1];
    if (gbti_is_missing((float)watched.value)) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "early stopping watches %s on \"%s\", which is not defined in round %zu; "
                         "%s?",
                         watched.metric, watched.set, rounds - 1,
                         gbti_undefined_metric_hint(watched.metric));
    }
    double best = history->best_score;
    if (history->best_rounds == 0 ||
        (history->maximised ? watched.value > best : watched.value < best)) {
        history->best_rounds = rounds;
        history->best_score = watched.value;
    }
    return GBT_OK;
}

static bool gbti_should_stop_early(const gbti_eval_history *history, size_t rounds, int patience) {
    return history->best_rounds > 0 && rounds - history->best_rounds >= (size_t)patience;
}

/* `history` may be null. */
static gbt_progress gbti_progress_of(const gbti_eval_history *history, size_t rounds) {
    gbt_progress progress = {rounds, 0, 0, rounds, NULL, 0, NULL, NULL};
    if (history) {
        progress.first_round = history->first_round;
        progress.final_rounds = history->final_rounds;
        progress.best_rounds = history->best_rounds > 0 ? history->best_rounds : rounds;
        progress.scores = history->scores;
        progress.score_count = history->score_count;
        progress.history = history->values;
        progress.deviations = history->deviations;
    }
    return progress;
}
