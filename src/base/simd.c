/* Which vector kernels this build has, and which of them this processor runs. */

#if defined(__x86_64__) && defined(__GNUC__) && !defined(GBT_NO_SIMD) &&                           \
    !defined(__HIP_DEVICE_COMPILE__)
#define GBTI_HAS_AVX2
#include <immintrin.h>
/* Compiles one function for AVX2 whatever the flags are. It leaves FMA out on purpose. */
#define GBTI_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#endif

static inline bool gbti_runs_avx2(void) {
#ifdef GBTI_HAS_AVX2
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}

GBT_API const char *gbt_vector_level(void) {
    return gbti_runs_avx2() ? "avx2" : "scalar";
}
