/* Output files, in what every system can do. */
#include "output_checks.h"

static void the_old_content_stays_until_the_commit(void) {
    const char *path = scratch_path("file");
    gbt_error error;
    CHECK(write_text(path, "the old\ntext\n", &error));
    gbt_output_file *file = start_writing(path, "new\n", &error);
    CHECK(fflush(gbt_output_file_stream(file)) == 0 && holds_text(path, "the old\ntext\n"));
    CHECK(gbt_output_file_commit(file, &error) == GBT_OK && holds_text(path, "new\n"));
    CHECK(!gbt_output_file_stream(file));
    gbt_output_file_commit(file, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "committed already");
    gbt_output_file_free(file);
}

static void a_discarded_draft_leaves_nothing(void) {
    char draft[4096] = "";
    gbt_output_file *file = start_writing(scratch_path("unwanted"), "text", NULL);
    if (gbt_output_file_draft(file)) {
        snprintf(draft, sizeof draft, "%s", gbt_output_file_draft(file));
    }
    gbt_output_file_free(file);
    CHECK(remove(scratch_path("unwanted")) != 0 && remove(draft) != 0);
}

static void two_writers_do_not_mix(void) {
    const char *path = scratch_path("shared");
    gbt_output_file *first = start_writing(path, "the first", NULL);
    CHECK(write_text(path, "second", NULL) && holds_text(path, "second"));
    CHECK(gbt_output_file_commit(first, NULL) == GBT_OK && holds_text(path, "the first"));
    gbt_output_file_free(first);
}

/* Windows cannot rename over a file that is open. */
static void a_file_that_is_being_read_is_replaced(void) {
    const char *path = scratch_path("busy");
    CHECK(write_text(path, "the old text", NULL));
    FILE *reader = fopen(path, "rb");
    CHECK(write_text(path, "new", NULL));
    CHECK(reader && fclose(reader) == 0 && holds_text(path, "new"));
}

static void bad_paths_are_refused_at_once(void) {
    gbt_error error;
    CHECK(!gbt_output_file_open(scratch_path("absent/file"), NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_IO, "absent/file: No such file");
    CHECK(!gbt_output_file_open("", NULL, &error) && error.status == GBT_ERROR_IO);
    CHECK(!gbt_output_file_open(NULL, NULL, &error) && error.status == GBT_ERROR_ARGUMENT);
    CHECK(gbt_output_file_commit(NULL, NULL) == GBT_ERROR_ARGUMENT);
}

int main(void) {
    RUN(the_old_content_stays_until_the_commit);
    RUN(a_discarded_draft_leaves_nothing);
    RUN(two_writers_do_not_mix);
    RUN(a_file_that_is_being_read_is_replaced);
    RUN(bad_paths_are_refused_at_once);
    return test_status();
}
