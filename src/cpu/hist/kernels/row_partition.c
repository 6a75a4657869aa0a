/* The row partition: which rows each node has.
 *
 * The table is divided into chunks of consecutive rows, which threads partition independently. Each
 * chunk has its own part of `row_indices`, and a node has one span of every chunk, in ascending
 * order. So a split moves no row between chunks, and no two threads write to the same margins. */

#define GBTI_MIN_CHUNK_ROWS GBTI_TUNED(2048, 16)
#define GBTI_ROW_CHUNKS_PER_THREAD 4
/* Up to this size a chunk's bins and margins stay in the cache for all nodes of a batch. */
#define GBTI_CACHED_CHUNK_ROWS GBTI_TUNED(32768, 32)
#define GBTI_MAX_CACHED_CHUNKS 256

typedef struct gbti_span {
    uint32_t begin, end;
} gbti_span;

typedef struct gbti_row_partition {
    size_t chunk_count;
    size_t chunk_rows; /* the last chunk may have fewer */
    uint32_t *row_indices;
} gbti_row_partition;

/* Bins in a cache file have a chunk for each page. */
static gbt_status gbti_make_row_partition(gbti_heap *heap, const gbti_host_bins *binned,
                                          size_t threads, gbti_row_partition *partition,
                                          gbt_error *error) {
    size_t rows = binned->rows;
    size_t count = gbti_max(rows / GBTI_MIN_CHUNK_ROWS, 1);
    if (count > threads) {
        size_t to_fit_cache = gbti_min(rows / GBTI_CACHED_CHUNK_ROWS, GBTI_MAX_CACHED_CHUNKS);
        size_t per_thread = gbti_max(GBTI_ROW_CHUNKS_PER_THREAD, to_fit_cache / threads);
        count = gbti_min(count / threads, per_thread) * threads;
    }
    partition->chunk_rows =
        binned->cache ? GBTI_PAGE_ROWS : gbti_max(gbti_divide_up(rows, count), 1);
    partition->chunk_count = gbti_divide_up(rows, partition->chunk_rows);
    return GBTI_RESERVE(heap, partition->row_indices, rows, error);
}

static size_t gbti_count_rows(const gbti_span *spans, size_t chunk_count) {
    size_t rows = 0;
    for (size_t chunk = 0; chunk < chunk_count; chunk++) {
        rows += spans[chunk].end - spans[chunk].begin;
    }
    return rows;
}

/* Iterates over some of a node's rows, across the chunks. */
typedef struct gbti_row_cursor {
    const uint32_t *list;
    const gbti_span *span;
    size_t skipped; /* from the start of `span`; may exceed its length */
    size_t remaining;
} gbti_row_cursor;

/* Copies out the next rows, at most `capacity`, and returns how many. */
static size_t gbti_next_rows(gbti_row_cursor *cursor, uint32_t *rows, size_t capacity) {
    size_t count = gbti_min(capacity, cursor->remaining);
    for (size_t copied = 0; copied < count;) {
        size_t length = cursor->span->end - cursor->span->begin;
        if (cursor->skipped >= length) {
            cursor->skipped -= length;
            cursor->span++;
            continue;
        }
        size_t taken = gbti_min(length - cursor->skipped, count - copied);
        memcpy(rows + copied, cursor->list + cursor->span->begin + cursor->skipped,
               taken * sizeof *rows);
        cursor->skipped += taken;
        copied += taken;
    }
    cursor->remaining -= count;
    return count;
}
