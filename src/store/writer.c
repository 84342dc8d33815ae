#include "store/writer.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "store/outline.h"
#include "store/sink.h"

#define NO_CHUNK INT64_C(-1)

struct writer {
    char *name;
    struct folder *folder; /* NULL for a file or a pipe */
    struct sink sink;
    struct writer_totals totals;
    struct buffer payload, framed;
    bool dropped; /* the tape lost records before they were copied */

    /* The chunk under way. */
    int64_t source; /* where it starts on the tape, or NO_CHUNK */
    int64_t size;
    uint64_t first_sequence, next_sequence;
    struct record last_frame;
    struct summary summary;
};

static bool names_folder(const char *path)
{
    struct stat status;

    return text_ends_with(path, "/") ||
           (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

struct writer *writer_open(const char *path, struct writer_settings settings, struct error *error)
{
    struct writer *writer = NEW(struct writer);
    bool good;

    writer->name = copy_text(strcmp(path, "-") == 0 ? "to standard output" : path);
    writer->sink = (struct sink){ .descriptor = -1, .hurry = -1 };
    writer->source = NO_CHUNK;
    if (!*path)
        good = fail_usage(error, "the recording's name is empty");
    else if (names_folder(path))
        good = (writer->folder = folder_open(path, settings.retention, error));
    else if (settings.retention.time || settings.retention.size)
        good = fail_usage(error, "--keep and --max-size need a folder; end its name with '/'");
    else
        good = sink_open(&writer->sink, path, settings.fresh, error);
    if (good)
        return writer;
    writer_close(writer, false, error);
    return NULL;
}

static bool check(const struct writer *writer, int cause, struct error *error)
{
    if (!cause)
        return true;
    if (cause == ETIMEDOUT && !writer->sink.is_file)
        return fail(error, "cannot write %s: nothing is reading it", writer->name);
    fail_system(error, cause, "cannot write %s", writer->name);
    return writer->sink.is_file && writer->totals.frames &&
           fail_remedy(error, "what was recorded until then is intact");
}

static bool emit(struct writer *writer, struct record record, const struct buffer *payload,
                 struct error *error)
{
    if (writer->size > UINT32_MAX || payload->length > LARGEST_PAYLOAD)
        return fail(error, "cannot write %s: a record may take 128 MiB, and a chunk 4 GiB",
                    writer->name);
    record.back = writer->size;
    buffer_clear(&writer->framed);
    record_write(&writer->framed, &record, payload);
    if ((writer->folder &&
         !folder_make_room(writer->folder, record.wall, writer->framed.length, error)) ||
        !check(writer, sink_write(&writer->sink, writer->framed.data, writer->framed.length),
               error))
        return false;
    writer->totals.bytes += writer->framed.length;
    if (writer->source != NO_CHUNK) {
        writer->size += (int64_t)writer->framed.length;
        summary_add(&writer->summary, &record, bytes_of(payload->data, payload->length));
    }
    return true;
}

static bool end_chunk(struct writer *writer, struct error *error)
{
    const struct record record = { .type = RECORD_SUMMARY,
                                   .sequence = writer->first_sequence,
                                   .wall = writer->last_frame.wall };
    bool good =
        !writer->summary.payload.length || emit(writer, record, &writer->summary.payload, error);

    buffer_free(&writer->summary.payload);
    writer->summary = (struct summary){ 0 };
    writer->source = NO_CHUNK;
    writer->size = 0;
    return good;
}

static bool rotate_if_due(struct writer *writer, int64_t wall, struct error *error)
{
    if (!writer->folder || !folder_wants_file(writer->folder, wall))
        return true;
    if (!check(writer, sink_close(&writer->sink), error))
        return false;

    int descriptor = folder_start_file(writer->folder, wall, error);
    if (descriptor >= 0)
        sink_adopt(&writer->sink, descriptor);
    return descriptor >= 0;
}

bool writer_add(struct writer *writer, enum record_type type, const struct buffer *payload,
                struct error *error)
{
    struct record record = writer->last_frame;

    record.type = type;
    if (writer->source != NO_CHUNK)
        return emit(writer, record, payload, error);
    if (!writer->totals.frames)
        record.wall = clock_read(CLOCK_REALTIME);
    return rotate_if_due(writer, record.wall, error) && emit(writer, record, payload, error);
}

static bool note_gap(struct writer *writer, struct error *error)
{
    const struct note note = { NOTE_GAP, writer->last_frame.wall,
                               "samples were dropped, as they could not be written in time" };

    writer->dropped = false;
    writer->totals.gaps++;
    buffer_clear(&writer->payload);
    note_write(&writer->payload, &note);
    return writer_add(writer, RECORD_NOTE, &writer->payload, error);
}

static bool copy_record(struct writer *writer, const struct record *record, struct error *error)
{
    if (record_too_new(record) || record->type == RECORD_SUMMARY)
        return true;
    if (record->type == RECORD_KEY) {
        if (!end_chunk(writer, error) || !rotate_if_due(writer, record->wall, error))
            return false;
        writer->source = record->position;
        writer->first_sequence = writer->next_sequence = record->sequence;
    }
    if (record->type >= RECORD_OPTIONAL && writer->source == NO_CHUNK &&
        !rotate_if_due(writer, record->wall, error))
        return false;
    if (record->type != RECORD_FRAME)
        return emit(writer, *record, &writer->payload, error);
    /* Without its key and the frame before it, a frame cannot be decoded. */
    if (record_chunk(record) != writer->source || record->sequence != writer->next_sequence)
        return true;
    if (!emit(writer, *record, &writer->payload, error))
        return false;
    writer->last_frame = *record;
    writer->next_sequence++;
    writer->totals.frames++;
    return !writer->dropped || note_gap(writer, error);
}

bool writer_copy(struct writer *writer, struct tape *tape, int64_t *position, int64_t until,
                 struct error *error)
{
    struct record record;

    for (int64_t from = *position; record_find(tape, from, &record) && record.position < until;) {
        if (!record_load(tape, &record, &writer->payload)) {
            from = record.position + 1;
            continue;
        }
        writer->dropped |= writer->totals.frames && record.position > *position &&
                           tape->extent(tape).begin > *position;
        if (!copy_record(writer, &record, error))
            return false;
        from = *position = record_end(&record);
    }
    return true;
}

bool writer_sync(struct writer *writer, struct error *error)
{
    return check(writer, sink_sync(&writer->sink), error);
}

bool writer_rest(struct writer *writer, int64_t wall, struct error *error)
{
    if (!end_chunk(writer, error))
        return false;
    if (!writer->folder)
        return true;
    folder_end_file(writer->folder);
    return check(writer, sink_close(&writer->sink), error) &&
           folder_make_room(writer->folder, wall, 0, error);
}

bool writer_close(struct writer *writer, bool good, struct error *error)
{
    if (!writer)
        return good;
    good = good && end_chunk(writer, error);

    int cause = sink_close(&writer->sink);
    good = good && check(writer, cause, error);
    folder_close(writer->folder);
    buffer_free(&writer->summary.payload);
    buffer_free(&writer->payload);
    buffer_free(&writer->framed);
    free(writer->name);
    free(writer);
    return good;
}

void writer_hurry_on(struct writer *writer, int bell)
{
    writer->sink.hurry = bell;
}

struct writer_totals writer_totals(const struct writer *writer)
{
    return writer->totals;
}

bool writer_save(struct tape *tape, const char *path, struct writer_totals *totals,
                 struct error *error)
{
    struct writer *writer = writer_open(path, (struct writer_settings){ .fresh = true }, error);
    struct extent extent = tape->extent(tape);
    bool good = writer && writer_copy(writer, tape, &extent.begin, extent.end, error) &&
                end_chunk(writer, error);

    if (good)
        *totals = writer->totals;
    return writer_close(writer, good, error);
}
