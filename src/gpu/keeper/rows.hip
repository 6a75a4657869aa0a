/* The keeper's kernels: sending a page's rows down the tree, and summing them into histograms. */

#define GBTI_NOT_SUMMED UINT32_MAX
#define GBTI_BAND_CELLS 2112u /* eight features of 256 bins; in 33 KiB of shared memory */
#define GBTI_FEWEST_BAND_ROWS GBTI_TUNED(128u, 8u) /* that repay clearing and flushing a band */
#define GBTI_KEPT_SHARE GBTI_TUNED((size_t)2048, 100)

struct gbti_kept_feature {
    gbti_storage storage;
    uint32_t bins;
    uint32_t group;
    uint32_t offset, stride; /* of its bin in a dense row, and of the rows; in bytes */
    size_t histogram_offset; /* in its group */
};

struct gbti_kept_node {
    uint32_t left; /* 0 in a leaf */
    uint32_t feature;
    size_t first_side;
    uint32_t histogram; /* among those being summed, or GBTI_NOT_SUMMED */
};

/* What one block sums: neighbouring features of a dense group, or a whole sparse one. */
struct gbti_band {
    uint32_t group;
    bool sparse;
    uint32_t first_member, end_member;
    size_t histogram_offset, histogram_size; /* in the group */
    size_t group_first_cell, group_cell_count;
};

/* Its pointers are the device's. */
struct gbti_kept_rows {
    size_t rows;
    uint32_t outputs;
    size_t histogram_cells;
    const gbti_kept_feature *features;
    const uint32_t *members; /* the features of each group in turn */
    const gbti_band *bands;
    gbti_gradient_pair *units;
    uint32_t *node_of_row;

    const gbti_kept_node *nodes;
    const uint8_t *sides;
};

struct gbti_cell_list {
    const uint32_t *first, *last;

    __device__ const uint32_t *begin() const {
        return first;
    }
    __device__ const uint32_t *end() const {
        return last;
    }
};

/* Here and below, `row` counts from the page's first. */
GBTI_DEVICE gbti_cell_list gbti_row_cells(const gbti_page *page, uint32_t group, size_t row) {
    const auto *starts =
        reinterpret_cast<const uint32_t *>(page->bytes + page->part_offsets[group]);
    const uint32_t *cells = starts + page->rows + 1;
    return {cells + (starts[row] - starts[0]), cells + (starts[row + 1] - starts[0])};
}

GBTI_DEVICE uint32_t gbti_kept_bin(const gbti_page *page, const gbti_kept_feature *feature,
                                   size_t row) {
    if (feature->storage == GBTI_SPARSE) {
        for (uint32_t cell : gbti_row_cells(page, feature->group, row)) {
            if (cell - feature->histogram_offset < feature->bins) {
                return cell - (uint32_t)feature->histogram_offset;
            }
        }
        return feature->bins;
    }
    const uint8_t *bin =
        page->bytes + page->part_offsets[feature->group] + row * feature->stride + feature->offset;
    return feature->storage == GBTI_TWO_BYTES ? *reinterpret_cast<const uint16_t *>(bin) : *bin;
}

/* Takes each row through all the splits that it has not yet met, and keys it by its histogram. */
GBTI_KERNEL void gbti_descend_kernel(gbti_kept_rows kept, gbti_page page, gbti_sort_items keyed) {
    for (size_t row : gbti_grid_items(page.rows)) {
        uint32_t id = kept.node_of_row[page.first_row + row];
        while (kept.nodes[id].left) {
            const gbti_kept_node node = kept.nodes[id];
            uint32_t bin = gbti_kept_bin(&page, &kept.features[node.feature], row);
            id = node.left + kept.sides[node.first_side + bin];
        }
        kept.node_of_row[page.first_row + row] = id;
        keyed.keys[row] = kept.nodes[id].histogram;
        keyed.items[row] = (uint32_t)row;
    }
}

/* One block's rows of one node. */
struct gbti_kept_run {
    gbti_band band;
    const gbti_gradient_pair *units; /* of the page's rows, for one output */
    const uint32_t *rows;
    size_t count;
};

/* In shared memory an atomic add of 64 bits is a loop that retries, and one of 32 is not. The carry
 * mostly cancels the upper half of an ordinary amount. */
GBTI_DEVICE void gbti_atomic_add_by_halves(int64_t *sum, int64_t amount) {
    auto *halves = reinterpret_cast<uint32_t *>(sum);
    const auto lower = (uint32_t)amount;
    const bool carries = atomicAdd(&halves[0], lower) + lower < lower;
    const uint32_t upper = (uint32_t)((uint64_t)amount >> 32) + carries;
    if (upper != 0) {
        atomicAdd(&halves[1], upper);
    }
}

