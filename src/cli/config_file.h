/* The config file, $XDG_CONFIG_HOME/hptop/config: its lines, whatever they mean. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum { LARGEST_CONFIG = 256 << 10 };

struct config_entry {
    char *section, *key; /* in lower case with single spaces; "-" and " " in a key become "_" */
    char *value;
    int line;
};

/* Owns everything in it. Zeroed is empty. */
struct config {
    char *path; /* NULL if there is no home folder */
    struct buffer text;
    ARRAY(struct config_entry) entries;
};

/* `path` may be NULL for the user's own file, which need not exist. Free it in any case. */
bool config_load(struct config *config, const char *path, struct error *error);
/* The same, from bytes. */
bool config_parse(struct config *config, const char *bytes, size_t size, struct error *error);
void config_free(struct config *config);

/* Puts the file and line before the error's message, and is false. */
bool config_blame(const struct config *config, int line, struct error *error);

/* Changes, adds or with NULL removes one line of the text. Comments and other lines stay. */
bool config_set(struct config *config, const char *section, const char *key, const char *value,
                struct error *error);
bool config_save(const struct config *config, struct error *error);
