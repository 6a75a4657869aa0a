/* What the library adds to gbt_matrix: its own layouts, and ways to read a part of one. */

/* The library's own layouts, dense and sparse, whose values are computed as they are read. */
#define GBTI_LAYOUT_COMPUTED ((gbt_layout)(GBT_LAYOUT_ARROW + 1))
#define GBTI_LAYOUT_COMPUTED_CSC ((gbt_layout)(GBT_LAYOUT_ARROW + 2))
#define GBTI_LAYOUT_PANELS ((gbt_layout)(GBT_LAYOUT_ARROW + 3)) /* see bins/cuts/column_view.c */

static inline bool gbti_has_sparse_columns(const gbt_matrix *x) {
    return x->layout == GBT_LAYOUT_CSC || x->layout >= GBTI_LAYOUT_COMPUTED_CSC;
}

static inline bool gbti_is_sparse(const gbt_matrix *x) {
    return x->layout == GBT_LAYOUT_CSR || gbti_has_sparse_columns(x);
}

static inline bool gbti_is_on_gpu(const gbt_matrix *x) {
    return x->device.kind == GBT_GPU;
}

/* One value of a matrix, and its position. */
typedef struct gbti_located_value {
    size_t row, column;
    float value;
} gbti_located_value;

/* A rectangle of a matrix. */
typedef struct gbti_window {
    size_t first_row, rows;
    size_t first_column, columns;
} gbti_window;

/* Iterates over a matrix's rows in slices, which are never CSC; see data/slices.c. */
typedef struct gbti_slices {
    const gbt_matrix *whole;
    const uint32_t *columns;
    size_t column_count;
    uint32_t *cursors; /* per column, its entries that have been read; null unless it is CSC */
    uint32_t *starts;  /* for all rows */
    uint32_t *indices;
    float *values;
    size_t capacity; /* in entries */

    size_t first_row;
    gbt_matrix x; /* the current slice */
} gbti_slices;

/* Defined by gbt_hip.hip. Copies one of the arrays of `x` from its GPU; `what` names it in a
 * message. */
GBTI_EXTERN gbt_status gbti_hip_download(gbti_heap *heap, const gbt_matrix *x, const char *what,
                                         void *to, const void *from, size_t bytes,
                                         gbt_error *error);
