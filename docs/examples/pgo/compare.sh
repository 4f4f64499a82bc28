#!/bin/sh
# Compare six builds of ./calc: no profile and two PGO profiles, each without and with LTO.
# The ./calc that was there before is put back, whatever happens.
# usage: compare.sh [FLAG OF perfmonctl bench]... Run it in an empty directory.
set -eu

# The steps find the script through the environment, so that its path needs no quoting.
BUILD=$(dirname "$0")/build.sh
export BUILD

[ -e calc ] || "$BUILD" none off
for program in primes collatz; do
	[ -e profiles/$program ] || "$BUILD" train $program
done

# shellcheck disable=SC2016 # the step's shell expands $BUILD
exec perfmonctl bench \
	-L profile "${PROFILES:-none,primes,collatz}" -L lto off,on -n '{profile}, LTO {lto}' \
	--check 'test {profile} = none || test -f profiles/{profile}/machine.gcda' \
	--before 'cp -p calc calc.saved' \
	--setup '"$BUILD" {profile} {lto}' \
	--finally 'mv calc.saved calc' \
	--warmup 1 "$@" './calc primes 50000'
