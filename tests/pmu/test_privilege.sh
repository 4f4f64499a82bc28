# shellcheck shell=bash
# What the daemon keeps of its unit's capabilities, on a kernel with Debian's third paranoid level.

readonly CAP_SYS_ADMIN=$((1 << 21)) CAP_PERFMON=$((1 << 38))

# usage: capabilities PID. All that it holds or could hand on.
capabilities() {
	local all=0 mask

	while read -r _ mask; do
		all=$((all | 0x$mask))
	done < <(grep -hE '^Cap(Inh|Prm|Eff|Amb)' "/proc/$1"/task/*/status)
	echo "$all"
}

expect_full_counts() {
	"${NOBODY[@]}" perfmonctl run --json -m instructions:k -- true >result
	expect_json result '.variants[0].runs[0].metrics["instructions:k"].value > 0'
	expect_equal "$(capabilities "$DAEMON_PID")" 0
}

test_at_paranoid_3_only_the_opener_keeps_sys_admin() {
	start_daemon
	expect_full_counts
	expect_equal $(($(capabilities "$(pgrep -P "$DAEMON_PID")") & ~CAP_PERFMON)) $CAP_SYS_ADMIN
}

test_at_paranoid_2_sys_admin_is_dropped() {
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	start_daemon
	expect_full_counts
	expect_equal "$(capabilities "$(pgrep -P "$DAEMON_PID")")" $CAP_PERFMON
}

test_other_users_processes_and_cpus_are_refused() {
	start_daemon
	sleep 60 &
	expect_status 2 "${NOBODY[@]}" perfmonctl attach -p $! -d 1s
	expect_status 2 "${NOBODY[@]}" perfmonctl attach -a -d 1s 2>err
	expect_match "$(<err)" 'group "?perfmon'
}

test_a_private_daemon_refuses_at_paranoid_3_and_names_the_cause() {
	unset PERFMON_SOCKET
	export XDG_STATE_HOME=$PWD
	for flag in --no-save --user-only; do
		expect_status 125 "${NOBODY[@]}" perfmonctl run -m task-clock $flag -- touch ran 2>err
		expect_match "$(<err)" 'perf_event_paranoid is 3.*install the perfmond service'
	done
	test ! -e ran
}

test_a_private_daemon_counts_user_mode_at_paranoid_2_when_asked() {
	unset PERFMON_SOCKET
	export XDG_STATE_HOME=$PWD
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	expect_status 125 "${NOBODY[@]}" perfmonctl run -m task-clock -- true 2>err
	expect_match "$(<err)" --user-only
	"${NOBODY[@]}" perfmonctl run --json --user-only -- loop 1000 >result
	expect_json result ".userOnly and
		.variants[0].runs[0].metrics.instructions.value == $(loop_instructions 1000)"
}
