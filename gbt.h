/* gbt.h is generated from src/ by `make`; edit the sources, not this file. */

/* ======== api/manual.h ======== */

/* gbt.h: gradient boosted trees in one header. MIT licence.
 *
 * In one C or C++ file of your program, write
 *
 *     #define GBT_IMPLEMENTATION
 *     #include "gbt.h"
 *
 * and elsewhere include it plainly. Link with -lm; compile with -fopenmp to use threads.
 *
 * Switches, defined before the implementation is included:
 *
 *     GBT_USE_HIP    link the GPU back end, gbt_hip.hip, for device=gpu
 *     GBT_STATIC     keep every function private to this file
 *     GBT_NO_SIMD    use the scalar twins of the vector kernels; the results are the same
 *     GBT_ASSERT(x)  replace assert, which checks for our bugs and never for your input
 *
 * Throughout:
 *
 *   - A call that can fail returns a status or a null pointer, and fills the gbt_error that you
 *     pass it. It leaks nothing and leaves its arguments usable.
 *   - Every options, allocator and error pointer may be null. A zeroed options struct means the
 *     defaults; gbt_params alone comes from a function, since zero is a value there.
 *   - Rows, columns and rounds count from 0, in messages too.
 *   - The library never prints, exits or keeps a mutable global. Threads may share any object that
 *     they pass as const.
 *   - The same data, parameters and seed give the same model bytes on any machine, thread count
 *     and device. Builds with -ffast-math, x87 arithmetic or Clang's -ffp-contract=fast fall
 *     outside that promise; gbt_self_check tells you whether yours does.
 */

/* Contents; search for a name to jump to it.
 *
 *   api/manual.h
 *   api/core.h
 *   api/matrix.h
 *   api/data.h
 *   api/model.h
 *   api/model_files.h
 *   api/nodes.h
 *   api/predict.h
 *   api/inspect.h
 *   api/params.h
 *   api/train.h
 *   api/table.h
 *   base/platform.h
 *   base/strict_begin.h
 *   base/error.h
 *   base/heap.h
 *   base/parallel.h
 *   rules/bits.h
 *   rules/random.h
 *   rules/exact_sum.h
 *   rules/fixed_point.h
 *   rules/maths.h
 *   rules/special.h
 *   rules/task.h
 *   rules/links.h
 *   rules/aft.h
 *   rules/objectives.h
 *   rules/spread.h
 *   rules/cox.h
 *   rules/metrics.h
 *   rules/curves.h
 *   rules/queries.h
 *   rules/pairs.h
 *   rules/cells.h
 *   rules/cuts.h
 *   rules/forest.h
 *   rules/split.h
 *   rules/vector_split.h
 *   rules/sampling.h
 *   rules/interactions.h
 *   rules/plan.h
 *   device/backend.h
 *   base/strict_end.h
 *   base/strict_begin.h
 *   base/status.c
 *   base/crc32.c
 *   base/text.c
 *   base/utf8.c
 *   base/number_scale.c
 *   base/number_read.c
 *   base/number_write.c
 *   base/float_mode.c
 *   base/cpu_count.c
 *   base/parallel.c
 *   base/simd.c
 *   base/sort.c
 *   rules/metric_names.c
 *   rules/self_check.c
 *   data/layouts.c
 *   data/convert.c
 *   data/sparse.c
 *   data/batches.c
 *   data/matrix.c
 *   data/schema.h
 *   data/schema.c
 *   data/queries.c
 *   data/data.c
 *   model/flat.c
 *   model/flat_check.c
 *   model/model.c
 *   model/names.c
 *   model/view.c
 *   model/forest.c
 *   model/build.c
 *   model/attributes.c
 *   model/check.c
 *   model/nodes.c
 *   model/copy.c
 *   tables/cursor.c
 *   tables/times.c
 *   tables/values.c
 *   tables/words.c
 *   tables/pile.c
 *   tables/input.c
 *   tables/table.c
 *   tables/columns.c
 *   tables/kinds.c
 *   tables/assemble.c
 *   tables/csv_fields.c
 *   tables/csv_survey.c
 *   tables/csv.c
 *   tables/load.c
 *   predict/request.c
 *   predict/linear.c
 *   predict/features.c
 *   predict/walk.c
 *   predict/sweep_kernels.c
 *   predict/sweep_plan.c
 *   predict/sweep.c
 *   predict/layout.c
 *   predict/flat_walk.c
 *   predict/row.c
 *   predict/view_batch.c
 *   predict/batch.c
 *   predict/add_trees.c
 *   predict/predict.c
 *   explain/importance.c
 *   formats/source.c
 *   formats/sink.c
 *   formats/json_text.c
 *   formats/document.c
 *   formats/json_parse.c
 *   formats/ubjson_parse.c
 *   formats/numbers.c
 *   formats/emitter.c
 *   formats/tree_shape.c
 *   formats/xgboost_objective.c
 *   formats/xgboost_names.c
 *   formats/xgboost_categories.c
 *   formats/xgboost_tree_read.c
 *   formats/xgboost_tree_write.c
 *   formats/xgboost_read.c
 *   formats/xgboost_write.c
 *   formats/flat_read.c
 *   formats/flat_write.c
 *   formats/load.c
 *   formats/slice.c
 *   formats/save.c
 *   formats/files.c
 *   formats/dump_parts.c
 *   formats/dump.c
 *   cpu/vector_maths.c
 *   cpu/sum_terms.c
 *   cpu/ranking.c
 *   cpu/survival.c
 *   cpu/gradients.c
 *   cpu/evaluate.c
 *   cpu/strips.c
 *   cpu/survey.c
 *   cpu/cuts.c
 *   cpu/layout.c
 *   cpu/binning.c
 *   cpu/shards.c
 *   cpu/partition.c
 *   cpu/histogram.c
 *   cpu/ceilings.c
 *   cpu/search.c
 *   cpu/grower.c
 *   cpu/root.c
 *   cpu/route.c
 *   cpu/examine.c
 *   cpu/grow.c
 *   cpu/backend.c
 *   train/param_table.c
 *   train/lists.c
 *   train/param_set.c
 *   train/param_check.c
 *   train/labels.c
 *   train/intercept.c
 *   train/clock.c
 *   train/state.c
 *   train/devices.c
 *   train/values.c
 *   train/settings.c
 *   train/task.c
 *   train/sets.c
 *   train/constraints.c
 *   train/plan.c
 *   train/custom.c
 *   train/scores.c
 *   train/dropout.c
 *   train/tree_round.c
 *   train/hist.c
 *   train/columns.c
 *   train/whole_rows.c
 *   train/prune.c
 *   train/exact_search.c
 *   train/exact.c
 *   train/update.c
 *   train/linear.c
 *   train/snapshot.c
 *   train/resume.c
 *   train/position_bias.c
 *   train/trainer.c
 *   train/result.c
 *   train/evaluate.c
 *   train/folds.c
 *   train/cross_validation.c
 *   base/strict_end.h
 */

#ifndef GBT_H
#define GBT_H
#include <stddef.h>
#include <stdint.h>

/* ======== api/core.h ======== */

/* Version, errors, memory and threads. */

#define GBT_VERSION_MAJOR 0
#define GBT_VERSION_MINOR 1
#define GBT_VERSION_PATCH 0
#define GBT_VERSION "0.1.0"

#ifndef GBT_API
#if defined(GBT_STATIC)
#define GBT_API static inline
#elif defined(__cplusplus)
#define GBT_API extern "C"
#else
#define GBT_API extern
#endif
#endif

typedef enum gbt_status {
    GBT_OK = 0,
    GBT_ERROR_ARGUMENT,    /* a null pointer, a buffer too small, a row of the wrong width */
    GBT_ERROR_PARAMETER,   /* an unknown parameter, or a value out of range */
    GBT_ERROR_DATA,        /* a bad label, weight or feature value */
    GBT_ERROR_FORMAT,      /* a file that is damaged or of another kind */
    GBT_ERROR_UNSUPPORTED, /* a valid request that this build, device or format cannot meet */
    GBT_ERROR_MEMORY,      /* host or device memory ran out, or the allocator's limit did */
    GBT_ERROR_IO,          /* a file could not be read or written */
    GBT_ERROR_DEVICE,      /* the GPU is absent or failed */
    GBT_ERROR_CALLBACK     /* one of your callbacks reported a failure */
} gbt_status;

/* A call that succeeds leaves GBT_OK and an empty message. A message is one line. */
typedef struct gbt_error {
    gbt_status status;
    char message[256];
} gbt_error;

/* "GBT_OK", "GBT_ERROR_DATA" and so on. */
GBT_API const char *gbt_status_name(gbt_status status);

/* Where an object gets its memory. The struct is copied; `user` must outlive the object. The
 * functions are called only on the thread that called the library, and need not align. Leave both
 * null for malloc and free. */
typedef struct gbt_allocator {
    void *(*allocate)(void *user, size_t size);
    void (*release)(void *user, void *memory, size_t size);
    void *user;
    size_t limit; /* most bytes that one object or one call may hold at a time; 0 for no limit */
} gbt_allocator;

/* Your job system, in place of OpenMP. `run` calls job(context, i) once for each i below `count`,
 * on any threads and in any order, and returns when all have ended. Jobs never wait for each other,
 * and `count` is at most the thread count that you asked for. */
typedef struct gbt_jobs {
    void (*run)(void *user, void (*job)(void *context, int index), void *context, int count);
    void *user;
} gbt_jobs;

typedef enum gbt_device_kind {
    GBT_CPU,
    GBT_GPU
} gbt_device_kind;

typedef struct gbt_device {
    gbt_device_kind kind;
    int index; /* which GPU */
} gbt_device;

/* The threads that nthread=0 means here and now: the processors that the affinity mask and any
 * cgroup quota allow, or 1 inside an OpenMP parallel region or without OpenMP. */
GBT_API int gbt_default_threads(void);

/* The widest vector kernels that this build runs on this processor, such as "avx2" or "scalar". */
GBT_API const char *gbt_vector_level(void);

/* Fails, naming the cause, if this build's arithmetic would give other models than elsewhere. */
GBT_API gbt_status gbt_self_check(gbt_error *error);

#define GBT_FLOAT_TEXT_SIZE 24

/* Writes the fewest digits that read back as `value`, in any locale: "0.1", "300", "1.5e-7", "-inf"
 * or "nan". `out` has room for GBT_FLOAT_TEXT_SIZE bytes. Returns the length of the text. */
GBT_API size_t gbt_format_float(float value, char *out);

/* ======== api/matrix.h ======== */

/* Matrices: views of feature values that you own.
 *
 * Values are read as floats, one block at a time. NaN is missing, and so is an entry that a sparse
 * matrix leaves out. Every layout of the same table gives the same results. Values are in the
 * machine's byte order and need no alignment. A matrix is checked by the call that it is given to.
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
    GBT_LAYOUT_ARROW /* made by gbt_table_from_arrow */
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

/* The value of row r and column c starts r * row_stride + c * column_stride bytes from `values`.
 * A stride may be negative or 0. */
GBT_API gbt_matrix gbt_strided(const void *values, gbt_type type, size_t rows, size_t columns,
                               ptrdiff_t row_stride, ptrdiff_t column_stride);

/* The list is borrowed, as the values are. */
GBT_API gbt_matrix gbt_columns(const gbt_column *list, size_t rows, size_t columns);

/* The arrays of a sparse matrix, as SciPy and Eigen keep them. Line i, which is a row in CSR and a
 * column in CSC, has the entries from starts[i] to before starts[i + 1]. Within a line the indices
 * rise. Starts and indices may be of any integer type. */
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

/* ======== api/data.h ======== */

/* Data: a matrix with its labels, for training and validation. */

typedef enum gbt_feature_kind {
    GBT_NUMERIC,
    GBT_CATEGORICAL /* values are whole codes from 0 */
} gbt_feature_kind;

typedef struct gbt_feature {
    const char *name; /* UTF-8; name every feature or none */
    gbt_feature_kind kind;
    const char *const *categories; /* the text of each code, or null for bare codes */
    size_t category_count;
} gbt_feature;

/* All of it is copied. */
typedef struct gbt_data_options {
    const gbt_feature *features; /* one per column; null for unnamed numbers */
    const float *weights;        /* one per row, none negative */
    const char *const *classes;  /* the text of each class that the labels number */
    size_t class_count;

    size_t label_columns;     /* labels per row, row-major, for several targets; 0 means 1 */
    const float *label_upper; /* survival:aft: each row's upper bound; the label is the lower */
    const int64_t
        *query_ids; /* ranking: one per row, a query's rows together and alike in weight */
    const float *base_margin;     /* rows x base_margin_columns, in place of the intercept */
    size_t base_margin_columns;   /* the model's outputs; 0 means 1 */
    const float *feature_weights; /* one per column: its odds under column sampling */

    const gbt_allocator *allocator;
} gbt_data_options;

typedef struct gbt_data gbt_data;

/* Borrows the values of `x`, which must stay unchanged until the data is freed, and copies the
 * rest. Labels and weights are checked here, and feature values when training first reads them. A
 * CSC matrix is copied too, into rows, at 8 bytes an entry. */
GBT_API gbt_data *gbt_data_create(gbt_matrix x, const float *labels,
                                  const gbt_data_options *options, gbt_error *error);
GBT_API void gbt_data_free(gbt_data *data);

GBT_API size_t gbt_data_rows(const gbt_data *data);
GBT_API size_t gbt_data_columns(const gbt_data *data);

/* ======== api/model.h ======== */

/* Models. A model never changes, so threads share it without locks. What the calls below return
 * lives as long as the model; an index out of range gives null or 0. */

typedef struct gbt_model gbt_model;

/* Room for a view. What it holds is private. */
typedef union gbt_model_storage {
    unsigned char bytes[1024];
    uint64_t aligned_as_a_number;
    void *aligned_as_a_pointer;
} gbt_model_storage;

/* Checks a model in the flat format and uses it where it lies, at any alignment, with no heap. The
 * bytes and `storage` must stay as they are while the view is in use; there is nothing to free.
 *
 * A view serves gbt_predict, gbt_predict_row and the calls up to gbt_model_attribute_name. To all
 * others it shows no trees, or is GBT_ERROR_UNSUPPORTED. */
GBT_API const gbt_model *gbt_model_view(const void *bytes, size_t size, gbt_model_storage *storage,
                                        gbt_error *error);

/* XGBoost's name for it, such as "binary:logistic". */
GBT_API const char *gbt_model_objective(const gbt_model *model);

GBT_API size_t gbt_model_feature_count(const gbt_model *model);
/* A view gives the name and the kind, but no list of categories. */
GBT_API gbt_feature gbt_model_feature(const gbt_model *model, size_t index);
/* The value that stands for a category in a row, or NaN, which means missing, if there is none. */
GBT_API float gbt_model_category_code(const gbt_model *model, size_t feature, const char *name);

/* Margins per row: one, or one per class, target or quantile. */
GBT_API size_t gbt_model_output_count(const gbt_model *model);
GBT_API size_t gbt_model_round_count(const gbt_model *model);
GBT_API size_t gbt_model_tree_count(const gbt_model *model);
/* Nonzero for a model of booster=gblinear, which has coefficients and no trees. */
GBT_API int gbt_model_is_linear(const gbt_model *model);

/* The classes that have names: none, for a model trained on numeric labels. */
GBT_API size_t gbt_model_class_count(const gbt_model *model);
GBT_API const char *gbt_model_class_name(const gbt_model *model, size_t index);

typedef struct gbt_attribute {
    const char *name, *value;
} gbt_attribute;

/* The text stored under `name` in the model's attributes, such as "best_score", or null. */
GBT_API const char *gbt_model_attribute(const gbt_model *model, const char *name);
/* The attributes' names in byte order, and null after the last. */
GBT_API const char *gbt_model_attribute_name(const gbt_model *model, size_t index);

/* ======== api/model_files.h ======== */

/* Loading, saving and copying models. */

/* Reads a model of XGBoost, LightGBM or gbt, telling the format by its content. The bytes need no
 * terminator or alignment, and are not kept. The model is yours to free. A damaged one is
 * GBT_ERROR_FORMAT, with a message that names the byte or the node. */
GBT_API gbt_model *gbt_model_load_memory(const void *bytes, size_t size,
                                         const gbt_allocator *allocator, gbt_error *error);

/* Does nothing to null or to a view. */
GBT_API void gbt_model_free(gbt_model *model);

typedef enum gbt_format {
    GBT_FORMAT_JSON,   /* .json: XGBoost's text format */
    GBT_FORMAT_UBJSON, /* .ubj: XGBoost's binary format */
    GBT_FORMAT_FLAT    /* .gbt: ours, the smallest, which gbt_model_view uses in place */
} gbt_format;

/* Sets `size` to the bytes that the model takes, and writes them to `out` unless that is null. Too
 * small a `capacity` is GBT_ERROR_ARGUMENT. There is no terminator. A model that XGBoost would
 * predict differently from is GBT_ERROR_UNSUPPORTED in its formats. */
GBT_API gbt_status gbt_model_save_memory(const gbt_model *model, gbt_format format, void *out,
                                         size_t capacity, size_t *size, gbt_error *error);

#ifndef GBT_NO_STDIO
/* gbt_model_load_memory on the bytes of a file. */
GBT_API gbt_model *gbt_model_load(const char *path, const gbt_allocator *allocator,
                                  gbt_error *error);

/* The format that a path's extension names, in either case; any other is GBT_ERROR_ARGUMENT. */
GBT_API gbt_status gbt_format_of_path(const char *path, gbt_format *format, gbt_error *error);

/* Writes the format that the path's extension names. Until the new file is complete it has another
 * name, so whatever goes wrong, a file that was at `path` stays whole. */
GBT_API gbt_status gbt_model_save(const gbt_model *model, const char *path, gbt_error *error);
#endif

typedef struct gbt_copy_options {
    /* The rounds from first_round to before end_round, where an end of 0 means all that are left.
     * Fewer than all lose the attributes that speak of training, such as "best_iteration". */
    size_t first_round, end_round;
    const gbt_attribute *attributes; /* copied into the model; a null value removes one */
    size_t attribute_count;
    int without_statistics; /* drops gains and covers, which explaining needs and predicting not */
    const gbt_allocator *allocator;
} gbt_copy_options;

/* A new model, yours to free, which shares nothing with the old. */
GBT_API gbt_model *gbt_model_copy(const gbt_model *model, const gbt_copy_options *options,
                                  gbt_error *error);

/* The rounds up to and including "best_iteration", or all if there is no such attribute. XGBoost's
 * early stopping keeps later rounds, and its scikit-learn classes predict with only these. */
GBT_API size_t gbt_model_best_rounds(const gbt_model *model);

/* ======== api/nodes.h ======== */

/* A model's trees and their nodes. */

typedef struct gbt_tree {
    size_t node_count; /* with any that pruning cut off; walk from the root, which is node 0 */
    size_t depth;      /* splits on the longest path */
    size_t output;     /* the first margin that it adds to */
    size_t leaf_size;  /* values per leaf: 1, or one per output */
    float weight;      /* multiplies its leaves; 1 unless there was dropout */
} gbt_tree;

GBT_API gbt_tree gbt_model_tree(const gbt_model *model, size_t index);

/* Nodes have XGBoost's numbers. A row goes right if its value is at least the threshold or, at a
 * categorical split, if its code c is in the set: bit c % 32 of categories[c / 32]. */
typedef struct gbt_node {
    size_t left, right; /* 0 in a leaf */
    size_t feature;
    int missing_left;    /* whether a missing value goes left */
    int zero_is_missing; /* in some models of LightGBM, a value within 1e-35 of 0 goes that way too
                          */
    float threshold;
    const uint32_t *categories; /* null unless the split is categorical */
    size_t category_words;
    const float *values; /* a leaf's, with eta included; null in a split */
    float gain;          /* of a split */
    float cover;         /* the sum of the hessians that reached the node in training */
} gbt_node;

GBT_API gbt_node gbt_model_node(const gbt_model *model, size_t tree, size_t index);

/* ======== api/predict.h ======== */

/* Prediction. Results have the same bits whatever the layout, batch size, thread count, vector
 * width or floating-point mode of the caller.
 *
 * A row needs exactly the model's features, in its order. NaN is missing and an infinity is a value
 * like any other. A category is given as its code; one that training never saw goes left. */

typedef enum gbt_output {
    GBT_OUTPUT_VALUE,  /* in the space of the labels: a probability, a count, a class */
    GBT_OUTPUT_MARGIN, /* the sum over the trees, before the objective's link */
    GBT_OUTPUT_LEAF    /* per tree, the number of the node that the row ends in */
} gbt_output;

/* Nothing in it is kept after the call. */
typedef struct gbt_predict_options {
    gbt_output output;

    /* The rounds from first_round to before end_round, where an end of 0 means all that are left.
     * The intercept counts in any range. */
    size_t first_round, end_round;
    const float *base_margin; /* rows x outputs, in place of the intercept; apart from `out` */

    /* gbt_predict_row needs none of these. */
    int threads; /* 0 means gbt_default_threads(); a small batch stays on the calling thread */
    const gbt_jobs *jobs;
    const gbt_allocator *allocator; /* for scratch memory */
} gbt_predict_options;

/* The floats that predicting `rows` rows writes. A row has one per output, but a single value
 * under multi:softmax and one leaf per tree. It is 0 for options that the model would refuse, and
 * SIZE_MAX if the count overflows. */
GBT_API size_t gbt_predict_size(const gbt_model *model, size_t rows,
                                const gbt_predict_options *options);

/* Writes the results row after row to `out`, which has room for `out_count` floats. A matrix of
 * the wrong width or too little room is GBT_ERROR_ARGUMENT, and leaves `out` as it was. */
GBT_API gbt_status gbt_predict(const gbt_model *model, gbt_matrix x,
                               const gbt_predict_options *options, float *out, size_t out_count,
                               gbt_error *error);

/* The same for one row of `columns` floats, without any allocation, lock, thread or system call. */
GBT_API gbt_status gbt_predict_row(const gbt_model *model, const float *row, size_t columns,
                                   const gbt_predict_options *options, float *out, size_t out_count,
                                   gbt_error *error);

/* ======== api/inspect.h ======== */

/* Seeing what a model has learned. */

typedef enum gbt_importance {
    GBT_IMPORTANCE_WEIGHT,     /* how many splits use the feature */
    GBT_IMPORTANCE_GAIN,       /* their mean gain */
    GBT_IMPORTANCE_COVER,      /* their mean cover */
    GBT_IMPORTANCE_TOTAL_GAIN, /* the sum of their gains */
    GBT_IMPORTANCE_TOTAL_COVER /* the sum of their covers */
} gbt_importance;

/* Writes one value per feature to `out`, which has room for `out_count`; an unused feature gets 0.
 * A linear model has GBT_IMPORTANCE_WEIGHT only, and gives its coefficients: features x outputs. */
GBT_API gbt_status gbt_model_importance(const gbt_model *model, gbt_importance kind, double *out,
                                        size_t out_count, gbt_error *error);

typedef enum gbt_dump_form {
    GBT_DUMP_TEXT,
    GBT_DUMP_JSON,
    GBT_DUMP_DOT /* Graphviz; not for a linear model */
} gbt_dump_form;

typedef struct gbt_dump_options {
    gbt_dump_form form;
    int with_stats; /* add each node's gain and cover */
} gbt_dump_options;

/* Writes one tree as XGBoost's get_dump does; a linear model counts as tree 0. `*size` becomes the
 * bytes of the text with its terminator. With a null `out` that is all; too small a `capacity` is
 * GBT_ERROR_ARGUMENT. */
GBT_API gbt_status gbt_model_dump(const gbt_model *model, size_t tree,
                                  const gbt_dump_options *options, char *out, size_t capacity,
                                  size_t *size, gbt_error *error);

/* ======== api/params.h ======== */

/* Parameters, with XGBoost's names and defaults. `gbt params` describes each. */

/* In a field whose default depends on the booster or the objective. */
#define GBT_UNSET (-1e300)

#define GBT_LIST_BYTES 256

/* A list, as text in XGBoost's spelling: "auc,logloss", "(1,0,-1)", "[[0,1],[2,3]]". */
typedef struct gbt_list {
    char text[GBT_LIST_BYTES];
    const char *borrowed; /* if not null, `borrowed_size` bytes that are used in place of `text` */
    size_t borrowed_size;
} gbt_list;

/* One metric on one validation set, such as "valid" and "logloss". */
typedef struct gbt_score {
    const char *set, *metric;
    double value;
} gbt_score;

/* Where training stands. The pointers are good until the trainer's next step. */
typedef struct gbt_progress {
    size_t rounds;       /* finished, with those of the model that training started from */
    size_t first_round;  /* how many that model had */
    size_t final_rounds; /* what `rounds` will reach, unless training stops early */
    size_t best_rounds;  /* what the model would keep if training ended now */

    /* After the last round: each metric of the first set, then of the next. Early stopping watches
     * the last of them. */
    const gbt_score *scores;
    size_t score_count;
    const double *history; /* the same values for each round since `first_round`, row-major */
    /* In cross-validation the scores are means over the folds, and these their standard deviations,
     * beside `history`. Else null. */
    const double *deviations;
} gbt_progress;

/* What a custom objective or metric sees. The arrays are row-major, and good during the call. */
typedef struct gbt_margins {
    const gbt_data *data;
    size_t rows, outputs, label_columns;
    const float *margins; /* rows x outputs, before any link */
    const float *labels;  /* rows x label_columns */
    const float *weights; /* per row, or null; the callback must apply them itself */
} gbt_margins;

/* Writes the first and second derivatives of your loss, rows x outputs of each, and returns 0. Any
 * other result fails the round with GBT_ERROR_CALLBACK, here and in a metric. */
typedef int (*gbt_custom_objective)(void *user, const gbt_margins *at, float *gradients,
                                    float *hessians);

typedef struct gbt_custom_metric {
    const char *name;
    int (*evaluate)(void *user, const gbt_margins *at, double *value);
    int maximised; /* whether early stopping looks for a higher value */
} gbt_custom_metric;

/* Start from gbt_default_params. The struct owns nothing, so copy it as you like. */
typedef struct gbt_params {
    uint32_t stamp; /* tells a struct from gbt_default_params from a zeroed one */

    int num_round;
    int early_stopping_rounds; /* 0 for none */
    gbt_device device;
    int nthread; /* 0 for gbt_default_threads */
    int64_t seed;

    int verbosity; /* for the command line; the library never prints */

    const char *booster;
    const char *objective;
    int num_class, num_target; /* 0 to count them in the labels */
    gbt_list base_score;       /* empty to estimate it */
    int boost_from_average;
    gbt_list eval_metric; /* empty for the objective's own */
    int disable_default_eval_metric;

    double scale_pos_weight, huber_slope, tweedie_variance_power;
    gbt_list quantile_alpha, expectile_alpha;
    const char *aft_loss_distribution;
    double aft_loss_distribution_scale;
    const char *lambdarank_pair_method;
    int lambdarank_num_pair_per_sample; /* 0 for the method's own */
    int lambdarank_normalization, lambdarank_score_normalization, lambdarank_unbiased;
    double lambdarank_bias_norm;
    int ndcg_exp_gain;

    double eta, lambda, alpha;
    gbt_list updater;

    /* Trees */
    const char *tree_method, *grow_policy, *multi_strategy;
    double gamma, min_child_weight, max_delta_step;
    int max_depth, max_leaves; /* 0 for no limit */
    int max_bin;
    int max_cat_to_onehot, max_cat_threshold;
    int num_parallel_tree;
    const char *sampling_method;
    double subsample, colsample_bytree, colsample_bylevel, colsample_bynode;
    gbt_list monotone_constraints, interaction_constraints;
    const char *default_direction;
    double opt_dense_col;
    const char *process_type;
    int refresh_leaf;

    /* Dropout */
    double rate_drop, skip_drop;
    int one_drop;
    const char *sample_type, *normalize_type;

    /* Linear models */
    const char *feature_selector;
    int top_k;
    double tolerance;

    /* In place of the objective's gradients. `objective` still gives the link and the outputs, and
     * base_score is not estimated. */
    gbt_custom_objective custom_objective;
    const gbt_custom_metric *custom_metrics; /* scored after those of eval_metric */
    size_t custom_metric_count;

    gbt_allocator allocator; /* for training and for the model */
    gbt_jobs jobs;
    /* Called after each round, on the thread that steps. Return nonzero to end training there; that
     * is no failure, and the finished rounds are kept. */
    int (*on_round)(void *user, const gbt_progress *progress);
    void *user; /* passed to the callbacks */
} gbt_params;

GBT_API gbt_params gbt_default_params(void);

/* Sets a field by its name or alias, from text. "eval_metric" adds to its list, and an empty value
 * clears it. A failure leaves `params` as it was. */
GBT_API gbt_status gbt_params_set(gbt_params *params, const char *name, const char *value,
                                  gbt_error *error);

/* The same, except that a list too long for GBT_LIST_BYTES borrows `value`, which must then last
 * until the trainer has been created. */
GBT_API gbt_status gbt_params_set_borrowed(gbt_params *params, const char *name, const char *value,
                                           gbt_error *error);

typedef struct gbt_param_info {
    const char *name;          /* null past the last parameter */
    const char *alias;         /* or null */
    const char *default_value; /* empty if there is none, or if the description gives it */
    const char *description;
    const char *condition; /* such as "booster=gblinear", if it applies only then; else null */
    char values[128];      /* what it takes, in words */
} gbt_param_info;

GBT_API gbt_param_info gbt_describe_param(size_t index);

/* ======== api/train.h ======== */

/* Training. */

/* Trains for `num_round` rounds. `valid` may be null; it is scored after each round, and with
 * `early_stopping_rounds` the model ends at its best one. Free the result with gbt_model_free. */
GBT_API gbt_model *gbt_train(const gbt_params *params, const gbt_data *train, const gbt_data *valid,
                             gbt_error *error);

/* A trainer does the same a round at a time. Use it from one thread at a time. */
typedef struct gbt_trainer gbt_trainer;

/* Data to score after each round. It may be the training data itself. */
typedef struct gbt_valid_set {
    const char *name;
    const gbt_data *data;
} gbt_valid_set;

typedef struct gbt_trainer_options {
    const gbt_valid_set *valid;
    size_t valid_count;

    /* A model to add `num_round` rounds to, which gives the same bytes as not having stopped. From
     * a checkpoint, training goes on to the end of the run that made it. With process_type=update,
     * the model whose first `num_round` rounds are refreshed or pruned. */
    const gbt_model *start;

    /* Store each round's scores in the model, as attributes named "gbt.history.SET-METRIC" that
     * list numbers for its last rounds, with spaces between. */
    int keep_history;
} gbt_trainer_options;

/* Checks everything and bins the data. The data must outlive the trainer; the rest is copied. */
GBT_API gbt_trainer *gbt_trainer_create(const gbt_params *params, const gbt_data *train,
                                        const gbt_trainer_options *options, gbt_error *error);
GBT_API void gbt_trainer_free(gbt_trainer *trainer);

/* Nonzero once the rounds are used up, early stopping or the callback has ended training, or a step
 * has failed. */
GBT_API int gbt_trainer_done(const gbt_trainer *trainer);

/* Trains one round, unless training is done. After a failure the finished rounds remain. */
GBT_API gbt_status gbt_trainer_step(gbt_trainer *trainer, gbt_error *error);

GBT_API gbt_progress gbt_trainer_progress(const gbt_trainer *trainer);

/* What training has cost so far. A GPU may finish its gradients during the time for growing. */
typedef struct gbt_usage {
    double setup_seconds; /* checking and binning */
    double gradient_seconds, growing_seconds, scoring_seconds;
    size_t peak_host_bytes, peak_device_bytes; /* the trainer's own, without the data's */
} gbt_usage;

GBT_API gbt_usage gbt_trainer_usage(const gbt_trainer *trainer);

/* A new model of the rounds so far, or with early stopping of those up to the best. Training may go
 * on. Free the result with gbt_model_free. */
GBT_API gbt_model *gbt_trainer_model(const gbt_trainer *trainer, gbt_error *error);

/* A new model of every round so far, which also holds the state of early stopping. Save it, and
 * give it as `start` with the same parameters and data to resume. */
GBT_API gbt_model *gbt_trainer_checkpoint(const gbt_trainer *trainer, gbt_error *error);

typedef struct gbt_evaluation {
    char metric[48];
    double value;
} gbt_evaluation;

/* Scores a model on the CPU, by `metric` or, if that is null, by its objective's own. Of `options`
 * the rounds, threads, jobs and allocator count; base margins come from the data. */
GBT_API gbt_status gbt_evaluate(const gbt_model *model, const gbt_data *data, const char *metric,
                                const gbt_predict_options *options, gbt_evaluation *result,
                                gbt_error *error);

typedef struct gbt_cv_options {
    size_t folds;   /* 0 means 5 */
    int stratified; /* give each fold an even share of every label */
    /* One per row: rows of one id stay in one fold. A query's rows always do. */
    const int64_t *group_ids;
} gbt_cv_options;

typedef struct gbt_cv gbt_cv;

/* Shuffles the rows into folds by the seed, and trains on the rest of each, all folds in step. The
 * sets are "train" and "test"; early stopping and `on_round` see the means. Each fold holds a copy
 * of the data while this runs. Free the result with gbt_cv_free. */
GBT_API gbt_cv *gbt_cross_validate(const gbt_params *params, const gbt_data *data,
                                   const gbt_cv_options *options, gbt_error *error);
GBT_API void gbt_cv_free(gbt_cv *cv);

/* The pointers are good until `cv` is freed. */
GBT_API gbt_progress gbt_cv_progress(const gbt_cv *cv);

/* The fold in which a row was tested. */
GBT_API size_t gbt_cv_fold_of(const gbt_cv *cv, size_t row);

/* ======== api/table.h ======== */

/* Tables: data read from CSV or TSV text.
 *
 * The separator, the header, the decimal mark and each column's kind are found by looking. A column
 * of text becomes a categorical feature, and labels of text become classes; both are coded in the
 * byte order of their UTF-8. Messages count lines from 1, and spell an option as the command line
 * does: --ignore for GBT_ROLE_IGNORED, --skip-lines for `skip_lines`. */

typedef struct gbt_table gbt_table;

typedef enum gbt_role {
    GBT_ROLE_LABEL,       /* several columns may have it; unless told, the column named "label" */
    GBT_ROLE_LABEL_UPPER, /* the upper bound of a survival time */
    GBT_ROLE_WEIGHT,
    GBT_ROLE_QUERY,
    GBT_ROLE_MARGIN, /* one column for each of the model's outputs */
    GBT_ROLE_IGNORED,
    /* These two force a kind on a feature or a label. */
    GBT_ROLE_NUMERIC, /* what is not a number is missing */
    GBT_ROLE_CATEGORICAL
} gbt_role;

typedef struct gbt_column_role {
    /* A name; a prefix followed by '*'; or a position, from "0", or from "-1" for the last. */
    const char *column;
    gbt_role role;
} gbt_column_role;

typedef enum gbt_header {
    GBT_HEADER_AUTO,
    GBT_HEADER_PRESENT,
    GBT_HEADER_ABSENT
} gbt_header;

typedef struct gbt_table_options {
    const gbt_column_role *roles; /* a column without one is a feature */
    size_t role_count;
    int features_only;   /* for prediction: read nothing but the features and any margins */
    int skip_unlabelled; /* leave out the rows without a label, which are an error otherwise */
    int skip_bad_rows;   /* the same for rows with too few or too many fields */

    /* Read the features of this model, or of this table, and code categories and classes as it
     * does. Columns are matched by name, or by position if either side has no names. Other columns
     * are ignored, and a category that it does not know is missing. */
    const gbt_model *model;
    const gbt_table *like;

    char separator;    /* 0 to find it among comma, semicolon, tab and bar */
    char decimal_mark; /* '.' or ','; 0 to find it */
    gbt_header header;
    size_t skip_lines;
    const char *const *missing; /* texts that mean missing in any column */
    size_t missing_count;

    /* For input of any size: receives the rows batch by batch, each good until it returns, and the
     * table that the call returns has none. Needs `model` or `like`. Return nonzero to fail. */
    int (*on_rows)(void *user, const gbt_table *batch);
    void *user;

    int threads; /* 0 for gbt_default_threads */
    const gbt_jobs *jobs;
    const gbt_allocator *allocator;
} gbt_table_options;

/* Any source of bytes. `read` stores up to `size` of them and returns how many: 0 at the end, and
 * less than 0 after a failure. */
typedef struct gbt_stream {
    ptrdiff_t (*read)(void *user, void *buffer, size_t size);
    void *user;
} gbt_stream;

/* The table borrows nothing; free it with gbt_table_free. A failure names the line and column. */
GBT_API gbt_table *gbt_table_load_stream(gbt_stream stream, const gbt_table_options *options,
                                         gbt_error *error);
GBT_API gbt_table *gbt_table_load_memory(const void *bytes, size_t size,
                                         const gbt_table_options *options, gbt_error *error);
#ifndef GBT_NO_STDIO
/* The path "-" means standard input. */
GBT_API gbt_table *gbt_table_load(const char *path, const gbt_table_options *options,
                                  gbt_error *error);
#endif
GBT_API void gbt_table_free(gbt_table *table);

/* What a table holds, and what was made of its file. The pointers live as long as the table. */
typedef struct gbt_table_contents {
    gbt_matrix x;
    const float *labels;      /* null under `features_only` */
    gbt_data_options options; /* features, classes, weights and the rest, for gbt_data_create */

    size_t missing_cells; /* among the features */
    size_t unknown_cells; /* of those, unseen categories and the words in a forced number column */
    size_t title_lines;   /* found above the header, and left out */
    size_t unlabelled_rows; /* left out under `skip_unlabelled` */
    size_t bad_rows;        /* left out under `skip_bad_rows` */
    size_t ignored_columns;
    int row_names; /* the first column had no name, and is among the ignored */
} gbt_table_contents;

GBT_API gbt_table_contents gbt_table_view(const gbt_table *table);

/* gbt_data_create on the table's contents. The table must outlive the data. */
GBT_API gbt_data *gbt_table_data(const gbt_table *table, gbt_error *error);
#endif /* GBT_H */
#if defined(GBT_IMPLEMENTATION) && !defined(GBTI_IMPLEMENTED)
#define GBTI_IMPLEMENTED
#ifndef GBT_DEVICE_H
#define GBT_DEVICE_H

/* ======== base/platform.h ======== */

/* What we need from the compiler and the C library. */

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifndef GBT_ASSERT
#include <assert.h>
#define GBT_ASSERT(condition) assert(condition)
#endif

/* Marks arithmetic that every back end shares. A GPU back end defines it first, to add the
 * qualifiers that compile a function for its device too. */
#ifndef GBTI_RULE
#define GBTI_RULE static inline
#endif

#ifdef __cplusplus
#define GBTI_EXTERN extern "C"
#else
#define GBTI_EXTERN extern
#endif

#if defined(__GNUC__) && !defined(__MINGW32__)
#define GBTI_PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#else
#define GBTI_PRINTF_LIKE(text, first)
#endif

#define GBTI_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A size that only tunes speed. Tests build with GBTI_TINY_SIZES, so that a few hundred rows reach
 * the threaded and many-block paths. */
#ifdef GBTI_TINY_SIZES
#define GBTI_TUNED(usual, tiny) (tiny)
#else
#define GBTI_TUNED(usual, tiny) (usual)
#endif

/* ======== base/strict_begin.h ======== */

/* Turns fused multiply-add off until base/strict_end.h, since fusing changes the last bit, and
 * -ffast-math too, as far as the compiler lets a header. */

#if defined(__clang__)
#if (defined(__x86_64__) || defined(__i386__)) && !defined(__HIP_DEVICE_COMPILE__)
#pragma float_control(push)
#ifdef __FAST_MATH__
#pragma float_control(precise, on)
#endif
#endif
#pragma clang fp contract(off)
#elif defined(__GNUC__) && !defined(__CUDACC__)
#pragma GCC push_options
#ifdef __FAST_MATH__
#pragma GCC optimize("no-fast-math")
#endif
#pragma GCC optimize("fp-contract=off")
#elif defined(_MSC_VER)
#pragma float_control(precise, on, push)
#pragma fp_contract(off)
#endif

/* ======== base/error.h ======== */

/* Errors, and the small formatter behind their messages. It allocates nothing, needs no stdio and
 * ignores the locale. */

/* Returns from the calling function if `call` fails. */
#define GBTI_TRY(call)                                                                             \
    do {                                                                                           \
        gbt_status gbti_tried = (call);                                                            \
        if (gbti_tried != GBT_OK) {                                                                \
            return gbti_tried;                                                                     \
        }                                                                                          \
    } while (0)

/* A name from the user is cut to this many bytes, which leaves room for the rest of the message. */
#define GBTI_LONGEST_QUOTE 160

typedef struct gbti_line {
    char *next;
    char *last; /* kept for the terminator */
} gbti_line;

static inline void gbti_line_put(gbti_line *line, char c) {
    if (line->next < line->last) {
        *line->next++ = c;
    }
}

/* Control codes become '?', so that a hostile name cannot break the line or drive a terminal. */
static inline void gbti_line_put_text(gbti_line *line, const char *text, size_t most) {
    for (size_t i = 0; i < most && text[i]; i++) {
        bool control = (unsigned char)text[i] < 0x20 || text[i] == 0x7f;
        gbti_line_put(line, (char)(control ? '?' : text[i]));
    }
}

static inline void gbti_line_put_unsigned(gbti_line *line, unsigned long long value) {
    char digits[20];
    size_t count = 0;
    do {
        digits[count++] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    while (count > 0) {
        gbti_line_put(line, digits[--count]);
    }
}

static inline void gbti_line_put_signed(gbti_line *line, long long value) {
    if (value < 0) {
        gbti_line_put(line, '-');
    }
    unsigned long long bits = (unsigned long long)value;
    gbti_line_put_unsigned(line, value < 0 ? 0 - bits : bits);
}

/* Seven significant digits of a positive number, which suit a message but not a file. */
static inline void gbti_line_put_magnitude(gbti_line *line, double value) {
    int exponent = 6;
    for (; value >= 9999999.5; exponent++) {
        value /= 10;
    }
    for (; value < 999999.95; exponent--) {
        value *= 10;
    }
    unsigned long digits = (unsigned long)(value + 0.5);
    bool plain = exponent >= -4 && exponent <= 6;
    int place = plain ? exponent : 0;
    if (place < 0) {
        gbti_line_put_text(line, "0.000", (size_t)(1 - place));
    }
    for (unsigned long unit = 1000000; digits > 0 || place >= 0; unit /= 10, place--) {
        gbti_line_put(line, (char)('0' + digits / unit));
        digits %= unit;
        if (place == 0 && digits > 0) {
            gbti_line_put(line, '.');
        }
    }
    if (!plain) {
        gbti_line_put(line, 'e');
        gbti_line_put_signed(line, exponent);
    }
}

static inline void gbti_line_put_real(gbti_line *line, double value) {
    if (value < 0) {
        gbti_line_put(line, '-');
        value = -value;
    }
    if (value > 0 && value <= DBL_MAX) {
        gbti_line_put_magnitude(line, value);
    } else if (value == 0) {
        gbti_line_put(line, '0');
    } else {
        gbti_line_put_text(line, value > 0 ? "inf" : "NaN", 3);
    }
}

/* Writes the conversion that `format` points to, after its '%', and returns what follows it. */
static inline const char *gbti_line_convert(gbti_line *line, const char *format, va_list *values) {
    switch (format[0]) {
    case 's':
        gbti_line_put_text(line, va_arg(*values, const char *), GBTI_LONGEST_QUOTE);
        return format + 1;
    case '.': {
        size_t length = (size_t)va_arg(*values, int);
        length = length < GBTI_LONGEST_QUOTE ? length : GBTI_LONGEST_QUOTE;
        gbti_line_put_text(line, va_arg(*values, const char *), length);
        return format + 3;
    }
    case 'd':
        gbti_line_put_signed(line, va_arg(*values, int));
        return format + 1;
    case 'u':
        gbti_line_put_unsigned(line, va_arg(*values, unsigned));
        return format + 1;
    case 'z':
        gbti_line_put_unsigned(line, va_arg(*values, size_t));
        return format + 2;
    case 'l':
        gbti_line_put_signed(line, va_arg(*values, long long));
        return format + 3;
    case 'g':
        gbti_line_put_real(line, va_arg(*values, double));
        return format + 1;
    default:
        GBT_ASSERT(format[0] == '%');
        gbti_line_put(line, '%');
        return format + 1;
    }
}

/* Knows %s, %.*s, %d, %u, %zu, %lld, %g and %%. Text that does not fit is dropped. */
static inline void gbti_format_list(char *out, size_t size, const char *format, va_list *values) {
    gbti_line line = {out, out + size - 1};
    while (*format) {
        if (*format == '%') {
            format = gbti_line_convert(&line, format + 1, values);
        } else {
            gbti_line_put(&line, *format++);
        }
    }
    *line.next = '\0';
}

GBTI_PRINTF_LIKE(3, 4)
static inline void gbti_format(char *out, size_t size, const char *format, ...) {
    va_list values;
    va_start(values, format);
    gbti_format_list(out, size, format, &values);
    va_end(values);
}

/* Fills `error`, if there is one, and returns `status`. */
GBTI_PRINTF_LIKE(3, 4)
static inline gbt_status gbti_fail(gbt_error *error, gbt_status status, const char *format, ...) {
    if (error) {
        va_list values;
        va_start(values, format);
        error->status = status;
        gbti_format_list(error->message, sizeof error->message, format, &values);
        va_end(values);
    }
    return status;
}

/* Every public call that takes an error starts with this. */
static inline void gbti_clear_error(gbt_error *error) {
    if (error) {
        error->status = GBT_OK;
        error->message[0] = '\0';
    }
}

static inline gbt_status gbti_require(const void *pointer, const char *name, gbt_error *error) {
    if (!pointer) {
        gbti_fail(error, GBT_ERROR_ARGUMENT, "%s is null", name);
        return GBT_ERROR_ARGUMENT;
    }
    return GBT_OK;
}

/* ======== base/heap.h ======== */

/* A heap owns the memory of one object or call. It remembers every block, so that one call frees
 * them all and no error path has to. It serves one thread: reserve before going parallel. */

#define GBTI_ALIGNMENT 64

/* Stands just before the memory that it describes. */
typedef struct gbti_block {
    struct gbti_block *previous, *next;
    void *start;
    size_t size; /* as asked of the allocator */
} gbti_block;

#define GBTI_BLOCK_OVERHEAD (sizeof(gbti_block) + GBTI_ALIGNMENT - 1)

typedef struct gbti_heap {
    gbt_allocator allocator;
    gbti_block *blocks;
    size_t used, peak;
    size_t refused; /* the size of the last request that failed */
} gbti_heap;

/* A heap may be moved by assignment, for instance into an object that it has just allocated. */
static inline gbti_heap gbti_heap_make(const gbt_allocator *allocator) {
    gbti_heap heap;
    memset(&heap, 0, sizeof heap);
    if (allocator) {
        heap.allocator = *allocator;
    }
    return heap;
}

static inline bool gbti_heap_has_room(const gbti_heap *heap, size_t size) {
    size_t limit = heap->allocator.limit ? heap->allocator.limit : SIZE_MAX / 2;
    return size <= limit - heap->used;
}

/* Uninitialised, aligned room for `count` items, or null. No items still give a pointer. */
static inline void *gbti_alloc(gbti_heap *heap, size_t count, size_t item_size) {
    const gbt_allocator *allocator = &heap->allocator;
    bool overflows = item_size > 0 && count > (SIZE_MAX - GBTI_BLOCK_OVERHEAD) / item_size;
    size_t size = overflows ? SIZE_MAX : count * item_size + GBTI_BLOCK_OVERHEAD;
    char *start = NULL;
    if (!overflows && gbti_heap_has_room(heap, size)) {
        start = (char *)(allocator->allocate ? allocator->allocate(allocator->user, size)
                                             : malloc(size));
    }
    if (!start) {
        heap->refused = size;
        return NULL;
    }
    char *memory = start + GBTI_BLOCK_OVERHEAD;
    memory -= (uintptr_t)memory % GBTI_ALIGNMENT;
    gbti_block *block = (gbti_block *)(void *)memory - 1;
    block->previous = NULL;
    block->next = heap->blocks;
    block->start = start;
    block->size = size;
    if (heap->blocks) {
        heap->blocks->previous = block;
    }
    heap->blocks = block;
    heap->used += size;
    heap->peak = heap->used > heap->peak ? heap->used : heap->peak;
    return memory;
}

static inline void *gbti_alloc_zeroed(gbti_heap *heap, size_t count, size_t item_size) {
    void *memory = gbti_alloc(heap, count, item_size);
    return memory ? memset(memory, 0, count * item_size) : NULL;
}

static inline void *gbti_alloc_copy(gbti_heap *heap, const void *items, size_t count,
                                    size_t item_size) {
    void *memory = gbti_alloc(heap, count, item_size);
    return memory && count > 0 ? memcpy(memory, items, count * item_size) : memory;
}

#define GBTI_NEW(heap, type, count) ((type *)gbti_alloc((heap), (count), sizeof(type)))
#define GBTI_NEW_ZEROED(heap, type, count)                                                         \
    ((type *)gbti_alloc_zeroed((heap), (count), sizeof(type)))
#define GBTI_NEW_COPY(heap, type, items, count)                                                    \
    ((type *)gbti_alloc_copy((heap), (items), (count), sizeof(type)))

/* Frees one block early. */
static inline void gbti_free(gbti_heap *heap, void *memory) {
    if (!memory) {
        return;
    }
    gbti_block block = ((gbti_block *)memory)[-1];
    if (block.previous) {
        block.previous->next = block.next;
    } else {
        heap->blocks = block.next;
    }
    if (block.next) {
        block.next->previous = block.previous;
    }
    heap->used -= block.size;
    if (!heap->allocator.allocate) {
        free(block.start);
    } else if (heap->allocator.release) {
        heap->allocator.release(heap->allocator.user, block.start, block.size);
    }
}

/* Frees a block and all that are younger. */
static inline void gbti_free_since(gbti_heap *heap, void *memory) {
    while (heap->blocks + 1 != memory) {
        gbti_free(heap, heap->blocks + 1);
    }
    gbti_free(heap, memory);
}

/* Frees every block. The heap comes by value, since it often lives in one of them. */
static inline void gbti_heap_destroy(gbti_heap heap) {
    while (heap.blocks) {
        gbti_free(&heap, heap.blocks + 1);
    }
}

/* Describes the request that the heap last refused. */
static inline gbt_status gbti_out_of_memory(const gbti_heap *heap, gbt_error *error) {
    if (heap->allocator.limit > 0 && !gbti_heap_has_room(heap, heap->refused)) {
        gbti_fail(
            error, GBT_ERROR_MEMORY,
            "out of memory: %zu bytes wanted, with %zu in use of the allocator's limit of %zu",
            heap->refused, heap->used, heap->allocator.limit);
    } else {
        gbti_fail(error, GBT_ERROR_MEMORY, "out of memory: %zu bytes wanted", heap->refused);
    }
    return GBT_ERROR_MEMORY;
}

/* Makes a growing array hold at least `count` items, keeping those that it has. `array` is the
 * address of its pointer, which starts out null. */
static inline gbt_status gbti_reserve(gbti_heap *heap, void *array, size_t count, size_t item_size,
                                      gbt_error *error) {
    void *items = NULL;
    memcpy(&items, array, sizeof items);
    size_t bytes = items ? ((gbti_block *)items)[-1].size - GBTI_BLOCK_OVERHEAD : 0;
    size_t capacity = bytes / item_size;
    if (items && count <= capacity) {
        return GBT_OK;
    }
    size_t roomy = capacity + capacity / 2;
    void *larger = gbti_alloc(heap, count > roomy ? count : roomy, item_size);
    if (!larger) {
        return gbti_out_of_memory(heap, error);
    }
    if (items) {
        memcpy(larger, items, bytes);
        gbti_free(heap, items);
    }
    memcpy(array, &larger, sizeof larger);
    return GBT_OK;
}

#define GBTI_RESERVE(heap, array, count, error)                                                    \
    gbti_reserve((heap), (void *)&(array), (count), sizeof *(array), (error))

/* Points the pointer at `array` to `count` zeroed items. */
static inline gbt_status gbti_take(gbti_heap *heap, void *array, size_t count, size_t item_size,
                                   gbt_error *error) {
    void *items = gbti_alloc_zeroed(heap, count, item_size);
    memcpy(array, &items, sizeof items);
    return items ? GBT_OK : gbti_out_of_memory(heap, error);
}

#define GBTI_TAKE(heap, array, count, error)                                                       \
    gbti_take((heap), (void *)&(array), (count), sizeof *(array), (error))

/* A count that no heap will grant, if the product overflows. */
static inline size_t gbti_product(size_t a, size_t b) {
    return b > 0 && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

/* ======== base/parallel.h ======== */

/* The one parallel loop. A back end in another file reaches it through the pointer in the pool. */

/* Handles the items from `begin` to before `end`. `worker` is below the pool's thread count and
 * is held by one thread at a time, so it may index scratch memory. */
typedef void (*gbti_range_job)(void *context, size_t begin, size_t end, size_t worker);

typedef struct gbti_pool {
    size_t threads;
    gbt_jobs jobs;
    void (*run)(const struct gbti_pool *pool, size_t count, size_t grain, gbti_range_job job,
                void *context);
} gbti_pool;

/* Covers `count` items in ranges of `grain`, each starting at a multiple of it, under the standard
 * floating-point mode. A single range runs on the calling thread and wakes no other, so make a
 * grain worth some ten microseconds. */
static inline void gbti_parallel_for(const gbti_pool *pool, size_t count, size_t grain,
                                     gbti_range_job job, void *context) {
    pool->run(pool, count, grain, job, context);
}

/* How many workers such a loop has. */
static inline size_t gbti_worker_count(const gbti_pool *pool, size_t count, size_t grain) {
    size_t ranges = (count + grain - 1) / grain;
    return ranges < pool->threads ? ranges : pool->threads;
}

/* The pool, or the calling thread alone if `steps` of about a nanosecond are too few to share. */
static inline gbti_pool gbti_pool_for_work(const gbti_pool *pool, size_t steps) {
    gbti_pool fitting = *pool;
    if (steps < GBTI_TUNED(16000, 16)) {
        fitting.threads = 1;
    }
    return fitting;
}

/* ======== rules/bits.h ======== */

/* The bits of numbers, and products that no compiler may fuse. */

GBTI_RULE size_t gbti_min(size_t a, size_t b) {
    return a < b ? a : b;
}

GBTI_RULE size_t gbti_max(size_t a, size_t b) {
    return a > b ? a : b;
}

GBTI_RULE size_t gbti_divide_up(size_t count, size_t part) {
    return count / part + (count % part != 0);
}

GBTI_RULE uint32_t gbti_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

GBTI_RULE float gbti_float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

GBTI_RULE uint64_t gbti_double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

GBTI_RULE double gbti_double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#define GBTI_SIGN_BIT 0x80000000u
#define GBTI_INFINITY_BITS 0x7f800000u

GBTI_RULE float gbti_nan(void) {
    return gbti_float_from_bits(0x7fc00000u);
}

GBTI_RULE float gbti_infinity(void) {
    return gbti_float_from_bits(GBTI_INFINITY_BITS);
}

/* By the bits, so that a fast-math build cannot drop the test. */
GBTI_RULE bool gbti_is_missing(float value) {
    return (gbti_float_bits(value) & ~GBTI_SIGN_BIT) > GBTI_INFINITY_BITS;
}

GBTI_RULE bool gbti_is_finite(float value) {
    return (gbti_float_bits(value) & ~GBTI_SIGN_BIT) < GBTI_INFINITY_BITS;
}

/* A key that sorts as the value does. -0 gets the key of 0. */
GBTI_RULE uint32_t gbti_sort_key(float value) {
    uint32_t bits = gbti_float_bits(value);
    return bits > GBTI_SIGN_BIT ? ~bits : bits | GBTI_SIGN_BIT;
}

GBTI_RULE float gbti_key_value(uint32_t key) {
    return gbti_float_from_bits(key & GBTI_SIGN_BIT ? key & ~GBTI_SIGN_BIT : ~key);
}

/* For exponents from -1022 to 1023. */
GBTI_RULE double gbti_power_of_two(int exponent) {
    return gbti_double_from_bits((uint64_t)(exponent + 1023) << 52);
}

/* In rules and kernels, write every product that feeds a sum with these. nvcc obeys no pragma and
 * fuses all else; hipcc obeys the pragma but would fuse the intrinsics. */
GBTI_RULE float gbti_mulf(float a, float b) {
#ifdef __CUDA_ARCH__
    return __fmul_rn(a, b);
#else
    return a * b;
#endif
}

GBTI_RULE double gbti_mul(double a, double b) {
#ifdef __CUDA_ARCH__
    return __dmul_rn(a, b);
#else
    return a * b;
#endif
}

GBTI_RULE bool gbti_has_bit(const uint32_t *words, size_t bit) {
    return (words[bit / 32] >> (bit % 32)) & 1u;
}

GBTI_RULE void gbti_set_bit(uint32_t *words, size_t bit) {
    words[bit / 32] |= 1u << (bit % 32);
}

/* ======== rules/random.h ======== */

/* Random draws. Each is a hash of where it is used, so no order of work can change it. */

typedef enum gbti_purpose {
    GBTI_DRAW_CUT_SAMPLE = 1,
    GBTI_DRAW_ROWS,
    GBTI_DRAW_TREE_FEATURES,
    GBTI_DRAW_LEVEL_FEATURES,
    GBTI_DRAW_NODE_FEATURES,
    GBTI_DRAW_DROPOUT,
    GBTI_DRAW_PAIRS,
    GBTI_DRAW_COORDINATES,
    GBTI_DRAW_FOLDS
} gbti_purpose;

/* Draw number `index` of a stream, by the SplitMix64 generator. A draw can be a stream in turn. */
GBTI_RULE uint64_t gbti_draw(uint64_t stream, uint64_t index) {
    uint64_t bits = stream + (index + 1) * 0x9e3779b97f4a7c15u;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
    return bits ^ (bits >> 31);
}

GBTI_RULE uint64_t gbti_stream(uint64_t seed, uint64_t round, gbti_purpose purpose) {
    return gbti_draw(gbti_draw(gbti_draw(seed, 0), round), (uint64_t)purpose);
}

/* Uniform in [0, 1). */
GBTI_RULE float gbti_draw_fraction(uint64_t stream, uint64_t index) {
    return gbti_mulf((float)(int32_t)(gbti_draw(stream, index) >> 40), 0x1p-24f);
}

/* Uniform over the whole numbers below `count`. */
GBTI_RULE uint32_t gbti_draw_below(uint64_t stream, uint64_t index, uint32_t count) {
    return (uint32_t)(((gbti_draw(stream, index) >> 32) * count) >> 32);
}

/* ======== rules/exact_sum.h ======== */

/* A sum of doubles that loses no bit, and so is the same in any order. Metrics and intercepts use
 * it. It is one long fixed-point number, in limbs of 32 bits that are 64 wide to hold carries. */

#define GBTI_SUM_LIMBS 66
#define GBTI_SUM_WORDS (GBTI_SUM_LIMBS + 3)

/* Start from zeroes. Two sums merge by adding their words, and take under 2^31 terms. The three
 * words after the limbs count the terms that were +inf, -inf and NaN. */
typedef struct gbti_sum {
    int64_t words[GBTI_SUM_WORDS];
} gbti_sum;

/* One term, as amounts for three words in a row. */
typedef struct gbti_term {
    uint32_t first_word;
    int64_t amounts[3];
} gbti_term;

GBTI_RULE gbti_term gbti_term_of(double value) {
    uint64_t bits = gbti_double_bits(value);
    uint32_t exponent = (uint32_t)(bits >> 52) & 0x7ffu;
    uint64_t fraction = bits & 0xfffffffffffffu;
    int64_t sign = bits >> 63 ? -1 : 1;
    if (exponent == 0x7ffu) {
        bool infinite = fraction == 0;
        gbti_term special = {GBTI_SUM_LIMBS,
                             {infinite && sign > 0, infinite && sign < 0, !infinite}};
        return special;
    }
    uint64_t mantissa = exponent > 0 ? fraction | (uint64_t)1 << 52 : fraction;
    uint32_t position = exponent > 0 ? exponent - 1 : 0;
    uint32_t shift = position % 32;
    uint64_t upper = mantissa >> (32 - shift);
    gbti_term term = {position / 32,
                      {sign * (int64_t)((mantissa << shift) & 0xffffffffu),
                       sign * (int64_t)(upper & 0xffffffffu), sign * (int64_t)(upper >> 32)}};
    return term;
}

GBTI_RULE void gbti_sum_add(gbti_sum *sum, double value) {
    gbti_term term = gbti_term_of(value);
    int64_t *words = sum->words + term.first_word;
    words[0] += term.amounts[0];
    words[1] += term.amounts[1];
    words[2] += term.amounts[2];
}

GBTI_RULE void gbti_sum_merge(gbti_sum *sum, const gbti_sum *other) {
    for (uint32_t i = 0; i < GBTI_SUM_WORDS; i++) {
        sum->words[i] += other->words[i];
    }
}

/* The finite terms' total times `sign`, or -1 if that is negative. Once the carries are passed up
 * no digit is negative, so none can cancel another. */
GBTI_RULE double gbti_sum_if_positive(const gbti_sum *sum, int64_t sign) {
    const int64_t base = (int64_t)1 << 32;
    double total = 0;
    int64_t carry = 0;
    for (int limb = 0; limb < GBTI_SUM_LIMBS; limb++) {
        int64_t whole = sign * sum->words[limb] + carry;
        int64_t digit = (int64_t)((uint64_t)whole & 0xffffffffu);
        carry = (whole - digit) / base;
        double root_of_unit = gbti_power_of_two(16 * limb - 537);
        total += gbti_mul((double)digit * root_of_unit, root_of_unit);
    }
    return carry < 0 ? -1 : carry > 0 ? gbti_infinity() : total;
}

/* The total, to within two units in the last place. */
GBTI_RULE double gbti_sum_value(const gbti_sum *sum) {
    const int64_t *special = sum->words + GBTI_SUM_LIMBS;
    if (special[2] > 0 || (special[0] > 0 && special[1] > 0)) {
        return gbti_nan();
    }
    if (special[0] > 0 || special[1] > 0) {
        return special[0] > 0 ? gbti_infinity() : -gbti_infinity();
    }
    double magnitude = gbti_sum_if_positive(sum, 1);
    return magnitude >= 0 ? magnitude : -gbti_sum_if_positive(sum, -1);
}

/* ======== rules/fixed_point.h ======== */

/* Gradients as whole numbers, whose sums are the same in any order.
 *
 * Each tree picks a power-of-two scale for g and one for h, per output, from a count of their
 * exponents. The scale is the smallest that gives the largest value 24 bits and the median value
 * 16, so one wild label or weight costs the other rows nothing, while on ordinary data a row fits
 * 32 bits, which halves a GPU's atomic adds. It is lowered if the total would pass 62 bits. */

#define GBTI_LARGEST_ROW_BITS 24
#define GBTI_MEDIAN_ROW_BITS 16
#define GBTI_MOST_ROW_BITS 50 /* so that a row converts exactly through a double's mantissa */
#define GBTI_MOST_TOTAL_BITS 62

/* One row's derivatives for one output, with its weight multiplied in. */
typedef struct gbti_gradient {
    float g, h;
} gbti_gradient;

/* The same in whole units, or a sum of such. */
typedef struct gbti_pair {
    int64_t g, h;
} gbti_pair;

GBTI_RULE gbti_pair gbti_pair_add(gbti_pair a, gbti_pair b) {
    gbti_pair sum = {a.g + b.g, a.h + b.h};
    return sum;
}

GBTI_RULE gbti_pair gbti_pair_subtract(gbti_pair a, gbti_pair b) {
    gbti_pair difference = {a.g - b.g, a.h - b.h};
    return difference;
}

GBTI_RULE bool gbti_pair_is_zero(gbti_pair pair) {
    return pair.g == 0 && pair.h == 0;
}

#define GBTI_EXPONENTS 256
#define GBTI_NOT_FINITE_EXPONENT 255

/* How many values have each exponent field. A value with field e is below 2^(e - 126). */
typedef struct gbti_magnitudes {
    uint64_t counts[GBTI_EXPONENTS];
} gbti_magnitudes;

GBTI_RULE uint32_t gbti_exponent_field(float value) {
    return (gbti_float_bits(value) >> 23) & 0xffu;
}

typedef struct gbti_scale {
    double factor; /* units in 1 */
    double unit;   /* its inverse */
} gbti_scale;

typedef struct gbti_scales {
    gbti_scale g, h;
} gbti_scales;

/* Zeroes and denormals have no say in the median, and values that are not finite have none at all:
 * a back end that counts any must fail. */
GBTI_RULE gbti_scale gbti_choose_scale(const gbti_magnitudes *magnitudes) {
    const uint64_t *counts = magnitudes->counts;
    int largest = GBTI_NOT_FINITE_EXPONENT - 1;
    while (largest > 0 && counts[largest] == 0) {
        largest--;
    }
    uint64_t normal = 0;
    uint64_t total = 0; /* a bound on the sum of magnitudes, in units of the current exponent */
    for (int field = 0; field <= largest; field++) {
        normal += field > 0 ? counts[field] : 0;
        total = (total + 1) / 2 + counts[field];
    }
    int median = largest;
    for (uint64_t above = counts[median]; median > 1 && 2 * above < normal;) {
        above += counts[--median];
    }
    int bits = GBTI_MEDIAN_ROW_BITS + largest - median;
    bits = bits < GBTI_LARGEST_ROW_BITS ? GBTI_LARGEST_ROW_BITS : bits;
    bits = bits > GBTI_MOST_ROW_BITS ? GBTI_MOST_ROW_BITS : bits;
    while (total >> (GBTI_MOST_TOTAL_BITS - bits) > 0) {
        bits--;
    }
    int shift = bits - (largest - 126);
    gbti_scale scale = {gbti_power_of_two(shift), gbti_power_of_two(-shift)};
    return scale;
}

/* The nearest whole number of units, ties to even. A float holds it exactly, so a back end may
 * keep rows as eight bytes whatever their width. */
GBTI_RULE int64_t gbti_to_units(float value, gbti_scale scale) {
    const double rounder = 0x1.8p52;
    double shifted = gbti_mul(value, scale.factor) + rounder;
    return (int64_t)gbti_double_bits(shifted) - (int64_t)gbti_double_bits(rounder);
}

/* For hessians and weights: what is positive stays so. */
GBTI_RULE int64_t gbti_to_positive_units(float value, gbti_scale scale) {
    int64_t units = gbti_to_units(value, scale);
    return units == 0 && value > 0 ? 1 : units;
}

GBTI_RULE gbti_pair gbti_quantise(gbti_gradient gradient, gbti_scales scales) {
    gbti_pair pair = {gbti_to_units(gradient.g, scales.g),
                      gbti_to_positive_units(gradient.h, scales.h)};
    return pair;
}

GBTI_RULE double gbti_from_units(int64_t units, gbti_scale scale) {
    return gbti_mul((double)units, scale.unit);
}

/* ======== rules/maths.h ======== */

/* Exponentials and logarithms. C libraries and GPUs each round these in their own way, so ours are
 * built from the four exactly rounded operations, and call nothing.
 *
 * The double forms are good to a few units in the last place. The float forms work in doubles and
 * round once, which nearly always gives the correctly rounded result. */

#define GBTI_LN2 0x1.62e42fefa39efp-1
#define GBTI_LOG2_E 0x1.71547652b82fep0
/* ln 2 in two parts. The first ends in enough zeroes that an exponent times it is exact. */
#define GBTI_LN2_HIGH 0x1.62e42ffp-1
#define GBTI_LN2_LOW (-0x1.718432a1b0e26p-35)

/* Past these, e^x rounds to 0 or to infinity as a float. */
#define GBTI_EXPF_LOWEST (-105.0f)
#define GBTI_EXPF_HIGHEST 89.0f
/* e^x is still finite as a float here. */
#define GBTI_SIGMOID_LIMIT 88.7f

/* These two return `value` if it is NaN, so that a fault is not hidden. */
GBTI_RULE float gbti_at_leastf(float value, float floor) {
    return value < floor ? floor : value;
}

GBTI_RULE float gbti_at_mostf(float value, float ceiling) {
    return value > ceiling ? ceiling : value;
}

GBTI_RULE double gbti_at_least(double value, double floor) {
    return value < floor ? floor : value;
}

GBTI_RULE double gbti_at_most(double value, double ceiling) {
    return value > ceiling ? ceiling : value;
}

/* Rounded twice, unlike fma. */
GBTI_RULE double gbti_mul_add(double a, double b, double c) {
    return gbti_mul(a, b) + c;
}

/* The nearest whole number, ties to even. It is read from the bits of the sum, since a fast-math
 * build would cancel a subtraction. */
GBTI_RULE int32_t gbti_nearest_int(double value) {
    return (int32_t)(uint32_t)gbti_double_bits(value + 0x1.8p52);
}

/* e^r - 1 by its series, for |r| up to ln(2) / 2. */
GBTI_RULE double gbti_expm1_near_zero(double r) {
    double square = gbti_mul(r, r);
    double even = gbti_mul_add(square, 1.0 / 479001600, 1.0 / 3628800);
    double odd = gbti_mul_add(square, 1.0 / 6227020800, 1.0 / 39916800);
    even = gbti_mul_add(square, even, 1.0 / 40320);
    odd = gbti_mul_add(square, odd, 1.0 / 362880);
    even = gbti_mul_add(square, even, 1.0 / 720);
    odd = gbti_mul_add(square, odd, 1.0 / 5040);
    even = gbti_mul_add(square, even, 1.0 / 24);
    odd = gbti_mul_add(square, odd, 1.0 / 120);
    even = gbti_mul_add(square, even, 1.0 / 2);
    odd = gbti_mul_add(square, odd, 1.0 / 6);
    return gbti_mul_add(square, gbti_mul_add(r, odd, even), r);
}

GBTI_RULE double gbti_exp(double x) {
    if (!(x > -746 && x < 710)) {
        return x < 0 ? 0 : x + gbti_infinity();
    }
    int32_t k = gbti_nearest_int(gbti_mul(x, GBTI_LOG2_E));
    double r = x - gbti_mul(k, GBTI_LN2_HIGH) - gbti_mul(k, GBTI_LN2_LOW);
    /* In two steps, since 2^k itself may be out of range. */
    double half_scaled = gbti_mul(1 + gbti_expm1_near_zero(r), gbti_power_of_two(k / 2));
    return gbti_mul(half_scaled, gbti_power_of_two(k - k / 2));
}

/* The same with a shorter series. cpu/vector_maths.c follows it step for step. */
GBTI_RULE float gbti_expf(float value) {
    double x = gbti_at_mostf(gbti_at_leastf(value, GBTI_EXPF_LOWEST), GBTI_EXPF_HIGHEST);
    int32_t k = gbti_nearest_int(gbti_mul(x, GBTI_LOG2_E));
    double r = x - gbti_mul(k, GBTI_LN2);
    double square = gbti_mul(r, r);
    double even = gbti_mul_add(square, 1.0 / 40320, 1.0 / 720);
    double odd = gbti_mul_add(square, 1.0 / 362880, 1.0 / 5040);
    even = gbti_mul_add(square, even, 1.0 / 24);
    odd = gbti_mul_add(square, odd, 1.0 / 120);
    even = gbti_mul_add(square, even, 1.0 / 2);
    odd = gbti_mul_add(square, odd, 1.0 / 6);
    even = gbti_mul_add(square, even, 1);
    odd = gbti_mul_add(square, odd, 1);
    double power = gbti_double_from_bits(((uint64_t)k + 1023) << 52);
    return (float)gbti_mul(gbti_mul_add(r, odd, even), power);
}

/* ln(1 + f) as 2 atanh(f / (2 + f)), for 1 + f between the roots of 1/2 and 2. */
GBTI_RULE double gbti_log1p_near_zero(double f) {
    double s = f / (2 + f);
    double square = gbti_mul(s, s);
    double fourth = gbti_mul(square, square);
    double even = gbti_mul_add(fourth, 2.0 / 19, 2.0 / 15);
    double odd = gbti_mul_add(fourth, 2.0 / 21, 2.0 / 17);
    even = gbti_mul_add(fourth, even, 2.0 / 11);
    odd = gbti_mul_add(fourth, odd, 2.0 / 13);
    even = gbti_mul_add(fourth, even, 2.0 / 7);
    odd = gbti_mul_add(fourth, odd, 2.0 / 9);
    even = gbti_mul_add(fourth, even, 2.0 / 3);
    odd = gbti_mul_add(fourth, odd, 2.0 / 5);
    double tail = gbti_mul(square, gbti_mul_add(square, odd, even));
    /* 2s is f - sf, which keeps the leading term exact. */
    return f - gbti_mul(s, f - tail);
}

GBTI_RULE double gbti_log(double x) {
    if (!(x > 0 && x <= DBL_MAX)) {
        return x == 0 ? -gbti_infinity() : x > 0 ? x : gbti_nan();
    }
    const uint64_t root_half = 0x3fe6a09e667f3bcdu;
    const uint64_t one = 0x3ff0000000000000u;
    int boost = x < DBL_MIN ? 64 : 0; /* makes a denormal normal */
    uint64_t bits = gbti_double_bits(gbti_mul(x, gbti_power_of_two(boost))) + (one - root_half);
    double k = (int)(bits >> 52) - 1023 - boost;
    double mantissa = gbti_double_from_bits((bits & 0xfffffffffffffu) + root_half);
    double small = gbti_mul_add(k, GBTI_LN2_LOW, gbti_log1p_near_zero(mantissa - 1));
    return gbti_mul_add(k, GBTI_LN2_HIGH, small);
}

GBTI_RULE float gbti_logf(float x) {
    return (float)gbti_log(x);
}

GBTI_RULE double gbti_log1p(double x) {
    return x > -0.29 && x < 0.41 ? gbti_log1p_near_zero(x) : gbti_log(1 + x);
}

GBTI_RULE double gbti_expm1(double x) {
    return x > -0.34 && x < 0.34 ? gbti_expm1_near_zero(x) : gbti_exp(x) - 1;
}

/* For a base that is positive, or 0 under a positive exponent. */
GBTI_RULE double gbti_pow(double base, double exponent) {
    return gbti_exp(gbti_mul(exponent, gbti_log(base)));
}

/* ln(1 + e^x). */
GBTI_RULE float gbti_softplusf(float x) {
    float excess = (float)gbti_log1p(gbti_expf(x > 0 ? -x : x));
    return x > 0 ? x + excess : excess;
}

GBTI_RULE float gbti_sigmoidf(float x) {
    return 1 / (gbti_expf(gbti_at_mostf(-x, GBTI_SIGMOID_LIMIT)) + 1);
}

/* ======== rules/special.h ======== */

/* The rarer functions that objectives need, built as those of rules/maths.h are. */

#define GBTI_LOG_ROOT_TWO_PI 0.9189385332046728
#define GBTI_ROOT_TWO_PI 2.5066282746310007

GBTI_RULE double gbti_tanh(double x) {
    const double saturated = 20;
    double size = fabs(x);
    if (size > saturated) {
        return x < 0 ? -1 : 1;
    }
    double grown = gbti_expm1(gbti_mul(2, size));
    double value = grown / (grown + 2);
    return x < 0 ? -value : value;
}

/* For positive x, to 1e-14 of the result or of 1. Stirling's series needs a large argument, and
 * gamma(x + 1) = x gamma(x) provides one. */
GBTI_RULE double gbti_lgamma(double x) {
    double product = 1;
    while (x < 12) {
        product = gbti_mul(product, x);
        x += 1;
    }
    double inverse_square = 1 / gbti_mul(x, x);
    double series = gbti_mul_add(inverse_square, 1.0 / 1188, -1.0 / 1680);
    series = gbti_mul_add(inverse_square, series, 1.0 / 1260);
    series = gbti_mul_add(inverse_square, series, -1.0 / 360);
    series = gbti_mul_add(inverse_square, series, 1.0 / 12);
    double rest = GBTI_LOG_ROOT_TWO_PI + series / x - x - gbti_log(product);
    return gbti_mul_add(x - 0.5, gbti_log(x), rest);
}

GBTI_RULE double gbti_normal_density(double z) {
    return gbti_exp(gbti_mul(gbti_mul(z, z), -0.5)) / GBTI_ROOT_TWO_PI;
}

/* The normal distribution's tail beyond z >= 0 over its density at z, to 13 digits. Unlike erf, it
 * keeps them far out. (z + 4) times the ratio is smooth in t = (z - 4) / (z + 4), and this is the
 * polynomial through its values at the 20 Chebyshev points, highest power first. */
GBTI_RULE double gbti_mills_ratio(double z) {
    static const double coefficients[20] = {
        3.3045966474722765e-08,  -5.695340941848114e-08, -3.7263318865277864e-07,
        4.076232058467936e-07,   2.534227627527154e-06,  -1.2900159934137676e-06,
        -1.4818005668369741e-05, 1.6048370169546511e-06, 8.808440793495444e-05,
        -4.702656760127654e-06,  -0.0005792662348929062, 0.00033422365827887355,
        0.004087855204933565,    -0.008722292113322802,  -0.01890045082425184,
        0.15139176206857802,     -0.46754096299947756,   0.9704095548749293,
        -1.5237709108199775,     1.8932190633084487,
    };
    double scale = 1 / (z + 4);
    double t = gbti_mul(z - 4, scale);
    double square = gbti_mul(t, t);
    double odd = 0;
    double even = 0;
    for (size_t i = 0; i < GBTI_COUNT_OF(coefficients); i += 2) {
        odd = gbti_mul_add(square, odd, coefficients[i]);
        even = gbti_mul_add(square, even, coefficients[i + 1]);
    }
    return gbti_mul(gbti_mul_add(t, odd, even), scale);
}

/* ======== rules/task.h ======== */

/* What is being learned: the objective with its settings, and the truth that it is held against. */

#define GBTI_MOST_ALPHAS 128

enum {
    GBTI_AFT_NORMAL,
    GBTI_AFT_LOGISTIC,
    GBTI_AFT_EXTREME
};

enum {
    GBTI_PAIRS_TOPK,
    GBTI_PAIRS_MEAN
};

/* Plain values, so that a kernel can take it as an argument. A model keeps a copy. */
typedef struct gbti_task {
    int objective;          /* a row of the table of objectives */
    uint32_t outputs;       /* margins per row */
    uint32_t label_columns; /* labels per row */
    uint32_t num_class;     /* 0 unless the objective is multi-class */

    float scale_pos_weight;
    float max_delta_step;
    float huber_slope;
    float tweedie_variance_power;
    float alphas[GBTI_MOST_ALPHAS]; /* of the quantiles or expectiles, one per output */
    int aft_distribution;
    float aft_scale;

    int pair_method;
    uint32_t pairs_per_sample; /* 0 when unset */
    bool pair_normalization, score_normalization, ndcg_exp_gain, unbiased;
    float bias_norm;
} gbti_task;

/* The pointers are the host's or a device's, as the user of the struct needs. */
typedef struct gbti_truth {
    size_t rows;
    size_t label_columns;
    const float *labels;          /* row-major */
    const float *label_upper;     /* or null */
    const float *weights;         /* per row, or null */
    const uint32_t *query_starts; /* each query's first row, and then `rows`; or null */
    size_t queries;

    /* Set by gbti_order_labels where the objective or a metric needs them. `by_label` lists the
     * rows by descending label within each query, or for Cox by ascending time. Ties stay in
     * order. */
    const uint32_t *by_label;
    double mean_query_weight;
} gbti_truth;

/* Rows that have no query ids form one query. */
GBTI_RULE size_t gbti_query_count(const gbti_truth *truth) {
    return truth->query_starts ? truth->queries : 1;
}

/* A query's first row, or the number of rows for the query after the last. */
GBTI_RULE uint32_t gbti_query_start(const gbti_truth *truth, size_t query) {
    return truth->query_starts ? truth->query_starts[query] : (uint32_t)(query * truth->rows);
}

GBTI_RULE uint32_t gbti_query_size(const gbti_truth *truth, size_t query) {
    return gbti_query_start(truth, query + 1) - gbti_query_start(truth, query);
}

GBTI_RULE const float *gbti_row_labels(const gbti_truth *truth, size_t row) {
    return truth->labels + row * truth->label_columns;
}

GBTI_RULE float gbti_row_weight(const gbti_truth *truth, size_t row) {
    return truth->weights ? truth->weights[row] : 1;
}

/* For truth in the host's memory. */
static inline double gbti_total_weight(const gbti_truth *truth) {
    if (!truth->weights) {
        return (double)truth->rows;
    }
    gbti_sum total = {{0}};
    for (size_t row = 0; row < truth->rows; row++) {
        gbti_sum_add(&total, truth->weights[row]);
    }
    return gbti_sum_value(&total);
}

/* A weighted loss and its weight, or the totals of many. */
typedef struct gbti_terms {
    double loss, weight;
} gbti_terms;

GBTI_RULE gbti_gradient gbti_gradient_of(double g, double h) {
    gbti_gradient gradient = {(float)g, (float)h};
    return gradient;
}

/* A row of no weight has no say, even if its derivatives overflow. */
GBTI_RULE gbti_gradient gbti_weigh(gbti_gradient gradient, float weight) {
    if (weight == 0) {
        return gbti_gradient_of(0, 0);
    }
    return gbti_gradient_of(gbti_mulf(gradient.g, weight), gbti_mulf(gradient.h, weight));
}

/* ======== rules/links.h ======== */

/* Links: how a row's margins become its predictions, and a stored base score a margin. The
 * roundings are XGBoost's. */

#define GBTI_EPSILON 1e-6f
#define GBTI_LEAST_PROBABILITY 1e-16f

typedef enum gbti_link {
    GBTI_LINK_IDENTITY,
    GBTI_LINK_LOGISTIC,
    GBTI_LINK_EXP,
    GBTI_LINK_STEP, /* 1 above 0, and else 0 */
    GBTI_LINK_SOFTMAX,
    GBTI_LINK_ARGMAX,    /* the first margin becomes the number of the likeliest class */
    GBTI_LINK_SORTED,    /* so that quantiles cannot cross */
    GBTI_LINK_CUMULATIVE /* each margin after the first sets a positive gap */
} gbti_link;

/* The first of the largest. */
GBTI_RULE uint32_t gbti_argmax(const float *values, uint32_t count) {
    uint32_t best = 0;
    for (uint32_t i = 1; i < count; i++) {
        best = values[i] > values[best] ? i : best;
    }
    return best;
}

GBTI_RULE void gbti_softmax(float *margins, uint32_t count) {
    float largest = margins[gbti_argmax(margins, count)];
    double total = 0;
    for (uint32_t i = 0; i < count; i++) {
        margins[i] = gbti_expf(margins[i] - largest);
        total += margins[i];
    }
    for (uint32_t i = 0; i < count; i++) {
        margins[i] /= (float)total;
    }
}

GBTI_RULE void gbti_sort_margins(float *margins, uint32_t count) {
    for (uint32_t i = 1; i < count; i++) {
        float margin = margins[i];
        uint32_t place = i;
        for (; place > 0 && margins[place - 1] > margin; place--) {
            margins[place] = margins[place - 1];
        }
        margins[place] = margin;
    }
}

GBTI_RULE float gbti_add_gap(float previous, float margin) {
    return previous + (GBTI_EPSILON + gbti_softplusf(margin));
}

GBTI_RULE void gbti_apply_link(gbti_link link, float *margins, uint32_t count) {
    switch (link) {
    case GBTI_LINK_IDENTITY:
        break;
    case GBTI_LINK_LOGISTIC:
        for (uint32_t i = 0; i < count; i++) {
            margins[i] = gbti_sigmoidf(margins[i]);
        }
        break;
    case GBTI_LINK_EXP:
        for (uint32_t i = 0; i < count; i++) {
            margins[i] = gbti_expf(margins[i]);
        }
        break;
    case GBTI_LINK_STEP:
        for (uint32_t i = 0; i < count; i++) {
            margins[i] = margins[i] > 0 ? 1.0f : 0.0f;
        }
        break;
    case GBTI_LINK_SORTED:
        gbti_sort_margins(margins, count);
        break;
    case GBTI_LINK_CUMULATIVE:
        for (uint32_t i = 1; i < count; i++) {
            margins[i] = gbti_add_gap(margins[i - 1], margins[i]);
        }
        break;
    case GBTI_LINK_SOFTMAX:
        gbti_softmax(margins, count);
        break;
    case GBTI_LINK_ARGMAX:
        margins[0] = (float)gbti_argmax(margins, count);
        break;
    }
}

GBTI_RULE float gbti_logit(float probability) {
    float kept = gbti_at_mostf(gbti_at_leastf(probability, GBTI_EPSILON), 1 - GBTI_EPSILON);
    return 0 - gbti_logf(1 / kept - 1);
}

GBTI_RULE float gbti_margin_of_gap(float gap) {
    double softplus = gbti_at_leastf(gap - GBTI_EPSILON, GBTI_EPSILON);
    return (float)(softplus + gbti_log(-gbti_expm1(-softplus)));
}

/* The margin of output `i`, which is not finite if the link cannot give its score. A link that
 * cannot be undone has margins for base scores. */
GBTI_RULE float gbti_undo_link(gbti_link link, const float *scores, uint32_t i) {
    switch (link) {
    case GBTI_LINK_LOGISTIC:
        return scores[i] >= 0 && scores[i] <= 1 ? gbti_logit(scores[i]) : gbti_nan();
    case GBTI_LINK_EXP:
        return gbti_logf(scores[i]);
    case GBTI_LINK_CUMULATIVE:
        return i == 0 ? scores[0] : gbti_margin_of_gap(scores[i] - scores[i - 1]);
    default:
        return scores[i];
    }
}

/* ======== rules/aft.h ======== */

/* Accelerated failure time: ln(time) is the margin plus noise, which is `aft_scale` times a draw z
 * from a standard distribution. A row's time is known exactly, or to lie between two bounds. */

#define GBTI_AFT_LARGEST_DERIVATIVE 15
#define GBTI_AFT_LEAST_HESSIAN 1e-16
#define GBTI_AFT_LEAST_LIKELIHOOD 1e-12
/* Below this, an interval's probability is too near underflow to divide by. */
#define GBTI_AFT_LEAST_MASS 1e-280

/* The bounds as values of z. Either may be infinite. */
typedef struct gbti_aft_bounds {
    double lower, upper;
} gbti_aft_bounds;

GBTI_RULE gbti_aft_bounds gbti_aft_interval(const gbti_task *task, const gbti_truth *truth,
                                            size_t row, float margin) {
    double lower = (gbti_log(truth->labels[row]) - margin) / task->aft_scale;
    gbti_aft_bounds interval = {lower, lower};
    if (truth->label_upper[row] != truth->labels[row]) {
        interval.upper = (gbti_log(truth->label_upper[row]) - margin) / task->aft_scale;
    }
    return interval;
}

/* A distribution at one value of z. Each tail is found apart, since 1 less the other would round
 * a small one to nothing. */
typedef struct gbti_noise {
    double density;
    double decay, curvature; /* the first two derivatives of -ln(density) */
    double below, above;
} gbti_noise;

GBTI_RULE gbti_noise gbti_symmetric_noise(int distribution, double z) {
    gbti_noise noise = {0, z, 1, 0, 0};
    double tail = 0;
    if (distribution == GBTI_AFT_NORMAL) {
        noise.density = gbti_normal_density(z);
        tail = gbti_mul(noise.density, gbti_mills_ratio(fabs(z)));
    } else {
        tail = 1 / (1 + gbti_exp(fabs(z)));
        noise.density = gbti_mul(tail, 1 - tail);
        noise.decay = gbti_mul(z < 0 ? -2 : 2, 0.5 - tail);
        noise.curvature = gbti_mul(2, noise.density);
    }
    noise.below = z < 0 ? tail : 1 - tail;
    noise.above = z < 0 ? 1 - tail : tail;
    return noise;
}

GBTI_RULE gbti_noise gbti_noise_at(int distribution, double z) {
    if (fabs(z) > DBL_MAX) {
        gbti_noise end = {0, 0, 0, (double)(z > 0), (double)(z < 0)};
        return end;
    }
    if (distribution != GBTI_AFT_EXTREME) {
        return gbti_symmetric_noise(distribution, z);
    }
    double hazard = gbti_at_most(gbti_exp(z), FLT_MAX);
    double above = gbti_exp(-hazard);
    gbti_noise noise = {gbti_mul(hazard, above), hazard - 1, hazard, -gbti_expm1(-hazard), above};
    return noise;
}

GBTI_RULE double gbti_mass_between(gbti_noise lower, gbti_noise upper) {
    return lower.above < upper.below ? lower.above - upper.above : upper.below - lower.below;
}

/* `time` is the row's lower bound. */
GBTI_RULE double gbti_aft_loss(const gbti_task *task, gbti_aft_bounds z, float time) {
    gbti_noise lower = gbti_noise_at(task->aft_distribution, z.lower);
    double likelihood =
        z.lower == z.upper
            ? lower.density / gbti_mul(task->aft_scale, time)
            : gbti_mass_between(lower, gbti_noise_at(task->aft_distribution, z.upper));
    return 0 - gbti_log(gbti_at_least(likelihood, GBTI_AFT_LEAST_LIKELIHOOD));
}

/* From the derivatives in z to those in the margin, within XGBoost's limits. */
GBTI_RULE gbti_gradient gbti_aft_limit(const gbti_task *task, double decay, double curvature) {
    double g = gbti_at_least(-decay / task->aft_scale, -GBTI_AFT_LARGEST_DERIVATIVE);
    double h = gbti_at_least(curvature / gbti_mul(task->aft_scale, task->aft_scale),
                             GBTI_AFT_LEAST_HESSIAN);
    return gbti_gradient_of(gbti_at_most(g, GBTI_AFT_LARGEST_DERIVATIVE),
                            gbti_at_most(h, GBTI_AFT_LARGEST_DERIVATIVE));
}

/* Far out in a tail, an interval acts as an exact time at its nearer end. */
GBTI_RULE gbti_gradient gbti_aft_derivatives(const gbti_task *task, gbti_aft_bounds z) {
    gbti_noise lower = gbti_noise_at(task->aft_distribution, z.lower);
    gbti_noise upper = z.lower == z.upper ? lower : gbti_noise_at(task->aft_distribution, z.upper);
    double mass = gbti_mass_between(lower, upper);
    if (mass < GBTI_AFT_LEAST_MASS) {
        gbti_noise nearer = z.lower > 0 ? lower : upper;
        return gbti_aft_limit(task, nearer.decay, nearer.curvature);
    }
    double decay = (lower.density - upper.density) / mass;
    double bend = gbti_mul(upper.density, upper.decay) - gbti_mul(lower.density, lower.decay);
    return gbti_aft_limit(task, decay, gbti_mul_add(decay, decay, bend / mass));
}

/* ======== rules/objectives.h ======== */

/* The table of objectives, and their derivatives. A new objective is a name in the list, a row of
 * the table and a case in gbti_derivatives. A kernel cannot call through the host's pointers, so a
 * switch stands where a column of functions would. */

enum {
    GBTI_SQUARED_ERROR,
    GBTI_SQUARED_LOG_ERROR,
    GBTI_PSEUDO_HUBER,
    GBTI_ABSOLUTE_ERROR,
    GBTI_QUANTILE_ERROR,
    GBTI_EXPECTILE_ERROR,
    GBTI_POISSON,
    GBTI_GAMMA,
    GBTI_TWEEDIE,
    GBTI_REG_LOGISTIC,
    GBTI_BINARY_LOGISTIC,
    GBTI_LOGITRAW,
    GBTI_HINGE,
    GBTI_SOFTPROB,
    GBTI_SOFTMAX,
    GBTI_COX,
    GBTI_AFT,
    GBTI_RANK_NDCG,
    GBTI_RANK_MAP,
    GBTI_RANK_PAIRWISE,
    GBTI_OBJECTIVE_COUNT
};

/* Which labels an objective or a metric takes. */
typedef enum gbti_label_kind {
    GBTI_LABELS_ANY,
    GBTI_LABELS_ABOVE_MINUS_ONE,
    GBTI_LABELS_FROM_ZERO,
    GBTI_LABELS_POSITIVE,
    GBTI_LABELS_UNIT, /* from 0 to 1 */
    GBTI_LABELS_BINARY,
    GBTI_LABELS_CLASS,
    GBTI_LABELS_RELEVANCE /* from 0, and under exponential gain whole and at most 31 */
} gbti_label_kind;

/* How the base scores are estimated. */
typedef enum gbti_start {
    GBTI_START_MEAN,
    GBTI_START_NEWTON,           /* one step from a margin of 0 */
    GBTI_START_NEWTON_FROM_MEAN, /* one step from the mean */
    GBTI_START_CLASS_SHARES,
    GBTI_START_QUANTILES,
    GBTI_START_EXPECTILES,
    GBTI_START_ZERO,
    GBTI_START_HALF
} gbti_start;

/* The work that the gradients take. */
typedef enum gbti_gradient_shape {
    GBTI_BY_ROW,    /* gbti_row_gradients */
    GBTI_BY_SPREAD, /* see rules/spread.h */
    GBTI_BY_PAIRS,  /* see rules/pairs.h */
    GBTI_BY_RISK    /* see rules/cox.h */
} gbti_gradient_shape;

typedef struct gbti_objective {
    char name[24];
    char default_metric[16]; /* gbti_default_metric adds any suffix */
    bool multiclass;
    gbti_gradient_shape shape;
    gbti_link link;
    gbti_label_kind labels;
    gbti_start start;
} gbti_objective;

GBTI_RULE const gbti_objective *gbti_objective_of(int objective) {
    /* clang-format off */
    static const gbti_objective table[GBTI_OBJECTIVE_COUNT] = {
        {"reg:squarederror", "rmse", false, GBTI_BY_ROW,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ANY, GBTI_START_MEAN},
        {"reg:squaredlogerror", "rmsle", false, GBTI_BY_ROW,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ABOVE_MINUS_ONE, GBTI_START_NEWTON},
        {"reg:pseudohubererror", "mphe", false, GBTI_BY_ROW,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ANY, GBTI_START_NEWTON},
        {"reg:absoluteerror", "mae", false, GBTI_BY_SPREAD,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ANY, GBTI_START_NEWTON_FROM_MEAN},
        {"reg:quantileerror", "quantile", false, GBTI_BY_SPREAD,
         GBTI_LINK_SORTED, GBTI_LABELS_ANY, GBTI_START_QUANTILES},
        {"reg:expectileerror", "expectile", false, GBTI_BY_ROW,
         GBTI_LINK_CUMULATIVE, GBTI_LABELS_ANY, GBTI_START_EXPECTILES},
        {"count:poisson", "poisson-nloglik", false, GBTI_BY_ROW,
         GBTI_LINK_EXP, GBTI_LABELS_FROM_ZERO, GBTI_START_MEAN},
        {"reg:gamma", "gamma-deviance", false, GBTI_BY_ROW,
         GBTI_LINK_EXP, GBTI_LABELS_POSITIVE, GBTI_START_MEAN},
        {"reg:tweedie", "tweedie-nloglik", false, GBTI_BY_ROW,
         GBTI_LINK_EXP, GBTI_LABELS_FROM_ZERO, GBTI_START_MEAN},
        {"reg:logistic", "rmse", false, GBTI_BY_ROW,
         GBTI_LINK_LOGISTIC, GBTI_LABELS_UNIT, GBTI_START_MEAN},
        {"binary:logistic", "logloss", false, GBTI_BY_ROW,
         GBTI_LINK_LOGISTIC, GBTI_LABELS_UNIT, GBTI_START_MEAN},
        {"binary:logitraw", "logloss", false, GBTI_BY_ROW,
         GBTI_LINK_IDENTITY, GBTI_LABELS_UNIT, GBTI_START_MEAN},
        {"binary:hinge", "error", false, GBTI_BY_ROW,
         GBTI_LINK_STEP, GBTI_LABELS_BINARY, GBTI_START_NEWTON},
        {"multi:softprob", "mlogloss", true, GBTI_BY_ROW,
         GBTI_LINK_SOFTMAX, GBTI_LABELS_CLASS, GBTI_START_CLASS_SHARES},
        {"multi:softmax", "mlogloss", true, GBTI_BY_ROW,
         GBTI_LINK_ARGMAX, GBTI_LABELS_CLASS, GBTI_START_CLASS_SHARES},
        {"survival:cox", "cox-nloglik", false, GBTI_BY_RISK,
         GBTI_LINK_EXP, GBTI_LABELS_ANY, GBTI_START_NEWTON},
        {"survival:aft", "aft-nloglik", false, GBTI_BY_ROW,
         GBTI_LINK_EXP, GBTI_LABELS_FROM_ZERO, GBTI_START_HALF},
        {"rank:ndcg", "ndcg", false, GBTI_BY_PAIRS,
         GBTI_LINK_IDENTITY, GBTI_LABELS_RELEVANCE, GBTI_START_ZERO},
        {"rank:map", "map", false, GBTI_BY_PAIRS,
         GBTI_LINK_IDENTITY, GBTI_LABELS_BINARY, GBTI_START_ZERO},
        {"rank:pairwise", "ndcg", false, GBTI_BY_PAIRS,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ANY, GBTI_START_ZERO},
    };
    /* clang-format on */
    return &table[objective];
}

/* -1 if there is none. */
static inline int gbti_find_objective(const char *name) {
    for (int objective = 0; objective < GBTI_OBJECTIVE_COUNT; objective++) {
        if (strcmp(name, gbti_objective_of(objective)->name) == 0) {
            return objective;
        }
    }
    return strcmp(name, "reg:linear") == 0 ? GBTI_SQUARED_ERROR : -1;
}

GBTI_RULE bool gbti_has_output_per_alpha(int objective) {
    return objective == GBTI_QUANTILE_ERROR || objective == GBTI_EXPECTILE_ERROR;
}

/* Whether it takes several label columns, with an output for each. */
GBTI_RULE bool gbti_has_output_per_label(int objective) {
    const gbti_objective *row = gbti_objective_of(objective);
    return !row->multiclass && !gbti_has_output_per_alpha(objective) && objective != GBTI_AFT &&
           (row->shape == GBTI_BY_ROW || row->shape == GBTI_BY_SPREAD);
}

/* How many predictions a row has. */
GBTI_RULE uint32_t gbti_value_count(const gbti_task *task) {
    return gbti_objective_of(task->objective)->link == GBTI_LINK_ARGMAX ? 1 : task->outputs;
}

/* Turns one row's margins into its predictions, which then stand first. */
GBTI_RULE void gbti_transform(const gbti_task *task, float *margins) {
    gbti_apply_link(gbti_objective_of(task->objective)->link, margins, task->outputs);
}

/* A base score that the objective could never predict gives a margin that is not finite. */
GBTI_RULE void gbti_intercepts_of(const gbti_task *task, const float *base_scores, float *margins) {
    for (uint32_t i = 0; i < task->outputs; i++) {
        margins[i] = gbti_undo_link(gbti_objective_of(task->objective)->link, base_scores, i);
    }
}

/* Of cross-entropy, at the probability `p`. */
GBTI_RULE gbti_gradient gbti_entropy_derivatives(float p, float label, float curvature) {
    float h = gbti_mulf(gbti_mulf(curvature, p), 1 - p);
    return gbti_gradient_of(p - label, gbti_at_leastf(h, GBTI_LEAST_PROBABILITY));
}

GBTI_RULE gbti_gradient gbti_squared_log_derivatives(float margin, double label) {
    double kept = gbti_at_leastf(margin, GBTI_EPSILON - 1);
    double residual = gbti_log1p((kept - label) / (label + 1));
    double h = (1 - residual) / gbti_mul(kept + 1, kept + 1);
    return gbti_gradient_of(residual / (kept + 1), gbti_at_least(h, GBTI_EPSILON));
}

GBTI_RULE gbti_gradient gbti_pseudo_huber_derivatives(double residual, double slope) {
    double square = gbti_mul_add(residual / slope, residual / slope, 1);
    double root = sqrt(square);
    return gbti_gradient_of(residual / root, 1 / gbti_mul(square, root));
}

GBTI_RULE gbti_gradient gbti_tweedie_derivatives(float margin, float label, float power) {
    double observed = gbti_mul(label, gbti_expf(gbti_mulf(1 - power, margin)));
    double expected = gbti_expf(gbti_mulf(2 - power, margin));
    return gbti_gradient_of(expected - observed,
                            gbti_mul(2 - power, expected) - gbti_mul(1 - power, observed));
}

GBTI_RULE gbti_gradient gbti_hinge_derivatives(float margin, float label) {
    float side = label > 0 ? 1.0f : -1.0f;
    return gbti_mulf(side, margin) < 1 ? gbti_gradient_of(-side, 1) : gbti_gradient_of(0, 0);
}

/* Before weighting, for the objectives that need just one margin and one label. */
GBTI_RULE gbti_gradient gbti_derivatives(const gbti_task *task, float margin, float label) {
    switch (task->objective) {
    case GBTI_SQUARED_LOG_ERROR:
        return gbti_squared_log_derivatives(margin, label);
    case GBTI_PSEUDO_HUBER:
        return gbti_pseudo_huber_derivatives((double)margin - label, task->huber_slope);
    case GBTI_POISSON:
        return gbti_gradient_of(gbti_expf(margin) - label,
                                gbti_expf(margin + task->max_delta_step));
    case GBTI_GAMMA: {
        float ratio = label / gbti_expf(margin);
        return gbti_gradient_of(1 - ratio, ratio);
    }
    case GBTI_TWEEDIE:
        return gbti_tweedie_derivatives(margin, label, task->tweedie_variance_power);
    case GBTI_REG_LOGISTIC:
    case GBTI_BINARY_LOGISTIC:
    case GBTI_LOGITRAW:
        return gbti_entropy_derivatives(gbti_sigmoidf(margin), label, 1);
    case GBTI_HINGE:
        return gbti_hinge_derivatives(margin, label);
    default:
        return gbti_gradient_of(margin - label, 1);
    }
}

/* XGBoost doubles the hessian, to make up for the classes all stepping at once. */
GBTI_RULE void gbti_softmax_gradients(const float *margins, uint32_t classes, float label,
                                      float weight, gbti_gradient *out, size_t output_stride) {
    float largest = margins[gbti_argmax(margins, classes)];
    double total = 0;
    for (uint32_t i = 0; i < classes; i++) {
        float odds = gbti_expf(margins[i] - largest);
        out[i * output_stride].g = odds;
        total += odds;
    }
    for (uint32_t i = 0; i < classes; i++) {
        float p = out[i * output_stride].g / (float)total;
        float hit = label == (float)i ? 1.0f : 0.0f;
        out[i * output_stride] = gbti_weigh(gbti_entropy_derivatives(p, hit, 2), weight);
    }
}

/* How much an error counts at `alpha`, for quantiles and expectiles. */
GBTI_RULE double gbti_tilt(double residual, double alpha) {
    return residual < 0 ? alpha : 1 - alpha;
}

/* A margin moves its own expectile and all the later ones. */
GBTI_RULE void gbti_expectile_gradients(const gbti_task *task, const float *margins, double label,
                                        float weight, gbti_gradient *out, size_t output_stride) {
    out[0].g = margins[0];
    for (uint32_t i = 1; i < task->outputs; i++) {
        out[i * output_stride].g = gbti_add_gap(out[(i - 1) * output_stride].g, margins[i]);
    }
    double g = 0;
    double h = 0;
    for (uint32_t i = task->outputs; i-- > 0;) {
        double residual = out[i * output_stride].g - label;
        double tilt = gbti_tilt(residual, task->alphas[i]);
        double slope = i == 0 ? 1 : gbti_sigmoidf(margins[i]);
        g += gbti_mul(tilt, residual);
        h += tilt;
        out[i * output_stride] = gbti_weigh(
            gbti_gradient_of(gbti_mul(slope, g), gbti_mul(gbti_mul(slope, slope), h)), weight);
    }
}

/* `margins` are the row's own. Output i's gradient goes to out[i * output_stride]. */
GBTI_RULE void gbti_row_gradients(const gbti_task *task, const gbti_truth *truth, size_t row,
                                  const float *margins, gbti_gradient *out, size_t output_stride) {
    const float *labels = gbti_row_labels(truth, row);
    float weight = gbti_row_weight(truth, row);
    if (gbti_objective_of(task->objective)->multiclass) {
        gbti_softmax_gradients(margins, task->outputs, labels[0], weight, out, output_stride);
    } else if (task->objective == GBTI_EXPECTILE_ERROR) {
        gbti_expectile_gradients(task, margins, labels[0], weight, out, output_stride);
    } else if (task->objective == GBTI_AFT) {
        *out = gbti_weigh(
            gbti_aft_derivatives(task, gbti_aft_interval(task, truth, row, margins[0])), weight);
    } else {
        for (uint32_t i = 0; i < task->outputs; i++) {
            float boost = labels[i] == 1 ? task->scale_pos_weight : 1;
            out[i * output_stride] =
                gbti_weigh(gbti_derivatives(task, margins[i], labels[i]), gbti_mulf(weight, boost));
        }
    }
}

/* ======== rules/spread.h ======== */

/* Absolute and quantile error. Their losses have a corner and no curvature, so XGBoost rounds the
 * corner off, over a width that follows the residuals. For each output, in every round:
 *
 *   1. Take exact sums of gbti_spread_terms over the rows, and gbti_spread_of those.
 *   2. Give each row gbti_smoothed_gradient. */

#define GBTI_QUANTILE_WIDTH 0.04
#define GBTI_QUANTILE_LEAST_CURVATURE 3e-4

/* `margins` are the whole set's. */
GBTI_RULE double gbti_residual(const gbti_task *task, const gbti_truth *truth, const float *margins,
                               size_t row, uint32_t output) {
    float label = gbti_row_labels(truth, row)[truth->label_columns > 1 ? output : 0];
    return (double)margins[row * task->outputs + output] - label;
}

GBTI_RULE gbti_terms gbti_spread_terms(double residual, float weight) {
    gbti_terms terms = {gbti_mul(weight, sqrt(fabs(residual))), weight};
    return terms;
}

GBTI_RULE double gbti_spread_of(gbti_terms totals) {
    double mean_root = totals.loss / totals.weight;
    return gbti_mul(mean_root, mean_root);
}

GBTI_RULE gbti_gradient gbti_absolute_derivatives(double residual, double spread) {
    double length = sqrt(gbti_mul_add(spread, spread, gbti_mul(residual, residual)));
    double curvature = length > 0 ? spread / length : 1;
    return gbti_gradient_of(gbti_mul(residual, curvature), curvature);
}

GBTI_RULE gbti_gradient gbti_quantile_derivatives(double residual, double spread, double alpha) {
    if (spread == 0) {
        return gbti_gradient_of(0, 0);
    }
    double x = residual / gbti_mul(GBTI_QUANTILE_WIDTH, spread);
    double side = gbti_tanh(x);
    double curvature = gbti_at_least(x == 0 ? 1 : side / x, GBTI_QUANTILE_LEAST_CURVATURE);
    return gbti_gradient_of(gbti_mul(spread, gbti_mul_add(side, 0.5, 0.5 - alpha)),
                            gbti_mul(curvature, 0.5 / GBTI_QUANTILE_WIDTH));
}

GBTI_RULE gbti_gradient gbti_smoothed_gradient(const gbti_task *task, uint32_t output,
                                               double residual, float weight, double spread) {
    if (task->objective == GBTI_ABSOLUTE_ERROR) {
        return gbti_weigh(gbti_absolute_derivatives(residual, spread), weight);
    }
    return gbti_weigh(gbti_quantile_derivatives(residual, spread, task->alphas[output]), weight);
}

/* ======== rules/cox.h ======== */

/* Cox's proportional hazards. A label is a time, and is not positive if the row was censored then.
 *
 * It needs running totals along the rows by time. Their terms span too wide a range for whole
 * numbers, so they are doubles, added in a fixed order: within blocks, and then across them. A step
 * below may take its blocks in any order, once the step before it has ended.
 *
 *   1. gbti_cox_add_risks for each block, and then gbti_cox_join_risks once.
 *   2. For the metric, take exact sums of gbti_cox_terms over the blocks, and stop.
 *   3. gbti_cox_add_hazards for each block, and then gbti_cox_join_hazards once.
 *   4. gbti_cox_gradients for each block. */

#define GBTI_COX_BLOCK 256 /* part of the model's bits, so not a size to tune */

/* Over the events so far: the inverse of the risk that remained at each, and its square. */
typedef struct gbti_hazard {
    double sum, squares;
} gbti_hazard;

/* A place is an index into the truth's `by_label`. */
typedef struct gbti_cox_place {
    double risk;        /* e^margin */
    double later;       /* the risks from here to the end of the block */
    gbti_hazard hazard; /* from the start of the block to here */
    float label;
} gbti_cox_place;

/* The block's own totals until they are joined; then those of the blocks after and before it. */
typedef struct gbti_cox_block {
    double later;
    gbti_hazard hazard;
} gbti_cox_block;

typedef struct gbti_cox {
    gbti_truth truth;
    const float *margins;
    gbti_cox_place *places; /* scratch, one per row */
    gbti_cox_block *blocks; /* scratch, one per block */
} gbti_cox;

GBTI_RULE size_t gbti_cox_block_count(const gbti_truth *truth) {
    return gbti_divide_up(truth->rows, GBTI_COX_BLOCK);
}

GBTI_RULE size_t gbti_cox_block_end(const gbti_cox *cox, size_t block) {
    return gbti_min((block + 1) * GBTI_COX_BLOCK, cox->truth.rows);
}

GBTI_RULE void gbti_cox_add_risks(const gbti_cox *cox, size_t block) {
    size_t first = block * GBTI_COX_BLOCK;
    size_t end = gbti_cox_block_end(cox, block);
    /* A loop of nothing but the scattered reads lets them overlap. */
    for (size_t i = first; i < end; i++) {
        cox->places[i].risk = cox->margins[cox->truth.by_label[i]];
        cox->places[i].label = cox->truth.labels[cox->truth.by_label[i]];
    }
    double later = 0;
    for (size_t i = end; i-- > first;) {
        cox->places[i].risk = gbti_exp(cox->places[i].risk);
        later += cox->places[i].risk;
        cox->places[i].later = later;
    }
    cox->blocks[block].later = later;
}

GBTI_RULE void gbti_cox_join_risks(const gbti_cox *cox) {
    double later = 0;
    for (size_t block = gbti_cox_block_count(&cox->truth); block-- > 0;) {
        double own = cox->blocks[block].later;
        cox->blocks[block].later = later;
        later += own;
    }
}

/* The risks of all rows whose time is at least that at `place`. `previous` is the answer for the
 * place before, unless this one opens a block. */
GBTI_RULE double gbti_cox_remaining(const gbti_cox *cox, size_t place, double previous) {
    const gbti_cox_place *places = cox->places;
    float time = fabsf(places[place].label);
    if (place % GBTI_COX_BLOCK == 0) {
        for (size_t low = 0; low < place;) {
            size_t middle = low + (place - low) / 2;
            if (fabsf(places[middle].label) < time) {
                low = middle + 1;
            } else {
                place = middle;
            }
        }
    } else if (fabsf(places[place - 1].label) == time) {
        return previous;
    }
    return places[place].later + cox->blocks[place / GBTI_COX_BLOCK].later;
}

/* As in XGBoost, every event counts once, whatever its weight. */
GBTI_RULE gbti_terms gbti_cox_terms(const gbti_cox *cox, size_t block) {
    gbti_terms terms = {0, 0};
    double remaining = 0;
    for (size_t i = block * GBTI_COX_BLOCK; i < gbti_cox_block_end(cox, block); i++) {
        remaining = gbti_cox_remaining(cox, i, remaining);
        if (cox->places[i].label > 0) {
            terms.loss += gbti_log(remaining / cox->places[i].risk);
            terms.weight += 1;
        }
    }
    return terms;
}

GBTI_RULE gbti_hazard gbti_hazard_add(gbti_hazard a, gbti_hazard b) {
    gbti_hazard both = {a.sum + b.sum, a.squares + b.squares};
    return both;
}

GBTI_RULE void gbti_cox_add_hazards(const gbti_cox *cox, size_t block) {
    gbti_hazard hazard = {0, 0};
    double remaining = 0;
    for (size_t i = block * GBTI_COX_BLOCK; i < gbti_cox_block_end(cox, block); i++) {
        remaining = gbti_cox_remaining(cox, i, remaining);
        double inverse = (cox->places[i].label > 0) / remaining;
        gbti_hazard step = {inverse, gbti_mul(inverse, inverse)};
        hazard = gbti_hazard_add(hazard, step);
        cox->places[i].hazard = hazard;
    }
    cox->blocks[block].hazard = hazard;
}

GBTI_RULE void gbti_cox_join_hazards(const gbti_cox *cox) {
    gbti_hazard earlier = {0, 0};
    for (size_t block = 0; block < gbti_cox_block_count(&cox->truth); block++) {
        gbti_hazard own = cox->blocks[block].hazard;
        cox->blocks[block].hazard = earlier;
        earlier = gbti_hazard_add(earlier, own);
    }
}

/* `out` has a gradient for each row of the set. */
GBTI_RULE void gbti_cox_gradients(const gbti_cox *cox, size_t block, gbti_gradient *out) {
    for (size_t i = block * GBTI_COX_BLOCK; i < gbti_cox_block_end(cox, block); i++) {
        gbti_cox_place place = cox->places[i];
        gbti_hazard hazard = gbti_hazard_add(cox->blocks[block].hazard, place.hazard);
        double expected = gbti_mul(place.risk, hazard.sum);
        double h = expected - gbti_mul(place.risk, gbti_mul(place.risk, hazard.squares));
        uint32_t row = cox->truth.by_label[i];
        out[row] = gbti_weigh(gbti_gradient_of(expected - (place.label > 0), gbti_at_least(h, 0)),
                              gbti_row_weight(&cox->truth, row));
    }
}

/* ======== rules/metrics.h ======== */

/* The table of metrics, and those that are a mean over rows. A new one of these is a name in the
 * list, a row of the table and a case in gbti_loss.
 *
 * Every metric starts from gbti_metric_inputs, and ends as gbti_metric_value of two totals. */

enum {
    GBTI_RMSE,
    GBTI_RMSLE,
    GBTI_MAE,
    GBTI_MAPE,
    GBTI_MPHE,
    GBTI_QUANTILE,
    GBTI_EXPECTILE,
    GBTI_POISSON_NLOGLIK,
    GBTI_GAMMA_NLOGLIK,
    GBTI_GAMMA_DEVIANCE,
    GBTI_TWEEDIE_NLOGLIK,
    GBTI_LOGLOSS,
    GBTI_ERROR_RATE,
    GBTI_MLOGLOSS,
    GBTI_MERROR,
    GBTI_AFT_NLOGLIK,
    GBTI_INTERVAL_ACCURACY,
    GBTI_COX_NLOGLIK,
    GBTI_AUC,
    GBTI_AUCPR,
    GBTI_AMS,
    GBTI_NDCG,
    GBTI_MAP,
    GBTI_PRECISION,
    GBTI_METRIC_COUNT
};

/* The work that a metric takes. */
typedef enum gbti_metric_shape {
    GBTI_OVER_ROWS,    /* exact sums of gbti_row_terms */
    GBTI_OVER_CURVES,  /* see rules/curves.h */
    GBTI_OVER_CUTS,    /* see gbti_significance_at */
    GBTI_OVER_QUERIES, /* see rules/queries.h */
    GBTI_OVER_RISKS    /* see rules/cox.h */
} gbti_metric_shape;

/* What may follow an '@' in a metric's name. */
typedef enum gbti_suffix {
    GBTI_SUFFIX_NONE,
    GBTI_SUFFIX_THRESHOLD,
    GBTI_SUFFIX_POWER,
    GBTI_SUFFIX_SHARE,
    GBTI_SUFFIX_RANKS
} gbti_suffix;

#define GBTI_ANY_OBJECTIVE (-1)

typedef struct gbti_metric_row {
    char name[32];
    bool maximised;
    gbti_metric_shape shape;
    gbti_label_kind labels;
    gbti_suffix suffix;
    int objective; /* the only one that it goes with */
} gbti_metric_row;

GBTI_RULE const gbti_metric_row *gbti_metric_row_of(int kind) {
    /* clang-format off */
    static const gbti_metric_row table[GBTI_METRIC_COUNT] = {
        {"rmse", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"rmsle", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ABOVE_MINUS_ONE, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"mae", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"mape", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"mphe", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"quantile", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_QUANTILE_ERROR},
        {"expectile", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_EXPECTILE_ERROR},
        {"poisson-nloglik", false, GBTI_OVER_ROWS,
         GBTI_LABELS_FROM_ZERO, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"gamma-nloglik", false, GBTI_OVER_ROWS,
         GBTI_LABELS_FROM_ZERO, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"gamma-deviance", false, GBTI_OVER_ROWS,
         GBTI_LABELS_FROM_ZERO, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"tweedie-nloglik", false, GBTI_OVER_ROWS,
         GBTI_LABELS_FROM_ZERO, GBTI_SUFFIX_POWER, GBTI_ANY_OBJECTIVE},
        {"logloss", false, GBTI_OVER_ROWS,
         GBTI_LABELS_UNIT, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"error", false, GBTI_OVER_ROWS,
         GBTI_LABELS_UNIT, GBTI_SUFFIX_THRESHOLD, GBTI_ANY_OBJECTIVE},
        {"mlogloss", false, GBTI_OVER_ROWS,
         GBTI_LABELS_CLASS, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"merror", false, GBTI_OVER_ROWS,
         GBTI_LABELS_CLASS, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"aft-nloglik", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_AFT},
        {"interval-regression-accuracy", true, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_AFT},
        {"cox-nloglik", false, GBTI_OVER_RISKS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_COX},
        {"auc", true, GBTI_OVER_CURVES,
         GBTI_LABELS_UNIT, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"aucpr", true, GBTI_OVER_CURVES,
         GBTI_LABELS_UNIT, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"ams", true, GBTI_OVER_CUTS,
         GBTI_LABELS_BINARY, GBTI_SUFFIX_SHARE, GBTI_ANY_OBJECTIVE},
        {"ndcg", true, GBTI_OVER_QUERIES,
         GBTI_LABELS_RELEVANCE, GBTI_SUFFIX_RANKS, GBTI_ANY_OBJECTIVE},
        {"map", true, GBTI_OVER_QUERIES,
         GBTI_LABELS_BINARY, GBTI_SUFFIX_RANKS, GBTI_ANY_OBJECTIVE},
        {"pre", true, GBTI_OVER_QUERIES,
         GBTI_LABELS_BINARY, GBTI_SUFFIX_RANKS, GBTI_ANY_OBJECTIVE},
    };
    /* clang-format on */
    return &table[kind];
}

/* A metric as the user named it. Plain values, so that a kernel can take it as an argument. */
typedef struct gbti_metric {
    char name[48];
    int kind; /* a row of the table */
    bool maximised;
    float setting;      /* the threshold, power or share in its name */
    uint32_t top;       /* the ranks that it looks at */
    bool empty_is_zero; /* the name ends in '-': a query with nothing relevant scores 0, not 1 */
} gbti_metric;

/* With query ids, each query has a curve of its own. */
GBTI_RULE gbti_metric_shape gbti_shape_of(const gbti_metric *metric, const gbti_truth *truth) {
    gbti_metric_shape shape = gbti_metric_row_of(metric->kind)->shape;
    return shape == GBTI_OVER_CURVES && truth->query_starts ? GBTI_OVER_QUERIES : shape;
}

/* Turns a copy of one row's margins into what a metric sees: the predictions, except that every
 * class keeps its probability and survival times stay logarithms. */
GBTI_RULE void gbti_metric_inputs(const gbti_task *task, float *margins) {
    gbti_link link = gbti_objective_of(task->objective)->link;
    if (task->objective != GBTI_AFT) {
        gbti_apply_link(link == GBTI_LINK_ARGMAX ? GBTI_LINK_SOFTMAX : link, margins,
                        task->outputs);
    }
}

GBTI_RULE double gbti_surprise(float probability) {
    return 0 - gbti_log(gbti_at_leastf(probability, GBTI_LEAST_PROBABILITY));
}

/* A label of 0 or 1 needs one logarithm, and picks it without a branch that it would mislead. */
GBTI_RULE double gbti_cross_entropy(float p, double label) {
    if (gbti_mul(label, 1 - label) == 0) {
        return gbti_surprise(fabsf((float)(1 - label) - p));
    }
    return gbti_mul_add(label, gbti_surprise(p), gbti_mul(1 - label, gbti_surprise(1 - p)));
}

/* In a form that cancels nothing. */
GBTI_RULE double gbti_pseudo_huber_loss(double residual, double slope) {
    double root = sqrt(gbti_mul_add(residual / slope, residual / slope, 1));
    return gbti_mul(residual, residual) / (root + 1);
}

/* Without the part that only the label decides. */
GBTI_RULE double gbti_poisson_loss(float prediction, double label) {
    return gbti_mul_add(label, gbti_surprise(prediction), prediction);
}

GBTI_RULE double gbti_gamma_loss(double prediction, double label) {
    return label / prediction + gbti_log(prediction);
}

GBTI_RULE double gbti_gamma_deviance(double prediction, double label) {
    double ratio = (label + GBTI_EPSILON) / (prediction + GBTI_EPSILON);
    return gbti_mul(2, ratio - 1 - gbti_log(ratio));
}

GBTI_RULE double gbti_tweedie_loss(float prediction, double label, double power) {
    if (power == 1) {
        return gbti_poisson_loss(prediction, label);
    }
    double mean = prediction == 0 ? FLT_MIN : prediction;
    double scaled = gbti_pow(mean, 1 - power);
    return gbti_mul(scaled, mean / (2 - power) - label / (1 - power));
}

GBTI_RULE double gbti_loss(const gbti_metric *metric, const gbti_task *task, uint32_t output,
                           float prediction, double label) {
    double residual = prediction - label;
    switch (metric->kind) {
    case GBTI_RMSLE:
        residual = gbti_log1p(residual / (label + 1));
        return gbti_mul(residual, residual);
    case GBTI_MAE:
        return fabs(residual);
    case GBTI_MAPE:
        return fabs(residual / label);
    case GBTI_MPHE:
        return gbti_pseudo_huber_loss(residual, task->huber_slope);
    case GBTI_QUANTILE:
        return gbti_mul(gbti_tilt(residual, task->alphas[output]), fabs(residual));
    case GBTI_EXPECTILE:
        return gbti_mul(gbti_tilt(residual, task->alphas[output]), gbti_mul(residual, residual));
    case GBTI_POISSON_NLOGLIK:
        return gbti_poisson_loss(prediction, label) + gbti_lgamma(label + 1);
    case GBTI_GAMMA_NLOGLIK:
        return gbti_gamma_loss(gbti_at_leastf(prediction, GBTI_EPSILON), label);
    case GBTI_GAMMA_DEVIANCE:
        return gbti_gamma_deviance(prediction, label);
    case GBTI_TWEEDIE_NLOGLIK:
        return gbti_tweedie_loss(prediction, label, metric->setting);
    case GBTI_LOGLOSS:
        return gbti_cross_entropy(
            task->objective == GBTI_LOGITRAW ? gbti_sigmoidf(prediction) : prediction, label);
    case GBTI_ERROR_RATE:
        return fabs((prediction > metric->setting) - label);
    default:
        return gbti_mul(residual, residual);
    }
}

/* The mean over a row's outputs. */
GBTI_RULE double gbti_row_loss(const gbti_metric *metric, const gbti_task *task,
                               const gbti_truth *truth, size_t row, const float *inputs) {
    const float *labels = gbti_row_labels(truth, row);
    switch (metric->kind) {
    case GBTI_MLOGLOSS:
        return gbti_surprise(inputs[(uint32_t)labels[0]]);
    case GBTI_MERROR:
        return gbti_argmax(inputs, task->outputs) != (uint32_t)labels[0];
    case GBTI_AFT_NLOGLIK:
        return gbti_aft_loss(task, gbti_aft_interval(task, truth, row, inputs[0]), labels[0]);
    case GBTI_INTERVAL_ACCURACY: {
        double time = gbti_exp(inputs[0]);
        return time >= labels[0] && time <= truth->label_upper[row];
    }
    default:
        break;
    }
    double total = 0;
    for (uint32_t i = 0; i < task->outputs; i++) {
        total += gbti_loss(metric, task, i, inputs[i], labels[truth->label_columns > 1 ? i : 0]);
    }
    return task->outputs == 1 ? total : total / task->outputs;
}

/* A row of no weight has no say, even if its loss is infinite. */
GBTI_RULE gbti_terms gbti_row_terms(const gbti_metric *metric, const gbti_task *task,
                                    const gbti_truth *truth, size_t row, const float *inputs) {
    gbti_terms terms = {0, gbti_row_weight(truth, row)};
    if (terms.weight > 0) {
        terms.loss = gbti_mul(terms.weight, gbti_row_loss(metric, task, truth, row, inputs));
    }
    return terms;
}

GBTI_RULE double gbti_metric_value(const gbti_metric *metric, gbti_terms totals) {
    if (totals.weight == 0 || totals.loss != totals.loss) {
        return gbti_nan();
    }
    double mean = totals.loss / totals.weight;
    return metric->kind == GBTI_RMSE || metric->kind == GBTI_RMSLE ? sqrt(mean) : mean;
}

/* ======== rules/curves.h ======== */

/* Areas under curves. There is one curve for each output:
 *
 *   1. Sort the rows by gbti_descending_key of their input. The order within a tie is free.
 *   2. Take running totals of gbti_row_tally. They are whole numbers, so a scan may go in any
 * order.
 *   3. Each run of equal keys is one step. Add gbti_step_area of all steps in an exact sum.
 *   4. Fold the curves into one gbti_terms with gbti_add_curve, in the order of the outputs. */

/* The weight of positives and of negatives, in whole units. */
typedef struct gbti_tally {
    int64_t positive, negative;
} gbti_tally;

GBTI_RULE gbti_tally gbti_tally_add(gbti_tally a, gbti_tally b) {
    gbti_tally sum = {a.positive + b.positive, a.negative + b.negative};
    return sum;
}

GBTI_RULE uint32_t gbti_descending_key(float value) {
    return ~gbti_sort_key(value);
}

/* The power of two that brings a positive total to between 2^60 and 2^61 units. */
GBTI_RULE double gbti_units_for_total(double total) {
    int exponent = (int)(gbti_double_bits(total) >> 52) - 1023;
    return gbti_power_of_two(60 - exponent);
}

/* `units` is gbti_units_for_total of gbti_total_weight. A label between 0 and 1 is partly each. */
GBTI_RULE gbti_tally gbti_row_tally(const gbti_task *task, const gbti_truth *truth, size_t row,
                                    uint32_t output, double units) {
    const float *labels = gbti_row_labels(truth, row);
    double share = task->num_class > 0 ? (double)(labels[0] == (float)output) : labels[output];
    double weight = gbti_mul(gbti_row_weight(truth, row), units);
    int64_t positive = (int64_t)gbti_mul(weight, share);
    gbti_tally tally = {positive, (int64_t)weight - positive};
    return tally;
}

/* Precision, integrated over positives, where negatives come at an even rate within the step. */
GBTI_RULE double gbti_precision_area(gbti_tally before, double positives, double negatives) {
    if (positives == 0) {
        return 0;
    }
    double earlier = (double)(before.positive + before.negative);
    double precision = positives / (positives + negatives);
    double area = gbti_mul(precision, positives);
    if (earlier > 0) {
        double lead = (double)before.positive - gbti_mul(precision, earlier);
        area += gbti_mul(gbti_mul(precision, lead), gbti_log1p((positives + negatives) / earlier));
    }
    return area;
}

/* `before` and `after` are the running totals on either side of the step. */
GBTI_RULE double gbti_step_area(const gbti_metric *metric, gbti_tally before, gbti_tally after) {
    double negatives = (double)(after.negative - before.negative);
    if (metric->kind == GBTI_AUCPR) {
        return gbti_precision_area(before, (double)(after.positive - before.positive), negatives);
    }
    return gbti_mul(negatives, (double)(before.positive + after.positive)) / 2;
}

/* From 0 to 1, or NaN if there are no positives or no negatives. */
GBTI_RULE double gbti_share_under_curve(const gbti_metric *metric, double area, gbti_tally total) {
    if (total.positive == 0 || total.negative == 0) {
        return gbti_nan();
    }
    double width = metric->kind == GBTI_AUCPR ? 1 : (double)total.negative;
    return gbti_at_most(area / gbti_mul(width, (double)total.positive), 1);
}

/* As in XGBoost, classes count by their weight in auc, and all other curves count alike. */
GBTI_RULE void gbti_add_curve(const gbti_metric *metric, const gbti_task *task, double area,
                              gbti_tally total, gbti_terms *terms) {
    double weight = metric->kind == GBTI_AUC && task->num_class > 0 ? (double)total.positive : 1;
    terms->loss += gbti_mul(weight, gbti_share_under_curve(metric, area, total));
    terms->weight += weight;
}

/* The approximate median significance takes steps 1 and 2, with ties in the order of the rows. Its
 * totals are {the largest of these over all places, 1}. `tally` includes the row at `place`. */
GBTI_RULE double gbti_significance_at(const gbti_metric *metric, const uint32_t *sorted_keys,
                                      size_t rows, size_t place, gbti_tally tally, double units) {
    const double regulariser = 10;
    size_t top = (size_t)gbti_mulf(metric->setting, (float)rows);
    bool is_cut = top > 0 && top < rows
                      ? place + 1 == top
                      : place + 1 < rows && sorted_keys[place] != sorted_keys[place + 1];
    if (!is_cut) {
        return 0;
    }
    double signal = (double)tally.positive / units;
    double background = (double)tally.negative / units + regulariser;
    double evidence = gbti_mul(signal + background, gbti_log1p(signal / background)) - signal;
    return sqrt(gbti_mul(2, gbti_at_least(evidence, 0)));
}

/* ======== rules/queries.h ======== */

/* Metrics that score each query:
 *
 *   1. Within each query, sort the rows by gbti_descending_key of their input, ties in order.
 *   2. Take exact sums of gbti_query_terms over the queries. */

#define GBTI_USUAL_TOP 32
#define GBTI_MOST_RELEVANCE 31

GBTI_RULE double gbti_relevance_gain(const gbti_task *task, float label) {
    return task->ndcg_exp_gain ? gbti_power_of_two((int)label) - 1 : label;
}

GBTI_RULE double gbti_rank_discount(uint32_t rank) {
    return GBTI_LN2 / gbti_log(rank + 2.0);
}

/* The discounted cumulative gain of `count` rows, in the order given. */
GBTI_RULE double gbti_dcg(const gbti_task *task, const gbti_truth *truth, const uint32_t *rows,
                          size_t count) {
    double total = 0;
    for (uint32_t rank = 0; rank < count; rank++) {
        float label = truth->labels[rows[rank]];
        if (label > 0) {
            total += gbti_mul(gbti_relevance_gain(task, label), gbti_rank_discount(rank));
        }
    }
    return total;
}

GBTI_RULE double gbti_count_hits(const gbti_truth *truth, const uint32_t *rows, size_t count) {
    double hits = 0;
    for (size_t rank = 0; rank < count; rank++) {
        hits += truth->labels[rows[rank]];
    }
    return hits;
}

GBTI_RULE double gbti_precisions_at_hits(const gbti_truth *truth, const uint32_t *rows,
                                         size_t count) {
    double hits = 0;
    double total = 0;
    for (uint32_t rank = 0; rank < count; rank++) {
        if (truth->labels[rows[rank]] > 0) {
            hits += 1;
            total += hits / (rank + 1);
        }
    }
    return total;
}

/* As in XGBoost, rows of equal label make a pair too, in which the earlier should score higher. */
GBTI_RULE double gbti_share_in_order(const uint32_t *by_label, size_t count, const float *inputs) {
    uint64_t halves = 0;
    for (size_t i = 1; i < count; i++) {
        float input = inputs[by_label[i]];
        for (size_t j = 0; j < i; j++) {
            halves += (uint64_t)(inputs[by_label[j]] > input) + (inputs[by_label[j]] >= input);
        }
    }
    return count < 3 ? gbti_nan() : (double)halves / gbti_mul((double)count, (double)(count - 1));
}

GBTI_RULE double gbti_query_aucpr(const gbti_metric *metric, const gbti_task *task,
                                  const gbti_truth *truth, const uint32_t *ranked, size_t count,
                                  const float *inputs) {
    double units = gbti_units_for_total(gbti_mul(gbti_row_weight(truth, ranked[0]), (double)count));
    double area = 0;
    gbti_tally before = {0, 0};
    gbti_tally after = before;
    for (size_t i = 0; i < count; i++) {
        after = gbti_tally_add(after, gbti_row_tally(task, truth, ranked[i], 0, units));
        if (i + 1 == count || inputs[ranked[i + 1]] != inputs[ranked[i]]) {
            area += gbti_step_area(metric, before, after);
            before = after;
        }
    }
    return gbti_share_under_curve(metric, area, after);
}

/* The score as a share of the best that the query allows. */
GBTI_RULE double gbti_share_of_best(const gbti_metric *metric, double score, double best) {
    return best > 0 ? score / best : !metric->empty_is_zero;
}

/* NaN if the query cannot be scored. */
GBTI_RULE double gbti_query_score(const gbti_metric *metric, const gbti_task *task,
                                  const gbti_truth *truth, size_t query, const uint32_t *ranked,
                                  const float *inputs) {
    const uint32_t *ideal = truth->by_label + gbti_query_start(truth, query);
    size_t count = gbti_query_size(truth, query);
    size_t top = gbti_min(count, metric->top);
    switch (metric->kind) {
    case GBTI_NDCG:
        return gbti_share_of_best(metric, gbti_dcg(task, truth, ranked, top),
                                  gbti_dcg(task, truth, ideal, top));
    case GBTI_MAP:
        return gbti_share_of_best(metric, gbti_precisions_at_hits(truth, ranked, top),
                                  gbti_count_hits(truth, ideal, top));
    case GBTI_PRECISION:
        return gbti_count_hits(truth, ranked, top) / (double)top;
    case GBTI_AUC:
        return gbti_share_in_order(ideal, count, inputs);
    default:
        return gbti_query_aucpr(metric, task, truth, ranked, count, inputs);
    }
}

/* `ranked` lists this query's rows after step 1, and `inputs` are the whole set's. As in XGBoost,
 * the areas under curves weigh all queries alike. */
GBTI_RULE gbti_terms gbti_query_terms(const gbti_metric *metric, const gbti_task *task,
                                      const gbti_truth *truth, size_t query, const uint32_t *ranked,
                                      const float *inputs) {
    gbti_terms terms = {0, 0};
    double weight = gbti_row_weight(truth, ranked[0]);
    double score =
        weight > 0 ? gbti_query_score(metric, task, truth, query, ranked, inputs) : gbti_nan();
    if (score == score) {
        terms.weight = metric->kind == GBTI_AUC || metric->kind == GBTI_AUCPR ? 1 : weight;
        terms.loss = gbti_mul(terms.weight, score);
    }
    return terms;
}

/* ======== rules/pairs.h ======== */

/* LambdaMART. In each pair of rows with different labels, the better row is pulled up and the worse
 * one down. Pulls are whole numbers, so that threads may add them in any order. For each query:
 *
 *   1. Sort the rows by gbti_descending_key of their margin, ties in order.
 *   2. Make a gbti_rank_row of each, and note each row's rank. For rank:map, replace `hits` and
 *      `reciprocals` by their running totals.
 *   3. gbti_open_query.
 *   4. For each rank, and each of its gbti_partners_of: find the gbti_pull_between them, and add it
 *      to the gbti_pulls of the two rows and its `lambda` to the query's total.
 *   5. Give each row its gbti_pulled_gradient.
 *
 * With position bias, also add each tracked row's gbti_pull_cost to the exact sums of its position,
 * and call gbti_update_position_bias after the last query. */

#define GBTI_MARGIN_GAP_FLOOR 0.01
#define GBTI_LEAST_BIAS_RATIO 0x1p-7
#define GBTI_LEAST_UPSET 1e-13 /* so that a pair's cost stays under 32 times its stake */
#define GBTI_RECIPROCAL_UNITS 0x1p56

/* How likely a row is to be chosen, and to be passed over, for its position in its query alone. */
typedef struct gbti_position_bias {
    size_t positions; /* 0 when there is no debiasing */
    /* Two for each position, chosen and passed over, relative to position 0. They start at 1, and
     * are 0 where nothing is known. */
    float *ratios;
} gbti_position_bias;

/* How many of the top ranks are paired with all below them, or how many partners each row draws. */
GBTI_RULE uint32_t gbti_pairs_per_sample(const gbti_task *task) {
    uint32_t usual = task->pair_method == GBTI_PAIRS_TOPK ? GBTI_USUAL_TOP : 1;
    return task->pairs_per_sample > 0 ? task->pairs_per_sample : usual;
}

/* For truth in the host's memory. */
static inline size_t gbti_longest_query(const gbti_truth *truth) {
    size_t longest = 0;
    for (size_t query = 0; query < gbti_query_count(truth); query++) {
        longest = gbti_max(longest, gbti_query_size(truth, query));
    }
    return longest;
}

static inline size_t gbti_bias_positions(const gbti_task *task, const gbti_truth *truth) {
    size_t tracked =
        task->pair_method == GBTI_PAIRS_TOPK ? gbti_pairs_per_sample(task) : GBTI_USUAL_TOP;
    return task->unbiased ? gbti_min(tracked, gbti_longest_query(truth)) : 0;
}

/* `costs` are laid out as the ratios are. */
static inline void gbti_update_position_bias(const gbti_task *task, const gbti_sum *costs,
                                             gbti_position_bias bias) {
    for (size_t i = 0; i < 2 * bias.positions; i++) {
        double at_top = gbti_sum_value(&costs[i % 2]);
        if (at_top > 0) {
            double ratio =
                gbti_pow(gbti_sum_value(&costs[i]) / at_top, 1 / (1.0 + task->bias_norm));
            bias.ratios[i] = ratio > 0 ? (float)gbti_at_least(ratio, GBTI_LEAST_BIAS_RATIO) : 0;
        }
    }
}

typedef struct gbti_contender {
    double odds;         /* e^(margin - the query's best), which spares each pair an exponential */
    double discount;     /* rank:ndcg */
    int64_t reciprocals; /* rank:map: 1 / (rank + 1) if the row is relevant, in whole units */
    uint32_t hits;       /* rank:map: 1 if the row is relevant */
    uint32_t row;
    float margin;
    float gain; /* rises with the label */
} gbti_contender;

/* `rows` are the query's, after step 1. `margins` are the whole set's. */
GBTI_RULE gbti_contender gbti_rank_row(const gbti_task *task, const gbti_truth *truth,
                                       const float *margins, const uint32_t *rows, uint32_t rank) {
    uint32_t row = rows[rank];
    double odds = gbti_exp((double)margins[row] - margins[rows[0]]);
    gbti_contender ranked = {odds, 0, 0, 0, row, margins[row], truth->labels[row]};
    if (task->objective == GBTI_RANK_NDCG) {
        ranked.gain = (float)gbti_relevance_gain(task, truth->labels[row]);
        ranked.discount = gbti_rank_discount(rank);
    } else if (task->objective == GBTI_RANK_MAP && ranked.gain > 0) {
        ranked.hits = 1;
        ranked.reciprocals = (int64_t)(GBTI_RECIPROCAL_UNITS / (rank + 1));
    }
    return ranked;
}

typedef struct gbti_query {
    const gbti_contender *ranked; /* by rank */
    const uint32_t *ranks;        /* by position */
    uint32_t first, count;        /* of its rows; a row's position is its number less `first` */
    double worth;                 /* what turns a change in its DCG or precisions into a share */
    double units;                 /* in a pull of 1 */
    bool divides_by_gap;
} gbti_query;

GBTI_RULE gbti_query gbti_open_query(const gbti_task *task, const gbti_truth *truth, size_t index,
                                     const gbti_contender *ranked, const uint32_t *ranks) {
    uint32_t first = gbti_query_start(truth, index);
    uint32_t count = gbti_query_size(truth, index);
    bool topk = task->pair_method == GBTI_PAIRS_TOPK;
    size_t top = topk ? gbti_min(gbti_pairs_per_sample(task), count) : count;
    double best = task->objective == GBTI_RANK_NDCG
                      ? gbti_dcg(task, truth, truth->by_label + first, top)
                      : ranked[count - 1].hits;
    /* No pair's pull or cost passes this, so no sum can overflow. */
    double largest = (task->unbiased ? 1 / (GBTI_LEAST_BIAS_RATIO * GBTI_LEAST_BIAS_RATIO) : 1) /
                     GBTI_MARGIN_GAP_FLOOR;
    double pairs = gbti_mul(count, topk ? (double)top : gbti_pairs_per_sample(task));
    gbti_query query = {ranked,
                        ranks,
                        first,
                        count,
                        best > 0 ? 1 / best : 0,
                        gbti_units_for_total(gbti_mul(pairs, largest)),
                        task->score_normalization && ranked[0].margin != ranked[count - 1].margin};
    return query;
}

typedef struct gbti_partners {
    uint32_t count;
    /* If they are drawn: how many rows have a larger label, how many the same, and the stream. */
    uint32_t better, alike;
    uint64_t stream;
} gbti_partners;

/* How many of the query's labels are above `label`, or at least it. */
GBTI_RULE uint32_t gbti_count_better(const gbti_truth *truth, const gbti_query *query, float label,
                                     bool or_equal) {
    uint32_t low = 0;
    for (uint32_t high = query->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        float other = truth->labels[truth->by_label[query->first + middle]];
        if (other > label || (or_equal && other == label)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* `stream` is the round's for GBTI_DRAW_PAIRS. */
GBTI_RULE gbti_partners gbti_partners_of(const gbti_task *task, const gbti_truth *truth,
                                         const gbti_query *query, uint32_t rank, uint64_t stream) {
    gbti_partners partners = {gbti_pairs_per_sample(task), 0, 0, 0};
    if (task->pair_method == GBTI_PAIRS_TOPK) {
        partners.count = (uint32_t)gbti_min(partners.count, rank);
        return partners;
    }
    uint32_t row = query->ranked[rank].row;
    partners.better = gbti_count_better(truth, query, truth->labels[row], false);
    partners.alike = gbti_count_better(truth, query, truth->labels[row], true) - partners.better;
    partners.count = partners.alike < query->count ? partners.count : 0;
    partners.stream = gbti_draw(stream, row);
    return partners;
}

/* The rank of partner `i`. */
GBTI_RULE uint32_t gbti_partner(const gbti_truth *truth, const gbti_query *query,
                                const gbti_partners *partners, uint32_t i) {
    if (partners->alike == 0) {
        return i;
    }
    uint32_t place = gbti_draw_below(partners->stream, i, query->count - partners->alike);
    place += place < partners->better ? 0 : partners->alike;
    return query->ranks[truth->by_label[query->first + place] - query->first];
}

/* How much the precisions at the hits add up to more when the one relevant row of two has the
 * earlier rank than when it has the later. */
GBTI_RULE double gbti_precision_at_stake(const gbti_query *query, uint32_t earlier,
                                         uint32_t later) {
    const gbti_contender *ranked = query->ranked;
    double if_earlier = (ranked[earlier].hits + (ranked[earlier].gain == 0)) / (earlier + 1.0);
    double if_later = ranked[later].hits / (later + 1.0);
    double between = (double)(ranked[later - 1].reciprocals - ranked[earlier].reciprocals);
    return if_earlier - if_later + gbti_mul(between, 1 / GBTI_RECIPROCAL_UNITS);
}

/* What swapping two ranks would do to the query's score. */
GBTI_RULE double gbti_at_stake(const gbti_task *task, const gbti_query *query, uint32_t a,
                               uint32_t b) {
    const gbti_contender *ranked = query->ranked;
    double stake = 1;
    if (task->objective == GBTI_RANK_NDCG) {
        double gains = (double)ranked[a].gain - ranked[b].gain;
        stake = gbti_mul(gbti_mul(gains, ranked[a].discount - ranked[b].discount), query->worth);
    } else if (task->objective == GBTI_RANK_MAP) {
        stake =
            gbti_mul(gbti_precision_at_stake(query, a < b ? a : b, a < b ? b : a), query->worth);
    }
    if (query->divides_by_gap) {
        stake /= fabs((double)ranked[a].margin - ranked[b].margin) + GBTI_MARGIN_GAP_FLOOR;
    }
    return fabs(stake);
}

/* The chance, by their margins, that `worse` comes before `better`. */
GBTI_RULE double gbti_chance_of_upset(const gbti_contender *better, const gbti_contender *worse) {
    double odds = better->odds + worse->odds;
    if (odds < 1e-200) {
        return 1 / (1 + gbti_exp((double)better->margin - worse->margin));
    }
    return worse->odds / odds;
}

/* One pair's, in the query's units. */
typedef struct gbti_pull {
    uint32_t better, worse; /* ranks */
    int64_t lambda;         /* taken from the better row's g, and added to the worse row's */
    int64_t h;              /* added to both */
    int64_t chosen_cost;    /* the better row's */
    int64_t passed_cost;    /* the worse row's */
} gbti_pull;

/* One row's totals. */
typedef struct gbti_pulls {
    int64_t g, h, chosen_cost, passed_cost;
} gbti_pulls;

GBTI_RULE int64_t gbti_round_units(double units) {
    return (int64_t)(units + 0.5);
}

/* Notes the pair's costs, and returns what its positions divide its pull by. */
GBTI_RULE double gbti_debias_pull(gbti_position_bias bias, const gbti_query *query, double stake,
                                  double upset, gbti_pull *pull) {
    size_t better = query->ranked[pull->better].row - query->first;
    size_t worse = query->ranked[pull->worse].row - query->first;
    if (better >= bias.positions || worse >= bias.positions) {
        return 1;
    }
    double chosen = bias.ratios[2 * better];
    double passed = bias.ratios[2 * worse + 1];
    double cost = gbti_mul(-stake, gbti_log(gbti_at_least(upset, GBTI_LEAST_UPSET)));
    pull->chosen_cost = passed > 0 ? gbti_round_units(cost / passed) : 0;
    pull->passed_cost = chosen > 0 ? gbti_round_units(cost / chosen) : 0;
    return chosen > 0 && passed > 0 ? gbti_mul(chosen, passed) : 1;
}

/* Returns false if the two ranks have the same label, and so make no pair. */
GBTI_RULE bool gbti_pull_between(const gbti_task *task, gbti_position_bias bias,
                                 const gbti_query *query, uint32_t a, uint32_t b, gbti_pull *pull) {
    const gbti_contender *ranked = query->ranked;
    if (ranked[a].gain == ranked[b].gain) {
        return false;
    }
    pull->better = ranked[a].gain > ranked[b].gain ? a : b;
    pull->worse = a ^ b ^ pull->better;
    pull->chosen_cost = 0;
    pull->passed_cost = 0;
    double stake = gbti_mul(gbti_at_stake(task, query, a, b), query->units);
    double upset = gbti_chance_of_upset(&ranked[pull->better], &ranked[pull->worse]);
    if (bias.positions > 0) {
        stake /= gbti_debias_pull(bias, query, stake, upset, pull);
    }
    double lambda = gbti_mul(stake, upset);
    pull->lambda = gbti_round_units(lambda);
    pull->h = gbti_round_units(gbti_mul(gbti_mul(2, lambda), 1 - upset));
    return true;
}

GBTI_RULE double gbti_pull_cost(const gbti_query *query, int64_t cost) {
    return (double)cost / query->units;
}

/* What turns the query's pulls into gradients. Normalization keeps a query of many pairs from
 * drowning the others. */
GBTI_RULE double gbti_pull_scale(const gbti_task *task, const gbti_truth *truth,
                                 const gbti_query *query, int64_t total_lambda) {
    double scale = gbti_row_weight(truth, query->first) / truth->mean_query_weight / query->units;
    if (task->pair_normalization && task->pair_method == GBTI_PAIRS_MEAN) {
        return scale / gbti_pairs_per_sample(task);
    }
    if (task->pair_normalization && total_lambda > 0) {
        double total = gbti_mul(2, (double)total_lambda / query->units);
        return gbti_mul(scale, gbti_log1p(total) / gbti_mul(total, GBTI_LN2));
    }
    return scale;
}

/* `scale` is the query's gbti_pull_scale. */
GBTI_RULE gbti_gradient gbti_pulled_gradient(gbti_pulls pulls, double scale) {
    return gbti_gradient_of(gbti_mul((double)pulls.g, scale), gbti_mul((double)pulls.h, scale));
}

/* ======== rules/cells.h ======== */

/* What one feature value means. */

/* Codes are stored in floats, which count exactly this far. */
#define GBTI_CATEGORY_LIMIT 16777216.0f

/* A bin takes at most two bytes, and missing needs one. */
#define GBTI_MOST_BINS 65535u

/* Whether training takes a value that is not missing. */
GBTI_RULE bool gbti_is_trainable(float value, bool categorical, uint32_t category_limit) {
    if (!categorical) {
        return gbti_is_finite(value);
    }
    return value >= 0 && value < (float)category_limit && value == (float)(uint32_t)value;
}

/* ======== rules/cuts.h ======== */

/* Where a column is cut into bins.
 *
 * A numeric column with no more distinct values than it may have bins is cut at every value but
 * the smallest. Any other is cut at the weighted quantiles of its sample. A closing cut above the
 * largest value ends both. A categorical column has no cuts, and a bin for each code up to its
 * largest. Rows of weight 0 add no distinct value and are in no sample, but every row needs a bin,
 * so they do count for the largest value and for whether the column has gaps. */

/* The bins of all features, as host arrays. Missing is not among them: a back end gives it a bin
 * of its own or leaves it out of the histograms. */
typedef struct gbti_cuts {
    size_t features;
    size_t *starts; /* each feature's first bin, and then the total */
    float *values;  /* each bin's upper bound, which it excludes; unused for a category */
} gbti_cuts;

/* By default a column with gaps gives one bin up, so that missing fits in the same byte. */
GBTI_RULE uint32_t gbti_bin_limit(uint32_t max_bin, bool has_missing) {
    return has_missing && max_bin == 256 ? 255 : max_bin;
}

/* A column's sample has about one row in 2^shift, where `present` counts its values in rows that
 * have weight. A rare column thus keeps them all. */
GBTI_RULE uint32_t gbti_sample_shift(uint64_t present, uint32_t max_bin) {
    uint64_t most = (uint64_t)512 * (max_bin > 256 ? max_bin : 256);
    uint32_t shift = 0;
    while (present >> shift > most) {
        shift++;
    }
    return shift;
}

/* The seed has no say, so that binned data serves any seed. */
GBTI_RULE bool gbti_row_in_sample(uint64_t row, uint32_t shift) {
    return (gbti_draw(GBTI_DRAW_CUT_SAMPLE, row) & (((uint64_t)1 << shift) - 1)) == 0;
}

/* Pass 0 for a column with no value at all. */
GBTI_RULE float gbti_closing_cut(float largest) {
    return largest + (fabsf(largest) + 1e-5f);
}

/* A column's sample, in ascending order. */
typedef struct gbti_sample {
    const uint32_t *keys; /* from gbti_sort_key */
    /* The running total of the rows' weights, each included, in units from gbti_to_positive_units
     * at the scale chosen for the weights of all rows. Null if the rows have no weights. */
    const uint64_t *weight_through;
    uint32_t count;
} gbti_sample;

GBTI_RULE uint64_t gbti_weight_before(const gbti_sample *sample, uint32_t position) {
    if (!sample->weight_through || position == 0) {
        return position;
    }
    return sample->weight_through[position - 1];
}

/* The position whose weight spans `target`, searching from `low`. */
GBTI_RULE uint32_t gbti_position_of_weight(const gbti_sample *sample, uint32_t low,
                                           uint64_t target) {
    if (!sample->weight_through) {
        return (uint32_t)target;
    }
    uint32_t high = sample->count - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (sample->weight_through[middle] > target) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* The first position from `low` to `high` whose key is at least `key`, or else `high`. */
GBTI_RULE uint32_t gbti_lower_bound(const uint32_t *keys, uint32_t low, uint32_t high,
                                    uint32_t key) {
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (keys[middle] >= key) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* Writes the cuts but for the closing one, and returns how many: fewer than `bins`. Each bin takes
 * an even share of the weight that is left, so a very common value uses up one bin and no more.
 * Only the ends of runs of equal keys count, so their order within a run does not matter. */
GBTI_RULE uint32_t gbti_quantile_cuts(const gbti_sample *sample, uint32_t bins, float *cuts) {
    const uint32_t *keys = sample->keys;
    uint64_t total = gbti_weight_before(sample, sample->count);
    uint32_t count = 0;
    for (uint32_t start = 0; count + 1 < bins && start < sample->count; count++) {
        uint64_t done = gbti_weight_before(sample, start);
        uint32_t end =
            gbti_position_of_weight(sample, start, done + (total - done) / (bins - count));
        if (keys[end] == keys[start]) {
            end = gbti_lower_bound(keys, end, sample->count, keys[end] + 1);
        } else if (keys[end - 1] == keys[end]) {
            end = gbti_lower_bound(keys, start, end, keys[end]);
        }
        if (end == sample->count) {
            break;
        }
        cuts[count] = gbti_key_value(keys[end]);
        start = end;
    }
    return count;
}

/* The bin of a training value that is not missing. */
GBTI_RULE uint32_t gbti_find_bin(const float *cuts, uint32_t bins, float value) {
    uint32_t low = 0;
    uint32_t high = bins - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (value < cuts[middle]) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* ======== rules/forest.h ======== */

/* Finished trees, and the way that a row takes through them. */

#define GBTI_MISSING_LEFT 0x80000000u
#define GBTI_CATEGORY_SPLIT 0x40000000u
#define GBTI_ZERO_IS_MISSING 0x20000000u /* only in numeric splits from LightGBM */
#define GBTI_FEATURE_MASK 0x1fffffffu

/* What LightGBM takes for zero. */
#define GBTI_LARGEST_ZERO 1e-35f

/* Nodes keep XGBoost's numbers: the root is 0, and a right child follows its left sibling. A tree
 * that was pruned elsewhere may hold nodes that nothing leads to; they are zeroed. */
typedef struct gbti_node {
    float value;   /* a numeric split's threshold, or a scalar leaf's value with eta included */
    uint32_t left; /* 0 in a leaf */
    uint32_t test; /* the feature, with the flags above */
    /* A category split's place in the forest's `sets`, or a vector leaf's in its `leaf_values`. */
    uint32_t extra;
} gbti_node;

/* What explaining and pruning need, and prediction does not. */
typedef struct gbti_node_stats {
    float gain;
    float cover;  /* the sum of hessians */
    float weight; /* XGBoost's base weight: before eta in a split, after it in a leaf */
} gbti_node_stats;

typedef struct gbti_tree {
    size_t first_node;
    uint32_t node_count;
    uint32_t depth;     /* splits on the longest path */
    uint32_t output;    /* the margin that it adds to; 0 with vector leaves */
    uint32_t leaf_size; /* 1, or the number of outputs with vector leaves */
    float weight;       /* 1 unless there was dropout */
} gbti_tree;

typedef struct gbti_forest {
    gbti_tree *trees;
    gbti_node *nodes;
    gbti_node_stats *stats; /* beside `nodes` */
    /* Each set is a number of words and then as many words, with a bit set for each category that
     * goes right. */
    uint32_t *sets;
    float *leaf_values;
    size_t tree_count, node_count, set_words, leaf_value_count;
} gbti_forest;

GBTI_RULE uint32_t gbti_node_feature(const gbti_node *node) {
    return node->test & GBTI_FEATURE_MASK;
}

/* As in XGBoost, a fraction is dropped, and a code that training never saw is in no set. */
GBTI_RULE bool gbti_set_has(const uint32_t *set, float value) {
    if (!(value >= 0 && value < GBTI_CATEGORY_LIMIT)) {
        return false;
    }
    uint32_t code = (uint32_t)value;
    return code / 32 < set[0] && gbti_has_bit(set + 1, code);
}

/* At a numeric split, or for a missing value at any. */
GBTI_RULE bool gbti_number_goes_right(const gbti_node *node, float value) {
    bool zero = node->test & GBTI_ZERO_IS_MISSING && value >= -GBTI_LARGEST_ZERO &&
                value <= GBTI_LARGEST_ZERO;
    if (zero || gbti_is_missing(value)) {
        return !(node->test & GBTI_MISSING_LEFT);
    }
    return value >= node->value;
}

GBTI_RULE bool gbti_goes_right(const gbti_node *node, const uint32_t *sets, float value) {
    if (node->test & GBTI_CATEGORY_SPLIT && !gbti_is_missing(value)) {
        return gbti_set_has(sets + node->extra, value);
    }
    return gbti_number_goes_right(node, value);
}

/* The number of the leaf that a dense row ends in. */
GBTI_RULE uint32_t gbti_find_leaf(const gbti_forest *forest, const gbti_tree *tree,
                                  const float *row) {
    const gbti_node *nodes = forest->nodes + tree->first_node;
    uint32_t id = 0;
    while (nodes[id].left) {
        const gbti_node *node = &nodes[id];
        id = node->left + gbti_goes_right(node, forest->sets, row[gbti_node_feature(node)]);
    }
    return id;
}

/* A margin is its intercept plus one such step per tree, in the trees' order and in floats. */
GBTI_RULE void gbti_add_leaf(const gbti_forest *forest, const gbti_tree *tree, uint32_t leaf,
                             float weight, float *margins) {
    const gbti_node *node = &forest->nodes[tree->first_node + leaf];
    const float *values = tree->leaf_size > 1 ? forest->leaf_values + node->extra : &node->value;
    for (uint32_t k = 0; k < tree->leaf_size; k++) {
        margins[tree->output + k] += gbti_mulf(values[k], weight);
    }
}

/* ======== rules/split.h ======== */

/* The worth of a leaf and of a split, and which splits there are to choose from. The formulas and
 * their roundings are XGBoost's, so that the two grow the same trees. */

typedef struct gbti_tree_params {
    float lambda, alpha, gamma;
    float min_child_weight;
    float max_delta_step; /* 0 for none */
    uint32_t max_cat_to_onehot, max_cat_threshold;
} gbti_tree_params;

/* The range that monotone constraints leave to a node's weight. */
typedef struct gbti_bounds {
    float lower, upper;
} gbti_bounds;

GBTI_RULE gbti_bounds gbti_no_bounds(void) {
    gbti_bounds bounds = {-FLT_MAX, FLT_MAX};
    return bounds;
}

/* Sums of gradients and hessians, back in their own units. */
typedef struct gbti_totals {
    double g, h;
} gbti_totals;

GBTI_RULE gbti_totals gbti_totals_of(gbti_pair sum, gbti_scales scales) {
    gbti_totals totals = {gbti_from_units(sum.g, scales.g), gbti_from_units(sum.h, scales.h)};
    return totals;
}

GBTI_RULE float gbti_weight(const gbti_tree_params *params, gbti_totals sum, gbti_bounds bounds) {
    double weight = 0;
    double excess = fabs(sum.g) - params->alpha;
    if (sum.h > 0 && excess > 0) {
        weight = excess / (sum.h + params->lambda);
        if (params->max_delta_step > 0 && weight > params->max_delta_step) {
            weight = params->max_delta_step;
        }
        weight = sum.g > 0 ? -weight : weight;
    }
    float rounded = (float)weight;
    rounded = rounded < bounds.lower ? bounds.lower : rounded;
    return rounded > bounds.upper ? bounds.upper : rounded;
}

/* Twice the fall in loss that `weight` brings; G^2 / (H + lambda) when nothing restrains it. */
GBTI_RULE float gbti_score(const gbti_tree_params *params, gbti_totals sum, float weight) {
    double linear = gbti_mul(2 * sum.g, weight);
    double quadratic = gbti_mul(sum.h + params->lambda, gbti_mulf(weight, weight));
    double penalty = gbti_mul(2.0 * params->alpha, fabsf(weight));
    return (float)-(linear + quadratic + penalty);
}

/* A node as its split search sees it. */
typedef struct gbti_search_node {
    gbti_pair sum;
    gbti_bounds bounds; /* for its children */
    float weight;
    float score;
} gbti_search_node;

/* As in XGBoost, a node's own weight and score keep to the bounds of its parent. */
GBTI_RULE gbti_search_node gbti_search_node_of(const gbti_tree_params *params, gbti_scales scales,
                                               gbti_pair sum, gbti_bounds parent_bounds) {
    gbti_totals totals = gbti_totals_of(sum, scales);
    float weight = gbti_weight(params, totals, parent_bounds);
    gbti_search_node node = {sum, parent_bounds, weight, gbti_score(params, totals, weight)};
    return node;
}

/* Here and below, `monotone` is the direction, -1, 0 or 1, of the feature that is split on. */
GBTI_RULE bool gbti_breaks_order(int monotone, float left_weight, float right_weight) {
    return monotone > 0 ? left_weight > right_weight : monotone < 0 && left_weight < right_weight;
}

GBTI_RULE void gbti_bound_children(int monotone, gbti_search_node children[2]) {
    if (monotone != 0) {
        float middle = (children[0].weight + children[1].weight) / 2;
        children[monotone > 0 ? 0 : 1].bounds.upper = middle;
        children[monotone > 0 ? 1 : 0].bounds.lower = middle;
    }
}

GBTI_RULE void gbti_make_children(const gbti_tree_params *params, gbti_scales scales,
                                  const gbti_search_node *parent, gbti_pair left_sum, int monotone,
                                  gbti_search_node children[2]) {
    gbti_pair right_sum = gbti_pair_subtract(parent->sum, left_sum);
    children[0] = gbti_search_node_of(params, scales, left_sum, parent->bounds);
    children[1] = gbti_search_node_of(params, scales, right_sum, parent->bounds);
    gbti_bound_children(monotone, children);
}

/* The gain of sending `left_sum` left and the rest right, or 0 if that is not allowed. */
GBTI_RULE float gbti_split_gain(const gbti_tree_params *params, gbti_scales scales,
                                const gbti_search_node *node, gbti_pair left_sum, int monotone) {
    gbti_totals left = gbti_totals_of(left_sum, scales);
    gbti_totals right = gbti_totals_of(gbti_pair_subtract(node->sum, left_sum), scales);
    double lighter = left.h < right.h ? left.h : right.h;
    if (lighter <= 0 || lighter < params->min_child_weight) {
        return 0;
    }
    float left_weight = gbti_weight(params, left, node->bounds);
    float right_weight = gbti_weight(params, right, node->bounds);
    if (gbti_breaks_order(monotone, left_weight, right_weight)) {
        return 0;
    }
    float scores = gbti_score(params, left, left_weight) + gbti_score(params, right, right_weight);
    float gain = scores - node->score;
    return gbti_is_finite(gain) ? gain : 0;
}

GBTI_RULE bool gbti_worth_splitting(const gbti_tree_params *params, float gain) {
    return gain > 1e-6f && gain >= params->gamma;
}

/* The candidates of a feature with B bins, by their `order`, which settles ties:
 *
 *   numeric     i < B: bins up to i go left, missing right. Then, only if the missing rows' sum is
 *               not zero, B + i: the top i + 1 bins go right, missing left.
 *   one-hot     2c: category c alone goes right, missing left. 2c + 1: missing goes with it.
 *   partition   Categories are sorted by gbti_category_key, and N = gbti_partition_steps.
 *               i < N: the first i + 1 go right, missing left.
 *               B + i: the last i + 1 go left, missing right with the rest. */
typedef struct gbti_candidate {
    float gain; /* 0 for no split */
    uint32_t feature;
    uint32_t order;
    gbti_pair left_sum;
} gbti_candidate;

GBTI_RULE bool gbti_beats(const gbti_candidate *a, const gbti_candidate *b) {
    if (a->gain != b->gain) {
        return a->gain > b->gain;
    }
    return a->feature != b->feature ? a->feature < b->feature : a->order < b->order;
}

GBTI_RULE bool gbti_splits_one_hot(const gbti_tree_params *params, uint32_t bins) {
    return bins < params->max_cat_to_onehot;
}

GBTI_RULE uint32_t gbti_partition_steps(const gbti_tree_params *params, uint32_t bins) {
    return (uint32_t)gbti_max(gbti_min(bins, params->max_cat_threshold), 1) - 1;
}

/* Orders categories by their weight and then by their code, which is the key's low half. */
GBTI_RULE uint64_t gbti_category_key(const gbti_tree_params *params, gbti_scales scales,
                                     gbti_pair sum, uint32_t code) {
    float weight = gbti_weight(params, gbti_totals_of(sum, scales), gbti_no_bounds());
    return (uint64_t)gbti_sort_key(weight) << 32 | code;
}

/* What a candidate's order means. */
typedef struct gbti_cut_point {
    bool missing_left;
    /* Numeric: how many bins go left. One-hot: the category that goes right. Partition: how many
     * of the sorted categories go right. */
    uint32_t position;
} gbti_cut_point;

GBTI_RULE gbti_cut_point gbti_cut_point_of(const gbti_tree_params *params, bool categorical,
                                           uint32_t bins, uint32_t order) {
    if (categorical && gbti_splits_one_hot(params, bins)) {
        gbti_cut_point one_hot = {order % 2 == 0, order / 2};
        return one_hot;
    }
    bool first_scan = order < bins;
    gbti_cut_point point = {first_scan == categorical,
                            first_scan ? order + 1 : 2 * bins - 1 - order};
    return point;
}

/* ======== rules/vector_split.h ======== */

/* Splits of trees with vector leaves, which fit all outputs at once.
 *
 * Each output has its own scales and its own gbti_search_node. The candidates and their order are
 * those of rules/split.h; the second numeric scan is made if any output's missing sum is not zero.
 * Sums over the outputs are doubles that start at 0 and take the outputs in order. That goes for a
 * node's cover too, which sums gbti_from_units of its hessians. */

/* What one output's children would weigh. */
typedef struct gbti_child_weights {
    float left, right;
} gbti_child_weights;

/* Where the two would break a monotone constraint, both get the weight that is best for them
 * together. The split stays, since other outputs may gain by it. */
GBTI_RULE gbti_child_weights gbti_pooled_weights(const gbti_tree_params *params, gbti_scales scales,
                                                 const gbti_search_node *node, gbti_totals left,
                                                 gbti_totals right, int monotone) {
    gbti_child_weights weights = {gbti_weight(params, left, node->bounds),
                                  gbti_weight(params, right, node->bounds)};
    if (gbti_breaks_order(monotone, weights.left, weights.right)) {
        /* Two leaves pay lambda and alpha twice, as does one with half the sums. */
        gbti_totals whole = gbti_totals_of(node->sum, scales);
        gbti_totals half = {gbti_mul(whole.g, 0.5), gbti_mul(whole.h, 0.5)};
        weights.left = gbti_weight(params, half, node->bounds);
        weights.right = weights.left;
    }
    return weights;
}

/* One candidate, summed over the outputs so far. */
typedef struct gbti_vector_split {
    double gain, left_h, right_h;
} gbti_vector_split;

GBTI_RULE void gbti_add_output_to_split(const gbti_tree_params *params, gbti_scales scales,
                                        const gbti_search_node *node, gbti_pair left_sum,
                                        int monotone, gbti_vector_split *split) {
    gbti_totals left = gbti_totals_of(left_sum, scales);
    gbti_totals right = gbti_totals_of(gbti_pair_subtract(node->sum, left_sum), scales);
    gbti_child_weights weights = gbti_pooled_weights(params, scales, node, left, right, monotone);
    float scores =
        gbti_score(params, left, weights.left) + gbti_score(params, right, weights.right);
    split->gain += scores - node->score;
    split->left_h += left.h;
    split->right_h += right.h;
}

/* The gain, or 0 if the split is not allowed. min_child_weight bounds the outputs' mean. */
GBTI_RULE float gbti_vector_split_gain(const gbti_tree_params *params, gbti_vector_split split,
                                       uint32_t outputs) {
    double lighter = split.left_h < split.right_h ? split.left_h : split.right_h;
    if (lighter <= 0 || lighter < gbti_mul(params->min_child_weight, outputs)) {
        return 0;
    }
    float gain = (float)split.gain;
    return gbti_is_finite(gain) ? gain : 0;
}

/* gbti_make_children for one output. */
GBTI_RULE void gbti_make_pooled_children(const gbti_tree_params *params, gbti_scales scales,
                                         const gbti_search_node *parent, gbti_pair left_sum,
                                         int monotone, gbti_search_node children[2]) {
    gbti_pair right_sum = gbti_pair_subtract(parent->sum, left_sum);
    gbti_totals left = gbti_totals_of(left_sum, scales);
    gbti_totals right = gbti_totals_of(right_sum, scales);
    gbti_child_weights weights = gbti_pooled_weights(params, scales, parent, left, right, monotone);
    gbti_search_node left_child = {left_sum, parent->bounds, weights.left,
                                   gbti_score(params, left, weights.left)};
    gbti_search_node right_child = {right_sum, parent->bounds, weights.right,
                                    gbti_score(params, right, weights.right)};
    children[0] = left_child;
    children[1] = right_child;
    gbti_bound_children(monotone, children);
}

/* Categories are ordered by the dot product of their weights with the node's, both without bounds.
 * This is one output's term. */
GBTI_RULE double gbti_category_term(const gbti_tree_params *params, gbti_scales scales,
                                    gbti_pair node_sum, gbti_pair category_sum) {
    return gbti_mul(gbti_weight(params, gbti_totals_of(node_sum, scales), gbti_no_bounds()),
                    gbti_weight(params, gbti_totals_of(category_sum, scales), gbti_no_bounds()));
}

/* In place of gbti_category_key. */
GBTI_RULE uint64_t gbti_vector_category_key(double dot_product, uint32_t code) {
    return (uint64_t)gbti_sort_key((float)dot_product) << 32 | code;
}

/* ======== rules/sampling.h ======== */

/* Which rows and features a tree may see.
 *
 * A tree's gradients are sampled first, and its scales chosen from the result. A row that loses has
 * zero gradients, but its margins still move with the tree. */

typedef struct gbti_row_sampling {
    float share; /* 1 keeps every row as it is */
    bool by_gradient;
    uint64_t stream;
} gbti_row_sampling;

/* Sampling by gradient keeps a row with probability size / threshold, and scales it up by as much.
 * `gradients` are the row's own, for each output that the tree fits. */
GBTI_RULE float gbti_gradient_size(const gbti_gradient *gradients, uint32_t outputs,
                                   size_t output_stride) {
    double squares = 0;
    for (uint32_t k = 0; k < outputs; k++) {
        gbti_gradient gradient = gradients[k * output_stride];
        double curvature = gbti_mul(0.1, gbti_mul(gradient.h, gradient.h));
        squares += gbti_mul(gradient.g, gradient.g) + curvature;
    }
    return (float)sqrt(squares);
}

/* The threshold comes from a count of the sizes in buckets, which no order can change. The buckets'
 * width moves the number of rows kept by well under a percent, and brings no bias. */
#define GBTI_SIZE_BUCKETS 2048
#define GBTI_SIZE_BUCKET_SHIFT 20

GBTI_RULE uint32_t gbti_size_bucket(float size) {
    return (gbti_float_bits(size) & ~GBTI_SIGN_BIT) >> GBTI_SIZE_BUCKET_SHIFT;
}

/* The threshold at which the probabilities add up to `share` of the rows; 0 if all may stay. */
GBTI_RULE float gbti_size_threshold(const uint64_t *bucket_counts, uint64_t rows, float share) {
    const uint32_t finite_buckets = GBTI_INFINITY_BITS >> GBTI_SIZE_BUCKET_SHIFT;
    double wanted = gbti_mul((double)rows, share);
    uint64_t larger = rows - bucket_counts[0];
    double smaller_total = 0;
    double threshold = 0;
    for (uint32_t bucket = 1; bucket < finite_buckets; bucket++) {
        if (bucket_counts[bucket] == 0) {
            continue;
        }
        float middle = gbti_float_from_bits((2 * bucket + 1) << (GBTI_SIZE_BUCKET_SHIFT - 1));
        smaller_total += gbti_mul((double)bucket_counts[bucket], middle);
        larger -= bucket_counts[bucket];
        double places_left = wanted - (double)larger;
        if (places_left > 0 && smaller_total >= gbti_mul(places_left, middle)) {
            threshold = smaller_total / places_left;
        }
    }
    return (float)threshold;
}

/* What a row's gradients are multiplied by, in floats; 0 if it is left out. `size` and `threshold`
 * count only when sampling by gradient. */
GBTI_RULE float gbti_row_factor(const gbti_row_sampling *sampling, uint64_t row, float size,
                                float threshold) {
    float draw = gbti_draw_fraction(sampling->stream, row);
    if (!sampling->by_gradient) {
        return draw < sampling->share ? 1.0f : 0.0f;
    }
    if (!(size < threshold)) {
        return 1;
    }
    float probability = size / threshold;
    return probability > 0x1p-24f && draw < probability ? 1 / probability : 0;
}

/* Features are sampled for the tree, from those for each level, and from those for each node. A
 * sample is the features of its parent sample that have the smallest keys in its stream. */
typedef struct gbti_feature_sampling {
    const uint32_t *features; /* the tree's own, ascending, as a host array; null for all */
    uint32_t tree_count, level_count, node_count;
    uint64_t
        level_streams;    /* a level's stream is gbti_draw of this and its depth; the root's is 0 */
    uint64_t root_stream; /* see gbti_child_stream */
} gbti_feature_sampling;

/* A node's draws follow from its path and not its number, so nodes may be grown in any order. */
GBTI_RULE uint64_t gbti_child_stream(uint64_t parent_stream, bool right) {
    return gbti_draw(~parent_stream, right);
}

/* No two features have the same key. With weights, the key is an exponential waiting time, which
 * draws features in proportion to their weights and those of weight 0 last. */
GBTI_RULE uint64_t gbti_feature_key(uint64_t stream, uint32_t feature, const float *weights) {
    uint32_t rank = (uint32_t)(gbti_draw(stream, feature) >> 32);
    if (weights && weights[feature] > 0) {
        double fraction = gbti_mul((double)rank + 0.5, 0x1p-32);
        rank = gbti_float_bits((float)(-gbti_log(fraction) / weights[feature]));
    } else if (weights) {
        rank |= GBTI_SIGN_BIT;
    }
    return (uint64_t)rank << 32 | feature;
}

/* Reorders distinct keys, and returns the largest of the `wanted` smallest. */
GBTI_RULE uint64_t gbti_select_key(uint64_t *keys, uint32_t count, uint32_t wanted) {
    uint32_t low = 0;
    uint32_t high = count;
    while (high - low > 1) {
        uint64_t pivot = keys[high - 1];
        uint32_t place = low;
        for (uint32_t i = low; i < high; i++) {
            uint64_t key = keys[i];
            keys[i] = keys[place];
            keys[place] = key;
            place += key <= pivot;
        }
        if (place == wanted) {
            return pivot;
        }
        low = place < wanted ? place : low;
        high = place < wanted ? high : place - 1;
    }
    return keys[low];
}

/* Writes the `wanted` features of `from` (null for 0 to count - 1) that a stream picks, in their
 * order. `keys` is scratch for `count` keys, and `out` may be `from`. */
GBTI_RULE void gbti_sample_features(const uint32_t *from, uint32_t count, uint32_t wanted,
                                    uint64_t stream, const float *weights, uint64_t *keys,
                                    uint32_t *out) {
    for (uint32_t i = 0; i < count; i++) {
        keys[i] = gbti_feature_key(stream, from ? from[i] : i, weights);
    }
    uint64_t last = gbti_select_key(keys, count, wanted);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t feature = from ? from[i] : i;
        if (gbti_feature_key(stream, feature, weights) <= last) {
            *out++ = feature;
        }
    }
}

/* ======== rules/interactions.h ======== */

/* Interaction constraints: which features may share a path.
 *
 * A node has a mask of the listed groups that hold every feature on its path. The root's has all
 * bits set. Features in no group get a mask of none, and are then followed only by themselves. */

typedef struct gbti_interactions {
    const uint32_t *groups; /* features x words: the groups that each is in; null for no limit */
    uint32_t words;
} gbti_interactions;

#define GBTI_NO_FEATURE 0xffffffffu

/* `parent_feature` is what the node's parent splits on, or GBTI_NO_FEATURE at the root. */
GBTI_RULE bool gbti_may_interact(gbti_interactions limits, const uint32_t *mask,
                                 uint32_t parent_feature, uint32_t feature) {
    if (!limits.groups || parent_feature == GBTI_NO_FEATURE || feature == parent_feature) {
        return true;
    }
    const uint32_t *groups = limits.groups + (size_t)feature * limits.words;
    uint32_t shared = 0;
    for (uint32_t i = 0; i < limits.words; i++) {
        shared |= mask[i] & groups[i];
    }
    return shared != 0;
}

/* The mask of both children of a node that splits on `feature`. */
GBTI_RULE void gbti_narrow_interactions(gbti_interactions limits, const uint32_t *mask,
                                        uint32_t feature, uint32_t *child_mask) {
    for (uint32_t i = 0; i < limits.words; i++) {
        child_mask[i] = mask[i] & limits.groups[(size_t)feature * limits.words + i];
    }
}

/* ======== rules/plan.h ======== */

/* What the boosting loop asks of one tree, and the tree that it gets back.
 *
 * Depthwise growth splits nodes in the order of their numbers. Best-first growth takes the leaf
 * whose split gains most, and of equals the lowest number. Children take the next two numbers, left
 * first. A node is split if its best candidate is worth it and the limits allow. */

/* Every tree of a session has the same plan, but for `output` and the samples' contents. */
typedef struct gbti_tree_plan {
    gbti_tree_params params;
    uint32_t max_depth, max_leaves; /* 0 for no limit */
    bool best_first;
    uint32_t output;    /* the first whose gradients it fits and whose margins it moves */
    uint32_t leaf_size; /* how many: 1, or with vector leaves all */
    float eta;          /* a leaf adds gbti_mulf(weight, eta) to its rows' margins */
    gbti_row_sampling rows;
    gbti_feature_sampling features;
} gbti_tree_plan;

typedef struct gbti_grown_node {
    uint32_t left; /* 0 in a leaf, where only `cover` and `weight` count */
    uint32_t feature;
    /* Numeric: how many bins go left. Categorical: where its set starts in the tree's `sets`: a
     * word for every 32 bins, with a bit for each category that goes right. */
    uint32_t position;
    uint32_t missing_left;
    float gain;
    float cover; /* the total of its hessians, rounded to a float */
    float weight;
} gbti_grown_node;

/* Host memory that the back end owns, good until it grows another. */
typedef struct gbti_grown_tree {
    const gbti_grown_node *nodes;
    uint32_t node_count;
    const uint32_t *sets;
    const float *weights; /* with vector leaves, nodes x leaf_size in place of each `weight` */
} gbti_grown_tree;

/* ======== device/backend.h ======== */

/* The seam: all that the boosting loop asks of a device.
 *
 * A back end follows the files in rules/ to the bit, and is free in all else. Pointers that cross
 * the seam are the host's. Its operations are called from one thread at a time, under the standard
 * floating-point mode. After one has failed, only `close` is called. */

/* One table of rows. Set 0 is trained on; the others are only evaluated. */
typedef struct gbti_set {
    gbt_matrix x; /* never GBT_LAYOUT_CSC, which gbt_data turns into rows */
    gbti_truth truth;
    const float *base_margin; /* rows x outputs, or null to start from the intercepts */
} gbti_set;

/* A rectangle of a matrix. */
typedef struct gbti_window {
    size_t first_row, rows;
    size_t first_column, columns;
} gbti_window;

/* The host's services, for a back end that is compiled apart from gbt.h. */
typedef struct gbti_host {
    gbti_heap *heap; /* for all host memory; it is freed after `close` */
    gbti_pool pool;
    /* Copies a window as row-major floats, with NaN for missing. Workers of the pool may call it.
     */
    void (*copy_window)(const gbt_matrix *x, gbti_window window, float *out);
    /* For GBT_LAYOUT_CSR, and also from workers: at most how many entries `count` rows from `first`
     * on have, in no time; and a copy of those that one row has, in the order of their columns. */
    size_t (*count_entries)(const gbt_matrix *x, size_t first, size_t count);
    size_t (*copy_entries)(const gbt_matrix *x, size_t row, uint32_t *columns, float *values);
} gbti_host;

/* It stays valid and unchanged until `close`. */
typedef struct gbti_job {
    gbti_host host;
    int device_index;
    gbti_task task;
    const float *intercepts; /* one margin per output */
    uint64_t seed;
    const gbti_set *sets;
    size_t set_count;
    size_t features;
    /* Per feature: 0 if it is numeric, and else the number that its codes must stay below. */
    const uint32_t *category_limits;
    uint32_t max_bin;
    const int8_t *monotone;       /* per feature -1, 0 or 1; or null */
    const float *feature_weights; /* for sampling, or null */
    gbti_interactions interactions;
    gbti_position_bias position_bias; /* `compute_gradients` reads its ratios, then updates them */
} gbti_job;

typedef struct gbti_backend {
    const char *name;

    /* Starts a session with every set's margins at their beginning. If it fails it leaves nothing
     * to close. */
    gbt_status (*open)(const gbti_job *job, void **session, gbt_error *error);
    void (*close)(void *session);
    size_t (*peak_device_bytes)(const void *session); /* may be asked after a failure too */

    /* Finds the training set's cuts and bins it. The session owns the arrays of `cuts`. At a value
     * that is not gbti_is_trainable it returns GBT_ERROR_DATA, and the loop finds and names it. */
    gbt_status (*bin)(void *session, gbti_cuts *cuts, gbt_error *error);

    /* Bins again for tree_method=approx, as if each row's weight were its hessian for `output`.
     * The first call to `bin` has come before, and the arrays of its cuts may be reused. */
    gbt_status (*bin_by_hessians)(void *session, uint32_t output, gbti_cuts *cuts,
                                  gbt_error *error);

    /* The objective's gradients, for every output, at the training set's margins. */
    gbt_status (*compute_gradients)(void *session, uint32_t round, gbt_error *error);

    /* Takes the user's gradients instead: all rows of output 0, then of output 1, and so on. */
    gbt_status (*write_gradients)(void *session, const gbti_gradient *gradients, gbt_error *error);

    /* Grows a tree on the gradients, which it leaves as they are for the round's other trees, and
     * adds it to the training set's margins. If a gradient is
     * not finite it returns GBT_ERROR_DATA, and the loop words the message. */
    gbt_status (*grow)(void *session, const gbti_tree_plan *plan, gbti_grown_tree *tree,
                       gbt_error *error);

    /* Adds the trees from `first` to before `end`, each times its weight, to a set's margins, by
     * the set's raw values. A tree of weight 0 is passed over. Between calls the forest only gains
     * trees and changes their weights, so a back end may keep the nodes that it has seen. */
    gbt_status (*add_trees)(void *session, size_t set, const gbti_forest *forest, size_t first,
                            size_t end, gbt_error *error);

    /* Puts a set's margins back at their beginning. */
    gbt_status (*reset_margins)(void *session, size_t set, gbt_error *error);

    /* Copies a set's margins out, row-major. */
    gbt_status (*read_margins)(void *session, size_t set, float *margins, gbt_error *error);

    gbt_status (*evaluate)(void *session, size_t set, const gbti_metric *metric, double *value,
                           gbt_error *error);

    /* Null unless the session's arrays are host memory, laid out as above. The exact, updating and
     * linear learners work on them directly, and never call `bin`. */
    gbti_gradient *(*host_gradients)(void *session);
    float *(*host_margins)(void *session, size_t set);
} gbti_backend;

/* Defined by gbt_hip.hip. */
GBTI_EXTERN const gbti_backend *gbti_hip_backend(void);

/* ======== base/strict_end.h ======== */

/* Gives the user's floating-point settings back. */

#if defined(__clang__)
#if (defined(__x86_64__) || defined(__i386__)) && !defined(__HIP_DEVICE_COMPILE__)
#pragma float_control(pop)
#else
/* Older versions of Clang keep no stack of settings on other targets. */
#pragma STDC FP_CONTRACT DEFAULT
#endif
#elif defined(__GNUC__) && !defined(__CUDACC__)
#pragma GCC pop_options
#elif defined(_MSC_VER)
#pragma float_control(pop)
#endif
#endif /* GBT_DEVICE_H */

/* ======== base/strict_begin.h ======== */

/* Turns fused multiply-add off until base/strict_end.h, since fusing changes the last bit, and
 * -ffast-math too, as far as the compiler lets a header. */

#if defined(__clang__)
#if (defined(__x86_64__) || defined(__i386__)) && !defined(__HIP_DEVICE_COMPILE__)
#pragma float_control(push)
#ifdef __FAST_MATH__
#pragma float_control(precise, on)
#endif
#endif
#pragma clang fp contract(off)
#elif defined(__GNUC__) && !defined(__CUDACC__)
#pragma GCC push_options
#ifdef __FAST_MATH__
#pragma GCC optimize("no-fast-math")
#endif
#pragma GCC optimize("fp-contract=off")
#elif defined(_MSC_VER)
#pragma float_control(precise, on, push)
#pragma fp_contract(off)
#endif

/* ======== base/status.c ======== */

/* The names of the statuses. */

GBT_API const char *gbt_status_name(gbt_status status) {
    static const char *const names[] = {
        "GBT_OK",           "GBT_ERROR_ARGUMENT",    "GBT_ERROR_PARAMETER", "GBT_ERROR_DATA",
        "GBT_ERROR_FORMAT", "GBT_ERROR_UNSUPPORTED", "GBT_ERROR_MEMORY",    "GBT_ERROR_IO",
        "GBT_ERROR_DEVICE", "GBT_ERROR_CALLBACK",
    };
    return (size_t)status < GBTI_COUNT_OF(names) ? names[status] : "unknown status";
}

/* ======== base/crc32.c ======== */

/* The CRC-32 of zlib and PNG, half a byte at a time, since the table must suit a microcontroller.
 */

/* Goes on from the checksum of the bytes before, which is 0 for none. */
static inline uint32_t gbti_crc32(uint32_t before, const uint8_t *bytes, size_t size) {
    static const uint32_t table[16] = {0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac,
                                       0x76dc4190, 0x6b6b51f4, 0x4db26158, 0x5005713c,
                                       0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c,
                                       0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c};
    uint32_t crc = ~before;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        crc = crc >> 4 ^ table[crc % 16];
        crc = crc >> 4 ^ table[crc % 16];
    }
    return ~crc;
}

/* ======== base/text.c ======== */

/* Copying and comparing names. */

static inline char *gbti_copy_span(gbti_heap *heap, const char *text, size_t length) {
    char *copy = GBTI_NEW(heap, char, length + 1);
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

static inline char *gbti_copy_text(gbti_heap *heap, const char *text) {
    return gbti_copy_span(heap, text, strlen(text));
}

/* Copies a list of names into one block, the pointers first. */
static inline const char **gbti_copy_texts(gbti_heap *heap, const char *const *texts,
                                           size_t count) {
    size_t bytes = count * sizeof(char *);
    for (size_t i = 0; i < count; i++) {
        bytes += strlen(texts[i]) + 1;
    }
    const char **copies = (const char **)gbti_alloc(heap, bytes, 1);
    if (!copies) {
        return NULL;
    }
    char *next = (char *)(copies + count);
    for (size_t i = 0; i < count; i++) {
        size_t size = strlen(texts[i]) + 1;
        copies[i] = (const char *)memcpy(next, texts[i], size);
        next += size;
    }
    return copies;
}

static inline bool gbti_same_text(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static inline bool gbti_span_is(const char *span, size_t length, const char *text) {
    return strlen(text) == length && memcmp(span, text, length) == 0;
}

/* Borrowed text without a terminator. */
typedef struct gbti_bytes {
    const char *start;
    size_t length;
} gbti_bytes;

static inline gbti_bytes gbti_bytes_between(const char *start, const char *end) {
    gbti_bytes bytes = {start, (size_t)(end - start)};
    return bytes;
}

static inline bool gbti_spells(gbti_bytes bytes, const char *text) {
    return gbti_span_is(bytes.start, bytes.length, text);
}

static inline bool gbti_starts_with(gbti_bytes bytes, const char *text) {
    size_t length = strlen(text);
    return bytes.length >= length && memcmp(bytes.start, text, length) == 0;
}

#define GBTI_LONGEST_COMPARED_NAME 64

/* The edits that turn one name into the other, looking at their first bytes only. */
static inline size_t gbti_edit_distance(const char *a, const char *b) {
    size_t row[GBTI_LONGEST_COMPARED_NAME + 1];
    size_t width = gbti_min(strlen(b), GBTI_LONGEST_COMPARED_NAME);
    for (size_t j = 0; j <= width; j++) {
        row[j] = j;
    }
    for (size_t i = 0; i < GBTI_LONGEST_COMPARED_NAME && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced = diagonal + (a[i] != b[j - 1]);
            diagonal = row[j];
            row[j] = gbti_min(replaced, gbti_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[width];
}

/* Finds what a misspelt name may have meant: start from {name, NULL, SIZE_MAX}, and offer each. */
typedef struct gbti_suggestion {
    const char *misspelt;
    const char *nearest;
    size_t distance;
} gbti_suggestion;

static inline void gbti_suggest(gbti_suggestion *suggestion, const char *candidate) {
    size_t distance = gbti_edit_distance(suggestion->misspelt, candidate);
    if (distance < suggestion->distance) {
        suggestion->nearest = candidate;
        suggestion->distance = distance;
    }
}

/* ======== base/utf8.c ======== */

/* Reading and writing UTF-8. */

/* Writes 1 to 4 bytes, and returns how many. */
static inline size_t gbti_write_utf8(char *out, uint32_t code) {
    static const unsigned char marks[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t following = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = following; i > 0; i--) {
        out[i] = (char)(0x80 | (code & 0x3f));
        code >>= 6;
    }
    out[0] = (char)(marks[following] | code);
    return following + 1;
}

/* The bytes of the character that a text of at least one byte starts with; 0 if it is malformed. */
static inline size_t gbti_utf8_length(const char *text, size_t length) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    uint32_t code = (unsigned char)text[0];
    if (code < 0x80) {
        return 1;
    }
    size_t following = (size_t)(code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
    if (following == 0 || following >= length || code > 0xf4) {
        return 0;
    }
    code &= 0x3fu >> following;
    for (size_t i = 1; i <= following; i++) {
        if ((text[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (text[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[following] || code > 0x10ffff || surrogate ? 0 : following + 1;
}

static inline bool gbti_is_utf8(const char *text, size_t length) {
    for (size_t used = 0, step = 0; used < length; used += step) {
        step = gbti_utf8_length(text + used, length - used);
        if (step == 0) {
            return false;
        }
    }
    return true;
}

/* ======== base/number_scale.c ======== */

/* Exact scaling by powers of two and ten, on which reading and writing decimals rest. It uses
 * integers alone, so neither the locale nor the floating-point mode can touch it. */

/* No double has a longer exact expansion than 768 digits, so later ones only break ties. */
#define GBTI_MOST_DIGITS 800
#define GBTI_BIG_LIMBS 96

typedef struct gbti_big {
    uint32_t limbs[GBTI_BIG_LIMBS]; /* the lowest first; the highest in use is not 0 */
    int count;
    int exponent; /* the number is limbs * 2^exponent */
    bool inexact; /* and a little more: a remainder was dropped */
} gbti_big;

/* big = big * factor + addend */
static void gbti_big_multiply(gbti_big *big, uint32_t factor, uint32_t addend) {
    uint64_t carry = addend;
    for (int i = 0; i < big->count; i++) {
        carry += (uint64_t)big->limbs[i] * factor;
        big->limbs[i] = (uint32_t)carry;
        carry >>= 32;
    }
    if (carry > 0) {
        GBT_ASSERT(big->count < GBTI_BIG_LIMBS);
        big->limbs[big->count++] = (uint32_t)carry;
    }
}

static void gbti_big_set(gbti_big *big, uint32_t value, int exponent) {
    big->limbs[0] = value;
    big->count = value > 0;
    big->exponent = exponent;
    big->inexact = false;
}

static void gbti_big_divide(gbti_big *big, uint32_t divisor) {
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
static void gbti_big_widen(gbti_big *big, int count) {
    GBT_ASSERT(count <= GBTI_BIG_LIMBS);
    int added = count - big->count;
    if (added > 0) {
        memmove(big->limbs + added, big->limbs, (size_t)big->count * sizeof *big->limbs);
        memset(big->limbs, 0, (size_t)added * sizeof *big->limbs);
        big->count = count;
        big->exponent -= 32 * added;
    }
}

/* Multiplies a positive number by 10^power. A quotient keeps at least 64 bits. */
static void gbti_big_scale(gbti_big *big, int power) {
    static const uint32_t fives[] = {1,     5,      25,      125,     625,      3125,     15625,
                                     78125, 390625, 1953125, 9765625, 48828125, 244140625};
    const int most = (int)GBTI_COUNT_OF(fives) - 1;
    big->exponent += power;
    if (power < 0) {
        int divisor_bits = -power * 7 / 3 + 1;
        gbti_big_widen(big, divisor_bits / 32 + 4);
    }
    for (int left = power < 0 ? -power : power; left > 0; left -= most) {
        uint32_t factor = fives[left < most ? left : most];
        if (power < 0) {
            gbti_big_divide(big, factor);
        } else {
            gbti_big_multiply(big, factor, 0);
        }
    }
}

/* The power of two of a positive number's highest bit. */
static int gbti_big_magnitude(const gbti_big *big) {
    int bit = 32 * (big->count - 1);
    for (uint32_t top = big->limbs[big->count - 1]; top > 1; top >>= 1) {
        bit++;
    }
    return bit + big->exponent;
}

/* The whole part of big / 2^power, which must fit in 64 bits. A fraction sets `inexact`. */
static uint64_t gbti_big_floor(gbti_big *big, int power) {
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

/* ======== base/number_read.c ======== */

/* Reading decimal numbers, rounded to nearest whatever the locale and the floating-point mode.
 *
 * A number is a sign, digits with at most one point, and an exponent; or "inf", "infinity" or "nan"
 * in any case. One too large gives infinity. The text needs no terminator. */

#define GBTI_WORD_DIGITS 19 /* so many always fit in 64 bits */

typedef struct gbti_decimal {
    const char *first, *last; /* the digits, with the point among them */
    size_t digit_count;
    uint64_t digits; /* as an integer, if there are at most GBTI_WORD_DIGITS */
    int64_t power;   /* of ten, of the last digit */
    bool negative;
} gbti_decimal;

typedef struct gbti_binary_format {
    int fraction_bits;
    int least_power; /* of two, of the smallest denormal */
    uint64_t infinity;
} gbti_binary_format;

static inline bool gbti_is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

static inline const char *gbti_scan_digits(const char *next, const char *end, uint64_t *digits) {
    uint64_t value = *digits;
    for (; next < end && gbti_is_digit(*next); next++) {
        value = value * 10 + (unsigned char)(*next - '0');
    }
    *digits = value;
    return next;
}

/* `marker` is at an 'e', which belongs to the number only if digits follow it. */
static const char *gbti_scan_exponent(const char *marker, const char *end, int64_t *power) {
    const int64_t beyond_any_text = (int64_t)1 << 58;
    const char *next = marker + 1;
    bool negative = next < end && *next == '-';
    next += next < end && (*next == '-' || *next == '+');
    if (next == end || !gbti_is_digit(*next)) {
        return marker;
    }
    int64_t exponent = 0;
    for (; next < end && gbti_is_digit(*next); next++) {
        exponent = exponent < beyond_any_text ? exponent * 10 + (*next - '0') : exponent;
    }
    *power += negative ? -exponent : exponent;
    return next;
}

/* Returns the end of the number, which means nothing if it has no digits. */
static inline const char *gbti_scan_decimal(const char *next, const char *end, gbti_decimal *out) {
    out->negative = next < end && *next == '-';
    next += next < end && (*next == '-' || *next == '+');
    out->first = next;
    out->digits = 0;
    out->power = 0;
    next = gbti_scan_digits(next, end, &out->digits);
    out->digit_count = (size_t)(next - out->first);
    if (next < end && *next == '.') {
        const char *fraction = next + 1;
        next = gbti_scan_digits(fraction, end, &out->digits);
        out->digit_count += (size_t)(next - fraction);
        out->power = fraction - next;
    }
    out->last = next;
    return next < end && (*next | ' ') == 'e' ? gbti_scan_exponent(next, end, &out->power) : next;
}

/* Gathers the significant digits, and returns how many it kept. */
static int gbti_gather_digits(const gbti_decimal *decimal, gbti_big *big, int64_t *power) {
    int kept = 0;
    gbti_big_set(big, 0, 0);
    *power = decimal->power;
    for (const char *digit = decimal->first; digit < decimal->last; digit++) {
        if (*digit == '.') {
            continue;
        }
        if (kept < GBTI_MOST_DIGITS) {
            gbti_big_multiply(big, 10, (uint32_t)(*digit - '0'));
            kept += big->count > 0;
        } else {
            big->inexact = big->inexact || *digit != '0';
            ++*power;
        }
    }
    return kept;
}

/* The bits of the binary number nearest to a decimal's magnitude, ties to even. */
static uint64_t gbti_round_exactly(const gbti_decimal *decimal, gbti_binary_format format) {
    gbti_big big;
    int64_t power = 0;
    int kept = gbti_gather_digits(decimal, &big, &power);
    if (kept == 0 || power + kept < DBL_MIN_10_EXP - DBL_DIG - 2) {
        return 0;
    }
    if (power + kept > DBL_MAX_10_EXP + 1) {
        return format.infinity;
    }
    gbti_big_scale(&big, (int)power);
    int last_place = gbti_big_magnitude(&big) - format.fraction_bits;
    last_place = last_place > format.least_power ? last_place : format.least_power;
    uint64_t halves = gbti_big_floor(&big, last_place - 1);
    uint64_t significand = halves / 2 + (halves % 2 == 1 && (big.inexact || halves % 4 == 3));
    /* The significand's leading bit, and any carry out of it, add to the exponent. */
    uint64_t exponent = (uint64_t)(last_place - format.least_power);
    uint64_t bits = (exponent << format.fraction_bits) + significand;
    return bits < format.infinity ? bits : format.infinity;
}

/* One product in doubles errs by a few of its last places, and a float drops 29 of them. So the
 * product decides the rounding unless it lies that near to the middle between two floats. */
static inline bool gbti_round_quickly(const gbti_decimal *decimal, uint32_t *bits) {
    static const double powers[] = {1e-24, 1e-23, 1e-22, 1e-21, 1e-20, 1e-19, 1e-18, 1e-17, 1e-16,
                                    1e-15, 1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9,  1e-8,  1e-7,
                                    1e-6,  1e-5,  1e-4,  1e-3,  1e-2,  1e-1,  1e0,   1e1,   1e2,
                                    1e3,   1e4,   1e5,   1e6,   1e7,   1e8,   1e9,   1e10,  1e11};
    const int least_power = -24;
    const int dropped = DBL_MANT_DIG - FLT_MANT_DIG;
    const uint64_t doubt = 8;
    uint64_t place = (uint64_t)(decimal->power - least_power);
    if (decimal->digit_count > GBTI_WORD_DIGITS || place >= GBTI_COUNT_OF(powers)) {
        return false;
    }
    uint64_t product = gbti_double_bits((double)decimal->digits * powers[place]);
    uint64_t rounded = product + ((uint64_t)1 << (dropped - 1)) + doubt;
    uint64_t bias = (uint64_t)(DBL_MAX_EXP - FLT_MAX_EXP) << (FLT_MANT_DIG - 1);
    *bits = decimal->digits > 0 ? (uint32_t)((rounded >> dropped) - bias) : 0;
    return rounded % ((uint64_t)1 << dropped) > 2 * doubt;
}

/* The bits of "inf" or "nan" at `text`, and the bytes of the word; or 0 bytes. */
static size_t gbti_scan_word(const char *text, const char *end, gbti_binary_format format,
                             uint64_t *bits) {
    static const char *const words[] = {"nan", "infinity", "inf"};
    for (size_t w = 0; w < GBTI_COUNT_OF(words); w++) {
        size_t length = 0;
        while (text + length < end && (text[length] | ' ') == words[w][length]) {
            length++;
        }
        if (words[w][length] == '\0') {
            *bits = format.infinity | (uint64_t)(w == 0) << (format.fraction_bits - 1);
            return length;
        }
    }
    return 0;
}

static size_t gbti_parse_exactly(const char *text, size_t length, gbti_binary_format format,
                                 uint64_t *magnitude, bool *negative) {
    gbti_decimal decimal;
    const char *end = gbti_scan_decimal(text, text + length, &decimal);
    *negative = decimal.negative;
    if (decimal.digit_count > 0) {
        *magnitude = gbti_round_exactly(&decimal, format);
        return (size_t)(end - text);
    }
    size_t word = gbti_scan_word(decimal.first, text + length, format, magnitude);
    return word > 0 ? (size_t)(decimal.first - text) + word : 0;
}

static size_t gbti_parse_rare_float(const char *text, size_t length, float *out) {
    const gbti_binary_format format = {FLT_MANT_DIG - 1, FLT_MIN_EXP - FLT_MANT_DIG,
                                       GBTI_INFINITY_BITS};
    uint64_t bits = 0;
    bool negative = false;
    size_t used = gbti_parse_exactly(text, length, format, &bits, &negative);
    *out = gbti_float_from_bits((uint32_t)bits | (uint32_t)negative << 31);
    return used;
}

/* Reads the number at the start of `text`. Returns the bytes used, or 0 if there is none. */
static inline size_t gbti_parse_float(const char *text, size_t length, float *out) {
    gbti_decimal decimal;
    const char *end = gbti_scan_decimal(text, text + length, &decimal);
    uint32_t bits = 0;
    if (decimal.digit_count == 0 || !gbti_round_quickly(&decimal, &bits)) {
        return gbti_parse_rare_float(text, length, out);
    }
    *out = gbti_float_from_bits(bits | (uint32_t)decimal.negative << 31);
    return (size_t)(end - text);
}

static inline size_t gbti_parse_double(const char *text, size_t length, double *out) {
    const gbti_binary_format format = {DBL_MANT_DIG - 1, DBL_MIN_EXP - DBL_MANT_DIG,
                                       (uint64_t)0x7ff << (DBL_MANT_DIG - 1)};
    uint64_t bits = 0;
    bool negative = false;
    size_t used = gbti_parse_exactly(text, length, format, &bits, &negative);
    *out = gbti_double_from_bits(bits | (uint64_t)negative << 63);
    return used;
}

/* Likewise for a whole number with or without a minus. One beyond 64 bits counts as none. */
static inline size_t gbti_parse_integer(const char *text, size_t length, int64_t *out) {
    bool negative = length > 0 && text[0] == '-';
    const char *first = text + negative;
    uint64_t magnitude = 0;
    const char *end = gbti_scan_digits(first, text + length, &magnitude);
    if (end == first || end - first > GBTI_WORD_DIGITS ||
        magnitude > (uint64_t)INT64_MAX + negative) {
        return 0;
    }
    *out = negative && magnitude > 0 ? -(int64_t)(magnitude - 1) - 1 : (int64_t)magnitude;
    return (size_t)(end - text);
}

/* ======== base/number_write.c ======== */

/* Writing a float with the fewest digits that read back as the same float. */

typedef struct gbti_digits {
    char text[12];
    int count;
    int power; /* of ten, of the first digit */
} gbti_digits;

/* The whole part of value * 2^exponent * 10^power. */
static uint64_t gbti_scale_down(uint32_t value, int exponent, int power, bool *exact) {
    gbti_big big;
    gbti_big_set(&big, value, exponent);
    gbti_big_scale(&big, power);
    uint64_t whole = gbti_big_floor(&big, 0);
    *exact = !big.inexact;
    return whole;
}

/* A float and all that rounds to it, scaled to whole numbers of ten digits or more. */
typedef struct gbti_interval {
    uint64_t low, middle, high;
    bool middle_is_exact;
    int power; /* of ten, of their last digit */
} gbti_interval;

static gbti_interval gbti_rounding_interval(uint32_t bits) {
    const uint32_t leading_bit = 1u << (FLT_MANT_DIG - 1);
    int biased = (int)(bits / leading_bit);
    uint32_t significand = bits % leading_bit + (biased > 0 ? leading_bit : 0);
    /* In quarters of the last place, since the float below a power of two is half as far away. */
    int exponent = (biased > 0 ? biased - 1 : 0) + FLT_MIN_EXP - FLT_MANT_DIG - 2;
    uint32_t below = significand == leading_bit && biased > 1 ? 1 : 2;
    bool wins_ties = significand % 2 == 0;

    gbti_interval interval;
    int scale = 4 - exponent * 301 / 1000;
    bool exact = false;
    interval.low = gbti_scale_down(4 * significand - below, exponent, scale, &exact);
    interval.low += !(exact && wins_ties);
    interval.high = gbti_scale_down(4 * significand + 2, exponent, scale, &exact);
    interval.high -= exact && !wins_ties;
    interval.middle = gbti_scale_down(4 * significand, exponent, scale, &interval.middle_is_exact);
    interval.power = -scale;
    return interval;
}

/* Of the shortest decimals that round to a finite float's magnitude, the nearest to it. */
static gbti_digits gbti_shortest_digits(float value) {
    gbti_digits digits = {"0", 1, 0};
    uint32_t bits = gbti_float_bits(value) & ~GBTI_SIGN_BIT;
    if (bits == 0) {
        return digits;
    }
    gbti_interval range = gbti_rounding_interval(bits);
    uint64_t unit = 1;
    for (; range.high / 10 >= (range.low + 9) / 10; unit *= 10) {
        range.low = (range.low + 9) / 10;
        range.high /= 10;
        range.power++;
    }
    uint64_t nearest = range.middle / unit;
    uint64_t rest = range.middle % unit;
    nearest += 2 * rest > unit || (2 * rest == unit && (!range.middle_is_exact || nearest % 2));
    nearest = nearest < range.low ? range.low : nearest;

    gbti_line line = {digits.text, digits.text + sizeof digits.text - 1};
    gbti_line_put_unsigned(&line, nearest);
    digits.count = (int)(line.next - digits.text);
    digits.power = range.power + digits.count - 1;
    return digits;
}

/* Puts the digits, the first in the place of 10^first, with the zeros and the point they need. */
static void gbti_line_put_digits(gbti_line *line, const gbti_digits *digits, int first) {
    int last = first - digits->count + 1;
    for (int place = first > 0 ? first : 0; place >= 0 || place >= last; place--) {
        if (place == -1) {
            gbti_line_put(line, '.');
        }
        bool given = place <= first && place >= last;
        gbti_line_put(line, (char)(given ? digits->text[first - place] : '0'));
    }
}

/* How to spell a float. Powers of ten from `least_plain` to `most_plain` need no exponent. */
typedef struct gbti_float_style {
    const char *nan, *infinity;
    char exponent_mark;
    int least_plain, most_plain;
} gbti_float_style;

static size_t gbti_write_styled_float(char *out, float value, const gbti_float_style *style) {
    gbti_line line = {out, out + GBT_FLOAT_TEXT_SIZE - 1};
    if (gbti_float_bits(value) & GBTI_SIGN_BIT && !gbti_is_missing(value)) {
        gbti_line_put(&line, '-');
    }
    if (gbti_is_finite(value)) {
        gbti_digits digits = gbti_shortest_digits(value);
        bool plain = digits.power >= style->least_plain && digits.power <= style->most_plain;
        gbti_line_put_digits(&line, &digits, plain ? digits.power : 0);
        if (!plain) {
            gbti_line_put(&line, style->exponent_mark);
            gbti_line_put_signed(&line, digits.power);
        }
    } else {
        gbti_line_put_text(&line, gbti_is_missing(value) ? style->nan : style->infinity, SIZE_MAX);
    }
    *line.next = '\0';
    return (size_t)(line.next - out);
}

/* `out` has GBT_FLOAT_TEXT_SIZE bytes. Returns the length, without the terminator. */
static inline size_t gbti_write_float(char *out, float value) {
    const gbti_float_style plain = {"nan", "inf", 'e', -4, 15};
    return gbti_write_styled_float(out, value, &plain);
}

GBT_API size_t gbt_format_float(float value, char *out) {
    return out ? gbti_write_float(out, value) : 0;
}

/* ======== base/float_mode.c ======== */

/* Games switch on flush-to-zero, and some programs change the rounding. Either would change a
 * model, so each thread that works for us takes the standard mode and then puts its own back. */

#if defined(__HIP_DEVICE_COMPILE__) || defined(__wasm__)

/* WebAssembly has one mode only, and a GPU compiler's device pass never runs this code. */
static inline uint64_t gbti_enter_standard_floats(void) {
    return 0;
}

static inline void gbti_restore_floats(uint64_t saved) {
    (void)saved;
}

#elif defined(__SSE2__) || defined(_M_X64)
#include <xmmintrin.h>

#define GBTI_STANDARD_MXCSR 0x1f80u /* round to nearest, keep denormals, trap on nothing */

static inline uint64_t gbti_enter_standard_floats(void) {
    unsigned saved = _mm_getcsr();
    _mm_setcsr(GBTI_STANDARD_MXCSR);
    return saved;
}

static inline void gbti_restore_floats(uint64_t saved) {
    _mm_setcsr((unsigned)saved);
}

#elif defined(__aarch64__) && defined(__GNUC__)

static inline void gbti_restore_floats(uint64_t saved) {
    __asm__ volatile("msr fpcr, %0" : : "r"(saved) : "memory");
}

static inline uint64_t gbti_enter_standard_floats(void) {
    uint64_t saved = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(saved));
    gbti_restore_floats(0);
    return saved;
}

#else
#include <fenv.h>

static inline uint64_t gbti_enter_standard_floats(void) {
    int saved = fegetround();
#ifdef FE_TONEAREST
    fesetround(FE_TONEAREST);
#endif
    return (uint64_t)saved;
}

static inline void gbti_restore_floats(uint64_t saved) {
    fesetround((int)saved);
}

#endif

/* ======== base/cpu_count.c ======== */

/* How many threads to use when the caller does not say. */

#ifdef _OPENMP
#include <omp.h>
#endif

#if defined(__linux__) && !defined(GBT_NO_STDIO)
#define GBTI_READS_CGROUPS
#include <stdio.h>

#define GBTI_LONGEST_CGROUP_PATH 1024

/* Reads the whole numbers that a file starts with. Those that it lacks stay as they are. */
static inline void gbti_read_cgroup_file(const char *folder, const char *name, long long *numbers,
                                         size_t count) {
    char text[GBTI_LONGEST_CGROUP_PATH + 32];
    FILE *file = snprintf(text, sizeof text, "%s/%s", folder, name) > 0 ? fopen(text, "r") : NULL;
    if (!file) {
        return;
    }
    char *next = fgets(text, sizeof text, file);
    for (size_t i = 0; next && i < count; i++) {
        numbers[i] = strtoll(next, &next, 10);
    }
    (void)fclose(file);
}

/* The whole processors that one group may keep busy. A quota of "max" or -1 is none. */
static inline size_t gbti_cgroup_quota(const char *folder, bool version_1) {
    long long times[2] = {0, 0}; /* the quota, and the period that it is for */
    if (version_1) {
        gbti_read_cgroup_file(folder, "cpu.cfs_quota_us", &times[0], 1);
        gbti_read_cgroup_file(folder, "cpu.cfs_period_us", &times[1], 1);
    } else {
        gbti_read_cgroup_file(folder, "cpu.max", times, 2);
    }
    if (times[0] <= 0 || times[1] <= 0) {
        return SIZE_MAX;
    }
    return gbti_max((size_t)(times[0] / times[1]), 1);
}

/* The tightest quota of a group and its ancestors. A container may see only the top of its path. */
static inline size_t gbti_cgroup_branch_quota(const char *root, const char *group, bool version_1) {
    char folder[GBTI_LONGEST_CGROUP_PATH];
    int top = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s", root, version_1 ? "/cpu" : "");
    if (top < 0 || (size_t)top + strlen(group) >= sizeof folder) {
        return SIZE_MAX;
    }
    memcpy(folder + top, group, strlen(group) + 1);
    size_t quota = SIZE_MAX;
    for (char *end = folder + strlen(folder); end; end = strrchr(folder + top, '/')) {
        *end = '\0';
        quota = gbti_min(quota, gbti_cgroup_quota(folder, version_1));
    }
    return quota;
}

static inline bool gbti_lists_cpu_controller(const char *list) {
    for (const char *name = list; (name = strstr(name, "cpu")) != NULL; name++) {
        if ((name == list || name[-1] == ',') && (name[3] == ',' || name[3] == '\0')) {
            return true;
        }
    }
    return false;
}

/* The processors that this process's quotas allow, or SIZE_MAX. `root` stands before all paths. */
static inline size_t gbti_cgroup_processors(const char *root) {
    char line[GBTI_LONGEST_CGROUP_PATH];
    FILE *file =
        snprintf(line, sizeof line, "%s/proc/self/cgroup", root) > 0 ? fopen(line, "r") : NULL;
    size_t processors = SIZE_MAX;
    if (!file) {
        return processors;
    }
    /* A line is number:controllers:group, and version 2 lists no controllers. */
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *before = strchr(line, ':');
        char *after = before ? strchr(before + 1, ':') : NULL;
        if (!after) {
            continue;
        }
        *after = '\0';
        bool version_1 = before[1] != '\0';
        if (!version_1 || gbti_lists_cpu_controller(before + 1)) {
            processors = gbti_min(processors, gbti_cgroup_branch_quota(root, after + 1, version_1));
        }
    }
    (void)fclose(file);
    return processors;
}
#endif

GBT_API int gbt_default_threads(void) {
    size_t threads = 1;
#ifdef _OPENMP
    /* OpenMP counts the affinity mask's processors, and its own maximum is OMP_NUM_THREADS. */
    if (!omp_in_parallel()) {
        threads = gbti_min((size_t)omp_get_num_procs(), (size_t)omp_get_max_threads());
    }
#endif
#ifdef GBTI_READS_CGROUPS
    if (threads > 1) {
        threads = gbti_min(threads, gbti_cgroup_processors(""));
    }
#endif
    return (int)threads;
}

/* ======== base/parallel.c ======== */

/* Runs the parallel loop on OpenMP, on the host's job system, or on the calling thread. */

#define GBTI_MOST_THREADS 1024

typedef struct gbti_loop {
    gbti_range_job job;
    void *context;
    size_t count, grain, ranges, workers;
    size_t taken; /* ranges handed out so far */
} gbti_loop;

/* A worker starts on the range of its own number, which keeps its data in the same cache from one
 * loop to the next. Then it takes what is left, so that a slow thread holds nobody up. */
static size_t gbti_next_range(gbti_loop *loop, size_t previous) {
#ifdef __GNUC__
    (void)previous;
    return __atomic_fetch_add(&loop->taken, 1, __ATOMIC_RELAXED);
#else
    return previous + loop->workers;
#endif
}

static void gbti_work_on_loop(void *context, int worker) {
    gbti_loop *loop = (gbti_loop *)context;
    uint64_t mode = gbti_enter_standard_floats();
    for (size_t range = (size_t)worker; range < loop->ranges;
         range = gbti_next_range(loop, range)) {
        size_t begin = range * loop->grain;
        size_t end = begin + gbti_min(loop->grain, loop->count - begin);
        loop->job(loop->context, begin, end, (size_t)worker);
    }
    gbti_restore_floats(mode);
}

static void gbti_run_loop(const gbti_pool *pool, size_t count, size_t grain, gbti_range_job job,
                          void *context) {
    GBT_ASSERT(grain > 0);
    size_t ranges = gbti_divide_up(count, grain);
    size_t workers = gbti_worker_count(pool, count, grain);
    gbti_loop loop = {job, context, count, grain, ranges, workers, workers};
    if (workers <= 1) {
        gbti_work_on_loop(&loop, 0);
    } else if (pool->jobs.run) {
        pool->jobs.run(pool->jobs.user, gbti_work_on_loop, &loop, (int)workers);
    } else {
        /* Always the whole team: some runtimes end and restart threads when its size changes. */
#ifdef _OPENMP
#pragma omp parallel for num_threads((int)pool->threads) schedule(static, 1)
#endif
        for (int worker = 0; worker < (int)workers; worker++) {
            gbti_work_on_loop(&loop, worker);
        }
    }
}

/* `threads` of 0 or less means the default. `jobs` may be null. */
static inline gbti_pool gbti_pool_make(int threads, const gbt_jobs *jobs) {
    gbti_pool pool = {1, {NULL, NULL}, gbti_run_loop};
    if (jobs) {
        pool.jobs = *jobs;
    }
#ifndef _OPENMP
    if (!pool.jobs.run) {
        return pool;
    }
#endif
    size_t wanted = (size_t)(threads > 0 ? threads : gbt_default_threads());
    pool.threads = gbti_min(wanted, GBTI_MOST_THREADS);
    return pool;
}

/* ======== base/simd.c ======== */

/* Which vector kernels this build has, and which of them this processor runs. */

#if defined(__x86_64__) && defined(__GNUC__) && !defined(GBT_NO_SIMD) &&                           \
    !defined(__HIP_DEVICE_COMPILE__)
#define GBTI_HAS_AVX2
#include <immintrin.h>
/* Compiles one function for AVX2 whatever the flags are. It leaves FMA out on purpose. */
#define GBTI_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#endif

static inline bool gbti_runs_avx2(void) {
#ifdef GBTI_HAS_AVX2
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}

GBT_API const char *gbt_vector_level(void) {
    return gbti_runs_avx2() ? "avx2" : "scalar";
}

static inline void gbti_prefetch(const void *address) {
#ifdef __GNUC__
    __builtin_prefetch(address);
#else
    (void)address;
#endif
}

/* Stands before a loop of a few steps, which GCC would leave rolled at -O2. */
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__) && __GNUC__ >= 8
#define GBTI_UNROLLED _Pragma("GCC unroll 8")
#else
#define GBTI_UNROLLED
#endif

/* For a function that is worth copying into each caller, whose constants then unroll its loops. */
#ifdef __GNUC__
#define GBTI_INLINED static inline __attribute__((always_inline))
#else
#define GBTI_INLINED static inline
#endif

/* ======== base/sort.c ======== */

/* A stable sort of 32-bit keys, on one thread. */

#define GBTI_FEW_KEYS 40
#define GBTI_MANY_KEYS GBTI_TUNED(2048, 100)
#define GBTI_WIDEST_DIGIT 11

typedef struct gbti_keyed {
    uint32_t *keys;
    uint32_t *payload; /* moves with the keys; may be null */
} gbti_keyed;

static inline void gbti_insertion_sort(gbti_keyed items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint32_t key = items.keys[i];
        size_t place = i;
        for (; place > 0 && items.keys[place - 1] > key; place--) {
            items.keys[place] = items.keys[place - 1];
        }
        items.keys[place] = key;
        if (items.payload) {
            uint32_t carried = items.payload[i];
            memmove(items.payload + place + 1, items.payload + place, (i - place) * sizeof carried);
            items.payload[place] = carried;
        }
    }
}

/* Orders the items by one digit. Returns false, and moves nothing, if all have the same digit. */
static inline bool gbti_sort_by_digit(gbti_keyed from, gbti_keyed to, size_t count, uint32_t shift,
                                      uint32_t mask) {
    uint32_t places[1 << GBTI_WIDEST_DIGIT];
    memset(places, 0, (mask + 1) * sizeof *places);
    for (size_t i = 0; i < count; i++) {
        places[from.keys[i] >> shift & mask]++;
    }
    if (places[from.keys[0] >> shift & mask] == count) {
        return false;
    }
    uint32_t before = 0;
    for (uint32_t digit = 0; digit <= mask; digit++) {
        uint32_t here = places[digit];
        places[digit] = before;
        before += here;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t key = from.keys[i];
        uint32_t place = places[key >> shift & mask]++;
        to.keys[place] = key;
        if (from.payload) {
            to.payload[place] = from.payload[i];
        }
    }
    return true;
}

/* Sorts fewer than 2^32 items in ascending order. `spare` has room for as many. */
static inline void gbti_sort_keys(gbti_keyed items, gbti_keyed spare, size_t count) {
    if (count <= GBTI_FEW_KEYS) {
        gbti_insertion_sort(items, count);
        return;
    }
    uint32_t digit_bits = count < GBTI_MANY_KEYS ? 8 : GBTI_WIDEST_DIGIT;
    gbti_keyed from = items;
    gbti_keyed to = {spare.keys, items.payload ? spare.payload : NULL};
    for (uint32_t shift = 0; shift < 32; shift += digit_bits) {
        if (gbti_sort_by_digit(from, to, count, shift, (1u << digit_bits) - 1)) {
            gbti_keyed emptied = from;
            from = to;
            to = emptied;
        }
    }
    if (from.keys != items.keys) {
        memcpy(items.keys, from.keys, count * sizeof *items.keys);
        if (items.payload) {
            memcpy(items.payload, from.payload, count * sizeof *items.payload);
        }
    }
}

/* ======== rules/metric_names.c ======== */

/* From the name of a metric, such as "ndcg@5-", to the metric. */

static gbt_status gbti_find_metric(const char *name, size_t length, int *kind, gbt_error *error) {
    gbti_suggestion suggestion = {name, NULL, SIZE_MAX};
    for (*kind = 0; *kind < GBTI_METRIC_COUNT; ++*kind) {
        const char *known = gbti_metric_row_of(*kind)->name;
        if (gbti_span_is(name, length, known)) {
            return GBT_OK;
        }
        gbti_suggest(&suggestion, known);
    }
    gbti_fail(error, GBT_ERROR_PARAMETER, "unknown eval_metric '%s'; did you mean '%s'?", name,
              suggestion.nearest);
    return GBT_ERROR_PARAMETER;
}

/* Reads what follows the name proper: nothing, or '@' and a number. Returns null, or else what the
 * metric takes. */
static const char *gbti_read_suffix(const char *text, size_t length, gbti_metric *metric) {
    bool given = length > 0;
    double value = 0;
    if (given && (length == 1 || gbti_parse_double(text + 1, length - 1, &value) != length - 1 ||
                  !gbti_is_finite((float)value))) {
        return "only a number after '@'";
    }
    metric->setting = (float)value;
    switch (gbti_metric_row_of(metric->kind)->suffix) {
    case GBTI_SUFFIX_THRESHOLD:
        metric->setting = given ? metric->setting : 0.5f;
        return NULL;
    case GBTI_SUFFIX_POWER:
        return metric->setting >= 1 && metric->setting < 2
                   ? NULL
                   : "a power from 1 to below 2, such as @1.5";
    case GBTI_SUFFIX_SHARE:
        return given && value >= 0 && value <= 1 ? NULL : "a share from 0 to 1, such as @0.15";
    case GBTI_SUFFIX_RANKS:
        value = given ? value : GBTI_USUAL_TOP;
        metric->top = value >= 1 && value <= UINT32_MAX ? (uint32_t)value : 0;
        return metric->top > 0 && metric->top == value ? NULL
                                                       : "a whole number of ranks, such as @10";
    default:
        return given ? "nothing after its name" : NULL;
    }
}

/* Why the metric cannot score the objective, or null. */
static const char *gbti_metric_misfit(const gbti_metric_row *row, const gbti_task *task) {
    bool multiclass = gbti_objective_of(task->objective)->multiclass;
    if (row->labels == GBTI_LABELS_CLASS && !multiclass) {
        return "is not multi-class";
    }
    if (multiclass && row->labels != GBTI_LABELS_CLASS && row->shape != GBTI_OVER_CURVES) {
        return "is multi-class; try mlogloss or merror";
    }
    if (row->shape != GBTI_OVER_ROWS && row->shape != GBTI_OVER_RISKS &&
        task->objective == GBTI_COX) {
        return "has times for labels";
    }
    bool of_labels = row->shape == GBTI_OVER_CURVES && !gbti_has_output_per_alpha(task->objective);
    if (row->shape != GBTI_OVER_ROWS && !of_labels && task->outputs > 1) {
        return "has several outputs here";
    }
    return NULL;
}

static gbt_status gbti_check_metric_suits(const gbti_metric *metric, const gbti_task *task,
                                          gbt_error *error) {
    const gbti_metric_row *row = gbti_metric_row_of(metric->kind);
    if (row->objective != GBTI_ANY_OBJECTIVE && row->objective != task->objective) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "eval_metric %s needs objective=%s",
                         metric->name, gbti_objective_of(row->objective)->name);
    }
    const char *misfit = gbti_metric_misfit(row, task);
    if (misfit) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "eval_metric %s does not suit %s, which %s",
                         metric->name, gbti_objective_of(task->objective)->name, misfit);
    }
    return GBT_OK;
}

/* With a null `task` it checks the name alone. */
static inline gbt_status gbti_metric_parse(const char *name, const gbti_task *task,
                                           gbti_metric *metric, gbt_error *error) {
    memset(metric, 0, sizeof *metric);
    size_t length = strlen(name);
    if (length >= sizeof metric->name) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "eval_metric '%s' is too long", name);
    }
    memcpy(metric->name, name, length);
    metric->empty_is_zero = length > 0 && name[length - 1] == '-';
    length -= metric->empty_is_zero;
    size_t stem = gbti_min(strcspn(name, "@"), length);
    GBTI_TRY(gbti_find_metric(name, stem, &metric->kind, error));
    const gbti_metric_row *row = gbti_metric_row_of(metric->kind);
    metric->maximised = row->maximised;
    const char *wanted = metric->empty_is_zero && row->suffix != GBTI_SUFFIX_RANKS
                             ? "no '-' at its end"
                             : gbti_read_suffix(name + stem, length - stem, metric);
    if (wanted) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "eval_metric '%s' is wrong: %s takes %s", name,
                         row->name, wanted);
    }
    return task ? gbti_check_metric_suits(metric, task, error) : GBT_OK;
}

/* The objective's own metric. Drawn pairs come from all ranks, and so their metric sees all. */
static inline gbt_status gbti_default_metric(const gbti_task *task, gbti_metric *metric,
                                             gbt_error *error) {
    const gbti_objective *objective = gbti_objective_of(task->objective);
    bool ranks = objective->shape == GBTI_BY_PAIRS;
    char suffix[GBT_FLOAT_TEXT_SIZE + 1] = "";
    if (task->objective == GBTI_TWEEDIE) {
        suffix[0] = '@';
        gbt_format_float(task->tweedie_variance_power, suffix + 1);
    } else if (ranks && task->pair_method == GBTI_PAIRS_TOPK) {
        gbti_format(suffix, sizeof suffix, "@%u", gbti_pairs_per_sample(task));
    }
    char name[sizeof metric->name];
    gbti_format(name, sizeof name, "%s%s", objective->default_metric, suffix);
    GBTI_TRY(gbti_metric_parse(name, task, metric, error));
    if (ranks && task->pair_method == GBTI_PAIRS_MEAN) {
        metric->top = UINT32_MAX;
    }
    return GBT_OK;
}

/* ======== rules/self_check.c ======== */

/* gbt_self_check. A header does not own the compiler's flags, so it tries the arithmetic out. The
 * operands are volatile to keep the compiler from working the answers out beforehand. */

/* 16 and 32 only add how half-precision floats are evaluated. */
#if FLT_EVAL_METHOD == 0 || FLT_EVAL_METHOD == 16 || FLT_EVAL_METHOD == 32
#define GBTI_EXCESS_PRECISION false
#else
#define GBTI_EXCESS_PRECISION true
#endif

static bool gbti_fuses_products(void) {
    volatile double factor = 1 + 0x1p-30;
    volatile double rounded_square = 1 + 0x1p-29;
    volatile float narrow_factor = 1 + 0x1p-13f;
    volatile float narrow_square = 1 + 0x1p-12f;
    return gbti_mul(factor, factor) - rounded_square != 0 ||
           gbti_mulf(narrow_factor, narrow_factor) - narrow_square != 0;
}

static bool gbti_rewrites_arithmetic(void) {
#if defined(__FAST_MATH__) || defined(_M_FP_FAST) || defined(__ASSOCIATIVE_MATH__) ||              \
    defined(__RECIPROCAL_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
    return true;
#else
    volatile double three = 3;
    double absorbed = three + 0x1p60;
    double tenth = three / 10;
    return absorbed - 0x1p60 != 0 || gbti_double_bits(tenth) != gbti_double_bits(0.3);
#endif
}

static const char *gbti_arithmetic_fault(void) {
    if (GBTI_EXCESS_PRECISION) {
        return "keeps excess precision; compile gbt.h with -msse2 -mfpmath=sse on x86, or with "
               "-std=gnu11 on s390x";
    }
    if (gbti_rewrites_arithmetic()) {
        return "rewrites arithmetic; compile gbt.h without -ffast-math or its parts";
    }
    if (gbti_fuses_products()) {
        return "fuses multiplies with adds; compile gbt.h with -ffp-contract=off";
    }
    return NULL;
}

GBT_API gbt_status gbt_self_check(gbt_error *error) {
    gbti_clear_error(error);
    uint64_t mode = gbti_enter_standard_floats();
    const char *fault = gbti_arithmetic_fault();
    gbti_restore_floats(mode);
    if (fault) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "models will differ from other builds', since this one %s", fault);
    }
    return GBT_OK;
}

/* ======== data/layouts.c ======== */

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

/* ======== data/convert.c ======== */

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

/* ======== data/sparse.c ======== */

/* Reading sparse matrices. A line is a row of a CSR matrix, or a column of a CSC one. */

static inline bool gbti_is_sparse(const gbt_matrix *x) {
    return x->layout == GBT_LAYOUT_CSR || x->layout == GBT_LAYOUT_CSC;
}

static inline size_t gbti_line_count(const gbt_matrix *x) {
    return x->layout == GBT_LAYOUT_CSR ? x->rows : x->columns;
}

static inline size_t gbti_line_length(const gbt_matrix *x) {
    return x->layout == GBT_LAYOUT_CSR ? x->columns : x->rows;
}

/* The number of a line's first entry; `line` may be the one after the last. */
static inline size_t gbti_line_start(const gbt_matrix *x, size_t line) {
    return (size_t)gbti_load_integer(x->starts, x->start_type, line);
}

static inline size_t gbti_entry_index(const gbt_matrix *x, size_t entry) {
    return (size_t)gbti_load_integer(x->indices, x->index_type, entry);
}

/* NaN for an entry that is stored but means missing. */
static inline float gbti_entry_value(const gbt_matrix *x, size_t entry) {
    const char *place = (const char *)x->values + entry * gbti_type_size(x->type);
    return gbti_load_float(place, x->type, x->missing);
}

/* The entries stored in `count` lines from `first` on, with any that mean missing. */
static inline size_t gbti_count_entries(const gbt_matrix *x, size_t first, size_t count) {
    return count > 0 ? gbti_line_start(x, first + count) - gbti_line_start(x, first) : 0;
}

static gbt_status gbti_check_line(const gbt_matrix *x, size_t line, gbt_error *error) {
    const char *noun = x->layout == GBT_LAYOUT_CSR ? "row" : "column";
    int64_t start = gbti_load_integer(x->starts, x->start_type, line);
    int64_t end = gbti_load_integer(x->starts, x->start_type, line + 1);
    if (start < 0 || end < start || (uint64_t)(end - start) > gbti_line_length(x)) {
        return gbti_fail(error, GBT_ERROR_DATA, "sparse %s %zu runs from entry %lld to %lld", noun,
                         line, (long long)start, (long long)end);
    }
    if (end > start) {
        GBTI_TRY(gbti_require(x->indices, "the matrix's indices pointer", error));
        GBTI_TRY(gbti_require(x->values, "the matrix's values pointer", error));
    }
    int64_t previous = -1;
    for (size_t entry = (size_t)start; entry < (size_t)end; entry++) {
        int64_t index = gbti_load_integer(x->indices, x->index_type, entry);
        if ((uint64_t)index >= gbti_line_length(x)) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "sparse %s %zu has index %lld, not one below %zu", noun, line,
                             (long long)index, gbti_line_length(x));
        }
        if (index <= previous) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "sparse %s %zu has index %lld after %lld; sort the indices and merge "
                             "repeats, as SciPy's sum_duplicates does",
                             noun, line, (long long)index, (long long)previous);
        }
        previous = index;
    }
    return GBT_OK;
}

static gbt_status gbti_check_sparse(const gbt_matrix *x, gbt_error *error) {
    GBTI_TRY(gbti_require(x->starts, "the matrix's starts pointer", error));
    if (!gbti_is_integer_type(x->start_type) || !gbti_is_integer_type(x->index_type)) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "a sparse matrix's starts and indices must be of integer types");
    }
    for (size_t line = 0; line < gbti_line_count(x); line++) {
        GBTI_TRY(gbti_check_line(x, line, error));
    }
    return GBT_OK;
}

/* A line's first entry with an index of at least `index`, or the end of the line. */
static inline size_t gbti_seek_entry(const gbt_matrix *x, size_t line, size_t index) {
    size_t low = gbti_line_start(x, line);
    size_t high = index > 0 ? gbti_line_start(x, line + 1) : low;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (gbti_entry_index(x, middle) < index) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Writes those of a line's entries that fall in a run, which starts at index `first`. */
static void gbti_scatter_line(const gbt_matrix *x, size_t line, size_t first, gbti_run to) {
    size_t end = gbti_line_start(x, line + 1);
    for (size_t entry = gbti_seek_entry(x, line, first); entry < end; entry++) {
        size_t place = gbti_entry_index(x, entry) - first;
        if (place >= to.count) {
            return;
        }
        to.out[place * to.stride] = gbti_entry_value(x, entry);
    }
}

static void gbti_copy_sparse_window(const gbt_matrix *x, gbti_window window, float *out) {
    for (size_t i = 0; i < window.rows * window.columns; i++) {
        out[i] = gbti_nan();
    }
    if (x->layout == GBT_LAYOUT_CSR) {
        for (size_t i = 0; i < window.rows; i++) {
            gbti_run row = {out + i * window.columns, window.columns, 1};
            gbti_scatter_line(x, window.first_row + i, window.first_column, row);
        }
    } else if (window.rows > 0) {
        for (size_t i = 0; i < window.columns; i++) {
            gbti_run column = {out + i, window.rows, window.columns};
            gbti_scatter_line(x, window.first_column + i, window.first_row, column);
        }
    }
}

/* Copies the entries that are present in one line, and returns how many. */
static inline size_t gbti_copy_line(const gbt_matrix *x, size_t line, uint32_t *indices,
                                    float *values) {
    size_t count = 0;
    size_t end = gbti_line_start(x, line + 1);
    for (size_t entry = gbti_line_start(x, line); entry < end; entry++) {
        indices[count] = (uint32_t)gbti_entry_index(x, entry);
        values[count] = gbti_entry_value(x, entry);
        count += !gbti_is_missing(values[count]);
    }
    return count;
}

/* The arrays of a sparse matrix that the library makes. */
typedef struct gbti_own_sparse {
    uint64_t *starts;
    uint32_t *indices;
    float *values;
} gbti_own_sparse;

/* All zeroed. */
static gbt_status gbti_take_sparse(gbti_heap *heap, size_t lines, size_t entries,
                                   gbti_own_sparse *own, gbt_error *error) {
    memset(own, 0, sizeof *own);
    GBTI_TRY(GBTI_TAKE(heap, own->starts, lines + 1, error));
    GBTI_TRY(GBTI_TAKE(heap, own->indices, entries, error));
    return GBTI_TAKE(heap, own->values, entries, error);
}

static gbt_sparse gbti_sparse_arrays(gbti_own_sparse own) {
    gbt_sparse arrays = {own.starts, GBT_U64, own.indices, GBT_U32, own.values, GBT_F32};
    return arrays;
}

/* Makes `out`, which may be `x`, the same table in the other sparse layout, on `heap`. */
static gbt_status gbti_transpose(gbti_heap *heap, const gbt_matrix *x, gbt_matrix *out,
                                 gbt_error *error) {
    size_t lines = gbti_line_count(x);
    size_t count = gbti_count_entries(x, 0, lines);
    gbti_own_sparse own;
    GBTI_TRY(gbti_take_sparse(heap, gbti_line_length(x) + 1, count, &own, error));
    uint64_t *starts = own.starts;
    /* Counted two places on, each start moves into its own place as its line is filled. */
    for (size_t i = 0; i < count; i++) {
        starts[gbti_entry_index(x, gbti_line_start(x, 0) + i) + 2]++;
    }
    for (size_t i = 0; i < gbti_line_length(x); i++) {
        starts[i + 2] += starts[i + 1];
    }
    uint64_t mode = gbti_enter_standard_floats();
    for (size_t line = 0; count > 0 && line < lines; line++) {
        size_t end = gbti_line_start(x, line + 1);
        for (size_t entry = gbti_line_start(x, line); entry < end; entry++) {
            size_t place = (size_t)starts[gbti_entry_index(x, entry) + 1]++;
            own.indices[place] = (uint32_t)line;
            own.values[place] = gbti_entry_value(x, entry);
        }
    }
    gbti_restore_floats(mode);
    gbt_sparse arrays = gbti_sparse_arrays(own);
    *out = x->layout == GBT_LAYOUT_CSR ? gbt_csc(arrays, x->rows, x->columns)
                                       : gbt_csr(arrays, x->rows, x->columns);
    return GBT_OK;
}

/* ======== data/batches.c ======== */

/* Reading GBT_LAYOUT_ARROW: batches of rows, each a list of columns with nulls and dictionaries. */

typedef struct gbti_batch_column {
    gbt_column column;     /* from the batch's first row on; the stride is the type's size */
    const uint8_t *filled; /* a bit for each row that is not null; null if all are */
    size_t first_bit;
    const float *codes; /* if not null, the values are indices into this */
} gbti_batch_column;

/* What the matrix's `values` points to. */
typedef struct gbti_batches {
    size_t *ends;               /* the rows up to and including each batch */
    gbti_batch_column *columns; /* batches x columns */
    size_t count;
} gbti_batches;

static inline bool gbti_bitmap_has(const uint8_t *bitmap, size_t bit) {
    return (bitmap[bit / 8] >> (bit % 8)) & 1;
}

static inline bool gbti_batch_is_filled(const gbti_batch_column *from, size_t row) {
    return !from->filled || gbti_bitmap_has(from->filled, from->first_bit + row);
}

static void gbti_read_batch_column(const gbti_batch_column *from, size_t first, double missing,
                                   gbti_run to) {
    gbt_column column = gbti_column_from(from->column, first);
    if (!from->codes) {
        gbti_convert(column, missing, to);
    }
    for (size_t i = 0; (from->filled || from->codes) && i < to.count; i++) {
        if (!gbti_batch_is_filled(from, first + i)) {
            to.out[i * to.stride] = gbti_nan();
        } else if (from->codes) {
            to.out[i * to.stride] = from->codes[gbti_load_integer(column.values, column.type, i)];
        }
    }
}

static size_t gbti_batch_of_row(const gbti_batches *batches, size_t row) {
    size_t low = 0;
    for (size_t high = batches->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (batches->ends[middle] <= row) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void gbti_copy_batches_window(const gbt_matrix *x, gbti_window window, float *out) {
    const gbti_batches *batches = (const gbti_batches *)x->values;
    size_t row = window.first_row;
    size_t end = row + window.rows;
    while (row < end) {
        size_t batch = gbti_batch_of_row(batches, row);
        size_t first = row - (batch > 0 ? batches->ends[batch - 1] : 0);
        size_t count = gbti_min(end, batches->ends[batch]) - row;
        const gbti_batch_column *columns = batches->columns + batch * x->columns;
        for (size_t i = 0; i < window.columns; i++) {
            gbti_run to = {out + i, count, window.columns};
            gbti_read_batch_column(&columns[window.first_column + i], first, x->missing, to);
        }
        out += count * window.columns;
        row += count;
    }
}

/* ======== data/matrix.c ======== */

/* Checking a matrix, and reading its values as floats. */

/* Rows are numbered in 32 bits, and a node keeps three flags beside its feature. */
#define GBTI_MOST_ROWS 0x7fffffffu
#define GBTI_MOST_COLUMNS GBTI_FEATURE_MASK

static gbt_status gbti_check_column_list(const gbt_matrix *x, gbt_error *error) {
    GBTI_TRY(gbti_require(x->column_list, "the matrix's list of columns", error));
    for (size_t i = 0; i < x->columns; i++) {
        const gbt_column *column = &x->column_list[i];
        if (!column->values || !gbti_is_type(column->type)) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT, "column %zu of the matrix has %s", i,
                             column->values ? "no gbt_type" : "a null pointer for its values");
        }
    }
    return GBT_OK;
}

/* It takes no time for a dense matrix, and one pass over the indices of a sparse one. */
static gbt_status gbti_matrix_check(const gbt_matrix *x, gbt_error *error) {
    if (x->columns == 0 || x->columns > GBTI_MOST_COLUMNS) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the matrix has %zu columns; it needs 1 to %u",
                         x->columns, GBTI_MOST_COLUMNS);
    }
    if ((unsigned)x->layout > GBT_LAYOUT_ARROW || !gbti_is_type(x->type)) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "the matrix's layout or type is not a known one");
    }
    if (x->rows == 0) {
        return GBT_OK;
    }
    if (gbti_is_sparse(x)) {
        return gbti_check_sparse(x, error);
    }
    return x->layout == GBT_LAYOUT_COLUMNS
               ? gbti_check_column_list(x, error)
               : gbti_require(x->values, "the matrix's values pointer", error);
}

/* Reading down the columns, this many rows at a time keeps the rows being written in the cache. */
#define GBTI_CONVERTED_ROWS GBTI_TUNED(128, 3)

static gbt_column gbti_matrix_column(const gbt_matrix *x, size_t index) {
    if (x->layout == GBT_LAYOUT_COLUMNS) {
        return x->column_list[index];
    }
    gbt_column column = {(const char *)x->values + (ptrdiff_t)index * x->column_stride, x->type,
                         x->row_stride};
    return column;
}

static void gbti_convert_by_columns(const gbt_matrix *x, gbti_window window, float *out) {
    for (size_t done = 0; done < window.rows; done += GBTI_CONVERTED_ROWS) {
        for (size_t i = 0; i < window.columns; i++) {
            gbt_column column = gbti_matrix_column(x, window.first_column + i);
            gbti_run to = {out + done * window.columns + i,
                           gbti_min(GBTI_CONVERTED_ROWS, window.rows - done), window.columns};
            gbti_convert(gbti_column_from(column, window.first_row + done), x->missing, to);
        }
    }
}

static void gbti_convert_by_rows(const gbt_matrix *x, gbti_window window, float *out) {
    gbt_column first = gbti_matrix_column(x, window.first_column);
    for (size_t i = 0; i < window.rows; i++) {
        gbt_column row = gbti_column_from(first, window.first_row + i);
        row.stride = x->column_stride;
        gbti_run to = {out + i * window.columns, window.columns, 1};
        gbti_convert(row, x->missing, to);
    }
}

static void gbti_convert_window(const gbt_matrix *x, gbti_window window, float *out) {
    if (gbti_is_sparse(x)) {
        gbti_copy_sparse_window(x, window, out);
    } else if (x->layout == GBT_LAYOUT_ARROW) {
        gbti_copy_batches_window(x, window, out);
    } else if (x->layout == GBT_LAYOUT_DENSE && llabs(x->column_stride) <= llabs(x->row_stride)) {
        gbti_convert_by_rows(x, window, out);
    } else {
        gbti_convert_by_columns(x, window, out);
    }
}

/* Whether the rows can be used where they lie, as arrays of floats with NaN for missing. */
static inline bool gbti_is_plain(const gbt_matrix *x) {
    size_t misalignment = ((uintptr_t)x->values | (size_t)x->row_stride) % sizeof(float);
    return x->layout == GBT_LAYOUT_DENSE && x->type == GBT_F32 && misalignment == 0 &&
           x->column_stride == (ptrdiff_t)sizeof(float) && x->row_stride >= 0 &&
           gbti_is_missing((float)x->missing);
}

/* Floats with NaN for missing; row r starts at values + r * stride. */
typedef struct gbti_tile {
    const float *values;
    size_t stride;
} gbti_tile;

/* Points into the matrix where it holds plain floats, and else converts the window into `scratch`,
 * which has room for it. Converting rounds, so it needs the standard floating-point mode. */
static inline gbti_tile gbti_matrix_tile(const gbt_matrix *x, gbti_window window, float *scratch) {
    gbti_tile tile = {scratch, window.columns};
    if (gbti_is_plain(x)) {
        tile.stride = (size_t)x->row_stride / sizeof(float);
        tile.values =
            (const float *)x->values + window.first_row * tile.stride + window.first_column;
    } else {
        gbti_convert_window(x, window, scratch);
    }
    return tile;
}

static inline void gbti_matrix_copy_window(const gbt_matrix *x, gbti_window window, float *out) {
    gbti_tile tile = gbti_matrix_tile(x, window, out);
    for (size_t row = 0; tile.values != out && row < window.rows; row++) {
        memcpy(out + row * window.columns, tile.values + row * tile.stride,
               window.columns * sizeof(float));
    }
}

static inline void gbti_matrix_copy_rows(const gbt_matrix *x, size_t first, size_t count,
                                         float *out) {
    gbti_window window = {first, count, 0, x->columns};
    gbti_matrix_copy_window(x, window, out);
}

/* The present values of one row, with room for a whole row. */
typedef struct gbti_row_entries {
    uint32_t *columns;
    float *values;
} gbti_row_entries;

static inline gbt_status gbti_take_row_entries(gbti_heap *heap, size_t columns,
                                               gbti_row_entries *entries, gbt_error *error) {
    GBTI_TRY(GBTI_TAKE(heap, entries->columns, columns, error));
    return GBTI_TAKE(heap, entries->values, columns, error);
}

/* Returns how many there are. */
static inline size_t gbti_matrix_row_entries(const gbt_matrix *x, size_t row,
                                             gbti_row_entries out) {
    if (x->layout == GBT_LAYOUT_CSR) {
        return gbti_copy_line(x, row, out.columns, out.values);
    }
    gbti_matrix_copy_rows(x, row, 1, out.values);
    size_t count = 0;
    for (uint32_t column = 0; column < x->columns; column++) {
        out.columns[count] = column;
        out.values[count] = out.values[column];
        count += !gbti_is_missing(out.values[column]);
    }
    return count;
}

/* ======== data/schema.h ======== */

/* The names and kinds of a table's features and classes, which a model takes over from its data. */

typedef struct gbti_schema {
    size_t feature_count;
    gbt_feature *features; /* null when all are unnamed numbers */
    const char *const *classes;
    size_t class_count;
    /* Per feature, its type in the data frame that a peer trained on, which only model files need
     * (formats/xgboost_names.c). Null for floats and text categories. */
    const uint8_t *frame_types;
} gbti_schema;

static inline gbt_feature gbti_schema_feature(const gbti_schema *schema, size_t index) {
    gbt_feature plain;
    memset(&plain, 0, sizeof plain);
    return schema->features && index < schema->feature_count ? schema->features[index] : plain;
}

static inline bool gbti_schema_is_named(const gbti_schema *schema) {
    return schema->features && schema->features[0].name;
}

/* ======== data/schema.c ======== */

/* Checking and copying a schema. */

typedef struct gbti_feature_label {
    char text[96];
} gbti_feature_label;

/* How a message speaks of a feature: `column 2 ("age")`. */
static inline gbti_feature_label gbti_label_feature(const gbti_schema *schema, size_t index) {
    gbti_feature_label label;
    const char *name = gbti_schema_feature(schema, index).name;
    if (name) {
        gbti_format(label.text, sizeof label.text, "column %zu (\"%.*s\")", index, 60, name);
    } else {
        gbti_format(label.text, sizeof label.text, "column %zu", index);
    }
    return label;
}

static int gbti_compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Names must exist and differ, or a look-up by name would be a guess. Sorts `names`. */
static gbt_status gbti_check_sortable_names(const char **names, size_t count, const char *what,
                                            gbt_error *error) {
    for (size_t i = 0; i < count; i++) {
        if (!names[i]) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT, "%s: number %zu has no name", what, i);
        }
    }
    qsort(names, count, sizeof *names, gbti_compare_texts);
    for (size_t i = 1; i < count; i++) {
        if (gbti_same_text(names[i - 1], names[i])) {
            return gbti_fail(error, GBT_ERROR_DATA, "%s: \"%s\" stands twice", what, names[i]);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_copy_names(gbti_heap *heap, const char *const **names, size_t count,
                                  const char *what, gbt_error *error) {
    if (count == 0) {
        *names = NULL;
        return GBT_OK;
    }
    GBTI_TRY(gbti_require(*names, what, error));
    const char **sorted = GBTI_NEW_COPY(heap, const char *, *names, count);
    if (!sorted) {
        return gbti_out_of_memory(heap, error);
    }
    GBTI_TRY(gbti_check_sortable_names(sorted, count, what, error));
    gbti_free(heap, (void *)sorted);
    *names = gbti_copy_texts(heap, *names, count);
    return *names ? GBT_OK : gbti_out_of_memory(heap, error);
}

static gbt_status gbti_copy_feature_names(gbti_heap *heap, gbti_schema *schema, gbt_error *error) {
    const char **given = GBTI_NEW(heap, const char *, schema->feature_count);
    if (!given) {
        return gbti_out_of_memory(heap, error);
    }
    bool any = false;
    for (size_t i = 0; i < schema->feature_count; i++) {
        given[i] = schema->features[i].name;
        any = any || given[i];
    }
    const char *const *names = given;
    if (any) {
        GBTI_TRY(gbti_copy_names(heap, &names, schema->feature_count, "the features", error));
    }
    for (size_t i = 0; i < schema->feature_count; i++) {
        schema->features[i].name = names[i];
    }
    gbti_free(heap, (void *)given);
    return GBT_OK;
}

static gbt_status gbti_copy_categories(gbti_heap *heap, gbti_schema *schema, size_t index,
                                       gbt_error *error) {
    gbt_feature *feature = &schema->features[index];
    gbti_feature_label label = gbti_label_feature(schema, index);
    if (feature->kind != GBT_CATEGORICAL && feature->category_count > 0) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "%s has categories, but its kind is not GBT_CATEGORICAL", label.text);
    }
    char what[128];
    gbti_format(what, sizeof what, "the categories of %s", label.text);
    return gbti_copy_names(heap, &feature->categories, feature->category_count, what, error);
}

/* Checks a schema whose pointers are borrowed, and replaces them with copies on `heap`. */
static gbt_status gbti_schema_own(gbti_heap *heap, gbti_schema *schema, gbt_error *error) {
    GBTI_TRY(gbti_copy_names(heap, &schema->classes, schema->class_count, "the classes", error));
    if (!schema->features) {
        return GBT_OK;
    }
    schema->features = GBTI_NEW_COPY(heap, gbt_feature, schema->features, schema->feature_count);
    if (!schema->features) {
        return gbti_out_of_memory(heap, error);
    }
    if (schema->frame_types) {
        schema->frame_types =
            GBTI_NEW_COPY(heap, uint8_t, schema->frame_types, schema->feature_count);
        if (!schema->frame_types) {
            return gbti_out_of_memory(heap, error);
        }
    }
    GBTI_TRY(gbti_copy_feature_names(heap, schema, error));
    for (size_t i = 0; i < schema->feature_count; i++) {
        GBTI_TRY(gbti_copy_categories(heap, schema, i, error));
    }
    return GBT_OK;
}

/* ======== data/queries.c ======== */

/* Turning a query id per row into runs of rows. */

/* A row with what it is sorted by. */
typedef struct gbti_ranked_row {
    uint64_t key;
    uint32_t row;
} gbti_ranked_row;

static int gbti_compare_ranked_rows(const void *first, const void *second) {
    const gbti_ranked_row *a = (const gbti_ranked_row *)first;
    const gbti_ranked_row *b = (const gbti_ranked_row *)second;
    if (a->key != b->key) {
        return a->key < b->key ? -1 : 1;
    }
    return (a->row > b->row) - (a->row < b->row);
}

static gbt_status gbti_check_queries_are_whole(gbti_heap *heap, const gbti_truth *truth,
                                               const int64_t *ids, gbt_error *error) {
    gbti_ranked_row *runs = GBTI_NEW(heap, gbti_ranked_row, truth->queries);
    if (!runs) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t i = 0; i < truth->queries; i++) {
        runs[i].row = truth->query_starts[i];
        runs[i].key = (uint64_t)ids[runs[i].row];
    }
    qsort(runs, truth->queries, sizeof *runs, gbti_compare_ranked_rows);
    for (size_t i = 1; i < truth->queries; i++) {
        if (runs[i].key == runs[i - 1].key) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "row %u returns to query %lld, which began at row %u; a query's rows "
                             "must stand together",
                             runs[i].row, (long long)ids[runs[i].row], runs[i - 1].row);
        }
    }
    gbti_free(heap, runs);
    return GBT_OK;
}

static gbt_status gbti_find_queries(gbti_heap *heap, gbti_truth *truth, const int64_t *ids,
                                    gbt_error *error) {
    if (!ids) {
        return GBT_OK;
    }
    uint32_t *starts = NULL;
    for (size_t row = 0; row < truth->rows; row++) {
        if (row == 0 || ids[row] != ids[row - 1]) {
            GBTI_TRY(GBTI_RESERVE(heap, starts, truth->queries + 2, error));
            starts[truth->queries++] = (uint32_t)row;
            starts[truth->queries] = (uint32_t)truth->rows;
        } else if (gbti_row_weight(truth, row) != gbti_row_weight(truth, row - 1)) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "row %zu has another weight than the rows before it in query %lld; "
                             "a weight belongs to a whole query",
                             row, (long long)ids[row]);
        }
    }
    truth->query_starts = starts;
    return gbti_check_queries_are_whole(heap, truth, ids, error);
}

/* ======== data/data.c ======== */

/* gbt_data: a borrowed matrix, and checked copies of all that goes with it. */

struct gbt_data {
    gbti_heap heap;
    gbti_schema schema;
    gbti_set set;
    size_t base_margin_columns;
    const float *feature_weights; /* or null */
};

/* Copies `rows` x `columns` finite floats, reading -0 as 0. Null stays null. */
static gbt_status gbti_copy_finite(gbti_heap *heap, const float **values, size_t rows,
                                   size_t columns, const char *what, gbt_error *error) {
    const float *given = *values;
    if (!given) {
        return GBT_OK;
    }
    float *copy = columns <= SIZE_MAX / rows ? GBTI_NEW(heap, float, rows *columns)
                                             : GBTI_NEW(heap, float, SIZE_MAX);
    if (!copy) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t i = 0; i < rows * columns; i++) {
        if (!gbti_is_finite(given[i])) {
            return gbti_fail(error, GBT_ERROR_DATA, "%s %zu is %g; it must be finite", what,
                             i / columns, given[i]);
        }
        copy[i] = gbti_float_bits(given[i]) == GBTI_SIGN_BIT ? 0 : given[i];
    }
    *values = copy;
    return GBT_OK;
}

static gbt_status gbti_copy_weights(gbti_heap *heap, const float **weights, size_t count,
                                    const char *what, gbt_error *error) {
    GBTI_TRY(gbti_copy_finite(heap, weights, count, 1, what, error));
    bool any = !*weights;
    for (size_t i = 0; *weights && i < count; i++) {
        uint32_t bits = gbti_float_bits((*weights)[i]);
        if (bits & GBTI_SIGN_BIT) {
            return gbti_fail(error, GBT_ERROR_DATA, "%s %zu is %g; it cannot be negative", what, i,
                             (*weights)[i]);
        }
        any = any || bits != 0;
    }
    if (!any) {
        return gbti_fail(error, GBT_ERROR_DATA, "%s 0 is 0, and so are all the others", what);
    }
    return GBT_OK;
}

/* An upper bound may be infinite. */
static gbt_status gbti_copy_upper_bounds(gbti_heap *heap, gbti_truth *truth, const float *bounds,
                                         gbt_error *error) {
    if (!bounds) {
        return GBT_OK;
    }
    for (size_t row = 0; row < truth->rows; row++) {
        float lower = gbti_row_labels(truth, row)[0];
        if (gbti_is_missing(bounds[row]) || gbti_sort_key(bounds[row]) < gbti_sort_key(lower)) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "the upper bound of row %zu is %g; it must be at least its label, %g",
                             row, bounds[row], lower);
        }
    }
    truth->label_upper = GBTI_NEW_COPY(heap, float, bounds, truth->rows);
    return truth->label_upper ? GBT_OK : gbti_out_of_memory(heap, error);
}

static gbt_status gbti_data_fill(gbt_data *data, const gbt_data_options *options,
                                 gbt_error *error) {
    gbti_heap *heap = &data->heap;
    gbti_truth *truth = &data->set.truth;
    truth->label_columns = gbti_max(options->label_columns, 1);
    truth->weights = options->weights;
    if (data->set.x.layout == GBT_LAYOUT_CSC) {
        GBTI_TRY(gbti_transpose(heap, &data->set.x, &data->set.x, error));
    }
    data->schema.features = (gbt_feature *)options->features;
    data->schema.classes = options->classes;
    data->schema.class_count = options->class_count;
    GBTI_TRY(gbti_schema_own(heap, &data->schema, error));
    GBTI_TRY(gbti_copy_finite(heap, &truth->labels, truth->rows, truth->label_columns,
                              "the label of row", error));
    GBTI_TRY(gbti_copy_weights(heap, &truth->weights, truth->rows, "the weight of row", error));
    GBTI_TRY(gbti_copy_upper_bounds(heap, truth, options->label_upper, error));
    GBTI_TRY(gbti_find_queries(heap, truth, options->query_ids, error));
    data->set.base_margin = options->base_margin;
    data->base_margin_columns = gbti_max(options->base_margin_columns, 1);
    GBTI_TRY(gbti_copy_finite(heap, &data->set.base_margin, truth->rows, data->base_margin_columns,
                              "the base margin of row", error));
    data->feature_weights = options->feature_weights;
    return gbti_copy_weights(heap, &data->feature_weights, data->schema.feature_count,
                             "the weight of column", error);
}

static gbt_status gbti_check_data_shape(const gbt_matrix *x, const float *labels,
                                        gbt_error *error) {
    if (x->rows == 0 || x->rows > GBTI_MOST_ROWS) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the matrix has %zu rows; data needs 1 to %u",
                         x->rows, GBTI_MOST_ROWS);
    }
    GBTI_TRY(gbti_matrix_check(x, error));
    return gbti_require(labels, "labels", error);
}

GBT_API gbt_data *gbt_data_create(gbt_matrix x, const float *labels,
                                  const gbt_data_options *options, gbt_error *error) {
    gbt_data_options defaults;
    memset(&defaults, 0, sizeof defaults);
    options = options ? options : &defaults;
    gbti_clear_error(error);
    if (gbti_check_data_shape(&x, labels, error) != GBT_OK) {
        return NULL;
    }
    gbti_heap heap = gbti_heap_make(options->allocator);
    gbt_data *data = GBTI_NEW_ZEROED(&heap, gbt_data, 1);
    if (!data) {
        gbti_out_of_memory(&heap, error);
        return NULL;
    }
    data->heap = heap;
    data->schema.feature_count = x.columns;
    data->set.x = x;
    data->set.truth.rows = x.rows;
    data->set.truth.labels = labels;
    if (gbti_data_fill(data, options, error) != GBT_OK) {
        gbt_data_free(data);
        return NULL;
    }
    return data;
}

GBT_API void gbt_data_free(gbt_data *data) {
    if (data) {
        gbti_heap_destroy(data->heap);
    }
}

GBT_API size_t gbt_data_rows(const gbt_data *data) {
    return data ? data->set.x.rows : 0;
}

GBT_API size_t gbt_data_columns(const gbt_data *data) {
    return data ? data->set.x.columns : 0;
}

/* ======== model/flat.c ======== */

/* The flat format, and reading it where it lies. docs/flat-format.md gives every byte. Numbers are
 * put together from single bytes, so neither alignment nor the machine's byte order matters. */

#define GBTI_FLAT_MAGIC 0x54424789u /* "\x89GBT" */
#define GBTI_FLAT_VERSION 1u

/* Far more than any task has, yet few enough that a damaged count cannot ask for gigabytes. */
#define GBTI_MOST_OUTPUTS 1048576u

/* The words of the header. */
enum {
    GBTI_FLAT_MAGIC_WORD,
    GBTI_FLAT_VERSION_WORD,
    GBTI_FLAT_SIZE,
    GBTI_FLAT_FLAGS,
    GBTI_FLAT_FEATURES,
    GBTI_FLAT_OUTPUTS,
    GBTI_FLAT_ROUNDS,
    GBTI_FLAT_PARALLEL_TREES,
    GBTI_FLAT_TREES,
    GBTI_FLAT_NODES,
    GBTI_FLAT_LEFT_WIDTH,
    GBTI_FLAT_TEST_WIDTH,
    GBTI_FLAT_EXTRA_BYTES,
    GBTI_FLAT_STATISTICS,
    GBTI_FLAT_CLASSES,
    GBTI_FLAT_ATTRIBUTES,
    GBTI_FLAT_CATEGORIES,
    GBTI_FLAT_HEADER_WORDS
};

#define GBTI_FLAT_IS_LINEAR 1u
#define GBTI_FLAT_IS_DESCRIBED 2u /* its features have records */
#define GBTI_FLAT_IS_NAMED 4u     /* and names */

/* What follows the header, in this order. */
typedef enum gbti_flat_section {
    GBTI_SECTION_OUTPUTS,
    GBTI_SECTION_ROUNDS,
    GBTI_SECTION_TREES,
    GBTI_SECTION_NODES,
    GBTI_SECTION_EXTRAS,
    GBTI_SECTION_STATISTICS,
    GBTI_SECTION_FEATURES,
    GBTI_SECTION_TEXTS,
    GBTI_SECTION_CHECKSUM
} gbti_flat_section;

#define GBTI_WORD_SIZE 4u
#define GBTI_FLAT_OUTPUT_SIZE 8u  /* the intercept, and the base score */
#define GBTI_FLAT_TREE_SIZE 12u   /* the end of its nodes, its output, its weight */
#define GBTI_FLAT_FEATURE_SIZE 5u /* its number of categories, and its type */

#define GBTI_FLAT_ALL_OUTPUTS UINT32_MAX /* the output of a tree with vector leaves */
#define GBTI_FLAT_CATEGORICAL 0x80u      /* in a feature's type */
#define GBTI_FLAT_FLAG_BITS 3            /* a test has its flags below its feature */
#define GBTI_FLAT_MOST_LEFT_WIDTH 3      /* so that a float can number any node */

/* A set opens with a word: twice the length of its bytes, plus this if they are gaps, not bits. */
#define GBTI_FLAT_SET_OF_GAPS 1u
#define GBTI_GAP_BITS 7
#define GBTI_GAP_GOES_ON 0x80u

/* The texts that stand before the lists of names. */
enum {
    GBTI_FLAT_OBJECTIVE_TEXT,
    GBTI_FLAT_SETTINGS_TEXT,
    GBTI_FLAT_FIRST_CLASS_TEXT
};

typedef struct gbti_flat {
    const uint8_t *bytes; /* null in a model that is no view */
    uint32_t header[GBTI_FLAT_HEADER_WORDS];
    const uint8_t *sections[GBTI_SECTION_CHECKSUM + 1];
} gbti_flat;

static inline uint32_t gbti_word_at(const uint8_t *bytes) {
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static inline float gbti_float_at(const uint8_t *bytes) {
    return gbti_float_from_bits(gbti_word_at(bytes));
}

/* A number of 1 to 4 bytes. A whole word is there to read, since the checksum ends the file. */
static inline uint32_t gbti_narrow_word_at(const uint8_t *bytes, uint32_t width) {
    return gbti_word_at(bytes) & UINT32_MAX >> (32 - 8 * width);
}

static inline uint32_t gbti_flat_node_size(const uint32_t *header) {
    return GBTI_WORD_SIZE + header[GBTI_FLAT_LEFT_WIDTH] + header[GBTI_FLAT_TEST_WIDTH];
}

/* For the sections before the texts, which take what is left. */
static uint64_t gbti_flat_section_size(const uint32_t *header, int section) {
    uint32_t flags = header[GBTI_FLAT_FLAGS];
    const uint32_t counts_and_sizes[GBTI_SECTION_TEXTS][2] = {
        {header[GBTI_FLAT_OUTPUTS], GBTI_FLAT_OUTPUT_SIZE},
        {header[GBTI_FLAT_ROUNDS], flags & GBTI_FLAT_IS_LINEAR ? 0 : GBTI_WORD_SIZE},
        {header[GBTI_FLAT_TREES], GBTI_FLAT_TREE_SIZE},
        {header[GBTI_FLAT_NODES], gbti_flat_node_size(header)},
        {header[GBTI_FLAT_EXTRA_BYTES], 1},
        {header[GBTI_FLAT_STATISTICS], GBTI_WORD_SIZE},
        {header[GBTI_FLAT_FEATURES], flags & GBTI_FLAT_IS_DESCRIBED ? GBTI_FLAT_FEATURE_SIZE : 0},
    };
    return (uint64_t)counts_and_sizes[section][0] * counts_and_sizes[section][1];
}

static inline bool gbti_flat_is(const gbti_flat *flat, uint32_t flag) {
    return (flat->header[GBTI_FLAT_FLAGS] & flag) != 0;
}

static inline float gbti_flat_intercept(const gbti_flat *flat, size_t output) {
    return gbti_float_at(flat->sections[GBTI_SECTION_OUTPUTS] + output * GBTI_FLAT_OUTPUT_SIZE);
}

/* The `index`th word of the extras after `offset` bytes: a coefficient, or part of a vector leaf.
 */
static inline float gbti_flat_extra(const gbti_flat *flat, size_t offset, size_t index) {
    return gbti_float_at(flat->sections[GBTI_SECTION_EXTRAS] + offset + index * GBTI_WORD_SIZE);
}

static uint32_t gbti_flat_round_start(const gbti_flat *flat, size_t round) {
    if (round == 0 || gbti_flat_is(flat, GBTI_FLAT_IS_LINEAR)) {
        return 0;
    }
    return gbti_word_at(flat->sections[GBTI_SECTION_ROUNDS] + (round - 1) * GBTI_WORD_SIZE);
}

/* Without its depth. */
static gbti_tree gbti_flat_tree(const gbti_flat *flat, size_t index) {
    const uint8_t *record = flat->sections[GBTI_SECTION_TREES] + index * GBTI_FLAT_TREE_SIZE;
    uint32_t first = index > 0 ? gbti_word_at(record - GBTI_FLAT_TREE_SIZE) : 0;
    uint32_t output = gbti_word_at(record + GBTI_WORD_SIZE);
    bool vector = output == GBTI_FLAT_ALL_OUTPUTS;
    gbti_tree tree = {first,
                      gbti_word_at(record) - first,
                      0,
                      vector ? 0 : output,
                      vector ? flat->header[GBTI_FLAT_OUTPUTS] : 1,
                      gbti_float_at(record + 2 * GBTI_WORD_SIZE)};
    return tree;
}

/* Its first word is both `value` and `extra`, which here counts bytes of the extras. */
static inline gbti_node gbti_flat_node(const gbti_flat *flat, size_t place) {
    const uint32_t *header = flat->header;
    const uint8_t *record =
        flat->sections[GBTI_SECTION_NODES] + place * gbti_flat_node_size(header);
    const uint8_t *left = record + GBTI_WORD_SIZE;
    uint32_t test =
        gbti_narrow_word_at(left + header[GBTI_FLAT_LEFT_WIDTH], header[GBTI_FLAT_TEST_WIDTH]);
    gbti_node node = {
        gbti_float_at(record), gbti_narrow_word_at(left, header[GBTI_FLAT_LEFT_WIDTH]),
        test >> GBTI_FLAT_FLAG_BITS | test << (32 - GBTI_FLAT_FLAG_BITS), gbti_word_at(record)};
    return node;
}

typedef struct gbti_flat_set {
    const uint8_t *next, *end;
    bool gaps;
} gbti_flat_set;

static inline gbti_flat_set gbti_flat_set_of(const gbti_flat *flat, const gbti_node *node) {
    const uint8_t *start = flat->sections[GBTI_SECTION_EXTRAS] + node->extra;
    uint32_t opening = gbti_word_at(start);
    start += GBTI_WORD_SIZE;
    gbti_flat_set set = {start, start + opening / 2, (opening & GBTI_FLAT_SET_OF_GAPS) != 0};
    return set;
}

/* From the code before, or from 0, to the next one. Its highest bits come first. */
static inline uint32_t gbti_take_gap(gbti_flat_set *set) {
    uint32_t gap = 0;
    for (bool more = true; more && set->next < set->end; set->next++) {
        gap = gap << GBTI_GAP_BITS | (*set->next & ~GBTI_GAP_GOES_ON);
        more = *set->next & GBTI_GAP_GOES_ON;
    }
    return gap;
}

static inline bool gbti_flat_set_has(gbti_flat_set set, uint32_t code) {
    if (!set.gaps) {
        return code / 8 < (size_t)(set.end - set.next) && set.next[code / 8] >> code % 8 & 1;
    }
    for (uint32_t member = 0; set.next < set.end;) {
        member += gbti_take_gap(&set);
        if (member >= code) {
            return member == code;
        }
    }
    return false;
}

/* The text that stands `count` after `text`. */
static const char *gbti_skip_texts(const char *text, size_t count) {
    for (; count > 0; text++) {
        count -= *text == '\0';
    }
    return text;
}

static inline const char *gbti_flat_text(const gbti_flat *flat, size_t index) {
    return gbti_skip_texts((const char *)flat->sections[GBTI_SECTION_TEXTS], index);
}

/* Where each list of texts starts. They are counted in 64 bits until the file has been checked. */

static inline uint64_t gbti_flat_first_attribute(const gbti_flat *flat) {
    return (uint64_t)GBTI_FLAT_FIRST_CLASS_TEXT + flat->header[GBTI_FLAT_CLASSES];
}

static inline uint64_t gbti_flat_first_name(const gbti_flat *flat) {
    return gbti_flat_first_attribute(flat) + 2 * (uint64_t)flat->header[GBTI_FLAT_ATTRIBUTES];
}

static inline uint64_t gbti_flat_first_category(const gbti_flat *flat) {
    bool named = gbti_flat_is(flat, GBTI_FLAT_IS_NAMED);
    return gbti_flat_first_name(flat) + (named ? flat->header[GBTI_FLAT_FEATURES] : 0);
}

/* For a model whose features are described. */
static inline const uint8_t *gbti_flat_feature_record(const gbti_flat *flat, size_t feature) {
    return flat->sections[GBTI_SECTION_FEATURES] + feature * GBTI_FLAT_FEATURE_SIZE;
}

static inline gbt_feature_kind gbti_flat_feature_kind(const gbti_flat *flat, size_t feature) {
    uint8_t type = gbti_flat_feature_record(flat, feature)[GBTI_WORD_SIZE];
    return type & GBTI_FLAT_CATEGORICAL ? GBT_CATEGORICAL : GBT_NUMERIC;
}

/* A node's statistics are its cover, and in a split or a root its gain and its weight too. */
static inline uint32_t gbti_flat_statistics_of(const gbti_node *node, uint32_t id) {
    return node->left || id == 0 ? 3 : 1;
}

/* ======== model/flat_check.c ======== */

/* Checking flat bytes once, without any memory, so that no later reading of them can stray or loop.
 *
 * Each check returns the first byte at fault, or null. */

static const uint8_t *gbti_flat_word_place(const gbti_flat *flat, int word) {
    return flat->bytes + (size_t)word * GBTI_WORD_SIZE;
}

static const uint8_t *gbti_check_flat_header(const gbti_flat *flat) {
    static const uint32_t words_and_limits[][3] = {
        {GBTI_FLAT_FLAGS, 0, GBTI_FLAT_IS_LINEAR | GBTI_FLAT_IS_DESCRIBED | GBTI_FLAT_IS_NAMED},
        {GBTI_FLAT_FEATURES, 1, GBTI_FEATURE_MASK},
        {GBTI_FLAT_OUTPUTS, 1, GBTI_MOST_OUTPUTS},
        {GBTI_FLAT_PARALLEL_TREES, 1, INT32_MAX},
        {GBTI_FLAT_LEFT_WIDTH, 1, GBTI_FLAT_MOST_LEFT_WIDTH},
        {GBTI_FLAT_TEST_WIDTH, 1, GBTI_WORD_SIZE},
    };
    for (size_t i = 0; i < GBTI_COUNT_OF(words_and_limits); i++) {
        const uint32_t *row = words_and_limits[i];
        if (flat->header[row[0]] < row[1] || flat->header[row[0]] > row[2]) {
            return gbti_flat_word_place(flat, (int)row[0]);
        }
    }
    return NULL;
}

static const uint8_t *gbti_find_flat_sections(gbti_flat *flat) {
    const uint8_t *next = gbti_flat_word_place(flat, GBTI_FLAT_HEADER_WORDS);
    const uint8_t *end = flat->bytes + flat->header[GBTI_FLAT_SIZE] - GBTI_WORD_SIZE;
    for (int section = 0; section < GBTI_SECTION_TEXTS; section++) {
        uint64_t size = gbti_flat_section_size(flat->header, section);
        if (size > (size_t)(end - next)) {
            return next;
        }
        flat->sections[section] = next;
        next += (size_t)size;
    }
    flat->sections[GBTI_SECTION_TEXTS] = next;
    flat->sections[GBTI_SECTION_CHECKSUM] = end;
    return NULL;
}

static const uint8_t *gbti_check_flat_texts(const gbti_flat *flat) {
    const uint32_t *header = flat->header;
    uint64_t categories = 0;
    for (uint32_t f = 0;
         gbti_flat_is(flat, GBTI_FLAT_IS_DESCRIBED) && f < header[GBTI_FLAT_FEATURES]; f++) {
        categories += gbti_word_at(gbti_flat_feature_record(flat, f));
    }
    uint32_t texts = 0;
    for (const uint8_t *next = flat->sections[GBTI_SECTION_TEXTS];
         next < flat->sections[GBTI_SECTION_CHECKSUM]; next++) {
        texts += *next == 0;
    }
    bool agree = categories == header[GBTI_FLAT_CATEGORIES] &&
                 texts == gbti_flat_first_category(flat) + categories;
    return agree ? NULL : flat->sections[GBTI_SECTION_TEXTS];
}

static const uint8_t *gbti_check_flat_rounds(const gbti_flat *flat) {
    const uint32_t *header = flat->header;
    uint32_t trees = 0;
    if (gbti_flat_is(flat, GBTI_FLAT_IS_LINEAR)) {
        uint64_t count = (uint64_t)(header[GBTI_FLAT_FEATURES] + 1) * header[GBTI_FLAT_OUTPUTS];
        if (count * GBTI_WORD_SIZE != header[GBTI_FLAT_EXTRA_BYTES]) {
            return flat->sections[GBTI_SECTION_EXTRAS];
        }
    }
    for (const uint8_t *next = flat->sections[GBTI_SECTION_ROUNDS];
         next < flat->sections[GBTI_SECTION_TREES]; next += GBTI_WORD_SIZE) {
        if (gbti_word_at(next) < trees) {
            return next;
        }
        trees = gbti_word_at(next);
    }
    return trees == header[GBTI_FLAT_TREES] ? NULL : flat->sections[GBTI_SECTION_ROUNDS];
}

/* The extras belong to the nodes in their order, so each node's start where the last one's end. */
static bool gbti_take_flat_extra(const gbti_flat *flat, const gbti_node *node, uint32_t leaf_size,
                                 uint32_t *used) {
    uint32_t room = flat->header[GBTI_FLAT_EXTRA_BYTES] - *used;
    const uint8_t *start = flat->sections[GBTI_SECTION_EXTRAS] + *used;
    uint32_t size =
        node->left ? GBTI_WORD_SIZE + gbti_word_at(start) / 2 : leaf_size * GBTI_WORD_SIZE;
    bool follows = node->extra == *used && size <= room;
    *used += size;
    return follows;
}

/* Children follow their parent, so every walk ends. */
static const uint8_t *gbti_check_flat_nodes(const gbti_flat *flat, const gbti_tree *tree,
                                            uint32_t *extra_bytes) {
    for (uint32_t id = 0; id < tree->node_count; id++) {
        gbti_node node = gbti_flat_node(flat, tree->first_node + id);
        bool sound = !node.left || (node.left > id && node.left < tree->node_count - 1 &&
                                    gbti_node_feature(&node) < flat->header[GBTI_FLAT_FEATURES]);
        bool has_extra = node.left ? (node.test & GBTI_CATEGORY_SPLIT) != 0 : tree->leaf_size > 1;
        if (!sound ||
            (has_extra && !gbti_take_flat_extra(flat, &node, tree->leaf_size, extra_bytes))) {
            return flat->sections[GBTI_SECTION_NODES] +
                   (tree->first_node + id) * gbti_flat_node_size(flat->header);
        }
    }
    return NULL;
}

static const uint8_t *gbti_check_flat_trees(const gbti_flat *flat) {
    const uint32_t *header = flat->header;
    const uint8_t *fault = NULL;
    uint32_t extra_bytes = 0;
    for (size_t t = 0; !fault && t < header[GBTI_FLAT_TREES]; t++) {
        gbti_tree tree = gbti_flat_tree(flat, t);
        bool sound = tree.node_count > 0 && tree.output < header[GBTI_FLAT_OUTPUTS] &&
                     tree.node_count <= header[GBTI_FLAT_NODES] - tree.first_node;
        fault = sound ? gbti_check_flat_nodes(flat, &tree, &extra_bytes)
                      : flat->sections[GBTI_SECTION_TREES] + t * GBTI_FLAT_TREE_SIZE;
    }
    return fault;
}

/* The magic number, the version, the size and the checksum. */
static gbt_status gbti_check_flat_envelope(gbti_flat *flat, size_t size, gbt_error *error) {
    uint32_t *header = flat->header;
    for (size_t word = 0; word < GBTI_FLAT_HEADER_WORDS; word++) {
        bool present = word < size / GBTI_WORD_SIZE;
        header[word] = present ? gbti_word_at(flat->bytes + word * GBTI_WORD_SIZE) : 0;
    }
    if (header[GBTI_FLAT_MAGIC_WORD] != GBTI_FLAT_MAGIC) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "this is no flat model; gbt convert makes one");
    }
    if (header[GBTI_FLAT_VERSION_WORD] > GBTI_FLAT_VERSION) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "flat version %u needs a later gbt",
                         (unsigned)header[GBTI_FLAT_VERSION_WORD]);
    }
    size_t stated = header[GBTI_FLAT_SIZE];
    if (stated > size || stated < sizeof flat->header + GBTI_WORD_SIZE) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "byte %zu: the model is cut off", size);
    }
    size_t summed = stated - GBTI_WORD_SIZE;
    if (gbti_crc32(0, flat->bytes, summed) != gbti_word_at(flat->bytes + summed)) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "byte %zu: the checksum shows damage", summed);
    }
    return GBT_OK;
}

/* Bytes after the size that the header states are ignored, such as the rest of a page of flash. */
static gbt_status gbti_open_flat(gbti_flat *flat, const void *bytes, size_t size,
                                 gbt_error *error) {
    flat->bytes = (const uint8_t *)bytes;
    GBTI_TRY(gbti_check_flat_envelope(flat, size, error));
    const uint8_t *fault = gbti_check_flat_header(flat);
    fault = fault ? fault : gbti_find_flat_sections(flat);
    fault = fault ? fault : gbti_check_flat_texts(flat);
    fault = fault ? fault : gbti_check_flat_rounds(flat);
    fault = fault ? fault : gbti_check_flat_trees(flat);
    if (fault) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "byte %zu: the model contradicts itself",
                         (size_t)(fault - flat->bytes));
    }
    return GBT_OK;
}

static gbt_status gbti_find_flat_objective(const gbti_flat *flat, int *objective,
                                           gbt_error *error) {
    const char *name = gbti_flat_text(flat, GBTI_FLAT_OBJECTIVE_TEXT);
    *objective = gbti_find_objective(name);
    if (*objective < 0) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "gbt has no objective \"%s\"", name);
    }
    return GBT_OK;
}

/* ======== model/model.c ======== */

/* gbt_model, and its counts. */

/* A reader or the trainer fills one in, and gbti_model_finish makes it ready for use. A view
 * has only `flat`, the objective, and the counts outside its forest. */
struct gbt_model {
    gbti_heap heap;
    gbti_flat flat;
    gbti_schema schema;
    gbti_task task;
    float *base_scores; /* per output, as XGBoost stores them: mostly in the space of predictions */
    float *intercepts;  /* the margins that follow from them */

    gbti_forest forest;
    size_t *round_ends; /* the trees up to and including each round */
    size_t round_count;
    uint32_t parallel_trees;
    struct gbti_layout *layout; /* of the forest, for prediction */

    /* A linear model has these and no trees: feature f's for output k at f * outputs + k, and then
     * the outputs' biases. */
    float *coefficients;

    gbt_attribute *attributes; /* in the order of their names */
    size_t attribute_count;
};

static inline bool gbti_is_view(const gbt_model *model) {
#ifdef GBT_VIEW_ONLY
    (void)model;
    return true;
#else
    return model->flat.bytes != NULL;
#endif
}

/* For the calls that need a model's arrays. */
static inline gbt_status gbti_require_loaded(const gbt_model *model, gbt_error *error) {
    GBTI_TRY(gbti_require(model, "the model", error));
    if (gbti_is_view(model)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "a view only predicts; for this, give its bytes to gbt_model_load_memory");
    }
    return GBT_OK;
}

/* The first tree of a round, or the number of trees for the round after the last. */
static inline size_t gbti_round_start(const gbt_model *model, size_t round) {
    if (gbti_is_view(model)) {
        return gbti_flat_round_start(&model->flat, round);
    }
    return round > 0 && model->round_ends ? model->round_ends[round - 1] : 0;
}

static inline float gbti_intercept(const gbt_model *model, size_t output) {
    return gbti_is_view(model) ? gbti_flat_intercept(&model->flat, output)
                               : model->intercepts[output];
}

GBT_API const char *gbt_model_objective(const gbt_model *model) {
    return model ? gbti_objective_of(model->task.objective)->name : NULL;
}

GBT_API size_t gbt_model_feature_count(const gbt_model *model) {
    return model ? model->schema.feature_count : 0;
}

GBT_API size_t gbt_model_output_count(const gbt_model *model) {
    return model ? model->task.outputs : 0;
}

GBT_API size_t gbt_model_round_count(const gbt_model *model) {
    return model ? model->round_count : 0;
}

GBT_API size_t gbt_model_tree_count(const gbt_model *model) {
    if (!model) {
        return 0;
    }
    return gbti_is_view(model) ? model->flat.header[GBTI_FLAT_TREES] : model->forest.tree_count;
}

GBT_API int gbt_model_is_linear(const gbt_model *model) {
    return model && (model->coefficients || gbti_flat_is(&model->flat, GBTI_FLAT_IS_LINEAR));
}

/* ======== model/names.c ======== */

/* The names that a model has: of features, categories, classes and attributes. */

GBT_API gbt_feature gbt_model_feature(const gbt_model *model, size_t index) {
    gbt_feature feature = {NULL, GBT_NUMERIC, NULL, 0};
    if (index >= gbt_model_feature_count(model)) {
        return feature;
    }
    if (!gbti_is_view(model)) {
        return gbti_schema_feature(&model->schema, index);
    }
    const gbti_flat *flat = &model->flat;
    if (gbti_flat_is(flat, GBTI_FLAT_IS_NAMED)) {
        feature.name = gbti_flat_text(flat, (size_t)gbti_flat_first_name(flat) + index);
    }
    if (gbti_flat_is(flat, GBTI_FLAT_IS_DESCRIBED)) {
        feature.kind = gbti_flat_feature_kind(flat, index);
    }
    return feature;
}

static float gbti_flat_category_code(const gbti_flat *flat, size_t feature, const char *name) {
    const char *text = gbti_flat_text(flat, (size_t)gbti_flat_first_category(flat));
    for (size_t f = 0; f < feature; f++) {
        text = gbti_skip_texts(text, gbti_word_at(gbti_flat_feature_record(flat, f)));
    }
    uint32_t count = gbti_word_at(gbti_flat_feature_record(flat, feature));
    for (uint32_t code = 0; code < count; code++, text = gbti_skip_texts(text, 1)) {
        if (strcmp(text, name) == 0) {
            return (float)code;
        }
    }
    return gbti_nan();
}

GBT_API float gbt_model_category_code(const gbt_model *model, size_t feature, const char *name) {
    gbt_feature found = gbt_model_feature(model, feature);
    if (!name || found.kind != GBT_CATEGORICAL) {
        return gbti_nan();
    }
    if (gbti_is_view(model)) {
        return gbti_flat_category_code(&model->flat, feature, name);
    }
    for (size_t code = 0; code < found.category_count; code++) {
        if (strcmp(found.categories[code], name) == 0) {
            return (float)code;
        }
    }
    return gbti_nan();
}

GBT_API size_t gbt_model_class_count(const gbt_model *model) {
    return model ? model->schema.class_count : 0;
}

GBT_API const char *gbt_model_class_name(const gbt_model *model, size_t index) {
    if (index >= gbt_model_class_count(model)) {
        return NULL;
    }
    return gbti_is_view(model) ? gbti_flat_text(&model->flat, GBTI_FLAT_FIRST_CLASS_TEXT + index)
                               : model->schema.classes[index];
}

static gbt_attribute gbti_attribute_at(const gbt_model *model, size_t index) {
    if (!gbti_is_view(model)) {
        return model->attributes[index];
    }
    const gbti_flat *flat = &model->flat;
    const char *name = gbti_flat_text(flat, (size_t)gbti_flat_first_attribute(flat) + 2 * index);
    gbt_attribute attribute = {name, gbti_skip_texts(name, 1)};
    return attribute;
}

GBT_API const char *gbt_model_attribute_name(const gbt_model *model, size_t index) {
    return model && index < model->attribute_count ? gbti_attribute_at(model, index).name : NULL;
}

/* Where an attribute of this name stands, or would. */
static size_t gbti_attribute_place(const gbt_model *model, const char *name) {
    size_t low = 0;
    size_t high = model->attribute_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(gbti_attribute_at(model, middle).name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

GBT_API const char *gbt_model_attribute(const gbt_model *model, const char *name) {
    if (!model || !name) {
        return NULL;
    }
    size_t place = gbti_attribute_place(model, name);
    if (place == model->attribute_count) {
        return NULL;
    }
    gbt_attribute found = gbti_attribute_at(model, place);
    return strcmp(found.name, name) == 0 ? found.value : NULL;
}

/* ======== model/view.c ======== */

/* gbt_model_view: a model that is only a way into flat bytes. */

typedef char gbti_a_model_fits_its_storage[sizeof(gbt_model) <= sizeof(gbt_model_storage) ? 1 : -1];

static gbt_status gbti_fill_view(gbt_model *model, const void *bytes, size_t size,
                                 gbt_error *error) {
    GBTI_TRY(gbti_require(model, "the storage", error));
    GBTI_TRY(gbti_require(bytes, "the model's bytes pointer", error));
    memset(model, 0, sizeof *model);
    GBTI_TRY(gbti_open_flat(&model->flat, bytes, size, error));
    const uint32_t *header = model->flat.header;
    model->schema.feature_count = header[GBTI_FLAT_FEATURES];
    model->schema.class_count = header[GBTI_FLAT_CLASSES];
    model->attribute_count = header[GBTI_FLAT_ATTRIBUTES];
    model->task.outputs = header[GBTI_FLAT_OUTPUTS];
    model->round_count = header[GBTI_FLAT_ROUNDS];
    return gbti_find_flat_objective(&model->flat, &model->task.objective, error);
}

GBT_API const gbt_model *gbt_model_view(const void *bytes, size_t size, gbt_model_storage *storage,
                                        gbt_error *error) {
    gbti_clear_error(error);
    gbt_model *model = (gbt_model *)(void *)storage;
    return gbti_fill_view(model, bytes, size, error) == GBT_OK ? model : NULL;
}

/* ======== model/forest.c ======== */

/* Adding trees to a forest, and listing the members of its sets. */

/* Appends a scalar tree of weight 1 whose nodes are zeroed, for the caller to fill. */
static gbt_status gbti_forest_add_tree(gbti_heap *heap, gbti_forest *forest, uint32_t node_count,
                                       gbt_error *error) {
    size_t first = forest->node_count;
    GBTI_TRY(GBTI_RESERVE(heap, forest->trees, forest->tree_count + 1, error));
    GBTI_TRY(GBTI_RESERVE(heap, forest->nodes, first + node_count, error));
    GBTI_TRY(GBTI_RESERVE(heap, forest->stats, first + node_count, error));
    memset(forest->nodes + first, 0, node_count * sizeof *forest->nodes);
    memset(forest->stats + first, 0, node_count * sizeof *forest->stats);
    gbti_tree tree = {first, node_count, 0, 0, 1, 1};
    forest->trees[forest->tree_count++] = tree;
    forest->node_count += node_count;
    return GBT_OK;
}

static gbt_status gbti_check_extra_room(size_t used, size_t wanted, gbt_error *error) {
    if (wanted > UINT32_MAX - used) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the model's category sets or leaf vectors would pass 16 GiB");
    }
    return GBT_OK;
}

/* Gives `node` an empty set of `words` words, which start at forest->sets + node->extra + 1. */
static gbt_status gbti_forest_add_set(gbti_heap *heap, gbti_forest *forest, gbti_node *node,
                                      uint32_t words, gbt_error *error) {
    size_t first = forest->set_words;
    GBTI_TRY(gbti_check_extra_room(first, (size_t)words + 1, error));
    GBTI_TRY(GBTI_RESERVE(heap, forest->sets, first + words + 1, error));
    forest->sets[first] = words;
    memset(forest->sets + first + 1, 0, words * sizeof *forest->sets);
    forest->set_words += (size_t)words + 1;
    node->test |= GBTI_CATEGORY_SPLIT;
    node->extra = (uint32_t)first;
    return GBT_OK;
}

/* Gives `leaf` room for `size` values, which start at forest->leaf_values + leaf->extra. */
static inline gbt_status gbti_forest_add_leaf_vector(gbti_heap *heap, gbti_forest *forest,
                                                     gbti_node *leaf, uint32_t size,
                                                     gbt_error *error) {
    size_t first = forest->leaf_value_count;
    GBTI_TRY(gbti_check_extra_room(first, size, error));
    GBTI_TRY(GBTI_RESERVE(heap, forest->leaf_values, first + size, error));
    forest->leaf_value_count += size;
    leaf->extra = (uint32_t)first;
    return GBT_OK;
}

static bool gbti_has_set(const gbti_node *node) {
    return node->left && node->test & GBTI_CATEGORY_SPLIT;
}

/* Moves `code` on to the set's next member, which may be itself. Returns whether there is one. */
static bool gbti_next_in_set(const uint32_t *set, uint32_t *code) {
    while (*code / 32 < set[0] && !gbti_has_bit(set + 1, *code)) {
        *code = set[1 + *code / 32] >> *code % 32 ? *code + 1 : (*code / 32 + 1) * 32;
    }
    return *code / 32 < set[0];
}

/* ======== model/build.c ======== */

/* Making a model of its own memory, and freeing it. */

static gbt_model *gbti_model_create(const gbt_allocator *allocator, gbt_error *error) {
    gbti_heap heap = gbti_heap_make(allocator);
    gbt_model *model = GBTI_NEW_ZEROED(&heap, gbt_model, 1);
    if (!model) {
        gbti_out_of_memory(&heap, error);
        return NULL;
    }
    model->heap = heap;
    model->parallel_trees = 1;
    return model;
}

GBT_API void gbt_model_free(gbt_model *model) {
    if (model) {
        gbti_heap_destroy(model->heap);
    }
}

/* Closes a round after the first `tree_count` trees. */
static gbt_status gbti_model_end_round(gbt_model *model, size_t tree_count, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(&model->heap, model->round_ends, model->round_count + 1, error));
    model->round_ends[model->round_count++] = tree_count;
    return GBT_OK;
}

/* ======== model/attributes.c ======== */

/* Changing a model's attributes while it is being made. */

/* Copies both texts, and replaces any value under that name. */
static gbt_status gbti_model_set_attribute(gbt_model *model, const char *name, const char *value,
                                           gbt_error *error) {
    gbti_heap *heap = &model->heap;
    GBTI_TRY(GBTI_RESERVE(heap, model->attributes, model->attribute_count + 1, error));
    gbt_attribute copy = {gbti_copy_text(heap, name), gbti_copy_text(heap, value)};
    if (!copy.name || !copy.value) {
        return gbti_out_of_memory(heap, error);
    }
    size_t place = gbti_attribute_place(model, name);
    if (!gbt_model_attribute(model, name)) {
        memmove(model->attributes + place + 1, model->attributes + place,
                (model->attribute_count++ - place) * sizeof copy);
    }
    model->attributes[place] = copy;
    return GBT_OK;
}

static void gbti_model_remove_attribute(gbt_model *model, const char *name) {
    if (gbt_model_attribute(model, name)) {
        size_t place = gbti_attribute_place(model, name);
        memmove(model->attributes + place, model->attributes + place + 1,
                (--model->attribute_count - place) * sizeof *model->attributes);
    }
}

/* A checkpoint is a model with these attributes. The first holds the round that its run began at,
 * the rounds up to the best, and the bits of the best score. The second is the best snapshot. */
#define GBTI_CHECKPOINT_ATTRIBUTE "gbt.checkpoint"
#define GBTI_SNAPSHOT_ATTRIBUTE "gbt.checkpoint.best"
#define GBTI_HISTORY_PREFIX "gbt.history."

static void gbti_drop_attributes(gbt_model *model, const char *prefix) {
    size_t kept = 0;
    for (size_t i = 0; i < model->attribute_count; i++) {
        if (strncmp(model->attributes[i].name, prefix, strlen(prefix)) != 0) {
            model->attributes[kept++] = model->attributes[i];
        }
    }
    model->attribute_count = kept;
}

/* Those that speak of how one run of training ended, and so do not hold for other rounds. */
static void gbti_drop_run_attributes(gbt_model *model) {
    gbti_drop_attributes(model, GBTI_CHECKPOINT_ATTRIBUTE);
    gbti_drop_attributes(model, "best_iteration");
    gbti_drop_attributes(model, "best_ntree_limit");
    gbti_drop_attributes(model, "best_score");
}

/* ======== model/check.c ======== */

/* Proving that a model is safe to walk, whoever filled it in. */

#define GBTI_UNREACHED UINT32_MAX

static gbt_status gbti_bad_node(size_t tree, uint32_t node, const char *fault, gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_FORMAT, "node %u of tree %zu %s", node, tree, fault);
}

/* Children that follow their one parent make a tree: no walk can loop, and none can blow up. */
static gbt_status gbti_check_split(const gbt_model *model, size_t index, uint32_t id,
                                   const uint32_t *depths, gbt_error *error) {
    const gbti_tree *tree = &model->forest.trees[index];
    const gbti_node *node = &model->forest.nodes[tree->first_node + id];
    if (node->left <= id || node->left >= tree->node_count - 1) {
        return gbti_bad_node(index, id, "has a child out of range", error);
    }
    if (depths[node->left] != GBTI_UNREACHED || depths[node->left + 1] != GBTI_UNREACHED) {
        return gbti_bad_node(index, id, "shares a child with another node", error);
    }
    if (gbti_node_feature(node) >= model->schema.feature_count) {
        return gbti_bad_node(index, id, "tests a feature that the model lacks", error);
    }
    return GBT_OK;
}

/* Also measures the depth, and zeroes the nodes that nothing leads to. */
static gbt_status gbti_check_tree(gbt_model *model, size_t index, uint32_t *depths,
                                  gbt_error *error) {
    gbti_tree *tree = &model->forest.trees[index];
    gbti_node *nodes = model->forest.nodes + tree->first_node;
    uint32_t outputs = model->task.outputs;
    bool fits = tree->leaf_size == 1 ? tree->output < outputs
                                     : tree->leaf_size == outputs && tree->output == 0;
    if (!fits) {
        return gbti_fail(error, GBT_ERROR_FORMAT,
                         "tree %zu adds %u values from output %u on, but the model has %u outputs",
                         index, tree->leaf_size, tree->output, outputs);
    }
    for (uint32_t id = 0; id < tree->node_count; id++) {
        depths[id] = id == 0 ? 0 : GBTI_UNREACHED;
    }
    tree->depth = 0;
    for (uint32_t id = 0; id < tree->node_count; id++) {
        if (depths[id] == GBTI_UNREACHED) {
            memset(&nodes[id], 0, sizeof *nodes);
            memset(&model->forest.stats[tree->first_node + id], 0, sizeof(gbti_node_stats));
        } else if (nodes[id].left) {
            GBTI_TRY(gbti_check_split(model, index, id, depths, error));
            depths[nodes[id].left] = depths[nodes[id].left + 1] = depths[id] + 1;
            tree->depth = (uint32_t)gbti_max(tree->depth, depths[id] + 1);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_check_forest(gbt_model *model, gbt_error *error) {
    const gbti_forest *forest = &model->forest;
    size_t most_nodes = 0;
    for (size_t i = 0; i < forest->tree_count; i++) {
        GBT_ASSERT(forest->trees[i].node_count > 0);
        most_nodes = gbti_max(most_nodes, forest->trees[i].node_count);
    }
    uint32_t *depths = GBTI_NEW(&model->heap, uint32_t, most_nodes);
    gbt_status status = depths ? GBT_OK : gbti_out_of_memory(&model->heap, error);
    for (size_t i = 0; status == GBT_OK && i < forest->tree_count; i++) {
        status = gbti_check_tree(model, i, depths, error);
    }
    gbti_free(&model->heap, depths);
    return status;
}

static gbt_status gbti_check_rounds(const gbt_model *model, gbt_error *error) {
    for (size_t round = 0; model->round_ends && round < model->round_count; round++) {
        if (model->round_ends[round] < gbti_round_start(model, round)) {
            return gbti_fail(error, GBT_ERROR_FORMAT, "round %zu ends before it starts", round);
        }
    }
    size_t trees = gbti_round_start(model, model->round_count);
    if (trees != model->forest.tree_count) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "the rounds hold %zu trees, but there are %zu",
                         trees, model->forest.tree_count);
    }
    return GBT_OK;
}

static gbt_status gbti_derive_intercepts(gbt_model *model, gbt_error *error) {
    const gbti_task *task = &model->task;
    GBTI_TRY(GBTI_RESERVE(&model->heap, model->intercepts, task->outputs, error));
    uint64_t mode = gbti_enter_standard_floats();
    gbti_intercepts_of(task, model->base_scores, model->intercepts);
    gbti_restore_floats(mode);
    for (uint32_t k = 0; k < task->outputs; k++) {
        /* XGBoost starts every output of a linear model from the first intercept. */
        model->intercepts[k] = model->intercepts[model->coefficients ? 0 : k];
        if (!gbti_is_finite(model->intercepts[k])) {
            return gbti_fail(error, GBT_ERROR_FORMAT, "%s cannot have a base score of %g",
                             gbti_objective_of(task->objective)->name, model->base_scores[k]);
        }
    }
    return GBT_OK;
}

/* Checks the structure, and fills in the trees' depths and the intercepts. The places of category
 * sets and leaf vectors need no check, since model/forest.c hands them out. */
static gbt_status gbti_model_check(gbt_model *model, gbt_error *error) {
    GBTI_TRY(gbti_check_rounds(model, error));
    GBTI_TRY(gbti_check_forest(model, error));
    return gbti_derive_intercepts(model, error);
}

/* ======== model/nodes.c ======== */

/* Showing trees and their nodes to the caller. */

GBT_API gbt_tree gbt_model_tree(const gbt_model *model, size_t index) {
    gbt_tree shown;
    memset(&shown, 0, sizeof shown);
    if (model && index < model->forest.tree_count) {
        const gbti_tree *tree = &model->forest.trees[index];
        shown.node_count = tree->node_count;
        shown.depth = tree->depth;
        shown.output = tree->output;
        shown.leaf_size = tree->leaf_size;
        shown.weight = tree->weight;
    }
    return shown;
}

static void gbti_show_split(const gbti_forest *forest, const gbti_node *node, gbt_node *shown) {
    shown->left = node->left;
    shown->right = node->left + 1;
    shown->feature = gbti_node_feature(node);
    shown->missing_left = (node->test & GBTI_MISSING_LEFT) != 0;
    shown->zero_is_missing = (node->test & GBTI_ZERO_IS_MISSING) != 0;
    if (node->test & GBTI_CATEGORY_SPLIT) {
        shown->category_words = forest->sets[node->extra];
        shown->categories = forest->sets + node->extra + 1;
    } else {
        shown->threshold = node->value;
    }
}

GBT_API gbt_node gbt_model_node(const gbt_model *model, size_t tree, size_t index) {
    gbt_node shown;
    memset(&shown, 0, sizeof shown);
    if (!model || index >= gbt_model_tree(model, tree).node_count) {
        return shown;
    }
    const gbti_forest *forest = &model->forest;
    size_t place = forest->trees[tree].first_node + index;
    const gbti_node *node = &forest->nodes[place];
    if (node->left) {
        gbti_show_split(forest, node, &shown);
    } else {
        bool vector = forest->trees[tree].leaf_size > 1;
        shown.values = vector ? forest->leaf_values + node->extra : &node->value;
    }
    shown.gain = forest->stats[place].gain;
    shown.cover = forest->stats[place].cover;
    return shown;
}

/* ======== model/copy.c ======== */

/* Copying a model, or some of its rounds, into another. */

static gbt_status gbti_copy_node_extra(gbt_model *to, const gbti_forest *from,
                                       const gbti_tree *tree, gbti_node *node, gbt_error *error) {
    gbti_forest *forest = &to->forest;
    if (node->left && (node->test & GBTI_CATEGORY_SPLIT)) {
        const uint32_t *set = from->sets + node->extra;
        GBTI_TRY(gbti_forest_add_set(&to->heap, forest, node, set[0], error));
        memcpy(forest->sets + node->extra + 1, set + 1, set[0] * sizeof *set);
    } else if (!node->left && tree->leaf_size > 1) {
        const float *values = from->leaf_values + node->extra;
        GBTI_TRY(gbti_forest_add_leaf_vector(&to->heap, forest, node, tree->leaf_size, error));
        memcpy(forest->leaf_values + node->extra, values, tree->leaf_size * sizeof *values);
    }
    return GBT_OK;
}

static gbt_status gbti_model_copy_tree(gbt_model *to, const gbti_forest *from, size_t index,
                                       gbt_error *error) {
    gbti_forest *forest = &to->forest;
    const gbti_tree *tree = &from->trees[index];
    size_t first = forest->node_count;
    GBTI_TRY(gbti_forest_add_tree(&to->heap, forest, tree->node_count, error));
    forest->trees[forest->tree_count - 1] = *tree;
    forest->trees[forest->tree_count - 1].first_node = first;
    for (uint32_t id = 0; id < tree->node_count; id++) {
        forest->nodes[first + id] = from->nodes[tree->first_node + id];
        forest->stats[first + id] = from->stats[tree->first_node + id];
        GBTI_TRY(gbti_copy_node_extra(to, from, tree, &forest->nodes[first + id], error));
    }
    return GBT_OK;
}

/* Appends the rounds from `first` to before `end`. */
static gbt_status gbti_model_copy_rounds(gbt_model *to, const gbt_model *from, size_t first,
                                         size_t end, gbt_error *error) {
    for (size_t round = first; round < end; round++) {
        size_t last = gbti_round_start(from, round + 1);
        for (size_t tree = gbti_round_start(from, round); tree < last; tree++) {
            GBTI_TRY(gbti_model_copy_tree(to, &from->forest, tree, error));
        }
        GBTI_TRY(gbti_model_end_round(to, to->forest.tree_count, error));
    }
    return GBT_OK;
}

static inline size_t gbti_coefficient_count(const gbt_model *model) {
    return (model->schema.feature_count + 1) * model->task.outputs;
}

/* Copies all but the rounds into a fresh model. */
static gbt_status gbti_model_copy_head(gbt_model *to, const gbt_model *from, gbt_error *error) {
    to->schema = from->schema;
    to->task = from->task;
    to->parallel_trees = from->parallel_trees;
    GBTI_TRY(gbti_schema_own(&to->heap, &to->schema, error));
    to->base_scores = GBTI_NEW_COPY(&to->heap, float, from->base_scores, from->task.outputs);
    if (from->coefficients) {
        to->coefficients =
            GBTI_NEW_COPY(&to->heap, float, from->coefficients, gbti_coefficient_count(from));
    }
    if (!to->base_scores || (from->coefficients && !to->coefficients)) {
        return gbti_out_of_memory(&to->heap, error);
    }
    for (size_t i = 0; i < from->attribute_count; i++) {
        const gbt_attribute *attribute = &from->attributes[i];
        GBTI_TRY(gbti_model_set_attribute(to, attribute->name, attribute->value, error));
    }
    return GBT_OK;
}

/* ======== tables/cursor.c ======== */

/* Reading a short text from left to right. */

static inline gbti_bytes gbti_bytes_of(const char *text) {
    return gbti_bytes_between(text, text + strlen(text));
}

static inline bool gbti_same_bytes(gbti_bytes a, gbti_bytes b) {
    return a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

static inline char gbti_lower_case(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* `word` is in lower case. */
static inline bool gbti_is_word(gbti_bytes bytes, const char *word) {
    size_t i = 0;
    while (i < bytes.length && word[i] && gbti_lower_case(bytes.start[i]) == word[i]) {
        i++;
    }
    return i == bytes.length && !word[i];
}

static inline void gbti_bytes_drop(gbti_bytes *rest, size_t count) {
    rest->start += count;
    rest->length -= count;
}

/* Each `take` moves past what it names if the rest starts with that, and says whether it did. */
static inline bool gbti_take_char(gbti_bytes *rest, char c) {
    bool found = rest->length > 0 && rest->start[0] == c;
    gbti_bytes_drop(rest, found);
    return found;
}

static inline bool gbti_take_text(gbti_bytes *rest, const char *text) {
    bool found = gbti_starts_with(*rest, text);
    gbti_bytes_drop(rest, found ? strlen(text) : 0);
    return found;
}

static inline gbti_bytes gbti_take_digits(gbti_bytes *rest) {
    gbti_bytes digits = {rest->start, 0};
    while (digits.length < rest->length && gbti_is_digit(rest->start[digits.length])) {
        digits.length++;
    }
    gbti_bytes_drop(rest, digits.length);
    return digits;
}

/* A whole number of `fewest` to `most` digits, where `most` is 18 or less. */
static inline bool gbti_take_whole(gbti_bytes *rest, size_t fewest, size_t most, int64_t *value) {
    gbti_bytes digits = gbti_take_digits(rest);
    *value = 0;
    if (digits.length < fewest || digits.length > most) {
        return false;
    }
    for (size_t i = 0; i < digits.length; i++) {
        *value = 10 * *value + (digits.start[i] - '0');
    }
    return true;
}

/* Fixed-width exports pad with NUL. */
static inline bool gbti_is_padding(char c) {
    return c == ' ' || c == '\t' || c == '\0';
}

static inline gbti_bytes gbti_trim(gbti_bytes bytes) {
    while (bytes.length > 0 && gbti_is_padding(bytes.start[bytes.length - 1])) {
        bytes.length--;
    }
    while (bytes.length > 0 && gbti_is_padding(bytes.start[0])) {
        gbti_bytes_drop(&bytes, 1);
    }
    return bytes;
}

/* For "%.*s" in a message that has more to say after it. */
static inline int gbti_excerpt_length(gbti_bytes bytes) {
    size_t length = gbti_min(bytes.length, 32);
    while (length > 0 && length < bytes.length && (bytes.start[length] & 0xc0) == 0x80) {
        length--;
    }
    return (int)length;
}

/* ======== tables/times.c ======== */

/* ISO 8601 dates and times, as seconds since 1970 in UTC, or since midnight for a time alone. */

static int64_t gbti_days_in_month(int64_t year, int64_t month) {
    static const unsigned char days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month - 1] + (leap && month == 2);
}

static int64_t gbti_days_before_year(int64_t year) {
    int64_t leap_years = (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
    return 365 * year + leap_years;
}

/* 2024-01-31, or 2024/01/31, which can mean nothing else. */
static bool gbti_take_date(gbti_bytes *rest, int64_t *seconds) {
    int64_t year = 0;
    int64_t month = 0;
    int64_t day = 0;
    if (!gbti_take_whole(rest, 4, 4, &year)) {
        return false;
    }
    char mark = rest->length > 0 && rest->start[0] == '/' ? '/' : '-';
    if (!gbti_take_char(rest, mark) || !gbti_take_whole(rest, 1, 2, &month) ||
        !gbti_take_char(rest, mark) || !gbti_take_whole(rest, 1, 2, &day)) {
        return false;
    }
    if (month < 1 || month > 12 || day < 1 || day > gbti_days_in_month(year, month)) {
        return false;
    }
    int64_t days = gbti_days_before_year(year) - gbti_days_before_year(1970) + day - 1;
    for (int64_t earlier = 1; earlier < month; earlier++) {
        days += gbti_days_in_month(year, earlier);
    }
    *seconds = days * 86400;
    return true;
}

/* 14:19, 14:19:05 or 14:19:05.25. */
static bool gbti_take_clock(gbti_bytes *rest, double *seconds) {
    int64_t hour = 0;
    int64_t minute = 0;
    int64_t second = 0;
    double fraction = 0;
    if (!gbti_take_whole(rest, 1, 2, &hour) || !gbti_take_char(rest, ':') ||
        !gbti_take_whole(rest, 2, 2, &minute)) {
        return false;
    }
    if (gbti_take_char(rest, ':')) {
        if (!gbti_take_whole(rest, 2, 2, &second)) {
            return false;
        }
        const char *point = rest->start;
        if (gbti_take_char(rest, '.')) {
            gbti_parse_double(point, 1 + gbti_take_digits(rest).length, &fraction);
        }
    }
    *seconds = (double)(3600 * hour + 60 * minute + second) + fraction;
    return hour <= 24 && minute < 60 && second <= 60;
}

/* Nothing, Z, UTC, +01, +0100 or +01:00. */
static bool gbti_take_zone(gbti_bytes *rest, int64_t *seconds_ahead) {
    gbti_take_char(rest, ' ');
    bool behind = gbti_take_char(rest, '-');
    if (!behind && !gbti_take_char(rest, '+')) {
        return rest->length == 0 || gbti_take_char(rest, 'Z') || gbti_take_text(rest, "UTC");
    }
    bool compact = rest->length == 4;
    int64_t hours = 0;
    int64_t minutes = 0;
    if (!gbti_take_whole(rest, 2, compact ? 4 : 2, &hours) ||
        (gbti_take_char(rest, ':') && !gbti_take_whole(rest, 2, 2, &minutes))) {
        return false;
    }
    if (compact) {
        minutes = hours % 100;
        hours /= 100;
    }
    *seconds_ahead = (3600 * hours + 60 * minutes) * (behind ? -1 : 1);
    return hours < 24 && minutes < 60;
}

static bool gbti_read_time(gbti_bytes text, float *value) {
    gbti_bytes rest = text;
    int64_t midnight = 0;
    int64_t ahead = 0;
    double clock = 0;
    if (!gbti_take_date(&rest, &midnight)) {
        rest = text;
        if (!gbti_take_clock(&rest, &clock)) {
            return false;
        }
    } else if (gbti_take_char(&rest, 'T') || gbti_take_char(&rest, ' ')) {
        if (!gbti_take_clock(&rest, &clock) || !gbti_take_zone(&rest, &ahead)) {
            return false;
        }
    }
    *value = (float)((double)(midnight - ahead) + clock);
    return rest.length == 0;
}

/* ======== tables/values.c ======== */

/* What the text of one cell stands for, and what a column of such cells is. */

typedef enum gbti_cell_kind {
    GBTI_CELL_GAP, /* empty, or NA and its like */
    GBTI_CELL_INFINITY,
    GBTI_CELL_NUMBER,
    GBTI_CELL_AMBIGUOUS, /* 1,234, where nothing tells which mark is the decimal one */
    GBTI_CELL_TRUTH,
    GBTI_CELL_TIME,
    GBTI_CELL_WORD,
    GBTI_CELL_KINDS
} gbti_cell_kind;

/* A number with its marks of grouping and percentage rewritten, for the exact parser. */
typedef struct gbti_plain_number {
    char text[96];
    size_t length;
} gbti_plain_number;

static void gbti_plain_append(gbti_plain_number *plain, gbti_bytes part) {
    memcpy(plain->text + plain->length, part.start, part.length);
    plain->length += part.length;
}

static bool gbti_take_group_mark(gbti_bytes *rest, char decimal_mark) {
    /* After the apostrophe: the no-break space, its narrow form, and the first in Windows-1252. */
    static const char *const marks[] = {" ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xa0"};
    bool found = gbti_take_char(rest, decimal_mark == '.' ? ',' : '.');
    for (size_t i = 0; !found && i < GBTI_COUNT_OF(marks); i++) {
        found = gbti_take_text(rest, marks[i]);
    }
    return found;
}

/* Digits, in groups of three if they are grouped at all. */
static void gbti_take_integer_part(gbti_bytes *rest, char decimal_mark, gbti_plain_number *plain) {
    gbti_bytes first = gbti_take_digits(rest);
    gbti_plain_append(plain, first);
    if (first.length == 0 || first.length > 3 || first.start[0] == '0') {
        return;
    }
    for (gbti_bytes ahead = *rest; gbti_take_group_mark(&ahead, decimal_mark); *rest = ahead) {
        gbti_bytes group = gbti_take_digits(&ahead);
        if (group.length != 3) {
            return;
        }
        gbti_plain_append(plain, group);
    }
}

/* Reads numbers as people write them: 1.234,5 or 12 % or with a typographic minus. */
static bool gbti_read_number(gbti_bytes rest, char decimal_mark, float *value) {
    gbti_plain_number plain;
    plain.length = 0;
    if (rest.length > sizeof plain.text - 4) {
        return decimal_mark == '.' &&
               gbti_parse_float(rest.start, rest.length, value) == rest.length;
    }
    if (gbti_take_char(&rest, '-') || gbti_take_text(&rest, "\xe2\x88\x92")) {
        plain.text[plain.length++] = '-';
    } else {
        gbti_take_char(&rest, '+');
    }
    gbti_take_integer_part(&rest, decimal_mark, &plain);
    if (gbti_take_char(&rest, decimal_mark)) {
        plain.text[plain.length++] = '.';
        gbti_plain_append(&plain, gbti_take_digits(&rest));
    }
    if (rest.length > 0 && gbti_lower_case(rest.start[0]) == 'e') {
        gbti_plain_append(&plain, rest);
    } else if (rest.length > 0) {
        gbti_take_group_mark(&rest, rest.start[0] == ',' ? ',' : '.');
        if (!gbti_is_word(rest, "%")) {
            return false;
        }
        gbti_plain_append(&plain, gbti_bytes_of("e-2"));
    }
    return plain.length > 0 && gbti_parse_float(plain.text, plain.length, value) == plain.length;
}

/* With a decimal mark of 0, a number must mean one thing under both. */
static gbti_cell_kind gbti_read_marked_number(gbti_bytes text, char decimal_mark, float *value) {
    if (decimal_mark) {
        return gbti_read_number(text, decimal_mark, value) ? GBTI_CELL_NUMBER : GBTI_CELL_WORD;
    }
    float with_comma = 0;
    bool point_fits = gbti_read_number(text, '.', value);
    if (!gbti_read_number(text, ',', &with_comma)) {
        return point_fits ? GBTI_CELL_NUMBER : GBTI_CELL_WORD;
    }
    bool differ = point_fits && *value != with_comma;
    *value = with_comma;
    return differ ? GBTI_CELL_AMBIGUOUS : GBTI_CELL_NUMBER;
}

static bool gbti_means_missing(gbti_bytes text) {
    static const char *const words[] = {"",     "na",   "n/a", "#n/a", "nan", "-nan",
                                        "null", "none", "?",   "<na>", "\\n"};
    for (size_t i = 0; i < GBTI_COUNT_OF(words); i++) {
        if (gbti_is_word(text, words[i])) {
            return true;
        }
    }
    return false;
}

/* `value` is NaN for a gap or a word. */
static gbti_cell_kind gbti_read_value(gbti_bytes text, char decimal_mark, float *value) {
    gbti_cell_kind kind = gbti_read_marked_number(text, decimal_mark, value);
    if (kind != GBTI_CELL_WORD) {
        return kind;
    }
    if (gbti_read_time(text, value)) {
        return GBTI_CELL_TIME;
    }
    if (gbti_is_word(text, "true") || gbti_is_word(text, "false")) {
        *value = gbti_is_word(text, "true") ? 1.0f : 0.0f;
        return GBTI_CELL_TRUTH;
    }
    *value = gbti_nan();
    if (gbti_means_missing(text)) {
        return GBTI_CELL_GAP;
    }
    bool negative = gbti_take_char(&text, '-');
    gbti_take_char(&text, '+');
    if (gbti_is_word(text, "inf") || gbti_is_word(text, "infinity")) {
        *value = negative ? -gbti_infinity() : gbti_infinity();
        return GBTI_CELL_INFINITY;
    }
    return GBTI_CELL_WORD;
}

/* How a column is read. */
typedef enum gbti_reading {
    GBTI_READ_NUMBERS,
    GBTI_READ_TIMES,
    GBTI_READ_EITHER, /* a model does not record which of the two it was trained on */
    GBTI_READ_NEW_WORDS,
    GBTI_READ_KNOWN_WORDS
} gbti_reading;

static inline bool gbti_reading_takes(gbti_reading reading, gbti_cell_kind kind) {
    switch (kind) {
    case GBTI_CELL_GAP:
    case GBTI_CELL_INFINITY:
        return true;
    case GBTI_CELL_NUMBER:
    case GBTI_CELL_TRUTH:
        return reading != GBTI_READ_TIMES;
    case GBTI_CELL_TIME:
        return reading != GBTI_READ_NUMBERS;
    default:
        return false;
    }
}

typedef struct gbti_kind_counts {
    size_t of[GBTI_CELL_KINDS];
} gbti_kind_counts;

static inline size_t gbti_figures_among(const gbti_kind_counts *kinds) {
    return kinds->of[GBTI_CELL_NUMBER] + kinds->of[GBTI_CELL_AMBIGUOUS] + kinds->of[GBTI_CELL_TIME];
}

/* Figures make a column numeric if they outnumber its words, which are then errors. */
static inline gbti_reading gbti_reading_for(const gbti_kind_counts *kinds) {
    size_t figures = gbti_figures_among(kinds);
    if (figures <= kinds->of[GBTI_CELL_WORD]) {
        return GBTI_READ_NEW_WORDS;
    }
    return 2 * kinds->of[GBTI_CELL_TIME] > figures ? GBTI_READ_TIMES : GBTI_READ_NUMBERS;
}

/* ======== tables/words.c ======== */

/* The distinct texts of a column, numbered in the order in which they came. */

#define GBTI_NO_WORD UINT32_MAX
#define GBTI_MOST_WORDS ((size_t)GBTI_CATEGORY_LIMIT)

typedef struct gbti_word {
    size_t start, length; /* in the list's bytes, where a terminator follows */
    size_t line;          /* on which it first stood */
} gbti_word;

/* Zeroed, it is empty. Any number of threads may look words up while none adds one. */
typedef struct gbti_words {
    gbti_word *list;
    size_t count;
    char *bytes;
    size_t byte_count;
    uint32_t *slots; /* a hash table of word numbers, at most half full */
    size_t slot_count;
} gbti_words;

static inline gbti_bytes gbti_word_text(const gbti_words *words, size_t index) {
    gbti_bytes text = {words->bytes + words->list[index].start, words->list[index].length};
    return text;
}

static inline uint64_t gbti_hash_bytes(gbti_bytes text) {
    uint64_t hash = text.length;
    uint64_t part = 0;
    for (; text.length >= sizeof part; gbti_bytes_drop(&text, sizeof part)) {
        memcpy(&part, text.start, sizeof part);
        hash = gbti_draw(hash, part);
    }
    for (size_t i = 0; i < text.length; i++) {
        part = part << 8 | (unsigned char)text.start[i];
    }
    return gbti_draw(hash, part);
}

/* The slot that holds a text, or else the free one that would. */
static inline uint32_t *gbti_word_slot(const gbti_words *words, gbti_bytes text) {
    size_t last = words->slot_count - 1;
    size_t slot = (size_t)gbti_hash_bytes(text) & last;
    while (words->slots[slot] != GBTI_NO_WORD &&
           !gbti_same_bytes(gbti_word_text(words, words->slots[slot]), text)) {
        slot = (slot + 1) & last;
    }
    return &words->slots[slot];
}

static inline uint32_t gbti_find_word(const gbti_words *words, gbti_bytes text) {
    return words->slots ? *gbti_word_slot(words, text) : GBTI_NO_WORD;
}

static gbt_status gbti_double_word_slots(gbti_heap *heap, gbti_words *words, gbt_error *error) {
    gbti_free(heap, words->slots);
    words->slot_count = gbti_max(2 * words->slot_count, 8);
    GBTI_TRY(GBTI_TAKE(heap, words->slots, words->slot_count, error));
    memset(words->slots, 0xff, words->slot_count * sizeof *words->slots);
    for (size_t i = 0; i < words->count; i++) {
        *gbti_word_slot(words, gbti_word_text(words, i)) = (uint32_t)i;
    }
    return GBT_OK;
}

/* Appends a copy of `text`. If it was there already, look-ups find the new one from now on. */
static gbt_status gbti_add_word(gbti_heap *heap, gbti_words *words, gbti_bytes text, size_t line,
                                gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(heap, words->list, words->count + 1, error));
    GBTI_TRY(GBTI_RESERVE(heap, words->bytes, words->byte_count + text.length + 1, error));
    if (2 * words->count >= words->slot_count) {
        GBTI_TRY(gbti_double_word_slots(heap, words, error));
    }
    gbti_word word = {words->byte_count, text.length, line};
    memcpy(words->bytes + word.start, text.start, text.length);
    words->bytes[word.start + word.length] = '\0';
    words->byte_count += text.length + 1;
    words->list[words->count] = word;
    *gbti_word_slot(words, text) = (uint32_t)words->count++;
    return GBT_OK;
}

static gbt_status gbti_add_words(gbti_heap *heap, gbti_words *words, const char *const *texts,
                                 size_t count, gbt_error *error) {
    for (size_t i = 0; i < count; i++) {
        GBTI_TRY(gbti_require(texts ? texts[i] : NULL, "a text in a list", error));
        GBTI_TRY(gbti_add_word(heap, words, gbti_bytes_of(texts[i]), 0, error));
    }
    return GBT_OK;
}

/* ======== tables/pile.c ======== */

/* An array whose final size is not known. It grows by blocks, so that it is copied only once, and
 * each block is freed as it is copied. */

typedef struct gbti_pile_block {
    struct gbti_pile_block *earlier;
    size_t size; /* of the bytes that follow */
} gbti_pile_block;

typedef struct gbti_pile {
    gbti_pile_block *last;
    size_t size;
} gbti_pile;

/* Room for `rows` more rows of `row_size` bytes, or null. */
static void *gbti_pile_extend(gbti_heap *heap, gbti_pile *pile, size_t rows, size_t row_size) {
    size_t size = gbti_min(gbti_product(rows, row_size), SIZE_MAX / 2);
    gbti_pile_block *block = (gbti_pile_block *)gbti_alloc(heap, sizeof *block + size, 1);
    if (!block) {
        return NULL;
    }
    block->earlier = pile->last;
    block->size = size;
    pile->last = block;
    pile->size += size;
    return block + 1;
}

/* Empties the pile into `out`. Going from the last block back lets malloc shrink as it goes. */
static void gbti_pile_move(gbti_heap *heap, gbti_pile *pile, void *out) {
    while (pile->last) {
        gbti_pile_block *block = pile->last;
        pile->size -= block->size;
        pile->last = block->earlier;
        memcpy((char *)out + pile->size, block + 1, block->size);
        gbti_free(heap, block);
    }
}

/* ======== tables/input.c ======== */

/* A window that moves over a stream. Text arrives in it with 8-bit units and '\n' line ends. */

/* The window starts small, since most files are, and grows to a size worth sharing among threads.
 */
#define GBTI_FIRST_WINDOW GBTI_TUNED((size_t)1 << 18, 64)
#define GBTI_FULL_WINDOW GBTI_TUNED((size_t)1 << 21, 256)
#define GBTI_LONGEST_LINE ((size_t)1 << 26)

typedef enum gbti_encoding {
    GBTI_BINARY,
    GBTI_EIGHT_BIT,
    GBTI_UTF16_LITTLE,
    GBTI_UTF16_BIG
} gbti_encoding;

typedef struct gbti_input {
    gbt_stream stream;
    gbti_heap *heap;
    gbti_encoding encoding;
    char *bytes;
    size_t begin, end; /* what has been read and not yet used */
    size_t window;
    bool ended;

    bool after_return;     /* the last byte was '\r' */
    unsigned char *units;  /* room for UTF-16 on its way in */
    uint32_t leading_half; /* of a surrogate pair, or 0 */
} gbti_input;

/* Stores fewer than `size` bytes only at the end of the stream. */
static gbt_status gbti_read_fully(gbti_input *input, void *out, size_t size, size_t *count,
                                  gbt_error *error) {
    *count = 0;
    while (*count < size && !input->ended) {
        ptrdiff_t got = input->stream.read(input->stream.user, (char *)out + *count, size - *count);
        if (got < 0 || (size_t)got > size - *count) {
            return gbti_fail(error, GBT_ERROR_IO, "the input could not be read");
        }
        *count += (size_t)got;
        input->ended = got == 0;
    }
    return GBT_OK;
}

/* Turns CRLF and CR into LF in place, and returns the new size. */
static size_t gbti_unify_line_ends(gbti_input *input, char *text, size_t size) {
    const char *from = text;
    const char *end = text + size;
    char *to = text;
    while (from < end) {
        from += input->after_return && *from == '\n';
        const char *found = (const char *)memchr(from, '\r', (size_t)(end - from));
        size_t length = (size_t)((found ? found : end) - from);
        if (to != from) {
            memmove(to, from, length);
        }
        to += length;
        from += length;
        input->after_return = found != NULL;
        if (found) {
            *to++ = '\n';
            from++;
        }
    }
    return (size_t)(to - text);
}

/* Writes at most 3 bytes of UTF-8 for each unit, and 3 more. */
static gbt_status gbti_decode_utf16(gbti_input *input, size_t *size, char *out, gbt_error *error) {
    size_t high = input->encoding == GBTI_UTF16_LITTLE;
    char *next = out;
    bool whole = *size % 2 == 0;
    for (size_t i = 0; whole && i < *size; i += 2) {
        uint32_t code = (uint32_t)input->units[i + high] << 8 | input->units[i + 1 - high];
        bool trailing = code >= 0xdc00 && code <= 0xdfff;
        whole = trailing == (input->leading_half != 0);
        if (trailing) {
            code = 0x10000 + ((input->leading_half & 0x3ff) << 10 | (code & 0x3ff));
        }
        input->leading_half = code >= 0xd800 && code <= 0xdbff ? code : 0;
        next += input->leading_half ? 0 : gbti_write_utf8(next, code);
    }
    if (!whole || (input->ended && input->leading_half)) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "the UTF-16 text has half a character in it");
    }
    *size = (size_t)(next - out);
    return GBT_OK;
}

/* Adds `size` bytes, just read, to the window. The last line of a text gets a line end. */
static gbt_status gbti_input_accept(gbti_input *input, size_t size, gbt_error *error) {
    char *fresh = input->bytes + input->end;
    if (input->units) {
        GBTI_TRY(gbti_decode_utf16(input, &size, fresh, error));
    }
    if (input->encoding == GBTI_BINARY) {
        input->end += size;
        return GBT_OK;
    }
    input->end += gbti_unify_line_ends(input, fresh, size);
    if (input->ended && input->end > input->begin && input->bytes[input->end - 1] != '\n') {
        input->bytes[input->end++] = '\n';
    }
    return GBT_OK;
}

/* Reads on, keeping what has not been used. Pointers into the window do not survive. */
static gbt_status gbti_input_fill(gbti_input *input, gbt_error *error) {
    size_t kept = input->end - input->begin;
    if (kept > 0) {
        memmove(input->bytes, input->bytes + input->begin, kept);
    }
    input->begin = 0;
    input->end = kept;
    if (input->window < GBTI_FULL_WINDOW || kept > input->window / 2) {
        input->window = gbti_max(2 * input->window, GBTI_FIRST_WINDOW);
    }
    GBTI_TRY(GBTI_RESERVE(input->heap, input->bytes, input->window + 4, error));
    size_t room = input->window - kept;
    size_t size = 0;
    if (input->units) {
        GBTI_TRY(GBTI_RESERVE(input->heap, input->units, room, error));
        GBTI_TRY(gbti_read_fully(input, input->units, room / 3 * 2, &size, error));
    } else {
        GBTI_TRY(gbti_read_fully(input, input->bytes + kept, room, &size, error));
    }
    return gbti_input_accept(input, size, error);
}

static bool gbti_input_starts_with(const gbti_input *input, const char *prefix) {
    return gbti_starts_with(
        gbti_bytes_between(input->bytes + input->begin, input->bytes + input->end), prefix);
}

/* Without a byte-order mark, UTF-16 shows by the zero bytes of its first two characters. */
static gbti_encoding gbti_guess_encoding(const gbti_input *input) {
    const char *bytes = input->bytes;
    bool long_enough = input->end >= 4;
    if (gbti_input_starts_with(input, "\xff\xfe") ||
        (long_enough && bytes[0] && !bytes[1] && bytes[2] && !bytes[3])) {
        return GBTI_UTF16_LITTLE;
    }
    if (gbti_input_starts_with(input, "\xfe\xff") ||
        (long_enough && !bytes[0] && bytes[1] && !bytes[2] && bytes[3])) {
        return GBTI_UTF16_BIG;
    }
    return GBTI_EIGHT_BIT;
}

static gbt_status gbti_refuse_other_formats(const gbti_input *input, gbt_error *error) {
    static const struct {
        const char *start, *remedy;
    } formats[] = {
        {"\x1f\x8b", "compressed with gzip; unpack it first"},
        {"PK\x03\x04", "a ZIP archive or a workbook; unpack it, or save it as CSV"},
        {"\xd0\xcf\x11\xe0", "an Excel workbook; save it as CSV"},
        {"PAR1\x15", "Parquet; save it as CSV"},
    };
    for (size_t i = 0; i < GBTI_COUNT_OF(formats); i++) {
        if (gbti_input_starts_with(input, formats[i].start)) {
            return gbti_fail(error, GBT_ERROR_FORMAT, "the file is %s", formats[i].remedy);
        }
    }
    return GBT_OK;
}

/* After the first fill: takes the window, and all that follows, as text. */
static gbt_status gbti_input_begin_text(gbti_input *input, gbt_error *error) {
    GBTI_TRY(gbti_refuse_other_formats(input, error));
    size_t size = input->end;
    input->encoding = gbti_guess_encoding(input);
    input->end = 0;
    if (input->encoding != GBTI_EIGHT_BIT) {
        input->units = (unsigned char *)input->bytes;
        input->bytes = NULL;
        input->window *= 2;
        GBTI_TRY(GBTI_RESERVE(input->heap, input->bytes, input->window + 4, error));
    }
    GBTI_TRY(gbti_input_accept(input, size, error));
    input->begin = gbti_input_starts_with(input, "\xef\xbb\xbf") ? 3 : 0;
    if (memchr(input->bytes, 0, gbti_min(input->end, 8))) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "the file is not text: it starts with a 0 byte");
    }
    return GBT_OK;
}

/* Where the last whole line in the window ends. */
static const char *gbti_input_lines_end(const gbti_input *input) {
    size_t end = input->end;
    while (end > input->begin && input->bytes[end - 1] != '\n') {
        end--;
    }
    return input->bytes + end;
}

/* Reads on in a text, when what is left in the window is the start of line `line`. */
static gbt_status gbti_input_continue(gbti_input *input, size_t line, gbt_error *error) {
    if (input->end - input->begin > GBTI_LONGEST_LINE) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "line %zu is longer than the limit of %zu MiB",
                         line, GBTI_LONGEST_LINE >> 20);
    }
    return gbti_input_fill(input, error);
}

/* How many of a window's rows a thread takes at a time, when together they have `size` bytes. */
static size_t gbti_rows_per_share(size_t rows, size_t size) {
    return 1 + rows / (1 + size / GBTI_TUNED(1 << 15, 16));
}

/* ======== tables/table.c ======== */

/* gbt_table, and the state that the readers of all formats share. */

/* Where a column's values go. The parts before the features are the roles of the same order. */
typedef enum gbti_part {
    GBTI_PART_LABELS = GBT_ROLE_LABEL,
    GBTI_PART_UPPER = GBT_ROLE_LABEL_UPPER,
    GBTI_PART_WEIGHTS = GBT_ROLE_WEIGHT,
    GBTI_PART_QUERIES = GBT_ROLE_QUERY,
    GBTI_PART_MARGINS = GBT_ROLE_MARGIN,
    GBTI_PART_FEATURES,
    GBTI_PARTS,
    GBTI_PART_NONE = GBTI_PARTS
} gbti_part;

struct gbt_table {
    gbti_heap heap;
    gbt_allocator allocator; /* as given; the heap's limit leaves room for the reader */
    gbti_schema schema;
    float *parts[GBTI_PARTS]; /* row-major, or null */
    gbt_table_contents contents;
};

typedef struct gbti_table_column {
    const char *name; /* null in a file without a header */
    gbti_part part;
    size_t place; /* among the columns of its part */
    gbti_reading reading;
    bool forced; /* by GBT_ROLE_NUMERIC or GBT_ROLE_CATEGORICAL */
    gbti_words words;
} gbti_table_column;

typedef struct gbti_loader {
    gbti_heap heap; /* for all that the table will not keep */
    gbt_table_options options;
    const gbti_schema *known; /* of `model` or `like`; null if the file decides */
    gbti_pool pool;
    gbti_input input;
    gbti_words missing;
    char decimal_mark; /* 0 if the file does not show it */

    gbti_table_column *columns; /* the file's */
    size_t column_count;
    size_t widths[GBTI_PARTS];
    gbti_pile piles[GBTI_PARTS]; /* the rows that no table holds yet */
    size_t rows;
    gbt_table_contents notes;
} gbti_loader;

/* How a message speaks of a column: by name, or by the position that options take. */
static gbti_feature_label gbti_name_column(const gbti_loader *loader,
                                           const gbti_table_column *column) {
    gbti_feature_label label;
    if (column->name) {
        int length = gbti_excerpt_length(gbti_bytes_of(column->name));
        gbti_format(label.text, sizeof label.text, "column \"%.*s\"", length, column->name);
    } else {
        gbti_format(label.text, sizeof label.text, "column %zu",
                    (size_t)(column - loader->columns));
    }
    return label;
}

static const char *gbti_describe_misfit(const gbti_loader *loader, const gbti_table_column *column,
                                        gbti_bytes text) {
    float value = 0;
    if (gbti_read_value(text, loader->decimal_mark, &value) == GBTI_CELL_AMBIGUOUS) {
        return "may have a decimal mark or a thousands separator; say --decimal . or --decimal ,";
    }
    if (column->reading == GBTI_READ_TIMES) {
        return "is not an ISO date or time, as the others are; --numeric reads such cells as "
               "missing, and --categorical the column as text";
    }
    if (gbti_read_marked_number(text, 0, &value) != GBTI_CELL_WORD) {
        return "has another decimal mark than the rest; choose one with --decimal, or read the "
               "column as text with --categorical";
    }
    if (column->reading == GBTI_READ_EITHER) {
        return "is not a number, which this column must hold; --numeric reads such cells as "
               "missing";
    }
    return "is not a number, as the others are; --numeric reads such cells as missing, and "
           "--categorical the column as text";
}

/* The error for a value that is not of its column's kind. */
static gbt_status gbti_refuse_misfit(const gbti_loader *loader, const gbti_table_column *column,
                                     size_t line, gbti_bytes text, gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_DATA, "line %zu, %s: \"%.*s\" %s", line,
                     gbti_name_column(loader, column).text, gbti_excerpt_length(text), text.start,
                     gbti_describe_misfit(loader, column, text));
}

/* Features may have gaps, and be infinite unless they are to be trained on. An upper bound may be
 * either. */
static inline bool gbti_is_usable(const gbti_loader *loader, gbti_part part, float value) {
    if (gbti_is_finite(value) || part == GBTI_PART_UPPER) {
        return true;
    }
    if (part == GBTI_PART_FEATURES) {
        return gbti_is_missing(value) || loader->known || loader->options.features_only;
    }
    return part == GBTI_PART_LABELS && gbti_is_missing(value) && loader->options.skip_unlabelled;
}

/* `unit` is what `place` counts: "line" or "row". */
static gbt_status gbti_check_usable(const gbti_loader *loader, const gbti_table_column *column,
                                    float value, const char *unit, size_t place, gbt_error *error) {
    if (gbti_is_usable(loader, column->part, value)) {
        return GBT_OK;
    }
    const char *problem = "the value is missing, and only a feature's may be";
    if (!gbti_is_missing(value)) {
        problem = "the value is infinite or too large for a float; --missing can name its text";
    } else if (column->part == GBTI_PART_LABELS) {
        problem = "the label is missing; --skip-unlabelled leaves such rows out";
    }
    return gbti_fail(error, GBT_ERROR_DATA, "%s %zu, %s: %s", unit, place,
                     gbti_name_column(loader, column).text, problem);
}

/* Makes room for more rows, and points `parts` at it. */
static gbt_status gbti_loader_extend(gbti_loader *loader, size_t rows, float **parts,
                                     gbt_error *error) {
    for (size_t part = 0; part < GBTI_PARTS; part++) {
        size_t row_size = loader->widths[part] * sizeof(float);
        parts[part] = NULL;
        if (row_size > 0) {
            parts[part] =
                (float *)gbti_pile_extend(&loader->heap, &loader->piles[part], rows, row_size);
            if (!parts[part]) {
                return gbti_out_of_memory(&loader->heap, error);
            }
        }
    }
    loader->rows += rows;
    return GBT_OK;
}

GBT_API void gbt_table_free(gbt_table *table) {
    if (table) {
        gbti_heap_destroy(table->heap);
    }
}

GBT_API gbt_table_contents gbt_table_view(const gbt_table *table) {
    gbt_table_contents nothing;
    memset(&nothing, 0, sizeof nothing);
    return table ? table->contents : nothing;
}

GBT_API gbt_data *gbt_table_data(const gbt_table *table, gbt_error *error) {
    if (gbti_require(table, "the table", error) != GBT_OK) {
        return NULL;
    }
    const gbt_table_contents *contents = &table->contents;
    return gbt_data_create(contents->x, contents->labels, &contents->options, error);
}

/* ======== tables/columns.c ======== */

/* Gives each of a file's columns its part: by the caller's roles, and by a known schema. */

#define GBTI_MOST_TABLE_COLUMNS ((size_t)1 << 22)
#define GBTI_NO_COLUMN SIZE_MAX

/* Finds columns by their exact names, and failing that by their loose ones. */
typedef struct gbti_column_finder {
    gbti_loader *loader;
    gbti_words exact, loose; /* one word for each column */
    char *spare;             /* for a loose name */
} gbti_column_finder;

/* A name without what people vary: letter case, and spaces for underscores. */
static gbt_status gbti_loosen_name(gbti_column_finder *finder, const char *name, gbti_bytes *loose,
                                   gbt_error *error) {
    size_t length = strlen(name);
    GBTI_TRY(GBTI_RESERVE(&finder->loader->heap, finder->spare, length + 1, error));
    for (size_t i = 0; i < length; i++) {
        finder->spare[i] = (char)(name[i] == ' ' ? '_' : gbti_lower_case(name[i]));
    }
    *loose = gbti_trim(gbti_bytes_between(finder->spare, finder->spare + length));
    return GBT_OK;
}

/* A repeated name keeps 1 as its line, so that asking for it can be refused. */
static gbt_status gbti_index_name(gbti_heap *heap, gbti_words *names, gbti_bytes name,
                                  gbt_error *error) {
    return gbti_add_word(heap, names, name, gbti_find_word(names, name) != GBTI_NO_WORD, error);
}

static gbt_status gbti_index_columns(gbti_column_finder *finder, gbt_error *error) {
    gbti_loader *loader = finder->loader;
    for (size_t i = 0; i < loader->column_count && loader->columns[i].name; i++) {
        const char *name = loader->columns[i].name;
        gbti_bytes loose;
        GBTI_TRY(gbti_loosen_name(finder, name, &loose, error));
        GBTI_TRY(gbti_index_name(&loader->heap, &finder->exact, gbti_bytes_of(name), error));
        GBTI_TRY(gbti_index_name(&loader->heap, &finder->loose, loose, error));
    }
    return GBT_OK;
}

static gbt_status gbti_refuse_repeated_name(const char *name, gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_DATA,
                     "several columns are named \"%s\"; rename one, or --ignore it by position",
                     name);
}

/* Takes away the claim of an ignored column to a name that another one shares. */
static size_t gbti_only_column_named(const gbti_loader *loader, const gbti_words *names,
                                     size_t last) {
    size_t found = GBTI_NO_COLUMN;
    size_t count = 0;
    for (size_t i = 0; i <= last; i++) {
        if (loader->columns[i].part != GBTI_PART_NONE &&
            gbti_same_bytes(gbti_word_text(names, i), gbti_word_text(names, last))) {
            found = i;
            count++;
        }
    }
    return count == 1 ? found : GBTI_NO_COLUMN;
}

static gbt_status gbti_find_column(gbti_column_finder *finder, const char *name, size_t *column,
                                   gbt_error *error) {
    const gbti_words *names = &finder->exact;
    uint32_t found = gbti_find_word(names, gbti_bytes_of(name));
    if (found == GBTI_NO_WORD) {
        gbti_bytes loose;
        GBTI_TRY(gbti_loosen_name(finder, name, &loose, error));
        names = &finder->loose;
        found = gbti_find_word(names, loose);
    }
    *column = found == GBTI_NO_WORD ? GBTI_NO_COLUMN : found;
    if (found != GBTI_NO_WORD && names->list[found].line) {
        *column = gbti_only_column_named(finder->loader, names, found);
        return *column == GBTI_NO_COLUMN ? gbti_refuse_repeated_name(name, error) : GBT_OK;
    }
    return GBT_OK;
}

static size_t gbti_column_at_position(const char *position, size_t column_count) {
    gbti_bytes rest = gbti_bytes_of(position);
    bool from_the_end = gbti_take_char(&rest, '-');
    int64_t count = 0;
    if (!gbti_take_whole(&rest, 1, 9, &count) || rest.length > 0) {
        return GBTI_NO_COLUMN;
    }
    size_t index = from_the_end ? column_count - (size_t)count : (size_t)count;
    return index < column_count ? index : GBTI_NO_COLUMN;
}

/* Lists as many of the columns as the message has room for. */
static gbt_status gbti_refuse_absent_column(const gbti_loader *loader, const char *name,
                                            const char *remedy, gbt_error *error) {
    char list[GBTI_LONGEST_QUOTE];
    size_t used = 0;
    if (!loader->columns[0].name) {
        gbti_format(list, sizeof list, "0 to %zu (or -1), since the file has no header",
                    loader->column_count - 1);
    }
    for (size_t i = 0; i < loader->column_count && loader->columns[i].name; i++) {
        const char *next = loader->columns[i].name;
        if (used + strlen(next) + sizeof ", and 9999999 more" > sizeof list) {
            gbti_format(list + used, sizeof list - used, " and %zu more", loader->column_count - i);
            break;
        }
        gbti_format(list + used, sizeof list - used, "%s%s", i > 0 ? ", " : "", next);
        used += strlen(list + used);
    }
    return gbti_fail(error, GBT_ERROR_DATA, "no column is named \"%.*s\"%s; the columns are %s",
                     gbti_excerpt_length(gbti_bytes_of(name)), name, remedy, list);
}

static gbt_status gbti_give_role(gbti_loader *loader, size_t index, gbt_role role,
                                 gbt_error *error) {
    gbti_table_column *column = &loader->columns[index];
    if (role == GBT_ROLE_NUMERIC || role == GBT_ROLE_CATEGORICAL) {
        column->forced = true;
        column->reading = role == GBT_ROLE_NUMERIC ? GBTI_READ_EITHER : GBTI_READ_NEW_WORDS;
        return GBT_OK;
    }
    bool unused = loader->options.features_only && role != GBT_ROLE_MARGIN;
    gbti_part part = role == GBT_ROLE_IGNORED || unused ? GBTI_PART_NONE : (gbti_part)role;

    if (column->part != GBTI_PART_FEATURES && column->part != GBTI_PART_NONE &&
        column->part != part) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "%s has been given two roles",
                         gbti_name_column(loader, column).text);
    }
    if (column->part != part && part != GBTI_PART_NONE) {
        column->place = loader->widths[part]++;
    }
    column->part = part;
    return GBT_OK;
}

/* Sets `found` if the role's text names any column. */
static gbt_status gbti_apply_role(gbti_column_finder *finder, gbt_column_role role, bool *found,
                                  gbt_error *error) {
    gbti_loader *loader = finder->loader;
    size_t index = GBTI_NO_COLUMN;
    GBTI_TRY(gbti_find_column(finder, role.column, &index, error));
    if (index == GBTI_NO_COLUMN) {
        index = gbti_column_at_position(role.column, loader->column_count);
    }
    *found = index != GBTI_NO_COLUMN;
    if (*found) {
        return gbti_give_role(loader, index, role.role, error);
    }
    size_t length = strlen(role.column);
    bool is_prefix = length > 0 && role.column[length - 1] == '*';
    for (size_t i = 0; is_prefix && i < finder->exact.count; i++) {
        if (strncmp(loader->columns[i].name, role.column, length - 1) == 0) {
            *found = true;
            GBTI_TRY(gbti_give_role(loader, i, role.role, error));
        }
    }
    return GBT_OK;
}

/* The options of a training file serve for the files that follow it, which may hold less. */
static bool gbti_role_is_required(const gbti_loader *loader, gbt_role role) {
    if (role >= GBT_ROLE_IGNORED) {
        return !loader->known;
    }
    if (role == GBT_ROLE_WEIGHT && loader->options.like) {
        return false;
    }
    return role == GBT_ROLE_MARGIN || !loader->options.features_only;
}

static bool gbti_schema_has_feature(const gbti_schema *schema, const char *name) {
    for (size_t i = 0; schema && gbti_schema_is_named(schema) && i < schema->feature_count; i++) {
        if (gbti_is_word(gbti_bytes_of(schema->features[i].name), name)) {
            return true;
        }
    }
    return false;
}

static gbt_status gbti_apply_roles(gbti_column_finder *finder, gbt_error *error) {
    const gbti_loader *loader = finder->loader;
    const gbt_table_options *options = &loader->options;
    bool label_told = false;
    bool found = false;
    for (size_t i = 0; i < options->role_count; i++) {
        gbt_column_role role = options->roles[i];
        GBTI_TRY(gbti_apply_role(finder, role, &found, error));
        if (!found && gbti_role_is_required(loader, role.role)) {
            return gbti_refuse_absent_column(loader, role.column, "", error);
        }
        label_told = label_told || role.role == GBT_ROLE_LABEL;
    }
    if (label_told || (options->features_only && gbti_schema_has_feature(loader->known, "label"))) {
        return GBT_OK;
    }
    gbt_column_role usual = {"label", GBT_ROLE_LABEL};
    GBTI_TRY(gbti_apply_role(finder, usual, &found, error));
    if (!found && !options->features_only) {
        return gbti_refuse_absent_column(loader, "label", ", so choose one with --label", error);
    }
    return GBT_OK;
}

static gbt_status gbti_match_features_by_name(gbti_column_finder *finder, gbt_error *error) {
    gbti_loader *loader = finder->loader;
    for (size_t i = 0; i < loader->known->feature_count; i++) {
        const char *name = loader->known->features[i].name;
        size_t index = GBTI_NO_COLUMN;
        GBTI_TRY(gbti_find_column(finder, name, &index, error));
        if (index == GBTI_NO_COLUMN || loader->columns[index].place != GBTI_NO_COLUMN) {
            return gbti_refuse_absent_column(loader, name, ", a feature of the model", error);
        }
        if (loader->columns[index].part != GBTI_PART_FEATURES) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT,
                             "\"%s\" is a feature of the model, and can have no other role", name);
        }
        loader->columns[index].place = loader->widths[GBTI_PART_FEATURES]++;
    }
    return GBT_OK;
}

static gbt_status gbti_number_features(gbti_column_finder *finder, gbt_error *error) {
    gbti_loader *loader = finder->loader;
    size_t *count = &loader->widths[GBTI_PART_FEATURES];
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        size_t namesake = 0;
        if (column->part == GBTI_PART_FEATURES) {
            column->place = (*count)++;
        }
        if (column->part == GBTI_PART_FEATURES && column->name && !loader->known) {
            GBTI_TRY(gbti_find_column(finder, column->name, &namesake, error));
        }
    }
    if (loader->known && *count != loader->known->feature_count) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "the file has %zu feature columns and the model %zu, to be matched by "
                         "position; --label and --ignore set columns aside",
                         *count, loader->known->feature_count);
    }
    return *count > 0 ? GBT_OK
                      : gbti_fail(error, GBT_ERROR_DATA,
                                  "no column is left to be a feature; is --separator needed?");
}

/* Where a known schema or a column's part settles how it is read, this overrules its looks. */
static gbt_status gbti_fix_reading(gbti_loader *loader, gbti_table_column *column,
                                   gbt_error *error) {
    const gbti_schema *known = loader->known;
    bool sole_label = column->part == GBTI_PART_LABELS && loader->widths[GBTI_PART_LABELS] == 1;
    if (column->part == GBTI_PART_QUERIES) {
        column->reading = GBTI_READ_NEW_WORDS;
        return GBT_OK;
    }
    if (!known && (sole_label || column->part == GBTI_PART_FEATURES)) {
        return GBT_OK;
    }
    column->forced = column->forced && column->reading == GBTI_READ_EITHER;
    column->reading = GBTI_READ_EITHER;
    if (known && sole_label) {
        GBTI_TRY(gbti_add_words(&loader->heap, &column->words, known->classes, known->class_count,
                                error));
    } else if (known && column->part == GBTI_PART_FEATURES) {
        gbt_feature feature = gbti_schema_feature(known, column->place);
        GBTI_TRY(gbti_add_words(&loader->heap, &column->words, feature.categories,
                                feature.category_count, error));
    }
    if (column->words.count > 0) {
        column->reading = GBTI_READ_KNOWN_WORDS;
    }
    return GBT_OK;
}

static gbt_status gbti_check_part_widths(const gbti_loader *loader, gbt_error *error) {
    const size_t *widths = loader->widths;
    if (widths[GBTI_PART_UPPER] > 1 || widths[GBTI_PART_WEIGHTS] > 1 ||
        widths[GBTI_PART_QUERIES] > 1) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "only one column can be the weight, the query or the upper bound");
    }
    return GBT_OK;
}

static gbt_status gbti_check_column_count(size_t count, gbt_error *error) {
    if (count > GBTI_MOST_TABLE_COLUMNS) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "the file has %zu columns; the limit is %zu",
                         count, GBTI_MOST_TABLE_COLUMNS);
    }
    return GBT_OK;
}

/* Makes `count` columns, each a feature without a name. */
static gbt_status gbti_create_columns(gbti_loader *loader, size_t count, gbt_error *error) {
    GBTI_TRY(gbti_check_column_count(count, error));
    GBTI_TRY(GBTI_TAKE(&loader->heap, loader->columns, count, error));
    loader->column_count = count;
    for (size_t i = 0; i < count; i++) {
        loader->columns[i].part = GBTI_PART_FEATURES;
        loader->columns[i].place = GBTI_NO_COLUMN;
    }
    return GBT_OK;
}

/* For columns that have their names, and the readings that their looks suggest. */
static gbt_status gbti_assign_columns(gbti_loader *loader, gbt_error *error) {
    gbti_column_finder finder;
    memset(&finder, 0, sizeof finder);
    finder.loader = loader;
    GBTI_TRY(gbti_index_columns(&finder, error));
    GBTI_TRY(gbti_apply_roles(&finder, error));
    GBTI_TRY(gbti_check_part_widths(loader, error));
    if (loader->known && gbti_schema_is_named(loader->known) && loader->columns[0].name) {
        GBTI_TRY(gbti_match_features_by_name(&finder, error));
    } else {
        GBTI_TRY(gbti_number_features(&finder, error));
    }
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        if (column->part == GBTI_PART_NONE || column->place == GBTI_NO_COLUMN) {
            column->part = GBTI_PART_NONE;
            loader->notes.ignored_columns++;
        } else {
            GBTI_TRY(gbti_fix_reading(loader, column, error));
        }
    }
    return GBT_OK;
}

/* ======== tables/kinds.c ======== */

/* Settles the columns that were read as words, now that all of their cells are known. Most become
 * categories or classes. The others only showed no figures at the start of the file. */

/* One such column of a table. Its cells hold word numbers, until `codes` replaces them. */
typedef struct gbti_worded_column {
    gbti_loader *loader;
    gbti_table_column *column;
    float *cells;
    size_t rows, stride;
    size_t *uses; /* per word */
    float *codes; /* per word */
} gbti_worded_column;

static void gbti_count_word_uses(gbti_worded_column *worded) {
    for (size_t row = 0; row < worded->rows; row++) {
        float cell = worded->cells[row * worded->stride];
        if (!gbti_is_missing(cell)) {
            worded->uses[(size_t)cell]++;
        }
    }
}

static void gbti_recode_cells(const gbti_worded_column *worded) {
    for (size_t row = 0; row < worded->rows; row++) {
        float *cell = &worded->cells[row * worded->stride];
        if (!gbti_is_missing(*cell)) {
            *cell = worded->codes[(size_t)*cell];
        }
    }
}

/* Figures win by their number of cells, or of distinct values: a column that is mostly "-" and
 * otherwise prices is no list of categories. */
static gbti_reading gbti_judge_words(const gbti_worded_column *worded, gbti_kind_counts *cells) {
    const gbti_words *words = &worded->column->words;
    gbti_kind_counts distinct;
    memset(&distinct, 0, sizeof distinct);
    for (size_t i = 0; i < words->count; i++) {
        float value = 0;
        gbti_cell_kind kind =
            gbti_read_value(gbti_word_text(words, i), worded->loader->decimal_mark, &value);
        cells->of[kind] += worded->uses[i];
        distinct.of[kind] += worded->uses[i] > 0;
    }
    if (gbti_figures_among(cells) + cells->of[GBTI_CELL_WORD] == 0) {
        return GBTI_READ_NUMBERS;
    }
    gbti_reading reading = gbti_reading_for(cells);
    return reading == GBTI_READ_NEW_WORDS ? gbti_reading_for(&distinct) : reading;
}

static gbt_status gbti_code_as_figures(gbti_worded_column *worded, gbt_error *error) {
    const gbti_loader *loader = worded->loader;
    const gbti_table_column *column = worded->column;
    for (size_t i = 0; i < column->words.count; i++) {
        gbti_bytes text = gbti_word_text(&column->words, i);
        size_t line = column->words.list[i].line;
        gbti_cell_kind kind = gbti_read_value(text, loader->decimal_mark, &worded->codes[i]);
        if (worded->uses[i] == 0) {
            continue;
        }
        if (!gbti_reading_takes(column->reading, kind)) {
            return gbti_refuse_misfit(loader, column, line, text, error);
        }
        GBTI_TRY(gbti_check_usable(loader, column, worded->codes[i], "line", line, error));
    }
    return GBT_OK;
}

/* `names` gets the words that are in use, in byte order, borrowed from the column. */
static gbt_status gbti_code_as_names(gbti_worded_column *worded, gbt_feature *names,
                                     gbt_error *error) {
    const gbti_words *words = &worded->column->words;
    const char **sorted = GBTI_NEW(&worded->loader->heap, const char *, words->count);
    if (!sorted) {
        return gbti_out_of_memory(&worded->loader->heap, error);
    }
    size_t count = 0;
    for (size_t i = 0; i < words->count; i++) {
        if (worded->uses[i] > 0) {
            sorted[count++] = gbti_word_text(words, i).start;
        }
    }
    qsort(sorted, count, sizeof *sorted, gbti_compare_texts);
    for (size_t code = 0; code < count; code++) {
        worded->codes[gbti_find_word(words, gbti_bytes_of(sorted[code]))] = (float)code;
    }
    names->kind = GBT_CATEGORICAL;
    names->categories = sorted;
    names->category_count = count;
    return GBT_OK;
}

static gbt_status gbti_choose_codes(gbti_worded_column *worded, gbt_feature *names,
                                    gbt_error *error) {
    static const char *const truths[] = {"FALSE", "TRUE"};
    gbti_table_column *column = worded->column;
    gbti_kind_counts cells;
    memset(&cells, 0, sizeof cells);
    if (!column->forced) {
        column->reading = gbti_judge_words(worded, &cells);
    }
    if (column->reading == GBTI_READ_NEW_WORDS) {
        return gbti_code_as_names(worded, names, error);
    }
    if (column->part == GBTI_PART_LABELS && cells.of[GBTI_CELL_TRUTH] > 0 &&
        gbti_figures_among(&cells) == 0) {
        names->categories = truths;
        names->category_count = GBTI_COUNT_OF(truths);
    }
    return gbti_code_as_figures(worded, error);
}

/* Rewrites the column's cells in `table`, and gives `names` its kind and any categories. */
static gbt_status gbti_settle_column(gbti_loader *loader, gbti_table_column *column,
                                     gbt_table *table, gbt_feature *names, gbt_error *error) {
    gbti_heap *heap = &loader->heap;
    gbti_worded_column worded = {loader,
                                 column,
                                 table->parts[column->part] + column->place,
                                 table->contents.x.rows,
                                 loader->widths[column->part],
                                 GBTI_NEW_ZEROED(heap, size_t, column->words.count),
                                 GBTI_NEW(heap, float, column->words.count)};
    if (!worded.uses || !worded.codes) {
        return gbti_out_of_memory(heap, error);
    }
    gbti_count_word_uses(&worded);
    GBTI_TRY(gbti_choose_codes(&worded, names, error));
    gbti_recode_cells(&worded);
    gbti_free(heap, worded.uses);
    gbti_free(heap, worded.codes);
    return GBT_OK;
}

/* ======== tables/assemble.c ======== */

/* Makes a table of the rows that a reader has piled up. */

static gbt_table *gbti_table_create(const gbti_loader *loader, gbt_error *error) {
    gbti_heap heap = gbti_heap_make(loader->options.allocator);
    gbt_allocator given = heap.allocator;
    if (given.limit > 0) {
        heap.allocator.limit = gbti_max(given.limit - loader->heap.used, 1);
    }
    gbt_table *table = GBTI_NEW_ZEROED(&heap, gbt_table, 1);
    if (!table) {
        gbti_out_of_memory(&heap, error);
        return NULL;
    }
    table->heap = heap;
    table->allocator = given;
    table->contents = loader->notes;
    return table;
}

/* Returns null if there is no memory. */
static void *gbti_table_take_pile(gbt_table *table, gbti_loader *loader, gbti_pile *pile) {
    void *items = gbti_alloc(&table->heap, pile->size, 1);
    if (items) {
        gbti_pile_move(&loader->heap, pile, items);
    }
    return items;
}

static gbt_status gbti_table_take_parts(gbt_table *table, gbti_loader *loader, gbt_error *error) {
    for (size_t part = 0; part < GBTI_PARTS; part++) {
        if (loader->widths[part] > 0) {
            table->parts[part] = (float *)gbti_table_take_pile(table, loader, &loader->piles[part]);
            if (!table->parts[part]) {
                return gbti_out_of_memory(&table->heap, error);
            }
        }
    }
    return GBT_OK;
}

/* Settles the columns of one part that were read as words. `names` has an entry for each place. */
static gbt_status gbti_settle_part(gbt_table *table, gbti_loader *loader, gbti_part part,
                                   gbt_feature *names, gbt_error *error) {
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        if (column->part == part && column->reading == GBTI_READ_NEW_WORDS) {
            GBTI_TRY(gbti_settle_column(loader, column, table, &names[column->place], error));
        }
    }
    return GBT_OK;
}

static size_t gbti_count_missing(const float *values, size_t count) {
    size_t missing = 0;
    for (size_t i = 0; i < count; i++) {
        missing += gbti_is_missing(values[i]);
    }
    return missing;
}

static void gbti_drop_unlabelled_rows(gbt_table *table, const size_t *widths) {
    size_t labels = widths[GBTI_PART_LABELS];
    size_t kept = 0;
    for (size_t row = 0; row < table->contents.x.rows; row++) {
        if (gbti_count_missing(table->parts[GBTI_PART_LABELS] + row * labels, labels) > 0) {
            continue;
        }
        for (size_t part = 0; part < GBTI_PARTS; part++) {
            if (widths[part] > 0) {
                memmove(table->parts[part] + kept * widths[part],
                        table->parts[part] + row * widths[part], widths[part] * sizeof(float));
            }
        }
        kept++;
    }
    table->contents.unlabelled_rows = table->contents.x.rows - kept;
    table->contents.x.rows = kept;
}

static gbt_status gbti_settle_features(gbt_table *table, gbti_loader *loader, gbt_error *error) {
    gbti_schema *schema = &table->schema;
    schema->feature_count = loader->widths[GBTI_PART_FEATURES];
    GBTI_TRY(GBTI_TAKE(&loader->heap, schema->features, schema->feature_count, error));
    for (size_t i = 0; i < loader->column_count; i++) {
        const gbti_table_column *column = &loader->columns[i];
        if (column->part == GBTI_PART_FEATURES) {
            schema->features[column->place].name = column->name;
        }
    }
    return gbti_settle_part(table, loader, GBTI_PART_FEATURES, schema->features, error);
}

/* A query's id is the number of its text among the column's words. */
static gbt_status gbti_table_number_queries(gbt_table *table, gbt_error *error) {
    const float *numbers = table->parts[GBTI_PART_QUERIES];
    if (!numbers) {
        return GBT_OK;
    }
    int64_t *ids = GBTI_NEW(&table->heap, int64_t, table->contents.x.rows);
    if (!ids) {
        return gbti_out_of_memory(&table->heap, error);
    }
    for (size_t row = 0; row < table->contents.x.rows; row++) {
        ids[row] = (int64_t)numbers[row];
    }
    table->contents.options.query_ids = ids;
    return GBT_OK;
}

/* The last step for any format: copies the schema, and points the contents at the parts. */
static gbt_status gbti_table_publish(gbt_table *table, const gbti_loader *loader,
                                     gbt_error *error) {
    if (loader->known) {
        table->schema = *loader->known;
    }
    GBTI_TRY(gbti_schema_own(&table->heap, &table->schema, error));
    gbt_data_options *options = &table->contents.options;
    table->contents.labels = table->parts[GBTI_PART_LABELS];
    options->label_columns = loader->widths[GBTI_PART_LABELS];
    options->label_upper = table->parts[GBTI_PART_UPPER];
    options->weights = table->parts[GBTI_PART_WEIGHTS];
    options->base_margin = table->parts[GBTI_PART_MARGINS];
    options->base_margin_columns = loader->widths[GBTI_PART_MARGINS];
    options->features = table->schema.features;
    options->classes = table->schema.classes;
    options->class_count = table->schema.class_count;
    options->allocator = &table->allocator;
    return GBT_OK;
}

static void gbti_open_upper_bounds(float *bounds, size_t rows) {
    for (size_t row = 0; bounds && row < rows; row++) {
        bounds[row] = gbti_is_missing(bounds[row]) ? gbti_infinity() : bounds[row];
    }
}

static gbt_status gbti_assemble_dense(gbt_table *table, gbti_loader *loader, void *reader,
                                      gbt_error *error) {
    (void)reader;
    gbt_matrix *x = &table->contents.x;
    GBTI_TRY(gbti_table_take_parts(table, loader, error));
    const float *values = table->parts[GBTI_PART_FEATURES];
    *x = gbt_dense(values, loader->rows, loader->widths[GBTI_PART_FEATURES]);

    /* Labels come first, so that a row without one adds no category. */
    gbt_feature label = gbti_schema_feature(&table->schema, 0);
    GBTI_TRY(gbti_settle_part(table, loader, GBTI_PART_LABELS, &label, error));
    table->schema.classes = label.categories;
    table->schema.class_count = label.category_count;
    if (loader->options.skip_unlabelled && table->parts[GBTI_PART_LABELS]) {
        gbti_drop_unlabelled_rows(table, loader->widths);
    }
    if (!loader->known) {
        GBTI_TRY(gbti_settle_features(table, loader, error));
    }
    gbti_open_upper_bounds(table->parts[GBTI_PART_UPPER], x->rows);
    table->contents.missing_cells = gbti_count_missing(values, x->rows * x->columns);
    return gbti_table_number_queries(table, error);
}

/* Moves the piled rows into `table`, as its matrix and parts, and borrows a schema for it. */
typedef gbt_status (*gbti_assembler)(gbt_table *table, gbti_loader *loader, void *reader,
                                     gbt_error *error);

static gbt_status gbti_assemble(gbti_loader *loader, gbti_assembler fill, void *reader,
                                gbt_table **out, gbt_error *error) {
    gbt_table *table = gbti_table_create(loader, error);
    if (!table) {
        return GBT_ERROR_MEMORY;
    }
    gbt_status status = fill(table, loader, reader, error);
    if (status == GBT_OK) {
        status = gbti_table_publish(table, loader, error);
    }
    if (status != GBT_OK) {
        gbt_table_free(table);
        return status;
    }
    loader->rows = 0;
    loader->notes.unknown_cells = 0;
    loader->notes.bad_rows = 0;
    *out = table;
    return GBT_OK;
}

/* A reader calls this after each window. */
static gbt_status gbti_offer_rows(gbti_loader *loader, gbti_assembler fill, void *reader,
                                  gbt_error *error) {
    if (!loader->options.on_rows || loader->rows == 0) {
        return GBT_OK;
    }
    gbt_table *batch = NULL;
    GBTI_TRY(gbti_assemble(loader, fill, reader, &batch, error));
    int failed = loader->options.on_rows(loader->options.user, batch);
    gbt_table_free(batch);
    return failed ? gbti_fail(error, GBT_ERROR_CALLBACK, "on_rows reported a failure") : GBT_OK;
}

/* ======== tables/csv_fields.c ======== */

/* Cuts CSV text into records and fields. The text always ends with '\n'. */

#define GBTI_LONGEST_FIELD ((size_t)1 << 20)

typedef struct gbti_field {
    gbti_bytes text; /* without its quotes and padding */
    bool escaped;    /* it holds doubled quotes */
} gbti_field;

/* A row of the file; quotes may make it longer than a line. */
typedef struct gbti_record {
    const char *begin;
    const char *end; /* just past its '\n' */
    size_t line;
} gbti_record;

static inline const char *gbti_skip_padding(const char *at, char separator) {
    while (gbti_is_padding(*at) && *at != separator) {
        at++;
    }
    return at;
}

/* Returns the quote that closes a field which opens at `at`, or null. */
static inline const char *gbti_closing_quote(const char *at, const char *end, bool *escaped) {
    for (;; at++) {
        at = (const char *)memchr(at + 1, '"', (size_t)(end - at - 1));
        if (!at || at[1] != '"') {
            return at;
        }
        *escaped = true;
    }
}

/* Reads the field at `at`. Returns the separator or line end that follows it, or null if a quote is
 * still open at `end`. Quotes that do not enclose the whole field are part of its text. */
static inline const char *gbti_scan_field(const char *at, const char *end, char separator,
                                          gbti_field *field) {
    at = gbti_skip_padding(at, separator);
    field->escaped = false;
    if (*at == '"') {
        const char *closing = gbti_closing_quote(at, end, &field->escaped);
        if (!closing) {
            return NULL;
        }
        const char *after = gbti_skip_padding(closing + 1, separator);
        if (*after == separator || *after == '\n') {
            field->text = gbti_trim(gbti_bytes_between(at + 1, closing));
            return after;
        }
        field->escaped = false;
    }
    const char *after = at;
    while (*after != separator && *after != '\n') {
        after++;
    }
    field->text = gbti_trim(gbti_bytes_between(at, after));
    return after;
}

/* Takes the first field off a record, unless none is left. */
static inline bool gbti_take_field(gbti_record *rest, char separator, gbti_field *field) {
    if (rest->begin == rest->end) {
        return false;
    }
    const char *after = gbti_scan_field(rest->begin, rest->end, separator, field);
    if (!after) {
        /* Only a quote that the whole text showed to be literal is open in its own record. */
        after = rest->begin;
        while (*after != separator && *after != '\n') {
            after++;
        }
        field->text = gbti_trim(gbti_bytes_between(rest->begin, after));
        field->escaped = false;
    }
    rest->begin = after + 1;
    return true;
}

/* Takes the first record off `rest`, which holds whole lines, unless it is not all there. */
static inline bool gbti_take_record(gbti_record *rest, char separator, gbti_record *record) {
    const char *begin = rest->begin;
    if (begin == rest->end) {
        return false;
    }
    const char *last = (const char *)memchr(begin, '\n', (size_t)(rest->end - begin));
    size_t lines = 1;
    if (memchr(begin, '"', (size_t)(last - begin))) {
        const char *first_line_end = last;
        gbti_field field;
        last = gbti_scan_field(begin, rest->end, separator, &field);
        while (last && *last != '\n') {
            last = gbti_scan_field(last + 1, rest->end, separator, &field);
        }
        if (!last) {
            return false;
        }
        for (const char *at = first_line_end; at < last; at++) {
            lines += *at == '\n';
        }
    }
    record->begin = begin;
    record->end = last + 1;
    record->line = rest->line;
    rest->begin = last + 1;
    rest->line += lines;
    return true;
}

/* Whether a record holds nothing but padding and separators. */
static inline bool gbti_record_is_blank(gbti_record record, char separator) {
    gbti_field field;
    while (gbti_take_field(&record, separator, &field)) {
        if (field.text.length > 0) {
            return false;
        }
    }
    return true;
}

/* The whole lines in the window, of which the first is number `line`. */
static gbti_record gbti_lines_in_window(const gbti_input *input, size_t line) {
    gbti_record lines = {input->bytes + input->begin, gbti_input_lines_end(input), line};
    return lines;
}

/* Reads on, when `rest` starts with a record that is not all there. */
static gbt_status gbti_read_rest_of_record(gbti_input *input, gbti_record rest, gbt_error *error) {
    size_t open = (size_t)(rest.end - rest.begin);
    if (open > 0 && (input->ended || open > GBTI_LONGEST_LINE / 8)) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "line %zu opens a quote that is not closed",
                         rest.line);
    }
    return gbti_input_continue(input, rest.line, error);
}

/* Windows-1252 differs from Unicode only in the 32 characters from 0x80 on. */
static uint32_t gbti_from_windows_1252(unsigned char byte) {
    static const uint16_t codes[] = {
        0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008d, 0x017d, 0x008f, 0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178};
    return byte >= 0x80 && byte < 0xa0 ? codes[byte - 0x80] : byte;
}

/* Writes the text that a field stands for into `*spare`, as UTF-8 with a terminator. */
static gbt_status gbti_decode_field(gbti_heap *heap, char **spare, gbti_field field, size_t line,
                                    gbti_bytes *decoded, gbt_error *error) {
    gbti_bytes raw = field.text;
    if (raw.length > GBTI_LONGEST_FIELD) {
        return gbti_fail(error, GBT_ERROR_FORMAT,
                         "line %zu has a text of %zu bytes; the limit is %zu", line, raw.length,
                         GBTI_LONGEST_FIELD);
    }
    if (memchr(raw.start, 0, raw.length)) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "line %zu is not text: it holds a 0 byte", line);
    }
    GBTI_TRY(GBTI_RESERVE(heap, *spare, 3 * raw.length + 1, error));
    bool is_utf8 = gbti_is_utf8(raw.start, raw.length);
    char *next = *spare;
    for (size_t i = 0; i < raw.length; i++) {
        if (is_utf8) {
            *next++ = raw.start[i];
        } else {
            next += gbti_write_utf8(next, gbti_from_windows_1252((unsigned char)raw.start[i]));
        }
        i += field.escaped && raw.start[i] == '"';
    }
    *next = '\0';
    *decoded = gbti_bytes_between(*spare, next);
    return GBT_OK;
}

/* ======== tables/csv_survey.c ======== */

/* Works out a CSV file's form from its first rows: the separator, any title, the header, the
 * decimal mark, and which columns hold figures. */

#define GBTI_SURVEYED_ROWS 1000
#define GBTI_SEPARATOR_ROWS 64 /* enough to tell the separator by, and more than any title has */

typedef struct gbti_csv_head {
    gbti_loader *loader;
    char separator;
    gbti_record rows[GBTI_SURVEYED_ROWS]; /* none of them blank */
    size_t row_count;
    gbti_kind_counts *kinds; /* per column */
    size_t width;            /* the fields of most rows */
    gbti_words expected;     /* the column names that the caller has given */
    char *spare;
} gbti_csv_head;

static void gbti_gather_rows(gbti_csv_head *head, gbti_record text, size_t most) {
    gbti_record record;
    head->row_count = 0;
    while (head->row_count < most && gbti_take_record(&text, head->separator, &record)) {
        if (!gbti_record_is_blank(record, head->separator)) {
            head->rows[head->row_count++] = record;
        }
    }
}

typedef struct gbti_row_shape {
    size_t fields;
    size_t filled;
    size_t figures;
    size_t reach; /* the fields up to the last that is filled */
} gbti_row_shape;

static gbti_row_shape gbti_record_shape(gbti_record record, char separator) {
    gbti_row_shape shape = {0, 0, 0, 0};
    gbti_kind_counts kinds;
    memset(&kinds, 0, sizeof kinds);
    gbti_field field;
    while (gbti_take_field(&record, separator, &field)) {
        float value = 0;
        kinds.of[gbti_read_value(field.text, 0, &value)]++;
        shape.fields++;
        shape.filled += field.text.length > 0;
        shape.reach = field.text.length > 0 ? shape.fields : shape.reach;
    }
    shape.figures = gbti_figures_among(&kinds);
    return shape;
}

/* Sets the survey's width, and says how well its separator fits: by the rows that agree on that
 * width, and then by the share of figures, which tells "1,5;2,5" from "a;b,1,2". */
static double gbti_judge_separator(gbti_csv_head *head) {
    size_t widths[GBTI_SEPARATOR_ROWS];
    size_t most_alike = 0;
    double figures = 0;
    double fields = 1;
    head->width = 1;
    for (size_t i = 0; i < head->row_count; i++) {
        gbti_row_shape shape = gbti_record_shape(head->rows[i], head->separator);
        widths[i] = shape.fields;
        figures += (double)shape.figures;
        fields += (double)shape.fields;
        size_t alike = 0;
        for (size_t j = 0; j <= i; j++) {
            alike += widths[j] == widths[i];
        }
        if (alike >= most_alike) {
            most_alike = alike;
            head->width = widths[i];
        }
    }
    return head->width > 1 ? (double)most_alike + figures / fields : 0;
}

static void gbti_choose_separator(gbti_csv_head *head, gbti_record text) {
    char chosen = head->loader->options.separator;
    const char *candidates = chosen ? "" : ",\t;|";
    double best = -1;
    for (; *candidates; candidates++) {
        head->separator = *candidates;
        gbti_gather_rows(head, text, GBTI_SEPARATOR_ROWS);
        double fit = gbti_judge_separator(head);
        if (fit > best) {
            best = fit;
            chosen = *candidates;
        }
    }
    head->separator = chosen;
    gbti_gather_rows(head, text, GBTI_SEPARATOR_ROWS);
    gbti_judge_separator(head);
    gbti_gather_rows(head, text, GBTI_SURVEYED_ROWS);
}

/* Counts the kinds of value in each column, over the rows from `first` on. */
static void gbti_count_kinds_in_rows(gbti_csv_head *head, size_t first, size_t end,
                                     char decimal_mark) {
    memset(head->kinds, 0, head->width * sizeof *head->kinds);
    for (size_t row = first; row < gbti_min(end, head->row_count); row++) {
        gbti_record rest = head->rows[row];
        gbti_field field;
        for (size_t i = 0; i < head->width && gbti_take_field(&rest, head->separator, &field);
             i++) {
            float value = 0;
            if (gbti_find_word(&head->loader->missing, field.text) == GBTI_NO_WORD) {
                head->kinds[i].of[gbti_read_value(field.text, decimal_mark, &value)]++;
            }
        }
    }
}

static gbt_status gbti_expect_names(gbti_csv_head *head, gbt_error *error) {
    gbti_loader *loader = head->loader;
    const gbti_schema *known = loader->known;
    gbti_heap *heap = &loader->heap;
    for (size_t i = 0; i < loader->options.role_count; i++) {
        const char *name = loader->options.roles[i].column;
        if (gbti_column_at_position(name, head->width) == GBTI_NO_COLUMN) {
            GBTI_TRY(gbti_add_words(heap, &head->expected, &name, 1, error));
        }
    }
    for (size_t i = 0; known && gbti_schema_is_named(known) && i < known->feature_count; i++) {
        GBTI_TRY(gbti_add_words(heap, &head->expected, &known->features[i].name, 1, error));
    }
    return GBT_OK;
}

/* What speaks for and against one row being the header. */
typedef struct gbti_header_signs {
    size_t expected;      /* words that the caller has named */
    size_t numbered;      /* figures that the caller has named */
    size_t above_figures; /* words at the top of a column of figures or truths */
    size_t figures;
    size_t counting; /* cells that hold their own position, as pandas names columns */
    size_t fields;
} gbti_header_signs;

static gbti_header_signs gbti_read_header_signs(gbti_csv_head *head, size_t row) {
    gbti_header_signs signs = {0, 0, 0, 0, 0, 0};
    gbti_count_kinds_in_rows(head, row + 1, row + GBTI_SEPARATOR_ROWS, 0);
    gbti_record rest = head->rows[row];
    gbti_field field;
    for (; gbti_take_field(&rest, head->separator, &field); signs.fields++) {
        float value = 0;
        gbti_cell_kind kind = gbti_read_value(field.text, 0, &value);
        bool expected = gbti_is_word(field.text, "label") ||
                        gbti_find_word(&head->expected, field.text) != GBTI_NO_WORD;
        if (kind == GBTI_CELL_WORD) {
            const gbti_kind_counts *below = &head->kinds[gbti_min(signs.fields, head->width - 1)];
            signs.expected += expected;
            signs.above_figures +=
                gbti_figures_among(below) + below->of[GBTI_CELL_TRUTH] > below->of[GBTI_CELL_WORD];
        } else if (kind != GBTI_CELL_GAP) {
            signs.numbered += expected;
            signs.figures++;
            signs.counting += value == (float)signs.fields;
        }
    }
    return signs;
}

static bool gbti_surely_header(gbti_header_signs signs) {
    return signs.expected > 0 || 2 * signs.numbered > signs.fields ||
           signs.above_figures > signs.figures;
}

/* A title is any lines above a header that has more cells filled than each of them. */
static size_t gbti_count_title_rows(gbti_csv_head *head) {
    size_t top = 0;
    size_t fullest = 0;
    for (size_t row = 0; row < gbti_min(head->row_count, GBTI_SEPARATOR_ROWS / 2); row++) {
        gbti_row_shape shape = gbti_record_shape(head->rows[row], head->separator);
        if (row > 0 && shape.filled > fullest && 2 * shape.figures < shape.filled + 2 &&
            gbti_surely_header(gbti_read_header_signs(head, row))) {
            top = row;
        }
        /* A sentence may hold any number of commas. */
        if (shape.reach <= head->width) {
            fullest = gbti_max(fullest, shape.filled);
        }
        if (fullest == head->width) {
            break;
        }
    }
    return top;
}

/* In a file of words alone, a row is data if most of its cells come again below it. */
static bool gbti_row_recurs(gbti_csv_head *head, size_t top) {
    gbti_record cursors[GBTI_SEPARATOR_ROWS];
    size_t count = gbti_min(head->row_count - top, GBTI_SEPARATOR_ROWS);
    memcpy(cursors, head->rows + top, count * sizeof *cursors);
    size_t recurring = 0;
    gbti_field first;
    while (gbti_take_field(&cursors[0], head->separator, &first)) {
        bool recurs = false;
        for (size_t i = 1; i < count; i++) {
            gbti_field other;
            if (gbti_take_field(&cursors[i], head->separator, &other)) {
                recurs = recurs || gbti_same_bytes(first.text, other.text);
            }
        }
        recurring += recurs;
    }
    return 2 * recurring > head->width;
}

static gbt_status gbti_detect_header(gbti_csv_head *head, size_t top, bool *present,
                                     gbt_error *error) {
    gbti_header_signs signs = gbti_read_header_signs(head, top);
    *present = gbti_surely_header(signs);
    if (*present) {
        return GBT_OK;
    }
    /* A header would have shown one of a known schema's names. */
    const gbti_schema *known = head->loader->known;
    bool stray_words = signs.above_figures > 0 && !(known && gbti_schema_is_named(known));
    if (signs.figures == 0) {
        *present = !gbti_row_recurs(head, top);
    } else if (stray_words || signs.numbered > 0 ||
               (signs.counting == signs.fields && signs.fields > 2)) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "line %zu could be a header or data; say --header or --no-header",
                         head->rows[top].line);
    }
    return GBT_OK;
}

/* The figures in those columns that have more figures than words, under one decimal mark. */
static size_t gbti_count_figures(gbti_csv_head *head, size_t first, char decimal_mark) {
    size_t figures = 0;
    gbti_count_kinds_in_rows(head, first, head->row_count, decimal_mark);
    for (size_t i = 0; i < head->width; i++) {
        const gbti_kind_counts *kinds = &head->kinds[i];
        figures += gbti_reading_for(kinds) == GBTI_READ_NEW_WORDS ? 0 : gbti_figures_among(kinds);
    }
    return figures;
}

/* The mark is the one under which more can be read. Between commas it is a point unless shown. */
static char gbti_choose_decimal_mark(gbti_csv_head *head, size_t first) {
    size_t with_point = gbti_count_figures(head, first, '.');
    size_t with_comma = gbti_count_figures(head, first, ',');
    if (with_point != with_comma) {
        return with_point > with_comma ? '.' : ',';
    }
    return head->separator == ',' ? '.' : '\0';
}

static gbt_status gbti_name_columns(gbti_csv_head *head, gbti_record header, size_t first,
                                    gbt_error *error) {
    gbti_loader *loader = head->loader;
    size_t line = header.line;
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_field field = {{"", 0}, false};
        gbti_bytes name = field.text;
        char stand_in[32];
        if (i >= first) {
            gbti_take_field(&header, head->separator, &field);
        }
        GBTI_TRY(gbti_decode_field(&loader->heap, &head->spare, field, line, &name, error));
        if (name.length == 0) {
            gbti_format(stand_in, sizeof stand_in, "unnamed_%zu", i);
            name = gbti_bytes_of(stand_in);
            loader->notes.row_names |= i == 0;
        }
        loader->columns[i].name = gbti_copy_span(&loader->heap, name.start, name.length);
        if (!loader->columns[i].name) {
            return gbti_out_of_memory(&loader->heap, error);
        }
    }
    if (loader->notes.row_names) {
        loader->columns[0].part = GBTI_PART_NONE;
    }
    return GBT_OK;
}

/* R writes no name above its row names. Spreadsheets write empty columns after the last. */
static gbt_status gbti_create_named_columns(gbti_csv_head *head, size_t top, gbt_error *error) {
    gbti_row_shape header = gbti_record_shape(head->rows[top], head->separator);
    size_t reach = header.reach;
    size_t longer_rows = 0;
    size_t end = gbti_min(head->row_count, top + GBTI_SEPARATOR_ROWS);
    for (size_t row = top + 1; row < end; row++) {
        gbti_row_shape shape = gbti_record_shape(head->rows[row], head->separator);
        reach = gbti_max(reach, shape.reach);
        longer_rows += shape.fields == header.fields + 1;
    }
    size_t unnamed = reach == header.fields + 1 && 2 * longer_rows >= end - top;
    GBTI_TRY(gbti_create_columns(head->loader, gbti_min(reach, header.fields + unnamed), error));
    return gbti_name_columns(head, head->rows[top], unnamed, error);
}

static void gbti_choose_readings(gbti_csv_head *head, size_t first) {
    gbti_loader *loader = head->loader;
    if (!loader->decimal_mark) {
        loader->decimal_mark = gbti_choose_decimal_mark(head, first);
    }
    gbti_count_kinds_in_rows(head, first, head->row_count, loader->decimal_mark);
    for (size_t i = 0; i < loader->column_count; i++) {
        loader->columns[i].reading =
            i < head->width ? gbti_reading_for(&head->kinds[i]) : GBTI_READ_NEW_WORDS;
    }
}

/* Creates the loader's columns, and moves `text` past any title and header. */
static gbt_status gbti_survey_rows(gbti_csv_head *head, gbti_record *text, gbt_error *error) {
    gbti_loader *loader = head->loader;
    gbt_header header = loader->options.header;
    GBTI_TRY(gbti_check_column_count(head->width, error));
    GBTI_TRY(GBTI_TAKE(&loader->heap, head->kinds, head->width, error));
    GBTI_TRY(gbti_expect_names(head, error));
    size_t top = header == GBT_HEADER_ABSENT ? 0 : gbti_count_title_rows(head);
    bool present = header == GBT_HEADER_PRESENT;
    if (header == GBT_HEADER_AUTO) {
        GBTI_TRY(gbti_detect_header(head, top, &present, error));
    }
    if (present) {
        GBTI_TRY(gbti_create_named_columns(head, top, error));
        gbti_record record;
        while (text->begin < head->rows[top].end) {
            gbti_take_record(text, head->separator, &record);
        }
    } else {
        GBTI_TRY(gbti_create_columns(loader, head->width, error));
    }
    loader->notes.title_lines = top;
    gbti_choose_readings(head, top + present);
    gbti_free(&loader->heap, head->kinds);
    return GBT_OK;
}

/* Reads on until the window holds enough rows to judge by. `text` gets what follows the header. */
static gbt_status gbti_survey_csv(gbti_loader *loader, gbti_record *text, char *separator,
                                  gbt_error *error) {
    gbti_input *input = &loader->input;
    gbti_csv_head *head = GBTI_NEW_ZEROED(&loader->heap, gbti_csv_head, 1);
    if (!head) {
        return gbti_out_of_memory(&loader->heap, error);
    }
    head->loader = loader;
    for (;;) {
        *text = gbti_lines_in_window(input, text->line);
        gbti_choose_separator(head, *text);
        size_t size = input->end - input->begin;
        if (input->ended || head->row_count >= GBTI_SEPARATOR_ROWS ||
            (head->row_count > 1 && size > GBTI_LONGEST_FIELD)) {
            break;
        }
        GBTI_TRY(gbti_input_continue(input, text->line + head->row_count, error));
    }
    *separator = head->separator;
    if (head->row_count == 0) {
        bool quoted = memchr(text->begin, '"', (size_t)(text->end - text->begin)) != NULL;
        return gbti_fail(error, GBT_ERROR_DATA, "the file %s",
                         quoted ? "has no whole row; is a quote not closed?" : "is empty");
    }
    return gbti_survey_rows(head, text, error);
}

/* ======== tables/csv.c ======== */

/* Reads the rows of a CSV file, a window at a time.
 *
 * Threads read all the rows first, changing nothing that they share. A row with a new word or a
 * fault is put off, and read again by the calling thread, which may add words and report errors.
 * So words and errors come in the order of the file. */

typedef struct gbti_csv_row {
    gbti_record record;
    bool put_off;
} gbti_csv_row;

typedef struct gbti_csv {
    gbti_loader *loader;
    char separator;
    bool plain_numbers;   /* what the number parser accepts needs no second look */
    bool keeps_bare_rows; /* a row of separators alone is data with every value missing */
    gbti_csv_row *rows;   /* the window's */
    float *parts[GBTI_PARTS];
    char *spare;
} gbti_csv;

/* Reads a cell of a column that holds figures. Returns false if that takes the calling thread. */
static inline bool gbti_try_figure(const gbti_csv *csv, const gbti_table_column *column,
                                   gbti_bytes text, float *cell) {
    char mark = csv->loader->decimal_mark;
    /* Only a file with semicolons is likely to group thousands with points. */
    if (!mark && csv->separator != ';' && !memchr(text.start, ',', text.length)) {
        mark = '.';
    }
    return gbti_reading_takes(column->reading, gbti_read_value(text, mark, cell));
}

static inline bool gbti_try_cell(const gbti_csv *csv, const gbti_table_column *column,
                                 gbti_field field, float *cell) {
    if (field.text.length == 0 ||
        gbti_find_word(&csv->loader->missing, field.text) != GBTI_NO_WORD) {
        *cell = gbti_nan();
        return true;
    }
    if (field.escaped) {
        return false;
    }
    if (column->reading < GBTI_READ_NEW_WORDS) {
        return gbti_try_figure(csv, column, field.text, cell);
    }
    uint32_t word = gbti_find_word(&column->words, field.text);
    *cell = (float)word;
    return word != GBTI_NO_WORD;
}

/* Other programs write the categories 7 and TRUE as 7.0 and True. */
static uint32_t gbti_find_respelt_word(const gbti_words *words, gbti_bytes text) {
    if (gbti_is_word(text, "true") || gbti_is_word(text, "false")) {
        return gbti_find_word(words, gbti_bytes_of(gbti_is_word(text, "true") ? "TRUE" : "FALSE"));
    }
    gbti_bytes rest = text;
    gbti_take_char(&rest, '-');
    if (gbti_take_digits(&rest).length == 0 || !gbti_is_word(rest, ".0")) {
        return GBTI_NO_WORD;
    }
    return gbti_find_word(words, gbti_bytes_between(text.start, rest.start));
}

static gbt_status gbti_read_unknown_word(gbti_loader *loader, const gbti_table_column *column,
                                         gbti_bytes text, size_t line, float *cell,
                                         gbt_error *error) {
    uint32_t word = gbti_find_respelt_word(&column->words, text);
    *cell = word == GBTI_NO_WORD ? gbti_nan() : (float)word;
    if (word != GBTI_NO_WORD || gbti_means_missing(text)) {
        return GBT_OK;
    }
    if (column->part == GBTI_PART_LABELS) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "line %zu, %s: \"%.*s\" is not among the classes that were trained on",
                         line, gbti_name_column(loader, column).text, gbti_excerpt_length(text),
                         text.start);
    }
    loader->notes.unknown_cells++;
    return GBT_OK;
}

static gbt_status gbti_read_new_word(gbti_loader *loader, gbti_table_column *column,
                                     gbti_bytes text, size_t line, float *cell, gbt_error *error) {
    if (column->words.count == GBTI_MOST_WORDS) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "line %zu, %s: past the limit of %zu distinct texts; --ignore the column",
                         line, gbti_name_column(loader, column).text, GBTI_MOST_WORDS);
    }
    *cell = (float)column->words.count;
    return gbti_add_word(&loader->heap, &column->words, text, line, error);
}

/* For a cell that gbti_try_cell has turned down. */
static gbt_status gbti_read_hard_cell(gbti_csv *csv, gbti_table_column *column, gbti_field field,
                                      size_t line, float *cell, gbt_error *error) {
    gbti_loader *loader = csv->loader;
    gbti_field decoded = {{"", 0}, false};
    GBTI_TRY(gbti_decode_field(&loader->heap, &csv->spare, field, line, &decoded.text, error));
    if (gbti_try_cell(csv, column, decoded, cell)) {
        return GBT_OK;
    }
    if (column->reading == GBTI_READ_NEW_WORDS) {
        return gbti_read_new_word(loader, column, decoded.text, line, cell, error);
    }
    if (column->reading == GBTI_READ_KNOWN_WORDS) {
        return gbti_read_unknown_word(loader, column, decoded.text, line, cell, error);
    }
    if (!column->forced || gbti_read_marked_number(decoded.text, 0, cell) != GBTI_CELL_WORD) {
        return gbti_refuse_misfit(loader, column, line, decoded.text, error);
    }
    *cell = gbti_nan();
    loader->notes.unknown_cells += column->part == GBTI_PART_FEATURES;
    return GBT_OK;
}

static inline float *gbti_csv_cell(const gbti_csv *csv, const gbti_table_column *column,
                                   size_t row) {
    return csv->parts[column->part] + row * csv->loader->widths[column->part] + column->place;
}

/* The usual case, in one pass over the bytes: a number, and straight after it the separator. */
static inline bool gbti_take_plain_number(gbti_record *rest, char separator, float *cell) {
    const char *after =
        rest->begin + gbti_parse_float(rest->begin, (size_t)(rest->end - rest->begin), cell);
    if (after == rest->begin || (*after != separator && *after != '\n')) {
        return false;
    }
    rest->begin = after + 1;
    return true;
}

static bool gbti_try_row(const gbti_csv *csv, size_t row) {
    const gbti_loader *loader = csv->loader;
    gbti_record rest = csv->rows[row].record;
    gbti_field field;
    for (size_t i = 0; i < loader->column_count; i++) {
        const gbti_table_column *column = &loader->columns[i];
        if (column->part == GBTI_PART_NONE) {
            if (!gbti_take_field(&rest, csv->separator, &field)) {
                return false;
            }
            continue;
        }
        float *cell = gbti_csv_cell(csv, column, row);
        bool numeric = column->reading == GBTI_READ_NUMBERS || column->reading == GBTI_READ_EITHER;
        bool done =
            numeric && csv->plain_numbers && gbti_take_plain_number(&rest, csv->separator, cell);
        if (!done && !(gbti_take_field(&rest, csv->separator, &field) &&
                       gbti_try_cell(csv, column, field, cell))) {
            return false;
        }
        if (!gbti_is_usable(loader, column->part, *cell)) {
            return false;
        }
    }
    return gbti_record_is_blank(rest, csv->separator);
}

static void gbti_try_rows(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_csv *csv = (const gbti_csv *)context;
    (void)worker;
    for (size_t row = begin; row < end; row++) {
        csv->rows[row].put_off = !gbti_try_row(csv, row);
    }
}

static gbt_status gbti_check_row_width(const gbti_csv *csv, gbti_record record, gbt_error *error) {
    const gbti_loader *loader = csv->loader;
    size_t fields = 0;
    size_t reach = 0;
    gbti_field field;
    while (gbti_take_field(&record, csv->separator, &field)) {
        fields++;
        reach = field.text.length > 0 ? fields : reach;
    }
    if (fields < loader->column_count) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "line %zu has %zu of its %zu fields, and stops before %s; --skip-bad-rows "
                         "leaves such rows out",
                         record.line, fields, loader->column_count,
                         gbti_name_column(loader, &loader->columns[fields]).text);
    }
    if (reach > loader->column_count) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "line %zu has %zu fields, where the columns are %zu; quote a text that "
                         "holds the separator, or leave such rows out with --skip-bad-rows",
                         record.line, fields, loader->column_count);
    }
    return GBT_OK;
}

static gbt_status gbti_read_row_alone(gbti_csv *csv, size_t row, gbt_error *error) {
    gbti_loader *loader = csv->loader;
    gbti_record rest = csv->rows[row].record;
    GBTI_TRY(gbti_check_row_width(csv, rest, error));
    gbti_field field;
    for (size_t i = 0; i < loader->column_count && gbti_take_field(&rest, csv->separator, &field);
         i++) {
        gbti_table_column *column = &loader->columns[i];
        if (column->part == GBTI_PART_NONE) {
            continue;
        }
        float *cell = gbti_csv_cell(csv, column, row);
        if (!gbti_try_cell(csv, column, field, cell)) {
            GBTI_TRY(gbti_read_hard_cell(csv, column, field, rest.line, cell, error));
        }
        GBTI_TRY(gbti_check_usable(loader, column, *cell, "line", rest.line, error));
    }
    return GBT_OK;
}

static bool gbti_record_is_data(gbti_csv *csv, gbti_record record) {
    if (gbti_record_is_blank(record, csv->separator)) {
        /* An empty line is never a row, but "" or ",," can be. */
        return csv->keeps_bare_rows && *gbti_skip_padding(record.begin, csv->separator) != '\n' &&
               gbti_check_row_width(csv, record, NULL) == GBT_OK;
    }
    bool bad =
        csv->loader->options.skip_bad_rows && gbti_check_row_width(csv, record, NULL) != GBT_OK;
    csv->loader->notes.bad_rows += bad;
    return !bad;
}

/* Reads the whole records of `text`, and moves it past them. */
static gbt_status gbti_read_csv_window(gbti_csv *csv, gbti_record *text, gbt_error *error) {
    gbti_loader *loader = csv->loader;
    size_t size = (size_t)(text->end - text->begin);
    size_t count = 0;
    gbti_record record;
    while (gbti_take_record(text, csv->separator, &record)) {
        if (!gbti_record_is_data(csv, record)) {
            continue;
        }
        /* Room is made by the header's width, which short rows must not be able to claim. */
        if ((size_t)(record.end - record.begin) < loader->column_count) {
            return gbti_check_row_width(csv, record, error);
        }
        GBTI_TRY(GBTI_RESERVE(&loader->heap, csv->rows, count + 1, error));
        csv->rows[count++].record = record;
    }
    GBTI_TRY(gbti_loader_extend(loader, count, csv->parts, error));
    gbti_parallel_for(&loader->pool, count, gbti_rows_per_share(count, size), gbti_try_rows, csv);
    for (size_t row = 0; row < count; row++) {
        if (csv->rows[row].put_off) {
            GBTI_TRY(gbti_read_row_alone(csv, row, error));
        }
    }
    return GBT_OK;
}

static gbt_status gbti_read_csv(gbti_loader *loader, size_t first_line, gbt_table **table,
                                gbt_error *error) {
    gbti_input *input = &loader->input;
    gbti_csv csv;
    memset(&csv, 0, sizeof csv);
    csv.loader = loader;
    gbti_record text = {NULL, NULL, first_line};
    GBTI_TRY(gbti_survey_csv(loader, &text, &csv.separator, error));
    GBTI_TRY(gbti_assign_columns(loader, error));
    bool points = loader->decimal_mark ? loader->decimal_mark == '.' : csv.separator != ';';
    csv.plain_numbers = points && loader->missing.count == 0;
    csv.keeps_bare_rows = loader->widths[GBTI_PART_FEATURES] == loader->column_count;
    for (;;) {
        GBTI_TRY(gbti_read_csv_window(&csv, &text, error));
        GBTI_TRY(gbti_offer_rows(loader, gbti_assemble_dense, NULL, error));
        input->begin = (size_t)(text.begin - input->bytes);
        if (input->ended && input->begin == input->end) {
            return gbti_assemble(loader, gbti_assemble_dense, NULL, table, error);
        }
        GBTI_TRY(gbti_read_rest_of_record(input, text, error));
        text = gbti_lines_in_window(input, text.line);
    }
}

/* ======== tables/load.c ======== */

/* The calls that load a table: from a stream, from memory and from a file. */

static gbt_status gbti_check_table_options(const gbt_table_options *options, gbt_error *error) {
    for (size_t i = 0; i < options->role_count; i++) {
        GBTI_TRY(gbti_require(options->roles, "roles", error));
        GBTI_TRY(gbti_require(options->roles[i].column, "a role's column", error));
        if ((unsigned)options->roles[i].role > GBT_ROLE_CATEGORICAL) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT, "role %zu is not a gbt_role", i);
        }
    }
    const char *problem = NULL;
    if (options->model && options->like) {
        problem = "give `model` or `like`, not both";
    } else if (options->model && gbti_is_view(options->model)) {
        return gbti_require_loaded(options->model, error);
    } else if (options->on_rows && !options->model && !options->like) {
        problem = "on_rows needs `model` or `like`, since codes are not final before the last row";
    } else if (options->separator && !strchr(",;|\t :~^", options->separator)) {
        problem = "the separator must be a tab, a space or one of , ; | : ~ ^";
    } else if (options->decimal_mark && !strchr(".,", options->decimal_mark)) {
        problem = "the decimal mark must be a point or a comma";
    }
    return problem ? gbti_fail(error, GBT_ERROR_ARGUMENT, "%s", problem) : GBT_OK;
}

static gbt_status gbti_skip_lines(gbti_input *input, size_t count, gbt_error *error) {
    for (size_t skipped = 0; skipped < count;) {
        const char *begin = input->bytes + input->begin;
        const char *last = (const char *)memchr(begin, '\n', input->end - input->begin);
        if (last) {
            input->begin += (size_t)(last - begin) + 1;
            skipped++;
        } else if (input->ended) {
            return gbti_fail(error, GBT_ERROR_DATA, "the file has only %zu lines to skip", skipped);
        } else {
            GBTI_TRY(gbti_input_continue(input, skipped + 1, error));
        }
    }
    return GBT_OK;
}

static gbt_status gbti_load_table(gbti_loader *loader, gbt_table **table, gbt_error *error) {
    const gbt_table_options *options = &loader->options;
    GBTI_TRY(gbti_check_table_options(options, error));
    if (options->model || options->like) {
        loader->known = options->model ? &options->model->schema : &options->like->schema;
    }
    loader->decimal_mark = options->decimal_mark;
    loader->pool = gbti_pool_make(options->threads, options->jobs);
    GBTI_TRY(gbti_add_words(&loader->heap, &loader->missing, options->missing,
                            options->missing_count, error));
    GBTI_TRY(gbti_input_fill(&loader->input, error));
    GBTI_TRY(gbti_input_begin_text(&loader->input, error));
    GBTI_TRY(gbti_skip_lines(&loader->input, options->skip_lines, error));
    return gbti_read_csv(loader, options->skip_lines + 1, table, error);
}

GBT_API gbt_table *gbt_table_load_stream(gbt_stream stream, const gbt_table_options *options,
                                         gbt_error *error) {
    gbti_clear_error(error);
    if (!stream.read) {
        gbti_require(NULL, "the stream's read function", error);
        return NULL;
    }
    gbti_loader loader;
    memset(&loader, 0, sizeof loader);
    if (options) {
        loader.options = *options;
    }
    loader.heap = gbti_heap_make(loader.options.allocator);
    loader.input.stream = stream;
    loader.input.heap = &loader.heap;
    gbt_table *table = NULL;
    gbti_load_table(&loader, &table, error);
    gbti_heap_destroy(loader.heap);
    return table;
}

static ptrdiff_t gbti_read_from_memory(void *user, void *buffer, size_t size) {
    gbti_bytes *rest = (gbti_bytes *)user;
    size = gbti_min(size, rest->length);
    memcpy(buffer, rest->start, size);
    gbti_bytes_drop(rest, size);
    return (ptrdiff_t)size;
}

GBT_API gbt_table *gbt_table_load_memory(const void *bytes, size_t size,
                                         const gbt_table_options *options, gbt_error *error) {
    if (gbti_require(bytes, "bytes", error) != GBT_OK) {
        return NULL;
    }
    gbti_bytes rest = {(const char *)bytes, size};
    gbt_stream stream = {gbti_read_from_memory, &rest};
    return gbt_table_load_stream(stream, options, error);
}

#ifndef GBT_NO_STDIO
#include <errno.h>
#include <stdio.h>

static ptrdiff_t gbti_read_from_file(void *user, void *buffer, size_t size) {
    size_t count = fread(buffer, 1, size, (FILE *)user);
    return ferror((FILE *)user) ? -1 : (ptrdiff_t)count;
}

GBT_API gbt_table *gbt_table_load(const char *path, const gbt_table_options *options,
                                  gbt_error *error) {
    if (gbti_require(path, "the path", error) != GBT_OK) {
        return NULL;
    }
    FILE *file = gbti_same_text(path, "-") ? stdin : fopen(path, "rb");
    if (!file) {
        gbti_fail(error, GBT_ERROR_IO, "cannot open \"%s\": %s", path, strerror(errno));
        return NULL;
    }
    gbt_stream stream = {gbti_read_from_file, file};
    gbt_table *table = gbt_table_load_stream(stream, options, error);
    if (ferror(file)) {
        gbti_fail(error, GBT_ERROR_IO, "cannot read \"%s\": %s", path, strerror(errno));
    }
    if (file != stdin) {
        fclose(file);
    }
    return table;
}
#endif

/* ======== predict/request.c ======== */

/* Checking a caller's options against a model, and the size of the answer. */

/* Floats count exactly this far. */
#define GBTI_MOST_NUMBERED_NODES 16777216u

/* Options that have been checked, in the terms of the model. */
typedef struct gbti_request {
    gbt_predict_options options;
    size_t first_tree, end_tree;
    size_t row_size; /* floats written per row */
} gbti_request;

static gbt_status gbti_request_rounds(const gbt_model *model, gbti_request *request,
                                      gbt_error *error) {
    size_t first = request->options.first_round;
    size_t end = request->options.end_round ? request->options.end_round : model->round_count;
    if (first > end || end > model->round_count) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "first_round %zu and end_round %zu are no range of the model's %zu rounds",
                         first, request->options.end_round, model->round_count);
    }
    if (gbt_model_is_linear(model) && end - first != model->round_count) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "a linear model does not keep its rounds apart, so it takes no range");
    }
    request->first_tree = gbti_round_start(model, first);
    request->end_tree = gbti_round_start(model, end);
    return GBT_OK;
}

static gbt_status gbti_check_leaves_have_numbers(const gbt_model *model, gbt_error *error) {
    if (gbt_model_is_linear(model)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "a linear model has no leaves");
    }
    const gbti_forest *forest = &model->forest;
    for (size_t t = 0; forest->node_count > GBTI_MOST_NUMBERED_NODES && t < forest->tree_count;
         t++) {
        if (forest->trees[t].node_count > GBTI_MOST_NUMBERED_NODES) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "tree %zu has more nodes than a float can number", t);
        }
    }
    return GBT_OK;
}

/* All but the row size. */
static gbt_status gbti_request_begin(const gbt_model *model, const gbt_predict_options *options,
                                     gbti_request *request, gbt_error *error) {
    memset(request, 0, sizeof *request);
    if (options) {
        request->options = *options;
    }
    GBTI_TRY(gbti_require(model, "the model", error));
    return gbti_request_rounds(model, request, error);
}

static gbt_status gbti_request_prediction(const gbt_model *model,
                                          const gbt_predict_options *options, gbti_request *request,
                                          gbt_error *error) {
    GBTI_TRY(gbti_request_begin(model, options, request, error));
    switch (request->options.output) {
    case GBT_OUTPUT_VALUE:
        request->row_size = gbti_value_count(&model->task);
        return GBT_OK;
    case GBT_OUTPUT_MARGIN:
        request->row_size = model->task.outputs;
        return GBT_OK;
    case GBT_OUTPUT_LEAF:
        request->row_size = request->end_tree - request->first_tree;
        return gbti_check_leaves_have_numbers(model, error);
    default:
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the options' output is not a gbt_output");
    }
}

static gbt_status gbti_check_width(const gbt_model *model, size_t columns, gbt_error *error) {
    if (columns != model->schema.feature_count) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "the model takes %zu columns, but was given %zu",
                         model->schema.feature_count, columns);
    }
    return GBT_OK;
}

static gbt_status gbti_check_room(const gbti_request *request, size_t rows, const float *out,
                                  size_t out_count, gbt_error *error) {
    size_t wanted = gbti_product(rows, request->row_size);
    if (wanted > out_count || wanted == SIZE_MAX) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "out has room for %zu floats, but needs %zu: %zu for each of %zu rows",
                         out_count, wanted, request->row_size, rows);
    }
    return wanted > 0 ? gbti_require(out, "out", error) : GBT_OK;
}

/* Some or all of a row's margins: values[0] is that of output `first`. */
typedef struct gbti_margin_span {
    float *values;
    size_t first, count;
} gbti_margin_span;

static void gbti_begin_margins(const gbt_model *model, const gbti_request *request, size_t row,
                               gbti_margin_span margins) {
    const float *base_margin = request->options.base_margin;
    for (size_t k = 0; k < margins.count; k++) {
        size_t output = margins.first + k;
        margins.values[k] = base_margin ? base_margin[row * model->task.outputs + output]
                                        : gbti_intercept(model, output);
    }
}

GBT_API size_t gbt_predict_size(const gbt_model *model, size_t rows,
                                const gbt_predict_options *options) {
    gbti_request request;
    if (gbti_request_prediction(model, options, &request, NULL) != GBT_OK) {
        return 0;
    }
    return gbti_product(rows, request.row_size);
}

/* ======== predict/linear.c ======== */

/* The margins of a linear model. */

/* In XGBoost's order: the bias, and then each feature that is present. */
static void gbti_add_linear(const gbt_model *model, const float *row, gbti_margin_span margins) {
    size_t features = model->schema.feature_count;
    size_t outputs = model->task.outputs;
    for (size_t k = 0; k < margins.count; k++) {
        const float *weights = model->coefficients + margins.first + k;
        margins.values[k] += weights[features * outputs];
        for (size_t f = 0; f < features; f++) {
            if (!gbti_is_missing(row[f])) {
                margins.values[k] += gbti_mulf(row[f], weights[f * outputs]);
            }
        }
    }
}

/* ======== predict/features.c ======== */

/* The features that a forest tests, and rows as the kernels read them. */

/* In ascending order. A feature's place in the list is its rank. */
typedef struct gbti_feature_list {
    uint32_t *features;
    size_t count;
} gbti_feature_list;

/* How many of the ascending `values` are below `value`. */
static size_t gbti_count_below(const uint32_t *values, size_t count, uint32_t value) {
    size_t low = 0;
    for (; count > 1; count -= count / 2) {
        low += values[low + count / 2 - 1] < value ? count / 2 : 0;
    }
    return low + (count == 1 && values[low] < value);
}

static uint32_t gbti_feature_rank(const gbti_feature_list *list, uint32_t feature) {
    return (uint32_t)gbti_count_below(list->features, list->count, feature);
}

static gbt_status gbti_list_features(gbti_heap *heap, const gbti_forest *forest,
                                     gbti_feature_list *list, gbt_error *error) {
    size_t most_splits = forest->node_count / 2;
    uint32_t *tested = GBTI_NEW(heap, uint32_t, 2 * most_splits);
    if (!tested) {
        return gbti_out_of_memory(heap, error);
    }
    size_t splits = 0;
    for (size_t i = 0; i < forest->node_count; i++) {
        if (forest->nodes[i].left) {
            tested[splits++] = gbti_node_feature(&forest->nodes[i]);
        }
    }
    gbti_keyed items = {tested, NULL};
    gbti_keyed spare = {tested + most_splits, NULL};
    gbti_sort_keys(items, spare, splits);
    list->count = 0;
    for (size_t i = 0; i < splits; i++) {
        if (list->count == 0 || tested[i] != tested[list->count - 1]) {
            tested[list->count++] = tested[i];
        }
    }
    list->features = GBTI_NEW_COPY(heap, uint32_t, tested, list->count);
    gbti_free(heap, tested);
    return list->features ? GBT_OK : gbti_out_of_memory(heap, error);
}

/* Some rows, with a forest whose nodes number the columns as these rows do. */
typedef struct gbti_rows {
    const float *values;
    size_t stride, count;
    const gbti_forest *forest;
    const uint32_t *columns; /* where the feature of each rank stands in a row */
} gbti_rows;

static inline gbti_rows gbti_one_of_the_rows(gbti_rows rows, size_t index) {
    rows.values += index * rows.stride;
    rows.count = 1;
    return rows;
}

/* Whether a split does nothing but compare with its threshold and send missing values one way. */
static inline bool gbti_is_plain_split(const gbti_node *node) {
    return (node->test & ~GBTI_MISSING_LEFT) == gbti_node_feature(node);
}

/* The kernels compare integers: a value goes right if its sort key is above the split's bar. No
 * value passes a threshold of NaN, and every bar lies between the keys 0 and UINT32_MAX. */
static inline uint32_t gbti_bar_of(const gbti_node *split) {
    return (gbti_is_missing(split->value) ? UINT32_MAX : gbti_sort_key(split->value)) - 1;
}

/* The sort key, or UINT32_MAX for a missing value. Signs are random, so this must not branch. */
static inline uint32_t gbti_key_or_top(float value) {
    uint32_t bits = gbti_float_bits(value);
    uint32_t negative = 0u - (bits > GBTI_SIGN_BIT);
    return ((bits | GBTI_SIGN_BIT) ^ negative) | (0u - gbti_is_missing(value));
}

/* ======== predict/walk.c ======== */

/* The walk: one row goes down eight trees in step, so that their cache misses overlap and no branch
 * depends on its values. It takes any tree, and is the portable twin of the sweep. */

#define GBTI_LANES 8

/* Beyond this many features a row's keys would cost more than they save. */
#define GBTI_MOST_KEYED_FEATURES GBTI_TUNED(512, 6)

/* A key of 0, and then two for each feature: with missing as the least, and as the greatest. */
#define GBTI_MOST_KEYS (1 + 2 * GBTI_MOST_KEYED_FEATURES)

/* In place of a key's number: only the node itself can tell which way to go. */
#define GBTI_ASK_THE_NODE UINT16_MAX

/* A node in half the bytes. A row moves `jump` nodes on, and one more if its key is above the bar.
 * A leaf reads the key of 0 and jumps nowhere, which frees its bar to hold its weighted value. A
 * split that asks its node has its jump in the bar. */
typedef struct gbti_hop {
    uint32_t bar;
    uint16_t key;
    uint16_t jump;
} gbti_hop;

typedef struct gbti_walk_plan {
    gbti_hop *hops; /* beside the forest's nodes */
    size_t keyed_features;
} gbti_walk_plan;

static gbti_hop gbti_hop_of_split(const gbti_node *node, uint32_t jump,
                                  const gbti_feature_list *keyed) {
    gbti_hop hop = {jump, GBTI_ASK_THE_NODE, 0};
    if (keyed->count > 0 && gbti_is_plain_split(node) && jump <= UINT16_MAX) {
        uint32_t rank = gbti_feature_rank(keyed, gbti_node_feature(node));
        hop.bar = gbti_bar_of(node);
        hop.key = (uint16_t)(2 * rank + (node->test & GBTI_MISSING_LEFT ? 1 : 2));
        hop.jump = (uint16_t)jump;
    }
    return hop;
}

static gbt_status gbti_plan_walk(gbti_heap *heap, const gbti_forest *forest,
                                 gbti_feature_list keyed, gbti_walk_plan *plan, gbt_error *error) {
    plan->hops = GBTI_NEW_ZEROED(heap, gbti_hop, forest->node_count);
    if (!plan->hops) {
        return gbti_out_of_memory(heap, error);
    }
    keyed.count = keyed.count <= GBTI_MOST_KEYED_FEATURES ? keyed.count : 0;
    plan->keyed_features = keyed.count;
    for (size_t t = 0; t < forest->tree_count; t++) {
        const gbti_tree *tree = &forest->trees[t];
        for (uint32_t id = 0; id < tree->node_count; id++) {
            const gbti_node *node = &forest->nodes[tree->first_node + id];
            gbti_hop *hop = &plan->hops[tree->first_node + id];
            if (node->left) {
                *hop = gbti_hop_of_split(node, node->left - id, &keyed);
            } else {
                hop->bar = gbti_float_bits(gbti_mulf(node->value, tree->weight));
            }
        }
    }
    return GBT_OK;
}

/* One row on its way through the trees. */
typedef struct gbti_walker {
    const gbti_hop *hops;
    const gbti_forest *forest;
    const float *row;
    const uint32_t *keys;
} gbti_walker;

static inline size_t gbti_key_count(const gbti_walk_plan *plan) {
    return 1 + 2 * plan->keyed_features;
}

static void gbti_make_keys(const gbti_walk_plan *plan, const gbti_rows *rows, uint32_t *keys) {
    size_t features = plan->keyed_features;
    for (size_t r = 0; r < rows->count; r++) {
        const float *row = rows->values + r * rows->stride;
        *keys++ = 0;
        for (size_t rank = 0; rank < features; rank++) {
            uint32_t key = gbti_key_or_top(row[rows->columns[rank]]);
            *keys++ = key + (key == UINT32_MAX);
            *keys++ = key;
        }
    }
}

static inline const gbti_hop *gbti_hop_by_node(const gbti_walker *walker, const gbti_hop *hop) {
    const gbti_node *node = &walker->forest->nodes[hop - walker->hops];
    float value = walker->row[gbti_node_feature(node)];
    return hop + hop->bar + gbti_goes_right(node, walker->forest->sets, value);
}

/* Finds the leaves of `count` trees, which is at most GBTI_LANES. */
static void gbti_walk(const gbti_walker *walker, const gbti_tree *trees, size_t count,
                      const gbti_hop **leaves) {
    const uint32_t *keys = walker->keys;
    const gbti_hop *at[GBTI_LANES];
    size_t depth = 0;
    GBTI_UNROLLED
    for (size_t lane = 0; lane < GBTI_LANES; lane++) {
        const gbti_tree *tree = &trees[lane < count ? lane : 0];
        at[lane] = walker->hops + tree->first_node;
        depth = gbti_max(depth, tree->depth);
    }
    for (; depth > 0; depth--) {
        GBTI_UNROLLED
        for (size_t lane = 0; lane < GBTI_LANES; lane++) {
            const gbti_hop *hop = at[lane];
            if (hop->key == GBTI_ASK_THE_NODE) {
                at[lane] = gbti_hop_by_node(walker, hop);
            } else {
                at[lane] = hop + ((size_t)hop->jump + (hop->bar < keys[hop->key]));
            }
        }
    }
    GBTI_UNROLLED
    for (size_t lane = 0; lane < GBTI_LANES; lane++) {
        leaves[lane] = at[lane];
    }
}

static void gbti_add_walked_leaves(const gbti_walker *walker, const gbti_tree *trees, size_t count,
                                   const gbti_hop *const *leaves, gbti_margin_span margins) {
    for (size_t lane = 0; lane < count; lane++) {
        const gbti_tree *tree = &trees[lane];
        if (tree->leaf_size > 1) {
            const gbti_node *leaf = &walker->forest->nodes[leaves[lane] - walker->hops];
            const float *values = walker->forest->leaf_values + leaf->extra + margins.first;
            for (size_t k = 0; k < margins.count; k++) {
                margins.values[k] += gbti_mulf(values[k], tree->weight);
            }
        } else if (tree->output - margins.first < margins.count) {
            margins.values[tree->output - margins.first] += gbti_float_from_bits(leaves[lane]->bar);
        }
    }
}

/* A model's only margin is summed in a register: through memory, it would take as long as the walk.
 */
static inline float gbti_sum_of_lanes(float margin, const gbti_hop *const *leaves) {
    GBTI_UNROLLED
    for (size_t lane = 0; lane < GBTI_LANES; lane++) {
        margin += gbti_float_from_bits(leaves[lane]->bar);
    }
    return margin;
}

static void gbti_walk_to_margins(const gbti_walker *walker, size_t first, size_t end,
                                 gbti_margin_span margins) {
    for (size_t t = first; t < end; t += GBTI_LANES) {
        const gbti_tree *trees = walker->forest->trees + t;
        size_t count = gbti_min(end - t, GBTI_LANES);
        const gbti_hop *leaves[GBTI_LANES];
        gbti_walk(walker, trees, count, leaves);
        if (margins.first + margins.count == 1 && count == GBTI_LANES) {
            margins.values[0] = gbti_sum_of_lanes(margins.values[0], leaves);
        } else {
            gbti_add_walked_leaves(walker, trees, count, leaves, margins);
        }
    }
}

static void gbti_walk_to_leaves(const gbti_walker *walker, size_t first, size_t end, float *out) {
    for (size_t t = first; t < end; t += GBTI_LANES) {
        const gbti_tree *trees = walker->forest->trees + t;
        size_t count = gbti_min(end - t, GBTI_LANES);
        const gbti_hop *leaves[GBTI_LANES];
        gbti_walk(walker, trees, count, leaves);
        for (size_t lane = 0; lane < count; lane++) {
            *out++ = (float)(leaves[lane] - (walker->hops + trees[lane].first_node));
        }
    }
}

/* ======== predict/sweep_kernels.c ======== */

/* The sweep: a vector of rows, one byte each, passes every split of a tree.
 *
 * Number a tree's leaves from left to right, and take its splits in preorder. A row's byte says how
 * many leaves lie between the first leaf of the present split and the first that the row can still
 * reach. It is 0 for a row that is at this split, which by going right skips the left side's
 * leaves. Any other row is bound for a leaf beyond this split's or, wrapping round, before them;
 * its byte is larger than any skip. So one maximum moves the right rows and no others, whatever the
 * tree's shape, for up to 256 leaves. */

#define GBTI_MOST_SWEPT_LEAVES 256

/* The rows of a block, and so the length of a column of bytes. */
#define GBTI_SWEEP_ROWS 256

/* A row goes right if its byte of the column, masked, is above the bar. */
typedef struct gbti_step {
    uint32_t column;
    int8_t mask, bar;
    int8_t skipped; /* the leaves on the left, modulo 256 */
    int8_t passed;  /* from this split's first leaf to the next's, or back to 0 after the last */
} gbti_step;

/* One tree, for the rows of a block from some row on. */
typedef struct gbti_strip {
    const gbti_step *steps, *end;
    const int8_t *columns;
    uint8_t *leaves; /* takes each row's leaf, numbered from the left */
} gbti_strip;

/* A wide strip hides the vectors' latency and shares out the cost of reading a step. A narrow
 * one, of one vector, serves a few rows. */
#define GBTI_WIDE_STRIP 4

typedef struct gbti_sweeper {
    void (*kernel)(const gbti_strip *strip, bool wide); /* null where the walk does all */
    size_t vector_rows;
} gbti_sweeper;

static inline const void *gbti_step_bytes(const gbti_strip *strip, const gbti_step *step) {
    return strip->columns + (size_t)step->column * GBTI_SWEEP_ROWS;
}

#ifdef GBTI_HAS_AVX2
GBTI_AVX2 GBTI_INLINED void gbti_sweep_vectors_avx2(const gbti_strip *strip, size_t vectors) {
    __m256i ahead[GBTI_WIDE_STRIP] = {{0}};
    for (const gbti_step *step = strip->steps; step < strip->end; step++) {
        const __m256i *bytes = (const __m256i *)gbti_step_bytes(strip, step);
        GBTI_UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            __m256i tested = bytes[v] & _mm256_set1_epi8(step->mask);
            __m256i right = _mm256_cmpgt_epi8(tested, _mm256_set1_epi8(step->bar));
            __m256i moved = _mm256_max_epu8(ahead[v], right & _mm256_set1_epi8(step->skipped));
            ahead[v] = _mm256_sub_epi8(moved, _mm256_set1_epi8(step->passed));
        }
    }
    __m256i *leaves = (__m256i *)(void *)strip->leaves;
    GBTI_UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        _mm256_storeu_si256(leaves + v, ahead[v]);
    }
}

GBTI_AVX2 static void gbti_sweep_avx2(const gbti_strip *strip, bool wide) {
    if (wide) {
        gbti_sweep_vectors_avx2(strip, GBTI_WIDE_STRIP);
    } else {
        gbti_sweep_vectors_avx2(strip, 1);
    }
}
#endif

static gbti_sweeper gbti_best_sweeper(void) {
    gbti_sweeper sweeper = {NULL, 0};
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        sweeper.kernel = gbti_sweep_avx2;
        sweeper.vector_rows = sizeof(__m256i);
    }
#endif
    return sweeper;
}

/* ======== predict/sweep_plan.c ======== */

/* Laying a forest out for the sweep: its splits become steps, which read columns of bytes.
 *
 * A ladder gives two columns. They hold a value's rank among some of its feature's thresholds, in
 * the first with missing as the greatest and in the second as the least. A table gives one column,
 * in which each bit says whether a category is in one split's set. */

#define GBTI_MOST_RUNGS GBTI_TUNED(254, 5)
#define GBTI_SETS_TO_A_TABLE 7 /* the eighth bit would be a sign */

typedef struct gbti_ladder {
    uint32_t rank, column;
    uint32_t first_bar; /* of a search tree, in which 1 is the root and i has 2i and 2i + 1 */
    uint32_t size;      /* a power of two */
} gbti_ladder;

typedef struct gbti_set_table {
    uint32_t rank, column;
    size_t first_byte; /* that of missing; the codes' follow */
    uint32_t last;     /* the byte of every code that is in none of the sets */
} gbti_set_table;

/* A tree that is swept has one leaf more than steps, so its leaves start at first_step + its own
 * number. */
typedef struct gbti_swept_tree {
    uint32_t first_step, step_count;
    bool swept;
} gbti_swept_tree;

typedef struct gbti_sweep_plan {
    gbti_sweeper sweeper;
    gbti_swept_tree *trees;
    gbti_step *steps;
    uint32_t *leaf_ids;
    float *leaf_values; /* weighted */
    gbti_ladder *ladders;
    uint32_t *bars;
    gbti_set_table *tables;
    int8_t *table_bytes;
    size_t step_count, ladder_count, bar_count, table_count, table_byte_count;
    uint32_t column_count;
} gbti_sweep_plan;

typedef struct gbti_sweep_planner {
    gbti_heap *heap;
    gbti_sweep_plan *plan;
    const gbti_forest *forest;
    const gbti_feature_list *features;
    gbti_node *splits; /* the split behind each step */
} gbti_sweep_planner;

static int8_t gbti_low_byte(size_t value) {
    return (int8_t)((int)((value + 128) % 256) - 128);
}

static gbti_swept_tree gbti_size_up_tree(const gbti_forest *forest, const gbti_tree *tree,
                                         size_t first_step) {
    gbti_swept_tree sized = {(uint32_t)first_step, 0, true};
    for (uint32_t id = 0; id < tree->node_count; id++) {
        gbti_node node = forest->nodes[tree->first_node + id];
        node.test &= ~GBTI_CATEGORY_SPLIT;
        sized.step_count += node.left != 0;
        sized.swept &= !node.left || gbti_is_plain_split(&node);
    }
    sized.swept &= sized.step_count < GBTI_MOST_SWEPT_LEAVES;
    sized.step_count = sized.swept ? sized.step_count : 0;
    return sized;
}

/* Fills in a tree's leaves, and all of its steps but what they test. */
static void gbti_order_splits(gbti_sweep_planner *planner, size_t index) {
    const gbti_tree *tree = &planner->forest->trees[index];
    const gbti_node *nodes = planner->forest->nodes + tree->first_node;
    gbti_sweep_plan *plan = planner->plan;
    size_t first_step = plan->trees[index].first_step;
    gbti_step *steps = plan->steps + first_step;
    gbti_node *splits = planner->splits + first_step;
    uint8_t first_leaves[GBTI_MOST_SWEPT_LEAVES]; /* of each step */
    uint8_t unfinished[GBTI_MOST_SWEPT_LEAVES];   /* the steps whose right side is still to come */
    size_t count = 0;
    size_t waiting = 0;
    uint32_t id = 0;
    for (size_t leaf = 0;; leaf++) {
        for (; nodes[id].left; id = nodes[id].left) {
            splits[count] = nodes[id];
            first_leaves[count] = (uint8_t)leaf;
            unfinished[waiting++] = (uint8_t)count++;
        }
        plan->leaf_ids[first_step + index + leaf] = id;
        plan->leaf_values[first_step + index + leaf] = gbti_mulf(nodes[id].value, tree->weight);
        if (waiting == 0) {
            break;
        }
        size_t step = unfinished[--waiting];
        steps[step].skipped = gbti_low_byte(leaf + 1 - first_leaves[step]);
        id = splits[step].left + 1;
    }
    for (size_t step = 0; step < count; step++) {
        size_t next = step + 1 < count ? first_leaves[step + 1] : GBTI_MOST_SWEPT_LEAVES;
        steps[step].passed = gbti_low_byte(next - first_leaves[step]);
    }
}

/* Some steps that test one feature in one way; numeric ones come in the order of their bars. */
typedef struct gbti_step_run {
    const uint32_t *steps;
    size_t count;
    uint32_t rank;
} gbti_step_run;

static void gbti_advance_run(gbti_step_run *run) {
    run->steps++;
    run->count--;
}

/* Pads the ascending bars with ones that no key passes. */
static void gbti_make_search_tree(const uint32_t *bars, size_t count, uint32_t *tree, size_t size) {
    for (size_t width = 1; width < size; width *= 2) {
        for (size_t i = 0; i < width; i++) {
            size_t place = (2 * i + 1) * (size / width / 2) - 1;
            tree[width + i] = place < count ? bars[place] : UINT32_MAX;
        }
    }
}

/* Adds a ladder for as many of the run's steps as fit, and takes them off the run. */
static gbt_status gbti_add_ladder(gbti_sweep_planner *planner, gbti_step_run *run,
                                  gbt_error *error) {
    gbti_sweep_plan *plan = planner->plan;
    gbti_ladder ladder = {run->rank, plan->column_count, (uint32_t)plan->bar_count, 2};
    uint32_t bars[GBTI_MOST_RUNGS];
    size_t rungs = 0;
    for (; run->count > 0; gbti_advance_run(run)) {
        const gbti_node *split = &planner->splits[*run->steps];
        if (rungs == 0 || gbti_bar_of(split) != bars[rungs - 1]) {
            if (rungs == GBTI_MOST_RUNGS) {
                break;
            }
            bars[rungs++] = gbti_bar_of(split);
        }
        uint32_t missing_left = (split->test & GBTI_MISSING_LEFT) != 0;
        gbti_step *step = &plan->steps[*run->steps];
        step->column = ladder.column + missing_left;
        step->mask = -1;
        step->bar = (int8_t)(INT8_MIN + (int)(rungs - 1 + missing_left));
    }
    while (ladder.size <= rungs) {
        ladder.size *= 2;
    }
    GBTI_TRY(GBTI_RESERVE(planner->heap, plan->ladders, plan->ladder_count + 1, error));
    GBTI_TRY(GBTI_RESERVE(planner->heap, plan->bars, plan->bar_count + ladder.size, error));
    gbti_make_search_tree(bars, rungs, plan->bars + plan->bar_count, ladder.size);
    plan->ladders[plan->ladder_count++] = ladder;
    plan->bar_count += ladder.size;
    plan->column_count += 2;
    return GBT_OK;
}

static void gbti_mark_set(const uint32_t *set, int8_t bit, int8_t *code_bytes) {
    for (size_t word = 0; word < set[0]; word++) {
        int8_t *byte = code_bytes + 32 * word;
        for (uint32_t members = set[1 + word]; members; members >>= 1, byte++) {
            *byte = (int8_t)(*byte | (members & 1 ? bit : 0));
        }
    }
}

/* Adds a table for as many of the run's steps as fit, and takes them off the run. */
static gbt_status gbti_add_set_table(gbti_sweep_planner *planner, gbti_step_run *run,
                                     gbt_error *error) {
    gbti_sweep_plan *plan = planner->plan;
    const uint32_t *sets = planner->forest->sets;
    size_t count = gbti_min(run->count, GBTI_SETS_TO_A_TABLE);
    size_t words = 0;
    for (size_t i = 0; i < count; i++) {
        words = gbti_max(words, sets[planner->splits[run->steps[i]].extra]);
    }
    size_t size = 1 + 32 * words + 1;
    gbti_set_table table = {run->rank, plan->column_count++, plan->table_byte_count,
                            (uint32_t)size - 1};
    GBTI_TRY(GBTI_RESERVE(planner->heap, plan->tables, plan->table_count + 1, error));
    GBTI_TRY(GBTI_RESERVE(planner->heap, plan->table_bytes, table.first_byte + size, error));
    int8_t *bytes = (int8_t *)memset(plan->table_bytes + table.first_byte, 0, size);
    for (size_t i = 0; i < count; i++, gbti_advance_run(run)) {
        const gbti_node *split = &planner->splits[*run->steps];
        gbti_step *step = &plan->steps[*run->steps];
        step->column = table.column;
        step->mask = (int8_t)(1 << i);
        step->bar = 0;
        bytes[0] = (int8_t)(bytes[0] | (split->test & GBTI_MISSING_LEFT ? 0 : step->mask));
        gbti_mark_set(sets + split->extra, step->mask, bytes + 1);
    }
    plan->tables[plan->table_count++] = table;
    plan->table_byte_count += size;
    return GBT_OK;
}

/* Sorts the steps by what they test, and gives each its column. `room` has four words per step. */
static gbt_status gbti_give_steps_columns(gbti_sweep_planner *planner, uint32_t *room,
                                          gbt_error *error) {
    size_t count = planner->plan->step_count;
    gbti_keyed order = {room, room + count};
    gbti_keyed spare = {room + 2 * count, room + 3 * count};
    for (size_t i = 0; i < count; i++) {
        const gbti_node *split = &planner->splits[i];
        order.keys[i] = gbti_is_plain_split(split) ? gbti_bar_of(split) : 0;
        order.payload[i] = (uint32_t)i;
    }
    gbti_sort_keys(order, spare, count);
    for (size_t i = 0; i < count; i++) {
        order.keys[i] = planner->splits[order.payload[i]].test & ~GBTI_MISSING_LEFT;
    }
    gbti_sort_keys(order, spare, count);
    for (size_t first = 0; first < count;) {
        const gbti_node *split = &planner->splits[order.payload[first]];
        size_t end = gbti_count_below(order.keys, count, order.keys[first] + 1);
        gbti_step_run run = {order.payload + first, end - first,
                             gbti_feature_rank(planner->features, gbti_node_feature(split))};
        while (run.count > 0) {
            GBTI_TRY(gbti_is_plain_split(split) ? gbti_add_ladder(planner, &run, error)
                                                : gbti_add_set_table(planner, &run, error));
        }
        first = end;
    }
    return GBT_OK;
}

/* Leaves the zeroed plan as it is if this processor has no kernel. */
static gbt_status gbti_plan_sweep(gbti_heap *heap, const gbti_forest *forest,
                                  const gbti_feature_list *features, gbti_sweep_plan *plan,
                                  gbt_error *error) {
    plan->sweeper = gbti_best_sweeper();
    if (!plan->sweeper.kernel) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_RESERVE(heap, plan->trees, forest->tree_count, error));
    for (size_t t = 0; t < forest->tree_count; t++) {
        plan->trees[t] = gbti_size_up_tree(forest, &forest->trees[t], plan->step_count);
        plan->step_count += plan->trees[t].step_count;
    }
    gbti_sweep_planner planner = {heap, plan, forest, features, NULL};
    uint32_t *room = NULL;
    GBTI_TRY(GBTI_RESERVE(heap, plan->steps, plan->step_count, error));
    GBTI_TRY(GBTI_RESERVE(heap, plan->leaf_ids, plan->step_count + forest->tree_count, error));
    GBTI_TRY(GBTI_RESERVE(heap, plan->leaf_values, plan->step_count + forest->tree_count, error));
    GBTI_TRY(GBTI_RESERVE(heap, planner.splits, plan->step_count, error));
    GBTI_TRY(GBTI_RESERVE(heap, room, 4 * plan->step_count, error));
    for (size_t t = 0; t < forest->tree_count; t++) {
        if (plan->trees[t].swept) {
            gbti_order_splits(&planner, t);
        }
    }
    gbt_status status = gbti_give_steps_columns(&planner, room, error);
    gbti_free(heap, room);
    gbti_free(heap, planner.splits);
    return status;
}

/* ======== predict/sweep.c ======== */

/* Turning a block of rows into the sweep's columns of bytes, and its leaves into margins. */

#define GBTI_CLIMBERS 8

/* Searches for several keys at once, without branches. */
static inline void gbti_climb(const uint32_t *bars, size_t size, const uint32_t *keys,
                              uint8_t *ranks) {
    size_t reached[GBTI_CLIMBERS];
    GBTI_UNROLLED
    for (size_t i = 0; i < GBTI_CLIMBERS; i++) {
        reached[i] = 1;
    }
    for (size_t width = 1; width < size; width *= 2) {
        GBTI_UNROLLED
        for (size_t i = 0; i < GBTI_CLIMBERS; i++) {
            reached[i] += reached[i] + (bars[reached[i]] < keys[i]);
        }
    }
    GBTI_UNROLLED
    for (size_t i = 0; i < GBTI_CLIMBERS; i++) {
        ranks[i] = (uint8_t)(reached[i] - size);
    }
}

/* Has no branch and a fixed length, so that compilers make vectors of it. */
static void gbti_spread_ranks(const uint32_t *keys, const uint8_t *ranks, int8_t *pair) {
    int8_t bytes[2][GBTI_SWEEP_ROWS];
    for (size_t r = 0; r < GBTI_SWEEP_ROWS; r++) {
        uint8_t rank = (uint8_t)(ranks[r] | (keys[r] == UINT32_MAX ? UINT8_MAX : 0));
        bytes[0][r] = (int8_t)(INT8_MIN + rank);
        bytes[1][r] = (int8_t)(INT8_MIN + (uint8_t)(rank + 1));
    }
    memcpy(pair, bytes, sizeof bytes);
}

static void gbti_fill_ladder_columns(const gbti_sweep_plan *plan, const gbti_rows *rows,
                                     int8_t *columns) {
    uint32_t keys[GBTI_SWEEP_ROWS] = {0};
    uint8_t ranks[GBTI_SWEEP_ROWS] = {0};
    for (size_t i = 0; i < plan->ladder_count; i++) {
        const gbti_ladder *ladder = &plan->ladders[i];
        const float *values = rows->values + rows->columns[ladder->rank];
        for (size_t r = 0; r < rows->count; r++) {
            keys[r] = gbti_key_or_top(values[r * rows->stride]);
        }
        for (size_t r = 0; r < rows->count; r += GBTI_CLIMBERS) {
            gbti_climb(plan->bars + ladder->first_bar, ladder->size, keys + r, ranks + r);
        }
        gbti_spread_ranks(keys, ranks, columns + (size_t)ladder->column * GBTI_SWEEP_ROWS);
    }
}

/* A value's place in a set table, or else a place beyond every table. */
static uint32_t gbti_place_in_table(float value) {
    if (gbti_is_missing(value)) {
        return 0;
    }
    return value >= 0 && value < GBTI_CATEGORY_LIMIT ? (uint32_t)value + 1 : UINT32_MAX;
}

static void gbti_fill_table_columns(const gbti_sweep_plan *plan, const gbti_rows *rows,
                                    int8_t *columns) {
    uint32_t places[GBTI_SWEEP_ROWS];
    size_t count = rows->count;
    for (size_t i = 0; i < plan->table_count; i++) {
        gbti_set_table table = plan->tables[i];
        if (i == 0 || table.rank != plan->tables[i - 1].rank) {
            const float *values = rows->values + rows->columns[table.rank];
            for (size_t r = 0; r < count; r++) {
                places[r] = gbti_place_in_table(values[r * rows->stride]);
            }
        }
        const int8_t *bytes = plan->table_bytes + table.first_byte;
        int8_t *column = columns + (size_t)table.column * GBTI_SWEEP_ROWS;
        GBTI_UNROLLED
        for (size_t r = 0; r < count; r++) {
            column[r] = bytes[places[r] < table.last ? places[r] : table.last];
        }
        memset(column + count, 0, GBTI_SWEEP_ROWS - count);
    }
}

/* A block of rows in the form that the sweep reads. */
typedef struct gbti_swept_block {
    const gbti_sweep_plan *plan;
    const gbti_rows *rows;
    const int8_t *columns;
} gbti_swept_block;

static gbti_swept_block gbti_fill_columns(const gbti_sweep_plan *plan, const gbti_rows *rows,
                                          int8_t *columns) {
    gbti_fill_ladder_columns(plan, rows, columns);
    gbti_fill_table_columns(plan, rows, columns);
    gbti_swept_block block = {plan, rows, columns};
    return block;
}

/* Numbers each row's leaf from the left, and returns where the plan lists the tree's leaves. */
static size_t gbti_sweep(const gbti_swept_block *block, size_t tree, uint8_t *leaves) {
    const gbti_sweep_plan *plan = block->plan;
    gbti_swept_tree swept = plan->trees[tree];
    const gbti_step *steps = plan->steps + swept.first_step;
    size_t vector_rows = plan->sweeper.vector_rows;
    for (size_t row = 0; row < block->rows->count;) {
        gbti_strip strip = {steps, steps + swept.step_count, block->columns + row, leaves + row};
        bool wide = block->rows->count - row > 2 * vector_rows;
        plan->sweeper.kernel(&strip, wide);
        row += wide ? GBTI_WIDE_STRIP * vector_rows : vector_rows;
    }
    return swept.first_step + tree;
}

static void gbti_sweep_to_margins(const gbti_swept_block *block, size_t index, float *margins,
                                  size_t outputs) {
    uint8_t leaves[GBTI_SWEEP_ROWS];
    size_t first_leaf = gbti_sweep(block, index, leaves);
    const gbti_forest *forest = block->rows->forest;
    const gbti_tree *tree = &forest->trees[index];
    size_t count = block->rows->count;
    if (tree->leaf_size > 1) {
        const uint32_t *ids = block->plan->leaf_ids + first_leaf;
        for (size_t r = 0; r < count; r++) {
            gbti_add_leaf(forest, tree, ids[leaves[r]], tree->weight, margins + r * outputs);
        }
        return;
    }
    const float *values = block->plan->leaf_values + first_leaf;
    margins += tree->output;
    GBTI_UNROLLED
    for (size_t r = 0; r < count; r++) {
        margins[r * outputs] += values[leaves[r]];
    }
}

static void gbti_sweep_to_leaves(const gbti_swept_block *block, size_t index, float *out,
                                 size_t stride) {
    uint8_t leaves[GBTI_SWEEP_ROWS];
    const uint32_t *ids = block->plan->leaf_ids + gbti_sweep(block, index, leaves);
    for (size_t r = 0; r < block->rows->count; r++) {
        out[r * stride] = (float)ids[leaves[r]];
    }
}

/* ======== predict/layout.c ======== */

/* A forest as the kernels want it. It is made once, when a model is loaded or trained. */

typedef struct gbti_layout {
    const gbti_forest *forest;
    gbti_feature_list used;
    gbti_walk_plan walk;
    gbti_sweep_plan sweep;
} gbti_layout;

/* The layout borrows the forest. After a failure its parts are left for the heap to free. */
static gbt_status gbti_lay_out(gbti_heap *heap, const gbti_forest *forest, gbti_layout *layout,
                               gbt_error *error) {
    if (forest->node_count > INT32_MAX) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "the model has %zu nodes; the most is %d",
                         forest->node_count, INT32_MAX);
    }
    memset(layout, 0, sizeof *layout);
    layout->forest = forest;
    GBTI_TRY(gbti_list_features(heap, forest, &layout->used, error));
    GBTI_TRY(gbti_plan_walk(heap, forest, layout->used, &layout->walk, error));
    return gbti_plan_sweep(heap, forest, &layout->used, &layout->sweep, error);
}

/* Readers and the trainer call this last. */
static inline gbt_status gbti_model_finish(gbt_model *model, gbt_error *error) {
    GBTI_TRY(gbti_model_check(model, error));
    GBTI_TRY(GBTI_RESERVE(&model->heap, model->layout, 1, error));
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status = gbti_lay_out(&model->heap, &model->forest, model->layout, error);
    gbti_restore_floats(mode);
    return status;
}

/* `keys` has room for GBTI_MOST_KEYS. */
static gbti_walker gbti_start_walk(const gbti_layout *layout, const float *row, uint32_t *keys) {
    gbti_rows rows = {row, 0, 1, layout->forest, layout->used.features};
    gbti_make_keys(&layout->walk, &rows, keys);
    gbti_walker walker = {layout->walk.hops, layout->forest, row, keys};
    return walker;
}

static void gbti_add_trees_to_row(const gbt_model *model, size_t first, size_t end,
                                  const float *row, gbti_margin_span margins) {
    uint32_t keys[GBTI_MOST_KEYS];
    gbti_walker walker = gbti_start_walk(model->layout, row, keys);
    gbti_walk_to_margins(&walker, first, end, margins);
}

static void gbti_find_row_leaves(const gbt_model *model, size_t first, size_t end, const float *row,
                                 float *leaves) {
    uint32_t keys[GBTI_MOST_KEYS];
    gbti_walker walker = gbti_start_walk(model->layout, row, keys);
    gbti_walk_to_leaves(&walker, first, end, leaves);
}

/* ======== predict/flat_walk.c ======== */

/* Taking a row through a flat model, where it lies. */

static inline bool gbti_flat_goes_right(const gbti_flat *flat, const gbti_node *node, float value) {
    if (node->test & GBTI_CATEGORY_SPLIT && !gbti_is_missing(value)) {
        return value >= 0 && value < GBTI_CATEGORY_LIMIT &&
               gbti_flat_set_has(gbti_flat_set_of(flat, node), (uint32_t)value);
    }
    return gbti_number_goes_right(node, value);
}

/* Returns the number of the leaf. */
static uint32_t gbti_flat_find_leaf(const gbti_flat *flat, const gbti_tree *tree, const float *row,
                                    gbti_node *leaf) {
    for (uint32_t id = 0;;) {
        gbti_node node = gbti_flat_node(flat, tree->first_node + id);
        if (!node.left) {
            *leaf = node;
            return id;
        }
        id = node.left + gbti_flat_goes_right(flat, &node, row[gbti_node_feature(&node)]);
    }
}

static void gbti_flat_find_leaves(const gbti_flat *flat, const gbti_request *request,
                                  const float *row, float *leaves) {
    for (size_t t = request->first_tree; t < request->end_tree; t++) {
        gbti_tree tree = gbti_flat_tree(flat, t);
        gbti_node leaf;
        *leaves++ = (float)gbti_flat_find_leaf(flat, &tree, row, &leaf);
    }
}

static void gbti_flat_add_trees(const gbti_flat *flat, const gbti_request *request,
                                const float *row, gbti_margin_span margins) {
    for (size_t t = request->first_tree; t < request->end_tree; t++) {
        gbti_tree tree = gbti_flat_tree(flat, t);
        size_t first = gbti_max(tree.output, margins.first);
        size_t end = gbti_min(tree.output + tree.leaf_size, margins.first + margins.count);
        if (first >= end) {
            continue;
        }
        gbti_node leaf;
        gbti_flat_find_leaf(flat, &tree, row, &leaf);
        for (size_t k = first; k < end; k++) {
            float value = tree.leaf_size > 1 ? gbti_flat_extra(flat, leaf.extra, k) : leaf.value;
            margins.values[k - margins.first] += gbti_mulf(value, tree.weight);
        }
    }
}

/* In the order of gbti_add_linear. */
static void gbti_flat_add_linear(const gbti_flat *flat, const float *row,
                                 gbti_margin_span margins) {
    size_t features = flat->header[GBTI_FLAT_FEATURES];
    size_t outputs = flat->header[GBTI_FLAT_OUTPUTS];
    for (size_t k = 0; k < margins.count; k++) {
        size_t offset = (margins.first + k) * GBTI_WORD_SIZE;
        margins.values[k] += gbti_flat_extra(flat, offset, features * outputs);
        for (size_t f = 0; f < features; f++) {
            if (!gbti_is_missing(row[f])) {
                margins.values[k] += gbti_mulf(row[f], gbti_flat_extra(flat, offset, f * outputs));
            }
        }
    }
}

static void gbti_flat_add_margins(const gbti_flat *flat, const gbti_request *request,
                                  const float *row, gbti_margin_span margins) {
    if (gbti_flat_is(flat, GBTI_FLAT_IS_LINEAR)) {
        gbti_flat_add_linear(flat, row, margins);
    } else {
        gbti_flat_add_trees(flat, request, row, margins);
    }
}

/* ======== predict/row.c ======== */

/* Predicting one row, with no memory but the stack. */

#define GBTI_CLASSES_AT_ONCE GBTI_TUNED(128, 2)

static void gbti_row_margins(const gbt_model *model, const gbti_request *request, const float *row,
                             gbti_margin_span margins) {
    gbti_begin_margins(model, request, 0, margins);
    if (gbti_is_view(model)) {
        gbti_flat_add_margins(&model->flat, request, row, margins);
#ifndef GBT_VIEW_ONLY
    } else if (model->coefficients) {
        gbti_add_linear(model, row, margins);
    } else {
        gbti_add_trees_to_row(model, request->first_tree, request->end_tree, row, margins);
#endif
    }
}

static void gbti_row_leaves(const gbt_model *model, const gbti_request *request, const float *row,
                            float *leaves) {
    if (gbti_is_view(model)) {
        gbti_flat_find_leaves(&model->flat, request, row, leaves);
#ifndef GBT_VIEW_ONLY
    } else {
        gbti_find_row_leaves(model, request->first_tree, request->end_tree, row, leaves);
#endif
    }
}

/* The caller has room for the class but not for the margins, so they pass by a few at a time. */
static size_t gbti_likeliest_class(const gbt_model *model, const gbti_request *request,
                                   const float *row) {
    float values[GBTI_CLASSES_AT_ONCE];
    size_t outputs = model->task.outputs;
    size_t best = 0;
    float largest = 0;
    for (size_t first = 0; first < outputs; first += GBTI_CLASSES_AT_ONCE) {
        gbti_margin_span margins = {values, first, gbti_min(outputs - first, GBTI_CLASSES_AT_ONCE)};
        gbti_row_margins(model, request, row, margins);
        for (size_t k = 0; k < margins.count; k++) {
            if (first + k == 0 || values[k] > largest) {
                best = first + k;
                largest = values[k];
            }
        }
    }
    return best;
}

static void gbti_answer_row(const gbt_model *model, const gbti_request *request, const float *row,
                            float *out) {
    if (request->options.output == GBT_OUTPUT_LEAF) {
        gbti_row_leaves(model, request, row, out);
    } else if (request->row_size < model->task.outputs) {
        out[0] = (float)gbti_likeliest_class(model, request, row);
    } else {
        gbti_margin_span margins = {out, 0, model->task.outputs};
        gbti_row_margins(model, request, row, margins);
        if (request->options.output == GBT_OUTPUT_VALUE) {
            gbti_transform(&model->task, out);
        }
    }
}

GBT_API gbt_status gbt_predict_row(const gbt_model *model, const float *row, size_t columns,
                                   const gbt_predict_options *options, float *out, size_t out_count,
                                   gbt_error *error) {
    gbti_clear_error(error);
    gbti_request request;
    GBTI_TRY(gbti_request_prediction(model, options, &request, error));
    GBTI_TRY(gbti_require(row, "the row", error));
    GBTI_TRY(gbti_check_width(model, columns, error));
    GBTI_TRY(gbti_check_room(&request, 1, out, out_count, error));
    uint64_t mode = gbti_enter_standard_floats();
    gbti_answer_row(model, &request, row, out);
    gbti_restore_floats(mode);
    return GBT_OK;
}

/* ======== predict/view_batch.c ======== */

/* Predicting many rows from a view, one by one. Rows of plain floats need no memory. */

#define GBTI_VIEWED_TREES_WORTH_A_THREAD GBTI_TUNED(4096, 1)

/* Finding the default number of threads takes system calls, which a single range is spared. */
static gbti_pool gbti_request_pool(const gbti_request *request, size_t count, size_t grain) {
    return gbti_pool_make(count > grain ? request->options.threads : 1, request->options.jobs);
}

typedef struct gbti_view_batch {
    const gbt_model *model;
    const gbti_request *request;
    const gbt_matrix *x;
    float *cells; /* a row for each worker, unless the matrix is plain */
    float *out;
} gbti_view_batch;

static void gbti_predict_viewed_range(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_view_batch *batch = (const gbti_view_batch *)context;
    const float *base_margin = batch->request->options.base_margin;
    float *cells = batch->cells ? batch->cells + worker * batch->x->columns : NULL;
    gbti_request request = *batch->request;
    for (size_t row = begin; row < end; row++) {
        gbti_window window = {row, 1, 0, batch->x->columns};
        request.options.base_margin =
            base_margin ? base_margin + row * batch->model->task.outputs : NULL;
        gbti_answer_row(batch->model, &request, gbti_matrix_tile(batch->x, window, cells).values,
                        batch->out + row * request.row_size);
    }
}

static gbt_status gbti_predict_viewed_rows(const gbt_model *model, const gbti_request *request,
                                           const gbt_matrix *x, float *out, gbti_heap *heap,
                                           gbt_error *error) {
    gbti_view_batch batch = {model, request, x, NULL, out};
    size_t grain =
        GBTI_VIEWED_TREES_WORTH_A_THREAD / (request->end_tree - request->first_tree + 1) + 1;
    gbti_pool pool = gbti_request_pool(request, x->rows, grain);
    if (!gbti_is_plain(x)) {
        GBTI_TRY(GBTI_TAKE(heap, batch.cells, gbti_product(pool.threads, x->columns), error));
    }
    gbti_parallel_for(&pool, x->rows, grain, gbti_predict_viewed_range, &batch);
    return GBT_OK;
}

/* ======== predict/batch.c ======== */

/* Taking blocks of rows through a range of trees, by whichever kernel is the quicker. */

#define GBTI_WALKED_ROWS GBTI_TUNED(64, 5)
#define GBTI_WALKED_CELLS GBTI_TUNED(65536, 64)

/* So few trees would leave most lanes of the walk idle, and take the plain way down. */
#define GBTI_FEW_TREES 2

/* Rough costs in processor cycles, which only choose between ways to the same result. */
#define GBTI_CYCLES_PER_HOP 2
#define GBTI_CYCLES_PER_STEP 2 /* for a vector of rows */
#define GBTI_CYCLES_PER_LADDER 12
#define GBTI_CYCLES_PER_TABLE 2
#define GBTI_CYCLES_PER_LEAF 4 /* beyond what the sweep spends on it */
#define GBTI_CYCLES_WORTH_A_THREAD GBTI_TUNED(100000, 1)

typedef struct gbti_batch {
    const gbt_matrix *x;
    const gbti_layout *layout;
    size_t first_tree, end_tree;
    bool sweeps;
    size_t block_rows;
    size_t grain; /* whole blocks */

    /* A block's worth for each worker. */
    float *cells;
    uint32_t *keys;
    int8_t *columns;
} gbti_batch;

static uint64_t gbti_walk_cycles(const gbti_tree *tree, size_t rows) {
    return rows * ((uint64_t)tree->depth * GBTI_CYCLES_PER_HOP + GBTI_CYCLES_PER_LEAF);
}

static uint64_t gbti_sweep_cycles(const gbti_batch *batch, size_t rows) {
    const gbti_sweep_plan *plan = &batch->layout->sweep;
    uint64_t vectors = gbti_divide_up(rows, plan->sweeper.vector_rows);
    uint64_t cycles = rows * ((uint64_t)plan->ladder_count * GBTI_CYCLES_PER_LADDER +
                              (uint64_t)plan->table_count * GBTI_CYCLES_PER_TABLE);
    for (size_t t = batch->first_tree; t < batch->end_tree; t++) {
        cycles += plan->trees[t].swept ? vectors * plan->trees[t].step_count * GBTI_CYCLES_PER_STEP
                                       : gbti_walk_cycles(&batch->layout->forest->trees[t], rows);
    }
    return cycles;
}

/* Chooses the kernel and the sizes, for a matrix that has rows. */
static gbti_batch gbti_batch_make(const gbt_matrix *x, const gbti_layout *layout, size_t first_tree,
                                  size_t end_tree) {
    gbti_batch batch = {x, layout, first_tree, end_tree, false, 0, 0, NULL, NULL, NULL};
    size_t rows = gbti_min(x->rows, GBTI_SWEEP_ROWS);
    uint64_t cycles = 0;
    for (size_t t = first_tree; t < end_tree; t++) {
        cycles += gbti_walk_cycles(&layout->forest->trees[t], rows);
    }
    uint64_t swept_cycles = layout->sweep.sweeper.kernel ? gbti_sweep_cycles(&batch, rows) : cycles;
    batch.sweeps = swept_cycles < cycles;
    size_t walked_rows = gbti_min(GBTI_WALKED_ROWS, gbti_divide_up(GBTI_WALKED_CELLS, x->columns));
    batch.block_rows = batch.sweeps ? rows : gbti_min(rows, walked_rows);
    uint64_t row_cycles = (batch.sweeps ? swept_cycles : cycles) / rows + x->columns;
    size_t blocks = (size_t)(GBTI_CYCLES_WORTH_A_THREAD / (row_cycles * batch.block_rows)) + 1;
    batch.grain = blocks * batch.block_rows;
    return batch;
}

static size_t gbti_batch_column_bytes(const gbti_batch *batch) {
    return batch->sweeps ? (size_t)batch->layout->sweep.column_count * GBTI_SWEEP_ROWS : 0;
}

static gbt_status gbti_batch_reserve(gbti_batch *batch, gbti_heap *heap, size_t workers,
                                     gbt_error *error) {
    size_t rows = workers * batch->block_rows;
    size_t keys = gbti_key_count(&batch->layout->walk);
    batch->cells = (float *)gbti_alloc(heap, rows, batch->x->columns * sizeof(float));
    batch->keys = (uint32_t *)gbti_alloc(heap, rows, keys * sizeof(uint32_t));
    batch->columns = (int8_t *)gbti_alloc(heap, workers, gbti_batch_column_bytes(batch));
    return batch->cells && batch->keys && batch->columns ? GBT_OK : gbti_out_of_memory(heap, error);
}

/* A block's results: for each row `size` margins to add to, or as many leaf numbers to write. */
typedef struct gbti_results {
    float *values;
    size_t size;
    bool leaves;
} gbti_results;

static void gbti_descend_block(const gbti_batch *batch, const gbti_rows *rows, size_t index,
                               gbti_results results) {
    const gbti_tree *tree = &rows->forest->trees[index];
    for (size_t r = 0; r < rows->count; r++) {
        float *out = results.values + r * results.size;
        uint32_t leaf = gbti_find_leaf(rows->forest, tree, rows->values + r * rows->stride);
        if (results.leaves) {
            out[index - batch->first_tree] = (float)leaf;
        } else {
            gbti_add_leaf(rows->forest, tree, leaf, tree->weight, out);
        }
    }
}

static void gbti_walk_block(const gbti_batch *batch, const gbti_rows *rows, const uint32_t *keys,
                            size_t first, size_t end, gbti_results results) {
    const gbti_walk_plan *plan = &batch->layout->walk;
    for (size_t r = 0; r < rows->count; r++) {
        gbti_walker walker = {plan->hops, rows->forest, rows->values + r * rows->stride,
                              keys + r * gbti_key_count(plan)};
        gbti_margin_span out = {results.values + r * results.size, 0, results.size};
        if (results.leaves) {
            gbti_walk_to_leaves(&walker, first, end, out.values + (first - batch->first_tree));
        } else {
            gbti_walk_to_margins(&walker, first, end, out);
        }
    }
}

static void gbti_sweep_block(const gbti_batch *batch, const gbti_swept_block *block, size_t index,
                             gbti_results results) {
    if (results.leaves) {
        gbti_sweep_to_leaves(block, index, results.values + (index - batch->first_tree),
                             results.size);
    } else {
        gbti_sweep_to_margins(block, index, results.values, results.size);
    }
}

static gbti_rows gbti_read_block(const gbti_batch *batch, size_t first_row, size_t count,
                                 size_t worker) {
    gbti_window window = {first_row, count, 0, batch->x->columns};
    float *cells = batch->cells + worker * batch->block_rows * window.columns;
    gbti_tile tile = gbti_matrix_tile(batch->x, window, cells);
    gbti_rows rows = {tile.values, tile.stride, count, batch->layout->forest,
                      batch->layout->used.features};
    return rows;
}

/* Takes at most a block of rows through the batch's trees, in their order. */
static void gbti_run_block(const gbti_batch *batch, const gbti_rows *rows, size_t worker,
                           gbti_results results) {
    const gbti_layout *layout = batch->layout;
    gbti_swept_block block = {&layout->sweep, rows, NULL};
    if (batch->sweeps) {
        int8_t *columns = batch->columns + worker * gbti_batch_column_bytes(batch);
        block = gbti_fill_columns(&layout->sweep, rows, columns);
    }
    uint32_t *keys = NULL;
    for (size_t t = batch->first_tree; t < batch->end_tree;) {
        if (batch->sweeps && layout->sweep.trees[t].swept) {
            gbti_sweep_block(batch, &block, t++, results);
        } else if (batch->end_tree - t <= GBTI_FEW_TREES) {
            gbti_descend_block(batch, rows, t++, results);
        } else {
            if (!keys) {
                keys = batch->keys + worker * batch->block_rows * gbti_key_count(&layout->walk);
                gbti_make_keys(&layout->walk, rows, keys);
            }
            size_t end = gbti_min(t + GBTI_LANES, batch->end_tree);
            gbti_walk_block(batch, rows, keys, t, end, results);
            t = end;
        }
    }
}

/* ======== predict/add_trees.c ======== */

/* Adding some of a growing forest's trees to the margins of a set of rows, during training. */

typedef struct gbti_addition {
    gbti_batch batch;
    float *margins;
    size_t outputs;
} gbti_addition;

static void gbti_add_trees_to_range(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_addition *addition = (const gbti_addition *)context;
    const gbti_batch *batch = &addition->batch;
    for (size_t row = begin; row < end; row += batch->block_rows) {
        gbti_rows rows =
            gbti_read_block(batch, row, gbti_min(batch->block_rows, end - row), worker);
        gbti_results results = {addition->margins + row * addition->outputs, addition->outputs,
                                false};
        gbti_run_block(batch, &rows, worker, results);
    }
}

/* Copies the nodes that the root leads to, level by level, and notes their count and depth. A
 * forest in training has not been through gbti_model_check, which does as much for a model. */
static void gbti_copy_levels(const gbti_node *nodes, gbti_node *copies, gbti_tree *tree) {
    copies[0] = nodes[0];
    tree->node_count = 1;
    tree->depth = 0;
    for (uint32_t id = 0, level_end = 1; id < tree->node_count; id++) {
        if (id == level_end) {
            level_end = tree->node_count;
            tree->depth++;
        }
        if (copies[id].left) {
            memcpy(copies + tree->node_count, nodes + copies[id].left, 2 * sizeof *nodes);
            copies[id].left = tree->node_count;
            tree->node_count += 2;
        }
    }
}

/* Copies the range's trees that have a weight. Sets and leaf vectors stay where they are. */
static gbt_status gbti_pick_trees(gbti_heap *heap, const gbti_forest *forest, size_t first,
                                  size_t end, gbti_forest *picked, gbt_error *error) {
    memset(picked, 0, sizeof *picked);
    picked->sets = forest->sets;
    picked->leaf_values = forest->leaf_values;
    for (size_t t = first; t < end; t++) {
        gbti_tree tree = forest->trees[t];
        if (tree.weight != 0) {
            size_t start = picked->node_count;
            GBTI_TRY(GBTI_RESERVE(heap, picked->trees, picked->tree_count + 1, error));
            GBTI_TRY(GBTI_RESERVE(heap, picked->nodes, start + tree.node_count, error));
            gbti_copy_levels(forest->nodes + tree.first_node, picked->nodes + start, &tree);
            tree.first_node = start;
            picked->node_count += tree.node_count;
            picked->trees[picked->tree_count++] = tree;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_add_forest(const gbti_host *host, const gbt_matrix *x,
                                  const gbti_forest *forest, size_t outputs, float *margins,
                                  gbt_error *error) {
    gbti_layout layout;
    GBTI_TRY(gbti_lay_out(host->heap, forest, &layout, error));
    gbti_addition addition = {gbti_batch_make(x, &layout, 0, forest->tree_count), margins, outputs};
    gbti_batch *batch = &addition.batch;
    size_t workers = gbti_worker_count(&host->pool, x->rows, batch->grain);
    GBTI_TRY(gbti_batch_reserve(batch, host->heap, workers, error));
    gbti_parallel_for(&host->pool, x->rows, batch->grain, gbti_add_trees_to_range, &addition);
    return GBT_OK;
}

/* The CPU back end's add_trees, on row-major margins. */
static inline gbt_status gbti_cpu_add_trees(const gbti_host *host, const gbt_matrix *x,
                                            const gbti_forest *forest, size_t first, size_t end,
                                            size_t outputs, float *margins, gbt_error *error) {
    char *mark = GBTI_NEW(host->heap, char, 0);
    if (!mark) {
        return gbti_out_of_memory(host->heap, error);
    }
    gbti_forest picked;
    gbt_status status = gbti_pick_trees(host->heap, forest, first, end, &picked, error);
    if (status == GBT_OK && picked.tree_count > 0 && x->rows > 0) {
        status = gbti_add_forest(host, x, &picked, outputs, margins, error);
    }
    gbti_free_since(host->heap, mark);
    return status;
}

/* ======== predict/predict.c ======== */

/* gbt_predict. */

typedef struct gbti_prediction {
    const gbt_model *model;
    const gbti_request *request;
    gbti_batch batch;
    float *out;
    float *margins; /* a block's worth per worker, if `out` has no room for them; or null */
} gbti_prediction;

static void gbti_predict_block(const gbti_prediction *prediction, size_t first_row, size_t count,
                               size_t worker) {
    const gbt_model *model = prediction->model;
    const gbti_request *request = prediction->request;
    const gbti_batch *batch = &prediction->batch;
    gbti_rows rows = gbti_read_block(batch, first_row, count, worker);
    float *out = prediction->out + first_row * request->row_size;
    if (request->options.output == GBT_OUTPUT_LEAF) {
        gbti_results leaves = {out, request->row_size, true};
        gbti_run_block(batch, &rows, worker, leaves);
        return;
    }
    gbti_results margins = {out, model->task.outputs, false};
    if (prediction->margins) {
        margins.values = prediction->margins + worker * batch->block_rows * margins.size;
    }
    for (size_t r = 0; r < count; r++) {
        gbti_margin_span span = {margins.values + r * margins.size, 0, margins.size};
        gbti_begin_margins(model, request, first_row + r, span);
        if (model->coefficients) {
            gbti_add_linear(model, rows.values + r * rows.stride, span);
        }
    }
    gbti_run_block(batch, &rows, worker, margins);
    for (size_t r = 0; request->options.output == GBT_OUTPUT_VALUE && r < count; r++) {
        gbti_transform(&model->task, margins.values + r * margins.size);
        out[r * request->row_size] = margins.values[r * margins.size];
    }
}

static void gbti_predict_range(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_prediction *prediction = (const gbti_prediction *)context;
    size_t block_rows = prediction->batch.block_rows;
    for (size_t row = begin; row < end; row += block_rows) {
        gbti_predict_block(prediction, row, gbti_min(block_rows, end - row), worker);
    }
}

static gbt_status gbti_predict_rows(const gbt_model *model, const gbti_request *request,
                                    const gbt_matrix *x, float *out, gbti_heap *heap,
                                    gbt_error *error) {
    gbti_prediction prediction = {
        model, request, gbti_batch_make(x, model->layout, request->first_tree, request->end_tree),
        out, NULL};
    gbti_batch *batch = &prediction.batch;
    gbti_pool pool = gbti_request_pool(request, x->rows, batch->grain);
    size_t workers = gbti_worker_count(&pool, x->rows, batch->grain);
    GBTI_TRY(gbti_batch_reserve(batch, heap, workers, error));
    if (request->options.output == GBT_OUTPUT_VALUE && request->row_size < model->task.outputs) {
        size_t count = gbti_product(workers * batch->block_rows, model->task.outputs);
        GBTI_TRY(GBTI_RESERVE(heap, prediction.margins, count, error));
    }
    gbti_parallel_for(&pool, x->rows, batch->grain, gbti_predict_range, &prediction);
    return GBT_OK;
}

GBT_API gbt_status gbt_predict(const gbt_model *model, gbt_matrix x,
                               const gbt_predict_options *options, float *out, size_t out_count,
                               gbt_error *error) {
    gbti_clear_error(error);
    gbti_request request;
    GBTI_TRY(gbti_request_prediction(model, options, &request, error));
    GBTI_TRY(gbti_matrix_check(&x, error));
    GBTI_TRY(gbti_check_width(model, x.columns, error));
    GBTI_TRY(gbti_check_room(&request, x.rows, out, out_count, error));
    if (x.rows == 0 || request.row_size == 0) {
        return GBT_OK;
    }
    gbti_heap heap = gbti_heap_make(request.options.allocator);
    gbt_status status = gbti_is_view(model)
                            ? gbti_predict_viewed_rows(model, &request, &x, out, &heap, error)
                            : gbti_predict_rows(model, &request, &x, out, &heap, error);
    gbti_heap_destroy(heap);
    return status;
}

/* ======== explain/importance.c ======== */

/* How much a model leans on each feature, from the statistics of its splits. */

static double gbti_split_importance(const gbt_node *node, gbt_importance kind) {
    if (kind == GBT_IMPORTANCE_WEIGHT) {
        return 1;
    }
    bool by_gain = kind == GBT_IMPORTANCE_GAIN || kind == GBT_IMPORTANCE_TOTAL_GAIN;
    return by_gain ? node->gain : node->cover;
}

/* Nodes that pruning cut off show as leaves, so no walk from the root is needed. */
static void gbti_total_importance(const gbt_model *model, gbt_importance kind, double *totals) {
    memset(totals, 0, gbt_model_feature_count(model) * sizeof *totals);
    for (size_t tree = 0; tree < gbt_model_tree_count(model); tree++) {
        size_t node_count = gbt_model_tree(model, tree).node_count;
        for (size_t index = 0; index < node_count; index++) {
            gbt_node node = gbt_model_node(model, tree, index);
            if (node.left) {
                totals[node.feature] += gbti_split_importance(&node, kind);
            }
        }
    }
}

static gbt_status gbti_mean_importance(const gbt_model *model, gbt_importance kind, double *means,
                                       gbt_error *error) {
    size_t features = gbt_model_feature_count(model);
    gbti_heap heap = gbti_heap_make(&model->heap.allocator);
    double *splits = NULL;
    GBTI_TRY(GBTI_TAKE(&heap, splits, features, error));
    gbti_total_importance(model, GBT_IMPORTANCE_WEIGHT, splits);
    gbti_total_importance(model, kind, means);
    for (size_t feature = 0; feature < features; feature++) {
        means[feature] /= splits[feature] > 0 ? splits[feature] : 1;
    }
    gbti_heap_destroy(heap);
    return GBT_OK;
}

GBT_API gbt_status gbt_model_importance(const gbt_model *model, gbt_importance kind, double *out,
                                        size_t out_count, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require_loaded(model, error));
    GBTI_TRY(gbti_require(out, "out", error));
    if ((unsigned)kind > GBT_IMPORTANCE_TOTAL_COVER) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "%d is no kind of importance", (int)kind);
    }
    if (model->coefficients && kind != GBT_IMPORTANCE_WEIGHT) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "a linear model has no gain or cover; its one importance is weight");
    }
    size_t count = gbt_model_feature_count(model) * (model->coefficients ? model->task.outputs : 1);
    if (out_count < count) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "out has room for %zu values, and the importances are %zu", out_count,
                         count);
    }
    if (model->coefficients) {
        for (size_t i = 0; i < count; i++) {
            out[i] = model->coefficients[i];
        }
    } else if (kind == GBT_IMPORTANCE_GAIN || kind == GBT_IMPORTANCE_COVER) {
        return gbti_mean_importance(model, kind, out, error);
    } else {
        gbti_total_importance(model, kind, out);
    }
    return GBT_OK;
}

/* ======== formats/source.c ======== */

/* A model file being read. It keeps the first fault and ignores later ones, so a reader may take
 * several steps and then look at the status once. */

typedef struct gbti_source {
    const char *start, *end;
    gbt_model *model;
    gbti_heap scratch; /* lives until the reading ends */
    gbt_status status;
    gbt_error *error;
} gbti_source;

static void gbti_record_fault(gbti_source *source, gbt_status status, const char *place,
                              const char *format, va_list *values) {
    if (source->status == GBT_OK) {
        gbt_error fault;
        gbti_format_list(fault.message, sizeof fault.message, format, values);
        source->status = gbti_fail(source->error, status, "byte %zu: %s",
                                   (size_t)(place - source->start), fault.message);
    }
}

/* The file is damaged at `place`. Returns the status of the first fault. */
GBTI_PRINTF_LIKE(3, 4)
static gbt_status gbti_reject(gbti_source *source, const char *place, const char *format, ...) {
    va_list values;
    va_start(values, format);
    gbti_record_fault(source, GBT_ERROR_FORMAT, place, format, &values);
    va_end(values);
    return source->status;
}

/* The same for a sound file that asks for what gbt cannot do. */
GBTI_PRINTF_LIKE(3, 4)
static gbt_status gbti_decline(gbti_source *source, const char *place, const char *format, ...) {
    va_list values;
    va_start(values, format);
    gbti_record_fault(source, GBT_ERROR_UNSUPPORTED, place, format, &values);
    va_end(values);
    return source->status;
}

static gbt_status gbti_reject_cut(gbti_source *source) {
    return gbti_reject(source, source->end, "the model is cut off");
}

/* Uninitialised scratch memory, or null after any fault. */
static void *gbti_scratch(gbti_source *source, size_t count, size_t item_size) {
    void *memory = source->status == GBT_OK ? gbti_alloc(&source->scratch, count, item_size) : NULL;
    if (!memory && source->status == GBT_OK) {
        source->status = gbti_out_of_memory(&source->scratch, source->error);
    }
    return memory;
}

#define GBTI_SCRATCH(source, type, count) ((type *)gbti_scratch((source), (count), sizeof(type)))

/* For "%.*s". */
static inline int gbti_quoted_length(gbti_bytes bytes) {
    return (int)gbti_min(bytes.length, 60);
}

static inline bool gbti_is_space(char c) {
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static inline const char *gbti_skip_space(const char *next, const char *end) {
    while (next < end && gbti_is_space(*next)) {
        next++;
    }
    return next;
}

/* A terminated copy of a name that the file gives at `place`, or "" after any fault. */
static const char *gbti_scratch_name(gbti_source *source, gbti_bytes name, const char *place) {
    if (memchr(name.start, '\0', name.length)) {
        gbti_reject(source, place, "a name holds a zero byte");
    }
    char *copy = GBTI_SCRATCH(source, char, name.length + 1);
    if (!copy) {
        return "";
    }
    memcpy(copy, name.start, name.length);
    copy[name.length] = '\0';
    return copy;
}

/* Moves the model's names out of the file and the scratch memory, and checks that they differ. */
static gbt_status gbti_keep_schema(gbti_source *source) {
    GBTI_TRY(source->status);
    gbt_error fault = {GBT_OK, ""};
    gbt_status status = gbti_schema_own(&source->model->heap, &source->model->schema, &fault);
    if (status == GBT_OK) {
        return GBT_OK;
    }
    status = status == GBT_ERROR_MEMORY ? status : GBT_ERROR_FORMAT;
    return gbti_fail(source->error, status, "%s", fault.message);
}

/* ======== formats/sink.c ======== */

/* Where a writer's bytes go: into the caller's memory, through a buffer to a file, or nowhere when
 * only their number is wanted. */

typedef struct gbti_sink {
    char *buffer;
    size_t capacity, used;
    uint64_t size; /* all that was put, kept or not */
    /* Empties a full buffer. Without it, what does not fit is dropped. */
    void (*drain)(struct gbti_sink *sink);
    void *context;
} gbti_sink;

static gbti_sink gbti_memory_sink(void *memory, size_t capacity) {
    gbti_sink sink = {(char *)memory, memory ? capacity : 0, 0, 0, NULL, NULL};
    return sink;
}

/* Tells the caller the size of it all, and fails if memory was given that could not hold it. */
static gbt_status gbti_finish_memory_sink(const gbti_sink *sink, size_t *size, gbt_error *error) {
    *size = sink->size < SIZE_MAX ? (size_t)sink->size : SIZE_MAX;
    if (sink->buffer && sink->size > sink->capacity) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "out has room for %zu bytes, but needs %zu",
                         sink->capacity, *size);
    }
    return GBT_OK;
}

static inline void gbti_put_byte(gbti_sink *sink, char byte) {
    if (sink->used == sink->capacity && sink->drain) {
        sink->drain(sink);
    }
    if (sink->used < sink->capacity) {
        sink->buffer[sink->used++] = byte;
    }
    sink->size++;
}

/* Without its terminator. */
static void gbti_put_text(gbti_sink *sink, const char *text) {
    for (; *text; text++) {
        gbti_put_byte(sink, *text);
    }
}

typedef void (*gbti_speller)(gbti_sink *sink, const void *subject);

/* The text that `spell` makes of `subject`, with a terminator; null if the heap has no room. */
static char *gbti_spell(gbti_heap *heap, gbti_speller spell, const void *subject) {
    gbti_sink sink = gbti_memory_sink(NULL, 0);
    spell(&sink, subject);
    size_t length = (size_t)sink.size;
    char *text = GBTI_NEW_ZEROED(heap, char, length + 1);
    sink = gbti_memory_sink(text, length);
    spell(&sink, subject);
    return text;
}

/* ======== formats/json_text.c ======== */

/* The escapes in the texts of JSON.
 *
 * A name may hold bytes that are not UTF-8. As in Python, such a byte is spelt as a lone surrogate
 * from \udc80 to \udcff, which keeps the file valid and the name whole. */

#define GBTI_HIGH_SURROGATES 0xd800u
#define GBTI_LOW_SURROGATES 0xdc00u
#define GBTI_SURROGATE_COUNT 0x400u
#define GBTI_UNICODE_ESCAPE_LENGTH 6

/* The bytes of the character that a terminated text starts with, or 0 if it is not UTF-8. No
 * character holds a zero byte, so the terminator ends the reading in time. */
static size_t gbti_character_length(const char *text) {
    return gbti_utf8_length(text, SIZE_MAX);
}

/* The code of the \uXXXX at `next`, or UINT32_MAX if there is none. */
static uint32_t gbti_unicode_escape(const char *next, const char *end) {
    if (end - next < GBTI_UNICODE_ESCAPE_LENGTH || next[0] != '\\' || next[1] != 'u') {
        return UINT32_MAX;
    }
    uint32_t code = 0;
    for (int i = 2; i < GBTI_UNICODE_ESCAPE_LENGTH; i++) {
        int letter = (next[i] | ' ') - 'a';
        if (!gbti_is_digit(next[i]) && (letter < 0 || letter > 5)) {
            return UINT32_MAX;
        }
        code = code * 16 + (uint32_t)(gbti_is_digit(next[i]) ? next[i] - '0' : letter + 10);
    }
    return code;
}

/* Decodes the escape at `next`, and returns what follows it. XGBoost writes the backslash of a
 * name like "c:\users" as it is, so one that starts no escape stands for itself. */
static const char *gbti_decode_escape(const char *next, const char *end, char **out) {
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    uint32_t code = gbti_unicode_escape(next, end);
    if (code == UINT32_MAX) {
        const char *letter = (const char *)memchr(letters, next[1], sizeof letters - 1);
        *(*out)++ = (char)(letter ? meanings[letter - letters] : '\\');
        return next + (letter ? 2 : 1);
    }
    next += GBTI_UNICODE_ESCAPE_LENGTH;
    uint32_t high = code - GBTI_HIGH_SURROGATES;
    uint32_t low = gbti_unicode_escape(next, end) - GBTI_LOW_SURROGATES;
    if (high < GBTI_SURROGATE_COUNT && low < GBTI_SURROGATE_COUNT) {
        code = 0x10000 + high * GBTI_SURROGATE_COUNT + low;
        next += GBTI_UNICODE_ESCAPE_LENGTH;
    }
    if (code - (GBTI_LOW_SURROGATES + 0x80) < 0x80) {
        *(*out)++ = (char)(code & 0xff);
    } else {
        *out += gbti_write_utf8(*out, code);
    }
    return next;
}

/* `text` is what stood between two quotes. The result is never longer. */
static gbti_bytes gbti_unescape(gbti_bytes text, char *room) {
    const char *end = text.start + text.length;
    char *out = room;
    for (const char *next = text.start; next < end;) {
        if (*next == '\\') {
            next = gbti_decode_escape(next, end, &out);
        } else {
            *out++ = *next++;
        }
    }
    return gbti_bytes_between(room, out);
}

/* Completes the four characters of `stem` to a \uXXXX. */
static void gbti_spell_byte(const char *stem, unsigned char byte, char *spelling) {
    static const char hex[] = "0123456789abcdef";
    gbti_format(spelling, GBTI_UNICODE_ESCAPE_LENGTH + 1, "%s%.*s%.*s", stem, 1, hex + byte / 16, 1,
                hex + byte % 16);
}

/* Spells the first character of a terminated text, and returns how many bytes it has. XGBoost reads
 * no other escapes than \", \\, \n, \r and \t. */
static size_t gbti_escape(const char *text, char spelling[GBTI_UNICODE_ESCAPE_LENGTH + 1]) {
    static const char meanings[] = "\"\\\n\r\t";
    static const char letters[] = "\"\\nrt";
    unsigned char first = (unsigned char)text[0];
    size_t length = gbti_character_length(text);
    const char *meaning = strchr(meanings, first);
    memset(spelling, 0, GBTI_UNICODE_ESCAPE_LENGTH + 1);
    if (meaning) {
        spelling[0] = '\\';
        spelling[1] = letters[meaning - meanings];
    } else if (length == 0 || first < ' ') {
        gbti_spell_byte(length == 0 ? "\\udc" : "\\u00", first, spelling);
    } else {
        memcpy(spelling, text, length);
    }
    return gbti_max(length, 1);
}

/* ======== formats/document.c ======== */

/* The tree of values that JSON and UBJSON both spell, and finding things in it.
 *
 * A document is one array of values in the order of the file, each followed by those inside it.
 * The numbers of an array get no entries: they stay in the file until they are asked for. */

typedef enum gbti_value_kind {
    GBTI_VALUE_NULL,
    GBTI_VALUE_NUMBER, /* true and false are 1 and 0 */
    GBTI_VALUE_TEXT,
    GBTI_VALUE_ARRAY,
    GBTI_VALUE_OBJECT
} gbti_value_kind;

typedef struct gbti_value {
    gbti_bytes key;     /* empty outside an object */
    gbti_bytes content; /* a text's bytes; else just where the number or the first item starts */
    const char *place;  /* in the file, for messages */
    size_t count;       /* of items or members; 1 in a number */
    size_t extent;      /* entries, its own included */
    gbti_value_kind kind;
    bool binary;
    char marker; /* in UBJSON, the type of its numbers, or 0 if each names its own */

    /* While it is open. */
    size_t parent;
    size_t declared_count; /* or SIZE_MAX if a bracket ends it */
} gbti_value;

typedef struct gbti_parser {
    gbti_source *source;
    const char *next, *end;
    gbti_value *values;
    size_t count;
    size_t open;  /* the innermost array or object that has not ended */
    size_t depth; /* how many have not */
} gbti_parser;

/* What a look-up finds when there is nothing: it has no key, no text and no items. */
static const gbti_value *gbti_no_value(void) {
    static const gbti_value none = {{"", 0}, {"", 0}, NULL, 0, 1, GBTI_VALUE_NULL, false, 0, 0, 0};
    return &none;
}

static inline bool gbti_exists(const gbti_value *value) {
    return value->kind != GBTI_VALUE_NULL;
}

static gbti_value gbti_value_at(const char *place) {
    gbti_value value = *gbti_no_value();
    value.place = place;
    value.declared_count = SIZE_MAX;
    return value;
}

/* Adds a value to the open container. An array or object then is the open one. */
static gbt_status gbti_parser_add(gbti_parser *parser, const gbti_value *value) {
    if (parser->depth > 0) {
        gbti_value *open = &parser->values[parser->open];
        open->count++;
        if (open->kind == GBTI_VALUE_ARRAY && value->kind == GBTI_VALUE_NUMBER) {
            return GBT_OK;
        }
    }
    gbti_source *source = parser->source;
    GBTI_TRY(GBTI_RESERVE(&source->scratch, parser->values, parser->count + 1, source->error));
    gbti_value *added = &parser->values[parser->count];
    *added = *value;
    added->count = value->kind == GBTI_VALUE_NUMBER;
    if (value->kind == GBTI_VALUE_ARRAY || value->kind == GBTI_VALUE_OBJECT) {
        added->parent = parser->open;
        parser->open = parser->count;
        parser->depth++;
    }
    parser->count++;
    return GBT_OK;
}

static void gbti_parser_close(gbti_parser *parser) {
    gbti_value *open = &parser->values[parser->open];
    open->extent = parser->count - parser->open;
    parser->open = open->parent;
    parser->depth--;
}

/* Repeats `step` until the outermost value has ended. White space and terminators may follow. */
static gbt_status gbti_parse_document(gbti_source *source, gbti_bytes text,
                                      gbt_status (*step)(gbti_parser *), const gbti_value **root) {
    gbti_parser parser = {source, text.start, text.start + text.length, NULL, 0, 0, 0};
    do {
        GBTI_TRY(step(&parser));
    } while (parser.depth > 0);
    for (; parser.next < parser.end; parser.next++) {
        if (*parser.next != '\0' && !gbti_is_space(*parser.next)) {
            return gbti_reject(source, parser.next, "something follows the end of the model");
        }
    }
    *root = parser.values;
    return GBT_OK;
}

/* The value inside `container` that follows `previous`, or its first after null. Ends with null. */
static const gbti_value *gbti_next_value(const gbti_value *container, const gbti_value *previous) {
    const gbti_value *next = previous ? previous + previous->extent : container + 1;
    return next < container + container->extent ? next : NULL;
}

static const gbti_value *gbti_find_member(const gbti_value *object, const char *key) {
    for (const gbti_value *member = NULL; (member = gbti_next_value(object, member));) {
        if (gbti_spells(member->key, key)) {
            return member;
        }
    }
    return gbti_no_value();
}

/* Records a fault of `value`, which the message names by its key. */
static gbt_status gbti_reject_value(gbti_source *source, const gbti_value *value,
                                    const char *fault) {
    const char *place = value->place ? value->place : source->start;
    if (value->key.length == 0) {
        return gbti_reject(source, place, "this item %s", fault);
    }
    return gbti_reject(source, place, "\"%.*s\" %s", gbti_quoted_length(value->key),
                       value->key.start, fault);
}

/* The look-ups below give gbti_no_value() in place of one that is absent or at fault. */

static const gbti_value *gbti_expect(gbti_source *source, const gbti_value *value,
                                     gbti_value_kind kind) {
    static const char *const faults[] = {"should be null", "should be a number", "should be a text",
                                         "should be an array", "should be an object"};
    if (value->kind != kind) {
        gbti_reject_value(source, value, faults[kind]);
        return gbti_no_value();
    }
    return value;
}

static const gbti_value *gbti_optional(gbti_source *source, const gbti_value *object,
                                       const char *key, gbti_value_kind kind) {
    const gbti_value *member = gbti_find_member(object, key);
    return gbti_exists(member) ? gbti_expect(source, member, kind) : member;
}

static const gbti_value *gbti_require_member(gbti_source *source, const gbti_value *object,
                                             const char *key) {
    const gbti_value *member = gbti_find_member(object, key);
    if (!gbti_exists(member)) {
        char fault[64];
        gbti_format(fault, sizeof fault, "has no \"%s\"", key);
        gbti_reject_value(source, object, fault);
    }
    return member;
}

static const gbti_value *gbti_required(gbti_source *source, const gbti_value *object,
                                       const char *key, gbti_value_kind kind) {
    return gbti_expect(source, gbti_require_member(source, object, key), kind);
}

static gbt_status gbti_expect_count(gbti_source *source, const gbti_value *array, size_t count) {
    if (array->count != count) {
        char fault[80];
        gbti_format(fault, sizeof fault, "has %zu items, not %zu", array->count, count);
        gbti_reject_value(source, array, fault);
    }
    return source->status;
}

/* The array holds `count` items, all texts or all objects. */
static gbt_status gbti_expect_items(gbti_source *source, const gbti_value *array, size_t count,
                                    gbti_value_kind kind) {
    size_t found = 0;
    for (const gbti_value *item = NULL; (item = gbti_next_value(array, item)); found++) {
        gbti_expect(source, item, kind);
    }
    if (found != array->count) {
        gbti_reject_value(source, array, "should hold no numbers");
    }
    return gbti_expect_count(source, array, count);
}

/* Terminated copies of the `count` texts of an array, in scratch memory; null after any fault. */
static const char **gbti_read_names(gbti_source *source, const gbti_value *array, size_t count) {
    gbti_expect_items(source, array, count, GBTI_VALUE_TEXT);
    const char **names = GBTI_SCRATCH(source, const char *, count);
    const gbti_value *item = NULL;
    for (size_t i = 0; names && i < count; i++) {
        item = gbti_next_value(array, item);
        names[i] = gbti_scratch_name(source, item->content, item->place);
    }
    return source->status == GBT_OK ? names : NULL;
}

/* ======== formats/json_parse.c ======== */

/* Parsing JSON into a document. As in XGBoost, NaN and Infinity are numbers. */

/* A word is a number, true, false or null. What it spells is checked when it is asked for. */
static inline bool gbti_json_in_word(char c) {
    return gbti_is_digit(c) || c == '.' || c == '-' || c == '+' ||
           (unsigned char)((c | ' ') - 'a') < 26;
}

static inline const char *gbti_json_word_end(const char *next, const char *end) {
    while (next < end && gbti_json_in_word(*next)) {
        next++;
    }
    return next;
}

/* Skips white space, after which there must be more. */
static inline gbt_status gbti_json_advance(gbti_parser *parser) {
    parser->next = gbti_skip_space(parser->next, parser->end);
    return parser->next < parser->end ? GBT_OK : gbti_reject_cut(parser->source);
}

static inline gbt_status gbti_json_take(gbti_parser *parser, char mark, const char *name) {
    GBTI_TRY(gbti_json_advance(parser));
    if (*parser->next != mark) {
        return gbti_reject(parser->source, parser->next, "expected %s in the JSON", name);
    }
    parser->next++;
    return GBT_OK;
}

static gbt_status gbti_json_text(gbti_parser *parser, gbti_bytes *text) {
    GBTI_TRY(gbti_json_take(parser, '"', "a quote"));
    size_t room = (size_t)(parser->end - parser->next);
    size_t length = 0;
    bool escaped = false;
    while (length < room && parser->next[length] != '"') {
        escaped = escaped || parser->next[length] == '\\';
        length += parser->next[length] == '\\' ? 2 : 1;
    }
    if (length >= room) {
        return gbti_reject_cut(parser->source);
    }
    *text = gbti_bytes_between(parser->next, parser->next + length);
    parser->next += length + 1;
    char *decoded = escaped ? GBTI_SCRATCH(parser->source, char, length) : NULL;
    if (decoded) {
        *text = gbti_unescape(*text, decoded);
    }
    return parser->source->status;
}

static gbt_status gbti_json_value(gbti_parser *parser, gbti_bytes key) {
    GBTI_TRY(gbti_json_advance(parser));
    const char *first = parser->next;
    gbti_value value = gbti_value_at(first);
    value.key = key;
    if (*first == '"') {
        value.kind = GBTI_VALUE_TEXT;
        GBTI_TRY(gbti_json_text(parser, &value.content));
    } else if (*first == '{' || *first == '[') {
        value.kind = *first == '{' ? GBTI_VALUE_OBJECT : GBTI_VALUE_ARRAY;
        value.content.start = ++parser->next;
    } else {
        parser->next = gbti_json_word_end(first, parser->end);
        if (parser->next == first) {
            return gbti_reject(parser->source, first, "expected a value in the JSON");
        }
        value.content = gbti_bytes_between(first, parser->next);
        value.kind = gbti_spells(value.content, "null") ? GBTI_VALUE_NULL : GBTI_VALUE_NUMBER;
    }
    return gbti_parser_add(parser, &value);
}

/* Nearly all of a model is numbers that follow a comma in an array, so those take a short cut. */
static void gbti_json_skip_numbers(gbti_parser *parser, gbti_value *array) {
    const char *next = parser->next;
    while (parser->end - next > 1 && next[0] == ',' && (gbti_is_digit(next[1]) || next[1] == '-')) {
        next = gbti_json_word_end(next + 2, parser->end);
        array->count++;
    }
    parser->next = next;
}

/* Takes the next value, with its comma and its key, or the bracket that ends the open container. */
static gbt_status gbti_json_step(gbti_parser *parser) {
    gbti_bytes key = {"", 0};
    if (parser->depth == 0) {
        return gbti_json_value(parser, key);
    }
    gbti_value *open = &parser->values[parser->open];
    bool in_object = open->kind == GBTI_VALUE_OBJECT;
    if (!in_object && open->count > 0) {
        gbti_json_skip_numbers(parser, open);
    }
    GBTI_TRY(gbti_json_advance(parser));
    if (*parser->next == (in_object ? '}' : ']')) {
        parser->next++;
        gbti_parser_close(parser);
        return GBT_OK;
    }
    if (open->count > 0) {
        GBTI_TRY(gbti_json_take(parser, ',', "a comma or a closing bracket"));
    }
    if (in_object) {
        GBTI_TRY(gbti_json_text(parser, &key));
        GBTI_TRY(gbti_json_take(parser, ':', "a colon"));
    }
    return gbti_json_value(parser, key);
}

/* The names in a text that holds a JSON array of them; null after any fault. */
static const char **gbti_read_packed_names(gbti_source *source, const gbti_value *text,
                                           size_t *count) {
    gbti_source inner = *source;
    inner.start = text->content.start;
    inner.end = inner.start + text->content.length;
    const gbti_value *list = NULL;
    const char **names = NULL;
    gbt_status status = source->status;
    if (status == GBT_OK) {
        status = gbti_parse_document(&inner, text->content, gbti_json_step, &list);
    }
    if (status == GBT_OK) {
        *count = list->count;
        names = gbti_read_names(&inner, gbti_expect(&inner, list, GBTI_VALUE_ARRAY), *count);
        status = inner.status;
    }
    source->scratch = inner.scratch;
    if (status == GBT_ERROR_FORMAT) {
        gbti_reject_value(source, text, "should hold a JSON array of names");
    } else {
        source->status = status;
    }
    return names;
}

/* ======== formats/ubjson_parse.c ======== */

/* Parsing UBJSON, the binary spelling of JSON, into a document. */

/* The bytes that follow a number's marker, or -1 if it marks no number. */
static inline int gbti_ubjson_width(char marker) {
    switch (marker) {
    case 'T':
    case 'F':
        return 0;
    case 'i':
    case 'U':
    case 'C':
        return 1;
    case 'I':
        return 2;
    case 'l':
    case 'd':
        return 4;
    case 'L':
    case 'D':
        return 8;
    default:
        return -1;
    }
}

static inline bool gbti_ubjson_is_real(char marker) {
    return marker == 'd' || marker == 'D';
}

/* The number after `marker`, or its bits if it is real. */
static inline int64_t gbti_ubjson_number(const char *bytes, char marker) {
    int width = gbti_ubjson_width(marker);
    bool negative = width > 0 && marker != 'U' && bytes[0] & 0x80;
    uint64_t bits = negative ? UINT64_MAX : marker == 'T';
    for (int i = 0; i < width; i++) {
        bits = bits << 8 | (unsigned char)bytes[i];
    }
    return (int64_t)bits;
}

static gbt_status gbti_ubjson_skip(gbti_parser *parser, size_t count, size_t width) {
    if (width > 0 && count > (size_t)(parser->end - parser->next) / width) {
        return gbti_reject_cut(parser->source);
    }
    parser->next += count * width;
    return GBT_OK;
}

static gbt_status gbti_ubjson_marker(gbti_parser *parser, char *marker) {
    GBTI_TRY(gbti_ubjson_skip(parser, 1, 1));
    *marker = parser->next[-1];
    return GBT_OK;
}

static bool gbti_ubjson_takes(gbti_parser *parser, char marker) {
    bool found = parser->next < parser->end && *parser->next == marker;
    parser->next += found;
    return found;
}

/* A length or a count, which the bytes that remain must have room for. */
static gbt_status gbti_ubjson_length(gbti_parser *parser, size_t *length) {
    const char *place = parser->next;
    char marker = 0;
    GBTI_TRY(gbti_ubjson_marker(parser, &marker));
    int width = gbti_ubjson_width(marker);
    if (width <= 0 || gbti_ubjson_is_real(marker)) {
        return gbti_reject(parser->source, place, "expected a length in the UBJSON");
    }
    GBTI_TRY(gbti_ubjson_skip(parser, 1, (size_t)width));
    int64_t value = gbti_ubjson_number(place + 1, marker);
    if (value < 0 || value > parser->end - parser->next) {
        return gbti_reject(parser->source, place,
                           "a length of %lld passes the end: the model is cut off or damaged",
                           (long long)value);
    }
    *length = (size_t)value;
    return GBT_OK;
}

static gbt_status gbti_ubjson_text(gbti_parser *parser, gbti_bytes *text) {
    GBTI_TRY(gbti_ubjson_length(parser, &text->length));
    text->start = parser->next;
    parser->next += text->length;
    return GBT_OK;
}

/* After its bracket, a container may give one type for all its values, and their count. */
static gbt_status gbti_ubjson_container(gbti_parser *parser, gbti_value *container) {
    bool typed = gbti_ubjson_takes(parser, '$');
    if (typed) {
        GBTI_TRY(gbti_ubjson_marker(parser, &container->marker));
    }
    if (typed && gbti_ubjson_width(container->marker) <= 0 && container->marker != 'S') {
        return gbti_reject(parser->source, parser->next - 1, "expected a type in the UBJSON");
    }
    if (gbti_ubjson_takes(parser, '#')) {
        GBTI_TRY(gbti_ubjson_length(parser, &container->declared_count));
    } else if (typed) {
        return gbti_reject(parser->source, parser->next, "expected a count in the UBJSON");
    }
    container->content.start = parser->next;
    return GBT_OK;
}

/* `marker` is the container's type, or 0. */
static gbt_status gbti_ubjson_value(gbti_parser *parser, gbti_bytes key, char marker) {
    gbti_value value = gbti_value_at(parser->next);
    value.key = key;
    value.binary = true;
    if (!marker) {
        GBTI_TRY(gbti_ubjson_marker(parser, &marker));
    }
    if (gbti_ubjson_width(marker) >= 0) {
        value.kind = GBTI_VALUE_NUMBER;
        value.marker = marker;
        value.content.start = parser->next;
        GBTI_TRY(gbti_ubjson_skip(parser, 1, (size_t)gbti_ubjson_width(marker)));
    } else if (marker == 'S' || marker == 'H') {
        value.kind = GBTI_VALUE_TEXT;
        GBTI_TRY(gbti_ubjson_text(parser, &value.content));
    } else if (marker == '{' || marker == '[') {
        value.kind = marker == '{' ? GBTI_VALUE_OBJECT : GBTI_VALUE_ARRAY;
        GBTI_TRY(gbti_ubjson_container(parser, &value));
    } else if (marker != 'Z') {
        return gbti_reject(parser->source, value.place, "expected a value in the UBJSON");
    }
    return gbti_parser_add(parser, &value);
}

/* Takes the next value with its key, or ends the open container. */
static gbt_status gbti_ubjson_step(gbti_parser *parser) {
    gbti_bytes key = {"", 0};
    if (parser->depth == 0) {
        return gbti_ubjson_value(parser, key, 0);
    }
    gbti_value *open = &parser->values[parser->open];
    bool in_object = open->kind == GBTI_VALUE_OBJECT;
    int width = gbti_ubjson_width(open->marker);
    if (!in_object && width > 0) {
        GBTI_TRY(gbti_ubjson_skip(parser, open->declared_count, (size_t)width));
        open->count = open->declared_count;
    }
    if (open->declared_count == SIZE_MAX ? gbti_ubjson_takes(parser, in_object ? '}' : ']')
                                         : open->count == open->declared_count) {
        gbti_parser_close(parser);
        return GBT_OK;
    }
    if (in_object) {
        GBTI_TRY(gbti_ubjson_text(parser, &key));
    }
    return gbti_ubjson_value(parser, key, open->marker);
}

/* ======== formats/numbers.c ======== */

/* Taking numbers out of a document. After a fault they are all 0. */

typedef struct gbti_numbers {
    gbti_source *source;
    const gbti_value *value; /* an array of numbers, or one */
    const char *next;
    size_t left;
} gbti_numbers;

static gbti_numbers gbti_numbers_in(gbti_source *source, const gbti_value *value) {
    gbti_numbers numbers = {source, value, value->content.start, value->count};
    if (value->extent > 1) {
        gbti_reject_value(source, value, "should hold numbers only");
        numbers.left = 0;
    }
    return numbers;
}

/* The `count` numbers of a member that must be there. */
static gbti_numbers gbti_required_numbers(gbti_source *source, const gbti_value *object,
                                          const char *key, size_t count) {
    const gbti_value *array = gbti_required(source, object, key, GBTI_VALUE_ARRAY);
    gbti_expect_count(source, array, count);
    return gbti_numbers_in(source, array);
}

/* A member that is absent reads as zeroes. */
static gbti_numbers gbti_optional_numbers(gbti_source *source, const gbti_value *object,
                                          const char *key, size_t count) {
    const gbti_value *array = gbti_find_member(object, key);
    return gbti_exists(array) ? gbti_required_numbers(source, object, key, count)
                              : gbti_numbers_in(source, array);
}

static void gbti_reject_number(gbti_numbers *numbers, const char *place, const char *wanted) {
    gbti_bytes key = numbers->value->key;
    gbti_reject(numbers->source, place, "\"%.*s\" needs %s here", gbti_quoted_length(key),
                key.start, wanted);
    numbers->left = 0;
}

/* Steps over the next number of a UBJSON document. Returns its marker. */
static inline char gbti_take_binary_number(gbti_numbers *numbers, int64_t *bits) {
    char marker = numbers->value->marker;
    if (!marker) {
        marker = *numbers->next++;
    }
    *bits = gbti_ubjson_number(numbers->next, marker);
    numbers->next += gbti_ubjson_width(marker);
    return marker;
}

/* Steps over the next word of a JSON document. */
static inline gbti_bytes gbti_take_word(gbti_numbers *numbers) {
    const char *first = numbers->next;
    while (!gbti_json_in_word(*first)) {
        first++;
    }
    numbers->next = gbti_json_word_end(first, numbers->source->end);
    return gbti_bytes_between(first, numbers->next);
}

static float gbti_next_float(gbti_numbers *numbers) {
    if (numbers->left == 0) {
        return 0;
    }
    numbers->left--;
    if (numbers->value->binary) {
        int64_t bits = 0;
        char marker = gbti_take_binary_number(numbers, &bits);
        return marker == 'd'   ? gbti_float_from_bits((uint32_t)bits)
               : marker == 'D' ? (float)gbti_double_from_bits((uint64_t)bits)
                               : (float)bits;
    }
    gbti_bytes word = gbti_take_word(numbers);
    float value = 0;
    if (gbti_parse_float(word.start, word.length, &value) != word.length) {
        gbti_reject_number(numbers, word.start, "a number");
    }
    return value;
}

/* The result is in range, or else 0. */
static int64_t gbti_next_integer(gbti_numbers *numbers, int64_t least, int64_t most) {
    if (numbers->left == 0) {
        return 0;
    }
    numbers->left--;
    const char *place = numbers->next;
    int64_t value = 0;
    bool whole = false;
    if (numbers->value->binary) {
        whole = !gbti_ubjson_is_real(gbti_take_binary_number(numbers, &value));
    } else {
        gbti_bytes word = gbti_take_word(numbers);
        place = word.start;
        whole = gbti_parse_integer(word.start, word.length, &value) == word.length;
        if (!whole) {
            value = gbti_spells(word, "true");
            whole = value || gbti_spells(word, "false");
        }
    }
    if (!whole || value < least || value > most) {
        char wanted[80];
        gbti_format(wanted, sizeof wanted, "a whole number from %lld to %lld", (long long)least,
                    (long long)most);
        gbti_reject_number(numbers, place, wanted);
        return 0;
    }
    return value;
}

/* A setting is a number or, as XGBoost writes most, a text that holds one. */
static uint32_t gbti_whole_setting(gbti_source *source, const gbti_value *setting, uint32_t least,
                                   uint32_t most) {
    if (setting->kind == GBTI_VALUE_NUMBER) {
        gbti_numbers number = gbti_numbers_in(source, setting);
        return (uint32_t)gbti_max((size_t)gbti_next_integer(&number, least, most), least);
    }
    gbti_bytes text = setting->content;
    int64_t value = 0;
    bool valid =
        text.length > 0 && gbti_parse_integer(text.start, text.length, &value) == text.length;
    if (valid && value >= least && value <= most) {
        return (uint32_t)value;
    }
    if (gbti_exists(setting)) {
        char fault[80];
        gbti_format(fault, sizeof fault, "should be a whole number from %u to %u", least, most);
        gbti_reject_value(source, setting, fault);
    }
    return least;
}

/* Reads a number, or a text such as "5E-1" or "[1, 2.5]". Stores at most `room` of its numbers, and
 * returns how many it has. */
static size_t gbti_float_settings(gbti_source *source, const gbti_value *setting, float *out,
                                  size_t room) {
    size_t count = 0;
    if (setting->kind == GBTI_VALUE_NUMBER || setting->kind == GBTI_VALUE_ARRAY) {
        gbti_numbers numbers = gbti_numbers_in(source, setting);
        for (; count < gbti_min(setting->count, room); count++) {
            out[count] = gbti_next_float(&numbers);
        }
        return setting->count;
    }
    const char *end = setting->content.start + setting->content.length;
    for (const char *next = setting->content.start; next < end;) {
        float value = 0;
        size_t used = gbti_parse_float(next, (size_t)(end - next), &value);
        if (used == 0 && !(*next && strchr("[](), ", *next))) {
            gbti_reject_value(source, setting, "should hold numbers only");
            return 0;
        }
        if (used > 0 && count++ < room) {
            out[count - 1] = value;
        }
        next += gbti_max(used, 1);
    }
    return count;
}

/* ======== formats/emitter.c ======== */

/* Writing a tree of values as JSON or as UBJSON, in the forms that XGBoost reads.
 *
 * A member of an object is a key and then a value. An array is told its count when it begins. */

typedef struct gbti_emitter {
    gbti_sink *sink;
    bool binary;
    bool follows; /* a value came before, so JSON needs a comma */
    char marker;  /* the UBJSON type of all items of the open array, or 0 */

    /* For the writers that need memory. */
    gbti_heap *scratch;
    gbt_error *error;
} gbti_emitter;

#define GBTI_ANY_ITEMS '\0'
#define GBTI_FLOAT_ITEMS 'd'
#define GBTI_INT8_ITEMS 'i'
#define GBTI_UINT8_ITEMS 'U'
#define GBTI_INT32_ITEMS 'l'
#define GBTI_INT64_ITEMS 'L'

static gbti_emitter gbti_emitter_to(gbti_sink *sink, bool binary) {
    gbti_emitter emitter = {sink, binary, false, GBTI_ANY_ITEMS, NULL, NULL};
    return emitter;
}

static void gbti_start_value(gbti_emitter *out) {
    if (out->follows && !out->binary) {
        gbti_put_byte(out->sink, ',');
    }
    out->follows = true;
}

/* A UBJSON number, whose marker an array of one type has given already. */
static void gbti_put_marked(gbti_emitter *out, char marker, uint64_t bits) {
    if (!out->marker) {
        gbti_put_byte(out->sink, marker);
    }
    for (int byte = gbti_ubjson_width(marker) - 1; byte >= 0; byte--) {
        gbti_put_byte(out->sink, (char)(bits >> 8 * byte & 0xff));
    }
}

static void gbti_emit_integer(gbti_emitter *out, int64_t value) {
    gbti_start_value(out);
    if (out->binary) {
        char fitting = value == (int32_t)value ? GBTI_INT32_ITEMS : GBTI_INT64_ITEMS;
        fitting = (char)(value >= INT8_MIN && value <= INT8_MAX ? GBTI_INT8_ITEMS : fitting);
        gbti_put_marked(out, (char)(out->marker ? out->marker : fitting), (uint64_t)value);
    } else {
        char text[24];
        gbti_format(text, sizeof text, "%lld", (long long)value);
        gbti_put_text(out->sink, text);
    }
}

/* Always with an exponent: XGBoost takes "3" for an integer, which it refuses among floats. */
static size_t gbti_write_json_float(char *out, float value) {
    const gbti_float_style style = {"NaN", "Infinity", 'E', 1, 0};
    return gbti_write_styled_float(out, value, &style);
}

static void gbti_emit_float(gbti_emitter *out, float value) {
    gbti_start_value(out);
    if (out->binary) {
        gbti_put_marked(out, GBTI_FLOAT_ITEMS, gbti_float_bits(value));
    } else {
        char text[GBT_FLOAT_TEXT_SIZE];
        gbti_write_json_float(text, value);
        gbti_put_text(out->sink, text);
    }
}

static void gbti_put_string(gbti_emitter *out, const char *text) {
    if (out->binary) {
        gbti_put_marked(out, GBTI_INT64_ITEMS, strlen(text));
        gbti_put_text(out->sink, text);
        return;
    }
    gbti_put_byte(out->sink, '"');
    while (*text) {
        char spelling[GBTI_UNICODE_ESCAPE_LENGTH + 1];
        text += gbti_escape(text, spelling);
        gbti_put_text(out->sink, spelling);
    }
    gbti_put_byte(out->sink, '"');
}

static void gbti_emit_text(gbti_emitter *out, const char *text) {
    gbti_start_value(out);
    gbti_put_text(out->sink, out->binary ? "S" : "");
    gbti_put_string(out, text);
}

static void gbti_emit_key(gbti_emitter *out, const char *key) {
    gbti_start_value(out);
    gbti_put_string(out, key);
    gbti_put_text(out->sink, out->binary ? "" : ":");
    out->follows = false;
}

/* `key` is null outside an object, here and below. */
static void gbti_begin_container(gbti_emitter *out, const char *key, char bracket) {
    if (key) {
        gbti_emit_key(out, key);
    }
    gbti_start_value(out);
    gbti_put_byte(out->sink, bracket);
    out->follows = false;
}

static void gbti_begin_object(gbti_emitter *out, const char *key) {
    gbti_begin_container(out, key, '{');
}

static void gbti_end_object(gbti_emitter *out) {
    gbti_put_byte(out->sink, '}');
    out->follows = true;
}

static void gbti_begin_array(gbti_emitter *out, const char *key, char items, size_t count) {
    gbti_begin_container(out, key, '[');
    if (out->binary) {
        if (items != GBTI_ANY_ITEMS) {
            gbti_put_byte(out->sink, '$');
            gbti_put_byte(out->sink, items);
        }
        gbti_put_byte(out->sink, '#');
        gbti_put_marked(out, GBTI_INT64_ITEMS, count);
        out->marker = items;
    }
}

static void gbti_end_array(gbti_emitter *out) {
    gbti_put_text(out->sink, out->binary ? "" : "]");
    out->marker = GBTI_ANY_ITEMS;
    out->follows = true;
}

static void gbti_emit_setting(gbti_emitter *out, const char *key, const char *text) {
    gbti_emit_key(out, key);
    gbti_emit_text(out, text);
}

/* XGBoost keeps the numbers of its settings in texts. */
static void gbti_emit_whole_setting(gbti_emitter *out, const char *key, size_t value) {
    char text[24];
    gbti_format(text, sizeof text, "%zu", value);
    gbti_emit_setting(out, key, text);
}

static void gbti_emit_float_setting(gbti_emitter *out, const char *key, float value) {
    char text[GBT_FLOAT_TEXT_SIZE];
    gbti_write_json_float(text, value);
    gbti_emit_setting(out, key, text);
}

static void gbti_put_float_list(gbti_sink *sink, const float *values, size_t count) {
    gbti_emitter list = gbti_emitter_to(sink, false);
    gbti_begin_array(&list, NULL, GBTI_ANY_ITEMS, count);
    for (size_t i = 0; i < count; i++) {
        gbti_emit_float(&list, values[i]);
    }
    gbti_end_array(&list);
}

/* A text such as "[1E0,2.5E0]". */
static void gbti_emit_list_setting(gbti_emitter *out, const char *key, const float *values,
                                   size_t count) {
    gbti_emit_key(out, key);
    gbti_start_value(out);
    if (out->binary) {
        gbti_sink measure = gbti_memory_sink(NULL, 0);
        gbti_put_float_list(&measure, values, count);
        gbti_put_byte(out->sink, 'S');
        gbti_put_marked(out, GBTI_INT64_ITEMS, measure.size);
    }
    gbti_put_text(out->sink, out->binary ? "" : "\"");
    gbti_put_float_list(out->sink, values, count);
    gbti_put_text(out->sink, out->binary ? "" : "\"");
}

static gbt_status gbti_emit_spelt(gbti_emitter *out, const char *key, gbti_speller spell,
                                  const void *subject) {
    char *text = gbti_spell(out->scratch, spell, subject);
    if (!text) {
        return gbti_out_of_memory(out->scratch, out->error);
    }
    if (key) {
        gbti_emit_key(out, key);
    }
    gbti_emit_text(out, text);
    gbti_free(out->scratch, text);
    return GBT_OK;
}

/* ======== formats/tree_shape.c ======== */

/* Numbering the nodes of a peer's tree as the forest needs: children side by side, after their
 * parent. A tree that is already so keeps its numbers, since leaf predictions show them. */

#define GBTI_NO_CHILD UINT32_MAX

/* The arrays are indexed by the peer's numbers, and serve one tree after another. */
typedef struct gbti_tree_shape {
    uint32_t count;
    uint32_t *left, *right; /* from the reader; a leaf's left is GBTI_NO_CHILD */
    uint32_t *numbers;      /* ours, or GBTI_UNREACHED */
    uint32_t *queue;
} gbti_tree_shape;

static gbt_status gbti_shape_resize(gbti_source *source, gbti_tree_shape *shape, uint32_t count) {
    GBTI_TRY(source->status);
    shape->count = count;
    GBTI_TRY(GBTI_RESERVE(&source->scratch, shape->left, count, source->error));
    GBTI_TRY(GBTI_RESERVE(&source->scratch, shape->right, count, source->error));
    GBTI_TRY(GBTI_RESERVE(&source->scratch, shape->numbers, count, source->error));
    return GBTI_RESERVE(&source->scratch, shape->queue, count, source->error);
}

/* Numbers the nodes level by level. Returns a node with a bad child, or GBTI_NO_CHILD. */
static uint32_t gbti_shape_walk(gbti_tree_shape *shape, bool *in_order) {
    for (uint32_t id = 0; id < shape->count; id++) {
        shape->numbers[id] = id == 0 ? 0 : GBTI_UNREACHED;
    }
    shape->queue[0] = 0;
    for (uint32_t done = 0, queued = 1; done < queued; done++) {
        uint32_t id = shape->queue[done];
        const uint32_t children[] = {shape->left[id], shape->right[id]};
        for (uint32_t side = 0; side < 2 && children[0] != GBTI_NO_CHILD; side++) {
            uint32_t child = children[side];
            if (child >= shape->count || shape->numbers[child] != GBTI_UNREACHED) {
                return id;
            }
            *in_order = *in_order && child > id && child == children[0] + side;
            shape->numbers[child] = queued;
            shape->queue[queued++] = child;
        }
    }
    return GBTI_NO_CHILD;
}

/* Appends a tree of this shape, which the file gives at `place`, to the model. Its nodes have their
 * children, and the rest is for the caller to fill in. */
static gbt_status gbti_add_shaped_tree(gbti_source *source, gbti_tree_shape *shape,
                                       const char *place) {
    GBTI_TRY(source->status);
    gbti_forest *forest = &source->model->forest;
    bool in_order = true;
    uint32_t culprit = gbti_shape_walk(shape, &in_order);
    if (culprit != GBTI_NO_CHILD) {
        return gbti_reject(source, place,
                           "node %u of tree %zu has a child that is out of range or not its own",
                           culprit, forest->tree_count);
    }
    for (uint32_t id = 0; in_order && id < shape->count; id++) {
        shape->numbers[id] = shape->numbers[id] == GBTI_UNREACHED ? GBTI_UNREACHED : id;
    }
    size_t first = forest->node_count;
    GBTI_TRY(gbti_forest_add_tree(&source->model->heap, forest, shape->count, source->error));
    for (uint32_t id = 0; id < shape->count; id++) {
        if (shape->numbers[id] != GBTI_UNREACHED && shape->left[id] != GBTI_NO_CHILD) {
            forest->nodes[first + shape->numbers[id]].left = shape->numbers[shape->left[id]];
        }
    }
    return GBT_OK;
}

/* Where the peer's node `id` of the last tree stands in the forest's nodes and statistics. */
static size_t gbti_shaped_place(const gbti_forest *forest, const gbti_tree_shape *shape,
                                uint32_t id) {
    return forest->node_count - shape->count + shape->numbers[id];
}

/* ======== formats/xgboost_objective.c ======== */

/* The "objective" of XGBoost's models, read and written: a name, and a block of its settings. */

typedef enum gbti_setting_kind {
    GBTI_SETTING_FLOAT,
    GBTI_SETTING_FLAG,
    GBTI_SETTING_PAIRS,  /* a count, with the largest for unset */
    GBTI_SETTING_CHOICE, /* the place of a word in a list */
    GBTI_SETTING_ALPHAS,
    GBTI_SETTING_CLASSES /* repeats the model's num_class */
} gbti_setting_kind;

typedef struct gbti_setting {
    const char *block, *key;
    gbti_setting_kind kind;
    size_t offset; /* in gbti_task */
    float usual;
    const char *choices[3];
} gbti_setting;

/* The rows of a block stand together, in the order of their keys. Ends with a row of nulls. */
static const gbti_setting *gbti_settings(void) {
    /* clang-format off */
    static const gbti_setting table[] = {
        {"reg_loss_param", "scale_pos_weight",
         GBTI_SETTING_FLOAT, offsetof(gbti_task, scale_pos_weight), 1, {NULL}},
        {"softmax_multiclass_param", "num_class",
         GBTI_SETTING_CLASSES, offsetof(gbti_task, num_class), 0, {NULL}},
        {"poisson_regression_param", "max_delta_step",
         GBTI_SETTING_FLOAT, offsetof(gbti_task, max_delta_step), 0.7f, {NULL}},
        {"tweedie_regression_param", "tweedie_variance_power",
         GBTI_SETTING_FLOAT, offsetof(gbti_task, tweedie_variance_power), 1.5f, {NULL}},
        {"pseudo_huber_param", "huber_slope",
         GBTI_SETTING_FLOAT, offsetof(gbti_task, huber_slope), 1, {NULL}},
        {"quantile_loss_param", "quantile_alpha",
         GBTI_SETTING_ALPHAS, offsetof(gbti_task, alphas), 0, {NULL}},
        {"expectile_loss_param", "expectile_alpha",
         GBTI_SETTING_ALPHAS, offsetof(gbti_task, alphas), 0, {NULL}},
        {"aft_loss_param", "aft_loss_distribution",
         GBTI_SETTING_CHOICE, offsetof(gbti_task, aft_distribution), 0,
         {"normal", "logistic", "extreme"}},
        {"aft_loss_param", "aft_loss_distribution_scale",
         GBTI_SETTING_FLOAT, offsetof(gbti_task, aft_scale), 1, {NULL}},
        {"lambdarank_param", "lambdarank_bias_norm",
         GBTI_SETTING_FLOAT, offsetof(gbti_task, bias_norm), 1, {NULL}},
        {"lambdarank_param", "lambdarank_normalization",
         GBTI_SETTING_FLAG, offsetof(gbti_task, pair_normalization), 1, {NULL}},
        {"lambdarank_param", "lambdarank_num_pair_per_sample",
         GBTI_SETTING_PAIRS, offsetof(gbti_task, pairs_per_sample), 0, {NULL}},
        {"lambdarank_param", "lambdarank_pair_method",
         GBTI_SETTING_CHOICE, offsetof(gbti_task, pair_method), 0, {"topk", "mean"}},
        {"lambdarank_param", "lambdarank_score_normalization",
         GBTI_SETTING_FLAG, offsetof(gbti_task, score_normalization), 1, {NULL}},
        {"lambdarank_param", "lambdarank_unbiased",
         GBTI_SETTING_FLAG, offsetof(gbti_task, unbiased), 0, {NULL}},
        {"lambdarank_param", "ndcg_exp_gain",
         GBTI_SETTING_FLAG, offsetof(gbti_task, ndcg_exp_gain), 1, {NULL}},
        {NULL, NULL, GBTI_SETTING_FLOAT, 0, 0, {NULL}},
    };
    /* clang-format on */
    return table;
}

/* The name of an objective's block, or "" if it has none. */
static const char *gbti_settings_block(int objective) {
    static const char *const blocks_by_prefix[][2] = {
        {"reg:squarederror", "reg_loss_param"},
        {"reg:logistic", "reg_loss_param"},
        {"reg:gamma", "reg_loss_param"},
        {"binary:logistic", "reg_loss_param"},
        {"binary:logitraw", "reg_loss_param"},
        {"multi:", "softmax_multiclass_param"},
        {"count:poisson", "poisson_regression_param"},
        {"reg:tweedie", "tweedie_regression_param"},
        {"reg:pseudohubererror", "pseudo_huber_param"},
        {"reg:quantileerror", "quantile_loss_param"},
        {"reg:expectileerror", "expectile_loss_param"},
        {"survival:aft", "aft_loss_param"},
        {"rank:", "lambdarank_param"},
    };
    for (size_t i = 0; i < GBTI_COUNT_OF(blocks_by_prefix); i++) {
        const char *prefix = blocks_by_prefix[i][0];
        if (strncmp(gbti_objective_of(objective)->name, prefix, strlen(prefix)) == 0) {
            return blocks_by_prefix[i][1];
        }
    }
    return "";
}

/* The objective's setting after `previous`, or its first after null. Ends with null. */
static const gbti_setting *gbti_next_setting(int objective, const gbti_setting *previous) {
    const char *block = gbti_settings_block(objective);
    for (const gbti_setting *row = previous ? previous + 1 : gbti_settings(); row->block; row++) {
        if (gbti_same_text(row->block, block)) {
            return row;
        }
    }
    return NULL;
}

static int gbti_read_choice(gbti_source *source, const gbti_value *given,
                            const char *const *choices, size_t count) {
    for (size_t i = 0; i < count && choices[i]; i++) {
        if (gbti_spells(given->content, choices[i])) {
            return (int)i;
        }
    }
    if (gbti_exists(given)) {
        gbti_reject_value(source, given, "has a value that gbt does not know");
    }
    return 0;
}

static void gbti_read_alphas(gbti_source *source, const gbti_value *given, gbti_task *task) {
    size_t count = gbti_float_settings(source, given, task->alphas, GBTI_MOST_ALPHAS);
    task->label_columns = 1;
    if (count != task->outputs) {
        gbti_reject_value(source, given, "should have one value for each output");
    } else if (count > GBTI_MOST_ALPHAS) {
        gbti_decline(source, given->place, "the model has %zu alphas, and gbt takes at most %d",
                     count, GBTI_MOST_ALPHAS);
    }
    for (size_t i = 1; source->status == GBT_OK && i < count; i++) {
        if (task->alphas[i] < task->alphas[i - 1]) {
            gbti_decline(source, given->place, "the alphas must ascend, as in XGBoost 3.4");
        }
    }
}

static void gbti_read_setting(gbti_source *source, const gbti_value *block, const gbti_setting *row,
                              gbti_task *task) {
    const gbti_value *given = gbti_find_member(block, row->key);
    void *field = (char *)task + row->offset;
    switch (row->kind) {
    case GBTI_SETTING_FLOAT:
        *(float *)field = row->usual;
        gbti_float_settings(source, given, (float *)field, 1);
        break;
    case GBTI_SETTING_FLAG:
        *(bool *)field =
            gbti_exists(given) ? gbti_whole_setting(source, given, 0, 1) > 0 : row->usual > 0;
        break;
    case GBTI_SETTING_PAIRS:
        *(uint32_t *)field = gbti_whole_setting(source, given, 0, UINT32_MAX) % UINT32_MAX;
        break;
    case GBTI_SETTING_CHOICE:
        *(int *)field = gbti_read_choice(source, given, row->choices, GBTI_COUNT_OF(row->choices));
        break;
    case GBTI_SETTING_ALPHAS:
        gbti_read_alphas(source, gbti_require_member(source, block, row->key), task);
        break;
    case GBTI_SETTING_CLASSES:
        break;
    }
}

/* Sets the model's task. The settings that `block` lacks take XGBoost's defaults. */
static gbt_status gbti_read_task(gbti_source *source, int objective, uint32_t outputs,
                                 const gbti_value *block) {
    gbti_task *task = &source->model->task;
    bool multiclass = gbti_objective_of(objective)->multiclass;
    task->objective = objective;
    task->outputs = outputs;
    task->num_class = multiclass ? outputs : 0;
    task->label_columns = multiclass ? 1 : outputs;
    task->scale_pos_weight = 1;
    task->huber_slope = 1;
    task->ndcg_exp_gain = true;
    for (const gbti_setting *row = NULL; (row = gbti_next_setting(objective, row));) {
        gbti_read_setting(source, block, row, task);
    }
    return source->status;
}

static gbt_status gbti_read_objective(gbti_source *source, const gbti_value *given,
                                      uint32_t outputs) {
    const gbti_value *text = gbti_required(source, given, "name", GBTI_VALUE_TEXT);
    const char *name = gbti_scratch_name(source, text->content, text->place);
    int objective = gbti_find_objective(name);
    if (objective < 0) {
        return gbti_decline(source, text->place, "gbt has no objective \"%s\"", name);
    }
    const char *block = gbti_settings_block(objective);
    return gbti_read_task(source, objective, outputs,
                          gbti_optional(source, given, block, GBTI_VALUE_OBJECT));
}

static void gbti_write_setting(gbti_emitter *out, const gbti_setting *row, const gbti_task *task) {
    const void *field = (const char *)task + row->offset;
    switch (row->kind) {
    case GBTI_SETTING_FLOAT:
        gbti_emit_float_setting(out, row->key, *(const float *)field);
        break;
    case GBTI_SETTING_FLAG:
        gbti_emit_whole_setting(out, row->key, *(const bool *)field);
        break;
    case GBTI_SETTING_PAIRS:
    case GBTI_SETTING_CLASSES:
        gbti_emit_whole_setting(out, row->key,
                                *(const uint32_t *)field ? *(const uint32_t *)field : UINT32_MAX);
        break;
    case GBTI_SETTING_CHOICE:
        gbti_emit_setting(out, row->key, row->choices[*(const int *)field]);
        break;
    case GBTI_SETTING_ALPHAS:
        gbti_emit_list_setting(out, row->key, task->alphas, task->outputs);
        break;
    }
}

/* XGBoost 1.x cannot load a ranking model without a block of its own, nor later versions an
 * unbiased one without its position biases. Empty ones start afresh if training goes on. */
static void gbti_write_ranking_extras(gbti_emitter *out, const gbti_task *task) {
    gbti_begin_object(out, "lambda_rank_param");
    gbti_emit_setting(out, "fix_list_weight", "0");
    gbti_emit_setting(out, "num_pairsample", "1");
    gbti_end_object(out);
    for (int side = 0; task->unbiased && side < 2; side++) {
        gbti_begin_array(out, side == 0 ? "ti+" : "tj-", GBTI_FLOAT_ITEMS, 0);
        gbti_end_array(out);
    }
}

static void gbti_write_settings(gbti_emitter *out, const char *key, const gbti_task *task) {
    gbti_begin_object(out, key);
    for (const gbti_setting *row = NULL; (row = gbti_next_setting(task->objective, row));) {
        gbti_write_setting(out, row, task);
    }
    gbti_end_object(out);
}

static void gbti_write_objective(gbti_emitter *out, const char *key, const gbti_task *task) {
    const char *block = gbti_settings_block(task->objective);
    gbti_begin_object(out, key);
    gbti_emit_setting(out, "name", gbti_objective_of(task->objective)->name);
    if (*block) {
        gbti_write_settings(out, block, task);
    }
    if (gbti_same_text(block, "lambdarank_param")) {
        gbti_write_ranking_extras(out, task);
    }
    gbti_end_object(out);
}

/* ======== formats/xgboost_names.c ======== */

/* The attributes, feature names and feature types of XGBoost's models, read and written.
 *
 * XGBoost has no place for class names, and refuses some feature names. Both go into attributes, as
 * JSON arrays, and a refused name is written with %XX in place of each byte at fault. */

#define GBTI_CLASSES_ATTRIBUTE "gbt.classes"
#define GBTI_NAMES_ATTRIBUTE "gbt.feature_names"

/* What a schema's frame_types hold, in XGBoost's numbers from GBTI_FRAME_FIRST_INTEGER on. */
enum {
    GBTI_FRAME_PLAIN,
    GBTI_FRAME_INT,
    GBTI_FRAME_INDICATOR,
    GBTI_FRAME_QUANTITY,
    GBTI_FRAME_CATEGORY, /* only in a file: a feature's kind says it */
    GBTI_FRAME_TYPE_NAMES,
    /* Categories that are integers of 8, 16, 32 and 64 bits, each signed and then unsigned. */
    GBTI_FRAME_FIRST_INTEGER = 9,
    GBTI_FRAME_INT64 = 15,
    GBTI_FRAME_LAST_INTEGER = 16
};

static const char *const *gbti_frame_type_names(void) {
    static const char *const names[GBTI_FRAME_TYPE_NAMES] = {"float", "int", "i", "q", "c"};
    return names;
}

static uint8_t gbti_frame_type(const gbti_schema *schema, size_t feature) {
    return schema->frame_types ? schema->frame_types[feature] : (uint8_t)GBTI_FRAME_PLAIN;
}

/* Features that a reader is filling in. */
typedef struct gbti_draft_features {
    gbt_feature *features;
    uint8_t *frame_types;
} gbti_draft_features;

/* Gives the model its features, in scratch memory, unless it has them. The caller has weighed their
 * count against the file. */
static gbt_status gbti_draft_begin(gbti_source *source, gbti_draft_features *draft) {
    gbti_schema *schema = &source->model->schema;
    if (!draft->features) {
        draft->features = GBTI_SCRATCH(source, gbt_feature, schema->feature_count);
        draft->frame_types = GBTI_SCRATCH(source, uint8_t, schema->feature_count);
        GBTI_TRY(source->status);
        memset(draft->features, 0, schema->feature_count * sizeof *draft->features);
        memset(draft->frame_types, GBTI_FRAME_PLAIN, schema->feature_count);
        schema->features = draft->features;
        schema->frame_types = draft->frame_types;
    }
    return source->status;
}

static gbt_status gbti_read_feature_names(gbti_source *source, const gbti_value *learner,
                                          const gbti_value *attributes,
                                          gbti_draft_features *draft) {
    size_t count = source->model->schema.feature_count;
    const gbti_value *given = gbti_optional(source, learner, "feature_names", GBTI_VALUE_ARRAY);
    const gbti_value *originals = gbti_find_member(attributes, GBTI_NAMES_ATTRIBUTE);
    if (given->count == 0) {
        return source->status;
    }
    const char **names = gbti_read_names(source, given, count);
    if (gbti_exists(originals)) {
        size_t original_count = 0;
        names = gbti_read_packed_names(source, originals, &original_count);
        if (original_count != count) {
            gbti_reject_value(source, originals, "should name every feature");
        }
    }
    GBTI_TRY(gbti_draft_begin(source, draft));
    for (size_t f = 0; f < count; f++) {
        draft->features[f].name = names[f];
    }
    return GBT_OK;
}

static gbt_status gbti_read_feature_types(gbti_source *source, const gbti_value *learner,
                                          gbti_draft_features *draft) {
    const gbti_value *types = gbti_optional(source, learner, "feature_types", GBTI_VALUE_ARRAY);
    if (types->count == 0) {
        return source->status;
    }
    gbti_expect_items(source, types, source->model->schema.feature_count, GBTI_VALUE_TEXT);
    GBTI_TRY(gbti_draft_begin(source, draft));
    size_t f = 0;
    for (const gbti_value *given = NULL; (given = gbti_next_value(types, given)); f++) {
        int type = gbti_read_choice(source, given, gbti_frame_type_names(), GBTI_FRAME_TYPE_NAMES);
        if (type == GBTI_FRAME_CATEGORY) {
            draft->features[f].kind = GBT_CATEGORICAL;
        } else {
            draft->frame_types[f] = (uint8_t)type;
        }
    }
    return source->status;
}

static bool gbti_classes_fit(const gbti_task *task, size_t count) {
    return count == task->outputs ? count > 1 || task->num_class > 0
                                  : count == 2 && !task->num_class;
}

static gbt_status gbti_read_attributes(gbti_source *source, const gbti_value *attributes) {
    gbt_model *model = source->model;
    for (const gbti_value *given = NULL; (given = gbti_next_value(attributes, given));) {
        gbti_bytes text = gbti_expect(source, given, GBTI_VALUE_TEXT)->content;
        const char *name = gbti_scratch_name(source, given->key, given->place);
        const char *value = gbti_scratch_name(source, text, given->place);
        GBTI_TRY(source->status);
        if (gbti_same_text(name, GBTI_CLASSES_ATTRIBUTE)) {
            gbti_schema *schema = &model->schema;
            schema->classes = gbti_read_packed_names(source, given, &schema->class_count);
            if (!gbti_classes_fit(&model->task, schema->class_count)) {
                gbti_reject_value(source, given, "should name every class");
            }
        } else if (!gbti_same_text(name, GBTI_NAMES_ATTRIBUTE)) {
            GBTI_TRY(gbti_model_set_attribute(model, name, value, source->error));
        }
    }
    return source->status;
}

/* How many bytes at the start of `name` XGBoost takes as one character; 0 if it does not. */
static size_t gbti_accepted_length(const char *name) {
    bool refused = (unsigned char)*name < ' ' || strchr("[]<", *name);
    return refused ? 0 : gbti_character_length(name);
}

static bool gbti_names_need_substitutes(const gbti_schema *schema) {
    for (size_t f = 0; gbti_schema_is_named(schema) && f < schema->feature_count; f++) {
        for (const char *next = schema->features[f].name; *next;) {
            size_t length = gbti_accepted_length(next);
            if (length == 0) {
                return true;
            }
            next += length;
        }
    }
    return false;
}

/* '%' is replaced too, so that different names keep different substitutes. */
static void gbti_spell_substitute(gbti_sink *sink, const void *name) {
    static const char hex[] = "0123456789ABCDEF";
    for (const char *next = (const char *)name; *next;) {
        size_t length = *next == '%' ? 0 : gbti_accepted_length(next);
        if (length == 0) {
            unsigned char byte = (unsigned char)*next++;
            const char code[] = {'%', hex[byte / 16], hex[byte % 16], '\0'};
            gbti_put_text(sink, code);
        }
        for (; length > 0; length--) {
            gbti_put_byte(sink, *next++);
        }
    }
}

static void gbti_spell_names(gbti_sink *sink, const gbti_schema *schema, bool of_classes) {
    gbti_emitter list = gbti_emitter_to(sink, false);
    size_t count = of_classes ? schema->class_count : schema->feature_count;
    gbti_begin_array(&list, NULL, GBTI_ANY_ITEMS, count);
    for (size_t i = 0; i < count; i++) {
        gbti_emit_text(&list, of_classes ? schema->classes[i] : schema->features[i].name);
    }
    gbti_end_array(&list);
}

static void gbti_spell_classes(gbti_sink *sink, const void *schema) {
    gbti_spell_names(sink, (const gbti_schema *)schema, true);
}

static void gbti_spell_feature_names(gbti_sink *sink, const void *schema) {
    gbti_spell_names(sink, (const gbti_schema *)schema, false);
}

static gbt_status gbti_write_attributes(gbti_emitter *out, const gbt_model *model) {
    gbti_begin_object(out, "attributes");
    for (size_t i = 0; i < model->attribute_count; i++) {
        gbti_emit_setting(out, model->attributes[i].name, model->attributes[i].value);
    }
    if (model->schema.class_count > 0) {
        GBTI_TRY(gbti_emit_spelt(out, GBTI_CLASSES_ATTRIBUTE, gbti_spell_classes, &model->schema));
    }
    if (gbti_names_need_substitutes(&model->schema)) {
        GBTI_TRY(
            gbti_emit_spelt(out, GBTI_NAMES_ATTRIBUTE, gbti_spell_feature_names, &model->schema));
    }
    gbti_end_object(out);
    return GBT_OK;
}

static gbt_status gbti_write_feature_names(gbti_emitter *out, const gbti_schema *schema) {
    size_t count = gbti_schema_is_named(schema) ? schema->feature_count : 0;
    bool substitutes = gbti_names_need_substitutes(schema);
    gbti_begin_array(out, "feature_names", GBTI_ANY_ITEMS, count);
    for (size_t f = 0; f < count; f++) {
        if (substitutes) {
            GBTI_TRY(gbti_emit_spelt(out, NULL, gbti_spell_substitute, schema->features[f].name));
        } else {
            gbti_emit_text(out, schema->features[f].name);
        }
    }
    gbti_end_array(out);
    return GBT_OK;
}

static void gbti_write_feature_types(gbti_emitter *out, const gbti_schema *schema) {
    size_t count = schema->features ? schema->feature_count : 0;
    gbti_begin_array(out, "feature_types", GBTI_ANY_ITEMS, count);
    for (size_t f = 0; f < count; f++) {
        bool categorical = schema->features[f].kind == GBT_CATEGORICAL;
        uint8_t type = categorical ? (uint8_t)GBTI_FRAME_CATEGORY : gbti_frame_type(schema, f);
        gbti_emit_text(out, gbti_frame_type_names()[type]);
    }
    gbti_end_array(out);
}

/* ======== formats/xgboost_categories.c ======== */

/* "cats", read and written: the categories of each feature, by which XGBoost 3.1 and later re-code
 * a data frame. Categories that are integers get their decimal text for names.
 *
 * In UBJSON we give these arrays no type, since versions before 3.0 cannot parse one of bytes. */

#define GBTI_INTEGER_TEXT_SIZE 24

static const char **gbti_read_text_categories(gbti_source *source, const gbti_value *entry,
                                              size_t *count) {
    const gbti_value *starts = gbti_required(source, entry, "offsets", GBTI_VALUE_ARRAY);
    const gbti_value *values = gbti_required(source, entry, "values", GBTI_VALUE_ARRAY);
    gbti_numbers offsets = gbti_numbers_in(source, starts);
    gbti_numbers bytes = gbti_numbers_in(source, values);
    *count = gbti_max(starts->count, 1) - 1;
    const char **names = GBTI_SCRATCH(source, const char *, *count);
    char *next = GBTI_SCRATCH(source, char, values->count + *count);
    int64_t done = gbti_next_integer(&offsets, 0, 0);
    for (size_t code = 0; code < *count && source->status == GBT_OK; code++) {
        names[code] = next;
        for (int64_t end = gbti_next_integer(&offsets, done, (int64_t)values->count); done < end;
             done++) {
            *next = (char)(gbti_next_integer(&bytes, INT8_MIN, UINT8_MAX) & 0xff);
            if (*next++ == '\0') {
                gbti_reject_value(source, values, "holds a zero byte");
            }
        }
        *next++ = '\0';
    }
    if (bytes.left > 0) {
        gbti_reject_value(source, starts, "should end at the last byte of the values");
    }
    return names;
}

static const char **gbti_read_integer_categories(gbti_source *source, const gbti_value *entry,
                                                 size_t *count) {
    gbti_numbers values =
        gbti_numbers_in(source, gbti_required(source, entry, "values", GBTI_VALUE_ARRAY));
    *count = values.left;
    const char **names = GBTI_SCRATCH(source, const char *, *count);
    char *texts = (char *)gbti_scratch(source, *count, GBTI_INTEGER_TEXT_SIZE);
    for (size_t code = 0; code < *count && source->status == GBT_OK; code++) {
        char *text = texts + code * GBTI_INTEGER_TEXT_SIZE;
        long long value = gbti_next_integer(&values, INT64_MIN, INT64_MAX);
        gbti_format(text, GBTI_INTEGER_TEXT_SIZE, "%lld", value);
        names[code] = text;
    }
    return names;
}

static gbt_status gbti_read_categories(gbti_source *source, const gbti_value *booster_model,
                                       gbti_draft_features *draft) {
    const gbti_value *cats = gbti_optional(source, booster_model, "cats", GBTI_VALUE_OBJECT);
    const gbti_value *entries = gbti_optional(source, cats, "enc", GBTI_VALUE_ARRAY);
    if (entries->count == 0) {
        return source->status;
    }
    gbti_expect_items(source, entries, source->model->schema.feature_count, GBTI_VALUE_OBJECT);
    GBTI_TRY(gbti_draft_begin(source, draft));
    size_t f = 0;
    for (const gbti_value *entry = NULL; (entry = gbti_next_value(entries, entry)); f++) {
        gbt_feature *feature = &draft->features[f];
        const gbti_value *given = gbti_find_member(entry, "type");
        uint32_t type = GBTI_FRAME_PLAIN;
        if (gbti_exists(given)) {
            type = gbti_whole_setting(source, given, GBTI_FRAME_FIRST_INTEGER,
                                      GBTI_FRAME_LAST_INTEGER);
            feature->categories =
                gbti_read_integer_categories(source, entry, &feature->category_count);
        } else {
            feature->categories =
                gbti_read_text_categories(source, entry, &feature->category_count);
        }
        if (feature->category_count > 0) {
            feature->kind = GBT_CATEGORICAL;
            draft->frame_types[f] = (uint8_t)type;
        }
    }
    return source->status;
}

static int gbti_signed_byte(char byte) {
    return ((unsigned char)byte ^ 0x80) - 0x80;
}

static int64_t gbti_category_integer(const char *name) {
    int64_t value = 0;
    gbti_parse_integer(name, strlen(name), &value);
    return value;
}

static void gbti_write_integer_categories(gbti_emitter *out, gbt_feature feature, uint8_t type) {
    gbti_emit_key(out, "type");
    gbti_emit_integer(out, type);
    gbti_begin_array(out, "values", GBTI_ANY_ITEMS, feature.category_count);
    for (size_t code = 0; code < feature.category_count; code++) {
        gbti_emit_integer(out, gbti_category_integer(feature.categories[code]));
    }
    gbti_end_array(out);
}

static void gbti_write_text_categories(gbti_emitter *out, gbt_feature feature) {
    size_t count = feature.category_count;
    size_t bytes = 0;
    gbti_begin_array(out, "offsets", GBTI_ANY_ITEMS, count > 0 ? count + 1 : 0);
    for (size_t code = 0; count > 0 && code <= count; code++) {
        gbti_emit_integer(out, (int64_t)bytes);
        bytes += code < count ? strlen(feature.categories[code]) : 0;
    }
    gbti_end_array(out);
    gbti_begin_array(out, "values", GBTI_ANY_ITEMS, bytes);
    for (size_t code = 0; code < count; code++) {
        for (const char *byte = feature.categories[code]; *byte; byte++) {
            gbti_emit_integer(out, gbti_signed_byte(*byte));
        }
    }
    gbti_end_array(out);
}

typedef struct gbti_ranked_category {
    int64_t integer; /* 0 among texts */
    const char *name;
    uint32_t code;
} gbti_ranked_category;

/* XGBoost searches by signed bytes, so "é" comes before "a", and a text before all that it starts.
 */
static int gbti_compare_categories(const void *first, const void *second) {
    const gbti_ranked_category *a = (const gbti_ranked_category *)first;
    const gbti_ranked_category *b = (const gbti_ranked_category *)second;
    if (a->integer != b->integer) {
        return a->integer < b->integer ? -1 : 1;
    }
    size_t i = 0;
    while (a->name[i] && a->name[i] == b->name[i]) {
        i++;
    }
    if (!a->name[i] || !b->name[i]) {
        return !b->name[i] - !a->name[i];
    }
    return gbti_signed_byte(a->name[i]) - gbti_signed_byte(b->name[i]);
}

static gbt_status gbti_write_category_order(gbti_emitter *out, gbt_feature feature, bool integers) {
    gbti_ranked_category *ranks = NULL;
    GBTI_TRY(GBTI_RESERVE(out->scratch, ranks, feature.category_count, out->error));
    for (uint32_t code = 0; code < feature.category_count; code++) {
        const char *name = feature.categories[code];
        gbti_ranked_category rank = {integers ? gbti_category_integer(name) : 0, name, code};
        ranks[code] = rank;
    }
    qsort(ranks, feature.category_count, sizeof *ranks, gbti_compare_categories);
    for (size_t i = 0; i < feature.category_count; i++) {
        gbti_emit_integer(out, ranks[i].code);
    }
    gbti_free(out->scratch, ranks);
    return GBT_OK;
}

static bool gbti_has_integer_categories(const gbti_schema *schema, size_t feature) {
    return gbti_frame_type(schema, feature) >= GBTI_FRAME_FIRST_INTEGER;
}

static size_t gbti_count_categories(const gbti_schema *schema) {
    size_t total = 0;
    for (size_t f = 0; schema->features && f < schema->feature_count; f++) {
        total += schema->features[f].category_count;
    }
    return total;
}

static gbt_status gbti_write_categories(gbti_emitter *out, const gbti_schema *schema) {
    size_t total = gbti_count_categories(schema);
    if (total == 0) {
        return GBT_OK;
    }
    gbti_begin_object(out, "cats");
    gbti_begin_array(out, "enc", GBTI_ANY_ITEMS, schema->feature_count);
    for (size_t f = 0; f < schema->feature_count; f++) {
        gbti_begin_object(out, NULL);
        if (gbti_has_integer_categories(schema, f)) {
            gbti_write_integer_categories(out, schema->features[f], gbti_frame_type(schema, f));
        } else {
            gbti_write_text_categories(out, schema->features[f]);
        }
        gbti_end_object(out);
    }
    gbti_end_array(out);
    gbti_begin_array(out, "feature_segments", GBTI_ANY_ITEMS, schema->feature_count + 1);
    for (size_t f = 0, before = 0; f <= schema->feature_count; f++) {
        gbti_emit_integer(out, (int64_t)before);
        before += gbti_schema_feature(schema, f).category_count;
    }
    gbti_end_array(out);
    gbti_begin_array(out, "sorted_idx", GBTI_ANY_ITEMS, total);
    for (size_t f = 0; f < schema->feature_count; f++) {
        bool integers = gbti_has_integer_categories(schema, f);
        GBTI_TRY(gbti_write_category_order(out, schema->features[f], integers));
    }
    gbti_end_array(out);
    gbti_end_object(out);
    return GBT_OK;
}

/* ======== formats/xgboost_tree_read.c ======== */

/* Reading one of XGBoost's trees. It has an array for each field of its nodes. */

typedef struct gbti_tree_reader {
    gbti_source *source;
    const gbti_value *given;
    gbti_tree_shape shape;
    float *leaf_rows; /* the values of vector leaves, as the file has them */
} gbti_tree_reader;

static gbti_numbers gbti_node_column(gbti_tree_reader *reader, const char *key) {
    return gbti_required_numbers(reader->source, reader->given, key, reader->shape.count);
}

static gbti_numbers gbti_optional_column(gbti_tree_reader *reader, const char *key) {
    return gbti_optional_numbers(reader->source, reader->given, key, reader->shape.count);
}

static gbt_status gbti_read_shape(gbti_tree_reader *reader, const gbti_value *settings) {
    gbti_source *source = reader->source;
    gbti_tree_shape *shape = &reader->shape;
    shape->count = gbti_whole_setting(source, gbti_require_member(source, settings, "num_nodes"), 1,
                                      INT32_MAX);
    gbti_numbers lefts = gbti_node_column(reader, "left_children");
    gbti_numbers rights = gbti_node_column(reader, "right_children");
    GBTI_TRY(gbti_shape_resize(source, shape, shape->count));
    for (uint32_t id = 0; id < shape->count; id++) {
        shape->left[id] = (uint32_t)gbti_next_integer(&lefts, -1, INT32_MAX);
        shape->right[id] = (uint32_t)gbti_next_integer(&rights, -1, INT32_MAX);
    }
    return gbti_add_shaped_tree(source, shape, reader->given->place);
}

/* A deleted node may hold anything, and a pruned one keeps the test and the gain that it had. */
static gbt_status gbti_read_tests(gbti_tree_reader *reader, bool vector) {
    gbti_forest *forest = &reader->source->model->forest;
    gbti_numbers conditions = gbti_node_column(reader, "split_conditions");
    gbti_numbers features = gbti_node_column(reader, "split_indices");
    gbti_numbers defaults = gbti_node_column(reader, "default_left");
    gbti_numbers kinds = gbti_optional_column(reader, "split_type");
    int64_t last_feature = (int64_t)reader->source->model->schema.feature_count - 1;
    for (uint32_t id = 0; id < reader->shape.count; id++) {
        bool reached = reader->shape.numbers[id] != GBTI_UNREACHED;
        bool splits = reached && reader->shape.left[id] != GBTI_NO_CHILD;
        float condition = gbti_next_float(&conditions);
        int64_t feature = splits ? gbti_next_integer(&features, 0, last_feature)
                                 : gbti_next_integer(&features, INT64_MIN, INT64_MAX);
        uint32_t flags = gbti_next_integer(&defaults, 0, 1) ? GBTI_MISSING_LEFT : 0;
        flags |= gbti_next_integer(&kinds, 0, 1) ? GBTI_CATEGORY_SPLIT : 0;
        if (!reached) {
            continue;
        }
        gbti_node *node = &forest->nodes[gbti_shaped_place(forest, &reader->shape, id)];
        node->test = splits ? (uint32_t)feature | flags : 0;
        if (splits && !(flags & GBTI_CATEGORY_SPLIT)) {
            /* XGBoost asks whether a value is below the threshold, and none is below NaN. */
            node->value = gbti_is_missing(condition) ? -gbti_infinity() : condition;
        } else if (!splits && !vector) {
            node->value = condition;
        }
    }
    return reader->source->status;
}

static gbt_status gbti_read_stats(gbti_tree_reader *reader, bool vector) {
    gbti_forest *forest = &reader->source->model->forest;
    gbti_numbers gains = gbti_optional_column(reader, "loss_changes");
    gbti_numbers covers = gbti_optional_column(reader, "sum_hessian");
    gbti_numbers weights = vector ? gbti_numbers_in(reader->source, gbti_no_value())
                                  : gbti_optional_column(reader, "base_weights");
    for (uint32_t id = 0; id < reader->shape.count; id++) {
        gbti_node_stats stats;
        stats.gain = gbti_next_float(&gains);
        stats.cover = gbti_next_float(&covers);
        stats.weight = gbti_next_float(&weights);
        if (reader->shape.numbers[id] != GBTI_UNREACHED) {
            stats.gain = reader->shape.left[id] == GBTI_NO_CHILD ? 0 : stats.gain;
            forest->stats[gbti_shaped_place(forest, &reader->shape, id)] = stats;
        }
    }
    return reader->source->status;
}

/* Gives `node` the next `size` codes as its set. */
static gbt_status gbti_read_set(gbti_source *source, gbti_numbers *codes, int64_t size,
                                gbti_node *node) {
    const int64_t last_code = (int64_t)GBTI_CATEGORY_LIMIT - 1;
    gbti_numbers ahead = *codes;
    size_t words = 0;
    for (int64_t i = 0; i < size; i++) {
        words = gbti_max(words, (size_t)gbti_next_integer(&ahead, 0, last_code) / 32 + 1);
    }
    GBTI_TRY(source->status);
    gbt_model *model = source->model;
    GBTI_TRY(
        gbti_forest_add_set(&model->heap, &model->forest, node, (uint32_t)words, source->error));
    for (int64_t i = 0; i < size; i++) {
        gbti_set_bit(model->forest.sets + node->extra + 1,
                     (size_t)gbti_next_integer(codes, 0, last_code));
    }
    return GBT_OK;
}

/* The sets are listed in the order of their nodes, and those of pruned nodes stay in the list. */
static gbt_status gbti_read_sets(gbti_tree_reader *reader) {
    gbti_source *source = reader->source;
    gbti_forest *forest = &source->model->forest;
    const gbti_value *given = reader->given;
    const gbti_value *all_codes = gbti_optional(source, given, "categories", GBTI_VALUE_ARRAY);
    gbti_numbers codes = gbti_numbers_in(source, all_codes);
    gbti_numbers owners =
        gbti_numbers_in(source, gbti_optional(source, given, "categories_nodes", GBTI_VALUE_ARRAY));
    gbti_numbers starts = gbti_optional_numbers(source, given, "categories_segments", owners.left);
    gbti_numbers sizes = gbti_optional_numbers(source, given, "categories_sizes", owners.left);
    int64_t owner = -1;
    for (uint32_t id = 0; id < reader->shape.count && source->status == GBT_OK; id++) {
        if (owner < id && owners.left > 0) {
            owner = gbti_next_integer(&owners, id, reader->shape.count - 1);
        }
        gbti_node *node = reader->shape.numbers[id] == GBTI_UNREACHED
                              ? NULL
                              : &forest->nodes[gbti_shaped_place(forest, &reader->shape, id)];
        bool wanted = node && node->test & GBTI_CATEGORY_SPLIT;
        if (owner == id) {
            int64_t total = (int64_t)all_codes->count;
            int64_t start = gbti_next_integer(&starts, total - (int64_t)codes.left, total);
            int64_t size = gbti_next_integer(&sizes, 0, total - start);
            while ((int64_t)codes.left > total - start) {
                gbti_next_integer(&codes, INT64_MIN, INT64_MAX);
            }
            GBTI_TRY(wanted ? gbti_read_set(source, &codes, size, node) : GBT_OK);
        } else if (wanted) {
            gbti_reject(source, given->place, "node %u of tree %zu has no set of categories", id,
                        forest->tree_count - 1);
        }
    }
    return source->status;
}

/* From XGBoost 3.2 on, a leaf's right child is its row of "leaf_weights". Before, its values were
 * its own row of "base_weights". */
static gbt_status gbti_read_vector_leaves(gbti_tree_reader *reader, uint32_t size) {
    gbti_source *source = reader->source;
    gbt_model *model = source->model;
    const gbti_tree_shape *shape = &reader->shape;
    bool recent = gbti_exists(gbti_find_member(reader->given, "leaf_weights"));
    const gbti_value *table = gbti_required(
        source, reader->given, recent ? "leaf_weights" : "base_weights", GBTI_VALUE_ARRAY);
    gbti_numbers values = gbti_numbers_in(source, table);
    GBTI_TRY(source->status);
    GBTI_TRY(GBTI_RESERVE(&source->scratch, reader->leaf_rows, table->count, source->error));
    for (size_t i = 0; i < table->count; i++) {
        reader->leaf_rows[i] = gbti_next_float(&values);
    }
    size_t rows = table->count / size;
    for (uint32_t id = 0, leaves = 0; id < shape->count && source->status == GBT_OK; id++) {
        if (shape->numbers[id] == GBTI_UNREACHED || shape->left[id] != GBTI_NO_CHILD) {
            continue;
        }
        size_t row = recent ? shape->right[id] : id;
        if (row >= rows || ++leaves > rows) {
            return gbti_reject_value(source, table, "lacks the values of a leaf");
        }
        gbti_node *leaf = &model->forest.nodes[gbti_shaped_place(&model->forest, shape, id)];
        GBTI_TRY(
            gbti_forest_add_leaf_vector(&model->heap, &model->forest, leaf, size, source->error));
        memcpy(model->forest.leaf_values + leaf->extra, reader->leaf_rows + row * size,
               size * sizeof(float));
    }
    return source->status;
}

/* Appends the tree to the model, with output 0 and weight 1. */
static gbt_status gbti_read_tree(gbti_tree_reader *reader, const gbti_value *given) {
    gbti_source *source = reader->source;
    gbti_forest *forest = &source->model->forest;
    reader->given = given;
    uint32_t index = (uint32_t)forest->tree_count;
    gbti_whole_setting(source, gbti_find_member(given, "id"), index, index);
    const gbti_value *settings = gbti_required(source, given, "tree_param", GBTI_VALUE_OBJECT);
    const gbti_value *size = gbti_find_member(settings, "size_leaf_vector");
    uint32_t leaf_size = gbti_whole_setting(source, size, 0, GBTI_MOST_OUTPUTS);
    bool vector = leaf_size > 1;
    if (vector && leaf_size != source->model->task.outputs) {
        return gbti_reject_value(source, size, "should be the number of outputs");
    }
    GBTI_TRY(gbti_read_shape(reader, settings));
    forest->trees[index].leaf_size = vector ? leaf_size : 1;
    GBTI_TRY(gbti_read_tests(reader, vector));
    GBTI_TRY(gbti_read_stats(reader, vector));
    GBTI_TRY(gbti_read_sets(reader));
    return vector ? gbti_read_vector_leaves(reader, leaf_size) : GBT_OK;
}

/* ======== formats/xgboost_tree_write.c ======== */

/* Writing a tree as XGBoost does. Vector leaves go where both its old and its new versions look. */

#define GBTI_XGBOOST_NONE INT32_MAX /* the root's parent, and a deleted node's feature */

typedef struct gbti_tree_writer {
    gbti_emitter *out;
    const gbti_forest *forest;
    const gbti_tree *tree;
    const gbti_node *nodes;
    const gbti_node_stats *stats;
    uint32_t *parents; /* GBTI_UNREACHED where there is none */
    uint32_t leaves, deleted, set_count;
    size_t code_count;
} gbti_tree_writer;

/* The arrays with one number for each node. */
typedef enum gbti_node_field {
    GBTI_FIELD_DEFAULT_LEFT,
    GBTI_FIELD_LEFT,
    GBTI_FIELD_PARENT,
    GBTI_FIELD_FEATURE,
    GBTI_FIELD_KIND,
    GBTI_FIELD_GAIN,
    GBTI_FIELD_CONDITION,
    GBTI_FIELD_COVER
} gbti_node_field;

static uint32_t gbti_set_size(const uint32_t *set) {
    uint32_t size = 0;
    for (uint32_t code = 0; gbti_next_in_set(set, &code); code++) {
        size++;
    }
    return size;
}

/* XGBoost deletes no nodes from vector trees; there they pass for leaves that nothing reaches. */
static bool gbti_is_deleted(const gbti_tree_writer *writer, uint32_t id) {
    return id > 0 && writer->parents[id] == GBTI_UNREACHED && writer->tree->leaf_size == 1;
}

static gbt_status gbti_survey_tree(gbti_tree_writer *writer, size_t index) {
    const gbti_forest *forest = writer->forest;
    writer->tree = &forest->trees[index];
    writer->nodes = forest->nodes + writer->tree->first_node;
    writer->stats = forest->stats + writer->tree->first_node;
    writer->leaves = writer->deleted = writer->set_count = 0;
    writer->code_count = 0;
    uint32_t count = writer->tree->node_count;
    GBTI_TRY(GBTI_RESERVE(writer->out->scratch, writer->parents, count, writer->out->error));
    for (uint32_t id = 0; id < count; id++) {
        writer->parents[id] = GBTI_UNREACHED;
    }
    for (uint32_t id = 0; id < count; id++) {
        const gbti_node *node = &writer->nodes[id];
        writer->deleted += gbti_is_deleted(writer, id);
        writer->leaves += !node->left;
        if (node->left) {
            writer->parents[node->left] = writer->parents[node->left + 1] = id;
        }
        if (gbti_has_set(node)) {
            writer->set_count++;
            writer->code_count += gbti_set_size(forest->sets + node->extra);
        }
    }
    return GBT_OK;
}

static int64_t gbti_written_parent(const gbti_tree_writer *writer, uint32_t id) {
    if (id == 0) {
        return writer->tree->leaf_size > 1 ? -1 : GBTI_XGBOOST_NONE;
    }
    return writer->parents[id] == GBTI_UNREACHED ? 0 : writer->parents[id];
}

static void gbti_write_field(const gbti_tree_writer *writer, gbti_node_field field, uint32_t id) {
    gbti_emitter *out = writer->out;
    const gbti_node *node = &writer->nodes[id];
    uint32_t test = node->left ? node->test : 0;
    bool deleted = gbti_is_deleted(writer, id);
    bool has_value = node->left ? !gbti_has_set(node) : writer->tree->leaf_size == 1;
    switch (field) {
    case GBTI_FIELD_DEFAULT_LEFT:
        gbti_emit_integer(out, deleted || test & GBTI_MISSING_LEFT);
        break;
    case GBTI_FIELD_LEFT:
        gbti_emit_integer(out, node->left ? (int64_t)node->left : -1);
        break;
    case GBTI_FIELD_PARENT:
        gbti_emit_integer(out, gbti_written_parent(writer, id));
        break;
    case GBTI_FIELD_FEATURE:
        gbti_emit_integer(out, deleted ? GBTI_XGBOOST_NONE : test & GBTI_FEATURE_MASK);
        break;
    case GBTI_FIELD_KIND:
        gbti_emit_integer(out, gbti_has_set(node));
        break;
    case GBTI_FIELD_GAIN:
        gbti_emit_float(out, node->left ? writer->stats[id].gain : 0);
        break;
    case GBTI_FIELD_CONDITION:
        gbti_emit_float(out, has_value ? node->value : 0);
        break;
    case GBTI_FIELD_COVER:
        gbti_emit_float(out, writer->stats[id].cover);
        break;
    }
}

static void gbti_write_column(const gbti_tree_writer *writer, const char *key, char items,
                              gbti_node_field field) {
    gbti_begin_array(writer->out, key, items, writer->tree->node_count);
    for (uint32_t id = 0; id < writer->tree->node_count; id++) {
        gbti_write_field(writer, field, id);
    }
    gbti_end_array(writer->out);
}

static void gbti_write_right_children(const gbti_tree_writer *writer) {
    int64_t leaves = 0;
    gbti_begin_array(writer->out, "right_children", GBTI_INT32_ITEMS, writer->tree->node_count);
    for (uint32_t id = 0; id < writer->tree->node_count; id++) {
        int64_t left = writer->nodes[id].left;
        int64_t in_leaf = writer->tree->leaf_size > 1 ? leaves : -1;
        gbti_emit_integer(writer->out, left ? left + 1 : in_leaf);
        leaves += !left;
    }
    gbti_end_array(writer->out);
}

/* A row of weights for each node, or for each leaf. The splits of a vector tree keep none. */
static void gbti_write_weights(const gbti_tree_writer *writer, const char *key, bool leaves_only) {
    uint32_t size = writer->tree->leaf_size;
    size_t rows = leaves_only ? writer->leaves : writer->tree->node_count;
    gbti_begin_array(writer->out, key, GBTI_FLOAT_ITEMS, rows * size);
    for (uint32_t id = 0; id < writer->tree->node_count; id++) {
        const gbti_node *node = &writer->nodes[id];
        bool in_use = !node->left && (id == 0 || writer->parents[id] != GBTI_UNREACHED);
        for (uint32_t k = 0; k < size && !(leaves_only && node->left); k++) {
            float weight = size == 1 ? writer->stats[id].weight
                           : in_use  ? writer->forest->leaf_values[node->extra + k]
                                     : 0;
            gbti_emit_float(writer->out, weight);
        }
    }
    gbti_end_array(writer->out);
}

static void gbti_write_set_codes(const gbti_tree_writer *writer) {
    gbti_begin_array(writer->out, "categories", GBTI_INT32_ITEMS, writer->code_count);
    for (uint32_t id = 0; id < writer->tree->node_count; id++) {
        if (!gbti_has_set(&writer->nodes[id])) {
            continue;
        }
        const uint32_t *set = writer->forest->sets + writer->nodes[id].extra;
        for (uint32_t code = 0; gbti_next_in_set(set, &code); code++) {
            gbti_emit_integer(writer->out, code);
        }
    }
    gbti_end_array(writer->out);
}

/* For each set: its node, where its codes start, and how many they are. */
static void gbti_write_set_index(const gbti_tree_writer *writer) {
    static const char *const keys[] = {"categories_nodes", "categories_segments",
                                       "categories_sizes"};
    for (size_t array = 0; array < GBTI_COUNT_OF(keys); array++) {
        char items = array == 0 ? GBTI_INT32_ITEMS : GBTI_INT64_ITEMS;
        gbti_begin_array(writer->out, keys[array], items, writer->set_count);
        int64_t start = 0;
        for (uint32_t id = 0; id < writer->tree->node_count; id++) {
            if (gbti_has_set(&writer->nodes[id])) {
                uint32_t size = gbti_set_size(writer->forest->sets + writer->nodes[id].extra);
                const int64_t entries[] = {id, start, size};
                gbti_emit_integer(writer->out, entries[array]);
                start += size;
            }
        }
        gbti_end_array(writer->out);
    }
}

static gbt_status gbti_write_tree(gbti_tree_writer *writer, size_t index, size_t feature_count) {
    GBTI_TRY(gbti_survey_tree(writer, index));
    gbti_emitter *out = writer->out;
    gbti_begin_object(out, NULL);
    gbti_write_weights(writer, "base_weights", false);
    gbti_write_set_codes(writer);
    gbti_write_set_index(writer);
    gbti_write_column(writer, "default_left", GBTI_UINT8_ITEMS, GBTI_FIELD_DEFAULT_LEFT);
    gbti_emit_key(out, "id");
    gbti_emit_integer(out, (int64_t)index);
    if (writer->tree->leaf_size > 1) {
        gbti_write_weights(writer, "leaf_weights", true);
    }
    gbti_write_column(writer, "left_children", GBTI_INT32_ITEMS, GBTI_FIELD_LEFT);
    gbti_write_column(writer, "loss_changes", GBTI_FLOAT_ITEMS, GBTI_FIELD_GAIN);
    gbti_write_column(writer, "parents", GBTI_INT32_ITEMS, GBTI_FIELD_PARENT);
    gbti_write_right_children(writer);
    gbti_write_column(writer, "split_conditions", GBTI_FLOAT_ITEMS, GBTI_FIELD_CONDITION);
    gbti_write_column(writer, "split_indices", GBTI_INT32_ITEMS, GBTI_FIELD_FEATURE);
    gbti_write_column(writer, "split_type", GBTI_UINT8_ITEMS, GBTI_FIELD_KIND);
    gbti_write_column(writer, "sum_hessian", GBTI_FLOAT_ITEMS, GBTI_FIELD_COVER);
    gbti_begin_object(out, "tree_param");
    gbti_emit_whole_setting(out, "num_deleted", writer->deleted);
    gbti_emit_whole_setting(out, "num_feature", feature_count);
    gbti_emit_whole_setting(out, "num_nodes", writer->tree->node_count);
    gbti_emit_whole_setting(out, "size_leaf_vector", writer->tree->leaf_size);
    gbti_end_object(out);
    gbti_end_object(out);
    return GBT_OK;
}

/* ======== formats/xgboost_read.c ======== */

/* Reading an XGBoost model, of version 1.0 or later, from its document. */

static gbt_status gbti_read_base_score(gbti_source *source, const gbti_value *given) {
    gbt_model *model = source->model;
    uint32_t outputs = model->task.outputs;
    GBTI_TRY(GBTI_RESERVE(&model->heap, model->base_scores, outputs, source->error));
    size_t count = gbti_float_settings(source, given, model->base_scores, outputs);
    if (count != 1 && count != outputs) {
        return gbti_reject_value(source, given, "should have one value, or one for each output");
    }
    for (size_t k = count; k < outputs; k++) {
        model->base_scores[k] = model->base_scores[0];
    }
    return source->status;
}

/* Before 1.4, binary:logitraw kept its base score as a probability. */
static void gbti_update_raw_base_score(gbti_source *source, const gbti_value *root) {
    gbt_model *model = source->model;
    gbti_numbers version =
        gbti_numbers_in(source, gbti_optional(source, root, "version", GBTI_VALUE_ARRAY));
    int64_t major = gbti_next_integer(&version, 0, INT32_MAX);
    int64_t minor = gbti_next_integer(&version, 0, INT32_MAX);
    bool old = major == 1 && minor < 4;
    if (old && gbti_same_text(gbt_model_objective(model), "binary:logitraw")) {
        for (uint32_t k = 0; k < model->task.outputs; k++) {
            model->base_scores[k] = gbti_logit(model->base_scores[k]);
        }
    }
}

static gbt_status gbti_read_learner_settings(gbti_source *source, const gbti_value *learner) {
    const gbti_value *settings =
        gbti_required(source, learner, "learner_model_param", GBTI_VALUE_OBJECT);
    source->model->schema.feature_count = gbti_whole_setting(
        source, gbti_require_member(source, settings, "num_feature"), 1, GBTI_MOST_COLUMNS);
    uint32_t classes =
        gbti_whole_setting(source, gbti_find_member(settings, "num_class"), 0, GBTI_MOST_OUTPUTS);
    uint32_t targets = gbti_whole_setting(source, gbti_find_member(settings, "num_target"), 1,
                                          classes > 1 ? 1 : GBTI_MOST_OUTPUTS);
    const gbti_value *base_score = gbti_require_member(source, settings, "base_score");
    const gbti_value *objective = gbti_required(source, learner, "objective", GBTI_VALUE_OBJECT);
    GBTI_TRY(gbti_read_objective(source, objective, (uint32_t)gbti_max(classes, targets)));
    return gbti_read_base_score(source, base_score);
}

static gbt_status gbti_read_linear(gbti_source *source, const gbti_value *given) {
    gbt_model *model = source->model;
    model->round_count =
        gbti_whole_setting(source, gbti_find_member(given, "boosted_rounds"), 0, INT32_MAX);
    size_t count = gbti_product(model->schema.feature_count + 1, model->task.outputs);
    gbti_numbers weights = gbti_required_numbers(source, given, "weights", count);
    GBTI_TRY(source->status);
    GBTI_TRY(GBTI_RESERVE(&model->heap, model->coefficients, count, source->error));
    for (size_t i = 0; i < count; i++) {
        model->coefficients[i] = gbti_next_float(&weights);
    }
    return source->status;
}

/* Closes a round after every `trees_per_round` trees, and after the last. */
static gbt_status gbti_make_even_rounds(gbti_source *source, size_t trees_per_round) {
    size_t trees = source->model->forest.tree_count;
    for (size_t end = 0; end < trees;) {
        end += gbti_min(trees_per_round, trees - end);
        GBTI_TRY(gbti_model_end_round(source->model, end, source->error));
    }
    return GBT_OK;
}

static gbt_status gbti_read_rounds(gbti_source *source, const gbti_value *given) {
    gbt_model *model = source->model;
    const gbti_value *listed = gbti_optional(source, given, "iteration_indptr", GBTI_VALUE_ARRAY);
    gbti_numbers ends = gbti_numbers_in(source, listed);
    GBTI_TRY(source->status);
    if (listed->count == 0) {
        bool vector = model->forest.leaf_value_count > 0;
        size_t outputs = vector ? 1 : model->task.outputs;
        return gbti_make_even_rounds(source, gbti_product(outputs, model->parallel_trees));
    }
    int64_t trees = (int64_t)model->forest.tree_count;
    for (int64_t end = gbti_next_integer(&ends, 0, 0); ends.left > 0;) {
        end = gbti_next_integer(&ends, ends.left > 1 ? end : trees, trees);
        GBTI_TRY(source->status);
        GBTI_TRY(gbti_model_end_round(model, (size_t)end, source->error));
    }
    return source->status;
}

/* `booster` holds `given`, or from 1.0 to 3.2 under dropout another booster that does. The weights
 * of dropout stand in the outer one up to 3.3, and then in `given`. */
static gbt_status gbti_read_forest(gbti_source *source, const gbti_value *booster,
                                   const gbti_value *given) {
    gbt_model *model = source->model;
    const gbti_value *settings =
        gbti_required(source, given, "gbtree_model_param", GBTI_VALUE_OBJECT);
    size_t count = gbti_whole_setting(source, gbti_require_member(source, settings, "num_trees"), 0,
                                      INT32_MAX);
    model->parallel_trees =
        gbti_whole_setting(source, gbti_find_member(settings, "num_parallel_tree"), 1, INT32_MAX);
    const gbti_value *trees = gbti_required(source, given, "trees", GBTI_VALUE_ARRAY);
    gbti_numbers outputs = gbti_required_numbers(source, given, "tree_info", count);
    const gbti_value *holder =
        gbti_exists(gbti_find_member(given, "weight_drop")) ? given : booster;
    gbti_numbers weights = gbti_optional_numbers(source, holder, "weight_drop", count);
    GBTI_TRY(gbti_expect_items(source, trees, count, GBTI_VALUE_OBJECT));

    gbti_tree_reader reader;
    memset(&reader, 0, sizeof reader);
    reader.source = source;
    for (const gbti_value *item = NULL; (item = gbti_next_value(trees, item));) {
        GBTI_TRY(gbti_read_tree(&reader, item));
        gbti_tree *tree = &model->forest.trees[model->forest.tree_count - 1];
        tree->output =
            (uint32_t)gbti_next_integer(&outputs, 0, model->task.outputs - tree->leaf_size);
        tree->weight = weights.left > 0 ? gbti_next_float(&weights) : 1;
    }
    return gbti_read_rounds(source, given);
}

static gbt_status gbti_read_booster(gbti_source *source, const gbti_value *learner,
                                    gbti_draft_features *draft) {
    const gbti_value *booster =
        gbti_required(source, learner, "gradient_booster", GBTI_VALUE_OBJECT);
    const gbti_value *name = gbti_required(source, booster, "name", GBTI_VALUE_TEXT);
    bool linear = gbti_spells(name->content, "gblinear");
    bool wrapped = gbti_spells(name->content, "dart");
    if (!linear && !wrapped && !gbti_spells(name->content, "gbtree")) {
        return gbti_decline(source, name->place, "gbt has no booster \"%.*s\"",
                            gbti_quoted_length(name->content), name->content.start);
    }
    const gbti_value *inner =
        wrapped ? gbti_required(source, booster, "gbtree", GBTI_VALUE_OBJECT) : booster;
    const gbti_value *given = gbti_required(source, inner, "model", GBTI_VALUE_OBJECT);
    GBTI_TRY(gbti_read_categories(source, given, draft));
    return linear ? gbti_read_linear(source, given) : gbti_read_forest(source, booster, given);
}

/* JSON that XGBoost writes for other ends gets a message of its own. */
static const gbti_value *gbti_find_learner(gbti_source *source, const gbti_value *root) {
    const gbti_value *learner = gbti_find_member(root, "learner");
    if (gbti_exists(gbti_find_member(learner, "learner_train_param"))) {
        gbti_reject(source, root->place,
                    "this is XGBoost's configuration, which has no trees; use save_model, not "
                    "save_config");
    } else if (!gbti_exists(learner)) {
        gbti_reject(source, root->place, "this is not an XGBoost model: it has no \"learner\"");
    }
    return gbti_expect(source, learner, GBTI_VALUE_OBJECT);
}

static gbt_status gbti_read_xgboost(gbti_source *source, const gbti_value *root) {
    /* XGBoost's snapshots hold the model beside its configuration. */
    const gbti_value *snapshot = gbti_optional(source, root, "Model", GBTI_VALUE_OBJECT);
    root = gbti_exists(snapshot) ? snapshot : root;
    const gbti_value *learner = gbti_find_learner(source, root);
    GBTI_TRY(gbti_read_learner_settings(source, learner));
    gbti_update_raw_base_score(source, root);
    const gbti_value *attributes = gbti_optional(source, learner, "attributes", GBTI_VALUE_OBJECT);
    gbti_draft_features draft = {NULL, NULL};
    GBTI_TRY(gbti_read_attributes(source, attributes));
    GBTI_TRY(gbti_read_feature_names(source, learner, attributes, &draft));
    GBTI_TRY(gbti_read_feature_types(source, learner, &draft));
    GBTI_TRY(gbti_read_booster(source, learner, &draft));
    return gbti_keep_schema(source);
}

/* ======== formats/xgboost_write.c ======== */

/* Writing a model for XGBoost, in the forms that the most of its versions read rightly. The same
 * model must give the same bytes for ever, so nothing here may change what it writes. */

static bool gbti_has_dropout(const gbti_forest *forest) {
    for (size_t t = 0; t < forest->tree_count; t++) {
        if (forest->trees[t].weight != 1) {
            return true;
        }
    }
    return false;
}

static gbt_status gbti_write_forest(gbti_emitter *out, const gbt_model *model) {
    const gbti_forest *forest = &model->forest;
    gbti_begin_object(out, "gbtree_model_param");
    gbti_emit_whole_setting(out, "num_parallel_tree", model->parallel_trees);
    gbti_emit_whole_setting(out, "num_trees", forest->tree_count);
    gbti_end_object(out);
    gbti_begin_array(out, "iteration_indptr", GBTI_ANY_ITEMS, model->round_count + 1);
    for (size_t round = 0; round <= model->round_count; round++) {
        gbti_emit_integer(out, (int64_t)gbti_round_start(model, round));
    }
    gbti_end_array(out);
    gbti_begin_array(out, "tree_info", GBTI_ANY_ITEMS, forest->tree_count);
    for (size_t t = 0; t < forest->tree_count; t++) {
        gbti_emit_integer(out, forest->trees[t].output);
    }
    gbti_end_array(out);

    gbti_tree_writer writer;
    memset(&writer, 0, sizeof writer);
    writer.out = out;
    writer.forest = forest;
    gbti_begin_array(out, "trees", GBTI_ANY_ITEMS, forest->tree_count);
    for (size_t t = 0; t < forest->tree_count; t++) {
        GBTI_TRY(gbti_write_tree(&writer, t, model->schema.feature_count));
    }
    gbti_end_array(out);
    return GBT_OK;
}

static void gbti_write_linear(gbti_emitter *out, const gbt_model *model) {
    gbti_emit_key(out, "boosted_rounds");
    gbti_emit_integer(out, (int64_t)model->round_count);
    gbti_begin_array(out, "weights", GBTI_FLOAT_ITEMS, gbti_coefficient_count(model));
    for (size_t i = 0; i < gbti_coefficient_count(model); i++) {
        gbti_emit_float(out, model->coefficients[i]);
    }
    gbti_end_array(out);
}

static gbt_status gbti_write_booster(gbti_emitter *out, const char *key, const gbt_model *model) {
    gbti_begin_object(out, key);
    gbti_begin_object(out, "model");
    GBTI_TRY(gbti_write_categories(out, &model->schema));
    if (model->coefficients) {
        gbti_write_linear(out, model);
    } else {
        GBTI_TRY(gbti_write_forest(out, model));
    }
    gbti_end_object(out);
    gbti_emit_setting(out, "name", model->coefficients ? "gblinear" : "gbtree");
    gbti_end_object(out);
    return GBT_OK;
}

/* The oldest of the three forms: a version that does not know a newer one ignores its weights. */
static gbt_status gbti_write_dropout_booster(gbti_emitter *out, const gbt_model *model) {
    gbti_begin_object(out, "gradient_booster");
    GBTI_TRY(gbti_write_booster(out, "gbtree", model));
    gbti_emit_setting(out, "name", "dart");
    gbti_begin_array(out, "weight_drop", GBTI_ANY_ITEMS, model->forest.tree_count);
    for (size_t t = 0; t < model->forest.tree_count; t++) {
        gbti_emit_float(out, model->forest.trees[t].weight);
    }
    gbti_end_array(out);
    gbti_end_object(out);
    return GBT_OK;
}

/* Versions before 3.1 take a list for 0.5 without a word, so a list is the last resort. */
static void gbti_write_base_score(gbti_emitter *out, const gbt_model *model) {
    bool alike = true;
    for (uint32_t k = 1; k < model->task.outputs; k++) {
        alike = alike &&
                gbti_float_bits(model->base_scores[k]) == gbti_float_bits(model->base_scores[0]);
    }
    if (alike) {
        gbti_emit_float_setting(out, "base_score", model->base_scores[0]);
    } else {
        gbti_emit_list_setting(out, "base_score", model->base_scores, model->task.outputs);
    }
}

static void gbti_write_learner_settings(gbti_emitter *out, const gbt_model *model) {
    const gbti_task *task = &model->task;
    gbti_begin_object(out, "learner_model_param");
    gbti_write_base_score(out, model);
    gbti_emit_setting(out, "boost_from_average", "0");
    gbti_emit_whole_setting(out, "num_class", task->num_class);
    gbti_emit_whole_setting(out, "num_feature", model->schema.feature_count);
    gbti_emit_whole_setting(out, "num_target", task->num_class > 0 ? 1 : task->outputs);
    gbti_end_object(out);
}

static gbt_status gbti_write_xgboost(gbti_emitter *out, const gbt_model *model) {
    static const int64_t version[] = {3, 4, 0}; /* whose meaning of a file we follow */
    gbti_begin_object(out, NULL);
    gbti_begin_object(out, "learner");
    GBTI_TRY(gbti_write_attributes(out, model));
    GBTI_TRY(gbti_write_feature_names(out, &model->schema));
    gbti_write_feature_types(out, &model->schema);
    GBTI_TRY(gbti_has_dropout(&model->forest) ? gbti_write_dropout_booster(out, model)
                                              : gbti_write_booster(out, "gradient_booster", model));
    gbti_write_learner_settings(out, model);
    gbti_write_objective(out, "objective", &model->task);
    gbti_end_object(out);
    gbti_begin_array(out, "version", GBTI_ANY_ITEMS, GBTI_COUNT_OF(version));
    for (size_t i = 0; i < GBTI_COUNT_OF(version); i++) {
        gbti_emit_integer(out, version[i]);
    }
    gbti_end_array(out);
    gbti_end_object(out);
    return GBT_OK;
}

/* ======== formats/flat_read.c ======== */

/* Loading the flat format into a model of its own, which can do all that a view cannot. */

static gbt_status gbti_read_flat_task(gbti_source *source, const gbti_flat *flat) {
    gbt_model *model = source->model;
    int objective = 0;
    GBTI_TRY(gbti_find_flat_objective(flat, &objective, source->error));
    const char *text = gbti_flat_text(flat, GBTI_FLAT_SETTINGS_TEXT);
    const gbti_value *settings = NULL;
    GBTI_TRY(gbti_parse_document(source, gbti_bytes_between(text, text + strlen(text)),
                                 gbti_json_step, &settings));
    uint32_t outputs = flat->header[GBTI_FLAT_OUTPUTS];
    GBTI_TRY(gbti_read_task(source, objective, outputs, settings));
    GBTI_TRY(GBTI_TAKE(&model->heap, model->base_scores, outputs, source->error));
    for (size_t k = 0; k < outputs; k++) {
        const uint8_t *record = flat->sections[GBTI_SECTION_OUTPUTS] + k * GBTI_FLAT_OUTPUT_SIZE;
        model->base_scores[k] = gbti_float_at(record + GBTI_WORD_SIZE);
    }
    return GBT_OK;
}

/* The set's highest code, or where it would be; more than any code if the gaps are wild. */
static uint64_t gbti_flat_set_extent(gbti_flat_set set) {
    uint64_t extent = set.gaps ? 0 : 8 * (uint64_t)gbti_max((size_t)(set.end - set.next), 1) - 1;
    while (set.gaps && set.next < set.end) {
        extent += gbti_take_gap(&set);
    }
    return extent;
}

static gbt_status gbti_read_flat_set(gbti_source *source, gbti_flat_set set, gbti_node *node) {
    gbt_model *model = source->model;
    uint64_t extent = gbti_flat_set_extent(set);
    if (extent >= (uint64_t)GBTI_CATEGORY_LIMIT) {
        return gbti_reject(source, (const char *)set.next, "a category's code is too high");
    }
    uint32_t words = (uint32_t)extent / 32 + 1;
    GBTI_TRY(gbti_forest_add_set(&model->heap, &model->forest, node, words, source->error));
    uint32_t *bits = model->forest.sets + node->extra + 1;
    for (uint32_t place = 0; set.next < set.end;) {
        if (set.gaps) {
            place += gbti_take_gap(&set);
            gbti_set_bit(bits, place);
        } else {
            bits[place / 32] |= (uint32_t)*set.next++ << place % 32;
            place += 8;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_read_flat_node(gbti_source *source, const gbti_flat *flat, size_t place,
                                      uint32_t leaf_size) {
    gbt_model *model = source->model;
    gbti_node given = gbti_flat_node(flat, place);
    gbti_node *node = &model->forest.nodes[place];
    node->left = given.left;
    node->test = given.left ? given.test : 0;
    if (gbti_has_set(&given)) {
        return gbti_read_flat_set(source, gbti_flat_set_of(flat, &given), node);
    }
    if (given.left || leaf_size == 1) {
        node->value = given.value;
        return GBT_OK;
    }
    GBTI_TRY(
        gbti_forest_add_leaf_vector(&model->heap, &model->forest, node, leaf_size, source->error));
    for (uint32_t k = 0; k < leaf_size; k++) {
        model->forest.leaf_values[node->extra + k] = gbti_flat_extra(flat, given.extra, k);
    }
    return GBT_OK;
}

static gbt_status gbti_read_flat_forest(gbti_source *source, const gbti_flat *flat) {
    gbt_model *model = source->model;
    for (size_t t = 0; t < flat->header[GBTI_FLAT_TREES]; t++) {
        gbti_tree tree = gbti_flat_tree(flat, t);
        GBTI_TRY(
            gbti_forest_add_tree(&model->heap, &model->forest, tree.node_count, source->error));
        model->forest.trees[t] = tree;
        for (uint32_t id = 0; id < tree.node_count; id++) {
            GBTI_TRY(gbti_read_flat_node(source, flat, tree.first_node + id, tree.leaf_size));
        }
    }
    for (size_t round = 0; round < flat->header[GBTI_FLAT_ROUNDS]; round++) {
        GBTI_TRY(
            gbti_model_end_round(model, gbti_flat_round_start(flat, round + 1), source->error));
    }
    return GBT_OK;
}

/* Where a leaf's weight is not stored, it is the leaf's value. */
static gbt_status gbti_read_flat_statistics(gbti_source *source, const gbti_flat *flat) {
    gbti_forest *forest = &source->model->forest;
    const uint8_t *next = flat->sections[GBTI_SECTION_STATISTICS];
    const uint8_t *end = flat->sections[GBTI_SECTION_FEATURES];
    for (size_t t = 0; flat->header[GBTI_FLAT_STATISTICS] > 0 && t < forest->tree_count; t++) {
        for (uint32_t id = 0; id < forest->trees[t].node_count; id++) {
            size_t place = forest->trees[t].first_node + id;
            float values[] = {0, 0, forest->nodes[place].value};
            for (uint32_t i = 0; i < gbti_flat_statistics_of(&forest->nodes[place], id); i++) {
                if (next == end) {
                    return gbti_reject(source, (const char *)end, "the statistics end too soon");
                }
                values[i] = gbti_float_at(next);
                next += GBTI_WORD_SIZE;
            }
            gbti_node_stats stats = {values[1], values[0], values[2]};
            forest->stats[place] = stats;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_read_flat_linear(gbti_source *source, const gbti_flat *flat) {
    gbt_model *model = source->model;
    size_t count = gbti_coefficient_count(model);
    model->round_count = flat->header[GBTI_FLAT_ROUNDS];
    GBTI_TRY(GBTI_TAKE(&model->heap, model->coefficients, count, source->error));
    for (size_t i = 0; i < count; i++) {
        model->coefficients[i] = gbti_flat_extra(flat, 0, i);
    }
    return GBT_OK;
}

static bool gbti_frame_type_fits(uint8_t type, gbt_feature_kind kind) {
    if (kind == GBT_NUMERIC) {
        return type < GBTI_FRAME_CATEGORY;
    }
    return type == GBTI_FRAME_PLAIN ||
           (type >= GBTI_FRAME_FIRST_INTEGER && type <= GBTI_FRAME_LAST_INTEGER);
}

static gbt_status gbti_read_flat_features(gbti_source *source, const gbti_flat *flat,
                                          const char **texts) {
    gbti_draft_features draft = {NULL, NULL};
    GBTI_TRY(gbti_draft_begin(source, &draft));
    const char **names = texts + gbti_flat_first_name(flat);
    const char **categories = texts + gbti_flat_first_category(flat);
    for (size_t f = 0; f < flat->header[GBTI_FLAT_FEATURES]; f++) {
        const uint8_t *record = gbti_flat_feature_record(flat, f);
        gbt_feature *feature = &draft.features[f];
        feature->name = gbti_flat_is(flat, GBTI_FLAT_IS_NAMED) ? names[f] : NULL;
        feature->kind = gbti_flat_feature_kind(flat, f);
        feature->categories = categories;
        feature->category_count = gbti_word_at(record);
        categories += feature->category_count;
        draft.frame_types[f] = (uint8_t)(record[GBTI_WORD_SIZE] & ~GBTI_FLAT_CATEGORICAL);
        if (!gbti_frame_type_fits(draft.frame_types[f], feature->kind)) {
            return gbti_reject(source, (const char *)record, "feature %zu has an unknown type", f);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_read_flat_names(gbti_source *source, const gbti_flat *flat) {
    gbt_model *model = source->model;
    size_t count = (size_t)gbti_flat_first_category(flat) + flat->header[GBTI_FLAT_CATEGORIES];
    const char **texts = GBTI_SCRATCH(source, const char *, count);
    GBTI_TRY(source->status);
    for (size_t i = 0; i < count; i++) {
        texts[i] = i == 0 ? gbti_flat_text(flat, 0) : gbti_skip_texts(texts[i - 1], 1);
    }
    model->schema.classes = texts + GBTI_FLAT_FIRST_CLASS_TEXT;
    model->schema.class_count = flat->header[GBTI_FLAT_CLASSES];
    if (model->schema.class_count > 0 &&
        !gbti_classes_fit(&model->task, model->schema.class_count)) {
        return gbti_reject(source, texts[GBTI_FLAT_FIRST_CLASS_TEXT],
                           "the classes do not go with the outputs");
    }
    for (size_t i = (size_t)gbti_flat_first_attribute(flat); i < gbti_flat_first_name(flat);
         i += 2) {
        GBTI_TRY(gbti_model_set_attribute(model, texts[i], texts[i + 1], source->error));
    }
    if (gbti_flat_is(flat, GBTI_FLAT_IS_DESCRIBED)) {
        GBTI_TRY(gbti_read_flat_features(source, flat, texts));
    }
    return gbti_keep_schema(source);
}

static gbt_status gbti_read_flat(gbti_source *source) {
    gbti_flat flat;
    GBTI_TRY(
        gbti_open_flat(&flat, source->start, (size_t)(source->end - source->start), source->error));
    source->model->schema.feature_count = flat.header[GBTI_FLAT_FEATURES];
    source->model->parallel_trees = flat.header[GBTI_FLAT_PARALLEL_TREES];
    GBTI_TRY(gbti_read_flat_task(source, &flat));
    GBTI_TRY(gbti_read_flat_names(source, &flat));
    if (gbti_flat_is(&flat, GBTI_FLAT_IS_LINEAR)) {
        return gbti_read_flat_linear(source, &flat);
    }
    GBTI_TRY(gbti_read_flat_forest(source, &flat));
    return gbti_read_flat_statistics(source, &flat);
}

/* ======== formats/flat_write.c ======== */

/* Writing the flat format. */

typedef struct gbti_flat_writer {
    const gbt_model *model;
    gbti_sink *sink;
    uint32_t checksum;
    uint32_t header[GBTI_FLAT_HEADER_WORDS];
} gbti_flat_writer;

static void gbti_flat_put(gbti_flat_writer *writer, uint32_t value, uint32_t width) {
    for (uint32_t i = 0; i < width; i++) {
        uint8_t byte = (uint8_t)(value >> 8 * i);
        writer->checksum = gbti_crc32(writer->checksum, &byte, 1);
        gbti_put_byte(writer->sink, (char)byte);
    }
}

static void gbti_flat_put_word(gbti_flat_writer *writer, size_t value) {
    gbti_flat_put(writer, (uint32_t)value, GBTI_WORD_SIZE);
}

static void gbti_flat_put_float(gbti_flat_writer *writer, float value) {
    gbti_flat_put_word(writer, gbti_float_bits(value));
}

static void gbti_flat_put_text(gbti_flat_writer *writer, const char *text) {
    do {
        gbti_flat_put(writer, (unsigned char)*text, 1);
    } while (*text++);
}

/* How many pieces of `bits` bits a number needs. */
static uint32_t gbti_pieces_of(uint32_t value, uint32_t bits) {
    uint32_t pieces = 1;
    while (value >>= bits) {
        pieces++;
    }
    return pieces;
}

/* The word that opens a set, in whichever form is the shorter. */
static uint32_t gbti_flat_set_opening(const uint32_t *set) {
    uint32_t bit_bytes = 0;
    uint32_t gap_bytes = 0;
    for (uint32_t code = 0, last = 0; gbti_next_in_set(set, &code); last = code++) {
        bit_bytes = code / 8 + 1;
        gap_bytes += gbti_pieces_of(code - last, GBTI_GAP_BITS);
    }
    return gap_bytes < bit_bytes ? 2 * gap_bytes + GBTI_FLAT_SET_OF_GAPS : 2 * bit_bytes;
}

static void gbti_flat_put_set(gbti_flat_writer *writer, const uint32_t *set) {
    uint32_t opening = gbti_flat_set_opening(set);
    gbti_flat_put_word(writer, opening);
    if (!(opening & GBTI_FLAT_SET_OF_GAPS)) {
        for (uint32_t byte = 0; byte < opening / 2; byte++) {
            gbti_flat_put(writer, set[1 + byte / 4] >> byte % 4 * 8, 1);
        }
        return;
    }
    for (uint32_t code = 0, last = 0; gbti_next_in_set(set, &code); last = code++) {
        for (uint32_t piece = gbti_pieces_of(code - last, GBTI_GAP_BITS); piece-- > 0;) {
            uint32_t bits = (code - last) >> piece * GBTI_GAP_BITS;
            gbti_flat_put(writer, piece > 0 ? bits | GBTI_GAP_GOES_ON : bits & ~GBTI_GAP_GOES_ON,
                          1);
        }
    }
}

static size_t gbti_flat_extra_size(const gbti_forest *forest, const gbti_tree *tree,
                                   const gbti_node *node) {
    if (gbti_has_set(node)) {
        return GBTI_WORD_SIZE + gbti_flat_set_opening(forest->sets + node->extra) / 2;
    }
    return !node->left && tree->leaf_size > 1 ? (size_t)tree->leaf_size * GBTI_WORD_SIZE : 0;
}

static uint32_t gbti_flat_test_of(const gbti_node *node) {
    uint32_t test = node->left ? node->test : 0;
    return test << GBTI_FLAT_FLAG_BITS | test >> (32 - GBTI_FLAT_FLAG_BITS);
}

static void gbti_flat_put_nodes(gbti_flat_writer *writer) {
    const gbti_forest *forest = &writer->model->forest;
    size_t extra_bytes = 0;
    for (size_t t = 0; t < forest->tree_count; t++) {
        const gbti_tree *tree = &forest->trees[t];
        for (uint32_t id = 0; id < tree->node_count; id++) {
            const gbti_node *node = &forest->nodes[tree->first_node + id];
            size_t size = gbti_flat_extra_size(forest, tree, node);
            gbti_flat_put_word(writer, size > 0 ? extra_bytes : gbti_float_bits(node->value));
            gbti_flat_put(writer, node->left, writer->header[GBTI_FLAT_LEFT_WIDTH]);
            gbti_flat_put(writer, gbti_flat_test_of(node), writer->header[GBTI_FLAT_TEST_WIDTH]);
            extra_bytes += size;
        }
    }
}

static void gbti_flat_put_extras(gbti_flat_writer *writer) {
    const gbt_model *model = writer->model;
    const gbti_forest *forest = &model->forest;
    for (size_t i = 0; model->coefficients && i < gbti_coefficient_count(model); i++) {
        gbti_flat_put_float(writer, model->coefficients[i]);
    }
    for (size_t t = 0; t < forest->tree_count; t++) {
        const gbti_tree *tree = &forest->trees[t];
        for (uint32_t id = 0; id < tree->node_count; id++) {
            const gbti_node *node = &forest->nodes[tree->first_node + id];
            if (gbti_has_set(node)) {
                gbti_flat_put_set(writer, forest->sets + node->extra);
            }
            for (uint32_t k = 0; !node->left && tree->leaf_size > 1 && k < tree->leaf_size; k++) {
                gbti_flat_put_float(writer, forest->leaf_values[node->extra + k]);
            }
        }
    }
}

static void gbti_flat_put_statistics(gbti_flat_writer *writer) {
    const gbti_forest *forest = &writer->model->forest;
    for (size_t t = 0; writer->header[GBTI_FLAT_STATISTICS] > 0 && t < forest->tree_count; t++) {
        for (uint32_t id = 0; id < forest->trees[t].node_count; id++) {
            size_t place = forest->trees[t].first_node + id;
            const gbti_node_stats *stats = &forest->stats[place];
            const float values[] = {stats->cover, stats->gain, stats->weight};
            for (uint32_t i = 0; i < gbti_flat_statistics_of(&forest->nodes[place], id); i++) {
                gbti_flat_put_float(writer, values[i]);
            }
        }
    }
}

static void gbti_flat_put_features(gbti_flat_writer *writer) {
    const gbti_schema *schema = &writer->model->schema;
    for (size_t f = 0; schema->features && f < schema->feature_count; f++) {
        uint32_t kind = schema->features[f].kind == GBT_CATEGORICAL ? GBTI_FLAT_CATEGORICAL : 0;
        gbti_flat_put_word(writer, schema->features[f].category_count);
        gbti_flat_put(writer, kind | gbti_frame_type(schema, f), 1);
    }
}

static void gbti_flat_put_texts(gbti_flat_writer *writer, const char *settings) {
    const gbt_model *model = writer->model;
    const gbti_schema *schema = &model->schema;
    gbti_flat_put_text(writer, gbt_model_objective(model));
    gbti_flat_put_text(writer, settings);
    for (size_t i = 0; i < schema->class_count; i++) {
        gbti_flat_put_text(writer, schema->classes[i]);
    }
    for (size_t i = 0; i < model->attribute_count; i++) {
        gbti_flat_put_text(writer, model->attributes[i].name);
        gbti_flat_put_text(writer, model->attributes[i].value);
    }
    for (size_t f = 0; gbti_schema_is_named(schema) && f < schema->feature_count; f++) {
        gbti_flat_put_text(writer, schema->features[f].name);
    }
    for (size_t f = 0; schema->features && f < schema->feature_count; f++) {
        for (size_t code = 0; code < schema->features[f].category_count; code++) {
            gbti_flat_put_text(writer, schema->features[f].categories[code]);
        }
    }
}

/* Fills in the words of the header that the nodes decide. Returns the bytes of their extras. */
static uint64_t gbti_flat_survey_nodes(const gbti_forest *forest, uint32_t *header) {
    uint32_t lefts = 0;
    uint32_t tests = 0;
    uint32_t statistics = 0;
    bool has_statistics = false;
    uint64_t extra_bytes = 0;
    for (size_t t = 0; t < forest->tree_count; t++) {
        const gbti_tree *tree = &forest->trees[t];
        for (size_t i = tree->first_node; i < tree->first_node + tree->node_count; i++) {
            lefts |= forest->nodes[i].left;
            tests |= gbti_flat_test_of(&forest->nodes[i]);
            statistics +=
                gbti_flat_statistics_of(&forest->nodes[i], (uint32_t)(i - tree->first_node));
            has_statistics |= (gbti_float_bits(forest->stats[i].cover) |
                               gbti_float_bits(forest->stats[i].gain)) != 0;
            extra_bytes += gbti_flat_extra_size(forest, tree, &forest->nodes[i]);
        }
    }
    header[GBTI_FLAT_TREES] = (uint32_t)forest->tree_count;
    header[GBTI_FLAT_NODES] = (uint32_t)forest->node_count;
    header[GBTI_FLAT_LEFT_WIDTH] = gbti_pieces_of(lefts, 8);
    header[GBTI_FLAT_TEST_WIDTH] = gbti_pieces_of(tests, 8);
    header[GBTI_FLAT_STATISTICS] = has_statistics ? statistics : 0;
    return extra_bytes;
}

static void gbti_flat_survey_names(const gbt_model *model, uint32_t *header) {
    const gbti_schema *schema = &model->schema;
    header[GBTI_FLAT_FLAGS] |= schema->features ? GBTI_FLAT_IS_DESCRIBED : 0;
    header[GBTI_FLAT_FLAGS] |= gbti_schema_is_named(schema) ? GBTI_FLAT_IS_NAMED : 0;
    header[GBTI_FLAT_FEATURES] = (uint32_t)schema->feature_count;
    header[GBTI_FLAT_CLASSES] = (uint32_t)schema->class_count;
    header[GBTI_FLAT_ATTRIBUTES] = (uint32_t)model->attribute_count;
    header[GBTI_FLAT_CATEGORIES] = (uint32_t)gbti_count_categories(schema);
}

static gbt_status gbti_make_flat_header(const gbt_model *model, const char *settings,
                                        uint32_t *header, gbt_error *error) {
    header[GBTI_FLAT_MAGIC_WORD] = GBTI_FLAT_MAGIC;
    header[GBTI_FLAT_VERSION_WORD] = GBTI_FLAT_VERSION;
    header[GBTI_FLAT_FLAGS] = model->coefficients ? GBTI_FLAT_IS_LINEAR : 0;
    header[GBTI_FLAT_OUTPUTS] = model->task.outputs;
    header[GBTI_FLAT_ROUNDS] = (uint32_t)model->round_count;
    header[GBTI_FLAT_PARALLEL_TREES] = model->parallel_trees;
    gbti_flat_survey_names(model, header);
    uint64_t size = gbti_flat_survey_nodes(&model->forest, header);
    size += model->coefficients ? (uint64_t)gbti_coefficient_count(model) * GBTI_WORD_SIZE : 0;
    header[GBTI_FLAT_EXTRA_BYTES] = (uint32_t)size;

    gbti_sink texts = gbti_memory_sink(NULL, 0);
    gbti_flat_writer measurer = {model, &texts, 0, {0}};
    gbti_flat_put_texts(&measurer, settings);
    size += sizeof measurer.header + texts.size + GBTI_WORD_SIZE;
    for (int section = 0; section < GBTI_SECTION_TEXTS; section++) {
        size += section == GBTI_SECTION_EXTRAS ? 0 : gbti_flat_section_size(header, section);
    }
    header[GBTI_FLAT_SIZE] = (uint32_t)size;
    if (size > UINT32_MAX || header[GBTI_FLAT_LEFT_WIDTH] > GBTI_FLAT_MOST_LEFT_WIDTH) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "a flat model holds under 4 GiB, and under 2^24 nodes in a tree");
    }
    return GBT_OK;
}

static void gbti_spell_settings(gbti_sink *sink, const void *task) {
    gbti_emitter out = gbti_emitter_to(sink, false);
    gbti_write_settings(&out, NULL, (const gbti_task *)task);
}

static gbt_status gbti_write_flat(const gbt_model *model, gbti_sink *sink, gbti_heap *scratch,
                                  gbt_error *error) {
    const gbti_forest *forest = &model->forest;
    gbti_flat_writer writer = {model, sink, 0, {0}};
    const char *settings = gbti_spell(scratch, gbti_spell_settings, &model->task);
    if (!settings) {
        return gbti_out_of_memory(scratch, error);
    }
    GBTI_TRY(gbti_make_flat_header(model, settings, writer.header, error));
    for (int word = 0; word < GBTI_FLAT_HEADER_WORDS; word++) {
        gbti_flat_put_word(&writer, writer.header[word]);
    }
    for (uint32_t k = 0; k < model->task.outputs; k++) {
        gbti_flat_put_float(&writer, model->intercepts[k]);
        gbti_flat_put_float(&writer, model->base_scores[k]);
    }
    for (size_t round = 0; !model->coefficients && round < model->round_count; round++) {
        gbti_flat_put_word(&writer, model->round_ends[round]);
    }
    for (size_t t = 0; t < forest->tree_count; t++) {
        const gbti_tree *tree = &forest->trees[t];
        gbti_flat_put_word(&writer, tree->first_node + tree->node_count);
        gbti_flat_put_word(&writer, tree->leaf_size > 1 ? GBTI_FLAT_ALL_OUTPUTS : tree->output);
        gbti_flat_put_float(&writer, tree->weight);
    }
    gbti_flat_put_nodes(&writer);
    gbti_flat_put_extras(&writer);
    gbti_flat_put_statistics(&writer);
    gbti_flat_put_features(&writer);
    gbti_flat_put_texts(&writer, settings);
    gbti_flat_put_word(&writer, writer.checksum);
    return GBT_OK;
}

/* ======== formats/load.c ======== */

/* Loading a model from memory: telling its format, and naming what is not a model. */

static bool gbti_bytes_hold(gbti_bytes bytes, const char *text) {
    for (; bytes.length > 0; bytes.start++, bytes.length--) {
        if (gbti_starts_with(bytes, text)) {
            return true;
        }
    }
    return false;
}

/* XGBoost's first format opens with 136 bytes of numbers, and then names its objective and booster.
 */
static bool gbti_is_old_binary(gbti_bytes opening) {
    return gbti_starts_with(opening, "binf") || gbti_starts_with(opening, "CONFIG-offset:") ||
           (memchr(opening.start, '\0', opening.length) &&
            (gbti_bytes_hold(opening, "gbtree") || gbti_bytes_hold(opening, "gblinear") ||
             gbti_bytes_hold(opening, "dart")));
}

static bool gbti_is_dump(gbti_bytes opening) {
    return gbti_starts_with(opening, "booster[") || gbti_starts_with(opening, "0:[") ||
           gbti_starts_with(opening, "0:leaf") || gbti_starts_with(opening, "digraph") ||
           gbti_starts_with(opening, "bias:") || gbti_bytes_hold(opening, "{ \"nodeid\": 0") ||
           gbti_bytes_hold(opening, "{ \"bias\": [");
}

/* What to say of a file that people often take for a model, or null. */
static const char *gbti_name_stranger(gbti_bytes opening) {
    if (opening.length > 1 && opening.start[0] == '\x80' && opening.start[1] >= 2 &&
        opening.start[1] <= 5) {
        return "this is a Python pickle; load it in Python and call "
               "save_model(\"model.json\") on it";
    }
    if (gbti_starts_with(opening, "\x1f\x8b") || gbti_starts_with(opening, "PK\x03\x04")) {
        return "this is a compressed file; unpack it first";
    }
    if (gbti_is_dump(opening)) {
        return "this is a dump of XGBoost's trees, which lacks the intercept and the objective; "
               "use save_model(\"model.json\"), not dump_model";
    }
    return NULL;
}

static gbt_status gbti_read_document(gbti_source *source, gbti_bytes text,
                                     gbt_status (*step)(gbti_parser *)) {
    const gbti_value *root = NULL;
    GBTI_TRY(gbti_parse_document(source, text, step, &root));
    return gbti_read_xgboost(source, root);
}

static gbt_status gbti_read_by_content(gbti_source *source) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    gbti_bytes all = gbti_bytes_between(source->start, source->end);
    if (all.length >= GBTI_WORD_SIZE &&
        gbti_word_at((const uint8_t *)all.start) == GBTI_FLAT_MAGIC) {
        return gbti_read_flat(source);
    }
    size_t skipped = gbti_starts_with(all, byte_order_mark) ? strlen(byte_order_mark) : 0;
    gbti_bytes text =
        gbti_bytes_between(gbti_skip_space(all.start + skipped, source->end), source->end);
    gbti_bytes opening = {all.start, gbti_min(all.length, 256)};
    const char *stranger = gbti_name_stranger(opening);
    if (text.length == 0 || stranger) {
        return gbti_fail(source->error, GBT_ERROR_FORMAT, "%s",
                         stranger ? stranger : "the model is empty");
    }
    if (text.length > 1 && text.start[0] == '{' && text.start[1] &&
        strchr("LlIiU$#", text.start[1])) {
        return gbti_read_document(source, text, gbti_ubjson_step);
    }
    if (gbti_is_old_binary(opening)) {
        return gbti_fail(source->error, GBT_ERROR_FORMAT,
                         "this is XGBoost's old binary format; load it in XGBoost 3.0 or earlier "
                         "and call save_model(\"model.json\")");
    }
    if (text.start[0] == '{') {
        return gbti_read_document(source, text, gbti_json_step);
    }
    return gbti_reject(source, text.start, "this is not a model of XGBoost, LightGBM or gbt");
}

static void *gbti_allocate_within(void *heap, size_t size) {
    return gbti_alloc((gbti_heap *)heap, size, 1);
}

static void gbti_release_within(void *heap, void *memory, size_t size) {
    (void)size;
    gbti_free((gbti_heap *)heap, memory);
}

/* Fills a fresh model. The scratch memory comes out of its heap, so that one limit covers both. */
static gbt_status gbti_read_model(gbt_model *model, gbti_bytes bytes, gbt_error *error) {
    gbt_allocator within = {gbti_allocate_within, gbti_release_within, &model->heap, 0};
    gbti_source source = {
        bytes.start, bytes.start + bytes.length, model, gbti_heap_make(&within), GBT_OK, error};
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status = gbti_read_by_content(&source);
    gbti_restore_floats(mode);
    if (status == GBT_ERROR_MEMORY && model->heap.refused > 0) {
        gbti_out_of_memory(&model->heap, error);
    }
    gbti_heap_destroy(source.scratch);
    return status;
}

/* Hands a model that was read to the caller, or frees it. */
static gbt_model *gbti_finish_loading(gbt_model *model, gbt_status status, gbt_error *error) {
    if (status != GBT_OK || gbti_model_finish(model, error) != GBT_OK) {
        gbt_model_free(model);
        return NULL;
    }
    return model;
}

GBT_API gbt_model *gbt_model_load_memory(const void *bytes, size_t size,
                                         const gbt_allocator *allocator, gbt_error *error) {
    gbti_clear_error(error);
    if (gbti_require(bytes, "the model's bytes pointer", error) != GBT_OK) {
        return NULL;
    }
    gbti_bytes all = {(const char *)bytes, size};
    gbt_model *model = gbti_model_create(allocator, error);
    return model ? gbti_finish_loading(model, gbti_read_model(model, all, error), error) : NULL;
}

/* ======== formats/slice.c ======== */

/* gbt_model_copy: some of a model's rounds, with other attributes or without its statistics. */

static gbt_status gbti_apply_attribute(gbt_model *model, gbt_attribute attribute,
                                       gbt_error *error) {
    GBTI_TRY(gbti_require(attribute.name, "an attribute's name", error));
    if (gbti_same_text(attribute.name, GBTI_CLASSES_ATTRIBUTE) ||
        gbti_same_text(attribute.name, GBTI_NAMES_ATTRIBUTE)) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the attribute \"%s\" is kept for model files",
                         attribute.name);
    }
    if (attribute.value) {
        return gbti_model_set_attribute(model, attribute.name, attribute.value, error);
    }
    gbti_model_remove_attribute(model, attribute.name);
    return GBT_OK;
}

static gbt_status gbti_copy_chosen_rounds(gbt_model *copy, const gbt_model *model,
                                          const gbt_copy_options *options, gbt_error *error) {
    gbti_request request;
    memset(&request, 0, sizeof request);
    request.options.first_round = options->first_round;
    request.options.end_round = options->end_round;
    GBTI_TRY(gbti_request_rounds(model, &request, error));
    size_t end = options->end_round ? options->end_round : model->round_count;
    if (model->coefficients) {
        copy->round_count = model->round_count;
        return GBT_OK;
    }
    if (end - options->first_round < model->round_count) {
        gbti_drop_run_attributes(copy);
        gbti_drop_attributes(copy, GBTI_HISTORY_PREFIX);
    }
    return gbti_model_copy_rounds(copy, model, options->first_round, end, error);
}

static gbt_status gbti_fill_copy(gbt_model *copy, const gbt_model *model,
                                 const gbt_copy_options *options, gbt_error *error) {
    GBTI_TRY(gbti_require_loaded(model, error));
    GBTI_TRY(gbti_model_copy_head(copy, model, error));
    GBTI_TRY(gbti_copy_chosen_rounds(copy, model, options, error));
    if (options->without_statistics && copy->forest.node_count > 0) {
        memset(copy->forest.stats, 0, copy->forest.node_count * sizeof *copy->forest.stats);
    }
    for (size_t i = 0; i < options->attribute_count; i++) {
        GBTI_TRY(gbti_require(options->attributes, "the attributes pointer", error));
        GBTI_TRY(gbti_apply_attribute(copy, options->attributes[i], error));
    }
    return GBT_OK;
}

GBT_API gbt_model *gbt_model_copy(const gbt_model *model, const gbt_copy_options *options,
                                  gbt_error *error) {
    gbt_copy_options defaults;
    memset(&defaults, 0, sizeof defaults);
    options = options ? options : &defaults;
    gbti_clear_error(error);
    gbt_model *copy = gbti_model_create(options->allocator, error);
    return copy ? gbti_finish_loading(copy, gbti_fill_copy(copy, model, options, error), error)
                : NULL;
}

GBT_API size_t gbt_model_best_rounds(const gbt_model *model) {
    const char *text = gbt_model_attribute(model, "best_iteration");
    size_t rounds = gbt_model_round_count(model);
    int64_t best = 0;
    bool valid = text && *text && gbti_parse_integer(text, strlen(text), &best) == strlen(text);
    return valid && (uint64_t)best < rounds && !gbt_model_is_linear(model) ? (size_t)best + 1
                                                                           : rounds;
}

/* ======== formats/save.c ======== */

/* Saving a model to memory, in any format. */

static gbt_status gbti_write_model(const gbt_model *model, gbt_format format, gbti_sink *sink,
                                   gbti_heap *scratch, gbt_error *error) {
    gbti_emitter out = gbti_emitter_to(sink, format == GBT_FORMAT_UBJSON);
    out.scratch = scratch;
    out.error = error;
    switch (format) {
    case GBT_FORMAT_JSON:
    case GBT_FORMAT_UBJSON:
        return gbti_write_xgboost(&out, model);
    case GBT_FORMAT_FLAT:
        return gbti_write_flat(model, sink, scratch, error);
    default:
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the format is not a gbt_format");
    }
}

GBT_API gbt_status gbt_model_save_memory(const gbt_model *model, gbt_format format, void *out,
                                         size_t capacity, size_t *size, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require(size, "the size pointer", error));
    *size = 0;
    GBTI_TRY(gbti_require_loaded(model, error));
    gbti_sink sink = gbti_memory_sink(out, capacity);
    gbti_heap scratch = gbti_heap_make(&model->heap.allocator);
    gbt_status status = gbti_write_model(model, format, &sink, &scratch, error);
    gbti_heap_destroy(scratch);
    GBTI_TRY(status);
    return gbti_finish_memory_sink(&sink, size, error);
}

/* ======== formats/files.c ======== */

/* Loading a model from a file, and saving one so that no failure can harm the file it replaces. */

#include <errno.h>
#include <stdio.h>

#define GBTI_FILE_BUFFER 65536
#define GBTI_MOST_UNFINISHED_FILES 1000

/* What ISO C leaves open: whether renaming replaces, and when data reaches the disk. */
#if defined(_WIN32)
#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>

GBTI_EXTERN __declspec(dllimport) int __stdcall MoveFileExA(const char *, const char *,
                                                            unsigned long);

static FILE *gbti_create_file(const char *path, const char *replaced) {
    (void)replaced;
    int descriptor = _open(path, _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY, _S_IREAD | _S_IWRITE);
    return descriptor >= 0 ? _fdopen(descriptor, "wb") : NULL;
}

static bool gbti_replace_file(const char *from, const char *to) {
    const unsigned long replace_existing = 1;
    const unsigned long write_through = 8;
    errno = EACCES;
    return MoveFileExA(from, to, replace_existing | write_through) != 0;
}

#elif defined(__unix__) || defined(__APPLE__)
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A private model stays private. A file system without permissions is no reason to fail. */
static FILE *gbti_create_file(const char *path, const char *replaced) {
    FILE *file = fopen(path, "wbx");
    struct stat old;
    if (file && stat(replaced, &old) == 0) {
        chmod(path, old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
    }
    return file;
}

/* A network disk may report that it is full only now. */
static bool gbti_replace_file(const char *from, const char *to) {
    int descriptor = open(from, O_RDONLY);
    bool stored = descriptor < 0 || fsync(descriptor) == 0 || errno == EINVAL;
    if (descriptor >= 0) {
        close(descriptor);
    }
    return stored && rename(from, to) == 0;
}

#else

static FILE *gbti_create_file(const char *path, const char *replaced) {
    (void)replaced;
    return fopen(path, "wbx");
}

static bool gbti_replace_file(const char *from, const char *to) {
    return rename(from, to) == 0;
}

#endif

/* The end of a long path says the most, and leaves room for the cause. */
static const char *gbti_path_tail(const char *path) {
    const size_t longest = 70;
    size_t length = strlen(path);
    return length > longest ? path + length - longest : path;
}

static gbt_status gbti_fail_on_file(const char *verb, const char *path, int code,
                                    gbt_error *error) {
    const char *tail = gbti_path_tail(path);
    return gbti_fail(error, GBT_ERROR_IO, "cannot %s %s%s: %s", verb, tail == path ? "" : "...",
                     tail, strerror(code));
}

/* Reads to the end, since a pipe has no size to ask for. */
static gbt_status gbti_read_stream(FILE *file, gbti_heap *heap, char **bytes, size_t *size,
                                   gbt_error *error) {
    size_t room = GBTI_TUNED(4096, 16);
    GBTI_TRY(GBTI_RESERVE(heap, *bytes, room, error));
    *size = fread(*bytes, 1, room, file);
    long length = 0;
    if (*size == room && ftell(file) >= 0 && fseek(file, 0, SEEK_END) == 0) {
        length = ftell(file);
        fseek(file, (long)*size, SEEK_SET);
    }
    while (*size == room) {
        room = length > 0 && (size_t)length >= room ? (size_t)length + 1 : 2 * room;
        GBTI_TRY(GBTI_RESERVE(heap, *bytes, room, error));
        *size += fread(*bytes + *size, 1, room - *size, file);
    }
    return GBT_OK;
}

static gbt_status gbti_read_model_file(gbt_model *model, const char *path, gbt_error *error) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        return gbti_fail_on_file("open", path, errno, error);
    }
    char *bytes = NULL;
    size_t size = 0;
    gbt_status status = gbti_read_stream(file, &model->heap, &bytes, &size, error);
    if (status == GBT_OK && ferror(file)) {
        status = gbti_fail_on_file("read", path, errno, error);
    }
    fclose(file);
    GBTI_TRY(status);
    status = gbti_read_model(model, gbti_bytes_between(bytes, bytes + size), error);
    gbti_free(&model->heap, bytes);
    return status;
}

GBT_API gbt_model *gbt_model_load(const char *path, const gbt_allocator *allocator,
                                  gbt_error *error) {
    gbti_clear_error(error);
    if (gbti_require(path, "the path", error) != GBT_OK) {
        return NULL;
    }
    gbt_model *model = gbti_model_create(allocator, error);
    if (model) {
        model = gbti_finish_loading(model, gbti_read_model_file(model, path, error), error);
    }
    if (!model && error && error->status != GBT_ERROR_IO && error->status != GBT_ERROR_MEMORY) {
        gbt_error cause = *error;
        const char *tail = gbti_path_tail(path);
        gbti_fail(error, cause.status, "%s%s: %s", tail == path ? "" : "...", tail, cause.message);
    }
    return model;
}

static bool gbti_has_extension(const char *path, const char *extension) {
    size_t length = strlen(path);
    size_t wanted = strlen(extension);
    for (size_t i = 1; i <= wanted; i++) {
        if (i > length || (path[length - i] | ' ') != extension[wanted - i]) {
            return false;
        }
    }
    return true;
}

GBT_API gbt_status gbt_format_of_path(const char *path, gbt_format *format, gbt_error *error) {
    static const char *const extensions[] = {".json", ".ubj", ".gbt"};
    gbti_clear_error(error);
    GBTI_TRY(gbti_require(path, "the path", error));
    GBTI_TRY(gbti_require(format, "the format pointer", error));
    for (size_t i = 0; i < GBTI_COUNT_OF(extensions); i++) {
        if (gbti_has_extension(path, extensions[i])) {
            *format = (gbt_format)i;
            return GBT_OK;
        }
    }
    return gbti_fail(error, GBT_ERROR_ARGUMENT,
                     "\"%s\" names no format of models: end it in .json, .ubj or .gbt",
                     gbti_path_tail(path));
}

typedef struct gbti_output_file {
    FILE *file;
    int failure; /* the errno of the first call that failed */
} gbti_output_file;

static void gbti_note_failure(gbti_output_file *output, bool succeeded) {
    if (!succeeded && output->failure == 0) {
        output->failure = errno ? errno : EIO;
    }
}

static void gbti_drain_to_file(gbti_sink *sink) {
    gbti_output_file *output = (gbti_output_file *)sink->context;
    if (output->failure == 0) {
        gbti_note_failure(output, fwrite(sink->buffer, 1, sink->used, output->file) == sink->used);
    }
    sink->used = 0;
}

/* Beside `path`, since a rename cannot leave its file system, and under a name that is not taken by
 * another saver or by one that was killed. */
static FILE *gbti_create_unfinished(const char *path, char *name, size_t name_size) {
    size_t length = strlen(path);
    memcpy(name, path, length + 1);
    FILE *file = NULL;
    errno = EEXIST;
    for (int i = 0; !file && errno == EEXIST && i < GBTI_MOST_UNFINISHED_FILES; i++) {
        gbti_format(name + length, name_size - length, ".%d.tmp", i);
        file = gbti_create_file(name, path);
    }
    return file;
}

static gbt_status gbti_write_model_file(const gbt_model *model, gbt_format format, const char *path,
                                        gbti_heap *scratch, gbt_error *error) {
    size_t name_size = strlen(path) + sizeof ".999.tmp";
    char *name = GBTI_NEW(scratch, char, name_size);
    char *buffer = name ? GBTI_NEW(scratch, char, GBTI_FILE_BUFFER) : NULL;
    if (!buffer) {
        return gbti_out_of_memory(scratch, error);
    }
    gbti_output_file output = {gbti_create_unfinished(path, name, name_size), 0};
    if (!output.file) {
        return gbti_fail_on_file("write", path, errno, error);
    }
    gbti_sink sink = gbti_memory_sink(buffer, GBTI_FILE_BUFFER);
    sink.drain = gbti_drain_to_file;
    sink.context = &output;
    gbt_status status = gbti_write_model(model, format, &sink, scratch, error);
    gbti_drain_to_file(&sink);
    gbti_note_failure(&output, fclose(output.file) == 0);
    if (status == GBT_OK && output.failure == 0) {
        gbti_note_failure(&output, gbti_replace_file(name, path));
    }
    if (status == GBT_OK && output.failure != 0) {
        status = gbti_fail_on_file("write", path, output.failure, error);
    }
    if (status != GBT_OK) {
        remove(name);
    }
    return status;
}

GBT_API gbt_status gbt_model_save(const gbt_model *model, const char *path, gbt_error *error) {
    gbt_format format = GBT_FORMAT_JSON;
    GBTI_TRY(gbt_format_of_path(path, &format, error));
    GBTI_TRY(gbti_require_loaded(model, error));
    gbti_heap scratch = gbti_heap_make(&model->heap.allocator);
    gbt_status status = gbti_write_model_file(model, format, path, &scratch, error);
    gbti_heap_destroy(scratch);
    return status;
}

/* ======== formats/dump_parts.c ======== */

/* The pieces that the three forms of a dump are made of. */

typedef struct gbti_dump {
    const gbt_model *model;
    size_t tree;
    gbt_dump_options options;
    gbti_sink *sink;
} gbti_dump;

/* For the layout and its whole numbers; a name or a float has a function of its own. */
GBTI_PRINTF_LIKE(2, 3)
static void gbti_dump_format(const gbti_dump *dump, const char *format, ...) {
    char text[160];
    va_list values;
    va_start(values, format);
    gbti_format_list(text, sizeof text, format, &values);
    va_end(values);
    gbti_put_text(dump->sink, text);
}

static void gbti_dump_repeated(const gbti_dump *dump, const char *text, size_t count) {
    for (size_t i = 0; i < count; i++) {
        gbti_put_text(dump->sink, text);
    }
}

/* JSON has no infinity, but its readers take a number that is too large for one. */
static void gbti_dump_float(const gbti_dump *dump, const char *before, float value) {
    char text[GBT_FLOAT_TEXT_SIZE];
    gbti_write_float(text, value);
    const char *spelling = text;
    if (dump->options.form == GBT_DUMP_JSON && !gbti_is_finite(value)) {
        spelling = gbti_is_missing(value) ? "null" : value < 0 ? "-1e999" : "1e999";
    }
    gbti_put_text(dump->sink, before);
    gbti_put_text(dump->sink, spelling);
}

static void gbti_dump_floats(const gbti_dump *dump, const float *values, size_t count,
                             const char *between) {
    for (size_t i = 0; i < count; i++) {
        gbti_dump_float(dump, i > 0 ? between : "", values[i]);
    }
}

static bool gbti_starts_with_control_code(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    return bytes[0] < ' ' || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

/* Writes the first character of a name so that it stays text, and returns how many bytes it has.
 * Graphviz reads entities even in a plain label. */
static size_t gbti_dump_character(const gbti_dump *dump, const char *text) {
    char spelling[GBTI_UNICODE_ESCAPE_LENGTH + 1];
    size_t length = gbti_escape(text, spelling);
    gbt_dump_form form = dump->options.form;
    const char *shown = spelling;
    bool malformed = gbti_utf8_length(text, length) == 0;
    bool control = gbti_starts_with_control_code(text);
    if (form != GBT_DUMP_JSON && (malformed || control)) {
        shown = "?";
    } else if (control && spelling[0] != '\\') {
        /* JSON would let these stand, but a terminal may be reading. */
        gbti_spell_byte("\\u00", (unsigned char)text[length - 1], spelling);
    } else if (form == GBT_DUMP_DOT && text[0] == '&') {
        shown = "&amp;";
    } else if (form == GBT_DUMP_TEXT && spelling[0] == '\\') {
        shown = spelling + 1;
    }
    gbti_put_text(dump->sink, shown);
    return length;
}

static void gbti_dump_feature(const gbti_dump *dump, size_t feature) {
    const char *name = gbt_model_feature(dump->model, feature).name;
    if (!name) {
        gbti_dump_format(dump, "f%zu", feature);
    }
    while (name && *name) {
        name += gbti_dump_character(dump, name);
    }
}

static void gbti_dump_categories(const gbti_dump *dump, const gbt_node *node, const char *between) {
    const char *before = "";
    for (size_t code = 0; code < 32 * node->category_words; code++) {
        if (gbti_has_bit(node->categories, code)) {
            gbti_dump_format(dump, "%s%zu", before, code);
            before = between;
        }
    }
}

/* "age<30" or "colour:{0,2}". */
static void gbti_dump_test(const gbti_dump *dump, const gbt_node *node) {
    gbti_dump_feature(dump, node->feature);
    if (node->categories) {
        gbti_put_text(dump->sink, ":{");
        gbti_dump_categories(dump, node, ",");
        gbti_put_text(dump->sink, "}");
    } else {
        gbti_dump_float(dump, "<", node->threshold);
    }
}

static void gbti_dump_leaf(const gbti_dump *dump, const gbt_node *node) {
    size_t size = gbt_model_tree(dump->model, dump->tree).leaf_size;
    gbti_put_text(dump->sink, size > 1 ? "[" : "");
    gbti_dump_floats(dump, node->values, size, ", ");
    gbti_put_text(dump->sink, size > 1 ? "]" : "");
}

static void gbti_dump_stats(const gbti_dump *dump, const gbt_node *node, const char *before_gain,
                            const char *before_cover) {
    if (dump->options.with_stats) {
        if (node->left) {
            gbti_dump_float(dump, before_gain, node->gain);
        }
        gbti_dump_float(dump, before_cover, node->cover);
    }
}

/* ======== formats/dump.c ======== */

/* A tree as text, JSON or Graphviz, laid out as XGBoost does it. */

typedef struct gbti_dump_place {
    size_t index, depth;
} gbti_dump_place;

/* Where a row goes if the test as written holds, if it fails, and if the value is missing. */
typedef struct gbti_branches {
    size_t yes, no, missing;
} gbti_branches;

static gbti_branches gbti_branches_of(const gbt_node *node) {
    gbti_branches branches = {node->categories ? node->right : node->left,
                              node->categories ? node->left : node->right,
                              node->missing_left ? node->left : node->right};
    return branches;
}

static void gbti_dump_text_node(const gbti_dump *dump, const gbt_node *node, gbti_dump_place at) {
    gbti_dump_repeated(dump, "\t", at.depth);
    gbti_dump_format(dump, "%zu:%s", at.index, node->left ? "[" : "leaf=");
    if (node->left) {
        gbti_branches to = gbti_branches_of(node);
        gbti_dump_test(dump, node);
        gbti_dump_format(dump, "] yes=%zu,no=%zu,missing=%zu", to.yes, to.no, to.missing);
    } else {
        gbti_dump_leaf(dump, node);
    }
    gbti_dump_stats(dump, node, ",gain=", ",cover=");
    gbti_put_text(dump->sink, "\n");
}

static void gbti_dump_json_split(const gbti_dump *dump, const gbt_node *node, size_t depth) {
    gbti_dump_format(dump, "\"depth\": %zu, \"split\": \"", depth);
    gbti_dump_feature(dump, node->feature);
    gbti_put_text(dump->sink, "\", \"split_condition\": ");
    if (node->categories) {
        gbti_put_text(dump->sink, "[");
        gbti_dump_categories(dump, node, ", ");
        gbti_put_text(dump->sink, "]");
    } else {
        gbti_dump_float(dump, "", node->threshold);
    }
    gbti_branches to = gbti_branches_of(node);
    gbti_dump_format(dump, ", \"yes\": %zu, \"no\": %zu, \"missing\": %zu ", to.yes, to.no,
                     to.missing);
}

/* A leaf also closes the splits that end with it: those down from `next_depth`. */
static void gbti_dump_json_node(const gbti_dump *dump, const gbt_node *node, gbti_dump_place at,
                                size_t next_depth) {
    gbti_dump_repeated(dump, "  ", at.depth + 1);
    gbti_dump_format(dump, "{ \"nodeid\": %zu, ", at.index);
    if (node->left) {
        gbti_dump_json_split(dump, node, at.depth);
        gbti_dump_stats(dump, node, ", \"gain\": ", ", \"cover\": ");
        gbti_put_text(dump->sink, ", \"children\": [\n");
        return;
    }
    gbti_put_text(dump->sink, "\"leaf\": ");
    gbti_dump_leaf(dump, node);
    gbti_dump_stats(dump, node, "", " , \"cover\": ");
    gbti_put_text(dump->sink, " }");
    for (size_t depth = at.depth; depth > next_depth; depth--) {
        gbti_put_text(dump->sink, "\n");
        gbti_dump_repeated(dump, "  ", depth);
        gbti_put_text(dump->sink, "]}");
    }
    gbti_put_text(dump->sink, next_depth > 0 ? ", \n" : "");
}

static void gbti_dump_dot_edge(const gbti_dump *dump, size_t from, size_t to, gbti_branches ways) {
    gbti_dump_format(dump, "    %zu -> %zu [label=\"%s%s\" color=\"%s\"]", from, to,
                     to == ways.yes ? "yes" : "no", to == ways.missing ? ", missing" : "",
                     to == ways.missing ? "#0000FF" : "#FF0000");
    gbti_put_text(dump->sink, "\n");
}

static void gbti_dump_dot_node(const gbti_dump *dump, const gbt_node *node, size_t index) {
    gbti_put_text(dump->sink, "\n");
    gbti_dump_format(dump, "    %zu [ label=\"%s", index, node->left ? "" : "leaf=");
    if (node->left) {
        gbti_dump_test(dump, node);
    } else {
        gbti_dump_leaf(dump, node);
    }
    gbti_dump_stats(dump, node, "\ngain=", "\ncover=");
    gbti_put_text(dump->sink, "\" ]\n");
    if (node->left) {
        gbti_dump_dot_edge(dump, index, node->left, gbti_branches_of(node));
        gbti_dump_dot_edge(dump, index, node->right, gbti_branches_of(node));
    }
}

/* Parents first and left before right. `waiting` has a place for each level of the tree. */
static void gbti_dump_nodes(const gbti_dump *dump, gbti_dump_place *waiting) {
    const gbti_dump_place root = {0, 0};
    waiting[0] = root;
    for (size_t count = 1; count > 0;) {
        gbti_dump_place at = waiting[--count];
        gbt_node node = gbt_model_node(dump->model, dump->tree, at.index);
        if (node.left) {
            gbti_dump_place left = {node.left, at.depth + 1};
            gbti_dump_place right = {node.right, at.depth + 1};
            waiting[count++] = right;
            waiting[count++] = left;
        }
        if (dump->options.form == GBT_DUMP_TEXT) {
            gbti_dump_text_node(dump, &node, at);
        } else if (dump->options.form == GBT_DUMP_JSON) {
            gbti_dump_json_node(dump, &node, at, count > 0 ? waiting[count - 1].depth : 0);
        } else {
            gbti_dump_dot_node(dump, &node, at.index);
        }
    }
}

static gbt_status gbti_dump_tree(const gbti_dump *dump, gbt_error *error) {
    gbti_heap heap = gbti_heap_make(&dump->model->heap.allocator);
    gbti_dump_place *waiting = NULL;
    GBTI_TRY(GBTI_TAKE(&heap, waiting, gbt_model_tree(dump->model, dump->tree).depth + 1, error));
    bool dot = dump->options.form == GBT_DUMP_DOT;
    gbti_put_text(dump->sink, dot ? "digraph {\n    graph [ rankdir=TB ]\n" : "");
    gbti_dump_nodes(dump, waiting);
    gbti_put_text(dump->sink, dot ? "}" : "");
    gbti_heap_destroy(heap);
    return GBT_OK;
}

static gbt_status gbti_dump_linear(const gbti_dump *dump, gbt_error *error) {
    if (dump->options.form == GBT_DUMP_DOT) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "a linear model has no graph; dump it as text or JSON");
    }
    const gbt_model *model = dump->model;
    size_t weights = gbt_model_feature_count(model) * model->task.outputs;
    bool json = dump->options.form == GBT_DUMP_JSON;
    const char *between = json ? ",\n      " : "\n";
    gbti_put_text(dump->sink, json ? "  { \"bias\": [\n      " : "bias:\n");
    gbti_dump_floats(dump, model->coefficients + weights, model->task.outputs, between);
    gbti_put_text(dump->sink, json ? "\n    ],\n    \"weight\": [\n      " : "\nweight:\n");
    gbti_dump_floats(dump, model->coefficients, weights, between);
    gbti_put_text(dump->sink, json ? "\n    ]\n  }" : "\n");
    return GBT_OK;
}

GBT_API gbt_status gbt_model_dump(const gbt_model *model, size_t tree,
                                  const gbt_dump_options *options, char *out, size_t capacity,
                                  size_t *size, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require(size, "the size pointer", error));
    *size = 0;
    GBTI_TRY(gbti_require_loaded(model, error));
    const gbt_dump_options defaults = {GBT_DUMP_TEXT, 0};
    gbti_sink sink = gbti_memory_sink(out, capacity);
    gbti_dump dump = {model, tree, options ? *options : defaults, &sink};
    if ((unsigned)dump.options.form > GBT_DUMP_DOT) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "%d is no form of dump",
                         (int)dump.options.form);
    }
    size_t trees = model->coefficients ? 1 : gbt_model_tree_count(model);
    if (tree >= trees) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "there is no tree %zu: the model has %zu", tree,
                         trees);
    }
    GBTI_TRY(model->coefficients ? gbti_dump_linear(&dump, error) : gbti_dump_tree(&dump, error));
    gbti_put_byte(&sink, '\0');
    return gbti_finish_memory_sink(&sink, size, error);
}

/* ======== cpu/vector_maths.c ======== */

/* Exponentials of eight floats at a time, with the very bits of rules/maths.h. */

#ifdef GBTI_HAS_AVX2

#define GBTI_FLOAT_LANES 8

GBTI_AVX2 static inline __m256d gbti_mul_add_x4(__m256d a, __m256d b, double c) {
    return _mm256_add_pd(_mm256_mul_pd(a, b), _mm256_set1_pd(c));
}

GBTI_AVX2 static inline __m128 gbti_expf_in_range_x4(__m128 values) {
    const __m256d rounder = _mm256_set1_pd(0x1.8p52);
    __m256d x = _mm256_cvtps_pd(values);
    __m256d shifted = _mm256_add_pd(_mm256_mul_pd(x, _mm256_set1_pd(GBTI_LOG2_E)), rounder);
    __m256d k = _mm256_round_pd(_mm256_mul_pd(x, _mm256_set1_pd(GBTI_LOG2_E)),
                                _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
    __m256d r = _mm256_sub_pd(x, _mm256_mul_pd(k, _mm256_set1_pd(GBTI_LN2)));
    __m256d square = _mm256_mul_pd(r, r);
    __m256d even = gbti_mul_add_x4(square, _mm256_set1_pd(1.0 / 40320), 1.0 / 720);
    __m256d odd = gbti_mul_add_x4(square, _mm256_set1_pd(1.0 / 362880), 1.0 / 5040);
    even = gbti_mul_add_x4(square, even, 1.0 / 24);
    odd = gbti_mul_add_x4(square, odd, 1.0 / 120);
    even = gbti_mul_add_x4(square, even, 1.0 / 2);
    odd = gbti_mul_add_x4(square, odd, 1.0 / 6);
    even = gbti_mul_add_x4(square, even, 1);
    odd = gbti_mul_add_x4(square, odd, 1);
    __m256i exponent = _mm256_add_epi64(_mm256_castpd_si256(shifted), _mm256_set1_epi64x(1023));
    __m256d power = _mm256_castsi256_pd(_mm256_slli_epi64(exponent, 52));
    return _mm256_cvtpd_ps(_mm256_mul_pd(_mm256_add_pd(_mm256_mul_pd(r, odd), even), power));
}

/* The limit comes first, since min and max give their second operand if it is NaN. */
GBTI_AVX2 static inline __m256 gbti_at_leastf_x8(__m256 values, float floor) {
    return _mm256_max_ps(_mm256_set1_ps(floor), values);
}

GBTI_AVX2 static inline __m256 gbti_at_mostf_x8(__m256 values, float ceiling) {
    return _mm256_min_ps(_mm256_set1_ps(ceiling), values);
}

GBTI_AVX2 static inline __m256 gbti_expf_x8(__m256 values) {
    __m256 x = gbti_at_mostf_x8(gbti_at_leastf_x8(values, GBTI_EXPF_LOWEST), GBTI_EXPF_HIGHEST);
    return _mm256_set_m128(gbti_expf_in_range_x4(_mm256_extractf128_ps(x, 1)),
                           gbti_expf_in_range_x4(_mm256_castps256_ps128(x)));
}

GBTI_AVX2 static inline __m256 gbti_sigmoidf_x8(__m256 x) {
    const __m256 one = _mm256_set1_ps(1);
    __m256 negated = _mm256_sub_ps(_mm256_setzero_ps(), x);
    __m256 odds = gbti_expf_x8(gbti_at_mostf_x8(negated, GBTI_SIGMOID_LIMIT));
    return _mm256_div_ps(one, _mm256_add_ps(odds, one));
}

/* One output's margins of eight rows. */
GBTI_AVX2 static inline __m256 gbti_load_strided_x8(const float *first, size_t stride) {
    return _mm256_setr_ps(first[0], first[stride], first[2 * stride], first[3 * stride],
                          first[4 * stride], first[5 * stride], first[6 * stride],
                          first[7 * stride]);
}

/* gbti_softmax of eight rows, but for the division: class i's odds go to the eight floats from
 * odds[i * stride] on, and the rows' totals are returned. */
GBTI_AVX2 static inline __m256 gbti_softmax_odds_x8(const float *margins, size_t classes,
                                                    float *odds, size_t stride) {
    __m256 largest = gbti_load_strided_x8(margins, classes);
    for (size_t i = 0; i < classes; i++) {
        __m256 column = gbti_load_strided_x8(margins + i, classes);
        _mm256_storeu_ps(odds + i * stride, column);
        largest = _mm256_max_ps(column, largest);
    }
    __m256d low = _mm256_setzero_pd();
    __m256d high = _mm256_setzero_pd();
    for (size_t i = 0; i < classes; i++) {
        __m256 column = gbti_expf_x8(_mm256_sub_ps(_mm256_loadu_ps(odds + i * stride), largest));
        _mm256_storeu_ps(odds + i * stride, column);
        low = _mm256_add_pd(low, _mm256_cvtps_pd(_mm256_castps256_ps128(column)));
        high = _mm256_add_pd(high, _mm256_cvtps_pd(_mm256_extractf128_ps(column, 1)));
    }
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
}

#endif

/* ======== cpu/sum_terms.c ======== */

/* The parallel loop that ends in two exact totals. */

/* About as many outputs of rows as are worth waking a thread for. */
#define GBTI_OUTPUTS_PER_RANGE GBTI_TUNED(8192, 48)

/* A multiple of eight, so that only the last range leaves rows to scalar code. */
static size_t gbti_rows_per_range(const gbti_task *task) {
    return gbti_divide_up(GBTI_OUTPUTS_PER_RANGE, (size_t)task->outputs * 8) * 8;
}

typedef struct gbti_term_sums {
    gbti_sum loss, weight;
} gbti_term_sums;

/* Writes the terms of `count` items, from `first` on. */
typedef void (*gbti_terms_job)(const void *context, size_t first, size_t count, gbti_terms *out);

typedef struct gbti_summing {
    gbti_terms_job job;
    const void *context;
    gbti_term_sums *sums; /* per worker */
} gbti_summing;

/* Where a term is added depends on its value, which would stall the making of the next one. So a
 * batch is made first. */
#define GBTI_TERMS_PER_BATCH 128

static void gbti_sum_range(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_summing *summing = (const gbti_summing *)context;
    gbti_term_sums *sums = &summing->sums[worker];
    gbti_terms batch[GBTI_TERMS_PER_BATCH];
    size_t unit_weights = 0;
    for (size_t first = begin; first < end; first += GBTI_TERMS_PER_BATCH) {
        size_t count = gbti_min(end - first, GBTI_TERMS_PER_BATCH);
        summing->job(summing->context, first, count, batch);
        for (size_t i = 0; i < count; i++) {
            gbti_sum_add(&sums->loss, batch[i].loss);
            if (batch[i].weight == 1) {
                unit_weights++;
            } else {
                gbti_sum_add(&sums->weight, batch[i].weight);
            }
        }
    }
    gbti_sum_add(&sums->weight, (double)unit_weights);
}

static gbt_status gbti_sum_terms(const gbti_host *host, size_t count, size_t grain,
                                 gbti_terms_job job, const void *context, gbti_terms *totals,
                                 gbt_error *error) {
    size_t workers = gbti_worker_count(&host->pool, count, grain);
    gbti_term_sums *sums = NULL;
    GBTI_TRY(GBTI_TAKE(host->heap, sums, workers, error));
    gbti_summing summing = {job, context, sums};
    gbti_parallel_for(&host->pool, count, grain, gbti_sum_range, &summing);
    for (size_t worker = 1; worker < workers; worker++) {
        gbti_sum_merge(&sums->loss, &sums[worker].loss);
        gbti_sum_merge(&sums->weight, &sums[worker].weight);
    }
    totals->loss = gbti_sum_value(&sums->loss);
    totals->weight = gbti_sum_value(&sums->weight);
    gbti_free(host->heap, sums);
    return GBT_OK;
}

/* ======== cpu/ranking.c ======== */

/* The steps of rules/pairs.h on the CPU. A thread takes whole queries. */

/* Room to sort `count` rows: a key and a row number for each, and spares for both. */
typedef struct gbti_row_sorter {
    gbti_keyed items, spare;
} gbti_row_sorter;

static gbt_status gbti_take_row_sorter(gbti_heap *heap, size_t count, gbti_row_sorter *sorter,
                                       gbt_error *error) {
    uint32_t *words = (uint32_t *)gbti_alloc(heap, count, 4 * sizeof *words);
    if (!words) {
        return gbti_out_of_memory(heap, error);
    }
    gbti_row_sorter made = {{words, words + count}, {words + 2 * count, words + 3 * count}};
    *sorter = made;
    return GBT_OK;
}

/* The part of a sorter from `first` on. */
static gbti_row_sorter gbti_sorter_from(gbti_row_sorter sorter, size_t first) {
    gbti_row_sorter part = {{sorter.items.keys + first, sorter.items.payload + first},
                            {sorter.spare.keys + first, sorter.spare.payload + first}};
    return part;
}

/* Lists `count` rows from `first` on by descending values[row * stride], ties in order. */
static const uint32_t *gbti_sort_rows(gbti_row_sorter sorter, const float *values, size_t stride,
                                      size_t first, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sorter.items.keys[i] = gbti_descending_key(values[(first + i) * stride]);
        sorter.items.payload[i] = (uint32_t)(first + i);
    }
    gbti_sort_keys(sorter.items, sorter.spare, count);
    return sorter.items.payload;
}

static size_t gbti_queries_per_range(const gbti_truth *truth) {
    size_t rows_per_query = truth->rows / gbti_query_count(truth);
    return gbti_divide_up(GBTI_TUNED(512, 4), rows_per_query);
}

/* One worker's, for the longest query. */
typedef struct gbti_query_scratch {
    gbti_row_sorter sorter;
    gbti_contender *ranked;
    uint32_t *ranks;
    gbti_pulls *pulls; /* by rank */
    gbti_sum *costs;   /* laid out as the position bias is */
} gbti_query_scratch;

typedef struct gbti_ranking {
    const gbti_task *task;
    const gbti_truth *truth;
    gbti_position_bias bias;
    uint64_t stream;
    const float *margins;
    gbti_gradient *out;
    gbti_query_scratch *scratch; /* per worker */
} gbti_ranking;

static gbti_query gbti_rank_query(const gbti_ranking *work, size_t index,
                                  const gbti_query_scratch *scratch) {
    uint32_t first = gbti_query_start(work->truth, index);
    uint32_t count = gbti_query_size(work->truth, index);
    const uint32_t *rows = gbti_sort_rows(scratch->sorter, work->margins, 1, first, count);
    gbti_contender *ranked = scratch->ranked;
    for (uint32_t rank = 0; rank < count; rank++) {
        ranked[rank] = gbti_rank_row(work->task, work->truth, work->margins, rows, rank);
        scratch->ranks[rows[rank] - first] = rank;
        if (rank > 0) {
            ranked[rank].hits += ranked[rank - 1].hits;
            ranked[rank].reciprocals += ranked[rank - 1].reciprocals;
        }
    }
    return gbti_open_query(work->task, work->truth, index, ranked, scratch->ranks);
}

/* Returns the total of the lambdas. */
static int64_t gbti_pull_pairs(const gbti_ranking *work, gbti_query query, gbti_pulls *pulls) {
    int64_t total = 0;
    memset(pulls, 0, query.count * sizeof *pulls);
    for (uint32_t rank = 0; rank < query.count; rank++) {
        gbti_partners partners =
            gbti_partners_of(work->task, work->truth, &query, rank, work->stream);
        for (uint32_t i = 0; i < partners.count; i++) {
            uint32_t partner = gbti_partner(work->truth, &query, &partners, i);
            gbti_pull pull;
            if (gbti_pull_between(work->task, work->bias, &query, partner, rank, &pull)) {
                pulls[pull.better].g -= pull.lambda;
                pulls[pull.better].h += pull.h;
                pulls[pull.better].chosen_cost += pull.chosen_cost;
                pulls[pull.worse].g += pull.lambda;
                pulls[pull.worse].h += pull.h;
                pulls[pull.worse].passed_cost += pull.passed_cost;
                total += pull.lambda;
            }
        }
    }
    return total;
}

static void gbti_gradients_of_queries(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_ranking *work = (const gbti_ranking *)context;
    const gbti_query_scratch *scratch = &work->scratch[worker];
    for (size_t index = begin; index < end; index++) {
        gbti_query query = gbti_rank_query(work, index, scratch);
        int64_t total = gbti_pull_pairs(work, query, scratch->pulls);
        double scale = gbti_pull_scale(work->task, work->truth, &query, total);
        for (size_t position = 0; position < query.count; position++) {
            gbti_pulls pulls = scratch->pulls[query.ranks[position]];
            work->out[query.first + position] = gbti_pulled_gradient(pulls, scale);
            if (position < work->bias.positions) {
                gbti_sum *costs = scratch->costs + 2 * position;
                gbti_sum_add(&costs[0], gbti_pull_cost(&query, pulls.chosen_cost));
                gbti_sum_add(&costs[1], gbti_pull_cost(&query, pulls.passed_cost));
            }
        }
    }
}

static gbt_status gbti_take_query_scratch(gbti_heap *heap, size_t longest, size_t positions,
                                          gbti_query_scratch *scratch, gbt_error *error) {
    GBTI_TRY(gbti_take_row_sorter(heap, longest, &scratch->sorter, error));
    GBTI_TRY(GBTI_TAKE(heap, scratch->ranked, longest, error));
    GBTI_TRY(GBTI_TAKE(heap, scratch->ranks, longest, error));
    GBTI_TRY(GBTI_TAKE(heap, scratch->pulls, longest, error));
    return GBTI_TAKE(heap, scratch->costs, 2 * positions, error);
}

static gbt_status gbti_gradients_by_pairs(const gbti_job *job, uint32_t round, const float *margins,
                                          gbti_gradient *out, gbt_error *error) {
    const gbti_host *host = &job->host;
    const gbti_truth *truth = &job->sets[0].truth;
    uint64_t stream = gbti_stream(job->seed, round, GBTI_DRAW_PAIRS);
    gbti_ranking work = {&job->task, truth, job->position_bias, stream, margins, out, NULL};
    size_t queries = gbti_query_count(truth);
    size_t grain = gbti_queries_per_range(truth);
    size_t workers = gbti_worker_count(&host->pool, queries, grain);
    size_t longest = gbti_longest_query(truth);
    GBTI_TRY(GBTI_TAKE(host->heap, work.scratch, workers, error));
    for (size_t worker = 0; worker < workers; worker++) {
        GBTI_TRY(gbti_take_query_scratch(host->heap, longest, work.bias.positions,
                                         &work.scratch[worker], error));
    }
    gbti_parallel_for(&host->pool, queries, grain, gbti_gradients_of_queries, &work);
    for (size_t worker = 1; worker < workers; worker++) {
        for (size_t i = 0; i < 2 * work.bias.positions; i++) {
            gbti_sum_merge(&work.scratch[0].costs[i], &work.scratch[worker].costs[i]);
        }
    }
    gbti_update_position_bias(work.task, work.scratch[0].costs, work.bias);
    gbti_free_since(host->heap, work.scratch);
    return GBT_OK;
}

/* ======== cpu/survival.c ======== */

/* The steps of rules/cox.h on the CPU. */

#define GBTI_COX_BLOCKS_PER_RANGE GBTI_TUNED(8, 1)

typedef struct gbti_cox_work {
    gbti_cox cox;
    gbti_gradient *out;
} gbti_cox_work;

static void gbti_add_risks_of_blocks(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    for (size_t block = begin; block < end; block++) {
        gbti_cox_add_risks((const gbti_cox *)context, block);
    }
}

static void gbti_add_hazards_of_blocks(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    for (size_t block = begin; block < end; block++) {
        gbti_cox_add_hazards((const gbti_cox *)context, block);
    }
}

static void gbti_gradients_of_blocks(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_cox_work *work = (const gbti_cox_work *)context;
    (void)worker;
    for (size_t block = begin; block < end; block++) {
        gbti_cox_gradients(&work->cox, block, work->out);
    }
}

static void gbti_fill_cox_terms(const void *context, size_t first, size_t count, gbti_terms *out) {
    for (size_t i = 0; i < count; i++) {
        out[i] = gbti_cox_terms((const gbti_cox *)context, first + i);
    }
}

/* Step 1. The scratch is freed by gbti_free_since of the places. */
static gbt_status gbti_open_cox(const gbti_host *host, gbti_cox *cox, gbt_error *error) {
    size_t blocks = gbti_cox_block_count(&cox->truth);
    cox->places = GBTI_NEW(host->heap, gbti_cox_place, cox->truth.rows);
    cox->blocks = GBTI_NEW(host->heap, gbti_cox_block, blocks);
    if (!cox->places || !cox->blocks) {
        return gbti_out_of_memory(host->heap, error);
    }
    gbti_parallel_for(&host->pool, blocks, GBTI_COX_BLOCKS_PER_RANGE, gbti_add_risks_of_blocks,
                      cox);
    gbti_cox_join_risks(cox);
    return GBT_OK;
}

static gbt_status gbti_gradients_by_risk(const gbti_host *host, const gbti_truth *truth,
                                         const float *margins, gbti_gradient *out,
                                         gbt_error *error) {
    gbti_cox_work work = {{*truth, margins, NULL, NULL}, out};
    size_t blocks = gbti_cox_block_count(truth);
    GBTI_TRY(gbti_open_cox(host, &work.cox, error));
    gbti_parallel_for(&host->pool, blocks, GBTI_COX_BLOCKS_PER_RANGE, gbti_add_hazards_of_blocks,
                      &work.cox);
    gbti_cox_join_hazards(&work.cox);
    gbti_parallel_for(&host->pool, blocks, GBTI_COX_BLOCKS_PER_RANGE, gbti_gradients_of_blocks,
                      &work);
    gbti_free_since(host->heap, work.cox.places);
    return GBT_OK;
}

static gbt_status gbti_total_risks(const gbti_host *host, const gbti_truth *truth,
                                   const float *margins, gbti_terms *totals, gbt_error *error) {
    gbti_cox cox = {*truth, margins, NULL, NULL};
    GBTI_TRY(gbti_open_cox(host, &cox, error));
    GBTI_TRY(gbti_sum_terms(host, gbti_cox_block_count(truth), GBTI_COX_BLOCKS_PER_RANGE,
                            gbti_fill_cox_terms, &cox, totals, error));
    gbti_free_since(host->heap, cox.places);
    return GBT_OK;
}

/* ======== cpu/gradients.c ======== */

/* Gradients on the CPU. The vector kernels give the bits of gbti_row_gradients. */

typedef struct gbti_gradient_work {
    const gbti_task *task;
    const gbti_truth *truth;
    const float *margins; /* row-major */
    gbti_gradient *out;   /* output-major */
} gbti_gradient_work;

#ifdef GBTI_HAS_AVX2

GBTI_AVX2 static inline __m256 gbti_row_weights_x8(const gbti_truth *truth, size_t row) {
    return truth->weights ? _mm256_loadu_ps(truth->weights + row) : _mm256_set1_ps(1);
}

/* With scale_pos_weight where the label is 1. */
GBTI_AVX2 static inline __m256 gbti_boosted_weights_x8(gbti_gradient_work work, size_t row,
                                                       __m256 labels) {
    const __m256 one = _mm256_set1_ps(1);
    __m256 boosts = _mm256_blendv_ps(one, _mm256_set1_ps(work.task->scale_pos_weight),
                                     _mm256_cmp_ps(labels, one, _CMP_EQ_OQ));
    return _mm256_mul_ps(gbti_row_weights_x8(work.truth, row), boosts);
}

GBTI_AVX2 static inline void gbti_store_weighed_x8(gbti_gradient *out, __m256 g, __m256 h,
                                                   __m256 weights) {
    __m256 weighty = _mm256_cmp_ps(weights, _mm256_setzero_ps(), _CMP_NEQ_UQ);
    g = _mm256_and_ps(_mm256_mul_ps(g, weights), weighty);
    h = _mm256_and_ps(_mm256_mul_ps(h, weights), weighty);
    __m256 low = _mm256_unpacklo_ps(g, h);
    __m256 high = _mm256_unpackhi_ps(g, h);
    _mm256_storeu_ps(&out[0].g, _mm256_permute2f128_ps(low, high, 0x20));
    _mm256_storeu_ps(&out[4].g, _mm256_permute2f128_ps(low, high, 0x31));
}

GBTI_AVX2 static inline void gbti_store_entropy_x8(gbti_gradient *out, __m256 p, __m256 labels,
                                                   float curvature, __m256 weights) {
    __m256 rest = _mm256_sub_ps(_mm256_set1_ps(1), p);
    __m256 h = _mm256_mul_ps(_mm256_mul_ps(_mm256_set1_ps(curvature), p), rest);
    gbti_store_weighed_x8(out, _mm256_sub_ps(p, labels),
                          gbti_at_leastf_x8(h, GBTI_LEAST_PROBABILITY), weights);
}

GBTI_AVX2 static void gbti_squared_error_avx2(gbti_gradient_work work, size_t begin, size_t end) {
    for (size_t row = begin; row < end; row += GBTI_FLOAT_LANES) {
        __m256 labels = _mm256_loadu_ps(work.truth->labels + row);
        __m256 residuals = _mm256_sub_ps(_mm256_loadu_ps(work.margins + row), labels);
        gbti_store_weighed_x8(work.out + row, residuals, _mm256_set1_ps(1),
                              gbti_boosted_weights_x8(work, row, labels));
    }
}

GBTI_AVX2 static void gbti_logistic_avx2(gbti_gradient_work work, size_t begin, size_t end) {
    for (size_t row = begin; row < end; row += GBTI_FLOAT_LANES) {
        __m256 p = gbti_sigmoidf_x8(_mm256_loadu_ps(work.margins + row));
        __m256 labels = _mm256_loadu_ps(work.truth->labels + row);
        gbti_store_entropy_x8(work.out + row, p, labels, 1,
                              gbti_boosted_weights_x8(work, row, labels));
    }
}

/* The odds wait where their gradients will go. */
GBTI_AVX2 static void gbti_softmax_avx2(gbti_gradient_work work, size_t begin, size_t end) {
    size_t classes = work.task->outputs;
    size_t rows = work.truth->rows;
    for (size_t row = begin; row < end; row += GBTI_FLOAT_LANES) {
        __m256 labels = _mm256_loadu_ps(work.truth->labels + row);
        __m256 weights = gbti_row_weights_x8(work.truth, row);
        __m256 totals =
            gbti_softmax_odds_x8(work.margins + row * classes, classes, &work.out[row].g, 2 * rows);
        for (size_t i = 0; i < classes; i++) {
            gbti_gradient *out = work.out + i * rows + row;
            __m256 hits = _mm256_cmp_ps(labels, _mm256_set1_ps((float)i), _CMP_EQ_OQ);
            gbti_store_entropy_x8(out, _mm256_div_ps(_mm256_loadu_ps(&out->g), totals),
                                  _mm256_and_ps(hits, _mm256_set1_ps(1)), 2, weights);
        }
    }
}

/* Returns the first row that it has left. */
static size_t gbti_gradients_avx2(gbti_gradient_work work, size_t begin, size_t end) {
    const gbti_objective *objective = gbti_objective_of(work.task->objective);
    bool logistic = objective->link == GBTI_LINK_LOGISTIC || work.task->objective == GBTI_LOGITRAW;
    end -= (end - begin) % GBTI_FLOAT_LANES;
    if (objective->multiclass) {
        gbti_softmax_avx2(work, begin, end);
    } else if (work.task->outputs == 1 && logistic) {
        gbti_logistic_avx2(work, begin, end);
    } else if (work.task->outputs == 1 && work.task->objective == GBTI_SQUARED_ERROR) {
        gbti_squared_error_avx2(work, begin, end);
    } else {
        return begin;
    }
    return end;
}

#endif

static void gbti_gradients_of_rows(void *context, size_t begin, size_t end, size_t worker) {
    gbti_gradient_work work = *(const gbti_gradient_work *)context;
    (void)worker;
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        begin = gbti_gradients_avx2(work, begin, end);
    }
#endif
    for (size_t row = begin; row < end; row++) {
        gbti_row_gradients(work.task, work.truth, row, work.margins + row * work.task->outputs,
                           work.out + row, work.truth->rows);
    }
}

typedef struct gbti_smoothing {
    gbti_gradient_work work;
    uint32_t output;
    double spread;
} gbti_smoothing;

static void gbti_fill_spread_terms(const void *context, size_t first, size_t count,
                                   gbti_terms *out) {
    const gbti_smoothing *smoothing = (const gbti_smoothing *)context;
    gbti_gradient_work work = smoothing->work;
    for (size_t row = first; row < first + count; row++) {
        double residual =
            gbti_residual(work.task, work.truth, work.margins, row, smoothing->output);
        *out++ = gbti_spread_terms(residual, gbti_row_weight(work.truth, row));
    }
}

static void gbti_smooth_rows(void *context, size_t begin, size_t end, size_t worker) {
    gbti_smoothing smoothing = *(const gbti_smoothing *)context;
    gbti_gradient_work work = smoothing.work;
    gbti_gradient *out = work.out + smoothing.output * work.truth->rows;
    (void)worker;
    for (size_t row = begin; row < end; row++) {
        double residual = gbti_residual(work.task, work.truth, work.margins, row, smoothing.output);
        out[row] = gbti_smoothed_gradient(work.task, smoothing.output, residual,
                                          gbti_row_weight(work.truth, row), smoothing.spread);
    }
}

static gbt_status gbti_gradients_by_spread(const gbti_host *host, gbti_gradient_work work,
                                           gbt_error *error) {
    size_t rows = work.truth->rows;
    for (uint32_t output = 0; output < work.task->outputs; output++) {
        gbti_smoothing smoothing = {work, output, 0};
        gbti_terms totals = {0, 0};
        GBTI_TRY(gbti_sum_terms(host, rows, GBTI_OUTPUTS_PER_RANGE, gbti_fill_spread_terms,
                                &smoothing, &totals, error));
        smoothing.spread = gbti_spread_of(totals);
        gbti_parallel_for(&host->pool, rows, GBTI_OUTPUTS_PER_RANGE, gbti_smooth_rows, &smoothing);
    }
    return GBT_OK;
}

/* Of the training set. `margins` are row-major, and `out` is output-major. */
static gbt_status gbti_cpu_gradients(const gbti_job *job, uint32_t round, const float *margins,
                                     gbti_gradient *out, gbt_error *error) {
    gbti_gradient_work work = {&job->task, &job->sets[0].truth, margins, out};
    switch (gbti_objective_of(job->task.objective)->shape) {
    case GBTI_BY_SPREAD:
        return gbti_gradients_by_spread(&job->host, work, error);
    case GBTI_BY_PAIRS:
        return gbti_gradients_by_pairs(job, round, margins, out, error);
    case GBTI_BY_RISK:
        return gbti_gradients_by_risk(&job->host, work.truth, margins, out, error);
    default:
        gbti_parallel_for(&job->host.pool, work.truth->rows, gbti_rows_per_range(work.task),
                          gbti_gradients_of_rows, &work);
        return GBT_OK;
    }
}

/* ======== cpu/evaluate.c ======== */

/* Metrics on the CPU. */

typedef struct gbti_evaluation {
    const gbti_host *host;
    const gbti_metric *metric;
    const gbti_task *task;
    const gbti_truth *truth;
    const float *margins;
    float *inputs; /* rows x outputs, by gbti_metric_inputs */
} gbti_evaluation;

#ifdef GBTI_HAS_AVX2

#define GBTI_MOST_VECTOR_CLASSES 128

/* These two return how many rows they have done. */
GBTI_AVX2 static size_t gbti_sigmoid_rows_avx2(float *margins, size_t rows, size_t outputs) {
    rows -= rows % GBTI_FLOAT_LANES;
    for (size_t i = 0; i < rows * outputs; i += GBTI_FLOAT_LANES) {
        _mm256_storeu_ps(margins + i, gbti_sigmoidf_x8(_mm256_loadu_ps(margins + i)));
    }
    return rows;
}

GBTI_AVX2 static size_t gbti_softmax_rows_avx2(float *margins, size_t rows, size_t classes) {
    float odds[GBTI_MOST_VECTOR_CLASSES * GBTI_FLOAT_LANES];
    rows = classes <= GBTI_MOST_VECTOR_CLASSES ? rows - rows % GBTI_FLOAT_LANES : 0;
    for (size_t row = 0; row < rows; row += GBTI_FLOAT_LANES) {
        float *block = margins + row * classes;
        __m256 totals = gbti_softmax_odds_x8(block, classes, odds, GBTI_FLOAT_LANES);
        for (size_t i = 0; i < classes; i++) {
            float *column = odds + i * GBTI_FLOAT_LANES;
            _mm256_storeu_ps(column, _mm256_div_ps(_mm256_loadu_ps(column), totals));
            for (size_t lane = 0; lane < GBTI_FLOAT_LANES; lane++) {
                block[lane * classes + i] = column[lane];
            }
        }
    }
    return rows;
}

#endif

static void gbti_fill_inputs(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_evaluation *work = (const gbti_evaluation *)context;
    size_t outputs = work->task->outputs;
    float *inputs = work->inputs + begin * outputs;
    (void)worker;
    memcpy(inputs, work->margins + begin * outputs, (end - begin) * outputs * sizeof *inputs);
#ifdef GBTI_HAS_AVX2
    const gbti_objective *objective = gbti_objective_of(work->task->objective);
    if (gbti_runs_avx2() && objective->link == GBTI_LINK_LOGISTIC) {
        begin += gbti_sigmoid_rows_avx2(inputs, end - begin, outputs);
    } else if (gbti_runs_avx2() && objective->multiclass) {
        begin += gbti_softmax_rows_avx2(inputs, end - begin, outputs);
    }
#endif
    for (size_t row = begin; row < end; row++) {
        gbti_metric_inputs(work->task, work->inputs + row * outputs);
    }
}

static void gbti_fill_row_terms(const void *context, size_t first, size_t count, gbti_terms *out) {
    gbti_evaluation work = *(const gbti_evaluation *)context;
    for (size_t row = first; row < first + count; row++) {
        const float *inputs = work.inputs + row * work.task->outputs;
        *out++ = gbti_row_terms(work.metric, work.task, work.truth, row, inputs);
    }
}

typedef struct gbti_curve {
    double area;
    gbti_tally total;
} gbti_curve;

typedef struct gbti_curve_work {
    const gbti_evaluation *evaluation;
    double units;
    gbti_row_sorter *sorters; /* per worker */
    gbti_curve *curves;       /* per output */
} gbti_curve_work;

static gbti_curve gbti_trace_curve(const gbti_evaluation *work, uint32_t output, double units,
                                   gbti_row_sorter sorter) {
    size_t count = work->truth->rows;
    const uint32_t *keys = sorter.items.keys;
    const uint32_t *rows =
        gbti_sort_rows(sorter, work->inputs + output, work->task->outputs, 0, count);
    gbti_sum area = {{0}};
    gbti_tally before = {0, 0};
    gbti_tally after = before;
    for (size_t i = 0; i < count; i++) {
        gbti_tally tally = gbti_row_tally(work->task, work->truth, rows[i], output, units);
        after = gbti_tally_add(after, tally);
        if (i + 1 == count || keys[i + 1] != keys[i]) {
            gbti_sum_add(&area, gbti_step_area(work->metric, before, after));
            before = after;
        }
    }
    gbti_curve curve = {gbti_sum_value(&area), after};
    return curve;
}

static void gbti_trace_curves(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_curve_work *work = (const gbti_curve_work *)context;
    for (size_t i = begin; i < end; i++) {
        work->curves[i] =
            gbti_trace_curve(work->evaluation, (uint32_t)i, work->units, work->sorters[worker]);
    }
}

static gbt_status gbti_total_curves(const gbti_evaluation *evaluation, gbti_terms *totals,
                                    gbt_error *error) {
    const gbti_host *host = evaluation->host;
    size_t rows = evaluation->truth->rows;
    size_t outputs = evaluation->task->outputs;
    size_t grain = gbti_divide_up(GBTI_OUTPUTS_PER_RANGE, rows);
    size_t workers = gbti_worker_count(&host->pool, outputs, grain);
    double units = gbti_units_for_total(gbti_total_weight(evaluation->truth));
    gbti_curve_work work = {evaluation, units, NULL, NULL};
    GBTI_TRY(GBTI_TAKE(host->heap, work.curves, outputs, error));
    GBTI_TRY(GBTI_TAKE(host->heap, work.sorters, workers, error));
    for (size_t worker = 0; worker < workers; worker++) {
        GBTI_TRY(gbti_take_row_sorter(host->heap, rows, &work.sorters[worker], error));
    }
    gbti_parallel_for(&host->pool, outputs, grain, gbti_trace_curves, &work);
    for (size_t i = 0; i < outputs; i++) {
        gbti_add_curve(evaluation->metric, evaluation->task, work.curves[i].area,
                       work.curves[i].total, totals);
    }
    return GBT_OK;
}

static gbt_status gbti_total_cuts(const gbti_evaluation *work, gbti_terms *totals,
                                  gbt_error *error) {
    size_t count = work->truth->rows;
    double units = gbti_units_for_total(gbti_total_weight(work->truth));
    gbti_row_sorter sorter;
    GBTI_TRY(gbti_take_row_sorter(work->host->heap, count, &sorter, error));
    const uint32_t *rows = gbti_sort_rows(sorter, work->inputs, 1, 0, count);
    gbti_tally tally = {0, 0};
    for (size_t i = 0; i < count; i++) {
        tally = gbti_tally_add(tally, gbti_row_tally(work->task, work->truth, rows[i], 0, units));
        double value =
            gbti_significance_at(work->metric, sorter.items.keys, count, i, tally, units);
        totals->loss = gbti_at_least(totals->loss, value);
    }
    totals->weight = 1;
    return GBT_OK;
}

typedef struct gbti_query_work {
    const gbti_evaluation *evaluation;
    gbti_row_sorter sorter; /* each query uses its own rows' part */
} gbti_query_work;

static void gbti_fill_query_terms(const void *context, size_t first, size_t count,
                                  gbti_terms *out) {
    const gbti_query_work *queries = (const gbti_query_work *)context;
    const gbti_evaluation *work = queries->evaluation;
    for (size_t query = first; query < first + count; query++) {
        size_t start = gbti_query_start(work->truth, query);
        const uint32_t *ranked =
            gbti_sort_rows(gbti_sorter_from(queries->sorter, start), work->inputs, 1, start,
                           gbti_query_size(work->truth, query));
        *out++ =
            gbti_query_terms(work->metric, work->task, work->truth, query, ranked, work->inputs);
    }
}

static gbt_status gbti_total_queries(const gbti_evaluation *evaluation, gbti_terms *totals,
                                     gbt_error *error) {
    const gbti_truth *truth = evaluation->truth;
    gbti_query_work work;
    work.evaluation = evaluation;
    GBTI_TRY(gbti_take_row_sorter(evaluation->host->heap, truth->rows, &work.sorter, error));
    return gbti_sum_terms(evaluation->host, gbti_query_count(truth), gbti_queries_per_range(truth),
                          gbti_fill_query_terms, &work, totals, error);
}

/* It leaves scratch memory for the caller to free. */
static gbt_status gbti_total_terms(const gbti_evaluation *work, gbti_terms *totals,
                                   gbt_error *error) {
    switch (gbti_shape_of(work->metric, work->truth)) {
    case GBTI_OVER_CURVES:
        return gbti_total_curves(work, totals, error);
    case GBTI_OVER_CUTS:
        return gbti_total_cuts(work, totals, error);
    case GBTI_OVER_QUERIES:
        return gbti_total_queries(work, totals, error);
    case GBTI_OVER_RISKS:
        return gbti_total_risks(work->host, work->truth, work->margins, totals, error);
    default:
        return gbti_sum_terms(work->host, work->truth->rows, gbti_rows_per_range(work->task),
                              gbti_fill_row_terms, work, totals, error);
    }
}

/* `margins` are the set's, row-major. */
static gbt_status gbti_cpu_evaluate(const gbti_job *job, size_t set, const gbti_metric *metric,
                                    const float *margins, double *value, gbt_error *error) {
    const gbti_host *host = &job->host;
    const gbti_truth *truth = &job->sets[set].truth;
    float *inputs = GBTI_NEW(host->heap, float, truth->rows * job->task.outputs);
    if (!inputs) {
        return gbti_out_of_memory(host->heap, error);
    }
    gbti_evaluation work = {host, metric, &job->task, truth, margins, inputs};
    gbti_parallel_for(&host->pool, truth->rows, gbti_rows_per_range(&job->task), gbti_fill_inputs,
                      &work);
    gbti_terms totals = {0, 0};
    GBTI_TRY(gbti_total_terms(&work, &totals, error));
    gbti_free_since(host->heap, inputs);
    *value = gbti_metric_value(metric, totals);
    return GBT_OK;
}

/* ======== cpu/strips.c ======== */

/* Reads a matrix by columns. Neighbouring columns share cache lines, so they come as a strip. */

#define GBTI_WIDEST_STRIP GBTI_TUNED(16, 3)
#define GBTI_STRIP_ROWS GBTI_TUNED(256, 24)

/* Some of a column's values, none of them missing, in the order of their rows. */
typedef struct gbti_entries {
    const float *values;
    const uint32_t *rows;
    size_t count;
} gbti_entries;

/* `lane` is the column's place in the strip. */
typedef void (*gbti_entry_visitor)(void *context, size_t lane, gbti_entries entries);

/* For one pass over the values. */
static gbti_pool gbti_pool_for_matrix(const gbti_pool *pool, const gbt_matrix *x) {
    return gbti_pool_for_work(pool, gbti_product(x->rows, x->columns));
}

/* Wide enough to use whole cache lines, but not so wide that a thread gets nothing. */
static size_t gbti_strip_width(const gbt_matrix *x, const gbti_pool *pool) {
    return gbti_min(gbti_divide_up(x->columns, pool->threads), GBTI_WIDEST_STRIP);
}

/* Shows `visit` all entries of the columns from `first` to before `end`, a few at a time. */
static void gbti_read_strip(const gbt_matrix *x, size_t first, size_t end, gbti_entry_visitor visit,
                            void *context) {
    float scratch[GBTI_STRIP_ROWS * GBTI_WIDEST_STRIP];
    float values[GBTI_STRIP_ROWS];
    uint32_t rows[GBTI_STRIP_ROWS];
    for (size_t row = 0; row < x->rows; row += GBTI_STRIP_ROWS) {
        gbti_window window = {row, gbti_min(GBTI_STRIP_ROWS, x->rows - row), first, end - first};
        gbti_tile tile = gbti_matrix_tile(x, window, scratch);
        for (size_t lane = 0; lane < window.columns; lane++) {
            size_t count = 0;
            for (size_t i = 0; i < window.rows; i++) {
                float value = tile.values[i * tile.stride + lane];
                values[count] = value;
                rows[count] = (uint32_t)(row + i);
                count += !gbti_is_missing(value);
            }
            gbti_entries entries = {values, rows, count};
            visit(context, lane, entries);
        }
    }
}

/* ======== cpu/survey.c ======== */

/* The first pass over the training values. It checks them, and learns of each column what decides
 * how it is cut. */

typedef struct gbti_survey {
    size_t present;  /* values */
    size_t weighted; /* those in rows that have weight */
    uint32_t largest_key;
    bool untrainable;
    /* The distinct keys of the weighted values, in no order, until there are more than max_bin. */
    uint32_t *distinct;
    uint32_t distinct_count;
} gbti_survey;

/* What cuts are made from. */
typedef struct gbti_cut_source {
    const gbt_matrix *x;
    const float *weights; /* or null */
    const uint32_t *category_limits;
    uint32_t max_bin;
} gbti_cut_source;

typedef struct gbti_survey_job {
    const gbti_cut_source *source;
    gbti_survey *surveys;
    size_t strip_width;
    /* A hash set of keys for each worker and lane. No value has the key 0, which marks a gap. */
    uint32_t *tables;
    uint32_t table_bits;
} gbti_survey_job;

typedef struct gbti_survey_strip {
    const gbti_survey_job *job;
    size_t first_column;
    uint32_t *tables;
} gbti_survey_strip;

/* Returns whether the key is new. */
static inline bool gbti_remember_key(uint32_t *table, uint32_t bits, uint32_t key) {
    uint32_t slot = (key ^ key >> 15) * 0x9e3779b1u >> (32 - bits);
    while (table[slot] != key) {
        if (table[slot] == 0) {
            table[slot] = key;
            return true;
        }
        slot = (slot + 1) & ((1u << bits) - 1);
    }
    return false;
}

static void gbti_survey_distinct(const gbti_survey_job *job, gbti_survey *survey, uint32_t *table,
                                 gbti_entries entries) {
    const float *weights = job->source->weights;
    uint32_t max_bin = job->source->max_bin;
    uint32_t bits = job->table_bits;
    uint32_t count = survey->distinct_count;
    for (size_t i = 0; i < entries.count && count <= max_bin; i++) {
        uint32_t key = gbti_sort_key(entries.values[i]);
        if ((!weights || weights[entries.rows[i]] > 0) && gbti_remember_key(table, bits, key)) {
            survey->distinct[count++] = key;
        }
    }
    survey->distinct_count = count;
}

static void gbti_survey_entries(void *context, size_t lane, gbti_entries entries) {
    const gbti_survey_strip *strip = (const gbti_survey_strip *)context;
    const gbti_survey_job *job = strip->job;
    const float *weights = job->source->weights;
    uint32_t category_limit = job->source->category_limits[strip->first_column + lane];
    gbti_survey *survey = &job->surveys[strip->first_column + lane];
    uint32_t largest_key = survey->largest_key;
    size_t trainable = 0;
    for (size_t i = 0; i < entries.count; i++) {
        uint32_t key = gbti_sort_key(entries.values[i]);
        largest_key = key > largest_key ? key : largest_key;
        trainable += gbti_is_trainable(entries.values[i], category_limit > 0, category_limit);
    }
    size_t weightless = 0;
    for (size_t i = 0; weights && i < entries.count; i++) {
        weightless += !(weights[entries.rows[i]] > 0);
    }
    survey->present += entries.count;
    survey->weighted += entries.count - weightless;
    survey->largest_key = largest_key;
    survey->untrainable = survey->untrainable || trainable < entries.count;
    if (category_limit == 0) {
        gbti_survey_distinct(job, survey, strip->tables + (lane << job->table_bits), entries);
    }
}

static void gbti_survey_columns(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_survey_job *job = (const gbti_survey_job *)context;
    uint32_t *tables = job->tables + (worker * job->strip_width << job->table_bits);
    memset(tables, 0, ((end - begin) << job->table_bits) * sizeof *tables);
    gbti_survey_strip strip = {job, begin, tables};
    gbti_read_strip(job->source->x, begin, end, gbti_survey_entries, &strip);
}

/* Gives each column's survey, in memory from the host's heap. */
static gbt_status gbti_take_surveys(const gbti_host *host, const gbti_cut_source *source,
                                    gbti_survey **surveys, gbt_error *error) {
    size_t columns = source->x->columns;
    size_t most_distinct = gbti_min(source->x->rows, source->max_bin) + 1;
    gbti_pool pool = gbti_pool_for_matrix(&host->pool, source->x);
    gbti_survey_job job = {source, NULL, gbti_strip_width(source->x, &pool), NULL, 1};
    while ((size_t)1 << job.table_bits < 4 * most_distinct) {
        job.table_bits++;
    }
    size_t tables = gbti_worker_count(&pool, columns, job.strip_width) * job.strip_width;
    uint32_t *keys = NULL;
    GBTI_TRY(GBTI_TAKE(host->heap, job.surveys, columns, error));
    GBTI_TRY(GBTI_RESERVE(host->heap, keys, gbti_product(columns, most_distinct), error));
    GBTI_TRY(GBTI_RESERVE(host->heap, job.tables, gbti_product(tables, (size_t)1 << job.table_bits),
                          error));
    for (size_t column = 0; column < columns; column++) {
        job.surveys[column].distinct = keys + column * most_distinct;
    }
    gbti_parallel_for(&pool, columns, job.strip_width, gbti_survey_columns, &job);
    gbti_free(host->heap, job.tables);
    *surveys = job.surveys;
    for (size_t column = 0; column < columns; column++) {
        if (job.surveys[column].untrainable) {
            return gbti_fail(error, GBT_ERROR_DATA, "column %zu has a value that cannot be binned",
                             column);
        }
    }
    return GBT_OK;
}

static void gbti_free_surveys(gbti_heap *heap, gbti_survey *surveys) {
    gbti_free(heap, surveys[0].distinct);
    gbti_free(heap, surveys);
}

/* ======== cpu/cuts.c ======== */

/* Finds the cuts that rules/cuts.h describes: from the survey alone where a column has few values,
 * and else from a sorted sample. */

#define GBTI_SAMPLE_SHIFTS 32

/* A worker's room for the samples of one strip. */
typedef struct gbti_sample_room {
    gbti_keyed lanes; /* keys and rows, `capacity` for each lane; no rows if there are no weights */
    gbti_keyed spare;
    uint64_t *weight_through;
} gbti_sample_room;

typedef struct gbti_cut_job {
    const gbti_cut_source *source;
    const gbti_survey *surveys;
    size_t strip_width;
    size_t capacity; /* of the largest sample */
    gbti_sample_room *rooms;
    gbti_scale weight_scale;
    gbti_cuts cuts; /* with room for the most bins that each column may get */
    uint32_t *bin_counts;
} gbti_cut_job;

typedef struct gbti_cut_strip {
    const gbti_cut_job *job;
    size_t first_column;
    const gbti_sample_room *room;
    size_t counts[GBTI_WIDEST_STRIP];
} gbti_cut_strip;

static uint32_t gbti_column_bin_limit(const gbti_cut_job *job, size_t column) {
    const gbti_cut_source *source = job->source;
    return gbti_bin_limit(source->max_bin, job->surveys[column].present < source->x->rows);
}

static bool gbti_needs_sample(const gbti_cut_job *job, size_t column) {
    return job->surveys[column].distinct_count > gbti_column_bin_limit(job, column);
}

static float gbti_largest_value(const gbti_survey *survey) {
    return survey->present > 0 ? gbti_key_value(survey->largest_key) : 0;
}

static gbti_keyed gbti_lane_sample(const gbti_cut_strip *strip, size_t lane) {
    gbti_keyed lanes = strip->room->lanes;
    size_t first = lane * strip->job->capacity;
    gbti_keyed sample = {lanes.keys + first, lanes.payload ? lanes.payload + first : NULL};
    return sample;
}

static void gbti_sample_entries(void *context, size_t lane, gbti_entries entries) {
    gbti_cut_strip *strip = (gbti_cut_strip *)context;
    const gbti_cut_job *job = strip->job;
    size_t column = strip->first_column + lane;
    if (!gbti_needs_sample(job, column)) {
        return;
    }
    const float *weights = job->source->weights;
    uint32_t shift = gbti_sample_shift(job->surveys[column].weighted, job->source->max_bin);
    gbti_keyed sample = gbti_lane_sample(strip, lane);
    size_t count = strip->counts[lane];
    for (size_t i = 0; i < entries.count; i++) {
        uint32_t row = entries.rows[i];
        bool taken = shift == 0 || gbti_row_in_sample(row, shift);
        sample.keys[count] = gbti_sort_key(entries.values[i]);
        if (weights) {
            sample.payload[count] = row;
            taken = taken && weights[row] > 0;
        }
        count += taken;
    }
    strip->counts[lane] = count;
}

static uint32_t gbti_cut_at_quantiles(const gbti_cut_strip *strip, size_t lane, float *cuts) {
    const gbti_cut_job *job = strip->job;
    const float *weights = job->source->weights;
    uint64_t *weight_through = strip->room->weight_through;
    gbti_keyed items = gbti_lane_sample(strip, lane);
    size_t count = strip->counts[lane];
    gbti_sort_keys(items, strip->room->spare, count);
    uint64_t total = 0;
    for (size_t i = 0; weights && i < count; i++) {
        total += (uint64_t)gbti_to_positive_units(weights[items.payload[i]], job->weight_scale);
        weight_through[i] = total;
    }
    gbti_sample sample = {items.keys, weight_through, (uint32_t)count};
    uint32_t bins = gbti_column_bin_limit(job, strip->first_column + lane);
    return gbti_quantile_cuts(&sample, bins, cuts);
}

static uint32_t gbti_cut_at_values(const gbti_survey *survey, gbti_keyed spare, float *cuts) {
    gbti_keyed distinct = {survey->distinct, NULL};
    gbti_sort_keys(distinct, spare, survey->distinct_count);
    uint32_t count = 0;
    for (; count + 1 < survey->distinct_count; count++) {
        cuts[count] = gbti_key_value(distinct.keys[count + 1]);
    }
    return count;
}

static void gbti_cut_columns(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_cut_job *job = (const gbti_cut_job *)context;
    gbti_cut_strip strip = {job, begin, &job->rooms[worker], {0}};
    bool any_sample = false;
    for (size_t column = begin; column < end; column++) {
        any_sample = any_sample || gbti_needs_sample(job, column);
    }
    if (any_sample) {
        gbti_read_strip(job->source->x, begin, end, gbti_sample_entries, &strip);
    }
    for (size_t column = begin; column < end; column++) {
        if (job->source->category_limits[column] > 0) {
            continue;
        }
        const gbti_survey *survey = &job->surveys[column];
        float *cuts = job->cuts.values + job->cuts.starts[column];
        uint32_t count = gbti_needs_sample(job, column)
                             ? gbti_cut_at_quantiles(&strip, column - begin, cuts)
                             : gbti_cut_at_values(survey, strip.room->spare, cuts);
        cuts[count] = gbti_closing_cut(gbti_largest_value(survey));
        job->bin_counts[column] = count + 1;
    }
}

static size_t gbti_rows_in_sample(size_t rows, uint32_t shift) {
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        count += gbti_row_in_sample(row, shift);
    }
    return count;
}

/* The most keys that any column sorts, and one more for gbti_sample_entries to overwrite. */
static size_t gbti_sample_capacity(const gbti_cut_job *job) {
    size_t sampled_rows[GBTI_SAMPLE_SHIFTS] = {job->source->x->rows};
    size_t most = 0;
    for (size_t column = 0; column < job->cuts.features; column++) {
        const gbti_survey *survey = &job->surveys[column];
        size_t keys = survey->distinct_count;
        if (gbti_needs_sample(job, column)) {
            uint32_t shift = gbti_sample_shift(survey->weighted, job->source->max_bin);
            if (sampled_rows[shift] == 0) {
                sampled_rows[shift] = gbti_rows_in_sample(job->source->x->rows, shift);
            }
            keys = gbti_min(survey->weighted, sampled_rows[shift]);
        }
        most = gbti_max(most, keys);
    }
    return most + 1;
}

static gbt_status gbti_make_sample_room(gbti_heap *heap, const gbti_cut_job *job,
                                        gbti_sample_room *room, gbt_error *error) {
    size_t strip_keys = gbti_product(job->capacity, job->strip_width);
    GBTI_TRY(GBTI_RESERVE(heap, room->lanes.keys, strip_keys, error));
    GBTI_TRY(GBTI_RESERVE(heap, room->spare.keys, job->capacity, error));
    if (job->source->weights) {
        GBTI_TRY(GBTI_RESERVE(heap, room->lanes.payload, strip_keys, error));
        GBTI_TRY(GBTI_RESERVE(heap, room->spare.payload, job->capacity, error));
        GBTI_TRY(GBTI_RESERVE(heap, room->weight_through, job->capacity, error));
    }
    return GBT_OK;
}

static gbti_scale gbti_weight_scale(const gbti_cut_source *source) {
    gbti_magnitudes magnitudes = {{0}};
    for (size_t row = 0; source->weights && row < source->x->rows; row++) {
        magnitudes.counts[gbti_exponent_field(source->weights[row])]++;
    }
    return gbti_choose_scale(&magnitudes);
}

/* Starts each column with the most bins that it can get, which is exact for a categorical one. */
static void gbti_bound_bin_counts(gbti_cut_job *job) {
    job->cuts.starts[0] = 0;
    for (size_t column = 0; column < job->cuts.features; column++) {
        const gbti_survey *survey = &job->surveys[column];
        job->bin_counts[column] = job->source->category_limits[column] > 0
                                      ? (uint32_t)gbti_largest_value(survey) + 1
                                      : (uint32_t)gbti_max(survey->distinct_count, 1);
        job->cuts.starts[column + 1] = job->cuts.starts[column] + job->bin_counts[column];
    }
}

/* Closes the gaps after the columns that got fewer. */
static void gbti_pack_cuts(gbti_cuts *cuts, const uint32_t *bin_counts) {
    size_t used = 0;
    for (size_t column = 0; column < cuts->features; column++) {
        memmove(cuts->values + used, cuts->values + cuts->starts[column],
                bin_counts[column] * sizeof *cuts->values);
        cuts->starts[column] = used;
        used += bin_counts[column];
    }
    cuts->starts[cuts->features] = used;
}

/* The arrays of `cuts` come from the host's heap. */
static gbt_status gbti_find_cuts(const gbti_host *host, const gbti_cut_source *source,
                                 const gbti_survey *surveys, gbti_cuts *cuts, gbt_error *error) {
    gbti_heap *heap = host->heap;
    size_t columns = source->x->columns;
    gbti_pool pool = gbti_pool_for_matrix(&host->pool, source->x);
    gbti_cut_job job;
    memset(&job, 0, sizeof job);
    job.source = source;
    job.surveys = surveys;
    job.strip_width = gbti_strip_width(source->x, &pool);
    job.weight_scale = gbti_weight_scale(source);
    job.cuts.features = columns;
    job.capacity = gbti_sample_capacity(&job);
    GBTI_TRY(GBTI_TAKE(heap, job.bin_counts, columns, error));
    GBTI_TRY(GBTI_TAKE(heap, job.cuts.starts, columns + 1, error));
    gbti_bound_bin_counts(&job);
    GBTI_TRY(GBTI_TAKE(heap, job.cuts.values, job.cuts.starts[columns], error));

    size_t workers = gbti_worker_count(&pool, columns, job.strip_width);
    GBTI_TRY(GBTI_TAKE(heap, job.rooms, workers, error));
    for (size_t worker = 0; worker < workers; worker++) {
        GBTI_TRY(gbti_make_sample_room(heap, &job, &job.rooms[worker], error));
    }
    gbti_parallel_for(&pool, columns, job.strip_width, gbti_cut_columns, &job);
    gbti_free_since(heap, job.rooms);

    gbti_pack_cuts(&job.cuts, job.bin_counts);
    gbti_free(heap, job.bin_counts);
    *cuts = job.cuts;
    return GBT_OK;
}

/* ======== cpu/layout.c ======== */

/* Where bins are kept, and where each has its cell in a histogram.
 *
 * Features are gathered in groups. A group stores its bins row by row, half a cache line to a row,
 * and its part of a histogram fits the second-level cache. A feature's cells are its bins, then one
 * for missing, then zeroes up to a whole cache line. */

#define GBTI_GROUP_BYTES 32
#define GBTI_FULL_GROUP_BYTES GBTI_TUNED(GBTI_GROUP_BYTES, 14)
#define GBTI_BYTE_BINS 256
#define GBTI_CELLS_PER_LINE 4
/* With more features than this, splitting rows takes too little of the time to earn a copy. */
#define GBTI_MOST_COPIED_COLUMNS GBTI_TUNED(128, 6)

typedef enum gbti_storage {
    GBTI_ONE_BYTE,
    GBTI_TWO_BYTES,
    GBTI_STORAGE_COUNT
} gbti_storage;

/* One feature's bin for every row. */
typedef struct gbti_bin_column {
    uint8_t *bytes;
    size_t stride; /* in bytes */
} gbti_bin_column;

typedef struct gbti_binned_feature {
    gbti_storage storage;
    uint32_t bins; /* also the number of its bin for missing */
    bool categorical;
    size_t first_cell;      /* in its group */
    gbti_bin_column stored; /* in its group */
    gbti_bin_column column; /* the same, or a dense copy that is quicker to split rows by */
} gbti_binned_feature;

typedef struct gbti_group {
    gbti_storage storage;
    const uint32_t *features;
    size_t feature_count;
    size_t first_cell, cell_count;
    gbti_bin_column rows;
} gbti_group;

typedef struct gbti_binned {
    size_t rows;
    gbti_cuts cuts;
    gbti_binned_feature *features;
    gbti_group *groups;
    size_t group_count;
    size_t cell_count;       /* of a histogram */
    size_t most_group_cells; /* of any one group */
    uint32_t most_bins;      /* of any feature */
    uint32_t most_categories;
} gbti_binned;

static size_t gbti_bin_bytes(gbti_storage storage) {
    return storage == GBTI_TWO_BYTES ? 2 : 1;
}

static inline size_t gbti_feature_cells(const gbti_binned_feature *feature) {
    return gbti_divide_up((size_t)feature->bins + 1, GBTI_CELLS_PER_LINE) * GBTI_CELLS_PER_LINE;
}

static inline uint32_t gbti_two_byte_bin(const uint8_t *bytes) {
    uint16_t bin;
    memcpy(&bin, bytes, sizeof bin);
    return bin;
}

static void gbti_describe_features(gbti_binned *binned, const gbti_cut_source *source,
                                   const gbti_survey *surveys) {
    for (size_t f = 0; f < binned->cuts.features; f++) {
        gbti_binned_feature *feature = &binned->features[f];
        uint32_t bins = (uint32_t)(binned->cuts.starts[f + 1] - binned->cuts.starts[f]);
        bool has_missing = surveys[f].present < binned->rows;
        feature->bins = bins;
        feature->categorical = source->category_limits[f] > 0;
        feature->storage = bins + has_missing <= GBTI_BYTE_BINS ? GBTI_ONE_BYTE : GBTI_TWO_BYTES;
        binned->most_bins = bins > binned->most_bins ? bins : binned->most_bins;
        if (feature->categorical && bins > binned->most_categories) {
            binned->most_categories = bins;
        }
    }
}

static bool gbti_group_is_full(const gbti_group *group) {
    return group->feature_count * gbti_bin_bytes(group->storage) == GBTI_FULL_GROUP_BYTES;
}

/* `members` gets the features of all groups, one group after another. */
static gbt_status gbti_form_groups(gbti_heap *heap, gbti_binned *binned, uint32_t *members,
                                   gbt_error *error) {
    for (int storage = 0; storage < GBTI_STORAGE_COUNT; storage++) {
        gbti_group *group = NULL;
        for (uint32_t f = 0; f < binned->cuts.features; f++) {
            gbti_binned_feature *feature = &binned->features[f];
            if (feature->storage != (gbti_storage)storage) {
                continue;
            }
            if (!group || gbti_group_is_full(group)) {
                GBTI_TRY(GBTI_RESERVE(heap, binned->groups, binned->group_count + 1, error));
                group = &binned->groups[binned->group_count++];
                memset(group, 0, sizeof *group);
                group->storage = feature->storage;
                group->features = members;
                group->first_cell = binned->cell_count;
            }
            *members++ = f;
            group->feature_count++;
            feature->first_cell = group->cell_count;
            group->cell_count += gbti_feature_cells(feature);
            binned->cell_count += gbti_feature_cells(feature);
            binned->most_group_cells = gbti_max(binned->most_group_cells, group->cell_count);
        }
    }
    return GBT_OK;
}

/* A vector load may reach past the last row. */
static gbt_status gbti_make_bin_column(gbti_heap *heap, size_t rows, size_t stride,
                                       gbti_bin_column *column, gbt_error *error) {
    column->stride = stride;
    column->bytes = (uint8_t *)gbti_alloc(heap, rows + GBTI_GROUP_BYTES, stride);
    return column->bytes ? GBT_OK : gbti_out_of_memory(heap, error);
}

static gbt_status gbti_make_group_storage(gbti_heap *heap, gbti_binned *binned, gbti_group *group,
                                          gbt_error *error) {
    size_t bin_bytes = gbti_bin_bytes(group->storage);
    size_t stride = 1; /* a power of two, so that no row straddles cache lines */
    while (stride < group->feature_count * bin_bytes) {
        stride *= 2;
    }
    GBTI_TRY(gbti_make_bin_column(heap, binned->rows, stride, &group->rows, error));
    for (size_t i = 0; i < group->feature_count; i++) {
        gbti_binned_feature *feature = &binned->features[group->features[i]];
        feature->stored.bytes = group->rows.bytes + i * bin_bytes;
        feature->stored.stride = stride;
        feature->column = feature->stored;
        if (stride > bin_bytes && binned->cuts.features <= GBTI_MOST_COPIED_COLUMNS) {
            GBTI_TRY(gbti_make_bin_column(heap, binned->rows, bin_bytes, &feature->column, error));
        }
    }
    return GBT_OK;
}

/* Makes room for the bins of `binned->cuts`. */
static gbt_status gbti_lay_out_bins(gbti_heap *heap, gbti_binned *binned,
                                    const gbti_cut_source *source, const gbti_survey *surveys,
                                    gbt_error *error) {
    uint32_t *members = NULL;
    binned->rows = source->x->rows;
    GBTI_TRY(GBTI_TAKE(heap, binned->features, binned->cuts.features, error));
    GBTI_TRY(GBTI_TAKE(heap, members, binned->cuts.features, error));
    gbti_describe_features(binned, source, surveys);
    GBTI_TRY(gbti_form_groups(heap, binned, members, error));
    for (size_t g = 0; g < binned->group_count; g++) {
        GBTI_TRY(gbti_make_group_storage(heap, binned, &binned->groups[g], error));
    }
    return GBT_OK;
}

/* ======== cpu/binning.c ======== */

/* Turns the training values into bins. */

#define GBTI_BINNING_ROWS GBTI_TUNED(256, 24)
#define GBTI_SEARCH_LANES 8

typedef struct gbti_binning_job {
    const gbt_matrix *x;
    const gbti_binned *binned;
} gbti_binning_job;

/* gbti_find_bin for several values in step, without branches, so that their loads overlap. */
static inline void gbti_find_bins_in_step(const float *cuts, uint32_t bin_count,
                                          const float *values, uint16_t *bins) {
    size_t low[GBTI_SEARCH_LANES] = {0};
    for (size_t left = bin_count; left > 1; left -= left / 2) {
        size_t half = left / 2;
        const float *probes = cuts + half - 1;
        GBTI_UNROLLED
        for (size_t lane = 0; lane < GBTI_SEARCH_LANES; lane++) {
            low[lane] += half & (0 - (size_t)(values[lane] >= probes[low[lane]]));
        }
    }
    GBTI_UNROLLED
    for (size_t lane = 0; lane < GBTI_SEARCH_LANES; lane++) {
        bins[lane] = (uint16_t)(gbti_is_missing(values[lane]) ? bin_count : low[lane]);
    }
}

static void gbti_bin_values(const gbti_binned *binned, size_t f, const float *values, size_t count,
                            uint16_t *bins) {
    const gbti_binned_feature *feature = &binned->features[f];
    const float *cuts = binned->cuts.values + binned->cuts.starts[f];
    size_t i = 0;
    for (; !feature->categorical && i + GBTI_SEARCH_LANES <= count; i += GBTI_SEARCH_LANES) {
        gbti_find_bins_in_step(cuts, feature->bins, values + i, bins + i);
    }
    for (; i < count; i++) {
        if (gbti_is_missing(values[i])) {
            bins[i] = (uint16_t)feature->bins;
        } else if (feature->categorical) {
            bins[i] = (uint16_t)values[i];
        } else {
            bins[i] = (uint16_t)gbti_find_bin(cuts, feature->bins, values[i]);
        }
    }
}

static void gbti_store_bins(gbti_storage storage, gbti_bin_column column, size_t first_row,
                            const uint16_t *bins, size_t count) {
    uint8_t *bytes = column.bytes + first_row * column.stride;
    if (storage == GBTI_ONE_BYTE) {
        for (size_t i = 0; i < count; i++) {
            bytes[i * column.stride] = (uint8_t)bins[i];
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            memcpy(bytes + i * column.stride, &bins[i], sizeof *bins);
        }
    }
}

static void gbti_bin_window(const gbti_binning_job *job, gbti_window window) {
    float scratch[GBTI_BINNING_ROWS * GBTI_WIDEST_STRIP];
    float values[GBTI_BINNING_ROWS];
    uint16_t bins[GBTI_BINNING_ROWS];
    gbti_tile tile = gbti_matrix_tile(job->x, window, scratch);
    for (size_t lane = 0; lane < window.columns; lane++) {
        size_t f = window.first_column + lane;
        const gbti_binned_feature *feature = &job->binned->features[f];
        for (size_t i = 0; i < window.rows; i++) {
            values[i] = tile.values[i * tile.stride + lane];
        }
        gbti_bin_values(job->binned, f, values, window.rows, bins);
        gbti_store_bins(feature->storage, feature->stored, window.first_row, bins, window.rows);
        if (feature->column.bytes != feature->stored.bytes) {
            gbti_store_bins(feature->storage, feature->column, window.first_row, bins, window.rows);
        }
    }
}

static void gbti_bin_rows(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_binning_job *job = (const gbti_binning_job *)context;
    size_t columns = job->x->columns;
    (void)worker;
    for (size_t first = 0; first < columns; first += GBTI_WIDEST_STRIP) {
        gbti_window window = {begin, end - begin, first,
                              gbti_min(GBTI_WIDEST_STRIP, columns - first)};
        gbti_bin_window(job, window);
    }
}

/* Finds the cuts and bins the matrix, in memory from the host's heap. */
static gbt_status gbti_bin_matrix(const gbti_host *host, const gbti_cut_source *source,
                                  gbti_binned *binned, gbt_error *error) {
    gbti_survey *surveys = NULL;
    memset(binned, 0, sizeof *binned);
    GBTI_TRY(gbti_take_surveys(host, source, &surveys, error));
    GBTI_TRY(gbti_find_cuts(host, source, surveys, &binned->cuts, error));
    GBTI_TRY(gbti_lay_out_bins(host->heap, binned, source, surveys, error));
    gbti_free_surveys(host->heap, surveys);
    gbti_binning_job job = {source->x, binned};
    gbti_pool pool = gbti_pool_for_matrix(&host->pool, source->x);
    gbti_parallel_for(&pool, source->x->rows, GBTI_BINNING_ROWS, gbti_bin_rows, &job);
    return GBT_OK;
}

/* ======== cpu/shards.c ======== */

/* Which rows each node has.
 *
 * Rows are dealt into shards, runs that threads work on apart. A shard lists its rows, and a node
 * has one span of each shard's list, in ascending order. So splitting a node moves no row between
 * shards, and no two threads write to the same margins. */

#define GBTI_FEWEST_SHARD_ROWS GBTI_TUNED(2048, 16)
#define GBTI_SHARDS_PER_THREAD 4

typedef struct gbti_span {
    uint32_t begin, end;
} gbti_span;

typedef struct gbti_shards {
    size_t count;
    size_t rows_each; /* but for the last */
    uint32_t *list;
} gbti_shards;

static gbt_status gbti_make_shards(gbti_heap *heap, size_t rows, size_t threads,
                                   gbti_shards *shards, gbt_error *error) {
    size_t count = gbti_max(rows / GBTI_FEWEST_SHARD_ROWS, 1);
    if (count > threads) {
        count = gbti_min(count / threads, GBTI_SHARDS_PER_THREAD) * threads;
    }
    shards->rows_each = gbti_divide_up(rows, count);
    shards->count = gbti_divide_up(rows, shards->rows_each);
    return GBTI_RESERVE(heap, shards->list, rows, error);
}

static size_t gbti_count_rows(const gbti_shards *shards, const gbti_span *spans) {
    size_t rows = 0;
    for (size_t shard = 0; shard < shards->count; shard++) {
        rows += spans[shard].end - spans[shard].begin;
    }
    return rows;
}

/* Goes through some of a node's rows, over all shards. */
typedef struct gbti_row_cursor {
    const uint32_t *list;
    const gbti_span *span;
    size_t passed; /* rows from the start of `span`, which may reach past its end */
    size_t left;
} gbti_row_cursor;

/* Copies out the next rows, at most `capacity`, and returns how many. */
static size_t gbti_next_rows(gbti_row_cursor *cursor, uint32_t *rows, size_t capacity) {
    size_t count = gbti_min(capacity, cursor->left);
    for (size_t copied = 0; copied < count;) {
        size_t length = cursor->span->end - cursor->span->begin;
        if (cursor->passed >= length) {
            cursor->passed -= length;
            cursor->span++;
            continue;
        }
        size_t taken = gbti_min(length - cursor->passed, count - copied);
        memcpy(rows + copied, cursor->list + cursor->span->begin + cursor->passed,
               taken * sizeof *rows);
        cursor->passed += taken;
        copied += taken;
    }
    cursor->left -= count;
    return count;
}

/* ======== cpu/partition.c ======== */

/* Splits a list of rows in two, keeping the order on both sides. */

#define GBTI_PARTITION_LANES 8

/* Tells which way a row goes. */
typedef struct gbti_signpost {
    gbti_bin_column column;
    bool two_bytes;
    const uint8_t *sides; /* for each bin, 1 if it goes right */
} gbti_signpost;

static inline size_t gbti_side_of(gbti_signpost post, size_t row) {
    const uint8_t *bin = post.column.bytes + row * post.column.stride;
    return post.sides[post.two_bytes ? gbti_two_byte_bin(bin) : *bin];
}

/* For each set of lanes, as bits, their numbers in ascending order. */
typedef struct gbti_lane_lists {
    uint8_t lanes[1 << GBTI_PARTITION_LANES][GBTI_PARTITION_LANES];
} gbti_lane_lists;

static void gbti_list_lanes(gbti_lane_lists *lists) {
    memset(lists, 0, sizeof *lists);
    for (uint32_t set = 0; set < GBTI_COUNT_OF(lists->lanes); set++) {
        uint8_t *next = lists->lanes[set];
        for (uint8_t lane = 0; lane < GBTI_PARTITION_LANES; lane++) {
            if (set >> lane & 1u) {
                *next++ = lane;
            }
        }
    }
}

/* Rows that go left move up in their list, and the others wait in `right_rows`. */
typedef struct gbti_parting {
    uint32_t *rows, *right_rows;
    size_t lefts, rights;
} gbti_parting;

/* Each row is written to both sides, so that there is no branch to mispredict. */
static gbti_parting gbti_part_rows_scalar(gbti_signpost post, gbti_parting parting, size_t count) {
    for (size_t i = parting.lefts + parting.rights; i < count; i++) {
        uint32_t row = parting.rows[i];
        size_t side = gbti_side_of(post, row);
        parting.rows[parting.lefts] = row;
        parting.right_rows[parting.rights] = row;
        parting.lefts += 1 - side;
        parting.rights += side;
    }
    return parting;
}

#ifdef GBTI_HAS_AVX2
GBTI_AVX2 static inline void gbti_store_lanes(uint32_t *out, __m256i rows, const uint8_t *lanes) {
    __m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(const void *)lanes));
    _mm256_storeu_si256((__m256i *)(void *)out, _mm256_permutevar8x32_epi32(rows, order));
}

/* For bins of one byte. It leaves the last few rows to the scalar kernel. */
GBTI_AVX2 static gbti_parting gbti_part_rows_avx2(gbti_signpost post, const gbti_lane_lists *lists,
                                                  gbti_parting parting, size_t count) {
    for (size_t i = 0; i + GBTI_PARTITION_LANES <= count; i += GBTI_PARTITION_LANES) {
        const uint32_t *next = parting.rows + i;
        size_t rights = 0;
        GBTI_UNROLLED
        for (size_t lane = GBTI_PARTITION_LANES; lane > 0; lane--) {
            rights =
                2 * rights + post.sides[post.column.bytes[next[lane - 1] * post.column.stride]];
        }
        __m256i rows = _mm256_loadu_si256((const __m256i *)(const void *)next);
        gbti_store_lanes(parting.rows + parting.lefts, rows, lists->lanes[rights ^ 0xff]);
        gbti_store_lanes(parting.right_rows + parting.rights, rows, lists->lanes[rights]);
        parting.rights += (size_t)_mm_popcnt_u64(rights);
        parting.lefts = i + GBTI_PARTITION_LANES - parting.rights;
    }
    return parting;
}
#endif

/* Puts the rows that go left first, and returns how many they are. `spare` has room for all. */
static size_t gbti_partition(gbti_signpost post, const gbti_lane_lists *lists, uint32_t *rows,
                             size_t count, uint32_t *spare) {
    gbti_parting parting = {rows, spare, 0, 0};
#ifdef GBTI_HAS_AVX2
    if (!post.two_bytes && gbti_runs_avx2()) {
        parting = gbti_part_rows_avx2(post, lists, parting, count);
    }
#endif
    (void)lists;
    parting = gbti_part_rows_scalar(post, parting, count);
    memcpy(rows + parting.lefts, spare, parting.rights * sizeof *rows);
    return parting.lefts;
}

/* ======== cpu/histogram.c ======== */

/* Sums rows' gradients by bin, for one group of features. Most of training's time is spent here.
 *
 * A block of rows is first staged: its scattered bins and gradients are fetched once, and written
 * in the form that takes the fewest instructions to add. Then a few features at a time go through
 * the block, so that their cells stay in the first-level cache. */

#define GBTI_STAGED_ROWS GBTI_TUNED(1024, 20)
#define GBTI_PREFETCH_ROWS 48
#define GBTI_FEATURES_AT_ONCE 8

typedef struct gbti_stage {
    /* For each row and feature, where the cell is in the group, in int64s: an address mode can
     * scale by 8 but not by 16. */
    uint16_t places[GBTI_STAGED_ROWS][GBTI_GROUP_BYTES];
    gbti_pair amounts[GBTI_STAGED_ROWS];
    uint32_t rows[GBTI_STAGED_ROWS + GBTI_PREFETCH_ROWS];
} gbti_stage;

/* What to sum, and where. */
typedef struct gbti_group_sum {
    const gbti_group *group;
    const gbti_gradient *units; /* each row's gradient, as whole numbers */
    gbti_stage *stage;
    gbti_pair *cells;
    size_t lane_count; /* the features to sum, by their place in the group */
    uint8_t lanes[GBTI_GROUP_BYTES];
    uint32_t first_cells[GBTI_GROUP_BYTES]; /* of all the group's features */
} gbti_group_sum;

/* One 128-bit operation where the compiler has vectors. Cells are aligned for it. */
#ifdef __GNUC__
typedef int64_t gbti_cell __attribute__((vector_size(sizeof(gbti_pair)), may_alias));

GBTI_INLINED void gbti_add_to_cell(void *cell, gbti_cell amount) {
    *(gbti_cell *)cell += amount;
}

GBTI_INLINED void gbti_take_from_cell(void *cell, gbti_cell amount) {
    *(gbti_cell *)cell -= amount;
}
#else
typedef gbti_pair gbti_cell;

GBTI_INLINED void gbti_add_to_cell(void *cell, gbti_cell amount) {
    *(gbti_cell *)cell = gbti_pair_add(*(gbti_cell *)cell, amount);
}

GBTI_INLINED void gbti_take_from_cell(void *cell, gbti_cell amount) {
    *(gbti_cell *)cell = gbti_pair_subtract(*(gbti_cell *)cell, amount);
}
#endif

GBTI_INLINED gbti_cell gbti_load_cell(const void *cell) {
    return *(const gbti_cell *)cell;
}

GBTI_INLINED gbti_cell gbti_cell_of_units(gbti_gradient units) {
    gbti_cell cell = {(int64_t)units.g, (int64_t)units.h};
    return cell;
}

/* Returns the bins of `rows[0]`, and asks for the bins and gradient of a later row. */
GBTI_INLINED const uint8_t *gbti_fetch_row(gbti_bin_column stored, const gbti_gradient *units,
                                           const uint32_t *rows) {
    size_t later = rows[GBTI_PREFETCH_ROWS];
    gbti_prefetch(stored.bytes + later * stored.stride);
    gbti_prefetch(units + later);
    return stored.bytes + rows[0] * stored.stride;
}

/* `width` is a constant wherever this is inlined. */
GBTI_INLINED void gbti_add_staged_lanes(const gbti_group_sum *sum, const uint8_t *lanes,
                                        size_t width, size_t count) {
    const gbti_stage *stage = sum->stage;
    int64_t *cells = (int64_t *)(void *)sum->cells;
    size_t picked[GBTI_FEATURES_AT_ONCE];
    GBTI_UNROLLED
    for (size_t k = 0; k < width; k++) {
        picked[k] = lanes[k];
    }
    for (size_t i = 0; i < count; i++) {
        gbti_cell amount = gbti_load_cell(&stage->amounts[i]);
        const uint16_t *places = stage->places[i];
        GBTI_UNROLLED
        for (size_t k = 0; k < width; k++) {
            gbti_add_to_cell(cells + places[picked[k]], amount);
        }
    }
}

/* Passes are of about the same width, since a narrow one would wait on its own stores. */
GBTI_INLINED void gbti_add_staged(const gbti_group_sum *sum, size_t count) {
    const uint8_t *lanes = sum->lanes;
    size_t left = sum->lane_count;
    for (size_t passes = gbti_divide_up(left, GBTI_FEATURES_AT_ONCE); passes > 0; passes--) {
        size_t width = left / passes;
        switch (width) {
        case 1:
            gbti_add_staged_lanes(sum, lanes, 1, count);
            break;
        case 2:
            gbti_add_staged_lanes(sum, lanes, 2, count);
            break;
        case 3:
            gbti_add_staged_lanes(sum, lanes, 3, count);
            break;
        case 4:
            gbti_add_staged_lanes(sum, lanes, 4, count);
            break;
        case 5:
            gbti_add_staged_lanes(sum, lanes, 5, count);
            break;
        case 6:
            gbti_add_staged_lanes(sum, lanes, 6, count);
            break;
        case 7:
            gbti_add_staged_lanes(sum, lanes, 7, count);
            break;
        default:
            gbti_add_staged_lanes(sum, lanes, GBTI_FEATURES_AT_ONCE, count);
        }
        lanes += width;
        left -= width;
    }
}

/* Adds at most a stage of rows. Their list goes on for GBTI_PREFETCH_ROWS valid rows more. */
typedef void (*gbti_row_adder)(const gbti_group_sum *sum, const uint32_t *rows, size_t count);

static void gbti_add_byte_rows_scalar(const gbti_group_sum *sum, const uint32_t *rows,
                                      size_t count) {
    gbti_bin_column stored = sum->group->rows;
    size_t features = sum->group->feature_count;
    gbti_stage *stage = sum->stage;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *bins = gbti_fetch_row(stored, sum->units, rows + i);
        gbti_gradient units = sum->units[rows[i]];
        stage->amounts[i].g = (int64_t)units.g;
        stage->amounts[i].h = (int64_t)units.h;
        for (size_t k = 0; k < features; k++) {
            stage->places[i][k] = (uint16_t)(2 * (sum->first_cells[k] + bins[k]));
        }
    }
    gbti_add_staged(sum, count);
}

#ifdef GBTI_HAS_AVX2
/* It reads a full group's bytes for each row, which gbti_make_bin_column leaves room for. */
GBTI_AVX2 static void gbti_add_byte_rows_avx2(const gbti_group_sum *sum, const uint32_t *rows,
                                              size_t count) {
    gbti_bin_column stored = sum->group->rows;
    const gbti_gradient *all_units = sum->units;
    gbti_stage *stage = sum->stage;
    uint16_t firsts[GBTI_GROUP_BYTES];
    for (size_t k = 0; k < GBTI_GROUP_BYTES; k++) {
        firsts[k] = (uint16_t)sum->first_cells[k];
    }
    const __m256i low_firsts = _mm256_loadu_si256((const __m256i *)(const void *)firsts);
    const __m256i high_firsts = _mm256_loadu_si256((const __m256i *)(const void *)(firsts + 16));
    const __m128d carrier = _mm_set1_pd(0x1.8p52);
    for (size_t i = 0; i < count; i++) {
        const void *row = gbti_fetch_row(stored, all_units, rows + i);
        const __m128i *bins = (const __m128i *)row;
        __m256i *places = (__m256i *)(void *)stage->places[i];
        __m256i low = _mm256_add_epi16(_mm256_cvtepu8_epi16(_mm_loadu_si128(bins)), low_firsts);
        __m256i high =
            _mm256_add_epi16(_mm256_cvtepu8_epi16(_mm_loadu_si128(bins + 1)), high_firsts);
        __m128i units = _mm_loadl_epi64((const __m128i *)(const void *)&all_units[rows[i]]);
        __m128d carried = _mm_add_pd(_mm_cvtps_pd(_mm_castsi128_ps(units)), carrier);
        places[0] = _mm256_add_epi16(low, low);
        places[1] = _mm256_add_epi16(high, high);
        *(__m128i *)(void *)&stage->amounts[i] =
            _mm_sub_epi64(_mm_castpd_si128(carried), _mm_castpd_si128(carrier));
    }
    gbti_add_staged(sum, count);
}
#endif

/* Their places would not fit a stage, and such features are few. */
static void gbti_add_two_byte_rows(const gbti_group_sum *sum, const uint32_t *rows, size_t count) {
    gbti_bin_column stored = sum->group->rows;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *bins = gbti_fetch_row(stored, sum->units, rows + i);
        gbti_cell amount = gbti_cell_of_units(sum->units[rows[i]]);
        for (size_t k = 0; k < sum->lane_count; k++) {
            size_t lane = sum->lanes[k];
            size_t cell = sum->first_cells[lane] + gbti_two_byte_bin(bins + 2 * lane);
            gbti_add_to_cell(sum->cells + cell, amount);
        }
    }
}

static gbti_row_adder gbti_choose_row_adder(gbti_storage storage) {
    if (storage == GBTI_TWO_BYTES) {
        return gbti_add_two_byte_rows;
    }
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        return gbti_add_byte_rows_avx2;
    }
#endif
    return gbti_add_byte_rows_scalar;
}

/* Sets a group's cells to the sums of the cursor's rows. */
static void gbti_sum_rows(const gbti_binned *binned, const gbti_group *group,
                          const gbti_gradient *units, gbti_row_cursor cursor, gbti_stage *stage,
                          gbti_pair *cells) {
    gbti_group_sum sum = {group, units, stage, cells, 0, {0}, {0}};
    for (size_t k = 0; k < group->feature_count; k++) {
        sum.first_cells[k] = (uint32_t)binned->features[group->features[k]].first_cell;
        sum.lanes[sum.lane_count++] = (uint8_t)k;
    }
    gbti_row_adder add_rows = gbti_choose_row_adder(group->storage);
    memset(cells, 0, group->cell_count * sizeof *cells);
    while (cursor.left > 0) {
        size_t count = gbti_next_rows(&cursor, stage->rows, GBTI_STAGED_ROWS);
        memset(stage->rows + count, 0, GBTI_PREFETCH_ROWS * sizeof *stage->rows);
        add_rows(&sum, stage->rows, count);
    }
}

static void gbti_add_cells(gbti_pair *cells, const gbti_pair *others, size_t count) {
    for (size_t i = 0; i < count; i += GBTI_CELLS_PER_LINE) {
        GBTI_UNROLLED
        for (size_t k = 0; k < GBTI_CELLS_PER_LINE; k++) {
            gbti_add_to_cell(&cells[i + k], gbti_load_cell(&others[i + k]));
        }
    }
}

static void gbti_subtract_cells(gbti_pair *cells, const gbti_pair *others, size_t count) {
    for (size_t i = 0; i < count; i += GBTI_CELLS_PER_LINE) {
        GBTI_UNROLLED
        for (size_t k = 0; k < GBTI_CELLS_PER_LINE; k++) {
            gbti_take_from_cell(&cells[i + k], gbti_load_cell(&others[i + k]));
        }
    }
}

/* ======== cpu/ceilings.c ======== */

/* A quick upper bound on the worth of each numeric split, so that few need the exact rule.
 *
 * Whatever restrains a child's weight, its score is at most G^2 / (H + lambda). A candidate's
 * ceiling is that term summed over both children, in the gradients' whole units. The bar is the
 * ceiling that a candidate needs to reach a given gain, lowered by more than all rounding. So the
 * filter never drops a winner, and how it rounds cannot change a model. */

#define GBTI_CEILING_SLACK 1e-6
/* The vector kernel converts sums through a double's mantissa. */
#define GBTI_MOST_VECTOR_SUM 0x1p50

/* One node, in whole units. */
typedef struct gbti_ceiling_rule {
    gbti_pair sum;
    double lambda;
    double least_h; /* that a child may have */
} gbti_ceiling_rule;

static gbti_ceiling_rule gbti_ceiling_rule_of(const gbti_tree_params *params, gbti_scales scales,
                                              gbti_pair sum) {
    double least_h = params->min_child_weight * scales.h.factor;
    gbti_ceiling_rule rule = {sum, params->lambda * scales.h.factor, least_h > 1 ? least_h : 1};
    return rule;
}

static double gbti_bar_for(const gbti_tree_params *params, gbti_scales scales,
                           const gbti_search_node *node, float gain) {
    /* A score is too high by up to this much when the square of a weight underflows. */
    double underflow = (gbti_from_units(node->sum.h, scales.h) + 2.0 * params->lambda) * 0x1p-148;
    double slack = GBTI_CEILING_SLACK * ((double)gain + fabsf(node->score)) + underflow;
    double scores = (double)gain + node->score - slack;
    return scores * (scales.g.factor * scales.g.factor * scales.h.unit);
}

/* -1 if a child is too light. */
static inline double gbti_ceiling(const gbti_ceiling_rule *rule, gbti_pair left) {
    double left_h = (double)left.h;
    double right_h = (double)(rule->sum.h - left.h);
    if (left_h < rule->least_h || right_h < rule->least_h) {
        return -1;
    }
    double left_g = (double)left.g;
    double right_g = (double)(rule->sum.g - left.g);
    left_h += rule->lambda;
    right_h += rule->lambda;
    return (left_g * left_g * right_h + right_g * right_g * left_h) / (left_h * right_h);
}

/* Writes the ceiling of sending `left` and the cells up to each one left, and returns the highest.
 * A kernel may go on to the end of the cache line, and return a height from there. */
typedef double (*gbti_ceiling_kernel)(const gbti_ceiling_rule *rule, gbti_pair left,
                                      const gbti_pair *cells, size_t count, double *ceilings);

static double gbti_ceilings_scalar(const gbti_ceiling_rule *rule, gbti_pair left,
                                   const gbti_pair *cells, size_t count, double *ceilings) {
    double highest = -1;
    for (size_t i = 0; i < count; i++) {
        left = gbti_pair_add(left, cells[i]);
        ceilings[i] = gbti_ceiling(rule, left);
        highest = ceilings[i] > highest ? ceilings[i] : highest;
    }
    return highest;
}

#ifdef GBTI_HAS_AVX2
GBTI_AVX2 static double gbti_ceilings_avx2(const gbti_ceiling_rule *rule, gbti_pair left,
                                           const gbti_pair *cells, size_t count, double *ceilings) {
    /* The running sums ride in the mantissa of this number, so a subtraction converts them. */
    const double carrier = 0x1.8p52;
    const __m256d carriers = _mm256_set1_pd(carrier);
    const __m256d all_g = _mm256_set1_pd((double)rule->sum.g);
    const __m256d all_h = _mm256_set1_pd((double)rule->sum.h);
    const __m256d lambda = _mm256_set1_pd(rule->lambda);
    const __m256d least_h = _mm256_set1_pd(rule->least_h);
    const __m256d too_light = _mm256_set1_pd(-1);
    const __m128i *pairs = (const __m128i *)(const void *)cells;
    __m128i fourth =
        _mm_add_epi64(_mm_set_epi64x(left.h, left.g), _mm_castpd_si128(_mm_set1_pd(carrier)));
    __m256d highest = too_light;
    for (size_t i = 0; i < count; i += GBTI_CELLS_PER_LINE) {
        __m128i first = _mm_add_epi64(fourth, pairs[i]);
        __m128i second = _mm_add_epi64(first, pairs[i + 1]);
        __m128i third = _mm_add_epi64(second, pairs[i + 2]);
        fourth = _mm_add_epi64(third, pairs[i + 3]);
        __m256d odd = _mm256_castsi256_pd(_mm256_set_m128i(third, first));
        __m256d even = _mm256_castsi256_pd(_mm256_set_m128i(fourth, second));
        __m256d left_g = _mm256_sub_pd(_mm256_unpacklo_pd(odd, even), carriers);
        __m256d left_h = _mm256_sub_pd(_mm256_unpackhi_pd(odd, even), carriers);
        __m256d right_g = _mm256_sub_pd(all_g, left_g);
        __m256d right_h = _mm256_sub_pd(all_h, left_h);
        __m256d light = _mm256_cmp_pd(_mm256_min_pd(left_h, right_h), least_h, _CMP_LT_OQ);
        left_h = _mm256_add_pd(left_h, lambda);
        right_h = _mm256_add_pd(right_h, lambda);
        __m256d above = _mm256_add_pd(_mm256_mul_pd(_mm256_mul_pd(left_g, left_g), right_h),
                                      _mm256_mul_pd(_mm256_mul_pd(right_g, right_g), left_h));
        __m256d ceiling = _mm256_div_pd(above, _mm256_mul_pd(left_h, right_h));
        ceiling = _mm256_blendv_pd(ceiling, too_light, light);
        _mm256_storeu_pd(ceilings + i, ceiling);
        highest = _mm256_max_pd(highest, ceiling);
    }
    __m128d two = _mm_max_pd(_mm256_castpd256_pd128(highest), _mm256_extractf128_pd(highest, 1));
    return _mm_cvtsd_f64(_mm_max_sd(two, _mm_unpackhi_pd(two, two)));
}
#endif

/* No sum of gradients or of hessians is above `largest_sum` in magnitude. */
static gbti_ceiling_kernel gbti_choose_ceiling_kernel(double largest_sum) {
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2() && largest_sum < GBTI_MOST_VECTOR_SUM) {
        return gbti_ceilings_avx2;
    }
#endif
    (void)largest_sum;
    return gbti_ceilings_scalar;
}

/* ======== cpu/search.c ======== */

/* Finds the best of one feature's splits, among the candidates that rules/split.h lists. */

/* The best split found so far. */
typedef struct gbti_finding {
    gbti_candidate best;
    uint32_t *set; /* the categories that go right */
} gbti_finding;

/* A worker's room for one feature. */
typedef struct gbti_search_room {
    double *ceilings;
    gbti_keyed categories, spare; /* keys from the categories' weights, with their codes */
} gbti_search_room;

/* The search of one node. */
typedef struct gbti_search {
    const gbti_tree_params *params;
    gbti_scales scales;
    gbti_ceiling_kernel find_ceilings;
    const gbti_search_node *node;
    gbti_search_room room;
    gbti_finding *finding;
    gbti_ceiling_rule rule;
    double bar; /* no candidate with a lower ceiling can win */

    /* The feature in hand. */
    uint32_t feature;
    uint32_t bins;
    int monotone;
    const gbti_pair *cells;
} gbti_search;

static size_t gbti_set_words(uint32_t categories) {
    return gbti_divide_up(categories, 32);
}

static void gbti_raise_bar(gbti_search *search) {
    float gain = search->finding->best.gain;
    gain = gain > search->params->gamma ? gain : search->params->gamma;
    search->bar = gbti_bar_for(search->params, search->scales, search->node, gain);
}

static void gbti_try_exactly(gbti_search *search, uint32_t order, gbti_pair left_sum) {
    float gain =
        gbti_split_gain(search->params, search->scales, search->node, left_sum, search->monotone);
    gbti_candidate candidate = {gain, search->feature, order, left_sum};
    if (gain > 0 && gbti_beats(&candidate, &search->finding->best)) {
        search->finding->best = candidate;
        gbti_raise_bar(search);
    }
}

static inline void gbti_try(gbti_search *search, uint32_t order, gbti_pair left_sum) {
    if (gbti_ceiling(&search->rule, left_sum) >= search->bar) {
        gbti_try_exactly(search, order, left_sum);
    }
}

/* Tries the cuts whose ceilings reach `least` and the bar. Those on either side of an empty bin are
 * equally good, so only the one that comes first in order is tried. */
static void gbti_try_cuts(gbti_search *search, bool missing_left, double least) {
    const gbti_pair *cells = search->cells;
    const double *ceilings = search->room.ceilings;
    uint32_t bins = search->bins;
    gbti_pair nothing = {0, 0};
    gbti_pair left = missing_left ? cells[bins] : nothing;
    for (uint32_t i = 0; i < bins - missing_left; i++) {
        left = gbti_pair_add(left, cells[i]);
        if (ceilings[i] < least || ceilings[i] < search->bar) {
            continue;
        }
        if (!gbti_pair_is_zero(cells[i + missing_left])) {
            gbti_try_exactly(search, missing_left ? 2 * bins - 2 - i : i, left);
        }
    }
}

/* The highest ceilings go first, which most often raises the bar above all others. */
static void gbti_scan_cuts(gbti_search *search, bool missing_left) {
    gbti_pair nothing = {0, 0};
    double highest =
        search->find_ceilings(&search->rule, missing_left ? search->cells[search->bins] : nothing,
                              search->cells, search->bins - missing_left, search->room.ceilings);
    if (highest < 0 || highest < search->bar) {
        return;
    }
    double near_highest = highest * (1 - 16 * GBTI_CEILING_SLACK);
    gbti_try_cuts(search, missing_left, near_highest);
    if (search->bar < near_highest) {
        gbti_try_cuts(search, missing_left, 0);
    }
}

static void gbti_search_numeric(gbti_search *search) {
    gbti_pair missing = search->cells[search->bins];
    gbti_scan_cuts(search, false);
    if (!gbti_pair_is_zero(missing)) {
        gbti_scan_cuts(search, true);
        gbti_try(search, 2 * search->bins - 1, missing);
    }
}

static void gbti_search_one_hot(gbti_search *search) {
    gbti_pair missing = search->cells[search->bins];
    for (uint32_t code = 0; code < search->bins; code++) {
        gbti_pair others = gbti_pair_subtract(search->node->sum, search->cells[code]);
        gbti_try(search, 2 * code, others);
        gbti_try(search, 2 * code + 1, gbti_pair_subtract(others, missing));
    }
}

/* Leaves the codes sorted in the room. */
static void gbti_search_partitions(gbti_search *search) {
    const gbti_pair *cells = search->cells;
    gbti_keyed sorted = search->room.categories;
    uint32_t bins = search->bins;
    for (uint32_t code = 0; code < bins; code++) {
        uint64_t key = gbti_category_key(search->params, search->scales, cells[code], code);
        sorted.keys[code] = (uint32_t)(key >> 32);
        sorted.payload[code] = code;
    }
    gbti_sort_keys(sorted, search->room.spare, bins);
    uint32_t steps = gbti_partition_steps(search->params, bins);
    gbti_pair all_but_first = search->node->sum;
    gbti_pair last = {0, 0};
    for (uint32_t i = 0; i < steps; i++) {
        all_but_first = gbti_pair_subtract(all_but_first, cells[sorted.payload[i]]);
        last = gbti_pair_add(last, cells[sorted.payload[bins - 1 - i]]);
        gbti_try(search, i, all_but_first);
        gbti_try(search, bins + i, last);
    }
}

/* Call it while the feature's codes are still in the room. */
static void gbti_keep_set(const gbti_search *search) {
    gbti_finding *finding = search->finding;
    uint32_t position =
        gbti_cut_point_of(search->params, true, search->bins, finding->best.order).position;
    memset(finding->set, 0, gbti_set_words(search->bins) * sizeof *finding->set);
    if (gbti_splits_one_hot(search->params, search->bins)) {
        gbti_set_bit(finding->set, position);
        return;
    }
    for (uint32_t i = 0; i < position; i++) {
        gbti_set_bit(finding->set, search->room.categories.payload[i]);
    }
}

static void gbti_search_categorical(gbti_search *search) {
    if (gbti_splits_one_hot(search->params, search->bins)) {
        gbti_search_one_hot(search);
    } else {
        gbti_search_partitions(search);
    }
    const gbti_candidate *best = &search->finding->best;
    if (best->gain > 0 && best->feature == search->feature) {
        gbti_keep_set(search);
    }
}

/* ======== cpu/grower.c ======== */

/* What the steps of growing a tree share.
 *
 * Growth takes a batch of nodes from the frontier, sends their rows to their children (route.c),
 * builds the children's histograms and searches them (examine.c), and puts those that are worth
 * splitting back. A batch is just large enough to keep the threads busy, and the youngest nodes go
 * first, so the memory in use follows the tree's depth rather than its width. */

#define GBTI_TASKS_PER_THREAD GBTI_TUNED(16, 2)
/* Histograms wait for their node's children while they take less memory than this, or than the
 * bins do. Beyond it a node gives its histogram up, and both children are summed from their rows.
 */
#define GBTI_HISTOGRAM_BUDGET GBTI_TUNED((size_t)64 << 20, 0)
#define GBTI_FEWEST_HISTOGRAMS GBTI_TUNED(6, 3)

/* A node whose rows have not yet gone to its children or into the margins. */
typedef struct gbti_bud {
    gbti_search_node node;
    gbti_finding finding;
    uint32_t id; /* in the order of growth */
    uint32_t depth;
    bool open; /* whether it may be split */
    size_t rows;
    gbti_span *spans;     /* one per shard */
    gbti_pair *histogram; /* or null */
    struct gbti_bud *next;
} gbti_bud;

/* A split that is being carried out. */
typedef struct gbti_fork {
    gbti_bud *parent;
    gbti_bud *children[2];
    uint8_t *sides; /* for each bin of the feature and for missing, 1 if it goes right */
} gbti_fork;

/* What one worker has learned of a tree's gradients. */
typedef struct gbti_census {
    gbti_magnitudes g, h;
    gbti_pair sum;
} gbti_census;

/* One worker's memory. */
typedef struct gbti_workbench {
    gbti_census census;
    uint32_t *right_rows; /* room for a shard's */
    gbti_stage *stage;
    gbti_pair *cells; /* a group's, for a node that keeps no histogram */
    gbti_search_room room;
    gbti_finding *findings; /* one per child in the batch */
} gbti_workbench;

typedef struct gbti_examination gbti_examination;

typedef struct gbti_grower {
    gbti_heap *heap;
    const gbti_pool *pool;
    const gbti_binned *binned;
    float *margins;
    size_t outputs;
    gbti_shards shards;
    gbti_lane_lists lane_lists;
    gbti_workbench *benches;
    size_t batch_size;

    /* The tree in hand. */
    const gbti_tree_plan *plan;
    gbti_scales scales;
    gbti_gradient *units; /* each row's gradient, in whole units */
    gbti_ceiling_kernel find_ceilings;
    gbti_bud **frontier;
    size_t frontier_size;
    gbti_fork *forks;
    size_t fork_count;
    gbti_bud *leaves; /* a list of those that are not yet in the margins */
    gbti_grown_node *nodes, *numbered_nodes;
    uint32_t node_count;
    uint32_t *sets;
    size_t set_words;

    /* Kept from tree to tree. */
    gbti_bud *spare_buds;
    gbti_pair **spare_histograms;
    size_t spare_histogram_count, histogram_count, most_histograms;
    gbti_examination *examination;
} gbti_grower;

static gbt_status gbti_make_finding(gbti_grower *grower, gbti_finding *finding, gbt_error *error) {
    size_t words = gbti_set_words(grower->binned->most_categories);
    return words > 0 ? GBTI_TAKE(grower->heap, finding->set, words, error) : GBT_OK;
}

static gbt_status gbti_new_bud(gbti_grower *grower, gbti_bud **bud, gbt_error *error) {
    if (grower->spare_buds) {
        *bud = grower->spare_buds;
        grower->spare_buds = (*bud)->next;
        return GBT_OK;
    }
    GBTI_TRY(GBTI_TAKE(grower->heap, *bud, 1, error));
    GBTI_TRY(GBTI_TAKE(grower->heap, (*bud)->spans, grower->shards.count, error));
    return gbti_make_finding(grower, &(*bud)->finding, error);
}

/* Leaves the bud without one if the budget is spent. */
static gbt_status gbti_lend_histogram(gbti_grower *grower, gbti_bud *bud, gbt_error *error) {
    if (grower->spare_histogram_count > 0) {
        bud->histogram = grower->spare_histograms[--grower->spare_histogram_count];
    } else if (grower->histogram_count < grower->most_histograms) {
        grower->histogram_count++;
        GBTI_TRY(
            GBTI_RESERVE(grower->heap, grower->spare_histograms, grower->histogram_count, error));
        GBTI_TRY(GBTI_RESERVE(grower->heap, bud->histogram, grower->binned->cell_count, error));
    }
    return GBT_OK;
}

static void gbti_return_histogram(gbti_grower *grower, gbti_bud *bud) {
    if (bud->histogram) {
        grower->spare_histograms[grower->spare_histogram_count++] = bud->histogram;
        bud->histogram = NULL;
    }
}

static void gbti_recycle_bud(gbti_grower *grower, gbti_bud *bud) {
    gbti_return_histogram(grower, bud);
    bud->next = grower->spare_buds;
    grower->spare_buds = bud;
}

static gbt_status gbti_make_search_room(gbti_heap *heap, const gbti_binned *binned,
                                        gbti_search_room *room, gbt_error *error) {
    size_t categories = binned->most_categories;
    GBTI_TRY(GBTI_TAKE(heap, room->ceilings, binned->most_bins + GBTI_CELLS_PER_LINE, error));
    GBTI_TRY(GBTI_TAKE(heap, room->categories.keys, 4 * categories, error));
    room->categories.payload = room->categories.keys + categories;
    room->spare.keys = room->categories.payload + categories;
    room->spare.payload = room->spare.keys + categories;
    return GBT_OK;
}

static gbt_status gbti_make_workbench(gbti_grower *grower, gbti_workbench *bench,
                                      gbt_error *error) {
    gbti_heap *heap = grower->heap;
    const gbti_binned *binned = grower->binned;
    GBTI_TRY(GBTI_RESERVE(heap, bench->right_rows, grower->shards.rows_each, error));
    GBTI_TRY(GBTI_RESERVE(heap, bench->stage, 1, error));
    GBTI_TRY(GBTI_RESERVE(heap, bench->cells, binned->most_group_cells, error));
    GBTI_TRY(gbti_make_search_room(heap, binned, &bench->room, error));
    GBTI_TRY(GBTI_TAKE(heap, bench->findings, 2 * grower->batch_size, error));
    for (size_t i = 0; i < 2 * grower->batch_size; i++) {
        GBTI_TRY(gbti_make_finding(grower, &bench->findings[i], error));
    }
    return GBT_OK;
}

static void gbti_size_batches(gbti_grower *grower) {
    const gbti_binned *binned = grower->binned;
    size_t bin_bytes = gbti_product(binned->rows, binned->cuts.features);
    size_t budget = gbti_max(GBTI_HISTOGRAM_BUDGET, GBTI_TUNED(bin_bytes, bin_bytes / 64));
    size_t affordable = budget / sizeof(gbti_pair) / binned->cell_count;
    size_t tasks = GBTI_TASKS_PER_THREAD * grower->pool->threads;
    grower->most_histograms = gbti_max(affordable, GBTI_FEWEST_HISTOGRAMS);
    grower->batch_size = gbti_min(gbti_divide_up(tasks, binned->group_count),
                                  gbti_divide_up(grower->most_histograms, 2));
}

/* `margins` has `outputs` for each row. All memory comes from the host's heap. */
static gbt_status gbti_grower_open(gbti_grower *grower, const gbti_host *host,
                                   const gbti_binned *binned, float *margins, size_t outputs,
                                   gbt_error *error) {
    gbti_heap *heap = host->heap;
    size_t threads = host->pool.threads;
    memset(grower, 0, sizeof *grower);
    grower->heap = heap;
    grower->pool = &host->pool;
    grower->binned = binned;
    grower->margins = margins;
    grower->outputs = outputs;
    gbti_size_batches(grower);
    gbti_list_lanes(&grower->lane_lists);
    GBTI_TRY(gbti_make_shards(heap, binned->rows, threads, &grower->shards, error));
    GBTI_TRY(GBTI_RESERVE(heap, grower->units, binned->rows, error));
    GBTI_TRY(GBTI_TAKE(heap, grower->forks, grower->batch_size, error));
    for (size_t i = 0; i < grower->batch_size; i++) {
        GBTI_TRY(GBTI_TAKE(heap, grower->forks[i].sides, (size_t)binned->most_bins + 1, error));
    }
    GBTI_TRY(GBTI_TAKE(heap, grower->benches, threads, error));
    for (size_t worker = 0; worker < threads; worker++) {
        GBTI_TRY(gbti_make_workbench(grower, &grower->benches[worker], error));
    }
    return GBT_OK;
}

/* ======== cpu/root.c ======== */

/* Starts a tree: picks the scales, turns the gradients into whole units, and gives the root its
 * rows and their sum. */

typedef struct gbti_root_job {
    gbti_grower *grower;
    const gbti_gradient *gradients;
    gbti_bud *root;
} gbti_root_job;

static void gbti_count_magnitudes(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_root_job *job = (const gbti_root_job *)context;
    const gbti_gradient *gradients = job->gradients;
    gbti_census *census = &job->grower->benches[worker].census;
    for (size_t row = begin; row < end; row++) {
        census->g.counts[gbti_exponent_field(gradients[row].g)]++;
        census->h.counts[gbti_exponent_field(gradients[row].h)]++;
    }
}

static void gbti_quantise_shard(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_root_job *job = (const gbti_root_job *)context;
    gbti_grower *grower = job->grower;
    gbti_scales scales = grower->scales;
    gbti_census *census = &grower->benches[worker].census;
    gbti_pair sum = census->sum;
    for (size_t row = begin; row < end; row++) {
        gbti_pair pair = gbti_quantise(job->gradients[row], scales);
        gbti_gradient units = {(float)pair.g, (float)pair.h};
        grower->units[row] = units;
        grower->shards.list[row] = (uint32_t)row;
        sum = gbti_pair_add(sum, pair);
    }
    census->sum = sum;
    gbti_span span = {(uint32_t)begin, (uint32_t)end};
    job->root->spans[begin / grower->shards.rows_each] = span;
}

/* No sum of the counted values is larger, in units. */
static double gbti_largest_sum(const gbti_magnitudes *magnitudes, gbti_scale scale) {
    double largest = 0;
    for (int field = 0; field < GBTI_NOT_FINITE_EXPONENT; field++) {
        if (magnitudes->counts[field] > 0) {
            double most_units = gbti_power_of_two(field - 126) * scale.factor + 1;
            largest += (double)magnitudes->counts[field] * most_units;
        }
    }
    return largest;
}

/* Gathers the workers' counts in the first census. */
static gbt_status gbti_choose_scales(gbti_grower *grower, size_t workers, gbt_error *error) {
    gbti_census *all = &grower->benches[0].census;
    for (size_t worker = 1; worker < workers; worker++) {
        const gbti_census *census = &grower->benches[worker].census;
        for (size_t field = 0; field < GBTI_EXPONENTS; field++) {
            all->g.counts[field] += census->g.counts[field];
            all->h.counts[field] += census->h.counts[field];
        }
    }
    if (all->g.counts[GBTI_NOT_FINITE_EXPONENT] + all->h.counts[GBTI_NOT_FINITE_EXPONENT] > 0) {
        return gbti_fail(error, GBT_ERROR_DATA, "a gradient is not finite");
    }
    grower->scales.g = gbti_choose_scale(&all->g);
    grower->scales.h = gbti_choose_scale(&all->h);
    grower->find_ceilings = gbti_choose_ceiling_kernel(gbti_largest_sum(&all->g, grower->scales.g) +
                                                       gbti_largest_sum(&all->h, grower->scales.h));
    return GBT_OK;
}

static gbt_status gbti_fill_root(gbti_grower *grower, const gbti_gradient *gradients,
                                 gbti_bud *root, gbt_error *error) {
    size_t rows = grower->binned->rows;
    size_t shard_rows = grower->shards.rows_each;
    gbti_pool pool = gbti_pool_for_work(grower->pool, gbti_product(rows, 2));
    size_t workers = gbti_worker_count(&pool, rows, shard_rows);
    for (size_t worker = 0; worker < workers; worker++) {
        memset(&grower->benches[worker].census, 0, sizeof(gbti_census));
    }
    gbti_root_job job = {grower, gradients, root};
    gbti_parallel_for(&pool, rows, shard_rows, gbti_count_magnitudes, &job);
    GBTI_TRY(gbti_choose_scales(grower, workers, error));
    gbti_parallel_for(&pool, rows, shard_rows, gbti_quantise_shard, &job);
    gbti_pair sum = {0, 0};
    for (size_t worker = 0; worker < workers; worker++) {
        sum = gbti_pair_add(sum, grower->benches[worker].census.sum);
    }
    root->node = gbti_search_node_of(&grower->plan->params, grower->scales, sum, gbti_no_bounds());
    root->rows = rows;
    return GBT_OK;
}

/* ======== cpu/route.c ======== */

/* Sends the rows of a batch's nodes to their children, and adds leaves to their rows' margins. */

static float gbti_leaf_value(const gbti_grower *grower, const gbti_bud *leaf) {
    return gbti_mulf(leaf->node.weight, grower->plan->eta);
}

static void gbti_move_margins(const gbti_grower *grower, const gbti_bud *leaf, gbti_span span) {
    const uint32_t *list = grower->shards.list;
    float *margins = grower->margins + grower->plan->output;
    float value = gbti_leaf_value(grower, leaf);
    for (size_t i = span.begin; i < span.end; i++) {
        margins[list[i] * grower->outputs] += value;
    }
}

/* Two leaves need no lists of their own. */
static bool gbti_ends_in_leaves(const gbti_fork *fork) {
    return !fork->children[0]->open && !fork->children[1]->open;
}

static void gbti_move_margins_by_side(const gbti_grower *grower, const gbti_fork *fork,
                                      gbti_signpost post, gbti_span span) {
    const uint32_t *list = grower->shards.list;
    float *margins = grower->margins + grower->plan->output;
    float values[2] = {gbti_leaf_value(grower, fork->children[0]),
                       gbti_leaf_value(grower, fork->children[1])};
    for (size_t i = span.begin; i < span.end; i++) {
        margins[list[i] * grower->outputs] += values[gbti_side_of(post, list[i])];
    }
}

static void gbti_route_fork(const gbti_grower *grower, const gbti_fork *fork, size_t shard,
                            const gbti_workbench *bench) {
    const gbti_binned_feature *feature =
        &grower->binned->features[fork->parent->finding.best.feature];
    gbti_signpost post = {feature->column, feature->storage == GBTI_TWO_BYTES, fork->sides};
    gbti_span span = fork->parent->spans[shard];
    if (gbti_ends_in_leaves(fork)) {
        gbti_move_margins_by_side(grower, fork, post, span);
        return;
    }
    size_t lefts = gbti_partition(post, &grower->lane_lists, grower->shards.list + span.begin,
                                  span.end - span.begin, bench->right_rows);
    gbti_span left = {span.begin, span.begin + (uint32_t)lefts};
    gbti_span right = {left.end, span.end};
    fork->children[0]->spans[shard] = left;
    fork->children[1]->spans[shard] = right;
}

static void gbti_route_shard(void *context, size_t shard, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    (void)end;
    for (const gbti_bud *leaf = grower->leaves; leaf; leaf = leaf->next) {
        gbti_move_margins(grower, leaf, leaf->spans[shard]);
    }
    for (size_t i = 0; i < grower->fork_count; i++) {
        gbti_route_fork(grower, &grower->forks[i], shard, &grower->benches[worker]);
    }
}

/* Carries out the batch's forks, and empties the list of leaves. */
static void gbti_route(gbti_grower *grower) {
    size_t rows = 0;
    for (const gbti_bud *leaf = grower->leaves; leaf; leaf = leaf->next) {
        rows += leaf->rows;
    }
    for (size_t i = 0; i < grower->fork_count; i++) {
        rows += grower->forks[i].parent->rows;
    }
    gbti_pool pool = gbti_pool_for_work(grower->pool, gbti_product(rows, 2));
    gbti_parallel_for(&pool, grower->shards.count, 1, gbti_route_shard, grower);
    while (grower->leaves) {
        gbti_bud *leaf = grower->leaves;
        grower->leaves = leaf->next;
        gbti_recycle_bud(grower, leaf);
    }
}

/* ======== cpu/examine.c ======== */

/* Builds the histograms of a batch's new nodes, and finds each node's best split.
 *
 * A task sums one node's rows for one group of features, subtracts the sums from the parent's to
 * get the sibling's, and searches both while they are in the cache. Where that would be more than a
 * thread's fair share, the rows are cut into pieces, and a second loop finishes the task. */

#define GBTI_FEWEST_PIECE_STEPS GBTI_TUNED(100000, 100)
#define GBTI_PIECES_PER_THREAD 4

/* A node that is summed from its rows. */
typedef struct gbti_build {
    gbti_bud *summed;
    gbti_bud *derived; /* the sibling, which holds the parent's histogram; or null */
    size_t finding;    /* where the workers keep theirs for `summed`; the sibling's is the next */
} gbti_build;

typedef struct gbti_task_piece {
    const gbti_build *build;
    const gbti_group *group;
    size_t first_row, rows; /* among the node's */
    /* If the task is cut up: this piece's sums, which those of the task's later pieces follow. */
    gbti_pair *cells;
    size_t piece_count; /* of the task */
} gbti_task_piece;

struct gbti_examination {
    gbti_build *builds;
    size_t build_count;
    size_t finding_count;
    gbti_task_piece *pieces;
    size_t piece_count;
    size_t *cut_tasks; /* the first piece of each */
    size_t cut_task_count;
    gbti_pair *piece_cells;
};

static void gbti_search_group(const gbti_grower *grower, const gbti_workbench *bench,
                              const gbti_bud *bud, gbti_finding *finding, const gbti_group *group,
                              const gbti_pair *cells) {
    gbti_search search;
    search.params = &grower->plan->params;
    search.scales = grower->scales;
    search.find_ceilings = grower->find_ceilings;
    search.node = &bud->node;
    search.room = bench->room;
    search.finding = finding;
    search.rule = gbti_ceiling_rule_of(search.params, search.scales, bud->node.sum);
    gbti_raise_bar(&search);
    for (size_t i = 0; i < group->feature_count; i++) {
        const gbti_binned_feature *feature = &grower->binned->features[group->features[i]];
        search.feature = group->features[i];
        search.bins = feature->bins;
        search.monotone = 0;
        search.cells = cells + feature->first_cell;
        if (feature->categorical) {
            gbti_search_categorical(&search);
        } else {
            gbti_search_numeric(&search);
        }
    }
}

/* `cells` are the group's sums over all the node's rows. */
static void gbti_finish_task(const gbti_grower *grower, const gbti_workbench *bench,
                             const gbti_task_piece *task, const gbti_pair *cells) {
    const gbti_build *build = task->build;
    const gbti_group *group = task->group;
    gbti_finding *findings = bench->findings + build->finding;
    if (build->summed->open) {
        gbti_search_group(grower, bench, build->summed, &findings[0], group, cells);
    }
    if (build->derived) {
        gbti_pair *remainder = build->derived->histogram + group->first_cell;
        gbti_subtract_cells(remainder, cells, group->cell_count);
        gbti_search_group(grower, bench, build->derived, &findings[1], group, remainder);
    }
}

static gbti_pair *gbti_task_cells(const gbti_workbench *bench, const gbti_task_piece *task) {
    gbti_pair *histogram = task->build->summed->histogram;
    return histogram ? histogram + task->group->first_cell : bench->cells;
}

static void gbti_sum_piece(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    const gbti_workbench *bench = &grower->benches[worker];
    const gbti_task_piece *piece = &grower->examination->pieces[index];
    gbti_row_cursor cursor = {grower->shards.list, piece->build->summed->spans, piece->first_row,
                              piece->rows};
    gbti_pair *cells = piece->cells ? piece->cells : gbti_task_cells(bench, piece);
    (void)end;
    gbti_sum_rows(grower->binned, piece->group, grower->units, cursor, bench->stage, cells);
    if (!piece->cells) {
        gbti_finish_task(grower, bench, piece, cells);
    }
}

static void gbti_join_pieces(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    const gbti_examination *exam = grower->examination;
    const gbti_workbench *bench = &grower->benches[worker];
    const gbti_task_piece *pieces = &exam->pieces[exam->cut_tasks[index]];
    size_t count = pieces->group->cell_count;
    gbti_pair *cells = gbti_task_cells(bench, pieces);
    (void)end;
    memcpy(cells, pieces[0].cells, count * sizeof *cells);
    for (size_t i = 1; i < pieces->piece_count; i++) {
        gbti_add_cells(cells, pieces[i].cells, count);
    }
    gbti_finish_task(grower, bench, pieces, cells);
}

static size_t gbti_summing_steps(const gbti_group *group, size_t rows) {
    return gbti_product(rows, group->feature_count);
}

/* The steps that one piece should take, so that the threads end at about the same time. */
static size_t gbti_fair_share(size_t steps, size_t threads) {
    size_t rounds = gbti_min(steps / threads / GBTI_FEWEST_PIECE_STEPS, GBTI_PIECES_PER_THREAD);
    size_t share = gbti_divide_up(steps, threads * gbti_max(rounds, 1));
    return threads > 1 ? gbti_max(share, GBTI_FEWEST_PIECE_STEPS / 2) : SIZE_MAX;
}

static gbt_status gbti_add_task(gbti_grower *grower, const gbti_build *build,
                                const gbti_group *group, size_t share, gbt_error *error) {
    gbti_examination *exam = grower->examination;
    size_t rows = build->summed->rows;
    size_t steps = gbti_summing_steps(group, rows);
    size_t count = gbti_max(gbti_min(gbti_divide_up(steps, share), rows), 1);
    GBTI_TRY(GBTI_RESERVE(grower->heap, exam->pieces, exam->piece_count + count, error));
    if (count > 1) {
        GBTI_TRY(GBTI_RESERVE(grower->heap, exam->cut_tasks, exam->cut_task_count + 1, error));
        exam->cut_tasks[exam->cut_task_count++] = exam->piece_count;
    }
    for (size_t i = 0, first = 0; i < count; i++) {
        gbti_task_piece piece = {build, group, first, (rows - first) / (count - i), NULL, count};
        exam->pieces[exam->piece_count++] = piece;
        first += piece.rows;
    }
    return GBT_OK;
}

static gbt_status gbti_give_pieces_cells(gbti_grower *grower, gbt_error *error) {
    gbti_examination *exam = grower->examination;
    size_t count = 0;
    for (size_t i = 0; i < exam->cut_task_count; i++) {
        const gbti_task_piece *first = &exam->pieces[exam->cut_tasks[i]];
        count += first->piece_count * first->group->cell_count;
    }
    GBTI_TRY(GBTI_RESERVE(grower->heap, exam->piece_cells, count, error));
    gbti_pair *cells = exam->piece_cells;
    for (size_t i = 0; i < exam->cut_task_count; i++) {
        gbti_task_piece *pieces = &exam->pieces[exam->cut_tasks[i]];
        for (size_t k = 0; k < pieces->piece_count; k++) {
            pieces[k].cells = cells;
            cells += pieces->group->cell_count;
        }
    }
    return GBT_OK;
}

/* Lists the pieces of work, and gives the threads that they are worth. */
static gbt_status gbti_plan_tasks(gbti_grower *grower, gbti_pool *pool, gbt_error *error) {
    gbti_examination *exam = grower->examination;
    const gbti_binned *binned = grower->binned;
    size_t rows = 0;
    for (size_t i = 0; i < exam->build_count; i++) {
        rows += exam->builds[i].summed->rows;
    }
    size_t steps = exam->finding_count * binned->cell_count;
    for (size_t g = 0; g < binned->group_count; g++) {
        steps += gbti_summing_steps(&binned->groups[g], rows);
    }
    *pool = gbti_pool_for_work(grower->pool, steps);
    size_t share = gbti_fair_share(steps, pool->threads);
    exam->piece_count = 0;
    exam->cut_task_count = 0;
    for (size_t i = 0; i < exam->build_count; i++) {
        for (size_t g = 0; g < binned->group_count; g++) {
            GBTI_TRY(gbti_add_task(grower, &exam->builds[i], &binned->groups[g], share, error));
        }
    }
    return gbti_give_pieces_cells(grower, error);
}

static void gbti_gather_findings(const gbti_grower *grower, size_t workers, size_t index,
                                 gbti_bud *bud) {
    const gbti_finding *best = &grower->benches[0].findings[index];
    for (size_t worker = 1; worker < workers; worker++) {
        const gbti_finding *finding = &grower->benches[worker].findings[index];
        best = gbti_beats(&finding->best, &best->best) ? finding : best;
    }
    const gbti_binned_feature *feature = &grower->binned->features[best->best.feature];
    bud->finding.best = best->best;
    if (feature->categorical) {
        memcpy(bud->finding.set, best->set, gbti_set_words(feature->bins) * sizeof *best->set);
    }
}

static bool gbti_children_may_split(const gbti_tree_plan *plan, const gbti_bud *bud) {
    return plan->max_depth == 0 || bud->depth + 1 < plan->max_depth;
}

/* Adds a node to the next examination. The largest go first, so that small ones fill the gaps. */
static gbt_status gbti_queue_build(gbti_grower *grower, gbti_bud *summed, gbti_bud *derived,
                                   gbt_error *error) {
    if (!grower->examination) {
        GBTI_TRY(GBTI_TAKE(grower->heap, grower->examination, 1, error));
    }
    gbti_examination *exam = grower->examination;
    GBTI_TRY(GBTI_RESERVE(grower->heap, exam->builds, exam->build_count + 1, error));
    size_t place = exam->build_count++;
    for (; place > 0 && exam->builds[place - 1].summed->rows < summed->rows; place--) {
        exam->builds[place] = exam->builds[place - 1];
    }
    gbti_build build = {summed, derived, exam->finding_count};
    exam->builds[place] = build;
    exam->finding_count += derived ? 2 : 1;
    if (summed->open && gbti_children_may_split(grower->plan, summed)) {
        return gbti_lend_histogram(grower, summed, error);
    }
    return GBT_OK;
}

/* Gives each open node in the queue its best split. */
static gbt_status gbti_examine(gbti_grower *grower, gbt_error *error) {
    gbti_examination *exam = grower->examination;
    if (!exam || exam->build_count == 0) {
        return GBT_OK;
    }
    gbti_pool pool;
    GBTI_TRY(gbti_plan_tasks(grower, &pool, error));
    size_t workers = gbti_worker_count(&pool, exam->piece_count, 1);
    for (size_t worker = 0; worker < workers; worker++) {
        for (size_t i = 0; i < exam->finding_count; i++) {
            memset(&grower->benches[worker].findings[i].best, 0, sizeof(gbti_candidate));
        }
    }
    gbti_parallel_for(&pool, exam->piece_count, 1, gbti_sum_piece, grower);
    gbti_parallel_for(&pool, exam->cut_task_count, 1, gbti_join_pieces, grower);
    for (size_t i = 0; i < exam->build_count; i++) {
        const gbti_build *build = &exam->builds[i];
        gbti_gather_findings(grower, workers, build->finding, build->summed);
        if (build->derived) {
            gbti_gather_findings(grower, workers, build->finding + 1, build->derived);
        }
    }
    exam->build_count = 0;
    exam->finding_count = 0;
    return GBT_OK;
}

/* ======== cpu/grow.c ======== */

/* Grows one tree, a batch of splits at a time. */

/* Whether the limits leave any split to look for. */
static bool gbti_may_split(const gbti_grower *grower, const gbti_bud *bud) {
    const gbti_tree_plan *plan = grower->plan;
    double lighter_child = gbti_from_units(bud->node.sum.h / 2, grower->scales.h);
    return (plan->max_depth == 0 || bud->depth < plan->max_depth) && lighter_child > 0 &&
           lighter_child >= plan->params.min_child_weight;
}

/* Enters a bud whose `node` is set in the tree, as a leaf. */
static gbt_status gbti_add_node(gbti_grower *grower, gbti_bud *bud, uint32_t depth,
                                gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(grower->heap, grower->nodes, (size_t)grower->node_count + 1, error));
    bud->id = grower->node_count++;
    bud->depth = depth;
    bud->open = gbti_may_split(grower, bud);
    gbti_grown_node *node = &grower->nodes[bud->id];
    memset(node, 0, sizeof *node);
    node->cover = (float)gbti_from_units(bud->node.sum.h, grower->scales.h);
    node->weight = bud->node.weight;
    return GBT_OK;
}

/* Puts an examined bud on the frontier, or among the leaves. */
static gbt_status gbti_settle(gbti_grower *grower, gbti_bud *bud, gbt_error *error) {
    const gbti_tree_plan *plan = grower->plan;
    bool splits = bud->open && gbti_worth_splitting(&plan->params, bud->finding.best.gain);
    if (!splits || !gbti_children_may_split(plan, bud)) {
        gbti_return_histogram(grower, bud);
    }
    if (splits) {
        GBTI_TRY(GBTI_RESERVE(grower->heap, grower->frontier, grower->frontier_size + 1, error));
        grower->frontier[grower->frontier_size++] = bud;
    } else {
        bud->next = grower->leaves;
        grower->leaves = bud;
    }
    return GBT_OK;
}

static gbt_status gbti_record_set(gbti_grower *grower, const gbti_fork *fork, uint32_t bins,
                                  gbti_grown_node *node, gbt_error *error) {
    const uint32_t *set = fork->parent->finding.set;
    size_t words = gbti_set_words(bins);
    GBTI_TRY(gbti_check_extra_room(grower->set_words, words, error));
    GBTI_TRY(GBTI_RESERVE(grower->heap, grower->sets, grower->set_words + words, error));
    memcpy(grower->sets + grower->set_words, set, words * sizeof *set);
    node->position = (uint32_t)grower->set_words;
    grower->set_words += words;
    for (uint32_t code = 0; code < bins; code++) {
        fork->sides[code] = gbti_has_bit(set, code);
    }
    return GBT_OK;
}

/* Writes the parent's split into the tree and into the fork's sides. */
static gbt_status gbti_record_split(gbti_grower *grower, const gbti_fork *fork, gbt_error *error) {
    const gbti_candidate *best = &fork->parent->finding.best;
    const gbti_binned_feature *feature = &grower->binned->features[best->feature];
    gbti_cut_point point =
        gbti_cut_point_of(&grower->plan->params, feature->categorical, feature->bins, best->order);
    gbti_grown_node *node = &grower->nodes[fork->parent->id];
    node->left = grower->node_count;
    node->feature = best->feature;
    node->position = point.position;
    node->missing_left = point.missing_left;
    node->gain = best->gain;
    fork->sides[feature->bins] = !point.missing_left;
    if (feature->categorical) {
        return gbti_record_set(grower, fork, feature->bins, node, error);
    }
    memset(fork->sides, 0, point.position);
    memset(fork->sides + point.position, 1, feature->bins - point.position);
    return GBT_OK;
}

static gbt_status gbti_add_fork(gbti_grower *grower, gbti_bud *parent, gbt_error *error) {
    gbti_fork *fork = &grower->forks[grower->fork_count++];
    gbti_search_node children[2];
    fork->parent = parent;
    GBTI_TRY(gbti_record_split(grower, fork, error));
    gbti_make_children(&grower->plan->params, grower->scales, &parent->node,
                       parent->finding.best.left_sum, 0, children);
    for (size_t side = 0; side < 2; side++) {
        GBTI_TRY(gbti_new_bud(grower, &fork->children[side], error));
        fork->children[side]->node = children[side];
        GBTI_TRY(gbti_add_node(grower, fork->children[side], parent->depth + 1, error));
    }
    return GBT_OK;
}

/* Counts the children's rows, and puts the larger child first. */
static void gbti_order_children(const gbti_grower *grower, gbti_fork *fork) {
    gbti_bud *left = fork->children[0];
    gbti_bud *right = fork->children[1];
    left->rows = gbti_count_rows(&grower->shards, left->spans);
    right->rows = fork->parent->rows - left->rows;
    if (left->rows < right->rows) {
        fork->children[0] = right;
        fork->children[1] = left;
    }
}

static gbt_status gbti_queue_children(gbti_grower *grower, gbti_fork *fork, gbt_error *error) {
    gbti_order_children(grower, fork);
    gbti_bud *larger = fork->children[0];
    gbti_bud *smaller = fork->children[1];
    if (larger->open && fork->parent->histogram) {
        larger->histogram = fork->parent->histogram;
        fork->parent->histogram = NULL;
        return gbti_queue_build(grower, smaller, larger, error);
    }
    gbti_return_histogram(grower, fork->parent);
    for (size_t i = 0; i < 2; i++) {
        if (fork->children[i]->open) {
            GBTI_TRY(gbti_queue_build(grower, fork->children[i], NULL, error));
        }
    }
    return GBT_OK;
}

/* The smaller child is settled last and so split first, which keeps the frontier short. */
static gbt_status gbti_close_fork(gbti_grower *grower, const gbti_fork *fork, gbt_error *error) {
    bool in_margins = gbti_ends_in_leaves(fork);
    gbti_recycle_bud(grower, fork->parent);
    for (size_t i = 0; i < 2; i++) {
        if (in_margins) {
            gbti_recycle_bud(grower, fork->children[i]);
        } else {
            GBTI_TRY(gbti_settle(grower, fork->children[i], error));
        }
    }
    return GBT_OK;
}

static gbt_status gbti_grow_batch(gbti_grower *grower, gbt_error *error) {
    grower->fork_count = 0;
    while (grower->frontier_size > 0 && grower->fork_count < grower->batch_size) {
        GBTI_TRY(gbti_add_fork(grower, grower->frontier[--grower->frontier_size], error));
    }
    gbti_route(grower);
    for (size_t i = 0; i < grower->fork_count; i++) {
        if (!gbti_ends_in_leaves(&grower->forks[i])) {
            GBTI_TRY(gbti_queue_children(grower, &grower->forks[i], error));
        }
    }
    GBTI_TRY(gbti_examine(grower, error));
    for (size_t i = grower->fork_count; i > 0; i--) {
        GBTI_TRY(gbti_close_fork(grower, &grower->forks[i - 1], error));
    }
    return GBT_OK;
}

static gbt_status gbti_plant(gbti_grower *grower, const gbti_gradient *gradients,
                             gbt_error *error) {
    gbti_bud *root = NULL;
    GBTI_TRY(gbti_new_bud(grower, &root, error));
    GBTI_TRY(gbti_fill_root(grower, gradients, root, error));
    GBTI_TRY(gbti_add_node(grower, root, 0, error));
    if (root->open) {
        GBTI_TRY(gbti_queue_build(grower, root, NULL, error));
        GBTI_TRY(gbti_examine(grower, error));
    }
    return gbti_settle(grower, root, error);
}

/* Copies the nodes level by level, as the plan numbers them. */
static gbt_status gbti_number_nodes(gbti_grower *grower, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(grower->heap, grower->numbered_nodes, grower->node_count, error));
    gbti_grown_node *numbered = grower->numbered_nodes;
    numbered[0] = grower->nodes[0];
    for (uint32_t id = 0, count = 1; id < count; id++) {
        if (numbered[id].left) {
            memcpy(&numbered[count], &grower->nodes[numbered[id].left], 2 * sizeof *numbered);
            numbered[id].left = count;
            count += 2;
        }
    }
    return GBT_OK;
}

/* Grows a tree on one output's gradients, and adds it to the margins. */
static gbt_status gbti_grow_tree(gbti_grower *grower, const gbti_tree_plan *plan,
                                 const gbti_gradient *gradients, gbti_grown_tree *tree,
                                 gbt_error *error) {
    grower->plan = plan;
    grower->node_count = 0;
    grower->set_words = 0;
    GBTI_TRY(gbti_plant(grower, gradients, error));
    while (grower->frontier_size > 0 || grower->leaves) {
        GBTI_TRY(gbti_grow_batch(grower, error));
    }
    GBTI_TRY(gbti_number_nodes(grower, error));
    tree->nodes = grower->numbered_nodes;
    tree->node_count = grower->node_count;
    tree->sets = grower->sets;
    return GBT_OK;
}

/* ======== cpu/backend.c ======== */

/* The CPU's table of operations. */

typedef struct gbti_cpu_session {
    const gbti_job *job;
    float **margins;          /* per set, row-major */
    gbti_gradient *gradients; /* output-major */
    gbti_binned binned;
    gbti_grower grower;
} gbti_cpu_session;

static void gbti_start_margins(const gbti_job *job, const gbti_set *set, float *margins) {
    size_t outputs = job->task.outputs;
    if (set->base_margin) {
        memcpy(margins, set->base_margin, set->x.rows * outputs * sizeof *margins);
        return;
    }
    for (size_t row = 0; row < set->x.rows; row++) {
        for (size_t output = 0; output < outputs; output++) {
            margins[row * outputs + output] = job->intercepts[output];
        }
    }
}

static gbt_status gbti_cpu_open(const gbti_job *job, void **handle, gbt_error *error) {
    gbti_heap *heap = job->host.heap;
    gbti_cpu_session *session = NULL;
    GBTI_TRY(GBTI_TAKE(heap, session, 1, error));
    session->job = job;
    GBTI_TRY(GBTI_TAKE(heap, session->margins, job->set_count, error));
    for (size_t set = 0; set < job->set_count; set++) {
        size_t count = gbti_product(job->sets[set].x.rows, job->task.outputs);
        GBTI_TRY(GBTI_RESERVE(heap, session->margins[set], count, error));
        gbti_start_margins(job, &job->sets[set], session->margins[set]);
    }
    size_t gradients = gbti_product(job->sets[0].x.rows, job->task.outputs);
    GBTI_TRY(GBTI_RESERVE(heap, session->gradients, gradients, error));
    *handle = session;
    return GBT_OK;
}

/* All that a session has is on the host's heap. */
static void gbti_cpu_close(void *handle) {
    (void)handle;
}

static size_t gbti_cpu_peak_device_bytes(const void *handle) {
    (void)handle;
    return 0;
}

static gbt_status gbti_cpu_bin(void *handle, gbti_cuts *cuts, gbt_error *error) {
    gbti_cpu_session *session = (gbti_cpu_session *)handle;
    const gbti_job *job = session->job;
    const gbti_set *set = &job->sets[0];
    gbti_cut_source source = {&set->x, set->truth.weights, job->category_limits, job->max_bin};
    GBTI_TRY(gbti_bin_matrix(&job->host, &source, &session->binned, error));
    *cuts = session->binned.cuts;
    return gbti_grower_open(&session->grower, &job->host, &session->binned, session->margins[0],
                            job->task.outputs, error);
}

static gbt_status gbti_cpu_compute_gradients(void *handle, uint32_t round, gbt_error *error) {
    const gbti_cpu_session *session = (const gbti_cpu_session *)handle;
    return gbti_cpu_gradients(session->job, round, session->margins[0], session->gradients, error);
}

static gbt_status gbti_cpu_grow(void *handle, const gbti_tree_plan *plan, gbti_grown_tree *tree,
                                gbt_error *error) {
    gbti_cpu_session *session = (gbti_cpu_session *)handle;
    const gbti_gradient *gradients = session->gradients + plan->output * session->binned.rows;
    return gbti_grow_tree(&session->grower, plan, gradients, tree, error);
}

static gbt_status gbti_cpu_add_to_set(void *handle, size_t set, const gbti_forest *forest,
                                      size_t first, size_t end, gbt_error *error) {
    const gbti_cpu_session *session = (const gbti_cpu_session *)handle;
    const gbti_job *job = session->job;
    return gbti_cpu_add_trees(&job->host, &job->sets[set].x, forest, first, end, job->task.outputs,
                              session->margins[set], error);
}

static gbt_status gbti_cpu_evaluate_set(void *handle, size_t set, const gbti_metric *metric,
                                        double *value, gbt_error *error) {
    const gbti_cpu_session *session = (const gbti_cpu_session *)handle;
    return gbti_cpu_evaluate(session->job, set, metric, session->margins[set], value, error);
}

static gbti_gradient *gbti_cpu_host_gradients(void *handle) {
    return ((gbti_cpu_session *)handle)->gradients;
}

static float *gbti_cpu_host_margins(void *handle, size_t set) {
    return ((gbti_cpu_session *)handle)->margins[set];
}

static gbt_status gbti_cpu_write_gradients(void *handle, const gbti_gradient *gradients,
                                           gbt_error *error) {
    const gbti_cpu_session *session = (const gbti_cpu_session *)handle;
    size_t count = session->job->sets[0].x.rows * session->job->task.outputs;
    (void)error;
    memcpy(session->gradients, gradients, count * sizeof *gradients);
    return GBT_OK;
}

static gbt_status gbti_cpu_reset_margins(void *handle, size_t set, gbt_error *error) {
    const gbti_cpu_session *session = (const gbti_cpu_session *)handle;
    (void)error;
    gbti_start_margins(session->job, &session->job->sets[set], session->margins[set]);
    return GBT_OK;
}

static gbt_status gbti_cpu_read_margins(void *handle, size_t set, float *margins,
                                        gbt_error *error) {
    const gbti_cpu_session *session = (const gbti_cpu_session *)handle;
    size_t count = session->job->sets[set].x.rows * session->job->task.outputs;
    (void)error;
    memcpy(margins, session->margins[set], count * sizeof *margins);
    return GBT_OK;
}

static const gbti_backend *gbti_cpu_backend(void) {
    static const gbti_backend backend = {
        "cpu",
        gbti_cpu_open,
        gbti_cpu_close,
        gbti_cpu_peak_device_bytes,
        gbti_cpu_bin,
        NULL,
        gbti_cpu_compute_gradients,
        gbti_cpu_write_gradients,
        gbti_cpu_grow,
        gbti_cpu_add_to_set,
        gbti_cpu_reset_margins,
        gbti_cpu_read_margins,
        gbti_cpu_evaluate_set,
        gbti_cpu_host_gradients,
        gbti_cpu_host_margins,
    };
    return &backend;
}

/* ======== train/param_table.c ======== */

/* The one table of parameters. It drives the defaults, the setter, the checks and the manual. */

typedef enum gbti_param_type {
    GBTI_PARAM_INT,
    GBTI_PARAM_BOOL, /* kept in an int */
    GBTI_PARAM_SEED,
    GBTI_PARAM_REAL,
    GBTI_PARAM_CHOICE,
    GBTI_PARAM_OBJECTIVE,
    GBTI_PARAM_DEVICE,
    GBTI_PARAM_HINT, /* tunes XGBoost's insides, and has no field here */
    GBTI_PARAM_LIST,
    GBTI_PARAM_GROWING_LIST /* each setting adds to it */
} gbti_param_type;

/* The values that a parameter takes. */
typedef struct gbti_domain {
    gbti_param_type type;
    double lowest, highest;
    const char *words; /* how a message describes it; null for a choice */
} gbti_domain;

#define GBTI_MOST_CHOICES 6

typedef struct gbti_choices {
    gbti_domain domain;
    const char *names[GBTI_MOST_CHOICES + 1]; /* null after the last */
} gbti_choices;

static const gbti_domain gbti_any_count = {GBTI_PARAM_INT, 0, INT32_MAX, "a whole number from 0"};
static const gbti_domain gbti_any_positive_count = {GBTI_PARAM_INT, 1, INT32_MAX,
                                                    "a whole number from 1"};
static const gbti_domain gbti_any_amount = {GBTI_PARAM_REAL, 0, FLT_MAX, "a number from 0"};
static const gbti_domain gbti_any_thread_count = {GBTI_PARAM_INT, -1, GBTI_MOST_THREADS,
                                                  "a whole number from -1 to 1024"};
static const gbti_domain gbti_any_bin_count = {GBTI_PARAM_INT, 2, GBTI_MOST_BINS,
                                               "a whole number from 2 to 65535"};
static const gbti_domain gbti_any_class_count = {GBTI_PARAM_INT, 0, 65535,
                                                 "a whole number from 0 to 65535"};
static const gbti_domain gbti_any_forest_size = {GBTI_PARAM_INT, 1, 65535,
                                                 "a whole number from 1 to 65535"};
static const gbti_domain gbti_any_seed = {GBTI_PARAM_SEED, 0, 0, "a whole number of 64 bits"};
static const gbti_domain gbti_any_objective = {GBTI_PARAM_OBJECTIVE, 0, 0,
                                               "the name of an objective"};
static const gbti_domain gbti_any_device = {GBTI_PARAM_DEVICE, 0, 0, "cpu, gpu or gpu:N"};
static const gbti_domain gbti_any_numbers = {GBTI_PARAM_LIST, 0, 0,
                                             "a number or a list of numbers"};
static const gbti_domain gbti_any_metrics = {GBTI_PARAM_GROWING_LIST, 0, 0, "a list of metrics"};

static const gbti_domain gbti_any_flag = {GBTI_PARAM_BOOL, 0, 1, "true or false"};
static const gbti_domain gbti_any_chance = {GBTI_PARAM_REAL, 0, 1, "a number from 0 to 1"};
static const gbti_domain gbti_any_share = {GBTI_PARAM_REAL, FLT_MIN, 1,
                                           "a number above 0, up to 1"};
static const gbti_domain gbti_any_scale = {GBTI_PARAM_REAL, FLT_MIN, FLT_MAX, "a number above 0"};
static const gbti_domain gbti_any_power = {GBTI_PARAM_REAL, 1, 2 - FLT_EPSILON,
                                           "a number from 1 to below 2"};
static const gbti_domain gbti_any_verbosity = {GBTI_PARAM_INT, 0, 3, "0, 1, 2 or 3"};
static const gbti_domain gbti_any_list = {GBTI_PARAM_LIST, 0, 0, "a list"};
static const gbti_domain gbti_any_hint = {GBTI_PARAM_HINT, 0, 0, "anything"};

#define GBTI_CHOICE                                                                                \
    { GBTI_PARAM_CHOICE, 0, 0, NULL }

static const gbti_choices gbti_boosters = {GBTI_CHOICE, {"gbtree", "dart", "gblinear"}};
static const gbti_choices gbti_tree_methods = {GBTI_CHOICE, {"auto", "hist", "approx", "exact"}};
static const gbti_choices gbti_grow_policies = {GBTI_CHOICE, {"depthwise", "lossguide"}};
static const gbti_choices gbti_multi_strategies = {GBTI_CHOICE,
                                                   {"one_output_per_tree", "multi_output_tree"}};
static const gbti_choices gbti_sampling_methods = {GBTI_CHOICE, {"uniform", "gradient_based"}};
static const gbti_choices gbti_directions = {GBTI_CHOICE, {"learn", "left", "right"}};
static const gbti_choices gbti_process_types = {GBTI_CHOICE, {"default", "update"}};
static const gbti_choices gbti_sample_types = {GBTI_CHOICE, {"uniform", "weighted"}};
static const gbti_choices gbti_normalize_types = {GBTI_CHOICE, {"tree", "forest"}};
static const gbti_choices gbti_selectors = {GBTI_CHOICE,
                                            {"cyclic", "shuffle", "random", "greedy", "thrifty"}};
/* These two are in the order of their numbers in rules/task.h. */
static const gbti_choices gbti_aft_distributions = {GBTI_CHOICE, {"normal", "logistic", "extreme"}};
static const gbti_choices gbti_pair_methods = {GBTI_CHOICE, {"topk", "mean"}};

typedef struct gbti_param {
    const char *name, *alias;
    size_t offset;
    const gbti_domain *domain;
    const char *default_value; /* "" leaves a real number GBT_UNSET */
    /* "name=a|b" if it has an effect only when that parameter starts with a or b; several such
     * stand with spaces between. */
    const char *condition;
    const char *description;
} gbti_param;

#define GBTI_FIELD(name) offsetof(gbt_params, name)

#define GBTI_IF_TREES "booster=gbtree|dart"
#define GBTI_IF_GROWING GBTI_IF_TREES " process_type=default"
#define GBTI_IF_BINNING GBTI_IF_GROWING " tree_method=auto|hist|approx"
#define GBTI_IF_EXACT GBTI_IF_GROWING " tree_method=exact"
#define GBTI_IF_RANKING "objective=rank:"
#define GBTI_IF_LINEAR "booster=gblinear"

static const gbti_param gbti_params[] = {
    {"num_round", "n_estimators", GBTI_FIELD(num_round), &gbti_any_count, "100", NULL,
     "Boosting rounds."},
    {"early_stopping_rounds", NULL, GBTI_FIELD(early_stopping_rounds), &gbti_any_count, "0", NULL,
     "Stop after this many rounds without a better score, and keep the best round; 0 never stops."},
    {"device", NULL, GBTI_FIELD(device), &gbti_any_device, "cpu", NULL,
     "Where to train; hip and cuda mean gpu."},
    {"nthread", "n_jobs", GBTI_FIELD(nthread), &gbti_any_thread_count, "0", NULL,
     "Threads; 0 and -1 mean all that the process may use."},
    {"seed", "random_state", GBTI_FIELD(seed), &gbti_any_seed, "0", NULL,
     "The seed of every random draw."},
    {"verbosity", NULL, GBTI_FIELD(verbosity), &gbti_any_verbosity, "1", NULL,
     "What the command line reports: 0 only errors, 1 progress, 2 also time and memory by phase."},

    {"booster", NULL, GBTI_FIELD(booster), &gbti_boosters.domain, "gbtree", NULL,
     "Trees or a linear model; dart is another name for gbtree."},
    {"objective", NULL, GBTI_FIELD(objective), &gbti_any_objective, "reg:squarederror", NULL,
     "The loss to minimise."},
    {"num_class", NULL, GBTI_FIELD(num_class), &gbti_any_class_count, "0",
     "objective=multi:", "Classes; 0 counts them in the labels."},
    {"num_target", NULL, GBTI_FIELD(num_target), &gbti_any_count, "0", NULL,
     "Label columns; 0 counts them."},
    {"base_score", NULL, GBTI_FIELD(base_score), &gbti_any_numbers, "", NULL,
     "The prediction before any tree, for all outputs or for each; by default it is estimated."},
    {"boost_from_average", NULL, GBTI_FIELD(boost_from_average), &gbti_any_flag, "true", NULL,
     "If false, a base_score that is not given is 0.5."},
    {"eval_metric", NULL, GBTI_FIELD(eval_metric), &gbti_any_metrics, "", NULL,
     "What to score validation sets by; by default the objective's own metric."},
    {"disable_default_eval_metric", NULL, GBTI_FIELD(disable_default_eval_metric), &gbti_any_flag,
     "false", NULL, "Leave the objective's own metric out."},

    {"scale_pos_weight", NULL, GBTI_FIELD(scale_pos_weight), &gbti_any_amount, "1",
     "objective=binary:logi|reg:logistic|reg:squarederror|reg:gamma",
     "Multiplies the weight of each label that is 1, in training but not in metrics."},
    {"huber_slope", NULL, GBTI_FIELD(huber_slope), &gbti_any_scale, "1", NULL,
     "Where reg:pseudohubererror and mphe turn from squared to absolute error."},
    {"tweedie_variance_power", NULL, GBTI_FIELD(tweedie_variance_power), &gbti_any_power, "1.5",
     "objective=reg:tweedie",
     "Near 1 the labels vary as Poisson counts do, and near 2 as gamma amounts."},
    {"quantile_alpha", NULL, GBTI_FIELD(quantile_alpha), &gbti_any_numbers, "",
     "objective=reg:quantileerror", "The quantiles to predict, ascending from 0 to 1."},
    {"expectile_alpha", NULL, GBTI_FIELD(expectile_alpha), &gbti_any_numbers, "",
     "objective=reg:expectileerror", "The expectiles to predict, ascending from 0 to 1."},
    {"aft_loss_distribution", NULL, GBTI_FIELD(aft_loss_distribution),
     &gbti_aft_distributions.domain, "normal", "objective=survival:aft",
     "The noise in the logarithm of a survival time."},
    {"aft_loss_distribution_scale", NULL, GBTI_FIELD(aft_loss_distribution_scale), &gbti_any_scale,
     "1", "objective=survival:aft", "The width of that noise."},
    {"lambdarank_pair_method", NULL, GBTI_FIELD(lambdarank_pair_method), &gbti_pair_methods.domain,
     "topk", GBTI_IF_RANKING,
     "Pair each of the top ranks with all below it, or draw partners for every row."},
    {"lambdarank_num_pair_per_sample", NULL, GBTI_FIELD(lambdarank_num_pair_per_sample),
     &gbti_any_count, "0", GBTI_IF_RANKING,
     "How many top ranks, or partners; 0 means 32 for topk and 1 for mean."},
    {"lambdarank_normalization", NULL, GBTI_FIELD(lambdarank_normalization), &gbti_any_flag, "true",
     GBTI_IF_RANKING, "Keep a query of many pairs from drowning the others."},
    {"lambdarank_score_normalization", NULL, GBTI_FIELD(lambdarank_score_normalization),
     &gbti_any_flag, "true", GBTI_IF_RANKING,
     "Weigh a pair less the further apart its margins are."},
    {"lambdarank_unbiased", NULL, GBTI_FIELD(lambdarank_unbiased), &gbti_any_flag, "false",
     GBTI_IF_RANKING, "Correct click labels for the position of each row in its query."},
    {"lambdarank_bias_norm", NULL, GBTI_FIELD(lambdarank_bias_norm), &gbti_any_amount, "1",
     GBTI_IF_RANKING, "The higher it is, the milder that correction."},
    {"ndcg_exp_gain", NULL, GBTI_FIELD(ndcg_exp_gain), &gbti_any_flag, "true", NULL,
     "In rank:ndcg and ndcg a row gains 2^label - 1; if false, its label."},

    {"eta", "learning_rate", GBTI_FIELD(eta), &gbti_any_amount, "", NULL,
     "The share of each step that is taken; by default 0.3, or 0.5 in a linear model."},
    {"lambda", "reg_lambda", GBTI_FIELD(lambda), &gbti_any_amount, "", NULL,
     "The L2 penalty on weights; by default 1, or 0 in a linear model."},
    {"alpha", "reg_alpha", GBTI_FIELD(alpha), &gbti_any_amount, "0", NULL,
     "The L1 penalty on weights."},
    {"updater", NULL, GBTI_FIELD(updater), &gbti_any_list, "", NULL,
     "refresh, prune or both with process_type=update; else XGBoost's other name for a method."},

    {"tree_method", NULL, GBTI_FIELD(tree_method), &gbti_tree_methods.domain, "auto", GBTI_IF_TREES,
     "How splits are found; auto means hist, and exact runs on the CPU only."},
    {"grow_policy", NULL, GBTI_FIELD(grow_policy), &gbti_grow_policies.domain, "depthwise",
     GBTI_IF_BINNING, "Split level by level, or the leaf that gains most."},
    {"multi_strategy", NULL, GBTI_FIELD(multi_strategy), &gbti_multi_strategies.domain,
     "one_output_per_tree", GBTI_IF_GROWING " tree_method=auto|hist",
     "A tree for each output, or one with a vector in each leaf."},
    {"gamma", "min_split_loss", GBTI_FIELD(gamma), &gbti_any_amount, "0", GBTI_IF_TREES,
     "The least gain that a split needs."},
    {"min_child_weight", NULL, GBTI_FIELD(min_child_weight), &gbti_any_amount, "1", GBTI_IF_TREES,
     "The least sum of hessians in a child."},
    {"max_delta_step", NULL, GBTI_FIELD(max_delta_step), &gbti_any_amount, "", NULL,
     "The largest leaf weight before eta; by default 0 for no limit, or 0.7 in count:poisson."},
    {"max_depth", NULL, GBTI_FIELD(max_depth), &gbti_any_count, "6", GBTI_IF_TREES,
     "The most splits on a path; 0 for no limit."},
    {"max_leaves", NULL, GBTI_FIELD(max_leaves), &gbti_any_count, "0", GBTI_IF_BINNING,
     "The most leaves in a tree; 0 for no limit."},
    {"max_bin", NULL, GBTI_FIELD(max_bin), &gbti_any_bin_count, "256", GBTI_IF_BINNING,
     "The most bins in a numeric column."},
    {"max_cat_to_onehot", NULL, GBTI_FIELD(max_cat_to_onehot), &gbti_any_positive_count, "4",
     GBTI_IF_BINNING,
     "A column with fewer categories splits one off at a time; any other splits into two sets."},
    {"max_cat_threshold", NULL, GBTI_FIELD(max_cat_threshold), &gbti_any_positive_count, "64",
     GBTI_IF_BINNING, "The smaller side of a split into sets has fewer categories than this."},
    {"num_parallel_tree", NULL, GBTI_FIELD(num_parallel_tree), &gbti_any_forest_size, "1",
     GBTI_IF_TREES, "Trees for each output in a round, which share eta: a random forest."},
    {"subsample", NULL, GBTI_FIELD(subsample), &gbti_any_share, "1", GBTI_IF_GROWING,
     "The share of rows that a tree sees."},
    {"sampling_method", NULL, GBTI_FIELD(sampling_method), &gbti_sampling_methods.domain, "uniform",
     GBTI_IF_GROWING, "Give all rows the same chance, or more to those with large gradients."},
    {"colsample_bytree", NULL, GBTI_FIELD(colsample_bytree), &gbti_any_chance, "1", GBTI_IF_GROWING,
     "The share of columns that a tree sees."},
    {"colsample_bylevel", NULL, GBTI_FIELD(colsample_bylevel), &gbti_any_chance, "1",
     GBTI_IF_GROWING, "The share of the tree's columns that a level sees."},
    {"colsample_bynode", NULL, GBTI_FIELD(colsample_bynode), &gbti_any_chance, "1", GBTI_IF_BINNING,
     "The share of the level's columns that a node sees."},
    {"monotone_constraints", NULL, GBTI_FIELD(monotone_constraints), &gbti_any_list, "",
     GBTI_IF_GROWING,
     "Per column 1 if predictions may only rise with it, -1 if only fall: (1,0,-1) or {age:1}."},
    {"interaction_constraints", NULL, GBTI_FIELD(interaction_constraints), &gbti_any_list, "",
     GBTI_IF_GROWING, "Groups of columns that may share a path: [[0,1],[age,pay]]."},
    {"default_direction", NULL, GBTI_FIELD(default_direction), &gbti_directions.domain, "learn",
     GBTI_IF_EXACT, "Where missing values go."},
    {"opt_dense_col", NULL, GBTI_FIELD(opt_dense_col), &gbti_any_chance, "1", GBTI_IF_EXACT,
     "In a column that is at least this full, missing values always go left."},
    {"process_type", NULL, GBTI_FIELD(process_type), &gbti_process_types.domain, "default",
     GBTI_IF_TREES, "Grow new trees, or pass a model's trees through the updaters, on the CPU."},
    {"refresh_leaf", NULL, GBTI_FIELD(refresh_leaf), &gbti_any_flag, "true", "process_type=update",
     "Whether refresh sets the leaves' values, and not only the statistics."},

    {"rate_drop", NULL, GBTI_FIELD(rate_drop), &gbti_any_chance, "0", GBTI_IF_GROWING,
     "Each earlier tree's chance of being left out of a round's gradients."},
    {"skip_drop", NULL, GBTI_FIELD(skip_drop), &gbti_any_chance, "0", GBTI_IF_GROWING,
     "A round's chance of dropping nothing."},
    {"one_drop", NULL, GBTI_FIELD(one_drop), &gbti_any_flag, "false", GBTI_IF_GROWING,
     "Drop at least one tree in a round that is not skipped."},
    {"sample_type", NULL, GBTI_FIELD(sample_type), &gbti_sample_types.domain, "uniform",
     GBTI_IF_GROWING, "Drop all trees alike, or in proportion to their weights."},
    {"normalize_type", NULL, GBTI_FIELD(normalize_type), &gbti_normalize_types.domain, "tree",
     GBTI_IF_GROWING, "A new tree weighs as much as one dropped tree, or as all of them."},

    {"feature_selector", NULL, GBTI_FIELD(feature_selector), &gbti_selectors.domain, "cyclic",
     GBTI_IF_LINEAR, "The order in which a round visits the coefficients."},
    {"top_k", NULL, GBTI_FIELD(top_k), &gbti_any_count, "0", "feature_selector=greedy|thrifty",
     "How many coefficients a round visits; 0 for all."},
    {"tolerance", NULL, GBTI_FIELD(tolerance), &gbti_any_amount, "0", GBTI_IF_LINEAR,
     "Stop after a round in which no coefficient moves by more than this."},

    {"max_cached_hist_node", NULL, 0, &gbti_any_hint, "", NULL,
     "Taken for XGBoost's sake; it changes nothing."},
    {"sparse_threshold", NULL, 0, &gbti_any_hint, "", NULL,
     "Taken for XGBoost's sake; it changes nothing."},
    {"seed_per_iteration", NULL, 0, &gbti_any_hint, "", NULL,
     "Taken for XGBoost's sake; it changes nothing."},
    {"validate_parameters", NULL, 0, &gbti_any_hint, "", NULL,
     "Taken for XGBoost's sake; it changes nothing."},
    {"enable_categorical", NULL, 0, &gbti_any_hint, "", NULL,
     "Taken for XGBoost's sake; it changes nothing."},
    {"predictor", NULL, 0, &gbti_any_hint, "", NULL,
     "Taken for XGBoost's sake; it changes nothing."},
};

static const gbti_param *gbti_find_param(const char *name, size_t length) {
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        const gbti_param *param = &gbti_params[i];
        if (gbti_span_is(name, length, param->name) ||
            (param->alias && gbti_span_is(name, length, param->alias))) {
            return param;
        }
    }
    return NULL;
}

static const char *const *gbti_choices_of(const gbti_param *param) {
    return ((const gbti_choices *)(const void *)param->domain)->names;
}

GBT_API gbt_param_info gbt_describe_param(size_t index) {
    gbt_param_info info;
    memset(&info, 0, sizeof info);
    if (index >= GBTI_COUNT_OF(gbti_params)) {
        return info;
    }
    const gbti_param *param = &gbti_params[index];
    info.name = param->name;
    info.alias = param->alias;
    info.default_value = param->default_value;
    info.description = param->description;
    info.condition = param->condition;
    if (param->domain->type != GBTI_PARAM_CHOICE) {
        gbti_format(info.values, sizeof info.values, "%s", param->domain->words);
        return info;
    }
    const char *const *names = gbti_choices_of(param);
    for (size_t i = 0; names[i]; i++) {
        const char *between = names[i + 1] ? ", " : " or ";
        size_t used = strlen(info.values);
        gbti_format(info.values + used, sizeof info.values - used, "%s%s", i > 0 ? between : "",
                    names[i]);
    }
    return info;
}

/* ======== train/lists.c ======== */

/* Reading the lists that parameters hold as text. */

typedef struct gbti_list_item {
    const char *text;
    size_t length;
    bool quoted;
} gbti_list_item;

typedef struct gbti_list_reader {
    const char *next, *end;
    size_t groups_ended; /* closing brackets passed so far, which tell inner lists apart */
} gbti_list_reader;

static gbti_list_reader gbti_read_list(const gbt_list *list) {
    gbti_list_reader reader = {list->borrowed, list->borrowed, 0};
    if (list->borrowed) {
        reader.end += list->borrowed_size;
        return reader;
    }
    const char *terminator = (const char *)memchr(list->text, '\0', sizeof list->text);
    reader.next = list->text;
    reader.end = terminator ? terminator : list->text + sizeof list->text;
    return reader;
}

static bool gbti_is_one_of(char c, const char *characters) {
    return c != '\0' && strchr(characters, c);
}

static gbti_list_item gbti_read_quoted_item(gbti_list_reader *reader) {
    char quote = *reader->next++;
    gbti_list_item item = {reader->next, 0, true};
    while (reader->next < reader->end && *reader->next != quote) {
        reader->next++;
    }
    item.length = (size_t)(reader->next - item.text);
    reader->next += reader->next < reader->end;
    return item;
}

/* Items stand between commas, colons and brackets of any kind, and may be quoted, so that Python's
 * lists, tuples and dictionaries can be pasted as they print. */
static bool gbti_next_item(gbti_list_reader *reader, gbti_list_item *item) {
    for (; reader->next < reader->end && gbti_is_one_of(*reader->next, " \t\r\n,:([{}])");
         reader->next++) {
        reader->groups_ended += gbti_is_one_of(*reader->next, "}])");
    }
    if (reader->next == reader->end) {
        return false;
    }
    if (gbti_is_one_of(*reader->next, "\"'")) {
        *item = gbti_read_quoted_item(reader);
        return true;
    }
    item->text = reader->next;
    item->quoted = false;
    while (reader->next < reader->end && !gbti_is_one_of(*reader->next, ",:([{}])")) {
        reader->next++;
    }
    item->length = (size_t)(reader->next - item->text);
    while (gbti_is_one_of(item->text[item->length - 1], " \t\r\n")) {
        item->length--;
    }
    return true;
}

static size_t gbti_list_length(const gbt_list *list) {
    gbti_list_reader reader = gbti_read_list(list);
    gbti_list_item item;
    size_t count = 0;
    while (gbti_next_item(&reader, &item)) {
        count++;
    }
    return count;
}

static bool gbti_item_to_float(gbti_list_item item, float *value) {
    return item.length > 0 && gbti_parse_float(item.text, item.length, value) == item.length &&
           gbti_is_finite(*value);
}

/* `values` has room for the list's length. */
static gbt_status gbti_list_to_floats(const gbt_list *list, const char *name, float *values,
                                      gbt_error *error) {
    gbti_list_reader reader = gbti_read_list(list);
    gbti_list_item item;
    for (size_t i = 0; gbti_next_item(&reader, &item); i++) {
        if (!gbti_item_to_float(item, &values[i])) {
            return gbti_fail(error, GBT_ERROR_PARAMETER, "%s: \"%.*s\" is not a finite number",
                             name, (int)item.length, item.text);
        }
    }
    return GBT_OK;
}

/* ======== train/param_set.c ======== */

/* Setting parameters from text, and their defaults. */

#define GBTI_PARAMS_STAMP 0x70746267u

static gbt_status gbti_refuse_value(const gbti_param *param, const char *value, gbt_error *error) {
    gbt_param_info info = gbt_describe_param((size_t)(param - gbti_params));
    return gbti_fail(error, GBT_ERROR_PARAMETER, "%s cannot be \"%.*s\"; it takes %s", param->name,
                     80, value, info.values);
}

static gbt_status gbti_refuse_param_name(const char *name, gbt_error *error) {
    gbti_suggestion suggestion = {name, NULL, SIZE_MAX};
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        gbti_suggest(&suggestion, gbti_params[i].name);
        if (gbti_params[i].alias) {
            gbti_suggest(&suggestion, gbti_params[i].alias);
        }
    }
    return gbti_fail(error, GBT_ERROR_PARAMETER, "unknown parameter \"%s\"; did you mean \"%s\"?",
                     name, suggestion.nearest);
}

static gbt_status gbti_refuse_objective(const char *name, gbt_error *error) {
    gbti_suggestion suggestion = {name, NULL, SIZE_MAX};
    for (int i = 0; i < GBTI_OBJECTIVE_COUNT; i++) {
        gbti_suggest(&suggestion, gbti_objective_of(i)->name);
    }
    return gbti_fail(error, GBT_ERROR_PARAMETER, "unknown objective \"%s\"; did you mean \"%s\"?",
                     name, suggestion.nearest);
}

static bool gbti_set_seed(const char *text, int64_t *field) {
    size_t length = strlen(text);
    int64_t value = 0;
    if (length == 0 || gbti_parse_integer(text, length, &value) != length) {
        return false;
    }
    *field = value;
    return true;
}

static bool gbti_in_domain(const gbti_domain *domain, double value) {
    return gbti_is_finite((float)value) && value >= domain->lowest && value <= domain->highest;
}

static bool gbti_set_real(const gbti_domain *domain, const char *text, double *field) {
    size_t length = strlen(text);
    double value = 0;
    if (length == 0 || gbti_parse_double(text, length, &value) != length ||
        !gbti_in_domain(domain, value)) {
        return false;
    }
    *field = value;
    return true;
}

/* Takes "6.0" too, which is how a search over parameters often prints a depth. */
static bool gbti_set_int(const gbti_domain *domain, const char *text, int *field) {
    double value = 0;
    if (!gbti_set_real(domain, text, &value) || value != (int)value) {
        return false;
    }
    *field = (int)value;
    return true;
}

static bool gbti_set_bool(const char *text, int *field) {
    static const char *const spellings[] = {"0",     "1",    "false", "true",
                                            "False", "True", "FALSE", "TRUE"};
    for (size_t i = 0; i < GBTI_COUNT_OF(spellings); i++) {
        if (gbti_same_text(text, spellings[i])) {
            *field = (int)(i % 2);
            return true;
        }
    }
    return false;
}

/* Points the field at the table's copy of the name, which outlives the caller's. */
static bool gbti_set_choice(const gbti_param *param, const char *text, const char **field) {
    for (const char *const *name = gbti_choices_of(param); *name; name++) {
        if (gbti_same_text(text, *name)) {
            *field = *name;
            return true;
        }
    }
    return false;
}

static bool gbti_set_device(const char *text, gbt_device *field) {
    size_t length = strcspn(text, ":");
    gbt_device device = {GBT_GPU, 0};
    if (gbti_same_text(text, "cpu")) {
        device.kind = GBT_CPU;
    } else if (!gbti_span_is(text, length, "gpu") && !gbti_span_is(text, length, "hip") &&
               !gbti_span_is(text, length, "cuda")) {
        return false;
    }
    if (text[length] && !gbti_set_int(&gbti_any_count, text + length + 1, &device.index)) {
        return false;
    }
    *field = device;
    return true;
}

static gbt_status gbti_set_objective(const char *text, const char **field, gbt_error *error) {
    int objective = gbti_find_objective(text);
    if (objective < 0) {
        return gbti_refuse_objective(text, error);
    }
    *field = gbti_objective_of(objective)->name;
    return GBT_OK;
}

static gbt_status gbti_set_list(const gbti_param *param, const char *text, bool may_borrow,
                                gbt_list *field, gbt_error *error) {
    gbti_list_reader old = gbti_read_list(field);
    bool adds = param->domain->type == GBTI_PARAM_GROWING_LIST && *text && old.next < old.end;
    size_t kept = adds ? (size_t)(old.end - old.next) + 1 : 0;
    size_t length = strlen(text);
    gbt_list list;
    memset(&list, 0, sizeof list);
    if (kept + length < sizeof list.text) {
        if (adds) {
            memcpy(list.text, old.next, kept - 1);
            list.text[kept - 1] = ',';
        }
        memcpy(list.text + kept, text, length + 1);
    } else if (may_borrow && !adds) {
        list.borrowed = text;
        list.borrowed_size = length;
    } else {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "%s would take %zu bytes, and a list holds %d; give it whole to "
                         "gbt_params_set_borrowed",
                         param->name, kept + length, GBT_LIST_BYTES - 1);
    }
    *field = list;
    return GBT_OK;
}

static gbt_status gbti_set_field(gbt_params *params, const gbti_param *param, const char *text,
                                 bool may_borrow, gbt_error *error) {
    void *field = (char *)params + param->offset;
    bool taken = false;
    switch (param->domain->type) {
    case GBTI_PARAM_INT:
        taken = gbti_set_int(param->domain, text, (int *)field);
        break;
    case GBTI_PARAM_BOOL:
        taken = gbti_set_bool(text, (int *)field);
        break;
    case GBTI_PARAM_SEED:
        taken = gbti_set_seed(text, (int64_t *)field);
        break;
    case GBTI_PARAM_REAL:
        taken = gbti_set_real(param->domain, text, (double *)field);
        break;
    case GBTI_PARAM_CHOICE:
        taken = gbti_set_choice(param, text, (const char **)field);
        break;
    case GBTI_PARAM_DEVICE:
        taken = gbti_set_device(text, (gbt_device *)field);
        break;
    case GBTI_PARAM_HINT:
        return GBT_OK;
    case GBTI_PARAM_OBJECTIVE:
        return gbti_set_objective(text, (const char **)field, error);
    case GBTI_PARAM_LIST:
    case GBTI_PARAM_GROWING_LIST:
        return gbti_set_list(param, text, may_borrow, (gbt_list *)field, error);
    }
    return taken ? GBT_OK : gbti_refuse_value(param, text, error);
}

GBT_API gbt_params gbt_default_params(void) {
    gbt_params params;
    memset(&params, 0, sizeof params);
    params.stamp = GBTI_PARAMS_STAMP;
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        const gbti_param *param = &gbti_params[i];
        if (*param->default_value) {
            gbti_set_field(&params, param, param->default_value, false, NULL);
        } else if (param->domain->type == GBTI_PARAM_REAL) {
            *(double *)(void *)((char *)&params + param->offset) = GBT_UNSET;
        }
    }
    return params;
}

static gbt_status gbti_check_stamp(const gbt_params *params, gbt_error *error) {
    GBTI_TRY(gbti_require(params, "params", error));
    if (params->stamp != GBTI_PARAMS_STAMP) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "params did not come from gbt_default_params; zero is not their default");
    }
    return GBT_OK;
}

static gbt_status gbti_params_set(gbt_params *params, const char *name, const char *value,
                                  bool may_borrow, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_check_stamp(params, error));
    GBTI_TRY(gbti_require(name, "the parameter's name", error));
    GBTI_TRY(gbti_require(value, "the parameter's value", error));
    const gbti_param *param = gbti_find_param(name, strlen(name));
    if (!param) {
        return gbti_refuse_param_name(name, error);
    }
    return gbti_set_field(params, param, value, may_borrow, error);
}

GBT_API gbt_status gbt_params_set(gbt_params *params, const char *name, const char *value,
                                  gbt_error *error) {
    return gbti_params_set(params, name, value, false, error);
}

GBT_API gbt_status gbt_params_set_borrowed(gbt_params *params, const char *name, const char *value,
                                           gbt_error *error) {
    return gbti_params_set(params, name, value, true, error);
}

/* ======== train/param_check.c ======== */

/* Checking a whole gbt_params, whose fields the caller may have assigned directly. */

static const void *gbti_param_field(const gbt_params *params, const gbti_param *param) {
    return (const char *)params + param->offset;
}

static const char *gbti_param_text(const gbt_params *params, const gbti_param *param) {
    return *(const char *const *)gbti_param_field(params, param);
}

static bool gbti_is_unset(double value) {
    return gbti_double_bits(value) == gbti_double_bits(GBT_UNSET);
}

static gbt_status gbti_check_number(const gbti_param *param, double value, gbt_error *error) {
    if ((gbti_is_unset(value) && !*param->default_value) || gbti_in_domain(param->domain, value)) {
        return GBT_OK;
    }
    char text[32];
    gbti_format(text, sizeof text, "%g", value);
    return gbti_refuse_value(param, text, error);
}

/* Also points a name at the table's copy of it, so that the caller's need not last. */
static gbt_status gbti_check_field(gbt_params *params, const gbti_param *param, gbt_error *error) {
    const void *field = gbti_param_field(params, param);
    switch (param->domain->type) {
    case GBTI_PARAM_INT:
        return gbti_check_number(param, *(const int *)field, error);
    case GBTI_PARAM_REAL:
        return gbti_check_number(param, *(const double *)field, error);
    case GBTI_PARAM_CHOICE:
    case GBTI_PARAM_OBJECTIVE:
        GBTI_TRY(gbti_require(gbti_param_text(params, param), param->name, error));
        return gbti_set_field(params, param, gbti_param_text(params, param), false, error);
    default:
        return GBT_OK;
    }
}

static bool gbti_has_default(const gbt_params *params, const gbt_params *defaults,
                             const gbti_param *param) {
    const void *field = gbti_param_field(params, param);
    const void *usual = gbti_param_field(defaults, param);
    switch (param->domain->type) {
    case GBTI_PARAM_INT:
        return *(const int *)field == *(const int *)usual;
    case GBTI_PARAM_BOOL:
        return !*(const int *)field == !*(const int *)usual;
    case GBTI_PARAM_REAL:
        return *(const double *)field == *(const double *)usual;
    case GBTI_PARAM_CHOICE:
        return gbti_same_text(gbti_param_text(params, param), gbti_param_text(defaults, param));
    default:
        return gbti_list_length((const gbt_list *)field) == 0;
    }
}

/* `wanted` is the rest of one condition, from its '=' on. */
static bool gbti_meets_condition(const char *value, const char *wanted) {
    while (gbti_is_one_of(*wanted++, "=|")) {
        size_t length = strcspn(wanted, "| ");
        if (strncmp(value, wanted, length) == 0) {
            return true;
        }
        wanted += length;
    }
    return false;
}

static gbt_status gbti_check_conditions_of(const gbt_params *params, const gbti_param *param,
                                           gbt_error *error) {
    for (const char *next = param->condition; *next; next += strspn(next, " ")) {
        size_t name_length = strcspn(next, "=");
        size_t length = strcspn(next, " ");
        const gbti_param *other = gbti_find_param(next, name_length);
        const char *value = gbti_param_text(params, other);
        if (!gbti_meets_condition(value, next + name_length)) {
            return gbti_fail(error, GBT_ERROR_PARAMETER,
                             "%s has no effect with %s=%s; it needs %.*s", param->name, other->name,
                             value, (int)length, next);
        }
        next += length;
    }
    return GBT_OK;
}

/* A parameter that was changed and would do nothing is more likely a mistake than a wish. */
static gbt_status gbti_check_conditions(const gbt_params *params, gbt_error *error) {
    gbt_params defaults = gbt_default_params();
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        const gbti_param *param = &gbti_params[i];
        if (param->condition && !gbti_has_default(params, &defaults, param)) {
            GBTI_TRY(gbti_check_conditions_of(params, param, error));
        }
    }
    return GBT_OK;
}

/* Each of XGBoost's updaters is another name for a choice, or needs one. */
typedef struct gbti_updater {
    const char *name;
    const char *param, *value;
} gbti_updater;

static const gbti_updater gbti_updaters[] = {
    {"grow_quantile_histmaker", "tree_method", "hist"},
    {"grow_gpu_hist", "tree_method", "hist"},
    {"grow_histmaker", "tree_method", "approx"},
    {"grow_gpu_approx", "tree_method", "approx"},
    {"grow_colmaker", "tree_method", "exact"},
    {"prune", "booster", "gbtree"}, /* growing obeys gamma anyway */
    {"refresh", "process_type", "update"},
    {"coord_descent", "booster", "gblinear"},
    {"shotgun", "booster", "gblinear"},
};

static gbt_status gbti_apply_updater(gbt_params *params, gbti_list_item name, gbt_error *error) {
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_updaters); i++) {
        const gbti_updater *updater = &gbti_updaters[i];
        if (!gbti_span_is(name.text, name.length, updater->name)) {
            continue;
        }
        if (gbti_same_text(updater->param, "tree_method") &&
            gbti_same_text(params->tree_method, "auto")) {
            params->tree_method = updater->value;
        }
        const gbti_param *param = gbti_find_param(updater->param, strlen(updater->param));
        if (!gbti_same_text(gbti_param_text(params, param), updater->value)) {
            return gbti_fail(error, GBT_ERROR_PARAMETER, "updater %s needs %s=%s", updater->name,
                             updater->param, updater->value);
        }
        return GBT_OK;
    }
    return gbti_fail(error, GBT_ERROR_PARAMETER, "unknown updater \"%.*s\"", (int)name.length,
                     name.text);
}

static gbt_status gbti_apply_updaters(gbt_params *params, gbt_error *error) {
    gbti_list_reader reader = gbti_read_list(&params->updater);
    gbti_list_item name;
    while (gbti_next_item(&reader, &name)) {
        GBTI_TRY(gbti_apply_updater(params, name, error));
    }
    return GBT_OK;
}

static bool gbti_is_linear(const gbt_params *params) {
    return gbti_same_text(params->booster, "gblinear");
}

static void gbti_fill_unset(double *field, double value) {
    if (gbti_is_unset(*field)) {
        *field = value;
    }
}

/* Makes a checked copy in which nothing is unset. */
static gbt_status gbti_resolve_params(const gbt_params *given, gbt_params *params,
                                      gbt_error *error) {
    GBTI_TRY(gbti_check_stamp(given, error));
    *params = *given;
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        GBTI_TRY(gbti_check_field(params, &gbti_params[i], error));
    }
    if (gbti_same_text(params->booster, "dart")) {
        params->booster = "gbtree";
    }
    GBTI_TRY(gbti_apply_updaters(params, error));
    GBTI_TRY(gbti_check_conditions(params, error));
    gbti_fill_unset(&params->eta, gbti_is_linear(params) ? 0.5 : 0.3);
    gbti_fill_unset(&params->lambda, gbti_is_linear(params) ? 0 : 1);
    gbti_fill_unset(&params->max_delta_step,
                    gbti_find_objective(params->objective) == GBTI_POISSON ? 0.7 : 0);
    return GBT_OK;
}

/* ======== train/labels.c ======== */

/* Whether a set's labels suit an objective or a metric, and the order that some want them in. */

/* The labels of one kind: those from `lowest` to `highest`. */
typedef struct gbti_label_range {
    float lowest, highest;
    bool whole;
    const char *words; /* null for classes */
} gbti_label_range;

static gbti_label_range gbti_label_range_of(gbti_label_kind kind, const gbti_task *task) {
    /* In the order of gbti_label_kind. */
    static const gbti_label_range ranges[] = {
        {-FLT_MAX, FLT_MAX, false, "any label"},
        {-1 + FLT_EPSILON / 2, FLT_MAX, false, "labels above -1"},
        {0, FLT_MAX, false, "no negative label"},
        {0x1p-149f, FLT_MAX, false, "labels above 0"},
        {0, 1, false, "labels from 0 to 1"},
        {0, 1, true, "the labels 0 and 1"},
        {0, 0, true, NULL},
        {0, GBTI_MOST_RELEVANCE, true, "whole numbers from 0 to 31, unless ndcg_exp_gain is false"},
    };
    bool linear_gain = kind == GBTI_LABELS_RELEVANCE && !task->ndcg_exp_gain;
    gbti_label_range range = ranges[linear_gain ? GBTI_LABELS_FROM_ZERO : kind];
    if (kind == GBTI_LABELS_CLASS) {
        range.highest = (float)task->num_class - 1;
    }
    return range;
}

/* Takes no branch, since labels are in no order that could be foreseen. */
static bool gbti_label_fits(gbti_label_range range, float label) {
    float kept = gbti_at_mostf(gbti_at_leastf(label, range.lowest), range.highest);
    return label == (range.whole ? (float)(int32_t)kept : kept);
}

/* `user` names the objective or metric. */
static gbt_status gbti_check_label_kind(gbti_label_kind kind, const char *user,
                                        const gbti_task *task, const gbti_truth *truth,
                                        gbt_error *error) {
    gbti_label_range range = gbti_label_range_of(kind, task);
    size_t count = truth->rows * truth->label_columns;
    size_t i = kind == GBTI_LABELS_ANY ? count : 0;
    while (i < count && gbti_label_fits(range, truth->labels[i])) {
        i++;
    }
    if (i == count) {
        return GBT_OK;
    }
    char classes[64];
    gbti_format(classes, sizeof classes, "whole numbers from 0 to %u, as num_class is %u",
                task->num_class - 1, task->num_class);
    return gbti_fail(error, GBT_ERROR_DATA, "the label of row %zu is %g; %s takes %s",
                     i / truth->label_columns, truth->labels[i], user,
                     range.words ? range.words : classes);
}

static gbt_status gbti_check_upper_bounds(const gbti_truth *truth, gbt_error *error) {
    if (!truth->label_upper) {
        return gbti_fail(
            error, GBT_ERROR_DATA,
            "survival:aft needs each row's upper bound (label_upper) beside its label");
    }
    for (size_t row = 0; row < truth->rows; row++) {
        if (truth->label_upper[row] <= 0) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "the upper bound of row %zu is %g; survival:aft takes times above 0",
                             row, truth->label_upper[row]);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_check_label_columns(const gbti_task *task, const gbti_truth *truth,
                                           gbt_error *error) {
    size_t wanted = gbti_has_output_per_label(task->objective) ? task->outputs : 1;
    if (truth->label_columns != wanted) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "the data has %zu labels per row, where this %s model takes %zu",
                         truth->label_columns, gbti_objective_of(task->objective)->name, wanted);
    }
    return task->objective == GBTI_AFT ? gbti_check_upper_bounds(truth, error) : GBT_OK;
}

/* gbt_data has checked this for rows that have query ids. */
static gbt_status gbti_check_one_query_weight(const char *user, const gbti_truth *truth,
                                              gbt_error *error) {
    for (size_t row = 1; truth->weights && !truth->query_starts && row < truth->rows; row++) {
        if (truth->weights[row] != truth->weights[0]) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "the weight of row %zu differs from row 0's; %s weighs whole queries, "
                             "and without query ids all rows are one",
                             row, user);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_check_labels(const gbti_task *task, const gbti_truth *truth,
                                    gbt_error *error) {
    const gbti_objective *objective = gbti_objective_of(task->objective);
    GBTI_TRY(gbti_check_label_columns(task, truth, error));
    if (objective->shape == GBTI_BY_PAIRS) {
        GBTI_TRY(gbti_check_one_query_weight(objective->name, truth, error));
    }
    return gbti_check_label_kind(objective->labels, objective->name, task, truth, error);
}

/* A back end may evaluate only what has passed this. */
static gbt_status gbti_check_metric(const gbti_metric *metric, const gbti_task *task,
                                    const gbti_truth *truth, gbt_error *error) {
    gbti_label_kind kind =
        task->num_class > 0 ? GBTI_LABELS_CLASS : gbti_metric_row_of(metric->kind)->labels;
    GBTI_TRY(gbti_check_label_columns(task, truth, error));
    if (gbti_shape_of(metric, truth) == GBTI_OVER_QUERIES) {
        if (task->outputs > 1) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "with query ids %s takes one output, not %u", metric->name,
                             task->outputs);
        }
        GBTI_TRY(gbti_check_one_query_weight(metric->name, truth, error));
        kind = metric->kind == GBTI_AUC ? GBTI_LABELS_ANY : kind;
    }
    return gbti_check_label_kind(kind, metric->name, task, truth, error);
}

static void gbti_sort_ascending(const gbti_truth *truth, bool by_size, gbti_row_sorter sorter) {
    for (size_t row = 0; row < truth->rows; row++) {
        sorter.items.keys[row] =
            gbti_sort_key(by_size ? fabsf(truth->labels[row]) : truth->labels[row]);
        sorter.items.payload[row] = (uint32_t)row;
    }
    gbti_sort_keys(sorter.items, sorter.spare, truth->rows);
}

static void gbti_sort_by_relevance(gbti_truth *truth, gbti_row_sorter sorter) {
    gbti_sum weights = {{0}};
    for (size_t query = 0; query < gbti_query_count(truth); query++) {
        size_t first = gbti_query_start(truth, query);
        gbti_sort_rows(gbti_sorter_from(sorter, first), truth->labels, 1, first,
                       gbti_query_size(truth, query));
        gbti_sum_add(&weights, gbti_row_weight(truth, first));
    }
    truth->mean_query_weight = gbti_sum_value(&weights) / (double)gbti_query_count(truth);
}

/* Fills in the last fields of `truth`, if the objective or one of the metrics needs them. */
static gbt_status gbti_order_labels(gbti_heap *heap, const gbti_task *task,
                                    const gbti_metric *metrics, size_t metric_count,
                                    gbti_truth *truth, gbt_error *error) {
    gbti_gradient_shape shape = gbti_objective_of(task->objective)->shape;
    bool needed = shape == GBTI_BY_PAIRS || shape == GBTI_BY_RISK;
    for (size_t i = 0; i < metric_count; i++) {
        needed = needed || gbti_shape_of(&metrics[i], truth) == GBTI_OVER_QUERIES;
    }
    if (!needed) {
        return GBT_OK;
    }
    gbti_row_sorter sorter;
    GBTI_TRY(gbti_take_row_sorter(heap, truth->rows, &sorter, error));
    if (shape == GBTI_BY_RISK) {
        gbti_sort_ascending(truth, true, sorter);
    } else {
        gbti_sort_by_relevance(truth, sorter);
    }
    truth->by_label = GBTI_NEW_COPY(heap, uint32_t, sorter.items.payload, truth->rows);
    gbti_free(heap, sorter.items.keys);
    return truth->by_label ? GBT_OK : gbti_out_of_memory(heap, error);
}

/* ======== train/intercept.c ======== */

/* Base scores, estimated from the labels as XGBoost does, but by sums that no order can change. */

typedef struct gbti_label_column {
    const gbti_truth *truth;
    size_t index;
} gbti_label_column;

static void gbti_weigh_labels(const void *context, size_t first, size_t count, gbti_terms *out) {
    const gbti_label_column *column = (const gbti_label_column *)context;
    for (size_t i = 0; i < count; i++) {
        out[i].weight = gbti_row_weight(column->truth, first + i);
        out[i].loss = out[i].weight * gbti_row_labels(column->truth, first + i)[column->index];
    }
}

static gbt_status gbti_start_from_means(const gbti_host *host, const gbti_truth *truth,
                                        float *scores, gbt_error *error) {
    for (size_t i = 0; i < truth->label_columns; i++) {
        gbti_label_column column = {truth, i};
        gbti_terms totals = {0, 0};
        GBTI_TRY(gbti_sum_terms(host, truth->rows, GBTI_OUTPUTS_PER_RANGE, gbti_weigh_labels,
                                &column, &totals, error));
        scores[i] = (float)(totals.loss / totals.weight);
    }
    return GBT_OK;
}

/* The logarithms of the classes' shares, centred on 0. */
static gbt_status gbti_start_from_class_shares(gbti_heap *heap, const gbti_truth *truth,
                                               uint32_t classes, float *scores, gbt_error *error) {
    gbti_sum *weights = GBTI_NEW_ZEROED(heap, gbti_sum, classes);
    if (!weights) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t row = 0; row < truth->rows; row++) {
        gbti_sum_add(&weights[(uint32_t)truth->labels[row]], gbti_row_weight(truth, row));
    }
    double total_weight = gbti_total_weight(truth);
    double total_score = 0;
    for (uint32_t i = 0; i < classes; i++) {
        scores[i] = gbti_logf((float)(gbti_sum_value(&weights[i]) / total_weight) + GBTI_EPSILON);
        total_score += scores[i];
    }
    for (uint32_t i = 0; i < classes; i++) {
        scores[i] -= (float)(total_score / classes);
    }
    gbti_free(heap, weights);
    return GBT_OK;
}

/* The gradients when every row has the margins in `start`. It leaves scratch for the caller. */
static gbt_status gbti_gradients_at(const gbti_host *host, const gbti_task *task,
                                    const gbti_truth *truth, const float *start, gbti_gradient *out,
                                    gbt_error *error) {
    float *margins = NULL;
    GBTI_TRY(GBTI_TAKE(host->heap, margins, truth->rows * task->outputs, error));
    for (size_t row = 0; row < truth->rows; row++) {
        memcpy(margins + row * task->outputs, start, task->outputs * sizeof *start);
    }
    gbti_set set;
    memset(&set, 0, sizeof set);
    set.truth = *truth;
    GBTI_TRY(gbti_order_labels(host->heap, task, NULL, 0, &set.truth, error));
    gbti_job job;
    memset(&job, 0, sizeof job);
    job.host = *host;
    job.task = *task;
    job.sets = &set;
    return gbti_cpu_gradients(&job, 0, margins, out, error);
}

static void gbti_copy_derivatives(const void *gradients, size_t first, size_t count,
                                  gbti_terms *out) {
    const gbti_gradient *from = (const gbti_gradient *)gradients + first;
    for (size_t i = 0; i < count; i++) {
        out[i].loss = from[i].g;
        out[i].weight = from[i].h;
    }
}

/* Moves the margins in `scores` by one step, and turns them into predictions. */
static gbt_status gbti_take_newton_step(const gbti_host *host, const gbti_task *task,
                                        const gbti_truth *truth, float *scores, gbt_error *error) {
    gbti_gradient *gradients = NULL;
    GBTI_TRY(GBTI_TAKE(host->heap, gradients, gbti_product(truth->rows, task->outputs), error));
    GBTI_TRY(gbti_gradients_at(host, task, truth, scores, gradients, error));
    for (size_t i = 0; i < task->outputs; i++) {
        gbti_terms totals = {0, 0};
        GBTI_TRY(gbti_sum_terms(host, truth->rows, GBTI_OUTPUTS_PER_RANGE, gbti_copy_derivatives,
                                gradients + i * truth->rows, &totals, error));
        scores[i] -= (float)(totals.loss / gbti_at_least(totals.weight, GBTI_EPSILON));
    }
    gbti_free_since(host->heap, gradients);
    gbti_transform(task, scores);
    return GBT_OK;
}

/* Interpolates at place alpha (count + 1), counting from 1. */
static float gbti_plain_quantile(const uint32_t *sorted_keys, size_t count, double alpha) {
    double place =
        gbti_at_most(gbti_at_least(alpha * (double)(count + 1) - 1, 0), (double)(count - 1));
    size_t below = (size_t)place;
    double lower = gbti_key_value(sorted_keys[below]);
    double upper = gbti_key_value(sorted_keys[gbti_min(below + 1, count - 1)]);
    return (float)gbti_mul_add(place - (double)below, upper - lower, lower);
}

/* The first label at which the running weight reaches its share. */
static float gbti_weighted_quantile(const gbti_truth *truth, const uint32_t *rows, double alpha) {
    double total = gbti_total_weight(truth);
    double units = gbti_units_for_total(total);
    int64_t wanted = (int64_t)(alpha * total * units);
    int64_t reached = 0;
    float label = 0;
    for (size_t i = 0; i < truth->rows && (reached < wanted || reached == 0); i++) {
        reached += (int64_t)(truth->weights[rows[i]] * units);
        label = truth->weights[rows[i]] > 0 ? truth->labels[rows[i]] : label;
    }
    return label;
}

static gbt_status gbti_start_from_quantiles(gbti_heap *heap, const gbti_task *task,
                                            const gbti_truth *truth, float *scores,
                                            gbt_error *error) {
    gbti_row_sorter sorter;
    GBTI_TRY(gbti_take_row_sorter(heap, truth->rows, &sorter, error));
    gbti_sort_ascending(truth, false, sorter);
    for (size_t i = 0; i < task->outputs; i++) {
        scores[i] = truth->weights
                        ? gbti_weighted_quantile(truth, sorter.items.payload, task->alphas[i])
                        : gbti_plain_quantile(sorter.items.keys, truth->rows, task->alphas[i]);
    }
    gbti_free(heap, sorter.items.keys);
    return GBT_OK;
}

typedef struct gbti_expectile_guess {
    const gbti_truth *truth;
    double value, alpha;
} gbti_expectile_guess;

static void gbti_tilt_residuals(const void *context, size_t first, size_t count, gbti_terms *out) {
    const gbti_expectile_guess *guess = (const gbti_expectile_guess *)context;
    for (size_t i = 0; i < count; i++) {
        double residual = guess->value - guess->truth->labels[first + i];
        out[i].weight =
            gbti_tilt(residual, guess->alpha) * gbti_row_weight(guess->truth, first + i);
        out[i].loss = out[i].weight * residual;
    }
}

/* One step from the mean for each alpha, as if it were the only one. */
static gbt_status gbti_start_from_expectiles(const gbti_host *host, const gbti_task *task,
                                             const gbti_truth *truth, float *scores,
                                             gbt_error *error) {
    float mean = 0;
    GBTI_TRY(gbti_start_from_means(host, truth, &mean, error));
    for (size_t i = 0; i < task->outputs; i++) {
        gbti_expectile_guess guess = {truth, mean, task->alphas[i]};
        gbti_terms totals = {0, 0};
        GBTI_TRY(gbti_sum_terms(host, truth->rows, GBTI_OUTPUTS_PER_RANGE, gbti_tilt_residuals,
                                &guess, &totals, error));
        scores[i] = mean - (float)(totals.loss / gbti_at_least(totals.weight, GBTI_EPSILON));
        scores[i] = i > 0 ? gbti_at_leastf(scores[i], scores[i - 1]) : scores[i];
    }
    return GBT_OK;
}

static gbt_status gbti_start_scores(const gbti_host *host, const gbti_task *task,
                                    const gbti_truth *truth, float *scores, gbt_error *error) {
    gbti_start start = gbti_objective_of(task->objective)->start;
    for (size_t i = 0; i < task->outputs; i++) {
        scores[i] = start == GBTI_START_HALF ? 0.5f : 0;
    }
    switch (task->scale_pos_weight == 1 ? start : GBTI_START_NEWTON) {
    case GBTI_START_MEAN:
        return gbti_start_from_means(host, truth, scores, error);
    case GBTI_START_NEWTON:
        return gbti_take_newton_step(host, task, truth, scores, error);
    case GBTI_START_NEWTON_FROM_MEAN:
        GBTI_TRY(gbti_start_from_means(host, truth, scores, error));
        return gbti_take_newton_step(host, task, truth, scores, error);
    case GBTI_START_CLASS_SHARES:
        return gbti_start_from_class_shares(host->heap, truth, task->outputs, scores, error);
    case GBTI_START_QUANTILES:
        return gbti_start_from_quantiles(host->heap, task, truth, scores, error);
    case GBTI_START_EXPECTILES:
        return gbti_start_from_expectiles(host, task, truth, scores, error);
    default:
        return GBT_OK;
    }
}

/* One per output, for labels that have passed gbti_check_labels. */
static gbt_status gbti_estimate_base_scores(const gbti_host *host, const gbti_task *task,
                                            const gbti_truth *truth, float *scores,
                                            gbt_error *error) {
    GBTI_TRY(gbti_start_scores(host, task, truth, scores, error));
    for (size_t i = 0; i < task->outputs; i++) {
        if (!gbti_is_finite(scores[i])) {
            return gbti_fail(
                error, GBT_ERROR_DATA,
                "the estimate of base_score is not a finite float; scale the labels or "
                "weights down, or give one");
        }
        /* Counts that are all 0 have a mean with no logarithm. */
        if (scores[i] == 0 && gbti_objective_of(task->objective)->link == GBTI_LINK_EXP) {
            scores[i] = GBTI_EPSILON;
        }
    }
    return GBT_OK;
}

/* ======== train/clock.c ======== */

/* A clock for reports of where time went. No model ever sees it. */

#include <time.h>

/* Seconds since some moment. Older C libraries have only the process's own time. */
static double gbti_seconds(void) {
#ifdef TIME_UTC
    struct timespec now = {0, 0};
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
#else
    return (double)clock() / CLOCKS_PER_SEC;
#endif
}

/* Adds the time since `*mark` to `*total`, and moves the mark to now. */
static void gbti_charge_time(double *mark, double *total) {
    double now = gbti_seconds();
    *total += now > *mark ? now - *mark : 0;
    *mark = now;
}

/* ======== train/state.c ======== */

/* What a trainer holds. */

/* The validation scores so far, and what early stopping makes of them. */
typedef struct gbti_scoreboard {
    gbt_score *scores; /* sets x metrics */
    size_t score_count;
    double *history;
    bool maximised;     /* whether the last score is better when higher */
    size_t best_rounds; /* 0 before the first score, and without early stopping */
    double best_score;
} gbti_scoreboard;

/* What later rounds change in place: dropout's weights, or a linear model's coefficients. */
typedef struct gbti_snapshot {
    float *values;
    size_t count;
    float *bias; /* the position bias's ratios, or null */
} gbti_snapshot;

/* One way to improve a model by a round. */
typedef struct gbti_learner {
    const char *name; /* as a message speaks of it */
    bool needs_host_arrays;
    gbt_status (*open)(gbt_trainer *trainer, gbt_error *error);
    /* Leaves the margins of the scored sets up to date. */
    gbt_status (*boost)(gbt_trainer *trainer, gbt_error *error);
    /* Adds one tree to the model and to the training margins; null if `boost` does not ask. */
    gbt_status (*grow)(gbt_trainer *trainer, const gbti_tree_plan *plan, gbt_error *error);
} gbti_learner;

struct gbt_trainer {
    /* The model so far. Its heap holds the trainer and the back end's memory too, so that the
     * allocator's limit covers them all. */
    gbt_model *model;
    gbt_params params; /* checked, with nothing unset */
    const gbt_data *train;

    const gbti_backend *backend;
    void *session;
    gbti_job job;
    const gbt_data **set_data; /* beside the job's sets */

    const gbti_learner *learner;
    void *learner_state;
    const gbt_model *start; /* only while the trainer is set up */

    gbti_cuts cuts;
    gbti_tree_plan plan; /* the part that all trees share */
    uint32_t *tree_features;
    uint64_t *feature_keys;
    uint32_t *node_depths;

    size_t *dropped; /* the trees that this round leaves out */
    size_t dropped_count;
    bool training_margins_stale;

    gbti_metric *metrics; /* the custom ones are scored after these */
    size_t metric_count;
    size_t *scored_sets; /* for each validation set, its number in the job */
    size_t valid_count;
    gbti_scoreboard board;
    bool keeps_history;

    gbti_snapshot last, best;
    size_t run_start; /* the round that num_round counts from */
    size_t first_round, final_rounds;
    gbt_usage usage;
    double time_mark; /* when time was last charged to a phase */
    bool stopped;
    gbt_error failure; /* why a step failed, if one did */
};

static gbti_heap *gbti_trainer_heap(gbt_trainer *trainer) {
    return &trainer->model->heap;
}

static gbt_status gbti_refuse_divergence(const gbt_trainer *trainer, const char *what,
                                         gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_DATA,
                     "%s in round %zu is not a finite float; scale the labels or weights down, or "
                     "lower eta or max_delta_step",
                     what, trainer->model->round_count);
}

/* Gives a new tree its depth, which the fast ways of adding it to margins go by. */
static gbt_status gbti_measure_last_tree(gbt_trainer *trainer, gbt_error *error) {
    const gbti_forest *forest = &trainer->model->forest;
    size_t last = forest->tree_count - 1;
    GBTI_TRY(GBTI_RESERVE(gbti_trainer_heap(trainer), trainer->node_depths,
                          forest->trees[last].node_count, error));
    return gbti_check_tree(trainer->model, last, trainer->node_depths, error);
}

/* ======== train/devices.c ======== */

/* The host's services to a back end, and the one place that asks which device is meant. */

static gbti_host gbti_make_host(gbti_heap *heap, int threads, const gbt_jobs *jobs) {
    gbti_host host;
    memset(&host, 0, sizeof host);
    host.heap = heap;
    host.pool = gbti_pool_make(threads, jobs);
    host.copy_window = gbti_matrix_copy_window;
    host.count_entries = gbti_count_entries;
    host.copy_entries = gbti_copy_line;
    return host;
}

static gbt_status gbti_pick_backend(gbt_device device, const gbti_backend **backend,
                                    gbt_error *error) {
    if ((device.kind != GBT_CPU && device.kind != GBT_GPU) || device.index < 0) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "device cannot have kind %d and index %d",
                         (int)device.kind, device.index);
    }
    if (device.kind == GBT_CPU) {
        *backend = gbti_cpu_backend();
        return GBT_OK;
    }
#ifdef GBT_USE_HIP
    *backend = gbti_hip_backend();
    return GBT_OK;
#else
    return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                     "device=gpu needs a build with GBT_USE_HIP defined and gbt_hip.hip linked in");
#endif
}

/* ======== train/values.c ======== */

/* Which feature values training takes, and the message for one that it does not. */

static gbt_status gbti_find_category_limits(gbt_trainer *trainer, gbt_error *error) {
    const gbti_schema *schema = &trainer->model->schema;
    uint32_t *limits = GBTI_NEW_ZEROED(gbti_trainer_heap(trainer), uint32_t, schema->feature_count);
    if (!limits) {
        return gbti_out_of_memory(gbti_trainer_heap(trainer), error);
    }
    for (size_t i = 0; i < schema->feature_count; i++) {
        gbt_feature feature = gbti_schema_feature(schema, i);
        if (feature.category_count > GBTI_MOST_BINS) {
            return gbti_fail(error, GBT_ERROR_DATA, "%s has %zu categories; training takes %u",
                             gbti_label_feature(schema, i).text, feature.category_count,
                             GBTI_MOST_BINS);
        }
        if (feature.kind == GBT_CATEGORICAL) {
            limits[i] = feature.categories ? (uint32_t)feature.category_count : GBTI_MOST_BINS;
        }
    }
    trainer->job.category_limits = limits;
    return GBT_OK;
}

static gbt_status gbti_refuse_cell(const gbt_trainer *trainer, size_t row, size_t column,
                                   float value, gbt_error *error) {
    gbti_feature_label label = gbti_label_feature(&trainer->model->schema, column);
    if (!gbti_is_finite(value)) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "row %zu, %s is %g; a feature must be a finite float, or NaN for missing",
                         row, label.text, value);
    }
    return gbti_fail(error, GBT_ERROR_DATA,
                     "row %zu, %s is %g; its categories are whole numbers from 0 to %u", row,
                     label.text, value, trainer->job.category_limits[column] - 1);
}

/* Fails at the first bad value. A validation set may hold categories that training never saw. */
static gbt_status gbti_check_values(gbt_trainer *trainer, const gbt_matrix *x, bool trained_on,
                                    gbt_error *error) {
    gbti_row_entries entries = {NULL, NULL};
    GBTI_TRY(gbti_take_row_entries(gbti_trainer_heap(trainer), x->columns, &entries, error));
    for (size_t row = 0; row < x->rows; row++) {
        size_t count = gbti_matrix_row_entries(x, row, entries);
        for (size_t i = 0; i < count; i++) {
            uint32_t limit = trained_on ? trainer->job.category_limits[entries.columns[i]] : 0;
            if (!gbti_is_trainable(entries.values[i], limit > 0, limit)) {
                return gbti_refuse_cell(trainer, row, entries.columns[i], entries.values[i], error);
            }
        }
    }
    gbti_free_since(gbti_trainer_heap(trainer), entries.columns);
    return GBT_OK;
}

/* ======== train/settings.c ======== */

/* The objective's settings, from the parameters to the task. */

static int gbti_place_of_choice(const gbti_choices *choices, const char *name) {
    int place = 0;
    while (!gbti_same_text(choices->names[place], name)) {
        place++;
    }
    return place;
}

/* Gives the task an output for each. */
static gbt_status gbti_read_alpha_list(const gbt_params *params, gbti_task *task,
                                       gbt_error *error) {
    bool quantiles = task->objective == GBTI_QUANTILE_ERROR;
    const gbt_list *list = quantiles ? &params->quantile_alpha : &params->expectile_alpha;
    const char *name = quantiles ? "quantile_alpha" : "expectile_alpha";
    size_t count = gbti_list_length(list);
    if (count == 0 || count > GBTI_MOST_ALPHAS) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "%s needs 1 to %d values in %s, not %zu",
                         params->objective, GBTI_MOST_ALPHAS, name, count);
    }
    GBTI_TRY(gbti_list_to_floats(list, name, task->alphas, error));
    for (size_t i = 0; i < count; i++) {
        if (task->alphas[i] < (i > 0 ? task->alphas[i - 1] : 0) || task->alphas[i] > 1) {
            return gbti_fail(error, GBT_ERROR_PARAMETER,
                             "value %zu of %s is %g; they must ascend from 0 to 1", i, name,
                             task->alphas[i]);
        }
    }
    task->outputs = (uint32_t)count;
    return GBT_OK;
}

static void gbti_copy_settings(const gbt_params *params, gbti_task *task) {
    task->scale_pos_weight = (float)params->scale_pos_weight;
    task->max_delta_step = (float)params->max_delta_step;
    task->huber_slope = (float)params->huber_slope;
    task->tweedie_variance_power = (float)params->tweedie_variance_power;
    task->aft_distribution =
        gbti_place_of_choice(&gbti_aft_distributions, params->aft_loss_distribution);
    task->aft_scale = (float)params->aft_loss_distribution_scale;
    task->pair_method = gbti_place_of_choice(&gbti_pair_methods, params->lambdarank_pair_method);
    task->pairs_per_sample = (uint32_t)params->lambdarank_num_pair_per_sample;
    task->pair_normalization = params->lambdarank_normalization != 0;
    task->score_normalization = params->lambdarank_score_normalization != 0;
    task->unbiased = params->lambdarank_unbiased != 0;
    task->bias_norm = (float)params->lambdarank_bias_norm;
    task->ndcg_exp_gain = params->ndcg_exp_gain != 0;
}

/* The settings whose use no condition in the table of parameters can state. */
static gbt_status gbti_check_settings_are_used(const gbt_params *params, const gbti_task *task,
                                               const gbti_metric *metrics, size_t metric_count,
                                               gbt_error *error) {
    bool uses_slope = task->objective == GBTI_PSEUDO_HUBER;
    bool uses_gain = task->objective == GBTI_RANK_NDCG;
    for (size_t i = 0; i < metric_count; i++) {
        uses_slope = uses_slope || metrics[i].kind == GBTI_MPHE;
        uses_gain = uses_gain || metrics[i].kind == GBTI_NDCG;
    }
    const char *unused = NULL;
    if (task->huber_slope != 1 && !uses_slope) {
        unused = "huber_slope has no effect without objective=reg:pseudohubererror or "
                 "eval_metric=mphe";
    } else if (!task->ndcg_exp_gain && !uses_gain) {
        unused = "ndcg_exp_gain has no effect without objective=rank:ndcg or eval_metric=ndcg";
    } else if (task->bias_norm != 1 && !task->unbiased) {
        unused = "lambdarank_bias_norm has no effect without lambdarank_unbiased=true";
    } else if (task->max_delta_step > 0 && gbti_is_linear(params) &&
               task->objective != GBTI_POISSON) {
        unused = "max_delta_step has no effect with booster=gblinear, but for count:poisson";
    }
    return unused ? gbti_fail(error, GBT_ERROR_PARAMETER, "%s", unused) : GBT_OK;
}

/* ======== train/task.c ======== */

/* The task and the starting point of a model, from the parameters and the training data. */

#define GBTI_MOST_CLASSES 65535

/* Labels that cannot be classes are left for gbti_check_labels to name. */
static uint32_t gbti_count_classes(const gbt_data *data) {
    const gbti_truth *truth = &data->set.truth;
    if (data->schema.class_count > 0) {
        return (uint32_t)data->schema.class_count;
    }
    float largest = 1;
    for (size_t row = 0; row < truth->rows; row++) {
        float label = truth->labels[row];
        largest = label > largest && label < GBTI_MOST_CLASSES ? label : largest;
    }
    return (uint32_t)largest + 1;
}

static gbt_status gbti_count_outputs(const gbt_params *params, const gbt_data *data,
                                     gbti_task *task, gbt_error *error) {
    task->outputs = task->label_columns;
    if (params->num_target > 0 && (uint32_t)params->num_target != task->label_columns) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "num_target is %d, but the data has %u labels per row", params->num_target,
                         task->label_columns);
    }
    if (gbti_has_output_per_label(task->objective)) {
        return GBT_OK;
    }
    if (task->label_columns > 1) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "%s takes one label column, not %u",
                         params->objective, task->label_columns);
    }
    if (gbti_has_output_per_alpha(task->objective)) {
        return gbti_read_alpha_list(params, task, error);
    }
    if (!gbti_objective_of(task->objective)->multiclass) {
        return GBT_OK;
    }
    task->num_class =
        params->num_class > 0 ? (uint32_t)params->num_class : gbti_count_classes(data);
    task->outputs = task->num_class;
    if (task->num_class < 2) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "%s needs at least 2 classes, not 1",
                         params->objective);
    }
    return GBT_OK;
}

/* Class names must go with the model's outputs, or predictions would be shown under wrong ones. */
static gbt_status gbti_check_class_names(const gbti_task *task, const gbti_schema *schema,
                                         gbt_error *error) {
    size_t classes = task->num_class > 0 ? task->num_class : 2;
    if (schema->class_count > 0 && schema->class_count != classes) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "the labels name %zu classes, but objective %s%s has %zu",
                         schema->class_count, gbti_objective_of(task->objective)->name,
                         task->num_class > 0 ? " with this num_class" : "", classes);
    }
    return GBT_OK;
}

static gbt_status gbti_make_task(const gbt_params *params, const gbt_data *data, gbti_task *task,
                                 gbt_error *error) {
    memset(task, 0, sizeof *task);
    task->objective = gbti_find_objective(params->objective);
    task->label_columns = (uint32_t)data->set.truth.label_columns;
    gbti_copy_settings(params, task);
    GBTI_TRY(gbti_count_outputs(params, data, task, error));
    GBTI_TRY(gbti_check_class_names(task, &data->schema, error));
    return gbti_check_labels(task, &data->set.truth, error);
}

static gbt_status gbti_read_base_scores(const gbt_list *list, uint32_t outputs, float *scores,
                                        gbt_error *error) {
    size_t count = gbti_list_length(list);
    if (count != 1 && count != outputs) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "base_score has %zu values; it takes one, or one for each of %u outputs",
                         count, outputs);
    }
    GBTI_TRY(gbti_list_to_floats(list, "base_score", scores, error));
    for (size_t i = count; i < outputs; i++) {
        scores[i] = scores[0];
    }
    return GBT_OK;
}

static gbt_status gbti_choose_base_scores(gbt_trainer *trainer, gbt_error *error) {
    gbt_model *model = trainer->model;
    model->base_scores = GBTI_NEW(&model->heap, float, model->task.outputs);
    if (!model->base_scores) {
        return gbti_out_of_memory(&model->heap, error);
    }
    if (gbti_list_length(&trainer->params.base_score) > 0) {
        return gbti_read_base_scores(&trainer->params.base_score, model->task.outputs,
                                     model->base_scores, error);
    }
    if (trainer->params.custom_objective || !trainer->params.boost_from_average) {
        for (uint32_t i = 0; i < model->task.outputs; i++) {
            model->base_scores[i] = 0.5f;
        }
        return GBT_OK;
    }
    return gbti_estimate_base_scores(&trainer->job.host, &model->task, &trainer->train->set.truth,
                                     model->base_scores, error);
}

static gbt_status gbti_find_intercepts(gbt_model *model, gbt_error *error) {
    model->intercepts = GBTI_NEW(&model->heap, float, model->task.outputs);
    if (!model->intercepts) {
        return gbti_out_of_memory(&model->heap, error);
    }
    gbti_intercepts_of(&model->task, model->base_scores, model->intercepts);
    for (uint32_t i = 0; i < model->task.outputs; i++) {
        if (!gbti_is_finite(model->intercepts[i])) {
            return gbti_fail(error, GBT_ERROR_PARAMETER,
                             "base_score is %g, which objective %s can never predict",
                             model->base_scores[i], gbt_model_objective(model));
        }
    }
    return GBT_OK;
}

/* XGBoost adds a linear model's first intercept to every output, so we store no other. */
static gbt_status gbti_begin_linear_model(gbt_model *model, gbt_error *error) {
    for (uint32_t i = 1; i < model->task.outputs; i++) {
        model->base_scores[i] = model->base_scores[0];
    }
    size_t count = gbti_product(model->schema.feature_count + 1, model->task.outputs);
    return GBTI_TAKE(&model->heap, model->coefficients, count, error);
}

static gbt_status gbti_begin_model(gbt_trainer *trainer, gbt_error *error) {
    gbt_model *model = trainer->model;
    model->schema = trainer->train->schema;
    model->parallel_trees = (uint32_t)trainer->params.num_parallel_tree;
    GBTI_TRY(gbti_make_task(&trainer->params, trainer->train, &model->task, error));
    GBTI_TRY(gbti_choose_base_scores(trainer, error));
    return gbti_is_linear(&trainer->params) ? gbti_begin_linear_model(model, error) : GBT_OK;
}

/* ======== train/sets.c ======== */

/* Checking that the validation sets suit the model, and listing all sets for the back end. */

/* Puts "CONTEXT \"NAME\": " before the message of a failure. */
static gbt_status gbti_blame(gbt_status status, const char *context, const char *name,
                             gbt_error *error) {
    if (status == GBT_OK || !error) {
        return status;
    }
    char message[sizeof error->message];
    memcpy(message, error->message, sizeof message);
    gbti_fail(error, status, "%s \"%.*s\": ", context, 40, name);
    size_t used = strlen(error->message);
    size_t kept = gbti_min(strlen(message), sizeof message - 1 - used);
    memcpy(error->message + used, message, kept);
    error->message[used + kept] = '\0';
    return status;
}

/* Codes agree if the shorter list of names opens the longer. */
static gbt_status gbti_check_same_codes(const char *const *ours, const char *const *theirs,
                                        size_t count, const char *what, gbt_error *error) {
    for (size_t code = 0; code < count; code++) {
        if (!gbti_same_text(ours[code], theirs[code])) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "code %zu of %s is \"%.*s\" here but \"%.*s\" in the model", code,
                             what, 40, theirs[code], 40, ours[code]);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_check_same_feature(const gbti_schema *model, const gbti_schema *data,
                                          size_t index, gbt_error *error) {
    gbt_feature ours = gbti_schema_feature(model, index);
    gbt_feature theirs = gbti_schema_feature(data, index);
    gbti_feature_label label = gbti_label_feature(data, index);
    if (ours.name && theirs.name && !gbti_same_text(ours.name, theirs.name)) {
        return gbti_fail(error, GBT_ERROR_DATA, "%s is \"%s\" in the model", label.text, ours.name);
    }
    if (ours.kind != theirs.kind) {
        return gbti_fail(error, GBT_ERROR_DATA, "%s is categorical %s", label.text,
                         ours.kind == GBT_CATEGORICAL ? "in the model but not here"
                                                      : "here but not in the model");
    }
    size_t count = gbti_min(ours.category_count, theirs.category_count);
    return gbti_check_same_codes(ours.categories, theirs.categories, count, label.text, error);
}

/* Data without a description of its features is taken to have the model's. */
static gbt_status gbti_check_same_schema(const gbti_schema *model, const gbti_schema *data,
                                         gbt_error *error) {
    if (data->feature_count != model->feature_count) {
        return gbti_fail(error, GBT_ERROR_DATA, "it has %zu columns, and the model %zu",
                         data->feature_count, model->feature_count);
    }
    for (size_t i = 0; data->features && i < data->feature_count; i++) {
        GBTI_TRY(gbti_check_same_feature(model, data, i, error));
    }
    size_t classes = gbti_min(model->class_count, data->class_count);
    return gbti_check_same_codes(model->classes, data->classes, classes, "the classes", error);
}

static gbt_status gbti_check_base_margin(const gbti_task *task, const gbt_data *data,
                                         gbt_error *error) {
    if (data->set.base_margin && data->base_margin_columns != task->outputs) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "the base margin has %zu columns, and the model %u outputs",
                         data->base_margin_columns, task->outputs);
    }
    return GBT_OK;
}

static gbt_status gbti_check_data_suits(const gbt_model *model, const gbt_data *data,
                                        gbt_error *error) {
    GBTI_TRY(gbti_check_same_schema(&model->schema, &data->schema, error));
    GBTI_TRY(gbti_check_base_margin(&model->task, data, error));
    return gbti_check_labels(&model->task, &data->set.truth, error);
}

static gbt_status gbti_check_valid_data(gbt_trainer *trainer, const gbt_data *data,
                                        gbt_error *error) {
    if (data != trainer->train) {
        GBTI_TRY(gbti_check_data_suits(trainer->model, data, error));
        GBTI_TRY(gbti_check_values(trainer, &data->set.x, false, error));
    }
    for (size_t i = 0; i < trainer->metric_count; i++) {
        GBTI_TRY(gbti_check_metric(&trainer->metrics[i], &trainer->model->task, &data->set.truth,
                                   error));
    }
    return GBT_OK;
}

/* The training data is set 0, also where it is scored: its margins are there already. */
static gbt_status gbti_list_sets(gbt_trainer *trainer, const gbt_trainer_options *options,
                                 gbt_error *error) {
    gbti_heap *heap = gbti_trainer_heap(trainer);
    gbti_set *sets = NULL;
    GBTI_TRY(gbti_check_base_margin(&trainer->model->task, trainer->train, error));
    GBTI_TRY(GBTI_TAKE(heap, sets, options->valid_count + 1, error));
    GBTI_TRY(GBTI_TAKE(heap, trainer->set_data, options->valid_count + 1, error));
    GBTI_TRY(GBTI_TAKE(heap, trainer->scored_sets, options->valid_count, error));
    size_t count = 0;
    trainer->set_data[count++] = trainer->train;
    for (size_t i = 0; i < options->valid_count; i++) {
        gbt_valid_set valid = options->valid[i];
        GBTI_TRY(gbti_blame(gbti_check_valid_data(trainer, valid.data, error), "validation set",
                            valid.name, error));
        if (valid.data != trainer->train) {
            trainer->scored_sets[i] = count;
            trainer->set_data[count++] = valid.data;
        }
    }
    for (size_t set = 0; set < count; set++) {
        sets[set] = trainer->set_data[set]->set;
        GBTI_TRY(gbti_order_labels(heap, &trainer->model->task, trainer->metrics,
                                   trainer->metric_count, &sets[set].truth, error));
    }
    trainer->valid_count = options->valid_count;
    trainer->job.sets = sets;
    trainer->job.set_count = count;
    return GBT_OK;
}

/* ======== train/constraints.c ======== */

/* Reading monotone and interaction constraints, whose columns go by number or by name. */

/* Digits alone are a number, unless they are quoted. */
static gbt_status gbti_find_listed_column(const gbti_schema *schema, gbti_list_item item,
                                          const char *list, size_t *column, gbt_error *error) {
    int64_t number = 0;
    bool numbered =
        !item.quoted && gbti_parse_integer(item.text, item.length, &number) == item.length;
    if (numbered && number >= 0 && (uint64_t)number < schema->feature_count) {
        *column = (size_t)number;
        return GBT_OK;
    }
    for (size_t i = 0; !numbered && gbti_schema_is_named(schema) && i < schema->feature_count;
         i++) {
        if (gbti_span_is(item.text, item.length, schema->features[i].name)) {
            *column = i;
            return GBT_OK;
        }
    }
    return gbti_fail(error, GBT_ERROR_PARAMETER, "%s: \"%.*s\" is none of the %zu columns", list,
                     (int)item.length, item.text, schema->feature_count);
}

static gbt_status gbti_set_direction(const gbti_schema *schema, size_t column, gbti_list_item item,
                                     int8_t *directions, gbt_error *error) {
    float direction = 0;
    if (column >= schema->feature_count) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "monotone_constraints is longer than the %zu columns",
                         schema->feature_count);
    }
    if (!gbti_item_to_float(item, &direction) || (direction != 0 && fabsf(direction) != 1)) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "monotone_constraints: \"%.*s\" for %s is not -1, 0 or 1",
                         (int)item.length, item.text, gbti_label_feature(schema, column).text);
    }
    if (direction != 0 && gbti_schema_feature(schema, column).kind == GBT_CATEGORICAL) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "monotone_constraints: %s is categorical, and so has no order",
                         gbti_label_feature(schema, column).text);
    }
    directions[column] = (int8_t)direction;
    return GBT_OK;
}

/* Either a direction for each column in turn, or pairs of column:direction. */
static gbt_status gbti_read_monotone(gbt_trainer *trainer, gbt_error *error) {
    const gbti_schema *schema = &trainer->model->schema;
    gbti_list_reader reader = gbti_read_list(&trainer->params.monotone_constraints);
    bool paired = memchr(reader.next, ':', (size_t)(reader.end - reader.next)) != NULL;
    int8_t *directions = GBTI_NEW_ZEROED(gbti_trainer_heap(trainer), int8_t, schema->feature_count);
    if (!directions) {
        return gbti_out_of_memory(gbti_trainer_heap(trainer), error);
    }
    gbti_list_item item;
    for (size_t column = 0; gbti_next_item(&reader, &item); column++) {
        if (paired) {
            GBTI_TRY(gbti_find_listed_column(schema, item, "monotone_constraints", &column, error));
            item.length = gbti_next_item(&reader, &item) ? item.length : 0;
        }
        GBTI_TRY(gbti_set_direction(schema, column, item, directions, error));
        if (directions[column] != 0) {
            trainer->job.monotone = directions;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_read_interactions(gbt_trainer *trainer, gbt_error *error) {
    const gbti_schema *schema = &trainer->model->schema;
    const gbt_list *list = &trainer->params.interaction_constraints;
    gbti_list_reader reader = gbti_read_list(list);
    gbti_list_item item;
    size_t words = 0;
    while (gbti_next_item(&reader, &item)) {
        words = reader.groups_ended / 32 + 1;
    }
    if (words == 0) {
        return GBT_OK;
    }
    gbti_heap *heap = gbti_trainer_heap(trainer);
    uint32_t *groups =
        (uint32_t *)gbti_alloc_zeroed(heap, schema->feature_count, words * sizeof(uint32_t));
    if (!groups) {
        return gbti_out_of_memory(heap, error);
    }
    for (reader = gbti_read_list(list); gbti_next_item(&reader, &item);) {
        size_t column = 0;
        GBTI_TRY(gbti_find_listed_column(schema, item, "interaction_constraints", &column, error));
        gbti_set_bit(groups + column * words, reader.groups_ended);
    }
    trainer->job.interactions.groups = groups;
    trainer->job.interactions.words = (uint32_t)words;
    return GBT_OK;
}

/* ======== train/plan.c ======== */

/* The plan of each tree, from the parameters and the seed. */

static uint32_t gbti_share_of(double share, uint32_t count) {
    return (uint32_t)gbti_max(gbti_min((uint32_t)((float)share * (float)count), count), 1);
}

static gbti_tree_params gbti_tree_params_of(const gbt_params *params) {
    gbti_tree_params tree;
    tree.lambda = (float)params->lambda;
    tree.alpha = (float)params->alpha;
    tree.gamma = (float)params->gamma;
    tree.min_child_weight = (float)params->min_child_weight;
    tree.max_delta_step = (float)params->max_delta_step;
    tree.max_cat_to_onehot = (uint32_t)params->max_cat_to_onehot;
    tree.max_cat_threshold = (uint32_t)params->max_cat_threshold;
    return tree;
}

static gbt_status gbti_plan_feature_sampling(gbt_trainer *trainer, gbt_error *error) {
    const gbt_params *params = &trainer->params;
    gbti_feature_sampling *sampling = &trainer->plan.features;
    uint32_t features = (uint32_t)trainer->model->schema.feature_count;
    sampling->tree_count = gbti_share_of(params->colsample_bytree, features);
    sampling->level_count = gbti_share_of(params->colsample_bylevel, sampling->tree_count);
    sampling->node_count = gbti_share_of(params->colsample_bynode, sampling->level_count);
    trainer->job.feature_weights = trainer->train->feature_weights;
    if (sampling->tree_count == features) {
        return GBT_OK;
    }
    gbti_heap *heap = gbti_trainer_heap(trainer);
    trainer->tree_features = GBTI_NEW(heap, uint32_t, sampling->tree_count);
    trainer->feature_keys = GBTI_NEW(heap, uint64_t, features);
    sampling->features = trainer->tree_features;
    return trainer->tree_features && trainer->feature_keys ? GBT_OK
                                                           : gbti_out_of_memory(heap, error);
}

/* The part that all trees share. */
static gbt_status gbti_plan_trees(gbt_trainer *trainer, gbt_error *error) {
    const gbt_params *params = &trainer->params;
    gbti_tree_plan *plan = &trainer->plan;
    bool vector_leaves = gbti_same_text(params->multi_strategy, "multi_output_tree");
    plan->params = gbti_tree_params_of(params);
    plan->max_depth = (uint32_t)params->max_depth;
    plan->max_leaves = (uint32_t)params->max_leaves;
    plan->best_first = gbti_same_text(params->grow_policy, "lossguide");
    plan->leaf_size = vector_leaves ? trainer->model->task.outputs : 1;
    plan->eta = (float)params->eta / (float)params->num_parallel_tree;
    plan->rows.share = (float)params->subsample;
    plan->rows.by_gradient =
        plan->rows.share < 1 && gbti_same_text(params->sampling_method, "gradient_based");
    GBTI_TRY(gbti_plan_feature_sampling(trainer, error));
    GBTI_TRY(gbti_read_monotone(trainer, error));
    return gbti_read_interactions(trainer, error);
}

static uint64_t gbti_round_stream(const gbt_trainer *trainer, gbti_purpose purpose) {
    return gbti_stream(trainer->job.seed, trainer->model->round_count, purpose);
}

static size_t gbti_trees_per_round(const gbt_trainer *trainer) {
    return (size_t)trainer->model->task.outputs / trainer->plan.leaf_size *
           trainer->model->parallel_trees;
}

/* A round's trees stand output by output, with those of a forest together. */
static gbti_tree_plan gbti_plan_tree(gbt_trainer *trainer, size_t place_in_round) {
    gbti_tree_plan plan = trainer->plan;
    plan.output = (uint32_t)(place_in_round / trainer->model->parallel_trees);
    plan.rows.stream = gbti_draw(gbti_round_stream(trainer, GBTI_DRAW_ROWS), place_in_round);
    plan.features.level_streams =
        gbti_draw(gbti_round_stream(trainer, GBTI_DRAW_LEVEL_FEATURES), place_in_round);
    plan.features.root_stream =
        gbti_draw(gbti_round_stream(trainer, GBTI_DRAW_NODE_FEATURES), place_in_round);
    if (plan.features.features) {
        uint64_t stream =
            gbti_draw(gbti_round_stream(trainer, GBTI_DRAW_TREE_FEATURES), place_in_round);
        gbti_sample_features(NULL, (uint32_t)trainer->job.features, plan.features.tree_count,
                             stream, trainer->job.feature_weights, trainer->feature_keys,
                             trainer->tree_features);
    }
    return plan;
}

/* ======== train/custom.c ======== */

/* Calling the user's objective and metrics. They run on the host, whichever device trains. */

/* The margins are the heap's youngest block, for the caller to free. */
static gbt_status gbti_show_margins(gbt_trainer *trainer, size_t set, gbt_margins *at,
                                    gbt_error *error) {
    const gbti_truth *truth = &trainer->job.sets[set].truth;
    gbt_margins shown = {trainer->set_data[set], truth->rows, trainer->job.task.outputs,
                         truth->label_columns,   NULL,        truth->labels,
                         truth->weights};
    float *margins = NULL;
    GBTI_TRY(GBTI_TAKE(gbti_trainer_heap(trainer), margins, gbti_product(shown.rows, shown.outputs),
                       error));
    shown.margins = margins;
    *at = shown;
    return trainer->backend->read_margins(trainer->session, set, margins, error);
}

/* The seam wants them output by output. */
static gbt_status gbti_gather_gradients(const gbt_margins *at, const float *g, const float *h,
                                        gbti_gradient *out, gbt_error *error) {
    for (size_t i = 0; i < at->rows * at->outputs; i++) {
        size_t row = i / at->outputs;
        if (!gbti_is_finite(g[i]) || !gbti_is_finite(h[i]) || h[i] < 0) {
            return gbti_fail(
                error, GBT_ERROR_CALLBACK,
                "the custom objective gave row %zu the gradient %g and the hessian %g; "
                "both must be finite, and the hessian not negative",
                row, g[i], h[i]);
        }
        out[i % at->outputs * at->rows + row] = gbti_gradient_of(g[i], h[i]);
    }
    return GBT_OK;
}

static gbt_status gbti_call_objective(gbt_trainer *trainer, gbt_error *error) {
    gbti_heap *heap = gbti_trainer_heap(trainer);
    gbt_margins at;
    GBTI_TRY(gbti_show_margins(trainer, 0, &at, error));
    size_t count = at.rows * at.outputs;
    float *derivatives = NULL;
    gbti_gradient *gradients = NULL;
    GBTI_TRY(GBTI_TAKE(heap, derivatives, 2 * count, error));
    GBTI_TRY(GBTI_TAKE(heap, gradients, count, error));
    int result = trainer->params.custom_objective(trainer->params.user, &at, derivatives,
                                                  derivatives + count);
    if (result != 0) {
        return gbti_fail(error, GBT_ERROR_CALLBACK, "the custom objective returned %d in round %zu",
                         result, trainer->model->round_count);
    }
    GBTI_TRY(gbti_gather_gradients(&at, derivatives, derivatives + count, gradients, error));
    GBTI_TRY(trainer->backend->write_gradients(trainer->session, gradients, error));
    gbti_free(heap, gradients);
    gbti_free(heap, derivatives);
    gbti_free(heap, (void *)at.margins);
    return GBT_OK;
}

static gbt_status gbti_take_gradients(gbt_trainer *trainer, gbt_error *error) {
    uint32_t round = (uint32_t)trainer->model->round_count;
    GBTI_TRY(trainer->params.custom_objective
                 ? gbti_call_objective(trainer, error)
                 : trainer->backend->compute_gradients(trainer->session, round, error));
    gbti_charge_time(&trainer->time_mark, &trainer->usage.gradient_seconds);
    return GBT_OK;
}

static gbt_status gbti_call_metrics(gbt_trainer *trainer, size_t set, double *values,
                                    gbt_error *error) {
    const gbt_params *params = &trainer->params;
    if (params->custom_metric_count == 0) {
        return GBT_OK;
    }
    gbt_margins at;
    GBTI_TRY(gbti_show_margins(trainer, set, &at, error));
    for (size_t i = 0; i < params->custom_metric_count; i++) {
        const gbt_custom_metric *metric = &params->custom_metrics[i];
        int result = metric->evaluate(params->user, &at, &values[i]);
        if (result != 0) {
            return gbti_fail(error, GBT_ERROR_CALLBACK,
                             "the metric \"%s\" returned %d in round %zu", metric->name, result,
                             trainer->model->round_count);
        }
    }
    gbti_free(gbti_trainer_heap(trainer), (void *)at.margins);
    return GBT_OK;
}

/* Replaces the caller's list, and its names, with copies. */
static gbt_status gbti_copy_custom_metrics(gbt_trainer *trainer, gbt_error *error) {
    gbt_params *params = &trainer->params;
    gbti_heap *heap = gbti_trainer_heap(trainer);
    gbt_custom_metric *copies = NULL;
    GBTI_TRY(GBTI_TAKE(heap, copies, params->custom_metric_count, error));
    for (size_t i = 0; i < params->custom_metric_count; i++) {
        GBTI_TRY(gbti_require(params->custom_metrics, "custom_metrics", error));
        copies[i] = params->custom_metrics[i];
        if (!copies[i].name || !copies[i].evaluate) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT,
                             "custom metric %zu lacks its name or its function", i);
        }
        copies[i].name = gbti_copy_text(heap, copies[i].name);
        if (!copies[i].name) {
            return gbti_out_of_memory(heap, error);
        }
    }
    params->custom_metrics = copies;
    return GBT_OK;
}

/* ======== train/scores.c ======== */

/* Scoring the validation sets after each round, and early stopping. */

static gbt_status gbti_read_metrics(gbt_trainer *trainer, gbt_error *error) {
    const gbti_task *task = &trainer->model->task;
    size_t count = gbti_list_length(&trainer->params.eval_metric);
    GBTI_TRY(GBTI_TAKE(gbti_trainer_heap(trainer), trainer->metrics, count + 1, error));
    gbti_list_reader reader = gbti_read_list(&trainer->params.eval_metric);
    gbti_list_item item;
    while (gbti_next_item(&reader, &item)) {
        char name[GBTI_LONGEST_QUOTE];
        gbti_format(name, sizeof name, "%.*s", (int)item.length, item.text);
        GBTI_TRY(gbti_metric_parse(name, task, &trainer->metrics[trainer->metric_count++], error));
    }
    if (count == 0 && !trainer->params.disable_default_eval_metric) {
        GBTI_TRY(gbti_default_metric(task, &trainer->metrics[trainer->metric_count++], error));
    }
    return gbti_check_settings_are_used(&trainer->params, task, trainer->metrics,
                                        trainer->metric_count, error);
}

static gbt_status gbti_add_score(gbti_heap *heap, gbti_scoreboard *board, const char *set,
                                 const char *metric, bool maximised, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(heap, board->scores, board->score_count + 1, error));
    gbt_score score = {gbti_copy_text(heap, set), gbti_copy_text(heap, metric), gbti_nan()};
    board->scores[board->score_count++] = score;
    board->maximised = maximised;
    return score.set && score.metric ? GBT_OK : gbti_out_of_memory(heap, error);
}

static gbt_status gbti_add_scores_of_set(gbt_trainer *trainer, const char *set, gbt_error *error) {
    gbti_heap *heap = gbti_trainer_heap(trainer);
    for (size_t i = 0; i < trainer->metric_count; i++) {
        const gbti_metric *metric = &trainer->metrics[i];
        GBTI_TRY(
            gbti_add_score(heap, &trainer->board, set, metric->name, metric->maximised, error));
    }
    for (size_t i = 0; i < trainer->params.custom_metric_count; i++) {
        const gbt_custom_metric *metric = &trainer->params.custom_metrics[i];
        GBTI_TRY(
            gbti_add_score(heap, &trainer->board, set, metric->name, metric->maximised, error));
    }
    return GBT_OK;
}

static gbt_status gbti_check_something_is_watched(const gbti_scoreboard *board, int patience,
                                                  gbt_error *error) {
    if (board->score_count == 0 && patience > 0) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "early_stopping_rounds needs a validation set and a metric");
    }
    return GBT_OK;
}

static gbt_status gbti_open_scoreboard(gbt_trainer *trainer, const gbt_trainer_options *options,
                                       gbt_error *error) {
    GBTI_TRY(gbti_read_metrics(trainer, error));
    GBTI_TRY(gbti_copy_custom_metrics(trainer, error));
    for (size_t i = 0; i < options->valid_count; i++) {
        GBTI_TRY(gbti_add_scores_of_set(trainer, options->valid[i].name, error));
    }
    return gbti_check_something_is_watched(&trainer->board, trainer->params.early_stopping_rounds,
                                           error);
}

/* Makes room in the history for a round, counted from its first. */
static gbt_status gbti_history_row(gbti_heap *heap, gbti_scoreboard *board, size_t round,
                                   double **row, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(heap, board->history, (round + 1) * board->score_count, error));
    *row = board->history + round * board->score_count;
    return GBT_OK;
}

static void gbti_post_scores(gbti_scoreboard *board, const double *row) {
    for (size_t i = 0; i < board->score_count; i++) {
        board->scores[i].value = row[i];
    }
}

/* Scores the round that is about to be closed. */
static gbt_status gbti_score_round(gbt_trainer *trainer, gbt_error *error) {
    size_t round = trainer->model->round_count - trainer->first_round;
    double *row = NULL;
    GBTI_TRY(gbti_history_row(gbti_trainer_heap(trainer), &trainer->board, round, &row, error));
    double *next = row;
    for (size_t valid = 0; valid < trainer->valid_count; valid++) {
        size_t set = trainer->scored_sets[valid];
        for (size_t i = 0; i < trainer->metric_count; i++) {
            GBTI_TRY(trainer->backend->evaluate(trainer->session, set, &trainer->metrics[i], next++,
                                                error));
        }
        GBTI_TRY(gbti_call_metrics(trainer, set, next, error));
        next += trainer->params.custom_metric_count;
    }
    gbti_post_scores(&trainer->board, row);
    return GBT_OK;
}

/* Notes whether the last scores, which are those after `rounds`, are the best so far. */
static gbt_status gbti_judge_round(gbti_scoreboard *board, size_t rounds, gbt_error *error) {
    gbt_score watched = board->scores[board->score_count - 1];
    if (gbti_is_missing((float)watched.value)) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "early stopping watches %s on \"%s\", which is not defined in round %zu; "
                         "does that set have one class only?",
                         watched.metric, watched.set, rounds - 1);
    }
    double best = board->best_score;
    if (board->best_rounds == 0 ||
        (board->maximised ? watched.value > best : watched.value < best)) {
        board->best_rounds = rounds;
        board->best_score = watched.value;
    }
    return GBT_OK;
}

static bool gbti_out_of_patience(const gbti_scoreboard *board, size_t rounds, int patience) {
    return board->best_rounds > 0 && rounds - board->best_rounds >= (size_t)patience;
}

static gbt_progress gbti_progress_of(const gbti_scoreboard *board, size_t rounds) {
    gbt_progress progress;
    memset(&progress, 0, sizeof progress);
    progress.rounds = rounds;
    progress.best_rounds = board->best_rounds > 0 ? board->best_rounds : rounds;
    progress.scores = board->scores;
    progress.score_count = board->score_count;
    progress.history = board->history;
    return progress;
}

/* ======== train/dropout.c ======== */

/* Dropout (DART): leaving trees out of a round's gradients, and weighing old and new afterwards. */

enum {
    GBTI_DRAW_OF_SKIP,
    GBTI_DRAW_OF_ONE_DROP,
    GBTI_DRAW_OF_FIRST_TREE
};

static bool gbti_uses_dropout(const gbt_params *params) {
    return params->rate_drop > 0 || params->one_drop;
}

static double gbti_drop_odds(const gbt_trainer *trainer, size_t tree) {
    bool weighted = gbti_same_text(trainer->params.sample_type, "weighted");
    return weighted ? trainer->model->forest.trees[tree].weight : 1;
}

static size_t gbti_pick_by_odds(const gbt_trainer *trainer, double target) {
    size_t tree = 0;
    for (; tree + 1 < trainer->model->forest.tree_count; tree++) {
        target -= gbti_drop_odds(trainer, tree);
        if (target < 0) {
            break;
        }
    }
    return tree;
}

static void gbti_choose_dropped(gbt_trainer *trainer, uint64_t stream) {
    size_t trees = trainer->model->forest.tree_count;
    double total = 0;
    for (size_t tree = 0; tree < trees; tree++) {
        total += gbti_drop_odds(trainer, tree);
    }
    double rate = trainer->params.rate_drop * (double)trees / total;
    for (size_t tree = 0; tree < trees; tree++) {
        float draw = gbti_draw_fraction(stream, GBTI_DRAW_OF_FIRST_TREE + tree);
        if (draw < rate * gbti_drop_odds(trainer, tree)) {
            trainer->dropped[trainer->dropped_count++] = tree;
        }
    }
    if (trainer->dropped_count == 0 && trainer->params.one_drop) {
        double target = gbti_mul(gbti_draw_fraction(stream, GBTI_DRAW_OF_ONE_DROP), total);
        trainer->dropped[trainer->dropped_count++] = gbti_pick_by_odds(trainer, target);
    }
}

/* Gives this round's dropped trees the weight 0; the last snapshot has their own. */
static gbt_status gbti_drop_trees(gbt_trainer *trainer, gbt_error *error) {
    gbti_forest *forest = &trainer->model->forest;
    uint64_t stream = gbti_round_stream(trainer, GBTI_DRAW_DROPOUT);
    trainer->dropped_count = 0;
    if (!gbti_uses_dropout(&trainer->params) || forest->tree_count == 0 ||
        gbti_draw_fraction(stream, GBTI_DRAW_OF_SKIP) < trainer->params.skip_drop) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_RESERVE(gbti_trainer_heap(trainer), trainer->dropped, forest->tree_count, error));
    gbti_choose_dropped(trainer, stream);
    for (size_t i = 0; i < trainer->dropped_count; i++) {
        forest->trees[trainer->dropped[i]].weight = 0;
    }
    return GBT_OK;
}

/* The new trees have learned what the dropped ones knew, so the two share that weight. */
static void gbti_weigh_after_dropout(gbt_trainer *trainer, size_t first_new) {
    gbti_forest *forest = &trainer->model->forest;
    float eta = (float)trainer->params.eta;
    bool as_forest = gbti_same_text(trainer->params.normalize_type, "forest");
    float equals = as_forest ? 1 : (float)trainer->dropped_count;
    for (size_t i = 0; i < trainer->dropped_count; i++) {
        size_t tree = trainer->dropped[i];
        forest->trees[tree].weight = trainer->last.values[tree] * (equals / (equals + eta));
    }
    for (size_t tree = first_new; tree < forest->tree_count; tree++) {
        forest->trees[tree].weight = 1 / (equals + eta);
    }
}

/* ======== train/tree_round.c ======== */

/* One round of new trees, however each is grown. */

/* Sums every tree afresh, so that margins depend on the model and not on how it came about. */
static gbt_status gbti_rebuild_margins(gbt_trainer *trainer, size_t set, gbt_error *error) {
    const gbti_forest *forest = &trainer->model->forest;
    GBTI_TRY(trainer->backend->reset_margins(trainer->session, set, error));
    return trainer->backend->add_trees(trainer->session, set, forest, 0, forest->tree_count, error);
}

/* Adds the trees from `first_tree` on to the sets from `first_set` on. */
static gbt_status gbti_add_trees_to_sets(gbt_trainer *trainer, size_t first_tree, size_t first_set,
                                         gbt_error *error) {
    const gbti_forest *forest = &trainer->model->forest;
    for (size_t set = first_set; set < trainer->job.set_count && first_tree < forest->tree_count;
         set++) {
        GBTI_TRY(trainer->backend->add_trees(trainer->session, set, forest, first_tree,
                                             forest->tree_count, error));
    }
    return GBT_OK;
}

static bool gbti_scores_training_set(const gbt_trainer *trainer) {
    for (size_t i = 0; i < trainer->valid_count; i++) {
        if (trainer->scored_sets[i] == 0) {
            return true;
        }
    }
    return false;
}

/* The next round will most likely rebuild the training margins anyway. */
static gbt_status gbti_rebuild_scored_margins(gbt_trainer *trainer, gbt_error *error) {
    trainer->training_margins_stale = !gbti_scores_training_set(trainer);
    for (size_t set = trainer->training_margins_stale; set < trainer->job.set_count; set++) {
        GBTI_TRY(gbti_rebuild_margins(trainer, set, error));
    }
    return GBT_OK;
}

static gbt_status gbti_boost_trees(gbt_trainer *trainer, gbt_error *error) {
    size_t first_tree = trainer->model->forest.tree_count;
    GBTI_TRY(gbti_drop_trees(trainer, error));
    if (trainer->dropped_count > 0 || trainer->training_margins_stale) {
        GBTI_TRY(gbti_rebuild_margins(trainer, 0, error));
        trainer->training_margins_stale = false;
    }
    GBTI_TRY(gbti_take_gradients(trainer, error));
    for (size_t place = 0; place < gbti_trees_per_round(trainer); place++) {
        gbti_tree_plan plan = gbti_plan_tree(trainer, place);
        GBTI_TRY(trainer->learner->grow(trainer, &plan, error));
    }
    gbti_charge_time(&trainer->time_mark, &trainer->usage.growing_seconds);
    if (trainer->dropped_count == 0) {
        return gbti_add_trees_to_sets(trainer, first_tree, 1, error);
    }
    gbti_weigh_after_dropout(trainer, first_tree);
    return gbti_rebuild_scored_margins(trainer, error);
}

/* ======== train/hist.c ======== */

/* The hist and approx learners: the back end grows each tree on bins, and we add it to the model.
 */

static gbt_status gbti_bin_training_set(gbt_trainer *trainer, gbt_error *error) {
    gbt_status status = trainer->backend->bin(trainer->session, &trainer->cuts, error);
    if (status == GBT_ERROR_DATA) {
        GBTI_TRY(gbti_check_values(trainer, &trainer->train->set.x, true, error));
    }
    return status;
}

/* Turns a split on bins into one on values. */
static gbt_status gbti_adopt_split(gbt_trainer *trainer, const gbti_grown_tree *tree,
                                   const gbti_grown_node *grown, gbti_node *node,
                                   gbt_error *error) {
    gbti_forest *forest = &trainer->model->forest;
    const size_t *starts = trainer->cuts.starts + grown->feature;
    node->left = grown->left;
    node->test = grown->feature | (grown->missing_left ? GBTI_MISSING_LEFT : 0);
    if (!trainer->job.category_limits[grown->feature]) {
        const float *cuts = trainer->cuts.values + starts[0];
        node->value = grown->position > 0 ? cuts[grown->position - 1] : -gbti_infinity();
        return GBT_OK;
    }
    const uint32_t *set = tree->sets + grown->position;
    uint32_t words = (uint32_t)gbti_divide_up(starts[1] - starts[0], 32);
    while (words > 1 && set[words - 1] == 0) {
        words--;
    }
    GBTI_TRY(gbti_forest_add_set(gbti_trainer_heap(trainer), forest, node, words, error));
    memcpy(forest->sets + node->extra + 1, set, words * sizeof *set);
    return GBT_OK;
}

static gbt_status gbti_adopt_leaf(gbt_trainer *trainer, const gbti_tree_plan *plan,
                                  const float *weights, gbti_node *node, gbt_error *error) {
    gbti_forest *forest = &trainer->model->forest;
    float *values = &node->value;
    if (plan->leaf_size > 1) {
        GBTI_TRY(gbti_forest_add_leaf_vector(gbti_trainer_heap(trainer), forest, node,
                                             plan->leaf_size, error));
        values = forest->leaf_values + node->extra;
    }
    for (uint32_t k = 0; k < plan->leaf_size; k++) {
        values[k] = gbti_mulf(weights[k], plan->eta);
        if (!gbti_is_finite(values[k])) {
            return gbti_refuse_divergence(trainer, "a leaf", error);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_adopt_tree(gbt_trainer *trainer, const gbti_tree_plan *plan,
                                  const gbti_grown_tree *tree, gbt_error *error) {
    gbti_forest *forest = &trainer->model->forest;
    size_t first = forest->node_count;
    bool scalar = plan->leaf_size == 1;
    GBTI_TRY(gbti_forest_add_tree(gbti_trainer_heap(trainer), forest, tree->node_count, error));
    forest->trees[forest->tree_count - 1].output = plan->output;
    forest->trees[forest->tree_count - 1].leaf_size = plan->leaf_size;
    for (size_t id = 0; id < tree->node_count; id++) {
        const gbti_grown_node *grown = &tree->nodes[id];
        gbti_node *node = &forest->nodes[first + id];
        gbti_node_stats *stats = &forest->stats[first + id];
        stats->cover = grown->cover;
        if (grown->left) {
            GBTI_TRY(gbti_adopt_split(trainer, tree, grown, node, error));
            stats->gain = grown->gain;
            stats->weight = scalar ? grown->weight : 0;
        } else {
            const float *weights = scalar ? &grown->weight : tree->weights + id * plan->leaf_size;
            GBTI_TRY(gbti_adopt_leaf(trainer, plan, weights, node, error));
            stats->weight = node->value;
        }
    }
    return gbti_measure_last_tree(trainer, error);
}

/* A back end says no more than that the data was at fault. */
static gbt_status gbti_blame_gradients(const gbt_trainer *trainer, gbt_status status,
                                       gbt_error *error) {
    return status == GBT_ERROR_DATA ? gbti_refuse_divergence(trainer, "a gradient", error) : status;
}

static gbt_status gbti_grow_on_bins(gbt_trainer *trainer, const gbti_tree_plan *plan,
                                    gbt_error *error) {
    gbti_grown_tree tree;
    memset(&tree, 0, sizeof tree);
    gbt_status status = trainer->backend->grow(trainer->session, plan, &tree, error);
    GBTI_TRY(gbti_blame_gradients(trainer, status, error));
    return gbti_adopt_tree(trainer, plan, &tree, error);
}

/* Under squared error the hessians are the rows' weights, which the first cuts followed. */
static gbt_status gbti_grow_on_fresh_bins(gbt_trainer *trainer, const gbti_tree_plan *plan,
                                          gbt_error *error) {
    const gbt_model *model = trainer->model;
    size_t place = model->forest.tree_count - gbti_round_start(model, model->round_count);
    bool steady = model->task.objective == GBTI_SQUARED_ERROR && !trainer->params.custom_objective;
    if (!steady && place % model->parallel_trees == 0) {
        gbt_status status = trainer->backend->bin_by_hessians(trainer->session, plan->output,
                                                              &trainer->cuts, error);
        GBTI_TRY(gbti_blame_gradients(trainer, status, error));
    }
    return gbti_grow_on_bins(trainer, plan, error);
}

static const gbti_learner gbti_hist_learner = {"tree_method=hist", false, gbti_bin_training_set,
                                               gbti_boost_trees, gbti_grow_on_bins};
static const gbti_learner gbti_approx_learner = {"tree_method=approx", false, gbti_bin_training_set,
                                                 gbti_boost_trees, gbti_grow_on_fresh_bins};

/* ======== train/columns.c ======== */

/* The training set's present values, column by column, for the learners that use no bins. */

typedef struct gbti_columns {
    size_t count;
    size_t *starts; /* each column's first entry, and then the total */
    uint32_t *rows;
    uint32_t *keys; /* gbti_sort_key of the values */
} gbti_columns;

static gbt_status gbti_refuse_categories(const gbt_trainer *trainer, gbt_error *error) {
    for (size_t i = 0; i < trainer->job.features; i++) {
        if (trainer->job.category_limits[i] > 0) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "%s takes no categories, and %s has them", trainer->learner->name,
                             gbti_label_feature(&trainer->model->schema, i).text);
        }
    }
    return GBT_OK;
}

/* Moves each column's `next` past its entries, and writes them if there is room by now. */
static void gbti_deal_entries(const gbt_matrix *x, gbti_row_entries entries, size_t *next,
                              gbti_columns *columns) {
    for (size_t row = 0; row < x->rows; row++) {
        size_t count = gbti_matrix_row_entries(x, row, entries);
        for (size_t i = 0; i < count; i++) {
            size_t place = next[entries.columns[i]]++;
            if (columns->rows) {
                columns->rows[place] = (uint32_t)row;
                columns->keys[place] = gbti_sort_key(entries.values[i]);
            }
        }
    }
}

/* Each column comes out in the order of its rows. */
static gbt_status gbti_gather_columns(gbt_trainer *trainer, gbti_columns *columns,
                                      gbt_error *error) {
    gbti_heap *heap = gbti_trainer_heap(trainer);
    const gbt_matrix *x = &trainer->job.sets[0].x;
    GBTI_TRY(gbti_refuse_categories(trainer, error));
    GBTI_TRY(gbti_check_values(trainer, x, true, error));
    gbti_row_entries entries = {NULL, NULL};
    size_t *next = NULL;
    columns->count = x->columns;
    GBTI_TRY(GBTI_TAKE(heap, columns->starts, x->columns + 1, error));
    GBTI_TRY(GBTI_TAKE(heap, next, x->columns, error));
    GBTI_TRY(gbti_take_row_entries(heap, x->columns, &entries, error));
    gbti_deal_entries(x, entries, next, columns);
    for (size_t i = 0; i < x->columns; i++) {
        columns->starts[i + 1] = columns->starts[i] + next[i];
        next[i] = columns->starts[i];
    }
    GBTI_TRY(GBTI_TAKE(heap, columns->rows, columns->starts[x->columns], error));
    GBTI_TRY(GBTI_TAKE(heap, columns->keys, columns->starts[x->columns], error));
    gbti_deal_entries(x, entries, next, columns);
    return GBT_OK;
}

typedef struct gbti_column_sort {
    gbti_columns *columns;
    uint32_t *spare; /* per worker, two entries for each row */
    size_t rows;
} gbti_column_sort;

static void gbti_sort_some_columns(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_column_sort *job = (const gbti_column_sort *)context;
    const gbti_columns *columns = job->columns;
    uint32_t *room = job->spare + 2 * job->rows * worker;
    gbti_keyed spare = {room, room + job->rows};
    for (size_t i = begin; i < end; i++) {
        size_t start = columns->starts[i];
        gbti_keyed items = {columns->keys + start, columns->rows + start};
        gbti_sort_keys(items, spare, columns->starts[i + 1] - start);
    }
}

static gbt_status gbti_sort_columns(const gbti_host *host, gbti_columns *columns, size_t rows,
                                    gbt_error *error) {
    gbti_pool pool = gbti_pool_for_work(&host->pool, columns->starts[columns->count]);
    gbti_column_sort job = {columns, NULL, rows};
    size_t workers = gbti_worker_count(&pool, columns->count, 1);
    GBTI_TRY(GBTI_TAKE(host->heap, job.spare, gbti_product(2 * workers, rows), error));
    gbti_parallel_for(&pool, columns->count, 1, gbti_sort_some_columns, &job);
    gbti_free(host->heap, job.spare);
    return GBT_OK;
}

/* ======== train/whole_rows.c ======== */

/* One tree's gradients, sampled and in whole units, for the learners that use no bins. */

/* Where a row stands in the tree that is being grown. */
typedef struct gbti_whole_row {
    gbti_pair units;
    uint32_t node;
} gbti_whole_row;

#define GBTI_LEFT_OUT UINT32_MAX

static gbt_status gbti_find_size_threshold(gbti_heap *heap, const gbti_gradient *gradients,
                                           size_t rows, float share, float *threshold,
                                           gbt_error *error) {
    uint64_t *counts = NULL;
    GBTI_TRY(GBTI_TAKE(heap, counts, GBTI_SIZE_BUCKETS, error));
    for (size_t row = 0; row < rows; row++) {
        counts[gbti_size_bucket(gbti_gradient_size(&gradients[row], 1, 0))]++;
    }
    *threshold = gbti_size_threshold(counts, rows, share);
    gbti_free(heap, counts);
    return GBT_OK;
}

static float gbti_sampling_factor(const gbti_row_sampling *sampling, size_t row,
                                  const gbti_gradient *gradient, float threshold) {
    if (sampling->share == 1) {
        return 1;
    }
    float size = sampling->by_gradient ? gbti_gradient_size(gradient, 1, 0) : 0;
    return gbti_row_factor(sampling, row, size, threshold);
}

/* Puts the sampled rows at the root, and the others at GBTI_LEFT_OUT. */
static gbt_status gbti_fill_whole_rows(gbt_trainer *trainer, const gbti_tree_plan *plan,
                                       gbti_whole_row *out, gbti_scales *scales, gbt_error *error) {
    size_t rows = trainer->job.sets[0].x.rows;
    const gbti_gradient *gradients =
        trainer->backend->host_gradients(trainer->session) + plan->output * rows;
    float threshold = 0;
    if (plan->rows.by_gradient) {
        GBTI_TRY(gbti_find_size_threshold(gbti_trainer_heap(trainer), gradients, rows,
                                          plan->rows.share, &threshold, error));
    }
    gbti_magnitudes g = {{0}};
    gbti_magnitudes h = {{0}};
    for (size_t row = 0; row < rows; row++) {
        float factor = gbti_sampling_factor(&plan->rows, row, &gradients[row], threshold);
        gbti_gradient sampled = gbti_weigh(gradients[row], factor);
        g.counts[gbti_exponent_field(sampled.g)]++;
        h.counts[gbti_exponent_field(sampled.h)]++;
    }
    if (g.counts[GBTI_NOT_FINITE_EXPONENT] + h.counts[GBTI_NOT_FINITE_EXPONENT] > 0) {
        return gbti_refuse_divergence(trainer, "a gradient", error);
    }
    scales->g = gbti_choose_scale(&g);
    scales->h = gbti_choose_scale(&h);
    for (size_t row = 0; row < rows; row++) {
        float factor = gbti_sampling_factor(&plan->rows, row, &gradients[row], threshold);
        out[row].units = gbti_quantise(gbti_weigh(gradients[row], factor), *scales);
        out[row].node = factor > 0 ? 0 : GBTI_LEFT_OUT;
    }
    return GBT_OK;
}

/* ======== train/prune.c ======== */

/* Pruning the model's last tree from the bottom up, and numbering what remains without gaps. */

typedef struct gbti_last_tree {
    gbti_tree *tree;
    gbti_node *nodes;
    gbti_node_stats *stats;
} gbti_last_tree;

/* Good until the forest grows. */
static gbti_last_tree gbti_last_tree_of(const gbti_forest *forest) {
    gbti_tree *tree = &forest->trees[forest->tree_count - 1];
    gbti_last_tree last = {tree, forest->nodes + tree->first_node,
                           forest->stats + tree->first_node};
    return last;
}

typedef struct gbti_reached_node {
    uint32_t id, depth;
} gbti_reached_node;

/* Lists the nodes that the root leads to, level by level, and returns how many. */
static uint32_t gbti_list_by_level(const gbti_node *nodes, gbti_reached_node *order) {
    gbti_reached_node root = {0, 0};
    uint32_t count = 0;
    order[count++] = root;
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t side = 0; nodes[order[i].id].left && side < 2; side++) {
            gbti_reached_node child = {nodes[order[i].id].left + side, order[i].depth + 1};
            order[count++] = child;
        }
    }
    return count;
}

static void gbti_make_leaf(gbti_last_tree last, uint32_t id, float weight, float eta) {
    gbti_node leaf = {gbti_mulf(weight, eta), 0, 0, 0};
    last.nodes[id] = leaf;
    last.stats[id].gain = 0;
    last.stats[id].weight = leaf.value;
}

static gbt_status gbti_close_gaps(gbti_heap *heap, gbti_forest *forest, gbti_reached_node *order,
                                  gbt_error *error) {
    gbti_last_tree last = gbti_last_tree_of(forest);
    const gbti_node *nodes = GBTI_NEW_COPY(heap, gbti_node, last.nodes, last.tree->node_count);
    const gbti_node_stats *stats =
        GBTI_NEW_COPY(heap, gbti_node_stats, last.stats, last.tree->node_count);
    if (!nodes || !stats) {
        return gbti_out_of_memory(heap, error);
    }
    uint32_t count = gbti_list_by_level(nodes, order);
    uint32_t next_child = 1;
    for (uint32_t id = 0; id < count; id++) {
        last.nodes[id] = nodes[order[id].id];
        last.stats[id] = stats[order[id].id];
        if (last.nodes[id].left) {
            last.nodes[id].left = next_child;
            next_child += 2;
        }
    }
    last.tree->node_count = count;
    forest->node_count = last.tree->first_node + count;
    return GBT_OK;
}

/* A split goes if both its children are leaves and it is too weak or too deep. A weak split above a
 * strong one thus stays. */
static gbt_status gbti_prune_last_tree(gbt_trainer *trainer, gbt_error *error) {
    const gbti_tree_plan *plan = &trainer->plan;
    gbti_heap *heap = gbti_trainer_heap(trainer);
    gbti_last_tree last = gbti_last_tree_of(&trainer->model->forest);
    gbti_reached_node *order = NULL;
    GBTI_TRY(GBTI_TAKE(heap, order, last.tree->node_count, error));
    bool pruned = false;
    for (uint32_t i = gbti_list_by_level(last.nodes, order); i-- > 0;) {
        uint32_t id = order[i].id;
        uint32_t left = last.nodes[id].left;
        bool twig = left && !last.nodes[left].left && !last.nodes[left + 1].left;
        bool too_deep = plan->max_depth > 0 && order[i].depth >= plan->max_depth;
        if (twig && (too_deep || !gbti_worth_splitting(&plan->params, last.stats[id].gain))) {
            gbti_make_leaf(last, id, last.stats[id].weight, plan->eta);
            pruned = true;
        }
    }
    if (pruned) {
        GBTI_TRY(gbti_close_gaps(heap, &trainer->model->forest, order, error));
    }
    gbti_free_since(heap, order);
    return GBT_OK;
}

/* Checks the last tree's leaves, and adds it to the training margins. */
static gbt_status gbti_commit_last_tree(gbt_trainer *trainer, gbt_error *error) {
    const gbti_forest *forest = &trainer->model->forest;
    gbti_last_tree last = gbti_last_tree_of(forest);
    for (uint32_t id = 0; id < last.tree->node_count; id++) {
        if (!gbti_is_finite(last.stats[id].weight)) {
            return gbti_refuse_divergence(trainer, "a leaf", error);
        }
    }
    GBTI_TRY(gbti_measure_last_tree(trainer, error));
    return trainer->backend->add_trees(trainer->session, 0, forest, forest->tree_count - 1,
                                       forest->tree_count, error);
}

/* ======== train/exact_search.c ======== */

/* The split search of tree_method=exact: one pass over a sorted column serves a whole level. */

typedef struct gbti_exact_node {
    gbti_search_node search;
    uint32_t parent_feature;
    gbti_node node;
    float gain;
} gbti_exact_node;

typedef struct gbti_exact_split {
    gbti_candidate candidate; /* its order is 1 where missing goes left */
    float threshold;
} gbti_exact_split;

/* One worker's view of one node of the level. */
typedef struct gbti_exact_scan {
    gbti_pair passed; /* the sum of the node's entries so far in this pass */
    uint32_t last_key;
    bool allowed;
    double bar; /* a split whose scores cannot add up to this cannot be the best */
    gbti_exact_split best;
} gbti_exact_scan;

typedef struct gbti_exact {
    const gbti_job *job;
    gbti_columns columns;
    bool must_go_right;
    float dense_share; /* in a column at least this full, missing rows go left */

    const gbti_tree_plan *plan;
    gbti_scales scales;
    gbti_whole_row *rows;
    gbti_exact_node *nodes;
    uint32_t *masks; /* per node, for interaction constraints */
    uint32_t level_begin, level_end;
    uint32_t *features; /* the level's */
    uint64_t *feature_keys;
    gbti_exact_scan *scans; /* workers x the level's nodes */
} gbti_exact;

/* G^2 / (H + lambda) bounds a score from above whatever restrains the weight. Testing that without
 * a division spares nearly every candidate the exact formula. */
static bool gbti_may_clear_bar(const gbti_exact *exact, gbti_pair one, gbti_pair all, double bar) {
    gbti_totals a = gbti_totals_of(one, exact->scales);
    gbti_totals b = gbti_totals_of(gbti_pair_subtract(all, one), exact->scales);
    a.h += exact->plan->params.lambda;
    b.h += exact->plan->params.lambda;
    return a.g * a.g * b.h + b.g * b.g * a.h >= bar * a.h * b.h;
}

/* Tries what a pass has seen of a node against the rest, which holds the missing rows. */
static void gbti_try_exact_split(const gbti_exact *exact, const gbti_search_node *node,
                                 gbti_exact_scan *scan, gbti_exact_split split) {
    gbti_candidate *candidate = &split.candidate;
    int monotone = exact->job->monotone ? exact->job->monotone[candidate->feature] : 0;
    candidate->left_sum =
        candidate->order ? gbti_pair_subtract(node->sum, scan->passed) : scan->passed;
    candidate->gain =
        gbti_split_gain(&exact->plan->params, exact->scales, node, candidate->left_sum, monotone);
    if (candidate->gain > 0 && gbti_beats(candidate, &scan->best.candidate)) {
        double scores = (double)candidate->gain + node->score;
        scan->best = split;
        scan->bar = scores - 1e-5 * (candidate->gain + fabsf(node->score));
    }
}

/* The midpoint, unless the two are so close that it would round to the lower. */
static float gbti_threshold_between(uint32_t key, uint32_t other_key) {
    float lower = gbti_key_value(key < other_key ? key : other_key);
    float upper = gbti_key_value(key < other_key ? other_key : key);
    float middle = gbti_mulf(lower, 0.5f) + gbti_mulf(upper, 0.5f);
    return middle > lower ? middle : upper;
}

/* Going up, missing rows go right; going down, left. */
static void gbti_pass_over_column(const gbti_exact *exact, uint32_t feature, bool down,
                                  gbti_exact_scan *scans) {
    const gbti_columns *columns = &exact->columns;
    const gbti_exact_node *nodes = exact->nodes + exact->level_begin;
    uint32_t width = exact->level_end - exact->level_begin;
    size_t first = columns->starts[feature];
    size_t count = columns->starts[feature + 1] - first;
    gbti_exact_split split = {{0, feature, down, {0, 0}}, 0};
    for (size_t i = 0; i < count; i++) {
        size_t entry = first + (down ? count - 1 - i : i);
        if (i + 16 < count) {
            gbti_prefetch(&exact->rows[columns->rows[down ? entry - 16 : entry + 16]]);
        }
        const gbti_whole_row *row = &exact->rows[columns->rows[entry]];
        uint32_t place = row->node - exact->level_begin;
        if (place >= width || !scans[place].allowed) {
            continue;
        }
        gbti_exact_scan *scan = &scans[place];
        uint32_t key = columns->keys[entry];
        if (gbti_may_clear_bar(exact, scan->passed, nodes[place].search.sum, scan->bar) &&
            key != scan->last_key) {
            split.threshold = gbti_threshold_between(key, scan->last_key);
            gbti_try_exact_split(exact, &nodes[place].search, scan, split);
        }
        scan->passed = gbti_pair_add(scan->passed, row->units);
        scan->last_key = key;
    }
    for (uint32_t place = 0; place < width; place++) {
        gbti_exact_scan *scan = &scans[place];
        float last = gbti_key_value(scan->last_key);
        float gap = fabsf(last) + 1e-6f;
        split.threshold = down ? last - gap : last + gap;
        gbti_try_exact_split(exact, &nodes[place].search, scan, split);
        memset(&scan->passed, 0, sizeof scan->passed);
    }
}

/* As in XGBoost, a full or a constant column is not tried with missing rows on the right. */
static bool gbti_tries_missing_right(const gbti_exact *exact, uint32_t feature) {
    const size_t *starts = exact->columns.starts + feature;
    const uint32_t *keys = exact->columns.keys;
    double share = (double)(starts[1] - starts[0]) / (double)exact->job->sets[0].x.rows;
    bool varies = keys[starts[0]] != keys[starts[1] - 1];
    return exact->must_go_right || (share < exact->dense_share && varies);
}

static void gbti_search_columns(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_exact *exact = (const gbti_exact *)context;
    gbti_interactions limits = exact->job->interactions;
    uint32_t width = exact->level_end - exact->level_begin;
    gbti_exact_scan *scans = exact->scans + worker * width;
    for (size_t i = begin; i < end; i++) {
        uint32_t feature = exact->features[i];
        if (exact->columns.starts[feature] == exact->columns.starts[feature + 1]) {
            continue;
        }
        for (uint32_t place = 0; place < width; place++) {
            size_t id = exact->level_begin + place;
            scans[place].allowed = gbti_may_interact(limits, exact->masks + id * limits.words,
                                                     exact->nodes[id].parent_feature, feature);
        }
        if (gbti_tries_missing_right(exact, feature)) {
            gbti_pass_over_column(exact, feature, false, scans);
        }
        if (!exact->must_go_right) {
            gbti_pass_over_column(exact, feature, true, scans);
        }
    }
}

/* Leaves each node's best split in the first worker's scans. */
static gbt_status gbti_search_exact_level(gbti_exact *exact, uint32_t depth, gbt_error *error) {
    const gbti_host *host = &exact->job->host;
    const gbti_feature_sampling *sampling = &exact->plan->features;
    gbti_sample_features(sampling->features, sampling->tree_count, sampling->level_count,
                         gbti_draw(sampling->level_streams, depth), exact->job->feature_weights,
                         exact->feature_keys, exact->features);
    gbti_pool pool = gbti_pool_for_work(&host->pool, exact->columns.starts[exact->columns.count]);
    size_t workers = gbti_worker_count(&pool, sampling->level_count, 1);
    size_t width = exact->level_end - exact->level_begin;
    GBTI_TRY(GBTI_RESERVE(host->heap, exact->scans, workers * width, error));
    memset(exact->scans, 0, workers * width * sizeof *exact->scans);
    gbti_parallel_for(&pool, sampling->level_count, 1, gbti_search_columns, exact);
    for (size_t i = width; i < workers * width; i++) {
        gbti_exact_split *best = &exact->scans[i % width].best;
        if (gbti_beats(&exact->scans[i].best.candidate, &best->candidate)) {
            *best = exact->scans[i].best;
        }
    }
    return GBT_OK;
}

/* ======== train/exact.c ======== */

/* The learner of tree_method=exact: it grows a level at a time on raw values, and then prunes. */

static gbt_status gbti_open_exact(gbt_trainer *trainer, gbt_error *error) {
    gbti_heap *heap = gbti_trainer_heap(trainer);
    const gbt_params *params = &trainer->params;
    size_t rows = trainer->job.sets[0].x.rows;
    gbti_exact *exact = NULL;
    GBTI_TRY(GBTI_TAKE(heap, exact, 1, error));
    trainer->learner_state = exact;
    exact->job = &trainer->job;
    exact->must_go_right = gbti_same_text(params->default_direction, "right");
    bool must_go_left = gbti_same_text(params->default_direction, "left");
    exact->dense_share = must_go_left ? 0 : (float)params->opt_dense_col;
    GBTI_TRY(GBTI_TAKE(heap, exact->rows, rows, error));
    GBTI_TRY(GBTI_TAKE(heap, exact->features, trainer->job.features, error));
    GBTI_TRY(GBTI_TAKE(heap, exact->feature_keys, trainer->job.features, error));
    GBTI_TRY(gbti_gather_columns(trainer, &exact->columns, error));
    return gbti_sort_columns(&trainer->job.host, &exact->columns, rows, error);
}

static gbt_status gbti_reserve_exact_nodes(gbti_exact *exact, size_t count, gbt_error *error) {
    gbti_heap *heap = exact->job->host.heap;
    GBTI_TRY(GBTI_RESERVE(heap, exact->nodes, count, error));
    return GBTI_RESERVE(heap, exact->masks, count * exact->job->interactions.words, error);
}

static gbt_status gbti_plant_exact_root(gbti_exact *exact, gbt_error *error) {
    gbti_pair sum = {0, 0};
    for (size_t row = 0; row < exact->job->sets[0].x.rows; row++) {
        sum = gbti_pair_add(sum, exact->rows[row].units);
    }
    GBTI_TRY(gbti_reserve_exact_nodes(exact, 1, error));
    gbti_exact_node root = {
        gbti_search_node_of(&exact->plan->params, exact->scales, sum, gbti_no_bounds()),
        GBTI_NO_FEATURE,
        {0, 0, 0, 0},
        0};
    exact->nodes[0] = root;
    memset(exact->masks, 0xff, exact->job->interactions.words * sizeof *exact->masks);
    exact->level_begin = 0;
    exact->level_end = 1;
    return GBT_OK;
}

static void gbti_split_exact_node(gbti_exact *exact, size_t id, const gbti_exact_split *split,
                                  uint32_t left) {
    const gbti_job *job = exact->job;
    gbti_exact_node *parent = &exact->nodes[id];
    uint32_t feature = split->candidate.feature;
    gbti_node node = {split->threshold, left,
                      feature | (split->candidate.order ? GBTI_MISSING_LEFT : 0), 0};
    parent->node = node;
    parent->gain = split->candidate.gain;
    gbti_search_node children[2];
    gbti_make_children(&exact->plan->params, exact->scales, &parent->search,
                       split->candidate.left_sum, job->monotone ? job->monotone[feature] : 0,
                       children);
    size_t words = job->interactions.words;
    for (size_t side = 0; side < 2; side++) {
        gbti_exact_node child = {children[side], feature, {0, 0, 0, 0}, 0};
        exact->nodes[left + side] = child;
        gbti_narrow_interactions(job->interactions, exact->masks + id * words, feature,
                                 exact->masks + (left + side) * words);
    }
}

/* The split that a row is waiting at, if any. */
static const gbti_node *gbti_pending_split(const gbti_exact *exact, const gbti_whole_row *row) {
    bool on_level = row->node >= exact->level_begin && row->node < exact->level_end;
    return on_level && exact->nodes[row->node].node.left ? &exact->nodes[row->node].node : NULL;
}

static void gbti_route_by_column(gbti_exact *exact, uint32_t feature) {
    const gbti_columns *columns = &exact->columns;
    for (size_t entry = columns->starts[feature]; entry < columns->starts[feature + 1]; entry++) {
        gbti_whole_row *row = &exact->rows[columns->rows[entry]];
        const gbti_node *split = gbti_pending_split(exact, row);
        if (split && gbti_node_feature(split) == feature) {
            row->node = split->left + (gbti_key_value(columns->keys[entry]) >= split->value);
        }
    }
}

/* Each column that the level splits on moves the rows that it has; the others are missing. */
static void gbti_route_exact_rows(gbti_exact *exact) {
    uint64_t *routed = exact->feature_keys;
    memset(routed, 0, exact->columns.count * sizeof *routed);
    for (uint32_t id = exact->level_begin; id < exact->level_end; id++) {
        const gbti_node *node = &exact->nodes[id].node;
        if (node->left && routed[gbti_node_feature(node)]++ == 0) {
            gbti_route_by_column(exact, gbti_node_feature(node));
        }
    }
    for (size_t i = 0; i < exact->job->sets[0].x.rows; i++) {
        const gbti_node *split = gbti_pending_split(exact, &exact->rows[i]);
        if (split) {
            exact->rows[i].node = split->left + !(split->test & GBTI_MISSING_LEFT);
        }
    }
}

/* Gamma has no say here; pruning applies it. */
static gbt_status gbti_grow_exact_level(gbti_exact *exact, uint32_t depth, gbt_error *error) {
    gbti_tree_params lenient = exact->plan->params;
    lenient.gamma = 0;
    size_t width = exact->level_end - exact->level_begin;
    GBTI_TRY(gbti_search_exact_level(exact, depth, error));
    GBTI_TRY(gbti_reserve_exact_nodes(exact, exact->level_end + 2 * width, error));
    uint32_t next = exact->level_end;
    for (size_t place = 0; place < width; place++) {
        const gbti_exact_split *best = &exact->scans[place].best;
        if (gbti_worth_splitting(&lenient, best->candidate.gain)) {
            gbti_split_exact_node(exact, exact->level_begin + place, best, next);
            next += 2;
        }
    }
    if (depth + 1 != exact->plan->max_depth) {
        gbti_route_exact_rows(exact);
    }
    exact->level_begin = exact->level_end;
    exact->level_end = next;
    return GBT_OK;
}

static gbt_status gbti_adopt_exact_tree(gbt_trainer *trainer, const gbti_exact *exact,
                                        gbt_error *error) {
    gbti_forest *forest = &trainer->model->forest;
    GBTI_TRY(gbti_forest_add_tree(gbti_trainer_heap(trainer), forest, exact->level_end, error));
    gbti_last_tree last = gbti_last_tree_of(forest);
    last.tree->output = exact->plan->output;
    for (uint32_t id = 0; id < exact->level_end; id++) {
        const gbti_exact_node *grown = &exact->nodes[id];
        float cover = (float)gbti_from_units(grown->search.sum.h, exact->scales.h);
        gbti_node_stats stats = {grown->gain, cover, grown->search.weight};
        last.nodes[id] = grown->node;
        last.stats[id] = stats;
        if (!grown->node.left) {
            gbti_make_leaf(last, id, stats.weight, exact->plan->eta);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_grow_exactly(gbt_trainer *trainer, const gbti_tree_plan *plan,
                                    gbt_error *error) {
    gbti_exact *exact = (gbti_exact *)trainer->learner_state;
    exact->plan = plan;
    GBTI_TRY(gbti_fill_whole_rows(trainer, plan, exact->rows, &exact->scales, error));
    GBTI_TRY(gbti_plant_exact_root(exact, error));
    uint32_t levels = plan->max_depth > 0 ? plan->max_depth : UINT32_MAX;
    for (uint32_t depth = 0; depth < levels && exact->level_begin < exact->level_end; depth++) {
        GBTI_TRY(gbti_grow_exact_level(exact, depth, error));
    }
    GBTI_TRY(gbti_adopt_exact_tree(trainer, exact, error));
    GBTI_TRY(gbti_prune_last_tree(trainer, error));
    return gbti_commit_last_tree(trainer, error);
}

static const gbti_learner gbti_exact_learner = {"tree_method=exact", true, gbti_open_exact,
                                                gbti_boost_trees, gbti_grow_exactly};

/* ======== train/update.c ======== */

/* The learner of process_type=update: it takes a model's trees in turn, and refreshes their
 * statistics and leaves on new data, or prunes them, or both. */

#define GBTI_MOST_UPDATERS 4

typedef struct gbti_update {
    gbti_forest source;
    size_t *round_ends;
    bool refreshes[GBTI_MOST_UPDATERS]; /* each updater in turn; the others prune */
    size_t updater_count;
    gbti_whole_row *rows;
    float *leaves; /* for the tree in hand, the leaf of each row */
} gbti_update;

static gbt_status gbti_read_updaters(const gbt_params *params, gbti_update *update,
                                     gbt_error *error) {
    gbti_list_reader reader = gbti_read_list(&params->updater);
    gbti_list_item name;
    bool sound = true;
    while (sound && gbti_next_item(&reader, &name)) {
        bool refreshes = gbti_span_is(name.text, name.length, "refresh");
        sound = update->updater_count < GBTI_MOST_UPDATERS &&
                (refreshes || gbti_span_is(name.text, name.length, "prune"));
        if (sound) {
            update->refreshes[update->updater_count++] = refreshes;
        }
    }
    if (!sound || update->updater_count == 0) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "process_type=update needs updater=refresh, prune or refresh,prune");
    }
    return GBT_OK;
}

static gbt_status gbti_check_updatable(const gbt_trainer *trainer, gbt_error *error) {
    const gbt_model *start = trainer->start;
    if (!start) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "process_type=update needs a model to start from");
    }
    if (trainer->final_rounds > start->round_count) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "num_round is %zu, but the model to update has %zu rounds",
                         trainer->final_rounds, start->round_count);
    }
    for (size_t i = 0; i < start->forest.tree_count; i++) {
        const gbti_tree *tree = &start->forest.trees[i];
        if (tree->weight != 1 || tree->leaf_size != 1 || tree->node_count > 1u << FLT_MANT_DIG) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "process_type=update takes no tree with a dropout weight, vector "
                             "leaves or over 2^24 nodes");
        }
    }
    return GBT_OK;
}

/* The source's rounds are copied through the model, which then starts again without them. */
static gbt_status gbti_open_update(gbt_trainer *trainer, gbt_error *error) {
    gbt_model *model = trainer->model;
    size_t rows = trainer->job.sets[0].x.rows;
    gbti_update *update = NULL;
    GBTI_TRY(GBTI_TAKE(&model->heap, update, 1, error));
    trainer->learner_state = update;
    GBTI_TRY(gbti_read_updaters(&trainer->params, update, error));
    GBTI_TRY(gbti_check_updatable(trainer, error));
    GBTI_TRY(gbti_check_values(trainer, &trainer->job.sets[0].x, false, error));
    GBTI_TRY(gbti_model_copy_rounds(model, trainer->start, 0, trainer->final_rounds, error));
    update->source = model->forest;
    update->round_ends = model->round_ends;
    memset(&model->forest, 0, sizeof model->forest);
    model->round_ends = NULL;
    model->round_count = 0;
    GBTI_TRY(GBTI_TAKE(&model->heap, update->leaves, rows, error));
    return GBTI_TAKE(&model->heap, update->rows, rows, error);
}

/* Predicts with a copy of the last tree whose leaves hold their own numbers. */
static gbt_status gbti_place_rows(gbt_trainer *trainer, gbti_update *update, gbt_error *error) {
    const gbt_matrix *x = &trainer->job.sets[0].x;
    gbti_heap *heap = gbti_trainer_heap(trainer);
    gbti_last_tree last = gbti_last_tree_of(&trainer->model->forest);
    gbti_tree tree = *last.tree;
    tree.first_node = 0;
    tree.output = 0;
    gbti_forest numbered = trainer->model->forest;
    numbered.trees = &tree;
    numbered.tree_count = 1;
    numbered.node_count = tree.node_count;
    numbered.nodes = GBTI_NEW_COPY(heap, gbti_node, last.nodes, tree.node_count);
    if (!numbered.nodes) {
        return gbti_out_of_memory(heap, error);
    }
    for (uint32_t id = 0; id < tree.node_count; id++) {
        numbered.nodes[id].value = last.nodes[id].left ? last.nodes[id].value : (float)id;
    }
    memset(update->leaves, 0, x->rows * sizeof *update->leaves);
    GBTI_TRY(gbti_cpu_add_trees(&trainer->job.host, x, &numbered, 0, 1, 1, update->leaves, error));
    gbti_free(heap, numbered.nodes);
    return GBT_OK;
}

/* `nodes` has the leaves' sums, and all of this node's children. */
static void gbti_refresh_node(const gbt_trainer *trainer, gbti_scales scales, uint32_t id,
                              gbti_search_node *nodes) {
    gbti_last_tree last = gbti_last_tree_of(&trainer->model->forest);
    uint32_t left = last.nodes[id].left;
    gbti_pair sum = left ? gbti_pair_add(nodes[left].sum, nodes[left + 1].sum) : nodes[id].sum;
    nodes[id] = gbti_search_node_of(&trainer->plan.params, scales, sum, gbti_no_bounds());
    last.stats[id].cover = (float)gbti_from_units(sum.h, scales.h);
    if (left) {
        last.stats[id].gain = nodes[left].score + nodes[left + 1].score - nodes[id].score;
        last.stats[id].weight = nodes[id].weight;
    } else if (trainer->params.refresh_leaf) {
        gbti_make_leaf(last, id, nodes[id].weight, trainer->plan.eta);
    }
}

static gbt_status gbti_refresh_last_tree(gbt_trainer *trainer, gbti_update *update,
                                         gbt_error *error) {
    gbti_heap *heap = gbti_trainer_heap(trainer);
    gbti_last_tree last = gbti_last_tree_of(&trainer->model->forest);
    gbti_tree_plan plan = trainer->plan;
    plan.output = last.tree->output;
    gbti_scales scales = {{1, 1}, {1, 1}};
    GBTI_TRY(gbti_fill_whole_rows(trainer, &plan, update->rows, &scales, error));
    GBTI_TRY(gbti_place_rows(trainer, update, error));
    gbti_search_node *nodes = NULL;
    gbti_reached_node *order = NULL;
    GBTI_TRY(GBTI_TAKE(heap, nodes, last.tree->node_count, error));
    GBTI_TRY(GBTI_TAKE(heap, order, last.tree->node_count, error));
    for (size_t row = 0; row < trainer->job.sets[0].x.rows; row++) {
        gbti_pair *sum = &nodes[(uint32_t)update->leaves[row]].sum;
        *sum = gbti_pair_add(*sum, update->rows[row].units);
    }
    for (uint32_t i = gbti_list_by_level(last.nodes, order); i-- > 0;) {
        gbti_refresh_node(trainer, scales, order[i].id, nodes);
    }
    gbti_free_since(heap, nodes);
    return GBT_OK;
}

static gbt_status gbti_update_round(gbt_trainer *trainer, gbt_error *error) {
    gbti_update *update = (gbti_update *)trainer->learner_state;
    gbt_model *model = trainer->model;
    size_t first = model->forest.tree_count;
    GBTI_TRY(gbti_take_gradients(trainer, error));
    for (size_t tree = first; tree < update->round_ends[model->round_count]; tree++) {
        GBTI_TRY(gbti_model_copy_tree(model, &update->source, tree, error));
        for (size_t i = 0; i < update->updater_count; i++) {
            GBTI_TRY(update->refreshes[i] ? gbti_refresh_last_tree(trainer, update, error)
                                          : gbti_prune_last_tree(trainer, error));
        }
        GBTI_TRY(gbti_commit_last_tree(trainer, error));
    }
    gbti_charge_time(&trainer->time_mark, &trainer->usage.growing_seconds);
    return gbti_add_trees_to_sets(trainer, first, 1, error);
}

static const gbti_learner gbti_update_learner = {"process_type=update", true, gbti_open_update,
                                                 gbti_update_round, NULL};

/* ======== train/linear.c ======== */

/* The learner of booster=gblinear: coordinate descent with elastic-net penalties.
 *
 * A column is summed in fixed blocks that are added in order, so threads change no bit. */

#define GBTI_LINEAR_BLOCK 8192
#define GBTI_LEAST_CURVATURE 1e-5

typedef struct gbti_descent {
    gbti_columns columns;
    double lambda, alpha; /* scaled by the total weight, as the sums are */
    gbti_totals *block_sums;
    gbti_ranked_row *order;

    gbti_gradient *gradients; /* of the output in hand */
    size_t first_entry;       /* of the column in hand */
    float step;
    float largest_step; /* of the round */
} gbti_descent;

static void gbti_sum_column_block(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_descent *descent = (const gbti_descent *)context;
    const gbti_columns *columns = &descent->columns;
    gbti_totals sum = {0, 0};
    (void)worker;
    for (size_t entry = descent->first_entry + begin; entry < descent->first_entry + end; entry++) {
        gbti_gradient gradient = descent->gradients[columns->rows[entry]];
        double value = gbti_key_value(columns->keys[entry]);
        sum.g += gbti_mul(gradient.g, value);
        sum.h += gbti_mul(gradient.h, value * value);
    }
    descent->block_sums[begin / GBTI_LINEAR_BLOCK] = sum;
}

/* To first order, a step moves each row's gradient by its hessian. */
static void gbti_move_column_block(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_descent *descent = (const gbti_descent *)context;
    const gbti_columns *columns = &descent->columns;
    (void)worker;
    for (size_t entry = descent->first_entry + begin; entry < descent->first_entry + end; entry++) {
        gbti_gradient *gradient = &descent->gradients[columns->rows[entry]];
        gradient->g += gbti_mulf(gradient->h * gbti_key_value(columns->keys[entry]), descent->step);
    }
}

/* Returns the column's length. */
static size_t gbti_run_over_column(gbt_trainer *trainer, size_t feature, gbti_range_job job) {
    gbti_descent *descent = (gbti_descent *)trainer->learner_state;
    descent->first_entry = descent->columns.starts[feature];
    size_t count = descent->columns.starts[feature + 1] - descent->first_entry;
    gbti_parallel_for(&trainer->job.host.pool, count, GBTI_LINEAR_BLOCK, job, descent);
    return count;
}

static float *gbti_coefficient(const gbt_trainer *trainer, size_t feature, size_t output) {
    return &trainer->model->coefficients[feature * trainer->job.task.outputs + output];
}

/* The Newton step, shrunk by alpha, which may bring a coefficient to zero but not past it. */
static float gbti_coordinate_step(gbt_trainer *trainer, size_t feature, size_t output) {
    const gbti_descent *descent = (const gbti_descent *)trainer->learner_state;
    size_t count = gbti_run_over_column(trainer, feature, gbti_sum_column_block);
    gbti_totals sum = {0, 0};
    for (size_t block = 0; block < gbti_divide_up(count, GBTI_LINEAR_BLOCK); block++) {
        sum.g += descent->block_sums[block].g;
        sum.h += descent->block_sums[block].h;
    }
    if (sum.h < GBTI_LEAST_CURVATURE) {
        return 0;
    }
    double weight = *gbti_coefficient(trainer, feature, output);
    sum.g += gbti_mul(descent->lambda, weight);
    sum.h += descent->lambda;
    bool positive = weight - sum.g / sum.h >= 0;
    double step = -(sum.g + (positive ? descent->alpha : -descent->alpha)) / sum.h;
    bool crosses_zero = positive ? step < -weight : step > -weight;
    return (float)(crosses_zero ? -weight : step);
}

static void gbti_take_step(gbt_trainer *trainer, size_t feature, size_t output, float full_step) {
    gbti_descent *descent = (gbti_descent *)trainer->learner_state;
    descent->step = gbti_mulf((float)trainer->params.eta, full_step);
    *gbti_coefficient(trainer, feature, output) += descent->step;
    if (fabsf(descent->step) > descent->largest_step) {
        descent->largest_step = fabsf(descent->step);
    }
}

static void gbti_step_bias(gbt_trainer *trainer, size_t output) {
    gbti_descent *descent = (gbti_descent *)trainer->learner_state;
    size_t rows = trainer->job.sets[0].x.rows;
    gbti_totals sum = {0, 0};
    for (size_t row = 0; row < rows; row++) {
        sum.g += descent->gradients[row].g;
        sum.h += descent->gradients[row].h;
    }
    gbti_take_step(trainer, trainer->job.features, output, sum.h > 0 ? (float)(-sum.g / sum.h) : 0);
    for (size_t row = 0; row < rows; row++) {
        descent->gradients[row].g += gbti_mulf(descent->gradients[row].h, descent->step);
    }
}

/* Orders the features by the size of the step that each would take, or else at random. */
static void gbti_rank_features(gbt_trainer *trainer, size_t output, bool by_step) {
    const gbti_descent *descent = (const gbti_descent *)trainer->learner_state;
    uint64_t stream = gbti_round_stream(trainer, GBTI_DRAW_COORDINATES);
    for (uint32_t i = 0; i < trainer->job.features; i++) {
        descent->order[i].row = i;
        descent->order[i].key =
            by_step ? ~gbti_sort_key(fabsf(gbti_coordinate_step(trainer, i, output)))
                    : gbti_draw(stream, i);
    }
    qsort(descent->order, trainer->job.features, sizeof *descent->order, gbti_compare_ranked_rows);
}

static size_t gbti_select_feature(gbt_trainer *trainer, size_t output, size_t turn) {
    const gbti_descent *descent = (const gbti_descent *)trainer->learner_state;
    const char *selector = trainer->params.feature_selector;
    if (gbti_same_text(selector, "cyclic")) {
        return turn;
    }
    if (gbti_same_text(selector, "random")) {
        uint64_t stream = gbti_draw(gbti_round_stream(trainer, GBTI_DRAW_COORDINATES), output);
        return gbti_draw_below(stream, turn, (uint32_t)trainer->job.features);
    }
    bool greedy = gbti_same_text(selector, "greedy");
    if (greedy || turn == 0) {
        gbti_rank_features(trainer, output, !gbti_same_text(selector, "shuffle"));
    }
    return descent->order[greedy ? 0 : turn].row;
}

static void gbti_descend(gbt_trainer *trainer, size_t output) {
    size_t features = trainer->job.features;
    size_t top_k = (size_t)trainer->params.top_k;
    gbti_step_bias(trainer, output);
    for (size_t turn = 0; turn < (top_k > 0 ? gbti_min(top_k, features) : features); turn++) {
        size_t feature = gbti_select_feature(trainer, output, turn);
        float step = gbti_coordinate_step(trainer, feature, output);
        if (step != 0) {
            gbti_take_step(trainer, feature, output, step);
            gbti_run_over_column(trainer, feature, gbti_move_column_block);
        }
    }
}

/* Margins are predicted afresh, so that they depend on the coefficients alone. */
static gbt_status gbti_predict_linear_sets(gbt_trainer *trainer, gbt_error *error) {
    gbt_predict_options options;
    memset(&options, 0, sizeof options);
    options.output = GBT_OUTPUT_MARGIN;
    options.threads = (int)trainer->job.host.pool.threads;
    options.jobs = &trainer->params.jobs;
    options.allocator = &trainer->params.allocator;
    for (size_t i = 0; i < trainer->job.set_count; i++) {
        const gbti_set *set = &trainer->job.sets[i];
        options.base_margin = set->base_margin;
        GBTI_TRY(gbt_predict(trainer->model, set->x, &options,
                             trainer->backend->host_margins(trainer->session, i),
                             set->x.rows * trainer->job.task.outputs, error));
    }
    return GBT_OK;
}

static gbt_status gbti_open_descent(gbt_trainer *trainer, gbt_error *error) {
    gbt_model *model = trainer->model;
    const gbti_truth *truth = &trainer->job.sets[0].truth;
    gbti_descent *descent = NULL;
    GBTI_TRY(GBTI_TAKE(&model->heap, descent, 1, error));
    trainer->learner_state = descent;
    descent->lambda = trainer->params.lambda * gbti_total_weight(truth);
    descent->alpha = trainer->params.alpha * gbti_total_weight(truth);
    GBTI_TRY(
        GBTI_TAKE(&model->heap, descent->block_sums, truth->rows / GBTI_LINEAR_BLOCK + 1, error));
    GBTI_TRY(GBTI_TAKE(&model->heap, descent->order, trainer->job.features, error));
    GBTI_TRY(gbti_gather_columns(trainer, &descent->columns, error));
    GBTI_TRY(gbti_model_finish(model, error));
    return gbti_predict_linear_sets(trainer, error);
}

static gbt_status gbti_descend_one_round(gbt_trainer *trainer, gbt_error *error) {
    gbti_descent *descent = (gbti_descent *)trainer->learner_state;
    size_t rows = trainer->job.sets[0].x.rows;
    GBTI_TRY(gbti_take_gradients(trainer, error));
    descent->largest_step = 0;
    for (size_t output = 0; output < trainer->job.task.outputs; output++) {
        descent->gradients = trainer->backend->host_gradients(trainer->session) + output * rows;
        gbti_descend(trainer, output);
    }
    for (size_t i = 0; i < gbti_coefficient_count(trainer->model); i++) {
        if (!gbti_is_finite(trainer->model->coefficients[i])) {
            return gbti_refuse_divergence(trainer, "a coefficient", error);
        }
    }
    gbti_charge_time(&trainer->time_mark, &trainer->usage.growing_seconds);
    double tolerance = trainer->params.tolerance;
    trainer->stopped = tolerance > 0 && descent->largest_step <= tolerance;
    return gbti_predict_linear_sets(trainer, error);
}

static const gbti_learner gbti_linear_learner = {"booster=gblinear", true, gbti_open_descent,
                                                 gbti_descend_one_round, NULL};

/* ======== train/snapshot.c ======== */

/* Keeping what later rounds overwrite, so that the best or the last whole round can be restored. */

static size_t gbti_snapshot_size(const gbt_trainer *trainer) {
    const gbt_model *model = trainer->model;
    if (model->coefficients) {
        return gbti_coefficient_count(model);
    }
    return gbti_uses_dropout(&trainer->params) ? model->forest.tree_count : 0;
}

static gbt_status gbti_reserve_snapshots(gbt_trainer *trainer, gbt_error *error) {
    size_t count = gbti_snapshot_size(trainer);
    GBTI_TRY(GBTI_RESERVE(gbti_trainer_heap(trainer), trainer->last.values, count, error));
    return GBTI_RESERVE(gbti_trainer_heap(trainer), trainer->best.values, count, error);
}

static float *gbti_snapshot_place(const gbt_model *model, size_t index) {
    return model->coefficients ? &model->coefficients[index] : &model->forest.trees[index].weight;
}

static void gbti_fill_snapshot(const gbt_trainer *trainer, gbti_snapshot *snapshot) {
    snapshot->count = gbti_snapshot_size(trainer);
    for (size_t i = 0; i < snapshot->count; i++) {
        snapshot->values[i] = *gbti_snapshot_place(trainer->model, i);
    }
    gbti_position_bias bias = trainer->job.position_bias;
    if (snapshot->bias) {
        memcpy(snapshot->bias, bias.ratios, 2 * bias.positions * sizeof *bias.ratios);
    }
}

/* `model` has the rounds that there were when the snapshot was taken. */
static void gbti_restore_snapshot(const gbti_snapshot *snapshot, gbt_model *model) {
    for (size_t i = 0; i < snapshot->count; i++) {
        *gbti_snapshot_place(model, i) = snapshot->values[i];
    }
}

/* ======== train/resume.c ======== */

/* Taking over a model, or a checkpoint, to train on from it. */

static gbt_status gbti_refuse_checkpoint(const char *attribute, gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_FORMAT, "the checkpoint's attribute %s is damaged",
                     attribute);
}

/* Reads numbers with spaces between, of which there must be `count` or none. */
static gbt_status gbti_read_snapshot(gbt_trainer *trainer, size_t count, gbt_error *error) {
    gbti_snapshot *best = &trainer->best;
    const char *text = gbt_model_attribute(trainer->start, GBTI_SNAPSHOT_ATTRIBUTE);
    if (!text) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_RESERVE(gbti_trainer_heap(trainer), best->values, count, error));
    for (; *text && best->count < count; text += strspn(text, " ")) {
        gbti_list_item item = {text, strcspn(text, " "), false};
        if (!gbti_item_to_float(item, &best->values[best->count++])) {
            break;
        }
        text += item.length;
    }
    bool whole = !*text && best->count == count;
    return whole ? GBT_OK : gbti_refuse_checkpoint(GBTI_SNAPSHOT_ATTRIBUTE, error);
}

static gbt_status gbti_resume_run(gbt_trainer *trainer, const char *state, gbt_error *error) {
    const gbt_model *model = trainer->model;
    int64_t fields[3] = {0, 0, 0};
    for (size_t i = 0; i < GBTI_COUNT_OF(fields); i++) {
        size_t length = strcspn(state, " ");
        if (length == 0 || gbti_parse_integer(state, length, &fields[i]) != length) {
            return gbti_refuse_checkpoint(GBTI_CHECKPOINT_ATTRIBUTE, error);
        }
        state += length + (state[length] == ' ');
    }
    if ((uint64_t)fields[0] > model->round_count || (uint64_t)fields[1] > model->round_count) {
        return gbti_refuse_checkpoint(GBTI_CHECKPOINT_ATTRIBUTE, error);
    }
    trainer->run_start = (size_t)fields[0];
    if (trainer->params.early_stopping_rounds == 0) {
        return GBT_OK;
    }
    size_t best = (size_t)fields[1];
    trainer->board.best_rounds = best;
    trainer->board.best_score = gbti_double_from_bits((uint64_t)fields[2]);
    size_t count =
        model->coefficients ? gbti_coefficient_count(model) : gbti_round_start(model, best);
    return gbti_read_snapshot(trainer, count, error);
}

static gbt_status gbti_refuse_other_kind(const char *name, const char *ours, const char *theirs,
                                         gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_PARAMETER, "%s is %s, but the model to start from has %s",
                     name, ours, theirs);
}

static gbt_status gbti_check_same_kind(const gbt_params *params, const gbt_model *start,
                                       gbt_error *error) {
    if (!gbti_same_text(params->objective, gbt_model_objective(start))) {
        return gbti_refuse_other_kind("objective", params->objective, gbt_model_objective(start),
                                      error);
    }
    if (gbti_is_linear(params) != (start->coefficients != NULL)) {
        return gbti_refuse_other_kind("booster", params->booster,
                                      start->coefficients ? "gblinear" : "gbtree", error);
    }
    if (start->forest.tree_count == 0) {
        return GBT_OK;
    }
    bool vector_leaves = start->forest.trees[0].leaf_size > 1;
    const char *strategy = vector_leaves ? "multi_output_tree" : "one_output_per_tree";
    if (start->task.outputs > 1 && !gbti_same_text(params->multi_strategy, strategy)) {
        return gbti_refuse_other_kind("multi_strategy", params->multi_strategy, strategy, error);
    }
    if ((uint32_t)params->num_parallel_tree != start->parallel_trees) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "num_parallel_tree is %d, but the model to start from has %u",
                         params->num_parallel_tree, start->parallel_trees);
    }
    return GBT_OK;
}

static gbt_status gbti_check_same_base_scores(gbt_trainer *trainer, gbt_error *error) {
    const gbt_model *model = trainer->model;
    if (gbti_list_length(&trainer->params.base_score) == 0) {
        return GBT_OK;
    }
    float *given = NULL;
    GBTI_TRY(GBTI_TAKE(gbti_trainer_heap(trainer), given, model->task.outputs, error));
    GBTI_TRY(gbti_read_base_scores(&trainer->params.base_score, model->task.outputs, given, error));
    for (uint32_t i = 0; i < (model->coefficients ? 1 : model->task.outputs); i++) {
        if (given[i] != model->base_scores[i]) {
            return gbti_fail(error, GBT_ERROR_PARAMETER,
                             "base_score is %g, but the model to start from has %g", given[i],
                             model->base_scores[i]);
        }
    }
    return GBT_OK;
}

/* The data may name what the model left unnamed, and may add categories after the model's. */
static gbt_status gbti_extend_schema(gbti_schema *model, const gbti_schema *data,
                                     gbt_error *error) {
    GBTI_TRY(gbti_check_same_schema(model, data, error));
    if (!model->features) {
        model->features = data->features;
        return GBT_OK;
    }
    for (size_t i = 0; data->features && i < data->feature_count; i++) {
        gbt_feature *feature = &model->features[i];
        if (feature->categories && data->features[i].category_count > feature->category_count) {
            feature->categories = data->features[i].categories;
            feature->category_count = data->features[i].category_count;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_continue_task(gbt_trainer *trainer, gbt_error *error) {
    gbt_model *model = trainer->model;
    gbti_task earlier = model->task;
    if (trainer->params.num_class == 0) {
        trainer->params.num_class = (int)earlier.num_class;
    }
    GBTI_TRY(gbti_make_task(&trainer->params, trainer->train, &model->task, error));
    if (model->task.outputs != earlier.outputs) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "these parameters and labels give %u outputs, but the model to start from "
                         "has %u",
                         model->task.outputs, earlier.outputs);
    }
    return gbti_check_same_base_scores(trainer, error);
}

/* An update takes the model's rounds one by one; all else starts with them. */
static gbt_status gbti_continue_model(gbt_trainer *trainer, gbt_error *error) {
    gbt_model *model = trainer->model;
    const gbt_model *start = trainer->start;
    GBTI_TRY(gbti_check_same_kind(&trainer->params, start, error));
    GBTI_TRY(gbti_model_copy_head(model, start, error));
    model->parallel_trees = (uint32_t)trainer->params.num_parallel_tree;
    GBTI_TRY(gbti_blame(gbti_extend_schema(&model->schema, &trainer->train->schema, error), "set",
                        "train", error));
    GBTI_TRY(gbti_continue_task(trainer, error));
    gbti_drop_run_attributes(model);
    if (trainer->learner == &gbti_update_learner) {
        gbti_drop_attributes(model, GBTI_HISTORY_PREFIX);
        return GBT_OK;
    }
    GBTI_TRY(gbti_model_copy_rounds(model, start, 0, start->round_count, error));
    trainer->run_start = model->round_count;
    const char *state = gbt_model_attribute(start, GBTI_CHECKPOINT_ATTRIBUTE);
    return state ? gbti_resume_run(trainer, state, error) : GBT_OK;
}

/* ======== train/position_bias.c ======== */

/* The position bias of unbiased ranking. It is learned from round to round, so a model carries it
 * as an attribute, and a checkpoint that of its best round too. */

#define GBTI_BIAS_ATTRIBUTE "gbt.position_bias"
#define GBTI_BEST_BIAS_ATTRIBUTE GBTI_CHECKPOINT_ATTRIBUTE ".position_bias"

/* A position that the model to start from has no ratio for starts at 1. */
static gbt_status gbti_read_position_bias(gbt_trainer *trainer, const char *attribute,
                                          float **ratios, gbt_error *error) {
    size_t count = 2 * trainer->job.position_bias.positions;
    const char *text = gbt_model_attribute(trainer->start, attribute);
    GBTI_TRY(GBTI_TAKE(gbti_trainer_heap(trainer), *ratios, count, error));
    for (size_t i = 0; i < count; i++) {
        float ratio = 1;
        if (text && *text) {
            gbti_list_item item = {text, strcspn(text, " "), false};
            if (!gbti_item_to_float(item, &ratio) ||
                (ratio != 0 && ratio < GBTI_LEAST_BIAS_RATIO)) {
                return gbti_fail(error, GBT_ERROR_FORMAT, "the model's attribute %s is damaged",
                                 attribute);
            }
            text += item.length + (text[item.length] == ' ');
        }
        (*ratios)[i] = ratio;
    }
    return GBT_OK;
}

static gbt_status gbti_open_position_bias(gbt_trainer *trainer, gbt_error *error) {
    gbti_position_bias *bias = &trainer->job.position_bias;
    bias->positions = gbti_bias_positions(&trainer->model->task, &trainer->train->set.truth);
    if (bias->positions == 0) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_read_position_bias(trainer, GBTI_BIAS_ATTRIBUTE, &bias->ratios, error));
    GBTI_TRY(gbti_read_position_bias(trainer, GBTI_BIAS_ATTRIBUTE, &trainer->last.bias, error));
    return gbti_read_position_bias(trainer, GBTI_BEST_BIAS_ATTRIBUTE, &trainer->best.bias, error);
}

/* ======== train/trainer.c ======== */

/* The boosting loop. */

static gbt_status gbti_check_trainer_options(const gbt_trainer_options *options, gbt_error *error) {
    if (options->valid_count > 0) {
        GBTI_TRY(gbti_require(options->valid, "the list of validation sets", error));
    }
    for (size_t i = 0; i < options->valid_count; i++) {
        GBTI_TRY(gbti_require(options->valid[i].name, "a validation set's name", error));
        GBTI_TRY(gbti_require(options->valid[i].data, "a validation set's data", error));
    }
    return GBT_OK;
}

static gbt_status gbti_open_session(gbt_trainer *trainer, gbt_error *error) {
    gbti_job *job = &trainer->job;
    job->device_index = trainer->params.device.index;
    job->task = trainer->model->task;
    job->intercepts = trainer->model->intercepts;
    job->seed = (uint64_t)trainer->params.seed;
    job->features = trainer->model->schema.feature_count;
    job->max_bin = (uint32_t)trainer->params.max_bin;
    void *session = NULL;
    GBTI_TRY(trainer->backend->open(job, &session, error));
    trainer->session = session;
    return GBT_OK;
}

static const gbti_learner *gbti_learner_for(const gbt_params *params) {
    if (gbti_is_linear(params)) {
        return &gbti_linear_learner;
    }
    if (gbti_same_text(params->process_type, "update")) {
        return &gbti_update_learner;
    }
    if (gbti_same_text(params->tree_method, "exact")) {
        return &gbti_exact_learner;
    }
    return gbti_same_text(params->tree_method, "approx") ? &gbti_approx_learner
                                                         : &gbti_hist_learner;
}

static gbt_status gbti_choose_machinery(gbt_trainer *trainer, gbt_error *error) {
    const gbt_params *params = &trainer->params;
    GBTI_TRY(gbti_pick_backend(params->device, &trainer->backend, error));
    trainer->learner = gbti_learner_for(params);
    if (trainer->learner->needs_host_arrays && !trainer->backend->host_gradients) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "%s does not run on the %s; use device=cpu",
                         trainer->learner->name, trainer->backend->name);
    }
    trainer->job.host = gbti_make_host(gbti_trainer_heap(trainer), params->nthread, &params->jobs);
    return GBT_OK;
}

static gbt_status gbti_prepare_model(gbt_trainer *trainer, gbt_error *error) {
    GBTI_TRY(trainer->start ? gbti_continue_model(trainer, error)
                            : gbti_begin_model(trainer, error));
    trainer->first_round = trainer->model->round_count;
    trainer->final_rounds = trainer->run_start + (size_t)trainer->params.num_round;
    GBTI_TRY(gbti_find_intercepts(trainer->model, error));
    GBTI_TRY(gbti_open_position_bias(trainer, error));
    GBTI_TRY(gbti_reserve_snapshots(trainer, error));
    gbti_fill_snapshot(trainer, &trainer->last);
    return GBT_OK;
}

static gbt_status gbti_set_trainer_up(gbt_trainer *trainer, const gbt_params *params,
                                      const gbt_trainer_options *options, gbt_error *error) {
    trainer->time_mark = gbti_seconds();
    GBTI_TRY(options->start ? gbti_require_loaded(options->start, error) : GBT_OK);
    trainer->start = options->start;
    trainer->keeps_history = options->keep_history != 0;
    GBTI_TRY(gbti_resolve_params(params, &trainer->params, error));
    GBTI_TRY(gbti_check_trainer_options(options, error));
    GBTI_TRY(gbti_choose_machinery(trainer, error));
    GBTI_TRY(gbti_prepare_model(trainer, error));
    GBTI_TRY(gbti_plan_trees(trainer, error));
    GBTI_TRY(gbti_find_category_limits(trainer, error));
    GBTI_TRY(gbti_open_scoreboard(trainer, options, error));
    GBTI_TRY(gbti_list_sets(trainer, options, error));
    GBTI_TRY(gbti_open_session(trainer, error));
    GBTI_TRY(trainer->learner->open(trainer, error));
    trainer->start = NULL;
    GBTI_TRY(gbti_add_trees_to_sets(trainer, 0, 0, error));
    gbti_charge_time(&trainer->time_mark, &trainer->usage.setup_seconds);
    return GBT_OK;
}

GBT_API gbt_trainer *gbt_trainer_create(const gbt_params *params, const gbt_data *train,
                                        const gbt_trainer_options *options, gbt_error *error) {
    gbt_trainer_options defaults;
    memset(&defaults, 0, sizeof defaults);
    gbti_clear_error(error);
    if (gbti_check_stamp(params, error) != GBT_OK ||
        gbti_require(train, "the training data", error) != GBT_OK) {
        return NULL;
    }
    gbt_model *model = gbti_model_create(&params->allocator, error);
    if (!model) {
        return NULL;
    }
    gbt_trainer *trainer = GBTI_NEW_ZEROED(&model->heap, gbt_trainer, 1);
    if (!trainer) {
        gbti_out_of_memory(&model->heap, error);
        gbt_model_free(model);
        return NULL;
    }
    trainer->model = model;
    trainer->train = train;
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status = gbti_set_trainer_up(trainer, params, options ? options : &defaults, error);
    gbti_restore_floats(mode);
    if (status != GBT_OK) {
        gbt_trainer_free(trainer);
        return NULL;
    }
    return trainer;
}

GBT_API void gbt_trainer_free(gbt_trainer *trainer) {
    if (!trainer) {
        return;
    }
    if (trainer->session) {
        trainer->backend->close(trainer->session);
    }
    gbt_model_free(trainer->model);
}

GBT_API int gbt_trainer_done(const gbt_trainer *trainer) {
    if (!trainer || trainer->stopped || trainer->failure.status != GBT_OK) {
        return 1;
    }
    size_t rounds = trainer->model->round_count;
    return rounds >= trainer->final_rounds ||
           gbti_out_of_patience(&trainer->board, rounds, trainer->params.early_stopping_rounds);
}

GBT_API gbt_progress gbt_trainer_progress(const gbt_trainer *trainer) {
    gbti_scoreboard empty;
    memset(&empty, 0, sizeof empty);
    if (!trainer) {
        return gbti_progress_of(&empty, 0);
    }
    gbt_progress progress = gbti_progress_of(&trainer->board, trainer->model->round_count);
    progress.first_round = trainer->first_round;
    progress.final_rounds = trainer->final_rounds;
    return progress;
}

GBT_API gbt_usage gbt_trainer_usage(const gbt_trainer *trainer) {
    gbt_usage usage = {0, 0, 0, 0, 0, 0};
    if (trainer) {
        usage = trainer->usage;
        usage.peak_host_bytes = trainer->model->heap.peak;
        usage.peak_device_bytes = trainer->backend->peak_device_bytes(trainer->session);
    }
    return usage;
}

/* All that can fail comes before the round is closed, so that a failure leaves no trace in the
 * models that the trainer gives. */
static gbt_status gbti_train_round(gbt_trainer *trainer, gbt_error *error) {
    gbt_model *model = trainer->model;
    size_t rounds = model->round_count + 1;
    trainer->time_mark = gbti_seconds();
    GBTI_TRY(trainer->learner->boost(trainer, error));
    GBTI_TRY(gbti_score_round(trainer, error));
    gbti_charge_time(&trainer->time_mark, &trainer->usage.scoring_seconds);
    GBTI_TRY(GBTI_RESERVE(&model->heap, model->round_ends, rounds, error));
    GBTI_TRY(gbti_reserve_snapshots(trainer, error));
    if (trainer->params.early_stopping_rounds > 0) {
        GBTI_TRY(gbti_judge_round(&trainer->board, rounds, error));
    }
    if (trainer->board.best_rounds == rounds) {
        gbti_fill_snapshot(trainer, &trainer->best);
    }
    gbti_fill_snapshot(trainer, &trainer->last);
    return gbti_model_end_round(model, model->forest.tree_count, error);
}

GBT_API gbt_status gbt_trainer_step(gbt_trainer *trainer, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require(trainer, "the trainer", error));
    if (!gbt_trainer_done(trainer)) {
        uint64_t mode = gbti_enter_standard_floats();
        trainer->failure.status = gbti_train_round(trainer, &trainer->failure);
        gbti_restore_floats(mode);
        if (trainer->failure.status == GBT_OK && trainer->params.on_round) {
            gbt_progress progress = gbt_trainer_progress(trainer);
            trainer->stopped |= trainer->params.on_round(trainer->params.user, &progress) != 0;
        }
    }
    if (error && trainer->failure.status != GBT_OK) {
        *error = trainer->failure;
    }
    return trainer->failure.status;
}

/* ======== train/result.c ======== */

/* The models and checkpoints that a trainer gives, and training in one call. */

/* A growing line of words with spaces between. */
typedef struct gbti_word_line {
    gbti_heap *heap;
    char *text;
    size_t length;
} gbti_word_line;

static gbt_status gbti_append_text(gbti_word_line *words, const char *text, gbt_error *error) {
    size_t length = strlen(text);
    GBTI_TRY(GBTI_RESERVE(words->heap, words->text, words->length + length + 1, error));
    memcpy(words->text + words->length, text, length + 1);
    words->length += length;
    return GBT_OK;
}

static gbt_status gbti_append_number(gbti_word_line *words, float value, gbt_error *error) {
    char text[GBT_FLOAT_TEXT_SIZE + 1] = " ";
    gbt_format_float(value, text + 1);
    return gbti_append_text(words, text + (words->length == 0), error);
}

static void gbti_drop_last_word(gbti_word_line *words) {
    while (words->length > 0 && words->text[--words->length] != ' ') {
    }
    words->text[words->length] = '\0';
}

/* One score's history up to the model's last round, after that of the model it started from. */
static gbt_status gbti_note_history_of(const gbt_trainer *trainer, size_t index, gbt_model *model,
                                       gbt_error *error) {
    const gbti_scoreboard *board = &trainer->board;
    gbti_word_line name = {&model->heap, NULL, 0};
    gbti_word_line values = {&model->heap, NULL, 0};
    const char *parts[] = {GBTI_HISTORY_PREFIX, board->scores[index].set, "-",
                           board->scores[index].metric};
    for (size_t i = 0; i < GBTI_COUNT_OF(parts); i++) {
        GBTI_TRY(gbti_append_text(&name, parts[i], error));
    }
    const char *earlier = gbt_model_attribute(trainer->model, name.text);
    GBTI_TRY(gbti_append_text(&values, earlier ? earlier : "", error));
    for (size_t round = model->round_count; round < trainer->first_round; round++) {
        gbti_drop_last_word(&values);
    }
    for (size_t round = trainer->first_round; round < model->round_count; round++) {
        double value = board->history[(round - trainer->first_round) * board->score_count + index];
        GBTI_TRY(gbti_append_number(&values, (float)value, error));
    }
    GBTI_TRY(gbti_model_set_attribute(model, name.text, values.text, error));
    gbti_free(&model->heap, name.text);
    gbti_free(&model->heap, values.text);
    return GBT_OK;
}

/* Records the best round under XGBoost's names. */
static gbt_status gbti_note_best_round(const gbti_scoreboard *board, gbt_model *model,
                                       gbt_error *error) {
    if (board->best_rounds == 0) {
        return GBT_OK;
    }
    char text[GBT_FLOAT_TEXT_SIZE + 16];
    gbti_format(text, sizeof text, "%zu", board->best_rounds - 1);
    GBTI_TRY(gbti_model_set_attribute(model, "best_iteration", text, error));
    gbt_format_float((float)board->best_score, text);
    return gbti_model_set_attribute(model, "best_score", text, error);
}

/* With no numbers there is no attribute. */
static gbt_status gbti_note_numbers(gbt_model *model, const char *attribute, const float *numbers,
                                    size_t count, gbt_error *error) {
    gbti_word_line words = {&model->heap, NULL, 0};
    for (size_t i = 0; i < count; i++) {
        GBTI_TRY(gbti_append_number(&words, numbers[i], error));
    }
    if (words.text) {
        GBTI_TRY(gbti_model_set_attribute(model, attribute, words.text, error));
    }
    gbti_free(&model->heap, words.text);
    return GBT_OK;
}

static gbt_status gbti_note_checkpoint(const gbt_trainer *trainer, gbt_model *model,
                                       gbt_error *error) {
    const gbti_scoreboard *board = &trainer->board;
    char state[80];
    gbti_format(state, sizeof state, "%zu %zu %lld", trainer->run_start, board->best_rounds,
                (long long)gbti_double_bits(board->best_score));
    GBTI_TRY(gbti_model_set_attribute(model, GBTI_CHECKPOINT_ATTRIBUTE, state, error));
    GBTI_TRY(gbti_note_numbers(model, GBTI_BEST_BIAS_ATTRIBUTE, trainer->best.bias,
                               2 * trainer->job.position_bias.positions, error));
    return gbti_note_numbers(model, GBTI_SNAPSHOT_ATTRIBUTE, trainer->best.values,
                             trainer->best.count, error);
}

static gbt_status gbti_fill_result(const gbt_trainer *trainer, bool checkpoint, gbt_model *model,
                                   gbt_error *error) {
    bool at_best = !checkpoint && trainer->board.best_rounds > 0;
    size_t rounds = at_best ? trainer->board.best_rounds : trainer->model->round_count;
    GBTI_TRY(gbti_model_copy_head(model, trainer->model, error));
    GBTI_TRY(gbti_model_copy_rounds(model, trainer->model, 0, rounds, error));
    const gbti_snapshot *snapshot = at_best ? &trainer->best : &trainer->last;
    gbti_restore_snapshot(snapshot, model);
    GBTI_TRY(gbti_note_numbers(model, GBTI_BIAS_ATTRIBUTE, snapshot->bias,
                               2 * trainer->job.position_bias.positions, error));
    gbti_drop_attributes(model, GBTI_HISTORY_PREFIX);
    for (size_t i = 0; trainer->keeps_history && i < trainer->board.score_count; i++) {
        GBTI_TRY(gbti_note_history_of(trainer, i, model, error));
    }
    GBTI_TRY(checkpoint ? gbti_note_checkpoint(trainer, model, error)
                        : gbti_note_best_round(&trainer->board, model, error));
    return gbti_model_finish(model, error);
}

static gbt_model *gbti_make_result(const gbt_trainer *trainer, bool checkpoint, gbt_error *error) {
    gbti_clear_error(error);
    if (gbti_require(trainer, "the trainer", error) != GBT_OK) {
        return NULL;
    }
    gbt_model *model = gbti_model_create(&trainer->params.allocator, error);
    if (!model) {
        return NULL;
    }
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status = gbti_fill_result(trainer, checkpoint, model, error);
    gbti_restore_floats(mode);
    if (status != GBT_OK) {
        gbt_model_free(model);
        return NULL;
    }
    return model;
}

GBT_API gbt_model *gbt_trainer_model(const gbt_trainer *trainer, gbt_error *error) {
    return gbti_make_result(trainer, false, error);
}

GBT_API gbt_model *gbt_trainer_checkpoint(const gbt_trainer *trainer, gbt_error *error) {
    if (trainer && trainer->learner == &gbti_update_learner) {
        gbti_fail(error, GBT_ERROR_UNSUPPORTED, "process_type=update makes no checkpoints");
        return NULL;
    }
    return gbti_make_result(trainer, true, error);
}

GBT_API gbt_model *gbt_train(const gbt_params *params, const gbt_data *train, const gbt_data *valid,
                             gbt_error *error) {
    gbt_valid_set set = {"valid", valid};
    gbt_trainer_options options;
    memset(&options, 0, sizeof options);
    options.valid = &set;
    options.valid_count = valid ? 1 : 0;
    gbt_trainer *trainer = gbt_trainer_create(params, train, &options, error);
    bool sound = trainer != NULL;
    while (sound && !gbt_trainer_done(trainer)) {
        sound = gbt_trainer_step(trainer, error) == GBT_OK;
    }
    gbt_model *model = sound ? gbt_trainer_model(trainer, error) : NULL;
    gbt_trainer_free(trainer);
    return model;
}

/* ======== train/evaluate.c ======== */

/* Scoring a finished model on some data. */

static gbt_status gbti_evaluate_model(gbti_heap *heap, const gbt_model *model, const gbt_data *data,
                                      const gbti_metric *metric, gbt_predict_options options,
                                      double *value, gbt_error *error) {
    GBTI_TRY(gbti_check_same_schema(&model->schema, &data->schema, error));
    GBTI_TRY(gbti_check_base_margin(&model->task, data, error));
    GBTI_TRY(gbti_check_metric(metric, &model->task, &data->set.truth, error));
    size_t count = gbti_product(data->set.x.rows, model->task.outputs);
    float *margins = NULL;
    GBTI_TRY(GBTI_TAKE(heap, margins, count, error));
    options.output = GBT_OUTPUT_MARGIN;
    options.base_margin = data->set.base_margin;
    GBTI_TRY(gbt_predict(model, data->set.x, &options, margins, count, error));
    gbti_set set = data->set;
    GBTI_TRY(gbti_order_labels(heap, &model->task, metric, 1, &set.truth, error));
    gbti_job job;
    memset(&job, 0, sizeof job);
    job.host = gbti_make_host(heap, options.threads, options.jobs);
    job.task = model->task;
    job.sets = &set;
    job.set_count = 1;
    return gbti_cpu_evaluate(&job, 0, metric, margins, value, error);
}

GBT_API gbt_status gbt_evaluate(const gbt_model *model, const gbt_data *data, const char *metric,
                                const gbt_predict_options *options, gbt_evaluation *result,
                                gbt_error *error) {
    gbt_predict_options defaults;
    memset(&defaults, 0, sizeof defaults);
    options = options ? options : &defaults;
    gbti_clear_error(error);
    GBTI_TRY(gbti_require_loaded(model, error));
    GBTI_TRY(gbti_require(data, "the data", error));
    GBTI_TRY(gbti_require(result, "the result", error));
    gbti_metric parsed;
    GBTI_TRY(metric ? gbti_metric_parse(metric, &model->task, &parsed, error)
                    : gbti_default_metric(&model->task, &parsed, error));
    gbti_format(result->metric, sizeof result->metric, "%s", parsed.name);
    gbti_heap heap = gbti_heap_make(options->allocator);
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status =
        gbti_evaluate_model(&heap, model, data, &parsed, *options, &result->value, error);
    gbti_restore_floats(mode);
    gbti_heap_destroy(heap);
    return status;
}

/* ======== train/folds.c ======== */

/* Dealing rows into folds, and making data of the rows in or out of one. */

/* Rows that must share a fold get the same key. A draw is one-to-one, so no others do; stratified
 * keys order the rows by label, and are dealt one by one whatever they are. */
static void gbti_key_rows(const gbti_truth *truth, const gbt_cv_options *options, uint64_t stream,
                          gbti_ranked_row *rows) {
    size_t query = 0;
    for (uint32_t row = 0; row < truth->rows; row++) {
        uint64_t group = row;
        if (truth->query_starts) {
            query += truth->query_starts[query + 1] == row;
            group = truth->query_starts[query];
        }
        uint64_t key =
            gbti_draw(stream, options->group_ids ? (uint64_t)options->group_ids[group] : group);
        if (options->stratified) {
            key = (uint64_t)gbti_sort_key(gbti_row_labels(truth, row)[0]) << 32 | key >> 32;
        }
        rows[row].key = key;
        rows[row].row = row;
    }
}

static size_t gbti_smallest_fold(const size_t *sizes, size_t folds) {
    size_t smallest = 0;
    for (size_t fold = 1; fold < folds; fold++) {
        smallest = sizes[fold] < sizes[smallest] ? fold : smallest;
    }
    return smallest;
}

/* Each group in turn joins the fold that is smallest so far. */
static gbt_status gbti_deal_folds(gbti_heap *heap, const gbti_truth *truth,
                                  const gbt_cv_options *options, uint64_t seed, uint32_t *fold_of,
                                  gbt_error *error) {
    if (options->stratified &&
        (options->group_ids || truth->query_starts || truth->label_columns > 1)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "stratified folds take one label column, and neither groups nor queries");
    }
    gbti_ranked_row *rows = NULL;
    size_t *sizes = NULL;
    GBTI_TRY(GBTI_TAKE(heap, rows, truth->rows, error));
    GBTI_TRY(GBTI_TAKE(heap, sizes, options->folds, error));
    gbti_key_rows(truth, options, gbti_stream(seed, 0, GBTI_DRAW_FOLDS), rows);
    qsort(rows, truth->rows, sizeof *rows, gbti_compare_ranked_rows);
    size_t fold = 0;
    size_t groups = 0;
    for (size_t i = 0; i < truth->rows; i++) {
        if (i == 0 || options->stratified || rows[i].key != rows[i - 1].key) {
            fold = gbti_smallest_fold(sizes, options->folds);
            groups++;
        }
        fold_of[rows[i].row] = (uint32_t)fold;
        sizes[fold]++;
    }
    gbti_free_since(heap, rows);
    if (groups < options->folds) {
        return gbti_fail(error, GBT_ERROR_DATA, "%zu folds need as many groups of rows, not %zu",
                         options->folds, groups);
    }
    return GBT_OK;
}

typedef struct gbti_row_list {
    uint32_t *rows;
    size_t count;
} gbti_row_list;

/* Null stays null. */
static gbt_status gbti_pick_rows(gbti_heap *heap, gbti_row_list list, const float *all,
                                 size_t width, const float **picked, gbt_error *error) {
    float *values = NULL;
    if (all) {
        GBTI_TRY(GBTI_TAKE(heap, values, gbti_product(list.count, width), error));
        for (size_t i = 0; i < list.count; i++) {
            memcpy(values + i * width, all + list.rows[i] * width, width * sizeof *values);
        }
    }
    *picked = values;
    return GBT_OK;
}

static gbt_status gbti_pick_queries(gbti_heap *heap, gbti_row_list list, const gbti_truth *truth,
                                    const int64_t **picked, gbt_error *error) {
    int64_t *ids = NULL;
    if (truth->query_starts) {
        GBTI_TRY(GBTI_TAKE(heap, ids, list.count, error));
        int64_t query = 0;
        for (size_t i = 0; i < list.count; i++) {
            while (truth->query_starts[query + 1] <= list.rows[i]) {
                query++;
            }
            ids[i] = query;
        }
    }
    *picked = ids;
    return GBT_OK;
}

static gbt_status gbti_pick_sparse_rows(gbti_heap *heap, gbti_row_list list, const gbt_matrix *x,
                                        gbt_matrix *picked, gbt_error *error) {
    size_t room = 0;
    for (size_t i = 0; i < list.count; i++) {
        room += gbti_count_entries(x, list.rows[i], 1);
    }
    gbti_own_sparse own;
    GBTI_TRY(gbti_take_sparse(heap, list.count, room, &own, error));
    for (size_t i = 0; i < list.count; i++) {
        size_t start = (size_t)own.starts[i];
        own.starts[i + 1] =
            start + gbti_copy_line(x, list.rows[i], own.indices + start, own.values + start);
    }
    *picked = gbt_csr(gbti_sparse_arrays(own), list.count, x->columns);
    return GBT_OK;
}

static gbt_status gbti_pick_matrix(gbti_heap *heap, gbti_row_list list, const gbt_matrix *x,
                                   gbt_matrix *picked, gbt_error *error) {
    if (x->layout == GBT_LAYOUT_CSR) {
        return gbti_pick_sparse_rows(heap, list, x, picked, error);
    }
    float *values = NULL;
    GBTI_TRY(GBTI_TAKE(heap, values, gbti_product(list.count, x->columns), error));
    for (size_t i = 0; i < list.count; i++) {
        gbti_matrix_copy_rows(x, list.rows[i], 1, values + i * x->columns);
    }
    *picked = gbt_dense(values, list.count, x->columns);
    return GBT_OK;
}

/* The subset borrows its matrix from `heap`. `error` is not null. */
static gbt_status gbti_make_subset(gbti_heap *heap, const gbt_data *data, gbti_row_list list,
                                   gbt_data **subset, gbt_error *error) {
    const gbti_truth *truth = &data->set.truth;
    gbt_data_options options;
    memset(&options, 0, sizeof options);
    options.features = data->schema.features;
    options.classes = data->schema.classes;
    options.class_count = data->schema.class_count;
    options.label_columns = truth->label_columns;
    options.base_margin_columns = data->base_margin_columns;
    options.feature_weights = data->feature_weights;
    options.allocator = &heap->allocator;
    gbt_matrix x = data->set.x;
    const float *labels = NULL;
    GBTI_TRY(gbti_pick_matrix(heap, list, &data->set.x, &x, error));
    GBTI_TRY(gbti_pick_rows(heap, list, truth->labels, truth->label_columns, &labels, error));
    GBTI_TRY(gbti_pick_rows(heap, list, truth->weights, 1, &options.weights, error));
    GBTI_TRY(gbti_pick_rows(heap, list, truth->label_upper, 1, &options.label_upper, error));
    GBTI_TRY(gbti_pick_rows(heap, list, data->set.base_margin, data->base_margin_columns,
                            &options.base_margin, error));
    GBTI_TRY(gbti_pick_queries(heap, list, truth, &options.query_ids, error));
    *subset = gbt_data_create(x, labels, &options, error);
    gbti_free_since(heap, (void *)labels);
    return error->status;
}

/* ======== train/cross_validation.c ======== */

/* Cross-validation: a trainer for each fold, all stepping together. */

#define GBTI_USUAL_FOLDS 5

typedef struct gbti_fold {
    gbt_data *train, *test;
    gbt_trainer *trainer;
} gbti_fold;

struct gbt_cv {
    gbti_heap heap;
    size_t rows;
    uint32_t *fold_of;
    gbti_scoreboard board;
    double *deviations;
    size_t rounds, final_rounds;
};

/* What is needed only while the folds train. */
typedef struct gbti_cv_run {
    gbt_cv *cv;
    gbti_heap heap;
    const gbt_params *params;
    const gbt_data *data;
    gbti_fold *folds;
    size_t fold_count;
} gbti_cv_run;

static gbt_status gbti_make_fold_data(gbti_cv_run *run, size_t fold, bool inside, gbt_data **data,
                                      gbt_error *error) {
    gbti_row_list list = {NULL, 0};
    GBTI_TRY(GBTI_TAKE(&run->heap, list.rows, run->cv->rows, error));
    for (uint32_t row = 0; row < run->cv->rows; row++) {
        if ((run->cv->fold_of[row] == fold) == inside) {
            list.rows[list.count++] = row;
        }
    }
    GBTI_TRY(gbti_make_subset(&run->heap, run->data, list, data, error));
    gbti_free(&run->heap, list.rows);
    return GBT_OK;
}

static gbt_status gbti_open_fold(gbti_cv_run *run, size_t index, const gbt_params *params,
                                 gbt_error *error) {
    gbti_fold *fold = &run->folds[index];
    GBTI_TRY(gbti_make_fold_data(run, index, false, &fold->train, error));
    GBTI_TRY(gbti_make_fold_data(run, index, true, &fold->test, error));
    gbt_valid_set sets[] = {{"train", fold->train}, {"test", fold->test}};
    gbt_trainer_options options;
    memset(&options, 0, sizeof options);
    options.valid = sets;
    options.valid_count = GBTI_COUNT_OF(sets);
    fold->trainer = gbt_trainer_create(params, fold->train, &options, error);
    return error->status;
}

/* The whole data is checked first, so that a message names its rows and not a fold's, and so that
 * a fold without some class still has an output for it. */
static gbt_status gbti_params_for_folds(const gbti_cv_run *run, gbt_params *params,
                                        gbt_error *error) {
    *params = *run->params;
    params->early_stopping_rounds = 0;
    params->on_round = NULL;
    gbt_valid_set whole = {"train", run->data};
    gbt_trainer_options options;
    memset(&options, 0, sizeof options);
    options.valid = &whole;
    options.valid_count = 1;
    gbt_trainer *trainer = gbt_trainer_create(params, run->data, &options, error);
    if (trainer) {
        params->num_class = (int)trainer->model->task.num_class;
    }
    gbt_trainer_free(trainer);
    return error->status;
}

static gbt_status gbti_open_folds(gbti_cv_run *run, const gbt_cv_options *options,
                                  gbt_error *error) {
    gbt_cv *cv = run->cv;
    if (options->folds < 2 || options->folds > cv->rows) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "there cannot be %zu folds; %zu rows allow 2 to %zu", options->folds,
                         cv->rows, cv->rows);
    }
    gbt_params params;
    GBTI_TRY(gbti_params_for_folds(run, &params, error));
    GBTI_TRY(GBTI_TAKE(&cv->heap, cv->fold_of, cv->rows, error));
    GBTI_TRY(gbti_deal_folds(&run->heap, &run->data->set.truth, options, (uint64_t)params.seed,
                             cv->fold_of, error));
    GBTI_TRY(GBTI_TAKE(&run->heap, run->folds, options->folds, error));
    run->fold_count = options->folds;
    for (size_t i = 0; i < run->fold_count; i++) {
        GBTI_TRY(gbti_open_fold(run, i, &params, error));
    }
    const gbti_scoreboard *board = &run->folds[0].trainer->board;
    for (size_t i = 0; i < board->score_count; i++) {
        GBTI_TRY(gbti_add_score(&cv->heap, &cv->board, board->scores[i].set,
                                board->scores[i].metric, board->maximised, error));
    }
    cv->final_rounds = (size_t)params.num_round;
    return gbti_check_something_is_watched(board, run->params->early_stopping_rounds, error);
}

static void gbti_average_folds(const gbti_cv_run *run, size_t score, double *mean,
                               double *deviation) {
    double total = 0;
    for (size_t i = 0; i < run->fold_count; i++) {
        total += run->folds[i].trainer->board.scores[score].value;
    }
    *mean = total / (double)run->fold_count;
    double squares = 0;
    for (size_t i = 0; i < run->fold_count; i++) {
        double distance = run->folds[i].trainer->board.scores[score].value - *mean;
        squares += gbti_mul(distance, distance);
    }
    *deviation = sqrt(squares / (double)run->fold_count);
}

static gbt_status gbti_record_cv_round(gbti_cv_run *run, gbt_error *error) {
    gbt_cv *cv = run->cv;
    size_t count = cv->board.score_count;
    double *means = NULL;
    GBTI_TRY(gbti_history_row(&cv->heap, &cv->board, cv->rounds, &means, error));
    GBTI_TRY(GBTI_RESERVE(&cv->heap, cv->deviations, (cv->rounds + 1) * count, error));
    for (size_t i = 0; i < count; i++) {
        gbti_average_folds(run, i, &means[i], &cv->deviations[cv->rounds * count + i]);
    }
    gbti_post_scores(&cv->board, means);
    cv->rounds++;
    bool watching = run->params->early_stopping_rounds > 0;
    return watching ? gbti_judge_round(&cv->board, cv->rounds, error) : GBT_OK;
}

static gbt_status gbti_run_folds(gbti_cv_run *run, gbt_error *error) {
    const gbt_params *params = run->params;
    gbt_cv *cv = run->cv;
    while (cv->rounds < cv->final_rounds &&
           !gbti_out_of_patience(&cv->board, cv->rounds, params->early_stopping_rounds)) {
        for (size_t i = 0; i < run->fold_count; i++) {
            GBTI_TRY(gbt_trainer_step(run->folds[i].trainer, error));
        }
        uint64_t mode = gbti_enter_standard_floats();
        gbt_status status = gbti_record_cv_round(run, error);
        gbti_restore_floats(mode);
        gbt_progress progress = gbt_cv_progress(cv);
        if (status != GBT_OK || (params->on_round && params->on_round(params->user, &progress))) {
            return status;
        }
    }
    return GBT_OK;
}

static void gbti_close_folds(gbti_cv_run *run) {
    for (size_t i = 0; i < run->fold_count; i++) {
        gbt_trainer_free(run->folds[i].trainer);
        gbt_data_free(run->folds[i].train);
        gbt_data_free(run->folds[i].test);
    }
    gbti_heap_destroy(run->heap);
}

GBT_API gbt_cv *gbt_cross_validate(const gbt_params *params, const gbt_data *data,
                                   const gbt_cv_options *options, gbt_error *error) {
    gbt_error unwanted;
    error = error ? error : &unwanted;
    gbti_clear_error(error);
    if (gbti_check_stamp(params, error) != GBT_OK ||
        gbti_require(data, "the data", error) != GBT_OK) {
        return NULL;
    }
    gbt_cv_options chosen = {0, 0, NULL};
    chosen = options ? *options : chosen;
    chosen.folds = chosen.folds > 0 ? chosen.folds : GBTI_USUAL_FOLDS;
    gbti_heap heap = gbti_heap_make(&params->allocator);
    gbt_cv *cv = NULL;
    if (GBTI_TAKE(&heap, cv, 1, error) != GBT_OK) {
        return NULL;
    }
    cv->heap = heap;
    cv->rows = data->set.x.rows;
    gbti_cv_run run = {cv, gbti_heap_make(&params->allocator), params, data, NULL, 0};
    bool sound =
        gbti_open_folds(&run, &chosen, error) == GBT_OK && gbti_run_folds(&run, error) == GBT_OK;
    gbti_close_folds(&run);
    if (!sound) {
        gbt_cv_free(cv);
        return NULL;
    }
    return cv;
}

GBT_API void gbt_cv_free(gbt_cv *cv) {
    if (cv) {
        gbti_heap_destroy(cv->heap);
    }
}

GBT_API gbt_progress gbt_cv_progress(const gbt_cv *cv) {
    if (!cv) {
        return gbt_trainer_progress(NULL);
    }
    gbt_progress progress = gbti_progress_of(&cv->board, cv->rounds);
    progress.final_rounds = cv->final_rounds;
    progress.deviations = cv->deviations;
    return progress;
}

GBT_API size_t gbt_cv_fold_of(const gbt_cv *cv, size_t row) {
    return cv && row < cv->rows ? cv->fold_of[row] : 0;
}

/* ======== base/strict_end.h ======== */

/* Gives the user's floating-point settings back. */

#if defined(__clang__)
#if (defined(__x86_64__) || defined(__i386__)) && !defined(__HIP_DEVICE_COMPILE__)
#pragma float_control(pop)
#else
/* Older versions of Clang keep no stack of settings on other targets. */
#pragma STDC FP_CONTRACT DEFAULT
#endif
#elif defined(__GNUC__) && !defined(__CUDACC__)
#pragma GCC pop_options
#elif defined(_MSC_VER)
#pragma float_control(pop)
#endif
#endif /* GBT_IMPLEMENTATION */
