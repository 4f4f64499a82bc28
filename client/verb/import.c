#include "client/cli/replay.h"

struct import_flags {
	bool save, no_intervals;
};

static int import_run(struct invocation *call, struct error *err)
{
	const struct import_flags *own = call->own;

	if (call->args.n == 0)
		return usage_error(call, err, "name a file to read, or - for standard input");
	return replay(call, &call->args,
		      (struct import_options){ .no_intervals = own->no_intervals }, own->save, err);
}

#define AT(field) offsetof(struct import_flags, field)

/* clang-format off */
static const struct flag flags[] = {
	{ 0, "save", NULL, "Store the result; only this needs the daemon", flag_bool, AT(save) },
	{ 0, "no-intervals", NULL, "Keep the totals alone", flag_bool, AT(no_intervals) },
	{ 0 },
};
/* clang-format on */

const struct verb verb_import = {
	.name = "import",
	.usage = "[--save] [OPTION]... FILE...",
	.summary = "Make a result from another tool's files",
	.description =
		"It reads perf.data, perf stat's output, hyperfine's JSON, radar lines, V8 traces,\n"
		"and its own json and jsonl, each also with gzip or zstd. - is standard input.",
	.examples = "perfmonctl import perf.data\n"
		    "perfmonctl import old.csv new.csv -f markdown\n"
		    "perfmonctl import hyperfine.json --save --tag commit=1a2b3c",
	.flags = flags,
	.options_size = sizeof(struct import_flags),
	.shared = SHARED_TAG | SHARED_GIT | SHARED_OUTPUT | SHARED_DAEMON,
	.run = import_run,
};
