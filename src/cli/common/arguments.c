/* Parses a command's arguments into operands, options and parameters. */
#include "arguments.h"

#include "memory.h"
#include "messages.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool cli_is_param(const cli_option *option) {
    return option->name[0] != '-';
}

/* Returns null if the command has no such option. */
static const cli_option *find_option(const cli_command *command, const char *name) {
    for (size_t list = 0; list < CLI_MAX_OPTION_LISTS && command->options[list]; list++) {
        for (const cli_option *option = command->options[list]; option->name; option++) {
            if (strcmp(option->name, name) == 0) {
                return option;
            }
        }
    }
    return NULL;
}

static bool takes_param(const cli_command *command, const char *name) {
    for (size_t i = 0; command->takes_params && gbt_params_describe(i).name; i++) {
        gbt_param_info param = gbt_params_describe(i);
        if (strcmp(param.name, name) == 0 || (param.alias && strcmp(param.alias, name) == 0)) {
            return true;
        }
    }
    return find_option(command, name) != NULL;
}

/* Returns the option with the longest prefix in common with `argument`, or null if none shares more
 * than three letters. */
static const char *find_similar_option(const cli_command *command, const char *argument) {
    const char *nearest =
        strncmp(argument, "--out", 5) == 0 && find_option(command, "-o") ? "-o" : NULL;
    size_t longest_prefix = strlen("--") + 3;
    for (size_t list = 0; list < CLI_MAX_OPTION_LISTS && command->options[list]; list++) {
        for (const cli_option *option = command->options[list]; option->name; option++) {
            size_t prefix = 0;
            while (argument[prefix] && argument[prefix] == option->name[prefix]) {
                prefix++;
            }
            if (prefix > longest_prefix) {
                longest_prefix = prefix;
                nearest = option->name;
            }
        }
    }
    return nearest;
}

/* Suggests max_depth=VALUE for --max-depth, or else a similar option. */
static _Noreturn void refuse_option(const cli_command *command, const char *argument) {
    char name[64];
    snprintf(name, sizeof name, "%s", argument + strspn(argument, "-"));
    for (char *dash = strchr(name, '-'); dash; dash = strchr(dash, '-')) {
        *dash = '_';
    }
    if (takes_param(command, name)) {
        cli_fail(CLI_USAGE_ERROR, "%s is a parameter: write %s=VALUE in place of %s", name, name,
                 argument);
    }
    const char *similar = find_similar_option(command, argument);
    if (similar) {
        cli_fail(CLI_USAGE_ERROR, "%s has no option %s; did you mean %s?", command->name, argument,
                 similar);
    }
    cli_fail(CLI_USAGE_ERROR, "%s has no option %s; see `gbt %s --help`", command->name, argument,
             command->name);
}

/* Terminates `argument` at its first '='. Returns the rest, or null if there is no '='. */
static const char *split_at_equals(char *argument) {
    char *equals = strchr(argument, '=');
    if (!equals) {
        return NULL;
    }
    *equals = '\0';
    return equals + 1;
}

/* Returns the last argument that the option consumes. */
static char **parse_option(const cli_command *command, char **argument, cli_args *args) {
    const char *value = split_at_equals(*argument);
    const cli_option *option = find_option(command, *argument);
    if (!option) {
        refuse_option(command, *argument);
    }
    if (!option->value && value) {
        cli_fail(CLI_USAGE_ERROR, "%s takes no value", option->name);
    }
    if (option->value && !value) {
        value = *++argument;
        if (!value) {
            cli_fail(CLI_USAGE_ERROR, "%s needs a value: %s", option->name, option->value);
        }
    }
    args->options[args->option_count++] = (cli_setting){option->name, value ? value : "", 0};
    return argument;
}

/* A path with '=' in it, such as year=2024/part.csv, can be written with ./ before it. */
static bool is_parameter(const char *argument) {
    const char *end = argument;
    while (isalnum((unsigned char)*end) || *end == '_') {
        end++;
    }
    return end > argument && *end == '=';
}

