# shellcheck shell=bash
# The life of the package under real systemd, from installation to purge. Runs inside the container;
# each test starts from what the one before it left.

# shellcheck source=../harness.sh
. /harness.sh

readonly ALICE=(setpriv --reuid 1000 --regid 1000 --clear-groups)
readonly MEMBER=(setpriv --reuid 1001 --regid 1001 --groups perfmon)
readonly COUNTED='.variants[0].runs[0].metrics["task-clock"].value > 0'

# usage: property NAME, of perfmond.service
property() {
	systemctl show --value -p "$1" perfmond.service
}

# usage: has_property NAME VALUE
has_property() {
	[[ $(property "$1") == "$2" ]]
}

has_changed() {
	! has_property "$@"
}

# usage: journal_has REGEX [FIELD=VALUE]...
journal_has() {
	journalctl -q -o cat _SYSTEMD_UNIT=perfmond.service "${@:2}" | grep -E "$1"
}

# usage: has_limit KEY VALUE
has_limit() {
	printf '{"method":"io.perfmond.Counters.Describe"}\0' | socat -t 30 - UNIX:/run/perfmond.sock |
		tr -d '\0' | jq -e ".parameters.limits.$1 == $2"
}

# Start a process of Alice's that has a page fault in each of 1,000 pages whenever `touch_pages` is
# called, and a leased session on it. Sets $session.
start_toucher() {
	coproc TOUCHER { exec "${ALICE[@]}" /threads idle 1; }
	read -r <&"${TOUCHER[0]}"
	session=$("${ALICE[@]}" perfmonctl start -p "$TOUCHER_PID" -m page-faults -I 10ms)
}

touch_pages() {
	echo touch >&"${TOUCHER[1]}"
	read -r <&"${TOUCHER[0]}"
}

# usage: expect_touches N. Stop the session, which must have counted each of them once.
expect_touches() {
	"${ALICE[@]}" perfmonctl stop "$session" --json >result
	expect_json result '.variants[0].runs[0] | .end == "stopped" and (.metrics["page-faults"] |
		.status == "counted" and .value >= '"$1"'000 and .value < '"$1"'000 + 100)'
	"${ALICE[@]}" perfmonctl show "$session" --json >result
	expect_json result '.variants[0].runs[0] |
		([.intervals[].metrics["page-faults"].value] | add) == .metrics["page-faults"].value'
}

start_watcher() {
	"${ALICE[@]}" perfmonctl watch -f jsonl "$session" >watched &
	watcher=$!
	wait_for test -s watched
}

# After the session's end: the watcher has printed each count once.
expect_watched_all() {
	wait "$watcher"
	jq --slurp '[.[].interval.metrics["page-faults"].value] | add' watched >sum
	expect_json result ".variants[0].runs[0].metrics[\"page-faults\"].value == $(<sum)"
}

# usage: has_new_process PID
has_new_process() {
	[[ $(property MainPID) != @(0|"$1") ]]
}

# usage: is_replaced PID
is_replaced() {
	has_new_process "$1" && has_property SubState running
}

# D-Bus, which systemctl needs, turns away a uid that has no account.
useradd --uid 1001 --user-group member

tear_down() {
	journalctl -q -n 15 -u perfmond.service -u perfmon-exporter.service
}

test_installing_starts_only_the_socket() {
	dpkg -i /perfmond.deb
	getent group perfmon
	expect_equal "$(systemctl is-enabled perfmond.socket)" enabled
	expect_equal "$(systemctl is-active perfmond.socket)" active
	expect_equal "$(property ActiveState)" inactive
	expect_equal "$(systemctl is-enabled perfmon-exporter.service)" disabled
	expect_equal "$(systemctl is-active perfmon-exporter.service)" inactive
	test -f /usr/share/bash-completion/completions/perfmonctl
	test -f /usr/share/man/man8/perfmond.8.gz
}

test_a_users_run_activates_it_and_counts_kernel_mode() {
	"${ALICE[@]}" perfmonctl run --json --tag kept=yes -- \
		dd if=/dev/zero of=/dev/null bs=64M count=1 >result
	expect_json result "$COUNTED and .id != null and (.userOnly or .host.private | not)"
	"${ALICE[@]}" perfmonctl run --json -- sleep 0.1 >result
	expect_json result '.variants[0].runs[0].metrics["context-switches"].value >= 1'
	expect_equal "$(property ActiveState)" active
	expect_match "$(property StatusText)" .
}

