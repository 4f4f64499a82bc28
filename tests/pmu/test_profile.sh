# shellcheck shell=bash
# vm: --cpu neoverse-n1
# vm: --cpu alderlake --nmi-watchdog
# vm: --cpu zen4 --kernel 6.1 --nmi-watchdog
# Sampled hardware events divide a program among its functions, for a user with no privilege.

readonly PROFILE=("${NOBODY[@]}" perfmonctl run --by function --sample-period 49999)

test_three_functions_get_their_shares_and_their_cpi() {
	start_daemon
	"${PROFILE[@]}" --json -m instructions,cpi -- taskset -c 0 shares spin 1000000 >result.json
	jq -c '.variants[0].runs[0] | .parts as $parts | {
		total: .metrics.instructions, sum: [$parts[].metrics.instructions.value] | add,
		functions: [("one", "three", "six") as $name | $parts[] | select(.name == $name)
			| .metrics | {n: .instructions.value, cpi: .cpi.value, error: .cpi.standardError}]
		}' result.json >brief.json
	jq -e --argjson cpi "$TRUE_CPI" '([.functions[].n] | add) as $all
		| .total.status == "counted" and (.sum / .total.value - 1 | fabs) < 1e-9
		and (.functions[2] | (.cpi / $cpi - 1 | fabs) < 0.1 and .error > 0)
		and ([.functions, [0.1, 0.3, 0.6]] | transpose | all((.[0].n / $all - .[1] | fabs) < 0.03))
		' brief.json || fail "$(<brief.json)"
}

test_a_gate_names_the_function_that_grew_by_five_percent() {
	local extra

	start_daemon
	for extra in 0 5; do
		"${PROFILE[@]}" --sample-period 9973 -m instructions:u --tag extra=$extra -- \
			shares spin 1500000 $extra
	done
	"${NOBODY[@]}" perfmonctl compare extra=0 extra=5 --fail-above instructions:u=2% 2>verdict &&
		fail "the gate passed"
	grep -q 'three (shares) accounts for' verdict || fail "$(<verdict)"
}
