/* Memory set aside for the model that a booster will return, so that running out of memory in
 * a later round does not lose the finished ones. It is taken from the allocator, never written,
 * and returned just before that model is made. */

/* A text that grows word by word is held up to three and a half times over until it is stored. */
#define GBTI_BYTES_PER_STORED_NUMBER ((size_t)4 * GBT_FLOAT_TEXT_SIZE)
/* For the fixed number of blocks that any model has, and its short attributes. */
#define GBTI_BYTES_PER_MODEL ((size_t)16 << 10)

static size_t gbti_text_bytes(const char *const *texts, size_t count) {
    size_t bytes = 2 * GBTI_BLOCK_OVERHEAD;
    for (size_t i = 0; texts && i < count; i++) {
        bytes += 2 * sizeof *texts + strlen(texts[i]) + 1;
    }
    return bytes;
}

/* At most what a copy of all but the rounds takes. */
static size_t gbti_model_metadata_bytes(const gbt_model *model) {
    const gbti_schema *schema = &model->schema;
    size_t bytes =
        GBTI_BYTES_PER_MODEL + sizeof *model + 4 * sizeof(float) * model->objective.outputs;
    bytes += gbti_text_bytes(schema->classes, schema->class_count);
    bytes += model->coefficients ? sizeof(float) * gbti_coefficient_count(model) : 0;
    for (size_t i = 0; schema->features && i < schema->feature_count; i++) {
        const gbt_feature *feature = &schema->features[i];
        bytes += 2 * sizeof *feature + (feature->name ? strlen(feature->name) + 24 : 0);
        bytes +=
            feature->categories ? gbti_text_bytes(feature->categories, feature->category_count) : 0;
    }
    for (size_t i = 0; i < model->attribute_count; i++) {
        const char *texts[] = {model->attributes[i].name, model->attributes[i].value};
        bytes += 5 * gbti_text_bytes(texts, GBTI_COUNT_OF(texts));
    }
    return bytes;
}

/* At most what the layout for prediction takes, with the scratch that makes it. */
static size_t gbti_layout_bytes(const gbti_forest *forest, size_t features) {
    const size_t per_node = sizeof(gbti_packed_node) + sizeof(gbti_node) + sizeof(uint32_t);
    const size_t per_split =
        sizeof(gbti_simd_split) + sizeof(gbti_node) + 6 * sizeof(uint32_t) + 24;
    const size_t per_used_feature = 128;
    const size_t per_set_word = 96;
    size_t splits = forest->node_count / 2;
    return per_node * forest->node_count + per_split * splits +
           per_used_feature * gbti_min(features, splits) + per_set_word * forest->set_words;
}

/* At most what a model or a checkpoint of the trees so far takes, in `rounds` rounds and with
 * `extra_numbers` more numbers in its attributes. */
static size_t gbti_result_bytes(const gbt_booster *booster, size_t rounds, size_t extra_numbers) {
    const gbti_forest *forest = &booster->model->forest;
    size_t numbers = gbti_snapshot_size(booster) + 4 * booster->position_bias.positions;
    numbers += extra_numbers;
    size_t trees = sizeof(size_t) * rounds + 2 * sizeof(gbti_tree) * forest->tree_count +
                   (sizeof(gbti_node) + sizeof(gbti_node_stats)) * forest->node_count +
                   sizeof(uint32_t) * (forest->set_words + forest->leaf_value_count);
    /* Folding the intercepts notes each leaf value of the first round. */
    size_t first_trees = gbti_min(forest->tree_count, gbti_trees_per_round(booster));
    for (size_t i = 0; booster->model->objective.outputs > 1 && i < first_trees; i++) {
        numbers += (size_t)forest->trees[i].node_count * forest->trees[i].leaf_size;
    }
    size_t copies = gbti_model_compares_doubles(booster->model) ? 2 : 1;
    return booster->metadata_bytes + GBTI_BYTES_PER_STORED_NUMBER * numbers +
           copies * (trees + gbti_layout_bytes(forest, booster->config.feature_count));
}

/* An arena could not take the memory back, so there only a limit asks for it. */
static bool gbti_keeps_reserve(const gbt_allocator *allocator) {
    return allocator->limit > 0 || !allocator->allocate || allocator->release;
}

static gbt_status gbti_reserve_for_result(gbt_booster *booster, size_t rounds, size_t extra_numbers,
                                          gbt_error *error) {
    gbti_heap *reserve = &booster->reserve;
    size_t needed = gbti_keeps_reserve(&reserve->allocator)
                        ? gbti_result_bytes(booster, rounds, extra_numbers)
                        : 0;
    if (needed <= reserve->used) {
        return GBT_OK;
    }
    size_t more = gbti_max(needed - reserve->used, reserve->used / 32);
    return gbti_alloc(reserve, more, 1) ? GBT_OK : gbti_out_of_memory(reserve, error);
}

/* Returning a model uses the reserve up, so each call that allocates starts with this. */
static gbt_status gbti_renew_reserve(gbt_booster *booster, gbt_error *error) {
    return booster->model ? gbti_reserve_for_result(booster, booster->model->round_count, 0, error)
                          : GBT_OK;
}

/* Makes a model's arrays as large as `rounds` rounds of `from` need, so that they do not grow by
 * steps. */
static gbt_status gbti_reserve_rounds(gbt_model *model, const gbt_model *from, size_t rounds,
                                      gbt_error *error) {
    const gbti_forest *source = &from->forest;
    size_t trees = gbti_round_start(from, rounds);
    if (trees == 0) {
        return GBT_OK;
    }
    size_t nodes = source->trees[trees - 1].first_node + source->trees[trees - 1].node_count;
    size_t set_words = 0;
    size_t leaf_values = 0;
    for (size_t i = 0; i < nodes; i++) {
        const gbti_node *node = &source->nodes[i];
        set_words += gbti_has_set(node) ? 1 + source->sets[node->extra] : 0;
        leaf_values += !node->left && source->leaf_values ? source->trees[0].leaf_size : 0;
    }
    gbti_heap *heap = &model->heap;
    gbti_forest *forest = &model->forest;
    GBTI_TRY(GBTI_RESERVE(heap, model->round_ends, rounds, error));
    GBTI_TRY(GBTI_RESERVE(heap, forest->trees, trees, error));
    GBTI_TRY(GBTI_RESERVE(heap, forest->nodes, nodes, error));
    GBTI_TRY(GBTI_RESERVE(heap, forest->stats, nodes, error));
    GBTI_TRY(set_words > 0 ? GBTI_RESERVE(heap, forest->sets, set_words, error) : GBT_OK);
    return leaf_values > 0 ? GBTI_RESERVE(heap, forest->leaf_values, leaf_values, error) : GBT_OK;
}
