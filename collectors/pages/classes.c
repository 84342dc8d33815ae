#include "collectors/pages/classes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/maps.h"
#include "base/quantity.h"
#include "base/scan.h"

enum memory_class { HEAP, STACK, FILE_BACKED, SHARED, OTHER, ALL_CLASSES, CLASS_COUNT };
enum figure { MAPPINGS, SIZE, RSS, PSS, SWAP, HUGE_PAGES, LOCKED, DIRTY, FIGURE_COUNT };

static const char *const class_names[] = { "heap", "stack", "file", "shared", "other", "total" };

static const struct metric columns[] = {
    { .name = "pid", .unit = IDENTIFIER }, { .name = "comm", .unit = WORDS },
    { .name = "class", .unit = WORDS },    { .name = "mappings" },
    { .name = "size", .unit = BYTES },     { .name = "rss", .unit = BYTES },
    { .name = "pss", .unit = BYTES },      { .name = "swap", .unit = BYTES },
    { .name = "huge", .unit = BYTES },     { .name = "locked", .unit = BYTES },
    { .name = "dirty", .unit = BYTES },
};

static const struct source {
    const char *key;
    enum figure figure;
} sources[] = {
    { "Size", SIZE },
    { "Rss", RSS },
    { "Pss", PSS },
    { "Swap", SWAP },
    { "AnonHugePages", HUGE_PAGES },
    { "ShmemPmdMapped", HUGE_PAGES },
    { "FilePmdMapped", HUGE_PAGES },
    { "Shared_Hugetlb", HUGE_PAGES },
    { "Private_Hugetlb", HUGE_PAGES },
    { "Locked", LOCKED },
    { "Shared_Dirty", DIRTY },
    { "Private_Dirty", DIRTY },
};

struct tally {
    enum memory_class kind; /* of the mapping being read */
    double figures[CLASS_COUNT][FIGURE_COUNT];
};

struct listing {
    struct host *host;
    struct sheet *sheet;
};

static enum memory_class class_of(const struct maps_entry *mapping)
{
    if (mapping->shared)
        return SHARED;
    if (mapping->inode)
        return FILE_BACKED;
    if (strcmp(mapping->path, "[heap]") == 0)
        return HEAP;
    return strcmp(mapping->path, "[stack]") == 0 ? STACK : OTHER;
}

static void count(struct tally *tally, enum figure figure, double amount)
{
    tally->figures[tally->kind][figure] += amount;
    tally->figures[ALL_CLASSES][figure] += amount;
}

static void take_line(struct tally *tally, char *line)
{
    struct maps_entry mapping;
    int64_t kibibytes;

    line[strcspn(line, "\n")] = '\0';
    if (maps_parse_line(line, &mapping)) {
        tally->kind = class_of(&mapping);
        count(tally, MAPPINGS, 1);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (*line == *sources[i].key && scan_keyed(line, sources[i].key, &kibibytes))
            count(tally, sources[i].figure, (double)kibibytes * KIB);
}

/* Line by line, as a process with a million mappings has a gigabyte of smaps. */
static int read_tally(const struct host *host, pid_t pid, struct tally *tally)
{
    int file = host_open_path(host, O_RDONLY, "/proc/%d/smaps", pid);
    FILE *stream = file < 0 ? NULL : fdopen(file, "r");
    char *line = NULL;
    size_t capacity = 0;

    if (!stream) {
        if (file >= 0)
            close(file);
        return file < 0 ? -file : ENOMEM;
    }
    while (getline(&line, &capacity, stream) > 0)
        take_line(tally, line);

    int cause = ferror(stream) ? errno : 0;
    free(line);
    fclose(stream);
    return cause;
}

static int put_process(void *context, const struct visit *visit)
{
    struct listing *listing = context;
    struct tally tally = { 0 };
    int cause = read_tally(listing->host, visit->pid, &tally);

    if (cause || tally.figures[ALL_CLASSES][MAPPINGS] == 0)
        return cause;
    for (int kind = 0; kind < CLASS_COUNT; kind++) {
        sheet_put_number(listing->sheet, visit->pid);
        sheet_put_text(listing->sheet, visit->comm);
        sheet_put_text(listing->sheet, class_names[kind]);
        for (int figure = 0; figure < FIGURE_COUNT; figure++)
            sheet_put_number(listing->sheet, tally.figures[kind][figure]);
    }
    return 0;
}

bool classes_list(const struct target *target, sheet_list *sheets, struct visits *visits,
                  struct error *error)
{
    struct listing listing = { target->host, sheets_add(sheets, "classes", "Memory by class",
                                                        columns, COUNT_OF(columns)) };

    return visit_processes(target, put_process, &listing, visits, error) &&
           (sheet_rows(listing.sheet) ||
            fail(error,
                 "there is no memory to show: kernel threads and exited processes have none"));
}
