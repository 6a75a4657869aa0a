/* Finding the feature value that training cannot take, on whichever device holds the matrix. */

static gbt_status gbti_check_values_on_device(const gbt_booster *booster, const gbt_matrix *x,
                                              const uint32_t *limits, gbt_error *error) {
    gbti_located_value bad = {0, 0, 0};
    const gbti_backend *backend = gbti_backend_of(booster->config.params.device);
    GBTI_TRY(backend->find_untrainable(&booster->ctx, x, limits, &bad, error));
    if (bad.row == x->rows) {
        return GBT_OK;
    }
    return gbti_refuse_feature_value(&booster->model->schema, limits ? limits[bad.column] : 0,
                                     bad.row, bad.column, bad.value, error);
}

/* `limits` is null for data that is only evaluated, which may hold categories that training never
 * saw. */
static gbt_status gbti_check_values(gbt_booster *booster, const gbt_matrix *x,
                                    const uint32_t *limits, gbt_error *error) {
    GBTI_TRY(gbti_check_readable(x, booster->config.params.device, error));
    if (gbti_is_on_gpu(x)) {
        return gbti_check_values_on_device(booster, x, limits, error);
    }
    gbti_heap scratch = gbti_heap_within(&booster->heap);
    gbt_status status =
        gbti_check_feature_values(&scratch, &booster->model->schema, x, limits, 0, error);
    gbti_heap_destroy(&scratch);
    return status;
}
