#include "collectors/step/decode.h"

#include <Zydis/Zydis.h>

enum { FIRST_VECTOR = 16, FIRST_MMX = 48, SYSTEM_CALL_VECTOR = 0x80 };

#define REPEATS (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)
#define IN(group) (1 << GROUP_##group)

static const uint16_t category_groups[ZYDIS_CATEGORY_MAX_VALUE + 1] = {
    [ZYDIS_CATEGORY_COND_BR] = IN(CONTROL),  [ZYDIS_CATEGORY_UNCOND_BR] = IN(CONTROL),
    [ZYDIS_CATEGORY_CALL] = IN(CONTROL),     [ZYDIS_CATEGORY_RET] = IN(CONTROL),
    [ZYDIS_CATEGORY_LOGICAL] = IN(ARITH),    [ZYDIS_CATEGORY_DATAXFER] = IN(ARITH),
    [ZYDIS_CATEGORY_BINARY] = IN(ARITH),     [ZYDIS_CATEGORY_FLAGOP] = IN(ARITH),
    [ZYDIS_CATEGORY_BITBYTE] = IN(ARITH),    [ZYDIS_CATEGORY_SETCC] = IN(ARITH),
    [ZYDIS_CATEGORY_X87_ALU] = IN(FP),       [ZYDIS_CATEGORY_FCMOV] = IN(FP),
    [ZYDIS_CATEGORY_PUSH] = IN(STACK),       [ZYDIS_CATEGORY_POP] = IN(STACK),
    [ZYDIS_CATEGORY_SHIFT] = IN(SHIFT),      [ZYDIS_CATEGORY_STRINGOP] = IN(STRING),
    [ZYDIS_CATEGORY_MMX] = IN(SSE),          [ZYDIS_CATEGORY_SSE] = IN(SSE),
    [ZYDIS_CATEGORY_INTERRUPT] = IN(SYSTEM), [ZYDIS_CATEGORY_ROTATE] = IN(SYSTEM),
    [ZYDIS_CATEGORY_SEMAPHORE] = IN(SYSTEM), [ZYDIS_CATEGORY_CMOV] = IN(SYSTEM),
    [ZYDIS_CATEGORY_SYSTEM] = IN(SYSTEM),    [ZYDIS_CATEGORY_MISC] = IN(SYSTEM),
    [ZYDIS_CATEGORY_PREFETCH] = IN(SYSTEM),  [ZYDIS_CATEGORY_SYSCALL] = IN(SYSTEM),
    [ZYDIS_CATEGORY_NOP] = IN(NOP),          [ZYDIS_CATEGORY_WIDENOP] = IN(NOP),
};

static ZydisRegister widest(ZydisRegister name)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
}

/* 0 for the registers that do not count. */
static uint64_t register_bit(ZydisRegister name)
{
    if (name >= ZYDIS_REGISTER_MM0 && name <= ZYDIS_REGISTER_MM7)
        return UINT64_C(1) << (FIRST_MMX + name - ZYDIS_REGISTER_MM0);
    name = widest(name);
    if (name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15)
        return UINT64_C(1) << (name - ZYDIS_REGISTER_RAX);
    if (name >= ZYDIS_REGISTER_ZMM0 && name <= ZYDIS_REGISTER_ZMM31)
        return UINT64_C(1) << (FIRST_VECTOR + name - ZYDIS_REGISTER_ZMM0);
    return 0;
}

static uint64_t register_value(const struct user_regs_struct *all, ZydisRegister name)
{
    const uint64_t values[] = { all->rax, all->rcx, all->rdx, all->rbx, all->rsp, all->rbp,
                                all->rsi, all->rdi, all->r8,  all->r9,  all->r10, all->r11,
                                all->r12, all->r13, all->r14, all->r15 };

    name = widest(name);
    return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15
               ? values[name - ZYDIS_REGISTER_RAX]
               : 0;
}

static uint64_t narrowed(const ZydisDecodedInstruction *code, uint64_t value)
{
    return code->address_width == 64 ? value : (uint32_t)value;
}

