/* Errors, and the small formatter behind their messages. It allocates nothing, needs no stdio and
 * ignores the locale. */

/* Returns from the calling function if `call` fails. */
#define GBTI_TRY(call)                                                                             \
    do {                                                                                           \
        gbt_status gbti_tried = (call);                                                            \
        if (gbti_tried != GBT_OK) {                                                                \
            return gbti_tried;                                                                     \
        }                                                                                          \
    } while (0)

/* A string in a message is cut to this many bytes, which leaves room for the rest. */
#define GBTI_MAX_QUOTED_LENGTH 160

/* Appends to a buffer of fixed size, and drops what does not fit. */
typedef struct gbti_string_builder {
    char *next;
    char *last; /* kept for the terminator */
} gbti_string_builder;

static inline void gbti_builder_put_char(gbti_string_builder *builder, char c) {
    if (builder->next < builder->last) {
        *builder->next++ = c;
    }
}

/* Control characters become '?', so that a name from a file cannot break the line or control a
 * terminal. */
static inline void gbti_builder_put_string(gbti_string_builder *builder, const char *string,
                                           size_t max_length) {
    for (size_t i = 0; i < max_length && string[i]; i++) {
        bool control = (unsigned char)string[i] < 0x20 || string[i] == 0x7f;
        gbti_builder_put_char(builder, (char)(control ? '?' : string[i]));
    }
}

/* The view-only build formats only sizes, which spares a 32-bit processor the code for 64-bit
 * division. */
#ifdef GBT_VIEW_ONLY
typedef size_t gbti_formatted_integer;
#else
typedef unsigned long long gbti_formatted_integer;
#endif

