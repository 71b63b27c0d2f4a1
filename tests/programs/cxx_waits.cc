/* A thread for each wait of the C++20 library. Most of them make no pthread call. */
#include <atomic>
#include <barrier>
#include <condition_variable>
#include <future>
#include <latch>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

#include "support/program.h"

static struct {
    std::atomic<int> flag;
    std::latch latch{1};
    std::barrier<> barrier{2};
    std::promise<void> promise;
    std::condition_variable condition;
    std::mutex mutex, condition_mutex;
    std::shared_mutex shared_mutex;
} the;
static std::atomic<size_t> started;

#define WAIT(name, wait)                                                                           \
    SITE void name(int64_t *waited) {                                                              \
        started++;                                                                                 \
        int64_t start = now();                                                                     \
        wait;                                                                                      \
        *waited = now() - start;                                                                   \
    }
WAIT(in_atomic, the.flag.wait(0))
WAIT(in_latch, the.latch.wait())
WAIT(in_barrier, the.barrier.arrive_and_wait())
WAIT(in_future, the.promise.get_future().wait())
WAIT(in_condition, std::unique_lock lock(the.condition_mutex); the.condition.wait(lock))
WAIT(in_mutex, std::lock_guard lock(the.mutex))
WAIT(in_shared_mutex, std::shared_lock lock(the.shared_mutex))

int main() {
    struct {
        const char *name;
        void (*run)(int64_t *);
        int64_t waited = 0;
    } waits[] = {{"in_atomic", in_atomic},
                 {"in_latch", in_latch},
                 {"in_barrier", in_barrier},
                 {"in_future", in_future},
                 {"in_condition", in_condition},
                 {"in_mutex", in_mutex},
                 {"in_shared_mutex", in_shared_mutex}};
    {
        std::vector<std::jthread> threads;
        std::scoped_lock held(the.mutex, the.shared_mutex);
        for (auto &wait : waits)
            threads.emplace_back(wait.run, &wait.waited);
        AWAIT(started == COUNT(waits));
        nap(600 * MS);
        the.flag = 1;
        the.flag.notify_all();
        the.latch.count_down();
        the.barrier.arrive_and_drop();
        the.promise.set_value();
        the.condition.notify_all();
    }
    /* The library spins and yields before it sleeps, which on a busy machine takes a while. */
    for (auto &wait : waits)
        truth_between("block_duration", wait.name, wait.waited * 3 / 4, wait.waited, NULL, NULL);
}
