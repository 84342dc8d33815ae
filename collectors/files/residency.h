/* Which pages of a file are in the page cache, found without reading any. */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "model/value.h"

#define LARGEST_SURVEYED (INT64_C(4) << 40)

struct extent {
    int64_t first, end; /* pages */
};

/* In order, and apart. */
typedef ARRAY(struct extent) extent_list;

/* `handle` is an O_PATH descriptor of a regular file. Returns KNOWN, or why there is no answer. */
enum state residency_read(int handle, int64_t size, long page_size, extent_list *resident);

int64_t extents_pages(const extent_list *extents);
int64_t extents_common_pages(const extent_list *a, const extent_list *b);
