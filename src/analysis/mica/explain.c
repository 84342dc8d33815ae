#include "analysis/mica/explain.h"

#include "base/buffer.h"
#include "model/format.h"

enum { SMALLEST_CACHE_BITS = 4, LINE_BUCKET = 2 };

static struct value percent(uint64_t part, uint64_t whole)
{
    return value_ratio(100 * (double)part, (double)whole);
}

static double share(uint64_t part, uint64_t whole)
{
    return percent(part, whole).number;
}

/* A sheet whose first column labels the rows. */
PRINTF(3, 4)
static struct sheet *add_table(sheet_list *sheets, const char *label, const char *format, ...)
{
    struct buffer title = { 0 };
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&title, format, arguments);
    va_end(arguments);

    struct sheet *sheet = sheets_add(sheets, label, buffer_text(&title),
                                     &(struct metric){ .name = label, .unit = WORDS }, 1);
    buffer_free(&title);
    return sheet;
}

static void add_column(struct sheet *sheet, const char *title, enum unit unit)
{
    sheet_add_columns(sheet, &(struct metric){ .name = title, .title = title, .unit = unit }, 1);
}

static void add_numbered_column(struct sheet *sheet, const char *prefix, uint64_t number,
                                enum unit unit)
{
    char *title = format_text("%s%llu", prefix, (unsigned long long)number);

    add_column(sheet, title, unit);
    free(title);
}

static void explain_mix(sheet_list *sheets, const struct mica_counts *counts)
{
    static const char *const meanings[GROUP_COUNT] = {
        "reads memory",
        "writes memory",
        "branches, calls and returns",
        "integer arithmetic, logic and moves",
        "x87 floating point",
        "push and pop",
        "shifts",
        "string instructions, once for each repeat",
        "MMX and SSE",
        "lea, rotates, conditional moves, atomics, system calls",
        "padding",
        "none of the above",
        "VEX and EVEX vector instructions",
    };
    struct sheet *sheet = add_table(sheets, "group", "Instruction mix (the groups overlap)");

    add_column(sheet, "COUNT", NUMBER);
    add_column(sheet, "SHARE%", PERCENT);
    add_column(sheet, "MEANING", WORDS);
    for (int group = 0; group < GROUP_COUNT; group++) {
        sheet_put_text(sheet, group_names[group]);
        sheet_put_number(sheet, (double)counts->groups[group]);
        sheet_put(sheet, percent(counts->groups[group], counts->instructions));
        sheet_put_text(sheet, meanings[group]);
    }
}

static struct value parallelism(const struct mica_counts *counts, int window)
{
    return value_ratio((double)counts->instructions, (double)counts->cycles[window]);
}

static void explain_parallelism(sheet_list *sheets, const struct mica_counts *counts, bool sampled)
{
    struct sheet *sheet =
        add_table(sheets, "window", "Parallelism (ILP) on an ideal core; 1 is a dependent chain%s",
                  sampled ? "; a lower bound, as each burst drains" : "");

    for (int window = 0; window < WINDOW_COUNT; window++)
        add_numbered_column(sheet, "", SMALLEST_WINDOW << window, RATIO);
    sheet_put_text(sheet, "instructions per cycle");
    for (int window = 0; window < WINDOW_COUNT; window++)
        sheet_put(sheet, parallelism(counts, window));
}

static void explain_registers(sheet_list *sheets, const struct mica_counts *counts)
{
    struct sheet *sheet =
        add_table(sheets, "instructions back", "Registers: %.2f reads per instruction",
                  (double)counts->register_reads / (double)counts->instructions);

    for (int age = 0; age < AGE_COUNT; age++)
        add_numbered_column(sheet, "<=", 1 << age, PERCENT);
    sheet_put_text(sheet, "% of reads produced");
    for (int age = 0; age < AGE_COUNT; age++)
        sheet_put(sheet, percent(counts->ages[age], counts->register_reads));
}

static uint64_t fewest_misses(const struct mica_counts *counts)
{
    uint64_t fewest = UINT64_MAX;

    for (int size = 0; size < HISTORY_COUNT; size++)
        for (int predictor = 0; predictor < PREDICTOR_COUNT; predictor++)
            fewest = MIN(fewest, counts->misses[size][predictor]);
    return fewest;
}

static void explain_branches(sheet_list *sheets, const struct mica_counts *counts, bool sampled)
{
    static const char *const kinds[PREDICTOR_COUNT] = {
        "GAg: global history, shared table",
        "PAg: own history, shared table",
        "GAs: global history, own table",
        "PAs: own history, own table",
    };
    struct sheet *sheet = add_table(
        sheets, "miss% by history length",
        "Branch predictability: of %s conditional branches %.1f%% are taken, and the best "
        "predictor misses %s%.1f%%",
        brief((double)counts->branches, NUMBER).text, share(counts->taken, counts->branches),
        sampled ? "at most " : "", share(fewest_misses(counts), counts->branches));

    for (int size = 0; size < HISTORY_COUNT; size++)
        add_numbered_column(sheet, "", (size + 1) * HISTORY_STEP, PERCENT);
    for (int predictor = 0; predictor < PREDICTOR_COUNT; predictor++) {
        sheet_put_text(sheet, kinds[predictor]);
        for (int size = 0; size < HISTORY_COUNT; size++)
            sheet_put(sheet, percent(counts->misses[size][predictor], counts->branches));
    }
}

