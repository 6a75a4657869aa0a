/* gbt embed: writes a flat model as constant data in a C header. The data is one string literal,
 * which compiles many times faster than a list of numbers. */
#include "../common/arguments.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "../common/output.h"
#include "../model/changes.h"
#include "../model/load.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define BYTES_PER_LINE 22

static bool is_identifier(const char *name) {
    const char *end = name;
    while (isalnum((unsigned char)*end) || *end == '_') {
        end++;
    }
    return end > name && !*end && !isdigit((unsigned char)*name);
}

static void write_opening(FILE *out, const char *name, const gbt_model *model, size_t size) {
    fprintf(out,
            "/* Written by `gbt embed`: %s, features: %zu, outputs: %zu, bytes: %zu.\n"
            " *\n"
            " *     static gbt_model_storage storage;\n"
            " *     const gbt_model *view = gbt_model_view(%s, sizeof %s, &storage, &error);\n"
            " */\n"
            "#ifdef __GNUC__\n"
            "#pragma GCC diagnostic push\n"
            "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n"
            "#endif\n"
            "static const char %s[] =",
            gbt_model_objective(model), gbt_model_feature_count(model),
            gbt_model_output_count(model), size, name, name, name);
}

/* Every byte is escaped, so that none can extend the escape before it or form a trigraph. */
static void write_bytes(FILE *out, const unsigned char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        fputs(i % BYTES_PER_LINE == 0 ? "\n    \"" : "", out);
        fprintf(out, "\\%o", (unsigned)bytes[i]);
        fputs((i + 1) % BYTES_PER_LINE == 0 || i + 1 == size ? "\"" : "", out);
    }
    fputs(";\n#ifdef __GNUC__\n#pragma GCC diagnostic pop\n#endif\n", out);
}

static void run(const cli_args *args) {
    const char *name =
        cli_option_value(args, "--name") ? cli_option_value(args, "--name") : "model_bytes";
    if (!is_identifier(name)) {
        cli_fail(CLI_USAGE_ERROR, "--name takes a C identifier, not \"%s\"", name);
    }
    cli_check_output_path(args, cli_option_value(args, "-o"));
    gbt_model *model = cli_load_changed_model(args, !cli_option_value(args, "--statistics"));
    size_t size = 0;
    gbt_error error;
    gbt_model_save_memory(model, GBT_MODEL_FLAT, NULL, 0, &size, &error);
    cli_check(&error, NULL);
    unsigned char *bytes = cli_resize(NULL, size, 1);
    gbt_model_save_memory(model, GBT_MODEL_FLAT, bytes, size, &size, &error);
    cli_check(&error, NULL);

    FILE *out = cli_open_output(cli_option_value(args, "-o"));
    write_opening(out, name, model, size);
    write_bytes(out, bytes, size);
    cli_close_output(out);
    free(bytes);
    gbt_model_free(model);
}

static const cli_option options[] = {
    {"-o", "FILE", "where to write; standard output by default"},
    {"--name", "NAME", "the array's name; model_bytes by default"},
    {"--statistics", NULL,
     "keep gains, covers and training history, which SHAP and importance need"},
    {NULL, NULL, NULL},
};

const cli_command cli_embed = {
    .name = "embed",
    .operands = "MODEL",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Write a model as constant data in a C header",
    .options = {options, cli_change_options, cli_model_options},
    .run = run,
};
