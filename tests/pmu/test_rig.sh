# shellcheck shell=bash
# What the other tests take for granted about the emulator, checked with perf alone.

test_perf_refuses_nobody() {
	expect_equal "$(</proc/sys/kernel/perf_event_paranoid)" 3
	expect_status 255 "${NOBODY[@]}" perf stat -e instructions:u true
}

test_the_loop_has_its_stated_length() {
	perf stat -x, -o counts -e instructions:u loop 1000000
	expect_equal "$(grep instructions counts | cut -d, -f1)" "$(loop_instructions 1000000)"
}
