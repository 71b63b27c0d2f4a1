# Each folder lists its own files in a local.am.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir)/include -I$(srcdir)/src -Isrc \
	$(ZLIB_CFLAGS) $(PROTOBUF_CFLAGS) $(LIBDW_CFLAGS) $(LIBCURL_CFLAGS) $(LIBMICROHTTPD_CFLAGS) \
	$(LIBUNWIND_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR) \
	-fvisibility=hidden -fasynchronous-unwind-tables -ffunction-sections -pthread $(REALIGN_CFLAGS)

bin_PROGRAMS =
noinst_LTLIBRARIES = libbase.la libstore.la
check_PROGRAMS =
check_LTLIBRARIES =
check_DATA =
EXTRA_PROGRAMS =
TESTS =
TEST_EXTENSIONS = .test
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = .ci .github .clang-format .clang-tidy CHANGELOG.md CONTRIBUTING.md LICENSE bootstrap \
	debian docs examples scripts tests/install
PHONY_TARGETS = generated stage

include_HEADERS = include/wickprof.h include/wickprof_region.h
pkgconfig_DATA = wickprof.pc

include src/base/local.am
include src/options/local.am
include src/store/local.am

# Bound at load, because a lazy binding in a signal handler would take the loader's lock and a lot of
# stack. Never unloaded, because handlers and threads point into it.
lib_LTLIBRARIES = libwickprof.la
libwickprof_la_SOURCES =
libwickprof_la_CFLAGS = $(AM_CFLAGS) -fno-plt
libwickprof_la_LIBADD = libstore.la libbase.la -ldl
libwickprof_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,now -Wl,-z,nodelete -Wl,-z,defs \
	-Wl,--eh-frame-hdr -Wl,--gc-sections -Wl,--version-script=libwickprof.map
EXTRA_libwickprof_la_DEPENDENCIES = libwickprof.map

include src/unwind/local.am
include src/hook/local.am
include src/host/local.am
include src/host/signals/local.am
include src/cpu/local.am
include src/heap/local.am
include src/mapped/local.am
include src/lock/local.am
include src/wall/local.am
include src/agent/local.am
include src/wrap/local.am

if READER
# The reader goes into both the command and the module that a host loads.
noinst_LTLIBRARIES += libreader.la
libreader_la_SOURCES =
nodist_libreader_la_SOURCES =
libreader_la_LIBADD = libstore.la libbase.la $(PROTOBUF_LIBS) $(ZLIB_LIBS) $(IBERTY_LIBS) -lm -ldl

bin_PROGRAMS += wickprof
# The command finds its library from where it is itself, so an installation can be moved.
LIBDIR_FROM_BINDIR := $(shell realpath -ms --relative-to="$(bindir)" "$(libdir)")
AM_CPPFLAGS += -DLIBDIR_FROM_BINDIR='"$(LIBDIR_FROM_BINDIR)"'
wickprof_SOURCES =
wickprof_LDADD = libcommand.la libreader.la
noinst_LTLIBRARIES += libcommand.la
libcommand_la_SOURCES =

include src/pprof/local.am
include src/reader/local.am
include src/cli/local.am
endif

include cmake/local.am
include reference/local.am

install-data-hook: install-api-links

# Only the folders that are ours alone, and only when they are empty.
uninstall-hook: uninstall-api-links
	rmdir "$(DESTDIR)$(pkglibdir)" "$(DESTDIR)$(cmakedir)" 2>/dev/null || true

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

# Make builds these first only for `all`, `check` and `install`.
generated: $(BUILT_SOURCES)

# A private installation, so that tests and benchmarks run what a user would.
STAGE = $(abs_builddir)/stage
stage: all
	$(AM_V_GEN)$(MAKE) $(AM_MAKEFLAGS) -s install-exec install-includeHEADERS DESTDIR= \
		LIBTOOLFLAGS=--silent prefix=$(STAGE) exec_prefix=$(STAGE) bindir=$(STAGE)/bin \
		libdir=$(STAGE)/lib includedir=$(STAGE)/include >/dev/null 2>stage.log || { cat stage.log; false; }

clean-local:
	rm -rf stage stage.log

if TESTS_ENABLED
include tests/local.am
include bench/local.am
endif

.PHONY: $(PHONY_TARGETS)
