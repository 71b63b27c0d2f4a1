/* LD_PRELOAD passes to children that run on musl, whose loader refuses to start a program if a
 * library needs a symbol that it lacks. So the symbols that only glibc has are weak, and there the
 * library stays idle. A name that a build does not use costs nothing. */
#pragma once

__asm__(".weak dlvsym, __register_atfork\n"
        ".weak __isoc23_strtol, __isoc23_strtoul, __isoc23_strtoll, __isoc23_strtoull\n"
        ".weak __asprintf_chk, __snprintf_chk, __vsnprintf_chk, __memcpy_chk, __memmove_chk\n"
        ".weak __memset_chk, __read_chk, __readlink_chk, __realpath_chk, __getcwd_chk, __poll_chk\n"
        ".weak __open_2, __strcpy_chk, __stpcpy_chk, __pthread_key_create\n");
