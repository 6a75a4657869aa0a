/* Copying, comparing and searching strings. */

static inline char *gbti_copy_span(gbti_heap *heap, const char *string, size_t length) {
    char *copy = GBTI_NEW(heap, char, length + 1);
    if (copy) {
        memcpy(copy, string, length);
        copy[length] = '\0';
    }
    return copy;
}

static inline char *gbti_copy_string(gbti_heap *heap, const char *string) {
    return gbti_copy_span(heap, string, strlen(string));
}

/* Replaces a borrowed string with a copy on the heap. */
static inline gbt_status gbti_duplicate_string(gbti_heap *heap, const char **string,
                                               gbt_error *error) {
    return GBTI_DUPLICATE(heap, *string, strlen(*string) + 1, error);
}

/* Copies a list of strings into one block, the pointers first. */
static inline const char **gbti_copy_strings(gbti_heap *heap, const char *const *strings,
                                             size_t count) {
    size_t bytes = count * sizeof(char *);
    for (size_t i = 0; i < count; i++) {
        bytes += strlen(strings[i]) + 1;
    }
    const char **copies = (const char **)gbti_alloc(heap, bytes, 1);
    if (!copies) {
        return NULL;
    }
    char *next = (char *)(copies + count);
    for (size_t i = 0; i < count; i++) {
        size_t size = strlen(strings[i]) + 1;
        copies[i] = (const char *)memcpy(next, strings[i], size);
        next += size;
    }
    return copies;
}

static inline bool gbti_same_string(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static inline bool gbti_span_equals(const char *span, size_t length, const char *string) {
    return strlen(string) == length && memcmp(span, string, length) == 0;
}

/* A borrowed string without a terminator. */
typedef struct gbti_bytes {
    const char *start;
    size_t length;
} gbti_bytes;

static inline gbti_bytes gbti_bytes_between(const char *start, const char *end) {
    gbti_bytes bytes = {start, (size_t)(end - start)};
    return bytes;
}

static inline bool gbti_bytes_equal(gbti_bytes bytes, const char *string) {
    return gbti_span_equals(bytes.start, bytes.length, string);
}

static inline bool gbti_starts_with(gbti_bytes bytes, const char *string) {
    size_t length = strlen(string);
    return bytes.length >= length && memcmp(bytes.start, string, length) == 0;
}

#define GBTI_MAX_COMPARED_LENGTH 64

/* The Levenshtein distance between two names. Only their first bytes count. */
static inline size_t gbti_edit_distance(const char *a, const char *b) {
    size_t row[GBTI_MAX_COMPARED_LENGTH + 1];
    size_t width = gbti_min(strlen(b), GBTI_MAX_COMPARED_LENGTH);
    for (size_t j = 0; j <= width; j++) {
        row[j] = j;
    }
    for (size_t i = 0; i < GBTI_MAX_COMPARED_LENGTH && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced = diagonal + (a[i] != b[j - 1]);
            diagonal = row[j];
            row[j] = gbti_min(replaced, gbti_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[width];
}

/* Finds the known name nearest to a misspelt one. Start from {name, NULL, SIZE_MAX}, and call
 * gbti_suggest with each known name. */
typedef struct gbti_suggestion {
    const char *misspelt;
    const char *nearest;
    size_t distance;
} gbti_suggestion;

static inline void gbti_suggest(gbti_suggestion *suggestion, const char *candidate) {
    size_t distance = gbti_edit_distance(suggestion->misspelt, candidate);
    if (distance < suggestion->distance) {
        suggestion->nearest = candidate;
        suggestion->distance = distance;
    }
}

/* Shortens a path for a message. Its end says the most, and the cause must still fit. */
static inline const char *gbti_path_tail(const char *path) {
    const size_t longest = 70;
    size_t length = strlen(path);
    return length > longest ? path + length - longest : path;
}

/* The position of a name in a list that ends with null, or -1. */
static inline int gbti_find_string(const char *const *list, const char *name, size_t length) {
    for (int position = 0; list[position]; position++) {
        if (gbti_span_equals(name, length, list[position])) {
            return position;
        }
    }
    return -1;
}
