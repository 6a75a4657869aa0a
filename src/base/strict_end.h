/* Restores the user's floating-point settings. */

#if defined(__clang__)
#if (defined(__x86_64__) || defined(__i386__)) && !defined(__HIP_DEVICE_COMPILE__)
#pragma float_control(pop)
#else
/* Older versions of Clang keep no stack of settings on other targets. */
#pragma STDC FP_CONTRACT DEFAULT
#endif
#elif defined(__GNUC__) && !defined(__CUDACC__)
#pragma GCC pop_options
#elif defined(_MSC_VER)
#pragma float_control(pop)
#endif
