#include "store/timeline.h"

#include <math.h>
#include <string.h>

#include "base/quantity.h"
#include "store/outline.h"

enum { MOST_SPANS = 4096 };

struct timeline {
    struct tape *tape;
    int64_t walked;
    struct stamp last;
    uint64_t stride; /* the frames that a span may hold */
    ARRAY(struct timeline_span) spans;
    ARRAY(struct note) marks; /* and findings; owns their texts */
    bool drops_findings;
};

struct timeline *timeline_create(struct tape *tape)
{
    struct timeline *timeline = NEW(struct timeline);

    timeline->tape = tape;
    timeline->stride = 1;
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    ARRAY_EACH(mark, &timeline->marks)
        free((char *)mark->text);
    ARRAY_FREE(&timeline->marks);
    ARRAY_FREE(&timeline->spans);
    free(timeline);
}

static void merge(struct timeline_span *span, const struct timeline_span *next)
{
    span->frames += next->frames;
    span->last_position = next->last_position;
    span->last_wall = next->last_wall;
    span->flags |= next->flags;
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        if (isnan(span->peak[resource]) || next->peak[resource] > span->peak[resource]) {
            span->peak[resource] = next->peak[resource];
            span->peak_position[resource] = next->peak_position[resource];
        }
    }
}

static void coarsen(struct timeline *timeline)
{
    struct timeline_span *spans = timeline->spans.items;

    timeline->spans.count /= 2;
    for (size_t i = 0; i < timeline->spans.count; i++) {
        spans[i] = spans[2 * i];
        merge(&spans[i], &spans[2 * i + 1]);
    }
    timeline->stride *= 2;
}

unsigned timeline_break(const struct stamp *before, const struct stamp *stamp)
{
    if (stamp->boot < before->boot ||
        ((stamp->flags & STAMP_START) && stamp->wall - stamp->boot > before->wall))
        return SPAN_REBOOT;
    /* The screen starts with a glance and then a whole sample, and both are flagged as a start. */
    return stamp->sequence != before->sequence + 1 || (stamp->flags & STAMP_GAP) ? SPAN_GAP : 0;
}

static void add_frame(void *context, int64_t position, const struct stamp *stamp)
{
    struct timeline *timeline = context;
    size_t count = timeline->spans.count;
    struct timeline_span span = { .frames = 1,
                                  .first_position = position,
                                  .last_position = position,
                                  .first_wall = stamp->wall,
                                  .last_wall = stamp->wall,
                                  .flags = count ? timeline_break(&timeline->last, stamp) : 0 };

    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        span.peak[resource] = stamp->load[resource];
        span.peak_position[resource] = position;
    }
    timeline->last = *stamp;
    if (count && timeline->spans.items[count - 1].frames < timeline->stride) {
        merge(&timeline->spans.items[count - 1], &span);
        return;
    }
    if (count == MOST_SPANS)
        coarsen(timeline);
    ARRAY_PUSH(&timeline->spans, span);
}

void timeline_add_note(struct timeline *timeline, const struct note *note)
{
    struct note *marks = timeline->marks.items;

    if (timeline->marks.count == MOST_MARKS) {
        free((char *)marks[0].text);
        memmove(marks, marks + 1, --timeline->marks.count * sizeof *marks);
    }
    ARRAY_PUSH(&timeline->marks, (struct note){ note->kind, note->wall, copy_text(note->text) });
}

static void add_note(void *context, int64_t position UNUSED, const struct note *note)
{
    struct timeline *timeline = context;

    if (note->kind == NOTE_MARK || (note->kind == NOTE_FINDING && !timeline->drops_findings))
        timeline_add_note(timeline, note);
    else if (note->kind == NOTE_GAP && timeline->spans.count)
        timeline->spans.items[timeline->spans.count - 1].flags |= SPAN_GAP;
}

