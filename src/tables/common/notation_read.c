/* Reads the attribute gbt.notation, which says how the columns were written in training:
 *
 *     [{"decimal":","},{"feature":0,"unit":"mm"},{"feature":2,"dates":"day-first"},
 *      {"feature":3,"numeric":1},{"feature":5,"rare_categories":1},{"label":0,"unit":"kg"}]
 *
 * A survey's `notation` has the same form, with each feature's "name" and its count of "values". */

#define GBTI_TABLE_NOTATION_KEY "gbt.notation"

/* In the order of gbt_date_order. */
static const char *const gbti_date_order_names[] = {"", "day-first", "month-first", NULL};

/* In the order of gbti_part. */
static const char *const gbti_part_keys[] = {"label",  "label_upper", "weight", "query",
                                             "margin", "feature",     NULL};

/* Each feature has a note, after one for the first column of each other part. Returns SIZE_MAX for
 * a column without one. */
static size_t gbti_note_index(gbti_part part, size_t place) {
    bool noted = part == GBTI_PART_FEATURES || (part != GBTI_PART_NONE && place == 0);
    return noted ? (size_t)part + place : SIZE_MAX;
}

/* `index` may be beyond the notes. */
static gbti_column_note gbti_note_at(const gbti_table_notes *notes, size_t index) {
    gbti_column_note none = {NULL, 0, false, false, 0};
    return index < notes->count ? notes->columns[index] : none;
}

static gbti_column_note gbti_known_note(const gbti_loader *loader,
                                        const gbti_table_column *column) {
    return gbti_note_at(&loader->known_notes, gbti_note_index(column->part, column->place));
}

/* Files that disagree leave the order open. */
static gbt_date_order gbti_noted_date_order(gbti_column_note note) {
    if (note.date_orders == 1u << GBT_DATES_DAY_FIRST) {
        return GBT_DATES_DAY_FIRST;
    }
    return note.date_orders == 1u << GBT_DATES_MONTH_FIRST ? GBT_DATES_MONTH_FIRST : GBT_DATES_AUTO;
}

static gbt_status gbti_create_notes(gbti_heap *heap, size_t feature_count, gbti_table_notes *notes,
                                    gbt_error *error) {
    notes->count = GBTI_PART_FEATURES + feature_count;
    return GBTI_CALLOC(heap, notes->columns, notes->count, error);
}

/* One object of the array. */
typedef struct gbti_note_entry {
    size_t index;
    const char *name;
    char decimal_mark;
    gbti_column_note note;
} gbti_note_entry;

/* Returns false for a unit, date order or decimal mark that does not exist. */
static bool gbti_set_note_string(gbti_note_entry *entry, const char *key, const char *value) {
    if (gbti_same_string(key, "name")) {
        entry->name = value;
    } else if (gbti_same_string(key, "unit")) {
        entry->note.unit = gbti_unit_named(gbti_bytes_of(value));
        return entry->note.unit != NULL;
    } else if (gbti_same_string(key, "dates")) {
        int order = gbti_find_string(gbti_date_order_names, value, strlen(value));
        entry->note.date_orders = order > 0 ? 1u << order : 0;
        return order > 0;
    } else if (gbti_same_string(key, "decimal")) {
        entry->decimal_mark = value[0];
        return value[0] == '.' || value[0] == ',';
    }
    return true;
}

static void gbti_set_note_count(gbti_note_entry *entry, const char *key, size_t value) {
    int part = gbti_find_string(gbti_part_keys, key, strlen(key));
    if (part >= 0) {
        entry->index = gbti_note_index((gbti_part)part, value);
    } else if (gbti_same_string(key, "numeric")) {
        entry->note.numeric = value > 0;
    } else if (gbti_same_string(key, "rare_categories")) {
        entry->note.rare_categories = value > 0;
    } else if (gbti_same_string(key, "values")) {
        entry->note.value_count = value;
    }
}

