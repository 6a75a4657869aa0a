/* The grower's memory: its maps of the table, the pool of histograms, and room for the nodes. */

/* The pool may take this much, or as much as the binned table if that is more. */
#define GBTI_POOL_BYTES GBTI_TUNED((size_t)256 << 20, (size_t)0)
#define GBTI_FEWEST_SLOTS 4u

/* Best-first growth tries several splits for each that it keeps. */
#define GBTI_SLOTS_PER_LEAF 8u

/* The tree in its final numbering. The arrays are on the heap, and grow. */
struct gbti_numbered_tree {
    gbti_grown_node *nodes;
    uint32_t node_count;
    uint32_t *device_ids; /* beside `nodes` */
    uint32_t *frontier;
    float *weights;
};

/* Upper bounds on how far the tree has grown. */
struct gbti_level_bounds {
    uint32_t depth;       /* of the level that comes next */
    size_t splits;        /* above it */
    size_t level_nodes;   /* in it */
    size_t cleared_slots; /* exact */
};

struct gbti_hip_grower {
    gbti_gpu *gpu;
    gbti_heap *heap;
    const gbti_tree_config *config; /* the booster's, which it changes for each tree */
    gbti_constraints constraints;
    gbti_level_bounds bounds;
    gbti_hip_training training;
    gbti_grow_args growth;
    const gbti_tile *tiles;
    uint32_t tile_count;
    size_t shared_keys; /* the most that one feature sorts in shared memory */

    uint32_t slots;
    gbti_root_totals *root_totals;
    gbti_size_counts *size_census;
    gbti_gradient_pair *sampled_gradients;
    bool *kept_rows;
    uint32_t *tree_features;

    uint32_t split_room; /* how many splits the arrays of nodes can hold */
    uint32_t *homes;     /* see gbti_prune_to_max_leaves */

    /* Pinned copies of the device's. */
    struct {
        gbti_gpu_progress *progress;
        gbti_gpu_node *nodes;
        gbti_search_node *searches;
        uint32_t *sets;
        uint32_t *homes;
    } host;

    gbti_numbered_tree numbered;
};

/* Device memory that lasts until the grower is closed. */
template <typename T>
static T *gbti_grower_new(gbti_hip_grower *grower, size_t count) {
    return gbti_gpu_take<T>(grower->gpu, count, false, grower);
}

template <typename T>
static T *gbti_grower_zeroed(gbti_hip_grower *grower, size_t count) {
    return gbti_device_zero(grower->gpu, gbti_grower_new<T>(grower, count), count);
}

template <typename T>
static const T *gbti_grower_clone(gbti_hip_grower *grower, const T *host, size_t count) {
    return gbti_gpu_clone(grower->gpu, host, count, grower);
}

/* Moves a device array of `kept` items, or null, to a larger place. */
template <typename T>
static void gbti_enlarge(gbti_hip_grower *grower, T **array, size_t kept, size_t count) {
    T *larger = gbti_grower_new<T>(grower, count);
    gbti_device_copy(grower->gpu, larger, *array, *array ? kept : 0);
    gbti_gpu_release(grower->gpu, *array);
    *array = larger;
}

/* Replaces a pinned array, or null. */
template <typename T>
static void gbti_repin(gbti_hip_grower *grower, T **array, size_t count) {
    gbti_gpu_release(grower->gpu, *array);
    *array = gbti_gpu_take<T>(grower->gpu, count, true, grower);
}

/* Fills `features`, which starts out zeroed, and lists the categorical ones. */
static void gbti_map_features(gbti_hip_grower *grower, gbti_gpu_feature *features,
                              gbti_gpu_categorical *categorical) {
    const gbti_cuts *cuts = &grower->training.cuts;
    const gbti_job *job = grower->training.job;
    const int8_t *monotone = grower->constraints.monotone;
    gbti_grow_args *growth = &grower->growth;
    for (uint32_t number = 0; number < growth->feature_count; number++) {
        gbti_gpu_feature *feature = &features[number];
        feature->first_bin = cuts->starts[number];
        feature->bins = (uint32_t)(cuts->starts[number + 1] - cuts->starts[number]);
        feature->categorical = job->category_limits[number] > 0;
        feature->monotone = monotone ? monotone[number] : (int8_t)0;
        if (feature->categorical) {
            categorical[growth->categorical_count++] = {number, growth->slot_keys};
            if (feature->bins > GBTI_SHARED_KEYS) {
                growth->slot_keys += feature->bins;
            } else {
                grower->shared_keys = gbti_max(grower->shared_keys, feature->bins);
            }
            growth->set_words =
                (uint32_t)gbti_max(growth->set_words, gbti_divide_up(feature->bins, 32));
        }
    }
    growth->histogram_bins = cuts->starts[growth->feature_count];
}

