# shellcheck shell=bash disable=SC2016 # jq's variables
# Linux's tables of events and metrics, against the perf that was built from them.
# Multiplexed counts are noisy, so no test compares two of them.
# vm: --cpu skylake --nmi-watchdog
# vm: --cpu icelake --nmi-watchdog
# vm: --cpu sapphirerapids --nmi-watchdog
# vm: --cpu zen4 --nmi-watchdog
# vm: --cpu alderlake --nmi-watchdog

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

# In one group, two events have the same raw count if their encodings are the same, and only then.
test_events_with_terms_count_as_perfs_do() {
	start_with_tables
	# perf 6.12 ORs a umask into the event's own, where the tables mean to replace it.
	"${NOBODY[@]}" perfmonctl events --json "$([[ $MODEL == zen4 ]] && echo PipelineL2 || echo tma_)" |
		grep -o 'cpu\(_core\)\?@[A-Za-z0-9_.]*\\\\,[^@]*@' | tr -d \\\\ | tr @ / | grep -v umask= |
		sort -u >names
	perf_encodings names | paste names - | awk '{
		printf "{%s,%s/config=%s,config1=%s,name=perf%d/}\n", $1, substr($1, 1, index($1, "/") - 1),
			$3, $4 ? $4 : 0, NR }' >pairs
	on_cpu 0 perfmonctl run --json --no-save --user-only --no-multiplex \
		-m "$(paste -sd, pairs)" -- loop 1000000 >result
	expect_json result "[${TOTALS}[].value] | length == 2 * $(wc -l <names) and
		all(_nwise(2); .[0] > 0 and .[0] == .[1])"
}

# For jq: perf's $counts and $metrics, and $ours, the metrics that have a formula or a reason.
# perf writes cpu_core/X,cmask=1/ for the input that we call cpu_core:X:cmask=1.
readonly REPLAY='def event_key: ascii_downcase | gsub("[/,]"; ":") | ltrimstr("cpu:") | rtrimstr(":");
	($perf | map(select(.event) | {(.event | event_key): .["counter-value"]}) | add) as $counts |
	'$TOTALS' | [(to_entries[] | select(.value.inputs) |
		{MetricName: "our_\(.key | split("/") | .[1] // .[0])", MetricExpr: .value.formula, MetricGroup: "Ours"}),
	([.[].inputs // {} | keys[]] | unique[] | {MetricName: ., MetricExpr: "\($counts[event_key])"})]'

# The metrics whose values differ in the digits that perf prints, and how many there are in all.
readonly DIFFERENCES=$TOTALS' as $ours | [$perf[] | select(.["metric-unit"] // "" | startswith("%")) |
	{name: (.["metric-unit"] | split(" ")[-1]), perf: (.["metric-value"] | tonumber)} |
	.ours = ($ours["our_\(.name)"] | .value // .reason)] |
	{n: length, differ: map(select((.ours | type) != "number" or (.ours - .perf | fabs) > 0.001))}'

# usage: compare_metrics CPU PMU
# Two things make the metrics equal: the same events are counted, and the same counts give the same
# values. For the second, the formulas that we stored get perf's counts as their inputs.
compare_metrics() {
	local groups=TopdownL1,TopdownL2,TopdownL3 ours kind=()

	[[ $MODEL != zen4 ]] || groups=PipelineL1,PipelineL2
	ours=$groups
	[[ $2 == cpu ]] || ours=$2/${groups//,//,$2/}/ kind=(--cputype "${2#cpu_}")
	taskset -c "$1" perf-new stat -j -o perf.log "${kind[@]}" --metric-no-group \
		--metric-no-threshold -M $groups loop 100000000
	grep '^{' perf.log >perf.json
	on_cpu "$1" perfmonctl run --json --no-save -m "$ours" -- true >result
	jq --slurpfile perf perf.json "$REPLAY" result >replay.json
	perfmonctl run --json --no-save --tables replay.json -m Ours -- true >replayed
	expect_match "$(jq -c --slurpfile perf perf.json "$DIFFERENCES" replayed)" '^\{"n":[1-9][0-9],"differ":\[\]\}$'
}

test_metrics_are_perfs() {
	start_with_tables
	for_each_kind compare_metrics
}
