/* The files that LightGBM and XGBoost keep beside a data file: PATH.query with the number of rows
 * in each query, PATH.weight and PATH.init. Columns of the data file take precedence. */

/* "true" for a model that was trained on margins from a side file. */
#define GBTI_MARGIN_FILE_KEY "gbt.margin_file"

typedef struct gbti_side_file {
    const char *path; /* null if there is none */
    double *values;
    size_t count;
    size_t lines;
} gbti_side_file;

/* Zeroed, the files have not been looked for yet. */
typedef struct gbti_side_files {
    bool searched;
    gbti_side_file queries, weights, margins;
    size_t query_rows; /* of all queries */
    size_t row;        /* the next of the data file */
    size_t next_query, query_end;
} gbti_side_files;

#ifndef GBT_NO_STDIO
#include <errno.h>
#include <stdio.h>

static ptrdiff_t gbti_read_from_file(void *user, void *buffer, size_t size) {
    size_t count = fread(buffer, 1, size, (FILE *)user);
    return ferror((FILE *)user) ? -1 : (ptrdiff_t)count;
}

static gbt_status gbti_read_side_line(gbti_loader *loader, gbti_side_file *side, gbti_bytes rest,
                                      size_t line) {
    size_t before = side->count;
    for (gbti_bytes token; gbti_take_token(&rest, &token); side->count++) {
        GBTI_TRY(GBTI_RESERVE(&loader->heap, side->values, side->count + 1, loader->error));
        double *value = &side->values[side->count];
        if (gbti_parse_double(token.start, token.length, value) != token.length) {
            return gbti_fail(loader->error, GBT_ERROR_DATA,
                             "%s, line %zu: \"%.*s\" is not a number", side->path, line,
                             gbti_excerpt_length(token), token.start);
        }
    }
    size_t width = side->count - before;
    if (width > 0 && width * side->lines++ != before) {
        return gbti_fail(loader->error, GBT_ERROR_DATA,
                         "%s, line %zu: %zu numbers, unlike the lines before it", side->path, line,
                         width);
    }
    return GBT_OK;
}

static gbt_status gbti_read_side_file(gbti_loader *loader, gbti_side_file *side, FILE *file) {
    gbti_input input;
    memset(&input, 0, sizeof input);
    input.stream.read = gbti_read_from_file;
    input.stream.user = file;
    input.heap = &loader->heap;
    input.error = loader->error;
    GBTI_TRY(gbti_input_fill(&input));
    GBTI_TRY(gbti_input_begin_text(&input));
    for (size_t line = 1;;) {
        gbti_record text = gbti_lines_in_window(&input, line);
        for (; text.begin < text.end; line++) {
            GBTI_TRY(gbti_read_side_line(loader, side, gbti_take_uncommented_line(&text), line));
        }
        if (input.ended) {
            gbti_free(&loader->heap, input.bytes);
            return GBT_OK;
        }
        input.begin = (size_t)(text.end - input.bytes);
        GBTI_TRY(gbti_input_continue(&input, line));
    }
}

static gbt_status gbti_try_side_file(gbti_loader *loader, gbti_side_file *side, gbti_bytes stem,
                                     const char *suffix) {
    if (side->path) {
        return GBT_OK;
    }
    char *path = NULL;
    GBTI_TRY(GBTI_CALLOC(&loader->heap, path, stem.length + strlen(suffix) + 1, loader->error));
    memcpy(path, stem.start, stem.length);
    memcpy(path + stem.length, suffix, strlen(suffix) + 1);
    FILE *file = fopen(path, "rb");
    if (!file) {
        bool absent = errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG;
        return absent ? GBT_OK
                      : gbti_fail(loader->error, GBT_ERROR_IO, "cannot open \"%s\": %s", path,
                                  strerror(errno));
    }
    side->path = path;
    gbt_status status = gbti_read_side_file(loader, side, file);
    if (ferror(file)) {
        status =
            gbti_fail(loader->error, GBT_ERROR_IO, "cannot read \"%s\": %s", path, strerror(errno));
    }
    fclose(file);
    return status;
}

