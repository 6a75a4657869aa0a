/* The grower and its memory: feature descriptions, the histogram pool and the node arrays. */

/* The pool's size limit, unless the binned table is larger; then that size is the limit. */
#define GBTI_POOL_BYTES GBTI_TUNED((size_t)256 << 20, (size_t)0)
#define GBTI_MIN_SLOTS 4u

/* Best-first growth (lossguide) evaluates several splits for each that it keeps. */
#define GBTI_SLOTS_PER_LEAF 8u

/* The tree with its final node ids. The arrays are on the host heap and grow as needed. */
struct gbti_numbered_tree {
    gbti_grown_node *nodes;
    uint32_t node_count;
    uint32_t *device_ids; /* each node's id on the device */
    uint32_t *frontier;
    float *weights;
};

/* Upper bounds on the tree's size, which let the host launch a level without waiting. */
struct gbti_level_bounds {
    uint32_t depth;       /* of the next level */
    size_t splits;        /* in the levels above it */
    size_t level_nodes;   /* in it */
    size_t cleared_slots; /* exact */
};

struct gbti_hip_grower {
    gbti_gpu *gpu;
    gbti_heap *heap;
    const gbti_tree_config *config; /* the booster's, which it changes for each tree */
    gbti_constraints constraints;
    gbti_level_bounds bounds;
    gbti_hip_training_data training;
    gbti_grow_args args;
    const gbti_tile *tiles;
    uint32_t tile_count;
    size_t shared_keys; /* the most categories that one feature sorts in shared memory */

    uint32_t slots;
    gbti_root_totals *root_totals;
    gbti_norm_counts *norm_counts;
    gbti_gradient_pair *sampled_gradients;
    bool *kept_rows;
    uint32_t *tree_features;

    uint32_t split_capacity; /* of the node arrays */
    uint32_t *final_nodes;   /* see gbti_prune_to_max_leaves */

    /* Copies of the device arrays, in pinned host memory. */
    struct {
        gbti_tree_progress *progress;
        gbti_gpu_node *nodes;
        gbti_search_node *search_nodes;
        uint32_t *sets;
        uint32_t *final_nodes;
    } host;

    gbti_numbered_tree numbered;
};

/* Device memory that lasts until the grower is closed. */
template <typename T>
static T *gbti_grower_new(gbti_hip_grower *grower, size_t count) {
    return gbti_gpu_allocate<T>(grower->gpu, count, false, grower);
}

template <typename T>
static T *gbti_grower_zeroed(gbti_hip_grower *grower, size_t count) {
    return gbti_device_zero(grower->gpu, gbti_grower_new<T>(grower, count), count);
}

template <typename T>
static const T *gbti_grower_clone(gbti_hip_grower *grower, const T *host, size_t count) {
    return gbti_gpu_clone(grower->gpu, host, count, grower);
}

/* Reallocates a device array, which may be null, and keeps its first `kept` elements. */
template <typename T>
static void gbti_grow_device_array(gbti_hip_grower *grower, T **array, size_t kept, size_t count) {
    T *larger = gbti_grower_new<T>(grower, count);
    gbti_device_copy(grower->gpu, larger, *array, *array ? kept : 0);
    gbti_gpu_release(grower->gpu, *array);
    *array = larger;
}

/* The old array may be null. Its contents are not kept. */
template <typename T>
static void gbti_replace_pinned_array(gbti_hip_grower *grower, T **array, size_t count) {
    gbti_gpu_release(grower->gpu, *array);
    *array = gbti_gpu_allocate<T>(grower->gpu, count, true, grower);
}

/* Fills `features`, which starts out zeroed, and lists the categorical ones. */
static void gbti_describe_gpu_features(gbti_hip_grower *grower, gbti_gpu_feature *features,
                                       gbti_gpu_categorical *categorical) {
    const gbti_cuts *cuts = &grower->training.cuts;
    const gbti_job *job = grower->training.job;
    const int8_t *monotone = grower->constraints.monotone;
    gbti_grow_args *args = &grower->args;
    for (uint32_t f = 0; f < args->feature_count; f++) {
        gbti_gpu_feature *feature = &features[f];
        feature->first_bin = cuts->starts[f];
        feature->bins = (uint32_t)(cuts->starts[f + 1] - cuts->starts[f]);
        feature->categorical = job->category_limits[f] > 0;
        feature->monotone = monotone ? monotone[f] : (int8_t)0;
        if (feature->categorical) {
            categorical[args->categorical_count++] = {f, args->slot_keys};
            if (feature->bins > GBTI_MAX_SHARED_KEYS) {
                args->slot_keys += feature->bins;
            } else {
                grower->shared_keys = gbti_max(grower->shared_keys, feature->bins);
            }
            args->set_words =
                (uint32_t)gbti_max(args->set_words, gbti_divide_up(feature->bins, 32));
        }
    }
    args->histogram_bins = cuts->starts[args->feature_count];
}

