#!/bin/bash
# Count a command through perfmond's socket, and print the stored Result as JSON.
# usage: agent.sh METRIC[,METRIC]... COMMAND [ARGUMENT]...
# Needs socat and jq. It sends a pid, so it must be in the daemon's pid namespace.
set -euo pipefail

if (($# < 2)); then
	echo "usage: $0 METRIC[,METRIC]... COMMAND [ARGUMENT]..." >&2
	exit 125
fi
metrics=$1
shift

# A session ends with its connection, so one connection serves both calls.
coproc socat - "UNIX-CONNECT:${PERFMON_SOCKET:-/run/perfmond.sock}"

# usage: call METHOD PARAMETERS. Varlink is JSON objects, each ended by a NUL. Sets $reply.
call() {
	[[ -v COPROC ]] || exit 125
	printf '{"method":"io.perfmond.Counters.%s","parameters":%s}\0' "$1" "$2" >&"${COPROC[1]}"
	IFS= read -r -d '' reply <&"${COPROC[0]}" || exit 125
	if jq -e .error <<<"$reply" >/dev/null; then
		echo "agent.sh: $reply" >&2
		exit 125
	fi
}

# The child waits for a line, and only then becomes the command.
exec {gate}> >(read -r _ && exec "$@" </dev/null >&2)
child=$!

call Start "$(jq -cn --argjson pid $child --arg metrics "$metrics" \
	'{target: {pid: $pid, onExec: true}, metrics: ($metrics | split(","))}')"
echo >&$gate
status=0
wait $child || status=$?

call Stop "$(jq -c '{id: .parameters.id}' <<<"$reply")"
jq -c .parameters.result <<<"$reply"
exit $status
