/* Saving to memory and to files, and what a failure leaves behind. */
#define _XOPEN_SOURCE 700
#include "saved_model.h"
#include "small_model.h"

#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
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

static void writes_the_promised_bytes(void) {
    gbt_model *model = load_text(small_text(), NULL);
    saved_model saved = save_model(model, GBT_MODEL_JSON);
    CHECK_TEXT(saved.bytes, as_json(small_text()).text);
    free(saved.bytes);
    gbt_model_free(model);
}

/* XGBoost vouches for these bytes in tests/oracle; their FNV-1a hash keeps them from changing. */
static void writes_the_promised_ubjson(void) {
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
        writes_the_promised_bytes();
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

static void tells_formats_by_extension(void) {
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
    CHECK(CHECK_ERROR(error, GBT_ERROR_IO, "cannot write") && !exists("folder.json.0.tmp"));
    CHECK(gbt_model_save(small, scratch_path("cut.json"), NULL) == GBT_OK);
    CHECK(truncate(scratch_path("cut.json"), 500) == 0);
    CHECK(!gbt_model_load(scratch_path("cut.json"), NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_FORMAT, "cut.json: byte 500: the model is cut off");
}

/* A child saves over `name` while files may have only 300 bytes. Returns how it ended. */
static int save_without_room(const char *name, bool killed) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        const struct rlimit small_files = {300, 300};
        const struct rlimit no_core = {0, 0};
        signal(SIGXFSZ, killed ? SIG_DFL : SIG_IGN);
        setrlimit(RLIMIT_CORE, &no_core);
        setrlimit(RLIMIT_FSIZE, &small_files);
        _exit((int)gbt_model_save(small, scratch_path(name), NULL));
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child);
    return status;
}

static void a_full_disk_or_a_kill_leaves_the_old_file(void) {
    gbt_model *old = load_text(edited(small_text(), "1.5E0", "7E0"), NULL);
    CHECK(gbt_model_save(old, scratch_path("kept.json"), NULL) == GBT_OK);
    int status = save_without_room("kept.json", false);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == GBT_ERROR_IO && !exists("kept.json.0.tmp"));
    check_file_holds("kept.json", old);
    status = save_without_room("kept.json", true);
    CHECK(WIFSIGNALED(status) && exists("kept.json.0.tmp"));
    check_file_holds("kept.json", old);
    CHECK(gbt_model_save(small, scratch_path("kept.json"), NULL) == GBT_OK);
    check_file_holds("kept.json", small);
    gbt_model_free(old);
}

static bool is_link(const char *name) {
    struct stat info;
    return lstat(scratch_path(name), &info) == 0 && S_ISLNK(info.st_mode);
}

static void make_link(const char *name, const char *target) {
    CHECK(symlink(target, scratch_path(name)) == 0);
}

/* By a whole path to a link in another folder, and from there by a relative one. */
static void a_link_stays_and_its_file_is_replaced(void) {
    gbt_model *old = load_text(edited(small_text(), "1.5E0", "7E0"), NULL);
    CHECK(mkdir(scratch_path("store"), 0700) == 0);
    make_link("store/latest", "first.json");
    char *store = realpath(scratch_path("store"), NULL);
    char whole_path[4096];
    snprintf(whole_path, sizeof whole_path, "%s/latest", store);
    free(store);
    make_link("live.json", whole_path);

    CHECK(gbt_model_save(old, scratch_path("live.json"), NULL) == GBT_OK);
    CHECK(chmod(scratch_path("store/first.json"), 0640) == 0);
    CHECK(WIFSIGNALED(save_without_room("live.json", true)) && exists("store/first.json.0.tmp"));
    check_file_holds("store/first.json", old);

    CHECK(gbt_model_save(small, scratch_path("live.json"), NULL) == GBT_OK);
    CHECK(is_link("live.json") && is_link("store/latest"));
    check_file_holds("store/first.json", small);
    struct stat info;
    CHECK(stat(scratch_path("store/first.json"), &info) == 0 && (info.st_mode & 0777) == 0640);
    gbt_model_free(old);
}

static void a_link_to_itself_or_to_a_pipe_is_refused(void) {
    gbt_error error;
    make_link("loop.json", "loop.json");
    gbt_model_save(small, scratch_path("loop.json"), &error);
    CHECK(CHECK_ERROR(error, GBT_ERROR_IO, "loop.json: Too many levels") && is_link("loop.json"));
    CHECK(mkfifo(scratch_path("pipe"), 0600) == 0);
    make_link("pipe.json", "pipe");
    gbt_model_save(small, scratch_path("pipe.json"), &error);
    CHECK_ERROR(error, GBT_ERROR_IO, "pipe.json: it is not a regular file");
}

static void a_private_file_stays_private(void) {
    struct stat info;
    CHECK(gbt_model_save(small, scratch_path("private.json"), NULL) == GBT_OK);
    CHECK(chmod(scratch_path("private.json"), 0600) == 0);
    CHECK(gbt_model_save(small, scratch_path("private.json"), NULL) == GBT_OK);
    CHECK(stat(scratch_path("private.json"), &info) == 0 && (info.st_mode & 0777) == 0600);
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
    RUN(writes_the_promised_bytes);
    RUN(writes_the_promised_ubjson);
    RUN(stays_inside_the_memory_given);
    RUN(refuses_bad_arguments);
    RUN(tells_formats_by_extension);
    RUN(names_the_file_that_fails);
    RUN(a_full_disk_or_a_kill_leaves_the_old_file);
    RUN(a_private_file_stays_private);
    RUN(a_link_stays_and_its_file_is_replaced);
    RUN(a_link_to_itself_or_to_a_pipe_is_refused);
    RUN(one_limit_covers_the_model_and_its_reading);
    gbt_model_free(small);
    return test_status();
}
