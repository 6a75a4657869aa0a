/* Which back end trains. */

/* The learner has been chosen. */
static gbt_status gbti_pick_backend(gbt_trainer *trainer, gbt_error *error) {
    GBTI_TRY(gbti_check_device(trainer->params.device, error));
    const gbti_backend *gpu = gbti_accelerator_of(trainer->params.device).backend;
    trainer->backend = gpu ? gpu : gbti_cpu_backend();
    if (gpu && trainer->updater->needs_host_arrays && !gpu->host_gradients) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "%s does not run on the %s; use device=cpu",
                         trainer->updater->name, gpu->name);
    }
    return GBT_OK;
}

/* A table that is shared among ranks, or too large for the GPU, goes to the CPU's back end, and the
 * GPU keeps its rows. */
static gbt_status gbti_consider_keeper(const gbt_params *params, gbti_job *job,
                                       const gbti_backend **backend, gbt_error *error) {
    job->keeper = gbti_accelerator_of(params->device).keeper;
    if (!job->keeper) {
        return GBT_OK;
    }
    double most = (double)(SIZE_MAX / 2);
    job->device_bin_bytes = (size_t)ceil(gbti_at_most(params->device_bin_bytes, most));
    bool needed = false;
    GBTI_TRY(job->keeper->is_needed(job, &needed, error));
    if (!needed && !job->ctx.comm) {
        job->keeper = NULL;
        return GBT_OK;
    }
    for (size_t set = 0; set < job->set_count; set++) {
        if (gbti_is_on_gpu(&job->sets[set].x)) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "%s, which needs every matrix in the host's memory",
                             job->ctx.comm ? "the table is shared among ranks"
                                           : "the bins do not fit the GPU and must be paged");
        }
    }
    *backend = gbti_cpu_backend();
    return GBT_OK;
}
