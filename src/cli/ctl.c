/* hptop ctl: controls this user's running recorders. */
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "cli/control.h"
#include "cli/output.h"
#include "store/note.h"

enum verb { LIST, START, STOP, MARK, FLUSH };

static const char *const verbs[] = { "list", "start", "stop", "mark", "flush", NULL };

struct order {
    enum verb verb;
    char *request;
    pid_list wanted, reached;
    struct printer *printer;
};

static const struct metric list_columns[] = {
    { .name = "pid", .unit = IDENTIFIER },
    { .name = "state", .unit = WORDS },
    { .name = "samples" },
    { .name = "bytes", .unit = BYTES },
    { .name = "path", .unit = WORDS },
};

/* "STATE SAMPLES BYTES PATH" */
static void print_recorder(struct printer *printer, pid_t pid, char *answer)
{
    printer_put_number(printer, pid);
    printer_put_text(printer, scan_word(&answer));
    for (int i = 0; i < 2; i++) {
        const char *word = scan_word(&answer);
        int64_t number;

        printer_put(printer, word && scan_number(&word, &number) ? value_number((double)number)
                                                                 : value_unknown(UNREAD));
    }
    printer_put_text(printer, answer);
}

static bool tell(struct order *order, const char *address, struct error *error)
{
    struct buffer answer = { 0 };
    pid_t pid;
    int recorder = control_connect(address, &pid);
    bool good = true;

    if (recorder < 0)
        return true;
    if (!order->wanted.count || pids_have(&order->wanted, pid)) {
        ARRAY_PUSH(&order->reached, pid);
        good = control_ask(recorder, order->request, &answer, error) ||
               fail_within(error, "recorder %d", pid);
        if (good && order->printer)
            print_recorder(order->printer, pid, answer.data);
    }
    close(recorder);
    buffer_free(&answer);
    return good;
}

/* One recorder's trouble does not keep the order from the others. */
static bool tell_all(struct order *order, struct error *error)
{
    struct words addresses = { 0 };
    bool good = true;

    control_find(&addresses);
    ARRAY_EACH(address, &addresses)
        good &= tell(order, *address, error);
    words_free(&addresses);
    ARRAY_EACH(pid, &order->wanted)
        if (!pids_have(&order->reached, *pid))
            return fail(error, "process %d is no recorder of yours; see 'hptop ctl list'", *pid);
    return good && (order->reached.count || order->verb == LIST ||
                    fail(error, "you have no running recorder; 'hptop record' starts one"));
}

static bool parse_order(const struct words *words, struct order *order, struct error *error)
{
    int verb;

    if (!parse_choice(words->items[0], verbs, "request", &verb, error))
        return false;
    order->verb = verb;
    if (verb == MARK && words->count < 2)
        return fail_usage(error, "a mark needs a text: hptop ctl mark TEXT [PID...]");
    if (verb == MARK && strlen(words->items[1]) > LONGEST_NOTE)
        return fail_usage(error, "a mark is limited to %d bytes", LONGEST_NOTE);
    order->request = format_text("%s %s", verbs[verb], verb == MARK ? words->items[1] : "");
    for (size_t i = verb == MARK ? 2 : 1; i < words->count; i++)
        if (!option_pids(&order->wanted, words->items[i], error))
            return fail_remedy(error, verb == MARK ? "quote a text of several words"
                                                   : "give the pids of recorders");
    return true;
}

static bool run_ctl(struct options *options, void *settings UNUSED, struct error *error)
{
    struct order order = { 0 };
    FILE *stream =
        parse_order(&options->arguments, &order, error) ? output_open(options, error) : NULL;

    if (stream && order.verb == LIST) {
        order.printer = printer_create(stream, output_format(options));
        printer_add_columns(order.printer, list_columns, COUNT_OF(list_columns));
    }

    bool good = stream && tell_all(&order, error);
    printer_free(order.printer);
    free(order.request);
    ARRAY_FREE(&order.wanted);
    ARRAY_FREE(&order.reached);
    return output_close(options, stream, good, error);
}

const struct command ctl_command = {
    .name = "ctl",
    .synopsis = "list|start|stop|mark TEXT|flush [PID...]",
    .summary = "Control your running recorders",
    .examples = "hptop ctl list\twhich recorders are running\n"
                "hptop ctl mark 'deploy 1.4'\tset a mark in all of them\n"
                "hptop ctl stop 4711\tend one, and wait until its recording is whole",
    .shared = OUTPUT_OPTIONS,
    .least_arguments = 1,
    .most_arguments = SIZE_MAX,
    .run = run_ctl,
};
