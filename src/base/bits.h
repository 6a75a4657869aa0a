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
