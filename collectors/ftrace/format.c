#include "collectors/ftrace/format.h"

#include <event-parse.h>
#include <string.h>
#include <unistd.h>

static struct tep_handle *create_handle(void)
{
    struct tep_handle *tep = tep_alloc();
    enum tep_endian endian = tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN;

    /* It would complain of each print format that it does not understand. */
    tep_set_loglevel(TEP_LOG_NONE);
    tep_set_long_size(tep, sizeof(long));
    tep_set_page_size(tep, getpagesize());
    tep_set_file_bigendian(tep, endian);
    tep_set_local_bigendian(tep, endian);
    return tep;
}

struct tep_event *tracing_event_format(struct tracing *tracing, const char *name,
                                       struct error *error)
{
    const char *text = tracing_read_event(tracing, name, "format", error);

    if (!text)
        return NULL;
    if (!tracing->tep)
        tracing->tep = create_handle();

    char *subsystem = copy_bytes(name, strcspn(name, ":"));
    struct tep_event *event =
        tep_find_event_by_name(tracing->tep, subsystem, name + strlen(subsystem) + 1);
    if (!event && tep_parse_format(tracing->tep, &event, text, strlen(text), subsystem) != 0) {
        fail(error, "cannot parse the format of tracepoint %.100s", name);
        event = NULL;
    }
    free(subsystem);
    return event;
}

struct trace_field trace_field_find(struct tep_event *event, const char *name)
{
    const struct tep_format_field *field = tep_find_any_field(event, name);

    if (!field)
        return (struct trace_field){ 0 };
    return (struct trace_field){ .offset = (uint16_t)field->offset,
                                 .size = (uint16_t)field->size,
                                 .is_signed = field->flags & TEP_FIELD_IS_SIGNED,
                                 .located = field->flags & TEP_FIELD_IS_DYNAMIC,
                                 .relative = field->flags & TEP_FIELD_IS_RELATIVE };
}

int64_t trace_field_number(struct trace_field field, const void *record, size_t size)
{
    union {
        uint16_t two;
        uint32_t four;
        int64_t eight;
    } bits;

    if ((size_t)field.offset + field.size > size)
        return 0;

    const unsigned char *at = (const unsigned char *)record + field.offset;
    switch (field.size) {
    case 1:
        return field.is_signed ? (int64_t)(int8_t)*at : (int64_t)*at;
    case sizeof bits.two:
        memcpy(&bits.two, at, sizeof bits.two);
        return field.is_signed ? (int64_t)(int16_t)bits.two : (int64_t)bits.two;
    case sizeof bits.four:
        memcpy(&bits.four, at, sizeof bits.four);
        return field.is_signed ? (int64_t)(int32_t)bits.four : (int64_t)bits.four;
    case sizeof bits.eight:
        memcpy(&bits.eight, at, sizeof bits.eight);
        return bits.eight;
    default:
        return 0;
    }
}

const char *trace_field_text(struct trace_field field, const void *record, size_t size,
                             size_t *length)
{
    size_t offset = field.offset, room = field.size;

    if (field.located) {
        uint32_t location = (uint32_t)trace_field_number(field, record, size);

        offset = (location & UINT16_MAX) + (field.relative ? offset + room : 0);
        room = location >> 16;
    }
    if (offset + room > size)
        offset = room = 0;
    *length = strnlen((const char *)record + offset, room);
    return (const char *)record + offset;
}
