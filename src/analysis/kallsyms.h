/* The names of the kernel's functions by address, from /proc/kallsyms. */
#pragma once

#include "base/host.h"

struct kallsyms;

/*
 * Costs the kernel about a tenth of a second, so wait until a name is wanted. NULL, with the
 * remedy, if the addresses are hidden from this user.
 */
struct kallsyms *kallsyms_open(const struct host *host, struct error *error);
/* The same from a copy of the file, which is altered. NULL if it has no address above 0. */
struct kallsyms *kallsyms_parse(char *text);
void kallsyms_free(struct kallsyms *symbols);

/* The function that holds `address`, or NULL. `symbols` owns the name, and may itself be NULL. */
const char *kallsyms_find(const struct kallsyms *symbols, uint64_t address);
/* The address of a function, or 0. It searches the whole list. */
uint64_t kallsyms_address(const struct kallsyms *symbols, const char *name);
