/* One thread makes one profile at a time, so no number of clients can take more than one core or
 * more than one profile's working memory. A connection carries a single request. */
#include "reader/net/server.h"

#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/library.h"
#include "base/log.h"
#include "reader/net/listener.h"
#include "reader/net/routes.h"
#include "reader/net/secret.h"
#include "reader/net/task.h"

enum {
    MAX_CLIENTS = 48,
    MAX_WAITING = 32, /* fewer, so that open windows cannot shut out a plain scrape */
    MAX_POSTED_SIZE = 1 << 20,
    MAX_UNSENT_SIZE = 16 << 20,
    MAX_WINDOWS_SIZE = 16 << 20, /* of the live heaps that they will subtract */
    SECONDS_TO_ASK = 10,
    SECONDS_TO_ASK_WHEN_FULL = 1,
    SECONDS_TO_RECEIVE = 30,
};

// clang-format off
#define MHD_FUNCTIONS(X)                                                                           \
    X(MHD_start_daemon) X(MHD_stop_daemon) X(MHD_run) X(MHD_get_timeout) X(MHD_get_daemon_info)    \
    X(MHD_get_connection_info) X(MHD_lookup_connection_value) X(MHD_suspend_connection)            \
    X(MHD_resume_connection) X(MHD_create_response_from_buffer) X(MHD_add_response_header)         \
    X(MHD_queue_response) X(MHD_destroy_response) X(MHD_basic_auth_get_username_password)
// clang-format on

static struct { MHD_FUNCTIONS(WP_LIBRARY_POINTER) } mhd;

struct client {
    enum { ABSENT, CONNECTED, ASKING, WAITING, ANSWERED, RECEIVING, DROPPED } state;
    struct MHD_Connection *connection;
    int fd;
    int64_t since; /* when it connected, or began to receive */
    char *target;
    struct wp_buffer posted;
    struct wp_request request;
};

struct wp_server {
    const struct wp_net_host *host;
    const struct wp_options *options;
    struct MHD_Daemon *daemon;
    struct wp_listener listener;
    struct wp_buffer token;
    struct wp_task task;
    struct client clients[MAX_CLIENTS];
    bool run_again; /* libmicrohttpd has work that its descriptor does not show */
};

#define EACH_CLIENT(name, server)                                                                  \
    for (struct client *name = (server)->clients; name < (server)->clients + MAX_CLIENTS; name++)

static struct client *find_client(struct wp_server *server, struct MHD_Connection *connection) {
    EACH_CLIENT(client, server) {
        if (client->connection == connection)
            return client;
    }
    return NULL;
}

static void on_connection(void *user, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event) {
    struct wp_server *server = user;
    bool opened = event == MHD_CONNECTION_NOTIFY_STARTED;
    struct client *client = opened ? find_client(server, NULL) : *context;
    if (client && opened) {
        *client = (struct client){
            .state = CONNECTED,
            .connection = connection,
            .fd = mhd.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                      ->connect_fd,
            .since = (int64_t)wp_now(),
            .request = {.host = server->host, .options = server->options},
        };
        *context = client;
    } else if (client) {
        wp_request_free(&client->request);
        wp_buffer_free(&client->posted);
        free(client->target);
        *client = (struct client){0};
        server->run_again = true; /* to listen again, if it was full */
    }
}

/* The only place where libmicrohttpd shows the target as it was sent. */
static void *on_target(void *user, const char *target, struct MHD_Connection *connection) {
    struct client *client = find_client(user, connection);
    if (!client || client->target)
        return NULL;
    client->request.target = client->target = strdup(target);
    return client->target ? client : NULL;
}

/* A browser cannot send a bearer token, so it gives the token as the password of any user. */
static bool is_authorized(struct wp_server *server, struct client *client) {
    const char *setting = server->options->http_token;
    if (!setting[0])
        return true;
    if (wp_secret_read("http_token", setting, &server->token, NULL))
        return false;
    const char *header = mhd.MHD_lookup_connection_value(client->connection, MHD_HEADER_KIND,
                                                         MHD_HTTP_HEADER_AUTHORIZATION);
    if (header && !strncasecmp(header, "Bearer ", 7))
        return wp_secret_equals(&server->token, header + 7);
    char *password = NULL,
         *user = mhd.MHD_basic_auth_get_username_password(client->connection, &password);
    bool matches = password && wp_secret_equals(&server->token, password);
    free(user);
    free(password);
    return matches;
}

static size_t unsent_size(struct wp_server *server) {
    size_t size = 0;
    EACH_CLIENT(client, server) {
        if (client->state == ANSWERED || client->state == RECEIVING)
            size += wp_request_size(&client->request);
    }
    return size;
}

