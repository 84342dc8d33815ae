#include "query/rule.h"

#include <string.h>

#include "base/quantity.h"
#include "base/words.h"

#define DEFAULT_CLEAR (15 * SECOND)

enum { LONGEST_RULE_NAME = 40 };

static const char *const keys[RULE_KEYS + 1] = {
    "view",     "when", "while",         "for",     "clear",  "say",
    "culprits", "rank", "rank_children", "deepest", "unless", "enabled",
};

/* Each `while` is looser than its `when`, so that a value near the line does not flap. */
static const struct {
    const char *name, *texts[RULE_KEYS];
} built_in[] = {
    { "oom_kill",
      {
          [RULE_VIEW] = "cgroups",
          [RULE_WHEN] = "growth(oom_kills) > 0",
          [RULE_SAY] = "the kernel killed a process in {name} for lack of memory",
          [RULE_DEEPEST] = "yes",
      } },
    { "host_oom_kill",
      {
          [RULE_WHEN] = "growth(oom_kills) > 0",
          [RULE_SAY] = "the kernel killed a process for lack of memory",
          [RULE_CULPRITS] = "procs",
          [RULE_RANK] = "mem_rss",
          [RULE_UNLESS] = "oom_kill",
      } },
    { "throttled",
      {
          [RULE_VIEW] = "cgroups",
          [RULE_WHEN] = "throttled_here > 25",
          [RULE_WHILE] = "throttled_here > 5",
          [RULE_FOR] = "3s",
          [RULE_SAY] = "{where} is throttled in {throttled_here}% of periods by {whose} CPU limit "
                       "of {cpu_quota / 100} cores",
          [RULE_CULPRITS] = "procs",
          [RULE_RANK] = "cpu",
      } },
    { "memory_limit",
      {
          [RULE_VIEW] = "cgroups",
          [RULE_WHEN] = "mem_working_set > 0.9 * mem_max",
          [RULE_WHILE] = "mem_working_set > 0.85 * mem_max",
          [RULE_FOR] = "3s",
          [RULE_SAY] = "{name} uses {mem_working_set} of its memory limit of {mem_max}",
          [RULE_CULPRITS] = "procs",
          [RULE_RANK] = "mem_rss",
      } },
    { "memory_low",
      {
          [RULE_WHEN] = "mem_available < 0.05 * mem_total",
          [RULE_WHILE] = "mem_available < 0.08 * mem_total",
          [RULE_FOR] = "3s",
          [RULE_SAY] = "only {mem_available} of {mem_total} of memory is available",
          [RULE_CULPRITS] = "procs",
          [RULE_RANK] = "mem_rss",
      } },
    { "swapping",
      {
          [RULE_WHEN] = "swap_in + swap_out > 1M",
          [RULE_WHILE] = "swap_in + swap_out > 256K",
          [RULE_FOR] = "3s",
          [RULE_SAY] = "the machine is swapping, {swap_in}/s in and {swap_out}/s out",
          [RULE_CULPRITS] = "procs",
          [RULE_RANK] = "mem_swap",
      } },
    { "cpu_saturated",
      {
          [RULE_WHEN] = "cpu + cpu_steal > 90 and (pressure_cpu > 20 or tasks_running > cpus + 1)",
          [RULE_WHILE] = "cpu + cpu_steal > 80",
          [RULE_FOR] = "5s",
          [RULE_SAY] = "the CPUs are saturated: {cpu}% busy, and tasks are waiting",
          [RULE_CULPRITS] = "procs",
          [RULE_RANK] = "cpu",
      } },
    { "disk_latency",
      {
          [RULE_VIEW] = "disks",
          [RULE_WHEN] =
              "(read_time + write_time) / (read_ops + write_ops) > 0.1 and not applies(parent)",
          [RULE_WHILE] = "(read_time + write_time) / (read_ops + write_ops) > 0.05",
          [RULE_FOR] = "5s",
          [RULE_SAY] = "{name} takes {(read_time + write_time) / (read_ops + write_ops)} for a "
                       "request, with {queue} queued",
          [RULE_CULPRITS] = "procs",
          [RULE_RANK] = "block",
      } },
    { "io_pressure",
      {
          [RULE_WHEN] = "pressure_io > 30",
          [RULE_WHILE] = "pressure_io > 15",
          [RULE_FOR] = "5s",
          [RULE_SAY] = "tasks wait for block I/O {pressure_io}% of the time",
          [RULE_CULPRITS] = "procs",
          [RULE_RANK] = "block",
      } },
    { "stuck",
      {
          [RULE_VIEW] = "threads",
          [RULE_WHEN] = "state == D and switches_voluntary == 0",
          [RULE_FOR] = "10s",
          [RULE_SAY] = "threads are stuck in D state ({count} now), waiting in {wchan}",
      } },
    { "fork_storm",
      {
          [RULE_WHEN] = "forks > 500",
          [RULE_WHILE] = "forks > 250",
          [RULE_FOR] = "5s",
          [RULE_SAY] = "{forks} tasks are started each second",
          [RULE_CULPRITS] = "procs",
          [RULE_RANK] = "cpu_children",
          [RULE_RANK_CHILDREN] = "age < 2",
      } },
};

