/* Loading a model from a file, and saving one to a file. */

#define GBTI_FILE_BUFFER 65536

/* Reads to the end, since a pipe has no size to ask for. */
static gbt_status gbti_read_stream(FILE *file, const char *path, gbti_heap *heap, char **bytes,
                                   size_t *size, gbt_error *error) {
    size_t room = GBTI_TUNED(4096, 16);
    GBTI_TRY(GBTI_RESERVE(heap, *bytes, room, error));
    *size = fread(*bytes, 1, room, file);
    long length = 0;
    bool in_place = true;
    if (*size == room && ftell(file) >= 0 && fseek(file, 0, SEEK_END) == 0) {
        length = ftell(file);
        in_place = fseek(file, (long)*size, SEEK_SET) == 0;
    }
    while (in_place && *size == room) {
        room = length > 0 && (size_t)length >= room ? (size_t)length + 1 : 2 * room;
        GBTI_TRY(GBTI_RESERVE(heap, *bytes, room, error));
        *size += fread(*bytes + *size, 1, room - *size, file);
    }
    return in_place && !ferror(file) ? GBT_OK : gbti_fail_on_file("read", path, errno, error);
}

static gbt_status gbti_read_model_file(gbt_model *model, const char *path, gbt_error *error) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        return gbti_fail_on_file("open", path, errno, error);
    }
    char *bytes = NULL;
    size_t size = 0;
    gbt_status status = gbti_read_stream(file, path, &model->heap, &bytes, &size, error);
    fclose(file);
    GBTI_TRY(status);
    status = gbti_read_model(model, gbti_bytes_between(bytes, bytes + size), error);
    gbti_free(&model->heap, bytes);
    return status;
}

GBT_API gbt_model *gbt_model_load(const char *path, const gbt_allocator *allocator,
                                  gbt_error *error) {
    gbti_clear_error(error);
    if (gbti_require(path, "the path", error) != GBT_OK) {
        return NULL;
    }
    gbt_model *model = gbti_model_create(allocator, error);
    if (model) {
        model = gbti_finish_loading(model, gbti_read_model_file(model, path, error), error);
    }
    if (!model && error && error->status != GBT_ERROR_IO && error->status != GBT_ERROR_MEMORY) {
        gbt_error cause = *error;
        const char *tail = gbti_path_tail(path);
        gbti_fail(error, cause.status, "%s%s: %s", tail == path ? "" : "...", tail, cause.message);
    }
    return model;
}

typedef struct gbti_stream_sink {
    FILE *stream;
    int failure; /* the errno of the first write that failed */
} gbti_stream_sink;

static void gbti_drain_to_stream(gbti_sink *sink) {
    gbti_stream_sink *to = (gbti_stream_sink *)sink->context;
    if (to->failure == 0 && fwrite(sink->buffer, 1, sink->used, to->stream) != sink->used) {
        to->failure = errno ? errno : EIO;
    }
    sink->used = 0;
}

static gbt_status gbti_write_model_file(const gbt_model *model, gbt_model_format format,
                                        gbt_output_file *file, gbt_error *error) {
    gbti_stream_sink to = {gbt_output_file_stream(file), 0};
    gbti_emitter out;
    gbti_start_emitter(&out, &file->heap, error);
    GBTI_TRY(GBTI_RESERVE(&file->heap, out.sink.buffer, GBTI_FILE_BUFFER, error));
    out.sink.capacity = GBTI_FILE_BUFFER;
    out.sink.drain = gbti_drain_to_stream;
    out.sink.context = &to;
    GBTI_TRY(gbti_write_model(&out, model, format));
    gbti_drain_to_stream(&out.sink);
    if (to.failure != 0) {
        return gbti_fail_on_file("write", file->path, to.failure, error);
    }
    return gbt_output_file_commit(file, error);
}

GBT_API gbt_status gbt_model_save(const gbt_model *model, const char *path, gbt_error *error) {
    gbt_error unwanted;
    error = error ? error : &unwanted;
    gbt_model_format format = GBT_MODEL_JSON;
    GBTI_TRY(gbt_model_format_of(path, &format, error));
    GBTI_TRY(gbti_require_loaded(model, error));
    gbt_output_file *file = gbt_output_file_open(path, &model->heap.allocator, error);
    gbt_status status = file ? gbti_write_model_file(model, format, file, error) : error->status;
    gbt_output_file_free(file);
    return status;
}
