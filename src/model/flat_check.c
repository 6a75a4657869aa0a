/* Validating a flat model once, without allocating, so that later reads cannot go out of bounds or
 * loop.
 *
 * Each check returns the address of the first invalid byte, or null. */

static const uint8_t *gbti_flat_header_address(const gbti_flat *flat, int word) {
    return flat->bytes + (size_t)word * GBTI_WORD_SIZE;
}

static const uint8_t *gbti_check_flat_header(const gbti_flat *flat) {
    static const uint32_t words_and_limits[][3] = {
        {GBTI_FLAT_FLAGS, 0, GBTI_FLAT_VERSION_1_FLAGS | GBTI_LIGHTGBM_FLAGS},
        {GBTI_FLAT_FEATURES, 1, GBTI_FEATURE_MASK},
        {GBTI_FLAT_OUTPUTS, 1, GBTI_MAX_OUTPUTS},
        {GBTI_FLAT_ROUNDS, 0, INT32_MAX},
        {GBTI_FLAT_PARALLEL_TREES, 1, INT32_MAX},
        {GBTI_FLAT_LEFT_WIDTH, 1, GBTI_FLAT_MAX_LEFT_WIDTH},
        {GBTI_FLAT_TEST_WIDTH, 1, GBTI_WORD_SIZE},
    };
    for (size_t i = 0; i < GBTI_COUNT_OF(words_and_limits); i++) {
        const uint32_t *row = words_and_limits[i];
        if (flat->header[row[0]] < row[1] || flat->header[row[0]] > row[2]) {
            return gbti_flat_header_address(flat, (int)row[0]);
        }
    }
    return NULL;
}

static const uint8_t *gbti_find_flat_sections(gbti_flat *flat) {
    const uint8_t *next = gbti_flat_header_address(flat, (int)gbti_flat_header_words(flat->header));
    const uint8_t *end = flat->bytes + flat->header[GBTI_FLAT_SIZE] - GBTI_WORD_SIZE;
    for (int section = 0; section < GBTI_SECTION_STRINGS; section++) {
        uint64_t size = gbti_flat_section_size(flat->header, section);
        if (size > (size_t)(end - next)) {
            return next;
        }
        flat->sections[section] = next;
        next += (size_t)size;
    }
    flat->sections[GBTI_SECTION_STRINGS] = next;
    flat->sections[GBTI_SECTION_CHECKSUM] = end;
    return NULL;
}

static const uint8_t *gbti_check_flat_strings(const gbti_flat *flat) {
    const uint32_t *header = flat->header;
    uint64_t categories = 0;
    for (uint32_t f = 0;
         gbti_flat_is(flat, GBTI_FLAT_HAS_FEATURES) && f < header[GBTI_FLAT_FEATURES]; f++) {
        categories += gbti_word_at(gbti_flat_feature_record(flat, f));
    }
    uint32_t strings = 0;
    for (const uint8_t *next = flat->sections[GBTI_SECTION_STRINGS];
         next < flat->sections[GBTI_SECTION_CHECKSUM]; next++) {
        strings += *next == 0;
    }
    bool agree = categories == header[GBTI_FLAT_CATEGORIES] &&
                 strings == gbti_flat_first_category(flat) + categories;
    return agree ? NULL : flat->sections[GBTI_SECTION_STRINGS];
}

/* A view finds attributes by binary search, so their names must be sorted. */
static const uint8_t *gbti_check_flat_attributes(const gbti_flat *flat) {
    const char *name = gbti_flat_string(flat, (size_t)gbti_flat_first_attribute(flat));
    for (uint32_t left = flat->header[GBTI_FLAT_ATTRIBUTES]; left > 1; left--) {
        const char *next = gbti_skip_strings(name, 2);
        if (gbti_compare_strings(name, next) >= 0) {
            return (const uint8_t *)next;
        }
        name = next;
    }
    return NULL;
}

static const uint8_t *gbti_check_flat_rounds(const gbti_flat *flat) {
    const uint32_t *header = flat->header;
    uint32_t trees = 0;
    if (gbti_flat_is(flat, GBTI_FLAT_IS_LINEAR)) {
        uint64_t count = (uint64_t)(header[GBTI_FLAT_FEATURES] + 1) * header[GBTI_FLAT_OUTPUTS];
        if (count * GBTI_WORD_SIZE != header[GBTI_FLAT_EXTRA_BYTES]) {
            return flat->sections[GBTI_SECTION_EXTRAS];
        }
    }
    for (const uint8_t *next = flat->sections[GBTI_SECTION_ROUNDS];
         next < flat->sections[GBTI_SECTION_TREES]; next += GBTI_WORD_SIZE) {
        if (gbti_word_at(next) < trees) {
            return next;
        }
        trees = gbti_word_at(next);
    }
    return trees == header[GBTI_FLAT_TREES] ? NULL : flat->sections[GBTI_SECTION_ROUNDS];
}

