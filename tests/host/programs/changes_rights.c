/* changes_rights HOW: changes its credentials or namespaces in a way that the kernel or the C
 * library allows only to a process whose threads are all its own. Run it as root. */
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "host.h"

enum { NOBODY = 65534 };

static void keep_only(int capability) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2] = {{1u << capability, 1u << capability, 0}};
    CHECK(!syscall(SYS_capset, &header, sets));
}

static void keep_capabilities(void) {
    CHECK(!prctl(PR_SET_KEEPCAPS, 1) && !setresuid(NOBODY, NOBODY, NOBODY));
    keep_only(CAP_SETGID);
    CHECK(!setgroups(0, NULL) && !setresgid(NOBODY, NOBODY, NOBODY));
}

static void use_secure_bits(void) {
    CHECK(!prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) && !setuid(NOBODY));
    CHECK(!initgroups("nobody", NOBODY) && !setgid(NOBODY));
}

static void drop_by_system_call(void) {
    CHECK(!syscall(SYS_setresuid, NOBODY, NOBODY, NOBODY));
    CHECK(setgid(NOBODY) && errno == EPERM);
}

static void enter_namespaces(void) {
    int mounts = open("/proc/self/ns/mnt", O_RDONLY), here = open(".", O_RDONLY);
    CHECK(!setns(mounts, CLONE_NEWNS) && !syscall(SYS_setns, mounts, 0) && !fchdir(here));
    CHECK(unshare(-1) && errno == EINVAL);
    CHECK(!unshare(CLONE_NEWUSER | CLONE_NEWNET));
}

static void unshare_by_system_call(void) {
    CHECK(!syscall(SYS_unshare, CLONE_NEWUSER));
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*change)(void);
    } ways[] = {{"keepcaps", keep_capabilities},
                {"securebits", use_secure_bits},
                {"raw_drop", drop_by_system_call},
                {"namespaces", enter_namespaces},
                {"raw_unshare", unshare_by_system_call}};
    for (size_t i = 0; argc == 2 && i < COUNT(ways); i++) {
        if (!strcmp(argv[1], ways[i].name)) {
            ways[i].change();
            work(20 * MS);
            return ok();
        }
    }
    return 2;
}
