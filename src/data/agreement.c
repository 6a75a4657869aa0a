/* Checking that the ranks' shares are parts of one table. Each compares digests with rank 0's, and
 * fails by naming what differs. */

static uint64_t gbti_digest(uint64_t digest, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        digest = gbti_draw(digest, ((const uint8_t *)bytes)[i]);
    }
    return gbti_draw(digest, size);
}

static uint64_t gbti_digest_string(uint64_t digest, const char *string) {
    return string ? gbti_digest(digest, string, strlen(string)) : ~digest;
}

static uint64_t gbti_digest_strings(uint64_t digest, const char *const *strings, size_t count) {
    for (size_t i = 0; strings && i < count; i++) {
        digest = gbti_digest_string(digest, strings[i]);
    }
    return digest;
}

/* Sets `*differing` to the first of the digests that is not rank 0's, or to `count`. */
static gbt_status gbti_find_differing_digest(const gbti_context *ctx, const uint64_t *digests,
                                             size_t count, size_t *differing, gbt_error *error) {
    int64_t *first = NULL;
    GBTI_TRY(GBTI_CALLOC(ctx->heap, first, count, error));
    if (gbti_comm_rank(ctx->comm) == 0) {
        memcpy(first, digests, count * sizeof *first);
    }
    GBTI_TRY(gbti_allreduce(ctx->comm, first, count, error));
    for (*differing = 0;
         *differing < count && (uint64_t)first[*differing] == digests[*differing];) {
        ++*differing;
    }
    gbti_free(ctx->heap, first);
    return GBT_OK;
}

static gbt_status gbti_refuse_differing_rank(gbt_status status, const char *what,
                                             gbt_error *error) {
    return gbti_fail(error, status, "%s is not the same as on rank 0", what);
}

static gbt_status gbti_agree_on(const gbti_context *ctx, uint64_t digest, gbt_status status,
                                const char *what, gbt_error *error) {
    size_t differing = 0;
    GBTI_TRY(gbti_find_differing_digest(ctx, &digest, 1, &differing, error));
    return differing == 0 ? gbti_refuse_differing_rank(status, what, error) : GBT_OK;
}

static gbt_status gbti_agree_on_columns(const gbti_context *ctx, const gbt_data *data,
                                        gbt_error *error) {
    const gbti_schema *schema = &data->schema;
    size_t count = schema->feature_count;
    size_t differing = 0;
    uint64_t *digests = NULL;
    GBTI_TRY(gbti_agree_on(ctx, count, GBT_ERROR_DATA, "the number of columns", error));
    GBTI_TRY(GBTI_CALLOC(ctx->heap, digests, count, error));
    for (size_t i = 0; i < count; i++) {
        gbt_feature feature = gbti_schema_feature(schema, i);
        float weight = data->feature_weights ? data->feature_weights[i] : -1;
        uint64_t digest = gbti_draw(gbti_float_bits(weight), (uint64_t)feature.kind);
        digest = gbti_digest_string(digest, feature.name);
        digests[i] = gbti_digest_strings(digest, feature.categories, feature.category_count);
    }
    GBTI_TRY(gbti_find_differing_digest(ctx, digests, count, &differing, error));
    gbti_free(ctx->heap, digests);
    if (differing < count) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "%s has another name, kind, weight or list of categories than on rank 0",
                         gbti_label_feature(schema, differing).text);
    }
    return GBT_OK;
}

/* The per-row arrays that data may lack, in the order in which gbti_check_shares names them. */
enum {
    GBTI_HAS_QUERY_IDS,
    GBTI_HAS_ROW_WEIGHTS,
    GBTI_HAS_UPPER_BOUNDS,
    GBTI_HAS_BASE_MARGIN,
    GBTI_OPTIONAL_ARRAYS
};

