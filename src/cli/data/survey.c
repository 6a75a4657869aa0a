/* Surveys each of a table's files, and combines what they hold into one set of columns. */
#define _POSIX_C_SOURCE 200809L
#include "survey.h"

#include "../common/arguments.h"
#include "../common/exchange.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "findings.h"
#include "reread.h"
#include "tables.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Sorts the names and removes duplicates. Returns how many are left. */
static size_t sort_unique_names(cli_buffer names, const char *const **sorted) {
    const char **list = (const char **)(void *)names.bytes;
    size_t count = names.size / sizeof *list;
    size_t kept = 0;
    if (count > 0) {
        qsort(list, count, sizeof *list, cli_compare_names);
    }
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || strcmp(list[kept - 1], list[i]) != 0) {
            list[kept++] = list[i];
        }
    }
    *sorted = list;
    return kept;
}

/* The same, but in the order that gives categories their codes. */
static size_t sort_unique_categories(cli_buffer names, const char *const **sorted) {
    size_t count = sort_unique_names(names, sorted);
    gbt_sort_categories((const char **)(void *)names.bytes, count);
    return count;
}

static size_t *count_string_cells(const cli_merger *m) {
    size_t *counts =
        m->feature_count > 0 ? cli_resize(NULL, m->feature_count, sizeof *counts) : NULL;
    for (size_t i = 0; i < m->feature_count; i++) {
        const cli_merged_feature *merged = &m->features[i];
        counts[i] = merged->string_cells > 0 ? merged->string_cells + merged->forced_rows : 0;
    }
    return counts;
}

static gbt_table *create_columns(const cli_merger *m, size_t count, gbt_data_options described) {
    gbt_error error;
    gbt_table *columns = gbt_table_create_empty(count, &described, &error);
    cli_check(&error, NULL);
    gbt_table_merge_notations(columns, (const char *const *)(void *)m->notations.bytes, m->files,
                              &error);
    cli_check(&error, NULL);
    return columns;
}

/* Each file lists the model's categories, and then its own. Returns a new list of the model's,
 * followed by those of all files in order. */
static const char **extend_categories(cli_buffer found, gbt_feature *feature) {
    size_t known = feature->category_count;
    const char *const *names = NULL;
    size_t count = sort_unique_names(found, &names);
    const char **list = cli_resize(NULL, known + count, sizeof *list);
    const char **sorted = cli_resize(NULL, known, sizeof *sorted);
    for (size_t i = 0; i < known; i++) {
        list[i] = sorted[i] = feature->categories[i];
    }
    qsort(sorted, known, sizeof *sorted, cli_compare_names);
    for (size_t i = 0; i < count; i++) {
        if (!bsearch(&names[i], sorted, known, sizeof *sorted, cli_compare_names)) {
            list[feature->category_count++] = names[i];
        }
    }
    free(sorted);
    gbt_sort_categories(list + known, feature->category_count - known);
    feature->categories = feature->category_count > 0 ? list : NULL;
    return list;
}

/* Returns an empty table with the model's features and the categories that the files add. */
static gbt_table *columns_of_model(const cli_merger *m, const gbt_model *model,
                                   gbt_data_options described) {
    size_t count = m->feature_count;
    gbt_feature *features = cli_resize(NULL, count, sizeof *features);
    const char ***lists = cli_resize(NULL, count, sizeof *lists);
    for (size_t i = 0; i < count; i++) {
        features[i] = gbt_model_feature(model, i);
        lists[i] = extend_categories(m->features[i].categories, &features[i]);
    }
    described.features = described.features ? features : NULL;
    gbt_table *columns = create_columns(m, count, described);
    for (size_t i = 0; i < count; i++) {
        free(lists[i]);
    }
    free(lists);
    free(features);
    return columns;
}

static gbt_table *make_columns(const cli_merger *m, const cli_survey *survey) {
    gbt_feature *features = cli_resize(NULL, m->feature_count, sizeof *features);
    gbt_data_options first = gbt_table_describe(survey->first).options;
    gbt_data_options described = {.attributes = first.attributes,
                                  .attribute_count = first.attribute_count};
    for (size_t i = 0; i < m->feature_count; i++) {
        const cli_merged_feature *merged = &m->features[i];
        features[i].name = merged->name[0] ? merged->name : NULL;
        features[i].kind = merged->is_categorical ? GBT_CATEGORICAL : GBT_NUMERIC;
        features[i].category_count =
            sort_unique_categories(merged->categories, &features[i].categories);
        /* If all features are numeric and unnamed, `features` stays null, as for one file. */
        if (features[i].name || merged->is_categorical) {
            described.features = features;
        }
    }
    described.class_count = sort_unique_names(m->classes, &described.classes);
    size_t count = m->feature_count > 0 ? m->feature_count : survey->totals.x.columns;
    gbt_table *columns = create_columns(m, count, described);
    free(features);
    return columns;
}

static bool is_empty_file(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && file.st_size == 0;
}

