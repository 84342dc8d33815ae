#include "analysis/unwind.h"

#include <dwarf.h>
#include <string.h>

enum { DEEPEST_EXPRESSION = 16, LONGEST_EXPRESSION = 64 };

#if defined(__aarch64__)
/* Pointer authentication signs a return address in its upper bits. */
#define ADDRESS_BITS ((UINT64_C(1) << 48) - 1)
#else
#define ADDRESS_BITS UINT64_MAX
#endif

struct operation {
    uint8_t code;
    uint64_t first, second;
};

/* An expression for one of the caller's registers. */
struct recovery {
    uint8_t target, first_operation, length;
    bool is_value; /* otherwise it gives the address at which the value was saved */
};

struct unwind_rule {
    ARRAY(struct operation) operations; /* the first are those of the canonical frame address */
    ARRAY(struct recovery) recoveries;
    uint8_t frame_length, return_register;
    bool outermost, from_signal;
};

static bool add_operations(struct unwind_rule *rule, const Dwarf_Op *operations, size_t count)
{
    if (count > LONGEST_EXPRESSION || rule->operations.count + count > UINT8_MAX)
        return false;
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(&rule->operations, (struct operation){ operations[i].atom, operations[i].number,
                                                          operations[i].number2 });
    return true;
}

/* A register without an expression keeps its value, but a lost return address ends the stack. */
static bool add_recovery(struct unwind_rule *rule, Dwarf_Frame *frame, int target)
{
    Dwarf_Op room[3], *operations;
    size_t count;

    if (dwarf_frame_register(frame, target, room, &operations, &count) != 0)
        return false;
    if (!count) {
        rule->outermost |= target == rule->return_register && operations;
        return true;
    }

    bool marked = operations[count - 1].atom == DW_OP_stack_value;
    ARRAY_PUSH(&rule->recoveries, (struct recovery){ target, rule->operations.count, count - marked,
                                                     marked || operations[0].atom == DW_OP_regx });
    return add_operations(rule, operations, count - marked);
}

static bool compile(struct unwind_rule *rule, Dwarf_Frame *frame)
{
    int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->from_signal);
    Dwarf_Op *operations;
    size_t count;

    if (return_register < 0 || return_register >= UNWIND_REGISTERS ||
        dwarf_frame_cfa(frame, &operations, &count) != 0 ||
        !add_operations(rule, operations, count))
        return false;
    rule->return_register = return_register;
    rule->frame_length = count;
    for (int target = 0; target < UNWIND_REGISTERS; target++)
        if (!add_recovery(rule, frame, target))
            return false;
    return true;
}

struct unwind_rule *unwind_rule_find(Dwarf_CFI *tables, uint64_t address)
{
    Dwarf_Frame *frame;

    if (dwarf_cfi_addrframe(tables, address, &frame) != 0)
        return NULL;

    struct unwind_rule *rule = NEW(struct unwind_rule);
    if (!compile(rule, frame)) {
        unwind_rule_free(rule);
        rule = NULL;
    }
    free(frame);
    return rule;
}

void unwind_rule_free(struct unwind_rule *rule)
{
    if (!rule)
        return;
    ARRAY_FREE(&rule->operations);
    ARRAY_FREE(&rule->recoveries);
    free(rule);
}

/* The DWARF number of the register that has this number in perf, or -1. */
static int dwarf_number(int sampled)
{
#if defined(__x86_64__)
    static const signed char numbers[] = { 0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                           -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15 };

    return sampled < (int)COUNT_OF(numbers) ? (int)numbers[sampled] : -1;
#else
    return sampled < UNWIND_REGISTERS ? sampled : -1;
#endif
}

void unwind_begin(struct unwind_cursor *cursor, const void *values, uint64_t mask,
                  struct bytes stack)
{
    *cursor = (struct unwind_cursor){ .stack = stack };
    for (const char *value = values; mask; mask &= mask - 1, value += sizeof(uint64_t)) {
        int number = dwarf_number(__builtin_ctzll(mask));

        if (number >= 0)
            memcpy(&cursor->registers[number], value, sizeof(uint64_t));
    }
    cursor->base = cursor->registers[UNWIND_SP];
}

static bool read_stack(const struct unwind_cursor *cursor, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - cursor->base;

    if (offset >= cursor->stack.left || cursor->stack.left - offset < sizeof *value)
        return false;
    memcpy(value, cursor->stack.next + offset, sizeof *value);
    return true;
}

static bool read_register(const struct unwind_cursor *cursor, uint64_t number, uint64_t addend,
                          uint64_t *value)
{
    if (number < UNWIND_REGISTERS)
        *value = cursor->registers[number] + addend;
    return number < UNWIND_REGISTERS;
}

