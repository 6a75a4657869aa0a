/* Version, errors, memory and threads. */

#define GBT_VERSION_MAJOR 0
#define GBT_VERSION_MINOR 1
#define GBT_VERSION_PATCH 0
#define GBT_VERSION "0.1.0"

#if defined(GBT_VIEW_ONLY) && !defined(GBT_PREDICT_ONLY)
#define GBT_PREDICT_ONLY
#endif

#ifndef GBT_API
#if defined(GBT_STATIC)
#define GBT_API static inline
#elif defined(__cplusplus)
#define GBT_API extern "C"
#else
#define GBT_API extern
#endif
#endif

typedef enum gbt_status {
    GBT_OK = 0,
    GBT_ERROR_ARGUMENT,    /* a null pointer, too small a buffer, a row of the wrong width */
    GBT_ERROR_PARAMETER,   /* an unknown parameter, or a value out of range */
    GBT_ERROR_DATA,        /* a bad label, weight or feature value */
    GBT_ERROR_FORMAT,      /* a file that is damaged or of another kind */
    GBT_ERROR_UNSUPPORTED, /* a valid request that this build, device or format cannot meet */
    GBT_ERROR_MEMORY,      /* host or device memory ran out, or the allocator's limit did */
    GBT_ERROR_IO,          /* a file could not be read or written */
    GBT_ERROR_DEVICE,      /* the GPU is absent or failed */
    GBT_ERROR_CALLBACK     /* one of your callbacks reported a failure */
} gbt_status;

/* A call that succeeds leaves GBT_OK and an empty message. A message is one line. */
typedef struct gbt_error {
    gbt_status status;
    char message[256];
} gbt_error;

/* Returns "GBT_OK", "GBT_ERROR_DATA" and so on, as a constant string. */
GBT_API const char *gbt_status_name(gbt_status status);

/* Where an object gets its memory. The struct is copied; `user` must outlive the object. The
 * functions are called only on the thread that called the library. `allocate` need not align, and
 * returns null on failure. Leave both null for malloc and free, or only `release` for an arena.
 *
 * `limit` caps the bytes that are allocated at one time, as `allocate` sees them, by the object or
 * call that was given the allocator. That covers its scratch memory and everything that it builds,
 * such as a trainer and the model that it is returning, or all folds of a cross-validation. It does
 * not cover device memory, what you pass in (data, or a model to continue or save), or an object
 * that has already been returned to you. To cap several objects together, count in `allocate`.
 *
 * Saving or dumping a model and computing its importances use the model's allocator for scratch
 * memory. If threads make those calls at the same time, it must be thread-safe. */
typedef struct gbt_allocator {
    void *(*allocate)(void *user, size_t size);
    void (*release)(void *user, void *memory, size_t size);
    void *user;
    size_t limit; /* in bytes; 0 for none */
} gbt_allocator;

/* Your job system, in place of OpenMP. `run` calls job(context, i) once for each i below `count`,
 * on any threads and in any order, and returns when all have ended. Jobs never wait for each other.
 * `count` is at most `nthread`, so set that too: without OpenMP its default is 1. */
typedef struct gbt_jobs {
    void (*run)(void *user, void (*job)(void *context, int index), void *context, int count);
    void *user;
} gbt_jobs;

typedef enum gbt_device_kind {
    GBT_CPU,
    GBT_GPU
} gbt_device_kind;

typedef struct gbt_device {
    gbt_device_kind kind;
    int index; /* which GPU */
} gbt_device;

#ifndef GBT_VIEW_ONLY
/* Returns the number of threads that nthread=0 means: the processors that the affinity mask and any
 * cgroup quota allow. It is 1 inside an OpenMP parallel region, and without OpenMP. */
GBT_API int gbt_default_threads(void);

/* Returns the widest vector instructions that this build uses on this processor: "avx512", "avx2",
 * "neon" or "scalar". */
GBT_API const char *gbt_vector_level(void);

/* Fails, and names the cause, if this build's arithmetic would train different models from other
 * builds. */
GBT_API gbt_status gbt_self_check(gbt_error *error);

#define GBT_FLOAT_TEXT_SIZE 24

/* Writes the fewest digits that read back as `value`, in any locale: "0.1", "300", "1.5e-7", "-inf"
 * or "nan". `out` has room for GBT_FLOAT_TEXT_SIZE bytes. Returns the length of the string. */
GBT_API size_t gbt_float_text(float value, char *out);
#endif
