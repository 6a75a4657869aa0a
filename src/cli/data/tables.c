/* Turns the command's options into gbt_table_options, and reads files with them. */
#include "tables.h"

#include "../common/arguments.h"
#include "../common/macros.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "../common/paths.h"
#include "input.h"

#include <stdlib.h>
#include <string.h>

const cli_option cli_column_options[] = {
    {"--label", "COLUMN", "what to predict; by default the column named label"},
    {"--label-upper", "COLUMN", "the upper bound of a survival time; --label is the lower"},
    {"--weight", "COLUMN", "each row's weight"},
    {"--query", "COLUMN", "for ranking: the query that a row belongs to"},
    {"--margin", "COLUMN", "the margin to start from, in place of the intercept"},
    {"--ignore", "COLUMN", "leave a column out"},
    {"--categorical", "COLUMN", "read a column as categories, even if it holds numbers"},
    {"--numeric", "COLUMN", "read a column as numbers, and any string in it as missing"},
    {"--no-margin", NULL, "do not use the margin column that the model was trained with"},
    {"--allow-unseen", NULL, "accept a column of mostly unknown categories, as missing"},
    {NULL, NULL, NULL},
};

const cli_option cli_file_options[] = {
    {"--format", "FORMAT", "csv or libsvm; detected by default, as .npy always is"},
    {"--separator", "CHARACTER", "the field separator, or tab or space; detected by default"},
    {"--decimal", "MARK", "the decimal mark, . or ,"},
    {"--dates", "ORDER", "how to read 1/2/2024: day-first or month-first"},
    {"--header", NULL, "the first row names the columns"},
    {"--no-header", NULL, "the first row is data"},
    {"--skip-lines", "COUNT", "lines to leave out at the top"},
    {"--missing", "TEXT", "another string that means missing, in any column"},
    {"--keep-na", NULL, "among strings, NA, None and null are strings too"},
    {"--skip-unlabelled", NULL, "leave out the rows that have no label"},
    {"--skip-bad-rows", NULL, "leave out the rows with too few or too many fields"},
    {"--libsvm-labels", "WHETHER", "yes or no: whether LIBSVM lines start with a label"},
    {"--ignore-extra-indices", NULL, "leave out LIBSVM entries beyond the model's features"},
    {NULL, NULL, NULL},
};

static const struct {
    const char *option;
    gbt_role role;
} role_options[] = {
    {"--label", GBT_ROLE_LABEL},     {"--label-upper", GBT_ROLE_LABEL_UPPER},
    {"--weight", GBT_ROLE_WEIGHT},   {"--query", GBT_ROLE_QUERY},
    {"--group", GBT_ROLE_QUERY},     {"--margin", GBT_ROLE_MARGIN},
    {"--ignore", GBT_ROLE_IGNORED},  {"--categorical", GBT_ROLE_CATEGORICAL},
    {"--numeric", GBT_ROLE_NUMERIC},
};

/* Collects the repeatable options. `roles` and `missing` have room for every option, and `roles`
 * also for those already in `options`, which go last. */
static void collect_list_options(const cli_args *args, gbt_column_role *roles, const char **missing,
                                 gbt_table_options *options) {
    size_t count = 0;
    for (size_t i = 0; i < args->option_count; i++) {
        cli_setting given = args->options[i];
        if (strcmp(given.name, "--missing") == 0) {
            missing[options->missing_count++] = given.value;
        }
        for (size_t j = 0; j < CLI_COUNT_OF(role_options); j++) {
            if (strcmp(given.name, role_options[j].option) == 0) {
                roles[count++] = (gbt_column_role){given.value, role_options[j].role};
            }
        }
    }
    for (size_t i = 0; i < options->role_count; i++) {
        roles[count++] = options->roles[i];
    }
    options->roles = roles;
    options->role_count = count;
    options->missing = missing;
}

static bool is_not_feature(const cli_args *args, long position, long columns) {
    for (size_t i = 0; i < CLI_COUNT_OF(role_options); i++) {
        size_t cursor = 0;
        const char *value = NULL;
        while (role_options[i].role <= GBT_ROLE_IGNORED &&
               (value = cli_next_option_value(args, role_options[i].option, &cursor))) {
            long given = strtol(value, NULL, 10);
            if (given == position || given + columns == position) {
                return true;
            }
        }
    }
    return false;
}

static bool is_id_column(const gbt_table_contents *contents, size_t position) {
    for (size_t i = 0; i < contents->id_column_count; i++) {
        char *end = NULL;
        if (strtoul(contents->id_columns[i], &end, 10) == position && !*end) {
            return true;
        }
    }
    return false;
}

size_t cli_next_feature_position(const cli_args *args, const gbt_table_contents *contents,
                                 size_t position) {
    const gbt_data_options *others = &contents->options;
    size_t columns = contents->x.columns + contents->ignored_columns + others->label_columns +
                     others->base_margin_columns + (others->label_upper != NULL) +
                     (others->weights != NULL) + (others->query_ids != NULL);
    while (is_not_feature(args, (long)position, (long)columns) ||
           is_id_column(contents, position)) {
        position++;
    }
    return position;
}

