/* Scoring the validation sets after each round, and early stopping. */

static gbt_status gbti_read_metrics(gbt_trainer *trainer, gbt_error *error) {
    gbti_scoreboard *board = &trainer->board;
    const gbti_task *task = &trainer->model->task;
    size_t count = gbti_list_length(&trainer->params.eval_metric);
    board->metrics = GBTI_NEW_ZEROED(gbti_trainer_heap(trainer), gbti_metric, count + 1);
    if (!board->metrics) {
        return gbti_out_of_memory(gbti_trainer_heap(trainer), error);
    }
    gbti_list_reader reader = gbti_read_list(&trainer->params.eval_metric);
    gbti_list_item item;
    while (gbti_next_item(&reader, &item)) {
        char name[GBTI_LONGEST_QUOTE];
        gbti_format(name, sizeof name, "%.*s", (int)item.length, item.text);
        GBTI_TRY(gbti_metric_parse(name, task, &board->metrics[board->metric_count++], error));
    }
    if (count > 0) {
        return GBT_OK;
    }
    const char *usual = gbti_objective_of(task->objective)->default_metric;
    return gbti_metric_parse(usual, task, &board->metrics[board->metric_count++], error);
}

static gbt_status gbti_open_scoreboard(gbt_trainer *trainer, const gbt_trainer_options *options,
                                       gbt_error *error) {
    gbti_scoreboard *board = &trainer->board;
    gbti_heap *heap = gbti_trainer_heap(trainer);
    GBTI_TRY(gbti_read_metrics(trainer, error));
    board->score_count = options->valid_count * board->metric_count;
    if (board->score_count == 0 && trainer->params.early_stopping_rounds > 0) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "early_stopping_rounds needs a validation set");
    }
    board->scores = GBTI_NEW(heap, gbt_score, board->score_count);
    if (!board->scores) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t i = 0; i < board->score_count; i++) {
        gbt_score score = {gbti_copy_text(heap, options->valid[i / board->metric_count].name),
                           board->metrics[i % board->metric_count].name, gbti_nan()};
        if (!score.set) {
            return gbti_out_of_memory(heap, error);
        }
        board->scores[i] = score;
    }
    return GBT_OK;
}

/* Fills the history's row for the round that is about to be closed. */
static gbt_status gbti_score_round(gbt_trainer *trainer, gbt_error *error) {
    gbti_scoreboard *board = &trainer->board;
    size_t first = (trainer->model->round_count - trainer->first_round) * board->score_count;
    GBTI_TRY(GBTI_RESERVE(gbti_trainer_heap(trainer), board->history, first + board->score_count,
                          error));
    for (size_t i = 0; i < board->score_count; i++) {
        size_t set = board->sets[i / board->metric_count];
        const gbti_metric *metric = &board->metrics[i % board->metric_count];
        GBTI_TRY(trainer->backend->evaluate(trainer->session, set, metric,
                                            &board->history[first + i], error));
    }
    for (size_t i = 0; i < board->score_count; i++) {
        board->scores[i].value = board->history[first + i];
    }
    return GBT_OK;
}

/* Judges the round that has just been closed. */
static gbt_status gbti_watch_for_early_stop(gbt_trainer *trainer, gbt_error *error) {
    gbti_scoreboard *board = &trainer->board;
    size_t rounds = trainer->model->round_count;
    size_t patience = (size_t)trainer->params.early_stopping_rounds;
    if (patience == 0) {
        return GBT_OK;
    }
    gbt_score watched = board->scores[board->score_count - 1];
    if (gbti_is_missing((float)watched.value)) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "early stopping watches %s on \"%s\", which is not defined in round %zu; "
                         "does that set have one class only?",
                         watched.metric, watched.set, rounds - 1);
    }
    bool maximised = board->metrics[board->metric_count - 1].maximised;
    bool better = maximised ? watched.value > board->best_score : watched.value < board->best_score;
    if (better || board->best_rounds == 0) {
        board->best_rounds = rounds;
        board->best_score = watched.value;
    }
    trainer->stopped = rounds - board->best_rounds >= patience;
    return GBT_OK;
}

static size_t gbti_rounds_to_keep(const gbt_trainer *trainer) {
    size_t best = trainer->board.best_rounds;
    return best > 0 ? best : trainer->model->round_count;
}

/* Records the best round under XGBoost's names. */
static gbt_status gbti_note_best_round(const gbti_scoreboard *board, gbt_model *model,
                                       gbt_error *error) {
    if (board->best_rounds == 0) {
        return GBT_OK;
    }
    char text[GBT_FLOAT_TEXT_SIZE + 16];
    gbti_format(text, sizeof text, "%zu", board->best_rounds - 1);
    GBTI_TRY(gbti_model_set_attribute(model, "best_iteration", text, error));
    gbt_format_float((float)board->best_score, text);
    return gbti_model_set_attribute(model, "best_score", text, error);
}
