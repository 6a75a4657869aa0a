/* gbt params: prints the library's table of parameters. */
#include "params.h"

#include "../common/arguments.h"
#include "../common/messages.h"

#include <stdio.h>
#include <string.h>

#define LINE_WIDTH 80
#define INDENT 4

static void print_wrapped(const char *text) {
    size_t column = 0;
    while (*text) {
        size_t length = strcspn(text, " ");
        if (column > 0 && column + 1 + length > LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        int spaces = column == 0 ? INDENT : 1;
        column += (size_t)printf("%*s%.*s", spaces, "", (int)length, text);
        text += length + strspn(text + length, " ");
    }
    putchar('\n');
}

void cli_explain_param(const gbt_param_info *param, char *text, size_t size) {
    snprintf(text, size, "%s Takes %s%s%s.", param->description, param->values,
             param->condition ? "; only with " : "", param->condition ? param->condition : "");
}

static void print_param(const gbt_param_info *param) {
    printf("%s%s%s", param->name, param->default_value[0] ? "=" : "", param->default_value);
    if (param->alias) {
        printf("  (also %s)", param->alias);
    }
    putchar('\n');
    char text[1024];
    cli_explain_param(param, text, sizeof text);
    print_wrapped(text);
}

static void run(const cli_args *args) {
    const char *word = args->operands[0] ? args->operands[0] : "";
    size_t shown = 0;
    for (size_t i = 0; gbt_params_describe(i).name; i++) {
        gbt_param_info param = gbt_params_describe(i);
        if (strstr(param.name, word) || (param.alias && strstr(param.alias, word))) {
            print_param(&param);
            shown++;
        }
    }
    if (shown == 0) {
        cli_fail(CLI_USAGE_ERROR, "no parameter has \"%s\" in its name", word);
    }
}

const cli_command cli_list_params = {
    .name = "params",
    .operands = "[WORD]",
    .max_operands = 1,
    .summary = "List the training parameters, or those with WORD in their name",
    .run = run,
};
