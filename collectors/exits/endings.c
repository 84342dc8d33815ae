#include "collectors/exits/endings.h"

/* With this much text held, command lines go unrecorded until the next sample. */
#define MOST_TEXT (8 * MIB)

void endings_release(struct endings *endings, struct ending *ending)
{
    const char *texts[] = { ending->cgroup, ending->cgroup_paths, ending->cmdline };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i])
            pool_release(&endings->texts, texts[i]);
}

void endings_add(struct endings *endings, const struct ending *ending)
{
    endings->seen++;
    ARRAY_PUSH(&endings->pending, *ending);
    if (endings->pending.count > MOST_ENDINGS) {
        endings_release(endings, &endings->pending.items[--endings->pending.count]);
        endings->seen--;
        endings->lost++;
    } else if (!ending->finished) {
        map_put(&endings->unfinished, ending->origin)->number = endings->pending.count - 1;
    }
}

void endings_note_command(struct endings *endings, struct key origin, const struct buffer *cmdline)
{
    if ((int64_t)endings->texts.size > MOST_TEXT || endings->commands[0].count > MOST_ENDINGS)
        return;

    struct map_entry *entry = map_put(&endings->commands[0], origin);
    if (entry->pointer)
        pool_release(&endings->texts, entry->pointer);
    entry->pointer = (void *)pool_intern(&endings->texts, buffer_text(cmdline), cmdline->length);
}

const char *endings_command(const struct endings *endings, struct key origin)
{
    const char *text = map_get(&endings->commands[0], origin);

    if (!text)
        text = map_get(&endings->commands[1], origin);
    return text ? pool_retain(text) : NULL;
}

void endings_turn(struct endings *endings)
{
    MAP_EACH(entry, &endings->commands[1])
        pool_release(&endings->texts, entry->pointer);
    map_free(&endings->commands[1]);
    endings->commands[1] = endings->commands[0];
    endings->commands[0] = (struct map){ 0 };
    map_free(&endings->unfinished);
    ARRAY_EACH(ending, &endings->pending)
        if (!ending->finished)
            map_put(&endings->unfinished, ending->origin)->number = ending - endings->pending.items;
}

void endings_free(struct endings *endings)
{
    ARRAY_FREE(&endings->pending);
    ARRAY_FREE(&endings->zombies);
    map_free(&endings->unfinished);
    map_free(&endings->commands[0]);
    map_free(&endings->commands[1]);
    pool_free(&endings->texts);
}
