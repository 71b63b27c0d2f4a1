dnl WP_MISSING(what, debian-package): stops configure and names the package to install.
AC_DEFUN([WP_MISSING],
  [AC_MSG_ERROR([$1 is missing: install the package $2 (./bootstrap does that on Debian)])])

dnl WP_REQUIRE(PREFIX, pkg-config-module, debian-package)
AC_DEFUN([WP_REQUIRE], [PKG_CHECK_MODULES([$1], [$2], [], [WP_MISSING([$2], [$3])])])

dnl WP_OPTIONAL(NAME, option, pkg-config-module, debian-package, purpose)
dnl A library that is loaded at run time, so only its headers are needed to build. It is required
dnl unless --without-option is given: a feature is never left out by accident.
AC_DEFUN([WP_OPTIONAL], [
  AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [leave out $5])], [], [with_$2=$enable_reader])
  AS_IF([test "x$with_$2" != xno], [
    PKG_CHECK_MODULES([$1], [$3], [], [WP_MISSING([$3], [$4, or pass --without-$2])])
    AC_DEFINE([HAVE_$1], [1], [Define to build $5.])])
  AM_CONDITIONAL([HAVE_$1], [test "x$with_$2" != xno])])