static gbt_status gbti_take_note_entry(gbti_attribute_parser *parser, gbti_note_entry *entry) {
    memset(entry, 0, sizeof *entry);
    entry->index = SIZE_MAX;
    GBTI_TRY(gbti_expect_json_token(parser, '{'));
    do {
        const char *key = NULL;
        const char *string = NULL;
        size_t count = 0;
        GBTI_TRY(gbti_take_json_key(parser, &key));
        GBTI_TRY(gbti_take_json_item(parser, &string, &count));
        if (!string) {
            gbti_set_note_count(entry, key, count);
        } else if (!gbti_set_note_string(entry, key, string)) {
            return gbti_refuse_json(parser);
        }
    } while (gbti_take_json_token(parser, ','));
    return gbti_expect_json_token(parser, '}');
}

static gbt_status gbti_merge_note_entry(gbti_table_notes *notes, const gbti_note_entry *entry,
                                        gbt_error *error) {
    if (entry->decimal_mark) {
        notes->decimal_mark = entry->decimal_mark;
    }
    if (entry->index >= notes->count) {
        return GBT_OK;
    }
    gbti_column_note *note = &notes->columns[entry->index];
    if (note->unit && entry->note.unit && note->unit != entry->note.unit) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "%s%s is in %s in one file and in %s in another; convert one of them",
                         entry->name ? "column " : "a column", entry->name ? entry->name : "",
                         note->unit, entry->note.unit);
    }
    note->unit = note->unit ? note->unit : entry->note.unit;
    note->date_orders |= entry->note.date_orders;
    note->numeric = note->numeric || entry->note.numeric;
    note->rare_categories = note->rare_categories || entry->note.rare_categories;
    note->value_count += entry->note.value_count;
    return GBT_OK;
}

/* Adds what `text` says to `notes`. An entry with a name goes to the feature of that name in
 * `names`, unless those are empty, since files may order their columns differently. */
static gbt_status gbti_read_notes(gbti_heap *heap, const char *text, const gbti_dictionary *names,
                                  gbti_table_notes *notes, gbt_error *error) {
    gbti_attribute_parser parser = {heap, error, GBTI_TABLE_NOTATION_KEY, gbti_bytes_of(text)};
    GBTI_TRY(gbti_expect_json_token(&parser, '['));
    if (gbti_take_json_token(&parser, ']')) {
        return GBT_OK;
    }
    do {
        gbti_note_entry entry;
        GBTI_TRY(gbti_take_note_entry(&parser, &entry));
        if (entry.name && names->count > 0) {
            uint32_t feature = gbti_dictionary_find(names, gbti_bytes_of(entry.name));
            entry.index =
                feature == GBTI_NO_ENTRY ? SIZE_MAX : gbti_note_index(GBTI_PART_FEATURES, feature);
        }
        GBTI_TRY(gbti_merge_note_entry(notes, &entry, error));
    } while (gbti_take_json_token(&parser, ','));
    return gbti_expect_json_token(&parser, ']');
}

static gbt_status gbti_recall_notation(gbti_loader *loader) {
    const char *text = gbti_known_attribute(loader, GBTI_TABLE_NOTATION_KEY);
    if (!text) {
        return GBT_OK;
    }
    gbti_dictionary no_names;
    memset(&no_names, 0, sizeof no_names);
    gbti_table_notes *notes = &loader->known_notes;
    GBTI_TRY(gbti_create_notes(&loader->heap, loader->known->feature_count, notes, loader->error));
    return gbti_read_notes(&loader->heap, text, &no_names, notes, loader->error);
}

/* For a numeric column of `model` or `like`. The unit must be that of training. The date order of
 * training applies unless the caller or the file has settled it. */
static void gbti_apply_known_note(const gbti_loader *loader, gbti_table_column *column) {
    gbti_column_note note = gbti_known_note(loader, column);
    bool other_unit = column->notation.unit && column->notation.unit != note.unit;
    column->named_numeric = column->named_numeric || note.numeric;
    column->forced = column->named_numeric && !other_unit;
    column->notation.unit = note.unit;
    if (column->notation.date_order == GBT_DATES_AUTO) {
        column->notation.date_order = gbti_noted_date_order(note);
    }
}
