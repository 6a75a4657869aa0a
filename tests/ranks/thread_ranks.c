#include "thread_ranks.h"

#include "check.h"
#include "sweep.h"

#include <pthread.h>
#include <string.h>

typedef enum operation {
    ALL_REDUCE,
    ALL_GATHER,
    ALL_TO_ALL
} operation;

/* One rank's arguments to an exchange. */
typedef struct request {
    operation kind;
    const void *mine;
    void *all;
    size_t size;
} request;

typedef struct rank_group {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int size, waiting, ended;
    unsigned long exchanges;
    size_t bytes;
    bool broken;
    bool fault_injected; /* whether a fault sweep failed the last exchange */
    request requests[MAX_THREAD_RANKS];
} rank_group;

typedef struct rank_thread {
    rank_group *group;
    gbt_collective collective;
    rank_job job;
    void *context;
    pthread_t thread;
} rank_thread;

static void reduce_requests(const rank_group *all) {
    for (size_t i = 0; i < all->requests[0].size / sizeof(uint64_t); i++) {
        uint64_t sum = 0;
        for (int rank = 0; rank < all->size; rank++) {
            sum += ((const uint64_t *)all->requests[rank].mine)[i];
        }
        for (int rank = 0; rank < all->size; rank++) {
            ((uint64_t *)all->requests[rank].all)[i] = sum;
        }
    }
}

static void gather_requests(const rank_group *all) {
    size_t size = all->requests[0].size;
    for (int to = 0; to < all->size; to++) {
        for (int from = 0; from < all->size; from++) {
            const char *mine = all->requests[from].mine;
            mine += all->requests[0].kind == ALL_TO_ALL ? (size_t)to * size : 0;
            memcpy((char *)all->requests[to].all + (size_t)from * size, mine, size);
        }
    }
}

static void complete_exchange(rank_group *all) {
    for (int rank = 1; rank < all->size; rank++) {
        all->broken |= all->requests[rank].kind != all->requests[0].kind ||
                       all->requests[rank].size != all->requests[0].size;
    }
    all->fault_injected = fault_strikes(FAULT_EXCHANGE);
    if (!all->broken && !all->fault_injected) {
        (all->requests[0].kind == ALL_REDUCE ? reduce_requests : gather_requests)(all);
    }
    all->bytes +=
        all->requests[0].size * (all->requests[0].kind == ALL_TO_ALL ? (size_t)all->size : 1);
    all->waiting = 0;
    all->exchanges++;
    pthread_cond_broadcast(&all->changed);
}

/* The last rank to arrive does the work for all. */
static int exchange(const rank_thread *self, request mine) {
    rank_group *all = self->group;
    pthread_mutex_lock(&all->lock);
    unsigned long turn = all->exchanges;
    all->requests[self->collective.rank] = mine;
    if (++all->waiting == all->size) {
        complete_exchange(all);
    }
    while (all->exchanges == turn && all->ended == 0) {
        pthread_cond_wait(&all->changed, &all->lock);
    }
    all->broken |= all->exchanges == turn;
    int code = all->broken ? -1 : all->fault_injected;
    pthread_mutex_unlock(&all->lock);
    return code;
}

static int all_reduce(void *user, int64_t *values, size_t count) {
    return exchange(user, (request){ALL_REDUCE, values, values, count * sizeof *values});
}

static int all_gather(void *user, const void *mine, size_t size, void *all) {
    return exchange(user, (request){ALL_GATHER, mine, all, size});
}

static int all_to_all(void *user, const void *mine, size_t size, void *all) {
    return exchange(user, (request){ALL_TO_ALL, mine, all, size});
}

static void *run_rank(void *argument) {
    const rank_thread *self = argument;
    self->job(&self->collective, self->context);
    pthread_mutex_lock(&self->group->lock);
    self->group->ended++;
    pthread_cond_broadcast(&self->group->changed);
    pthread_mutex_unlock(&self->group->lock);
    return NULL;
}

size_t run_on_ranks(int size, rank_job job, void *context) {
    rank_group all = {
        .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .size = size};
    rank_thread threads[MAX_THREAD_RANKS];
    for (int rank = 0; rank < size; rank++) {
        rank_thread *self = &threads[rank];
        *self = (rank_thread){.group = &all,
                              .collective = {rank, size, all_reduce, all_gather, all_to_all, self},
                              .job = job,
                              .context = context};
        CHECK(pthread_create(&self->thread, NULL, run_rank, self) == 0);
    }
    for (int rank = 0; rank < size; rank++) {
        pthread_join(threads[rank].thread, NULL);
    }
    CHECK(!all.broken);
    return all.bytes;
}
