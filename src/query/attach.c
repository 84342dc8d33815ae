#include "query/attach.h"

#include <string.h>

#include "base/text.h"
#include "base/words.h"
#include "model/cell.h"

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

/* A table of cgroups and its columns, any of which a recording may lack. */
struct names {
    const struct table *table;
    int path, container, id, pod, tasks;
};

static struct names names_of(const struct frame *frame)
{
    const struct table *table = &frame->tables[ENTITY_CGROUP];

    return (struct names){ table,
                           table_column(table, "cgroup"),
                           table_column(table, "container"),
                           table_column(table, "container_id"),
                           table_column(table, "pod"),
                           table_column(table, "tasks") };
}

static int compare_containers(const void *a, const void *b, void *context)
{
    const struct names *names = context;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    int order = strverscmp(cell_text(names->table, first, names->container),
                           cell_text(names->table, second, names->container));

    return order ? order : COMPARE(first, second);
}

void container_rows(const struct frame *frame, row_list *rows)
{
    struct names names = names_of(frame);

    rows->count = 0;
    TABLE_EACH(row, names.table)
        if (cell_text(names.table, row, names.container))
            ARRAY_PUSH(rows, row);
    if (rows->count)
        qsort_r(rows->items, rows->count, sizeof *rows->items, compare_containers, &names);
}

/* A pod's containers carry its name too. */
static const char *pod_of(const struct names *names, uint32_t row)
{
    return cell_text(names->table, row, names->container)
               ? NULL
               : cell_text(names->table, row, names->pod);
}

static const char *container_or_pod(const struct names *names, uint32_t row)
{
    const char *container = cell_text(names->table, row, names->container);

    return container ? container : pod_of(names, row);
}

typedef bool matcher(const struct names *names, uint32_t row, const char *name);

static bool has_full_name(const struct names *names, uint32_t row, const char *name)
{
    const char *own = container_or_pod(names, row);

    return own && strcmp(own, name) == 0;
}

static bool is_unit(const char *leaf, const char *name)
{
    static const char *const suffixes[] = { "", ".service", ".scope", ".slice" };

    for (size_t i = 0; text_starts_with(leaf, name) && i < COUNT_OF(suffixes); i++)
        if (strcmp(leaf + strlen(name), suffixes[i]) == 0)
            return true;
    return false;
}

/* A unit, or namespace/pod/container without its first parts. */
static bool has_short_name(const struct names *names, uint32_t row, const char *name)
{
    const char *path = cell_text(names->table, row, names->path);
    const char *own = container_or_pod(names, row);

    for (; own && (own = strchr(own, '/')); own++)
        if (strcmp(own + 1, name) == 0)
            return true;
    return is_unit(path_leaf(path), name);
}

static bool has_id(const struct names *names, uint32_t row, const char *name)
{
    const char *id = cell_text(names->table, row, names->id);

    return id && strncasecmp(id, name, strlen(name)) == 0;
}

static bool is_empty(const struct names *names, uint32_t row)
{
    return cell_number(names->table, row, names->tasks, -1) == 0;
}

/* A container's cgroup can outlast it, and is no rival to its successor's. */
static void find_matches(const struct names *names, matcher *matches, const char *name,
                         row_list *rows)
{
    size_t kept = 0;

    TABLE_EACH(row, names->table)
        if (cell_text(names->table, row, names->path) && matches(names, row, name))
            ARRAY_PUSH(rows, row);
    if (matches == has_id)
        return;
    ARRAY_EACH(row, rows)
        if (!container_or_pod(names, *row) || !is_empty(names, *row))
            rows->items[kept++] = *row;
    rows->count = kept ? kept : rows->count;
}

static void fail_ambiguous(const struct names *names, const row_list *matches, const char *name,
                           struct error *error)
{
    struct buffer list = { 0 };

