/* Turns x86-64 machine code and the registers before it into the neutral record, through Zydis. */
#pragma once

#include <stddef.h>
#include <sys/user.h>

#include "analysis/mica/instruction.h"

enum { LONGEST_INSTRUCTION = 15 };

/* What makes an instruction unsafe to run under the trap flag. */
enum hazard {
    HAZARD_NONE,
    HAZARD_SYSTEM_CALL,
    HAZARD_TRAP,        /* raises a signal of its own, which may be SIGTRAP */
    HAZARD_SAVES_FLAGS, /* would store the trap flag for later */
    HAZARD_LOADS_FLAGS, /* makes the kernel take the trap flag for the program's own */
};

struct decoded {
    struct instruction instruction; /* a conditional branch reads as not taken */
    enum hazard hazard;
};

/* False if more than `size` bytes are needed; the result is then one of unknown kind. */
bool decode(const uint8_t *code, size_t size, const struct user_regs_struct *registers,
            struct decoded *decoded);
