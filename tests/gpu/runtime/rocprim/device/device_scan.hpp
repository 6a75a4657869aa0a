/* Emulates rocPRIM's scan. */
#ifndef TESTS_SCAN_HPP
#define TESTS_SCAN_HPP

#include <hip/hip_runtime.h>

#include <numeric>

namespace rocprim {

using std::plus;

template <typename T, typename Operation>
hipError_t inclusive_scan(void *storage, size_t &bytes, const T *in, T *out, size_t count,
                          Operation operation, hipStream_t stream) {
    if (!storage) {
        bytes = 1;
        return hipSuccess;
    }
    return emulated_enqueue(stream, [=] { std::partial_sum(in, in + count, out, operation); });
}

} // namespace rocprim

#endif
