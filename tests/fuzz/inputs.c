/* The list of targets, and their inputs: seeds made from the other tests' models, and the files in
 * tests/fuzz/inputs. */
#define _POSIX_C_SOURCE 200809L

#include "../formats/peer_files.h"
#include "../formats/small_model.h"
#include "targets.h"

#include <glob.h>

enum {
    LARGEST_SEED = 8192,
    LARGEST_KEPT_INPUT = 1 << 16
};

/* A model's format is told by its content, and so is .npy; those targets differ in their seeds. */
const fuzz_target fuzz_targets[] = {
    {"json", fuzz_model}, {"ubjson", fuzz_model},  {"lightgbm", fuzz_model},
    {"flat", fuzz_flat},  {"csv", fuzz_csv},       {"libsvm", fuzz_libsvm},
    {"npy", fuzz_csv},    {"params", fuzz_params}, {NULL, NULL},
};

static const char *current_target;
static fuzz_function current_take;

static bool target_is(const char *name) {
    return strcmp(current_target, name) == 0;
}

static void offer(const char *bytes, size_t size) {
    char *copy = exact_copy(bytes, size);
    current_take(copy, size);
    free(copy);
}

static void offer_seed(saved_model file) {
    if (file.bytes && file.size <= LARGEST_SEED) {
        offer(file.bytes, file.size);
    }
    free(file.bytes);
}

static void offer_as_saved(gbt_model *model) {
    gbt_model_format format = target_is("flat") ? GBT_MODEL_FLAT : GBT_MODEL_UBJSON;
    if (model) {
        offer_seed(save_model(model, format));
    }
    gbt_model_free(model);
}

static void offer_peer_file(fixture *from) {
    if (target_is("flat")) {
        const char *key = fixture_line(from, "json") ? "json" : "lightgbm";
        offer_as_saved(load_and_free(peer_file(from, key)));
    } else {
        offer_seed(peer_file(from, current_target));
    }
}

static void offer_small_model(void) {
    model_text text = target_is("lightgbm") ? lightgbm_text() : as_json(small_text());
    if (target_is("json") || target_is("lightgbm")) {
        offer(text.text, strlen(text.text));
    } else {
        offer_as_saved(load_text(text, NULL));
    }
}

static void offer_models(void) {
    offer_small_model();
    visit_fixtures("tests/formats/fixtures/lightgbm-4.7.0.txt", offer_peer_file);
    visit_fixtures("tests/formats/fixtures/xgboost-3.4.2.txt", offer_peer_file);
    if (!target_is("flat")) {
        visit_fixtures("tests/formats/fixtures/xgboost-1.7.6.txt", offer_peer_file);
    }
}

static void offer_default_params(void) {
    for (size_t i = 0; gbt_params_describe(i).name; i++) {
        gbt_param_info info = gbt_params_describe(i);
        char text[256];
        snprintf(text, sizeof text, "%s\n%s=%s\n", info.condition ? info.condition : "", info.name,
                 info.default_value);
        offer(text, strlen(text));
    }
}

static void offer_file(const char *path) {
    static char bytes[LARGEST_KEPT_INPUT];
    FILE *file = fopen(path, "rb");
    if (!CHECK(file != NULL)) {
        return;
    }
    size_t size = fread(bytes, 1, sizeof bytes, file);
    CHECK(feof(file));
    fclose(file);
    bool failed_before = failed_check_count() > 0;
    offer(bytes, size);
    if (failed_check_count() > 0 && !failed_before) {
        printf("  in %s\n", path);
    }
}

static void offer_kept_inputs(void) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, "tests/fuzz/inputs/%s/*", current_target);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            offer_file(found.gl_pathv[i]);
        }
        globfree(&found);
    }
}

void for_each_input(const char *target, fuzz_function take) {
    current_target = target;
    current_take = take;
    if (target_is("json") || target_is("ubjson") || target_is("lightgbm") || target_is("flat")) {
        offer_models();
    } else if (target_is("params")) {
        offer_default_params();
    }
    offer_kept_inputs();
}
