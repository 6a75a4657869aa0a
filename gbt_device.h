/* gbt_device.h is generated from src/ by `make`; edit the sources, not this file. */
#include "gbt.h"
#ifndef GBT_DEVICE_H
#define GBT_DEVICE_H

/* ======== base/platform.h ======== */

/* What we need from the compiler and the C library. */

#include <float.h>
#include <stdarg.h>
#include <stdbool.h>

/* Marks arithmetic that every back end shares. A GPU back end defines it first, to add the
 * qualifiers that compile a function for its device too. */
#ifndef GBTI_HOST_DEVICE
#define GBTI_HOST_DEVICE static inline
#endif

/* Whether there is a back end besides the CPU's. If not, the code that serves one is left out. */
#ifdef GBT_USE_HIP
#define GBTI_HAS_ACCELERATOR
#endif

#ifdef __cplusplus
#define GBTI_EXTERN extern "C"
#else
#define GBTI_EXTERN extern
#endif

#if __STDC_HOSTED__ || !defined(GBT_VIEW_ONLY) || !defined(__GNUC__) || defined(__cplusplus)
#include <math.h>
#include <stdlib.h>
#include <string.h>
#define GBTI_COPY_BITS memcpy
#else
/* There may be no C library. Compilers require memcpy and memset of any program. The other two
 * appear only in inline functions that this build never calls. */
void *memcpy(void *, const void *, size_t);
void *memset(void *, int, size_t);
double fabs(double);
double sqrt(double);
#define GBTI_COPY_BITS __builtin_memcpy
#endif

#if !defined(GBT_ASSERT) && defined(GBT_VIEW_ONLY)
#define GBT_ASSERT(condition) ((void)0)
#elif !defined(GBT_ASSERT)
#include <assert.h>
#define GBT_ASSERT(condition) assert(condition)
#endif

#if defined(__GNUC__) && !defined(__MINGW32__)
#define GBTI_PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#else
#define GBTI_PRINTF_LIKE(text, first)
#endif

#define GBTI_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A size that only tunes speed. Tests build with GBTI_TINY_SIZES, so that a few hundred rows reach
 * the threaded and many-block paths. */
#ifdef GBTI_TINY_SIZES
#define GBTI_TUNED(usual, tiny) (tiny)
#else
#define GBTI_TUNED(usual, tiny) (usual)
#endif

/* ======== base/strict_begin.h ======== */

/* Turns fused multiply-add off until base/strict_end.h, since fusing changes the last bit, and
 * -ffast-math too, as far as the compiler lets a header. All code between the two has the same
 * options, since GCC would not inline across a change. */

#if defined(__clang__)
#if (defined(__x86_64__) || defined(__i386__)) && !defined(__HIP_DEVICE_COMPILE__)
#pragma float_control(push)
#ifdef __FAST_MATH__
#pragma float_control(precise, on)
#endif
#endif
#pragma clang fp contract(off)
#elif defined(__GNUC__) && !defined(__CUDACC__)
#pragma GCC push_options
#ifdef __FAST_MATH__
#pragma GCC optimize("no-fast-math")
#endif
#pragma GCC optimize("fp-contract=off")
#if __GNUC__ >= 12 && defined(__x86_64__) && !defined(__OPTIMIZE_SIZE__)
/* Intel's Skylake is slow at a jump that crosses a 32-byte boundary, so a loop's speed would depend
 * on the size of all the code before it. */
#pragma GCC optimize("align-functions=32", "align-loops=32")
#endif
#elif defined(_MSC_VER)
#pragma float_control(precise, on, push)
#pragma fp_contract(off)
#endif

/* ======== base/error.h ======== */

/* Errors, and the small formatter behind their messages. It allocates nothing, needs no stdio and
 * ignores the locale. */

/* Returns from the calling function if `call` fails. */
#define GBTI_TRY(call)                                                                             \
    do {                                                                                           \
        gbt_status gbti_tried = (call);                                                            \
        if (gbti_tried != GBT_OK) {                                                                \
            return gbti_tried;                                                                     \
        }                                                                                          \
    } while (0)

/* A string in a message is cut to this many bytes, which leaves room for the rest. */
#define GBTI_MAX_QUOTED_LENGTH 160

/* Appends to a buffer of fixed size, and drops what does not fit. */
typedef struct gbti_string_builder {
    char *next;
    char *last; /* kept for the terminator */
} gbti_string_builder;

static inline void gbti_builder_put_char(gbti_string_builder *builder, char c) {
    if (builder->next < builder->last) {
        *builder->next++ = c;
    }
}

/* Control characters become '?', so that a name from a file cannot break the line or control a
 * terminal. */
static inline void gbti_builder_put_string(gbti_string_builder *builder, const char *string,
                                           size_t max_length) {
    for (size_t i = 0; i < max_length && string[i]; i++) {
        bool control = (unsigned char)string[i] < 0x20 || string[i] == 0x7f;
        gbti_builder_put_char(builder, (char)(control ? '?' : string[i]));
    }
}

/* The view-only build formats only sizes, which spares a 32-bit processor the code for 64-bit
 * division. */
#ifdef GBT_VIEW_ONLY
typedef size_t gbti_formatted_integer;
#else
typedef unsigned long long gbti_formatted_integer;
#endif

