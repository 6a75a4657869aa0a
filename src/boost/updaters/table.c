/* The table of updaters. */

static gbt_status gbti_count_new_trees(const gbt_booster *booster, size_t *count,
                                       gbt_error *error) {
    (void)error;
    *count = gbti_trees_per_round(booster);
    return GBT_OK;
}

static const gbti_updater *gbti_updater_of(gbti_updater_kind kind) {
    /* In the order of gbti_updater_kind. */
    static const gbti_updater updaters[] = {
        {gbti_bin_training_data, gbti_count_new_trees, gbti_step_hist},
        {gbti_bin_training_data, gbti_count_new_trees, gbti_step_approx},
        {gbti_open_exact, gbti_count_new_trees, gbti_step_exact},
        {gbti_open_refresh, gbti_count_source_trees, gbti_step_refresh},
        {gbti_open_linear, gbti_count_linear_outputs, gbti_step_linear},
    };
    return &updaters[kind];
}
