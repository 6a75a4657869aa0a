/* Prediction. Results have the same bits whatever the layout, batch size, thread count, vector
 * width or floating-point mode of the caller.
 *
 * A row needs exactly the model's features, in its order. NaN is missing, and so are the numbers
 * in the model's attribute "gbt.missing". An infinity is a value like any other. A category is
 * given as its code; one that training never saw goes left. */

typedef enum gbt_output {
    GBT_OUTPUT_VALUE,  /* in the space of the labels: a probability, a count, a class */
    GBT_OUTPUT_MARGIN, /* the sum over the trees, before the objective's link */
    GBT_OUTPUT_LEAF    /* for each tree, the index of the row's leaf among its nodes */
} gbt_output;

/* For each output, a row has one contribution per feature and then the bias; they sum to the
 * margin. Interactions are a symmetric matrix over the same list, whose rows sum to the
 * contributions. */
typedef enum gbt_shap_kind {
    GBT_SHAP_EXACT,       /* Shapley values, where an unknown feature follows the trees' covers */
    GBT_SHAP_APPROXIMATE, /* each split on the row's path contributes its change to the mean */
    GBT_SHAP_INTERACTIONS
} gbt_shap_kind;

/* A model that has been loaded onto one device. Use it from one thread at a time. */
typedef struct gbt_predictor gbt_predictor;

/* Nothing in it is kept after the call. */
typedef struct gbt_predict_options {
    gbt_output output;  /* for gbt_predict and gbt_predict_row */
    gbt_shap_kind shap; /* for gbt_shap */

    /* The rounds from first_round to before end_round. An end of 0 means gbt_model_default_rounds.
     * Every range includes the intercept, except that when gbt estimated several intercepts they
     * are part of the first round's leaves. A range of LightGBM's random forest predicts its
     * mean. */
    size_t first_round, end_round;
    const float *base_margin; /* rows x outputs; replaces the intercept; must not overlap `out` */

    /* gbt_predict_row runs on the calling thread, and needs none of these. */
    int nthread; /* 0 for gbt_default_threads; a small batch stays on the calling thread */
    const gbt_jobs *jobs;
    const gbt_allocator *allocator; /* for scratch memory */
    gbt_predictor *predictor;       /* one made from the same model, or null for the CPU */

    int training; /* for gbt_booster_predict: apply the coming round's dropout */
} gbt_predict_options;

/* Returns how many floats a prediction of `rows` rows writes. A row has one per output, but a
 * single value under multi:softmax, and one per tree for leaves. Returns 0 for options that the
 * model would refuse, and SIZE_MAX if the count overflows. */
GBT_API size_t gbt_predict_out_count(const gbt_model *model, size_t rows,
                                     const gbt_predict_options *options);

#ifndef GBT_VIEW_ONLY
/* Writes the results row after row to `out`, which has room for `out_count` floats. A matrix of
 * the wrong width or too little room is GBT_ERROR_ARGUMENT, and leaves `out` as it was. */
GBT_API gbt_status gbt_predict(const gbt_model *model, gbt_matrix x,
                               const gbt_predict_options *options, float *out, size_t out_count,
                               gbt_error *error);
#endif

/* The same for one row of `columns` floats, without any allocation, lock, thread or system call. */
GBT_API gbt_status gbt_predict_row(const gbt_model *model, const float *row, size_t columns,
                                   const gbt_predict_options *options, float *out, size_t out_count,
                                   gbt_error *error);

#ifndef GBT_VIEW_ONLY
/* The same for a row of doubles. A model of LightGBM compares them as they are, and any other
 * rounds them to floats. It is slower than gbt_predict_row. */
GBT_API gbt_status gbt_predict_row_f64(const gbt_model *model, const double *row, size_t columns,
                                       const gbt_predict_options *options, float *out,
                                       size_t out_count, gbt_error *error);

/* Like gbt_predict_out_count and gbt_predict, for SHAP values. A view, or a model whose trees have
 * no covers, is GBT_ERROR_UNSUPPORTED. */
GBT_API size_t gbt_shap_out_count(const gbt_model *model, size_t rows,
                                  const gbt_predict_options *options);
GBT_API gbt_status gbt_shap(const gbt_model *model, gbt_matrix x,
                            const gbt_predict_options *options, float *out, size_t out_count,
                            gbt_error *error);

/* Copies the model to the device; the model must outlive the predictor. Predictions with it have
 * the same bits as on the CPU. A matrix goes to the device in chunks, so it can have any size. If
 * the matrix is already in that device's memory, `out` and any base margins must be there too. An
 * absent GPU is GBT_ERROR_DEVICE, and a build without GBT_USE_HIP is GBT_ERROR_UNSUPPORTED. */
GBT_API gbt_predictor *gbt_predictor_create(const gbt_model *model, gbt_device device,
                                            const gbt_allocator *allocator, gbt_error *error);
GBT_API void gbt_predictor_free(gbt_predictor *predictor);
#endif
