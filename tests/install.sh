#!/bin/bash
# Every way to get the programs from the source, other than the .deb: the tarball, a clone, DESTDIR
# and ./quickstart. Each is tried outside the checkout, in temporary folders.
set -u

top=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d /tmp/perfmon-install.XXXXXX)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
# shellcheck source=harness.sh
. "$top/tests/harness.sh"

unset PERFMON_SOCKET
MAKEFLAGS=-j$(nproc)
export MAKEFLAGS XDG_STATE_HOME=$work/state CFLAGS='-O2 -g1'

# usage: unpack FOLDER. The tarball's contents.
unpack() {
	mkdir -p "$1"
	tar -xf "$work"/perfmond-*.tar.gz -C "$1" --strip-components 1
}

# usage: build SOURCE [CONFIGURE ARGUMENT]... Out of the tree; stays in the build folder.
build() {
	mkdir -p "$1/.build/test"
	cd "$1/.build/test" || exit
	../../configure --quiet --enable-werror "${@:2}"
	make -s V=1
}

# usage: expect_installation_works PREFIX
expect_installation_works() {
	local status=0

	# With a daemon from the prefix, whichever the machine itself may run.
	"$1/sbin/perfmond" --socket "$1/socket" --state-dir "$1/state" &
	wait_for test -S "$1/socket"
	"$1/bin/perfmonctl" --socket "$1/socket" run --json --user-only -- true >result || status=$?
	((status == 0 || EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) < 3)) ||
		skip "needs root, since this kernel refuses other users every counter"
	expect_json result '.id != null and .variants[0].runs[0].metrics["task-clock"].value > 0'
	expect_match "$(MANPATH=$1/share/man man -w perfmonctl perfmond perfmond.conf)" man8/perfmond.8
}

# usage: install_and_try SOURCE. The source is gone by the time that the programs run.
install_and_try() {
	local prefix=$PWD/prefix

	(build "$1" --prefix "$prefix" && make -s install)
	rm -rf "$1"
	expect_installation_works "$prefix"
}

test_the_tarball_holds_every_file() {
	make_tarball "$top" "$work"
	[[ -e $top/.git ]] || skip "needs a git checkout to compare with"
	tar -tf "$work"/perfmond-*.tar.gz | cut -d/ -f2- | sort >packed
	expect_equal "$(git -C "$top" ls-files | sort | comm -23 - packed)" .gitignore
	expect_equal "$(grep -E '__pycache__|\.o$' packed)" ''
}

# The other stages run the end-to-end tests; here it is enough that they load.
test_distcheck() {
	unpack source
	cd source || exit
	./configure --quiet
	PYTEST_ADDOPTS=--collect-only make -s V=1 distcheck
}

test_install_from_the_tarball() {
	unpack source
	install_and_try source
}

test_install_from_a_clone() {
	[[ -e $top/.git ]] || skip "needs a git checkout to clone"
	git clone --quiet "file://$top" source
	autoreconf --install source
	install_and_try source
}

test_destdir() {
	local root=$PWD/root

	unpack source
	build source --prefix /usr --sysconfdir /etc
	make -s install DESTDIR="$root"
	grep -x ExecStart=/usr/sbin/perfmond "$root/usr/lib/systemd/system/perfmond.service"
	"$root/usr/sbin/perfmond" --check-config --config "$root/etc/perfmond.conf"
	expect_status 1 grep -rlF "$root" "$root"

	echo '# edited' >>"$root/etc/perfmond.conf"
	make -s install DESTDIR="$root"
	make -s uninstall DESTDIR="$root"
	expect_equal "$(find "$root" -type f)" "$root/etc/perfmond.conf"
	expect_equal "$(tail -n 1 "$root/etc/perfmond.conf")" '# edited'
}

# ------------------------------------------------------------------------------- quickstart

readonly QUICKSTART="$work/with spaces/quickstart"

needs_quickstart() {
	((EUID == 0)) || skip "needs root, or quickstart would ask for sudo"
	[[ -x $QUICKSTART ]] || unpack "${QUICKSTART%/*}"
}

no_daemon_is_left() {
	! pgrep -f "^${QUICKSTART%/*}/.build/release/perfmond"
}

test_quickstart_is_perfmonctl() {
	needs_quickstart
	echo hello | expect_status 3 "$QUICKSTART" run --tag try=1 -- sh -c 'cat; pwd; exit 3' >out 2>err
	expect_equal "$(<out)" "hello"$'\n'"$PWD"
	expect_match "$(<err)" task-clock
	expect_status 1 grep -E 'checking for|CCLD' err
	wait_for no_daemon_is_left

	"$QUICKSTART" show try=1 --json >result
	expect_json result '.variants[0].runs[0].exitCode == 3'
	expect_match "$("$QUICKSTART" list)" "$(jq -r .id result)"
}

test_quickstart_at_both_ends_of_a_pipe() {
	needs_quickstart
	"$QUICKSTART" run --json -- true | "$QUICKSTART" show --json - >result
	expect_json result '.id != null'
}

test_quickstart_reports_after_ctrl_c() {
	needs_quickstart
	set -m
	"$QUICKSTART" run --json -- sh -c 'touch started; exec sleep 60' >result &
	wait_for test -e started
	kill -INT -- -$!
	expect_status 130 wait $!
	expect_json result '.variants[0].runs[0] | .signal == 2 and .metrics["task-clock"].value > 0'
	wait_for no_daemon_is_left
}

test_quickstart_cleans_up_after_kill_9() {
	needs_quickstart
	set -m
	# shellcheck disable=SC2016 # the command's own variable
	"$QUICKSTART" run -- sh -c 'echo "$PERFMON_SOCKET" >socket; exec sleep 60' &
	wait_for test -s socket
	expect_status 1 no_daemon_is_left
	kill -KILL -- -$!
	wait_for no_daemon_is_left
	wait_for test ! -e "$(dirname "$(<socket)")"
}

test_quickstart_starts_no_daemon_for_help_or_a_file() {
	needs_quickstart
	echo '5,,page-faults,1000,100.00,,' >stat.csv
	bash -x "$QUICKSTART" import stat.csv >out 2>trace
	bash -x "$QUICKSTART" run --help >>out 2>>trace
	expect_match "$(<out)" 'page-faults.*Usage: perfmonctl run'
	expect_status 1 grep start_daemon trace
}

run_tests install
