/* gbt_predictor: a model that has been loaded onto a device. */

/* A model, and the device's handle for it. */
typedef struct gbti_device_session {
    gbti_served_model parts;
    void *session;
} gbti_device_session;

struct gbt_predictor {
    gbti_heap heap;
    gbt_device device;
    gbti_device_session model;
    gbti_device_session ranked; /* the ranked trees, if the model compares doubles */
};

/* The CPU has nothing to open or close. Its session is the gbti_served_model. */
static const gbti_predictor_ops gbti_cpu_predictor_ops = {NULL, NULL, gbti_cpu_predict,
                                                          gbti_cpu_explain};

static void gbti_describe_served_model(gbti_served_model *served) {
    const gbt_model *model = served->whole;
    served->objective = model->objective;
    served->features = model->schema.feature_count;
    served->intercepts = model->intercepts;
    served->coefficients = model->coefficients;
    served->forest = model->forest;
    served->used_features = model->layout->used.features;
    served->narrow_nodes = model->layout->narrow.forest.nodes;
    served->packed_nodes = model->layout->interleaved.packed_nodes;
    served->keyed_features = model->layout->interleaved.keyed_features;
}

static inline const gbti_predictor_ops *gbti_predictor_ops_of(const gbt_predictor *predictor) {
    const gbti_predictor_ops *gpu = gbti_accelerator_of(predictor->device).predictor;
    return gpu ? gpu : &gbti_cpu_predictor_ops;
}

/* A predictor on the CPU needs no more than this. */
static void gbti_init_predictor(gbt_predictor *predictor, const gbt_model *model,
                                gbt_device device) {
    predictor->device = device;
    predictor->model.parts.whole = model;
    predictor->model.session = &predictor->model.parts;
    predictor->ranked.parts.whole = model->ranked ? &model->ranked->model : NULL;
    predictor->ranked.session = model->ranked ? &predictor->ranked.parts : NULL;
}

static gbt_status gbti_open_on_device(gbt_predictor *predictor, gbti_device_session *model,
                                      gbt_error *error) {
    gbti_describe_served_model(&model->parts);
    return gbti_predictor_ops_of(predictor)->open(&model->parts, predictor->device.index,
                                                  &predictor->heap, &model->session, error);
}

/* The predictor's heap is set up already. The predictor must not move afterwards. */
static gbt_status gbti_open_predictor(gbt_predictor *predictor, const gbt_model *model,
                                      gbt_device device, gbt_error *error) {
    GBTI_TRY(gbti_require_loaded(model, error));
    GBTI_TRY(gbti_check_device(device, error));
    gbti_init_predictor(predictor, model, device);
    const gbti_predictor_ops *ops = gbti_predictor_ops_of(predictor);
    if (!ops->open) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_open_on_device(predictor, &predictor->model, error));
    gbt_status status =
        model->ranked ? gbti_open_on_device(predictor, &predictor->ranked, error) : GBT_OK;
    if (status != GBT_OK) {
        ops->close(predictor->model.session);
    }
    return status;
}

GBT_API gbt_predictor *gbt_predictor_create(const gbt_model *model, gbt_device device,
                                            const gbt_allocator *allocator, gbt_error *error) {
    gbti_clear_error(error);
    gbt_predictor *predictor =
        (gbt_predictor *)gbti_new_object(allocator, sizeof *predictor, error);
    if (predictor && gbti_open_predictor(predictor, model, device, error) != GBT_OK) {
        gbti_heap_destroy(&predictor->heap);
        return NULL;
    }
    return predictor;
}

GBT_API void gbt_predictor_free(gbt_predictor *predictor) {
    if (predictor) {
        const gbti_predictor_ops *ops = gbti_predictor_ops_of(predictor);
        if (ops->close) {
            ops->close(predictor->model.session);
        }
        if (ops->close && predictor->ranked.session) {
            ops->close(predictor->ranked.session);
        }
        gbti_heap_destroy(&predictor->heap);
    }
}
