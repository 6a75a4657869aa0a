/* Formats names and numbers for display. */
#include "text.h"

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

void cli_append(cli_text *to, const char *format, ...) {
    size_t used = strlen(to->text);
    va_list values;
    va_start(values, format);
    vsnprintf(to->text + used, sizeof to->text - used, format, values);
    va_end(values);
}

/* The bytes of the first `count` characters of UTF-8. */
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

cli_text cli_clip(const char *name, size_t longest) {
    cli_text clipped = {""};
    bool fits = name[prefix_length(name, longest)] == '\0';
    cli_append(&clipped, "%.*s%s", prefix_length(name, fits ? longest : longest - 3), name,
               fits ? "" : "...");
    return clipped;
}

cli_text cli_feature_name(const gbt_model *model, size_t feature, size_t longest) {
    const char *name = gbt_model_feature(model, feature).name;
    cli_text number = {""};
    cli_append(&number, "f%zu", feature);
    return name ? cli_clip(name, longest) : number;
}

/* The one output of a binary model is the margin of its second class. */
cli_text cli_output_name(const gbt_model *model, size_t output) {
    bool lone = gbt_model_output_count(model) == 1;
    const char *name = gbt_model_class_name(model, lone ? 1 : output);
    cli_text number = {""};
    if (!lone) {
        cli_append(&number, "output %zu", output);
    }
    return name ? cli_clip(name, CLI_LONGEST_NAME / 2) : number;
}

cli_text cli_figure(double value) {
    cli_text figure = {""};
    double size = fabs(value);
    if (!(size >= 999.5 && size < 999.5e9)) {
        cli_append(&figure, "%.3g", value);
    } else if (size < 9999.5) {
        cli_append(&figure, "%.0f", value);
    } else {
        int thousands = 1 + (size >= 999.5e3) + (size >= 999.5e6);
        cli_append(&figure, "%.3g%c", value / pow(1000, thousands), "kMG"[thousands - 1]);
    }
    return figure;
}