/* What a rank tells the others about its share of the rows. */
typedef struct gbti_share_summary {
    int64_t rows, has_weight;
    int64_t has[GBTI_OPTIONAL_ARRAYS];
    int64_t first_query_id, last_query_id;
} gbti_share_summary;

static void gbti_summarize_share(const gbti_dataset *set, gbti_share_summary *summary) {
    const gbti_meta_info *info = &set->info;
    summary->rows = (int64_t)info->rows;
    summary->has_weight = gbti_total_weight(info) > 0;
    summary->has[GBTI_HAS_QUERY_IDS] = info->query_starts != NULL;
    summary->has[GBTI_HAS_ROW_WEIGHTS] = info->weights != NULL;
    summary->has[GBTI_HAS_UPPER_BOUNDS] = info->label_upper != NULL;
    summary->has[GBTI_HAS_BASE_MARGIN] = set->base_margin != NULL;
    summary->first_query_id = info->first_query_id;
    summary->last_query_id = info->last_query_id;
}

/* Compares a share with the last one before it that has rows. */
static gbt_status gbti_check_shares(const gbti_share_summary *earlier,
                                    const gbti_share_summary *later, gbt_error *error) {
    static const char *const names[] = {"query ids", "weights", "upper bounds", "a base margin"};
    for (size_t i = 0; i < GBTI_COUNT_OF(later->has); i++) {
        if (earlier->has[i] != later->has[i]) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "the rows %s %s, unlike those of the rank before",
                             later->has[i] ? "have" : "lack", names[i]);
        }
    }
    if (later->has[GBTI_HAS_QUERY_IDS] && earlier->last_query_id == later->first_query_id) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "query %lld began on an earlier rank; a query's rows must be on one",
                         (long long)later->first_query_id);
    }
    return GBT_OK;
}

/* Also finds whether the data has queries, which an empty share cannot know by itself. */
static gbt_status gbti_agree_on_rows(const gbti_context *ctx, const gbti_dataset *set,
                                     bool *has_queries, gbt_error *error) {
    size_t ranks = gbti_comm_size(ctx->comm);
    size_t own = gbti_comm_rank(ctx->comm);
    gbti_share_summary *summary = NULL;
    GBTI_TRY(GBTI_CALLOC(ctx->heap, summary, ranks, error));
    gbti_summarize_share(set, &summary[own]);
    GBTI_TRY(gbti_allreduce(ctx->comm, &summary->rows, ranks * sizeof *summary / sizeof(int64_t),
                            error));
    const gbti_share_summary *earlier = NULL;
    bool has_weight = false;
    for (size_t rank = 0; rank < ranks; rank++) {
        if (summary[rank].rows == 0) {
            continue;
        }
        if (earlier && rank == own) {
            GBTI_TRY(gbti_check_shares(earlier, &summary[rank], error));
        }
        earlier = &summary[rank];
        has_weight |= earlier->has_weight != 0;
        *has_queries = earlier->has[GBTI_HAS_QUERY_IDS] != 0;
    }
    gbti_free(ctx->heap, summary);
    return has_weight ? GBT_OK
                      : gbti_fail(error, GBT_ERROR_DATA, "no rank has a row of any weight");
}

/* This runs without ranks too, since the data may still be a share, with no weight. */
static gbt_status gbti_agree_on_data(const gbti_context *ctx, const gbt_data *data,
                                     bool *has_queries, gbt_error *error) {
    const gbti_schema *schema = &data->schema;
    *has_queries = data->set.info.query_starts != NULL;
    if (!ctx->comm && !data->is_share) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_agree_on_columns(ctx, data, error));
    GBTI_TRY(gbti_agree_on(ctx, gbti_digest_strings(0, schema->classes, schema->class_count),
                           GBT_ERROR_DATA, "the list of classes", error));
    GBTI_TRY(gbti_agree_on(ctx, data->set.info.label_columns, GBT_ERROR_DATA,
                           "the number of labels per row", error));
    return gbti_agree_on_rows(ctx, &data->set, has_queries, error);
}
