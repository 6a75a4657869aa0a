/* A heap owns the memory of one object or call. It lists its blocks, so one call frees them all and
 * error paths need not. It is not thread-safe: allocate before a parallel loop.
 *
 * For temporary memory, open a scratch heap with gbti_heap_within and destroy it on every exit. */

#define GBTI_ALIGNMENT 64

/* The header just before each block's memory. */
typedef struct gbti_block {
    struct gbti_block *previous, *next;
    void *start;
    size_t size; /* as asked of the allocator */
} gbti_block;

#define GBTI_BLOCK_OVERHEAD (sizeof(gbti_block) + GBTI_ALIGNMENT - 1)

/* Alignment leaves unused bytes after a block's memory. Poisoning them lets ASan see an overrun. */
#ifdef GBTI_FENCED_BLOCKS
#include <sanitizer/asan_interface.h>
#define GBTI_POISON(start, size) ASAN_POISON_MEMORY_REGION(start, size)
#define GBTI_UNPOISON(start, size) ASAN_UNPOISON_MEMORY_REGION(start, size)
#else
#define GBTI_POISON(start, size) ((void)0)
#define GBTI_UNPOISON(start, size) ((void)0)
#endif

typedef struct gbti_heap {
    gbt_allocator allocator;
    gbti_block *blocks;
    struct gbti_heap *outer; /* the heap whose limit also covers this one; or null */
    size_t used, peak;       /* including the heaps within this one */
    size_t refused;          /* the size of the last request that failed */
} gbti_heap;

/* A heap that counts towards the limit of `outer`, but is destroyed on its own. Destroy or detach
 * it before `outer`, which must not move in the meantime. */
static inline gbti_heap gbti_heap_within(gbti_heap *outer) {
    gbti_heap heap = {outer->allocator, NULL, outer, 0, 0, 0};
    return heap;
}

/* Never called. Its address identifies the allocator below. */
static inline void *gbti_allocate_within(void *outer, size_t size) {
    (void)size;
    return outer;
}

/* An allocator for one of our own public calls, so that the heap which that call makes is within
 * `outer`. */
static inline gbt_allocator gbti_allocator_within(gbti_heap *outer) {
    gbt_allocator allocator = {gbti_allocate_within, NULL, outer, 0};
    return allocator;
}

/* A heap may be moved by assignment, for instance into an object that it has just allocated. */
static inline gbti_heap gbti_heap_make(const gbt_allocator *allocator) {
    gbti_heap heap;
    memset(&heap, 0, sizeof heap);
    if (allocator && allocator->allocate == gbti_allocate_within) {
        heap.outer = (gbti_heap *)allocator->user;
        allocator = &heap.outer->allocator;
    }
    if (allocator) {
        heap.allocator = *allocator;
    }
    return heap;
}

/* The outermost heap's limit is the one that applies. */
static inline gbti_heap *gbti_outermost_heap(gbti_heap *heap) {
    while (heap->outer) {
        heap = heap->outer;
    }
    return heap;
}

static inline void gbti_heap_add_used(gbti_heap *heap, size_t size) {
    for (; heap; heap = heap->outer) {
        heap->used += size;
        heap->peak = heap->used > heap->peak ? heap->used : heap->peak;
    }
}

static inline void gbti_heap_subtract_used(gbti_heap *heap, size_t size) {
    for (; heap; heap = heap->outer) {
        heap->used -= size;
    }
}

/* Stops counting a heap in its outer one. This is for an object that is returned to the caller, and
 * so outlives the outer heap. */
static inline void gbti_heap_detach(gbti_heap *heap) {
    gbti_heap_subtract_used(heap->outer, heap->used);
    heap->outer = NULL;
}

static inline bool gbti_heap_has_room(const gbti_heap *heap, size_t size) {
    size_t limit = heap->allocator.limit ? heap->allocator.limit : SIZE_MAX / 2;
    return size <= limit - heap->used;
}

/* The aligned address within an allocation, with room for a gbti_block before it. */
static inline char *gbti_aligned_memory(char *start) {
    char *memory = start + GBTI_BLOCK_OVERHEAD;
    return memory - (uintptr_t)memory % GBTI_ALIGNMENT;
}

