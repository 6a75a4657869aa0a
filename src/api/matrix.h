/* Matrices: views of feature values that you own.
 *
 * Values are read as floats, one block at a time. NaN is missing, and so is an entry that a sparse
 * matrix leaves out. Every layout of the same table gives the same results. */

typedef enum gbt_type {
    GBT_F32,
    GBT_F64,
    GBT_F16,
    GBT_I8,
    GBT_U8,
    GBT_I16,
    GBT_U16,
    GBT_I32,
    GBT_U32,
    GBT_I64,
    GBT_U64
} gbt_type;

typedef enum gbt_layout {
    GBT_LAYOUT_DENSE,
    GBT_LAYOUT_COLUMNS,
    GBT_LAYOUT_CSR,
    GBT_LAYOUT_CSC
} gbt_layout;

/* One column with a type and a place of its own, such as a field in an array of structs. */
typedef struct gbt_column {
    const void *values;
    gbt_type type;
    ptrdiff_t stride; /* bytes from one row to the next */
} gbt_column;

/* Make one with a function below; then set `missing` if you need it. */
typedef struct gbt_matrix {
    gbt_layout layout;
    size_t rows, columns;
    double missing; /* a value that means missing, besides NaN */

    const void *values; /* dense and sparse */
    gbt_type type;
    ptrdiff_t row_stride, column_stride; /* dense, in bytes */
    const gbt_column *column_list;       /* separate columns */
    const void *starts, *indices;        /* sparse */
    gbt_type start_type, index_type;
} gbt_matrix;

/* Floats, row after row. */
GBT_API gbt_matrix gbt_dense(const float *values, size_t rows, size_t columns);
