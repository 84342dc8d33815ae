/*
 * Steps from a frame to its caller's, in a copy of a thread's stack. libdw decodes the call frame
 * information once for each address; the rule that comes of it is cheap to apply again and again.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "base/bytes.h"

/* Registers go by their DWARF numbers. UNWIND_SAMPLED is the mask that asks perf for them. */
#if defined(__x86_64__)
enum {
    UNWIND_MACHINE = EM_X86_64,
    UNWIND_REGISTERS = 17,
    UNWIND_FP = 6,
    UNWIND_SP = 7,
    UNWIND_PC = 16
};
#define UNWIND_SAMPLED UINT64_C(0xff01ff)
#elif defined(__aarch64__)
enum {
    UNWIND_MACHINE = EM_AARCH64,
    UNWIND_REGISTERS = 33,
    UNWIND_FP = 29,
    UNWIND_SP = 31,
    UNWIND_PC = 32
};
#define UNWIND_SAMPLED UINT64_C(0x1ffffffff)
#else
enum { UNWIND_MACHINE = EM_NONE, UNWIND_REGISTERS = 3, UNWIND_FP = 0, UNWIND_SP, UNWIND_PC };
#define UNWIND_SAMPLED UINT64_C(0)
#endif

struct unwind_rule;

/* NULL if `tables` is NULL or does not cover the address. The caller frees the rule. */
struct unwind_rule *unwind_rule_find(Dwarf_CFI *tables, uint64_t address);
void unwind_rule_free(struct unwind_rule *rule);

/* Borrows the sample's stack. */
struct unwind_cursor {
    uint64_t registers[UNWIND_REGISTERS];
    bool returns; /* the program counter is a return address, so the call is just before it */
    uint64_t base;
    struct bytes stack;
};

/* `values` has a word for each bit of `mask`, as perf samples them. `stack` starts at their SP. */
void unwind_begin(struct unwind_cursor *cursor, const void *values, uint64_t mask,
                  struct bytes stack);

enum unwind_result { UNWIND_STEPPED, UNWIND_FINISHED, UNWIND_FAILED };

/* Without a rule, follows the frame pointer. */
enum unwind_result unwind_step(struct unwind_cursor *cursor, const struct unwind_rule *rule);
