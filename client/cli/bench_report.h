/* Where the result of bench goes: the table or a format, and hyperfine's exports. */
#pragma once

#include "client/cli/bench_options.h"
#include "client/view/layout/output.h"

/* Zeroed, it has nothing open. */
struct bench_report {
	const struct invocation *call;
	const struct format *format;
	struct output *output, *exports[EXPORTS];
	bool takes_stdout; /* for something that a program will read */
};

/* Before the work begins, so that a bad path costs nothing. */
int bench_report_open(struct bench_report *report, const struct invocation *call,
		      struct error *err);
/* Print all, judge the gates, and give the exit status. */
int bench_report_finished(struct bench_report *report, const struct result *result,
			  struct error *err);
/* Print what a benchmark that went wrong has. No file that exists is replaced. */
void bench_report_unfinished(struct bench_report *report, const struct result *result);
void bench_report_clear(struct bench_report *report);
