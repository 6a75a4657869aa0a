/* Finds the positions in lists of constraints. The library reports any errors of syntax. */
#include "positions.h"

#include "../common/arguments.h"
#include "../common/memory.h"
#include "../common/messages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DELIMITERS ",:()[]{}"
#define SPACES " \t\r\n"

/* Returns the number that an item spells, or NaN for a name. */
static double parse_number(const char *item, const char *delimiters) {
    char *end = NULL;
    double number = strtod(item, &end);
    const char *after = end + strspn(end, SPACES);
    return end > item && strchr(delimiters, *after) ? number : NAN;
}

/* Moves past the next item of a list. Returns false at the end. */
static bool next_item(const char **next, double *number) {
    const char *item = *next + strspn(*next, DELIMITERS SPACES);
    if (!*item) {
        return false;
    }
    const char *closing_quote = strchr("\"'", *item) ? strchr(item + 1, *item) : NULL;
    *next = closing_quote ? closing_quote + 1 : item + strcspn(item, DELIMITERS);
    *number = parse_number(item, DELIMITERS);
    return true;
}

static void check_position(const char *setting, double position,
                           const gbt_table_contents *contents) {
    if (position >= (double)(contents->x.columns - contents->shifted_features)) {
        cli_fail(CLI_USAGE_ERROR,
                 "%s: position %g is ambiguous, since an id or index column was left out; refer to "
                 "features by name, or --ignore that column and count without it",
                 setting, position);
    }
}

/* The caller frees the string. */
static char *copy_list(const gbt_list *list) {
    return list->borrowed ? cli_format("%.*s", (int)list->borrowed_size, list->borrowed)
                          : cli_format("%s", list->text);
}

/* The list has either a direction for each feature in turn, or pairs of feature:direction. */
static void check_monotone(const gbt_list *list, const gbt_table_contents *contents) {
    char *copy = copy_list(list);
    bool paired = strchr(copy, ':') != NULL;
    const char *next = copy;
    double number = 0;
    for (size_t i = 0; next_item(&next, &number); i++) {
        if (paired ? i % 2 == 0 : number != 0) {
            check_position("monotone_constraints", paired ? number : (double)i, contents);
        }
    }
    free(copy);
}

static void check_interactions(const gbt_list *list, const gbt_table_contents *contents) {
    char *copy = copy_list(list);
    double number = 0;
    for (const char *next = copy; next_item(&next, &number);) {
        check_position("interaction_constraints", number, contents);
    }
    free(copy);
}

/* The option takes positions only if the features have no names. */
static void check_feature_weights(const cli_args *args, const gbt_table_contents *contents) {
    if (contents->options.features && contents->options.features[0].name) {
        return;
    }
    const char *setting = NULL;
    for (size_t cursor = 0; (setting = cli_next_option_value(args, "--feature-weight", &cursor));) {
        check_position("--feature-weight", parse_number(setting, "="), contents);
    }
}

void cli_check_positions(const cli_args *args, const gbt_params *params,
                         const gbt_table_contents *contents) {
    if (contents->shifted_features > 0) {
        check_monotone(&params->monotone_constraints, contents);
        check_interactions(&params->interaction_constraints, contents);
        check_feature_weights(args, contents);
    }
}
