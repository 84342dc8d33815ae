/* pprof's profile.proto, with functions and lines inside, so that reading it needs no binaries. */
#include "config.h"

#include <string.h>
#ifdef HAVE_ZLIB
#include <zlib.h>
#endif

#include "base/bytes.h"
#include "base/text.h"
#include "export/profile.h"

/* The numbers of the fields of each message. */
enum {
    TOP_SAMPLE_TYPE = 1,
    TOP_SAMPLE,
    TOP_MAPPING,
    TOP_LOCATION,
    TOP_FUNCTION,
    TOP_STRING,
    TOP_TIME = 9,
    TOP_DURATION,
    TOP_PERIOD_TYPE,
    TOP_PERIOD,
    TOP_COMMENT,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYMBOL, FUNCTION_FILE };
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_END,
    MAPPING_OFFSET,
    MAPPING_PATH,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINED,
};
enum { WIRE_VARINT = 0, WIRE_SIZED = 2 };

/* Each part is written to `out` when it is first referred to. */
struct encoder {
    const struct profile *profile;
    struct buffer out;
    struct map strings, functions;
    bool *has_mapping, *has_location;
};

static void put_number(struct buffer *message, int field, uint64_t number)
{
    put_varint(message, field << 3 | WIRE_VARINT);
    put_varint(message, number);
}

/* Frees `inner`. */
static void put_message(struct buffer *message, int field, struct buffer *inner)
{
    put_varint(message, field << 3 | WIRE_SIZED);
    put_sized(message, buffer_text(inner), inner->length);
    buffer_free(inner);
}

static uint64_t string_number(struct encoder *encoder, const char *text)
{
    struct map_entry *entry = map_put(&encoder->strings, key_of_text(text));
    struct buffer clean = { 0 };

    if (!entry->number) {
        entry->number = encoder->strings.count;
        text_sanitize(&clean, text);
        put_message(&encoder->out, TOP_STRING, &clean);
    }
    return entry->number - 1;
}

static void put_type(struct encoder *encoder, int field, const char *name, enum profile_unit unit)
{
    static const char *const units[] = { "count", "nanoseconds", "bytes" };
    struct buffer message = { 0 };

    put_number(&message, TYPE_NAME, string_number(encoder, name));
    put_number(&message, TYPE_UNIT, string_number(encoder, units[unit]));
    put_message(&encoder->out, field, &message);
}

