/* Writing the flat format. */

typedef struct gbti_flat_writer {
    const gbt_model *model;
    gbti_sink *sink;
    const char *settings; /* the objective's, as JSON */
    uint32_t checksum;
    uint32_t header[GBTI_FLAT_HEADER_WORDS];
} gbti_flat_writer;

static inline void gbti_flat_put(gbti_flat_writer *writer, uint32_t value, uint32_t width) {
    for (uint32_t i = 0; i < width; i++) {
        uint8_t byte = (uint8_t)(value >> 8 * i);
        writer->checksum = gbti_crc32(writer->checksum, &byte, 1);
        gbti_put_byte(writer->sink, (char)byte);
    }
}

static void gbti_flat_put_word(gbti_flat_writer *writer, size_t value) {
    gbti_flat_put(writer, (uint32_t)value, GBTI_WORD_SIZE);
}

static void gbti_flat_put_floats(gbti_flat_writer *writer, const float *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        gbti_flat_put_word(writer, gbti_float_bits(values[i]));
    }
}

static void gbti_flat_put_string(gbti_flat_writer *writer, const char *text) {
    do {
        gbti_flat_put(writer, (unsigned char)*text, 1);
    } while (*text++);
}

/* The number of `bits`-bit digits that a value needs. */
static uint32_t gbti_digits_needed(uint32_t value, uint32_t bits) {
    uint32_t digits = 1;
    while (value >>= bits) {
        digits++;
    }
    return digits;
}

/* The first word of a set, for the shorter of its two encodings. */
static uint32_t gbti_flat_set_header(const uint32_t *set) {
    uint32_t bit_bytes = 0;
    uint32_t delta_bytes = 0;
    for (uint32_t code = 0, last = 0; gbti_next_in_set(set, &code); last = code++) {
        bit_bytes = code / 8 + 1;
        delta_bytes += gbti_digits_needed(code - last, GBTI_VARINT_BITS);
    }
    return delta_bytes < bit_bytes ? 2 * delta_bytes + GBTI_FLAT_SET_OF_DELTAS : 2 * bit_bytes;
}

static void gbti_flat_put_set(gbti_flat_writer *writer, const uint32_t *set) {
    uint32_t header_word = gbti_flat_set_header(set);
    gbti_flat_put_word(writer, header_word);
    if (!(header_word & GBTI_FLAT_SET_OF_DELTAS)) {
        for (uint32_t byte = 0; byte < header_word / 2; byte++) {
            gbti_flat_put(writer, set[1 + byte / 4] >> byte % 4 * 8, 1);
        }
        return;
    }
    for (uint32_t code = 0, last = 0; gbti_next_in_set(set, &code); last = code++) {
        for (uint32_t digit = gbti_digits_needed(code - last, GBTI_VARINT_BITS); digit-- > 0;) {
            uint32_t bits = (code - last) >> digit * GBTI_VARINT_BITS;
            gbti_flat_put(writer,
                          digit > 0 ? bits | GBTI_VARINT_CONTINUES : bits & ~GBTI_VARINT_CONTINUES,
                          1);
        }
    }
}

static size_t gbti_flat_extra_size(const gbti_forest *forest, const gbti_tree *tree,
                                   const gbti_node *node) {
    if (gbti_has_set(node)) {
        return GBTI_WORD_SIZE + gbti_flat_set_header(forest->sets + node->extra) / 2;
    }
    return !node->left && tree->leaf_size > 1 ? (size_t)tree->leaf_size * GBTI_WORD_SIZE : 0;
}

static uint32_t gbti_flat_test_of(const gbti_node *node) {
    uint32_t test = node->left ? node->test : 0;
    return test << GBTI_FLAT_FLAG_BITS | test >> (32 - GBTI_FLAT_FLAG_BITS);
}

/* `extra_bytes` counts the extras of the nodes so far. */
static void gbti_flat_put_node(gbti_flat_writer *writer, const gbti_tree *tree,
                               const gbti_node *node, size_t *extra_bytes) {
    size_t size = gbti_flat_extra_size(&writer->model->forest, tree, node);
    gbti_flat_put_word(writer, size > 0 ? *extra_bytes : gbti_float_bits(node->value));
    gbti_flat_put(writer, node->left, writer->header[GBTI_FLAT_LEFT_WIDTH]);
    gbti_flat_put(writer, gbti_flat_test_of(node), writer->header[GBTI_FLAT_TEST_WIDTH]);
    *extra_bytes += size;
}

