/* Formats names and numbers for display. */
#include "text.h"

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

void cli_string_append(cli_string *to, const char *format, ...) {
    size_t used = strlen(to->text);
    va_list values;
    va_start(values, format);
    vsnprintf(to->text + used, sizeof to->text - used, format, values);
    va_end(values);
}

/* Returns the length in bytes of the first `count` UTF-8 characters. */
static int prefix_length(const char *text, size_t count) {
    int length = 0;
    for (size_t i = 0; i < count && text[length]; i++) {
        int end = length + 4;
        do {
            length++;
        } while (length < end && (text[length] & 0xc0) == 0x80);
    }
    return length;
}

cli_string cli_truncate(const char *name, size_t max_length) {
    cli_string truncated = {""};
    bool fits = name[prefix_length(name, max_length)] == '\0';
    cli_string_append(&truncated, "%.*s%s", prefix_length(name, fits ? max_length : max_length - 3),
                      name, fits ? "" : "...");
    return truncated;
}

cli_string cli_feature_name(const gbt_model *model, size_t feature, size_t max_length) {
    const char *name = gbt_model_feature(model, feature).name;
    cli_string number = {""};
    cli_string_append(&number, "f%zu", feature);
    return name ? cli_truncate(name, max_length) : number;
}

/* The one output of a binary model is the margin of its second class. */
cli_string cli_output_name(const gbt_model *model, size_t output) {
    bool single = gbt_model_output_count(model) == 1;
    const char *name = gbt_model_class_name(model, single ? 1 : output);
    cli_string number = {""};
    if (!single) {
        cli_string_append(&number, "output %zu", output);
    }
    return name ? cli_truncate(name, CLI_MAX_NAME_LENGTH / 2) : number;
}

cli_string cli_short_number(double value) {
    cli_string number = {""};
    double size = fabs(value);
    if (!(size >= 999.5 && size < 999.5e9)) {
        cli_string_append(&number, "%.3g", value);
    } else if (size < 9999.5) {
        cli_string_append(&number, "%.0f", value);
    } else {
        int thousands = 1 + (size >= 999.5e3) + (size >= 999.5e6);
        cli_string_append(&number, "%.3g%c", value / pow(1000, thousands), "kMG"[thousands - 1]);
    }
    return number;
}
