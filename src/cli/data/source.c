/* Reads a rank's rows of a table that has been surveyed, batch by batch or into memory. */
#define _POSIX_C_SOURCE 200809L
#include "source.h"

#include "../common/arguments.h"
#include "../common/exchange.h"
#include "../common/macros.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "../common/paths.h"
#include "../common/ranks.h"
#include "ids.h"
#include "input.h"
#include "survey.h"
#include "tables.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static char *path_for_this_rank(const char *pattern) {
    char *path = cli_path_for_rank(pattern, cli_ranks().rank);
    struct stat file;
    if (strcmp(path, "-") == 0 || (stat(path, &file) == 0 && !S_ISREG(file.st_mode))) {
        cli_fail(
            CLI_USAGE_ERROR,
            "%s is not a regular file; several files, several ranks and --memory need one that "
            "can be read again",
            cli_path_name(path));
    }
    return path;
}

static bool paths_differ_among_ranks(char *const *paths) {
    cli_buffer all = {0};
    for (; *paths; paths++) {
        cli_buffer_append(&all, *paths, strlen(*paths) + 1);
    }
    bool differ = cli_differs_among_ranks(all.bytes, all.size);
    free(all.bytes);
    return differ;
}

/* On several machines one path may name different files, and dividing those would lose rows. */
static void check_same_on_all_ranks(const char *path) {
    cli_fingerprint fingerprint = cli_fingerprint_of(path);
    if (cli_differs_among_ranks(&fingerprint, sizeof fingerprint)) {
        cli_fail(CLI_FAILED,
                 "%s is not the same file on every rank; if each has its own rows, put {rank} in "
                 "the path",
                 path);
    }
}

/* Also sets `source->options` for the later passes and for any validation sets. */
static void survey_source(cli_source *source, size_t count, bool per_rank) {
    cli_survey *survey = &source->survey;
    bool drops_ids = source->options.drop_id_columns;
    source->options.drop_id_columns = 0; /* only the merged survey can decide */
    *survey = cli_survey_files(source->args, source->paths, count, per_rank, source->options);
    if (drops_ids) {
        source->ids = cli_find_ids(source->args, survey);
    }
    if (source->ids.count > 0) {
        source->args = &source->ids.args;
        cli_free_survey(*survey);
        *survey = cli_survey_files(source->args, source->paths, count, per_rank, source->options);
        survey->totals.id_columns = (const char *const *)source->ids.names;
        survey->totals.id_column_count = source->ids.count;
        if (source->ids.shifted_features > survey->totals.shifted_features) {
            survey->totals.shifted_features = source->ids.shifted_features;
        }
    }
    source->options.add_categories = 0;
    if (survey->columns && source->options.model) {
        source->options.categories_from = survey->columns;
    } else if (survey->columns) {
        source->options.like = survey->columns;
    }
}

cli_source *cli_open_source(const cli_args *args, const char *const *paths,
                            gbt_table_options options) {
    size_t count = 0;
    while (paths[count]) {
        count++;
    }
    cli_source *source = cli_resize(NULL, 1, sizeof *source);
    *source = (cli_source){.args = args, .options = options, .end = SIZE_MAX};
    source->paths = cli_resize(NULL, count + 1, sizeof *source->paths);
    for (size_t i = 0; i <= count; i++) {
        source->paths[i] = i < count ? path_for_this_rank(paths[i]) : NULL;
    }
    cli_watch_inputs(source->paths, count);
    bool per_rank = paths_differ_among_ranks(source->paths);
    survey_source(source, count, per_rank);
    uint64_t rows = source->survey.totals.x.rows;
    if (rows == 0) {
        cli_fail(CLI_FAILED, "%s: the table has no rows of data", paths[0]);
    }
    gbt_collective ranks = cli_ranks();
    if (!per_rank && ranks.size > 0) {
        for (size_t i = 0; i < count; i++) {
            check_same_on_all_ranks(source->paths[i]);
        }
        source->begin = (size_t)(rows * (uint64_t)ranks.rank / (uint64_t)ranks.size);
        source->end = (size_t)(rows * (uint64_t)(ranks.rank + 1) / (uint64_t)ranks.size);
    }
    return source;
}

