/* Reading the flat format in place. docs/flat-format.md specifies it. Numbers are assembled from
 * single bytes, so neither alignment nor the machine's byte order matters. */

#define GBTI_FLAT_MAGIC 0x54424789u /* "\x89GBT" */
#define GBTI_FLAT_VERSION                                                                          \
    2u /* the latest; a model that needs none of its additions is written as 1 */

/* Far more than any model has, yet few enough that a damaged count cannot allocate gigabytes. */
#define GBTI_MAX_OUTPUTS 1048576u

/* The 32-bit words of the header. */
enum {
    GBTI_FLAT_MAGIC_WORD,
    GBTI_FLAT_VERSION_WORD,
    GBTI_FLAT_SIZE,
    GBTI_FLAT_FLAGS,
    GBTI_FLAT_FEATURES,
    GBTI_FLAT_OUTPUTS,
    GBTI_FLAT_ROUNDS,
    GBTI_FLAT_PARALLEL_TREES,
    GBTI_FLAT_TREES,
    GBTI_FLAT_NODES,
    GBTI_FLAT_LEFT_WIDTH,
    GBTI_FLAT_TEST_WIDTH,
    GBTI_FLAT_EXTRA_BYTES,
    GBTI_FLAT_STATISTICS,
    GBTI_FLAT_CLASSES,
    GBTI_FLAT_ATTRIBUTES,
    GBTI_FLAT_CATEGORIES,
    /* Version 1 ends here, and these are 0. */
    GBTI_FLAT_LATE_ROUNDS,
    GBTI_FLAT_MISSING,
    GBTI_FLAT_SIGMOID,
    GBTI_FLAT_HEADER_WORDS
};

#define GBTI_FLAT_IS_LINEAR 1u
#define GBTI_FLAT_HAS_FEATURES 2u /* its features have records */
#define GBTI_FLAT_HAS_NAMES 4u    /* and names */
#define GBTI_FLAT_VERSION_1_FLAGS 7u

/* Where LightGBM's models differ from XGBoost's. A loaded model has the same flags. */
#define GBTI_COMPARES_DOUBLES 8u
#define GBTI_ABSENT_IS_ZERO 16u  /* an entry that a sparse matrix leaves out */
#define GBTI_AVERAGES_ROUNDS 32u /* each leaf has been divided by the number of rounds */
#define GBTI_LIGHTGBM_FLAGS (GBTI_COMPARES_DOUBLES | GBTI_ABSENT_IS_ZERO | GBTI_AVERAGES_ROUNDS)

/* What follows the header, in this order. */
typedef enum gbti_flat_section {
    GBTI_SECTION_OUTPUTS,
    GBTI_SECTION_ROUNDS,
    GBTI_SECTION_TREES,
    GBTI_SECTION_NODES,
    GBTI_SECTION_EXTRAS,
    GBTI_SECTION_STATISTICS,
    GBTI_SECTION_FEATURES,
    GBTI_SECTION_THRESHOLDS,
    GBTI_SECTION_MISSING,
    GBTI_SECTION_STRINGS,
    GBTI_SECTION_CHECKSUM
} gbti_flat_section;

#define GBTI_WORD_SIZE 4u
#define GBTI_FLAT_OUTPUT_SIZE 8u  /* the intercept, and the base score */
#define GBTI_FLAT_TREE_SIZE 12u   /* the end of its nodes, its output, its weight */
#define GBTI_FLAT_FEATURE_SIZE 5u /* its number of categories, and its type */
#define GBTI_DOUBLE_SIZE 8u
#define GBTI_FLAT_MISSING_SIZE 12u /* the number as a float, and as a double */

#define GBTI_FLAT_ALL_OUTPUTS UINT32_MAX /* the output of a tree with vector leaves */
#define GBTI_FLAT_CATEGORICAL 0x80u      /* in a feature's type */
#define GBTI_FLAT_FLAG_BITS 3            /* a node's test has its flags below its feature index */
#define GBTI_FLAT_MAX_LEFT_WIDTH 3       /* so that a float can number any node */

/* A category set starts with a word: twice its length in bytes, plus this flag if it is stored as
 * varint deltas between codes and not as a bitmap. */
#define GBTI_FLAT_SET_OF_DELTAS 1u
#define GBTI_VARINT_BITS 7
#define GBTI_VARINT_CONTINUES 0x80u

/* The strings that precede the lists of names. */
enum {
    GBTI_FLAT_OBJECTIVE_STRING,
    GBTI_FLAT_SETTINGS_STRING,
    GBTI_FLAT_FIRST_CLASS_STRING
};

typedef struct gbti_flat {
    const uint8_t *bytes; /* null unless the model is a view */
    uint32_t header[GBTI_FLAT_HEADER_WORDS];
    const uint8_t *sections[GBTI_SECTION_CHECKSUM + 1];
} gbti_flat;

