#include "query/ledger.h"

#include <string.h>

#include "base/clock.h"
#include "model/cell.h"
#include "query/row_name.h"

enum { MOST_ENDED = 2048 };

/* What a row was last booked to, so that most rows need no look-up. */
struct booking {
    struct key key;
    struct account *account;
    uint64_t moved; /* the last frame in which a cell of the row, or of its threads, changed */
};

struct ledger {
    const struct ledger_plan *plan;
    struct catalog *catalog;
    int columns[MOST_FIGURES];
    bool rates[MOST_FIGURES]; /* of tasks: these are 0 for the many that did nothing */
    size_t count;
    int comm, container, cgroup; /* columns of threads, processes and processes */
    struct map accounts;
    ARRAY(struct booking) bookings; /* by row */
    ARRAY(struct account *) present;
    uint64_t frames;
};

struct ledger *ledger_create(const struct ledger_plan *plan)
{
    struct ledger *ledger = NEW(struct ledger);

    ledger->plan = plan;
    ledger->catalog = catalog_create(plan->entity);
    while (plan->columns[ledger->count])
        ledger->columns[ledger->count++] = NO_COLUMN;
    return ledger;
}

static void free_account(struct account *account)
{
    for (size_t i = 0; i < MOST_FIGURES; i++)
        free(account->figures[i].series);
    free(account->name);
    free(account->place);
    free(account);
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    MAP_EACH(entry, &ledger->accounts)
        free_account(entry->pointer);
    map_free(&ledger->accounts);
    ARRAY_FREE(&ledger->bookings);
    ARRAY_FREE(&ledger->present);
    catalog_free(ledger->catalog);
    free(ledger);
}

static bool is_task(const struct ledger *ledger)
{
    return ledger->plan->entity == ENTITY_PROCESS || ledger->plan->entity == ENTITY_THREAD;
}

static void bind_columns(struct ledger *ledger, const struct frame *frame)
{
    if (ledger->frames && ledger->catalog->fingerprint == frame->schema.fingerprint)
        return;
    catalog_update(ledger->catalog, &frame->schema);
    for (size_t i = 0; i < ledger->count; i++) {
        ledger->columns[i] = catalog_find(ledger->catalog, ledger->plan->columns[i], NULL);

        const struct metric *metric = ledger_metric(ledger, i);
        ledger->rates[i] = is_task(ledger) && metric &&
                           (metric->show == PER_SECOND || metric->show == PERCENT_OF_TIME);
    }
    ledger->comm = table_column(&frame->tables[ENTITY_THREAD], "comm");
    ledger->container = table_column(&frame->tables[ENTITY_PROCESS], "container");
    ledger->cgroup = table_column(&frame->tables[ENTITY_PROCESS], "cgroup");
}

static const char *task_place(const struct ledger *ledger, const struct frame *frame, uint32_t row,
                              bool any)
{
    const struct table *processes = &frame->tables[ENTITY_PROCESS];
    uint32_t process = ledger->plan->entity == ENTITY_THREAD
                           ? table_owner(&frame->tables[ENTITY_THREAD], row)
                           : row;
    const char *container = cell_text(processes, process, ledger->container);

    return container || !any ? container : cell_text(processes, process, ledger->cgroup);
}

static void name_row(struct buffer *name, const struct ledger *ledger, const struct frame *frame,
                     uint32_t row)
{
    const struct table *threads = &frame->tables[ENTITY_THREAD];
    const char *shared = ledger->plan->by_name ? task_place(ledger, frame, row, false) : NULL;

    if (ledger->plan->by_name && !shared)
        shared = cell_text(threads, table_find(threads, frame->tables[ENTITY_PROCESS].keys[row]),
                           ledger->comm);
    if (shared)
        buffer_add_text(name, shared);
    else
        row_name(name, frame, ledger->plan->entity, row);
}

