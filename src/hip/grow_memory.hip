/* The grower's memory: its maps of the table, the pool of histograms, and room for the nodes. */

/* The pool may take this much, or as much as the binned table if that is more. */
#define GBTI_POOL_BYTES GBTI_TUNED((size_t)256 << 20, (size_t)0)
#define GBTI_FEWEST_SLOTS 4u

struct gbti_hip_grower {
    gbti_gpu *gpu;
    gbti_hip_training training;
    gbti_growth growth;
    gbti_root_totals *root_totals;
    const gbti_tile *tiles;
    uint32_t tile_count;
    uint32_t slots;      /* 0 until the first tree */
    uint32_t split_room; /* how many splits the arrays of nodes can hold */

    /* Pinned copies of the device's. */
    gbti_gpu_progress *progress;
    gbti_gpu_node *nodes;
    uint32_t *sets;

    /* The tree in its final numbering, and the device's number for each of its nodes. */
    gbti_grown_node *grown;
    uint32_t *device_ids;
};

/* Fills `features`, which starts out zeroed, and lists the categorical ones. */
static void gbti_map_features(gbti_hip_grower *grower, gbti_gpu_feature *features,
                              uint32_t *categorical) {
    const gbti_cuts *cuts = &grower->training.cuts;
    const uint32_t *category_limits = grower->training.job->category_limits;
    gbti_growth *growth = &grower->growth;
    for (uint32_t number = 0; number < growth->feature_count; number++) {
        gbti_gpu_feature *feature = &features[number];
        feature->first_bin = cuts->starts[number];
        feature->bins = (uint32_t)(cuts->starts[number + 1] - cuts->starts[number]);
        feature->categorical = category_limits[number] > 0;
        if (feature->categorical) {
            categorical[growth->categorical_count++] = number;
            feature->first_key = growth->slot_keys;
            growth->slot_keys += feature->bins > GBTI_SHARED_KEYS ? feature->bins : 0;
            growth->set_words =
                (uint32_t)gbti_max(growth->set_words, gbti_divide_up(feature->bins, 32));
        }
    }
    growth->histogram_bins = cuts->starts[growth->feature_count];
}

/* Returns how many tiles cover the features, and writes them unless `tiles` is null. */
static uint32_t gbti_map_tiles(const gbti_growth *growth, const gbti_gpu_feature *features,
                               gbti_tile *tiles) {
    uint32_t columns = gbti_tile_columns(growth->table.cell_bytes);
    uint32_t count = 0;
    for (uint32_t first = 0; first < growth->feature_count; first += columns) {
        size_t most_bins = 0;
        for (uint32_t column = first; column < first + columns; column++) {
            most_bins = gbti_max(most_bins, features[column].bins);
        }
        for (uint32_t bin = 0; bin < most_bins; bin += gbti_tile_bins(growth->table.cell_bytes)) {
            if (tiles) {
                tiles[count] = {first, bin};
            }
            count++;
        }
    }
    return count;
}

static gbt_status gbti_upload_maps(gbti_hip_grower *grower, gbt_error *error) {
    gbti_gpu *gpu = grower->gpu;
    gbti_growth *growth = &grower->growth;
    size_t columns = gbti_tile_columns(growth->table.cell_bytes);
    size_t padded = gbti_divide_up(growth->feature_count, columns) * columns;
    gbti_gpu_feature *features = GBTI_NEW_ZEROED(gpu->heap, gbti_gpu_feature, padded);
    uint32_t *categorical = GBTI_NEW(gpu->heap, uint32_t, growth->feature_count);
    if (!features || !categorical) {
        return gbti_out_of_memory(gpu->heap, error);
    }
    gbti_map_features(grower, features, categorical);
    grower->tile_count = gbti_map_tiles(growth, features, nullptr);
    gbti_tile *tiles = GBTI_NEW(gpu->heap, gbti_tile, grower->tile_count);
    if (!tiles) {
        return gbti_out_of_memory(gpu->heap, error);
    }
    gbti_map_tiles(growth, features, tiles);

    growth->features = gbti_device_clone(gpu, features, padded);
    growth->categorical = gbti_device_clone(gpu, categorical, growth->categorical_count);
    grower->tiles = gbti_device_clone(gpu, tiles, grower->tile_count);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    gbti_free(gpu->heap, features);
    gbti_free(gpu->heap, categorical);
    gbti_free(gpu->heap, tiles);
    return GBT_OK;
}

