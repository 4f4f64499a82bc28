/* A call, parsed into a struct. Parsing touches no shared state, so any thread may do it. */
#pragma once

#include "common/model/result.h"
#include "common/wire/start.h"

struct connection;
struct request;

/* A method is a row: dispatch and validation read the same one. */
struct method {
	const char *name;       /* with its interface */
	const char *parameters; /* their names, separated by spaces */
	bool needs_more;
	void (*decode)(struct json_reader *r, struct json_object *parameters, struct request *into);
	/* Returns 0 if it has replied, or will; or a negative errno with err filled, for the reply.
	 */
	int (*handle)(struct connection *connection, struct request *request, struct error *err);
};

/* Each is ended by a zeroed row. */
extern const struct method describing_methods[], session_methods[], result_methods[], lab_methods[];

/* It has a field for each parameter of each method. */
struct request {
	const struct method *method; /* NULL if `error` is the answer */
	struct error error;
	bool more, oneway;
	int pidfd; /* set by the connection; -1 if none came */

	char *id;
	char *text; /* the interface, the pattern, the region, or "before" */
	struct start_spec start;
	bool stop_on_call, with_intervals, is_end, incomplete, last, all_users, totals_only,
		takes_parts, takes_numbers;
	struct dict tags;
	uint64_t limit;
	struct result *result;
	size_t variant, run, first_run;
	struct variant runs;  /* of Append: only its runs are used */
	struct run intervals; /* likewise */
};

/* `text` is one message without its NUL. It fails only if that is not a Varlink call at all. */
int request_parse(const char *text, size_t size, struct request **ret_request, struct error *err);
void request_free(struct request *request);

/* For the methods' decoders. */
void request_decode_id(struct json_reader *r, struct json_object *parameters, struct request *into);
void request_check_tags(struct json_reader *r, const struct dict *tags);
