/* Emulates rocPRIM's segmented sort. */
#ifndef TESTS_SEGMENTED_RADIX_SORT_HPP
#define TESTS_SEGMENTED_RADIX_SORT_HPP

#include "device_radix_sort.hpp"

namespace rocprim {

inline hipError_t segmented_radix_sort_pairs(void *storage, size_t &bytes, const uint32_t *keys,
                                             uint32_t *sorted_keys, const uint32_t *items,
                                             uint32_t *sorted_items, uint32_t count,
                                             uint32_t segments, const uint32_t *begins,
                                             const uint32_t *ends, unsigned /*first_bit*/,
                                             unsigned /*end_bit*/, hipStream_t stream) {
    if (!storage) {
        bytes = count * sizeof(uint64_t);
        return hipSuccess;
    }
    return emulated_enqueue(stream, [=] {
        for (uint32_t s = 0; s < segments; s++) {
            emulated_sort(storage, keys, sorted_keys, items, sorted_items, begins[s], ends[s]);
        }
    });
}

} // namespace rocprim

#endif
