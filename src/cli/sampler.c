#include "cli/sampler.h"

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "cli/rules.h"
#include "store/ring.h"

#define EAGER_INTERVAL (400 * MILLISECOND)
/* Rates over less time than this are mostly the rounding of the kernel's ticks. */
#define SHORTEST_INTERVAL (20 * MILLISECOND)

enum { LARGEST_CHUNK = 2 << 20, CHUNKS_PER_RING = 8 };

struct sampler {
    struct collection *collection;
    struct excerpt *excerpt;
    struct judge *judge;
    struct ring *ring;
    struct focus focus;
    enum sampler_pace pace;
    int64_t interval, intervals_left;
    uint64_t sequence;
    int timer, bell;
    pthread_t thread;
    bool running;

    pthread_mutex_t writing; /* over these, and over appending to the ring */
    struct encoder *encoder;
    struct buffer records;

    pthread_mutex_t lock; /* over these requests from other threads */
    struct focus next_focus;
    bool refocus, last_sample;
};

static int64_t intervals_wanted(const struct options *options, int64_t interval)
{
    int64_t timed = options->time ? (options->time + interval - 1) / interval : INT64_MAX;

    return options->count ? MIN(options->count, timed) : timed;
}

struct sampler *sampler_create(const struct options *options, struct error *error)
{
    struct sampler *sampler = NEW(struct sampler);
    size_t history = options->history ? options->history : DEFAULT_HISTORY;

    pthread_mutex_init(&sampler->lock, NULL);
    pthread_mutex_init(&sampler->writing, NULL);
    sampler->interval = options->delay ? options->delay : DEFAULT_DELAY;
    if (options->time && !options->delay)
        sampler->interval = CLAMP(options->time, SHORTEST_INTERVAL, sampler->interval);
    sampler->intervals_left = intervals_wanted(options, sampler->interval);
    sampler->encoder = encoder_create((struct chunk_limits){
        .frames = FRAMES_PER_CHUNK, .bytes = MIN(history / CHUNKS_PER_RING, LARGEST_CHUNK) });
    sampler->bell = bell_create(error);
    sampler->timer = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);
    if (sampler->timer < 0)
        fail_system(error, errno, "cannot create a timer");
    else if (sampler->bell >= 0 && (sampler->ring = ring_create(history, error)) &&
             (sampler->collection = collection_open(options, NULL, error)))
        return sampler;
    sampler_free(sampler);
    return NULL;
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    sampler_stop(sampler, false);
    collection_close(sampler->collection);
    excerpt_free(sampler->excerpt);
    judge_free(sampler->judge);
    encoder_free(sampler->encoder);
    ring_free(sampler->ring);
    buffer_free(&sampler->records);
    focus_free(&sampler->focus);
    focus_free(&sampler->next_focus);
    if (sampler->timer >= 0)
        close(sampler->timer);
    if (sampler->bell >= 0)
        close(sampler->bell);
    pthread_mutex_destroy(&sampler->lock);
    pthread_mutex_destroy(&sampler->writing);
    free(sampler);
}

const struct schema *sampler_schema(const struct sampler *sampler)
{
    return &collection_frame(sampler->collection)->schema;
}

struct tape *sampler_tape(const struct sampler *sampler)
{
    return ring_tape(sampler->ring);
}

void sampler_focus(struct sampler *sampler, struct focus *focus)
{
    pthread_mutex_lock(&sampler->lock);
    focus_free(&sampler->next_focus);
    sampler->next_focus = *focus;
    sampler->refocus = true;
    pthread_mutex_unlock(&sampler->lock);
    *focus = (struct focus){ 0 };
}

void sampler_limit_chunks(struct sampler *sampler, struct chunk_limits limits)
{
    encoder_limit(sampler->encoder, limits);
}

void sampler_narrow(struct sampler *sampler, struct excerpt *excerpt)
{
    sampler->excerpt = excerpt;
}

bool sampler_judge(struct sampler *sampler, const struct options *options, struct error *error)
{
    struct schema *schema = &collection_frame(sampler->collection)->schema;

    schema_add_set(schema, &finding_set);
    sampler->judge = rules_load(options, schema, error);
    return sampler->judge;
}

const rule_list *sampler_rules(const struct sampler *sampler)
{
    return judge_rules(sampler->judge);
}

void sampler_listen(struct sampler *sampler, int bell)
{
    ring_listen(sampler->ring, bell);
}

void sampler_cut(struct sampler *sampler)
{
    pthread_mutex_lock(&sampler->writing);
    encoder_cut(sampler->encoder);
    pthread_mutex_unlock(&sampler->writing);
}

static void publish(struct sampler *sampler)
{
    ring_append(sampler->ring, sampler->records.data, sampler->records.length);
    buffer_clear(&sampler->records);
}

void sampler_add(struct sampler *sampler, enum record_type type, const struct buffer *payload)
{
    pthread_mutex_lock(&sampler->writing);
    encoder_add(sampler->encoder, type, payload, &sampler->records);
    publish(sampler);
    pthread_mutex_unlock(&sampler->writing);
}

void sampler_note(struct sampler *sampler, const struct note *note)
{
    struct buffer payload = { 0 };

    note_write(&payload, note);
    sampler_add(sampler, RECORD_NOTE, &payload);
    buffer_free(&payload);
}

void sampler_mark(struct sampler *sampler, const char *text)
{
    sampler_note(sampler, &(struct note){ NOTE_MARK, clock_read(CLOCK_REALTIME), text });
}

