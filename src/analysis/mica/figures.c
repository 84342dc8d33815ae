#include "analysis/mica/figures.h"

#include "base/buffer.h"

/* One walk over the figures serves for both their names and their values, so they cannot part. */
struct walk {
    struct sheet *sheet;
    bool naming, normalize;
};

/* `total` is what the count is a part of, or NULL. */
PRINTF(4, 5)
static void visit(const struct walk *walk, uint64_t count, const uint64_t *total,
                  const char *format, ...)
{
    struct buffer name = { 0 };
    va_list arguments;

    if (!walk->naming) {
        sheet_put(walk->sheet,
                  value_ratio((double)count, walk->normalize && total ? (double)*total : 1));
        return;
    }
    va_start(arguments, format);
    buffer_vprintf(&name, format, arguments);
    va_end(arguments);
    sheet_add_columns(walk->sheet, &(struct metric){ .name = buffer_text(&name) }, 1);
    buffer_free(&name);
}

static void visit_execution(const struct walk *walk, const struct mica_counts *counts)
{
    const uint64_t *all = &counts->instructions;

    visit(walk, *all, NULL, "instruction_cnt");
    for (int window = 0; window < WINDOW_COUNT; window++)
        visit(walk, counts->cycles[window], all, "ilp_cycle_count_win_size_%d",
              SMALLEST_WINDOW << window);
    visit(walk, *all, NULL, "itypes_instruction_cnt");
    for (int group = 0; group <= GROUP_OTHER; group++)
        visit(walk, counts->groups[group], all, "itypes_%s_cnt", group_names[group]);
    visit(walk, *all, NULL, "ppm_instruction_cnt");
    for (int size = 0; size < HISTORY_COUNT; size++)
        for (int predictor = 0; predictor < PREDICTOR_COUNT; predictor++)
            visit(walk, counts->misses[size][predictor], all, "ppm_%s_mispred_cnt_%dbits",
                  predictor_names[predictor], (size + 1) * HISTORY_STEP);
    visit(walk, counts->register_uses, all, "reg_total_reg_use_cnt");
    visit(walk, counts->register_reads, NULL, "reg_total_reg_age");
    for (int age = 0; age < AGE_COUNT; age++)
        visit(walk, counts->ages[age], &counts->register_reads, "reg_reg_age_cnt_%d", 1 << age);
}

static void visit_strides(const struct walk *walk, const struct mica_counts *counts,
                          enum direction direction)
{
    const char *name = direction == READING ? "read" : "write";

    visit(walk, counts->accesses[direction], NULL, "stride_mem_%s_cnt", name);
    for (int locality = 0; locality < LOCALITY_COUNT; locality++)
        for (int bucket = 0; bucket < STRIDE_COUNT; bucket++)
            visit(walk, counts->strides[direction][locality].within[bucket],
                  &counts->accesses[direction], "stride_mem_%s_%s_stride_%d", name,
                  locality == LOCAL ? "local" : "global", (int)stride_limit(bucket));
}

static void visit_all(const struct walk *walk, const struct mica_counts *counts)
{
    static const char *const footprints[FOOTPRINT_COUNT] = {
        "64-byte_blocks_data", "4KB_pages_data", "64-byte_blocks_instr", "4KB_pages_instr"
    };
    const uint64_t *reads = &counts->block_reads;

    visit_execution(walk, counts);
    visit_strides(walk, counts, READING);
    visit_strides(walk, counts, WRITING);
    for (int kind = 0; kind < FOOTPRINT_COUNT; kind++)
        visit(walk, counts->footprints[kind], NULL, "memfootprint_num_%s", footprints[kind]);
    visit(walk, *reads, NULL, "memstackdist_mem_access_cnt");
    visit(walk, counts->cold, reads, "memstackdist_cold_ref_cnt");
    for (int bucket = 0; bucket < REUSE_COUNT - 1; bucket++)
        visit(walk, counts->reuses[bucket], reads, "memstackdist_acc_cnt_2^%d-2^%d", bucket,
              bucket + 1);
    visit(walk, counts->reuses[REUSE_COUNT - 1], reads, "memstackdist_acc_cnt_over_2^%d",
          REUSE_COUNT - 1);
}

void figures_add_columns(struct sheet *sheet)
{
    visit_all(&(struct walk){ .sheet = sheet, .naming = true }, &(struct mica_counts){ 0 });
}

void figures_put(struct sheet *sheet, const struct mica_counts *counts, bool normalize)
{
    visit_all(&(struct walk){ .sheet = sheet, .normalize = normalize }, counts);
}
