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

/* A finding adds its key, but never hides the way back to live or to the whole machine. */
const char *actions_hints(struct screen *screen)
{
    bool finding = !screen->opened.count && screen_frame(screen)->tables[ENTITY_FINDING].count;

    if (finding && !screen->following)
        return "?\thelp\n!\tculprit\nt T\tstep\nL\tlive\nEnter\topen\n[ ]\tpeaks\nj\tjump\n"
               "P\tplay\n/\tfilter\nc m b\tsort\nq\tquit";
    if (finding && screen->attachment.path)
        return "?\thelp\n!\tculprit\nEnter\topen\nA\tdetach\nt T\trewind\ns w p o\tinspect\n"
               "/\tfilter\nc m b\tsort\ni\tdetails\nq\tquit";
    if (finding)
        return "?\thelp\n!\tculprit\nEnter\topen\nt T\trewind\ns w p o\tinspect\n/\tfilter\nc m "
               "b\tsort\ni\tdetails\nq\tquit";
    if (!screen->following)
        return "?\thelp\nt T\tstep\n[ "
               "]\tpeaks\nj\tjump\nP\tplay\nL\tlive\nEnter\topen\n/\tfilter\nc m b\tsort\nq\tquit";
    if (screen->opened.count)
        return "?\thelp\nEnter\topen\nEsc\tback\ns\tsystem calls\nw\twaits\np\tflame "
               "graph\no\tfiles\ni\tdetails\nk\tsignal\nq\tquit";
    if (screen->attachment.path)
        return "?\thelp\n/\tfilter\nc m b\tsort\nEnter\topen\nA\tdetach\nt T\trewind\ns w p "
               "o\tinspect\ni\tdetails\nq\tquit";
    return "?\thelp\n/\tfilter\nc m b\tsort\nEnter\topen\na\tattach\nt T\trewind\ns w p "
           "o\tinspect\ni\tdetails\nq\tquit";
}
