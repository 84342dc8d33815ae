/*
 * A flame graph as one SVG file. It hangs from its root, so that a deep one opens on what matters,
 * and it reads without its script, which adds zoom and search.
 */
#include <inttypes.h>
#include <string.h>

#include "analysis/profile_tree.h"
#include "base/text.h"
#include "export/escape.h"
#include "export/profile.h"
#include "model/format.h"

/* In pixels. The script has the same numbers. */
enum { WIDTH = 1200, MARGIN = 10, ROW = 17, HEADER = 68, LETTER = 7, PADDING = 3 };

/* Narrower frames are left out, as no zoom would find them. */
#define THINNEST 0.02

static const char style[] = "<style>\n"
                            "text { font: 11.5px monospace; fill: #111; white-space: pre }\n"
                            "#frames g, .button { cursor: pointer }\n"
                            "#frames text { pointer-events: none }\n"
                            "#frames g:hover rect { stroke: #111 }\n"
                            "#frames .found rect { fill: #e26be2 }\n"
                            ".above { opacity: 0.5 }\n"
                            ".button { fill: #15c; text-anchor: end }\n"
                            "</style>\n";

static const char script[] =
    "<script><![CDATA[\n"
    "const byId = id => document.getElementById(id);\n"
    "const frames = Array.from(byId('frames').children, group => ({\n"
    "  group, box: group.children[1], label: group.children[2],\n"
    "  name: group.getAttribute('data-name'), left: +group.getAttribute('data-left'),\n"
    "  weight: +group.getAttribute('data-weight'), y: +group.children[1].getAttribute('y')\n"
    "}));\n"
    "function zoom(top) {\n"
    "  for (const frame of frames) {\n"
    "    const start = Math.max(frame.left, top.left);\n"
    "    const end = Math.min(frame.left + frame.weight, top.left + top.weight);\n"
    "    const x = 10 + 1180 * (start - top.left) / top.weight;\n"
    "    const width = Math.max(1180 * (end - start) / top.weight, 0);\n"
    "    const room = Math.floor((width - 6) / 7);\n"
    "    frame.group.style.display = width > 0 ? '' : 'none';\n"
    "    frame.group.classList.toggle('above', frame.y < top.y);\n"
    "    frame.box.setAttribute('x', x);\n"
    "    frame.box.setAttribute('width', width);\n"
    "    frame.label.setAttribute('x', x + 3);\n"
    "    frame.label.textContent = room < 2 ? '' : frame.name.slice(0, room);\n"
    "  }\n"
    "}\n"
    "function search() {\n"
    "  const wanted = (prompt('Find the functions whose names hold:') || '').toLowerCase();\n"
    "  let found = 0, counted = 0;\n"
    "  for (const frame of frames) {\n"
    "    const matches = wanted !== '' && frame.name.toLowerCase().includes(wanted);\n"
    "    frame.group.classList.toggle('found', matches);\n"
    "    if (matches && frame.left >= counted) {\n"
    "      found += frame.weight;\n"
    "      counted = frame.left + frame.weight;\n"
    "    }\n"
    "  }\n"
    "  byId('search').textContent =\n"
    "    wanted ? 'Search: ' + (100 * found / frames[0].weight).toFixed(1) + '%' : 'Search';\n"
    "}\n"
    "for (const frame of frames) {\n"
    "  frame.group.addEventListener('click', () => zoom(frame));\n"
    "  frame.group.addEventListener('mouseover', () => {\n"
    "    byId('details').textContent = frame.group.children[0].textContent;\n"
    "  });\n"
    "}\n"
    "byId('reset').addEventListener('click', () => zoom(frames[0]));\n"
    "byId('search').addEventListener('click', search);\n"
    "]]></script>\n";

/* The hue tells the kind of code, and a name keeps its shade from one graph to the next. */
static void add_colour(struct buffer *out, const struct call_function *function)
{
    static const struct {
        int hue, spread, saturation;
    } palette[] = {
        [CODE_USER] = { 8, 36, 88 },     [CODE_INLINED] = { 46, 10, 85 },
        [CODE_KERNEL] = { 195, 24, 62 }, [CODE_JIT] = { 95, 40, 52 },
        [CODE_LABEL] = { 0, 1, 0 },
    };
    uint64_t hash = key_of_text(function->name).id;

    buffer_printf(out, "hsl(%d,%d%%,%d%%)",
                  palette[function->kind].hue + (int)(hash % palette[function->kind].spread),
                  palette[function->kind].saturation, 64 + (int)((hash >> 32) % 14));
}