static inline uint32_t gbti_word_at(const uint8_t *bytes) {
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static inline float gbti_float_at(const uint8_t *bytes) {
    return gbti_float_from_bits(gbti_word_at(bytes));
}

static inline double gbti_double_at(const uint8_t *bytes) {
    uint64_t high = gbti_word_at(bytes + GBTI_WORD_SIZE);
    return gbti_double_from_bits(high << 32 | gbti_word_at(bytes));
}

/* Reads an integer of 1 to 4 bytes. Loading a whole word is safe, since the checksum ends the
 * file. */
static inline uint32_t gbti_narrow_word_at(const uint8_t *bytes, uint32_t width) {
    return gbti_word_at(bytes) & UINT32_MAX >> (32 - 8 * width);
}

static inline uint32_t gbti_flat_node_size(const uint32_t *header) {
    return GBTI_WORD_SIZE + header[GBTI_FLAT_LEFT_WIDTH] + header[GBTI_FLAT_TEST_WIDTH];
}

static inline size_t gbti_flat_header_words(const uint32_t *header) {
    return header[GBTI_FLAT_VERSION_WORD] > 1 ? GBTI_FLAT_HEADER_WORDS : GBTI_FLAT_LATE_ROUNDS;
}

/* For the sections before the strings, which take the remaining bytes. */
static uint64_t gbti_flat_section_size(const uint32_t *header, int section) {
    /* A section is present if the flags under `mask` equal `wanted`. The size of a node comes from
     * the header, and there is one threshold for every two nodes. */
    static const struct {
        uint8_t count_word, record_size, mask, wanted;
    } sections[GBTI_SECTION_STRINGS] = {
        {GBTI_FLAT_OUTPUTS, GBTI_FLAT_OUTPUT_SIZE, 0, 0},
        {GBTI_FLAT_ROUNDS, GBTI_WORD_SIZE, GBTI_FLAT_IS_LINEAR, 0},
        {GBTI_FLAT_TREES, GBTI_FLAT_TREE_SIZE, 0, 0},
        {GBTI_FLAT_NODES, 0, 0, 0},
        {GBTI_FLAT_EXTRA_BYTES, 1, 0, 0},
        {GBTI_FLAT_STATISTICS, GBTI_WORD_SIZE, 0, 0},
        {GBTI_FLAT_FEATURES, GBTI_FLAT_FEATURE_SIZE, GBTI_FLAT_HAS_FEATURES,
         GBTI_FLAT_HAS_FEATURES},
        {GBTI_FLAT_NODES, GBTI_DOUBLE_SIZE / 2, GBTI_COMPARES_DOUBLES, GBTI_COMPARES_DOUBLES},
        {GBTI_FLAT_MISSING, GBTI_FLAT_MISSING_SIZE, 0, 0},
    };
    if ((header[GBTI_FLAT_FLAGS] & sections[section].mask) != sections[section].wanted) {
        return 0;
    }
    uint32_t size =
        section == GBTI_SECTION_NODES ? gbti_flat_node_size(header) : sections[section].record_size;
    return (uint64_t)header[sections[section].count_word] * size;
}

static inline bool gbti_flat_is(const gbti_flat *flat, uint32_t flag) {
    return (flat->header[GBTI_FLAT_FLAGS] & flag) != 0;
}

static inline float gbti_flat_intercept(const gbti_flat *flat, size_t output) {
    return gbti_float_at(flat->sections[GBTI_SECTION_OUTPUTS] + output * GBTI_FLAT_OUTPUT_SIZE);
}

/* The `index`th float of the extras after `offset` bytes: of a linear model or a vector leaf. */
static inline float gbti_flat_extra(const gbti_flat *flat, size_t offset, size_t index) {
    return gbti_float_at(flat->sections[GBTI_SECTION_EXTRAS] + offset + index * GBTI_WORD_SIZE);
}

static uint32_t gbti_flat_round_start(const gbti_flat *flat, size_t round) {
    if (round == 0 || gbti_flat_is(flat, GBTI_FLAT_IS_LINEAR)) {
        return 0;
    }
    return gbti_word_at(flat->sections[GBTI_SECTION_ROUNDS] + (round - 1) * GBTI_WORD_SIZE);
}

/* The depth is left 0. */
static gbti_tree gbti_flat_tree(const gbti_flat *flat, size_t index) {
    const uint8_t *record = flat->sections[GBTI_SECTION_TREES] + index * GBTI_FLAT_TREE_SIZE;
    uint32_t first = index > 0 ? gbti_word_at(record - GBTI_FLAT_TREE_SIZE) : 0;
    uint32_t output = gbti_word_at(record + GBTI_WORD_SIZE);
    bool vector = output == GBTI_FLAT_ALL_OUTPUTS;
    gbti_tree tree = {first,
                      gbti_word_at(record) - first,
                      0,
                      vector ? 0 : output,
                      vector ? flat->header[GBTI_FLAT_OUTPUTS] : 1,
                      gbti_float_at(record + 2 * GBTI_WORD_SIZE)};
    return tree;
}

/* A record's first word is both `value` and `extra`, which here is a byte offset into the
 * extras. */
static inline gbti_node gbti_flat_node(const gbti_flat *flat, size_t node_index) {
    const uint32_t *header = flat->header;
    const uint8_t *record =
        flat->sections[GBTI_SECTION_NODES] + node_index * gbti_flat_node_size(header);
    const uint8_t *left = record + GBTI_WORD_SIZE;
    uint32_t test =
        gbti_narrow_word_at(left + header[GBTI_FLAT_LEFT_WIDTH], header[GBTI_FLAT_TEST_WIDTH]);
    gbti_node node = {
        gbti_float_at(record), gbti_narrow_word_at(left, header[GBTI_FLAT_LEFT_WIDTH]),
        test >> GBTI_FLAT_FLAG_BITS | test << (32 - GBTI_FLAT_FLAG_BITS), gbti_word_at(record)};
    return node;
}

/* Each split has its own pair of children, so half the left child's index is unique to it. */
static inline size_t gbti_threshold_slot(const gbti_tree *tree, const gbti_node *split) {
    return (tree->first_node + split->left) / 2;
}

static inline double gbti_flat_threshold(const gbti_flat *flat, const gbti_tree *tree,
                                         const gbti_node *split) {
    size_t offset = gbti_threshold_slot(tree, split) * GBTI_DOUBLE_SIZE;
    return gbti_double_at(flat->sections[GBTI_SECTION_THRESHOLDS] + offset);
}

static inline const uint8_t *gbti_flat_missing_record(const gbti_flat *flat, size_t index) {
    return flat->sections[GBTI_SECTION_MISSING] + index * GBTI_FLAT_MISSING_SIZE;
}

typedef struct gbti_flat_set {
    const uint8_t *next, *end;
    bool deltas;
} gbti_flat_set;

static inline gbti_flat_set gbti_flat_set_of(const gbti_flat *flat, const gbti_node *node) {
    const uint8_t *start = flat->sections[GBTI_SECTION_EXTRAS] + node->extra;
    uint32_t header_word = gbti_word_at(start);
    start += GBTI_WORD_SIZE;
    gbti_flat_set set = {start, start + header_word / 2,
                         (header_word & GBTI_FLAT_SET_OF_DELTAS) != 0};
    return set;
}

/* Reads the distance from the previous code, or from 0, as a varint with its highest bits first. */
static inline uint32_t gbti_take_delta(gbti_flat_set *set) {
    uint32_t delta = 0;
    for (bool more = true; more && set->next < set->end; set->next++) {
        delta = delta << GBTI_VARINT_BITS | (*set->next & ~GBTI_VARINT_CONTINUES);
        more = *set->next & GBTI_VARINT_CONTINUES;
    }
    return delta;
}

static inline bool gbti_flat_set_has(gbti_flat_set set, uint32_t code) {
    if (!set.deltas) {
        return code / 8 < (size_t)(set.end - set.next) && set.next[code / 8] >> code % 8 & 1;
    }
    for (uint32_t member = 0; set.next < set.end;) {
        member += gbti_take_delta(&set);
        if (member >= code) {
            return member == code;
        }
    }
    return false;
}

/* Skips `count` terminated strings that are stored one after another. */
static const char *gbti_skip_strings(const char *text, size_t count) {
    for (; count > 0; text++) {
        count -= *text == '\0';
    }
    return text;
}

static inline const char *gbti_flat_string(const gbti_flat *flat, size_t index) {
    return gbti_skip_strings((const char *)flat->sections[GBTI_SECTION_STRINGS], index);
}

/* The index of the first string of each list. These are 64-bit so that an unchecked header cannot
 * overflow them. */

static inline uint64_t gbti_flat_first_attribute(const gbti_flat *flat) {
    return (uint64_t)GBTI_FLAT_FIRST_CLASS_STRING + flat->header[GBTI_FLAT_CLASSES];
}

static inline uint64_t gbti_flat_first_name(const gbti_flat *flat) {
    return gbti_flat_first_attribute(flat) + 2 * (uint64_t)flat->header[GBTI_FLAT_ATTRIBUTES];
}

static inline uint64_t gbti_flat_first_category(const gbti_flat *flat) {
    bool named = gbti_flat_is(flat, GBTI_FLAT_HAS_NAMES);
    return gbti_flat_first_name(flat) + (named ? flat->header[GBTI_FLAT_FEATURES] : 0);
}

/* Only for a file that has a features section. */
static inline const uint8_t *gbti_flat_feature_record(const gbti_flat *flat, size_t feature) {
    return flat->sections[GBTI_SECTION_FEATURES] + feature * GBTI_FLAT_FEATURE_SIZE;
}

static inline gbt_feature_kind gbti_flat_feature_kind(const gbti_flat *flat, size_t feature) {
    uint8_t type = gbti_flat_feature_record(flat, feature)[GBTI_WORD_SIZE];
    return type & GBTI_FLAT_CATEGORICAL ? GBT_CATEGORICAL : GBT_NUMERIC;
}

/* The number of floats: a node's cover, and for a split or a root also its gain and its weight. */
static inline uint32_t gbti_flat_statistics_of(const gbti_node *node, uint32_t id) {
    return node->left || id == 0 ? 3 : 1;
}
