#include "base/intern.h"

#include <string.h>

#include "base/memory.h"

struct shared_text {
    struct shared_text *same_hash;
    uint64_t hash;
    size_t references, length;
    char bytes[];
};

static struct shared_text *header_of(const char *text)
{
    return (struct shared_text *)(text - offsetof(struct shared_text, bytes));
}

const char *pool_intern(struct pool *pool, const char *bytes, size_t length)
{
    uint64_t hash = hash_bytes(pool->texts.salt, bytes, length);
    struct map_entry *entry = map_put(&pool->texts, KEY(hash, 0));
    struct shared_text *text = entry->pointer;

    while (text && (text->length != length || memcmp(text->bytes, bytes, length) != 0))
        text = text->same_hash;
    if (!text) {
        text = allocate(1, sizeof *text + length + 1);
        *text = (struct shared_text){ .same_hash = entry->pointer, .hash = hash, .length = length };
        memcpy(text->bytes, bytes, length);
        entry->pointer = text;
        pool->size += sizeof *text + length;
    }
    text->references++;
    return text->bytes;
}

const char *pool_retain(const char *text)
{
    header_of(text)->references++;
    return text;
}

void pool_release(struct pool *pool, const char *bytes)
{
    struct shared_text *text = header_of(bytes);

    if (--text->references)
        return;

    struct map_entry *entry = map_find(&pool->texts, KEY(text->hash, 0));
    struct shared_text *before = entry->pointer;
    if (before == text) {
        entry->pointer = text->same_hash;
    } else {
        while (before->same_hash != text)
            before = before->same_hash;
        before->same_hash = text->same_hash;
    }
    if (!entry->pointer)
        map_remove(&pool->texts, entry->key);
    pool->size -= sizeof *text + text->length;
    free(text);
}

void pool_free(struct pool *pool)
{
    MAP_EACH(entry, &pool->texts) {
        for (struct shared_text *text = entry->pointer, *next; text; text = next) {
            next = text->same_hash;
            free(text);
        }
    }
    map_free(&pool->texts);
    pool->size = 0;
}
