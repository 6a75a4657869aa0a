/* The binned training set on the device. bins/packed.h describes its layout. */

static inline size_t gbti_hip_row_bytes(size_t features, uint32_t index_bytes) {
    size_t bytes = features * index_bytes;
    return bytes <= 16 ? 16 : gbti_divide_up(bytes, 32) * 32;
}

/* What the grower reads and writes of a data set. The data set outlives the grower. */
typedef struct gbti_hip_training_data {
    const gbti_job *job;
    gbti_cuts cuts; /* on the host */
    gbti_packed_bins bins;
    const gbti_gradient_pair *gradients; /* on the device, output-major */
    float *margins;                      /* on the device, row-major */
} gbti_hip_training_data;
