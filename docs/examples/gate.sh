#!/bin/sh
# Gate the commit that is checked out against an earlier one. It needs git, Valgrind and
# perfmonctl, but no daemon, no root and no PMU.
#
#     gate.sh BASE CASES COMMAND [BENCH-FLAG]...
#     gate.sh origin/main sort,hash,fmt 'prog {case} input.txt'
#
# Both commits are built with $BUILD (make). COMMAND starts with a program in the built tree, and
# runs here, once for each of the comma-separated CASES. The verdict goes to $SUMMARY (standard
# output) as Markdown, and the result to a file in $RESULTS (perf-results), for perfmonctl history.
# Exit status: 0 passed, 1 a regression, 2 it could not be judged.
set -u

if [ $# -lt 3 ]; then
	echo "usage: $0 BASE CASES COMMAND [BENCH-FLAG]..." >&2
	exit 2
fi
base=$1 cases=$2 command=$3
shift 3
results=${RESULTS:-perf-results}

work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT

# The two folders have names of one length, since a program's path changes its count a little.
build() {
	mkdir "$work/$1" &&
		git archive -o "$work/$1.tar" "$2" &&
		tar -xf "$work/$1.tar" -C "$work/$1" &&
		(cd "$work/$1" && sh -c "${BUILD:-make}" >&2)
}
build old "$base" && build new HEAD && mkdir -p "$results" || exit 2

# The files sort in the order of their commits.
result=$(printf '%s/%06d-%s.json' "$results" "$(git rev-list --count HEAD)" \
	"$(git rev-parse --short HEAD)")

perfmonctl bench -N --git --no-save --json -o "$result" -m simulated-instructions \
	-L build old,new -L case "$cases" --against build -n '{case} ({build})' \
	"$@" "'$work'/{build}/$command" || exit 2

perfmonctl compare "$result" -f markdown -o "${SUMMARY:--}" \
	--fail-above "simulated-instructions=${LIMIT:-1%}"
