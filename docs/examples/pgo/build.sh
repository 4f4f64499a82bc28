#!/bin/sh
# Build ./calc in the current directory.
# usage: build.sh PROFILE on|off    with the profile in profiles/PROFILE, or none; with LTO or not
#        build.sh train PROGRAM     make profiles/PROGRAM from a run of that program
set -eu

source=$(dirname "$0")
objects=objects
trap 'rm -rf "$objects"' EXIT
mkdir -p "$objects"

# usage: compile OUTPUT [FLAG]... gcc keeps an object's profile beside it.
compile() {
	output=$1
	shift
	for name in calc machine; do
		gcc -O2 "$@" -c "$source/$name.c" -o "$objects/$name.o"
	done
	gcc -O2 "$@" "$objects/calc.o" "$objects/machine.o" -o "$output"
}

lto=-fno-lto
[ "$2" != on ] || lto=-flto

case $1 in
train)
	compile "$objects/calc" -fprofile-generate
	"$objects/calc" "$2" 5000 >/dev/null
	mkdir -p "profiles/$2"
	cp "$objects"/*.gcda "profiles/$2"
	;;
none)
	compile calc $lto
	;;
*)
	cp "profiles/$1"/*.gcda "$objects"
	compile calc $lto -fprofile-use -Werror=missing-profile
	;;
esac
