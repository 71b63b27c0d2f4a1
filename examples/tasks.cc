// Labels that follow C++20 coroutines, though they share a thread.
//
//     c++ -std=c++20 -O2 -g tasks.cc -o tasks $(pkg-config --cflags --libs wickprof)
//     wickprof run -t cpu --group-by route -- ./tasks
#include <coroutine>
#include <ctime>
#include <deque>
#include <exception>
#include <wickprof.h>

static std::deque<std::coroutine_handle<>> ready;

// Wherever a task may be suspended, it takes its labels with it.
class yield : public std::suspend_always {
    wick_labels *labels = nullptr;

  public:
    void await_suspend(std::coroutine_handle<> task) {
        labels = wick_labels_save();
        wick_labels_restore(nullptr);
        ready.push_back(task);
    }

    void await_resume() const {
        wick_labels_restore(labels);
        wick_free(labels);
    }
};

struct task {
    struct promise_type {
        task get_return_object() {
            return {};
        }
        std::suspend_never initial_suspend() {
            return {};
        }
        std::suspend_never final_suspend() noexcept {
            return {};
        }
        void return_void() {}
        void unhandled_exception() {
            std::terminate();
        }
    };
};

static void work(std::clock_t milliseconds) {
    for (auto end = std::clock() + milliseconds * (CLOCKS_PER_SEC / 1000); std::clock() < end;)
        for (int i = 0; i < 100000; i++)
            asm volatile("");
}

static task handle(const char *route, std::clock_t milliseconds) {
    WICK_LABEL_SCOPE("route", route);
    for (int step = 0; step < 2; step++) {
        co_await yield{};
        work(milliseconds / 2);
    }
}

int main() {
    handle("/search", 400);
    handle("/ping", 100);
    for (; !ready.empty(); ready.pop_front())
        ready.front().resume();
    work(200); // under no route
}
