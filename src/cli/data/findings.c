/* Findings are serialised as a series of null-terminated strings, so that those of other ranks are
 * merged in the same way as those of other files. */
#include "findings.h"

#include "../common/memory.h"
#include "warnings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void put_string(cli_buffer *out, const char *text) {
    cli_buffer_append(out, text, strlen(text) + 1);
}

static void put_count(cli_buffer *out, size_t count) {
    char text[32];
    snprintf(text, sizeof text, "%zu", count);
    put_string(out, text);
}

static void put_names(cli_buffer *out, const char *const *names, size_t count) {
    put_count(out, count);
    for (size_t i = 0; i < count; i++) {
        put_string(out, names[i]);
    }
}

void cli_put_findings(cli_buffer *out, const gbt_table *table) {
    gbt_table_contents found = gbt_table_describe(table);
    const gbt_feature *features = found.options.features;
    put_count(out, found.surveyed_rows);
    put_count(out, found.x.columns);
    put_count(out, found.surveyed_rows * found.x.columns - found.missing_cells);
    put_count(out, found.unlabelled_rows);
    put_count(out, found.bad_rows);
    put_count(out, found.total_rows);
    put_count(out, found.unknown_cells);
    put_count(out, found.first_unknown_feature);
    put_count(out, found.options.weights != NULL);
    put_names(out, &found.notation, 1);
    put_names(out, found.options.classes, found.options.class_count);
    size_t described = found.x.layout == GBT_LAYOUT_CSR ? 0 : found.x.columns;
    put_count(out, described);
    for (size_t i = 0; i < described; i++) {
        gbt_feature feature = features ? features[i] : (gbt_feature){0};
        put_string(out, feature.name ? feature.name : "");
        put_count(out, found.string_cells ? found.string_cells[i] : 0);
        put_count(out, feature.kind);
        put_names(out, feature.categories, feature.category_count);
    }
}

static const char *take_string(const char **next) {
    const char *text = *next;
    *next += strlen(text) + 1;
    return text;
}

static size_t take_count(const char **next) {
    return (size_t)strtoull(take_string(next), NULL, 10);
}

/* Appends pointers into the findings to `names`, or skips them if it is null. */
static void take_names(const char **next, cli_buffer *names) {
    for (size_t count = take_count(next); count > 0; count--) {
        const char *name = take_string(next);
        if (names) {
            cli_buffer_append(names, (const void *)&name, sizeof name);
        }
    }
}

static int compare_features(const void *a, const void *b) {
    return strcmp((*(const cli_merged_feature *const *)a)->name,
                  (*(const cli_merged_feature *const *)b)->name);
}

static void index_features(cli_merger *m) {
    m->by_name = cli_resize(NULL, m->feature_count, sizeof(cli_merged_feature *));
    for (size_t i = 0; i < m->feature_count; i++) {
        m->by_name[i] = &m->features[i];
    }
    qsort(m->by_name, m->feature_count, sizeof(cli_merged_feature *), compare_features);
}

cli_merged_feature *cli_find_merged_feature(const cli_merger *m, const char *name,
                                            size_t position) {
    if (position < m->feature_count) {
        cli_merged_feature *there = &m->features[position];
        if (!name[0] || !there->name[0] || strcmp(there->name, name) == 0) {
            return there;
        }
    }
    const cli_merged_feature *wanted = &(cli_merged_feature){.name = name};
    cli_merged_feature **found = bsearch(&wanted, m->by_name, m->feature_count,
                                         sizeof(cli_merged_feature *), compare_features);
    return name[0] && found ? *found : NULL;
}

static void merge_feature(cli_merged_feature *feature, const char **next, size_t rows) {
    size_t string_cells = take_count(next);
    bool text = take_count(next) == GBT_CATEGORICAL;
    size_t size_before = feature ? feature->categories.size : 0;
    take_names(next, feature ? &feature->categories : NULL);
    if (feature && text) {
        feature->is_categorical = true;
        feature->string_cells += string_cells;
        bool forced = string_cells == 0 && feature->categories.size > size_before;
        feature->forced_rows += forced ? rows : 0;
    }
}

static void merge_findings(cli_merger *m, const char **next) {
    gbt_table_contents *totals = &m->totals;
    size_t rows = take_count(next);
    size_t columns = take_count(next);
    totals->x.rows += rows;
    totals->x.columns = columns > totals->x.columns ? columns : totals->x.columns;
    m->present_values += take_count(next);
    gbt_table_contents skipped = {0};
    skipped.unlabelled_rows = take_count(next);
    skipped.bad_rows = take_count(next);
    skipped.total_rows = take_count(next);
    skipped.unknown_cells = take_count(next);
    skipped.first_unknown_feature = take_count(next);
    cli_add_skipped(totals, &skipped);
    m->has_weights = take_count(next) || m->has_weights;
    take_names(next, &m->notations);
    take_names(next, &m->classes);
    size_t described = take_count(next);
    if (m->files == 0) {
        m->features = cli_resize(NULL, described, sizeof *m->features);
        m->feature_count = described;
    }
    for (size_t i = 0; i < described; i++) {
        const char *name = take_string(next);
        if (m->files == 0) {
            m->features[i] = (cli_merged_feature){.name = name};
        }
        merge_feature(cli_find_merged_feature(m, name, i), next, rows);
    }
    if (m->files++ == 0) {
        index_features(m);
    }
}

void cli_merge_findings(cli_merger *m) {
    for (const char *next = m->findings.bytes; next < m->findings.bytes + m->findings.size;) {
        merge_findings(m, &next);
    }
}

void cli_clear_merger(cli_merger *m) {
    for (size_t i = 0; i < m->feature_count; i++) {
        free(m->features[i].categories.bytes);
    }
    free(m->features);
    free(m->by_name);
    free(m->classes.bytes);
    free(m->notations.bytes);
    free(m->findings.bytes);
    *m = (cli_merger){0};
}
