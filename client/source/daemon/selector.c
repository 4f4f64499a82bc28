#include "client/source/daemon/selector.h"

#include "client/source/import/import.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

/* With a filter, look at this many results first, and at four times as many each time after. */
#define FIRST_CANDIDATES 50

static bool looks_like_a_path(const char *selector)
{
	return strpbrk(selector, "/.") && !strchr(selector, '=');
}

const char *selector_split_host(const char *selector, char **ret_host)
{
	size_t user = strcspn(selector, "@:=/");
	const char *host = selector[user] == '@' ? selector + user + 1 : selector;
	const char *bracket = host[0] == '[' ? strstr(host, "]:") : NULL;
	const char *colon = bracket ? bracket + 1 : selector + strcspn(selector, ":=/");

	*ret_host = NULL;
	if (*colon != ':' || !colon[1] || looks_like_a_path(colon + 1))
		return selector;
	if (bracket)
		*ret_host = xasprintf("%.*s%.*s", (int)(host - selector), selector,
				      (int)(bracket - host - 1), host + 1);
	else if (colon > selector)
		*ret_host = xstrndup(selector, colon - selector);
	return colon + 1;
}

/* A file wins over any other meaning of its name, but not over "last": write ./last. */
static bool names_file(const char *selector)
{
	AUTO_FREE char *host = NULL;

	return !streq(selector, "last") &&
	       (streq(selector, "-") || access(selector, F_OK) == 0 ||
		looks_like_a_path(selector_split_host(selector, &host)));
}

bool selector_names_tags(const char *selector)
{
	return strchr(selector, '=') && !names_file(selector);
}

/* The store that a selector is about. */
struct place {
	char *host; /* NULL if it is the one that the flags name */
	const char *rest;
	struct connection *connection; /* borrowed */
};

static void place_clear(struct place *place)
{
	free(place->host);
}

static int place_open(struct place *place, const struct address *address,
		      struct connection **connection, const char *selector, struct error *err)
{
	place->rest = selector_split_host(selector, &place->host);
	if (place->host && address->host && streq(place->host, address->host))
		free(STEAL(place->host));
	if (place->host)
		return address_borrow(place->host, &place->connection, err);

	int r = *connection ? 0 : address_connect(address, 0, connection, err);
	place->connection = *connection;
	return r;
}

static int place_blame(const struct place *place, int r, struct error *err)
{
	if (r >= 0 || !place->host)
		return r;
	if (err->kind == ERROR_NOT_FOUND)
		error_fill_remedy(err, "perfmonctl -H %s list shows what is stored there",
				  place->host);
	return error_prefix(err, r, "%s", place->host);
}

void selector_parse_tags(const char *text, bool splits, struct dict *into)
{
	for (const char *equals; text && (equals = strchr(text, '='));) {
		const char *next = splits ? strchr(equals, ',') : NULL;

		while (next && next[1 + strcspn(next + 1, ",=")] != '=')
			next = strchr(next + 1, ',');

		AUTO_FREE char *key = xstrndup(text, equals - text);
		AUTO_FREE char *value =
			next ? xstrndup(equals + 1, next - equals - 1) : xstrdup(equals + 1);
		dict_set(into, key, value);
		text = next ? next + 1 : NULL;
	}
}

/* A tag's value may itself hold ",KEY=", so the whole text is first tried as one tag. */
static int list_tagged(const struct place *place, size_t limit, struct entries *into,
		       struct error *err)
{
	int r = 0;

	for (int splits = 0; splits <= !!strchr(place->rest, ',') && r == 0 && into->n == 0;
	     splits++) {
		SCOPED(dict) struct dict tags = { 0 };

		selector_parse_tags(place->rest, splits, &tags);
		r = stored_list_measured(place->connection, &tags, limit, into, err);
	}
	if (r < 0 || into->n > 0)
		return r;
	error_fill(err, ERROR_NOT_FOUND, place->rest, "you have no stored result tagged %s",
		   place->rest);
	return error_advise(err, -ENOENT, "perfmonctl list shows your tags");
}

static int list_last(const struct place *place, struct entries *into, struct error *err)
{
	int r = stored_list(place->connection, &(struct stored_query){ .limit = 1 }, into, err);

	if (r < 0 || into->n > 0)
		return r;
	error_fill(err, ERROR_NOT_FOUND, place->rest, "you have no stored result");
	return error_advise(err, -ENOENT, "perfmonctl run stores one");
}

static int fetch_named(const struct place *place, enum stored_extent extent,
		       struct result **ret_result, struct error *err)
{
	SCOPED(entries) struct entries entries = { 0 };
	const char *name = place->rest;