static void gbti_flat_put_extra(gbti_flat_writer *writer, const gbti_tree *tree,
                                const gbti_node *node) {
    const gbti_forest *forest = &writer->model->forest;
    if (gbti_has_set(node)) {
        gbti_flat_put_set(writer, forest->sets + node->extra);
    } else if (!node->left && tree->leaf_size > 1) {
        gbti_flat_put_floats(writer, forest->leaf_values + node->extra, tree->leaf_size);
    }
}

/* Writes the nodes, the extras or the statistics, which all go node by node. */
static void gbti_flat_put_section(gbti_flat_writer *writer, int section) {
    const gbti_forest *forest = &writer->model->forest;
    size_t extra_bytes = 0;
    for (size_t t = 0; t < forest->tree_count; t++) {
        const gbti_tree *tree = &forest->trees[t];
        for (uint32_t id = 0; id < tree->node_count; id++) {
            const gbti_node *node = &forest->nodes[tree->first_node + id];
            if (section == GBTI_SECTION_NODES) {
                gbti_flat_put_node(writer, tree, node, &extra_bytes);
            } else if (section == GBTI_SECTION_EXTRAS) {
                gbti_flat_put_extra(writer, tree, node);
            } else {
                const gbti_node_stats *stats = &forest->stats[tree->first_node + id];
                const float values[] = {stats->cover, stats->gain, stats->weight};
                gbti_flat_put_floats(writer, values, gbti_flat_statistics_of(node, id));
            }
        }
    }
}

static void gbti_flat_put_features(gbti_flat_writer *writer) {
    const gbti_schema *schema = &writer->model->schema;
    for (size_t f = 0; schema->features && f < schema->feature_count; f++) {
        uint32_t kind = schema->features[f].kind == GBT_CATEGORICAL ? GBTI_FLAT_CATEGORICAL : 0;
        gbti_flat_put_word(writer, schema->features[f].category_count);
        gbti_flat_put(writer, kind | gbti_frame_type(schema, f), 1);
    }
}

static void gbti_flat_put_double(gbti_flat_writer *writer, double value) {
    uint64_t bits = gbti_double_bits(value);
    gbti_flat_put_word(writer, (uint32_t)bits);
    gbti_flat_put_word(writer, (uint32_t)(bits >> 32));
}

/* Children need not be in the order of their parents, so the slots are filled first. */
static gbt_status gbti_flat_put_thresholds(gbti_flat_writer *writer, gbti_emitter *out) {
    const gbti_forest *forest = &writer->model->forest;
    size_t count = gbti_model_compares_doubles(writer->model) ? forest->node_count / 2 : 0;
    double *slots = NULL;
    GBTI_TRY(count > 0 ? GBTI_CALLOC(out->scratch, slots, count, out->error) : GBT_OK);
    for (size_t t = 0; slots && t < forest->tree_count; t++) {
        const gbti_tree *tree = &forest->trees[t];
        for (size_t i = tree->first_node; i < tree->first_node + tree->node_count; i++) {
            if (gbti_is_numeric_split(&forest->nodes[i])) {
                slots[gbti_threshold_slot(tree, &forest->nodes[i])] = forest->exact_thresholds[i];
            }
        }
    }
    for (size_t i = 0; slots && i < count; i++) {
        gbti_flat_put_double(writer, slots[i]);
    }
    if (gbti_model_compares_doubles(writer->model) && forest->node_count % 2 == 1) {
        gbti_flat_put_word(writer, 0);
    }
    return GBT_OK;
}

static void gbti_flat_put_missing(gbti_flat_writer *writer) {
    uint64_t mode = gbti_enter_standard_floats();
    for (size_t i = 0; i < writer->model->missing_count; i++) {
        gbti_flat_put_word(writer, gbti_float_bits(gbti_missing_float(writer->model, i)));
        gbti_flat_put_double(writer, writer->model->missing[i]);
    }
    gbti_restore_floats(mode);
}

