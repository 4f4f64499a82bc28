# shellcheck shell=bash disable=SC2153 # DAEMON_UID is in guest.sh
# vm: --cpu alderlake --nmi-watchdog
# vm: --cpu zen4 --nmi-watchdog
# Hardware counters go on counting while the daemon is replaced. tests/systemd has the real systemd.

test_multiplexed_events_and_top_down_survive_a_kill() {
	local rounds=80000000 target session

	# The CPUs share one clock, so work on another would blur the estimates.
	taskset -p 1 $BASHPID
	rm -rf /run/perfmond
	install -d -o "$DAEMON_UID" /run/perfmond
	"${AS_DAEMON[@]}" keeper perfmond --socket "$PERFMON_SOCKET" --state-dir /run/perfmond/state &
	DAEMON_PID=$!
	wait_for daemon_answers

	mkfifo go
	start_as_nobody sh -c "read -r _ <go; exec loop $rounds"
	target=$!
	session=$("${NOBODY[@]}" perfmonctl start -p $target -I 50ms \
		-m "cpi,topdown$(printf ',branches:u%.0s' {1..9})")
	echo >go
	kill -KILL "$(<"/proc/$DAEMON_PID/task/$DAEMON_PID/children")"
	wait $target
	wait_for daemon_answers

	"${NOBODY[@]}" perfmonctl stop --json "$session" >result
	expect_json result 'def about(truth): .value / truth | . > 0.9 and . < 1.1;
		.variants[0].runs[0] | .end == "exited" and (.metrics | (.cpi | about(2)) and
		(.["topdown.retiring"] | about('"$([[ $MODEL == zen4 ]] && echo 0.3 || echo 0.4)"')) and
		(.["branches:u#9"] | .status == "scaled" and about(0.4 * '$rounds')))'
}
