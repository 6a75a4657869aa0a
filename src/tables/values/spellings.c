/* Finds a value among a column's known categories by the rule of model/spelling.c, in hash tables.
 * Any number of threads may search at once. */

#define GBTI_SEVERAL_WORDS (GBTI_NO_WORD - 1)

/* Each list has a word for each category, with a line of 1 if an earlier one is the same. */
typedef struct gbti_spellings {
    gbti_dictionary stripped; /* empty if no category has padding */
    gbti_dictionary keys;     /* empty if each category without its padding is its own key */
    bool all_spaced;          /* every category starts with a space */
} gbti_spellings;

static gbti_bytes gbti_respell(gbti_bytes text, gbti_match way, gbti_key_buffer *buffer) {
    return way == GBTI_MATCH_KEY ? gbti_spelling_key(text, buffer) : gbti_strip_spaces(text);
}

/* Fills `index` with the respelt words of `from`, unless that would change none. */
static gbt_status gbti_index_respelt(gbti_heap *heap, const gbti_dictionary *from, gbti_match way,
                                     gbti_dictionary *index, gbt_error *error) {
    gbti_key_buffer buffer;
    bool changes = false;
    for (size_t i = 0; !changes && i < from->count; i++) {
        gbti_bytes text = gbti_word_text(from, i);
        changes = !gbti_same_bytes(text, gbti_respell(text, way, &buffer));
    }
    for (size_t i = 0; changes && i < from->count; i++) {
        gbti_bytes text = gbti_respell(gbti_word_text(from, i), way, &buffer);
        bool repeated = gbti_find_word(index, text) != GBTI_NO_WORD;
        GBTI_TRY(gbti_add_word(heap, index, text, repeated, error));
    }
    return GBT_OK;
}

static gbt_status gbti_index_spellings(gbti_heap *heap, const gbti_dictionary *categories,
                                       gbti_spellings *spellings, gbt_error *error) {
    spellings->all_spaced = true;
    for (size_t i = 0; i < categories->count; i++) {
        spellings->all_spaced &= gbti_word_text(categories, i).start[0] == ' ';
    }
    GBTI_TRY(
        gbti_index_respelt(heap, categories, GBTI_MATCH_STRIPPED, &spellings->stripped, error));
    const gbti_dictionary *stripped =
        spellings->stripped.count > 0 ? &spellings->stripped : categories;
    return gbti_index_respelt(heap, stripped, GBTI_MATCH_KEY, &spellings->keys, error);
}

static uint32_t gbti_find_only_word(const gbti_dictionary *words, gbti_bytes text) {
    uint32_t found = gbti_find_word(words, text);
    return found != GBTI_NO_WORD && words->list[found].line ? GBTI_SEVERAL_WORDS : found;
}

/* The code of `value`, by the ways up to `loosest`; or GBTI_NO_WORD, or GBTI_SEVERAL_WORDS. */
static uint32_t gbti_find_category(const gbti_dictionary *categories,
                                   const gbti_spellings *spellings, gbti_bytes value,
                                   gbti_match loosest) {
    uint32_t found = gbti_find_word(categories, value);
    if (found != GBTI_NO_WORD || gbti_matches_only_exactly(value, spellings->all_spaced)) {
        return found;
    }
    const gbti_dictionary *stripped =
        spellings->stripped.count > 0 ? &spellings->stripped : categories;
    found = gbti_find_only_word(stripped, gbti_strip_spaces(value));
    if (found != GBTI_NO_WORD || loosest == GBTI_MATCH_STRIPPED) {
        return found;
    }
    gbti_key_buffer buffer;
    return gbti_find_only_word(spellings->keys.count > 0 ? &spellings->keys : stripped,
                               gbti_spelling_key(value, &buffer));
}
