/* gbt_device.h is generated from src/ by `make`; edit the sources, not this file. */
#include "gbt.h"
#ifndef GBT_DEVICE_H
#define GBT_DEVICE_H

/* ======== base/platform.h ======== */

/* What we need from the compiler and the C library. */

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifndef GBT_ASSERT
#include <assert.h>
#define GBT_ASSERT(condition) assert(condition)
#endif

/* Marks arithmetic that every back end shares. A GPU back end defines it first, to add the
 * qualifiers that compile a function for its device too. */
#ifndef GBTI_RULE
#define GBTI_RULE static inline
#endif

#ifdef __cplusplus
#define GBTI_EXTERN extern "C"
#else
#define GBTI_EXTERN extern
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
 * -ffast-math too, as far as the compiler lets a header. */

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

/* A name from the user is cut to this many bytes, which leaves room for the rest of the message. */
#define GBTI_LONGEST_QUOTE 160

typedef struct gbti_line {
    char *next;
    char *last; /* kept for the terminator */
} gbti_line;

static inline void gbti_line_put(gbti_line *line, char c) {
    if (line->next < line->last) {
        *line->next++ = c;
    }
}

/* Control codes become '?', so that a hostile name cannot break the line or drive a terminal. */
static inline void gbti_line_put_text(gbti_line *line, const char *text, size_t most) {
    for (size_t i = 0; i < most && text[i]; i++) {
        bool control = (unsigned char)text[i] < 0x20 || text[i] == 0x7f;
        gbti_line_put(line, (char)(control ? '?' : text[i]));
    }
}

static inline void gbti_line_put_unsigned(gbti_line *line, unsigned long long value) {
    char digits[20];
    size_t count = 0;
    do {
        digits[count++] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    while (count > 0) {
        gbti_line_put(line, digits[--count]);
    }
}

static inline void gbti_line_put_signed(gbti_line *line, long long value) {
    if (value < 0) {
        gbti_line_put(line, '-');
    }
    unsigned long long bits = (unsigned long long)value;
    gbti_line_put_unsigned(line, value < 0 ? 0 - bits : bits);
}

/* Seven significant digits of a positive number, which suit a message but not a file. */
static inline void gbti_line_put_magnitude(gbti_line *line, double value) {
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
        gbti_line_put_text(line, "0.000", (size_t)(1 - place));
    }
    for (unsigned long unit = 1000000; digits > 0 || place >= 0; unit /= 10, place--) {
        gbti_line_put(line, (char)('0' + digits / unit));
        digits %= unit;
        if (place == 0 && digits > 0) {
            gbti_line_put(line, '.');
        }
    }
    if (!plain) {
        gbti_line_put(line, 'e');
        gbti_line_put_signed(line, exponent);
    }
}

static inline void gbti_line_put_real(gbti_line *line, double value) {
    if (value < 0) {
        gbti_line_put(line, '-');
        value = -value;
    }
    if (value > 0 && value <= DBL_MAX) {
        gbti_line_put_magnitude(line, value);
    } else if (value == 0) {
        gbti_line_put(line, '0');
    } else {
        gbti_line_put_text(line, value > 0 ? "inf" : "NaN", 3);
    }
}

/* Writes the conversion that `format` points to, after its '%', and returns what follows it. */
static inline const char *gbti_line_convert(gbti_line *line, const char *format, va_list *values) {
    switch (format[0]) {
    case 's':
        gbti_line_put_text(line, va_arg(*values, const char *), GBTI_LONGEST_QUOTE);
        return format + 1;
    case '.': {
        size_t length = (size_t)va_arg(*values, int);
        length = length < GBTI_LONGEST_QUOTE ? length : GBTI_LONGEST_QUOTE;
        gbti_line_put_text(line, va_arg(*values, const char *), length);
        return format + 3;
    }
    case 'd':
        gbti_line_put_signed(line, va_arg(*values, int));
        return format + 1;
    case 'u':
        gbti_line_put_unsigned(line, va_arg(*values, unsigned));
        return format + 1;
    case 'z':
        gbti_line_put_unsigned(line, va_arg(*values, size_t));
        return format + 2;
    case 'l':
        gbti_line_put_signed(line, va_arg(*values, long long));
        return format + 3;
    case 'g':
        gbti_line_put_real(line, va_arg(*values, double));
        return format + 1;
    default:
        GBT_ASSERT(format[0] == '%');
        gbti_line_put(line, '%');
        return format + 1;
    }
}

