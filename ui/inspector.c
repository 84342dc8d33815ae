#include "ui/inspector.h"

#include "ui/document.h"

bool inspector_start(struct inspector *inspector, struct screen *screen, enum inspection_kind kind,
                     const char *what)
{
    const struct services *services = screen->services;
    struct pick pick = { 0 };
    struct error error;

    if (!screen_pick(screen, &pick))
        return false;
    if (!services->inspect)
        fail(&error, "that needs the running machine, and this is a recording");
    else if (pick.entity != ENTITY_THREAD && pick.entity != ENTITY_PROCESS &&
             pick.entity != ENTITY_CGROUP)
        fail(&error, "select a process, thread or cgroup for that");
    else
        inspector->inspection = services->inspect(services->context, kind, &pick, &error);
    if (inspector->inspection)
        inspector->title = format_text("%s %s", what, pick.name);
    else
        screen_complain(screen, "%s", error.message);
    pick_free(&pick);
    return inspector->inspection;
}

bool inspector_update(struct inspector *inspector, const struct screen *screen)
{
    bool has_result = inspector->insight.sheets.count || inspector->insight.payload;

    return inspector->inspection && (screen->following || !has_result) &&
           screen->services->take_insight(inspector->inspection, &inspector->insight);
}

void inspector_stop(struct inspector *inspector, const struct screen *screen)
{
    if (inspector->inspection)
        screen->services->end_inspection(inspector->inspection);
    insight_free(&inspector->insight);
    free(inspector->title);
    *inspector = (struct inspector){ 0 };
}

struct sheet_panel {
    struct pager pager;
    struct inspector inspector;
};

static void compose(struct pager *pager, struct screen *screen, struct document *document)
{
    struct inspector *inspector = &((struct sheet_panel *)pager)->inspector;

    inspector_update(inspector, screen);
    document_add_sheets(document, &inspector->insight.sheets);
    if (!document->line)
        document_add_wrapped(document, STYLE_DIM, "Nothing so far.");
}

static void close_sheets(struct panel *panel, struct screen *screen)
{
    inspector_stop(&((struct sheet_panel *)panel)->inspector, screen);
    free(panel);
}

void inspector_open_sheets(struct screen *screen, enum inspection_kind kind, const char *what)
{
    struct inspector inspector = { 0 };

    if (!inspector_start(&inspector, screen, kind, what))
        return;

    struct sheet_panel *panel = NEW(struct sheet_panel);
    panel->inspector = inspector;
    pager_init(&panel->pager, inspector.title, compose);
    panel->pager.panel.close = close_sheets;
    panel->pager.panel.hints = "Arrows\tscroll\nSpace\tpause\nEsc\tback";
    screen_show(screen, &panel->pager.panel);
}
