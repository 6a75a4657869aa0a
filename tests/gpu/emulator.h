/* The controls of the emulated GPU. */
#ifndef TESTS_EMULATOR_H
#define TESTS_EMULATOR_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct emulator_settings {
    int devices;
    int wave_size; /* 32 or 64 */
    size_t memory; /* bytes of device memory */
    /* Unless null, asked at each allocation, and at each call that queues or awaits work. */
    bool (*refuses_allocation)(void);
    bool (*fails_call)(void);
} emulator_settings;

typedef struct emulator_counts {
    size_t calls, launches;
    size_t live_objects; /* blocks of memory, streams and events */
    size_t peak_memory;
} emulator_counts;

/* Two devices of 4 GiB that never fail. The wave size is $GBT_EMULATED_WAVE, or else 64. */
emulator_settings emulator_defaults(void);

/* Also resets the counts, except that of the live objects. */
void emulator_configure(emulator_settings wanted);
emulator_counts emulator_count(void);

/* How many all-reduces the emulated RCCL has finished in this process. */
size_t emulator_count_linked_sums(void);

/* Device memory, for hipFree, that ends the program if the host touches it. */
void *emulator_allocate_hidden(size_t bytes);

int emulator_current_device(void);
void emulator_select_device(int device);

#ifdef __cplusplus
}
#endif
#endif
