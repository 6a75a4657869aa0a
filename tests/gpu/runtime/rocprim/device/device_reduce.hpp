/* Emulates rocPRIM's reduce. */
#ifndef TESTS_REDUCE_HPP
#define TESTS_REDUCE_HPP

#include <hip/hip_runtime.h>

#include <numeric>

namespace rocprim {

template <typename T, typename Operation>
hipError_t reduce(void *storage, size_t &bytes, const T *in, T *out, T start, size_t count,
                  Operation operation, hipStream_t stream) {
    if (!storage) {
        bytes = 1;
        return hipSuccess;
    }
    return emulated_enqueue(stream,
                            [=] { *out = std::accumulate(in, in + count, start, operation); });
}

} // namespace rocprim

#endif
