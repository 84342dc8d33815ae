/* User names by uid, remembered because each look-up may go over the network. */
#pragma once

#include <sys/types.h>

#include "base/map.h"

/* Zeroed is empty. */
struct users {
    struct map names;
};

/* The name, or the number as text where there is none. `users` owns it. */
const char *users_name(struct users *users, uid_t uid);
void users_free(struct users *users);
