/* Stand-ins for the C library's calls on files, each a point at which a fault can strike. The
 * linker's --wrap sends a call of NAME to __wrap_NAME, and one of __real_NAME to the C library. */
#define _GNU_SOURCE
#include "sweep.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
FILE *__real_fopen(const char *path, const char *mode);
size_t __real_fread(void *bytes, size_t size, size_t count, FILE *file);
size_t __real_fwrite(const void *bytes, size_t size, size_t count, FILE *file);
int __real_fseek(FILE *file, long offset, int origin);
int __real_ferror(FILE *file);
int __real_fclose(FILE *file);
int __real_fflush(FILE *file);
int __real_linkat(int from_folder, const char *from, int to_folder, const char *to, int flags);
int __real_rename(const char *from, const char *to);
int __real_open(const char *path, int flags, ...);
ssize_t __real_write(int descriptor, const void *bytes, size_t count);
off_t __real_lseek(int descriptor, off_t offset, int origin);
int __real_fsync(int descriptor);
void *__real_mmap(void *at, size_t size, int protection, int flags, int descriptor, off_t offset);
void *__real_realloc(void *memory, size_t size);

static FILE *unreadable;

static bool fails(fault_kind kind) {
    bool strikes = fault_strikes(kind);
    if (strikes) {
        errno = kind == FAULT_READ ? EIO : kind == FAULT_WRITE ? ENOSPC : ENOMEM;
    }
    return strikes;
}

/* For a call that the library may do without. */
static bool fails_excused(fault_kind kind) {
    excuse_faults(true);
    bool strikes = fails(kind);
    excuse_faults(false);
    return strikes;
}

FILE *__wrap_fopen(const char *path, const char *mode) {
    return fails(mode[0] == 'r' ? FAULT_READ : FAULT_WRITE) ? NULL : __real_fopen(path, mode);
}

/* A failing read or write does half of its work first. */
size_t __wrap_fread(void *bytes, size_t size, size_t count, FILE *file) {
    bool strikes = fails(FAULT_READ);
    unreadable = strikes ? file : unreadable;
    return __real_fread(bytes, size, strikes ? count / 2 : count, file);
}

size_t __wrap_fwrite(const void *bytes, size_t size, size_t count, FILE *file) {
    return __real_fwrite(bytes, size, count > 0 && fails(FAULT_WRITE) ? count / 2 : count, file);
}

int __wrap_fseek(FILE *file, long offset, int origin) {
    return fails_excused(FAULT_READ) ? -1 : __real_fseek(file, offset, origin);
}

int __wrap_ferror(FILE *file) {
    return file == unreadable || __real_ferror(file);
}

int __wrap_fclose(FILE *file) {
    unreadable = NULL;
    return __real_fclose(file);
}

int __wrap_fflush(FILE *file) {
    return file != stdout && fails(FAULT_WRITE) ? EOF : __real_fflush(file);
}

int __wrap_linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return fails(FAULT_WRITE) ? -1 : __real_linkat(from_folder, from, to_folder, to, flags);
}

int __wrap_rename(const char *from, const char *to) {
    return fails(FAULT_WRITE) ? -1 : __real_rename(from, to);
}

/* Where a file without a name cannot be made, one with a name serves. */
int __wrap_open(const char *path, int flags, ...) {
    bool nameless = (flags & O_TMPFILE) == O_TMPFILE;
    if (!nameless && !(flags & O_CREAT)) {
        return fails(FAULT_WRITE) ? -1 : __real_open(path, flags);
    }
    va_list rest;
    va_start(rest, flags);
    unsigned permissions = va_arg(rest, unsigned);
    va_end(rest);
    bool strikes = nameless ? fails_excused(FAULT_WRITE) : fails(FAULT_WRITE);
    return strikes ? -1 : __real_open(path, flags, permissions);
}

/* Even a write that succeeds is cut short, as a signal would cut it. */
ssize_t __wrap_write(int descriptor, const void *bytes, size_t count) {
    return fails(FAULT_WRITE) ? -1 : __real_write(descriptor, bytes, count > 500 ? 500 : count);
}

off_t __wrap_lseek(int descriptor, off_t offset, int origin) {
    return fails(FAULT_WRITE) ? -1 : __real_lseek(descriptor, offset, origin);
}

int __wrap_fsync(int descriptor) {
    return fails(FAULT_WRITE) ? -1 : __real_fsync(descriptor);
}

void *__wrap_mmap(void *at, size_t size, int protection, int flags, int descriptor, off_t offset) {
    return fails(FAULT_MAPPING) ? MAP_FAILED
                                : __real_mmap(at, size, protection, flags, descriptor, offset);
}

/* Only the default allocator resizes a block. One that cannot shrink may stay as it is. */
void *__wrap_realloc(void *memory, size_t size) {
    return fails_excused(FAULT_ALLOCATION) ? NULL : __real_realloc(memory, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
