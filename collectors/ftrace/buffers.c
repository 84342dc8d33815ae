#include "collectors/ftrace/buffers.h"

#include <errno.h>
#include <fcntl.h>
#include <kbuffer.h>
#include <sys/epoll.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/quantity.h"
#include "base/scan.h"

/* One CPU's buffer in one instance. */
struct stream {
    struct instance *instance;
    int cpu;
    struct tracefs_cpu *reader;
    struct kbuffer *parser;
    void *page;
    const void *record; /* the next one, or NULL */
    int64_t time;       /* of that record */
    int64_t due;        /* the same, or of the one before it while a loss lies between them */
    bool lost;
    int64_t counted; /* lost events reported so far */
};

enum presence { NEVER_SEEN, ONLINE, OFFLINE };

struct buffers {
    struct host *host;
    struct record_sink records;
    struct event_sink sink;
    int poller;
    struct kept_file online;
    ARRAY(struct instance *) instances;
    ARRAY(enum presence) cpus;
    ARRAY(struct stream *) streams, heap;
};

struct buffers *buffers_create(struct host *host, struct record_sink records,
                               struct event_sink sink, struct error *error)
{
    int poller = epoll_create1(EPOLL_CLOEXEC);

    if (poller < 0) {
        fail_system(error, errno, "cannot create an epoll descriptor");
        return NULL;
    }

    struct buffers *buffers = NEW(struct buffers);
    *buffers = (struct buffers){ host, records, sink, .poller = poller };
    return buffers;
}

void buffers_free(struct buffers *buffers)
{
    if (!buffers)
        return;
    close(buffers->poller);
    ARRAY_EACH(stream, &buffers->streams) {
        tracefs_cpu_close((*stream)->reader);
        kbuffer_free((*stream)->parser);
        free((*stream)->page);
        free(*stream);
    }
    host_refund(buffers->host, (long)buffers->streams.count);
    host_forget(buffers->host, &buffers->online);
    ARRAY_FREE(&buffers->instances);
    ARRAY_FREE(&buffers->cpus);
    ARRAY_FREE(&buffers->streams);
    ARRAY_FREE(&buffers->heap);
    free(buffers);
}

void buffers_add(struct buffers *buffers, struct instance *instance)
{
    ARRAY_PUSH(&buffers->instances, instance);
}

/* From Linux 6.8, a buffer's pages can be set to be larger than the machine's. */
static int page_size_of(const struct instance *instance)
{
    const char *text = tracing_read(instance->tracing, "%s/buffer_subbuf_size_kb", instance->path);
    int64_t kibibytes;

    return text && scan_number(&text, &kibibytes) ? (int)(kibibytes * KIB) : getpagesize();
}

static bool open_stream(struct buffers *buffers, struct instance *instance, int cpu,
                        struct error *error)
{
    char *path = format_text("per_cpu/cpu%d/trace_pipe_raw", cpu);
    bool budgeted = host_spend(buffers->host, 1);
    int descriptor =
        budgeted ? openat(instance->folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    int cause = budgeted ? errno : EMFILE;

    free(path);
    if (descriptor < 0) {
        host_refund(buffers->host, budgeted);
        fail_system(error, cause, "cannot open the trace buffer of CPU %d", cpu);
        return cause == EMFILE && fail_remedy(error, "raise 'ulimit -Hn'");
    }

    int page_size = page_size_of(instance);
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){
        .instance = instance,
        .cpu = cpu,
        .reader = tracefs_cpu_alloc_fd(descriptor, page_size, true),
        .parser = kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST),
        .page = allocate(1, (size_t)page_size),
    };
    ARRAY_PUSH(&buffers->streams, stream);
    return epoll_ctl(buffers->poller, EPOLL_CTL_ADD, descriptor,
                     &(struct epoll_event){ .events = EPOLLIN }) == 0 ||
           fail_system(error, errno, "cannot watch the trace buffer of CPU %d", cpu);
}

