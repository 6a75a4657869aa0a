/* Reading monotone and interaction constraints, whose columns go by number or by name. */

typedef struct gbti_named_column {
    gbti_bytes name;
    size_t column;
} gbti_named_column;

/* The columns in the order of their names, so that finding one does not visit them all. */
typedef struct gbti_column_index {
    const gbti_schema *schema;
    gbti_named_column *sorted; /* null if they have no names */
} gbti_column_index;

static int gbti_compare_column_names(const void *first, const void *second) {
    gbti_bytes a = ((const gbti_named_column *)first)->name;
    gbti_bytes b = ((const gbti_named_column *)second)->name;
    int order = memcmp(a.start, b.start, gbti_min(a.length, b.length));
    return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

static gbt_status gbti_sort_column_names(gbti_heap *heap, gbti_column_index *index,
                                         gbt_error *error) {
    const gbti_schema *schema = index->schema;
    if (!gbti_schema_is_named(schema)) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_CALLOC(heap, index->sorted, schema->feature_count, error));
    for (size_t i = 0; i < schema->feature_count; i++) {
        const char *name = schema->features[i].name;
        index->sorted[i].name = gbti_bytes_between(name, name + strlen(name));
        index->sorted[i].column = i;
    }
    qsort(index->sorted, schema->feature_count, sizeof *index->sorted, gbti_compare_column_names);
    return GBT_OK;
}

/* Digits alone are a number, unless they are quoted. */
static gbt_status gbti_find_listed_column(const gbti_column_index *index,
                                          const gbti_list_item *item, const char *list,
                                          size_t *column, gbt_error *error) {
    size_t count = index->schema->feature_count;
    int64_t number = 0;
    bool numbered =
        !item->quoted && gbti_parse_integer(item->text, item->length, &number) == item->length;
    if (numbered && number >= 0 && (uint64_t)number < count) {
        *column = (size_t)number;
        return GBT_OK;
    }
    gbti_named_column wanted = {{item->text, item->length}, 0};
    const void *found = NULL;
    if (!numbered && index->sorted) {
        found = bsearch(&wanted, index->sorted, count, sizeof wanted, gbti_compare_column_names);
    }
    if (!found) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "%s: \"%.*s\" is none of the %zu columns",
                         list, (int)item->length, item->text, count);
    }
    *column = ((const gbti_named_column *)found)->column;
    return GBT_OK;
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
static gbt_status gbti_read_monotone(gbti_booster_config *config, const gbti_column_index *index,
                                     gbt_error *error) {
    const gbti_schema *schema = index->schema;
    gbti_list_reader reader = gbti_read_list(&config->params.monotone_constraints);
    bool paired = memchr(reader.next, ':', (size_t)(reader.end - reader.next)) != NULL;
    int8_t *directions = NULL;
    GBTI_TRY(GBTI_CALLOC(&config->heap, directions, schema->feature_count, error));
    gbti_list_item item;
    for (size_t column = 0; gbti_next_item(&reader, &item); column++) {
        if (paired) {
            GBTI_TRY(gbti_find_listed_column(index, &item, "monotone_constraints", &column, error));
            item.length = gbti_next_item(&reader, &item) ? item.length : 0;
        }
        GBTI_TRY(gbti_set_direction(schema, column, item, directions, error));
        if (directions[column] != 0) {
            config->monotone = directions;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_read_group_members(gbti_booster_config *config,
                                          const gbti_column_index *index, gbt_error *error) {
    const gbt_list *list = &config->params.interaction_constraints;
    config->group_member_count = gbti_list_length(list);
    GBTI_TRY(GBTI_CALLOC(&config->heap, config->group_members, config->group_member_count, error));
    gbti_list_reader reader = gbti_read_list(list);
    gbti_list_item item;
    for (gbti_group_member *next = config->group_members; gbti_next_item(&reader, &item); next++) {
        next->group = reader.groups_ended;
        GBTI_TRY(
            gbti_find_listed_column(index, &item, "interaction_constraints", &next->column, error));
    }
    return GBT_OK;
}

/* Gives each column a bit for each group. */
static gbt_status gbti_mark_groups(gbti_booster_config *config, size_t features, gbt_error *error) {
    const gbti_group_member *members = config->group_members;
    size_t count = config->group_member_count;
    if (count == 0) {
        return GBT_OK;
    }
    size_t words = members[count - 1].group / 32 + 1;
    uint32_t *groups = NULL;
    GBTI_TRY(GBTI_CALLOC(&config->heap, groups, gbti_saturating_mul(features, words), error));
    for (size_t i = 0; i < count; i++) {
        gbti_set_bit(groups + members[i].column * words, members[i].group);
    }
    config->interactions.groups = groups;
    config->interactions.words = (uint32_t)words;
    return GBT_OK;
}

static gbt_status gbti_read_constraints(gbti_booster_config *config, const gbti_schema *schema,
                                        gbt_error *error) {
    const gbt_params *params = &config->params;
    if (gbti_list_length(&params->monotone_constraints) == 0 &&
        gbti_list_length(&params->interaction_constraints) == 0) {
        return GBT_OK;
    }
    gbti_column_index index = {schema, NULL};
    GBTI_TRY(gbti_sort_column_names(&config->heap, &index, error));
    GBTI_TRY(gbti_read_monotone(config, &index, error));
    GBTI_TRY(gbti_read_group_members(config, &index, error));
    gbti_free(&config->heap, index.sorted);
    return gbti_mark_groups(config, schema->feature_count, error);
}
