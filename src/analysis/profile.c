#include "analysis/profile.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "model/format.h"

/* With this, no file can make the sum of all weights overflow. */
#define HEAVIEST_PROFILE (INT64_MAX / 4)

enum { MOST_NOTES = 32 };

void profile_free(struct profile *profile)
{
    ARRAY_FREE(&profile->mappings);
    ARRAY_FREE(&profile->locations);
    ARRAY_FREE(&profile->lines);
    ARRAY_FREE(&profile->tasks);
    ARRAY_FREE(&profile->stacks);
    ARRAY_FREE(&profile->frames);
    ARRAY_FREE(&profile->notes);
    pool_free(&profile->texts);
    map_free(&profile->location_index);
    map_free(&profile->task_index);
    map_free(&profile->stack_index);
    *profile = (struct profile){ 0 };
}

const char *profile_text(struct profile *profile, const char *text)
{
    return pool_intern(&profile->texts, text ? text : "", text ? strlen(text) : 0);
}

static struct profile_line with_own_texts(struct profile *profile, struct profile_line line)
{
    line.name = profile_text(profile, line.name);
    line.symbol = line.symbol ? profile_text(profile, line.symbol) : line.name;
    line.file = profile_text(profile, line.file);
    return line;
}

void profile_copy(struct profile *copy, const struct profile *profile)
{
    *copy = (struct profile){ .unit = profile->unit,
                              .period = profile->period,
                              .start = profile->start,
                              .duration = profile->duration,
                              .total = profile->total,
                              .samples = profile->samples,
                              .lost = profile->lost,
                              .incomplete = profile->incomplete,
                              .by_name = profile->by_name };
    copy->weight_name = profile_text(copy, profile->weight_name);
    ARRAY_EACH(mapping, &profile->mappings)
        profile_add_mapping(copy, *mapping);
    ARRAY_EACH(task, &profile->tasks)
        profile_add_task(copy, *task);
    ARRAY_EACH(line, &profile->lines)
        ARRAY_PUSH(&copy->lines, with_own_texts(copy, *line));
    ARRAY_EACH(location, &profile->locations)
        ARRAY_PUSH(&copy->locations, *location);
    ARRAY_EACH(stack, &profile->stacks)
        ARRAY_PUSH(&copy->stacks, *stack);
    ARRAY_EACH(frame, &profile->frames)
        ARRAY_PUSH(&copy->frames, *frame);
    ARRAY_EACH(note, &profile->notes)
        profile_note(copy, "%s", *note);
}

void profile_note(struct profile *profile, const char *format, ...)
{
    struct buffer text = { 0 };
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);

    const char *note =
        profile_text(profile, profile->notes.count < MOST_NOTES ? buffer_text(&text)
                                                                : "further warnings are left out");
    buffer_free(&text);
    ARRAY_EACH(earlier, &profile->notes)
        if (*earlier == note)
            return;
    ARRAY_PUSH(&profile->notes, note);
}

uint32_t profile_add_mapping(struct profile *profile, struct profile_mapping mapping)
{
    mapping.path = profile_text(profile, mapping.path);
    mapping.build_id = profile_text(profile, mapping.build_id);
    ARRAY_PUSH(&profile->mappings, mapping);
    return (uint32_t)profile->mappings.count - 1;
}

/* Sets *found to the index under `key`, and returns whether that is the new one, `count`. */
static bool claim(struct map *index, struct key key, size_t count, uint32_t *found)
{
    struct map_entry *entry = map_put(index, key);

    if (!entry->number)
        entry->number = count + 1;
    *found = (uint32_t)entry->number - 1;
    return *found == count;
}

uint32_t profile_add_task(struct profile *profile, struct profile_task task)
{
    uint32_t index;

    task.process = profile_text(profile, task.process);
    task.thread = profile_text(profile, task.thread);
    task.cgroup = task.cgroup ? profile_text(profile, task.cgroup) : NULL;
    if (claim(&profile->task_index,
              KEY((uint64_t)task.image << 32 | (uint32_t)task.tid, (uintptr_t)task.thread),
              profile->tasks.count, &index))
        ARRAY_PUSH(&profile->tasks, task);
    return index;
}

uint32_t profile_add_location(struct profile *profile, uint32_t mapping, uint64_t address,
                              bool returns)
{
    uint32_t index;

    if (claim(&profile->location_index, KEY(address, (uint64_t)mapping << 1 | returns),
              profile->locations.count, &index))
        ARRAY_PUSH(&profile->locations,
                   (struct profile_location){ address, mapping, returns, 0, 0 });
    return index;
}

uint32_t profile_add_label(struct profile *profile, const char *label)
{
    uint32_t index;

    if (claim(&profile->location_index, key_of_text(label), profile->locations.count, &index)) {
        ARRAY_PUSH(&profile->locations, (struct profile_location){ .mapping = NO_MAPPING });
        profile_add_line(profile, index,
                         (struct profile_line){ .name = label, .kind = CODE_LABEL });
    }
    return index;
}

uint32_t profile_add_stack(struct profile *profile, uint32_t task, const uint32_t *locations,
                           size_t depth)
{
    struct key key = key_of_bytes(locations, depth * sizeof *locations);
    uint32_t index;

    key.generation ^= task;
    if (claim(&profile->stack_index, key, profile->stacks.count, &index)) {
        ARRAY_PUSH(&profile->stacks,
                   (struct profile_stack){ task, (uint32_t)depth, profile->frames.count, 0, 0 });
        for (size_t i = 0; i < depth; i++)
            ARRAY_PUSH(&profile->frames, locations[i]);
    }
    return index;
}

void profile_add_line(struct profile *profile, uint32_t location, struct profile_line line)
{
    struct profile_location *named = &profile->locations.items[location];

    if (!named->line_count++)
        named->first_line = (uint32_t)profile->lines.count;
    ARRAY_PUSH(&profile->lines, with_own_texts(profile, line));
}

void profile_weigh(struct profile *profile, uint32_t stack, int64_t samples, int64_t weight)
{
    weight = MIN(weight, HEAVIEST_PROFILE - profile->total);
    profile->stacks.items[stack].samples += samples;
    profile->stacks.items[stack].weight += weight;
    profile->samples += samples;
    profile->total += weight;
}

void profile_format_weight(struct buffer *out, enum profile_unit unit, int64_t weight)
{
    if (unit == PROFILE_NANOSECONDS)
        format_value(out, value_number(clock_seconds(weight)), SECONDS);
    else if (unit == PROFILE_BYTES)
        format_value(out, value_number((double)weight), BYTES);
    else
        buffer_printf(out, "%" PRId64, weight);
}

void profile_summarize(struct buffer *out, const struct profile *profile)
{
    buffer_printf(out, "%s: ", profile->weight_name);
    profile_format_weight(out, profile->unit, profile->total);
    buffer_printf(out, " in %" PRId64 " samples over ", profile->samples);
    profile_format_weight(out, PROFILE_NANOSECONDS, profile->duration);
    buffer_printf(out, ", %" PRId64 " lost, %" PRId64 " incomplete stacks", profile->lost,
                  profile->incomplete);
}
