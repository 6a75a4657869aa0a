/* Macros for the whole program. */
#ifndef CLI_MACROS_H
#define CLI_MACROS_H

#ifdef __GNUC__
#define CLI_PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#else
#define CLI_PRINTF_LIKE(text, first)
#endif

#define CLI_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
