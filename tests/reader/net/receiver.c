#include "reader/net/receiver.h"

#include <criterion/criterion.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "support/shell.h"

void enter_loopback_scratch(void) {
    enter_scratch();
    setenv("no_proxy", "*", 1);
    setenv("NO_PROXY", "*", 1);
}

int reserve_port(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) &&
              !bind(fd, (struct sockaddr *)&address, size) &&
              !getsockname(fd, (struct sockaddr *)&address, &size));
    return ntohs(address.sin_port);
}

int start_receiver(const char *flags) {
    need_program("python3");
    start(PYTHON "pyroscope.py %s", flags);
    wait_until("test -s port");
    return (int)strtol(shell_ok("cat port").out, NULL, 10);
}

void make_certificate(const char *name) {
    need_program("openssl");
    shell_ok("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
             "-subj /CN=receiver -addext subjectAltName=%s -keyout key.pem -out ca.pem && "
             "cat key.pem ca.pem >server.pem",
             name);
}

int64_t stored(const char *type, const char *text) {
    struct wp_buffer problems = {0}, lines = {0};
    cr_assert(!wp_file_read("problems", 1 << 30, &problems, NULL) &&
              !wp_file_read("stored", 1 << 30, &lines, NULL));
    cr_assert(!problems.size, "the receiver complained:\n%.*s", (int)problems.size, problems.data);
    int64_t sum = 0;
    wp_buffer_puts(&lines, "");
    for (char *line = lines.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (!strncmp(line, type, strlen(type)) && line[strlen(type)] == '\t' && strstr(line, text))
            sum += strtoll(strrchr(line, '\t') + 1, NULL, 10);
    }
    wp_buffer_free(&problems);
    wp_buffer_free(&lines);
    return sum;
}
