/* The three steps of explaining rows: begin, add each tree, and finish. */

/* Zeroes a row's results and sets the bias. For a linear model that is the whole result: each
 * feature contributes its term, and none interact. `margins` and `coefficients` cover all outputs,
 * and `factor` scales the margins. */
GBTI_HOST_DEVICE void gbti_begin_explanation(const gbti_shap_rows *rows, size_t lane,
                                             gbt_shap_kind kind, const float *margins, float factor,
                                             size_t outputs, const float *coefficients) {
    size_t features = rows->features;
    size_t size = gbti_shap_output_size(kind, features);
    size_t stride = rows->out_stride;
    const float *row = rows->values + lane * rows->row_stride;
    for (size_t k = 0; k < outputs; k++) {
        float *out = rows->out + lane * rows->out_row_stride + k * size * stride;
        for (size_t index = 0; index < size; index++) {
            out[index * stride] = 0;
        }
        float bias = gbti_mulf(margins[k], factor);
        if (coefficients) {
            gbti_linear_weights weights = {coefficients + k, features, outputs};
            bias += gbti_linear_bias(weights);
            for (size_t f = 0; f < features; f++) {
                out[gbti_contribution_index(kind, features, f) * stride] =
                    gbti_linear_term(weights, f, row[f * rows->feature_stride]);
            }
        }
        out[(size - 1) * stride] = bias;
    }
}

/* Each split on a row's path contributes the change in the node's mean. */
GBTI_HOST_DEVICE void gbti_add_approximate_shap(const gbti_shap_pass *pass,
                                                const gbti_node *nodes) {
    const gbti_shap_rows *rows = &pass->rows;
    for (size_t lane = 0; lane < gbti_min(GBTI_SHAP_LANES, rows->count); lane++) {
        const float *row = rows->values + lane * rows->row_stride;
        float *out = rows->out + lane * rows->out_row_stride;
        for (size_t id = 0; nodes[id].left;) {
            size_t feature = gbti_node_feature(&nodes[id]);
            float value = row[feature * rows->feature_stride];
            size_t child = nodes[id].left + gbti_goes_right(&nodes[id], pass->sets, value);
            out[feature * rows->out_stride] +=
                pass->means[child * pass->mean_stride] - pass->means[id * pass->mean_stride];
            id = child;
        }
    }
}

GBTI_HOST_DEVICE void gbti_explain_tree(const gbti_shap_plan *plan, const gbti_shap_tree *tree,
                                        const gbti_forest *forest, gbt_shap_kind kind,
                                        const gbti_shap_rows *rows) {
    gbti_shap_pass pass = {*rows,
                           kind,
                           forest->sets,
                           plan->splits + tree->first_split,
                           plan->points + tree->first_point,
                           tree->points,
                           NULL,
                           tree->tree.leaf_size};
    size_t output_stride = gbti_shap_output_size(kind, rows->features) * rows->out_stride;
    for (size_t k = 0; k < tree->tree.leaf_size; k++) {
        pass.rows.out = rows->out + (tree->tree.output + k) * output_stride;
        pass.means = plan->means + tree->first_mean + k;
        float bias[GBTI_SHAP_LANES];
        gbti_fill_lanes(bias, pass.means[0]);
        gbti_add_to_shap_output(
            &pass.rows, gbti_contribution_index(kind, rows->features, rows->features), bias);
        if (kind == GBT_SHAP_APPROXIMATE) {
            gbti_add_approximate_shap(&pass, forest->nodes + tree->tree.first_node);
        } else if (tree->split_count > 0) {
            gbti_add_exact_shap(&pass, tree->split_count, plan->weights + tree->first_weight);
        }
    }
}

/* The trees leave a pair's interaction divided unevenly between its two entries, and each feature's
 * whole contribution on the diagonal. */
GBTI_HOST_DEVICE void gbti_symmetrise_interactions(float *matrix, size_t width, size_t stride) {
    for (size_t i = 0; i < width; i++) {
        for (size_t j = 0; j < i; j++) {
            float *below = matrix + (i * width + j) * stride;
            float *above = matrix + (j * width + i) * stride;
            float half = gbti_mulf(*below + *above, 0.5f);
            *below = *above = half;
            matrix[(i * width + i) * stride] -= half;
            matrix[(j * width + j) * stride] -= half;
        }
    }
}

GBTI_HOST_DEVICE void gbti_finish_explanation(const gbti_shap_rows *rows, size_t lane,
                                              gbt_shap_kind kind, float factor, size_t outputs) {
    size_t size = gbti_shap_output_size(kind, rows->features);
    size_t output_stride = size * rows->out_stride;
    for (size_t k = 0; kind == GBT_SHAP_INTERACTIONS && k < outputs; k++) {
        gbti_symmetrise_interactions(rows->out + lane * rows->out_row_stride + k * output_stride,
                                     rows->features + 1, rows->out_stride);
    }
    for (size_t index = 0; factor != 1 && index < outputs * size; index++) {
        rows->out[lane * rows->out_row_stride + index * rows->out_stride] *= factor;
    }
}
