/* Writes the attribute gbt.notation, for one file or for the merged surveys of several. */

#define GBTI_MIN_RARE_CATEGORIES 20

/* About as many values of a later file are unknown as occur once in training. With two distinct
 * values in five, that share can come near a half. */
static bool gbti_has_rare_categories(size_t category_count, size_t value_count) {
    return category_count >= GBTI_MIN_RARE_CATEGORIES && value_count > 0 &&
           category_count >= value_count / 5 * 2;
}

static void gbti_put_note_string(gbti_attribute_writer *writer, const char *key,
                                 const char *value) {
    if (value && *value) {
        gbti_attribute_put_key(writer, key);
        gbti_attribute_put_string(writer, value);
    }
}

static void gbti_put_note_count(gbti_attribute_writer *writer, const char *key, size_t value) {
    if (value > 0) {
        gbti_attribute_put_key(writer, key);
        gbti_attribute_put_count(writer, value);
    }
}

/* A survey has the counts in place of what follows from them, since they must be added first. */
static void gbti_put_note(gbti_attribute_writer *writer, const gbti_schema *schema, size_t index,
                          gbti_column_note note, bool for_survey) {
    size_t part = gbti_min(index, GBTI_PART_FEATURES);
    gbt_feature feature = {NULL, GBT_NUMERIC, NULL, 0};
    if (part == GBTI_PART_FEATURES) {
        feature = gbti_schema_feature(schema, index - part);
    }
    if (!for_survey) {
        note.rare_categories = note.rare_categories ||
                               gbti_has_rare_categories(feature.category_count, note.value_count);
        note.value_count = 0;
    }
    gbt_date_order order = gbti_noted_date_order(note);
    if (!note.unit && !order && !note.numeric && !note.rare_categories && !note.value_count) {
        return;
    }
    gbti_attribute_put(writer, writer->length > 1 ? ",{" : "{");
    gbti_attribute_put_key(writer, gbti_part_keys[part]);
    gbti_attribute_put_count(writer, index - part);
    gbti_put_note_string(writer, "name", for_survey ? feature.name : NULL);
    gbti_put_note_string(writer, "unit", note.unit);
    gbti_put_note_string(writer, "dates", gbti_date_order_names[order]);
    gbti_put_note_count(writer, "numeric", note.numeric);
    gbti_put_note_count(writer, "rare_categories", note.rare_categories);
    gbti_put_note_count(writer, "values", note.value_count);
    gbti_attribute_put(writer, "}");
}

/* Sets `text` to a new string on `heap`. */
static gbt_status gbti_write_notes(gbti_heap *heap, const gbti_schema *schema,
                                   const gbti_table_notes *notes, bool for_survey,
                                   const char **text, gbt_error *error) {
    gbti_attribute_writer writer = {heap, error, NULL, 0, GBT_OK};
    gbti_attribute_put(&writer, "[");
    if (notes->decimal_mark) {
        gbti_attribute_put(&writer, "{");
        gbti_put_note_string(&writer, "decimal", notes->decimal_mark == ',' ? "," : ".");
        gbti_attribute_put(&writer, "}");
    }
    for (size_t i = 0; i < notes->count; i++) {
        gbti_put_note(&writer, schema, i, notes->columns[i], for_survey);
    }
    gbti_attribute_put(&writer, "]");
    *text = writer.text;
    return writer.status;
}

/* An empty list is left out, so that a plain file trains the same model as its bare matrix. */
static gbt_status gbti_set_notation_attribute(gbt_table *table, gbti_heap *scratch,
                                              const gbti_table_notes *notes, gbt_error *error) {
    const char *text = NULL;
    GBTI_TRY(gbti_write_notes(scratch, &table->schema, notes, false, &text, error));
    gbti_table_remove_attribute(table, GBTI_TABLE_NOTATION_KEY);
    return gbti_same_string(text, "[]")
               ? GBT_OK
               : gbti_table_add_attribute(table, GBTI_TABLE_NOTATION_KEY, text, error);
}

