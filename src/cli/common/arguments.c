/* Sorts a command's words into operands, options and parameters. */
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

/* Null if the command has none of that name. */
static const cli_option *find_option(const cli_command *command, const char *name) {
    for (size_t list = 0; list < CLI_MOST_OPTION_LISTS && command->options[list]; list++) {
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

/* The option that starts most as `word` does, if that is more than a few letters; or null. */
static const char *find_similar_option(const cli_command *command, const char *word) {
    const char *nearest =
        strncmp(word, "--out", 5) == 0 && find_option(command, "-o") ? "-o" : NULL;
    size_t most = strlen("--") + 3;
    for (size_t list = 0; list < CLI_MOST_OPTION_LISTS && command->options[list]; list++) {
        for (const cli_option *option = command->options[list]; option->name; option++) {
            size_t shared = 0;
            while (word[shared] && word[shared] == option->name[shared]) {
                shared++;
            }
            if (shared > most) {
                most = shared;
                nearest = option->name;
            }
        }
    }
    return nearest;
}

/* One who writes --max-depth means max_depth. */
static _Noreturn void refuse_option(const cli_command *command, const char *word) {
    char name[64];
    snprintf(name, sizeof name, "%s", word + strspn(word, "-"));
    for (char *dash = strchr(name, '-'); dash; dash = strchr(dash, '-')) {
        *dash = '_';
    }
    if (takes_param(command, name)) {
        cli_fail(CLI_WRONG_CALL, "%s is a parameter: write %s=VALUE in place of %s", name, name,
                 word);
    }
    const char *similar = find_similar_option(command, word);
    if (similar) {
        cli_fail(CLI_WRONG_CALL, "%s has no option %s; did you mean %s?", command->name, word,
                 similar);
    }
    cli_fail(CLI_WRONG_CALL, "%s has no option %s; see `gbt %s --help`", command->name, word,
             command->name);
}

/* Ends a word at its first '=', and returns what followed that, or null. */
static const char *split_at_equals(char *word) {
    char *equals = strchr(word, '=');
    if (!equals) {
        return NULL;
    }
    *equals = '\0';
    return equals + 1;
}

/* Returns the last word that the option uses. */
static char **take_option(const cli_command *command, char **word, cli_args *args) {
    const char *value = split_at_equals(*word);
    const cli_option *option = find_option(command, *word);
    if (!option) {
        refuse_option(command, *word);
    }
    if (!option->value && value) {
        cli_fail(CLI_WRONG_CALL, "%s takes no value", option->name);
    }
    if (option->value && !value) {
        value = *++word;
        if (!value) {
            cli_fail(CLI_WRONG_CALL, "%s needs a value: %s", option->name, option->value);
        }
    }
    args->options[args->option_count++] = (cli_setting){option->name, value ? value : "", 0};
    return word;
}

/* A path with '=' in it, such as year=2024/part.csv, can be written with ./ before it. */
static bool is_parameter(const char *word) {
    const char *end = word;
    while (isalnum((unsigned char)*end) || *end == '_') {
        end++;
    }
    return end > word && *end == '=';
}

static void take_parameter(const cli_command *command, char *word, cli_args *args) {
    const char *value = split_at_equals(word);
    if (!command->takes_params && !find_option(command, word)) {
        cli_fail(CLI_WRONG_CALL, "%s takes no parameter %s; if that is a path, put ./ before it",
                 command->name, word);
    }
    args->params[args->param_count++] = (cli_setting){word, value, 0};
}

cli_args cli_parse_args(const cli_command *command, char **words) {
    size_t word_count = 0;
    while (words[word_count]) {
        word_count++;
    }
    cli_args args = {0};
    args.options = cli_resize(NULL, word_count, sizeof *args.options);
    args.params = cli_resize(NULL, word_count, sizeof *args.params);
    size_t room = 1 + (command->most_operands == SIZE_MAX ? word_count : command->most_operands);
    args.operands = cli_resize(NULL, room, sizeof *args.operands);
    for (size_t i = 0; i < room; i++) {
        args.operands[i] = NULL;
    }
    size_t operands = 0;
    for (char **word = words; *word; word++) {
        if ((*word)[0] == '-' && (*word)[1]) {
            word = take_option(command, word, &args);
        } else if (is_parameter(*word)) {
            take_parameter(command, *word, &args);
        } else if (operands < command->most_operands) {
            args.operands[operands++] = *word;
        } else {
            cli_fail(CLI_WRONG_CALL,
                     "\"%s\" is one word too many for `gbt %s %s`; see `gbt %s --help`", *word,
                     command->name, command->operands, command->name);
        }
    }
    if (operands < command->least_operands) {
        cli_fail(CLI_WRONG_CALL, "usage: gbt %s %s; see `gbt %s --help`", command->name,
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

const char *cli_next_value(const cli_args *args, const char *option, size_t *place) {
    while (*place < args->option_count) {
        cli_setting given = args->options[(*place)++];
        if (strcmp(given.name, option) == 0) {
            return given.value;
        }
    }
    return NULL;
}

const char *cli_value(const cli_args *args, const char *option) {
    const char *last = NULL;
    const char *value = NULL;
    for (size_t place = 0; (value = cli_next_value(args, option, &place));) {
        last = value;
    }
    return last;
}

size_t cli_count(const cli_args *args, const char *option, size_t fallback) {
    const char *value = cli_value(args, option);
    if (!value) {
        return fallback;
    }
    size_t digits = strspn(value, "0123456789");
    if (digits == 0 || digits > 9 || value[digits]) {
        cli_fail(CLI_WRONG_CALL, "%s takes a whole number of up to 9 digits, not \"%s\"", option,
                 value);
    }
    return strtoul(value, NULL, 10);
}

size_t cli_bytes(const cli_args *args, const char *option) {
    static const char units[] = "KMGT";
    const char *value = cli_value(args, option);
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
        cli_fail(CLI_WRONG_CALL, "%s takes a size such as 500M or 2G, not \"%s\"", option, value);
    }
    return (size_t)bytes;
}

size_t cli_choice(const cli_args *args, const char *option, const char *const *choices) {
    const char *value = cli_value(args, option);
    char list[256] = "";
    for (size_t i = 0; choices[i]; i++) {
        if (!value || strcmp(value, choices[i]) == 0) {
            return i;
        }
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i > 0 ? ", " : "", choices[i]);
    }
    cli_fail(CLI_WRONG_CALL, "%s takes one of %s, not \"%s\"", option, list, value);
}
