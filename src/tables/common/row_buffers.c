/* The buffers that hold the rows which have been read, until a table takes them. */

/* The address of a column's value, in the rows that gbti_loader_extend has added. */
static inline float *gbti_value_address(const gbti_loader *loader, float *const *parts,
                                        const gbti_table_column *column, size_t row) {
    return parts[column->part] + row * loader->widths[column->part] + column->place;
}

/* The address of the same value as a double, or null if no doubles are kept. */
static inline double *gbti_double_address(const gbti_loader *loader,
                                          const gbti_table_column *column, size_t row) {
    if (!loader->doubles || column->part != GBTI_PART_FEATURES || gbti_is_string_column(column)) {
        return NULL;
    }
    return loader->double_rows + row * loader->widths[GBTI_PART_FEATURES] + column->place;
}

/* A custom allocator cannot grow a block in place, and a copy would hold the features twice. So if
 * the input's size is unknown, each window's features stay in a block of their own. */
static bool gbti_keeps_block_per_window(const gbti_loader *loader) {
    return loader->kept.allocator.allocate && loader->input.stream.size == 0 &&
           !loader->in_batches && !loader->doubles;
}

/* Empties the buffer of features into a block that ends at row `end`. */
static gbt_status gbti_end_block(gbti_heap *heap, gbti_byte_buffer *buffer, size_t end,
                                 gbti_batches *blocks, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(heap, blocks->floats, blocks->count + 1, error));
    GBTI_TRY(GBTI_RESERVE(heap, blocks->ends, blocks->count + 1, error));
    blocks->ends[blocks->count] = end;
    blocks->floats[blocks->count] = (float *)gbti_byte_buffer_release(heap, buffer);
    return blocks->floats[blocks->count++] ? GBT_OK : gbti_out_of_memory(heap, error);
}

/* Appends room for items to a buffer that the table will keep. Returns it, or null. */
static void *gbti_append_items(gbti_loader *loader, gbti_byte_buffer *buffer, size_t count,
                               size_t item_size) {
    bool exact = loader->in_batches || (buffer == &loader->buffers[GBTI_PART_FEATURES] &&
                                        gbti_keeps_block_per_window(loader));
    double remaining = exact ? 0 : gbti_input_remaining_ratio(&loader->input);
    return gbti_byte_buffer_extend(&loader->kept, buffer, count, item_size, remaining);
}

#define GBTI_APPEND_ITEMS(loader, buffer, type, count)                                             \
    ((type *)gbti_append_items((loader), (buffer), (count), sizeof(type)))

/* Adds rows to the parts before `end`, and points `parts` at the new rows. */
static gbt_status gbti_loader_extend(gbti_loader *loader, size_t rows, size_t end, float **parts) {
    gbti_byte_buffer *features = &loader->buffers[GBTI_PART_FEATURES];
    if (rows > 0 && features->size > 0 && gbti_keeps_block_per_window(loader)) {
        GBTI_TRY(
            gbti_end_block(&loader->kept, features, loader->rows, &loader->blocks, loader->error));
    }
    for (size_t part = 0; part < end; part++) {
        size_t row_size = loader->widths[part] * sizeof(float);
        parts[part] = NULL;
        if (row_size > 0) {
            parts[part] =
                (float *)gbti_append_items(loader, &loader->buffers[part], rows, row_size);
            if (!parts[part]) {
                return gbti_out_of_memory(&loader->kept, loader->error);
            }
        }
    }
    if (loader->doubles && end == GBTI_PARTS) {
        size_t row_size = loader->widths[GBTI_PART_FEATURES] * sizeof(double);
        loader->double_rows =
            (double *)gbti_append_items(loader, &loader->double_buffer, rows, row_size);
        if (!loader->double_rows) {
            return gbti_out_of_memory(&loader->kept, loader->error);
        }
    }
    loader->rows += rows;
    return GBT_OK;
}
