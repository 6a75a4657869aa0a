/* Loading the flat format into a full model, which supports every call, unlike a view. */

/* A view uses the file's intercepts, and a loaded model derives its own from the base scores. They
 * may differ by the rounding of a build with other arithmetic, and no more. */
static gbt_status gbti_check_flat_intercepts(gbti_source *source, const gbti_flat *flat) {
    const gbt_model *model = source->model;
    gbti_link link = gbti_objective_of(model->objective.kind)->link;
    bool linear = gbti_flat_is(flat, GBTI_FLAT_IS_LINEAR);
    for (uint32_t k = 0; k < model->objective.outputs; k++) {
        float derived = gbti_inverse_link(link, model->base_scores, linear ? 0 : k);
        if (!(fabsf(derived - gbti_flat_intercept(flat, k)) <= 1e-5f * (1 + fabsf(derived)))) {
            return gbti_reject(source, (const char *)flat->sections[GBTI_SECTION_OUTPUTS],
                               "the intercepts do not match the base scores");
        }
    }
    return GBT_OK;
}

static gbt_status gbti_read_flat_objective(gbti_source *source, const gbti_flat *flat) {
    gbt_model *model = source->model;
    int objective = 0;
    GBTI_TRY(gbti_find_flat_objective(flat, &objective, source->error));
    const char *text = gbti_flat_string(flat, GBTI_FLAT_SETTINGS_STRING);
    const gbti_value *settings =
        gbti_parse_document(source, gbti_bytes_between(text, text + strlen(text)), gbti_json_step);
    uint32_t outputs = flat->header[GBTI_FLAT_OUTPUTS];
    GBTI_TRY(gbti_init_objective_config(source, objective, outputs, settings));
    for (size_t k = 0; k < outputs; k++) {
        const uint8_t *record = flat->sections[GBTI_SECTION_OUTPUTS] + k * GBTI_FLAT_OUTPUT_SIZE;
        model->base_scores[k] = gbti_float_at(record + GBTI_WORD_SIZE);
    }
    return gbti_check_flat_intercepts(source, flat);
}

/* An upper bound of the set's codes. It has 64 bits, so damaged deltas cannot overflow it. */
static uint64_t gbti_flat_set_extent(gbti_flat_set set) {
    uint64_t extent = set.deltas ? 0 : 8 * (uint64_t)gbti_max((size_t)(set.end - set.next), 1) - 1;
    while (set.deltas && set.next < set.end) {
        extent += gbti_take_delta(&set);
    }
    return extent;
}

