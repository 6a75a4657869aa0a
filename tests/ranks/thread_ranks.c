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

/* What one rank brings to an exchange. */
typedef struct offer {
    operation kind;
    const void *mine;
    void *all;
    size_t size;
} offer;

typedef struct meeting {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int size, waiting, ended;
    unsigned long exchanges;
    size_t bytes;
    bool broken;
    bool struck; /* whether the last exchange failed by a sweep's fault */
    offer offers[MOST_THREAD_RANKS];
} meeting;

typedef struct member {
    meeting *meeting;
    gbt_collective collective;
    rank_job job;
    void *context;
    pthread_t thread;
} member;

static void reduce_offers(const meeting *all) {
    for (size_t i = 0; i < all->offers[0].size / sizeof(uint64_t); i++) {
        uint64_t sum = 0;
        for (int rank = 0; rank < all->size; rank++) {
            sum += ((const uint64_t *)all->offers[rank].mine)[i];
        }
        for (int rank = 0; rank < all->size; rank++) {
            ((uint64_t *)all->offers[rank].all)[i] = sum;
        }
    }
}

static void gather_offers(const meeting *all) {
    size_t size = all->offers[0].size;
    for (int to = 0; to < all->size; to++) {
        for (int from = 0; from < all->size; from++) {
            const char *mine = all->offers[from].mine;
            mine += all->offers[0].kind == ALL_TO_ALL ? (size_t)to * size : 0;
            memcpy((char *)all->offers[to].all + (size_t)from * size, mine, size);
        }
    }
}

static void settle_offers(meeting *all) {
    for (int rank = 1; rank < all->size; rank++) {
        all->broken |= all->offers[rank].kind != all->offers[0].kind ||
                       all->offers[rank].size != all->offers[0].size;
    }
    all->struck = fault_strikes(FAULT_EXCHANGE);
    if (!all->broken && !all->struck) {
        (all->offers[0].kind == ALL_REDUCE ? reduce_offers : gather_offers)(all);
    }
    all->bytes += all->offers[0].size * (all->offers[0].kind == ALL_TO_ALL ? (size_t)all->size : 1);
    all->waiting = 0;
    all->exchanges++;
    pthread_cond_broadcast(&all->changed);
}

/* The last rank to come does the work for all. */
static int exchange(const member *self, offer mine) {
    meeting *all = self->meeting;
    pthread_mutex_lock(&all->lock);
    unsigned long turn = all->exchanges;
    all->offers[self->collective.rank] = mine;
    if (++all->waiting == all->size) {
        settle_offers(all);
    }
    while (all->exchanges == turn && all->ended == 0) {
        pthread_cond_wait(&all->changed, &all->lock);
    }
    all->broken |= all->exchanges == turn;
    int code = all->broken ? -1 : all->struck;
    pthread_mutex_unlock(&all->lock);
    return code;
}

static int all_reduce(void *user, int64_t *values, size_t count) {
    return exchange(user, (offer){ALL_REDUCE, values, values, count * sizeof *values});
}

static int all_gather(void *user, const void *mine, size_t size, void *all) {
    return exchange(user, (offer){ALL_GATHER, mine, all, size});
}

static int all_to_all(void *user, const void *mine, size_t size, void *all) {
    return exchange(user, (offer){ALL_TO_ALL, mine, all, size});
}

static void *run_member(void *argument) {
    const member *self = argument;
    self->job(&self->collective, self->context);
    pthread_mutex_lock(&self->meeting->lock);
    self->meeting->ended++;
    pthread_cond_broadcast(&self->meeting->changed);
    pthread_mutex_unlock(&self->meeting->lock);
    return NULL;
}

size_t run_on_ranks(int size, rank_job job, void *context) {
    meeting all = {
        .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .size = size};
    member members[MOST_THREAD_RANKS];
    for (int rank = 0; rank < size; rank++) {
        member *self = &members[rank];
        *self = (member){.meeting = &all,
                         .collective = {rank, size, all_reduce, all_gather, all_to_all, self},
                         .job = job,
                         .context = context};
        CHECK(pthread_create(&self->thread, NULL, run_member, self) == 0);
    }
    for (int rank = 0; rank < size; rank++) {
        pthread_join(members[rank].thread, NULL);
    }
    CHECK(!all.broken);
    return all.bytes;
}
