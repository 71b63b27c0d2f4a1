/* What the unwinder must know about the processor. Signal-safe.
 *
 * Each arch_*.h gives, with registers numbered as in DWARF:
 *   WP_REG_COUNT, WP_REG_SP, WP_REG_FP   how many are tracked; the stack and frame pointers
 *   WP_REG_LINK                          where a leaf's return address is, or -1 for the stack
 *   WP_RECORD_FP, WP_RECORD_RA, WP_RECORD_END   a frame record, from the frame pointer
 *   WP_SIGNAL_CONTEXT                    from sp at the signal trampoline to the ucontext_t
 *   wp_sigreturn_code[]                  the trampoline's instructions
 *   wp_regs_here(regs)                   the registers in the calling function
 *   wp_regs_from_context(regs, context)
 *   wp_code_address(word)                a return address without tags or signatures
 *   wp_ends_with_call(code)              whether the WP_CALL_BYTES at `code` end with a call
 * and, if its linkers write no unwind rules for the PLT, WP_BARE_STUBS and
 *   wp_is_stub_instruction(word)         whether it is one that PLT stubs are made of
 * and WP_RECORDS_FLOAT if a frame record may lie anywhere in its frame, and WP_CALLS_UNRECOGNISED
 * if wp_ends_with_call misses some calls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#include "base/compiler.h"

enum { WP_CALL_BYTES = 8 };

#define WP_REG_BIT(number) (UINT64_C(1) << (number))

/* Any of the registers may be unknown. */
#define WP_DEFINE_REGS                                                                             \
    struct wp_regs {                                                                               \
        uintptr_t pc, value[WP_REG_COUNT];                                                         \
        uint64_t known;                                                                            \
    }

#if defined(__x86_64__)
#include "unwind/arch_x86_64.h"
#elif defined(__aarch64__)
#include "unwind/arch_aarch64.h"
#elif defined(__riscv) && __riscv_xlen == 64
#include "unwind/arch_riscv64.h"
#elif defined(__loongarch64)
#include "unwind/arch_loongarch64.h"
#elif defined(__ARM_EABI__) && defined(__ARMEL__) && __ARM_ARCH >= 7
#include "unwind/arch_arm.h"
#else
#error "wickprof does not know this architecture; see CONTRIBUTING.md"
#endif

#ifndef WP_RECORDS_FLOAT
#define WP_RECORDS_FLOAT 0
#endif
#ifndef WP_CALLS_UNRECOGNISED
#define WP_CALLS_UNRECOGNISED 0
#endif
