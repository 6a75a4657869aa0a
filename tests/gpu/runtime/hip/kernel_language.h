/* What HIP adds to C++ inside a kernel. One emulated thread runs at a time and gives way only at a
 * barrier or a wave operation, so atomics are plain arithmetic. */
#ifndef TESTS_KERNEL_LANGUAGE_H
#define TESTS_KERNEL_LANGUAGE_H

#include <cstdint>
#include <cstring>

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are HIP's */

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)

/* Shared variables are gathered in one section, which is poisoned for each block. AddressSanitizer
 * guards the ends of ordinary variables only. */
#if defined(__ELF__) && !defined(__SANITIZE_ADDRESS__)
#define __shared__ __attribute__((section("emulated_shared"))) static
#else
#define __shared__ static
#endif

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot stand in them */
#define HIP_DYNAMIC_SHARED(type, name) auto *const name = static_cast<type *>(emulated_shared());

struct dim3 {
    uint32_t x, y, z;
    constexpr dim3(uint32_t width = 1, uint32_t height = 1, uint32_t depth = 1)
        : x(width), y(height), z(depth) {
    }
};

struct alignas(8) uint2 {
    uint32_t x, y;
};
struct alignas(8) int2 {
    int32_t x, y;
};
struct alignas(16) uint4 {
    uint32_t x, y, z, w;
};
struct alignas(16) float4 {
    float x, y, z, w;
};

extern dim3 threadIdx, blockIdx, blockDim, gridDim;
extern int warpSize;

void *emulated_shared();

void __syncthreads();
int __syncthreads_count(int vote);
int __shfl(int value, int lane);
unsigned long long __ballot(int vote);

inline int __syncthreads_or(int vote) {
    return __syncthreads_count(vote) > 0;
}

inline void __threadfence() {
}

inline unsigned __popc(unsigned bits) {
    return (unsigned)__builtin_popcount(bits);
}

inline unsigned __popcll(unsigned long long bits) {
    return (unsigned)__builtin_popcountll(bits);
}

inline int __clz(int bits) {
    return bits ? __builtin_clz((unsigned)bits) : 32;
}

inline unsigned __ffsll(unsigned long long bits) {
    return (unsigned)__builtin_ffsll((long long)bits);
}

/* NOLINTEND(bugprone-reserved-identifier) */

/* Names a type only if both runtimes have atomics for it. */
template <typename T>
struct atomic_word;
template <>
struct atomic_word<int> {
    using type = int;
};
template <>
struct atomic_word<unsigned> {
    using type = unsigned;
};
template <>
struct atomic_word<unsigned long long> {
    using type = unsigned long long;
};
template <typename T>
using atomic_t = typename atomic_word<T>::type;

/* By bytes, since a card lets an atomic alias a word of another type. */
template <typename T>
T atomic_read(const T *word) {
    T value;
    memcpy(&value, word, sizeof value);
    return value;
}

template <typename T>
T atomicExch(T *word, atomic_t<T> value) {
    T before = atomic_read(word);
    memcpy(word, &value, sizeof value);
    return before;
}

template <typename T>
T atomicAdd(T *word, atomic_t<T> amount) {
    return atomicExch(word, (T)((uint64_t)atomic_read(word) + (uint64_t)amount));
}

template <typename T>
T atomicOr(T *word, atomic_t<T> bits) {
    return atomicExch(word, atomic_read(word) | bits);
}

template <typename T>
T atomicMax(T *word, atomic_t<T> value) {
    return value > atomic_read(word) ? atomicExch(word, value) : atomic_read(word);
}

template <typename T>
T atomicMin(T *word, atomic_t<T> value) {
    return value < atomic_read(word) ? atomicExch(word, value) : atomic_read(word);
}

template <typename T>
T atomicCAS(T *word, atomic_t<T> expected, atomic_t<T> value) {
    return atomic_read(word) == expected ? atomicExch(word, value) : atomic_read(word);
}

#endif