static inline void gbti_builder_put_unsigned(gbti_string_builder *builder,
                                             gbti_formatted_integer value) {
    char digits[20];
    size_t count = 0;
    do {
        digits[count++] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    while (count > 0) {
        gbti_builder_put_char(builder, digits[--count]);
    }
}

static inline void gbti_builder_put_signed(gbti_string_builder *builder, long long value) {
    if (value < 0) {
        gbti_builder_put_char(builder, '-');
    }
    gbti_formatted_integer bits = (gbti_formatted_integer)value;
    gbti_builder_put_unsigned(builder, value < 0 ? 0 - bits : bits);
}

/* Seven significant digits of a positive number: enough for a message, but not for a file. */
static inline void gbti_builder_put_magnitude(gbti_string_builder *builder, double value) {
    int exponent = 6;
    for (; value >= 9999999.5; exponent++) {
        value /= 10;
    }
    for (; value < 999999.95; exponent--) {
        value *= 10;
    }
    unsigned long digits = (unsigned long)(value + 0.5);
    bool plain = exponent >= -4 && exponent <= 6;
    int place = plain ? exponent : 0;
    if (place < 0) {
        gbti_builder_put_string(builder, "0.000", (size_t)(1 - place));
    }
    for (unsigned long unit = 1000000; digits > 0 || place >= 0; unit /= 10, place--) {
        gbti_builder_put_char(builder, (char)('0' + digits / unit));
        digits %= unit;
        if (place == 0 && digits > 0) {
            gbti_builder_put_char(builder, '.');
        }
    }
    if (!plain) {
        gbti_builder_put_char(builder, 'e');
        gbti_builder_put_signed(builder, exponent);
    }
}

static inline void gbti_builder_put_double(gbti_string_builder *builder, double value) {
    if (value < 0) {
        gbti_builder_put_char(builder, '-');
        value = -value;
    }
    if (value > 0 && value <= DBL_MAX) {
        gbti_builder_put_magnitude(builder, value);
    } else if (value == 0) {
        gbti_builder_put_char(builder, '0');
    } else {
        gbti_builder_put_string(builder, value > 0 ? "inf" : "NaN", 3);
    }
}

/* Writes the conversion that `format` points to, after its '%', and returns what follows it. */
static inline const char *gbti_builder_convert(gbti_string_builder *builder, const char *format,
                                               va_list *values) {
    switch (format[0]) {
    case 's':
        gbti_builder_put_string(builder, va_arg(*values, const char *), GBTI_MAX_QUOTED_LENGTH);
        return format + 1;
    case 'u':
        gbti_builder_put_unsigned(builder, va_arg(*values, unsigned));
        return format + 1;
    case 'z':
        gbti_builder_put_unsigned(builder, va_arg(*values, size_t));
        return format + 2;
#ifndef GBT_VIEW_ONLY /* whose messages need none of these */
    case '.': {
        size_t length = (size_t)va_arg(*values, int);
        length = length < GBTI_MAX_QUOTED_LENGTH ? length : GBTI_MAX_QUOTED_LENGTH;
        gbti_builder_put_string(builder, va_arg(*values, const char *), length);
        return format + 3;
    }
    case 'd':
        gbti_builder_put_signed(builder, va_arg(*values, int));
        return format + 1;
    case 'l':
        gbti_builder_put_signed(builder, va_arg(*values, long long));
        return format + 3;
    case 'g':
        gbti_builder_put_double(builder, va_arg(*values, double));
        return format + 1;
#endif
    default:
        GBT_ASSERT(format[0] == '%');
        gbti_builder_put_char(builder, '%');
        return format + 1;
    }
}

/* Supports %s, %.*s, %d, %u, %zu, %lld, %g and %%. Output that does not fit is dropped. */
static inline void gbti_format_list(char *out, size_t size, const char *format, va_list *values) {
    gbti_string_builder builder = {out, out + size - 1};
    while (*format) {
        if (*format == '%') {
            format = gbti_builder_convert(&builder, format + 1, values);
        } else {
            gbti_builder_put_char(&builder, *format++);
        }
    }
    *builder.next = '\0';
}

GBTI_PRINTF_LIKE(3, 4)
static inline void gbti_format(char *out, size_t size, const char *format, ...) {
    va_list values;
    va_start(values, format);
    gbti_format_list(out, size, format, &values);
    va_end(values);
}

/* Fills `error`, if there is one, and returns `status`. */
GBTI_PRINTF_LIKE(3, 4)
static inline gbt_status gbti_fail(gbt_error *error, gbt_status status, const char *format, ...) {
    if (error) {
        va_list values;
        va_start(values, format);
        error->status = status;
        gbti_format_list(error->message, sizeof error->message, format, &values);
        va_end(values);
    }
    return status;
}

/* Appends another error's message, or as much of it as fits. */
static inline void gbti_append_message(gbt_error *error, const char *message) {
    gbti_string_builder builder = {error->message, error->message + sizeof error->message - 1};
    while (*builder.next) {
        builder.next++;
    }
    gbti_builder_put_string(&builder, message, sizeof error->message);
    *builder.next = '\0';
}

/* Every public call that takes an error starts with this. */
static inline void gbti_clear_error(gbt_error *error) {
    if (error) {
        error->status = GBT_OK;
        error->message[0] = '\0';
    }
}

/* Fails with GBT_ERROR_ARGUMENT if `pointer` is null. */
static inline gbt_status gbti_require(const void *pointer, const char *name, gbt_error *error) {
    if (!pointer) {
        gbti_fail(error, GBT_ERROR_ARGUMENT, "%s is null", name);
        return GBT_ERROR_ARGUMENT;
    }
    return GBT_OK;
}

#ifndef GBT_VIEW_ONLY
/* Puts "CONTEXT \"NAME\": " before the message of a failure. */
static inline gbt_status gbti_prefix_error(gbt_status status, const char *context, const char *name,
                                           gbt_error *error) {
    if (status == GBT_OK || !error) {
        return status;
    }
    char message[sizeof error->message];
    memcpy(message, error->message, sizeof message);
    gbti_fail(error, status, "%s \"%.*s\": ", context, 40, name);
    gbti_append_message(error, message);
    return status;
}
#endif
#ifndef GBT_VIEW_ONLY

/* ======== base/heap.h ======== */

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

/* ======== base/parallel.h ======== */

/* The library's one parallel loop. A back end in another translation unit calls it through the
 * pointer in the pool. */

/* Handles the items from `begin` to before `end`. `worker` is below the pool's thread count and
 * is held by one thread at a time, so it may index scratch memory. */
typedef void (*gbti_range_job)(void *context, size_t begin, size_t end, size_t worker);

/* How much time threads have saved lately; see base/backoff.c. Start from zeroes. */
typedef struct gbti_thread_backoff {
    double time_saved, end_time;
    int doublings;
    bool active; /* loops run on the calling thread, so dividing work gains nothing */
} gbti_thread_backoff;

typedef struct gbti_pool {
    size_t threads;
    gbt_jobs jobs;
    void (*run)(const struct gbti_pool *pool, size_t count, size_t grain, gbti_range_job job,
                void *context);
    gbti_thread_backoff *backoff; /* for a pool that runs many short loops; or null */
} gbti_pool;

/* Runs `job` over `count` items, in ranges of `grain` that start at multiples of it, in the
 * standard floating-point mode. A single range runs on the calling thread and wakes no other.
 * Choose a grain that takes about ten microseconds. */
static inline void gbti_parallel_for(const gbti_pool *pool, size_t count, size_t grain,
                                     gbti_range_job job, void *context) {
    pool->run(pool, count, grain, job, context);
}

/* How many workers such a loop has. */
static inline size_t gbti_worker_count(const gbti_pool *pool, size_t count, size_t grain) {
    size_t ranges = (count + grain - 1) / grain;
    return ranges < pool->threads ? ranges : pool->threads;
}

/* Returns the pool, limited to the calling thread if the work is too small to divide. A step is
 * about a nanosecond. */
static inline gbti_pool gbti_pool_for_work(const gbti_pool *pool, size_t steps) {
    gbti_pool fitting = *pool;
    if (steps < GBTI_TUNED(16000, 16)) {
        fitting.threads = 1;
    }
    return fitting;
}
#endif /* GBT_VIEW_ONLY */

/* ======== base/bits.h ======== */

/* Small helpers: sizes, the bits of floats, and products that no compiler may fuse. */

GBTI_HOST_DEVICE size_t gbti_min(size_t a, size_t b) {
    return a < b ? a : b;
}

GBTI_HOST_DEVICE size_t gbti_max(size_t a, size_t b) {
    return a > b ? a : b;
}

GBTI_HOST_DEVICE size_t gbti_divide_up(size_t count, size_t part) {
    return count / part + (count % part != 0);
}

/* Returns SIZE_MAX if the product overflows, which makes any allocation of it fail. */
static inline size_t gbti_saturating_mul(size_t a, size_t b) {
    return b > 0 && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

GBTI_HOST_DEVICE uint32_t gbti_float_bits(float value) {
    uint32_t bits;
    GBTI_COPY_BITS(&bits, &value, sizeof bits);
    return bits;
}

GBTI_HOST_DEVICE float gbti_float_from_bits(uint32_t bits) {
    float value;
    GBTI_COPY_BITS(&value, &bits, sizeof value);
    return value;
}

GBTI_HOST_DEVICE uint64_t gbti_double_bits(double value) {
    uint64_t bits;
    GBTI_COPY_BITS(&bits, &value, sizeof bits);
    return bits;
}

GBTI_HOST_DEVICE double gbti_double_from_bits(uint64_t bits) {
    double value;
    GBTI_COPY_BITS(&value, &bits, sizeof value);
    return value;
}

#define GBTI_SIGN_BIT 0x80000000u
#define GBTI_INFINITY_BITS 0x7f800000u

GBTI_HOST_DEVICE float gbti_nan(void) {
    return gbti_float_from_bits(0x7fc00000u);
}

GBTI_HOST_DEVICE float gbti_infinity(void) {
    return gbti_float_from_bits(GBTI_INFINITY_BITS);
}

/* Missing is NaN. Testing the bits keeps a fast-math build from removing the test. */
GBTI_HOST_DEVICE bool gbti_is_missing(float value) {
    return (gbti_float_bits(value) & ~GBTI_SIGN_BIT) > GBTI_INFINITY_BITS;
}

GBTI_HOST_DEVICE bool gbti_is_finite(float value) {
    return (gbti_float_bits(value) & ~GBTI_SIGN_BIT) < GBTI_INFINITY_BITS;
}

/* A key that sorts as the value does. -0 gets the key of 0. */
GBTI_HOST_DEVICE uint32_t gbti_sort_key(float value) {
    uint32_t bits = gbti_float_bits(value);
    return bits > GBTI_SIGN_BIT ? ~bits : bits | GBTI_SIGN_BIT;
}

GBTI_HOST_DEVICE float gbti_key_value(uint32_t key) {
    return gbti_float_from_bits(key & GBTI_SIGN_BIT ? key & ~GBTI_SIGN_BIT : ~key);
}

/* For exponents from -1022 to 1023. */
GBTI_HOST_DEVICE double gbti_power_of_two(int exponent) {
    return gbti_double_from_bits((uint64_t)(exponent + 1023) << 52);
}

/* In rules and kernels, use these for every product that feeds a sum, so that it is never fused.
 * nvcc ignores the pragma and fuses everything but its intrinsics; hipcc obeys the pragma but would
 * fuse the intrinsics. */
GBTI_HOST_DEVICE float gbti_mulf(float a, float b) {
#ifdef __CUDA_ARCH__
    return __fmul_rn(a, b);
#else
    return a * b;
#endif
}

GBTI_HOST_DEVICE double gbti_mul(double a, double b) {
#ifdef __CUDA_ARCH__
    return __dmul_rn(a, b);
#else
    return a * b;
#endif
}

GBTI_HOST_DEVICE bool gbti_has_bit(const uint32_t *words, size_t bit) {
    return (words[bit / 32] >> (bit % 32)) & 1u;
}

GBTI_HOST_DEVICE void gbti_set_bit(uint32_t *words, size_t bit) {
    words[bit / 32] |= 1u << (bit % 32);
}

/* strcmp, for the code that must run without a C library. */
static inline int gbti_compare_strings(const char *a, const char *b) {
    for (; *a && *a == *b; a++) {
        b++;
    }
    return (unsigned char)*a - (unsigned char)*b;
}

/* ======== rules/maths/random.h ======== */

/* Counter-based random numbers. A draw is a hash of a key and an index, such as a row number, so
 * the order of work cannot change it. */

typedef enum gbti_rng_purpose {
    GBTI_DRAW_CUT_SAMPLE = 1,
    GBTI_DRAW_ROWS,
    GBTI_DRAW_TREE_FEATURES,
    GBTI_DRAW_LEVEL_FEATURES,
    GBTI_DRAW_NODE_FEATURES,
    GBTI_DRAW_DROPOUT,
    GBTI_DRAW_PAIRS,
    GBTI_DRAW_COORDINATES,
    GBTI_DRAW_FOLDS
} gbti_rng_purpose;

#define GBTI_RNG_INCREMENT 0x9e3779b97f4a7c15u

/* Returns the key's draw number `index`, by the SplitMix64 generator. A draw can serve as a key in
 * turn. */
GBTI_HOST_DEVICE uint64_t gbti_draw(uint64_t rng_key, uint64_t index) {
    uint64_t bits = rng_key + (index + 1) * GBTI_RNG_INCREMENT;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
    return bits ^ (bits >> 31);
}

/* The key whose draw 0 is this key's draw `first`. */
GBTI_HOST_DEVICE uint64_t gbti_rng_key_from(uint64_t rng_key, uint64_t first) {
    return rng_key + first * GBTI_RNG_INCREMENT;
}

GBTI_HOST_DEVICE uint64_t gbti_rng_key(uint64_t seed, uint64_t round, gbti_rng_purpose purpose) {
    return gbti_draw(gbti_draw(gbti_draw(seed, 0), round), (uint64_t)purpose);
}

/* Uniform in [0, 1). */
GBTI_HOST_DEVICE float gbti_draw_fraction(uint64_t rng_key, uint64_t index) {
    return gbti_mulf((float)(int32_t)(gbti_draw(rng_key, index) >> 40), 0x1p-24f);
}

/* Uniform over the integers below `count`. */
GBTI_HOST_DEVICE uint32_t gbti_draw_below(uint64_t rng_key, uint64_t index, uint32_t count) {
    return (uint32_t)(((gbti_draw(rng_key, index) >> 32) * count) >> 32);
}

/* ======== rules/maths/exact_sum.h ======== */

/* An exact sum of doubles, which is therefore the same in any order. Metrics and intercepts use it.
 * It is one long fixed-point number in 32-bit limbs, each stored in 64 bits to hold carries. */

#define GBTI_SUM_LIMBS 66
#define GBTI_SUM_WORDS (GBTI_SUM_LIMBS + 3)

/* Start from zeroes. It holds fewer than 2^31 terms. Two sums merge by adding their 64-bit words.
 * The three words after the limbs count the terms that were +inf, -inf and NaN. */
typedef struct gbti_sum {
    int64_t words[GBTI_SUM_WORDS];
} gbti_sum;

/* One term, as the amounts to add to three consecutive words. */
typedef struct gbti_sum_term {
    uint32_t first_word;
    int64_t amounts[3];
} gbti_sum_term;

GBTI_HOST_DEVICE gbti_sum_term gbti_sum_term_of(double value) {
    uint64_t bits = gbti_double_bits(value);
    uint32_t exponent = (uint32_t)(bits >> 52) & 0x7ffu;
    uint64_t fraction = bits & 0xfffffffffffffu;
    int64_t sign = bits >> 63 ? -1 : 1;
    if (exponent == 0x7ffu) {
        bool infinite = fraction == 0;
        gbti_sum_term special = {GBTI_SUM_LIMBS,
                                 {infinite && sign > 0, infinite && sign < 0, !infinite}};
        return special;
    }
    uint64_t mantissa = exponent > 0 ? fraction | (uint64_t)1 << 52 : fraction;
    uint32_t position = exponent > 0 ? exponent - 1 : 0;
    uint32_t shift = position % 32;
    uint64_t upper = mantissa >> (32 - shift);
    gbti_sum_term term = {position / 32,
                          {sign * (int64_t)((mantissa << shift) & 0xffffffffu),
                           sign * (int64_t)(upper & 0xffffffffu), sign * (int64_t)(upper >> 32)}};
    return term;
}

GBTI_HOST_DEVICE void gbti_sum_add(gbti_sum *sum, double value) {
    gbti_sum_term term = gbti_sum_term_of(value);
    int64_t *words = sum->words + term.first_word;
    words[0] += term.amounts[0];
    words[1] += term.amounts[1];
    words[2] += term.amounts[2];
}

GBTI_HOST_DEVICE void gbti_sum_merge(gbti_sum *sum, const gbti_sum *other) {
    for (uint32_t i = 0; i < GBTI_SUM_WORDS; i++) {
        sum->words[i] += other->words[i];
    }
}

/* Propagates the carries, after which the sum counts as one term. Its value stays the same. */
GBTI_HOST_DEVICE void gbti_sum_carry(gbti_sum *sum) {
    for (int limb = 0; limb + 1 < GBTI_SUM_LIMBS; limb++) {
        int64_t digit = (int64_t)((uint64_t)sum->words[limb] & 0xffffffffu);
        sum->words[limb + 1] += (sum->words[limb] - digit) / ((int64_t)1 << 32);
        sum->words[limb] = digit;
    }
}

/* The total, to within two units in the last place. */
GBTI_HOST_DEVICE double gbti_sum_value(const gbti_sum *sum) {
    const int64_t *special = sum->words + GBTI_SUM_LIMBS;
    if (special[2] > 0 || (special[0] > 0 && special[1] > 0)) {
        return gbti_nan();
    }
    if (special[0] > 0 || special[1] > 0) {
        return special[0] > 0 ? gbti_infinity() : -gbti_infinity();
    }
    /* In sign and magnitude no digit is negative, so none can cancel another. */
    gbti_sum digits = *sum;
    gbti_sum_carry(&digits);
    bool negative = digits.words[GBTI_SUM_LIMBS - 1] < 0;
    for (int limb = 0; negative && limb < GBTI_SUM_LIMBS; limb++) {
        digits.words[limb] = -digits.words[limb];
    }
    gbti_sum_carry(&digits);
    double total = 0;
    for (int limb = 0; limb < GBTI_SUM_LIMBS; limb++) {
        double root_of_unit = gbti_power_of_two(16 * limb - 537);
        total += gbti_mul((double)digits.words[limb] * root_of_unit, root_of_unit);
    }
    return negative ? -total : total;
}

/* ======== rules/maths/fixed_point.h ======== */

/* Gradients are quantised to integers, whose sums are the same in any order.
 *
 * For each output, each tree picks one power-of-two scale for g and one for h, from a histogram of
 * their exponents. The scale is the smallest that gives the largest value 24 bits and the median
 * value 16. So one extreme label or weight costs the other rows no precision, and on ordinary data
 * a row fits in 32 bits, which halves a GPU's atomic adds. The scale is lowered if the total would
 * exceed 62 bits. */

#define GBTI_LARGEST_ROW_BITS 24
#define GBTI_MEDIAN_ROW_BITS 16
#define GBTI_MAX_ROW_BITS 50 /* so that a row converts exactly through a double's mantissa */
#define GBTI_MAX_TOTAL_BITS 62

/* One row's derivatives for one output, with its weight multiplied in. `h` is never negative. */
typedef struct gbti_gradient_pair {
    float g, h;
} gbti_gradient_pair;

/* A quantised gradient pair, or a sum of them. */
typedef struct gbti_gradient_sum {
    int64_t g, h;
} gbti_gradient_sum;

GBTI_HOST_DEVICE gbti_gradient_sum gbti_sum_of_gradients(gbti_gradient_sum a, gbti_gradient_sum b) {
    gbti_gradient_sum sum = {a.g + b.g, a.h + b.h};
    return sum;
}

GBTI_HOST_DEVICE gbti_gradient_sum gbti_difference_of_gradients(gbti_gradient_sum a,
                                                                gbti_gradient_sum b) {
    gbti_gradient_sum difference = {a.g - b.g, a.h - b.h};
    return difference;
}

GBTI_HOST_DEVICE bool gbti_gradient_sum_is_zero(gbti_gradient_sum pair) {
    return pair.g == 0 && pair.h == 0;
}

#define GBTI_EXPONENTS 256
#define GBTI_NOT_FINITE_EXPONENT 255

/* How many values have each exponent field. A value with field e is below 2^(e - 126). */
typedef struct gbti_exponent_counts {
    uint64_t counts[GBTI_EXPONENTS];
} gbti_exponent_counts;

GBTI_HOST_DEVICE uint32_t gbti_exponent_field(float value) {
    return (gbti_float_bits(value) >> 23) & 0xffu;
}

typedef struct gbti_scale {
    double factor; /* multiplies a value to quantise it */
    double unit;   /* 1 / factor */
} gbti_scale;

typedef struct gbti_scales {
    gbti_scale g, h;
} gbti_scales;

/* Zeroes and denormals do not count towards the median. Values that are not finite are ignored, and
 * a back end that counts any must fail. */
GBTI_HOST_DEVICE gbti_scale gbti_choose_scale(const gbti_exponent_counts *exponents) {
    const uint64_t *counts = exponents->counts;
    int largest = GBTI_NOT_FINITE_EXPONENT - 1;
    while (largest > 0 && counts[largest] == 0) {
        largest--;
    }
    uint64_t normal = 0;
    uint64_t total = 0; /* a bound on the sum of magnitudes, in units of the current exponent */
    for (int field = 0; field <= largest; field++) {
        normal += field > 0 ? counts[field] : 0;
        total = (total + 1) / 2 + counts[field];
    }
    int median = largest;
    for (uint64_t above = counts[median]; median > 1 && 2 * above < normal;) {
        above += counts[--median];
    }
    int bits = GBTI_MEDIAN_ROW_BITS + largest - median;
    bits = bits < GBTI_LARGEST_ROW_BITS ? GBTI_LARGEST_ROW_BITS : bits;
    bits = bits > GBTI_MAX_ROW_BITS ? GBTI_MAX_ROW_BITS : bits;
    while (total >> (GBTI_MAX_TOTAL_BITS - bits) > 0) {
        bits--;
    }
    int shift = bits - (largest - 126);
    gbti_scale scale = {gbti_power_of_two(shift), gbti_power_of_two(-shift)};
    return scale;
}

/* Rounds to nearest, ties to even. A float holds the result exactly, so a back end may store a
 * row's pair in eight bytes whatever its number of bits. */
GBTI_HOST_DEVICE int64_t gbti_quantise_value(float value, gbti_scale scale) {
    const double rounder = 0x1.8p52;
    double shifted = gbti_mul(value, scale.factor) + rounder;
    return (int64_t)gbti_double_bits(shifted) - (int64_t)gbti_double_bits(rounder);
}

/* For hessians and weights: a positive value never rounds to 0. */
GBTI_HOST_DEVICE int64_t gbti_quantise_positive(float value, gbti_scale scale) {
    int64_t quantised = gbti_quantise_value(value, scale);
    return quantised == 0 && value > 0 ? 1 : quantised;
}

GBTI_HOST_DEVICE gbti_gradient_sum gbti_quantise(gbti_gradient_pair gradient, gbti_scales scales) {
    gbti_gradient_sum pair = {gbti_quantise_value(gradient.g, scales.g),
                              gbti_quantise_positive(gradient.h, scales.h)};
    return pair;
}

GBTI_HOST_DEVICE double gbti_dequantise(int64_t quantised, gbti_scale scale) {
    return gbti_mul((double)quantised, scale.unit);
}

/* Adding this to an integer below 2^51 puts that integer in the low bits of the mantissa. */
#define GBTI_ROUNDING_CONSTANT 0x1.8p52

/* ======== rules/maths/maths.h ======== */

/* Exponentials and logarithms. C libraries and GPUs each round these in their own way, so ours are
 * built from the four exactly rounded operations, and call nothing.
 *
 * The double forms are good to a few units in the last place. The float forms work in doubles and
 * round once, which nearly always gives the correctly rounded result. */

#define GBTI_LN2 0x1.62e42fefa39efp-1
#define GBTI_LOG2_E 0x1.71547652b82fep0
/* ln 2 in two parts. The first ends in enough zeroes that an exponent times it is exact. */
#define GBTI_LN2_HIGH 0x1.62e42ffp-1
#define GBTI_LN2_LOW (-0x1.718432a1b0e26p-35)

/* Past these, e^x rounds to 0 or to infinity as a float. */
#define GBTI_EXPF_LOWEST (-105.0f)
#define GBTI_EXPF_HIGHEST 89.0f
/* e^x is still finite as a float here. */
#define GBTI_SIGMOID_LIMIT 88.7f

/* These return `value` if it is NaN, so that an error is not hidden. */
GBTI_HOST_DEVICE float gbti_at_leastf(float value, float floor) {
    return value < floor ? floor : value;
}

GBTI_HOST_DEVICE float gbti_at_mostf(float value, float ceiling) {
    return value > ceiling ? ceiling : value;
}

GBTI_HOST_DEVICE double gbti_at_least(double value, double floor) {
    return value < floor ? floor : value;
}

GBTI_HOST_DEVICE double gbti_at_most(double value, double ceiling) {
    return value > ceiling ? ceiling : value;
}

/* Rounded twice, unlike fma. */
GBTI_HOST_DEVICE double gbti_mul_add(double a, double b, double c) {
    return gbti_mul(a, b) + c;
}

/* The nearest integer, ties to even. It is read from the bits of the sum, since a fast-math build
 * would cancel a subtraction. */
GBTI_HOST_DEVICE int32_t gbti_nearest_int(double value) {
    return (int32_t)(uint32_t)gbti_double_bits(value + 0x1.8p52);
}

/* e^r - 1 by its series, for |r| up to ln(2) / 2. */
GBTI_HOST_DEVICE double gbti_expm1_near_zero(double r) {
    double square = gbti_mul(r, r);
    double even = gbti_mul_add(square, 1.0 / 479001600, 1.0 / 3628800);
    double odd = gbti_mul_add(square, 1.0 / 6227020800, 1.0 / 39916800);
    even = gbti_mul_add(square, even, 1.0 / 40320);
    odd = gbti_mul_add(square, odd, 1.0 / 362880);
    even = gbti_mul_add(square, even, 1.0 / 720);
    odd = gbti_mul_add(square, odd, 1.0 / 5040);
    even = gbti_mul_add(square, even, 1.0 / 24);
    odd = gbti_mul_add(square, odd, 1.0 / 120);
    even = gbti_mul_add(square, even, 1.0 / 2);
    odd = gbti_mul_add(square, odd, 1.0 / 6);
    return gbti_mul_add(square, gbti_mul_add(r, odd, even), r);
}

GBTI_HOST_DEVICE double gbti_exp(double x) {
    if (!(x > -746 && x < 710)) {
        return x < 0 ? 0 : x + gbti_infinity();
    }
    int32_t k = gbti_nearest_int(gbti_mul(x, GBTI_LOG2_E));
    double r = x - gbti_mul(k, GBTI_LN2_HIGH) - gbti_mul(k, GBTI_LN2_LOW);
    /* In two steps, since 2^k itself may be out of range. */
    double half_scaled = gbti_mul(1 + gbti_expm1_near_zero(r), gbti_power_of_two(k / 2));
    return gbti_mul(half_scaled, gbti_power_of_two(k - k / 2));
}

/* The same with a shorter series. cpu/objective/vector_maths.c follows it step for step. */
GBTI_HOST_DEVICE float gbti_expf(float value) {
    double x = gbti_at_mostf(gbti_at_leastf(value, GBTI_EXPF_LOWEST), GBTI_EXPF_HIGHEST);
    int32_t k = gbti_nearest_int(gbti_mul(x, GBTI_LOG2_E));
    double r = x - gbti_mul(k, GBTI_LN2);
    double square = gbti_mul(r, r);
    double even = gbti_mul_add(square, 1.0 / 40320, 1.0 / 720);
    double odd = gbti_mul_add(square, 1.0 / 362880, 1.0 / 5040);
    even = gbti_mul_add(square, even, 1.0 / 24);
    odd = gbti_mul_add(square, odd, 1.0 / 120);
    even = gbti_mul_add(square, even, 1.0 / 2);
    odd = gbti_mul_add(square, odd, 1.0 / 6);
    even = gbti_mul_add(square, even, 1);
    odd = gbti_mul_add(square, odd, 1);
    double power = gbti_double_from_bits(((uint64_t)k + 1023) << 52);
    return (float)gbti_mul(gbti_mul_add(r, odd, even), power);
}

/* ln(1 + f) as 2 atanh(f / (2 + f)), for 1 + f between the roots of 1/2 and 2. */
GBTI_HOST_DEVICE double gbti_log1p_near_zero(double f) {
    double s = f / (2 + f);
    double square = gbti_mul(s, s);
    double fourth = gbti_mul(square, square);
    double even = gbti_mul_add(fourth, 2.0 / 19, 2.0 / 15);
    double odd = gbti_mul_add(fourth, 2.0 / 21, 2.0 / 17);
    even = gbti_mul_add(fourth, even, 2.0 / 11);
    odd = gbti_mul_add(fourth, odd, 2.0 / 13);
    even = gbti_mul_add(fourth, even, 2.0 / 7);
    odd = gbti_mul_add(fourth, odd, 2.0 / 9);
    even = gbti_mul_add(fourth, even, 2.0 / 3);
    odd = gbti_mul_add(fourth, odd, 2.0 / 5);
    double tail = gbti_mul(square, gbti_mul_add(square, odd, even));
    /* 2s is f - sf, which keeps the leading term exact. */
    return f - gbti_mul(s, f - tail);
}

/* The logarithm of x / 2^scale, for an x that is positive, finite and normal. */
GBTI_HOST_DEVICE double gbti_log_of_normal(double x, int scale) {
    const uint64_t root_half = 0x3fe6a09e667f3bcdu;
    const uint64_t one = 0x3ff0000000000000u;
    uint64_t bits = gbti_double_bits(x) + (one - root_half);
    double k = (int)(bits >> 52) - 1023 - scale;
    double mantissa = gbti_double_from_bits((bits & 0xfffffffffffffu) + root_half);
    double small = gbti_mul_add(k, GBTI_LN2_LOW, gbti_log1p_near_zero(mantissa - 1));
    return gbti_mul_add(k, GBTI_LN2_HIGH, small);
}

GBTI_HOST_DEVICE double gbti_log(double x) {
    if (!(x > 0 && x <= DBL_MAX)) {
        return x == 0 ? -gbti_infinity() : x > 0 ? x : gbti_nan();
    }
    bool tiny = x < DBL_MIN;
    return gbti_log_of_normal(tiny ? gbti_mul(x, 0x1p64) : x, tiny ? 64 : 0);
}

GBTI_HOST_DEVICE float gbti_logf(float x) {
    return (float)gbti_log(x);
}

GBTI_HOST_DEVICE double gbti_log1p(double x) {
    return x > -0.29 && x < 0.41 ? gbti_log1p_near_zero(x) : gbti_log(1 + x);
}

GBTI_HOST_DEVICE double gbti_expm1(double x) {
    return x > -0.34 && x < 0.34 ? gbti_expm1_near_zero(x) : gbti_exp(x) - 1;
}

/* For a base that is positive, or 0 under a positive exponent. */
GBTI_HOST_DEVICE double gbti_pow(double base, double exponent) {
    return gbti_exp(gbti_mul(exponent, gbti_log(base)));
}

/* ln(1 + e^x). It follows gbti_log1p but compares only floats, which spares the view-only build the
 * routines that compare doubles. */
GBTI_HOST_DEVICE float gbti_softplusf(float x) {
    float power = gbti_expf(x > 0 ? -x : x);
    if (!(power <= 1)) {
        return gbti_nan();
    }
    float excess = (float)(power <= 0.41f ? gbti_log1p_near_zero(power)
                                          : gbti_log_of_normal(1 + (double)power, 0));
    return x > 0 ? x + excess : excess;
}

GBTI_HOST_DEVICE float gbti_sigmoidf(float x) {
    return 1 / (gbti_expf(gbti_at_mostf(-x, GBTI_SIGMOID_LIMIT)) + 1);
}

static inline double gbti_max_double(double a, double b) {
    return a > b ? a : b;
}

/* ======== rules/maths/special.h ======== */

/* The special functions that objectives need. Like those of rules/maths/maths.h, they round the
 * same everywhere. */

#define GBTI_LOG_ROOT_TWO_PI 0.9189385332046728
#define GBTI_ROOT_TWO_PI 2.5066282746310007

GBTI_HOST_DEVICE double gbti_tanh(double x) {
    const double saturated = 20;
    double size = fabs(x);
    if (size > saturated) {
        return x < 0 ? -1 : 1;
    }
    double grown = gbti_expm1(gbti_mul(2, size));
    double value = grown / (grown + 2);
    return x < 0 ? -value : value;
}

/* For positive x, to 1e-14 of the result or of 1. Stirling's series needs a large argument, and
 * gamma(x + 1) = x gamma(x) provides one. */
GBTI_HOST_DEVICE double gbti_lgamma(double x) {
    double product = 1;
    while (x < 12) {
        product = gbti_mul(product, x);
        x += 1;
    }
    double inverse_square = 1 / gbti_mul(x, x);
    double series = gbti_mul_add(inverse_square, 1.0 / 1188, -1.0 / 1680);
    series = gbti_mul_add(inverse_square, series, 1.0 / 1260);
    series = gbti_mul_add(inverse_square, series, -1.0 / 360);
    series = gbti_mul_add(inverse_square, series, 1.0 / 12);
    double rest = GBTI_LOG_ROOT_TWO_PI + series / x - x - gbti_log(product);
    return gbti_mul_add(x - 0.5, gbti_log(x), rest);
}

/* Most counts are small, and a table spares them two logarithms. */
GBTI_HOST_DEVICE double gbti_log_factorial(double count) {
    static const double of_small[12] = {
        0,
        0,
        0.6931471805599453,
        1.791759469228055,
        3.1780538303479458,
        4.787491742782046,
        6.579251212010101,
        8.525161361065415,
        10.60460290274525,
        12.801827480081469,
        15.104412573075516,
        17.502307845873887,
    };
    return count < 12 && count == (int)count ? of_small[(int)count] : gbti_lgamma(count + 1);
}

GBTI_HOST_DEVICE double gbti_normal_density(double z) {
    return gbti_exp(gbti_mul(gbti_mul(z, z), -0.5)) / GBTI_ROOT_TWO_PI;
}

/* The normal distribution's tail beyond z >= 0 over its density at z, to 13 digits. Unlike erf, it
 * keeps them far out. (z + 4) times the ratio is smooth in t = (z - 4) / (z + 4), and this is the
 * polynomial through its values at the 20 Chebyshev points, highest power first. */
GBTI_HOST_DEVICE double gbti_mills_ratio(double z) {
    static const double coefficients[20] = {
        3.3045966474722765e-08,  -5.695340941848114e-08, -3.7263318865277864e-07,
        4.076232058467936e-07,   2.534227627527154e-06,  -1.2900159934137676e-06,
        -1.4818005668369741e-05, 1.6048370169546511e-06, 8.808440793495444e-05,
        -4.702656760127654e-06,  -0.0005792662348929062, 0.00033422365827887355,
        0.004087855204933565,    -0.008722292113322802,  -0.01890045082425184,
        0.15139176206857802,     -0.46754096299947756,   0.9704095548749293,
        -1.5237709108199775,     1.8932190633084487,
    };
    double scale = 1 / (z + 4);
    double t = gbti_mul(z - 4, scale);
    double square = gbti_mul(t, t);
    double odd = 0;
    double even = 0;
    for (size_t i = 0; i < GBTI_COUNT_OF(coefficients); i += 2) {
        odd = gbti_mul_add(square, odd, coefficients[i]);
        even = gbti_mul_add(square, even, coefficients[i + 1]);
    }
    return gbti_mul(gbti_mul_add(t, odd, even), scale);
}

/* ======== rules/objective/config.h ======== */

/* The objective's settings, and the labels, weights and queries that it is computed from. */

#define GBTI_MAX_ALPHAS 128

enum {
    GBTI_AFT_NORMAL,
    GBTI_AFT_LOGISTIC,
    GBTI_AFT_EXTREME
};

enum {
    GBTI_PAIRS_TOPK,
    GBTI_PAIRS_MEAN
};

/* Plain values, so that a kernel can take it as an argument. A model keeps a copy. */
typedef struct gbti_objective_config {
    int kind;               /* a row of the table of objectives */
    uint32_t outputs;       /* margins per row */
    uint32_t label_columns; /* labels per row */
    uint32_t num_class;     /* 0 unless the objective is multi-class */

    float scale_pos_weight;
    float max_delta_step;
    float huber_slope;
    float tweedie_variance_power;
    int aft_distribution;
    float aft_scale;

    int pair_method;
    uint32_t pairs_per_sample; /* 0 when unset */
    bool pair_normalization, score_normalization, ndcg_exp_gain, unbiased;
    float bias_norm;

    float alphas[GBTI_MAX_ALPHAS]; /* of the quantiles or expectiles, one per output */
} gbti_objective_config;

/* Like XGBoost's MetaInfo. The pointers are in the memory of whichever device uses the struct. */
typedef struct gbti_meta_info {
    size_t rows;
    size_t label_columns;
    const float *labels;          /* row-major */
    const float *label_upper;     /* or null */
    const float *weights;         /* per row, or null */
    const uint32_t *query_starts; /* each query's first row, and then `rows`; or null */
    size_t queries;
    int64_t first_query_id, last_query_id; /* to tell if one is split between ranks */

    /* Set by gbti_order_labels where the objective or a metric needs them. `by_label` lists the
     * rows by descending label within each query, or for Cox by ascending time. Ties stay in
     * order. */
    const uint32_t *by_label;
    double mean_query_weight;
} gbti_meta_info;

/* Rows that have no query ids form one query. */
GBTI_HOST_DEVICE size_t gbti_query_count(const gbti_meta_info *info) {
    return info->query_starts ? info->queries : 1;
}

/* A query's first row, or the number of rows for the query after the last. */
GBTI_HOST_DEVICE uint32_t gbti_query_start(const gbti_meta_info *info, size_t query) {
    return info->query_starts ? info->query_starts[query] : (uint32_t)(query * info->rows);
}

GBTI_HOST_DEVICE uint32_t gbti_query_size(const gbti_meta_info *info, size_t query) {
    return gbti_query_start(info, query + 1) - gbti_query_start(info, query);
}

GBTI_HOST_DEVICE const float *gbti_row_labels(const gbti_meta_info *info, size_t row) {
    return info->labels + row * info->label_columns;
}

GBTI_HOST_DEVICE float gbti_row_weight(const gbti_meta_info *info, size_t row) {
    return info->weights ? info->weights[row] : 1;
}

/* `info` must be in host memory. */
static inline double gbti_total_weight(const gbti_meta_info *info) {
    if (!info->weights) {
        return (double)info->rows;
    }
    gbti_sum total = {{0}};
    for (size_t row = 0; row < info->rows; row++) {
        gbti_sum_add(&total, info->weights[row]);
    }
    return gbti_sum_value(&total);
}

/* A loss times its weight, and that weight; or the sums of many such. */
typedef struct gbti_weighted_loss {
    double loss, weight;
} gbti_weighted_loss;

GBTI_HOST_DEVICE gbti_gradient_pair gbti_gradient_of(double g, double h) {
    gbti_gradient_pair gradient = {(float)g, (float)h};
    return gradient;
}

/* A row of weight 0 contributes nothing, even if its derivatives overflow. */
GBTI_HOST_DEVICE gbti_gradient_pair gbti_apply_row_weight(gbti_gradient_pair gradient,
                                                          float weight) {
    if (weight == 0) {
        return gbti_gradient_of(0, 0);
    }
    return gbti_gradient_of(gbti_mulf(gradient.g, weight), gbti_mulf(gradient.h, weight));
}

/* ======== rules/objective/links.h ======== */

/* Link functions turn a row's margins into its predictions, and their inverses turn a base score
 * into a margin. They round as XGBoost's do. */

#define GBTI_EPSILON 1e-6f
#define GBTI_MIN_PROBABILITY 1e-16f

typedef enum gbti_link {
    GBTI_LINK_IDENTITY,
    GBTI_LINK_LOGISTIC,
    GBTI_LINK_EXP,
    GBTI_LINK_STEP, /* 1 above 0, and else 0 */
    GBTI_LINK_SOFTMAX,
    GBTI_LINK_ARGMAX,     /* the first margin becomes the most likely class */
    GBTI_LINK_SORTED,     /* so that quantiles cannot cross */
    GBTI_LINK_CUMULATIVE, /* each later margin adds a positive increment */
    GBTI_LINK_SQUARE,     /* which keeps the sign */
    GBTI_LINK_SOFTPLUS
} gbti_link;

/* The index of the largest value, or the first of several. */
GBTI_HOST_DEVICE uint32_t gbti_argmax(const float *values, uint32_t count) {
    uint32_t best = 0;
    for (uint32_t i = 1; i < count; i++) {
        best = values[i] > values[best] ? i : best;
    }
    return best;
}

GBTI_HOST_DEVICE void gbti_softmax(float *margins, uint32_t count) {
    float largest = margins[gbti_argmax(margins, count)];
    double total = 0;
    for (uint32_t i = 0; i < count; i++) {
        margins[i] = gbti_expf(margins[i] - largest);
        total += margins[i];
    }
    for (uint32_t i = 0; i < count; i++) {
        margins[i] /= (float)total;
    }
}

GBTI_HOST_DEVICE void gbti_sort_margins(float *margins, uint32_t count) {
    for (uint32_t i = 1; i < count; i++) {
        float margin = margins[i];
        uint32_t place = i;
        for (; place > 0 && margins[place - 1] > margin; place--) {
            margins[place] = margins[place - 1];
        }
        margins[place] = margin;
    }
}

GBTI_HOST_DEVICE float gbti_add_increment(float previous, float margin) {
    return previous + (GBTI_EPSILON + gbti_softplusf(margin));
}

/* For the links that take each margin alone. */
GBTI_HOST_DEVICE float gbti_link_scalar(gbti_link link, float margin) {
    switch (link) {
    case GBTI_LINK_LOGISTIC:
        return gbti_sigmoidf(margin);
    case GBTI_LINK_EXP:
        return gbti_expf(margin);
    case GBTI_LINK_STEP:
        return margin > 0 ? 1.0f : 0.0f;
    case GBTI_LINK_SQUARE:
        return gbti_mulf(margin, margin < 0 ? -margin : margin);
    case GBTI_LINK_SOFTPLUS:
        return gbti_softplusf(margin);
    default:
        return margin;
    }
}

GBTI_HOST_DEVICE void gbti_apply_link(gbti_link link, float *margins, uint32_t count) {
    switch (link) {
    case GBTI_LINK_SORTED:
        gbti_sort_margins(margins, count);
        break;
    case GBTI_LINK_CUMULATIVE:
        for (uint32_t i = 1; i < count; i++) {
            margins[i] = gbti_add_increment(margins[i - 1], margins[i]);
        }
        break;
    case GBTI_LINK_SOFTMAX:
        gbti_softmax(margins, count);
        break;
    case GBTI_LINK_ARGMAX:
        margins[0] = (float)gbti_argmax(margins, count);
        break;
    default:
        for (uint32_t i = 0; i < count; i++) {
            margins[i] = gbti_link_scalar(link, margins[i]);
        }
    }
}

GBTI_HOST_DEVICE float gbti_logit(float probability) {
    float kept = gbti_at_mostf(gbti_at_leastf(probability, GBTI_EPSILON), 1 - GBTI_EPSILON);
    return 0 - gbti_logf(1 / kept - 1);
}

GBTI_HOST_DEVICE float gbti_margin_of_increment(float increment) {
    double softplus = gbti_at_leastf(increment - GBTI_EPSILON, GBTI_EPSILON);
    return (float)(softplus + gbti_log(-gbti_expm1(-softplus)));
}

/* Returns the margin of output `i`, which is not finite if the link cannot produce that score. For
 * a link that has no inverse, base scores are margins already. */
GBTI_HOST_DEVICE float gbti_inverse_link(gbti_link link, const float *scores, uint32_t i) {
    switch (link) {
    case GBTI_LINK_LOGISTIC:
        return scores[i] >= 0 && scores[i] <= 1 ? gbti_logit(scores[i]) : gbti_nan();
    case GBTI_LINK_EXP:
        return gbti_logf(scores[i]);
    case GBTI_LINK_CUMULATIVE:
        return i == 0 ? scores[0] : gbti_margin_of_increment(scores[i] - scores[i - 1]);
    default:
        return scores[i];
    }
}

/* ======== rules/objective/aft.h ======== */

/* Accelerated failure time: ln(time) is the margin plus `aft_scale` times z, where z has a standard
 * distribution. A row's time is known exactly, or known to lie between two bounds. */

#define GBTI_AFT_MAX_DERIVATIVE 15
#define GBTI_AFT_MIN_HESSIAN 1e-16
#define GBTI_AFT_MAX_LOSS 27.631021115928547 /* that of a likelihood of 1e-12 */
/* Below this, an interval's probability is too near underflow to divide by. */
#define GBTI_AFT_MIN_PROBABILITY 1e-280

/* The bounds as values of z. Either may be infinite. */
typedef struct gbti_aft_bounds {
    double lower, upper;
} gbti_aft_bounds;

GBTI_HOST_DEVICE gbti_aft_bounds gbti_aft_interval(const gbti_objective_config *config,
                                                   const gbti_meta_info *info, size_t row,
                                                   float margin) {
    double lower = (gbti_log(info->labels[row]) - margin) / config->aft_scale;
    gbti_aft_bounds interval = {lower, lower};
    if (info->label_upper[row] != info->labels[row]) {
        interval.upper = (gbti_log(info->label_upper[row]) - margin) / config->aft_scale;
    }
    return interval;
}

/* The distribution at one value of z. Each tail is computed on its own, since 1 minus the other
 * would round a small tail to 0. */
typedef struct gbti_aft_point {
    double density;
    double slope, curvature; /* the first two derivatives of -ln(density) */
    double below, above;
} gbti_aft_point;

GBTI_HOST_DEVICE gbti_aft_point gbti_symmetric_aft_point(int distribution, double z) {
    gbti_aft_point point = {0, z, 1, 0, 0};
    double tail = 0;
    if (distribution == GBTI_AFT_NORMAL) {
        point.density = gbti_normal_density(z);
        tail = gbti_mul(point.density, gbti_mills_ratio(fabs(z)));
    } else {
        tail = 1 / (1 + gbti_exp(fabs(z)));
        point.density = gbti_mul(tail, 1 - tail);
        point.slope = gbti_mul(z < 0 ? -2 : 2, 0.5 - tail);
        point.curvature = gbti_mul(2, point.density);
    }
    point.below = z < 0 ? tail : 1 - tail;
    point.above = z < 0 ? 1 - tail : tail;
    return point;
}

GBTI_HOST_DEVICE gbti_aft_point gbti_aft_point_at(int distribution, double z) {
    if (fabs(z) > DBL_MAX) {
        gbti_aft_point end = {0, 0, 0, (double)(z > 0), (double)(z < 0)};
        return end;
    }
    if (distribution != GBTI_AFT_EXTREME) {
        return gbti_symmetric_aft_point(distribution, z);
    }
    double hazard = gbti_at_most(gbti_exp(z), FLT_MAX);
    double above = gbti_exp(-hazard);
    gbti_aft_point point = {gbti_mul(hazard, above), hazard - 1, hazard, -gbti_expm1(-hazard),
                            above};
    return point;
}

GBTI_HOST_DEVICE double gbti_probability_between(gbti_aft_point lower, gbti_aft_point upper) {
    return lower.above < upper.below ? lower.above - upper.above : upper.below - lower.below;
}

/* An exact time with the normal distribution, the commonest case, needs no tails and no
 * exponential. */
GBTI_HOST_DEVICE bool gbti_is_exact_and_normal(const gbti_objective_config *config,
                                               gbti_aft_bounds z) {
    return z.lower == z.upper && config->aft_distribution == GBTI_AFT_NORMAL;
}

/* `time` is the row's lower bound. */
GBTI_HOST_DEVICE double gbti_aft_loss(const gbti_objective_config *config, gbti_aft_bounds z,
                                      float time) {
    double scaled_time = gbti_mul(config->aft_scale, time);
    if (gbti_is_exact_and_normal(config, z)) {
        double loss = gbti_mul_add(gbti_mul(0.5, z.lower), z.lower,
                                   GBTI_LOG_ROOT_TWO_PI + gbti_log(scaled_time));
        return gbti_at_most(loss, GBTI_AFT_MAX_LOSS);
    }
    gbti_aft_point lower = gbti_aft_point_at(config->aft_distribution, z.lower);
    double likelihood =
        z.lower == z.upper
            ? lower.density / scaled_time
            : gbti_probability_between(lower, gbti_aft_point_at(config->aft_distribution, z.upper));
    return gbti_at_most(0 - gbti_log(gbti_at_least(likelihood, 0)), GBTI_AFT_MAX_LOSS);
}

/* Converts derivatives in z to derivatives in the margin, clipped as in XGBoost. */
GBTI_HOST_DEVICE gbti_gradient_pair gbti_aft_clipped_gradient(const gbti_objective_config *config,
                                                              double slope, double curvature) {
    double g = gbti_at_least(-slope / config->aft_scale, -GBTI_AFT_MAX_DERIVATIVE);
    double h = gbti_at_least(curvature / gbti_mul(config->aft_scale, config->aft_scale),
                             GBTI_AFT_MIN_HESSIAN);
    return gbti_gradient_of(gbti_at_most(g, GBTI_AFT_MAX_DERIVATIVE),
                            gbti_at_most(h, GBTI_AFT_MAX_DERIVATIVE));
}

/* Far out in a tail, an interval acts as an exact time at its nearer end. */
GBTI_HOST_DEVICE gbti_gradient_pair gbti_aft_derivatives(const gbti_objective_config *config,
                                                         gbti_aft_bounds z) {
    if (gbti_is_exact_and_normal(config, z)) {
        return gbti_aft_clipped_gradient(config, z.lower, 1);
    }
    gbti_aft_point lower = gbti_aft_point_at(config->aft_distribution, z.lower);
    gbti_aft_point upper =
        z.lower == z.upper ? lower : gbti_aft_point_at(config->aft_distribution, z.upper);
    double probability = gbti_probability_between(lower, upper);
    if (probability < GBTI_AFT_MIN_PROBABILITY) {
        gbti_aft_point nearer = z.lower > 0 ? lower : upper;
        return gbti_aft_clipped_gradient(config, nearer.slope, nearer.curvature);
    }
    double slope = (lower.density - upper.density) / probability;
    double density_change =
        gbti_mul(upper.density, upper.slope) - gbti_mul(lower.density, lower.slope);
    return gbti_aft_clipped_gradient(config, slope,
                                     gbti_mul_add(slope, slope, density_change / probability));
}

/* ======== rules/objective/objectives.h ======== */

/* The table of objectives, and their gradients and hessians.
 *
 * To add an objective whose loss depends on one margin and one label, change this one source file:
 *
 *   1. Add a constant to the enum below, just before GBTI_OBJECTIVE_COUNT. Metrics have the
 *      same prefix, so the names must differ, as GBTI_QUANTILE_ERROR and GBTI_QUANTILE do.
 *   2. Add a row to the table in gbti_objective_of, at the same position, which a comment marks.
 *      gbti_objective describes the columns; use GBTI_BY_ROW. The row provides the name, the check
 *      of the labels, the intercept and the link, for the CPU and the GPU alike.
 *      GBTI_INTERCEPT_MEAN suits most losses; a Newton step needs a hessian that stays away from 0.
 *   3. Add a case to gbti_derivatives. GBTI_GAMMA is a short one to copy. If the hessian vanishes
 *      far from the label, no split reaches min_child_weight on large labels; bound it from below.
 *      GBTI_EPSILON is too small for that. A leaf needs min_child_weight / bound rows, and moves at
 *      most eta * gradient / bound a round, so try 0.01. A loss that grows like the absolute error
 *      learns faster with a scale from the residuals, which residual_scale.h gives to two others.
 *
 * Models must have the same bits everywhere. So use the functions of rules/maths/maths.h, not
 * libm's (sqrt and fabs are fine), and write each product that feeds a sum as gbti_mul or
 * gbti_mulf. The derivatives are a switch because a GPU kernel cannot call the host's function
 * pointers.
 *
 * docs/architecture.md lists the tests and the docs that go with it. */

enum {
    GBTI_SQUARED_ERROR,
    GBTI_SQUARED_LOG_ERROR,
    GBTI_PSEUDO_HUBER,
    GBTI_ABSOLUTE_ERROR,
    GBTI_QUANTILE_ERROR,
    GBTI_EXPECTILE_ERROR,
    GBTI_POISSON,
    GBTI_GAMMA,
    GBTI_TWEEDIE,
    GBTI_REG_LOGISTIC,
    GBTI_BINARY_LOGISTIC,
    GBTI_LOGITRAW,
    GBTI_HINGE,
    GBTI_SOFTPROB,
    GBTI_SOFTMAX,
    GBTI_COX,
    GBTI_AFT,
    GBTI_RANK_NDCG,
    GBTI_RANK_MAP,
    GBTI_RANK_PAIRWISE,
    GBTI_OBJECTIVE_COUNT,
    /* Only a model from LightGBM can have these. They cannot be trained. */
    GBTI_LIGHTGBM_SQUARE = GBTI_OBJECTIVE_COUNT,
    GBTI_LIGHTGBM_SOFTPLUS,
    GBTI_MODEL_OBJECTIVE_COUNT
};

/* Which labels an objective or a metric takes. */
typedef enum gbti_label_kind {
    GBTI_LABELS_ANY,
    GBTI_LABELS_ABOVE_MINUS_ONE,
    GBTI_LABELS_FROM_ZERO,
    GBTI_LABELS_POSITIVE,
    GBTI_LABELS_ZERO_TO_ONE,
    GBTI_LABELS_BINARY,
    GBTI_LABELS_CLASS,
    GBTI_LABELS_RELEVANCE /* from 0; with ndcg_exp_gain, integers up to 31 */
} gbti_label_kind;

/* How the intercept is estimated when base_score is not given. */
typedef enum gbti_intercept_method {
    GBTI_INTERCEPT_MEAN,             /* the weighted mean label, through the inverse link */
    GBTI_INTERCEPT_NEWTON,           /* one Newton step from a margin of 0 */
    GBTI_INTERCEPT_NEWTON_FROM_MEAN, /* one Newton step from the mean */
    GBTI_INTERCEPT_CLASS_PRIORS,
    GBTI_INTERCEPT_QUANTILES,
    GBTI_INTERCEPT_EXPECTILES,
    GBTI_INTERCEPT_ZERO,
    GBTI_INTERCEPT_HALF
} gbti_intercept_method;

/* How the gradients are computed. */
typedef enum gbti_gradient_shape {
    GBTI_BY_ROW,            /* each row on its own, by gbti_row_gradients */
    GBTI_BY_RESIDUAL_SCALE, /* see rules/objective/residual_scale.h */
    GBTI_BY_PAIRS,          /* see rules/objective/lambdarank.h */
    GBTI_BY_RISK_SETS       /* see rules/objective/cox.h */
} gbti_gradient_shape;

typedef struct gbti_objective {
    char name[24];           /* as in objective=; the array must hold the terminator too */
    char default_metric[16]; /* a name in rules/objective/metrics.h, without any '@' suffix */
    bool multiclass;         /* it takes num_class, and has the gradients of softmax */
    gbti_gradient_shape shape;
    gbti_link link; /* from margin to prediction; see rules/objective/links.h */
    gbti_label_kind labels;
    gbti_intercept_method intercept;
} gbti_objective;

GBTI_HOST_DEVICE const gbti_objective *gbti_objective_of(int objective) {
    /* clang-format off */
    static const gbti_objective table[GBTI_MODEL_OBJECTIVE_COUNT] = {
        {"reg:squarederror", "rmse", false, GBTI_BY_ROW,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ANY, GBTI_INTERCEPT_MEAN},
        {"reg:squaredlogerror", "rmsle", false, GBTI_BY_ROW,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ABOVE_MINUS_ONE, GBTI_INTERCEPT_NEWTON},
        {"reg:pseudohubererror", "mphe", false, GBTI_BY_ROW,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ANY, GBTI_INTERCEPT_NEWTON},
        {"reg:absoluteerror", "mae", false, GBTI_BY_RESIDUAL_SCALE,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ANY, GBTI_INTERCEPT_NEWTON_FROM_MEAN},
        {"reg:quantileerror", "quantile", false, GBTI_BY_RESIDUAL_SCALE,
         GBTI_LINK_SORTED, GBTI_LABELS_ANY, GBTI_INTERCEPT_QUANTILES},
        {"reg:expectileerror", "expectile", false, GBTI_BY_ROW,
         GBTI_LINK_CUMULATIVE, GBTI_LABELS_ANY, GBTI_INTERCEPT_EXPECTILES},
        {"count:poisson", "poisson-nloglik", false, GBTI_BY_ROW,
         GBTI_LINK_EXP, GBTI_LABELS_FROM_ZERO, GBTI_INTERCEPT_MEAN},
        {"reg:gamma", "gamma-deviance", false, GBTI_BY_ROW,
         GBTI_LINK_EXP, GBTI_LABELS_POSITIVE, GBTI_INTERCEPT_MEAN},
        {"reg:tweedie", "tweedie-nloglik", false, GBTI_BY_ROW,
         GBTI_LINK_EXP, GBTI_LABELS_FROM_ZERO, GBTI_INTERCEPT_MEAN},
        {"reg:logistic", "rmse", false, GBTI_BY_ROW,
         GBTI_LINK_LOGISTIC, GBTI_LABELS_ZERO_TO_ONE, GBTI_INTERCEPT_MEAN},
        {"binary:logistic", "logloss", false, GBTI_BY_ROW,
         GBTI_LINK_LOGISTIC, GBTI_LABELS_ZERO_TO_ONE, GBTI_INTERCEPT_MEAN},
        {"binary:logitraw", "logloss", false, GBTI_BY_ROW,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ZERO_TO_ONE, GBTI_INTERCEPT_MEAN},
        {"binary:hinge", "error", false, GBTI_BY_ROW,
         GBTI_LINK_STEP, GBTI_LABELS_BINARY, GBTI_INTERCEPT_NEWTON},
        {"multi:softprob", "mlogloss", true, GBTI_BY_ROW,
         GBTI_LINK_SOFTMAX, GBTI_LABELS_CLASS, GBTI_INTERCEPT_CLASS_PRIORS},
        {"multi:softmax", "mlogloss", true, GBTI_BY_ROW,
         GBTI_LINK_ARGMAX, GBTI_LABELS_CLASS, GBTI_INTERCEPT_CLASS_PRIORS},
        {"survival:cox", "cox-nloglik", false, GBTI_BY_RISK_SETS,
         GBTI_LINK_EXP, GBTI_LABELS_ANY, GBTI_INTERCEPT_NEWTON},
        {"survival:aft", "aft-nloglik", false, GBTI_BY_ROW,
         GBTI_LINK_EXP, GBTI_LABELS_FROM_ZERO, GBTI_INTERCEPT_HALF},
        {"rank:ndcg", "ndcg", false, GBTI_BY_PAIRS,
         GBTI_LINK_IDENTITY, GBTI_LABELS_RELEVANCE, GBTI_INTERCEPT_ZERO},
        {"rank:map", "map", false, GBTI_BY_PAIRS,
         GBTI_LINK_IDENTITY, GBTI_LABELS_BINARY, GBTI_INTERCEPT_ZERO},
        {"rank:pairwise", "ndcg", false, GBTI_BY_PAIRS,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ANY, GBTI_INTERCEPT_ZERO},
        /* A new objective goes here. */
        {"lightgbm:sqrt", "rmse", false, GBTI_BY_ROW,
         GBTI_LINK_SQUARE, GBTI_LABELS_ANY, GBTI_INTERCEPT_ZERO},
        {"lightgbm:softplus", "rmse", false, GBTI_BY_ROW,
         GBTI_LINK_SOFTPLUS, GBTI_LABELS_ANY, GBTI_INTERCEPT_ZERO},
    };
    /* clang-format on */
    return &table[objective];
}

/* Searches the first `count` rows of the table. Returns -1 if the name is not there. */
static inline int gbti_find_objective_among(const char *name, int count) {
    for (int objective = 0; objective < count; objective++) {
        if (gbti_compare_strings(name, gbti_objective_of(objective)->name) == 0) {
            return objective;
        }
    }
    return gbti_compare_strings(name, "reg:linear") == 0 ? GBTI_SQUARED_ERROR : -1;
}

static inline int gbti_find_objective(const char *name) {
    return gbti_find_objective_among(name, GBTI_OBJECTIVE_COUNT);
}

GBTI_HOST_DEVICE bool gbti_has_output_per_alpha(int objective) {
    return objective == GBTI_QUANTILE_ERROR || objective == GBTI_EXPECTILE_ERROR;
}

/* Whether its derivatives are those of the logistic loss. The link alone does not tell. */
GBTI_HOST_DEVICE bool gbti_has_logistic_loss(int objective) {
    return objective == GBTI_REG_LOGISTIC || objective == GBTI_BINARY_LOGISTIC ||
           objective == GBTI_LOGITRAW;
}

/* Whether it takes several label columns, with an output for each. */
GBTI_HOST_DEVICE bool gbti_has_output_per_label(int objective) {
    const gbti_objective *row = gbti_objective_of(objective);
    return !row->multiclass && !gbti_has_output_per_alpha(objective) && objective != GBTI_AFT &&
           (row->shape == GBTI_BY_ROW || row->shape == GBTI_BY_RESIDUAL_SCALE);
}

/* How many predictions a row has. */
GBTI_HOST_DEVICE uint32_t gbti_value_count(const gbti_objective_config *config) {
    return gbti_objective_of(config->kind)->link == GBTI_LINK_ARGMAX ? 1 : config->outputs;
}

/* Turns one row's margins into its predictions, in place. */
GBTI_HOST_DEVICE void gbti_transform(const gbti_objective_config *config, float *margins) {
    gbti_apply_link(gbti_objective_of(config->kind)->link, margins, config->outputs);
}

/* Turns base scores into margins. One that the objective could never predict becomes a margin that
 * is not finite. */
GBTI_HOST_DEVICE void gbti_intercepts_of(const gbti_objective_config *config,
                                         const float *base_scores, float *margins) {
    for (uint32_t i = 0; i < config->outputs; i++) {
        margins[i] = gbti_inverse_link(gbti_objective_of(config->kind)->link, base_scores, i);
    }
}

/* The derivatives of cross-entropy at the probability `p`. `curvature` scales the hessian. */
GBTI_HOST_DEVICE gbti_gradient_pair gbti_entropy_derivatives(float p, float label,
                                                             float curvature) {
    float h = gbti_mulf(gbti_mulf(curvature, p), 1 - p);
    return gbti_gradient_of(p - label, gbti_at_leastf(h, GBTI_MIN_PROBABILITY));
}

/* ln(1 + prediction) - ln(1 + label), by one logarithm. */
GBTI_HOST_DEVICE double gbti_log_residual(double prediction, double label) {
    double excess = (prediction - label) / (label + 1);
    return excess > -0.5 ? gbti_log1p(excess) : gbti_log((prediction + 1) / (label + 1));
}

GBTI_HOST_DEVICE gbti_gradient_pair gbti_squared_log_derivatives(float margin, double label) {
    double kept = gbti_at_leastf(margin, GBTI_EPSILON - 1);
    double residual = gbti_log_residual(kept, label);
    double h = (1 - residual) / gbti_mul(kept + 1, kept + 1);
    return gbti_gradient_of(residual / (kept + 1), gbti_at_least(h, GBTI_EPSILON));
}

GBTI_HOST_DEVICE gbti_gradient_pair gbti_pseudo_huber_derivatives(double residual, double slope) {
    double square = gbti_mul_add(residual / slope, residual / slope, 1);
    double root = sqrt(square);
    return gbti_gradient_of(residual / root, 1 / gbti_mul(square, root));
}

GBTI_HOST_DEVICE gbti_gradient_pair gbti_tweedie_derivatives(float margin, float label,
                                                             float power) {
    double observed = gbti_mul(label, gbti_expf(gbti_mulf(1 - power, margin)));
    double expected = gbti_expf(gbti_mulf(2 - power, margin));
    return gbti_gradient_of(expected - observed,
                            gbti_mul(2 - power, expected) - gbti_mul(1 - power, observed));
}

GBTI_HOST_DEVICE gbti_gradient_pair gbti_hinge_derivatives(float margin, float label) {
    float side = label > 0 ? 1.0f : -1.0f;
    return gbti_mulf(side, margin) < 1 ? gbti_gradient_of(-side, 1) : gbti_gradient_of(0, 0);
}

/* The first and second derivatives of the loss with respect to the margin, for one margin and one
 * label. The caller applies the row's weight. The hessian must not be negative, and may be a
 * bound in place of the true one. */
GBTI_HOST_DEVICE gbti_gradient_pair gbti_derivatives(const gbti_objective_config *config,
                                                     float margin, float label) {
    switch (config->kind) {
    case GBTI_SQUARED_LOG_ERROR:
        return gbti_squared_log_derivatives(margin, label);
    case GBTI_PSEUDO_HUBER:
        return gbti_pseudo_huber_derivatives((double)margin - label, config->huber_slope);
    case GBTI_POISSON:
        return gbti_gradient_of(gbti_expf(margin) - label,
                                gbti_expf(margin + config->max_delta_step));
    case GBTI_GAMMA: {
        float ratio = label / gbti_expf(margin);
        return gbti_gradient_of(1 - ratio, ratio);
    }
    case GBTI_TWEEDIE:
        return gbti_tweedie_derivatives(margin, label, config->tweedie_variance_power);
    case GBTI_REG_LOGISTIC:
    case GBTI_BINARY_LOGISTIC:
    case GBTI_LOGITRAW:
        return gbti_entropy_derivatives(gbti_sigmoidf(margin), label, 1);
    case GBTI_HINGE:
        return gbti_hinge_derivatives(margin, label);
    default: /* GBTI_SQUARED_ERROR */
        return gbti_gradient_of(margin - label, 1);
    }
}

/* XGBoost doubles the hessian, because all the classes take a step at once. */
GBTI_HOST_DEVICE void gbti_softmax_gradients(const float *margins, uint32_t classes, float label,
                                             float weight, gbti_gradient_pair *out,
                                             size_t output_stride) {
    float largest = margins[gbti_argmax(margins, classes)];
    double total = 0;
    for (uint32_t i = 0; i < classes; i++) {
        float odds = gbti_expf(margins[i] - largest);
        out[i * output_stride].g = odds;
        total += odds;
    }
    for (uint32_t i = 0; i < classes; i++) {
        float p = out[i * output_stride].g / (float)total;
        float is_label = label == (float)i ? 1.0f : 0.0f;
        out[i * output_stride] =
            gbti_apply_row_weight(gbti_entropy_derivatives(p, is_label, 2), weight);
    }
}

/* The asymmetric weight of a residual, for quantiles and expectiles. */
GBTI_HOST_DEVICE double gbti_alpha_weight(double residual, double alpha) {
    return residual < 0 ? alpha : 1 - alpha;
}

/* A margin moves its own expectile and all the later ones. */
GBTI_HOST_DEVICE void gbti_expectile_gradients(const gbti_objective_config *config,
                                               const float *margins, double label, float weight,
                                               gbti_gradient_pair *out, size_t output_stride) {
    out[0].g = margins[0];
    for (uint32_t i = 1; i < config->outputs; i++) {
        out[i * output_stride].g = gbti_add_increment(out[(i - 1) * output_stride].g, margins[i]);
    }
    double g = 0;
    double h = 0;
    for (uint32_t i = config->outputs; i-- > 0;) {
        double residual = out[i * output_stride].g - label;
        double alpha_weight = gbti_alpha_weight(residual, config->alphas[i]);
        double slope = i == 0 ? 1 : gbti_sigmoidf(margins[i]);
        g += gbti_mul(alpha_weight, residual);
        h += alpha_weight;
        out[i * output_stride] = gbti_apply_row_weight(
            gbti_gradient_of(gbti_mul(slope, g), gbti_mul(gbti_mul(slope, slope), h)), weight);
    }
}

/* One row's weighted gradients. `margins` are the row's own, and output i's gradient goes to out[i
 * * output_stride]. */
GBTI_HOST_DEVICE void gbti_row_gradients(const gbti_objective_config *config,
                                         const gbti_meta_info *info, size_t row,
                                         const float *margins, gbti_gradient_pair *out,
                                         size_t output_stride) {
    const float *labels = gbti_row_labels(info, row);
    float weight = gbti_row_weight(info, row);
    if (gbti_objective_of(config->kind)->multiclass) {
        gbti_softmax_gradients(margins, config->outputs, labels[0], weight, out, output_stride);
    } else if (config->kind == GBTI_EXPECTILE_ERROR) {
        gbti_expectile_gradients(config, margins, labels[0], weight, out, output_stride);
    } else if (config->kind == GBTI_AFT) {
        *out = gbti_apply_row_weight(
            gbti_aft_derivatives(config, gbti_aft_interval(config, info, row, margins[0])), weight);
    } else {
        for (uint32_t i = 0; i < config->outputs; i++) {
            float class_weight = labels[i] == 1 ? config->scale_pos_weight : 1;
            out[i * output_stride] = gbti_apply_row_weight(
                gbti_derivatives(config, margins[i], labels[i]), gbti_mulf(weight, class_weight));
        }
    }
}
#ifndef GBT_VIEW_ONLY

/* ======== rules/objective/residual_scale.h ======== */

/* Absolute and quantile error. Their losses have a corner and no curvature, so XGBoost smooths the
 * corner, over a width that follows the scale of the residuals. For each output, in every round:
 *
 *   1. Take exact sums of gbti_residual_scale_terms over the rows.
 *   2. Pass those sums to gbti_residual_scale_of.
 *   3. Give each row gbti_smoothed_gradient. */

#define GBTI_QUANTILE_WIDTH 0.04
#define GBTI_QUANTILE_MIN_CURVATURE 3e-4

/* `margins` are those of all rows. */
GBTI_HOST_DEVICE double gbti_residual(const gbti_objective_config *config,
                                      const gbti_meta_info *info, const float *margins, size_t row,
                                      uint32_t output) {
    float label = gbti_row_labels(info, row)[info->label_columns > 1 ? output : 0];
    return (double)margins[row * config->outputs + output] - label;
}

GBTI_HOST_DEVICE gbti_weighted_loss gbti_residual_scale_terms(double residual, float weight) {
    gbti_weighted_loss terms = {gbti_mul(weight, sqrt(fabs(residual))), weight};
    return terms;
}

GBTI_HOST_DEVICE double gbti_residual_scale_of(gbti_weighted_loss totals) {
    double mean_root = totals.loss / totals.weight;
    return gbti_mul(mean_root, mean_root);
}

GBTI_HOST_DEVICE gbti_gradient_pair gbti_absolute_derivatives(double residual,
                                                              double residual_scale) {
    double length =
        sqrt(gbti_mul_add(residual_scale, residual_scale, gbti_mul(residual, residual)));
    double curvature = length > 0 ? residual_scale / length : 1;
    return gbti_gradient_of(gbti_mul(residual, curvature), curvature);
}

GBTI_HOST_DEVICE gbti_gradient_pair gbti_quantile_derivatives(double residual,
                                                              double residual_scale, double alpha) {
    if (residual_scale == 0) {
        return gbti_gradient_of(0, 0);
    }
    double x = residual / gbti_mul(GBTI_QUANTILE_WIDTH, residual_scale);
    double side = gbti_tanh(x);
    double curvature = gbti_at_least(x == 0 ? 1 : side / x, GBTI_QUANTILE_MIN_CURVATURE);
    return gbti_gradient_of(gbti_mul(residual_scale, gbti_mul_add(side, 0.5, 0.5 - alpha)),
                            gbti_mul(curvature, 0.5 / GBTI_QUANTILE_WIDTH));
}

GBTI_HOST_DEVICE gbti_gradient_pair gbti_smoothed_gradient(const gbti_objective_config *config,
                                                           uint32_t output, double residual,
                                                           float weight, double residual_scale) {
    if (config->kind == GBTI_ABSOLUTE_ERROR) {
        return gbti_apply_row_weight(gbti_absolute_derivatives(residual, residual_scale), weight);
    }
    return gbti_apply_row_weight(
        gbti_quantile_derivatives(residual, residual_scale, config->alphas[output]), weight);
}

/* ======== rules/objective/cox.h ======== */

/* Cox's proportional hazards. A label is a time, negated if the row was censored at that time.
 *
 * It needs running sums over the rows in order of time. Their terms span too wide a range for
 * integers, so they are doubles, added in a fixed order: within blocks, and then across blocks.
 * Each step below may take its blocks in any order, once the previous step has ended.
 *
 *   1. gbti_cox_add_risks for each block, and then gbti_cox_join_risks once.
 *   2. For the metric, take exact sums of gbti_cox_block_loss over the blocks, and stop.
 *   3. gbti_cox_add_hazards for each block, and then gbti_cox_join_hazards once.
 *   4. gbti_cox_gradients for each block. */

#define GBTI_COX_BLOCK 256 /* changing this changes the model's bits */

/* Sums over the events so far: of 1 / (the risks of the event's risk set), and of its square. */
typedef struct gbti_hazard {
    double sum, squares;
} gbti_hazard;

/* One row, at its position in `by_label`. */
typedef struct gbti_cox_row {
    double risk;        /* e^margin */
    double later;       /* the risks from here to the end of the block */
    gbti_hazard hazard; /* from the start of the block to here */
    float label;
} gbti_cox_row;

/* The block's own totals until they are joined; then those of the blocks after and before it. */
typedef struct gbti_cox_block {
    double later;
    gbti_hazard hazard;
} gbti_cox_block;

typedef struct gbti_cox {
    gbti_meta_info info;
    const float *margins;
    gbti_cox_row *places;   /* scratch, one per row */
    gbti_cox_block *blocks; /* scratch, one per block */
} gbti_cox;

GBTI_HOST_DEVICE size_t gbti_cox_block_count(const gbti_meta_info *info) {
    return gbti_divide_up(info->rows, GBTI_COX_BLOCK);
}

GBTI_HOST_DEVICE size_t gbti_cox_block_end(const gbti_cox *cox, size_t block) {
    return gbti_min((block + 1) * GBTI_COX_BLOCK, cox->info.rows);
}

GBTI_HOST_DEVICE void gbti_cox_add_risks(const gbti_cox *cox, size_t block) {
    size_t first = block * GBTI_COX_BLOCK;
    size_t end = gbti_cox_block_end(cox, block);
    /* The scattered reads have a loop of their own, so that their cache misses overlap. */
    for (size_t i = first; i < end; i++) {
        cox->places[i].risk = cox->margins[cox->info.by_label[i]];
        cox->places[i].label = cox->info.labels[cox->info.by_label[i]];
    }
    double later = 0;
    for (size_t i = end; i-- > first;) {
        cox->places[i].risk = gbti_exp(cox->places[i].risk);
        later += cox->places[i].risk;
        cox->places[i].later = later;
    }
    cox->blocks[block].later = later;
}

GBTI_HOST_DEVICE void gbti_cox_join_risks(const gbti_cox *cox) {
    double later = 0;
    for (size_t block = gbti_cox_block_count(&cox->info); block-- > 0;) {
        double own = cox->blocks[block].later;
        cox->blocks[block].later = later;
        later += own;
    }
}

/* The sum of the risks of all rows whose time is at least the time at `position`. `previous` is the
 * result for the position before, and is ignored at the start of a block. */
GBTI_HOST_DEVICE double gbti_cox_risk_set_sum(const gbti_cox *cox, size_t position,
                                              double previous) {
    const gbti_cox_row *places = cox->places;
    float time = fabsf(places[position].label);
    if (position % GBTI_COX_BLOCK == 0) {
        for (size_t low = 0; low < position;) {
            size_t middle = low + (position - low) / 2;
            if (fabsf(places[middle].label) < time) {
                low = middle + 1;
            } else {
                position = middle;
            }
        }
    } else if (fabsf(places[position - 1].label) == time) {
        return previous;
    }
    return places[position].later + cox->blocks[position / GBTI_COX_BLOCK].later;
}

/* As in XGBoost, every event counts once, whatever its weight. */
GBTI_HOST_DEVICE gbti_weighted_loss gbti_cox_block_loss(const gbti_cox *cox, size_t block) {
    gbti_weighted_loss terms = {0, 0};
    double risk_set_sum = 0;
    for (size_t i = block * GBTI_COX_BLOCK; i < gbti_cox_block_end(cox, block); i++) {
        risk_set_sum = gbti_cox_risk_set_sum(cox, i, risk_set_sum);
        if (cox->places[i].label > 0) {
            terms.loss += gbti_log(risk_set_sum / cox->places[i].risk);
            terms.weight += 1;
        }
    }
    return terms;
}

GBTI_HOST_DEVICE gbti_hazard gbti_hazard_add(gbti_hazard a, gbti_hazard b) {
    gbti_hazard both = {a.sum + b.sum, a.squares + b.squares};
    return both;
}

GBTI_HOST_DEVICE void gbti_cox_add_hazards(const gbti_cox *cox, size_t block) {
    gbti_hazard hazard = {0, 0};
    double risk_set_sum = 0;
    for (size_t i = block * GBTI_COX_BLOCK; i < gbti_cox_block_end(cox, block); i++) {
        risk_set_sum = gbti_cox_risk_set_sum(cox, i, risk_set_sum);
        double inverse = (cox->places[i].label > 0) / risk_set_sum;
        gbti_hazard step = {inverse, gbti_mul(inverse, inverse)};
        hazard = gbti_hazard_add(hazard, step);
        cox->places[i].hazard = hazard;
    }
    cox->blocks[block].hazard = hazard;
}

GBTI_HOST_DEVICE void gbti_cox_join_hazards(const gbti_cox *cox) {
    gbti_hazard earlier = {0, 0};
    for (size_t block = 0; block < gbti_cox_block_count(&cox->info); block++) {
        gbti_hazard own = cox->blocks[block].hazard;
        cox->blocks[block].hazard = earlier;
        earlier = gbti_hazard_add(earlier, own);
    }
}

/* `out` has a gradient for each row of the data set. */
GBTI_HOST_DEVICE void gbti_cox_gradients(const gbti_cox *cox, size_t block,
                                         gbti_gradient_pair *out) {
    for (size_t i = block * GBTI_COX_BLOCK; i < gbti_cox_block_end(cox, block); i++) {
        gbti_cox_row position = cox->places[i];
        gbti_hazard hazard = gbti_hazard_add(cox->blocks[block].hazard, position.hazard);
        double expected = gbti_mul(position.risk, hazard.sum);
        double h = expected - gbti_mul(position.risk, gbti_mul(position.risk, hazard.squares));
        uint32_t row = cox->info.by_label[i];
        out[row] = gbti_apply_row_weight(
            gbti_gradient_of(expected - (position.label > 0), gbti_at_least(h, 0)),
            gbti_row_weight(&cox->info, row));
    }
}

/* ======== rules/objective/metrics.h ======== */

/* The table of metrics, and the metrics that are a weighted mean over rows.
 *
 * To add such a metric, change this one source file:
 *
 *   1. Add a constant to the enum below, just before GBTI_METRIC_COUNT.
 *   2. Add a row at the end of the table in gbti_metric_row_of. gbti_metric_row describes the
 *      columns; use GBTI_OVER_ROWS.
 *   3. Add a case to gbti_loss, which scores one prediction against one label. A metric that needs
 *      all of a row's outputs goes in gbti_row_loss instead. Without either it would get the
 *      squared error, so test its value.
 *   4. If the result is a function of the mean, as the root is in rmse, add that to
 *      gbti_metric_value.
 *
 * Write the arithmetic as the top of rules/objective/objectives.h says. docs/architecture.md lists
 * the tests and the docs that go with it. */

enum {
    GBTI_RMSE,
    GBTI_RMSLE,
    GBTI_MAE,
    GBTI_MAPE,
    GBTI_MPHE,
    GBTI_QUANTILE,
    GBTI_EXPECTILE,
    GBTI_POISSON_NLOGLIK,
    GBTI_GAMMA_NLOGLIK,
    GBTI_GAMMA_DEVIANCE,
    GBTI_TWEEDIE_NLOGLIK,
    GBTI_LOGLOSS,
    GBTI_ERROR_RATE,
    GBTI_MLOGLOSS,
    GBTI_MERROR,
    GBTI_AFT_NLOGLIK,
    GBTI_INTERVAL_ACCURACY,
    GBTI_COX_NLOGLIK,
    GBTI_AUC,
    GBTI_AUCPR,
    GBTI_AMS,
    GBTI_NDCG,
    GBTI_MAP,
    GBTI_PRECISION,
    GBTI_METRIC_COUNT
};

/* How a metric is computed. */
typedef enum gbti_metric_shape {
    GBTI_OVER_ROWS,       /* exact sums of gbti_row_weighted_loss over the rows */
    GBTI_OVER_CURVES,     /* see rules/objective/curves.h */
    GBTI_OVER_THRESHOLDS, /* see gbti_ams_at */
    GBTI_OVER_QUERIES,    /* see rules/objective/query_metrics.h */
    GBTI_OVER_RISK_SETS   /* see rules/objective/cox.h */
} gbti_metric_shape;

/* What may follow an '@' in a metric's name. */
typedef enum gbti_suffix {
    GBTI_SUFFIX_NONE,
    GBTI_SUFFIX_THRESHOLD,
    GBTI_SUFFIX_POWER,
    GBTI_SUFFIX_FRACTION,
    GBTI_SUFFIX_TOP_K
} gbti_suffix;

#define GBTI_ANY_OBJECTIVE (-1)

typedef struct gbti_metric_row {
    char name[31];
    bool maximised; /* higher is better */
    gbti_metric_shape shape;
    gbti_label_kind labels; /* see rules/objective/objectives.h */
    gbti_suffix suffix;
    int8_t objective; /* the only objective that it works with, or GBTI_ANY_OBJECTIVE */
} gbti_metric_row;

GBTI_HOST_DEVICE const gbti_metric_row *gbti_metric_row_of(int kind) {
    /* clang-format off */
    static const gbti_metric_row table[GBTI_METRIC_COUNT] = {
        {"rmse", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"rmsle", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ABOVE_MINUS_ONE, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"mae", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"mape", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"mphe", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"quantile", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_QUANTILE_ERROR},
        {"expectile", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_EXPECTILE_ERROR},
        {"poisson-nloglik", false, GBTI_OVER_ROWS,
         GBTI_LABELS_FROM_ZERO, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"gamma-nloglik", false, GBTI_OVER_ROWS,
         GBTI_LABELS_FROM_ZERO, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"gamma-deviance", false, GBTI_OVER_ROWS,
         GBTI_LABELS_FROM_ZERO, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"tweedie-nloglik", false, GBTI_OVER_ROWS,
         GBTI_LABELS_FROM_ZERO, GBTI_SUFFIX_POWER, GBTI_ANY_OBJECTIVE},
        {"logloss", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ZERO_TO_ONE, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"error", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ZERO_TO_ONE, GBTI_SUFFIX_THRESHOLD, GBTI_ANY_OBJECTIVE},
        {"mlogloss", false, GBTI_OVER_ROWS,
         GBTI_LABELS_CLASS, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"merror", false, GBTI_OVER_ROWS,
         GBTI_LABELS_CLASS, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"aft-nloglik", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_AFT},
        {"interval-regression-accuracy", true, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_AFT},
        {"cox-nloglik", false, GBTI_OVER_RISK_SETS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_COX},
        {"auc", true, GBTI_OVER_CURVES,
         GBTI_LABELS_ZERO_TO_ONE, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"aucpr", true, GBTI_OVER_CURVES,
         GBTI_LABELS_ZERO_TO_ONE, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"ams", true, GBTI_OVER_THRESHOLDS,
         GBTI_LABELS_BINARY, GBTI_SUFFIX_FRACTION, GBTI_ANY_OBJECTIVE},
        {"ndcg", true, GBTI_OVER_QUERIES,
         GBTI_LABELS_RELEVANCE, GBTI_SUFFIX_TOP_K, GBTI_ANY_OBJECTIVE},
        {"map", true, GBTI_OVER_QUERIES,
         GBTI_LABELS_BINARY, GBTI_SUFFIX_TOP_K, GBTI_ANY_OBJECTIVE},
        {"pre", true, GBTI_OVER_QUERIES,
         GBTI_LABELS_BINARY, GBTI_SUFFIX_TOP_K, GBTI_ANY_OBJECTIVE},
    };
    /* clang-format on */
    return &table[kind];
}

/* A metric as the user named it. Plain values, so that a kernel can take it as an argument. */
typedef struct gbti_metric {
    char name[48];
    int kind; /* a row of the table */
    bool maximised;
    float setting;      /* the threshold, power or fraction after the '@' */
    uint32_t top;       /* how many of a query's top rows it looks at */
    bool empty_is_zero; /* the name ends in '-': a query with nothing relevant scores 0, not 1 */
} gbti_metric;

/* With query ids, each query has a curve of its own. */
GBTI_HOST_DEVICE gbti_metric_shape gbti_shape_of(const gbti_metric *metric,
                                                 const gbti_meta_info *info) {
    gbti_metric_shape shape = gbti_metric_row_of(metric->kind)->shape;
    return shape == GBTI_OVER_CURVES && info->query_starts ? GBTI_OVER_QUERIES : shape;
}

/* Turns a copy of one row's margins into a metric's inputs. These are the predictions, except that
 * multi:softmax keeps each class's probability and survival:aft keeps the logarithm of the time. */
GBTI_HOST_DEVICE void gbti_metric_inputs(const gbti_objective_config *config, float *margins) {
    gbti_link link = gbti_objective_of(config->kind)->link;
    if (config->kind != GBTI_AFT) {
        gbti_apply_link(link == GBTI_LINK_ARGMAX ? GBTI_LINK_SOFTMAX : link, margins,
                        config->outputs);
    }
}

GBTI_HOST_DEVICE double gbti_negative_log(float probability) {
    return 0 - gbti_log(gbti_at_leastf(probability, GBTI_MIN_PROBABILITY));
}

/* A label of 0 or 1 needs only one logarithm. Its argument is chosen without a branch, which would
 * often be mispredicted. */
GBTI_HOST_DEVICE double gbti_cross_entropy(float p, double label) {
    if (gbti_mul(label, 1 - label) == 0) {
        return gbti_negative_log(fabsf((float)(1 - label) - p));
    }
    return gbti_mul_add(label, gbti_negative_log(p), gbti_mul(1 - label, gbti_negative_log(1 - p)));
}

/* This form avoids cancellation. */
GBTI_HOST_DEVICE double gbti_pseudo_huber_loss(double residual, double slope) {
    double root = sqrt(gbti_mul_add(residual / slope, residual / slope, 1));
    return gbti_mul(residual, residual) / (root + 1);
}

/* Without the term that depends only on the label. */
GBTI_HOST_DEVICE double gbti_poisson_loss(float prediction, double label) {
    return gbti_mul_add(label, gbti_negative_log(prediction), prediction);
}

GBTI_HOST_DEVICE double gbti_gamma_loss(double prediction, double label) {
    return label / prediction + gbti_log(prediction);
}

GBTI_HOST_DEVICE double gbti_gamma_deviance(double prediction, double label) {
    double ratio = (label + GBTI_EPSILON) / (prediction + GBTI_EPSILON);
    return gbti_mul(2, ratio - 1 - gbti_log(ratio));
}

GBTI_HOST_DEVICE double gbti_tweedie_loss(float prediction, double label, double power) {
    if (power == 1) {
        return gbti_poisson_loss(prediction, label);
    }
    double mean = prediction == 0 ? FLT_MIN : prediction;
    double scaled = gbti_pow(mean, 1 - power);
    return gbti_mul(scaled, mean / (2 - power) - label / (1 - power));
}

/* The loss of one prediction, before weighting. `prediction` has been through the objective's
 * link. */
GBTI_HOST_DEVICE double gbti_loss(const gbti_metric *metric, const gbti_objective_config *config,
                                  uint32_t output, float prediction, double label) {
    double residual = prediction - label;
    switch (metric->kind) {
    case GBTI_RMSLE:
        residual = gbti_log_residual(prediction, label);
        return gbti_mul(residual, residual);
    case GBTI_MAE:
        return fabs(residual);
    case GBTI_MAPE:
        return fabs(residual / label);
    case GBTI_MPHE:
        return gbti_pseudo_huber_loss(residual, config->huber_slope);
    case GBTI_QUANTILE:
        return gbti_mul(gbti_alpha_weight(residual, config->alphas[output]), fabs(residual));
    case GBTI_EXPECTILE:
        return gbti_mul(gbti_alpha_weight(residual, config->alphas[output]),
                        gbti_mul(residual, residual));
    case GBTI_POISSON_NLOGLIK:
        return gbti_poisson_loss(prediction, label) + gbti_log_factorial(label);
    case GBTI_GAMMA_NLOGLIK:
        return gbti_gamma_loss(gbti_at_leastf(prediction, GBTI_EPSILON), label);
    case GBTI_GAMMA_DEVIANCE:
        return gbti_gamma_deviance(prediction, label);
    case GBTI_TWEEDIE_NLOGLIK:
        return gbti_tweedie_loss(prediction, label, metric->setting);
    case GBTI_LOGLOSS:
        return gbti_cross_entropy(
            config->kind == GBTI_LOGITRAW ? gbti_sigmoidf(prediction) : prediction, label);
    case GBTI_ERROR_RATE:
        return fabs((prediction > metric->setting) - label);
    default: /* GBTI_RMSE */
        return gbti_mul(residual, residual);
    }
}

/* The mean over a row's outputs. */
GBTI_HOST_DEVICE double gbti_row_loss(const gbti_metric *metric,
                                      const gbti_objective_config *config,
                                      const gbti_meta_info *info, size_t row, const float *inputs) {
    const float *labels = gbti_row_labels(info, row);
    switch (metric->kind) {
    case GBTI_MLOGLOSS:
        return gbti_negative_log(inputs[(uint32_t)labels[0]]);
    case GBTI_MERROR:
        return gbti_argmax(inputs, config->outputs) != (uint32_t)labels[0];
    case GBTI_AFT_NLOGLIK:
        return gbti_aft_loss(config, gbti_aft_interval(config, info, row, inputs[0]), labels[0]);
    case GBTI_INTERVAL_ACCURACY: {
        double time = gbti_exp(inputs[0]);
        return time >= labels[0] && time <= info->label_upper[row];
    }
    default:
        break;
    }
    double total = 0;
    for (uint32_t i = 0; i < config->outputs; i++) {
        total += gbti_loss(metric, config, i, inputs[i], labels[info->label_columns > 1 ? i : 0]);
    }
    return config->outputs == 1 ? total : total / config->outputs;
}

/* A row of weight 0 contributes nothing, even if its loss is infinite. */
GBTI_HOST_DEVICE gbti_weighted_loss gbti_row_weighted_loss(const gbti_metric *metric,
                                                           const gbti_objective_config *config,
                                                           const gbti_meta_info *info, size_t row,
                                                           const float *inputs) {
    gbti_weighted_loss terms = {0, gbti_row_weight(info, row)};
    if (terms.weight > 0) {
        terms.loss = gbti_mul(terms.weight, gbti_row_loss(metric, config, info, row, inputs));
    }
    return terms;
}

/* The metric's value, from the sums over all rows or queries. */
GBTI_HOST_DEVICE double gbti_metric_value(const gbti_metric *metric, gbti_weighted_loss totals) {
    if (totals.weight == 0 || totals.loss != totals.loss) {
        return gbti_nan();
    }
    double mean = totals.loss / totals.weight;
    return metric->kind == GBTI_RMSE || metric->kind == GBTI_RMSLE ? sqrt(mean) : mean;
}

/* ======== rules/objective/curves.h ======== */

/* Areas under the ROC and precision-recall curves. There is one curve for each output:
 *
 *   1. Sort the rows by gbti_descending_key of their input. Ties may be in any order.
 *   2. Take prefix sums of gbti_row_label_weights. They are integers, so any order of adding works.
 *   3. Each run of equal keys is one step. Add gbti_step_area of all steps in an exact sum.
 *   4. Combine the curves with gbti_add_curve, in the order of the outputs. */

/* The quantised weights of the positives and of the negatives. */
typedef struct gbti_label_weights {
    int64_t positive, negative;
} gbti_label_weights;

GBTI_HOST_DEVICE gbti_label_weights gbti_label_weights_add(gbti_label_weights a,
                                                           gbti_label_weights b) {
    gbti_label_weights sum = {a.positive + b.positive, a.negative + b.negative};
    return sum;
}

GBTI_HOST_DEVICE uint32_t gbti_descending_key(float value) {
    return ~gbti_sort_key(value);
}

/* The power of two that scales a positive total to between 2^60 and 2^61. */
GBTI_HOST_DEVICE double gbti_scale_for_total(double total) {
    int exponent = (int)(gbti_double_bits(total) >> 52) - 1023;
    return gbti_power_of_two(60 - exponent);
}

/* `scale` is gbti_scale_for_total of the total weight. A label between 0 and 1 is partly positive
 * and partly negative. */
GBTI_HOST_DEVICE gbti_label_weights gbti_row_label_weights(const gbti_objective_config *config,
                                                           const gbti_meta_info *info, size_t row,
                                                           uint32_t output, double scale) {
    const float *labels = gbti_row_labels(info, row);
    double positive_fraction =
        config->num_class > 0 ? (double)(labels[0] == (float)output) : labels[output];
    double weight = gbti_mul(gbti_row_weight(info, row), scale);
    int64_t positive = (int64_t)gbti_mul(weight, positive_fraction);
    gbti_label_weights weights = {positive, (int64_t)weight - positive};
    return weights;
}

/* Precision, integrated over positives, where negatives come at an even rate within the step. */
GBTI_HOST_DEVICE double gbti_precision_area(gbti_label_weights before, double positives,
                                            double negatives) {
    if (positives == 0) {
        return 0;
    }
    double earlier = (double)(before.positive + before.negative);
    double precision = positives / (positives + negatives);
    double area = gbti_mul(precision, positives);
    if (earlier > 0) {
        double lead = (double)before.positive - gbti_mul(precision, earlier);
        area += gbti_mul(gbti_mul(precision, lead), gbti_log1p((positives + negatives) / earlier));
    }
    return area;
}

/* `before` and `after` are the running totals on either side of the step. */
GBTI_HOST_DEVICE double gbti_step_area(const gbti_metric *metric, gbti_label_weights before,
                                       gbti_label_weights after) {
    double negatives = (double)(after.negative - before.negative);
    if (metric->kind == GBTI_AUCPR) {
        return gbti_precision_area(before, (double)(after.positive - before.positive), negatives);
    }
    return gbti_mul(negatives, (double)(before.positive + after.positive)) / 2;
}

/* From 0 to 1, or NaN if there are no positives or no negatives. */
GBTI_HOST_DEVICE double gbti_normalised_area(const gbti_metric *metric, double area,
                                             gbti_label_weights total) {
    if (total.positive == 0 || total.negative == 0) {
        return gbti_nan();
    }
    double width = metric->kind == GBTI_AUCPR ? 1 : (double)total.negative;
    return gbti_at_most(area / gbti_mul(width, (double)total.positive), 1);
}

/* As in XGBoost, classes count by their weight in auc, and all other curves count alike. */
GBTI_HOST_DEVICE void gbti_add_curve(const gbti_metric *metric, const gbti_objective_config *config,
                                     double area, gbti_label_weights total,
                                     gbti_weighted_loss *terms) {
    double weight = metric->kind == GBTI_AUC && config->num_class > 0 ? (double)total.positive : 1;
    terms->loss += gbti_mul(weight, gbti_normalised_area(metric, area, total));
    terms->weight += weight;
}

/* The approximate median significance (ams) of a cut after `place`. It uses steps 1 and 2, with
 * ties in the order of the rows, and `weights` includes the row at `place`. The metric is the
 * largest of these over all places. */
GBTI_HOST_DEVICE double gbti_ams_at(const gbti_metric *metric, const uint32_t *sorted_keys,
                                    size_t rows, size_t place, gbti_label_weights weights,
                                    double scale) {
    const double regulariser = 10;
    size_t top = (size_t)gbti_mulf(metric->setting, (float)rows);
    bool is_cut = top > 0 && top < rows
                      ? place + 1 == top
                      : place + 1 < rows && sorted_keys[place] != sorted_keys[place + 1];
    if (!is_cut) {
        return 0;
    }
    double signal = (double)weights.positive / scale;
    double background = (double)weights.negative / scale + regulariser;
    double evidence = gbti_mul(signal + background, gbti_log1p(signal / background)) - signal;
    return sqrt(gbti_mul(2, gbti_at_least(evidence, 0)));
}

/* ======== rules/objective/query_metrics.h ======== */

/* Metrics that score each query:
 *
 *   1. Within each query, sort the rows by gbti_descending_key of their input, ties in order.
 *   2. Take exact sums of gbti_query_weighted_score over the queries. */

#define GBTI_DEFAULT_TOP_K 32
#define GBTI_MAX_RELEVANCE 31

GBTI_HOST_DEVICE double gbti_relevance_gain(const gbti_objective_config *config, float label) {
    return config->ndcg_exp_gain ? gbti_power_of_two((int)label) - 1 : label;
}

GBTI_HOST_DEVICE double gbti_rank_discount(uint32_t rank) {
    return GBTI_LN2 / gbti_log(rank + 2.0);
}

/* The discounted cumulative gain of `count` rows, in the order given. */
GBTI_HOST_DEVICE double gbti_dcg(const gbti_objective_config *config, const gbti_meta_info *info,
                                 const uint32_t *rows, size_t count) {
    double total = 0;
    for (uint32_t rank = 0; rank < count; rank++) {
        float label = info->labels[rows[rank]];
        if (label > 0) {
            total += gbti_mul(gbti_relevance_gain(config, label), gbti_rank_discount(rank));
        }
    }
    return total;
}

GBTI_HOST_DEVICE double gbti_count_relevant(const gbti_meta_info *info, const uint32_t *rows,
                                            size_t count) {
    double relevant = 0;
    for (size_t rank = 0; rank < count; rank++) {
        relevant += info->labels[rows[rank]];
    }
    return relevant;
}

GBTI_HOST_DEVICE double gbti_sum_of_precisions(const gbti_meta_info *info, const uint32_t *rows,
                                               size_t count) {
    double relevant = 0;
    double total = 0;
    for (uint32_t rank = 0; rank < count; rank++) {
        if (info->labels[rows[rank]] > 0) {
            relevant += 1;
            total += relevant / (rank + 1);
        }
    }
    return total;
}

/* One query's rows after step 1. `scratch` has one integer for each, and `inputs` are those of all
 * rows. */
typedef struct gbti_ranked_query {
    const uint32_t *rows;
    size_t count;
    const float *inputs;
    uint32_t *scratch;
} gbti_ranked_query;

/* How many of the query's rows have a key below `key`, and so a higher input. */
GBTI_HOST_DEVICE size_t gbti_ranks_before(const gbti_ranked_query *query, uint64_t key) {
    size_t low = 0;
    size_t high = query->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (gbti_descending_key(query->inputs[query->rows[middle]]) < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* A Fenwick tree counts the rows that have been seen at each rank. */
GBTI_HOST_DEVICE void gbti_count_rank(uint32_t *tree, size_t size, size_t rank) {
    for (; rank < size; rank |= rank + 1) {
        tree[rank]++;
    }
}

GBTI_HOST_DEVICE uint64_t gbti_counted_before(const uint32_t *tree, size_t rank) {
    uint64_t total = 0;
    for (; rank > 0; rank &= rank - 1) {
        total += tree[rank - 1];
    }
    return total;
}

/* The fraction of all pairs in which the row that is earlier in `by_label` scores higher; a tie
 * counts half. As in XGBoost, rows of equal label form a pair too. */
GBTI_HOST_DEVICE double gbti_fraction_in_order(const gbti_ranked_query *query,
                                               const uint32_t *by_label) {
    size_t count = query->count;
    uint64_t halves = 0;
    for (size_t i = 0; i < count; i++) {
        query->scratch[i] = 0;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t key = gbti_descending_key(query->inputs[by_label[i]]);
        size_t higher = gbti_ranks_before(query, key);
        halves += gbti_counted_before(query->scratch, higher);
        halves += gbti_counted_before(query->scratch, gbti_ranks_before(query, key + 1));
        gbti_count_rank(query->scratch, count, higher);
    }
    return count < 3 ? gbti_nan() : (double)halves / gbti_mul((double)count, (double)(count - 1));
}

GBTI_HOST_DEVICE double gbti_query_aucpr(const gbti_metric *metric,
                                         const gbti_objective_config *config,
                                         const gbti_meta_info *info,
                                         const gbti_ranked_query *query) {
    const uint32_t *ranked = query->rows;
    const float *inputs = query->inputs;
    size_t count = query->count;
    double scale = gbti_scale_for_total(gbti_mul(gbti_row_weight(info, ranked[0]), (double)count));
    double area = 0;
    gbti_label_weights before = {0, 0};
    gbti_label_weights after = before;
    for (size_t i = 0; i < count; i++) {
        after = gbti_label_weights_add(after,
                                       gbti_row_label_weights(config, info, ranked[i], 0, scale));
        if (i + 1 == count || inputs[ranked[i + 1]] != inputs[ranked[i]]) {
            area += gbti_step_area(metric, before, after);
            before = after;
        }
    }
    return gbti_normalised_area(metric, area, after);
}

/* The score as a fraction of the best that the query allows. */
GBTI_HOST_DEVICE double gbti_fraction_of_ideal(const gbti_metric *metric, double score,
                                               double best) {
    return best > 0 ? score / best : !metric->empty_is_zero;
}

/* `ideal` lists the query's rows by descending label. Returns NaN if the query cannot be scored. */
GBTI_HOST_DEVICE double gbti_query_score(const gbti_metric *metric,
                                         const gbti_objective_config *config,
                                         const gbti_meta_info *info, const gbti_ranked_query *query,
                                         const uint32_t *ideal) {
    const uint32_t *ranked = query->rows;
    size_t top = gbti_min(query->count, metric->top);
    switch (metric->kind) {
    case GBTI_NDCG:
        return gbti_fraction_of_ideal(metric, gbti_dcg(config, info, ranked, top),
                                      gbti_dcg(config, info, ideal, top));
    case GBTI_MAP:
        return gbti_fraction_of_ideal(metric, gbti_sum_of_precisions(info, ranked, top),
                                      gbti_count_relevant(info, ideal, top));
    case GBTI_PRECISION:
        return gbti_count_relevant(info, ranked, top) / (double)top;
    case GBTI_AUC:
        return gbti_fraction_in_order(query, ideal);
    default:
        return gbti_query_aucpr(metric, config, info, query);
    }
}

/* As in XGBoost, auc and aucpr give all queries the same weight. */
GBTI_HOST_DEVICE gbti_weighted_loss gbti_query_weighted_score(const gbti_metric *metric,
                                                              const gbti_objective_config *config,
                                                              const gbti_meta_info *info,
                                                              size_t index,
                                                              const gbti_ranked_query *query) {
    gbti_weighted_loss terms = {0, 0};
    const uint32_t *ideal = info->by_label + gbti_query_start(info, index);
    double weight = gbti_row_weight(info, query->rows[0]);
    double score = weight > 0 ? gbti_query_score(metric, config, info, query, ideal) : gbti_nan();
    if (score == score) {
        terms.weight = metric->kind == GBTI_AUC || metric->kind == GBTI_AUCPR ? 1 : weight;
        terms.loss = gbti_mul(terms.weight, score);
    }
    return terms;
}

/* ======== rules/objective/lambdarank.h ======== */

/* LambdaMART. Each pair of rows with different labels has a lambda, which is subtracted from the
 * gradient of the more relevant row and added to that of the other. Lambdas are quantised, so that
 * threads may add them in any order. For each query:
 *
 *   1. Sort the rows by gbti_descending_key of their margin, ties in order.
 *   2. Call gbti_lambdarank_row_at for each rank, and record each row's rank. For rank:map,
 *      replace `hits` and `reciprocals` by their prefix sums.
 *   3. Call gbti_open_query.
 *   4. For each rank, gbti_pair_sampler_of says which ranks it is paired with. For each pair,
 *      call gbti_compute_pair_lambda. Add the result to the sums of both rows, and its `lambda`
 *      to the query's total.
 *   5. Give each row its gbti_lambda_gradient.
 *
 * With position bias, also add each tracked row's gbti_position_cost to the exact sums of its
 * position, and call gbti_update_position_bias after the last query. */

#define GBTI_MARGIN_DIFFERENCE_OFFSET 0.01
#define GBTI_MIN_BIAS_RATIO 0x1p-7
#define GBTI_MIN_INVERSION_PROBABILITY 1e-13 /* keeps a pair's cost below 32 times its delta */
#define GBTI_RECIPROCAL_UNITS 0x1p56

/* Unbiased LambdaMART: how likely a row is to be clicked, and not to be, because of its position
 * alone. */
typedef struct gbti_position_bias {
    size_t positions; /* 0 when there is no debiasing */
    /* Two for each position, clicked and unclicked, relative to position 0. They start at 1, and
     * are 0 where nothing is known. */
    float *ratios;
} gbti_position_bias;

/* With topk, how many top ranks are paired with all below them. With mean, how many pairs each row
 * draws. */
GBTI_HOST_DEVICE uint32_t gbti_pairs_per_sample(const gbti_objective_config *config) {
    uint32_t default_count = config->pair_method == GBTI_PAIRS_TOPK ? GBTI_DEFAULT_TOP_K : 1;
    return config->pairs_per_sample > 0 ? config->pairs_per_sample : default_count;
}

/* `info` must be in host memory. */
static inline size_t gbti_longest_query(const gbti_meta_info *info) {
    size_t longest = 0;
    for (size_t query = 0; query < gbti_query_count(info); query++) {
        longest = gbti_max(longest, gbti_query_size(info, query));
    }
    return longest;
}

static inline size_t gbti_bias_positions(const gbti_objective_config *config,
                                         size_t longest_query) {
    size_t tracked =
        config->pair_method == GBTI_PAIRS_TOPK ? gbti_pairs_per_sample(config) : GBTI_DEFAULT_TOP_K;
    return config->unbiased ? gbti_min(tracked, longest_query) : 0;
}

/* `costs` are laid out as the ratios are. */
static inline void gbti_update_position_bias(const gbti_objective_config *config,
                                             const gbti_sum *costs, gbti_position_bias bias) {
    for (size_t i = 0; i < 2 * bias.positions; i++) {
        double at_top = gbti_sum_value(&costs[i % 2]);
        if (at_top > 0) {
            double ratio =
                gbti_pow(gbti_sum_value(&costs[i]) / at_top, 1 / (1.0 + config->bias_norm));
            bias.ratios[i] = ratio > 0 ? (float)gbti_at_least(ratio, GBTI_MIN_BIAS_RATIO) : 0;
        }
    }
}

typedef struct gbti_lambdarank_row {
    double odds;         /* e^(margin - the query's best), which spares each pair an exponential */
    double discount;     /* rank:ndcg */
    int64_t reciprocals; /* rank:map: 1 / (rank + 1) if the row is relevant, quantised */
    uint32_t hits;       /* rank:map: 1 if the row is relevant */
    uint32_t row;
    float margin;
    float gain; /* rises with the label */
} gbti_lambdarank_row;

/* `rows` are the query's, after step 1. `margins` are those of all rows. */
GBTI_HOST_DEVICE gbti_lambdarank_row gbti_lambdarank_row_at(const gbti_objective_config *config,
                                                            const gbti_meta_info *info,
                                                            const float *margins,
                                                            const uint32_t *rows, uint32_t rank) {
    uint32_t row = rows[rank];
    double odds = gbti_exp((double)margins[row] - margins[rows[0]]);
    gbti_lambdarank_row ranked = {odds, 0, 0, 0, row, margins[row], info->labels[row]};
    if (config->kind == GBTI_RANK_NDCG) {
        ranked.gain = (float)gbti_relevance_gain(config, info->labels[row]);
        ranked.discount = gbti_rank_discount(rank);
    } else if (config->kind == GBTI_RANK_MAP && ranked.gain > 0) {
        ranked.hits = 1;
        ranked.reciprocals = (int64_t)(GBTI_RECIPROCAL_UNITS / (rank + 1));
    }
    return ranked;
}

typedef struct gbti_query {
    const gbti_lambdarank_row *ranked; /* by rank */
    const uint32_t *ranks;             /* by position */
    uint32_t first, count; /* of its rows; a row's position is its number less `first` */
    double inverse_ideal;  /* 1 / its ideal DCG, or 1 / its relevant rows */
    double units;          /* the factor that quantises a lambda */
    bool normalises_by_score;
    bool diverged; /* a margin is not finite, so lambdas cannot be quantised */
} gbti_query;

GBTI_HOST_DEVICE gbti_query gbti_open_query(const gbti_objective_config *config,
                                            const gbti_meta_info *info, size_t index,
                                            const gbti_lambdarank_row *ranked,
                                            const uint32_t *ranks) {
    uint32_t first = gbti_query_start(info, index);
    uint32_t count = gbti_query_size(info, index);
    bool topk = config->pair_method == GBTI_PAIRS_TOPK;
    size_t top = topk ? gbti_min(gbti_pairs_per_sample(config), count) : count;
    double best = config->kind == GBTI_RANK_NDCG
                      ? gbti_dcg(config, info, info->by_label + first, top)
                      : ranked[count - 1].hits;
    /* No pair's lambda or cost exceeds this, so no sum can overflow. */
    double largest = (config->unbiased ? 1 / (GBTI_MIN_BIAS_RATIO * GBTI_MIN_BIAS_RATIO) : 1) /
                     GBTI_MARGIN_DIFFERENCE_OFFSET;
    double pairs = gbti_mul(count, topk ? (double)top : gbti_pairs_per_sample(config));
    /* Infinities and NaNs sort to the ends. */
    float highest = ranked[0].margin;
    float lowest = ranked[count - 1].margin;
    gbti_query query = {ranked,
                        ranks,
                        first,
                        count,
                        best > 0 ? 1 / best : 0,
                        gbti_scale_for_total(gbti_mul(pairs, largest)),
                        config->score_normalization && highest != lowest,
                        !gbti_is_finite(highest) || !gbti_is_finite(lowest)};
    return query;
}

/* The pairs of one rank. */
typedef struct gbti_pair_sampler {
    uint32_t count;
    /* If pairs are drawn at random: how many rows have a higher label, and how many the same. */
    uint32_t better, same_label;
    uint64_t rng_key;
} gbti_pair_sampler;

/* How many of the query's labels are above `label`, or at least it. */
GBTI_HOST_DEVICE uint32_t gbti_count_higher_labels(const gbti_meta_info *info,
                                                   const gbti_query *query, float label,
                                                   bool or_equal) {
    uint32_t low = 0;
    for (uint32_t high = query->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        float other = info->labels[info->by_label[query->first + middle]];
        if (other > label || (or_equal && other == label)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* `rng_key` is the round's key for GBTI_DRAW_PAIRS. */
GBTI_HOST_DEVICE gbti_pair_sampler gbti_pair_sampler_of(const gbti_objective_config *config,
                                                        const gbti_meta_info *info,
                                                        const gbti_query *query, uint32_t rank,
                                                        uint64_t rng_key) {
    gbti_pair_sampler sampler = {query->diverged ? 0 : gbti_pairs_per_sample(config), 0, 0, 0};
    if (config->pair_method == GBTI_PAIRS_TOPK) {
        sampler.count = (uint32_t)gbti_min(sampler.count, rank);
        return sampler;
    }
    uint32_t row = query->ranked[rank].row;
    sampler.better = gbti_count_higher_labels(info, query, info->labels[row], false);
    sampler.same_label =
        gbti_count_higher_labels(info, query, info->labels[row], true) - sampler.better;
    sampler.count = sampler.same_label < query->count ? sampler.count : 0;
    sampler.rng_key = gbti_draw(rng_key, row);
    return sampler;
}

/* The other rank of pair `i`. */
GBTI_HOST_DEVICE uint32_t gbti_paired_rank(const gbti_meta_info *info, const gbti_query *query,
                                           const gbti_pair_sampler *sampler, uint32_t i) {
    if (sampler->same_label == 0) {
        return i;
    }
    uint32_t index = gbti_draw_below(sampler->rng_key, i, query->count - sampler->same_label);
    index += index < sampler->better ? 0 : sampler->same_label;
    return query->ranks[info->by_label[query->first + index] - query->first];
}

/* Of two rows, one is relevant. Returns how much larger the sum of precisions is when that row has
 * the earlier rank than when it has the later. */
GBTI_HOST_DEVICE double gbti_map_delta(const gbti_query *query, uint32_t earlier, uint32_t later) {
    const gbti_lambdarank_row *ranked = query->ranked;
    double if_earlier = (ranked[earlier].hits + (ranked[earlier].gain == 0)) / (earlier + 1.0);
    double if_later = ranked[later].hits / (later + 1.0);
    double between = (double)(ranked[later - 1].reciprocals - ranked[earlier].reciprocals);
    return if_earlier - if_later + gbti_mul(between, 1 / GBTI_RECIPROCAL_UNITS);
}

/* How much swapping two ranks would change the query's metric. */
GBTI_HOST_DEVICE double gbti_swap_delta(const gbti_objective_config *config,
                                        const gbti_query *query, uint32_t a, uint32_t b) {
    const gbti_lambdarank_row *ranked = query->ranked;
    double delta = 1;
    if (config->kind == GBTI_RANK_NDCG) {
        double gains = (double)ranked[a].gain - ranked[b].gain;
        delta = gbti_mul(gbti_mul(gains, ranked[a].discount - ranked[b].discount),
                         query->inverse_ideal);
    } else if (config->kind == GBTI_RANK_MAP) {
        delta = gbti_mul(gbti_map_delta(query, a < b ? a : b, a < b ? b : a), query->inverse_ideal);
    }
    if (query->normalises_by_score) {
        delta /= fabs((double)ranked[a].margin - ranked[b].margin) + GBTI_MARGIN_DIFFERENCE_OFFSET;
    }
    return fabs(delta);
}

/* The probability, by their margins, that `worse` is ranked before `better`. */
GBTI_HOST_DEVICE double gbti_inversion_probability(const gbti_lambdarank_row *better,
                                                   const gbti_lambdarank_row *worse) {
    double odds = better->odds + worse->odds;
    if (odds < 1e-200) {
        return 1 / (1 + gbti_exp((double)better->margin - worse->margin));
    }
    return worse->odds / odds;
}

/* One pair's contribution, quantised. */
typedef struct gbti_pair_lambda {
    uint32_t better, worse; /* ranks */
    int64_t lambda;         /* subtracted from the better row's g, added to the worse row's */
    int64_t h;              /* added to both */
    int64_t clicked_cost;   /* the better row's */
    int64_t unclicked_cost; /* the worse row's */
} gbti_pair_lambda;

/* One row's sums over its pairs. */
typedef struct gbti_lambda_sums {
    int64_t g, h, clicked_cost, unclicked_cost;
} gbti_lambda_sums;

GBTI_HOST_DEVICE int64_t gbti_round_to_int64(double units) {
    return (int64_t)(units + 0.5);
}

/* Sets the pair's costs, and returns the position bias that its lambda is divided by. */
GBTI_HOST_DEVICE double gbti_debias_pair(gbti_position_bias bias, const gbti_query *query,
                                         double delta, double inversion, gbti_pair_lambda *pair) {
    size_t better = query->ranked[pair->better].row - query->first;
    size_t worse = query->ranked[pair->worse].row - query->first;
    if (better >= bias.positions || worse >= bias.positions) {
        return 1;
    }
    double clicked = bias.ratios[2 * better];
    double unclicked = bias.ratios[2 * worse + 1];
    double cost =
        gbti_mul(-delta, gbti_log(gbti_at_least(inversion, GBTI_MIN_INVERSION_PROBABILITY)));
    pair->clicked_cost = unclicked > 0 ? gbti_round_to_int64(cost / unclicked) : 0;
    pair->unclicked_cost = clicked > 0 ? gbti_round_to_int64(cost / clicked) : 0;
    return clicked > 0 && unclicked > 0 ? gbti_mul(clicked, unclicked) : 1;
}

/* Returns false if the two ranks have the same label, and so make no pair. */
GBTI_HOST_DEVICE bool gbti_compute_pair_lambda(const gbti_objective_config *config,
                                               gbti_position_bias bias, const gbti_query *query,
                                               uint32_t a, uint32_t b, gbti_pair_lambda *pair) {
    const gbti_lambdarank_row *ranked = query->ranked;
    if (ranked[a].gain == ranked[b].gain) {
        return false;
    }
    pair->better = ranked[a].gain > ranked[b].gain ? a : b;
    pair->worse = a ^ b ^ pair->better;
    pair->clicked_cost = 0;
    pair->unclicked_cost = 0;
    double delta = gbti_mul(gbti_swap_delta(config, query, a, b), query->units);
    double inversion = gbti_inversion_probability(&ranked[pair->better], &ranked[pair->worse]);
    if (bias.positions > 0) {
        delta /= gbti_debias_pair(bias, query, delta, inversion, pair);
    }
    double lambda = gbti_mul(delta, inversion);
    pair->lambda = gbti_round_to_int64(lambda);
    pair->h = gbti_round_to_int64(gbti_mul(gbti_mul(2, lambda), 1 - inversion));
    return true;
}

GBTI_HOST_DEVICE double gbti_position_cost(const gbti_query *query, int64_t cost) {
    return (double)cost / query->units;
}

/* The factor that turns the query's sums of lambdas into gradients. Normalization keeps a query
 * with many pairs from outweighing the others. A query that has diverged gets NaN, which fails the
 * round, unless its weight is 0. */
GBTI_HOST_DEVICE double gbti_lambda_scale(const gbti_objective_config *config,
                                          const gbti_meta_info *info, const gbti_query *query,
                                          int64_t total_lambda) {
    double scale = gbti_row_weight(info, query->first) / info->mean_query_weight / query->units;
    if (query->diverged && scale > 0) {
        return gbti_nan();
    }
    if (config->pair_normalization && config->pair_method == GBTI_PAIRS_MEAN) {
        return scale / gbti_pairs_per_sample(config);
    }
    if (config->pair_normalization && total_lambda > 0) {
        double total = gbti_mul(2, (double)total_lambda / query->units);
        return gbti_mul(scale, gbti_log1p(total) / gbti_mul(total, GBTI_LN2));
    }
    return scale;
}

/* `scale` is the query's gbti_lambda_scale. */
GBTI_HOST_DEVICE gbti_gradient_pair gbti_lambda_gradient(gbti_lambda_sums sums, double scale) {
    return gbti_gradient_of(gbti_mul((double)sums.g, scale), gbti_mul((double)sums.h, scale));
}
#endif /* GBT_VIEW_ONLY */
#ifndef GBT_VIEW_ONLY

/* ======== rules/maths/scalars.h ======== */

/* Reading values of any gbt_type, at any address. */

GBTI_HOST_DEVICE bool gbti_is_type(gbt_type type) {
    return (unsigned)type <= GBT_U64;
}

GBTI_HOST_DEVICE bool gbti_is_integer_type(gbt_type type) {
    return gbti_is_type(type) && type >= GBT_I8;
}

GBTI_HOST_DEVICE size_t gbti_type_size(gbt_type type) {
    static const unsigned char sizes[] = {4, 8, 2, 1, 1, 2, 2, 4, 4, 8, 8};
    return sizes[type];
}

/* Exact, and without arithmetic on denormals. */
GBTI_HOST_DEVICE float gbti_float_from_half(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    uint32_t magnitude = half & 0x7fffu;
    if (magnitude < 0x400) {
        return gbti_float_from_bits(sign | gbti_float_bits((float)magnitude * 0x1p-24f));
    }
    uint32_t rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
    return gbti_float_from_bits(sign | ((magnitude << 13) + (rebias << 23)));
}

typedef union gbti_scalar {
    float f32;
    double f64;
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
} gbti_scalar;

/* Each size has its own memcpy, which the compiler turns into one load. */
GBTI_HOST_DEVICE gbti_scalar gbti_load_scalar(const char *place, gbt_type type) {
    gbti_scalar scalar;
    scalar.u64 = 0;
    switch (gbti_type_size(type)) {
    case 1:
        memcpy(&scalar, place, 1);
        break;
    case 2:
        memcpy(&scalar, place, 2);
        break;
    case 4:
        memcpy(&scalar, place, 4);
        break;
    default:
        memcpy(&scalar, place, 8);
    }
    return scalar;
}

/* Item `index` of an array of integers. One above INT64_MAX comes out negative. */
GBTI_HOST_DEVICE int64_t gbti_load_integer(const void *array, gbt_type type, size_t index) {
    gbti_scalar scalar = gbti_load_scalar((const char *)array + index * gbti_type_size(type), type);
    switch (type) {
    case GBT_I8:
        return scalar.i8;
    case GBT_U8:
        return scalar.u8;
    case GBT_I16:
        return scalar.i16;
    case GBT_U16:
        return scalar.u16;
    case GBT_I32:
        return scalar.i32;
    case GBT_U32:
        return scalar.u32;
    default:
        return scalar.i64;
    }
}

/* The nearest float, or NaN if the value is `missing`. The comparison comes before rounding, so
 * that a value close to `missing` is not taken for it. */
GBTI_HOST_DEVICE float gbti_load_float(const char *place, gbt_type type, double missing) {
    gbti_scalar scalar = gbti_load_scalar(place, type);
    double exact = 0;
    float value = 0;
    if (type == GBT_F32 || type == GBT_F16) {
        value = type == GBT_F32 ? scalar.f32 : gbti_float_from_half(scalar.u16);
        exact = value;
        missing = (float)missing;
    } else if (type == GBT_F64) {
        value = (float)scalar.f64;
        exact = scalar.f64;
    } else if (type == GBT_U64) {
        value = (float)scalar.u64;
        exact = (double)scalar.u64;
    } else {
        int64_t integer = gbti_load_integer(place, type, 0);
        value = (float)integer;
        exact = (double)integer;
    }
    return exact == missing ? gbti_nan() : value;
}

/* Whether the type has values that a float cannot hold exactly. */
GBTI_HOST_DEVICE bool gbti_is_wide_type(gbt_type type) {
    return type == GBT_F64 || type >= GBT_I32;
}

/* The nearest double to a value of such a type. */
GBTI_HOST_DEVICE double gbti_load_wide(const char *place, gbt_type type) {
    if (type == GBT_F64) {
        return gbti_load_scalar(place, GBT_F64).f64;
    }
    return type == GBT_U64 ? (double)gbti_load_scalar(place, GBT_U64).u64
                           : (double)gbti_load_integer(place, type, 0);
}

/* For GBT_LAYOUT_DENSE and GBT_LAYOUT_COLUMNS. */
static inline gbt_column gbti_matrix_column(const gbt_matrix *x, size_t index) {
    if (x->layout == GBT_LAYOUT_COLUMNS) {
        gbt_column listed = x->column_list[index];
        listed.stride = listed.stride == GBT_CONSTANT_STRIDE ? 0 : listed.stride;
        return listed;
    }
    gbt_column column = {(const char *)x->values + (ptrdiff_t)index * x->column_stride, x->type,
                         x->row_stride};
    return column;
}
#endif /* GBT_VIEW_ONLY */

/* ======== rules/tree/values.h ======== */

/* Which feature values training accepts. */

/* Category codes are stored in floats, which hold every integer up to this. */
#define GBTI_CATEGORY_LIMIT 16777216.0f

/* A bin index has at most two bytes, and one index is needed for missing. */
#define GBTI_MAX_BINS 65535u

/* Whether training takes a value that is not missing. */
GBTI_HOST_DEVICE bool gbti_is_trainable(float value, bool categorical, uint32_t category_limit) {
    if (!categorical) {
        return gbti_is_finite(value);
    }
    return value >= 0 && value < (float)category_limit && value == (float)(uint32_t)value;
}
#ifndef GBT_VIEW_ONLY

/* ======== rules/tree/cuts.h ======== */

/* Where a column is cut into bins.
 *
 * A numeric column with no more distinct values than it may have bins is cut at every value but the
 * smallest. In any other, each common value of the sample (see cut_sample.h) gets its own bin, and
 * the other bins share the rest of the weight evenly. Both kinds end with a closing cut above the
 * largest value. A categorical column has no cuts, and a bin for each code up to its largest.
 *
 * Rows of weight 0 add no distinct value and are not sampled. But every row needs a bin, so they do
 * count for the largest value and for whether the column has missing values. */

/* The bins of all features, as host arrays. Missing is not among them: a back end gives it a bin
 * of its own or leaves it out of the histograms. */
typedef struct gbti_cuts {
    size_t features;
    size_t *starts; /* each feature's first bin, and then the total */
    float *values;  /* each bin's upper bound, which it excludes; unused for a category */
} gbti_cuts;

/* At the default max_bin, a column with missing values has one bin fewer, so that missing fits in
 * the same byte. */
GBTI_HOST_DEVICE uint32_t gbti_bin_limit(uint32_t max_bin, bool has_missing) {
    return has_missing && max_bin == 256 ? 255 : max_bin;
}

/* Pass 0 for a column with no value at all. */
GBTI_HOST_DEVICE float gbti_closing_cut(float largest) {
    return largest + (fabsf(largest) + 1e-5f);
}

/* A column's sample, in ascending order. */
typedef struct gbti_sample {
    const uint32_t *keys; /* from gbti_sort_key */
    /* The running total of gbti_sampled_weight, each row included. Null if the rows have no
     * weights. */
    const uint64_t *weight_through;
    uint32_t count;
} gbti_sample;

GBTI_HOST_DEVICE uint64_t gbti_weight_before(const gbti_sample *sample, uint32_t position) {
    if (!sample->weight_through || position == 0) {
        return position;
    }
    return sample->weight_through[position - 1];
}

/* The position whose weight spans `target`, searching from `low`. A GPU thread waits for each load,
 * so the search first tries twice the distance that rows of the mean weight would need. */
GBTI_HOST_DEVICE uint32_t gbti_position_of_weight(const gbti_sample *sample, uint32_t low,
                                                  uint64_t target) {
    if (!sample->weight_through) {
        return (uint32_t)target;
    }
    uint32_t high = sample->count - 1;
    uint64_t mean = sample->weight_through[high] / sample->count;
    uint64_t distance = (target - gbti_weight_before(sample, low)) / mean + 1;
    if (distance < (high - low) / 2 && sample->weight_through[low + 2 * distance] > target) {
        high = low + 2 * (uint32_t)distance;
    }
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (sample->weight_through[middle] > target) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* The first position from `low` to `high` whose key is at least `key`, or else `high`. */
GBTI_HOST_DEVICE uint32_t gbti_lower_bound(const uint32_t *keys, uint32_t low, uint32_t high,
                                           uint32_t key) {
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (keys[middle] >= key) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* The positions from `start` to before `end` in a sample. Spans begin and end between different
 * keys, so the order of equal keys never matters. */
typedef struct gbti_sample_span {
    uint32_t start, end;
} gbti_sample_span;

GBTI_HOST_DEVICE uint64_t gbti_span_weight(const gbti_sample *sample, gbti_sample_span span) {
    return gbti_weight_before(sample, span.end) - gbti_weight_before(sample, span.start);
}

/* All the positions that have this one's key. Most keys have no other, which is quick to see. */
GBTI_HOST_DEVICE gbti_sample_span gbti_run_around(const gbti_sample *sample, uint32_t position) {
    const uint32_t *keys = sample->keys;
    uint32_t key = keys[position];
    gbti_sample_span run = {position, position + 1};
    if (run.start > 0 && keys[run.start - 1] == key) {
        run.start = gbti_lower_bound(keys, 0, run.start, key);
    }
    if (run.end < sample->count && keys[run.end] == key) {
        run.end = gbti_lower_bound(keys, run.end, sample->count, key + 1);
    }
    return run;
}

/* The first run from `start` on that weighs at least `least`, or else an empty one at the end.
 * Steps of that weight cannot skip such a run. */
GBTI_HOST_DEVICE gbti_sample_span gbti_next_common_run(const gbti_sample *sample, uint32_t start,
                                                       uint64_t least) {
    gbti_sample_span rest = {start, sample->count};
    while (gbti_span_weight(sample, rest) >= least) {
        uint64_t target = gbti_weight_before(sample, rest.start) + least - 1;
        gbti_sample_span run =
            gbti_run_around(sample, gbti_position_of_weight(sample, rest.start, target));
        if (gbti_span_weight(sample, run) >= least) {
            return run;
        }
        rest.start = run.end;
    }
    rest.start = rest.end;
    return rest;
}

/* A sample's common values, and the ranges of other values that lie around them. */
typedef struct gbti_common_values {
    uint64_t least_weight; /* of a common value */
    uint32_t count;
    uint32_t ranges;
    uint64_t range_weight; /* of them all */
} gbti_common_values;

GBTI_HOST_DEVICE gbti_common_values gbti_count_common_values(const gbti_sample *sample,
                                                             uint64_t least) {
    gbti_common_values common = {least, 0, 0, gbti_weight_before(sample, sample->count)};
    for (uint32_t start = 0; start < sample->count;) {
        gbti_sample_span run = gbti_next_common_run(sample, start, least);
        common.count += run.start < run.end;
        common.ranges += start < run.start;
        common.range_weight -= gbti_span_weight(sample, run);
        start = run.end;
    }
    return common;
}

/* A value is common if it would fill a bin. Each that is found leaves less weight for the other
 * bins, and so may make more values common. They never outnumber the bins. */
GBTI_HOST_DEVICE gbti_common_values gbti_find_common_values(const gbti_sample *sample,
                                                            uint32_t bins) {
    gbti_common_values common = {0, 0, 0, gbti_weight_before(sample, sample->count)};
    for (bool found_more = true; found_more && common.range_weight > 0;) {
        uint32_t known = common.count;
        common = gbti_count_common_values(sample, (common.range_weight - 1) / (bins - known) + 1);
        found_more = common.count > known;
    }
    return common;
}

/* A column's bins so far. */
typedef struct gbti_cut_list {
    float *cuts;
    uint32_t bins;
} gbti_cut_list;

/* The first bin needs no cut below it. */
GBTI_HOST_DEVICE void gbti_start_bin(gbti_cut_list *list, const gbti_sample *sample,
                                     uint32_t position) {
    if (list->bins > 0) {
        list->cuts[list->bins - 1] = gbti_key_value(sample->keys[position]);
    }
    list->bins++;
}

/* Gives a range up to `bins` bins, each with an even share of the weight that is left, and returns
 * how many. With none, its values join the bin beside them. */
GBTI_HOST_DEVICE uint32_t gbti_cut_range(const gbti_sample *sample, gbti_sample_span range,
                                         uint32_t bins, gbti_cut_list *list) {
    uint32_t made = 0;
    while (made < bins && range.start < range.end) {
        gbti_start_bin(list, sample, range.start);
        if (++made == bins) {
            break;
        }
        uint64_t share = gbti_span_weight(sample, range) / (bins - made + 1);
        uint64_t target = gbti_weight_before(sample, range.start) + share;
        gbti_sample_span run =
            gbti_run_around(sample, gbti_position_of_weight(sample, range.start, target));
        range.start = run.start > range.start ? run.start : run.end;
    }
    return made;
}

/* The nearest integer to bins * part / whole. */
GBTI_HOST_DEVICE uint32_t gbti_share_of_bins(uint32_t bins, uint64_t part, uint64_t whole) {
    return (uint32_t)(gbti_mul((double)part / (double)whole, bins) + 0.5);
}

/* Writes all cuts except the closing one, and returns how many: fewer than `bins`. Each range gets
 * one bin however light it is, if that takes at most half of the bins that the common values leave.
 * The remaining bins go to the ranges in proportion to their weight. */
GBTI_HOST_DEVICE uint32_t gbti_quantile_cuts(const gbti_sample *sample, uint32_t bins,
                                             float *cuts) {
    gbti_common_values left = gbti_find_common_values(sample, bins);
    uint32_t guaranteed = 2 * left.ranges <= bins - left.count;
    uint32_t spare = bins - left.count - guaranteed * left.ranges;
    gbti_cut_list list = {cuts, 0};
    for (uint32_t start = 0; start < sample->count;) {
        gbti_sample_span run = {sample->count, sample->count};
        if (left.count > 0) {
            run = gbti_next_common_run(sample, start, left.least_weight);
        }
        if (start < run.start) {
            gbti_sample_span range = {start, run.start};
            uint64_t weight = gbti_span_weight(sample, range);
            uint32_t share = gbti_share_of_bins(spare, weight, left.range_weight);
            spare -= gbti_cut_range(sample, range, guaranteed + share, &list) - guaranteed;
            left.range_weight -= weight;
        }
        if (run.start < run.end) {
            gbti_start_bin(&list, sample, run.start);
            left.count--;
        }
        start = run.end;
    }
    return list.bins > 0 ? list.bins - 1 : 0;
}

/* The bin of a training value that is not missing. */
GBTI_HOST_DEVICE uint32_t gbti_find_bin(const float *cuts, uint32_t bins, float value) {
    uint32_t low = 0;
    uint32_t high = bins - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (value < cuts[middle]) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* ======== rules/tree/cut_sample.h ======== */

/* The sample that a column's cuts are taken from. It depends on no order, so threads, batches and
 * ranks may each draw their part.
 *
 * A short column keeps every value. A long one has two parts:
 * - a sample of its rows, which is denser among heavy rows where those are few;
 * - a sample of its distinct values, each counted as one row. This finds the rare values of a
 *   column whose rows nearly all have one of a few others. */

#define GBTI_SAMPLED_ROWS_PER_BIN 512
#define GBTI_HEAVY_ROWS_PER_BIN 64
#define GBTI_VALUE_SLOTS_PER_BIN 16
#define GBTI_SAMPLE_SHIFTS 32

GBTI_HOST_DEVICE uint32_t gbti_sampled_bins(uint32_t max_bin) {
    return max_bin > 256 ? max_bin : 256;
}

GBTI_HOST_DEVICE uint32_t gbti_shift_to_fit(uint64_t count, uint64_t most) {
    uint32_t shift = 0;
    while (count >> shift > most) {
        shift++;
    }
    return shift;
}

/* A column's sample has about one row in 2^shift, where `present` counts its values in rows that
 * have weight. A column that is mostly missing thus keeps them all. */
GBTI_HOST_DEVICE uint32_t gbti_sample_shift(uint64_t present, uint32_t max_bin) {
    return gbti_shift_to_fit(present,
                             (uint64_t)GBTI_SAMPLED_ROWS_PER_BIN * gbti_sampled_bins(max_bin));
}

/* What the weights of the whole table mean for every column's sample. */
typedef struct gbti_sample_weighting {
    gbti_scale scale;
    uint64_t heavy_rows; /* about how many more rows a long column's sample may have for them */
    uint8_t most_shifts[GBTI_EXPONENTS]; /* by the exponent field of a row's weight */
} gbti_sample_weighting;

/* Rows are grouped by the exponents of their weights. Each group from the median's upwards
 * contributes enough rows for good cuts, since in some column it may hold nearly all the weight. */
static inline void gbti_choose_weighting(const gbti_exponent_counts *weights, uint32_t max_bin,
                                         gbti_sample_weighting *weighting) {
    uint64_t most = (uint64_t)GBTI_HEAVY_ROWS_PER_BIN * gbti_sampled_bins(max_bin);
    uint64_t rows = 0;
    for (size_t field = 1; field < GBTI_EXPONENTS; field++) {
        rows += weights->counts[field];
    }
    weighting->scale = gbti_choose_scale(weights);
    memset(weighting->most_shifts, GBTI_SAMPLE_SHIFTS, sizeof weighting->most_shifts);
    weighting->heavy_rows = 0;
    uint64_t heavier = 0;
    for (size_t field = GBTI_EXPONENTS - 1; 2 * heavier < rows; field--) {
        uint32_t shift = gbti_shift_to_fit(weights->counts[field], most);
        weighting->most_shifts[field] = (uint8_t)shift;
        weighting->heavy_rows += weights->counts[field] >> shift;
        heavier += weights->counts[field];
    }
}

/* The shift for rows of this weight, in a column that has `shift`. */
GBTI_HOST_DEVICE uint32_t gbti_row_shift(const gbti_sample_weighting *weighting, uint32_t shift,
                                         float weight) {
    uint32_t most = weighting->most_shifts[gbti_exponent_field(weight)];
    return most < shift ? most : shift;
}

/* This does not depend on the seed, so that binned data can be trained with any seed. */
GBTI_HOST_DEVICE bool gbti_row_in_sample(uint64_t row, uint32_t shift) {
    return (gbti_draw(GBTI_DRAW_CUT_SAMPLE, row) & (((uint64_t)1 << shift) - 1)) == 0;
}

GBTI_HOST_DEVICE bool gbti_weighted_row_in_sample(const gbti_sample_weighting *weighting,
                                                  uint64_t row, uint32_t shift, float weight) {
    return weight > 0 && gbti_row_in_sample(row, gbti_row_shift(weighting, shift, weight));
}

/* A row's weight in the sample, at least 1. It is smaller for rows that are sampled more
 * densely. */
GBTI_HOST_DEVICE uint64_t gbti_sampled_weight(const gbti_sample_weighting *weighting,
                                              uint32_t shift, float weight) {
    uint64_t units = (uint64_t)gbti_quantise_value(weight, weighting->scale);
    units >>= shift - gbti_row_shift(weighting, shift, weight);
    return units > 0 ? units : 1;
}

/* The sample of distinct values is a table of slots, which start as 0. A value's hash picks its
 * slot, and each slot keeps the largest candidate that it is offered. */
GBTI_HOST_DEVICE uint32_t gbti_value_slot_count(uint64_t present, uint32_t max_bin) {
    bool is_long = gbti_sample_shift(present, max_bin) > 0;
    return is_long ? GBTI_VALUE_SLOTS_PER_BIN * gbti_sampled_bins(max_bin) : 0;
}

/* For planning memory. */
static inline size_t gbti_expected_sample_size(const gbti_sample_weighting *weighting,
                                               size_t present, uint32_t max_bin) {
    size_t rows = (present >> gbti_sample_shift(present, max_bin)) + (size_t)weighting->heavy_rows;
    return gbti_min(rows, present) + gbti_value_slot_count(present, max_bin);
}

/* Rows of a weight that is always sampled need no slot, and with one they would count twice. */
GBTI_HOST_DEVICE bool gbti_competes_for_slot(const gbti_sample_weighting *weighting, float weight) {
    return weight > 0 && weighting->most_shifts[gbti_exponent_field(weight)] > 0;
}

#define GBTI_KEY_HASH_FACTOR 0x9e3779b1u
#define GBTI_KEY_HASH_INVERSE 0x0e8b2f51u /* modulo 2^32 */
#define GBTI_MANTISSA_BITS 23
#define GBTI_MANTISSA_MASK 0x7fffffu

GBTI_HOST_DEVICE uint32_t gbti_hash_key(uint32_t key) {
    return (key ^ key >> 16) * GBTI_KEY_HASH_FACTOR;
}

GBTI_HOST_DEVICE uint32_t gbti_value_slot(uint32_t hash, uint32_t slot_count) {
    return (uint32_t)((uint64_t)hash * slot_count >> 32);
}

/* From the top: the weight's exponent, the hash and the weight's mantissa. Much heavier rows thus
 * win, and among rows of about the same weight the hash decides. */
GBTI_HOST_DEVICE uint64_t gbti_slot_candidate(uint32_t hash, float weight) {
    uint32_t bits = gbti_float_bits(weight);
    uint64_t rank = (uint64_t)gbti_exponent_field(weight) << 32 | hash;
    return rank << GBTI_MANTISSA_BITS | (bits & GBTI_MANTISSA_MASK);
}

GBTI_HOST_DEVICE uint32_t gbti_candidate_key(uint64_t candidate) {
    uint32_t mixed = (uint32_t)(candidate >> GBTI_MANTISSA_BITS) * GBTI_KEY_HASH_INVERSE;
    return mixed ^ mixed >> 16;
}

GBTI_HOST_DEVICE float gbti_candidate_weight(uint64_t candidate) {
    uint32_t exponent = (uint32_t)(candidate >> 32) & ~GBTI_MANTISSA_MASK;
    return gbti_float_from_bits(exponent | ((uint32_t)candidate & GBTI_MANTISSA_MASK));
}
#endif /* GBT_VIEW_ONLY */

/* ======== rules/tree/forest.h ======== */

/* Finished trees, and how a row traverses them. */

#define GBTI_MISSING_LEFT 0x80000000u
#define GBTI_CATEGORY_SPLIT 0x40000000u
#define GBTI_ZERO_IS_MISSING 0x20000000u /* only in numeric splits from LightGBM */
#define GBTI_FEATURE_MASK 0x1fffffffu
/* The same bit in a category split from LightGBM: a value between -1 and 0 is code 0. */
#define GBTI_TRUNCATES_CODES GBTI_ZERO_IS_MISSING

/* LightGBM treats values of up to this magnitude as zero. */
#define GBTI_LARGEST_ZERO 1e-35f

/* Nodes keep XGBoost's numbers: the root is 0, and a right child follows its left sibling. A tree
 * that was pruned elsewhere may hold nodes that nothing leads to; they are zeroed. */
typedef struct gbti_node {
    float value;   /* a numeric split's threshold, or a scalar leaf's value with eta included */
    uint32_t left; /* 0 in a leaf */
    uint32_t test; /* the feature, with the flags above */
    /* A category split's offset in the forest's `sets`, or a vector leaf's in its `leaf_values`. */
    uint32_t extra;
} gbti_node;

/* The statistics that SHAP, importances and pruning need, and prediction does not. */
typedef struct gbti_node_stats {
    float gain;
    float cover;  /* the sum of hessians */
    float weight; /* XGBoost's base weight: before eta in a split, after it in a leaf */
} gbti_node_stats;

typedef struct gbti_tree {
    size_t first_node;
    uint32_t node_count;
    uint32_t depth;     /* splits on the longest path */
    uint32_t output;    /* the margin that it adds to; 0 with vector leaves */
    uint32_t leaf_size; /* 1, or the number of outputs with vector leaves */
    float weight;       /* 1 unless there was dropout */
} gbti_tree;

typedef struct gbti_forest {
    gbti_tree *trees;
    gbti_node *nodes;
    gbti_node_stats *stats; /* one for each node */
    /* Each category set is a length, followed by a bitset of that many 32-bit words. The categories
     * whose bits are set go right. */
    uint32_t *sets;
    float *leaf_values;
    size_t tree_count, node_count, set_words, leaf_value_count;

    /* For the first `exact_count` nodes of a model that compares doubles: the smallest double that
     * goes right at a numeric split. The node's `value` is the smallest such float. */
    double *exact_thresholds;
    size_t exact_count;
} gbti_forest;

GBTI_HOST_DEVICE uint32_t gbti_node_feature(const gbti_node *node) {
    return node->test & GBTI_FEATURE_MASK;
}

GBTI_HOST_DEVICE bool gbti_is_numeric_split(const gbti_node *node) {
    return node->left && !(node->test & GBTI_CATEGORY_SPLIT);
}

/* Whether a value is a category code once its fraction is dropped. XGBoost rejects every negative
 * value, but LightGBM drops the fraction first. `test` is that of a category split. */
GBTI_HOST_DEVICE bool gbti_is_code(float value, uint32_t test) {
    float least = test & GBTI_TRUNCATES_CODES ? -0x1.fffffep-1f : 0;
    return value >= least && value < GBTI_CATEGORY_LIMIT;
}

/* A code that training never saw is in no set. */
GBTI_HOST_DEVICE bool gbti_set_has(const uint32_t *set, uint32_t code) {
    return code / 32 < set[0] && gbti_has_bit(set + 1, code);
}

/* At a numeric split, or for a missing value at any. */
GBTI_HOST_DEVICE bool gbti_number_goes_right(const gbti_node *node, float value) {
    bool zero = node->test & GBTI_ZERO_IS_MISSING && value >= -GBTI_LARGEST_ZERO &&
                value <= GBTI_LARGEST_ZERO;
    if (zero || gbti_is_missing(value)) {
        return !(node->test & GBTI_MISSING_LEFT);
    }
    return value >= node->value;
}

GBTI_HOST_DEVICE bool gbti_goes_right(const gbti_node *node, const uint32_t *sets, float value) {
    if (node->test & GBTI_CATEGORY_SPLIT && !gbti_is_missing(value)) {
        return gbti_is_code(value, node->test) && gbti_set_has(sets + node->extra, (uint32_t)value);
    }
    return gbti_number_goes_right(node, value);
}

/* The index of the leaf that a dense row ends in. */
GBTI_HOST_DEVICE uint32_t gbti_find_leaf(const gbti_forest *forest, const gbti_tree *tree,
                                         const float *row) {
    const gbti_node *nodes = forest->nodes + tree->first_node;
    uint32_t id = 0;
    while (nodes[id].left) {
        const gbti_node *node = &nodes[id];
        id = node->left + gbti_goes_right(node, forest->sets, row[gbti_node_feature(node)]);
    }
    return id;
}

/* A margin is its intercept plus one leaf from each tree, added as floats in the trees' order. */
GBTI_HOST_DEVICE void gbti_add_leaf(const gbti_forest *forest, const gbti_tree *tree, uint32_t leaf,
                                    float weight, float *margins) {
    const gbti_node *node = &forest->nodes[tree->first_node + leaf];
    const float *values = tree->leaf_size > 1 ? forest->leaf_values + node->extra : &node->value;
    for (uint32_t k = 0; k < tree->leaf_size; k++) {
        margins[tree->output + k] += gbti_mulf(values[k], weight);
    }
}

/* The intercept or base margin is multiplied by `start` before the trees are added, and the sum by
 * `total`. Both are 1 but for some of LightGBM's models. */
typedef struct gbti_scaling {
    float start, total;
} gbti_scaling;

/* Some or all of a row's margins: values[0] is that of output `first`. */
typedef struct gbti_margin_span {
    float *values;
    size_t first, count;
} gbti_margin_span;
#ifndef GBT_VIEW_ONLY

/* ======== rules/tree/packed_nodes.h ======== */

/* The compact nodes that prediction traverses, on the CPU and the GPU.
 *
 * A row is first converted to integer keys that sort as its values do. Key 0 is always 0. The i-th
 * feature that the forest uses has two keys: number 2i + 1, in which missing is the smallest value,
 * and number 2i + 2, in which it is the largest. */

/* Stands for a key's number in a split that only the full gbti_node can decide. */
#define GBTI_USE_FULL_NODE UINT16_MAX

/* A node in 8 bytes. A row moves `jump` nodes forward, and one more if its key is above the
 * threshold. A leaf reads key 0 and has a jump of 0, so its `threshold` is free to hold its
 * weighted value. A split with GBTI_USE_FULL_NODE keeps its jump in `threshold`. */
typedef struct gbti_packed_node {
    uint32_t threshold;
    uint16_t key;
    uint16_t jump;
} gbti_packed_node;

/* Whether a split only compares with its threshold and has a default direction. */
GBTI_HOST_DEVICE bool gbti_is_plain_split(const gbti_node *node) {
    return (node->test & ~GBTI_MISSING_LEFT) == gbti_node_feature(node);
}

/* The kernels compare integers: a value goes right if its sort key is above this. No value passes a
 * threshold of NaN. A key of 0 is never above it and a key of UINT32_MAX always is, so those two
 * can stand for missing. */
GBTI_HOST_DEVICE uint32_t gbti_threshold_key(const gbti_node *split) {
    return (gbti_is_missing(split->value) ? UINT32_MAX : gbti_sort_key(split->value)) - 1;
}

/* The sort key, or UINT32_MAX for a missing value. Signs are random, so this must not branch. */
GBTI_HOST_DEVICE uint32_t gbti_key_missing_last(float value) {
    uint32_t bits = gbti_float_bits(value);
    uint32_t negative = 0u - (bits > GBTI_SIGN_BIT);
    return ((bits | GBTI_SIGN_BIT) ^ negative) | (0u - gbti_is_missing(value));
}

/* ======== rules/tree/input.h ======== */

/* Converts a value as a model requires, on the CPU or the GPU.
 *
 * The kernels compare floats. For a model that compares doubles, a wider value is replaced by its
 * rank among the thresholds of its feature, and goes through a copy of the trees whose thresholds
 * have been replaced in the same way. */

/* How the values of one feature are converted. */
typedef struct gbti_feature_input {
    uint32_t named_categories; /* their codes are never missing */
    bool has_sets;             /* a split reads the value as a category code, so it is not ranked */
    size_t first_threshold, threshold_count;
} gbti_feature_input;

/* The pointers are in the memory of whichever device uses the struct. */
typedef struct gbti_input_rules {
    const double *missing; /* the numbers that the model treats as missing */
    size_t missing_count;
    bool ranks;
    const double *thresholds; /* each feature's in ascending order, without those that are zero */
} gbti_input_rules;

GBTI_HOST_DEVICE bool gbti_is_nan(double value) {
    return gbti_double_bits(value) << 1 > UINT64_C(0x7ff) << 53;
}

GBTI_HOST_DEVICE bool gbti_is_nearly_zero(double value) {
    return value >= -(double)GBTI_LARGEST_ZERO && value <= (double)GBTI_LARGEST_ZERO;
}

/* The nearest float that is no farther from zero, and so has the same code. */
GBTI_HOST_DEVICE float gbti_round_toward_zero(double value) {
    float nearest = (float)value;
    bool farther = value > 0 ? nearest > value : nearest < value;
    return gbti_float_from_bits(gbti_float_bits(nearest) - farther);
}

/* A float that compares with the ranked thresholds as the value does with the real ones. A value
 * that LightGBM treats as zero is kept, so that a split can still recognise it, and every other
 * result is at least 1 away from zero. */
GBTI_HOST_DEVICE float gbti_rank_value(const double *thresholds, size_t count, double value) {
    if (gbti_is_nearly_zero(value)) {
        return (float)value;
    }
    size_t passed = 0;
    for (size_t left = count; left > 1; left -= left / 2) {
        passed += thresholds[passed + left / 2 - 1] <= value ? left / 2 : 0;
    }
    passed += count > 0 && thresholds[passed] <= value;
    return value > 0 ? (float)(passed + 1) : -(float)(count - passed + 1);
}

/* Unless `exactly` is set, the value is a float and the missing numbers are rounded to floats
 * too. */
GBTI_HOST_DEVICE bool gbti_is_listed_missing(const gbti_input_rules *input,
                                             uint32_t named_categories, double value,
                                             bool exactly) {
    bool listed = false;
    for (size_t i = 0; i < input->missing_count; i++) {
        listed |= value == (exactly ? input->missing[i] : (float)input->missing[i]);
    }
    return listed && !(value >= 0 && value < named_categories);
}

/* For a value that is read as a float. */
GBTI_HOST_DEVICE float gbti_float_input(const gbti_input_rules *input,
                                        const gbti_feature_input *feature, float value) {
    return gbti_is_listed_missing(input, feature->named_categories, value, false) ? gbti_nan()
                                                                                  : value;
}

/* For a value that is ranked. `is_wide` is false if it was given as a float. */
GBTI_HOST_DEVICE float gbti_ranked_input(const gbti_input_rules *input,
                                         const gbti_feature_input *feature, double value,
                                         bool is_wide) {
    if (gbti_is_nan(value) ||
        gbti_is_listed_missing(input, feature->named_categories, value, is_wide)) {
        return gbti_nan();
    }
    if (feature->has_sets) {
        return gbti_round_toward_zero(value);
    }
    return gbti_rank_value(input->thresholds + feature->first_threshold, feature->threshold_count,
                           value);
}

/* Loads a value and returns the float for the kernels. `missing` is the matrix's own. */
GBTI_HOST_DEVICE float gbti_load_input(const gbti_input_rules *input,
                                       const gbti_feature_input *feature, const char *place,
                                       gbt_type type, double missing) {
    if (input->ranks && gbti_is_wide_type(type)) {
        double value = gbti_load_wide(place, type);
        return value == missing ? gbti_nan() : gbti_ranked_input(input, feature, value, true);
    }
    float value = gbti_load_float(place, type, missing);
    return input->ranks ? gbti_ranked_input(input, feature, value, false)
                        : gbti_float_input(input, feature, value);
}

/* ======== rules/tree/linear.h ======== */

/* The margin of a linear model. */

/* One output's coefficients: feature f's is at f * stride, and the bias follows the last. */
typedef struct gbti_linear_weights {
    const float *coefficients;
    size_t features, stride;
} gbti_linear_weights;

GBTI_HOST_DEVICE float gbti_linear_bias(gbti_linear_weights weights) {
    return weights.coefficients[weights.features * weights.stride];
}

GBTI_HOST_DEVICE float gbti_linear_term(gbti_linear_weights weights, size_t feature, float value) {
    return gbti_is_missing(value)
               ? 0
               : gbti_mulf(value, weights.coefficients[feature * weights.stride]);
}

/* In XGBoost's order: the bias, and then each feature that is present. */
GBTI_HOST_DEVICE float gbti_add_linear_terms(gbti_linear_weights weights, const float *row,
                                             size_t feature_stride, float margin) {
    margin += gbti_linear_bias(weights);
    for (size_t f = 0; f < weights.features; f++) {
        if (!gbti_is_missing(row[f * feature_stride])) {
            margin += gbti_linear_term(weights, f, row[f * feature_stride]);
        }
    }
    return margin;
}

/* ======== rules/tree/shap.h ======== */

/* Exact SHAP values of trees, for a few rows at once on the CPU and one row per thread on the GPU.
 *
 * Let each feature be known with probability t. The probability of reaching a leaf is then a
 * product with one factor for each feature on its path: t o + (1 - t) z. As in TreeSHAP, the one
 * fraction o is 1 if the row satisfies all the path's splits on that feature, and else 0. The zero
 * fraction z is the fraction of the cover that satisfies them. A feature's Shapley value is the
 * integral over t of the leaf's value, times that product, times (o - z) divided by the feature's
 * own factor. This is a polynomial, so a few Gauss-Legendre points integrate it exactly.
 *
 * One pass over the splits serves all leaves. Products are passed down and their sums are passed
 * up. Each branch contributes the sum below it times its credit, which is the change that it makes
 * to (o - z) / factor. At a split a row goes left, goes right, or has already failed a split on the
 * same feature higher up. So every factor is one of three from a table, and nothing is divided. */

#ifndef GBTI_SHAP_LANES
#define GBTI_SHAP_LANES 8
#endif

#define GBTI_NO_SHAP_PARENT UINT32_MAX

/* A split. A tree's splits are listed in preorder. The branches on the path to one are numbered 2 x
 * level + side. The root has level 1, and branch 0 leads to it. */
typedef struct gbti_shap_split {
    gbti_node split;
    uint32_t parent; /* or GBTI_NO_SHAP_PARENT */
    uint32_t level;
    uint32_t above;        /* the branch that leads to it */
    uint32_t same_feature; /* the nearest branch above that tests the same feature, or 0 */

    /* For each side. */
    float fractions[2];      /* of the cover; also the factor for a row whose o is 0 */
    float zero_fractions[2]; /* z: the product of this feature's fractions so far */
    bool leaves[2];
} gbti_shap_split;

/* One value for a row that goes left, and one for a row that goes right. */
typedef struct gbti_left_right {
    float left, right;
} gbti_left_right;

/* A split's factors and credits at one quadrature point, for each side. The credit of a row whose o
 * is already 0 is 0. */
typedef struct gbti_shap_point {
    gbti_left_right factors[2], credits[2];
} gbti_shap_point;

typedef struct gbti_shap_tree {
    gbti_tree tree;
    size_t first_mean, first_split, first_point, first_weight;
    uint32_t split_count, points;
} gbti_shap_tree;

/* A range of trees, ready to be explained. GBT_SHAP_APPROXIMATE needs only `trees` and `means`. */
typedef struct gbti_shap_plan {
    gbti_shap_tree *trees;
    float *means; /* of the leaves below each node, weighted by cover, times the tree's weight */
    gbti_shap_split *splits;
    gbti_shap_point *points; /* all of the first split's, then the next split's */
    float *weights;          /* of the quadrature */
    size_t tree_count, mean_count, split_count, point_count, weight_count;
    size_t scratch_slots;
} gbti_shap_plan;

/* Up to GBTI_SHAP_LANES rows. All strides count floats. */
typedef struct gbti_shap_rows {
    size_t count, features;
    const float *values;
    size_t row_stride, feature_stride;
    float *out;
    size_t out_row_stride, out_stride;
    float *scratch; /* slots of one float per lane */
    size_t slot_stride;
} gbti_shap_rows;

/* The floats that a row has for each output. The bias comes after the features. */
GBTI_HOST_DEVICE size_t gbti_shap_output_size(gbt_shap_kind kind, size_t features) {
    return kind == GBT_SHAP_INTERACTIONS ? (features + 1) * (features + 1) : features + 1;
}

/* The index among those of a feature's contribution. Pass `features` for the bias. */
GBTI_HOST_DEVICE size_t gbti_contribution_index(gbt_shap_kind kind, size_t features,
                                                size_t feature) {
    return kind == GBT_SHAP_INTERACTIONS ? feature * (features + 2) : feature;
}

/* The state of a pass over one tree, for one of its outputs. */
typedef struct gbti_shap_pass {
    gbti_shap_rows rows; /* whose `out` is that output's */
    gbt_shap_kind kind;
    const uint32_t *sets;
    const gbti_shap_split *splits;
    const gbti_shap_point *table;
    uint32_t points;
    const float *means;
    size_t mean_stride;
} gbti_shap_pass;

/* A branch's first slot holds each row's o for the branch's feature. One slot follows for each
 * quadrature point, which holds the product on the way down and the sum on the way up. */
GBTI_HOST_DEVICE float *gbti_branch_slots(const gbti_shap_pass *pass, size_t number) {
    return pass->rows.scratch + number * (1 + pass->points) * pass->rows.slot_stride;
}

/* The first slots of a split's two branches: 1 where a row goes that way with o still 1, and else
 * 0. */
typedef struct gbti_direction_masks {
    float *left, *right;
} gbti_direction_masks;

GBTI_HOST_DEVICE gbti_direction_masks gbti_direction_masks_at(const gbti_shap_pass *pass,
                                                              const gbti_shap_split *entry) {
    gbti_direction_masks masks = {gbti_branch_slots(pass, 2 * (size_t)entry->level),
                                  gbti_branch_slots(pass, 2 * (size_t)entry->level + 1)};
    return masks;
}

/* The loops over lanes below have a fixed length and no aliasing, so that compilers vectorise
 * them. */

/* Returns 0 for a row that is in neither mask. Products with 0 and 1 are exact and, unlike a
 * condition, never compile to a branch. */
GBTI_HOST_DEVICE float gbti_select_by_direction(gbti_direction_masks masks, size_t lane,
                                                gbti_left_right choices) {
    return gbti_mulf(masks.left[lane], choices.left) + gbti_mulf(masks.right[lane], choices.right);
}

GBTI_HOST_DEVICE void gbti_fill_lanes(float *out, float value) {
    for (size_t lane = 0; lane < GBTI_SHAP_LANES; lane++) {
        out[lane] = value;
    }
}

GBTI_HOST_DEVICE void gbti_set_direction_masks(float *__restrict left, float *__restrict right,
                                               const float *satisfied, const uint32_t *go_right) {
    for (size_t lane = 0; lane < GBTI_SHAP_LANES; lane++) {
        float satisfies = satisfied[lane];
        left[lane] = go_right[lane] ? 0 : satisfies;
        right[lane] = go_right[lane] ? satisfies : 0;
    }
}

GBTI_HOST_DEVICE void gbti_lanes_go_right(const gbti_shap_pass *pass, gbti_node split,
                                          uint32_t *go_right) {
    const gbti_shap_rows *rows = &pass->rows;
    const float *column = rows->values + gbti_node_feature(&split) * rows->feature_stride;
    float values[GBTI_SHAP_LANES] = {0};
    for (size_t lane = 0; lane < gbti_min(GBTI_SHAP_LANES, rows->count); lane++) {
        values[lane] = column[lane * rows->row_stride];
    }
    if (!gbti_is_plain_split(&split)) {
        for (size_t lane = 0; lane < GBTI_SHAP_LANES; lane++) {
            go_right[lane] = gbti_goes_right(&split, pass->sets, values[lane]);
        }
        return;
    }
    uint32_t missing_left = (split.test & GBTI_MISSING_LEFT) != 0;
    uint32_t threshold = gbti_threshold_key(&split) + missing_left;
    for (size_t lane = 0; lane < GBTI_SHAP_LANES; lane++) {
        go_right[lane] = gbti_key_missing_last(values[lane]) + missing_left > threshold;
    }
}

GBTI_HOST_DEVICE void gbti_multiply_down(float *__restrict left, float *__restrict right,
                                         const float *above, gbti_direction_masks masks,
                                         const gbti_left_right *factors,
                                         gbti_left_right fractions) {
    gbti_left_right of_left = factors[0];
    gbti_left_right of_right = factors[1];
    for (size_t lane = 0; lane < GBTI_SHAP_LANES; lane++) {
        float neither = 1 - masks.left[lane] - masks.right[lane];
        float left_factor =
            gbti_select_by_direction(masks, lane, of_left) + gbti_mulf(neither, fractions.left);
        float right_factor =
            gbti_select_by_direction(masks, lane, of_right) + gbti_mulf(neither, fractions.right);
        left[lane] = gbti_mulf(above[lane], left_factor);
        right[lane] = gbti_mulf(above[lane], right_factor);
    }
}

GBTI_HOST_DEVICE void gbti_shap_descend(const gbti_shap_pass *pass, size_t index) {
    const gbti_shap_split *entry = &pass->splits[index];
    gbti_direction_masks masks = gbti_direction_masks_at(pass, entry);
    uint32_t go_right[GBTI_SHAP_LANES];
    gbti_lanes_go_right(pass, entry->split, go_right);
    gbti_set_direction_masks(masks.left, masks.right, gbti_branch_slots(pass, entry->same_feature),
                             go_right);
    const float *above = gbti_branch_slots(pass, entry->above);
    gbti_left_right fractions = {entry->fractions[0], entry->fractions[1]};
    for (size_t q = 0; q < pass->points; q++) {
        size_t slot = (1 + q) * pass->rows.slot_stride;
        gbti_multiply_down(masks.left + slot, masks.right + slot, above + slot, masks,
                           pass->table[index * pass->points + q].factors, fractions);
    }
}

/* Also stores this point's term of the contribution in `left`, for interactions. */
GBTI_HOST_DEVICE void gbti_sum_up(float *__restrict above, float *__restrict left,
                                  const float *right, float *__restrict total,
                                  gbti_direction_masks masks, const gbti_left_right *credits,
                                  gbti_left_right scales) {
    gbti_left_right of_left = credits[0];
    gbti_left_right of_right = credits[1];
    for (size_t lane = 0; lane < GBTI_SHAP_LANES; lane++) {
        float left_sum = gbti_mulf(left[lane], scales.left);
        float right_sum = gbti_mulf(right[lane], scales.right);
        float term = gbti_mulf(left_sum, gbti_select_by_direction(masks, lane, of_left)) +
                     gbti_mulf(right_sum, gbti_select_by_direction(masks, lane, of_right));
        above[lane] = left_sum + right_sum;
        left[lane] = term;
        total[lane] += term;
    }
}

GBTI_HOST_DEVICE void gbti_add_to_shap_output(const gbti_shap_rows *rows, size_t index,
                                              const float *amounts) {
    float *out = rows->out + index * rows->out_stride;
    for (size_t lane = 0; lane < gbti_min(GBTI_SHAP_LANES, rows->count); lane++) {
        out[lane * rows->out_row_stride] += amounts[lane];
    }
}

/* The interaction of a split's feature with one above it is the split's terms times the credit of
 * the branch above. */
GBTI_HOST_DEVICE void gbti_add_interactions(const gbti_shap_pass *pass,
                                            const gbti_shap_split *entry) {
    size_t feature = gbti_node_feature(&entry->split);
    const float *terms = gbti_direction_masks_at(pass, entry).left;
    for (const gbti_shap_split *below = entry; below->parent != GBTI_NO_SHAP_PARENT;
         below = &pass->splits[below->parent]) {
        size_t other = gbti_node_feature(&pass->splits[below->parent].split);
        gbti_direction_masks masks = gbti_direction_masks_at(pass, &pass->splits[below->parent]);
        const gbti_shap_point *table = pass->table + (size_t)below->parent * pass->points;
        float total[GBTI_SHAP_LANES] = {0};
        if (other == feature) {
            continue;
        }
        for (size_t q = 0; q < pass->points; q++) {
            const float *term = terms + (1 + q) * pass->rows.slot_stride;
            gbti_left_right credits = table[q].credits[below->above % 2];
            for (size_t lane = 0; lane < GBTI_SHAP_LANES; lane++) {
                total[lane] +=
                    gbti_mulf(term[lane], gbti_select_by_direction(masks, lane, credits));
            }
        }
        gbti_add_to_shap_output(&pass->rows, feature * (pass->rows.features + 1) + other, total);
    }
}

/* A leaf's sum is its product times its value. */
GBTI_HOST_DEVICE void gbti_shap_ascend(const gbti_shap_pass *pass, size_t index) {
    const gbti_shap_split *entry = &pass->splits[index];
    gbti_direction_masks masks = gbti_direction_masks_at(pass, entry);
    float *above = gbti_branch_slots(pass, entry->above);
    const float *means = pass->means + entry->split.left * pass->mean_stride;
    gbti_left_right scales = {entry->leaves[0] ? means[0] : 1,
                              entry->leaves[1] ? means[pass->mean_stride] : 1};
    float total[GBTI_SHAP_LANES] = {0};
    for (size_t q = 0; q < pass->points; q++) {
        size_t slot = (1 + q) * pass->rows.slot_stride;
        gbti_sum_up(above + slot, masks.left + slot, masks.right + slot, total, masks,
                    pass->table[index * pass->points + q].credits, scales);
    }
    size_t own =
        gbti_contribution_index(pass->kind, pass->rows.features, gbti_node_feature(&entry->split));
    gbti_add_to_shap_output(&pass->rows, own, total);
    if (pass->kind == GBT_SHAP_INTERACTIONS) {
        gbti_add_interactions(pass, entry);
    }
}

/* Visits the splits in preorder. After each, the splits on the way back up to the next one's parent
 * are complete. */
GBTI_HOST_DEVICE void gbti_add_exact_shap(const gbti_shap_pass *pass, uint32_t count,
                                          const float *weights) {
    float *root = gbti_branch_slots(pass, 0);
    gbti_fill_lanes(root, 1);
    for (size_t q = 0; q < pass->points; q++) {
        gbti_fill_lanes(root + (1 + q) * pass->rows.slot_stride, weights[q]);
    }
    for (uint32_t index = 0; index < count; index++) {
        gbti_shap_descend(pass, index);
        uint32_t next_parent =
            index + 1 < count ? pass->splits[index + 1].parent : GBTI_NO_SHAP_PARENT;
        for (uint32_t done = index; done != next_parent; done = pass->splits[done].parent) {
            gbti_shap_ascend(pass, done);
        }
    }
}

/* ======== rules/tree/shap_rows.h ======== */

/* The three steps of explaining rows: begin, add each tree, and finish. */

/* Zeroes a row's results and sets the bias. For a linear model that is the whole result: each
 * feature contributes its term, and none interact. `margins` and `coefficients` cover all outputs,
 * and `factor` scales the margins. */
GBTI_HOST_DEVICE void gbti_begin_explanation(const gbti_shap_rows *rows, size_t lane,
                                             gbt_shap_kind kind, const float *margins, float factor,
                                             size_t outputs, const float *coefficients) {
    size_t features = rows->features;
    size_t size = gbti_shap_output_size(kind, features);
    size_t stride = rows->out_stride;
    const float *row = rows->values + lane * rows->row_stride;
    for (size_t k = 0; k < outputs; k++) {
        float *out = rows->out + lane * rows->out_row_stride + k * size * stride;
        for (size_t index = 0; index < size; index++) {
            out[index * stride] = 0;
        }
        float bias = gbti_mulf(margins[k], factor);
        if (coefficients) {
            gbti_linear_weights weights = {coefficients + k, features, outputs};
            bias += gbti_linear_bias(weights);
            for (size_t f = 0; f < features; f++) {
                out[gbti_contribution_index(kind, features, f) * stride] =
                    gbti_linear_term(weights, f, row[f * rows->feature_stride]);
            }
        }
        out[(size - 1) * stride] = bias;
    }
}

/* Each split on a row's path contributes the change in the node's mean. */
GBTI_HOST_DEVICE void gbti_add_approximate_shap(const gbti_shap_pass *pass,
                                                const gbti_node *nodes) {
    const gbti_shap_rows *rows = &pass->rows;
    for (size_t lane = 0; lane < gbti_min(GBTI_SHAP_LANES, rows->count); lane++) {
        const float *row = rows->values + lane * rows->row_stride;
        float *out = rows->out + lane * rows->out_row_stride;
        for (size_t id = 0; nodes[id].left;) {
            size_t feature = gbti_node_feature(&nodes[id]);
            float value = row[feature * rows->feature_stride];
            size_t child = nodes[id].left + gbti_goes_right(&nodes[id], pass->sets, value);
            out[feature * rows->out_stride] +=
                pass->means[child * pass->mean_stride] - pass->means[id * pass->mean_stride];
            id = child;
        }
    }
}

GBTI_HOST_DEVICE void gbti_explain_tree(const gbti_shap_plan *plan, const gbti_shap_tree *tree,
                                        const gbti_forest *forest, gbt_shap_kind kind,
                                        const gbti_shap_rows *rows) {
    gbti_shap_pass pass = {*rows,
                           kind,
                           forest->sets,
                           plan->splits + tree->first_split,
                           plan->points + tree->first_point,
                           tree->points,
                           NULL,
                           tree->tree.leaf_size};
    size_t output_stride = gbti_shap_output_size(kind, rows->features) * rows->out_stride;
    for (size_t k = 0; k < tree->tree.leaf_size; k++) {
        pass.rows.out = rows->out + (tree->tree.output + k) * output_stride;
        pass.means = plan->means + tree->first_mean + k;
        float bias[GBTI_SHAP_LANES];
        gbti_fill_lanes(bias, pass.means[0]);
        gbti_add_to_shap_output(
            &pass.rows, gbti_contribution_index(kind, rows->features, rows->features), bias);
        if (kind == GBT_SHAP_APPROXIMATE) {
            gbti_add_approximate_shap(&pass, forest->nodes + tree->tree.first_node);
        } else if (tree->split_count > 0) {
            gbti_add_exact_shap(&pass, tree->split_count, plan->weights + tree->first_weight);
        }
    }
}

/* The trees leave a pair's interaction divided unevenly between its two entries, and each feature's
 * whole contribution on the diagonal. */
GBTI_HOST_DEVICE void gbti_symmetrise_interactions(float *matrix, size_t width, size_t stride) {
    for (size_t i = 0; i < width; i++) {
        for (size_t j = 0; j < i; j++) {
            float *below = matrix + (i * width + j) * stride;
            float *above = matrix + (j * width + i) * stride;
            float half = gbti_mulf(*below + *above, 0.5f);
            *below = *above = half;
            matrix[(i * width + i) * stride] -= half;
            matrix[(j * width + j) * stride] -= half;
        }
    }
}

GBTI_HOST_DEVICE void gbti_finish_explanation(const gbti_shap_rows *rows, size_t lane,
                                              gbt_shap_kind kind, float factor, size_t outputs) {
    size_t size = gbti_shap_output_size(kind, rows->features);
    size_t output_stride = size * rows->out_stride;
    for (size_t k = 0; kind == GBT_SHAP_INTERACTIONS && k < outputs; k++) {
        gbti_symmetrise_interactions(rows->out + lane * rows->out_row_stride + k * output_stride,
                                     rows->features + 1, rows->out_stride);
    }
    for (size_t index = 0; factor != 1 && index < outputs * size; index++) {
        rows->out[lane * rows->out_row_stride + index * rows->out_stride] *= factor;
    }
}

/* ======== rules/tree/split.h ======== */

/* Leaf weights, split gains, and the candidate splits of a feature. The formulas and their
 * roundings are XGBoost's, so that the two grow the same trees. */

typedef struct gbti_tree_params {
    float lambda, alpha, gamma;
    float min_child_weight;
    float max_delta_step; /* 0 for none */
    uint32_t max_cat_to_onehot, max_cat_threshold;
} gbti_tree_params;

/* The range that monotone constraints leave to a node's weight. */
typedef struct gbti_weight_bounds {
    float lower, upper;
} gbti_weight_bounds;

GBTI_HOST_DEVICE gbti_weight_bounds gbti_no_bounds(void) {
    gbti_weight_bounds bounds = {-FLT_MAX, FLT_MAX};
    return bounds;
}

/* Sums of gradients and hessians, dequantised. */
typedef struct gbti_grad_stats {
    double g, h;
} gbti_grad_stats;

GBTI_HOST_DEVICE gbti_grad_stats gbti_grad_stats_of(gbti_gradient_sum sum, gbti_scales scales) {
    gbti_grad_stats totals = {gbti_dequantise(sum.g, scales.g), gbti_dequantise(sum.h, scales.h)};
    return totals;
}

GBTI_HOST_DEVICE float gbti_leaf_weight(const gbti_tree_params *params, gbti_grad_stats sum,
                                        gbti_weight_bounds bounds) {
    double weight = 0;
    double excess = fabs(sum.g) - params->alpha;
    if (sum.h > 0 && excess > 0) {
        weight = excess / (sum.h + params->lambda);
        if (params->max_delta_step > 0 && weight > params->max_delta_step) {
            weight = params->max_delta_step;
        }
        weight = sum.g > 0 ? -weight : weight;
    }
    float rounded = (float)weight;
    rounded = rounded < bounds.lower ? bounds.lower : rounded;
    return rounded > bounds.upper ? bounds.upper : rounded;
}

/* Twice the reduction in loss from a leaf of this weight: G^2 / (H + lambda) if nothing constrains
 * it. */
GBTI_HOST_DEVICE float gbti_leaf_score(const gbti_tree_params *params, gbti_grad_stats sum,
                                       float weight) {
    double linear = gbti_mul(2 * sum.g, weight);
    double quadratic = gbti_mul(sum.h + params->lambda, gbti_mulf(weight, weight));
    double penalty = gbti_mul(2.0 * params->alpha, fabsf(weight));
    return (float)-(linear + quadratic + penalty);
}

/* What the split search needs to know of a node. */
typedef struct gbti_search_node {
    gbti_gradient_sum sum;
    gbti_weight_bounds bounds; /* for its children */
    float weight;
    float score;
} gbti_search_node;

/* As in XGBoost, a node's own weight and score keep to the bounds of its parent. */
GBTI_HOST_DEVICE gbti_search_node gbti_search_node_of(const gbti_tree_params *params,
                                                      gbti_scales scales, gbti_gradient_sum sum,
                                                      gbti_weight_bounds parent_bounds) {
    gbti_grad_stats totals = gbti_grad_stats_of(sum, scales);
    float weight = gbti_leaf_weight(params, totals, parent_bounds);
    gbti_search_node node = {sum, parent_bounds, weight, gbti_leaf_score(params, totals, weight)};
    return node;
}

/* Here and below, `monotone` is the direction, -1, 0 or 1, of the feature that is split on. */
GBTI_HOST_DEVICE bool gbti_violates_monotone(int monotone, float left_weight, float right_weight) {
    return monotone > 0 ? left_weight > right_weight : monotone < 0 && left_weight < right_weight;
}

GBTI_HOST_DEVICE void gbti_bound_children(int monotone, gbti_search_node children[2]) {
    if (monotone != 0) {
        float middle = (children[0].weight + children[1].weight) / 2;
        children[monotone > 0 ? 0 : 1].bounds.upper = middle;
        children[monotone > 0 ? 1 : 0].bounds.lower = middle;
    }
}

GBTI_HOST_DEVICE void gbti_make_children(const gbti_tree_params *params, gbti_scales scales,
                                         const gbti_search_node *parent, gbti_gradient_sum left_sum,
                                         int monotone, gbti_search_node children[2]) {
    gbti_gradient_sum right_sum = gbti_difference_of_gradients(parent->sum, left_sum);
    children[0] = gbti_search_node_of(params, scales, left_sum, parent->bounds);
    children[1] = gbti_search_node_of(params, scales, right_sum, parent->bounds);
    gbti_bound_children(monotone, children);
}

/* The gain of sending `left_sum` left and the rest right, or 0 if that is not allowed. */
GBTI_HOST_DEVICE float gbti_split_gain(const gbti_tree_params *params, gbti_scales scales,
                                       const gbti_search_node *node, gbti_gradient_sum left_sum,
                                       int monotone) {
    gbti_grad_stats left = gbti_grad_stats_of(left_sum, scales);
    gbti_grad_stats right =
        gbti_grad_stats_of(gbti_difference_of_gradients(node->sum, left_sum), scales);
    double lighter = left.h < right.h ? left.h : right.h;
    if (lighter <= 0 || lighter < params->min_child_weight) {
        return 0;
    }
    float left_weight = gbti_leaf_weight(params, left, node->bounds);
    float right_weight = gbti_leaf_weight(params, right, node->bounds);
    if (gbti_violates_monotone(monotone, left_weight, right_weight)) {
        return 0;
    }
    float scores =
        gbti_leaf_score(params, left, left_weight) + gbti_leaf_score(params, right, right_weight);
    float gain = scores - node->score;
    return gbti_is_finite(gain) ? gain : 0;
}

#define GBTI_MIN_SPLIT_GAIN 1e-6f

GBTI_HOST_DEVICE bool gbti_worth_splitting(const gbti_tree_params *params, float gain) {
    return gain > GBTI_MIN_SPLIT_GAIN && gain >= params->gamma;
}

/* The candidate splits of a feature with B bins, by their `order`, which breaks ties:
 *
 *   numeric     i < B: bins up to i go left, missing right. Then, only if the missing rows' sum is
 *               not zero, B + i: the top i + 1 bins go right, missing left.
 *   one-hot     2c: category c alone goes right, missing left. 2c + 1: missing goes with it.
 *   partition   Categories are sorted by gbti_category_key, and N = gbti_partition_steps.
 *               i < N: the first i + 1 go right, missing left.
 *               B + i: the last i + 1 go left, missing right with the rest. */
typedef struct gbti_split_candidate {
    float gain; /* 0 for no split */
    uint32_t feature;
    uint32_t order;
    gbti_gradient_sum left_sum;
} gbti_split_candidate;

GBTI_HOST_DEVICE bool gbti_is_better_split(const gbti_split_candidate *a,
                                           const gbti_split_candidate *b) {
    if (a->gain != b->gain) {
        return a->gain > b->gain;
    }
    return a->feature != b->feature ? a->feature < b->feature : a->order < b->order;
}

GBTI_HOST_DEVICE bool gbti_splits_one_hot(const gbti_tree_params *params, uint32_t bins) {
    return bins < params->max_cat_to_onehot;
}

GBTI_HOST_DEVICE uint32_t gbti_partition_steps(const gbti_tree_params *params, uint32_t bins) {
    return (uint32_t)gbti_max(gbti_min(bins, params->max_cat_threshold), 1) - 1;
}

/* Orders categories by their weight and then by their code, which is the key's low half. */
GBTI_HOST_DEVICE uint64_t gbti_category_key(const gbti_tree_params *params, gbti_scales scales,
                                            gbti_gradient_sum sum, uint32_t code) {
    float weight = gbti_leaf_weight(params, gbti_grad_stats_of(sum, scales), gbti_no_bounds());
    return (uint64_t)gbti_sort_key(weight) << 32 | code;
}

/* A candidate's `order`, decoded. */
typedef struct gbti_cut_point {
    bool missing_left;
    /* Numeric: how many bins go left. One-hot: the category that goes right. Partition: how many
     * of the sorted categories go right. */
    uint32_t position;
} gbti_cut_point;

GBTI_HOST_DEVICE gbti_cut_point gbti_cut_point_of(const gbti_tree_params *params, bool categorical,
                                                  uint32_t bins, uint32_t order) {
    if (categorical && gbti_splits_one_hot(params, bins)) {
        gbti_cut_point one_hot = {order % 2 == 0, order / 2};
        return one_hot;
    }
    bool first_scan = order < bins;
    gbti_cut_point point = {first_scan == categorical,
                            first_scan ? order + 1 : 2 * bins - 1 - order};
    return point;
}

/* ======== rules/tree/vector_split.h ======== */

/* Splits of trees with vector leaves, which fit all outputs at once.
 *
 * Each output has its own scales and its own gbti_search_node. The candidates and their order are
 * those of rules/tree/split.h; the second numeric scan is made if any output's missing sum is not
 * zero. Sums over the outputs are doubles that start at 0 and take the outputs in order. That goes
 * for a node's cover too, which sums gbti_dequantise of its hessians. */

/* The leaf weights of the two children, for one output. */
typedef struct gbti_child_weights {
    float left, right;
} gbti_child_weights;

/* If the two would violate a monotone constraint, both get the weight that is best for them
 * together. The split is still allowed, since other outputs may gain from it. */
GBTI_HOST_DEVICE gbti_child_weights gbti_pooled_weights(const gbti_tree_params *params,
                                                        gbti_scales scales,
                                                        const gbti_search_node *node,
                                                        gbti_grad_stats left, gbti_grad_stats right,
                                                        int monotone) {
    gbti_child_weights weights = {gbti_leaf_weight(params, left, node->bounds),
                                  gbti_leaf_weight(params, right, node->bounds)};
    if (gbti_violates_monotone(monotone, weights.left, weights.right)) {
        /* Two leaves incur lambda and alpha twice, which is equivalent to one leaf with half the
         * sums. */
        gbti_grad_stats whole = gbti_grad_stats_of(node->sum, scales);
        gbti_grad_stats half = {gbti_mul(whole.g, 0.5), gbti_mul(whole.h, 0.5)};
        weights.left = gbti_leaf_weight(params, half, node->bounds);
        weights.right = weights.left;
    }
    return weights;
}

/* One candidate, summed over the outputs so far. */
typedef struct gbti_vector_split {
    double gain, left_h, right_h;
} gbti_vector_split;

GBTI_HOST_DEVICE void gbti_add_output_to_split(const gbti_tree_params *params, gbti_scales scales,
                                               const gbti_search_node *node,
                                               gbti_gradient_sum left_sum, int monotone,
                                               gbti_vector_split *split) {
    gbti_grad_stats left = gbti_grad_stats_of(left_sum, scales);
    gbti_grad_stats right =
        gbti_grad_stats_of(gbti_difference_of_gradients(node->sum, left_sum), scales);
    gbti_child_weights weights = gbti_pooled_weights(params, scales, node, left, right, monotone);
    float scores =
        gbti_leaf_score(params, left, weights.left) + gbti_leaf_score(params, right, weights.right);
    split->gain += scores - node->score;
    split->left_h += left.h;
    split->right_h += right.h;
}

/* The gain, or 0 if the split is not allowed. min_child_weight bounds the outputs' mean. */
GBTI_HOST_DEVICE float gbti_vector_split_gain(const gbti_tree_params *params,
                                              gbti_vector_split split, uint32_t outputs) {
    double lighter = split.left_h < split.right_h ? split.left_h : split.right_h;
    if (lighter <= 0 || lighter < gbti_mul(params->min_child_weight, outputs)) {
        return 0;
    }
    float gain = (float)split.gain;
    return gbti_is_finite(gain) ? gain : 0;
}

/* gbti_make_children for one output. */
GBTI_HOST_DEVICE void gbti_make_pooled_children(const gbti_tree_params *params, gbti_scales scales,
                                                const gbti_search_node *parent,
                                                gbti_gradient_sum left_sum, int monotone,
                                                gbti_search_node children[2]) {
    gbti_gradient_sum right_sum = gbti_difference_of_gradients(parent->sum, left_sum);
    gbti_grad_stats left = gbti_grad_stats_of(left_sum, scales);
    gbti_grad_stats right = gbti_grad_stats_of(right_sum, scales);
    gbti_child_weights weights = gbti_pooled_weights(params, scales, parent, left, right, monotone);
    gbti_search_node left_child = {left_sum, parent->bounds, weights.left,
                                   gbti_leaf_score(params, left, weights.left)};
    gbti_search_node right_child = {right_sum, parent->bounds, weights.right,
                                    gbti_leaf_score(params, right, weights.right)};
    children[0] = left_child;
    children[1] = right_child;
    gbti_bound_children(monotone, children);
}

/* Categories are ordered by the dot product of their weights with the node's, both without bounds.
 * This is one output's term. */
GBTI_HOST_DEVICE double gbti_category_term(const gbti_tree_params *params, gbti_scales scales,
                                           gbti_gradient_sum node_sum,
                                           gbti_gradient_sum category_sum) {
    return gbti_mul(
        gbti_leaf_weight(params, gbti_grad_stats_of(node_sum, scales), gbti_no_bounds()),
        gbti_leaf_weight(params, gbti_grad_stats_of(category_sum, scales), gbti_no_bounds()));
}

/* In place of gbti_category_key. */
GBTI_HOST_DEVICE uint64_t gbti_vector_category_key(double dot_product, uint32_t code) {
    return (uint64_t)gbti_sort_key((float)dot_product) << 32 | code;
}

/* ======== rules/tree/sampling.h ======== */

/* Row and feature sampling.
 *
 * A tree's gradients are sampled first, and its scales are chosen from the result. A row that is
 * left out has zero gradients, but the tree still updates its margins. */

typedef struct gbti_row_sampling {
    float share; /* subsample; 1 keeps every row unchanged */
    bool by_gradient;
    uint64_t rng_key;
} gbti_row_sampling;

/* Gradient-based sampling keeps a row with probability norm / threshold, and divides its gradients
 * by that probability. `gradients` are the row's own, for each output that the tree fits. */
GBTI_HOST_DEVICE float gbti_gradient_norm(const gbti_gradient_pair *gradients, uint32_t outputs,
                                          size_t output_stride) {
    double squares = 0;
    for (uint32_t k = 0; k < outputs; k++) {
        gbti_gradient_pair gradient = gradients[k * output_stride];
        double curvature = gbti_mul(0.1, gbti_mul(gradient.h, gradient.h));
        squares += gbti_mul(gradient.g, gradient.g) + curvature;
    }
    return (float)sqrt(squares);
}

/* The threshold comes from a histogram of the norms, which is the same in any order. The width of
 * the buckets changes the number of rows kept by well under a percent, and adds no bias. */
#define GBTI_NORM_BUCKETS 2048
#define GBTI_NORM_BUCKET_SHIFT 20

GBTI_HOST_DEVICE uint32_t gbti_norm_bucket(float norm) {
    return (gbti_float_bits(norm) & ~GBTI_SIGN_BIT) >> GBTI_NORM_BUCKET_SHIFT;
}

/* The threshold at which the probabilities add up to the fraction `share` of the rows, or 0 if all
 * rows may stay. */
GBTI_HOST_DEVICE float gbti_norm_threshold(const uint64_t *bucket_counts, uint64_t rows,
                                           float share) {
    const uint32_t finite_buckets = GBTI_INFINITY_BITS >> GBTI_NORM_BUCKET_SHIFT;
    double wanted = gbti_mul((double)rows, share);
    uint64_t larger = rows - bucket_counts[0];
    double smaller_total = 0;
    double threshold = 0;
    for (uint32_t bucket = 1; bucket < finite_buckets; bucket++) {
        if (bucket_counts[bucket] == 0) {
            continue;
        }
        float middle = gbti_float_from_bits((2 * bucket + 1) << (GBTI_NORM_BUCKET_SHIFT - 1));
        smaller_total += gbti_mul((double)bucket_counts[bucket], middle);
        larger -= bucket_counts[bucket];
        double rows_left = wanted - (double)larger;
        if (rows_left > 0 && smaller_total >= gbti_mul(rows_left, middle)) {
            threshold = smaller_total / rows_left;
        }
    }
    return (float)threshold;
}

/* What a row's gradients are multiplied by, in floats; 0 if it is left out. `norm` and `threshold`
 * count only when sampling by gradient. */
GBTI_HOST_DEVICE float gbti_row_factor(const gbti_row_sampling *sampling, uint64_t row, float norm,
                                       float threshold) {
    float draw = gbti_draw_fraction(sampling->rng_key, row);
    if (!sampling->by_gradient) {
        return draw < sampling->share ? 1.0f : 0.0f;
    }
    if (!(norm < threshold)) {
        return 1;
    }
    float probability = norm / threshold;
    return probability > 0x1p-24f && draw < probability ? 1 / probability : 0;
}

/* Features are sampled for the tree, from those for each level, and from those for each node. A
 * sample consists of the features of its parent sample that have the smallest gbti_feature_key. */
typedef struct gbti_feature_sampling {
    const uint32_t *features; /* the tree's own, ascending, as a host array; null for all */
    uint32_t tree_count, level_count, node_count;
    uint64_t level_rng_key; /* a level's key is gbti_draw of this and its depth */
    uint64_t root_rng_key;  /* see gbti_child_rng_key */
} gbti_feature_sampling;

/* A node's draws follow from its path and not its number, so nodes may be grown in any order. */
GBTI_HOST_DEVICE uint64_t gbti_child_rng_key(uint64_t parent_key, bool right) {
    return gbti_draw(~parent_key, right);
}

/* No two features have the same key. With weights, the key is an exponential waiting time, which
 * draws features in proportion to their weights and those of weight 0 last. */
GBTI_HOST_DEVICE uint64_t gbti_feature_key(uint64_t rng_key, uint32_t feature,
                                           const float *weights) {
    uint32_t rank = (uint32_t)(gbti_draw(rng_key, feature) >> 32);
    if (weights && weights[feature] > 0) {
        double fraction = gbti_mul((double)rank + 0.5, 0x1p-32);
        rank = gbti_float_bits((float)(-gbti_log(fraction) / weights[feature]));
    } else if (weights) {
        rank |= GBTI_SIGN_BIT;
    }
    return (uint64_t)rank << 32 | feature;
}

/* Reorders distinct keys, and returns the largest of the `wanted` smallest. */
GBTI_HOST_DEVICE uint64_t gbti_select_key(uint64_t *keys, uint32_t count, uint32_t wanted) {
    uint32_t low = 0;
    uint32_t high = count;
    while (high - low > 1) {
        uint64_t pivot = keys[high - 1];
        uint32_t place = low;
        for (uint32_t i = low; i < high; i++) {
            uint64_t key = keys[i];
            keys[i] = keys[place];
            keys[place] = key;
            place += key <= pivot;
        }
        if (place == wanted) {
            return pivot;
        }
        low = place < wanted ? place : low;
        high = place < wanted ? high : place - 1;
    }
    return keys[low];
}

/* Samples `wanted` of the features in `from` (null for 0 to count - 1), and writes them in their
 * order. `keys` is scratch for `count` keys, and `out` may be `from`. */
GBTI_HOST_DEVICE void gbti_sample_features(const uint32_t *from, uint32_t count, uint32_t wanted,
                                           uint64_t rng_key, const float *weights, uint64_t *keys,
                                           uint32_t *out) {
    for (uint32_t i = 0; i < count; i++) {
        keys[i] = gbti_feature_key(rng_key, from ? from[i] : i, weights);
    }
    uint64_t last = gbti_select_key(keys, count, wanted);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t feature = from ? from[i] : i;
        if (gbti_feature_key(rng_key, feature, weights) <= last) {
            *out++ = feature;
        }
    }
}

/* ======== rules/tree/interactions.h ======== */

/* Interaction constraints: which features may share a path.
 *
 * A node has a mask of the listed groups that hold every feature on its path. The root's has all
 * bits set. Features in no group get a mask of none, and are then followed only by themselves. */

typedef struct gbti_interactions {
    const uint32_t *groups; /* features x words: the groups that each is in; null for no limit */
    uint32_t words;
} gbti_interactions;

#define GBTI_NO_FEATURE 0xffffffffu

/* `parent_feature` is what the node's parent splits on, or GBTI_NO_FEATURE at the root. */
GBTI_HOST_DEVICE bool gbti_may_interact(gbti_interactions limits, const uint32_t *mask,
                                        uint32_t parent_feature, uint32_t feature) {
    if (!limits.groups || parent_feature == GBTI_NO_FEATURE || feature == parent_feature) {
        return true;
    }
    const uint32_t *groups = limits.groups + (size_t)feature * limits.words;
    uint32_t shared = 0;
    for (uint32_t i = 0; i < limits.words; i++) {
        shared |= mask[i] & groups[i];
    }
    return shared != 0;
}

/* The mask of both children of a node that splits on `feature`. */
GBTI_HOST_DEVICE void gbti_narrow_interactions(gbti_interactions limits, const uint32_t *mask,
                                               uint32_t feature, uint32_t *child_mask) {
    for (uint32_t i = 0; i < limits.words; i++) {
        child_mask[i] = mask[i] & limits.groups[(size_t)feature * limits.words + i];
    }
}

/* ======== rules/tree/tree_config.h ======== */

/* The configuration for growing one tree, and the tree that a back end returns.
 *
 * Depthwise growth splits nodes in the order of their numbers. Best-first growth (lossguide) splits
 * the leaf with the largest gain, or the lowest-numbered of several. Children take the next two
 * numbers, left first. A node is split if gbti_worth_splitting accepts its best gain and the limits
 * allow. */

/* All trees of one grower have the same configuration, except for `output` and what is sampled. */
typedef struct gbti_tree_config {
    gbti_tree_params params;
    uint32_t max_depth, max_leaves; /* 0 for no limit */
    bool best_first;
    uint32_t output;    /* the first output that the tree fits */
    uint32_t leaf_size; /* how many it fits: 1, or all with vector leaves */
    float eta;          /* a leaf adds gbti_mulf(weight, eta) to its rows' margins */
    gbti_row_sampling rows;
    gbti_feature_sampling features;
} gbti_tree_config;

typedef struct gbti_grown_node {
    uint32_t left; /* 0 in a leaf, where only `cover` and `weight` count */
    uint32_t feature;
    /* Numeric: how many bins go left. Categorical: the offset in the tree's `sets` of a bitset,
     * with one 32-bit word for every 32 bins, of the categories that go right. */
    uint32_t position;
    uint32_t missing_left;
    float gain;
    float cover; /* the total of its hessians, rounded to a float */
    float weight;
} gbti_grown_node;

/* In host memory that the back end owns. It is valid until the back end grows another tree. */
typedef struct gbti_grown_tree {
    const gbti_grown_node *nodes;
    uint32_t node_count;
    const uint32_t *sets;
    const float *weights; /* with vector leaves, nodes x leaf_size in place of each `weight` */
} gbti_grown_tree;

/* ======== collective/comm.h ======== */

/* The communicator: collective operations between ranks, and the handling of errors across them.
 *
 * Every operation starts with a check, which is an all-reduce of a fixed size. A rank that has
 * failed returns to its public call and makes one last check there, with its error. That check
 * pairs with whichever check the other ranks have reached. So no rank waits for one that has left,
 * and all of them learn the error. A null communicator means a single process. */

typedef struct gbti_comm {
    gbt_collective collective;
    /* Where this rank's rows start among all training rows. Random draws use the global row
     * number. */
    uint64_t first_row, total_rows;
    gbt_error first_error; /* after a failure, nothing is exchanged until gbti_comm_recover */
    bool broken;           /* the collective itself failed, or the ranks were out of step */
} gbti_comm;

static inline size_t gbti_comm_size(const gbti_comm *comm) {
    return comm ? (size_t)comm->collective.size : 1;
}

static inline size_t gbti_comm_rank(const gbti_comm *comm) {
    return comm ? (size_t)comm->collective.rank : 0;
}

static inline uint64_t gbti_comm_first_row(const gbti_comm *comm) {
    return comm ? comm->first_row : 0;
}

static inline uint64_t gbti_comm_total_rows(const gbti_comm *comm, size_t own_rows) {
    return comm ? comm->total_rows : own_rows;
}

static inline gbt_status gbti_comm_status(const gbti_comm *comm, gbt_error *error) {
    if (error && comm->first_error.status != GBT_OK) {
        *error = comm->first_error;
    }
    return comm->first_error.status;
}

/* Whether the ranks can never exchange anything again. */
static inline bool gbti_comm_is_broken(const gbti_comm *comm) {
    return comm && comm->broken;
}

/* Forgets a failure that every rank has learned of, so that the object outlives a failed call. All
 * ranks must call it at the same point, after gbti_comm_finish. A broken communicator stays so. */
static inline void gbti_comm_recover(gbti_comm *comm) {
    if (comm && !comm->broken) {
        memset(&comm->first_error, 0, sizeof comm->first_error);
    }
}

static inline bool gbti_comm_succeeded(gbti_comm *comm, const char *operation, int code) {
    if (code != 0) {
        comm->broken = true;
        gbti_fail(&comm->first_error, GBT_ERROR_CALLBACK,
                  "the collective's %s returned %d on rank %d", operation, code,
                  comm->collective.rank);
    }
    return code == 0;
}

/* An all-reduce with no check before it. */
static inline bool gbti_comm_reduce_unchecked(gbti_comm *comm, int64_t *values, size_t count) {
    const gbt_collective *collective = &comm->collective;
    return gbti_comm_succeeded(comm, "all_reduce",
                               collective->all_reduce(collective->user, values, count));
}

/* Gives every rank the error of the lowest rank that has one, which a binary search finds. The
 * message is all-reduced with one byte in each value, which needs no allocation and no common byte
 * order. */
static inline void gbti_comm_broadcast_error(gbti_comm *comm, const gbt_error *own) {
    int first = 0;
    for (int end = comm->collective.size; end - first > 1;) {
        int middle = first + (end - first) / 2;
        int64_t below = own && comm->collective.rank < middle;
        if (!gbti_comm_reduce_unchecked(comm, &below, 1)) {
            return;
        }
        *(below > 0 ? &end : &first) = middle;
    }
    gbt_error *first_error = &comm->first_error; /* all zero so far */
    if (own && comm->collective.rank == first) {
        gbti_fail(first_error, own->status, "rank %d: ", first);
        gbti_append_message(first_error, own->message);
    }
    int64_t values[sizeof first_error->message];
    values[0] = first_error->status;
    for (size_t i = 1; i < GBTI_COUNT_OF(values); i++) {
        values[i] = (unsigned char)first_error->message[i - 1];
    }
    if (gbti_comm_reduce_unchecked(comm, values, GBTI_COUNT_OF(values))) {
        first_error->status = (gbt_status)values[0];
        for (size_t i = 1; i < GBTI_COUNT_OF(values); i++) {
            first_error->message[i - 1] = (char)values[i];
        }
    }
}

#define GBTI_MAX_RANKS 65536
#define GBTI_TAG_BITS 15

/* Checks that no rank has failed, and that all are about to do the same thing. `own` is this rank's
 * error, or null. `tag` identifies the next operation. The ranks' hashes of it are all equal
 * exactly when the square of their sum is the number of ranks times the sum of their squares. */
static inline gbt_status gbti_comm_check(gbti_comm *comm, const gbt_error *own, uint64_t tag,
                                         gbt_error *error) {
    int64_t hash = (int64_t)(gbti_draw(tag, 0) >> (64 - GBTI_TAG_BITS));
    int64_t sums[3] = {own != NULL, hash, hash * hash};
    if (comm->first_error.status == GBT_OK &&
        gbti_comm_reduce_unchecked(comm, sums, GBTI_COUNT_OF(sums))) {
        if (sums[0] > 0) {
            gbti_comm_broadcast_error(comm, own);
        } else if (sums[1] * sums[1] != sums[2] * comm->collective.size) {
            comm->broken = true;
            gbti_fail(&comm->first_error, GBT_ERROR_ARGUMENT,
                      "the ranks are out of step; each must make the same calls");
        }
    }
    return gbti_comm_status(comm, error);
}

/* The last exchange of a public call. `error` holds this rank's outcome; if any rank failed, all
 * return its error. */
static inline gbt_status gbti_comm_finish(gbti_comm *comm, gbt_error *error) {
    if (!comm) {
        return error->status;
    }
    return gbti_comm_check(comm, error->status != GBT_OK ? error : NULL, UINT64_MAX, error);
}

/* Replaces each value with its sum over the ranks. */
static inline gbt_status gbti_allreduce(gbti_comm *comm, int64_t *values, size_t count,
                                        gbt_error *error) {
    if (!comm) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_comm_check(comm, NULL, count, error));
    gbti_comm_reduce_unchecked(comm, values, count);
    return gbti_comm_status(comm, error);
}

/* The same for exact sums. */
static inline gbt_status gbti_allreduce_exact_sums(gbti_comm *comm, gbti_sum *sums, size_t count,
                                                   gbt_error *error) {
    for (size_t i = 0; comm && i < count; i++) {
        gbti_sum_carry(&sums[i]);
    }
    return gbti_allreduce(comm, (int64_t *)(void *)sums, count * GBTI_SUM_WORDS, error);
}

/* The collective's all_to_all, which every rank must have. */
static inline gbt_status gbti_alltoall(gbti_comm *comm, const void *own, size_t size, void *all,
                                       gbt_error *error) {
    GBTI_TRY(gbti_comm_check(comm, NULL, size + 1, error));
    gbti_comm_succeeded(comm, "all_to_all",
                        comm->collective.all_to_all(comm->collective.user, own, size, all));
    return gbti_comm_status(comm, error);
}

/* The prefix sums of one count from each rank. */
typedef struct gbti_rank_offsets {
    int64_t *starts; /* each rank's offset, and then the total; the caller frees it */
    size_t largest;
} gbti_rank_offsets;

static inline gbt_status gbti_comm_offsets(gbti_comm *comm, gbti_heap *heap, size_t amount,
                                           gbti_rank_offsets *all, gbt_error *error) {
    size_t ranks = gbti_comm_size(comm);
    all->largest = 0;
    GBTI_TRY(GBTI_CALLOC(heap, all->starts, ranks + 1, error));
    all->starts[gbti_comm_rank(comm) + 1] = (int64_t)amount;
    GBTI_TRY(gbti_allreduce(comm, all->starts + 1, ranks, error));
    for (size_t rank = 0; rank < ranks; rank++) {
        all->largest = gbti_max(all->largest, (size_t)all->starts[rank + 1]);
        all->starts[rank + 1] += all->starts[rank];
    }
    return GBT_OK;
}

/* Replaces the value with the largest of the ranks'. */
static inline gbt_status gbti_allreduce_max(gbti_comm *comm, gbti_heap *heap, size_t *value,
                                            gbt_error *error) {
    gbti_rank_offsets values;
    GBTI_TRY(gbti_comm_offsets(comm, heap, *value, &values, error));
    *value = values.largest;
    gbti_free(heap, values.starts);
    return GBT_OK;
}

/* Sets `first_row` and `total_rows`. */
static inline gbt_status gbti_comm_count_rows(gbti_comm *comm, gbti_heap *heap, size_t own_rows,
                                              gbt_error *error) {
    if (!comm) {
        return GBT_OK;
    }
    gbti_rank_offsets rows;
    GBTI_TRY(gbti_comm_offsets(comm, heap, own_rows, &rows, error));
    comm->first_row = (uint64_t)rows.starts[comm->collective.rank];
    comm->total_rows = (uint64_t)rows.starts[comm->collective.size];
    gbti_free(heap, rows.starts);
    return GBT_OK;
}

/* All the ranks' bytes, concatenated in rank order. */
typedef struct gbti_gathered {
    char *bytes;
    int64_t *starts; /* each rank's offset, and then the total */
} gbti_gathered;

static inline void gbti_free_gathered(gbti_heap *heap, gbti_gathered *all) {
    gbti_free(heap, all->bytes);
    gbti_free(heap, all->starts);
    all->bytes = NULL;
    all->starts = NULL;
}

/* The collective gathers equal sizes, so each rank pads its bytes to the largest. The padding is
 * removed afterwards. */
static inline gbt_status gbti_allgather_padded(gbti_comm *comm, gbti_heap *scratch, const void *own,
                                               size_t size, size_t padded_size,
                                               const gbti_gathered *all, gbt_error *error) {
    char *padded = NULL;
    GBTI_TRY(GBTI_CALLOC(scratch, padded, padded_size, error));
    if (size > 0) {
        memcpy(padded, own, size);
    }
    GBTI_TRY(gbti_comm_check(comm, NULL, ~(uint64_t)padded_size - 1, error));
    int code = comm->collective.all_gather(comm->collective.user, padded, padded_size, all->bytes);
    for (size_t rank = 1; rank < gbti_comm_size(comm); rank++) {
        memmove(all->bytes + all->starts[rank], all->bytes + rank * padded_size,
                (size_t)(all->starts[rank + 1] - all->starts[rank]));
    }
    gbti_comm_succeeded(comm, "all_gather", code);
    return gbti_comm_status(comm, error);
}

/* Gathers `size` bytes from each rank; the sizes may differ. The result is on `heap`, and
 * gbti_free_gathered frees it early. */
static inline gbt_status gbti_allgatherv(gbti_comm *comm, gbti_heap *heap, const void *own,
                                         size_t size, gbti_gathered *all, gbt_error *error) {
    gbti_rank_offsets sizes;
    GBTI_TRY(gbti_comm_offsets(comm, heap, size, &sizes, error));
    all->starts = sizes.starts;
    size_t padded_total = gbti_saturating_mul(sizes.largest, gbti_comm_size(comm));
    GBTI_TRY(GBTI_CALLOC(heap, all->bytes, padded_total, error));
    if (!comm) {
        if (size > 0) {
            memcpy(all->bytes, own, size);
        }
        return GBT_OK;
    }
    gbti_heap scratch = gbti_heap_within(heap);
    gbt_status status = gbti_allgather_padded(comm, &scratch, own, size, sizes.largest, all, error);
    gbti_heap_destroy(&scratch);
    return status;
}

/* Initialises `storage` and points `*comm` at it, or sets `*comm` to null if there is no
 * collective. An invalid collective fails on this rank only, since it cannot be used to tell the
 * others. */
static inline gbt_status gbti_comm_join(const gbt_collective *collective, gbti_comm *storage,
                                        gbti_comm **comm, gbt_error *error) {
    *comm = NULL;
    if (!collective || collective->size == 0) {
        return GBT_OK;
    }
    if (collective->rank < 0 || collective->rank >= collective->size ||
        collective->size > GBTI_MAX_RANKS) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "a collective cannot have rank %d of %d",
                         collective->rank, collective->size);
    }
    if (!collective->all_reduce || !collective->all_gather) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "the collective lacks all_reduce or all_gather");
    }
    memset(storage, 0, sizeof *storage);
    storage->collective = *collective;
    *comm = storage;
    return GBT_OK;
}

/* ======== data/matrix.h ======== */

/* What the library adds to gbt_matrix: its own layouts, and ways to read a part of one. */

/* The library's own layouts, dense and sparse, whose values are computed as they are read. */
#define GBTI_LAYOUT_COMPUTED ((gbt_layout)(GBT_LAYOUT_ARROW + 1))
#define GBTI_LAYOUT_COMPUTED_CSC ((gbt_layout)(GBT_LAYOUT_ARROW + 2))
#define GBTI_LAYOUT_PANELS ((gbt_layout)(GBT_LAYOUT_ARROW + 3)) /* see bins/cuts/column_view.c */

static inline bool gbti_has_sparse_columns(const gbt_matrix *x) {
    return x->layout == GBT_LAYOUT_CSC || x->layout >= GBTI_LAYOUT_COMPUTED_CSC;
}

static inline bool gbti_is_sparse(const gbt_matrix *x) {
    return x->layout == GBT_LAYOUT_CSR || gbti_has_sparse_columns(x);
}

static inline bool gbti_is_on_gpu(const gbt_matrix *x) {
    return x->device.kind == GBT_GPU;
}

/* One value of a matrix, and its position. */
typedef struct gbti_located_value {
    size_t row, column;
    float value;
} gbti_located_value;

/* A rectangle of a matrix. */
typedef struct gbti_window {
    size_t first_row, rows;
    size_t first_column, columns;
} gbti_window;

/* Iterates over a matrix's rows in slices, which are never CSC; see data/slices.c. */
typedef struct gbti_slices {
    const gbt_matrix *whole;
    const uint32_t *columns;
    size_t column_count;
    uint32_t *cursors; /* per column, its entries that have been read; null unless it is CSC */
    uint32_t *starts;  /* for all rows */
    uint32_t *indices;
    float *values;
    size_t capacity; /* in entries */

    size_t first_row;
    gbt_matrix x; /* the current slice */
} gbti_slices;

/* Defined by gbt_hip.hip. Copies one of the arrays of `x` from its GPU; `what` names it in a
 * message. */
GBTI_EXTERN gbt_status gbti_hip_download(gbti_heap *heap, const gbt_matrix *x, const char *what,
                                         void *to, const void *from, size_t bytes,
                                         gbt_error *error);

/* ======== data/context.h ======== */

/* The context of a call: its memory, its threads and its communicator. */

/* Its functions are for a back end that is compiled apart from gbt.h, and are null without one. */
typedef struct gbti_context {
    gbti_heap *heap; /* for all host memory */
    gbti_pool pool;
    gbti_comm *comm; /* null unless the rows are shared among ranks */
    /* Copies a window as row-major floats, with NaN for missing. Workers of the pool may call it.
     */
    void (*copy_window)(const gbt_matrix *x, gbti_window window, float *out);
    size_t (*stored_values)(const gbt_matrix *x);
    /* See data/slices.c. Free the slices' `cursors` once they have been read. */
    gbt_status (*open_slices)(gbti_heap *heap, const gbt_matrix *x, gbti_slices *slices,
                              gbt_error *error);
    bool (*next_slice)(gbti_slices *slices);
    /* For GBT_LAYOUT_CSR; workers may call them. The first counts the stored entries of some rows,
     * in constant time. The second copies one row's present entries, and returns how many. */
    size_t (*count_entries)(const gbt_matrix *x, size_t first, size_t count);
    size_t (*copy_entries)(const gbt_matrix *x, size_t row, uint32_t *columns, float *values);
} gbti_context;

/* Opens `scratch` within the context's heap, and returns a context that allocates from it. */
static inline gbti_context gbti_scratch_context(const gbti_context *ctx, gbti_heap *scratch) {
    gbti_context copy = *ctx;
    *scratch = gbti_heap_within(ctx->heap);
    copy.heap = scratch;
    return copy;
}

/* ======== data/dataset.h ======== */

/* The part of a gbt_data that a back end reads. */

typedef struct gbti_dataset {
    gbti_meta_info info;
    const float *base_margin;    /* rows x outputs, or null to start from the intercepts */
    const struct gbt_bins *bins; /* null for raw data */
    /* Null, or the cuts that raw data is to be binned by; see bins/given_cuts.h. */
    const gbti_cuts *given_cuts;
    gbt_matrix x; /* with `bins` it is their shape, and has no values */
} gbti_dataset;

/* ======== bins/bins.h ======== */

/* How the host stores bin indices, and where each bin lies in a histogram.
 *
 * Features are stored in groups. A dense group holds its indices row by row, at most half a cache
 * line to a row, and its part of a histogram fits the second-level cache. A sparse group lists, for
 * each row, the histogram bins that the row adds to.
 *
 * In a histogram a feature has its bins, then one for missing unless it is sparse, then padding to
 * a whole cache line. With several outputs, a group's part holds all its bins for one output and
 * then for the next. All ranks have the same layout, and differ only in their rows. */

typedef enum gbti_storage {
    GBTI_ONE_BYTE,
    GBTI_TWO_BYTES,
    GBTI_SPARSE,
    GBTI_NOT_STORED /* all rows have the same bin */
} gbti_storage;

/* One feature's bin index for every row. */
typedef struct gbti_bin_column {
    uint8_t *bytes;
    size_t stride; /* in bytes */
} gbti_bin_column;

typedef struct gbti_binned_feature {
    gbti_storage storage;
    uint32_t bins; /* also the index that stands for missing */
    bool categorical;
    uint32_t group;
    size_t present;          /* values in the table that the layout was chosen for */
    size_t histogram_offset; /* in its group's part of a histogram */
    gbti_bin_column stored;  /* in its group */
    gbti_bin_column column;  /* the same, or a contiguous copy that is quicker to partition by */
} gbti_binned_feature;

typedef struct gbti_group {
    gbti_storage storage;
    const uint32_t *features; /* ascending */
    size_t feature_count;
    size_t histogram_offset, histogram_size; /* its part of a histogram */
    size_t entries;                          /* the indices that it stores */
    gbti_bin_column rows;                    /* dense */
    uint32_t *row_starts, *row_bins;         /* sparse, as in CSR; a row's histogram bins ascend */
} gbti_group;

/* See bins/cache_file.c. */
typedef struct gbti_cache_file {
    bool is_open;
    int descriptor;
    size_t size;
    uint8_t *bytes; /* null until it is mapped */
} gbti_cache_file;

typedef struct gbti_host_bins {
    size_t rows;
    gbti_cuts cuts;
    gbti_binned_feature *features;
    gbti_group *groups; /* the dense ones first */
    size_t group_count;
    size_t histogram_size;     /* of a histogram */
    size_t largest_group_size; /* of any one group */
    uint32_t max_feature_bins; /* of any feature */
    uint32_t max_categories;
    size_t bytes; /* about what the groups take */

    /* Null unless the groups lie in a mapped file. A pass then reads `window_pages` at a time, and
     * releases the rows that it has read. */
    const gbti_cache_file *cache;
    size_t window_pages;
    void (*release_rows)(const struct gbti_host_bins *binned, size_t first, size_t end);

    bool sparse; /* whether the matrix was */
    /* The entries in CSC form, to partition rows by a sparse feature. Null if the matrix was dense,
     * or the groups lie in a file. */
    uint64_t *entry_starts;
    uint32_t *entry_rows;
    uint16_t *entry_bins;

    /* Null, or the same rows cut at a model's other thresholds; see bins/model_bins.c. */
    struct gbti_host_bins *model_bins;
    bool skips_column_copies; /* since no tree is grown on it */
} gbti_host_bins;

struct gbt_bins {
    gbti_heap heap;
    gbti_host_bins indices;
    gbti_cache_file cache;
    int max_bin;
    double matrix_missing; /* as the caller gave it, for models to remember */
    /* The matrix without its values: its size, whether it was sparse, and what counted as missing
     * when it was binned. */
    gbt_matrix shape;
};

static inline uint32_t gbti_two_byte_bin(const uint8_t *bytes) {
    uint16_t bin;
    memcpy(&bin, bytes, sizeof bin);
    return bin;
}

/* For a feature that is not stored sparsely. */
static inline uint32_t gbti_dense_bin_at(const gbti_binned_feature *feature, size_t row) {
    if (feature->storage == GBTI_NOT_STORED) {
        return feature->present > 0 ? 0 : feature->bins;
    }
    const uint8_t *bin = feature->stored.bytes + row * feature->stored.stride;
    return feature->storage == GBTI_TWO_BYTES ? gbti_two_byte_bin(bin) : *bin;
}

/* For a sparse feature, by a search in the row. */
static inline uint32_t gbti_sparse_bin_at(const gbti_host_bins *binned,
                                          const gbti_binned_feature *feature, size_t row) {
    const gbti_group *group = &binned->groups[feature->group];
    uint32_t first = (uint32_t)feature->histogram_offset;
    uint32_t end = group->row_starts[row + 1];
    uint32_t entry = gbti_lower_bound(group->row_bins, group->row_starts[row], end, first);
    bool present = entry < end && group->row_bins[entry] - first < feature->bins;
    return present ? group->row_bins[entry] - first : feature->bins;
}

/* The feature that one of a sparse group's histogram bins belongs to. */
static inline uint32_t gbti_feature_of_group_bin(const gbti_host_bins *binned,
                                                 const gbti_group *group, uint32_t bin) {
    const uint32_t *features = group->features;
    for (size_t left = group->feature_count; left > 1; left -= left / 2) {
        features += binned->features[features[left / 2]].histogram_offset <= bin ? left / 2 : 0;
    }
    return *features;
}

/* ======== bins/packed.h ======== */

/* Bin indices in the form that a GPU trains on, and what a GPU is asked to make them from.
 *
 * A dense table is row-major. A row is padded with zeroes to 16 bytes, or else to a multiple of 32,
 * so that gathering it touches whole memory sectors. Missing has the feature's number of bins for
 * its index. Indices take one byte if those of every feature fit in one, and else two.
 *
 * A sparse table lists each row's present values in the order of their features. An entry is its
 * bin's number among the bins of all features. */

typedef struct gbti_packed_bins {
    size_t rows;

    uint8_t *dense; /* null if the table is sparse */
    size_t row_bytes;
    uint32_t index_bytes;

    size_t *row_starts; /* each row's first entry, and then their count; null if it is dense */
    uint32_t *entry_bins;
} gbti_packed_bins;

/* For a dense table. */
GBTI_HOST_DEVICE uint32_t gbti_packed_bin_at(const gbti_packed_bins *table, size_t row,
                                             size_t feature) {
    const uint8_t *bytes = table->dense + row * table->row_bytes;
    return table->index_bytes == 1 ? bytes[feature]
                                   : ((const uint16_t *)(const void *)bytes)[feature];
}

typedef struct gbti_device_binning {
    gbti_dataset set; /* its matrix, weights and given cuts count */
    const uint32_t *category_limits;
    uint32_t max_bin;
    int device_index;

    /* The results, on the context's heap. */
    gbti_cuts cuts;
    uint32_t *present; /* each feature's number of values */
    gbti_packed_bins table;
} gbti_device_binning;

/* Returns GBT_ERROR_DATA at a value that is not gbti_is_trainable. */
typedef gbt_status (*gbti_device_binner)(const gbti_context *ctx, gbti_device_binning *binning,
                                         gbt_error *error);

/* Defined by gbt_hip.hip. */
GBTI_EXTERN gbt_status gbti_hip_make_bins(const gbti_context *ctx, gbti_device_binning *binning,
                                          gbt_error *error);

/* ======== bins/given_cuts.h ======== */

/* Binning by the cuts of other bins.
 *
 * A column gains one bin for its values at or above the last cut, or bins for new categories.
 * Putting such values in the last bin would be wrong, because a split can sit on the last cut. */

/* Appends the cuts of `feature` to `cuts`, which has those of the features before it. `largest` is
 * the column's largest value, or NaN if it has none. */
static inline gbt_status gbti_append_given_cuts(gbti_heap *heap, const gbti_cuts *given,
                                                size_t feature, bool categorical, float largest,
                                                gbti_cuts *cuts, gbt_error *error) {
    const float *values = given->values + given->starts[feature];
    size_t given_bins = given->starts[feature + 1] - given->starts[feature];
    size_t bins = given_bins;
    if (!gbti_is_missing(largest)) {
        bins = categorical ? gbti_max(bins, (size_t)largest + 1)
                           : bins + (largest >= values[bins - 1]);
    }
    if (bins > GBTI_MAX_BINS) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "column %zu has values beyond the last cut of cuts_from, and no room for "
                         "another bin; lower max_bin",
                         feature);
    }
    size_t first = cuts->starts[feature];
    GBTI_TRY(GBTI_RESERVE(heap, cuts->values, first + bins, error));
    memcpy(cuts->values + first, values, given_bins * sizeof *values);
    for (size_t bin = given_bins; bin < bins; bin++) {
        cuts->values[first + bin] = categorical ? 0 : gbti_closing_cut(largest);
    }
    cuts->starts[feature + 1] = first + bins;
    return GBT_OK;
}

/* ======== bins/thresholds.h ======== */

/* Mapping the thresholds of trees to bin indices, so that binned rows can go through them.
 *
 * A value's index is the number of cuts that are at most the value. If a threshold is one of the
 * cuts, `value >= threshold` holds exactly when it holds for their indices. Where the rows also
 * have model bins, the sum of the two indices is the index among both sets of cuts. */

#define GBTI_MAX_SPLIT_THRESHOLDS 3

/* Lists the values at which a numeric split changes its answer, and returns how many: its
 * threshold, and the bounds of what it takes for zero if that counts as missing. */
static inline size_t gbti_list_split_thresholds(const gbti_node *split, float *thresholds) {
    thresholds[0] = split->value;
    thresholds[1] = -GBTI_LARGEST_ZERO;
    thresholds[2] = gbti_key_value(gbti_sort_key(GBTI_LARGEST_ZERO) + 1);
    return split->test & GBTI_ZERO_IS_MISSING ? GBTI_MAX_SPLIT_THRESHOLDS : 1;
}

static inline uint32_t gbti_count_cuts_up_to(const gbti_cuts *cuts, size_t feature, float value) {
    uint32_t bins = (uint32_t)(cuts->starts[feature + 1] - cuts->starts[feature]);
    return gbti_find_bin(cuts->values + cuts->starts[feature], bins + 1, value);
}

/* Whether no bin of a numeric feature can have values on both sides of the threshold. */
static inline bool gbti_is_cut_at(const gbti_host_bins *binned, size_t feature, float threshold) {
    const float *cuts = binned->cuts.values + binned->cuts.starts[feature];
    uint32_t passed = gbti_count_cuts_up_to(&binned->cuts, feature, threshold);
    if (passed == 0) {
        return threshold == -gbti_infinity();
    }
    return passed == binned->features[feature].bins || cuts[passed - 1] == threshold;
}

/* What it takes to tell which way each row goes at a split. */
typedef enum gbti_split_need {
    GBTI_NEEDS_BINS,
    GBTI_NEEDS_MODEL_BINS,
    GBTI_NEEDS_VALUES
} gbti_split_need;

static inline gbti_split_need gbti_need_of_split(const gbti_host_bins *binned,
                                                 const gbti_node *split) {
    size_t feature = gbti_node_feature(split);
    if (feature >= binned->cuts.features) {
        return GBTI_NEEDS_VALUES;
    }
    if (binned->features[feature].categorical || binned->features[feature].present == 0) {
        return GBTI_NEEDS_BINS; /* a code is its own index, and missing takes the default */
    }
    if (split->test & GBTI_CATEGORY_SPLIT) {
        return GBTI_NEEDS_VALUES;
    }
    gbti_split_need need = GBTI_NEEDS_BINS;
    float thresholds[GBTI_MAX_SPLIT_THRESHOLDS];
    size_t count = gbti_list_split_thresholds(split, thresholds);
    for (size_t i = 0; i < count; i++) {
        if (gbti_is_cut_at(binned, feature, thresholds[i])) {
            continue;
        }
        if (!binned->model_bins || !gbti_is_cut_at(binned->model_bins, feature, thresholds[i])) {
            return GBTI_NEEDS_VALUES;
        }
        need = GBTI_NEEDS_MODEL_BINS;
    }
    return need;
}

/* Fails unless the bins decide every split of the trees from `first` to before `end`. */
static inline gbt_status gbti_check_splits_on_bins(const gbti_host_bins *binned,
                                                   const gbti_forest *forest, size_t first,
                                                   size_t end, bool *needs_model_bins,
                                                   gbt_error *error) {
    *needs_model_bins = false;
    for (size_t tree = first; tree < end; tree++) {
        const gbti_node *nodes = forest->nodes + forest->trees[tree].first_node;
        for (const gbti_node *node = nodes; node < nodes + forest->trees[tree].node_count; node++) {
            gbti_split_need need = node->left ? gbti_need_of_split(binned, node) : GBTI_NEEDS_BINS;
            if (need == GBTI_NEEDS_VALUES) {
                return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                                 "tree %zu was grown on other cuts, and splits a bin of column %u; "
                                 "bin the data with cuts_from or for_model in its options",
                                 tree, gbti_node_feature(node));
            }
            *needs_model_bins |= need == GBTI_NEEDS_MODEL_BINS;
        }
    }
    return GBT_OK;
}

/* Trees whose splits test bin indices. Nodes keep their numbers. */
typedef struct gbti_index_forest {
    gbti_forest forest;
    const gbti_host_bins *binned;
    const gbti_host_bins *model_bins; /* null unless their indices are to be added */
} gbti_index_forest;

static inline uint32_t gbti_index_of_value(const gbti_index_forest *mapped, size_t feature,
                                           float value) {
    uint32_t index = gbti_count_cuts_up_to(&mapped->binned->cuts, feature, value);
    if (mapped->model_bins) {
        index += gbti_count_cuts_up_to(&mapped->model_bins->cuts, feature, value);
    }
    return index;
}

/* Gives a split an empty set of `words` words, and returns them in `bits`. */
static inline gbt_status gbti_add_index_set(gbti_heap *heap, gbti_forest *forest, gbti_node *split,
                                            uint32_t words, uint32_t **bits, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(heap, forest->sets, forest->set_words + 1 + words, error));
    split->test = (split->test & ~GBTI_TRUNCATES_CODES) | GBTI_CATEGORY_SPLIT;
    split->extra = (uint32_t)forest->set_words;
    forest->sets[forest->set_words] = words;
    *bits = forest->sets + forest->set_words + 1;
    memset(*bits, 0, words * sizeof **bits);
    forest->set_words += 1 + words;
    return GBT_OK;
}

