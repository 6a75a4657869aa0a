/* gbt_predictor: a model, with the table of operations of the device that serves it. */

struct gbt_predictor {
    gbti_heap heap;
    gbti_served_model model;
    gbt_device device;
    const gbti_server *server;
    void *session;
};

/* The CPU needs nothing that the model lacks, so that is its session. */
static gbt_status gbti_cpu_open_model(const gbti_served_model *model, int device_index,
                                      gbti_heap *heap, void **session, gbt_error *error) {
    (void)device_index, (void)heap, (void)error;
    *session = (void *)model;
    return GBT_OK;
}

static void gbti_cpu_close_model(void *session) {
    (void)session;
}

static const gbti_server gbti_cpu_server = {gbti_cpu_open_model, gbti_cpu_close_model,
                                            gbti_cpu_predict, gbti_cpu_explain};

/* The predictor has its heap, and must not move afterwards. */
static gbt_status gbti_open_predictor(gbt_predictor *predictor, const gbt_model *model,
                                      gbt_device device, gbt_error *error) {
    GBTI_TRY(gbti_require_loaded(model, error));
    gbti_accelerator accelerator;
    GBTI_TRY(gbti_find_accelerator(device, &accelerator, error));
    gbti_served_model *served = &predictor->model;
    served->whole = model;
    served->task = model->task;
    served->features = model->schema.feature_count;
    served->intercepts = model->intercepts;
    served->coefficients = model->coefficients;
    served->forest = model->forest;
    served->used_features = model->layout->used.features;
    served->narrow_nodes = model->layout->narrow.forest.nodes;
    served->hops = model->layout->walk.hops;
    served->keyed_features = model->layout->walk.keyed_features;
    predictor->device = device;
    predictor->server = accelerator.server ? accelerator.server : &gbti_cpu_server;
    return predictor->server->open(served, device.index, &predictor->heap, &predictor->session,
                                   error);
}

GBT_API gbt_predictor *gbt_predictor_create(const gbt_model *model, gbt_device device,
                                            const gbt_allocator *allocator, gbt_error *error) {
    gbti_clear_error(error);
    gbti_heap heap = gbti_heap_make(allocator);
    gbt_predictor *predictor = NULL;
    if (GBTI_TAKE(&heap, predictor, 1, error) != GBT_OK) {
        return NULL;
    }
    predictor->heap = heap;
    if (gbti_open_predictor(predictor, model, device, error) != GBT_OK) {
        gbti_heap_destroy(&predictor->heap);
        return NULL;
    }
    return predictor;
}

GBT_API void gbt_predictor_free(gbt_predictor *predictor) {
    if (predictor) {
        predictor->server->close(predictor->session);
        gbti_heap_destroy(&predictor->heap);
    }
}
