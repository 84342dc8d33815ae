/* The terminal: keys in, styled text out. Nothing else in hptop includes ncurses. */
#pragma once

#include "base/error.h"

struct terminal;

/* Reads keys from /dev/tty if standard input is no terminal. */
struct terminal *terminal_open(bool mouse, struct error *error);
/* Restores the terminal. */
void terminal_close(struct terminal *terminal);
/* The descriptor that keys come from. */
int terminal_descriptor(const struct terminal *terminal);
/* Whether the terminal has gone away. */
bool terminal_lost(const struct terminal *terminal);

/* A key is a byte, or one of these. */
enum {
    INPUT_TAB = '\t',
    INPUT_ENTER = '\n',
    INPUT_ESCAPE = 27,
    INPUT_BACKSPACE = 127,
    INPUT_UP = 256,
    INPUT_DOWN,
    INPUT_LEFT,
    INPUT_RIGHT,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_HOME,
    INPUT_END,
    INPUT_BACK_TAB,
    INPUT_F1,
    INPUT_F2,
    INPUT_F3,
    INPUT_F4,
    INPUT_F5,
    INPUT_F6,
    INPUT_F7,
    INPUT_F8,
    INPUT_F9,
    INPUT_F10,
    INPUT_CLICK,
    INPUT_WHEEL_UP,
    INPUT_WHEEL_DOWN,
    INPUT_OTHER, /* such as a resize, which only calls for drawing again */
};

#define CONTROL(letter) ((letter)&0x1f)

struct input {
    int key;
    int y, x; /* of a click */
};

/* False if nothing is waiting. */
bool terminal_read(struct input *input);

struct area {
    int top, left, height, width;
};

/* Blanks the screen and returns its size. Nothing shows until terminal_show(). */
struct area terminal_begin(void);
void terminal_show(void);
/* Makes the next terminal_show() repaint everything. */
void terminal_invalidate(void);

/* Each also differs from plain without colour, or is not the only sign of what it says. */
enum style {
    STYLE_PLAIN,
    STYLE_DIM,
    STYLE_BOLD,
    STYLE_ACCENT,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_ALERT,
    STYLE_TITLE,
    STYLE_COUNT,
    STYLE_INVERSE = 1 << 8, /* may be added to any other */
};

/* Puts text that is already safe and known to fit. Drawing code uses pen.h. */
void terminal_put(int y, int x, unsigned style, const char *text);
