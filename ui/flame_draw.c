#include <math.h>
#include <string.h>

#include "model/format.h"
#include "ui/flame.h"

enum { WEIGHT_WIDTH = 9, SHARE_WIDTH = 8, LINES_FOR_NOTES = 8 };

static int column_of(const struct flame *flame, int64_t weight)
{
    const struct call_node *zoomed = &flame_result(flame)->tree->nodes.items[flame->zoomed];
    double share = (double)(weight - zoomed->left) / (double)MAX(zoomed->total, 1);

    return flame->area.left + (int)lround(CLAMP(share, 0, 1) * flame->area.width);
}

struct stretch flame_stretch(const struct flame *flame, uint32_t node)
{
    const struct call_node *placed = &flame_result(flame)->tree->nodes.items[node];

    return (struct stretch){ column_of(flame, placed->left),
                             column_of(flame, placed->left + placed->total) };
}

bool flame_matches(const struct flame *flame, const struct call_function *function)
{
    return flame->search && strcasestr(function->name, flame->search);
}

static unsigned style_of(const struct flame *flame, uint32_t node)
{
    static const unsigned styles[] = {
        [CODE_USER] = STYLE_WARNING, [CODE_INLINED] = STYLE_WARNING, [CODE_KERNEL] = STYLE_ACCENT,
        [CODE_JIT] = STYLE_GOOD,     [CODE_LABEL] = STYLE_DIM,
    };
    const struct call_function *function = call_function_of(flame_result(flame)->tree, node);

    if (node == flame->selected)
        return STYLE_BOLD;
    if (flame_matches(flame, function))
        return STYLE_ALERT;
    return flame->search ? STYLE_DIM : styles[function->kind];
}

/* A frame's first cell parts it from its neighbour, and marks it where there is no colour. */
static void draw_frame(const struct flame *flame, uint32_t node, int line)
{
    const struct call_function *function = call_function_of(flame_result(flame)->tree, node);
    struct stretch stretch = flame_stretch(flame, node);
    struct pen pen = pen_at(flame->area, line);
    unsigned style = style_of(flame, node) | STYLE_INVERSE;

    pen.x = stretch.left;
    pen.right = MIN(pen.right, stretch.right);
    if (pen_room(&pen) <= 0)
        return;
    pen_text(&pen, style,
             node == flame->selected          ? ">"
             : flame_matches(flame, function) ? "*"
                                              : glyph("▏", "|"));
    pen_text(&pen, style, function->name);
    pen_pad(&pen, style, pen.right);
}

static long scroll_to(long top, long index, long height)
{
    return CLAMP(top, MAX(index - height + 1, 0), index);
}

static void draw_graph(struct flame *flame)
{
    const struct call_tree *tree = flame_result(flame)->tree;
    long depth = tree->nodes.items[flame->selected].depth, height = flame->area.height;

    /* Some of what the selected frame calls stays in sight. */
    flame->top = scroll_to(flame->top, MIN(depth + height / 3, (long)tree->depth), height);
    flame->top = scroll_to(flame->top, depth, height);
    for (uint32_t node = 0; node < tree->nodes.count; node++) {
        long line = tree->nodes.items[node].depth - flame->top;

        if (line >= 0 && line < height)
            draw_frame(flame, node, (int)line);
    }
}

static void draw_weight(struct pen *pen, unsigned style, const struct call_tree *tree,
                        int64_t weight)
{
    struct buffer text = { 0 };

    profile_format_weight(&text, tree->unit, weight);
    pen_field(pen, style, text.data, WEIGHT_WIDTH, true);
    pen_field(pen, style, brief(call_share(tree, weight), PERCENT).text, SHARE_WIDTH, true);
    buffer_free(&text);
}

static void draw_list(struct flame *flame)
{
    const struct call_tree *tree = flame_result(flame)->tree;
    struct pen pen = pen_at(flame->area, 0);

    pen_printf(&pen, STYLE_TITLE, "%*s%*s%*s%*s  FUNCTION", WEIGHT_WIDTH, "SELF", SHARE_WIDTH,
               "SELF%", WEIGHT_WIDTH, "TOTAL", SHARE_WIDTH, "TOTAL%");
    pen_pad(&pen, STYLE_TITLE, pen.right);
    flame->list_top = scroll_to(flame->list_top, flame->listed, MAX(flame->area.height - 1, 1));
    for (long line = 1, index = flame->list_top;
         line < flame->area.height && index < (long)tree->ranking.count; line++, index++) {
        const struct call_function *function = &tree->functions.items[tree->ranking.items[index]];
        bool matches = flame_matches(flame, function);
        unsigned style =
            (matches ? STYLE_ALERT : STYLE_PLAIN) | (index == flame->listed ? STYLE_INVERSE : 0);

        pen = pen_at(flame->area, (int)line);
        draw_weight(&pen, style, tree, function->self);
        draw_weight(&pen, style, tree, function->total);
        pen_printf(&pen, style, " %s%s", matches ? "*" : " ", function->name);
        pen_pad(&pen, style, pen.right);
    }
}

/* A match below another adds nothing. */
static int64_t matching_weight(const struct flame *flame)
{
    const struct call_tree *tree = flame_result(flame)->tree;
    int64_t weight = 0, counted = 0;
    uint32_t index = 0;

    do {
        const struct call_node *node = &tree->nodes.items[index];

        if (node->left >= counted && flame_matches(flame, call_function_of(tree, index))) {
            weight += node->total;
            counted = node->left + node->total;
        }
    } while ((index = call_tree_next(tree, index)));
    return weight;
}

static void draw_summary(const struct flame *flame, struct pen pen)
{
    const struct flame_result *result = flame_result(flame);
    struct buffer summary = { 0 };

    if (flame->search)
        pen_printf(&pen, STYLE_ALERT, " '%s' is in %s%% ", flame->search,
                   brief(call_share(result->tree, matching_weight(flame)), PERCENT).text);
    profile_summarize(&summary, &result->profile);
    pen_printf(&pen, result->profile.lost ? STYLE_WARNING : STYLE_DIM, " %s", summary.data);
    buffer_free(&summary);
}

static void draw_selection(const struct flame *flame, struct pen pen)
{
    const struct call_tree *tree = flame_result(flame)->tree;
    const struct call_node *node = &tree->nodes.items[flame->selected];

    pen_printf(&pen, STYLE_PLAIN, " total %s%%  self %s%%  ",
               brief(call_share(tree, node->total), PERCENT).text,
               brief(call_share(tree, node->self), PERCENT).text);
    pen_text(&pen, STYLE_BOLD, call_function_of(tree, flame->selected)->name);
}

void flame_draw(struct flame *flame, struct area area)
{
    const struct profile *profile = &flame_result(flame)->profile;
    int used = 0;

    draw_summary(flame, pen_at(area, used++));
    for (size_t i = 0; i < MIN(profile->notes.count, (size_t)MAX(area.height, 0) / LINES_FOR_NOTES);
         i++) {
        struct pen pen = pen_at(area, used++);

        pen_printf(&pen, STYLE_WARNING, " %s", profile->notes.items[i]);
    }
    if (!flame->listing && profile->total)
        draw_selection(flame, pen_at(area, used++));
    flame->area =
        (struct area){ area.top + used, area.left, MAX(area.height - used, 0), area.width };
    if (!profile->total) {
        struct pen pen = pen_at(flame->area, 0);

        pen_text(&pen, STYLE_DIM, " It has used no CPU time so far.");
    } else if (flame->area.height && flame->listing) {
        draw_list(flame);
    } else if (flame->area.height) {
        draw_graph(flame);
    }
}
