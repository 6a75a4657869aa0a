/* A program written against the whole public API of a release. See README.md before editing. */
#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api_sample.h"

#include "api_booster.h"
#include "api_core.h"
#include "api_data.h"
#include "api_params.h"
#include "api_training.h"

#include "api_models.h"
#include "api_output.h"
#include "api_tables.h"

#include "api_readers.h"

int main(void) {
    run_core_tests();
    run_data_tests();
    run_params_tests();
    run_training_tests();
    run_booster_tests();
    run_model_tests();
    run_output_tests();
    run_table_tests();
    run_reader_tests();
    return test_status();
}