static char character_option(const cli_args *args, const char *option) {
    const char *value = cli_option_value(args, option);
    if (!value) {
        return '\0';
    }
    if (strcmp(value, "tab") == 0 || strcmp(value, "\\t") == 0) {
        return '\t';
    }
    if (strcmp(value, "space") == 0) {
        return ' ';
    }
    if (strlen(value) != 1) {
        cli_fail(CLI_USAGE_ERROR, "%s takes one character, not \"%s\"", option, value);
    }
    return value[0];
}

static void apply_file_options(const cli_args *args, gbt_table_options *options) {
    static const char *const formats[] = {"auto", "csv", "libsvm", NULL};
    static const char *const date_orders[] = {"auto", "day-first", "month-first", NULL};
    static const char *const answers[] = {"auto", "yes", "no", NULL};
    if (options->format == GBT_TABLE_AUTO) {
        options->format = (gbt_table_format)cli_option_choice(args, "--format", formats);
    }
    options->separator = character_option(args, "--separator");
    options->decimal_mark = character_option(args, "--decimal");
    if (cli_option_value(args, "--header") && cli_option_value(args, "--no-header")) {
        cli_fail(CLI_USAGE_ERROR, "--header and --no-header cannot be used together");
    }
    if (cli_option_value(args, "--header")) {
        options->header = GBT_HEADER_PRESENT;
    } else if (cli_option_value(args, "--no-header")) {
        options->header = GBT_HEADER_ABSENT;
    }
    options->skip_lines = cli_option_count(args, "--skip-lines", 0);
    options->skip_unlabelled = cli_option_value(args, "--skip-unlabelled") != NULL;
    options->skip_bad_rows = cli_option_value(args, "--skip-bad-rows") != NULL;
    options->keep_na = cli_option_value(args, "--keep-na") != NULL;
    options->no_margin = cli_option_value(args, "--no-margin") != NULL;
    options->allow_unseen = cli_option_value(args, "--allow-unseen") != NULL;
    options->ignore_extra_indices = cli_option_value(args, "--ignore-extra-indices") != NULL;
    options->date_order = (gbt_date_order)cli_option_choice(args, "--dates", date_orders);
    options->libsvm_labels = (gbt_libsvm_labels)cli_option_choice(args, "--libsvm-labels", answers);
}

struct cli_file {
    const char *name;
    cli_input *input;
    gbt_column_role *roles;
    const char **missing;
    gbt_table_options options;
    gbt_table_reader *reader; /* null until the first batch is read */
};

cli_file *cli_open_file(const cli_args *args, const char *path, gbt_table_options options) {
    cli_file *file = cli_resize(NULL, 1, sizeof *file);
    *file = (cli_file){
        .name = cli_path_name(path),
        .roles = cli_resize(NULL, args->option_count + options.role_count, sizeof *file->roles),
        .missing = cli_resize(NULL, args->option_count, sizeof *file->missing),
        .options = options};
    collect_list_options(args, file->roles, file->missing, &file->options);
    apply_file_options(args, &file->options);
    file->options.path = strcmp(path, "-") == 0 ? NULL : path;
    file->input = cli_open_input(path);
    return file;
}

void cli_close_file(cli_file *file) {
    if (file) {
        gbt_table_reader_free(file->reader);
        cli_close_input(file->input);
        free(file->roles);
        free(file->missing);
        free(file);
    }
}

/* A bad argument to the reader comes from an option, so it is a usage error. */
static void check_reader_error(const cli_file *file, const gbt_error *error) {
    if (error->status == GBT_ERROR_ARGUMENT) {
        cli_fail(CLI_USAGE_ERROR, "%s", error->message);
    }
    if (error->status != GBT_OK) {
        cli_check_input_unchanged(file->input);
    }
    cli_check(error, file->name);
}

bool cli_read_batch(cli_file *file, gbt_table_contents *batch) {
    gbt_error error;
    if (!file->reader) {
        file->reader = gbt_table_reader_create((gbt_byte_stream){cli_read_input, file->input, 0},
                                               &file->options, &error);
        check_reader_error(file, &error);
    }
    const gbt_table *table = gbt_table_reader_next(file->reader, &error);
    check_reader_error(file, &error);
    *batch = gbt_table_describe(table);
    return table != NULL;
}

gbt_table *cli_load_table(const cli_args *args, const char *path, gbt_table_options options) {
    cli_file *file = cli_open_file(args, path, options);
    gbt_error error;
    gbt_table *table = gbt_table_load_stream((gbt_byte_stream){cli_read_input, file->input, 0},
                                             &file->options, &error);
    check_reader_error(file, &error);
    cli_close_file(file);
    return table;
}

size_t cli_value_size(gbt_matrix x) {
    return x.type == GBT_F64 ? sizeof(double) : sizeof(float);
}

gbt_matrix cli_rows_of(gbt_matrix x, size_t first, size_t count) {
    if (x.layout == GBT_LAYOUT_CSR) {
        x.starts = (const uint64_t *)x.starts + first;
    } else {
        x.values = (const char *)x.values + first * x.columns * cli_value_size(x);
    }
    x.rows = count;
    return x;
}

gbt_data *cli_make_data(const gbt_table_contents *contents, const char *path) {
    if (contents->x.rows == 0 && !contents->options.is_share) {
        cli_fail(CLI_FAILED, "%s: the file has no rows of data", cli_path_name(path));
    }
    gbt_error error;
    gbt_data *data = gbt_data_create(contents->x, contents->labels, &contents->options, &error);
    cli_check(&error, cli_path_name(path));
    return data;
}
