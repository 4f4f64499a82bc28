# shellcheck shell=bash
# vm: x86
# What must hold on every Intel and AMD model, for a user whom perf refuses.

# On a hybrid, that is a P-core.
readonly ON_CPU0=(taskset -c 0 "${NOBODY[@]}")

# usage: expect_cpi CPU CPI. From run, and live from attach.
expect_cpi() {
	local target

	taskset -c "$1" "${NOBODY[@]}" perfmonctl run --json -m instructions:u,cpi -- loop 5000000 >result
	expect_json result "$NEAR $TOTALS | all(.status == \"counted\") and (.cpi.value | near($2)) and
		.[\"instructions:u\"].value == $(loop_instructions 5000000)"

	taskset -c "$1" "${NOBODY[@]}" loop 9000000000000 &
	target=$!
	wait_for grep -qx loop /proc/$target/comm
	"${NOBODY[@]}" perfmonctl attach -p $target -m cpi -I 40ms -d 100ms -f jsonl >live
	kill $target
	expect_json live --slurp "$NEAR map(.interval.metrics.cpi.value | values) |
		length > 0 and all(near($2))"
}

test_instructions_are_exact_and_the_cpi_is_true() {
	expect_equal "$(</proc/sys/kernel/perf_event_paranoid) $(</proc/sys/kernel/nmi_watchdog)" '3 1'
	start_daemon
	expect_cpi 0 2
	[[ $MODEL != @(alderlake|meteorlake) ]] || expect_cpi 1 4
}

test_twelve_events_are_scaled_to_the_truth() {
	local rounds=50000000 events

	start_daemon
	events=$(printf 'branches:u,branch-misses:u,%.0s' {1..6})
	"${ON_CPU0[@]}" perfmonctl run --json -m "${events%,}" -- loop $rounds >result
	jq -c "[${TOTALS}[].value]" result
	expect_json result "$NEAR $TOTALS | to_entries | length == 12 and all(
		(if .key | startswith(\"branches\") then 0.2 else 0.005 end) as \$rate |
		.value | .status == \"scaled\" and (.value | near(\$rate * 2 * $rounds)))"
}

generic_events() {
	local cache operation

	echo cycles instructions branches branch-misses cache-references cache-misses bus-cycles \
		ref-cycles stalled-cycles-{frontend,backend}
	for cache in L1-dcache LLC dTLB node; do
		echo $cache-{loads,stores,prefetches,{load,store,prefetch}-misses}
	done
	for operation in L1-icache-load iTLB-load branch-load; do
		echo "$operation"{s,-misses}
	done
	echo L1-icache-prefetch{es,-misses}
}

# usage: perf_counts CPU PMU EVENTS. A line of "NAME COUNT" for each event that the PMU has.
perf_counts() {
	taskset -c "$1" perf-new stat -x, -o perf.csv -e "$3" loop 500000
	awk -F, -v pmu="$2" '$1 ~ /^([0-9]|<not counted)/ && ($3 !~ /\// || index($3, pmu "/") == 1) {
		sub(/^[a-z_]*\//, "", $3); sub(/[:\/].*/, "", $3); print $3, $1 }' perf.csv
}

# usage: expect_perfs_counts CPU PMU EVENTS. Few enough that none has to share a counter.
# No jq here, which takes seconds to start in the emulator.
expect_perfs_counts() {
	perf_counts "$@" >theirs
	taskset -c "$1" "${NOBODY[@]}" perfmonctl run -f csv --no-save -m "$3" -- loop 500000 >ours
	# A count may be off by one whenever its task is scheduled, and a topdown-* count by a 255th.
	awk 'FILENAME == "theirs" { theirs[$1] = $2; n++ }
		FILENAME == "ours" && FNR > 1 {
			split($0, field, ","); name = field[9]; sub(/^[a-z_]*\//, "", name); sub(/[:\/].*/, "", name)
			good += field[12] == "counted" && theirs[name] ~ /^[0-9]+$/ &&
				(field[10] - theirs[name]) ^ 2 <= (100 + theirs[name] / 50) ^ 2
		}
		END { exit !(n > 0 && good == n && good == FNR - 1) }' theirs ours || fail "$(cat theirs ours)"
}

# usage: compare_with_perf PMU CPU
compare_with_perf() {
	local events=/sys/bus/event_source/devices/$1/events name generic=() plain=() has i

	read -rd '' -a generic < <(generic_events) || true
	has=" $(perf_counts "$2" "$1" "$(printf '%s:u,' "${generic[@]}")task-clock" | cut -d' ' -f1 | xargs) "
	for name in "${generic[@]}"; do
		if [[ $has == *" $name "* ]]; then
			plain+=("$name:u")
		elif ! is_hybrid; then
			expect_status 1 grep "^$name " offered
		fi
	done
	for name in "$events"/*; do
		name=${name##*/}
		if [[ $name == topdown-* && -e $events/slots ]]; then
			echo "$1/$name/u"
		elif [[ $name != *.* ]]; then
			plain+=("$1/$name/u")
		fi
	done >fractions
	[[ ! -s fractions ]] || expect_perfs_counts "$2" "$1" "{$1/slots/u,$(paste -sd, fractions)}"
	for ((i = 0; i < ${#plain[@]}; i += 2)); do
		expect_perfs_counts "$2" "$1" "$(IFS=, && echo "${plain[*]:i:2}")"
	done
}

test_every_generic_and_listed_event_has_perfs_count() {
	start_daemon
	"${NOBODY[@]}" perfmonctl events >offered
	grep -q '^instructions ' offered
	if is_hybrid; then
		compare_with_perf cpu_core 0
		compare_with_perf cpu_atom 1
	else
		compare_with_perf cpu 0
	fi
}
