/* The last pass over a stream: binning its batches into memory or into a cache file. */

/* What training holds for each row besides the bins: labels and row lists, and for each output a
 * margin and its gradients twice. */
#define GBTI_BYTES_PER_ROW 12
#define GBTI_BYTES_PER_ROW_AND_OUTPUT 20
/* What binning a sparse table in memory takes beside its groups: its entries by row and by column.
 */
#define GBTI_BYTES_PER_ENTRY 14

typedef struct gbti_batch_writer {
    const gbti_context *ctx; /* its heap is scratch */
    gbt_bins *bins;
    size_t entries; /* the values that this rank has */

    /* For the bins, and then for any model bins. Their files are null if they fit in memory. */
    gbti_page_writer pages[2];
    size_t page_writer_count;
    gbti_sparse_arrays gathered; /* the values of a sparse table that fits */
} gbti_batch_writer;

/* Returns how many pages a pass over a cache file may keep resident, or 0 if the bins fit in
 * memory. The pages get half of what the limit leaves beside the per-row arrays, and histograms the
 * rest. */
static size_t gbti_resident_pages(const gbti_batch_writer *writer, size_t limit, size_t outputs) {
    const gbti_host_bins *binned = &writer->bins->indices;
    if (limit == 0 || binned->rows == 0) {
        return 0;
    }
    size_t others = gbti_saturating_mul(binned->rows, GBTI_BYTES_PER_ROW +
                                                          GBTI_BYTES_PER_ROW_AND_OUTPUT * outputs);
    size_t left = limit > others ? limit - others : 0;
    size_t bytes = gbti_file_bytes_of_bins(binned);
    size_t copies = binned->cuts.features <= GBTI_MAX_COPIED_COLUMNS ? 2 : 1;
    size_t lists = binned->sparse ? gbti_saturating_mul(writer->entries, GBTI_BYTES_PER_ENTRY) : 0;
    size_t model_bytes = binned->model_bins ? gbti_file_bytes_of_bins(binned->model_bins) : 0;
    size_t file_bytes = bytes + model_bytes;
    if (file_bytes == 0 || (uint64_t)bytes * copies + model_bytes + lists <= left) {
        return 0;
    }
    return gbti_max(left / 2 / gbti_divide_up(file_bytes, binned->rows) / GBTI_PAGE_ROWS, 1);
}

static gbt_status gbti_open_batch_file(gbti_batch_writer *writer, const char *folder,
                                       gbt_error *error) {
    size_t bytes = 0;
    for (size_t i = 0; i < writer->page_writer_count; i++) {
        gbti_page_writer *pages = &writer->pages[i];
        pages->ctx = writer->ctx;
        pages->file = &writer->bins->cache;
        pages->first_byte = bytes;
        bytes += gbti_file_bytes_of_bins(pages->binned);
        GBTI_TRY(gbti_open_page_writer(pages, error));
    }
    return gbti_open_cache(&writer->bins->cache, folder, bytes, error);
}

/* Makes room for the batches: a file, the whole sparse table, or the groups. `counts` is a CSC
 * matrix's starts alone, which count this rank's values by column. */
static gbt_status gbti_open_batch_writer(gbti_batch_writer *writer, const gbt_batch_stream *stream,
                                         const gbt_matrix *counts, size_t outputs,
                                         gbt_error *error) {
    gbti_host_bins *binned = &writer->bins->indices;
    writer->entries = gbti_stored_values(counts);
    writer->pages[0].binned = binned;
    writer->pages[1].binned = binned->model_bins;
    writer->page_writer_count = binned->model_bins ? 2 : 1;
    for (size_t i = 0; i < writer->page_writer_count; i++) {
        gbti_count_share_entries(writer->pages[i].binned, counts);
    }
    binned->window_pages = gbti_resident_pages(writer, stream->memory_limit, outputs);
    if (binned->window_pages > 0) {
        return gbti_open_batch_file(writer, stream->cache_folder, error);
    }
    if (binned->sparse) {
        return gbti_alloc_sparse(writer->ctx->heap, binned->rows, writer->entries,
                                 &writer->gathered, error);
    }
    for (size_t i = 0; i < writer->page_writer_count; i++) {
        GBTI_TRY(gbti_make_storage(&writer->bins->heap, writer->pages[i].binned, error));
    }
    return GBT_OK;
}

