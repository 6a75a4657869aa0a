/* Selects a model's rounds and edits its attributes. */
#include "changes.h"

#include "../common/arguments.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "load.h"

#include <stdlib.h>
#include <string.h>

const cli_option cli_change_options[] = {
    {"--rounds", "COUNT", "keep only the first rounds; or best, or all"},
    {"--skip-rounds", "COUNT", "drop the first rounds"},
    {"--set", "NAME=VALUE", "set an attribute; may be repeated"},
    {"--unset", "NAME", "remove an attribute; may be repeated"},
    {NULL, NULL, NULL},
};

typedef struct changes {
    gbt_attribute *list; /* each name is allocated, and its value is in the same block */
    size_t count;
} changes;

static char *add_change(changes *to, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = memcpy(cli_resize(NULL, size, 1), text, size);
    to->list = cli_resize(to->list, to->count + 1, sizeof *to->list);
    to->list[to->count++] = (gbt_attribute){copy, NULL};
    return copy;
}

static changes changes_of(const cli_args *args) {
    changes made = {NULL, 0};
    const char *text = NULL;
    for (size_t cursor = 0; (text = cli_next_option_value(args, "--unset", &cursor));) {
        add_change(&made, text);
    }
    for (size_t cursor = 0; (text = cli_next_option_value(args, "--set", &cursor));) {
        char *equals = strchr(add_change(&made, text), '=');
        if (!equals) {
            cli_fail(CLI_USAGE_ERROR, "--set takes NAME=VALUE, not \"%s\"", text);
        }
        *equals = '\0';
        made.list[made.count - 1].value = equals + 1;
    }
    return made;
}

size_t cli_end_round(const cli_args *args, const gbt_model *model) {
    const char *given = cli_option_value(args, "--rounds");
    size_t best = gbt_model_best_rounds(model);
    if (given && strcmp(given, "best") == 0) {
        return best;
    }
    if (given && strcmp(given, "all") == 0) {
        return gbt_model_round_count(model);
    }
    if (!given && gbt_model_default_rounds(model) < gbt_model_round_count(model)) {
        cli_note("using rounds up to %zu of %zu, which early stopping chose (--rounds all)",
                 gbt_model_default_rounds(model), gbt_model_round_count(model));
    } else if (!given && best < gbt_model_round_count(model)) {
        cli_note("using rounds up to %zu; early stopping chose the first %zu (--rounds best)",
                 gbt_model_round_count(model), best);
    }
    size_t rounds = cli_option_count(args, "--rounds", 0);
    if (given && rounds == 0) {
        cli_fail(CLI_USAGE_ERROR, "--rounds takes a count above 0, best or all");
    }
    return rounds;
}

/* A slice of a model has no best_iteration, so it must end at the round where the whole model stops
 * predicting by default. */
static size_t last_round_to_keep(const cli_args *args, const gbt_model *model) {
    bool is_part = cli_option_count(args, "--skip-rounds", 0) > 0;
    if (!cli_option_value(args, "--rounds") &&
        gbt_model_default_rounds(model) < gbt_model_round_count(model)) {
        return is_part ? gbt_model_default_rounds(model) : 0;
    }
    return cli_end_round(args, model);
}

static size_t first_round(const cli_args *args, const gbt_model *model, size_t end_round) {
    size_t skipped = cli_option_count(args, "--skip-rounds", 0);
    size_t rounds = end_round > 0 ? end_round : gbt_model_round_count(model);
    if (skipped > 0 && skipped >= rounds) {
        cli_fail(CLI_USAGE_ERROR, "--skip-rounds %zu leaves none of %zu rounds", skipped, rounds);
    }
    return skipped;
}

gbt_model *cli_load_changed_model(const cli_args *args, bool strip) {
    gbt_model *model = cli_read_model(args, args->operands[0]);
    changes attributes = changes_of(args);
    size_t end_round = last_round_to_keep(args, model);
    gbt_copy_options options = {.first_round = first_round(args, model, end_round),
                                .end_round = end_round,
                                .attributes = attributes.list,
                                .attribute_count = attributes.count,
                                .without_statistics = strip};
    gbt_error error;
    gbt_model *changed = gbt_model_copy(model, &options, &error);
    cli_check(&error, NULL);
    for (size_t i = 0; i < attributes.count; i++) {
        free((char *)attributes.list[i].name);
    }
    free(attributes.list);
    gbt_model_free(model);
    return changed;
}
