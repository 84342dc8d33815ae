/* The CPU profile format of gperftools: machine words, and then the text of a maps file. */
#include <inttypes.h>
#include <string.h>

#include "base/bytes.h"
#include "base/quantity.h"
#include "base/text.h"
#include "export/profile.h"

static int compare_images(const void *left, const void *right)
{
    const struct profile_image *a = left, *b = right;

    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->image, b->image);
}

image_list profile_images(const struct profile *profile)
{
    image_list images = { 0 };
    struct map places = { 0 };

    ARRAY_EACH(stack, &profile->stacks) {
        const struct profile_task *task = &profile->tasks.items[stack->task];

        if (stack->weight <= 0)
            continue;

        struct map_entry *place = map_put(&places, KEY(task->image, 0));
        if (!place->number) {
            ARRAY_PUSH(&images, (struct profile_image){ task->image, task->pid, 0 });
            place->number = images.count;
        }
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a new entry of a map is 0 */
        images.items[place->number - 1].weight += stack->weight;
    }
    ARRAY_SORT(&images, compare_images);
    map_free(&places);
    return images;
}

static bool belongs(const struct profile *profile, const struct profile_stack *stack,
                    uint32_t image)
{
    return stack->weight > 0 && (!image || profile->tasks.items[stack->task].image == image);
}

const struct profile_mapping *profile_program(const struct profile *profile, uint32_t image)
{
    const struct profile_mapping *program = NULL;
    int64_t heaviest = 0;

    ARRAY_EACH(stack, &profile->stacks) {
        for (size_t i = 0;
             belongs(profile, stack, image) && stack->weight >= heaviest && i < stack->depth; i++) {
            uint32_t index = profile_frame(profile, stack, i)->mapping;
            const char *path = index == NO_MAPPING ? "" : profile->mappings.items[index].path;

            if (path[0] == '/' && !strstr(path_leaf(path), ".so")) {
                program = &profile->mappings.items[index];
                heaviest = stack->weight;
            }
        }
    }
    return program;
}

static void put_word(struct buffer *out, uint64_t word)
{
    put_fixed(out, word, sizeof word);
}

/* The readers cannot name kernel addresses, so time there goes to the code that called in. */
static void put_stack(struct buffer *out, const struct profile *profile,
                      const struct profile_stack *stack, uint64_t count, bool *used)
{
    struct buffer user = { 0 }, kernel = { 0 };

    for (size_t i = 0; i < stack->depth; i++) {
        const struct profile_location *location = profile_frame(profile, stack, i);
        bool mapped = location->mapping != NO_MAPPING;

        if (mapped && profile->mappings.items[location->mapping].kind == CODE_KERNEL) {
            put_word(&kernel, location->address);
        } else if (location->address) {
            put_word(&user, location->address);
            if (mapped)
                used[location->mapping] = true;
        }
    }

    const struct buffer *frames = user.length ? &user : &kernel;
    if (count && frames->length) {
        put_word(out, count);
        put_word(out, frames->length / sizeof count);
        buffer_add(out, frames->data, frames->length);
    }
    buffer_free(&user);
    buffer_free(&kernel);
}

static void put_mapping(struct buffer *out, const struct profile_mapping *mapping)
{
    buffer_printf(out, "%08" PRIx64 "-%08" PRIx64 " r-xp %08" PRIx64 " 00:00 0 ", mapping->start,
                  mapping->end, mapping->offset);
    text_sanitize(out, mapping->path);
    buffer_add_byte(out, '\n');
}

void profile_write_gperftools(FILE *stream, const struct profile *profile, uint32_t image)
{
    bool timed = profile->unit == PROFILE_NANOSECONDS;
    int64_t period = timed ? MAX((profile->period + MICROSECOND / 2) / MICROSECOND, 1) : 1;
    int64_t each = timed ? MAX(profile->period, MICROSECOND) : 1;
    const uint64_t header[] = { 0, 3, 0, period, 0 }, trailer[] = { 0, 1, 0 };
    const struct profile_mapping *program = profile_program(profile, image);
    bool *used = allocate(profile->mappings.count + 1, sizeof *used);
    struct buffer out = { 0 };

    for (size_t i = 0; i < COUNT_OF(header); i++)
        put_word(&out, header[i]);
    ARRAY_EACH(stack, &profile->stacks)
        if (belongs(profile, stack, image))
            put_stack(&out, profile, stack, (stack->weight + each / 2) / each, used);
    for (size_t i = 0; i < COUNT_OF(trailer); i++)
        put_word(&out, trailer[i]);
    /* The readers take the first mapping for the program. */
    if (program)
        put_mapping(&out, program);
    ARRAY_EACH(mapping, &profile->mappings)
        if (used[mapping - profile->mappings.items] && mapping != program)
            put_mapping(&out, mapping);
    fwrite(out.data, 1, out.length, stream);
    buffer_free(&out);
    free(used);
}
