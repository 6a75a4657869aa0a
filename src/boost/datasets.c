/* Taking the validation sets in, and listing all sets for the back end. */

static gbt_status gbti_check_metrics(const gbt_trainer *trainer, const gbti_meta_info *info,
                                     gbt_error *error) {
    for (size_t i = 0; i < trainer->metric_count; i++) {
        GBTI_TRY(gbti_check_metric(&trainer->metrics[i], &trainer->model->objective, info, error));
    }
    return GBT_OK;
}

/* An empty share of a set with queries has no query, where a set without them has one. */
static gbt_status gbti_order_set(gbt_trainer *trainer, bool has_queries, gbti_dataset *set,
                                 gbt_error *error) {
    static const uint32_t no_queries[] = {0};
    if (has_queries && !set->info.query_starts) {
        set->info.query_starts = no_queries;
    }
    return gbti_order_labels(&trainer->job.ctx, &trainer->model->objective, trainer->metrics,
                             trainer->metric_count, &set->info, error);
}

/* Fills `set`, unless the data is the training data. */
static gbt_status gbti_take_valid_data(gbt_trainer *trainer, const gbt_data *data,
                                       gbti_dataset *set, gbt_error *error) {
    const gbti_objective_config *config = &trainer->model->objective;
    if (data == trainer->train) {
        return gbti_check_metrics(trainer, &trainer->info, error);
    }
    *set = data->set;
    GBTI_TRY(gbti_check_data_suits(trainer->model, data, error));
    GBTI_TRY(gbti_read_signed_labels(&trainer->job.ctx, config, &set->info, error));
    GBTI_TRY(gbti_check_labels(config, &set->info, error));
    GBTI_TRY(set->bins ? GBT_OK : gbti_check_values(trainer, &set->x, false, error));
    GBTI_TRY(gbti_check_metrics(trainer, &set->info, error));
    bool has_queries = false;
    GBTI_TRY(gbti_agree_on_data(&trainer->job.ctx, data, &has_queries, error));
    return gbti_order_set(trainer, has_queries, set, error);
}

/* The training data is set 0, also where it is scored: its margins are there already. */
static gbt_status gbti_list_sets(gbt_trainer *trainer, const gbt_trainer_options *options,
                                 gbt_error *error) {
    gbti_heap *heap = gbti_trainer_heap(trainer);
    gbti_dataset *sets = NULL;
    GBTI_TRY(gbti_check_readable(&trainer->train->set.x, trainer->params.device, error));
    GBTI_TRY(gbti_check_base_margin(&trainer->model->objective, trainer->train, error));
    GBTI_TRY(GBTI_CALLOC(heap, sets, options->valid_count + 1, error));
    GBTI_TRY(GBTI_CALLOC(heap, trainer->scored_sets, options->valid_count, error));
    size_t count = 1;
    sets[0] = trainer->train->set;
    sets[0].info = trainer->info;
    GBTI_TRY(gbti_order_set(trainer, trainer->has_queries, &sets[0], error));
    for (size_t i = 0; i < options->valid_count; i++) {
        gbt_valid_set valid = options->valid[i];
        GBTI_TRY(gbti_prefix_error(gbti_take_valid_data(trainer, valid.data, &sets[count], error),
                                   "validation set", valid.name, error));
        trainer->scored_sets[i].data = valid.data;
        if (valid.data == trainer->train) {
            trainer->scores_training_set = true;
        } else {
            trainer->scored_sets[i].number = count++;
        }
    }
    trainer->valid_count = options->valid_count;
    trainer->job.sets = sets;
    trainer->job.set_count = count;
    GBTI_TRY(gbti_follow_conventions(trainer, sets, count, error));
    for (size_t i = 0; i < options->valid_count; i++) {
        gbt_valid_set valid = options->valid[i];
        if (valid.data != trainer->train) {
            GBTI_TRY(
                gbti_prefix_error(gbti_check_bins_suit_model(trainer->model, valid.data, error),
                                  "validation set", valid.name, error));
        }
    }
    return GBT_OK;
}
