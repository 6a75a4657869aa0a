/* Prints docs/parameters.md from the library's own table. */
#include "gbt.h"

#include <stdio.h>

static const char introduction[] =
    "# Parameters\n"
    "\n"
    "<!-- `make docs` writes this page from src/params/table.c. -->\n"
    "\n"
    "Set a parameter with `name=value` on the command line. In C, assign its field of "
    "`gbt_params`\n"
    "or call `gbt_params_set`; `gbt_params_get` returns a value as a string that `gbt_params_set`\n"
    "accepts.\n"
    "\n"
    "The names and defaults are XGBoost's, except that `num_round` is 100 and `device_bin_bytes`\n"
    "is gbt's own. Changing a parameter where it has no effect is an error. The last column says\n"
    "where it has one; its values are prefixes, so `multi:` means both multi-class objectives.\n"
    "The parameters that take anything tune XGBoost's internals, and have no field.\n"
    "\n"
    "| Name | Default | Takes | Meaning | Only with |\n"
    "|---|---|---|---|---|\n";

static void print_cell(const char *text) {
    for (; text && *text; text++) {
        if (*text == '|' || *text == '[') {
            putchar('\\');
        }
        putchar(*text);
    }
    printf(" |");
}

int main(void) {
    printf("%s", introduction);
    for (size_t i = 0; gbt_params_describe(i).name; i++) {
        gbt_param_info info = gbt_params_describe(i);
        printf("| `%s`", info.name);
        if (info.alias) {
            printf(", `%s`", info.alias);
        }
        const char *cells[] = {"", info.default_value, info.values, info.description,
                               info.condition};
        for (size_t cell = 0; cell < sizeof cells / sizeof *cells; cell++) {
            printf("%s", cell > 0 ? " " : "");
            print_cell(cells[cell]);
        }
        printf("\n");
    }
    return 0;
}
