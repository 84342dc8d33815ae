#include "store/events.h"

/* Later times would overflow when added up. */
#define LATEST_TIME (INT64_MAX / 4)

void event_batch_add(struct event_batch *batch, const struct event *event)
{
    struct buffer *out = &batch->bytes;

    put_varint(out, event->type);
    put_varint(out, event->context);
    put_varint(out, (uint64_t)event->cpu);
    put_difference(out, event->time, batch->time);
    put_difference(out, event->tid, 0);
    put_difference(out, event->other, 0);
    for (size_t i = 0; i < COUNT_OF(event->values); i++)
        put_difference(out, event->values[i], 0);
    put_sized(out, event->length ? event->text : "", event->length);
    batch->time = event->time;
}

void event_batch_clear(struct event_batch *batch)
{
    buffer_clear(&batch->bytes);
    batch->time = 0;
}

bool event_batch_read(struct bytes in, struct event_sink sink)
{
    struct event event = { 0 };

    while (in.left) {
        uint64_t type = take_varint(&in), context = take_varint(&in), cpu = take_varint(&in);

        event.time = take_difference(&in, event.time);
        event.tid = (pid_t)take_difference(&in, 0);
        event.other = (pid_t)take_difference(&in, 0);
        for (size_t i = 0; i < COUNT_OF(event.values); i++)
            event.values[i] = take_difference(&in, 0);

        struct bytes text = take_sized(&in);
        if (in.failed || type > UINT16_MAX || context > CONTEXT_HARDIRQ || cpu >= MOST_CPUS ||
            event.time < 0 || event.time > LATEST_TIME)
            return false;
        event.type = (enum event_type)type;
        event.context = (enum event_context)context;
        event.cpu = (int)cpu;
        event.text = (const char *)text.next;
        event.length = MIN(text.left, LONGEST_EVENT_TEXT);
        event_send(sink, &event);
    }
    return true;
}
