/* The distinct texts of a column, numbered in the order in which they came. */

#define GBTI_NO_WORD UINT32_MAX
#define GBTI_MOST_WORDS ((size_t)GBTI_CATEGORY_LIMIT)
#define GBTI_COMPARED_AT_ONCE 32 /* memcmp may load this many bytes of the shortest text */

typedef struct gbti_word {
    size_t start, length; /* in the list's bytes, where a terminator follows */
    size_t line;          /* on which it first stood */
    size_t uses;          /* the cells that hold it, once they have been counted */
} gbti_word;

/* With the hash at hand, neither a probe nor a larger table has to fetch another word's text. */
typedef struct gbti_word_slot {
    uint32_t hash;
    uint32_t word;
} gbti_word_slot;

/* Zeroed, it is empty. Any number of threads may look words up while none adds one. */
typedef struct gbti_dictionary {
    gbti_word *list;
    size_t count;
    char *bytes;
    size_t byte_count;
    gbti_word_slot *slots; /* a hash table, at most half full */
    size_t slot_count;
} gbti_dictionary;

static inline gbti_bytes gbti_word_text(const gbti_dictionary *words, size_t index) {
    gbti_bytes text = {words->bytes + words->list[index].start, words->list[index].length};
    return text;
}

static uint32_t gbti_hash_bytes(gbti_bytes text) {
    uint64_t hash = text.length;
    uint64_t part = 0;
    for (; text.length >= sizeof part; gbti_bytes_drop(&text, sizeof part)) {
        memcpy(&part, text.start, sizeof part);
        hash = gbti_draw(hash, part);
    }
    for (size_t i = 0; i < text.length; i++) {
        part = part << 8 | (unsigned char)text.start[i];
    }
    return (uint32_t)gbti_draw(hash, part);
}

static inline gbti_word_slot *gbti_slot_at(const gbti_dictionary *words, size_t place) {
    return &words->slots[place & (words->slot_count - 1)];
}

/* From `place` on, the first slot that is free or has this hash. */
static inline size_t gbti_probe_slots(const gbti_dictionary *words, size_t place, uint32_t hash) {
    while (gbti_slot_at(words, place)->word != GBTI_NO_WORD &&
           gbti_slot_at(words, place)->hash != hash) {
        place++;
    }
    return place;
}

/* The slot that holds a text, or else the free one that would. */
static gbti_word_slot *gbti_slot_of(const gbti_dictionary *words, gbti_bytes text, uint32_t hash) {
    for (size_t place = hash;; place++) {
        place = gbti_probe_slots(words, place, hash);
        gbti_word_slot *slot = gbti_slot_at(words, place);
        if (slot->word == GBTI_NO_WORD ||
            gbti_same_bytes(gbti_word_text(words, slot->word), text)) {
            return slot;
        }
    }
}

static inline uint32_t gbti_find_word(const gbti_dictionary *words, gbti_bytes text) {
    return words->slots ? gbti_slot_of(words, text, gbti_hash_bytes(text))->word : GBTI_NO_WORD;
}

/* One of several look-ups that are made together, in lists that are not empty. */
typedef struct gbti_word_search {
    const gbti_dictionary *words;
    gbti_bytes text;
    uint32_t hash;
    uint32_t found;
} gbti_word_search;

/* In a long list a look-up waits for memory three times: for the slot, the word and its text.
 * Taking each step for all the searches before the next lets them wait together. */
static void gbti_find_words(gbti_word_search *searches, size_t count) {
    gbti_word_search *end = searches + count;
    for (gbti_word_search *at = searches; at < end; at++) {
        at->hash = gbti_hash_bytes(at->text);
        gbti_prefetch(gbti_slot_at(at->words, at->hash));
    }
    for (gbti_word_search *at = searches; at < end; at++) {
        size_t place = gbti_probe_slots(at->words, at->hash, at->hash);
        uint32_t likely = gbti_slot_at(at->words, place)->word;
        at->found = likely == GBTI_NO_WORD ? 0 : likely;
        gbti_prefetch(&at->words->list[at->found]);
    }
    for (gbti_word_search *at = searches; at < end; at++) {
        size_t start = at->words->list[at->found].start;
        gbti_prefetch(at->words->bytes + start);
        gbti_prefetch(at->words->bytes +
                      gbti_min(start + GBTI_COMPARED_AT_ONCE, at->words->byte_count));
    }
    for (gbti_word_search *at = searches; at < end; at++) {
        at->found = gbti_slot_of(at->words, at->text, at->hash)->word;
    }
}

