/* Gives columns the roles that a model remembers, where the caller has not given them again. */

static bool gbti_role_was_given(const gbti_loader *loader, gbt_role role) {
    for (size_t i = 0; i < loader->options.role_count; i++) {
        if (loader->options.roles[i].role == role) {
            return true;
        }
    }
    return false;
}

static bool gbti_is_ignored_by_name(const gbti_loader *loader, const char *name) {
    for (size_t i = 0; name && i < loader->options.role_count; i++) {
        gbt_column_role given = loader->options.roles[i];
        if (given.role == GBT_ROLE_IGNORED && gbti_same_string(given.column, name)) {
            return true;
        }
    }
    return false;
}

/* The file lacks remembered column `i`. Only some roles change a result by their absence. */
static gbt_status gbti_check_lacking_role(const gbti_loader *loader, size_t i) {
    static const char *const meanings[] = {"label", "upper bound", NULL, "query", "margin", NULL};
    static const char *const options[] = {"--label", "--label-upper", NULL, "--query", "--margin"};
    gbt_role role = loader->remembered.roles[i];
    const char *name = loader->remembered.names[i];
    bool needed = role == GBT_ROLE_MARGIN ? !loader->options.no_margin
                                          : meanings[role] && !loader->options.features_only;
    if (!needed || gbti_role_was_given(loader, role) || gbti_is_ignored_by_name(loader, name)) {
        return GBT_OK;
    }
    char column[48];
    if (name) {
        gbti_format(column, sizeof column, "\"%.*s\"", gbti_excerpt_length(gbti_bytes_of(name)),
                    name);
    } else {
        gbti_format(column, sizeof column, "%zu of %zu", loader->remembered.positions[i],
                    loader->remembered.column_count);
    }
    const char *without = role == GBT_ROLE_MARGIN          ? ", or do without it by --no-margin"
                          : name && role != GBT_ROLE_LABEL ? ", or do without it by --ignore"
                                                           : "";
    return gbti_fail(loader->error, GBT_ERROR_DATA,
                     "the file lacks column %s, which was the %s in training; choose another with "
                     "%s%s",
                     column, meanings[role], options[role], without);
}

/* Remembered column `i` is the file's column `index`. */
static gbt_status gbti_give_remembered_role(gbti_loader *loader, size_t i, size_t index) {
    gbt_role role = loader->remembered.roles[i];
    if (loader->columns[index].has_role) {
        return GBT_OK;
    }
    bool replaced =
        gbti_role_was_given(loader, role) || (role == GBT_ROLE_MARGIN && loader->options.no_margin);
    return gbti_give_role(loader, index, replaced ? GBT_ROLE_IGNORED : role);
}

static gbt_status gbti_recall_named_roles(gbti_column_finder *finder) {
    gbti_loader *loader = finder->loader;
    for (size_t i = 0; i < loader->remembered.count; i++) {
        const char *name = loader->remembered.names[i];
        size_t index = GBTI_NO_COLUMN;
        if (name) {
            GBTI_TRY(gbti_find_column(finder, name, &index));
        }
        /* A loose match must not take a feature whose name differs only in case. */
        if (index != GBTI_NO_COLUMN && !finder->is_known_feature[index]) {
            GBTI_TRY(gbti_give_remembered_role(loader, i, index));
        } else if (loader->remembered.roles[i] != GBT_ROLE_LABEL) {
            GBTI_TRY(gbti_check_lacking_role(loader, i));
        }
    }
    return GBT_OK;
}

/* How many of the remembered columns before `position` have one of the roles. */
static size_t gbti_count_remembered(const gbti_remembered *remembered, unsigned roles,
                                    size_t position) {
    size_t count = 0;
    for (size_t i = 0; i < remembered->count; i++) {
        count += (roles >> remembered->roles[i] & 1) && remembered->positions[i] < position;
    }
    return count;
}

#define GBTI_EVERY_ROLE (~0u)

/* Without a header, only its width tells which of the remembered columns a file has. Returns the
 * roles that it lacks, as bits; all of them if no likely set fits the width, or several do. */
static unsigned gbti_find_lacking_roles(const gbti_loader *loader) {
    const gbti_remembered *remembered = &loader->remembered;
    const unsigned labels = 1u << GBT_ROLE_LABEL | 1u << GBT_ROLE_LABEL_UPPER;
    const unsigned weights = 1u << GBT_ROLE_WEIGHT;
    const unsigned likely[] = {0, weights, labels, labels | weights, ~(1u << GBT_ROLE_MARGIN)};
    size_t choices = loader->options.features_only ? GBTI_COUNT_OF(likely) : 2;
    unsigned present = 0;
    for (size_t i = 0; i < remembered->count; i++) {
        present |= 1u << remembered->roles[i];
    }
    unsigned found = GBTI_EVERY_ROLE;
    for (size_t i = 0; i < choices; i++) {
        unsigned roles = likely[i] & present;
        size_t lacking = gbti_count_remembered(remembered, roles, SIZE_MAX);
        if (loader->column_count + lacking != remembered->column_count) {
            continue;
        }
        if (found != GBTI_EVERY_ROLE && found != roles) {
            return GBTI_EVERY_ROLE;
        }
        found = roles;
    }
    return found;
}

