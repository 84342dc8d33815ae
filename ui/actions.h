/* Keys map to named actions, and the list of actions is the help. */
#pragma once

#include "ui/screen.h"

typedef void action_handler(struct screen *screen, struct input input);

enum { MOST_KEYS = 10 };

struct action {
    int keys[MOST_KEYS];
    const char *label, *help; /* NULL for one that the help need not list */
    action_handler *run;
    bool in_panels; /* it also works while a panel is open */
};

/* Ends with an empty row. */
extern const struct action actions[];

void actions_handle(struct screen *screen, struct input input);
/* The keys that matter now, as struct panel has them. */
void actions_add_hints(struct buffer *out, struct screen *screen);

/* navigate.c */
action_handler act_tab, act_threads, act_move, act_sideways, act_click, act_open, act_back,
    act_fold, act_attach, act_detach;
/* Shows a tab, with nothing opened from it. */
void navigate_to_tab(struct screen *screen, int tab);
bool navigate_attach(struct screen *screen, const char *name);

/* arrange.c */
action_handler act_sort, act_sort_next, act_sort_menu, act_invert, act_filter, act_columns,
    act_tree, act_sum, act_freeze, act_save_settings;
/* Sorts by a column, or inverts the order if it is the one sorted by. */
void arrange_sort_by(struct screen *screen, int column);

/* containers.c */
action_handler act_pick_container;

/* findings.c */
action_handler act_culprit;
/* Shows the findings of this tape instead of the recorded ones. */
void findings_replace(struct screen *screen, struct tape *verdicts);

/* control.c */
action_handler act_signal, act_renice;

/* counters.c */
action_handler act_counters;
/* Shows or drops the columns of counters that began or ended by the cursor's frame. */
void counters_follow(struct screen *screen);

/* details.c, help.c */
action_handler act_details, act_help;

/* flame.c */
action_handler act_flame;
/* syscalls.c */
action_handler act_syscalls;

/* timeline.c */
action_handler act_jump, act_peak, act_mark, act_go_to_mark, act_save_history;

/* inside.c */
action_handler act_files;

/* travel.c */
action_handler act_pause, act_step, act_play, act_live;
/* Puts the cursor on its first frame. */
bool travel_begin(struct screen *screen, struct error *error);
/* Moves the cursor on, if it is following or playing. */
void travel_advance(struct screen *screen);
/* LIVE, PAUSED and so on. */
void travel_draw_state(struct screen *screen, struct pen *pen);
/* A graph of the host's load up to the cursor's frame. */
void travel_draw_load(struct screen *screen, struct pen *pen, enum resource resource, int width);
