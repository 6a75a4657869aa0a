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
