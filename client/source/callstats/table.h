/* The table that V8 prints for --runtime-call-stats, with any other output around it. */
#pragma once

#include "client/source/callstats/ledger.h"
#include "client/source/import/input.h"

#define STATS_TABLE_TITLE "Runtime Function/C++ Builtin"

/* Add the rows of every table to the current run. -ENOMSG, without a message, if there is none. */
int stats_table_read(struct input *input, struct ledger *ledger, struct error *err);
