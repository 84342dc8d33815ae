#include "collectors/stacks/convert.h"

#include <string.h>

#include "base/words.h"
#include "collectors/stacks/perf_data.h"
#include "collectors/stacks/walk.h"

#define LONGEST_PERIOD (UINT64_C(1) << 48)

struct conversion {
    const char *wanted;
    struct profile *profile;
    struct tracker tracker;
    struct perf_event_attr chosen; /* valid once the profile has a weight's name */
    int64_t first_time, lost_records, lost_samples;
};

static bool is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* On a machine with two kinds of core, the upper half of a hardware event names the kind. */
static uint64_t event_code(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE ? (uint32_t)attr->config : attr->config;
}

static bool is_timed_cycles(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE && event_code(attr) == PERF_COUNT_HW_CPU_CYCLES &&
           attr->freq && attr->sample_freq;
}

static const char *name_of(const struct recorded_event *event)
{
    return event->name && *event->name ? event->name : "events";
}

/* "cycles" also means "cycles:u" and "cycles/period=9/". */
static bool is_wanted(const struct recorded_event *event, const char *wanted)
{
    if (!wanted)
        return event->attr.type != PERF_TYPE_SOFTWARE || event->attr.config != PERF_COUNT_SW_DUMMY;
    if (strcasecmp(wanted, "cpu") == 0)
        return is_clock(&event->attr) || is_timed_cycles(&event->attr);
    return strncasecmp(name_of(event), wanted, strlen(wanted)) == 0 &&
           strchr(":/", name_of(event)[strlen(wanted)]);
}

static void adopt(struct conversion *conversion, const struct recorded_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    struct profile *profile = conversion->profile;
    bool timed = is_clock(attr) || is_timed_cycles(attr);

    conversion->chosen = *attr;
    profile->weight_name = timed ? "cpu" : profile_text(profile, name_of(event));
    profile->unit = timed ? PROFILE_NANOSECONDS : PROFILE_COUNT;
    if (!attr->freq)
        profile->period = (int64_t)MIN(attr->sample_period, LONGEST_PERIOD);
    else if (timed && attr->sample_freq)
        profile->period = (int64_t)(SECOND / attr->sample_freq);
}

static bool choose_event(struct conversion *conversion, const recorded_event_list *events,
                         struct error *error)
{
    struct words names = { 0 };

    ARRAY_EACH(event, events) {
        if (is_wanted(event, conversion->wanted)) {
            adopt(conversion, event);
            return true;
        }
    }
    ARRAY_EACH(event, events)
        words_add(&names, name_of(event));

    char *list = words_join(&names, ", ");
    fail_usage(error, "it has no samples of %.60s; --weight can name one of: %.500s",
               conversion->wanted ? conversion->wanted : "a real event", list);
    free(list);
    words_free(&names);
    return false;
}

static void take_sample(struct conversion *conversion, const struct perf_record *record,
                        const struct recorded_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    struct profile *profile = conversion->profile;
    uint64_t period =
        attr->sample_type & PERF_SAMPLE_PERIOD ? record->period : (uint64_t)MAX(profile->period, 1);

    if (attr->type != conversion->chosen.type ||
        event_code(attr) != event_code(&conversion->chosen)) {
        profile_note(profile, "the samples of %s are left out; --weight can choose them",
                     name_of(event));
        return;
    }
    if (!profile->samples)
        conversion->first_time = MAX(record->time, 0);
    if (record->time > conversion->first_time)
        profile->duration = MAX(profile->duration, record->time - conversion->first_time);
    walk_count(
        &conversion->tracker,
        walk_sample(&conversion->tracker, record, record->stack ? attr->sample_regs_user : 0),
        is_timed_cycles(attr) ? time_of_cycles(period, profile->period)
                              : (int64_t)MIN(period, LONGEST_PERIOD));
}

static void count_losses(struct conversion *conversion, const struct perf_event_header *header)
{
    struct bytes in = bytes_of(header + 1, header->size - sizeof *header);
    uint64_t first = take_fixed(&in, sizeof first), second = take_fixed(&in, sizeof second);

    if (header->type == PERF_RECORD_LOST)
        conversion->lost_records += (uint32_t)second;
    if (header->type == PERF_RECORD_LOST_SAMPLES)
        conversion->lost_samples += (uint32_t)first;
    /* Newer versions of perf tell of the same losses in both ways. */
    conversion->profile->lost = MAX(conversion->lost_records, conversion->lost_samples);
}

static bool take_record(void *context, const struct perf_record *record,
                        const recorded_event_list *events, struct error *error)
{
    struct conversion *conversion = context;

    if (record->header->type != PERF_RECORD_SAMPLE) {
        count_losses(conversion, record->header);
        tracker_follow(&conversion->tracker, record->header, record->time);
        return true;
    }
    if (!conversion->profile->weight_name && !choose_event(conversion, events, error))
        return false;
    take_sample(conversion, record, &events->items[record->event]);
    return true;
}

static void take_build_id(void *context, const char *path, const void *id, size_t size)
{
    struct conversion *conversion = context;
    char text[2 * LONGEST_BUILD_ID + 1];

    build_id_format(text, id, size);
    map_put(&conversion->tracker.build_ids, key_of_text(path))->pointer =
        (void *)profile_text(conversion->profile, text);
}

bool convert_perf_data(FILE *stream, const struct profile_request *request, progress_report *report,
                       struct profile *profile, struct error *error)
{
    struct conversion conversion = { .wanted = request->weight, .profile = profile };
    struct perf_data_visitor visitor = { &conversion, take_build_id, take_record, report };
    struct host *host = host_open(error);
    bool good = host &&
                tracker_open(&conversion.tracker, host, NULL, profile, request->symfs, error) &&
                perf_data_read(stream, &visitor, error) &&
                (profile->weight_name || fail(error, "it holds no samples"));

    if (good)
        code_name_locations(&conversion.tracker.code, report);
    tracker_close(&conversion.tracker);
    host_close(host);
    return good;
}