/* A split that takes zero for missing has up to three thresholds, so it becomes the set of the
 * indices that go right. */
static inline gbt_status gbti_map_zero_split(gbti_heap *heap, gbti_index_forest *mapped,
                                             gbti_node *split, gbt_error *error) {
    size_t feature = gbti_node_feature(split);
    float thresholds[GBTI_MAX_SPLIT_THRESHOLDS];
    gbti_list_split_thresholds(split, thresholds);
    uint32_t first_right = gbti_index_of_value(mapped, feature, thresholds[0]);
    uint32_t first_zero = gbti_index_of_value(mapped, feature, thresholds[1]);
    uint32_t end_zero = gbti_index_of_value(mapped, feature, thresholds[2]);
    uint32_t end = gbti_index_of_value(mapped, feature, gbti_infinity());
    uint32_t *bits = NULL;
    GBTI_TRY(gbti_add_index_set(heap, &mapped->forest, split, end / 32 + 1, &bits, error));
    for (uint32_t index = 0; index < end; index++) {
        bool zero = index >= first_zero && index < end_zero;
        bool right = zero ? !(split->test & GBTI_MISSING_LEFT) : index >= first_right;
        bits[index / 32] |= (uint32_t)right << index % 32;
    }
    return GBT_OK;
}

static inline gbt_status gbti_map_split(gbti_heap *heap, const gbti_forest *from,
                                        gbti_index_forest *mapped, gbti_node *split,
                                        gbt_error *error) {
    size_t feature = gbti_node_feature(split);
    if (split->test & GBTI_CATEGORY_SPLIT) {
        const uint32_t *set = from->sets + split->extra;
        uint32_t *bits = NULL;
        GBTI_TRY(gbti_add_index_set(heap, &mapped->forest, split, set[0], &bits, error));
        memcpy(bits, set + 1, set[0] * sizeof *bits);
        return GBT_OK;
    }
    if (mapped->binned->features[feature].categorical) {
        return GBT_OK;
    }
    if (split->test & GBTI_ZERO_IS_MISSING) {
        return gbti_map_zero_split(heap, mapped, split, error);
    }
    split->value = (float)gbti_index_of_value(mapped, feature, split->value);
    return GBT_OK;
}

