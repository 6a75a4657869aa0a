/* Faults in each of a booster's calls. */
#include "boosting.h"
#include "swept_training.h"

#include <stdio.h>
#include <string.h>

enum {
    ROWS = 40
};

typedef struct recipe {
    const char *first, *second;
    bool has_categories, is_continued, is_binned, has_ranks;
} recipe;

static const recipe recipes[] = {
    {"max_bin=4", "max_bin=8 eta=0.1", .has_categories = true, .is_continued = true},
    {"max_bin=4 one_drop=1", "max_bin=4 rate_drop=0.5", .has_categories = true, .is_binned = true},
    {"tree_method=approx max_bin=4", "tree_method=exact", .has_categories = false},
    {"max_bin=4 eval_metric=mae", "max_bin=5 subsample=0.5", .has_ranks = true},
    {"booster=gblinear", "booster=gblinear updater=coord_descent", .has_ranks = true},
};

static sample_table table;

static gbt_params params_of(const recipe *how, const char *own_settings) {
    char settings[256];
    snprintf(settings, sizeof settings, "nthread=1 %s %s",
             strstr(own_settings, "gblinear") ? "" : "max_depth=2 min_child_weight=0",
             own_settings);
    gbt_params params = params_from(settings);
    if (how->has_ranks) {
        params.collective = faulty_collective();
    }
    return params;
}

static gbt_data *data_of(const recipe *how, const gbt_params *params) {
    gbt_data_options options = {.features = how->has_categories ? sample_features() : NULL};
    gbt_data *data = gbt_data_create(sample_matrix(&table), table.targets, &options, NULL);
    CHECK(!how->is_binned || gbt_data_bin(data, params, NULL) == GBT_OK);
    return data;
}

static void sweep_recipe(fault_kind kind, const recipe *how) {
    booster_script script = {.first = params_of(how, how->first),
                             .second = params_of(how, how->second),
                             .fresh_margin_count = ROWS};
    gbt_data *sets[3];
    for (size_t i = 0; i < 3; i++) {
        sets[i] = data_of(how, &script.first);
    }
    gbt_model *start = how->is_continued ? trained("num_round=1 max_depth=1", sets[0]) : NULL;
    script.train = sets[0];
    script.fresh = sets[1];
    script.valid = sets[2];
    script.start = start;
    script.pauses = how->has_categories;
    sweep(kind, boost_through_faults, &script, how->first);
    gbt_model_free(start);
    for (size_t i = 0; i < 3; i++) {
        gbt_data_free(sets[i]);
    }
}

static void a_booster_recovers_from_each_failed_allocation(void) {
    for (size_t i = 0; i < sizeof recipes / sizeof *recipes; i++) {
        sweep_recipe(FAULT_ALLOCATION, &recipes[i]);
    }
}

static void a_booster_keeps_its_rounds_after_each_failed_exchange(void) {
    for (size_t i = 0; i < sizeof recipes / sizeof *recipes; i++) {
        if (recipes[i].has_ranks) {
            sweep_recipe(FAULT_EXCHANGE, &recipes[i]);
        }
    }
}

int main(void) {
    table = sample_table_make(ROWS, 1);
    RUN(a_booster_recovers_from_each_failed_allocation);
    RUN(a_booster_keeps_its_rounds_after_each_failed_exchange);
    sample_table_free(table);
    return test_status();
}
