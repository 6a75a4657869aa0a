/* The formats that a model is saved in: their extensions, their writers, and saving to memory. */

static bool gbti_has_extension(const char *path, const char *extension) {
    size_t length = strlen(path);
    size_t wanted = strlen(extension);
    for (size_t i = 1; i <= wanted; i++) {
        if (i > length || (path[length - i] | ' ') != extension[wanted - i]) {
            return false;
        }
    }
    return true;
}

GBT_API gbt_status gbt_model_format_of(const char *path, gbt_model_format *format,
                                       gbt_error *error) {
    static const char *const extensions[] = {".json", ".ubj", ".gbt"};
    gbti_clear_error(error);
    GBTI_TRY(gbti_require(path, "the path", error));
    GBTI_TRY(gbti_require(format, "the format pointer", error));
    for (size_t i = 0; i < GBTI_COUNT_OF(extensions); i++) {
        if (gbti_has_extension(path, extensions[i])) {
            *format = (gbt_model_format)i;
            return GBT_OK;
        }
    }
    return gbti_fail(error, GBT_ERROR_ARGUMENT,
                     "\"%s\" names no format of models: end it in .json, .ubj or .gbt",
                     gbti_path_tail(path));
}

static gbt_status gbti_write_shallow_copy(gbti_emitter *out, gbt_model *copy,
                                          gbt_model_format format) {
    GBTI_TRY(gbti_drop_unused_categories(copy, out->error));
    out->binary = format == GBT_MODEL_UBJSON;
    return format == GBT_MODEL_FLAT ? gbti_write_flat(out, copy) : gbti_write_xgboost(out, copy);
}

static gbt_status gbti_write_model(gbti_emitter *out, const gbt_model *model,
                                   gbt_model_format format) {
    if ((unsigned)format > GBT_MODEL_FLAT) {
        return gbti_fail(out->error, GBT_ERROR_ARGUMENT, "the format is not a gbt_model_format");
    }
    gbt_model copy;
    gbt_status status = gbti_begin_shallow_copy(&copy, model, out->scratch, out->error);
    if (status == GBT_OK) {
        status = gbti_write_shallow_copy(out, &copy, format);
    }
    gbti_heap_destroy(&copy.heap);
    return status;
}

GBT_API gbt_status gbt_model_save_memory(const gbt_model *model, gbt_model_format format, void *out,
                                         size_t capacity, size_t *size, gbt_error *error) {
    GBTI_TRY(gbti_begin_sized_call(model, size, error));
    gbti_heap scratch = gbti_heap_make(&model->heap.allocator);
    gbti_emitter emitter;
    gbti_start_emitter(&emitter, &scratch, error);
    emitter.sink = gbti_memory_sink(out, capacity);
    gbt_status status = gbti_write_model(&emitter, model, format);
    gbti_heap_destroy(&scratch);
    GBTI_TRY(status);
    return gbti_finish_memory_sink(&emitter.sink, size, error);
}
