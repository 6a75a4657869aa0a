/* Reading values of any gbt_type, at any address. */

GBTI_HOST_DEVICE bool gbti_is_type(gbt_type type) {
    return (unsigned)type <= GBT_U64;
}

GBTI_HOST_DEVICE bool gbti_is_integer_type(gbt_type type) {
    return gbti_is_type(type) && type >= GBT_I8;
}

GBTI_HOST_DEVICE size_t gbti_type_size(gbt_type type) {
    static const unsigned char sizes[] = {4, 8, 2, 1, 1, 2, 2, 4, 4, 8, 8};
    return sizes[type];
}

/* Exact, and without arithmetic on denormals. */
GBTI_HOST_DEVICE float gbti_float_from_half(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    uint32_t magnitude = half & 0x7fffu;
    if (magnitude < 0x400) {
        return gbti_float_from_bits(sign | gbti_float_bits((float)magnitude * 0x1p-24f));
    }
    uint32_t rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
    return gbti_float_from_bits(sign | ((magnitude << 13) + (rebias << 23)));
}

typedef union gbti_scalar {
    float f32;
    double f64;
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
} gbti_scalar;

/* Each size has its own memcpy, which the compiler turns into one load. */
GBTI_HOST_DEVICE gbti_scalar gbti_load_scalar(const char *place, gbt_type type) {
    gbti_scalar scalar;
    scalar.u64 = 0;
    switch (gbti_type_size(type)) {
    case 1:
        memcpy(&scalar, place, 1);
        break;
    case 2:
        memcpy(&scalar, place, 2);
        break;
    case 4:
        memcpy(&scalar, place, 4);
        break;
    default:
        memcpy(&scalar, place, 8);
    }
    return scalar;
}

/* Item `index` of an array of integers. One above INT64_MAX comes out negative. */
GBTI_HOST_DEVICE int64_t gbti_load_integer(const void *array, gbt_type type, size_t index) {
    gbti_scalar scalar = gbti_load_scalar((const char *)array + index * gbti_type_size(type), type);
    switch (type) {
    case GBT_I8:
        return scalar.i8;
    case GBT_U8:
        return scalar.u8;
    case GBT_I16:
        return scalar.i16;
    case GBT_U16:
        return scalar.u16;
    case GBT_I32:
        return scalar.i32;
    case GBT_U32:
        return scalar.u32;
    default:
        return scalar.i64;
    }
}

/* The nearest float, or NaN if the value is `missing`. The comparison comes before rounding, so
 * that a value close to `missing` is not taken for it. */
GBTI_HOST_DEVICE float gbti_load_float(const char *place, gbt_type type, double missing) {
    gbti_scalar scalar = gbti_load_scalar(place, type);
    double exact = 0;
    float value = 0;
    if (type == GBT_F32 || type == GBT_F16) {
        value = type == GBT_F32 ? scalar.f32 : gbti_float_from_half(scalar.u16);
        exact = value;
        missing = (float)missing;
    } else if (type == GBT_F64) {
        value = (float)scalar.f64;
        exact = scalar.f64;
    } else if (type == GBT_U64) {
        value = (float)scalar.u64;
        exact = (double)scalar.u64;
    } else {
        int64_t integer = gbti_load_integer(place, type, 0);
        value = (float)integer;
        exact = (double)integer;
    }
    return exact == missing ? gbti_nan() : value;
}

/* Whether the type has values that a float cannot hold exactly. */
GBTI_HOST_DEVICE bool gbti_is_wide_type(gbt_type type) {
    return type == GBT_F64 || type >= GBT_I32;
}

/* The nearest double to a value of such a type. */
GBTI_HOST_DEVICE double gbti_load_wide(const char *place, gbt_type type) {
    if (type == GBT_F64) {
        return gbti_load_scalar(place, GBT_F64).f64;
    }
    return type == GBT_U64 ? (double)gbti_load_scalar(place, GBT_U64).u64
                           : (double)gbti_load_integer(place, type, 0);
}

/* For GBT_LAYOUT_DENSE and GBT_LAYOUT_COLUMNS. */
static inline gbt_column gbti_matrix_column(const gbt_matrix *x, size_t index) {
    if (x->layout == GBT_LAYOUT_COLUMNS) {
        gbt_column listed = x->column_list[index];
        listed.stride = listed.stride == GBT_CONSTANT_STRIDE ? 0 : listed.stride;
        return listed;
    }
    gbt_column column = {(const char *)x->values + (ptrdiff_t)index * x->column_stride, x->type,
                         x->row_stride};
    return column;
}
