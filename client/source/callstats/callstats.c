#include "client/source/callstats/callstats.h"

#include <math.h>

#include "client/analysis/rows.h"
#include "client/source/callstats/table.h"
#include "client/source/callstats/trace.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#define HEAD_SIZE 65536

/* A name that goes into the result. */
struct chosen {
	size_t name, group;
};

static bool holds(const char *head, size_t size, const char *text)
{
	return memmem(head, size, text, strlen(text));
}

/* A program's output, which may precede V8's table, can start with a bracket too. */
static bool starts_like_json(const char *head)
{
	const char *blanks = " \t\r\n";
	const char *first = head + strspn(head, blanks);

	if (*first != '{' && *first != '[')
		return false;
	return strchr(*first == '{' ? "\"}" : "{]", first[1 + strspn(first + 1, blanks)]);
}

bool callstats_detect(const char *head, size_t size)
{
	/* The one word of the table's title, whatever spaces stand around it. */
	return holds(head, size, "Function/C++") || holds(head, size, "\"traceEvents\"") ||
	       (holds(head, size, "\"ph\"") && holds(head, size, "\"ts\""));
}

static const char *describe_other(const char *head)
{
	if (!head[strspn(head, " \t\r\n")])
		return "it is empty, or binary";
	if (text_after(head, "PERFILE2") || text_after(head, "2ELIFREP"))
		return "this is a recording by perf, for perfmonctl import or retlat";
	if (text_after(head, "PK\3\4"))
		return "this is a zip archive, which must be unpacked first";
	if (head[0] == '\n' && strlen(head) < 256 && strpbrk(head, "\1\2\10\22\30\32"))
		return "this looks like a Perfetto trace, which \"traceconv json\" converts";
	return "this is neither a JSON trace nor V8's table of runtime call stats";
}

static int read_run(struct input *input, struct ledger *ledger, struct error *err)
{
	const char *head;
	int r;

	ssize_t size = input_peek(input, HEAD_SIZE, &head, err);
	if (size < 0)
		return (int)size;

	const char *otherwise = size == 0 ? "it is empty" : describe_other(head);
	if (starts_like_json(head) && !holds(head, size, " " STATS_TABLE_TITLE "  "))
		r = trace_read(input, ledger, err);
	else
		r = stats_table_read(input, ledger, err);
	if (r == -ENOMSG) {
		error_fill(err, ERROR_LOCAL, "", "%s", otherwise);
		return error_advise(err, -EBADMSG, "for call stats, " TRACE_HOW_TO_RECORD);
	}
	if (r == 0)
		ledger_end_run(ledger);
	return r;
}

static int compare_chosen(const void *left, const void *right)
{
	const struct chosen *a = left, *b = right;

	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	return (a->name > b->name) - (a->name < b->name);
}

static bool is_filtered(const struct callstats_query *query)
{
	return query->filter && query->filter->n > 0;
}

static struct chosen *choose_names(const struct ledger *ledger, const struct callstats_query *query,
				   size_t *ret_n)
{
	struct chosen *chosen = NULL;
	size_t n = 0;

	FOREACH(name, ledger->names, ledger->n_names) {
		size_t group = groups_match(query->groups, name->text);

		if (name->is_kept &&
		    (!is_filtered(query) ||
		     strv_contains(query->filter, query->groups->names.items[group])))
			*PUSH(chosen, n) = (struct chosen){ name - ledger->names, group };
	}
	if (chosen && query->by_group)
		qsort(chosen, n, sizeof(*chosen), compare_chosen);
	*ret_n = n;
	return chosen;
}

static void add_calls(struct metrics *metrics, struct calls calls, const char *gap)
{
	metrics_add(metrics, ROW_COUNT, NULL, calls.count);
	metrics_add(metrics, ROW_DURATION, "s", round(calls.duration_ns) / NS_PER_S);
	if (gap)
		FOREACH(value, metrics->values, metrics->n)
			value_degrade(value, STATUS_PARTIAL, gap);
}

/* Totals of a few groups must not pass for those of the whole trace. */
static void note_filter(struct run *run, const struct strv *filter)
{
	AUTO_FREE char *names = strv_join(filter, ", ");

	FOREACH(value, run->metrics.values, run->metrics.n)
		value->reason = value->reason ?: xasprintf("of %s only", names);
}

static int make_result(const struct ledger *ledger, const struct callstats_query *query,
		       struct result **ret_result, struct error *err)
{
	size_t n;
	AUTO_FREE struct chosen *chosen = choose_names(ledger, query, &n);

	if (n == 0) {
		error_fill(err, ERROR_LOCAL, "", "no calls fall in the groups of --filter");
		return error_advise(err, -ENODATA, "leave it out to see which groups have some");
	}

	struct result *result = result_new(ORIGIN_IMPORTED);
	struct variant *variant = result_add_variant(result, query->name);
	for (size_t i = 0; i < ledger->n_runs; i++) {
		struct run *run = variant_add_run(variant, END_IMPORTED);
		struct calls total = { 0 };

		FOREACH(row, chosen, n) {
			struct calls calls = ledger_get(ledger, i, row->name);
			struct part *part =
				parts_add(&run->parts, NONE, NONE, ledger->names[row->name].text);

			part->group = xstrdup(query->groups->names.items[row->group]);
			add_calls(&part->metrics, calls, ledger->runs[i].gap);
			total.count += calls.count;
			total.duration_ns += calls.duration_ns;
		}
		add_calls(&run->metrics, total, ledger->runs[i].gap);
		if (is_filtered(query))
			note_filter(run, query->filter);
	}
	strv_extend(&result->warnings, &ledger->warnings);
	*ret_result = result;
	return 0;
}

int callstats_read_files(const struct strv *paths, const struct callstats_query *query,
			 struct result **ret_result, struct error *err)
{
	SCOPED(ledger) struct ledger ledger = { 0 };

	FOREACH(path, paths->items, paths->n) {
		AUTO(input) struct input *input = NULL;

		int r = input_open(*path, &input, err);
		if (r < 0)
			return r;
		r = read_run(input, &ledger, err);
		if (r < 0)
			return error_prefix(err, r, "%s", input_name(input));
	}
	return make_result(&ledger, query, ret_result, err);
}

int callstats_import(struct input *input, struct result **ret_result, struct error *err)
{
	SCOPED(ledger) struct ledger ledger = { 0 };
	SCOPED(groups) struct groups groups = { 0 };
	struct callstats_query query = { .name = input_name(input),
					 .groups = &groups,
					 .by_group = true };

	groups_fill_v8(&groups);
	int r = read_run(input, &ledger, err);
	return r < 0 ? r : make_result(&ledger, &query, ret_result, err);
}
