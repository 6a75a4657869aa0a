/* Reads the bins of a dense matrix as values again, for data that has let go of its own.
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

static float gbti_stand_in(const gbti_binned *binned, size_t row, size_t column) {
    const gbti_binned_feature *feature = &binned->features[column];
    uint32_t bin = gbti_bin_at(feature, row);
    if (bin == feature->bins) {
        return gbti_nan();
    }
    if (feature->categorical) {
        return (float)bin;
    }
    return bin > 0 ? binned->cuts.values[binned->cuts.starts[column] + bin - 1] : -FLT_MAX;
}

static void gbti_read_stand_ins(const void *binned, gbti_window window, float *out) {
    for (size_t row = 0; row < window.rows; row++) {
        for (size_t column = 0; column < window.columns; column++) {
            *out++ = gbti_stand_in((const gbti_binned *)binned, window.first_row + row,
                                   window.first_column + column);
        }
    }
}
