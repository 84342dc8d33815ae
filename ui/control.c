/* Signals and renicing. The task is fixed when the key is pressed, and named when confirming. */
#include <signal.h>

#include "base/quantity.h"
#include "ui/actions.h"
#include "ui/menu.h"

static const struct {
    const char *name, *help;
    int number;
} signals[] = {
    { "TERM", "ask it to end", SIGTERM },
    { "KILL", "end it at once", SIGKILL },
    { "INT", "interrupt it, as Ctrl-C does", SIGINT },
    { "HUP", "hang up; many daemons reload", SIGHUP },
    { "QUIT", "end it with a core dump", SIGQUIT },
    { "ABRT", "abort it", SIGABRT },
    { "STOP", "suspend it", SIGSTOP },
    { "CONT", "resume it", SIGCONT },
    { "USR1", "as the program defines", SIGUSR1 },
    { "USR2", "as the program defines", SIGUSR2 },
};

static bool pick_task(struct screen *screen, bool offered)
{
    if (!offered) {
        screen_complain(screen, screen->start->replay ? "a recording's tasks cannot be changed"
                                                      : "hptop was started with --read-only");
        return false;
    }
    if (!screen_pick(screen, &screen->subject))
        return false;
    if (screen->subject.entity != ENTITY_PROCESS && screen->subject.entity != ENTITY_THREAD) {
        screen_complain(screen, "select a process or thread for that");
        return false;
    }
    return true;
}

static void confirm(struct screen *screen, const char *deed, prompt_answer *answer)
{
    char *question = format_text("%s %s? [y/N]", deed, screen->subject.name);

    prompt_open(screen, question, "", answer);
    screen->prompt.one_key = true;
    free(question);
}

static bool send_signal(struct screen *screen, const char *text UNUSED, struct error *error)
{
    if (!screen->services->signal(&screen->subject, screen->amount, error))
        return false;
    screen_say(screen, "Sent the signal to process %d.", (int)screen->subject.process.id);
    return true;
}

static void signal_chosen(struct screen *screen, const struct menu_item *items, size_t count UNUSED,
                          const struct menu_item *chosen)
{
    char *deed = format_text("Send SIG%s to%s", chosen->name,
                             screen->subject.entity == ENTITY_THREAD ? " the process of" : "");

    screen->amount = signals[chosen - items].number;
    confirm(screen, deed, send_signal);
    free(deed);
}

void act_signal(struct screen *screen, struct input input UNUSED)
{
    if (!pick_task(screen, screen->services->signal))
        return;

    char *title = format_text("Signal for %s", screen->subject.name);
    struct menu *menu = menu_open(screen, title, false, signal_chosen);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        char *help = format_text("%d: %s", signals[i].number, signals[i].help);

        menu_add(menu, signals[i].name, help, false);
        free(help);
    }
    free(title);
}

static bool renice(struct screen *screen, const char *text UNUSED, struct error *error)
{
    if (!screen->services->renice(&screen->subject, screen->amount, error))
        return false;
    screen_say(screen, "The nice value of %s is now %d.", screen->subject.name, screen->amount);
    return true;
}

static bool nice_typed(struct screen *screen, const char *text, struct error *error)
{
    int64_t nice;

    if (!parse_integer(text, -20, 19, &nice, error))
        return false;
    screen->amount = (int)nice;

    char *deed = format_text("Set nice %d for", screen->amount);
    confirm(screen, deed, renice);
    free(deed);
    return true;
}

void act_renice(struct screen *screen, struct input input UNUSED)
{
    if (pick_task(screen, screen->services->renice))
        prompt_open(screen, "Nice value, from -20 to 19:", "", nice_typed);
}
