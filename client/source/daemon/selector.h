/* From the way that a user names a result to the result. */
#pragma once

#include "client/source/daemon/stored.h"

/*
 * The result that a user names: an id, "last", KEY=VALUE[,KEY=VALUE]..., one of those after HOST:,
 * a file, or "-". "last" is the one stored last; tags name the one measured last. The daemon is
 * contacted only if need be, through *connection, which starts as NULL and which the caller frees.
 */
int selector_resolve(const struct address *address, struct connection **connection,
		     const char *selector, enum stored_extent extent, struct result **ret_result,
		     struct error *err);

/* KEY=VALUE. With `splits`, a comma ends a value if another KEY= follows it. */
void selector_parse_tags(const char *text, bool splits, struct dict *into);
/* Whether selector_resolve would choose by tags. */
bool selector_names_tags(const char *selector);

/* Narrows a choice by tags. */
struct selector_filter {
	size_t limit;        /* the newest so many; above 0 */
	const char *variant; /* only results that have a variant of this name; may be NULL */
	const struct result *except; /* not this one, nor a stored copy of it; may be NULL */
};

struct results {
	struct result **items;
	size_t n;
};

/*
 * Append the totals of the results that the tags and the filter choose, the one measured last
 * first. It is an error if no result has the tags, but not if the filter leaves none.
 */
int selector_search(const struct address *address, struct connection **connection,
		    const char *selector, const struct selector_filter *filter,
		    struct results *into, struct error *err);
/*
 * Put the one measured last first, and return whether any moved. Results of one date keep their
 * order. So do all, if one is another tool's file, whose date is only that of reading it.
 */
bool results_sort(struct results *results);
void results_clear(struct results *results);

/*
 * What follows "[USER@]HOST:" in a selector, or all of it. *ret_host, which the caller frees, is
 * NULL if there is no host. An IPv6 address stands in brackets. A leading colon names no host, so
 * that ":a:b=c" is the tag a:b.
 */
const char *selector_split_host(const char *selector, char **ret_host);
