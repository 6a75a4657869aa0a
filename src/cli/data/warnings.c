/* Warnings about dropped rows, unreadable values and suspicious columns. */
#include "warnings.h"

#include "../common/arguments.h"
#include "../common/macros.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "../common/paths.h"
#include "tables.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIN_ROWS_FOR_ID 20
#define MAX_WARNINGS 12

typedef struct feature_title {
    char text[128];
} feature_title;

/* `name` is null if the feature has none. */
static feature_title name_feature(const char *name, size_t index) {
    feature_title named;
    if (name) {
        snprintf(named.text, sizeof named.text, "column \"%.100s\"", name);
    } else {
        snprintf(named.text, sizeof named.text, "feature %zu", index);
    }
    return named;
}

void cli_add_skipped(gbt_table_contents *total, const gbt_table_contents *part) {
    if (total->unknown_cells == 0) {
        total->first_unknown_feature = part->first_unknown_feature;
    }
    total->unknown_cells += part->unknown_cells;
    total->unlabelled_rows += part->unlabelled_rows;
    total->bad_rows += part->bad_rows;
    total->total_rows += part->total_rows;
}

void cli_warn_of_skipped(const gbt_table_contents *contents, const char *path) {
    path = cli_path_name(path);
    if (contents->total_rows > 0) {
        cli_note("%s: left out %zu row%s of totals", path, contents->total_rows,
                 cli_plural(contents->total_rows));
    }
    if (contents->bad_rows > 0) {
        cli_warn("%s: left out %zu row%s with the wrong number of fields", path, contents->bad_rows,
                 cli_plural(contents->bad_rows));
    }
    if (contents->unlabelled_rows > 0) {
        cli_warn("%s: left out %zu row%s without a label", path, contents->unlabelled_rows,
                 cli_plural(contents->unlabelled_rows));
    }
    if (contents->unknown_cells > 0) {
        const gbt_feature *features = contents->options.features;
        size_t first = contents->first_unknown_feature;
        cli_warn(
            "%s: %zu value%s with an unseen category or a string among numbers, read as missing, "
            "%sin %s",
            path, contents->unknown_cells, cli_plural(contents->unknown_cells),
            contents->unknown_cells > 1 ? "the first " : "",
            name_feature(features ? features[first].name : NULL, first).text);
    }
}

/* One feature of a dense table. */
typedef struct column {
    gbt_feature feature;
    const float *values; /* null unless the table is in memory, as floats */
    size_t rows, stride;
    size_t position; /* in the file, if it has no names */
} column;

static int compare_floats(const void *a, const void *b) {
    float first = *(const float *)a;
    float second = *(const float *)b;
    return (first > second) - (first < second);
}

/* Ignores letter case and a trailing full stop. */
static int compare_loosely(const char *a, const char *b) {
    for (;; a++, b++) {
        int first = strcmp(a, ".") == 0 ? 0 : tolower((unsigned char)*a);
        int second = strcmp(b, ".") == 0 ? 0 : tolower((unsigned char)*b);
        if (first != second || first == 0) {
            return first - second;
        }
    }
}

static int compare_names(const void *a, const void *b) {
    return compare_loosely(*(const char *const *)a, *(const char *const *)b);
}

/* "id", "user_id", "Rating ID" or "userId". */
static bool is_named_as_id(const char *name) {
    size_t length = name ? strlen(name) : 0;
    if (length < 2 || compare_loosely(name + length - 2, "id") != 0) {
        return false;
    }
    return length == 2 || !isalpha((unsigned char)name[length - 3]) ||
           (islower((unsigned char)name[length - 3]) && name[length - 2] == 'I');
}

/* Serial numbers are integers that rarely repeat, and that fill their range, have five digits or
 * more in an unnamed column, or have a name such as "id". */
static bool holds_serial_numbers(column c) {
    for (size_t row = 0; row < c.rows; row++) {
        float value = c.values[row * c.stride];
        if (!(value >= 0 && value < 1e18f) || value != (float)(long long)value) {
            return false;
        }
    }
    float sample[1000];
    size_t count = c.rows < CLI_COUNT_OF(sample) ? c.rows : CLI_COUNT_OF(sample);
    for (size_t i = 0; i < count; i++) {
        sample[i] = c.values[i * c.stride];
    }
    qsort(sample, count, sizeof *sample, compare_floats);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++) {
        distinct += sample[i] != sample[i - 1];
    }
    bool fills_range = distinct == count && sample[count - 1] - sample[0] < 1.1f * (float)c.rows;
    bool long_codes = !c.feature.name && sample[0] >= 10000;
    return 10 * distinct >= 9 * count &&
           (fills_range || long_codes || is_named_as_id(c.feature.name));
}

