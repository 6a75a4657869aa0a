/* Matching the lists of LightGBM's "pandas_categorical" to their columns.
 *
 * The file has a list for each categorical column of a data frame, in the frame's order, but does
 * not say which columns those were. LightGBM splits an ordered one as a number, and a column that
 * it splits as a category may have held plain integers. */

#define GBTI_NO_LIST SIZE_MAX

typedef struct gbti_pandas_list {
    const char **names; /* null if the items are not distinct strings, numbers or booleans */
    size_t count;
    bool numbers;
    size_t first_equal;      /* the start of its run of equal lists */
    size_t default_column;   /* if LightGBM's default settings were used */
    size_t earliest, latest; /* its first and last possible column */
} gbti_pandas_list;

/* The range of a column in the training data. */
typedef struct gbti_seen_values {
    bool constant; /* then nothing else is known */
    bool codes;    /* whether all may be integers from 0 */
    double min, max;
} gbti_seen_values;

typedef struct gbti_list_matcher {
    gbti_source *source;
    gbti_pandas_list *lists;
    gbti_seen_values *columns;
    size_t list_count, column_count;
    bool by_default; /* whether the lists fit the columns that are split as categories */
} gbti_list_matcher;

/* A document has no entries for numbers, so a mixed list is parsed again from the file. */
static const char **gbti_read_pandas_items(gbti_source *source, const gbti_value *list) {
    const char **names = GBTI_SCRATCH(source, const char *, list->count);
    gbti_parser parser;
    memset(&parser, 0, sizeof parser);
    parser.source = source;
    parser.next = list->content.start;
    parser.end = source->end;
    for (size_t code = 0; source->status == GBT_OK && code < list->count; code++) {
        gbti_json_value(&parser);
        if (parser.value.kind != GBTI_VALUE_STRING && parser.value.kind != GBTI_VALUE_NUMBER) {
            return NULL;
        }
        names[code] = gbti_scratch_name(source, parser.value.content, list->position);
        parser.next = gbti_skip_space(parser.next, parser.end) + 1;
    }
    return source->status == GBT_OK ? names : NULL;
}

static bool gbti_same_pandas_list(const gbti_pandas_list *a, const gbti_pandas_list *b) {
    bool same = a->names && b->names && a->count == b->count && a->numbers == b->numbers;
    for (size_t code = 0; same && code < a->count; code++) {
        same = gbti_same_string(a->names[code], b->names[code]);
    }
    return same;
}

static gbt_status gbti_read_pandas_lists(gbti_list_matcher *matcher, const gbti_value *lists) {
    gbti_source *source = matcher->source;
    matcher->list_count = lists->count;
    matcher->lists = GBTI_SCRATCH(source, gbti_pandas_list, lists->count);
    const gbti_value *given = NULL;
    for (size_t i = 0; source->status == GBT_OK && i < lists->count; i++) {
        gbti_pandas_list *list = &matcher->lists[i];
        given = gbti_next_value(lists, given);
        list->count = given->count;
        list->numbers = given->extent == 1;
        list->names = gbti_read_pandas_items(source, given);
        /* The number 1 and the string "1" are two categories in pandas, but one value in a file. */
        if (list->names) {
            gbt_status status =
                gbti_check_names(&source->scratch, list->names, list->count, "", NULL);
            if (status == GBT_ERROR_MEMORY) {
                return gbti_out_of_memory(&source->scratch, source->error);
            }
            list->names = status == GBT_OK ? list->names : NULL;
        }
        list->first_equal =
            i > 0 && gbti_same_pandas_list(list - 1, list) ? list[-1].first_equal : i;
    }
    return source->status;
}

/* `info` is "[least:most]", codes with colons between and -1 for missing, or "none". */
static gbti_seen_values gbti_read_seen_values(gbti_bytes info) {
    gbti_seen_values seen = {true, true, 0, 0};
    bool range = gbti_starts_with(info, "[");
    const char *end = info.start + info.length;
    for (const char *next = info.start; next < end;) {
        double value = 0;
        size_t used = gbti_parse_double(next, (size_t)(end - next), &value);
        next += gbti_max(used, 1);
        if (used > 0 && (range || value >= 0)) {
            seen.codes = seen.codes && value >= 0 && value == floor(value);
            seen.min = seen.constant || value < seen.min ? value : seen.min;
            seen.max = value > seen.max ? value : seen.max;
            seen.constant = false;
        }
    }
    return seen;
}

/* A threshold between codes is a multiple of 0.5, but for the step to the next float. */
static bool gbti_may_split_codes(float threshold) {
    double halves = 2 * (double)threshold;
    return !gbti_is_finite(threshold) || fabs(halves - floor(halves + 0.5)) <= 1e-6 * (1 + halves);
}

static gbt_status gbti_find_seen_values(gbti_list_matcher *matcher, gbti_bytes infos) {
    const gbt_model *model = matcher->source->model;
    matcher->column_count = model->schema.feature_count;
    matcher->columns = GBTI_SCRATCH(matcher->source, gbti_seen_values, matcher->column_count);
    GBTI_TRY(matcher->source->status);
    for (size_t f = 0; f < matcher->column_count; f++) {
        matcher->columns[f] = gbti_read_seen_values(gbti_take_line_token(&infos));
    }
    for (size_t i = 0; i < model->forest.node_count; i++) {
        const gbti_node *node = &model->forest.nodes[i];
        if (node->left && !gbti_has_set(node) && !gbti_may_split_codes(node->value)) {
            matcher->columns[gbti_node_feature(node)].codes = false;
        }
    }
    return GBT_OK;
}

