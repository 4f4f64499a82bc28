# shellcheck shell=bash
# retlat through the kernel's Timed PEBS path.
# vm: --cpu meteorlake --nmi-watchdog
# vm: --cpu graniterapids --nmi-watchdog

readonly ON_P_CORE=(taskset -c 0 "${NOBODY[@]}")

# The rig's latencies repeat B, B, 2B, 4B, and B follows from the encoding. Prints {"EVENT": B}.
shortest_latencies() {
	local name config config1

	perfmonctl retlat --dry-run | tail -n +3 | while read -r name config config1 _; do
		echo "{\"$name\": $((1 + (1000 + (config % 49999 * 7919 + config1 % 49999 * 257) % 49999) % 100))}"
	done | jq -s add
}

expect_a_metric_to_use_the_latency() {
	local event=MEM_INST_RETIRED.SPLIT_STORES

	echo "[{\"MetricName\": \"cost\", \"MetricExpr\": \"$event:R + 0 * faults\"}]" >mine.json
	"${NOBODY[@]}" perfmonctl run --json --tables mine.json --ret-latency last -m cost -- true >result
	expect_json result "$TOTALS.cost.value - $(jq ".Data[\"$event\"].MEAN" table) | fabs < 0.01"
}

test_the_table_has_the_true_latencies() {
	start_daemon
	shortest_latencies >truth
	"${ON_P_CORE[@]}" perfmonctl retlat -q -o table -i 2003 loop 50000000
	jq -c '.Data | map_values([.COUNT, .MIN, .MEAN, .MAX])' table
	# How the events share the counters decides only how many samples each gets.
	# shellcheck disable=SC2016 # jq's variables
	expect_json table --slurpfile truth truth '.Data | to_entries | map(.value + {B: $truth[0][.key]}) |
		all(.MIN >= .B and .MAX <= 4 * .B) and (map(select(.COUNT >= 100)) | length >= 5 and
		all(.MIN == .B and .MAX == 4 * .B and .MODE == .B and (.MEAN / .B - 2 | fabs) < 0.4))'
	expect_a_metric_to_use_the_latency
}

interrupts() {
	awk '$1 == "PMI:" { print $2 }' /proc/interrupts
}

test_samples_are_buffered_and_do_not_each_interrupt() {
	local before

	start_daemon
	before=$(interrupts)
	"${ON_P_CORE[@]}" perfmonctl retlat -q -o table loop 10000000
	expect_json table "[.Data[].COUNT] | add | . > 100 and $(($(interrupts) - before)) < . / 10"
}
