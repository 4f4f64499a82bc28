/* The flags of bench: hyperfine's, with its meanings, and ours. */
#pragma once

#include "client/cli/judge.h"
#include "client/cli/measuring.h"
#include "client/source/command/bench/schedule.h"
#include "client/view/layout/units.h"

enum export {
	EXPORT_JSON,
	EXPORT_CSV,
	EXPORT_MARKDOWN,
	EXPORTS
};
enum choice {
	CHOICE_AUTO,
	CHOICE_NO,
	CHOICE_YES
};

struct bench_style {
	enum choice colour, progress;
	bool silent;
};

struct bench_options {
	struct suite_spec suite;
	const char *scan[3], *scan_step;
	uint64_t warmups, runs, min_runs, max_runs;
	struct ignored_failures ignored;
	struct measuring_options measuring;

	struct strv metrics; /* from -m */
	const char *input;
	uint64_t timeout_ns;
	struct cpulist cpus;
	bool no_aslr;

	struct bench_style style;
	bool details, sorts_by_time;
	const struct scale *time_scale; /* NULL: whatever suits */
	const char *exports[EXPORTS];
	struct judge_options judge;
};

extern const struct flag bench_flags[];
void bench_options_clear(void *own);

/* Check the flags against one another, and give what they ask for. All borrow from `call`. */
int bench_options_suite(struct invocation *call, struct suite *into, struct error *err);
int bench_options_schedule(const struct invocation *call, struct schedule *into, struct error *err);
int bench_options_command(const struct invocation *call, struct launch_spec *into,
			  struct error *err);
/* call->shared.metrics becomes all that were named, the gates' too. Exports add what they need. */
int bench_options_request(struct invocation *call, struct request *into, struct error *err);
