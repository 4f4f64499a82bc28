# shellcheck shell=bash
# vm: x86
# Top-down analysis, for a user whom perf refuses.

readonly LEVEL_1='["retiring", "bad-speculation", "frontend-bound", "backend-bound", "smt-contention"]'

# usage: true_level_1 CPU. The emulated core's shares, in percent.
true_level_1() {
	case $MODEL:$1 in
	*lake:1) echo '[25, 10, 35, 30]' ;;
	icelake:0) echo '[40, 6.7, 19, 34.3]' ;;
	skylake:0) echo '[40, 10, 20, 30]' ;;
	zen4:0) echo '[30, 8, 22, 35, 5]' ;;
	*) echo '[40, 7.7, 19, 33.3]' ;;
	esac
}

# usage: shares_are CPU. A filter for jq that takes a set of metrics.
shares_are() {
	echo "($LEVEL_1 as \$names | $(true_level_1 "$1") as \$truth | . as \$metrics |
		all(range(\$truth | length); . as \$i | \$metrics[\"topdown.\" + \$names[\$i]] |
			.status != \"partial\" and (100 * .value - \$truth[\$i] | fabs) < 0.5))"
}

each_kind() {
	"$1" 0
	! is_hybrid || "$1" 1
}

is_unknown_to_the_kernel() {
	[[ $KERNEL == 6.1 && $MODEL == @(meteorlake|graniterapids) ]]
}

expect_level_1() {
	taskset -c "$1" "${NOBODY[@]}" perfmonctl run --json -m topdown -- loop 20000000 >result
	expect_json result "$TOTALS | $(shares_are "$1")"
}

test_level_1_is_the_truth() {
	start_daemon
	if ! is_unknown_to_the_kernel; then
		each_kind expect_level_1
	elif [[ $MODEL == meteorlake ]]; then
		expect_status 125 "${NOBODY[@]}" perfmonctl run -m topdown -- loop 1 2>error
		expect_match "$(<error)" 'kernel older than the CPU.*-m cycles,cpi'
	else
		# The events that stand in for the fractions have rates that do not add up here.
		"${NOBODY[@]}" perfmonctl run --json -m topdown -- loop 1000000 >result
		expect_json result "$TOTALS | .[\"topdown.retiring\"].status == \"partial\""
	fi
}

# usage: perf_level_2 CPU PMU. An object with perf's percentages, under our names.
perf_level_2() {
	local group=TopdownL2

	[[ $MODEL != zen4 ]] || group=PipelineL2
	taskset -c "$1" perf-new stat -x, -o perf.csv ${2:+--cputype "$2"} -M $group loop 60000000
	sed -E 's/^.*,(-?[0-9.]+),%( +| of slots +)(tma_)?([a-z_]+)$/\4 \1/;t;d' perf.csv | sed '
		s/^ifetch/fetch/; s/^resource_bound/memory_bound/
		s/^frontend_bound_/fetch_/; s/^backend_bound_cpu/core_bound/
		s/^backend_bound_memory/memory_bound/; s/^retiring_fastpath/light_operations/
		s/^retiring_microcode/heavy_operations/; s/^bad_speculation_mis/branch_mis/
		s/^bad_speculation_pipeline_restarts/machine_clears/; s/_/-/g' |
		jq -Rn '[inputs | split(" ") | {("topdown." + .[0]): (.[1] | tonumber)}] | add'
}

expect_level_2() {
	local kinds=(core atom) kind=

	! is_hybrid || kind=${kinds[$1]}
	perf_level_2 "$1" "$kind" | tee theirs
	taskset -c "$1" "${NOBODY[@]}" perfmonctl run --json -m topdown2 -- loop 60000000 >result
	# shellcheck disable=SC2016 # jq's variables
	expect_json result --slurpfile theirs theirs "$TOTALS"' as $ours | $theirs[0] | to_entries |
		length >= 6 and all((100 * $ours[.key].value - .value | fabs) < 0.5 + (.value | fabs) / 100)'
}

test_level_2_is_perfs() {
	[[ $KERNEL != 6.1 ]] || skip "the formulas do not depend on the kernel"
	[[ $MODEL != graniterapids ]] || skip "perf 6.12 has no top-down metrics for it"
	start_daemon
	each_kind expect_level_2
}

test_it_is_live_in_attach_and_in_the_exporter() {
	local target

	[[ $KERNEL:$MODEL == 6.12:alderlake ]] || skip "one hybrid shows it"
	start_daemon
	taskset -c 1 "${NOBODY[@]}" loop 9000000000000 &
	target=$!
	wait_for grep -qx loop /proc/$target/comm
	"${NOBODY[@]}" perfmonctl attach -p $target -m topdown -I 40ms -d 120ms -f jsonl >live
	kill $target
	expect_json live --slurp "map(.interval.metrics | values) | .[0:2] | length == 2 and all($(shares_are 1))"

	perfmonctl export -m topdown --textfile metrics -I 100ms &
	wait_for grep -qs 'topdown.backend-bound' metrics
	grep topdown metrics
}