static gbt_status gbti_try_side_files(gbti_loader *loader, gbti_side_files *side, gbti_bytes stem) {
    if (!loader->options.features_only) {
        GBTI_TRY(gbti_try_side_file(loader, &side->queries, stem, ".query"));
        GBTI_TRY(gbti_try_side_file(loader, &side->queries, stem, ".group"));
        GBTI_TRY(gbti_try_side_file(loader, &side->weights, stem, ".weight"));
    }
    if (!loader->options.no_margin) {
        GBTI_TRY(gbti_try_side_file(loader, &side->margins, stem, ".init"));
        GBTI_TRY(gbti_try_side_file(loader, &side->margins, stem, ".base_margin"));
    }
    return GBT_OK;
}

/* The side files of PATH.gz may be named after PATH. */
static gbt_status gbti_find_side_files(gbti_loader *loader, gbti_side_files *side) {
    gbti_bytes stem = gbti_bytes_of(loader->options.path);
    GBTI_TRY(gbti_try_side_files(loader, side, stem));
    if (stem.length > 3 && gbti_same_string(stem.start + stem.length - 3, ".gz")) {
        stem.length -= 3;
        return gbti_try_side_files(loader, side, stem);
    }
    return GBT_OK;
}
#else
static gbt_status gbti_find_side_files(gbti_loader *loader, gbti_side_files *side) {
    (void)side;
    return gbti_fail(loader->error, GBT_ERROR_UNSUPPORTED,
                     "`path` needs a build without GBT_NO_STDIO");
}
#endif

static gbt_status gbti_count_query_rows(gbti_side_files *side, gbt_error *error) {
    for (size_t i = 0; i < side->queries.count; i++) {
        double size = side->queries.values[i];
        if (!(size >= 0 && size <= (double)(GBTI_MAX_ROWS - side->query_rows)) ||
            size != (double)(size_t)size) {
            return gbti_fail(error, GBT_ERROR_DATA, "%s: number %zu is not a count of rows",
                             side->queries.path, i + 1);
        }
        side->query_rows += (size_t)size;
    }
    return GBT_OK;
}

/* XGBoost's file has a weight for each query, and LightGBM's one for each row. */
static bool gbti_weighs_queries(const gbti_side_files *side) {
    return side->queries.path && side->weights.count == side->queries.count &&
           side->weights.count != side->query_rows;
}

/* `covered` is the number of rows that the file describes. */
static gbt_status gbti_check_side_rows(const gbti_loader *loader, const gbti_side_file *side,
                                       size_t covered, size_t rows) {
    if (side->path && (rows > covered || (loader->ended && rows < covered))) {
        return gbti_fail(loader->error, GBT_ERROR_DATA,
                         "%s describes %zu rows, and the data file has %s%zu", side->path, covered,
                         loader->ended ? "" : "at least ", rows);
    }
    return GBT_OK;
}

static gbt_status gbti_check_side_files(const gbti_side_files *side, const gbti_loader *loader,
                                        const gbt_table_contents *contents) {
    const char *path = side->queries.path   ? side->queries.path
                       : side->weights.path ? side->weights.path
                                            : side->margins.path;
    if (path && contents->unlabelled_rows + contents->bad_rows > 0) {
        return gbti_fail(loader->error, GBT_ERROR_DATA,
                         "%s goes by the order of the rows, so none can be skipped", path);
    }
    size_t rows = side->row + contents->x.rows + contents->surveyed_rows;
    size_t weighted = gbti_weighs_queries(side) ? side->query_rows : side->weights.count;
    GBTI_TRY(gbti_check_side_rows(loader, &side->queries, side->query_rows, rows));
    GBTI_TRY(gbti_check_side_rows(loader, &side->weights, weighted, rows));
    return gbti_check_side_rows(loader, &side->margins, side->margins.lines, rows);
}

