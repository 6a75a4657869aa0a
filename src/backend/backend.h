/* The seam: all that the boosting loop asks of a device.
 *
 * A back end follows the files in rules/ to the bit, and is free in all else. Pointers that cross
 * the seam are the host's, but for the values of a matrix that names the back end's device.
 * Its operations are called from one thread at a time, under the standard
 * floating-point mode. After one has failed, only `close` is called. */

/* It stays valid and unchanged until `close`. */
typedef struct gbti_job {
    const gbti_dataset *sets;
    size_t set_count;
    size_t features;
    /* Per feature: 0 if it is numeric, and else the number that its codes must stay below. */
    const uint32_t *category_limits;
    const int8_t *monotone; /* per feature -1, 0 or 1; or null */
    gbti_interactions interactions;
    const struct gbti_row_keeper *keeper; /* for the CPU back end; null unless a GPU helps it */
    gbti_context ctx;
    int device_index;
    size_t device_bin_bytes; /* the most that a GPU may hold of the bins, or 0 */
    const float *intercepts; /* one margin per output */
    uint64_t seed;
    uint32_t max_bin;
    const float *feature_weights;     /* for sampling, or null */
    gbti_position_bias position_bias; /* `compute_gradients` reads its ratios, then updates them */
    gbti_objective_config objective;
} gbti_job;

typedef struct gbti_backend {
    const char *name;

    /* Starts a session with every set's margins at their beginning. If it fails it leaves nothing
     * to close. */
    gbt_status (*open)(const gbti_job *job, void **session, gbt_error *error);
    void (*close)(void *session);
    size_t (*peak_device_bytes)(const void *session); /* may be asked after a failure too */

    /* Finds the training set's cuts and bins it. The session owns the arrays of `cuts`. At a value
     * that is not gbti_is_trainable it returns GBT_ERROR_DATA, and the loop finds and names it. */
    gbt_status (*bin)(void *session, gbti_cuts *cuts, gbt_error *error);

    /* Bins again for tree_method=approx, as if each row's weight were its hessian for `output`.
     * The first call to `bin` has come before, and the arrays of its cuts may be reused. */
    gbt_status (*bin_by_hessians)(void *session, uint32_t output, gbti_cuts *cuts,
                                  gbt_error *error);

    /* The objective's gradients, for every output, at the training set's margins. */
    gbt_status (*compute_gradients)(void *session, uint32_t round, gbt_error *error);

    /* Takes the user's gradients instead: all rows of output 0, then of output 1, and so on. */
    gbt_status (*write_gradients)(void *session, const gbti_gradient_pair *gradients,
                                  gbt_error *error);

    /* Grows a tree on the gradients, which it leaves as they are for the round's other trees, and
     * adds it to the training set's margins. If a gradient is
     * not finite it returns GBT_ERROR_DATA, and the loop words the message. */
    gbt_status (*grow)(void *session, const gbti_tree_config *plan, gbti_grown_tree *tree,
                       gbt_error *error);

    /* Adds the trees from `first` to before `end`, each times its weight, to a set's margins, by
     * the set's raw values. A tree of weight 0 is passed over. Between calls the forest only gains
     * trees and changes their weights, so a back end may keep the nodes that it has seen. */
    gbt_status (*add_trees)(void *session, size_t set, const gbti_forest *forest, size_t first,
                            size_t end, gbt_error *error);

    /* Puts a set's margins back at their beginning. */
    gbt_status (*reset_margins)(void *session, size_t set, gbt_error *error);

    /* Copies a set's margins out, row-major. */
    gbt_status (*read_margins)(void *session, size_t set, float *margins, gbt_error *error);

    gbt_status (*evaluate)(void *session, size_t set, const gbti_metric *metric, double *value,
                           gbt_error *error);

    /* For a matrix in the device's memory, and so null on the CPU; it needs no session. Finds the
     * first value, by rows, that is not gbti_is_trainable, or sets `found->row` to the count of
     * rows. Null limits make every feature numeric. */
    gbt_status (*find_untrainable)(const gbti_context *ctx, const gbt_matrix *x,
                                   const uint32_t *category_limits, gbti_located_value *found,
                                   gbt_error *error);

    /* Null unless the session's arrays are host memory, laid out as above. The exact, updating and
     * linear learners work on them directly, and never call `bin`. */
    gbti_gradient_pair *(*host_gradients)(void *session);
    float *(*host_margins)(void *session, size_t set);
} gbti_backend;

/* Defined by gbt_hip.hip. */
GBTI_EXTERN const gbti_backend *gbti_hip_backend(void);
