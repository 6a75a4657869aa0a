/* The emulated runtime: devices, memory, streams and events, and the faults that tests inject. */

#include "../emulator.h"
#include "blocks.h"

#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <set>

#include <sys/mman.h>
#include <unistd.h>

struct emulated_stream {
    int device;
    std::deque<std::function<void()>> work;
    size_t done;
};

struct emulated_event {
    hipStream_t stream;
    size_t work_before;
};

namespace {

struct allocation {
    size_t bytes;
    bool pinned;
    int device;
};

/* Only queued work may touch them, and nothing the page that follows. */
struct hidden_pages {
    void *start;
    size_t bytes;
};

const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);

/* Host threads take turns at the one emulated machine. */
std::mutex machine;
using turn = std::lock_guard<std::mutex>;

emulator_settings settings = emulator_defaults();
emulator_counts counts;
std::map<uintptr_t, allocation> allocations;
std::map<void *, hidden_pages> hidden; /* by the address that the program has */
std::set<hipStream_t> streams;
size_t memory_used;
thread_local int current_device;
thread_local hipError_t last_error;

hipError_t fail(hipError_t error) {
    last_error = error;
    return error;
}

hipError_t count_call() {
    counts.calls++;
    return settings.fails_call && settings.fails_call() ? fail(hipErrorLaunchFailure) : hipSuccess;
}

void protect_hidden(int access) {
    for (const auto &[memory, pages] : hidden) {
        demand(mprotect(pages.start, pages.bytes, access) == 0, "memory could not be hidden");
    }
}

void run_until(hipStream_t stream, size_t done) {
    protect_hidden(PROT_READ | PROT_WRITE);
    for (; stream->done < done; stream->done++) {
        stream->work.front()();
        stream->work.pop_front();
    }
    protect_hidden(PROT_NONE);
}

void list_block(void *memory, size_t bytes, bool pinned) {
    allocations[(uintptr_t)memory] = {bytes, pinned, current_device};
    memory_used += pinned ? 0 : bytes;
    counts.peak_memory = std::max(counts.peak_memory, memory_used);
    counts.live_objects++;
}

hipError_t allocate(void **memory, size_t bytes, bool pinned) {
    turn held(machine);
    if ((settings.refuses_allocation && settings.refuses_allocation()) ||
        (!pinned && bytes > settings.memory - memory_used) ||
        posix_memalign(memory, 256, bytes) != 0) {
        return fail(hipErrorOutOfMemory);
    }
    memset(*memory, poison, bytes);
    list_block(*memory, bytes, pinned);
    return hipSuccess;
}

hipError_t release(void *memory, bool pinned) {
    turn held(machine);
    auto found = allocations.find((uintptr_t)memory);
    demand(found != allocations.end() && found->second.pinned == pinned,
           "memory was freed that is not of that kind");
    memory_used -= pinned ? 0 : found->second.bytes;
    allocations.erase(found);
    counts.live_objects--;
    if (auto pages = hidden.extract(memory)) {
        munmap(pages.mapped().start, pages.mapped().bytes + page_bytes);
    } else {
        free(memory);
    }
    return hipSuccess;
}

/* The block of device memory that holds all those bytes, or null. */
const allocation *device_block(const void *memory, size_t bytes) {
    auto after = allocations.upper_bound((uintptr_t)memory);
    if (after == allocations.begin()) {
        return nullptr;
    }
    const auto &[start, block] = *--after;
    return !block.pinned && (uintptr_t)memory + bytes <= start + block.bytes ? &block : nullptr;
}

bool on_device(const void *memory, size_t bytes) {
    return device_block(memory, bytes) != nullptr;
}

} // namespace

emulator_settings emulator_defaults() {
    const char *wave = getenv("GBT_EMULATED_WAVE");
    return {2, wave && strcmp(wave, "32") == 0 ? 32 : 64, (size_t)4 << 30, nullptr, nullptr};
}

void emulator_configure(emulator_settings wanted) {
    turn held(machine);
    settings = wanted;
    counts = {0, 0, counts.live_objects, memory_used};
}

emulator_counts emulator_count() {
    turn held(machine);
    return counts;
}

