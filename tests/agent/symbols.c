/* What the library exports, links and calls. */
#include <criterion/criterion.h>
#include <string.h>

#include "support/shell.h"

TestSuite(symbols, .init = enter_scratch, .fini = leave_scratch);

#define EXPORTS(file)                                                                              \
    "nm -D --defined-only " file " | awk '$2 != \"A\" { sub(/@.*/, \"\", $3); print $3 }'"

Test(symbols, it_exports_the_header_and_its_hooks_and_nothing_else) {
    shell_ok(EXPORTS("\"$LIB\"") " | LC_ALL=C sort -u >exported");
    shell_ok("sed -n 's/^WICK_API.*\\(wick_[a-z_]*\\)(.*/\\1/p' \"$SOURCE/include/wickprof.h\" |"
             " cat - \"$SOURCE/tests/agent/hooks.txt\" | LC_ALL=C sort | diff - exported");
    cr_assert_str_eq(shell_ok(EXPORTS("\"$STAGE/lib/wickprof/reader.so\"")).out,
                     "wick_private_reader\n");
}

Test(symbols, it_links_only_the_c_library) {
    cr_assert_str_eq(shell_ok("readelf -d \"$LIB\" | sed -n 's/.*NEEDED.*\\[\\(.*\\)\\]/\\1/p' |"
                              " grep -vE '^(ld-linux|libdl|libpthread)'")
                         .out,
                     "libc.so.6\n");
    assert_contains(shell_ok("readelf -d \"$LIB\"").out, "BIND_NOW");
}

/* None of these allocates, waits for a lock or is a cancellation point. */
static const char safe_anywhere[] =
    " memcmp bcmp memcpy memmove memset strchr strcmp strncmp strlen strnlen getauxval environ"
    " wick_private_wrapped wp_quick_clock clock_getres __errno_location sigaddset sigemptyset "
    "sigismember pthread_self"
    " pthread_mutex_trylock pthread_rwlock_tryrdlock pthread_rwlock_trywrlock sem_getvalue"
    " gnu_get_libc_version sigdelset _end _dl_find_object __libc_single_threaded __stack_chk_fail "
    "__memcpy_chk __memset_chk _DYNAMIC"
    " _GLOBAL_OFFSET_TABLE_ __ehdr_start __start_wp_hooks __stop_wp_hooks ";

/* These run only while the library starts, or, for the last, only for a key that needs no memory.
 */
static const char safe_in_one_file[] =
    " command:program_invocation_name hook:dlsym hook:dlvsym hook:dlerror module:dlopen "
    "module:dl_iterate_phdr"
    " file_tables:qsort unwind_tables:dl_iterate_phdr"
    " hook:dladdr patches:dladdr patches:dl_iterate_phdr dynamic:dl_iterate_phdr got:dlopen "
    "got:dlsym "
    "thread_life:pthread_key_delete"
    " process:pthread_atfork process:__register_atfork libunwind:dlopen libunwind:wp_library_load "
    "libunwind:wp_fail"
    " thread_life:pthread_key_create thread_life:pthread_setspecific ";

static bool is_listed(const char *list, const char *word) {
    const char *at = list;
    while ((at = strstr(at + 1, word)) && (at[-1] != ' ' || at[strlen(word)] != ' ')) {
    }
    return at;
}

Test(symbols, recorders_call_nothing_unsafe) {
    /* Every symbol that these objects use and none of them defines, as "file:symbol". The files
     * that are left out are ordinary code, and a call into them would show here. */
    char *calls =
        shell_ok(
            "cd \"$BUILD/src\" && objects=$({ find . -path '*/.libs/libwickprof_la-*.o' ! "
            "-path './agent/*';"
            " ls store/.libs/*.o base/.libs/pages.o base/.libs/sandbox.o; } |"
            " grep -vE 'discover|own_thread|snapshot|reclaim|recorder|wall/') && nm -A $objects |"
            " awk '{ file = $1; sub(/\\.o:.*/, \"\", file); sub(/.*[-\\/]/, \"\", file) }"
            " $2 ~ /^[Uwv]$/ { used[file \":\" $3] = $3; next } { defined[$3] }"
            " END { for (use in used) if (!(used[use] in defined)) print use }'")
            .out;
    assert_contains(calls, "sample:wp_quick_clock");
    for (char *call; (call = strsep(&calls, "\n")) && *call;)
        cr_expect(is_listed(safe_anywhere, strchr(call, ':') + 1) ||
                      is_listed(safe_in_one_file, call),
                  "%s is not known to be safe in a hook or a signal handler", call);
}
