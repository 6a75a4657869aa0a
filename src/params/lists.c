/* Parsing the parameters that are lists. */

typedef struct gbti_list_item {
    const char *text;
    size_t length;
    bool quoted;
} gbti_list_item;

typedef struct gbti_list_reader {
    const char *next, *end;
    size_t groups_ended; /* closing brackets passed so far, which tell inner lists apart */
} gbti_list_reader;

static gbti_list_reader gbti_read_list(const gbt_list *list) {
    gbti_list_reader reader = {list->borrowed, list->borrowed, 0};
    if (list->borrowed) {
        reader.end += list->borrowed_size;
        return reader;
    }
    const char *terminator = (const char *)memchr(list->text, '\0', sizeof list->text);
    reader.next = list->text;
    reader.end = terminator ? terminator : list->text + sizeof list->text;
    return reader;
}

static bool gbti_is_one_of(char c, const char *characters) {
    return c != '\0' && strchr(characters, c);
}

static gbti_list_item gbti_read_quoted_item(gbti_list_reader *reader) {
    char quote = *reader->next++;
    gbti_list_item item = {reader->next, 0, true};
    while (reader->next < reader->end && *reader->next != quote) {
        reader->next++;
    }
    item.length = (size_t)(reader->next - item.text);
    reader->next += reader->next < reader->end;
    return item;
}

/* Items are separated by commas, colons and brackets of any kind, and may be quoted, so that
 * Python's lists, tuples and dictionaries can be pasted as they print. */
static bool gbti_next_item(gbti_list_reader *reader, gbti_list_item *item) {
    for (; reader->next < reader->end && gbti_is_one_of(*reader->next, " \t\r\n,:([{}])");
         reader->next++) {
        reader->groups_ended += gbti_is_one_of(*reader->next, "}])");
    }
    if (reader->next == reader->end) {
        return false;
    }
    if (gbti_is_one_of(*reader->next, "\"'")) {
        *item = gbti_read_quoted_item(reader);
        return true;
    }
    item->text = reader->next;
    item->quoted = false;
    while (reader->next < reader->end && !gbti_is_one_of(*reader->next, ",:([{}])")) {
        reader->next++;
    }
    item->length = (size_t)(reader->next - item->text);
    while (gbti_is_one_of(item->text[item->length - 1], " \t\r\n")) {
        item->length--;
    }
    return true;
}

static size_t gbti_list_length(const gbt_list *list) {
    gbti_list_reader reader = gbti_read_list(list);
    gbti_list_item item;
    size_t count = 0;
    while (gbti_next_item(&reader, &item)) {
        count++;
    }
    return count;
}

static bool gbti_item_to_float(gbti_list_item item, float *value) {
    return item.length > 0 && gbti_parse_float(item.text, item.length, value) == item.length &&
           gbti_is_finite(*value);
}

/* `values` has room for the list's length. */
static gbt_status gbti_list_to_floats(const gbt_list *list, const char *name, float *values,
                                      gbt_error *error) {
    gbti_list_reader reader = gbti_read_list(list);
    gbti_list_item item;
    for (size_t i = 0; gbti_next_item(&reader, &item); i++) {
        if (!gbti_item_to_float(item, &values[i])) {
            return gbti_fail(error, GBT_ERROR_PARAMETER, "%s: \"%.*s\" is not a finite number",
                             name, (int)item.length, item.text);
        }
    }
    return GBT_OK;
}
