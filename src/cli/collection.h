/* The collectors that are switched on, and the frame that they fill. One thread uses it at a time.
 */
#pragma once

#include <poll.h>

#include "cli/options.h"
#include "collectors/collector.h"

struct collection;

#define DEFAULT_DELAY SECOND

/*
 * Opens the collectors as -d, --with, --without and --snapshots say. `only`, if not NULL, lists the
 * ones wanted. A collector that cannot open is a failure only if --with asked for it.
 */
struct collection *collection_open(const struct options *options, const char *only,
                                   struct error *error);
void collection_close(struct collection *collection);

/* Settle it between samples. */
struct frame *collection_frame(const struct collection *collection);
struct host *collection_host(const struct collection *collection);

/* Lets the collectors add the metrics that `focus` asks for. Call it on the settled frame. */
void collection_prepare(struct collection *collection, const struct focus *focus);
/* Brings the frame and its stamp up to date, but for the sequence. `focus` may be NULL. */
void collection_sample(struct collection *collection, const struct focus *focus);
/* The same, but quick rather than whole, and no baseline for the next. */
void collection_glance(struct collection *collection);

/* Waits as poll(2) does on `descriptors`, draining collectors meanwhile. */
void collection_wait(struct collection *collection, struct pollfd *descriptors, size_t count);

/* Adds the metrics that every collector declares, whether or not it would work here. */
void collection_describe(struct schema *schema);
/* Warns of each collector that is off or failing in a frame; of most only with --verbose. */
void collection_warn(const struct options *options, const struct frame *frame);
