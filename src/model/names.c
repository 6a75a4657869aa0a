/* The names that a model has: of features, categories, classes and attributes. */

GBT_API gbt_feature gbt_model_feature(const gbt_model *model, size_t index) {
    gbt_feature feature = {NULL, GBT_NUMERIC, NULL, 0};
    if (index >= gbt_model_feature_count(model)) {
        return feature;
    }
    if (!gbti_is_view(model)) {
        return gbti_schema_feature(&model->schema, index);
    }
    const gbti_flat *flat = &model->flat;
    if (gbti_flat_is(flat, GBTI_FLAT_HAS_NAMES)) {
        feature.name = gbti_flat_string(flat, (size_t)gbti_flat_first_name(flat) + index);
    }
    if (gbti_flat_is(flat, GBTI_FLAT_HAS_FEATURES)) {
        feature.kind = gbti_flat_feature_kind(flat, index);
    }
    return feature;
}

GBT_API ptrdiff_t gbt_model_find_feature(const gbt_model *model, const char *name) {
    for (size_t i = 0; name && i < gbt_model_feature_count(model); i++) {
        const char *own = gbt_model_feature(model, i).name;
        if (own && gbti_compare_strings(own, name) == 0) {
            return (ptrdiff_t)i;
        }
    }
    return -1;
}

static float gbti_flat_category_code(const gbti_flat *flat, size_t feature, const char *name) {
    const char *text = gbti_flat_string(flat, (size_t)gbti_flat_first_category(flat));
    for (size_t f = 0; f < feature; f++) {
        text = gbti_skip_strings(text, gbti_word_at(gbti_flat_feature_record(flat, f)));
    }
    uint32_t count = gbti_word_at(gbti_flat_feature_record(flat, feature));
#ifndef GBT_VIEW_ONLY
    return gbti_find_matching_category(name, NULL, text, count);
#else
    for (uint32_t code = 0; code < count; code++, text = gbti_skip_strings(text, 1)) {
        if (gbti_compare_strings(text, name) == 0) {
            return (float)code;
        }
    }
    return gbti_nan();
#endif
}

GBT_API float gbt_model_category_code(const gbt_model *model, size_t feature, const char *name) {
    gbt_feature found = gbt_model_feature(model, feature);
    if (!name || found.kind != GBT_CATEGORICAL) {
        return gbti_nan();
    }
#ifndef GBT_VIEW_ONLY
    if (!gbti_is_view(model)) {
        return gbti_find_matching_category(name, found.categories, NULL, found.category_count);
    }
#endif
    return gbti_flat_category_code(&model->flat, feature, name);
}

GBT_API size_t gbt_model_class_count(const gbt_model *model) {
    return model ? model->schema.class_count : 0;
}

GBT_API const char *gbt_model_class_name(const gbt_model *model, size_t index) {
    if (index >= gbt_model_class_count(model)) {
        return NULL;
    }
    return gbti_is_view(model)
               ? gbti_flat_string(&model->flat, GBTI_FLAT_FIRST_CLASS_STRING + index)
               : model->schema.classes[index];
}

static gbt_attribute gbti_attribute_at(const gbt_model *model, size_t index) {
    if (!gbti_is_view(model)) {
        return model->attributes[index];
    }
    const gbti_flat *flat = &model->flat;
    const char *name = gbti_flat_string(flat, (size_t)gbti_flat_first_attribute(flat) + 2 * index);
    gbt_attribute attribute = {name, gbti_skip_strings(name, 1)};
    return attribute;
}

GBT_API const char *gbt_model_attribute_name(const gbt_model *model, size_t index) {
    return model && index < model->attribute_count ? gbti_attribute_at(model, index).name : NULL;
}

/* The index of the first attribute whose name is not less than `name`. */
static size_t gbti_attribute_lower_bound(const gbt_model *model, const char *name) {
    size_t low = 0;
    size_t high = model->attribute_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (gbti_compare_strings(gbti_attribute_at(model, middle).name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

GBT_API const char *gbt_model_attribute(const gbt_model *model, const char *name) {
    if (!model || !name) {
        return NULL;
    }
    size_t index = gbti_attribute_lower_bound(model, name);
    if (index == model->attribute_count) {
        return NULL;
    }
    gbt_attribute found = gbti_attribute_at(model, index);
    return gbti_compare_strings(found.name, name) == 0 ? found.value : NULL;
}
