#include "cli/collection.h"

#include <malloc.h>
#include <math.h>
#include <string.h>

#include "cli/output.h"
#include "collectors/cgroup/layout.h"
#include "collectors/reading.h"
#include "query/evaluate.h"
#include "query/judge.h"

#define GLANCE_TIME (50 * MILLISECOND)
#define WALL_CLOCK_STEP (500 * MILLISECOND)

enum { NAME, STATUS, DETAIL };

static const struct metric source_metrics[] = {
    [NAME] = { .name = "source", .kind = TEXT, .help = "The collector's name" },
    [STATUS] = { .name = "status", .kind = TEXT, .help = "on, partial, off or unavailable" },
    [DETAIL] = { .name = "detail", .kind = TEXT, .help = "What it reads, or why it cannot" },
};

static const struct metric_set source_set = METRIC_SET(ENTITY_SOURCE, source_metrics);

struct source {
    const struct collector *collector;
    void *state; /* NULL if it is not open */
    bool wanted;
    struct error problem;
    char *absence;
};

struct collection {
    struct setup setup; /* first, for find_peer() */
    struct cgroup_layout *layout;
    ARRAY(struct source) sources;
    struct catalog *host_columns;
    int64_t previous;
};

static void add_sets(struct schema *schema, const struct collector *collector)
{
    for (const struct metric_set *set = collector->sets; set && set->count; set++)
        schema_add_set(schema, set);
}

void collection_describe(struct schema *schema)
{
    schema_add_set(schema, &finding_set);
    for (size_t i = 0; collectors[i]; i++)
        add_sets(schema, collectors[i]);
}

static bool check_names(const struct words *names, struct error *error)
{
    ARRAY(const char *) known = { 0 };
    bool good = true;
    int index;

    for (size_t i = 0; collectors[i]; i++)
        ARRAY_PUSH(&known, collectors[i]->name);
    ARRAY_PUSH(&known, NULL);
    for (size_t i = 0; good && i < names->count; i++)
        good = parse_choice(names->items[i], known.items, "collector", &index, error);
    ARRAY_FREE(&known);
    return good;
}

static bool is_wanted(const struct collector *collector, const struct options *options,
                      const char *only)
{
    struct words names = { 0 };

    if (!only)
        return words_find(&options->without, collector->name) < 0 &&
               (!collector->on_request || words_find(&options->with, collector->name) >= 0);
    words_split(&names, only, ',');

    bool listed = words_find(&names, collector->name) >= 0;
    words_free(&names);
    return listed;
}

static struct peer find_peer(const struct setup *setup, const char *name)
{
    ARRAY_EACH(source, &((const struct collection *)setup)->sources)
        if (strcmp(source->collector->name, name) == 0)
            return (struct peer){ source->state, source->absence };
    return (struct peer){ NULL, "off" };
}

static bool open_sources(struct collection *collection, const struct options *options,
                         const char *only, struct error *error)
{
    for (size_t i = 0; collectors[i]; i++) {
        const struct collector *collector = collectors[i];
        struct source source = { collector, .wanted = is_wanted(collector, options, only) };

        if (source.wanted || !collector->on_request)
            add_sets(&collection->setup.frame->schema, collector);
        if (source.wanted)
            source.state = collector->open(&collection->setup, &source.problem);
        if (source.wanted && !source.state &&
            (source.problem.usage || (!only && words_find(&options->with, collector->name) >= 0))) {
            *error = source.problem;
            return fail_within(error, "%s", collector->name);
        }
        if (!source.state)
            source.absence = source.wanted ? format_text("unavailable: %s", source.problem.message)
                                           : copy_text("off");
        ARRAY_PUSH(&collection->sources, source);
    }
    return true;
}

struct collection *collection_open(const struct options *options, const char *only,
                                   struct error *error)
{
    if (!check_names(&options->with, error) || !check_names(&options->without, error))
        return NULL;
    if (options->events.data && words_find(&options->without, "perf") >= 0) {
        fail_usage(error, "-e needs the perf collector, which --without switches off");
        return NULL;
    }

    /* Columns that grow within the heap leave holes there, of half the frame's size. */
    mallopt(M_MMAP_THRESHOLD, 32 * KIB);
    mallopt(M_TRIM_THRESHOLD, MIB);

    struct host *host =
        options->snapshots ? host_open_snapshots(options->snapshots, error) : host_open(error);
    if (!host)
        return NULL;

    struct collection *collection = NEW(struct collection);
    struct frame *frame = frame_create();
    frame->schema.ticks_per_second = host->ticks_per_second;
    frame->schema.page_size = host->page_size;
    schema_add_set(&frame->schema, &source_set);
    collection->layout = layout_open(host);
    collection->host_columns = catalog_create(ENTITY_HOST);
    collection->setup =
        (struct setup){ .host = host,
                        .frame = frame,
                        .layout = collection->layout,
                        .find_peer = find_peer,
                        .interval = options->delay ? options->delay : DEFAULT_DELAY };
    collection->setup.events = options->events.data;
    if (!options->events.data && words_find(&options->with, "perf") >= 0)
        collection->setup.events = "default";
    if (open_sources(collection, options, only, error))
        return collection;
    collection_close(collection);
    return NULL;
}

void collection_close(struct collection *collection)
{
    if (!collection)
        return;
    for (size_t i = collection->sources.count; i--;)
        if (collection->sources.items[i].state)
            collection->sources.items[i].collector->close(collection->sources.items[i].state);
    ARRAY_EACH(source, &collection->sources)
        free(source->absence);
    ARRAY_FREE(&collection->sources);
    catalog_free(collection->host_columns);
    layout_free(collection->layout);
    frame_free(collection->setup.frame);
    host_close(collection->setup.host);
    free(collection);
}

