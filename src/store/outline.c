#include "store/outline.h"

#include "base/quantity.h"

/* Summaries are found backwards and visited forwards, a stretch of this size at a time. */
#define STRETCH (64 * MIB)
/* A search for a time narrows by this factor, until what is left is small enough to walk. */
enum { PROBES = 16, SMALL_ENOUGH = 1 << 20 };

void summary_add(struct summary *summary, const struct record *record, struct bytes payload)
{
    struct buffer *out = &summary->payload;

    if (record->type != RECORD_FRAME && record->type != RECORD_NOTE)
        return;
    put_varint(out,
               (uint64_t)(record->back - summary->offset) << 1 | (record->type == RECORD_NOTE));
    summary->offset = record->back;
    if (record->type == RECORD_NOTE)
        return;

    struct stamp stamp = stamp_take(&payload, record);
    put_difference(out, stamp.wall / MILLISECOND, summary->wall);
    put_difference(out, stamp.boot / MILLISECOND, summary->boot);
    put_fixed(out, stamp.flags, 1);
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        put_float(out, stamp.load[resource]);
    summary->wall = stamp.wall / MILLISECOND;
    summary->boot = stamp.boot / MILLISECOND;
}

struct walk {
    struct tape *tape;
    const struct outline_visitor *visitor;
    int64_t next;
    int64_t tried; /* no record that starts before this is worth another look */
    struct buffer summary, payload, text;
};

static void visit(struct walk *walk, const struct record *record)
{
    const struct outline_visitor *visitor = walk->visitor;
    struct bytes in = bytes_of(walk->payload.data, walk->payload.length);
    struct note note;

    if (record_too_new(record))
        return;
    if (record->type == RECORD_NOTE && visitor->note && note_read(in, &note, &walk->text))
        visitor->note(visitor->context, record->position, &note);
    if (record->type != RECORD_FRAME || !visitor->frame)
        return;

    struct stamp stamp = stamp_take(&in, record);
    stamp.wall -= stamp.wall % MILLISECOND;
    stamp.boot -= stamp.boot % MILLISECOND;
    stamp.interval = 0;
    if (!in.failed)
        visitor->frame(visitor->context, record->position, &stamp);
}

static void walk_records(struct walk *walk, int64_t until)
{
    struct record record;

    for (int64_t from = MAX(walk->next, walk->tried);
         from < until && record_find(walk->tape, from, &record) && record.position < until;) {
        if (record_load(walk->tape, &record, &walk->payload)) {
            visit(walk, &record);
            from = walk->next = record_end(&record);
        } else {
            from = record.position + 1;
        }
    }
    walk->tried = MAX(walk->tried, until);
}

static void visit_note_at(struct walk *walk, int64_t position)
{
    char header[RECORD_HEADER_SIZE];
    struct record record = { .position = position };

    if (walk->visitor->note && walk->tape->read(walk->tape, position, header, sizeof header) &&
        record_parse(header, &record) && record.type == RECORD_NOTE &&
        record_load(walk->tape, &record, &walk->payload))
        visit(walk, &record);
}

static int64_t take_milliseconds(struct bytes *in, int64_t last)
{
    int64_t time = take_difference(in, last / MILLISECOND);

    return CLAMP(time, 0, LATEST_TIME / MILLISECOND) * MILLISECOND;
}

static void walk_summary(struct walk *walk, const struct record *record)
{
    struct bytes in = bytes_of(walk->summary.data, walk->summary.length);
    struct stamp stamp = { .sequence = record->sequence };
    int64_t position = record_chunk(record);

    while (in.left) {
        uint64_t step = take_varint(&in);

        if (step / 2 < RECORD_HEADER_SIZE || step / 2 >= (uint64_t)(record->position - position))
            break;
        position += (int64_t)(step / 2);
        if (step % 2) {
            visit_note_at(walk, position);
            continue;
        }
        stamp.wall = take_milliseconds(&in, stamp.wall);
        stamp.boot = take_milliseconds(&in, stamp.boot);
        stamp.flags = (unsigned)take_fixed(&in, 1);
        for (int resource = 0; resource < RESOURCE_COUNT; resource++)
            stamp.load[resource] = load_take(&in);
        if (!in.failed && walk->visitor->frame)
            walk->visitor->frame(walk->visitor->context, position, &stamp);
        stamp.sequence++;
    }
    walk->next = record_end(record);
}

