/* A model's facts in words, and its features in the order of their importance. */
#include "overview.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define MOST_CLASSES_NAMED 4

void cli_append(cli_text *to, const char *format, ...) {
    size_t used = strlen(to->text);
    va_list values;
    va_start(values, format);
    vsnprintf(to->text + used, sizeof to->text - used, format, values);
    va_end(values);
}

/* The bytes of the first `count` characters of UTF-8. */
static int prefix_length(const char *text, size_t count) {
    int length = 0;
    for (size_t i = 0; i < count && text[length]; i++) {
        int end = length + 4;
        do {
            length++;
        } while (length < end && (text[length] & 0xc0) == 0x80);
    }
    return length;
}

cli_text cli_clip(const char *name, size_t longest) {
    cli_text clipped = {""};
    bool fits = name[prefix_length(name, longest)] == '\0';
    cli_append(&clipped, "%.*s%s", prefix_length(name, fits ? longest : longest - 3), name,
               fits ? "" : "...");
    return clipped;
}

cli_text cli_feature_name(const gbt_model *model, size_t feature, size_t longest) {
    const char *name = gbt_model_feature(model, feature).name;
    cli_text number = {""};
    cli_append(&number, "f%zu", feature);
    return name ? cli_clip(name, longest) : number;
}

/* The one output of a binary model is the margin of its second class. */
cli_text cli_output_name(const gbt_model *model, size_t output) {
    bool lone = gbt_model_output_count(model) == 1;
    const char *name = gbt_model_class_name(model, lone ? 1 : output);
    cli_text number = {""};
    if (!lone) {
        cli_append(&number, "output %zu", output);
    }
    return name ? cli_clip(name, CLI_LONGEST_NAME / 2) : number;
}

cli_text cli_figure(double value) {
    cli_text figure = {""};
    double size = fabs(value);
    if (!(size >= 999.5 && size < 999.5e9)) {
        cli_append(&figure, "%.3g", value);
    } else if (size < 9999.5) {
        cli_append(&figure, "%.0f", value);
    } else {
        int thousands = 1 + (size >= 999.5e3) + (size >= 999.5e6);
        cli_append(&figure, "%.3g%c", value / pow(1000, thousands), "kMG"[thousands - 1]);
    }
    return figure;
}

static cli_text *add_fact(cli_facts *facts, const char *topic) {
    cli_fact *fact = &facts->list[facts->count++];
    fact->topic = topic;
    return &fact->value;
}

static void describe_outputs(cli_facts *facts, const gbt_model *model) {
    size_t classes = gbt_model_class_count(model);
    if (classes > 0) {
        cli_text *fact = add_fact(facts, "classes");
        cli_append(fact, "%zu: ", classes);
        for (size_t i = 0; i < classes && i < MOST_CLASSES_NAMED; i++) {
            cli_text name = cli_clip(gbt_model_class_name(model, i), 14);
            cli_append(fact, "%s%s", i > 0 ? ", " : "", name.text);
        }
        cli_append(fact, "%s", classes > MOST_CLASSES_NAMED ? ", ..." : "");
    } else if (gbt_model_output_count(model) > 1) {
        cli_append(add_fact(facts, "outputs"), "%zu", gbt_model_output_count(model));
    }
}

static void describe_features(cli_facts *facts, const gbt_model *model) {
    size_t count = gbt_model_feature_count(model);
    size_t categorical = 0;
    for (size_t i = 0; i < count; i++) {
        categorical += gbt_model_feature(model, i).kind == GBT_CATEGORICAL;
    }
    cli_append(add_fact(facts, "features"), "%zu (%zu numeric, %zu categorical)", count,
               count - categorical, categorical);
}

