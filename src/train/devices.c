/* The one place where training asks which device is meant. */

static gbt_status gbti_pick_backend(gbt_device device, const gbti_backend **backend,
                                    gbt_error *error) {
    GBTI_TRY(gbti_check_device(device, error));
#ifdef GBT_USE_HIP
    *backend = device.kind == GBT_GPU ? gbti_hip_backend() : gbti_cpu_backend();
#else
    *backend = gbti_cpu_backend();
#endif
    return GBT_OK;
}
