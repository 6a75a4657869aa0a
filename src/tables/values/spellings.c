/* Finds a value among a column's known categories by the rule of model/spelling.c, in hash tables.
 * Any number of threads may search at once. */

#define GBTI_SEVERAL_ENTRIES (GBTI_NO_ENTRY - 1)

/* Each dictionary has an entry for each category. Its `line` is 1 if an earlier entry is the
 * same. */
typedef struct gbti_spellings {
    gbti_dictionary stripped; /* empty if no category has padding */
    gbti_dictionary keys;     /* empty if each category without its padding is its own key */
    bool all_spaced;          /* every category starts with a space */
} gbti_spellings;

static gbti_bytes gbti_normalize_spelling(gbti_bytes text, gbti_match way,
                                          gbti_key_buffer *buffer) {
    return way == GBTI_MATCH_KEY ? gbti_spelling_key(text, buffer) : gbti_strip_spaces(text);
}

/* Fills `index` with the normalised strings of `from`, unless normalising changes none. */
static gbt_status gbti_index_normalized(gbti_heap *heap, const gbti_dictionary *from,
                                        gbti_match way, gbti_dictionary *index, gbt_error *error) {
    gbti_key_buffer buffer;
    bool changes = false;
    for (size_t i = 0; !changes && i < from->count; i++) {
        gbti_bytes text = gbti_dictionary_string(from, i);
        changes = !gbti_same_bytes(text, gbti_normalize_spelling(text, way, &buffer));
    }
    for (size_t i = 0; changes && i < from->count; i++) {
        gbti_bytes text = gbti_normalize_spelling(gbti_dictionary_string(from, i), way, &buffer);
        bool repeated = gbti_dictionary_find(index, text) != GBTI_NO_ENTRY;
        GBTI_TRY(gbti_dictionary_add(heap, index, text, repeated, error));
    }
    return GBT_OK;
}

static gbt_status gbti_index_spellings(gbti_heap *heap, const gbti_dictionary *categories,
                                       gbti_spellings *spellings, gbt_error *error) {
    spellings->all_spaced = true;
    for (size_t i = 0; i < categories->count; i++) {
        spellings->all_spaced &= gbti_dictionary_string(categories, i).start[0] == ' ';
    }
    GBTI_TRY(
        gbti_index_normalized(heap, categories, GBTI_MATCH_STRIPPED, &spellings->stripped, error));
    const gbti_dictionary *stripped =
        spellings->stripped.count > 0 ? &spellings->stripped : categories;
    return gbti_index_normalized(heap, stripped, GBTI_MATCH_KEY, &spellings->keys, error);
}

static uint32_t gbti_find_unique_entry(const gbti_dictionary *strings, gbti_bytes text) {
    uint32_t found = gbti_dictionary_find(strings, text);
    return found != GBTI_NO_ENTRY && strings->list[found].line ? GBTI_SEVERAL_ENTRIES : found;
}

/* Returns the code of `value`, trying each way of matching up to `loosest`; or GBTI_NO_ENTRY, or
 * GBTI_SEVERAL_ENTRIES. */
static uint32_t gbti_find_category(const gbti_dictionary *categories,
                                   const gbti_spellings *spellings, gbti_bytes value,
                                   gbti_match loosest) {
    uint32_t found = gbti_dictionary_find(categories, value);
    if (found != GBTI_NO_ENTRY || gbti_matches_only_exactly(value, spellings->all_spaced)) {
        return found;
    }
    const gbti_dictionary *stripped =
        spellings->stripped.count > 0 ? &spellings->stripped : categories;
    found = gbti_find_unique_entry(stripped, gbti_strip_spaces(value));
    if (found != GBTI_NO_ENTRY || loosest == GBTI_MATCH_STRIPPED) {
        return found;
    }
    gbti_key_buffer buffer;
    return gbti_find_unique_entry(spellings->keys.count > 0 ? &spellings->keys : stripped,
                                  gbti_spelling_key(value, &buffer));
}
