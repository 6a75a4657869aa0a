/* Classifies a penguin on a Cortex-M4 with no operating system, heap or C library. The model is
 * used in place, in flash. examples/README.md has the commands. */
#define GBT_VIEW_ONLY
#define GBT_IMPLEMENTATION
#include "gbt.h"

#include "board.h"
#include "penguins_model.h" /* from gbt embed */

int main(void) {
    static gbt_model_storage storage;
    static gbt_error error;
    const gbt_model *model = gbt_model_view(model_bytes, sizeof model_bytes, &storage, &error);
    if (!model) {
        board_print(error.message);
        return 1;
    }

    /* Island, bill length and depth, flipper length, mass, sex and year. */
    const float penguin[] = {gbt_model_category_code(model, 0, "Biscoe"), 48.7f, 14.1f, 210, 4450,
                             gbt_model_category_code(model, 5, "female"), 2007};
    float probabilities[3];
    if (gbt_predict_row(model, penguin, 7, NULL, probabilities, 3, &error) != GBT_OK) {
        board_print(error.message);
        return 1;
    }
    size_t best = probabilities[1] > probabilities[0];
    board_print(gbt_model_class_name(model, probabilities[2] > probabilities[best] ? 2 : best));
    return 0;
}