static inline gbt_status gbti_copy_leaf_vector(gbti_heap *heap, const gbti_forest *from,
                                               uint32_t size, gbti_forest *to, gbti_node *leaf,
                                               gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(heap, to->leaf_values, to->leaf_value_count + size, error));
    memcpy(to->leaf_values + to->leaf_value_count, from->leaf_values + leaf->extra,
           size * sizeof *to->leaf_values);
    leaf->extra = (uint32_t)to->leaf_value_count;
    to->leaf_value_count += size;
    return GBT_OK;
}

static inline gbt_status gbti_map_tree(gbti_heap *heap, const gbti_forest *from,
                                       const gbti_tree *tree, gbti_index_forest *mapped,
                                       gbt_error *error) {
    gbti_forest *to = &mapped->forest;
    GBTI_TRY(GBTI_RESERVE(heap, to->trees, to->tree_count + 1, error));
    GBTI_TRY(GBTI_RESERVE(heap, to->nodes, to->node_count + tree->node_count, error));
    to->trees[to->tree_count] = *tree;
    to->trees[to->tree_count++].first_node = to->node_count;
    for (uint32_t id = 0; id < tree->node_count; id++) {
        gbti_node *node = &to->nodes[to->node_count++];
        *node = from->nodes[tree->first_node + id];
        if (node->left) {
            GBTI_TRY(gbti_map_split(heap, from, mapped, node, error));
        } else if (tree->leaf_size > 1) {
            GBTI_TRY(gbti_copy_leaf_vector(heap, from, tree->leaf_size, to, node, error));
        }
    }
    return GBT_OK;
}

