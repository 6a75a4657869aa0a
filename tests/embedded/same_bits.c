/* Checks that an embedded model predicts the bits that the whole library did on the host. */
#define GBT_VIEW_ONLY
#define GBT_IMPLEMENTATION
#include "gbt.h"

#include "board.h"

/* The test generates these: model_bytes, the rows, and the full library's predictions for them. */
#include "model.h"

static const float rows[] = {
#include "rows.inc"
};

static const float answers[] = {
#include "answers.inc"
};

int main(void) {
    static gbt_model_storage storage;
    static gbt_error error;
    const gbt_model *model = gbt_model_view(model_bytes, sizeof model_bytes, &storage, &error);
    size_t columns = gbt_model_feature_count(model);
    size_t width = gbt_predict_out_count(model, 1, NULL);
    size_t checked = 0;
    for (size_t first = 0; model && first < sizeof rows / sizeof *rows; first += columns) {
        float out[4];
        if (gbt_predict_row(model, rows + first, columns, NULL, out, 4, &error) != GBT_OK) {
            break;
        }
        for (size_t i = 0; i < width; i++) {
            if (gbti_float_bits(out[i]) != gbti_float_bits(answers[checked++])) {
                board_print("a prediction has other bits");
                return 1;
            }
        }
    }
    bool all = checked == sizeof answers / sizeof *answers;
    board_print(all ? "the same bits" : error.message);
    return !all;
}
