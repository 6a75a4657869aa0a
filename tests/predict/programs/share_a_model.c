/* Threads predict row by row from one model, and must all get what a batch gets. */
#define GBT_IMPLEMENTATION
#define GBT_PREDICT_ONLY
#include "random_model.h"

#include <pthread.h>

enum {
    THREADS = 8,
    ROWS = 300,
    FEATURES = 6
};

typedef struct share {
    const gbt_model *model;
    const float *rows;
    float results[ROWS];
} share;

static void *predict_rows(void *context) {
    share *mine = (share *)context;
    for (size_t r = 0; r < ROWS; r++) {
        gbt_predict_row(mine->model, mine->rows + r * FEATURES, FEATURES, NULL, &mine->results[r],
                        1, NULL);
    }
    return NULL;
}

static bool threads_agree(model_shape shape) {
    static share shares[THREADS];
    pthread_t threads[THREADS];
    gbt_model *model = random_model(&shape);
    float *rows = random_rows(&shape, ROWS);
    size_t started = 0;
    for (; started < THREADS; started++) {
        shares[started] = (share){model, rows, {0}};
        if (pthread_create(&threads[started], NULL, predict_rows, &shares[started]) != 0) {
            break;
        }
    }
    float want[ROWS];
    bool agree =
        gbt_predict(model, gbt_dense(rows, ROWS, FEATURES), NULL, want, ROWS, NULL) == GBT_OK;
    for (size_t i = 0; i < started; i++) {
        pthread_join(threads[i], NULL);
        agree = agree && same_floats(shares[i].results, want, ROWS);
    }
    free(rows);
    gbt_model_free(model);
    return agree && started == THREADS;
}

int main(void) {
    model_shape shape = {.features = FEATURES, .rounds = 15, .leaves = 20, .depth = 6};
    bool agree = threads_agree(shape);
    shape.categories = 9;
    shape.classes = 3;
    shape.objective = "multi:softmax";
    return !(agree && threads_agree(shape));
}