static struct rule *find_or_add(rule_list *rules, const char *name, struct error *error)
{
    ARRAY_EACH(rule, rules)
        if (strcmp(rule->name, name) == 0)
            return rule;
    if (rules->count == MOST_RULES || strlen(name) > LONGEST_RULE_NAME) {
        fail_usage(error, "the limits are %d rules and %d bytes for a name", MOST_RULES,
                   LONGEST_RULE_NAME);
        return NULL;
    }
    ARRAY_PUSH(rules, (struct rule){ .name = copy_text(name),
                                     .view = &views[VIEW_HOST],
                                     .clear = DEFAULT_CLEAR,
                                     .enabled = true });
    return &rules->items[rules->count - 1];
}

static bool interpret(struct rule *rule, enum rule_key key, const char *value, struct error *error)
{
    switch (key) {
    case RULE_VIEW:
    case RULE_CULPRITS: {
        const struct view *view = view_find(value, error);

        if (view == &views[VIEW_FINDINGS])
            return fail_usage(error, "a rule cannot be about findings");
        if (view)
            *(key == RULE_VIEW ? &rule->view : &rule->culprits) = view;
        return view;
    }
    case RULE_FOR:
    case RULE_CLEAR:
        return parse_duration(value, SECOND, key == RULE_FOR ? &rule->duration : &rule->clear,
                              error);
    case RULE_DEEPEST:
    case RULE_ENABLED:
        return parse_boolean(value, key == RULE_DEEPEST ? &rule->deepest : &rule->enabled, error);
    default:
        return true;
    }
}

bool rules_set(rule_list *rules, const char *name, const char *key, const char *value,
               struct error *error)
{
    struct rule *rule = find_or_add(rules, name, error);
    int index;

    if (!rule || !parse_choice(key, keys, "setting", &index, error) ||
        !interpret(rule, index, value, error))
        return false;
    replace_text(&rule->texts[index], *value ? value : NULL);
    /* The built-in `while` went with the built-in `when`. */
    if (index == RULE_WHEN && rule->inherits_while)
        replace_text(&rule->texts[RULE_WHILE], NULL);
    rule->inherits_while &= index != RULE_WHILE;
    return true;
}

void rules_add_built_in(rule_list *rules)
{
    struct error unused;

    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        for (int key = 0; key < RULE_KEYS; key++)
            if (built_in[i].texts[key])
                rules_set(rules, built_in[i].name, keys[key], built_in[i].texts[key], &unused);
    ARRAY_EACH(rule, rules)
        rule->inherits_while = true;
}

void rules_free(rule_list *rules)
{
    ARRAY_EACH(rule, rules) {
        free(rule->name);
        for (int key = 0; key < RULE_KEYS; key++)
            free(rule->texts[key]);
    }
    ARRAY_FREE(rules);
}
