/* What a cgroup's path alone says about the container in it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { ID_LENGTH = 64, SHORT_ID_LENGTH = 12, LONGEST_NAME = 255 };

/* Texts are empty where nothing is known. */
struct identity {
    const char *runtime; /* a constant, or NULL */
    char id[ID_LENGTH + 1];
    char name[LONGEST_NAME + 1];
    char pod[LONGEST_NAME + 1]; /* namespace/pod */
};

/* True if the path is a container's. It then has an id, or a name and a runtime. */
bool recognize_path(const char *path, struct identity *identity);
bool is_container_id(const char *text);
/* Whether Kubernetes gives a pod's cgroup such a name. */
bool is_pod_folder(const char *leaf);
/* The user whose systemd slice holds the path, or -1. */
int64_t path_user(const char *path);
/* Copies as many whole characters as fit. */
void name_copy(char name[LONGEST_NAME + 1], const char *text);