test_the_process_that_reads_the_socket_has_no_privilege() {
	local pid task
	pid=$(property MainPID)

	expect_equal "$(ps -o user= -p "$pid")" perfmond
	for task in "/proc/$pid/task"/*; do
		expect_equal "$(grep -cE '^Cap(Inh|Prm|Eff|Amb):\s0+$' "$task/status")" 4
	done
	expect_equal "$(property PrivateMounts) $(property MemoryMax)" "yes $((8 << 30))"
	expect_equal "$(stat -c '%U %a' /var/lib/perfmond)" 'perfmond 700'
}

test_the_security_rating_is_1_5_or_better() {
	systemd-analyze security --threshold=15 perfmond.service | tail -n 1
	expect_equal "$(systemd-analyze verify --man=no perfmond.{socket,service} \
		perfmon-exporter.service 2>&1)" ''
}

test_the_journal_says_who_measured_what() {
	local id

	"${ALICE[@]}" sleep 60 &
	wait_for grep -qx sleep "/proc/$!/comm"
	id=$("${ALICE[@]}" perfmonctl attach -p $! -d 100ms --json | jq -r .id)
	wait_for journal_has . "PERFMON_SESSION=$id"
	journalctl -o json "PERFMON_SESSION=$id" >entries
	expect_json entries --slurp "any(.PERFMON_UID == \"1000\" and .MESSAGE_ID != null and
		(.PERFMON_TARGET | test(\"$!\")))"
}

test_the_journal_says_who_was_refused() {
	expect_status 2 setpriv --reuid 1002 --regid 1002 --clear-groups perfmonctl attach -a -d 1s 2>err
	expect_match "$(<err)" 'group "?perfmon'
	wait_for journal_has refused PERFMON_UID=1002
}

test_a_member_of_the_group_counts_all_cpus() {
	"${MEMBER[@]}" perfmonctl attach -a -d 100ms --json >result
	expect_json result '.variants[0].runs[0].metrics["cpu-clock"].value > 0'
}

test_a_member_of_the_group_counts_a_unit() {
	grep -qE '^perf_event\s+0\s' /proc/cgroups || [[ ! -s /proc/cgroups ]] ||
		skip "this machine binds the perf_event controller to cgroup v1"
	systemd-run --unit busy -p RuntimeMaxSec=60 sh -c 'while sleep 0.01; do :; done'
	"${MEMBER[@]}" perfmonctl attach -u busy.service -d 1s --json >result
	systemctl stop busy.service
	expect_json result '.variants[0].runs[0].metrics["page-faults"].value > 0'
}

test_sampling_works_inside_the_sandbox() {
	"${ALICE[@]}" perfmonctl run --json -m page-faults --sample-period 10 -- ls -R /usr/share >result
	expect_json result '.variants[0].runs[0].metrics["page-faults"].bins[0].count > 0'
}

test_functions_are_named() {
	"${ALICE[@]}" perfmonctl run --json --by function -m page-faults -- /shares touch 1000 >result
	expect_json result '.variants[0].runs[0].parts |
		max_by(.metrics["page-faults"].value) | .name == "six" and .group == "shares"'
}

test_the_library_and_the_python_module_mark_regions() {
	local region='.variants[0].runs[0].parts[] | select(.name == "work") | .metrics'

	"${ALICE[@]}" perfmonctl run --json -- /regions 500 +work 1000 -work 500 >result
	expect_json result "$region"'["page-faults"].value | . >= 1000 and . < 1100'
	"${ALICE[@]}" perfmonctl run --json -- python3 -c \
		$'import perfmond\nfor _ in range(3):\n with perfmond.region("work"): pass' >result
	expect_json result "$region.calls.value == 3"
}

test_reload_takes_a_good_file_and_names_the_line_of_a_bad_one() {
	local pid
	pid=$(property MainPID)

	printf '[Daemon]\nMaxSessionsPerUser=77\n' >/etc/perfmond.conf
	systemctl reload perfmond.service
	wait_for has_limit MaxSessionsPerUser 77

	printf '[Daemon]\nMaxSessionsPerUser=88\nMaxConnectionsPerUser=lots\n' >/etc/perfmond.conf
	systemctl reload perfmond.service
	wait_for journal_has 'perfmond.conf(:|, line )3'
	echo '[Daemon]' >/etc/perfmond.conf
	has_limit MaxSessionsPerUser 77
	expect_equal "$(property MainPID)" "$pid"
}

test_a_restart_keeps_results_and_sessions() {
	start_toucher
	touch_pages
	systemctl daemon-reexec
	touch_pages
	systemctl restart perfmond.service
	touch_pages
	has_property NFileDescriptorStore 1
	expect_touches 3
	wait_for has_property NFileDescriptorStore 0
	"${ALICE[@]}" perfmonctl show kept=yes --json >result
	expect_json result "$COUNTED"
	expect_status 1 grep -E 'Failed with result|Killing process' <(journalctl -u perfmond.service)
}

test_a_stop_interrupts_sessions() {
	start_toucher
	touch_pages
	systemctl stop perfmond.service
	"${ALICE[@]}" perfmonctl show "$session" --json >result
	expect_json result '.variants[0].runs[0] |
		.end == "interrupted" and .metrics["page-faults"].value >= 1000'
}

# With the commands of the manual.
test_a_backup_of_the_live_store_can_be_put_back() {
	local examples

	examples=$(zcat /usr/share/man/man1/perfmonctl-results.1.gz |
		sed -n '/^\.SH BACKUP/,/^\.SH/ { /^\.EX/,/^\.EE/ { /^\./d; s/\\-/-/g; s/\\(aq/'\''/g; p } }')
	"${ALICE[@]}" perfmonctl list --json >before
	bash -ec "$(head -n 1 <<<"$examples")"
	"${ALICE[@]}" perfmonctl delete --tag kept=yes
	systemctl reset-failed perfmond.service
	bash -ec "$(tail -n +2 <<<"$examples")"
	"${ALICE[@]}" perfmonctl list --json | diff before -
	"${ALICE[@]}" perfmonctl run --json -- true >result
	expect_json result '.id != null'
}

# Checkpoints come so often that kills fall into them, and some daemons are killed as they start.
test_fifty_kills_lose_and_double_no_count() {
	local round pid

	printf '[Daemon]\nCheckpointInterval=10ms\n' >/etc/perfmond.conf
	systemctl reset-failed perfmond.service
	systemctl reload perfmond.service
	start_toucher
	start_watcher
	RANDOM=1
	for ((round = 0; round < 50; round++)); do
		# This also resets the count towards systemd's start limit.
		systemctl reset-failed perfmond.service
		pid=$(property MainPID)
		touch_pages
		sleep "0.0$((RANDOM % 5))$((RANDOM % 10))"
		kill -KILL "$pid"
		touch_pages
		if ((round % 5 == 0)); then
			wait_for has_new_process "$pid"
			pid=$(property MainPID)
			kill -KILL "$pid"
		fi
		wait_for is_replaced "$pid"
	done
	expect_touches 100
	expect_watched_all
	echo '[Daemon]' >/etc/perfmond.conf
	systemctl reset-failed perfmond.service
}

test_the_watchdog_is_fed_and_replaces_a_stuck_daemon() {
	local dropin=/run/systemd/system/perfmond.service.d pid

	expect_equal "$(property WatchdogUSec)" 30s
	mkdir "$dropin"
	printf '[Service]\nWatchdogSec=4s\nTimeoutAbortSec=1s\nLimitCORE=0\n' >"$dropin/quick.conf"
	systemctl daemon-reload
	systemctl restart perfmond.service
	pid=$(property MainPID)
	for _ in 1 2 3; do
		wait_for has_changed WatchdogTimestampMonotonic "$(property WatchdogTimestampMonotonic)"
	done
	expect_equal "$(property MainPID)" "$pid"

	start_toucher
	touch_pages
	kill -STOP "$pid"
	touch_pages
	wait_for is_replaced "$pid"
	touch_pages
	expect_touches 3
	"${ALICE[@]}" perfmonctl run -- true
	rm -r "$dropin"
	systemctl daemon-reload
}

exporter_answers() {
	local port
	port=$(perfmonctl export --help | grep -oE '127\.0\.0\.1:[0-9]+' | head -n 1)

	printf 'GET /metrics HTTP/1.0\r\n\r\n' | socat -t 30 - "TCP:$port,shut-none" >page 2>error &&
		grep -q '^perfmon.*cpu=' page && grep -qx 'perfmon_target_up{unit="dbus.service"} 1' page
}

# In the last page that it gave.
exporter_sessions() {
	sed -n 's/^perfmon_target_sessions_total{cpus="all"} //p' page
}

# usage: exporter_has_more_sessions N
exporter_has_more_sessions() {
	exporter_answers && (($(exporter_sessions) > $1))
}

test_the_exporter_starts_when_asked() {
	echo "ARGS='-a -u dbus.service'" >/etc/default/perfmon-exporter
	systemctl start dbus.service perfmon-exporter.service
	wait_for exporter_answers
}

test_the_exporter_outlasts_a_restart() {
	local pid
	pid=$(systemctl show --value -p MainPID perfmon-exporter.service)

	wait_for exporter_answers
	systemctl reset-failed perfmond.service
	systemctl restart perfmond.service
	wait_for exporter_has_more_sessions "$(exporter_sessions)"
	expect_equal "$(systemctl show --value -p MainPID perfmon-exporter.service)" "$pid"
}

test_an_upgrade_replaces_the_daemon_and_keeps_results_and_sessions() {
	local pid touches=0
	pid=$(property MainPID)

	systemctl reset-failed perfmond.service
	start_toucher
	start_watcher
	touch_pages
	dpkg -i /next.deb &
	while [[ -d /proc/$! ]]; do
		touch_pages
		((++touches))
	done
	wait $!
	is_replaced "$pid"
	touch_pages
	expect_touches $((touches + 2))
	expect_watched_all
	wait_for exporter_answers
	"${ALICE[@]}" perfmonctl show kept=yes
	expect_equal "$(systemctl is-enabled perfmon-exporter.service)" disabled
}

test_remove_stops_everything_and_purge_takes_the_state() {
	dpkg --remove perfmond
	expect_status 1 pgrep '^perfmon'
	test ! -e /run/perfmond.sock
	test -d /var/lib/perfmond

	rm /etc/default/perfmon-exporter
	dpkg --purge perfmond
	expect_equal "$(find /etc /var/lib /usr -name '*perfmon[-dc]*')" ''
}

run_tests systemd
