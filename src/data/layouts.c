/* The functions that describe a matrix. */

static gbt_matrix gbti_matrix_make(gbt_layout layout, size_t rows, size_t columns) {
    gbt_matrix x;
    memset(&x, 0, sizeof x);
    x.layout = layout;
    x.rows = rows;
    x.columns = columns;
    x.missing = gbti_nan();
    return x;
}

GBT_API gbt_matrix gbt_strided(const void *values, gbt_type type, size_t rows, size_t columns,
                               ptrdiff_t row_stride, ptrdiff_t column_stride) {
    gbt_matrix x = gbti_matrix_make(GBT_LAYOUT_DENSE, rows, columns);
    x.values = values;
    x.type = type;
    x.row_stride = row_stride;
    x.column_stride = column_stride;
    return x;
}

GBT_API gbt_matrix gbt_dense(const float *values, size_t rows, size_t columns) {
    ptrdiff_t row_stride = (ptrdiff_t)(columns * sizeof(float));
    return gbt_strided(values, GBT_F32, rows, columns, row_stride, sizeof(float));
}

GBT_API gbt_matrix gbt_columns(const gbt_column *list, size_t rows, size_t columns) {
    gbt_matrix x = gbti_matrix_make(GBT_LAYOUT_COLUMNS, rows, columns);
    x.column_list = list;
    return x;
}

GBT_API gbt_matrix gbt_csr(gbt_sparse arrays, size_t rows, size_t columns) {
    gbt_matrix x = gbti_matrix_make(GBT_LAYOUT_CSR, rows, columns);
    x.starts = arrays.starts;
    x.start_type = arrays.start_type;
    x.indices = arrays.indices;
    x.index_type = arrays.index_type;
    x.values = arrays.values;
    x.type = arrays.type;
    return x;
}

GBT_API gbt_matrix gbt_csc(gbt_sparse arrays, size_t rows, size_t columns) {
    gbt_matrix x = gbt_csr(arrays, rows, columns);
    x.layout = GBT_LAYOUT_CSC;
    return x;
}
