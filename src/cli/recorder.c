#include "cli/recorder.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "store/outline.h"

#define LONGEST_UNSYNCED (5 * SECOND)

struct recorder {
    struct sampler *sampler;
    struct tape *tape;
    int work_bell, closing_bell, status_bell;
    pthread_t thread;
    bool running;

    pthread_mutex_t writing; /* over these; held during writes */
    struct writer *writer;
    int64_t position;
    int64_t sync_due; /* on CLOCK_MONOTONIC; 0 if nothing waits for it */
    struct recorder_status state;
    struct error error;

    pthread_mutex_t lock; /* over this copy of the state */
    struct recorder_status status;
};

static void publish_and_unlock(struct recorder *recorder)
{
    recorder->state.totals = writer_totals(recorder->writer);
    recorder->state.over |= recorder->state.failed;
    recorder->state.recording &= !recorder->state.failed;
    pthread_mutex_lock(&recorder->lock);
    recorder->status = recorder->state;
    pthread_mutex_unlock(&recorder->lock);
    pthread_mutex_unlock(&recorder->writing);
    bell_ring(recorder->status_bell);
}

static bool rest(struct recorder *recorder)
{
    int64_t first, last;

    return !outline_times(recorder->tape, &first, &last) ||
           writer_rest(recorder->writer, last, &recorder->error);
}

static bool copy(struct recorder *recorder, bool sync)
{
    int64_t now = clock_read(CLOCK_MONOTONIC), before = recorder->position;

    if (!writer_copy(recorder->writer, recorder->tape, &recorder->position, TAPE_END,
                     &recorder->error))
        return false;
    if (recorder->position > before && !recorder->sync_due)
        recorder->sync_due = now + LONGEST_UNSYNCED;
    if (!sync && (!recorder->sync_due || now < recorder->sync_due))
        return true;
    recorder->sync_due = 0;
    return writer_sync(recorder->writer, &recorder->error);
}

static void catch_up(struct recorder *recorder, bool sync)
{
    if (!recorder->state.failed)
        recorder->state.failed =
            !(recorder->state.recording ? copy(recorder, sync) : rest(recorder));
}

static void *run(void *context)
{
    struct recorder *recorder = context;
    struct pollfd waits[] = { { recorder->work_bell, POLLIN, 0 },
                              { recorder->closing_bell, POLLIN, 0 } };
    int64_t sync_due = 0;

    for (bool over = false; !over;) {
        struct timespec timeout = clock_timespec(MAX(sync_due - clock_read(CLOCK_MONOTONIC), 0));

        ppoll(waits, COUNT_OF(waits), sync_due ? &timeout : NULL, NULL);
        bell_silence(recorder->work_bell);
        over = waits[1].revents || !recorder->tape->extent(recorder->tape).growing;
        pthread_mutex_lock(&recorder->writing);
        catch_up(recorder, false);
        sync_due = recorder->sync_due;
        over = recorder->state.over = over || recorder->state.failed;
        publish_and_unlock(recorder);
    }
    return NULL;
}

struct recorder *recorder_create(struct sampler *sampler, const char *path,
                                 struct retention retention, struct error *error)
{
    struct recorder *recorder = NEW(struct recorder);

    *recorder = (struct recorder){ .sampler = sampler,
                                   .tape = sampler_tape(sampler),
                                   .work_bell = bell_create(error),
                                   .closing_bell = bell_create(error),
                                   .status_bell = bell_create(error) };
    pthread_mutex_init(&recorder->writing, NULL);
    pthread_mutex_init(&recorder->lock, NULL);
    if (recorder->work_bell >= 0 && recorder->closing_bell >= 0 && recorder->status_bell >= 0 &&
        (recorder->writer =
             writer_open(path, (struct writer_settings){ .retention = retention }, error))) {
        writer_hurry_on(recorder->writer, recorder->closing_bell);
        sampler_limit_chunks(sampler, retention_chunks(retention));
        sampler_listen(sampler, recorder->work_bell);
        recorder->running = thread_start(&recorder->thread, "hptop-record", run, recorder, error);
    }
    if (recorder->running)
        return recorder;
    recorder_close(recorder, false, error);
    return NULL;
}

bool recorder_accompany(struct sampler *sampler, const char *path, struct recorder **recorder,
                        struct error *error)
{
    if (!path)
        return true;
    if (strcmp(path, "-") == 0)
        return fail_usage(error,
                          "--record takes a file or folder; for a pipe, use 'hptop record -o -'");
    *recorder = recorder_create(sampler, path, (struct retention){ 0 }, error);
    if (*recorder)
        recorder_start(*recorder, 0);
    return *recorder;
}

struct recorder_status recorder_finish(struct recorder *recorder)
{
    if (recorder->running) {
        bell_ring(recorder->closing_bell);
        pthread_join(recorder->thread, NULL);
    }
    recorder->running = false;
    return recorder_status(recorder);
}

bool recorder_close(struct recorder *recorder, bool good, struct error *error)
{
    if (!recorder)
        return good;
    recorder_finish(recorder);
    sampler_listen(recorder->sampler, -1);

    bool written = writer_close(recorder->writer, !recorder->state.failed, &recorder->error);
    if (good && !written)
        *error = recorder->error;

    const int bells[] = { recorder->work_bell, recorder->closing_bell, recorder->status_bell };
    for (size_t i = 0; i < COUNT_OF(bells); i++)
        if (bells[i] >= 0)
            close(bells[i]);
    pthread_mutex_destroy(&recorder->writing);
    pthread_mutex_destroy(&recorder->lock);
    free(recorder);
    return good && written;
}

/* Where the chunk starts that holds the frame of that long ago. */
static int64_t chunk_of_past(struct tape *tape, int64_t past)
{
    int64_t first, last;
    struct record record;

    if (outline_times(tape, &first, &last) &&
        record_find_back(tape, outline_last_until(tape, last - past), &record))
        return record_chunk(&record);
    return tape->extent(tape).begin;
}

void recorder_start(struct recorder *recorder, int64_t past)
{
    struct tape *tape = recorder->tape;

    pthread_mutex_lock(&recorder->writing);
    if (!recorder->state.recording) {
        int64_t start = past ? chunk_of_past(tape, past) : tape->extent(tape).end;

        recorder->position = MAX(recorder->position, start);
        recorder->state.recording = true;
        if (!past)
            sampler_cut(recorder->sampler);
    }
    publish_and_unlock(recorder);
    bell_ring(recorder->work_bell);
}

void recorder_stop(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->writing);
    if (recorder->state.recording) {
        /* What follows can then be recorded later, without the frames before it. */
        sampler_cut(recorder->sampler);
        catch_up(recorder, true);
        recorder->state.recording = false;
        catch_up(recorder, false);
    }
    publish_and_unlock(recorder);
}

bool recorder_flush(struct recorder *recorder, struct error *error)
{
    pthread_mutex_lock(&recorder->writing);
    catch_up(recorder, true);

    bool failed = recorder->state.failed;
    if (failed)
        *error = recorder->error;
    publish_and_unlock(recorder);
    return !failed;
}

struct recorder_status recorder_status(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    struct recorder_status status = recorder->status;
    pthread_mutex_unlock(&recorder->lock);
    return status;
}

bool recorder_check(struct recorder *recorder, struct error *error)
{
    return !recorder_status(recorder).failed || recorder_flush(recorder, error);
}

int recorder_bell(const struct recorder *recorder)
{
    return recorder->status_bell;
}