void cli_close_source(cli_source *source) {
    if (!source) {
        return;
    }
    cli_share share = source->share;
    cli_buffer arrays[] = {share.starts,  share.indices,      share.values,  share.labels,
                           share.weights, share.upper_bounds, share.margins, share.query_ids};
    for (size_t i = 0; i < CLI_COUNT_OF(arrays); i++) {
        free(arrays[i].bytes);
    }
    for (char **path = source->paths; *path; path++) {
        free(*path);
    }
    cli_free_survey(source->survey);
    cli_free_ids(source->ids);
    free(source->paths);
    free(source->unit_weights);
    free(source);
}

gbt_table_contents cli_describe_source(const cli_source *source) {
    gbt_table_contents first = gbt_table_describe(source->survey.first);
    gbt_table_contents contents = source->survey.totals;
    contents.x = first.x;
    contents.x.columns = source->survey.totals.x.columns;
    contents.options = (gbt_data_options){.features = contents.options.features,
                                          .classes = contents.options.classes,
                                          .class_count = contents.options.class_count,
                                          .label_columns = first.options.label_columns,
                                          .base_margin_columns = first.options.base_margin_columns,
                                          .is_share = cli_ranks().size > 0,
                                          .attributes = contents.options.attributes,
                                          .attribute_count = contents.options.attribute_count};
    return contents;
}

static void close_current_file(cli_source *source) {
    cli_close_file(source->file);
    source->file = NULL;
}

static void check_batch(cli_source *source, const gbt_table_contents *batch) {
    const char *path = source->paths[source->next_path - 1];
    gbt_table_contents first = gbt_table_describe(source->survey.first);
    if (batch->x.layout != first.x.layout ||
        !batch->options.query_ids != !first.options.query_ids ||
        batch->options.label_columns != first.options.label_columns ||
        batch->options.base_margin_columns != first.options.base_margin_columns) {
        close_current_file(source); /* this reports a changed file instead, if that is the cause */
        cli_fail(CLI_FAILED, "%s differs from %s in its format, queries, labels or margins", path,
                 source->paths[0]);
    }
    /* The survey has seen every category, but it matches only names that are spelt alike. */
    if (source->survey.columns && source->unknown_cells > source->survey.totals.unknown_cells) {
        close_current_file(source);
        cli_fail(CLI_FAILED, "%s differs from %s in how it spells the name of a categorical column",
                 path, source->paths[0]);
    }
}

/* Reads the next batch of the files, which may have other ranks' rows. */
static bool read_files(cli_source *source, gbt_table_contents *batch) {
    while (!source->file || !cli_read_batch(source->file, batch)) {
        close_current_file(source);
        if (!source->paths[source->next_path]) {
            return false;
        }
        const char *path = source->paths[source->next_path++];
        if (cli_fingerprint_of(path).size > 0) {
            source->file = cli_open_file(source->args, path, source->options);
        }
    }
    source->unknown_cells += batch->unknown_cells;
    if (batch->x.rows > 0) {
        check_batch(source, batch);
    }
    return true;
}

/* Advances past the batch. Returns how many of its rows are this rank's, and sets `first`. */
static size_t find_own_rows(cli_source *source, const gbt_table_contents *batch, size_t *first) {
    const int64_t *ids = batch->options.query_ids;
    size_t count = 0;
    *first = 0;
    for (size_t i = 0; i < batch->x.rows; i++, source->row++) {
        if (!ids || source->row == 0 || ids[i] != source->query_id) {
            source->query_start = source->row;
            source->query_id = ids ? ids[i] : 0;
        }
        *first += source->query_start < source->begin;
        count += source->query_start >= source->begin && source->query_start < source->end;
    }
    return count;
}

/* A LIBSVM file need not give every row a weight. */
static const float *weights_of(cli_source *source, const float *given, size_t rows) {
    if (given || !source->survey.has_weights) {
        return given;
    }
    source->unit_weights = cli_resize(source->unit_weights, rows, sizeof(float));
    for (size_t i = 0; i < rows; i++) {
        source->unit_weights[i] = 1;
    }
    return source->unit_weights;
}

static const float *from_row(const float *values, size_t row, size_t width) {
    return values ? values + row * width : NULL;
}

