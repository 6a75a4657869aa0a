/* A model file being read. It keeps the first error and ignores later ones, so a reader may take
 * several steps and then check the status once. */

typedef struct gbti_source {
    gbti_heap scratch; /* lives until the reading ends */
    const char *start, *end;
    gbt_model *model;
    uint8_t *frame_types; /* those of the model's schema, to be filled in */
    gbt_status status;
    gbt_error *error;
} gbti_source;

static inline void gbti_record_error(gbti_source *source, gbt_status status, const char *position,
                                     const char *format, va_list *values) {
    if (source->status == GBT_OK) {
        gbt_error problem;
        gbti_format_list(problem.message, sizeof problem.message, format, values);
        source->status = gbti_fail(source->error, status, "byte %zu: %s",
                                   (size_t)(position - source->start), problem.message);
    }
}

/* Records that the file is damaged at `position`. Returns the status of the first error. */
GBTI_PRINTF_LIKE(3, 4)
static gbt_status gbti_reject(gbti_source *source, const char *position, const char *format, ...) {
    va_list values;
    va_start(values, format);
    gbti_record_error(source, GBT_ERROR_FORMAT, position, format, &values);
    va_end(values);
    return source->status;
}

/* The same for a valid file that uses something gbt does not support. */
GBTI_PRINTF_LIKE(3, 4)
static gbt_status gbti_reject_unsupported(gbti_source *source, const char *position,
                                          const char *format, ...) {
    va_list values;
    va_start(values, format);
    gbti_record_error(source, GBT_ERROR_UNSUPPORTED, position, format, &values);
    va_end(values);
    return source->status;
}

static gbt_status gbti_reject_truncated(gbti_source *source) {
    return gbti_reject(source, source->end, "the model is cut off");
}

/* Returns zeroed scratch memory, or null after an error. */
static inline void *gbti_scratch(gbti_source *source, size_t count, size_t item_size) {
    void *memory = NULL;
    if (source->status == GBT_OK) {
        source->status =
            gbti_calloc(&source->scratch, (void *)&memory, count, item_size, source->error);
    }
    return memory;
}

#define GBTI_SCRATCH(source, type, count) ((type *)gbti_scratch((source), (count), sizeof(type)))

/* For "%.*s". */
static inline int gbti_quoted_length(gbti_bytes bytes) {
    return (int)gbti_min(bytes.length, 60);
}

static inline bool gbti_is_space(char c) {
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static inline const char *gbti_skip_space(const char *next, const char *end) {
    while (next < end && gbti_is_space(*next)) {
        next++;
    }
    return next;
}

/* `prefixes` ends with null. */
static bool gbti_starts_with_any(gbti_bytes bytes, const char *const *prefixes) {
    while (*prefixes && !gbti_starts_with(bytes, *prefixes)) {
        prefixes++;
    }
    return *prefixes != NULL;
}

/* Returns a terminated copy of a name found at `position`, or "" after an error. */
static const char *gbti_scratch_name(gbti_source *source, gbti_bytes name, const char *position) {
    if (memchr(name.start, '\0', name.length)) {
        gbti_reject(source, position, "a name holds a zero byte");
    }
    char *copy = GBTI_SCRATCH(source, char, name.length + 1);
    return copy ? (const char *)memcpy(copy, name.start, name.length) : "";
}

/* A set takes a bit for each code up to its highest, so a few bytes of a file can demand 2 MiB. The
 * total is therefore limited by the file's size. Sets that gbt trained take at most 8 KiB each, and
 * always pass. */
static gbt_status gbti_add_size_checked_set(gbti_source *source, const char *position,
                                            gbti_node *node, uint32_t words) {
    const size_t free_words = (size_t)1 << 21;
    const size_t words_per_byte = 256;
    gbt_model *model = source->model;
    if ((model->forest.set_words + words) / words_per_byte >
        free_words / words_per_byte + (size_t)(source->end - source->start)) {
        return gbti_reject_unsupported(
            source, position,
            "the categories' codes are so high that their sets would take over "
            "1,024 times the file's size");
    }
    return gbti_forest_add_set(&model->heap, &model->forest, node, words, source->error);
}
