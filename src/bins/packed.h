/* Bin indices in the form that a GPU trains on, and what a GPU is asked to make them from.
 *
 * A dense table is row-major. A row is padded with zeroes to 16 bytes, or else to a multiple of 32,
 * so that gathering it touches whole memory sectors. Missing has the feature's number of bins for
 * its index. Indices take one byte if those of every feature fit in one, and else two.
 *
 * A sparse table lists each row's present values in the order of their features. An entry is its
 * bin's number among the bins of all features. */

typedef struct gbti_packed_bins {
    size_t rows;

    uint8_t *dense; /* null if the table is sparse */
    size_t row_bytes;
    uint32_t index_bytes;

    size_t *row_starts; /* each row's first entry, and then their count; null if it is dense */
    uint32_t *entry_bins;
} gbti_packed_bins;

/* For a dense table. */
GBTI_HOST_DEVICE uint32_t gbti_packed_bin_at(const gbti_packed_bins *table, size_t row,
                                             size_t feature) {
    const uint8_t *bytes = table->dense + row * table->row_bytes;
    return table->index_bytes == 1 ? bytes[feature]
                                   : ((const uint16_t *)(const void *)bytes)[feature];
}

typedef struct gbti_device_binning {
    gbti_dataset set; /* its matrix, weights and given cuts count */
    const uint32_t *category_limits;
    uint32_t max_bin;
    int device_index;

    /* The results, on the context's heap. */
    gbti_cuts cuts;
    uint32_t *present; /* each feature's number of values */
    gbti_packed_bins table;
} gbti_device_binning;

/* Returns GBT_ERROR_DATA at a value that is not gbti_is_trainable. */
typedef gbt_status (*gbti_device_binner)(const gbti_context *ctx, gbti_device_binning *binning,
                                         gbt_error *error);

/* Defined by gbt_hip.hip. */
GBTI_EXTERN gbt_status gbti_hip_make_bins(const gbti_context *ctx, gbti_device_binning *binning,
                                          gbt_error *error);
