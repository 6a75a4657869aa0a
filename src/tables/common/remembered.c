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

/* The value of an attribute of `model` or `like`, or null. */
static const char *gbti_known_attribute(const gbti_loader *loader, const char *name) {
    const gbt_table *like = loader->options.like;
    for (size_t i = 0; like && i < like->contents.options.attribute_count; i++) {
        if (gbti_same_string(like->contents.options.attributes[i].name, name)) {
            return like->contents.options.attributes[i].value;
        }
    }
    return gbt_model_attribute(loader->options.model, name);
}

typedef struct gbti_attribute_parser {
    gbti_loader *loader;
    const char *name;
    gbti_bytes rest;
} gbti_attribute_parser;

static gbt_status gbti_refuse_remembered(const gbti_attribute_parser *parser) {
    return gbti_fail(parser->loader->error, GBT_ERROR_FORMAT,
                     "the model's attribute %s is damaged at \"%.*s\"", parser->name,
                     gbti_excerpt_length(parser->rest), parser->rest.start);
}

/* Moves past any white space, and then past `token` if that comes next. */
static bool gbti_take_json_token(gbti_attribute_parser *parser, char token) {
    while (parser->rest.length > 0 && strchr(" \t\r\n", parser->rest.start[0])) {
        gbti_bytes_drop(&parser->rest, 1);
    }
    return gbti_take_char(&parser->rest, token);
}

static gbt_status gbti_expect_json_token(gbti_attribute_parser *parser, char token) {
    return gbti_take_json_token(parser, token) ? GBT_OK : gbti_refuse_remembered(parser);
}

/* A string, which stays on the loader's heap; or else a count, and then `string` is null. */
static gbt_status gbti_take_json_item(gbti_attribute_parser *parser, const char **string,
                                      size_t *number) {
    gbti_bytes *rest = &parser->rest;
    *string = NULL;
    if (!gbti_take_json_token(parser, '"')) {
        int64_t whole = gbti_take_whole(rest, 1, 9);
        *number = (size_t)whole;
        return whole >= 0 ? GBT_OK : gbti_refuse_remembered(parser);
    }
    gbti_bytes escaped = {rest->start, 0};
    while (escaped.length < rest->length && rest->start[escaped.length] != '"') {
        escaped.length += rest->start[escaped.length] == '\\' ? 2 : 1;
    }
    if (escaped.length >= rest->length) {
        return gbti_refuse_remembered(parser);
    }
    char *room = NULL;
    GBTI_TRY(GBTI_CALLOC(&parser->loader->heap, room, escaped.length + 1, parser->loader->error));
    *string = gbti_unescape(escaped, room).start;
    gbti_bytes_drop(rest, escaped.length + 1);
    return GBT_OK;
}

/* Appends the items of an array to `list`, each with this role. */
static gbt_status gbti_take_json_array(gbti_attribute_parser *parser, gbt_role role,
                                       gbti_remembered *list) {
    gbti_loader *loader = parser->loader;
    GBTI_TRY(gbti_expect_json_token(parser, '['));
    if (gbti_take_json_token(parser, ']')) {
        return GBT_OK;
    }
    do {
        size_t i = list->count++;
        GBTI_TRY(GBTI_RESERVE(&loader->heap, list->names, list->count, loader->error));
        GBTI_TRY(GBTI_RESERVE(&loader->heap, list->positions, list->count, loader->error));
        GBTI_TRY(GBTI_RESERVE(&loader->heap, list->roles, list->count, loader->error));
        list->roles[i] = role;
        list->positions[i] = SIZE_MAX;
        GBTI_TRY(gbti_take_json_item(parser, &list->names[i], &list->positions[i]));
    } while (gbti_take_json_token(parser, ','));
    return gbti_expect_json_token(parser, ']');
}

static gbt_status gbti_take_remembered_member(gbti_attribute_parser *parser) {
    gbti_loader *loader = parser->loader;
    const char *key = NULL;
    size_t number = 0;
    GBTI_TRY(gbti_take_json_item(parser, &key, &number));
    if (!key || !gbti_take_json_token(parser, ':')) {
        return gbti_refuse_remembered(parser);
    }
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
    gbti_attribute_parser parser = {loader, GBTI_TABLE_COLUMNS_KEY, gbti_bytes_of(text)};
    GBTI_TRY(gbti_expect_json_token(&parser, '{'));
    if (gbti_take_json_token(&parser, '}')) {
        return GBT_OK;
    }
    do {
        GBTI_TRY(gbti_take_remembered_member(&parser));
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
    gbti_attribute_parser parser = {loader, GBTI_TABLE_MISSING_KEY, gbti_bytes_of(text)};
    gbti_remembered list;
    memset(&list, 0, sizeof list);
    GBTI_TRY(gbti_take_json_array(&parser, GBT_ROLE_IGNORED, &list));
    for (size_t i = 0; i < list.count; i++) {
        if (!list.names[i]) {
            return gbti_refuse_remembered(&parser);
        }
    }
    return gbti_add_missing_values(loader, list.names, list.count);
}
