/* Storing a model's gbti_conventions in the attributes of an XGBoost file.
 *
 * "gbt.conventions" lists flags, and then the sigmoid if there is one. "gbt.thresholds" has the
 * bits of a double, in hexadecimal, for each numeric split. */

#define GBTI_CONVENTIONS_ATTRIBUTE "gbt.conventions"
#define GBTI_THRESHOLDS_ATTRIBUTE "gbt.thresholds"
#define GBTI_DOUBLE_DIGITS 16

static const struct {
    const char *name;
    uint32_t flag;
} gbti_convention_flags[] = {
    {"compares_doubles", GBTI_COMPARES_DOUBLES},
    {"absent_is_zero", GBTI_ABSENT_IS_ZERO},
    {"averages_rounds", GBTI_AVERAGES_ROUNDS},
};

#define GBTI_STOPS_AT_BEST_TOKEN "stops_at_best"
#define GBTI_SIGMOID_PREFIX "sigmoid:"

static const char gbti_hexadecimal_digits[] = "0123456789abcdef";

static inline bool gbti_is_conventions_attribute(const char *name) {
    return gbti_same_string(name, GBTI_CONVENTIONS_ATTRIBUTE) ||
           gbti_same_string(name, GBTI_THRESHOLDS_ATTRIBUTE);
}

static void gbti_put_convention(gbti_sink *sink, const char *token) {
    gbti_put_text(sink, sink->size > 0 ? " " : "");
    gbti_put_text(sink, token);
}

static void gbti_put_conventions(gbti_sink *sink, const gbt_model *model) {
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_convention_flags); i++) {
        if (model->conventions.flags & gbti_convention_flags[i].flag) {
            gbti_put_convention(sink, gbti_convention_flags[i].name);
        }
    }
    if (model->late_rounds > 0) {
        gbti_put_convention(sink, GBTI_STOPS_AT_BEST_TOKEN);
    }
    if (model->conventions.sigmoid > 0) {
        char number[GBT_FLOAT_TEXT_SIZE];
        gbti_write_float(number, model->conventions.sigmoid);
        gbti_put_convention(sink, GBTI_SIGMOID_PREFIX);
        gbti_put_text(sink, number);
    }
}

static void gbti_put_exact_thresholds(gbti_sink *sink, const gbti_forest *forest) {
    for (size_t i = 0; i < forest->node_count; i++) {
        uint64_t bits = gbti_double_bits(forest->exact_thresholds[i]);
        for (int digit = GBTI_DOUBLE_DIGITS;
             gbti_is_numeric_split(&forest->nodes[i]) && digit-- > 0;) {
            gbti_put_byte(sink, gbti_hexadecimal_digits[bits >> 4 * digit & 0xf]);
        }
    }
}

/* Adds to the open object of attributes. */
static inline void gbti_write_conventions(gbti_emitter *out, const gbt_model *model) {
    gbti_emitter nested;
    if (model->conventions.flags || model->conventions.sigmoid > 0 || model->late_rounds > 0) {
        gbti_emit_key(out, GBTI_CONVENTIONS_ATTRIBUTE);
        gbti_begin_nested_json(&nested, out);
        gbti_put_conventions(&nested.sink, model);
        gbti_emit_nested_json(out, &nested);
    }
    if (gbti_model_compares_doubles(model)) {
        gbti_emit_key(out, GBTI_THRESHOLDS_ATTRIBUTE);
        gbti_begin_nested_json(&nested, out);
        gbti_put_exact_thresholds(&nested.sink, &model->forest);
        gbti_emit_nested_json(out, &nested);
    }
}

static gbt_status gbti_read_convention(gbti_source *source, gbti_bytes token,
                                       const char *position) {
    gbti_conventions *conventions = &source->model->conventions;
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_convention_flags); i++) {
        if (gbti_bytes_equal(token, gbti_convention_flags[i].name)) {
            conventions->flags |= gbti_convention_flags[i].flag;
            return GBT_OK;
        }
    }
    size_t prefix_length = strlen(GBTI_SIGMOID_PREFIX);
    if (gbti_bytes_equal(token, GBTI_STOPS_AT_BEST_TOKEN)) {
        conventions->stops_at_best = true;
    } else if (!gbti_starts_with(token, GBTI_SIGMOID_PREFIX) ||
               gbti_parse_float(token.start + prefix_length, token.length - prefix_length,
                                &conventions->sigmoid) != token.length - prefix_length) {
        return gbti_reject_unsupported(source, position,
                                       "the convention \"%.*s\" needs a later gbt",
                                       gbti_quoted_length(token), token.start);
    }
    return GBT_OK;
}