/* This rank's files, each with what a survey found in it. */
typedef struct surveyed_files {
    const cli_args *args;
    gbt_table_options options;
    bool per_rank;
    const char **paths;
    gbt_table **tables;
    size_t count;
} surveyed_files;

/* Surveys only the empty files, or only the others. */
static void survey_where_empty(surveyed_files *files, char *const *paths, bool empty) {
    for (; *paths; paths++) {
        if (is_empty_file(*paths) == empty) {
            files->paths[files->count] = *paths;
            files->tables[files->count++] = cli_load_table(files->args, *paths, files->options);
        }
    }
}

static cli_survey merge_files(const surveyed_files *files, cli_merger *m) {
    for (size_t i = 0; i < files->count; i++) {
        cli_put_findings(&m->findings, files->tables[i]);
    }
    if (files->per_rank) {
        cli_allgather(&m->findings);
    }
    cli_merge_findings(m);
    cli_survey survey = {
        .first = files->tables[0], .totals = m->totals, .has_weights = m->has_weights};
    /* A model's category codes are kept, in whatever order they are. */
    gbt_table_contents first = gbt_table_describe(survey.first);
    bool known = files->options.model || files->options.like;
    if (!known) {
        survey.columns = make_columns(m, &survey);
        survey.string_cells = count_string_cells(m);
    } else if (files->options.add_categories && m->feature_count > 0) {
        survey.columns = columns_of_model(m, files->options.model, first.options);
    }
    gbt_table_contents described = survey.columns ? gbt_table_describe(survey.columns) : first;
    survey.totals.options = first.options;
    survey.totals.options.features = described.options.features;
    survey.totals.options.classes = described.options.classes;
    survey.totals.options.class_count = described.options.class_count;
    survey.totals.options.attributes = described.options.attributes;
    survey.totals.options.attribute_count = described.options.attribute_count;
    survey.totals.shifted_features = first.shifted_features;
    survey.totals.x.columns = described.x.columns;
    size_t values = survey.totals.x.rows * described.x.columns;
    survey.totals.missing_cells = values > m->present_values ? values - m->present_values : 0;
    survey.totals.title_lines = first.title_lines;
    survey.totals.row_names = first.row_names;
    survey.totals.ignored_columns = first.ignored_columns;
    return survey;
}

/* Returns whether any of the files had to be read again. */
static bool reread_string_columns(surveyed_files *files, const cli_merger *m,
                                  gbt_data_options all) {
    bool any = false;
    for (size_t i = 0; i < files->count; i++) {
        gbt_table_contents found = gbt_table_describe(files->tables[i]);
        if (found.x.layout == GBT_LAYOUT_CSR || found.surveyed_rows + found.unlabelled_rows == 0) {
            continue;
        }
        gbt_feature *matches = cli_resize(NULL, found.x.columns, sizeof *matches);
        for (size_t j = 0; j < found.x.columns; j++) {
            const char *name = found.options.features ? found.options.features[j].name : NULL;
            const cli_merged_feature *match = cli_find_merged_feature(m, name ? name : "", j);
            bool categorical = match && match->is_categorical;
            matches[j] = categorical ? all.features[match - m->features] : (gbt_feature){0};
        }
        gbt_data_options elsewhere = all;
        elsewhere.features = matches;
        gbt_table *again = cli_reread_as_categorical(files->args, files->paths[i], files->options,
                                                     &found, elsewhere);
        if (again) {
            gbt_table_free(files->tables[i]);
            files->tables[i] = again;
            any = true;
        }
        free(matches);
    }
    return any;
}

cli_survey cli_survey_files(const cli_args *args, char *const *paths, size_t count, bool per_rank,
                            gbt_table_options options) {
    surveyed_files files = {args,
                            options,
                            per_rank,
                            cli_resize(NULL, count, sizeof *files.paths),
                            cli_resize(NULL, count, sizeof(gbt_table *)),
                            0};
    files.options.survey_only = 1;
    survey_where_empty(&files, paths, false);
    /* The format of an empty file cannot be detected, and only LIBSVM allows one. */
    const gbt_table *first = files.count > 0 ? files.tables[0] : NULL;
    if (cli_on_any_rank(gbt_table_describe(first).x.layout == GBT_LAYOUT_CSR)) {
        files.options.format = GBT_TABLE_LIBSVM;
    }
    survey_where_empty(&files, paths, true);
    cli_merger m = {0};
    cli_survey survey = merge_files(&files, &m);
    if (survey.columns && !options.model &&
        cli_on_any_rank(reread_string_columns(&files, &m, survey.totals.options))) {
        cli_clear_merger(&m);
        gbt_table_free(survey.columns);
        free(survey.string_cells);
        survey = merge_files(&files, &m);
    }
    cli_clear_merger(&m);
    for (size_t i = 1; i < files.count; i++) {
        gbt_table_free(files.tables[i]);
    }
    free(files.tables);
    free(files.paths);
    return survey;
}

void cli_free_survey(cli_survey survey) {
    gbt_table_free(survey.first);
    gbt_table_free(survey.columns);
    free(survey.string_cells);
}