static inline void *gbti_link_block(gbti_heap *heap, char *start, size_t size) {
    char *memory = gbti_aligned_memory(start);
    gbti_block *block = (gbti_block *)(void *)memory - 1;
    block->previous = NULL;
    block->next = heap->blocks;
    block->start = start;
    block->size = size;
    GBTI_POISON(memory + size - GBTI_BLOCK_OVERHEAD,
                GBTI_BLOCK_OVERHEAD - (size_t)(memory - start));
    if (heap->blocks) {
        heap->blocks->previous = block;
    }
    heap->blocks = block;
    gbti_heap_add_used(heap, size);
    return memory;
}

static inline void gbti_unlink_block(gbti_heap *heap, gbti_block block) {
    if (block.previous) {
        block.previous->next = block.next;
    } else {
        heap->blocks = block.next;
    }
    if (block.next) {
        block.next->previous = block.previous;
    }
    gbti_heap_subtract_used(heap, block.size);
}

/* Returns uninitialised, aligned memory for `count` items, or null on failure. A count of 0 still
 * returns a pointer. */
static inline void *gbti_alloc(gbti_heap *heap, size_t count, size_t item_size) {
    const gbt_allocator *allocator = &heap->allocator;
    gbti_heap *outermost = gbti_outermost_heap(heap);
    bool overflows = item_size > 0 && count > (SIZE_MAX - GBTI_BLOCK_OVERHEAD) / item_size;
    size_t size = overflows ? SIZE_MAX : count * item_size + GBTI_BLOCK_OVERHEAD;
    char *start = NULL;
    if (!overflows && gbti_heap_has_room(outermost, size)) {
        start = (char *)(allocator->allocate ? allocator->allocate(allocator->user, size)
                                             : malloc(size));
    }
    if (!start) {
        outermost->refused = size;
        return NULL;
    }
    return gbti_link_block(heap, start, size);
}

static inline void *gbti_alloc_zeroed(gbti_heap *heap, size_t count, size_t item_size) {
    void *memory = gbti_alloc(heap, count, item_size);
    return memory ? memset(memory, 0, count * item_size) : NULL;
}

static inline void *gbti_alloc_copy(gbti_heap *heap, const void *items, size_t count,
                                    size_t item_size) {
    void *memory = gbti_alloc(heap, count, item_size);
    return memory && count > 0 ? memcpy(memory, items, count * item_size) : memory;
}

#define GBTI_NEW(heap, type, count) ((type *)gbti_alloc((heap), (count), sizeof(type)))
#define GBTI_NEW_ZEROED(heap, type, count)                                                         \
    ((type *)gbti_alloc_zeroed((heap), (count), sizeof(type)))
#define GBTI_NEW_COPY(heap, type, items, count)                                                    \
    ((type *)gbti_alloc_copy((heap), (items), (count), sizeof(type)))

/* Frees one block early. */
static inline void gbti_free(gbti_heap *heap, void *memory) {
    if (!memory) {
        return;
    }
    gbti_block block = ((gbti_block *)memory)[-1];
    gbti_unlink_block(heap, block);
    if (!heap->allocator.allocate) {
        free(block.start);
        return;
    }
    GBTI_UNPOISON(block.start, block.size);
    if (heap->allocator.release) {
        heap->allocator.release(heap->allocator.user, block.start, block.size);
    }
}

/* Resizes a block, or allocates one if `memory` is null, and keeps its first `kept` bytes. On
 * failure it returns null and leaves the block as it was. With malloc, a large block is usually
 * resized without a copy. */
static inline void *gbti_resize(gbti_heap *heap, void *memory, size_t kept, size_t bytes) {
    gbti_heap *outermost = gbti_outermost_heap(heap);
    if (bytes > SIZE_MAX / 2) {
        outermost->refused = bytes;
        return NULL;
    }
    if (!memory || heap->allocator.allocate) {
        void *other = gbti_alloc(heap, bytes, 1);
        if (other && memory) {
            memcpy(other, memory, kept);
            gbti_free(heap, memory);
        }
        return other;
    }
    gbti_block block = ((gbti_block *)memory)[-1];
    size_t offset = (size_t)((char *)memory - (char *)block.start);
    size_t size = bytes + GBTI_BLOCK_OVERHEAD;
    bool allowed = size <= block.size || gbti_heap_has_room(outermost, size - block.size);
    char *start = allowed ? (char *)realloc(block.start, size) : NULL;
    if (!start) {
        outermost->refused = size;
        return NULL;
    }
    gbti_unlink_block(heap, block);
    if (gbti_aligned_memory(start) != start + offset) {
        memmove(gbti_aligned_memory(start), start + offset, kept);
    }
    return gbti_link_block(heap, start, size);
}