/* Maps the trees from `first` to before `end` into arrays on `heap`. Those of weight 0 are left out
 * unless `keeps_all`. */
static inline gbt_status gbti_map_trees_to_bins(gbti_heap *heap, const gbti_host_bins *binned,
                                                const gbti_forest *forest, size_t first, size_t end,
                                                bool keeps_all, gbti_index_forest *mapped,
                                                gbt_error *error) {
    bool needs_model_bins = false;
    GBTI_TRY(gbti_check_splits_on_bins(binned, forest, first, end, &needs_model_bins, error));
    memset(mapped, 0, sizeof *mapped);
    mapped->binned = binned;
    mapped->model_bins = needs_model_bins ? binned->model_bins : NULL;
    for (size_t tree = first; tree < end; tree++) {
        if (keeps_all || forest->trees[tree].weight != 0) {
            GBTI_TRY(gbti_map_tree(heap, forest, &forest->trees[tree], mapped, error));
        }
    }
    return GBT_OK;
}

/* ======== backend/backend.h ======== */

/* The back-end interface: all that the booster asks of a device.
 *
 * A back end has three kinds of handle. A device holds a stream and a memory pool. A data set holds
 * the labels, margins, gradients and bins of one table. A grower holds the scratch memory for one
 * tree configuration on one binned data set. Each is closed before the one that it was opened on.
 *
 * A back end follows the files in rules/ bit for bit, and is free in all else. Pointers are the
 * host's, except the values of a matrix that names the back end's device. Operations are called
 * from one thread at a time, in the standard floating-point mode. An `open` that fails leaves
 * nothing to close. After GBT_ERROR_MEMORY or GBT_ERROR_DEVICE all handles are closed. */

