# shellcheck shell=bash
# vm: --cpu alderlake --nmi-watchdog
# vm: --cpu zen4 --kernel 6.1 --nmi-watchdog
# Attaching to threads that mostly sleep.

daemon_reads() {
	awk '$1 == "syscr:" { print $2 }' "/proc/$DAEMON_PID/io"
}

has_intervals() {
	(($(grep -c '^{"interval"' lines) >= $1))
}

# That holds only if the kernel gives a member exactly its leader's times.
test_a_thread_that_rests_again_costs_one_read_a_tick() {
	local client first before

	start_daemon
	start_threads idle 50 >answers
	"${NOBODY[@]}" perfmonctl attach -p $! -I 200ms -m task-clock,page-faults,cpi -f jsonl >lines &
	client=$!
	wait_for has_intervals 2
	echo touch >commands
	wait_for grep -q "done" answers
	wait_for has_intervals $(($(wc -l <lines) + 4))

	first=$(wc -l <lines) before=$(daemon_reads)
	wait_for has_intervals $((first + 12))
	echo $(($(daemon_reads) - before)) $(($(wc -l <lines) - first)) >reads
	kill -TERM "$client"
	wait "$client"
	jq -s '{ reads: .[0], ticks: .[1] }' reads | tee cost
	expect_json cost '.reads / .ticks / 51 | . > 0.5 and . < 1.5'
	jq -s '[.[].interval.metrics["page-faults"].value][:-2] | add' lines >faults
	expect_json faults '. >= 50000'
}
