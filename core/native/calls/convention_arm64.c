/* The conventions of 64-bit ARM. AAPCS64 and Apple's use the same registers, and differ only in the
 * plans that _layout/conventions makes for them.
 *
 *   frame    arguments                         results
 *   0        x0 to x7                          x0, x1
 *   64       x8, the address for a result
 *   80       q0 to q7, of 16 bytes each        q0 to q3
 *   208      the stack
 *
 * `detail` is unused. */
#include "calls/convention.h"

#ifdef CONVENTION_ARM64

/* `bti c`, where an indirect call may land, spelt for assemblers that do not know it. */
#define LANDING_PAD "    hint #34\n"

/* clang-format off */
__asm__(
    ".text\n"
    ".balign 16\n"
    ASSEMBLY_FUNCTION("convention_call")
    "    .cfi_startproc\n"
    LANDING_PAD
    "    stp x29, x30, [sp, #-32]!\n"
    "    .cfi_def_cfa_offset 32\n"
    "    .cfi_offset x29, -32\n"
    "    .cfi_offset x30, -24\n"
    "    mov x29, sp\n"
    "    .cfi_def_cfa_register x29\n"
    "    str x0, [x29, #16]\n"
    "    mov x9, x0\n"
    "    mov x16, x1\n"
    "    cbz x2, 2f\n"
    "    sub x10, sp, x2\n"
    "    and sp, x10, #-16\n"
    "    add x11, x9, #208\n"
    "1:  subs x2, x2, #8\n"
    "    ldr x10, [x11, x2]\n"
    "    str x10, [sp, x2]\n"
    "    b.ne 1b\n"
    "2:  ldp x0, x1, [x9]\n"
    "    ldp x2, x3, [x9, #16]\n"
    "    ldp x4, x5, [x9, #32]\n"
    "    ldp x6, x7, [x9, #48]\n"
    "    ldr x8, [x9, #64]\n"
    "    ldp q0, q1, [x9, #80]\n"
    "    ldp q2, q3, [x9, #112]\n"
    "    ldp q4, q5, [x9, #144]\n"
    "    ldp q6, q7, [x9, #176]\n"
    "    blr x16\n"
    "    ldr x9, [x29, #16]\n"
    "    stp x0, x1, [x9]\n"
    "    stp q0, q1, [x9, #80]\n"
    "    stp q2, q3, [x9, #112]\n"
    "    mov sp, x29\n"
    "    ldp x29, x30, [sp], #32\n"
    "    .cfi_def_cfa sp, 0\n"
    "    .cfi_restore x29\n"
    "    .cfi_restore x30\n"
    "    ret\n"
    "    .cfi_endproc\n"

    /* Each entry point puts its number in x9. */
    ".balign 16\n"
    ASSEMBLY_FUNCTION("convention_entries")
    ".set entry_number, 0\n"
    ".rept " Py_STRINGIFY(TABLE_ENTRIES) "\n"
    LANDING_PAD
    "    movz w9, #entry_number\n"
    "    b " SYMBOL("convention_enter") "\n"
    "    nop\n"
    "    .set entry_number, entry_number + 1\n"
    ".endr\n"

    /* The frame must touch the caller's stack, so x29 and x30 are saved below it. */
    ASSEMBLY_FUNCTION("convention_enter")
    "    .cfi_startproc\n"
    LANDING_PAD
    "    stp x29, x30, [sp, #-224]!\n"
    "    .cfi_def_cfa_offset 224\n"
    "    .cfi_offset x29, -224\n"
    "    .cfi_offset x30, -216\n"
    "    mov x29, sp\n"
    "    stp x0, x1, [sp, #16]\n"
    "    stp x2, x3, [sp, #32]\n"
    "    stp x4, x5, [sp, #48]\n"
    "    stp x6, x7, [sp, #64]\n"
    "    str x8, [sp, #80]\n"
    "    stp q0, q1, [sp, #96]\n"
    "    stp q2, q3, [sp, #128]\n"
    "    stp q4, q5, [sp, #160]\n"
    "    stp q6, q7, [sp, #192]\n"
    "    mov w0, w9\n"
    "    add x1, sp, #16\n"
    "    bl " SYMBOL("callback_enter") "\n"
    "    ldp x0, x1, [sp, #16]\n"
    "    ldp q0, q1, [sp, #96]\n"
    "    ldp q2, q3, [sp, #128]\n"
    "    ldp x29, x30, [sp], #224\n"
    "    .cfi_def_cfa_offset 0\n"
    "    .cfi_restore x29\n"
    "    .cfi_restore x30\n"
    "    ret\n"
    "    .cfi_endproc\n");
/* clang-format on */

extern char convention_enter[] HIDDEN;

/* Each entry is `movz w9, #low; movk w9, #high, lsl #16; ldr x16, slot; br x16`. The slot follows
 * the table. These pages are not guarded, so an entry needs no landing pad. */
void convention_write_entries(char *code, uint32_t first) {
    char *slot = code + TABLE_ENTRIES * ENTRY_BYTES;
    memcpy(slot, &(char *){convention_enter}, sizeof(char *));
    for (uint32_t number = first; code < slot; number++, code += ENTRY_BYTES) {
        uint32_t words_to_slot = (uint32_t)(slot - (code + 8)) / 4;
        uint32_t entry[] = {0x52800009 | (number & 0xffff) << 5, 0x72a00009 | (number >> 16) << 5,
                            0x58000010 | words_to_slot << 5, 0xd61f0200};
        memcpy(code, entry, ENTRY_BYTES);
    }
}

#endif