static void gbti_flat_put_strings(gbti_flat_writer *writer) {
    const gbt_model *model = writer->model;
    const gbti_schema *schema = &model->schema;
    gbti_flat_put_string(writer, gbt_model_objective(model));
    gbti_flat_put_string(writer, writer->settings);
    for (size_t i = 0; i < schema->class_count; i++) {
        gbti_flat_put_string(writer, schema->classes[i]);
    }
    for (size_t i = 0; i < model->attribute_count; i++) {
        gbti_flat_put_string(writer, model->attributes[i].name);
        gbti_flat_put_string(writer, model->attributes[i].value);
    }
    for (size_t f = 0; gbti_schema_is_named(schema) && f < schema->feature_count; f++) {
        gbti_flat_put_string(writer, schema->features[f].name);
    }
    for (size_t f = 0; schema->features && f < schema->feature_count; f++) {
        for (size_t code = 0; code < schema->features[f].category_count; code++) {
            gbti_flat_put_string(writer, schema->features[f].categories[code]);
        }
    }
}

/* Fills in the words of the header that the nodes decide. Returns the bytes of their extras. */
static uint64_t gbti_flat_count_nodes(const gbti_forest *forest, uint32_t *header) {
    uint32_t lefts = 0;
    uint32_t tests = 0;
    uint32_t statistics = 0;
    bool has_statistics = false;
    uint64_t extra_bytes = 0;
    for (size_t t = 0; t < forest->tree_count; t++) {
        const gbti_tree *tree = &forest->trees[t];
        for (uint32_t id = 0; id < tree->node_count; id++) {
            const gbti_node *node = &forest->nodes[tree->first_node + id];
            const gbti_node_stats *stats = &forest->stats[tree->first_node + id];
            lefts |= node->left;
            tests |= gbti_flat_test_of(node);
            statistics += gbti_flat_statistics_of(node, id);
            has_statistics |= (gbti_float_bits(stats->cover) | gbti_float_bits(stats->gain)) != 0;
            extra_bytes += gbti_flat_extra_size(forest, tree, node);
        }
    }
    header[GBTI_FLAT_TREES] = (uint32_t)forest->tree_count;
    header[GBTI_FLAT_NODES] = (uint32_t)forest->node_count;
    header[GBTI_FLAT_LEFT_WIDTH] = gbti_digits_needed(lefts, 8);
    header[GBTI_FLAT_TEST_WIDTH] = gbti_digits_needed(tests, 8);
    header[GBTI_FLAT_STATISTICS] = has_statistics ? statistics : 0;
    return extra_bytes;
}

static void gbti_flat_count_names(const gbt_model *model, uint32_t *header) {
    const gbti_schema *schema = &model->schema;
    header[GBTI_FLAT_FLAGS] |= schema->features ? GBTI_FLAT_HAS_FEATURES : 0;
    header[GBTI_FLAT_FLAGS] |= gbti_schema_is_named(schema) ? GBTI_FLAT_HAS_NAMES : 0;
    header[GBTI_FLAT_FEATURES] = (uint32_t)schema->feature_count;
    header[GBTI_FLAT_CLASSES] = (uint32_t)schema->class_count;
    header[GBTI_FLAT_ATTRIBUTES] = (uint32_t)model->attribute_count;
    header[GBTI_FLAT_CATEGORIES] = (uint32_t)gbti_count_categories(schema);
}

/* A model without conventions is written as version 1, which earlier releases read. */
static void gbti_flat_set_conventions(const gbt_model *model, uint32_t *header) {
    header[GBTI_FLAT_FLAGS] |= model->conventions.flags;
    header[GBTI_FLAT_LATE_ROUNDS] = (uint32_t)model->late_rounds;
    header[GBTI_FLAT_MISSING] = (uint32_t)model->missing_count;
    header[GBTI_FLAT_SIGMOID] = gbti_float_bits(model->conventions.sigmoid);
    bool plain = model->conventions.flags == 0 && model->late_rounds == 0 &&
                 model->missing_count == 0 && header[GBTI_FLAT_SIGMOID] == 0;
    header[GBTI_FLAT_VERSION_WORD] = plain ? 1 : GBTI_FLAT_VERSION;
}

