/* A pool of shared, counted strings: within one pool, equal texts have one address. */
#pragma once

#include "base/map.h"

/* A zeroed pool is empty. */
struct pool {
    struct map texts;
    size_t size; /* bytes held */
};

/* Returns the pool's copy of the bytes, with a NUL after them, and one reference to it. */
const char *pool_intern(struct pool *pool, const char *bytes, size_t length);
/* Takes another reference to a text that came from a pool. */
const char *pool_retain(const char *text);
void pool_release(struct pool *pool, const char *bytes);
/* Frees every text, referenced or not. */
void pool_free(struct pool *pool);
