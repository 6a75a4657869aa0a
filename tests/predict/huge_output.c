/* Outputs of more than 2^31 floats. To spare the memory, all of `out` but its two ends is one small
 * file, mapped over and over. A build with a GPU runs them there. */
#define _POSIX_C_SOURCE 200809L
#include "check.h"
#include "random_model.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PIECE_FLOATS ((size_t)1 << 21)
#define PIECE_BYTES (PIECE_FLOATS * sizeof(float))
#define PIECES ((size_t)1025)
#define FLOATS (PIECES * PIECE_FLOATS)

#ifdef GBT_USE_HIP
#define DEVICE GBT_GPU
#else
#define DEVICE GBT_CPU
#endif

/* The file's three pieces back the first, the middle ones and the last. */
static float *map_output(void) {
    FILE *file = tmpfile();
    if (!file) {
        return NULL;
    }
    char *start = mmap(NULL, PIECES * PIECE_BYTES, PROT_NONE, MAP_SHARED, fileno(file), 0);
    bool mapped = start != MAP_FAILED && ftruncate(fileno(file), 3 * PIECE_BYTES) == 0;
    for (size_t i = 0; mapped && i < PIECES; i++) {
        size_t piece = (size_t)(i > 0) + (i + 1 == PIECES);
        mapped =
            mmap(start + i * PIECE_BYTES, PIECE_BYTES, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_FIXED, fileno(file), (off_t)(piece * PIECE_BYTES)) != MAP_FAILED;
    }
    fclose(file);
    return mapped ? (float *)(void *)start : NULL;
}

/* The rows overlap, each starting one float after the last. */
static void check_both_ends(model_shape shape, gbt_predict_options options, bool explains) {
    gbt_model *model = random_model(&shape);
    size_t size = (explains ? gbt_shap_out_count : gbt_predict_out_count)(model, 1, &options);
    size_t rows = FLOATS / size;
    size_t end_rows = PIECE_FLOATS / size;
    float *values = random_rows(&(model_shape){.features = 1}, rows + shape.features);
    float *out = map_output();
    float *want = calloc(PIECE_FLOATS, sizeof *want);
    gbt_matrix x = gbt_strided(values, GBT_F32, rows, shape.features, sizeof(float), sizeof(float));
    gbt_predictor *predictor = gbt_predictor_create(model, (gbt_device){DEVICE, 0}, NULL, NULL);
    gbt_error error;
    options.predictor = predictor;
    (explains ? gbt_shap : gbt_predict)(model, x, &options, out, FLOATS, &error);
    options.predictor = NULL;
    x.rows = end_rows;
    for (size_t first = 0; CHECK(predictor) && CHECK_OK(error) && first < rows;
         first += rows - end_rows) {
        x.values = values + first;
        (explains ? gbt_shap : gbt_predict)(model, x, &options, want, PIECE_FLOATS, NULL);
        CHECK(same_floats(out + first * size, want, PIECE_FLOATS));
    }
    CHECK((rows - end_rows) * size >= (size_t)1 << 31);
    munmap(out, PIECES * PIECE_BYTES);
    gbt_predictor_free(predictor);
    free(want);
    free(values);
    gbt_model_free(model);
}

static void leaves(void) {
    model_shape shape = {.features = 2, .rounds = 32, .leaves = 2, .depth = 1};
    check_both_ends(shape, (gbt_predict_options){.output = GBT_OUTPUT_LEAF}, false);
}

static void margins(void) {
    model_shape shape = {.features = 2,
                         .rounds = 1,
                         .leaves = 4,
                         .depth = 2,
                         .classes = 1024,
                         .vector_leaves = true};
    check_both_ends(shape, (gbt_predict_options){.output = GBT_OUTPUT_MARGIN}, false);
}

static void contributions(void) {
    model_shape shape = {.features = 1023, .rounds = 1, .leaves = 4, .depth = 2};
    check_both_ends(shape, (gbt_predict_options){0}, true);
}

int main(void) {
    RUN(leaves);
    RUN(margins);
    RUN(contributions);
    return test_status();
}
