/* Names the columns of a CSV file from its header, and leaves out those of a stored index. */

/* Whether the caller or the model speaks of a column by exactly this name. */
static bool gbti_is_expected_name(const gbti_loader *loader, const char *name) {
    for (size_t i = 0; i < loader->options.role_count; i++) {
        if (gbti_same_string(loader->options.roles[i].column, name)) {
            return true;
        }
    }
    for (size_t i = 0; i < loader->remembered.count; i++) {
        if (loader->remembered.names[i] && gbti_same_string(loader->remembered.names[i], name)) {
            return true;
        }
    }
    return gbti_is_wanted_as_feature(loader, name);
}

/* numpy.savetxt writes "# " before its header, whereas "# of rooms" is a name. */
static const char *gbti_without_header_mark(const gbti_loader *loader, const char *name) {
    gbti_bytes rest = gbti_bytes_of(name);
    bool marked = gbti_take_prefix(&rest, "# ") && !gbti_starts_with(rest, "of ");
    return marked && !gbti_is_expected_name(loader, name) ? gbti_trim(rest).start : name;
}

static bool gbti_has_column_named(const gbti_loader *loader, const char *name) {
    for (size_t i = 0; i < loader->column_count; i++) {
        if (gbti_same_string(loader->columns[i].name, name)) {
            return true;
        }
    }
    return false;
}

/* A model may have been trained on a level of the index, under the name that pandas gave it. */
static gbt_status gbti_name_unnamed_column(gbti_loader *loader, size_t index, bool is_index) {
    char name[40];
    gbti_format(name, sizeof name, "Unnamed: %zu", index);
    if (is_index && gbti_has_column_named(loader, name)) {
        gbti_format(name, sizeof name, "Unnamed: %zu.1", index);
    }
    if (!is_index || !gbti_is_wanted_as_feature(loader, name)) {
        gbti_format(name, sizeof name, "unnamed_%zu", index);
    }
    loader->columns[index].name = gbti_copy_string(&loader->heap, name);
    return loader->columns[index].name ? GBT_OK : gbti_out_of_memory(&loader->heap, loader->error);
}

/* The levels of an index come first. They have no names, or those that pandas makes up. */
static gbt_status gbti_leave_out_csv_index(gbti_loader *loader) {
    bool leading = true;
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        char made_up[40];
        gbti_format(made_up, sizeof made_up, "Unnamed: %zu", i);
        bool unnamed = !column->name[0];
        bool placeholder = gbti_is_index_placeholder(column->name);
        leading = leading && (unnamed || placeholder || gbti_same_string(column->name, made_up));
        if (unnamed) {
            GBTI_TRY(gbti_name_unnamed_column(loader, i, leading));
        }
        if (leading || placeholder) {
            gbti_leave_out_index(loader, column);
        }
        if (i == 0 && unnamed && column->part == GBTI_PART_NONE) {
            /* Row names are not counted as a column. */
            loader->notes.row_names = 1;
            column->left_out_unasked = false;
        }
    }
    return GBT_OK;
}

/* The header has no field for the columns before `first`. */
static gbt_status gbti_read_column_names(gbti_loader *loader, gbti_record header, char separator,
                                         size_t first) {
    loader->line = header.line;
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_field field = {{"", 0}, false};
        if (i >= first) {
            gbti_take_field(&header, separator, &field);
        }
        GBTI_TRY(gbti_decode_field(loader, &field));
        const char *name = field.text.start;
        loader->columns[i].name = i == first ? gbti_without_header_mark(loader, name) : name;
        GBTI_TRY(gbti_duplicate_string(&loader->heap, &loader->columns[i].name, loader->error));
    }
    return gbti_leave_out_csv_index(loader);
}
