/* Which perf events work here, for `hptop list events` and `hptop doctor`. */
#include "cli/doctor.h"
#include "cli/list.h"
#include "cli/output.h"
#include "collectors/perf/tally.h"
#include "libhptop/tracepoints.h"

struct listing {
    struct printer *printer;
    struct hptop_plan plan;
    struct hptop_event tracepoint; /* the first one stands for all, as each try takes 70 ms */
};

static void try_event(const struct hptop_plan *plan, const char *name, struct hptop_event *event)
{
    if (!hptop_event_find(name, event, event->reason, sizeof event->reason))
        event->problem = -1;
    else if (!event->problem)
        hptop_plan_try(plan, event);
}

static void print_event(struct printer *printer, const char *name, const char *kind,
                        const struct hptop_event *event, const char *description)
{
    printer_put_text(printer, name);
    printer_put_text(printer, kind);
    printer_put_number(printer, !event->problem);
    printer_put_number(printer, event->user_only);
    printer_put_text(printer, event->problem ? event->reason : *description ? description : NULL);
}

static void list_model_event(void *context, const char *name, const char *description)
{
    struct listing *listing = context;
    struct hptop_event event;

    try_event(&listing->plan, name, &event);
    print_event(listing->printer, name, "model", &event, description);
}

static void list_tracepoint(void *context, const char *name, const char *description)
{
    struct listing *listing = context;

    if (!*listing->tracepoint.name)
        try_event(&listing->plan, name, &listing->tracepoint);
    print_event(listing->printer, name, "tracepoint", &listing->tracepoint, description);
}

bool list_events(const struct options *options, struct printer *printer, struct error *error UNUSED)
{
    static const struct metric columns[] = {
        { .name = "event", .kind = TEXT },    { .name = "kind", .kind = TEXT },
        { .name = "works", .unit = BOOLEAN }, { .name = "user_only", .unit = BOOLEAN },
        { .name = "detail", .kind = TEXT },
    };
    struct listing *listing = NEW(struct listing);
    struct hptop_event event;

    listing->printer = printer;
    hptop_plan_init(&listing->plan);
    printer_add_columns(printer, columns, COUNT_OF(columns));
    for (const struct hptop_generic *generic = hptop_generics; generic->name; generic++) {
        try_event(&listing->plan, generic->name, &event);
        print_event(printer, generic->name,
                    hptop_event_is_software(&event) ? "software" : "hardware", &event,
                    generic->description);
    }
    hptop_model_each(list_model_event, listing);

    int cause = hptop_tracepoint_each("*", list_tracepoint, listing);
    if (cause) {
        hptop_explain_tracefs(cause, event.reason, sizeof event.reason);
        say_warning(options, "%s", event.reason);
    }
    free(listing);
    return true;
}

bool check_hardware_counters(struct host *host UNUSED, struct buffer *detail, struct error *error)
{
    struct hptop_plan *plan = tally_plan("cycles", error);
    bool works = plan && (!plan->events[0].problem || fail(error, "%s", plan->events[0].reason));

    buffer_printf(detail, "Cycles, instructions and their like%s",
                  works && plan->events[0].user_only ? ", on the user side only" : "");
    free(plan);
    return works;
}
