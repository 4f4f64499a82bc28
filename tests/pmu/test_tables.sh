# shellcheck shell=bash disable=SC2016 # jq's variables
# Linux's tables of events and metrics, against the perf that was built from them.
# vm: --cpu skylake --nmi-watchdog
# vm: --cpu icelake --nmi-watchdog
# vm: --cpu sapphirerapids --nmi-watchdog
# vm: --cpu zen4 --nmi-watchdog
# vm: --cpu alderlake --nmi-watchdog
# vm: --cpu meteorlake --nmi-watchdog

start_with_tables() {
	grep -qs '^linux-source-6\.12_' "$STAGE/tables/ORIGIN" ||
		skip "needs the tables of Debian's linux-source-6.12, to match perf's"
	export PERFMON_TABLES=$STAGE/tables
	start_daemon
}

# usage: perf_encodings FILE. For each event in the file, what perf would ask the kernel for.
perf_encodings() {
	perf-new stat -vv -e "$(paste -sd, "$1")" true 2>&1 | awk '
		/^perf_event_attr:/ { attr = "" }
		$1 == "type" || $1 == "config" { attr = attr " " $2 }
		/config1 }/ { attr = attr " " $NF }
		/^sys_perf_event_open:/ && !is_retry { print attr }
		/^sys_perf_event_open:/ { is_retry = 0 }
		/^(switching off|decreasing)/ { is_retry = 1 }'
}

test_every_core_event_encodes_as_perfs_does() {
	start_with_tables
	"${MEMBER[@]}" perfmonctl events --json | awk -F'"' '
		$2 == "name" { name = $4 }
		$2 == "formula" && $4 ~ /^cpu[a-z_]*\/event=/ {
			sub(/,name=[^\/]*/, "", $4)
			for (i = split($4, encodings, "+"); i > 0; i--)
				print substr(encodings[i], 1, index(encodings[i], "/")) name "/", encodings[i], name
		}' >core
	cut -d' ' -f1 core >names
	cut -d' ' -f2 core >encodings
	perf_encodings names >theirs
	perf_encodings encodings >ours
	wc -l core
	(($(wc -l <core) > 300))
	expect_equal "$(wc -l <theirs)" "$(wc -l <core)"
	diff <(paste names theirs) <(paste names ours)

	# All at once, too. So many have no time to run, but the kernel takes each.
	"${MEMBER[@]}" perfmonctl run --json --no-save -m "$(cut -d' ' -f3 core | uniq | paste -sd,)" \
		-- true >result
	(($(grep -c '"readings"' result) > 300))
	expect_status 1 grep -A1 '"unsupported"' result
}

