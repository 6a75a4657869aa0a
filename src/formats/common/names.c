/* Reading and writing the attributes, feature names and feature types of XGBoost models.
 *
 * XGBoost does not store class names, and refuses some feature names. Both go into attributes as
 * JSON arrays, and a refused name is written with %XX for each offending byte. */

#define GBTI_CLASSES_ATTRIBUTE "gbt.classes"
#define GBTI_NAMES_ATTRIBUTE "gbt.feature_names"

/* The categorical features whose values are codes. An attribute survives if XGBoost saves the model
 * again. */
#define GBTI_CODES_ATTRIBUTE "gbt.category_codes"
/* The features whose categories are written as integers, but named like "5.0". */
#define GBTI_WHOLE_FLOATS_ATTRIBUTE "gbt.float_categories"
/* See formats/xgboost/intercepts.c. */
#define GBTI_FILE_INTERCEPTS_ATTRIBUTE "gbt.file_intercepts"
#define GBTI_ADDED_ROUND_ATTRIBUTE "gbt.added_round"

static bool gbti_is_reserved_attribute(const char *attribute) {
    static const char *const kept[] = {GBTI_CLASSES_ATTRIBUTE,         GBTI_NAMES_ATTRIBUTE,
                                       GBTI_CODES_ATTRIBUTE,           GBTI_WHOLE_FLOATS_ATTRIBUTE,
                                       GBTI_FILE_INTERCEPTS_ATTRIBUTE, GBTI_ADDED_ROUND_ATTRIBUTE};
    for (size_t i = 0; i < GBTI_COUNT_OF(kept); i++) {
        if (gbti_same_string(attribute, kept[i])) {
            return true;
        }
    }
    return gbti_is_conventions_attribute(attribute);
}

static const char *const gbti_frame_type_names[] = {"float", "int", "i", "q", "c", NULL};

/* Allocates the schema's features in scratch memory, unless it has them. The caller has checked
 * their count against the file. */
static gbt_status gbti_ensure_schema_features(gbti_source *source) {
    gbti_schema *schema = &source->model->schema;
    if (!schema->features) {
        schema->features = GBTI_SCRATCH(source, gbt_feature, schema->feature_count);
        source->frame_types = GBTI_SCRATCH(source, uint8_t, schema->feature_count);
        schema->frame_types = source->frame_types;
    }
    return source->status;
}

static gbt_status gbti_read_feature_names(gbti_source *source, const gbti_value *learner,
                                          const gbti_value *attributes) {
    const gbti_schema *schema = &source->model->schema;
    size_t count = schema->feature_count;
    const gbti_value *given = gbti_optional(source, learner, "feature_names", GBTI_VALUE_ARRAY);
    const gbti_value *originals = gbti_find_member(attributes, GBTI_NAMES_ATTRIBUTE);
    if (given->count == 0) {
        return source->status;
    }
    const char **names = gbti_read_names(source, given, count);
    if (gbti_exists(originals)) {
        size_t original_count = 0;
        names = gbti_read_names_in_string(source, originals, &original_count);
        if (original_count != count) {
            gbti_reject_value(source, originals, "should name every feature");
        }
    }
    GBTI_TRY(gbti_ensure_schema_features(source));
    for (size_t f = 0; f < count; f++) {
        schema->features[f].name = names[f];
    }
    return GBT_OK;
}

static gbt_status gbti_read_feature_types(gbti_source *source, const gbti_value *learner) {
    const gbti_value *types = gbti_optional(source, learner, "feature_types", GBTI_VALUE_ARRAY);
    if (types->count == 0) {
        return source->status;
    }
    const gbti_schema *schema = &source->model->schema;
    gbti_expect_items(source, types, schema->feature_count, GBTI_VALUE_STRING);
    GBTI_TRY(gbti_ensure_schema_features(source));
    size_t f = 0;
    for (const gbti_value *given = NULL; (given = gbti_next_value(types, given)); f++) {
        int type = gbti_read_choice(source, given, gbti_frame_type_names);
        if (type == GBTI_FRAME_CATEGORY) {
            schema->features[f].kind = GBT_CATEGORICAL;
        } else {
            source->frame_types[f] = (uint8_t)type;
        }
    }
    return source->status;
}

static inline bool gbti_classes_fit(const gbti_objective_config *config, size_t count) {
    return count == config->outputs ? count > 1 || config->num_class > 0
                                    : count == 2 && !config->num_class;
}

