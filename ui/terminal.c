#include "ui/terminal.h"

#include <curses.h>
#include <poll.h>
#include <unistd.h>

enum { ESCAPE_DELAY_MS = 25 };

struct terminal {
    SCREEN *screen;
    FILE *keys;
};

static const struct {
    attr_t attributes;
    short of_8, of_256; /* colours that read on both light and dark; -1 is the default */
} styles[STYLE_COUNT] = {
    [STYLE_PLAIN] = { A_NORMAL, -1, -1 },
    [STYLE_DIM] = { A_DIM, -1, -1 },
    [STYLE_BOLD] = { A_BOLD, -1, -1 },
    [STYLE_ACCENT] = { A_NORMAL, COLOR_CYAN, 32 },
    [STYLE_GOOD] = { A_NORMAL, COLOR_GREEN, 34 },
    [STYLE_WARNING] = { A_BOLD, COLOR_MAGENTA, 172 },
    [STYLE_ALERT] = { A_BOLD, COLOR_RED, 160 },
    [STYLE_TITLE] = { A_BOLD | A_UNDERLINE, -1, -1 },
};

static void start_colours(void)
{
    const char *refused = getenv("NO_COLOR");

    if ((refused && *refused) || !has_colors() || start_color() != OK)
        return;
    use_default_colors();
    for (int style = 1; style < STYLE_COUNT; style++)
        init_pair((short)style, (short)(COLORS >= 256 ? styles[style].of_256 : styles[style].of_8),
                  -1);
}

/* Terminals that claim one type send Home and End in the manner of another. */
static void define_common_keys(void)
{
    static const struct {
        const char *sequence;
        int key;
    } keys[] = {
        { "\033[H", KEY_HOME }, { "\033OH", KEY_HOME }, { "\033[1~", KEY_HOME },
        { "\033[F", KEY_END },  { "\033OF", KEY_END },  { "\033[4~", KEY_END },
    };

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (key_defined(keys[i].sequence) == 0)
            define_key(keys[i].sequence, keys[i].key);
}

/* exit() can be reached from anywhere when memory runs out. */
static void restore(void)
{
    if (stdscr && !isendwin())
        endwin();
}

struct terminal *terminal_open(bool mouse, struct error *error)
{
    FILE *keys = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    SCREEN *screen = keys ? newterm(NULL, stdout, keys) : NULL;

    if (!screen) {
        if (keys)
            fail(error, "cannot use the terminal type '%s'; set TERM, or use 'hptop dump'",
                 getenv("TERM") ? getenv("TERM") : "");
        else
            fail(error, "there is no terminal to read keys from; use 'hptop dump'");
        if (keys && keys != stdin)
            fclose(keys);
        return NULL;
    }
    atexit(restore);
    /* Until it has been resumed once, ncurses makes a system call for each move of the cursor. */
    endwin();
    doupdate();
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    leaveok(stdscr, TRUE);
    curs_set(0);
    set_escdelay(ESCAPE_DELAY_MS);
    start_colours();
    define_common_keys();
    if (mouse) {
        mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
        mouseinterval(0);
    }

    struct terminal *terminal = NEW(struct terminal);
    *terminal = (struct terminal){ screen, keys };
    return terminal;
}

void terminal_close(struct terminal *terminal)
{
    if (!terminal)
        return;
    endwin();
    delscreen(terminal->screen);
    if (terminal->keys != stdin)
        fclose(terminal->keys);
    free(terminal);
}

int terminal_descriptor(const struct terminal *terminal)
{
    return fileno(terminal->keys);
}

bool terminal_lost(const struct terminal *terminal)
{
    struct pollfd keys = { terminal_descriptor(terminal), 0, 0 };

    return poll(&keys, 1, 0) > 0 || !isatty(keys.fd);
}

static struct input read_mouse(void)
{
    MEVENT event;

    if (getmouse(&event) != OK)
        return (struct input){ .key = INPUT_OTHER };

    int key = event.bstate & BUTTON4_PRESSED   ? INPUT_WHEEL_UP
              : event.bstate & BUTTON5_PRESSED ? INPUT_WHEEL_DOWN
              : event.bstate & BUTTON1_PRESSED ? INPUT_CLICK
                                               : INPUT_OTHER;
    return (struct input){ key, event.y, event.x };
}

/* After an escape: the rest of a sequence that terminfo lacks must not pass for keys. */
static bool skip_sequence(void)
{
    int byte = getch();

    if (byte != '[') {
        if (byte != ERR)
            ungetch(byte);
        return false;
    }
    while ((byte = getch()) >= ' ' && byte < '@')
        continue;
    return true;
}

bool terminal_read(struct input *input)
{
    static const int names[][2] = {
        { KEY_UP, INPUT_UP },         { KEY_DOWN, INPUT_DOWN },
        { KEY_LEFT, INPUT_LEFT },     { KEY_RIGHT, INPUT_RIGHT },
        { KEY_PPAGE, INPUT_PAGE_UP }, { KEY_NPAGE, INPUT_PAGE_DOWN },
        { KEY_HOME, INPUT_HOME },     { KEY_END, INPUT_END },
        { KEY_BTAB, INPUT_BACK_TAB }, { KEY_F(1), INPUT_F1 },
        { KEY_F(2), INPUT_F2 },       { KEY_F(3), INPUT_F3 },
        { KEY_F(4), INPUT_F4 },       { KEY_F(5), INPUT_F5 },
        { KEY_F(6), INPUT_F6 },       { KEY_F(7), INPUT_F7 },
        { KEY_F(8), INPUT_F8 },       { KEY_F(9), INPUT_F9 },
        { KEY_F(10), INPUT_F10 },     { KEY_ENTER, INPUT_ENTER },
        { '\r', INPUT_ENTER },        { KEY_BACKSPACE, INPUT_BACKSPACE },
        { '\b', INPUT_BACKSPACE },
    };
    int key = getch();

    if (key == INPUT_ESCAPE && skip_sequence())
        key = KEY_MAX;
    *input =
        key == KEY_MOUSE ? read_mouse() : (struct input){ .key = key > 255 ? INPUT_OTHER : key };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (key == names[i][0])
            input->key = names[i][1];
    return key != ERR;
}

struct area terminal_begin(void)
{
    erase();
    return (struct area){ .height = getmaxy(stdscr), .width = getmaxx(stdscr) };
}

void terminal_show(void)
{
    refresh();
}

void terminal_invalidate(void)
{
    clearok(stdscr, TRUE);
}

void terminal_put(int y, int x, unsigned style, const char *text)
{
    unsigned base = style & ~STYLE_INVERSE;
    bool coloured = COLOR_PAIRS > 0 && styles[base].of_8 >= 0;

    attr_set(styles[base].attributes | (style & STYLE_INVERSE ? A_REVERSE : 0),
             (short)(coloured ? base : 0), NULL);
    mvaddstr(y, x, text);
}
