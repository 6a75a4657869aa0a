/* Reads what a model, or the table given as `like`, remembers of the file that it came from.
 *
 *     gbt.columns  {"label":["price"],"weight":["w"],"margin":["a","b"]}
 *                  {"label":[0],"ignored":[3],"count":5}  for a file without a header
 *     gbt.missing  ["-999","n/a"] */

#define GBTI_TABLE_COLUMNS_KEY "gbt.columns"
#define GBTI_TABLE_MISSING_KEY "gbt.missing"
#define GBTI_COUNT_KEY "count"
#define GBTI_FEATURES_ONLY_KEY "missing_in_features_only"

/* In the order of gbt_role. */
static const char *const gbti_role_keys[] = {"label", "label_upper", "weight",
                                             "query", "margin",      "ignored"};

/* The value of an attribute of `like` or `categories_from`, or else of `model`; or null. */
static const char *gbti_known_attribute(const gbti_loader *loader, const char *name) {
    const gbt_table *like =
        loader->options.like ? loader->options.like : loader->options.categories_from;
    for (size_t i = 0; like && i < like->contents.options.attribute_count; i++) {
        if (gbti_same_string(like->contents.options.attributes[i].name, name)) {
            return like->contents.options.attributes[i].value;
        }
    }
    return gbt_model_attribute(loader->options.model, name);
}

/* Appends the items of an array to `list`, each with this role. */
static gbt_status gbti_take_json_array(gbti_attribute_parser *parser, gbt_role role,
                                       gbti_remembered *list) {
    GBTI_TRY(gbti_expect_json_token(parser, '['));
    if (gbti_take_json_token(parser, ']')) {
        return GBT_OK;
    }
    do {
        size_t i = list->count++;
        GBTI_TRY(GBTI_RESERVE(parser->heap, list->names, list->count, parser->error));
        GBTI_TRY(GBTI_RESERVE(parser->heap, list->positions, list->count, parser->error));
        GBTI_TRY(GBTI_RESERVE(parser->heap, list->roles, list->count, parser->error));
        list->roles[i] = role;
        list->positions[i] = SIZE_MAX;
        GBTI_TRY(gbti_take_json_item(parser, &list->names[i], &list->positions[i]));
    } while (gbti_take_json_token(parser, ','));
    return gbti_expect_json_token(parser, ']');
}

static gbt_status gbti_take_remembered_member(gbti_loader *loader, gbti_attribute_parser *parser) {
    const char *key = NULL;
    size_t number = 0;
    GBTI_TRY(gbti_take_json_key(parser, &key));
    for (size_t role = 0; role < GBTI_COUNT_OF(gbti_role_keys); role++) {
        if (gbti_same_string(key, gbti_role_keys[role])) {
            return gbti_take_json_array(parser, (gbt_role)role, &loader->remembered);
        }
    }
    const char *string = NULL;
    GBTI_TRY(gbti_take_json_item(parser, &string, &number));
    if (gbti_same_string(key, GBTI_COUNT_KEY)) {
        loader->remembered.column_count = number;
    } else if (gbti_same_string(key, GBTI_FEATURES_ONLY_KEY)) {
        loader->missing_in_features_only = number > 0;
    }
    return GBT_OK;
}

static gbt_status gbti_recall_columns(gbti_loader *loader) {
    const char *text = gbti_known_attribute(loader, GBTI_TABLE_COLUMNS_KEY);
    /* A model that was trained on a matrix has the missing value of that matrix alone. */
    loader->missing_in_features_only = !text;
    if (!text) {
        return GBT_OK;
    }
    gbti_attribute_parser parser = {&loader->heap, loader->error, GBTI_TABLE_COLUMNS_KEY,
                                    gbti_bytes_of(text)};
    GBTI_TRY(gbti_expect_json_token(&parser, '{'));
    if (gbti_take_json_token(&parser, '}')) {
        return GBT_OK;
    }
    do {
        GBTI_TRY(gbti_take_remembered_member(loader, &parser));
    } while (gbti_take_json_token(&parser, ','));
    return gbti_expect_json_token(&parser, '}');
}

/* Call it after gbti_recall_columns. Missing values that are given replace those remembered. */
static gbt_status gbti_recall_missing(gbti_loader *loader) {
    const gbt_table_options *options = &loader->options;
    const char *text = gbti_known_attribute(loader, GBTI_TABLE_MISSING_KEY);
    if (options->missing_count > 0 || !text) {
        loader->missing_in_features_only = false;
        return gbti_add_missing_values(loader, options->missing, options->missing_count);
    }
    gbti_attribute_parser parser = {&loader->heap, loader->error, GBTI_TABLE_MISSING_KEY,
                                    gbti_bytes_of(text)};
    gbti_remembered list;
    memset(&list, 0, sizeof list);
    GBTI_TRY(gbti_take_json_array(&parser, GBT_ROLE_IGNORED, &list));
    for (size_t i = 0; i < list.count; i++) {
        if (!list.names[i]) {
            return gbti_refuse_json(&parser);
        }
    }
    return gbti_add_missing_values(loader, list.names, list.count);
}
