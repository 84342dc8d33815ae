#include "collectors/files/residency.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/quantity.h"

enum { PAGES_AT_ONCE = 32768 };

static bool look(int file, int64_t first, int64_t count, long page_size, unsigned char *states)
{
    void *view = mmap(NULL, count * page_size, PROT_NONE, MAP_SHARED, file, first * page_size);
    bool good = view != MAP_FAILED && mincore(view, count * page_size, states) == 0;

    if (view != MAP_FAILED)
        munmap(view, count * page_size);
    return good;
}

static void add_page(extent_list *extents, int64_t page)
{
    if (extents->count && extents->items[extents->count - 1].end == page)
        extents->items[extents->count - 1].end++;
    else
        ARRAY_PUSH(extents, (struct extent){ page, page + 1 });
}

static enum state read_open(int file, int64_t size, long page_size, extent_list *resident)
{
    unsigned char states[PAGES_AT_ONCE];
    int64_t pages = (size + page_size - 1) / page_size;

    /* Whoever may not write a file is told that every page is there, even far beyond its end. */
    if (!look(file, pages + GIB / page_size, 1, page_size, states))
        return UNSUPPORTED;
    if (states[0] & 1)
        return DENIED;
    for (int64_t first = 0; first < pages; first += PAGES_AT_ONCE) {
        int64_t count = MIN(pages - first, PAGES_AT_ONCE);

        if (!look(file, first, count, page_size, states))
            return UNSUPPORTED;
        for (int64_t i = 0; i < count; i++)
            if (states[i] & 1)
                add_page(resident, first + i);
    }
    return KNOWN;
}

enum state residency_read(int handle, int64_t size, long page_size, extent_list *resident)
{
    if (size == 0 || size > LARGEST_SURVEYED)
        return size ? UNREAD : KNOWN;

    /* Going through the handle opens the very file that was seen to be regular. */
    char *path = format_text("/proc/self/fd/%d", handle);
    int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK, file = open(path, flags | O_NOATIME);
    if (file < 0 && errno == EPERM && access(path, W_OK) == 0)
        file = open(path, flags);

    enum state state = file < 0 ? (errno == EROFS ? DENIED : state_of_errno(errno))
                                : read_open(file, size, page_size, resident);
    if (file >= 0)
        close(file);
    free(path);
    return state;
}

int64_t extents_pages(const extent_list *extents)
{
    int64_t pages = 0;

    ARRAY_EACH(extent, extents)
        pages += extent->end - extent->first;
    return pages;
}

int64_t extents_common_pages(const extent_list *a, const extent_list *b)
{
    int64_t pages = 0;

    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        struct extent left = a->items[i], right = b->items[j];

        pages += MAX(MIN(left.end, right.end) - MAX(left.first, right.first), 0);
        i += left.end <= right.end;
        j += right.end <= left.end;
    }
    return pages;
}
