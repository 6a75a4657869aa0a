/* Cold code sets up, checks and keeps books; it is never the work on each row, bin or value. That
 * is over a third of the library and about a hundredth of its time, so GCC is told to compile it
 * quickly. Whole files are cold by the list in src/order.txt, and static functions by GBTI_COLD.
 * The files listed as setup do even less, a few steps for each call or round, and are not optimised
 * at all. GCC inlines nothing between these kinds, so none may be a step of another's inner loops.
 *
 * GBTI_OUTLINED stands for GBTI_RULE or `static inline` on a function that GCC would copy into many
 * callers, which takes bytes and time to compile and gains nothing. */

#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__) && defined(__OPTIMIZE__)
#define GBTI_OUTLINED __attribute__((noinline, unused)) static
#else
#define GBTI_OUTLINED GBTI_RULE
#endif

/* This only ever lowers the user's level. Before GCC 12 it would also undo their other flags. */
#if defined(__GNUC__) && __GNUC__ >= 12 && !defined(__clang__) && !defined(__CUDACC__) &&          \
    defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#define GBTI_COLD __attribute__((optimize("Og")))
#define GBTI_COLD_BEGIN _Pragma("GCC push_options") _Pragma("GCC optimize(\"Og\")")
#define GBTI_COLD_END _Pragma("GCC pop_options")
#if defined(GBT_STATIC) || (defined(_FORTIFY_SOURCE) && _FORTIFY_SOURCE > 0)
/* GCC keeps a function that it does not optimise, even if nothing calls it. And the C library's
 * fortified wrappers, Ubuntu's default, do not compile within one. */
#define GBTI_SETUP_BEGIN GBTI_COLD_BEGIN
#else
#define GBTI_SETUP_BEGIN _Pragma("GCC push_options") _Pragma("GCC optimize(\"O0\")")
#endif
#else
#define GBTI_COLD
#define GBTI_COLD_BEGIN
#define GBTI_COLD_END
#define GBTI_SETUP_BEGIN
#endif
#define GBTI_SETUP_END GBTI_COLD_END
