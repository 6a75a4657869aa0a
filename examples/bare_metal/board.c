/* Starts a Cortex-M4, and talks to its debugger or emulator by Arm's semihosting. */
#include "board.h"

#include <stddef.h>
#include <stdint.h>

enum {
    WRITE_TEXT = 0x04,
    EXIT = 0x18,
    EXIT_NORMAL = 0x20026,
    EXIT_ERROR = 0x20023
};

/* From board.ld. */
extern char zeroed_start[], zeroed_end[], stack_top[];
extern volatile uint32_t coprocessor_access;

int main(void);

/* A compiler may call these two from any program. */
void *memset(void *memory, int byte, size_t size) {
    for (volatile char *next = memory; size > 0; size--) {
        *next++ = (char)byte;
    }
    return memory;
}

void *memcpy(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        ((volatile char *)to)[i] = ((const char *)from)[i];
    }
    return to;
}

static void semihosting_call(uintptr_t request, uintptr_t argument) {
    __asm__ volatile("mov r0, %0; mov r1, %1; bkpt 0xab"
                     :
                     : "r"(request), "r"(argument)
                     : "r0", "r1", "memory");
}

void board_print(const char *line) {
    semihosting_call(WRITE_TEXT, (uintptr_t)line);
    semihosting_call(WRITE_TEXT, (uintptr_t) "\n");
}

static void fault(void) {
    semihosting_call(EXIT, EXIT_ERROR);
}

static void reset(void) {
    const uint32_t floating_point_unit = 0xfu << 20;
    coprocessor_access |= floating_point_unit;
    __asm__ volatile("dsb; isb" : : : "memory");
    memset(zeroed_start, 0, (size_t)(zeroed_end - zeroed_start));
    semihosting_call(EXIT, main() == 0 ? EXIT_NORMAL : EXIT_ERROR);
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
