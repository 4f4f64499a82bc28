# shellcheck shell=bash
# vm: --cpu neoverse-n1
# vm: --cpu alderlake --nmi-watchdog
# vm: --cpu zen4 --kernel 6.1 --nmi-watchdog
# Sampled hardware events divide a program among its functions, for a user with no privilege.

# usage: profile PERIOD ROUNDS PERCENT OPTION... The work is ROUNDS times the period.
profile() {
	"${NOBODY[@]}" perfmonctl run --by function --sample-period "$1" "${@:4}" -- \
		taskset -c 0 shares spin $(($1 * $2)) "$3"
}

# usage: period X86 ARM. The Arm emulator's interrupts come about a millisecond late.
period() {
	if [[ $MODEL == neoverse-* ]]; then echo "$2"; else echo "$1"; fi
}

# Each function runs once, for 20 samples or more, and so is off by at most one.
test_three_functions_get_their_shares_and_their_cpi() {
	start_daemon
	profile "$(period 49999 5000011)" 7 0 --json -m instructions,cpi >result
	# shellcheck disable=SC2016 # jq's variables
	expect_json result '.variants[0].runs[0] | .metrics.instructions as $total
		| (.parts | map(.metrics.instructions.value) | add) as $sum
		| (.parts | map({key: .name, value: .metrics}) | from_entries | [.one, .three, .six]) as $f
		| ($f | map(.instructions.value)) as $n
		| $total.status == "counted" and ($sum / $total.value - 1 | fabs) < 1e-9
		and ([$n, [0.1, 0.3, 0.6]] | transpose | all((.[0] / ($n | add) - .[1] | fabs) < 0.03))
		and ($f[2].cpi | (.value / (env.TRUE_CPI | tonumber) - 1 | fabs) < 0.1
			and .standardError > 0)'
}

test_a_gate_names_the_function_that_grew_by_five_percent() {
	local extra

	start_daemon
	for extra in 0 5; do
		profile "$(period 9973 999983)" 70 $extra -m instructions:u --tag extra=$extra
	done
	expect_status 1 "${NOBODY[@]}" perfmonctl compare extra=0 extra=5 \
		--fail-above instructions:u=2% 2>verdict
	expect_match "$(<verdict)" 'three \(shares\) accounts for'
}
