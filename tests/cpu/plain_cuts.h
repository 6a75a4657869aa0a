/* The cuts of rules/cuts.h, the slow and obvious way: one column at a time, by qsort. */
#ifndef TESTS_PLAIN_CUTS_H
#define TESTS_PLAIN_CUTS_H

typedef struct weighed_value {
    float value;
    size_t row;
} weighed_value;

static int compare_values(const void *a, const void *b) {
    float first = ((const weighed_value *)a)->value;
    float second = ((const weighed_value *)b)->value;
    return (first > second) - (first < second);
}

static float value_at(const gbt_matrix *x, size_t row, size_t column) {
    float value = 0;
    gbti_window window = {row, 1, column, 1};
    gbti_matrix_copy_window(x, window, &value);
    return value;
}

static uint32_t plain_quantile_cuts(const gbti_cut_source *source, const weighed_value *sorted,
                                    size_t count, uint32_t bins, float *cuts) {
    gbti_magnitudes magnitudes = {{0}};
    for (size_t row = 0; source->weights && row < source->x->rows; row++) {
        magnitudes.counts[gbti_exponent_field(source->weights[row])]++;
    }
    gbti_scale scale = gbti_choose_scale(&magnitudes);
    uint32_t *keys = (uint32_t *)calloc(count + 1, sizeof *keys);
    uint64_t *through = (uint64_t *)calloc(count + 1, sizeof *through);
    gbti_sample sample = {keys, through, 0};
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        size_t row = sorted[i].row;
        if (gbti_row_in_sample(row, gbti_sample_shift(count, source->max_bin))) {
            total +=
                source->weights ? (uint64_t)gbti_to_positive_units(source->weights[row], scale) : 1;
            keys[sample.count] = gbti_sort_key(sorted[i].value);
            through[sample.count++] = total;
        }
    }
    uint32_t made = gbti_quantile_cuts(&sample, bins, cuts);
    free(keys);
    free(through);
    return made;
}

/* Returns the column's number of bins. `cuts` has room for one more than the rows. */
static uint32_t plain_cuts(const gbti_cut_source *source, size_t column, float *cuts) {
    size_t rows = source->x->rows;
    weighed_value *sorted = (weighed_value *)calloc(rows, sizeof *sorted);
    size_t count = 0;
    size_t present = 0;
    float largest = 0;
    for (size_t row = 0; row < rows; row++) {
        weighed_value item = {value_at(source->x, row, column) + 0.0f, row};
        if (gbti_is_missing(item.value)) {
            continue;
        }
        largest = present++ == 0 || item.value > largest ? item.value : largest;
        if (!source->weights || source->weights[row] > 0) {
            sorted[count++] = item;
        }
    }
    qsort(sorted, count, sizeof *sorted, compare_values);
    uint32_t made = 0;
    for (size_t i = 1; i < count; i++) {
        if (sorted[i].value != sorted[i - 1].value) {
            cuts[made++] = sorted[i].value;
        }
    }
    uint32_t limit = gbti_bin_limit(source->max_bin, present < rows);
    if (made + 1 > limit) {
        made = plain_quantile_cuts(source, sorted, count, limit, cuts);
    }
    cuts[made] = gbti_closing_cut(largest);
    free(sorted);
    return source->category_limits[column] > 0 ? (uint32_t)largest + 1 : made + 1;
}

#endif
