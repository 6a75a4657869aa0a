/* The help texts, made from the table of commands, and the version. */
#include "cli.h"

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

void cli_print_commands(FILE *out, const cli_command *const *commands, size_t count) {
    fputs("gbt: gradient boosted trees\n\nusage: gbt COMMAND ...\n\n", out);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "  %-12s%s\n", commands[i]->name, commands[i]->summary);
    }
    fputs("\nFor example:\n"
          "  gbt train penguins.csv --label species -o model.json max_depth=4\n"
          "  gbt predict model.json penguins.csv\n"
          "\n`gbt COMMAND --help` lists a command's options, and `gbt --version` what this build "
          "has.\n",
          out);
}

void cli_print_usage(FILE *out, const cli_command *command) {
    fprintf(out, "usage: gbt %s %s%s%s\n\n%s.\n", command->name, command->operands,
            command->options[0] ? " [OPTION ...]" : "",
            command->takes_params ? " [name=value ...]" : "", command->summary);
    bool reads_tables = false;
    for (size_t list = 0; list < CLI_MOST_OPTION_LISTS && command->options[list]; list++) {
        fputc('\n', out);
        reads_tables = reads_tables || command->options[list] == cli_column_options;
        for (const cli_option *option = command->options[list]; option->name; option++) {
            char words[64];
            snprintf(words, sizeof words, "%s %s", option->name,
                     option->value ? option->value : "");
            fprintf(out, "  %-25s%s\n", words, option->help);
        }
    }
    if (reads_tables) {
        fputs(
            "\nDATA is a file, or - for standard input. A COLUMN is a name, a prefix with * after "
            "it,\nor a position: 0 is the first and -1 the last. Repeat an option for more "
            "columns.\n",
            out);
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
