/* What several targets need: checks of results, a frame to evaluate on, and files in memory. */
#pragma once

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/collection.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) \
    do { \
        if (!(condition)) { \
            fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition); \
            abort(); \
        } \
    } while (0)

/* A refusal has a message and blames the input. Clears the error for its next use. */
static inline bool accepted(bool good, struct error *error)
{
    REQUIRE(good || (*error->message && error->usage));
    *error = (struct error){ 0 };
    return good;
}

static inline void check_value(struct value value)
{
    REQUIRE(!value_known(value) || isfinite(value.number));
}

static inline void fill_row(struct table *table, uint32_t row, int64_t second)
{
    static const char *const texts[] = { "web", "", "/a b/\xff\n", "root" };
    static const int64_t numbers[] = { 0, 1, 2, 1000000, INT64_MAX / 2 };

    for (int column = 0; (size_t)column < table->frame->schema.metrics[table->entity].count;
         column++) {
        const struct metric *metric = table_metric(table, column);
        unsigned choice = row + column;

        if (metric->kind == DERIVED || metric->kind == HISTOGRAM)
            continue;
        if (choice % 7 == 0)
            cell_set_unknown(table, row, column, row % 2 ? DENIED : NOT_APPLICABLE);
        else if (metric->kind == TEXT)
            cell_set_text(table, row, column, texts[choice % COUNT_OF(texts)]);
        else
            cell_store(table, row, column, numbers[choice % COUNT_OF(numbers)] * second, SECOND);
    }
}

/* Every metric that hptop declares, in a few nested rows, with some cells unknown. */
static inline struct frame *sample_frame(void)
{
    struct frame *frame = frame_create();

    frame->schema.ticks_per_second = 100;
    frame->schema.page_size = 4096;
    collection_describe(&frame->schema);
    for (int64_t second = 1; second <= 2; second++) {
        frame_settle(frame);
        frame->stamp = (struct stamp){ .sequence = second, .boot = second * SECOND };
        frame->stamp.interval = SECOND;
        for (int entity = 0; entity < ENTITY_SOURCE; entity++) {
            struct table *table = &frame->tables[entity];

            for (uint32_t i = 0; i < (entity == ENTITY_HOST ? 1 : 4); i++) {
                bool top = entity_owner(entity) == ENTITY_NONE || (entity == ENTITY_CGROUP && !i);

                fill_row(table, table_add(table, KEY(i, 0), top ? NO_ROW : i / 2, ROW_ADDED),
                         second);
            }
        }
    }
    return frame;
}

/* A folder beside the fuzzer. The caller frees its name. */
static inline char *scratch_folder(void)
{
    char *program = realpath("/proc/self/exe", NULL), *folder = format_text("%s.machine", program);

    free(program);
    return folder;
}

/* Makes `path` a link to a descriptor, so that the file exists while that is open. */
static inline void link_descriptor(const char *path, int descriptor)
{
    char *link = format_text("/proc/self/fd/%d", descriptor);
    struct error error;

    unlink(path);
    REQUIRE(file_make_parents(path, &error) && symlink(link, path) == 0);
    free(link);
}

/* Opens `descriptor` on a copy of these bytes. */
static inline void fill_descriptor(int descriptor, const void *bytes, size_t size)
{
    int memory = memfd_create("input", 0);

    REQUIRE(file_write_all(memory, bytes, size) == 0 && dup2(memory, descriptor) == descriptor);
    close(memory);
}