static gbt_status gbti_make_flat_header(gbti_flat_writer *writer, gbt_error *error) {
    const gbt_model *model = writer->model;
    uint32_t *header = writer->header;
    header[GBTI_FLAT_MAGIC_WORD] = GBTI_FLAT_MAGIC;
    header[GBTI_FLAT_FLAGS] = model->coefficients ? GBTI_FLAT_IS_LINEAR : 0;
    header[GBTI_FLAT_OUTPUTS] = model->objective.outputs;
    header[GBTI_FLAT_ROUNDS] = (uint32_t)model->round_count;
    header[GBTI_FLAT_PARALLEL_TREES] = model->parallel_trees;
    gbti_flat_count_names(model, header);
    gbti_flat_set_conventions(model, header);
    uint64_t size = gbti_flat_count_nodes(&model->forest, header);
    size += model->coefficients ? (uint64_t)gbti_coefficient_count(model) * GBTI_WORD_SIZE : 0;
    header[GBTI_FLAT_EXTRA_BYTES] = (uint32_t)size;

    gbti_sink strings = gbti_memory_sink(NULL, 0);
    gbti_flat_writer counter = *writer;
    counter.sink = &strings;
    gbti_flat_put_strings(&counter);
    size += gbti_flat_header_words(header) * GBTI_WORD_SIZE + strings.size + GBTI_WORD_SIZE;
    for (int section = 0; section < GBTI_SECTION_STRINGS; section++) {
        size += section == GBTI_SECTION_EXTRAS ? 0 : gbti_flat_section_size(header, section);
    }
    header[GBTI_FLAT_SIZE] = (uint32_t)size;
    if (size > UINT32_MAX || header[GBTI_FLAT_LEFT_WIDTH] > GBTI_FLAT_MAX_LEFT_WIDTH) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "a flat model holds under 4 GiB, and under 2^24 nodes in a tree");
    }
    return GBT_OK;
}

static gbt_status gbti_write_flat(gbti_emitter *out, const gbt_model *model) {
    const gbti_forest *forest = &model->forest;
    gbti_emitter settings;
    gbti_begin_nested_json(&settings, out);
    gbti_write_settings(&settings, NULL, &model->objective);
    gbti_flat_writer writer = {model, &out->sink, gbti_end_nested_json(&settings, out), 0, {0}};
    GBTI_TRY(out->status);
    GBTI_TRY(gbti_make_flat_header(&writer, out->error));
    for (size_t word = 0; word < gbti_flat_header_words(writer.header); word++) {
        gbti_flat_put_word(&writer, writer.header[word]);
    }
    for (uint32_t k = 0; k < model->objective.outputs; k++) {
        gbti_flat_put_floats(&writer, &model->intercepts[k], 1);
        gbti_flat_put_floats(&writer, &model->base_scores[k], 1);
    }
    for (size_t round = 0; !model->coefficients && round < model->round_count; round++) {
        gbti_flat_put_word(&writer, model->round_ends[round]);
    }
    for (size_t t = 0; t < forest->tree_count; t++) {
        const gbti_tree *tree = &forest->trees[t];
        gbti_flat_put_word(&writer, tree->first_node + tree->node_count);
        gbti_flat_put_word(&writer, tree->leaf_size > 1 ? GBTI_FLAT_ALL_OUTPUTS : tree->output);
        gbti_flat_put_floats(&writer, &tree->weight, 1);
    }
    if (model->coefficients) {
        gbti_flat_put_floats(&writer, model->coefficients, gbti_coefficient_count(model));
    }
    int last =
        writer.header[GBTI_FLAT_STATISTICS] > 0 ? GBTI_SECTION_STATISTICS : GBTI_SECTION_EXTRAS;
    for (int section = GBTI_SECTION_NODES; section <= last; section++) {
        gbti_flat_put_section(&writer, section);
    }
    gbti_flat_put_features(&writer);
    GBTI_TRY(gbti_flat_put_thresholds(&writer, out));
    gbti_flat_put_missing(&writer);
    gbti_flat_put_strings(&writer);
    gbti_flat_put_word(&writer, writer.checksum);
    return GBT_OK;
}
