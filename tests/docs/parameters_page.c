/* Prints docs/parameters.md from the library's own table. */
#include "gbt.h"

#include <stdio.h>

static const char introduction[] =
    "# Parameters\n"
    "\n"
    "<!-- `make docs` writes this page from src/params/table.c. -->\n"
    "\n"
    "These are XGBoost's names and defaults, but that `num_round` is 100 and `device_bin_bytes`\n"
    "is gbt's own. Each is a field of `gbt_params`, a name for\n"
    "`gbt_params_set`, and `name=value` on the command line. Changing one where it would have no\n"
    "effect is an error; the last column says where it has one, by the first letters of a value.\n"
    "Those that take anything are hints for XGBoost's insides, and have no field.\n"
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
