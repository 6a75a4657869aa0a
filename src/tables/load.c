/* The calls that load a table: from a stream, from memory and from a file. */

static gbt_status gbti_check_table_options(const gbt_table_options *options, gbt_error *error) {
    for (size_t i = 0; i < options->role_count; i++) {
        GBTI_TRY(gbti_require(options->roles, "roles", error));
        GBTI_TRY(gbti_require(options->roles[i].column, "a role's column", error));
        if ((unsigned)options->roles[i].role > GBT_ROLE_CATEGORICAL) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT, "role %zu is not a gbt_role", i);
        }
    }
    const char *problem = NULL;
    if (options->model && options->like) {
        problem = "give `model` or `like`, not both";
    } else if (options->model && gbti_is_view(options->model)) {
        return gbti_require_loaded(options->model, error);
    } else if (options->on_rows && !options->model && !options->like) {
        problem = "on_rows needs `model` or `like`, since codes are not final before the last row";
    } else if (options->separator && !strchr(",;|\t :~^", options->separator)) {
        problem = "the separator must be a tab, a space or one of , ; | : ~ ^";
    } else if (options->decimal_mark && !strchr(".,", options->decimal_mark)) {
        problem = "the decimal mark must be a point or a comma";
    }
    return problem ? gbti_fail(error, GBT_ERROR_ARGUMENT, "%s", problem) : GBT_OK;
}

static gbt_status gbti_skip_lines(gbti_input *input, size_t count, gbt_error *error) {
    for (size_t skipped = 0; skipped < count;) {
        const char *begin = input->bytes + input->begin;
        const char *last = (const char *)memchr(begin, '\n', input->end - input->begin);
        if (last) {
            input->begin += (size_t)(last - begin) + 1;
            skipped++;
        } else if (input->ended) {
            return gbti_fail(error, GBT_ERROR_DATA, "the file has only %zu lines to skip", skipped);
        } else {
            GBTI_TRY(gbti_input_continue(input, skipped + 1, error));
        }
    }
    return GBT_OK;
}

static gbt_status gbti_load_table(gbti_loader *loader, gbt_table **table, gbt_error *error) {
    const gbt_table_options *options = &loader->options;
    GBTI_TRY(gbti_check_table_options(options, error));
    if (options->model || options->like) {
        loader->known = options->model ? &options->model->schema : &options->like->schema;
    }
    loader->decimal_mark = options->decimal_mark;
    loader->pool = gbti_pool_make(options->threads, options->jobs);
    GBTI_TRY(gbti_add_words(&loader->heap, &loader->missing, options->missing,
                            options->missing_count, error));
    GBTI_TRY(gbti_input_fill(&loader->input, error));
    GBTI_TRY(gbti_input_begin_text(&loader->input, error));
    GBTI_TRY(gbti_skip_lines(&loader->input, options->skip_lines, error));
    return gbti_read_csv(loader, options->skip_lines + 1, table, error);
}

GBT_API gbt_table *gbt_table_load_stream(gbt_stream stream, const gbt_table_options *options,
                                         gbt_error *error) {
    gbti_clear_error(error);
    if (!stream.read) {
        gbti_require(NULL, "the stream's read function", error);
        return NULL;
    }
    gbti_loader loader;
    memset(&loader, 0, sizeof loader);
    if (options) {
        loader.options = *options;
    }
    loader.heap = gbti_heap_make(loader.options.allocator);
    loader.input.stream = stream;
    loader.input.heap = &loader.heap;
    gbt_table *table = NULL;
    gbti_load_table(&loader, &table, error);
    gbti_heap_destroy(loader.heap);
    return table;
}

static ptrdiff_t gbti_read_from_memory(void *user, void *buffer, size_t size) {
    gbti_bytes *rest = (gbti_bytes *)user;
    size = gbti_min(size, rest->length);
    memcpy(buffer, rest->start, size);
    gbti_bytes_drop(rest, size);
    return (ptrdiff_t)size;
}

GBT_API gbt_table *gbt_table_load_memory(const void *bytes, size_t size,
                                         const gbt_table_options *options, gbt_error *error) {
    if (gbti_require(bytes, "bytes", error) != GBT_OK) {
        return NULL;
    }
    gbti_bytes rest = {(const char *)bytes, size};
    gbt_stream stream = {gbti_read_from_memory, &rest};
    return gbt_table_load_stream(stream, options, error);
}

#ifndef GBT_NO_STDIO
#include <errno.h>
#include <stdio.h>

static ptrdiff_t gbti_read_from_file(void *user, void *buffer, size_t size) {
    size_t count = fread(buffer, 1, size, (FILE *)user);
    return ferror((FILE *)user) ? -1 : (ptrdiff_t)count;
}

GBT_API gbt_table *gbt_table_load(const char *path, const gbt_table_options *options,
                                  gbt_error *error) {
    if (gbti_require(path, "the path", error) != GBT_OK) {
        return NULL;
    }
    FILE *file = gbti_same_text(path, "-") ? stdin : fopen(path, "rb");
    if (!file) {
        gbti_fail(error, GBT_ERROR_IO, "cannot open \"%s\": %s", path, strerror(errno));
        return NULL;
    }
    gbt_stream stream = {gbti_read_from_file, file};
    gbt_table *table = gbt_table_load_stream(stream, options, error);
    if (ferror(file)) {
        gbti_fail(error, GBT_ERROR_IO, "cannot read \"%s\": %s", path, strerror(errno));
    }
    if (file != stdin) {
        fclose(file);
    }
    return table;
}
#endif
