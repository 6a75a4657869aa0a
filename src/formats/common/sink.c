/* The destination of a writer's bytes: the caller's memory, a buffered file, or nowhere when only
 * the size is wanted. */

typedef struct gbti_sink {
    char *buffer;
    size_t capacity, used;
    uint64_t size; /* bytes written, including dropped ones */
    /* Empties or enlarges a full buffer. Without it, what does not fit is dropped. */
    void (*drain)(struct gbti_sink *sink);
    void *context;
} gbti_sink;

static inline gbti_sink gbti_memory_sink(void *memory, size_t capacity) {
    gbti_sink sink = {(char *)memory, memory ? capacity : 0, 0, 0, NULL, NULL};
    return sink;
}

/* Returns the total size, and fails if a buffer was given that could not hold it. */
static gbt_status gbti_finish_memory_sink(const gbti_sink *sink, size_t *size, gbt_error *error) {
    *size = sink->size < SIZE_MAX ? (size_t)sink->size : SIZE_MAX;
    if (sink->buffer && sink->size > sink->capacity) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "out has room for %zu bytes, but needs %zu",
                         sink->capacity, *size);
    }
    return GBT_OK;
}

static inline void gbti_put_byte(gbti_sink *sink, char byte) {
    if (sink->used == sink->capacity && sink->drain) {
        sink->drain(sink);
    }
    if (sink->used < sink->capacity) {
        sink->buffer[sink->used++] = byte;
    }
    sink->size++;
}

/* Without its terminator. */
static inline void gbti_put_text(gbti_sink *sink, const char *text) {
    for (; *text; text++) {
        gbti_put_byte(sink, *text);
    }
}

/* Checks the arguments of a call that writes a model to memory and returns its size. */
static gbt_status gbti_begin_sized_call(const gbt_model *model, size_t *size, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require(size, "the size pointer", error));
    *size = 0;
    return gbti_require_loaded(model, error);
}
