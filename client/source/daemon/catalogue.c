#include "client/source/daemon/catalogue.h"

#include <fnmatch.h>

#include "client/source/command/simulate.h"
#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/model/metric.h"

bool catalogue_matches(const char *name, const char *pattern)
{
	return !pattern || strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

static void add_clients(const char *pattern, struct offers *into)
{
	struct error why;

	FOREACH(metric, metric_table, metric_table_size) {
		if (metric->kind != METRIC_OF_COMMAND || !catalogue_matches(metric->name, pattern))
			continue;

		bool available = !streq(metric->name, "simulated-instructions") ||
				 simulation_check(&why) == 0;
		*PUSH(into->items, into->n) =
			(struct offer){ .name = xstrdup(metric->name),
					.description = xstrdup(metric->description),
					.unit = xstrdup(metric->unit),
					.reason = available ? NULL : xstrdup(why.message),
					.available = available };
	}
}

int catalogue_fetch(struct connection *connection, const char *pattern, struct offers *into,
		    struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_reader reader = { .err = err };

	jw_optional_string(connection_begin_call(connection, "ListMetrics", false), "pattern",
			   pattern);
	int r = connection_call(connection, &reply, err);
	if (r < 0)
		return r;

	add_clients(pattern, into);
	struct json_object *array = jr_array(&reader, reply.parameters, "metrics");
	for (size_t i = 0; i < jr_length(array) && !reader.failed; i++) {
		struct json_object *item = jr_element(&reader, array, i, "metrics");
		const char *name = jr_string(&reader, item, "name") ?: "";
		const struct metric *metric = metric_find(name);

		if (metric && metric->kind == METRIC_OF_COMMAND)
			continue;
		*PUSH(into->items, into->n) = (struct offer){
			.name = xstrdup(name),
			.description = xstrdup(jr_string(&reader, item, "description") ?: ""),
			.unit = xstrdup(jr_string(&reader, item, "unit")),
			.reason = xstrdup(jr_string(&reader, item, "reason")),
			.available = jr_bool(&reader, item, "available", false),
		};
	}
	return connection_check_reply(&reader);
}

const struct offer *offers_find(const struct offers *offers, const char *name)
{
	AUTO_FREE char *on_pmu = xasprintf("/%s/", name);

	FOREACH(offer, offers->items, offers->n)
		if (strcasecmp(offer->name, name) == 0 || strcasestr(offer->name, on_pmu))
			return offer;
	return NULL;
}

void offers_clear(struct offers *offers)
{
	FOREACH(offer, offers->items, offers->n) {
		free(offer->name);
		free(offer->description);
		free(offer->unit);
		free(offer->reason);
		free(offer->formula);
		free(offer->groups);
	}
	free(offers->items);
	*offers = (struct offers){ 0 };
}
