/* Finds a file's columns: those that the caller's roles name, and a known schema's features. */

#define GBTI_MAX_TABLE_COLUMNS ((size_t)1 << 22)
#define GBTI_NO_COLUMN SIZE_MAX

/* Finds columns by their exact names, and failing that by their normalised ("loose") names. */
typedef struct gbti_column_finder {
    gbti_loader *loader;
    char *spare;
    gbti_bytes loose_name;        /* the result of gbti_normalize_name, in `spare` */
    gbti_dictionary exact, loose; /* one string for each column */
    bool *is_known_feature;       /* per column */
} gbti_column_finder;

/* In UTF-8, Latin-1's accented capitals follow this byte, 0x20 below their small letters. */
static inline bool gbti_is_accented_capital(const char *name, size_t i) {
    return i > 0 && name[i - 1] == '\xc3' && (unsigned char)name[i] < 0x9f && name[i] != '\x97';
}

/* Normalises letter case, drops the spaces around a name, and turns the others into underscores. */
static gbt_status gbti_normalize_name(gbti_column_finder *finder, const char *name) {
    gbti_bytes trimmed = gbti_trim(gbti_bytes_of(name));
    size_t length = trimmed.length;
    name = trimmed.start;
    GBTI_TRY(GBTI_RESERVE(&finder->loader->heap, finder->spare, length + 1, finder->loader->error));
    for (size_t i = 0; i < length; i++) {
        finder->spare[i] = (char)(name[i] == ' ' ? '_' : gbti_lower_case(name[i]));
        if (gbti_is_accented_capital(name, i)) {
            finder->spare[i] |= 0x20;
        }
    }
    finder->loose_name = gbti_bytes_between(finder->spare, finder->spare + length);
    return GBT_OK;
}

/* A duplicate name gets a `line` of 1, so that asking for it can be refused. */
static gbt_status gbti_index_name(gbti_loader *loader, gbti_dictionary *names, gbti_bytes name) {
    bool repeated = gbti_dictionary_find(names, name) != GBTI_NO_ENTRY;
    return gbti_dictionary_add(&loader->heap, names, name, repeated, loader->error);
}

static gbt_status gbti_index_columns(gbti_column_finder *finder) {
    gbti_loader *loader = finder->loader;
    for (size_t i = 0; i < loader->column_count && loader->columns[i].name; i++) {
        const char *name = loader->columns[i].name;
        GBTI_TRY(gbti_normalize_name(finder, name));
        GBTI_TRY(gbti_index_name(loader, &finder->exact, gbti_bytes_of(name)));
        GBTI_TRY(gbti_index_name(loader, &finder->loose, finder->loose_name));
    }
    return GBT_OK;
}

static gbt_status gbti_refuse_repeated_name(const char *name, gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_DATA,
                     "several columns are named \"%s\"; rename one, or --ignore it by position",
                     name);
}

/* Of the columns that share a name, returns the only one that is not ignored; or GBTI_NO_COLUMN. */
static size_t gbti_only_column_named(const gbti_loader *loader, const gbti_dictionary *names,
                                     size_t last) {
    size_t found = GBTI_NO_COLUMN;
    size_t count = 0;
    for (size_t i = 0; i <= last; i++) {
        if (loader->columns[i].part != GBTI_PART_NONE &&
            gbti_same_bytes(gbti_dictionary_string(names, i),
                            gbti_dictionary_string(names, last))) {
            found = i;
            count++;
        }
    }
    return count == 1 ? found : GBTI_NO_COLUMN;
}

static gbti_bytes gbti_without_outer_underscores(gbti_bytes name) {
    while (name.length > 0 && name.start[name.length - 1] == '_') {
        name.length--;
    }
    while (name.length > 0 && name.start[0] == '_') {
        gbti_bytes_drop(&name, 1);
    }
    return name;
}

static gbt_status gbti_find_column(gbti_column_finder *finder, const char *name, size_t *column) {
    const gbti_dictionary *names = &finder->exact;
    uint32_t found = gbti_dictionary_find(names, gbti_bytes_of(name));
    if (found == GBTI_NO_ENTRY) {
        GBTI_TRY(gbti_normalize_name(finder, name));
        names = &finder->loose;
        found = gbti_dictionary_find(names, finder->loose_name);
    }
    const gbt_model *model = finder->loader->options.model;
    if (found == GBTI_NO_ENTRY && model && gbti_model_compares_doubles(model)) {
        /* LightGBM writes the spaces around a name as underscores too. */
        found = gbti_dictionary_find(names, gbti_without_outer_underscores(finder->loose_name));
    }
    *column = found == GBTI_NO_ENTRY ? GBTI_NO_COLUMN : found;
    if (found != GBTI_NO_ENTRY && names->list[found].line) {
        *column = gbti_only_column_named(finder->loader, names, found);
        return *column == GBTI_NO_COLUMN ? gbti_refuse_repeated_name(name, finder->loader->error)
                                         : GBT_OK;
    }
    return GBT_OK;
}

