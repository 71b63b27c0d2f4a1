/* One slow holder of an abseil mutex, and a queue that is woken one by one. */
#include <absl/synchronization/mutex.h>
#include <atomic>

#include "support/program.h"

static absl::Mutex table_lock;
static std::atomic<int> arrived;
static std::atomic<int64_t> waited;

SITE void *read_table(void *unused) {
    int64_t start = now();
    arrived++;
    absl::MutexLock lock(&table_lock);
    waited += now() - start;
    return unused;
}

SITE void rewrite_table(pthread_t (&readers)[3]) {
    absl::MutexLock lock(&table_lock);
    for (pthread_t &reader : readers)
        reader = start_thread(read_table, nullptr);
    AWAIT(arrived == 3);
    nap(400 * MS);
}

int main() {
    pthread_t readers[3];
    rewrite_table(readers);
    for (pthread_t reader : readers)
        join_thread(reader);
    truth("mutex_duration", "rewrite_table", waited);
}
