#include "client/source/daemon/stored.h"

#include "client/source/import/import.h"
#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/wire/decode.h"
#include "common/wire/encode.h"
#include "common/wire/piece.h"

#define PAGE_ENTRIES 1000
#define FEW_RUNS 16

/* Small results go in one call. */
static bool is_small(const struct result *result)
{
	size_t runs = 0;

	FOREACH(variant, result->variants, result->n_variants) {
		runs += variant->n_runs;
		FOREACH(run, variant->runs, variant->n_runs)
			if (run->n_intervals > 0 || (run->parts.n > 0 && runs > 1))
				return false;
	}
	return runs <= FEW_RUNS;
}

static int append_pieces(struct connection *connection, const struct result *result, const char *id,
			 struct error *err)
{
	struct piece_cursor cursor = { .result = result };

	for (bool last = false; !last;) {
		struct json_writer *w = connection_begin(connection, "Append", false);

		jw_string(w, "id", id);
		last = !piece_next(&cursor, w);
		if (last) {
			jw_uint(w, "variant", 0);
			jw_bool(w, "last", true);
		}
		int r = connection_call(connection, NULL, err);
		if (r < 0)
			return r;
	}
	return 0;
}

int stored_save(struct connection *connection, struct result *result, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_writer *w = connection_begin(connection, "SaveResult", false);
	struct json_reader reader = { .err = err };
	bool in_pieces = !is_small(result);

	encode_result(w, "result", result, in_pieces ? ENCODE_NO_RUNS : 0);
	if (in_pieces)
		jw_bool(w, "incomplete", true);
	int r = connection_call(connection, &reply, err);
	if (r < 0)
		return r;

	jr_require(&reader, reply.parameters, "id");
	const char *id = jr_string(&reader, reply.parameters, "id");
	r = connection_check_reply(&reader);
	if (r == 0 && in_pieces)
		r = append_pieces(connection, result, id, err);
	if (r == 0)
		string_set(&result->id, id);
	return r;
}

int stored_fetch(struct connection *connection, const char *id, struct result **ret_result,
		 struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_reader reader = { .err = err };

	jw_string(connection_begin(connection, "GetResult", true), "id", id);
	int r = connection_call(connection, &reply, err);
	if (r < 0)
		return r;

	AUTO(result)
	struct result *result =
		decode_result(&reader, jr_object(&reader, reply.parameters, "result"));
	while (result && reply.continues && !reader.failed) {
		r = connection_receive(connection, &reply, err);
		if (r < 0)
			return r;
		piece_apply(&reader, reply.parameters, result);
	}
	r = connection_check_reply(&reader);
	if (r == 0)
		*ret_result = STEAL(result);
	return r;
}

int stored_list(struct connection *connection, const struct stored_query *query,
		struct entries *into, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_reader reader = { .err = err };
	const char *before = query->before;

	for (uint64_t left = query->limit ?: UINT64_MAX; left > 0;) {
		struct json_writer *w = connection_begin(connection, "ListResults", false);
		size_t had = into->n, wanted = MIN(left, PAGE_ENTRIES);

		if (query->tags)
			jw_dict(w, "tags", query->tags);
		jw_optional_string(w, "before", before);
		jw_uint(w, "limit", wanted);
		jw_bool(w, "allUsers", query->all_users);
		int r = connection_call(connection, &reply, err);
		if (r < 0)
			return r;

		decode_entries(&reader, reply.parameters, "results", into);
		if (reader.failed || into->n - had != wanted)
			break;
		left -= wanted;
		before = into->items[into->n - 1].id;
	}
	return connection_check_reply(&reader);
}

/* The newest result, or the newest with the tag if `name` is KEY=VALUE. */
static int fetch_newest(struct connection *connection, const char *name, struct result **ret_result,
			struct error *err)
{
	SCOPED(entries) struct entries entries = { 0 };
	SCOPED(dict) struct dict tags = { 0 };
	const char *equals = strchr(name, '=');

	if (equals) {
		AUTO_FREE char *key = xstrndup(name, equals - name);
		dict_set(&tags, key, equals + 1);
	}
	int r = stored_list(connection, &(struct stored_query){ .tags = &tags, .limit = 1 },
			    &entries, err);
	if (r < 0)
		return r;
	if (entries.n > 0)
		return stored_fetch(connection, entries.items[0].id, ret_result, err);

	error_fill(err, ERROR_NOT_FOUND, name, "you have no stored result%s%s",
		   equals ? " tagged " : "", equals ? name : "");
	return error_advise(err, -ENOENT, "%s",
			    equals ? "perfmonctl list shows your tags"
				   : "perfmonctl run stores one");
}

static int fetch_named(struct connection *connection, const char *name, struct result **ret_result,
		       struct error *err)
{
	if (streq(name, "last") || strchr(name, '='))
		return fetch_newest(connection, name, ret_result, err);

	int r = stored_fetch(connection, name, ret_result, err);
	if (r < 0 && err->kind == ERROR_NOT_FOUND) {
		error_fill(err, ERROR_NOT_FOUND, name,
			   "\"%s\" is neither a file nor the id of one of your results", name);
		return error_advise(err, r, "perfmonctl list shows the ids");
	}
	return r;
}

static bool looks_like_a_path(const char *name)
{
	return strpbrk(name, "/.") && !strchr(name, '=');
}

const char *stored_split_host(const char *name, char **ret_host)
{
	size_t user = strcspn(name, "@:=/");
	const char *host = name[user] == '@' ? name + user + 1 : name;
	const char *bracket = host[0] == '[' ? strstr(host, "]:") : NULL;
	const char *colon = bracket ? bracket + 1 : name + strcspn(name, ":=/");

	*ret_host = NULL;
	if (*colon != ':' || !colon[1] || looks_like_a_path(colon + 1))
		return name;
	if (bracket)
		*ret_host = xasprintf("%.*s%.*s", (int)(host - name), name,
				      (int)(bracket - host - 1), host + 1);
	else if (colon > name)
		*ret_host = xstrndup(name, colon - name);
	return colon + 1;
}

static int fetch_from_host(const char *host, const char *name, struct result **ret_result,
			   struct error *err)
{
	struct connection *connection;

	int r = address_borrow(host, &connection, err);
	if (r < 0)
		return r;
	r = fetch_named(connection, name, ret_result, err);
	if (r < 0 && err->kind == ERROR_NOT_FOUND)
		error_fill_remedy(err, "perfmonctl -H %s list shows what is stored there", host);
	return r < 0 ? error_prefix(err, r, "%s", host) : 0;
}

int stored_resolve(const struct address *address, struct connection **connection, const char *name,
		   struct result **ret_result, struct error *err)
{
	AUTO_FREE char *host = NULL;
	const char *rest = stored_split_host(name, &host);

	/* A file wins over any other meaning of its name, but not over "last": write ./last. */
	if (!streq(name, "last") &&
	    (streq(name, "-") || access(name, F_OK) == 0 || looks_like_a_path(rest)))
		return import_file(name, ret_result, err);
	if (host && !(address->host && streq(host, address->host)))
		return fetch_from_host(host, rest, ret_result, err);

	int r = *connection ? 0 : address_connect(address, 0, connection, err);
	return r < 0 ? r : fetch_named(*connection, rest, ret_result, err);
}
