/* The cuts of a table that comes in parts.
 *
 * Samples are drawn for a panel of columns at a time, in one pass over the parts each. Ranks then
 * gather their samples, and each sorts and cuts its own share of the columns. */

#define GBTI_PANEL_BYTES GBTI_TUNED((size_t)256 << 20, 4096)

typedef struct gbti_sample_panel {
    gbti_host host; /* with a heap that lasts for this panel */
    const gbti_merged_survey *merged;
    gbti_cut_job job;
    size_t first, end;   /* columns */
    gbti_keyed *samples; /* from `first` on; with weights for payloads, if any part has them */
    size_t *counts;
} gbti_sample_panel;

static gbt_status gbti_reserve_sample(gbti_sample_panel *panel, size_t column, size_t more,
                                      gbt_error *error) {
    gbti_keyed *sample = &panel->samples[column - panel->first];
    size_t room = panel->counts[column - panel->first] + more + 1;
    if (panel->merged->weighted_parts > 0) {
        GBTI_TRY(GBTI_RESERVE(panel->host.heap, sample->payload, room, error));
    }
    return GBTI_RESERVE(panel->host.heap, sample->keys, room, error);
}

static void gbti_sample_strip(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_sample_panel *panel = (const gbti_sample_panel *)context;
    size_t place = begin - panel->first;
    gbti_cut_strip strip = {&panel->job, begin, panel->samples + place, panel->counts + place};
    (void)worker;
    gbti_read_strip(panel->job.source->x, begin, end, gbti_sample_entries, &strip);
}

static gbt_status gbti_sample_part(gbti_sample_panel *panel, const gbti_cut_source *part,
                                   gbt_error *error) {
    gbti_survey *surveys = NULL;
    size_t sampled_rows[GBTI_SAMPLE_SHIFTS] = {0};
    GBTI_TRY(gbti_survey_again(&panel->host, panel->merged, part, &surveys, error));
    gbti_sample_panel work = *panel;
    work.job.source = part;
    for (size_t column = panel->first; column < panel->end; column++) {
        if (gbti_needs_sample(&work.job, column)) {
            size_t more =
                gbti_most_sampled(&work.job, column, surveys[column].weighted, sampled_rows);
            GBTI_TRY(gbti_reserve_sample(panel, column, more, error));
        }
    }
    gbti_free_surveys(panel->host.heap, surveys);
    gbti_pool pool = gbti_pool_for_matrix(&panel->host.pool, part->x);
    gbti_for_strips(&pool, part->x, panel->first, panel->end, gbti_sample_strip, &work);
    return GBT_OK;
}

static bool gbti_cuts_column_here(const gbti_team *team, size_t column) {
    return column % gbti_team_size(team) == gbti_team_rank(team);
}

/* A column travels as its count, its keys and then any weights. */
GBTI_COLD
static gbt_status gbti_gather_samples(gbti_sample_panel *panel, gbti_gathered *all,
                                      gbt_error *error) {
    size_t lists = panel->merged->weighted_parts > 0 ? 2 : 1;
    size_t total = 0;
    for (size_t i = 0; i < panel->end - panel->first; i++) {
        total += 1 + lists * panel->counts[i];
    }
    uint32_t *words = NULL;
    GBTI_TRY(GBTI_RESERVE(panel->host.heap, words, total, error));
    uint32_t *next = words;
    for (size_t i = 0; i < panel->end - panel->first; i++) {
        size_t count = panel->counts[i];
        *next++ = (uint32_t)count;
        for (size_t list = 0; count > 0 && list < lists; list++, next += count) {
            memcpy(next, list == 0 ? panel->samples[i].keys : panel->samples[i].payload,
                   count * sizeof *next);
        }
    }
    GBTI_TRY(gbti_team_gather(panel->host.team, panel->host.heap, words, total * sizeof *words, all,
                              error));
    gbti_free(panel->host.heap, words);
    return GBT_OK;
}

static gbt_status gbti_add_sent_samples(gbti_sample_panel *panel, const uint32_t *words,
                                        gbt_error *error) {
    bool weighted = panel->merged->weighted_parts > 0;
    for (size_t i = 0; i < panel->end - panel->first; i++) {
        size_t count = *words++;
        if (count > 0 && gbti_cuts_column_here(panel->host.team, panel->first + i)) {
            GBTI_TRY(gbti_reserve_sample(panel, panel->first + i, count, error));
            memcpy(panel->samples[i].keys + panel->counts[i], words, count * sizeof *words);
            if (weighted) {
                memcpy(panel->samples[i].payload + panel->counts[i], words + count,
                       count * sizeof *words);
            }
            panel->counts[i] += count;
        }
        words += weighted ? 2 * count : count;
    }
    return GBT_OK;
}

