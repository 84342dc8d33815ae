/* Hashing, and a hash table from two-word keys to a number or pointer. A zeroed map is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An identity: a number, and what tells its successive holders apart, such as a start time. */
struct key {
    uint64_t id, generation;
};

#define KEY(id, generation) ((struct key){ (uint64_t)(id), (uint64_t)(generation) })

static inline bool key_equal(struct key a, struct key b)
{
    return a.id == b.id && a.generation == b.generation;
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);
/* A 128-bit digest, for names that serve as identities. */
struct key key_of_bytes(const void *bytes, size_t size);
struct key key_of_text(const char *text);

struct map_entry {
    struct key key;
    union {
        uint64_t number;
        void *pointer;
    };
    bool used;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
    uint64_t salt; /* see map_salt() */
};

/*
 * For an empty map whose keys come from a stranger, who could otherwise make them all collide. The
 * order of its entries then differs from run to run.
 */
void map_salt(struct map *map);

/* An entry stays valid until the next map_put() or map_remove(). */
struct map_entry *map_find(const struct map *map, struct key key);
/* Finds the entry, or adds it with a zero value. */
struct map_entry *map_put(struct map *map, struct key key) __attribute__((returns_nonnull));
/* The entry's pointer, or NULL. */
void *map_get(const struct map *map, struct key key);
void map_remove(struct map *map, struct key key);
void map_clear(struct map *map);
/* Frees the table, but nothing that its values point to. */
void map_free(struct map *map);
/* Also passes each pointer to free(). */
void map_free_pointers(struct map *map);

/* The first entry for NULL, else the one after `entry`, in no particular order. */
struct map_entry *map_next(const struct map *map, struct map_entry *entry);

#define MAP_EACH(entry, map) \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
