/* gbt_table_reader: detects a stream's format, and reads it window by window. */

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
    } else if (options->categories_from &&
               (!options->model || options->model->schema.feature_count !=
                                       options->categories_from->schema.feature_count)) {
        problem = "`categories_from` needs a `model` with as many features";
    } else if (options->separator && !strchr(",;|\t :~^", options->separator)) {
        problem = "the separator must be a tab, a space or one of , ; | : ~ ^";
    } else if (options->decimal_mark && !strchr(".,", options->decimal_mark)) {
        problem = "the decimal mark must be a point or a comma";
    } else if ((unsigned)options->date_order > GBT_DATES_MONTH_FIRST) {
        problem = "`date_order` is not a gbt_date_order";
    } else if ((unsigned)options->libsvm_labels > GBT_LIBSVM_LABELS_ABSENT) {
        problem = "`libsvm_labels` is not a gbt_libsvm_labels";
    }
    return problem ? gbti_fail(error, GBT_ERROR_ARGUMENT, "%s", problem) : GBT_OK;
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
    loader->kept = gbti_heap_within(&loader->heap);
    loader->error = error;
    loader->unit = "line";
    GBTI_TRY(gbti_check_table_options(options, error));
    if (options->model || options->like) {
        loader->known = options->model ? &options->model->schema : &options->like->schema;
    }
    if (options->categories_from) {
        loader->known = &options->categories_from->schema;
    }
    loader->decimal_mark = options->decimal_mark;
    loader->pool = gbti_pool_make(options->nthread, options->jobs);
    loader->doubles = options->model ? gbti_model_compares_doubles(options->model)
                                     : options->like && options->like->doubles;
    GBTI_TRY(gbti_recall_columns(loader));
    GBTI_TRY(gbti_recall_notation(loader));
    return gbti_recall_missing(loader);
}

/* Returns `table`, which may be null, and which is now the caller's. */
static gbt_table *gbti_loader_close(gbti_loader *loader, gbt_table *table) {
    if (table) {
        gbti_heap_detach(&table->heap);
    }
    gbti_heap_destroy(&loader->kept);
    gbti_heap_destroy(&loader->heap);
    return table;
}

struct gbt_table_reader {
    gbti_loader loader;
    /* Buffers the rows of one more window. */
    gbt_status (*advance)(gbti_loader *loader, void *format);
    gbti_assembler assemble;
    union {
        gbti_csv csv;
        gbti_libsvm libsvm;
        gbti_npy npy;
    } format;
    gbti_side_files side_files;
    gbt_table *batch; /* the last that gbt_table_reader_next returned */
    gbt_error failure;
};

/* Whatever it returns, gbti_loader_close must follow. */
static gbt_status gbti_reader_open(gbt_table_reader *reader, const gbt_byte_stream *stream,
                                   const gbt_table_options *options, bool in_batches,
                                   gbt_error *error) {
    gbti_loader *loader = &reader->loader;
    gbti_input *input = &loader->input;
    memset(reader, 0, sizeof *reader);
    GBTI_TRY(gbti_loader_open(loader, options, error));
    if (!stream->read) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the stream's read function is null");
    }
    input->stream = *stream;
    input->heap = &loader->heap;
    input->error = error;
    loader->has_reader = in_batches;
    loader->in_batches = in_batches || loader->options.survey_only;
    reader->assemble = gbti_assemble_dense;
    GBTI_TRY(gbti_input_fill(input));
    if (gbti_input_starts_with(input, GBTI_NPY_MAGIC)) {
        reader->advance = gbti_advance_npy;
        return gbti_open_npy(&reader->format.npy, loader);
    }
    GBTI_TRY(gbti_input_begin_text(input));
    GBTI_TRY(gbti_skip_lines(input, loader->options.skip_lines));
    size_t line = loader->options.skip_lines + 1;
    bool libsvm = loader->options.format == GBT_TABLE_LIBSVM;
    if (loader->options.format == GBT_TABLE_AUTO) {
        GBTI_TRY(gbti_detect_libsvm(input, line, &libsvm));
    }
    if (libsvm) {
        reader->advance = gbti_advance_libsvm;
        reader->assemble = gbti_assemble_libsvm;
        return gbti_open_libsvm(&reader->format.libsvm, loader, line);
    }
    reader->advance = gbti_advance_csv;
    return gbti_open_csv(&reader->format.csv, loader, line);
}