static gbt_status gbti_double_word_slots(gbti_heap *heap, gbti_dictionary *words,
                                         gbt_error *error) {
    gbti_word_slot *old = words->slots;
    size_t old_count = words->slot_count;
    words->slot_count = gbti_max(2 * old_count, 8);
    GBTI_TRY(GBTI_CALLOC(heap, words->slots, words->slot_count, error));
    memset(words->slots, 0xff, words->slot_count * sizeof *words->slots);
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].word == GBTI_NO_WORD) {
            continue;
        }
        size_t place = old[i].hash;
        while (gbti_slot_at(words, place)->word != GBTI_NO_WORD) {
            place++;
        }
        *gbti_slot_at(words, place) = old[i];
    }
    gbti_free(heap, old);
    return GBT_OK;
}

/* Appends a copy of `text`. If it was there already, look-ups find the new one from now on. */
static gbt_status gbti_add_word(gbti_heap *heap, gbti_dictionary *words, gbti_bytes text,
                                size_t line, gbt_error *error) {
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
    gbti_word_slot slot = {gbti_hash_bytes(text), (uint32_t)words->count++};
    *gbti_slot_of(words, text, slot.hash) = slot;
    return GBT_OK;
}

static gbt_status gbti_add_words(gbti_heap *heap, gbti_dictionary *words, const char *const *texts,
                                 size_t count, gbt_error *error) {
    for (size_t i = 0; i < count; i++) {
        GBTI_TRY(gbti_require(texts, "a list of texts", error));
        GBTI_TRY(gbti_require(texts[i], "a text in a list", error));
        GBTI_TRY(gbti_add_word(heap, words, gbti_bytes_of(texts[i]), 0, error));
    }
    return GBT_OK;
}

/* Four bytes from `first` on, as a number in their order. Those past the text's end are 0. */
static uint32_t gbti_key_in_text(gbti_bytes text, size_t first) {
    uint32_t key = 0;
    for (size_t i = first; i < first + sizeof key; i++) {
        key = key << 8 | (i < text.length ? (unsigned char)text.start[i] : 0u);
    }
    return key;
}

#define GBTI_SORTING_ROOM 4

/* Puts the numbers of `count` distinct words into the byte order of their texts. A run of words
 * that are tied so far is sorted by its next four bytes, which takes less time than comparing texts
 * all over memory. `scratch` is zeroed, and has room for GBTI_SORTING_ROOM * `count`. */
static void gbti_sort_words(const gbti_dictionary *words, uint32_t *order, size_t count,
                            uint32_t *scratch) {
    const uint32_t parted = UINT32_MAX;
    uint32_t *shared = scratch; /* the bytes known to be those of the word before, or `parted` */
    uint32_t *keys = scratch + count;
    gbti_keyed spare = {scratch + 2 * count, scratch + 3 * count};
    for (size_t first = 0; first + 1 < count;) {
        uint32_t depth = shared[first + 1];
        if (depth == parted) {
            first++;
            continue;
        }
        gbti_keyed run = {keys, order + first};
        size_t length = 0;
        do {
            keys[length] = gbti_key_in_text(gbti_word_text(words, run.payload[length]), depth);
            length++;
        } while (first + length < count && shared[first + length] != parted);
        gbti_sort_keys(run, spare, length);
        for (size_t i = 1; i < length; i++) {
            shared[first + i] = keys[i] == keys[i - 1] ? depth + (uint32_t)sizeof *keys : parted;
        }
    }
}
