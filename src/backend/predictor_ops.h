/* The seam's other half: all that prediction and explanation ask of a device. The terms of
 * backend/backend.h hold here too, except that a session stays usable after a failure. */

/* A model's parts, in host memory. They stay valid and unchanged until `close`. The CPU is given
 * only `whole`. */
typedef struct gbti_served_model {
    const gbt_model *whole;
    gbti_objective_config objective;
    size_t features;
    const float *intercepts;
    const float *coefficients; /* null unless it is linear */

    gbti_forest forest;
    const uint32_t *used_features; /* those that the forest tests, by rank */
    const gbti_node *narrow_nodes; /* the nodes with ranks for features; or null */
    const gbti_packed_node *hops;  /* beside the nodes */
    size_t keyed_features;         /* all that are used, or none */
} gbti_served_model;

/* One call, already checked. It has rows, and each has results. */
typedef struct gbti_predict_call {
    size_t first_tree, end_tree;
    gbt_output output;
    gbt_shap_kind shap;
    bool narrowed; /* the columns of `x` are ranks; never when explaining */

    /* Both are in the same memory as the caller's matrix, of which `x` may be the host's copy. */
    bool on_device;
    const float *base_margin; /* or null */
    float *out;
    size_t row_size;

    /* When explaining: makes a plan of some of the model's trees, on `heap`. */
    gbt_status (*plan_shap)(gbti_heap *heap, const gbt_model *model, size_t first_tree,
                            size_t end_tree, gbt_shap_kind kind, gbti_shap_plan *plan,
                            gbt_error *error);

    gbti_context ctx;
    gbt_matrix x; /* never CSC */

    gbti_scaling scaling;
    /* If `x` is on the device and the model converts its values: how, and what for each column.
     * Both are in the host's memory, and null otherwise. */
    const gbti_input_rules *input;
    const gbti_feature_input *input_features;
    size_t input_threshold_count;
} gbti_predict_call;

typedef struct gbti_predictor_ops {
    /* `heap` lasts as long as the session. If it fails it leaves nothing to close. */
    gbt_status (*open)(const gbti_served_model *model, int device_index, gbti_heap *heap,
                       void **session, gbt_error *error);
    void (*close)(void *session);

    gbt_status (*predict)(void *session, const gbti_predict_call *call, gbt_error *error);
    gbt_status (*explain)(void *session, const gbti_predict_call *call, gbt_error *error);
} gbti_predictor_ops;

/* Defined by gbt_hip.hip. */
GBTI_EXTERN const gbti_predictor_ops *gbti_hip_predictor_ops(void);
