#include "base/task_stat.h"

#include <string.h>

#include "base/memory.h"
#include "base/scan.h"

enum { FIELDS_BEFORE_NUMBERS = 3 };

bool task_stat_parse(const char *text, struct task_stat *stat)
{
    /* The name may hold anything, brackets too, but nothing after it holds one. */
    const char *open = text ? strchr(text, '(') : NULL, *close = open ? strrchr(open, ')') : NULL;

    if (!close || close[1] != ' ' || !close[2])
        return false;
    *stat = (struct task_stat){ .state = { close[2] } };
    memcpy(stat->comm, open + 1, MIN((size_t)(close - open - 1), sizeof stat->comm - 1));
    stat->count =
        FIELDS_BEFORE_NUMBERS + scan_numbers(close + 3, stat->fields + FIELDS_BEFORE_NUMBERS,
                                             STAT_FIELDS - FIELDS_BEFORE_NUMBERS);
    return stat->count >= STAT_START;
}
