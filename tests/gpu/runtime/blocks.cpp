/* Runs a kernel one block at a time, with a fiber for each of the block's threads. */

#include "blocks.h"
#include "fiber.h"

#include <cstdio>
#include <cstdlib>

dim3 threadIdx, blockIdx, blockDim, gridDim;
int warpSize;

/* The linker names the ends of the section that holds the __shared__ variables. */
extern char static_shared_begin[] asm("__start_emulated_shared") __attribute__((weak));
extern char static_shared_end[] asm("__stop_emulated_shared") __attribute__((weak));

namespace {

constexpr uint32_t most_threads = 1024;
constexpr uint32_t most_lanes = 64;
/* Not a power of two, or the tops of all stacks would compete for the same cache lines. */
constexpr size_t stack_bytes = 65536 + 320;

enum class stop {
    ended,
    at_barrier,
    at_shuffle,
    at_ballot
};

struct gpu_thread {
    fiber context;
    bool has_fiber;
    stop stopped;
    uint64_t offered, received;
    uint32_t source_lane;
};

gpu_thread threads[most_threads];
alignas(64) char stacks[most_threads][stack_bytes];
fiber scheduler;
const std::function<void()> *kernel;
void *dynamic_shared;
bool backwards; /* the order of waves and lanes, which changes from block to block */

/* The threads that are still to run before the scheduler does. */
uint32_t queue[most_lanes];
uint32_t queued;

fiber *next_fiber() {
    if (queued == 0) {
        return &scheduler;
    }
    threadIdx.x = queue[--queued];
    return &threads[threadIdx.x].context;
}

uint64_t give_way(stop reason, uint64_t offered) {
    gpu_thread *self = &threads[threadIdx.x];
    self->stopped = reason;
    self->offered = offered;
    fiber_switch(&self->context, next_fiber());
    return self->received;
}

/* A fiber serves the thread of its number in every block. */
void serve_blocks() {
    for (;;) {
        (*kernel)();
        give_way(stop::ended, 0);
    }
}

/* Runs each lane that has not ended up to its next stop. */
void step_wave(uint32_t first) {
    for (uint32_t i = 0; i < (uint32_t)warpSize; i++) {
        uint32_t id = first + (backwards ? i : (uint32_t)warpSize - 1 - i);
        if (threads[id].stopped != stop::ended) {
            queue[queued++] = id;
        }
    }
    if (queued > 0) {
        fiber_switch(&scheduler, next_fiber());
    }
}

/* Completes the wave operation that the lanes have stopped at, if there is one. */
bool exchange(gpu_thread *lanes) {
    const auto count = (uint32_t)warpSize;
    uint64_t ballot = 0;
    bool any = false;
    bool alike = true;
    for (uint32_t i = 0; i < count; i++) {
        any |= lanes[i].stopped == stop::at_shuffle || lanes[i].stopped == stop::at_ballot;
        alike &= lanes[i].stopped == lanes[0].stopped;
        ballot |= (lanes[i].offered & 1) << i;
    }
    demand(alike || !any, "a wave operation was reached by only some of the lanes");
    for (uint32_t i = 0; any && i < count; i++) {
        bool shuffled = lanes[i].stopped == stop::at_shuffle;
        lanes[i].received = shuffled ? lanes[lanes[i].source_lane % count].offered : ballot;
    }
    return any;
}

/* Lets the threads past the barrier that they have stopped at, if there is one. */
bool open_barrier() {
    uint32_t waiting = 0;
    uint64_t votes = 0;
    for (uint32_t id = 0; id < blockDim.x; id++) {
        waiting += threads[id].stopped == stop::at_barrier;
        votes += threads[id].offered;
    }
    demand(waiting == 0 || waiting == blockDim.x, "a barrier was reached by only some threads");
    for (uint32_t id = 0; id < waiting; id++) {
        threads[id].received = votes;
    }
    return waiting > 0;
}

void run_block() {
    for (uint32_t id = 0; id < blockDim.x; id++) {
        if (!threads[id].has_fiber) {
            fiber_make(&threads[id].context, stacks[id], stack_bytes, serve_blocks);
            threads[id].has_fiber = true;
        }
        threads[id].stopped = stop::at_barrier;
    }
    const uint32_t waves = blockDim.x / (uint32_t)warpSize;
    do {
        for (uint32_t w = 0; w < waves; w++) {
            uint32_t first = (backwards ? waves - 1 - w : w) * (uint32_t)warpSize;
            do {
                step_wave(first);
            } while (exchange(threads + first));
        }
    } while (open_barrier());
}

} // namespace

void demand(bool holds, const char *mistake) {
    if (!holds) {
        fprintf(stderr, "emulated GPU: %s\n", mistake);
        abort();
    }
}

void run_grid(dim3 blocks, dim3 block_threads, size_t shared_bytes,
              const std::function<void()> &thread) {
    static uint64_t dice = 1;
    gridDim = blocks;
    blockDim = block_threads;
    threadIdx = dim3(0, 0, 0);
    kernel = &thread;
    dynamic_shared = malloc(shared_bytes + (shared_bytes == 0));
    const size_t count = (size_t)blocks.x * blocks.y * blocks.z;
    const bool last_block_first = dice >> 62 & 1;
    for (size_t i = 0; i < count; i++) {
        size_t block = last_block_first ? count - 1 - i : i;
        blockIdx = dim3((uint32_t)(block % blocks.x), (uint32_t)(block / blocks.x % blocks.y),
                        (uint32_t)(block / blocks.x / blocks.y));
        dice = dice * 6364136223846793005u + 1;
        backwards = dice >> 63;
        memset(dynamic_shared, poison, shared_bytes);
        if (char *begin = static_shared_begin) {
            memset(begin, poison, (uintptr_t)static_shared_end - (uintptr_t)begin);
        }
        run_block();
    }
    free(dynamic_shared);
}

void *emulated_shared() {
    return dynamic_shared;
}

void __syncthreads() {
    give_way(stop::at_barrier, 0);
}

int __syncthreads_count(int vote) {
    return (int)give_way(stop::at_barrier, vote != 0);
}

int __shfl(int value, int lane) {
    threads[threadIdx.x].source_lane = (uint32_t)lane;
    return (int)(uint32_t)give_way(stop::at_shuffle, (uint32_t)value);
}

unsigned long long __ballot(int vote) {
    return give_way(stop::at_ballot, vote != 0);
}
