/* Matrices: views of feature values that you own.
 *
 * Values are read as floats, one block at a time. NaN is missing, and so is an entry that a sparse
 * matrix leaves out. For a model of LightGBM values are read as doubles, and such an entry is 0.
 * Every layout of the same table gives the same results. Values are in the machine's byte order and
 * need no alignment. A matrix is checked by the call that it is given to.
 */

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
    GBT_LAYOUT_CSC,
    GBT_LAYOUT_ARROW /* batches of rows, which only a gbt_table makes */
} gbt_layout;

/* The stride of a column that has one value for all rows. */
#define GBT_CONSTANT_STRIDE PTRDIFF_MIN

/* One column with its own type and address, such as a field in an array of structs. */
typedef struct gbt_column {
    const void *values;
    gbt_type type;
    ptrdiff_t stride; /* bytes from one row to the next; 0 is an error, as if it were left out */
} gbt_column;

/* Make one with a function below; then set `missing` and `device` if you need them. */
typedef struct gbt_matrix {
    gbt_layout layout;
    size_t rows, columns;
    /* A value that means missing, besides NaN. A model remembers the one that it was trained with.
     */
    double missing;
    /* Whose memory holds the values: by default the host's. If they are on a GPU, only that GPU
     * can read them, and a sparse matrix's starts and indices are there too. A list of columns is
     * always in the host's memory. */
    gbt_device device;

    const void *values; /* dense and sparse */
    gbt_type type;
    ptrdiff_t row_stride, column_stride; /* dense, in bytes */
    const gbt_column *column_list;       /* separate columns */
    const void *starts, *indices;        /* sparse */
    gbt_type start_type, index_type;

    /* Nonzero if only NaN and `missing` mean missing here, whatever numbers the model remembers. A
     * table sets it, since it has applied those or the ones given in their place. */
    int ignore_model_missing;
} gbt_matrix;

/* Floats, row after row. */
GBT_API gbt_matrix gbt_dense(const float *values, size_t rows, size_t columns);

/* The value of row r and column c starts r * row_stride + c * column_stride bytes from `values`.
 * A stride may be negative or 0, but not less than a value's size otherwise. */
GBT_API gbt_matrix gbt_strided(const void *values, gbt_type type, size_t rows, size_t columns,
                               ptrdiff_t row_stride, ptrdiff_t column_stride);

/* The matrix borrows the list, as it does the values; gbt_data_create copies the list. */
GBT_API gbt_matrix gbt_columns(const gbt_column *list, size_t rows, size_t columns);

/* The arrays of a sparse matrix, as SciPy and Eigen keep them. Line i, which is a row in CSR and a
 * column in CSC, has the entries from starts[i] to before starts[i + 1]. Within a line the indices
 * ascend. Starts and indices may be of any integer type. */
typedef struct gbt_sparse {
    const void *starts;
    gbt_type start_type;
    const void *indices;
    gbt_type index_type;
    const void *values;
    gbt_type type;
} gbt_sparse;

GBT_API gbt_matrix gbt_csr(gbt_sparse arrays, size_t rows, size_t columns);
GBT_API gbt_matrix gbt_csc(gbt_sparse arrays, size_t rows, size_t columns);
