/* Results in the daemon's store. */
#pragma once

#include "client/source/daemon/address.h"
#include "common/model/result.h"

/* Store the result, in pieces if it is large, and set its id once it is committed. */
int stored_save(struct connection *connection, struct result *result, struct error *err);
/* The whole result, intervals included. */
int stored_fetch(struct connection *connection, const char *id, struct result **ret_result,
		 struct error *err);

struct stored_query {
	const struct dict *tags; /* may be NULL */
	const char *before;      /* an id, or NULL */
	uint64_t limit;          /* 0 for all */
	bool all_users;
};

/* Append the matching entries, newest first. */
int stored_list(struct connection *connection, const struct stored_query *query,
		struct entries *into, struct error *err);

/*
 * The result that a user names: an id, "last", KEY=VALUE, one of those after HOST:, a file, or
 * "-". The daemon is contacted only if need be, through *connection, which starts as NULL and
 * which the caller frees.
 */
int stored_resolve(const struct address *address, struct connection **connection, const char *name,
		   struct result **ret_result, struct error *err);
/*
 * What follows "[USER@]HOST:" in a name, or all of it. *ret_host, which the caller frees, is NULL
 * if there is no host. An IPv6 address stands in brackets. A leading colon names no host, so that
 * ":a:b=c" is the tag a:b.
 */
const char *stored_split_host(const char *name, char **ret_host);
