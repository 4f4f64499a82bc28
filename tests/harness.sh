# shellcheck shell=bash
# The frame of the shell tests. A script defines test_* functions and then calls run_tests, which
# runs each in a subshell under `set -e`, in a fresh folder that every user may write to.

readonly EXIT_SKIP=77

fail() {
	printf '%s\n' "$*" >&2
	exit 1
}

skip() {
	printf '%s\n' "$*"
	exit "$EXIT_SKIP"
}

# usage: expect_equal ACTUAL EXPECTED
expect_equal() {
	[[ $1 == "$2" ]] || fail "expected '$2', got '$1'"
}

# usage: expect_match TEXT REGEX
expect_match() {
	[[ $1 =~ $2 ]] || fail "expected a match for '$2' in: $1"
}

# usage: expect_status STATUS COMMAND...
expect_status() {
	local status=0

	"${@:2}" || status=$?
	((status == $1)) || fail "expected status $1, got $status from: ${*:2}"
}

# usage: expect_json FILE [JQ OPTION]... FILTER. The filter must give true.
expect_json() {
	[[ $(jq "${@:2}" "$1") == true ]] || fail "not true: ${*:2}"$'\n'"$(jq -c . "$1" | head -c 6000)"
}

# usage: wait_for COMMAND... Polls until the command succeeds.
wait_for() {
	local deadline=$((SECONDS + 60))

	until "$@"; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*"
		sleep 0.05
	done
}

# usage: make_tarball SOURCE FOLDER. Leaves perfmond-VERSION.tar.gz in the folder.
make_tarball() (
	[[ -x $1/configure ]] || autoreconf --install "$1"
	mkdir -p "$1/.build"
	scratch=$(mktemp -d "$1/.build/dist.XXXXXX")
	trap 'rm -rf "$scratch"' EXIT
	cd "$scratch" && ../../configure --quiet && make -s V=1 dist && mv perfmond-*.tar.gz "$2"
)

# End the test's background jobs, and then call its tear_down if it has one.
end_test() {
	local pid

	for pid in $(jobs -p); do
		kill "$pid" 2>/dev/null || true
	done
	wait
	! declare -F tear_down >/dev/null || tear_down
}

# usage: run_tests LABEL. Prints a PASS:, FAIL: or SKIP: line for each test, in the order written.
run_tests() {
	local test tests folder status=0

	tests=$(
		shopt -s extdebug
		for test in $(compgen -A function test_); do declare -F "$test"; done |
			sort -k2n | cut -d' ' -f1
	)
	[[ $tests ]] || fail "FAIL: $1: no test_* function"
	set +e
	for test in $tests; do
		folder=$(mktemp -d /tmp/perfmon-test.XXXXXX)
		chmod 777 "$folder"
		(
			set -eEo pipefail
			trap 'echo "status $? from line $LINENO: $BASH_COMMAND" >&2' ERR
			trap end_test EXIT
			cd "$folder"
			"$test"
		) >"$folder.log" 2>&1 </dev/null
		case $? in
		0) echo "PASS: $1: ${test#test_}" ;;
		"$EXIT_SKIP") echo "SKIP: $1: ${test#test_}: $(tail -n 1 "$folder.log")" ;;
		*) sed 's/^/    /' "$folder.log" && echo "FAIL: $1: ${test#test_}" && status=1 ;;
		esac
		[[ -z ${VERBOSE:-} ]] || sed 's/^/    /' "$folder.log"
		rm -rf "$folder" "$folder.log"
	done
	return "$status"
}
