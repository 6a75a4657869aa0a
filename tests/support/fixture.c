#include "fixture.h"

#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_FILE = 1 << 20,
    LONGEST_TEXT = 400,
    MOST_ARRAYS = 32
};

struct fixture {
    const char *shared, *block; /* each ends in a line feed and a terminator */
    float *arrays[MOST_ARRAYS];
    size_t array_count;
    char text[LONGEST_TEXT];
};

/* What follows `key` on its line, or null. The key may be followed by more text. */
static const char *find_line(const char *block, const char *key) {
    size_t length = strcspn(key, "\n");
    for (const char *line = block; *line; line = strchr(line, '\n') + 1) {
        if (strncmp(line, key, length) == 0 && line[length] == ' ') {
            return line + length + 1;
        }
    }
    return NULL;
}

const char *fixture_line(const fixture *from, const char *key) {
    return find_line(from->block, key);
}

fixture_array fixture_floats(fixture *from, const char *key) {
    fixture_array array = {NULL, 0};
    const char *text = find_line(from->block, key);
    text = text && text[0] == '@' ? find_line(from->shared, text + 1) : text;
    if (!text || !CHECK(from->array_count < MOST_ARRAYS)) {
        return array;
    }
    const char *end = strchr(text, '\n');
    array.values = (float *)calloc((size_t)(end - text) + 1, sizeof(float));
    from->arrays[from->array_count++] = array.values;
    for (char *next = NULL; array.values && text < end; text = next) {
        array.values[array.count++] = strtof(text, &next);
        if (!CHECK(next > text)) {
            break;
        }
    }
    return array;
}

const char *fixture_text(fixture *from, const char *key) {
    const char *text = find_line(from->block, key);
    text = text ? text : "";
    snprintf(from->text, sizeof from->text, "%.*s", (int)strcspn(text, "\n"), text);
    return from->text;
}

/* Ends the block that starts at `block`, and returns the next or null. */
static char *cut_block(char *block) {
    char *blank_line = strstr(block, "\n\n");
    if (!blank_line) {
        return NULL;
    }
    blank_line[1] = '\0';
    return blank_line + 2;
}

static fixture current;
static void (*current_test)(fixture *);

static void run_current(void) {
    current_test(&current);
    while (current.array_count > 0) {
        free(current.arrays[--current.array_count]);
    }
}

static void run_current_as_test(void) {
    char name[LONGEST_TEXT];
    snprintf(name, sizeof name, "%s", fixture_text(&current, "name"));
    run_test(run_current, name);
}

static void for_each_case(const char *path, void (*test)(fixture *), void (*run)(void)) {
    static char text[LARGEST_FILE];
    FILE *file = fopen(path, "r");
    size_t size = file ? fread(text, 1, sizeof text, file) : 0;
    if (!file || fclose(file) != 0 || size == sizeof text) {
        printf("FAIL reading %s\n", path);
        return;
    }
    text[size] = '\0';
    current.shared = text;
    current_test = test;
    for (char *block = cut_block(text); block;) {
        current.block = block;
        block = cut_block(block);
        run();
    }
}

void run_fixtures(const char *path, void (*test)(fixture *)) {
    for_each_case(path, test, run_current_as_test);
}

void visit_fixtures(const char *path, void (*visit)(fixture *)) {
    for_each_case(path, visit, run_current);
}
