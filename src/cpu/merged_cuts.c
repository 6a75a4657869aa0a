/* The cuts of a table that comes in parts.
 *
 * Samples are drawn for a panel of columns at a time, in one pass over the parts each. Ranks then
 * gather their samples, and each sorts and cuts its own share of the columns. */

#define GBTI_PANEL_BYTES GBTI_TUNED((size_t)256 << 20, 4096)

typedef struct gbti_sample_panel {
    const gbti_merged_survey *merged;
    size_t first, width; /* of its columns */
    size_t lists;        /* in a sample: its keys, and then weights if any part has them */
    gbti_keyed *samples; /* from `first` on */
    size_t *counts;
    gbti_cut_job job;
    gbti_host host; /* with a heap that lasts for this panel */
} gbti_sample_panel;

/* Here and below, `place` is a column's in the panel. */
static uint32_t **gbti_sample_list(const gbti_sample_panel *panel, size_t place, size_t list) {
    return list == 0 ? &panel->samples[place].keys : &panel->samples[place].payload;
}

static gbt_status gbti_reserve_sample(gbti_sample_panel *panel, size_t place, size_t more,
                                      gbt_error *error) {
    for (size_t list = 0; list < panel->lists; list++) {
        GBTI_TRY(GBTI_RESERVE(panel->host.heap, *gbti_sample_list(panel, place, list),
                              panel->counts[place] + more + 1, error));
    }
    return GBT_OK;
}

static void gbti_sample_strip(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_sample_panel *panel = (const gbti_sample_panel *)context;
    size_t place = begin - panel->first;
    gbti_cut_strip strip = {&panel->job, begin, panel->samples + place, panel->counts + place};
    (void)worker;
    gbti_read_strip(panel->job.source->x, begin, end, gbti_sample_entries, &strip);
}

/* The part is the job's source. */
static gbt_status gbti_sample_part(gbti_sample_panel *panel, gbt_error *error) {
    const gbti_cut_job *job = &panel->job;
    gbti_survey *surveys = NULL;
    size_t sampled_rows[GBTI_SAMPLE_SHIFTS] = {0};
    GBTI_TRY(gbti_survey_again(&panel->host, panel->merged, job->source, &surveys, error));
    for (size_t place = 0; place < panel->width; place++) {
        size_t column = panel->first + place;
        if (gbti_needs_sample(job, column)) {
            size_t more = gbti_most_sampled(job, column, surveys[column].weighted, sampled_rows);
            GBTI_TRY(gbti_reserve_sample(panel, place, more, error));
        }
    }
    gbti_free_surveys(panel->host.heap, surveys);
    gbti_strips strips;
    gbti_plan_strips(&panel->host, job->source->x, &strips);
    gbti_for_strips(&strips, panel->first, panel->first + panel->width, gbti_sample_strip, panel);
    return GBT_OK;
}

static bool gbti_cuts_column_here(const gbti_team *team, size_t column) {
    return column % gbti_team_size(team) == gbti_team_rank(team);
}

/* A column travels as its count, its keys and then any weights. */
GBTI_COLD
static gbt_status gbti_gather_samples(gbti_sample_panel *panel, gbti_gathered *all,
                                      gbt_error *error) {
    gbti_heap *heap = panel->host.heap;
    size_t total = 0;
    for (size_t place = 0; place < panel->width; place++) {
        total += 1 + panel->lists * panel->counts[place];
    }
    uint32_t *words = NULL;
    GBTI_TRY(GBTI_RESERVE(heap, words, total, error));
    uint32_t *next = words;
    for (size_t place = 0; place < panel->width; place++) {
        size_t count = panel->counts[place];
        *next++ = (uint32_t)count;
        for (size_t list = 0; count > 0 && list < panel->lists; list++, next += count) {
            memcpy(next, *gbti_sample_list(panel, place, list), count * sizeof *next);
        }
    }
    GBTI_TRY(gbti_team_gather(panel->host.team, heap, words, total * sizeof *words, all, error));
    gbti_free(heap, words);
    return GBT_OK;
}

static gbt_status gbti_add_sent_samples(gbti_sample_panel *panel, const uint32_t *words,
                                        gbt_error *error) {
    for (size_t place = 0; place < panel->width; place++) {
        size_t count = *words++;
        if (count > 0 && gbti_cuts_column_here(panel->host.team, panel->first + place)) {
            GBTI_TRY(gbti_reserve_sample(panel, place, count, error));
            for (size_t list = 0; list < panel->lists; list++) {
                memcpy(*gbti_sample_list(panel, place, list) + panel->counts[place],
                       words + list * count, count * sizeof *words);
            }
            panel->counts[place] += count;
        }
        words += panel->lists * count;
    }
    return GBT_OK;
}

GBTI_COLD
static gbt_status gbti_draw_panel(gbti_sample_panel *panel, gbti_parts parts, gbt_error *error) {
    gbti_team *team = panel->host.team;
    const gbti_cut_source *table = panel->job.source;
    for (size_t index = 0;; index++) {
        gbti_cut_source part = *table;
        GBTI_TRY(parts.read(parts.state, index, &part, error));
        if (!part.x) {
            break;
        }
        panel->job.source = &part;
        gbt_status status = gbti_sample_part(panel, error);
        panel->job.source = table;
        GBTI_TRY(status);
    }
    if (!team) {
        return GBT_OK;
    }
    gbti_gathered all = {NULL, NULL};
    GBTI_TRY(gbti_gather_samples(panel, &all, error));
    for (size_t rank = 0; rank < gbti_team_size(team); rank++) {
        if (rank != gbti_team_rank(team)) {
            GBTI_TRY(gbti_add_sent_samples(
                panel, (const uint32_t *)(void *)(all.bytes + all.starts[rank]), error));
        }
    }
    return GBT_OK;
}

