/* A small part of the memory of Arm's MPS2 board. */
MEMORY {
    flash (rx) : ORIGIN = 0x00000000, LENGTH = 256K
    ram (rw) : ORIGIN = 0x20000000, LENGTH = 4K
}

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) } > flash
    .rodata : { *(.rodata*) } > flash
    .data : { *(.data*) } > ram
    .bss : { zeroed_start = .; *(.bss*) zeroed_end = .; } > ram
}

ASSERT(SIZEOF(.data) == 0, "board.c sets no variable to a value other than 0")
stack_top = ORIGIN(ram) + LENGTH(ram);
coprocessor_access = 0xe000ed88;
