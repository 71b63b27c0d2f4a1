#include "api.h"

#include "pprof/codec.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

SITE_ATTRIBUTES void *leak(int count) {
    void *block = NULL;
    while (count--)
        block = used(malloc(1000));
    return block;
}

SITE_ATTRIBUTES void hot_loop(int64_t ms) {
    burn(ms * MS);
}

SITE void *kept_out(void *prepare) {
    if (prepare)
        ((void (*)(void))prepare)();
    CHECK(!pthread_mutex_lock(&lock) && !pthread_mutex_unlock(&lock));
    return NULL;
}

SITE void hold(void (*prepare)(void)) {
    CHECK(!pthread_mutex_lock(&lock));
    pthread_t thread = start_thread(kept_out, prepare);
    AWAIT(lock.__data.__lock == 2); /* glibc's mark for a lock with waiters */
    nap(20 * MS);
    CHECK(!pthread_mutex_unlock(&lock));
    join_thread(thread);
}

void contend(void (*prepare)(void)) {
    if (prepare)
        prepare();
    hold(prepare);
}

void start_exactly(uint32_t types) {
    assert_ok(wick_set("heap_rate", "1"));
    assert_ok(wick_start(types));
}

struct wp_profile *dumped(void) {
    assert_ok(wick_dump("out.pb.gz"));
    return take_profile();
}

struct wp_profile *read_from(struct wick_reader *reader) {
    void *bytes;
    size_t size;
    struct wp_profile *profile;
    struct wp_error error;
    assert_ok(wick_reader_read(reader, NULL, &bytes, &size));
    cr_assert(size > 2 && !memcmp(bytes, "\x1f\x8b", 2), "not gzipped");
    cr_assert(!wp_profile_decode(bytes, size, &profile, &error), "%s", error.text);
    wick_free(bytes);
    return profile;
}