static size_t gbti_column_at_position(const char *position, size_t column_count) {
    gbti_bytes rest = gbti_bytes_of(position);
    bool from_the_end = gbti_take_char(&rest, '-');
    int64_t count = gbti_take_unsigned(&rest, 1, 9);
    if (count < 0 || rest.length > 0) {
        return GBTI_NO_COLUMN;
    }
    size_t index = from_the_end ? column_count - (size_t)count : (size_t)count;
    return index < column_count ? index : GBTI_NO_COLUMN;
}

/* Lists as many of the columns as the message has room for. */
static gbt_status gbti_refuse_absent_column(const gbti_loader *loader, const char *name,
                                            const char *remedy) {
    char list[GBTI_MAX_QUOTED_LENGTH];
    size_t used = 0;
    if (!loader->columns[0].name) {
        gbti_format(list, sizeof list, "0 to %zu (or -1), since the file has no header",
                    loader->column_count - 1);
    }
    for (size_t i = 0; i < loader->column_count && loader->columns[i].name; i++) {
        const char *next = loader->columns[i].name;
        if (used + strlen(next) + sizeof ", and 9999999 more" > sizeof list) {
            gbti_format(list + used, sizeof list - used, " and %zu more", loader->column_count - i);
            break;
        }
        gbti_format(list + used, sizeof list - used, "%s%s", i > 0 ? ", " : "", next);
        used += strlen(list + used);
    }
    return gbti_fail(loader->error, GBT_ERROR_DATA,
                     "no column is named \"%.*s\"%s; the columns are %s",
                     gbti_excerpt_length(gbti_bytes_of(name)), name, remedy, list);
}

static gbt_status gbti_give_role(gbti_loader *loader, size_t index, gbt_role role) {
    gbti_table_column *column = &loader->columns[index];
    if (role == GBT_ROLE_NUMERIC || role == GBT_ROLE_CATEGORICAL) {
        column->forced = true;
        column->named_numeric = role == GBT_ROLE_NUMERIC;
        column->named_categorical = role == GBT_ROLE_CATEGORICAL;
        column->type =
            role == GBT_ROLE_NUMERIC ? GBTI_COLUMN_NUMBERS_OR_TIMES : GBTI_COLUMN_NEW_STRINGS;
        return GBT_OK;
    }
    bool unused = loader->options.features_only && role != GBT_ROLE_MARGIN;
    gbti_part part = role == GBT_ROLE_IGNORED || unused ? GBTI_PART_NONE : (gbti_part)role;

    if (column->part != GBTI_PART_FEATURES && column->part != GBTI_PART_NONE &&
        column->part != part) {
        return gbti_fail(loader->error, GBT_ERROR_ARGUMENT, "%s has been given two roles",
                         gbti_name_column(loader, column));
    }
    if (column->part != part && part != GBTI_PART_NONE) {
        column->place = loader->widths[part]++;
    }
    column->part = part;
    column->has_role = true;
    return GBT_OK;
}

/* Sets `found` if the role's text names any column. */
static gbt_status gbti_apply_role(gbti_column_finder *finder, gbt_column_role role, bool *found) {
    gbti_loader *loader = finder->loader;
    size_t index = GBTI_NO_COLUMN;
    GBTI_TRY(gbti_find_column(finder, role.column, &index));
    if (index == GBTI_NO_COLUMN) {
        index = gbti_column_at_position(role.column, loader->column_count);
    }
    *found = index != GBTI_NO_COLUMN;
    if (*found) {
        return gbti_give_role(loader, index, role.role);
    }
    size_t length = strlen(role.column);
    bool is_prefix = length > 0 && role.column[length - 1] == '*';
    for (size_t i = 0; is_prefix && i < finder->exact.count; i++) {
        if (strncmp(loader->columns[i].name, role.column, length - 1) == 0) {
            *found = true;
            GBTI_TRY(gbti_give_role(loader, i, role.role));
        }
    }
    return GBT_OK;
}

/* The options of a training file are reused for later files, which may lack some of its columns. */
static bool gbti_role_is_required(const gbti_loader *loader, gbt_role role) {
    if (role >= GBT_ROLE_IGNORED) {
        return !loader->known;
    }
    if (role == GBT_ROLE_WEIGHT && loader->options.like) {
        return false;
    }
    return role == GBT_ROLE_MARGIN || !loader->options.features_only;
}

