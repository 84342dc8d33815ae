/* What the screen keeps for moving through time, and for showing the time around its frame. */
#pragma once

#include "query/history.h"
#include "store/timeline.h"
#include "ui/pen.h"

struct screen;
struct page;

enum { RECENT_STAMPS = 40, SPARKLINE_WIDTH = 8 };

/* Owns everything in it. */
struct travel {
    int speed;        /* of playing, as a multiple of real time; 0 if not playing */
    int64_t shown_at; /* when the frame in sight was due, on CLOCK_MONOTONIC */
    struct losses reported;

    /* Those of the frames up to the cursor's, newest first. */
    struct stamp recent[RECENT_STAMPS];
    size_t recent_count;
    int64_t recent_position;

    struct timeline *timeline;
    ARRAY(struct timeline_span) spans; /* as last drawn */
    int spans_y, spans_x;
    int64_t marked; /* the time that the open prompt would mark */

    struct history *rows, *details; /* NULL until drawn */
};

void travel_free(struct travel *travel);
/* The stamp of the frame `age` before the cursor's, or NULL. */
const struct stamp *travel_stamp(struct screen *screen, size_t age);
/* Pauses at the last frame at or before a position. */
void travel_to(struct screen *screen, int64_t position);

/* timeline.c */
/* The resource that the timeline shows, which follows the sort. */
enum resource timeline_resource(const struct page *page);
/* The least value that a graph of this resource reaches up to. */
double timeline_floor(enum resource resource);
/* Draws at the bottom of the area, and returns the lines that it took. */
int timeline_draw(struct screen *screen, struct area area);
/* False if the click was elsewhere. */
bool timeline_click(struct screen *screen, struct input input);

/* graphs.c */
/* The column of which the page's rows have sparklines, or NO_COLUMN. */
int sparkline_column(const struct page *page);
/* Appends the sparkline of a row of the page's query. */
void sparkline_add(struct buffer *out, struct screen *screen, const struct page *page, size_t row);
