/* Which group a counter belongs to: an ordered list of patterns, of which the first match wins. */
#pragma once

#include "client/source/import/input.h"

struct group_rule {
	size_t group; /* an index into the names */
	char *glob;   /* matches a whole name; * stands for any run of characters */
};

/* Zeroed, it is empty. Once filled, it has a group for every name. */
struct groups {
	struct strv names; /* in the order of the report */
	struct group_rule *rules;
	size_t n_rules;
};

void groups_fill_v8(struct groups *groups);
/* A user's file; perfmonctl-callstats(1) describes it. What matches no row is in "Other". */
int groups_read(struct groups *groups, struct input *input, struct error *err);
/* An index into groups->names. */
size_t groups_match(const struct groups *groups, const char *counter);
/* An error, with a suggestion, unless there is a group of this name. */
int groups_check_name(const struct groups *groups, const char *name, struct error *err);
void groups_clear(struct groups *groups);