/* Makes a table of the next window, or of all that are left. Numbers are rounded on the calling
 * thread too, hence the floating-point mode. */
static gbt_table *gbti_reader_take(gbt_table_reader *reader, bool all) {
    gbti_loader *loader = &reader->loader;
    gbt_table *table = NULL;
    gbt_status status = GBT_OK;
    uint64_t mode = gbti_enter_standard_floats();
    do {
        status = reader->advance(loader, &reader->format);
        if (status == GBT_OK && loader->options.survey_only) {
            gbti_discard_surveyed_rows(loader);
        }
    } while (status == GBT_OK && all && !loader->ended);
    if (status == GBT_OK) {
        gbti_assemble(loader, reader->assemble, &reader->format, &table);
    }
    if (table && gbti_apply_side_files(&reader->side_files, loader, table) != GBT_OK) {
        gbt_table_free(table);
        table = NULL;
    }
    gbti_restore_floats(mode);
    return table;
}

GBT_API gbt_table *gbt_table_load_stream(gbt_byte_stream stream, const gbt_table_options *options,
                                         gbt_error *error) {
    gbt_table_reader reader;
    bool opened = gbti_reader_open(&reader, &stream, options, false, error) == GBT_OK;
    gbt_table *table = opened ? gbti_reader_take(&reader, true) : NULL;
    return gbti_loader_close(&reader.loader, table);
}

/* The reader is allocated on a heap of its own, which is freed with it. */
typedef struct gbti_held_reader {
    gbt_table_reader reader;
    gbti_heap heap;
} gbti_held_reader;

GBT_API gbt_table_reader *gbt_table_reader_create(gbt_byte_stream stream,
                                                  const gbt_table_options *options,
                                                  gbt_error *error) {
    if (!options || (!options->model && !options->like) || options->survey_only) {
        gbti_fail(error, GBT_ERROR_ARGUMENT,
                  "a reader needs `model` or `like`, and no `survey_only`");
        return NULL;
    }
    gbti_heap heap = gbti_heap_make(options->allocator);
    gbti_held_reader *held = GBTI_NEW(&heap, gbti_held_reader, 1);
    if (!held) {
        gbti_out_of_memory(&heap, error);
        return NULL;
    }
    held->heap = heap;
    gbt_allocator within = gbti_allocator_within(&held->heap);
    gbt_table_options own = *options;
    own.allocator = &within;
    if (gbti_reader_open(&held->reader, &stream, &own, true, error) != GBT_OK) {
        gbt_table_reader_free(&held->reader);
        return NULL;
    }
    gbti_loader *loader = &held->reader.loader;
    loader->error = loader->input.error = &held->reader.failure;
    return &held->reader;
}

GBT_API void gbt_table_reader_free(gbt_table_reader *reader) {
    if (reader) {
        gbt_table_free(reader->batch);
        gbti_loader_close(&reader->loader, NULL);
        gbti_heap_destroy(&((gbti_held_reader *)reader)->heap);
    }
}

GBT_API const gbt_table *gbt_table_reader_next(gbt_table_reader *reader, gbt_error *error) {
    if (gbti_require(reader, "the reader", error) != GBT_OK) {
        return NULL;
    }
    gbt_table_free(reader->batch);
    bool more = !reader->loader.ended && reader->failure.status == GBT_OK;
    reader->batch = more ? gbti_reader_take(reader, false) : NULL;
    if (error) {
        *error = reader->failure;
    }
    return reader->batch;
}
