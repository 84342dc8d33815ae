/* Lines of styled text that scroll: the help, a row's details, an inspection's tables. */
#pragma once

#include "model/sheet.h"
#include "ui/screen.h"

struct span {
    int line, x;
    unsigned style;
    char *text;
};

/* Zeroed, with a width, is empty. */
struct document {
    int width;
    ARRAY(struct span) spans;
    int line, x; /* where the next text goes; `x` may be moved on */
};

/* Takes any text. */
void document_add(struct document *document, unsigned style, const char *format, ...) PRINTF(3, 4);
/* Wraps the text to the width, keeping to the column where it starts, and ends the line. */
void document_add_wrapped(struct document *document, unsigned style, const char *text);
void document_end_line(struct document *document);
/* A heading, after a blank line unless it comes first. */
void document_add_heading(struct document *document, const char *text);
void document_add_sheets(struct document *document, const sheet_list *sheets);
void document_free(struct document *document);

/* A panel that composes its document afresh each time it is drawn. Its own state follows it. */
struct pager {
    struct panel panel;
    void (*compose)(struct pager *pager, struct screen *screen, struct document *document);
    long top, lines, height;
    int sideways, widest;
};

/* Fills in all of the panel but `close`. The title must outlive it. */
void pager_init(struct pager *pager, const char *title,
                void (*compose)(struct pager *, struct screen *, struct document *));
