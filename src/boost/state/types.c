/* What a booster holds. */

/* What a booster keeps for one attached data. */
typedef struct gbti_cache_entry {
    struct gbti_cache_entry *next;
    const gbt_data *data;
    bool for_training;

    /* The data as the model reads it. See boost/attach.c. */
    bool is_prepared;
    gbti_heap heap;
    gbti_dataset set;
    const uint32_t *category_limits;
    uint64_t first_row, total_rows; /* among all ranks' rows */
    size_t trees_in_base_margin;    /* see conventions.c */
    float *shifted_margins;         /* see folding.c */

    /* The back end's copy of it. See cache.c. */
    gbti_heap handle_heap;
    gbti_job job;
    const gbti_backend *backend;
    void *handle;      /* null while it is closed */
    gbti_cuts cuts;    /* of its present bins */
    bool has_bins;     /* by its own weights, as tree_method=hist wants them */
    size_t tree_count; /* that its margins include */
    uint64_t revision; /* the booster's, when they were last complete */
} gbti_cache_entry;

/* A back end that is in use. */
typedef struct gbti_open_device {
    const gbti_backend *backend; /* null while it is closed */
    void *handle;
    gbti_heap heap;
} gbti_open_device;

/* What later rounds change in place. */
typedef struct gbti_snapshot {
    float *values; /* dropout's tree weights, or a linear model's coefficients */
    size_t count;
    float *bias; /* the position bias's ratios */
    size_t bias_count;
} gbti_snapshot;

/* The round that is being trained. Its parts are its trees, or a linear model's outputs. */
typedef struct gbti_round {
    bool is_open;
    size_t part, part_count;
    bool part_is_begun;
    bool has_users_gradients;
    size_t *dropped; /* the trees that dropout leaves out */
    size_t dropped_count;

    /* The model as it was before, for cancelling. Of the forest only the counts are used. */
    gbti_forest forest;
    gbti_snapshot snapshot;
    bool was_trained_on_base_margins;
    bool began_pass;
} gbti_round;

typedef struct gbti_rounds {
    gbti_forest forest;
    size_t *round_ends;
    size_t round_count;
} gbti_rounds;

/* The model's description from before the data that is being attached. See metadata.c. */
typedef struct gbti_metadata_backup {
    gbt_attribute *attributes; /* null if there is no backup */
    size_t attribute_count;
    gbti_schema schema;
    bool has_new_schema;
    gbti_heap schema_heap; /* of the old schema, if there is a new one */
} gbti_metadata_backup;

/* One way to improve a model by a round. It works on the booster's training data. */
typedef struct gbti_updater {
    /* Makes its state, on the booster's `updater_heap`. */
    gbt_status (*open)(gbt_booster *booster, gbt_error *error);
    gbt_status (*count_parts)(const gbt_booster *booster, size_t *count, gbt_error *error);
    /* Works on the round's present part, and sets `done` once that is in the model. */
    gbt_status (*step)(gbt_booster *booster, bool *done, gbt_error *error);
} gbti_updater;

/* Defined in boost/updaters/table.c. */
static const gbti_updater *gbti_updater_of(gbti_updater_kind kind);

struct gbt_booster {
    gbti_heap heap; /* all other heaps are within it, so the allocator's limit covers them */
    gbti_context ctx;
    gbti_comm comm; /* if `ctx` points to it */
    gbti_thread_backoff backoff;
    gbti_booster_config config;

    const gbt_model *start; /* null once it is no longer needed */
    gbt_model *own_start;   /* the same, if it is the booster's copy */

    /* Null until training data is attached. See folding.c for its intercepts. */
    gbt_model *model;
    gbti_heap schema_heap; /* of the model's schema, so that a longer one can replace it */
    gbti_metadata_backup backup;
    gbti_rounds source; /* under process_type=update; see update_pass.c */
    bool pass_is_pending;
    bool changed_start_trees;     /* by dropout or an update */
    bool trained_on_base_margins; /* in the last round */
    gbti_position_bias position_bias;
    bool bias_is_newer;    /* than the model's attribute */
    uint64_t revision;     /* rises when trees or coefficients change that margins may include */
    uint32_t *node_depths; /* scratch */

    gbti_cache_entry *entries;
    gbti_open_device devices[2]; /* the CPU, and the one that the parameters name */
    size_t peak_device_bytes;    /* of those that have been closed */

    /* The data of the last or the present round, and what is open on it. See boost/training.c. */
    gbti_cache_entry *train; /* null while no updater is open */
    gbti_constraints constraints;
    gbti_heap updater_heap, grower_heap;
    gbti_context updater_ctx;
    void *updater_state, *grower;

    gbti_round round;
    bool converged;    /* the last round moved a linear model by no more than `tolerance` */
    gbt_error failure; /* of the device, which every later call repeats */

    gbti_heap reserve; /* see model_reserve.c */
    size_t metadata_bytes;

    gbt_usage usage;
    double time_mark; /* when time was last added to a phase */
};

static size_t gbti_training_rows(const gbt_booster *booster) {
    return booster->train->set.x.rows;
}

static bool gbti_is_binned(const gbt_data *data) {
    return data->set.bins != NULL;
}

/* Destroys a heap's blocks, and leaves it ready for new ones. */
static void gbti_empty_heap(gbti_heap *heap, gbti_heap *outer) {
    gbti_heap_destroy(heap);
    *heap = gbti_heap_within(outer);
}

/* Adds the time since the mark to `*total`, and moves the mark to now. */
static void gbti_add_time(gbt_booster *booster, double *total) {
    double now = gbti_seconds();
    *total += now > booster->time_mark ? now - booster->time_mark : 0;
    booster->time_mark = now;
}

static gbt_status gbti_refuse_divergence(const gbt_booster *booster, const char *what,
                                         gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_DATA,
                     "%s in round %zu is not a finite float; scale the labels or weights down, or "
                     "lower eta or max_delta_step",
                     what, booster->model->round_count);
}

/* Sets a new tree's depth, which the prediction kernels need. */
static gbt_status gbti_set_last_tree_depth(gbt_booster *booster, gbt_error *error) {
    gbt_model *model = booster->model;
    return gbti_check_tree(model, model->forest.tree_count - 1, &booster->node_depths, error);
}