/* printf would follow the locale's decimal mark. */
static void add_pixels(struct buffer *out, const char *attribute, double pixels)
{
    long hundredths = (long)(pixels * 100);

    buffer_printf(out, " %s=\"%ld.%02ld\"", attribute, hundredths / 100, hundredths % 100);
}

static void add_label(struct buffer *out, const char *name, double width)
{
    int room = (int)((width - 2 * PADDING) / LETTER);
    struct buffer shown = { 0 };

    if (room >= 2)
        text_display(&shown, name, room);
    escape_markup(out, buffer_text(&shown));
    buffer_free(&shown);
}

static void add_frame(struct buffer *out, const struct call_tree *tree, uint32_t index)
{
    const struct call_node *node = &tree->nodes.items[index];
    const struct call_function *function = call_function_of(tree, index);
    double x = MARGIN + call_share(tree, node->left) * (WIDTH - 2 * MARGIN) / 100;
    double width = call_share(tree, node->total) * (WIDTH - 2 * MARGIN) / 100;
    unsigned y = HEADER + node->depth * ROW;

    if (width < THINNEST)
        return;
    buffer_printf(out, "<g data-left=\"%" PRId64 "\" data-weight=\"%" PRId64 "\" data-name=\"",
                  node->left, node->total);
    escape_markup(out, function->name);
    buffer_add_text(out, "\"><title>");
    escape_markup(out, function->name);
    buffer_add_text(out, " (");
    profile_format_weight(out, tree->unit, node->total);
    buffer_printf(out, ", %s%%)</title><rect y=\"%u\" height=\"%d\"",
                  brief(call_share(tree, node->total), PERCENT).text, y, ROW - 1);
    add_pixels(out, "x", x);
    add_pixels(out, "width", width);
    buffer_add_text(out, " fill=\"");
    add_colour(out, function);
    buffer_printf(out, "\"/><text y=\"%u\"", y + ROW - 5);
    add_pixels(out, "x", x + PADDING);
    buffer_add_byte(out, '>');
    add_label(out, function->name, width);
    buffer_add_text(out, "</text></g>\n");
}

static void add_heading(struct buffer *out, const struct profile *profile, unsigned height)
{
    struct buffer summary = { 0 };

    buffer_printf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\">\n"
        "%s<rect width=\"100%%\" height=\"100%%\" fill=\"#fdfcf8\"/>\n"
        "<text id=\"reset\" class=\"button\" x=\"%d\" y=\"22\">Reset zoom</text>\n"
        "<text id=\"search\" class=\"button\" x=\"%d\" y=\"22\">Search</text>\n"
        "<text id=\"details\" x=\"%d\" y=\"58\">Click a frame to zoom. Blue is the kernel, "
        "yellow is inlined, and green is compiled just in time.</text>\n"
        "<text x=\"%d\" y=\"22\">",
        WIDTH, height, style, WIDTH - 140, WIDTH - MARGIN, MARGIN, MARGIN);
    profile_summarize(&summary, profile);
    escape_markup(out, summary.data);
    buffer_printf(out, "</text>\n<text x=\"%d\" y=\"40\">", MARGIN);
    ARRAY_EACH(note, &profile->notes) {
        escape_markup(out, *note);
        buffer_add_text(out, ". ");
    }
    buffer_add_text(out, "</text>\n");
    buffer_free(&summary);
}

void profile_write_svg(FILE *stream, const struct profile *profile)
{
    struct call_tree *tree = call_tree_build(profile);
    struct buffer out = { 0 };
    uint32_t index = 0;

    add_heading(&out, profile, HEADER + (tree->depth + 1) * ROW + MARGIN);
    buffer_add_text(&out, "<g id=\"frames\">\n");
    do
        add_frame(&out, tree, index);
    while ((index = call_tree_next(tree, index)));
    buffer_printf(&out, "</g>\n%s</svg>\n", script);
    fwrite(out.data, 1, out.length, stream);
    buffer_free(&out);
    call_tree_free(tree);
}
