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
