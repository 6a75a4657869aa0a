/* Partitions the rows of a batch's nodes between their children, and adds the values of finished
 * leaves to their rows' margins. */

static float gbti_leaf_value(const gbti_grower *grower, const gbti_expand_entry *leaf,
                             size_t output) {
    return gbti_mulf(leaf->nodes[output].weight, grower->config->eta);
}

static void gbti_add_leaf_to_margins(const gbti_grower *grower, const gbti_expand_entry *leaf,
                                     gbti_span span) {
    const uint32_t *list = grower->partition.row_indices;
    size_t stride = grower->job->objective.outputs;
    for (size_t k = 0; k < grower->outputs; k++) {
        float *margins = grower->margins + grower->config->output + k;
        float value = gbti_leaf_value(grower, leaf, k);
        for (size_t i = span.begin; i < span.end; i++) {
            margins[list[i] * stride] += value;
        }
    }
}

/* The rows are then not partitioned: the children's values go straight into the margins. */
static bool gbti_children_are_leaves(const gbti_node_split *split) {
    return !split->children[0]->can_split && !split->children[1]->can_split;
}

static void gbti_add_children_to_margins(const gbti_grower *grower, const gbti_node_split *split,
                                         gbti_split_condition condition, gbti_span span) {
    const uint32_t *list = grower->partition.row_indices;
    size_t stride = grower->job->objective.outputs;
    for (size_t k = 0; k < grower->outputs; k++) {
        float *margins = grower->margins + grower->config->output + k;
        float values[2] = {gbti_leaf_value(grower, split->children[0], k),
                           gbti_leaf_value(grower, split->children[1], k)};
        for (size_t i = span.begin; i < span.end; i++) {
            margins[list[i] * stride] += values[gbti_side_of(condition, list[i])];
        }
    }
}

/* A sparse feature has no column of bins to index by row, so each row's side is written to one. */
static gbti_split_condition gbti_split_condition_for(const gbti_grower *grower,
                                                     const gbti_node_split *split, gbti_span span) {
    static const uint8_t identity[2] = {0, 1};
    const gbti_host_bins *binned = grower->binned;
    uint32_t feature_index = split->parent->best_split.candidate.feature;
    const gbti_binned_feature *feature = &binned->features[feature_index];
    if (feature->storage != GBTI_SPARSE) {
        gbti_split_condition condition = {feature->column, feature->storage == GBTI_TWO_BYTES,
                                          split->goes_right};
        return condition;
    }
    const uint32_t *list = grower->partition.row_indices;
    if (binned->cache) {
        for (size_t i = span.begin; i < span.end; i++) {
            grower->row_goes_right[list[i]] =
                split->goes_right[gbti_sparse_bin_at(binned, feature, list[i])];
        }
    } else {
        gbti_entry_cursor cursor = gbti_entries_of(binned, feature_index);
        for (size_t i = span.begin; i < span.end; i++) {
            grower->row_goes_right[list[i]] = split->goes_right[gbti_seek_bin(&cursor, list[i])];
        }
    }
    gbti_split_condition condition = {{grower->row_goes_right, 1}, false, identity};
    return condition;
}

static void gbti_partition_span(const gbti_grower *grower, const gbti_node_split *split,
                                size_t span_index, const gbti_thread_scratch *scratch) {
    gbti_span span = split->parent->spans[span_index];
    gbti_split_condition condition = gbti_split_condition_for(grower, split, span);
    if (gbti_children_are_leaves(split)) {
        gbti_add_children_to_margins(grower, split, condition, span);
        return;
    }
    size_t left_count = gbti_partition(condition, &grower->shuffle_table,
                                       grower->partition.row_indices + span.begin,
                                       span.end - span.begin, scratch->spare_rows);
    gbti_span left = {span.begin, span.begin + (uint32_t)left_count};
    gbti_span right = {left.end, span.end};
    split->children[0]->spans[span_index] = left;
    split->children[1]->spans[span_index] = right;
}

static void gbti_partition_chunk(void *context, size_t chunk, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    (void)end;
    for (size_t span_index = chunk; span_index < grower->span_count;
         span_index += grower->partition.chunk_count) {
        for (const gbti_expand_entry *leaf = grower->pending_leaves; leaf; leaf = leaf->next) {
            gbti_add_leaf_to_margins(grower, leaf, leaf->spans[span_index]);
        }
        for (size_t i = 0; i < grower->split_count; i++) {
            gbti_partition_span(grower, &grower->splits[i], span_index,
                                &grower->thread_scratch[worker]);
        }
    }
    gbti_release_pages(grower->binned, chunk, chunk + 1);
}

/* Applies the batch's splits to the rows, and adds the pending leaves to the margins. */
static void gbti_update_positions(gbti_grower *grower) {
    size_t rows = 0;
    for (const gbti_expand_entry *leaf = grower->pending_leaves; leaf; leaf = leaf->next) {
        rows += leaf->rows;
    }
    for (size_t i = 0; i < grower->split_count; i++) {
        rows += grower->splits[i].parent->rows;
    }
    gbti_pool pool = gbti_pool_for_work(&grower->job->ctx.pool, 2 * rows);
    gbti_parallel_for(&pool, grower->partition.chunk_count, 1, gbti_partition_chunk, grower);
}
