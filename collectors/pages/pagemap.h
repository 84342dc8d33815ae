/* One address space, page by page, from pagemap, kpagecount and kpageflags. */
#pragma once

#include <sys/types.h>

#include "base/host.h"
#include "model/sheet.h"

struct pagemap;

struct pagemap *pagemap_open(struct host *host, pid_t pid, struct error *error);
void pagemap_close(struct pagemap *pagemap);

/* Adds the columns that pagemap_put() fills. */
void pagemap_add_columns(struct sheet *sheet);
/* Puts a row for the page of that number. Pages have to be asked for in rising order. */
bool pagemap_put(struct pagemap *pagemap, struct sheet *sheet, uint64_t page, struct error *error);
/* Whether the kernel has hidden a page frame so far. */
bool pagemap_was_denied(const struct pagemap *pagemap);
