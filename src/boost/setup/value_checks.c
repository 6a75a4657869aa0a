/* Finding the feature value that training cannot take, on whichever device holds the matrix. */

static gbt_status gbti_check_cells_on_device(gbt_trainer *trainer, const gbt_matrix *x,
                                             const uint32_t *limits, gbt_error *error) {
    gbti_located_value bad = {0, 0, 0};
    GBTI_TRY(trainer->backend->find_untrainable(&trainer->job.ctx, x, limits, &bad, error));
    if (bad.row == x->rows) {
        return GBT_OK;
    }
    return gbti_refuse_cell(&trainer->model->schema, limits ? limits[bad.column] : 0, bad.row,
                            bad.column, bad.value, error);
}

/* A validation set may hold categories that training never saw. */
static gbt_status gbti_check_values(gbt_trainer *trainer, const gbt_matrix *x, bool trained_on,
                                    gbt_error *error) {
    const uint32_t *limits = trained_on ? trainer->job.category_limits : NULL;
    gbt_device device = trainer->params.device;
    GBTI_TRY(gbti_check_readable(x, device, error));
    if (gbti_accelerator_of(device).backend && gbti_is_on_gpu(x)) {
        return gbti_check_cells_on_device(trainer, x, limits, error);
    }
    return gbti_check_cells(gbti_trainer_heap(trainer), &trainer->model->schema, x, limits, 0,
                            error);
}
