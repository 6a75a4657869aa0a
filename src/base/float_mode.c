/* Games turn on flush-to-zero, and some programs change the rounding mode. Either would change a
 * model, so each thread switches to the standard mode for our work and then restores its own. */

#if defined(__HIP_DEVICE_COMPILE__) || defined(__wasm__) ||                                        \
    (defined(GBT_VIEW_ONLY) && !defined(__SSE2__) && !defined(_M_X64) && !defined(__ARM_FP))

/* WebAssembly has only one mode, and a GPU compiler's device pass never runs this code. The
 * view-only build has no libm, so on other processors it leaves the mode as it is. */
static inline uint64_t gbti_enter_standard_floats(void) {
    return 0;
}

static inline void gbti_restore_floats(uint64_t saved) {
    (void)saved;
}

#elif defined(__SSE2__) || defined(_M_X64)
#include <xmmintrin.h>

#define GBTI_STANDARD_MXCSR 0x1f80u /* round to nearest, keep denormals, trap on nothing */

static inline uint64_t gbti_enter_standard_floats(void) {
    unsigned saved = _mm_getcsr();
    _mm_setcsr(GBTI_STANDARD_MXCSR);
    return saved;
}

static inline void gbti_restore_floats(uint64_t saved) {
    _mm_setcsr((unsigned)saved);
}

#elif defined(__aarch64__) && defined(__GNUC__)

static inline void gbti_restore_floats(uint64_t saved) {
    __asm__ volatile("msr fpcr, %0" : : "r"(saved) : "memory");
}

static inline uint64_t gbti_enter_standard_floats(void) {
    uint64_t saved = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(saved));
    gbti_restore_floats(0);
    return saved;
}

#elif defined(__ARM_FP) && defined(__GNUC__)

static inline void gbti_restore_floats(uint64_t saved) {
    __asm__ volatile("vmsr fpscr, %0" : : "r"((uint32_t)saved) : "memory");
}

static inline uint64_t gbti_enter_standard_floats(void) {
    uint32_t saved = 0;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(saved));
    gbti_restore_floats(0);
    return saved;
}

#else
#include <fenv.h>

static inline uint64_t gbti_enter_standard_floats(void) {
    int saved = fegetround();
#ifdef FE_TONEAREST
    fesetround(FE_TONEAREST);
#endif
    return (uint64_t)saved;
}

static inline void gbti_restore_floats(uint64_t saved) {
    fesetround((int)saved);
}

#endif
