/* The task and the starting point of a model, from the parameters and the training data. */

#define GBTI_MOST_CLASSES 65535

/* Labels that cannot be classes are left for gbti_check_labels to name. */
static uint32_t gbti_count_classes(const gbt_data *data) {
    const gbti_meta_info *info = &data->set.info;
    if (data->schema.class_count > 0) {
        return (uint32_t)data->schema.class_count;
    }
    float largest = 1;
    for (size_t row = 0; row < info->rows; row++) {
        float label = info->labels[row];
        largest = label > largest && label < GBTI_MOST_CLASSES ? label : largest;
    }
    return (uint32_t)largest + 1;
}

static gbt_status gbti_count_outputs(const gbt_trainer *trainer, gbti_objective_config *config,
                                     gbt_error *error) {
    const gbti_context *ctx = &trainer->job.ctx;
    const gbt_params *params = &trainer->params;
    const gbt_data *data = trainer->train;
    config->outputs = config->label_columns;
    if (gbti_has_output_per_label(config->kind)) {
        return GBT_OK;
    }
    if (config->label_columns > 1) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "%s takes one label column, not %u",
                         params->objective, config->label_columns);
    }
    if (gbti_has_output_per_alpha(config->kind)) {
        return gbti_read_alpha_list(params, trainer->start, config, error);
    }
    if (!gbti_objective_of(config->kind)->multiclass) {
        return GBT_OK;
    }
    size_t classes = params->num_class > 0 ? (size_t)params->num_class : gbti_count_classes(data);
    GBTI_TRY(gbti_allreduce_max(ctx->comm, ctx->heap, &classes, error));
    config->num_class = (uint32_t)classes;
    config->outputs = config->num_class;
    if (config->num_class < 2) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "%s needs at least 2 classes, not 1",
                         params->objective);
    }
    return GBT_OK;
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

/* Gives the model its task, and the size of its forests. */
static gbt_status gbti_make_task(gbt_trainer *trainer, gbt_error *error) {
    const gbt_params *params = &trainer->params;
    const gbt_data *data = trainer->train;
    gbti_objective_config *config = &trainer->model->objective;
    trainer->model->parallel_trees = (uint32_t)params->num_parallel_tree;
    memset(config, 0, sizeof *config);
    config->kind = gbti_find_objective(params->objective);
    config->label_columns = (uint32_t)data->set.info.label_columns;
    gbti_copy_settings(trainer, config);
    GBTI_TRY(gbti_count_outputs(trainer, config, error));
    if (config->outputs > GBTI_MOST_OUTPUTS) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the labels ask for %u outputs; a model has at most %u", config->outputs,
                         GBTI_MOST_OUTPUTS);
    }
    GBTI_TRY(gbti_check_num_target(params, config, error));
    GBTI_TRY(gbti_check_class_names(config, &data->schema, error));
    trainer->info = data->set.info;
    GBTI_TRY(gbti_read_signed_labels(&trainer->job.ctx, config, &trainer->info, error));
    return gbti_check_labels(config, &trainer->info, error);
}

/* Points `*scores` at one for each output, if the parameters give any. */
static gbt_status gbti_read_base_scores(gbt_trainer *trainer, float **scores, gbt_error *error) {
    const gbt_list *list = &trainer->params.base_score;
    uint32_t outputs = trainer->model->objective.outputs;
    size_t count = gbti_list_length(list);
    if (count == 0) {
        return GBT_OK;
    }
    if (count != 1 && count != outputs) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "base_score has %zu values; it takes one, or one for each of %u outputs",
                         count, outputs);
    }
    GBTI_TRY(GBTI_CALLOC(gbti_trainer_heap(trainer), *scores, outputs, error));
    GBTI_TRY(gbti_list_to_floats(list, "base_score", *scores, error));
    for (size_t i = count; i < outputs; i++) {
        (*scores)[i] = **scores;
    }
    return GBT_OK;
}

static gbt_status gbti_choose_base_scores(gbt_trainer *trainer, gbt_error *error) {
    gbt_model *model = trainer->model;
    GBTI_TRY(gbti_read_base_scores(trainer, &model->base_scores, error));
    if (model->base_scores) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_CALLOC(&model->heap, model->base_scores, model->objective.outputs, error));
    if (trainer->params.custom_objective || !trainer->params.boost_from_average) {
        for (uint32_t i = 0; i < model->objective.outputs; i++) {
            model->base_scores[i] = 0.5f;
        }
        return GBT_OK;
    }
    GBTI_TRY(gbti_estimate_base_scores(&trainer->job.ctx, &model->objective, &trainer->info,
                                       model->base_scores, error));
    /* Base margins replace the estimate, and every version of XGBoost reads a single one. */
    for (uint32_t i = 1; trainer->train->set.base_margin && i < model->objective.outputs; i++) {
        model->base_scores[i] = model->base_scores[0];
    }
    return GBT_OK;
}

/* XGBoost adds a linear model's first intercept to every output, so we store no other. */
static gbt_status gbti_begin_linear_model(gbt_model *model, gbt_error *error) {
    for (uint32_t i = 1; i < model->objective.outputs; i++) {
        model->base_scores[i] = model->base_scores[0];
    }
    size_t count = gbti_product(model->schema.feature_count + 1, model->objective.outputs);
    return GBTI_CALLOC(&model->heap, model->coefficients, count, error);
}

static gbt_status gbti_begin_model(gbt_trainer *trainer, gbt_error *error) {
    gbt_model *model = trainer->model;
    model->schema = trainer->train->schema;
    GBTI_TRY(gbti_make_task(trainer, error));
    GBTI_TRY(gbti_choose_base_scores(trainer, error));
    return gbti_is_linear(&trainer->params) ? gbti_begin_linear_model(model, error) : GBT_OK;
}
