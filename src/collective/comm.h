/* The ranks of one run, and how they fail together.
 *
 * Every exchange opens with a vote of a fixed size. A rank that has failed returns to its public
 * call, and there casts one vote against, which meets whatever vote the others have come to. So no
 * rank waits for one that has left, and all learn why. A null team is one rank alone. */

typedef struct gbti_team {
    gbt_collective collective;
    /* This rank's place among all training rows, which random draws and samples go by. */
    uint64_t first_row, total_rows;
    gbt_error verdict; /* once it is a failure, nothing more is exchanged */
} gbti_team;

static inline size_t gbti_team_size(const gbti_team *team) {
    return team ? (size_t)team->collective.size : 1;
}

static inline size_t gbti_team_rank(const gbti_team *team) {
    return team ? (size_t)team->collective.rank : 0;
}

static inline uint64_t gbti_team_first_row(const gbti_team *team) {
    return team ? team->first_row : 0;
}

static inline uint64_t gbti_team_rows(const gbti_team *team, size_t own_rows) {
    return team ? team->total_rows : own_rows;
}

static inline gbt_status gbti_team_verdict(const gbti_team *team, gbt_error *error) {
    if (error && team->verdict.status != GBT_OK) {
        *error = team->verdict;
    }
    return team->verdict.status;
}

static inline bool gbti_team_went_well(gbti_team *team, const char *operation, int code) {
    if (code != 0) {
        gbti_fail(&team->verdict, GBT_ERROR_CALLBACK, "the collective's %s returned %d on rank %d",
                  operation, code, team->collective.rank);
    }
    return code == 0;
}

/* With no vote before it. */
static inline bool gbti_team_reduce(gbti_team *team, int64_t *values, size_t count) {
    const gbt_collective *collective = &team->collective;
    return gbti_team_went_well(team, "all_reduce",
                               collective->all_reduce(collective->user, values, count));
}

/* Spreads the error of the lowest rank that has one, a byte to a word, which needs no memory and no
 * common byte order. Halving the candidates finds that rank. */
static inline void gbti_team_spread_failure(gbti_team *team, const gbt_error *mine) {
    int first = 0;
    for (int end = team->collective.size; end - first > 1;) {
        int middle = first + (end - first) / 2;
        int64_t below = mine && team->collective.rank < middle;
        if (!gbti_team_reduce(team, &below, 1)) {
            return;
        }
        *(below > 0 ? &end : &first) = middle;
    }
    gbt_error *verdict = &team->verdict; /* all zero so far */
    if (mine && team->collective.rank == first) {
        gbti_fail(verdict, mine->status, "rank %d: ", first);
        gbti_append_message(verdict, mine->message);
    }
    int64_t words[sizeof verdict->message];
    words[0] = verdict->status;
    for (size_t i = 1; i < GBTI_COUNT_OF(words); i++) {
        words[i] = (unsigned char)verdict->message[i - 1];
    }
    if (gbti_team_reduce(team, words, GBTI_COUNT_OF(words))) {
        verdict->status = (gbt_status)words[0];
        for (size_t i = 1; i < GBTI_COUNT_OF(words); i++) {
            verdict->message[i - 1] = (char)words[i];
        }
    }
}

#define GBTI_MOST_RANKS 65536
#define GBTI_TOPIC_BITS 15

/* `mine` is this rank's failure, or null. `topic` stands for what comes next, and must be the same
 * on all ranks: it is so exactly when the square of its sum is `size` times the sum of its square.
 */
static inline gbt_status gbti_team_vote(gbti_team *team, const gbt_error *mine, uint64_t topic,
                                        gbt_error *error) {
    int64_t mark = (int64_t)(gbti_draw(topic, 0) >> (64 - GBTI_TOPIC_BITS));
    int64_t tally[3] = {mine != NULL, mark, mark * mark};
    if (team->verdict.status == GBT_OK && gbti_team_reduce(team, tally, GBTI_COUNT_OF(tally))) {
        if (tally[0] > 0) {
            gbti_team_spread_failure(team, mine);
        } else if (tally[1] * tally[1] != tally[2] * team->collective.size) {
            gbti_fail(&team->verdict, GBT_ERROR_ARGUMENT,
                      "the ranks are out of step; each must make the same calls");
        }
    }
    return gbti_team_verdict(team, error);
}

/* Ends a public call, whose outcome on this rank is in `error`, with the outcome of all. */
static inline gbt_status gbti_team_settle(gbti_team *team, gbt_error *error) {
    if (!team) {
        return error->status;
    }
    return gbti_team_vote(team, error->status != GBT_OK ? error : NULL, UINT64_MAX, error);
}

/* Replaces each value with its sum over the ranks. */
static inline gbt_status gbti_team_sum(gbti_team *team, int64_t *values, size_t count,
                                       gbt_error *error) {
    if (!team) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_team_vote(team, NULL, count, error));
    gbti_team_reduce(team, values, count);
    return gbti_team_verdict(team, error);
}

