#include "collectors/stacks/tracker.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/quantity.h"
#include "base/scan.h"

/* A task can be sampled for a little while after the record of its exit. */
#define TIME_TO_DEPART (2 * SECOND)

enum { RECORDED_BUILD_ID = 20 };

bool tracker_open(struct tracker *tracker, struct host *host, const struct cgroup_layout *layout,
                  struct profile *profile, const char *symfs, struct error *error)
{
    *tracker = (struct tracker){ .profile = profile, .host = host, .layout = layout };
    tracker->incomplete_label = profile_add_label(profile, "[incomplete]");
    return code_open(&tracker->code, host, profile, layout != NULL, symfs, error);
}

static void free_process(struct tracked_process *process)
{
    if (!process)
        return;
    ARRAY_FREE(&process->regions);
    ARRAY_FREE(&process->grown);
    free(process);
}

void tracker_close(struct tracker *tracker)
{
    if (!tracker->profile)
        return;
    MAP_EACH(process, &tracker->processes)
        free_process(process->pointer);
    MAP_EACH(thread, &tracker->threads)
        free(thread->pointer);
    map_free(&tracker->processes);
    map_free(&tracker->threads);
    map_free(&tracker->build_ids);
    ARRAY_FREE(&tracker->departed);
    ARRAY_FREE(&tracker->frames);
    membership_free(&tracker->membership);
    code_close(&tracker->code);
}

static const char *read_name(struct tracker *tracker, pid_t tid, const char *otherwise)
{
    char *name = tracker->layout ? host_read(tracker->host, "/proc/%d/comm", tid) : NULL;

    if (!name || !*name)
        return profile_text(tracker->profile, otherwise);
    name[strlen(name) - 1] = '\0';
    return profile_text(tracker->profile, name);
}

/* A process that is gone already keeps what it inherited. */
static void describe(struct tracker *tracker, struct tracked_process *process, pid_t tid)
{
    char *text = tracker->layout ? host_read(tracker->host, "/proc/%d/cgroup", tid) : NULL;
    int64_t numbers[64];

    if (!text)
        return;
    layout_parse_membership(tracker->layout, text, &tracker->membership);

    /* An exiting task claims the root cgroup, but has no root folder. */
    int root = binaries_root(&tracker->code.binaries, tid);
    if (root < 0 || !(text = host_read(tracker->host, "/proc/%d/status", tid)))
        return;
    process->identity.root = root;
    if (tracker->membership.cgroup.length)
        process->cgroup = profile_text(tracker->profile, tracker->membership.cgroup.data);

    const char *users = scan_find(text, "Uid"), *pids = scan_find(text, "NStgid");
    size_t count = pids ? scan_numbers(pids, numbers, COUNT_OF(numbers)) : 0;
    if (count)
        process->identity.inner_pid = (pid_t)numbers[count - 1];
    if (users && scan_numbers(users, numbers, 2) == 2)
        process->identity.user = (uid_t)numbers[1];
}

static void add_region(struct tracker *tracker, struct tracked_process *process,
                       struct mapped_file *mapped)
{
    const char *build_id = map_get(&tracker->build_ids, key_of_text(mapped->entry.path));

    if (!mapped->build_id)
        mapped->build_id = build_id ? build_id : "";
    mapped->root = process->identity.root;

    uint32_t mapping = code_add_file(&tracker->code, mapped);
    ranges_put(&process->regions, (struct range){ mapped->entry.start, mapped->entry.end, mapping },
               NULL, NULL);
}

static void read_regions(struct tracker *tracker, struct tracked_process *process, pid_t tid)
{
    const char *listing = host_read(tracker->host, "/proc/%d/maps", tid);
    char *text = copy_text(listing ? listing : ""), *rest = text;

    for (struct mapped_file mapped = { .tid = tid }; maps_next(&rest, &mapped.entry);) {
        if (mapped.entry.executable)
            add_region(tracker, process, &mapped);
        if (strcmp(mapped.entry.path, "[heap]") == 0)
            process->program_break = mapped.entry.end;
    }
    free(text);
}

/* Replaces any process of that pid with one that has no memory, and is otherwise like `model`. */
static struct tracked_process *new_process(struct tracker *tracker, pid_t pid,
                                           const struct tracked_process *model)
{
    struct tracked_process *process = NEW(struct tracked_process);

    process->pid = pid;
    process->image = ++tracker->images;
    process->jit_mapping = UNASSIGNED;
    process->name = model ? model->name : read_name(tracker, pid, pid ? "[unknown]" : "[idle]");
    process->cgroup = model ? model->cgroup : NULL;
    process->identity =
        model ? model->identity : (struct process_identity){ tracker->host->root, pid, geteuid() };
    if (!model || model->pid != pid)
        process->identity.inner_pid = pid;
    free_process(map_get(&tracker->processes, KEY(pid, 0)));
    return map_put(&tracker->processes, KEY(pid, 0))->pointer = process;
}