static void drop_marks(struct timeline *timeline, int64_t until, bool findings_too)
{
    size_t kept = 0;

    ARRAY_EACH(mark, &timeline->marks) {
        if (mark->wall > until && !(mark->kind == NOTE_FINDING && findings_too))
            timeline->marks.items[kept++] = *mark;
        else
            free((char *)mark->text);
    }
    timeline->marks.count = kept;
}

void timeline_update(struct timeline *timeline)
{
    struct timeline_span *spans = timeline->spans.items;
    int64_t begin = timeline->tape->extent(timeline->tape).begin;
    size_t gone = 0;

    while (gone < timeline->spans.count && spans[gone].last_position < begin)
        gone++;
    if (gone) {
        drop_marks(timeline, spans[gone - 1].last_wall, false);
        timeline->spans.count -= gone;
        memmove(spans, spans + gone, timeline->spans.count * sizeof *spans);
    }
    timeline->walked = outline_walk(timeline->tape, timeline->walked, TAPE_END,
                                    &(struct outline_visitor){ timeline, add_frame, add_note });
}

void timeline_drop_findings(struct timeline *timeline)
{
    timeline->drops_findings = true;
    drop_marks(timeline, INT64_MIN, true);
}

/* A mark goes to the span whose interval holds it, or to the last if its frame is yet to come. */
static void place_mark(const struct note *mark, struct timeline_span *spans, size_t count)
{
    int64_t wall = mark->wall - mark->wall % MILLISECOND;
    size_t index = 0;

    while (index + 1 < count && spans[index].last_wall < wall)
        index++;
    if (count)
        spans[index].flags |= mark->kind == NOTE_FINDING ? SPAN_FINDING : SPAN_MARK;
}

size_t timeline_spans(const struct timeline *timeline, struct timeline_span *spans, size_t most)
{
    size_t total = timeline->spans.count, count = MIN(total, most);

    for (size_t i = 0; i < count; i++) {
        size_t first = i * total / count, end = (i + 1) * total / count;

        spans[i] = timeline->spans.items[first];
        while (++first < end)
            merge(&spans[i], &timeline->spans.items[first]);
    }
    ARRAY_EACH(mark, &timeline->marks)
        place_mark(mark, spans, count);
    return count;
}

static double peak_threshold(const struct timeline *timeline, enum resource resource)
{
    double sum = 0, known = 0, highest = 0;

    ARRAY_EACH(span, &timeline->spans) {
        if (isnan(span->peak[resource]))
            continue;
        sum += span->peak[resource];
        known++;
        highest = MAX(highest, span->peak[resource]);
    }
    return known ? (3 * sum / known + highest) / 4 : 0;
}

int64_t timeline_peak(const struct timeline *timeline, enum resource resource, int64_t position,
                      bool forwards)
{
    const struct timeline_span *spans = timeline->spans.items;
    double threshold = peak_threshold(timeline, resource);
    int64_t before = -1;

    for (size_t i = 0; i < timeline->spans.count; i++) {
        const struct timeline_span *top = NULL;

        for (; i < timeline->spans.count && spans[i].peak[resource] > threshold; i++)
            if (!top || spans[i].peak[resource] > top->peak[resource])
                top = &spans[i];
        if (top && forwards && top->peak_position[resource] > position)
            return top->peak_position[resource];
        if (top && !forwards && top->peak_position[resource] < position)
            before = top->peak_position[resource];
    }
    return before;
}

const struct note *timeline_mark(const struct timeline *timeline, int64_t after, int64_t until)
{
    const struct note *found = NULL;

    ARRAY_EACH(mark, &timeline->marks)
        if (mark->kind == NOTE_MARK && mark->wall > after && mark->wall <= until)
            found = mark;
    return found;
}

const struct note *timeline_next_mark(const struct timeline *timeline, int64_t wall, bool forwards)
{
    const struct note *found = NULL;

    ARRAY_EACH(mark, &timeline->marks)
        if ((mark->wall > wall) == forwards && (!found || (mark->wall < found->wall) == forwards))
            found = mark;
    return found;
}
