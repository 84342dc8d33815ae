/* One run of `hptop mica`: starts the helper, and listens to it until the run is over. */
#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/mica_results.h"
#include "cli/naming.h"
#include "cli/output.h"
#include "cli/run.h"
#include "collectors/step/entrance.h"
#include "collectors/step/helper.h"
#include "collectors/step/sealed.h"
#include "model/format.h"

#define PROGRESS_PERIOD (200 * MILLISECOND)

enum { OURS, HELPERS };

struct session {
    struct options *options;
    struct target target;
    struct step_plan plan;
    struct entrance *entrance;
    struct mica_results *results;
    int sockets[2];
    pid_t helper; /* 0 where it stands in for the command */
    struct step_packet packet;
    uint64_t instructions;
    int64_t shown;
};

static _Noreturn void give_up(const struct session *session, const struct error *error)
{
    stream_send(session->sockets[HELPERS], PACKET_FAILURE, error, sizeof *error);
    _exit(EXIT_FAILURE);
}

/* The helper has to be the command's parent, as Yama lets users trace only their descendants. */
static void split_off_command(void *context, int gate)
{
    struct session *session = context;
    struct error error;

    close(session->sockets[OURS]);
    if (session->entrance && !entrance_prepare(session->entrance, &error))
        give_up(session, &error);

    pid_t command = fork();
    if (command < 0) {
        fail_system(&error, errno, "cannot fork");
        give_up(session, &error);
    }
    if (command > 0) {
        close(gate);
        helper_run(&session->plan, session->sockets[HELPERS], command);
    }
    if (session->entrance && !entrance_pass(session->entrance, &error))
        give_up(session, &error);
}

static bool fork_helper(struct session *session, const struct run *run, struct error *error)
{
    session->helper = fork();
    if (session->helper == 0) {
        close(session->sockets[OURS]);
        if (run->gate >= 0)
            close(run->gate);
        helper_run(&session->plan, session->sockets[HELPERS], 0);
    }
    return session->helper > 0 || fail_system(error, errno, "cannot fork");
}

static bool find_target(struct session *session, const char *container, struct error *error)
{
    const struct options *options = session->options;
    struct target *target = &session->target;

    if (options->cgroup || scope_names_tasks(&options->scope))
        return name_target(options, 0, target, error) && helper_check_access(target, error);
    if (container) {
        if (name_target(&(struct options){ .cgroup = container }, 0, target, error))
            session->entrance = entrance_open(target, error);
        target_free(target);
    }
    return (!container || session->entrance) && target_init(target, TARGET_COMMAND, error);
}

static void show_progress(struct session *session, const struct run *run)
{
    int64_t now = clock_read(CLOCK_MONOTONIC);

    for (unsigned i = 0; i < session->packet.count; i++)
        session->instructions += session->packet.events[i].kind == STEP_INSTRUCTION;
    if (now - MAX(session->shown, run->started) < PROGRESS_PERIOD)
        return;
    session->shown = now;
    say_progress("%s instructions in %s; Ctrl-C ends the run and reports",
                 brief((double)session->instructions, NUMBER).text,
                 brief(clock_seconds(now - run->started), SECONDS).text);
}

static bool receive(struct session *session, struct error *error)
{
    if (!stream_receive(session->sockets[OURS], &session->packet))
        return fail(error, "the stepping helper was killed; a thread that it was stepping just "
                           "then has received SIGTRAP");
    if (session->packet.kind == PACKET_FAILURE)
        *error = session->packet.failure;
    return session->packet.kind != PACKET_FAILURE;
}

static bool follow(struct session *session, struct run *run, struct error *error)
{
    struct step_packet *packet = &session->packet;

    if (!receive(session, error) || !run_start(run, error))
        return false;
    while (packet->kind != PACKET_DONE) {
        struct pollfd socket = { session->sockets[OURS], POLLIN, 0 };

        if (!run_wait(run, &socket, 1, NEVER))
            shutdown(socket.fd, SHUT_WR);
        else if (!socket.revents)
            continue;
        if (!receive(session, error))
            return false;
        if (packet->kind != PACKET_EVENTS)
            continue;
        if (!mica_results_take(session->results, packet->events, packet->count, error))
            return false;
        show_progress(session, run);
    }
    /* The helper is done a moment before it exits with the command's status. */
    while (!session->helper && run_wait(run, NULL, 0, NEVER))
        continue;
    say_progress_done();
    return mica_results_finish(session->results, &packet->totals, error);
}

static bool run_session(struct session *session, struct error *error)
{
    bool attaches = session->target.kind != TARGET_COMMAND;
    struct run run;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, session->sockets) != 0)
        return fail_system(error, errno, "cannot create a socket pair");

    bool good = run_prepare_with(&run, session->options, attaches ? NULL : split_off_command,
                                 session, error) &&
                (!attaches || fork_helper(session, &run, error));
    close(session->sockets[HELPERS]);
    if (good && attaches) {
        run_watch_pids(&run);
        say_warning(session->options,
                    "attaching with ptrace. hptop may be ended in any way, but SIGKILL to its "
                    "helper, process %d, can kill the target; see RISKS in hptop-mica(1)",
                    session->helper);
    }
    good = good && follow(session, &run, error);
    close(session->sockets[OURS]);
    run_finish(&run);
    if (session->helper > 0)
        waitpid(session->helper, NULL, 0);
    return good;
}

bool mica_measure(struct options *options, const struct mica_settings *settings,
                  struct error *error)
{
    struct session session = { .options = options };

    session.plan = (struct step_plan){ &session.target, settings->exact, settings->duty / 100,
                                       settings->burst };

    bool good = (!settings->enter || run_from_sealed_copy(error)) &&
                find_target(&session, settings->enter, error) &&
                (session.results = mica_results_open(options, settings, error)) &&
                run_session(&session, error);
    good = mica_results_close(session.results, good, error);
    entrance_close(session.entrance);
    target_free(&session.target);
    return good;
}
