/* Who allocated each page, until anybody frees it. */
#include "analysis/sched_ledger.h"

/* A stretch takes 2 KiB, so this is 64 MiB for 64 GiB of small pages. */
enum { STRETCH = 512, MOST_STRETCHES = 1 << 15, LARGEST_ORDER = 13 };

/* An owner is 0 for nobody, or else tells a member and which of its HELD figures counts the page.
 */
enum { CLASSES = 3 };

static uint32_t owner_of(uint32_t member, enum figure figure)
{
    return 1 + member * CLASSES + (figure - HELD_USER);
}

static uint64_t *held_by(const struct sched *sched, uint32_t owner)
{
    struct books *books = sched->members.items[(owner - 1) / CLASSES]->books;

    return &books->figures[HELD_USER + (owner - 1) % CLASSES];
}

static uint32_t *stretch_of(struct sched *sched, uint64_t frame, bool create)
{
    uint32_t *owners = map_get(&sched->pages, KEY(frame / STRETCH, 0));

    if (owners || !create)
        return owners;
    if (sched->pages.count >= MOST_STRETCHES) {
        sched->pages_overflowed = true;
        return NULL;
    }
    owners = allocate(STRETCH, sizeof *owners);
    map_put(&sched->pages, KEY(frame / STRETCH, 0))->pointer = owners;
    return owners;
}

static void hand_over(struct sched *sched, uint32_t *slot, uint32_t owner)
{
    if (*slot)
        *held_by(sched, *slot) -= (uint64_t)sched->page_size;
    if (owner)
        *held_by(sched, owner) += (uint64_t)sched->page_size;
    *slot = owner;
}

/* Pages are kept one by one, because a large allocation may be freed in parts. */
void pages_feed(struct sched *sched, const struct event *event, struct books *books)
{
    uint64_t count = UINT64_C(1) << CLAMP(event->page.order, 0, LARGEST_ORDER);
    uint32_t *owners = NULL, owner = 0;

    if (event->type == EVENT_PAGE_ALLOC && books) {
        books->figures[ALLOCATED] += count * (uint64_t)sched->page_size;
        owner = owner_of(books->number, event->page.movable ? HELD_USER : HELD_KERNEL);
    }
    for (uint64_t i = 0; i < count; i++) {
        uint64_t frame = (uint64_t)event->page.frame + i;

        if (i == 0 || frame % STRETCH == 0)
            owners = stretch_of(sched, frame, owner);
        if (!owners)
            continue;

        uint32_t *slot = &owners[frame % STRETCH];
        if (event->type != EVENT_PAGE_CACHE)
            hand_over(sched, slot, owner);
        else if (*slot)
            hand_over(sched, slot, owner_of((*slot - 1) / CLASSES, HELD_CACHE));
    }
}
