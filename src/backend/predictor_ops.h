/* The operations that prediction and SHAP need from a device. The conventions of backend/backend.h
 * hold here too, except that a session stays usable after a failure. */

/* A model's parts, in host memory. They stay valid and unchanged until `close`. The CPU is given
 * only `whole`. */
typedef struct gbti_served_model {
    const gbt_model *whole;
    gbti_objective_config objective;
    size_t features;
    const float *intercepts;
    const float *coefficients; /* null unless it is linear */

    gbti_forest forest;
    const uint32_t *used_features;        /* those that the forest tests, ascending */
    const gbti_node *narrow_nodes;        /* the nodes, testing positions in that list; or null */
    const gbti_packed_node *packed_nodes; /* one for each node */
    size_t keyed_features;                /* all that are used, or none */
} gbti_served_model;

/* One call, already checked. It has at least one row, and at least one result for each. */
typedef struct gbti_predict_call {
    size_t first_tree, end_tree;
    gbt_output output;
    gbt_shap_kind shap;
    bool narrowed; /* `x` has only the used features; never for SHAP */

    /* Whether the caller's matrix, and so `base_margin` and `out`, are in the device's memory. `x`
     * may still be a copy of that matrix on the host. */
    bool on_device;
    const float *base_margin; /* or null */
    float *out;
    size_t row_size;

    /* For SHAP: builds the plan for a range of the model's trees, on `heap`. */
    gbt_status (*plan_shap)(gbti_heap *heap, const gbt_model *model, size_t first_tree,
                            size_t end_tree, gbt_shap_kind kind, gbti_shap_plan *plan,
                            gbt_error *error);

    gbti_context ctx;
    gbt_matrix x; /* never CSC */

    gbti_scaling scaling;
    /* If `x` is on the device and the model converts its values: the rules, and each column's
     * settings. Both are in host memory, and are null otherwise. */
    const gbti_input_rules *input;
    const gbti_feature_input *input_features;
    size_t input_threshold_count;
} gbti_predict_call;

typedef struct gbti_predictor_ops {
    /* `heap` lasts as long as the session. After a failure there is nothing to close. */
    gbt_status (*open)(const gbti_served_model *model, int device_index, gbti_heap *heap,
                       void **session, gbt_error *error);
    void (*close)(void *session);

    gbt_status (*predict)(void *session, const gbti_predict_call *call, gbt_error *error);
    gbt_status (*explain)(void *session, const gbti_predict_call *call, gbt_error *error);
} gbti_predictor_ops;

/* Defined by gbt_hip.hip. */
GBTI_EXTERN const gbti_predictor_ops *gbti_hip_predictor_ops(void);
