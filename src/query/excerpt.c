#include "query/excerpt.h"

#include "base/text.h"
#include "model/cell.h"
#include "query/attach.h"

struct excerpt {
    struct scope scope;
    char *cgroup;
    struct attachment attachment;
    struct frame *frame;
    const struct frame *whole;
    row_list selected;
    ARRAY(bool) wanted[ENTITY_COUNT]; /* by row of the whole frame */
};

/* It comes first among the host's columns, so that the others can grow behind it. */
static const struct metric scope_metric = {
    .name = EXCERPT_COLUMN,
    .kind = TEXT,
    .title = "SCOPE",
    .help = "The options that narrowed this recording to some tasks and cgroups",
};

struct excerpt *excerpt_create(const struct scope *scope, const char *cgroup)
{
    struct excerpt *excerpt = NEW(struct excerpt);

    scope_copy(&excerpt->scope, scope);
    replace_text(&excerpt->cgroup, cgroup);
    excerpt->frame = frame_create();
    schema_add(&excerpt->frame->schema, ENTITY_HOST, &scope_metric);
    return excerpt;
}

void excerpt_free(struct excerpt *excerpt)
{
    if (!excerpt)
        return;
    scope_free(&excerpt->scope);
    free(excerpt->cgroup);
    attachment_clear(&excerpt->attachment);
    frame_free(excerpt->frame);
    ARRAY_FREE(&excerpt->selected);
    for (int entity = 0; entity < ENTITY_COUNT; entity++)
        ARRAY_FREE(&excerpt->wanted[entity]);
    free(excerpt);
}

struct frame *excerpt_frame(const struct excerpt *excerpt)
{
    return excerpt->frame;
}

static int first_column(enum entity entity)
{
    return entity == ENTITY_HOST ? 1 : 0;
}

static void want_with_ancestors(struct excerpt *excerpt, uint32_t cgroup)
{
    for (; cgroup != NO_ROW; cgroup = table_owner(&excerpt->whole->tables[ENTITY_CGROUP], cgroup))
        excerpt->wanted[ENTITY_CGROUP].items[cgroup] = true;
}

static void want_processes(struct excerpt *excerpt)
{
    const struct table *processes = &excerpt->whole->tables[ENTITY_PROCESS];
    int column = table_column(processes, "cgroup");
    const char *last = NULL;

    scope_select(&excerpt->scope, excerpt->whole, ENTITY_PROCESS, &excerpt->selected);
    ARRAY_EACH(row, &excerpt->selected) {
        const char *path = cell_text(processes, *row, column);

        excerpt->wanted[ENTITY_PROCESS].items[*row] = true;
        if (path && path != last && !excerpt->cgroup)
            want_with_ancestors(excerpt, cgroup_row(excerpt->whole, path));
        last = path;
    }
}

static void choose_rows(struct excerpt *excerpt)
{
    for (int entity = 0; entity < ENTITY_COUNT; entity++) {
        excerpt->wanted[entity].count = 0;
        for (uint32_t row = 0; row < excerpt->whole->tables[entity].end; row++)
            ARRAY_PUSH(&excerpt->wanted[entity],
                       entity != ENTITY_PROCESS && entity_owner(entity) == ENTITY_NONE);
    }
    want_processes(excerpt);
    if (excerpt->cgroup) {
        scope_select(&excerpt->scope, excerpt->whole, ENTITY_CGROUP, &excerpt->selected);
        ARRAY_EACH(row, &excerpt->selected)
            want_with_ancestors(excerpt, *row);
    }
    for (enum entity entity = 0; entity < ENTITY_COUNT; entity++) {
        const struct table *table = &excerpt->whole->tables[entity];
        enum entity owning = entity_owner(entity);

        if (owning == ENTITY_NONE || owning == entity)
            continue;
        TABLE_EACH(row, table)
            excerpt->wanted[entity].items[row] =
                table_owner(table, row) != NO_ROW &&
                excerpt->wanted[owning].items[table_owner(table, row)];
    }
}

