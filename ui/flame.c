#include "ui/flame.h"

#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "ui/actions.h"
#include "ui/document.h"

static const char graph_hints[] =
    "Arrows\tmove\nEnter\tzoom\n/\tsearch\nn\tnext match\nf\tfunctions\n"
    "W\tsave\nSpace\tpause\nEsc\tback";
static const char list_hints[] =
    "Arrows\tmove\nEnter\tfind in the graph\n/\tsearch\nf\tgraph\nW\tsave\nSpace\tpause\nEsc\tback";

/* The names from a node up to the root's child, which find it again in a newer tree. */
static struct words path_of(const struct call_tree *tree, uint32_t node)
{
    struct words path = { 0 };

    for (; node; node = tree->nodes.items[node].parent)
        words_add(&path, call_function_of(tree, node)->name);
    return path;
}

/* Frees the path. */
static uint32_t follow_path(const struct call_tree *tree, struct words *path)
{
    uint32_t node = 0;

    for (size_t step = path->count; step--;) {
        uint32_t child = tree->nodes.items[node].first_child;

        while (child && strcmp(call_function_of(tree, child)->name, path->items[step]) != 0)
            child = tree->nodes.items[child].next_sibling;
        if (!child)
            break;
        node = child;
    }
    words_free(path);
    return node;
}

static const char *listed_name(const struct call_tree *tree, long index)
{
    return index < (long)tree->ranking.count
               ? tree->functions.items[tree->ranking.items[index]].name
               : "";
}

static void update(struct flame *flame, const struct screen *screen)
{
    const struct call_tree *tree = flame_result(flame) ? flame_result(flame)->tree : NULL;
    struct words zoomed = { 0 }, selected = { 0 };
    char *listed = tree && flame->listed ? copy_text(listed_name(tree, flame->listed)) : NULL;

    if (tree) {
        zoomed = path_of(tree, flame->zoomed);
        selected = path_of(tree, flame->selected);
    }
    if (inspector_update(&flame->inspector, screen) && flame_result(flame)) {
        tree = flame_result(flame)->tree;
        flame->zoomed = follow_path(tree, &zoomed);
        flame->selected = follow_path(tree, &selected);
        for (long index = 0; listed && index < (long)tree->ranking.count; index++)
            if (strcmp(listed_name(tree, index), listed) == 0)
                flame->listed = index;
    }
    words_free(&zoomed);
    words_free(&selected);
    free(listed);
}

/* There is no profile yet, or there never will be and a note says why. */
static void draw_notice(const struct flame *flame, struct area area)
{
    const sheet_list *notes = &flame->inspector.insight.sheets;
    struct document document = { .width = area.width - 1 };

    document_add_wrapped(&document, STYLE_PLAIN,
                         notes->count ? notes->items[0]->title : "Sampling...");
    ARRAY_EACH(span, &document.spans) {
        struct pen pen = pen_at(area, span->line);

        pen_printf(&pen, span->style, " %s", span->text);
    }
    document_free(&document);
}

static void draw(struct panel *panel, struct screen *screen, struct area area)
{
    struct flame *flame = (struct flame *)panel;

    update(flame, screen);
    if (flame_result(flame))
        flame_draw(flame, area);
    else
        draw_notice(flame, area);
}

static void select_node(struct flame *flame, uint32_t node)
{
    const struct call_node *nodes = flame_result(flame)->tree->nodes.items;

    flame->selected = node;
    if (nodes[node].depth < nodes[flame->zoomed].depth)
        flame->zoomed = node;
}

/* The frame in sight at a depth that is nearest to a column, in one direction. */
static void select_from(struct flame *flame, long depth, int column, int direction)
{
    const struct call_tree *tree = flame_result(flame)->tree;
    int nearest = INT_MAX;

    for (uint32_t node = 0; node < tree->nodes.count; node++) {
        if (tree->nodes.items[node].depth != depth)
            continue;

        struct stretch stretch = flame_stretch(flame, node);
        bool covers = stretch.left <= column && column < stretch.right;
        int distance = covers ? 0 : (stretch.left - column) * direction;

        if (stretch.left < stretch.right && (covers || distance > 0) && distance < nearest) {
            nearest = distance;
            select_node(flame, node);
        }
    }
}

static void select_heaviest_child(struct flame *flame)
{
    const struct call_node *nodes = flame_result(flame)->tree->nodes.items;
    uint32_t heaviest = nodes[flame->selected].first_child;

    for (uint32_t child = heaviest; child; child = nodes[child].next_sibling)
        if (nodes[child].total > nodes[heaviest].total)
            heaviest = child;
    if (heaviest)
        flame->selected = heaviest;
}

/* Zooms as far out as it can with the node still in sight. */
static void reveal(struct flame *flame, uint32_t node)
{
    const struct call_node *nodes = flame_result(flame)->tree->nodes.items;

    flame->selected = flame->zoomed = node;
    while (flame->zoomed &&
           nodes[nodes[flame->zoomed].parent].total / MAX(flame->area.width / 2, 1) <
               nodes[node].total)
        flame->zoomed = nodes[flame->zoomed].parent;
}