/* Counted from the splits, since the nodes that pruning cut off look like leaves. */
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
    cli_append(add_fact(facts, "trees"), "%zu in %zu round%s%s%s", trees, rounds,
               cli_plural(rounds),
               gbt_model_tree(model, 0).leaf_size > 1 ? ", with vector leaves" : "",
               dropout ? ", weighted by dropout" : "");
    if (trees > 0) {
        cli_append(add_fact(facts, "leaves"), "%zu, or %.1f a tree, at depths up to %zu", leaves,
                   (double)leaves / (double)trees, deepest);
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
    *add_fact(facts, topic) = cli_clip(items, CLI_LONGEST_NAME);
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

/* The objective has a line of its own. A long list is cut short, so that the others fit. */
static void describe_params(cli_facts *facts, const gbt_model *model) {
    const size_t longest_word = 64;
    const char *recorded = gbt_model_attribute(model, "gbt.params");
    if (!recorded) {
        return;
    }
    cli_text *fact = add_fact(facts, "parameters");
    char *words = cli_format("%s", recorded);
    for (const char *word = strtok(words, " "); word; word = strtok(NULL, " ")) {
        if (strncmp(word, "objective=", strlen("objective=")) != 0) {
            cli_append(fact, "%s%s", fact->text[0] ? " " : "", cli_clip(word, longest_word).text);
        }
    }
    cli_append(fact, "%s", fact->text[0] ? "" : "the defaults");
    free(words);
}

cli_facts cli_model_facts(const gbt_model *model) {
    cli_facts facts = {0};
    cli_append(add_fact(&facts, "objective"), "%s", gbt_model_objective(model));
    describe_outputs(&facts, model);
    describe_features(&facts, model);
    if (gbt_model_is_linear(model)) {
        size_t rounds = gbt_model_round_count(model);
        cli_append(add_fact(&facts, "booster"), "linear, after %zu round%s", rounds,
                   cli_plural(rounds));
    } else {
        describe_trees(&facts, model);
    }
    const char *best_score = gbt_model_attribute(model, "best_score");
    if (best_score && gbt_model_attribute(model, "best_iteration")) {
        size_t rounds = gbt_model_best_rounds(model);
        cli_append(add_fact(&facts, "best score"), "%.30s after %zu round%s", best_score, rounds,
                   cli_plural(rounds));
    }
    if (gbt_model_default_rounds(model) < gbt_model_round_count(model)) {
        cli_append(add_fact(&facts, "predicts"), "up to round %zu",
                   gbt_model_default_rounds(model));
    }
    if (cli_is_checkpoint(model)) {
        cli_append(add_fact(&facts, "checkpoint"), "gbt train --from resumes its run");
    }
    describe_columns(&facts, model);
    describe_params(&facts, model);
    return facts;
}

static int compare_ranks(const void *a, const void *b) {
    const cli_ranked_feature *first = a;
    const cli_ranked_feature *second = b;
    if (first->score != second->score) {
        return first->score > second->score ? -1 : 1;
    }
    return (first->feature > second->feature) - (first->feature < second->feature);
}

cli_ranked_feature *cli_rank_features(const double *scores, size_t count) {
    cli_ranked_feature *ranking = cli_resize(NULL, count, sizeof *ranking);
    for (size_t i = 0; i < count; i++) {
        ranking[i] = (cli_ranked_feature){i, isfinite(scores[i]) ? scores[i] : 0};
    }
    qsort(ranking, count, sizeof *ranking, compare_ranks);
    return ranking;
}

const char *const cli_importance_names[] = {"weight",     "gain",        "cover",
                                            "total_gain", "total_cover", NULL};

static double *importance_of(const gbt_model *model, gbt_importance kind) {
    size_t features = gbt_model_feature_count(model);
    size_t width = gbt_model_is_linear(model) ? gbt_model_output_count(model) : 1;
    double *values = cli_resize(NULL, features * width, sizeof *values);
    gbt_error error;
    gbt_model_importance(model, kind, values, features * width, &error);
    cli_check(&error, NULL);
    for (size_t feature = 0; gbt_model_is_linear(model) && feature < features; feature++) {
        double total = 0;
        for (size_t output = 0; output < width; output++) {
            total += fabs(values[feature * width + output]);
        }
        values[feature] = total;
    }
    return values;
}

const cli_option cli_importance_options[] = {
    {"--importance", "KIND",
     "rank by total_gain (the default), weight, gain, cover or total_cover"},
    {"--top", "COUNT", "how many features to show"},
    {NULL, NULL, NULL},
};

cli_importances cli_find_importances(const cli_args *args, const gbt_model *model) {
    size_t features = gbt_model_feature_count(model);
    cli_importances found = {.kinds = gbt_model_is_linear(model) ? 1 : CLI_IMPORTANCE_KINDS};
    found.order = cli_choice(args, "--importance", cli_importance_names);
    if (found.order >= found.kinds) {
        cli_fail(CLI_WRONG_CALL, "a linear model has one importance: weight");
    }
    if (!cli_value(args, "--importance") && found.kinds > 1) {
        found.order = GBT_IMPORTANCE_TOTAL_GAIN;
    }
    for (size_t kind = 0; kind < found.kinds; kind++) {
        found.values[kind] = importance_of(model, (gbt_importance)kind);
    }
    found.ranking = cli_rank_features(found.values[found.order], features);
    for (size_t i = 0; i < features; i++) {
        if (found.values[GBT_IMPORTANCE_WEIGHT][found.ranking[i].feature] > 0) {
            found.ranking[found.used++] = found.ranking[i];
        }
    }
    return found;
}

void cli_free_importances(cli_importances importances) {
    for (size_t kind = 0; kind < importances.kinds; kind++) {
        free(importances.values[kind]);
    }
    free(importances.ranking);
}
