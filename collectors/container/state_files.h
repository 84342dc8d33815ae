/* Parses the files in which runtimes keep their state. `owner` is a uid, or ANY_OWNER for root's.
 */
#pragma once

#include <jansson.h>

#include "base/words.h"
#include "collectors/container/fetch.h"

/* Zeroed but for `host` is ready. */
struct state_files {
    struct host *host;
    struct fetcher fetcher;
    json_t *latest;
    struct map shared;
    struct map kept; /* the bytes in `shared`, by owner */
    struct buffer text;
};

/* The document, which lasts until the next call, or NULL. */
json_t *state_json(struct state_files *files, int64_t owner, const char *format, ...) PRINTF(3, 4);
/* The same for one that many containers share. It is parsed once, until state_files_forget(). */
json_t *state_shared_json(struct state_files *files, int64_t owner, const char *folder,
                          const char *name);
/* Adds the names in a folder, but for hidden ones. */
void state_list(struct state_files *files, int64_t owner, struct words *names, const char *folder);
/* The value of a line `key = "value"`, which the caller frees, or NULL. */
char *state_setting(struct state_files *files, int64_t owner, const char *path, const char *key);
/* Frees all that was read. */
void state_files_forget(struct state_files *files);
void state_files_free(struct state_files *files);

/* NULL unless the object has a string there that is not empty. */
static inline const char *json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text && *text ? text : NULL;
}
