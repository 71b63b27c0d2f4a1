/* The last user of a lock unmaps it the moment it can, while the one before is still returning from
 * its unlock. POSIX allows that, so nothing may look at a lock after releasing it. */
#include "host.h"

struct object {
    pthread_mutex_t lock;
    int users;
};

static struct object *_Atomic handed_over;

static void drop(struct object *object) {
    bool last = !--object->users;
    CHECK(!pthread_mutex_unlock(&object->lock));
    CHECK(!last || !munmap(object, sizeof *object));
}

static void *second_user(void *unused) {
    for (struct object *object;;) {
        AWAIT((object = atomic_exchange(&handed_over, NULL)));
        CHECK(!pthread_mutex_lock(&object->lock));
        drop(object);
    }
    return unused;
}

int main(void) {
    start_thread(second_user, NULL);
    FOR_A_WHILE {
        struct object *object = map_memory(sizeof *object, PROT_READ | PROT_WRITE);
        *object = (struct object){PTHREAD_MUTEX_INITIALIZER, 2};
        CHECK(!pthread_mutex_lock(&object->lock));
        handed_over = object;
        while (handed_over)
            work(MS / 20);
        drop(object);
    }
    return ok();
}
