/* Radar's measurements: a file of JSON lines, or a log in which a marker precedes each. */
#include <math.h>

#include "client/analysis/lookup.h"
#include "client/source/import/lines.h"
#include "client/source/import/reader.h"
#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/model/metric.h"

#define TOPIC_END "//"
#define MOST_CONTAINERS 16 /* in a line */

struct radar {
	struct import_job *job;
	struct lookup topics; /* numbered as the variants are */
	bool is_log;
};

static void radar_clear(struct radar *radar)
{
	lookup_clear(&radar->topics);
}

static struct metrics *metrics_of(struct radar *radar, const char *topic)
{
	struct result *result = radar->job->result;
	size_t number = lookup_number(&radar->topics, topic);

	if (number == result->n_variants)
		variant_add_run(result_add_variant(result, topic), END_IMPORTED);
	return &result->variants[number].runs->metrics;
}

static int add_measurement(struct radar *radar, const char *full_name, const char *unit,
			   double number, struct error *err)
{
	const char *end = strstr(full_name, TOPIC_END);
	const char *name = end ? end + strlen(TOPIC_END) : full_name;
	AUTO_FREE char *topic = end ? xstrndup(full_name, (size_t)(end - full_name)) : NULL;
	struct metrics *metrics = metrics_of(radar, topic ?: input_name(radar->job->input));
	struct value *value = metrics_find(metrics, name);

	if (strlen(unit) >= sizeof(value->unit))
		return error_set(err, -EINVAL, "the unit \"%s\" is too long", unit);
	if (!value && metrics->n == JSON_MAX_KEYS)
		return error_set(err, -E2BIG, "a topic has more than %d metrics", JSON_MAX_KEYS);
	if (!value) {
		value = metrics_add(metrics, name, unit, number);
		/* Nothing says what a name of the user's own means. */
		if (!metric_find(name))
			value->kind = VALUE_LEVEL;
		return 0;
	}
	if (!streq(value->unit, unit))
		return error_set(err, -EINVAL, "%s had the unit \"%s\" before", full_name,
				 value->unit);

	value->number += number;
	if (value->kind == VALUE_FORMULA || !isfinite(value->number))
		value_degrade(value, STATUS_NOT_COUNTED, "it is repeated, and cannot be added up");
	import_warn(radar->job, "repeated metrics are added up, as radar does");
	return 0;
}

static int take_object(struct radar *radar, const char *text, size_t size, struct error *err)
{
	AUTO_JSON struct json_object *json = NULL;
	struct json_reader reader = { .err = err };

	int r = json_parse(text, size, MOST_CONTAINERS, &json, err);
	if (r < 0)
		return r;
	jr_require(&reader, json, "metric");
	jr_require(&reader, json, "value");

	const char *name = jr_string(&reader, json, "metric");
	const char *unit = jr_string(&reader, json, "unit");
	double number = jr_double(&reader, json, "value", 0);
	return reader.failed ? -EINVAL : add_measurement(radar, name, unit ?: "", number, err);
}

static int take_line(struct radar *radar, struct lines *lines, struct error *err)
{
	const char *line = lines->line.data, *marker = strstr(line, RADAR_MARKER);
	const char *text = marker ? marker + strlen(RADAR_MARKER) : strchr(line, '{');

	if (radar->is_log && !marker)
		return 0;
	/* A shell's trace shows the marker before the measurement is made, or in quotes. */
	if (!text || text[strspn(text, " \t")] != '{' ||
	    (marker && marker > line && strchr("'\"", marker[-1])) ||
	    (!marker && !lines->is_cut && !strstr(text, "\"metric\"") &&
	     !strstr(text, "\"value\""))) {
		lines_pass_over(lines);
		return 0;
	}
	if (!marker && text > line + strspn(line, " \t"))
		lines_pass_over(lines);
	return take_object(radar, text, lines->line.size - (size_t)(text - line), err);
}

static int read_radar(struct import_job *job, bool is_log, struct error *err)
{
	SCOPED(radar) struct radar radar = { .job = job, .is_log = is_log };
	SCOPED(lines) struct lines lines = { .input = job->input };
	int got;

	while ((got = lines_next(&lines, err)) > 0) {
		int r = take_line(&radar, &lines, err);

		if (r == -EBADMSG && lines.is_cut)
			import_warn(job, "truncated: its last, incomplete line is left out");
		else if (r < 0)
			return error_prefix(err, r, "line %zu", lines.number);
	}
	lines_warn(&lines, "measurements", &job->result->warnings);
	if (got == 0 && job->result->n_variants == 0)
		return error_set(err, -ENODATA, "ends before its first complete measurement");
	return got;
}

int read_radar_lines(struct import_job *job, struct error *err)
{
	return read_radar(job, false, err);
}

int read_radar_log(struct import_job *job, struct error *err)
{
	return read_radar(job, true, err);
}