static void remove_rows(struct excerpt *excerpt, enum entity entity)
{
    const struct table *whole = &excerpt->whole->tables[entity];
    struct table *table = &excerpt->frame->tables[entity];

    TABLE_EACH(row, table) {
        uint32_t source = table_find(whole, table->keys[row]);

        /* A row that is new under an old key has replaced the old one. */
        if (source == NO_ROW || !excerpt->wanted[entity].items[source] ||
            whole->lives[source] != ROW_LIVE)
            table_remove(table, row);
    }
}

static uint32_t add_row(struct excerpt *excerpt, enum entity entity, uint32_t source)
{
    const struct table *whole = &excerpt->whole->tables[entity];
    struct table *table = &excerpt->frame->tables[entity];
    uint32_t row = table_find(table, whole->keys[source]), owner = table_owner(whole, source);

    if (row != NO_ROW)
        return row;
    return table_add(table, whole->keys[source],
                     owner == NO_ROW ? NO_ROW : add_row(excerpt, entity_owner(entity), owner),
                     whole->lives[source] == ROW_NEWBORN ? ROW_NEWBORN : ROW_ADDED);
}

static void copy_cells(struct table *table, uint32_t row, const struct table *whole,
                       uint32_t source)
{
    for (int column = 0; (size_t)column < whole->columns.count; column++) {
        const struct cells *cells = &whole->columns.items[column];
        enum state state = cell_state(whole, source, column);
        bool changed = cells->states && bitmap_has(cells->changed, source);
        int own = column + first_column(table->entity);

        if (!changed && table->lives[row] == ROW_LIVE)
            continue;
        if (state != KNOWN)
            cell_set_unknown(table, row, own, state);
        else if (metric_holds_text(table_metric(whole, column)))
            cell_set_text(table, row, own, cells->values[source].text);
        else
            cell_store(table, row, own, cells->values[source].number,
                       changed && cells->spans ? cells->spans[source] : NEW_BASELINE);
    }
}

static void copy_table(struct excerpt *excerpt, enum entity entity)
{
    const struct table *whole = &excerpt->whole->tables[entity];
    struct schema *schema = &excerpt->frame->schema;

    for (size_t column = schema->metrics[entity].count - first_column(entity);
         column < excerpt->whole->schema.metrics[entity].count; column++)
        schema_add(schema, entity, table_metric(whole, (int)column));
    remove_rows(excerpt, entity);
    TABLE_EACH(source, whole) {
        uint32_t row =
            excerpt->wanted[entity].items[source] ? add_row(excerpt, entity, source) : NO_ROW;

        if (row != NO_ROW)
            copy_cells(&excerpt->frame->tables[entity], row, whole, source);
    }
}

static void add_ids(struct buffer *text, const char *option, const pid_list *ids)
{
    ARRAY_EACH(id, ids)
        buffer_printf(text, "%s%d", id == ids->items ? option : ",", (int)*id);
}

static void describe(struct excerpt *excerpt)
{
    const struct scope *scope = &excerpt->scope;
    struct buffer text = { 0 };

    if (scope->cgroup)
        buffer_printf(&text, " -G %s", scope->cgroup);
    add_ids(&text, " -p ", &scope->pids);
    add_ids(&text, " --tid ", &scope->tids);
    if (scope->comm)
        buffer_printf(&text, " --comm %s", scope->comm);
    if (scope->user)
        buffer_printf(&text, " -u %s", scope->user);
    cell_set_text(&excerpt->frame->tables[ENTITY_HOST], HOST_ROW, 0,
                  text.length ? text.data + 1 : NULL);
    buffer_free(&text);
}

bool excerpt_update(struct excerpt *excerpt, const struct frame *whole, struct error *error)
{
    if (excerpt->cgroup && !excerpt->attachment.name &&
        !attachment_set(&excerpt->attachment, whole, excerpt->cgroup, error))
        return false;
    attachment_follow(&excerpt->attachment, whole);
    replace_text(&excerpt->scope.cgroup, excerpt->attachment.path);
    excerpt->whole = whole;
    excerpt->frame->stamp = whole->stamp;
    choose_rows(excerpt);
    for (int entity = 0; entity < ENTITY_COUNT; entity++)
        copy_table(excerpt, entity);
    describe(excerpt);
    return true;
}
