/* The row keeper: a device's side of training when the CPU's grower builds the tree. It keeps the
 * bin indices and each row's current node in device memory, moves rows when nodes are split, and
 * builds histograms. Gradients, split evaluation and metrics stay on the host.
 *
 * It replaces the device's full back end (backend.h) when the rows are divided among ranks, or when
 * the bins do not fit on the device and must be paged. One grower then drives every rank, so ranks
 * on any mix of devices take the same steps.
 *
 * All pointers are to host memory. After a failure, only `close` and `peak_bytes` are called. */

typedef struct gbti_keeper_split {
    uint32_t parent;
    uint32_t left; /* the right child is left + 1 */
    uint32_t feature;
    const uint8_t *goes_right; /* 1 or 0 for each bin of the feature, and then for missing */
} gbti_keeper_split;

typedef struct gbti_row_keeper {
    /* Sets `needed` if the training set is too large for the device's full back end. */
    gbt_status (*is_needed)(const gbti_job *job, bool *needed, gbt_error *error);

    /* Opens a keeper for trees with `outputs` outputs. The job and the bins must not change until
     * `close`, and there may be no rows. A failure leaves nothing to close. */
    gbt_status (*open)(const gbti_job *job, const gbti_host_bins *binned, uint32_t outputs,
                       void **state, gbt_error *error);
    void (*close)(void *state);
    size_t (*peak_bytes)(const void *state);

    /* Sets up an all-reduce between the devices; null if the build has none. It is called once, and
     * only if every rank's keeper has it. All ranks connect or none does. Once connected, the
     * histograms are sums over all ranks. */
    gbt_status (*connect)(void *state, bool *connected, gbt_error *error);

    /* Puts every row in node 0. The gradients are quantised to whole numbers, output-major, and 0
     * for rows outside the sample. */
    gbt_status (*init_root)(void *state, const gbti_gradient_pair *quantised, gbt_error *error);

    /* Node ids are assigned in order, so the last split's right child has the highest id. */
    gbt_status (*apply_splits)(void *state, const gbti_keeper_split *splits, size_t count,
                               gbt_error *error);

    /* Writes the histograms of `nodes` one after another, each laid out as bins/bins.h
     * describes. */
    gbt_status (*build_histograms)(void *state, const uint32_t *nodes, size_t count,
                                   gbti_gradient_sum *out, gbt_error *error);

    gbt_status (*read_positions)(void *state, uint32_t *node_of_row, gbt_error *error);
} gbti_row_keeper;

/* Defined by gbt_hip.hip. */
GBTI_EXTERN const gbti_row_keeper *gbti_hip_row_keeper(void);