/* Returns how many tiles cover the features, and writes them unless `tiles` is null. */
static uint32_t gbti_map_tiles(const gbti_grow_args *growth, const gbti_gpu_feature *features,
                               gbti_tile *tiles) {
    if (!growth->table.cells) {
        return 1;
    }
    uint32_t columns = gbti_tile_columns(growth->table.index_bytes);
    uint32_t count = 0;
    for (uint32_t first = 0; first < growth->feature_count; first += columns) {
        size_t most_bins = 0;
        for (uint32_t column = first; column < first + columns; column++) {
            most_bins = gbti_max(most_bins, features[column].bins);
        }
        for (uint32_t bin = 0; bin < most_bins; bin += gbti_tile_bins(growth->table.index_bytes)) {
            if (tiles) {
                tiles[count] = {first, bin};
            }
            count++;
        }
    }
    return count;
}

static gbt_status gbti_upload_maps(gbti_hip_grower *grower, gbt_error *error) {
    gbti_heap *heap = grower->heap;
    gbti_grow_args *growth = &grower->growth;
    size_t padded = growth->feature_count + GBTI_TILE_BYTES;
    auto *features = GBTI_NEW_ZEROED(heap, gbti_gpu_feature, padded);
    auto *categorical = GBTI_NEW(heap, gbti_gpu_categorical, growth->feature_count);
    if (!features || !categorical) {
        return gbti_out_of_memory(heap, error);
    }
    gbti_map_features(grower, features, categorical);
    grower->tile_count = gbti_map_tiles(growth, features, nullptr);
    auto *tiles = GBTI_NEW_ZEROED(heap, gbti_tile, grower->tile_count);
    if (!tiles) {
        return gbti_out_of_memory(heap, error);
    }
    gbti_map_tiles(growth, features, tiles);

    growth->features = gbti_grower_clone(grower, features, padded);
    growth->categorical = gbti_grower_clone(grower, categorical, growth->categorical_count);
    grower->tiles = gbti_grower_clone(grower, tiles, grower->tile_count);
    GBTI_TRY(gbti_gpu_wait(grower->gpu, error));
    gbti_free(heap, features);
    gbti_free(heap, categorical);
    gbti_free(heap, tiles);
    return GBT_OK;
}

/* Routing reads one cell of every row, which in a row-major table costs a whole memory sector. A
 * narrow table's columns share their sectors among many rows, so one that is too large for the
 * cache is kept a second time by columns, if memory is plentiful. */
#define GBTI_WIDEST_COPIED_ROW 64u
#define GBTI_CACHED_TABLE_BYTES GBTI_TUNED((size_t)32 << 20, (size_t)10000)

static void gbti_copy_columns(gbti_hip_grower *grower) {
    gbti_gpu *gpu = grower->gpu;
    gbti_grow_args *growth = &grower->growth;
    const gbti_hip_bins *table = &growth->table;
    size_t bytes = table->cells ? table->rows * table->row_bytes : 0;
    if (bytes <= GBTI_CACHED_TABLE_BYTES || table->row_bytes > GBTI_WIDEST_COPIED_ROW ||
        gbti_free_device_bytes(gpu) / 4 < bytes + GBTI_POOL_BYTES) {
        return;
    }
    auto *columns =
        gbti_grower_new<uint8_t>(grower, table->rows * growth->feature_count * table->index_bytes);
    gbti_launch(gpu,
                table->index_bytes == 1 ? gbti_copy_columns_kernel<uint8_t>
                                        : gbti_copy_columns_kernel<uint16_t>,
                gbti_grid_for(gpu, table->rows), *growth, columns);
    growth->columns = columns;
}

static gbt_status gbti_upload_table_maps(gbti_hip_grower *grower, gbt_error *error) {
    const gbti_hip_training *training = &grower->training;
    const gbti_interactions interactions = grower->constraints.interactions;
    const size_t features = training->job->features;
    gbti_grow_args *growth = &grower->growth;
    gbti_repin(grower, &grower->host.progress, 1);
    growth->table = training->bins;
    growth->feature_count = (uint32_t)features;
    growth->feature_weights =
        gbti_grower_clone(grower, grower->constraints.feature_weights, features);
    growth->interactions.words = interactions.words;
    growth->interactions.groups =
        gbti_grower_clone(grower, interactions.groups, features * interactions.words);
    growth->row_nodes = gbti_grower_new<uint32_t>(grower, growth->table.rows);
    growth->listed_rows = gbti_grower_new<uint32_t>(grower, growth->table.rows);
    growth->progress = gbti_grower_zeroed<gbti_gpu_progress>(grower, 1);
    gbti_copy_columns(grower);
    return gbti_upload_maps(grower, error);
}

/* How many blocks search one node. */
static uint32_t gbti_search_blocks(const gbti_grow_args *growth, uint32_t team_size) {
    size_t teams = growth->categorical_count < growth->feature_count ? growth->feature_count : 0;
    return growth->categorical_count +
           (uint32_t)gbti_divide_up(teams, GBTI_GROW_THREADS / team_size);
}

