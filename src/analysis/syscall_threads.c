#include "analysis/syscall_threads.h"

#include <math.h>
#include <string.h>

#include "base/quantity.h"

/* Sources tell of an exit at different moments, and a dying task still hits tracepoints. */
#define LAST_BREATH SECOND

static struct traced_thread *add_thread(struct traced_threads *threads)
{
    struct traced_thread *thread = NEW(struct traced_thread);

    ARRAY_PUSH(&threads->all, thread);
    threads->weight++;
    return thread;
}

static void free_thread(struct traced_thread *thread)
{
    ARRAY_EACH(tally, &thread->tallies)
        histogram_free(&tally->times);
    ARRAY_FREE(&thread->tallies);
    ARRAY_FREE(&thread->frames);
    call_texts_clear(&thread->texts);
    free(thread);
}

struct traced_thread *threads_find(const struct traced_threads *threads, pid_t tid)
{
    return map_get(&threads->by_tid, KEY(tid, 0));
}

struct traced_thread *threads_at(struct traced_threads *threads, pid_t pid, pid_t tid, int64_t time)
{
    struct traced_thread *thread = threads_find(threads, tid);

    if (thread && thread->pid == pid && (!thread->exited || time - LAST_BREATH < thread->exited))
        return thread;
    if (thread && !thread->exited)
        thread->exited = time;
    thread = add_thread(threads);
    thread->pid = pid;
    thread->tid = tid;
    map_put(&threads->by_tid, KEY(tid, 0))->pointer = thread;
    return thread;
}

void thread_set_comm(struct traced_thread *thread, const char *comm, size_t size)
{
    size = strnlen(comm, MIN(size, COMM_SIZE - 1));
    memmove(thread->comm, comm, size);
    thread->comm[size] = '\0';
}

struct tally *thread_tally(struct traced_threads *threads, struct traced_thread *thread,
                           unsigned slot, bool provisional)
{
    ARRAY_EACH(tally, &thread->tallies)
        if (tally->slot == slot && tally->provisional == provisional)
            return tally;
    threads->weight++;
    ARRAY_PUSH(&thread->tallies, (struct tally){ .slot = slot, .provisional = provisional });
    return &thread->tallies.items[thread->tallies.count - 1];
}

uint64_t thread_events(const struct traced_thread *thread)
{
    uint64_t events = thread->hits;

    ARRAY_EACH(tally, &thread->tallies)
        events += tally->calls;
    return events;
}

void threads_drop_provisional(struct traced_threads *threads)
{
    for (size_t i = 0; i < threads->all.count; i++) {
        struct traced_thread *thread = threads->all.items[i];
        size_t kept = 0;

        ARRAY_EACH(tally, &thread->tallies) {
            if (tally->provisional)
                histogram_free(&tally->times);
            else
                thread->tallies.items[kept++] = *tally;
        }
        threads->weight -= thread->tallies.count - kept;
        thread->tallies.count = kept;
    }
}

/* The living first, and then the busiest. */
static int compare_worth(const void *a, const void *b)
{
    const struct traced_thread *first = *(struct traced_thread *const *)a,
                               *second = *(struct traced_thread *const *)b;

    if (!first->exited != !second->exited)
        return first->exited ? 1 : -1;
    return COMPARE(thread_events(second), thread_events(first));
}

static void sum_into_others(struct traced_threads *threads, struct traced_thread *thread)
{
    ARRAY_EACH(tally, &thread->tallies)
        if (!tally->provisional)
            tally_merge(thread_tally(threads, threads->others, tally->slot, false), tally);
    threads->others->hits += thread->hits;
    threads->summed++;
    threads->weight -= thread->tallies.count + 1;
    if (threads_find(threads, thread->tid) == thread)
        map_remove(&threads->by_tid, KEY(thread->tid, 0));
    free_thread(thread);
}

void threads_sweep(struct traced_threads *threads)
{
    if (threads->weight <= MAX(threads->next_sweep, MOST_TALLIES))
        return;
    if (!threads->others) {
        threads->others = add_thread(threads);
        thread_set_comm(threads->others, "(others)", COMM_SIZE);
    }
    ARRAY_SORT(&threads->all, compare_worth);
    while (threads->weight > MOST_TALLIES * 3 / 4 &&
           threads->all.items[threads->all.count - 1]->exited)
        sum_into_others(threads, threads->all.items[--threads->all.count]);
    threads->next_sweep = threads->weight + MOST_TALLIES / 4;
}

void threads_free(struct traced_threads *threads)
{
    ARRAY_EACH(thread, &threads->all)
        free_thread(*thread);
    ARRAY_FREE(&threads->all);
    map_free(&threads->by_tid);
    *threads = (struct traced_threads){ 0 };
}

void tally_add(struct tally *tally, int64_t duration, bool failed)
{
    tally->calls++;
    tally->errors += failed;
    if (duration < 0)
        return;
    histogram_add(&tally->times, (uint64_t)duration);
    tally->squares += (double)duration * (double)duration;
}

void tally_merge(struct tally *into, const struct tally *from)
{
    into->calls += from->calls;
    into->errors += from->errors;
    into->squares += from->squares;
    histogram_merge(&into->times, &from->times);
}

struct value tally_standard_error(const struct tally *tally)
{
    double count = (double)tally->times.count, total = (double)tally->times.total;

    if (count < 2)
        return value_unknown(NOT_APPLICABLE);

    double variance = MAX(tally->squares - total * total / count, 0) / (count - 1);
    return value_ratio(100 * sqrt(variance / count), total / count);
}