static uint64_t mapping_id(struct encoder *encoder, uint32_t index)
{
    const struct profile_mapping *mapping = &encoder->profile->mappings.items[index];
    struct buffer message = { 0 };

    if (encoder->has_mapping[index])
        return index + 1;
    encoder->has_mapping[index] = true;
    put_number(&message, MAPPING_ID, index + 1);
    put_number(&message, MAPPING_START, mapping->start);
    put_number(&message, MAPPING_END, mapping->end);
    put_number(&message, MAPPING_OFFSET, mapping->offset);
    put_number(&message, MAPPING_PATH, string_number(encoder, mapping->path));
    put_number(&message, MAPPING_BUILD_ID, string_number(encoder, mapping->build_id));
    for (int field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
        put_number(&message, field, true);
    put_message(&encoder->out, TOP_MAPPING, &message);
    return index + 1;
}

static uint64_t function_id(struct encoder *encoder, const struct profile_line *line)
{
    struct map_entry *entry =
        map_put(&encoder->functions, KEY((uintptr_t)line->symbol, (uintptr_t)line->file));
    struct buffer message = { 0 };

    if (entry->number)
        return entry->number;
    entry->number = encoder->functions.count;
    put_number(&message, FUNCTION_ID, entry->number);
    put_number(&message, FUNCTION_NAME, string_number(encoder, line->name));
    /* Where the two are equal, pprof takes the name for a raw one and cuts out its brackets. */
    if (line->symbol != line->name)
        put_number(&message, FUNCTION_SYMBOL, string_number(encoder, line->symbol));
    put_number(&message, FUNCTION_FILE, string_number(encoder, line->file));
    put_message(&encoder->out, TOP_FUNCTION, &message);
    return entry->number;
}

static uint64_t location_id(struct encoder *encoder, uint32_t index)
{
    const struct profile_location *location = &encoder->profile->locations.items[index];
    struct buffer message = { 0 }, inner = { 0 };

    if (encoder->has_location[index])
        return index + 1;
    encoder->has_location[index] = true;
    put_number(&message, LOCATION_ID, index + 1);
    if (location->mapping != NO_MAPPING)
        put_number(&message, LOCATION_MAPPING, mapping_id(encoder, location->mapping));
    put_number(&message, LOCATION_ADDRESS, location->address - location->returns);
    for (size_t i = 0; i < location->line_count; i++) {
        const struct profile_line *line = &encoder->profile->lines.items[location->first_line + i];

        put_number(&inner, LINE_FUNCTION, function_id(encoder, line));
        put_number(&inner, LINE_NUMBER, line->number);
        put_message(&message, LOCATION_LINE, &inner);
    }
    put_message(&encoder->out, TOP_LOCATION, &message);
    return index + 1;
}

static void put_label(struct encoder *encoder, struct buffer *sample, const char *key,
                      const char *text)
{
    struct buffer message = { 0 };

    put_number(&message, LABEL_KEY, string_number(encoder, key));
    put_number(&message, LABEL_TEXT, string_number(encoder, text));
    put_message(sample, SAMPLE_LABEL, &message);
}

/* Ids are texts, as pprof would scale a number and add it up. */
static void put_id_label(struct encoder *encoder, struct buffer *sample, const char *key, pid_t id)
{
    char digits[16];

    snprintf(digits, sizeof digits, "%d", (int)id);
    put_label(encoder, sample, key, digits);
}

static void put_sample(struct encoder *encoder, const struct profile_stack *stack)
{
    const struct profile *profile = encoder->profile;
    const struct profile_task *task = &profile->tasks.items[stack->task];
    struct buffer message = { 0 }, packed = { 0 };

    for (size_t i = 0; i < stack->depth; i++)
        put_varint(&packed, location_id(encoder, profile->frames.items[stack->first_frame + i]));
    put_message(&message, SAMPLE_LOCATION, &packed);
    put_number(&message, SAMPLE_VALUE, stack->samples);
    put_number(&message, SAMPLE_VALUE, stack->weight);
    put_id_label(encoder, &message, "pid", task->pid);
    put_id_label(encoder, &message, "tid", task->tid);
    put_label(encoder, &message, "comm", task->thread);
    if (task->cgroup)
        put_label(encoder, &message, "cgroup", task->cgroup);
    put_message(&encoder->out, TOP_SAMPLE, &message);
}

static void put_profile(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    const struct profile_mapping *program = profile_program(profile, 0);
    struct buffer summary = { 0 };

    string_number(encoder, "");
    put_type(encoder, TOP_SAMPLE_TYPE, "samples", PROFILE_COUNT);
    put_type(encoder, TOP_SAMPLE_TYPE, profile->weight_name, profile->unit);
    put_type(encoder, TOP_PERIOD_TYPE, profile->weight_name, profile->unit);
    put_number(&encoder->out, TOP_PERIOD, profile->period);
    put_number(&encoder->out, TOP_TIME, profile->start);
    put_number(&encoder->out, TOP_DURATION, profile->duration);
    profile_summarize(&summary, profile);
    put_number(&encoder->out, TOP_COMMENT, string_number(encoder, summary.data));
    ARRAY_EACH(note, &profile->notes)
        put_number(&encoder->out, TOP_COMMENT, string_number(encoder, *note));
    /* pprof takes the first mapping for the program. */
    if (program)
        mapping_id(encoder, program - profile->mappings.items);
    ARRAY_EACH(stack, &profile->stacks)
        if (stack->weight > 0)
            put_sample(encoder, stack);
    buffer_free(&summary);
}

/* False if nothing was written. */
static bool write_gzipped(FILE *stream UNUSED, const struct buffer *message UNUSED)
{
#ifdef HAVE_ZLIB
    enum { GZIP_WINDOW = 16 + MAX_WBITS, USUAL_MEMORY = 8 };
    z_stream packer = { .next_in = (Bytef *)message->data, .avail_in = (uInt)message->length };
    unsigned char piece[16384];

    if (message->length > UINT32_MAX ||
        deflateInit2(&packer, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, USUAL_MEMORY,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    for (int result = Z_OK; result == Z_OK;) {
        packer.next_out = piece;
        packer.avail_out = sizeof piece;
        result = deflate(&packer, Z_FINISH);
        fwrite(piece, 1, sizeof piece - packer.avail_out, stream);
    }
    deflateEnd(&packer);
    return true;
#else
    return false;
#endif
}

void profile_write_pprof(FILE *stream, const struct profile *profile)
{
    struct encoder encoder = { .profile = profile,
                               .has_mapping = allocate(profile->mappings.count + 1, sizeof(bool)),
                               .has_location =
                                   allocate(profile->locations.count + 1, sizeof(bool)) };

    put_profile(&encoder);
    if (!write_gzipped(stream, &encoder.out))
        fwrite(encoder.out.data, 1, encoder.out.length, stream);
    buffer_free(&encoder.out);
    map_free(&encoder.strings);
    map_free(&encoder.functions);
    free(encoder.has_mapping);
    free(encoder.has_location);
}
