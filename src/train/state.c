/* What a trainer holds. */

/* The validation scores so far, and what early stopping makes of them. */
typedef struct gbti_scoreboard {
    gbt_score *scores; /* sets x metrics */
    size_t score_count;
    double *history;
    bool maximised;     /* whether the last score is better when higher */
    size_t best_rounds; /* 0 before the first score, and without early stopping */
    double best_score;
} gbti_scoreboard;

/* What later rounds change in place: dropout's weights, or a linear model's coefficients. */
typedef struct gbti_snapshot {
    float *values;
    size_t count;
    float *bias; /* the position bias's ratios, or null */
} gbti_snapshot;

/* One way to improve a model by a round. */
typedef struct gbti_learner {
    const char *name; /* as a message speaks of it */
    bool needs_host_arrays;
    gbt_status (*open)(gbt_trainer *trainer, gbt_error *error);
    /* Leaves the margins of the scored sets up to date. */
    gbt_status (*boost)(gbt_trainer *trainer, gbt_error *error);
    /* Adds one tree to the model and to the training margins; null if `boost` does not ask. */
    gbt_status (*grow)(gbt_trainer *trainer, const gbti_tree_plan *plan, gbt_error *error);
} gbti_learner;

struct gbt_trainer {
    /* The model so far. Its heap holds the trainer and the back end's memory too, so that the
     * allocator's limit covers them all. */
    gbt_model *model;
    const gbt_data *train;
    bool has_queries; /* on any rank */

    const gbti_backend *backend;
    void *session;
    gbti_job job;
    gbti_team team; /* if the job's host points to it */
    gbti_pace pace;
    const gbt_data **set_data; /* beside the job's sets */

    const gbti_learner *learner;
    void *learner_state;
    const gbt_model *start; /* only while the trainer is set up */

    gbti_cuts cuts;
    gbti_tree_plan plan; /* the part that all trees share */
    uint32_t *tree_features;
    uint64_t *feature_keys;
    uint32_t *node_depths;

    size_t *dropped; /* the trees that this round leaves out */
    size_t dropped_count;
    bool training_margins_stale;

    gbti_metric *metrics; /* the custom ones are scored after these */
    size_t metric_count;
    size_t *scored_sets; /* for each validation set, its number in the job */
    size_t valid_count;
    gbti_scoreboard board;
    bool keeps_history;

    gbti_snapshot last, best;
    size_t run_start; /* the round that num_round counts from */
    size_t first_round, final_rounds;
    gbt_usage usage;
    double time_mark;  /* when time was last charged to a phase */
    bool stopped;      /* by the callback */
    bool converged;    /* within the linear learner's tolerance */
    gbt_error failure; /* why a step failed, if one did */

    gbt_params params; /* checked, with nothing unset */
};

static gbti_heap *gbti_trainer_heap(gbt_trainer *trainer) {
    return &trainer->model->heap;
}

static gbt_status gbti_refuse_divergence(const gbt_trainer *trainer, const char *what,
                                         gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_DATA,
                     "%s in round %zu is not a finite float; scale the labels or weights down, or "
                     "lower eta or max_delta_step",
                     what, trainer->model->round_count);
}

/* Gives a new tree its depth, which the fast ways of adding it to margins go by. */
static gbt_status gbti_measure_last_tree(gbt_trainer *trainer, gbt_error *error) {
    const gbti_forest *forest = &trainer->model->forest;
    size_t last = forest->tree_count - 1;
    GBTI_TRY(GBTI_RESERVE(gbti_trainer_heap(trainer), trainer->node_depths,
                          forest->trees[last].node_count, error));
    return gbti_check_tree(trainer->model, last, trainer->node_depths, error);
}
