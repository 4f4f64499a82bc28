# shellcheck shell=bash
# vm: x86
# What must hold on every Intel and AMD model, for a user whom perf refuses.

readonly EVENTS_A_RUN=4

# usage: expect_cpi CPU CPI. From run, and live from attach.
expect_cpi() {
	local target

	on_cpu "$1" perfmonctl run --json -m instructions:u,cpi -- loop 5000000 >result
	start_loop "$1"
	target=$!
	on_cpu "$1" perfmonctl attach -p $target -m cpi -I 40ms -d 100ms -f jsonl >live
	kill $target
	expect_json result --slurpfile live live "$NEAR ($TOTALS | all(.status == \"counted\") and
		(.cpi.value | near($2)) and .[\"instructions:u\"].value == $(loop_instructions 5000000)) and
		(\$live | map(.interval.metrics.cpi.value | values) | length > 0 and all(near($2)))"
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
	on_cpu 0 perfmonctl run --json -m "${events%,}" -- loop $rounds >result
	expect_json result "$NEAR $TOTALS | to_entries | length == 12 and all(
		(if .key | startswith(\"branches\") then 0.2 else 0.005 end) as \$rate |
		.value | .status == \"scaled\" and (.value | near(\$rate * 2 * $rounds)))"
}

# Intel has only two registers for the events of LLC and node, so those stand together.
readonly GENERIC=(
	cycles instructions branches branch-misses cache-references cache-misses bus-cycles ref-cycles
	stalled-cycles-{frontend,backend} L1-icache-prefetch{es,-misses}
	{L1-icache,iTLB,branch}-load{s,-misses}
	{L1-dcache,dTLB,LLC,node}-{loads,stores,prefetches,{load,store,prefetch}-misses}
)

# usage: count_both CPU EVENTS. Adds to the files `theirs` and `ours`.
count_both() {
	taskset -c "$1" perf-new stat -x, --append -o theirs -e "$2" loop 1000000
	on_cpu "$1" perfmonctl run -f csv --no-save -m "$2" -- loop 1000000 >>ours
}

# For awk: the name of an event without its PMU and modifiers, and whether perf's row is of a PMU.
readonly NAMES='function bare(name) { sub(/^[a-z_]*\//, "", name); sub(/[:\/].*/, "", name); return name }
	function is_of(name, pmu) { return name != "" && (name !~ /\// || index(name, pmu "/") == 1) }'

# usage: expect_same_counts PMU N. A count may be off by one whenever its task is scheduled.
expect_same_counts() {
	awk -F, -v pmu="$1" -v expected="$2" "$NAMES"'
		FILENAME == "theirs" && is_of($3, pmu) { theirs[n++] = $1; names[n - 1] = bare($3) }
		FILENAME == "ours" && $9 != "metric" {
			i = m++
			limit = 100 + theirs[i] / (names[i] ~ /^topdown/ ? 100 : 10000)
			if (bare($9) != names[i] || $12 != "counted" || ($10 - theirs[i]) ^ 2 > limit ^ 2) {
				print $9, "is", $10, $12, "and perf has", theirs[i], "for", names[i]
				has_failed = 1
			}
		}
		END { exit has_failed || n != expected || m != expected }
	' theirs ours || fail "$(cat theirs ours)"
}

# usage: compare_with_perf CPU PMU. Adds the generic events that the PMU has to the file `supported`.
compare_with_perf() {
	local listed=/sys/bus/event_source/devices/$2/events events alone=() fractions=()
	local name runs list i k

	mapfile -t events < <(awk -F, -v pmu="$2" "$NAMES"'
		is_of($3, pmu) && $1 != "<not supported>" { print bare($3) ":u" }' all)
	printf '%s\n' "${events[@]%:u}" >>supported
	for name in "$listed"/*; do
		name=${name##*/}
		if [[ $name == topdown-* && -e $listed/slots ]]; then
			fractions+=("$2/$name/u")
		elif [[ $name == ref-cycles ]]; then
			# It may need the very counter that its generic twin has.
			alone=("$2/$name/u")
		elif [[ $name != *.* ]]; then
			events+=("$2/$name/u")
		fi
	done

	# Each run has so few that none shares a counter, and neighbours go to different runs.
	rm -f theirs ours
	runs=$(((${#events[@]} + EVENTS_A_RUN - 1) / EVENTS_A_RUN))
	for ((i = 0; i < runs; i++)); do
		list=${events[i]}
		for ((k = i + runs; k < ${#events[@]}; k += runs)); do
			list+=,${events[k]}
		done
		count_both "$1" "$list"
	done
	((${#alone[@]} == 0)) || count_both "$1" "${alone[0]}"
	if ((${#fractions[@]} > 0)); then
		fractions=("$2/slots/u" "${fractions[@]}")
		count_both "$1" "{$(IFS=, && echo "${fractions[*]}")}"
	fi
	expect_same_counts "$2" $((${#events[@]} + ${#alone[@]} + ${#fractions[@]}))
}

test_every_generic_and_listed_event_has_perfs_count() {
	start_daemon
	perf-new stat -x, -o all -e "$(IFS=, && echo "${GENERIC[*]/%/:u}")" loop 1
	for_each_kind compare_with_perf

	printf '%s\n' "${GENERIC[@]}" >generic
	"${NOBODY[@]}" perfmonctl events | cut -d' ' -f1 >offered
	diff <(sort -u supported) <(grep -xFf generic offered | sort -u)
}
