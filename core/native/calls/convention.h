/* What a calling convention provides: two pieces of assembly around one frame.
 *
 * A frame is an image of the argument registers followed by the arguments on the stack. The result
 * registers come back in the same image. Python's plan for a signature says where in the frame each
 * piece of each value goes, so nothing outside the convention's two files knows a register. */
#ifndef STRUCTBIND_CALLS_CONVENTION_H
#define STRUCTBIND_CALLS_CONVENTION_H

#include "base/base.h"

/* CONVENTION names the module in _layout/conventions that makes the plans. Building with
 * -DCONVENTION_LIBFFI gives any machine the code that serves those with no convention. */
#if defined(CONVENTION_LIBFFI)
#elif defined(__x86_64__) && (defined(__ELF__) || defined(__APPLE__)) && !defined(__ILP32__)
#define CONVENTION_SYSTEM_V
#define CONVENTION "system_v"
#elif defined(__x86_64__) && defined(_WIN32)
#define CONVENTION_WINDOWS_X64
#define CONVENTION "windows_x64"
#elif defined(__aarch64__) && defined(__ELF__) && !defined(__ILP32__)
#define CONVENTION_ARM64
#define CONVENTION "aapcs64"
#elif defined(__aarch64__) && defined(__APPLE__) && !defined(__arm64e__)
#define CONVENTION_ARM64
#define CONVENTION "apple_arm64"
#else
#define CONVENTION_LIBFFI
#endif

#ifdef CONVENTION_LIBFFI
#define CONVENTION "libffi"
#endif

/* The number of callback entry points in one table, and the size of each. */
#define TABLE_ENTRIES 4096
#define ENTRY_BYTES 16

#ifndef CONVENTION_LIBFFI

/* How assembly names a C symbol, and starts a function that only this library sees. */
#ifdef __APPLE__
#define SYMBOL(name) "_" name
#define HIDE_SYMBOL ".private_extern "
#else
#define SYMBOL(name) name
#define HIDE_SYMBOL ".hidden "
#endif
#define ASSEMBLY_FUNCTION(name)                                                                    \
    ".globl " SYMBOL(name) "\n" HIDE_SYMBOL SYMBOL(name) "\n" SYMBOL(name) ":\n"

/* Loads the registers, copies `stack_size` bytes to a place on the stack that is aligned to
 * `stack_alignment`, calls, and saves the result registers. `detail` is the plan's, and only the
 * convention knows its meaning. */
void convention_call(char *frame, void *address, size_t stack_size, size_t detail,
                     size_t stack_alignment);

/* TABLE_ENTRIES entry points of ENTRY_BYTES each, numbered from 0. Each saves the registers so
 * that they and the caller's stack form a frame, calls callback_enter, and loads the result. */
extern char convention_entries[] HIDDEN;

/* Writes a further table of entry points, numbered from `first`, with ENTRY_BYTES more after it
 * for the convention's own use. The memory may be anywhere in the address space. */
void convention_write_entries(char *code, uint32_t first);

/* In entries.c. Gives the `detail` of the callback's plan. */
size_t callback_enter(uint32_t number, char *frame);

#endif
#endif