/* One for every leaf that there can be when the last level is searched. */
static size_t gbti_useful_slots(const gbti_grow_args *growth) {
    const gbti_tree_config *config = &growth->config;
    size_t slots = gbti_min(growth->table.rows, GBTI_MOST_GRID_ROWS);
    if (config->max_depth > 0 && config->max_depth <= 32) {
        slots = gbti_min(slots, (size_t)1 << (config->max_depth - 1));
    }
    if (config->max_leaves > 0) {
        size_t per_leaf = config->best_first ? GBTI_SLOTS_PER_LEAF : 1;
        slots = gbti_min(slots, config->max_leaves * per_leaf);
    }
    return slots;
}

static void gbti_make_pool(gbti_hip_grower *grower) {
    gbti_grow_args *growth = &grower->growth;
    bool bars_features =
        growth->config.features.node_count < growth->feature_count || growth->interactions.groups;
    size_t feature_keys = bars_features ? growth->feature_count : 0;
    size_t choices = gbti_search_blocks(growth, GBTI_GROW_THREADS);
    size_t slot_bytes = gbti_slot_bins(*growth) * sizeof(gbti_gradient_sum) +
                        (growth->slot_keys + feature_keys) * sizeof(uint64_t) +
                        choices * sizeof(gbti_gpu_choice);
    size_t table_bytes = growth->table.cells ? growth->table.rows * growth->table.row_bytes : 0;
    size_t affordable = gbti_max(GBTI_POOL_BYTES, table_bytes) / slot_bytes;
    size_t slots = gbti_min(gbti_max(affordable, GBTI_FEWEST_SLOTS), gbti_useful_slots(growth));

    grower->slots = (uint32_t)slots;
    growth->histograms =
        gbti_grower_new<gbti_gradient_sum>(grower, slots * gbti_slot_bins(*growth));
    growth->sort_keys = gbti_grower_new<uint64_t>(grower, slots * growth->slot_keys);
    growth->choices = gbti_grower_new<gbti_gpu_choice>(grower, slots * choices);
    if (bars_features) {
        growth->feature_keys = gbti_grower_new<uint64_t>(grower, slots * feature_keys);
    }
}

static void gbti_fit_grower_to_config(gbti_hip_grower *grower) {
    gbti_grow_args *growth = &grower->growth;
    const gbti_tree_config *config = &growth->config;
    size_t rows = growth->table.rows;
    growth->scales = gbti_grower_new<gbti_scales>(grower, config->leaf_size);
    grower->root_totals = gbti_grower_zeroed<gbti_root_totals>(grower, config->leaf_size);
    if (config->rows.share < 1) {
        grower->size_census = gbti_grower_zeroed<gbti_size_counts>(grower, 1);
        grower->sampled_gradients =
            gbti_grower_new<gbti_gradient_pair>(grower, rows * config->leaf_size);
        grower->kept_rows = gbti_grower_new<bool>(grower, rows);
    }
    if (config->features.features) {
        grower->tree_features = gbti_grower_new<uint32_t>(grower, config->features.tree_count);
    }
    gbti_make_pool(grower);
}

/* Makes room for a tree of that many splits, keeping what has grown. Every split leaves a row on
 * either side, so there are fewer than rows. */
static void gbti_reserve_splits(gbti_hip_grower *grower, size_t wanted) {
    gbti_grow_args *growth = &grower->growth;
    size_t old_splits = grower->split_room;
    if (gbti_min(wanted, growth->table.rows) <= old_splits) {
        return;
    }
    size_t splits = gbti_min(gbti_max(wanted, 2 * old_splits), growth->table.rows);
    size_t old_nodes = gbti_nodes_after(old_splits);
    size_t nodes = gbti_nodes_after(splits);
    size_t outputs = growth->config.leaf_size;
    size_t mask_words = growth->interactions.words;
    gbti_enlarge(grower, &growth->nodes, old_nodes, nodes);
    gbti_enlarge(grower, &growth->forks, old_nodes, nodes);
    gbti_enlarge(grower, &growth->searches, old_nodes * outputs, nodes * outputs);
    gbti_enlarge(grower, &growth->leaf_values, old_nodes * outputs, nodes * outputs);
    gbti_enlarge(grower, &growth->group_masks, old_nodes * mask_words, nodes * mask_words);
    gbti_enlarge(grower, &growth->sets, old_splits * growth->set_words, splits * growth->set_words);
    gbti_enlarge(grower, &grower->homes, 0, nodes);

    /* A copy from the pinned memory that is given up may still be queued. */
    (void)gbti_gpu_wait(grower->gpu, nullptr);
    gbti_repin(grower, &grower->host.nodes, nodes);
    gbti_repin(grower, &grower->host.searches, outputs > 1 ? nodes * outputs : 0);
    gbti_repin(grower, &grower->host.sets, splits * growth->set_words);
    gbti_repin(grower, &grower->host.homes, nodes);
    grower->split_room = (uint32_t)splits;
}
