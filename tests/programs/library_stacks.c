/* Allocates in callbacks from deep inside real libraries, and prints libunwind's view of each such
 * stack: "stack NAME ADDRESS...", from the allocating function's caller to the root. */
#include <dlfcn.h>
#include <ftw.h>
#include <link.h>
#include <search.h>
#include <signal.h>

#include "support/program.h"

static int (*oracle)(void **addresses, int most);
static const char *place;
static int left;

SITE void *probe(size_t size) {
    void *addresses[128];
    if (left <= 0)
        return calloc(1, size);
    left--;
    int depth = oracle(addresses, COUNT(addresses));
    printf("stack %s", place);
    for (int i = 1; i < depth; i++) {
        Dl_info info;
        if (!dladdr(addresses[i], &info) || !strstr(info.dli_fname, "libwickprof"))
            printf(" %p", addresses[i]);
    }
    putchar('\n');
    return used(calloc(1, size));
}

static void enter(const char *name) {
    place = name;
    left = 40;
}

/* One shape serves the callbacks that ignore their arguments. */
SITE int visit(void) {
    free(probe(64));
    return 0;
}
#define VISIT ((void *)visit)

static int compare(const void *a, const void *b) {
    return visit() + *(const char *)a - *(const char *)b;
}

static void through_libc(void) {
    char letters[] = "the quick brown fox jumps over the lazy dog";
    void *tree = NULL;
    enter("qsort");
    qsort(letters, sizeof letters, 1, compare);
    enter("tsearch");
    for (size_t i = 0; i < sizeof letters; i++)
        tsearch(letters + i, &tree, compare);
    enter("twalk");
    twalk(tree, VISIT);
    enter("nftw");
    nftw("..", VISIT, 8, FTW_PHYS);
    enter("dl_iterate_phdr");
    dl_iterate_phdr(VISIT, NULL);
    enter("fprintf");
    FILE *file = fopencookie(NULL, "w", (cookie_io_functions_t){.write = VISIT});
    fprintf(file, "%20000f", 1.5);
    fclose(file);
    enter("signal");
    signal(SIGUSR1, VISIT);
    raise(SIGUSR1);
}

static void *zlib_allocate(void *unused, unsigned count, unsigned size) {
    return unused ? NULL : probe((size_t)count * size);
}

static void through_zlib(void *zlib) {
    void *stream[14] = {[8] = zlib_allocate}; /* a z_stream with its zalloc */
    int (*init)(void *, int, const char *, int) = dlsym(zlib, "deflateInit_");
    enter("zlib");
    CHECK(!init(stream, 6, "1.2", sizeof stream));
}

static void through_sqlite(void *sqlite) {
    int (*open_database)(const char *, void **) = dlsym(sqlite, "sqlite3_open");
    int (*authorize)(void *, void *, void *) = dlsym(sqlite, "sqlite3_set_authorizer");
    int (*execute)(void *, const char *, void *, void *, char **) = dlsym(sqlite, "sqlite3_exec");
    void *database;
    enter("sqlite");
    CHECK(!open_database(":memory:", &database) && !authorize(database, VISIT, NULL));
    CHECK(!execute(
        database,
        "create table t(a, b); with recursive n(i) as (select 1 union select i + 1 from n "
        "where i < 3) select (select max(a + abs(b)) from t where a in (select b from t)) from n",
        VISIT, NULL, NULL));
}

static void *run(void *unused) {
    void *zlib = dlopen("libz.so.1", RTLD_NOW), *sqlite = dlopen("libsqlite3.so.0", RTLD_NOW);
    through_libc();
    if (zlib)
        through_zlib(zlib);
    if (sqlite)
        through_sqlite(sqlite);
    return unused;
}

int main(void) {
    void *libunwind = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    CHECK(libunwind && (oracle = dlsym(libunwind, "unw_backtrace")));
    run(NULL);
    run_threads(1, run);
}
