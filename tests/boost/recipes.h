/* The tables of the booster's tests, and one recipe for each way to train a round. */
#ifndef TESTS_BOOST_RECIPES_H
#define TESTS_BOOST_RECIPES_H

#include "boosting.h"

#include <stdio.h>

enum {
    ROWS = 300,
    MAX_MARGINS = ROWS * SAMPLE_CLASSES
};

typedef enum label_kind {
    TARGETS,
    FLAGS,
    CLASSES,
    QUERY_GRADES
} label_kind;

typedef struct recipe {
    const char *settings;
    label_kind labels;
    bool needs_numbers; /* it cannot split on categories */
} recipe;

static const recipe recipes[] = {
    {"max_depth=4", TARGETS, false},
    {"objective=binary:logistic subsample=0.7 colsample_bytree=0.8 num_parallel_tree=2", FLAGS,
     false},
    {"objective=multi:softprob grow_policy=lossguide max_leaves=6", CLASSES, false},
    {"objective=multi:softmax multi_strategy=multi_output_tree max_depth=3", CLASSES, false},
    {"rate_drop=0.5 one_drop=1 max_depth=3", TARGETS, false},
    {"objective=reg:absoluteerror max_depth=3", TARGETS, false},
    {"objective=rank:ndcg lambdarank_unbiased=1 max_depth=3", QUERY_GRADES, false},
    {"objective=binary:logistic tree_method=approx max_depth=3", FLAGS, false},
    {"objective=multi:softprob tree_method=exact max_depth=3", CLASSES, true},
    {"objective=multi:softprob booster=gblinear", CLASSES, true},
};

/* Three tables of one law, as the current recipe labels them. */
static sample_table tables[3];
static const recipe *current_recipe;
static gbt_data *train, *fresh, *valid;

static inline gbt_data *data_for(const recipe *how, const sample_table *table) {
    const float *labels[] = {table->targets, table->flags, table->classes, table->classes};
    gbt_data_options options = {.features = how->needs_numbers ? NULL : sample_features()};
    options.query_ids = how->labels == QUERY_GRADES ? table->query_ids : NULL;
    return gbt_data_create(sample_matrix(table), labels[how->labels], &options, NULL);
}

/* The recipe's settings and then `more`, good until the next call. */
static inline const char *settings_with(const char *more) {
    static char settings[512];
    snprintf(settings, sizeof settings, "%s %s", current_recipe->settings, more);
    return settings;
}

static inline void run_on_recipe(const recipe *how, void (*test)(void), const char *name) {
    gbt_data **sets[] = {&train, &fresh, &valid};
    current_recipe = how;
    for (size_t i = 0; i < 3; i++) {
        tables[i] = sample_table_make(ROWS, i + 1);
        *sets[i] = data_for(how, &tables[i]);
    }
    run_test(test, name);
    for (size_t i = 0; i < 3; i++) {
        gbt_data_free(*sets[i]);
        sample_table_free(tables[i]);
    }
}

static inline void run_on_each_recipe(void (*test)(void), const char *name) {
    for (size_t i = 0; i < sizeof recipes / sizeof *recipes; i++) {
        char title[256];
        snprintf(title, sizeof title, "%s, with %s", name, recipes[i].settings);
        run_on_recipe(&recipes[i], test, title);
    }
}

#define RUN_ON_EACH_RECIPE(test) run_on_each_recipe((test), #test)
#define RUN_ON(recipe, test) run_on_recipe((recipe), (test), #test)
#define RUN_ON_REGRESSION(test) run_on_recipe(&recipes[0], (test), #test)

#endif
