/* The distinct texts of a column, numbered in the order in which they came. */

#define GBTI_NO_WORD UINT32_MAX
#define GBTI_MOST_WORDS ((size_t)GBTI_CATEGORY_LIMIT)

typedef struct gbti_word {
    size_t start, length; /* in the list's bytes, where a terminator follows */
    size_t line;          /* on which it first stood */
    size_t uses;          /* the cells that hold it, once they have been counted */
} gbti_word;

/* Zeroed, it is empty. Any number of threads may look words up while none adds one. */
typedef struct gbti_words {
    gbti_word *list;
    size_t count;
    char *bytes;
    size_t byte_count;
    uint32_t *slots; /* a hash table of word numbers, at most half full */
    size_t slot_count;
} gbti_words;

static inline gbti_bytes gbti_word_text(const gbti_words *words, size_t index) {
    gbti_bytes text = {words->bytes + words->list[index].start, words->list[index].length};
    return text;
}

static inline uint64_t gbti_hash_bytes(gbti_bytes text) {
    uint64_t hash = text.length;
    uint64_t part = 0;
    for (; text.length >= sizeof part; gbti_bytes_drop(&text, sizeof part)) {
        memcpy(&part, text.start, sizeof part);
        hash = gbti_draw(hash, part);
    }
    for (size_t i = 0; i < text.length; i++) {
        part = part << 8 | (unsigned char)text.start[i];
    }
    return gbti_draw(hash, part);
}

/* The slot that holds a text, or else the free one that would. */
static inline uint32_t *gbti_word_slot(const gbti_words *words, gbti_bytes text) {
    size_t last = words->slot_count - 1;
    size_t slot = (size_t)gbti_hash_bytes(text) & last;
    while (words->slots[slot] != GBTI_NO_WORD &&
           !gbti_same_bytes(gbti_word_text(words, words->slots[slot]), text)) {
        slot = (slot + 1) & last;
    }
    return &words->slots[slot];
}

static inline uint32_t gbti_find_word(const gbti_words *words, gbti_bytes text) {
    return words->slots ? *gbti_word_slot(words, text) : GBTI_NO_WORD;
}

GBTI_COLD
static gbt_status gbti_double_word_slots(gbti_heap *heap, gbti_words *words, gbt_error *error) {
    gbti_free(heap, words->slots);
    words->slot_count = gbti_max(2 * words->slot_count, 8);
    GBTI_TRY(GBTI_TAKE(heap, words->slots, words->slot_count, error));
    memset(words->slots, 0xff, words->slot_count * sizeof *words->slots);
    for (size_t i = 0; i < words->count; i++) {
        *gbti_word_slot(words, gbti_word_text(words, i)) = (uint32_t)i;
    }
    return GBT_OK;
}

/* Appends a copy of `text`. If it was there already, look-ups find the new one from now on. */
static gbt_status gbti_add_word(gbti_heap *heap, gbti_words *words, gbti_bytes text, size_t line,
                                gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(heap, words->list, words->count + 1, error));
    GBTI_TRY(GBTI_RESERVE(heap, words->bytes, words->byte_count + text.length + 1, error));
    if (2 * words->count >= words->slot_count) {
        GBTI_TRY(gbti_double_word_slots(heap, words, error));
    }
    gbti_word word = {words->byte_count, text.length, line, 0};
    memcpy(words->bytes + word.start, text.start, text.length);
    words->bytes[word.start + word.length] = '\0';
    words->byte_count += text.length + 1;
    words->list[words->count] = word;
    *gbti_word_slot(words, text) = (uint32_t)words->count++;
    return GBT_OK;
}

GBTI_COLD
static gbt_status gbti_add_words(gbti_heap *heap, gbti_words *words, const char *const *texts,
                                 size_t count, gbt_error *error) {
    for (size_t i = 0; i < count; i++) {
        GBTI_TRY(gbti_require(texts, "a list of texts", error));
        GBTI_TRY(gbti_require(texts[i], "a text in a list", error));
        GBTI_TRY(gbti_add_word(heap, words, gbti_bytes_of(texts[i]), 0, error));
    }
    return GBT_OK;
}
