# shellcheck shell=bash disable=SC2016 # jq's variables
# vm: x86
# Top-down analysis, for a user whom perf refuses.

# usage: shares_are CPU. A filter for jq: whether a set of metrics has that core's true level 1.
shares_are() {
	local truth='40, 7.7, 19, 33.3'

	case $MODEL:$1 in
	*lake:1) truth='25, 10, 35, 30' ;;
	icelake:0) truth='40, 6.7, 19, 34.3' ;;
	skylake:0) truth='40, 10, 20, 30' ;;
	zen4:0) truth='30, 8, 22, 35, 5' ;;
	esac
	echo '([[.["topdown." + ("retiring", "bad-speculation", "frontend-bound", "backend-bound",
		"smt-contention")] | values], ['"$truth"']] | transpose |
		all(.[0].status != "partial" and (100 * .[0].value - .[1] | fabs) < 0.5))'
}

expect_level_1() {
	on_cpu "$1" perfmonctl run --json -m topdown -- loop 20000000 >result
	expect_json result "$TOTALS | $(shares_are "$1")"
}

# Linux 6.1 offers no fractions of slots on these two.
case $MODEL:$KERNEL in
meteorlake:6.1)
	test_a_kernel_older_than_the_cpu_is_named() {
		start_daemon
		expect_status 125 on_cpu 0 perfmonctl run -m topdown -- loop 1 2>error
		expect_match "$(<error)" 'kernel older than the CPU.*-m cycles,cpi'
	}
	;;
graniterapids:6.1)
	# The emulator's rates for the events that stand in for the fractions do not add up.
	test_shares_that_cannot_be_true_get_no_verdict() {
		start_daemon
		on_cpu 0 perfmonctl run -m topdown -- loop 1000000 &>table
		expect_match "$(<table)" 'topdown.retiring[^%]*%[^%]*partial.*No verdict'
		expect_match "$(<table)" '\(partial\): the counts disagree'
	}
	;;
*)
	test_level_1_is_the_truth() {
		start_daemon
		for_each_kind expect_level_1
	}
	;;
esac

# For jq: perf's percentages in the CSV $perf, each beside ours. perf leaves out negative ones.
readonly LEVEL_2='{
	tma_heavy_operations: "heavy-operations", retiring_microcode: "heavy-operations",
	tma_light_operations: "light-operations", retiring_fastpath: "light-operations",
	tma_branch_mispredicts: "branch-mispredicts", bad_speculation_mispredicts: "branch-mispredicts",
	tma_machine_clears: "machine-clears", bad_speculation_pipeline_restarts: "machine-clears",
	tma_fetch_latency: "fetch-latency", tma_ifetch_latency: "fetch-latency",
	frontend_bound_latency: "fetch-latency",
	tma_fetch_bandwidth: "fetch-bandwidth", tma_ifetch_bandwidth: "fetch-bandwidth",
	frontend_bound_bandwidth: "fetch-bandwidth",
	tma_memory_bound: "memory-bound", tma_resource_bound: "memory-bound",
	backend_bound_memory: "memory-bound",
	tma_core_bound: "core-bound", backend_bound_cpu: "core-bound"
	} as $names | '$TOTALS' as $ours |
	[$perf | split("\n")[] | split(",") | select(length > 2) | (.[-1] | split(" ")[-1]) as $name |
		select($names[$name // ""] and .[-2] != "") |
		{$name, perf: (.[-2] | tonumber), ours: (100 * $ours["topdown." + $names[$name]].value)}]'

# Both multiplex, but the emulator's rates never change, so a share moves by hundredths of a point.
# On icelake they make one share over 100%, from a ratio of rare events that moves more.
expect_level_2() {
	local options=(-M TopdownL2)

	[[ $MODEL != zen4 ]] || options=(-M PipelineL2)
	[[ $2 == cpu ]] || options+=(--cputype "${2#cpu_}")
	taskset -c "$1" perf-new stat -x, -o perf.csv --metric-no-threshold "${options[@]}" loop 60000000
	on_cpu "$1" perfmonctl run --json -m topdown2 -- loop 60000000 >result
	jq -c --rawfile perf perf.csv "$LEVEL_2" result | tee pairs
	expect_json pairs 'map(select(.perf <= 100)) | length >= 5 and all((.ours - .perf | fabs) < 0.5)'
}

# The formulas do not depend on the kernel, and perf 6.12 has none for graniterapids.
if [[ $KERNEL != 6.1 && $MODEL != graniterapids ]]; then
	test_level_2_is_perfs() {
		start_daemon
		for_each_kind expect_level_2
	}
fi

# usage: call METHOD PARAMETERS
call() {
	printf '{"method": "io.perfmond.Counters.%s", "parameters": %s}\0' "$1" "$2" |
		"${NOBODY[@]}" socat -t 60 - "UNIX-CONNECT:$PERFMON_SOCKET" | tr -d '\0'
}

if [[ $MODEL:$KERNEL == alderlake:6.12 ]]; then
	test_attach_shows_it_live() {
		start_daemon
		start_loop 1
		on_cpu 1 perfmonctl attach -p $! -m topdown -I 40ms -d 120ms -f jsonl >live
		expect_json live --slurp "map(.interval.metrics | select(.[\"topdown-slots\"].value > 0)) |
			length > 0 and all($(shares_are 1))"
	}

	test_an_agent_asks_the_socket_for_it() {
		local target

		start_daemon
		mkfifo go
		taskset -c 0 "${NOBODY[@]}" sh -c 'read _; exec loop 2000000' <>go &
		target=$!
		wait_for grep -qx sh /proc/$target/comm
		expect_match "$(call Start "{\"target\": {\"pid\": $target}, \"metrics\": [\"topdown\"],
			\"leaseSeconds\": 600}")" '"id": ?("[^"]*")'
		echo >go
		wait $target
		call Stop "{\"id\": ${BASH_REMATCH[1]}}" >reply
		expect_json reply ".parameters.result$TOTALS | $(shares_are 0)"
	}

	test_the_exporter_has_it_for_each_cpu() {
		start_daemon
		"${MEMBER[@]}" perfmonctl export -m topdown --textfile metrics -I 100ms &
		wait_for grep -qs 'topdown.backend-bound' metrics
		grep topdown metrics
	}
fi
