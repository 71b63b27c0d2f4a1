AC_INIT([wickprof], [0.1.0])
AC_CONFIG_SRCDIR([include/wickprof.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
dnl The default, cru, makes a deterministic ar warn.
: "${AR_FLAGS=cr}" "${ARFLAGS=$AR_FLAGS}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_ARG_VAR([CC_FOR_BUILD], [C compiler for the program that writes the manual during the build])
AS_IF([test "x$cross_compiling" = xno], [: "${CC_FOR_BUILD:=$CC}"], [: "${CC_FOR_BUILD:=cc}"])
LT_INIT([disable-static pic-only])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

dnl 32-bit ARM has unwind tables of its own, which our libunwind back end does not read.
AS_CASE([$host_cpu], [arm*], [wp_arm_tables=yes; : "${with_libunwind:=no}"])
AM_CONDITIONAL([ARM_TABLES], [test "x$wp_arm_tables" = xyes])

AC_ARG_ENABLE([reader],
  [AS_HELP_STRING([--disable-reader], [build only libwickprof.so, which needs only the C library])],
  [], [enable_reader=yes])
AC_ARG_ENABLE([tests], [AS_HELP_STRING([--disable-tests], [leave out the tests])],
  [], [enable_tests=$enable_reader])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AM_CONDITIONAL([READER], [test "x$enable_reader" != xno])
AM_CONDITIONAL([TESTS_ENABLED], [test "x$enable_tests" != xno])
AS_IF([test "x$enable_werror" = xyes], [AC_SUBST([WERROR], [-Werror])])

dnl musl 1.2.3 runs a cancelled thread's cleanup handlers, and so our hooks, on a misaligned stack.
AS_CASE([$host_cpu], [x86_64],
  [AC_CHECK_FUNC([gnu_get_libc_version], [], [AC_SUBST([REALIGN_CFLAGS], [-mstackrealign])])])

AS_IF([test "x$enable_reader" != xno], [
  WP_REQUIRE([ZLIB], [zlib], [zlib1g-dev])
  WP_REQUIRE([PROTOBUF], [libprotobuf-c], [libprotobuf-c-dev])
  AC_CHECK_PROGS([PROTOC_C], [protoc-c])
  AS_IF([test -z "$PROTOC_C"], [WP_MISSING([protoc-c], [protobuf-c-compiler])])
  AC_CHECK_HEADERS([libiberty/demangle.h demangle.h], [wp_demangle_h=yes; break], [],
    [#define HAVE_DECL_BASENAME 1])
  AC_CHECK_LIB([iberty], [rust_demangle_callback], [AC_SUBST([IBERTY_LIBS], [-liberty])])
  AS_IF([test -z "$wp_demangle_h" || test -z "$IBERTY_LIBS"],
    [WP_MISSING([libiberty], [libiberty-dev])])])
AS_IF([test "x$enable_tests" != xno],
  [WP_REQUIRE([CRITERION], [criterion], [libcriterion-dev, or pass --disable-tests])])

WP_OPTIONAL([LIBDW], [libdw], [libdw], [libdw-dev], [source lines and inline frames])
WP_OPTIONAL([LIBCURL], [libcurl], [libcurl >= 7.66], [libcurl4-openssl-dev], [pushing to Pyroscope])
WP_OPTIONAL([LIBMICROHTTPD], [libmicrohttpd], [libmicrohttpd], [libmicrohttpd-dev],
  [the HTTP endpoints])
WP_OPTIONAL([LIBUNWIND], [libunwind], [libunwind-generic], [libunwind-dev],
  [the libunwind back end])

AC_CONFIG_FILES([Makefile wickprof.pc])
AC_OUTPUT