static void walk_stretch(struct walk *walk, int64_t until)
{
    ARRAY(struct record) summaries = { 0 };
    struct record record;

    for (int64_t last = until - 1;
         last >= walk->next && record_find_back(walk->tape, last, &record);
         last = record_chunk(&record) - 1)
        if (record.type == RECORD_SUMMARY && !record_too_new(&record) &&
            record_chunk(&record) >= walk->next)
            ARRAY_PUSH(&summaries, record);
    while (summaries.count) {
        record = summaries.items[--summaries.count];
        walk_records(walk, record_chunk(&record));
        if (walk->next <= record_chunk(&record) && record_load(walk->tape, &record, &walk->summary))
            walk_summary(walk, &record);
    }
    walk_records(walk, until);
    ARRAY_FREE(&summaries);
}

int64_t outline_walk(struct tape *tape, int64_t from, int64_t until,
                     const struct outline_visitor *visitor)
{
    struct extent extent = tape->extent(tape);
    struct walk walk = { .tape = tape, .visitor = visitor, .next = MAX(from, extent.begin) };

    until = MIN(until, extent.end);
    for (int64_t reached = walk.next; reached < until;) {
        reached = MIN(until, reached + STRETCH);
        walk_stretch(&walk, reached);
    }
    buffer_free(&walk.summary);
    buffer_free(&walk.payload);
    buffer_free(&walk.text);
    return walk.next;
}

struct search {
    int64_t wall;
    int64_t low, high; /* the positions between which the times pass `wall` */
    int64_t first_from, last_until;
};

/* False if that gains nothing, or if the probes show that time does not run forwards here. */
static bool narrow_search(struct tape *tape, struct search *search)
{
    int64_t low = search->low, high = search->high, step = (high - low) / PROBES, latest = 0;
    struct record record;

    for (int probe = 0; probe <= PROBES; probe++) {
        if (!(probe < PROBES ? record_find(tape, search->low + probe * step, &record)
                             : record_find_back(tape, search->high - 1, &record)))
            continue;
        if (record.wall < latest)
            return false;
        latest = record.wall;
        if (record.wall < search->wall)
            low = MAX(low, record.position);
        else if (record.wall - MILLISECOND >= search->wall)
            high = MIN(high, record_end(&record) + (record.type == RECORD_KEY));
    }

    bool narrower = high - low <= (search->high - search->low) / 2;
    search->low = low;
    search->high = high;
    return narrower;
}

static void compare_time(void *context, int64_t position, const struct stamp *stamp)
{
    struct search *search = context;

    if (stamp->wall >= search->wall)
        search->first_from = MIN(search->first_from, position);
    if (stamp->wall <= search->wall)
        search->last_until = position;
}

static struct search search_time(struct tape *tape, int64_t wall)
{
    struct extent extent = tape->extent(tape);
    struct search search = { wall - wall % MILLISECOND, extent.begin, extent.end, TAPE_END, -1 };
    struct record record;

    while (search.high - search.low > SMALL_ENOUGH && narrow_search(tape, &search))
        continue;
    /* The probe may have met a note, which comes after the frame whose time it bears. */
    if (record_find(tape, search.low, &record))
        search.low = MIN(search.low, record_chunk(&record));
    outline_walk(tape, search.low, search.high,
                 &(struct outline_visitor){ .context = &search, .frame = compare_time });
    return search;
}

int64_t outline_first_from(struct tape *tape, int64_t wall)
{
    return search_time(tape, wall).first_from;
}

int64_t outline_last_until(struct tape *tape, int64_t wall)
{
    return search_time(tape, wall).last_until;
}

bool outline_times(struct tape *tape, int64_t *first, int64_t *last)
{
    struct record oldest, newest;

    if (!record_find(tape, TAPE_BEGIN, &oldest) || !record_find_back(tape, TAPE_END, &newest))
        return false;
    *first = oldest.wall;
    *last = newest.wall;
    return true;
}
