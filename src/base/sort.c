/* A stable radix sort of 32-bit keys, on one thread. */

#define GBTI_INSERTION_SORT_KEYS 40
#define GBTI_WIDE_DIGIT_KEYS GBTI_TUNED(2048, 100)
#define GBTI_MAX_DIGIT_BITS 11
#define GBTI_KEYS_AT_ONCE 4

typedef struct gbti_sort_items {
    uint32_t *keys;
    uint32_t *payload; /* moves with the keys; may be null */
} gbti_sort_items;

static inline void gbti_insertion_sort(gbti_sort_items items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint32_t key = items.keys[i];
        size_t place = i;
        for (; place > 0 && items.keys[place - 1] > key; place--) {
            items.keys[place] = items.keys[place - 1];
        }
        items.keys[place] = key;
        if (items.payload) {
            uint32_t carried = items.payload[i];
            memmove(items.payload + place + 1, items.payload + place, (i - place) * sizeof carried);
            items.payload[place] = carried;
        }
    }
}

/* Claiming several positions before writing to any keeps the reads from waiting for the writes. */
GBTI_INLINED void gbti_scatter_keys(gbti_sort_items from, gbti_sort_items to, size_t first,
                                    size_t count, uint32_t *offsets, uint32_t shift,
                                    uint32_t mask) {
    uint32_t keys[GBTI_KEYS_AT_ONCE];
    uint32_t targets[GBTI_KEYS_AT_ONCE];
    GBTI_UNROLLED
    for (size_t i = 0; i < count; i++) {
        keys[i] = from.keys[first + i];
        targets[i] = offsets[keys[i] >> shift & mask]++;
    }
    GBTI_UNROLLED
    for (size_t i = 0; i < count; i++) {
        to.keys[targets[i]] = keys[i];
    }
    for (size_t i = 0; from.payload && i < count; i++) {
        to.payload[targets[i]] = from.payload[first + i];
    }
}

/* Orders the items by one digit. Returns false, and moves nothing, if all have the same digit. */
static inline bool gbti_sort_by_digit(gbti_sort_items from, gbti_sort_items to, size_t count,
                                      uint32_t shift, uint32_t mask) {
    uint32_t offsets[1 << GBTI_MAX_DIGIT_BITS];
    memset(offsets, 0, (mask + 1) * sizeof *offsets);
    for (size_t i = 0; i < count; i++) {
        offsets[from.keys[i] >> shift & mask]++;
    }
    if (offsets[from.keys[0] >> shift & mask] == count) {
        return false;
    }
    uint32_t before = 0;
    for (uint32_t digit = 0; digit <= mask; digit++) {
        uint32_t here = offsets[digit];
        offsets[digit] = before;
        before += here;
    }
    size_t done = 0;
    for (; done + GBTI_KEYS_AT_ONCE <= count; done += GBTI_KEYS_AT_ONCE) {
        gbti_scatter_keys(from, to, done, GBTI_KEYS_AT_ONCE, offsets, shift, mask);
    }
    for (; done < count; done++) {
        gbti_scatter_keys(from, to, done, 1, offsets, shift, mask);
    }
    return true;
}

/* Sorts fewer than 2^32 items in ascending order. `spare` has room for as many. */
static inline void gbti_sort_keys(gbti_sort_items items, gbti_sort_items spare, size_t count) {
    if (count <= GBTI_INSERTION_SORT_KEYS) {
        gbti_insertion_sort(items, count);
        return;
    }
    uint32_t digit_bits = count < GBTI_WIDE_DIGIT_KEYS ? 8 : GBTI_MAX_DIGIT_BITS;
    gbti_sort_items from = items;
    gbti_sort_items to = {spare.keys, items.payload ? spare.payload : NULL};
    for (uint32_t shift = 0; shift < 32; shift += digit_bits) {
        if (gbti_sort_by_digit(from, to, count, shift, (1u << digit_bits) - 1)) {
            gbti_sort_items emptied = from;
            from = to;
            to = emptied;
        }
    }
    if (from.keys != items.keys) {
        memcpy(items.keys, from.keys, count * sizeof *items.keys);
        if (items.payload) {
            memcpy(items.payload, from.payload, count * sizeof *items.payload);
        }
    }
}