static gbt_status gbti_read_flat_set(gbti_source *source, gbti_flat_set set, gbti_node *node) {
    gbt_model *model = source->model;
    uint64_t extent = gbti_flat_set_extent(set);
    if (extent >= (uint64_t)GBTI_CATEGORY_LIMIT) {
        return gbti_reject(source, (const char *)set.next, "a category's code is too high");
    }
    uint32_t words = (uint32_t)extent / 32 + 1;
    GBTI_TRY(gbti_add_size_checked_set(source, (const char *)set.next, node, words));
    uint32_t *bits = model->forest.sets + node->extra + 1;
    for (uint32_t position = 0; set.next < set.end;) {
        if (set.deltas) {
            position += gbti_take_delta(&set);
            gbti_set_bit(bits, position);
        } else {
            bits[position / 32] |= (uint32_t)*set.next++ << position % 32;
            position += 8;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_read_flat_node(gbti_source *source, const gbti_flat *flat, size_t position,
                                      uint32_t leaf_size) {
    gbt_model *model = source->model;
    gbti_node given = gbti_flat_node(flat, position);
    gbti_node *node = &model->forest.nodes[position];
    node->left = given.left;
    node->test = given.left ? given.test : 0;
    if (gbti_has_set(&given)) {
        bool truncates = (given.test & GBTI_TRUNCATES_CODES) != 0;
        if (truncates != gbti_flat_is(flat, GBTI_COMPARES_DOUBLES)) {
            return gbti_reject(source, (const char *)flat->sections[GBTI_SECTION_NODES],
                               "a category split does not match the flags");
        }
        return gbti_read_flat_set(source, gbti_flat_set_of(flat, &given), node);
    }
    /* A NaN threshold sends every row left here, but would send every row right in XGBoost. */
    if (given.left && gbti_is_missing(given.value)) {
        return gbti_reject(source, (const char *)flat->sections[GBTI_SECTION_NODES],
                           "a threshold is NaN");
    }
    if (given.left || leaf_size == 1) {
        node->value = given.value;
        return GBT_OK;
    }
    GBTI_TRY(
        gbti_forest_add_leaf_vector(&model->heap, &model->forest, node, leaf_size, source->error));
    for (uint32_t k = 0; k < leaf_size; k++) {
        model->forest.leaf_values[node->extra + k] = gbti_flat_extra(flat, given.extra, k);
    }
    return GBT_OK;
}

/* Takes a node's statistics from `next`. Where a leaf's weight is not stored, it is its value. */
static gbt_status gbti_read_flat_statistics(gbti_source *source, const gbti_flat *flat,
                                            const uint8_t **next, size_t position, uint32_t id) {
    gbti_forest *forest = &source->model->forest;
    float values[] = {0, 0, forest->nodes[position].value};
    for (uint32_t i = 0; i < gbti_flat_statistics_of(&forest->nodes[position], id); i++) {
        if (*next == flat->sections[GBTI_SECTION_FEATURES]) {
            return gbti_reject(source, (const char *)*next, "the statistics end too soon");
        }
        values[i] = gbti_float_at(*next);
        *next += GBTI_WORD_SIZE;
    }
    gbti_node_stats stats = {values[1], values[0], values[2]};
    forest->stats[position] = stats;
    return GBT_OK;
}

static gbt_status gbti_read_flat_forest(gbti_source *source, const gbti_flat *flat) {
    gbt_model *model = source->model;
    const uint8_t *statistics = flat->sections[GBTI_SECTION_STATISTICS];
    for (size_t t = 0; t < flat->header[GBTI_FLAT_TREES]; t++) {
        gbti_tree tree = gbti_flat_tree(flat, t);
        GBTI_TRY(
            gbti_forest_add_tree(&model->heap, &model->forest, tree.node_count, source->error));
        model->forest.trees[t] = tree;
        for (uint32_t id = 0; id < tree.node_count; id++) {
            size_t position = tree.first_node + id;
            GBTI_TRY(gbti_read_flat_node(source, flat, position, tree.leaf_size));
            if (flat->header[GBTI_FLAT_STATISTICS] > 0) {
                GBTI_TRY(gbti_read_flat_statistics(source, flat, &statistics, position, id));
            }
        }
    }
    for (size_t round = 0; round < flat->header[GBTI_FLAT_ROUNDS]; round++) {
        GBTI_TRY(
            gbti_model_end_round(model, gbti_flat_round_start(flat, round + 1), source->error));
    }
    return GBT_OK;
}

static gbt_status gbti_read_flat_linear(gbti_source *source, const gbti_flat *flat) {
    gbt_model *model = source->model;
    size_t count = gbti_coefficient_count(model);
    model->round_count = flat->header[GBTI_FLAT_ROUNDS];
    GBTI_TRY(GBTI_CALLOC(&model->heap, model->coefficients, count, source->error));
    for (size_t i = 0; i < count; i++) {
        model->coefficients[i] = gbti_flat_extra(flat, 0, i);
    }
    return GBT_OK;
}

static bool gbti_frame_type_fits(uint8_t type, gbt_feature_kind kind) {
    if (kind == GBT_NUMERIC) {
        return type < GBTI_FRAME_CATEGORY;
    }
    return type == GBTI_FRAME_PLAIN ||
           (type >= GBTI_FRAME_FIRST_INTEGER && type <= GBTI_FRAME_LAST_INTEGER);
}

static gbt_status gbti_read_flat_features(gbti_source *source, const gbti_flat *flat,
                                          const char **strings) {
    GBTI_TRY(gbti_ensure_schema_features(source));
    const char **names = strings + gbti_flat_first_name(flat);
    const char **categories = strings + gbti_flat_first_category(flat);
    for (size_t f = 0; f < flat->header[GBTI_FLAT_FEATURES]; f++) {
        const uint8_t *record = gbti_flat_feature_record(flat, f);
        gbt_feature *feature = &source->model->schema.features[f];
        feature->name = gbti_flat_is(flat, GBTI_FLAT_HAS_NAMES) ? names[f] : NULL;
        feature->kind = gbti_flat_feature_kind(flat, f);
        feature->categories = categories;
        feature->category_count = gbti_word_at(record);
        categories += feature->category_count;
        source->frame_types[f] = (uint8_t)(record[GBTI_WORD_SIZE] & ~GBTI_FLAT_CATEGORICAL);
        if (!gbti_frame_type_fits(source->frame_types[f], feature->kind)) {
            return gbti_reject(source, (const char *)record, "feature %zu has an unknown type", f);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_read_flat_names(gbti_source *source, const gbti_flat *flat) {
    gbt_model *model = source->model;
    size_t count = (size_t)gbti_flat_first_category(flat) + flat->header[GBTI_FLAT_CATEGORIES];
    const char **strings = GBTI_SCRATCH(source, const char *, count);
    GBTI_TRY(source->status);
    for (size_t i = 0; i < count; i++) {
        strings[i] = i == 0 ? gbti_flat_string(flat, 0) : gbti_skip_strings(strings[i - 1], 1);
    }
    model->schema.classes = strings + GBTI_FLAT_FIRST_CLASS_STRING;
    model->schema.class_count = flat->header[GBTI_FLAT_CLASSES];
    if (model->schema.class_count > 0 &&
        !gbti_classes_fit(&model->objective, model->schema.class_count)) {
        return gbti_reject(source, strings[GBTI_FLAT_FIRST_CLASS_STRING],
                           "the classes do not match the outputs");
    }
    for (size_t i = (size_t)gbti_flat_first_attribute(flat); i < gbti_flat_first_name(flat);
         i += 2) {
        if (gbti_is_reserved_attribute(strings[i])) {
            return gbti_reject(source, strings[i], "\"%s\" cannot be an attribute", strings[i]);
        }
        GBTI_TRY(gbti_model_set_attribute(model, strings[i], strings[i + 1], source->error));
    }
    return gbti_flat_is(flat, GBTI_FLAT_HAS_FEATURES)
               ? gbti_read_flat_features(source, flat, strings)
               : GBT_OK;
}

static gbt_status gbti_read_flat_thresholds(gbti_source *source, const gbti_flat *flat) {
    gbti_forest *forest = &source->model->forest;
    GBTI_TRY(gbti_extend_exact_thresholds(&source->model->heap, forest, source->error));
    for (size_t t = 0; t < forest->tree_count; t++) {
        const gbti_tree *tree = &forest->trees[t];
        for (size_t i = tree->first_node; i < tree->first_node + tree->node_count; i++) {
            if (!gbti_is_numeric_split(&forest->nodes[i])) {
                continue;
            }
            forest->exact_thresholds[i] = gbti_flat_threshold(flat, tree, &forest->nodes[i]);
            if (!gbti_thresholds_agree(forest->exact_thresholds[i], forest->nodes[i].value)) {
                return gbti_reject(source, (const char *)flat->sections[GBTI_SECTION_THRESHOLDS],
                                   "a threshold's double does not match its float");
            }
        }
    }
    return GBT_OK;
}

/* A view takes the numbers from their section, and a loaded model from the attribute. Version 1 has
 * no such section, so there the attribute has no meaning. */
static gbt_status gbti_check_flat_missing(gbti_source *source, const gbti_flat *flat) {
    gbt_model *model = source->model;
    GBTI_TRY(gbti_list_missing_numbers(model, source->error));
    if (flat->header[GBTI_FLAT_VERSION_WORD] < 2 && model->missing_count > 0) {
        gbti_model_remove_attribute(model, GBTI_MISSING_ATTRIBUTE);
        return GBT_OK;
    }
    bool agree = model->missing_count == flat->header[GBTI_FLAT_MISSING];
    for (size_t i = 0; agree && i < model->missing_count; i++) {
        const uint8_t *record = gbti_flat_missing_record(flat, i);
        agree = gbti_float_at(record) == gbti_missing_float(model, i) &&
                gbti_double_at(record + GBTI_WORD_SIZE) == model->missing[i];
    }
    return agree ? GBT_OK
                 : gbti_reject(source, (const char *)flat->sections[GBTI_SECTION_MISSING],
                               "the missing numbers are not those of the attribute");
}

static gbt_status gbti_read_flat_conventions(gbti_source *source, const gbti_flat *flat) {
    gbt_model *model = source->model;
    const uint32_t *header = flat->header;
    model->conventions.flags = header[GBTI_FLAT_FLAGS] & GBTI_LIGHTGBM_FLAGS;
    model->conventions.sigmoid = gbti_float_from_bits(header[GBTI_FLAT_SIGMOID]);
    model->conventions.stops_at_best = header[GBTI_FLAT_LATE_ROUNDS] > 0;
    if (!gbti_conventions_fit(model) ||
        gbti_count_late_rounds(model) != header[GBTI_FLAT_LATE_ROUNDS]) {
        return gbti_reject(source, source->start, "the header does not match the model");
    }
    if (gbti_model_compares_doubles(model)) {
        GBTI_TRY(gbti_read_flat_thresholds(source, flat));
    }
    return gbti_check_flat_missing(source, flat);
}

static gbt_status gbti_read_flat(gbti_source *source) {
    gbti_flat flat;
    memset(&flat, 0, sizeof flat);
    GBTI_TRY(
        gbti_open_flat(&flat, source->start, (size_t)(source->end - source->start), source->error));
    source->model->schema.feature_count = flat.header[GBTI_FLAT_FEATURES];
    source->model->parallel_trees = flat.header[GBTI_FLAT_PARALLEL_TREES];
    GBTI_TRY(gbti_read_flat_objective(source, &flat));
    GBTI_TRY(gbti_read_flat_names(source, &flat));
    GBTI_TRY(gbti_flat_is(&flat, GBTI_FLAT_IS_LINEAR) ? gbti_read_flat_linear(source, &flat)
                                                      : gbti_read_flat_forest(source, &flat));
    return gbti_read_flat_conventions(source, &flat);
}