/* The ids start from a hash of the path, so that the queries of several files stay apart. */
static gbt_status gbti_add_side_queries(gbti_side_files *side, gbt_table *table, float *weights,
                                        gbt_error *error) {
    int64_t *ids = NULL;
    GBTI_TRY(GBTI_CALLOC(&table->heap, ids, table->contents.x.rows, error));
    int64_t first = gbti_query_id_of(gbti_bytes_of(side->queries.path)) / 2;
    for (size_t i = 0; i < table->contents.x.rows; i++) {
        while (side->row + i >= side->query_end) {
            side->query_end += (size_t)side->queries.values[side->next_query++];
        }
        ids[i] = first + (int64_t)side->next_query;
        if (weights) {
            weights[i] = (float)side->weights.values[side->next_query - 1];
        }
    }
    table->contents.options.query_ids = ids;
    return GBT_OK;
}

static void gbti_copy_side_values(const gbti_side_file *side, size_t first, size_t count,
                                  float *out) {
    for (size_t i = 0; i < count; i++) {
        out[i] = (float)side->values[first + i];
    }
}

static gbt_status gbti_add_side_values(gbti_side_files *side, gbt_table *table, gbt_error *error) {
    gbt_data_options *options = &table->contents.options;
    size_t rows = table->contents.x.rows;
    float *weights = NULL;
    if (side->weights.path) {
        GBTI_TRY(GBTI_CALLOC(&table->heap, weights, rows, error));
        gbti_copy_side_values(&side->weights, side->row, gbti_weighs_queries(side) ? 0 : rows,
                              weights);
        options->weights = weights;
    }
    if (side->queries.path) {
        GBTI_TRY(
            gbti_add_side_queries(side, table, gbti_weighs_queries(side) ? weights : NULL, error));
    }
    if (side->margins.lines > 0) {
        size_t width = side->margins.count / side->margins.lines;
        float *margins = NULL;
        GBTI_TRY(GBTI_CALLOC(&table->heap, margins, rows * width, error));
        gbti_copy_side_values(&side->margins, side->row * width, rows * width, margins);
        options->base_margin = margins;
        options->base_margin_columns = width;
    }
    side->row += rows;
    return GBT_OK;
}

static gbt_status gbti_add_side_files(gbti_side_files *side, gbti_loader *loader,
                                      gbt_table *table) {
    if (!side->searched) {
        side->searched = true;
        GBTI_TRY(gbti_find_side_files(loader, side));
        GBTI_TRY(gbti_count_query_rows(side, loader->error));
    }
    const gbt_data_options *own = &table->contents.options;
    if (own->query_ids && !gbti_weighs_queries(side)) {
        side->queries.path = NULL;
    }
    side->weights.path = own->weights ? NULL : side->weights.path;
    side->weights.count = own->weights ? 0 : side->weights.count;
    if (own->base_margin) {
        memset(&side->margins, 0, sizeof side->margins);
    }
    GBTI_TRY(gbti_check_side_files(side, loader, &table->contents));
    return gbti_add_side_values(side, table, loader->error);
}

/* Gives a table, or the next batch of one, what the files beside `options.path` hold for its rows.
 * Prediction uses only margins, and only for a model that was trained on such a file. */
static gbt_status gbti_apply_side_files(gbti_side_files *side, gbti_loader *loader,
                                        gbt_table *table) {
    const gbt_table_options *options = &loader->options;
    const char *remembered = gbti_known_attribute(loader, GBTI_MARGIN_FILE_KEY);
    bool expects_margins = remembered && gbti_same_string(remembered, "true");
    if (options->path && !gbti_same_string(options->path, "-") &&
        (expects_margins || !options->features_only)) {
        GBTI_TRY(gbti_add_side_files(side, loader, table));
    }
    bool has_margins = side->margins.path || loader->widths[GBTI_PART_MARGINS] > 0;
    if (expects_margins && !has_margins && !options->no_margin) {
        return gbti_fail(loader->error, GBT_ERROR_DATA,
                         "training had its margins in a .init or .base_margin file, and this data "
                         "has none; choose a column with --margin, or do without by --no-margin");
    }
    if (options->features_only || !(side->margins.path || remembered)) {
        return GBT_OK;
    }
    return gbti_table_add_attribute(table, GBTI_MARGIN_FILE_KEY,
                                    side->margins.path ? "true" : "false", loader->error);
}
