# shellcheck shell=bash
# vm: --cpu neoverse-n1
# A gate on hardware counts sees a small change every time, and never one that is not there.

readonly GATE=(--fail-above instructions:u=1%)

test_bench_sees_two_percent_and_nothing_else() {
	local bench=("${NOBODY[@]}" perfmonctl bench -N -r 3 -m instructions:u "${GATE[@]}")

	start_daemon
	for _ in 1 2 3; do
		expect_status 1 "${bench[@]}" 'loop 1000000' 'loop 1020000'
		expect_status 0 "${bench[@]}" 'loop 1000000' 'loop 1000000'
	done
}

test_compare_sees_it_between_single_runs() {
	local ctl=("${NOBODY[@]}" perfmonctl)

	start_daemon
	"${ctl[@]}" run -m instructions:u --tag side=base -- loop 1000000
	for _ in 1 2 3; do
		"${ctl[@]}" run -m instructions:u -- loop 1020000
		expect_status 1 "${ctl[@]}" compare side=base last "${GATE[@]}"
		"${ctl[@]}" run -m instructions:u -- loop 1000000
		expect_status 0 "${ctl[@]}" compare side=base last "${GATE[@]}"
	done
}
