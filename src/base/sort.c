/* A stable sort of 32-bit keys, on one thread. */

#define GBTI_FEW_KEYS 40
#define GBTI_MANY_KEYS GBTI_TUNED(2048, 100)
#define GBTI_WIDEST_DIGIT 11
#define GBTI_KEYS_AT_ONCE 4

typedef struct gbti_keyed {
    uint32_t *keys;
    uint32_t *payload; /* moves with the keys; may be null */
} gbti_keyed;

static inline void gbti_insertion_sort(gbti_keyed items, size_t count) {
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

/* Taking several places before any is written to keeps the reads from waiting on the writes. */
GBTI_INLINED void gbti_deal_keys(gbti_keyed from, gbti_keyed to, size_t first, size_t count,
                                 uint32_t *places, uint32_t shift, uint32_t mask) {
    uint32_t keys[GBTI_KEYS_AT_ONCE];
    uint32_t taken[GBTI_KEYS_AT_ONCE];
    GBTI_UNROLLED
    for (size_t i = 0; i < count; i++) {
        keys[i] = from.keys[first + i];
        taken[i] = places[keys[i] >> shift & mask]++;
    }
    GBTI_UNROLLED
    for (size_t i = 0; i < count; i++) {
        to.keys[taken[i]] = keys[i];
    }
    for (size_t i = 0; from.payload && i < count; i++) {
        to.payload[taken[i]] = from.payload[first + i];
    }
}

/* Orders the items by one digit. Returns false, and moves nothing, if all have the same digit. */
static inline bool gbti_sort_by_digit(gbti_keyed from, gbti_keyed to, size_t count, uint32_t shift,
                                      uint32_t mask) {
    uint32_t places[1 << GBTI_WIDEST_DIGIT];
    memset(places, 0, (mask + 1) * sizeof *places);
    for (size_t i = 0; i < count; i++) {
        places[from.keys[i] >> shift & mask]++;
    }
    if (places[from.keys[0] >> shift & mask] == count) {
        return false;
    }
    uint32_t before = 0;
    for (uint32_t digit = 0; digit <= mask; digit++) {
        uint32_t here = places[digit];
        places[digit] = before;
        before += here;
    }
    size_t dealt = 0;
    for (; dealt + GBTI_KEYS_AT_ONCE <= count; dealt += GBTI_KEYS_AT_ONCE) {
        gbti_deal_keys(from, to, dealt, GBTI_KEYS_AT_ONCE, places, shift, mask);
    }
    for (; dealt < count; dealt++) {
        gbti_deal_keys(from, to, dealt, 1, places, shift, mask);
    }
    return true;
}

/* Sorts fewer than 2^32 items in ascending order. `spare` has room for as many. */
static inline void gbti_sort_keys(gbti_keyed items, gbti_keyed spare, size_t count) {
    if (count <= GBTI_FEW_KEYS) {
        gbti_insertion_sort(items, count);
        return;
    }
    uint32_t digit_bits = count < GBTI_MANY_KEYS ? 8 : GBTI_WIDEST_DIGIT;
    gbti_keyed from = items;
    gbti_keyed to = {spare.keys, items.payload ? spare.payload : NULL};
    for (uint32_t shift = 0; shift < 32; shift += digit_bits) {
        if (gbti_sort_by_digit(from, to, count, shift, (1u << digit_bits) - 1)) {
            gbti_keyed emptied = from;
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