/* Cgroups and disks go by name too, so that a restart or a reboot does not split them. */
static struct account *open_account(struct ledger *ledger, const struct frame *frame, uint32_t row)
{
    struct buffer name = { 0 };

    name_row(&name, ledger, frame, row);

    bool by_key =
        ledger->plan->entity == ENTITY_HOST || (is_task(ledger) && !ledger->plan->by_name);
    struct map_entry *entry =
        map_put(&ledger->accounts, by_key ? frame->tables[ledger->plan->entity].keys[row]
                                          : key_of_text(buffer_text(&name)));
    struct account *account = entry->pointer ? entry->pointer : NEW(struct account);
    entry->pointer = account;
    account->key = entry->key;
    free(account->name);
    account->name = buffer_take(&name);
    if (is_task(ledger))
        replace_text(&account->place, task_place(ledger, frame, row, true));
    return account;
}

/* Names seldom change, and only a frame in which one did makes the rows be named again. */
static bool names_changed(const struct frame *frame, enum entity entity, int column)
{
    const struct table *table = &frame->tables[entity];

    return (size_t)column < table->columns.count && table->columns.items[column].any_changed;
}

static bool renamed(const struct ledger *ledger, const struct frame *frame, uint32_t row)
{
    const struct table *threads = &frame->tables[ENTITY_THREAD],
                       *processes = &frame->tables[ENTITY_PROCESS];
    bool thread = ledger->plan->entity == ENTITY_THREAD;

    return cell_changed(threads, thread ? row : table_find(threads, processes->keys[row]),
                        ledger->comm) ||
           cell_changed(processes, thread ? table_owner(threads, row) : row, ledger->container) ||
           cell_changed(processes, thread ? table_owner(threads, row) : row, ledger->cgroup);
}

static void book_row(struct ledger *ledger, const struct frame *frame, uint32_t row,
                     bool check_names)
{
    struct booking *booking = &ledger->bookings.items[row];
    struct key key = frame->tables[ledger->plan->entity].keys[row];

    if (!booking->account || !key_equal(booking->key, key) ||
        (check_names && (!is_task(ledger) || renamed(ledger, frame, row))))
        *booking = (struct booking){ key, open_account(ledger, frame, row), ledger->frames };

    struct account *account = booking->account;
    if (account->seen != ledger->frames) {
        account->seen = ledger->frames;
        memset(account->present, 0, sizeof account->present);
        ARRAY_PUSH(&ledger->present, account);
    }
    for (size_t i = 0; i < ledger->count; i++) {
        if (ledger->rates[i] && booking->moved != ledger->frames)
            continue;

        struct value value = evaluate_column(&(struct subject){ ledger->catalog, frame, &row, 1 },
                                             ledger->columns[i]);

        account->figures[i].known |= value_known(value);
        account->present[i] += value_known(value) ? value.number : 0;
    }
}

static void note_moves(struct ledger *ledger, const struct table *table)
{
    bool of_members = table->entity != ledger->plan->entity;

    ARRAY_EACH(cells, &table->columns) {
        if (!cells->any_changed)
            continue;
        for (uint32_t changed = 0;
             (changed = bitmap_next(cells->changed, changed, table->end)) < table->end; changed++) {
            uint32_t row = of_members ? table_owner(table, changed) : changed;

            if (row < ledger->bookings.count)
                ledger->bookings.items[row].moved = ledger->frames;
        }
    }
}

static void close_frame(struct ledger *ledger, double seconds, size_t bucket)
{
    ARRAY_EACH(account, &ledger->present) {
        for (size_t i = 0; i < ledger->count; i++) {
            struct figure *figure = &(*account)->figures[i];
            double value = (*account)->present[i];

            if (!(value > 0))
                continue;
            figure->sum += value * seconds;
            figure->peak = MAX(figure->peak, value);
            if (ledger->plan->series && !figure->series)
                figure->series = allocate(MOST_BUCKETS, sizeof *figure->series);
            if (figure->series)
                figure->series[bucket] += (float)MIN(value * seconds, 1e30);
        }
    }
}

