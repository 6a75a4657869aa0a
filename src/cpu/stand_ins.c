/* Reads the bins of a matrix as values again, for data that has let go of its own.
 *
 * A bin's stand-in is its lowest value. It falls in the same bin, and so takes the same way through
 * any tree that was grown on these cuts. */

static uint32_t gbti_bin_at(const gbti_binned_feature *feature, size_t row) {
    if (feature->storage == GBTI_NOT_STORED) {
        return feature->present > 0 ? 0 : feature->bins;
    }
    const uint8_t *bin = feature->stored.bytes + row * feature->stored.stride;
    return feature->storage == GBTI_TWO_BYTES ? gbti_two_byte_bin(bin) : *bin;
}

static float gbti_stand_in(const gbti_binned *binned, size_t column, uint32_t bin) {
    const gbti_binned_feature *feature = &binned->features[column];
    if (bin == feature->bins) {
        return gbti_nan();
    }
    if (feature->categorical) {
        return (float)bin;
    }
    return bin > 0 ? binned->cuts.values[binned->cuts.starts[column] + bin - 1] : -FLT_MAX;
}

static void gbti_read_stand_ins(const void *context, gbti_window window, float *out) {
    const gbti_binned *binned = (const gbti_binned *)context;
    for (size_t row = window.first_row; row < window.first_row + window.rows; row++) {
        for (size_t f = window.first_column; f < window.first_column + window.columns; f++) {
            *out++ = gbti_stand_in(binned, f, gbti_bin_at(&binned->features[f], row));
        }
    }
}

static float gbti_entry_stand_in(const void *context, size_t column, size_t entry) {
    const gbti_binned *binned = (const gbti_binned *)context;
    return gbti_stand_in(binned, column, binned->entry_bins[entry]);
}
