/* Finds the cuts that rules/cuts.h describes: from the survey alone where a column has few values,
 * and else from a sorted sample. */

#define GBTI_SAMPLE_SHIFTS 32

/* A worker's room for the samples of one strip. */
typedef struct gbti_sample_room {
    gbti_keyed lanes; /* keys and the bits of any weights, `capacity` for each lane */
    gbti_keyed spare;
    uint64_t *weight_through;
} gbti_sample_room;

typedef struct gbti_cut_job {
    const gbti_cut_source *source;
    const gbti_survey *surveys;
    size_t strip_width;
    size_t capacity; /* of the largest sample */
    gbti_sample_room *rooms;
    gbti_scale weight_scale;
    gbti_cuts *cuts; /* with room for the most bins that each column may get */
    uint32_t *bin_counts;
} gbti_cut_job;

typedef struct gbti_cut_strip {
    const gbti_cut_job *job;
    size_t first_column;
    gbti_keyed *samples; /* for each lane */
    size_t *counts;
} gbti_cut_strip;

static uint32_t gbti_column_bin_limit(const gbti_cut_job *job, size_t column) {
    const gbti_cut_source *source = job->source;
    return gbti_bin_limit(source->max_bin, job->surveys[column].present < source->table_rows);
}

static bool gbti_needs_sample(const gbti_cut_job *job, size_t column) {
    return job->surveys[column].distinct_count > gbti_column_bin_limit(job, column);
}

GBTI_COLD
static bool gbti_any_needs_sample(const gbti_cut_job *job, size_t first, size_t end) {
    while (first < end && !gbti_needs_sample(job, first)) {
        first++;
    }
    return first < end;
}

static void gbti_keys_of_values(const float *values, size_t count, uint32_t *keys) {
    for (size_t i = 0; i < count; i++) {
        keys[i] = gbti_sort_key(values[i]);
    }
}

static void gbti_sample_entries(void *context, size_t lane, gbti_entries entries) {
    gbti_cut_strip *strip = (gbti_cut_strip *)context;
    const gbti_cut_job *job = strip->job;
    size_t column = strip->first_column + lane;
    if (!gbti_needs_sample(job, column)) {
        return;
    }
    const float *weights = job->source->weights;
    uint32_t shift = gbti_sample_shift(job->surveys[column].weighted, job->source->max_bin);
    gbti_keyed sample = strip->samples[lane];
    size_t count = strip->counts[lane];
    if (shift == 0 && !sample.payload) {
        gbti_keys_of_values(entries.values, entries.count, sample.keys + count);
        strip->counts[lane] += entries.count;
        return;
    }
    for (size_t i = 0; i < entries.count; i++) {
        uint32_t row = entries.rows[i];
        bool taken = gbti_row_in_sample(job->source->first_row + row, shift);
        sample.keys[count] = gbti_sort_key(entries.values[i]);
        if (sample.payload) {
            float weight = weights ? weights[row] : 1;
            sample.payload[count] = gbti_float_bits(weight);
            taken = taken && weight > 0;
        }
        count += taken;
    }
    strip->counts[lane] = count;
}

static uint32_t gbti_cut_at_quantiles(const gbti_cut_job *job, gbti_keyed items, size_t count,
                                      uint32_t bins, const gbti_sample_room *room, float *cuts) {
    gbti_sort_keys(items, room->spare, count);
    uint64_t total = 0;
    for (size_t i = 0; items.payload && i < count; i++) {
        float weight = gbti_float_from_bits(items.payload[i]);
        total += (uint64_t)gbti_to_positive_units(weight, job->weight_scale);
        room->weight_through[i] = total;
    }
    gbti_sample sample = {items.keys, room->weight_through, (uint32_t)count};
    return gbti_quantile_cuts(&sample, bins, cuts);
}

static uint32_t gbti_cut_at_values(const gbti_survey *survey, gbti_keyed spare, float *cuts) {
    gbti_keyed distinct = {survey->distinct, NULL};
    gbti_sort_keys(distinct, spare, survey->distinct_count);
    uint32_t count = 0;
    for (; count + 1 < survey->distinct_count; count++) {
        cuts[count] = gbti_key_value(distinct.keys[count + 1]);
    }
    return count;
}

