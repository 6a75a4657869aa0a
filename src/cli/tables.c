/* Reading the files that a command is given. With zlib, any of them may be compressed. */
#define _POSIX_C_SOURCE 200809L
#include "cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#ifdef CLI_HAS_ZLIB
#include <unistd.h>
#include <zlib.h>
#endif

const cli_option cli_column_options[] = {
    {"--label", "COLUMN", "what to predict; by default the column named label"},
    {"--label-upper", "COLUMN", "the upper bound of a survival time; --label is the lower"},
    {"--weight", "COLUMN", "each row's weight"},
    {"--query", "COLUMN", "for ranking: the query that a row belongs to"},
    {"--margin", "COLUMN", "the margin to start from, in place of the intercept"},
    {"--ignore", "COLUMN", "leave a column out"},
    {"--categorical", "COLUMN", "read a column as text, even if it holds numbers"},
    {"--numeric", "COLUMN", "read a column as numbers, and any word in it as missing"},
    {NULL, NULL, NULL},
};

const cli_option cli_file_options[] = {
    {"--format", "FORMAT", "csv or libsvm; by default it is found, as .npy always is"},
    {"--separator", "CHARACTER", "what stands between fields, or tab; by default it is found"},
    {"--decimal", "MARK", "the decimal mark, . or ,"},
    {"--header", NULL, "the first row names the columns"},
    {"--no-header", NULL, "the first row is data"},
    {"--skip-lines", "COUNT", "lines to leave out at the top"},
    {"--missing", "TEXT", "one more text that means missing, in any column"},
    {"--skip-unlabelled", NULL, "leave out the rows that have no label"},
    {"--skip-bad-rows", NULL, "leave out the rows with too few or too many fields"},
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

/* `roles` and `missing` have room for every option. */
static void gather_lists(const cli_args *args, gbt_column_role *roles, const char **missing,
                         gbt_table_options *options) {
    options->roles = roles;
    options->missing = missing;
    for (size_t i = 0; i < args->option_count; i++) {
        cli_setting given = args->options[i];
        if (strcmp(given.name, "--missing") == 0) {
            missing[options->missing_count++] = given.value;
        }
        for (size_t j = 0; j < CLI_COUNT_OF(role_options); j++) {
            if (strcmp(given.name, role_options[j].option) == 0) {
                roles[options->role_count++] = (gbt_column_role){given.value, role_options[j].role};
            }
        }
    }
}

static char character_option(const cli_args *args, const char *option) {
    const char *value = cli_value(args, option);
    if (!value) {
        return '\0';
    }
    if (strcmp(value, "tab") == 0 || strcmp(value, "\\t") == 0) {
        return '\t';
    }
    if (strlen(value) != 1) {
        cli_fail(CLI_WRONG_CALL, "%s takes one character, not \"%s\"", option, value);
    }
    return value[0];
}

static void apply_file_options(const cli_args *args, gbt_table_options *options) {
    static const char *const formats[] = {"auto", "csv", "libsvm", NULL};
    options->format = (gbt_table_format)cli_choice(args, "--format", formats);
    options->separator = character_option(args, "--separator");
    options->decimal_mark = character_option(args, "--decimal");
    if (cli_value(args, "--header") && cli_value(args, "--no-header")) {
        cli_fail(CLI_WRONG_CALL, "--header and --no-header cannot both hold");
    }
    if (cli_value(args, "--header")) {
        options->header = GBT_HEADER_PRESENT;
    } else if (cli_value(args, "--no-header")) {
        options->header = GBT_HEADER_ABSENT;
    }
    options->skip_lines = cli_count(args, "--skip-lines", 0);
    options->skip_unlabelled = cli_value(args, "--skip-unlabelled") != NULL;
    options->skip_bad_rows = cli_value(args, "--skip-bad-rows") != NULL;
}

const char *cli_path_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

#ifdef CLI_HAS_ZLIB
typedef struct unpacking {
    gzFile file;
    const char *path;
} unpacking;

/* zlib passes on unchanged what is not compressed. */
static ptrdiff_t read_unpacked(void *user, void *buffer, size_t size) {
    const unpacking *source = user;
    const size_t most = (size_t)1 << 30;
    int count = gzread(source->file, buffer, (unsigned)(size < most ? size : most));
    int code = Z_OK;
    gzerror(source->file, &code);
    if (code != Z_OK) {
        cli_fail(CLI_FAILED, "cannot read \"%s\": %s", source->path,
                 code == Z_ERRNO ? strerror(errno) : "its gzip data is damaged or cut off");
    }
    return count;
}

static gbt_table *load(const char *path, const gbt_table_options *options, gbt_error *error) {
    unpacking source = {NULL, cli_path_name(path)};
    source.file = strcmp(path, "-") == 0 ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rb");
    if (!source.file) {
        cli_fail(CLI_FAILED, "cannot open \"%s\": %s", source.path, strerror(errno));
    }
    gbt_table *table =
        gbt_table_load_stream((gbt_stream){read_unpacked, &source, 0}, options, error);
    gzclose(source.file);
    return table;
}
#else
static gbt_table *load(const char *path, const gbt_table_options *options, gbt_error *error) {
    return gbt_table_load(path, options, error);
}
#endif

gbt_table *cli_load_table(const cli_args *args, const char *path, gbt_table_options options) {
    gbt_column_role *roles = cli_resize(NULL, args->option_count, sizeof *roles);
    const char **missing = cli_resize(NULL, args->option_count, sizeof *missing);
    gather_lists(args, roles, missing, &options);
    apply_file_options(args, &options);
    gbt_error error;
    gbt_table *table = load(path, &options, &error);
    if (error.status == GBT_ERROR_ARGUMENT) {
        cli_fail(CLI_WRONG_CALL, "%s", error.message);
    }
    cli_check(&error, error.status == GBT_ERROR_IO ? NULL : cli_path_name(path));
    free(roles);
    free(missing);
    return table;
}

gbt_data *cli_make_data(const gbt_table_contents *contents, const char *path) {
    if (contents->x.rows == 0) {
        cli_fail(CLI_FAILED, "%s: the file has no rows of data", cli_path_name(path));
    }
    gbt_error error;
    gbt_data *data = gbt_data_create(contents->x, contents->labels, &contents->options, &error);
    cli_check(&error, cli_path_name(path));
    return data;
}

gbt_model *cli_load_model(const char *path) {
    gbt_error error;
    gbt_model *model = gbt_model_load(path, NULL, &error);
    cli_check(&error, NULL);
    return model;
}
