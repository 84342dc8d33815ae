/* The payload of INSPECT_PROFILE: the profile so far. It owns all that is in it. */
#pragma once

#include "analysis/profile_tree.h"
#include "base/error.h"

struct flame_result {
    struct profile profile;
    struct call_tree *tree;
    /* The file's name chooses the format. */
    bool (*save)(const struct profile *profile, const char *path, struct error *error);
};
