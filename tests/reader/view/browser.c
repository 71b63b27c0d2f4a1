/* The flame graph and the HTML report in headless Chromium. The steps are in the .mjs files. */
#include "fixture.h"

TestSuite(browser, .init = enter_scratch, .fini = leave_scratch);

static void run_steps(const char *script) {
    need_program("chromium");
    need_program("node");
    struct wp_profile *server = server_profile();
    add(server, "main;child", "program=sh,pid=30,ended=exit", "inuse_space=2048");
    save(server, "server.pb");
    save(hostile_profile(), "hostile.pb");
    save(wide_profile(100000), "wide.pb");
    shell_ok("node $SOURCE/tests/reader/view/%s", script);
}

Test(browser, flame_graph) {
    run_steps("flame.mjs");
}

Test(browser, html_report) {
    run_steps("html.mjs");
}
