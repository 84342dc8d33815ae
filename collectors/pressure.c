#include "collectors/pressure.h"

#include <errno.h>
#include <string.h>

#include "base/scan.h"

void pressure_read(const struct block *block, uint32_t row, int file, const char *text,
                   int64_t span)
{
    int64_t totals[2];
    size_t count = 0;

    if (!text) {
        block_set_unknown(block, row, file, state_of_errno(errno));
        return;
    }
    while (count < COUNT_OF(totals) && (text = strstr(text, "total="))) {
        text += strlen("total=");
        if (!scan_number(&text, &totals[count]))
            break;
        count++;
    }
    block_read_fields(block, row, file, totals, count, span);
}