static void parse_parameter(const cli_command *command, char *argument, cli_args *args) {
    const char *value = split_at_equals(argument);
    if (!command->takes_params && !find_option(command, argument)) {
        cli_fail(CLI_USAGE_ERROR, "%s takes no parameter %s; if that is a path, put ./ before it",
                 command->name, argument);
    }
    args->params[args->param_count++] = (cli_setting){argument, value, 0};
}

cli_args cli_parse_args(const cli_command *command, char **arguments) {
    size_t argument_count = 0;
    while (arguments[argument_count]) {
        argument_count++;
    }
    cli_args args = {0};
    args.options = cli_resize(NULL, argument_count, sizeof *args.options);
    args.params = cli_resize(NULL, argument_count, sizeof *args.params);
    size_t capacity =
        1 + (command->max_operands == SIZE_MAX ? argument_count : command->max_operands);
    args.operands = cli_resize(NULL, capacity, sizeof *args.operands);
    for (size_t i = 0; i < capacity; i++) {
        args.operands[i] = NULL;
    }
    size_t operands = 0;
    for (char **argument = arguments; *argument; argument++) {
        if ((*argument)[0] == '-' && (*argument)[1]) {
            argument = parse_option(command, argument, &args);
        } else if (is_parameter(*argument)) {
            parse_parameter(command, *argument, &args);
        } else if (operands < command->max_operands) {
            args.operands[operands++] = *argument;
        } else {
            cli_fail(CLI_USAGE_ERROR,
                     "\"%s\" is one argument too many for `gbt %s %s`; see `gbt %s --help`",
                     *argument, command->name, command->operands, command->name);
        }
    }
    if (operands < command->min_operands) {
        cli_fail(CLI_USAGE_ERROR, "usage: gbt %s %s; see `gbt %s --help`", command->name,
                 command->operands, command->name);
    }
    return args;
}

void cli_free_args(cli_args *args) {
    free((void *)args->operands);
    free(args->options);
    free(args->params);
    free(args->file_text);
}

const char *cli_next_option_value(const cli_args *args, const char *option, size_t *cursor) {
    while (*cursor < args->option_count) {
        cli_setting given = args->options[(*cursor)++];
        if (strcmp(given.name, option) == 0) {
            return given.value;
        }
    }
    return NULL;
}

const char *cli_option_value(const cli_args *args, const char *option) {
    const char *last = NULL;
    const char *value = NULL;
    for (size_t cursor = 0; (value = cli_next_option_value(args, option, &cursor));) {
        last = value;
    }
    return last;
}

size_t cli_option_count(const cli_args *args, const char *option, size_t fallback) {
    const char *value = cli_option_value(args, option);
    if (!value) {
        return fallback;
    }
    size_t digits = strspn(value, "0123456789");
    if (digits == 0 || digits > 9 || value[digits]) {
        cli_fail(CLI_USAGE_ERROR, "%s takes an integer of up to 9 digits, not \"%s\"", option,
                 value);
    }
    return strtoul(value, NULL, 10);
}

size_t cli_option_bytes(const cli_args *args, const char *option) {
    static const char units[] = "KMGT";
    const char *value = cli_option_value(args, option);
    if (!value) {
        return 0;
    }
    char *end = NULL;
    double bytes = strtod(value, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    for (const char *smaller = units; unit && smaller <= unit; smaller++) {
        bytes *= 1024;
    }
    if (end[unit != NULL] || !(bytes >= 1 && bytes < (double)SIZE_MAX)) {
        cli_fail(CLI_USAGE_ERROR, "%s takes a size such as 500M or 2G, not \"%s\"", option, value);
    }
    return (size_t)bytes;
}

size_t cli_option_choice(const cli_args *args, const char *option, const char *const *choices) {
    const char *value = cli_option_value(args, option);
    char list[256] = "";
    for (size_t i = 0; choices[i]; i++) {
        if (!value || strcmp(value, choices[i]) == 0) {
            return i;
        }
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i > 0 ? ", " : "", choices[i]);
    }
    cli_fail(CLI_USAGE_ERROR, "%s takes one of %s, not \"%s\"", option, list, value);
}
