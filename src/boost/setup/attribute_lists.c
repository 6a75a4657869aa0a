/* Writing and reading the attributes that are lines of words or numbers. */

/* A growing line of words with spaces between. */
typedef struct gbti_word_line {
    gbti_heap *heap;
    char *text;
    size_t length;
} gbti_word_line;

static gbt_status gbti_append_text(gbti_word_line *words, const char *text, gbt_error *error) {
    size_t length = strlen(text);
    GBTI_TRY(GBTI_RESERVE(words->heap, words->text, words->length + length + 1, error));
    memcpy(words->text + words->length, text, length + 1);
    words->length += length;
    return GBT_OK;
}

static gbt_status gbti_append_number(gbti_word_line *words, float value, gbt_error *error) {
    char text[GBT_FLOAT_TEXT_SIZE + 1] = " ";
    gbt_float_text(value, text + 1);
    return gbti_append_text(words, text + (words->length == 0), error);
}

static void gbti_drop_last_word(gbti_word_line *words) {
    while (words->length > 0 && words->text[--words->length] != ' ') {
    }
    words->text[words->length] = '\0';
}

/* With no numbers there is no attribute. */
static gbt_status gbti_note_numbers(gbt_model *model, const char *attribute, const float *numbers,
                                    size_t count, gbt_error *error) {
    gbti_word_line words = {&model->heap, NULL, 0};
    for (size_t i = 0; i < count; i++) {
        GBTI_TRY(gbti_append_number(&words, numbers[i], error));
    }
    if (words.text) {
        GBTI_TRY(gbti_model_set_attribute(model, attribute, words.text, error));
    }
    gbti_free(&model->heap, words.text);
    return GBT_OK;
}

/* Takes the first of an attribute's numbers, which have spaces between. */
static bool gbti_take_stored_float(const char **text, float *value) {
    gbti_list_item item = {*text, strcspn(*text, " "), false};
    *text += item.length + strspn(*text + item.length, " ");
    return gbti_item_to_float(item, value);
}
