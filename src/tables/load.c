/* Creates a table from a description, from Arrow, from memory or from a file. */

GBT_API gbt_table *gbt_table_create_empty(size_t columns, const gbt_data_options *options,
                                          gbt_error *error) {
    gbti_clear_error(error);
    gbti_loader loader;
    gbti_schema schema;
    memset(&loader, 0, sizeof loader);
    memset(&schema, 0, sizeof schema);
    schema.feature_count = columns;
    if (options) {
        schema.features = (gbt_feature *)options->features;
        schema.classes = options->classes;
        schema.class_count = options->class_count;
        loader.options.allocator = options->allocator;
    }
    loader.error = error;
    loader.known = &schema;
    loader.heap = gbti_heap_make(loader.options.allocator);
    loader.kept = loader.heap;
    loader.notes.x = gbt_dense(NULL, 0, columns);
    gbt_table *table =
        gbti_matrix_check(&loader.notes.x, error) == GBT_OK ? gbti_table_create(&loader) : NULL;
    if (table && (gbti_table_publish(table, &loader) != GBT_OK ||
                  gbti_table_copy_attributes(table, options, error) != GBT_OK)) {
        gbt_table_free(table);
        return NULL;
    }
    return table;
}

GBT_API gbt_table *gbt_table_from_arrow(const struct ArrowSchema *schema,
                                        const struct ArrowArray *batches, size_t batch_count,
                                        const gbt_table_options *options, gbt_error *error) {
    gbti_loader loader;
    gbt_table *table = NULL;
    uint64_t mode = gbti_enter_standard_floats();
    if (gbti_loader_open(&loader, options, error) == GBT_OK) {
        gbti_read_arrow(&loader, schema, batches, batch_count, &table);
    }
    gbti_restore_floats(mode);
    return gbti_loader_close(&loader, table);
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
    gbt_byte_stream stream = {gbti_read_from_memory, &rest, size};
    return gbt_table_load_stream(stream, options, error);
}

#ifndef GBT_NO_STDIO
/* Leaves `size` alone for a pipe. Returns whether the file, just opened, is still at its start. */
static bool gbti_measure_file(FILE *file, uint64_t *size) {
    if (fseek(file, 0, SEEK_END) != 0) {
        return true;
    }
    long end = ftell(file);
    *size = end > 0 ? (uint64_t)end : 0;
    return fseek(file, 0, SEEK_SET) == 0;
}

GBT_API gbt_table *gbt_table_load(const char *path, const gbt_table_options *options,
                                  gbt_error *error) {
    if (gbti_require(path, "the path", error) != GBT_OK) {
        return NULL;
    }
    FILE *file = gbti_same_string(path, "-") ? stdin : fopen(path, "rb");
    if (!file) {
        gbti_fail(error, GBT_ERROR_IO, "cannot open \"%s\": %s", path, strerror(errno));
        return NULL;
    }
    gbt_byte_stream stream = {gbti_read_from_file, file, 0};
    bool at_start = file == stdin || gbti_measure_file(file, &stream.size);
    gbt_table_options with_path;
    memset(&with_path, 0, sizeof with_path);
    if (options) {
        with_path = *options;
    }
    with_path.path = path;
    gbt_table *table = at_start ? gbt_table_load_stream(stream, &with_path, error) : NULL;
    if (!at_start || ferror(file)) {
        gbti_fail(error, GBT_ERROR_IO, "cannot read \"%s\": %s", path, strerror(errno));
    }
    if (file != stdin) {
        fclose(file);
    }
    return table;
}
#endif
