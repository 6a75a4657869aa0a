/* Nothing about how training is run changes the model. Each build in this folder runs this too. */
#include "check.h"
#include "pinned.h"

#include <fenv.h>
#include <float.h>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

static void check_with_threads(int threads) {
    gbt_params params = gbt_default_params();
    params.nthread = threads;
    check_pinned_hashes(params);
}

static void the_build_passes_its_self_check(void) {
    gbt_error error;
    gbt_self_check(&error);
    CHECK_OK(error);
}

static void any_thread_count_gives_the_pinned_model(void) {
    check_with_threads(1);
#ifdef _OPENMP
    check_with_threads(2);
    check_with_threads(3);
    check_with_threads(8);
#endif
}

static void run_jobs_backwards(void *user, void (*job)(void *, int), void *context, int count) {
    ++*(size_t *)user;
    for (int index = count - 1; index >= 0; index--) {
        job(context, index);
    }
}

static void any_order_of_jobs_gives_the_pinned_model(void) {
    size_t calls = 0;
    gbt_params params = gbt_default_params();
    params.nthread = 5;
    params.jobs.run = run_jobs_backwards;
    params.jobs.user = &calls;
    check_pinned_hashes(params);
    CHECK(calls > 0);
}

#if defined(__SSE2__)
#define HAS_FLUSH_TO_ZERO

static void set_flush_to_zero(bool on) {
    const unsigned results_and_inputs = 0x8040;
    _mm_setcsr(on ? _mm_getcsr() | results_and_inputs : _mm_getcsr() & ~results_and_inputs);
}

#elif defined(__aarch64__)
#define HAS_FLUSH_TO_ZERO

static void set_flush_to_zero(bool on) {
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)on << 24));
}

#endif

#ifdef HAS_FLUSH_TO_ZERO
static bool flushes_to_zero(void) {
    volatile float smallest = FLT_MIN;
    volatile float half = smallest / 2;
    return half == 0;
}

/* GCC's OpenMP threads keep modes of their own. Clang's take the caller's, and a change inside the
 * region is undone at its end. */
static void set_flush_to_zero_on_two_threads(bool on) {
    set_flush_to_zero(on);
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
    set_flush_to_zero(on);
#endif
}

static void flush_to_zero_gives_the_pinned_model_and_stays_on(void) {
    set_flush_to_zero_on_two_threads(true);
    CHECK(flushes_to_zero());
    check_with_threads(2);
    int changed = 0;
#ifdef _OPENMP
#pragma omp parallel num_threads(2) reduction(+ : changed)
#endif
    changed += !flushes_to_zero();
    CHECK(changed == 0);
    set_flush_to_zero_on_two_threads(false);
}
#endif

#ifdef FE_UPWARD
static void rounding_upward_gives_the_pinned_model_and_stays_on(void) {
    CHECK(fesetround(FE_UPWARD) == 0);
    check_with_threads(2);
    volatile float one = 1;
    volatile float sum = one + FLT_MIN;
    CHECK(sum > 1);
    fesetround(FE_TONEAREST);
}
#endif

int main(void) {
    RUN(the_build_passes_its_self_check);
    RUN(any_thread_count_gives_the_pinned_model);
    RUN(any_order_of_jobs_gives_the_pinned_model);
#ifdef HAS_FLUSH_TO_ZERO
    RUN(flush_to_zero_gives_the_pinned_model_and_stays_on);
#endif
#ifdef FE_UPWARD
    RUN(rounding_upward_gives_the_pinned_model_and_stays_on);
#endif
    return test_status();
}