static void select_next_match(struct flame *flame)
{
    const struct call_tree *tree = flame_result(flame)->tree;
    uint32_t node = flame->selected;

    do
        node = call_tree_next(tree, node);
    while (node != flame->selected && !flame_matches(flame, call_function_of(tree, node)));
    if (node != flame->selected)
        reveal(flame, node);
}

static bool move_in_graph(struct flame *flame, struct input input)
{
    const struct call_node *selected = &flame_result(flame)->tree->nodes.items[flame->selected];
    struct stretch stretch = flame_stretch(flame, flame->selected);
    bool clicked = input.key == INPUT_CLICK && input.y >= flame->area.top &&
                   input.y < flame->area.top + flame->area.height;

    if (input.key == INPUT_UP || input.key == INPUT_WHEEL_UP)
        select_node(flame, selected->parent);
    else if (input.key == INPUT_DOWN || input.key == INPUT_WHEEL_DOWN)
        select_heaviest_child(flame);
    else if (input.key == INPUT_LEFT)
        select_from(flame, selected->depth, stretch.left - 1, -1);
    else if (input.key == INPUT_RIGHT)
        select_from(flame, selected->depth, stretch.right, 1);
    else if (clicked)
        select_from(flame, flame->top + input.y - flame->area.top, input.x, 0);
    else if (input.key == INPUT_HOME)
        select_node(flame, 0);
    else if (input.key == INPUT_ENTER)
        flame->zoomed = flame->selected;
    else if (input.key == 'n')
        select_next_match(flame);
    else
        return false;
    return true;
}

static void show_list(struct flame *flame, bool listing)
{
    flame->listing = listing;
    flame->panel.hints = listing ? list_hints : graph_hints;
}

static bool move_in_list(struct flame *flame, struct input input)
{
    const struct call_tree *tree = flame_result(flame)->tree;
    uint32_t heaviest = 0;

    if (!tree->ranking.count)
        return false;
    if (input.key != INPUT_ENTER)
        return input_moves(input, (long)tree->ranking.count, flame->area.height - 1,
                           &flame->listed);
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        if (tree->nodes.items[node].function == tree->ranking.items[flame->listed] &&
            (!heaviest || tree->nodes.items[node].total > tree->nodes.items[heaviest].total))
            heaviest = node;
    replace_text(&flame->search, listed_name(tree, flame->listed));
    reveal(flame, heaviest);
    show_list(flame, false);
    return true;
}

/* A prompt takes every key, so its panel is still the last. */
static struct flame *asking_flame(const struct screen *screen)
{
    return (struct flame *)screen->panels.items[screen->panels.count - 1];
}

static bool search(struct screen *screen, const char *text, struct error *error UNUSED)
{
    replace_text(&asking_flame(screen)->search, *text ? text : NULL);
    return true;
}

static bool save(struct screen *screen, const char *path, struct error *error)
{
    const struct flame_result *result = flame_result(asking_flame(screen));

    if (!result->save(&result->profile, path, error))
        return false;
    screen_say(screen, "Saved the profile as %s", path);
    return true;
}

static void ask_where_to_save(struct screen *screen)
{
    struct buffer name = { 0 };

    clock_format_local(&name, clock_read(CLOCK_REALTIME), "hptop-%Y%m%d-%H%M%S.svg");
    prompt_open(screen, "Save as (.svg, .pb.gz, .prof, .folded or .txt):", name.data, save);
    buffer_free(&name);
}

/* Undoes one thing at a time. False once there is only the panel left to close. */
static bool step_back(struct flame *flame)
{
    if (flame->listing)
        show_list(flame, false);
    else if (flame->search)
        replace_text(&flame->search, NULL);
    else if (flame->zoomed)
        flame->zoomed = 0;
    else
        return false;
    return true;
}

static bool take_input(struct panel *panel, struct screen *screen, struct input input)
{
    struct flame *flame = (struct flame *)panel;

    if (!flame_result(flame))
        return false;
    if (input.key == INPUT_ESCAPE || input.key == INPUT_BACKSPACE)
        return step_back(flame);
    if (input.key == '/') {
        prompt_open(screen, "Search:", flame->search ? flame->search : "", search);
        screen->prompt.as_typed = true;
    } else if (input.key == 'f') {
        show_list(flame, !flame->listing);
    } else if (input.key == 'W') {
        ask_where_to_save(screen);
    } else {
        return flame->listing ? move_in_list(flame, input) : move_in_graph(flame, input);
    }
    return true;
}

static void close_flame(struct panel *panel, struct screen *screen)
{
    struct flame *flame = (struct flame *)panel;

    inspector_stop(&flame->inspector, screen);
    free(flame->search);
    free(flame);
}

void act_flame(struct screen *screen, struct input input UNUSED)
{
    struct inspector inspector = { 0 };

    if (!inspector_start(&inspector, screen, INSPECT_PROFILE, "Flame graph of"))
        return;

    struct flame *flame = NEW(struct flame);
    flame->inspector = inspector;
    flame->panel = (struct panel){ .draw = draw,
                                   .input = take_input,
                                   .close = close_flame,
                                   .title = inspector.title,
                                   .hints = graph_hints };
    screen_show(screen, &flame->panel);
}
