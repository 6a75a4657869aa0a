/* Binning a matrix on the device for gbt_bins_create, and copying the indices to the host. */

static gbt_status gbti_download_bins(gbti_gpu *gpu, const gbti_packed_bins *from,
                                     gbti_packed_bins *to, gbt_error *error) {
    *to = {from->rows, nullptr, from->row_bytes, from->index_bytes, nullptr, nullptr};
    if (from->dense) {
        GBTI_TRY(GBTI_RESERVE(gpu->heap, to->dense, from->rows * from->row_bytes, error));
        gbti_to_host(gpu, to->dense, from->dense, from->rows * from->row_bytes);
        return gbti_gpu_wait(gpu, error);
    }
    GBTI_TRY(GBTI_RESERVE(gpu->heap, to->row_starts, from->rows + 1, error));
    gbti_to_host(gpu, to->row_starts, from->row_starts, from->rows + 1);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    GBTI_TRY(GBTI_RESERVE(gpu->heap, to->entry_bins, to->row_starts[from->rows], error));
    gbti_to_host(gpu, to->entry_bins, from->entry_bins, to->row_starts[from->rows]);
    return gbti_gpu_wait(gpu, error);
}

static gbt_status gbti_bin_and_download(gbti_gpu *gpu, const gbti_context *ctx,
                                        gbti_device_binning *binning, gbt_error *error) {
    const gbt_matrix *x = &binning->set.x;
    gbti_job job = {};
    job.ctx = *ctx;
    job.dataset = &binning->set;
    job.features = x->columns;
    job.category_limits = binning->category_limits;
    job.max_bin = binning->max_bin;
    GBTI_TRY(GBTI_CALLOC(ctx->heap, binning->present, x->columns, error));
    gbti_cut_builder builder = {};
    builder.gpu = gpu;
    builder.job = &job;
    builder.present = binning->present;
    const float *weights = gbti_device_clone(gpu, binning->set.info.weights, x->rows);
    GBTI_TRY(gbti_gpu_status(gpu, error));
    GBTI_TRY(gbti_begin_device_cuts(&builder, weights, error));
    gbti_packed_bins table = {};
    gbti_hip_matrix raw = {};
    if (gbti_stays_sparse(ctx, x)) {
        raw = gbti_upload_matrix(gpu, ctx, x);
        GBTI_TRY(gbti_bin_sparse(&builder, &raw, &table, error));
    } else {
        GBTI_TRY(gbti_bin_dense(&builder, &raw, &table, error));
    }
    binning->cuts = builder.cuts;
    return gbti_download_bins(gpu, &table, &binning->table, error);
}

gbt_status gbti_hip_make_bins(const gbti_context *ctx, gbti_device_binning *binning,
                              gbt_error *error) {
    gbti_gpu gpu;
    GBTI_TRY(gbti_gpu_open(&gpu, binning->device_index, ctx->heap, error));
    gbti_device_guard guard(&gpu);
    gbt_status status = gbti_bin_and_download(&gpu, ctx, binning, error);
    gbti_gpu_close(&gpu);
    return status == GBT_OK ? gbti_gpu_status(&gpu, error) : status;
}
