/* What hyperfine's --export-json writes. */
#include "client/source/import/reader.h"
#include "common/base/alloc.h"

#define LARGEST_DOCUMENT (64 << 20)
#define REASON_MEAN "the mean of all runs, which is all that hyperfine keeps"

/* Element i of the array that is member `key`; NULL if it is null or there is none. */
static struct json_object *element(struct json_reader *r, struct json_object *object,
				   const char *key, size_t i)
{
	struct json_object *array = jr_array(r, object, key);

	return i < jr_length(array) ? json_object_array_get_idx(array, i) : NULL;
}

static void read_run(struct json_reader *r, struct json_object *json, size_t i,
		     struct variant *into)
{
	struct json_object *time = element(r, json, "times", i);
	struct json_object *code = element(r, json, "exit_codes", i);
	struct json_object *memory = element(r, json, "memory_usage_byte", i);
	/* A null among the exit codes stands for a signal. */
	bool has_end = i < jr_length(jr_array(r, json, "exit_codes"));
	struct run *run = variant_add_run(into, code      ? END_EXITED
						: has_end ? END_SIGNALED
							  : END_IMPORTED);

	if (!json_object_is_type(time, json_type_double) &&
	    !json_object_is_type(time, json_type_int))
		jr_fail(r, "times", "an array of numbers");
	metrics_add(&run->metrics, "wall-clock", "s", jr_double(r, time, NULL, 0));
	if (memory)
		metrics_add(&run->metrics, "maxrss", "B", jr_double(r, memory, NULL, 0));
	if (code)
		run->exit_code = (int)jr_int(r, code, NULL, INT32_MAX, NONE);
	/* hyperfine exports a run that failed only if it was told to ignore failures. */
	into->ignore_failure |= run->exit_code > 0 || run->end == END_SIGNALED;
}

/* On one run alone: repeated on each, a mean would pass for a measurement with no spread. */
static void add_mean(struct json_reader *r, struct json_object *json, const char *key,
		     const char *metric, struct variant *into)
{
	if (!jr_has(json, key))
		return;

	struct value *value =
		metrics_add(&into->runs->metrics, metric, "s", jr_double(r, json, key, 0));
	if (into->n_runs > 1)
		string_set(&value->reason, REASON_MEAN);
}

static void read_variant(struct json_reader *r, struct json_object *json, struct import_job *job)
{
	size_t n_runs = jr_length(jr_array(r, json, "times"));

	jr_require(r, json, "command");
	if (n_runs == 0)
		jr_fail(r, "times", "an array with the time of each run");
	if (r->failed)
		return;

	struct variant *variant =
		result_add_variant(job->result, jr_string(r, json, "command") ?: "");
	jr_dict(r, json, "parameters", &variant->parameters);
	for (size_t i = 0; i < n_runs; i++)
		read_run(r, json, i, variant);
	add_mean(r, json, "user", "user-time", variant);
	add_mean(r, json, "system", "system-time", variant);
	if (n_runs > 1 && jr_has(json, "user"))
		import_warn(job,
			    "hyperfine keeps only the means of user-time and system-time, which "
			    "stand in the first run");
}

/*
 * hyperfine takes the peak of all its children so far. A figure that an earlier command reached
 * says only that this one stayed below it. If the figures ever fall, they are each run's own.
 */
static void mark_inherited_peaks(struct result *result)
{
	double peak = 0;

	FOREACH(variant, result->variants, result->n_variants) {
		FOREACH(run, variant->runs, variant->n_runs) {
			const struct value *memory = metrics_find(&run->metrics, "maxrss");

			if (memory && memory->number < peak)
				return;
			peak = memory ? memory->number : peak;
		}
	}
	peak = 0;
	FOREACH(variant, result->variants, result->n_variants) {
		double inherited = peak;

		FOREACH(run, variant->runs, variant->n_runs) {
			struct value *memory = metrics_find(&run->metrics, "maxrss");

			if (memory && inherited > 0 && memory->number == inherited)
				value_set_upper_bound(
					memory, "hyperfine repeats the peak of an earlier command");
			peak = memory ? memory->number : peak;
		}
	}
}

int read_hyperfine(struct import_job *job, struct error *err)
{
	AUTO_JSON struct json_object *json = NULL;
	struct json_reader reader = { .err = err };
	const char *text;

	ssize_t size = input_peek(job->input, LARGEST_DOCUMENT + 1, &text, err);
	if (size < 0)
		return (int)size;
	if (size > LARGEST_DOCUMENT)
		return error_set(err, -E2BIG, "is hyperfine's JSON, and larger than %d MiB",
				 LARGEST_DOCUMENT >> 20);

	int r = json_parse(text, (size_t)size, IMPORT_MAX_CONTAINERS, &json, err);
	if (r < 0)
		return r;

	struct json_object *results = jr_array(&reader, json, "results");
	if (jr_length(results) == 0)
		jr_fail(&reader, "results", "an array with at least one benchmark");
	for (size_t i = 0; i < jr_length(results) && !reader.failed; i++)
		read_variant(&reader, jr_element(&reader, results, i, "results"), job);
	mark_inherited_peaks(job->result);
	return reader.failed ? error_prefix(err, -EINVAL, "as hyperfine's JSON") : 0;
}
