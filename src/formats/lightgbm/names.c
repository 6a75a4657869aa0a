/* The names of the features and categories of LightGBM's models. */

/* LightGBM calls the columns of a plain array Column_0, Column_1 and so on. Those count as
 * unnamed. */
static gbt_status gbti_read_lightgbm_features(gbti_lines *header) {
    gbti_source *source = header->source;
    const gbti_schema *schema = &source->model->schema;
    size_t count = schema->feature_count;
    gbti_bytes ranges = gbti_find_line(header, "feature_infos=")->content;
    gbti_value *names = gbti_find_line(header, "feature_names=");
    if (!gbti_exists(names)) {
        return source->status;
    }
    for (gbti_bytes rest = names->content; gbti_take_line_token(&rest).length > 0;) {
        names->count++;
    }
    gbti_expect_count(source, names, count);
    GBTI_TRY(gbti_ensure_schema_features(source));
    bool named = false;
    for (size_t f = 0; f < count; f++) {
        char placeholder[32];
        gbti_format(placeholder, sizeof placeholder, "Column_%zu", f);
        const char *name =
            gbti_scratch_name(source, gbti_take_line_token(&names->content), names->position);
        named = named || !gbti_same_string(name, placeholder);
        schema->features[f].name = name;
        /* A number has a range in brackets, a category its codes, and an unused column "none". */
        gbti_bytes range = gbti_take_line_token(&ranges);
        bool categorical =
            range.length > 0 && range.start[0] != '[' && !gbti_bytes_equal(range, "none");
        schema->features[f].kind = categorical ? GBT_CATEGORICAL : GBT_NUMERIC;
    }
    for (size_t f = 0; !named && f < count; f++) {
        schema->features[f].name = NULL;
    }
    return source->status;
}

/* The parameters also list the categorical columns that training did not use. A list by name is
 * skipped, since it never comes from a pandas frame. */
static void gbti_mark_listed_categoricals(gbti_lines *tail, const gbti_schema *schema) {
    gbti_numbers listed = gbti_number_line(tail, "[categorical_feature:", 0);
    int64_t f = 0;
    for (; listed.left > 0 && gbti_is_integer_string(gbti_take_number_token(&listed), &f);
         listed.left--) {
        if ((uint64_t)f < schema->feature_count) {
            schema->features[f].kind = GBT_CATEGORICAL;
        }
    }
}

/* Where some of the lists cannot be matched, all are kept as an attribute, for the user to see. */
static gbt_status gbti_read_pandas_categories(gbti_lines *tail) {
    gbti_source *source = tail->source;
    const gbti_schema *schema = &source->model->schema;
    const gbti_value *line = gbti_find_line(tail, "pandas_categorical:");
    gbti_bytes given = line->content;
    const char *position = line->position;
    const gbti_value *lists =
        gbti_exists(line) ? gbti_parse_document(source, given, gbti_json_step) : line;
    if (!gbti_exists(lists) || gbti_expect(source, lists, GBTI_VALUE_ARRAY)->count == 0) {
        return source->status;
    }
    GBTI_TRY(gbti_expect_items(source, lists, lists->count, GBTI_VALUE_ARRAY));
    GBTI_TRY(gbti_ensure_schema_features(source));
    gbti_mark_listed_categoricals(tail, schema);
    gbti_bytes file = gbti_bytes_between(source->start, source->end);
    gbti_lines header = {source, gbti_take_block(&file), *gbti_no_value()};
    GBTI_TRY(gbti_name_pandas_columns(source, lists,
                                      gbti_find_line(&header, "feature_infos=")->content));
    if (!gbt_model_attribute(source->model, GBTI_UNKNOWN_CATEGORIES_ATTRIBUTE)) {
        return GBT_OK;
    }
    const char *text = gbti_scratch_name(source, given, position);
    GBTI_TRY(source->status);
    return gbti_model_set_attribute(source->model, "pandas_categorical", text, source->error);
}
