/* The labels, frames and comments that wickprof's own profiles carry. They are stored in users'
 * files, so they never change. host/labels.c lists the keys that users may not set. */
#pragma once

/* Text labels, ids included: Pyroscope drops numeric ones. A bounded one may read WP_OTHER. */
#define WP_LABEL_PROGRAM "program"
#define WP_LABEL_PID "pid"
/* A process's role: the first words of a title that it gave itself, or a file that it was given. */
#define WP_LABEL_TITLE "process_title"
#define WP_LABEL_INPUT "process_input"
#define WP_LABEL_THREAD "thread" /* its name */
#define WP_LABEL_TID "tid"
/* On mutex, block, wall and threads samples: "name", "name+0x28" or, with no symbol, "0x7f...". */
#define WP_LABEL_LOCK "lock"
/* On the same: mutex, rwlock, cond, semaphore, barrier, join, futex or once; or, for a sleep on a
 * futex that no hook saw, "untimed". */
#define WP_LABEL_WAIT "wait"
#define WP_UNTIMED "untimed"
/* On wall and threads samples, and on the cpu samples that are wall's too. */
#define WP_LABEL_STATE "state"
#define WP_RUNNING_TEXT "running"
#define WP_SLEEPING_TEXT "sleeping"
#define WP_RUNNABLE_TEXT "runnable"
/* On open_waits: the thread that has the lock or is being joined, where that is known. Its name is
 * WP_EXITED if it has. All the waits of one deadlock have the same value in the last. */
#define WP_LABEL_HOLDER "holder"
#define WP_LABEL_HOLDER_TID "holder_tid"
#define WP_LABEL_DEADLOCK "deadlock"
#define WP_EXITED "[exited]"
/* On the last live heap of a process that has ended: exit, exec, a signal such as SIGKILL, or
 * unknown. Such gauges of different processes must not be added up. */
#define WP_LABEL_ENDED "ended"
/* What a merge puts there for a run that has no dump as late as the others'. */
#define WP_ENDED_UNSEEN "its last dump"
/* On the live heap: how long ago the blocks were allocated, as in heap_ages.h. */
#define WP_LABEL_HEAP_AGE "heap_age"
#define WP_LABEL_SPAN "span_id"   /* 16 hex digits */
#define WP_LABEL_TRACE "trace_id" /* 32 hex digits */

/* Numeric labels, in nanoseconds. */
#define WP_LABEL_TIMESTAMP "timestamp" /* since the epoch */
#define WP_LABEL_WAITED "waited"       /* on threads samples: how long the wait has lasted */
/* In a merge, on the gauges of an ended process whose pid another had: when its dump began. */
#define WP_LABEL_DUMP_START "dump_start"

/* On resident_space: which part of the process's memory a sample is. */
#define WP_LABEL_RESIDENT_KIND "resident_kind"
#define WP_KIND_HEAP "heap"           /* live blocks, under the stacks that allocated them */
#define WP_KIND_ALLOCATOR "allocator" /* its free space and overhead */
#define WP_KIND_MAPPED "mapped"       /* anonymous or shared, under the stack that mapped it */
#define WP_KIND_FILE "file"           /* code and other files' pages */
#define WP_KIND_DATA "data"           /* global variables */
#define WP_KIND_STACKS "stacks"
#define WP_KIND_OWN "wickprof"
#define WP_KIND_UNKNOWN "unknown"
/* Numeric, and the same on all of a process's resident_space. The first two are the kernel's own
 * figures in bytes: at the account, and the highest so far. The samples add up to less than the
 * first only by pages that are shared, and counted under another process. */
#define WP_LABEL_RESIDENT_TOTAL "resident_total"
#define WP_LABEL_RESIDENT_PEAK "resident_peak"
/* Only for a process that has ended or is exiting, whose account is the one nearest to its peak:
 * how many nanoseconds that was before it was last seen alive, and its size then. */
#define WP_LABEL_BEFORE_END "before_end"
#define WP_LABEL_RESIDENT_LAST "resident_last"

#define WP_OTHER "[other]"

/* Frames that stand for something other than code. */
#define WP_FRAME_TRUNCATED                                                                         \
    "[truncated]"                      /* the root of a stack that is too deep or was cut short    \
                                        */
#define WP_FRAME_OVERFLOW "[overflow]" /* the store was full */
#define WP_FRAME_PRUNED "[pruned]"     /* the leaf of small stacks that were folded into a caller */
#define WP_FRAME_EARLY "[before recording]" /* the callers of a mapping that was made so early */
#define WP_FRAME_UNKNOWN_HOLDER "[unknown holder]"
#define WP_FRAME_NO_CORE "[waiting for a core]"
#define WP_FRAME_UNSAMPLED "[unsampled]" /* CPU time that no timer saw */
#define WP_FRAME_UNKNOWN "[unknown]"     /* also the name of code that belongs to no file */

/* The unit of counts that had fractions. */
#define WP_UNIT_MILLIONTHS "millionths"
enum { WP_MILLIONTHS = 1000000 };

/* Comments. A warning is a whole sentence with its remedy, and every view shows it. Figures read
 * "key=number": hz, heap_rate, cpu_samples, heap_samples, mutex_samples, block_samples,
 * wall_samples, dropped_samples, truncated_samples, too_deep_samples (those of the truncated that
 * reached max_depth), overflowed_samples, lost_timestamps, folded_stacks, folded_label_values,
 * lockstep_samples, ended_heaps_left_out. Profiles with the same "run" are of one recording. */
#define WP_COMMENT_WARNING "warning: "
#define WP_COMMENT_RUN "run"
/* What the kernel has counted for the processes. Each key has this before one of user_nanos,
 * kernel_nanos, core_wait_nanos, minor_faults, major_faults, read_bytes and written_bytes. */
#define WP_COMMENT_USED "used_"
/* How the program that `wickprof run` started ended: one of these, in its last profile. */
#define WP_COMMENT_EXIT_STATUS "exit_status"
#define WP_COMMENT_SIGNAL "killed_by_signal"
/* How many processes were scanned for leaks, how many samples were sought, and the longest pause.
 */
#define WP_COMMENT_LEAK_SCANS "leak_scans"
#define WP_COMMENT_LEAK_SAMPLES "leak_scan_samples"
#define WP_COMMENT_LEAK_PAUSE "leak_scan_pause_nanos"
/* 1 if nobody asked for wall by name. Then views show only its sleeps, and diff leaves it out. */
#define WP_COMMENT_WALL_BY_DEFAULT "wall_by_default"
/* 1 in a profile that was cut to a range of time, and so has no gauges. */
#define WP_COMMENT_CUT "cut_to_range"
#define WP_COMMENT_SELECTION "selection" /* a hash of the filters that dropped samples */
#define WP_COMMENT_END "end_nanos"       /* only in a merge of several runs, or across gaps */
