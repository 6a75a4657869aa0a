/* --categories: the lists for a model whose file does not name its categories.
 *
 *     COLUMN=a,b,c    the name of each code from 0 on, quoted as in CSV where needed
 *     COLUMN=@FILE    the same with one on each line
 *     COLUMN=codes    the values are the codes, or plain numbers */
#include "load.h"

#include "../common/arguments.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "../common/paths.h"
#include "../data/input.h"

#include <stdlib.h>
#include <string.h>

#define NO_FEATURE SIZE_MAX

const cli_option cli_model_options[] = {
    {"--categories", "COLUMN=LIST", "category names that the model lacks: a,b,c or @FILE or codes"},
    {NULL, NULL, NULL},
};

/* The lists point into the blocks in `owned`. */
typedef struct category_lists {
    gbt_category_list *lists;
    size_t count;
    cli_buffer owned; /* pointers to free */
} category_lists;

static void free_later(category_lists *all, void *memory) {
    cli_buffer_append(&all->owned, (const void *)&memory, sizeof memory);
}

/* Finds a feature by name, or else by number, as "3" or XGBoost's "f3". */
static size_t find_feature(const gbt_model *model, const char *name) {
    ptrdiff_t named = gbt_model_find_feature(model, name);
    if (named >= 0) {
        return (size_t)named;
    }
    name += *name == 'f';
    size_t digits = strspn(name, "0123456789");
    size_t number = digits > 0 && !name[digits] ? strtoul(name, NULL, 10) : NO_FEATURE;
    return number < gbt_model_feature_count(model) ? number : NO_FEATURE;
}

/* A name may contain '=' too. Returns the list, and sets `feature`. */
static const char *split_setting(const gbt_model *model, const char *setting, size_t *feature) {
    for (const char *equals = setting; (equals = strchr(equals, '=')); equals++) {
        char *name = cli_format("%.*s", (int)(equals - setting), setting);
        *feature = find_feature(model, name);
        free(name);
        if (*feature != NO_FEATURE) {
            return equals + 1;
        }
    }
    cli_fail(CLI_USAGE_ERROR,
             "--categories takes COLUMN=LIST, with a feature of the model by name or by number "
             "from 0, not \"%.100s\"",
             setting);
}

static char *read_text(const char *path) {
    cli_input *input = cli_open_input(path);
    cli_buffer text = {0};
    char block[4096];
    for (ptrdiff_t count = 0; (count = cli_read_input(input, block, sizeof block)) > 0;) {
        cli_buffer_append(&text, block, (size_t)count);
    }
    cli_close_input(input);
    cli_buffer_append(&text, "", 1);
    if (strlen(text.bytes) + 1 < text.size) {
        cli_fail(CLI_FAILED, "%s is not UTF-8 text", cli_path_name(path));
    }
    return text.bytes;
}

/* Returns the length of the separator at `text`, or 0 if there is none. */
static size_t separator_length(const char *text, char separator) {
    return separator == '\n' && strncmp(text, "\r\n", 2) == 0 ? 2 : *text == separator;
}

/* Removes the quotes in place. Returns what follows the closing one, or null if there is none. */
static char *unquote(char *name) {
    char *to = name;
    for (char *from = name + 1; *from; from++) {
        if (*from == '"' && *++from != '"') {
            *to = '\0';
            return from;
        }
        *to++ = *from;
    }
    return NULL;
}

/* Terminates the name that starts at `name`. Returns the next, or null after the last. */
static char *end_name(char *name, char separator, const char *setting) {
    bool quoted = *name == '"';
    char *end = quoted ? unquote(name) : name;
    while (!quoted && *end && !separator_length(end, separator)) {
        end++;
    }
    if (!end || (*end && !separator_length(end, separator))) {
        cli_fail(CLI_USAGE_ERROR,
                 "--categories %.100s: a quoted name must end at its closing quote", setting);
    }
    char *next = *end ? end + separator_length(end, separator) : NULL;
    *end = '\0';
    return next && separator == '\n' && !*next ? NULL : next;
}

static void read_names(category_lists *all, gbt_category_list *list, const char *given,
                       const char *setting) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    bool in_file = *given == '@';
    char *name = in_file ? read_text(given + 1) : cli_format("%s", given);
    free_later(all, name);
    name += in_file && strncmp(name, byte_order_mark, 3) == 0 ? 3 : 0;
    if (!*name) {
        cli_fail(CLI_USAGE_ERROR, "--categories %.100s lists no categories", setting);
    }
    cli_buffer names = {0};
    for (; name; list->category_count++) {
        cli_buffer_append(&names, (const void *)&name, sizeof name);
        name = end_name(name, in_file ? '\n' : ',', setting);
    }
    free_later(all, names.bytes);
    list->categories = (const char *const *)(void *)names.bytes;
}

/* `lists` has an entry for each feature, so a later list replaces an earlier one. */
static void add_setting(category_lists *all, const gbt_model *model, const char *setting) {
    if (strcmp(setting, "*=codes") == 0) {
        for (size_t i = 0; i < all->count; i++) {
            if (gbt_model_feature(model, i).category_count == 0) {
                all->lists[i].feature = i;
            }
        }
        return;
    }
    size_t feature = 0;
    const char *given = split_setting(model, setting, &feature);
    all->lists[feature] = (gbt_category_list){.feature = feature};
    if (strcmp(given, "codes") != 0) {
        read_names(all, &all->lists[feature], given, setting);
    }
}

static category_lists read_lists(const cli_args *args, const gbt_model *model) {
    category_lists all = {.count = gbt_model_feature_count(model)};
    all.lists = cli_resize(NULL, all.count, sizeof *all.lists);
    free_later(&all, all.lists);
    for (size_t i = 0; i < all.count; i++) {
        all.lists[i] = (gbt_category_list){.feature = NO_FEATURE};
    }
    const char *setting = NULL;
    for (size_t cursor = 0; (setting = cli_next_option_value(args, "--categories", &cursor));) {
        add_setting(&all, model, setting);
    }
    size_t kept = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (all.lists[i].feature != NO_FEATURE) {
            all.lists[kept++] = all.lists[i];
        }
    }
    all.count = kept;
    return all;
}

static gbt_model *load_file(const char *path) {
    gbt_error error;
    gbt_model *model = gbt_model_load(path, NULL, &error);
    cli_check(&error, NULL);
    return model;
}

bool cli_is_checkpoint(const gbt_model *model) {
    return gbt_model_attribute(model, "gbt.checkpoint") != NULL;
}

gbt_model *cli_read_model(const cli_args *args, const char *path) {
    gbt_model *model = load_file(path);
    if (!cli_option_value(args, "--categories")) {
        return model;
    }
    category_lists all = read_lists(args, model);
    gbt_copy_options options = {.category_lists = all.lists, .category_list_count = all.count};
    gbt_error error;
    gbt_model *named = gbt_model_copy(model, &options, &error);
    if (!named) {
        cli_fail(error.status == GBT_ERROR_MEMORY ? CLI_FAILED : CLI_USAGE_ERROR,
                 "--categories: %s", error.message);
    }
    void **owned = (void **)(void *)all.owned.bytes;
    for (size_t i = 0; i < all.owned.size / sizeof *owned; i++) {
        free(owned[i]);
    }
    free((void *)owned);
    gbt_model_free(model);
    return named;
}

void cli_note_positive_class(const gbt_model *model) {
    if (gbt_model_class_count(model) == 2 && gbt_model_output_count(model) == 1) {
        cli_note("the positive class is \"%.40s\"", gbt_model_class_name(model, 1));
    }
}
