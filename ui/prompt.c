/* Questions on the last line. */
#include <string.h>

#include "base/text.h"
#include "query/expression.h"
#include "ui/screen.h"

void prompt_close(struct prompt *prompt)
{
    free(prompt->question);
    free(prompt->original);
    buffer_free(&prompt->text);
    *prompt = (struct prompt){ 0 };
}

void prompt_open(struct screen *screen, const char *question, const char *text,
                 prompt_answer *answer)
{
    struct prompt next = { .question = copy_text(question),
                           .original = copy_text(text),
                           .answer = answer };

    buffer_add_text(&next.text, text);
    prompt_close(&screen->prompt);
    screen->prompt = next;
}

/* The answer may ask the next question, so this prompt is out of the way meanwhile. */
static void accept(struct screen *screen)
{
    struct prompt asked = screen->prompt;

    screen->prompt = (struct prompt){ 0 };
    if (asked.answer(screen, buffer_text(&asked.text), &asked.problem)) {
        prompt_close(&asked);
    } else if (asked.one_key) {
        screen_complain(screen, "%s", asked.problem.message);
        prompt_close(&asked);
    } else {
        screen->prompt = asked;
    }
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Where a key that moves or erases leads from `at`. */
static size_t reach(const char *text, size_t at, int key)
{
    if (key == INPUT_BACKSPACE || key == INPUT_LEFT) {
        while (at && continues_character(text[--at]))
            continue;
    } else if (key == INPUT_RIGHT) {
        while (text[at] && continues_character(text[++at]))
            continue;
    } else if (key == CONTROL('W')) {
        while (at && text[at - 1] == ' ')
            at--;
        while (at && text[at - 1] != ' ')
            at--;
    } else if (key == CONTROL('U') || key == CONTROL('A') || key == INPUT_HOME) {
        at = 0;
    } else if (key == CONTROL('E') || key == INPUT_END) {
        at = strlen(text);
    }
    return at;
}

static void edit(struct prompt *prompt, int key)
{
    struct buffer *text = &prompt->text;
    size_t at = text->length - prompt->behind, to = reach(buffer_text(text), at, key);
    bool erases = key == INPUT_BACKSPACE || key == CONTROL('W') || key == CONTROL('U');

    if (!erases && (key < ' ' || key >= INPUT_UP || text->length >= LONGEST_EXPRESSION)) {
        prompt->behind = text->length - to;
        return;
    }

    char *rest = copy_text(buffer_text(text) + at);
    buffer_truncate(text, to);
    if (!erases)
        buffer_add_byte(text, key);
    buffer_add_text(text, rest);
    free(rest);
}

void prompt_input(struct screen *screen, struct input input)
{
    struct prompt *prompt = &screen->prompt;
    struct error ignored;

    prompt->problem.message[0] = '\0';
    if (prompt->one_key ? input.key == 'y' || input.key == 'Y' : input.key == INPUT_ENTER) {
        accept(screen);
    } else if (prompt->one_key || input.key == INPUT_ESCAPE) {
        if (prompt->as_typed)
            prompt->answer(screen, prompt->original, &ignored);
        prompt_close(prompt);
    } else {
        edit(prompt, input.key);
        if (prompt->as_typed)
            prompt->answer(screen, buffer_text(&prompt->text), &ignored);
    }
}

void prompt_draw(const struct prompt *prompt, struct pen *pen)
{
    const char *whole = buffer_text(&prompt->text);
    size_t at = prompt->text.length - prompt->behind, next = reach(whole, at, INPUT_RIGHT);
    char *before = copy_bytes(whole, at), *under = copy_bytes(whole + at, next - at);

    pen_printf(pen, prompt->one_key ? STYLE_WARNING : STYLE_BOLD, " %s ", prompt->question);

    /* Of a long text, the part before the cursor is where the typing goes on. */
    int room = pen_room(pen) - 1;
    const char *text = before + at - MIN(at, 4 * (size_t)MAX(room, 0));
    while (*text && (text_width(text) > room || continues_character(*text)))
        text++;
    pen_text(pen, STYLE_PLAIN, text);
    pen_text(pen, STYLE_INVERSE, *under ? under : " ");
    pen_text(pen, STYLE_PLAIN, whole + next);
    free(before);
    free(under);
}
