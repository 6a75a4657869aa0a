/* What a trainer holds. */

/* The validation scores so far, and what early stopping makes of them. */
typedef struct gbti_eval_history {
    gbt_score *scores; /* sets x metrics */
    size_t score_count;
    double *history;
    bool maximised;     /* whether the last score is better when higher */
    size_t best_rounds; /* 0 before the first score, and without early stopping */
    double best_score;
    size_t first_round, final_rounds;
    double *deviations; /* beside `history`, in cross-validation */
} gbti_eval_history;

/* What later rounds change in place: dropout's weights, or a linear model's coefficients. */
typedef struct gbti_snapshot {
    float *values;
    size_t count;
    float *bias; /* the position bias's ratios, or null */
} gbti_snapshot;

/* A validation set. */
typedef struct gbti_scored_set {
    const gbt_data *data;
    size_t number; /* among the job's sets */
} gbti_scored_set;

/* A column in one group of the interaction constraints. */
typedef struct gbti_group_member {
    size_t group, column;
} gbti_group_member;

/* One way to improve a model by a round. */
typedef struct gbti_updater {
    const char *name; /* as a message speaks of it */
    bool needs_host_arrays;
    gbt_status (*open)(gbt_trainer *trainer, gbt_error *error);
    /* Leaves the margins of the scored sets up to date. */
    gbt_status (*boost)(gbt_trainer *trainer, gbt_error *error);
    /* Adds the planned tree to the model and the training margins; null if `boost` does not ask. */
    gbt_status (*grow)(gbt_trainer *trainer, gbt_error *error);
} gbti_updater;

struct gbt_trainer {
    /* The model so far. Its heap holds the trainer and the back end's memory too, so that the
     * allocator's limit covers them all. */
    gbt_model *model;
    const gbt_data *train;
    const gbt_model *start;   /* only while the trainer is set up */
    gbt_model unfolded_start; /* a draft, which `start` may point to */
    size_t rows, features;    /* of the training data */
    gbti_meta_info info;      /* its labels, as the objective reads them */

    const gbti_backend *backend;
    void *session;
    const gbti_updater *updater;
    void *updater_state;

    gbti_metric *metrics; /* the custom ones are scored after these */
    size_t metric_count;
    size_t dropped_count;

    uint8_t chosen[GBTI_CHOICE_DOMAINS]; /* see gbti_list_choices */
    bool has_queries;                    /* on any rank */
    bool keeps_history;
    bool scores_training_set;
    bool training_margins_stale;
    bool stopped;   /* by the callback */
    bool converged; /* within the linear learner's tolerance */

    gbti_job job;
    gbti_comm comm; /* if the job's host points to it */
    gbti_pace pace;

    gbti_group_member *group_members; /* in the order of the groups */
    size_t group_member_count;

    gbti_cuts cuts;
    gbti_tree_config config; /* of the tree in hand */
    uint32_t *tree_features;
    uint64_t *feature_keys;
    uint32_t *node_depths;
    size_t *dropped; /* the `dropped_count` trees that this round leaves out */

    gbti_scored_set *scored_sets;
    size_t valid_count;
    size_t *trees_in_base_margin; /* for each of the job's sets: see boost/setup/conventions.c */
    gbti_eval_history board;

    gbti_snapshot last, best;
    gbti_heap reserve; /* see train/model_reserve.c */
    size_t head_bytes;
    size_t run_start; /* the round that num_round counts from */
    gbt_usage usage;
    double time_mark;  /* when time was last charged to a phase */
    gbt_error failure; /* why a step failed, if one did */

    gbt_params params; /* checked, with nothing unset */
};

static gbti_heap *gbti_trainer_heap(gbt_trainer *trainer) {
    return &trainer->model->heap;
}

/* Adds the time since the mark to `*total`, and moves the mark to now. */
static void gbti_charge_time(gbt_trainer *trainer, double *total) {
    double now = gbti_seconds();
    *total += now > trainer->time_mark ? now - trainer->time_mark : 0;
    trainer->time_mark = now;
}

/* Adds the trees from `first` on to a set's margins. */
static gbt_status gbti_add_trees_from(gbt_trainer *trainer, size_t first, size_t set,
                                      gbt_error *error) {
    const gbti_forest *forest = &trainer->model->forest;
    first = gbti_max(first, trainer->trees_in_base_margin[set]);
    if (first >= forest->tree_count) {
        return GBT_OK;
    }
    return trainer->backend->add_trees(trainer->session, set, forest, first, forest->tree_count,
                                       error);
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
    gbt_model *model = trainer->model;
    return gbti_check_tree(model, model->forest.tree_count - 1, &trainer->node_depths, error);
}
