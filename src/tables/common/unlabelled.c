/* Removes the rows without a label, under `skip_unlabelled`. */

static size_t gbti_count_missing(const float *values, size_t count) {
    size_t missing = 0;
    for (size_t i = 0; i < count; i++) {
        missing += gbti_is_missing(values[i]);
    }
    return missing;
}

/* Compacts one part's `values`, which start at row `first` of the labels. Returns how many rows
 * remain. */
static size_t gbti_keep_labelled(const gbti_loader *loader, const float *labels, size_t first,
                                 size_t rows, void *values, size_t row_size) {
    size_t label_width = loader->widths[GBTI_PART_LABELS];
    if (!loader->options.skip_unlabelled || label_width == 0) {
        return rows;
    }
    size_t kept = 0;
    for (size_t row = 0; row < rows; row++) {
        if (gbti_count_missing(labels + (first + row) * label_width, label_width) == 0) {
            memmove((char *)values + kept++ * row_size, (char *)values + row * row_size, row_size);
        }
    }
    return kept;
}

/* Compacts every part. The labels go last, since they say which rows stay. */
static size_t gbti_keep_labelled_rows(const gbti_loader *loader, float *const *parts) {
    size_t kept = loader->rows;
    for (size_t part = GBTI_PARTS; part-- > 0;) {
        if (parts[part]) {
            kept = gbti_keep_labelled(loader, parts[GBTI_PART_LABELS], 0, loader->rows, parts[part],
                                      loader->widths[part] * sizeof(float));
        }
    }
    return kept;
}

/* Compacts the table's blocks of features. */
static void gbti_keep_labelled_blocks(gbt_table *table, const gbti_loader *loader) {
    gbti_batches *blocks = &table->blocks;
    size_t width = loader->widths[GBTI_PART_FEATURES];
    for (size_t i = 0, first = 0; i < blocks->count; i++) {
        size_t kept =
            gbti_keep_labelled(loader, table->parts[GBTI_PART_LABELS], first,
                               blocks->ends[i] - first, blocks->floats[i], width * sizeof(float));
        first = blocks->ends[i];
        blocks->ends[i] = gbti_batch_start(blocks, i) + kept;
    }
}