/* Knows %s, %.*s, %d, %u, %zu, %lld, %g and %%. Text that does not fit is dropped. */
static inline void gbti_format_list(char *out, size_t size, const char *format, va_list *values) {
    gbti_line line = {out, out + size - 1};
    while (*format) {
        if (*format == '%') {
            format = gbti_line_convert(&line, format + 1, values);
        } else {
            gbti_line_put(&line, *format++);
        }
    }
    *line.next = '\0';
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

/* Every public call that takes an error starts with this. */
static inline void gbti_clear_error(gbt_error *error) {
    if (error) {
        error->status = GBT_OK;
        error->message[0] = '\0';
    }
}

static inline gbt_status gbti_require(const void *pointer, const char *name, gbt_error *error) {
    if (!pointer) {
        gbti_fail(error, GBT_ERROR_ARGUMENT, "%s is null", name);
        return GBT_ERROR_ARGUMENT;
    }
    return GBT_OK;
}

/* ======== base/heap.h ======== */

/* A heap owns the memory of one object or call. It remembers every block, so that one call frees
 * them all and no error path has to. It serves one thread: reserve before going parallel. */

#define GBTI_ALIGNMENT 64

/* Stands just before the memory that it describes. */
typedef struct gbti_block {
    struct gbti_block *previous, *next;
    void *start;
    size_t size; /* as asked of the allocator */
} gbti_block;

#define GBTI_BLOCK_OVERHEAD (sizeof(gbti_block) + GBTI_ALIGNMENT - 1)

typedef struct gbti_heap {
    gbt_allocator allocator;
    gbti_block *blocks;
    size_t used, peak;
    size_t refused; /* the size of the last request that failed */
} gbti_heap;

/* A heap may be moved by assignment, for instance into an object that it has just allocated. */
static inline gbti_heap gbti_heap_make(const gbt_allocator *allocator) {
    gbti_heap heap;
    memset(&heap, 0, sizeof heap);
    if (allocator) {
        heap.allocator = *allocator;
    }
    return heap;
}

static inline bool gbti_heap_has_room(const gbti_heap *heap, size_t size) {
    size_t limit = heap->allocator.limit ? heap->allocator.limit : SIZE_MAX / 2;
    return size <= limit - heap->used;
}

/* Uninitialised, aligned room for `count` items, or null. No items still give a pointer. */
static inline void *gbti_alloc(gbti_heap *heap, size_t count, size_t item_size) {
    const gbt_allocator *allocator = &heap->allocator;
    bool overflows = item_size > 0 && count > (SIZE_MAX - GBTI_BLOCK_OVERHEAD) / item_size;
    size_t size = overflows ? SIZE_MAX : count * item_size + GBTI_BLOCK_OVERHEAD;
    char *start = NULL;
    if (!overflows && gbti_heap_has_room(heap, size)) {
        start = (char *)(allocator->allocate ? allocator->allocate(allocator->user, size)
                                             : malloc(size));
    }
    if (!start) {
        heap->refused = size;
        return NULL;
    }
    char *memory = start + GBTI_BLOCK_OVERHEAD;
    memory -= (uintptr_t)memory % GBTI_ALIGNMENT;
    gbti_block *block = (gbti_block *)(void *)memory - 1;
    block->previous = NULL;
    block->next = heap->blocks;
    block->start = start;
    block->size = size;
    if (heap->blocks) {
        heap->blocks->previous = block;
    }
    heap->blocks = block;
    heap->used += size;
    heap->peak = heap->used > heap->peak ? heap->used : heap->peak;
    return memory;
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
    if (block.previous) {
        block.previous->next = block.next;
    } else {
        heap->blocks = block.next;
    }
    if (block.next) {
        block.next->previous = block.previous;
    }
    heap->used -= block.size;
    if (!heap->allocator.allocate) {
        free(block.start);
    } else if (heap->allocator.release) {
        heap->allocator.release(heap->allocator.user, block.start, block.size);
    }
}

/* Frees a block and all that are younger. */
static inline void gbti_free_since(gbti_heap *heap, void *memory) {
    while (heap->blocks + 1 != memory) {
        gbti_free(heap, heap->blocks + 1);
    }
    gbti_free(heap, memory);
}

/* Frees every block. The heap comes by value, since it often lives in one of them. */
static inline void gbti_heap_destroy(gbti_heap heap) {
    while (heap.blocks) {
        gbti_free(&heap, heap.blocks + 1);
    }
}

/* Describes the request that the heap last refused. */
static inline gbt_status gbti_out_of_memory(const gbti_heap *heap, gbt_error *error) {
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
    size_t roomy = capacity + capacity / 2;
    void *larger = gbti_alloc(heap, count > roomy ? count : roomy, item_size);
    if (!larger) {
        return gbti_out_of_memory(heap, error);
    }
    if (items) {
        memcpy(larger, items, bytes);
        gbti_free(heap, items);
    }
    memcpy(array, &larger, sizeof larger);
    return GBT_OK;
}

#define GBTI_RESERVE(heap, array, count, error)                                                    \
    gbti_reserve((heap), (void *)&(array), (count), sizeof *(array), (error))

/* Points the pointer at `array` to `count` zeroed items. */
static inline gbt_status gbti_take(gbti_heap *heap, void *array, size_t count, size_t item_size,
                                   gbt_error *error) {
    void *items = gbti_alloc_zeroed(heap, count, item_size);
    memcpy(array, &items, sizeof items);
    return items ? GBT_OK : gbti_out_of_memory(heap, error);
}

#define GBTI_TAKE(heap, array, count, error)                                                       \
    gbti_take((heap), (void *)&(array), (count), sizeof *(array), (error))

/* A count that no heap will grant, if the product overflows. */
static inline size_t gbti_product(size_t a, size_t b) {
    return b > 0 && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

/* ======== base/parallel.h ======== */

/* The one parallel loop. A back end in another file reaches it through the pointer in the pool. */

/* Handles the items from `begin` to before `end`. `worker` is below the pool's thread count and
 * is held by one thread at a time, so it may index scratch memory. */
typedef void (*gbti_range_job)(void *context, size_t begin, size_t end, size_t worker);

typedef struct gbti_pool {
    size_t threads;
    gbt_jobs jobs;
    void (*run)(const struct gbti_pool *pool, size_t count, size_t grain, gbti_range_job job,
                void *context);
} gbti_pool;

/* Covers `count` items in ranges of `grain`, each starting at a multiple of it, under the standard
 * floating-point mode. A single range runs on the calling thread and wakes no other, so make a
 * grain worth some ten microseconds. */
static inline void gbti_parallel_for(const gbti_pool *pool, size_t count, size_t grain,
                                     gbti_range_job job, void *context) {
    pool->run(pool, count, grain, job, context);
}

/* How many workers such a loop has. */
static inline size_t gbti_worker_count(const gbti_pool *pool, size_t count, size_t grain) {
    size_t ranges = (count + grain - 1) / grain;
    return ranges < pool->threads ? ranges : pool->threads;
}

/* The pool, or the calling thread alone if `steps` of about a nanosecond are too few to share. */
static inline gbti_pool gbti_pool_for_work(const gbti_pool *pool, size_t steps) {
    gbti_pool fitting = *pool;
    if (steps < GBTI_TUNED(16000, 16)) {
        fitting.threads = 1;
    }
    return fitting;
}

/* ======== rules/bits.h ======== */

/* The bits of numbers, and products that no compiler may fuse. */

GBTI_RULE size_t gbti_min(size_t a, size_t b) {
    return a < b ? a : b;
}

GBTI_RULE size_t gbti_max(size_t a, size_t b) {
    return a > b ? a : b;
}

GBTI_RULE size_t gbti_divide_up(size_t count, size_t part) {
    return count / part + (count % part != 0);
}

GBTI_RULE uint32_t gbti_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

GBTI_RULE float gbti_float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

GBTI_RULE uint64_t gbti_double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

GBTI_RULE double gbti_double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#define GBTI_SIGN_BIT 0x80000000u
#define GBTI_INFINITY_BITS 0x7f800000u

GBTI_RULE float gbti_nan(void) {
    return gbti_float_from_bits(0x7fc00000u);
}

GBTI_RULE float gbti_infinity(void) {
    return gbti_float_from_bits(GBTI_INFINITY_BITS);
}

/* By the bits, so that a fast-math build cannot drop the test. */
GBTI_RULE bool gbti_is_missing(float value) {
    return (gbti_float_bits(value) & ~GBTI_SIGN_BIT) > GBTI_INFINITY_BITS;
}

GBTI_RULE bool gbti_is_finite(float value) {
    return (gbti_float_bits(value) & ~GBTI_SIGN_BIT) < GBTI_INFINITY_BITS;
}

/* A key that sorts as the value does. -0 gets the key of 0. */
GBTI_RULE uint32_t gbti_sort_key(float value) {
    uint32_t bits = gbti_float_bits(value);
    return bits > GBTI_SIGN_BIT ? ~bits : bits | GBTI_SIGN_BIT;
}

GBTI_RULE float gbti_key_value(uint32_t key) {
    return gbti_float_from_bits(key & GBTI_SIGN_BIT ? key & ~GBTI_SIGN_BIT : ~key);
}

/* For exponents from -1022 to 1023. */
GBTI_RULE double gbti_power_of_two(int exponent) {
    return gbti_double_from_bits((uint64_t)(exponent + 1023) << 52);
}

/* In rules and kernels, write every product that feeds a sum with these. nvcc obeys no pragma and
 * fuses all else; hipcc obeys the pragma but would fuse the intrinsics. */
GBTI_RULE float gbti_mulf(float a, float b) {
#ifdef __CUDA_ARCH__
    return __fmul_rn(a, b);
#else
    return a * b;
#endif
}

GBTI_RULE double gbti_mul(double a, double b) {
#ifdef __CUDA_ARCH__
    return __dmul_rn(a, b);
#else
    return a * b;
#endif
}

GBTI_RULE bool gbti_has_bit(const uint32_t *words, size_t bit) {
    return (words[bit / 32] >> (bit % 32)) & 1u;
}

GBTI_RULE void gbti_set_bit(uint32_t *words, size_t bit) {
    words[bit / 32] |= 1u << (bit % 32);
}

/* ======== rules/random.h ======== */

/* Random draws. Each is a hash of where it is used, so no order of work can change it. */

typedef enum gbti_purpose {
    GBTI_DRAW_CUT_SAMPLE = 1,
    GBTI_DRAW_ROWS,
    GBTI_DRAW_TREE_FEATURES,
    GBTI_DRAW_LEVEL_FEATURES,
    GBTI_DRAW_NODE_FEATURES,
    GBTI_DRAW_DROPOUT,
    GBTI_DRAW_PAIRS,
    GBTI_DRAW_COORDINATES,
    GBTI_DRAW_FOLDS
} gbti_purpose;

/* Draw number `index` of a stream, by the SplitMix64 generator. A draw can be a stream in turn. */
GBTI_RULE uint64_t gbti_draw(uint64_t stream, uint64_t index) {
    uint64_t bits = stream + (index + 1) * 0x9e3779b97f4a7c15u;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
    return bits ^ (bits >> 31);
}

GBTI_RULE uint64_t gbti_stream(uint64_t seed, uint64_t round, gbti_purpose purpose) {
    return gbti_draw(gbti_draw(gbti_draw(seed, 0), round), (uint64_t)purpose);
}

/* Uniform in [0, 1). */
GBTI_RULE float gbti_draw_fraction(uint64_t stream, uint64_t index) {
    return gbti_mulf((float)(int32_t)(gbti_draw(stream, index) >> 40), 0x1p-24f);
}

/* Uniform over the whole numbers below `count`. */
GBTI_RULE uint32_t gbti_draw_below(uint64_t stream, uint64_t index, uint32_t count) {
    return (uint32_t)(((gbti_draw(stream, index) >> 32) * count) >> 32);
}

/* ======== rules/exact_sum.h ======== */

/* A sum of doubles that loses no bit, and so is the same in any order. Metrics and intercepts use
 * it. It is one long fixed-point number, in limbs of 32 bits that are 64 wide to hold carries. */

#define GBTI_SUM_LIMBS 66
#define GBTI_SUM_WORDS (GBTI_SUM_LIMBS + 3)

/* Start from zeroes. Two sums merge by adding their words, and take under 2^31 terms. The three
 * words after the limbs count the terms that were +inf, -inf and NaN. */
typedef struct gbti_sum {
    int64_t words[GBTI_SUM_WORDS];
} gbti_sum;

/* One term, as amounts for three words in a row. */
typedef struct gbti_term {
    uint32_t first_word;
    int64_t amounts[3];
} gbti_term;

GBTI_RULE gbti_term gbti_term_of(double value) {
    uint64_t bits = gbti_double_bits(value);
    uint32_t exponent = (uint32_t)(bits >> 52) & 0x7ffu;
    uint64_t fraction = bits & 0xfffffffffffffu;
    int64_t sign = bits >> 63 ? -1 : 1;
    if (exponent == 0x7ffu) {
        bool infinite = fraction == 0;
        gbti_term special = {GBTI_SUM_LIMBS,
                             {infinite && sign > 0, infinite && sign < 0, !infinite}};
        return special;
    }
    uint64_t mantissa = exponent > 0 ? fraction | (uint64_t)1 << 52 : fraction;
    uint32_t position = exponent > 0 ? exponent - 1 : 0;
    uint32_t shift = position % 32;
    uint64_t upper = mantissa >> (32 - shift);
    gbti_term term = {position / 32,
                      {sign * (int64_t)((mantissa << shift) & 0xffffffffu),
                       sign * (int64_t)(upper & 0xffffffffu), sign * (int64_t)(upper >> 32)}};
    return term;
}

GBTI_RULE void gbti_sum_add(gbti_sum *sum, double value) {
    gbti_term term = gbti_term_of(value);
    int64_t *words = sum->words + term.first_word;
    words[0] += term.amounts[0];
    words[1] += term.amounts[1];
    words[2] += term.amounts[2];
}

GBTI_RULE void gbti_sum_merge(gbti_sum *sum, const gbti_sum *other) {
    for (uint32_t i = 0; i < GBTI_SUM_WORDS; i++) {
        sum->words[i] += other->words[i];
    }
}

/* The finite terms' total times `sign`, or -1 if that is negative. Once the carries are passed up
 * no digit is negative, so none can cancel another. */
GBTI_RULE double gbti_sum_if_positive(const gbti_sum *sum, int64_t sign) {
    const int64_t base = (int64_t)1 << 32;
    double total = 0;
    int64_t carry = 0;
    for (int limb = 0; limb < GBTI_SUM_LIMBS; limb++) {
        int64_t whole = sign * sum->words[limb] + carry;
        int64_t digit = (int64_t)((uint64_t)whole & 0xffffffffu);
        carry = (whole - digit) / base;
        double root_of_unit = gbti_power_of_two(16 * limb - 537);
        total += gbti_mul((double)digit * root_of_unit, root_of_unit);
    }
    return carry < 0 ? -1 : carry > 0 ? gbti_infinity() : total;
}

/* The total, to within two units in the last place. */
GBTI_RULE double gbti_sum_value(const gbti_sum *sum) {
    const int64_t *special = sum->words + GBTI_SUM_LIMBS;
    if (special[2] > 0 || (special[0] > 0 && special[1] > 0)) {
        return gbti_nan();
    }
    if (special[0] > 0 || special[1] > 0) {
        return special[0] > 0 ? gbti_infinity() : -gbti_infinity();
    }
    double magnitude = gbti_sum_if_positive(sum, 1);
    return magnitude >= 0 ? magnitude : -gbti_sum_if_positive(sum, -1);
}

/* ======== rules/fixed_point.h ======== */

/* Gradients as whole numbers, whose sums are the same in any order.
 *
 * Each tree picks a power-of-two scale for g and one for h, per output, from a count of their
 * exponents. The scale is the smallest that gives the largest value 24 bits and the median value
 * 16, so one wild label or weight costs the other rows nothing, while on ordinary data a row fits
 * 32 bits, which halves a GPU's atomic adds. It is lowered if the total would pass 62 bits. */

#define GBTI_LARGEST_ROW_BITS 24
#define GBTI_MEDIAN_ROW_BITS 16
#define GBTI_MOST_ROW_BITS 50 /* so that a row converts exactly through a double's mantissa */
#define GBTI_MOST_TOTAL_BITS 62

/* One row's derivatives for one output, with its weight multiplied in. */
typedef struct gbti_gradient {
    float g, h;
} gbti_gradient;

/* The same in whole units, or a sum of such. */
typedef struct gbti_pair {
    int64_t g, h;
} gbti_pair;

GBTI_RULE gbti_pair gbti_pair_add(gbti_pair a, gbti_pair b) {
    gbti_pair sum = {a.g + b.g, a.h + b.h};
    return sum;
}

GBTI_RULE gbti_pair gbti_pair_subtract(gbti_pair a, gbti_pair b) {
    gbti_pair difference = {a.g - b.g, a.h - b.h};
    return difference;
}

GBTI_RULE bool gbti_pair_is_zero(gbti_pair pair) {
    return pair.g == 0 && pair.h == 0;
}

#define GBTI_EXPONENTS 256
#define GBTI_NOT_FINITE_EXPONENT 255

/* How many values have each exponent field. A value with field e is below 2^(e - 126). */
typedef struct gbti_magnitudes {
    uint64_t counts[GBTI_EXPONENTS];
} gbti_magnitudes;

GBTI_RULE uint32_t gbti_exponent_field(float value) {
    return (gbti_float_bits(value) >> 23) & 0xffu;
}

typedef struct gbti_scale {
    double factor; /* units in 1 */
    double unit;   /* its inverse */
} gbti_scale;

typedef struct gbti_scales {
    gbti_scale g, h;
} gbti_scales;

/* Zeroes and denormals have no say in the median, and values that are not finite have none at all:
 * a back end that counts any must fail. */
GBTI_RULE gbti_scale gbti_choose_scale(const gbti_magnitudes *magnitudes) {
    const uint64_t *counts = magnitudes->counts;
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
    bits = bits > GBTI_MOST_ROW_BITS ? GBTI_MOST_ROW_BITS : bits;
    while (total >> (GBTI_MOST_TOTAL_BITS - bits) > 0) {
        bits--;
    }
    int shift = bits - (largest - 126);
    gbti_scale scale = {gbti_power_of_two(shift), gbti_power_of_two(-shift)};
    return scale;
}

/* The nearest whole number of units, ties to even. A float holds it exactly, so a back end may
 * keep rows as eight bytes whatever their width. */
GBTI_RULE int64_t gbti_to_units(float value, gbti_scale scale) {
    const double rounder = 0x1.8p52;
    double shifted = gbti_mul(value, scale.factor) + rounder;
    return (int64_t)gbti_double_bits(shifted) - (int64_t)gbti_double_bits(rounder);
}

/* For hessians and weights: what is positive stays so. */
GBTI_RULE int64_t gbti_to_positive_units(float value, gbti_scale scale) {
    int64_t units = gbti_to_units(value, scale);
    return units == 0 && value > 0 ? 1 : units;
}

GBTI_RULE gbti_pair gbti_quantise(gbti_gradient gradient, gbti_scales scales) {
    gbti_pair pair = {gbti_to_units(gradient.g, scales.g),
                      gbti_to_positive_units(gradient.h, scales.h)};
    return pair;
}

GBTI_RULE double gbti_from_units(int64_t units, gbti_scale scale) {
    return gbti_mul((double)units, scale.unit);
}

/* ======== rules/maths.h ======== */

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

/* These two return `value` if it is NaN, so that a fault is not hidden. */
GBTI_RULE float gbti_at_leastf(float value, float floor) {
    return value < floor ? floor : value;
}

GBTI_RULE float gbti_at_mostf(float value, float ceiling) {
    return value > ceiling ? ceiling : value;
}

GBTI_RULE double gbti_at_least(double value, double floor) {
    return value < floor ? floor : value;
}

GBTI_RULE double gbti_at_most(double value, double ceiling) {
    return value > ceiling ? ceiling : value;
}

/* Rounded twice, unlike fma. */
GBTI_RULE double gbti_mul_add(double a, double b, double c) {
    return gbti_mul(a, b) + c;
}

/* The nearest whole number, ties to even. It is read from the bits of the sum, since a fast-math
 * build would cancel a subtraction. */
GBTI_RULE int32_t gbti_nearest_int(double value) {
    return (int32_t)(uint32_t)gbti_double_bits(value + 0x1.8p52);
}

/* e^r - 1 by its series, for |r| up to ln(2) / 2. */
GBTI_RULE double gbti_expm1_near_zero(double r) {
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

GBTI_RULE double gbti_exp(double x) {
    if (!(x > -746 && x < 710)) {
        return x < 0 ? 0 : x + gbti_infinity();
    }
    int32_t k = gbti_nearest_int(gbti_mul(x, GBTI_LOG2_E));
    double r = x - gbti_mul(k, GBTI_LN2_HIGH) - gbti_mul(k, GBTI_LN2_LOW);
    /* In two steps, since 2^k itself may be out of range. */
    double half_scaled = gbti_mul(1 + gbti_expm1_near_zero(r), gbti_power_of_two(k / 2));
    return gbti_mul(half_scaled, gbti_power_of_two(k - k / 2));
}

/* The same with a shorter series. cpu/vector_maths.c follows it step for step. */
GBTI_RULE float gbti_expf(float value) {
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
GBTI_RULE double gbti_log1p_near_zero(double f) {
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

GBTI_RULE double gbti_log(double x) {
    if (!(x > 0 && x <= DBL_MAX)) {
        return x == 0 ? -gbti_infinity() : x > 0 ? x : gbti_nan();
    }
    const uint64_t root_half = 0x3fe6a09e667f3bcdu;
    const uint64_t one = 0x3ff0000000000000u;
    int boost = x < DBL_MIN ? 64 : 0; /* makes a denormal normal */
    uint64_t bits = gbti_double_bits(gbti_mul(x, gbti_power_of_two(boost))) + (one - root_half);
    double k = (int)(bits >> 52) - 1023 - boost;
    double mantissa = gbti_double_from_bits((bits & 0xfffffffffffffu) + root_half);
    double small = gbti_mul_add(k, GBTI_LN2_LOW, gbti_log1p_near_zero(mantissa - 1));
    return gbti_mul_add(k, GBTI_LN2_HIGH, small);
}

GBTI_RULE float gbti_logf(float x) {
    return (float)gbti_log(x);
}

GBTI_RULE float gbti_sigmoidf(float x) {
    return 1 / (gbti_expf(gbti_at_mostf(-x, GBTI_SIGMOID_LIMIT)) + 1);
}

/* ======== rules/task.h ======== */

/* What is being learned: the objective with its settings, and the truth that it is held against. */

#define GBTI_MOST_ALPHAS 128

/* Plain values, so that a kernel can take it as an argument. A model keeps a copy. */
typedef struct gbti_task {
    int objective;          /* a row of the table of objectives */
    uint32_t outputs;       /* margins per row */
    uint32_t label_columns; /* labels per row */
    uint32_t num_class;     /* 0 unless the objective is multi-class */

    float scale_pos_weight;
    float max_delta_step;
    float huber_slope;
    float tweedie_variance_power;
    float alphas[GBTI_MOST_ALPHAS]; /* of the quantiles or expectiles, one per output */
    int aft_distribution;
    float aft_scale;

    int pair_method;
    uint32_t pairs_per_sample; /* 0 when unset */
    bool pair_normalization, score_normalization, ndcg_exp_gain, unbiased;
    float bias_norm;
} gbti_task;

/* The pointers are the host's or a device's, as the user of the struct needs. */
typedef struct gbti_truth {
    size_t rows;
    size_t label_columns;
    const float *labels;          /* row-major */
    const float *label_upper;     /* or null */
    const float *weights;         /* per row, or null */
    const uint32_t *query_starts; /* each query's first row, and then `rows`; or null */
    size_t queries;
} gbti_truth;

GBTI_RULE const float *gbti_row_labels(const gbti_truth *truth, size_t row) {
    return truth->labels + row * truth->label_columns;
}

GBTI_RULE float gbti_row_weight(const gbti_truth *truth, size_t row) {
    return truth->weights ? truth->weights[row] : 1;
}

/* For truth in the host's memory. */
static inline double gbti_total_weight(const gbti_truth *truth) {
    if (!truth->weights) {
        return (double)truth->rows;
    }
    gbti_sum total = {{0}};
    for (size_t row = 0; row < truth->rows; row++) {
        gbti_sum_add(&total, truth->weights[row]);
    }
    return gbti_sum_value(&total);
}

/* ======== rules/links.h ======== */

/* Links: how a row's margins become its predictions, and a stored base score a margin. The
 * roundings are XGBoost's. */

#define GBTI_EPSILON 1e-6f
#define GBTI_LEAST_PROBABILITY 1e-16f

typedef enum gbti_link {
    GBTI_LINK_IDENTITY,
    GBTI_LINK_LOGISTIC,
    GBTI_LINK_SOFTMAX,
    GBTI_LINK_ARGMAX /* the first margin becomes the number of the likeliest class */
} gbti_link;

/* The first of the largest. */
GBTI_RULE uint32_t gbti_argmax(const float *values, uint32_t count) {
    uint32_t best = 0;
    for (uint32_t i = 1; i < count; i++) {
        best = values[i] > values[best] ? i : best;
    }
    return best;
}

GBTI_RULE void gbti_softmax(float *margins, uint32_t count) {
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

GBTI_RULE void gbti_apply_link(gbti_link link, float *margins, uint32_t count) {
    switch (link) {
    case GBTI_LINK_IDENTITY:
        break;
    case GBTI_LINK_LOGISTIC:
        for (uint32_t i = 0; i < count; i++) {
            margins[i] = gbti_sigmoidf(margins[i]);
        }
        break;
    case GBTI_LINK_SOFTMAX:
        gbti_softmax(margins, count);
        break;
    case GBTI_LINK_ARGMAX:
        margins[0] = (float)gbti_argmax(margins, count);
        break;
    }
}

GBTI_RULE float gbti_logit(float probability) {
    float kept = gbti_at_mostf(gbti_at_leastf(probability, GBTI_EPSILON), 1 - GBTI_EPSILON);
    return 0 - gbti_logf(1 / kept - 1);
}

/* The margin of output `i`, or NaN if the link cannot give its score. A link that cannot be undone
 * has margins for base scores. */
GBTI_RULE float gbti_undo_link(gbti_link link, const float *scores, uint32_t i) {
    switch (link) {
    case GBTI_LINK_LOGISTIC:
        return scores[i] >= 0 && scores[i] <= 1 ? gbti_logit(scores[i]) : gbti_nan();
    default:
        return scores[i];
    }
}

/* ======== rules/objectives.h ======== */

/* The table of objectives, and their derivatives. A new objective is a name in the list, a row of
 * the table and a case in gbti_derivatives. A kernel cannot call through the host's pointers, so a
 * switch stands where a column of functions would. */

enum {
    GBTI_SQUARED_ERROR,
    GBTI_REG_LOGISTIC,
    GBTI_BINARY_LOGISTIC,
    GBTI_SOFTPROB,
    GBTI_SOFTMAX,
    GBTI_OBJECTIVE_COUNT
};

/* Which labels an objective or a metric takes. */
typedef enum gbti_label_kind {
    GBTI_LABELS_ANY,
    GBTI_LABELS_UNIT, /* from 0 to 1 */
    GBTI_LABELS_CLASS
} gbti_label_kind;

/* How the base scores are estimated. */
typedef enum gbti_start {
    GBTI_START_MEAN,
    GBTI_START_CLASS_SHARES
} gbti_start;

typedef struct gbti_objective {
    char name[24];
    char default_metric[16];
    gbti_link link;
    gbti_label_kind labels;
    gbti_start start;
    bool multiclass;
} gbti_objective;

GBTI_RULE const gbti_objective *gbti_objective_of(int objective) {
    static const gbti_objective table[GBTI_OBJECTIVE_COUNT] = {
        {"reg:squarederror", "rmse", GBTI_LINK_IDENTITY, GBTI_LABELS_ANY, GBTI_START_MEAN, false},
        {"reg:logistic", "rmse", GBTI_LINK_LOGISTIC, GBTI_LABELS_UNIT, GBTI_START_MEAN, false},
        {"binary:logistic", "logloss", GBTI_LINK_LOGISTIC, GBTI_LABELS_UNIT, GBTI_START_MEAN,
         false},
        {"multi:softprob", "mlogloss", GBTI_LINK_SOFTMAX, GBTI_LABELS_CLASS,
         GBTI_START_CLASS_SHARES, true},
        {"multi:softmax", "mlogloss", GBTI_LINK_ARGMAX, GBTI_LABELS_CLASS, GBTI_START_CLASS_SHARES,
         true},
    };
    return &table[objective];
}

/* -1 if there is none. */
static inline int gbti_find_objective(const char *name) {
    for (int objective = 0; objective < GBTI_OBJECTIVE_COUNT; objective++) {
        if (strcmp(name, gbti_objective_of(objective)->name) == 0) {
            return objective;
        }
    }
    return strcmp(name, "reg:linear") == 0 ? GBTI_SQUARED_ERROR : -1;
}

/* How many predictions a row has. */
GBTI_RULE uint32_t gbti_value_count(const gbti_task *task) {
    return gbti_objective_of(task->objective)->link == GBTI_LINK_ARGMAX ? 1 : task->outputs;
}

/* Turns one row's margins into its predictions, which then stand first. */
GBTI_RULE void gbti_transform(const gbti_task *task, float *margins) {
    gbti_apply_link(gbti_objective_of(task->objective)->link, margins, task->outputs);
}

/* A base score that the objective could never predict gives a margin that is not finite. */
GBTI_RULE void gbti_intercepts_of(const gbti_task *task, const float *base_scores, float *margins) {
    for (uint32_t i = 0; i < task->outputs; i++) {
        margins[i] = gbti_undo_link(gbti_objective_of(task->objective)->link, base_scores, i);
    }
}

GBTI_RULE gbti_gradient gbti_gradient_of(float g, float h) {
    gbti_gradient gradient = {g, h};
    return gradient;
}

GBTI_RULE gbti_gradient gbti_weigh(gbti_gradient gradient, float weight) {
    return gbti_gradient_of(gbti_mulf(gradient.g, weight), gbti_mulf(gradient.h, weight));
}

/* Of cross-entropy, at the probability `p`. */
GBTI_RULE gbti_gradient gbti_entropy_derivatives(float p, float label, float curvature) {
    float h = gbti_mulf(gbti_mulf(curvature, p), 1 - p);
    return gbti_gradient_of(p - label, gbti_at_leastf(h, GBTI_LEAST_PROBABILITY));
}

/* Before weighting, for the objectives whose outputs do not affect each other. */
GBTI_RULE gbti_gradient gbti_derivatives(const gbti_task *task, float margin, float label) {
    switch (task->objective) {
    case GBTI_REG_LOGISTIC:
    case GBTI_BINARY_LOGISTIC:
        return gbti_entropy_derivatives(gbti_sigmoidf(margin), label, 1);
    default:
        return gbti_gradient_of(margin - label, 1);
    }
}

/* XGBoost doubles the hessian, to make up for the classes all stepping at once. */
GBTI_RULE void gbti_softmax_gradients(const float *margins, uint32_t classes, float label,
                                      float weight, gbti_gradient *out, size_t output_stride) {
    float largest = margins[gbti_argmax(margins, classes)];
    double total = 0;
    for (uint32_t i = 0; i < classes; i++) {
        float odds = gbti_expf(margins[i] - largest);
        out[i * output_stride].g = odds;
        total += odds;
    }
    for (uint32_t i = 0; i < classes; i++) {
        float p = out[i * output_stride].g / (float)total;
        float hit = label == (float)i ? 1.0f : 0.0f;
        out[i * output_stride] = gbti_weigh(gbti_entropy_derivatives(p, hit, 2), weight);
    }
}

/* `margins` are the row's own. Output i's gradient goes to out[i * output_stride]. */
GBTI_RULE void gbti_row_gradients(const gbti_task *task, const gbti_truth *truth, size_t row,
                                  const float *margins, gbti_gradient *out, size_t output_stride) {
    const float *labels = gbti_row_labels(truth, row);
    float weight = gbti_row_weight(truth, row);
    if (gbti_objective_of(task->objective)->multiclass) {
        gbti_softmax_gradients(margins, task->outputs, labels[0], weight, out, output_stride);
        return;
    }
    for (uint32_t i = 0; i < task->outputs; i++) {
        out[i * output_stride] = gbti_weigh(gbti_derivatives(task, margins[i], labels[i]), weight);
    }
}

/* ======== rules/metrics.h ======== */

/* The table of metrics, and those that are a mean over rows. A new one of these is a name in the
 * list, a row of the table and a case in gbti_loss.
 *
 * Every metric starts from gbti_metric_inputs, and ends as gbti_metric_value of two totals. */

enum {
    GBTI_RMSE,
    GBTI_LOGLOSS,
    GBTI_ERROR_RATE,
    GBTI_MLOGLOSS,
    GBTI_MERROR,
    GBTI_AUC,
    GBTI_METRIC_COUNT
};

/* The work that a metric takes. */
typedef enum gbti_metric_shape {
    GBTI_OVER_ROWS,  /* exact sums of gbti_row_terms */
    GBTI_OVER_CURVES /* see rules/curves.h */
} gbti_metric_shape;

typedef struct gbti_metric_row {
    char name[32];
    gbti_metric_shape shape;
    gbti_label_kind labels;
    bool maximised;
} gbti_metric_row;

GBTI_RULE const gbti_metric_row *gbti_metric_row_of(int kind) {
    static const gbti_metric_row table[GBTI_METRIC_COUNT] = {
        {"rmse", GBTI_OVER_ROWS, GBTI_LABELS_ANY, false},
        {"logloss", GBTI_OVER_ROWS, GBTI_LABELS_UNIT, false},
        {"error", GBTI_OVER_ROWS, GBTI_LABELS_UNIT, false},
        {"mlogloss", GBTI_OVER_ROWS, GBTI_LABELS_CLASS, false},
        {"merror", GBTI_OVER_ROWS, GBTI_LABELS_CLASS, false},
        {"auc", GBTI_OVER_CURVES, GBTI_LABELS_UNIT, true},
    };
    return &table[kind];
}

/* A metric as the user named it. Plain values, so that a kernel can take it as an argument. */
typedef struct gbti_metric {
    char name[48];
    int kind; /* a row of the table */
    gbti_metric_shape shape;
    bool maximised;
} gbti_metric;

/* A weighted loss and its weight, or the totals of many. */
typedef struct gbti_terms {
    double loss, weight;
} gbti_terms;

/* Turns a copy of one row's margins into what a metric sees: the predictions, with a probability
 * for every class even where the objective names just one. */
GBTI_RULE void gbti_metric_inputs(const gbti_task *task, float *margins) {
    gbti_link link = gbti_objective_of(task->objective)->link;
    gbti_apply_link(link == GBTI_LINK_ARGMAX ? GBTI_LINK_SOFTMAX : link, margins, task->outputs);
}

GBTI_RULE double gbti_surprise(float probability) {
    return 0 - gbti_log(gbti_at_leastf(probability, GBTI_LEAST_PROBABILITY));
}

/* A label of 0 or 1 needs one logarithm, and picks it without a branch that it would mislead. */
GBTI_RULE double gbti_cross_entropy(float p, double label) {
    if (gbti_mul(label, 1 - label) == 0) {
        return gbti_surprise(fabsf((float)(1 - label) - p));
    }
    return gbti_mul_add(label, gbti_surprise(p), gbti_mul(1 - label, gbti_surprise(1 - p)));
}

GBTI_RULE double gbti_loss(const gbti_metric *metric, float prediction, double label) {
    double residual = prediction - label;
    switch (metric->kind) {
    case GBTI_LOGLOSS:
        return gbti_cross_entropy(prediction, label);
    case GBTI_ERROR_RATE:
        return fabs((prediction > 0.5f) - label);
    default:
        return gbti_mul(residual, residual);
    }
}

/* The mean over a row's outputs. */
GBTI_RULE double gbti_row_loss(const gbti_metric *metric, const gbti_task *task,
                               const gbti_truth *truth, size_t row, const float *inputs) {
    const float *labels = gbti_row_labels(truth, row);
    if (metric->kind == GBTI_MLOGLOSS) {
        return gbti_surprise(inputs[(uint32_t)labels[0]]);
    }
    if (metric->kind == GBTI_MERROR) {
        return gbti_argmax(inputs, task->outputs) != (uint32_t)labels[0];
    }
    double total = 0;
    for (uint32_t i = 0; i < task->outputs; i++) {
        total += gbti_loss(metric, inputs[i], labels[i]);
    }
    return task->outputs == 1 ? total : total / task->outputs;
}

/* A row of no weight has no say, even if its loss is infinite. */
GBTI_RULE gbti_terms gbti_row_terms(const gbti_metric *metric, const gbti_task *task,
                                    const gbti_truth *truth, size_t row, const float *inputs) {
    gbti_terms terms = {0, gbti_row_weight(truth, row)};
    if (terms.weight > 0) {
        terms.loss = gbti_mul(terms.weight, gbti_row_loss(metric, task, truth, row, inputs));
    }
    return terms;
}

GBTI_RULE double gbti_metric_value(const gbti_metric *metric, gbti_terms totals) {
    if (totals.weight == 0 || totals.loss != totals.loss) {
        return gbti_nan();
    }
    double mean = totals.loss / totals.weight;
    return metric->kind == GBTI_RMSE ? sqrt(mean) : mean;
}

/* ======== rules/curves.h ======== */

/* Areas under curves. There is one curve for each output:
 *
 *   1. Sort the rows by gbti_descending_key of their input. The order within a tie is free.
 *   2. Take running totals of gbti_row_tally. They are whole numbers, so a scan may go in any
 * order.
 *   3. Each run of equal keys is one step. Add gbti_step_area of all steps in an exact sum.
 *   4. Fold the curves into one gbti_terms with gbti_add_curve, in the order of the outputs. */

/* The weight of positives and of negatives, in whole units. */
typedef struct gbti_tally {
    int64_t positive, negative;
} gbti_tally;

GBTI_RULE gbti_tally gbti_tally_add(gbti_tally a, gbti_tally b) {
    gbti_tally sum = {a.positive + b.positive, a.negative + b.negative};
    return sum;
}

GBTI_RULE uint32_t gbti_descending_key(float value) {
    return ~gbti_sort_key(value);
}

/* The power of two that brings a positive total to between 2^60 and 2^61 units. */
GBTI_RULE double gbti_units_for_total(double total) {
    int exponent = (int)(gbti_double_bits(total) >> 52) - 1023;
    return gbti_power_of_two(60 - exponent);
}

/* `units` is gbti_units_for_total of gbti_total_weight. A label between 0 and 1 is partly each. */
GBTI_RULE gbti_tally gbti_row_tally(const gbti_task *task, const gbti_truth *truth, size_t row,
                                    uint32_t output, double units) {
    const float *labels = gbti_row_labels(truth, row);
    double share = task->num_class > 0 ? (double)(labels[0] == (float)output) : labels[output];
    double weight = gbti_mul(gbti_row_weight(truth, row), units);
    int64_t positive = (int64_t)gbti_mul(weight, share);
    gbti_tally tally = {positive, (int64_t)weight - positive};
    return tally;
}

/* `before` and `after` are the running totals on either side of the step. */
GBTI_RULE double gbti_step_area(const gbti_metric *metric, gbti_tally before, gbti_tally after) {
    (void)metric;
    double width = (double)(after.negative - before.negative);
    return gbti_mul(width, (double)(before.positive + after.positive)) / 2;
}

/* A curve with no positives or no negatives makes the metric NaN. As in XGBoost, classes count by
 * their weight, and the columns of a multi-label task alike. */
GBTI_RULE void gbti_add_curve(const gbti_metric *metric, const gbti_task *task, double area,
                              gbti_tally total, gbti_terms *terms) {
    (void)metric;
    double whole = gbti_mul((double)total.positive, (double)total.negative);
    double weight = task->num_class > 0 ? (double)total.positive : 1;
    terms->loss += whole > 0 ? gbti_mul(weight, area / whole) : gbti_nan();
    terms->weight += weight;
}

/* ======== rules/cells.h ======== */

/* What one feature value means. */

/* Codes are stored in floats, which count exactly this far. */
#define GBTI_CATEGORY_LIMIT 16777216.0f

/* A bin takes at most two bytes, and missing needs one. */
#define GBTI_MOST_BINS 65535u

/* Whether training takes a value that is not missing. */
GBTI_RULE bool gbti_is_trainable(float value, bool categorical, uint32_t category_limit) {
    if (!categorical) {
        return gbti_is_finite(value);
    }
    return value >= 0 && value < (float)category_limit && value == (float)(uint32_t)value;
}

/* ======== rules/cuts.h ======== */

/* Where a column is cut into bins.
 *
 * A numeric column with no more distinct values than it may have bins is cut at every value but
 * the smallest. Any other is cut at the weighted quantiles of its sample. A closing cut above the
 * largest value ends both. A categorical column has no cuts, and a bin for each code up to its
 * largest. Rows of weight 0 add no distinct value and are in no sample, but every row needs a bin,
 * so they do count for the largest value and for whether the column has gaps. */

/* The bins of all features, as host arrays. Missing is not among them: a back end gives it a bin
 * of its own or leaves it out of the histograms. */
typedef struct gbti_cuts {
    size_t features;
    size_t *starts; /* each feature's first bin, and then the total */
    float *values;  /* each bin's upper bound, which it excludes; unused for a category */
} gbti_cuts;

/* By default a column with gaps gives one bin up, so that missing fits in the same byte. */
GBTI_RULE uint32_t gbti_bin_limit(uint32_t max_bin, bool has_missing) {
    return has_missing && max_bin == 256 ? 255 : max_bin;
}

/* A column's sample has about one row in 2^shift, where `present` counts its values in rows that
 * have weight. A rare column thus keeps them all. */
GBTI_RULE uint32_t gbti_sample_shift(uint64_t present, uint32_t max_bin) {
    uint64_t most = (uint64_t)512 * (max_bin > 256 ? max_bin : 256);
    uint32_t shift = 0;
    while (present >> shift > most) {
        shift++;
    }
    return shift;
}

/* The seed has no say, so that binned data serves any seed. */
GBTI_RULE bool gbti_row_in_sample(uint64_t row, uint32_t shift) {
    return (gbti_draw(GBTI_DRAW_CUT_SAMPLE, row) & (((uint64_t)1 << shift) - 1)) == 0;
}

/* Pass 0 for a column with no value at all. */
GBTI_RULE float gbti_closing_cut(float largest) {
    return largest + (fabsf(largest) + 1e-5f);
}

/* A column's sample, in ascending order. */
typedef struct gbti_sample {
    const uint32_t *keys; /* from gbti_sort_key */
    /* The running total of the rows' weights, each included, in units from gbti_to_positive_units
     * at the scale chosen for the weights of all rows. Null if the rows have no weights. */
    const uint64_t *weight_through;
    uint32_t count;
} gbti_sample;

GBTI_RULE uint64_t gbti_weight_before(const gbti_sample *sample, uint32_t position) {
    if (!sample->weight_through || position == 0) {
        return position;
    }
    return sample->weight_through[position - 1];
}

/* The position whose weight spans `target`, searching from `low`. */
GBTI_RULE uint32_t gbti_position_of_weight(const gbti_sample *sample, uint32_t low,
                                           uint64_t target) {
    if (!sample->weight_through) {
        return (uint32_t)target;
    }
    uint32_t high = sample->count - 1;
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
GBTI_RULE uint32_t gbti_lower_bound(const uint32_t *keys, uint32_t low, uint32_t high,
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

/* Writes the cuts but for the closing one, and returns how many: fewer than `bins`. Each bin takes
 * an even share of the weight that is left, so a very common value uses up one bin and no more.
 * Only the ends of runs of equal keys count, so their order within a run does not matter. */
GBTI_RULE uint32_t gbti_quantile_cuts(const gbti_sample *sample, uint32_t bins, float *cuts) {
    const uint32_t *keys = sample->keys;
    uint64_t total = gbti_weight_before(sample, sample->count);
    uint32_t count = 0;
    for (uint32_t start = 0; count + 1 < bins && start < sample->count; count++) {
        uint64_t done = gbti_weight_before(sample, start);
        uint32_t end =
            gbti_position_of_weight(sample, start, done + (total - done) / (bins - count));
        if (keys[end] == keys[start]) {
            end = gbti_lower_bound(keys, end, sample->count, keys[end] + 1);
        } else if (keys[end - 1] == keys[end]) {
            end = gbti_lower_bound(keys, start, end, keys[end]);
        }
        if (end == sample->count) {
            break;
        }
        cuts[count] = gbti_key_value(keys[end]);
        start = end;
    }
    return count;
}

/* The bin of a training value that is not missing. */
GBTI_RULE uint32_t gbti_find_bin(const float *cuts, uint32_t bins, float value) {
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

/* ======== rules/forest.h ======== */

/* Finished trees, and the way that a row takes through them. */

#define GBTI_MISSING_LEFT 0x80000000u
#define GBTI_CATEGORY_SPLIT 0x40000000u
#define GBTI_ZERO_IS_MISSING 0x20000000u /* only in numeric splits from LightGBM */
#define GBTI_FEATURE_MASK 0x1fffffffu

/* What LightGBM takes for zero. */
#define GBTI_LARGEST_ZERO 1e-35f

/* Nodes keep XGBoost's numbers: the root is 0, and a right child follows its left sibling. A tree
 * that was pruned elsewhere may hold nodes that nothing leads to; they are zeroed. */
typedef struct gbti_node {
    float value;   /* a numeric split's threshold, or a scalar leaf's value with eta included */
    uint32_t left; /* 0 in a leaf */
    uint32_t test; /* the feature, with the flags above */
    /* A category split's place in the forest's `sets`, or a vector leaf's in its `leaf_values`. */
    uint32_t extra;
} gbti_node;

/* What explaining and pruning need, and prediction does not. */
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
    gbti_node_stats *stats; /* beside `nodes` */
    /* Each set is a number of words and then as many words, with a bit set for each category that
     * goes right. */
    uint32_t *sets;
    float *leaf_values;
    size_t tree_count, node_count, set_words, leaf_value_count;
} gbti_forest;

GBTI_RULE uint32_t gbti_node_feature(const gbti_node *node) {
    return node->test & GBTI_FEATURE_MASK;
}

/* As in XGBoost, a fraction is dropped, and a code that training never saw is in no set. */
GBTI_RULE bool gbti_set_has(const uint32_t *set, float value) {
    if (!(value >= 0 && value < GBTI_CATEGORY_LIMIT)) {
        return false;
    }
    uint32_t code = (uint32_t)value;
    return code / 32 < set[0] && gbti_has_bit(set + 1, code);
}

/* At a numeric split, or for a missing value at any. */
GBTI_RULE bool gbti_number_goes_right(const gbti_node *node, float value) {
    bool zero = node->test & GBTI_ZERO_IS_MISSING && value >= -GBTI_LARGEST_ZERO &&
                value <= GBTI_LARGEST_ZERO;
    if (zero || gbti_is_missing(value)) {
        return !(node->test & GBTI_MISSING_LEFT);
    }
    return value >= node->value;
}

GBTI_RULE bool gbti_goes_right(const gbti_node *node, const uint32_t *sets, float value) {
    if (node->test & GBTI_CATEGORY_SPLIT && !gbti_is_missing(value)) {
        return gbti_set_has(sets + node->extra, value);
    }
    return gbti_number_goes_right(node, value);
}

/* The number of the leaf that a dense row ends in. */
GBTI_RULE uint32_t gbti_find_leaf(const gbti_forest *forest, const gbti_tree *tree,
                                  const float *row) {
    const gbti_node *nodes = forest->nodes + tree->first_node;
    uint32_t id = 0;
    while (nodes[id].left) {
        const gbti_node *node = &nodes[id];
        id = node->left + gbti_goes_right(node, forest->sets, row[gbti_node_feature(node)]);
    }
    return id;
}

/* A margin is its intercept plus one such step per tree, in the trees' order and in floats. */
GBTI_RULE void gbti_add_leaf(const gbti_forest *forest, const gbti_tree *tree, uint32_t leaf,
                             float weight, float *margins) {
    const gbti_node *node = &forest->nodes[tree->first_node + leaf];
    const float *values = tree->leaf_size > 1 ? forest->leaf_values + node->extra : &node->value;
    for (uint32_t k = 0; k < tree->leaf_size; k++) {
        margins[tree->output + k] += gbti_mulf(values[k], weight);
    }
}

/* ======== rules/split.h ======== */

/* The worth of a leaf and of a split, and which splits there are to choose from. The formulas and
 * their roundings are XGBoost's, so that the two grow the same trees. */

typedef struct gbti_tree_params {
    float lambda, alpha, gamma;
    float min_child_weight;
    float max_delta_step; /* 0 for none */
    uint32_t max_cat_to_onehot, max_cat_threshold;
} gbti_tree_params;

/* The range that monotone constraints leave to a node's weight. */
typedef struct gbti_bounds {
    float lower, upper;
} gbti_bounds;

GBTI_RULE gbti_bounds gbti_no_bounds(void) {
    gbti_bounds bounds = {-FLT_MAX, FLT_MAX};
    return bounds;
}

/* Sums of gradients and hessians, back in their own units. */
typedef struct gbti_totals {
    double g, h;
} gbti_totals;

GBTI_RULE gbti_totals gbti_totals_of(gbti_pair sum, gbti_scales scales) {
    gbti_totals totals = {gbti_from_units(sum.g, scales.g), gbti_from_units(sum.h, scales.h)};
    return totals;
}

GBTI_RULE float gbti_weight(const gbti_tree_params *params, gbti_totals sum, gbti_bounds bounds) {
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

/* Twice the fall in loss that `weight` brings; G^2 / (H + lambda) when nothing restrains it. */
GBTI_RULE float gbti_score(const gbti_tree_params *params, gbti_totals sum, float weight) {
    double linear = gbti_mul(2 * sum.g, weight);
    double quadratic = gbti_mul(sum.h + params->lambda, gbti_mulf(weight, weight));
    double penalty = gbti_mul(2.0 * params->alpha, fabsf(weight));
    return (float)-(linear + quadratic + penalty);
}

/* A node as its split search sees it. */
typedef struct gbti_search_node {
    gbti_pair sum;
    gbti_bounds bounds; /* for its children */
    float weight;
    float score;
} gbti_search_node;

/* As in XGBoost, a node's own weight and score keep to the bounds of its parent. */
GBTI_RULE gbti_search_node gbti_search_node_of(const gbti_tree_params *params, gbti_scales scales,
                                               gbti_pair sum, gbti_bounds parent_bounds) {
    gbti_totals totals = gbti_totals_of(sum, scales);
    float weight = gbti_weight(params, totals, parent_bounds);
    gbti_search_node node = {sum, parent_bounds, weight, gbti_score(params, totals, weight)};
    return node;
}

/* Here and below, `monotone` is the direction, -1, 0 or 1, of the feature that is split on. */
GBTI_RULE bool gbti_breaks_order(int monotone, float left_weight, float right_weight) {
    return monotone > 0 ? left_weight > right_weight : monotone < 0 && left_weight < right_weight;
}

GBTI_RULE void gbti_bound_children(int monotone, gbti_search_node children[2]) {
    if (monotone != 0) {
        float middle = (children[0].weight + children[1].weight) / 2;
        children[monotone > 0 ? 0 : 1].bounds.upper = middle;
        children[monotone > 0 ? 1 : 0].bounds.lower = middle;
    }
}

GBTI_RULE void gbti_make_children(const gbti_tree_params *params, gbti_scales scales,
                                  const gbti_search_node *parent, gbti_pair left_sum, int monotone,
                                  gbti_search_node children[2]) {
    gbti_pair right_sum = gbti_pair_subtract(parent->sum, left_sum);
    children[0] = gbti_search_node_of(params, scales, left_sum, parent->bounds);
    children[1] = gbti_search_node_of(params, scales, right_sum, parent->bounds);
    gbti_bound_children(monotone, children);
}

/* The gain of sending `left_sum` left and the rest right, or 0 if that is not allowed. */
GBTI_RULE float gbti_split_gain(const gbti_tree_params *params, gbti_scales scales,
                                const gbti_search_node *node, gbti_pair left_sum, int monotone) {
    gbti_totals left = gbti_totals_of(left_sum, scales);
    gbti_totals right = gbti_totals_of(gbti_pair_subtract(node->sum, left_sum), scales);
    double lighter = left.h < right.h ? left.h : right.h;
    if (lighter <= 0 || lighter < params->min_child_weight) {
        return 0;
    }
    float left_weight = gbti_weight(params, left, node->bounds);
    float right_weight = gbti_weight(params, right, node->bounds);
    if (gbti_breaks_order(monotone, left_weight, right_weight)) {
        return 0;
    }
    float scores = gbti_score(params, left, left_weight) + gbti_score(params, right, right_weight);
    float gain = scores - node->score;
    return gbti_is_finite(gain) ? gain : 0;
}

GBTI_RULE bool gbti_worth_splitting(const gbti_tree_params *params, float gain) {
    return gain > 1e-6f && gain >= params->gamma;
}

/* The candidates of a feature with B bins, by their `order`, which settles ties:
 *
 *   numeric     i < B: bins up to i go left, missing right. Then, only if the missing rows' sum is
 *               not zero, B + i: the top i + 1 bins go right, missing left.
 *   one-hot     2c: category c alone goes right, missing left. 2c + 1: missing goes with it.
 *   partition   Categories are sorted by gbti_category_key, and N = gbti_partition_steps.
 *               i < N: the first i + 1 go right, missing left.
 *               B + i: the last i + 1 go left, missing right with the rest. */
typedef struct gbti_candidate {
    float gain; /* 0 for no split */
    uint32_t feature;
    uint32_t order;
    gbti_pair left_sum;
} gbti_candidate;

GBTI_RULE bool gbti_beats(const gbti_candidate *a, const gbti_candidate *b) {
    if (a->gain != b->gain) {
        return a->gain > b->gain;
    }
    return a->feature != b->feature ? a->feature < b->feature : a->order < b->order;
}

GBTI_RULE bool gbti_splits_one_hot(const gbti_tree_params *params, uint32_t bins) {
    return bins < params->max_cat_to_onehot;
}

GBTI_RULE uint32_t gbti_partition_steps(const gbti_tree_params *params, uint32_t bins) {
    return (uint32_t)gbti_max(gbti_min(bins, params->max_cat_threshold), 1) - 1;
}

/* Orders categories by their weight and then by their code, which is the key's low half. */
GBTI_RULE uint64_t gbti_category_key(const gbti_tree_params *params, gbti_scales scales,
                                     gbti_pair sum, uint32_t code) {
    float weight = gbti_weight(params, gbti_totals_of(sum, scales), gbti_no_bounds());
    return (uint64_t)gbti_sort_key(weight) << 32 | code;
}

/* What a candidate's order means. */
typedef struct gbti_cut_point {
    bool missing_left;
    /* Numeric: how many bins go left. One-hot: the category that goes right. Partition: how many
     * of the sorted categories go right. */
    uint32_t position;
} gbti_cut_point;

GBTI_RULE gbti_cut_point gbti_cut_point_of(const gbti_tree_params *params, bool categorical,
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

/* ======== rules/vector_split.h ======== */

/* Splits of trees with vector leaves, which fit all outputs at once.
 *
 * Each output has its own scales and its own gbti_search_node. The candidates and their order are
 * those of rules/split.h; the second numeric scan is made if any output's missing sum is not zero.
 * Sums over the outputs are doubles that start at 0 and take the outputs in order. That goes for a
 * node's cover too, which sums gbti_from_units of its hessians. */

/* What one output's children would weigh. */
typedef struct gbti_child_weights {
    float left, right;
} gbti_child_weights;

/* Where the two would break a monotone constraint, both get the weight that is best for them
 * together. The split stays, since other outputs may gain by it. */
GBTI_RULE gbti_child_weights gbti_pooled_weights(const gbti_tree_params *params, gbti_scales scales,
                                                 const gbti_search_node *node, gbti_totals left,
                                                 gbti_totals right, int monotone) {
    gbti_child_weights weights = {gbti_weight(params, left, node->bounds),
                                  gbti_weight(params, right, node->bounds)};
    if (gbti_breaks_order(monotone, weights.left, weights.right)) {
        /* Two leaves pay lambda and alpha twice, as does one with half the sums. */
        gbti_totals whole = gbti_totals_of(node->sum, scales);
        gbti_totals half = {gbti_mul(whole.g, 0.5), gbti_mul(whole.h, 0.5)};
        weights.left = gbti_weight(params, half, node->bounds);
        weights.right = weights.left;
    }
    return weights;
}

/* One candidate, summed over the outputs so far. */
typedef struct gbti_vector_split {
    double gain, left_h, right_h;
} gbti_vector_split;

GBTI_RULE void gbti_add_output_to_split(const gbti_tree_params *params, gbti_scales scales,
                                        const gbti_search_node *node, gbti_pair left_sum,
                                        int monotone, gbti_vector_split *split) {
    gbti_totals left = gbti_totals_of(left_sum, scales);
    gbti_totals right = gbti_totals_of(gbti_pair_subtract(node->sum, left_sum), scales);
    gbti_child_weights weights = gbti_pooled_weights(params, scales, node, left, right, monotone);
    float scores =
        gbti_score(params, left, weights.left) + gbti_score(params, right, weights.right);
    split->gain += scores - node->score;
    split->left_h += left.h;
    split->right_h += right.h;
}

/* The gain, or 0 if the split is not allowed. min_child_weight bounds the outputs' mean. */
GBTI_RULE float gbti_vector_split_gain(const gbti_tree_params *params, gbti_vector_split split,
                                       uint32_t outputs) {
    double lighter = split.left_h < split.right_h ? split.left_h : split.right_h;
    if (lighter <= 0 || lighter < gbti_mul(params->min_child_weight, outputs)) {
        return 0;
    }
    float gain = (float)split.gain;
    return gbti_is_finite(gain) ? gain : 0;
}

/* gbti_make_children for one output. */
GBTI_RULE void gbti_make_pooled_children(const gbti_tree_params *params, gbti_scales scales,
                                         const gbti_search_node *parent, gbti_pair left_sum,
                                         int monotone, gbti_search_node children[2]) {
    gbti_pair right_sum = gbti_pair_subtract(parent->sum, left_sum);
    gbti_totals left = gbti_totals_of(left_sum, scales);
    gbti_totals right = gbti_totals_of(right_sum, scales);
    gbti_child_weights weights = gbti_pooled_weights(params, scales, parent, left, right, monotone);
    gbti_search_node left_child = {left_sum, parent->bounds, weights.left,
                                   gbti_score(params, left, weights.left)};
    gbti_search_node right_child = {right_sum, parent->bounds, weights.right,
                                    gbti_score(params, right, weights.right)};
    children[0] = left_child;
    children[1] = right_child;
    gbti_bound_children(monotone, children);
}

/* Categories are ordered by the dot product of their weights with the node's, both without bounds.
 * This is one output's term. */
GBTI_RULE double gbti_category_term(const gbti_tree_params *params, gbti_scales scales,
                                    gbti_pair node_sum, gbti_pair category_sum) {
    return gbti_mul(gbti_weight(params, gbti_totals_of(node_sum, scales), gbti_no_bounds()),
                    gbti_weight(params, gbti_totals_of(category_sum, scales), gbti_no_bounds()));
}

/* In place of gbti_category_key. */
GBTI_RULE uint64_t gbti_vector_category_key(double dot_product, uint32_t code) {
    return (uint64_t)gbti_sort_key((float)dot_product) << 32 | code;
}

/* ======== rules/sampling.h ======== */

/* Which rows and features a tree may see.
 *
 * A tree's gradients are sampled first, and its scales chosen from the result. A row that loses has
 * zero gradients, but its margins still move with the tree. */

typedef struct gbti_row_sampling {
    float share; /* 1 keeps every row as it is */
    bool by_gradient;
    uint64_t stream;
} gbti_row_sampling;

/* Sampling by gradient keeps a row with probability size / threshold, and scales it up by as much.
 * `gradients` are the row's own, for each output that the tree fits. */
GBTI_RULE float gbti_gradient_size(const gbti_gradient *gradients, uint32_t outputs,
                                   size_t output_stride) {
    double squares = 0;
    for (uint32_t k = 0; k < outputs; k++) {
        gbti_gradient gradient = gradients[k * output_stride];
        double curvature = gbti_mul(0.1, gbti_mul(gradient.h, gradient.h));
        squares += gbti_mul(gradient.g, gradient.g) + curvature;
    }
    return (float)sqrt(squares);
}

/* The threshold comes from a count of the sizes in buckets, which no order can change. The buckets'
 * width moves the number of rows kept by well under a percent, and brings no bias. */
#define GBTI_SIZE_BUCKETS 2048
#define GBTI_SIZE_BUCKET_SHIFT 20

GBTI_RULE uint32_t gbti_size_bucket(float size) {
    return (gbti_float_bits(size) & ~GBTI_SIGN_BIT) >> GBTI_SIZE_BUCKET_SHIFT;
}

/* The threshold at which the probabilities add up to `share` of the rows; 0 if all may stay. */
GBTI_RULE float gbti_size_threshold(const uint64_t *bucket_counts, uint64_t rows, float share) {
    const uint32_t finite_buckets = GBTI_INFINITY_BITS >> GBTI_SIZE_BUCKET_SHIFT;
    double wanted = gbti_mul((double)rows, share);
    uint64_t larger = rows - bucket_counts[0];
    double smaller_total = 0;
    double threshold = 0;
    for (uint32_t bucket = 1; bucket < finite_buckets; bucket++) {
        if (bucket_counts[bucket] == 0) {
            continue;
        }
        float middle = gbti_float_from_bits((2 * bucket + 1) << (GBTI_SIZE_BUCKET_SHIFT - 1));
        smaller_total += gbti_mul((double)bucket_counts[bucket], middle);
        larger -= bucket_counts[bucket];
        double places_left = wanted - (double)larger;
        if (places_left > 0 && smaller_total >= gbti_mul(places_left, middle)) {
            threshold = smaller_total / places_left;
        }
    }
    return (float)threshold;
}

/* What a row's gradients are multiplied by, in floats; 0 if it is left out. `size` and `threshold`
 * count only when sampling by gradient. */
GBTI_RULE float gbti_row_factor(const gbti_row_sampling *sampling, uint64_t row, float size,
                                float threshold) {
    float draw = gbti_draw_fraction(sampling->stream, row);
    if (!sampling->by_gradient) {
        return draw < sampling->share ? 1.0f : 0.0f;
    }
    if (!(size < threshold)) {
        return 1;
    }
    float probability = size / threshold;
    return probability > 0x1p-24f && draw < probability ? 1 / probability : 0;
}

/* Features are sampled for the tree, from those for each level, and from those for each node. A
 * sample is the features of its parent sample that have the smallest keys in its stream. */
typedef struct gbti_feature_sampling {
    const uint32_t *features; /* the tree's own, ascending, as a host array; null for all */
    uint32_t tree_count, level_count, node_count;
    uint64_t
        level_streams;    /* a level's stream is gbti_draw of this and its depth; the root's is 0 */
    uint64_t root_stream; /* see gbti_child_stream */
} gbti_feature_sampling;

/* A node's draws follow from its path and not its number, so nodes may be grown in any order. */
GBTI_RULE uint64_t gbti_child_stream(uint64_t parent_stream, bool right) {
    return gbti_draw(~parent_stream, right);
}

/* No two features have the same key. With weights, the key is an exponential waiting time, which
 * draws features in proportion to their weights and those of weight 0 last. */
GBTI_RULE uint64_t gbti_feature_key(uint64_t stream, uint32_t feature, const float *weights) {
    uint32_t rank = (uint32_t)(gbti_draw(stream, feature) >> 32);
    if (weights && weights[feature] > 0) {
        double fraction = gbti_mul((double)rank + 0.5, 0x1p-32);
        rank = gbti_float_bits((float)(-gbti_log(fraction) / weights[feature]));
    } else if (weights) {
        rank |= GBTI_SIGN_BIT;
    }
    return (uint64_t)rank << 32 | feature;
}

/* Reorders distinct keys, and returns the largest of the `wanted` smallest. */
GBTI_RULE uint64_t gbti_select_key(uint64_t *keys, uint32_t count, uint32_t wanted) {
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

/* Writes the `wanted` features of `from` (null for 0 to count - 1) that a stream picks, in their
 * order. `keys` is scratch for `count` keys, and `out` may be `from`. */
GBTI_RULE void gbti_sample_features(const uint32_t *from, uint32_t count, uint32_t wanted,
                                    uint64_t stream, const float *weights, uint64_t *keys,
                                    uint32_t *out) {
    for (uint32_t i = 0; i < count; i++) {
        keys[i] = gbti_feature_key(stream, from ? from[i] : i, weights);
    }
    uint64_t last = gbti_select_key(keys, count, wanted);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t feature = from ? from[i] : i;
        if (gbti_feature_key(stream, feature, weights) <= last) {
            *out++ = feature;
        }
    }
}

/* ======== rules/interactions.h ======== */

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
GBTI_RULE bool gbti_may_interact(gbti_interactions limits, const uint32_t *mask,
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
GBTI_RULE void gbti_narrow_interactions(gbti_interactions limits, const uint32_t *mask,
                                        uint32_t feature, uint32_t *child_mask) {
    for (uint32_t i = 0; i < limits.words; i++) {
        child_mask[i] = mask[i] & limits.groups[(size_t)feature * limits.words + i];
    }
}

/* ======== rules/plan.h ======== */

/* What the boosting loop asks of one tree, and the tree that it gets back.
 *
 * Depthwise growth splits nodes in the order of their numbers. Best-first growth takes the leaf
 * whose split gains most, and of equals the lowest number. Children take the next two numbers, left
 * first. A node is split if its best candidate is worth it and the limits allow. */

/* Every tree of a session has the same plan, but for `output` and the samples' contents. */
typedef struct gbti_tree_plan {
    gbti_tree_params params;
    uint32_t max_depth, max_leaves; /* 0 for no limit */
    bool best_first;
    uint32_t output;    /* the first whose gradients it fits and whose margins it moves */
    uint32_t leaf_size; /* how many: 1, or with vector leaves all */
    float eta;          /* a leaf adds gbti_mulf(weight, eta) to its rows' margins */
    gbti_row_sampling rows;
    gbti_feature_sampling features;
} gbti_tree_plan;

typedef struct gbti_grown_node {
    uint32_t left; /* 0 in a leaf, where only `cover` and `weight` count */
    uint32_t feature;
    /* Numeric: how many bins go left. Categorical: where its set starts in the tree's `sets`: a
     * word for every 32 bins, with a bit for each category that goes right. */
    uint32_t position;
    uint32_t missing_left;
    float gain;
    float cover; /* the total of its hessians, rounded to a float */
    float weight;
} gbti_grown_node;

/* Host memory that the back end owns, good until it grows another. */
typedef struct gbti_grown_tree {
    const gbti_grown_node *nodes;
    uint32_t node_count;
    const uint32_t *sets;
    const float *weights; /* with vector leaves, nodes x leaf_size in place of each `weight` */
} gbti_grown_tree;

/* ======== device/backend.h ======== */

/* The seam: all that the boosting loop asks of a device.
 *
 * A back end follows the files in rules/ to the bit, and is free in all else. Pointers that cross
 * the seam are the host's. Its operations are called from one thread at a time, under the standard
 * floating-point mode. After one has failed, only `close` is called. */

/* One table of rows. Set 0 is trained on; the others are only evaluated. */
typedef struct gbti_set {
    gbt_matrix x; /* never GBT_LAYOUT_CSC, which gbt_data turns into rows */
    gbti_truth truth;
    const float *base_margin; /* rows x outputs, or null to start from the intercepts */
} gbti_set;

/* A rectangle of a matrix. */
typedef struct gbti_window {
    size_t first_row, rows;
    size_t first_column, columns;
} gbti_window;

/* The host's services, for a back end that is compiled apart from gbt.h. */
typedef struct gbti_host {
    gbti_heap *heap; /* for all host memory; it is freed after `close` */
    gbti_pool pool;
    /* Copies a window as row-major floats, with NaN for missing. Workers of the pool may call it.
     */
    void (*copy_window)(const gbt_matrix *x, gbti_window window, float *out);
    /* For GBT_LAYOUT_CSR, and also from workers: at most how many entries `count` rows from `first`
     * on have, in no time; and a copy of those that one row has, in the order of their columns. */
    size_t (*count_entries)(const gbt_matrix *x, size_t first, size_t count);
    size_t (*copy_entries)(const gbt_matrix *x, size_t row, uint32_t *columns, float *values);
} gbti_host;

/* It stays valid and unchanged until `close`. */
typedef struct gbti_job {
    gbti_host host;
    int device_index;
    gbti_task task;
    const float *intercepts; /* one margin per output */
    uint64_t seed;
    const gbti_set *sets;
    size_t set_count;
    size_t features;
    /* Per feature: 0 if it is numeric, and else the number that its codes must stay below. */
    const uint32_t *category_limits;
    uint32_t max_bin;
    const int8_t *monotone;       /* per feature -1, 0 or 1; or null */
    const float *feature_weights; /* for sampling, or null */
    gbti_interactions interactions;
} gbti_job;

typedef struct gbti_backend {
    const char *name;

    /* Starts a session with every set's margins at their beginning. If it fails it leaves nothing
     * to close. */
    gbt_status (*open)(const gbti_job *job, void **session, gbt_error *error);
    void (*close)(void *session);
    size_t (*peak_device_bytes)(const void *session); /* may be asked after a failure too */

    /* Finds the training set's cuts and bins it. The session owns the arrays of `cuts`. At a value
     * that is not gbti_is_trainable it returns GBT_ERROR_DATA, and the loop finds and names it. */
    gbt_status (*bin)(void *session, gbti_cuts *cuts, gbt_error *error);

    /* Bins again for tree_method=approx, as if each row's weight were its hessian for `output`.
     * The first call to `bin` has come before, and the arrays of its cuts may be reused. */
    gbt_status (*bin_by_hessians)(void *session, uint32_t output, gbti_cuts *cuts,
                                  gbt_error *error);

    /* The objective's gradients, for every output, at the training set's margins. */
    gbt_status (*compute_gradients)(void *session, uint32_t round, gbt_error *error);

    /* Takes the user's gradients instead: all rows of output 0, then of output 1, and so on. */
    gbt_status (*write_gradients)(void *session, const gbti_gradient *gradients, gbt_error *error);

    /* Grows a tree on the gradients, which it leaves as they are for the round's other trees, and
     * adds it to the training set's margins. If a gradient is
     * not finite it returns GBT_ERROR_DATA, and the loop words the message. */
    gbt_status (*grow)(void *session, const gbti_tree_plan *plan, gbti_grown_tree *tree,
                       gbt_error *error);

    /* Adds the trees from `first` to before `end`, each times its weight, to a set's margins, by
     * the set's raw values. A tree of weight 0 is passed over. Between calls the forest only gains
     * trees and changes their weights, so a back end may keep the nodes that it has seen. */
    gbt_status (*add_trees)(void *session, size_t set, const gbti_forest *forest, size_t first,
                            size_t end, gbt_error *error);

    /* Puts a set's margins back at their beginning. */
    gbt_status (*reset_margins)(void *session, size_t set, gbt_error *error);

    /* Copies a set's margins out, row-major. */
    gbt_status (*read_margins)(void *session, size_t set, float *margins, gbt_error *error);

    gbt_status (*evaluate)(void *session, size_t set, const gbti_metric *metric, double *value,
                           gbt_error *error);

    /* Null unless the session's arrays are host memory, laid out as above. The exact, updating and
     * linear learners work on them directly, and never call `bin`. */
    gbti_gradient *(*host_gradients)(void *session);
    float *(*host_margins)(void *session, size_t set);
} gbti_backend;

/* Defined by gbt_hip.hip. */
GBTI_EXTERN const gbti_backend *gbti_hip_backend(void);

/* ======== base/strict_end.h ======== */

/* Gives the user's floating-point settings back. */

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
