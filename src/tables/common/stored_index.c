/* The index that pandas stores among a frame's columns, which is no feature. */

/* What pandas calls a first column without a name when it reads a CSV file. */
#define GBTI_UNNAMED_INDEX "Unnamed: 0"

/* The names that an index without one of its own goes by. */
static bool gbti_is_index_placeholder(const char *name) {
    gbti_bytes rest = gbti_bytes_of(name);
    if (gbti_take_prefix(&rest, "__index_level_")) {
        return gbti_take_digits(&rest).length > 0 && gbti_bytes_equal(rest, "__");
    }
    /* Each further round trip through CSV adds "Unnamed: 0.1", "Unnamed: 0.2" and so on. */
    if (!gbti_take_prefix(&rest, GBTI_UNNAMED_INDEX)) {
        return false;
    }
    return rest.length == 0 || (gbti_take_char(&rest, '.') && gbti_is_all_digits(rest));
}

/* Whether a model was trained on the column, or the caller has asked for it as a feature. */
static bool gbti_is_wanted_as_feature(const gbti_loader *loader, const char *name) {
    const gbti_schema *known = gbti_known_names(loader);
    for (size_t i = 0; known && i < known->feature_count; i++) {
        if (gbti_same_string(known->features[i].name, name)) {
            return true;
        }
    }
    for (size_t i = 0; i < loader->options.role_count; i++) {
        gbt_column_role role = loader->options.roles[i];
        if (role.role > GBT_ROLE_IGNORED && gbti_same_string(role.column, name)) {
            return true;
        }
    }
    return false;
}

/* A role can still make it the label or the query. */
static void gbti_leave_out_index(const gbti_loader *loader, gbti_table_column *column) {
    if (!gbti_is_wanted_as_feature(loader, column->name)) {
        column->part = GBTI_PART_NONE;
        column->left_out_unasked = true;
    }
}