static uint64_t address_of(const ZydisDecodedInstruction *code, const ZydisDecodedOperand *operand,
                           const struct user_regs_struct *registers)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    bool hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    uint64_t address = memory->disp.value + register_value(registers, memory->base);

    /* Zydis gives the stack pointer as it is before a push, and before a pop into memory. */
    if (memory->base == ZYDIS_REGISTER_RSP && writes && hidden)
        return address - operand->size / 8;
    if (memory->base == ZYDIS_REGISTER_RSP && writes && code->mnemonic == ZYDIS_MNEMONIC_POP)
        address += operand->size / 8;
    if (memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP)
        address += registers->rip + code->length;
    if (code->mnemonic == ZYDIS_MNEMONIC_XLAT)
        address += (uint8_t)registers->rax;
    else
        address += register_value(registers, memory->index) * memory->scale;
    address = narrowed(code, address);
    if (memory->segment == ZYDIS_REGISTER_FS)
        return address + registers->fs_base;
    return memory->segment == ZYDIS_REGISTER_GS ? address + registers->gs_base : address;
}

static void add_memory(const ZydisDecodedInstruction *code, const ZydisDecodedOperand *operand,
                       const struct user_regs_struct *registers, struct instruction *instruction)
{
    struct access access = { .size = operand->size / 8,
                             .reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
                             .writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE };
    bool scattered = operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB;

    instruction->reads |= register_bit(operand->mem.base) | register_bit(operand->mem.index);
    if ((operand->mem.type != ZYDIS_MEMOP_TYPE_MEM && !scattered) ||
        code->meta.category == ZYDIS_CATEGORY_PREFETCH ||
        (code->attributes & REPEATS && !narrowed(code, registers->rcx)))
        return;
    instruction->groups |= (access.reads ? IN(MEM_READ) : 0) | (access.writes ? IN(MEM_WRITE) : 0);
    if (scattered || !access.size || instruction->access_count == MOST_ACCESSES) {
        instruction->incomplete = true;
        return;
    }
    access.address = address_of(code, operand, registers);
    instruction->accesses[instruction->access_count++] = access;
}

static void add_operand(const ZydisDecodedInstruction *code, const ZydisDecodedOperand *operand,
                        const struct user_regs_struct *registers, struct instruction *instruction)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        add_memory(code, operand, registers, instruction);
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return;

    uint64_t bit = register_bit(operand->reg.value);
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
        instruction->reads |= bit;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        instruction->writes |= bit;
}

static enum hazard hazard_of(const ZydisDecodedInstruction *code)
{
    switch (code->mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
        return HAZARD_SYSTEM_CALL;
    case ZYDIS_MNEMONIC_INT:
        return code->raw.imm[0].value.u == SYSTEM_CALL_VECTOR ? HAZARD_SYSTEM_CALL : HAZARD_TRAP;
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
        return HAZARD_TRAP;
    case ZYDIS_MNEMONIC_PUSHF:
    case ZYDIS_MNEMONIC_PUSHFQ:
        return HAZARD_SAVES_FLAGS;
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFQ:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
        return HAZARD_LOADS_FLAGS;
    default:
        return HAZARD_NONE;
    }
}

bool decode(const uint8_t *code, size_t size, const struct user_regs_struct *registers,
            struct decoded *decoded)
{
    struct instruction *instruction = &decoded->instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecodedInstruction known;
    ZydisDecoderContext context;
    ZydisDecoder decoder;

    *decoded = (struct decoded){ { .address = registers->rip, .length = 1, .incomplete = true },
                                 HAZARD_NONE };
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);

    ZyanStatus status = ZydisDecoderDecodeInstruction(&decoder, &context, code, size, &known);
    if (ZYAN_SUCCESS(status) && known.operand_count)
        status =
            ZydisDecoderDecodeOperands(&decoder, &context, &known, operands, known.operand_count);
    if (ZYAN_FAILED(status))
        return status != ZYDIS_STATUS_NO_MORE_DATA;

    decoded->hazard = hazard_of(&known);
    instruction->incomplete = false;
    instruction->length = known.length;
    instruction->groups = category_groups[known.meta.category];
    if (known.mnemonic == ZYDIS_MNEMONIC_LEAVE)
        instruction->groups |= IN(CONTROL);
    if (known.meta.category == ZYDIS_CATEGORY_COND_BR)
        instruction->branch = BRANCH_NOT_TAKEN;
    /* The operands of a wide NOP only make it longer. */
    for (int i = 0; i < known.operand_count && !(instruction->groups & IN(NOP)); i++)
        add_operand(&known, &operands[i], registers, instruction);
    if ((known.attributes & (ZYDIS_ATTRIB_HAS_VEX | ZYDIS_ATTRIB_HAS_EVEX)) &&
        (instruction->reads | instruction->writes) >> FIRST_VECTOR)
        instruction->groups |= IN(AVX);
    return true;
}
