/* Choosing the back end that holds a data set during training. */

/* Defined in cpu/hist/backend.c. */
static const gbti_backend *gbti_cpu_backend(void);

/* For a device that has been checked. */
static const gbti_backend *gbti_backend_of(gbt_device device) {
    const gbti_backend *accelerator = gbti_accelerator_of(device).backend;
    return accelerator ? accelerator : gbti_cpu_backend();
}

/* Rows that are shared among ranks, or whose bins do not fit the GPU, go to the CPU's back end. The
 * job then names the GPU's row keeper, which partitions them and builds their histograms. */
static gbt_status gbti_choose_keeper(gbt_device device, gbti_job *job, gbt_error *error) {
    job->keeper = gbti_accelerator_of(device).keeper;
    bool needed = job->ctx.comm != NULL;
    if (job->keeper && !needed) {
        GBTI_TRY(job->keeper->is_needed(job, &needed, error));
    }
    job->keeper = needed ? job->keeper : NULL;
    return GBT_OK;
}

/* `uses_keeper` says whether a row keeper serves the training data, and so has the GPU to itself.
 */
static gbt_status gbti_choose_backend(gbt_device device, const gbti_job *job, bool uses_keeper,
                                      const gbti_backend **backend, gbt_error *error) {
    bool on_host = uses_keeper || job->ctx.comm;
    if (on_host && gbti_is_on_gpu(&job->dataset->x)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "%s, which needs every matrix in the host's memory",
                         job->ctx.comm ? "the table is shared among ranks"
                                       : "the bins do not fit the GPU and must be paged");
    }
    *backend = on_host ? gbti_cpu_backend() : gbti_backend_of(device);
    return GBT_OK;
}
