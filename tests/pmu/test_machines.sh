# shellcheck shell=bash
# vm: --cpu alderlake --nmi-watchdog
# vm: --cpu alderlake --kernel 6.1 --nmi-watchdog
# vm: --cpu skylake --nmi-watchdog
# vm: --cpu zen4 --nmi-watchdog
# vm: --cpu icelake --kernel 6.1 --nmi-watchdog
# vm: --cpu neoverse-n1
# What only some kinds of machine have. Each test belongs to the models that it is defined for.

readonly PMUS=/sys/bus/event_source/devices

# usage: run_on CPU METRICS ROUNDS. As nobody, into the file `result`.
run_on() {
	taskset -c "$1" "${NOBODY[@]}" perfmonctl run --json --no-save -m "$2" -- loop "$3" >result
}

test_cache_misses_say_which_cache() {
	local -A caches=([zen4]='level 2' [neoverse-n1]='level 1')

	start_daemon
	"${NOBODY[@]}" perfmonctl events --json cache-misses >offered
	expect_json offered ".[] | select(.name == \"cache-misses\") |
		.available == false or (.description | test(\"${caches[$MODEL]:-last-level}\"))"
}

if [[ $MODEL == @(alderlake|icelake) ]]; then
	test_slots_lead_the_fractions() {
		start_daemon
		run_on 0 '{topdown-retiring,slots}' 2000000
		expect_json result "$NEAR $TOTALS | all(.status == \"counted\") and
			(.[\"topdown-retiring\"].value / .slots.value | near(102 / 255))"
		mv result grouped
		run_on 0 topdown-retiring 2000000
		expect_json result "$NEAR ${TOTALS}[] | .status == \"counted\" and
			(.value | near($(jq "$TOTALS.slots.value * 0.4" grouped)))"
	}
fi

if [[ $MODEL == alderlake ]]; then
	test_an_event_that_e_cores_lack_is_counted_on_p_cores() {
		start_daemon
		run_on 0 L1-dcache-load-misses:u 2000000
		expect_json result "$NEAR ${TOTALS}[] | .status == \"counted\" and (.value | near(48000))"
		run_on 1 L1-dcache-load-misses:u 2000000
		expect_json result "${TOTALS}[].status == \"partial\""
	}

	# The loops are long, since the few milliseconds of the three execs blur the estimates.
	test_each_kind_of_core_is_scaled_by_its_own_time() {
		local rounds=400000000 events

		start_daemon
		events=cycles:u,instructions:u,cpi:u$(printf ',branches:u,branch-misses:u%.0s' {1..5})
		"${NOBODY[@]}" perfmonctl run --json -m "$events" -- \
			sh -c "taskset -c 0 loop $rounds; taskset -c 1 loop $rounds" >result
		jq -c "[${TOTALS}[].value]" result
		expect_json result "$NEAR $TOTALS | all(.status == \"scaled\") and
			(.[\"cpi:u\"].value | near(3)) and (.[\"cycles:u\"].value | near(12 * $rounds))"
	}

	test_a_raw_code_says_that_it_is_a_sum() {
		start_daemon
		run_on 0 r1234 1000
		expect_json result "${TOTALS}[] | (.reason | test(\"another event\")) and
			(.readings | map(.pmu)) == [\"cpu_atom\", \"cpu_core\"]"
	}

	test_a_package_is_counted_through_any_of_its_cpus() {
		start_daemon
		perfmonctl attach -C 1 -d 1s --json -m wall-clock,power/energy-pkg/ >result
		expect_json result "$NEAR $TOTALS | (.[\"power/energy-pkg/\"] | .reason | test(\"package\")) and
			(.[\"power/energy-pkg/\"].value / .[\"wall-clock\"].value | near(50))"
	}

	# Box n counts n + 1 times what the first does.
	test_an_uncore_event_is_the_sum_of_its_boxes() {
		local boxes=("$PMUS"/uncore_cbox_*) terms=event=0x34,umask=0x88

		start_daemon
		perfmonctl attach -a -d 1s --json -m "uncore_cbox/$terms/,uncore_cbox_0/$terms/" >result
		expect_json result "$NEAR [${TOTALS}[]] | all(.status == \"counted\") and
			(.[0].value / .[1].value | near($((${#boxes[@]} * (${#boxes[@]} + 1) / 2))))"
	}
fi

if [[ $MODEL == zen4 ]]; then
	test_a_group_that_the_watchdog_would_starve_is_split() {
		start_daemon
		run_on 0 "{$(printf 'branches:u,%.0s' {1..5})branches:u}" 20000000
		expect_json result "$NEAR (.warnings | any(test(\"nmi_watchdog=0\"))) and
			($TOTALS | all(.value | near(8000000)))"
		run_on 0 "{$(printf 'branches:u,%.0s' {1..4})branches:u}" 100000
		expect_json result "$TOTALS | all(.status == \"counted\")"
	}

	test_guests_and_the_host_are_told_apart() {
		start_daemon
		run_on 0 instructions:u,instructions:uH,instructions:uG 100000
		expect_json result "[${TOTALS}[].value] == [$(loop_instructions 100000), $(loop_instructions 100000), 0]"
	}
fi

if [[ $MODEL == neoverse-n1 ]]; then
	test_a_group_one_too_large_is_split() {
		start_daemon
		run_on 0 "{$(printf 'instructions:u,%.0s' {1..6})instructions:u}" 20000000
		expect_json result "$NEAR (.warnings | any(test(\"counted apart\"))) and
			($TOTALS | all(.value | near(40000000)))"
	}

	# The second PMU is a copy of the first that no CPU of this machine belongs to.
	test_two_core_pmus_give_a_cpi_on_a_kernel_without_the_extended_type() {
		local real=("$PMUS"/armv8*)

		mkdir -p devices/{big,little}
		cp -r "${real[0]}"/{type,cpus,format,events} devices/big
		cp -r devices/big/* devices/little
		echo 99 >devices/little/type
		echo 7 >devices/little/cpus
		mount --bind devices $PMUS
		start_daemon
		run_on 0 cpi 2000000 || true
		umount $PMUS
		expect_json result "$NEAR $TOTALS.cpi | .status == \"counted\" and (.value | near($TRUE_CPI))"
	}

	test_a_core_without_slots_is_told_what_it_has() {
		start_daemon
		expect_status 125 run_on 0 topdown 1 2>error
		expect_match "$(<error)" 'no events for pipeline slots.*-m cycles,cpi'
	}
fi
