/* A second, finer seam, for tables that no one device holds whole: those shared among ranks, and
 * those that are paged.
 *
 * The CPU's grower then leads, so that ranks on any mix of devices take the same steps. A keeper
 * takes over only what touches the bins: it knows each row's node, moves rows at splits, and sums
 * histograms. Pointers are the host's. After a failure only `close` and `peak_bytes` are called. */

typedef struct gbti_row_fork {
    uint32_t parent;
    uint32_t left; /* the right child is the next */
    uint32_t feature;
    const uint8_t
        *goes_right; /* for each bin of the feature and then for missing, 1 if it goes right */
} gbti_row_fork;

typedef struct gbti_row_keeper {
    /* Whether the training set is too large for the device's own back end. */
    gbt_status (*is_needed)(const gbti_job *job, bool *needed, gbt_error *error);

    /* For trees of `outputs` outputs. The job and the bins stay unchanged until `close`, and there
     * may be no rows. If it fails it leaves nothing to close. */
    gbt_status (*open)(const gbti_job *job, const gbti_host_bins *binned, uint32_t outputs,
                       void **state, gbt_error *error);
    void (*close)(void *state);
    size_t (*peak_bytes)(const void *state);

    /* Null unless the build can sum over ranks on the device. It is called once, and only if every
     * rank's keeper has it. If it connects, as it must on all ranks or none, `sum` is over all. */
    gbt_status (*connect)(void *state, bool *connected, gbt_error *error);

    /* Puts every row at node 0. `units` are output-major, whole numbers, and 0 outside the sample.
     */
    gbt_status (*plant)(void *state, const gbti_gradient_pair *units, gbt_error *error);

    /* Nodes are numbered as they come, so all that exist are below the last fork's `left` + 2. */
    gbt_status (*split)(void *state, const gbti_row_fork *forks, size_t count, gbt_error *error);

    /* Writes one histogram after another, laid out as bins/bins.h says. */
    gbt_status (*sum)(void *state, const uint32_t *nodes, size_t count, gbti_gradient_sum *cells,
                      gbt_error *error);

    gbt_status (*read_nodes)(void *state, uint32_t *node_of_row, gbt_error *error);
} gbti_row_keeper;

/* Defined by gbt_hip.hip. */
GBTI_EXTERN const gbti_row_keeper *gbti_hip_row_keeper(void);
