#include "client/cli/verb.h"

const struct verb_group verb_groups[] = {
	{ "Measure", { &verb_run, &verb_attach, &verb_top, &verb_bench } },
	{ "Sessions that outlive the client",
	  { &verb_start, &verb_watch, &verb_pause, &verb_resume, &verb_stop, &verb_sessions } },
	{ "Results",
	  { &verb_list, &verb_show, &verb_compare, &verb_history, &verb_import, &verb_delete,
	    &verb_dump, &verb_restore } },
	{ "Special reports", { &verb_cpi, &verb_retlat, &verb_callstats } },
	{ "This machine and others",
	  { &verb_events, &verb_tables, &verb_doctor, &verb_status, &verb_export, &verb_bridge } },
	{ 0 },
};