/* Marks the columns that the features of a known schema will be matched to. */
static gbt_status gbti_mark_known_features(gbti_column_finder *finder) {
    gbti_loader *loader = finder->loader;
    const gbti_schema *known = gbti_known_names(loader);
    GBTI_TRY(
        GBTI_CALLOC(&loader->heap, finder->is_known_feature, loader->column_count, loader->error));
    for (size_t i = 0; known && i < known->feature_count; i++) {
        size_t index = GBTI_NO_COLUMN;
        GBTI_TRY(gbti_find_column(finder, known->features[i].name, &index));
        if (index != GBTI_NO_COLUMN) {
            finder->is_known_feature[index] = true;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_apply_given_roles(gbti_column_finder *finder) {
    const gbti_loader *loader = finder->loader;
    for (size_t i = 0; i < loader->options.role_count; i++) {
        gbt_column_role role = loader->options.roles[i];
        bool found = false;
        GBTI_TRY(gbti_apply_role(finder, role, &found));
        if (!found && gbti_role_is_required(loader, role.role)) {
            return gbti_refuse_absent_column(loader, role.column, "");
        }
    }
    return GBT_OK;
}

static gbt_status gbti_match_features_by_name(gbti_column_finder *finder) {
    gbti_loader *loader = finder->loader;
    for (size_t i = 0; i < loader->known->feature_count; i++) {
        const char *name = loader->known->features[i].name;
        size_t index = GBTI_NO_COLUMN;
        GBTI_TRY(gbti_find_column(finder, name, &index));
        if (index != GBTI_NO_COLUMN && loader->columns[index].part != GBTI_PART_FEATURES) {
            return gbti_fail(loader->error, GBT_ERROR_ARGUMENT,
                             "\"%s\" is a feature of the model, and can have no other role", name);
        }
        if (index == GBTI_NO_COLUMN || loader->columns[index].place != GBTI_NO_COLUMN) {
            return gbti_refuse_absent_column(loader, name, ", a feature of the model");
        }
        loader->columns[index].place = loader->widths[GBTI_PART_FEATURES]++;
    }
    return GBT_OK;
}

static gbt_status gbti_number_features(gbti_column_finder *finder) {
    gbti_loader *loader = finder->loader;
    size_t *count = &loader->widths[GBTI_PART_FEATURES];
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        size_t namesake = 0;
        if (column->part == GBTI_PART_FEATURES) {
            column->place = (*count)++;
        }
        if (column->part == GBTI_PART_FEATURES && column->name && !loader->known) {
            GBTI_TRY(gbti_find_column(finder, column->name, &namesake));
        }
    }
    if (loader->known && *count != loader->known->feature_count) {
        return gbti_fail(loader->error, GBT_ERROR_DATA,
                         "the file has %zu feature columns and the model %zu, to be matched by "
                         "position; --label and --ignore set columns aside",
                         *count, loader->known->feature_count);
    }
    return *count > 0 ? GBT_OK
                      : gbti_fail(loader->error, GBT_ERROR_DATA,
                                  "no column is left to be a feature; is --separator needed?");
}

static gbt_status gbti_check_part_widths(const gbti_loader *loader) {
    const size_t *widths = loader->widths;
    if (widths[GBTI_PART_UPPER] > 1 || widths[GBTI_PART_WEIGHTS] > 1 ||
        widths[GBTI_PART_QUERIES] > 1) {
        return gbti_fail(loader->error, GBT_ERROR_ARGUMENT,
                         "only one column can be the weight, the query or the upper bound");
    }
    return GBT_OK;
}

static gbt_status gbti_check_column_count(size_t count, gbt_error *error) {
    if (count > GBTI_MAX_TABLE_COLUMNS) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "the file has %zu columns; the limit is %zu",
                         count, GBTI_MAX_TABLE_COLUMNS);
    }
    return GBT_OK;
}

/* Makes `count` columns, each a feature without a name. */
static gbt_status gbti_create_columns(gbti_loader *loader, size_t count) {
    GBTI_TRY(gbti_check_column_count(count, loader->error));
    GBTI_TRY(GBTI_CALLOC(&loader->heap, loader->columns, count, loader->error));
    loader->column_count = count;
    for (size_t i = 0; i < count; i++) {
        loader->columns[i].part = GBTI_PART_FEATURES;
        loader->columns[i].place = GBTI_NO_COLUMN;
    }
    return GBT_OK;
}