static void gbti_cut_column(const gbti_cut_job *job, size_t column, gbti_keyed sample,
                            size_t sampled, const gbti_sample_room *room) {
    if (job->source->category_limits[column] > 0) {
        return;
    }
    const gbti_survey *survey = &job->surveys[column];
    float *cuts = job->cuts->values + job->cuts->starts[column];
    uint32_t bins = gbti_column_bin_limit(job, column);
    uint32_t count = gbti_needs_sample(job, column)
                         ? gbti_cut_at_quantiles(job, sample, sampled, bins, room, cuts)
                         : gbti_cut_at_values(survey, room->spare, cuts);
    cuts[count] = gbti_closing_cut(survey->largest);
    job->bin_counts[column] = count + 1;
}

static void gbti_cut_columns(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_cut_job *job = (const gbti_cut_job *)context;
    const gbti_sample_room *room = &job->rooms[worker];
    gbti_keyed samples[GBTI_WIDEST_STRIP];
    size_t counts[GBTI_WIDEST_STRIP] = {0};
    for (size_t lane = 0; lane < end - begin; lane++) {
        samples[lane].keys = room->lanes.keys + lane * job->capacity;
        samples[lane].payload =
            room->lanes.payload ? room->lanes.payload + lane * job->capacity : NULL;
    }
    if (gbti_any_needs_sample(job, begin, end)) {
        gbti_cut_strip strip = {job, begin, samples, counts};
        gbti_read_strip(job->source->x, begin, end, gbti_sample_entries, &strip);
    }
    for (size_t lane = 0; lane < end - begin; lane++) {
        gbti_cut_column(job, begin + lane, samples[lane], counts[lane], room);
    }
}

/* The most keys that the job's matrix gives to the sample of a column that has `weighted` values
 * in it. `sampled_rows` starts as zeroes, and remembers the count for each shift. */
static size_t gbti_most_sampled(const gbti_cut_job *job, size_t column, size_t weighted,
                                size_t *sampled_rows) {
    const gbti_cut_source *source = job->source;
    uint32_t shift = gbti_sample_shift(job->surveys[column].weighted, source->max_bin);
    if (shift == 0) {
        return weighted;
    }
    bool known = sampled_rows[shift] > 0;
    for (size_t row = 0; !known && row < source->x->rows; row++) {
        sampled_rows[shift] += gbti_row_in_sample(source->first_row + row, shift);
    }
    return gbti_min(weighted, sampled_rows[shift]);
}

/* The most keys that any column sorts, and one more for gbti_sample_entries to overwrite. */
GBTI_COLD
static size_t gbti_sample_capacity(const gbti_cut_job *job) {
    size_t sampled_rows[GBTI_SAMPLE_SHIFTS] = {0};
    size_t most = 0;
    for (size_t column = 0; column < job->cuts->features; column++) {
        const gbti_survey *survey = &job->surveys[column];
        most = gbti_max(most, gbti_needs_sample(job, column)
                                  ? gbti_most_sampled(job, column, survey->weighted, sampled_rows)
                                  : survey->distinct_count);
    }
    return most + 1;
}

GBTI_COLD
static gbt_status gbti_make_sample_room(gbti_heap *heap, const gbti_cut_job *job, bool weighted,
                                        gbti_sample_room *room, gbt_error *error) {
    size_t words = gbti_product(job->capacity, 1 + job->strip_width);
    GBTI_TRY(GBTI_RESERVE(heap, room->spare.keys, words, error));
    room->lanes.keys = room->spare.keys + job->capacity;
    if (weighted) {
        GBTI_TRY(GBTI_RESERVE(heap, room->spare.payload, words, error));
        room->lanes.payload = room->spare.payload + job->capacity;
        GBTI_TRY(GBTI_RESERVE(heap, room->weight_through, job->capacity, error));
    }
    return GBT_OK;
}