/* Before an answer is made, so that at most one goes beyond the limit. */
static bool refuse_if_backed_up(struct wp_server *server, struct client *client) {
    bool is_backed_up = unsent_size(server) > MAX_UNSENT_SIZE;
    if (is_backed_up)
        wp_request_refuse(&client->request, 503, "Too many answers are waiting to be read");
    return is_backed_up;
}

static enum MHD_Result respond(struct client *client) {
    struct wp_http_response *answer = &client->request.response;
    if (answer->body.failed)
        wp_request_refuse(&client->request, 500, "Out of memory");

    char disposition[sizeof answer->file_name + 32];
    snprintf(disposition, sizeof disposition, "attachment; filename=\"%s\"", answer->file_name);
    const char *const headers[][2] = {
        {"Content-Type", answer->content_type},
        {"Content-Disposition", answer->file_name[0] ? disposition : NULL},
        {"X-Content-Type-Options", "nosniff"},
        {"X-Go-Pprof", answer->status != 200 ? "1" : NULL}, /* or pprof hides the message */
        {"WWW-Authenticate", answer->status == 401 ? "Bearer" : NULL},
        {"WWW-Authenticate",
         answer->status == 401 ? "Basic realm=\"wickprof\", charset=\"UTF-8\"" : NULL},
        {"Allow", answer->status == 405 ? "GET, HEAD, POST" : NULL},
        {"Connection", "close"},
    };
    struct MHD_Response *response = mhd.MHD_create_response_from_buffer(
        answer->body.size, answer->body.data, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    bool ok = true;
    for (size_t i = 0; i < WP_COUNT(headers); i++)
        if (headers[i][1])
            ok &= mhd.MHD_add_response_header(response, headers[i][0], headers[i][1]);
    ok = ok && mhd.MHD_queue_response(client->connection, answer->status, response);
    mhd.MHD_destroy_response(response);
    client->state = RECEIVING;
    client->since = (int64_t)wp_now();
    return ok ? MHD_YES : MHD_NO;
}

/* Returns true when the client has its answer. */
static bool begin(struct wp_server *server, struct client *client) {
    size_t waiting = 0, held = 0;
    EACH_CLIENT(other, server) {
        waiting += other->state == WAITING;
        held += other->state == WAITING ? wp_request_size(&other->request) : 0;
    }
    client->request.posted = client->posted.data;
    if (client->posted.size > MAX_POSTED_SIZE || client->posted.failed)
        wp_request_refuse(&client->request, 413, "The limit is %d bytes", MAX_POSTED_SIZE);
    else if (!refuse_if_backed_up(server, client) && !wp_request_begin(&client->request)) {
        bool holds_stacks = client->request.profile && client->request.profile->samples.count;
        if (waiting < MAX_WAITING && (!holds_stacks || held < MAX_WINDOWS_SIZE))
            return false;
        wp_request_refuse(&client->request, 503, "%zu requests are waiting already", waiting);
    }
    return true;
}

/* Called after the headers, for each part of the body, at its end, and after a wait. */
static enum MHD_Result on_request(void *user, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data,
                                  size_t *size, void **context) {
    (void)path, (void)version;
    struct wp_server *server = user;
    struct client *client = *context;
    if (!client || client->state == DROPPED || (server->task.deadline && client->state < ANSWERED))
        return MHD_NO;
    if (client->state == CONNECTED) {
        client->state = ASKING;
        if (!is_authorized(server, client))
            wp_request_refuse(
                &client->request, 401,
                "This endpoint needs its bearer token; in a browser, give it as the password");
        else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0 &&
                 strcmp(method, "POST") != 0)
            wp_request_refuse(&client->request, 405, "Use GET");
        else
            return MHD_YES;
    } else if (*size) {
        if (client->posted.size <= MAX_POSTED_SIZE)
            wp_buffer_append(&client->posted, data, *size);
        *size = 0;
        return MHD_YES;
    } else if (client->state == ASKING && !begin(server, client)) {
        client->state = WAITING;
        mhd.MHD_suspend_connection(connection);
        return MHD_YES;
    }
    return respond(client);
}

static void end_wait(struct wp_server *server, struct client *client, bool in_full) {
    if (!in_full)
        wp_request_refuse(&client->request, 503, "The profiler stopped before the time was up");
    else if (!refuse_if_backed_up(server, client))
        wp_request_finish(&client->request);
    client->state = ANSWERED;
    mhd.MHD_resume_connection(client->connection);
    server->run_again = true;
}

/* When the client's window closes, or it has taken too long. libmicrohttpd's own timeout would let
 * a client stay for ever by sending a byte now and then. */
