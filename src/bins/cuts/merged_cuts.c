/* Finds the cuts of a table that comes in parts: a stream's batches, or the rows of several ranks.
 *
 * To bound memory, the samples are drawn for a panel (a range of columns) at a time, each in one
 * pass over the parts. The ranks then all-gather their samples, and each sorts and cuts some of the
 * columns. */

#define GBTI_PANEL_BYTES GBTI_TUNED((size_t)256 << 20, 4096)

typedef struct gbti_sample_panel {
    const gbti_merged_stats *merged;
    size_t first, width;         /* of its columns */
    size_t array_count;          /* per sample: keys, and weights if any part has them */
    gbti_column_sample *samples; /* from `first` on */
    gbti_cut_job job;
    gbti_context ctx; /* with a heap that lasts for this panel */
} gbti_sample_panel;

/* Here and below, `index` counts from the panel's first column. */
static uint32_t **gbti_sample_array(const gbti_sample_panel *panel, size_t index, size_t array) {
    gbti_sort_items *items = &panel->samples[index].items;
    return array == 0 ? &items->keys : &items->payload;
}

static uint32_t gbti_panel_slot_count(const gbti_sample_panel *panel, size_t index) {
    return gbti_column_slot_count(&panel->job.sampler, panel->first + index);
}

/* Reserves space for the values in the slots too. */
static gbt_status gbti_reserve_sample(gbti_sample_panel *panel, size_t index, size_t more,
                                      gbt_error *error) {
    size_t count = panel->samples[index].count + more + gbti_panel_slot_count(panel, index);
    for (size_t array = 0; array < panel->array_count; array++) {
        GBTI_TRY(
            GBTI_RESERVE(panel->ctx.heap, *gbti_sample_array(panel, index, array), count, error));
    }
    return GBT_OK;
}

static gbt_status gbti_make_panel_samples(gbti_sample_panel *panel, gbt_error *error) {
    gbti_heap *heap = panel->ctx.heap;
    GBTI_TRY(GBTI_CALLOC(heap, panel->samples, panel->width, error));
    for (size_t index = 0; index < panel->width; index++) {
        size_t slot_count = gbti_panel_slot_count(panel, index);
        if (slot_count > 0) {
            GBTI_TRY(GBTI_CALLOC(heap, panel->samples[index].slots, slot_count, error));
            GBTI_TRY(gbti_reserve_sample(panel, index, 0, error));
        }
    }
    return GBT_OK;
}

static void gbti_sample_strip(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_sample_panel *panel = (const gbti_sample_panel *)context;
    (void)worker;
    gbti_sample_columns(&panel->job.sampler, begin, end, panel->samples + (begin - panel->first));
}

/* The part is the sampler's source. */
static gbt_status gbti_sample_part(gbti_sample_panel *panel, gbt_error *error) {
    const gbti_sampler *sampler = &panel->job.sampler;
    gbti_column_stats *column_stats = NULL;
    size_t sampled_rows[GBTI_SAMPLE_SHIFTS] = {0};
    GBTI_TRY(gbti_recompute_column_stats(&panel->ctx, panel->merged, sampler->source, &column_stats,
                                         error));
    for (size_t index = 0; index < panel->width; index++) {
        size_t column = panel->first + index;
        if (gbti_needs_sample(sampler, column)) {
            size_t more =
                gbti_max_sampled_rows(sampler, column, column_stats[column].weighted, sampled_rows);
            GBTI_TRY(gbti_reserve_sample(panel, index, more, error));
        }
    }
    gbti_free_column_stats(panel->ctx.heap, column_stats);
    gbti_strips strips;
    gbti_plan_strips(&panel->ctx, sampler->source->x, &strips);
    gbti_for_strips(&strips, panel->first, panel->first + panel->width, gbti_sample_strip, panel);
    return GBT_OK;
}

static bool gbti_cuts_column_here(const gbti_comm *comm, size_t column) {
    return column % gbti_comm_size(comm) == gbti_comm_rank(comm);
}

/* A sample is sent as 32-bit words: its count, its keys, any weights and then any slots. */
static size_t gbti_sent_sample_words(const gbti_sample_panel *panel, size_t index, size_t count) {
    return 1 + panel->array_count * count + 2 * (size_t)gbti_panel_slot_count(panel, index);
}

static void gbti_write_sample(const gbti_sample_panel *panel, size_t index, uint32_t *words) {
    const gbti_column_sample *sample = &panel->samples[index];
    *words++ = (uint32_t)sample->count;
    for (size_t array = 0; sample->count > 0 && array < panel->array_count; array++) {
        memcpy(words, *gbti_sample_array(panel, index, array), sample->count * sizeof *words);
        words += sample->count;
    }
    if (sample->slots) {
        memcpy(words, sample->slots, gbti_panel_slot_count(panel, index) * sizeof *sample->slots);
    }
}