/* What a data set's handle works with. It outlives the handle. The thread pool, the seed and the
 * position bias may change between rounds, while no grower is open. */
typedef struct gbti_job {
    gbti_context ctx; /* its heap is freed after the handle is closed */
    const gbti_dataset *dataset;
    size_t features;
    gbti_objective_config objective;
    const float *intercepts; /* one margin per output */

    /* The rest matters only if the data set is trained on. */
    /* Per feature: 0 if it is numeric, and else the number that its codes must stay below. */
    const uint32_t *category_limits;
    uint32_t max_bin;
    uint64_t seed;
    gbti_position_bias position_bias; /* `compute_gradients` reads its ratios, then updates them */

    /* For the CPU's back end: null unless a GPU partitions the rows and builds the histograms. */
    const struct gbti_row_keeper *keeper;
    int device_index;
    size_t device_bin_bytes; /* the most that this GPU may hold of the bins, or 0 */
} gbti_job;

/* Which features a split may use, and in which direction. Each part may be null. */
typedef struct gbti_constraints {
    const int8_t *monotone; /* per feature -1, 0 or 1 */
    gbti_interactions interactions;
    const float *feature_weights; /* for column sampling */
} gbti_constraints;

/* All of it outlives the grower. */
typedef struct gbti_grower_args {
    gbti_heap *heap; /* for the grower's host memory, which is freed after it is closed */
    /* Each tree has its own output, random keys and sampled features, and the rest in common. */
    const gbti_tree_config *config;
    gbti_constraints constraints;
} gbti_grower_args;

