/* How the binned training set lies on the device, and what the grower is given.
 *
 * The table is row-major. A row is padded with zeroes to 16 bytes, or else to a multiple of 32, so
 * that gathering it touches whole memory sectors. A cell holds its bin's number within its feature,
 * and a missing value holds the feature's count of bins. Cells take one byte if every feature's
 * fit in one, and else two.
 *
 * A sparse set has no table, but each row's present values in the order of their features. Such an
 * entry holds its bin's number among the bins of all features. */

typedef struct gbti_hip_bins {
    size_t rows;

    uint8_t *cells; /* null if the set is sparse */
    size_t row_bytes;
    uint32_t cell_bytes;

    size_t *row_starts; /* each row's first entry, and then their count; null if it is dense */
    uint32_t *entry_bins;
} gbti_hip_bins;

static inline size_t gbti_hip_row_bytes(size_t features, uint32_t cell_bytes) {
    size_t bytes = features * cell_bytes;
    return bytes <= 16 ? 16 : gbti_divide_up(bytes, 32) * 32;
}

/* All that the grower needs of a session. What it points to stays until the session closes. */
typedef struct gbti_hip_training {
    const gbti_job *job;
    gbti_cuts cuts; /* on the host */
    gbti_hip_bins bins;
    const gbti_gradient_pair *gradients; /* on the device, output-major */
    float *margins;                      /* on the device, row-major */
} gbti_hip_training;
