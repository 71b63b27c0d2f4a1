/* An output is written as the shell's > would write it, and names in it are safe to show. */
#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

#include "support/recording.h"

TestSuite(outputs, .init = enter_with_programs, .fini = leave_scratch);

Test(outputs, a_name_for_a_descriptor_is_written_to_and_never_replaced) {
    const char *names[] = {"/dev/stdout", "/dev/stderr", "/dev/fd/7", "/proc/self/fd/7", "link"};
    shell_ok("ln -s /dev/stdout link");
    for (size_t i = 0; i < WP_COUNT(names); i++) {
        EACH_WAY(way) {
            shell_ok("echo earlier >log; %s acts leak >>log 2>&1 7>&1",
                     PROFILED(.way = way,
                              .options = "format=folded types=alloc_objects heap_rate=1",
                              .output = names[i]));
            const char *log = shell_ok("cat log").out;
            assert_contains(log, "earlier\n");
            assert_contains(log, ";leak 100\n");
        }
    }
    assert_contains(shell("%s true", PROFILED(.output = "/dev/fd/77")).err, "Bad file descriptor");
}

Test(outputs, rewriting_keeps_the_mode_and_follows_a_link) {
    EACH_WAY(way) {
        shell_ok("umask 022; touch private.pb; chmod 640 private.pb; mkdir big; ln -s big/new.pb "
                 "dangling.pb");
        shell_ok("%s true", PROFILED(.way = way, .output = "private.pb"));
        shell_ok("%s true", PROFILED(.way = way, .output = "dangling.pb"));
        cr_assert_str_eq(shell_ok("stat -c %%a private.pb; stat -c %%F dangling.pb").out,
                         "640\nsymbolic link\n");
        load_profile("private.pb");
        load_profile("big/new.pb");
        shell_ok("rm -r *");
    }
}

Test(outputs, rewriting_keeps_the_owner) {
    need_root();
    EACH_WAY(way) {
        shell_ok("touch out.pb.gz; chown 12345:54321 out.pb.gz; %s true", PROFILED(.way = way));
        cr_assert_str_eq(
            shell_ok("test -s out.pb.gz && stat -c %%u:%%g out.pb.gz && rm out.pb.gz").out,
            "12345:54321\n");
    }
}

Test(outputs, a_loop_of_links_is_refused) {
    assert_contains(shell("ln -s out.pb.gz out.pb.gz; %s true", PROFILED(0)).err, strerror(ELOOP));
}

Test(outputs, no_text_output_passes_on_a_control_or_a_broken_character) {
    /* CSI, a mark that reverses text, half of a letter, and a whole one. */
    const char *name = "a\302\233b\342\200\256c\320d\320\266";
    const char *commands[] = {"convert - --format folded -o - <stacks", "report \"$(cat name)\"",
                              "doctor \"./$(cat name)\""};
    shell_ok("printf %%s '%s' >name; printf 'main;%%s 1\\n' '%s' >stacks", name, name);
    for (size_t i = 0; i < WP_COUNT(commands); i++)
        assert_contains(shell("wickprof %s 2>&1", commands[i]).out, "a?b?c?d\320\266");
}

Test(outputs, run_lets_go_of_a_program_that_has_ended_and_keeps_its_names) {
    shell_ok("cp $(command -v acts) brief");
    pid_t pid = start("%s sh -c './brief leak; exec acts mark=up await=end'",
                      PROFILED(.options = "symbols=full heap_rate=1"));
    marked_pid("up");
    wait_until("! grep -q brief /proc/%d/maps && rm brief && touch end", pid);
    cr_assert_eq(finish(pid).status, 0);
    assert_sum(take_profile(), "alloc_objects", 100, 100, .function = "leak");
}
