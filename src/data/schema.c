/* Checking and copying a schema. */

typedef struct gbti_feature_label {
    char text[96];
} gbti_feature_label;

/* How a message names a feature: `column 2 ("age")`. */
static inline gbti_feature_label gbti_label_feature(const gbti_schema *schema, size_t index) {
    gbti_feature_label label;
    const char *name = gbti_schema_feature(schema, index).name;
    if (name) {
        gbti_format(label.text, sizeof label.text, "column %zu (\"%.*s\")", index, 60, name);
    } else {
        gbti_format(label.text, sizeof label.text, "column %zu", index);
    }
    return label;
}

static int gbti_compare_name_pointers(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Names must exist and differ, or a look-up by name would be ambiguous. */
static gbt_status gbti_check_names(gbti_heap *heap, const char *const *names, size_t count,
                                   const char *what, gbt_error *error) {
    bool ascending = true;
    for (size_t i = 0; i < count; i++) {
        if (!names[i]) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT, "%s: number %zu has no name", what, i);
        }
        ascending = ascending && (i == 0 || strcmp(names[i - 1], names[i]) < 0);
    }
    if (ascending) {
        return GBT_OK;
    }
    const char **sorted = GBTI_NEW_COPY(heap, const char *, names, count);
    if (!sorted) {
        return gbti_out_of_memory(heap, error);
    }
    qsort(sorted, count, sizeof *sorted, gbti_compare_name_pointers);
    for (size_t i = 1; i < count; i++) {
        if (gbti_same_string(sorted[i - 1], sorted[i])) {
            return gbti_fail(error, GBT_ERROR_DATA, "%s: \"%s\" stands twice", what, sorted[i]);
        }
    }
    gbti_free(heap, (void *)sorted);
    return GBT_OK;
}

static gbt_status gbti_copy_names(gbti_heap *heap, const char *const **names, size_t count,
                                  const char *what, gbt_error *error) {
    if (count == 0) {
        *names = NULL;
        return GBT_OK;
    }
    GBTI_TRY(gbti_require(*names, what, error));
    GBTI_TRY(gbti_check_names(heap, *names, count, what, error));
    *names = gbti_copy_strings(heap, *names, count);
    return *names ? GBT_OK : gbti_out_of_memory(heap, error);
}

static gbt_status gbti_copy_feature_names(gbti_heap *heap, gbti_schema *schema, gbt_error *error) {
    const char **given = GBTI_NEW(heap, const char *, schema->feature_count);
    if (!given) {
        return gbti_out_of_memory(heap, error);
    }
    bool any = false;
    for (size_t i = 0; i < schema->feature_count; i++) {
        given[i] = schema->features[i].name;
        any = any || given[i];
    }
    const char *const *names = given;
    if (any) {
        GBTI_TRY(gbti_copy_names(heap, &names, schema->feature_count, "the features", error));
    }
    for (size_t i = 0; i < schema->feature_count; i++) {
        schema->features[i].name = names[i];
    }
    gbti_free(heap, (void *)given);
    return GBT_OK;
}

static gbt_status gbti_copy_categories(gbti_heap *heap, gbti_schema *schema, size_t index,
                                       gbt_error *error) {
    gbt_feature *feature = &schema->features[index];
    gbti_feature_label label = gbti_label_feature(schema, index);
    if (feature->kind != GBT_CATEGORICAL && feature->category_count > 0) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "%s has categories, but its kind is not GBT_CATEGORICAL", label.text);
    }
    char what[128];
    gbti_format(what, sizeof what, "the categories of %s", label.text);
    return gbti_copy_names(heap, &feature->categories, feature->category_count, what, error);
}

/* Checks a schema whose pointers are borrowed, and replaces them with copies on `heap`. */
static gbt_status gbti_schema_own(gbti_heap *heap, gbti_schema *schema, gbt_error *error) {
    GBTI_TRY(gbti_copy_names(heap, &schema->classes, schema->class_count, "the classes", error));
    if (!schema->features) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_DUPLICATE(heap, schema->features, schema->feature_count, error));
    GBTI_TRY(GBTI_DUPLICATE(heap, schema->frame_types, schema->feature_count, error));
    GBTI_TRY(GBTI_DUPLICATE(heap, schema->category_states, schema->feature_count, error));
    GBTI_TRY(gbti_copy_feature_names(heap, schema, error));
    for (size_t i = 0; i < schema->feature_count; i++) {
        GBTI_TRY(gbti_copy_categories(heap, schema, i, error));
    }
    return GBT_OK;
}
