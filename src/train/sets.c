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
    gbti_append_message(error, message);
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
        GBTI_TRY(gbti_require_values(data, "scoring", error));
        GBTI_TRY(gbti_check_data_suits(trainer->model, data, error));
        GBTI_TRY(gbti_check_values(trainer, &data->set.x, false, error));
    }
    for (size_t i = 0; i < trainer->metric_count; i++) {
        GBTI_TRY(gbti_check_metric(&trainer->metrics[i], &trainer->model->task, &data->set.truth,
                                   error));
    }
    return GBT_OK;
}

/* An empty share of a set with queries has no query, where a set without them has one. */
static gbt_status gbti_describe_set(gbt_trainer *trainer, const gbt_data *data, bool has_queries,
                                    gbti_set *set, gbt_error *error) {
    static const uint32_t no_queries[] = {0};
    *set = data->set;
    if (has_queries && !set->truth.query_starts) {
        set->truth.query_starts = no_queries;
    }
    return gbti_order_labels(&trainer->job.host, &trainer->model->task, trainer->metrics,
                             trainer->metric_count, &set->truth, error);
}

/* Fills `set`, unless the data is the training data. */
static gbt_status gbti_take_valid_data(gbt_trainer *trainer, const gbt_data *data, gbti_set *set,
                                       gbt_error *error) {
    bool has_queries = false;
    GBTI_TRY(gbti_check_valid_data(trainer, data, error));
    if (data == trainer->train) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_agree_on_data(&trainer->job.host, data, &has_queries, error));
    return gbti_describe_set(trainer, data, has_queries, set, error);
}

/* The training data is set 0, also where it is scored: its margins are there already. */
static gbt_status gbti_list_sets(gbt_trainer *trainer, const gbt_trainer_options *options,
                                 gbt_error *error) {
    gbti_heap *heap = gbti_trainer_heap(trainer);
    gbti_set *sets = NULL;
    GBTI_TRY(gbti_check_readable(&trainer->train->set.x, trainer->params.device, error));
    GBTI_TRY(gbti_check_base_margin(&trainer->model->task, trainer->train, error));
    GBTI_TRY(GBTI_TAKE(heap, sets, options->valid_count + 1, error));
    GBTI_TRY(GBTI_TAKE(heap, trainer->set_data, options->valid_count + 1, error));
    GBTI_TRY(GBTI_TAKE(heap, trainer->scored_sets, options->valid_count, error));
    size_t count = 1;
    trainer->set_data[0] = trainer->train;
    GBTI_TRY(gbti_describe_set(trainer, trainer->train, trainer->has_queries, &sets[0], error));
    for (size_t i = 0; i < options->valid_count; i++) {
        gbt_valid_set valid = options->valid[i];
        GBTI_TRY(gbti_blame(gbti_take_valid_data(trainer, valid.data, &sets[count], error),
                            "validation set", valid.name, error));
        if (valid.data != trainer->train) {
            trainer->scored_sets[i] = count;
            trainer->set_data[count++] = valid.data;
        }
    }
    trainer->valid_count = options->valid_count;
    trainer->job.sets = sets;
    trainer->job.set_count = count;
    return GBT_OK;
}
