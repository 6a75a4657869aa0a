/* Reading values of any gbt_type, at any address. */

static inline bool gbti_is_type(gbt_type type) {
    return (unsigned)type <= GBT_U64;
}

static inline bool gbti_is_integer_type(gbt_type type) {
    return gbti_is_type(type) && type >= GBT_I8;
}

static inline size_t gbti_type_size(gbt_type type) {
    static const unsigned char sizes[] = {4, 8, 2, 1, 1, 2, 2, 4, 4, 8, 8};
    return sizes[type];
}

/* Exact, and without arithmetic on denormals. */
static inline float gbti_float_from_half(uint16_t half) {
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

/* Each size has a copy of its own, which the compiler turns into one load. */
static inline gbti_scalar gbti_load_scalar(const char *place, gbt_type type) {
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
static inline int64_t gbti_load_integer(const void *array, gbt_type type, size_t index) {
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

/* The nearest float, or NaN if the value is `missing`. That is judged before any rounding, so that
 * a neighbour of the missing value is not lost with it. */
static inline float gbti_load_float(const char *place, gbt_type type, double missing) {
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

/* Where floats go: `count` of them, `stride` floats apart. */
typedef struct gbti_run {
    float *out;
    size_t count, stride;
} gbti_run;

static inline void gbti_convert_typed(gbt_column from, gbt_type type, double missing, gbti_run to) {
    for (size_t i = 0; i < to.count; i++) {
        const char *place = (const char *)from.values + (ptrdiff_t)i * from.stride;
        to.out[i * to.stride] = gbti_load_float(place, type, missing);
    }
}

/* The commonest types get loops that do not ask for the type again. */
static void gbti_convert(gbt_column from, double missing, gbti_run to) {
    switch (from.type) {
    case GBT_F32:
        gbti_convert_typed(from, GBT_F32, missing, to);
        break;
    case GBT_F64:
        gbti_convert_typed(from, GBT_F64, missing, to);
        break;
    case GBT_U8:
        gbti_convert_typed(from, GBT_U8, missing, to);
        break;
    case GBT_I32:
        gbti_convert_typed(from, GBT_I32, missing, to);
        break;
    case GBT_I64:
        gbti_convert_typed(from, GBT_I64, missing, to);
        break;
    default:
        gbti_convert_typed(from, from.type, missing, to);
    }
}

static inline gbt_column gbti_column_from(gbt_column column, size_t first_row) {
    column.values = (const char *)column.values + (ptrdiff_t)first_row * column.stride;
    return column;
}
