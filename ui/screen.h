/* The screen's state, shared by the files of ui/. */
#pragma once

#include "query/attach.h"
#include "store/cursor.h"
#include "ui/page.h"
#include "ui/pen.h"
#include "ui/travel.h"
#include "ui/ui.h"

struct screen;

/* Something shown in place of the table, until Esc. It is the first member of its own state. */
struct panel {
    void (*draw)(struct panel *panel, struct screen *screen, struct area area);
    /* False leaves the key to the screen, which then takes only those that suit a panel. */
    bool (*input)(struct panel *panel, struct screen *screen, struct input input);
    void (*close)(struct panel *panel, struct screen *screen); /* frees it */
    const char *title;
    const char *hints; /* for the last line: "key\twhat\n" for each */
};

/* Takes the text. False keeps the prompt open and shows the error beside it. */
typedef bool prompt_answer(struct screen *screen, const char *text, struct error *error);

/* A question on the last line. */
struct prompt {
    char *question; /* NULL if none is open */
    char *original;
    struct buffer text;
    size_t behind; /* bytes of the text after the cursor */
    prompt_answer *answer;
    bool as_typed; /* answered at each key, and with the original text on Esc */
    bool one_key;  /* a confirmation: y answers, and anything else cancels */
    struct error problem;
};

struct screen {
    const struct ui_start *start;
    const struct services *services;
    bool quit;

    struct cursor *cursor;
    bool following;  /* the tape's end */
    int64_t wake_at; /* draw again by then; reset to NEVER before each drawing */
    struct travel travel;
    bool recording_failed;

    struct cursor *verdicts; /* on that tape of ui_start, or NULL */
    size_t findings_visited;

    struct scope scope;
    struct attachment attachment;
    struct catalog *host_columns, *cgroup_columns;

    int tab;
    struct page *tabs[TAB_COUNT];
    ARRAY(struct page *) opened;
    ARRAY(struct panel *) panels;
    struct focus focus; /* gathered while drawing */
    int tabs_y, tab_ends[TAB_COUNT];

    struct {
        char *events;               /* the list chosen with `e`, or NULL */
        uint64_t sequence, columns; /* the latest frame seen, and a hash of its counters' names */
    } counters;

    struct prompt prompt;
    struct pick subject; /* of the open prompt or menu */
    int amount;          /* the signal or nice value that awaits confirmation */
    char *message;       /* shown until the next key */
    bool message_is_error;
};

/* Never NULL. */
const struct frame *screen_frame(const struct screen *screen);
/* The page in sight, up to date. */
struct page *screen_page(struct screen *screen);
/* Call this after moving the cursor. */
void screen_moved(struct screen *screen);
/* Configures every page anew, after a change of scope or attachment. */
void screen_rescope(struct screen *screen);

struct value screen_host_value(const struct screen *screen, const char *column);

void screen_say(struct screen *screen, const char *format, ...) PRINTF(2, 3);
void screen_complain(struct screen *screen, const char *format, ...) PRINTF(2, 3);

/* The screen closes the panel later. */
void screen_show(struct screen *screen, struct panel *panel);
void screen_close_panel(struct screen *screen);

/* The row whose details are open, or else the selected one. False, with a complaint, if none. */
bool screen_pick(struct screen *screen, struct pick *pick);
void pick_row(struct pick *pick, const struct frame *frame, enum entity entity, uint32_t row);
void pick_free(struct pick *pick);

void prompt_open(struct screen *screen, const char *question, const char *text,
                 prompt_answer *answer);
void prompt_input(struct screen *screen, struct input input);
void prompt_draw(const struct prompt *prompt, struct pen *pen);
void prompt_close(struct prompt *prompt);

/* Draws everything, and tells the sampler what is in sight. */
void screen_draw(struct screen *screen);
/* Each returns the lines that it took. */
int header_draw(struct screen *screen, struct area area);
int findings_draw(struct screen *screen, struct area area);
int attached_draw(struct screen *screen, struct area area);
void table_draw(struct screen *screen, struct page *page, struct area area);

/* Moves an index through `count` items, `page` at a time, if the key is one for that. */
bool input_moves(struct input input, long count, long page, long *index);
