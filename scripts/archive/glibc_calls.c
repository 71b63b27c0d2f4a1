/* What the archive's libraries, which are compiled once and for glibc, call and musl lacks. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/select.h>
#include <unistd.h>

/* The checked calls of _FORTIFY_SOURCE, where `room` is the size of the destination. */

static size_t within(size_t size, size_t room) {
    if (size > room)
        abort();
    return size;
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room) {
    return memcpy(to, from, within(size, room));
}

void *__mempcpy_chk(void *to, const void *from, size_t size, size_t room) {
    return mempcpy(to, from, within(size, room));
}

void *__memmove_chk(void *to, const void *from, size_t size, size_t room) {
    return memmove(to, from, within(size, room));
}

void *__memset_chk(void *to, int byte, size_t size, size_t room) {
    return memset(to, byte, within(size, room));
}

char *__strcpy_chk(char *to, const char *from, size_t room) {
    return __memcpy_chk(to, from, strlen(from) + 1, room);
}

char *__stpcpy_chk(char *to, const char *from, size_t room) {
    return (char *)__mempcpy_chk(to, from, strlen(from) + 1, room) - 1;
}

char *__strcat_chk(char *to, const char *from, size_t room) {
    size_t used = within(strlen(to), room);
    __memcpy_chk(to + used, from, strlen(from) + 1, room - used);
    return to;
}

ssize_t __pread_chk(int fd, void *to, size_t size, off_t offset, size_t room) {
    return pread(fd, to, within(size, room), offset);
}

long __fdelt_chk(long fd) {
    return (long)(within((size_t)fd, FD_SETSIZE - 1) / (8 * sizeof(long)));
}

int __vsnprintf_chk(char *to, size_t size, int level, size_t room, const char *format,
                    va_list rest) {
    (void)level;
    return vsnprintf(to, within(size, room), format, rest);
}

int __snprintf_chk(char *to, size_t size, int level, size_t room, const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    int length = __vsnprintf_chk(to, size, level, room, format, rest);
    va_end(rest);
    return length;
}

int __sprintf_chk(char *to, int level, size_t room, const char *format, ...) {
    enum { MOST = 1 << 30 }; /* musl refuses the room of an unknown destination, SIZE_MAX */
    va_list rest;
    va_start(rest, format);
    int length = __vsnprintf_chk(to, room < MOST ? room : MOST, level, room, format, rest);
    va_end(rest);
    within((size_t)length + 1, room);
    return length;
}

int __vfprintf_chk(FILE *file, int level, const char *format, va_list rest) {
    (void)level;
    return vfprintf(file, format, rest);
}

int __fprintf_chk(FILE *file, int level, const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    int length = __vfprintf_chk(file, level, format, rest);
    va_end(rest);
    return length;
}

void __longjmp_chk(jmp_buf place, int value) {
    longjmp(place, value);
}

/* libdw's default for running out of memory, which we replace. */
void error(int status, int code, const char *format, ...) {
    (void)format;
    fprintf(stderr, "libdw: %s\n", strerror(code));
    if (status)
        exit(status);
}

/* aarch64's libgcc asks which atomic instructions there are. */
unsigned long __getauxval(unsigned long type) {
    return getauxval(type);
}

/* OpenSSL tries the first, and on failure does without its coroutines. */
int getcontext(void) {
    errno = ENOSYS;
    return -1;
}
int setcontext(void) __attribute__((alias("getcontext")));
int makecontext(void) __attribute__((alias("getcontext")));

/* debuginfod's client walks its cache to remove old files. Here it finds none. */
void *fts_open(void) {
    static char walk;
    return &walk;
}

void *fts_read(void) {
    return NULL;
}

int fts_close(void) {
    return 0;
}
