/* An array that is filled before its size is known, without ever holding it twice where that can be
 * helped: it grows by realloc, and straight to its likely size if the input's length is known. */

typedef struct gbti_byte_buffer {
    char *bytes;
    size_t size, capacity;
} gbti_byte_buffer;

/* Room for `count` more items, or null. `to_come` guesses how many times the present size is still
 * to follow; it is negative if nothing is known. */
static void *gbti_byte_buffer_extend(gbti_heap *heap, gbti_byte_buffer *buffer, size_t count,
                                     size_t item_size, double remaining) {
    size_t more = gbti_product(count, item_size);
    size_t size = more <= SIZE_MAX - buffer->size ? buffer->size + more : SIZE_MAX;
    if (!buffer->bytes || size > buffer->capacity) {
        /* Small steps keep a copy from holding much more than the array twice. */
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

/* Hands the array over, and leaves the pile empty. Returns null if there is no memory. */
static void *gbti_byte_buffer_release(gbti_heap *heap, gbti_byte_buffer *buffer) {
    void *bytes = buffer->bytes;
    /* Only realloc gives spare room back without a copy. */
    if (!bytes || !heap->allocator.allocate) {
        bytes = gbti_resize(heap, bytes, buffer->size, buffer->size);
    }
    memset(buffer, 0, sizeof *buffer);
    return bytes;
}
