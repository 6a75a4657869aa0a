/* Describes a model's objective, size, columns and parameters. */
#include "overview.h"

#include "../common/macros.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "load.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

#define MAX_CLASSES_NAMED 4

static cli_string *add_fact(cli_facts *facts, const char *topic) {
    cli_fact *fact = &facts->list[facts->count++];
    fact->topic = topic;
    return &fact->value;
}

static void describe_outputs(cli_facts *facts, const gbt_model *model) {
    size_t classes = gbt_model_class_count(model);
    if (classes > 0) {
        cli_string *fact = add_fact(facts, "classes");
        cli_string_append(fact, "%zu: ", classes);
        for (size_t i = 0; i < classes && i < MAX_CLASSES_NAMED; i++) {
            cli_string name = cli_truncate(gbt_model_class_name(model, i), 14);
            cli_string_append(fact, "%s%s", i > 0 ? ", " : "", name.text);
        }
        cli_string_append(fact, "%s", classes > MAX_CLASSES_NAMED ? ", ..." : "");
    } else if (gbt_model_output_count(model) > 1) {
        cli_string_append(add_fact(facts, "outputs"), "%zu", gbt_model_output_count(model));
    }
}

static void describe_features(cli_facts *facts, const gbt_model *model) {
    size_t count = gbt_model_feature_count(model);
    size_t categorical = 0;
    for (size_t i = 0; i < count; i++) {
        categorical += gbt_model_feature(model, i).kind == GBT_CATEGORICAL;
    }
    cli_string_append(add_fact(facts, "features"), "%zu (%zu numeric, %zu categorical)", count,
                      count - categorical, categorical);
}

/* Counts the splits, since nodes that pruning has removed look like leaves. */
static size_t count_leaves(const gbt_model *model, size_t tree) {
    size_t leaves = 1;
    for (size_t node = 0; node < gbt_model_tree(model, tree).node_count; node++) {
        leaves += gbt_model_node(model, tree, node).left != 0;
    }
    return leaves;
}

static void describe_trees(cli_facts *facts, const gbt_model *model) {
    size_t trees = gbt_model_tree_count(model);
    size_t rounds = gbt_model_round_count(model);
    size_t leaves = 0;
    size_t deepest = 0;
    bool dropout = false;
    for (size_t i = 0; i < trees; i++) {
        gbt_tree tree = gbt_model_tree(model, i);
        leaves += count_leaves(model, i);
        deepest = tree.depth > deepest ? tree.depth : deepest;
        dropout = dropout || tree.weight != 1;
    }
    cli_string_append(add_fact(facts, "trees"), "%zu in %zu round%s%s%s", trees, rounds,
                      cli_plural(rounds),
                      gbt_model_tree(model, 0).leaf_size > 1 ? ", with vector leaves" : "",
                      dropout ? ", weighted by dropout" : "");
    if (trees > 0) {
        cli_string_append(add_fact(facts, "leaves"), "%zu, or %.1f a tree, at depths up to %zu",
                          leaves, (double)leaves / (double)trees, deepest);
    }
}

/* Adds a fact with the items of a JSON array, as they are spelled there. */
static void describe_array(cli_facts *facts, const char *topic, const char *array) {
    const char *end = array + 1;
    for (bool in_string = false; *end && (in_string || *end != ']'); end++) {
        in_string = in_string != (*end == '"');
        end += *end == '\\' && end[1];
    }
    char *items = cli_format("%.*s", (int)(end - array - 1), array + 1);
    *add_fact(facts, topic) = cli_truncate(items, CLI_MAX_NAME_LENGTH);
    free(items);
}

/* A key cannot be confused with part of a column's name, in which a quote is escaped. */
static void describe_columns(cli_facts *facts, const gbt_model *model) {
    static const struct {
        const char *key, *topic;
    } roles[] = {{"\"label\":[", "label"},   {"\"label_upper\":[", "upper bound"},
                 {"\"weight\":[", "weight"}, {"\"query\":[", "query"},
                 {"\"margin\":[", "margin"}, {"\"ignored\":[", "ignored"}};
    const char *columns = gbt_model_attribute(model, "gbt.columns");
    for (size_t i = 0; columns && i < CLI_COUNT_OF(roles); i++) {
        const char *member = strstr(columns, roles[i].key);
        if (member) {
            describe_array(facts, roles[i].topic, strchr(member, '['));
        }
    }
    const char *missing = gbt_model_attribute(model, "gbt.missing");
    if (missing && *missing == '[') {
        describe_array(facts, "missing", missing);
    }
}

/* The objective has its own line. A long value is truncated, so that the others fit. */
static void describe_params(cli_facts *facts, const gbt_model *model) {
    const size_t max_length = 64;
    const char *recorded = gbt_model_attribute(model, "gbt.params");
    if (!recorded) {
        return;
    }
    cli_string *fact = add_fact(facts, "parameters");
    char *settings = cli_format("%s", recorded);
    for (const char *setting = strtok(settings, " "); setting; setting = strtok(NULL, " ")) {
        if (strncmp(setting, "objective=", strlen("objective=")) != 0) {
            cli_string_append(fact, "%s%s", fact->text[0] ? " " : "",
                              cli_truncate(setting, max_length).text);
        }
    }
    cli_string_append(fact, "%s", fact->text[0] ? "" : "the defaults");
    free(settings);
}

cli_facts cli_model_facts(const gbt_model *model) {
    cli_facts facts = {0};
    cli_string_append(add_fact(&facts, "objective"), "%s", gbt_model_objective(model));
    describe_outputs(&facts, model);
    describe_features(&facts, model);
    if (gbt_model_is_linear(model)) {
        size_t rounds = gbt_model_round_count(model);
        cli_string_append(add_fact(&facts, "booster"), "linear, after %zu round%s", rounds,
                          cli_plural(rounds));
    } else {
        describe_trees(&facts, model);
    }
    const char *best_score = gbt_model_attribute(model, "best_score");
    if (best_score && gbt_model_attribute(model, "best_iteration")) {
        size_t rounds = gbt_model_best_rounds(model);
        cli_string_append(add_fact(&facts, "best score"), "%.30s after %zu round%s", best_score,
                          rounds, cli_plural(rounds));
    }
    if (gbt_model_default_rounds(model) < gbt_model_round_count(model)) {
        cli_string_append(add_fact(&facts, "predicts"), "up to round %zu",
                          gbt_model_default_rounds(model));
    }
    if (cli_is_checkpoint(model)) {
        cli_string_append(add_fact(&facts, "checkpoint"), "gbt train --from resumes its run");
    }
    describe_columns(&facts, model);
    describe_params(&facts, model);
    return facts;
}
