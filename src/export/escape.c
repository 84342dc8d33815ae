#include "export/escape.h"

#include <string.h>

#include "base/text.h"
#include "model/format.h"

void escape_json(struct buffer *out, const char *text)
{
    buffer_add_byte(out, '"');
    while (*text) {
        uint32_t code;
        size_t length = text_decode(text, &code);

        if (!length)
            buffer_printf(out, "\\\\x%02x", (unsigned char)*text++);
        else if (code == '"' || code == '\\')
            buffer_printf(out, "\\%c", (char)code);
        else if (text_is_control(code))
            buffer_printf(out, "\\u%04x", code);
        else if (length == 1)
            buffer_add_byte(out, *text);
        else
            buffer_add(out, text, length);
        text += length;
    }
    buffer_add_byte(out, '"');
}

/* Appends the sanitised text, with each byte that is in `special` replaced. */
static void add_replacing(struct buffer *out, const char *text, const char *special,
                          const char *const *replacements)
{
    struct buffer clean = { 0 };

    text_sanitize(&clean, text);
    for (size_t i = 0; i < clean.length; i++) {
        const char *found = strchr(special, clean.data[i]);

        if (found)
            buffer_add_text(out, replacements[found - special]);
        else
            buffer_add_byte(out, clean.data[i]);
    }
    buffer_free(&clean);
}

void escape_csv(struct buffer *out, const char *text)
{
    /* An empty field is unknown, so an empty text is quoted. */
    const char *quote = !*text || strpbrk(text, "\",;") ? "\"" : "";

    buffer_add_text(out, quote);
    if (*text && strchr("=+-@", *text))
        buffer_add_byte(out, '\'');
    add_replacing(out, text, "\"", (const char *const[]){ "\"\"" });
    buffer_add_text(out, quote);
}

void escape_markup(struct buffer *out, const char *text)
{
    static const char *const entities[] = { "&amp;", "&lt;", "&gt;", "&quot;", "&#39;" };

    add_replacing(out, text, "&<>\"'", entities);
}

void escape_label(struct buffer *out, const char *text)
{
    add_replacing(out, text, "\\\"", (const char *const[]){ "\\\\", "\\\"" });
}

void escape_value(struct buffer *out, struct value value, enum unit unit, bool json)
{
    if (!value_known(value))
        buffer_add_text(out, json ? "null" : "");
    else if (value.text)
        (json ? escape_json : escape_csv)(out, value.text);
    else if (unit == BOOLEAN)
        buffer_add_text(out, value.number != 0 ? "true" : "false");
    else
        format_exact(out, value.number);
}
