/* Cold code sets up, checks and keeps books; it is never the work on each row, bin or value. That
 * is over a third of the library and about a hundredth of its time, so GCC is told to compile it
 * quickly. Whole files are cold by the list in src/order.txt, and static functions by GBTI_COLD.
 * GCC inlines nothing between cold code and the rest, so neither may be a step of the other's inner
 * loops.
 *
 * GBTI_OUTLINED stands for GBTI_RULE or `static inline` on a long function that GCC would copy into
 * dozens of callers, which takes long to compile and gains nothing. */

/* This only ever lowers the user's level. Before GCC 12 it would also undo the user's other flags.
 */
#if defined(__GNUC__) && __GNUC__ >= 12 && !defined(__clang__) && !defined(__CUDACC__) &&          \
    defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#define GBTI_COLD __attribute__((optimize("Og")))
#define GBTI_COLD_BEGIN _Pragma("GCC push_options") _Pragma("GCC optimize(\"Og\")")
#define GBTI_COLD_END _Pragma("GCC pop_options")
#define GBTI_OUTLINED __attribute__((noinline, unused)) static
#else
#define GBTI_COLD
#define GBTI_COLD_BEGIN
#define GBTI_COLD_END
#define GBTI_OUTLINED GBTI_RULE
#endif
