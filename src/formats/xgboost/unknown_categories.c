/* Finding the features of an XGBoost model whose categories its file does not name, or names
 * wrongly. */

typedef struct gbti_file_origin {
    int64_t major, minor;
    bool by_gbt;
} gbti_file_origin;

static bool gbti_saved_before(gbti_file_origin origin, int64_t major, int64_t minor) {
    return origin.major < major || (origin.major == major && origin.minor < minor);
}

/* Given a pandas frame, XGBoost 3.1 to 3.3 store each name's length in characters instead of bytes,
 * and truncate the bytes to that total. This shifts all names from the first non-ASCII one, and
 * loses the last. Other sources are stored correctly, and the file does not say which it was. */

static size_t gbti_count_ascii_names(const gbt_feature *feature) {
    for (size_t code = 0; code < feature->category_count; code++) {
        for (const char *byte = feature->categories[code]; *byte; byte++) {
            if ((unsigned char)*byte >= 0x80) {
                return code;
            }
        }
    }
    return feature->category_count;
}

static bool gbti_names_are_utf8(const gbt_feature *feature) {
    for (size_t code = 0; code < feature->category_count; code++) {
        if (!gbti_is_utf8(feature->categories[code], strlen(feature->categories[code]))) {
            return false;
        }
    }
    return true;
}

/* The names' bytes as the file has them, in scratch memory. */
static gbti_bytes gbti_join_names(gbti_source *source, const gbt_feature *feature) {
    size_t total = 0;
    for (size_t code = 0; code < feature->category_count; code++) {
        total += strlen(feature->categories[code]);
    }
    char *bytes = GBTI_SCRATCH(source, char, total);
    gbti_bytes joined = {bytes ? bytes : "", 0};
    for (size_t code = 0; bytes && code < feature->category_count; code++) {
        size_t length = strlen(feature->categories[code]);
        memcpy(bytes + joined.length, feature->categories[code], length);
        joined.length += length;
    }
    return joined;
}

/* Takes `count` characters off `text`. Returns false if it has fewer whole ones. */
static bool gbti_skip_characters(gbti_bytes *text, size_t count) {
    for (; count > 0; count--) {
        size_t length = text->length > 0 ? gbti_utf8_length(text->start, text->length) : 0;
        if (length == 0) {
            return false;
        }
        *text = gbti_bytes_between(text->start + length, text->start + text->length);
    }
    return true;
}

/* Whether the text is UTF-8, but for a last character that may be cut short. */
static bool gbti_is_cut_utf8(gbti_bytes text) {
    gbti_skip_characters(&text, text.length);
    return text.length == 0 || (text.length < 4 && (unsigned char)text.start[0] >= 0xc2);
}

/* Reinterprets the lengths as counts of characters, and keeps the names that are then complete. */
static void gbti_recover_names(gbti_source *source, gbt_feature *feature, gbti_bytes joined) {
    const char **names = GBTI_SCRATCH(source, const char *, feature->category_count);
    size_t count = 0;
    for (; names && count < feature->category_count; count++) {
        const char *start = joined.start;
        if (!gbti_skip_characters(&joined, strlen(feature->categories[count]))) {
            break;
        }
        gbti_bytes name = gbti_bytes_between(start, joined.start);
        names[count] = gbti_scratch_name(source, name, source->start);
    }
    feature->categories = names;
    feature->category_count = count;
}

/* Leaves the feature only the names that are certain. Returns whether it lost any. */
static bool gbti_keep_certain_names(gbti_source *source, gbt_feature *feature, bool suspect) {
    size_t unshifted = gbti_count_ascii_names(feature);
    if (unshifted == feature->category_count) {
        return false;
    }
    if (gbti_names_are_utf8(feature)) {
        feature->category_count = suspect ? unshifted : feature->category_count;
        return suspect;
    }
    /* A name ends inside a character, so the lengths are wrong, whichever version saved it last. */
    gbti_bytes joined = gbti_join_names(source, feature);
    if (!gbti_is_cut_utf8(joined)) {
        return false;
    }
    gbti_recover_names(source, feature, joined);
    return true;
}

