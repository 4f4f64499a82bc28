# shellcheck shell=bash
# vm: --cpus 2
# A CPU that goes offline freezes its counters for good, though reading them still succeeds.

readonly ONLINE=/sys/devices/system/cpu/cpu1/online
readonly CPU1='.interval.parts[] | select(.cpu == 1) | .metrics.instructions'

# usage: latest_interval_has FILTER, of CPU 1's instructions
latest_interval_has() {
	tail -n 1 stream | jq -e "$CPU1 | $1" >/dev/null 2>&1
}

test_a_cpu_is_marked_while_away_and_counted_again_after() {
	local client

	start_daemon
	"${MEMBER[@]}" perfmonctl attach -a --by cpu -I 200ms -f jsonl >stream &
	client=$!
	wait_for latest_interval_has '.status == "counted"'
	echo 0 >$ONLINE
	wait_for latest_interval_has '.status == "notCounted" and (.reason | test("offline"))'
	echo 1 >$ONLINE
	wait_for latest_interval_has '.status == "counted" and .value > 0'
	taskset -c 1 loop 20000000
	kill $client
	wait $client

	expect_json stream --slurp '.[:-1] | all(.interval.metrics[].value | . == null or . >= 0)'
	expect_json stream --slurp '(.[:-1] | map(.interval.metrics.instructions.readings[].count) | add) ==
		(.[-1].result.variants[0].runs[0].metrics.instructions.readings | map(.count) | add)'
	expect_json stream --slurp '.[-1].result.variants[0].runs[0].parts[] | select(.cpu == 1) |
		.metrics.instructions | .value > 4e7 and .reason != null'
}

test_a_cpu_that_comes_online_later_joins_all_cpus() {
	echo 0 >$ONLINE
	start_daemon
	expect_status 2 "${MEMBER[@]}" perfmonctl attach -C 1 -d 1s 2>err
	expect_match "$(<err)" offline

	"${MEMBER[@]}" perfmonctl attach -a --by cpu -I 200ms -f jsonl >stream &
	wait_for test -s stream
	echo 1 >$ONLINE
	wait_for latest_interval_has '.status == "counted" and .value > 0'
}
