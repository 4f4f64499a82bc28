# shellcheck shell=bash
# Multiplexing, sharing, native names and sampling, on a PMU with seven counters.

test_twelve_events_on_seven_counters_are_scaled_to_the_truth() {
	local rounds=500000000 events

	start_daemon
	events=$(printf 'instructions:u,cycles:u,%.0s' {1..6})
	"${NOBODY[@]}" perfmonctl run --json -m "${events%,}" -- loop $rounds >result
	jq -c "[${TOTALS}[].value]" result
	expect_json result "$NEAR $TOTALS | to_entries | length == 12 and all(
		(if .key | startswith(\"cycles\") then $TRUE_CPI else 1 end) as \$cpi |
		.value | .status == \"scaled\" and (.value | near(\$cpi * 2 * $rounds)))"
}

all_ten_are_counting() {
	(($(perfmonctl sessions --json | jq '[.. | .id? // empty] | length') == 10))
}

test_ten_users_watch_all_cpus_without_multiplexing() {
	local uid watchers=()

	start_daemon
	for uid in {1001..1010}; do
		setpriv --reuid "$uid" --regid "$uid" --groups perfmon \
			perfmonctl attach -a -I 200ms --json >"result.$uid" &
		watchers+=($!)
	done
	wait_for all_ten_are_counting
	loop 50000000
	kill "${watchers[@]}"
	wait "${watchers[@]}"
	cat result.* >results
	expect_json results --slurp "length == 10 and all($TOTALS |
		all(.cycles, .instructions, .cpi; .status == \"counted\") and .instructions.value > 1e8)"
}

test_every_spelling_of_instructions_gives_the_same_count() {
	local pmu
	pmu=$(basename /sys/bus/event_source/devices/armv8*)

	start_daemon
	"${NOBODY[@]}" perfmonctl run --json \
		-m "instructions:u,INST_RETIRED:u,r8:u,$pmu/inst_retired/u,$pmu/event=0x8/u" -- loop 1000 >result
	expect_json result "[${TOTALS}[].value] == [range(5) | $(loop_instructions 1000)]"
	"${NOBODY[@]}" perfmonctl run --json -m '{instructions,INST_RETIRED}' -- loop 1000000 >result
	expect_json result "$TOTALS | .instructions.value == .INST_RETIRED.value"
}

test_an_event_that_this_pmu_lacks_is_an_error() {
	start_daemon
	expect_status 125 "${NOBODY[@]}" perfmonctl run -m branch-misses -- touch ran 2>err
	expect_match "$(<err)" branch-misses
	test ! -e ran
}

test_a_cgroup_counts_what_run_counts() {
	local work='echo 0 >/sys/fs/cgroup/job/work/cgroup.procs; exec loop 100000000'

	start_daemon
	# Child cgroups get the perf_event controller only once any controller has been enabled, as
	# systemd does at boot.
	echo +pids >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/job/work
	perfmonctl run --json -m instructions -G /job/work -- sh -c "$work" >cgroup
	perfmonctl run --json -m instructions -- sh -c "$work" >process
	expect_json cgroup "$NEAR $TOTALS.instructions.value | near($(jq "$TOTALS.instructions.value" process))"
}

# Overflows arrive a few milliseconds late in the emulator, so the period is longer than that.
test_counter_overflows_are_sampled() {
	start_daemon
	"${NOBODY[@]}" perfmonctl run --json -m instructions:u --sample-period 10000000 -- \
		loop 252500000 >result
	jq -c "$TOTALS" result
	expect_json result "$NEAR ${TOTALS}[\"instructions:u\"] | (.value | near(505e6)) and
		.bins == [{value: 0, count: 50}] and
		(.lostSamples // 0) == 0 and (.throttled | not)"
}

test_doctor_finds_a_pmu_that_tells_the_truth() {
	start_daemon
	"${NOBODY[@]}" perfmonctl doctor
}
