# shellcheck shell=bash
# vm: --cpu neoverse-n1
# vm: --cpu neoverse-n1 --shift 2
# Exact counts and a known CPI for a user whom perf refuses.

readonly ROUNDS=20000000

test_user_mode_instructions_are_exact() {
	start_daemon
	"${NOBODY[@]}" perfmonctl run --json -r 3 -m instructions:u -- loop 1000000 >result
	expect_json result "[.variants[0].runs[].metrics[\"instructions:u\"] | [.value, .status]] ==
		[range(3) | [$(loop_instructions 1000000), \"counted\"]]"
}

test_the_default_metrics_have_the_true_cpi() {
	start_daemon
	"${NOBODY[@]}" perfmonctl run --json -- loop $ROUNDS >result
	expect_json result "$NEAR $TOTALS.cpi | (.value | near($TRUE_CPI)) and .status == \"counted\""
	expect_json result '.userOnly | not'
}

test_attach_streams_the_cpi_while_the_target_runs() {
	local target line

	start_daemon
	start_as_nobody loop 9000000000000
	target=$!
	mkfifo stream
	"${NOBODY[@]}" perfmonctl attach -p $target -I 100ms -f jsonl >stream &
	{
		for _ in 1 2 3; do read -r line && echo "$line"; done >live
		kill $target
		cat live - >all
	} <stream
	expect_json live --slurp "$NEAR length == 3 and all(.interval.metrics.cpi.value | near($TRUE_CPI))"
	expect_json all --slurp "(.[:-1] | map(.interval.metrics.instructions.value) | add) ==
		.[-1].result$TOTALS.instructions.value"
}

test_kernel_mode_counts_agree_with_roots_perf() {
	local command=(dd if=/dev/zero of=/dev/null bs=1M count=200 status=none) perf

	start_daemon
	"${command[@]}" # into the page cache
	perf=$(perf stat -x, -e instructions "${command[@]}" 2>&1 | cut -d, -f1)
	"${NOBODY[@]}" perfmonctl run --json -m instructions,instructions:u -- "${command[@]}" >result
	jq -c "[$perf, ${TOTALS}[].value]" result
	expect_json result "$NEAR $TOTALS.instructions.value | near($perf)"
	# Most of it is the kernel's, so leaving that out would not have passed.
	expect_json result "$TOTALS | .[\"instructions:u\"].value < .instructions.value / 2"
}

test_cpi_prints_it_for_each_thread() {
	start_daemon
	start_threads busy 3
	"${NOBODY[@]}" timeout -s INT 1.5 perfmonctl cpi -I 0.5 -p $! >lines || (($? == 124))
	cat lines
	# The fourth thread, the main one, sleeps.
	expect_equal "$(sed -nE "s/.* thread ([0-9]+) -> cpi ($TRUE_CPI\.0|$((TRUE_CPI - 1))\.99).*/\1/p" lines |
		sort -u | wc -l)" 3
}
