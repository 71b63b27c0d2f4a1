#include "cli/common/shared_store.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

int wp_shared_store_map(int fd, struct wp_shared_store *store, struct wp_error *error) {
    /* Not huge pages either: reading one that cannot be had raises SIGBUS. */
    int seals = fcntl(fd, F_GET_SEALS);
    struct stat status;
    struct statfs system;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) || fstatfs(fd, &system) ||
        system.f_type != TMPFS_MAGIC || status.st_size < WP_STORE_MIN_SIZE ||
        status.st_size > WP_STORE_MAX_SIZE)
        return wp_fail(error, EINVAL, "what it sent is not a sealed store");
    void *page = mmap(NULL, sizeof(struct wp_store), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return wp_fail(error, errno, "its store cannot be mapped: %s", strerror(errno));
    *store = (struct wp_shared_store){page, (size_t)status.st_size};
    return 0;
}

void wp_shared_store_unmap(struct wp_shared_store *store) {
    if (store->header)
        munmap((void *)store->header, sizeof *store->header);
    store->header = NULL;
}
