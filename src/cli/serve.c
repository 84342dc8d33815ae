/* hptop serve: the newest sample, for Prometheus. Sampling has its own thread and never waits. */
#include "base/quantity.h"
#include "cli/output.h"
#include "config.h"

#define DEFAULT_HOST "127.0.0.1"
#define DEFAULT_PORT "9787"

struct serve_settings {
    const char *listen;
    int64_t top_plus_one;
};

enum { DEFAULT_TOP = 10, MOST_TOP = 500 };

#ifdef HAVE_MICROHTTPD

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "cli/run.h"
#include "cli/sampler.h"
#include "export/openmetrics.h"
#include "store/cursor.h"

enum { MOST_CLIENTS = 64, IDLE_SECONDS = 10 };

/* Nobody rewinds a server. */
#define SERVER_HISTORY MIB

struct server {
    struct sampler *sampler;
    struct cursor *cursor;
    struct exposition exposition;
    struct MHD_Response *pages[2]; /* of the cursor's frame in either format, once asked for */
};

static int bind_first(const struct addrinfo *address)
{
    int listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (listener < 0)
        return -errno;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    if (bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return listener;

    int cause = errno;
    close(listener);
    return -cause;
}

/* Takes HOST:PORT, [IPV6]:PORT, :PORT or PORT. Without a host it is loopback. */
static int open_listener(const char *text, struct error *error)
{
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
    size_t length = colon ? colon - text : 0, bracket = length > 1 && text[0] == '[';
    char *host =
        length ? copy_bytes(text + bracket, length - 2 * bracket) : copy_text(DEFAULT_HOST);
    struct addrinfo *found = NULL;
    int listener = -1, problem;
    int64_t number;

    if (!parse_integer(port, 0, UINT16_MAX, &number, error))
        fail_usage(error, "--listen: '%.60s' has no port from 0 to 65535; write ADDRESS:PORT",
                   text);
    else if ((problem = getaddrinfo(host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM },
                                    &found)))
        fail_usage(error, "--listen: '%.60s': %s", host, gai_strerror(problem));
    else if ((listener = bind_first(found)) < 0)
        fail_system(error, -listener, "cannot listen on %s", text);
    if (found)
        freeaddrinfo(found);
    free(host);
    return listener;
}

static void announce(const struct options *options, int listener)
{
    struct sockaddr_storage address = { 0 };
    socklen_t size = sizeof address;
    char host[NI_MAXHOST], port[NI_MAXSERV];

    if (getsockname(listener, (struct sockaddr *)&address, &size) == 0 &&
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        say_warning(options,
                    strchr(host, ':') ? "serving http://[%s]:%s/metrics"
                                      : "serving http://%s:%s/metrics",
                    host, port);
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *text)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
    enum MHD_Result result = MHD_queue_response(connection, status, response);

    MHD_destroy_response(response);
    return result;
}

static struct MHD_Response *render(struct server *server, bool openmetrics)
{
    struct buffer page = { 0 };

    server->exposition.openmetrics = openmetrics;
    openmetrics_write(&page, cursor_frame(server->cursor), &server->exposition);

    struct MHD_Response *response =
        MHD_create_response_from_buffer(page.length, page.data, MHD_RESPMEM_MUST_COPY);
    buffer_free(&page);
    if (response)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                                openmetrics
                                    ? "application/openmetrics-text; version=1.0.0; charset=utf-8"
                                    : "text/plain; version=0.0.4; charset=utf-8");
    return response;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version UNUSED,
                              const char *upload UNUSED, size_t *upload_size UNUSED,
                              void **request UNUSED)
{
    struct server *server = context;
    const char *accepted =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT);
    bool openmetrics = accepted && strstr(accepted, "application/openmetrics-text");

    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET is served.\n");
    if (strcmp(url, "/metrics") != 0)
        return refuse(connection, MHD_HTTP_NOT_FOUND, "See /metrics.\n");
    if (!server->pages[openmetrics])
        server->pages[openmetrics] = render(server, openmetrics);
    return MHD_queue_response(connection, MHD_HTTP_OK, server->pages[openmetrics]);
}