/* The extras are in node order, so each node's must start where the previous node's end. */
static bool gbti_take_flat_extra(const gbti_flat *flat, const gbti_node *node, uint32_t leaf_size,
                                 uint32_t *used) {
    uint32_t room = flat->header[GBTI_FLAT_EXTRA_BYTES] - *used;
    const uint8_t *start = flat->sections[GBTI_SECTION_EXTRAS] + *used;
    uint32_t size =
        node->left ? GBTI_WORD_SIZE + gbti_word_at(start) / 2 : leaf_size * GBTI_WORD_SIZE;
    bool follows = node->extra == *used && size <= room;
    *used += size;
    return follows;
}

/* Children follow their parent, so every walk ends. */
static const uint8_t *gbti_check_flat_nodes(const gbti_flat *flat, const gbti_tree *tree,
                                            uint32_t *extra_bytes) {
    for (uint32_t id = 0; id < tree->node_count; id++) {
        gbti_node node = gbti_flat_node(flat, tree->first_node + id);
        bool valid = !node.left || (node.left > id && node.left < tree->node_count - 1 &&
                                    gbti_node_feature(&node) < flat->header[GBTI_FLAT_FEATURES]);
        bool has_extra = node.left ? (node.test & GBTI_CATEGORY_SPLIT) != 0 : tree->leaf_size > 1;
        if (!valid ||
            (has_extra && !gbti_take_flat_extra(flat, &node, tree->leaf_size, extra_bytes))) {
            return flat->sections[GBTI_SECTION_NODES] +
                   (tree->first_node + id) * gbti_flat_node_size(flat->header);
        }
    }
    return NULL;
}

static const uint8_t *gbti_check_flat_trees(const gbti_flat *flat) {
    const uint32_t *header = flat->header;
    const uint8_t *bad_byte = NULL;
    uint32_t extra_bytes = 0;
    for (size_t t = 0; !bad_byte && t < header[GBTI_FLAT_TREES]; t++) {
        gbti_tree tree = gbti_flat_tree(flat, t);
        bool valid = tree.node_count > 0 && tree.output < header[GBTI_FLAT_OUTPUTS] &&
                     tree.node_count <= header[GBTI_FLAT_NODES] - tree.first_node;
        bad_byte = valid ? gbti_check_flat_nodes(flat, &tree, &extra_bytes)
                         : flat->sections[GBTI_SECTION_TREES] + t * GBTI_FLAT_TREE_SIZE;
    }
    return bad_byte;
}

/* The magic number, the version, the size and the checksum. */
static gbt_status gbti_check_flat_envelope(gbti_flat *flat, size_t size, gbt_error *error) {
    uint32_t *header = flat->header;
    for (size_t word = 0; word < gbti_flat_header_words(header) && word < size / GBTI_WORD_SIZE;
         word++) {
        header[word] = gbti_word_at(flat->bytes + word * GBTI_WORD_SIZE);
    }
    if (header[GBTI_FLAT_MAGIC_WORD] != GBTI_FLAT_MAGIC) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "not a flat model; gbt convert makes one");
    }
    if (header[GBTI_FLAT_VERSION_WORD] > GBTI_FLAT_VERSION) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "flat version %u needs a later gbt",
                         (unsigned)header[GBTI_FLAT_VERSION_WORD]);
    }
    size_t stated = header[GBTI_FLAT_SIZE];
    if (stated > size || stated < sizeof flat->header + GBTI_WORD_SIZE) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "byte %zu: the model is cut off", size);
    }
    size_t summed = stated - GBTI_WORD_SIZE;
    if (gbti_crc32(0, flat->bytes, summed) != gbti_word_at(flat->bytes + summed)) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "byte %zu: the checksum does not match", summed);
    }
    return GBT_OK;
}

/* Fills a zeroed `flat`. Bytes after the size that the header states are ignored, such as the rest
 * of a page of flash. */
static gbt_status gbti_open_flat(gbti_flat *flat, const void *bytes, size_t size,
                                 gbt_error *error) {
    flat->bytes = (const uint8_t *)bytes;
    GBTI_TRY(gbti_check_flat_envelope(flat, size, error));
    const uint8_t *bad_byte = gbti_check_flat_header(flat);
    bad_byte = bad_byte ? bad_byte : gbti_find_flat_sections(flat);
    bad_byte = bad_byte ? bad_byte : gbti_check_flat_strings(flat);
    bad_byte = bad_byte ? bad_byte : gbti_check_flat_attributes(flat);
    bad_byte = bad_byte ? bad_byte : gbti_check_flat_rounds(flat);
    bad_byte = bad_byte ? bad_byte : gbti_check_flat_trees(flat);
    if (bad_byte) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "byte %zu: the model contradicts itself",
                         (size_t)(bad_byte - flat->bytes));
    }
    return GBT_OK;
}

static gbt_status gbti_find_flat_objective(const gbti_flat *flat, int *objective,
                                           gbt_error *error) {
    const char *name = gbti_flat_string(flat, GBTI_FLAT_OBJECTIVE_STRING);
    *objective = gbti_find_objective_among(name, GBTI_MODEL_OBJECTIVE_COUNT);
    if (*objective < 0) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "gbt has no objective \"%s\"", name);
    }
    return GBT_OK;
}
