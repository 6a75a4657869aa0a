/* The communicator: collective operations between ranks, and the handling of errors across them.
 *
 * Every operation starts with a check, which is an all-reduce of a fixed size. A rank that has
 * failed returns to its public call and makes one last check there, with its error. That check
 * pairs with whichever check the other ranks have reached. So no rank waits for one that has left,
 * and all of them learn the error. A null communicator means a single process. */

typedef struct gbti_comm {
    gbt_collective collective;
    /* Where this rank's rows start among all training rows. Random draws use the global row
     * number. */
    uint64_t first_row, total_rows;
    gbt_error first_error; /* after a failure, nothing is exchanged until gbti_comm_recover */
    bool broken;           /* the collective itself failed, or the ranks were out of step */
} gbti_comm;

static inline size_t gbti_comm_size(const gbti_comm *comm) {
    return comm ? (size_t)comm->collective.size : 1;
}

static inline size_t gbti_comm_rank(const gbti_comm *comm) {
    return comm ? (size_t)comm->collective.rank : 0;
}

static inline uint64_t gbti_comm_first_row(const gbti_comm *comm) {
    return comm ? comm->first_row : 0;
}

static inline uint64_t gbti_comm_total_rows(const gbti_comm *comm, size_t own_rows) {
    return comm ? comm->total_rows : own_rows;
}

static inline gbt_status gbti_comm_status(const gbti_comm *comm, gbt_error *error) {
    if (error && comm->first_error.status != GBT_OK) {
        *error = comm->first_error;
    }
    return comm->first_error.status;
}

/* Whether the ranks can never exchange anything again. */
static inline bool gbti_comm_is_broken(const gbti_comm *comm) {
    return comm && comm->broken;
}

/* Forgets a failure that every rank has learned of, so that the object outlives a failed call. All
 * ranks must call it at the same point, after gbti_comm_finish. A broken communicator stays so. */
static inline void gbti_comm_recover(gbti_comm *comm) {
    if (comm && !comm->broken) {
        memset(&comm->first_error, 0, sizeof comm->first_error);
    }
}

static inline bool gbti_comm_succeeded(gbti_comm *comm, const char *operation, int code) {
    if (code != 0) {
        comm->broken = true;
        gbti_fail(&comm->first_error, GBT_ERROR_CALLBACK,
                  "the collective's %s returned %d on rank %d", operation, code,
                  comm->collective.rank);
    }
    return code == 0;
}

/* An all-reduce with no check before it. */
static inline bool gbti_comm_reduce_unchecked(gbti_comm *comm, int64_t *values, size_t count) {
    const gbt_collective *collective = &comm->collective;
    return gbti_comm_succeeded(comm, "all_reduce",
                               collective->all_reduce(collective->user, values, count));
}

/* Gives every rank the error of the lowest rank that has one, which a binary search finds. The
 * message is all-reduced with one byte in each value, which needs no allocation and no common byte
 * order. */
static inline void gbti_comm_broadcast_error(gbti_comm *comm, const gbt_error *own) {
    int first = 0;
    for (int end = comm->collective.size; end - first > 1;) {
        int middle = first + (end - first) / 2;
        int64_t below = own && comm->collective.rank < middle;
        if (!gbti_comm_reduce_unchecked(comm, &below, 1)) {
            return;
        }
        *(below > 0 ? &end : &first) = middle;
    }
    gbt_error *first_error = &comm->first_error; /* all zero so far */
    if (own && comm->collective.rank == first) {
        gbti_fail(first_error, own->status, "rank %d: ", first);
        gbti_append_message(first_error, own->message);
    }
    int64_t values[sizeof first_error->message];
    values[0] = first_error->status;
    for (size_t i = 1; i < GBTI_COUNT_OF(values); i++) {
        values[i] = (unsigned char)first_error->message[i - 1];
    }
    if (gbti_comm_reduce_unchecked(comm, values, GBTI_COUNT_OF(values))) {
        first_error->status = (gbt_status)values[0];
        for (size_t i = 1; i < GBTI_COUNT_OF(values); i++) {
            first_error->message[i - 1] = (char)values[i];
        }
    }
}