struct frame *collection_frame(const struct collection *collection)
{
    return collection->setup.frame;
}

struct host *collection_host(const struct collection *collection)
{
    return collection->setup.host;
}

static void sample_source(struct collection *collection, struct source *source,
                          struct sampling *sampling)
{
    struct table *table = &collection->setup.frame->tables[ENTITY_SOURCE];
    uint32_t row = table_add(table, KEY(source - collection->sources.items, 0), NO_ROW, ROW_ADDED);
    const struct collector *collector = source->collector;
    size_t refused = table->frame->refused;
    bool whole = source->state && (!collector->sample ||
                                   collector->sample(source->state, sampling, &source->problem));

    if (table->frame->refused > refused)
        whole = fail(&source->problem, "%zu rows are left out, as a sample holds no more",
                     table->frame->refused - refused);

    const char *summary = source->state && collector->describe ? collector->describe(source->state)
                                                               : collector->summary;
    const char *status = whole            ? "on"
                         : source->state  ? "partial"
                         : source->wanted ? "unavailable"
                                          : "off";

    cell_set_text(table, row, NAME, collector->name);
    cell_set_text(table, row, STATUS, status);
    cell_set_text(table, row, DETAIL, whole || !source->wanted ? summary : source->problem.message);
}

static float host_load(struct collection *collection, const char *column)
{
    struct value value =
        evaluate_named(collection->host_columns, collection->setup.frame, HOST_ROW, column);

    return value_known(value) ? (float)value.number : NAN;
}

static void sample(struct collection *collection, struct sampling *sampling)
{
    struct frame *frame = collection->setup.frame;
    struct stamp *stamp = &frame->stamp, before = *stamp;

    stamp->boot = sampling->start;
    stamp->wall = host_wall(sampling->host);
    stamp->interval = sampling->previous ? MAX(sampling->start - sampling->previous, 0) : 0;
    stamp->flags = sampling->previous ? 0 : STAMP_START;
    if (sampling->previous &&
        (stamp->interval > collection->setup.interval * 2 ||
         llabs(stamp->wall - before.wall - stamp->interval) > WALL_CLOCK_STEP))
        stamp->flags |= STAMP_GAP;
    table_add(&frame->tables[ENTITY_HOST], KEY(0, 0), NO_ROW, ROW_ADDED);
    ARRAY_EACH(source, &collection->sources)
        sample_source(collection, source, sampling);
    stamp->load[RESOURCE_CPU] = host_load(collection, "cpu");
    stamp->load[RESOURCE_MEMORY] =
        100 * host_load(collection, "mem_used") / host_load(collection, "mem_total");
    stamp->load[RESOURCE_BLOCK] = host_load(collection, "block");
}

static struct sampling begin(const struct collection *collection, const struct focus *focus)
{
    static const struct focus nothing;
    int64_t now = host_now(collection->setup.host);

    return (struct sampling){ .focus = focus ? focus : &nothing,
                              .host = collection->setup.host,
                              .start = now,
                              .previous = collection->previous,
                              .batch = now,
                              .grain = MIN(collection->setup.interval, SECOND) / 1000 };
}

void collection_prepare(struct collection *collection, const struct focus *focus)
{
    ARRAY_EACH(source, &collection->sources)
        if (source->state && source->collector->prepare)
            source->collector->prepare(source->state, focus);
}

void collection_sample(struct collection *collection, const struct focus *focus)
{
    struct sampling sampling = begin(collection, focus);

    sample(collection, &sampling);
    collection->previous = sampling.start;
}

void collection_glance(struct collection *collection)
{
    struct sampling sampling = begin(collection, NULL);

    sampling.deadline = sampling.start + GLANCE_TIME;
    sample(collection, &sampling);
}

void collection_wait(struct collection *collection, struct pollfd *descriptors, size_t count)
{
    struct pollfd *all = allocate(count + collection->sources.count, sizeof *all),
                  *own = all + count;
    bool ready = false;

    memcpy(all, descriptors, count * sizeof *all);
    while (!ready) {
        for (size_t i = 0; i < collection->sources.count; i++) {
            const struct source *source = &collection->sources.items[i];
            bool drains = source->state && source->collector->descriptor;

            own[i] = (struct pollfd){ drains ? source->collector->descriptor(source->state) : -1,
                                      POLLIN, 0 };
        }
        if (poll(all, count + collection->sources.count, -1) < 0)
            continue;
        for (size_t i = 0; i < collection->sources.count; i++)
            if (own[i].revents)
                collection->sources.items[i].collector->drain(collection->sources.items[i].state);
        for (size_t i = 0; i < count; i++)
            ready |= (descriptors[i].revents = all[i].revents) != 0;
    }
    free(all);
}

void collection_warn(const struct options *options, const struct frame *frame)
{
    const struct table *table = &frame->tables[ENTITY_SOURCE];

    TABLE_EACH(row, table) {
        const char *name = cell_text(table, row, table_column(table, "source"));
        const char *status = cell_text(table, row, table_column(table, "status"));
        const char *detail = cell_text(table, row, table_column(table, "detail"));

        if (!name || !status || !detail)
            continue;
        if (strcmp(status, "partial") == 0)
            say_warning(options, "%s is partial: %s", name, detail);
        else if (strcmp(status, "unavailable") == 0)
            say_detail(options, "%s is unavailable: %s", name, detail);
    }
}