# usage: count_both CPU PMU
# Each watches a loop that is already running. Its rates never change, so multiplexing costs little
# accuracy. It would cost 15% if the start of a command fell into some events' turn.
count_both() {
	local groups=TopdownL1,TopdownL2,TopdownL3 ours target

	[[ $MODEL != zen4 ]] || groups=PipelineL1,PipelineL2
	ours=$groups
	[[ ! $2 ]] || ours=$2/${groups//,//,$2/}/
	nice -n 19 taskset -c "$1" "${NOBODY[@]}" loop 9000000000000 &
	target=$!
	wait_for grep -qx loop /proc/$target/comm
	taskset -c "$1" perf-new stat -j -o perf.log ${2:+--cputype "${2#cpu_}"} --metric-no-group \
		--metric-no-threshold -M $groups -p $target --timeout 500
	taskset -c "$1" "${NOBODY[@]}" perfmonctl attach --json --no-save -p $target -d 500ms \
		-m "topdown2,$ours" >result
	kill $target
	grep '^{' perf.log >perf.json
}

# For jq: perf's $counts and $metrics, and $ours, the metrics from the tables that need events.
# perf writes cpu_core/X,cmask=1/ for the input that we call cpu_core:X:cmask=1.
readonly BOTH='def event_key: ascii_downcase | gsub("[/,]"; ":") | ltrimstr("cpu:") | rtrimstr(":");
	($perf | map(select(.event) | {(.event | event_key): (.["counter-value"] | tonumber?)}) | add) as $counts |
	($perf | map(select(.["metric-unit"] // "" | startswith("%")) |
		{(.["metric-unit"] | split(" ")[-1]): (.["metric-value"] | tonumber)}) | add) as $metrics |
	'$TOTALS' as $totals |
	($totals | with_entries(select((.key | startswith("topdown") | not) and
		(.value.inputs or .value.reason)) | .key |= (split("/") | .[1] // .[0]))) as $ours |'

# A table in which the formulas that we stored get perf's counts for their inputs.
readonly REPLAY='[
	($ours | to_entries[] | {MetricName: "our_\(.key)", MetricExpr: .value.formula, MetricGroup: "Ours"}),
	([$ours[].inputs // {} | keys[]] | unique[] | {MetricName: ., MetricExpr: "\($counts[event_key])"})]'

# Each list is of what differs from perf by more than its limit, which is far above what we see.
readonly DIFFERENCES='
	def beyond(limit): select((.ours | type) != "number" or .perf == null or (.ours - .perf | fabs) > limit);
	# perf 6.12 ORs a term into the value that the event has, where the tables mean to replace it.
	def is_misencoded: event_key | test("rs.empty:umask=1|3_ports_util:umask=0x80");
	([$ours[].inputs // {} | to_entries[]] | unique_by(.key) | map(select(.key | is_misencoded | not) |
		{key, ours: .value.value, perf: $counts[.key | event_key]})) as $events |
	({"heavy-operations": ["tma_heavy_operations", "retiring_microcode"],
	  "light-operations": ["tma_light_operations", "retiring_fastpath"],
	  "branch-mispredicts": ["tma_branch_mispredicts", "bad_speculation_mispredicts"],
	  "machine-clears": ["tma_machine_clears", "bad_speculation_pipeline_restarts"],
	  "fetch-latency": ["tma_fetch_latency", "tma_ifetch_latency", "frontend_bound_latency"],
	  "fetch-bandwidth": ["tma_fetch_bandwidth", "tma_ifetch_bandwidth", "frontend_bound_bandwidth"],
	  "memory-bound": ["tma_memory_bound", "tma_resource_bound", "backend_bound_memory"],
	  "core-bound": ["tma_core_bound", "backend_bound_cpu"]} | [to_entries[] |
		{key, perf: ($metrics[.value[]] | values),
		 ours: ($totals["topdown.\(.key)"] | if .value then 100 * .value else .reason end)}]) as $shares |
	[$ours | to_entries[] | select(any(.value.inputs // {} | keys[]; is_misencoded) | not) |
		{key, perf: $metrics[.key], ours: (.value | .value // .reason)}] as $values |
	{
		sizes: [$metrics, $shares | length],
		worst_points: [$values, $shares | map((.ours - .perf | fabs)?) | max],
		# From the same counts come the same values, to the digits that perf prints.
		formulas: [$metrics | to_entries[] | .key as $key |
			{key, perf: .value, ours: ($replayed[0] | '$TOTALS'["our_\($key)"] | .value // .reason)} |
			beyond(0.001)],
		# Multiplexing moves a count by up to 3%, whereas two encodings have unrelated rates.
		events: [$events[] | .ours *= $events[0].perf / $events[0].ours | beyond(0.25 * .perf)],
		values: [$values[] | beyond(0.15 * (.perf | fabs) + 0.5)],
		level_2: [$shares[] | beyond(0.1 * .perf + 0.15)]
	}'

# usage: compare_metrics CPU [PMU]
compare_metrics() {
	count_both "$1" "${2:-}"
	jq --slurpfile perf perf.json "$BOTH $REPLAY" result >replay.json
	perfmonctl run --json --no-save --tables replay.json -m Ours -- true >replayed
	jq -c --slurpfile perf perf.json --slurpfile replayed replayed "$BOTH $DIFFERENCES" result | tee found
	expect_match "$(<found)" '"sizes":\[[1-9][0-9],[6-8]\].*"formulas":\[\],"events":\[\],"values":\[\],"level_2":\[\]'
}

test_metrics_and_level_2_are_perfs() {
	start_with_tables
	if is_hybrid; then
		compare_metrics 0 cpu_core
		compare_metrics 1 cpu_atom
	else
		compare_metrics 0
	fi
}
