/* Scoring the validation sets after each round, and early stopping. */

static gbt_status gbti_read_metrics(gbt_trainer *trainer, gbt_error *error) {
    const gbti_objective_config *config = &trainer->model->objective;
    size_t count = gbti_list_length(&trainer->params.eval_metric);
    GBTI_TRY(GBTI_CALLOC(gbti_trainer_heap(trainer), trainer->metrics, count + 1, error));
    gbti_list_reader reader = gbti_read_list(&trainer->params.eval_metric);
    gbti_list_item item;
    for (size_t i = 0; gbti_next_item(&reader, &item); i++) {
        char name[GBTI_LONGEST_QUOTE];
        gbti_format(name, sizeof name, "%.*s", (int)item.length, item.text);
        GBTI_TRY(gbti_metric_parse(name, config, &trainer->metrics[i], error));
    }
    if (count == 0 && !trainer->params.disable_default_eval_metric) {
        GBTI_TRY(gbti_default_metric(config, trainer->metrics, error));
        count = 1;
    }
    trainer->metric_count = count;
    return gbti_check_settings_are_used(&trainer->params, config, trainer->metrics,
                                        trainer->metric_count, error);
}

/* The board has room for them. The metrics' names last as long as the trainer. */
static void gbti_add_scores_of_set(gbt_trainer *trainer, const char *set) {
    gbti_eval_history *board = &trainer->board;
    size_t built_in = trainer->metric_count;
    for (size_t i = 0; i < built_in + trainer->params.custom_metric_count; i++) {
        gbt_score *score = &board->scores[board->score_count++];
        score->set = set;
        score->value = gbti_nan();
        if (i < built_in) {
            score->metric = trainer->metrics[i].name;
            board->maximised = trainer->metrics[i].maximised;
        } else {
            score->metric = trainer->params.custom_metrics[i - built_in].name;
            board->maximised = trainer->params.custom_metrics[i - built_in].maximised;
        }
    }
}

static gbt_status gbti_open_eval_history(gbt_trainer *trainer, const gbt_trainer_options *options,
                                         gbt_error *error) {
    GBTI_TRY(gbti_read_metrics(trainer, error));
    GBTI_TRY(gbti_copy_custom_metrics(trainer, error));
    gbti_heap *heap = gbti_trainer_heap(trainer);
    size_t per_set = trainer->metric_count + trainer->params.custom_metric_count;
    for (size_t i = 0; per_set > 0 && i < options->valid_count; i++) {
        const char *name = options->valid[i].name;
        GBTI_TRY(gbti_own_text(heap, &name, error));
        GBTI_TRY(GBTI_RESERVE(heap, trainer->board.scores, (i + 1) * per_set, error));
        gbti_add_scores_of_set(trainer, name);
    }
    if (trainer->board.score_count == 0 && trainer->params.early_stopping_rounds > 0) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "early_stopping_rounds needs a validation set and a metric");
    }
    return GBT_OK;
}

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

/* Scores the round that is about to be closed. */
static gbt_status gbti_score_round(gbt_trainer *trainer, gbt_error *error) {
    size_t round = trainer->model->round_count - trainer->board.first_round;
    double *row = NULL;
    GBTI_TRY(gbti_history_row(gbti_trainer_heap(trainer), &trainer->board, round, &row, error));
    double *next = row;
    for (size_t valid = 0; valid < trainer->valid_count; valid++) {
        gbti_scored_set set = trainer->scored_sets[valid];
        for (size_t i = 0; i < trainer->metric_count; i++) {
            GBTI_TRY(trainer->backend->evaluate(trainer->session, set.number, &trainer->metrics[i],
                                                next++, error));
        }
        GBTI_TRY(gbti_call_metrics(trainer, set, next, error));
        next += trainer->params.custom_metric_count;
    }
    gbti_post_scores(&trainer->board, row);
    return GBT_OK;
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
