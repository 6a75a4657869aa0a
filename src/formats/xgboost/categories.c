/* Reading and writing "cats": the categories of each feature, by which XGBoost 3.1 and later recode
 * a data frame. Integer categories are named by their decimal strings.
 *
 * In UBJSON these arrays are written untyped, since versions before 3.0 cannot parse a typed array
 * of bytes. */

static const char **gbti_read_string_categories(gbti_source *source, const gbti_value *entry,
                                                const gbti_value *values, size_t *count) {
    const gbti_value *starts = gbti_required(source, entry, "offsets", GBTI_VALUE_ARRAY);
    gbti_numbers offsets = gbti_numbers_in(source, starts);
    gbti_numbers bytes = gbti_numbers_in(source, values);
    *count = gbti_max(starts->count, 1) - 1;
    const char **names = GBTI_SCRATCH(source, const char *, *count);
    char *next = GBTI_SCRATCH(source, char, values->count + *count);
    int64_t done = gbti_next_integer(&offsets, 0, 0);
    for (size_t code = 0; code < *count && source->status == GBT_OK; code++, next++) {
        names[code] = next;
        for (int64_t end = gbti_next_integer(&offsets, done, (int64_t)values->count); done < end;
             done++) {
            *next = (char)(gbti_next_integer(&bytes, INT8_MIN, UINT8_MAX) & 0xff);
            if (*next++ == '\0') {
                gbti_reject_value(source, values, "holds a zero byte");
            }
        }
    }
    if (bytes.left > 0) {
        gbti_reject_value(source, starts, "should end at the last byte of the values");
    }
    return names;
}

/* UBJSON has no unsigned types but bytes, so XGBoost stores the others' bits in signed ones. */
static long long gbti_stored_integer(int64_t stored, uint32_t type) {
    return type == GBTI_FRAME_UINT16   ? (uint16_t)stored
           : type == GBTI_FRAME_UINT32 ? (uint32_t)stored
                                       : stored;
}

static const char **gbti_read_integer_categories(gbti_source *source, const gbti_value *values,
                                                 uint32_t type, const char *suffix, size_t *count) {
    gbti_numbers integers = gbti_numbers_in(source, values);
    *count = integers.left;
    const char **names = GBTI_SCRATCH(source, const char *, *count);
    char *strings = (char *)gbti_scratch(source, *count, GBTI_INTEGER_TEXT_SIZE);
    for (size_t code = 0; code < *count && source->status == GBT_OK; code++) {
        char *text = strings + code * GBTI_INTEGER_TEXT_SIZE;
        int64_t stored = gbti_next_integer(&integers, INT64_MIN, INT64_MAX);
        gbti_format(text, GBTI_INTEGER_TEXT_SIZE, "%lld%s", gbti_stored_integer(stored, type),
                    suffix);
        names[code] = text;
    }
    return names;
}

static gbt_status gbti_read_categories(gbti_source *source, const gbti_value *booster_model) {
    const gbti_value *cats = gbti_optional(source, booster_model, "cats", GBTI_VALUE_OBJECT);
    const gbti_value *entries = gbti_optional(source, cats, "enc", GBTI_VALUE_ARRAY);
    if (entries->count == 0) {
        return source->status;
    }
    const gbti_schema *schema = &source->model->schema;
    gbti_expect_items(source, entries, schema->feature_count, GBTI_VALUE_OBJECT);
    GBTI_TRY(gbti_ensure_schema_features(source));
    bool *floats = NULL;
    GBTI_TRY(gbti_read_feature_list(source->model, GBTI_WHOLE_FLOATS_ATTRIBUTE, &source->scratch,
                                    &floats, source->error));
    size_t f = 0;
    for (const gbti_value *entry = NULL; (entry = gbti_next_value(entries, entry)); f++) {
        gbt_feature *feature = &schema->features[f];
        const gbti_value *given = gbti_find_member(entry, "type");
        const gbti_value *values = gbti_required(source, entry, "values", GBTI_VALUE_ARRAY);
        uint32_t type = GBTI_FRAME_PLAIN;
        if (gbti_exists(given)) {
            type =
                gbti_uint_setting(source, given, GBTI_FRAME_FIRST_INTEGER, GBTI_FRAME_LAST_INTEGER);
            const char *suffix = floats[f] ? GBTI_WHOLE_FLOAT_SUFFIX : "";
            feature->categories = gbti_read_integer_categories(source, values, type, suffix,
                                                               &feature->category_count);
        } else {
            feature->categories =
                gbti_read_string_categories(source, entry, values, &feature->category_count);
        }
        if (feature->category_count > 0) {
            feature->kind = GBT_CATEGORICAL;
            source->frame_types[f] = (uint8_t)type;
        }
    }
    return source->status;
}

static int gbti_signed_byte(char byte) {
    return ((unsigned char)byte ^ 0x80) - 0x80;
}

static void gbti_write_integer_categories(gbti_emitter *out, const gbt_feature *feature,
                                          uint8_t type) {
    gbti_emit_key(out, "type");
    gbti_emit_integer(out, type);
    gbti_begin_array(out, "values", GBTI_ANY_ITEMS, feature->category_count);
    for (size_t code = 0; code < feature->category_count; code++) {
        gbti_emit_integer(out, gbti_category_integer(feature->categories[code]));
    }
    gbti_end_array(out);
}

