#include "client/source/retlat/means.h"

#include <ctype.h>
#include <json-c/json.h>

#include "client/analysis/distribution.h"
#include "client/source/daemon/selector.h"
#include "client/source/tables/folder.h"
#include "common/base/alloc.h"
#include "common/wire/json_reader.h"

#define LONGEST_LATENCY 65535 /* the CPU gives 16 bits */

static void set_mean(struct dict *means, const char *event, double mean)
{
	AUTO_FREE char *name = xstrdup(event), *number = xasprintf("%.10g", mean);

	for (char *c = name; *c; c++)
		*c = (char)toupper((unsigned char)*c);
	dict_set(means, name, number);
}

/* Its shape is Data.EVENT.MEAN. Gives 1 if it is such a file, and 0 if it may be something else. */
static int read_toplev_file(const char *path, struct dict *into, struct error *err)
{
	SCOPED(buffer) struct buffer text = { 0 };
	AUTO_JSON struct json_object *json = NULL;
	struct json_reader reader = { .err = err };

	int r = tables_read_file(path, &text, err);
	if (r < 0 || !strstr(text.data, "\"Data\""))
		return r == -EILSEQ ? r : 0;
	r = json_parse(text.data, text.size, JSON_MAX_KEYS, &json, err);
	if (r < 0)
		return error_prefix(err, r, "%s", path);

	struct json_object *events = jr_object(&reader, json, "Data");
	if (!events)
		return 0;
	json_object_object_foreach(events, name, event) {
		double mean = jr_double(&reader, jr_object(&reader, events, name), "MEAN", -1);

		if (!event || reader.failed || mean < 0 || mean > LONGEST_LATENCY)
			return error_set(err, -EINVAL, "%s: %.100s has no MEAN from 0 to %d", path,
					 name, LONGEST_LATENCY);
		set_mean(into, name, mean);
	}
	return 1;
}

static void pool_samples(const struct metrics *metrics, struct metrics *pooled)
{
	FOREACH(value, metrics->values, metrics->n) {
		if (!value->sampling || value->sampling->histogram.n == 0)
			continue;

		struct value *event = metrics_find(pooled, value->name)
					      ?: metrics_add(pooled, value->name, NULL, 0);
		histogram_merge(&value_sampling(event)->histogram, &value->sampling->histogram);
	}
}

int latency_means_load(const struct address *address, struct connection **connection,
		       const char *name, struct dict *into, struct error *err)
{
	AUTO(result) struct result *result = NULL;
	SCOPED(metrics) struct metrics pooled = { 0 };

	int r = read_toplev_file(name, into, err);
	if (r == 0)
		r = selector_resolve(address, connection, name, STORED_TOTALS, &result, err);
	if (r < 0)
		return error_prefix(err, r, "--ret-latency");

	for (size_t i = 0; result && i < result->n_variants; i++)
		FOREACH(run, result->variants[i].runs, result->variants[i].n_runs)
			pool_samples(&run->metrics, &pooled);
	FOREACH(event, pooled.values, pooled.n)
		set_mean(into, event->name, distribution_of(&event->sampling->histogram).mean);
	if (into->n > 0)
		return 0;
	error_fill(err, ERROR_LOCAL, "", "--ret-latency: %s has no retirement latencies", name);
	return error_advise(err, -ENODATA, "perfmonctl retlat measures them");
}
