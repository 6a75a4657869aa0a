/* A growing array whose final size is unknown. To keep the peak memory low it grows by realloc, and
 * straight to its likely size if the input's length is known. */

typedef struct gbti_byte_buffer {
    char *bytes;
    size_t size, capacity;
} gbti_byte_buffer;

/* Appends room for `count` items and returns it, or null. `remaining` estimates the data still to
 * come as a multiple of the present size, and is negative if unknown. */
static void *gbti_byte_buffer_extend(gbti_heap *heap, gbti_byte_buffer *buffer, size_t count,
                                     size_t item_size, double remaining) {
    size_t more = gbti_saturating_mul(count, item_size);
    size_t size = more <= SIZE_MAX - buffer->size ? buffer->size + more : SIZE_MAX;
    if (!buffer->bytes || size > buffer->capacity) {
        /* A custom allocator has no realloc, so growing copies; small steps keep the peak low. */
        double blind_growth = heap->allocator.allocate ? 1.125 : 1.5;
        double likely = (double)size * (remaining < 0 ? blind_growth : 1 + 1.125 * remaining);
        size_t capacity = likely < (double)(SIZE_MAX / 2) ? gbti_max((size_t)likely, size) : size;
        if (!gbti_heap_has_room(heap, capacity + GBTI_BLOCK_OVERHEAD)) {
            capacity = size;
        }
        char *bytes = (char *)gbti_resize(heap, buffer->bytes, buffer->size, capacity);
        if (!bytes) {
            return NULL;
        }
        buffer->bytes = bytes;
        buffer->capacity = capacity;
    }
    void *room = buffer->bytes + buffer->size;
    buffer->size = size;
    return room;
}

/* Returns the array, which the caller now owns, and empties the buffer. Returns null if out of
 * memory. */
static void *gbti_byte_buffer_release(gbti_heap *heap, gbti_byte_buffer *buffer) {
    void *bytes = buffer->bytes;
    /* Only realloc gives spare room back without a copy. */
    if (!bytes || !heap->allocator.allocate) {
        bytes = gbti_resize(heap, bytes, buffer->size, buffer->size);
    }
    memset(buffer, 0, sizeof *buffer);
    return bytes;
}
