/* The back-end interface: all that the booster asks of a device.
 *
 * A back end has three kinds of handle. A device holds a stream and a memory pool. A data set holds
 * the labels, margins, gradients and bins of one table. A grower holds the scratch memory for one
 * tree configuration on one binned data set. Each is closed before the one that it was opened on.
 *
 * A back end follows the files in rules/ bit for bit, and is free in all else. Pointers are the
 * host's, except the values of a matrix that names the back end's device. Operations are called
 * from one thread at a time, in the standard floating-point mode. An `open` that fails leaves
 * nothing to close. After GBT_ERROR_MEMORY or GBT_ERROR_DEVICE all handles are closed. */

/* What a data set's handle works with. It outlives the handle. The thread pool, the seed and the
 * position bias may change between rounds, while no grower is open. */
typedef struct gbti_job {
    gbti_context ctx; /* its heap is freed after the handle is closed */
    const gbti_dataset *dataset;
    size_t features;
    gbti_objective_config objective;
    const float *intercepts; /* one margin per output */

    /* The rest matters only if the data set is trained on. */
    /* Per feature: 0 if it is numeric, and else the number that its codes must stay below. */
    const uint32_t *category_limits;
    uint32_t max_bin;
    uint64_t seed;
    gbti_position_bias position_bias; /* `compute_gradients` reads its ratios, then updates them */

    /* For the CPU's back end: null unless a GPU partitions the rows and builds the histograms. */
    const struct gbti_row_keeper *keeper;
    int device_index;
    size_t device_bin_bytes; /* the most that this GPU may hold of the bins, or 0 */
} gbti_job;

/* Which features a split may use, and in which direction. Each part may be null. */
typedef struct gbti_constraints {
    const int8_t *monotone; /* per feature -1, 0 or 1 */
    gbti_interactions interactions;
    const float *feature_weights; /* for column sampling */
} gbti_constraints;

/* All of it outlives the grower. */
typedef struct gbti_grower_args {
    gbti_heap *heap; /* for the grower's host memory, which is freed after it is closed */
    /* Each tree has its own output, random keys and sampled features, and the rest in common. */
    const gbti_tree_config *config;
    gbti_constraints constraints;
} gbti_grower_args;

typedef struct gbti_backend {
    const char *name;

    /* `heap` is freed after the device is closed. */
    gbt_status (*open_device)(gbti_heap *heap, int index, void **device, gbt_error *error);
    void (*close_device)(void *device);
    size_t (*peak_device_bytes)(const void *device); /* may be asked after a failure too */

    /* The margins start at the base margins, or else at the intercepts. */
    gbt_status (*open_dataset)(void *device, const gbti_job *job, void **dataset, gbt_error *error);
    void (*close_dataset)(void *dataset);

    /* Finds the cuts and bins the rows, in place of any earlier bins. The data set owns the arrays
     * of `cuts`. A value that is not gbti_is_trainable gives GBT_ERROR_DATA, and the caller then
     * finds and names it. No grower may be open. */
    gbt_status (*bin)(void *dataset, gbti_cuts *cuts, gbt_error *error);

    /* The same for tree_method=approx, with each row's hessian for `output` as its weight. `bin`
     * has been called before. */
    gbt_status (*bin_by_hessians)(void *dataset, uint32_t output, gbti_cuts *cuts,
                                  gbt_error *error);

    /* Computes the objective's gradients, for every output, at the margins. */
    gbt_status (*compute_gradients)(void *dataset, uint32_t round, gbt_error *error);

    /* Takes the user's gradients instead: all rows of output 0, then of output 1, and so on. */
    gbt_status (*write_gradients)(void *dataset, const gbti_gradient_pair *gradients,
                                  gbt_error *error);

    /* Adds the trees from `first` to before `end`, each times its weight, to the margins. A tree of
     * weight 0 is skipped. Until `forget_trees`, the forest only gains trees and changes their
     * weights, so a back end may keep the nodes that it has seen. */
    gbt_status (*add_trees)(void *dataset, const gbti_forest *forest, size_t first, size_t end,
                            gbt_error *error);
    void (*forget_trees)(void *dataset);

    /* Sets the margins back to where they started. */
    gbt_status (*reset_margins)(void *dataset, gbt_error *error);

    /* Copies the margins out, row-major. */
    gbt_status (*read_margins)(void *dataset, float *margins, gbt_error *error);

    gbt_status (*evaluate)(void *dataset, const gbti_metric *metric, double *value,
                           gbt_error *error);

    /* The data set has been binned. A grower may be closed in the middle of a tree. */
    gbt_status (*open_grower)(void *dataset, const gbti_grower_args *args, void **grower,
                              gbt_error *error);
    void (*close_grower)(void *grower);

    /* A tree takes `begin_tree`, then `grow_nodes` until that sets `done`, then `finish_tree`. Each
     * `grow_nodes` splits one batch of nodes. By the end the tree is in the data set's margins, and
     * the gradients are unchanged. A gradient that is not finite gives GBT_ERROR_DATA from any of
     * the three, and the caller writes the message. */
    gbt_status (*begin_tree)(void *grower, gbt_error *error);
    gbt_status (*grow_nodes)(void *grower, bool *done, gbt_error *error);
    gbt_status (*finish_tree)(void *grower, gbti_grown_tree *tree, gbt_error *error);

    /* Finds the first value, by rows, that is not gbti_is_trainable, or sets `found->row` to the
     * number of rows. It is for a matrix in the device's memory, and so null on the CPU. Null
     * limits make every feature numeric. */
    gbt_status (*find_untrainable)(const gbti_context *ctx, const gbt_matrix *x,
                                   const uint32_t *category_limits, gbti_located_value *found,
                                   gbt_error *error);

    /* Null unless a data set's arrays are in the host's memory, laid out as above. The exact,
     * refresh and linear updaters work on them directly, and never call `bin`. */
    gbti_gradient_pair *(*host_gradients)(void *dataset);
    float *(*host_margins)(void *dataset);
} gbti_backend;

/* Defined by gbt_hip.hip. */
GBTI_EXTERN const gbti_backend *gbti_hip_backend(void);
