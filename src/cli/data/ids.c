/* Finds the id columns of a table in several files, by the rule of `drop_id_columns`. */
#include "ids.h"

#include "../common/arguments.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "survey.h"
#include "tables.h"

#include <stdlib.h>
#include <string.h>

cli_ids cli_find_ids(const cli_args *args, const cli_survey *survey) {
    const gbt_table_contents *totals = &survey->totals;
    cli_ids ids = {.args = *args};
    if (!survey->string_cells) {
        return ids;
    }
    const gbt_feature *features = totals->options.features;
    unsigned char *is_id = cli_resize(NULL, totals->x.columns, 1);
    size_t count = gbt_find_id_columns(features, survey->string_cells, totals->x.columns, is_id);
    gbt_error error;
    gbt_check_id_columns(features, is_id, totals->x.columns, &error);
    cli_check(&error, NULL);
    ids.names = cli_resize(NULL, count, sizeof *ids.names);
    ids.args.options = cli_resize(NULL, args->option_count + count, sizeof *args->options);
    memcpy(ids.args.options, args->options, args->option_count * sizeof *args->options);
    for (size_t i = 0, position = 0; ids.count < count; i++, position++) {
        position = features[i].name ? position : cli_next_feature_position(args, totals, position);
        if (is_id[i]) {
            char *name =
                features[i].name ? cli_format("%s", features[i].name) : cli_format("%zu", position);
            if (ids.count == 0) {
                ids.shifted_features = totals->x.columns - i - count;
            }
            ids.names[ids.count++] = name;
            ids.args.options[ids.args.option_count++] = (cli_setting){"--ignore", name, 0};
        }
    }
    free(is_id);
    return ids;
}

void cli_free_ids(cli_ids ids) {
    for (size_t i = 0; i < ids.count; i++) {
        free(ids.names[i]);
    }
    if (ids.names) {
        free(ids.args.options);
    }
    free((void *)ids.names);
}
