/* Runtime call stats in a Chrome trace: JSON, as an object with traceEvents or as a bare array. */
#pragma once

#include "client/source/callstats/ledger.h"
#include "client/source/import/input.h"

#define TRACE_CATEGORY "disabled-by-default-v8.runtime_stats"
#define TRACE_HOW_TO_RECORD                                                                        \
	"record a trace, as with node --trace-event-categories v8," TRACE_CATEGORY

/* Add the stats of all complete events to the current run. A trace with none is an error. */
int trace_read(struct input *input, struct ledger *ledger, struct error *err);
