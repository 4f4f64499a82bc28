/*
 * V8's runtime call stats as a Result: a run for each file, and in each run a part for every name
 * that any run has, with its group, `count` and `duration`.
 */
#pragma once

#include "client/source/callstats/groups.h"
#include "common/model/result.h"

struct callstats_query {
	const char *name; /* of the variant */
	const struct groups *groups;
	const struct strv *filter; /* only these groups; NULL or empty for all */
	bool by_group; /* parts follow the order of the groups, not of first appearance */
};

/* Each file is a trace or V8's text table, and may be compressed. Errors name the file. */
int callstats_read_files(const struct strv *paths, const struct callstats_query *query,
			 struct result **ret_result, struct error *err);

/* Whether a file that starts with these bytes is seen to hold a trace or V8's table. */
bool callstats_detect(const char *head, size_t size);
/* One input, in V8's own groups. Errors do not name it. */
int callstats_import(struct input *input, struct result **ret_result, struct error *err);
