/* Dense bins in a cache file: writing them there, and letting go of those that have been read.
 *
 * Each group has its rows in one run of the file. Rows are binned into a page in memory, which is
 * written out whenever it is full. */

#define GBTI_PAGE_ROWS GBTI_TUNED(32768, 32)

typedef struct gbti_spill_writer {
    gbti_cache_file *file;
    gbti_binned *binned;
    gbti_binned page;
    size_t page_rows; /* that are filled */
    size_t written_rows;
} gbti_spill_writer;

/* A vector load may reach past the last row. */
static size_t gbti_spilled_group_bytes(const gbti_binned *binned, const gbti_group *group) {
    size_t bytes = gbti_product(binned->rows + GBTI_GROUP_BYTES, gbti_group_stride(group));
    return gbti_divide_up(bytes, GBTI_CACHE_ALIGNMENT) * GBTI_CACHE_ALIGNMENT;
}

static size_t gbti_row_bytes(const gbti_binned *binned) {
    size_t bytes = 0;
    for (size_t g = 0; g < binned->group_count; g++) {
        bytes += gbti_group_stride(&binned->groups[g]);
    }
    return bytes;
}

/* `window_bytes` of bins are to be in memory at a time, in training. */
static gbt_status gbti_begin_spill(gbti_heap *heap, gbti_spill_writer *writer, const char *folder,
                                   size_t window_bytes, gbt_error *error) {
    gbti_binned *binned = writer->binned;
    size_t size = 0;
    for (size_t g = 0; g < binned->group_count; g++) {
        size += gbti_spilled_group_bytes(binned, &binned->groups[g]);
    }
    GBTI_TRY(gbti_open_cache(writer->file, folder, size, error));
    gbti_binned *page = &writer->page;
    *page = *binned;
    page->rows = GBTI_PAGE_ROWS;
    page->features =
        GBTI_NEW_COPY(heap, gbti_binned_feature, binned->features, binned->cuts.features);
    page->groups = GBTI_NEW_COPY(heap, gbti_group, binned->groups, binned->group_count);
    if (!page->features || !page->groups) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t g = 0; g < page->group_count; g++) {
        gbti_group *group = &page->groups[g];
        GBTI_TRY(
            gbti_make_bin_column(heap, page->rows, gbti_group_stride(group), &group->rows, error));
        memset(group->rows.bytes, 0, page->rows * group->rows.stride);
        gbti_point_into_group(page, group);
    }
    binned->window_pages = gbti_max(window_bytes / gbti_row_bytes(binned) / GBTI_PAGE_ROWS, 1);
    return GBT_OK;
}

static gbt_status gbti_write_page(gbti_spill_writer *writer, gbt_error *error) {
    size_t start = 0;
    for (size_t g = 0; g < writer->page.group_count; g++) {
        gbti_bin_column rows = writer->page.groups[g].rows;
        GBTI_TRY(gbti_write_cache(writer->file, start + writer->written_rows * rows.stride,
                                  rows.bytes, writer->page_rows * rows.stride, error));
        start += gbti_spilled_group_bytes(writer->binned, &writer->binned->groups[g]);
    }
    writer->written_rows += writer->page_rows;
    writer->page_rows = 0;
    return GBT_OK;
}

static gbt_status gbti_spill_rows(const gbti_host *host, gbti_spill_writer *writer,
                                  const gbt_matrix *x, gbt_error *error) {
    for (size_t row = 0; row < x->rows;) {
        size_t count = gbti_min(x->rows - row, GBTI_PAGE_ROWS - writer->page_rows);
        gbti_binning_job job = {x, &writer->page, row, writer->page_rows};
        gbti_bin_some_rows(host, &job, count);
        row += count;
        writer->page_rows += count;
        GBTI_TRY(writer->page_rows == GBTI_PAGE_ROWS ? gbti_write_page(writer, error) : GBT_OK);
    }
    return GBT_OK;
}

static gbt_status gbti_end_spill(gbti_spill_writer *writer, gbt_error *error) {
    gbti_binned *binned = writer->binned;
    GBTI_TRY(gbti_write_page(writer, error));
    GBTI_TRY(gbti_map_cache(writer->file, error));
    uint8_t *next = writer->file->bytes;
    for (size_t g = 0; g < binned->group_count; g++) {
        gbti_group *group = &binned->groups[g];
        group->rows.bytes = next;
        group->rows.stride = gbti_group_stride(group);
        gbti_point_into_group(binned, group);
        next += gbti_spilled_group_bytes(binned, group);
    }
    binned->cache = writer->file;
    return GBT_OK;
}

/* Does nothing unless the bins are spilled. */
static void gbti_let_pages_go(const gbti_binned *binned, size_t first_page, size_t end_page) {
    for (size_t g = 0; binned->cache && g < binned->group_count; g++) {
        gbti_bin_column rows = binned->groups[g].rows;
        size_t first = first_page * GBTI_PAGE_ROWS;
        size_t end = gbti_min(end_page * GBTI_PAGE_ROWS, binned->rows);
        gbti_let_cache_go(binned->cache, rows.bytes + first * rows.stride,
                          (end - first) * rows.stride);
    }
}
