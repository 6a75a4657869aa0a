/* Loading a model from memory: detecting its format, and recognising files that are not models. */

static bool gbti_contains_any(gbti_bytes bytes, const char *const *needles) {
    for (; bytes.length > 0; bytes.start++, bytes.length--) {
        if (gbti_starts_with_any(bytes, needles)) {
            return true;
        }
    }
    return false;
}

/* XGBoost's first format has 136 bytes of numbers, and then names its objective and booster. */
static bool gbti_is_old_binary(gbti_bytes head) {
    static const char *const signatures[] = {"binf", "CONFIG-offset:", NULL};
    static const char *const boosters[] = {"gbtree", "gblinear", "dart", NULL};
    return gbti_starts_with_any(head, signatures) ||
           (memchr(head.start, '\0', head.length) && gbti_contains_any(head, boosters));
}

/* Only the very start counts, since a model's names may contain anything. */
static bool gbti_is_dump(gbti_bytes head) {
    while (head.length > 0 && (head.start[0] == '[' || gbti_is_space(head.start[0]))) {
        head = gbti_bytes_between(head.start + 1, head.start + head.length);
    }
    static const char *const prefixes[] = {"0:[",   "0:leaf",          "booster[",      "digraph",
                                           "bias:", "{ \"nodeid\": 0", "{ \"bias\": [", NULL};
    return gbti_starts_with_any(head, prefixes);
}

/* Protocols before 2 have no signature, and joblib may compress a pickle with zlib. */
static bool gbti_is_pickle(gbti_bytes head) {
    static const char *const protocols[] = {"ccopy_reg", "\x80\x02", "\x80\x03",
                                            "\x80\x04",  "\x80\x05", NULL};
    static const char *const zlib_levels[] = {"\x78\x01", "\x78\x5e", "\x78\x9c", "\x78\xda", NULL};
    return gbti_starts_with_any(head, protocols) || gbti_starts_with_any(head, zlib_levels);
}

/* Returns a message for a kind of file that is often mistaken for a model, or null. */
static const char *gbti_describe_non_model(gbti_bytes head) {
    if (gbti_is_pickle(head)) {
        return "this is a Python pickle; load it in Python and call "
               "save_model(\"model.json\") on it";
    }
    if (gbti_starts_with(head, "\x1f\x8b") || gbti_starts_with(head, "PK\x03\x04")) {
        return "this is a compressed file; unpack it first";
    }
    if (gbti_is_dump(head)) {
        return "this is a dump of XGBoost's trees, which lacks the intercept and the objective; "
               "use save_model(\"model.json\"), not dump_model";
    }
    return NULL;
}

static gbt_status gbti_read_by_content(gbti_source *source) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    gbti_bytes all = gbti_bytes_between(source->start, source->end);
    if (all.length >= GBTI_WORD_SIZE &&
        gbti_word_at((const uint8_t *)all.start) == GBTI_FLAT_MAGIC) {
        return gbti_read_flat(source);
    }
    size_t skipped = gbti_starts_with(all, byte_order_mark) ? strlen(byte_order_mark) : 0;
    gbti_bytes text =
        gbti_bytes_between(gbti_skip_space(all.start + skipped, source->end), source->end);
    gbti_bytes head = {all.start, gbti_min(all.length, 256)};
    const char *description = gbti_describe_non_model(head);
    if (text.length == 0 || description) {
        return gbti_fail(source->error, GBT_ERROR_FORMAT, "%s",
                         description ? description : "the model is empty");
    }
    if (gbti_is_lightgbm(text)) {
        return gbti_read_lightgbm(source, text);
    }
    bool binary = text.length > 1 && text.start[0] == '{' && text.start[1] &&
                  strchr("LlIiU$#", text.start[1]);
    if (!binary && !gbti_starts_with(text, "{\"") && gbti_is_old_binary(head)) {
        return gbti_fail(source->error, GBT_ERROR_FORMAT,
                         "this is XGBoost's old binary format; load it in XGBoost 3.0 or earlier "
                         "and call save_model(\"model.json\")");
    }
    if (text.start[0] != '{') {
        return gbti_reject(source, text.start, "this is not a model of XGBoost, LightGBM or gbt");
    }
    const gbti_value *root =
        gbti_parse_document(source, text, binary ? gbti_ubjson_step : gbti_json_step);
    GBTI_TRY(gbti_read_xgboost(source, root));
    return gbti_read_conventions(source, root);
}

/* Copies the model's names out of the file and the scratch memory, and checks that they are
 * unique. */
static gbt_status gbti_own_loaded_schema(gbt_model *model, gbt_error *error) {
    gbt_status status = gbti_schema_own(&model->heap, &model->schema, error);
    if (status == GBT_OK || status == GBT_ERROR_MEMORY) {
        return status;
    }
    if (error) {
        error->status = GBT_ERROR_FORMAT;
    }
    return GBT_ERROR_FORMAT;
}

/* Fills a new model. The allocator's limit covers both it and the scratch memory. */
static gbt_status gbti_read_model(gbt_model *model, gbti_bytes bytes, gbt_error *error) {
    gbti_source source = {gbti_heap_within(&model->heap),
                          bytes.start,
                          bytes.start + bytes.length,
                          model,
                          NULL,
                          GBT_OK,
                          error};
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status = gbti_read_by_content(&source);
    gbti_restore_floats(mode);
    if (status == GBT_OK) {
        status = gbti_own_loaded_schema(model, error);
    }
    gbti_heap_destroy(&source.scratch);
    return status;
}

/* Finishes a model and returns it, or frees it after an error. */
static gbt_model *gbti_finish_loading(gbt_model *model, gbt_status status, gbt_error *error) {
    if (status != GBT_OK || gbti_model_finish(model, error) != GBT_OK) {
        gbt_model_free(model);
        return NULL;
    }
    return model;
}

GBT_API gbt_model *gbt_model_load_memory(const void *bytes, size_t size,
                                         const gbt_allocator *allocator, gbt_error *error) {
    gbti_clear_error(error);
    if (gbti_require(bytes, "the model's bytes pointer", error) != GBT_OK) {
        return NULL;
    }
    gbti_bytes all = {(const char *)bytes, size};
    gbt_model *model = gbti_model_create(allocator, error);
    return model ? gbti_finish_loading(model, gbti_read_model(model, all, error), error) : NULL;
}
