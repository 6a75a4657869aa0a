/* Emulates rocPRIM's sort, over all the bits of 32-bit keys. */
#ifndef TESTS_RADIX_SORT_HPP
#define TESTS_RADIX_SORT_HPP

#include <hip/hip_runtime.h>

#include <algorithm>

namespace rocprim {

inline void emulated_sort(void *storage, const uint32_t *keys, uint32_t *sorted_keys,
                          const uint32_t *items, uint32_t *sorted_items, uint32_t begin,
                          uint32_t end) {
    auto *order = static_cast<uint64_t *>(storage);
    for (uint32_t i = begin; i < end; i++) {
        order[i] = (uint64_t)keys[i] << 32 | i;
    }
    std::sort(order + begin, order + end);
    for (uint32_t i = begin; i < end; i++) {
        sorted_keys[i] = keys[(uint32_t)order[i]];
        sorted_items[i] = items[(uint32_t)order[i]];
    }
}

inline hipError_t radix_sort_pairs(void *storage, size_t &bytes, const uint32_t *keys,
                                   uint32_t *sorted_keys, const uint32_t *items,
                                   uint32_t *sorted_items, uint32_t count, unsigned /*first_bit*/,
                                   unsigned /*end_bit*/, hipStream_t stream) {
    if (!storage) {
        bytes = count * sizeof(uint64_t);
        return hipSuccess;
    }
    return emulated_enqueue(
        stream, [=] { emulated_sort(storage, keys, sorted_keys, items, sorted_items, 0, count); });
}

} // namespace rocprim

#endif
