/* Saving to memory and to files. */
#define _XOPEN_SOURCE 700
#include "saved_model.h"
#include "small_model.h"

#include <locale.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static gbt_model *small;

static bool exists(const char *name) {
    return access(scratch_path(name), F_OK) == 0;
}

static void check_file_holds(const char *name, const gbt_model *model) {
    gbt_error error;
    gbt_model *loaded = gbt_model_load(scratch_path(name), NULL, &error);
    CHECK(CHECK_OK(error) && save_alike(model, loaded, GBT_MODEL_JSON));
    gbt_model_free(loaded);
}

static void writes_the_expected_bytes(void) {
    gbt_model *model = load_text(small_text(), NULL);
    saved_model saved = save_model(model, GBT_MODEL_JSON);
    CHECK_TEXT(saved.bytes, as_json(small_text()).text);
    free(saved.bytes);
    gbt_model_free(model);
}

/* tests/oracle checks these bytes with XGBoost; their FNV-1a hash keeps them from changing. */
static void writes_the_expected_ubjson(void) {
    saved_model saved = save_model(small, GBT_MODEL_UBJSON);
    uint32_t hash = 2166136261u;
    for (size_t i = 0; i < saved.size; i++) {
        hash = (hash ^ (unsigned char)saved.bytes[i]) * 16777619u;
    }
    CHECK(hash == 3713422984u);
    free(saved.bytes);
}

/* test_saving_locale.sh makes such a locale and names it. */
static void ignores_a_decimal_comma(void) {
    if (CHECK(setlocale(LC_NUMERIC, getenv("COMMA_LOCALE")) != NULL)) {
        CHECK_TEXT(localeconv()->decimal_point, ",");
        writes_the_expected_bytes();
    }
}

static void stays_inside_the_memory_given(void) {
    char out[101] = "";
    size_t size = 0;
    gbt_error error;
    gbt_model_save_memory(small, GBT_MODEL_JSON, out, 100, &size, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "room for 100 bytes");
    CHECK(size == strlen(small_model) && out[100] == '\0');
}

static void refuses_bad_arguments(void) {
    size_t size = 1;
    gbt_error error;
    gbt_model_save_memory(NULL, GBT_MODEL_JSON, NULL, 0, &size, &error);
    CHECK(CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "the model is null") && size == 0);
    gbt_model_save_memory(small, (gbt_model_format)77, NULL, 0, &size, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "not a gbt_model_format");
    gbt_model_save(small, NULL, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "the path is null");
    gbt_model_save(small, scratch_path("model.bin"), &error);
    CHECK(CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "end it in .json") && !exists("model.bin"));
}

static void picks_the_format_by_extension(void) {
    gbt_model_format format = GBT_MODEL_JSON;
    CHECK(gbt_model_format_of("a.json.UBJ", &format, NULL) == GBT_OK && format == GBT_MODEL_UBJSON);
    CHECK(gbt_model_format_of("json", &format, NULL) == GBT_ERROR_ARGUMENT);
    CHECK(gbt_model_save(small, scratch_path("model.ubj"), NULL) == GBT_OK);
    check_file_holds("model.ubj", small);
}

static void names_the_file_that_fails(void) {
    gbt_error error;
    CHECK(!gbt_model_load(scratch_path("absent.json"), NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_IO, "absent.json: No such file");
    gbt_model_save(small, scratch_path("absent/model.json"), &error);
    CHECK_ERROR(error, GBT_ERROR_IO, "absent/model.json: No such file");
    CHECK(mkdir(scratch_path("folder.json"), S_IRWXU) == 0);
    CHECK(!gbt_model_load(scratch_path("folder.json"), NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_IO, "folder.json: Is a directory");
    gbt_model_save(small, scratch_path("folder.json"), &error);
    CHECK_ERROR(error, GBT_ERROR_IO, "cannot write");
    CHECK(gbt_model_save(small, scratch_path("cut.json"), NULL) == GBT_OK);
    CHECK(truncate(scratch_path("cut.json"), 500) == 0);
    CHECK(!gbt_model_load(scratch_path("cut.json"), NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_FORMAT, "cut.json: byte 500: the model is cut off");
}

static void one_limit_covers_the_model_and_its_reading(void) {
    gbt_allocator allocator = {.limit = 3000};
    gbt_error error;
    model_text json = as_json(small_text());
    CHECK(!gbt_model_load_memory(json.text, strlen(json.text), &allocator, &error));
    CHECK_ERROR(error, GBT_ERROR_MEMORY, "limit of 3000");
}

int main(void) {
    if (getenv("COMMA_LOCALE")) {
        RUN(ignores_a_decimal_comma);
        return test_status();
    }
    small = load_text(small_text(), NULL);
    RUN(writes_the_expected_bytes);
    RUN(writes_the_expected_ubjson);
    RUN(stays_inside_the_memory_given);
    RUN(refuses_bad_arguments);
    RUN(picks_the_format_by_extension);
    RUN(names_the_file_that_fails);
    RUN(one_limit_covers_the_model_and_its_reading);
    gbt_model_free(small);
    return test_status();
}