static void take_focus(struct sampler *sampler)
{
    pthread_mutex_lock(&sampler->lock);
    if (sampler->refocus) {
        focus_free(&sampler->focus);
        sampler->focus = sampler->next_focus;
        sampler->next_focus = (struct focus){ 0 };
        sampler->refocus = false;
    }
    pthread_mutex_unlock(&sampler->lock);
}

static void mark_restarts(struct sampler *sampler, const struct frame *frame)
{
    const struct table *cgroups = &frame->tables[ENTITY_CGROUP];
    int restarts = table_column(cgroups, "restarts"), name = table_column(cgroups, "container");

    TABLE_EACH(row, cgroups) {
        if (!cell_changed(cgroups, row, restarts) || !cell_number(cgroups, row, restarts, 0))
            continue;

        char *text = format_text("%s restarted", cell_text(cgroups, row, name));
        sampler_note(sampler, &(struct note){ NOTE_MARK, frame->stamp.wall, text });
        free(text);
    }
}

static void note_findings(struct sampler *sampler, const struct frame *frame)
{
    TABLE_EACH(row, &frame->tables[ENTITY_FINDING])
        if (finding_begins(frame, row))
            sampler_note(sampler, &(struct note){ NOTE_FINDING, frame->stamp.wall,
                                                  finding_text(frame, row, "message") });
}

/* Only the first can fail: when there is no cgroup of the name that an excerpt was given. */
static bool try_sample(struct sampler *sampler, bool glance, struct error *error)
{
    struct frame *frame = collection_frame(sampler->collection);
    struct frame *stored = sampler->excerpt ? excerpt_frame(sampler->excerpt) : frame;

    take_focus(sampler);

    uint64_t schema = frame->schema.fingerprint;
    collection_prepare(sampler->collection, &sampler->focus);
    /* Only a key can tell readers that a metric's flags changed. */
    if (frame->schema.fingerprint != schema)
        encoder_cut(sampler->encoder);
    pthread_mutex_lock(&sampler->writing);
    encoder_prepare(sampler->encoder, stored);
    pthread_mutex_unlock(&sampler->writing);
    if (glance)
        collection_glance(sampler->collection);
    else
        collection_sample(sampler->collection, &sampler->focus);
    frame->stamp.sequence = sampler->sequence++;
    if (sampler->judge)
        judge_frame(sampler->judge, frame, frame);
    if (sampler->excerpt && !excerpt_update(sampler->excerpt, frame, error))
        return false;
    pthread_mutex_lock(&sampler->writing);
    encoder_write(sampler->encoder, stored, &sampler->records);
    publish(sampler);
    pthread_mutex_unlock(&sampler->writing);
    mark_restarts(sampler, stored);
    note_findings(sampler, frame);
    frame_settle(frame);
    if (stored != frame)
        frame_settle(stored);
    return true;
}

static void take_sample(struct sampler *sampler)
{
    struct error unused;

    try_sample(sampler, false, &unused);
}

/* False if asked to stop first. */
static bool sleep_until(struct sampler *sampler, int64_t time, bool heed_stop)
{
    struct pollfd waits[] = { { sampler->timer, POLLIN, 0 }, { sampler->bell, POLLIN, 0 } };
    struct itimerspec setting = { .it_value = clock_timespec(time) };

    timerfd_settime(sampler->timer, TFD_TIMER_ABSTIME, &setting, NULL);
    collection_wait(sampler->collection, waits, heed_stop ? 2 : 1);
    return !waits[1].revents;
}

static int64_t last_sample_time(const struct sampler *sampler)
{
    return collection_frame(sampler->collection)->stamp.boot;
}

static bool wants_last_sample(struct sampler *sampler)
{
    pthread_mutex_lock(&sampler->lock);
    bool wanted = sampler->last_sample;
    pthread_mutex_unlock(&sampler->lock);
    return wanted;
}

static void sample_on_time(struct sampler *sampler)
{
    int64_t due =
        last_sample_time(sampler) +
        (sampler->pace == PACE_EAGER ? MIN(sampler->interval, EAGER_INTERVAL) : sampler->interval);

    for (; sampler->intervals_left && sleep_until(sampler, due, true); sampler->intervals_left--) {
        take_sample(sampler);
        due += sampler->interval;
        /* After a stall the beat starts anew, instead of catching up in a burst. */
        if (due - last_sample_time(sampler) < sampler->interval / 2)
            due = last_sample_time(sampler) + sampler->interval;
    }
    if (sampler->intervals_left && wants_last_sample(sampler)) {
        sleep_until(sampler, last_sample_time(sampler) + SHORTEST_INTERVAL, false);
        take_sample(sampler);
    }
}

static void *run(void *context)
{
    struct sampler *sampler = context;
    struct host *host = collection_host(sampler->collection);

    if (host->snapshots) {
        for (; sampler->intervals_left && host_step(host); sampler->intervals_left--)
            take_sample(sampler);
    } else {
        if (sampler->pace == PACE_EAGER)
            take_sample(sampler);
        sample_on_time(sampler);
    }
    ring_finish(sampler->ring);
    return NULL;
}

bool sampler_start(struct sampler *sampler, enum sampler_pace pace, struct error *error)
{
    sampler->pace = pace;
    sampler->running =
        try_sample(sampler, pace == PACE_EAGER && !collection_host(sampler->collection)->snapshots,
                   error) &&
        thread_start(&sampler->thread, "hptop-sample", run, sampler, error);
    return sampler->running;
}

void sampler_stop(struct sampler *sampler, bool last_sample)
{
    if (!sampler->running)
        return;
    pthread_mutex_lock(&sampler->lock);
    sampler->last_sample = last_sample;
    pthread_mutex_unlock(&sampler->lock);
    bell_ring(sampler->bell);
    pthread_join(sampler->thread, NULL);
    sampler->running = false;
}
