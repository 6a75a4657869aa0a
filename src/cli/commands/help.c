/* The help texts, made from the table of commands, and the version. */
#include "help.h"

#include "../common/arguments.h"
#include "../data/tables.h"
#include "list.h"

#ifdef _OPENMP
#define HAS_OPENMP "yes"
#else
#define HAS_OPENMP "no"
#endif
#ifdef GBT_USE_HIP
#define HAS_GPU "yes"
#else
#define HAS_GPU "no"
#endif
#ifdef GBT_USE_MPI
#define HAS_MPI "yes"
#else
#define HAS_MPI "no"
#endif
#ifdef CLI_HAS_ZLIB
#define HAS_GZIP "yes"
#else
#define HAS_GZIP "no"
#endif

const char cli_examples[] = "  gbt train penguins.csv --label species -o model.json max_depth=4\n"
                            "  gbt predict model.json penguins.csv\n";

const char cli_table_note[] =
    "DATA is a CSV, TSV, LIBSVM or .npy file, or - for standard input. A COLUMN is a\n"
    "name, a prefix with * after it, or a position: 0 is the first and -1 the last.\n"
    "Repeat an option for more columns.\n";

void cli_print_commands(FILE *out) {
    fputs("gbt: gradient boosted trees\n\nusage: gbt COMMAND ...\n\n", out);
    for (size_t i = 0; cli_commands[i]; i++) {
        fprintf(out, "  %-12s%s\n", cli_commands[i]->name, cli_commands[i]->summary);
    }
    fprintf(out, "\nFor example:\n%s\n", cli_examples);
    fputs("`gbt COMMAND --help` lists a command's options, and `gbt --version` what this\n"
          "build has.\n",
          out);
}

void cli_print_synopsis(FILE *out, const cli_command *command) {
    fprintf(out, "%s%s%s", command->operands, command->options[0] ? " [OPTION ...]" : "",
            command->takes_params ? " [name=value ...]" : "");
}

static void print_option(FILE *out, const cli_option *option) {
    char usage[64];
    snprintf(usage, sizeof usage, "%s%s%s", option->name, cli_is_param(option) ? "=" : " ",
             option->value ? option->value : "");
    fprintf(out, "  %-25s %s\n", usage, option->help);
}

void cli_print_usage(FILE *out, const cli_command *command) {
    fprintf(out, "usage: gbt %s ", command->name);
    cli_print_synopsis(out, command);
    fprintf(out, "\n\n%s.\n", command->summary);
    bool reads_tables = false;
    for (size_t list = 0; list < CLI_MAX_OPTION_LISTS && command->options[list]; list++) {
        fputc('\n', out);
        reads_tables = reads_tables || command->options[list] == cli_column_options;
        for (const cli_option *option = command->options[list]; option->name; option++) {
            print_option(out, option);
        }
    }
    if (reads_tables) {
        fprintf(out, "\n%s", cli_table_note);
    }
    if (command->takes_params) {
        fputs("name=value sets one of XGBoost's parameters; `gbt params` lists them.\n", out);
    }
}

void cli_print_version(void) {
    printf("gbt " GBT_VERSION "\n"
           "vector level: %s\n"
           "OpenMP: " HAS_OPENMP "\n"
           "threads: %d\n"
           "GPU: " HAS_GPU "\n"
           "MPI: " HAS_MPI "\n"
           "gzip: " HAS_GZIP "\n",
           gbt_vector_level(), gbt_default_threads());
}
