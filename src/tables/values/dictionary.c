/* A dictionary: the distinct strings of a column, numbered in order of first appearance. */

#define GBTI_NO_ENTRY UINT32_MAX
#define GBTI_MAX_DISTINCT_STRINGS ((size_t)GBTI_CATEGORY_LIMIT)
#define GBTI_COMPARED_AT_ONCE 32 /* memcmp may load this many bytes, however short the string */

typedef struct gbti_dictionary_entry {
    size_t start, length; /* in the dictionary's bytes; a terminator follows */
    size_t line;          /* of its first occurrence; some users keep a flag for a duplicate here */
    size_t uses;          /* how many fields hold it, once they have been counted */
} gbti_dictionary_entry;

/* The slot holds the hash, so that probing and rehashing need not fetch the strings. */
typedef struct gbti_dictionary_slot {
    uint32_t hash;
    uint32_t entry;
} gbti_dictionary_slot;

/* Zeroed, it is empty. Any number of threads may look strings up while none adds one. */
typedef struct gbti_dictionary {
    gbti_dictionary_entry *list;
    size_t count;
    char *bytes;
    size_t byte_count;
    gbti_dictionary_slot *slots; /* a hash table, at most half full */
    size_t slot_count;
} gbti_dictionary;

static inline gbti_bytes gbti_dictionary_string(const gbti_dictionary *dictionary, size_t index) {
    gbti_bytes text = {dictionary->bytes + dictionary->list[index].start,
                       dictionary->list[index].length};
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

static inline gbti_dictionary_slot *gbti_slot_at(const gbti_dictionary *dictionary, size_t place) {
    return &dictionary->slots[place & (dictionary->slot_count - 1)];
}

/* From `place` on, the first slot that is free or has this hash. */
static inline size_t gbti_probe_slots(const gbti_dictionary *dictionary, size_t place,
                                      uint32_t hash) {
    while (gbti_slot_at(dictionary, place)->entry != GBTI_NO_ENTRY &&
           gbti_slot_at(dictionary, place)->hash != hash) {
        place++;
    }
    return place;
}

/* Returns the slot that holds a string, or else the free slot where it belongs. */
static gbti_dictionary_slot *gbti_slot_of(const gbti_dictionary *dictionary, gbti_bytes text,
                                          uint32_t hash) {
    for (size_t place = hash;; place++) {
        place = gbti_probe_slots(dictionary, place, hash);
        gbti_dictionary_slot *slot = gbti_slot_at(dictionary, place);
        if (slot->entry == GBTI_NO_ENTRY ||
            gbti_same_bytes(gbti_dictionary_string(dictionary, slot->entry), text)) {
            return slot;
        }
    }
}

static inline uint32_t gbti_dictionary_find(const gbti_dictionary *dictionary, gbti_bytes text) {
    return dictionary->slots ? gbti_slot_of(dictionary, text, gbti_hash_bytes(text))->entry
                             : GBTI_NO_ENTRY;
}

/* One lookup of a batch. Its dictionary must not be empty. */
typedef struct gbti_dictionary_lookup {
    const gbti_dictionary *dictionary;
    gbti_bytes text;
    uint32_t hash;
    uint32_t found;
} gbti_dictionary_lookup;

/* In a large dictionary a lookup has three cache misses: the slot, the entry and its bytes.
 * Prefetching each step for the whole batch overlaps them. */
static void gbti_dictionary_find_batch(gbti_dictionary_lookup *lookups, size_t count) {
    gbti_dictionary_lookup *end = lookups + count;
    for (gbti_dictionary_lookup *at = lookups; at < end; at++) {
        at->hash = gbti_hash_bytes(at->text);
        gbti_prefetch(gbti_slot_at(at->dictionary, at->hash));
    }
    for (gbti_dictionary_lookup *at = lookups; at < end; at++) {
        size_t place = gbti_probe_slots(at->dictionary, at->hash, at->hash);
        uint32_t likely = gbti_slot_at(at->dictionary, place)->entry;
        at->found = likely == GBTI_NO_ENTRY ? 0 : likely;
        gbti_prefetch(&at->dictionary->list[at->found]);
    }
    for (gbti_dictionary_lookup *at = lookups; at < end; at++) {
        size_t start = at->dictionary->list[at->found].start;
        gbti_prefetch(at->dictionary->bytes + start);
        gbti_prefetch(at->dictionary->bytes +
                      gbti_min(start + GBTI_COMPARED_AT_ONCE, at->dictionary->byte_count));
    }
    for (gbti_dictionary_lookup *at = lookups; at < end; at++) {
        at->found = gbti_slot_of(at->dictionary, at->text, at->hash)->entry;
    }
}

static gbt_status gbti_dictionary_grow(gbti_heap *heap, gbti_dictionary *dictionary,
                                       gbt_error *error) {
    gbti_dictionary_slot *old = dictionary->slots;
    size_t old_count = dictionary->slot_count;
    dictionary->slot_count = gbti_max(2 * old_count, 8);
    GBTI_TRY(GBTI_CALLOC(heap, dictionary->slots, dictionary->slot_count, error));
    memset(dictionary->slots, 0xff, dictionary->slot_count * sizeof *dictionary->slots);
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].entry == GBTI_NO_ENTRY) {
            continue;
        }
        size_t place = old[i].hash;
        while (gbti_slot_at(dictionary, place)->entry != GBTI_NO_ENTRY) {
            place++;
        }
        *gbti_slot_at(dictionary, place) = old[i];
    }
    gbti_free(heap, old);
    return GBT_OK;
}