GBTI_COLD
static gbt_status gbti_draw_panel(gbti_sample_panel *panel, gbti_parts parts, gbt_error *error) {
    gbti_team *team = panel->host.team;
    for (size_t index = 0;; index++) {
        gbti_cut_source part = *panel->job.source;
        GBTI_TRY(parts.read(parts.state, index, &part, error));
        if (!part.x) {
            break;
        }
        GBTI_TRY(gbti_sample_part(panel, &part, error));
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
    size_t width = panel->end - panel->first;
    GBTI_TRY(GBTI_TAKE(heap, panel->samples, width, error));
    GBTI_TRY(GBTI_TAKE(heap, panel->counts, width, error));
    GBTI_TRY(sampled ? gbti_draw_panel(panel, parts, error) : GBT_OK);
    job->strip_width = 0; /* the samples have their room already */
    job->capacity = (size_t)panel->merged->max_bin + 1;
    for (size_t i = 0; i < width; i++) {
        job->capacity = gbti_max(job->capacity, panel->counts[i]);
    }
    gbti_pool pool = gbti_pool_for_work(&panel->host.pool, gbti_product(width, job->capacity));
    GBTI_TRY(gbti_make_sample_rooms(heap, job, gbti_worker_count(&pool, width, 1),
                                    panel->merged->weighted_parts > 0, error));
    gbti_parallel_for(&pool, width, 1, gbti_cut_panel_column, panel);
    return GBT_OK;
}

/* Ends the panel where its samples would pass `budget`, and returns whether it has any. */
GBTI_COLD
static bool gbti_choose_panel(gbti_sample_panel *panel, size_t budget) {
    const gbti_merged_survey *merged = panel->merged;
    size_t bytes = 0;
    for (panel->end = panel->first; panel->end < merged->columns && bytes < budget; panel->end++) {
        if (gbti_needs_sample(&panel->job, panel->end)) {
            size_t weighted = merged->surveys[panel->end].weighted;
            size_t keys = weighted >> gbti_sample_shift(weighted, merged->max_bin);
            bytes += keys * sizeof(uint32_t) * (merged->weighted_parts > 0 ? 2 : 1);
        }
    }
    return bytes > 0;
}

/* Each column's cuts are zeroes on all ranks but one, so a sum spreads them. */
GBTI_COLD
static gbt_status gbti_share_cuts(const gbti_host *host, const gbti_cut_job *job,
                                  gbt_error *error) {
    size_t columns = job->cuts.features;
    size_t values = job->cuts.starts[columns];
    int64_t *words = NULL;
    GBTI_TRY(GBTI_TAKE(host->heap, words, values + columns, error));
    for (size_t i = 0; i < values; i++) {
        words[i] = gbti_float_bits(job->cuts.values[i]);
    }
    for (size_t column = 0; column < columns; column++) {
        words[values + column] =
            gbti_cuts_column_here(host->team, column) ? job->bin_counts[column] : 0;
    }
    GBTI_TRY(gbti_team_sum(host->team, words, values + columns, error));
    for (size_t i = 0; i < values; i++) {
        job->cuts.values[i] = gbti_float_from_bits((uint32_t)words[i]);
    }
    for (size_t column = 0; column < columns; column++) {
        job->bin_counts[column] = (uint32_t)words[values + column];
    }
    gbti_free(host->heap, words);
    return GBT_OK;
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
    gbti_sample_panel panel;
    memset(&panel, 0, sizeof panel);
    panel.host = *host;
    panel.merged = merged;
    GBTI_TRY(
        gbti_begin_cuts(host->heap, table, merged->surveys, merged->columns, &panel.job, error));
    panel.job.weight_scale = gbti_choose_scale(&merged->weights);
    for (; panel.first < merged->columns; panel.first = panel.end) {
        gbti_heap heap = gbti_heap_within(host->heap);
        panel.host.heap = &heap;
        bool sampled = gbti_choose_panel(&panel, budget);
        gbt_status status = gbti_cut_panel(&panel, parts, sampled, error);
        gbti_heap_destroy(&heap);
        GBTI_TRY(status);
    }
    GBTI_TRY(host->team ? gbti_share_cuts(host, &panel.job, error) : GBT_OK);
    *cuts = gbti_end_cuts(host->heap, &panel.job);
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
