/* The targets for tables. An input's first line is letters that choose options, and the rest is
 * the file. */
#include "targets.h"

#include <string.h>

enum {
    MOST_ROLES = 6,
    MOST_TRAINED_COLUMNS = 256,
    BYTES_PER_READ = 7
};

typedef struct file {
    const char *bytes;
    size_t size;
} file;

typedef struct choices {
    gbt_table_options options;
    gbt_column_role roles[MOST_ROLES];
} choices;

static const struct {
    char letter;
    gbt_column_role role;
} role_letters[] = {
    {'0', {"0", GBT_ROLE_LABEL}},       {'9', {"-1", GBT_ROLE_LABEL}},
    {'y', {"y*", GBT_ROLE_LABEL}},      {'U', {"1", GBT_ROLE_LABEL_UPPER}},
    {'W', {"1", GBT_ROLE_WEIGHT}},      {'Q', {"2", GBT_ROLE_QUERY}},
    {'M', {"-2", GBT_ROLE_MARGIN}},     {'I', {"a b", GBT_ROLE_IGNORED}},
    {'N', {"1", GBT_ROLE_NUMERIC}},     {'C', {"1", GBT_ROLE_CATEGORICAL}},
    {'K', {"0", GBT_ROLE_CATEGORICAL}},
};

static void choose(choices *chosen, char letter) {
    static const char *const missing[] = {"-1", "inf"};
    gbt_table_options *options = &chosen->options;
    for (size_t i = 0; i < sizeof role_letters / sizeof *role_letters; i++) {
        if (letter == role_letters[i].letter && options->role_count < MOST_ROLES) {
            chosen->roles[options->role_count++] = role_letters[i].role;
        }
    }
    options->features_only |= letter == 'f';
    options->skip_unlabelled |= letter == 'u';
    options->skip_bad_rows |= letter == 'b';
    options->ignore_extra_indices |= letter == 'x';
    options->skip_lines += letter == 's';
    options->nthread += letter == 't';
    if (letter == 'a') {
        options->format = GBT_TABLE_AUTO;
    } else if (letter == 'h' || letter == 'n') {
        options->header = letter == 'h' ? GBT_HEADER_PRESENT : GBT_HEADER_ABSENT;
    } else if (letter == ';' || letter == ' ') {
        options->separator = letter;
    } else if (letter == ',' || letter == '.') {
        options->decimal_mark = letter;
    } else if (letter == 'd') {
        options->date_order = GBT_DATES_DAY_FIRST;
    } else if (letter == 'l') {
        options->libsvm_labels = GBT_LIBSVM_LABELS_ABSENT;
    } else if (letter == 'm') {
        options->missing = missing;
        options->missing_count = 2;
    }
}

static ptrdiff_t read_a_little(void *user, void *buffer, size_t size) {
    file *rest = user;
    size = size < BYTES_PER_READ ? size : BYTES_PER_READ;
    size = size < rest->size ? size : rest->size;
    memcpy(buffer, rest->bytes, size);
    rest->bytes += size;
    rest->size -= size;
    return (ptrdiff_t)size;
}

static bool same_bytes(const void *first, const void *second, size_t size) {
    return size == 0 || (first && second ? memcmp(first, second, size) == 0 : first == second);
}

static void check_same_tables(const gbt_table *first, const gbt_table *second) {
    gbt_table_contents a = gbt_table_describe(first);
    gbt_table_contents b = gbt_table_describe(second);
    if (CHECK(a.x.rows == b.x.rows && a.x.columns == b.x.columns && a.x.layout == b.x.layout)) {
        size_t count = a.x.layout == GBT_LAYOUT_DENSE ? a.x.rows * a.x.columns : 0;
        CHECK(same_bytes(a.x.values, b.x.values, count * sizeof(float)));
        CHECK(same_bytes(a.labels, b.labels, a.x.rows * sizeof(float)));
    }
}

/* A stream of unknown length must give the table that the bytes gave. */
static void load_as_stream(file rest, const gbt_table_options *options, const gbt_table *table) {
    gbt_error error;
    gbt_table *again =
        gbt_table_load_stream((gbt_byte_stream){read_a_little, &rest, 0}, options, &error);
    if (CHECK_OK(error)) {
        check_same_tables(table, again);
    }
    gbt_table_free(again);
}

static void read_in_batches(file rest, const gbt_table_options *options) {
    gbt_error error;
    gbt_table_reader *reader =
        gbt_table_reader_create((gbt_byte_stream){read_a_little, &rest, 0}, options, &error);
    for (bool more = check_outcome(reader != NULL, &error); more;) {
        more = gbt_table_reader_next(reader, &error) != NULL;
    }
    check_outcome(error.status == GBT_OK, &error);
    gbt_table_reader_free(reader);
}

static void survey_and_read(file text, gbt_table_options options) {
    gbt_error error;
    options.survey_only = 1;
    gbt_table *survey = gbt_table_load_memory(text.bytes, text.size, &options, &error);
    if (check_outcome(survey != NULL, &error)) {
        options.survey_only = 0;
        options.like = survey;
        read_in_batches(text, &options);
    }
    gbt_table_free(survey);
}

static const char *fitting_objective(const gbt_data_options *options) {
    if (options->class_count > 0) {
        return "multi:softprob";
    }
    if (options->label_upper) {
        return "survival:aft";
    }
    return options->query_ids ? "rank:pairwise" : "reg:squarederror";
}

static gbt_model *train(const gbt_table *table) {
    gbt_table_contents contents = gbt_table_describe(table);
    if (contents.x.columns > MOST_TRAINED_COLUMNS) {
        return NULL;
    }
    gbt_params params = gbt_default_params();
    params.objective = fitting_objective(&contents.options);
    params.num_round = 1;
    params.max_depth = 2;
    params.min_child_weight = 0;
    params.nthread = 1;
    params.allocator = fuzz_cap;
    gbt_error error;
    gbt_data *data = gbt_data_from_table(table, &error);
    gbt_model *model = data ? gbt_train(&params, data, NULL, &error) : NULL;
    check_outcome(model != NULL, &error);
    gbt_data_free(data);
    return model;
}

static void use_table(const gbt_table *table, file text, gbt_table_options options) {
    load_as_stream(text, &options, table);
    survey_and_read(text, options);
    gbt_model *model = train(table);
    if (model) {
        use_model(model);
        options.model = model;
        options.features_only = 1;
        read_in_batches(text, &options);
    }
    gbt_model_free(model);
}

static void fuzz_table(file text, gbt_table_format format) {
    choices chosen = {.options = {.format = format, .nthread = 1, .allocator = &fuzz_cap}};
    chosen.options.roles = chosen.roles;
    for (char letter = 0; text.size > 0 && letter != '\n'; text.size--) {
        letter = *text.bytes++;
        choose(&chosen, letter);
    }
    chosen.options.nthread = chosen.options.nthread > 1 ? 3 : 1;
    gbt_error error;
    gbt_table *table = gbt_table_load_memory(text.bytes, text.size, &chosen.options, &error);
    if (check_outcome(table != NULL, &error)) {
        use_table(table, text, chosen.options);
    } else if (error.status == GBT_ERROR_MEMORY) {
        CHECK_OK(error);
    }
    gbt_table_free(table);
}

void fuzz_csv(const char *bytes, size_t size) {
    fuzz_table((file){bytes, size}, GBT_TABLE_CSV);
}

void fuzz_libsvm(const char *bytes, size_t size) {
    fuzz_table((file){bytes, size}, GBT_TABLE_LIBSVM);
}