struct tracked_process *tracker_process(struct tracker *tracker, pid_t pid, pid_t tid)
{
    struct tracked_process *process = map_get(&tracker->processes, KEY(pid, 0));

    if (process)
        return process;
    process = new_process(tracker, pid, NULL);
    describe(tracker, process, tid);
    if (tracker->layout)
        read_regions(tracker, process, tid);
    return process;
}

static struct tracked_thread *new_thread(struct tracker *tracker, pid_t pid, pid_t tid,
                                         const char *name)
{
    struct map_entry *entry = map_put(&tracker->threads, KEY(tid, 0));
    struct tracked_thread *thread = entry->pointer ? entry->pointer : NEW(struct tracked_thread);

    *thread = (struct tracked_thread){ .pid = pid, .name = name, .last_stack = UNASSIGNED };
    return entry->pointer = thread;
}

struct tracked_thread *tracker_thread(struct tracker *tracker, pid_t pid, pid_t tid)
{
    struct tracked_thread *thread = map_get(&tracker->threads, KEY(tid, 0));

    if (thread && thread->pid == pid)
        return thread;
    return new_thread(tracker, pid, tid,
                      read_name(tracker, tid, tracker_process(tracker, pid, tid)->name));
}

uint32_t tracker_task(struct tracker *tracker, struct tracked_process *process, pid_t tid)
{
    struct tracked_thread *thread = tracker_thread(tracker, process->pid, tid);

    if (!process->sampled)
        describe(tracker, process, tid);
    process->sampled = true;
    if (thread->task_image != process->image)
        thread->task =
            profile_add_task(tracker->profile,
                             (struct profile_task){ process->pid, tid, process->image,
                                                    process->name, thread->name, process->cgroup });
    thread->task_image = process->image;
    return thread->task;
}

void tracker_release(void *tracker, uint64_t stack, uint64_t size)
{
    profile_weigh(((struct tracker *)tracker)->profile, (uint32_t)stack, 0, -(int64_t)size);
}

static pid_t take_pid(struct bytes *in)
{
    return (pid_t)take_fixed(in, sizeof(pid_t));
}

/* The fields that only the second kind of mapping record has. */
static void take_file_identity(struct bytes *in, uint16_t misc, struct mapped_file *mapped,
                               char build_id[2 * LONGEST_BUILD_ID + 1])
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        size_t size = take_fixed(in, sizeof(uint32_t)) & UINT8_MAX;
        struct bytes id = take_bytes(in, RECORDED_BUILD_ID);

        build_id_format(build_id, id.next, MIN(size, id.left));
        mapped->build_id = build_id;
    } else {
        mapped->entry.major = take_fixed(in, sizeof(uint32_t));
        mapped->entry.minor = take_fixed(in, sizeof(uint32_t));
        mapped->entry.inode = take_fixed(in, sizeof(uint64_t));
        take_fixed(in, sizeof(uint64_t));
    }
    mapped->entry.executable = take_fixed(in, sizeof(uint64_t)) & PROT_EXEC;
}

static void note_recorded_kernel(struct tracker *tracker, const struct mapped_file *mapped)
{
    static const char name[] = "[kernel.kallsyms]";
    const struct maps_entry *entry = &mapped->entry;
    const char *build_id =
        mapped->build_id ? mapped->build_id : map_get(&tracker->build_ids, key_of_text(name));

    if (strncmp(entry->path, name, strlen(name)) == 0)
        tracker->code.recorded =
            (struct recorded_kernel){ profile_text(tracker->profile, build_id),
                                      profile_text(tracker->profile, entry->path + strlen(name)),
                                      entry->offset, entry->start, entry->end };
}

static void follow_mapping(struct tracker *tracker, const struct perf_event_header *header,
                           struct bytes *in)
{
    char build_id[2 * LONGEST_BUILD_ID + 1];
    pid_t pid = take_pid(in);
    struct mapped_file mapped = { .tid = take_pid(in) };

    mapped.entry.start = take_fixed(in, sizeof(uint64_t));
    mapped.entry.end = mapped.entry.start + take_fixed(in, sizeof(uint64_t));
    mapped.entry.offset = take_fixed(in, sizeof(uint64_t));
    mapped.entry.executable = !(header->misc & PERF_RECORD_MISC_MMAP_DATA);
    if (header->type == PERF_RECORD_MMAP2)
        take_file_identity(in, header->misc, &mapped, build_id);

