/* Converting strided values to floats. */

/* Where floats go: `count` of them, `stride` floats apart. */
typedef struct gbti_strided_floats {
    float *out;
    size_t count, stride;
} gbti_strided_floats;

static inline void gbti_convert_typed(gbt_column from, gbt_type type, double missing,
                                      gbti_strided_floats to) {
    for (size_t i = 0; i < to.count; i++) {
        const char *place = (const char *)from.values + (ptrdiff_t)i * from.stride;
        to.out[i * to.stride] = gbti_load_float(place, type, missing);
    }
}

/* The commonest types get loops of their own, without a test of the type. */
static void gbti_convert(gbt_column from, double missing, gbti_strided_floats to) {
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
