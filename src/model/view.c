/* gbt_model_view: a model that reads flat bytes in place. */

typedef char gbti_a_model_fits_its_storage[sizeof(gbt_model) <= sizeof(gbt_model_storage) ? 1 : -1];

static gbt_status gbti_fill_view(gbt_model *model, const void *bytes, size_t size,
                                 gbt_error *error) {
    GBTI_TRY(gbti_require(model, "the storage", error));
    GBTI_TRY(gbti_require(bytes, "the model's bytes pointer", error));
    memset(model, 0, sizeof *model);
    GBTI_TRY(gbti_open_flat(&model->flat, bytes, size, error));
    const uint32_t *header = model->flat.header;
    model->schema.feature_count = header[GBTI_FLAT_FEATURES];
    model->schema.class_count = header[GBTI_FLAT_CLASSES];
    model->attribute_count = header[GBTI_FLAT_ATTRIBUTES];
    model->objective.outputs = header[GBTI_FLAT_OUTPUTS];
    model->round_count = header[GBTI_FLAT_ROUNDS];
    model->conventions.flags = header[GBTI_FLAT_FLAGS] & GBTI_LIGHTGBM_FLAGS;
    model->conventions.sigmoid = gbti_float_from_bits(header[GBTI_FLAT_SIGMOID]);
    model->late_rounds = header[GBTI_FLAT_LATE_ROUNDS];
    model->missing_count = header[GBTI_FLAT_MISSING];
    return gbti_find_flat_objective(&model->flat, &model->objective.kind, error);
}

GBT_API const gbt_model *gbt_model_view(const void *bytes, size_t size, gbt_model_storage *storage,
                                        gbt_error *error) {
    gbti_clear_error(error);
    gbt_model *model = (gbt_model *)(void *)storage;
    return gbti_fill_view(model, bytes, size, error) == GBT_OK ? model : NULL;
}
