/* The options that several commands take. */
#include "base/quantity.h"
#include "cli/options.h"

#define SHORTEST_DELAY (50 * MILLISECOND)
#define SMALLEST_HISTORY (64 * KIB)

static bool option_owned_text(void *field, const char *text, struct error *error UNUSED)
{
    replace_text(field, text);
    return true;
}

static bool option_delay(void *field, const char *text, struct error *error)
{
    return parse_duration(text, SECOND, field, error) &&
           (*(int64_t *)field >= SHORTEST_DELAY ||
            fail_usage(error, "the shortest interval is 50ms"));
}

static bool option_history(void *field, const char *text, struct error *error)
{
    return parse_size(text, field, error) && (*(int64_t *)field >= SMALLEST_HISTORY ||
                                              fail_usage(error, "the smallest history is 64K"));
}

static bool option_events(void *field, const char *text, struct error *error)
{
    struct buffer *events = field;

    buffer_printf(events, "%s%s", events->length ? "," : "", text);
    return *text || fail_usage(error, "the list is empty");
}

static bool option_format(void *whole, const char *text, struct error *error)
{
    struct options *options = whole;
    int index;

    options->format_given = parse_choice(text, format_names, "format", &index, error);
    if (options->format_given)
        options->format = (enum format)index;
    return options->format_given;
}

static bool option_moment(void *field, const char *text, struct error *error)
{
    return parse_moment(text, field, error);
}

#define FIELD(name) offsetof(struct options, name)

const struct option_spec shared_options[] = {
    { 'G', "cgroup", "NAME", "a cgroup and its descendants: a path, systemd unit, container or pod",
      option_text, FIELD(cgroup) },
    { 'p', "pid", "LIST", "these processes, with their threads", option_pids, FIELD(scope.pids) },
    { 0, "tid", "LIST", "these threads", option_pids, FIELD(scope.tids) },
    { 0, "comm", "NAME", "tasks of this name", option_owned_text, FIELD(scope.comm) },
    { 'u', "user", "NAME", "tasks of this user", option_owned_text, FIELD(scope.user) },
    { 'a', "all", NULL, "the whole machine", option_flag, FIELD(all) },
    { 'd', "delay", "TIME", "the interval, at least 50ms", option_delay, FIELD(delay) },
    { 'n', "count", "N", "stop after N intervals", option_count, FIELD(count) },
    { 't', "time", "TIME", "stop after this long", option_duration, FIELD(time) },
    { 'v', "view", "NAME",
      "procs, threads, cgroups, disks, cpus, nets; for dump also host and findings", option_text,
      FIELD(view) },
    { 's', "sort", "COLUMN", "sort by it; a leading + is ascending and - descending", option_text,
      FIELD(sort) },
    { 'c', "columns", "LIST", "these columns; a leading + adds to the usual ones", option_text,
      FIELD(columns) },
    { 'f', "filter", "EXPR", "only the rows for which this holds", option_text, FIELD(filter) },
    { 0, "tree", NULL, "put each row under its parent", option_flag, FIELD(tree) },
    { 0, "sum-by", "COLUMN", "sum tasks by user, comm, container or another column", option_text,
      FIELD(group) },
    { 'e', "events", "LIST", "count these perf events", option_events, FIELD(events) },
    { 0, "with", "LIST", "switch these collectors on", option_words, FIELD(with) },
    { 0, "without", "LIST", "switch these collectors off", option_words, FIELD(without) },
    { 0, "history", "SIZE", "memory to keep for rewinding (default 32M)", option_history,
      FIELD(history) },
    { 0, "rules", "FILE", "find by these rules, not the config file's; judges a recording afresh",
      option_text, FIELD(rules) },
    { 0, "snapshots", "DIR", "read copies of /proc and /sys from DIR/0, DIR/1 and so on",
      option_text, FIELD(snapshots) },
    { 0, "record", "PATH", "meanwhile, record to this file or folder", option_text, FIELD(record) },
    { 0, "from", "TIME", "start at 14:05, '2026-03-01 14:05:30', -10m from the end or +90s",
      option_moment, FIELD(from) },
    { 0, "to", "TIME", "end at this time, written as for --from", option_moment, FIELD(to) },
    { 0, "format", "FORMAT", "text, json or csv", option_format, 0 },
    { 'o', "output", "FILE", "write to this file", option_text, FIELD(output) },
    { 0, "log", "FILE", "append warnings to this file", option_text, FIELD(log) },
    { 0, "verbose", NULL, "warn of more", option_flag, FIELD(verbose) },
    { 'h', "help", NULL, "show this help", option_flag, FIELD(help) },
    { 0 },
};
