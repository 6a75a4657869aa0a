/* The calls that load a table: from a stream, from memory, from a file and from Arrow. */

static gbt_status gbti_check_table_options(const gbt_table_options *options, gbt_error *error) {
    for (size_t i = 0; i < options->role_count; i++) {
        GBTI_TRY(gbti_require(options->roles, "roles", error));
        GBTI_TRY(gbti_require(options->roles[i].column, "a role's column", error));
        if ((unsigned)options->roles[i].role > GBT_ROLE_CATEGORICAL) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT, "role %zu is not a gbt_role", i);
        }
    }
    if (options->model) {
        GBTI_TRY(gbti_require_loaded(options->model, error));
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

/* Whatever it returns, gbti_loader_close must follow. */
static gbt_status gbti_loader_open(gbti_loader *loader, const gbt_table_options *given,
                                   gbt_error *error) {
    gbti_clear_error(error);
    memset(loader, 0, sizeof *loader);
    if (given) {
        loader->options = *given;
    }
    const gbt_table_options *options = &loader->options;
    loader->heap = gbti_heap_make(options->allocator);
    loader->kept = loader->heap;
    loader->unit = "line";
    GBTI_TRY(gbti_check_table_options(options, error));
    if (options->model || options->like) {
        loader->known = options->model ? &options->model->schema : &options->like->schema;
    }
    loader->decimal_mark = options->decimal_mark;
    loader->pool = gbti_pool_make(options->nthread, options->jobs);
    return gbti_add_words(&loader->heap, &loader->missing, options->missing, options->missing_count,
                          error);
}

static void gbti_loader_close(gbti_loader *loader) {
    gbti_heap_destroy(loader->heap);
    gbti_heap_destroy(loader->kept);
}

static gbt_status gbti_read_any_format(gbti_loader *loader, gbt_stream stream, gbt_table **table,
                                       gbt_error *error) {
    gbti_input *input = &loader->input;
    gbt_table_format format = loader->options.format;
    if (!stream.read) {
        return gbti_require(NULL, "the stream's read function", error);
    }
    input->stream = stream;
    input->heap = &loader->heap;
    GBTI_TRY(gbti_input_fill(input, error));
    if (gbti_input_starts_with(input, GBTI_NPY_MAGIC)) {
        return gbti_read_npy(loader, table, error);
    }
    GBTI_TRY(gbti_input_begin_text(input, error));
    GBTI_TRY(gbti_skip_lines(input, loader->options.skip_lines, error));
    size_t line = loader->options.skip_lines + 1;
    bool libsvm = format == GBT_TABLE_LIBSVM;
    if (format == GBT_TABLE_AUTO) {
        GBTI_TRY(gbti_detect_libsvm(input, line, &libsvm, error));
    }
    return libsvm ? gbti_read_libsvm(loader, line, table, error)
                  : gbti_read_csv(loader, line, table, error);
}

/* Numbers are rounded on the calling thread too, hence the floating-point mode. */
GBT_API gbt_table *gbt_table_load_stream(gbt_stream stream, const gbt_table_options *options,
                                         gbt_error *error) {
    gbti_loader loader;
    gbt_table *table = NULL;
    uint64_t mode = gbti_enter_standard_floats();
    if (gbti_loader_open(&loader, options, error) == GBT_OK) {
        gbti_read_any_format(&loader, stream, &table, error);
    }
    gbti_restore_floats(mode);
    gbti_loader_close(&loader);
    return table;
}

GBT_API gbt_table *gbt_table_from_arrow(const struct ArrowSchema *schema,
                                        const struct ArrowArray *batches, size_t batch_count,
                                        const gbt_table_options *options, gbt_error *error) {
    gbti_loader loader;
    gbt_table *table = NULL;
    uint64_t mode = gbti_enter_standard_floats();
    if (gbti_loader_open(&loader, options, error) == GBT_OK) {
        gbti_read_arrow(&loader, schema, batches, batch_count, &table, error);
    }
    gbti_restore_floats(mode);
    gbti_loader_close(&loader);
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
    gbt_stream stream = {gbti_read_from_memory, &rest, size};
    return gbt_table_load_stream(stream, options, error);
}

#ifndef GBT_NO_STDIO
#include <errno.h>
#include <stdio.h>

static ptrdiff_t gbti_read_from_file(void *user, void *buffer, size_t size) {
    size_t count = fread(buffer, 1, size, (FILE *)user);
    return ferror((FILE *)user) ? -1 : (ptrdiff_t)count;
}

/* Of a file that has just been opened; 0 for a pipe. */
static uint64_t gbti_size_of_file(FILE *file) {
    if (fseek(file, 0, SEEK_END) != 0) {
        return 0;
    }
    long size = ftell(file);
    rewind(file);
    return size > 0 ? (uint64_t)size : 0;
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
    gbt_stream stream = {gbti_read_from_file, file, file == stdin ? 0 : gbti_size_of_file(file)};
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
