/* --params FILE: lines of `name = value`, as XGBoost's old command line took them. */
#include "parameter_file.h"

#include "arguments.h"
#include "macros.h"
#include "memory.h"
#include "messages.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILE_BYTES ((size_t)1 << 24)

static char *read_text(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        cli_fail(CLI_FAILED, "cannot open %s: %s", path, strerror(errno));
    }
    char *text = cli_resize(NULL, MAX_FILE_BYTES + 1, 1);
    size_t size = fread(text, 1, MAX_FILE_BYTES + 1, file);
    if (ferror(file)) {
        cli_fail(CLI_FAILED, "cannot read %s: %s", path, strerror(errno));
    }
    fclose(file);
    if (size > MAX_FILE_BYTES || memchr(text, 0, size)) {
        cli_fail(CLI_FAILED, "%s is not UTF-8 text of at most %zu MiB", path, MAX_FILE_BYTES >> 20);
    }
    text[size] = '\0';
    return cli_resize(text, size + 1, 1);
}

/* Removes surrounding spaces, and then one pair of quotes. */
static char *trim_and_unquote(char *text) {
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t", text[length - 1])) {
        length--;
    }
    size_t quoted = length >= 2 && strchr("\"'", text[0]) && text[length - 1] == text[0];
    text[length - quoted] = '\0';
    return text + quoted;
}

static void strip_comment(char *line) {
    bool quoted = false;
    for (; *line && (quoted || *line != '#'); line++) {
        quoted = quoted != (*line == '"');
    }
    *line = '\0';
}

/* XGBoost's old configuration files also named the task and the files. */
static void refuse_old_setting(const char *name, const char *path, size_t line) {
    static const cli_setting replaced[] = {
        {"task", "the command", 0},      {"data", "DATA", 0},
        {"eval[", "--valid", 0},         {"eval_train", "--valid DATA", 0},
        {"model_in", "--from", 0},       {"model_out", "-o", 0},
        {"model_dir", "-o", 0},          {"save_period", "--checkpoint-every", 0},
        {"test:data", "gbt predict", 0}, {"name_pred", "gbt predict -o", 0},
    };
    for (size_t i = 0; i < CLI_COUNT_OF(replaced); i++) {
        if (strncmp(name, replaced[i].name, strlen(replaced[i].name)) == 0) {
            cli_fail(CLI_USAGE_ERROR, "%s, line %zu: %s is not a parameter; use %s instead", path,
                     line, name, replaced[i].value);
        }
    }
}

/* Returns false for an empty line or a comment. */
static bool read_line(char *text, const char *path, cli_setting *setting) {
    strip_comment(text);
    char *equals = strchr(text, '=');
    if (!equals) {
        if (*trim_and_unquote(text)) {
            cli_fail(CLI_USAGE_ERROR, "%s, line %zu: \"%.60s\" is not name = value", path,
                     setting->line, text);
        }
        return false;
    }
    *equals = '\0';
    setting->name = trim_and_unquote(text);
    setting->value = trim_and_unquote(equals + 1);
    refuse_old_setting(setting->name, path, setting->line);
    return true;
}

static size_t count_equals_signs(const char *text) {
    size_t count = 0;
    for (; *text; text++) {
        count += *text == '=';
    }
    return count;
}

void cli_parse_parameter_file(cli_args *args, const char *path) {
    char *next = args->file_text;
    next += strncmp(next, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    cli_setting *params =
        cli_resize(NULL, count_equals_signs(next) + args->param_count, sizeof *params);
    size_t count = 0;
    for (size_t line = 1; *next; line++) {
        char *text = next;
        size_t length = strcspn(text, "\r\n");
        next += length + (text[length] != '\0') + (strncmp(text + length, "\r\n", 2) == 0);
        text[length] = '\0';
        cli_setting setting = {NULL, NULL, line};
        if (read_line(text, path, &setting)) {
            params[count++] = setting;
        }
    }
    memcpy(params + count, args->params, args->param_count * sizeof *params);
    free(args->params);
    args->params = params;
    args->param_count += count;
}

void cli_read_parameter_file(cli_args *args, const char *path) {
    args->file_text = read_text(path);
    cli_parse_parameter_file(args, path);
}
