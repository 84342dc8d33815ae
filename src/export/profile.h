/* Writes a profile whose locations are all named. Streams stay the caller's, who checks them. */
#pragma once

#include <stdio.h>

#include "analysis/profile.h"

enum profile_format {
    PROFILE_TEXT,
    PROFILE_PPROF,
    PROFILE_GPERFTOOLS,
    PROFILE_FOLDED,
    PROFILE_SVG,
};

/* In the order of the enum, ending with NULL. */
extern const char *const profile_format_names[];

/* The format that a file's name suggests; text if it suggests none, or is NULL. */
enum profile_format profile_format_of(const char *path);

void profile_write_text(FILE *stream, const struct profile *profile);
void profile_write_folded(FILE *stream, const struct profile *profile);
void profile_write_svg(FILE *stream, const struct profile *profile);
/* Gzipped, unless hptop was built without zlib. pprof reads both. */
void profile_write_pprof(FILE *stream, const struct profile *profile);

struct profile_image {
    uint32_t image;
    pid_t pid;
    int64_t weight;
};

typedef ARRAY(struct profile_image) image_list;

/* The address spaces that weigh something, heaviest first. The caller frees the list. */
image_list profile_images(const struct profile *profile);
/* The mapping of the program that runs in an address space, or NULL. 0 means in any. */
const struct profile_mapping *profile_program(const struct profile *profile, uint32_t image);
/* This format holds one address space. */
void profile_write_gperftools(FILE *stream, const struct profile *profile, uint32_t image);
