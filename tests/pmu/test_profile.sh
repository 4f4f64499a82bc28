# shellcheck shell=bash
# vm: --cpu neoverse-n1
# vm: --cpu alderlake --nmi-watchdog
# vm: --cpu zen4 --kernel 6.1 --nmi-watchdog
# Sampled hardware events divide a program among its functions, for a user with no privilege.

readonly PROFILE=("${NOBODY[@]}" perfmonctl run --by function --sample-period 49999)
# shellcheck disable=SC2016 # for jq
readonly PART='def part($name): .variants[0].runs[0].parts[] | select(.name == $name) | .metrics;'

test_three_functions_get_their_shares_and_their_cpi() {
	start_daemon
	"${PROFILE[@]}" --json -m instructions,cpi -- taskset -c 0 shares spin 2000000 >result.json
	jq -e "$PART"' . as $result | '"$TOTALS"'.instructions as $all
		| ([.variants[0].runs[0].parts[].metrics.instructions.value] | add) as $sum
		| [("one", "three", "six") as $name | $result | part($name)] as $parts
		| ([$parts[].instructions.value] | add) as $three
		| $all.status == "counted" and ($sum / $all.value - 1 | fabs) < 1e-9
		and ([$parts, [0.1, 0.3, 0.6]] | transpose
			| all((.[0].instructions.value / $three - .[1] | fabs) < 0.03))
		and ($parts[2].cpi | (.value / '"$TRUE_CPI"' - 1 | fabs) < 0.1 and .error > 0)' result.json ||
		fail "$(<result.json)"
}

test_a_gate_names_the_function_that_grew_by_five_percent() {
	local extra

	start_daemon
	for extra in 0 5; do
		"${PROFILE[@]}" --sample-period 19997 -m instructions:u --tag extra=$extra -- \
			shares spin 3000000 $extra
	done
	"${NOBODY[@]}" perfmonctl compare extra=0 extra=5 --fail-above instructions:u=2% 2>verdict &&
		fail "the gate passed"
	grep -q 'three (shares) accounts for' verdict || fail "$(<verdict)"
}
