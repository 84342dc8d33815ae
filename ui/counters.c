/* Choosing perf counters, whose columns then come and go with the frames. */
#include <string.h>

#include "ui/actions.h"

static bool set_events(struct screen *screen, const char *text, struct error *error)
{
    const char *list = text[strspn(text, " ,")] ? text : screen->counters.events ? NULL : "default";
    const char *columns = screen_page(screen)->chosen.columns;

    if (list && !screen->services->check_events(list, error))
        return false;
    replace_text(&screen->counters.events, list);
    if (list)
        screen_say(screen, "Counting %s from the next sample%s.", list,
                   columns && *columns != '+' ? "; C adds the columns to yours" : "");
    else
        screen_say(screen, "Stopped the counters that were chosen here.");
    return true;
}

void act_counters(struct screen *screen, struct input input UNUSED)
{
    const char *events = screen->counters.events;

    if (!screen->services->check_events)
        screen_complain(screen, "counters need the running machine, and its perf collector on");
    else
        prompt_open(screen,
                    events ? "Count events (none stops them):"
                           : "Count events, such as cycles,instructions (Enter for the usual):",
                    events ? events : "", set_events);
}

/* Going back in time keeps the columns, so that an order or filter that names one survives. */
void counters_follow(struct screen *screen)
{
    const struct frame *frame = screen_frame(screen);
    uint64_t columns = 0;

    if (frame->stamp.sequence < screen->counters.sequence)
        return;
    screen->counters.sequence = frame->stamp.sequence;
    ARRAY_EACH(metric, &frame->schema.metrics[ENTITY_THREAD])
        if (metric->flags & REQUESTED)
            columns = hash_bytes(columns, metric->name, strlen(metric->name));
    if (columns != screen->counters.columns)
        screen_rescope(screen);
    screen->counters.columns = columns;
}
