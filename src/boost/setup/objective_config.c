/* The objective's outputs and the metrics, from the parameters and the training data. */

#define GBTI_MAX_CLASSES 65535

/* Labels that cannot be classes are left for gbti_check_labels to report. */
static uint32_t gbti_count_classes(const gbt_data *data) {
    const gbti_meta_info *info = &data->set.info;
    if (data->schema.class_count > 0) {
        return (uint32_t)data->schema.class_count;
    }
    float largest = 1;
    for (size_t row = 0; row < info->rows; row++) {
        float label = info->labels[row];
        largest = label > largest && label < GBTI_MAX_CLASSES ? label : largest;
    }
    return (uint32_t)largest + 1;
}

/* What the parameters leave to the data or to an earlier model. */
typedef struct gbti_output_shape {
    size_t label_columns;
    size_t classes;
    const gbt_model *earlier; /* for its alphas; or null */
} gbti_output_shape;

static gbt_status gbti_count_outputs(const gbt_params *params, gbti_output_shape shape,
                                     gbti_objective_config *config, gbt_error *error) {
    config->outputs = config->label_columns;
    if (gbti_has_output_per_label(config->kind)) {
        return GBT_OK;
    }
    if (config->label_columns > 1) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "%s takes one label column, not %u",
                         params->objective, config->label_columns);
    }
    if (gbti_has_output_per_alpha(config->kind)) {
        return gbti_read_alpha_list(params, shape.earlier, config, error);
    }
    if (!gbti_objective_of(config->kind)->multiclass) {
        return GBT_OK;
    }
    config->num_class =
        params->num_class > 0 ? (uint32_t)params->num_class : (uint32_t)shape.classes;
    config->outputs = config->num_class;
    if (config->num_class < 2) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "%s needs at least 2 classes, not 1",
                         params->objective);
    }
    return GBT_OK;
}

/* The shape that the first training data gives a new model. A rank's share may lack a class. */
static gbt_status gbti_shape_of_data(const gbti_context *ctx, const gbt_params *params,
                                     const gbt_data *data, gbti_output_shape *shape,
                                     gbt_error *error) {
    shape->label_columns = data->set.info.label_columns;
    shape->classes = 0;
    shape->earlier = NULL;
    if (params->num_class > 0 ||
        !gbti_objective_of(gbti_find_objective(params->objective))->multiclass) {
        return GBT_OK;
    }
    shape->classes = gbti_count_classes(data);
    return gbti_allreduce_max(ctx->comm, ctx->heap, &shape->classes, error);
}

/* XGBoost's configuration counts each quantile or expectile as a target. */
static gbt_status gbti_check_num_target(const gbt_params *params,
                                        const gbti_objective_config *config, gbt_error *error) {
    uint32_t given = (uint32_t)params->num_target;
    bool counts_alphas = gbti_has_output_per_alpha(config->kind) && given == config->outputs;
    if (given > 0 && given != config->label_columns && !counts_alphas) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "num_target is %u, but the data has %u labels per row", given,
                         config->label_columns);
    }
    return GBT_OK;
}

/* Class names must go with the model's outputs, or predictions would be shown under wrong ones. */
static gbt_status gbti_check_class_names(const gbti_objective_config *config,
                                         const gbti_schema *schema, gbt_error *error) {
    size_t classes = config->num_class > 0 ? config->num_class : 2;
    if (schema->class_count > 0 && schema->class_count != classes) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "the labels name %zu classes, but objective %s has %zu%s",
                         schema->class_count, gbti_objective_of(config->kind)->name, classes,
                         config->num_class > 0 ? " with this num_class" : "; try multi:softprob");
    }
    return GBT_OK;
}

static gbt_status gbti_configure_objective(gbti_booster_config *config, gbti_output_shape shape,
                                           gbt_error *error) {
    const gbt_params *params = &config->params;
    gbti_objective_config *objective = &config->objective;
    memset(objective, 0, sizeof *objective);
    objective->kind = gbti_find_objective(params->objective);
    objective->label_columns = (uint32_t)shape.label_columns;
    gbti_copy_settings(params, config->chosen, objective);
    GBTI_TRY(gbti_count_outputs(params, shape, objective, error));
    if (objective->outputs > GBTI_MAX_OUTPUTS) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the labels ask for %u outputs; a model has at most %u",
                         objective->outputs, GBTI_MAX_OUTPUTS);
    }
    return gbti_check_num_target(params, objective, error);
}

/* Points `*scores` at one for each output, on `heap`, if the parameters give any. */
static gbt_status gbti_read_base_scores(const gbti_booster_config *config, gbti_heap *heap,
                                        float **scores, gbt_error *error) {
    const gbt_list *list = &config->params.base_score;
    uint32_t outputs = config->objective.outputs;
    size_t count = gbti_list_length(list);
    if (count == 0) {
        return GBT_OK;
    }
    if (count != 1 && count != outputs) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "base_score has %zu values; it takes one, or one for each of %u outputs",
                         count, outputs);
    }
    GBTI_TRY(GBTI_CALLOC(heap, *scores, outputs, error));
    GBTI_TRY(gbti_list_to_floats(list, "base_score", *scores, error));
    for (size_t i = count; i < outputs; i++) {
        (*scores)[i] = **scores;
    }
    return GBT_OK;
}

static gbt_status gbti_configure_metrics(gbti_booster_config *config, gbt_error *error) {
    const gbt_params *params = &config->params;
    size_t count = gbti_list_length(&params->eval_metric);
    GBTI_TRY(GBTI_CALLOC(&config->heap, config->metrics, count + 1, error));
    gbti_list_reader reader = gbti_read_list(&params->eval_metric);
    gbti_list_item item;
    for (size_t i = 0; gbti_next_item(&reader, &item); i++) {
        char name[GBTI_MAX_QUOTED_LENGTH];
        gbti_format(name, sizeof name, "%.*s", (int)item.length, item.text);
        GBTI_TRY(gbti_metric_parse(name, &config->objective, &config->metrics[i], error));
    }
    if (count == 0 && !params->disable_default_eval_metric) {
        GBTI_TRY(gbti_default_metric(&config->objective, config->metrics, error));
        count = 1;
    }
    config->metric_count = count;
    return gbti_check_settings_are_used(params, &config->objective, config->metrics, count, error);
}
