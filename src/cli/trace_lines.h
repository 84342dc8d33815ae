/* The output of `hptop trace`: lines as they come, and sheets after them. */
#pragma once

#include "analysis/syscall_log.h"
#include "export/sheets.h"

/* Set the first three fields, and leave the rest zeroed. */
struct trace_output {
    FILE *stream;
    enum format format;
    int64_t start; /* the time that lines count from */
    struct printer *printer;
    struct sheet all; /* only columns: those of a line, then those that the sheets add to a CSV */
    struct buffer line;
    bool has_lines;
};

/* `later` has the columns of the sheets that will follow the lines, and must outlive the output. */
void trace_output_begin_lines(struct trace_output *output, const sheet_list *later);
line_handler trace_output_line;
void trace_output_sheets(struct trace_output *output, const sheet_list *sheets);
/* The stream stays the caller's. */
void trace_output_free(struct trace_output *output);
