/* Paging the host's bins to the GPU. A page is a range of rows, with one part for each feature
 * group. As many of the first pages as fit stay on the device. The rest are uploaded on every pass,
 * through one transfer buffer. */

#define GBTI_MAX_PAGE_BYTES GBTI_TUNED((size_t)256 << 20, 16384)
#define GBTI_SORT_BYTES_PER_ROW 24 /* to sort a page's rows by node */
#define GBTI_PART_ALIGNMENT 16

/* A dense group's part is its rows. A sparse group's part is rows + 1 row starts, numbered as on
 * the host, followed by the bin indices. */
struct gbti_page {
    size_t first_row, rows;
    size_t size;
    uint8_t *bytes;
    const size_t *part_offsets; /* by group */
};

struct gbti_pager {
    gbti_gpu *gpu;
    const gbti_context *ctx;
    const gbti_host_bins *binned;
    gbti_page *pages; /* on the host; `bytes` is null in those that are not resident */
    size_t page_count;
    uint8_t *transfer_buffer; /* for pages that are not resident */
};

static size_t gbti_part_bytes(const gbti_group *group, size_t first_row, size_t rows) {
    size_t bytes = rows * group->rows.stride;
    if (group->storage == GBTI_SPARSE) {
        size_t entries = group->row_starts[first_row + rows] - group->row_starts[first_row];
        bytes = (rows + 1 + entries) * sizeof(uint32_t);
    }
    return gbti_divide_up(bytes, GBTI_PART_ALIGNMENT) * GBTI_PART_ALIGNMENT;
}

static size_t gbti_page_bytes(const gbti_host_bins *binned, size_t first_row, size_t rows) {
    size_t bytes = 0;
    for (size_t group = 0; group < binned->group_count; group++) {
        bytes += gbti_part_bytes(&binned->groups[group], first_row, rows);
    }
    return bytes;
}

/* Divides the rows into pages that need at most `max_bytes` to process, but have at least one
 * row. */
static gbt_status gbti_lay_out_pages(gbti_pager *pager, size_t max_bytes, gbt_error *error) {
    const gbti_host_bins *binned = pager->binned;
    for (size_t first = 0; first < binned->rows;) {
        size_t rows = gbti_max_count_that_fits(binned->rows - first, [&](size_t tried) {
            return gbti_page_bytes(binned, first, tried) + tried * GBTI_SORT_BYTES_PER_ROW <=
                   max_bytes;
        });
        GBTI_TRY(GBTI_RESERVE(pager->gpu->heap, pager->pages, pager->page_count + 1, error));
        pager->pages[pager->page_count++] = {first, rows, gbti_page_bytes(binned, first, rows),
                                             nullptr, nullptr};
        first += rows;
    }
    return GBT_OK;
}

static gbt_status gbti_upload_part_offsets(gbti_pager *pager, gbt_error *error) {
    gbti_gpu *gpu = pager->gpu;
    const size_t groups = pager->binned->group_count;
    size_t *offsets = nullptr;
    GBTI_TRY(GBTI_CALLOC(gpu->heap, offsets, pager->page_count * groups, error));
    auto *uploaded = gbti_device_new<size_t>(gpu, pager->page_count * groups);
    GBTI_TRY(gbti_gpu_status(gpu, error));
    for (size_t i = 0; i < pager->page_count; i++) {
        gbti_page *page = &pager->pages[i];
        size_t offset = 0;
        for (size_t group = 0; group < groups; group++) {
            offsets[i * groups + group] = offset;
            offset += gbti_part_bytes(&pager->binned->groups[group], page->first_row, page->rows);
        }
        page->part_offsets = uploaded + i * groups;
    }
    gbti_to_device(gpu, uploaded, offsets, pager->page_count * groups);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    gbti_free(gpu->heap, offsets);
    return GBT_OK;
}

static void gbti_send_page(const gbti_pager *pager, gbti_staging *staging, const gbti_page *page) {
    uint8_t *part = page->bytes;
    for (size_t i = 0; i < pager->binned->group_count && gbti_gpu_ok(pager->gpu); i++) {
        const gbti_group *group = &pager->binned->groups[i];
        if (group->storage == GBTI_SPARSE) {
            const uint32_t *starts = group->row_starts + page->first_row;
            const size_t start_bytes = (page->rows + 1) * sizeof(uint32_t);
            staging->send(pager->ctx, part, starts, start_bytes);
            staging->send(pager->ctx, part + start_bytes, group->row_bins + starts[0],
                          (starts[page->rows] - starts[0]) * sizeof(uint32_t));
        } else {
            staging->send(pager->ctx, part,
                          group->rows.bytes + page->first_row * group->rows.stride,
                          page->rows * group->rows.stride);
        }
        part += gbti_part_bytes(group, page->first_row, page->rows);
    }
    if (pager->binned->cache) {
        pager->binned->release_rows(pager->binned, page->first_row, page->first_row + page->rows);
    }
}

/* Uploads the first pages to stay. With the transfer buffer they take at most `budget` bytes. */
static void gbti_upload_resident_pages(gbti_pager *pager, size_t budget) {
    gbti_gpu *gpu = pager->gpu;
    size_t total = 0;
    size_t largest = 0;
    for (size_t i = 0; i < pager->page_count; i++) {
        total += pager->pages[i].size;
        largest = gbti_max(largest, pager->pages[i].size);
    }
    if (total > budget) {
        pager->transfer_buffer = gbti_device_new<uint8_t>(gpu, largest);
        budget -= gbti_min(budget, largest);
    }
    gbti_staging staging(gpu, gbti_staging_bytes(pager->binned->bytes));
    for (size_t i = 0; i < pager->page_count && pager->pages[i].size <= budget; i++) {
        gbti_page *page = &pager->pages[i];
        page->bytes = gbti_device_new<uint8_t>(gpu, page->size);
        gbti_send_page(pager, &staging, page);
        budget -= page->size;
    }
}

/* Expects `gpu`, `ctx` and `binned` to be set. A `limit` of 0 means no limit. */
static gbt_status gbti_open_pager(gbti_pager *pager, size_t limit, gbt_error *error) {
    /* A quarter is left for the histograms, whose number is not known yet. */
    const size_t available = gbti_free_device_bytes(pager->gpu) / 4 * 3;
    GBTI_TRY(gbti_gpu_status(pager->gpu, error));
    const size_t budget = limit > 0 ? gbti_min(limit, available) : available;
    GBTI_TRY(gbti_lay_out_pages(pager, gbti_min(budget / 4, GBTI_MAX_PAGE_BYTES), error));
    GBTI_TRY(gbti_upload_part_offsets(pager, error));
    gbti_upload_resident_pages(
        pager, gbti_min(budget, available - gbti_min(available / 4, GBTI_MAX_PAGE_BYTES)));
    return gbti_gpu_status(pager->gpu, error);
}

/* Calls work(page) for each page once its upload is queued, and then waits for the device. */
template <typename Work>
static void gbti_for_each_page(const gbti_pager *pager, Work work) {
    gbti_staging staging(pager->gpu, gbti_staging_bytes(pager->binned->bytes));
    for (size_t i = 0; i < pager->page_count; i++) {
        gbti_page page = pager->pages[i];
        if (!page.bytes) {
            page.bytes = pager->transfer_buffer;
            gbti_send_page(pager, &staging, &page);
        }
        work(page);
    }
}
