/* Sorting rows by a value, as ranking, the metrics and categorical splits do. */

/* Memory to sort rows: a key and a row number for each, and a second buffer for the radix sort. */
typedef struct gbti_row_sorter {
    gbti_sort_items items, spare;
} gbti_row_sorter;

static gbt_status gbti_alloc_row_sorter(gbti_heap *heap, size_t count, gbti_row_sorter *sorter,
                                        gbt_error *error) {
    uint32_t *memory = (uint32_t *)gbti_alloc(heap, count, 4 * sizeof *memory);
    if (!memory) {
        return gbti_out_of_memory(heap, error);
    }
    gbti_row_sorter made = {{memory, memory + count}, {memory + 2 * count, memory + 3 * count}};
    *sorter = made;
    return GBT_OK;
}

/* The part of a sorter from `first` on. */
static gbti_row_sorter gbti_sorter_from(gbti_row_sorter sorter, size_t first) {
    gbti_row_sorter part = {{sorter.items.keys + first, sorter.items.payload + first},
                            {sorter.spare.keys + first, sorter.spare.payload + first}};
    return part;
}

/* Lists `count` rows from `first` on by descending values[row * stride], ties by row. */
static const uint32_t *gbti_sort_rows(gbti_row_sorter sorter, const float *values, size_t stride,
                                      size_t first, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sorter.items.keys[i] = gbti_descending_key(values[(first + i) * stride]);
        sorter.items.payload[i] = (uint32_t)(first + i);
    }
    gbti_sort_keys(sorter.items, sorter.spare, count);
    return sorter.items.payload;
}
