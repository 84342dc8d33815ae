/*
 * The text of procfs, sysfs and cgroups, through the collectors to every column and the codec.
 * "@END\n" starts the new content of each file whose path has that end, and "@\n" takes a sample.
 */
#include "base/scan.h"
#include "base/text.h"
#include "collectors/cgroup/metrics.h"
#include "common.h"
#include "query/evaluate.h"
#include "store/codec.h"

#define COLLECTORS "cpu,host,disk,net,cgroups,tasks,containers,pss"
#define UPTIME "/proc/uptime"
#define MOUNTS "/proc/self/mountinfo"

enum { FIRST_DESCRIPTOR = 200, MOST_SAMPLES = 4, SECONDS_APART = 16 };

static struct words paths;

static void add_paths(const char *folder, const char *list)
{
    struct words names = { 0 };

    words_split(&names, list, ',');
    for (size_t i = 0; i < names.count; i++) {
        char *path = format_text("%s/%s", folder, names.items[i]);

        words_add(&paths, path);
        free(path);
    }
    words_free(&names);
}

static char *make_machine(void)
{
    static const char *const tasks[] = { "/proc/7", "/proc/7/task/7", "/proc/7/task/8" };
    static const char *const groups[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/lxc.payload.web" };
    char *folder = scratch_folder();

    add_paths("/proc", "uptime,stat,loadavg,vmstat,diskstats,net/dev,self/mountinfo,self/cgroup,"
                       "self/statm,pressure/cpu,pressure/memory,pressure/io,sys/kernel/hostname,"
                       "sys/kernel/task_delayacct,7/cmdline,7/smaps_rollup,7/net/dev");
    add_paths("/sys",
              "devices/system/cpu/present,devices/system/cpu/cpu0/cpufreq/scaling_cur_freq,"
              "class/block/dm-0/dm/name,class/block/dm-0/slaves/sda,class/block/sda/hidden");
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        add_paths(tasks[i], "stat,status,io,schedstat,cgroup,wchan");
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        add_paths(groups[i], "cgroup.procs");
        for (int file = 0; file < CGROUP_FILES; file++) {
            add_paths(groups[i], control_files[file].v1 ? control_files[file].v1 : "");
            add_paths(groups[i], control_files[file].v2 ? control_files[file].v2 : "");
        }
    }
    for (size_t i = 0; i < paths.count; i++) {
        char *path = format_text("%s/0%s", folder, paths.items[i]);

        link_descriptor(path, FIRST_DESCRIPTOR + (int)i);
        free(path);
    }
    return folder;
}

/* No kernel prints a mount point that leads out of the machine. */
static bool stays_inside(const char *mounts)
{
    char *copy = copy_text(mounts), *rest = copy;
    bool inside = true;

    for (struct mount mount; scan_mount(&rest, &mount);)
        inside &= !strstr(mount.point, "..");
    free(copy);
    return inside;
}

static void write_files(const char *end, const char *text)
{
    for (size_t i = 0; i < paths.count; i++)
        if (text_ends_with(paths.items[i], end) &&
            (strcmp(paths.items[i], MOUNTS) != 0 || stays_inside(text)))
            fill_descriptor(FIRST_DESCRIPTOR + (int)i, text, strlen(text));
}

static void evaluate_all(const struct frame *frame)
{
    static struct catalog *catalogs[ENTITY_COUNT];

    for (int entity = 0; entity < ENTITY_COUNT; entity++) {
        struct catalog *catalog = catalogs[entity] ? catalogs[entity] : catalog_create(entity);
        const struct table *table = &frame->tables[entity];

        catalogs[entity] = catalog;
        catalog_update(catalog, &frame->schema);
        TABLE_EACH(row, table)
            for (int column = 0; (size_t)column < catalog->bindings.count; column++)
                check_value(evaluate_column(&(struct subject){ catalog, frame, &row, 1 }, column));
    }
}

struct run {
    struct options options;
    struct collection *collection;
    struct frame *decoded;
    struct described described;
    int samples;
};

/* Whatever the collectors make of the text, a reader takes the recording of it. */
static void take_sample(struct run *run)
{
    char *uptime = format_text("%d.00 0.00\n", 1000 + SECONDS_APART * run->samples++);
    struct focus focus = { 0 };
    struct buffer bytes = { 0 };
    struct error error;

    write_files(UPTIME, uptime);
    if (!run->collection)
        run->collection = collection_open(&run->options, COLLECTORS, &error);
    REQUIRE(run->collection);

    struct frame *frame = collection_frame(run->collection);
    words_add(&focus.columns, "wchan");
    words_add(&focus.columns, "mem_pss");
    collection_sample(run->collection, &focus);
    evaluate_all(frame);
    codec_write_changes(&bytes, frame, &run->described);
    REQUIRE(codec_read_changes(bytes_of(bytes.data, bytes.length), run->decoded));
    frame_settle(frame);
    buffer_free(&bytes);
    focus_free(&focus);
    free(uptime);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *folder;
    char *text = copy_bytes((const char *)data, size), *rest = text;

    folder = folder ? folder : make_machine();

    struct run run = { .options.snapshots = folder, .decoded = frame_create() };
    while (rest && run.samples < MOST_SAMPLES) {
        char *content = strsep(&rest, "@");
        const char *end = strsep(&content, "\n");

        if (content && *end)
            write_files(end, content);
        else if (content)
            take_sample(&run);
    }
    collection_close(run.collection);
    frame_free(run.decoded);
    for (size_t i = 0; i < paths.count; i++)
        close(FIRST_DESCRIPTOR + (int)i);
    free(text);
    return 0;
}
