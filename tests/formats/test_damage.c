/* Every prefix that cuts into a model is refused, and every model with one byte changed is refused
 * with a message or is safe to use. Under a sanitizer this finds any stray access.
 *
 * A byte is moved up one, down one, to 0 and to 255; with EVERY_BYTE=1 it takes all other values.
 */
#include "peer_files.h"
#include "small_model.h"

#include <math.h>

enum {
    MOST_COLUMNS = 64,
    MOST_RESULTS = 256
};

/* A model may ask for much, such as 2 MiB for a set that holds the highest category. */
static const gbt_allocator small_limit = {.limit = 1 << 20};

static void use(const gbt_model *model) {
    const float values_of_rows[] = {NAN, 0, 2, -1e30f, INFINITY};
    size_t columns = gbt_model_feature_count(model);
    float rows[5 * MOST_COLUMNS];
    float out[MOST_RESULTS];
    for (size_t i = 0; columns <= MOST_COLUMNS && i < 5 * columns; i++) {
        rows[i] = values_of_rows[(i / columns + i % columns) % 5];
    }
    for (int output = GBT_OUTPUT_VALUE; columns <= MOST_COLUMNS && output <= GBT_OUTPUT_LEAF;
         output++) {
        gbt_predict_options options = {.output = (gbt_output)output, .nthread = 1};
        gbt_predict(model, gbt_dense(rows, 5, columns), &options, out, MOST_RESULTS, NULL);
        gbt_predict_row(model, rows, columns, &options, out, MOST_RESULTS, NULL);
        gbt_matrix doubles = gbt_strided(&(const double){1.5}, GBT_F64, 1, columns, 0, 0);
        gbt_predict(model, doubles, &options, out, MOST_RESULTS, NULL);
    }
    gbt_model_category_code(model, columns - 1, "absent");
    gbt_model_class_name(model, gbt_model_class_count(model) - 1);
    gbt_model_attribute(model, "note");
}

static bool loads(const char *bytes, size_t size) {
    gbt_error error;
    gbt_model *model = gbt_model_load_memory(bytes, size, &small_limit, &error);
    CHECK(model ? error.status == GBT_OK : error.status != GBT_OK && error.message[0]);
    if (model) {
        use(model);
        size_t saved_size = 0;
        gbt_model_save_memory(model, GBT_MODEL_UBJSON, NULL, 0, &saved_size, NULL);
    }
    gbt_model_free(model);
    return model != NULL;
}

/* The checksum catches any such change. With the checksum corrected, the other checks must
 * suffice. */
static void try_flat(char *bytes, size_t size, bool changed) {
    gbt_model_storage storage;
    CHECK(!changed || !gbt_model_view(bytes, size, &storage, NULL));
    char *mended = exact_copy(bytes, size);
    mend_checksum(mended, size);
    const gbt_model *view = gbt_model_view(mended, size, &storage, NULL);
    if (view) {
        use(view);
    }
    loads(mended, size);
    free(mended);
}

/* Only a prefix of more than `needed` bytes may load. */
static void sweep(saved_model file, size_t needed) {
    bool flat = file.bytes[0] == '\x89';
    bool every_byte = getenv("EVERY_BYTE") != NULL;
    char *bytes = exact_copy(file.bytes, file.size);
    CHECK(loads(bytes, file.size));
    for (size_t at = 0; at < file.size; at++) {
        char *prefix = exact_copy(bytes, at);
        CHECK(!loads(prefix, at) || at > needed);
        free(prefix);
        unsigned char byte = (unsigned char)bytes[at];
        const int near[] = {byte + 1, byte - 1, 0, 255};
        for (int i = 0; i < (every_byte ? 256 : 4); i++) {
            bytes[at] = (char)(every_byte ? i : near[i]);
            loads(bytes, file.size);
            if (flat) {
                try_flat(bytes, file.size, bytes[at] != (char)byte);
            }
        }
        bytes[at] = (char)byte;
    }
    free(bytes);
    free(file.bytes);
}

static void sweep_each_format(model_text text) {
    gbt_model *model = load_text(text, NULL);
    for (int format = GBT_MODEL_JSON; format <= GBT_MODEL_FLAT; format++) {
        sweep(save_model(model, (gbt_model_format)format), SIZE_MAX);
    }
    gbt_model_free(model);
}

static void damaged_names_and_categories(void) {
    sweep_each_format(edited(small_text(), "'size'", "'size<\\u00e9'"));
}

static void damaged_vector_leaves_with_dropout(void) {
    model_text text = edited(small_text(), "'num_target':'1'", "'num_target':'2'");
    text = edited(text, "'size_leaf_vector':'1'", "'size_leaf_vector':'2'");
    text = edited(text, "[1E-1,", "[1,2,3,4,5,6,");
    text = edited(text, "'categories':[0,2]", "'categories':[2,900]");
    sweep_each_format(edited(text, "'tree_info'", "'weight_drop':[0.5],'tree_info'"));
}

static void damaged_linear_model(void) {
    model_text text = edited(small_text(), "'name':'gbtree'", "'name':'gblinear'");
    sweep_each_format(edited(text, "'tree_info'", "'weights':[1,2,3],'tree_info'"));
}

/* What follows LightGBM's trees is optional. */
static void damaged_lightgbm_model(void) {
    saved_model file = {exact_copy(small_lightgbm, strlen(small_lightgbm)), strlen(small_lightgbm)};
    sweep(file, (size_t)(strstr(small_lightgbm, "end of trees") - small_lightgbm));
}

static void damaged_conventions(void) {
    model_text forest = edited(lightgbm_text(), "version=v4", "average_output");
    sweep_each_format(edited(forest, "type=4", "type=8"));
    sweep_each_format(edited(small_text(), "'note'", "'gbt.missing':'[\\'2\\']','note'"));
}

int main(void) {
    RUN(damaged_names_and_categories);
    RUN(damaged_vector_leaves_with_dropout);
    RUN(damaged_linear_model);
    RUN(damaged_lightgbm_model);
    RUN(damaged_conventions);
    return test_status();
}
