/* The first pass over the training values. It checks them, and learns of each column what decides
 * how it is cut. */

typedef struct gbti_survey {
    size_t present;  /* values */
    size_t weighted; /* those in rows that have weight */
    uint32_t largest_key;
    bool untrainable;
    /* The distinct keys of the weighted values, in no order, until there are more than max_bin. */
    uint32_t *distinct;
    uint32_t distinct_count;
} gbti_survey;

/* What cuts are made from. */
typedef struct gbti_cut_source {
    const gbt_matrix *x;
    const float *weights; /* or null */
    const uint32_t *category_limits;
    uint32_t max_bin;
} gbti_cut_source;

typedef struct gbti_survey_job {
    const gbti_cut_source *source;
    gbti_survey *surveys;
    size_t strip_width;
    /* A hash set of keys for each worker and lane. No value has the key 0, which marks a gap. */
    uint32_t *tables;
    uint32_t table_bits; /* of the largest */
} gbti_survey_job;

typedef struct gbti_survey_strip {
    const gbti_survey_job *job;
    size_t first_column;
    uint32_t *tables;
    uint32_t table_bits;
} gbti_survey_strip;

/* Returns whether the key is new. */
static inline bool gbti_remember_key(uint32_t *table, uint32_t bits, uint32_t key) {
    uint32_t slot = (key ^ key >> 15) * 0x9e3779b1u >> (32 - bits);
    while (table[slot] != key) {
        if (table[slot] == 0) {
            table[slot] = key;
            return true;
        }
        slot = (slot + 1) & ((1u << bits) - 1);
    }
    return false;
}

static void gbti_survey_distinct(const gbti_survey_strip *strip, size_t lane, gbti_survey *survey,
                                 gbti_entries entries) {
    const float *weights = strip->job->source->weights;
    uint32_t max_bin = strip->job->source->max_bin;
    uint32_t bits = strip->table_bits;
    uint32_t *table = strip->tables + (lane << bits);
    uint32_t count = survey->distinct_count;
    for (size_t i = 0; i < entries.count && count <= max_bin; i++) {
        uint32_t key = gbti_sort_key(entries.values[i]);
        if ((!weights || weights[entries.rows[i]] > 0) && gbti_remember_key(table, bits, key)) {
            survey->distinct[count++] = key;
        }
    }
    survey->distinct_count = count;
}

static void gbti_survey_entries(void *context, size_t lane, gbti_entries entries) {
    const gbti_survey_strip *strip = (const gbti_survey_strip *)context;
    const gbti_survey_job *job = strip->job;
    const float *weights = job->source->weights;
    uint32_t category_limit = job->source->category_limits[strip->first_column + lane];
    gbti_survey *survey = &job->surveys[strip->first_column + lane];
    uint32_t largest_key = survey->largest_key;
    size_t trainable = 0;
    for (size_t i = 0; i < entries.count; i++) {
        uint32_t key = gbti_sort_key(entries.values[i]);
        largest_key = key > largest_key ? key : largest_key;
        trainable += gbti_is_trainable(entries.values[i], category_limit > 0, category_limit);
    }
    size_t weightless = 0;
    for (size_t i = 0; weights && i < entries.count; i++) {
        weightless += !(weights[entries.rows[i]] > 0);
    }
    survey->present += entries.count;
    survey->weighted += entries.count - weightless;
    survey->largest_key = largest_key;
    survey->untrainable = survey->untrainable || trainable < entries.count;
    if (category_limit == 0) {
        gbti_survey_distinct(strip, lane, survey, entries);
    }
}

static size_t gbti_most_distinct(const gbti_cut_source *source, size_t column) {
    return gbti_min(gbti_most_entries(source->x, column), (size_t)source->max_bin + 1);
}

/* A table stays three quarters empty, so that most probes are the only one. */
static uint32_t gbti_table_bits(const gbti_cut_source *source, size_t first, size_t end) {
    uint32_t bits = 1;
    for (size_t column = first; column < end; column++) {
        while ((size_t)1 << bits < 4 * gbti_most_distinct(source, column)) {
            bits++;
        }
    }
    return bits;
}

static void gbti_survey_columns(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_survey_job *job = (const gbti_survey_job *)context;
    gbti_survey_strip strip = {job, begin,
                               job->tables + (worker * job->strip_width << job->table_bits),
                               gbti_table_bits(job->source, begin, end)};
    memset(strip.tables, 0, ((end - begin) << strip.table_bits) * sizeof *strip.tables);
    gbti_read_strip(job->source->x, begin, end, gbti_survey_entries, &strip);
}

static gbt_status gbti_make_surveys(gbti_heap *heap, const gbti_cut_source *source,
                                    gbti_survey **surveys, gbt_error *error) {
    size_t columns = source->x->columns;
    size_t key_count = 0;
    uint32_t *keys = NULL;
    for (size_t column = 0; column < columns; column++) {
        key_count += gbti_most_distinct(source, column);
    }
    GBTI_TRY(GBTI_TAKE(heap, *surveys, columns, error));
    GBTI_TRY(GBTI_RESERVE(heap, keys, key_count, error));
    for (size_t column = 0; column < columns; column++) {
        (*surveys)[column].distinct = keys;
        keys += gbti_most_distinct(source, column);
    }
    return GBT_OK;
}

/* Gives each column's survey, in memory from the host's heap. */
static gbt_status gbti_take_surveys(const gbti_host *host, const gbti_cut_source *source,
                                    gbti_survey **surveys, gbt_error *error) {
    size_t columns = source->x->columns;
    gbti_pool pool = gbti_pool_for_matrix(&host->pool, source->x);
    gbti_survey_job job = {source, NULL, gbti_strip_width(source->x, &pool), NULL,
                           gbti_table_bits(source, 0, columns)};
    size_t tables = gbti_worker_count(&pool, columns, job.strip_width) * job.strip_width;
    GBTI_TRY(gbti_make_surveys(host->heap, source, &job.surveys, error));
    GBTI_TRY(GBTI_RESERVE(host->heap, job.tables, gbti_product(tables, (size_t)1 << job.table_bits),
                          error));
    gbti_parallel_for(&pool, columns, job.strip_width, gbti_survey_columns, &job);
    gbti_free(host->heap, job.tables);
    *surveys = job.surveys;
    for (size_t column = 0; column < columns; column++) {
        if (job.surveys[column].untrainable) {
            return gbti_fail(error, GBT_ERROR_DATA, "column %zu has a value that cannot be binned",
                             column);
        }
    }
    return GBT_OK;
}

static void gbti_free_surveys(gbti_heap *heap, gbti_survey *surveys) {
    gbti_free(heap, surveys[0].distinct);
    gbti_free(heap, surveys);
}
