/* Between the emulated runtime and the scheduler that runs a kernel's threads. */
#ifndef TESTS_BLOCKS_H
#define TESTS_BLOCKS_H

#include <hip/hip_runtime.h>

constexpr size_t shared_memory_bytes = 65536;
constexpr int poison = 0xcd;

/* Ends the program with `mistake` unless the rule holds. */
void demand(bool holds, const char *mistake);

/* Runs all that is queued. Unlike a wait, it cannot be made to fail. */
void emulated_finish(hipStream_t stream);

void run_grid(dim3 blocks, dim3 threads, size_t shared_bytes, const std::function<void()> &thread);

#endif