static gbti_column_note gbti_note_column(const gbti_loader *loader,
                                         const gbti_table_column *column) {
    gbti_column_note note = gbti_known_note(loader, column);
    if (column->type == GBTI_COLUMN_NEW_STRINGS) {
        note.value_count = column->category_values;
    } else if (!gbti_is_string_column(column)) {
        note.unit = column->notation.unit;
        note.numeric = column->named_numeric;
        if (!note.date_orders && column->has_ordered_dates && column->notation.date_order) {
            note.date_orders = 1u << column->notation.date_order;
        }
    }
    return note;
}

static gbt_status gbti_note_columns(gbt_table *table, const gbti_loader *loader,
                                    gbti_heap *scratch) {
    gbti_table_notes notes = loader->known_notes;
    if (loader->options.decimal_mark) {
        notes.decimal_mark = loader->options.decimal_mark;
    }
    GBTI_TRY(gbti_create_notes(scratch, table->schema.feature_count, &notes, loader->error));
    for (size_t i = 0; i < notes.count; i++) {
        notes.columns[i] = gbti_note_at(&loader->known_notes, i);
    }
    for (size_t i = 0; i < loader->column_count; i++) {
        const gbti_table_column *column = &loader->columns[i];
        size_t index = gbti_note_index(column->part, column->place);
        if (index < notes.count) {
            notes.columns[index] = gbti_note_column(loader, column);
        }
    }
    if (loader->options.survey_only) {
        GBTI_TRY(gbti_write_notes(&table->heap, &table->schema, &notes, true,
                                  &table->contents.notation, loader->error));
    }
    return gbti_set_notation_attribute(table, scratch, &notes, loader->error);
}

/* LIBSVM has no columns to note, and rows for prediction train no model. */
static gbt_status gbti_record_notation(gbt_table *table, gbti_loader *loader) {
    table->contents.notation = loader->options.survey_only ? "[]" : NULL;
    if (loader->column_count == 0 || loader->options.features_only) {
        return GBT_OK;
    }
    gbti_heap scratch = gbti_heap_within(&loader->heap);
    gbt_status status = gbti_note_columns(table, loader, &scratch);
    gbti_heap_destroy(&scratch);
    return status;
}

static gbt_status gbti_merge_notations(gbt_table *table, const char *const *notations, size_t count,
                                       gbti_heap *scratch, gbt_error *error) {
    const gbti_schema *schema = &table->schema;
    gbti_dictionary names;
    memset(&names, 0, sizeof names);
    size_t name_count = gbti_schema_is_named(schema) ? schema->feature_count : 0;
    for (size_t i = 0; i < name_count; i++) {
        GBTI_TRY(gbti_dictionary_add_all(scratch, &names, &schema->features[i].name, 1, error));
    }
    /* The table of a wide LIBSVM file should not pay for notes that it cannot have. */
    gbti_table_notes notes = {NULL, 0, '\0'};
    for (size_t i = 0; i < count; i++) {
        GBTI_TRY(gbti_require(notations, "the list of notations", error));
        GBTI_TRY(gbti_require(notations[i], "a notation", error));
        if (!notes.columns && !gbti_same_string(notations[i], "[]")) {
            GBTI_TRY(gbti_create_notes(scratch, schema->feature_count, &notes, error));
        }
        GBTI_TRY(gbti_read_notes(scratch, notations[i], &names, &notes, error));
    }
    return gbti_set_notation_attribute(table, scratch, &notes, error);
}

GBT_API gbt_status gbt_table_merge_notations(gbt_table *table, const char *const *notations,
                                             size_t count, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require(table, "the table", error));
    gbti_heap scratch = gbti_heap_within(&table->heap);
    gbt_status status = gbti_merge_notations(table, notations, count, &scratch, error);
    gbti_heap_destroy(&scratch);
    return status;
}
