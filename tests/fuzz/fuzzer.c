/* libFuzzer's way in. TARGET names the target. If SEEDS names a folder, the target's inputs are
 * first written there. */
#include "targets.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);

static const fuzz_target *target = fuzz_targets;

static void abort_if_failed(void) {
    if (failed_check_count() > 0) {
        fflush(stdout);
        abort();
    }
}

static void write_seed(const char *bytes, size_t size) {
    static int count;
    char path[1024];
    snprintf(path, sizeof path, "%s/seed-%d", getenv("SEEDS"), ++count);
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count;
    (void)arguments;
    const char *name = getenv("TARGET");
    while (name && target->name && strcmp(name, target->name) != 0) {
        target++;
    }
    if (!name || !target->name) {
        fprintf(stderr, "TARGET must name one of the targets in tests/fuzz/inputs.c\n");
        exit(2);
    }
    if (getenv("SEEDS")) {
        for_each_input(name, write_seed);
        abort_if_failed();
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    target->run((const char *)bytes, size);
    abort_if_failed();
    return 0;
}

/* Numbers at which some count, index or float changes its behaviour. */
static const char *const edges[] = {
    "0",
    "1",
    "2",
    "3",
    "4",
    "7",
    "-1",
    "-2",
    "-0",
    "31",
    "32",
    "64",
    "255",
    "256",
    "65535",
    "65536",
    "1048576",
    "4194304",
    "16777215",
    "16777216",
    "67108863",
    "536870911",
    "2147483647",
    "2147483648",
    "-2147483648",
    "4294967295",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "0.5",
    "0.99999999",
    "1e-45",
    "1e-38",
    "1e-300",
    "1e30",
    "3.4e38",
    "-3.4e38",
    "1e39",
    "1e308",
    "NaN",
    "nan",
    "inf",
    "Infinity",
    "-Infinity",
};

static bool is_part_of_number(uint8_t byte) {
    return byte && strchr("0123456789.-+E", byte);
}

/* Puts an edge in place of the first number from `start` on. Returns the new size, or 0. */
static size_t replace_number(uint8_t *bytes, size_t size, size_t capacity, size_t start,
                             const char *edge) {
    while (start < size && !isdigit(bytes[start])) {
        start++;
    }
    size_t end = start;
    while (end < size && is_part_of_number(bytes[end])) {
        end++;
    }
    while (start > 0 && is_part_of_number(bytes[start - 1])) {
        start--;
    }
    size_t length = strlen(edge);
    size_t new_size = size - (end - start) + length;
    if (start == end || new_size > capacity) {
        return 0;
    }
    memmove(bytes + start + length, bytes + end, size - end);
    for (size_t i = 0; i < length; i++) {
        bytes[start + i] = (uint8_t)edge[i];
    }
    return new_size;
}

/* Most changes to a text only break its syntax. A changed number reaches the checks behind it. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed) {
    size_t edge_count = sizeof edges / sizeof *edges;
    size_t new_size = 0;
    if (seed % 3 == 0 && size > 0 && strcmp(target->name, "flat") != 0) {
        size_t draw = seed / 3;
        new_size = replace_number(bytes, size, capacity, draw / edge_count % size,
                                  edges[draw % edge_count]);
    }
    return new_size > 0 ? new_size : LLVMFuzzerMutate(bytes, size, capacity);
}
