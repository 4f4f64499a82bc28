/*
 * Our own formats json and jsonl. A result keeps its origin, its id and all that it holds.
 *
 * json-c's tree is twenty times the size of its text. So the scanner walks the long arrays, and
 * json-c gets one run, interval or part at a time, without the long arrays inside it.
 */
#include <inttypes.h>

#include "client/source/import/reader.h"
#include "client/source/import/scanner.h"
#include "common/base/alloc.h"
#include "common/wire/decode.h"

#define LARGEST_PIECE ((size_t)16 << 20)
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct native {
	struct import_job *job;
	struct scanner scanner;
	struct json_reader reader;
	struct variant waiting; /* jsonl's intervals; a run begins wherever the time starts anew */
	bool has_result;
};

static void native_clear(struct native *n)
{
	variant_clear(&n->waiting);
}

static void add_key(struct buffer *piece, const char *name)
{
	buffer_printf(piece, "%s\"%s\":", piece->data[piece->size - 1] == '{' ? "" : ",", name);
}

/* Copy a member to the object that is open in `piece`. No decoder wants a key with other signs. */
static void copy_member(struct native *n, struct span key, struct buffer *piece)
{
	AUTO_FREE char *name = xstrndup(key.text, key.size);

	if (strspn(name, LETTERS) != key.size) {
		scan_skip(&n->scanner);
		return;
	}
	add_key(piece, name);
	scan_copy(&n->scanner, piece, LARGEST_PIECE);
}

/* Close the piece with `end`, and parse it. NULL after a failure. */
static struct json_object *parse_piece(struct native *n, struct buffer *piece, const char *end)
{
	struct json_object *json = NULL;

	buffer_puts(piece, end);
	if (n->scanner.status < 0)
		return NULL;

	int r = json_parse(piece->data, piece->size, IMPORT_MAX_CONTAINERS, &json, n->reader.err);
	if (r < 0)
		scan_abort(&n->scanner, error_prefix(n->reader.err, r,
						     "in the object that ends at byte %" PRIu64,
						     scan_offset(&n->scanner)));
	return json;
}

/* Returns whether all is well so far. */
static bool check_decoded(struct native *n)
{
	if (n->reader.failed)
		scan_abort(&n->scanner, -EINVAL);
	return n->scanner.status == 0;
}

/* Passes over a null. What is neither is refused by whoever reads the elements. */
static bool is_array(struct native *n)
{
	if (scan_peek(&n->scanner) != 'n')
		return true;
	scan_skip(&n->scanner);
	return false;
}

static void read_parts(struct native *n, struct parts *into)
{
	for (size_t i = 0; scan_element(&n->scanner, &i);) {
		SCOPED(buffer) struct buffer piece = { 0 };

		buffer_puts(&piece, "{\"parts\":[");
		scan_copy(&n->scanner, &piece, LARGEST_PIECE);

		AUTO_JSON struct json_object *json = parse_piece(n, &piece, "]}");
		decode_parts(&n->reader, json, into);
		check_decoded(n);
	}
}

static void read_interval(struct native *n, struct interval *into)
{
	SCOPED(buffer) struct buffer piece = { 0 };
	struct span key;

	buffer_putc(&piece, '{');
	for (size_t i = 0; scan_member(&n->scanner, &i, &key);) {
		if (!span_is(key, "parts"))
			copy_member(n, key, &piece);
		else if (is_array(n))
			read_parts(n, &into->parts);
	}

	AUTO_JSON struct json_object *json = parse_piece(n, &piece, "}");
	if (json)
		decode_interval(&n->reader, json, into);
	check_decoded(n);
}

static void read_intervals(struct native *n, struct run *into)
{
	for (size_t i = 0; scan_element(&n->scanner, &i);) {
		read_interval(n, run_add_interval(into, 0, 0));
		if (n->job->options->no_intervals)
			interval_clear(&into->intervals[--into->n_intervals]);
	}
}

static void read_native_run(struct native *n, struct variant *into)
{
	SCOPED(buffer) struct buffer piece = { 0 };
	SCOPED(run) struct run arrays = { 0 };
	struct span key;

	buffer_puts(&piece, "{\"runs\":[{");
	for (size_t i = 0; scan_member(&n->scanner, &i, &key);) {
		bool is_parts = span_is(key, "parts");

		if (!is_parts && !span_is(key, "intervals"))
			copy_member(n, key, &piece);
		else if (is_array(n))
			is_parts ? read_parts(n, &arrays.parts) : read_intervals(n, &arrays);
	}

	AUTO_JSON struct json_object *json = parse_piece(n, &piece, "}]}");
	decode_runs(&n->reader, json, into);
	if (!check_decoded(n))
		return;

	struct run *run = &into->runs[into->n_runs - 1];
	run->parts = arrays.parts;
	run->intervals = arrays.intervals;
	run->n_intervals = arrays.n_intervals;
	arrays = (struct run){ 0 };
}

/* The runs go to new variants of `holder`, and the rest to the result's piece. */
static void read_variants(struct native *n, struct result *holder, struct buffer *piece)
{
	struct span key;

	add_key(piece, "variants");
	buffer_putc(piece, '[');
	for (size_t i = 0; scan_element(&n->scanner, &i);) {
		struct variant *variant = result_add_variant(holder, NULL);

		buffer_puts(piece, i > 1 ? ",{" : "{");
		for (size_t j = 0; scan_member(&n->scanner, &j, &key);) {
			if (span_is(key, "summary")) {
				scan_skip(&n->scanner);
			} else if (!span_is(key, "runs")) {
				copy_member(n, key, piece);
			} else if (is_array(n)) {
				add_key(piece, "runs");
				buffer_puts(piece, "[]");
				for (size_t k = 0; scan_element(&n->scanner, &k);)
					read_native_run(n, variant);
			}
		}
		buffer_putc(piece, '}');
		if (piece->size > LARGEST_PIECE)
			scan_fail(&n->scanner, "fewer variants");
	}
	buffer_putc(piece, ']');
}