	int r = streq(name, "last") ? list_last(place, &entries, err)
		: strchr(name, '=') ? list_tagged(place, 1, &entries, err)
				    : 0;
	if (r < 0)
		return r;
	r = stored_get(place->connection, entries.n > 0 ? entries.items[0].id : name, extent,
		       ret_result, err);
	if (r < 0 && err->kind == ERROR_NOT_FOUND) {
		error_fill(err, ERROR_NOT_FOUND, name,
			   "\"%s\" is neither a file nor the id of one of your results", name);
		return error_advise(err, r, "perfmonctl list shows the ids");
	}
	return r;
}

int selector_resolve(const struct address *address, struct connection **connection,
		     const char *selector, enum stored_extent extent, struct result **ret_result,
		     struct error *err)
{
	SCOPED(place) struct place place = { 0 };

	if (names_file(selector))
		return import_file_with(
			selector,
			&(struct import_options){ .no_intervals = extent == STORED_TOTALS },
			ret_result, err);

	int r = place_open(&place, address, connection, selector, err);
	return r < 0 ? r : place_blame(&place, fetch_named(&place, extent, ret_result, err), err);
}

/* A title lists the variants' names, and ends in dots if it was cut short. */
static bool may_have_variant(const struct entry *entry, const char *name)
{
	return !name || strstr(entry->title, name) || strstr(entry->title, "...");
}

static bool has_variant(const struct result *result, const char *name)
{
	FOREACH(variant, result->variants, result->n_variants)
		if (!name || streq(variant->name, name))
			return true;
	return false;
}

/* Append the entry's result, unless the filter leaves it out. */
static int consider(struct connection *connection, const struct entry *entry,
		    const struct selector_filter *filter, struct results *into, struct error *err)
{
	AUTO(result) struct result *result = NULL;
	const struct result *except = filter->except;

	if (!may_have_variant(entry, filter->variant) ||
	    (except && except->id && streq(except->id, entry->id)))
		return 0;

	int r = stored_get(connection, entry->id, STORED_TOTALS, &result, err);
	if (r < 0)
		return err->kind == ERROR_NOT_FOUND ? 0 : r; /* deleted since it was listed */
	if (has_variant(result, filter->variant) && !(except && stored_is_copy(result, except)))
		*PUSH(into->items, into->n) = STEAL(result);
	return 0;
}

static int search(const struct place *place, const struct selector_filter *filter,
		  struct results *into, struct error *err)
{
	size_t had = into->n, seen = 0;

	for (size_t wanted = MIN(filter->limit, UINT32_MAX) + FIRST_CANDIDATES;; wanted *= 4) {
		SCOPED(entries) struct entries entries = { 0 };

		int r = list_tagged(place, wanted, &entries, err);
		for (; r == 0 && seen < entries.n && into->n - had < filter->limit; seen++)
			r = consider(place->connection, &entries.items[seen], filter, into, err);
		if (r < 0 || entries.n < wanted || into->n - had == filter->limit)
			return r;
	}
}

int selector_search(const struct address *address, struct connection **connection,
		    const char *selector, const struct selector_filter *filter,
		    struct results *into, struct error *err)
{
	SCOPED(place) struct place place = { 0 };

	int r = place_open(&place, address, connection, selector, err);
	return r < 0 ? r : place_blame(&place, search(&place, filter, into, err), err);
}

bool results_sort(struct results *results)
{
	AUTO_FREE int64_t *dates = xcalloc(results->n + 1, sizeof(*dates));
	bool has_moved = false;

	FOREACH(result, results->items, results->n)
		if ((*result)->origin == ORIGIN_IMPORTED && !(*result)->id)
			return false;
	for (size_t i = 0; i < results->n; i++) {
		struct result *result = results->items[i];
		int64_t date = stored_date_ms(result->created_at ?: "");
		size_t at = i;

		for (; at > 0 && dates[at - 1] < date; at--) {
			dates[at] = dates[at - 1];
			results->items[at] = results->items[at - 1];
		}
		dates[at] = date;
		results->items[at] = result;
		has_moved |= at < i;
	}
	return has_moved;
}

void results_clear(struct results *results)
{
	FOREACH(result, results->items, results->n)
		result_free(*result);
	free(results->items);
	*results = (struct results){ 0 };
}

int stored_resolve(const struct address *address, struct connection **connection, const char *name,
		   struct result **ret_result, struct error *err)
{
	return selector_resolve(address, connection, name, STORED_WHOLE, ret_result, err);
}
