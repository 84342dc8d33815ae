#include "collectors/ftrace/stacks.h"

#include <errno.h>
#include <string.h>

#include "base/scan.h"
#include "base/task_stat.h"

enum { THREADS_AT_ONCE = 32, MOST_STACKS = 4096 };

struct stack {
    uint64_t samples;
    char *functions; /* a line for each, innermost first */
};

/* Each line is like "[<0>] do_select+0x78b/0x830". */
static void keep_functions(char *text, struct buffer *functions)
{
    for (char *line; (line = scan_line(&text));) {
        const char *name = scan_word(&line) ? scan_word(&line) : NULL;

        if (name)
            buffer_printf(functions, "%.*s\n", (int)strcspn(name, "+"), name);
    }
}

static void count(struct sleep_stacks *stacks, struct buffer *functions)
{
    struct key key = key_of_text(functions->data);
    struct stack *stack = map_get(&stacks->stacks, key);

    stacks->samples++;
    if (!stack && stacks->stacks.count < MOST_STACKS) {
        map_put(&stacks->stacks, key)->pointer = stack = NEW(struct stack);
        stack->functions = buffer_take(functions);
    }
    if (stack)
        stack->samples++;
}

static void sample_thread(struct sleep_stacks *stacks, pid_t tid)
{
    struct host *host = stacks->target->host;
    struct buffer functions = { 0 };
    struct task_stat stat;

    if (!task_stat_parse(host_read(host, "/proc/%d/task/%d/stat", tid, tid), &stat) ||
        strchr("RZX", stat.state[0]))
        return;

    char *text = host_read(host, "/proc/%d/task/%d/stack", tid, tid);
    int cause = errno;
    if (text)
        keep_functions(text, &functions);
    else if (host_has(host, "/proc/%d", tid))
        stacks->failure = cause;
    if (functions.length)
        count(stacks, &functions);
    buffer_free(&functions);
}

void sleep_stacks_sample(struct sleep_stacks *stacks)
{
    if (!stacks->threads.count)
        target_list_threads(stacks->target, &stacks->threads);
    for (int i = 0; i < THREADS_AT_ONCE && stacks->threads.count; i++)
        sample_thread(stacks, stacks->threads.items[--stacks->threads.count]);
}

static int compare_stacks(const void *first, const void *second)
{
    const struct stack *a = first, *b = second;

    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : strcmp(a->functions, b->functions);
}

void sleep_stacks_report(const struct sleep_stacks *stacks, size_t top, sheet_list *sheets)
{
    static const struct metric columns[] = {
        { "share", "SHARE%", .unit = PERCENT },
        { "stack", .unit = WORDS },
    };
    struct sheet *sheet =
        sheets_add(sheets, "stacks", "Where it sleeps in the kernel", columns, COUNT_OF(columns));
    ARRAY(struct stack) ranked = { 0 };

    MAP_EACH(entry, &stacks->stacks)
        ARRAY_PUSH(&ranked, *(struct stack *)entry->pointer);
    ARRAY_SORT(&ranked, compare_stacks);
    ranked.count = MIN(ranked.count, top);
    ARRAY_EACH(stack, &ranked) {
        char *functions = copy_text(stack->functions), *rest = functions;

        for (const char *function; (function = scan_line(&rest));) {
            sheet_put(sheet, function == functions ? value_ratio(100 * (double)stack->samples,
                                                                 (double)stacks->samples)
                                                   : value_text(""));
            sheet_put_text(sheet, function);
        }
        free(functions);
    }
    if (!stacks->samples && stacks->failure)
        sheets_add_note(sheets,
                        "Kernel stacks are unknown: %s; they need CAP_SYS_ADMIN, and a "
                        "kernel with CONFIG_STACKTRACE",
                        strerror(stacks->failure));
    ARRAY_FREE(&ranked);
}

void sleep_stacks_free(struct sleep_stacks *stacks)
{
    MAP_EACH(entry, &stacks->stacks) {
        free(((struct stack *)entry->pointer)->functions);
        free(entry->pointer);
    }
    map_free(&stacks->stacks);
    ARRAY_FREE(&stacks->threads);
}
