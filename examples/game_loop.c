/* A game that learns as it runs. It logs each shot in an array of structs, and trains on that array
 * in place, one round a frame and under a memory limit. Every frame predicts with the latest
 * model. */
#define GBT_IMPLEMENTATION
#include "gbt.h"

#include <stdio.h>

enum {
    FRAMES = 900,
    FRAMES_PER_RUN = 300
};

typedef struct shot {
    float distance;
    int16_t target_speed;
    uint8_t in_cover;
} shot;

static shot shots[FRAMES];
static float hits[FRAMES];

/* One run of training, on the shots that had been logged when it began. */
typedef struct training_run {
    gbt_data *data;
    gbt_trainer *trainer;
} training_run;

static void play(int frame) {
    shot taken = {(float)(frame * 37 % 100), (int16_t)(frame * 13 % 17), frame % 7 < 2};
    shots[frame] = taken;
    int difficulty = (int)taken.distance + 3 * taken.target_speed + 40 * taken.in_cover;
    hits[frame] = difficulty < 80 ? 1 : 0;
}

static training_run begin_run(size_t logged, gbt_error *error) {
    static const gbt_column fields[] = {{&shots[0].distance, GBT_F32, sizeof(shot)},
                                        {&shots[0].target_speed, GBT_I16, sizeof(shot)},
                                        {&shots[0].in_cover, GBT_U8, sizeof(shot)}};
    gbt_params params = gbt_default_params();
    params.objective = "binary:logistic";
    params.num_round = 40;
    params.max_depth = 3;
    params.nthread = 1;
    /* For the trainer and its model together. Exceeding it returns an error, and does not abort. */
    params.allocator.limit = 512 * 1024;

    training_run run = {gbt_data_create(gbt_columns(fields, logged, 3), hits, NULL, error), NULL};
    run.trainer = run.data ? gbt_trainer_create(&params, run.data, NULL, error) : NULL;
    return run;
}

static void end_run(training_run *current) {
    gbt_trainer_free(current->trainer);
    gbt_data_free(current->data);
    current->trainer = NULL;
    current->data = NULL;
}

int main(void) {
    gbt_error error = {GBT_OK, ""};
    training_run current = {NULL, NULL};
    gbt_model *model = NULL;
    int predictions = 0;
    int correct = 0;
    for (int frame = 0; frame < FRAMES && error.status == GBT_OK; frame++) {
        play(frame);
        if (model) {
            shot now = shots[frame];
            float row[] = {now.distance, (float)now.target_speed, (float)now.in_cover};
            float probability = 0;
            gbt_predict_row(model, row, 3, NULL, &probability, 1, NULL); /* allocates nothing */
            predictions++;
            correct += (probability > 0.5f) == (hits[frame] == 1);
        }
        if (frame > 0 && frame % FRAMES_PER_RUN == 0) {
            current = begin_run((size_t)frame, &error);
        } else if (current.trainer && !gbt_trainer_done(current.trainer)) {
            gbt_trainer_step(current.trainer, &error);
        } else if (current.trainer) {
            gbt_model_free(model);
            model = gbt_trainer_model(current.trainer, &error);
            end_run(&current);
        }
    }
    end_run(&current);
    gbt_model_free(model);
    if (error.status != GBT_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("predicted %d of %d shots\n", correct, predictions);
    return 0;
}
