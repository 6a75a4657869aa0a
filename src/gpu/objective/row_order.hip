/* Sorting rows by descending value, overall or within queries. Ties keep the order of the rows. */

GBTI_KERNEL void gbti_descending_keys_kernel(const float *values, size_t stride, size_t count,
                                             gbti_sort_items rows) {
    for (size_t row : gbti_grid_items(count)) {
        rows.keys[row] = gbti_descending_key(values[row * stride]);
        rows.items[row] = (uint32_t)row;
    }
}

/* Row r has values[r * stride]. `starts` may be null if there is one segment. */
static gbti_sort_items gbti_order_rows(gbti_gpu *gpu, gbti_scratch *scratch, const float *values,
                                       size_t stride, size_t count, const uint32_t *starts,
                                       size_t segments) {
    gbti_scratch temporary(gpu);
    gbti_sort_items unsorted = gbti_allocate_sort_items(&temporary, count);
    gbti_sort_items sorted = gbti_allocate_sort_items(scratch, count);
    gbti_launch(gpu, gbti_descending_keys_kernel, gbti_grid_for(gpu, count), values, stride, count,
                unsorted);
    gbti_sort_segments(gpu, unsorted, sorted, count, starts, segments);
    return sorted;
}

GBTI_DEVICE uint32_t gbti_query_of_row(const gbti_meta_info *info, size_t row) {
    if (!info->query_starts) {
        return 0;
    }
    return gbti_lower_bound(info->query_starts, 0, (uint32_t)info->queries, (uint32_t)row + 1) - 1;
}

/* A row's rank is the number of rows that come before it. */
GBTI_KERNEL void gbti_order_by_counting_kernel(gbti_meta_info info, const float *values,
                                               uint32_t *ordered) {
    for (size_t row : gbti_grid_items(info.rows)) {
        const uint32_t query = gbti_query_of_row(&info, row);
        const uint32_t first = gbti_query_start(&info, query);
        const uint32_t end = gbti_query_start(&info, query + 1);
        const uint32_t row_key = gbti_descending_key(values[row]);
        uint32_t rank = 0;
        for (uint32_t other = first; other < end; other++) {
            uint32_t key = gbti_descending_key(values[other]);
            rank += key < row_key || (key == row_key && other < row);
        }
        ordered[first + rank] = (uint32_t)row;
    }
}

/* Returns the row ids with each query's range sorted. */
static const uint32_t *gbti_order_in_queries(gbti_gpu *gpu, gbti_scratch *scratch,
                                             const gbti_hip_dataset *set, const float *values) {
    const gbti_meta_info *info = &set->info;
    if (!set->has_short_queries) {
        return gbti_order_rows(gpu, scratch, values, 1, info->rows, info->query_starts,
                               gbti_query_count(info))
            .items;
    }
    auto *ordered = scratch->allocate<uint32_t>(info->rows);
    gbti_launch(gpu, gbti_order_by_counting_kernel, gbti_grid_for(gpu, info->rows), *info, values,
                ordered);
    return ordered;
}
