#include "base/errand.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"

enum { MOST_RUNNERS = 16 };
#define STUCK_AFTER (20 * MILLISECOND)

struct errand {
    struct errand *next;
    struct key key;
    char *path;
    int result;
    struct buffer content;
};

struct errands {
    struct map outstanding; /* these three are the caller's alone */
    struct errand *added;
    const struct host *host;

    size_t limit;
    pthread_mutex_t lock;
    pthread_cond_t work, idle;
    struct errand *waiting, *finished;
    unsigned runners, busy, given_up; /* given_up: busy runners that are no longer waited for */
    unsigned long progress;
    bool closed;
};

struct errands *errands_create(const struct host *host, size_t limit)
{
    struct errands *errands = NEW(struct errands);

    errands->host = host;
    errands->limit = limit;
    pthread_mutex_init(&errands->lock, NULL);
    pthread_cond_init(&errands->work, NULL);
    pthread_cond_init(&errands->idle, NULL);
    return errands;
}

static void push(struct errand **list, struct errand *errand)
{
    errand->next = *list;
    *list = errand;
}

static struct errand *pop(struct errand **list)
{
    struct errand *errand = *list;

    if (errand)
        *list = errand->next;
    return errand;
}

static void free_list(struct errand *list)
{
    for (struct errand *errand; (errand = pop(&list));) {
        buffer_free(&errand->content);
        free(errand->path);
        free(errand);
    }
}

/* Called with the lock held. The last one out frees everything. */
static void leave(struct errands *errands)
{
    bool last = errands->runners == 0;

    pthread_mutex_unlock(&errands->lock);
    if (!last)
        return;
    free_list(errands->waiting);
    free_list(errands->finished);
    free(errands);
}

static void *run(void *context)
{
    struct errands *errands = context;
    struct buffer content = { 0 };

    pthread_mutex_lock(&errands->lock);
    while (!errands->closed) {
        struct errand *errand = pop(&errands->waiting);

        if (!errand) {
            pthread_cond_signal(&errands->idle);
            pthread_cond_wait(&errands->work, &errands->lock);
            continue;
        }
        errands->busy++;
        pthread_mutex_unlock(&errands->lock);
        errand->result = file_read_at(AT_FDCWD, errand->path, errands->limit, &content);
        buffer_add(&errand->content, content.data, content.length);
        pthread_mutex_lock(&errands->lock);
        errands->busy--;
        errands->given_up = MIN(errands->given_up, errands->busy);
        errands->progress++;
        push(&errands->finished, errand);
    }
    buffer_free(&content);
    errands->runners--;
    leave(errands);
    return NULL;
}

void errands_add(struct errands *errands, struct key key, const char *format, ...)
{
    struct buffer path = { 0 };
    va_list arguments;

    if (map_find(&errands->outstanding, key))
        return;
    map_put(&errands->outstanding, key);
    if (errands->host->snapshots)
        buffer_printf(&path, "%s/%u", errands->host->snapshots, errands->host->step);
    va_start(arguments, format);
    buffer_vprintf(&path, format, arguments);
    va_end(arguments);

    struct errand *errand = NEW(struct errand);
    *errand = (struct errand){ .key = key, .path = buffer_take(&path) };
    push(&errands->added, errand);
}

/* Sees to it that a runner takes up the waiting errands. False if all of them are stuck. */
static bool dispatch(struct errands *errands)
{
    struct error ignored;
    pthread_t runner;

    if (errands->runners > errands->given_up) {
        pthread_cond_signal(&errands->work);
        return true;
    }
    if (errands->runners == MOST_RUNNERS ||
        !thread_start(&runner, "hptop-read", run, errands, &ignored))
        return false;
    pthread_detach(runner);
    errands->runners++;
    return true;
}

static void wait_for_runners(struct errands *errands, int64_t deadline)
{
    while (errands->waiting ? dispatch(errands) : errands->busy > errands->given_up) {
        int64_t now = clock_read(CLOCK_MONOTONIC);
        struct timespec until = clock_timespec(now + STUCK_AFTER);
        unsigned long before = errands->progress;

        if (now >= deadline)
            return;

        int cause = pthread_cond_clockwait(&errands->idle, &errands->lock, CLOCK_MONOTONIC, &until);
        if (cause == ETIMEDOUT && errands->progress == before)
            errands->given_up = errands->busy;
    }
}

void errands_collect(struct errands *errands, int64_t patience, errand_done *done, void *context)
{
    if (!errands->outstanding.count)
        return;
    pthread_mutex_lock(&errands->lock);
    for (struct errand *errand; (errand = pop(&errands->added));)
        push(&errands->waiting, errand);
    wait_for_runners(errands, clock_read(CLOCK_MONOTONIC) + patience);

    struct errand *finished = errands->finished;
    errands->finished = NULL;
    pthread_mutex_unlock(&errands->lock);

    for (struct errand *errand = finished; errand; errand = errand->next) {
        map_remove(&errands->outstanding, errand->key);
        done(context, errand->key, errand->result, &errand->content);
    }
    free_list(finished);
}

void errands_free(struct errands *errands)
{
    if (!errands)
        return;
    map_free(&errands->outstanding);
    free_list(errands->added);
    pthread_mutex_lock(&errands->lock);
    errands->closed = true;
    pthread_cond_broadcast(&errands->work);
    leave(errands);
}
