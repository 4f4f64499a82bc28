#include "common/wire/numbers.h"

#include <json-c/json.h>
#include <math.h>

#include "common/base/alloc.h"
#include "common/base/text.h"

/* Not sizeof: two programs must agree on them. */
#define VALUE_BYTES 160
#define READING_BYTES 56

/* A number that has overflowed is encoded with another status. */
static bool is_plain(const struct value *value)
{
	return !value->sampling && (!value_is_known(value) || isfinite(value->number));
}

static bool metrics_are_alike(const struct metrics *a, const struct metrics *b);

static bool values_are_alike(const struct value *a, const struct value *b)
{
	if (!is_plain(a) || !is_plain(b) || a->n_readings != b->n_readings)
		return false;
	for (size_t i = 0; i < a->n_readings; i++)
		if (!streq(a->readings[i].pmu, b->readings[i].pmu))
			return false;
	return a->status == b->status && a->kind == b->kind &&
	       a->higher_is_better == b->higher_is_better &&
	       a->is_upper_bound == b->is_upper_bound && a->is_implausible == b->is_implausible &&
	       a->n_samples == b->n_samples && a->n_runs == b->n_runs && a->error == b->error &&
	       streq(a->name, b->name) && streq(a->unit, b->unit) &&
	       streq(a->reason ?: "", b->reason ?: "") &&
	       streq(a->formula ?: "", b->formula ?: "") &&
	       metrics_are_alike(&a->inputs, &b->inputs);
}

static bool metrics_are_alike(const struct metrics *a, const struct metrics *b)
{
	bool alike = a->n == b->n;

	for (size_t i = 0; alike && i < a->n; i++)
		alike = values_are_alike(&a->values[i], &b->values[i]);
	return alike;
}

bool numbers_suffice(const struct run *run, const struct run *like)
{
	return run->parts.n + run->n_intervals + like->parts.n + like->n_intervals == 0 &&
	       run->end == like->end && run->exit_code == like->exit_code &&
	       run->signal == like->signal && run->is_repeated == like->is_repeated &&
	       run->other_work.cpus == like->other_work.cpus &&
	       metrics_are_alike(&run->metrics, &like->metrics);
}

static void encode_values(struct json_writer *w, const struct metrics *metrics)
{
	FOREACH(value, metrics->values, metrics->n) {
		if (value_is_known(value))
			jw_double(w, NULL, value->number);
		FOREACH(kept, value->readings, value->n_readings) {
			jw_uint(w, NULL, kept->reading.count);
			jw_uint(w, NULL, kept->reading.enabled_ns);
			jw_uint(w, NULL, kept->reading.running_ns);
		}
		encode_values(w, &value->inputs);
	}
}

void numbers_encode(struct json_writer *w, const struct run *run)
{
	jw_array(w, "numbers");
	if (run->other_work.cpus > 0) {
		jw_double(w, NULL, run->other_work.cpu_s);
		jw_double(w, NULL, run->other_work.steal_s);
	}
	encode_values(w, &run->metrics);
	jw_end_array(w);
}

struct list {
	struct json_reader reader;
	struct json_object *array;
	size_t n_taken;
};

static struct json_object *take(struct list *list)
{
	size_t i = list->n_taken++;
	struct json_object *number =
		i < jr_length(list->array) ? json_object_array_get_idx(list->array, i) : NULL;

	jr_require(&list->reader, number, NULL);
	return number;
}

static double take_double(struct list *list)
{
	return jr_double(&list->reader, take(list), NULL, 0);
}

static uint64_t take_uint(struct list *list)
{
	return jr_uint(&list->reader, take(list), NULL);
}

static struct metrics decode_values(struct list *list, const struct metrics *like)
{
	struct metrics copy = { like->n ? xmemdup(like->values, like->n * sizeof(*like->values))
					: NULL,
				like->n };

	FOREACH(value, copy.values, copy.n) {
		list->reader.failed |= value->sampling != NULL;
		value->sampling = NULL;
		value->name = xstrdup(value->name);
		value->reason = xstrdup(value->reason);
		value->formula = xstrdup(value->formula);
		if (value->readings)
			value->readings = xmemdup(value->readings,
						  value->n_readings * sizeof(*value->readings));

		if (value_is_known(value))
			value->number = take_double(list);
		FOREACH(kept, value->readings, value->n_readings) {
			kept->reading.count = take_uint(list);
			kept->reading.enabled_ns = take_uint(list);
			kept->reading.running_ns = take_uint(list);
		}
		value->inputs = decode_values(list, &value->inputs);
	}
	return copy;
}

void numbers_decode(struct json_reader *r, struct json_object *object, const struct run *like,
		    struct run *ret_run)
{
	struct error unnamed;
	struct list list = { .reader.err = &unnamed, .array = jr_array(r, object, "numbers") };
	struct run run = { .end = like->end,
			   .exit_code = like->exit_code,
			   .signal = like->signal,
			   .is_repeated = like->is_repeated,
			   .other_work.cpus = like->other_work.cpus };

	if (run.other_work.cpus > 0) {
		run.other_work.cpu_s = take_double(&list);
		run.other_work.steal_s = take_double(&list);
	}
	run.metrics = decode_values(&list, &like->metrics);
	if (list.reader.failed || list.n_taken != jr_length(list.array) ||
	    like->parts.n + like->n_intervals > 0)
		jr_fail(r, "numbers",
			"one for each number of the earlier run, which may have no parts, intervals or samples");
	*ret_run = run;
}

static size_t size_of_values(const struct metrics *metrics)
{
	size_t size = 0;

	FOREACH(value, metrics->values, metrics->n)
		size += VALUE_BYTES + value->n_readings * READING_BYTES + strlen(value->name) +
			strlen(value->reason ?: "") + strlen(value->formula ?: "") +
			size_of_values(&value->inputs);
	return size;
}

size_t numbers_copy_size(const struct run *like)
{
	return size_of_values(&like->metrics);
}
