#include "reader/net/client.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/library.h"
#include "reader/net/pusher.h"
#include "reader/net/secret.h"

#define SONAME "libcurl.so.4"

enum { TIMEOUT_MILLISECONDS = 10000 };

/* These are macros too, which check types but need the functions to be linked. */
#undef curl_easy_setopt
#undef curl_easy_getinfo

// clang-format off
#define CURL_FUNCTIONS(X)                                                                          \
    X(curl_global_init) X(curl_easy_init) X(curl_easy_cleanup) X(curl_easy_setopt)                 \
    X(curl_easy_getinfo) X(curl_easy_strerror) X(curl_multi_init) X(curl_multi_cleanup)            \
    X(curl_multi_add_handle) X(curl_multi_remove_handle) X(curl_multi_perform) X(curl_multi_poll)  \
    X(curl_multi_info_read) X(curl_slist_append) X(curl_slist_free_all) X(curl_url)                \
    X(curl_url_set) X(curl_url_cleanup) X(curl_url_get) X(curl_free) X(curl_mime_init)                 \
    X(curl_mime_addpart) X(curl_mime_name) X(curl_mime_filename) X(curl_mime_data) X(curl_mime_free)
// clang-format on

static struct { CURL_FUNCTIONS(WP_LIBRARY_POINTER) } curl;

struct wp_client {
    const struct wp_options *options;
    CURL *easy;
    CURLM *multi;
    struct wp_buffer url;
    struct wp_buffer headers; /* each ended by a NUL */
    char problem[CURL_ERROR_SIZE];
    char reply[256];
};

#define SET(client, option, value) curl.curl_easy_setopt((client)->easy, option, value)

static int out_of_memory(struct wp_error *error) {
    return wp_fail(error, ENOMEM, "out of memory");
}

static size_t keep_reply(const char *bytes, size_t one, size_t size, void *user) {
    struct wp_client *client = user;
    strncat(client->reply, bytes, WP_MIN(size, sizeof client->reply - 1 - strlen(client->reply)));
    return one * size;
}

static int close_on_exec(void *user, curl_socket_t fd, curlsocktype purpose) {
    (void)user, (void)purpose;
    return fcntl(fd, F_SETFD, FD_CLOEXEC) ? CURL_SOCKOPT_ERROR : CURL_SOCKOPT_OK;
}

/* OpenSSL would otherwise tear itself down in an exit handler, under the last push. */
static void keep_openssl_at_exit(void) {
    enum { OPENSSL_INIT_NO_ATEXIT = 0x80000 };
    void *library = wp_library_open(SONAME);
    if (!library)
        return;
    int (*initialize)(uint64_t, const void *) = dlsym(library, "OPENSSL_init_crypto");
    if (initialize)
        initialize(OPENSSL_INIT_NO_ATEXIT, NULL);
    dlclose(library);
}

static int read_url(struct wp_client *client, struct wp_error *error) {
    struct wp_buffer *url = &client->url;
    int result = wp_secret_read("push", client->options->push, url, error);
    if (result)
        return result;
    CURLU *parsed = curl.curl_url();
    bool valid = (!strncmp(url->data, "http://", 7) || !strncmp(url->data, "https://", 8)) &&
                 !strpbrk(url->data, " ?#") &&
                 (!parsed || !curl.curl_url_set(parsed, CURLUPART_URL, url->data, 0));
    curl.curl_url_cleanup(parsed);
    if (!valid)
        return wp_fail(error, EINVAL, "push: give an http:// or https:// URL with no query");
    while (url->data[url->size - 1] == '/')
        url->data[--url->size] = '\0';
    return 0;
}

/* Adds `prefix` and the option's value as a header, unless the option is empty. */
static int add_header(struct wp_client *client, const char *option, const char *prefix,
                      const char *value, struct wp_error *error) {
    if (!value[0])
        return 0;
    struct wp_buffer text = {0};
    int result = wp_secret_read(option, value, &text, error);
    if (!result && !prefix[0]) {
        size_t name = strcspn(text.data, " :");
        if (!name || text.data[name] != ':')
            result = wp_fail(error, EINVAL, "%s: write a header as 'Name: value'", option);
    }
    if (!result)
        wp_buffer_printf(&client->headers, "%s%s%c", prefix, text.data, '\0');
    wp_buffer_free(&text);
    return client->headers.failed ? out_of_memory(error) : result;
}

static int read_user(struct wp_client *client, struct wp_error *error) {
    const struct wp_options *options = client->options;
    if (options->push_token[0])
        return wp_fail(error, EINVAL, "push_user and push_token cannot be used together");
    struct wp_buffer user = {0};
    int result = wp_secret_read("push_user", options->push_user, &user, error);
    if (!result && !strchr(user.data, ':'))
        result = wp_fail(error, EINVAL, "push_user: write it as USER:PASSWORD");
    if (!result && SET(client, CURLOPT_USERPWD, user.data))
        result = out_of_memory(error);
    wp_buffer_free(&user);
    return result;
}