/* Frees every block. It works on a copy, since the heap often lives in one of them. */
static inline void gbti_heap_destroy(const gbti_heap *original) {
    gbti_heap heap = *original;
    while (heap.blocks) {
        gbti_free(&heap, heap.blocks + 1);
    }
}

/* Reports the allocation that last failed on this heap. */
static inline gbt_status gbti_out_of_memory(const gbti_heap *heap, gbt_error *error) {
    heap = gbti_outermost_heap((gbti_heap *)heap);
    if (heap->allocator.limit > 0 && !gbti_heap_has_room(heap, heap->refused)) {
        gbti_fail(
            error, GBT_ERROR_MEMORY,
            "out of memory: %zu bytes wanted, with %zu in use of the allocator's limit of %zu",
            heap->refused, heap->used, heap->allocator.limit);
    } else {
        gbti_fail(error, GBT_ERROR_MEMORY, "out of memory: %zu bytes wanted", heap->refused);
    }
    return GBT_ERROR_MEMORY;
}

/* Makes a growing array hold at least `count` items, keeping those that it has. `array` is the
 * address of its pointer, which starts out null. */
static inline gbt_status gbti_reserve(gbti_heap *heap, void *array, size_t count, size_t item_size,
                                      gbt_error *error) {
    void *items = NULL;
    memcpy(&items, array, sizeof items);
    size_t bytes = items ? ((gbti_block *)items)[-1].size - GBTI_BLOCK_OVERHEAD : 0;
    size_t capacity = bytes / item_size;
    if (items && count <= capacity) {
        return GBT_OK;
    }
    size_t grown = capacity + capacity / 2;
    size_t wanted = count > grown ? count : grown;
    bool overflows = wanted > SIZE_MAX / item_size;
    void *larger = gbti_resize(heap, items, bytes, overflows ? SIZE_MAX : wanted * item_size);
    if (!larger) {
        return gbti_out_of_memory(heap, error);
    }
    memcpy(array, &larger, sizeof larger);
    return GBT_OK;
}

#define GBTI_RESERVE(heap, array, count, error)                                                    \
    gbti_reserve((heap), (void *)&(array), (count), sizeof *(array), (error))

/* Allocates `count` zeroed items. `array` is the address of the pointer to set. */
static inline gbt_status gbti_calloc(gbti_heap *heap, void *array, size_t count, size_t item_size,
                                     gbt_error *error) {
    void *items = gbti_alloc_zeroed(heap, count, item_size);
    memcpy(array, &items, sizeof items);
    return items ? GBT_OK : gbti_out_of_memory(heap, error);
}

#define GBTI_CALLOC(heap, array, count, error)                                                     \
    gbti_calloc((heap), (void *)&(array), (count), sizeof *(array), (error))

/* Replaces a borrowed array of `count` items with a copy on the heap. `array` is the address of its
 * pointer. A null pointer stays null. */
static inline gbt_status gbti_duplicate(gbti_heap *heap, void *array, size_t count,
                                        size_t item_size, gbt_error *error) {
    const void *items = NULL;
    memcpy(&items, array, sizeof items);
    if (!items) {
        return GBT_OK;
    }
    void *copy = gbti_alloc_copy(heap, items, count, item_size);
    memcpy(array, &copy, sizeof copy);
    return copy ? GBT_OK : gbti_out_of_memory(heap, error);
}

#define GBTI_DUPLICATE(heap, array, count, error)                                                  \
    gbti_duplicate((heap), (void *)&(array), (count), sizeof *(array), (error))

/* Allocates a zeroed object whose first field is the heap that holds it. Returns null on
 * failure. */
static inline void *gbti_new_object(const gbt_allocator *allocator, size_t size, gbt_error *error) {
    gbti_heap heap = gbti_heap_make(allocator);
    void *object = NULL;
    if (gbti_calloc(&heap, (void *)&object, 1, size, error) == GBT_OK) {
        *(gbti_heap *)object = heap;
    }
    return object;
}
