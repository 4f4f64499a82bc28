#!/bin/bash
# usage: tests/hardware.sh BUILD
# Where this machine has a PMU: our counts for nobody, against the truth and root's perf stat.
# shellcheck disable=SC2016 # jq's variables
set -u

top=$(realpath "$(dirname "$0")/..")
build=$(realpath "$1")
# shellcheck source=harness.sh
. "$top/tests/harness.sh"

readonly ROUNDS=${ROUNDS:-1000000000} TOTALS='.variants[0].runs[0].metrics'
declare -rA LOOPS=([x86_64]=x86 [aarch64]=arm64)

# usage: perf_count EVENT. Of a hybrid CPU, the kind of core that CPU 0 is.
perf_count() {
	taskset -c 0 perf stat -x, -o perf.csv -e "$1" ./loop "$ROUNDS"
	awk -F, '$1 ~ /^[0-9]+$/ { sum += $1 } END { printf "%.0f\n", sum }' perf.csv
}

set_up() {
	local loop=${LOOPS[$(uname -m)]:-}

	((EUID == 0)) || skip "needs root, for perf stat and the daemon"
	[[ $loop ]] || skip "there is no loop of known length for $(uname -m)"
	gcc -nostdlib -static -o loop "$top/tests/pmu/rig/loop-$loop.S"
	[[ $(perf stat -x, -e cycles:u,instructions:u true 2>&1 | grep -c '^[0-9]') -ge 2 ]] ||
		skip "this machine has no PMU: perf counts no cycles or no instructions"
	perf_count instructions:u >theirs
	# Some hypervisors offer counters that are wrong. doctor's test tells of those.
	jq -e --argjson truth $((2 * ROUNDS)) '. / $truth - 1 | fabs < 0.005' theirs >/dev/null ||
		skip "this PMU is wrong: perf counts $(<theirs) instructions in a loop of $((2 * ROUNDS))"

	cp "$build"/perfmon{d,ctl} .
	mkdir state
	./perfmond --socket "$PWD/socket" --state-dir "$PWD/state" --config /dev/null &
	wait_for test -S socket
}

as_nobody() {
	taskset -c 0 setpriv --reuid 65534 --regid 65534 --clear-groups \
		./perfmonctl --socket "$PWD/socket" "$@"
}

test_a_known_loop_has_perfs_counts() {
	set_up
	as_nobody run --json -m instructions:u,cycles:u,cpi:u -- ./loop "$ROUNDS" >result
	expect_json result --argjson truth $((2 * ROUNDS)) --slurpfile theirs theirs \
		"$TOTALS"'["instructions:u"].value as $ours |
		all($truth, $theirs[0]; $ours / . - 1 | fabs < 0.01)'
	# Cycles differ from run to run, by up to twice if the core's other thread is busy.
	expect_json result --argjson theirs "$(perf_count cycles:u)" \
		"$TOTALS"'["cycles:u"].value / $theirs | . > 0.3 and . < 3'
	expect_json result "$TOTALS"' |
		.["cpi:u"].value * .["instructions:u"].value / .["cycles:u"].value - 1 | fabs < 1e-6'
}

run_tests hardware
