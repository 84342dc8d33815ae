#include "collectors/syscalls/loan.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"

/* A line of "FILE VALUE" for each change. Like the settings, it does not outlast a boot. */
#define JOURNAL "/run/hptop-graph"
#define LONGEST_JOURNAL (4 * KIB)

/* The text to write back, from what a control file says. It lasts until the next read. */
static const char *read_setting(struct tracing *tracing, const char *file)
{
    char *text = tracing_read(tracing, "%s", file), *chosen;

    if (!text)
        return NULL;
    if (*text == '#' || strcmp(text, "no pid\n") == 0)
        return "";
    if (strcmp(file, "trace_clock") == 0 && (chosen = strchr(text, '[')))
        text = chosen + 1;
    else if ((chosen = strstr(text, "(expanded: ")))
        text = strchr(chosen, ' ') + 1;
    text[strcspn(text, "])\n")] = '\0';
    return text;
}

/* The last change is undone first. */
static void undo(struct loan *loan)
{
    struct buffer journal = { 0 };
    struct words lines = { 0 };
    struct error ignored; /* the other settings are still worth putting back */

    file_read_from_start(loan->journal, LONGEST_JOURNAL, false, &journal);
    words_split(&lines, buffer_text(&journal), '\n');
    for (size_t i = lines.count; i-- > 0;) {
        char *value = lines.items[i], *file = strsep(&value, " ");

        if (*file != '/' && !strchr(file, '.'))
            instance_write(&loan->top, file, value ? value : "", &ignored);
    }
    words_free(&lines);
    buffer_free(&journal);
}

void loan_end(struct loan *loan)
{
    undo(loan);
    unlink(JOURNAL);
    close(loan->journal);
}

static bool take_journal(struct loan *loan, struct tracing *tracing, struct error *error)
{
    struct stat status;

    *loan = (struct loan){
        .top = { .tracing = tracing, .path = ".", .folder = tracing->root, .pin = -1 },
        .journal = file_create(JOURNAL, O_RDWR | O_APPEND, error)
    };
    if (loan->journal < 0)
        return fail_remedy(error, "run as root");
    if (flock(loan->journal, LOCK_EX | LOCK_NB) == 0 && fstat(loan->journal, &status) == 0 &&
        status.st_nlink)
        return true;
    close(loan->journal);
    return fail(error, "another hptop is drawing call graphs; the kernel allows one at a time");
}

void loan_end_stale(struct tracing *tracing)
{
    struct loan loan;
    struct error ignored;

    if (access(JOURNAL, W_OK) == 0 && take_journal(&loan, tracing, &ignored))
        loan_end(&loan);
}

bool loan_begin(struct loan *loan, struct tracing *tracing, struct error *error)
{
    static const struct {
        const char *file, *idle;
    } signs[] = {
        { "current_tracer", "nop" }, { "set_event", "" },         { "set_graph_function", "" },
        { "set_ftrace_pid", "" },    { "set_ftrace_filter", "" },
    };

    loan_end_stale(tracing);
    if (!take_journal(loan, tracing, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        const char *value = read_setting(tracing, signs[i].file);

        if (value && strcmp(value, signs[i].idle) != 0) {
            fail(error,
                 "another tracer uses ftrace's top-level buffer, as %s has '%.60s'; end it first",
                 signs[i].file, value);
            loan_end(loan);
            return false;
        }
    }
    return true;
}

bool loan_set(struct loan *loan, const char *file, const char *text, struct error *error)
{
    const char *old = read_setting(loan->top.tracing, file);

    if (!old)
        return fail_system(error, errno, "cannot read tracefs's %s", file);
    if (dprintf(loan->journal, "%s %s\n", file, old) < 0)
        return fail_system(error, errno, "cannot write " JOURNAL);
    return instance_write(&loan->top, file, text, error);
}
