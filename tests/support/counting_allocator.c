#include "counting_allocator.h"

#include <stdlib.h>

static void *allocate(void *user, size_t size) {
    byte_counts *counts = (byte_counts *)user;
    counts->live += size;
    counts->peak = counts->live > counts->peak ? counts->live : counts->peak;
    return malloc(size);
}

static void release(void *user, void *memory, size_t size) {
    ((byte_counts *)user)->live -= size;
    free(memory);
}

gbt_allocator counting_allocator(byte_counts *counts) {
    gbt_allocator allocator = {allocate, release, counts, 0};
    counts->live = 0;
    counts->peak = 0;
    return allocator;
}