static bool gbti_list_covers(const gbti_pandas_list *list, const gbti_seen_values *seen) {
    return seen->constant || (seen->codes && seen->max < (double)list->count);
}

static bool gbti_list_is_fully_used(const gbti_pandas_list *list, const gbti_seen_values *seen) {
    return !seen->constant && seen->codes && seen->min == 0 && seen->max + 1 == (double)list->count;
}

static bool gbti_find_default_matching(gbti_list_matcher *matcher) {
    const gbt_feature *features = matcher->source->model->schema.features;
    size_t taken = 0;
    for (size_t f = 0; f < matcher->column_count; f++) {
        if (features[f].kind != GBT_CATEGORICAL) {
            continue;
        }
        if (taken == matcher->list_count ||
            !gbti_list_covers(&matcher->lists[taken], &matcher->columns[f])) {
            return false;
        }
        matcher->lists[taken++].default_column = f;
    }
    return taken == matcher->list_count;
}

/* If the default matching fits, only a column that fits a list better puts it in doubt. Otherwise
 * any column of 0s and 1s next to a categorical one would. */
static bool gbti_list_may_belong(const gbti_list_matcher *matcher, size_t index, size_t column) {
    const gbti_pandas_list *list = &matcher->lists[index];
    if (!matcher->by_default) {
        return gbti_list_covers(list, &matcher->columns[column]);
    }
    const gbti_seen_values *expected = &matcher->columns[list->default_column];
    bool doubtful = !expected->constant && !gbti_list_is_fully_used(list, expected);
    return column == list->default_column ||
           (doubtful && gbti_list_is_fully_used(list, &matcher->columns[column]));
}

/* Finds each list's first and last possible column. Returns false if there is no matching at
 * all. */
static bool gbti_find_extreme_matchings(gbti_list_matcher *matcher) {
    size_t placed = 0;
    for (size_t f = 0; f < matcher->column_count && placed < matcher->list_count; f++) {
        if (gbti_list_may_belong(matcher, placed, f)) {
            matcher->lists[placed++].earliest = f;
        }
    }
    if (placed < matcher->list_count) {
        return false;
    }
    for (size_t f = matcher->column_count; f-- > 0 && placed > 0;) {
        if (gbti_list_may_belong(matcher, placed - 1, f)) {
            matcher->lists[--placed].latest = f;
        }
    }
    return true;
}

/* Returns whether all matchings agree on the column, and then sets `chosen` to its list or to
 * GBTI_NO_LIST. The lists before `first` always lie before the column, and those from `end` on
 * after it. */
static bool gbti_choose_list(const gbti_list_matcher *matcher, size_t column, size_t first,
                             size_t end, size_t *chosen) {
    const gbti_pandas_list *lists = matcher->lists;
    bool may_have_none = false;
    *chosen = GBTI_NO_LIST;
    for (size_t i = first; i <= end; i++) {
        bool after_previous = i == 0 || lists[i - 1].earliest < column;
        bool before_this = i == matcher->list_count || column < lists[i].latest;
        may_have_none = may_have_none || (after_previous && before_this);
        if (i < end && gbti_list_may_belong(matcher, i, column)) {
            if (may_have_none || (*chosen != GBTI_NO_LIST && *chosen != lists[i].first_equal)) {
                return false;
            }
            *chosen = lists[i].first_equal;
        }
    }
    return *chosen == GBTI_NO_LIST || (!may_have_none && lists[*chosen].names);
}

static void gbti_assign_pandas_list(gbti_source *source, const gbti_pandas_list *list,
                                    size_t column) {
    gbt_feature *feature = &source->model->schema.features[column];
    feature->kind = GBT_CATEGORICAL;
    feature->categories = list->names;
    feature->category_count = list->count;
    if (list->numbers) {
        source->frame_types[column] = gbti_infer_category_type(feature);
    }
}

/* Names the columns that are certain, and sets `unknown` for the others. */
static void gbti_match_lists(gbti_list_matcher *matcher, bool *unknown) {
    matcher->by_default = gbti_find_default_matching(matcher);
    bool possible = gbti_find_extreme_matchings(matcher);
    for (size_t f = 0, first = 0, end = 0; f < matcher->column_count; f++) {
        if (!possible) {
            unknown[f] = matcher->columns[f].codes;
            continue;
        }
        while (first < matcher->list_count && matcher->lists[first].latest < f) {
            first++;
        }
        while (end < matcher->list_count && matcher->lists[end].earliest <= f) {
            end++;
        }
        size_t chosen = GBTI_NO_LIST;
        unknown[f] = !gbti_choose_list(matcher, f, first, end, &chosen);
        if (!unknown[f] && chosen != GBTI_NO_LIST) {
            gbti_assign_pandas_list(matcher->source, &matcher->lists[chosen], f);
        }
    }
}

static gbt_status gbti_name_pandas_columns(gbti_source *source, const gbti_value *lists,
                                           gbti_bytes infos) {
    gbti_list_matcher matcher = {source, NULL, NULL, 0, 0, false};
    GBTI_TRY(gbti_read_pandas_lists(&matcher, lists));
    GBTI_TRY(gbti_find_seen_values(&matcher, infos));
    bool *unknown = GBTI_SCRATCH(source, bool, matcher.column_count);
    GBTI_TRY(source->status);
    gbti_match_lists(&matcher, unknown);
    return gbti_write_feature_list(source->model, GBTI_UNKNOWN_CATEGORIES_ATTRIBUTE, unknown,
                                   source->error);
}
