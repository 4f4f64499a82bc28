# shellcheck shell=bash
# doctor and export on counters that work.
# vm: --shift 1

# usage: expect_finding CHECK STATUS REGEX
expect_finding() {
	# shellcheck disable=SC2016 # jq's variables
	expect_json report --arg check "$1" --arg status "$2" --arg words "$3" \
		'any(.findings[]; .check == $check and .status == $status and (.message | test($words)))'
}

test_doctor_finds_the_pmu_right() {
	start_daemon
	"${NOBODY[@]}" perfmonctl doctor --json >report
	expect_finding pmu ok 'cycles and instructions'
	expect_finding pmu-accuracy ok "^right within 0\\..* at CPI $TRUE_CPI\\.0"
	expect_finding system-wide warning 'may not'
}

test_doctor_says_that_a_private_daemon_cannot_count() {
	expect_status 2 env -u PERFMON_SOCKET HOME="$PWD" "${NOBODY[@]}" perfmonctl doctor --json >report
	expect_finding daemon warning private
	expect_finding processes problem .
}

# usage: exported EVENT
exported() {
	sed -n "s/^perfmon_cpu_events_total{cpu=\"0\",event=\"$1\"} //p" page
}

has_counted_the_loop() {
	cp perfmon.prom page
	jq -en "$(exported instructions) > 2e7" >/dev/null
}

test_export_gives_the_true_cpi() {
	start_daemon
	"${MEMBER[@]}" perfmonctl export --user-only -m cycles,instructions --textfile perfmon.prom -I 200ms &
	wait_for test -e perfmon.prom
	loop 10000000
	wait_for has_counted_the_loop
	jq -en "$(exported cycles) / $(exported instructions) / $TRUE_CPI - 1 | fabs < 0.02"
}