    char *path = take_padded_text(in, in->left);
    maps_cut_deleted(path);
    mapped.entry.path = path;
    if ((header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        note_recorded_kernel(tracker, &mapped);
    else if (!in->failed && mapped.entry.executable)
        add_region(tracker, tracker_process(tracker, pid, mapped.tid), &mapped);
    free(path);
}

static void follow_name(struct tracker *tracker, bool exec, struct bytes *in)
{
    pid_t pid = take_pid(in), tid = take_pid(in);
    char *text = take_padded_text(in, in->left);
    const char *name = profile_text(tracker->profile, text);
    struct tracked_process *process = map_get(&tracker->processes, KEY(pid, 0));

    free(text);
    if (exec && process)
        ranges_erase(&process->grown, 0, UINT64_MAX, tracker_release, tracker);
    if (exec)
        describe(tracker, new_process(tracker, pid, process), tid);
    if (tid == pid)
        tracker_process(tracker, pid, tid)->name = name;

    struct tracked_thread *thread =
        exec ? new_thread(tracker, pid, tid, name) : tracker_thread(tracker, pid, tid);
    thread->name = name;
    thread->task_image = 0;
}

static void follow_fork(struct tracker *tracker, bool synthetic, struct bytes *in)
{
    pid_t pid = take_pid(in), parent_pid = take_pid(in);
    pid_t tid = take_pid(in), parent_tid = take_pid(in);
    const char *name = tracker_thread(tracker, parent_pid, parent_tid)->name;

    new_thread(tracker, pid, tid, name);
    if (pid == parent_pid)
        return;

    const struct tracked_process *parent = tracker_process(tracker, parent_pid, parent_tid);
    struct tracked_process *child = new_process(tracker, pid, parent);
    child->name = name;
    child->program_break = parent->program_break;
    for (size_t i = 0; !synthetic && i < parent->regions.count; i++)
        ARRAY_PUSH(&child->regions, parent->regions.items[i]);
}

static void follow_exit(struct tracker *tracker, int64_t time, struct bytes *in)
{
    pid_t pid = take_pid(in);

    take_pid(in);

    pid_t tid = take_pid(in);
    struct tracked_thread *thread = map_get(&tracker->threads, KEY(tid, 0));
    if (!tracker->layout)
        return;
    if (!thread)
        thread = new_thread(tracker, pid, tid, profile_text(tracker->profile, "[exiting]"));
    thread->exited = time;
    thread->blocked_since = 0;
    ARRAY_PUSH(&tracker->departed, (struct departure){ tid, time });
}

void tracker_follow(struct tracker *tracker, const struct perf_event_header *header, int64_t time)
{
    struct bytes in = bytes_of(header + 1, header->size - sizeof *header);

    if (header->type == PERF_RECORD_MMAP || header->type == PERF_RECORD_MMAP2)
        follow_mapping(tracker, header, &in);
    else if (header->type == PERF_RECORD_COMM)
        follow_name(tracker, header->misc & PERF_RECORD_MISC_COMM_EXEC, &in);
    else if (header->type == PERF_RECORD_FORK)
        follow_fork(tracker, header->misc & PERF_RECORD_MISC_FORK_EXEC, &in);
    else if (header->type == PERF_RECORD_EXIT)
        follow_exit(tracker, time, &in);
    else if (header->type == PERF_RECORD_THROTTLE)
        profile_note(tracker->profile, "the kernel throttled the sampling, so the weights are too "
                                       "low; lower the frequency");
}

static void forget(struct tracker *tracker, const struct departure *departure)
{
    struct tracked_thread *thread = map_get(&tracker->threads, KEY(departure->tid, 0));

    if (!thread || thread->exited != departure->time)
        return;
    /* A process outlives its first thread for as long as it has others. */
    if (!host_has(tracker->host, "/proc/%d", thread->pid)) {
        free_process(map_get(&tracker->processes, KEY(thread->pid, 0)));
        map_remove(&tracker->processes, KEY(thread->pid, 0));
    }
    free(thread);
    map_remove(&tracker->threads, KEY(departure->tid, 0));
}

void tracker_prune(struct tracker *tracker, int64_t now)
{
    size_t kept = 0;

    if (!tracker->departed.count || now - tracker->departed.items[0].time < 2 * TIME_TO_DEPART)
        return;
    ARRAY_EACH(departure, &tracker->departed) {
        if (now - departure->time < TIME_TO_DEPART)
            tracker->departed.items[kept++] = *departure;
        else
            forget(tracker, departure);
    }
    tracker->departed.count = kept;
}
