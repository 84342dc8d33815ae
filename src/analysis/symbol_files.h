/*
 * Opens files whose names another user chose. Only plain files on ordinary filesystems are opened,
 * and never so as to wait. These return a descriptor for reading, and fill `status`, or return -1.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* No link or ".." in the path can lead out of `root`. */
int untrusted_open(int root, const char *path, bool follow_last_link, struct stat *status);
/* For a link that the kernel keeps, such as /proc/PID/exe. Closes `handle`, an O_PATH descriptor.
 */
int untrusted_reopen(int handle, struct stat *status);