static gbt_status gbti_read_attributes(gbti_source *source, const gbti_value *attributes) {
    gbt_model *model = source->model;
    for (const gbti_value *given = NULL; (given = gbti_next_value(attributes, given));) {
        gbti_bytes text = gbti_expect(source, given, GBTI_VALUE_STRING)->content;
        const char *name = gbti_scratch_name(source, given->key, given->position);
        const char *value = gbti_scratch_name(source, text, given->position);
        GBTI_TRY(source->status);
        if (gbti_same_string(name, GBTI_CLASSES_ATTRIBUTE)) {
            gbti_schema *schema = &model->schema;
            schema->classes = gbti_read_names_in_string(source, given, &schema->class_count);
            if (!gbti_classes_fit(&model->objective, schema->class_count)) {
                gbti_reject_value(source, given, "should name every class");
            }
        } else if (!gbti_same_string(name, GBTI_NAMES_ATTRIBUTE)) {
            GBTI_TRY(gbti_model_set_attribute(model, name, value, source->error));
        }
    }
    return source->status;
}

/* The length of the first character of `name`, or 0 if XGBoost refuses that character. */
static inline size_t gbti_xgboost_char_length(const char *name) {
    bool refused = (unsigned char)*name < ' ' || strchr("[]<", *name);
    return refused ? 0 : gbti_character_length(name);
}

static bool gbti_names_need_escaping(const gbti_schema *schema) {
    for (size_t f = 0; gbti_schema_is_named(schema) && f < schema->feature_count; f++) {
        for (const char *next = schema->features[f].name; *next;) {
            size_t length = gbti_xgboost_char_length(next);
            if (length == 0) {
                return true;
            }
            next += length;
        }
    }
    return false;
}

/* '%' is escaped too, so that different names stay different. */
static void gbti_emit_escaped_name(gbti_emitter *out, const char *name) {
    static const char hex[] = "0123456789ABCDEF";
    gbti_emitter nested;
    gbti_begin_nested_json(&nested, out);
    for (const char *next = name; *next;) {
        size_t length = *next == '%' ? 0 : gbti_xgboost_char_length(next);
        if (length == 0) {
            unsigned char byte = (unsigned char)*next++;
            const char code[] = {'%', hex[byte / 16], hex[byte % 16], '\0'};
            gbti_put_text(&nested.sink, code);
        }
        for (; length > 0; length--) {
            gbti_put_byte(&nested.sink, *next++);
        }
    }
    gbti_emit_nested_json(out, &nested);
}

static void gbti_write_names_attribute(gbti_emitter *out, const gbti_schema *schema,
                                       bool of_classes) {
    gbti_emitter list;
    gbti_begin_nested_json(&list, out);
    size_t count = of_classes ? schema->class_count : schema->feature_count;
    gbti_begin_array(&list, NULL, GBTI_ANY_ITEMS, count);
    for (size_t i = 0; i < count; i++) {
        gbti_emit_string(&list, of_classes ? schema->classes[i] : schema->features[i].name);
    }
    gbti_end_array(&list);
    gbti_emit_key(out, of_classes ? GBTI_CLASSES_ATTRIBUTE : GBTI_NAMES_ATTRIBUTE);
    gbti_emit_nested_json(out, &list);
}

static void gbti_write_attributes(gbti_emitter *out, const gbt_model *model, bool escape_names) {
    gbti_begin_object(out, "attributes");
    for (size_t i = 0; i < model->attribute_count; i++) {
        gbti_emit_setting(out, model->attributes[i].name, model->attributes[i].value);
    }
    if (model->schema.class_count > 0) {
        gbti_write_names_attribute(out, &model->schema, true);
    }
    if (escape_names) {
        gbti_write_names_attribute(out, &model->schema, false);
    }
    gbti_write_conventions(out, model);
    gbti_end_object(out);
}

static void gbti_write_feature_names(gbti_emitter *out, const gbti_schema *schema,
                                     bool escape_names) {
    size_t count = gbti_schema_is_named(schema) ? schema->feature_count : 0;
    gbti_begin_array(out, "feature_names", GBTI_ANY_ITEMS, count);
    for (size_t f = 0; f < count; f++) {
        if (escape_names) {
            gbti_emit_escaped_name(out, schema->features[f].name);
        } else {
            gbti_emit_string(out, schema->features[f].name);
        }
    }
    gbti_end_array(out);
}

static void gbti_write_feature_types(gbti_emitter *out, const gbti_schema *schema) {
    size_t count = schema->features ? schema->feature_count : 0;
    gbti_begin_array(out, "feature_types", GBTI_ANY_ITEMS, count);
    for (size_t f = 0; f < count; f++) {
        bool categorical = schema->features[f].kind == GBT_CATEGORICAL;
        uint8_t type = categorical ? (uint8_t)GBTI_FRAME_CATEGORY : gbti_frame_type(schema, f);
        gbti_emit_string(out, gbti_frame_type_names[type]);
    }
    gbti_end_array(out);
}

static size_t gbti_count_categories(const gbti_schema *schema) {
    size_t total = 0;
    for (size_t f = 0; schema->features && f < schema->feature_count; f++) {
        total += schema->features[f].category_count;
    }
    return total;
}