static void gbti_find_shifted_names(gbti_source *source, gbti_file_origin origin, bool *unknown) {
    const gbt_model *model = source->model;
    /* XGBoost keeps the names that a model came with. */
    bool trained_by_gbt = gbt_model_attribute(model, GBTI_PARAMS_ATTRIBUTE) != NULL;
    bool suspect =
        !gbti_saved_before(origin, 3, 1) && gbti_saved_before(origin, 3, 4) && !trained_by_gbt;
    for (size_t f = 0; f < model->schema.feature_count; f++) {
        unknown[f] |= gbti_keep_certain_names(source, &model->schema.features[f], suspect);
    }
}

/* For a file without categories. A data frame always names its columns, while an array holds the
 * codes themselves. From 3.1 on a frame's categories are stored, unless the model is an older one
 * that was saved anew; and the type "q" never comes from a frame. */
static bool gbti_may_come_from_frame(const gbti_schema *schema, gbti_file_origin origin) {
    bool quantities = false;
    for (size_t f = 0; f < schema->feature_count; f++) {
        quantities = quantities || gbti_frame_type(schema, f) == GBTI_FRAME_QUANTITY;
    }
    return gbti_schema_is_named(schema) && (gbti_saved_before(origin, 3, 1) || !quantities);
}

static gbt_status gbti_find_unnamed_categories(gbti_source *source, bool *unknown) {
    const gbt_model *model = source->model;
    gbt_feature *features = model->schema.features;
    /* A file need not have feature types. */
    for (size_t i = 0; i < model->forest.node_count; i++) {
        const gbti_node *node = &model->forest.nodes[i];
        if (gbti_has_set(node)) {
            features[gbti_node_feature(node)].kind = GBT_CATEGORICAL;
            source->frame_types[gbti_node_feature(node)] = GBTI_FRAME_PLAIN;
        }
    }
    bool *codes = NULL;
    GBTI_TRY(gbti_read_feature_list(model, GBTI_CODES_ATTRIBUTE, &source->scratch, &codes,
                                    source->error));
    for (size_t f = 0; f < model->schema.feature_count; f++) {
        unknown[f] |= features[f].kind == GBT_CATEGORICAL && !codes[f];
    }
    return GBT_OK;
}

static gbt_status gbti_mark_unknown_categories(gbti_source *source, gbti_file_origin origin) {
    const char *attribute = GBTI_UNKNOWN_CATEGORIES_ATTRIBUTE;
    gbt_model *model = source->model;
    if (origin.by_gbt || !model->schema.features) {
        return GBT_OK;
    }
    bool *unknown = NULL;
    GBTI_TRY(gbti_read_feature_list(model, attribute, &source->scratch, &unknown, source->error));
    if (gbti_count_categories(&model->schema) > 0) {
        gbti_find_shifted_names(source, origin, unknown);
    } else if (gbti_may_come_from_frame(&model->schema, origin)) {
        GBTI_TRY(gbti_find_unnamed_categories(source, unknown));
    }
    GBTI_TRY(source->status);
    return gbti_write_feature_list(model, attribute, unknown, source->error);
}

/* For the model that is being saved. */
static gbt_status gbti_mark_code_features(gbt_model *model, gbt_error *error) {
    const gbti_schema *schema = &model->schema;
    if (!gbti_schema_is_named(schema)) {
        return GBT_OK;
    }
    bool *listed = NULL;
    GBTI_TRY(gbti_read_feature_list(model, GBTI_UNKNOWN_CATEGORIES_ATTRIBUTE, &model->heap, &listed,
                                    error));
    for (size_t f = 0; f < schema->feature_count; f++) {
        const gbt_feature *feature = &schema->features[f];
        listed[f] = !listed[f] && feature->kind == GBT_CATEGORICAL && feature->category_count == 0;
    }
    return gbti_write_feature_list(model, GBTI_CODES_ATTRIBUTE, listed, error);
}
