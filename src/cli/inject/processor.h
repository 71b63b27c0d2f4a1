/* What attaching must know about the processor. Each has a processor_*.c, which also holds the
 * stub's code. Ordinary code. */
#pragma once

#include "cli/inject/stub.h"

#if WP_CAN_INJECT

#include "reader/leaks/registers.h"

#ifdef __x86_64__
#define WP_PROCESSOR_NAME "x86-64"
enum { WP_ELF_MACHINE = EM_X86_64, WP_DWARF_REGISTERS = 17 };
#else
#define WP_PROCESSOR_NAME "AArch64"
enum { WP_ELF_MACHINE = EM_AARCH64, WP_DWARF_REGISTERS = 32 };
#endif

/* What this machine's processor lacks for the stub, or NULL. */
const char *wp_processor_lack(void);

void wp_processor_dwarf_registers(const struct wp_registers *registers,
                                  uint64_t values[static WP_DWARF_REGISTERS]);

/* An address without its pointer authentication code. */
uint64_t wp_processor_unsigned(uint64_t word);

/* Whether it is in a system call, or has only just left one. */
bool wp_processor_is_in_call(pid_t tid, const struct wp_registers *registers);

/* Whether glibc's record of the thread has this tid. */
bool wp_processor_record_has(pid_t tid, const struct wp_registers *registers, long own_tid);

/* Writes the errand and the way back to the thread's stack, and sends it to `entry` with one change
 * of registers. With `repeats` the way back leads into its interrupted call. Returns where the
 * errand is, or 0 with nothing changed. */
uint64_t wp_processor_send(pid_t tid, const struct wp_registers *registers, bool repeats,
                           const struct wp_stub_errand *errand, uint64_t entry);

/* Puts a thread that waits in the stub back as it was. `errand` is what the last function gave. */
void wp_processor_put_back(pid_t tid, const struct wp_registers *registers, uint64_t errand);

#endif
