/* Names, units and text, piece by piece. */
#include "reader/analysis/names.h"

#include "reader/analysis/wrappers.h"
#include "reader/text/text.h"
#include "reader/text/units.h"
#include "reader/view/fixture.h"

Test(names, bare_names_keep_only_the_path) {
    static const char *const cases[][2] = {
        {"void std::vector<int, std::allocator<int> >::emplace_back<int>(int&&)",
         "std::vector::emplace_back"},
        {"ns::(anonymous namespace)::Table::get(std::string const&) const &", "ns::Table::get"},
        {"a::operator<<(std::ostream&, int)", "a::operator<<"},
        {"bool std::operator< <char, std::allocator<char> >(std::string const&)", "std::operator<"},
        {"bool std::operator<<char, std::allocator<char>>(std::string const&)", "std::operator<"},
        {"std::ostream& std::operator<< <std::char_traits<char> >(char)", "std::operator<<"},
        {"bool std::operator><std::allocator<char> >(int)", "std::operator>"},
        {"auto a::operator<=><a::B>(a::B)", "a::operator<=>"},
        {"a::B::operator()<a::C>(a::C) const", "a::B::operator()"},
        {"a::operator_table<a::B>::find(int)", "a::operator_table::find"},
        {"main::{lambda(int)#1}::operator()(int) const", "main::{lambda#1}::operator()"},
        {"operator new[](unsigned long, std::nothrow_t const&)", "operator new[]"},
        {"f(int) [clone .constprop.0] [clone .cold]", "f"},
        {"<alloc::vec::Vec<T> as core::clone::Clone>::clone", "alloc::vec::Vec::clone"},
        {"<T as alloc::string::ToString>::to_string", "alloc::string::ToString::to_string"},
        {"core::ptr::drop_in_place<fn() -> app::Job>", "core::ptr::drop_in_place"},
        {"sync.(*Mutex).Lock", "sync.(*Mutex).Lock"},
    };
    for (size_t i = 0; i < WP_COUNT(cases); i++) {
        char bare[WP_BARE_NAME_MAX];
        wp_name_bare(cases[i][0], bare);
        cr_expect_str_eq(bare, cases[i][1], "%s gave %s", cases[i][0], bare);
    }
}

Test(names, a_narrow_frame_keeps_its_operator) {
    static const char *const cases[][2] = {
        {"bool std::operator< <char, std::allocator<char> >(std::string const&)", "operator<"},
        {"geometry::Vector::operator/=(double)", "operator/="},
    };
    for (size_t i = 0; i < WP_COUNT(cases); i++) {
        struct wp_buffer label = {0};
        wp_put_frame_label(&label, cases[i][0], 12);
        cr_expect_str_eq(label.data, cases[i][1]);
        wp_buffer_free(&label);
    }
}

Test(names, wrappers_are_known_and_ordinary_functions_are_not) {
    static const char *const heap[] = {"operator new(unsigned long)",
                                       "zmalloc",
                                       "sqlite3Malloc",
                                       "_PyObject_Malloc",
                                       "xstrdup",
                                       "std::allocator<char>::allocate(unsigned long)",
                                       "alloc::raw_vec::finish_grow",
                                       "__rust_alloc_zeroed"};
    static const char *const lock[] = {"std::mutex::lock()",
                                       "rocksdb::port::Mutex::Lock()",
                                       "rocksdb::MutexLock::~MutexLock()",
                                       "rocksdb::InstrumentedCondVar::Wait()",
                                       "__gthread_mutex_unlock",
                                       "sqlite3_mutex_enter"};
    static const char *const neither[] = {
        "main",
        "malloc_benchmark",
        "allocate_table",
        "unlock_account",
        "block_on_input",
        "std::string app::name()",
        "app::get(std::vector<int>)",
        "<app::Job as core::ops::Drop>::drop",
        "std::thread::_State_impl<std::thread::_Invoker<Job> >::_M_run()",
        "rocksdb::lru_cache::LRUCacheShard::Lookup(rocksdb::Slice const&)"};
    for (size_t i = 0; i < WP_COUNT(heap); i++)
        cr_expect(wp_traits_of(heap[i]) & WP_TRAIT_HEAP_WRAPPER, "%s", heap[i]);
    for (size_t i = 0; i < WP_COUNT(lock); i++)
        cr_expect(wp_traits_of(lock[i]) & WP_TRAIT_LOCK_WRAPPER, "%s", lock[i]);
    for (size_t i = 0; i < WP_COUNT(neither); i++)
        cr_expect_eq(wp_traits_of(neither[i]), 0, "%s", neither[i]);
}

Test(names, long_names_lose_the_least_telling_parts_first) {
    static const struct {
        size_t width;
        const char *text;
    } cases[] = {{50, "db::cache::Shard<int>::lookup(char const*)"},
                 {30, "db::cache::Shard::lookup"},
                 {15, "Shard::lookup"},
                 {11, "Sha..lookup"}};
    for (size_t i = 0; i < WP_COUNT(cases); i++) {
        struct wp_buffer out = {0};
        wp_put_name(&out, cases[0].text, cases[i].width);
        cr_expect_str_eq(out.data, cases[i].text);
        wp_buffer_free(&out);
    }
}

Test(names, any_name_fits_any_width) {
    static const char *const pieces[] = {"<",
                                         ">",
                                         "(",
                                         ")",
                                         "::",
                                         " ",
                                         "operator",
                                         " as ",
                                         " const",
                                         ".",
                                         "/",
                                         "a",
                                         "\xe6\x97\xa5",
                                         "\xe6",
                                         "\033",
                                         "->",
                                         "&",
                                         ".cold",
                                         ".isra.",
                                         "mut ",
                                         "(anonymous namespace)::"};
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        struct wp_buffer name = {0}, out = {0};
        for (int count = 1 + rand_r(&seed) % (round % 50 ? 12 : 300); count--;)
            wp_buffer_puts(&name, pieces[(size_t)rand_r(&seed) % WP_COUNT(pieces)]);
        size_t width = 4 + (size_t)rand_r(&seed) % 30;
        size_t used = wp_put_name(&out, name.data, width);
        bool right = used <= width && used == wp_text_width(out.size ? out.data : "");
        wp_buffer_clear(&out);
        wp_put_frame_label(&out, name.data, width);
        if (!right || (out.size && wp_text_width(out.data) > width))
            cr_assert_fail("'%s' in %zu cells", name.data, width);
        wp_buffer_free(&name);
        wp_buffer_free(&out);
    }
}

Test(names, amounts_have_three_digits) {
    struct wp_unit bytes = wp_unit_named("bytes");
    cr_expect_str_eq(wp_amount(999, WP_NANOSECONDS).text, "999 ns");
    cr_expect_str_eq(wp_amount(999600, WP_NANOSECONDS).text, "1.00 ms");
    cr_expect_str_eq(wp_amount(9.996e9, WP_NANOSECONDS).text, "10.0 s");
    cr_expect_str_eq(wp_amount(1800, wp_unit_named("seconds")).text, "30.0 min");
    cr_expect_str_eq(wp_amount(1023, bytes).text, "1023 B");
    cr_expect_str_eq(wp_amount(-1536, bytes).text, "-1.50 KiB");
    cr_expect_str_eq(wp_amount((double)INT64_MAX, bytes).text, "8192 PiB");
    cr_expect_str_eq(wp_amount(12345, WP_COUNTS).text, "12.3 k");
    cr_expect_str_eq(wp_percent(1, 0).text, "-");
    cr_expect_str_eq(wp_percent(-1, 1e9).text, "0.0%");
}
