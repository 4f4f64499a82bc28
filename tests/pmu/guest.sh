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

# usage: for_each_kind FUNCTION. Calls it with a CPU and the PMU of each kind of x86 core.
for_each_kind() {
	if is_hybrid; then
		"$1" 0 cpu_core
		"$1" 1 cpu_atom
	else
		"$1" 0 cpu
	fi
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

# usage: on_cpu CPU COMMAND... As nobody.
on_cpu() {
	taskset -c "$1" "${NOBODY[@]}" "${@:2}"
}

# usage: start_loop CPU. An endless loop of nobody's; $! is its pid.
start_loop() {
	taskset -c "$1" "${NOBODY[@]}" loop 9000000000000 &
	wait_for grep -qx loop "/proc/$!/comm"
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

# The settings of the daemon's systemd unit.
declare -A UNIT
while IFS='=' read -r key value; do
	[[ $key != [A-Z]* ]] || UNIT[$key]=$value
done <"$STAGE/perfmond.service.in"

# usage: unit_capabilities KEY. The unit's list, as setpriv takes it.
unit_capabilities() {
	local list=${UNIT[$1]// /,}

	list=${list,,}
	echo "-all,${list//cap_/+}"
}

AMBIENT=$(unit_capabilities AmbientCapabilities)
readonly AMBIENT AS_DAEMON=(
	prlimit --nofile="${UNIT[LimitNOFILE]}" --memlock="$(numfmt --from=iec "${UNIT[LimitMEMLOCK]}")"
	setpriv --reuid "$DAEMON_UID" --regid "$DAEMON_UID" --clear-groups --no-new-privs
	--inh-caps "$AMBIENT" --ambient-caps "$AMBIENT"
	--bounding-set "$(unit_capabilities CapabilityBoundingSet)"
)

# usage: start_daemon [KEY=VALUE]...
# Start perfmond as its unit does: not root, and with just the unit's capabilities. Sets $DAEMON_PID.
start_daemon() {
	rm -rf /run/perfmond
	install -d -o "$DAEMON_UID" /run/perfmond
	printf '%s\n' '[Daemon]' "$@" >/run/perfmond/conf
	"${AS_DAEMON[@]}" perfmond --socket "$PERFMON_SOCKET" --state-dir /run/perfmond/state \
		--config /run/perfmond/conf &
	DAEMON_PID=$!
	wait_for daemon_answers
}

daemon_answers() {
	kill -0 "$DAEMON_PID" || fail "the daemon has exited"
	[[ -S $PERFMON_SOCKET ]] && perfmonctl sessions &>/dev/null
}

tear_down() {
	local cpu

	echo 3 >/proc/sys/kernel/perf_event_paranoid
	for cpu in /sys/devices/system/cpu/cpu[1-9]; do
		[[ ! -e $cpu ]] || echo 1 >"$cpu/online"
	done
}