/* The grower's memory is the GPU's and the heap's, so it needs no closing. */
static gbt_status gbti_hip_grower_open(gbti_hip_grower *grower, gbti_gpu *gpu,
                                       const gbti_hip_training *training, gbt_error *error) {
    *grower = {};
    grower->gpu = gpu;
    grower->training = *training;
    gbti_growth *growth = &grower->growth;
    growth->table = training->bins;
    growth->feature_count = (uint32_t)training->cuts.features;
    growth->row_nodes = gbti_device_new<uint32_t>(gpu, growth->table.rows);
    growth->listed_rows = gbti_device_new<uint32_t>(gpu, growth->table.rows);
    growth->progress = gbti_device_zero(gpu, gbti_device_new<gbti_gpu_progress>(gpu, 1), 1);
    grower->root_totals = gbti_device_zero(gpu, gbti_device_new<gbti_root_totals>(gpu, 1), 1);
    grower->progress = gbti_pinned_new<gbti_gpu_progress>(gpu, 1);
    return gbti_upload_maps(grower, error);
}

/* How many blocks search one node. */
static uint32_t gbti_search_blocks(const gbti_growth *growth, uint32_t team_size) {
    size_t teams = growth->categorical_count < growth->feature_count ? growth->feature_count : 0;
    return growth->categorical_count +
           (uint32_t)gbti_divide_up(teams, GBTI_GROW_THREADS / team_size);
}

/* The most leaves that a tree can have before its level `depth` is split. */
static uint32_t gbti_most_leaves(const gbti_growth *growth, uint32_t depth) {
    return (uint32_t)(depth < 32 ? gbti_min(1u << depth, growth->table.rows) : growth->table.rows);
}

/* Gives every leaf of the last searched level a slot, if the pool's bound allows. */
static void gbti_make_pool(gbti_hip_grower *grower) {
    gbti_growth *growth = &grower->growth;
    size_t slot_choices = gbti_search_blocks(growth, GBTI_GROW_THREADS);
    size_t slot_bytes = growth->histogram_bins * sizeof(gbti_pair) +
                        growth->slot_keys * sizeof(uint64_t) +
                        slot_choices * sizeof(gbti_gpu_choice);
    size_t pool_bytes = gbti_max(GBTI_POOL_BYTES, growth->table.rows * growth->table.row_bytes);
    size_t slots = gbti_max(pool_bytes / slot_bytes, GBTI_FEWEST_SLOTS);
    uint32_t last_depth = growth->plan.max_depth > 0 ? growth->plan.max_depth - 1 : UINT32_MAX;
    slots = gbti_min(gbti_min(slots, GBTI_MOST_GRID_ROWS), gbti_most_leaves(growth, last_depth));

    grower->slots = (uint32_t)slots;
    growth->histograms = gbti_device_new<gbti_pair>(grower->gpu, slots * growth->histogram_bins);
    growth->sort_keys = gbti_device_new<uint64_t>(grower->gpu, slots * growth->slot_keys);
    growth->choices = gbti_device_new<gbti_gpu_choice>(grower->gpu, slots * slot_choices);
}

/* Moves a device array to a larger place. */
template <typename T>
static void gbti_enlarge(gbti_gpu *gpu, T **array, size_t kept, size_t count) {
    T *larger = gbti_device_new<T>(gpu, count);
    gbti_device_copy(gpu, larger, *array, *array ? kept : 0);
    gbti_gpu_release(gpu, *array);
    *array = larger;
}

static size_t gbti_nodes_after(size_t splits) {
    return 2 * splits + 1;
}

/* Makes room for a tree of that many splits, keeping what has grown. */
static void gbti_reserve_splits(gbti_hip_grower *grower, size_t splits) {
    gbti_gpu *gpu = grower->gpu;
    gbti_growth *growth = &grower->growth;
    size_t had = grower->split_room;
    splits = gbti_min(splits, growth->table.rows);
    if (splits <= had) {
        return;
    }
    splits = gbti_min(gbti_max(splits, 2 * had), growth->table.rows);
    size_t nodes = gbti_nodes_after(splits);
    gbti_enlarge(gpu, &growth->nodes, gbti_nodes_after(had), nodes);
    gbti_enlarge(gpu, &growth->forks, gbti_nodes_after(had), nodes);
    gbti_enlarge(gpu, &growth->leaf_values, gbti_nodes_after(had), nodes);
    gbti_enlarge(gpu, &growth->sets, had * growth->set_words, splits * growth->set_words);

    gbti_gpu_release(gpu, grower->nodes);
    gbti_gpu_release(gpu, grower->sets);
    grower->nodes = gbti_pinned_new<gbti_gpu_node>(gpu, nodes);
    grower->sets = gbti_pinned_new<uint32_t>(gpu, splits * growth->set_words);
    grower->split_room = (uint32_t)splits;
}
