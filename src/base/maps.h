/* A pure parser of the lines of /proc/PID/maps, which also head each entry of smaps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct maps_entry {
    uint64_t start, end, offset, inode;
    unsigned major, minor;
    bool readable, writable, executable, shared;
    bool deleted;     /* the kernel's " (deleted)", which is cut from the path */
    const char *path; /* points into the line: a file, a name such as "[heap]", or "" */
};

/* Takes one line without its newline. Alters it only if it is a mapping. */
bool maps_parse_line(char *line, struct maps_entry *entry);
/* Cuts the next mapping out of *text, in place, skipping other lines. False at the end. */
bool maps_next(char **text, struct maps_entry *entry);
/* Cuts the kernel's " (deleted)" from a path, and returns whether it was there. */
bool maps_cut_deleted(char *path);