/* Calls add(cell, amount) for each entry of the run, with cells counted from the band's first. */
template <typename Add>
GBTI_DEVICE void gbti_add_run(const gbti_kept_rows *kept, const gbti_page *page,
                              const gbti_kept_run *run, Add add) {
    const gbti_band *band = &run->band;
    for (size_t i : gbti_block_items(0, run->count)) {
        const uint32_t row = run->rows[i];
        const gbti_gradient_sum amount = {(int64_t)run->units[row].g, (int64_t)run->units[row].h};
        if (band->sparse) {
            for (uint32_t cell : gbti_row_cells(page, band->group, row)) {
                add(cell, amount);
            }
            continue;
        }
        for (uint32_t member = band->first_member; member < band->end_member; member++) {
            const gbti_kept_feature *feature = &kept->features[kept->members[member]];
            size_t cell = feature->histogram_offset + gbti_kept_bin(page, feature, row);
            add(cell - band->histogram_offset, amount);
        }
    }
}

GBTI_DEVICE void gbti_sum_run(const gbti_kept_rows *kept, const gbti_page *page,
                              const gbti_kept_run *run, gbti_gradient_sum *cells) {
    const size_t histogram_size = run->band.histogram_size;
    if (histogram_size > GBTI_BAND_CELLS || run->count < GBTI_FEWEST_BAND_ROWS) {
        gbti_add_run(kept, page, run, [&](size_t cell, gbti_gradient_sum amount) {
            gbti_atomic_add_gradient_sum(&cells[cell], amount);
        });
        return;
    }
    gbti_gradient_sum *sums = gbti_shared<gbti_gradient_sum>();
    for (size_t cell : gbti_block_items(0, histogram_size)) {
        sums[cell] = {0, 0};
    }
    __syncthreads();
    gbti_add_run(kept, page, run, [&](size_t cell, gbti_gradient_sum amount) {
        gbti_atomic_add_by_halves(&sums[cell].g, amount.g);
        gbti_atomic_add_by_halves(&sums[cell].h, amount.h);
    });
    __syncthreads();
    for (size_t cell : gbti_block_items(0, histogram_size)) {
        gbti_atomic_add_gradient_sum(&cells[cell], sums[cell]);
    }
}

/* The grid's x is the band and the output, and its y an even share of the rows that are summed. */
GBTI_KERNEL void gbti_sum_page_kernel(gbti_kept_rows kept, gbti_page page, gbti_sort_items sorted,
                                      gbti_gradient_sum *histograms) {
    const uint32_t output = blockIdx.x % kept.outputs;
    const gbti_band band = kept.bands[blockIdx.x / kept.outputs];
    const size_t histogram_offset = band.group_first_cell * kept.outputs +
                                    output * band.group_cell_count + band.histogram_offset;
    const uint32_t listed = gbti_lower_bound(sorted.keys, 0, (uint32_t)page.rows, GBTI_NOT_SUMMED);
    const size_t share = gbti_max(gbti_divide_up(listed, gridDim.y), GBTI_KEPT_SHARE);
    const auto end = (uint32_t)gbti_min((blockIdx.y + 1) * share, listed);
    for (size_t begin = blockIdx.y * share; begin < end;) {
        const uint32_t histogram = sorted.keys[begin];
        const size_t count =
            gbti_lower_bound(sorted.keys, (uint32_t)begin, end, histogram + 1) - begin;
        const gbti_kept_run run = {band, kept.units + output * kept.rows + page.first_row,
                                   sorted.items + begin, count};
        gbti_sum_run(&kept, &page, &run,
                     histograms + histogram * kept.histogram_cells + histogram_offset);
        begin += count;
    }
}

/* With null histograms it only moves the rows. */
static void gbti_work_on_page(gbti_gpu *gpu, const gbti_kept_rows *kept, size_t band_count,
                              const gbti_page *page, gbti_gradient_sum *histograms) {
    gbti_scratch scratch(gpu);
    gbti_sort_items keyed = gbti_take_keyed(&scratch, page->rows);
    gbti_launch(gpu, gbti_descend_kernel, gbti_grid_for(gpu, page->rows), *kept, *page, keyed);
    if (histograms) {
        gbti_sort_items sorted = gbti_take_keyed(&scratch, page->rows);
        gbti_sort(gpu, keyed, sorted, page->rows);
        const size_t columns = band_count * kept->outputs;
        gbti_grid grid = {dim3((uint32_t)columns, gbti_grid_for(gpu, page->rows, columns).blocks.x),
                          GBTI_BLOCK_THREADS, GBTI_BAND_CELLS * sizeof(gbti_gradient_sum)};
        gbti_launch(gpu, gbti_sum_page_kernel, grid, *kept, *page, sorted, histograms);
    }
}
