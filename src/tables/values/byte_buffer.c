/* An array that is filled before its size is known, without ever holding it twice where that can be
 * helped: it grows by realloc, and straight to its likely size if the input's length is known. */

typedef struct gbti_byte_buffer {
    char *bytes;
    size_t size, capacity;
} gbti_byte_buffer;

/* Room for `count` more items, or null. `to_come` guesses how many times the present size is still
 * to follow; it is negative if nothing is known. */
static void *gbti_pile_extend(gbti_heap *heap, gbti_byte_buffer *pile, size_t count,
                              size_t item_size, double to_come) {
    size_t more = gbti_product(count, item_size);
    size_t size = more <= SIZE_MAX - pile->size ? pile->size + more : SIZE_MAX;
    if (!pile->bytes || size > pile->capacity) {
        /* Small steps keep a copy from holding much more than the array twice. */
        double blind_growth = heap->allocator.allocate ? 1.125 : 1.5;
        double likely = (double)size * (to_come < 0 ? blind_growth : 1 + 1.125 * to_come);
        size_t capacity = likely < (double)(SIZE_MAX / 2) ? gbti_max((size_t)likely, size) : size;
        if (!gbti_heap_has_room(heap, capacity + GBTI_BLOCK_OVERHEAD)) {
            capacity = size;
        }
        char *bytes = (char *)gbti_resize(heap, pile->bytes, pile->size, capacity);
        if (!bytes) {
            return NULL;
        }
        pile->bytes = bytes;
        pile->capacity = capacity;
    }
    void *room = pile->bytes + pile->size;
    pile->size = size;
    return room;
}

/* Hands the array over, and leaves the pile empty. Returns null if there is no memory. */
static void *gbti_pile_take(gbti_heap *heap, gbti_byte_buffer *pile) {
    void *bytes = pile->bytes;
    /* Only realloc gives spare room back without a copy. */
    if (!bytes || !heap->allocator.allocate) {
        bytes = gbti_resize(heap, bytes, pile->size, pile->size);
    }
    memset(pile, 0, sizeof *pile);
    return bytes;
}
