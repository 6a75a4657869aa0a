/* Files that need version 2 of the flat format predict what LightGBM and XGBoost did. */
#include "check.h"
#include "fixture.h"
#include "saved_model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api_conventions.h"

int main(void) {
    run_fixtures("tests/frozen/flat-2/answers.txt", predicts_as_its_maker);
    return test_status();
}
