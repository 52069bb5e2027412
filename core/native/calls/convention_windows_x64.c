/* The Windows convention of x86-64. _layout/conventions/windows_x64.py makes its plans.
 *
 *   frame    arguments                      results
 *   0        low halves of xmm0 to xmm3     all of xmm0
 *   40       a callback's return address
 *   48       rcx, rdx, r8, r9               rax
 *   80       the stack
 *
 * A caller leaves room on the stack for the four integer registers, and a callback saves them
 * there. Bit n of `detail` says that argument n is in an xmm register. It then goes in its integer
 * register too, where a variadic function looks for it. */
#include "calls/convention.h"

#ifdef CONVENTION_WINDOWS_X64

/* clang-format off */
__asm__(
    ".text\n"
    ".balign 16\n"
    ".globl convention_call\n"
    ".seh_proc convention_call\n"
    "convention_call:\n"
    "    pushq %rbp\n"
    "    .seh_pushreg %rbp\n"
    "    movq %rsp, %rbp\n"
    "    .seh_setframe %rbp, 0\n"
    "    .seh_endprologue\n"
    "    movq %rcx, 16(%rbp)\n"
    "    movq %rcx, %r10\n"
    "    movq %rdx, %r11\n"
    "    leaq 32(%r8), %rax\n"
    "    subq %rax, %rsp\n"
    "    andq $-16, %rsp\n"
    "    testq %r8, %r8\n"
    "    jz 2f\n"
    /* Downwards, since Windows grows the stack one page at a time. */
    "1:  movq 72(%r10, %r8), %rax\n"
    "    movq %rax, 24(%rsp, %r8)\n"
    "    subq $8, %r8\n"
    "    jnz 1b\n"
    "2:  movl %r9d, %eax\n"
    "    movq 48(%r10), %rcx\n"
    "    movq 56(%r10), %rdx\n"
    "    movq 64(%r10), %r8\n"
    "    movq 72(%r10), %r9\n"
    "    testl %eax, %eax\n"
    "    jz 3f\n"
    "    movq (%r10), %xmm0\n"
    "    movq 8(%r10), %xmm1\n"
    "    movq 16(%r10), %xmm2\n"
    "    movq 24(%r10), %xmm3\n"
    "    testb $1, %al\n"
    "    cmovnzq (%r10), %rcx\n"
    "    testb $2, %al\n"
    "    cmovnzq 8(%r10), %rdx\n"
    "    testb $4, %al\n"
    "    cmovnzq 16(%r10), %r8\n"
    "    testb $8, %al\n"
    "    cmovnzq 24(%r10), %r9\n"
    "3:  call *%r11\n"
    "    movq 16(%rbp), %r10\n"
    "    movq %rax, 48(%r10)\n"
    "    movups %xmm0, (%r10)\n"
    "    leaq (%rbp), %rsp\n"
    "    popq %rbp\n"
    "    ret\n"
    ".seh_endproc\n"

    /* Each entry point puts its number in r11. */
    ".balign 16\n"
    ".globl convention_entries\n"
    "convention_entries:\n"
    ".set .Lnumber, 0\n"
    ".rept " Py_STRINGIFY(TABLE_ENTRIES) "\n"
    "    movl $.Lnumber, %r11d\n"
    "    jmp convention_enter\n"
    "    .balign " Py_STRINGIFY(ENTRY_BYTES) "\n"
    "    .set .Lnumber, .Lnumber + 1\n"
    ".endr\n"

    /* The frame starts at 32(%rsp), above the room that callback_enter may use. */
    ".globl convention_enter\n"
    ".seh_proc convention_enter\n"
    "convention_enter:\n"
    "    subq $72, %rsp\n"
    "    .seh_stackalloc 72\n"
    "    .seh_endprologue\n"
    "    movq %xmm0, 32(%rsp)\n"
    "    movq %xmm1, 40(%rsp)\n"
    "    movq %xmm2, 48(%rsp)\n"
    "    movq %xmm3, 56(%rsp)\n"
    "    movq %rcx, 80(%rsp)\n"
    "    movq %rdx, 88(%rsp)\n"
    "    movq %r8, 96(%rsp)\n"
    "    movq %r9, 104(%rsp)\n"
    "    movl %r11d, %ecx\n"
    "    leaq 32(%rsp), %rdx\n"
    "    call callback_enter\n"
    "    movq 80(%rsp), %rax\n"
    "    movups 32(%rsp), %xmm0\n"
    "    addq $72, %rsp\n"
    "    ret\n"
    ".seh_endproc\n");
/* clang-format on */

extern char convention_enter[];

/* Each entry is `mov $number, %r11d; jmp *slot(%rip)`. The slot follows the table. */
void convention_write_entries(char *code, uint32_t first) {
    char *slot = code + TABLE_ENTRIES * ENTRY_BYTES;
    memcpy(slot, &(char *){convention_enter}, sizeof(char *));
    for (uint32_t number = first; code < slot; number++, code += ENTRY_BYTES) {
        int32_t distance = (int32_t)(slot - (code + 12));
        memcpy(code, "\x41\xbb", 2);
        memcpy(code + 2, &number, 4);
        memcpy(code + 6, "\xff\x25", 2);
        memcpy(code + 8, &distance, 4);
    }
}

#endif
