/* The events of a saved trace, through the analysis to its tables. */
#include "analysis/sched.h"
#include "base/quantity.h"
#include "store/events.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes in = bytes_of(data, size);
    uint64_t choices = take_fixed(&in, 1);
    struct sched *analysis = sched_create(&(struct sched_setup){
        .per_process = choices & 1,
        .list_wakeups = true,
        .interval = choices & 2 ? 100 * DAY : 0,
    });
    struct event_sink sink = { sched_feed, analysis };
    sheet_list sheets = { 0 };

    if (choices & 4)
        event_send(sink,
                   &(struct event){ .type = EVENT_START, .other = 4096, .start = { 0, -1, -1 } });
    event_batch_read(in, sink);
    sched_report(analysis, &(struct sched_layout){ .tables = ~0U, .for_people = choices & 8 },
                 &sheets);
    sched_report_phases(analysis, &sheets);
    sheets_free(&sheets);
    sched_free(analysis);
    return 0;
}
