#include "ui/actions.h"

#include "ui/inspector.h"

static void act_quit(struct screen *screen, struct input input UNUSED)
{
    screen->quit = true;
}

static void act_redraw(struct screen *screen UNUSED, struct input input UNUSED)
{
    terminal_invalidate();
}

static void act_waits(struct screen *screen, struct input input UNUSED)
{
    inspector_open_sheets(screen, INSPECT_WAITS, "Waits of");
}

/* clang-format off */
const struct action actions[] = {
    { { '1', '2', '3', '4', '5', '6', INPUT_TAB, INPUT_BACK_TAB }, "1-6, Tab", "choose a view", act_tab, true },
    { { 'H' }, "H", "switch between processes and threads", act_threads, false },
    { { INPUT_UP, INPUT_DOWN, INPUT_PAGE_UP, INPUT_PAGE_DOWN, INPUT_HOME, INPUT_END, INPUT_WHEEL_UP, INPUT_WHEEL_DOWN },
      "Up, Down, PgUp, End", "move; the cursor then stays on its row", act_move, false },
    { { INPUT_LEFT, INPUT_RIGHT }, "Left, Right", "scroll to the columns that do not fit", act_sideways, false },
    { { INPUT_CLICK }, NULL, NULL, act_click, false },
    { { INPUT_ENTER }, "Enter", "open a cgroup, its processes, their threads, one thread", act_open, false },
    { { 'i' }, "i", "details of the selected row", act_details, false },
    { { INPUT_ESCAPE, INPUT_BACKSPACE }, "Esc", "go back, or clear the filter", act_back, true },
    { { 'c', 'm', 'b' }, "c m b", "sort by CPU, memory or block I/O", act_sort, false },
    { { '<', '>' }, "< >", "sort by the next column; or click its title", act_sort_next, false },
    { { INPUT_F6 }, "F6", "sort by any column, from a list", act_sort_menu, false },
    { { 'I' }, "I", "invert the order", act_invert, false },
    { { 'F' }, "F", "freeze the order", act_freeze, false },
    { { '/', INPUT_F3, INPUT_F4 }, "/, F3, F4", "filter", act_filter, false },
    { { 'C', INPUT_F2 }, "C, F2", "choose columns", act_columns, false },
    { { 'e' }, "e", "choose perf counters to add as columns", act_counters, false },
    { { 'g' }, "g", "sum by user, command or container", act_sum, false },
    { { INPUT_F5 }, "F5", "tree", act_tree, false },
    { { '+', '-', '=' }, "+ -", "unfold and fold", act_fold, false },
    { { '!' }, "!", "go to the culprit of a finding, and then of the next", act_culprit, true },
    { { 'a' }, "a", "attach to the row's cgroup: every view narrows to it", act_attach, false },
    { { 'A' }, "A", "detach", act_detach, false },
    { { 'G' }, "G", "pick a container to attach to", act_pick_container, false },
    { { ' ' }, "Space", "pause; sampling goes on", act_pause, true },
    { { 't', 'T' }, "t T", "step forward and back in time", act_step, true },
    { { 'j' }, "j", "jump to a time; or click the timeline", act_jump, true },
    { { '[', ']' }, "[ ]", "previous and next peak of the timeline, which follows the sort", act_peak, true },
    { { 'P' }, "P", "play; again for 10 and 60 times the speed", act_play, true },
    { { 'L' }, "L", "return to live, or go to a recording's end", act_live, true },
    { { 'M' }, "M", "set a mark; the timeline has M for it, | for a gap and R for a reboot", act_mark, true },
    { { '{', '}' }, "{ }", "previous and next mark", act_go_to_mark, true },
    { { 'R' }, "R", "save the history as a recording", act_save_history, true },
    { { 'p' }, "p", "flame graph of the selected row", act_flame, true },
    { { 'w' }, "w", "why the selected row waits", act_waits, true },
    { { 's' }, "s", "count the row's system calls", act_syscalls, false },
    { { 'o' }, "o", "open files, and how much of each is cached", act_files, true },
    { { 'k', INPUT_F9 }, "k, F9", "send a signal", act_signal, true },
    { { 'r', INPUT_F7, INPUT_F8 }, "r, F7, F8", "renice", act_renice, true },
    { { 'W' }, "W", "save the settings", act_save_settings, false },
    { { CONTROL('L') }, NULL, NULL, act_redraw, true },
    { { '?', 'h', INPUT_F1 }, "?, h, F1", "this help", act_help, true },
    { { 'q', INPUT_F10 }, "q, F10", "quit", act_quit, true },
    { { 0 }, NULL, NULL, NULL, false },
};
/* clang-format on */

void actions_handle(struct screen *screen, struct input input)
{
    for (const struct action *action = actions; action->run; action++) {
        for (int i = 0; i < MOST_KEYS && action->keys[i]; i++) {
            if (action->keys[i] == input.key && (action->in_panels || !screen->panels.count)) {
                action->run(screen, input);
                return;
            }
        }
    }
}

enum situation {
    FINDING = 1 << 0,
    PAUSED = 1 << 1,
    OPENED = 1 << 2,
    ATTACHED = 1 << 3,
    REPLAY = 1 << 4,
};

/* The most needed first, as a narrow screen drops those before the last. */
static const struct hint {
    const char *keys, *meaning;
    unsigned when, unless;
} hints[] = {
    { "?", "help", 0, 0 },
    { "!", "culprit", FINDING, OPENED },
    { "t T", "step", PAUSED, 0 },
    { "L", "live", PAUSED, REPLAY },
    { "L", "end", PAUSED | REPLAY, 0 },
    { "Enter", "open", 0, 0 },
    { "Esc", "back", OPENED, 0 },
    { "A", "detach", ATTACHED, OPENED },
    { "/", "filter", 0, OPENED },
    { "[ ]", "peaks", PAUSED, 0 },
    { "j", "jump", PAUSED, 0 },
    { "P", "play", PAUSED, 0 },
    { "c m b", "sort", 0, OPENED },
    { "a", "attach", 0, PAUSED | OPENED | ATTACHED },
    { "t T", "rewind", 0, PAUSED | OPENED },
    { "s w p o", "inspect", 0, PAUSED | OPENED | REPLAY },
    { "s", "system calls", OPENED, PAUSED | REPLAY },
    { "w", "waits", OPENED, PAUSED | REPLAY },
    { "p", "flame graph", OPENED, PAUSED | REPLAY },
    { "o", "files", OPENED, PAUSED | REPLAY },
    { "i", "details", 0, 0 },
    { "k", "signal", OPENED, PAUSED | REPLAY },
    { "q", "quit", 0, 0 },
};

void actions_add_hints(struct buffer *out, struct screen *screen)
{
    unsigned now = (screen_frame(screen)->tables[ENTITY_FINDING].count ? FINDING : 0) |
                   (screen->following ? 0 : PAUSED) | (screen->opened.count ? OPENED : 0) |
                   (screen->attachment.path ? ATTACHED : 0) | (screen->start->replay ? REPLAY : 0);

    for (const struct hint *hint = hints; hint < hints + COUNT_OF(hints); hint++)
        if ((now & hint->when) == hint->when && !(now & hint->unless))
            buffer_printf(out, "%s%s\t%s", out->length ? "\n" : "", hint->keys, hint->meaning);
}