static void explain_strides(sheet_list *sheets, const struct mica_counts *counts)
{
    static const char *const kinds[DIRECTION_COUNT][LOCALITY_COUNT] = {
        { "reads, same instruction", "reads, any instruction" },
        { "writes, same instruction", "writes, any instruction" },
    };
    struct sheet *sheet =
        add_table(sheets, "% within bytes", "Strides: the distance from the access before");

    for (int bucket = 0; bucket < STRIDE_COUNT; bucket++)
        add_numbered_column(sheet, "", stride_limit(bucket), PERCENT);
    for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
        for (int locality = 0; locality < LOCALITY_COUNT; locality++) {
            const struct stride_counts *strides = &counts->strides[direction][locality];

            sheet_put_text(sheet, kinds[direction][locality]);
            for (int bucket = 0; bucket < STRIDE_COUNT; bucket++)
                sheet_put(sheet, percent(strides->within[bucket], strides->measured));
        }
    }
}

static void explain_footprint(sheet_list *sheets, const struct mica_counts *counts, bool sampled)
{
    struct sheet *sheet =
        add_table(sheets, "touched", "Working set%s", sampled ? " (a lower bound)" : "");

    add_column(sheet, "IN 64-BYTE BLOCKS", BYTES);
    add_column(sheet, "IN 4K PAGES", BYTES);
    for (int code = 0; code <= 1; code++) {
        const uint64_t *units = &counts->footprints[code ? CODE_BLOCKS : DATA_BLOCKS];

        sheet_put_text(sheet, code ? "code" : "data");
        sheet_put_number(sheet, (double)(units[0] << BLOCK_BITS));
        sheet_put_number(sheet, (double)(units[1] << PAGE_BITS));
    }
}

/* A fully associative LRU cache of 2^N blocks hits exactly at distances below 2^N. */
static void explain_misses(sheet_list *sheets, const struct mica_counts *counts, bool sampled)
{
    struct sheet *sheet =
        add_table(sheets, "cache", "Miss ratio of reads by cache size%s; %.1f%% are first uses",
                  sampled ? " (an upper bound)" : "", share(counts->cold, counts->block_reads));
    uint64_t misses = counts->block_reads;

    add_column(sheet, "MISS%", PERCENT);
    for (int bits = 1; bits < REUSE_COUNT; bits++) {
        misses -= counts->reuses[bits - 1];
        if (bits < SMALLEST_CACHE_BITS)
            continue;

        char *size = format_text("%s%s", brief(1 << (bits + BLOCK_BITS), BYTES).text,
                                 misses == counts->cold ? " or more" : "");
        sheet_put_text(sheet, size);
        sheet_put(sheet, percent(misses, counts->block_reads));
        free(size);
        if (misses == counts->cold)
            break;
    }
}

void explain_counts(sheet_list *sheets, const struct mica_counts *counts, bool sampled)
{
    explain_mix(sheets, counts);
    explain_parallelism(sheets, counts, sampled);
    explain_registers(sheets, counts);
    if (counts->branches)
        explain_branches(sheets, counts, sampled);
    if (counts->accesses[READING] || counts->accesses[WRITING])
        explain_strides(sheets, counts);
    explain_footprint(sheets, counts, sampled);
    if (counts->block_reads)
        explain_misses(sheets, counts, sampled);
}

void explain_add_columns(struct sheet *sheet)
{
    add_column(sheet, "INSTRUCTIONS", NUMBER);
    add_column(sheet, "ILP-32", RATIO);
    add_column(sheet, "READ%", PERCENT);
    add_column(sheet, "WRITE%", PERCENT);
    add_column(sheet, "CONTROL%", PERCENT);
    add_column(sheet, "BRANCH-MISS%", PERCENT);
    add_column(sheet, "STRIDE<=64%", PERCENT);
    add_column(sheet, "DATA", BYTES);
    add_column(sheet, "CODE", BYTES);
}

void explain_put(struct sheet *sheet, const struct mica_counts *counts)
{
    const struct stride_counts *strides = &counts->strides[READING][LOCAL];

    sheet_put_number(sheet, (double)counts->instructions);
    sheet_put(sheet, parallelism(counts, 0));
    for (int group = GROUP_MEM_READ; group <= GROUP_CONTROL; group++)
        sheet_put(sheet, percent(counts->groups[group], counts->instructions));
    sheet_put(sheet, percent(fewest_misses(counts), counts->branches));
    sheet_put(sheet, percent(strides->within[LINE_BUCKET], strides->measured));
    sheet_put_number(sheet, (double)(counts->footprints[DATA_BLOCKS] << BLOCK_BITS));
    sheet_put_number(sheet, (double)(counts->footprints[CODE_BLOCKS] << BLOCK_BITS));
}
