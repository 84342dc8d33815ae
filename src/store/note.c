#include "store/note.h"

#include <string.h>

#include "store/record.h"

void note_write(struct buffer *payload, const struct note *note)
{
    put_varint(payload, note->kind);
    put_fixed(payload, note->wall, 8);
    put_sized(payload, note->text, strnlen(note->text, LONGEST_NOTE));
}

bool note_read(struct bytes payload, struct note *note, struct buffer *storage)
{
    uint64_t kind = take_varint(&payload), wall = take_fixed(&payload, 8);
    struct bytes text = take_sized(&payload);

    if (payload.failed || kind > NOTE_GAP || wall > LATEST_TIME || text.left > LONGEST_NOTE)
        return false;
    buffer_clear(storage);
    buffer_add(storage, text.next, text.left);
    *note = (struct note){ (enum note_kind)kind, (int64_t)wall, buffer_text(storage) };
    return true;
}