/* The operations that push a value and take none. */
static bool load(const struct unwind_cursor *cursor, const struct operation *operation,
                 uint64_t frame_address, uint64_t *value)
{
    unsigned code = operation->code;

    if (code == DW_OP_call_frame_cfa)
        *value = frame_address;
    else if (code == DW_OP_bregx || code == DW_OP_regx)
        return read_register(cursor, operation->first, operation->second, value);
    else if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
        return read_register(cursor, code - DW_OP_breg0, operation->first, value);
    else if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
        *value = code - DW_OP_lit0;
    else if (code >= DW_OP_const1u && code <= DW_OP_consts)
        *value = operation->first;
    else
        return false;
    return true;
}

/* The arithmetic that linkers use for PLT entries, and compilers for realigned stacks. */
static bool combine(unsigned code, uint64_t *left, uint64_t right)
{
    if (code == DW_OP_plus)
        *left += right;
    else if (code == DW_OP_minus)
        *left -= right;
    else if (code == DW_OP_mul)
        *left *= right;
    else if (code == DW_OP_and)
        *left &= right;
    else if (code == DW_OP_shl && right < 64)
        *left <<= right;
    else if (code == DW_OP_ge)
        *left = (int64_t)*left >= (int64_t)right;
    else
        return false;
    return true;
}

static bool evaluate(const struct unwind_cursor *cursor, const struct operation *operations,
                     size_t count, uint64_t frame_address, uint64_t *result)
{
    uint64_t values[DEEPEST_EXPRESSION];
    size_t depth = 0;

    for (const struct operation *operation = operations; count--; operation++) {
        if (depth && operation->code == DW_OP_plus_uconst) {
            values[depth - 1] += operation->first;
        } else if (depth && operation->code == DW_OP_deref) {
            if (!read_stack(cursor, values[depth - 1], &values[depth - 1]))
                return false;
        } else if (depth < DEEPEST_EXPRESSION &&
                   load(cursor, operation, frame_address, &values[depth])) {
            depth++;
        } else if ((depth && operation->code == DW_OP_drop) ||
                   (depth > 1 && combine(operation->code, &values[depth - 2], values[depth - 1]))) {
            depth--;
        } else {
            return false;
        }
    }
    if (depth)
        *result = values[depth - 1];
    return depth;
}

static bool apply(const struct unwind_cursor *cursor, const struct unwind_rule *rule,
                  uint64_t *caller)
{
    uint64_t frame_address, value;

    if (!evaluate(cursor, rule->operations.items, rule->frame_length, 0, &frame_address))
        return false;
    caller[UNWIND_SP] = frame_address;
    ARRAY_EACH(recovery, &rule->recoveries) {
        /* In an epilogue, the slots of registers that are restored already lie outside the copy. */
        if (evaluate(cursor, rule->operations.items + recovery->first_operation, recovery->length,
                     frame_address, &value) &&
            (recovery->is_value || read_stack(cursor, value, &value)))
            caller[recovery->target] = value;
        else if (recovery->target == rule->return_register)
            return false;
    }
    caller[UNWIND_PC] = caller[rule->return_register];
    return true;
}

static bool follow_frame_pointer(const struct unwind_cursor *cursor, uint64_t *caller)
{
    uint64_t frame = cursor->registers[UNWIND_FP];

    caller[UNWIND_SP] = frame + 2 * sizeof frame;
    return frame >= cursor->registers[UNWIND_SP] && read_stack(cursor, frame, &caller[UNWIND_FP]) &&
           read_stack(cursor, frame + sizeof frame, &caller[UNWIND_PC]);
}

enum unwind_result unwind_step(struct unwind_cursor *cursor, const struct unwind_rule *rule)
{
    uint64_t caller[UNWIND_REGISTERS];

    /* Start-up code that has no rules marks itself with a frame pointer of 0. */
    if (rule ? rule->outermost : !cursor->registers[UNWIND_FP] && cursor->returns)
        return UNWIND_FINISHED;
    memcpy(caller, cursor->registers, sizeof caller);
    if (!(rule ? apply(cursor, rule, caller) : follow_frame_pointer(cursor, caller)))
        return UNWIND_FAILED;
    caller[UNWIND_PC] &= ADDRESS_BITS;
    if (!caller[UNWIND_PC])
        return UNWIND_FINISHED;
    if (caller[UNWIND_PC] == cursor->registers[UNWIND_PC] &&
        caller[UNWIND_SP] == cursor->registers[UNWIND_SP])
        return UNWIND_FAILED;
    memcpy(cursor->registers, caller, sizeof caller);
    cursor->returns = !rule || !rule->from_signal;
    return UNWIND_STEPPED;
}