void *emulator_allocate_hidden(size_t bytes) {
    turn held(machine);
    size_t room = (bytes / page_bytes + 1) * page_bytes;
    void *start = mmap(nullptr, room + page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    demand(start != MAP_FAILED, "memory could not be hidden");
    void *memory = static_cast<char *>(start) + room - bytes;
    hidden[memory] = {start, room};
    list_block(memory, bytes, false);
    return memory;
}

int emulator_current_device() {
    return current_device;
}

void emulator_select_device(int device) {
    current_device = device;
}

const char *hipGetErrorString(hipError_t error) {
    static const char *const texts[] = {"no error",
                                        "out of memory",
                                        "invalid argument",
                                        "no device is detected",
                                        "invalid device ordinal",
                                        "unspecified launch failure"};
    return texts[error];
}

hipError_t hipGetLastError() {
    hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
}

hipError_t hipGetDeviceCount(int *count) {
    *count = settings.devices;
    return *count > 0 ? hipSuccess : fail(hipErrorNoDevice);
}

hipError_t hipGetDevice(int *device) {
    *device = current_device;
    return hipSuccess;
}

hipError_t hipSetDevice(int device) {
    if (device < 0 || device >= settings.devices) {
        return fail(hipErrorInvalidDevice);
    }
    current_device = device;
    return hipSuccess;
}

hipError_t hipDeviceSynchronize() {
    turn held(machine);
    for (hipStream_t stream : streams) {
        run_until(stream, stream->done + stream->work.size());
    }
    return count_call();
}

hipError_t hipDeviceGetUuid(hipUUID *card, int device) {
    *card = {{(char)device}};
    return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int /*device*/) {
    const int processors = 2;
    const int values[] = {processors, settings.wave_size, (int)shared_memory_bytes};
    *value = values[attribute];
    return hipSuccess;
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned /*flags*/) {
    turn held(machine);
    if (count_call() != hipSuccess) {
        return last_error;
    }
    *stream = new emulated_stream{current_device, {}, 0};
    streams.insert(*stream);
    counts.live_objects++;
    return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
    turn held(machine);
    demand(stream->work.empty(), "a stream was destroyed with work in it");
    streams.erase(stream);
    delete stream;
    counts.live_objects--;
    return hipSuccess;
}

void emulated_finish(hipStream_t stream) {
    turn held(machine);
    run_until(stream, stream->done + stream->work.size());
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    emulated_finish(stream);
    turn held(machine);
    return count_call();
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned /*flags*/) {
    turn held(machine);
    if (count_call() != hipSuccess) {
        return last_error;
    }
    *event = new emulated_event{nullptr, 0};
    counts.live_objects++;
    return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
    turn held(machine);
    delete event;
    counts.live_objects--;
    return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    turn held(machine);
    *event = {stream, stream->done + stream->work.size()};
    return count_call();
}

hipError_t hipEventSynchronize(hipEvent_t event) {
    turn held(machine);
    if (event->stream) {
        run_until(event->stream, event->work_before);
    }
    return count_call();
}

hipError_t hipMalloc(void **memory, size_t bytes) {
    return allocate(memory, bytes, false);
}

hipError_t hipFree(void *memory) {
    return release(memory, false);
}

hipError_t hipHostMalloc(void **memory, size_t bytes, unsigned /*flags*/) {
    return allocate(memory, bytes, true);
}

hipError_t hipHostFree(void *memory) {
    return release(memory, true);
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *memory) {
    turn held(machine);
    const allocation *block = device_block(memory, 1);
    if (!block) {
        return fail(hipErrorInvalidValue);
    }
    *attributes = {block->device, memory};
    return hipSuccess;
}

hipError_t hipMemGetInfo(size_t *available, size_t *total) {
    turn held(machine);
    *available = settings.memory - memory_used;
    *total = settings.memory;
    return hipSuccess;
}

hipError_t hipMemsetAsync(void *memory, int byte, size_t bytes, hipStream_t stream) {
    return emulated_enqueue(stream, [=] {
        demand(on_device(memory, bytes), "a memset left its block of device memory");
        memset(memory, byte, bytes);
    });
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
    return emulated_enqueue(stream, [=] {
        demand(on_device(to, bytes) == (kind != hipMemcpyDeviceToHost) &&
                   on_device(from, bytes) == (kind != hipMemcpyHostToDevice),
               "a copy has the wrong direction, or leaves its block of device memory");
        memcpy(to, from, bytes);
    });
}

hipError_t emulated_enqueue(hipStream_t stream, std::function<void()> work) {
    turn held(machine);
    demand(stream->device == current_device, "work was queued while another device was current");
    if (count_call() != hipSuccess) {
        return last_error;
    }
    stream->work.push_back(std::move(work));
    return hipSuccess;
}

void emulated_launch(dim3 blocks, dim3 threads, size_t shared_bytes, hipStream_t stream,
                     std::function<void()> thread) {
    const int wave_size = settings.wave_size;
    demand(threads.x > 0 && threads.x <= 1024 && threads.x % (uint32_t)wave_size == 0 &&
               threads.y == 1 && threads.z == 1,
           "a block must be a row of whole waves, of at most 1,024 threads");
    demand((uint64_t)blocks.x * threads.x <= UINT32_MAX && blocks.y <= 65535 && blocks.z <= 65535,
           "a grid is too large");
    demand(shared_bytes <= shared_memory_bytes, "a block asks for too much shared memory");
    emulated_enqueue(stream, [=, thread = std::move(thread)] {
        counts.launches++;
        warpSize = wave_size;
        run_grid(blocks, threads, shared_bytes, thread);
    });
}
