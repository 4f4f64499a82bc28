# shellcheck shell=bash
# Runs in the x86 emulator, for instructions.py. Prints lines of NAME OURS PERFS, in instructions.

median() {
	sort -n | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

# What is counted for `loop 1000` in all modes, beyond what it retires in user mode.
billed() {
	for _ in {1..15}; do "$@"; done | median | awk -v own="$(loop_instructions 1000)" '{ print $1 - own }'
}

our_count() {
	perfmonctl run -x, --no-save -m "$1" -- loop 1000 | cut -d, -f1
}

perfs_count() {
	perf stat -x, -e "$1" loop 1000 2>&1 | head -n 1 | cut -d, -f1
}

# usage: machine COMMAND... What the whole machine retires meanwhile, the daemon included.
machine() {
	perf stat -a -x, -o machine.csv -e instructions -- "$@" >/dev/null 2>&1
	awk -F, '/instructions/ { print $1 }' machine.csv
}

each_run() {
	machine sh -c "for i in 1 2 3 4 5 6 7 8 9 10; do $*; done; sleep 0.05" | awk '{ print $1 / 10 }'
}

# usage: each_tick COMMAND, where TICKS and MS stand for its length. Less the machine's idling.
each_tick() {
	local idle long short

	idle=$(($(machine sleep 2.5) - $(machine sleep 0.5)))
	long=$(machine sh -c "$(sed 's/TICKS/250/; s/MS/2500/' <<<"$1")")
	short=$(machine sh -c "$(sed 's/TICKS/50/; s/MS/500/' <<<"$1")")
	echo $(((long - short - idle) / 200))
}

start_daemon
cd /tmp || exit
attach='perfmonctl attach -a -I 10ms -d MSms --no-save -o out'
stat='stat -a -I 10 --interval-count TICKS -o out'
echo user "$(billed our_count instructions:u)" "$(billed perfs_count instructions:u)"
echo billed "$(billed our_count instructions)" "$(billed perfs_count instructions)"
echo alike "$(billed our_count instructions)" "$(billed perfs_count instructions,task-clock,page-faults)"
echo run "$(each_run perfmonctl run -m cycles,instructions -- loop 1000)" \
	"$(each_run perf stat -e cycles,instructions loop 1000)"
echo tick "$(each_tick "$attach -m cycles,instructions")" \
	"$(each_tick "perf $stat -e cycles,instructions")"
echo json "$(each_tick "$attach -m cycles,instructions -f jsonl")" \
	"$(each_tick "perf $stat -e cycles,instructions -j")"
echo topdown "$(each_tick "$attach -m topdown")" "$(each_tick "perf-new $stat -M TopdownL1")"
