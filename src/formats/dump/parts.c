/* The parts that text, JSON and Graphviz dumps share. */

typedef struct gbti_dump {
    gbti_sink sink;
    const gbt_model *model;
    size_t tree;
    gbt_dump_options options;
    size_t leaf_size;
} gbti_dump;

/* `before` is written first, here and below. */
static void gbti_dump_integer(gbti_dump *dump, const char *before, size_t value) {
    char text[24];
    gbti_format(text, sizeof text, "%zu", value);
    gbti_put_text(&dump->sink, before);
    gbti_put_text(&dump->sink, text);
}

static void gbti_dump_repeated(gbti_dump *dump, const char *text, size_t count) {
    for (size_t i = 0; i < count; i++) {
        gbti_put_text(&dump->sink, text);
    }
}

/* JSON has no infinity, but its readers take a number that is too large for one. */
static void gbti_dump_float(gbti_dump *dump, const char *before, float value) {
    char text[GBT_FLOAT_TEXT_SIZE];
    gbti_write_float(text, value);
    const char *spelling = text;
    if (dump->options.format == GBT_DUMP_JSON && !gbti_is_finite(value)) {
        spelling = gbti_is_missing(value) ? "null" : value < 0 ? "-1e999" : "1e999";
    }
    gbti_put_text(&dump->sink, before);
    gbti_put_text(&dump->sink, spelling);
}

static void gbti_dump_floats(gbti_dump *dump, const float *values, size_t count,
                             const char *between) {
    for (size_t i = 0; i < count; i++) {
        gbti_dump_float(dump, i > 0 ? between : "", values[i]);
    }
}

static bool gbti_starts_with_control_code(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    return bytes[0] < ' ' || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

/* Writes the first character of a name, escaped for the format, and returns its length in bytes.
 * Graphviz decodes entities even in a plain label. */
static size_t gbti_dump_character(gbti_dump *dump, const char *text) {
    char spelling[GBTI_UNICODE_ESCAPE_LENGTH + 1];
    size_t length = gbti_escape(text, spelling);
    gbt_dump_format form = dump->options.format;
    const char *shown = spelling;
    bool malformed = gbti_utf8_length(text, length) == 0;
    bool control = gbti_starts_with_control_code(text);
    if (form != GBT_DUMP_JSON && (malformed || control)) {
        shown = "?";
    } else if (control && spelling[0] != '\\') {
        /* JSON allows these unescaped, but the dump may go to a terminal. */
        gbti_write_byte_escape("\\u00", (unsigned char)text[length - 1], spelling);
    } else if (form == GBT_DUMP_DOT && text[0] == '&') {
        shown = "&amp;";
    } else if (form == GBT_DUMP_TEXT && spelling[0] == '\\') {
        shown = spelling + 1;
    }
    gbti_put_text(&dump->sink, shown);
    return length;
}

static void gbti_dump_feature(gbti_dump *dump, size_t feature) {
    const char *name = gbt_model_feature(dump->model, feature).name;
    if (!name) {
        gbti_dump_integer(dump, "f", feature);
    }
    while (name && *name) {
        name += gbti_dump_character(dump, name);
    }
}

static void gbti_dump_threshold(gbti_dump *dump, const char *before, const gbt_node *node) {
    double exact = node->exact_threshold;
    bool is_float = exact == 0 || exact == -gbti_infinity() || exact == gbti_infinity();
    if (!gbti_model_compares_doubles(dump->model) || is_float || gbti_is_nan(exact)) {
        gbti_dump_float(dump, before, node->threshold);
        return;
    }
    char text[GBTI_DOUBLE_TEXT_SIZE];
    gbti_write_double(text, exact);
    gbti_put_text(&dump->sink, before);
    gbti_put_text(&dump->sink, text);
}

/* The set or the threshold: ":{0,2}" or "<30", and in JSON "[0, 2]" or "30". */
static void gbti_dump_condition(gbti_dump *dump, const gbt_node *node) {
    bool json = dump->options.format == GBT_DUMP_JSON;
    if (!node->categories) {
        gbti_dump_threshold(dump, json ? "" : "<", node);
        return;
    }
    gbti_put_text(&dump->sink, json ? "[" : ":{");
    const char *before = "";
    const uint32_t *set = node->categories - 1; /* the count of its words comes first */
    for (uint32_t code = 0; gbti_next_in_set(set, &code); code++) {
        gbti_dump_integer(dump, before, code);
        before = json ? ", " : ",";
    }
    gbti_put_byte(&dump->sink, json ? ']' : '}');
}

static void gbti_dump_leaf(gbti_dump *dump, const gbt_node *node) {
    size_t size = dump->leaf_size;
    gbti_put_text(&dump->sink, size > 1 ? "[" : "");
    gbti_dump_floats(dump, node->values, size, ", ");
    gbti_put_text(&dump->sink, size > 1 ? "]" : "");
}

/* "age<30", "colour:{0,2}" or "leaf=0.5". */
static void gbti_dump_label(gbti_dump *dump, const gbt_node *node) {
    if (node->left) {
        gbti_dump_feature(dump, node->feature);
        gbti_dump_condition(dump, node);
    } else {
        gbti_put_text(&dump->sink, "leaf=");
        gbti_dump_leaf(dump, node);
    }
}

static void gbti_dump_stats(gbti_dump *dump, const gbt_node *node, const char *before_gain,
                            const char *before_cover) {
    if (dump->options.with_statistics) {
        if (node->left) {
            gbti_dump_float(dump, before_gain, node->gain);
        }
        gbti_dump_float(dump, before_cover, node->cover);
    }
}
