# One make for the whole tree. Every program lands at the top of the build directory, where the
# programs find one another.

AM_CPPFLAGS = -include config.h -I$(top_srcdir) -I$(top_srcdir)/client/lib \
	-DSYSCONFDIR='"$(sysconfdir)"' -DLOCALSTATEDIR='"$(localstatedir)"' -DDATADIR='"$(datadir)"' \
	$(JSON_CFLAGS) $(EVENT_CFLAGS) $(SYSTEMD_CFLAGS) $(SQLITE_CFLAGS) $(CAP_CFLAGS) \
	$(ZLIB_CFLAGS) $(ZSTD_CFLAGS) $(DW_CFLAGS) $(CMOCKA_CFLAGS)
# Callbacks share a signature, so an unused parameter is no fault.
WARNING_CFLAGS = -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wwrite-strings $(WERROR_CFLAGS)
AM_CFLAGS = $(WARNING_CFLAGS) $(SANITIZER_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed

bin_PROGRAMS =
sbin_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_LIBRARIES =
check_PROGRAMS =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE quickstart .clang-format .clang-tidy docs/reports.sh

dist_man_MANS = \
	man/libperfmond.3 \
	man/perfmon-events.7 \
	man/perfmon-result.5 \
	man/perfmon-topdown.7 \
	man/perfmon-varlink.7 \
	man/perfmonctl-bench.1 \
	man/perfmonctl-bridge.1 \
	man/perfmonctl-callstats.1 \
	man/perfmonctl-compare.1 \
	man/perfmonctl-cpi.1 \
	man/perfmonctl-doctor.1 \
	man/perfmonctl-events.1 \
	man/perfmonctl-export.1 \
	man/perfmonctl-history.1 \
	man/perfmonctl-import.1 \
	man/perfmonctl-profile.1 \
	man/perfmonctl-results.1 \
	man/perfmonctl-retlat.1 \
	man/perfmonctl-sessions.1 \
	man/perfmonctl-top.1 \
	man/perfmonctl.1 \
	man/perfmond.8 \
	man/perfmond.conf.5

dist_doc_DATA = \
	docs/architecture.md \
	docs/benchmarking.md \
	docs/ci.md \
	docs/fleet.md \
	docs/install.md \
	docs/performance.md \
	docs/recordings.md \
	docs/reports.md \
	docs/reports.png \
	docs/security.md \
	docs/where.md \
	docs/why.md

include common/Makemodule.am
include daemon/Makemodule.am
include client/Makemodule.am
include tests/Makemodule.am
include tests/bench/Makemodule.am
include systemd/Makemodule.am

# Folders that go in the tarball whole, less what Python and a build in the tree leave in them.
WHOLE_FOLDERS = .ci debian docs/examples tests/bench tests/data tests/e2e tests/fuzz tests/pmu \
	tests/systemd

dist-hook:
	tar -c -f $(distdir)/folders.tar -C $(srcdir) --exclude=__pycache__ --exclude='.*_cache' \
		--exclude=.deps --exclude=.dirstamp --exclude='*.o' $(WHOLE_FOLDERS)
	tar -x -f $(distdir)/folders.tar -C $(distdir) --no-same-owner --skip-old-files
	rm $(distdir)/folders.tar
