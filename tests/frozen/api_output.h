/* Files that are written all or nothing. */

static bool first_line_is(const char *path, const char *line) {
    char text[16] = "";
    FILE *file = fopen(path, "rb");
    bool same = file && fgets(text, sizeof text, file) && strcmp(text, line) == 0;
    return file && fclose(file) == 0 && same;
}

static void an_output_file_changes_only_when_committed(void) {
    const char *path = scratch_path("output.txt");
    gbt_output_file *file = gbt_output_file_open(path, NULL, &error);
    fputs("kept", gbt_output_file_stream(file));
    CHECK(gbt_output_file_commit(file, &error) == GBT_OK && !gbt_output_file_draft(file));
    gbt_output_file_free(file);
    file = gbt_output_file_open(path, NULL, &error);
    fputs("dropped", gbt_output_file_stream(file));
    gbt_output_file_free(file);
    CHECK(first_line_is(path, "kept"));
}

static void run_output_tests(void) {
    RUN(an_output_file_changes_only_when_committed);
}
