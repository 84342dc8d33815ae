/* Findings in the header, and the way from one to its culprit. */
#include "base/text.h"
#include "query/judge.h"
#include "ui/actions.h"

/* The frame's own findings, or those of the rules that the recording was judged by afresh. */
static const struct frame *findings_frame(struct screen *screen)
{
    const struct frame *frame = screen_frame(screen), *judged = NULL;

    if (!screen->verdicts)
        return frame;
    if (cursor_seek_time(screen->verdicts, frame->stamp.wall))
        judged = cursor_frame(screen->verdicts);
    return judged ? judged : frame;
}

void findings_replace(struct screen *screen, struct tape *verdicts)
{
    screen->verdicts = cursor_create(verdicts);
    timeline_drop_findings(screen->travel.timeline);
    while (cursor_next(screen->verdicts)) {
        const struct frame *frame = cursor_frame(screen->verdicts);

        TABLE_EACH(row, &frame->tables[ENTITY_FINDING])
            if (finding_begins(frame, row))
                timeline_add_note(screen->travel.timeline,
                                  &(struct note){ NOTE_FINDING, frame->stamp.wall,
                                                  finding_text(frame, row, "message") });
    }
}

/* Those that go on come first. */
static row_list list_findings(const struct frame *frame)
{
    row_list rows = { 0 };

    for (int eased = 0; eased <= 1; eased++)
        TABLE_EACH(row, &frame->tables[ENTITY_FINDING])
            if (finding_is_ongoing(frame, row) != eased)
                ARRAY_PUSH(&rows, row);
    return rows;
}

int findings_draw(struct screen *screen, struct area area)
{
    const struct frame *frame = findings_frame(screen);
    row_list rows = list_findings(frame);
    size_t lines = MIN(rows.count, area.height < 10 ? 1 : area.height < 30 ? 2 : 4U);

    for (size_t i = 0; i < lines; i++) {
        bool ongoing = finding_is_ongoing(frame, rows.items[i]);
        char *more = i + 1 == lines && rows.count > lines ? format_text(" +%zu", rows.count - lines)
                                                          : copy_text("");
        struct pen pen = pen_at(area, (int)i);

        pen_text(&pen, ongoing ? STYLE_ALERT : STYLE_DIM, ongoing ? " ! " : " ! eased: ");
        pen_field(&pen, ongoing ? STYLE_ALERT : STYLE_DIM,
                  finding_text(frame, rows.items[i], "message"), pen_room(&pen) - text_width(more),
                  false);
        pen_text(&pen, STYLE_BOLD, more);
        free(more);
    }
    ARRAY_FREE(&rows);
    return (int)lines;
}

/* Whatever hides the row gives way: first the tab's own arrangement, then the attachment. */
static bool reveal(struct screen *screen, int tab, struct key key)
{
    struct page *page = screen->tabs[tab];

    navigate_to_tab(screen, tab);
    if (query_find(screen_page(screen)->query, key) < 0) {
        replace_text(&page->chosen.filter, NULL);
        if (page->chosen.group)
            view_settings_free(&page->chosen);
        map_clear(&page->query->folded);
        screen_rescope(screen);
    }
    if (query_find(screen_page(screen)->query, key) < 0 && screen->attachment.path)
        act_detach(screen, (struct input){ 0 });

    long index = query_find(screen_page(screen)->query, key);
    if (index >= 0)
        page_select(page, index);
    return index >= 0;
}

static void go_to_culprit(struct screen *screen, const struct frame *frame, uint32_t row)
{
    struct key key;
    int tab;

    if (!finding_culprit(frame, row, &tab, &key))
        screen_complain(screen, "no culprit is known: %s", finding_text(frame, row, "message"));
    else if (table_find(&screen_frame(screen)->tables[views[tab].entity], key) == NO_ROW ||
             !reveal(screen, tab, key))
        screen_complain(screen, "%s is not there at this time; T steps back",
                        finding_text(frame, row, "culprit"));
    else
        screen_say(screen, "%s", finding_text(frame, row, "message"));
}

/* Each press goes to the next finding, and spells it out in full. */
void act_culprit(struct screen *screen, struct input input UNUSED)
{
    const struct frame *frame = findings_frame(screen);
    row_list rows = list_findings(frame);

    if (rows.count)
        go_to_culprit(screen, frame, rows.items[screen->findings_visited++ % rows.count]);
    else
        screen_say(screen, "There is no finding at this time.");
    ARRAY_FREE(&rows);
}
