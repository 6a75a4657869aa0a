/* Bins in a cache file: writing them there, and releasing the pages that have been read.
 *
 * A dense group has its rows in one run of the file, and a sparse one its rows' starts and then
 * their entries. The file has no lists by column. Rows are binned into a page in memory, which is
 * written out whenever it is full. */

#define GBTI_PAGE_ROWS GBTI_TUNED(32768, 32)

typedef struct gbti_page_writer {
    const gbti_context *ctx;
    gbti_cache_file *file;
    size_t first_byte;      /* of its part of the file */
    gbti_host_bins *binned; /* a sparse group's `entries` are those that it has room for */
    size_t written_rows;
    size_t page_rows;    /* that are filled */
    gbti_host_bins page; /* its `entries` and row starts count from the table's first row */
} gbti_page_writer;

static size_t gbti_file_stride(const gbti_group *group) {
    return group->storage == GBTI_SPARSE ? sizeof *group->row_starts : gbti_group_stride(group);
}

/* A dense group's rows, or a sparse group's starts. */
static size_t gbti_file_row_bytes(const gbti_host_bins *binned, const gbti_group *group) {
    return gbti_column_bytes(binned->rows, gbti_file_stride(group));
}

static size_t gbti_file_group_bytes(const gbti_host_bins *binned, const gbti_group *group) {
    size_t entries = group->storage == GBTI_SPARSE ? group->entries : 0;
    return gbti_file_row_bytes(binned, group) + entries * sizeof *group->row_bins;
}

static size_t gbti_file_bytes_of_bins(const gbti_host_bins *binned) {
    size_t bytes = 0;
    for (size_t g = 0; g < binned->group_count; g++) {
        bytes += gbti_file_group_bytes(binned, &binned->groups[g]);
    }
    return bytes;
}

static void gbti_set_group_storage(const gbti_host_bins *binned, gbti_group *group, uint8_t *run) {
    group->rows.bytes = run;
    group->rows.stride = gbti_file_stride(group);
    if (group->storage == GBTI_SPARSE) {
        group->row_starts = (uint32_t *)(void *)run;
    } else {
        gbti_point_features_into_group(binned, group);
    }
}

static gbt_status gbti_open_page_writer(gbti_page_writer *writer, gbt_error *error) {
    gbti_heap *heap = writer->ctx->heap;
    const gbti_host_bins *binned = writer->binned;
    gbti_host_bins *page = &writer->page;
    *page = *binned;
    page->features =
        GBTI_NEW_COPY(heap, gbti_binned_feature, binned->features, binned->cuts.features);
    page->groups = GBTI_NEW_COPY(heap, gbti_group, binned->groups, binned->group_count);
    if (!page->features || !page->groups) {
        return gbti_out_of_memory(heap, error);
    }
    size_t rows = gbti_min(binned->rows, GBTI_PAGE_ROWS);
    for (size_t g = 0; g < page->group_count; g++) {
        gbti_group *group = &page->groups[g];
        uint8_t *run = NULL;
        GBTI_TRY(GBTI_CALLOC(heap, run, (rows + 1) * gbti_file_stride(group), error));
        gbti_set_group_storage(page, group, run);
        group->entries = 0;
    }
    return GBT_OK;
}

static gbt_status gbti_write_page(gbti_page_writer *writer, gbt_error *error) {
    size_t start = writer->first_byte;
    for (size_t g = 0; g < writer->page.group_count; g++) {
        const gbti_group *whole = &writer->binned->groups[g];
        const gbti_group *group = &writer->page.groups[g];
        bool sparse = group->storage == GBTI_SPARSE;
        GBTI_TRY(gbti_write_cache(writer->file, start + writer->written_rows * group->rows.stride,
                                  group->rows.bytes,
                                  (writer->page_rows + sparse) * group->rows.stride, error));
        if (sparse) {
            size_t first = group->row_starts[0];
            size_t entries = start + gbti_file_row_bytes(writer->binned, whole);
            GBTI_TRY(gbti_write_cache(writer->file, entries + first * sizeof(uint32_t),
                                      (const uint8_t *)group->row_bins,
                                      (group->entries - first) * sizeof(uint32_t), error));
            group->row_starts[0] = (uint32_t)group->entries;
        }
        start += gbti_file_group_bytes(writer->binned, whole);
    }
    writer->written_rows += writer->page_rows;
    writer->page_rows = 0;
    return GBT_OK;
}

