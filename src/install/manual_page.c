/* Prints gbt.1, from the tables behind `gbt help` and `gbt params`. */
#include "../cli/commands/help.h"
#include "../cli/commands/list.h"
#include "../cli/commands/params.h"
#include "../cli/common/arguments.h"
#include "../cli/common/messages.h"
#include "../cli/common/output.h"
#include "../cli/data/tables.h"

#include <stdio.h>

/* Writes text with roff's special characters escaped. */
static void put_text(const char *text) {
    for (bool starts_line = true; *text; starts_line = *text++ == '\n') {
        if (starts_line && (*text == '.' || *text == '\'')) {
            fputs("\\&", stdout);
        }
        switch (*text) {
        case '-':
            fputs("\\-", stdout);
            break;
        case '\\':
            fputs("\\e", stdout);
            break;
        case '|': /* a long list of choices may break here */
            fputs("|\\:", stdout);
            break;
        default:
            putchar(*text);
        }
    }
}

static void put_line(const char *text) {
    put_text(text);
    putchar('\n');
}

/* Opens an indented paragraph, under a name in bold and a value in italics. */
static void put_term(const char *name, const char *separator, const char *value) {
    fputs(".TP\n\\fB", stdout);
    put_text(name);
    printf("\\fR%s\\fI", value && *value ? separator : "");
    put_text(value ? value : "");
    puts("\\fR");
}

static void put_options(const cli_option *list) {
    for (const cli_option *option = list; option->name; option++) {
        put_term(option->name, cli_is_param(option) ? "=" : " ", option->value);
        put_line(option->help);
    }
}

static void put_synopsis(const cli_command *command) {
    printf("\\fBgbt %s\\fR ", command->name);
    cli_print_synopsis(stdout, command);
    puts("\n.br");
}

static void put_command(const cli_command *command) {
    printf(".SS gbt %s %s\n", command->name, command->operands);
    put_text(command->summary);
    puts(".");
    for (size_t i = 0; i < CLI_MAX_OPTION_LISTS && command->options[i]; i++) {
        if (command->options[i] == cli_column_options) {
            puts(".PP\nIt also takes the options under TABLES.");
        } else if (command->options[i] != cli_file_options) {
            put_options(command->options[i]);
        }
    }
}

static void put_param(const gbt_param_info *param) {
    char text[1024];
    cli_explain_param(param, text, sizeof text);
    put_term(param->name, "=", param->default_value);
    put_line(text);
    if (param->alias) {
        printf("Also called \\fB%s\\fR.\n", param->alias);
    }
}

int main(void) {
    puts(".TH GBT 1 \"\" \"gbt " GBT_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\ngbt \\- train and use gradient boosted trees\n.SH SYNOPSIS");
    for (size_t i = 0; cli_commands[i]; i++) {
        put_synopsis(cli_commands[i]);
    }
    puts("\\fBgbt help\\fR [COMMAND]\n.br\n\\fBgbt \\-\\-version\\fR\n"
         ".SH DESCRIPTION\n"
         "gbt trains what XGBoost trains, with its parameters and its model files.\n"
         "Results go to standard output and messages to standard error.\n"
         ".SH COMMANDS");
    for (size_t i = 0; cli_commands[i]; i++) {
        put_command(cli_commands[i]);
    }
    puts(".SH TABLES");
    put_text(cli_table_note);
    put_options(cli_column_options);
    put_options(cli_file_options);
    puts(".SH PARAMETERS\nThese are named as in XGBoost. Each has its default beside it.");
    for (size_t i = 0; gbt_params_describe(i).name; i++) {
        gbt_param_info param = gbt_params_describe(i);
        put_param(&param);
    }
    printf(".SH EXIT STATUS\n0 for success, %d for a failure and %d for a usage error.\n",
           CLI_FAILED, CLI_USAGE_ERROR);
    puts(".SH EXAMPLES\n.nf");
    put_text(cli_examples);
    puts(".fi\n.SH SEE ALSO\nThe top of \\fIgbt.h\\fR describes the C library.");
    cli_close_output(stdout);
    return 0;
}
