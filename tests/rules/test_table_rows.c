/* The mistakes that are easy to make when adding an objective or a metric. */
#include "check.h"
#include "gbt_device.h"

#include <string.h>

static bool is_metric_name(const char *name) {
    for (int kind = 0; kind < GBTI_METRIC_COUNT; kind++) {
        if (strcmp(gbti_metric_row_of(kind)->name, name) == 0) {
            return true;
        }
    }
    return false;
}

static void every_objective_has_its_own_row(void) {
    for (int kind = 0; kind < GBTI_MODEL_OBJECTIVE_COUNT; kind++) {
        const gbti_objective *row = gbti_objective_of(kind);
        CHECK(row->name[0] != '\0' && row->name[sizeof row->name - 1] == '\0');
        CHECK(row->default_metric[sizeof row->default_metric - 1] == '\0');
        CHECK(gbti_find_objective_among(row->name, GBTI_MODEL_OBJECTIVE_COUNT) == kind);
        CHECK(is_metric_name(row->default_metric));
    }
    CHECK_TEXT(gbti_objective_of(GBTI_RANK_PAIRWISE)->name, "rank:pairwise");
    CHECK_TEXT(gbti_objective_of(GBTI_LIGHTGBM_SQUARE)->name, "lightgbm:sqrt");
}

/* An objective without a case in gbti_derivatives would silently get squared error's. */
static void every_objective_has_its_own_derivatives(void) {
    for (int kind = 0; kind < GBTI_OBJECTIVE_COUNT; kind++) {
        if (gbti_objective_of(kind)->shape != GBTI_BY_ROW || !gbti_has_output_per_label(kind)) {
            continue;
        }
        gbti_objective_config config = {
            .kind = kind, .huber_slope = 1, .tweedie_variance_power = 1.5f};
        gbti_gradient_pair above = gbti_derivatives(&config, 9, 1);
        gbti_gradient_pair below = gbti_derivatives(&config, -7, 1);
        bool is_squared_error = above.g == 8 && above.h == 1 && below.g == -8 && below.h == 1;
        CHECK(is_squared_error == (kind == GBTI_SQUARED_ERROR));
    }
}

static void every_metric_has_a_row(void) {
    for (int kind = 0; kind < GBTI_METRIC_COUNT; kind++) {
        const gbti_metric_row *row = gbti_metric_row_of(kind);
        CHECK(row->name[0] != '\0' && row->name[sizeof row->name - 1] == '\0');
    }
    CHECK_TEXT(gbti_metric_row_of(GBTI_PRECISION)->name, "pre");
}

int main(void) {
    RUN(every_objective_has_its_own_row);
    RUN(every_objective_has_its_own_derivatives);
    RUN(every_metric_has_a_row);
    return test_status();
}
