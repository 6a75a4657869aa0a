/* Opens, checks and commits output files, and formats CSV fields. */
#include "output.h"

#include "arguments.h"
#include "memory.h"
#include "messages.h"
#include "paths.h"
#include "signals.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static gbt_output_file *output; /* null while results go to standard output */

FILE *cli_open_output(const char *path) {
    if (!path || strcmp(path, "-") == 0) {
        return stdout;
    }
    /* Opening a pipe blocks until it has a reader, so signals are not held for one. */
    bool has_draft = !cli_is_stream(path);
    gbt_error error;
    if (has_draft) {
        cli_hold_signals();
    }
    output = gbt_output_file_open(path, NULL, &error);
    cli_remove_on_signal(gbt_output_file_draft(output));
    if (has_draft) {
        cli_release_signals();
    }
    cli_check(&error, NULL);
    return gbt_output_file_stream(output);
}

static void discard_output(void) {
    cli_hold_signals();
    cli_remove_on_signal(NULL);
    gbt_output_file_free(output);
    output = NULL;
    cli_release_signals();
}

void cli_close_output(FILE *out) {
    /* Writing to a pipe may block too, so this comes before signals are held. */
    bool flushed = fflush(out) == 0 && !ferror(out);
    if (out == stdout) {
        if (!flushed) {
            cli_fail(CLI_FAILED, "cannot write standard output: %s", strerror(errno));
        }
        return;
    }
    gbt_error error;
    cli_hold_signals();
    gbt_output_file_commit(output, &error);
    discard_output();
    cli_release_signals();
    cli_check(&error, NULL);
}

void cli_check_output_path(const cli_args *args, const char *path) {
    path = path ? path : "-";
    if (cli_is_input(args, path)) {
        if (strcmp(path, "-") == 0) {
            cli_fail(CLI_USAGE_ERROR, "standard output is an input too, and would be overwritten");
        }
        cli_fail(CLI_USAGE_ERROR, "\"%s\" is an input, and would be overwritten", path);
    }
    /* Opening and closing a pipe as a test would send its reader an end of file. */
    if (!cli_is_stream(path)) {
        cli_open_output(path);
        discard_output();
    }
}

void cli_check_model_path(const cli_args *args, const char *path) {
    cli_check_output_path(args, path);
    gbt_model_format format;
    gbt_error error;
    if (!cli_is_stream(path) && gbt_model_format_of(path, &format, &error) != GBT_OK) {
        cli_fail(CLI_USAGE_ERROR, "%s", error.message);
    }
}

/* The format is JSON unless the name has the extension of another. */
static gbt_model_format format_for(const char *path) {
    gbt_model_format format = GBT_MODEL_JSON;
    gbt_model_format_of(path, &format, NULL);
    return format;
}

void cli_check_model_format(const gbt_model *model, const char *path) {
    size_t size = 0;
    gbt_error error;
    if (strcmp(path, "/dev/null") != 0 &&
        gbt_model_save_memory(model, format_for(path), NULL, 0, &size, &error) ==
            GBT_ERROR_UNSUPPORTED) {
        cli_fail(CLI_USAGE_ERROR, "%s: %s", path, error.message);
    }
}

static bool write_model_to_stream(const gbt_model *model, const char *path, gbt_error *error) {
    gbt_model_format format = format_for(path);
    size_t size = 0;
    if (gbt_model_save_memory(model, format, NULL, 0, &size, error) != GBT_OK) {
        return false;
    }
    char *bytes = cli_resize(NULL, size, 1);
    gbt_output_file *file = NULL;
    if (gbt_model_save_memory(model, format, bytes, size, &size, error) == GBT_OK) {
        file = gbt_output_file_open(strcmp(path, "-") == 0 ? "/dev/stdout" : path, NULL, error);
    }
    if (file) {
        fwrite(bytes, 1, size, gbt_output_file_stream(file));
        gbt_output_file_commit(file, error);
    }
    gbt_output_file_free(file);
    free(bytes);
    return error->status == GBT_OK;
}

bool cli_save_model(const gbt_model *model, const char *path, gbt_error *error) {
    if (strcmp(path, "/dev/null") == 0) {
        *error = (gbt_error){GBT_OK, ""};
        return true;
    }
    if (cli_is_stream(path)) {
        return write_model_to_stream(model, path, error);
    }
    cli_hold_signals();
    gbt_status status = gbt_model_save(model, path, error);
    cli_release_signals();
    return status == GBT_OK;
}

/* A sign starts a formula too, unless only a number follows. */
static bool could_be_formula(const char *text) {
    text += strspn(text, " ");
    if (*text == '+' || *text == '-') {
        return text[1 + strspn(text + 1, "0123456789.")] != '\0';
    }
    return *text == '=' || *text == '@' || *text == '\t' || *text == '\n';
}

void cli_put_csv_string(FILE *out, const char *text) {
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
