/* The history of the validation scores, and early stopping. */

typedef struct gbti_eval_history {
    gbt_score *scores; /* of the last round: sets x metrics */
    size_t score_count;
    double *history;
    double *deviations; /* beside `history`, in cross-validation */
    bool maximised;     /* whether the last score is better when higher */
    size_t best_rounds; /* 0 before the first score, and without early stopping */
    double best_score;
    size_t first_round, final_rounds;
} gbti_eval_history;

/* Makes room in the history for a round, counted from its first. */
static gbt_status gbti_history_row(gbti_heap *heap, gbti_eval_history *board, size_t round,
                                   double **row, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(heap, board->history, (round + 1) * board->score_count, error));
    *row = board->history + round * board->score_count;
    return GBT_OK;
}

static void gbti_post_scores(gbti_eval_history *board, const double *row) {
    for (size_t i = 0; i < board->score_count; i++) {
        board->scores[i].value = row[i];
    }
}

static const char *gbti_why_undefined(const char *metric) {
    if (gbti_same_string(metric, "auc") || gbti_same_string(metric, "aucpr")) {
        return "does that set have one class only";
    }
    return gbti_same_string(metric, "cox-nloglik") ? "is every row of that set censored"
                                                   : "is a prediction outside the metric's range";
}

/* Notes whether the last scores, which are those after `rounds`, are the best so far. */
static gbt_status gbti_judge_round(gbti_eval_history *board, size_t rounds, gbt_error *error) {
    gbt_score watched = board->scores[board->score_count - 1];
    if (gbti_is_missing((float)watched.value)) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "early stopping watches %s on \"%s\", which is not defined in round %zu; "
                         "%s?",
                         watched.metric, watched.set, rounds - 1,
                         gbti_why_undefined(watched.metric));
    }
    double best = board->best_score;
    if (board->best_rounds == 0 ||
        (board->maximised ? watched.value > best : watched.value < best)) {
        board->best_rounds = rounds;
        board->best_score = watched.value;
    }
    return GBT_OK;
}

static bool gbti_out_of_patience(const gbti_eval_history *board, size_t rounds, int patience) {
    return board->best_rounds > 0 && rounds - board->best_rounds >= (size_t)patience;
}

/* `board` may be null. */
static gbt_progress gbti_progress_of(const gbti_eval_history *board, size_t rounds) {
    gbt_progress progress = {rounds, 0, 0, rounds, NULL, 0, NULL, NULL};
    if (board) {
        progress.first_round = board->first_round;
        progress.final_rounds = board->final_rounds;
        progress.best_rounds = board->best_rounds > 0 ? board->best_rounds : rounds;
        progress.scores = board->scores;
        progress.score_count = board->score_count;
        progress.history = board->history;
        progress.deviations = board->deviations;
    }
    return progress;
}