static void read_result(struct native *n)
{
	AUTO(result) struct result *holder = NEW(struct result);
	bool is_newer = false; /* the decoder says so; nothing else in it can be trusted to parse */
	SCOPED(buffer) struct buffer piece = { 0 };
	struct span key;

	buffer_putc(&piece, '{');
	for (size_t i = 0; scan_member(&n->scanner, &i, &key);) {
		if (span_is(key, "schema")) {
			double schema = scan_number(&n->scanner);

			add_key(&piece, "schema");
			buffer_printf(&piece, "%.17g", schema);
			is_newer = schema != RESULT_SCHEMA;
		} else if (is_newer)
			scan_skip(&n->scanner);
		else if (!span_is(key, "variants"))
			copy_member(n, key, &piece);
		else if (holder->n_variants > 0)
			scan_fail(&n->scanner, "one list of variants");
		else if (is_array(n))
			read_variants(n, holder, &piece);
	}

	AUTO_JSON struct json_object *json = parse_piece(n, &piece, "}");
	AUTO(result) struct result *result = json ? decode_result(&n->reader, json) : NULL;
	if (!check_decoded(n) || !result)
		return;
	for (size_t i = 0; i < MIN(result->n_variants, holder->n_variants); i++) {
		result->variants[i].runs = STEAL(holder->variants[i].runs);
		result->variants[i].n_runs = holder->variants[i].n_runs;
		holder->variants[i].n_runs = 0;
	}
	result_free(n->job->result);
	n->job->result = STEAL(result);
	n->has_result = true;
}

static int check_end(struct native *n, struct error *err)
{
	if (n->has_result && scan_peek(&n->scanner) != SCAN_END) {
		error_fill(err, ERROR_LOCAL, "", "more follows the result");
		return error_advise(err, -EBADMSG, "keep one result in each file");
	}
	return n->scanner.status == -ENODATA
		       ? error_set(err, -EBADMSG, "invalid JSON: it ends too soon")
		       : n->scanner.status;
}

int read_result_document(struct import_job *job, struct error *err)
{
	struct native n = { .job = job,
			    .scanner = { .input = job->input, .err = err },
			    .reader.err = err };

	read_result(&n);
	return check_end(&n, err);
}

static void read_live_interval(struct native *n)
{
	struct variant *waiting = &n->waiting;
	struct run *run = waiting->n_runs ? &waiting->runs[waiting->n_runs - 1] : NULL;
	SCOPED(interval) struct interval interval = { 0 };

	read_interval(n, &interval);
	if (n->scanner.status < 0)
		return;
	n->job->result->user_only |= interval.user_only;
	if (!run || interval.start_ns < run->intervals[run->n_intervals - 1].end_ns)
		run = variant_add_run(waiting, END_INTERRUPTED);
	*PUSH(run->intervals, run->n_intervals) = interval;
	interval = (struct interval){ 0 };
}

static void read_record(struct native *n)
{
	bool is_known = false;
	struct span key;

	for (size_t i = 0; scan_member(&n->scanner, &i, &key);) {
		bool is_interval = span_is(key, "interval"), is_result = span_is(key, "result");

		if (is_interval)
			read_live_interval(n);
		else if (is_result)
			read_result(n);
		else
			scan_skip(&n->scanner);
		is_known |= is_interval || is_result;
	}
	if (!is_known && n->scanner.status == 0)
		scan_abort(&n->scanner,
			   error_set(n->reader.err, -EINVAL, "neither an interval nor a result"));
}

static void attach_intervals(struct native *n)
{
	const struct result *result = n->job->result;
	struct run *from = n->waiting.runs;
	size_t n_runs = 0;

	FOREACH(variant, result->variants, result->n_variants)
		n_runs += variant->n_runs;
	if (n_runs != n->waiting.n_runs) {
		import_warn(n->job, "its intervals are left out: they do not match its runs");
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

/* For a stream that lacks its last line. */
static void add_up(struct native *n)
{
	FOREACH(waiting, n->waiting.runs, n->waiting.n_runs) {
		struct run *run = import_add_run(n->job);

		FOREACH(interval, waiting->intervals, waiting->n_intervals)
			metrics_accumulate(&run->metrics, &interval->metrics);
		metrics_derive(&run->metrics);
	}
	import_warn(n->job, "truncated: the totals are the sums of its intervals");
}

int read_result_lines(struct import_job *job, struct error *err)
{
	SCOPED(native)
	struct native n = { .job = job,
			    .scanner = { .input = job->input, .err = err },
			    .reader.err = err };
	size_t number = 0;

	for (; !n.has_result && scan_peek(&n.scanner) != SCAN_END; number++)
		read_record(&n);

	bool is_cut = n.scanner.status == -ENODATA && n.waiting.n_runs > 0;
	int r = is_cut ? 0 : check_end(&n, err);
	if (r < 0)
		return error_prefix(err, r, "line %zu", number + n.has_result);
	if (n.waiting.n_runs == 0)
		return n.has_result ? 0 : error_set(err, -ENODATA, "is empty");
	if (!n.has_result)
		add_up(&n);
	attach_intervals(&n);
	return 0;
}
