/* Writes the attributes that remembered.c reads. They hold nothing that depends on the order of a
 * file's named columns or on how a role was spelt, so one table always gives one model. */

/* Copies the value, and borrows the name. */
static gbt_status gbti_table_add_attribute(gbt_table *table, const char *name, const char *value,
                                           gbt_error *error) {
    gbt_data_options *options = &table->contents.options;
    GBTI_TRY(GBTI_RESERVE(&table->heap, table->attributes, options->attribute_count + 1, error));
    GBTI_TRY(gbti_duplicate_string(&table->heap, &value, error));
    gbt_attribute attribute = {name, value};
    table->attributes[options->attribute_count++] = attribute;
    options->attributes = table->attributes;
    return GBT_OK;
}

static void gbti_table_remove_attribute(gbt_table *table, const char *name) {
    gbt_data_options *options = &table->contents.options;
    size_t kept = 0;
    for (size_t i = 0; i < options->attribute_count; i++) {
        if (!gbti_same_string(table->attributes[i].name, name)) {
            table->attributes[kept++] = table->attributes[i];
        }
    }
    options->attribute_count = kept;
}

static gbt_status gbti_attribute_finish(gbti_attribute_writer *writer, gbt_table *table,
                                        const char *name) {
    GBTI_TRY(writer->status);
    GBTI_TRY(gbti_table_add_attribute(table, name, writer->text, writer->error));
    gbti_free(writer->heap, writer->text);
    return GBT_OK;
}

/* Lists the columns of a role in the order of their places. `order` has room for all columns. */
static void gbti_attribute_put_role(gbti_attribute_writer *writer, const gbti_loader *loader,
                                    gbti_part part, const char *key, size_t *order) {
    size_t count = 0;
    for (size_t i = 0; i < loader->column_count; i++) {
        if (loader->columns[i].part == part) {
            order[part == GBTI_PART_NONE ? count : loader->columns[i].place] = i;
            count++;
        }
    }
    if (count == 0) {
        return;
    }
    gbti_attribute_put_key(writer, key);
    for (size_t i = 0; i < count; i++) {
        gbti_attribute_put(writer, i > 0 ? "," : "[");
        if (loader->columns[order[i]].name) {
            gbti_attribute_put_string(writer, loader->columns[order[i]].name);
        } else {
            gbti_attribute_put_count(writer, order[i]);
        }
    }
    gbti_attribute_put(writer, "]");
}

/* Whether reading the file again needs more than the defaults. If not, there is no attribute, and
 * the table trains the same model as its bare matrix. */
static bool gbti_has_columns_to_record(const gbti_loader *loader) {
    if (loader->missing.count > 0 || loader->remembered.count > 0) {
        return true;
    }
    for (size_t i = 0; i < loader->column_count; i++) {
        const gbti_table_column *column = &loader->columns[i];
        if (column->part == GBTI_PART_FEATURES ||
            (column->part == GBTI_PART_NONE && column->name)) {
            continue;
        }
        if (column->part != GBTI_PART_LABELS || !column->name ||
            !gbti_same_string(column->name, "label")) {
            return true;
        }
    }
    return false;
}

static gbt_status gbti_record_columns(gbt_table *table, gbti_loader *loader) {
    size_t *order = NULL;
    GBTI_TRY(GBTI_CALLOC(&loader->heap, order, loader->column_count, loader->error));
    gbti_attribute_writer writer = {&loader->heap, loader->error, NULL, 0, GBT_OK};
    gbti_attribute_put(&writer, "{");
    for (int role = GBT_ROLE_LABEL; role <= GBT_ROLE_MARGIN; role++) {
        gbti_attribute_put_role(&writer, loader, (gbti_part)role, gbti_role_keys[role], order);
    }
    if (!loader->columns[0].name) {
        gbti_attribute_put_role(&writer, loader, GBTI_PART_NONE, gbti_role_keys[GBT_ROLE_IGNORED],
                                order);
        gbti_attribute_put_key(&writer, GBTI_COUNT_KEY);
        gbti_attribute_put_count(&writer, loader->column_count);
    }
    if (loader->missing_in_features_only) {
        gbti_attribute_put_key(&writer, GBTI_FEATURES_ONLY_KEY);
        gbti_attribute_put_count(&writer, 1);
    }
    gbti_attribute_put(&writer, "}");
    gbti_free(&loader->heap, order);
    return gbti_attribute_finish(&writer, table, GBTI_TABLE_COLUMNS_KEY);
}

static gbt_status gbti_record_missing(gbt_table *table, gbti_loader *loader) {
    gbti_attribute_writer writer = {&loader->heap, loader->error, NULL, 0, GBT_OK};
    for (size_t i = 0; i < loader->missing.count; i++) {
        gbti_attribute_put(&writer, i > 0 ? "," : "[");
        gbti_attribute_put_string(&writer, gbti_dictionary_string(&loader->missing, i).start);
    }
    gbti_attribute_put(&writer, "]");
    return gbti_attribute_finish(&writer, table, GBTI_TABLE_MISSING_KEY);
}

/* A model stores categories that spell integers as integers, unless this attribute lists them. */
static gbt_status gbti_record_string_categories(gbt_table *table, gbti_loader *loader) {
    gbti_attribute_writer writer = {&loader->heap, loader->error, NULL, 0, GBT_OK};
    for (size_t i = 0; i < loader->column_count; i++) {
        const gbti_table_column *column = &loader->columns[i];
        if (column->part != GBTI_PART_FEATURES || !column->typed_as_strings ||
            column->type != GBTI_COLUMN_NEW_STRINGS) {
            continue;
        }
        gbt_feature feature = gbti_schema_feature(&table->schema, column->place);
        if (gbti_names_are_integers(&feature, "") ||
            gbti_names_are_integers(&feature, GBTI_WHOLE_FLOAT_SUFFIX)) {
            gbti_attribute_put(&writer, writer.length > 0 ? "," : "[");
            gbti_attribute_put_count(&writer, column->place);
        }
    }
    if (writer.length == 0) {
        return writer.status;
    }
    gbti_attribute_put(&writer, "]");
    return gbti_attribute_finish(&writer, table, GBTI_STRING_CATEGORIES_ATTRIBUTE);
}

/* Rows for prediction train no model, and have lost their roles. */
static gbt_status gbti_table_record_attributes(gbt_table *table, gbti_loader *loader) {
    if (loader->options.features_only) {
        return GBT_OK;
    }
    if (loader->column_count > 0 && gbti_has_columns_to_record(loader)) {
        GBTI_TRY(gbti_record_columns(table, loader));
    }
    GBTI_TRY(gbti_record_string_categories(table, loader));
    return loader->missing.count > 0 ? gbti_record_missing(table, loader) : GBT_OK;
}

/* For gbt_table_create_empty. */
static gbt_status gbti_table_copy_attributes(gbt_table *table, const gbt_data_options *options,
                                             gbt_error *error) {
    for (size_t i = 0; options && i < options->attribute_count; i++) {
        GBTI_TRY(gbti_require(options->attributes, "the list of attributes", error));
        gbt_attribute given = options->attributes[i];
        GBTI_TRY(gbti_require(given.name, "an attribute's name", error));
        GBTI_TRY(gbti_require(given.value, "an attribute's value", error));
        GBTI_TRY(gbti_duplicate_string(&table->heap, &given.name, error));
        GBTI_TRY(gbti_table_add_attribute(table, given.name, given.value, error));
    }
    return GBT_OK;
}
