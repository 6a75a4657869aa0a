/* Read alone, a file whose column has only NA, or TRUE and FALSE, makes that column numeric. If
 * another file has strings there, these values are strings too, as they would be in the joined
 * file. */
#include "reread.h"

#include "../common/arguments.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct position_string {
    char digits[24];
} position_string;

int cli_compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool classes_are_strings(gbt_data_options options) {
    bool booleans = options.class_count == 2 && strcmp(options.classes[0], "FALSE") == 0 &&
                    strcmp(options.classes[1], "TRUE") == 0;
    return options.class_count > 0 && !booleans;
}

static gbt_feature classes_of(gbt_data_options options) {
    return (gbt_feature){.categories = options.classes, .category_count = options.class_count};
}

static bool is_number(const char *text) {
    char *end = NULL;
    (void)strtod(text, &end);
    return strpbrk(text, "0123456789") && *end == '\0';
}

/* Fails if one file has numbers in a column where the others have only strings. Every number and
 * date has a digit, and no missing marker or boolean has one. A column that already mixes numbers
 * and strings, as ticket codes do, is accepted. */
static void refuse_new_numbers(const char *path, const char *column, gbt_feature here,
                               gbt_feature elsewhere) {
    for (size_t i = 0; i < elsewhere.category_count; i++) {
        if (is_number(elsewhere.categories[i])) {
            return;
        }
    }
    for (size_t i = 0; i < here.category_count; i++) {
        if (strpbrk(here.categories[i], "0123456789") &&
            !bsearch(&here.categories[i], elsewhere.categories, elsewhere.category_count,
                     sizeof *here.categories, cli_compare_names)) {
            cli_fail(
                CLI_FAILED,
                "%s: column \"%s\" has numbers such as %s here, and strings in another file; use "
                "--categorical or --numeric",
                path, column, here.categories[i]);
        }
    }
}

/* Returns each feature's name, or else its position as a string, stored in `positions`. */
static const char **name_features(const cli_args *args, const gbt_table_contents *found,
                                  position_string *positions) {
    const gbt_feature *features = found->options.features;
    const char **names = cli_resize(NULL, found->x.columns, sizeof *names);
    for (size_t i = 0, position = 0; i < found->x.columns; i++) {
        names[i] = features ? features[i].name : NULL;
        if (!names[i]) {
            position = cli_next_feature_position(args, found, position);
            snprintf(positions[i].digits, sizeof positions[i].digits, "%zu", position++);
            names[i] = positions[i].digits;
        }
    }
    return names;
}

gbt_table *cli_reread_as_categorical(const cli_args *args, const char *path,
                                     gbt_table_options options, const gbt_table_contents *found,
                                     gbt_data_options elsewhere) {
    size_t columns = found->x.columns;
    const gbt_feature *features = found->options.features;
    position_string *positions = cli_resize(NULL, columns, sizeof *positions);
    const char **names = name_features(args, found, positions);
    const char *label =
        cli_option_value(args, "--label") ? cli_option_value(args, "--label") : "label";
    gbt_column_role *roles = cli_resize(NULL, columns + 1, sizeof *roles);
    options.roles = roles;
    for (size_t i = 0; i < columns; i++) {
        if (elsewhere.features[i].kind == GBT_CATEGORICAL &&
            !(features && features[i].kind == GBT_CATEGORICAL)) {
            roles[options.role_count++] = (gbt_column_role){names[i], GBT_ROLE_CATEGORICAL};
        }
    }
    if (classes_are_strings(elsewhere) && !classes_are_strings(found->options)) {
        roles[options.role_count++] = (gbt_column_role){label, GBT_ROLE_CATEGORICAL};
    }
    gbt_table *again = options.role_count > 0 ? cli_load_table(args, path, options) : NULL;
    gbt_data_options here = gbt_table_describe(again).options;
    refuse_new_numbers(path, label, classes_of(here), classes_of(elsewhere));
    for (size_t i = 0; here.features && i < columns; i++) {
        if (elsewhere.features[i].kind == GBT_CATEGORICAL) {
            refuse_new_numbers(path, names[i], here.features[i], elsewhere.features[i]);
        }
    }
    free(roles);
    free(names);
    free(positions);
    return again;
}
