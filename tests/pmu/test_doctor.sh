# shellcheck shell=bash
# doctor, export and top on counters that work.
# vm: --cpu neoverse-n1
# vm: --cpu sapphirerapids --nmi-watchdog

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

# The guest has no terminfo. This is an entry as term(5) lays it out, with "clear" and "cup" alone.
make_terminal_type() {
	local absent='\xff\xff'

	mkdir p
	printf '%b' '\x1a\x01\x06\x00\x00\x00\x00\x00\x0b\x00\x18\x00' 'plain\x00' \
		"$absent$absent$absent$absent$absent" '\x00\x00' "$absent$absent$absent$absent" \
		'\x07\x00' '\e[H\e[J\x00' '\e[%i%p1%d;%p2%dH\x00' >p/plain
}

has_drawn_the_cpi() {
	grep -aq "$TRUE_CPI\\.00" screen
}

test_top_shows_the_true_cpi() {
	start_daemon
	make_terminal_type
	"${NOBODY[@]}" loop 100000000000 &
	wait_for grep -qx loop "/proc/$!/comm"
	TERM=plain TERMINFO=$PWD LINES=24 COLUMNS=80 "${NOBODY[@]}" \
		socat -u "SYSTEM:exec perfmonctl top --user-only -I 100ms -p $! <&1,pty,setsid,ctty" - \
		>screen &
	wait_for has_drawn_the_cpi
}
