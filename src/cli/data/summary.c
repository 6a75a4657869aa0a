/* Prints how a file was read, so that the user can see a wrong guess before training. */
#include "summary.h"

#include "../common/arguments.h"
#include "../common/messages.h"
#include "../common/paths.h"
#include "warnings.h"

#include <stdio.h>
#include <string.h>

static void describe_categorical(const gbt_table_contents *contents, size_t count) {
    char list[200] = "";
    size_t listed = 0;
    for (size_t i = 0; listed < count && strlen(list) < 100; i++) {
        gbt_feature feature = contents->options.features[i];
        if (feature.kind == GBT_CATEGORICAL) {
            char number[32];
            snprintf(number, sizeof number, "feature %zu", i);
            size_t used = strlen(list);
            snprintf(list + used, sizeof list - used, "%s%.60s (%zu)", listed++ ? ", " : "",
                     feature.name ? feature.name : number, feature.category_count);
        }
    }
    cli_note("  categorical: %s%s", list, listed < count ? ", ..." : "");
}

static void describe_classes(const gbt_data_options *options) {
    const char *const *classes = options->classes;
    size_t count = options->class_count;
    if (count == 1) {
        cli_note("  1 class: %.40s", classes[0]);
    } else if (count == 2) {
        cli_note("  2 classes: %.40s, %.40s (positive)", classes[0], classes[1]);
    } else {
        cli_note("  %zu classes: %.40s, %.40s, %.40s%s", count, classes[0], classes[1], classes[2],
                 count > 3 ? ", ..." : "");
    }
}

void cli_describe_table(const cli_args *args, gbt_table_contents contents, const char *path) {
    gbt_matrix x = contents.x;
    size_t categorical = 0;
    for (size_t i = 0; contents.options.features && i < x.columns; i++) {
        categorical += contents.options.features[i].kind == GBT_CATEGORICAL;
    }
    cli_note("%s: %zu row%s, %zu feature%s (%zu numeric, %zu categorical), %.1f%% missing",
             cli_path_name(path), x.rows, cli_plural(x.rows), x.columns, cli_plural(x.columns),
             x.columns - categorical, categorical,
             100.0 * (double)contents.missing_cells / ((double)x.rows * (double)x.columns));
    if (categorical > 0) {
        describe_categorical(&contents, categorical);
    }
    if (contents.options.class_count > 0) {
        describe_classes(&contents.options);
    }
    if (contents.title_lines > 0) {
        cli_note("  left out: %zu line%s above the header", contents.title_lines,
                 cli_plural(contents.title_lines));
    }
    if (contents.row_names) {
        cli_note("  left out: the first column, which has no name, as row names");
    }
    for (size_t i = 0; i < contents.id_column_count; i++) {
        cli_note("  left out: column \"%.100s\", whose strings are nearly all distinct; "
                 "--categorical keeps it",
                 contents.id_columns[i]);
    }
    size_t ignored =
        contents.ignored_columns - (contents.row_names != 0) - contents.id_column_count;
    if (ignored > 0) {
        cli_note("  left out: %zu column%s", ignored, cli_plural(ignored));
    }
    cli_warn_of_skipped(&contents, path);
    cli_warn_of_columns(args, &contents);
}
