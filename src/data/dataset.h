/* A table of rows as a back end sees it. */

/* One table of rows. Set 0 is trained on; the others are only evaluated. */
typedef struct gbti_dataset {
    gbti_meta_info info;
    const float *base_margin; /* rows x outputs, or null to start from the intercepts */
    /* Null unless the set was binned beforehand. Then `bin` takes these cuts, and `x` may hold no
     * more than a value from each cell's bin. The CPU keeps its own bins beside them. */
    const gbti_cuts *cuts;
    const struct gbti_host_bins *binned;
    gbt_matrix x;
} gbti_dataset;