/* Positions do not apply once only features are left, or if a header shows where the label is. */
static gbt_status gbti_recall_positions(gbti_column_finder *finder) {
    gbti_loader *loader = finder->loader;
    const gbti_remembered *remembered = &loader->remembered;
    size_t label = GBTI_NO_COLUMN;
    GBTI_TRY(gbti_find_column(finder, "label", &label));
    size_t left = 0;
    for (size_t i = 0; i < loader->column_count; i++) {
        left += loader->columns[i].part == GBTI_PART_FEATURES;
    }
    bool applies = left > loader->known->feature_count && label == GBTI_NO_COLUMN;
    unsigned lacking = applies ? gbti_find_lacking_roles(loader) : GBTI_EVERY_ROLE;
    for (size_t i = 0; i < remembered->count; i++) {
        size_t index = remembered->positions[i];
        if (lacking != 0 && lacking != GBTI_EVERY_ROLE) {
            index -= gbti_count_remembered(remembered, lacking, index);
        }
        if (!(lacking >> remembered->roles[i] & 1) && index < loader->column_count) {
            GBTI_TRY(gbti_give_remembered_role(loader, i, index));
        } else if (remembered->roles[i] != GBT_ROLE_LABEL) {
            GBTI_TRY(gbti_check_lacking_role(loader, i));
        }
    }
    return GBT_OK;
}

/* Without --label, the labels are the remembered columns, or else the column named "label". */
static gbt_status gbti_assign_label_role(gbti_column_finder *finder) {
    gbti_loader *loader = finder->loader;
    const gbti_remembered *remembered = &loader->remembered;
    bool for_prediction = loader->options.features_only;
    size_t expected = 0;
    size_t first = 0;
    for (size_t i = remembered->count; i-- > 0;) {
        if (remembered->roles[i] == GBT_ROLE_LABEL) {
            expected++;
            first = i;
        }
    }
    size_t *width = &loader->widths[GBTI_PART_LABELS];
    if (gbti_role_was_given(loader, GBT_ROLE_LABEL) || (expected > 0 && *width == expected)) {
        return GBT_OK;
    }
    if (*width > 0) {
        return gbti_fail(loader->error, GBT_ERROR_DATA,
                         "the file has %zu of the %zu columns that were the labels in training; "
                         "choose them with --label",
                         *width, expected);
    }
    size_t index = GBTI_NO_COLUMN;
    GBTI_TRY(gbti_find_column(finder, "label", &index));
    bool taken =
        index != GBTI_NO_COLUMN && (for_prediction || expected > 0) &&
        (finder->is_known_feature[index] || loader->columns[index].part != GBTI_PART_FEATURES);
    if (index != GBTI_NO_COLUMN && !taken) {
        return gbti_give_role(loader, index, GBT_ROLE_LABEL);
    }
    if (for_prediction) {
        return GBT_OK;
    }
    GBTI_TRY(expected > 0 ? gbti_check_lacking_role(loader, first) : GBT_OK);
    return gbti_refuse_absent_column(loader, "label", ", so choose one with --label");
}

static gbt_status gbti_apply_roles(gbti_column_finder *finder) {
    gbti_loader *loader = finder->loader;
    GBTI_TRY(gbti_apply_given_roles(finder));
    GBTI_TRY(gbti_mark_known_features(finder));
    GBTI_TRY(loader->remembered.column_count > 0 ? gbti_recall_positions(finder)
                                                 : gbti_recall_named_roles(finder));
    return gbti_assign_label_role(finder);
}

/* Gives each column its role, its place and its final type. The columns have their names and
 * inferred types. */
static gbt_status gbti_assign_columns(gbti_loader *loader) {
    gbti_column_finder finder;
    memset(&finder, 0, sizeof finder);
    finder.loader = loader;
    GBTI_TRY(gbti_index_columns(&finder));
    GBTI_TRY(gbti_apply_roles(&finder));
    GBTI_TRY(gbti_check_part_widths(loader));
    if (gbti_known_names(loader) && loader->columns[0].name) {
        GBTI_TRY(gbti_match_features_by_name(&finder));
    } else {
        GBTI_TRY(gbti_number_features(&finder));
    }
    return gbti_apply_known_types(loader);
}
