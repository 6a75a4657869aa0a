/* The back ends besides the CPU's that this build can reach. */

/* A back end's tables of operations. They are all null for the CPU. */
typedef struct gbti_accelerator {
    const gbti_backend *backend;
    const gbti_row_keeper *keeper;
    const gbti_predictor_ops *predictor;
    gbti_device_binner make_bins;
} gbti_accelerator;

static gbt_status gbti_check_device(gbt_device device, gbt_error *error) {
    if ((device.kind != GBT_CPU && device.kind != GBT_GPU) || device.index < 0) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "device cannot have kind %d and index %d",
                         (int)device.kind, device.index);
    }
#ifndef GBT_USE_HIP
    if (device.kind == GBT_GPU) {
        return gbti_fail(
            error, GBT_ERROR_UNSUPPORTED,
            "device=gpu needs a build with GBT_USE_HIP defined and gbt_hip.hip linked in, "
            "as make GPU=amd or GPU=nvidia gives");
    }
#endif
    return GBT_OK;
}

/* For a device that has been checked. In a build without a GPU the answer is a constant, so the
 * compiler drops all that depends on one. */
static inline gbti_accelerator gbti_accelerator_of(gbt_device device) {
    gbti_accelerator found = {NULL, NULL, NULL, NULL};
    if (device.kind == GBT_GPU) {
#ifdef GBT_USE_HIP
        found.backend = gbti_hip_backend();
        found.keeper = gbti_hip_row_keeper();
        found.predictor = gbti_hip_predictor_ops();
        found.make_bins = gbti_hip_make_bins;
#endif
    }
    return found;
}
