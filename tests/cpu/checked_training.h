/* Trains, and checks every cut, tree and margin against the reference grower, bit for bit. */
#ifndef TESTS_CHECKED_TRAINING_H
#define TESTS_CHECKED_TRAINING_H

#include "reference_grower.h"
#include "training.h"

#include <stdio.h>

/* What occurred in the last training, so that a test can check that it covered its case. */
typedef struct training_record {
    size_t splits, categorical_splits, missing_lefts;
    size_t splits_by_storage[GBTI_NOT_STORED + 1];
    size_t max_nodes, max_depth, groups, histograms;
    bool sliced; /* whether the work was divided by feature slices */
    bool failed;
} training_record;

static training_record seen;

static bool same_bits(float a, float b) {
    return gbti_float_bits(a) == gbti_float_bits(b);
}

static bool same_split(const reference_tree *reference, const reference_node *want,
                       const gbti_grown_tree *tree, const gbti_grown_node *got) {
    uint32_t bins = reference_bin_count(reference, want->best.feature);
    bool same = got->feature == want->best.feature && same_bits(got->gain, want->best.gain) &&
                got->missing_left == !want->goes_right[bins];
    seen.splits++;
    seen.missing_lefts += got->missing_left;
    if (reference->job->category_limits[want->best.feature] == 0) {
        return same && got->position == want->position;
    }
    seen.categorical_splits++;
    for (uint32_t code = 0; same && code < gbti_set_words(bins) * 32; code++) {
        bool right = code < bins && want->goes_right[code];
        same = gbti_has_bit(tree->sets + got->position, code) == right;
    }
    return same;
}

static bool same_tree(const reference_tree *reference, const gbti_grown_tree *tree) {
    bool same = CHECK(tree->node_count == reference->node_count);
    for (uint32_t id = 0; same && id < tree->node_count; id++) {
        const reference_node *want = &reference->nodes[id];
        const gbti_grown_node *got = &tree->nodes[id];
        double cover = 0;
        for (uint32_t k = 0; k < reference->outputs; k++) {
            float weight =
                reference->outputs == 1 ? got->weight : tree->weights[id * reference->outputs + k];
            cover += gbti_dequantise(want->search[k].sum.h, reference->scales[k].h);
            same = same && CHECK(same_bits(weight, want->search[k].weight));
        }
        same = same && CHECK(got->left == want->left) &&
               CHECK(same_bits(got->cover, (float)cover)) &&
               CHECK(!want->left || same_split(reference, want, tree, got));
        seen.max_depth = gbti_max(seen.max_depth, want->depth);
    }
    seen.max_nodes = gbti_max(seen.max_nodes, tree->node_count);
    return same;
}

/* The reference's result for the tree that is being grown. */
static reference_tree expected_tree;
static float *expected_margins;

static gbt_status checked_begin_tree(void *handle, gbt_error *error) {
    const gbti_cpu_grower *opened = (const gbti_cpu_grower *)handle;
    const gbti_cpu_dataset *dataset = opened->dataset;
    const gbti_tree_config *config = opened->grower.config;
    size_t outputs = dataset->job->objective.outputs;
    size_t bytes = gbti_cpu_margin_count(dataset) * sizeof(float);
    expected_margins = (float *)memcpy(malloc(bytes), dataset->margins, bytes);
    expected_tree = reference_grow(dataset->job, opened->grower.constraints, &dataset->binned.cuts,
                                   config, dataset->gradients);
    const reference_tree *reference = &expected_tree;
    for (size_t row = 0; row < reference->rows; row++) {
        for (uint32_t k = 0; k < reference->outputs; k++) {
            float weight = reference->nodes[reference->node_of[row]].search[k].weight;
            volatile float value = weight * config->eta; /* not to be fused with the sum */
            expected_margins[row * outputs + config->output + k] += value;
        }
    }
    return gbti_cpu_begin_tree(handle, error);
}

static gbt_status checked_finish_tree(void *handle, gbti_grown_tree *tree, gbt_error *error) {
    const gbti_cpu_grower *opened = (const gbti_cpu_grower *)handle;
    const gbti_cpu_dataset *dataset = opened->dataset;
    const reference_tree *reference = &expected_tree;
    size_t bytes = gbti_cpu_margin_count(dataset) * sizeof(float);
    gbt_status status = gbti_cpu_finish_tree(handle, tree, error);
    seen.failed = seen.failed || status != GBT_OK || !same_tree(reference, tree) ||
                  !CHECK(memcmp(expected_margins, dataset->margins, bytes) == 0);
    for (uint32_t id = 0; id < reference->node_count; id++) {
        const gbti_binned_feature *feature =
            &dataset->binned.features[reference->nodes[id].best.feature];
        seen.splits_by_storage[feature->storage] += reference->nodes[id].left > 0;
    }
    seen.sliced = opened->grower.batch->slice_count > 0;
    seen.groups = dataset->binned.group_count;
    seen.histograms = opened->grower.histogram_count;
    reference_tree_free(&expected_tree);
    free(expected_margins);
    return status;
}

static void check_cuts(const gbti_cut_source *source, const gbti_cuts *cuts) {
    float *want = (float *)calloc(source->x->rows + 1, sizeof *want);
    for (size_t column = 0; column < source->x->columns; column++) {
        uint32_t bins = reference_cuts(source, column, want);
        const float *got = cuts->values + cuts->starts[column];
        if (CHECK(cuts->starts[column + 1] - cuts->starts[column] == bins)) {
            CHECK(source->category_limits[column] || memcmp(got, want, bins * sizeof *got) == 0);
        }
    }
    free(want);
}

/* Runs the jobs from last to first, so that the last worker takes all that is left over. */
static void run_backwards(void *user, void (*job)(void *, int), void *context, int count) {
    (void)user;
    while (count > 0) {
        job(context, --count);
    }
}

static void train_checked_once(const gbt_params *params, const gbt_data *data) {
    gbt_error error;
    gbt_trainer *trainer = gbt_trainer_create(params, data, NULL, &error);
    if (!CHECK_OK(error)) {
        return;
    }
    const gbti_job *job = &trainer->train->job;
    gbti_cut_source source = {
        &job->dataset->x, job->dataset->info.weights, job->category_limits, job->max_bin, 0, 0};
    check_cuts(&source, &trainer->train->cuts);
    gbti_backend backend = *trainer->train->backend;
    backend.begin_tree = checked_begin_tree;
    backend.finish_tree = checked_finish_tree;
    trainer->train->backend = &backend;
    while (!gbt_trainer_done(trainer) && !seen.failed) {
        gbt_trainer_step(trainer, &error);
        CHECK_OK(error);
    }
    gbt_trainer_free(trainer);
}

/* Trains on one thread, on three, and as five jobs of a job system. `objective` may be null. */
static void train_checked(const char *settings, gbt_custom_objective objective,
                          const gbt_data *data) {
    gbt_params params = params_from(settings);
    params.custom_objective = objective;
    for (params.nthread = 1; params.nthread <= 5; params.nthread += 2) {
        memset(&seen, 0, sizeof seen);
        params.jobs.run = params.nthread == 5 ? run_backwards : NULL;
        train_checked_once(&params, data);
        if (seen.failed) {
            printf("with nthread=%d %s\n", params.nthread, settings);
            return;
        }
    }
}

#endif
