/* Sets the types of the columns from `model` or `like`. */

static gbt_status gbti_expect_categories(gbti_loader *loader, gbti_table_column *column,
                                         const char *const *names, size_t count) {
    column->type = GBTI_COLUMN_KNOWN_STRINGS;
    column->known_count = count;
    GBTI_TRY(gbti_dictionary_add_all(&loader->heap, &column->strings, names, count, loader->error));
    return gbti_index_spellings(&loader->heap, &column->strings, &column->spellings, loader->error);
}

/* A reader cannot, since codes are not final before the last row. */
static bool gbti_may_learn_categories(const gbti_loader *loader) {
    return !loader->options.features_only && !loader->has_reader;
}

/* No tree depends on the codes of such a column, so further training may choose its own. */
static void gbti_read_without_names(const gbti_loader *loader, gbti_table_column *column) {
    column->type =
        gbti_may_learn_categories(loader) ? GBTI_COLUMN_NEW_STRINGS : GBTI_COLUMN_KNOWN_STRINGS;
    column->forced = true;
}

/* For a column that is numeric so far. `marked` means that the model lists it as possibly
 * categorical. */
static gbt_status gbti_read_as_known_feature(gbti_loader *loader, gbti_table_column *column,
                                             bool marked) {
    const gbt_model *model = loader->options.model;
    gbt_feature feature = gbti_schema_feature(loader->known, column->place);
    column->partly_known = model && gbti_model_lacks_categories(model, column->place);
    if (column->partly_known && feature.category_count == 0) {
        return gbti_fail(loader->error, GBT_ERROR_DATA,
                         "%s: the model does not say which categories it was trained on, so a "
                         "value may or may not be the code; give them, or say that the values are "
                         "codes, with --categories",
                         gbti_name_column(loader, column));
    }
    if (feature.category_count > 0) {
        column->adds_categories =
            model && loader->options.add_categories && gbti_may_learn_categories(loader);
        return gbti_expect_categories(loader, column, feature.categories, feature.category_count);
    }
    if (model && gbti_model_dropped_categories(model, column->place)) {
        gbti_read_without_names(loader, column);
    } else if (column->unused && marked && loader->options.features_only) {
        column->type =
            GBTI_COLUMN_KNOWN_STRINGS; /* it has no categories, so every value is missing */
    } else if (column->unused && (marked || feature.kind == GBT_CATEGORICAL)) {
        column->forced = true;
    }
    return GBT_OK;
}

/* Overrules the inferred type where the known schema or the column's role decides it. */
static gbt_status gbti_apply_known_type(gbti_loader *loader, gbti_table_column *column,
                                        const bool *marks) {
    const gbti_schema *known = loader->known;
    bool sole_label = column->part == GBTI_PART_LABELS && loader->widths[GBTI_PART_LABELS] == 1;
    if (column->part == GBTI_PART_QUERIES) {
        column->type = GBTI_COLUMN_NEW_STRINGS;
        return GBT_OK;
    }
    if (!known && (sole_label || column->part == GBTI_PART_FEATURES)) {
        return GBT_OK;
    }
    column->forced = column->forced && column->type == GBTI_COLUMN_NUMBERS_OR_TIMES;
    column->type = GBTI_COLUMN_NUMBERS_OR_TIMES;
    if (known) {
        gbti_apply_known_note(loader, column);
    }
    if (column->part == GBTI_PART_FEATURES) {
        return gbti_read_as_known_feature(loader, column, marks && marks[column->place]);
    }
    if (sole_label && known->class_count > 0) {
        return gbti_expect_categories(loader, column, known->classes, known->class_count);
    }
    return GBT_OK;
}

/* For columns that have their parts and places. */
static gbt_status gbti_apply_known_types(gbti_loader *loader) {
    const gbt_model *model = loader->options.model;
    bool *used = NULL;
    bool *marks = NULL;
    if (model && model->schema.features) {
        GBTI_TRY(gbti_find_used_features(model, &loader->heap, &used, loader->error));
        GBTI_TRY(gbti_read_feature_list(model, GBTI_UNKNOWN_CATEGORIES_ATTRIBUTE, &loader->heap,
                                        &marks, loader->error));
    }
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        if (column->part == GBTI_PART_NONE || column->place == GBTI_NO_COLUMN) {
            column->part = GBTI_PART_NONE;
            loader->notes.ignored_columns++;
        } else {
            column->unused = used && column->part == GBTI_PART_FEATURES && !used[column->place];
            GBTI_TRY(gbti_apply_known_type(loader, column, marks));
        }
    }
    return GBT_OK;
}
