/* Fibers: stacks that one thread switches between. */
#ifndef TESTS_FIBER_H
#define TESTS_FIBER_H

#include <cstddef>

#if defined(__x86_64__) && defined(__ELF__)

struct fiber {
    void *stack_pointer;
};

/* The C library's swapcontext makes a system call, which would be most of a test's time. */
asm(R"(
    .pushsection .text
    .globl fiber_switch
    .type fiber_switch, @function
fiber_switch:
    pushq %rbp; pushq %rbx; pushq %r12; pushq %r13; pushq %r14; pushq %r15
    movq %rsp, (%rdi)
    movq (%rsi), %rsp
    popq %r15; popq %r14; popq %r13; popq %r12; popq %rbx; popq %rbp
    ret
    .popsection
)");
extern "C" void fiber_switch(fiber *from, fiber *to);

/* `entry` must not return. */
inline void fiber_make(fiber *made, char *stack, size_t bytes, void (*entry)()) {
    constexpr int saved_registers = 6;
    void **top = reinterpret_cast<void **>(stack + bytes);
    top[-1] = nullptr; /* where a call would have left its return address */
    top[-2] = reinterpret_cast<void *>(entry);
    made->stack_pointer = top - 2 - saved_registers;
}

#else

#include <ucontext.h>

using fiber = ucontext_t;

inline void fiber_switch(fiber *from, fiber *to) {
    swapcontext(from, to);
}

inline void fiber_make(fiber *made, char *stack, size_t bytes, void (*entry)()) {
    getcontext(made);
    made->uc_stack.ss_sp = stack;
    made->uc_stack.ss_size = bytes;
    makecontext(made, entry, 0);
}

#endif
#endif
