/* Any bytes as machine code and registers, through the decoder and all of mica's analyses. */
#include <string.h>

#include "analysis/mica/analyser.h"
#include "base/memory.h"
#include "collectors/step/decode.h"
#include "config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#if defined(__x86_64__) && defined(HAVE_ZYDIS)
static void check(const struct mica_counts *counts, uint64_t instructions)
{
    uint64_t reads = counts->cold;

    for (int bucket = 0; bucket < REUSE_COUNT; bucket++)
        reads += counts->reuses[bucket];
    if (counts->instructions != instructions || reads != counts->block_reads ||
        counts->taken > counts->branches)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct analyser *analyser = analyser_create();
    struct user_regs_struct registers = { 0 };
    struct decoded decoded;
    uint64_t count = 0;

    if (size)
        memcpy(&registers, data, MIN(size, sizeof registers));
    for (size_t at = 0; at < size && decode(data + at, size - at, &registers, &decoded); count++) {
        if (decoded.instruction.branch && data[at] & 1)
            decoded.instruction.branch = BRANCH_TAKEN;
        analyser_add(analyser, data[at] % 2, &decoded.instruction);
        if (decoded.hazard != HAZARD_NONE)
            analyser_end_burst(analyser, 0);
        at += decoded.instruction.length;
        registers.rip += decoded.instruction.length;
    }
    check(analyser_counts(analyser), count);
    analyser_free(analyser);
    return 0;
}
#endif