static bool looks_like_id(column c) {
    if (c.rows < MIN_ROWS_FOR_ID) {
        return false;
    }
    if (c.feature.kind == GBT_CATEGORICAL) {
        return 10 * c.feature.category_count >= 9 * c.rows;
    }
    return c.values && holds_serial_numbers(c);
}

/* Mostly digits, as in "1/31/2024", "31-Jan-24" or "39.1 mm". */
static bool resembles_number(const char *text) {
    size_t digits = 0;
    size_t letters = 0;
    for (const char *c = text; *c; c++) {
        digits += isdigit((unsigned char)*c) != 0;
        letters += isalpha((unsigned char)*c) != 0;
    }
    bool has_parts = strchr(text, ' ') || strchr(text, '-') != strrchr(text, '-');
    return digits > 0 && !isalpha((unsigned char)text[0]) && (letters == 0 || has_parts);
}

static bool is_plain_number(const char *text) {
    char *end = NULL;
    (void)strtod(text, &end);
    return *end == '\0';
}

/* Returns an example if most of the categories resemble numbers, and otherwise null. */
static const char *find_misread_number(const char *const *names, size_t count) {
    const char *example = NULL;
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        if (resembles_number(names[i]) && !is_plain_number(names[i])) {
            example = names[i];
            found++;
        }
    }
    return 2 * found > count ? example : NULL;
}

static bool warn_of_near_duplicates(const char *subject, const char *const *names, size_t count) {
    const char **sorted = cli_resize(NULL, count, sizeof *sorted);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = names[i];
    }
    qsort(sorted, count, sizeof *sorted, compare_names);
    size_t next = 1;
    while (next < count && compare_names(&sorted[next - 1], &sorted[next]) != 0) {
        next++;
    }
    if (next < count) {
        cli_warn("%s has both \"%.40s\" and \"%.40s\", which count as different", subject,
                 sorted[next - 1], sorted[next]);
    }
    free(sorted);
    return next < count;
}

static bool warn_of_names(const char *subject, const char *const *names, size_t count) {
    const char *misread = find_misread_number(names, count);
    if (misread) {
        cli_warn("%s is read as categorical, since \"%.40s\" is neither a plain number nor a date",
                 subject, misread);
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        if (compare_loosely(names[i], "total") == 0) {
            cli_warn("%s holds \"%s\"; a row of totals is trained on like any other", subject,
                     names[i]);
            return true;
        }
        /* 0xcc starts the combining accents, as macOS writes them. */
        if (strchr(names[i], 0xcc)) {
            cli_warn("%s has \"%.40s\" with a combining accent, which differs from the same string "
                     "with a precomposed letter",
                     subject, names[i]);
            return true;
        }
    }
    return warn_of_near_duplicates(subject, names, count);
}

static bool warn_of_column(column c, size_t index) {
    feature_title title = name_feature(c.feature.name, index);
    /* Numbers that were read as strings rarely repeat either, so both warnings may apply. */
    bool warned = warn_of_names(title.text, c.feature.categories, c.feature.category_count);
    if (!looks_like_id(c)) {
        return warned;
    }
    if (c.feature.name) {
        cli_warn("%s looks like an id; --ignore leaves it out", title.text);
    } else {
        cli_warn("%s looks like an id; --ignore %zu leaves it out", title.text, c.position);
    }
    return true;
}

void cli_warn_of_columns(const cli_args *args, const gbt_table_contents *contents) {
    gbt_matrix x = contents->x;
    warn_of_names("the label", contents->options.classes, contents->options.class_count);
    size_t warnings = 0;
    const gbt_feature *features = contents->options.features;
    for (size_t i = 0, position = 0; x.layout == GBT_LAYOUT_DENSE && i < x.columns; i++) {
        position = cli_next_feature_position(args, contents, position);
        column c = {features ? features[i] : (gbt_feature){0},
                    x.values && x.type == GBT_F32 ? (const float *)x.values + i : NULL, x.rows,
                    x.columns, position++};
        warnings += warn_of_column(c, i);
        if (warnings == MAX_WARNINGS) {
            cli_warn("the remaining columns were not checked");
            return;
        }
    }
}
