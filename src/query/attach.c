#include "query/attach.h"

#include <string.h>

#include "base/text.h"
#include "base/words.h"
#include "model/cell.h"
#include "query/scope.h"

enum { MOST_CANDIDATES_SHOWN = 6 };

uint32_t cgroup_row(const struct frame *frame, const char *path)
{
    const struct table *cgroups = &frame->tables[ENTITY_CGROUP];
    int column = table_column(cgroups, "cgroup");

    TABLE_EACH(row, cgroups) {
        const char *own = cell_text(cgroups, row, column);

        if (own && strcmp(own, path) == 0)
            return row;
    }
    return NO_ROW;
}

/* With one slash before each component and none after the last. The caller frees it. */
static char *tidy_path(const char *text)
{
    struct buffer path = { 0 };

    while (*(text += strspn(text, "/"))) {
        size_t length = strcspn(text, "/");

        buffer_add_byte(&path, '/');
        buffer_add(&path, text, length);
        text += length;
    }
    return path.length ? buffer_take(&path) : copy_text("/");
}

static uint32_t find_by_path(const struct frame *frame, const char *name)
{
    const struct table *host = &frame->tables[ENTITY_HOST];
    const char *points = cell_text(host, HOST_ROW, table_column(host, "cgroup_mounts"));
    char *path = tidy_path(name);
    uint32_t row = cgroup_row(frame, path);
    struct words mounts = { 0 };

    words_split(&mounts, points ? points : "", '\n');
    ARRAY_EACH(mount, &mounts) {
        if (row == NO_ROW && path_within(path, *mount)) {
            const char *below = path + MIN(strlen(*mount), strlen(path));

            row = cgroup_row(frame, *below ? below : "/");
        }
    }
    words_free(&mounts);
    free(path);
    return row;
}

static bool is_unit(const char *leaf, const char *name)
{
    static const char *const suffixes[] = { "", ".service", ".scope", ".slice" };

    for (size_t i = 0; text_starts_with(leaf, name) && i < COUNT_OF(suffixes); i++)
        if (strcmp(leaf + strlen(name), suffixes[i]) == 0)
            return true;
    return false;
}

static bool fail_ambiguous(const struct table *cgroups, const row_list *matches, const char *name,
                           struct error *error)
{
    struct buffer list = { 0 };

    for (size_t i = 0; i < MIN(matches->count, MOST_CANDIDATES_SHOWN); i++)
        buffer_printf(&list, "%s%s", i ? ", " : "",
                      cell_text(cgroups, matches->items[i], table_column(cgroups, "cgroup")));
    fail_usage(error, "'%s' is ambiguous; it could be %s%s", name, buffer_text(&list),
               matches->count > MOST_CANDIDATES_SHOWN ? " or others" : "");
    buffer_free(&list);
    return false;
}

static uint32_t find_by_name(const struct table *cgroups, const char *name, struct error *error)
{
    int column = table_column(cgroups, "cgroup");
    struct nearest nearest = { .typed = name };
    row_list matches = { 0 };
    uint32_t found = NO_ROW;

    TABLE_EACH(row, cgroups) {
        const char *path = cell_text(cgroups, row, column);

        if (path && is_unit(path_leaf(path), name))
            ARRAY_PUSH(&matches, row);
        if (path)
            nearest_offer(&nearest, strchr(name, '/') ? path : path_leaf(path));
    }
    if (matches.count == 1)
        found = matches.items[0];
    else if (matches.count)
        fail_ambiguous(cgroups, &matches, name, error);
    else
        fail_unknown(error, "cgroup or container", &nearest, "see 'hptop dump -v cgroups -n 1'");
    ARRAY_FREE(&matches);
    return found;
}

bool attachment_set(struct attachment *attachment, const struct frame *frame, const char *name,
                    struct error *error)
{
    const struct table *cgroups = &frame->tables[ENTITY_CGROUP];
    uint32_t row = *name ? find_by_path(frame, name) : NO_ROW;

    if (row == NO_ROW && (row = find_by_name(cgroups, name, error)) == NO_ROW)
        return false;
    replace_text(&attachment->name, name);
    replace_text(&attachment->path, cell_text(cgroups, row, table_column(cgroups, "cgroup")));
    attachment->key = cgroups->keys[row];
    return true;
}

bool attachment_follow(struct attachment *attachment, const struct frame *frame)
{
    struct error ignored;

    return attachment->name &&
           table_find(&frame->tables[ENTITY_CGROUP], attachment->key) == NO_ROW &&
           attachment_set(attachment, frame, attachment->name, &ignored);
}

void attachment_clear(struct attachment *attachment)
{
    free(attachment->name);
    free(attachment->path);
    *attachment = (struct attachment){ 0 };
}