static gbt_status gbti_count_page_rows(gbti_page_writer *writer, size_t rows, gbt_error *error) {
    writer->page_rows += rows;
    return writer->page_rows == GBTI_PAGE_ROWS ? gbti_write_page(writer, error) : GBT_OK;
}

static gbt_status gbti_write_dense_rows(gbti_page_writer *writer, const gbt_matrix *x,
                                        gbt_error *error) {
    for (size_t row = 0; row < x->rows;) {
        size_t count = gbti_min(x->rows - row, GBTI_PAGE_ROWS - writer->page_rows);
        gbti_binning_job job = {x, &writer->page, row, writer->page_rows};
        gbti_bin_some_rows(writer->ctx, &job, count);
        row += count;
        GBTI_TRY(gbti_count_page_rows(writer, count, error));
    }
    return GBT_OK;
}

static gbt_status gbti_refuse_more_entries(gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_DATA, "the stream has more values than on its first pass");
}

static gbt_status gbti_write_sparse_entry(gbti_page_writer *writer, uint32_t column, float value,
                                          gbt_error *error) {
    const gbti_binned_feature *feature = &writer->page.features[column];
    uint16_t bin = 0;
    gbti_bin_values(&writer->page, column, &value, 1, &bin);
    if (feature->storage == GBTI_SPARSE) {
        gbti_group *group = &writer->page.groups[feature->group];
        if (group->entries == writer->binned->groups[feature->group].entries) {
            return gbti_refuse_more_entries(error);
        }
        size_t place = group->entries++ - group->row_starts[0];
        GBTI_TRY(GBTI_RESERVE(writer->ctx->heap, group->row_bins, place + 1, error));
        group->row_bins[place] = (uint32_t)feature->histogram_offset + bin;
    } else if (feature->storage != GBTI_NOT_STORED) {
        gbti_store_feature_bins(feature, writer->page_rows, &bin, 1);
    }
    return GBT_OK;
}

/* A feature that is stored densely is missing unless an entry says otherwise. */
static gbt_status gbti_write_sparse_row(gbti_page_writer *writer, gbti_row_entries entries,
                                        size_t count, gbt_error *error) {
    const gbti_host_bins *page = &writer->page;
    const gbti_group *group = page->groups;
    const gbti_group *end = group + page->group_count;
    for (; group < end && group->storage != GBTI_SPARSE; group++) {
        for (size_t i = 0; i < group->feature_count; i++) {
            const gbti_binned_feature *feature = &page->features[group->features[i]];
            uint16_t missing = (uint16_t)feature->bins;
            gbti_store_feature_bins(feature, writer->page_rows, &missing, 1);
        }
    }
    for (size_t i = 0; i < count; i++) {
        GBTI_TRY(gbti_write_sparse_entry(writer, entries.columns[i], entries.values[i], error));
    }
    for (; group < end; group++) {
        group->row_starts[writer->page_rows + 1] = (uint32_t)group->entries;
    }
    return gbti_count_page_rows(writer, 1, error);
}

static void gbti_release_cached_rows(const gbti_host_bins *binned, size_t first, size_t end) {
    for (size_t g = 0; g < binned->group_count; g++) {
        const gbti_group *group = &binned->groups[g];
        if (group->storage == GBTI_SPARSE) {
            gbti_release_cache_pages(binned->cache, group->row_bins + group->row_starts[first],
                                     group->row_bins + group->row_starts[end]);
        }
        gbti_release_cache_pages(binned->cache, group->rows.bytes + first * group->rows.stride,
                                 group->rows.bytes + end * group->rows.stride);
    }
}

/* Once the last page is written and the file is mapped. */
static void gbti_point_into_file(const gbti_page_writer *writer) {
    gbti_host_bins *binned = writer->binned;
    uint8_t *next = writer->file->bytes + writer->first_byte;
    for (size_t g = 0; g < binned->group_count; g++) {
        gbti_group *group = &binned->groups[g];
        gbti_set_group_storage(binned, group, next);
        group->row_bins = (uint32_t *)(void *)(next + gbti_file_row_bytes(binned, group));
        next += gbti_file_group_bytes(binned, group);
    }
    binned->cache = writer->file;
    binned->release_rows = gbti_release_cached_rows;
}

/* Does nothing unless the bins are in a cache file. */
static void gbti_release_pages(const gbti_host_bins *binned, size_t first, size_t end) {
    if (binned->cache) {
        gbti_release_cached_rows(binned, first * GBTI_PAGE_ROWS,
                                 gbti_min(end * GBTI_PAGE_ROWS, binned->rows));
    }
}
