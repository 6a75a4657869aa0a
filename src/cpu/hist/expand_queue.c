/* The nodes that wait to be split, in a binary heap. */

/* Without a limit on leaves, the order of depthwise growth has no effect on the tree. Then the
 * deepest and smallest nodes go first, so that few wait with their histograms. */
static bool gbti_grows_in_order(const gbti_tree_config *config) {
    return config->best_first || config->max_leaves > 0;
}

static bool gbti_splits_sooner(const gbti_tree_config *config, const gbti_expand_entry *a,
                               const gbti_expand_entry *b) {
    if (config->best_first && a->finding.best.gain != b->finding.best.gain) {
        return a->finding.best.gain > b->finding.best.gain;
    }
    if (gbti_grows_in_order(config)) {
        return a->id < b->id;
    }
    return a->depth != b->depth ? a->depth > b->depth : a->size < b->size;
}

static gbt_status gbti_push_bud(gbti_grower *grower, gbti_expand_entry *bud, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(grower->heap, grower->frontier, grower->frontier_size + 1, error));
    gbti_expand_entry **buds = grower->frontier;
    size_t place = grower->frontier_size++;
    while (place > 0 && gbti_splits_sooner(grower->config, bud, buds[(place - 1) / 2])) {
        buds[place] = buds[(place - 1) / 2];
        place = (place - 1) / 2;
    }
    buds[place] = bud;
    return GBT_OK;
}

static gbti_expand_entry *gbti_pop_bud(gbti_grower *grower) {
    gbti_expand_entry **buds = grower->frontier;
    size_t size = --grower->frontier_size;
    gbti_expand_entry *first = buds[0];
    gbti_expand_entry *last = buds[size];
    size_t place = 0;
    for (size_t below = 1; below < size; below = 2 * place + 1) {
        below +=
            below + 1 < size && gbti_splits_sooner(grower->config, buds[below + 1], buds[below]);
        if (!gbti_splits_sooner(grower->config, buds[below], last)) {
            break;
        }
        buds[place] = buds[below];
        place = below;
    }
    buds[place] = last;
    return first;
}