gbt_status cli_read_source(void *user, size_t index, gbt_batch *batch, gbt_error *error) {
    cli_source *source = user;
    (void)error;
    if (index == 0) {
        close_current_file(source);
        source->next_path = source->row = source->query_start = source->unknown_cells = 0;
    }
    gbt_table_contents read;
    size_t first = 0;
    size_t count = 0;
    while (count == 0) {
        if ((source->row > 0 && source->query_start >= source->end) || !read_files(source, &read)) {
            close_current_file(source);
            return GBT_OK;
        }
        count = find_own_rows(source, &read, &first);
    }
    const gbt_data_options *options = &read.options;
    batch->x = cli_rows_of(read.x, first, count);
    batch->labels = from_row(read.labels, first, options->label_columns);
    batch->weights = weights_of(source, from_row(options->weights, first, 1), count);
    batch->label_upper = from_row(options->label_upper, first, 1);
    batch->base_margin = from_row(options->base_margin, first, options->base_margin_columns);
    batch->query_ids = options->query_ids ? options->query_ids + first : NULL;
    return GBT_OK;
}

static void append_matrix(cli_share *share, gbt_matrix x) {
    size_t size = cli_value_size(x);
    if (x.layout != GBT_LAYOUT_CSR) {
        cli_buffer_append(&share->values, x.values, x.rows * x.columns * size);
        return;
    }
    const uint64_t *starts = x.starts;
    for (size_t row = 1; row <= x.rows; row++) {
        uint64_t end = share->values.size / size + starts[row] - starts[0];
        cli_buffer_append(&share->starts, &end, sizeof end);
    }
    size_t count = (size_t)(starts[x.rows] - starts[0]);
    cli_buffer_append(&share->indices, (const uint32_t *)x.indices + starts[0],
                      count * sizeof(uint32_t));
    cli_buffer_append(&share->values, (const char *)x.values + starts[0] * size, count * size);
}

/* Returns the whole array so far, which stays null if `items` always is. */
static const void *append_array(cli_buffer *array, const void *items, size_t count,
                                size_t item_size) {
    if (items) {
        cli_buffer_append(array, items, count * item_size);
    }
    return array->bytes;
}

static void append_batch(cli_share *share, const gbt_batch *batch, gbt_table_contents *contents) {
    gbt_data_options *options = &contents->options;
    size_t rows = batch->x.rows;
    append_matrix(share, batch->x);
    contents->x.rows += rows;
    contents->x.type = batch->x.type;
    contents->labels =
        append_array(&share->labels, batch->labels, rows * options->label_columns, sizeof(float));
    options->weights = append_array(&share->weights, batch->weights, rows, sizeof(float));
    options->label_upper =
        append_array(&share->upper_bounds, batch->label_upper, rows, sizeof(float));
    options->base_margin = append_array(&share->margins, batch->base_margin,
                                        rows * options->base_margin_columns, sizeof(float));
    options->query_ids = append_array(&share->query_ids, batch->query_ids, rows, sizeof(int64_t));
}

gbt_table_contents cli_load_source(cli_source *source) {
    cli_share *share = &source->share;
    gbt_table_contents contents = cli_describe_source(source);
    const uint64_t start = 0;
    cli_buffer_append(&share->starts, &start, sizeof start);

    /* The survey's empty arrays come first, so that a share without rows has the same ones. */
    gbt_table_contents first = gbt_table_describe(source->survey.first);
    gbt_batch batch = {first.x,
                       first.labels,
                       weights_of(source, first.options.weights, 0),
                       first.options.label_upper,
                       first.options.base_margin,
                       first.options.query_ids};
    size_t index = 0;
    do {
        append_batch(share, &batch, &contents);
        batch = (gbt_batch){0};
        cli_read_source(source, index++, &batch, NULL);
    } while (batch.x.rows > 0);

    contents.x.values = share->values.bytes;
    if (contents.x.layout == GBT_LAYOUT_CSR) {
        contents.x.starts = share->starts.bytes;
        contents.x.indices = share->indices.bytes;
    } else {
        contents.x.column_stride = (ptrdiff_t)cli_value_size(contents.x);
        contents.x.row_stride = (ptrdiff_t)contents.x.columns * contents.x.column_stride;
    }
    return contents;
}