GBTI_COLD
static gbt_status gbti_make_sample_rooms(gbti_heap *heap, gbti_cut_job *job, size_t workers,
                                         bool weighted, gbt_error *error) {
    GBTI_TRY(GBTI_TAKE(heap, job->rooms, workers, error));
    for (size_t worker = 0; worker < workers; worker++) {
        GBTI_TRY(gbti_make_sample_room(heap, job, weighted, &job->rooms[worker], error));
    }
    return GBT_OK;
}

static gbti_scale gbti_weight_scale(const gbti_cut_source *source) {
    gbti_magnitudes magnitudes = {{0}};
    for (size_t row = 0; source->weights && row < source->x->rows; row++) {
        magnitudes.counts[gbti_exponent_field(source->weights[row])]++;
    }
    return gbti_choose_scale(&magnitudes);
}

/* Starts each column with the most bins that it can get, which is exact for a categorical one. */
GBTI_COLD
static void gbti_bound_bin_counts(const gbti_cut_job *job) {
    size_t *starts = job->cuts->starts;
    for (size_t column = 0; column < job->cuts->features; column++) {
        const gbti_survey *survey = &job->surveys[column];
        job->bin_counts[column] = job->source->category_limits[column] > 0
                                      ? (uint32_t)survey->largest + 1
                                      : (uint32_t)gbti_max(survey->distinct_count, 1);
        starts[column + 1] = starts[column] + job->bin_counts[column];
    }
}

/* Closes the gaps after the columns that got fewer. */
static void gbti_pack_cuts(gbti_cuts *cuts, const uint32_t *bin_counts) {
    size_t used = 0;
    for (size_t column = 0; column < cuts->features; column++) {
        memmove(cuts->values + used, cuts->values + cuts->starts[column],
                bin_counts[column] * sizeof *cuts->values);
        cuts->starts[column] = used;
        used += bin_counts[column];
    }
    cuts->starts[cuts->features] = used;
}

/* The job has its source, surveys and `cuts`. The counts and the values get one to spare, so that
 * ranks can sum them in pairs. */
GBTI_COLD
static gbt_status gbti_begin_cuts(gbti_heap *heap, gbti_cut_job *job, size_t columns,
                                  gbt_error *error) {
    job->cuts->features = columns;
    GBTI_TRY(GBTI_TAKE(heap, job->bin_counts, columns + 1, error));
    GBTI_TRY(GBTI_TAKE(heap, job->cuts->starts, columns + 1, error));
    gbti_bound_bin_counts(job);
    return GBTI_TAKE(heap, job->cuts->values, job->cuts->starts[columns] + 1, error);
}

static void gbti_end_cuts(gbti_heap *heap, const gbti_cut_job *job) {
    gbti_pack_cuts(job->cuts, job->bin_counts);
    gbti_free(heap, job->bin_counts);
}

/* For a table that is one matrix. The arrays of `cuts` come from the host's heap. */
GBTI_COLD
static gbt_status gbti_find_cuts(const gbti_host *host, const gbti_cut_source *source,
                                 const gbti_survey *surveys, gbti_cuts *cuts, gbt_error *error) {
    size_t columns = source->x->columns;
    gbti_strips strips;
    gbti_plan_strips(host, source->x, &strips);
    gbti_cut_job job;
    job.source = source;
    job.surveys = surveys;
    job.strip_width = strips.width;
    job.weight_scale = gbti_weight_scale(source);
    job.cuts = cuts;
    GBTI_TRY(gbti_begin_cuts(host->heap, &job, columns, error));
    job.capacity = gbti_sample_capacity(&job);
    GBTI_TRY(
        gbti_make_sample_rooms(host->heap, &job, strips.workers, source->weights != NULL, error));
    if (gbti_any_needs_sample(&job, 0, columns)) {
        gbti_for_strips(&strips, 0, columns, gbti_cut_columns, &job);
    } else {
        gbti_parallel_for(&strips.pool, columns, strips.width, gbti_cut_columns, &job);
    }
    gbti_free_since(host->heap, job.rooms);
    gbti_end_cuts(host->heap, &job);
    return GBT_OK;
}
