# shellcheck shell=bash
# vm: --cpu neoverse-n1 --cpus 2
# A CPU that goes offline freezes its counters for good, though reading them still succeeds.

readonly ONLINE=/sys/devices/system/cpu/cpu1/online
readonly CPU1='.interval.parts[] | select(.cpu == 1) | .metrics.instructions'

# Attach to all CPUs. The lines go to descriptor 3; $! is the client.
start_stream() {
	mkfifo pipe
	"${MEMBER[@]}" perfmonctl attach -a --by cpu -m cycles,instructions -I 500ms -f jsonl >pipe &
	exec 3<pipe
}

# usage: await_interval FILTER. Read on until CPU 1's instructions pass it, keeping every line.
await_interval() {
	local line

	for _ in {1..10}; do
		read -r line <&3
		echo "$line" >>stream
		[[ $(jq "$CPU1 | $1" <<<"$line") != true ]] || return 0
	done
	fail "no interval had $1; the last was $line"
}

test_a_cpu_is_marked_while_away_and_counted_again_after() {
	local client

	start_daemon
	start_stream
	client=$!
	await_interval '.status == "counted"'
	echo 0 >$ONLINE
	await_interval '.status == "notCounted" and (.reason | test("offline"))'
	echo 1 >$ONLINE
	await_interval '.status == "counted" and .value > 0'
	taskset -c 1 loop 2000000
	kill $client
	cat <&3 >>stream
	wait $client

	expect_json stream --slurp '.[:-1] | all(.interval.metrics[].value | . == null or . >= 0)'
	expect_json stream --slurp '(.[:-1] | map(.interval.metrics.instructions.readings[].count) | add) ==
		(.[-1].result.variants[0].runs[0].metrics.instructions.readings | map(.count) | add)'
	expect_json stream --slurp '.[-1].result.variants[0].runs[0].parts[] | select(.cpu == 1) |
		.metrics.instructions | .value > 4e6 and .reason != null'
}

test_a_cpu_that_comes_online_later_joins_all_cpus() {
	echo 0 >$ONLINE
	start_daemon
	expect_status 2 "${MEMBER[@]}" perfmonctl attach -C 1 -d 1s 2>err
	expect_match "$(<err)" offline

	start_stream
	read -r _ <&3
	echo 1 >$ONLINE
	await_interval '.status == "counted" and .value > 0'
}
