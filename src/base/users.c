#include "base/users.h"

#include <pwd.h>

#include "base/memory.h"

const char *users_name(struct users *users, uid_t uid)
{
    struct map_entry *entry = map_put(&users->names, KEY(uid, 0));

    if (!entry->pointer) {
        struct passwd account, *found = NULL;
        char room[4096];

        getpwuid_r(uid, &account, room, sizeof room, &found);
        entry->pointer = found ? copy_text(found->pw_name) : format_text("%u", (unsigned)uid);
    }
    return entry->pointer;
}

void users_free(struct users *users)
{
    map_free_pointers(&users->names);
}