static void drop_small_accounts(struct ledger *ledger)
{
    struct map all = ledger->accounts;
    account_list top = { 0 };
    struct map kept = { 0 };

    for (size_t i = 0; i < ledger->count; i++) {
        ledger_top(ledger, i, MOST_RANKED, &top);
        ARRAY_EACH(account, &top)
            map_put(&kept, (*account)->key)->pointer = (void *)*account;
    }
    MAP_EACH(entry, &all) {
        if (((struct account *)entry->pointer)->seen == ledger->frames)
            map_put(&kept, entry->key)->pointer = entry->pointer;
        else if (!map_find(&kept, entry->key))
            free_account(entry->pointer);
    }
    ledger->accounts = kept;
    ledger->bookings.count = 0;
    map_free(&all);
    ARRAY_FREE(&top);
}

void ledger_add(struct ledger *ledger, const struct frame *frame, size_t bucket)
{
    const struct table *table = &frame->tables[ledger->plan->entity];

    bind_columns(ledger, frame);
    ledger->frames++;
    ledger->present.count = 0;
    while (ledger->bookings.count < table->end)
        ARRAY_PUSH(&ledger->bookings, (struct booking){ 0 });

    if (is_task(ledger))
        note_moves(ledger, &frame->tables[ENTITY_THREAD]);
    if (table->entity == ENTITY_PROCESS)
        note_moves(ledger, table);

    bool check_names = is_task(ledger)
                           ? names_changed(frame, ENTITY_THREAD, ledger->comm) ||
                                 names_changed(frame, ENTITY_PROCESS, ledger->container) ||
                                 names_changed(frame, ENTITY_PROCESS, ledger->cgroup)
                           : names_changed(frame, table->entity, table_column(table, "container"));
    TABLE_EACH(row, table)
        if (!ledger->plan->leaves || table_first_member(table, row) == NO_ROW)
            book_row(ledger, frame, row, check_names);
    close_frame(ledger, clock_seconds(frame->stamp.interval), bucket);
    if (ledger->accounts.count > ledger->present.count + MOST_ENDED)
        drop_small_accounts(ledger);
}

void ledger_halve(struct ledger *ledger)
{
    MAP_EACH(entry, &ledger->accounts) {
        for (size_t i = 0; i < ledger->count; i++) {
            float *series = ((struct account *)entry->pointer)->figures[i].series;

            for (size_t bucket = 0; series && bucket < MOST_BUCKETS; bucket++)
                series[bucket] =
                    bucket < MOST_BUCKETS / 2 ? series[2 * bucket] + series[2 * bucket + 1] : 0;
        }
    }
}

static int compare_accounts(const void *first, const void *second, void *figure)
{
    const struct account *a = *(const struct account *const *)first,
                         *b = *(const struct account *const *)second;
    int order = COMPARE(b->figures[*(size_t *)figure].sum, a->figures[*(size_t *)figure].sum);

    return order ? order : strverscmp(a->name, b->name);
}

void ledger_top(const struct ledger *ledger, size_t figure, size_t most, account_list *top)
{
    top->count = 0;
    MAP_EACH(entry, &ledger->accounts)
        if (((const struct account *)entry->pointer)->figures[figure].sum > 0)
            ARRAY_PUSH(top, entry->pointer);
    if (top->count)
        qsort_r(top->items, top->count, sizeof(const struct account *), compare_accounts, &figure);
    top->count = MIN(top->count, most);
}

const struct account *ledger_host(const struct ledger *ledger)
{
    return map_get(&ledger->accounts, KEY(0, 0));
}

const struct metric *ledger_metric(const struct ledger *ledger, size_t figure)
{
    return ledger->columns[figure] == NO_COLUMN
               ? NULL
               : catalog_metric(ledger->catalog, ledger->columns[figure]);
}
