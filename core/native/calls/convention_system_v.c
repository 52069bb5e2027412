/* The System V convention of x86-64. _layout/conventions/system_v.py makes its plans.
 *
 *   frame    arguments                      results
 *   0        rdi, rsi, rdx, rcx, r8, r9     rax, rdx, and at 16 st0
 *   48       low halves of xmm0 to xmm7     xmm0, xmm1
 *   112      their high halves              xmm0
 *   184      a callback's return address
 *   192      the stack
 *
 * The low byte of `detail` counts the xmm registers in use, as a variadic function wants in al.
 * Bit 8 says that an argument uses a high half, and bit 9 that the result is in st0. The
 * stack is copied 16 bytes at a time. */
#include "calls/convention.h"

#ifdef CONVENTION_SYSTEM_V

/* LOCAL starts a label that is no symbol. Apple's linker would cut the code apart at a symbol. */
#ifdef __ELF__
#define LOCAL ".L"
#define ON_ELF(text) text
#else
#define LOCAL "L"
#define ON_ELF(text)
#endif

/* clang-format off */
__asm__(
    ON_ELF(".pushsection ") ".text\n"
    ".balign 64\n"
    ASSEMBLY_FUNCTION("convention_call")
    "    .cfi_startproc\n"
    "    pushq %rbp\n"
    "    .cfi_def_cfa_offset 16\n"
    "    .cfi_offset %rbp, -16\n"
    "    movq %rsp, %rbp\n"
    "    .cfi_def_cfa_register %rbp\n"
    "    pushq %rdi\n"
    "    pushq %rcx\n"
    "    movq %rsi, %r11\n"
    "    testq %rdx, %rdx\n"
    "    jnz " LOCAL "copy_stack\n"
    LOCAL "load_registers:\n"
    "    movzbl %cl, %eax\n"
    "    testl %eax, %eax\n"
    "    jnz " LOCAL "load_xmm\n"
    LOCAL "load_integers:\n"
    "    movq 8(%rdi), %rsi\n"
    "    movq 16(%rdi), %rdx\n"
    "    movq 24(%rdi), %rcx\n"
    "    movq 32(%rdi), %r8\n"
    "    movq 40(%rdi), %r9\n"
    "    movq (%rdi), %rdi\n"
    "    call *%r11\n"
    "    movq -8(%rbp), %rdi\n"
    "    movq %rax, (%rdi)\n"
    "    movq %rdx, 8(%rdi)\n"
    "    movq %xmm0, 48(%rdi)\n"
    "    movq %xmm1, 56(%rdi)\n"
    "    movhps %xmm0, 112(%rdi)\n"
    "    testb $2, -15(%rbp)\n"
    "    jnz " LOCAL "store_st0\n"
    LOCAL "return:\n"
    "    .cfi_remember_state\n"
    "    leave\n"
    "    .cfi_def_cfa %rsp, 8\n"
    "    ret\n"
    "    .cfi_restore_state\n"
    LOCAL "store_st0:\n"
    "    fstpt 16(%rdi)\n"
    "    jmp " LOCAL "return\n"
    LOCAL "load_xmm:\n"
    "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
    "    movq 48 + 8 * \\n(%rdi), %xmm\\n\n"
    "    .endr\n"
    "    testb $1, %ch\n"
    "    jz " LOCAL "load_integers\n"
    "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
    "    movhps 112 + 8 * \\n(%rdi), %xmm\\n\n"
    "    .endr\n"
    "    jmp " LOCAL "load_integers\n"
    LOCAL "copy_stack:\n"
    "    subq %rdx, %rsp\n"
    "    negq %r8\n"
    "    andq %r8, %rsp\n"
    "1:  movq 184(%rdi, %rdx), %rax\n"
    "    movq 176(%rdi, %rdx), %rsi\n"
    "    movq %rax, -8(%rsp, %rdx)\n"
    "    movq %rsi, -16(%rsp, %rdx)\n"
    "    subq $16, %rdx\n"
    "    jnz 1b\n"
    "    jmp " LOCAL "load_registers\n"
    "    .cfi_endproc\n"
    ON_ELF(".type convention_call, @function\n.size convention_call, . - convention_call\n")

    /* Each entry point puts its number in r11. */
    ".balign 16\n"
    ASSEMBLY_FUNCTION("convention_entries")
    ".set " LOCAL "number, 0\n"
    ".rept " Py_STRINGIFY(TABLE_ENTRIES) "\n"
    "    endbr64\n"
    "    movl $(" LOCAL "number), %r11d\n"
    "    jmp " SYMBOL("convention_enter") "\n"
    "    .balign " Py_STRINGIFY(ENTRY_BYTES) "\n"
    "    .set " LOCAL "number, " LOCAL "number + 1\n"
    ".endr\n"
    ASSEMBLY_FUNCTION("convention_enter")
    "    .cfi_startproc\n"
    "    endbr64\n"
    "    subq $184, %rsp\n"
    "    .cfi_adjust_cfa_offset 184\n"
    "    movq %rdi, 0(%rsp)\n"
    "    movq %rsi, 8(%rsp)\n"
    "    movq %rdx, 16(%rsp)\n"
    "    movq %rcx, 24(%rsp)\n"
    "    movq %r8, 32(%rsp)\n"
    "    movq %r9, 40(%rsp)\n"
    "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
    "    movq %xmm\\n, 48 + 8 * \\n(%rsp)\n"
    "    movhps %xmm\\n, 112 + 8 * \\n(%rsp)\n"
    "    .endr\n"
    "    movl %r11d, %edi\n"
    "    movq %rsp, %rsi\n"
    "    call " SYMBOL("callback_enter") "\n"
    "    testb $2, %ah\n"
    "    jz 1f\n"
    "    fldt 16(%rsp)\n"
    "1:  movq (%rsp), %rax\n"
    "    movq 8(%rsp), %rdx\n"
    "    movq 48(%rsp), %xmm0\n"
    "    movhps 112(%rsp), %xmm0\n"
    "    movq 56(%rsp), %xmm1\n"
    "    addq $184, %rsp\n"
    "    .cfi_adjust_cfa_offset -184\n"
    "    ret\n"
    "    .cfi_endproc\n"
    ON_ELF(".popsection\n"));
/* clang-format on */

extern char convention_enter[] HIDDEN;

/* Each entry is `endbr64; mov $number, %r11d; jmp *slot(%rip)`. The slot follows the table. */
void convention_write_entries(char *code, uint32_t first) {
    char *slot = code + TABLE_ENTRIES * ENTRY_BYTES;
    memcpy(slot, &(char *){convention_enter}, sizeof(char *));
    for (uint32_t number = first; code < slot; number++, code += ENTRY_BYTES) {
        int32_t distance = (int32_t)(slot - (code + ENTRY_BYTES));
        memcpy(code, "\xf3\x0f\x1e\xfa\x41\xbb", 6);
        memcpy(code + 6, &number, 4);
        memcpy(code + 10, "\xff\x25", 2);
        memcpy(code + 12, &distance, 4);
    }
}

#endif
