#include "base/map.h"

#include <string.h>
#include <sys/auxv.h>

#include "base/memory.h"

static uint64_t mix(uint64_t word)
{
    word = (word ^ word >> 32) * 0x9e3779b97f4a7c15;
    word = (word ^ word >> 29) * 0xd6e8feb86659fd93;
    return word ^ word >> 32;
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
    uint64_t hash = mix(seed + size);

    for (size_t done = 0; done < size; done += sizeof hash) {
        uint64_t word = 0;

        memcpy(&word, (const char *)bytes + done, MIN(size - done, sizeof word));
        hash = mix(hash ^ word);
    }
    return hash;
}

struct key key_of_bytes(const void *bytes, size_t size)
{
    uint64_t first = hash_bytes(0, bytes, size);

    return KEY(first, hash_bytes(first, bytes, size));
}

struct key key_of_text(const char *text)
{
    return key_of_bytes(text, strlen(text));
}

void map_salt(struct map *map)
{
    enum { RANDOM_BYTES = 16 };
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const void *random = (const void *)getauxval(AT_RANDOM);

    map->salt = hash_bytes(0, random, random ? RANDOM_BYTES : 0) | 1;
}

static size_t home(const struct map *map, struct key key)
{
    if (map->salt)
        key.id = mix(key.id + map->salt);
    return mix(key.id + key.generation * 0x9e3779b97f4a7c15) & (map->capacity - 1);
}

static struct map_entry *probe(const struct map *map, struct key key)
{
    size_t index = home(map, key);

    while (map->entries[index].used && !key_equal(map->entries[index].key, key))
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

struct map_entry *map_find(const struct map *map, struct key key)
{
    struct map_entry *entry = map->count ? probe(map, key) : NULL;

    return entry && entry->used ? entry : NULL;
}

static void grow(struct map *map)
{
    struct map old = *map;

    map->capacity = MAX(old.capacity * 2, 16);
    map->entries = allocate(map->capacity, sizeof *map->entries);
    MAP_EACH(entry, &old)
        *probe(map, entry->key) = *entry;
    free(old.entries);
}

struct map_entry *map_put(struct map *map, struct key key)
{
    if (map->count * 4 >= map->capacity * 3)
        grow(map);

    struct map_entry *entry = probe(map, key);
    if (!entry->used) {
        *entry = (struct map_entry){ .key = key, .used = true };
        map->count++;
    }
    return entry;
}

void *map_get(const struct map *map, struct key key)
{
    const struct map_entry *entry = map_find(map, key);

    return entry ? entry->pointer : NULL;
}

void map_remove(struct map *map, struct key key)
{
    const struct map_entry *entry = map_find(map, key);
    size_t mask = map->capacity - 1;

    if (!entry)
        return;
    /* Entries that probed past the hole move back into it, so that no tombstones build up. */
    size_t hole = entry - map->entries;
    for (size_t next = (hole + 1) & mask; map->entries[next].used; next = (next + 1) & mask) {
        if (((next - home(map, map->entries[next].key)) & mask) >= ((next - hole) & mask)) {
            map->entries[hole] = map->entries[next];
            hole = next;
        }
    }
    map->entries[hole].used = false;
    map->count--;
}

void map_clear(struct map *map)
{
    if (map->count)
        memset(map->entries, 0, map->capacity * sizeof *map->entries);
    map->count = 0;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){ 0 };
}

void map_free_pointers(struct map *map)
{
    MAP_EACH(entry, map)
        free(entry->pointer);
    map_free(map);
}

struct map_entry *map_next(const struct map *map, struct map_entry *entry)
{
    for (size_t index = entry ? entry - map->entries + 1 : 0; index < map->capacity; index++)
        if (map->entries[index].used)
            return &map->entries[index];
    return NULL;
}