/* The kernel makes a CPU's buffer when it first comes online, and keeps it from then on. */
bool buffers_follow_cpus(struct buffers *buffers, int64_t time, struct error *error)
{
    const char *online =
        host_reread(buffers->host, &buffers->online, "/sys/devices/system/cpu/online");
    int64_t first, last = -1;
    bool good = true;

    if (!online)
        return fail_system(error, errno, "cannot read /sys/devices/system/cpu/online");
    for (const char *rest = online; scan_range(&rest, &first, &last);)
        while ((int64_t)buffers->cpus.count <= MIN(last, MOST_CPUS - 1))
            ARRAY_PUSH(&buffers->cpus, NEVER_SEEN);

    /* The sink may read through the host, which reuses its text. */
    char *list = copy_text(online);
    for (int cpu = 0; good && cpu < (int)buffers->cpus.count; cpu++) {
        enum presence *presence = &buffers->cpus.items[cpu];
        bool on = scan_list_has(list, cpu);

        if (on == (*presence == ONLINE))
            continue;
        if (*presence == NEVER_SEEN)
            ARRAY_EACH(instance, &buffers->instances)
                good = good && open_stream(buffers, *instance, cpu, error);
        *presence = on ? ONLINE : OFFLINE;
        event_send(buffers->sink,
                   &(struct event){ time, EVENT_CPU, .cpu = cpu, .tid = NO_TASK, .state.on = on });
    }
    free(list);
    return good;
}

int buffers_descriptor(const struct buffers *buffers)
{
    return buffers->poller;
}

/* Moves on to the next record, and is false if there is none yet. */
static bool advance(struct stream *stream)
{
    unsigned long long time = 0;

    if (stream->record)
        stream->record = kbuffer_next_event(stream->parser, &time);
    while (!stream->record) {
        if (tracefs_cpu_read(stream->reader, stream->page, true) <= 0 ||
            kbuffer_load_subbuffer(stream->parser, stream->page) < 0)
            return false;
        stream->lost |= kbuffer_missed_events(stream->parser) != 0;
        stream->record = kbuffer_read_event(stream->parser, &time);
    }
    stream->time = (int64_t)time;
    if (!stream->lost)
        stream->due = stream->time;
    return true;
}

/* A full page has no room to say how many events were lost before it, so ask the statistics. */
static void report_loss(struct buffers *buffers, struct stream *stream, int64_t until)
{
    static const char *const kinds[] = { "overrun", "commit overrun", "dropped events" };
    const char *statistics = tracing_read(stream->instance->tracing, "%s/per_cpu/cpu%d/stats",
                                          stream->instance->path, stream->cpu);
    int64_t total = statistics ? 0 : stream->counted + stream->lost, count;

    for (size_t i = 0; statistics && i < COUNT_OF(kinds); i++)
        total += scan_keyed(statistics, kinds[i], &count) ? count : 0;
    if (stream->lost || total > stream->counted)
        event_send(buffers->sink,
                   &(struct event){ stream->due, EVENT_LOST, .cpu = stream->cpu, .tid = NO_TASK,
                                    .lost = { total - stream->counted, until } });
    stream->counted = total;
    stream->lost = false;
    stream->due = until;
}

static void sift_down(struct stream **heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        struct stream *parent = heap[at];

        child += child + 1 < count && heap[child + 1]->due < heap[child]->due;
        if (parent->due <= heap[child]->due)
            return;
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

size_t buffers_drain(struct buffers *buffers, int64_t horizon)
{
    size_t records = 0;

    buffers->heap.count = 0;
    ARRAY_EACH(stream, &buffers->streams)
        if ((*stream)->record || advance(*stream))
            ARRAY_PUSH(&buffers->heap, *stream);

    struct stream **heap = buffers->heap.items;
    size_t count = buffers->heap.count;
    for (size_t at = count / 2; at--;)
        sift_down(heap, count, at);
    while (count && heap[0]->due <= horizon) {
        struct stream *stream = heap[0];

        if (stream->lost) {
            report_loss(buffers, stream, stream->time);
        } else {
            buffers->records.take(buffers->records.context, stream->cpu, stream->time,
                                  stream->record, (size_t)kbuffer_event_size(stream->parser));
            records++;
            if (!advance(stream))
                heap[0] = heap[--count];
        }
        sift_down(heap, count, 0);
    }
    return records;
}

void buffers_finish(struct buffers *buffers, int64_t time)
{
    ARRAY_EACH(stream, &buffers->streams)
        report_loss(buffers, *stream, time);
}