#define GBTI_MAX_RANKS 65536
#define GBTI_TAG_BITS 15

/* Checks that no rank has failed, and that all are about to do the same thing. `own` is this rank's
 * error, or null. `tag` identifies the next operation. The ranks' hashes of it are all equal
 * exactly when the square of their sum is the number of ranks times the sum of their squares. */
static inline gbt_status gbti_comm_check(gbti_comm *comm, const gbt_error *own, uint64_t tag,
                                         gbt_error *error) {
    int64_t hash = (int64_t)(gbti_draw(tag, 0) >> (64 - GBTI_TAG_BITS));
    int64_t sums[3] = {own != NULL, hash, hash * hash};
    if (comm->first_error.status == GBT_OK &&
        gbti_comm_reduce_unchecked(comm, sums, GBTI_COUNT_OF(sums))) {
        if (sums[0] > 0) {
            gbti_comm_broadcast_error(comm, own);
        } else if (sums[1] * sums[1] != sums[2] * comm->collective.size) {
            comm->broken = true;
            gbti_fail(&comm->first_error, GBT_ERROR_ARGUMENT,
                      "the ranks are out of step; each must make the same calls");
        }
    }
    return gbti_comm_status(comm, error);
}

/* The last exchange of a public call. `error` holds this rank's outcome; if any rank failed, all
 * return its error. */
static inline gbt_status gbti_comm_finish(gbti_comm *comm, gbt_error *error) {
    if (!comm) {
        return error->status;
    }
    return gbti_comm_check(comm, error->status != GBT_OK ? error : NULL, UINT64_MAX, error);
}

/* Replaces each value with its sum over the ranks. */
static inline gbt_status gbti_allreduce(gbti_comm *comm, int64_t *values, size_t count,
                                        gbt_error *error) {
    if (!comm) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_comm_check(comm, NULL, count, error));
    gbti_comm_reduce_unchecked(comm, values, count);
    return gbti_comm_status(comm, error);
}

/* The same for exact sums. */
static inline gbt_status gbti_allreduce_exact_sums(gbti_comm *comm, gbti_sum *sums, size_t count,
                                                   gbt_error *error) {
    for (size_t i = 0; comm && i < count; i++) {
        gbti_sum_carry(&sums[i]);
    }
    return gbti_allreduce(comm, (int64_t *)(void *)sums, count * GBTI_SUM_WORDS, error);
}

/* The collective's all_to_all, which every rank must have. */
static inline gbt_status gbti_alltoall(gbti_comm *comm, const void *own, size_t size, void *all,
                                       gbt_error *error) {
    GBTI_TRY(gbti_comm_check(comm, NULL, size + 1, error));
    gbti_comm_succeeded(comm, "all_to_all",
                        comm->collective.all_to_all(comm->collective.user, own, size, all));
    return gbti_comm_status(comm, error);
}

/* The prefix sums of one count from each rank. */
typedef struct gbti_rank_offsets {
    int64_t *starts; /* each rank's offset, and then the total; the caller frees it */
    size_t largest;
} gbti_rank_offsets;

static inline gbt_status gbti_comm_offsets(gbti_comm *comm, gbti_heap *heap, size_t amount,
                                           gbti_rank_offsets *all, gbt_error *error) {
    size_t ranks = gbti_comm_size(comm);
    all->largest = 0;
    GBTI_TRY(GBTI_CALLOC(heap, all->starts, ranks + 1, error));
    all->starts[gbti_comm_rank(comm) + 1] = (int64_t)amount;
    GBTI_TRY(gbti_allreduce(comm, all->starts + 1, ranks, error));
    for (size_t rank = 0; rank < ranks; rank++) {
        all->largest = gbti_max(all->largest, (size_t)all->starts[rank + 1]);
        all->starts[rank + 1] += all->starts[rank];
    }
    return GBT_OK;
}

/* Replaces the value with the largest of the ranks'. */
static inline gbt_status gbti_allreduce_max(gbti_comm *comm, gbti_heap *heap, size_t *value,
                                            gbt_error *error) {
    gbti_rank_offsets values;
    GBTI_TRY(gbti_comm_offsets(comm, heap, *value, &values, error));
    *value = values.largest;
    gbti_free(heap, values.starts);
    return GBT_OK;
}