/* Returns how many tiles cover the features, and writes them unless `tiles` is null. */
static uint32_t gbti_list_tiles(const gbti_grow_args *args, const gbti_gpu_feature *features,
                                gbti_tile *tiles) {
    if (!args->table.dense) {
        return 1;
    }
    uint32_t columns = gbti_tile_columns(args->table.index_bytes);
    uint32_t count = 0;
    for (uint32_t first = 0; first < args->feature_count; first += columns) {
        size_t max_bins = 0;
        for (uint32_t column = first; column < first + columns; column++) {
            max_bins = gbti_max(max_bins, features[column].bins);
        }
        for (uint32_t bin = 0; bin < max_bins; bin += gbti_tile_bins(args->table.index_bytes)) {
            if (tiles) {
                tiles[count] = {first, bin};
            }
            count++;
        }
    }
    return count;
}

static gbt_status gbti_upload_features_and_tiles(gbti_hip_grower *grower, gbt_error *error) {
    gbti_heap *heap = grower->heap;
    gbti_grow_args *args = &grower->args;
    size_t padded = args->feature_count + GBTI_TILE_BYTES;
    auto *features = GBTI_NEW_ZEROED(heap, gbti_gpu_feature, padded);
    auto *categorical = GBTI_NEW(heap, gbti_gpu_categorical, args->feature_count);
    if (!features || !categorical) {
        return gbti_out_of_memory(heap, error);
    }
    gbti_describe_gpu_features(grower, features, categorical);
    grower->tile_count = gbti_list_tiles(args, features, nullptr);
    auto *tiles = GBTI_NEW_ZEROED(heap, gbti_tile, grower->tile_count);
    if (!tiles) {
        return gbti_out_of_memory(heap, error);
    }
    gbti_list_tiles(args, features, tiles);

    args->features = gbti_grower_clone(grower, features, padded);
    args->categorical = gbti_grower_clone(grower, categorical, args->categorical_count);
    grower->tiles = gbti_grower_clone(grower, tiles, grower->tile_count);
    GBTI_TRY(gbti_gpu_wait(grower->gpu, error));
    gbti_free(heap, features);
    gbti_free(heap, categorical);
    gbti_free(heap, tiles);
    return GBT_OK;
}

/* Updating positions reads one index of each row, which costs a whole memory sector in a row-major
 * table. In a column-major one many rows share the sector. So a narrow table that does not fit in
 * cache is also stored by columns, if there is memory to spare. */
#define GBTI_MAX_TRANSPOSED_ROW_BYTES 64u
#define GBTI_CACHED_TABLE_BYTES GBTI_TUNED((size_t)32 << 20, (size_t)10000)

static void gbti_make_column_major_copy(gbti_hip_grower *grower) {
    gbti_gpu *gpu = grower->gpu;
    gbti_grow_args *args = &grower->args;
    const gbti_packed_bins *table = &args->table;
    size_t bytes = table->dense ? table->rows * table->row_bytes : 0;
    if (bytes <= GBTI_CACHED_TABLE_BYTES || table->row_bytes > GBTI_MAX_TRANSPOSED_ROW_BYTES ||
        gbti_free_device_bytes(gpu) / 4 < bytes + GBTI_POOL_BYTES) {
        return;
    }
    auto *columns =
        gbti_grower_new<uint8_t>(grower, table->rows * args->feature_count * table->index_bytes);
    gbti_launch(gpu,
                table->index_bytes == 1 ? gbti_copy_columns_kernel<uint8_t>
                                        : gbti_copy_columns_kernel<uint16_t>,
                gbti_grid_for(gpu, table->rows), *args, columns);
    args->columns = columns;
}

static gbt_status gbti_allocate_for_table(gbti_hip_grower *grower, gbt_error *error) {
    const gbti_hip_training_data *training = &grower->training;
    const gbti_interactions interactions = grower->constraints.interactions;
    const size_t features = training->job->features;
    gbti_grow_args *args = &grower->args;
    gbti_replace_pinned_array(grower, &grower->host.progress, 1);
    args->table = training->bins;
    args->feature_count = (uint32_t)features;
    args->feature_weights =
        gbti_grower_clone(grower, grower->constraints.feature_weights, features);
    args->interactions.words = interactions.words;
    args->interactions.groups =
        gbti_grower_clone(grower, interactions.groups, features * interactions.words);
    args->row_nodes = gbti_grower_new<uint32_t>(grower, args->table.rows);
    args->listed_rows = gbti_grower_new<uint32_t>(grower, args->table.rows);
    args->progress = gbti_grower_zeroed<gbti_tree_progress>(grower, 1);
    gbti_make_column_major_copy(grower);
    return gbti_upload_features_and_tiles(grower, error);
}

/* The number of blocks that evaluate the splits of one node. */
static uint32_t gbti_search_block_count(const gbti_grow_args *args, uint32_t group_size) {
    size_t groups = args->categorical_count < args->feature_count ? args->feature_count : 0;
    return args->categorical_count +
           (uint32_t)gbti_divide_up(groups, GBTI_GROW_THREADS / group_size);
}

