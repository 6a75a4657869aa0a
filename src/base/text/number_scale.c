/* Exact scaling by powers of two and ten, for reading and writing decimals. It uses only integers,
 * so neither the locale nor the floating-point mode affects it. */

/* No double has a longer exact expansion than 768 digits, so later ones only break ties. */
#define GBTI_MAX_DECIMAL_DIGITS 800
#define GBTI_BIGNUM_LIMBS 96

typedef struct gbti_bignum {
    int count;
    int exponent;                      /* the number is limbs * 2^exponent */
    bool inexact;                      /* a remainder was dropped, so the true number is larger */
    uint32_t limbs[GBTI_BIGNUM_LIMBS]; /* the lowest first; the highest in use is not 0 */
} gbti_bignum;

/* big = big * factor + addend */
static void gbti_bignum_multiply(gbti_bignum *big, uint32_t factor, uint32_t addend) {
    uint64_t carry = addend;
    for (int i = 0; i < big->count; i++) {
        carry += (uint64_t)big->limbs[i] * factor;
        big->limbs[i] = (uint32_t)carry;
        carry >>= 32;
    }
    if (carry > 0) {
        GBT_ASSERT(big->count < GBTI_BIGNUM_LIMBS);
        big->limbs[big->count++] = (uint32_t)carry;
    }
}

static void gbti_bignum_set(gbti_bignum *big, uint32_t value, int exponent) {
    big->limbs[0] = value;
    big->count = value > 0;
    big->exponent = exponent;
    big->inexact = false;
}

static void gbti_bignum_divide(gbti_bignum *big, uint32_t divisor) {
    uint64_t rest = 0;
    for (int i = big->count - 1; i >= 0; i--) {
        rest = rest << 32 | big->limbs[i];
        big->limbs[i] = (uint32_t)(rest / divisor);
        rest %= divisor;
    }
    big->count -= big->limbs[big->count - 1] == 0;
    big->inexact = big->inexact || rest > 0;
}

/* Appends zero limbs until there are `count`, without changing the number. */
static void gbti_bignum_widen(gbti_bignum *big, int count) {
    GBT_ASSERT(count <= GBTI_BIGNUM_LIMBS);
    int added = count - big->count;
    if (added > 0) {
        memmove(big->limbs + added, big->limbs, (size_t)big->count * sizeof *big->limbs);
        memset(big->limbs, 0, (size_t)added * sizeof *big->limbs);
        big->count = count;
        big->exponent -= 32 * added;
    }
}

/* Multiplies a positive number by 10^power. A quotient keeps at least 64 bits. */
static void gbti_bignum_scale(gbti_bignum *big, int power) {
    static const uint32_t fives[] = {1,     5,      25,      125,     625,      3125,     15625,
                                     78125, 390625, 1953125, 9765625, 48828125, 244140625};
    const int most = (int)GBTI_COUNT_OF(fives) - 1;
    big->exponent += power;
    if (power < 0) {
        int divisor_bits = -power * 7 / 3 + 1;
        gbti_bignum_widen(big, divisor_bits / 32 + 4);
    }
    for (int left = power < 0 ? -power : power; left > 0; left -= most) {
        uint32_t factor = fives[left < most ? left : most];
        if (power < 0) {
            gbti_bignum_divide(big, factor);
        } else {
            gbti_bignum_multiply(big, factor, 0);
        }
    }
}

/* The power of two of a positive number's highest bit. */
static int gbti_bignum_log2(const gbti_bignum *big) {
    int bit = 32 * (big->count - 1);
    for (uint32_t top = big->limbs[big->count - 1]; top > 1; top >>= 1) {
        bit++;
    }
    return bit + big->exponent;
}

/* The integer part of big / 2^power, which must fit in 64 bits. A fraction sets `inexact`. */
static uint64_t gbti_bignum_floor(gbti_bignum *big, int power) {
    uint64_t whole = 0;
    for (int i = 0; i < big->count; i++) {
        uint64_t limb = big->limbs[i];
        int shift = 32 * i + big->exponent - power;
        if (shift >= 0) {
            whole |= limb << shift;
        } else {
            int dropped = shift > -32 ? -shift : 32;
            whole |= limb >> dropped;
            big->inexact = big->inexact || (limb >> dropped << dropped) != limb;
        }
    }
    return whole;
}
