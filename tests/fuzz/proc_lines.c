/*
 * The pure parsers of the kernel's text, which run a hundred times as often as in procfs.c. Each
 * has a copy of the exact size, so that a read beyond its end shows.
 */
#include "base/scan.h"
#include "base/task_stat.h"
#include "collectors/net/interfaces.h"
#include "common.h"

/* Any user chooses a task's name, which must not shift the fields after it. */
static void try_name(const char *name)
{
    char *line = format_text("7 (%s) S 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22\n", name);
    struct task_stat stat;

    REQUIRE(task_stat_parse(line, &stat) && stat.state[0] == 'S' && stat.count == STAT_START);
    REQUIRE(stat_field(&stat, STAT_PPID) == 4 &&
            strncmp(stat.comm, name, sizeof stat.comm - 1) == 0);
    free(line);
}

static void try_reading(const char *text)
{
    struct task_stat stat;
    int64_t number;

    if (task_stat_parse(text, &stat))
        REQUIRE(stat.count >= STAT_START && stat.count <= STAT_FIELDS);
    if (scan_keyed(text, "VmRSS", &number))
        REQUIRE(strstr(text, "VmRSS"));
    scan_list_has(text, 5);
}

static void try_cutting(const char *text)
{
    char *mounts = copy_text(text), *interfaces = copy_text(text), *rest = mounts;

    for (struct mount mount; scan_mount(&rest, &mount);)
        REQUIRE(strlen(mount.root) + strlen(mount.point) + strlen(mount.type) +
                    strlen(mount.source) + strlen(mount.options) <
                strlen(text));
    rest = interfaces;
    for (struct interface interface; interface_parse(&rest, &interface);)
        REQUIRE(interface.count <= NET_DEV_FIELDS && strstr(text, interface.name));
    free(interfaces);
    free(mounts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *whole = copy_bytes((const char *)data, size), *text = copy_text(whole);

    try_name(text);
    try_reading(text);
    try_cutting(text);
    free(text);
    free(whole);
    return 0;
}