static int read_certificates(struct wp_client *client, struct wp_error *error) {
    char path[PATH_MAX]; /* in full: the program may change folder */
    if (!realpath(client->options->push_ca, path) || access(path, R_OK))
        return wp_fail(error, errno, "push_ca: cannot read %s: %s", client->options->push_ca,
                       wp_error_text(errno));
    SET(client, CURLOPT_CAPATH, (char *)NULL);
    return SET(client, CURLOPT_CAINFO, path) ? out_of_memory(error) : 0;
}

static int load_result;
static struct wp_error load_error;

static void load(void) {
    static const char *const names[] = {CURL_FUNCTIONS(WP_LIBRARY_NAME) NULL};
    if ((load_result = wp_library_load(SONAME, "libcurl4", names, &curl, &load_error)))
        return;
    keep_openssl_at_exit();
    /* Never undone: the host may be using libcurl too. */
    if (curl.curl_global_init(CURL_GLOBAL_DEFAULT))
        load_result = wp_fail(&load_error, EIO, "push: libcurl could not start");
}

int wp_pusher_load(struct wp_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return load_result ? wp_fail(error, -load_result, "%s", load_error.text) : 0;
}

/* For each request, since the files that hold them may be rotated. */
static int read_secrets(struct wp_client *client, struct wp_error *error) {
    const struct wp_options *options = client->options;
    wp_buffer_clear(&client->headers);
    int result = read_url(client, error);
    if (!result && options->push_user[0])
        result = read_user(client, error);
    result = result ?: add_header(client, "push_token", "Authorization: Bearer ", options->push_token, error)
        ?: add_header(client, "push_tenant", "X-Scope-OrgID: ", options->push_tenant, error);
    WP_LIST_EACH (header, &options->push_header) {
        result = result ?: add_header(client, "push_header", "", header, error);
    }
    return result;
}

static int configure(struct wp_client *client, struct wp_error *error) {
    int result = wp_pusher_load(error);
    if (result)
        return result;
    if (!(client->easy = curl.curl_easy_init()))
        return wp_fail(error, EIO, "push: libcurl could not start");
    SET(client, CURLOPT_NOSIGNAL, 1L);
    SET(client, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MILLISECONDS);
    SET(client, CURLOPT_USERAGENT, "wickprof/" PACKAGE_VERSION);
    SET(client, CURLOPT_ERRORBUFFER, client->problem);
    SET(client, CURLOPT_WRITEFUNCTION, keep_reply);
    SET(client, CURLOPT_WRITEDATA, client);
    SET(client, CURLOPT_SOCKOPTFUNCTION, close_on_exec);
#if LIBCURL_VERSION_NUM >= 0x075700
    SET(client, CURLOPT_QUICK_EXIT, 1L); /* do not wait for a name lookup that hangs */
#endif
    return read_secrets(client, error)
               ?: client->options->push_ca[0] ? read_certificates(client, error)
                                              : 0;
}

int wp_client_open(const struct wp_options *options, struct wp_client **opened,
                   struct wp_error *error) {
    struct wp_client *client = calloc(1, sizeof *client);
    if (!client)
        return out_of_memory(error);
    client->options = options;
    int result = configure(client, error);
    if (result)
        wp_client_close(client);
    else
        *opened = client;
    return result;
}

void wp_client_close(struct wp_client *client) {
    if (!client)
        return;
    if (client->easy)
        curl.curl_easy_cleanup(client->easy);
    if (client->multi)
        curl.curl_multi_cleanup(client->multi);
    wp_buffer_free(&client->url);
    wp_buffer_free(&client->headers);
    free(client);
}

static bool append(struct curl_slist **list, const char *header) {
    struct curl_slist *longer = header ? curl.curl_slist_append(*list, header) : *list;
    if (longer)
        *list = longer;
    return longer;
}

static bool list_headers(struct wp_client *client, const struct wp_post *post,
                         struct curl_slist **list) {
    bool ok = append(list, "Expect:"); /* which would cost a round trip */
    for (size_t i = 0; i < WP_COUNT(post->headers); i++)
        ok = ok && append(list, post->headers[i]);
    for (size_t at = 0; at < client->headers.size; at += strlen(client->headers.data + at) + 1)
        ok = ok && append(list, client->headers.data + at);
    return ok;
}

