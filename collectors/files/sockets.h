/* What sockets are connected or bound to, by inode, from the tables of each network namespace. */
#pragma once

#include <sys/types.h>

#include "base/host.h"
#include "base/map.h"

/* Zeroed is empty. */
struct sockets {
    struct map names, namespaces;
};

/* Reads the tables that a process sees, unless they have been read. */
void sockets_load(struct sockets *sockets, struct host *host, pid_t pid);
/* Takes one table, such as "tcp6" or "unix". Alters `text`. */
void sockets_parse(struct sockets *sockets, const char *protocol, char *text);
/* Such as "tcp 127.0.0.1:80 (listening)", or NULL. `sockets` owns it. */
const char *sockets_name(const struct sockets *sockets, uint64_t inode);
void sockets_free(struct sockets *sockets);
