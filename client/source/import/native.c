/* Our own formats json and jsonl. A result keeps its origin, its id and all that it holds. */
#include "client/source/import/reader.h"
#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/wire/decode.h"

/* json-c holds a whole document, at about 1 kB for each object. */
#define LARGEST_DOCUMENT ((size_t)256 << 20)
#define MOST_CONTAINERS 2000000

static int parse(const char *text, size_t size, struct json_object **ret_json, struct error *err)
{
	int r = json_parse(text, size, MOST_CONTAINERS, ret_json, err);

	return r == -E2BIG ? error_advise(err, r, "write long recordings with -f jsonl") : r;
}

int import_parse_json(struct import_job *job, struct json_object **ret_json, struct error *err)
{
	const char *text;

	ssize_t size = input_peek(job->input, LARGEST_DOCUMENT + 1, &text, err);
	if (size < 0)
		return (int)size;
	if ((size_t)size > LARGEST_DOCUMENT)
		return error_set(err, -E2BIG, "is a JSON document of more than %zu MiB",
				 LARGEST_DOCUMENT >> 20);
	return parse(text, (size_t)size, ret_json, err);
}

static int adopt_result(struct import_job *job, struct json_object *json, struct error *err)
{
	struct result *result = decode_result(&(struct json_reader){ .err = err }, json);

	if (!result)
		return -EINVAL;
	result_free(job->result);
	job->result = result;
	return 0;
}

int read_result_document(struct import_job *job, struct error *err)
{
	AUTO_JSON struct json_object *json = NULL;

	int r = import_parse_json(job, &json, err);
	return r < 0 ? r : adopt_result(job, json, err);
}

/* The intervals come before the result that they belong to. */
struct result_lines {
	struct import_job *job;
	struct variant waiting; /* a run begins wherever the time starts anew */
	bool has_result;
};

static void result_lines_clear(struct result_lines *lines)
{
	variant_clear(&lines->waiting);
}

static int take_interval(struct result_lines *lines, struct json_object *json, struct error *err)
{
	struct json_reader reader = { .err = err };
	struct variant *waiting = &lines->waiting;
	struct run *run = waiting->n_runs ? &waiting->runs[waiting->n_runs - 1] : NULL;
	struct interval interval = { 0 };

	decode_interval(&reader, json, &interval);
	lines->job->result->user_only |= interval.user_only;
	if (!run || interval.start_ns < run->intervals[run->n_intervals - 1].end_ns)
		run = variant_add_run(waiting, END_INTERRUPTED);
	*PUSH(run->intervals, run->n_intervals) = interval;
	return jr_status(&reader);
}

static int take_line(struct result_lines *lines, const struct buffer *line, struct error *err)
{
	AUTO_JSON struct json_object *json = NULL;
	struct json_reader reader = { .err = err };

	if (lines->has_result) {
		error_fill(err, ERROR_LOCAL, "", "more follows the result");
		return error_advise(err, -EBADMSG, "keep one result in each file");
	}

	int r = parse(line->data, line->size, &json, err);
	if (r < 0)
		return r;

	struct json_object *interval = jr_object(&reader, json, "interval");
	struct json_object *result = jr_object(&reader, json, "result");
	if (interval)
		return take_interval(lines, interval, err);
	if (!result)
		return error_set(err, -EINVAL, "neither an interval nor a result");
	r = adopt_result(lines->job, result, err);
	lines->has_result = r >= 0;
	return r;
}

static void attach_intervals(struct result_lines *lines)
{
	const struct result *result = lines->job->result;
	struct run *from = lines->waiting.runs;
	size_t n_runs = 0;

	FOREACH(variant, result->variants, result->n_variants)
		n_runs += variant->n_runs;
	if (n_runs != lines->waiting.n_runs) {
		import_warn(lines->job, "its intervals are left out: they do not match its runs");
		return;
	}
	FOREACH(variant, result->variants, result->n_variants) {
		FOREACH(run, variant->runs, variant->n_runs) {
			FOREACH(interval, from->intervals, from->n_intervals)
				*PUSH(run->intervals, run->n_intervals) = *interval;
			from++->n_intervals = 0;
		}
	}
}

static void add_up(struct run *run)
{
	FOREACH(interval, run->intervals, run->n_intervals)
		metrics_accumulate(&run->metrics, &interval->metrics);
	metrics_derive(&run->metrics);
}

static int finish(struct result_lines *lines, struct error *err)
{
	if (lines->waiting.n_runs == 0)
		return lines->has_result ? 0
					 : error_set(err, -ENODATA, "ends within its first line");
	if (!lines->has_result) {
		FOREACH(waiting, lines->waiting.runs, lines->waiting.n_runs)
			import_add_run(lines->job);
		import_warn(lines->job, "truncated: the totals are the sums of its intervals");
	}
	attach_intervals(lines);
	if (!lines->has_result)
		FOREACH(run, lines->job->result->variants->runs, lines->waiting.n_runs)
			add_up(run);
	return 0;
}

int read_result_lines(struct import_job *job, struct error *err)
{
	SCOPED(result_lines) struct result_lines lines = { .job = job };
	SCOPED(buffer) struct buffer line = { 0 };

	for (size_t number = 1;; number++) {
		int got = input_read_line(job->input, LARGEST_DOCUMENT, &line, err);
		if (got <= 0)
			return got < 0 ? got : finish(&lines, err);
		if (strspn(line.data, " \t\r") == line.size)
			continue;

		int r = take_line(&lines, &line, err);
		bool cut = r == -EBADMSG && got == INPUT_LINE_UNENDED && !lines.has_result;
		if (r < 0 && !cut)
			return error_prefix(err, r, "line %zu", number);
	}
}
