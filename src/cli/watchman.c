#include "cli/watchman.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/output.h"
#include "export/summary.h"
#include "query/judge.h"
#include "store/cursor.h"

#define DEFAULT_BEFORE (2 * MINUTE)
#define DEFAULT_AFTER MINUTE

enum { MOST_PROGRAMS = 8, CHUNKS_BEFORE = 4, INTERVALS_PER_CHUNK = 4 };

struct watchman {
    const struct options *options;
    struct watch_settings settings;
    struct recorder *recorder;
    struct cursor *cursor;
    int64_t record_until; /* on the boot clock; 0 while not recording */
    pid_list programs;
    bool status_failing;
};

static bool can_run(const char *program, struct error *error)
{
    char *path = file_find_program(program);
    bool found = path;

    free(path);
    return found ||
           fail_usage(
               error,
               "--exec: '%s' is no program that can be run; it gets no shell and no arguments",
               program);
}

/* Whether `path` leads to that name in that folder, where there need be no file yet. */
static bool leads_to(const char *path, int folder, const char *name)
{
    struct error ignored;
    struct stat one, two;
    const char *leaf;
    int parent = file_open_parent(path, &leaf, &ignored);
    bool same = parent >= 0 && strcmp(leaf, name) == 0 && fstat(parent, &one) == 0 &&
                fstat(folder, &two) == 0 && one.st_dev == two.st_dev && one.st_ino == two.st_ino;

    if (parent >= 0)
        close(parent);
    return same;
}

/* Only an earlier status is replaced, and never the recording or a file named by mistake. */
static bool can_hold_status(const char *path, const char *recording, struct error *error)
{
    static const char start[] = "{\"time\":";
    struct buffer old = { 0 };
    const char *name;
    int folder = file_open_parent(path, &name, error);

    if (folder < 0)
        return false;

    struct stat status;
    bool exists = fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    bool good = faccessat(folder, ".", W_OK, AT_EACCESS) == 0 ||
                fail_system(error, errno, "cannot write %s", path);
    if (exists && S_ISREG(status.st_mode))
        file_read_at(folder, name, strlen(start), &old);
    if (leads_to(recording, folder, name) ||
        (exists && (!S_ISREG(status.st_mode) || (old.length && strcmp(old.data, start) != 0))))
        good = fail_usage(error, "--status would overwrite %s, which is no status file", path);
    buffer_free(&old);
    close(folder);
    return good;
}

bool watch_settings_check(const struct watch_settings *settings, const struct options *options,
                          struct error *error)
{
    if ((settings->before || settings->after) && !settings->on_finding)
        return fail_usage(error, "--before and --after need --on-finding");
    return (!settings->program || can_run(settings->program, error)) &&
           (!settings->status || can_hold_status(settings->status, options->output, error));
}

struct watchman *watchman_create(const struct options *options,
                                 const struct watch_settings *settings, struct sampler *sampler,
                                 struct recorder *recorder)
{
    struct watchman *watchman = NEW(struct watchman);
    *watchman =
        (struct watchman){ .options = options, .settings = *settings, .recorder = recorder };
    watchman->settings.before = settings->before ? settings->before : DEFAULT_BEFORE;
    watchman->settings.after = settings->after ? settings->after : DEFAULT_AFTER;
    if (settings->on_finding || settings->program || settings->status)
        watchman->cursor = cursor_create(sampler_tape(sampler));
    /* Writing can only start where a chunk does. */
    if (settings->on_finding)
        sampler_limit_chunks(
            sampler, (struct chunk_limits){
                         .time = MAX(watchman->settings.before / CHUNKS_BEFORE,
                                     INTERVALS_PER_CHUNK *
                                         (options->delay ? options->delay : DEFAULT_DELAY)) });
    return watchman;
}

void watchman_free(struct watchman *watchman)
{
    if (!watchman)
        return;
    cursor_free(watchman->cursor);
    ARRAY_FREE(&watchman->programs);
    free(watchman);
}

