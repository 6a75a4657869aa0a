/* Where results go, and how text stands in CSV. A command has one output open at a time. */
#define _POSIX_C_SOURCE 200809L
#include "cli.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *final_path;
static char *draft_path; /* null unless a file is being written under another name */

static bool same_file(const char *path, const struct stat *other) {
    struct stat file;
    return stat(path, &file) == 0 && file.st_dev == other->st_dev && file.st_ino == other->st_ino;
}

static bool is_input(const cli_args *args, const struct stat *file) {
    bool found = false;
    for (size_t i = 0; args->operands[i]; i++) {
        found = found || same_file(args->operands[i], file);
    }
    const char *valid = NULL;
    for (size_t place = 0; (valid = cli_next_value(args, "--valid", &place));) {
        found = found || same_file(valid, file);
    }
    return found;
}

void cli_check_output_path(const cli_args *args, const char *path) {
    if (!path || strcmp(path, "-") == 0) {
        return;
    }
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (exists && S_ISDIR(file.st_mode)) {
        cli_fail(CLI_FAILED, "cannot write \"%s\": it is a folder", path);
    }
    if (exists && !S_ISREG(file.st_mode)) {
        return;
    }
    if (exists && is_input(args, &file)) {
        cli_fail(CLI_WRONG_CALL, "\"%s\" is an input, and would be overwritten", path);
    }
    size_t size = strlen(path) + 1;
    char *copy = memcpy(cli_resize(NULL, size, 1), path, size);
    if (access(dirname(copy), W_OK) != 0) {
        cli_fail(CLI_FAILED, "cannot write \"%s\": %s", path, strerror(errno));
    }
    free(copy);
}

void cli_check_model_path(const cli_args *args, const char *path) {
    cli_check_output_path(args, path);
    gbt_model_format format;
    gbt_error error;
    if (path && gbt_model_format_of(path, &format, &error) != GBT_OK) {
        cli_fail(CLI_WRONG_CALL, "%s", error.message);
    }
}

FILE *cli_open_output(const char *path) {
    if (!path || strcmp(path, "-") == 0) {
        return stdout;
    }
    /* A device, a pipe or a link is written through, since renaming would replace it. */
    struct stat file;
    if (lstat(path, &file) != 0 || S_ISREG(file.st_mode)) {
        size_t size = strlen(path) + 32;
        draft_path = cli_resize(NULL, size, 1);
        snprintf(draft_path, size, "%s.%ld.part", path, (long)getpid());
    }
    final_path = path;
    FILE *out = fopen(draft_path ? draft_path : path, "wb");
    if (!out) {
        cli_fail(CLI_FAILED, "cannot write \"%s\": %s", path, strerror(errno));
    }
    return out;
}

void cli_close_output(FILE *out) {
    bool written = fflush(out) == 0 && !ferror(out);
    if (written && out != stdout) {
        written = fclose(out) == 0 && (!draft_path || rename(draft_path, final_path) == 0);
    }
    if (!written) {
        cli_fail(CLI_FAILED, "cannot write %s: %s", final_path ? final_path : "standard output",
                 strerror(errno));
    }
    free(draft_path);
    draft_path = NULL;
    final_path = NULL;
}

void cli_abandon_output(void) {
    if (draft_path) {
        remove(draft_path);
    }
}

/* A sign starts a formula too, unless only a number follows. */
static bool could_be_formula(const char *text) {
    text += strspn(text, " ");
    if (*text == '+' || *text == '-') {
        return text[1 + strspn(text + 1, "0123456789.")] != '\0';
    }
    return *text == '=' || *text == '@' || *text == '\t' || *text == '\n';
}

void cli_put_csv_text(FILE *out, const char *text) {
    /* Where a spreadsheet splits at semicolons or tabs, a formula could start after one. */
    bool quoted = strpbrk(text, ",;\t\"\n") != NULL;
    fputs(quoted ? "\"" : "", out);
    fputs(could_be_formula(text) ? "'" : "", out);
    while (*text) {
        size_t control = *text == '\n' || *text == '\t' ? 0 : cli_control_length(text);
        fputc(control ? '?' : *text, out);
        fputs(*text == '"' ? "\"" : "", out);
        text += control ? control : 1;
    }
    fputs(quoted ? "\"" : "", out);
}

void cli_put_float(FILE *out, float value) {
    char text[GBT_FLOAT_TEXT_SIZE];
    gbt_float_text(value, text);
    fputs(text, out);
}
