/* Lists of process and thread ids, and reading them from procfs and cgroup files. */
#pragma once

#include <sys/types.h>

#include "base/host.h"

typedef ARRAY(pid_t) pid_list;

bool pids_have(const pid_list *list, pid_t pid);
/* Appends the names in an open folder that are numbers, and closes it. NULL is a failure. */
bool pids_from_folder(pid_list *list, DIR *folder);
/* Appends the number on each line. */
void pids_from_text(pid_list *list, const char *text);
/* Sorts the list and drops repeats. */
void pids_sort(pid_list *list);
/* As pids_have(), in logarithmic time. */
bool pids_have_sorted(const pid_list *list, pid_t pid);

/* The process that a thread belongs to, or 0 if it is gone. */
pid_t pid_of_thread(struct host *host, pid_t tid);
/* The inode number of hptop's PID namespace, or 0 if that is the first one. */
unsigned pid_namespace(void);
