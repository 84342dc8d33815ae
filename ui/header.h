/* The parts that the machine's header and a cgroup's have in common. */
#pragma once

#include "ui/screen.h"

/* Pens for the two halves of a line. A narrow screen has no room for the right one. */
void header_halves(struct area area, int line, struct pen *left, struct pen *right);
int header_graph_width(struct area area);
void header_draw_bar(struct pen *pen, struct value used, struct value total, int width);
void header_draw_pressure(struct pen *pen, struct catalog *catalog, const struct frame *frame,
                          uint32_t row);