typedef struct gbti_backend {
    const char *name;

    /* `heap` is freed after the device is closed. */
    gbt_status (*open_device)(gbti_heap *heap, int index, void **device, gbt_error *error);
    void (*close_device)(void *device);
    size_t (*peak_device_bytes)(const void *device); /* may be asked after a failure too */

    /* The margins start at the base margins, or else at the intercepts. */
    gbt_status (*open_dataset)(void *device, const gbti_job *job, void **dataset, gbt_error *error);
    void (*close_dataset)(void *dataset);

    /* Finds the cuts and bins the rows, in place of any earlier bins. The data set owns the arrays
     * of `cuts`. A value that is not gbti_is_trainable gives GBT_ERROR_DATA, and the caller then
     * finds and names it. No grower may be open. */
    gbt_status (*bin)(void *dataset, gbti_cuts *cuts, gbt_error *error);

    /* The same for tree_method=approx, with each row's hessian for `output` as its weight. `bin`
     * has been called before. */
    gbt_status (*bin_by_hessians)(void *dataset, uint32_t output, gbti_cuts *cuts,
                                  gbt_error *error);

    /* Computes the objective's gradients, for every output, at the margins. */
    gbt_status (*compute_gradients)(void *dataset, uint32_t round, gbt_error *error);

    /* Takes the user's gradients instead: all rows of output 0, then of output 1, and so on. */
    gbt_status (*write_gradients)(void *dataset, const gbti_gradient_pair *gradients,
                                  gbt_error *error);

    /* Adds the trees from `first` to before `end`, each times its weight, to the margins. A tree of
     * weight 0 is skipped. Until `forget_trees`, the forest only gains trees and changes their
     * weights, so a back end may keep the nodes that it has seen. */
    gbt_status (*add_trees)(void *dataset, const gbti_forest *forest, size_t first, size_t end,
                            gbt_error *error);
    void (*forget_trees)(void *dataset);

    /* Sets the margins back to where they started. */
    gbt_status (*reset_margins)(void *dataset, gbt_error *error);

    /* Copies the margins out, row-major. */
    gbt_status (*read_margins)(void *dataset, float *margins, gbt_error *error);

    gbt_status (*evaluate)(void *dataset, const gbti_metric *metric, double *value,
                           gbt_error *error);

    /* The data set has been binned. A grower may be closed in the middle of a tree. */
    gbt_status (*open_grower)(void *dataset, const gbti_grower_args *args, void **grower,
                              gbt_error *error);
    void (*close_grower)(void *grower);

    /* A tree takes `begin_tree`, then `grow_nodes` until that sets `done`, then `finish_tree`. Each
     * `grow_nodes` splits one batch of nodes. By the end the tree is in the data set's margins, and
     * the gradients are unchanged. A gradient that is not finite gives GBT_ERROR_DATA from any of
     * the three, and the caller writes the message. */
    gbt_status (*begin_tree)(void *grower, gbt_error *error);
    gbt_status (*grow_nodes)(void *grower, bool *done, gbt_error *error);
    gbt_status (*finish_tree)(void *grower, gbti_grown_tree *tree, gbt_error *error);

    /* Finds the first value, by rows, that is not gbti_is_trainable, or sets `found->row` to the
     * number of rows. It is for a matrix in the device's memory, and so null on the CPU. Null
     * limits make every feature numeric. */
    gbt_status (*find_untrainable)(const gbti_context *ctx, const gbt_matrix *x,
                                   const uint32_t *category_limits, gbti_located_value *found,
                                   gbt_error *error);

    /* Null unless a data set's arrays are in the host's memory, laid out as above. The exact,
     * refresh and linear updaters work on them directly, and never call `bin`. */
    gbti_gradient_pair *(*host_gradients)(void *dataset);
    float *(*host_margins)(void *dataset);
} gbti_backend;