/* A page lives on while a slow client is still being sent it. */
static void forget_pages(struct server *server)
{
    for (size_t i = 0; i < COUNT_OF(server->pages); i++) {
        if (server->pages[i])
            MHD_destroy_response(server->pages[i]);
        server->pages[i] = NULL;
    }
}

static void serve(struct server *server, struct MHD_Daemon *daemon, struct run *run)
{
    struct tape *tape = sampler_tape(server->sampler);
    struct pollfd waits[] = { { tape->bell, POLLIN, 0 },
                              { MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                                POLLIN, 0 } };
    MHD_UNSIGNED_LONG_LONG timeout;
    int64_t until;

    do {
        bell_silence(tape->bell);
        while (cursor_next(server->cursor))
            forget_pages(server);
        MHD_run(daemon);
        until = MHD_get_timeout(daemon, &timeout) == MHD_YES
                    ? clock_read(CLOCK_MONOTONIC) + (int64_t)timeout * MILLISECOND
                    : NEVER;
    } while (run_wait(run, waits, COUNT_OF(waits), until));
}

static bool listen_and_serve(struct server *server, const struct serve_settings *settings,
                             struct run *run, struct error *error)
{
    int listener = open_listener(settings->listen ? settings->listen : DEFAULT_PORT, error);

    if (listener < 0)
        return false;

    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET,
                         listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CLIENTS,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!daemon)
        return fail(error, "cannot start the HTTP server");

    bool good = sampler_start(server->sampler, PACE_EVEN, error) && run_start(run, error);
    if (good) {
        announce(run->options, listener);
        serve(server, daemon, run);
    }
    MHD_stop_daemon(daemon);
    forget_pages(server);
    return good;
}

static bool run_serve(struct options *options, void *own, struct error *error)
{
    const struct serve_settings *settings = own;
    struct server server = { .exposition = { .processes = settings->top_plus_one
                                                              ? settings->top_plus_one - 1
                                                              : DEFAULT_TOP,
                                             .version = PACKAGE_VERSION } };
    struct run run;

    options->history = SERVER_HISTORY;

    bool good = run_prepare(&run, options, error) &&
                (server.sampler = sampler_create(options, error)) &&
                sampler_judge(server.sampler, options, error);
    if (good) {
        server.cursor = cursor_create(sampler_tape(server.sampler));
        server.exposition.rules = sampler_rules(server.sampler);
        good = listen_and_serve(&server, settings, &run, error);
    }
    cursor_free(server.cursor);
    sampler_free(server.sampler);
    run_finish(&run);
    return good;
}

#else

static bool run_serve(struct options *options UNUSED, void *own UNUSED, struct error *error)
{
    return fail(error, "this hptop was built without libmicrohttpd, which serve needs");
}

#endif

static bool option_top(void *field, const char *text, struct error *error)
{
    bool good = parse_integer(text, 0, MOST_TOP, field, error);

    ++*(int64_t *)field;
    return good;
}

static const struct option_spec own_options[] = {
    { 0, "listen", "ADDRESS:PORT", "where to listen (default " DEFAULT_HOST ":" DEFAULT_PORT ")",
      option_text, offsetof(struct serve_settings, listen) },
    { 0, "top", "N", "this many processes by CPU, and as many by memory (default 10)", option_top,
      offsetof(struct serve_settings, top_plus_one) },
    { 0 },
};

const struct command serve_command = {
    .name = "serve",
    .synopsis = "",
    .summary = "Serve the host, cgroups, disks and findings to Prometheus",
    .examples = "hptop serve\tat http://" DEFAULT_HOST ":" DEFAULT_PORT "/metrics\n"
                "hptop serve --listen 0.0.0.0:" DEFAULT_PORT
                " -d 5 --top 0\tfor other machines, without processes",
    .shared = SAMPLING_OPTIONS "time,rules",
    .options = own_options,
    .settings_size = sizeof(struct serve_settings),
    .run = run_serve,
};
