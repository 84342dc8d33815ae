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

static void edit(struct buffer *text, int key)
{
    size_t length = text->length;

    if (key == INPUT_BACKSPACE) {
        while (length && (text->data[--length] & 0xc0) == 0x80)
            continue;
    } else if (key == CONTROL('W')) {
        while (length && text->data[length - 1] == ' ')
            length--;
        while (length && text->data[length - 1] != ' ')
            length--;
    } else if (key == CONTROL('U')) {
        length = 0;
    } else if (key >= ' ' && key < INPUT_UP && length < LONGEST_EXPRESSION) {
        buffer_add_byte(text, key);
        return;
    }
    buffer_truncate(text, length);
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
        edit(&prompt->text, input.key);
        if (prompt->as_typed)
            prompt->answer(screen, buffer_text(&prompt->text), &ignored);
    }
}

void prompt_draw(const struct prompt *prompt, struct pen *pen)
{
    const char *text = buffer_text(&prompt->text);

    pen_printf(pen, prompt->one_key ? STYLE_WARNING : STYLE_BOLD, " %s ", prompt->question);

    /* The end of a long text is where the typing goes on. */
    int room = pen_room(pen) - 1;
    text += strlen(text) - MIN(strlen(text), 4 * (size_t)MAX(room, 0));
    while (*text && (text_width(text) > room || (*text & 0xc0) == 0x80))
        text++;
    pen_text(pen, STYLE_PLAIN, text);
    pen_text(pen, STYLE_INVERSE, " ");
}
