/* Which feature values training accepts. */

/* Category codes are stored in floats, which hold every integer up to this. */
#define GBTI_CATEGORY_LIMIT 16777216.0f

/* A bin index has at most two bytes, and one index is needed for missing. */
#define GBTI_MAX_BINS 65535u

/* Whether training takes a value that is not missing. */
GBTI_HOST_DEVICE bool gbti_is_trainable(float value, bool categorical, uint32_t category_limit) {
    if (!categorical) {
        return gbti_is_finite(value);
    }
    return value >= 0 && value < (float)category_limit && value == (float)(uint32_t)value;
}
