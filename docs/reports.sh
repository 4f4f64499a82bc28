#!/bin/sh
# Make reports.png: measure a small parallel build of this project, and photograph the page.
# It needs perfmonctl in PATH, a daemon to talk to, cc and chromium.
set -eu

docs=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cat >"$scratch/Makefile" <<'END'
VPATH = $(SOURCE)/common/base $(SOURCE)/common/model
CFLAGS = -O2 -D_GNU_SOURCE -I$(SOURCE)
libsmall.a: buffer.o cpulist.o parse.o strv.o text.o formula.o result.o value.o
	$(AR) rc $@ $^
END
cd "$scratch"
SOURCE=$docs/.. perfmonctl run --no-save -I 50ms --by process -m task-clock,page-faults \
	-f html -o page.html -- make -s -j2

set -- --headless --disable-gpu --no-first-run --disable-background-networking \
	--disable-component-update --disable-sync --hide-scrollbars
# Chromium's sandbox refuses to run as root.
[ "$(id -u)" -ne 0 ] || set -- "$@" --no-sandbox
chromium "$@" --user-data-dir="$scratch/profile" --window-size=1000,1060 \
	--screenshot="$docs/reports.png" "file://$scratch/page.html"
