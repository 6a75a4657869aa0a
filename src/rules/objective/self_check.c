/* gbt_self_check. A header cannot control the compiler's flags, so this tests the arithmetic. The
 * operands are volatile so that the compiler cannot compute the results beforehand. */

/* 16 and 32 only add how half-precision floats are evaluated. */
#if FLT_EVAL_METHOD == 0 || FLT_EVAL_METHOD == 16 || FLT_EVAL_METHOD == 32
#define GBTI_EXCESS_PRECISION false
#else
#define GBTI_EXCESS_PRECISION true
#endif

static bool gbti_fuses_products(void) {
    volatile double factor = 1 + 0x1p-30;
    volatile double rounded_square = 1 + 0x1p-29;
    volatile float narrow_factor = 1 + 0x1p-13f;
    volatile float narrow_square = 1 + 0x1p-12f;
    return gbti_mul(factor, factor) - rounded_square != 0 ||
           gbti_mulf(narrow_factor, narrow_factor) - narrow_square != 0;
}

static bool gbti_rewrites_arithmetic(void) {
#if defined(__FAST_MATH__) || defined(_M_FP_FAST) || defined(__ASSOCIATIVE_MATH__) ||              \
    defined(__RECIPROCAL_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
    return true;
#else
    volatile double three = 3;
    double absorbed = three + 0x1p60;
    double tenth = three / 10;
    return absorbed - 0x1p60 != 0 || gbti_double_bits(tenth) != gbti_double_bits(0.3);
#endif
}

static const char *gbti_arithmetic_problem(void) {
    if (GBTI_EXCESS_PRECISION) {
        return "keeps excess precision; compile gbt.h with -msse2 -mfpmath=sse on x86, or with "
               "-std=gnu11 on s390x";
    }
    if (gbti_rewrites_arithmetic()) {
        return "rewrites arithmetic; compile gbt.h without -ffast-math or its parts";
    }
    if (gbti_fuses_products()) {
        return "fuses multiplies with adds; compile gbt.h with -ffp-contract=off";
    }
    return NULL;
}

GBT_API gbt_status gbt_self_check(gbt_error *error) {
    gbti_clear_error(error);
    uint64_t mode = gbti_enter_standard_floats();
    const char *problem = gbti_arithmetic_problem();
    gbti_restore_floats(mode);
    if (problem) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "models will differ from other builds', since this one %s", problem);
    }
    return GBT_OK;
}
