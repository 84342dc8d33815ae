/* Hears of endings from the programs in tasks.bpf.c. */
#include <errno.h>
#include <string.h>

#include "collectors/exits/endings.h"
#include "collectors/tasks/probes.h"

enum { DEEPEST_PATH = 64 };

struct messages {
    struct endings *endings;
    struct tasks *tasks;
    struct probes *probes;
    struct ring_buffer *ring;
    struct buffer text;
    struct membership membership;
    uint64_t lost; /* the kernel's count when it was last read */
};

/* Appends one slot's line as /proc/PID/cgroup has it, and returns where the next slot starts. */
static const char *add_line(struct messages *messages, int slot, bool outside, const char *names,
                            const char *end)
{
    static const char *const controllers[CGROUP_SLOTS] = { "cpuacct",    "cpu",  "memory",
                                                           "blkio",      "pids", "cpuset",
                                                           "perf_event", "" };
    const struct cgroup_layout *layout = messages->tasks->layout;
    const char *root =
        (slot == UNIFIED_SLOT ? layout_unified(layout) : layout_find(layout, slot))->root;
    const char *path[DEEPEST_PATH];
    int depth = 0;

    for (; names < end && *names && depth < DEEPEST_PATH; names += strlen(names) + 1)
        path[depth++] = names;
    buffer_printf(&messages->text, "0:%s:%s", controllers[slot],
                  outside                           ? "/.."
                  : depth && strcmp(root, "/") == 0 ? ""
                                                    : root);
    while (depth--) {
        buffer_add_byte(&messages->text, '/');
        buffer_add_text(&messages->text, path[depth]);
    }
    buffer_add_byte(&messages->text, '\n');
    return names < end ? names + 1 : end;
}

static void take_cgroups(struct messages *messages, const struct exit_message *message, size_t size,
                         struct ending *ending)
{
    const char *names = (const char *)(message + 1), *end = (const char *)message + size;
    const struct membership *membership = &messages->membership;
    struct pool *texts = &messages->endings->texts;

    buffer_clear(&messages->text);
    for (int slot = 0; slot < CGROUP_SLOTS; slot++)
        if (messages->probes->settings.cgroup_tops[slot])
            names = add_line(messages, slot, message->outside >> slot & 1, names, end);
    if (!messages->text.length)
        return;
    layout_parse_membership(messages->tasks->layout, messages->text.data, &messages->membership);
    if (!membership->cgroup.length)
        return;
    ending->cgroup = pool_intern(texts, membership->cgroup.data, membership->cgroup.length);
    ending->cgroup_paths =
        pool_intern(texts, buffer_text(&membership->paths), membership->paths.length);
}

static void take_exit(struct messages *messages, const struct exit_message *message, size_t size)
{
    struct ending ending = { .task = message->task,
                             .origin = KEY(message->head.kernel_id, message->head.start),
                             .wait_status = message->wait_status,
                             .last = message->last };

    if (!message->too_deep)
        take_cgroups(messages, message, size, &ending);
    if (message->last)
        ending.cmdline = endings_command(messages->endings,
                                         KEY(message->kernel_pid, message->task.process.start));
    endings_add(messages->endings, &ending);
}

static void take_last_switch(struct endings *endings, const struct last_switch_message *message)
{
    struct key origin = KEY(message->head.kernel_id, message->head.start);
    const struct map_entry *entry = map_find(&endings->unfinished, origin);

    if (!entry)
        return;

    struct ending *ending = &endings->pending.items[entry->number];
    ending->task.thread.work.runtime = message->runtime;
    ending->task.thread.cpu_wait = message->cpu_wait;
    ending->finished = true;
    map_remove(&endings->unfinished, origin);
}

static int take_message(void *context, void *data, size_t size)
{
    struct messages *messages = context;
    const struct message_head *head = data;

    if (head->kind == MESSAGE_EXIT) {
        take_exit(messages, data, size);
    } else if (head->kind == MESSAGE_LAST_SWITCH) {
        take_last_switch(messages->endings, data);
    } else {
        buffer_clear(&messages->text);
        buffer_add(&messages->text, (const struct exec_message *)data + 1,
                   size - sizeof(struct exec_message));
        tasks_join_arguments(&messages->text);
        endings_note_command(messages->endings, KEY(head->kernel_id, head->start), &messages->text);
    }
    return 0;
}

static void drain(void *state)
{
    struct messages *messages = state;
    uint32_t first = 0;
    uint64_t lost;

    ring_buffer__consume(messages->ring);
    if (bpf_map_lookup_elem(loader_map(&messages->probes->loader, "lost_exits"), &first, &lost))
        return;
    messages->endings->lost += (int64_t)(lost - messages->lost);
    messages->lost = lost;
}

static void close_messages(void *state)
{
    struct messages *messages = state;

    ring_buffer__free(messages->ring);
    buffer_free(&messages->text);
    membership_free(&messages->membership);
    free(messages);
}

bool messages_open(struct informant *informant, struct endings *endings, struct tasks *tasks,
                   struct probes *probes, struct error *error)
{
    struct loader *loader = &probes->loader;
    struct messages *messages = NEW(struct messages);

    *messages = (struct messages){ .endings = endings, .tasks = tasks, .probes = probes };
    messages->ring = ring_buffer__new(loader_map(loader, "messages"), take_message, messages, NULL);
    if (!messages->ring) {
        fail_system(error, errno, "cannot map a BPF ring");
    } else if (loader_attach(loader, "note_exec", error) &&
               loader_attach(loader, "note_birth", error) &&
               loader_attach(loader, "note_switch", error) &&
               loader_attach(loader, "note_exit", error)) {
        probes->watches_switches = true;
        *informant = (struct informant){ messages, ring_buffer__epoll_fd(messages->ring), drain,
                                         close_messages };
        return true;
    }
    close_messages(messages);
    return false;
}
