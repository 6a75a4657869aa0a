/* The part of a gbt_data that a back end reads. */

typedef struct gbti_dataset {
    gbti_meta_info info;
    const float *base_margin;    /* rows x outputs, or null to start from the intercepts */
    const struct gbt_bins *bins; /* null for raw data */
    /* Null, or the cuts that raw data is to be binned by; see bins/given_cuts.h. */
    const gbti_cuts *given_cuts;
    gbt_matrix x; /* with `bins` it is their shape, and has no values */
} gbti_dataset;
