/* Debian's redis-server and db_bench, unmodified. */
#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>

#include "support/recording.h"

TestSuite(servers, .init = enter_with_programs, .fini = leave_scratch);

Test(servers, redis_has_whole_stacks_and_a_live_heap_near_its_own_figure) {
    need_program("redis-server");
    need_program("redis-benchmark");
    EACH_WAY(way) {
        /* redis counts what the allocator rounds up to, which is 16% more than it asks for. That
         * leaves room for little sampling error. */
        pid_t pid = start(
            "%s redis-server --port 0 --unixsocket redis.sock --save ''",
            PROFILED(.way = way, .options = "hz=250 heap_rate=256", .output = "out.%n.pb.gz"));
        wait_until("redis-cli -s redis.sock ping");
        shell_ok("redis-benchmark -s redis.sock -q -n 200000 -r 100000 -d 100 -P 32 -c 8 -t "
                 "set,get,lpush,zadd");
        double used = (double)figure(shell_ok("redis-cli -s redis.sock info memory | tr : =").out,
                                     "used_memory");
        kill(pid, SIGUSR2);
        wait_until("test -e out.1.pb.gz");
        struct wp_profile *profile = take_profile();
        shell("redis-cli -s redis.sock shutdown nosave");
        cr_assert_eq(finish(pid).status, 0);
        take_profile();

        double cpu = (double)SUM(profile, "cpu", .label = "thread=redis-server");
        cr_assert(cpu > 100e6, "only %.0f ns of CPU time", cpu);
        assert_sum(profile, "cpu", 0.99 * cpu, cpu, .label = "thread=redis-server",
                   .function = "main");
        assert_sum(profile, "inuse_space", 0.85 * used, 1.15 * used, 0);
        assert_some(profile, "inuse_space", .function = "zaddGenericCommand");
    }
}

Test(servers, db_bench_shows_the_cache_shards_lock_and_its_holder) {
    need_program("db_bench");
    shell_ok("%s db_bench --db=db --benchmarks=fillrandom,flush,readrandom --threads=4 --num=50000 "
             "--duration=1 --cache_numshardbits=0 --compression_type=none",
             PROFILED(0));
    struct wp_profile *profile = load_profile("out.pb.gz");
    assert_some(profile, "mutex_duration", .function = "*LRUCacheShard::*", .label = "lock=0x*");
    assert_some(profile, "block_duration", .function = "*LRUCacheShard::*", .label = "lock=0x*");
    need_program("go");
    assert_contains(shell_ok("go tool pprof -top -sample_index=mutex_duration out.pb.gz").out,
                    "LRUCacheShard::");
}
