/* The binned training set on the device, as bins/packed.h lays it out, and what the grower gets. */

static inline size_t gbti_hip_row_bytes(size_t features, uint32_t index_bytes) {
    size_t bytes = features * index_bytes;
    return bytes <= 16 ? 16 : gbti_divide_up(bytes, 32) * 32;
}

/* All that the grower reads and writes of a data set, which outlives it. */
typedef struct gbti_hip_training_data {
    const gbti_job *job;
    gbti_cuts cuts; /* on the host */
    gbti_packed_bins bins;
    const gbti_gradient_pair *gradients; /* on the device, output-major */
    float *margins;                      /* on the device, row-major */
} gbti_hip_training_data;