/* One slot for each leaf that can exist when the last level is evaluated. */
static size_t gbti_useful_slots(const gbti_grow_args *args) {
    const gbti_tree_config *config = &args->config;
    size_t slots = gbti_min(args->table.rows, GBTI_MAX_GRID_Y);
    if (config->max_depth > 0 && config->max_depth <= 32) {
        slots = gbti_min(slots, (size_t)1 << (config->max_depth - 1));
    }
    if (config->max_leaves > 0) {
        size_t per_leaf = config->best_first ? GBTI_SLOTS_PER_LEAF : 1;
        slots = gbti_min(slots, config->max_leaves * per_leaf);
    }
    return slots;
}

static void gbti_allocate_histogram_pool(gbti_hip_grower *grower) {
    gbti_grow_args *args = &grower->args;
    bool excludes_features =
        args->config.features.node_count < args->feature_count || args->interactions.groups;
    size_t feature_keys = excludes_features ? args->feature_count : 0;
    size_t block_bests = gbti_search_block_count(args, GBTI_GROW_THREADS);
    size_t slot_bytes = gbti_slot_bins(*args) * sizeof(gbti_gradient_sum) +
                        (args->slot_keys + feature_keys) * sizeof(uint64_t) +
                        block_bests * sizeof(gbti_gpu_best_split);
    size_t table_bytes = args->table.dense ? args->table.rows * args->table.row_bytes : 0;
    size_t affordable = gbti_max(GBTI_POOL_BYTES, table_bytes) / slot_bytes;
    size_t slots = gbti_min(gbti_max(affordable, GBTI_MIN_SLOTS), gbti_useful_slots(args));

    grower->slots = (uint32_t)slots;
    args->histograms = gbti_grower_new<gbti_gradient_sum>(grower, slots * gbti_slot_bins(*args));
    args->sort_keys = gbti_grower_new<uint64_t>(grower, slots * args->slot_keys);
    args->block_bests = gbti_grower_new<gbti_gpu_best_split>(grower, slots * block_bests);
    if (excludes_features) {
        args->feature_keys = gbti_grower_new<uint64_t>(grower, slots * feature_keys);
    }
}

static void gbti_allocate_for_config(gbti_hip_grower *grower) {
    gbti_grow_args *args = &grower->args;
    const gbti_tree_config *config = &args->config;
    size_t rows = args->table.rows;
    args->scales = gbti_grower_new<gbti_scales>(grower, config->leaf_size);
    grower->root_totals = gbti_grower_zeroed<gbti_root_totals>(grower, config->leaf_size);
    if (config->rows.share < 1) {
        grower->norm_counts = gbti_grower_zeroed<gbti_norm_counts>(grower, 1);
        grower->sampled_gradients =
            gbti_grower_new<gbti_gradient_pair>(grower, rows * config->leaf_size);
        grower->kept_rows = gbti_grower_new<bool>(grower, rows);
    }
    if (config->features.features) {
        grower->tree_features = gbti_grower_new<uint32_t>(grower, config->features.tree_count);
    }
    gbti_allocate_histogram_pool(grower);
}

/* Grows the node arrays to hold `wanted` splits, keeping their contents. Each side of a split has
 * at least one row, so there are fewer splits than rows. */
static void gbti_reserve_splits(gbti_hip_grower *grower, size_t wanted) {
    gbti_grow_args *args = &grower->args;
    size_t old_splits = grower->split_capacity;
    if (gbti_min(wanted, args->table.rows) <= old_splits) {
        return;
    }
    size_t splits = gbti_min(gbti_max(wanted, 2 * old_splits), args->table.rows);
    size_t old_nodes = gbti_nodes_for_splits(old_splits);
    size_t nodes = gbti_nodes_for_splits(splits);
    size_t outputs = args->config.leaf_size;
    size_t mask_words = args->interactions.words;
    gbti_grow_device_array(grower, &args->nodes, old_nodes, nodes);
    gbti_grow_device_array(grower, &args->conditions, old_nodes, nodes);
    gbti_grow_device_array(grower, &args->search_nodes, old_nodes * outputs, nodes * outputs);
    gbti_grow_device_array(grower, &args->leaf_values, old_nodes * outputs, nodes * outputs);
    gbti_grow_device_array(grower, &args->group_masks, old_nodes * mask_words, nodes * mask_words);
    gbti_grow_device_array(grower, &args->sets, old_splits * args->set_words,
                           splits * args->set_words);
    gbti_grow_device_array(grower, &grower->final_nodes, 0, nodes);

    /* A queued copy may still read the pinned arrays that are about to be released. */
    (void)gbti_gpu_wait(grower->gpu, nullptr);
    gbti_replace_pinned_array(grower, &grower->host.nodes, nodes);
    gbti_replace_pinned_array(grower, &grower->host.search_nodes,
                              outputs > 1 ? nodes * outputs : 0);
    gbti_replace_pinned_array(grower, &grower->host.sets, splits * args->set_words);
    gbti_replace_pinned_array(grower, &grower->host.final_nodes, nodes);
    grower->split_capacity = (uint32_t)splits;
}