static void gbti_write_string_categories(gbti_emitter *out, const gbt_feature *feature) {
    size_t count = feature->category_count;
    size_t bytes = 0;
    gbti_begin_array(out, "offsets", GBTI_ANY_ITEMS, count > 0 ? count + 1 : 0);
    for (size_t code = 0; count > 0 && code <= count; code++) {
        gbti_emit_integer(out, (int64_t)bytes);
        bytes += code < count ? strlen(feature->categories[code]) : 0;
    }
    gbti_end_array(out);
    gbti_begin_array(out, "values", GBTI_ANY_ITEMS, bytes);
    for (size_t code = 0; code < count; code++) {
        for (const char *byte = feature->categories[code]; *byte; byte++) {
            gbti_emit_integer(out, gbti_signed_byte(*byte));
        }
    }
    gbti_end_array(out);
}

typedef struct gbti_sorted_category {
    int64_t integer; /* 0 among strings */
    const char *name;
    uint32_t code;
} gbti_sorted_category;

/* XGBoost searches by signed bytes: "é" comes before "a", and "a" before "aé". */
static int gbti_compare_categories(const void *first, const void *second) {
    const gbti_sorted_category *a = (const gbti_sorted_category *)first;
    const gbti_sorted_category *b = (const gbti_sorted_category *)second;
    if (a->integer != b->integer) {
        return a->integer < b->integer ? -1 : 1;
    }
    size_t i = 0;
    while (a->name[i] && a->name[i] == b->name[i]) {
        i++;
    }
    if (!a->name[i] || !b->name[i]) {
        return !b->name[i] - !a->name[i];
    }
    return gbti_signed_byte(a->name[i]) - gbti_signed_byte(b->name[i]);
}

static void gbti_write_category_order(gbti_emitter *out, const gbt_feature *feature,
                                      bool integers) {
    gbti_sorted_category *ranks = NULL;
    if (!GBTI_EMITTER_RESERVE(out, ranks, feature->category_count)) {
        return;
    }
    for (uint32_t code = 0; code < feature->category_count; code++) {
        const char *name = feature->categories[code];
        gbti_sorted_category rank = {integers ? gbti_category_integer(name) : 0, name, code};
        ranks[code] = rank;
    }
    qsort(ranks, feature->category_count, sizeof *ranks, gbti_compare_categories);
    for (size_t i = 0; i < feature->category_count; i++) {
        gbti_emit_integer(out, ranks[i].code);
    }
    gbti_free(out->scratch, ranks);
}

static bool gbti_integer_fits_type(int64_t value, uint8_t type) {
    int position = type - GBTI_FRAME_FIRST_INTEGER;
    int bits = 8 << position / 2;
    bool is_signed = position % 2 == 0;
    if (bits == 64) {
        return is_signed || value >= 0;
    }
    int64_t min = is_signed ? -((int64_t)1 << (bits - 1)) : 0;
    return value >= min && value < min + ((int64_t)1 << bits);
}

/* Further training may have added names that the type cannot hold, and then all are strings. */
static bool gbti_has_integer_categories(const gbti_schema *schema, size_t index) {
    const gbt_feature *feature = &schema->features[index];
    uint8_t type = gbti_frame_type(schema, index);
    bool integers =
        type >= GBTI_FRAME_FIRST_INTEGER && gbti_infer_category_type(feature) != GBTI_FRAME_PLAIN;
    for (size_t code = 0; integers && code < feature->category_count; code++) {
        integers = gbti_integer_fits_type(gbti_category_integer(feature->categories[code]), type);
    }
    return integers;
}

/* For the model that is being saved. */
static gbt_status gbti_mark_whole_floats(gbt_model *model, gbt_error *error) {
    const gbti_schema *schema = &model->schema;
    if (!schema->features) {
        return GBT_OK;
    }
    bool *floats = NULL;
    GBTI_TRY(GBTI_CALLOC(&model->heap, floats, schema->feature_count, error));
    for (size_t f = 0; f < schema->feature_count; f++) {
        floats[f] = gbti_has_integer_categories(schema, f) &&
                    gbti_names_are_integers(&schema->features[f], GBTI_WHOLE_FLOAT_SUFFIX);
    }
    return gbti_write_feature_list(model, GBTI_WHOLE_FLOATS_ATTRIBUTE, floats, error);
}

static void gbti_write_categories(gbti_emitter *out, const gbti_schema *schema) {
    size_t total = gbti_count_categories(schema);
    if (total == 0) {
        return;
    }
    gbti_begin_object(out, "cats");
    gbti_begin_array(out, "enc", GBTI_ANY_ITEMS, schema->feature_count);
    for (size_t f = 0; f < schema->feature_count; f++) {
        gbti_begin_object(out, NULL);
        if (gbti_has_integer_categories(schema, f)) {
            gbti_write_integer_categories(out, &schema->features[f], gbti_frame_type(schema, f));
        } else {
            gbti_write_string_categories(out, &schema->features[f]);
        }
        gbti_end_object(out);
    }
    gbti_end_array(out);
    gbti_begin_array(out, "feature_segments", GBTI_ANY_ITEMS, schema->feature_count + 1);
    gbti_emit_integer(out, 0);
    for (size_t f = 0, end = 0; f < schema->feature_count; f++) {
        end += schema->features[f].category_count;
        gbti_emit_integer(out, (int64_t)end);
    }
    gbti_end_array(out);
    gbti_begin_array(out, "sorted_idx", GBTI_ANY_ITEMS, total);
    for (size_t f = 0; f < schema->feature_count; f++) {
        bool integers = gbti_has_integer_categories(schema, f);
        gbti_write_category_order(out, &schema->features[f], integers);
    }
    gbti_end_array(out);
    gbti_end_object(out);
}
