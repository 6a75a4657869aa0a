/* What a trainer holds. */

/* The validation scores so far, and what early stopping makes of them. */
typedef struct gbti_scoreboard {
    gbti_metric *metrics;
    size_t metric_count;
    size_t *sets;      /* for each validation set, its number in the job */
    gbt_score *scores; /* sets x metrics */
    size_t score_count;
    double *history;
    size_t best_rounds; /* 0 before the first score */
    double best_score;
} gbti_scoreboard;

struct gbt_trainer {
    /* The model so far. Its heap holds the trainer and the back end's memory too, so that the
     * allocator's limit covers them all. */
    gbt_model *model;
    gbt_params params; /* checked, with nothing unset */
    const gbt_data *train;

    const gbti_backend *backend;
    void *session;
    gbti_job job;
    gbti_cuts cuts;
    gbti_tree_plan plan; /* the part that all trees share */

    gbti_scoreboard board;
    size_t first_round, final_rounds;
    bool stopped;
    gbt_error failure; /* why a step failed, if one did */
};

static gbti_heap *gbti_trainer_heap(gbt_trainer *trainer) {
    return &trainer->model->heap;
}
