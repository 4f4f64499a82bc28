# shellcheck shell=bash
# vm: --cpu alderlake --nmi-watchdog
# vm: --cpu zen4 --kernel 6.1 --nmi-watchdog
# Many runs in one session, further passes and regions, against known numbers of instructions.

readonly EXACT='def exact(n): .value == n and .status == "counted";'

# usage: expect_exact_runs FILE VARIANT RUNS ROUNDS
expect_exact_runs() {
	expect_json "$1" "$EXACT .variants[$2].runs | length == $3 and
		all(.metrics[\"instructions:u\"] | exact($(loop_instructions "$4")))"
}

test_500_runs_in_one_session_are_exact() {
	start_daemon
	"${NOBODY[@]}" perfmonctl bench --json --no-save -N -r 250 -m instructions:u,page-faults \
		'loop 1000' 'loop 20000' >result
	expect_exact_runs result 0 250 1000
	expect_exact_runs result 1 250 20000
}

test_the_runs_do_share_a_session() {
	start_daemon
	"${NOBODY[@]}" perfmonctl run --no-save -r 3 -m instructions -- printenv PERFMON_REGIONS >ids
	expect_equal "$(uniq -c ids | awk '{ print $1 }')" 3
}

test_steps_and_what_they_leave_running_are_not_counted() {
	start_daemon
	# shellcheck disable=SC2016 # for the step's shell
	"${NOBODY[@]}" perfmonctl bench --json --no-save -N -r 6 -m instructions:u \
		-p 'sh -c "loop 5000; test $HYPERFINE_ITERATION != 2 || loop 9000000 &"' 'loop 1000' >result
	expect_exact_runs result 0 6 1000
}

test_events_that_do_not_fit_get_passes_of_their_own() {
	local events run=(taskset -c 0 "${NOBODY[@]}" perfmonctl run --json --no-save)

	start_daemon
	events=$(printf 'r%x7b:u,' {1..36})instructions:u,maxrss
	"${run[@]}" -m "$events" -- loop 30000000 >shared
	expect_json shared '.warnings | any(test("--no-multiplex"))'

	"${run[@]}" -m r207b:u -- loop 1000000 >alone
	"${run[@]}" --no-multiplex -m "$events" -- loop 1000000 >passes
	expect_json passes "$TOTALS | all(.status == \"counted\") and
		(keys_unsorted | join(\",\")) == \"$events\""
	expect_json passes "$NEAR $EXACT $TOTALS | (.[\"instructions:u\"] | exact($(loop_instructions 1000000)))
		and (.[\"r207b:u\"].value | near($(jq "${TOTALS}[].value" alone)))"
}

test_a_region_adds_few_instructions_of_its_own() {
	start_daemon
	"${NOBODY[@]}" perfmonctl run --json --no-save -m instructions:u,instructions -- \
		regions pairs=50 >result
	jq -c '.variants[0].runs[0].parts[0].metrics | map_values(.value / 50)' result
	expect_json result '.variants[0].runs[0].parts[0].metrics |
		.calls.value == 50 and (.["instructions:u"].value / 50 | . > 100 and . < 2000)'
}