/* The same for exact sums. */
static inline gbt_status gbti_team_merge(gbti_team *team, gbti_sum *sums, size_t count,
                                         gbt_error *error) {
    for (size_t i = 0; team && i < count; i++) {
        gbti_sum_carry(&sums[i]);
    }
    return gbti_team_sum(team, (int64_t *)(void *)sums, count * GBTI_SUM_WORDS, error);
}

/* The collective's all_to_all, which every rank must have. */
static inline gbt_status gbti_team_swap(gbti_team *team, const void *mine, size_t size, void *all,
                                        gbt_error *error) {
    GBTI_TRY(gbti_team_vote(team, NULL, size + 1, error));
    gbti_team_went_well(team, "all_to_all",
                        team->collective.all_to_all(team->collective.user, mine, size, all));
    return gbti_team_verdict(team, error);
}

/* The ranks' amounts of something, laid end to end. */
typedef struct gbti_stacked {
    int64_t *starts; /* of each rank's, and then the total; for the caller to free */
    size_t largest;
} gbti_stacked;

static inline gbt_status gbti_team_stack(gbti_team *team, gbti_heap *heap, size_t amount,
                                         gbti_stacked *all, gbt_error *error) {
    size_t ranks = gbti_team_size(team);
    all->largest = 0;
    GBTI_TRY(GBTI_TAKE(heap, all->starts, ranks + 1, error));
    all->starts[gbti_team_rank(team) + 1] = (int64_t)amount;
    GBTI_TRY(gbti_team_sum(team, all->starts + 1, ranks, error));
    for (size_t rank = 0; rank < ranks; rank++) {
        all->largest = gbti_max(all->largest, (size_t)all->starts[rank + 1]);
        all->starts[rank + 1] += all->starts[rank];
    }
    return GBT_OK;
}

/* Replaces the value with the largest of the ranks'. */
static inline gbt_status gbti_team_max(gbti_team *team, gbti_heap *heap, size_t *value,
                                       gbt_error *error) {
    gbti_stacked values;
    GBTI_TRY(gbti_team_stack(team, heap, *value, &values, error));
    *value = values.largest;
    gbti_free(heap, values.starts);
    return GBT_OK;
}

/* Sets `first_row` and `total_rows`. */
static inline gbt_status gbti_team_count_rows(gbti_team *team, gbti_heap *heap, size_t own_rows,
                                              gbt_error *error) {
    if (!team) {
        return GBT_OK;
    }
    gbti_stacked rows;
    GBTI_TRY(gbti_team_stack(team, heap, own_rows, &rows, error));
    team->first_row = (uint64_t)rows.starts[team->collective.rank];
    team->total_rows = (uint64_t)rows.starts[team->collective.size];
    gbti_free(heap, rows.starts);
    return GBT_OK;
}

/* Every rank's bytes, one rank's after another's. */
typedef struct gbti_gathered {
    char *bytes;
    int64_t *starts; /* of each rank's, and then the total */
} gbti_gathered;

/* The ranks may give different sizes. The result is the heap's two youngest blocks, `starts` the
 * older. */
static inline gbt_status gbti_team_gather(gbti_team *team, gbti_heap *heap, const void *mine,
                                          size_t size, gbti_gathered *all, gbt_error *error) {
    size_t ranks = gbti_team_size(team);
    gbti_stacked sizes;
    GBTI_TRY(gbti_team_stack(team, heap, size, &sizes, error));
    size_t widest = sizes.largest;
    all->starts = sizes.starts;
    GBTI_TRY(GBTI_TAKE(heap, all->bytes, gbti_product(widest, ranks), error));
    char *padded = all->bytes;
    if (team) {
        GBTI_TRY(GBTI_TAKE(heap, padded, widest, error));
    }
    if (size > 0) {
        memcpy(padded, mine, size);
    }
    if (!team) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_team_vote(team, NULL, ~(uint64_t)widest - 1, error));
    int code = team->collective.all_gather(team->collective.user, padded, widest, all->bytes);
    gbti_free(heap, padded);
    for (size_t rank = 1; rank < ranks; rank++) {
        memmove(all->bytes + all->starts[rank], all->bytes + rank * widest,
                (size_t)(all->starts[rank + 1] - all->starts[rank]));
    }
    gbti_team_went_well(team, "all_gather", code);
    return gbti_team_verdict(team, error);
}

/* Points `*team` at `storage`, or at nothing without a collective. A collective that is itself
 * wrong fails on this rank only, since it cannot be used to tell the others. */
static inline gbt_status gbti_team_join(const gbt_collective *collective, gbti_team *storage,
                                        gbti_team **team, gbt_error *error) {
    *team = NULL;
    if (!collective || collective->size == 0) {
        return GBT_OK;
    }
    if (collective->rank < 0 || collective->rank >= collective->size ||
        collective->size > GBTI_MOST_RANKS) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "a collective cannot have rank %d of %d",
                         collective->rank, collective->size);
    }
    if (!collective->all_reduce || !collective->all_gather) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "the collective lacks all_reduce or all_gather");
    }
    memset(storage, 0, sizeof *storage);
    storage->collective = *collective;
    *team = storage;
    return GBT_OK;
}