static gbt_status gbti_gather_samples(gbti_sample_panel *panel, gbti_gathered *all,
                                      gbt_error *error) {
    gbti_heap *heap = panel->ctx.heap;
    size_t total = 0;
    for (size_t index = 0; index < panel->width; index++) {
        total += gbti_sent_sample_words(panel, index, panel->samples[index].count);
    }
    uint32_t *words = NULL;
    GBTI_TRY(GBTI_RESERVE(heap, words, total, error));
    uint32_t *next = words;
    for (size_t index = 0; index < panel->width; index++) {
        gbti_write_sample(panel, index, next);
        next += gbti_sent_sample_words(panel, index, panel->samples[index].count);
    }
    GBTI_TRY(gbti_allgatherv(panel->ctx.comm, heap, words, total * sizeof *words, all, error));
    gbti_free(heap, words);
    return GBT_OK;
}

static gbt_status gbti_add_sent_sample(gbti_sample_panel *panel, size_t index,
                                       const uint32_t *words, gbt_error *error) {
    gbti_column_sample *sample = &panel->samples[index];
    size_t count = *words++;
    GBTI_TRY(count > 0 ? gbti_reserve_sample(panel, index, count, error) : GBT_OK);
    for (size_t array = 0; count > 0 && array < panel->array_count; array++) {
        memcpy(*gbti_sample_array(panel, index, array) + sample->count, words,
               count * sizeof *words);
        words += count;
    }
    sample->count += count;
    size_t slot_count = gbti_panel_slot_count(panel, index);
    for (size_t i = 0; i < slot_count; i++) {
        uint64_t candidate = 0;
        memcpy(&candidate, words + 2 * i, sizeof candidate);
        sample->slots[i] = candidate > sample->slots[i] ? candidate : sample->slots[i];
    }
    return GBT_OK;
}

static gbt_status gbti_add_sent_samples(gbti_sample_panel *panel, const uint32_t *words,
                                        gbt_error *error) {
    for (size_t index = 0; index < panel->width; index++) {
        if (gbti_cuts_column_here(panel->ctx.comm, panel->first + index)) {
            GBTI_TRY(gbti_add_sent_sample(panel, index, words, error));
        }
        words += gbti_sent_sample_words(panel, index, words[0]);
    }
    return GBT_OK;
}

static gbt_status gbti_sample_panel_columns(gbti_sample_panel *panel, gbti_parts parts,
                                            gbt_error *error) {
    gbti_comm *comm = panel->ctx.comm;
    const gbti_cut_source *table = panel->job.sampler.source;
    for (size_t index = 0;; index++) {
        gbti_cut_source part = *table;
        GBTI_TRY(parts.read(parts.state, index, &part, error));
        if (!part.x) {
            break;
        }
        panel->job.sampler.source = &part;
        gbt_status status = gbti_sample_part(panel, error);
        panel->job.sampler.source = table;
        GBTI_TRY(status);
    }
    if (!comm) {
        return GBT_OK;
    }
    gbti_gathered all = {NULL, NULL};
    GBTI_TRY(gbti_gather_samples(panel, &all, error));
    for (size_t rank = 0; rank < gbti_comm_size(comm); rank++) {
        if (rank != gbti_comm_rank(comm)) {
            GBTI_TRY(gbti_add_sent_samples(
                panel, (const uint32_t *)(void *)(all.bytes + all.starts[rank]), error));
        }
    }
    return GBT_OK;
}

static void gbti_cut_panel_column(void *context, size_t index, size_t end, size_t worker) {
    const gbti_sample_panel *panel = (const gbti_sample_panel *)context;
    (void)end;
    if (gbti_cuts_column_here(panel->ctx.comm, panel->first + index)) {
        gbti_cut_column(&panel->job, panel->first + index, panel->samples[index],
                        &panel->job.worker_scratch[worker]);
    }
}

