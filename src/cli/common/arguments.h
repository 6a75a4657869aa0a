/* The description of a command, and the parsed arguments of one call. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <stdbool.h>
#include <stddef.h>

/* A list of options ends with a null name. */
typedef struct cli_option {
    const char *name;  /* "--label", or a parameter that the command takes: "nthread" */
    const char *value; /* a placeholder such as "COLUMN", or null for a flag */
    const char *help;
} cli_option;

/* An option or parameter that the user gave. */
typedef struct cli_setting {
    const char *name, *value;
    size_t line; /* in the parameter file, or 0 */
} cli_setting;

#define CLI_MAX_OPTION_LISTS 5

typedef struct cli_args {
    const char **operands; /* ends with null; an optional operand that is absent is null too */
    cli_setting *options;  /* in the order given; a flag has the value "" */
    size_t option_count;
    cli_setting *params; /* name=value */
    size_t param_count;
    char *file_text; /* the parameter file's contents, which its settings point into */
} cli_args;

typedef struct cli_command {
    const char *name;
    const char *operands;              /* as help shows them: "MODEL [DATA]" */
    size_t min_operands, max_operands; /* SIZE_MAX for any number */
    const char *summary;
    const cli_option *options[CLI_MAX_OPTION_LISTS];
    bool takes_params; /* all training parameters, and not only those listed in `options` */
    void (*run)(const cli_args *args);
} cli_command;

bool cli_is_param(const cli_option *option);
/* Parses the arguments after the command's name. It modifies them, and keeps pointers into them. */
cli_args cli_parse_args(const cli_command *command, char **arguments);
void cli_free_args(cli_args *args);

/* Returns the last value given for an option, or null. */
const char *cli_option_value(const cli_args *args, const char *option);
/* Returns each of its values in turn, and then null. Start with `cursor` at 0. */
const char *cli_next_option_value(const cli_args *args, const char *option, size_t *cursor);
/* Parses a size such as 500M or 2G, in powers of 1024. Returns 0 if the option is absent. */
size_t cli_option_bytes(const cli_args *args, const char *option);
size_t cli_option_count(const cli_args *args, const char *option, size_t fallback);
/* Returns the value's index in `choices`, which ends with null, or 0 if the option is absent. */
size_t cli_option_choice(const cli_args *args, const char *option, const char *const *choices);

#endif