static void reap_programs(struct watchman *watchman)
{
    size_t running = 0;
    int status = 0;

    ARRAY_EACH(pid, &watchman->programs) {
        if (waitpid(*pid, &status, WNOHANG) == 0)
            watchman->programs.items[running++] = *pid;
        else if (status)
            say_warning(watchman->options, "%s ended with %s %d", watchman->settings.program,
                        WIFEXITED(status) ? "status" : "signal",
                        WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    }
    watchman->programs.count = running;
}

/* Its output goes to standard error, as standard output may be the recording. Returns an errno. */
static int spawn_with_input(const char *program, int input, pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

    int cause = posix_spawnp(pid, program, &files, &attributes, (char *[]){ (char *)program, NULL },
                             environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

/* The input is a file in memory, so a program that never reads it holds nothing up. */
static void run_program(struct watchman *watchman, const struct frame *frame, uint32_t finding)
{
    int input = memfd_create("finding", MFD_CLOEXEC), cause = input < 0 ? errno : 0;
    struct buffer json = { 0 }, row = { 0 };
    pid_t pid;

    summary_add_row(&row, frame, ENTITY_FINDING, finding);
    buffer_add_byte(&json, '{');
    summary_add_stamp(&json, &frame->stamp);
    buffer_printf(&json, "%s\n", row.data + 1);
    if (!cause && !(cause = -file_write_all(input, json.data, json.length))) {
        lseek(input, 0, SEEK_SET);
        if (!(cause = spawn_with_input(watchman->settings.program, input, &pid)))
            ARRAY_PUSH(&watchman->programs, pid);
    }
    if (cause)
        say_warning(watchman->options, "cannot run %s: %s", watchman->settings.program,
                    strerror(cause));
    if (input >= 0)
        close(input);
    buffer_free(&json);
    buffer_free(&row);
}

void watchman_trigger(struct watchman *watchman)
{
    const struct frame *frame = cursor_frame(watchman->cursor);

    recorder_start(watchman->recorder, watchman->settings.before);
    watchman->record_until = (frame ? frame->stamp.boot : 0) + watchman->settings.after;
}

static void act_on_findings(struct watchman *watchman, const struct frame *frame)
{
    TABLE_EACH(row, &frame->tables[ENTITY_FINDING]) {
        if (watchman->settings.on_finding && finding_is_ongoing(frame, row))
            watchman_trigger(watchman);
        if (!finding_begins(frame, row))
            continue;
        say_detail(watchman->options, "%s: %s", finding_text(frame, row, "rule"),
                   finding_text(frame, row, "message"));
        if (watchman->programs.count == MOST_PROGRAMS)
            say_warning(watchman->options, "%s was not run for %s, as %d are still running",
                        watchman->settings.program, finding_text(frame, row, "rule"),
                        MOST_PROGRAMS);
        else if (watchman->settings.program)
            run_program(watchman, frame, row);
    }
    if (watchman->record_until && frame->stamp.boot >= watchman->record_until) {
        recorder_stop(watchman->recorder);
        watchman->record_until = 0;
    }
}

static void write_status(struct watchman *watchman, const struct frame *frame)
{
    struct recorder_status status = recorder_status(watchman->recorder);
    struct buffer json = { 0 };
    const char *separator = "";
    struct error error;

    buffer_add_byte(&json, '{');
    summary_add_stamp(&json, &frame->stamp);
    buffer_printf(&json, "\"pid\":%d,\"recording\":%s,\"samples\":%llu,\"bytes\":%llu,\"host\":",
                  (int)getpid(), status.recording ? "true" : "false",
                  (unsigned long long)status.totals.frames,
                  (unsigned long long)status.totals.bytes);
    summary_add_row(&json, frame, ENTITY_HOST, HOST_ROW);
    buffer_add_text(&json, ",\"findings\":[");
    TABLE_EACH(row, &frame->tables[ENTITY_FINDING]) {
        buffer_add_text(&json, separator);
        summary_add_row(&json, frame, ENTITY_FINDING, row);
        separator = ",";
    }
    buffer_add_text(&json, "]}\n");

    bool failing = !file_replace(watchman->settings.status, json.data, json.length, &error);
    if (failing && !watchman->status_failing)
        say_warning(watchman->options, "%s", error.message);
    watchman->status_failing = failing;
    buffer_free(&json);
}

void watchman_attend(struct watchman *watchman)
{
    bool moved = false;

    reap_programs(watchman);
    for (; watchman->cursor && cursor_next(watchman->cursor); moved = true)
        act_on_findings(watchman, cursor_frame(watchman->cursor));
    if (moved && watchman->settings.status)
        write_status(watchman, cursor_frame(watchman->cursor));
}
