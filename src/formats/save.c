/* Saving a model to memory, in any format. */

static gbt_status gbti_write_model(const gbt_model *model, gbt_model_format format, gbti_sink *sink,
                                   gbti_heap *scratch, gbt_error *error) {
    gbti_emitter out = gbti_emitter_to(sink, format == GBT_MODEL_UBJSON);
    out.scratch = scratch;
    out.error = error;
    switch (format) {
    case GBT_MODEL_JSON:
    case GBT_MODEL_UBJSON:
        return gbti_write_xgboost(&out, model);
    case GBT_MODEL_FLAT:
        return gbti_write_flat(model, sink, scratch, error);
    default:
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the format is not a gbt_model_format");
    }
}

GBT_API gbt_status gbt_model_save_memory(const gbt_model *model, gbt_model_format format, void *out,
                                         size_t capacity, size_t *size, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require(size, "the size pointer", error));
    *size = 0;
    GBTI_TRY(gbti_require_loaded(model, error));
    gbti_sink sink = gbti_memory_sink(out, capacity);
    gbti_heap scratch = gbti_heap_make(&model->heap.allocator);
    gbt_status status = gbti_write_model(model, format, &sink, &scratch, error);
    gbti_heap_destroy(scratch);
    GBTI_TRY(status);
    return gbti_finish_memory_sink(&sink, size, error);
}
