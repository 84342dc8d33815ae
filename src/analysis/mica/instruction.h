/* One executed instruction, reduced to what is the same on every processor that runs the program.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The groups of the instruction mix, which overlap. */
enum group {
    GROUP_MEM_READ,
    GROUP_MEM_WRITE,
    GROUP_CONTROL,
    GROUP_ARITH,
    GROUP_FP,
    GROUP_STACK,
    GROUP_SHIFT,
    GROUP_STRING,
    GROUP_SSE,
    GROUP_SYSTEM,
    GROUP_NOP,
    GROUP_OTHER, /* none of the above; the analysis works this out */
    GROUP_AVX,
    GROUP_COUNT,
};

enum { MOST_ACCESSES = 3, MOST_REGISTERS = 64, BLOCK_BITS = 6, PAGE_BITS = 12 };

struct access {
    uint64_t address;
    uint32_t size; /* at least 1 */
    bool reads, writes;
};

enum branch { BRANCH_NONE, BRANCH_NOT_TAKEN, BRANCH_TAKEN };

struct instruction {
    uint64_t address;
    uint64_t reads, writes; /* a bit for each register, in any numbering */
    struct access accesses[MOST_ACCESSES];
    uint16_t groups; /* a bit for each */
    uint8_t length, access_count;
    uint8_t branch;  /* of a conditional branch */
    bool incomplete; /* some of what it read or wrote is not known */
};

/* The first and last aligned unit of 2^bits bytes that a range touches. */
struct units {
    uint64_t first, last;
};

static inline struct units units_of(uint64_t address, uint64_t size, int bits)
{
    uint64_t first = address >> bits, offset = address - (first << bits);

    return (struct units){ first, first + ((offset + size - 1) >> bits) };
}

/* Removes the lowest register from a set that is not empty, and returns its number. */
static inline int take_register(uint64_t *set)
{
    int number = __builtin_ctzll(*set);

    *set &= *set - 1;
    return number;
}
