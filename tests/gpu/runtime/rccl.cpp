/* The emulated RCCL. Where the real one would wait for ever, it ends the program. */

#include "../emulator.h"
#include "blocks.h"

#include <rccl/rccl.h>

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <vector>

struct emulated_link {
    uint64_t number;
    size_t ranks;
    std::set<int> devices; /* of the ranks that have joined and not left */
    std::vector<uint64_t *> arrived;
    size_t count; /* of the values that they have brought */
    size_t finished;
};

namespace {

constexpr std::chrono::seconds patience(60);

std::mutex meeting;
std::condition_variable news;
std::map<uint64_t, emulated_link> links;
uint64_t last_number;
size_t linked_sums;

void add_up(emulated_link *link) {
    for (size_t i = 0; i < link->count; i++) {
        uint64_t total = 0;
        for (const uint64_t *values : link->arrived) {
            total += values[i];
        }
        for (uint64_t *values : link->arrived) {
            values[i] = total;
        }
    }
    link->arrived.clear();
    link->finished++;
    linked_sums++;
    news.notify_all();
}

} // namespace

size_t emulator_count_linked_sums() {
    std::lock_guard<std::mutex> held(meeting);
    return linked_sums;
}

const char *ncclGetErrorString(ncclResult_t result) {
    return result == ncclSuccess ? "no error" : "unhandled device error";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
    std::lock_guard<std::mutex> held(meeting);
    *id = {};
    last_number++;
    memcpy(id->internal, &last_number, sizeof last_number);
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *link, int ranks, ncclUniqueId id, int /*rank*/) {
    std::lock_guard<std::mutex> held(meeting);
    uint64_t number = 0;
    memcpy(&number, id.internal, sizeof number);
    demand(number > 0, "a rank joined without rank 0's id");
    *link = &links[number];
    (*link)->number = number;
    (*link)->ranks = (size_t)ranks;
    demand((*link)->devices.insert(emulator_current_device()).second, "two ranks share a card");
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t link) {
    std::lock_guard<std::mutex> held(meeting);
    link->devices.erase(emulator_current_device());
    if (link->devices.empty()) {
        links.erase(link->number);
    }
    return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *in, void *out, size_t count, ncclDataType_t /*type*/,
                           ncclRedOp_t /*operation*/, ncclComm_t link, hipStream_t stream) {
    demand(in == out, "only sums in place are emulated");
    emulated_finish(stream);
    std::unique_lock<std::mutex> held(meeting);
    demand(link->arrived.empty() || count == link->count, "the ranks sum different counts");
    link->count = count;
    link->arrived.push_back(static_cast<uint64_t *>(out));
    const size_t before = link->finished;
    if (link->arrived.size() == link->ranks) {
        add_up(link);
    }
    demand(news.wait_for(held, patience, [&] { return link->finished > before; }),
           "a rank waits for one that never comes");
    return ncclSuccess;
}