static void gbti_cut_panel_column(void *context, size_t index, size_t end, size_t worker) {
    const gbti_sample_panel *panel = (const gbti_sample_panel *)context;
    (void)end;
    if (gbti_cuts_column_here(panel->host.team, panel->first + index)) {
        gbti_cut_column(&panel->job, panel->first + index, panel->samples[index],
                        panel->counts[index], &panel->job.rooms[worker]);
    }
}

GBTI_COLD
static gbt_status gbti_cut_panel(gbti_sample_panel *panel, gbti_parts parts, bool sampled,
                                 gbt_error *error) {
    gbti_heap *heap = panel->host.heap;
    gbti_cut_job *job = &panel->job;
    size_t width = panel->width;
    GBTI_TRY(GBTI_TAKE(heap, panel->samples, width, error));
    GBTI_TRY(GBTI_TAKE(heap, panel->counts, width, error));
    GBTI_TRY(sampled ? gbti_draw_panel(panel, parts, error) : GBT_OK);
    job->capacity = (size_t)panel->merged->max_bin + 1;
    for (size_t place = 0; place < width; place++) {
        job->capacity = gbti_max(job->capacity, panel->counts[place]);
    }
    gbti_pool pool = gbti_pool_for_work(&panel->host.pool, gbti_product(width, job->capacity));
    GBTI_TRY(gbti_make_sample_rooms(heap, job, gbti_worker_count(&pool, width, 1), panel->lists > 1,
                                    error));
    gbti_parallel_for(&pool, width, 1, gbti_cut_panel_column, panel);
    return GBT_OK;
}

/* Ends the panel where its samples would pass `budget`, and returns whether it has any. */
GBTI_COLD
static bool gbti_choose_panel(gbti_sample_panel *panel, size_t budget) {
    const gbti_merged_survey *merged = panel->merged;
    size_t bytes = 0;
    size_t column = panel->first;
    for (; column < merged->columns && bytes < budget; column++) {
        if (gbti_needs_sample(&panel->job, column)) {
            size_t weighted = merged->surveys[column].weighted;
            size_t keys = weighted >> gbti_sample_shift(weighted, merged->max_bin);
            bytes += keys * sizeof(uint32_t) * panel->lists;
        }
    }
    panel->width = column - panel->first;
    return bytes > 0;
}

/* Each column's cuts and count are zeroes on all ranks but one, so a sum spreads them. Nothing is
 * carried, and so two can share a word. */
GBTI_COLD
static gbt_status gbti_share_cuts(gbti_team *team, const gbti_cut_job *job, gbt_error *error) {
    size_t columns = job->cuts->features;
    size_t values = job->cuts->starts[columns];
    for (size_t column = 0; column < columns; column++) {
        if (!gbti_cuts_column_here(team, column)) {
            job->bin_counts[column] = 0;
        }
    }
    GBTI_TRY(gbti_team_sum(team, (int64_t *)(void *)job->bin_counts, (columns + 1) / 2, error));
    return gbti_team_sum(team, (int64_t *)(void *)job->cuts->values, (values + 1) / 2, error);
}

/* `table` stands for the whole, and needs no matrix. `budget` bounds the bytes of samples at a
 * time; ranks go by the mean of theirs. */
GBTI_COLD
static gbt_status gbti_find_merged_cuts(const gbti_host *host, const gbti_cut_source *table,
                                        const gbti_merged_survey *merged, gbti_parts parts,
                                        size_t budget, gbti_cuts *cuts, gbt_error *error) {
    int64_t budgets = (int64_t)budget;
    GBTI_TRY(gbti_team_sum(host->team, &budgets, 1, error));
    budget = gbti_max((size_t)((uint64_t)budgets / gbti_team_size(host->team)), 1);
    gbti_sample_panel *panel = NULL;
    GBTI_TRY(GBTI_TAKE(host->heap, panel, 1, error));
    panel->host = *host;
    panel->merged = merged;
    panel->lists = merged->counts.weighted > 0 ? 2 : 1;
    /* The job's strips have no width, since the samples have their own room. */
    gbti_cut_job *job = &panel->job;
    job->source = table;
    job->surveys = merged->surveys;
    job->weight_scale = gbti_choose_scale(&merged->counts.weights);
    job->cuts = cuts;
    GBTI_TRY(gbti_begin_cuts(host->heap, job, merged->columns, error));
    for (; panel->first < merged->columns; panel->first += panel->width) {
        gbti_heap heap = gbti_heap_within(host->heap);
        panel->host.heap = &heap;
        bool sampled = gbti_choose_panel(panel, budget);
        gbt_status status = gbti_cut_panel(panel, parts, sampled, error);
        gbti_heap_destroy(&heap);
        GBTI_TRY(status);
    }
    GBTI_TRY(gbti_share_cuts(host->team, job, error));
    gbti_end_cuts(host->heap, job);
    gbti_free(host->heap, panel);
    return GBT_OK;
}

GBTI_COLD
static void gbti_free_merged_survey(gbti_heap *heap, gbti_merged_survey *merged) {
    for (size_t column = 0; column < merged->columns; column++) {
        gbti_free(heap, merged->surveys[column].distinct);
    }
    gbti_free(heap, merged->surveys);
    gbti_free(heap, merged->spare);
}
