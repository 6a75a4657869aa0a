/* Writing and reading the attributes that are lists with spaces between their items. */

/* A string that grows on a heap. */
typedef struct gbti_text_buffer {
    gbti_heap *heap;
    char *text;
    size_t length;
} gbti_text_buffer;

static gbt_status gbti_append_text(gbti_text_buffer *buffer, const char *text, gbt_error *error) {
    size_t length = strlen(text);
    GBTI_TRY(GBTI_RESERVE(buffer->heap, buffer->text, buffer->length + length + 1, error));
    memcpy(buffer->text + buffer->length, text, length + 1);
    buffer->length += length;
    return GBT_OK;
}

static gbt_status gbti_append_number(gbti_text_buffer *buffer, float value, gbt_error *error) {
    char text[GBT_FLOAT_TEXT_SIZE + 1] = " ";
    gbt_float_text(value, text + 1);
    return gbti_append_text(buffer, text + (buffer->length == 0), error);
}

static void gbti_drop_last_word(gbti_text_buffer *buffer) {
    while (buffer->length > 0 && buffer->text[--buffer->length] != ' ') {
    }
    buffer->text[buffer->length] = '\0';
}

/* With no numbers there is no attribute. */
static gbt_status gbti_set_number_attribute(gbt_model *model, const char *attribute,
                                            const float *numbers, size_t count, gbt_error *error) {
    gbti_text_buffer buffer = {&model->heap, NULL, 0};
    for (size_t i = 0; i < count; i++) {
        GBTI_TRY(gbti_append_number(&buffer, numbers[i], error));
    }
    const char *stored = gbt_model_attribute(model, attribute);
    if (buffer.text && !(stored && gbti_same_string(stored, buffer.text))) {
        GBTI_TRY(gbti_model_set_attribute(model, attribute, buffer.text, error));
    }
    gbti_free(&model->heap, buffer.text);
    return GBT_OK;
}

/* Takes the first of an attribute's numbers, which have spaces between. */
static bool gbti_read_attribute_float(const char **text, float *value) {
    gbti_list_item item = {*text, strcspn(*text, " "), false};
    *text += item.length + strspn(*text + item.length, " ");
    return gbti_item_to_float(item, value);
}
