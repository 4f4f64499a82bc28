# shellcheck shell=bash
# What a test script can use inside the emulator, beside tests/harness.sh. Tests start as root,
# with the programs and the workloads on the PATH.

# shellcheck source=../harness.sh
. ./harness.sh

readonly STAGE=$PWD DAEMON_UID=900 SYSTEM_WIDE_GID=901
export PATH=$STAGE/bin:$PATH PERFMON_SOCKET=/run/perfmond/socket

echo "perfmon:x:$SYSTEM_WIDE_GID:" >>/etc/group

# The true CPI of this boot.
[[ $VM_OPTIONS =~ --shift\ ([0-9]+) ]]
export TRUE_CPI=$((1 << ${BASH_REMATCH[1]:-1}))

# The CPU's model and the kernel's version, as `vm run` takes them.
[[ $VM_OPTIONS =~ --cpu\ ([a-z0-9-]+) ]]
export MODEL=${BASH_REMATCH[1]:-neoverse-n1} KERNEL
KERNEL=$(uname -r | cut -d. -f1,2)

# On a hybrid, CPU 0 is a P-core and CPU 1 an E-core.
is_hybrid() {
	[[ -d /sys/bus/event_source/devices/cpu_atom ]]
}

# usage: loop_instructions ROUNDS. What `loop ROUNDS` retires in user mode.
loop_instructions() {
	echo $((2 * $1 + 5 * ${#1} + 9))
}

# Prefixes for a command: "${NOBODY[@]}" perfmonctl ... They exec it, so $! is its pid.
# shellcheck disable=SC2034 # for the test scripts
readonly NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups) \
	MEMBER=(setpriv --reuid 1000 --regid 1000 --groups "$SYSTEM_WIDE_GID")

# For jq: the metrics of a result's first run, and `near(TRUTH)`, which allows 1%.
# shellcheck disable=SC2034 # for the test scripts
readonly TOTALS='.variants[0].runs[0].metrics' \
	NEAR='def near(truth): . / truth | . > 0.99 and . < 1.01;'

# usage: start_as_nobody PROGRAM [ARGUMENT]... Returns once $! is that program.
start_as_nobody() {
	"${NOBODY[@]}" "$@" <&0 &
	wait_for grep -qx "$1" "/proc/$!/comm"
}

# usage: start_threads MODE N. The threads workload, as nobody; $! is its pid.
start_threads() {
	mkfifo commands
	start_as_nobody threads "$@" <>commands
	wait_for has_threads $! $(($2 + 1))
}

has_threads() {
	grep -qx "Threads:.$2" "/proc/$1/status"
}

# usage: unit_setting KEY
unit_setting() {
	sed -n "s/^$1=//p" "$STAGE/perfmond.service.in"
}

# usage: unit_capabilities KEY. The unit's list, as setpriv takes it.
unit_capabilities() {
	unit_setting "$1" | tr '[:upper:] ' '[:lower:],' | sed 's/^/-all,/; s/cap_/+/g'
}

# usage: start_daemon [KEY=VALUE]...
# Start perfmond as its unit does: not root, and with just the unit's capabilities. Sets $DAEMON_PID.
start_daemon() {
	local ambient
	ambient=$(unit_capabilities AmbientCapabilities)

	rm -rf /run/perfmond
	install -d -o "$DAEMON_UID" /run/perfmond
	printf '%s\n' '[Daemon]' "$@" >/run/perfmond/conf
	prlimit --nofile="$(unit_setting LimitNOFILE)" \
		--memlock="$(unit_setting LimitMEMLOCK | numfmt --from=iec)" \
		setpriv --reuid "$DAEMON_UID" --regid "$DAEMON_UID" --clear-groups --no-new-privs \
		--inh-caps "$ambient" --ambient-caps "$ambient" \
		--bounding-set "$(unit_capabilities CapabilityBoundingSet)" \
		perfmond --socket "$PERFMON_SOCKET" --state-dir /run/perfmond/state \
		--config /run/perfmond/conf &
	DAEMON_PID=$!
	wait_for daemon_answers
}

daemon_answers() {
	kill -0 "$DAEMON_PID" || fail "the daemon has exited"
	socat -u /dev/null "UNIX-CONNECT:$PERFMON_SOCKET" 2>/dev/null
}

tear_down() {
	local cpu

	echo 3 >/proc/sys/kernel/perf_event_paranoid
	for cpu in /sys/devices/system/cpu/cpu[1-9]; do
		[[ ! -e $cpu ]] || echo 1 >"$cpu/online"
	done
}