static CURLcode transfer(struct wp_client *client, struct wp_task *task) {
    for (int running, left; !curl.curl_multi_perform(client->multi, &running);) {
        const CURLMsg *done = curl.curl_multi_info_read(client->multi, &left);
        if (done)
            return done->data.result;
        int64_t deadline = task->deadline; /* it may be brought forward */
        int timeout =
            deadline ? WP_MIN(wp_milliseconds_until(deadline), 100) : TIMEOUT_MILLISECONDS;
        struct curl_waitfd stop = {.fd = task->stop_fd, .events = CURL_WAIT_POLLIN};
        if (!timeout)
            return CURLE_OPERATION_TIMEDOUT;
        if (curl.curl_multi_poll(client->multi, &stop, !deadline, timeout, NULL))
            break;
    }
    return CURLE_OUT_OF_MEMORY;
}

static int outcome(struct wp_client *client, CURLcode code, struct wp_error *error) {
    long status = 0, sent = 0;
    curl.curl_easy_getinfo(client->easy, CURLINFO_REQUEST_SIZE, &sent);
    curl.curl_easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &status);
    /* A success stands even if its body broke off: sending again would count it twice. */
    if (code && status / 100 != 2)
        return wp_fail(error, sent ? ECONNABORTED : EIO, "%s",
                       client->problem[0] ? client->problem : curl.curl_easy_strerror(code));
    /* Pyroscope's own complaints are worth showing. A gateway's may quote our credentials. */
    bool quote = (status == 400 || status == 422 || status == 429) &&
                 !strncmp(client->reply, "{\"code\"", 7) &&
                 !wp_secret_appears_in(client->options, client->reply);
    client->reply[quote ? strcspn(client->reply, "\n") : 0] = '\0';
    wp_fail(error, EIO, "the server answered %ld%s%s", status, quote ? " " : "", client->reply);
    return (int)status;
}

static bool set_url(struct wp_client *client, const struct wp_post *post) {
    struct wp_buffer base = {0};
    wp_buffer_printf(&base, "%s%s", client->url.data, post->path);
    CURLU *url = curl.curl_url();
    bool ok = url && !base.failed && !post->query.failed &&
              !curl.curl_url_set(url, CURLUPART_URL, base.data, 0);
    for (size_t at = 0; ok && at < post->query.size; at += strlen(post->query.data + at) + 1)
        ok = !curl.curl_url_set(url, CURLUPART_QUERY, post->query.data + at,
                                CURLU_APPENDQUERY | CURLU_URLENCODE);
    char *text = NULL;
    ok = ok && !curl.curl_url_get(url, CURLUPART_URL, &text, 0) && !SET(client, CURLOPT_URL, text);
    curl.curl_free(text);
    curl.curl_url_cleanup(url);
    wp_buffer_free(&base);
    return ok;
}

static bool set_body(struct wp_client *client, const struct wp_post *post, curl_mime **form) {
    if (!post->files[0].name)
        return !SET(client, CURLOPT_POSTFIELDSIZE, (long)post->body.size) &&
               !SET(client, CURLOPT_POSTFIELDS, post->body.data);
    bool ok = (*form = curl.curl_mime_init(client->easy));
    for (const struct wp_post_file *file = post->files;
         ok && file < post->files + WP_COUNT(post->files) && file->name; file++) {
        curl_mimepart *part = curl.curl_mime_addpart(*form);
        /* The server ignores a part that has no file name. */
        ok = part && !curl.curl_mime_name(part, file->name) &&
             !curl.curl_mime_filename(part, file->name) &&
             !curl.curl_mime_data(part, file->bytes->data, file->bytes->size);
    }
    return ok && !SET(client, CURLOPT_MIMEPOST, *form);
}

int wp_client_post(struct wp_client *client, const struct wp_post *post, struct wp_task *task,
                   struct wp_error *error) {
    struct curl_slist *headers = NULL;
    curl_mime *form = NULL;
    int result = read_secrets(client, error);
    if (result)
        return result;
    client->problem[0] = client->reply[0] = '\0';
    /* Not sooner: it opens descriptors that the program which `run` starts would inherit. */
    if (!client->multi)
        client->multi = curl.curl_multi_init();
    if (!client->multi || post->body.failed || !list_headers(client, post, &headers) ||
        !set_url(client, post) || SET(client, CURLOPT_HTTPHEADER, headers) ||
        !set_body(client, post, &form) || curl.curl_multi_add_handle(client->multi, client->easy)) {
        result = out_of_memory(error);
    } else {
        result = outcome(client, transfer(client, task), error);
        curl.curl_multi_remove_handle(client->multi, client->easy);
    }
    curl.curl_slist_free_all(headers);
    if (form)
        SET(client, CURLOPT_MIMEPOST, (curl_mime *)NULL);
    curl.curl_mime_free(form);
    return result;
}
