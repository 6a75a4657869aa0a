/* Runs each fuzz target on its seeds, and on every input that once found a bug. */
#include "targets.h"

static const fuzz_target *target;
static size_t replayed;

static void replay_input(const char *bytes, size_t size) {
    target->run(bytes, size);
    replayed++;
}

static void replay_target(void) {
    replayed = 0;
    for_each_input(target->name, replay_input);
    CHECK(replayed > 0);
}

int main(void) {
    for (target = fuzz_targets; target->name; target++) {
        run_test(replay_target, target->name);
    }
    return test_status();
}
