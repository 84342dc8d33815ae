/*
 * Allocation and growable arrays. Sizes that come from outside are bounded before they get here,
 * so running out of memory is not recoverable: it ends the program with one line.
 */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MAX(low, MIN(value, high))
/* Negative, zero or positive, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define UNUSED __attribute__((unused))
#define PRINTF(text, first) __attribute__((format(printf, text, first)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* The caller frees what these return. New memory is zeroed, except by reallocate(). */
NEVER_NULL void *allocate(size_t count, size_t size);
NEVER_NULL void *reallocate(void *memory, size_t count, size_t size);
NEVER_NULL void *enlarge(void *memory, size_t old_count, size_t count, size_t size);
NEVER_NULL char *copy_text(const char *text);
NEVER_NULL char *copy_bytes(const char *bytes, size_t length);
NEVER_NULL char *format_text(const char *format, ...) PRINTF(1, 2);

/* Frees *slot and puts a copy of `text`, which may be NULL or *slot itself, in its place. */
void replace_text(char **slot, const char *text);

#define NEW(type) ((type *)allocate(1, sizeof(type)))

/* A zeroed array is empty. */
#define ARRAY(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
    }

NEVER_NULL void *array_reserve(void *items, size_t *capacity, size_t count, size_t size);

#define ARRAY_RESERVE(array, wanted) \
    ((array)->items = array_reserve((array)->items, &(array)->capacity, wanted, \
                                    sizeof(__typeof__(*(array)->items))))
#define ARRAY_PUSH(array, ...) \
    (ARRAY_RESERVE(array, (array)->count + 1), (array)->items[(array)->count] = (__VA_ARGS__), \
     (void)(array)->count++)
#define ARRAY_EACH(item, array) \
    for (__typeof__(*(array)->items) *item = (array)->items; \
         item && item < (array)->items + (array)->count; item++)
#define ARRAY_SORT(array, compare) \
    ((array)->count \
         ? qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare) \
         : (void)0)
#define ARRAY_FREE(array) \
    (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))
