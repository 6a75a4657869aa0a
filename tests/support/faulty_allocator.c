#include "faulty_allocator.h"

#include "check.h"

#include <stdlib.h>

typedef struct fault {
    size_t first_failing, last_failing;
    size_t requests;
    size_t live_bytes;
} fault;

static void *allocate(void *user, size_t size) {
    fault *state = (fault *)user;
    size_t request = state->requests++;
    if (request >= state->first_failing && request <= state->last_failing) {
        return NULL;
    }
    state->live_bytes += size;
    return malloc(size);
}

static void release(void *user, void *memory, size_t size) {
    ((fault *)user)->live_bytes -= size;
    free(memory);
}

/* Returns whether the job got as far as the failing request. */
static bool run_with_fault(allocating_job job, void *context, size_t first, size_t last) {
    fault state = {first, last, 0, 0};
    gbt_allocator allocator = {allocate, release, &state, 0};
    gbt_error error = {GBT_OK, ""};
    gbt_status status = job(&allocator, context, &error);
    bool reached = state.requests > first;
    CHECK(state.live_bytes == 0);
    if (reached) {
        CHECK(status == GBT_ERROR_MEMORY);
        CHECK_ERROR(error, GBT_ERROR_MEMORY, "bytes");
    } else {
        CHECK(status == GBT_OK);
        CHECK_OK(error);
    }
    return reached;
}

void sweep_allocations(allocating_job job, void *context) {
    size_t request = 0;
    while (run_with_fault(job, context, request, request)) {
        run_with_fault(job, context, request, SIZE_MAX);
        request++;
    }
    CHECK(request > 0);
}
