/* Converts a value as a model requires, on the CPU or the GPU.
 *
 * The kernels compare floats. For a model that compares doubles, a wider value is replaced by its
 * rank among the thresholds of its feature, and goes through a copy of the trees whose thresholds
 * have been replaced in the same way. */

/* How the values of one feature are converted. */
typedef struct gbti_feature_input {
    uint32_t named_categories; /* their codes are never missing */
    bool has_sets;             /* a split reads the value as a category code, so it is not ranked */
    size_t first_threshold, threshold_count;
} gbti_feature_input;

/* The pointers are in the memory of whichever device uses the struct. */
typedef struct gbti_input_rules {
    const double *missing; /* the numbers that the model treats as missing */
    size_t missing_count;
    bool ranks;
    const double *thresholds; /* each feature's in ascending order, without those that are zero */
} gbti_input_rules;

GBTI_HOST_DEVICE bool gbti_is_nan(double value) {
    return gbti_double_bits(value) << 1 > UINT64_C(0x7ff) << 53;
}

GBTI_HOST_DEVICE bool gbti_is_nearly_zero(double value) {
    return value >= -(double)GBTI_LARGEST_ZERO && value <= (double)GBTI_LARGEST_ZERO;
}

/* The nearest float that is no farther from zero, and so has the same code. */
GBTI_HOST_DEVICE float gbti_round_toward_zero(double value) {
    float nearest = (float)value;
    bool farther = value > 0 ? nearest > value : nearest < value;
    return gbti_float_from_bits(gbti_float_bits(nearest) - farther);
}

/* A float that compares with the ranked thresholds as the value does with the real ones. A value
 * that LightGBM treats as zero is kept, so that a split can still recognise it, and every other
 * result is at least 1 away from zero. */
GBTI_HOST_DEVICE float gbti_rank_value(const double *thresholds, size_t count, double value) {
    if (gbti_is_nearly_zero(value)) {
        return (float)value;
    }
    size_t passed = 0;
    for (size_t left = count; left > 1; left -= left / 2) {
        passed += thresholds[passed + left / 2 - 1] <= value ? left / 2 : 0;
    }
    passed += count > 0 && thresholds[passed] <= value;
    return value > 0 ? (float)(passed + 1) : -(float)(count - passed + 1);
}

/* Unless `exactly` is set, the value is a float and the missing numbers are rounded to floats
 * too. */
GBTI_HOST_DEVICE bool gbti_is_listed_missing(const gbti_input_rules *input,
                                             uint32_t named_categories, double value,
                                             bool exactly) {
    bool listed = false;
    for (size_t i = 0; i < input->missing_count; i++) {
        listed |= value == (exactly ? input->missing[i] : (float)input->missing[i]);
    }
    return listed && !(value >= 0 && value < named_categories);
}

/* For a value that is read as a float. */
GBTI_HOST_DEVICE float gbti_float_input(const gbti_input_rules *input,
                                        const gbti_feature_input *feature, float value) {
    return gbti_is_listed_missing(input, feature->named_categories, value, false) ? gbti_nan()
                                                                                  : value;
}

/* For a value that is ranked. `is_wide` is false if it was given as a float. */
GBTI_HOST_DEVICE float gbti_ranked_input(const gbti_input_rules *input,
                                         const gbti_feature_input *feature, double value,
                                         bool is_wide) {
    if (gbti_is_nan(value) ||
        gbti_is_listed_missing(input, feature->named_categories, value, is_wide)) {
        return gbti_nan();
    }
    if (feature->has_sets) {
        return gbti_round_toward_zero(value);
    }
    return gbti_rank_value(input->thresholds + feature->first_threshold, feature->threshold_count,
                           value);
}

/* Loads a value and returns the float for the kernels. `missing` is the matrix's own. */
GBTI_HOST_DEVICE float gbti_load_input(const gbti_input_rules *input,
                                       const gbti_feature_input *feature, const char *place,
                                       gbt_type type, double missing) {
    if (input->ranks && gbti_is_wide_type(type)) {
        double value = gbti_load_wide(place, type);
        return value == missing ? gbti_nan() : gbti_ranked_input(input, feature, value, true);
    }
    float value = gbti_load_float(place, type, missing);
    return input->ranks ? gbti_ranked_input(input, feature, value, false)
                        : gbti_float_input(input, feature, value);
}