static inline void gbti_builder_put_unsigned(gbti_string_builder *builder,
                                             gbti_formatted_integer value) {
    char digits[20];
    size_t count = 0;
    do {
        digits[count++] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    while (count > 0) {
        gbti_builder_put_char(builder, digits[--count]);
    }
}

static inline void gbti_builder_put_signed(gbti_string_builder *builder, long long value) {
    if (value < 0) {
        gbti_builder_put_char(builder, '-');
    }
    gbti_formatted_integer bits = (gbti_formatted_integer)value;
    gbti_builder_put_unsigned(builder, value < 0 ? 0 - bits : bits);
}

/* Seven significant digits of a positive number: enough for a message, but not for a file. */
static inline void gbti_builder_put_magnitude(gbti_string_builder *builder, double value) {
    int exponent = 6;
    for (; value >= 9999999.5; exponent++) {
        value /= 10;
    }
    for (; value < 999999.95; exponent--) {
        value *= 10;
    }
    unsigned long digits = (unsigned long)(value + 0.5);
    bool plain = exponent >= -4 && exponent <= 6;
    int place = plain ? exponent : 0;
    if (place < 0) {
        gbti_builder_put_string(builder, "0.000", (size_t)(1 - place));
    }
    for (unsigned long unit = 1000000; digits > 0 || place >= 0; unit /= 10, place--) {
        gbti_builder_put_char(builder, (char)('0' + digits / unit));
        digits %= unit;
        if (place == 0 && digits > 0) {
            gbti_builder_put_char(builder, '.');
        }
    }
    if (!plain) {
        gbti_builder_put_char(builder, 'e');
        gbti_builder_put_signed(builder, exponent);
    }
}

static inline void gbti_builder_put_double(gbti_string_builder *builder, double value) {
    if (value < 0) {
        gbti_builder_put_char(builder, '-');
        value = -value;
    }
    if (value > 0 && value <= DBL_MAX) {
        gbti_builder_put_magnitude(builder, value);
    } else if (value == 0) {
        gbti_builder_put_char(builder, '0');
    } else {
        gbti_builder_put_string(builder, value > 0 ? "inf" : "NaN", 3);
    }
}

/* Writes the conversion that `format` points to, after its '%', and returns what follows it. */
static inline const char *gbti_builder_convert(gbti_string_builder *builder, const char *format,
                                               va_list *values) {
    switch (format[0]) {
    case 's':
        gbti_builder_put_string(builder, va_arg(*values, const char *), GBTI_MAX_QUOTED_LENGTH);
        return format + 1;
    case 'u':
        gbti_builder_put_unsigned(builder, va_arg(*values, unsigned));
        return format + 1;
    case 'z':
        gbti_builder_put_unsigned(builder, va_arg(*values, size_t));
        return format + 2;
#ifndef GBT_VIEW_ONLY /* whose messages need none of these */
    case '.': {
        size_t length = (size_t)va_arg(*values, int);
        length = length < GBTI_MAX_QUOTED_LENGTH ? length : GBTI_MAX_QUOTED_LENGTH;
        gbti_builder_put_string(builder, va_arg(*values, const char *), length);
        return format + 3;
    }
    case 'd':
        gbti_builder_put_signed(builder, va_arg(*values, int));
        return format + 1;
    case 'l':
        gbti_builder_put_signed(builder, va_arg(*values, long long));
        return format + 3;
    case 'g':
        gbti_builder_put_double(builder, va_arg(*values, double));
        return format + 1;
#endif
    default:
        GBT_ASSERT(format[0] == '%');
        gbti_builder_put_char(builder, '%');
        return format + 1;
    }
}

/* Supports %s, %.*s, %d, %u, %zu, %lld, %g and %%. Output that does not fit is dropped. */
static inline void gbti_format_list(char *out, size_t size, const char *format, va_list *values) {
    gbti_string_builder builder = {out, out + size - 1};
    while (*format) {
        if (*format == '%') {
            format = gbti_builder_convert(&builder, format + 1, values);
        } else {
            gbti_builder_put_char(&builder, *format++);
        }
    }
    *builder.next = '\0';
}

GBTI_PRINTF_LIKE(3, 4)
static inline void gbti_format(char *out, size_t size, const char *format, ...) {
    va_list values;
    va_start(values, format);
    gbti_format_list(out, size, format, &values);
    va_end(values);
}

/* Fills `error`, if there is one, and returns `status`. */
GBTI_PRINTF_LIKE(3, 4)
static inline gbt_status gbti_fail(gbt_error *error, gbt_status status, const char *format, ...) {
    if (error) {
        va_list values;
        va_start(values, format);
        error->status = status;
        gbti_format_list(error->message, sizeof error->message, format, &values);
        va_end(values);
    }
    return status;
}

/* Appends another error's message, or as much of it as fits. */
static inline void gbti_append_message(gbt_error *error, const char *message) {
    gbti_string_builder builder = {error->message, error->message + sizeof error->message - 1};
    while (*builder.next) {
        builder.next++;
    }
    gbti_builder_put_string(&builder, message, sizeof error->message);
    *builder.next = '\0';
}

/* Every public call that takes an error starts with this. */
static inline void gbti_clear_error(gbt_error *error) {
    if (error) {
        error->status = GBT_OK;
        error->message[0] = '\0';
    }
}

/* Fails with GBT_ERROR_ARGUMENT if `pointer` is null. */
static inline gbt_status gbti_require(const void *pointer, const char *name, gbt_error *error) {
    if (!pointer) {
        gbti_fail(error, GBT_ERROR_ARGUMENT, "%s is null", name);
        return GBT_ERROR_ARGUMENT;
    }
    return GBT_OK;
}

#ifndef GBT_VIEW_ONLY
/* Puts "CONTEXT \"NAME\": " before the message of a failure. */
static inline gbt_status gbti_prefix_error(gbt_status status, const char *context, const char *name,
                                           gbt_error *error) {
    if (status == GBT_OK || !error) {
        return status;
    }
    char message[sizeof error->message];
    memcpy(message, error->message, sizeof message);
    gbti_fail(error, status, "%s \"%.*s\": ", context, 40, name);
    gbti_append_message(error, message);
    return status;
}
#endif
