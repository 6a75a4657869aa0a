#include "sweep.h"

#include "check.h"
#include "saved_model.h"

#include <stdio.h>
#include <stdlib.h>

/* How each kind of fault must be reported. */
static const struct {
    const char *name;
    gbt_status status;
    const char *words;
} kinds[] = {
    [FAULT_ALLOCATION] = {"allocation", GBT_ERROR_MEMORY, "bytes wanted"},
    [FAULT_DEVICE_ALLOCATION] = {"device-allocation", GBT_ERROR_MEMORY, "bytes wanted"},
    [FAULT_DEVICE_CALL] = {"device-call", GBT_ERROR_DEVICE, "GPU 0 failed to"},
    [FAULT_READ] = {"read", GBT_ERROR_IO, "not "},
    [FAULT_WRITE] = {"write", GBT_ERROR_IO, "No space left on device"},
    [FAULT_MAPPING] = {"mapping", GBT_ERROR_MEMORY, "cannot map"},
    [FAULT_CALLBACK] = {"callback", GBT_ERROR_CALLBACK, "returned"},
    [FAULT_EXCHANGE] = {"exchange", GBT_ERROR_CALLBACK, "the collective's"},
    [FAULT_CANCEL] = {"cancel", GBT_OK, ""},
};

typedef struct run {
    fault_kind kind;
    size_t first_failing, last_failing;
    size_t points;
    bool armed, excused;
    bool struck, unreported;
    size_t live_bytes;
    uint64_t results; /* a hash of all that was noted */
} run;

/* One for the program, since a stand-in for a system call has nowhere else to look. */
static run current;

bool fault_strikes(fault_kind kind) {
    if (kind != current.kind || !current.armed) {
        return false;
    }
    size_t point = current.points++;
    bool strikes = point >= current.first_failing && point <= current.last_failing;
    current.struck |= strikes;
    current.unreported |= strikes && !current.excused;
    return strikes;
}

void excuse_faults(bool excused) {
    current.excused = excused;
}

bool arm_faults(bool armed) {
    bool before = current.armed;
    current.armed = armed;
    return before;
}

bool lift_fault(void) {
    if (!current.struck || !current.armed) {
        return false;
    }
    current.armed = current.unreported = false;
    return true;
}

bool must_retry(const gbt_error *error) {
    if (error->status == GBT_OK || !lift_fault()) {
        CHECK_OK(*error);
        return false;
    }
    return CHECK_ERROR(*error, kinds[current.kind].status, kinds[current.kind].words);
}

static void *allocate(void *user, size_t size) {
    (void)user;
    if (fault_strikes(FAULT_ALLOCATION)) {
        return NULL;
    }
    current.live_bytes += size;
    return malloc(size);
}

static void release(void *user, void *memory, size_t size) {
    (void)user;
    current.live_bytes -= size;
    free(memory);
}

const gbt_allocator *faulty_allocator(void) {
    static const gbt_allocator allocator = {allocate, release, NULL, 0};
    return &allocator;
}

void note_result(const void *bytes, size_t size) {
    const uint64_t fnv_prime = 0x100000001b3u;
    for (size_t i = 0; i < size; i++) {
        current.results = (current.results ^ ((const unsigned char *)bytes)[i]) * fnv_prime;
    }
}

/* The flat format is the quickest to write. */
void note_model(const gbt_model *model) {
    bool armed = arm_faults(false);
    saved_model saved = save_model(model, GBT_MODEL_FLAT);
    note_result(saved.bytes, saved.size);
    free(saved.bytes);
    arm_faults(armed);
}

static run run_job(swept_job job, const void *context, fault_kind kind, size_t first, size_t last) {
    current = (run){.kind = kind, .first_failing = first, .last_failing = last, .armed = true};
    current.results = 1;
    job(context);
    current.armed = false;
    CHECK(current.live_bytes == 0);
    /* A GPU that is refused memory empties its pool and asks once more. */
    CHECK(!current.unreported || (kind == FAULT_DEVICE_ALLOCATION && first == last));
    return current;
}

void sweep(fault_kind kind, swept_job job, const void *context, const char *title) {
    int failures = failed_check_count();
    run clean = run_job(job, context, kind, SIZE_MAX, SIZE_MAX);
    CHECK(clean.points > 0 && clean.results != 1);
    size_t faults = 0;
    for (size_t point = 0; point < clean.points && failed_check_count() == failures; point++) {
        run faulty = run_job(job, context, kind, point, point);
        faults++;
        CHECK(faulty.struck && faulty.results == clean.results);
        /* If the fault was lifted before another point came, failing those too is the same run. */
        if (faulty.points > point + 1 && failed_check_count() == failures) {
            faulty = run_job(job, context, kind, point, SIZE_MAX);
            faults++;
            CHECK(faulty.results == clean.results);
        }
    }
    if (failed_check_count() > failures && faults == 0) {
        printf("  in \"%s\", before any fault\n", title);
    } else if (failed_check_count() > failures) {
        printf("  in \"%s\", failing %s %zu %s\n", title, kinds[kind].name, current.first_failing,
               current.last_failing == SIZE_MAX ? "and all later" : "alone");
    } else if (getenv("SHOW_FAULTS")) {
        printf("faults %s %zu %s\n", kinds[kind].name, faults, title);
    }
}