    for (size_t i = 0; i < MIN(matches->count, MOST_CANDIDATES_SHOWN); i++) {
        const char *own = container_or_pod(names, matches->items[i]);

        if (!own || strcmp(own, name) == 0)
            own = cell_text(names->table, matches->items[i], names->path);
        buffer_printf(&list, "%s%s", i ? ", " : "", own);
    }
    fail_usage(error, "'%s' is ambiguous; it could be %s%s", name, buffer_text(&list),
               matches->count > MOST_CANDIDATES_SHOWN ? " or others" : "");
    buffer_free(&list);
}

static bool fail_no_match(const struct names *names, const char *name, struct error *error)
{
    struct nearest nearest = { .typed = name };

    if (!names->table->count)
        return fail(error, "cannot find '%.60s', as no cgroups were collected; see 'hptop doctor'",
                    name);
    TABLE_EACH(row, names->table) {
        const char *path = cell_text(names->table, row, names->path);

        if (container_or_pod(names, row))
            nearest_offer(&nearest, container_or_pod(names, row));
        if (path)
            nearest_offer(&nearest, strchr(name, '/') ? path : path_leaf(path));
    }
    return fail_unknown(error, "cgroup or container", &nearest,
                        "see 'hptop list containers' and 'hptop dump -v cgroups -n 1'");
}

/* The most specific kind of name that matches anything decides. */
static void resolve(const struct names *names, const char *name, row_list *rows)
{
    if (*name != '/')
        find_matches(names, has_full_name, name, rows);

    uint32_t row = rows->count ? NO_ROW : find_by_path(names->table->frame, name);
    if (row != NO_ROW)
        ARRAY_PUSH(rows, row);
    if (!rows->count && *name != '/')
        find_matches(names, has_short_name, name, rows);
    if (!rows->count)
        find_matches(names, has_id, name, rows);
}

static void move_to(struct attachment *attachment, const struct names *names, uint32_t row)
{
    replace_text(&attachment->path, cell_text(names->table, row, names->path));
    attachment->key = names->table->keys[row];
}

bool attachment_set(struct attachment *attachment, const struct frame *frame, const char *name,
                    struct error *error)
{
    struct names names = names_of(frame);
    row_list rows = { 0 };

    if (*name)
        resolve(&names, name, &rows);

    bool found = rows.count == 1;
    if (found) {
        replace_text(&attachment->name, name);
        replace_text(&attachment->title, container_or_pod(&names, rows.items[0]));
        move_to(attachment, &names, rows.items[0]);
    } else if (rows.count) {
        fail_ambiguous(&names, &rows, name, error);
    } else {
        fail_no_match(&names, name, error);
    }
    ARRAY_FREE(&rows);
    return found;
}

/* A restarted container has the same name, or the same path before its name is known again. */
static uint32_t find_successor(const struct attachment *attachment, const struct names *names)
{
    row_list rows = { 0 };

    if (attachment->title)
        find_matches(names, has_full_name, attachment->title, &rows);

    uint32_t row =
        rows.count == 1 ? rows.items[0] : cgroup_row(names->table->frame, attachment->path);
    ARRAY_FREE(&rows);
    return row;
}

bool attachment_follow(struct attachment *attachment, const struct frame *frame)
{
    if (!attachment->name)
        return false;

    struct names names = names_of(frame);
    uint32_t row = table_find(names.table, attachment->key);
    const char *path = cell_text(names.table, row, names.path);
    if (container_or_pod(&names, row))
        replace_text(&attachment->title, container_or_pod(&names, row));
    if (!path || is_empty(&names, row)) {
        uint32_t successor = find_successor(attachment, &names);

        row = successor != NO_ROW ? successor : row;
        path = cell_text(names.table, row, names.path);
    }
    if (!path ||
        (key_equal(names.table->keys[row], attachment->key) && strcmp(path, attachment->path) == 0))
        return false;
    move_to(attachment, &names, row);
    return true;
}

void attachment_clear(struct attachment *attachment)
{
    free(attachment->name);
    free(attachment->path);
    free(attachment->title);
    *attachment = (struct attachment){ 0 };
}
