/* Reading monotone and interaction constraints, whose columns go by number or by name. */

/* Digits alone are a number, unless they are quoted. */
static gbt_status gbti_find_listed_column(const gbti_schema *schema, const gbti_list_item *item,
                                          const char *list, size_t *column, gbt_error *error) {
    int64_t number = 0;
    bool numbered =
        !item->quoted && gbti_parse_integer(item->text, item->length, &number) == item->length;
    if (numbered && number >= 0 && (uint64_t)number < schema->feature_count) {
        *column = (size_t)number;
        return GBT_OK;
    }
    for (size_t i = 0; !numbered && gbti_schema_is_named(schema) && i < schema->feature_count;
         i++) {
        if (gbti_span_is(item->text, item->length, schema->features[i].name)) {
            *column = i;
            return GBT_OK;
        }
    }
    return gbti_fail(error, GBT_ERROR_PARAMETER, "%s: \"%.*s\" is none of the %zu columns", list,
                     (int)item->length, item->text, schema->feature_count);
}

static gbt_status gbti_set_direction(const gbti_schema *schema, size_t column, gbti_list_item item,
                                     int8_t *directions, gbt_error *error) {
    float direction = 0;
    if (column >= schema->feature_count) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "monotone_constraints is longer than the %zu columns",
                         schema->feature_count);
    }
    if (!gbti_item_to_float(item, &direction) || (direction != 0 && fabsf(direction) != 1)) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "monotone_constraints: \"%.*s\" for %s is not -1, 0 or 1",
                         (int)item.length, item.text, gbti_label_feature(schema, column).text);
    }
    if (direction != 0 && gbti_schema_feature(schema, column).kind == GBT_CATEGORICAL) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "monotone_constraints: %s is categorical, and so has no order",
                         gbti_label_feature(schema, column).text);
    }
    directions[column] = (int8_t)direction;
    return GBT_OK;
}

/* Either a direction for each column in turn, or pairs of column:direction. */
static gbt_status gbti_read_monotone(gbt_trainer *trainer, gbt_error *error) {
    const gbti_schema *schema = &trainer->model->schema;
    gbti_list_reader reader = gbti_read_list(&trainer->params.monotone_constraints);
    bool paired = memchr(reader.next, ':', (size_t)(reader.end - reader.next)) != NULL;
    int8_t *directions = NULL;
    GBTI_TRY(GBTI_TAKE(gbti_trainer_heap(trainer), directions, schema->feature_count, error));
    gbti_list_item item;
    for (size_t column = 0; gbti_next_item(&reader, &item); column++) {
        if (paired) {
            GBTI_TRY(
                gbti_find_listed_column(schema, &item, "monotone_constraints", &column, error));
            item.length = gbti_next_item(&reader, &item) ? item.length : 0;
        }
        GBTI_TRY(gbti_set_direction(schema, column, item, directions, error));
        if (directions[column] != 0) {
            trainer->job.monotone = directions;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_read_interactions(gbt_trainer *trainer, gbt_error *error) {
    const gbti_schema *schema = &trainer->model->schema;
    const gbt_list *list = &trainer->params.interaction_constraints;
    gbti_list_reader reader = gbti_read_list(list);
    gbti_list_item item;
    size_t words = 0;
    while (gbti_next_item(&reader, &item)) {
        words = reader.groups_ended / 32 + 1;
    }
    if (words == 0) {
        return GBT_OK;
    }
    uint32_t *groups = NULL;
    GBTI_TRY(GBTI_TAKE(gbti_trainer_heap(trainer), groups,
                       gbti_product(schema->feature_count, words), error));
    for (reader = gbti_read_list(list); gbti_next_item(&reader, &item);) {
        size_t column = 0;
        GBTI_TRY(gbti_find_listed_column(schema, &item, "interaction_constraints", &column, error));
        gbti_set_bit(groups + column * words, reader.groups_ended);
    }
    trainer->job.interactions.groups = groups;
    trainer->job.interactions.words = (uint32_t)words;
    return GBT_OK;
}