/* Appends a copy of `text`. If it is a duplicate, lookups find the new entry from now on. */
static gbt_status gbti_dictionary_add(gbti_heap *heap, gbti_dictionary *dictionary, gbti_bytes text,
                                      size_t line, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(heap, dictionary->list, dictionary->count + 1, error));
    GBTI_TRY(
        GBTI_RESERVE(heap, dictionary->bytes, dictionary->byte_count + text.length + 1, error));
    if (2 * dictionary->count >= dictionary->slot_count) {
        GBTI_TRY(gbti_dictionary_grow(heap, dictionary, error));
    }
    gbti_dictionary_entry entry = {dictionary->byte_count, text.length, line, 0};
    memcpy(dictionary->bytes + entry.start, text.start, text.length);
    dictionary->bytes[entry.start + entry.length] = '\0';
    dictionary->byte_count += text.length + 1;
    dictionary->list[dictionary->count] = entry;
    gbti_dictionary_slot slot = {gbti_hash_bytes(text), (uint32_t)dictionary->count++};
    *gbti_slot_of(dictionary, text, slot.hash) = slot;
    return GBT_OK;
}

static gbt_status gbti_dictionary_add_all(gbti_heap *heap, gbti_dictionary *dictionary,
                                          const char *const *strings, size_t count,
                                          gbt_error *error) {
    for (size_t i = 0; i < count; i++) {
        GBTI_TRY(gbti_require(strings, "a list of strings", error));
        GBTI_TRY(gbti_require(strings[i], "a string in a list", error));
        GBTI_TRY(gbti_dictionary_add(heap, dictionary, gbti_bytes_of(strings[i]), 0, error));
    }
    return GBT_OK;
}

/* Four bytes from `first` on as a big-endian number, padded with zeros. */
static uint32_t gbti_string_sort_key(gbti_bytes text, size_t first) {
    uint32_t key = 0;
    for (size_t i = first; i < first + sizeof key; i++) {
        key = key << 8 | (i < text.length ? (unsigned char)text.start[i] : 0u);
    }
    return key;
}

#define GBTI_SORT_SCRATCH_PER_ENTRY 4

/* Sorts the indices of `count` distinct entries into the byte order of their strings. Each run that
 * is tied so far is sorted by its next four bytes, which is faster than comparing strings scattered
 * in memory. `scratch` must be zeroed, and hold GBTI_SORT_SCRATCH_PER_ENTRY * `count` items. */
static void gbti_dictionary_sort(const gbti_dictionary *dictionary, uint32_t *order, size_t count,
                                 uint32_t *scratch) {
    const uint32_t parted = UINT32_MAX;
    uint32_t *shared =
        scratch; /* the length of the prefix shared with the entry before, or `parted` */
    uint32_t *keys = scratch + count;
    gbti_sort_items spare = {scratch + 2 * count, scratch + 3 * count};
    for (size_t first = 0; first + 1 < count;) {
        uint32_t depth = shared[first + 1];
        if (depth == parted) {
            first++;
            continue;
        }
        gbti_sort_items run = {keys, order + first};
        size_t length = 0;
        do {
            keys[length] = gbti_string_sort_key(
                gbti_dictionary_string(dictionary, run.payload[length]), depth);
            length++;
        } while (first + length < count && shared[first + length] != parted);
        gbti_sort_keys(run, spare, length);
        for (size_t i = 1; i < length; i++) {
            shared[first + i] = keys[i] == keys[i - 1] ? depth + (uint32_t)sizeof *keys : parted;
        }
    }
}
