/* Failed allocations in matching and naming categories, and in folding intercepts. */
#include "../formats/small_model.h"
#include "sweep.h"
#include "training.h"

static void copy_and_note(const gbt_model *model, gbt_copy_options options) {
    options.allocator = faulty_allocator();
    gbt_error error;
    gbt_model *copy;
    do {
        copy = gbt_model_copy(model, &options, &error);
    } while (must_retry(&error));
    note_model(copy);
    gbt_model_free(copy);
}

static void load_and_name(const void *file) {
    const char *text = ((const model_text *)file)->text;
    gbt_error error;
    gbt_model *model;
    do {
        model = gbt_model_load_memory(text, strlen(text), faulty_allocator(), &error);
    } while (must_retry(&error));
    CHECK(gbt_model_attribute(model, "gbt.unknown_categories"));
    const char *const names[] = {"red", "green", "blue"};
    gbt_category_list list = {1, names, 3};
    copy_and_note(model, (gbt_copy_options){.category_lists = &list, .category_list_count = 1});
    gbt_model_free(model);
}

static void naming_survives_each_failed_allocation(void) {
    model_text old = as_json(edited(edited(small_text(), "'cats'", "'none'"), "3,4,0", "2,1,4"));
    sweep(FAULT_ALLOCATION, load_and_name, &old, "no names");
    model_text cut = edited(small_text(), "-61,-87,98,108,117,101", "103,114,101,101,110,-61");
    model_text shifted = as_json(edited(edited(cut, "0,3,5,9", "0,3,8,9"), "3,4,0", "3,1,3"));
    sweep(FAULT_ALLOCATION, load_and_name, &shifted, "shifted names");
    model_text lists = edited(lightgbm_text(), "[[10, 20, 30]]", "[[40, 30, 20, \"a\"]]");
    sweep(FAULT_ALLOCATION, load_and_name, &lists, "unmatched lists");
}

typedef struct earlier_run {
    const gbt_model *model;
    const gbt_data *data;
} earlier_run;

static void slice_and_continue(const void *context) {
    const earlier_run *run = context;
    copy_and_note(run->model, (gbt_copy_options){.first_round = 1});
    gbt_params params = params_from("objective=multi:softprob num_round=1");
    params.allocator = *faulty_allocator();
    gbt_trainer_options options = {.start = run->model};
    gbt_error error;
    gbt_trainer *trainer;
    do {
        trainer = gbt_trainer_create(&params, run->data, &options, &error);
    } while (must_retry(&error));
    gbt_model *model;
    do {
        model = gbt_trainer_model(trainer, &error);
    } while (must_retry(&error));
    note_model(model);
    gbt_model_free(model);
    gbt_trainer_free(trainer);
}

static void folding_survives_each_failed_allocation(void) {
    sample_table table = sample_table_make(60, 1);
    gbt_data *data = labelled(&table, table.classes);
    gbt_model *model = reloaded(trained("objective=multi:softprob num_round=2 max_depth=1", data));
    CHECK(gbt_model_attribute(model, "gbt.intercepts"));
    earlier_run run = {model, data};
    sweep(FAULT_ALLOCATION, slice_and_continue, &run, "a folded model");
    gbt_model_free(model);
    gbt_data_free(data);
    sample_table_free(table);
}

int main(void) {
    RUN(naming_survives_each_failed_allocation);
    RUN(folding_survives_each_failed_allocation);
    return test_status();
}