/* Sets `first_row` and `total_rows`. */
static inline gbt_status gbti_comm_count_rows(gbti_comm *comm, gbti_heap *heap, size_t own_rows,
                                              gbt_error *error) {
    if (!comm) {
        return GBT_OK;
    }
    gbti_rank_offsets rows;
    GBTI_TRY(gbti_comm_offsets(comm, heap, own_rows, &rows, error));
    comm->first_row = (uint64_t)rows.starts[comm->collective.rank];
    comm->total_rows = (uint64_t)rows.starts[comm->collective.size];
    gbti_free(heap, rows.starts);
    return GBT_OK;
}

/* All the ranks' bytes, concatenated in rank order. */
typedef struct gbti_gathered {
    char *bytes;
    int64_t *starts; /* each rank's offset, and then the total */
} gbti_gathered;

static inline void gbti_free_gathered(gbti_heap *heap, gbti_gathered *all) {
    gbti_free(heap, all->bytes);
    gbti_free(heap, all->starts);
    all->bytes = NULL;
    all->starts = NULL;
}

/* The collective gathers equal sizes, so each rank pads its bytes to the largest. The padding is
 * removed afterwards. */
static inline gbt_status gbti_allgather_padded(gbti_comm *comm, gbti_heap *scratch, const void *own,
                                               size_t size, size_t padded_size,
                                               const gbti_gathered *all, gbt_error *error) {
    char *padded = NULL;
    GBTI_TRY(GBTI_CALLOC(scratch, padded, padded_size, error));
    if (size > 0) {
        memcpy(padded, own, size);
    }
    GBTI_TRY(gbti_comm_check(comm, NULL, ~(uint64_t)padded_size - 1, error));
    int code = comm->collective.all_gather(comm->collective.user, padded, padded_size, all->bytes);
    for (size_t rank = 1; rank < gbti_comm_size(comm); rank++) {
        memmove(all->bytes + all->starts[rank], all->bytes + rank * padded_size,
                (size_t)(all->starts[rank + 1] - all->starts[rank]));
    }
    gbti_comm_succeeded(comm, "all_gather", code);
    return gbti_comm_status(comm, error);
}

/* Gathers `size` bytes from each rank; the sizes may differ. The result is on `heap`, and
 * gbti_free_gathered frees it early. */
static inline gbt_status gbti_allgatherv(gbti_comm *comm, gbti_heap *heap, const void *own,
                                         size_t size, gbti_gathered *all, gbt_error *error) {
    gbti_rank_offsets sizes;
    GBTI_TRY(gbti_comm_offsets(comm, heap, size, &sizes, error));
    all->starts = sizes.starts;
    size_t padded_total = gbti_saturating_mul(sizes.largest, gbti_comm_size(comm));
    GBTI_TRY(GBTI_CALLOC(heap, all->bytes, padded_total, error));
    if (!comm) {
        if (size > 0) {
            memcpy(all->bytes, own, size);
        }
        return GBT_OK;
    }
    gbti_heap scratch = gbti_heap_within(heap);
    gbt_status status = gbti_allgather_padded(comm, &scratch, own, size, sizes.largest, all, error);
    gbti_heap_destroy(&scratch);
    return status;
}

/* Initialises `storage` and points `*comm` at it, or sets `*comm` to null if there is no
 * collective. An invalid collective fails on this rank only, since it cannot be used to tell the
 * others. */
static inline gbt_status gbti_comm_join(const gbt_collective *collective, gbti_comm *storage,
                                        gbti_comm **comm, gbt_error *error) {
    *comm = NULL;
    if (!collective || collective->size == 0) {
        return GBT_OK;
    }
    if (collective->rank < 0 || collective->rank >= collective->size ||
        collective->size > GBTI_MAX_RANKS) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "a collective cannot have rank %d of %d",
                         collective->rank, collective->size);
    }
    if (!collective->all_reduce || !collective->all_gather) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "the collective lacks all_reduce or all_gather");
    }
    memset(storage, 0, sizeof *storage);
    storage->collective = *collective;
    *comm = storage;
    return GBT_OK;
}
