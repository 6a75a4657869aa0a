/* Turns fused multiply-add off until base/strict_end.h, since fusing changes the last bit, and
 * -ffast-math too, as far as the compiler lets a header. All code between the two has the same
 * options, since GCC would not inline across a change. */

#if defined(__clang__)
#if (defined(__x86_64__) || defined(__i386__)) && !defined(__HIP_DEVICE_COMPILE__)
#pragma float_control(push)
#ifdef __FAST_MATH__
#pragma float_control(precise, on)
#endif
#endif
#pragma clang fp contract(off)
#elif defined(__GNUC__) && !defined(__CUDACC__)
#pragma GCC push_options
#ifdef __FAST_MATH__
#pragma GCC optimize("no-fast-math")
#endif
#pragma GCC optimize("fp-contract=off")
#if __GNUC__ >= 12 && defined(__x86_64__) && !defined(__OPTIMIZE_SIZE__)
/* Intel's Skylake is slow at a jump that crosses a 32-byte boundary, so a loop's speed would depend
 * on the size of all the code before it. */
#pragma GCC optimize("align-functions=32", "align-loops=32")
#endif
#elif defined(_MSC_VER)
#pragma float_control(precise, on, push)
#pragma fp_contract(off)
#endif