/* Returns whether each numeric split has a double that agrees with its float. */
static bool gbti_parse_exact_thresholds(const char *text, gbti_forest *forest) {
    for (size_t i = 0; i < forest->node_count; i++) {
        if (!gbti_is_numeric_split(&forest->nodes[i])) {
            continue;
        }
        uint64_t bits = 0;
        for (int digit = 0; digit < GBTI_DOUBLE_DIGITS; digit++, text++) {
            const char *found = *text ? strchr(gbti_hexadecimal_digits, *text) : NULL;
            if (!found) {
                return false;
            }
            bits = bits << 4 | (uint64_t)(found - gbti_hexadecimal_digits);
        }
        forest->exact_thresholds[i] = gbti_double_from_bits(bits);
        if (!gbti_thresholds_agree(forest->exact_thresholds[i], forest->nodes[i].value)) {
            return false;
        }
    }
    return *text == '\0';
}

/* XGBoost keeps the attributes when it slices a model or trains it further. The thresholds then no
 * longer match, and the model follows XGBoost's rules. */
static gbt_status gbti_read_exact_thresholds(gbti_source *source) {
    gbt_model *model = source->model;
    const char *text = gbt_model_attribute(model, GBTI_THRESHOLDS_ATTRIBUTE);
    GBTI_TRY(gbti_extend_exact_thresholds(&model->heap, &model->forest, source->error));
    if (!text || !gbti_parse_exact_thresholds(text, &model->forest)) {
        model->conventions.flags = 0;
        model->conventions.sigmoid = 0;
        model->forest.exact_count = 0;
    }
    return GBT_OK;
}

/* gbt writes version 3.4.0 and boost_from_average=0. XGBoost 3.4.0 may write the same, but its
 * base_score is then a bracketed list that repeats one value. */
static bool gbti_was_written_by_gbt(gbti_source *source, const gbti_value *root) {
    const gbti_value *settings =
        gbti_find_member(gbti_find_member(root, "learner"), "learner_model_param");
    gbti_numbers version = gbti_listed_numbers(source, root, "version");
    const int64_t ours[] = {3, 4, 0};
    bool same = gbti_bytes_equal(gbti_find_member(settings, "boost_from_average")->content, "0");
    for (size_t i = 0; same && i < GBTI_COUNT_OF(ours); i++) {
        same = gbti_next_integer(&version, 0, INT32_MAX) == ours[i];
    }
    const gbt_model *model = source->model;
    bool differ = false;
    for (uint32_t k = 1; k < model->objective.outputs; k++) {
        differ |= model->base_scores[k] != model->base_scores[0];
    }
    return same &&
           (differ || !gbti_starts_with(gbti_find_member(settings, "base_score")->content, "["));
}

/* Call this after reading the model from `root`. A file from gbt stops at its best round only if it
 * says so, which keeps files from 0.1 predicting with all rounds. */
static gbt_status gbti_read_conventions(gbti_source *source, const gbti_value *root) {
    gbt_model *model = source->model;
    model->conventions.stops_at_best =
        gbt_model_attribute(model, "scikit_learn") && !gbti_was_written_by_gbt(source, root);
    const char *tokens = gbt_model_attribute(model, GBTI_CONVENTIONS_ATTRIBUTE);
    while (tokens && *tokens) {
        size_t length = strcspn(tokens, " ");
        GBTI_TRY(gbti_read_convention(source, gbti_bytes_between(tokens, tokens + length),
                                      root->position));
        tokens += length + (tokens[length] == ' ');
    }
    if (!gbti_conventions_fit(model)) {
        return gbti_reject(source, root->position, "the conventions do not match the model");
    }
    if (gbti_model_compares_doubles(model)) {
        GBTI_TRY(gbti_read_exact_thresholds(source));
    }
    gbti_model_remove_attribute(model, GBTI_CONVENTIONS_ATTRIBUTE);
    gbti_model_remove_attribute(model, GBTI_THRESHOLDS_ATTRIBUTE);
    return source->status;
}