static gbt_status gbti_gather_row(gbti_batch_writer *writer, size_t row, gbti_row_entries entries,
                                  size_t count, gbt_error *error) {
    gbti_sparse_arrays all = writer->gathered;
    size_t start = (size_t)all.starts[row];
    if (count > writer->entries - start) {
        return gbti_refuse_more_entries(error);
    }
    memcpy(all.indices + start, entries.columns, count * sizeof *all.indices);
    memcpy(all.values + start, entries.values, count * sizeof *all.values);
    all.starts[row + 1] = start + count;
    return GBT_OK;
}

static gbt_status gbti_keep_sparse_row(gbti_batch_writer *writer, size_t row,
                                       gbti_row_entries entries, size_t count, gbt_error *error) {
    if (!writer->bins->cache.is_open) {
        return gbti_gather_row(writer, row, entries, count, error);
    }
    for (size_t i = 0; i < writer->page_writer_count; i++) {
        GBTI_TRY(gbti_write_sparse_row(&writer->pages[i], entries, count, error));
    }
    return GBT_OK;
}

static gbt_status gbti_write_sparse_batch(gbti_batch_writer *writer, const gbt_matrix *x,
                                          size_t first_row, gbt_error *error) {
    gbti_row_reader rows;
    GBTI_TRY(gbti_open_rows(writer->ctx->heap, x, &rows, error));
    for (size_t i = 0; i < x->rows; i++) {
        size_t count = gbti_read_row(&rows, i);
        GBTI_TRY(gbti_keep_sparse_row(writer, first_row + i, rows.entries, count, error));
    }
    gbti_close_rows(writer->ctx->heap, &rows);
    return GBT_OK;
}

static gbt_status gbti_write_batch(gbti_batch_writer *writer, const gbt_matrix *x, size_t first_row,
                                   gbt_error *error) {
    if (writer->bins->indices.sparse) {
        return gbti_write_sparse_batch(writer, x, first_row, error);
    }
    for (size_t i = 0; i < writer->page_writer_count; i++) {
        gbti_page_writer *pages = &writer->pages[i];
        if (pages->file) {
            GBTI_TRY(gbti_write_dense_rows(pages, x, error));
        } else {
            gbti_binning_job job = {x, pages->binned, 0, first_row};
            gbti_bin_some_rows(writer->ctx, &job, x->rows);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_close_batch_file(gbti_batch_writer *writer, gbt_error *error) {
    for (size_t i = 0; i < writer->page_writer_count; i++) {
        GBTI_TRY(gbti_write_page(&writer->pages[i], error));
    }
    GBTI_TRY(gbti_map_cache(&writer->bins->cache, error));
    for (size_t i = 0; i < writer->page_writer_count; i++) {
        gbti_point_into_file(&writer->pages[i]);
    }
    return GBT_OK;
}

/* A sparse table in memory is binned only now, since its lists by column need all the rows. */
static gbt_status gbti_finish_batches(gbti_batch_writer *writer, gbt_error *error) {
    gbti_host_bins *binned = &writer->bins->indices;
    if (writer->bins->cache.is_open) {
        return gbti_close_batch_file(writer, error);
    }
    if (!binned->sparse) {
        return GBT_OK;
    }
    gbti_context keeping = *writer->ctx;
    keeping.heap = &writer->bins->heap;
    gbt_matrix x = gbti_csr_of_arrays(&writer->gathered, binned->rows, binned->cuts.features);
    GBTI_TRY(gbti_bin_sparse_matrix(&keeping, &x, binned, error));
    return binned->model_bins ? gbti_fill_model_bins(&keeping, &x, binned->model_bins, error)
                              : GBT_OK;
}
