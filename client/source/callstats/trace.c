#include "client/source/callstats/trace.h"

#include <math.h>

#include "client/source/import/scanner.h"
#include "common/base/clock.h"

#define STRIPPED "__stripped__"
#define LARGEST_NUMBER 1e15

struct trace {
	struct scanner scanner;
	struct ledger *ledger;
	size_t n_events, n_stripped_args, n_stripped_stats;
	bool looks_like_one; /* some element of it has a phase */
	bool has_all_events, is_between_events;
};

/* Whether the value is the mark that Chromium's privacy filter leaves. Reads it if it is text. */
static bool is_stripped(struct scanner *s)
{
	if (scan_peek(s) == '"')
		return span_is(scan_string(s), STRIPPED);
	scan_skip(s);
	return false;
}

static void read_pair(struct scanner *s, struct calls *calls)
{
	double numbers[2] = { 0 };
	size_t n = 0;

	while (scan_element(s, &n)) {
		if (n <= ARRAY_SIZE(numbers))
			numbers[n - 1] = scan_number(s);
		else
			scan_skip(s);
	}
	if (n < 2 || fabs(numbers[0]) > LARGEST_NUMBER || fabs(numbers[1]) > LARGEST_NUMBER)
		scan_fail(s, "a plausible [count, microseconds] to end");
	calls->count += numbers[0];
	calls->duration_ns += numbers[1] * NS_PER_US;
}

static void read_stats(struct trace *trace)
{
	struct scanner *s = &trace->scanner;
	struct span name;

	if (scan_peek(s) != '{') {
		if (is_stripped(s))
			trace->n_stripped_stats++;
		else
			scan_fail(s, "an object of runtime-call-stats to end");
		return;
	}
	for (size_t i = 0; scan_member(s, &i, &name);) {
		struct calls *calls = ledger_pending(trace->ledger, name.text, name.size, s->err);

		if (!calls)
			scan_abort(s, -EINVAL);
		else if (scan_peek(s) == '[')
			read_pair(s, calls);
		else if (is_stripped(s))
			trace->n_stripped_stats++;
		else
			scan_fail(s, "[count, microseconds] to end");
	}
}

static void read_args(struct trace *trace)
{
	struct scanner *s = &trace->scanner;
	struct span key;

	if (scan_peek(s) != '{') {
		trace->n_stripped_args += is_stripped(s);
		return;
	}
	for (size_t i = 0; scan_member(s, &i, &key);) {
		if (span_is(key, "runtime-call-stats"))
			read_stats(trace);
		else
			scan_skip(s);
	}
}

static void read_event(struct trace *trace)
{
	struct scanner *s = &trace->scanner;
	struct span key;

	for (size_t i = 0; scan_member(s, &i, &key);) {
		trace->looks_like_one |= span_is(key, "ph");
		if (span_is(key, "args"))
			read_args(trace);
		else
			scan_skip(s);
	}
	if (s->status == 0) {
		ledger_commit(trace->ledger);
		trace->n_events++;
	}
}

static void read_events(struct trace *trace)
{
	struct scanner *s = &trace->scanner;

	for (size_t i = 0; scan_element(s, &i);) {
		int c = scan_peek(s);

		/* A tracer that writes a comma after each event may leave one at the end. */
		if (c == ']' || c == SCAN_END)
			continue;
		if (c == '{')
			read_event(trace);
		else
			scan_skip(s);
		if (s->status < 0)
			return;
	}
	trace->has_all_events = s->status == 0;
	trace->is_between_events = true;
}

static void read_document(struct trace *trace)
{
	struct scanner *s = &trace->scanner;
	struct span key;

	for (size_t i = 0; scan_member(s, &i, &key);) {
		if (span_is(key, "traceEvents")) {
			trace->looks_like_one = true;
			read_events(trace);
		} else {
			scan_skip(s);
		}
	}
}

static int explain_no_stats(const struct trace *trace, struct error *err)
{
	if (trace->n_stripped_stats > 0 || trace->n_stripped_args > 0) {
		error_fill(err, ERROR_LOCAL, "",
			   "no runtime call stats in this trace: they were replaced by " STRIPPED);
		return error_advise(err, -ENODATA, "record it again without the argument filter");
	}
	if (trace->scanner.status == -ENODATA && !trace->has_all_events) {
		error_fill(err, ERROR_LOCAL, "",
			   "the JSON is cut short before any runtime call stats");
		return error_advise(err, -ENODATA, "let the traced program exit by itself");
	}
	if (!trace->looks_like_one) {
		error_fill(err, ERROR_LOCAL, "", "this is JSON, but not a trace: no traceEvents");
		return error_advise(err, -EBADMSG, TRACE_HOW_TO_RECORD);
	}
	error_fill(err, ERROR_LOCAL, "",
		   "no runtime call stats in this trace of %zu events: they were not turned on, or "
		   "this V8 was built without them, as in Node 16, Node 20 and Debian's Chromium",
		   trace->n_events);
	return error_advise(err, -ENODATA,
			    "trace the category " TRACE_CATEGORY
			    " with Node 14, or with a Chromium "
			    "built with v8_enable_runtime_call_stats=true");
}

static void note_gaps(const struct trace *trace, bool is_bare)
{
	struct input *input = trace->scanner.input;
	struct ledger *ledger = trace->ledger;
	const char *name = input_name(input);

	if (trace->n_stripped_args > 0)
		strv_add_once(
			&ledger->warnings,
			"%s: the arguments of %zu events were stripped; any stats in them are "
			"missing",
			name, trace->n_stripped_args);
	if (trace->n_stripped_stats > 0) {
		ledger->gap = "some stats were stripped from the trace";
		strv_add_once(&ledger->warnings, "%s: stats were stripped in %zu places", name,
			      trace->n_stripped_stats);
	}
	if (trace->has_all_events) {
		if (trace->scanner.status < 0 || input_is_truncated(input))
			strv_add_once(&ledger->warnings, "%s: cut short, but after its last event",
				      name);
	} else if (is_bare && trace->is_between_events && !input_is_truncated(input)) {
		/* The trace format lets a writer leave a bare array open. */
		strv_add_once(&ledger->warnings,
			      "%s: no ] follows its %zu events; it may have been cut short", name,
			      trace->n_events);
	} else {
		ledger->gap = "the trace is cut short";
		strv_add_once(&ledger->warnings, "%s: cut short; using its %zu complete events",
			      name, trace->n_events);
	}
}

int trace_read(struct input *input, struct ledger *ledger, struct error *err)
{
	struct trace trace = { .scanner = { .input = input, .err = err }, .ledger = ledger };
	struct scanner *s = &trace.scanner;
	bool is_bare = scan_peek(s) == '[';

	if (is_bare)
		read_events(&trace);
	else
		read_document(&trace);
	if (scan_peek(s) != SCAN_END && (trace.looks_like_one || ledger->has_calls))
		scan_fail(s, "the end of the file");

	if (s->status < 0 && s->status != -ENODATA) {
		if (!err->remedy[0])
			error_fill_remedy(err, "the file is damaged, or is not one trace; "
					       "record it again");
		return s->status;
	}
	if (!ledger->has_calls)
		return explain_no_stats(&trace, err);
	note_gaps(&trace, is_bare);
	return 0;
}