static gbt_status gbti_cut_panel(gbti_sample_panel *panel, gbti_parts parts, bool sampled,
                                 gbt_error *error) {
    gbti_heap *heap = panel->ctx.heap;
    gbti_cut_job *job = &panel->job;
    size_t width = panel->width;
    GBTI_TRY(gbti_make_panel_samples(panel, error));
    GBTI_TRY(sampled ? gbti_sample_panel_columns(panel, parts, error) : GBT_OK);
    job->capacity = (size_t)panel->merged->max_bin + 1;
    for (size_t index = 0; index < width; index++) {
        size_t keys = panel->samples[index].count + gbti_panel_slot_count(panel, index);
        job->capacity = gbti_max(job->capacity, keys);
    }
    gbti_pool pool =
        gbti_pool_for_work(&panel->ctx.pool, gbti_saturating_mul(width, job->capacity));
    GBTI_TRY(gbti_alloc_worker_samples(heap, job, gbti_worker_count(&pool, width, 1),
                                       panel->array_count > 1, error));
    gbti_parallel_for(&pool, width, 1, gbti_cut_panel_column, panel);
    return GBT_OK;
}

/* Ends the panel once its samples reach `budget` bytes. Returns whether any column needs a
 * sample. */
static bool gbti_choose_panel(gbti_sample_panel *panel, size_t budget) {
    const gbti_merged_stats *merged = panel->merged;
    const gbti_sampler *sampler = &panel->job.sampler;
    size_t bytes = 0;
    size_t column = panel->first;
    for (; column < merged->columns && bytes < budget; column++) {
        if (gbti_needs_sample(sampler, column)) {
            size_t keys = gbti_expected_sample_size(
                &sampler->weighting, merged->column_stats[column].weighted, merged->max_bin);
            bytes += keys * sizeof(uint32_t) * panel->array_count +
                     gbti_column_slot_count(sampler, column) * sizeof(uint64_t);
        }
    }
    panel->width = column - panel->first;
    return bytes > 0;
}

/* A column's cuts and count are 0 on all ranks but one, so a sum broadcasts them. No addition
 * carries, so two 32-bit values can share an int64. */
static gbt_status gbti_allreduce_cuts(gbti_comm *comm, const gbti_cut_job *job, gbt_error *error) {
    size_t columns = job->cuts->features;
    size_t values = job->cuts->starts[columns];
    for (size_t column = 0; column < columns; column++) {
        if (!gbti_cuts_column_here(comm, column)) {
            job->bin_counts[column] = 0;
        }
    }
    GBTI_TRY(gbti_allreduce(comm, (int64_t *)(void *)job->bin_counts, (columns + 1) / 2, error));
    return gbti_allreduce(comm, (int64_t *)(void *)job->cuts->values, (values + 1) / 2, error);
}

/* `table` describes the whole table, and needs no matrix. `budget` limits the bytes of samples held
 * at a time; ranks use the mean of their budgets. */
static gbt_status gbti_find_merged_cuts(const gbti_context *ctx, const gbti_cut_source *table,
                                        const gbti_merged_stats *merged, gbti_parts parts,
                                        size_t budget, gbti_cuts *cuts, gbt_error *error) {
    int64_t budgets = (int64_t)budget;
    GBTI_TRY(gbti_allreduce(ctx->comm, &budgets, 1, error));
    budget = gbti_max((size_t)((uint64_t)budgets / gbti_comm_size(ctx->comm)), 1);
    gbti_sample_panel *panel = NULL;
    GBTI_TRY(GBTI_CALLOC(ctx->heap, panel, 1, error));
    panel->ctx = *ctx;
    panel->merged = merged;
    panel->array_count = merged->counts.weighted > 0 ? 2 : 1;
    /* `strip_width` stays 0, since the panel holds the samples and the scratch memory is only for
     * sorting. */
    gbti_cut_job *job = &panel->job;
    job->sampler.source = table;
    job->sampler.column_stats = merged->column_stats;
    gbti_choose_weighting(&merged->counts.weights, merged->max_bin, &job->sampler.weighting);
    job->cuts = cuts;
    GBTI_TRY(gbti_begin_cuts(ctx->heap, job, merged->columns, error));
    for (; panel->first < merged->columns; panel->first += panel->width) {
        gbti_heap heap = gbti_heap_within(ctx->heap);
        panel->ctx.heap = &heap;
        bool sampled = gbti_choose_panel(panel, budget);
        gbt_status status = gbti_cut_panel(panel, parts, sampled, error);
        gbti_heap_destroy(&heap);
        GBTI_TRY(status);
    }
    GBTI_TRY(gbti_allreduce_cuts(ctx->comm, job, error));
    gbti_end_cuts(ctx->heap, job);
    gbti_free(ctx->heap, panel);
    return GBT_OK;
}

static void gbti_free_merged_stats(gbti_heap *heap, gbti_merged_stats *merged) {
    for (size_t column = 0; column < merged->columns; column++) {
        gbti_free(heap, merged->column_stats[column].distinct);
    }
    gbti_free(heap, merged->column_stats);
    gbti_free(heap, merged->spare);
}