/* Defined by gbt_hip.hip. */
GBTI_EXTERN const gbti_backend *gbti_hip_backend(void);

/* ======== backend/keeper.h ======== */

/* The row keeper: a device's side of training when the CPU's grower builds the tree. It keeps the
 * bin indices and each row's current node in device memory, moves rows when nodes are split, and
 * builds histograms. Gradients, split evaluation and metrics stay on the host.
 *
 * It replaces the device's full back end (backend.h) when the rows are divided among ranks, or when
 * the bins do not fit on the device and must be paged. One grower then drives every rank, so ranks
 * on any mix of devices take the same steps.
 *
 * All pointers are to host memory. After a failure, only `close` and `peak_bytes` are called. */

typedef struct gbti_keeper_split {
    uint32_t parent;
    uint32_t left; /* the right child is left + 1 */
    uint32_t feature;
    const uint8_t *goes_right; /* 1 or 0 for each bin of the feature, and then for missing */
} gbti_keeper_split;

typedef struct gbti_row_keeper {
    /* Sets `needed` if the training set is too large for the device's full back end. */
    gbt_status (*is_needed)(const gbti_job *job, bool *needed, gbt_error *error);

    /* Opens a keeper for trees with `outputs` outputs. The job and the bins must not change until
     * `close`, and there may be no rows. A failure leaves nothing to close. */
    gbt_status (*open)(const gbti_job *job, const gbti_host_bins *binned, uint32_t outputs,
                       void **state, gbt_error *error);
    void (*close)(void *state);
    size_t (*peak_bytes)(const void *state);

    /* Sets up an all-reduce between the devices; null if the build has none. It is called once, and
     * only if every rank's keeper has it. All ranks connect or none does. Once connected, the
     * histograms are sums over all ranks. */
    gbt_status (*connect)(void *state, bool *connected, gbt_error *error);

    /* Puts every row in node 0. The gradients are quantised to whole numbers, output-major, and 0
     * for rows outside the sample. */
    gbt_status (*init_root)(void *state, const gbti_gradient_pair *quantised, gbt_error *error);

    /* Node ids are assigned in order, so the last split's right child has the highest id. */
    gbt_status (*apply_splits)(void *state, const gbti_keeper_split *splits, size_t count,
                               gbt_error *error);

    /* Writes the histograms of `nodes` one after another, each laid out as bins/bins.h
     * describes. */
    gbt_status (*build_histograms)(void *state, const uint32_t *nodes, size_t count,
                                   gbti_gradient_sum *out, gbt_error *error);

    gbt_status (*read_positions)(void *state, uint32_t *node_of_row, gbt_error *error);
} gbti_row_keeper;

/* Defined by gbt_hip.hip. */
GBTI_EXTERN const gbti_row_keeper *gbti_hip_row_keeper(void);

/* ======== backend/predictor_ops.h ======== */

/* The operations that prediction and SHAP need from a device. The conventions of backend/backend.h
 * hold here too, except that a session stays usable after a failure. */

/* A model's parts, in host memory. They stay valid and unchanged until `close`. The CPU is given
 * only `whole`. */
typedef struct gbti_served_model {
    const gbt_model *whole;
    gbti_objective_config objective;
    size_t features;
    const float *intercepts;
    const float *coefficients; /* null unless it is linear */

    gbti_forest forest;
    const uint32_t *used_features;        /* those that the forest tests, ascending */
    const gbti_node *narrow_nodes;        /* the nodes, testing positions in that list; or null */
    const gbti_packed_node *packed_nodes; /* one for each node */
    size_t keyed_features;                /* all that are used, or none */
} gbti_served_model;

/* One call, already checked. It has at least one row, and at least one result for each. */
typedef struct gbti_predict_call {
    size_t first_tree, end_tree;
    gbt_output output;
    gbt_shap_kind shap;
    bool narrowed; /* `x` has only the used features; never for SHAP */

    /* Whether the caller's matrix, and so `base_margin` and `out`, are in the device's memory. `x`
     * may still be a copy of that matrix on the host. */
    bool on_device;
    const float *base_margin; /* or null */
    float *out;
    size_t row_size;

    /* For SHAP: builds the plan for a range of the model's trees, on `heap`. */
    gbt_status (*plan_shap)(gbti_heap *heap, const gbt_model *model, size_t first_tree,
                            size_t end_tree, gbt_shap_kind kind, gbti_shap_plan *plan,
                            gbt_error *error);

    gbti_context ctx;
    gbt_matrix x; /* never CSC */

    gbti_scaling scaling;
    /* If `x` is on the device and the model converts its values: the rules, and each column's
     * settings. Both are in host memory, and are null otherwise. */
    const gbti_input_rules *input;
    const gbti_feature_input *input_features;
    size_t input_threshold_count;
} gbti_predict_call;

typedef struct gbti_predictor_ops {
    /* `heap` lasts as long as the session. After a failure there is nothing to close. */
    gbt_status (*open)(const gbti_served_model *model, int device_index, gbti_heap *heap,
                       void **session, gbt_error *error);
    void (*close)(void *session);

    gbt_status (*predict)(void *session, const gbti_predict_call *call, gbt_error *error);
    gbt_status (*explain)(void *session, const gbti_predict_call *call, gbt_error *error);
} gbti_predictor_ops;

/* Defined by gbt_hip.hip. */
GBTI_EXTERN const gbti_predictor_ops *gbti_hip_predictor_ops(void);
#endif /* GBT_VIEW_ONLY */

/* ======== base/strict_end.h ======== */

/* Restores the user's floating-point settings. */

#if defined(__clang__)
#if (defined(__x86_64__) || defined(__i386__)) && !defined(__HIP_DEVICE_COMPILE__)
#pragma float_control(pop)
#else
/* Older versions of Clang keep no stack of settings on other targets. */
#pragma STDC FP_CONTRACT DEFAULT
#endif
#elif defined(__GNUC__) && !defined(__CUDACC__)
#pragma GCC pop_options
#elif defined(_MSC_VER)
#pragma float_control(pop)
#endif
#endif /* GBT_DEVICE_H */