static int64_t time_limit(const struct client *client, bool full) {
    if (client->state == WAITING)
        return client->request.due;
    if (client->state == RECEIVING)
        return client->since + SECONDS_TO_RECEIVE * WP_SECOND;
    if (client->state == CONNECTED || client->state == ASKING)
        return client->since + (full ? SECONDS_TO_ASK_WHEN_FULL : SECONDS_TO_ASK) * WP_SECOND;
    return INT64_MAX;
}

static void wait_for_work(struct wp_server *server) {
    const union MHD_DaemonInfo *info =
        mhd.MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD);
    struct pollfd watched[2 + MAX_CLIENTS] = {{.fd = server->task.stop_fd, .events = POLLIN},
                                              {.fd = info->epoll_fd, .events = POLLIN}};
    bool full = !find_client(server, NULL);
    int64_t next = server->run_again ? 0 : INT64_MAX;
    struct pollfd *watch = watched + 2;
    EACH_CLIENT(client, server) {
        *watch++ = (struct pollfd){client->state == WAITING ? client->fd : -1, POLLRDHUP, 0};
        next = WP_MIN(next, time_limit(client, full));
    }
    MHD_UNSIGNED_LONG_LONG timeout = wp_milliseconds_until(next), wanted;
    if (mhd.MHD_get_timeout(server->daemon, &wanted))
        timeout = WP_MIN(timeout, wanted);
    poll(watched, WP_COUNT(watched), (int)timeout);

    /* Only someone who has had every chance to speak is dropped: we may have been the slow one. */
    int64_t now = (int64_t)wp_now();
    server->run_again = false;
    watch = watched + 2;
    EACH_CLIENT(client, server) {
        bool gone = watch++->revents;
        if (client->state == WAITING && !server->task.deadline &&
            (gone || client->request.due <= now))
            end_wait(server, client, !gone);
    }
    mhd.MHD_run(server->daemon);
    EACH_CLIENT(client, server) {
        if (client->state != WAITING && time_limit(client, full) <= now) {
            shutdown(client->fd, SHUT_RDWR);
            client->state = DROPPED;
        }
    }
}

static void *serve(void *user) {
    struct wp_server *server = user;
    while (!server->task.deadline)
        wait_for_work(server);
    EACH_CLIENT(client, server) {
        if (client->state == WAITING)
            end_wait(server, client, false);
    }
    /* Enough turns to resume a connection, queue its answer and write it. */
    for (int turn = 0; turn < 4; turn++)
        mhd.MHD_run(server->daemon);
    return NULL;
}

static int load_result;
static struct wp_error load_error;

static void load(void) {
    static const char *const names[] = {MHD_FUNCTIONS(WP_LIBRARY_NAME) NULL};
    load_result =
        wp_library_load("libmicrohttpd.so.12", "libmicrohttpd12", names, &mhd, &load_error);
}

int wp_server_load(struct wp_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return load_result ? wp_fail(error, -load_result, "%s", load_error.text) : 0;
}

static int open_server(struct wp_server *server, struct wp_error *error) {
    const struct wp_options *options = server->options;
    bool has_token = options->http_token[0];
    int result =
        has_token ? wp_secret_read("http_token", options->http_token, &server->token, error) : 0;
    result = result ?: wp_server_load(error) ?: wp_listener_open(&server->listener, options->http, has_token || options->http_open, error);
    if (result)
        return result;
    server->daemon = mhd.MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, server->listener.fd, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MAX_CLIENTS, MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_URI_LOG_CALLBACK, on_target, server, MHD_OPTION_END);
    /* Whether a failure closes the socket varies by version; a leak is the lesser harm. */
    if (!server->daemon)
        return wp_fail(error, EIO, "http: libmicrohttpd could not start");
    return wp_task_start(&server->task, "wickprof-http", serve, server, error);
}

int wp_server_start(const struct wp_net_host *host, const struct wp_options *options,
                    struct wp_server **started, struct wp_error *error) {
    struct wp_server *server = calloc(1, sizeof *server);
    if (!server)
        return wp_fail(error, ENOMEM, "out of memory");
    server->host = host;
    server->options = options;
    int result = open_server(server, error);
    if (result) {
        wp_server_stop(server);
        return result;
    }
    wp_log(WP_LOG_INFO, "serving /debug/pprof/ on %s", server->listener.name);
    *started = server;
    return 0;
}

void wp_server_stop(struct wp_server *server) {
    if (!server)
        return;
    wp_task_stop(&server->task, 0);
    wp_listener_unlink(&server->listener);
    if (server->daemon)
        mhd.MHD_stop_daemon(server->daemon);
    wp_buffer_free(&server->token);
    free(server);
}
