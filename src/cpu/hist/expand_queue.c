/* The priority queue of nodes that wait to be split, as a binary heap. */

/* Without max_leaves, the order of depthwise growth has no effect on the tree. The deepest and
 * smallest nodes then go first, so that few histograms are cached at a time. */
static bool gbti_grows_in_order(const gbti_tree_config *config) {
    return config->best_first || config->max_leaves > 0;
}

static bool gbti_splits_sooner(const gbti_tree_config *config, const gbti_expand_entry *a,
                               const gbti_expand_entry *b) {
    if (config->best_first && a->best_split.candidate.gain != b->best_split.candidate.gain) {
        return a->best_split.candidate.gain > b->best_split.candidate.gain;
    }
    if (gbti_grows_in_order(config)) {
        return a->id < b->id;
    }
    return a->depth != b->depth ? a->depth > b->depth : a->cost < b->cost;
}

static gbt_status gbti_queue_push(gbti_grower *grower, gbti_expand_entry *entry, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(grower->heap, grower->queue, grower->queue_size + 1, error));
    gbti_expand_entry **queue = grower->queue;
    size_t index = grower->queue_size++;
    while (index > 0 && gbti_splits_sooner(grower->config, entry, queue[(index - 1) / 2])) {
        queue[index] = queue[(index - 1) / 2];
        index = (index - 1) / 2;
    }
    queue[index] = entry;
    return GBT_OK;
}

static gbti_expand_entry *gbti_queue_pop(gbti_grower *grower) {
    gbti_expand_entry **queue = grower->queue;
    size_t size = --grower->queue_size;
    gbti_expand_entry *first = queue[0];
    gbti_expand_entry *last = queue[size];
    size_t index = 0;
    for (size_t child = 1; child < size; child = 2 * index + 1) {
        child +=
            child + 1 < size && gbti_splits_sooner(grower->config, queue[child + 1], queue[child]);
        if (!gbti_splits_sooner(grower->config, queue[child], last)) {
            break;
        }
        queue[index] = queue[child];
        index = child;
    }
    queue[index] = last;
    return first;
}
