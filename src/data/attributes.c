/* The attributes that data passes on to the models that are trained on it. */

typedef struct gbti_attribute_list {
    gbt_attribute *items;
    size_t count;
} gbti_attribute_list;

static bool gbti_list_has_attribute(const gbti_attribute_list *list, const char *name) {
    for (size_t i = 0; i < list->count; i++) {
        if (gbti_same_string(list->items[i].name, name)) {
            return true;
        }
    }
    return false;
}

static gbt_status gbti_append_attribute(gbti_heap *heap, gbti_attribute_list *list,
                                        gbt_attribute attribute, gbt_error *error) {
    GBTI_TRY(gbti_require(attribute.name, "an attribute's name", error));
    GBTI_TRY(gbti_require(attribute.value, "an attribute's value", error));
    GBTI_TRY(gbti_duplicate_string(heap, &attribute.name, error));
    GBTI_TRY(gbti_duplicate_string(heap, &attribute.value, error));
    GBTI_TRY(GBTI_RESERVE(heap, list->items, list->count + 1, error));
    list->items[list->count++] = attribute;
    return GBT_OK;
}

/* Copies those of `options`, and records a matrix's `missing` value unless they list their own. */
static gbt_status gbti_copy_data_attributes(gbti_heap *heap, const gbt_data_options *options,
                                            double missing, gbti_attribute_list *list,
                                            gbt_error *error) {
    for (size_t i = 0; i < options->attribute_count; i++) {
        GBTI_TRY(gbti_require(options->attributes, "the list of attributes", error));
        GBTI_TRY(gbti_append_attribute(heap, list, options->attributes[i], error));
    }
    if (gbti_is_missing((float)missing) || gbti_list_has_attribute(list, "gbt.missing")) {
        return GBT_OK;
    }
    char number[GBT_FLOAT_TEXT_SIZE];
    char json[GBT_FLOAT_TEXT_SIZE + 4];
    uint64_t mode = gbti_enter_standard_floats();
    gbt_float_text((float)missing, number);
    gbti_restore_floats(mode);
    gbti_format(json, sizeof json, "[\"%s\"]", number);
    gbt_attribute attribute = {"gbt.missing", json};
    return gbti_append_attribute(heap, list, attribute, error);
}
