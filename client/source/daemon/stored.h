/* Results in the daemon's store. */
#pragma once

#include "client/source/daemon/address.h"
#include "common/model/result.h"

/* Store the result, in pieces if it is large, and set its id once it is committed. */
int stored_save(struct connection *connection, struct result *result, struct error *err);

enum stored_extent {
	STORED_WHOLE,
	STORED_OR_RUNNING, /* the same, or if the id is a running session's, all it has so far */
	STORED_TOTALS,     /* every run and its parts, but no intervals */
};

int stored_get(struct connection *connection, const char *id, enum stored_extent extent,
	       struct result **ret_result, struct error *err);

struct stored_query {
	const struct dict *tags; /* may be NULL */
	const char *before;      /* an id, or NULL */
	uint64_t limit;          /* 0 for all */
	bool all_users;
	const uint32_t *owner; /* only this user's; may be NULL */
	struct strv *warnings; /* if not NULL, it gets the daemon's warnings about the store */
};

/* Append the matching entries, newest first. */
int stored_list(struct connection *connection, const struct stored_query *query,
		struct entries *into, struct error *err);

/*
 * Fill `into`, which starts empty, with the `limit` results that have the tags and were measured
 * last, the latest first. That differs from the order of storing when old results are imported.
 */
int stored_list_measured(struct connection *connection, const struct dict *tags, size_t limit,
			 struct entries *into, struct error *err);

/* A result's date, in milliseconds since 1970; 0 if it is not RFC 3339. */
int64_t stored_date_ms(const char *rfc3339);
/* Whether both hold the same measurement: its date, variants and totals. */
bool stored_is_copy(const struct result *a, const struct result *b);
int stored_resolve(const struct address *address, struct connection **connection, const char *name,
		   struct result **ret_result, struct error *err);
