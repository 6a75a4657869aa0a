/* gbt_hip.hip is generated from src/ by `make`; edit the sources, not this file. */

/* Contents; search for a name to jump to it.
 *
 *   hip/bins.hip
 */


/* ======== hip/bins.hip ======== */

/* How the binned training set lies on the device, and what the grower is given.
 *
 * The table is row-major. A row is padded with zeroes to 16 bytes, or else to a multiple of 32, so
 * that gathering it touches whole memory sectors. A cell holds its bin's number within its feature,
 * and a missing value holds the feature's count of bins. Cells take one byte if every feature's
 * fit in one, and else two. */

typedef struct gbti_hip_bins {
    const uint8_t *cells; /* on the device */
    size_t rows;
    size_t row_bytes;
    uint32_t cell_bytes;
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
    const gbti_gradient *gradients; /* on the device, output-major */
    float *margins;                 /* on the device, row-major */
} gbti_hip_training;
