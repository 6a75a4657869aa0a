/* Which vector kernels this build has, and which of them this processor runs. */

#if defined(__x86_64__) && defined(__GNUC__) && !defined(GBT_NO_SIMD) &&                           \
    !defined(__HIP_DEVICE_COMPILE__)
#define GBTI_HAS_AVX2
#ifdef __clang__
#include <immintrin.h>
#else
/* GCC would parse our options anew for each of the thousands of intrinsics. */
#pragma GCC push_options
#pragma GCC reset_options
#include <immintrin.h>
#pragma GCC pop_options
#endif
/* Compiles one function for AVX2 whatever the flags are. It leaves FMA out on purpose. */
#define GBTI_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
/* Only for bounds on gains, whose rounding cannot affect a model. */
#define GBTI_AVX2_FMA __attribute__((target("avx2,fma")))
#define GBTI_AVX512 __attribute__((target("avx512f,avx512bw")))
#endif

#if defined(__aarch64__) && defined(__ARM_NEON) && !defined(GBT_NO_SIMD) &&                        \
    !defined(__HIP_DEVICE_COMPILE__)
#define GBTI_HAS_NEON
#include <arm_neon.h>
#endif

static inline bool gbti_runs_avx2(void) {
#ifdef GBTI_HAS_AVX2
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
           __builtin_cpu_supports("fma");
#else
    return false;
#endif
}

static inline bool gbti_runs_avx512(void) {
#ifdef GBTI_HAS_AVX2
    return gbti_runs_avx2() && __builtin_cpu_supports("avx512bw");
#else
    return false;
#endif
}

GBT_API const char *gbt_vector_level(void) {
#ifdef GBTI_HAS_NEON
    return "neon";
#else
    if (gbti_runs_avx512()) {
        return "avx512";
    }
    return gbti_runs_avx2() ? "avx2" : "scalar";
#endif
}

static inline void gbti_prefetch(const void *address) {
#ifdef __GNUC__
    __builtin_prefetch(address);
#else
    (void)address;
#endif
}

/* Put this before a loop of a few iterations, which GCC would not unroll at -O2. */
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__) && __GNUC__ >= 8 &&           \
    !defined(__OPTIMIZE_SIZE__)
#define GBTI_UNROLLED _Pragma("GCC unroll 16")
#else
#define GBTI_UNROLLED
#endif

/* For a function that is worth copying into each caller, whose constants then unroll its loops.
 * A build for size keeps one copy. */
#if defined(__GNUC__) && !defined(__OPTIMIZE_SIZE__)
#define GBTI_INLINED static inline __attribute__((always_inline))
#else
#define GBTI_INLINED static inline
#endif
